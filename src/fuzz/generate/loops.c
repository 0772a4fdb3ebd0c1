/* Loops. Each has a counter that is known to fail its test within a few trips. */
#include "base/bits.h"
#include "fuzz/generate/gen.h"
#include "spirv/constants.h"

enum {
    MOST_TRIPS = 6,
    ATTEMPTS = 64,
};

/* for (i = start; i TEST limit; i = i STEP amount), where all three operands are ids. */
typedef struct {
    uint32_t start;
    SpvOp test;
    uint32_t limit;
    SpvOp step;
    uint32_t amount;
} counter;

/* ---- Counters of constants, which wrap around; they are tried out here ---- */

typedef struct {
    uint32_t width;
    uint64_t start, limit, amount;
    SpvOp test, step;
} counter_values;

static bool ends_soon(const counter_values *t, uint32_t most_trips)
{
    uint64_t i = t->start;
    for (uint32_t trips = 0; trips <= most_trips; trips++) {
        uint64_t goes_on = false;
        gp_fold_integers(t->test, i, t->limit, t->width, &goes_on);
        if (!goes_on)
            return trips > 0;
        gp_fold_integers(t->step, i, t->amount, t->width, &i);
        i &= gp_bits_mask(t->width);
    }
    return false;
}

static counter_values draw_counter_values(gp_gen *g, uint32_t width)
{
    static const SpvOp steps[] = {SpvOpIAdd,
                                  SpvOpIAdd,
                                  SpvOpIAdd,
                                  SpvOpIAdd,
                                  SpvOpISub,
                                  SpvOpISub,
                                  SpvOpIMul,
                                  SpvOpShiftLeftLogical,
                                  SpvOpShiftRightLogical};
    counter_values t = {.width = width};
    t.step = GP_GEN_PICK(g, steps);
    /* OpINotEqual and the eight orderings have consecutive numbers. */
    t.test = (SpvOp)gp_gen_between(g, SpvOpINotEqual, SpvOpSLessThanEqual);
    t.start = gp_gen_bits(g, width);
    t.limit = gp_gen_bits(g, width);
    bool is_shift = t.step == SpvOpShiftLeftLogical || t.step == SpvOpShiftRightLogical;
    t.amount = is_shift || gp_gen_chance(g, 60) ? gp_gen_between(g, 1, 7) : gp_gen_bits(g, width);
    return t;
}

static bool constant_counter(gp_gen *g, uint32_t type, uint32_t most_trips, counter *c)
{
    uint32_t width = GP_MAX(gp_type_width(g->module, type), 8);
    for (uint32_t i = 0; i < ATTEMPTS; i++) {
        counter_values t = draw_counter_values(g, width);
        if (!ends_soon(&t, most_trips))
            continue;
        *c = (counter){.test = t.test, .step = t.step};
        c->start = gp_const_int(g->module, type, t.start);
        c->limit = gp_const_int(g->module, type, t.limit);
        c->amount = gp_const_int(g->module, type, t.amount);
        return true;
    }
    return false;
}

/* ---- Counters that depend on values ---- */

/* From 0 to most_trips - 1. */
static uint32_t few(gp_gen *g, uint32_t type, uint32_t most_trips)
{
    return gp_gen_convert(g, gp_gen_index(g, most_trips), type);
}

static counter counting_up(gp_gen *g, uint32_t type, uint32_t most_trips)
{
    static const SpvOp tests[] = {SpvOpULessThan, SpvOpULessThanEqual, SpvOpSLessThan,
                                  SpvOpSLessThanEqual};
    counter c = {.step = SpvOpIAdd, .test = GP_GEN_PICK(g, tests)};
    c.start = gp_gen_chance(g, 25) ? few(g, type, 2) : gp_const_int(g->module, type, 0);
    c.limit = few(g, type, most_trips);
    c.amount = gp_const_int(g->module, type, 1);
    return c;
}

/* From anywhere, by any amount, until it meets the limit. */
static counter wrapping(gp_gen *g, uint32_t type, uint32_t most_trips)
{
    counter c = {.step = SpvOpIAdd, .test = SpvOpINotEqual};
    c.start = gp_gen_operand(g, type);
    c.amount = gp_gen_operand(g, type);
    uint32_t trips = gp_gen_with_constant(g, SpvOpIAdd, few(g, type, most_trips), 1);
    uint32_t distance = GP_GEN(g, SpvOpIMul, type, trips, c.amount);
    c.limit = GP_GEN(g, SpvOpIAdd, type, c.start, distance);
    return c;
}

static counter halving(gp_gen *g, uint32_t type, uint32_t most_trips)
{
    counter c = {.step = SpvOpShiftRightLogical, .test = SpvOpINotEqual};
    c.start = gp_gen_with_constant(g, SpvOpBitwiseAnd, gp_gen_value_of(g, type),
                                   gp_bits_mask(most_trips));
    c.limit = gp_const_int(g->module, type, 0);
    c.amount = gp_const_int(g->module, type, 1);
    return c;
}

static counter choose_counter(gp_gen *g, uint32_t most_trips)
{
    uint32_t type = gp_gen_chance(g, 60) ? g->u32 : gp_gen_int_scalar(g);
    uint32_t choice = gp_gen_below(g, 10);
    counter c;
    if (choice < 3 && constant_counter(g, type, most_trips, &c))
        return c;
    if (choice < 7)
        c = counting_up(g, type, most_trips);
    else
        c = choice < 9 ? wrapping(g, type, most_trips) : halving(g, type, most_trips);
    if (gp_gen_dares(g))
        c.limit = gp_gen_value_of(g, type);
    return c;
}

/* ---- The construct ---- */

typedef enum {
    TEST_IN_HEADER,
    TEST_IN_BODY,
    TEST_AT_END,
    TEST_PLACE_COUNT,
} test_place;

typedef struct {
    counter counter;
    test_place test_place;
    bool is_convergent; /* the workgroup makes every trip together, so it may hold barriers */
    uint32_t header;
    gp_inst *counter_phi;
    gp_inst *carried_phis[GP_GEN_MAX_CARRIED];
    gp_gen_join next;
    gp_gen_join exit;
} loop;

/* The back edge's operands are filled in later. */
static gp_inst *open_phi(gp_gen *g, uint32_t value, uint32_t block)
{
    uint32_t id = gp_new_id(g->module);
    return gp_emit_as(&g->code, SpvOpPhi, gp_type_of(g->module, value), id,
                      GP_WORDS(value, block, value, block));
}

static void close_phi(gp_gen *g, gp_inst *phi, uint32_t value)
{
    GP_REWRITE(g->module, phi, SpvOpPhi, gp_operand(phi, 0), gp_operand(phi, 1), value, g->block);
}

static uint32_t test_counter(gp_gen *g, const loop *l, uint32_t value)
{
    return GP_GEN(g, l->counter.test, g->boolean, value, l->counter.limit);
}

static void leave_unless(gp_gen *g, loop *l, uint32_t condition, uint32_t label)
{
    gp_gen_note_edge(g, &l->exit);
    GP_GEN(g, SpvOpBranchConditional, 0, condition, label, l->exit.label);
}

static void write_header(gp_gen *g, loop *l)
{
    static const uint32_t controls[] = {0, 0, 0, SpvLoopControlUnrollMask,
                                        SpvLoopControlDontUnrollMask};
    uint32_t entry = g->block;
    GP_GEN(g, SpvOpBranch, 0, l->header);
    gp_gen_begin_block(g, l->header);
    l->counter_phi = open_phi(g, l->counter.start, entry);
    gp_gen_offer(g, l->counter_phi->id);
    g->is_varying = true;
    for (uint32_t i = 0; i < g->carried_count; i++) {
        l->carried_phis[i] = open_phi(g, g->carried.ids[i], entry);
        g->carried.ids[i] = l->carried_phis[i]->id;
        gp_gen_offer_used(g, g->carried.ids[i]);
    }
    uint32_t body = gp_new_id(g->module);
    uint32_t test = l->test_place == TEST_IN_HEADER ? test_counter(g, l, l->counter_phi->id) : 0;
    GP_GEN(g, SpvOpLoopMerge, 0, l->exit.label, l->next.label, GP_GEN_PICK(g, controls));
    if (test)
        leave_unless(g, l, test, body);
    else
        GP_GEN(g, SpvOpBranch, 0, body);
    gp_gen_begin_block(g, body);
}

static void write_body(gp_gen *g, loop *l, uint32_t newest_outside)
{
    g->place.switch_exit = NULL;
    g->place.loop_next = NULL; /* a continue must not skip the test */
    g->place.loop_exit = l->is_convergent ? NULL : &l->exit;
    if (l->test_place == TEST_IN_BODY) {
        gp_gen_statements(g, gp_gen_below(g, 3));
        uint32_t rest = gp_new_id(g->module);
        leave_unless(g, l, test_counter(g, l, l->counter_phi->id), rest);
        gp_gen_begin_block(g, rest);
    }
    g->place.loop_next = l->is_convergent ? NULL : &l->next;
    gp_gen_body(g, gp_gen_between(g, 1, 4));
    gp_gen_flush(g, newest_outside);
    gp_gen_jump(g, &l->next);
}

static void write_back_edge(gp_gen *g, loop *l)
{
    gp_gen_arrive(g, &l->next);
    gp_inst *phi = l->counter_phi;
    uint32_t next = GP_GEN(g, l->counter.step, phi->type, phi->id, l->counter.amount);
    close_phi(g, phi, next);
    for (uint32_t i = 0; i < g->carried_count; i++)
        close_phi(g, l->carried_phis[i], g->carried.ids[i]);
    if (l->test_place == TEST_AT_END)
        leave_unless(g, l, test_counter(g, l, next), l->header);
    else
        GP_GEN(g, SpvOpBranch, 0, l->header);
}

/* A value that every exit has passed outlives the loop, with what the last trip gave it. */
static void revive_survivors(gp_gen *g, uint32_t newest_outside)
{
    for (uint32_t i = g->scope; i > newest_outside; i = g->values[i].parent) {
        g->values[i].is_varying = true;
        g->values[i].is_used = gp_gen_chance(g, 70);
    }
}

bool gp_gen_loop(gp_gen *g)
{
    uint32_t most_trips = GP_MIN(GP_GEN_MAX_TRIPS / g->place.trips, MOST_TRIPS);
    if (g->place.depth >= GP_GEN_MAX_DEPTH || g->budget == 0 || most_trips < 2)
        return false;
    most_trips = gp_gen_between(g, GP_MIN(most_trips, 3), most_trips);
    loop l = {.test_place = gp_gen_below(g, TEST_PLACE_COUNT)};
    l.is_convergent =
        g->place.flow == GP_GEN_FLOW_UNIFORM && gp_gen_needs_company(g) && gp_gen_chance(g, 50);
    g->wants_uniform = l.is_convergent || gp_gen_chance(g, 15);
    l.counter = choose_counter(g, most_trips);
    g->wants_uniform = false;
    l.header = gp_new_id(g->module);
    l.next = gp_gen_new_join(g);
    l.exit = gp_gen_new_join(g);

    gp_gen_place outside = g->place;
    uint32_t newest_outside = g->newest;
    g->place.depth++;
    g->place.trips *= most_trips;
    g->place.flow = l.is_convergent ? GP_GEN_FLOW_UNIFORM : GP_GEN_FLOW_LOOSE;
    g->most_trips = GP_MAX(g->most_trips, g->place.trips);
    write_header(g, &l);
    write_body(g, &l, newest_outside);
    write_back_edge(g, &l);
    g->place = outside;
    gp_gen_merge(g, &l.exit);
    revive_survivors(g, newest_outside);
    return true;
}
