/* Scalar values. A value travels as its bits, zero-extended to 64, beside its type. */
#ifndef GP_DATA_SCALAR_H
#define GP_DATA_SCALAR_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

typedef enum {
    GP_TYPE_UNKNOWN, /* take it from the module */
    GP_TYPE_I8,
    GP_TYPE_I16,
    GP_TYPE_I32,
    GP_TYPE_I64,
    GP_TYPE_U8,
    GP_TYPE_U16,
    GP_TYPE_U32,
    GP_TYPE_U64,
    GP_TYPE_F16,
    GP_TYPE_F32,
    GP_TYPE_F64,
    GP_TYPE_BF16,
    GP_TYPE_E4M3, /* has no infinities, and one NaN of each sign */
    GP_TYPE_E5M2,
} gp_scalar_type;

/* "u32"; GP_TYPE_UNKNOWN is "unknown" and has size 0. */
const char *gp_scalar_name(gp_scalar_type type);
size_t gp_scalar_size(gp_scalar_type type);

static inline bool gp_scalar_is_float(gp_scalar_type type)
{
    return type >= GP_TYPE_F16;
}

/* Of integers. */
static inline bool gp_scalar_is_signed(gp_scalar_type type)
{
    return type >= GP_TYPE_I8 && type <= GP_TYPE_I64;
}

/* bfloat16 and float8, which SPIR-V declares with an encoding, and NumPy and Amber lack. */
static inline bool gp_scalar_is_encoded(gp_scalar_type type)
{
    return type >= GP_TYPE_BF16;
}

/* The type itself; for an encoded one, the unsigned integer that holds its bits. */
gp_scalar_type gp_scalar_carrier(gp_scalar_type type);

/* These give GP_TYPE_UNKNOWN where there is no such type. Sizes are in bytes. */
gp_scalar_type gp_scalar_by_name(const char *name);
gp_scalar_type gp_scalar_integer(size_t size, bool is_signed);
gp_scalar_type gp_scalar_float(size_t size); /* IEEE 754's */

/* At any alignment. */
uint64_t gp_scalar_load(gp_scalar_type type, const void *bytes);
void gp_scalar_store(gp_scalar_type type, void *bytes, uint64_t bits);

/* Exact, except for 64-bit integers past 2^53. */
double gp_scalar_to_double(gp_scalar_type type, uint64_t bits);

/* The nearest value of a float type or of u8, which are the types of intervals; ties to even. */
uint64_t gp_scalar_from_double(gp_scalar_type type, double value);

/* A float that is shorter than a single, and laid out like one. Encoding rounds ties to even. */
typedef struct {
    int exponent_bits, fraction_bits;
    bool has_infinity; /* else only the greatest magnitude is special, and a NaN */
} gp_small_float;

double gp_small_float_decode(gp_small_float format, uint64_t bits);
uint64_t gp_small_float_encode(gp_small_float format, double value);

/* Fails if the value is outside the type's range. */
bool gp_scalar_from_integer(gp_scalar_type type, int64_t value, uint64_t *bits, gp_error *error);

/*
 * Reads a number; for floats also nan, inf and YAML's .nan and .inf. Without a sign, 0x and digits
 * are the value's bits, whatever its type. Fails if the value is outside the type's range.
 */
bool gp_scalar_parse(gp_scalar_type type, const char *text, uint64_t *bits, gp_error *error);

typedef struct {
    char text[48];
} gp_scalar_text;

/* A short text that gp_scalar_parse reads back to the same bits; an unusual NaN is shown in hex. */
gp_scalar_text gp_scalar_format(gp_scalar_type type, uint64_t bits);

/* Below, at or above 0 as `a` is to `b`. Neither may be a NaN. */
int gp_scalar_order(gp_scalar_type type, uint64_t a, uint64_t b);

/* Two floats agree if they are within `absolute` + `relative` * |expected|, or are both NaN. */
typedef struct {
    double absolute;
    double relative;
} gp_tolerance;

/* An infinity agrees only with itself, and the zeros with each other. */
bool gp_floats_agree(double actual, double expected, gp_tolerance tolerance);

#endif
