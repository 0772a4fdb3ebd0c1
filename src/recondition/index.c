/* Indices into arrays, matrices and vectors. One that is out of bounds becomes the last. */
#include "recondition/guards.h"

/* The first `count` operands of an access chain, which point to a struct. */
typedef struct {
    gp_inst *chain;
    uint32_t count;
    uint32_t type; /* the struct */
} block_path;

static bool is_access_chain(SpvOp op)
{
    return op == SpvOpAccessChain || op == SpvOpInBoundsAccessChain || op == SpvOpPtrAccessChain;
}

/*
 * OpPtrAccessChain's first index steps from the base itself, within bounds that are not known here.
 */
static uint32_t first_index(const gp_inst *chain)
{
    return chain->op == SpvOpPtrAccessChain ? 2 : 1;
}

static uint32_t base_type(const gp_module *module, const gp_inst *chain)
{
    return gp_type_pointee(module, gp_type_of(module, chain->operands[0]));
}

static uint32_t indexed_type(const gp_module *module, uint32_t type, uint32_t index)
{
    uint64_t member = 0;
    gp_constant_bits(module, index, 0, &member);
    return gp_type_member(module, type, (uint32_t)member);
}

static void guard_fixed(gp_pass *pass, gp_inst *inst, uint32_t *index, uint64_t length)
{
    /* An index is signed whatever its type says. */
    uint64_t last = gp_bits_truncate(UINT64_MAX, gp_value_width(pass->module, *index)) >> 1;
    if (length - 1 < last)
        last = length - 1;
    gp_integer_range range = gp_integer_range_of(pass->module, *index);
    if (range.high <= last || !gp_begin_guard(pass, inst))
        return;
    uint32_t limit = gp_int_like(pass, *index, last);
    *index = range.low > last ? limit : gp_clamp_index(pass, *index, limit);
}

/*
 * Finds the block whose runtime array is indexed by operand `at` of `chain`. The pointer to the
 * array may come from earlier instructions, but not through a parameter, a phi or a selection.
 */
static bool find_block(const gp_module *module, gp_inst *chain, uint32_t at, block_path *path)
{
    while (at <= first_index(chain)) {
        gp_inst *source = gp_def(module, chain->operands[0]);
        if (chain->op == SpvOpPtrAccessChain || source->position >= chain->position ||
            (!is_access_chain(source->op) && source->op != SpvOpCopyObject))
            return false;
        chain = source;
        at = chain->count;
    }
    *path = (block_path){chain, at - 1, base_type(module, chain)};
    for (uint32_t i = first_index(chain); i < path->count; i++)
        path->type = indexed_type(module, path->type, chain->operands[i]);
    return gp_def(module, path->type)->op == SpvOpTypeStruct &&
           gp_type_storage(module, chain->type) != SpvStorageClassPhysicalStorageBuffer;
}

static uint32_t emit_last_element(gp_pass *pass, block_path path)
{
    gp_module *module = pass->module;
    uint32_t block = path.chain->operands[0];
    if (path.count > 1) {
        uint32_t type =
            gp_type_pointer(module, gp_type_storage(module, path.chain->type), path.type);
        block = gp_emit(&pass->cursor, path.chain->op, type, path.chain->operands, path.count);
        gp_mark_non_uniform(module, block);
    }
    uint32_t member = (uint32_t)gp_type_length(module, path.type) - 1;
    uint32_t u32 = gp_type_int(module, 32, false);
    return gp_last_of(pass, GP_EMIT(&pass->cursor, SpvOpArrayLength, u32, block, member));
}

/* A buffer that is a global variable is measured once in each function, at the top. */
static uint32_t last_element(gp_pass *pass, block_path path)
{
    const gp_inst *base = gp_def(pass->module, path.chain->operands[0]);
    if (path.count > 1 || base->section != GP_SECTION_GLOBALS)
        return emit_last_element(pass, path);
    const uint32_t key[] = {pass->function->id, base->id};
    uint64_t *last = gp_map_insert(&pass->last_indices, key, sizeof key, NULL);
    if (!last) {
        gp_module_fail_memory(pass->module);
        return 0;
    }
    if (*last == 0) {
        gp_builder here = pass->cursor;
        pass->cursor.before = gp_block_body(gp_function_entry(pass->function));
        *last = emit_last_element(pass, path);
        pass->cursor = here;
    }
    return (uint32_t)*last;
}

static void guard_step(gp_pass *pass, gp_inst *chain, uint32_t at, uint32_t type)
{
    gp_module *module = pass->module;
    const gp_inst *composite = gp_def(module, type);
    uint32_t *index = &chain->operands[at];
    uint64_t length = gp_type_length(module, type);
    if (composite->op == SpvOpTypeStruct || gp_integer_range_of(module, *index).high == 0)
        return;

    block_path path;
    if (length > 0) {
        guard_fixed(pass, chain, index, length);
    } else if (composite->op == SpvOpTypeArray) {
        if (gp_begin_guard(pass, chain))
            *index = gp_clamp_index(pass, *index, gp_last_of(pass, composite->operands[1]));
    } else if (composite->op == SpvOpTypeRuntimeArray) {
        if (find_block(module, chain, at, &path) && gp_begin_guard(pass, chain))
            *index = gp_clamp_index(pass, *index, last_element(pass, path));
    }
}

void gp_guard_index(gp_pass *pass, gp_inst *inst)
{
    const gp_module *module = pass->module;
    if (inst->section != GP_SECTION_FUNCTIONS)
        return;
    if (inst->op == SpvOpVectorExtractDynamic || inst->op == SpvOpVectorInsertDynamic) {
        uint32_t length = gp_type_components(module, gp_type_of(module, inst->operands[0]));
        guard_fixed(pass, inst, &inst->operands[inst->count - 1], length);
    } else if (is_access_chain(inst->op)) {
        uint32_t type = base_type(module, inst);
        for (uint32_t at = first_index(inst); at < inst->count; at++) {
            guard_step(pass, inst, at, type);
            type = indexed_type(module, type, inst->operands[at]);
        }
    }
}
