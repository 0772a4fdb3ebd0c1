/*
 * Where values end up. Each invocation has a row of output words; a value gets one to itself if it
 * can, so that a wrong word points at little code, and otherwise goes into a checksum.
 */
#include "fuzz/generate/gen.h"

enum {
    MIXER = 31,
    MOST_FOLDED_MEMBERS = 4,
};

static uint32_t next_slot(gp_gen *g)
{
    const uint32_t row_size = GP_GEN_OUTPUT_SLOTS * sizeof(uint32_t);
    if (!g->buffers[GP_GEN_OUTPUT]) {
        uint32_t row = gp_declare_array(g->module, g->u32, GP_GEN_OUTPUT_SLOTS, sizeof(uint32_t));
        uint32_t rows = gp_declare_array(g->module, row, 0, row_size);
        gp_gen_declare_buffer(g, GP_GEN_OUTPUT, rows, row_size * g->lane_count * g->group_count);
    }
    uint32_t type = gp_type_pointer(g->module, SpvStorageClassStorageBuffer, g->u32);
    uint32_t zero = gp_const_u32(g->module, 0);
    uint32_t slot = gp_const_u32(g->module, g->slot_count++);
    return GP_GEN(g, SpvOpAccessChain, type, g->buffers[GP_GEN_OUTPUT], zero, g->invocation, slot);
}

/* The last is kept for the checksum. */
uint32_t gp_gen_claim_slot(gp_gen *g)
{
    return g->is_main && g->slot_count + 1 < GP_GEN_OUTPUT_SLOTS ? next_slot(g) : 0;
}

/* A plain value as 32-bit words, one for each component. */
static uint32_t to_words(gp_gen *g, uint32_t value, uint32_t type)
{
    gp_module *module = g->module;
    uint32_t words = gp_gen_type_like(g, type, g->u32);
    if (gp_type_is_bool(module, type)) {
        uint32_t one = gp_const_int(module, words, 1);
        return GP_GEN(g, SpvOpSelect, words, value, one, gp_const_int(module, words, 0));
    }
    if (gp_type_is_float(module, type))
        return GP_GEN(g, SpvOpConvertFToS, words, value);
    if (gp_type_width(module, type) == 64) {
        uint32_t high = gp_gen_with_constant(g, SpvOpShiftRightLogical, value, 32);
        value = GP_GEN(g, SpvOpIAdd, type, value, high);
    }
    return gp_gen_convert(g, value, words);
}

static uint32_t fold(gp_gen *g, uint32_t value)
{
    uint32_t type = gp_type_of(g->module, value);
    if (gp_gen_is_plain(g, type)) {
        value = to_words(g, value, type);
        type = gp_type_of(g->module, value);
    }
    uint32_t length = gp_gen_length(g, type);
    uint32_t first = gp_gen_below(g, length);
    bool is_nested = length > 0 && gp_gen_length(g, gp_type_member(g->module, type, first)) > 0;
    uint32_t count = GP_MIN(length, is_nested ? 2 : MOST_FOLDED_MEMBERS);
    uint32_t total = value;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t index = (first + i) % length;
        uint32_t member_type = gp_type_member(g->module, type, index);
        uint32_t word = fold(g, GP_GEN(g, SpvOpCompositeExtract, member_type, value, index));
        total = i == 0 ? word : GP_GEN(g, SpvOpIAdd, g->u32, total, word);
    }
    return total;
}

static void accumulate(gp_gen *g, uint32_t pointer, uint32_t word)
{
    uint32_t mixed = gp_gen_with_constant(g, SpvOpIMul, gp_gen_load(g, pointer), MIXER);
    GP_GEN(g, SpvOpStore, 0, pointer, GP_GEN(g, SpvOpIAdd, g->u32, mixed, word));
}

static uint32_t checksum(gp_gen *g)
{
    if (!g->checksum) {
        uint32_t zero = gp_const_u32(g->module, 0);
        g->checksum = gp_global_variable(g->module, SpvStorageClassPrivate, g->u32, zero);
    }
    return g->checksum;
}

/* Lets a value reach an output. */
static void emit_output(gp_gen *g, uint32_t value)
{
    uint32_t word = fold(g, value);
    uint32_t slot = g->place.depth == 0 || gp_gen_chance(g, 35) ? gp_gen_claim_slot(g) : 0;
    if (slot && g->place.trips == 1)
        GP_GEN(g, SpvOpStore, 0, slot, word);
    else
        accumulate(g, slot ? slot : checksum(g), word);
}

void gp_gen_flush(gp_gen *g, uint32_t newest)
{
    for (uint32_t i = g->scope; i > newest; i = g->values[i].parent) {
        gp_gen_value *value = &g->values[i];
        if (value->is_used)
            continue;
        value->is_used = true;
        if (g->place.depth > 0 && g->carried_count > 0 && gp_gen_chance(g, 60))
            gp_gen_carry(g, value->id);
        else
            emit_output(g, value->id);
    }
}

/* What is in a buffer is an output already, and main sees to the Private variables. */
static bool needs_output(const gp_gen *g, const gp_gen_variable *variable)
{
    SpvStorageClass storage = gp_type_storage(g->module, gp_type_of(g->module, variable->pointer));
    return variable->is_written && storage != SpvStorageClassStorageBuffer &&
           (g->is_main || storage != SpvStorageClassPrivate);
}

void gp_gen_flush_function(gp_gen *g)
{
    for (uint32_t i = 0; i < g->carried_count; i++)
        emit_output(g, g->carried.ids[i]);
    for (uint32_t i = 0; i < g->variable_count; i++) {
        if (needs_output(g, &g->variables[i]))
            emit_output(g, gp_gen_load(g, g->variables[i].pointer));
    }
    gp_gen_flush(g, 0);
    if (g->is_main && g->checksum) {
        uint32_t sum = gp_gen_load(g, g->checksum);
        GP_GEN(g, SpvOpStore, 0, next_slot(g), sum);
    }
}
