/* The code that serves several lanes at once, against gp_evaluate. */
#include <math.h>
#include <string.h>

#include "operations.h"
#include "reference/ops/planes.h"
#include "testing.h"

enum {
    LANES = GP_PLANE_BLOCK
};

static const uint32_t *all_active(void)
{
    static uint32_t mask[LANES];
    return memset(mask, UINT8_MAX, sizeof mask);
}

static bool is_half(gp_shape shape)
{
    return gp_scalar_is_float(shape.type) && shape.width == 16;
}

static bool is_nan(uint64_t bits, gp_shape shape)
{
    return gp_scalar_is_float(shape.type) && isnan(gp_float_decode(bits, shape.width));
}

typedef struct {
    gp_value of[GP_OP_MAX_OPERANDS][GP_OP_MAX_COMPONENTS];
} arguments;

/* Only the first lane is active. */
static const uint32_t first_only[LANES] = {UINT32_MAX};
static const gp_plane_span first_lane = {first_only, 0, LANES};

typedef struct {
    uint32_t words[GP_OPERAND_PLANES][LANES];
    const uint32_t *in[GP_OPERAND_PLANES];
} planes;

static void set_plane(planes *all, unsigned index, uint64_t word)
{
    all->words[index][0] = (uint32_t)word;
    all->in[index] = all->words[index];
}

/* Each runs one kind of loop, and returns false if that leaves the lane to gp_evaluate. */

static bool run_scalar_loop(const gp_operation *operation, bool is_wide, const arguments *in,
                            uint64_t *result)
{
    const gp_plane_tools *tools = gp_plane_tools_for(is_wide);
    planes all = {0};
    uint32_t given[LANES] = {0};
    for (unsigned i = 0; i < GP_OP_MAX_OPERANDS; i++) {
        set_plane(&all, i, given[0] = (uint32_t)in->of[i]->bits);
        if (is_half(operation->operands[i]))
            tools->widen_halves(all.words[i], given, &first_lane);
    }
    uint32_t out[LANES];
    bool is_in_doubt = gp_plane_operation_for(operation, is_wide)(
        out, all.in, operation->operands[0].width, &first_lane);
    *result = out[0];
    if (is_half(operation->result)) {
        is_in_doubt |= tools->round_to_halves(given, out, &first_lane);
        *result = given[0];
    }
    return !is_in_doubt;
}

static bool run_vector_loop(const gp_operation *operation, bool is_wide, const arguments *in,
                            unsigned component, uint64_t *result)
{
    planes all = {0};
    for (unsigned i = 0; i < GP_OPERAND_PLANES; i++) {
        bool repeats = operation->operands[0].width == 1 && i >= operation->operands[0].rows;
        set_plane(&all, i, in->of[0][0].bits);
        if (!repeats)
            set_plane(&all, i, in->of[i / GP_SECOND_PLANES][i % GP_SECOND_PLANES].bits);
    }
    uint32_t out[LANES];
    bool is_in_doubt =
        gp_vector_operation_for(operation, is_wide)(out, all.in, component, &first_lane);
    *result = out[0];
    return !is_in_doubt;
}

static bool run_long_loop(const gp_operation *operation, bool is_wide, const arguments *in,
                          uint64_t *result)
{
    planes all = {0};
    for (unsigned i = 0; i < GP_OP_MAX_OPERANDS; i++) {
        set_plane(&all, i, in->of[i]->bits);
        set_plane(&all, GP_SECOND_PLANES + i, in->of[i]->bits >> 32);
    }
    uint32_t low[LANES], high[LANES];
    bool is_in_doubt = gp_long_operation_for(operation, is_wide)(
        low, high, all.in, operation->operands[0].width, &first_lane);
    *result = (uint64_t)high[0] << 32 | low[0];
    return !is_in_doubt;
}

/* Returns whether a loop took the component. */
static bool compare_component(const gp_operation *operation, bool is_wide, const arguments *in,
                              unsigned component, gp_value expected)
{
    uint64_t bits;
    if (gp_vector_operation_for(operation, is_wide)
            ? !run_vector_loop(operation, is_wide, in, component, &bits)
        : gp_long_operation_for(operation, is_wide)
            ? !run_long_loop(operation, is_wide, in, &bits)
            : !run_scalar_loop(operation, is_wide, in, &bits))
        return false;
    bits &= gp_bits_mask(operation->result.width);
    bool are_nans = is_nan(bits, operation->result) && is_nan(expected.bits, operation->result);
    if (expected.tag || (bits != expected.bits && !are_nans))
        fail_msg("%s at %u bits, of %#lx, %#lx and %#lx, gives %#lx and not %#lx with the tag %#x",
                 operation->op->name, operation->operands[0].width, in->of[0]->bits,
                 in->of[1]->bits, in->of[2]->bits, bits, expected.bits, expected.tag);
    return true;
}

static void compare_loops(const gp_operation *operation, gp_random *random)
{
    bool is_vector = gp_vector_operation_for(operation, false);
    int loops = is_vector + (gp_plane_operation_for(operation, false) != NULL) +
                (gp_long_operation_for(operation, false) != NULL);
    if (loops == 0)
        return;
    assert_int_equal(loops, 1);
    unsigned count = gp_shape_count(operation->result) + gp_shape_count(operation->second_result);
    gp_arith arith = {.is_concrete = true};
    unsigned taken = 0;
    for (int round = 0; round < 600; round++) {
        arguments in = {0};
        for (unsigned i = 0; i < gp_op_operand_count(operation->op); i++)
            for (unsigned j = 0; j < gp_shape_count(operation->operands[i]); j++)
                in.of[i][j].bits = test_operand(random, operation->operands[i]);
        gp_value expected[2 * GP_OP_MAX_COMPONENTS];
        gp_evaluate(&arith, operation,
                    (const gp_value *const[]){in.of[0], in.of[1], in.of[2], in.of[3]}, expected);
        for (unsigned i = 0; i < (is_vector ? count : 1); i++)
            taken +=
                compare_component(operation, round % 2 && gp_is_host_wide(), &in, i, expected[i]);
    }
    if (taken == 0)
        fail_msg("the loop for %s took nothing", operation->op->name);
}

TEST(each_loop_over_planes_gives_the_concrete_result)
{
    gp_random random = {1};
    for (size_t index = 0; test_op_at(index); index++) {
        for (unsigned width = 8; width <= 64; width *= 2) {
            for (unsigned other = 8; other <= 64; other *= 2) {
                for (unsigned size = 1; size <= 4; size++) {
                    gp_operation operation;
                    if (test_operation(test_op_at(index), width, other, size, &operation) &&
                        (size == 1 || gp_vector_operation_for(&operation, false)))
                        compare_loops(&operation, &random);
                }
            }
        }
    }
}

TEST(a_function_of_a_half_is_rounded_once)
{
    static const char *const names[] = {"Exp", "Log", "Sin", "InverseSqrt"};
    gp_arith arith = {.is_concrete = true};
    for (size_t i = 0; i < GP_COUNT(names); i++) {
        gp_operation operation;
        assert_true(test_operation(test_op_named(names[i]), 16, 16, 1, &operation));
        arguments in = {0};
        for (gp_value expected; in.of[0]->bits <= UINT16_MAX; in.of[0]->bits++) {
            gp_evaluate(&arith, &operation, (const gp_value *const[]){in.of[0]}, &expected);
            compare_component(&operation, gp_is_host_wide(), &in, 0, expected);
        }
    }
}

TEST(plain_floats_combine_as_their_operation_does)
{
    static const uint32_t folds[] = {SpvOpGroupNonUniformFAdd, SpvOpGroupNonUniformFMul,
                                     SpvOpGroupNonUniformFMin, SpvOpGroupNonUniformFMax};
    gp_arith arith = {.is_concrete = true};
    gp_random random = {3};
    for (unsigned round = 0; round < 24000; round++) {
        gp_shape shape = gp_shape_of_type(gp_scalar_float(2U << round % 3));
        gp_operation fold = gp_combination(gp_op_combiner(folds[round % 4]), shape, 0);
        gp_value a = {test_operand(&random, shape)}, b = {test_operand(&random, shape)}, expected;
        gp_evaluate(&arith, &fold, (const gp_value *const[]){&a, &b}, &expected);
        uint64_t bits = gp_plain_combiner(&arith, &fold)(a.bits, b.bits, shape.width);
        if (!is_nan(bits, shape) || !is_nan(expected.bits, shape))
            assert_int_equal(bits, expected.bits);
    }
}

/* Floats of one width in each lane, which results are fed back into. */
enum {
    POOL = 12
};

typedef struct {
    uint32_t words[POOL][LANES];
    gp_tag tags[POOL][LANES];
} pool;

static uint32_t random_float(gp_random *random, unsigned width)
{
    switch (gp_random_below(random, 8)) {
    case 0:
        return (uint32_t)test_operand(random, gp_shape_of_type(gp_scalar_float(width / 8U)));
    case 1:
    case 2:
        return (uint32_t)gp_float_encode(((double)gp_random_below(random, 9) - 4) / 2, width);
    default:
        return (uint32_t)gp_float_encode((double)gp_random_below(random, 4000000) / 1e6 - 2, width);
    }
}

static void refresh(pool *values, uint64_t slot, unsigned width, gp_random *random)
{
    for (int lane = 0; lane < LANES; lane++) {
        values->words[slot][lane] = random_float(random, width);
        bool is_undefined = gp_random_below(random, 200) == 0;
        values->tags[slot][lane] =
            is_undefined ? gp_tag_make(GP_VALUE_UNDEFINED, GP_REASON_OP_UNDEF, lane) : 0;
    }
}

static bool are_identical(double a, double b)
{
    return a == b && signbit(a) == signbit(b);
}

static void assert_same_bounds(const gp_arith *arith, const gp_operation *operation, gp_value value,
                               gp_value expected)
{
    assert_int_equal(value.bits, expected.bits);
    assert_int_equal(gp_tag_kind(value.tag), gp_tag_kind(expected.tag));
    if (gp_tag_kind(value.tag) != GP_VALUE_TRACED && gp_tag_kind(value.tag) != GP_VALUE_BOUNDED) {
        assert_int_equal(value.tag, expected.tag);
        return;
    }
    const gp_record *a = gp_record_of(arith, value.tag);
    const gp_record *b = gp_record_of(arith, expected.tag);
    if (!are_identical(a->range.low, b->range.low) || !are_identical(a->range.high, b->range.high))
        fail_msg("%s gives [%a, %a] and not [%a, %a]", operation->op->name, a->range.low,
                 a->range.high, b->range.low, b->range.high);
    assert_true(a->origin == b->origin && a->type == b->type && a->width == b->width &&
                a->kind == b->kind);
    assert_int_equal(a->history.terms, b->history.terms);
    if (a->history.terms == 0)
        return;
    assert_true(a->history.ideal.low == b->history.ideal.low &&
                a->history.ideal.high == b->history.ideal.high);
    assert_memory_equal(&a->history.error, &b->history.error, 5 * sizeof(double));
    assert_int_equal(a->history.shrinks, b->history.shrinks);
}

/* Applies an operation to random members of one pool, for another. Returns the lanes compared. */
static unsigned compare_bounds(gp_arith *arith, const gp_operation *operation, const pool *from,
                               pool *to, gp_random *random)
{
    static const gp_tag no_tag;
    unsigned operands = gp_op_operand_count(operation->op);
    gp_operand_plane in[8];
    uint32_t words[LANES], left[LANES] = {0};
    gp_tag tags[LANES];
    gp_bounds_request request = {
        in, operands * operation->operands[0].rows, {all_active(), 0, LANES}, words, tags, left};
    for (unsigned i = 0; i < request.in_count; i++) {
        uint64_t slot = gp_random_below(random, POOL);
        uint32_t mask = gp_random_below(random, 8) ? UINT32_MAX : 0;
        bool is_float = gp_scalar_is_float(operation->operands[0].type);
        in[i] = (gp_operand_plane){from->words[slot], is_float ? from->tags[slot] : &no_tag, mask,
                                   is_float ? mask : 0};
    }
    gp_bound_lanes(arith, operation, &request);
    unsigned compared = 0;
    for (uint32_t lane = 0; lane < LANES; lane++) {
        gp_value values[3][4], expected;
        for (unsigned i = 0; i < request.in_count; i++)
            values[i % operands][i / operands] =
                (gp_value){in[i].words[lane & in[i].word_mask], in[i].tags[lane & in[i].tag_mask]};
        gp_evaluate(arith, operation, (const gp_value *const[]){values[0], values[1], values[2]},
                    &expected);
        if (!left[lane])
            assert_same_bounds(arith, operation, (gp_value){words[lane], tags[lane]}, expected);
        compared += !left[lane] && gp_tag_kind(expected.tag) == GP_VALUE_BOUNDED;
        words[lane] = (uint32_t)expected.bits;
        tags[lane] = expected.tag;
    }
    uint64_t slot = gp_random_below(random, POOL);
    memcpy(to->words[slot], words, sizeof words);
    memcpy(to->tags[slot], tags, sizeof tags);
    return compared;
}

static unsigned compare_chains(uint8_t modes, bool is_practical, gp_random *random)
{
    static const char *const names[] = {"OpFAdd", "OpFSub",     "OpFMul",        "Fma",
                                        "OpDot",  "OpFConvert", "OpConvertSToF", "OpConvertUToF"};
    gp_arith arith = {{modes, modes}, .is_practical = is_practical};
    pool pools[2];
    for (int slot = 0; slot < 2 * POOL; slot++)
        refresh(&pools[slot % 2], slot / 2, slot % 2 ? 32 : 16, random);
    unsigned compared = 0;
    for (uint32_t round = 0; round < 3000; round++) {
        unsigned width = round % 2 ? 32 : 16;
        const gp_op *op = test_op_named(names[gp_random_below(random, GP_COUNT(names))]);
        gp_operation operation;
        assert_true(test_operation(op, width, 48 - width, op->whole ? 3 : 1, &operation));
        operation.origin = round;
        if (gp_bounds_suit(&operation, arith.float_modes))
            compared += compare_bounds(&arith, &operation, &pools[width / 32],
                                       &pools[operation.result.width / 32], random);
        refresh(&pools[width / 32], gp_random_below(random, POOL), width, random);
    }
    gp_arith_release(&arith);
    return compared;
}

TEST(bounds_for_several_lanes_are_those_for_one)
{
    static const uint8_t modes[] = {0, GP_FLOAT_ROUND_RTE, GP_FLOAT_DENORM_PRESERVE,
                                    GP_FLOAT_ROUND_RTE | GP_FLOAT_DENORM_PRESERVE};
    gp_random random = {2};
    for (size_t i = 0; i < 2 * GP_COUNT(modes); i++) {
        unsigned compared = compare_chains(modes[i / 2], i % 2, &random);
        assert_true(compared > 3000 || !gp_is_host_wide());
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(each_loop_over_planes_gives_the_concrete_result),
        ARENA_TEST(a_function_of_a_half_is_rounded_once),
        ARENA_TEST(plain_floats_combine_as_their_operation_does),
        ARENA_TEST(bounds_for_several_lanes_are_those_for_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
