/* Selections, switches and early exits. */
#include "base/bits.h"
#include "fuzz/generate/gen.h"

enum {
    MAX_CASES = 4,
    MAX_LITERALS = 2 * MAX_CASES,
    /* A join keeps room for the edges of its construct, and of the jumps being written. */
    MOST_EDGES_BEFORE_JUMP = GP_GEN_MAX_EDGES - MAX_CASES - GP_GEN_MAX_DEPTH - 1,
};

static bool may_nest(const gp_gen *g)
{
    return g->place.depth < GP_GEN_MAX_DEPTH && g->budget > 0;
}

static void begin_selection(gp_gen *g, const gp_gen_join *merge)
{
    static const uint32_t controls[] = {0, 0, 0, SpvSelectionControlFlattenMask,
                                        SpvSelectionControlDontFlattenMask};
    GP_GEN(g, SpvOpSelectionMerge, 0, merge->label, GP_GEN_PICK(g, controls));
}

static void branch(gp_gen *g, uint32_t condition, gp_gen_join *taken, gp_gen_join *other)
{
    gp_gen_note_edge(g, taken);
    gp_gen_note_edge(g, other);
    if (gp_gen_chance(g, 75))
        GP_GEN(g, SpvOpBranchConditional, 0, condition, taken->label, other->label);
    else
        GP_GEN(g, SpvOpBranchConditional, 0, condition, other->label, taken->label);
}

static void write_arm(gp_gen *g, const gp_gen_join *arm, gp_gen_flow flow, gp_gen_join *next)
{
    gp_gen_place outside = g->place;
    g->place.depth++;
    g->place.flow = flow;
    gp_gen_arrive(g, arm);
    gp_gen_body(g, gp_gen_between(g, 1, 3));
    gp_gen_jump(g, next);
    g->place = outside;
}

bool gp_gen_if(gp_gen *g)
{
    if (!may_nest(g))
        return false;
    g->wants_uniform = gp_gen_chance(g, 20);
    uint32_t condition = gp_gen_condition(g);
    g->wants_uniform = false;
    gp_gen_flow flow = g->place.flow;
    if (flow == GP_GEN_FLOW_UNIFORM && g->is_varying)
        flow = GP_GEN_FLOW_BRANCHED;

    gp_gen_join first = gp_gen_new_join(g);
    gp_gen_join second = gp_gen_new_join(g);
    gp_gen_join merge = gp_gen_new_join(g);
    bool has_else = gp_gen_chance(g, 45);
    begin_selection(g, &merge);
    branch(g, condition, &first, has_else ? &second : &merge);
    write_arm(g, &first, flow, &merge);
    if (has_else)
        write_arm(g, &second, flow, &merge);
    gp_gen_merge(g, &merge);
    return true;
}

/* Labels are `first`, `first + 1` and so on, in a random order; one or two lead to each case. */
static void write_switch(gp_gen *g, uint32_t selector, uint64_t first, const gp_gen_join *cases,
                         uint32_t count, uint32_t default_label)
{
    uint32_t type = gp_type_of(g->module, selector);
    uint32_t width = gp_type_width(g->module, type);
    uint32_t operands[2 + 3 * MAX_LITERALS] = {selector, default_label};
    uint32_t length = 2;
    uint32_t rotation = gp_gen_below(g, MAX_LITERALS);
    for (uint32_t i = 0; i < 2 * count; i++) {
        bool is_second = i % 2 == 1;
        if (cases[i / 2].label == default_label || (is_second && gp_gen_chance(g, 60)))
            continue;
        /* 3 and MAX_LITERALS have no common factor, so no label comes twice. */
        uint64_t label = (first + (rotation + 3 * i) % MAX_LITERALS) & gp_bits_mask(width);
        operands[length++] = (uint32_t)label;
        if (width == 64)
            operands[length++] = (uint32_t)(label >> 32);
        operands[length++] = cases[i / 2].label;
    }
    gp_emit(&g->code, SpvOpSwitch, 0, operands, length);
}

static uint32_t make_selector(gp_gen *g, uint64_t *first)
{
    uint32_t type = gp_gen_unsigned_like(g, gp_gen_int_scalar(g));
    uint32_t value = gp_gen_value_of(g, type);
    uint32_t selector = gp_gen_with_constant(g, SpvOpBitwiseAnd, value, MAX_LITERALS - 1);
    *first = gp_gen_chance(g, 30) ? gp_gen_bits(g, GP_MAX(gp_type_width(g->module, type), 8)) : 0;
    return *first ? gp_gen_with_constant(g, SpvOpIAdd, selector, *first) : selector;
}

bool gp_gen_switch(gp_gen *g)
{
    if (!may_nest(g))
        return false;
    uint64_t first_label;
    uint32_t selector = make_selector(g, &first_label);
    uint32_t count = gp_gen_between(g, 2, MAX_CASES);
    gp_gen_join cases[MAX_CASES] = {{0}};
    for (uint32_t i = 0; i < count; i++) {
        cases[i] = gp_gen_new_join(g);
        gp_gen_note_edge(g, &cases[i]);
    }
    gp_gen_join merge = gp_gen_new_join(g);
    gp_gen_join *by_default = gp_gen_chance(g, 70) ? &cases[gp_gen_below(g, count)] : &merge;
    if (by_default == &merge)
        gp_gen_note_edge(g, &merge);
    begin_selection(g, &merge);
    write_switch(g, selector, first_label, cases, count, by_default->label);

    gp_gen_join *outer_exit = g->place.switch_exit;
    g->place.switch_exit = &merge;
    for (uint32_t i = 0; i < count; i++) {
        bool falls_through = i + 1 < count && gp_gen_chance(g, 40);
        write_arm(g, &cases[i], GP_GEN_FLOW_LOOSE, falls_through ? &cases[i + 1] : &merge);
    }
    g->place.switch_exit = outer_exit;
    gp_gen_merge(g, &merge);
    return true;
}

/* NULL with true is a return. */
static bool choose_exit(gp_gen *g, gp_gen_join **target)
{
    gp_gen_join *targets[] = {g->place.loop_exit, g->place.loop_exit, g->place.loop_next,
                              g->place.switch_exit};
    *target = GP_GEN_PICK(g, targets);
    if (*target)
        return (*target)->edge_count < MOST_EDGES_BEFORE_JUMP;
    /* A return from main skips most of its outputs. */
    return g->place.may_return && gp_gen_chance(g, g->is_main ? 4 : 50);
}

static void write_exit_arm(gp_gen *g, const gp_gen_join *arm, gp_gen_join *target)
{
    gp_gen_place outside = g->place;
    g->place.depth++;
    g->place.flow = GP_GEN_FLOW_LOOSE;
    gp_gen_arrive(g, arm);
    if (may_nest(g) && gp_gen_chance(g, 40))
        gp_gen_body(g, 1);
    if (target)
        gp_gen_jump(g, target);
    else if (g->is_unsafe && gp_gen_chance(g, 20))
        gp_emit(&g->code, SpvOpUnreachable, 0, NULL, 0);
    else
        gp_gen_return(g);
    g->place = outside;
}

bool gp_gen_early_exit(gp_gen *g)
{
    gp_gen_join *target;
    if (!choose_exit(g, &target))
        return false;
    uint32_t condition = gp_gen_condition(g);
    gp_gen_join rest = gp_gen_new_join(g);
    if (target && gp_gen_chance(g, 30)) {
        /* A break or a continue needs no selection of its own. */
        branch(g, condition, target, &rest);
    } else {
        gp_gen_join arm = gp_gen_new_join(g);
        begin_selection(g, &rest);
        branch(g, condition, &arm, &rest);
        write_exit_arm(g, &arm, target);
    }
    gp_gen_merge(g, &rest);
    return true;
}
