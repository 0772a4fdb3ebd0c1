/* The reference's float bounds against MPFR, which plays a driver that takes every liberty. */
#include <math.h>
#include <mpfr.h>

#include "operations.h"
#include "testing.h"

enum {
    EXACT_BITS = 2200,
    FUNCTION_BITS = 100,
    TRIALS = 1500
};

static const unsigned widths[] = {16, 32, 64};
static gp_random random_source = {1};
static gp_arith arith;

static int release(void **state)
{
    gp_arith_release(&arith);
    return test_tear_down(state);
}

static uint64_t below(uint64_t bound)
{
    return gp_random_below(&random_source, bound);
}

static gp_shape float_shape(unsigned width)
{
    return gp_shape_of_type(gp_scalar_float(width / 8));
}

static gp_value exact(double x, unsigned width)
{
    return (gp_value){gp_float_encode(x, width), 0};
}

static double finite_operand(unsigned width)
{
    for (;;) {
        double x = gp_float_decode(test_operand(&random_source, float_shape(width)), width);
        if (isfinite(x))
            return x;
    }
}

static gp_value apply(const gp_op *op, unsigned width, unsigned result_width, gp_value a,
                      gp_value b)
{
    gp_operation operation;
    assert_true(test_operation(op, width, result_width, 1, &operation));
    gp_value result;
    gp_evaluate(&arith, &operation, (const gp_value *const[]){&a, &b}, &result);
    return result;
}

static gp_range range_of(gp_value value, unsigned width)
{
    if (gp_tag_kind(value.tag) == GP_VALUE_BOUNDED) {
        gp_bounds bounds = gp_value_bounds(&arith, value.tag);
        return (gp_range){bounds.low, bounds.high};
    }
    double x = gp_float_decode(value.bits, width);
    return gp_tag_is_exact(value.tag) ? (gp_range){x, x} : (gp_range){-INFINITY, INFINITY};
}

static int precision_of(unsigned width)
{
    return width == 16 ? 11 : width == 32 ? 24 : 53;
}

static int max_exponent_of(unsigned width)
{
    return width == 16 ? 16 : width == 32 ? 128 : 1024;
}

/* As IEEE 754 rounds, with denormals and overflow. */
static double rounded(mpfr_srcptr x, unsigned width, mpfr_rnd_t direction)
{
    mpfr_t result;
    mpfr_init2(result, precision_of(width));
    int side = mpfr_set(result, x, direction);
    mpfr_exp_t least = mpfr_get_emin();
    mpfr_exp_t greatest = mpfr_get_emax();
    mpfr_set_emin(4 - max_exponent_of(width) - precision_of(width));
    mpfr_set_emax(max_exponent_of(width));
    mpfr_subnormalize(result, mpfr_check_range(result, side, direction), direction);
    mpfr_set_emin(least);
    mpfr_set_emax(greatest);
    double nearest = mpfr_get_d(result, MPFR_RNDN);
    mpfr_clear(result);
    return nearest;
}

static const struct {
    uint8_t mode;
    mpfr_rnd_t low, high;
} modes[] = {
    {0, MPFR_RNDD, MPFR_RNDU},
    {GP_FLOAT_ROUND_RTE, MPFR_RNDN, MPFR_RNDN},
    {GP_FLOAT_ROUND_RTZ, MPFR_RNDZ, MPFR_RNDZ},
};

static size_t pick_mode(void)
{
    size_t mode = below(GP_COUNT(modes));
    for (size_t i = 0; i < GP_COUNT(widths); i++)
        arith.float_modes[i] =
            modes[mode].mode | GP_FLOAT_DENORM_PRESERVE | GP_FLOAT_SPECIALS_PRESERVE;
    return mode;
}

static void assert_correctly_rounded(gp_value value, mpfr_srcptr x, unsigned width, size_t mode)
{
    gp_range got = range_of(value, width);
    gp_range want = {rounded(x, width, modes[mode].low), rounded(x, width, modes[mode].high)};
    if (got.low != want.low || got.high != want.high)
        fail_msg("f%u in mode %zu: [%a, %a], not [%a, %a]", width, mode, got.low, got.high,
                 want.low, want.high);
}

typedef int binary_function(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);

static void compute(mpfr_ptr result, binary_function *function, double a, double b)
{
    MPFR_DECL_INIT(x, 53);
    MPFR_DECL_INIT(y, 53);
    mpfr_set_d(x, a, MPFR_RNDN);
    mpfr_set_d(y, b, MPFR_RNDN);
    function(result, x, y, MPFR_RNDN);
}

TEST(sums_and_products_are_correctly_rounded)
{
    static const char *const names[] = {"OpFAdd", "OpFSub", "OpFMul"};
    binary_function *const functions[] = {mpfr_add, mpfr_sub, mpfr_mul};
    MPFR_DECL_INIT(x, EXACT_BITS);
    for (unsigned trial = 0; trial < 40 * TRIALS; trial++) {
        size_t which = below(GP_COUNT(names));
        unsigned width = widths[below(GP_COUNT(widths))];
        size_t mode = pick_mode();
        double a = finite_operand(width);
        double b = finite_operand(width);
        compute(x, functions[which], a, b);
        gp_value got =
            apply(test_op_named(names[which]), width, width, exact(a, width), exact(b, width));
        assert_correctly_rounded(got, x, width, mode);
    }
}

TEST(conversions_are_correctly_rounded)
{
    MPFR_DECL_INIT(x, 64);
    const gp_value none = {0};
    for (unsigned trial = 0; trial < 10 * TRIALS; trial++) {
        unsigned from = widths[below(GP_COUNT(widths))];
        unsigned to = widths[below(GP_COUNT(widths))];
        size_t mode = pick_mode();
        double a = finite_operand(from);
        mpfr_set_d(x, a, MPFR_RNDN);
        assert_correctly_rounded(apply(gp_op_core(SpvOpFConvert), from, to, exact(a, from), none),
                                 x, to, mode);

        gp_value integer = {
            test_operand(&random_source, gp_shape_of_type(gp_scalar_integer(from / 8, false))), 0};
        mpfr_set_ui(x, integer.bits, MPFR_RNDN);
        gp_value got = apply(gp_op_core(SpvOpConvertUToF), from, to, integer, none);
        if (gp_tag_kind(got.tag) == GP_VALUE_UNKNOWN)
            assert_true(to == 16 && integer.bits > 65504);
        else
            assert_correctly_rounded(got, x, to, mode);
    }
}

#define UNARY(name)                                                                                \
    static int name##_of(mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr unused, mpfr_rnd_t direction) \
    {                                                                                              \
        (void)unused;                                                                              \
        return mpfr_##name(result, x, direction);                                                  \
    }

/* clang-format off */
UNARY(exp) UNARY(exp2) UNARY(log) UNARY(log2) UNARY(sqrt) UNARY(rec_sqrt)
UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan)
UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh) UNARY(atanh)

/* Vulkan's table once more: the error of halves, then of singles. All zero: it is inherited. */
static const struct function {
    const char *name;
    binary_function *exactly;
    double ulps[2], absolute[2], ulps_per_unit;
} functions[] = {
    /* clang-format on */
    {"OpFDiv", mpfr_div, {2.5, 2.5}},
    {"InverseSqrt", rec_sqrt_of, {2, 2}},
    {"Exp", exp_of, {1, 3}, .ulps_per_unit = 2},
    {"Exp2", exp2_of, {1, 3}, .ulps_per_unit = 2},
    {"Log", log_of, {3, 3}, {0x1p-7, 0x1p-21}},
    {"Log2", log2_of, {3, 3}, {0x1p-7, 0x1p-21}},
    {"Sin", sin_of, .absolute = {0x1p-7, 0x1p-11}},
    {"Cos", cos_of, .absolute = {0x1p-7, 0x1p-11}},
    {"Atan", atan_of, {5, 4096}},
    {"Atan2", mpfr_atan2, {5, 4096}},
    {"Sqrt", sqrt_of},
    {"Pow", mpfr_pow},
    {"OpFRem", mpfr_fmod},
    {"Tan", tan_of},
    {"Asin", asin_of},
    {"Acos", acos_of},
    {"Sinh", sinh_of},
    {"Cosh", cosh_of},
    {"Tanh", tanh_of},
    {"Asinh", asinh_of},
    {"Acosh", acosh_of},
    {"Atanh", atanh_of},
};

static double allowed_error(const struct function *function, double operand, double x,
                            unsigned width)
{
    int exponent = GP_MAX(x == 0 ? INT32_MIN : ilogb(x), 2 - max_exponent_of(width));
    double ulp = ldexp(1, exponent + 1 - precision_of(width));
    double ulps = function->ulps[width / 32] + function->ulps_per_unit * fabs(operand);
    bool is_absolute = ulps == 0 || (operand >= 0.5 && operand <= 2);
    return fmax(ulps * ulp, is_absolute ? function->absolute[width / 32] : 0);
}

/* False if the reference gives no bounds for these operands. */
static bool check_function(const struct function *function, double a, double b, unsigned width)
{
    gp_value value =
        apply(test_op_named(function->name), width, width, exact(a, width), exact(b, width));
    if (gp_tag_kind(value.tag) >= GP_VALUE_UNKNOWN)
        return false;
    MPFR_DECL_INIT(x, FUNCTION_BITS);
    MPFR_DECL_INIT(end, FUNCTION_BITS);
    compute(x, function->exactly, a, b);
    double error = a == 0 && function->exactly == mpfr_div
                       ? 0
                       : allowed_error(function, a, mpfr_get_d(x, MPFR_RNDZ), width);
    mpfr_sub_d(end, x, error, MPFR_RNDN);
    double low = rounded(end, width, MPFR_RNDU);
    mpfr_add_d(end, x, error, MPFR_RNDN);
    double high = rounded(end, width, MPFR_RNDD);

    gp_range got = range_of(value, width);
    double min_normal = gp_real_format_of(width)->min_normal;
    bool has_latitude = error == 0 || fmin(fabs(a), fabs(b)) < min_normal ||
                        fmin(fabs(low), fabs(high)) < 2 * min_normal;
    bool is_sound = got.low <= low && got.high >= high;
    bool is_tight =
        has_latitude ||
        got.high - got.low <= 2.01 * allowed_error(function, a, mpfr_get_d(x, MPFR_RNDA), width);
    if (!is_sound || !is_tight)
        fail_msg("%s(%a, %a) in f%u: [%a, %a], not [%a, %a]", function->name, a, b, width, got.low,
                 got.high, low, high);
    return true;
}

TEST(functions_allow_their_stated_error_and_no_more)
{
    for (size_t i = 0; i < GP_COUNT(functions); i++) {
        for (unsigned width = 16; width <= 32; width *= 2) {
            unsigned bounded = 0;
            for (unsigned trial = 0; trial < TRIALS; trial++) {
                double a = finite_operand(width);
                bounded += check_function(&functions[i], a, finite_operand(width), width);
            }
            assert_in_range(bounded, TRIALS / 10, TRIALS);
        }
    }
}

/* ---- Rearranged expressions ---- */

enum {
    MAX_LEAVES = 7,
    MAX_TERMS = 16
};

/* An expression, and the same multiplied out: each term is a set of leaves. */
typedef struct {
    gp_value value;
    unsigned terms[MAX_TERMS];
    unsigned term_count;
} expression;

static expression random_expression(const double *leaves, unsigned first, unsigned count,
                                    unsigned width)
{
    if (count == 1)
        return (expression){exact(leaves[first], width), {1U << first}, 1};
    unsigned split = 1 + (unsigned)below(count - 1);
    expression a = random_expression(leaves, first, split, width);
    expression b = random_expression(leaves, first + split, count - split, width);
    bool is_sum = below(3);
    expression result = {
        apply(gp_op_core(is_sum ? SpvOpFAdd : SpvOpFMul), width, width, a.value, b.value)};
    for (unsigned i = 0; i < a.term_count; i++) {
        for (unsigned j = 0; j < (is_sum ? 1 : b.term_count); j++)
            result.terms[result.term_count++] = a.terms[i] | (is_sum ? 0 : b.terms[j]);
    }
    for (unsigned j = 0; is_sum && j < b.term_count; j++)
        result.terms[result.term_count++] = b.terms[j];
    return result;
}

/* Combines the numbers in a random order, rounding each step the same way and flushing at whim. */
static double fold(binary_function *function, double *numbers, unsigned count, unsigned width,
                   mpfr_rnd_t direction)
{
    MPFR_DECL_INIT(x, EXACT_BITS);
    while (count > 1) {
        uint64_t taken = below(count);
        double operand = numbers[taken];
        numbers[taken] = numbers[--count];
        double *other = &numbers[below(count)];
        compute(x, function, operand, *other);
        *other = rounded(x, width, direction);
        if (fabs(*other) < gp_real_format_of(width)->min_normal && below(2))
            *other = 0;
    }
    return numbers[0];
}

static double rearrange(const expression *e, const double *leaves, unsigned width)
{
    mpfr_rnd_t direction = below(2) ? MPFR_RNDU : MPFR_RNDD;
    double terms[MAX_TERMS] = {0};
    for (unsigned i = 0; i < e->term_count; i++) {
        double factors[MAX_LEAVES] = {0};
        unsigned count = 0;
        for (unsigned leaf = 0; leaf < MAX_LEAVES; leaf++) {
            if (e->terms[i] >> leaf & 1)
                factors[count++] = leaves[leaf];
        }
        terms[i] = fold(mpfr_mul, factors, count, width, direction);
    }
    return fold(mpfr_add, terms, e->term_count, width, direction);
}

TEST(every_rearrangement_lies_within_the_bounds)
{
    unsigned by_kind[GP_VALUE_UNDEFINED + 1] = {0};
    for (unsigned trial = 0; trial < 10 * TRIALS; trial++) {
        unsigned width = widths[below(GP_COUNT(widths))];
        bool is_coarse = below(3) == 0;
        double leaves[MAX_LEAVES];
        for (unsigned i = 0; i < MAX_LEAVES; i++) {
            double coarse = ldexp((double)below(32) - 16, (int)below(precision_of(width) / 2) - 3);
            leaves[i] = is_coarse && width > 16 ? coarse : finite_operand(width);
        }
        expression e = random_expression(leaves, 0, 3 + (unsigned)below(MAX_LEAVES - 2), width);
        by_kind[gp_tag_kind(e.value.tag)]++;
        for (unsigned order = 0; order < 6; order++) {
            double x = rearrange(&e, leaves, width);
            gp_range got = range_of(e.value, width);
            if (gp_tag_kind(e.value.tag) != GP_VALUE_UNKNOWN && !gp_range_holds(got, x))
                fail_msg("trial %u in f%u: %a is outside [%a, %a]", trial, width, x, got.low,
                         got.high);
        }
    }
    assert_true(by_kind[GP_VALUE_TRACED] > TRIALS);
    assert_true(by_kind[GP_VALUE_BOUNDED] > 5 * TRIALS);
}

/* ---- Operands that are themselves ranges ---- */

typedef struct {
    gp_value points[GP_OP_MAX_OPERANDS][GP_OP_MAX_COMPONENTS];
    gp_value ranges[GP_OP_MAX_OPERANDS][GP_OP_MAX_COMPONENTS];
} operands;

/* Exact operands, and the same with some floats widened to a range. */
static void pick_operands(const gp_operation *operation, operands *picked)
{
    for (unsigned i = 0; i < gp_op_operand_count(operation->op); i++) {
        gp_shape shape = operation->operands[i];
        for (unsigned j = 0; j < gp_shape_count(shape); j++) {
            gp_value point = {test_operand(&random_source, shape), 0};
            picked->points[i][j] = picked->ranges[i][j] = point;
            if (!gp_scalar_is_float(shape.type) || below(3) == 0)
                continue;
            double x = gp_float_decode(point.bits, shape.width);
            double low = x - ldexp(fabs(x) + (double)below(2), -(int)below(24));
            double high = x + ldexp(fabs(x), -(int)below(24));
            picked->ranges[i][j] = gp_value_between(&arith, low, high, shape.width, 0);
        }
    }
}

static void check_inclusion(const gp_operation *operation)
{
    operands in;
    pick_operands(operation, &in);
    gp_value narrow[2 * GP_OP_MAX_COMPONENTS];
    gp_value wide[2 * GP_OP_MAX_COMPONENTS];
    gp_evaluate(&arith, operation,
                (const gp_value *const[]){in.points[0], in.points[1], in.points[2], in.points[3]},
                narrow);
    gp_evaluate(&arith, operation,
                (const gp_value *const[]){in.ranges[0], in.ranges[1], in.ranges[2], in.ranges[3]},
                wide);
    for (unsigned i = 0; i < gp_shape_count(operation->result) * gp_op_result_count(operation->op);
         i++) {
        gp_value_kind narrow_kind = gp_tag_kind(narrow[i].tag);
        gp_value_kind wide_kind = gp_tag_kind(wide[i].tag);
        bool is_blamed_fairly = wide_kind != GP_VALUE_UNDEFINED || narrow_kind >= GP_VALUE_UNKNOWN;
        bool is_included =
            narrow_kind == GP_VALUE_UNKNOWN ||
            (narrow_kind == GP_VALUE_UNDEFINED ? wide_kind >= GP_VALUE_UNKNOWN
                                               : gp_value_allows(&arith, wide[i], narrow[i].bits));
        if (!is_blamed_fairly || !is_included || !gp_value_allows(&arith, wide[i], wide[i].bits))
            fail_msg("%s at width %u loses %#jx for %#jx", operation->op->name,
                     operation->operands[0].width, (uintmax_t)narrow[i].bits,
                     (uintmax_t)in.points[0][0].bits);
    }
}

TEST(a_wider_operand_allows_the_result_of_a_narrower)
{
    const gp_op *op;
    for (size_t i = 0; (op = test_op_at(i)); i++) {
        for (unsigned trial = 0; trial < TRIALS; trial++) {
            gp_operation operation;
            unsigned width = widths[below(GP_COUNT(widths))];
            unsigned other_width = widths[below(GP_COUNT(widths))];
            if (!test_operation(op, width, other_width, 1 + (unsigned)below(3), &operation))
                continue;
            operation.decorations = (uint8_t)below(4);
            arith.float_modes[width / 32] =
                (uint8_t)(below(2) ? below(32) & ~GP_FLOAT_DENORM_FLUSH : 0);
            check_inclusion(&operation);
        }
        gp_arith_release(&arith);
    }
}

#define BOUNDS_TEST(function) cmocka_unit_test_setup_teardown(function, test_set_up, release)

int main(void)
{
    const struct CMUnitTest tests[] = {
        BOUNDS_TEST(sums_and_products_are_correctly_rounded),
        BOUNDS_TEST(conversions_are_correctly_rounded),
        BOUNDS_TEST(functions_allow_their_stated_error_and_no_more),
        BOUNDS_TEST(every_rearrangement_lies_within_the_bounds),
        BOUNDS_TEST(a_wider_operand_allows_the_result_of_a_narrower),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    mpfr_free_cache();
    return failed;
}
