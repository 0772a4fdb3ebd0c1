/* Variables, and loads and stores through access chains. */
#include "fuzz/generate/gen.h"

void gp_gen_add_variable(gp_gen *g, uint32_t pointer)
{
    if (g->variable_count < GP_GEN_MAX_VARIABLES)
        g->variables[g->variable_count++] = (gp_gen_variable){pointer};
}

/* An array that is indexed dynamically has to stay in memory; other variables become registers. */
static uint32_t variable_type(gp_gen *g)
{
    if (!gp_gen_has(g, GP_FUZZ_AGGREGATES) || gp_gen_chance(g, 50))
        return gp_gen_any_type(g);
    uint32_t element = gp_gen_plain_type(g);
    return gp_type_array(g->module, element, gp_gen_between(g, 2, 5));
}

static uint32_t new_variable(gp_gen *g)
{
    uint32_t type = variable_type(g);
    bool is_private = gp_gen_chance(g, 30);
    bool is_bare = gp_gen_dares(g);
    bool is_stored = !is_bare && !is_private && gp_gen_chance(g, 60);
    uint32_t initializer = is_bare || is_stored ? 0 : gp_gen_constant(g, type);
    if (is_private)
        return gp_global_variable(g->module, SpvStorageClassPrivate, type, initializer);
    uint32_t variable = gp_local_variable(g->module, g->function, type, initializer);
    if (is_stored)
        GP_GEN(g, SpvOpStore, 0, variable, gp_gen_value_of(g, type));
    return variable;
}

void gp_gen_declare_variables(gp_gen *g)
{
    for (uint32_t count = gp_gen_between(g, 1, g->is_main ? 2 : 1); count > 0; count--)
        gp_gen_add_variable(g, new_variable(g));
}

static uint32_t index_into(gp_gen *g, uint32_t type)
{
    uint32_t length = gp_gen_length(g, type);
    if (gp_def(g->module, type)->op == SpvOpTypeStruct)
        return gp_const_u32(g->module, gp_gen_below(g, length));
    return gp_gen_index(g, length);
}

/* An array or struct in a buffer has a layout, and so another type than any value. */
static bool goes_deeper(gp_gen *g, uint32_t type, SpvStorageClass storage)
{
    if (gp_gen_length(g, type) == 0)
        return false;
    SpvOp op = gp_def(g->module, type)->op;
    bool is_aggregate = op == SpvOpTypeArray || op == SpvOpTypeStruct;
    if (is_aggregate && storage == SpvStorageClassStorageBuffer)
        return true;
    return gp_gen_chance(g, is_aggregate ? 88 : 45);
}

static uint32_t some_part(gp_gen *g, uint32_t pointer)
{
    SpvStorageClass storage = gp_type_storage(g->module, gp_type_of(g->module, pointer));
    uint32_t operands[8] = {pointer};
    uint32_t count = 1;
    uint32_t type = gp_gen_pointee(g, pointer);
    while (count < GP_COUNT(operands) && goes_deeper(g, type, storage)) {
        uint32_t index = index_into(g, type);
        operands[count++] = index;
        type = gp_type_indexed(g->module, type, index);
    }
    if (count == 1)
        return pointer;
    uint32_t result = gp_type_pointer(g->module, storage, type);
    SpvOp op = gp_gen_chance(g, 10) ? SpvOpInBoundsAccessChain : SpvOpAccessChain;
    return gp_emit(&g->code, op, result, operands, count);
}

bool gp_gen_load_variable(gp_gen *g)
{
    if (g->variable_count == 0)
        return false;
    uint32_t pointer = some_part(g, g->variables[gp_gen_below(g, g->variable_count)].pointer);
    g->is_varying = true;
    gp_gen_offer(g, gp_gen_load(g, pointer));
    return true;
}

/* Another variable of the same type, or 0. */
static uint32_t find_twin(const gp_gen *g, uint32_t pointer)
{
    for (uint32_t i = 0; i < g->variable_count; i++) {
        uint32_t other = g->variables[i].pointer;
        if (other != pointer && gp_gen_pointee(g, other) == gp_gen_pointee(g, pointer))
            return other;
    }
    return 0;
}

bool gp_gen_store_variable(gp_gen *g)
{
    gp_gen_variable *variable = &g->variables[gp_gen_below(g, g->variable_count)];
    if (g->variable_count == 0 || variable->is_read_only)
        return false;
    variable->is_written = true;
    uint32_t twin = find_twin(g, variable->pointer);
    if (twin && gp_gen_chance(g, 20)) {
        GP_GEN(g, SpvOpCopyMemory, 0, variable->pointer, twin);
        return true;
    }
    uint32_t pointer = some_part(g, variable->pointer);
    uint32_t type = gp_gen_pointee(g, pointer);
    uint32_t value = gp_gen_value_of(g, type);
    if (gp_type_is_int(g->module, type) && gp_gen_chance(g, 40))
        value = GP_GEN(g, SpvOpIAdd, type, gp_gen_load(g, pointer), value);
    GP_GEN(g, SpvOpStore, 0, pointer, value);
    return true;
}
