/*
 * Finds the cells that can steer a loop: a backward slice from each branch that may be repeated.
 * A loop that repeats just those never ends, whatever it counts or adds up meanwhile.
 */
#include "reference/instructions/instructions.h"
#include "spirv/types.h"

typedef struct {
    gp_decoder *decoder;
    bool *repeats;   /* by position: it is in a loop, or in a function that one may call */
    bool *is_marked; /* by id */
    uint32_t *pending;
    uint32_t pending_count;
} slice;

static void mark(slice *s, uint32_t id)
{
    if (!gp_def(s->decoder->module, id)->id || s->is_marked[id])
        return;
    s->is_marked[id] = true;
    s->pending[s->pending_count++] = id;
}

static void mark_operands(slice *s, const gp_inst *inst)
{
    for (uint32_t i = 0; i < inst->count; i++)
        if (inst->is_id[i])
            mark(s, inst->operands[i]);
}

static bool is_own_pointer(const gp_decoder *decoder, uint32_t id)
{
    return gp_pointee_type(decoder, id) && gp_points_at_cells(decoder, id);
}

static bool is_changeable_memory(gp_decoder *decoder, uint32_t id)
{
    if (!gp_pointee_type(decoder, id) || gp_points_at_cells(decoder, id) ||
        gp_facts(decoder, id)->qualifiers & GP_NON_WRITABLE)
        return false;
    SpvStorageClass storage = gp_storage_of(decoder, id);
    if (storage == SpvStorageClassUniform)
        return decoder->writes_any_view ||
               gp_facts(decoder, gp_facts(decoder, id)->root)->is_written;
    return storage != SpvStorageClassPushConstant && storage != SpvStorageClassUniformConstant;
}

static bool uses_changeable_memory(gp_decoder *decoder, const gp_inst *inst)
{
    if (inst->op == SpvOpImageRead || inst->op == SpvOpImageWrite)
        return true;
    /* Any other access has its pointer first, but these two have a second. */
    bool has_second = inst->op == SpvOpCopyMemory || inst->op == SpvOpExtInst;
    for (uint32_t i = 0; i < (has_second ? inst->count : GP_MIN(inst->count, 1)); i++)
        if (inst->is_id[i] && is_changeable_memory(decoder, inst->operands[i]))
            return inst->op == SpvOpLoad || !gp_pointee_type(decoder, inst->id);
    return false;
}

/* Whatever may write through the pointer. */
static void mark_writers(slice *s, uint32_t pointer)
{
    for (const gp_use *use = gp_uses_of(&s->decoder->uses, pointer).first; use; use = use->next) {
        const gp_inst *user = use->inst;
        if (user->op == SpvOpLoad || gp_inst_is_debug(s->decoder->module, user))
            continue;
        mark(s, user->id);
        mark_operands(s, user);
    }
}

/* What a function returns, and what it writes through its parameters. */
static void mark_results(slice *s, gp_inst *function)
{
    GP_EACH_UNTIL (inst, function, SpvOpFunctionEnd) {
        if (inst->op == SpvOpReturnValue)
            mark_operands(s, inst);
        else if (inst->op == SpvOpFunctionParameter && is_own_pointer(s->decoder, inst->id))
            mark(s, inst->id);
    }
}

static void mark_arguments(slice *s, gp_inst *parameter)
{
    const gp_inst *function = gp_enclosing(parameter, SpvOpFunction);
    for (const gp_use *use = gp_uses_of(&s->decoder->uses, function->id).first; use;
         use = use->next)
        if (use->inst->section == GP_SECTION_FUNCTIONS)
            mark_operands(s, use->inst);
}

/* As in `for (uint i = n; i >= 0; i--)`. */
static bool is_foregone(const gp_decoder *decoder, const gp_inst *inst)
{
    uint64_t bound = 1;
    return (inst->op == SpvOpUGreaterThanEqual || inst->op == SpvOpULessThan) &&
           gp_def(decoder->module, gp_operand(inst, 1))->op == SpvOpConstant &&
           gp_constants_get(decoder->kernel->reflection.constants, gp_operand(inst, 1), 0,
                            &bound) &&
           bound == 0;
}

static void follow(slice *s)
{
    gp_decoder *decoder = s->decoder;
    while (s->pending_count > 0) {
        uint32_t id = s->pending[--s->pending_count];
        gp_inst *inst = gp_def(decoder->module, id);
        if (is_own_pointer(decoder, id))
            mark_writers(s, id);
        if (inst->op == SpvOpFunction)
            mark_results(s, inst);
        else if (inst->op == SpvOpFunctionParameter)
            mark_arguments(s, inst);
        else if (inst->section == GP_SECTION_FUNCTIONS && !is_foregone(decoder, inst))
            mark_operands(s, inst);
        if (!decoder->kernel->is_steered_by_memory && s->repeats[inst->position])
            decoder->kernel->is_steered_by_memory = uses_changeable_memory(decoder, inst);
    }
}

static void mark_branches(slice *s)
{
    gp_decoder *decoder = s->decoder;
    bool is_called = false;
    bool repeats = false;
    GP_EACH_IN_SECTION (inst, decoder->module, GP_SECTION_FUNCTIONS) {
        if (inst->op == SpvOpFunction)
            is_called = inst->id != decoder->kernel->reflection.entry_function;
        else if (inst->op == SpvOpLabel)
            repeats = gp_facts(decoder, inst->id)->segment != 0 &&
                      (is_called || gp_facts(decoder, inst->id)->is_in_loop);
        s->repeats[inst->position] = repeats;
        if (repeats && (inst->op == SpvOpBranchConditional || inst->op == SpvOpSwitch))
            mark(s, gp_operand(inst, 0));
    }
}

/* Those that live only in a block hold nothing at a loop's start. */
static void list_cells(gp_decoder *decoder, gp_cell first, uint32_t count)
{
    gp_kernel *kernel = decoder->kernel;
    for (gp_cell cell = first; cell - first < count && cell < kernel->cell_count; cell++) {
        if (kernel->lifetimes[cell] == GP_LIVES_IN_BLOCK)
            continue;
        gp_cell *added = GP_PUSH(decoder->arena, kernel->steering, kernel->steering_count);
        if (!gp_decode_keep(decoder, added))
            return;
        *added = cell;
    }
}

static void list_marked_cells(const slice *s)
{
    gp_decoder *decoder = s->decoder;
    for (uint32_t id = 1; id < decoder->module->bound; id++) {
        const gp_inst *inst = s->is_marked[id] ? gp_def(decoder->module, id) : NULL;
        if (!inst || !inst->type || gp_op_is_constant(inst->op))
            continue;
        const gp_decoded_id *facts = gp_facts(decoder, id);
        if (inst->op == SpvOpVariable && facts->is_fixed)
            list_cells(decoder, facts->target,
                       gp_facts(decoder, gp_pointee_type(decoder, id))->count);
        else
            list_cells(decoder, facts->cell, facts->count);
        if (inst->op == SpvOpPhi)
            list_cells(decoder, facts->inbox, facts->count);
    }
}

void gp_find_steering(gp_decoder *decoder)
{
    uint32_t bound = decoder->module->bound;
    slice s = {decoder, gp_decode_alloc(decoder, decoder->kernel->origin_count, sizeof(bool)),
               gp_decode_alloc(decoder, bound, sizeof(bool)),
               gp_decode_alloc(decoder, bound, sizeof(uint32_t))};
    if (decoder->failed)
        return;
    mark_branches(&s);
    follow(&s);
    if (decoder->kernel->is_steered_by_memory) {
        GP_EACH_IN_SECTION (inst, decoder->module, GP_SECTION_FUNCTIONS)
            if (s.repeats[inst->position] && inst->op != SpvOpLoad &&
                uses_changeable_memory(decoder, inst))
                mark_operands(&s, inst);
        follow(&s);
    }
    list_marked_cells(&s);
}
