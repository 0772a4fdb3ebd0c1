/* Where paths meet: which values are still in scope, and the phis for those that are carried. */
#include "fuzz/generate/gen.h"

void gp_gen_begin_block(gp_gen *g, uint32_t label)
{
    gp_emit_label(&g->code, label);
    g->block = label;
}

gp_gen_join gp_gen_new_join(gp_gen *g)
{
    return (gp_gen_join){.label = gp_new_id(g->module)};
}

static uint32_t common_ancestor(const gp_gen *g, uint32_t a, uint32_t b)
{
    while (a != b) {
        if (a > b)
            a = g->values[a].parent;
        else
            b = g->values[b].parent;
    }
    return a;
}

void gp_gen_note_edge(gp_gen *g, gp_gen_join *join)
{
    join->scope = join->edge_count ? common_ancestor(g, join->scope, g->scope) : g->scope;
    join->blocks[join->edge_count] = g->block;
    join->carried[join->edge_count++] = g->carried;
}

void gp_gen_jump(gp_gen *g, gp_gen_join *join)
{
    gp_gen_note_edge(g, join);
    GP_GEN(g, SpvOpBranch, 0, join->label);
}

static uint32_t merge_carried(gp_gen *g, const gp_gen_join *join, uint32_t which)
{
    uint32_t first = join->carried[0].ids[which];
    uint32_t operands[2 * GP_GEN_MAX_EDGES];
    bool differ = false;
    for (uint32_t i = 0; i < join->edge_count; i++) {
        operands[2 * i] = join->carried[i].ids[which];
        operands[2 * i + 1] = join->blocks[i];
        differ |= operands[2 * i] != first;
    }
    if (!differ)
        return first;
    uint32_t type = gp_type_of(g->module, first);
    uint32_t phi = gp_emit(&g->code, SpvOpPhi, type, operands, 2 * join->edge_count);
    g->is_varying = true;
    gp_gen_offer_used(g, phi);
    return phi;
}

void gp_gen_arrive(gp_gen *g, const gp_gen_join *join)
{
    gp_gen_begin_block(g, join->label);
    g->scope = join->scope;
    for (uint32_t i = 0; i < g->carried_count; i++)
        g->carried.ids[i] = merge_carried(g, join, i);
}

/* Invocations are promised to meet again only if the whole workgroup went in together. */
void gp_gen_merge(gp_gen *g, const gp_gen_join *merge)
{
    gp_gen_arrive(g, merge);
    if (g->place.flow == GP_GEN_FLOW_BRANCHED)
        g->place.flow = GP_GEN_FLOW_LOOSE;
}

void gp_gen_carry(gp_gen *g, uint32_t value)
{
    static const SpvOp mixers[] = {SpvOpIAdd, SpvOpISub, SpvOpBitwiseXor};
    uint32_t *carried = &g->carried.ids[gp_gen_below(g, g->carried_count)];
    uint32_t type = gp_type_of(g->module, *carried);
    value = gp_gen_convert(g, value, type);
    if (gp_type_is_int(g->module, type) && gp_gen_chance(g, 80))
        value = GP_GEN(g, GP_GEN_PICK(g, mixers), type, value, *carried);
    *carried = value;
}

/* Phis that read each other must all do so at once. */
static bool swap_carried(gp_gen *g)
{
    uint32_t *ids = g->carried.ids;
    if (g->carried_count < 2 || gp_type_of(g->module, ids[0]) != gp_type_of(g->module, ids[1]))
        return false;
    uint32_t first = ids[0];
    ids[0] = ids[1];
    ids[1] = first;
    return true;
}

bool gp_gen_assign(gp_gen *g)
{
    if (g->place.depth == 0)
        return false;
    if (!gp_gen_chance(g, 25) || !swap_carried(g))
        gp_gen_carry(g, gp_gen_any_value(g));
    return true;
}
