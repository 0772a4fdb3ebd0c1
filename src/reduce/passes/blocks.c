/* Passes that join blocks and functions. */
#include "reduce/passes/pass.h"

static bool is_only_branch_to(gp_inst *branch, uint32_t label)
{
    GP_EACH_UNTIL (inst, gp_enclosing(branch, SpvOpFunction), SpvOpFunctionEnd) {
        if (inst == branch || !gp_op_is_terminator(inst->op))
            continue;
        for (uint32_t i = 0; i < inst->count; i++) {
            if (gp_operand_is_target(inst, i) && inst->operands[i] == label)
                return false;
        }
    }
    return true;
}

static gp_inst *terminator_after(gp_inst *inst)
{
    while (!gp_op_is_terminator(inst->op))
        inst = inst->next;
    return inst;
}

static bool is_merge(const gp_inst *inst)
{
    return inst->op == SpvOpSelectionMerge || inst->op == SpvOpLoopMerge;
}

/* How often the block is named that `inst` could be joined with; 0 if there is none. */
static uint32_t uses_of_next_block(const gp_edit *edit, gp_inst *inst)
{
    if (inst->op != SpvOpBranch)
        return 0;
    gp_inst *target = gp_def(edit->module, inst->operands[0]);
    if (target->op != SpvOpLabel || target == gp_enclosing(inst, SpvOpLabel))
        return 0;
    if (is_merge(inst->prev) && is_merge(terminator_after(target)->prev))
        return 0;
    return gp_edit_facts(edit, target->id).uses;
}

static bool leads_to_plain_block(const gp_edit *edit, gp_inst *inst, uint32_t variant)
{
    (void)variant;
    return uses_of_next_block(edit, inst) == 1;
}

static void join_blocks(gp_edit *edit, gp_inst *branch, uint32_t variant)
{
    (void)variant;
    gp_module *module = edit->module;
    gp_inst *label = gp_enclosing(branch, SpvOpLabel);
    gp_inst *target = gp_def(module, branch->operands[0]);
    gp_inst *loop_merge = is_merge(branch->prev) ? branch->prev : NULL;
    gp_inst *terminator = terminator_after(target);
    for (gp_inst *moved = NULL; moved != terminator;) {
        moved = target->next;
        if (moved->op == SpvOpPhi)
            gp_edit_replace(edit, moved, moved->operands[0]);
        gp_inst_move(module, moved, branch);
    }
    if (loop_merge)
        gp_inst_move(module, loop_merge, terminator);
    gp_inst_remove(module, branch);
    gp_edit_replace(edit, target, label->id);
}

const gp_pass gp_pass_merge_blocks = {"merge blocks", leads_to_plain_block, join_blocks, 1};

/* Either may break the rules of structured control flow, which validation then finds. */
enum {
    JOIN_NAMED_BLOCK, /* one that a merge instruction names */
    SKIP_EMPTY_BLOCK,
    BYPASS_VARIANTS,
};

static bool can_bypass(const gp_edit *edit, gp_inst *inst, uint32_t variant)
{
    if (variant == JOIN_NAMED_BLOCK)
        return uses_of_next_block(edit, inst) == 2 && is_only_branch_to(inst, inst->operands[0]);
    return inst->op == SpvOpBranch && inst->prev->op == SpvOpLabel &&
           gp_edit_facts(edit, inst->prev->id).uses == 1;
}

static void bypass_block(gp_edit *edit, gp_inst *branch, uint32_t variant)
{
    if (variant == JOIN_NAMED_BLOCK) {
        join_blocks(edit, branch, variant);
        return;
    }
    gp_edit_replace(edit, branch->prev, branch->operands[0]);
    gp_inst_remove(edit->module, branch);
}

const gp_pass gp_pass_bypass_block = {"bypass blocks", can_bypass, bypass_block, BYPASS_VARIANTS};

static bool is_only_call(const gp_edit *edit, gp_inst *inst, uint32_t variant)
{
    (void)variant;
    return inst->op == SpvOpFunctionCall && gp_edit_facts(edit, inst->operands[0]).uses == 1;
}

/* The code from `inst` on becomes the block `label`, and its successors' phis learn of that. */
static gp_inst *split_block(gp_module *module, gp_inst *inst, uint32_t label)
{
    uint32_t old_label = gp_enclosing(inst, SpvOpLabel)->id;
    const gp_inst *terminator = terminator_after(inst);
    for (uint32_t i = 0; i < terminator->count; i++) {
        if (gp_operand_is_target(terminator, i))
            gp_block_rename_predecessor(gp_def(module, terminator->operands[i]), old_label, label);
    }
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

static gp_inst *first_label(gp_inst *function)
{
    while (function->op != SpvOpLabel)
        function = function->next;
    return function;
}

/* With a single caller the callee's blocks can move, so nothing needs new ids. */
static void inline_call(gp_edit *edit, gp_inst *call, uint32_t variant)
{
    (void)variant;
    gp_module *module = edit->module;
    gp_inst *callee = gp_def(module, call->operands[0]);
    gp_inst *caller_entry = first_label(gp_enclosing(call, SpvOpFunction));
    gp_inst *parameter = callee->next;
    for (uint32_t i = 1; i < call->count; i++, parameter = parameter->next)
        gp_edit_replace(edit, parameter, call->operands[i]);

    gp_inst *after = split_block(module, call, gp_new_id(module));
    if (gp_module_failed(module))
        return;
    gp_builder builder = gp_builder_before(module, after);
    GP_EMIT(&builder, SpvOpBranch, 0, first_label(callee)->id);
    redirect_returns(module, callee, call, after->id);
    while (callee->next->op != SpvOpFunctionEnd) {
        bool is_variable = callee->next->op == SpvOpVariable;
        gp_inst_move(module, callee->next, is_variable ? caller_entry->next : after);
    }
    gp_inst_remove(module, callee->next);
    gp_inst_remove(module, callee);
}

const gp_pass gp_pass_inline = {"inline calls", is_only_call, inline_call, 1};
