/* Indices into arrays, matrices and vectors. One that is out of bounds becomes the last. */
#include "base/bits.h"
#include "recondition/pass.h"
#include "spirv/uses.h"

/* What the operands of an access chain lead through. */

static bool is_access_chain(const gp_inst *inst)
{
    return inst->section == GP_SECTION_FUNCTIONS &&
           (gp_inst_is_chain(inst) || inst->op == SpvOpPtrAccessChain);
}

/* The operand that indexes the base's pointee. OpPtrAccessChain has its element before that. */
static uint32_t chain_first_index(const gp_inst *chain)
{
    return chain->op == SpvOpPtrAccessChain ? 2 : 1;
}

/* Nothing tells how much memory lies behind a device address. */
static bool chain_is_physical(const gp_module *module, const gp_inst *chain)
{
    return gp_type_storage(module, chain->type) == SpvStorageClassPhysicalStorageBuffer;
}

/*
 * Whether the chain itself passes through the block whose runtime array is indexed by operand
 * `at`. If so, emit_last_element measures that array at the pass's cursor.
 */
static bool chain_passes_block(const gp_module *module, const gp_inst *chain, uint32_t at)
{
    return at > chain_first_index(chain) && !chain_is_physical(module, chain) &&
           gp_def(module, gp_chain_type_at(module, chain, at - 1))->op == SpvOpTypeStruct;
}

static uint32_t emit_last_element(gp_guard_pass *pass, const gp_inst *chain, uint32_t at)
{
    gp_module *module = pass->module;
    uint32_t member_at = at - 1;
    uint32_t block_type = gp_chain_type_at(module, chain, member_at);
    uint32_t block = chain->operands[0];
    if (member_at > 1) {
        uint32_t type = gp_type_pointer(module, gp_type_storage(module, chain->type), block_type);
        block = gp_emit(&pass->cursor, chain->op, type, chain->operands, member_at);
        gp_mark_non_uniform(module, block);
    }
    uint32_t member = (uint32_t)gp_type_length(module, block_type) - 1;
    uint32_t u32 = gp_type_int(module, 32, false);
    return gp_last_of(pass, GP_EMIT(&pass->cursor, SpvOpArrayLength, u32, block, member));
}

/*
 * Variable pointers do not say which array they point into. So a pointer that needs a guard gets a
 * companion value, its extent, which follows it through phis, selections, calls and variables.
 *
 * A pointer whose origin cannot be followed has the widest extent, which holds back no index.
 */

typedef enum {
    /* The element that the program has stepped to, which may lie outside the array. */
    EXTENT_POSITION,
    /* The last index of the array around the element; for a runtime array, of that itself. */
    EXTENT_LAST,
} extent_part;

/* Starts as {.pass = pass}. Failure is the module's sticky one. */
typedef struct {
    gp_guard_pass *pass;
    struct gp_tracked *by_id;
    gp_uses uses;
    uint32_t *pending; /* pointers whose extents are still placeholders */
    size_t pending_count;
} extent_table;

/*
 * An extent is a vector of its two parts. It starts as a placeholder just behind its pointer and is
 * filled in from a work list, since phis form cycles and chains of pointers can be long.
 *
 * Into and out of a function, and through a variable, it travels in a Private variable: its slot.
 * One slot is enough, as shaders do not recurse.
 */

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
static tracked *entry_of(const extent_table *extents, uint32_t id)
{
    return &extents->by_id[id < extents->pass->input_bound ? id : 0];
}

/* ---- Where pointers are handed over ---- */

static void note_handover(extent_table *extents, gp_inst *inst, uint32_t pointer, uint32_t receiver)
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

static void note_arguments(extent_table *extents, gp_inst *call)
{
    uint32_t at = 1;
    GP_EACH_UNTIL (inst, gp_def(extents->pass->module, call->operands[0]), SpvOpLabel) {
        if (inst->op == SpvOpFunctionParameter && at < call->count)
            note_handover(extents, call, call->operands[at++], inst->id);
    }
}

static bool index_module(extent_table *extents)
{
    gp_module *module = extents->pass->module;
    extents->by_id = gp_module_alloc(module, extents->pass->input_bound, sizeof(tracked));
    if (!extents->by_id)
        return false;
    extents->uses = gp_find_uses(module);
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
    }
    return true;
}

/* ---- Placeholders ---- */

static bool can_be_followed(const extent_table *extents, const gp_inst *pointer)
{
    if (pointer->section != GP_SECTION_FUNCTIONS || pointer->position == GP_POSITION_NONE)
        return false;
    if (pointer->op == SpvOpLoad) {
        const gp_inst *source = gp_def(extents->pass->module, pointer->operands[0]);
        bool is_plain_variable = source->op == SpvOpVariable && source->count == 1;
        return is_plain_variable && !gp_uses_of(&extents->uses, source->id).is_addressed;
    }
    return is_access_chain(pointer) || pointer->op == SpvOpCopyObject ||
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

static uint32_t extent_of(extent_table *extents, uint32_t id)
{
    gp_module *module = extents->pass->module;
    gp_inst *pointer = gp_def(module, id);
    if (!can_be_followed(extents, pointer))
        return widest_extent(module);
    tracked *entry = entry_of(extents, id);
    if (entry->extent)
        return entry->extent->id;
    entry->extent = emit_placeholder(module, pointer);
    if (!GP_APPEND(module->arena, extents->pending, extents->pending_count, id))
        gp_module_fail_memory(module);
    return entry->extent->id;
}

static uint32_t emit_part(extent_table *extents, uint32_t pointer, extent_part part)
{
    uint32_t extent = extent_of(extents, pointer);
    uint32_t u32 = gp_type_int(extents->pass->module, 32, false);
    return GP_EMIT(&extents->pass->cursor, SpvOpCompositeExtract, u32, extent, part);
}

/* ---- Filling them in ---- */

static uint32_t slot_of(extent_table *extents, uint32_t receiver)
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

static void fill_from_phi(extent_table *extents, const gp_inst *phi, gp_inst *extent)
{
    gp_module *module = extents->pass->module;
    uint32_t *operands = gp_module_alloc(module, phi->count, sizeof *operands);
    if (!operands)
        return;
    for (uint32_t i = 0; i < phi->count; i++)
        operands[i] = i % 2 == 0 ? extent_of(extents, phi->operands[i]) : phi->operands[i];
    gp_inst_rewrite(module, extent, SpvOpPhi, operands, phi->count);
}

static uint32_t select_extent(extent_table *extents, const gp_inst *select)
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

static uint32_t stepped_extent(extent_table *extents, const gp_inst *chain)
{
    gp_guard_pass *pass = extents->pass;
    uint32_t base = chain->operands[0];
    if (strides_differ(pass->module, chain->type, gp_type_of(pass->module, base)))
        return widest_extent(pass->module);
    if (chain->op != SpvOpPtrAccessChain)
        return extent_of(extents, base);
    uint32_t step = gp_to_u32(pass, chain->operands[1]);
    uint32_t from = emit_part(extents, base, EXTENT_POSITION);
    uint32_t to = GP_EMIT(&pass->cursor, SpvOpIAdd, gp_type_of(pass->module, from), from, step);
    return make_extent(pass, to, emit_part(extents, base, EXTENT_LAST));
}

/* The last index of the `array` that operand `at` indexes. */
static uint32_t last_index(extent_table *extents, const gp_inst *chain, uint32_t at,
                           const gp_inst *array)
{
    gp_guard_pass *pass = extents->pass;
    if (array->op == SpvOpTypeArray)
        return gp_last_of(pass, gp_to_u32(pass, array->operands[1]));
    if (chain_passes_block(pass->module, chain, at))
        return emit_last_element(pass, chain, at);
    return emit_part(extents, chain->operands[0], EXTENT_LAST);
}

static uint32_t chain_extent(extent_table *extents, const gp_inst *chain)
{
    gp_guard_pass *pass = extents->pass;
    gp_module *module = pass->module;
    if (chain->count <= chain_first_index(chain))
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

static void fill(extent_table *extents, const gp_inst *pointer, gp_inst *extent)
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

/* Works out an instruction's extent now. Call it before changing an OpPtrAccessChain's element. */
static void settle_extent(extent_table *extents, const gp_inst *pointer)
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

/* Emits a 32-bit unsigned value at the pass's cursor, where `pointer` must be defined. */
static uint32_t emit_extent(extent_table *extents, uint32_t pointer, extent_part part)
{
    settle_extent(extents, gp_def(extents->pass->module, pointer));
    return extents->by_id ? emit_part(extents, pointer, part) : 0;
}

/* ---- Bounds that the instruction itself shows ---- */

static void guard_fixed(gp_guard_pass *pass, gp_inst *inst, uint32_t *index, uint64_t length)
{
    /* An index is signed whatever its type says. */
    uint64_t last = gp_bits_mask(gp_value_width(pass->module, *index)) >> 1;
    if (length - 1 < last)
        last = length - 1;
    gp_integer_range range = gp_integer_range_of(pass->module, *index);
    if (range.high <= last || !gp_begin_guard(pass, inst))
        return;
    uint32_t limit = gp_int_like(pass, *index, last);
    *index = range.low > last ? limit : gp_clamp_index(pass, *index, limit);
}

/* A buffer that is a global variable is measured once in each function, at the top. */
static uint32_t last_element(gp_guard_pass *pass, const gp_inst *chain, uint32_t at)
{
    const gp_inst *base = gp_def(pass->module, chain->operands[0]);
    bool base_is_block = at == 2;
    if (!base_is_block || base->section != GP_SECTION_GLOBALS)
        return emit_last_element(pass, chain, at);
    const uint32_t key[] = {pass->function->id, base->id};
    uint64_t *last = gp_map_insert(&pass->last_indices, key, sizeof key, NULL);
    if (!last) {
        gp_module_fail_memory(pass->module);
        return 0;
    }
    if (*last == 0) {
        gp_builder here = pass->cursor;
        pass->cursor.before = gp_block_body(gp_function_entry(pass->function));
        *last = emit_last_element(pass, chain, at);
        pass->cursor = here;
    }
    return (uint32_t)*last;
}

static void guard_step(gp_guard_pass *pass, gp_inst *chain, uint32_t at, uint32_t type)
{
    gp_module *module = pass->module;
    const gp_inst *composite = gp_def(module, type);
    uint32_t *index = &chain->operands[at];
    uint64_t length = gp_type_length(module, type);
    if (composite->op == SpvOpTypeStruct || gp_is_zero(module, *index))
        return;

    if (length > 0) {
        guard_fixed(pass, chain, index, length);
    } else if (composite->op == SpvOpTypeArray) {
        if (gp_begin_guard(pass, chain))
            *index = gp_clamp_index(pass, *index, gp_last_of(pass, composite->operands[1]));
    } else if (composite->op == SpvOpTypeRuntimeArray) {
        if (chain_passes_block(module, chain, at) && gp_begin_guard(pass, chain))
            *index = gp_clamp_index(pass, *index, last_element(pass, chain, at));
    }
}

void gp_guard_index(gp_guard_pass *pass, gp_inst *inst)
{
    const gp_module *module = pass->module;
    if (inst->section != GP_SECTION_FUNCTIONS)
        return;
    if (inst->op == SpvOpVectorExtractDynamic || inst->op == SpvOpVectorInsertDynamic) {
        uint32_t length = gp_type_components(module, gp_type_of(module, inst->operands[0]));
        guard_fixed(pass, inst, &inst->operands[inst->count - 1], length);
    } else if (is_access_chain(inst)) {
        uint32_t first = chain_first_index(inst);
        uint32_t type = gp_chain_type_at(module, inst, first);
        for (uint32_t at = first; at < inst->count; at++) {
            guard_step(pass, inst, at, type);
            type = gp_type_indexed(module, type, inst->operands[at]);
        }
    }
}

/* ---- Bounds that come with the base pointer ---- */

/* A runtime array of descriptors cannot be measured. Unlike one in memory, it has no stride. */
static void guard_runtime_array(extent_table *extents, gp_inst *chain, uint32_t array)
{
    gp_guard_pass *pass = extents->pass;
    uint32_t at = chain_first_index(chain);
    if (at >= chain->count || gp_is_zero(pass->module, chain->operands[at]) ||
        !gp_decoration(pass->module, array, SpvDecorationArrayStride, NULL) ||
        !gp_begin_guard(pass, chain))
        return;
    uint32_t last = emit_extent(extents, chain->operands[0], EXTENT_LAST);
    chain->operands[at] = gp_clamp_index(pass, chain->operands[at], last);
}

/*
 * The pointer is held in its array while its position goes where the program says, so one that
 * steps outside and back in again arrives where it should.
 */
static void guard_element(extent_table *extents, gp_inst *chain)
{
    gp_guard_pass *pass = extents->pass;
    uint32_t *element = &chain->operands[1];
    if (gp_is_zero(pass->module, *element) || !gp_begin_guard(pass, chain))
        return;
    settle_extent(extents, chain);
    uint32_t from = emit_extent(extents, chain->operands[0], EXTENT_POSITION);
    uint32_t last = emit_extent(extents, chain->operands[0], EXTENT_LAST);
    uint32_t u32 = gp_type_of(pass->module, from);
    uint32_t to = GP_EMIT(&pass->cursor, SpvOpIAdd, u32, from, gp_to_u32(pass, *element));
    uint32_t held_from = gp_clamp_index(pass, from, last);
    uint32_t held_to = gp_clamp_index(pass, to, last);
    *element = GP_EMIT(&pass->cursor, SpvOpISub, u32, held_to, held_from);
}

/* Such a module could tell that a pointer just past its array has been held back. */
static bool compares_pointers(const gp_module *module)
{
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_FUNCTIONS) {
        if (inst->op == SpvOpPtrEqual || inst->op == SpvOpPtrNotEqual || inst->op == SpvOpPtrDiff)
            return true;
    }
    return false;
}

void gp_guard_pointers(gp_guard_pass *pass)
{
    const gp_module *module = pass->module;
    extent_table extents = {.pass = pass};
    bool may_hold_elements = !compares_pointers(module);
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_FUNCTIONS) {
        if (!is_access_chain(inst) || inst->position == GP_POSITION_NONE ||
            chain_is_physical(module, inst))
            continue;
        uint32_t pointee = gp_chain_type_at(module, inst, chain_first_index(inst));
        if (gp_def(module, pointee)->op == SpvOpTypeRuntimeArray)
            guard_runtime_array(&extents, inst, pointee);
        else if (inst->op == SpvOpPtrAccessChain && may_hold_elements)
            guard_element(&extents, inst);
    }
}
