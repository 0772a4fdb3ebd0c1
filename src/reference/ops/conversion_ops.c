/* Conversions to and from floats, and the packing functions of GLSL.std.450. */
#include <math.h>

#include "base/bits.h"
#include "reference/ops/history.h"
#include "reference/ops/table.h"

static const gp_shape a_half = {GP_TYPE_F16, 16, 1, 1};
static const gp_shape a_single = {GP_TYPE_F32, 32, 1, 1};
static const gp_shape a_double = {GP_TYPE_F64, 64, 1, 1};

static gp_float_rules rules_at(const gp_call *call, gp_shape shape)
{
    return gp_float_rules_for(call->arith, call->operation, call->operation->op->respects, shape);
}

/* `x` in the format of `to`. No optimisation gives +0 a sign, so it stays exact. */
static gp_real reformat(const gp_float_rules *to, gp_real x)
{
    if (x.blame || (x.range.high == 0 && !signbit(x.range.low)))
        return (gp_real){.range = x.range, .blame = x.blame};
    if (isfinite(gp_range_magnitude(x.range))) {
        return gp_real_rounded(to, (gp_unrounded){x.range.low, 0}, (gp_unrounded){x.range.high, 0},
                               x.nominal);
    }
    if (isnan(x.range.low) || gp_range_is_point(x.range))
        return gp_real_result(to, x.range, x.nominal);
    return gp_real_unknown(to, GP_REASON_NOT_FINITE);
}

/* Under a rounding mode, the history keeps the number as it was before: see gp_real_load. */
static void remember_unrounded(const gp_float_rules *rules, gp_real *result, gp_range unrounded)
{
    if (result->blame || rules->is_concrete || rules->no_contraction ||
        rules->rounding == GP_ROUND_ANY)
        return;
    bool overflows = !isfinite(gp_range_magnitude(result->range));
    gp_range either = overflows ? unrounded : gp_range_hull(unrounded, result->range);
    if (isfinite(gp_range_magnitude(either)) && (overflows || !gp_range_is_point(either)))
        result->history = gp_history_term(either);
}

/* Sums and products may be rearranged across a widening, since that loses no precision. */
static gp_real convert(const gp_float_rules *from, const gp_float_rules *to, gp_real x)
{
    if (x.blame || from->no_contraction)
        return reformat(to, x);
    gp_real result = reformat(to, x);
    if (to->width <= from->width || !x.history.terms) {
        remember_unrounded(to, &result, x.range);
    } else if (isfinite(gp_range_magnitude(x.range))) {
        /* The range covers whatever is rounded at the narrower width. */
        result.history = x.history;
        result.history.ideal = x.range;
        result.history.error = 0;
    }
    return result;
}

/* A NaN stays as it is. */
static double saturated(const gp_call *call, const gp_float_rules *to, double x)
{
    bool saturates = call->operation->decorations & GP_OP_SATURATED;
    return saturates && fabs(x) > to->format->max ? copysign(to->format->max, x) : x;
}

static gp_value convert_float(const gp_call *call, gp_value value, gp_shape from_shape,
                              gp_shape to_shape)
{
    gp_float_rules from = rules_at(call, from_shape);
    gp_float_rules to = rules_at(call, to_shape);
    /* Each width has its own modes, and only what both promise is certain. */
    from.keeps_specials = to.keeps_specials = from.keeps_specials && to.keeps_specials;
    gp_real x = gp_real_load(&from, value);
    x.range = (gp_range){saturated(call, &to, x.range.low), saturated(call, &to, x.range.high)};
    x.nominal = saturated(call, &to, x.nominal);
    gp_real result = convert(&from, &to, x);
    return gp_real_store(&to, &result);
}

static void float_to_float(const gp_call *call, const gp_value *in, gp_value *out)
{
    *out = convert_float(call, in[0], call->operation->operands[0], call->operation->result);
}

static void quantize(const gp_call *call, const gp_value *in, gp_value *out)
{
    gp_float_rules half = call->rules;
    half.format = gp_real_format_of(16);
    half.must_flush = true;
    gp_real result = reformat(&half, gp_real_load(&call->rules, in[0]));
    *out = gp_real_store(&half, &result);
}

enum {
    UNSIGNED,
    SIGNED
};

static void integer_to_float(const gp_call *call, const gp_value *in, gp_value *out)
{
    gp_shape shape = call->operation->operands[0];
    int64_t as_signed = gp_bits_signed(in[0].bits, shape.width);
    bool negative = call->operation->op->variant == SIGNED && as_signed < 0;
    gp_unrounded x =
        gp_unrounded_integer(negative ? 0 - (uint64_t)as_signed : in[0].bits, negative);
    if (saturated(call, &call->rules, x.nearest) != x.nearest)
        x = (gp_unrounded){saturated(call, &call->rules, x.nearest), 0};
    /* A negation may be moved from before a signed conversion to after it, and give -0. */
    gp_real result = gp_real_constant(0);
    if (in[0].bits != 0 || call->operation->op->variant == SIGNED)
        result = gp_real_rounded(&call->rules, x, x, x.nearest);
    /* No mode obliges this conversion to give an infinity. */
    if (isinf(gp_range_magnitude(result.range)) && !call->rules.is_concrete)
        result = gp_real_unknown(&call->rules, GP_REASON_NOT_FINITE);
    remember_unrounded(&call->rules, &result, gp_round(gp_real_format_of(64), x, GP_ROUND_ANY));
    gp_value operand = in[0];
    if (call->operation->decorations & GP_OP_RELAXED)
        operand = gp_value_relax(call->arith, shape, operand, call->operation->origin);
    result.blame = gp_tag_worse(result.blame, gp_tag_blame(call->arith, operand.tag));
    *out = gp_real_store(&call->rules, &result);
}

/* An integer that `x` is already rounded to, if it is only one. */
static gp_value to_integer(const gp_call *call, gp_real x, unsigned width, bool is_signed)
{
    if (x.blame)
        return (gp_value){0, x.blame};
    double limit = ldexp(1, (int)width - is_signed);
    double least = is_signed ? -limit : 0;
    if (x.range.high < least || x.range.low >= limit)
        return gp_call_undefined(call, GP_REASON_CONVERSION_RANGE);
    double nominal = gp_range_is_point(x.range) ? x.range.low : x.nominal;
    uint64_t bits = 0;
    if (nominal >= least && nominal < limit)
        bits = (is_signed ? (uint64_t)(int64_t)nominal : (uint64_t)nominal) & gp_bits_mask(width);
    if (!gp_range_is_point(x.range))
        return gp_call_unknown(call, bits, GP_REASON_FLOAT_LATITUDE);
    return (gp_value){bits, 0};
}

static void float_to_integer(const gp_call *call, const gp_value *in, gp_value *out)
{
    const gp_operation *operation = call->operation;
    if (gp_tag_is_exact(in[0].tag) &&
        !isfinite(gp_scalar_to_double(call->rules.type, in[0].bits))) {
        *out = gp_call_undefined(call, GP_REASON_CONVERSION_RANGE);
        return;
    }
    gp_real x = gp_real_integral(&call->rules, gp_real_load(&call->rules, in[0]), GP_ROUND_TO_ZERO);
    *out = to_integer(call, x, operation->result.width, operation->op->variant == SIGNED);
    if (operation->decorations & GP_OP_RELAXED)
        *out = gp_value_relax(call->arith, operation->result, *out, operation->origin);
}

/* The integer that stands for 1.0 in a normalised field. */
static gp_real normalised_one(unsigned width, bool is_signed)
{
    return gp_real_constant((double)gp_bits_mask(width - is_signed));
}

/*
 * One part that may be an infinity or NaN spoils the whole: it is a single result. To the
 * sanitizer, an undefined part spoils only its own bits.
 */
static gp_value joined(const gp_call *call, const gp_value *parts, unsigned count, gp_tag blame)
{
    const gp_operation *operation = call->operation;
    gp_value whole = gp_value_join(call->arith, parts, count, operation->result.width / count);
    if (blame && !(call->arith->is_concrete && gp_tag_kind(blame) == GP_VALUE_UNDEFINED))
        whole.tag = blame;
    if (operation->decorations & GP_OP_RELAXED)
        return gp_value_relax(call->arith, operation->result, whole, operation->origin);
    return whole;
}

static void pack_normalised(const gp_call *call)
{
    const gp_float_rules *rules = &call->rules;
    bool is_signed = call->operation->op->variant == SIGNED;
    unsigned count = call->operation->operands[0].rows;
    unsigned width = 32 / count;
    gp_value parts[GP_MAX_PARTS];
    gp_tag blame = 0;
    for (unsigned i = 0; i < count; i++) {
        gp_real x = gp_real_load(rules, call->operands[0][i]);
        blame = gp_tag_worse(blame, x.blame);
        x = gp_real_clamp(rules, x, is_signed ? -1 : 0, 1);
        x = gp_real_multiply(rules, x, normalised_one(width, is_signed));
        x = gp_real_integral(rules, x, GP_ROUND_ANY);
        parts[i] = to_integer(call, x, width, is_signed);
        if (!x.blame && !is_signed && width == 8 && x.range.low >= 0 && x.range.high <= UINT8_MAX)
            parts[i] = gp_byte_between(call->arith, (uint8_t)x.range.low, (uint8_t)x.range.high,
                                       (uint8_t)parts[i].bits, rules->origin);
    }
    *call->result = joined(call, parts, count, blame);
}

static void unpack_normalised(const gp_call *call)
{
    const gp_float_rules *rules = &call->rules;
    bool is_signed = call->operation->op->variant == SIGNED;
    unsigned count = call->operation->result.rows;
    unsigned width = 32 / count;
    for (unsigned i = 0; i < count; i++) {
        gp_value part = gp_value_part(call->arith, *call->operands[0], 32, i * width, width);
        double number = is_signed ? (double)gp_bits_signed(part.bits, width) : (double)part.bits;
        gp_real x = gp_real_constant(number);
        x.blame = gp_tag_blame(call->arith, part.tag);
        x = gp_real_divide(rules, x, normalised_one(width, is_signed));
        if (is_signed)
            x = gp_real_clamp(rules, x, -1, 1);
        call->result[i] = gp_real_store(rules, &x);
    }
}

static void pack_halves(const gp_call *call)
{
    gp_value halves[2];
    for (unsigned i = 0; i < 2; i++)
        halves[i] = convert_float(call, call->operands[0][i], a_single, a_half);
    gp_tag worse = gp_tag_worse(halves[0].tag, halves[1].tag);
    *call->result = joined(call, halves, 2, gp_tag_kind(worse) >= GP_VALUE_UNKNOWN ? worse : 0);
}

static void unpack_halves(const gp_call *call)
{
    for (unsigned i = 0; i < 2; i++) {
        gp_value half = gp_value_part(call->arith, *call->operands[0], 32, i * 16, 16);
        call->result[i] = convert_float(call, half, a_half, a_single);
    }
}

/* Unlike OpBitcast, the next two may flush a denormal, and promise nothing for a NaN. */
static gp_value pass_double(const gp_call *call, gp_value value)
{
    if (gp_tag_is_exact(value.tag) && (value.bits << 1) == 0)
        return value;
    return convert_float(call, value, a_double, a_double);
}

static void pack_double(const gp_call *call)
{
    *call->result = pass_double(call, gp_value_join(call->arith, call->operands[0], 2, 32));
}

static void unpack_double(const gp_call *call)
{
    gp_value whole = pass_double(call, *call->operands[0]);
    for (unsigned i = 0; i < 2; i++)
        call->result[i] = gp_value_part(call->arith, whole, 64, i * 32, 32);
}

enum {
    PACKING = GP_RESPECTS_DENORMALS | GP_IGNORES_FLUSH
};

/* SignedZeroInfNanPreserve does not bind these, and Mesa computes float(int(x)) as trunc(x). */
#define FROM_INTEGER                                                                               \
    .component = integer_to_float, .respects = GP_RESPECTS_DENORMALS | GP_RESPECTS_ROUNDING

const gp_op gp_conversion_ops[] = {
    {GP_CORE(FConvert, "m:l"), .component = float_to_float, .respects = GP_RESPECTS_ALL},
    {GP_CORE(QuantizeToF16, "s:s"), .component = quantize},
    {GP_CORE(ConvertUToF, "l:i"), FROM_INTEGER, .variant = UNSIGNED},
    {GP_CORE(ConvertSToF, "l:i"), FROM_INTEGER, .variant = SIGNED},
    {GP_CORE(ConvertFToU, "i:l"), .component = float_to_integer, .variant = UNSIGNED},
    {GP_CORE(ConvertFToS, "i:l"), .component = float_to_integer, .variant = SIGNED},
    {GP_GLSL(PackUnorm4x8, "w1:s4"), .whole = pack_normalised, .variant = UNSIGNED},
    {GP_GLSL(PackSnorm4x8, "w1:s4"), .whole = pack_normalised, .variant = SIGNED},
    {GP_GLSL(PackUnorm2x16, "w1:s2"), .whole = pack_normalised, .variant = UNSIGNED},
    {GP_GLSL(PackSnorm2x16, "w1:s2"), .whole = pack_normalised, .variant = SIGNED},
    {GP_GLSL(UnpackUnorm4x8, "s4:w1"), .whole = unpack_normalised, .variant = UNSIGNED},
    {GP_GLSL(UnpackSnorm4x8, "s4:w1"), .whole = unpack_normalised, .variant = SIGNED},
    {GP_GLSL(UnpackUnorm2x16, "s2:w1"), .whole = unpack_normalised, .variant = UNSIGNED},
    {GP_GLSL(UnpackSnorm2x16, "s2:w1"), .whole = unpack_normalised, .variant = SIGNED},
    {GP_GLSL(PackHalf2x16, "w1:s2"), .whole = pack_halves, .respects = PACKING},
    {GP_GLSL(UnpackHalf2x16, "s2:w1"), .whole = unpack_halves, .respects = PACKING},
    {GP_GLSL(PackDouble2x32, "d1:w2"), .whole = pack_double, .respects = PACKING},
    {GP_GLSL(UnpackDouble2x32, "w2:d1"), .whole = unpack_double, .respects = PACKING},
    {0},
};
