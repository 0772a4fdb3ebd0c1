/*
 * Device addresses. A table holds two: that of a pool of words, which is only read, and that of a
 * heap, in which each invocation owns a row. Neither buffer has a descriptor.
 */
#include "fuzz/generate/gen.h"

enum {
    POOL,
    HEAP,
    TARGET_COUNT
};

enum {
    WORD_SIZE = 4,
    ADDRESS_SIZE = 8,
    ROW_WORDS = 8, /* the pool is one row */
    ROW_SIZE = ROW_WORDS * WORD_SIZE,
};

static uint32_t address_of(gp_gen *g, uint32_t pointee)
{
    return gp_type_pointer(g->module, SpvStorageClassPhysicalStorageBuffer, pointee);
}

/* The table's entries are pointers to a block of words, pairs of words, or 64-bit integers. */
static void declare_table(gp_gen *g)
{
    gp_module *module = g->module;
    gp_require_capability(module, SpvCapabilityPhysicalStorageBufferAddresses);
    gp_require_extension(module, "SPV_KHR_physical_storage_buffer");
    gp_inst *model = gp_section_first(module, GP_SECTION_MEMORY_MODEL);
    if (model)
        model->operands[0] = SpvAddressingModelPhysicalStorageBuffer64;

    uint32_t words = gp_declare_array(g->module, g->u32, 0, WORD_SIZE);
    uint32_t entry = g->words_address = address_of(g, gp_declare_block(module, words));
    if (gp_gen_has(g, GP_FUZZ_INT64) && gp_gen_chance(g, 70)) {
        gp_require_capability(module, SpvCapabilityInt64);
        entry = gp_type_int(module, 64, false);
    } else if (gp_gen_chance(g, 40)) {
        entry = gp_type_vector(module, g->u32, 2);
    }
    uint32_t table = gp_declare_array(g->module, entry, TARGET_COUNT, ADDRESS_SIZE);
    gp_gen_declare_buffer(g, GP_GEN_ADDRESSES, table, TARGET_COUNT * ADDRESS_SIZE);
}

/* A pointer to the word `index` of a target. */
static uint32_t word_pointer(gp_gen *g, uint32_t target, uint32_t index)
{
    gp_module *module = g->module;
    uint32_t table = g->buffers[GP_GEN_ADDRESSES];
    uint32_t address =
        gp_gen_load(g, gp_gen_element_pointer(g, table, gp_const_u32(module, target)));
    uint32_t type = gp_type_of(module, address);
    if (gp_type_width(module, type) == 64) {
        uint32_t wide = GP_GEN(g, SpvOpUConvert, type, index);
        uint32_t offset = gp_gen_with_constant(g, SpvOpIMul, wide, WORD_SIZE);
        uint32_t sum = GP_GEN(g, SpvOpIAdd, type, address, offset);
        return GP_GEN(g, SpvOpConvertUToPtr, address_of(g, g->u32), sum);
    }
    if (type != g->words_address)
        address = GP_GEN(g, SpvOpBitcast, g->words_address, address);
    return gp_gen_element_pointer(g, address, index);
}

/* Reconditioning knows no bounds for an address, so not even an unsafe shader leaves its row. */
static uint32_t place_in_row(gp_gen *g, uint32_t words)
{
    uint32_t index = gp_gen_index(g, ROW_WORDS);
    return gp_gen_with_constant(g, SpvOpBitwiseAnd, index, ROW_WORDS - words);
}

static uint32_t pointer_in(gp_gen *g, uint32_t target, uint32_t words)
{
    uint32_t index = place_in_row(g, words);
    if (target == HEAP) {
        uint32_t row = gp_gen_with_constant(g, SpvOpIMul, g->invocation, ROW_WORDS);
        index = GP_GEN(g, SpvOpIAdd, g->u32, row, index);
        g->is_varying = true;
    }
    uint32_t pointer = word_pointer(g, target, index);
    if (words == 1)
        return pointer;
    return GP_GEN(g, SpvOpBitcast, address_of(g, gp_type_vector(g->module, g->u32, words)),
                  pointer);
}

static void load(gp_gen *g, uint32_t words)
{
    uint32_t pointer = pointer_in(g, g->is_main ? gp_gen_below(g, TARGET_COUNT) : POOL, words);
    if (gp_gen_chance(g, 25)) {
        uint32_t other = pointer_in(g, POOL, words);
        uint32_t condition = gp_gen_condition(g);
        pointer = GP_GEN(g, SpvOpSelect, gp_type_of(g->module, pointer), condition, pointer, other);
    }
    gp_gen_offer(g, GP_GEN(g, SpvOpLoad, gp_gen_pointee(g, pointer), pointer,
                           SpvMemoryAccessAlignedMask, words * WORD_SIZE));
}

static void store(gp_gen *g, uint32_t words)
{
    uint32_t pointer = pointer_in(g, HEAP, words);
    uint32_t value = gp_gen_value_of(g, gp_gen_pointee(g, pointer));
    GP_GEN(g, SpvOpStore, 0, pointer, value, SpvMemoryAccessAlignedMask, words * WORD_SIZE);
}

bool gp_gen_address(gp_gen *g)
{
    if (!g->buffers[GP_GEN_ADDRESSES])
        declare_table(g);
    uint32_t words = gp_gen_has(g, GP_FUZZ_VECTORS) ? 1U << gp_gen_below(g, 3) : 1;
    if (!g->is_main || gp_gen_chance(g, 50))
        load(g, words);
    else if (gp_gen_has(g, GP_FUZZ_ATOMICS) && gp_gen_chance(g, 40))
        gp_gen_own_atomic(g, pointer_in(g, HEAP, 1));
    else
        store(g, words);
    return true;
}

bool gp_gen_add_addresses(gp_gen *g, gp_job *job, uint32_t table)
{
    static const char *const names[] = {"pool", "heap"};
    for (uint32_t target = 0; target < TARGET_COUNT; target++) {
        uint32_t rows = target == HEAP ? g->lane_count * g->group_count : 1;
        gp_resource *resource = gp_gen_add_words(g, job, names[target], rows * ROW_SIZE, true);
        gp_address *address = GP_PUSH(g->module->arena, job->addresses, job->address_count);
        if (!resource || !address)
            return false;
        resource->is_output = target == HEAP;
        *address = (gp_address){.holder = table,
                                .offset = (uint64_t)target * ADDRESS_SIZE,
                                .target = (uint32_t)job->resource_count - 1};
    }
    return true;
}
