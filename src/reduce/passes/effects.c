/* What has an effect: finding the code that cannot affect a buffer, and removing statements. */
#include "reduce/passes/pass.h"

typedef struct {
    gp_module *module;
    bool *is_live;   /* by id */
    bool *is_impure; /* by a function's id: calling it has an effect */
} liveness;

static bool is_structure(const gp_inst *inst)
{
    return inst->op == SpvOpFunction || inst->op == SpvOpFunctionParameter ||
           inst->op == SpvOpFunctionEnd || inst->op == SpvOpLabel || gp_inst_is_merge(inst) ||
           gp_op_is_terminator(inst->op);
}

bool gp_has_effect(const gp_module *module, const gp_inst *inst)
{
    if (is_structure(inst))
        return false;
    uint32_t glsl = gp_inst_glsl(module, inst);
    return !inst->id || inst->op == SpvOpFunctionCall || gp_op_is_atomic(inst->op) ||
           glsl == GLSLstd450Modf || glsl == GLSLstd450Frexp;
}

static bool is_seen_by_caller(const liveness *l, const gp_inst *inst)
{
    if (inst->op == SpvOpFunctionCall)
        return l->is_impure[inst->operands[0]];
    if (inst->op != SpvOpStore)
        return gp_has_effect(l->module, inst);
    const gp_inst *root = gp_pointer_root(l->module, inst->operands[0]);
    return root->op != SpvOpVariable || root->section != GP_SECTION_FUNCTIONS;
}

static bool find_more_impure_functions(liveness *l)
{
    bool changed = false;
    uint32_t function = 0;
    GP_EACH_IN_SECTION (inst, l->module, GP_SECTION_FUNCTIONS) {
        if (inst->op == SpvOpFunction) {
            function = inst->id;
        } else if (!l->is_impure[function] && is_seen_by_caller(l, inst)) {
            l->is_impure[function] = true;
            changed = true;
        }
    }
    return changed;
}

static bool is_needed(const liveness *l, const gp_inst *inst)
{
    if (inst->id && l->is_live[inst->id])
        return true;
    if (inst->op == SpvOpFunctionCall)
        return l->is_impure[inst->operands[0]];
    if (inst->op == SpvOpStore) {
        const gp_inst *root = gp_pointer_root(l->module, inst->operands[0]);
        return !gp_is_private_variable(root) || l->is_live[root->id];
    }
    return is_structure(inst) || gp_has_effect(l->module, inst);
}

/* Backwards, so that one sweep follows a chain of uses; loops and variables take a few more. */
static bool find_more_live_ids(liveness *l)
{
    bool changed = false;
    const gp_inst *inst = l->module->last;
    for (; inst && inst->section == GP_SECTION_FUNCTIONS; inst = inst->prev) {
        if (!is_needed(l, inst))
            continue;
        for (uint32_t i = 0; i < inst->count; i++) {
            if (inst->is_id[i] && !l->is_live[inst->operands[i]]) {
                l->is_live[inst->operands[i]] = true;
                changed = true;
            }
        }
    }
    return changed;
}

void gp_remove_dead_code(gp_module *module)
{
    liveness l = {.module = module};
    l.is_live = gp_module_alloc(module, module->bound, sizeof *l.is_live);
    l.is_impure = gp_module_alloc(module, module->bound, sizeof *l.is_impure);
    if (!l.is_live || !l.is_impure)
        return;
    while (find_more_impure_functions(&l)) {
    }
    while (find_more_live_ids(&l)) {
    }
    /* Backwards again: a store is judged while the access chain that it uses is still there. */
    gp_inst *inst = module->last;
    while (inst && inst->section == GP_SECTION_FUNCTIONS) {
        gp_inst *previous = inst->prev;
        if (!is_needed(&l, inst))
            gp_inst_remove(module, inst);
        inst = previous;
    }
}

/* Passes that remove stores, calls and the like. What fed only them then dies too. */

static bool writes_output(const gp_edit *edit, const gp_inst *inst)
{
    if (inst->op != SpvOpStore)
        return inst->op == SpvOpImageWrite;
    uint32_t pointer_type = gp_type_of(edit->module, inst->operands[0]);
    SpvStorageClass storage = gp_type_storage(edit->module, pointer_type);
    return storage == SpvStorageClassStorageBuffer || storage == SpvStorageClassUniform ||
           storage == SpvStorageClassPhysicalStorageBuffer;
}

static bool writes_other_output(const gp_edit *edit, gp_inst *inst)
{
    const gp_trace *trace = edit->survey->trace;
    return trace && trace->last_store != UINT32_MAX && trace->last_store != inst->position &&
           writes_output(edit, inst);
}

/* Gives the variable an initial value, so that reading it stays defined without this store. */
static void initialise_target(gp_edit *edit, const gp_inst *store)
{
    gp_inst *root = gp_pointer_root(edit->module, store->operands[0]);
    if (!gp_is_private_variable(root) || root->count > 1)
        return;
    uint32_t zero = gp_edit_zero(edit, gp_type_pointee(edit->module, root->type));
    if (!zero)
        return;
    GP_REWRITE(edit->module, root, SpvOpVariable, root->operands[0], zero);
    if (root->section == GP_SECTION_GLOBALS)
        gp_inst_move(edit->module, root, NULL); /* below its initial value */
}

static void remove_instruction(gp_edit *edit, gp_inst *inst)
{
    if (inst->op == SpvOpStore)
        initialise_target(edit, inst);
    gp_inst_remove(edit->module, inst);
}

const gp_pass gp_pass_keep_wrong_output = {"keep what feeds the wrong value", writes_other_output,
                                           remove_instruction, 1};

/* Unused values are left only where the failure needs some dead code. */
static bool is_statement(const gp_edit *edit, gp_inst *inst)
{
    if (inst->section != GP_SECTION_FUNCTIONS)
        return false;
    bool is_value = gp_is_computed_value(edit->module, inst) || inst->op == SpvOpVariable;
    return gp_has_effect(edit->module, inst) ||
           (is_value && gp_uses_of(&edit->uses, inst->id).count == 0);
}

const gp_pass gp_pass_remove_effect = {"remove statements", is_statement, remove_instruction, 1};
