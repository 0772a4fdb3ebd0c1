/* Indices into arrays, matrices and vectors. One that is out of bounds becomes the last. */
#include "base/bits.h"
#include "recondition/chain.h"
#include "recondition/extent.h"
#include "recondition/guards.h"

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
        return gp_emit_last_element(pass, chain, at);
    const uint32_t key[] = {pass->function->id, base->id};
    uint64_t *last = gp_map_insert(&pass->last_indices, key, sizeof key, NULL);
    if (!last) {
        gp_module_fail_memory(pass->module);
        return 0;
    }
    if (*last == 0) {
        gp_builder here = pass->cursor;
        pass->cursor.before = gp_block_body(gp_function_entry(pass->function));
        *last = gp_emit_last_element(pass, chain, at);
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
        if (gp_chain_passes_block(module, chain, at) && gp_begin_guard(pass, chain))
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
    } else if (gp_is_access_chain(inst)) {
        uint32_t first = gp_chain_first_index(inst);
        uint32_t type = gp_chain_type_at(module, inst, first);
        for (uint32_t at = first; at < inst->count; at++) {
            guard_step(pass, inst, at, type);
            type = gp_indexed_type(module, type, inst->operands[at]);
        }
    }
}

/* ---- Bounds that come with the base pointer ---- */

/* A runtime array of descriptors cannot be measured. Unlike one in memory, it has no stride. */
static void guard_runtime_array(gp_extents *extents, gp_inst *chain, uint32_t array)
{
    gp_guard_pass *pass = extents->pass;
    uint32_t at = gp_chain_first_index(chain);
    if (at >= chain->count || gp_is_zero(pass->module, chain->operands[at]) ||
        !gp_decoration(pass->module, array, SpvDecorationArrayStride, NULL) ||
        !gp_begin_guard(pass, chain))
        return;
    uint32_t last = gp_emit_extent(extents, chain->operands[0], GP_EXTENT_LAST);
    chain->operands[at] = gp_clamp_index(pass, chain->operands[at], last);
}

/*
 * The pointer is held in its array while its position goes where the program says, so one that
 * steps outside and back in again arrives where it should.
 */
static void guard_element(gp_extents *extents, gp_inst *chain)
{
    gp_guard_pass *pass = extents->pass;
    uint32_t *element = &chain->operands[1];
    if (gp_is_zero(pass->module, *element) || !gp_begin_guard(pass, chain))
        return;
    gp_settle_extent(extents, chain);
    uint32_t from = gp_emit_extent(extents, chain->operands[0], GP_EXTENT_POSITION);
    uint32_t last = gp_emit_extent(extents, chain->operands[0], GP_EXTENT_LAST);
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

bool gp_guard_pointers(gp_guard_pass *pass)
{
    const gp_module *module = pass->module;
    gp_extents extents = {.pass = pass};
    bool may_hold_elements = !compares_pointers(module);
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_FUNCTIONS) {
        if (!gp_is_access_chain(inst) || inst->position == GP_POSITION_NONE ||
            gp_chain_is_physical(module, inst))
            continue;
        uint32_t pointee = gp_chain_type_at(module, inst, gp_chain_first_index(inst));
        if (gp_def(module, pointee)->op == SpvOpTypeRuntimeArray)
            guard_runtime_array(&extents, inst, pointee);
        else if (inst->op == SpvOpPtrAccessChain && may_hold_elements)
            guard_element(&extents, inst);
    }
    return true;
}
