/* The values in scope, and the choice of operands among them. */
#include "fuzz/generate/gen.h"

static void add_value(gp_gen *g, uint32_t id, bool is_used)
{
    if (g->newest + 1 == GP_GEN_MAX_VALUES)
        return;
    g->values[++g->newest] = (gp_gen_value){id, g->scope, is_used, g->is_varying};
    g->scope = g->newest;
}

void gp_gen_offer(gp_gen *g, uint32_t id)
{
    add_value(g, id, false);
}

void gp_gen_offer_used(gp_gen *g, uint32_t id)
{
    add_value(g, id, true);
}

/* Of `type`, or of any if that is 0. Returns 0 if there is none. */
static uint32_t choose_value(gp_gen *g, uint32_t type)
{
    const uint32_t unused_weight = 6;
    gp_gen_value *chosen = NULL;
    uint32_t total = 0;
    for (uint32_t i = g->scope; i != 0; i = g->values[i].parent) {
        gp_gen_value *value = &g->values[i];
        if ((g->wants_uniform && value->is_varying) ||
            (type && gp_type_of(g->module, value->id) != type))
            continue;
        uint32_t weight = value->is_used ? 1 : unused_weight;
        total += weight;
        if (gp_gen_below(g, total) < weight)
            chosen = value;
    }
    if (!chosen)
        return 0;
    chosen->is_used = true;
    g->is_varying |= chosen->is_varying;
    return chosen->id;
}

/* A function begins by offering a uniform input, so there always is one. */
uint32_t gp_gen_any_value(gp_gen *g)
{
    return choose_value(g, 0);
}

uint32_t gp_gen_value_of(gp_gen *g, uint32_t type)
{
    uint32_t value = gp_gen_chance(g, 75) ? choose_value(g, type) : 0;
    return value ? value : gp_gen_convert(g, gp_gen_any_value(g), type);
}

uint32_t gp_gen_operand(gp_gen *g, uint32_t type)
{
    if (g->is_unsafe && gp_gen_chance(g, 4))
        return gp_emit(&g->code, SpvOpUndef, type, NULL, 0);
    uint32_t value = gp_gen_chance(g, 60) ? choose_value(g, type) : 0;
    return value ? value : gp_gen_constant(g, type);
}

/* Comparing two random numbers seldom splits a workgroup; a low bit often does. */
uint32_t gp_gen_condition(gp_gen *g)
{
    if (gp_gen_chance(g, 60))
        return gp_gen_convert(g, gp_gen_any_value(g), g->boolean);
    uint32_t value = gp_gen_value_of(g, g->u32);
    uint32_t bits = gp_gen_with_constant(g, SpvOpBitwiseAnd, value, gp_gen_between(g, 1, 3));
    uint32_t zero = gp_const_u32(g->module, 0);
    return GP_GEN(g, gp_gen_chance(g, 50) ? SpvOpIEqual : SpvOpINotEqual, g->boolean, bits, zero);
}

uint32_t gp_gen_index(gp_gen *g, uint32_t length)
{
    if (length <= 1 || gp_gen_chance(g, 35))
        return gp_const_u32(g->module, gp_gen_below(g, length));
    uint32_t value = gp_gen_value_of(g, g->u32);
    if (gp_gen_dares(g))
        return value;
    if (gp_gen_chance(g, 20))
        return GP_GEN_GLSL(g, UMin, g->u32, value, gp_const_u32(g->module, length - 1));
    if ((length & (length - 1)) == 0)
        return gp_gen_with_constant(g, SpvOpBitwiseAnd, value, length - 1);
    return gp_gen_with_constant(g, SpvOpUMod, value, length);
}
