#include "data/scalar.h"

#include <ctype.h>
#include <fp16.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/bits.h"
#include "base/macros.h"
#include "syntax/expression.h"

/* Rounding to the odd neighbour keeps a second rounding, to half, from going the wrong way. */
static float round_to_odd(double value)
{
    float nearest = (float)value;
    if (nearest == value || isnan(value) || (fp32_to_bits(nearest) & 1))
        return nearest;
    return fp32_from_bits(fp32_to_bits(nearest) + (fabs(value) > fabsf(nearest) ? 1u : -1u));
}

static int bias_of(gp_small_float format)
{
    return (1 << (format.exponent_bits - 1)) - 1;
}

static uint64_t sign_of(gp_small_float format)
{
    return UINT64_C(1) << (format.exponent_bits + format.fraction_bits);
}

/* The least magnitude that is not finite. */
static uint64_t overflow_of(gp_small_float format)
{
    return sign_of(format) - (format.has_infinity ? 1u << format.fraction_bits : 1u);
}

double gp_small_float_decode(gp_small_float format, uint64_t bits)
{
    uint64_t magnitude = bits & (sign_of(format) - 1);
    int exponent = GP_MAX((int)(magnitude >> format.fraction_bits), 1);
    uint64_t significand = magnitude - ((uint64_t)(exponent - 1) << format.fraction_bits);
    double value = ldexp((double)significand, exponent - bias_of(format) - format.fraction_bits);
    if (magnitude >= overflow_of(format))
        value = format.has_infinity && magnitude == overflow_of(format) ? INFINITY : NAN;
    return bits & sign_of(format) ? -value : value;
}

/* A significand that rounds up carries into the exponent. */
uint64_t gp_small_float_encode(gp_small_float format, double value)
{
    uint64_t sign = signbit(value) ? sign_of(format) : 0;
    if (!isfinite(value))
        return sign | overflow_of(format) | (isnan(value) ? 1u << (format.fraction_bits - 1) : 0);
    int exponent = ilogb(fmax(fabs(value), ldexp(1, 1 - bias_of(format))));
    uint64_t magnitude = ((uint64_t)(exponent + bias_of(format) - 1) << format.fraction_bits) +
                         (uint64_t)rint(ldexp(fabs(value), format.fraction_bits - exponent));
    return sign | GP_MIN(magnitude, overflow_of(format));
}

/* A number format is a row. Only floats have digits. */
static const struct {
    const char *name;
    uint8_t size;
    uint8_t digits;          /* any decimal number of so many survives a round trip */
    gp_small_float encoding; /* of those that C and libfp16 do not convert */
} types[] = {
    [GP_TYPE_UNKNOWN] = {"unknown", 0},
    [GP_TYPE_I8] = {"i8", 1},
    [GP_TYPE_I16] = {"i16", 2},
    [GP_TYPE_I32] = {"i32", 4},
    [GP_TYPE_I64] = {"i64", 8},
    [GP_TYPE_U8] = {"u8", 1},
    [GP_TYPE_U16] = {"u16", 2},
    [GP_TYPE_U32] = {"u32", 4},
    [GP_TYPE_U64] = {"u64", 8},
    [GP_TYPE_F16] = {"f16", 2, 3},
    [GP_TYPE_F32] = {"f32", 4, 6},
    [GP_TYPE_F64] = {"f64", 8, 15},
    [GP_TYPE_BF16] = {"bf16", 2, 2, {8, 7, true}},
    [GP_TYPE_E4M3] = {"e4m3", 1, 1, {4, 3, false}},
    [GP_TYPE_E5M2] = {"e5m2", 1, 1, {5, 2, true}},
};

const char *gp_scalar_name(gp_scalar_type type)
{
    return types[type].name;
}

size_t gp_scalar_size(gp_scalar_type type)
{
    return types[type].size;
}

gp_scalar_type gp_scalar_by_name(const char *name)
{
    for (gp_scalar_type type = GP_TYPE_I8; type < GP_COUNT(types); type++) {
        if (strcmp(types[type].name, name) == 0)
            return type;
    }
    return GP_TYPE_UNKNOWN;
}

gp_scalar_type gp_scalar_integer(size_t size, bool is_signed)
{
    char letter = is_signed ? 'i' : 'u';
    for (gp_scalar_type type = GP_TYPE_I8; type < GP_COUNT(types); type++) {
        if (types[type].name[0] == letter && types[type].size == size)
            return type;
    }
    return GP_TYPE_UNKNOWN;
}

gp_scalar_type gp_scalar_float(size_t size)
{
    return size == 2   ? GP_TYPE_F16
           : size == 4 ? GP_TYPE_F32
           : size == 8 ? GP_TYPE_F64
                       : GP_TYPE_UNKNOWN;
}

gp_scalar_type gp_scalar_carrier(gp_scalar_type type)
{
    return gp_scalar_is_encoded(type) ? gp_scalar_integer(types[type].size, false) : type;
}

/* Both go by the host's byte order, which Vulkan makes the device's. It is little-endian. */

uint64_t gp_scalar_load(gp_scalar_type type, const void *bytes)
{
    uint64_t bits = 0;
    uint32_t word;
    if (types[type].size == sizeof word) {
        memcpy(&word, bytes, sizeof word); /* a fixed size compiles to one move */
        return word;
    }
    memcpy(&bits, bytes, types[type].size);
    return bits;
}

void gp_scalar_store(gp_scalar_type type, void *bytes, uint64_t bits)
{
    if (types[type].size == sizeof(uint32_t))
        memcpy(bytes, &bits, sizeof(uint32_t));
    else
        memcpy(bytes, &bits, types[type].size);
}

static uint32_t width_of(gp_scalar_type type)
{
    return 8u * types[type].size;
}

typedef union {
    double value;
    uint64_t bits;
} double_bits;

double gp_scalar_to_double(gp_scalar_type type, uint64_t bits)
{
    if (type == GP_TYPE_F32 || type == GP_TYPE_BF16)
        return fp32_from_bits((uint32_t)(type == GP_TYPE_BF16 ? bits << 16 : bits));
    if (type == GP_TYPE_F16)
        return fp16_ieee_to_fp32_value((uint16_t)bits);
    if (type == GP_TYPE_F64)
        return (double_bits){.bits = bits}.value;
    if (gp_scalar_is_encoded(type))
        return gp_small_float_decode(types[type].encoding, bits);
    return gp_scalar_is_signed(type) ? (double)gp_bits_signed(bits, width_of(type)) : (double)bits;
}

uint64_t gp_scalar_from_double(gp_scalar_type type, double value)
{
    if (type == GP_TYPE_F32)
        return fp32_to_bits((float)value);
    if (type == GP_TYPE_F16)
        return fp16_ieee_from_fp32_value(round_to_odd(value));
    if (type == GP_TYPE_U8)
        return (uint64_t)rint(fmin(fmax(value, 0), UINT8_MAX));
    return gp_scalar_is_encoded(type) ? gp_small_float_encode(types[type].encoding, value)
                                      : (double_bits){value}.bits;
}

static bool fail_range(gp_scalar_type type, const char *text, gp_error *error)
{
    return gp_fail(error, GP_ERROR_INPUT, "%.40s is outside the range of %s", text,
                   types[type].name);
}

static bool integer_fits(gp_scalar_type type, bool negative, uint64_t magnitude, uint64_t *bits)
{
    *bits = gp_bits_truncate(negative ? 0 - magnitude : magnitude, width_of(type));
    if (!gp_scalar_is_signed(type))
        return magnitude == 0 || (!negative && *bits == magnitude);
    return magnitude < (UINT64_C(1) << (width_of(type) - 1)) + negative;
}

bool gp_scalar_from_integer(gp_scalar_type type, int64_t value, uint64_t *bits, gp_error *error)
{
    bool fits;
    if (gp_scalar_is_float(type)) {
        *bits = gp_scalar_from_double(type, (double)value);
        fits = isfinite(gp_scalar_to_double(type, *bits));
    } else {
        fits =
            integer_fits(type, value < 0, value < 0 ? 0 - (uint64_t)value : (uint64_t)value, bits);
    }
    return fits || fail_range(type, gp_scalar_format(GP_TYPE_I64, (uint64_t)value).text, error);
}

static const char *skip_sign(const char *text)
{
    return text + (*text == '-' || *text == '+');
}

static bool parse_double(gp_scalar_type type, const char *text, double *value)
{
    const char *unsigned_text = skip_sign(text);
    if (strcasecmp(unsigned_text, ".inf") == 0 || strcasecmp(unsigned_text, ".nan") == 0) {
        *value = copysign(strtod(unsigned_text + 1, NULL), *text == '-' ? -1 : 1);
        return true;
    }
    char *end;
    *value = type == GP_TYPE_F32 ? strtof(text, &end) : strtod(text, &end);
    return end != text && *end == '\0';
}

static bool parse_float(gp_scalar_type type, const char *text, uint64_t *bits, gp_error *error)
{
    double value;
    if (!parse_double(type, text, &value))
        return gp_fail(error, GP_ERROR_INPUT, "'%.40s' is not a number", text);
    *bits = gp_scalar_from_double(type, value);
    double stored = gp_scalar_to_double(type, *bits);
    bool fits = isfinite(stored) || isnan(value) || (isinf(stored) && strcasestr(text, "inf"));
    return fits || fail_range(type, text, error);
}

/* Programs that write every number as a float give "4.0" and "1e3". */
static bool parse_whole_float(const char *text, uint64_t *magnitude)
{
    double value;
    if (!strpbrk(text, ".eE") || !isdigit((unsigned char)*text) ||
        !parse_double(GP_TYPE_F64, text, &value))
        return false;
    if (value >= 0x1p53 || value != floor(value))
        return false;
    *magnitude = (uint64_t)value;
    return true;
}

static bool parse_integer(gp_scalar_type type, const char *text, uint64_t *bits, gp_error *error)
{
    const char *digits = skip_sign(text);
    uint64_t magnitude;
    if (!gp_expression_literal(digits, strlen(digits), &magnitude, error) &&
        !parse_whole_float(digits, &magnitude))
        return false;
    return integer_fits(type, *text == '-', magnitude, bits) || fail_range(type, text, error);
}

bool gp_scalar_parse(gp_scalar_type type, const char *text, uint64_t *bits, gp_error *error)
{
    if (strncasecmp(text, "0x", 2) == 0 && !strpbrk(text, ".pP")) {
        if (!gp_expression_literal(text, strlen(text), bits, error))
            return false;
        return gp_bits_truncate(*bits, width_of(type)) == *bits || fail_range(type, text, error);
    }
    return (gp_scalar_is_float(type) ? parse_float : parse_integer)(type, text, bits, error);
}

static bool reads_back(gp_scalar_type type, const char *text, uint64_t bits)
{
    uint64_t read;
    return parse_float(type, text, &read, NULL) && read == bits;
}

static gp_scalar_text format_float(gp_scalar_type type, uint64_t bits)
{
    gp_scalar_text out;
    double value = gp_scalar_to_double(type, bits);
    /* Any shorter text that would do is what %g gives at the first precision tried. */
    int digits = types[type].digits;
    /* So few digits would do for a float8 that they would mislead: 0.9 for 0.875. */
    if ((fabs(value) < 1e9 && value == floor(value)) || types[type].size == 1)
        digits = 15;
    for (; digits <= 17; digits++) {
        snprintf(out.text, sizeof out.text, "%.*g", digits, value);
        if (reads_back(type, out.text, bits))
            return out;
    }
    snprintf(out.text, sizeof out.text, "0x%" PRIx64, bits);
    return out;
}

gp_scalar_text gp_scalar_format(gp_scalar_type type, uint64_t bits)
{
    if (gp_scalar_is_float(type))
        return format_float(type, bits);
    gp_scalar_text out;
    if (gp_scalar_is_signed(type))
        snprintf(out.text, sizeof out.text, "%" PRId64, gp_bits_signed(bits, width_of(type)));
    else
        snprintf(out.text, sizeof out.text, "%" PRIu64, bits);
    return out;
}

int gp_scalar_order(gp_scalar_type type, uint64_t a, uint64_t b)
{
    if (gp_scalar_is_float(type)) {
        double x = gp_scalar_to_double(type, a);
        double y = gp_scalar_to_double(type, b);
        return (x > y) - (x < y);
    }
    /* Flipping the sign bit orders signed values as unsigned ones. */
    uint64_t sign = gp_scalar_is_signed(type) ? UINT64_C(1) << (width_of(type) - 1) : 0;
    return ((a ^ sign) > (b ^ sign)) - ((a ^ sign) < (b ^ sign));
}

bool gp_floats_agree(double actual, double expected, gp_tolerance tolerance)
{
    if (!isfinite(actual) || !isfinite(expected))
        return actual == expected || (isnan(actual) && isnan(expected));
    return fabs(actual - expected) <= tolerance.absolute + tolerance.relative * fabs(expected);
}
