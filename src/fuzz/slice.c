/* The backward slice of a store. */
#include "fuzz/shape.h"

#include "spirv/cfg.h"

typedef struct {
    const gp_module *module;
    bool *is_needed;
    gp_inst **pending;
    size_t pending_count;
} slicer;

bool gp_construct_holds(const gp_module *module, gp_inst *merge, const gp_inst *inst)
{
    const gp_inst *start = merge->op == SpvOpLoopMerge ? gp_enclosing(merge, SpvOpLabel) : merge;
    return inst->position >= start->position &&
           inst->position < gp_def(module, gp_operand(merge, 0))->position;
}

static bool are_other_constants(const gp_module *module, uint32_t a, uint32_t b)
{
    return a != b && gp_def(module, a)->op == SpvOpConstant &&
           gp_def(module, b)->op == SpvOpConstant;
}

static bool may_overlap(const gp_module *module, uint32_t first, uint32_t second)
{
    if (gp_pointer_root(module, first) != gp_pointer_root(module, second))
        return false;
    const gp_inst *a = gp_def(module, first);
    const gp_inst *b = gp_def(module, second);
    if (!gp_inst_is_chain(a) || !gp_inst_is_chain(b) || gp_operand(a, 0) != gp_operand(b, 0))
        return true;
    for (uint32_t i = 1; i < GP_MIN(a->count, b->count); i++) {
        if (are_other_constants(module, a->operands[i], b->operands[i]))
            return false;
    }
    return true;
}

/* The pointer that an instruction reads through, or 0. */
static uint32_t source_of(const gp_inst *inst)
{
    if (inst->op == SpvOpCopyMemory)
        return gp_operand(inst, 1);
    return inst->op == SpvOpLoad || gp_op_is_atomic(inst->op) ? gp_operand(inst, 0) : 0;
}

/* The same for writing; a call is taken to write through its first argument. */
static uint32_t target_of(const gp_inst *inst)
{
    if (inst->op == SpvOpFunctionCall)
        return gp_operand(inst, 1);
    bool writes = inst->op == SpvOpStore || inst->op == SpvOpCopyMemory;
    return writes || gp_op_is_atomic(inst->op) ? gp_operand(inst, 0) : 0;
}

static void need(slicer *s, gp_inst *inst)
{
    if (inst->op == SpvOpNop || s->is_needed[inst->position])
        return;
    s->is_needed[inst->position] = true;
    s->pending[s->pending_count++] = inst;
}

static void need_operands(slicer *s, gp_inst *inst)
{
    for (uint32_t i = 0; i < inst->count; i++) {
        if (!inst->is_id[i])
            continue;
        gp_inst *operand = gp_def(s->module, inst->operands[i]);
        if (operand->op != SpvOpLabel)
            need(s, operand);
        else if (inst->op == SpvOpPhi)
            need(s, gp_terminator_after(operand));
    }
}

/* Whether `inst`, of `function`, depends on `other` through memory or control flow. */
static bool depends_on(const gp_module *module, gp_inst *inst, const gp_inst *function,
                       gp_inst *other)
{
    if (source_of(inst) && target_of(other) &&
        may_overlap(module, source_of(inst), target_of(other)))
        return true;
    if (gp_inst_is_merge(other))
        return gp_construct_holds(module, other, inst);
    if (other->op == SpvOpFunctionCall)
        return gp_operand(other, 0) == function->id;
    if (other->op == SpvOpReturn || other->op == SpvOpReturnValue)
        return gp_enclosing(other, SpvOpFunction) == function;
    if (inst->op == SpvOpLoopMerge && gp_op_is_terminator(other->op))
        return gp_construct_holds(module, inst, other);
    if (inst->op == SpvOpFunctionParameter && target_of(other))
        return gp_pointer_root(module, target_of(other)) == inst;
    return gp_inst_is_merge(inst) && other == inst->next;
}

static void follow(slicer *s, gp_inst *inst)
{
    need_operands(s, inst);
    if (inst->section != GP_SECTION_FUNCTIONS)
        return;
    const gp_inst *function = gp_enclosing(inst, SpvOpFunction);
    GP_EACH_IN_SECTION (other, s->module, GP_SECTION_FUNCTIONS) {
        if (!s->is_needed[other->position] && depends_on(s->module, inst, function, other))
            need(s, other);
    }
}

const bool *gp_slice(gp_module *module, uint32_t store_position)
{
    size_t count = module->last ? (size_t)module->last->position + 1 : 0;
    slicer s = {module};
    s.is_needed = GP_NEW_ARRAY(module->arena, bool, count);
    s.pending = GP_NEW_ARRAY(module->arena, gp_inst *, count);
    if (!s.is_needed || !s.pending)
        return NULL;
    GP_EACH_INST (inst, module) {
        if (inst->position == store_position)
            need(&s, inst);
    }
    while (s.pending_count > 0)
        follow(&s, s.pending[--s.pending_count]);
    return s.is_needed;
}
