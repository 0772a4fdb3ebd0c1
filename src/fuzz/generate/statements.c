/* The kinds of statement, and how often a shader makes each. */
#include "fuzz/generate/gen.h"

#define ON(feature) GP_FUZZ_BIT(GP_FUZZ_##feature)
#define MEMORY (ON(VARIABLES) | ON(LAYOUTS) | ON(WORKGROUP))

static const struct {
    gp_gen_move *move;
    uint32_t weight;
    gp_fuzz_features needs_one_of; /* 0 if it needs none */
} moves[] = {
    {gp_gen_integer_arithmetic, 14},
    {gp_gen_integer_bits, 4},
    {gp_gen_logic, 3},
    {gp_gen_select, 3},
    {gp_gen_read_input, 4},
    {gp_gen_read_built_in, 1},
    {gp_gen_select_pointer, 4, ON(POINTERS)},
    {gp_gen_specialize, 4, ON(SPECIALIZATION)},
    {gp_gen_exact_float, 14, ON(FLOATS)},
    {gp_gen_inexact_float, 5, ON(FLOATS)},
    {gp_gen_matrix_product, 8, ON(MATRICES)},
    {gp_gen_rearrange_vector, 5, ON(VECTORS)},
    {gp_gen_rearrange_composite, 4, ON(AGGREGATES) | ON(MATRICES)},
    {gp_gen_load_variable, 7, MEMORY},
    {gp_gen_store_variable, 9, MEMORY},
    {gp_gen_assign, 5, ON(PHIS)},
    {gp_gen_if, 7, ON(BRANCHES)},
    {gp_gen_switch, 5, ON(SWITCHES)},
    {gp_gen_loop, 8, ON(LOOPS)},
    {gp_gen_early_exit, 9, ON(JUMPS)},
    {gp_gen_call, 5, ON(CALLS)},
    {gp_gen_share, 8, ON(WORKGROUP)},
    {gp_gen_atomic, 8, ON(ATOMICS)},
    {gp_gen_subgroup_operation, 24, ON(SUBGROUPS)},
};

_Static_assert(GP_COUNT(moves) <= GP_GEN_MAX_MOVES, "gp_gen has a weight for each move");

void gp_gen_choose_weights(gp_gen *g)
{
    for (size_t i = 0; i < GP_COUNT(moves); i++) {
        gp_fuzz_features needed = moves[i].needs_one_of;
        uint32_t emphasis = gp_gen_between(g, 1, 3);
        g->weights[i] = !needed || (needed & g->features) ? moves[i].weight * emphasis : 0;
    }
}

static gp_gen_move *choose_move(gp_gen *g)
{
    uint32_t total = 0;
    for (size_t i = 0; i < GP_COUNT(moves); i++)
        total += g->weights[i];
    size_t chosen = 0;
    for (uint32_t left = gp_gen_below(g, total); left >= g->weights[chosen]; chosen++)
        left -= g->weights[chosen];
    return moves[chosen].move;
}

/* The first move fits everywhere, so this ends. */
static void statement(gp_gen *g)
{
    g->budget -= g->budget > 0;
    do
        g->is_varying = false;
    while (!choose_move(g)(g));
}

void gp_gen_statements(gp_gen *g, uint32_t count)
{
    for (uint32_t i = 0; i < count && g->budget > 0; i++)
        statement(g);
}

void gp_gen_body(gp_gen *g, uint32_t count)
{
    uint32_t newest = g->newest;
    statement(g);
    gp_gen_statements(g, count - 1);
    gp_gen_flush(g, newest);
}
