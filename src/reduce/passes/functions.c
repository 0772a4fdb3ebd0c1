/* Passes over functions and their calls. */
#include "reduce/passes/pass.h"

static bool is_only_call(const gp_edit *edit, gp_inst *inst)
{
    return inst->op == SpvOpFunctionCall && gp_uses_of(&edit->uses, inst->operands[0]).count == 1;
}

/* The code from `inst` on becomes the block `label`, and its successors' phis learn of that. */
static gp_inst *split_block(gp_module *module, gp_inst *inst, uint32_t label)
{
    uint32_t old_label = gp_enclosing(inst, SpvOpLabel)->id;
    gp_rename_predecessor(module, gp_terminator_after(inst), old_label, label);
    gp_builder builder = gp_builder_before(module, inst);
    return gp_emit_as(&builder, SpvOpLabel, 0, label, NULL, 0);
}

/* Turns the callee's returns into branches to `after`, and the call into their phi. */
static void redirect_returns(gp_module *module, gp_inst *callee, gp_inst *call, uint32_t after)
{
    size_t capacity = 0;
    GP_EACH_UNTIL (inst, callee, SpvOpFunctionEnd)
        capacity += inst->op == SpvOpReturnValue ? 2 : 0;
    uint32_t *incoming = gp_module_alloc(module, capacity, sizeof *incoming);
    uint32_t count = 0;
    GP_EACH_UNTIL (inst, callee, SpvOpFunctionEnd) {
        if (inst->op == SpvOpReturnValue && incoming) {
            incoming[count++] = inst->operands[0];
            incoming[count++] = gp_enclosing(inst, SpvOpLabel)->id;
        }
        if (inst->op == SpvOpReturn || inst->op == SpvOpReturnValue)
            GP_REWRITE(module, inst, SpvOpBranch, after);
    }
    if (count > 0)
        gp_inst_rewrite(module, call, SpvOpPhi, incoming, count);
    else
        gp_inst_remove(module, call);
}

/* A variable gets its initial value at each call, which may be in a loop. */
static void store_initial_values(gp_module *module, gp_inst *callee)
{
    gp_inst *entry = gp_function_entry(callee);
    gp_builder builder = gp_builder_before(module, gp_block_body(entry));
    for (const gp_inst *inst = entry->next; inst->op == SpvOpVariable; inst = inst->next) {
        if (inst->count > 1)
            GP_EMIT(&builder, SpvOpStore, 0, inst->id, inst->operands[1]);
    }
}

/* With a single caller the callee's blocks can move, so nothing needs new ids. */
static void inline_call(gp_edit *edit, gp_inst *call)
{
    gp_module *module = edit->module;
    gp_inst *callee = gp_def(module, call->operands[0]);
    gp_inst *caller_entry = gp_function_entry(gp_enclosing(call, SpvOpFunction));
    gp_inst *parameter = callee->next;
    for (uint32_t i = 1; i < call->count; i++, parameter = parameter->next)
        gp_edit_replace(edit, parameter, call->operands[i]);

    store_initial_values(module, callee);
    gp_inst *after = split_block(module, call, gp_new_id(module));
    if (gp_module_failed(module))
        return;
    gp_builder builder = gp_builder_before(module, after);
    GP_EMIT(&builder, SpvOpBranch, 0, gp_function_entry(callee)->id);
    redirect_returns(module, callee, call, after->id);
    while (callee->next->op != SpvOpFunctionEnd) {
        bool is_variable = callee->next->op == SpvOpVariable;
        gp_inst_move(module, callee->next, is_variable ? caller_entry->next : after);
    }
    gp_inst_remove(module, callee->next);
    gp_inst_remove(module, callee);
}

const gp_pass gp_pass_inline = {"inline calls", is_only_call, inline_call, 1};

static bool is_parameter(const gp_edit *edit, gp_inst *inst)
{
    return inst->op == SpvOpFunctionParameter && (gp_uses_of(&edit->uses, inst->id).count == 0 ||
                                                  gp_edit_has_constants(edit, inst->type));
}

/* `inst->count - 1` words, or NULL. */
static uint32_t *operands_without(gp_module *module, const gp_inst *inst, uint32_t index)
{
    uint32_t *operands = gp_module_alloc(module, inst->count - 1, sizeof *operands);
    for (uint32_t i = 0; operands && i + 1 < inst->count; i++)
        operands[i] = inst->operands[i < index ? i : i + 1];
    return operands;
}

/* Repair puts a constant where the parameter was used. */
static void drop_parameter(gp_edit *edit, gp_inst *parameter)
{
    gp_module *module = edit->module;
    uint32_t operand = 0; /* its place in the function's type, and in a call */
    gp_inst *function = parameter;
    for (; function->op != SpvOpFunction; function = function->prev)
        operand++;
    gp_inst_remove(module, parameter);

    const gp_inst *type = gp_def(module, function->operands[1]);
    const uint32_t *types = operands_without(module, type, operand);
    if (types)
        function->operands[1] = gp_intern(module, SpvOpTypeFunction, 0, types, type->count - 1);
    GP_EACH_IN_SECTION (call, module, GP_SECTION_FUNCTIONS) {
        if (call->op != SpvOpFunctionCall || call->operands[0] != function->id)
            continue;
        const uint32_t *arguments = operands_without(module, call, operand);
        if (arguments)
            gp_inst_rewrite(module, call, SpvOpFunctionCall, arguments, call->count - 1);
    }
}

const gp_pass gp_pass_drop_parameter = {"drop parameters", is_parameter, drop_parameter, 1};
