/*
 * An extent is a vector of its two parts. It starts as a placeholder just behind its pointer and is
 * filled in from a work list, since phis form cycles and chains of pointers can be long.
 *
 * Into and out of a function, and through a variable, it travels in a Private variable: its slot.
 * One slot is enough, as shaders do not recurse.
 */
#include "recondition/extent.h"

#include "recondition/chain.h"
#include "recondition/guards.h"

/* An instruction that hands `pointer` to a parameter, a caller or a variable. */
typedef struct handover {
    const struct handover *next;
    gp_inst *inst;
    uint32_t pointer;
} handover;

typedef struct gp_tracked {
    gp_inst *extent;
    const handover *handovers; /* of a parameter, function or variable */
    uint32_t slot;
    bool escapes; /* it is used by something other than a load or store */
} tracked;

static uint32_t extent_type(gp_module *module)
{
    return gp_type_vector(module, gp_type_int(module, 32, false), 2);
}

static uint32_t widest_extent(gp_module *module)
{
    uint32_t type = extent_type(module);
    uint32_t position = gp_const_u32(module, 0);
    uint32_t last = gp_const_u32(module, UINT32_MAX);
    return GP_INTERN(module, SpvOpConstantComposite, type, position, last);
}

/* Ids that are not the input's share the entry of id 0. */
static tracked *entry_of(const gp_extents *extents, uint32_t id)
{
    return &extents->by_id[id < extents->pass->input_bound ? id : 0];
}

/* ---- Where pointers are handed over ---- */

static void note_handover(gp_extents *extents, gp_inst *inst, uint32_t pointer, uint32_t receiver)
{
    gp_module *module = extents->pass->module;
    if (!gp_type_pointee(module, gp_type_of(module, pointer)))
        return;
    handover *added = gp_module_alloc(module, 1, sizeof *added);
    if (!added)
        return;
    *added = (handover){entry_of(extents, receiver)->handovers, inst, pointer};
    entry_of(extents, receiver)->handovers = added;
}

static void note_arguments(gp_extents *extents, gp_inst *call)
{
    uint32_t at = 1;
    GP_EACH_UNTIL (inst, gp_def(extents->pass->module, call->operands[0]), SpvOpLabel) {
        if (inst->op == SpvOpFunctionParameter && at < call->count)
            note_handover(extents, call, call->operands[at++], inst->id);
    }
}

static void note_escapes(gp_extents *extents, const gp_inst *inst)
{
    bool is_access = inst->op == SpvOpLoad || inst->op == SpvOpStore;
    for (uint32_t i = is_access; i < inst->count; i++) {
        if (inst->is_id[i])
            entry_of(extents, inst->operands[i])->escapes = true;
    }
}

static bool index_module(gp_extents *extents)
{
    gp_module *module = extents->pass->module;
    extents->by_id = gp_module_alloc(module, extents->pass->input_bound, sizeof(tracked));
    if (!extents->by_id)
        return false;
    uint32_t function = 0;
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_FUNCTIONS) {
        if (inst->op == SpvOpFunction)
            function = inst->id;
        else if (inst->op == SpvOpFunctionCall)
            note_arguments(extents, inst);
        else if (inst->op == SpvOpReturnValue)
            note_handover(extents, inst, inst->operands[0], function);
        else if (inst->op == SpvOpStore)
            note_handover(extents, inst, inst->operands[1], inst->operands[0]);
        if (!gp_inst_is_debug(module, inst))
            note_escapes(extents, inst);
    }
    return true;
}

/* ---- Placeholders ---- */

static bool can_be_followed(const gp_extents *extents, const gp_inst *pointer)
{
    if (pointer->section != GP_SECTION_FUNCTIONS || pointer->position == GP_POSITION_NONE)
        return false;
    if (pointer->op == SpvOpLoad) {
        const gp_inst *source = gp_def(extents->pass->module, pointer->operands[0]);
        bool is_plain_variable = source->op == SpvOpVariable && source->count == 1;
        return is_plain_variable && !entry_of(extents, source->id)->escapes;
    }
    return gp_is_access_chain(pointer) || pointer->op == SpvOpCopyObject ||
           pointer->op == SpvOpSelect || pointer->op == SpvOpPhi ||
           pointer->op == SpvOpFunctionParameter || pointer->op == SpvOpFunctionCall;
}

static gp_inst *emit_placeholder(gp_module *module, gp_inst *pointer)
{
    gp_builder b = gp_builder_after(module, pointer);
    if (pointer->op == SpvOpFunctionParameter)
        b.before = gp_block_body(gp_function_entry(pointer));
    uint32_t type = extent_type(module);
    return gp_emit_as(&b, SpvOpUndef, type, gp_new_id(module), NULL, 0);
}

static uint32_t extent_of(gp_extents *extents, uint32_t id)
{
    gp_module *module = extents->pass->module;
    gp_inst *pointer = gp_def(module, id);
    if (!can_be_followed(extents, pointer))
        return widest_extent(module);
    tracked *entry = entry_of(extents, id);
    if (entry->extent)
        return entry->extent->id;
    entry->extent = emit_placeholder(module, pointer);
    uint32_t *pending = GP_PUSH(module->arena, extents->pending, extents->pending_count);
    if (pending)
        *pending = id;
    else
        gp_module_fail_memory(module);
    return entry->extent->id;
}

static uint32_t emit_part(gp_extents *extents, uint32_t pointer, gp_extent_part part)
{
    uint32_t extent = extent_of(extents, pointer);
    uint32_t u32 = gp_type_int(extents->pass->module, 32, false);
    return GP_EMIT(&extents->pass->cursor, SpvOpCompositeExtract, u32, extent, part);
}

/* ---- Filling them in ---- */

static uint32_t slot_of(gp_extents *extents, uint32_t receiver)
{
    gp_module *module = extents->pass->module;
    tracked *entry = entry_of(extents, receiver);
    if (entry->slot)
        return entry->slot;
    entry->slot = gp_add_private_variable(module, "pointer_extent", widest_extent(module));
    for (const handover *each = entry->handovers; each; each = each->next) {
        uint32_t extent = extent_of(extents, each->pointer);
        gp_builder b = gp_builder_before(module, each->inst);
        GP_EMIT(&b, SpvOpStore, 0, entry->slot, extent);
    }
    return entry->slot;
}

static void fill_from_phi(gp_extents *extents, const gp_inst *phi, gp_inst *extent)
{
    gp_module *module = extents->pass->module;
    uint32_t *operands = gp_module_alloc(module, phi->count, sizeof *operands);
    if (!operands)
        return;
    for (uint32_t i = 0; i < phi->count; i++)
        operands[i] = i % 2 == 0 ? extent_of(extents, phi->operands[i]) : phi->operands[i];
    gp_inst_rewrite(module, extent, SpvOpPhi, operands, phi->count);
}

static uint32_t select_extent(gp_extents *extents, const gp_inst *select)
{
    uint32_t if_true = extent_of(extents, select->operands[1]);
    uint32_t if_false = extent_of(extents, select->operands[2]);
    return gp_select(extents->pass, select->operands[0], if_true, if_false);
}

static uint32_t make_extent(gp_guard_pass *pass, uint32_t position, uint32_t last)
{
    uint32_t type = extent_type(pass->module);
    return GP_EMIT(&pass->cursor, SpvOpCompositeConstruct, type, position, last);
}

/* A pointer with a stride of its own steps over something other than the elements. */
static bool strides_differ(const gp_module *module, uint32_t type, uint32_t other_type)
{
    uint32_t stride, other_stride;
    return gp_decoration(module, type, SpvDecorationArrayStride, &stride) &&
           gp_decoration(module, other_type, SpvDecorationArrayStride, &other_stride) &&
           stride != other_stride;
}

static uint32_t stepped_extent(gp_extents *extents, const gp_inst *chain)
{
    gp_guard_pass *pass = extents->pass;
    uint32_t base = chain->operands[0];
    if (strides_differ(pass->module, chain->type, gp_type_of(pass->module, base)))
        return widest_extent(pass->module);
    if (chain->op != SpvOpPtrAccessChain)
        return extent_of(extents, base);
    uint32_t step = gp_to_u32(pass, chain->operands[1]);
    uint32_t from = emit_part(extents, base, GP_EXTENT_POSITION);
    uint32_t to = GP_EMIT(&pass->cursor, SpvOpIAdd, gp_type_of(pass->module, from), from, step);
    return make_extent(pass, to, emit_part(extents, base, GP_EXTENT_LAST));
}

/* The last index of the `array` that operand `at` indexes. */
static uint32_t last_index(gp_extents *extents, const gp_inst *chain, uint32_t at,
                           const gp_inst *array)
{
    gp_guard_pass *pass = extents->pass;
    if (array->op == SpvOpTypeArray)
        return gp_last_of(pass, gp_to_u32(pass, array->operands[1]));
    if (gp_chain_passes_block(pass->module, chain, at))
        return gp_emit_last_element(pass, chain, at);
    return emit_part(extents, chain->operands[0], GP_EXTENT_LAST);
}

static uint32_t chain_extent(gp_extents *extents, const gp_inst *chain)
{
    gp_guard_pass *pass = extents->pass;
    gp_module *module = pass->module;
    if (chain->count <= gp_chain_first_index(chain))
        return stepped_extent(extents, chain);
    const gp_inst *pointee = gp_def(module, gp_type_pointee(module, chain->type));
    if (pointee->op == SpvOpTypeRuntimeArray) {
        uint32_t last = last_index(extents, chain, chain->count, pointee);
        return make_extent(pass, gp_const_u32(module, 0), last);
    }
    uint32_t at = chain->count - 1;
    const gp_inst *array = gp_def(module, gp_chain_type_at(module, chain, at));
    if ((array->op != SpvOpTypeArray && array->op != SpvOpTypeRuntimeArray) ||
        strides_differ(module, chain->type, array->id))
        return widest_extent(module);
    uint32_t position = gp_to_u32(pass, chain->operands[at]);
    return make_extent(pass, position, last_index(extents, chain, at, array));
}

static void fill(gp_extents *extents, const gp_inst *pointer, gp_inst *extent)
{
    gp_module *module = extents->pass->module;
    extents->pass->cursor.before = extent;
    switch (pointer->op) {
    case SpvOpPhi:
        fill_from_phi(extents, pointer, extent);
        break;
    case SpvOpFunctionParameter:
        GP_REWRITE(module, extent, SpvOpLoad, slot_of(extents, pointer->id));
        break;
    case SpvOpFunctionCall:
    case SpvOpLoad:
        GP_REWRITE(module, extent, SpvOpLoad, slot_of(extents, pointer->operands[0]));
        break;
    case SpvOpSelect:
        GP_REWRITE(module, extent, SpvOpCopyObject, select_extent(extents, pointer));
        break;
    case SpvOpCopyObject:
        GP_REWRITE(module, extent, SpvOpCopyObject, extent_of(extents, pointer->operands[0]));
        break;
    default:
        GP_REWRITE(module, extent, SpvOpCopyObject, chain_extent(extents, pointer));
        break;
    }
}

void gp_settle_extent(gp_extents *extents, const gp_inst *pointer)
{
    gp_guard_pass *pass = extents->pass;
    if (!extents->by_id && !index_module(extents))
        return;
    extent_of(extents, pointer->id);
    gp_builder here = pass->cursor;
    while (extents->pending_count > 0) {
        uint32_t id = extents->pending[--extents->pending_count];
        fill(extents, gp_def(pass->module, id), entry_of(extents, id)->extent);
    }
    pass->cursor = here;
}

uint32_t gp_emit_extent(gp_extents *extents, uint32_t pointer, gp_extent_part part)
{
    gp_settle_extent(extents, gp_def(extents->pass->module, pointer));
    return extents->by_id ? emit_part(extents, pointer, part) : 0;
}
