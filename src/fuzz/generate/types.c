/* Random types, within a seed's features. */
#include "fuzz/generate/gen.h"

typedef struct {
    gp_fuzz_feature feature;
    uint32_t width;
    SpvCapability capability;
} optional_width;

static const optional_width int_widths[] = {
    {GP_FUZZ_INT8, 8, SpvCapabilityInt8},
    {GP_FUZZ_INT16, 16, SpvCapabilityInt16},
    {GP_FUZZ_INT64, 64, SpvCapabilityInt64},
};

static const optional_width float_widths[] = {
    {GP_FUZZ_FLOAT16, 16, SpvCapabilityFloat16},
    {GP_FUZZ_FLOAT64, 64, SpvCapabilityFloat64},
};

static uint32_t choose_width(gp_gen *g, const optional_width *widths, uint32_t count)
{
    uint32_t first = gp_gen_below(g, count);
    for (uint32_t i = 0; i < count; i++) {
        const optional_width *option = &widths[(first + i) % count];
        if (gp_gen_has(g, option->feature) && gp_gen_chance(g, 60)) {
            gp_require_capability(g->module, option->capability);
            return option->width;
        }
    }
    return 32;
}

uint32_t gp_gen_int_scalar(gp_gen *g)
{
    uint32_t width = choose_width(g, int_widths, GP_COUNT(int_widths));
    return gp_type_int(g->module, width, gp_gen_chance(g, 30));
}

uint32_t gp_gen_float_scalar(gp_gen *g)
{
    return gp_type_float(g->module, choose_width(g, float_widths, GP_COUNT(float_widths)));
}

static uint32_t maybe_vector(gp_gen *g, uint32_t scalar)
{
    if (!gp_gen_has(g, GP_FUZZ_VECTORS) || gp_gen_chance(g, 50))
        return scalar;
    return gp_type_vector(g->module, scalar, gp_gen_between(g, 2, 4));
}

static uint32_t new_plain_type(gp_gen *g)
{
    if (gp_gen_chance(g, 8))
        return maybe_vector(g, g->boolean);
    bool is_float = gp_gen_has(g, GP_FUZZ_FLOATS) && gp_gen_chance(g, 45);
    return maybe_vector(g, is_float ? gp_gen_float_scalar(g) : gp_gen_int_scalar(g));
}

uint32_t gp_gen_matrix_type(gp_gen *g)
{
    uint32_t scalar = gp_type_scalar(g->module, gp_gen_float_type(g));
    uint32_t column = gp_type_vector(g->module, scalar, gp_gen_between(g, 2, 4));
    return gp_type_matrix(g->module, column, gp_gen_between(g, 2, 3));
}

/* Its members are earlier favourites, so aggregates nest. */
static uint32_t new_aggregate_type(gp_gen *g)
{
    uint32_t members[3];
    for (uint32_t i = 0; i < GP_COUNT(members); i++)
        members[i] = gp_gen_any_type(g);
    if (gp_gen_chance(g, 40))
        return gp_intern(g->module, SpvOpTypeStruct, 0, members, gp_gen_between(g, 1, 3));
    uint32_t most = gp_gen_is_plain(g, members[0]) ? 5 : 2;
    return gp_type_array(g->module, members[0], gp_gen_between(g, 2, most));
}

static void favour(gp_gen *g, uint32_t type)
{
    g->types[g->type_count++] = type;
}

void gp_gen_choose_types(gp_gen *g)
{
    g->u32 = gp_type_int(g->module, 32, false);
    g->boolean = gp_type_bool(g->module);
    favour(g, maybe_vector(g, gp_gen_int_scalar(g)));
    favour(g, new_plain_type(g));
    favour(g, new_plain_type(g));
    if (gp_gen_has(g, GP_FUZZ_MATRICES))
        favour(g, gp_gen_matrix_type(g));
    for (uint32_t i = 0; i < 2 && gp_gen_has(g, GP_FUZZ_AGGREGATES); i++)
        favour(g, new_aggregate_type(g));
}

uint32_t gp_gen_any_type(gp_gen *g)
{
    return g->types[gp_gen_below(g, g->type_count)];
}

uint32_t gp_gen_plain_type(gp_gen *g)
{
    uint32_t type = gp_gen_any_type(g);
    return gp_gen_is_plain(g, type) ? type : g->types[0];
}

uint32_t gp_gen_int_type(gp_gen *g)
{
    if (gp_gen_chance(g, 15))
        return maybe_vector(g, gp_gen_int_scalar(g));
    uint32_t type = gp_gen_plain_type(g);
    return gp_type_is_int(g->module, type) ? type : g->types[0];
}

uint32_t gp_gen_float_type(gp_gen *g)
{
    uint32_t type = gp_gen_plain_type(g);
    return gp_type_is_float(g->module, type) ? type : maybe_vector(g, gp_gen_float_scalar(g));
}

bool gp_gen_is_plain(const gp_gen *g, uint32_t type)
{
    SpvOp op = gp_def(g->module, type)->op;
    return op != SpvOpTypeMatrix && op != SpvOpTypeArray && op != SpvOpTypeStruct;
}

uint32_t gp_gen_length(const gp_gen *g, uint32_t type)
{
    return (uint32_t)gp_type_length(g->module, type);
}

uint32_t gp_gen_type_like(gp_gen *g, uint32_t type, uint32_t scalar)
{
    return gp_type_vector(g->module, scalar, gp_type_components(g->module, type));
}

uint32_t gp_gen_unsigned_like(gp_gen *g, uint32_t type)
{
    return gp_gen_type_like(g, type, gp_type_int(g->module, gp_type_width(g->module, type), false));
}
