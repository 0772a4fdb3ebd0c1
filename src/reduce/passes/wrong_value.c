/*
 * Ends the shader at an earlier value, which it stores in place of the wrong one. If that is wrong
 * too, all that came after it only carried the fault, and would disguise which bug this is.
 */
#include "reduce/passes/pass.h"

/* The store that decided the wrong value, if it comes after `inst` in a function without result. */
static const gp_inst *later_wrong_store(const gp_edit *edit, gp_inst *inst)
{
    const gp_trace *trace = edit->survey->trace;
    if (!trace || trace->last_store == UINT32_MAX ||
        gp_def(edit->module, gp_enclosing(inst, SpvOpFunction)->type)->op != SpvOpTypeVoid)
        return NULL;
    GP_EACH_UNTIL (later, inst, SpvOpFunctionEnd) {
        if (later->position == trace->last_store)
            return later->op == SpvOpStore ? later : NULL;
    }
    return NULL;
}

/* A variant is a component, and whether the value first moves out of all constructs. */
enum {
    COMPONENTS = GP_TRACE_MAX_COMPONENTS,
    VARIANTS = 2 * COMPONENTS,
};

/* The merge instruction or the terminator of the function's first block. */
static gp_inst *end_of_first_block(gp_inst *inst)
{
    gp_inst *end = gp_terminator_after(gp_enclosing(inst, SpvOpFunction));
    return end->prev->op == SpvOpSelectionMerge ? end->prev : end;
}

static bool can_move_up(gp_inst *inst)
{
    return inst->op != SpvOpPhi && inst->position > end_of_first_block(inst)->position;
}

static bool can_be_stored(const gp_edit *edit, gp_inst *inst)
{
    const gp_module *module = edit->module;
    if (!gp_is_computed_value(module, inst) ||
        edit->variant % COMPONENTS >= gp_type_components(module, inst->type) ||
        (edit->variant >= COMPONENTS && !can_move_up(inst)) ||
        gp_def(module, inst->type)->op == SpvOpTypeMatrix)
        return false;
    const gp_inst *store = later_wrong_store(edit, inst);
    uint32_t target = store ? gp_type_of(module, store->operands[1]) : 0;
    uint32_t width = gp_type_width(module, target);
    return width > 0 && gp_type_scalar(module, target) == target &&
           (gp_type_is_bool(module, inst->type) || gp_type_width(module, inst->type) == width);
}

static uint32_t emit_as_type(gp_builder *b, const gp_inst *inst, uint32_t component, uint32_t type)
{
    uint32_t scalar = gp_type_scalar(b->module, inst->type);
    uint32_t value = inst->id;
    if (scalar != inst->type)
        value = GP_EMIT(b, SpvOpCompositeExtract, scalar, value, component);
    if (!gp_type_is_bool(b->module, scalar))
        return scalar == type ? value : GP_EMIT(b, SpvOpBitcast, type, value);
    uint32_t one = gp_type_is_float(b->module, type) ? gp_const_float(b->module, type, 1)
                                                     : gp_const_int(b->module, type, 1);
    return GP_EMIT(b, SpvOpSelect, type, value, one, gp_const_int(b->module, type, 0));
}

/* Repair gives constants to indices, and to a moved value's operands, that are not known yet. */
static uint32_t emit_pointer(gp_builder *b, uint32_t pointer)
{
    const gp_inst *chain = gp_def(b->module, pointer);
    if (!gp_inst_is_chain(chain))
        return pointer;
    return gp_emit(b, chain->op, chain->type, chain->operands, chain->count);
}

static void store_and_return(gp_edit *edit, gp_inst *inst)
{
    gp_module *module = edit->module;
    const gp_inst *store = later_wrong_store(edit, inst);
    if (edit->variant >= COMPONENTS)
        gp_inst_move(module, inst, end_of_first_block(inst));
    gp_inst *rest = inst->next;
    while (rest->op == SpvOpPhi)
        rest = rest->next;
    gp_builder b = gp_builder_before(module, rest);
    uint32_t value =
        emit_as_type(&b, inst, edit->variant % COMPONENTS, gp_type_of(module, store->operands[1]));
    GP_EMIT(&b, SpvOpStore, 0, emit_pointer(&b, store->operands[0]), value);
    gp_inst *terminator = gp_terminator_after(rest);
    for (; rest != terminator; rest = gp_inst_next(rest))
        gp_inst_remove(module, rest);
    gp_inst_rewrite(module, terminator, SpvOpReturn, NULL, 0);
}

const gp_pass gp_pass_store_earlier_value = {"store an earlier value", can_be_stored,
                                             store_and_return, VARIANTS, .reroutes = true};
