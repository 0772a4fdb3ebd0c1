#include "reference/ops/rounding.h"

#include <float.h>
#include <fp16.h>
#include <math.h>

#include "data/scalar.h"

#define DOUBLE_EXPONENT_MASK UINT64_C(0x7ff0000000000000)

const gp_real_format gp_float_relaxed = {0x1p-10, 0x1p-14, 0x1p14};

static const gp_real_format formats[] = {
    [GP_TYPE_F16] = {0x1p-10, 0x1p-14, 65504},
    [GP_TYPE_F32] = {FLT_EPSILON, FLT_MIN, FLT_MAX},
    [GP_TYPE_F64] = {DBL_EPSILON, DBL_MIN, DBL_MAX},
    [GP_TYPE_BF16] = {0x1p-7, FLT_MIN, 0x1.fep127},
    [GP_TYPE_E4M3] = {0x1p-3, 0x1p-6, 448},
    [GP_TYPE_E5M2] = {0x1p-2, 0x1p-14, 57344},
};

const gp_real_format *gp_real_format_for(gp_scalar_type type)
{
    return &formats[type];
}

const gp_real_format *gp_real_format_of(unsigned width)
{
    return &formats[GP_TYPE_F16 + width / 32];
}

double gp_float_decode(uint64_t bits, unsigned width)
{
    return gp_scalar_to_double(gp_scalar_float(width / 8), bits);
}

uint64_t gp_float_encode(double x, unsigned width)
{
    return gp_scalar_from_double(gp_scalar_float(width / 8), x);
}

double gp_float_ulp(const gp_real_format *format, double x)
{
    double binade = fp64_from_bits(fp64_to_bits(x) & DOUBLE_EXPONENT_MASK);
    return (binade > format->min_normal ? binade : format->min_normal) * format->epsilon;
}

double gp_float_grain(double x)
{
    if (x == 0)
        return INFINITY;
    uint64_t significand = fp64_to_bits(x) | UINT64_C(1) << (DBL_MANT_DIG - 1);
    uint64_t lowest_bit = significand & (0 - significand);
    return (double)lowest_bit * gp_float_ulp(gp_real_format_of(64), x);
}

/* Dekker's error-free sum, which needs the larger term first. */
gp_unrounded gp_unrounded_sum(double a, double b)
{
    double sum = a + b;
    return (gp_unrounded){sum, fabs(a) >= fabs(b) ? b - (sum - a) : a - (sum - b)};
}

gp_unrounded gp_unrounded_product(double a, double b)
{
    double product = a * b;
    if (fabs(product) > 0x1p-900 || a == 0 || b == 0)
        return (gp_unrounded){product, fma(a, b, -product)};

    /* Down here the residue could underflow, so find it among the significands. */
    int a_exponent;
    int b_exponent;
    double a_significand = frexp(a, &a_exponent);
    double b_significand = frexp(b, &b_exponent);
    double scaled = ldexp(product, -a_exponent - b_exponent);
    return (gp_unrounded){product, fma(a_significand, b_significand, -scaled)};
}

gp_unrounded gp_unrounded_scaled(double x, int exponent)
{
    double scaled = ldexp(x, exponent);
    return (gp_unrounded){scaled, x - ldexp(scaled, -exponent)};
}

gp_unrounded gp_unrounded_integer(uint64_t magnitude, bool negative)
{
    double high = (double)(magnitude & ~(uint64_t)UINT32_MAX);
    double low = (double)(magnitude & UINT32_MAX);
    return negative ? gp_unrounded_sum(-high, -low) : gp_unrounded_sum(high, low);
}

/* The floats either side of a non-negative number, as if the exponent had no upper limit. */
static gp_range neighbours(const gp_real_format *format, gp_unrounded x)
{
    if (isinf(x.nearest))
        return (gp_range){INFINITY, INFINITY};
    double ulp = gp_float_ulp(format, x.nearest);
    double below = (double)(int64_t)(x.nearest / ulp) * ulp;
    if (below < x.nearest || x.residue > 0)
        return (gp_range){below, below + ulp};
    if (x.residue < 0)
        return (gp_range){below - gp_float_ulp(format, nextafter(below, 0)), below};
    return (gp_range){below, below};
}

static double nearest_even(const gp_real_format *format, gp_unrounded x, gp_range around)
{
    double down = x.nearest - around.low;
    double up = around.high - x.nearest;
    if (gp_range_is_point(around) || down != up)
        return down < up ? around.low : around.high;
    if (x.residue != 0)
        return x.residue < 0 ? around.low : around.high;
    return gp_float_grain(around.low) > gp_float_ulp(format, around.low) ? around.low : around.high;
}

static gp_range round_magnitude(const gp_real_format *format, gp_unrounded x, gp_rounding rounding)
{
    gp_range around = neighbours(format, x);
    if (rounding == GP_ROUND_NEAREST_EVEN) {
        double nearest = nearest_even(format, x, around);
        nearest = nearest > format->max ? INFINITY : nearest;
        return (gp_range){nearest, nearest};
    }
    if (around.high > format->max)
        around = (gp_range){format->max, INFINITY};
    if (rounding == GP_ROUND_ANY)
        return around;
    double result = rounding == GP_ROUND_UP ? around.high : around.low;
    return (gp_range){result, result};
}

gp_range gp_round(const gp_real_format *format, gp_unrounded x, gp_rounding rounding)
{
    if (!signbit(x.nearest))
        return round_magnitude(format, x, rounding);
    if (rounding == GP_ROUND_UP || rounding == GP_ROUND_DOWN)
        rounding = rounding == GP_ROUND_UP ? GP_ROUND_DOWN : GP_ROUND_UP;
    gp_range mirror = round_magnitude(format, (gp_unrounded){-x.nearest, -x.residue}, rounding);
    return (gp_range){-mirror.high, -mirror.low};
}

double gp_round_double(const gp_real_format *format, double x, gp_rounding rounding)
{
    return isfinite(x) ? gp_round(format, (gp_unrounded){x, 0}, rounding).low : x;
}

static bool precedes(double a, double b)
{
    return a < b || (a == b && signbit(a));
}

gp_range gp_range_hull(gp_range a, gp_range b)
{
    return (gp_range){precedes(a.low, b.low) ? a.low : b.low,
                      precedes(a.high, b.high) ? b.high : a.high};
}

double gp_range_magnitude(gp_range range)
{
    return fabs(range.low) > fabs(range.high) ? fabs(range.low) : fabs(range.high);
}
