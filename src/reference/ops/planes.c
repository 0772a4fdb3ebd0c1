#include "reference/ops/planes.h"

#include <float.h>
#include <fp16.h>
#include <math.h>

#include "base/macros.h"
#include "reference/ops/table.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

bool gp_is_host_wide(void)
{
#ifdef __x86_64__
    /* No processor has these two and lacks F16C. */
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
    return false;
#endif
}

/* Defines `name` and `name_wide`, with the same body. */
#define BOTH(type, name, parameters, ...)                                                          \
    static type name parameters{__VA_ARGS__} GP_WIDE static type name##_wide parameters            \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }

/* The compiler sees that the count is a multiple of any vector's, and so leaves out a tail. */
#define EACH(i)                                                                                    \
    for (size_t i = span->begin, stop = i + ((span->end - i) & ~(size_t)(GP_PLANE_BLOCK - 1));     \
         i != stop; i++)

/* clang-format off */
BOTH(void, fill, (uint32_t *restrict out, uint32_t word, const gp_plane_span *span),
    EACH(i) out[i] = word;)

BOTH(void, blend, (uint32_t *restrict out, const uint32_t *in, const gp_plane_span *span),
    const uint32_t *mask = span->mask;
    EACH(i) out[i] ^= (out[i] ^ in[i]) & mask[i];)

BOTH(void, blend_word, (uint32_t *restrict out, uint32_t word, const gp_plane_span *span),
    const uint32_t *mask = span->mask;
    EACH(i) out[i] ^= (out[i] ^ word) & mask[i];)

BOTH(void, keep_bits, (uint32_t *restrict plane, uint32_t bits, const gp_plane_span *span),
    EACH(i) plane[i] &= bits;)

BOTH(uint32_t, all_bits, (const uint32_t *in, const gp_plane_span *span),
    uint32_t bits = 0;
    EACH(i) bits |= in[i] & span->mask[i];
    return bits;)

BOTH(gp_plane_range, range, (const uint32_t *in, const gp_plane_span *span),
    uint32_t least = UINT32_MAX;
    uint32_t greatest = 0;
    EACH(i) {
        uint32_t low = in[i] | ~span->mask[i];
        uint32_t high = in[i] & span->mask[i];
        least = GP_MIN(least, low);
        greatest = GP_MAX(greatest, high);
    }
    return (gp_plane_range){least, greatest};)

BOTH(uint32_t, add_index, (uint32_t *out, const uint32_t *base, const uint32_t *index,
                           uint32_t stride, const gp_plane_span *span),
    const uint32_t *mask = span->mask;
    uint32_t greatest = 0;
    EACH(i) {
        uint32_t active = index[i] & mask[i];
        greatest = GP_MAX(greatest, active);
        out[i] = base[i] + active * stride;
    }
    return greatest;)

BOTH(bool, has_reason, (const gp_tag *tags, gp_tag model, const gp_plane_span *span),
    uint32_t found = 0;
    EACH(i) found |= -(uint32_t)((tags[i] ^ model) <= GP_ORIGIN_MAX) & span->mask[i];
    return found != 0;)

BOTH(void, raise_tags, (gp_tag *restrict out, const gp_tag *in, const gp_plane_span *span),
    const uint32_t *mask = span->mask;
    EACH(i) {
        gp_tag tag = in[i] & mask[i];
        out[i] = GP_MAX(out[i], tag);
    })

BOTH(void, drop_marks, (gp_tag *restrict tags, const gp_plane_span *span),
    EACH(i) tags[i] &= -(uint32_t)(gp_tag_kind(tags[i]) >= GP_VALUE_UNKNOWN);)

BOTH(bool, settle_floats, (uint32_t *restrict words, gp_tag *restrict tags, uint32_t exponent,
                           const gp_plane_span *span),
    const uint32_t *mask = span->mask;
    uint32_t unmarked = 0;
    EACH(i) {
        uint32_t is_blamed = -(uint32_t)(gp_tag_kind(tags[i]) >= GP_VALUE_UNKNOWN);
        uint32_t is_special = -(uint32_t)((words[i] & exponent) == exponent);
        unmarked |= -(uint32_t)(tags[i] == 0) & is_special & mask[i];
        words[i] &= ~is_blamed;
        tags[i] &= is_blamed | is_special;
    }
    return unmarked != 0;)
/* clang-format on */

enum {
    HALF_EXPONENT = 0x7c00,
    SINGLE_EXPONENT = 0x7f800000,
    SINGLE_QUIET = 0x00400000,
};

/* clang-format off */
BOTH(void, widen_bfloats, (uint32_t *restrict out, const uint32_t *in, const gp_plane_span *span),
    EACH(i) out[i] = in[i] << 16;)

/* A carry could take a NaN to a zero, so those are only cut off and made quiet. */
BOTH(bool, round_to_bfloats,
     (uint32_t *restrict out, const uint32_t *in, const gp_plane_span *span),
    uint32_t found = 0;
    EACH(i) {
        bool is_nan = (in[i] & INT32_MAX) > SINGLE_EXPONENT;
        uint32_t rounded = is_nan ? in[i] | SINGLE_QUIET : in[i] + INT16_MAX + (in[i] >> 16 & 1);
        out[i] = rounded >> 16;
        found |= (rounded & span->mask[i] & SINGLE_EXPONENT) == SINGLE_EXPONENT;
    }
    return found;)
/* clang-format on */

static void widen_halves(uint32_t *restrict out, const uint32_t *in, const gp_plane_span *span)
{
    EACH (i)
        out[i] = fp32_to_bits(fp16_ieee_to_fp32_value((uint16_t)in[i]));
}

GP_ALWAYS_INLINE bool has_special_half(const uint32_t *halves, const gp_plane_span *span)
{
    uint32_t found = 0;
    EACH (i)
        found |= (halves[i] & span->mask[i] & HALF_EXPONENT) == HALF_EXPONENT;
    return found;
}

static bool round_to_halves(uint32_t *restrict out, const uint32_t *in, const gp_plane_span *span)
{
    EACH (i)
        out[i] = fp16_ieee_from_fp32_value(fp32_from_bits(in[i]));
    return has_special_half(out, span);
}

#ifdef __x86_64__
GP_WIDE static void widen_halves_wide(uint32_t *out, const uint32_t *in, const gp_plane_span *span)
{
    for (size_t i = span->begin; i < span->end; i += 8) {
        __m128i halves = _mm_packus_epi32(_mm_loadu_si128((const __m128i *)&in[i]),
                                          _mm_loadu_si128((const __m128i *)&in[i + 4]));
        _mm256_storeu_ps((float *)&out[i], _mm256_cvtph_ps(halves));
    }
}

GP_WIDE static bool round_to_halves_wide(uint32_t *out, const uint32_t *in,
                                         const gp_plane_span *span)
{
    for (size_t i = span->begin; i < span->end; i += 8) {
        __m128i halves =
            _mm256_cvtps_ph(_mm256_loadu_ps((const float *)&in[i]), _MM_FROUND_TO_NEAREST_INT);
        _mm256_storeu_si256((__m256i *)&out[i], _mm256_cvtepu16_epi32(halves));
    }
    return has_special_half(out, span);
}
#else
#define widen_halves_wide widen_halves
#define round_to_halves_wide round_to_halves
#endif

/*
 * An operation's two expressions may use the operands as the words `a` to `d`, as the signed `sa`
 * to `sc` and as the floats `x` to `z`; the second also sees the result `r`. Inactive lanes hold
 * anything, so the first must be defined for all operands.
 */
#define OPERATION(code, name, result, is_doubtful)                                                 \
    BOTH(                                                                                          \
        bool, name,                                                                                \
        (uint32_t *restrict out, const uint32_t *const in[GP_OP_MAX_OPERANDS], unsigned width,     \
         const gp_plane_span *span),                                                               \
        const uint32_t *first = in[0], *second = in[1], *third = in[2], *fourth = in[3];           \
        const uint32_t *mask = span->mask; unsigned spare = 32 - width; uint32_t doubt = 0;        \
        EACH (i) {                                                                                 \
            uint32_t a = first[i], b = second[i], c = third[i], d = fourth[i];                     \
            int32_t sa = extend(a, spare), sb = extend(b, spare), sc = extend(c, spare);           \
            float x = fp32_from_bits(a), y = fp32_from_bits(b), z = fp32_from_bits(c);             \
            (void)d, (void)sa, (void)sb, (void)sc, (void)x, (void)y, (void)z;                      \
            uint32_t r = out[i] = (uint32_t)(result);                                              \
            (void)r;                                                                               \
            doubt |= -(uint32_t)(is_doubtful)&mask[i];                                             \
        } return doubt != 0;)

GP_ALWAYS_INLINE int32_t extend(uint32_t word, unsigned spare)
{
    return (int32_t)(word << spare) >> spare;
}

/* A double holds each quotient of words closely enough to truncate it, and divides in vectors. */
GP_ALWAYS_INLINE uint32_t quotient(uint32_t a, uint32_t b)
{
    double whole = trunc((double)a / (double)(b | (b == 0)));
    return (uint32_t)(int32_t)(whole - 0x1p31) ^ UINT32_C(1) << 31;
}

GP_ALWAYS_INLINE uint32_t magnitude(int32_t x)
{
    return x < 0 ? 0 - (uint32_t)x : (uint32_t)x;
}

/* Divides by 1 in place of 0 and -1. */
GP_ALWAYS_INLINE int32_t signed_quotient(int32_t a, int32_t b)
{
    int32_t is_hazard = -(int32_t)((uint32_t)b + 1 <= 1);
    return (int32_t)((double)a / (double)((b & ~is_hazard) - is_hazard));
}

GP_ALWAYS_INLINE uint32_t low_bits(uint32_t count)
{
    return count >= 32 ? UINT32_MAX : ~(UINT32_MAX << (count & 31));
}

GP_ALWAYS_INLINE bool overflows_field(uint32_t offset, uint32_t count, unsigned width)
{
    return (offset > width) | (count > width - offset);
}

GP_ALWAYS_INLINE uint32_t signed_field(uint32_t word, uint32_t count)
{
    uint32_t sign = low_bits(count) ^ low_bits(count) >> 1;
    return ((word & low_bits(count)) ^ sign) - sign;
}

GP_ALWAYS_INLINE int32_t byte_of(uint32_t word, unsigned index, bool is_signed)
{
    return is_signed ? extend(word >> 8 * index, 24) : (int32_t)(word >> 8 * index & UINT8_MAX);
}

GP_ALWAYS_INLINE int32_t dot_bytes(uint32_t a, bool is_a_signed, uint32_t b, bool is_b_signed)
{
    int32_t sum = 0;
    for (unsigned i = 0; i < 4; i++)
        sum += byte_of(a, i, is_a_signed) * byte_of(b, i, is_b_signed);
    return sum;
}

GP_ALWAYS_INLINE uint32_t saturated_sum(int32_t a, int32_t b)
{
    return (uint32_t)GP_MIN(GP_MAX((int64_t)a + b, INT32_MIN), INT32_MAX);
}

/* Larger numbers may fit too; they are left to the slow path, as are narrow results. */
GP_ALWAYS_INLINE bool is_small(float x, float above)
{
    return (x > above) & (x < 0x1p31F);
}

/* As IEEE 754's minNum and maxNum, which GPUs follow. */
GP_ALWAYS_INLINE float lesser(float x, float y)
{
    return ((y < x) | (x != x)) ? y : x;
}

GP_ALWAYS_INLINE float greater(float x, float y)
{
    return ((y > x) | (x != x)) ? y : x;
}

/* On the way to a half, an inexact single is made odd, so that it never passes for a tie. */
GP_ALWAYS_INLINE uint32_t rounded(double x, unsigned width)
{
    float single = (float)x;
    uint32_t bits = fp32_to_bits(single);
    return width == 16 && single != x ? (bits - (fabsf(single) > fabs(x))) | 1 : bits;
}

GP_ALWAYS_INLINE float smooth(float t)
{
    t = lesser(greater(t, 0), 1);
    return t * t * (3 - 2 * t);
}

GP_ALWAYS_INLINE uint32_t reversed(uint32_t word)
{
    word = (word & 0x55555555) << 1 | (word >> 1 & 0x55555555);
    word = (word & 0x33333333) << 2 | (word >> 2 & 0x33333333);
    word = (word & 0x0f0f0f0f) << 4 | (word >> 4 & 0x0f0f0f0f);
    return __builtin_bswap32(word);
}

GP_ALWAYS_INLINE int32_t highest_bit(uint32_t word)
{
    return word ? 31 - __builtin_clz(word) : -1;
}

#define CORE(opcode) SpvOp##opcode
#define GLSL(instruction) (GP_GLSL_BASE + GLSLstd450##instruction)
#define F(number) fp32_to_bits(number)
#define ROUNDED(number) rounded(number, width)
#define SPECIAL ((r & SINGLE_EXPONENT) == SINGLE_EXPONENT)

#define OPERATIONS(X)                                                                              \
    X(CORE(IAdd), i_add, a + b, false)                                                             \
    X(CORE(ISub), i_subtract, a - b, false)                                                        \
    X(CORE(IMul), i_multiply, (a * b), false)                                                      \
    X(CORE(SNegate), s_negate, 0 - a, false)                                                       \
    X(CORE(UDiv), u_divide, quotient(a, b), b == 0)                                                \
    X(CORE(UMod), u_modulo, a - quotient(a, b) * b, b == 0)                                        \
    X(CORE(SDiv), s_divide, signed_quotient(sa, sb), (sb == 0) | (sb == -1))                       \
    X(CORE(SRem), s_remainder, a - quotient(a, b) * b, (sa < 0) | (sb <= 0))                       \
    X(CORE(SMod), s_modulo, a - quotient(a, b) * b, (sa < 0) | (sb <= 0))                          \
    X(CORE(ShiftLeftLogical), shift_left, a << (b & 31), b >= width)                               \
    X(CORE(ShiftRightLogical), shift_right, a >> (b & 31), b >= width)                             \
    X(CORE(ShiftRightArithmetic), s_shift_right, sa >> (b & 31), b >= width)                       \
    X(CORE(BitwiseAnd), bitwise_and, (a & b), false)                                               \
    X(CORE(BitwiseOr), bitwise_or, a | b, false)                                                   \
    X(CORE(BitwiseXor), bitwise_xor, a ^ b, false)                                                 \
    X(CORE(Not), bitwise_not, ~a, false)                                                           \
    X(CORE(BitCount), bit_count, __builtin_popcount(a), false)                                     \
    X(CORE(BitReverse), bit_reverse, reversed(a) >> spare, false)                                  \
    X(GLSL(FindILsb), find_lsb, highest_bit(a &(0 - a)), false)                                    \
    X(GLSL(FindUMsb), u_find_msb, highest_bit(a), false)                                           \
    X(GLSL(FindSMsb), s_find_msb, highest_bit((uint32_t)(sa ^ sa >> 31)), false)                   \
    X(CORE(BitFieldUExtract), u_extract, a >> (b & 31) & low_bits(c),                              \
      overflows_field(b, c, width))                                                                \
    X(CORE(BitFieldSExtract), s_extract, signed_field(a >> (b & 31), c),                           \
      overflows_field(b, c, width))                                                                \
    X(CORE(BitFieldInsert), insert, a ^ ((a ^ b << (c & 31)) & low_bits(d) << (c & 31)),           \
      overflows_field(c, d, width))                                                                \
    X(CORE(LogicalAnd), logical_and, (a & b), false)                                               \
    X(CORE(LogicalOr), logical_or, a | b, false)                                                   \
    X(CORE(LogicalNot), logical_not, a ^ 1, false)                                                 \
    X(CORE(LogicalEqual), logical_equal, a == b, false)                                            \
    X(CORE(LogicalNotEqual), logical_not_equal, a != b, false)                                     \
    X(CORE(IEqual), i_equal, a == b, false)                                                        \
    X(CORE(INotEqual), i_not_equal, a != b, false)                                                 \
    X(CORE(ULessThan), u_less, a < b, false)                                                       \
    X(CORE(ULessThanEqual), u_at_most, a <= b, false)                                              \
    X(CORE(UGreaterThan), u_greater, a > b, false)                                                 \
    X(CORE(UGreaterThanEqual), u_at_least, a >= b, false)                                          \
    X(CORE(SLessThan), s_less, sa < sb, false)                                                     \
    X(CORE(SLessThanEqual), s_at_most, sa <= sb, false)                                            \
    X(CORE(SGreaterThan), s_greater, sa > sb, false)                                               \
    X(CORE(SGreaterThanEqual), s_at_least, sa >= sb, false)                                        \
    X(CORE(UConvert), u_convert, a, false)                                                         \
    X(CORE(SConvert), s_convert, sa, false)                                                        \
    X(CORE(Select), choose, a ? b : c, false)                                                      \
    X(CORE(UDot), u_dot, dot_bytes(a, false, b, false), false)                                     \
    X(CORE(SDot), s_dot, dot_bytes(a, true, b, true), false)                                       \
    X(CORE(SUDot), su_dot, dot_bytes(a, true, b, false), false)                                    \
    X(CORE(UDotAccSat), u_dot_add, c + GP_MIN((uint32_t)dot_bytes(a, false, b, false), ~c), false) \
    X(CORE(SDotAccSat), s_dot_add, saturated_sum(dot_bytes(a, true, b, true), sc), false)          \
    X(CORE(SUDotAccSat), su_dot_add, saturated_sum(dot_bytes(a, true, b, false), sc), false)       \
    X(GLSL(Pow), f_pow, ROUNDED(pow((double)x, (double)y)), SPECIAL | (x <= 0))                    \
    X(GLSL(Fract), f_fract, F(x - floorf(x)), SPECIAL)                                             \
    X(GLSL(UMin), u_min, GP_MIN(a, b), false)                                                      \
    X(GLSL(UMax), u_max, GP_MAX(a, b), false)                                                      \
    X(GLSL(SMin), s_min, GP_MIN(sa, sb), false)                                                    \
    X(GLSL(SMax), s_max, GP_MAX(sa, sb), false)                                                    \
    X(GLSL(UClamp), u_clamp, GP_MIN(GP_MAX(a, b), c), b > c)                                       \
    X(GLSL(SClamp), s_clamp, GP_MIN(GP_MAX(sa, sb), sc), sb > sc)                                  \
    X(GLSL(SAbs), s_abs, magnitude(sa), false)                                                     \
    X(GLSL(SSign), s_sign, (sa > 0) - (sa < 0), false)                                             \
    X(CORE(ConvertUToF), u_to_float, F((float)a), false)                                           \
    X(CORE(ConvertSToF), s_to_float, F((float)sa), false)                                          \
    X(CORE(ConvertFToU), float_to_u, (int32_t)(is_small(x, -1) ? x : 0), !is_small(x, -1))         \
    X(CORE(ConvertFToS), float_to_s, (int32_t)(is_small(x, -0x1p31F) ? x : 0),                     \
      !is_small(x, -0x1p31F))                                                                      \
    X(CORE(FConvert), f_convert, a, false)                                                         \
    X(CORE(FAdd), f_add, F(x + y), SPECIAL)                                                        \
    X(CORE(FSub), f_subtract, F(x - y), SPECIAL)                                                   \
    X(CORE(FMul), f_multiply, F((x * y)), SPECIAL)                                                 \
    X(CORE(VectorTimesScalar), f_scale, F((x * y)), SPECIAL)                                       \
    X(CORE(MatrixTimesScalar), f_scale_matrix, F((x * y)), SPECIAL)                                \
    X(CORE(FMod), f_modulo, F(x - y * floorf(x / y)), SPECIAL)                                     \
    X(CORE(FDiv), f_divide, F(x / y), SPECIAL)                                                     \
    X(CORE(FNegate), f_negate, F(-x), false)                                                       \
    X(CORE(FOrdEqual), f_equal, x == y, false)                                                     \
    X(CORE(FOrdNotEqual), f_differs, (x < y) | (x > y), false)                                     \
    X(CORE(FUnordNotEqual), f_not_equal, x != y, false)                                            \
    X(CORE(FOrdLessThan), f_less, x < y, false)                                                    \
    X(CORE(FOrdLessThanEqual), f_at_most, x <= y, false)                                           \
    X(CORE(FOrdGreaterThan), f_greater, x > y, false)                                              \
    X(CORE(FOrdGreaterThanEqual), f_at_least, x >= y, false)                                       \
    X(CORE(FUnordLessThan), f_not_at_least, !(x >= y), false)                                      \
    X(CORE(FUnordLessThanEqual), f_not_greater, !(x > y), false)                                   \
    X(CORE(FUnordGreaterThan), f_not_at_most, !(x <= y), false)                                    \
    X(CORE(FUnordGreaterThanEqual), f_not_less, !(x < y), false)                                   \
    X(CORE(IsNan), f_is_nan, x != x, false)                                                        \
    X(CORE(IsInf), f_is_infinite, a << 1 == (uint32_t)SINGLE_EXPONENT << 1, false)                 \
    X(GLSL(Fma), f_fuse, F(fmaf(x, y, z)), SPECIAL)                                                \
    X(GLSL(FAbs), f_abs, F(fabsf(x)), false)                                                       \
    X(GLSL(FMin), f_min, F(lesser(x, y)), false)                                                   \
    X(GLSL(FMax), f_max, F(greater(x, y)), false)                                                  \
    X(GLSL(FClamp), f_clamp, F(lesser(greater(x, y), z)), y > z)                                   \
    X(GLSL(NMin), n_min, F(lesser(x, y)), false)                                                   \
    X(GLSL(NMax), n_max, F(greater(x, y)), false)                                                  \
    X(GLSL(NClamp), n_clamp, F(lesser(greater(x, y), z)), y > z)                                   \
    X(GLSL(FSign), f_sign, F(x == 0 ? x : (float)((x > 0) - (x < 0))), false)                      \
    X(GLSL(Step), f_step, F(y < x ? 0.0F : 1), false)                                              \
    X(GLSL(FMix), f_mix, F(x - x * z + y * z), SPECIAL)                                            \
    X(GLSL(SmoothStep), f_smooth_step, F(smooth((z - x) / (y - x))), x >= y)                       \
    X(GLSL(Floor), f_floor, F(floorf(x)), false)                                                   \
    X(GLSL(Ceil), f_ceil, F(ceilf(x)), false)                                                      \
    X(GLSL(Trunc), f_trunc, F(truncf(x)), false)                                                   \
    X(GLSL(Round), f_round, F(rintf(x)), false)                                                    \
    X(GLSL(RoundEven), f_round_even, F(rintf(x)), false)                                           \
    X(GLSL(Sqrt), f_sqrt, F(sqrtf(x)), SPECIAL)                                                    \
    X(GLSL(InverseSqrt), f_inverse_sqrt, ROUNDED(1 / sqrt((double)x)), SPECIAL)                    \
    X(GLSL(Exp), f_exp, ROUNDED(exp((double)x)), SPECIAL)                                          \
    X(GLSL(Exp2), f_exp2, ROUNDED(exp2((double)x)), SPECIAL)                                       \
    X(GLSL(Log), f_log, ROUNDED(log((double)x)), SPECIAL)                                          \
    X(GLSL(Log2), f_log2, ROUNDED(log2((double)x)), SPECIAL)                                       \
    X(GLSL(Sin), f_sin, ROUNDED(sin((double)x)), SPECIAL)                                          \
    X(GLSL(Cos), f_cos, ROUNDED(cos((double)x)), SPECIAL)                                          \
    X(GLSL(Tan), f_tan, ROUNDED(tan((double)x)), SPECIAL)                                          \
    X(GLSL(Asin), f_asin, ROUNDED(asin((double)x)), SPECIAL)                                       \
    X(GLSL(Acos), f_acos, ROUNDED(acos((double)x)), SPECIAL)                                       \
    X(GLSL(Atan), f_atan, ROUNDED(atan((double)x)), false)                                         \
    X(GLSL(Atan2), f_atan2, ROUNDED(atan2((double)x, (double)y)), (x == 0) & (y == 0))             \
    X(GLSL(Tanh), f_tanh, ROUNDED(tanh((double)x)), false)

/* NOLINTBEGIN(readability-isolate-declaration) */
OPERATIONS(OPERATION)
OPERATION(0, add_product, F(x *y + z), SPECIAL)
/* NOLINTEND(readability-isolate-declaration) */

/* ---- Whole vectors ---- */

/* The expressions may use `in`, the lane `i` and the component `k`; the second also sees `r`. */
#define VECTOR_OPERATION(code, name, result, is_doubtful)                                          \
    BOTH(                                                                                          \
        bool, name,                                                                                \
        (uint32_t *restrict out, const uint32_t *const in[GP_OPERAND_PLANES], unsigned k,          \
         const gp_plane_span *span),                                                               \
        const uint32_t *mask = span->mask;                                                         \
        uint32_t doubt = 0; (void)k; EACH (i) {                                                    \
            uint32_t r = out[i] = (uint32_t)(result);                                              \
            (void)r;                                                                               \
            doubt |= -(uint32_t)(is_doubtful)&mask[i];                                             \
        } return doubt != 0;)

/* A lane's components of the two operands, as words and as floats. */
#define A(component) in[component][i]
#define B(component) in[GP_SECOND_PLANES + (component)][i]
#define U(component) fp32_from_bits(A(component))
#define V(component) fp32_from_bits(B(component))

#define SQUARE(j) (U(j) * U(j))
#define SQUARED_GAP(j) ((U(j) - V(j)) * (U(j) - V(j)))
#define PRODUCT(j) (V(j) * U(j))
#define BYTE_PRODUCT(j) (A(j) * B(j))
#define SIGNED_BYTE_PRODUCT(j) (extend(A(j), 24) * extend(B(j), 24))
#define SUM(term) (0 + term(0) + term(1) + term(2) + term(3))

GP_ALWAYS_INLINE uint32_t pack_field(float x, unsigned index, unsigned bits, bool is_signed)
{
    float code = lesser(greater(x, is_signed ? -1.0F : 0), 1) * (float)low_bits(bits - is_signed);
    return ((uint32_t)(int32_t)rintf(code) & low_bits(bits)) << index * bits;
}

GP_ALWAYS_INLINE float unpack_field(uint32_t word, unsigned index, unsigned bits, bool is_signed)
{
    uint32_t field = word >> index * bits & low_bits(bits);
    int32_t code = is_signed ? extend(field, 32 - bits) : (int32_t)field;
    return greater((float)code / (float)low_bits(bits - is_signed), -1);
}

#define PACK_2(is_signed) (pack_field(U(0), 0, 16, is_signed) | pack_field(U(1), 1, 16, is_signed))
#define PACK_4(is_signed)                                                                          \
    (pack_field(U(0), 0, 8, is_signed) | pack_field(U(1), 1, 8, is_signed) |                       \
     pack_field(U(2), 2, 8, is_signed) | pack_field(U(3), 3, 8, is_signed))

/* The library's own conversion has a branch, which keeps a loop from becoming vector code. */
GP_ALWAYS_INLINE uint32_t finite_half(float x)
{
    const uint32_t least_normal = 0x38800000;
    uint32_t bits = fp32_to_bits(x) & INT32_MAX;
    uint32_t normal = ((bits + 0xfff + (bits >> 13 & 1)) >> 13) - ((127 - 15) << 10);
    /* The last bit of one half is worth the least denormal. */
    uint32_t denormal = fp32_to_bits(fabsf(x) + 0.5F) - fp32_to_bits(0.5F);
    return (bits < least_normal ? denormal : normal) | (fp32_to_bits(x) >> 31 << 15);
}

GP_ALWAYS_INLINE bool fits_halves(float x, float y)
{
    return (fabsf(x) <= 65504) & (fabsf(y) <= 65504);
}

#define VECTOR_OPERATIONS(X)                                                                       \
    X(CORE(Any), any, A(0) | A(1) | A(2) | A(3), false)                                            \
    X(CORE(All), all, A(0) & A(1) & A(2) & A(3), false)                                            \
    X(CORE(IAddCarry), add_carry, k ? A(0) + B(0) < A(0) : A(0) + B(0), false)                     \
    X(CORE(ISubBorrow), subtract_borrow, k ? A(0) < B(0) : A(0) - B(0), false)                     \
    X(CORE(UMulExtended), u_multiply_extended, (uint64_t)A(0) * B(0) >> 32 * k, false)             \
    X(CORE(SMulExtended), s_multiply_extended, (int64_t)(int32_t)A(0) * (int32_t)B(0) >> 32 * k,   \
      false)                                                                                       \
    X(CORE(UDot), u_dot_vectors, SUM(BYTE_PRODUCT), false)                                         \
    X(CORE(SDot), s_dot_vectors, SUM(SIGNED_BYTE_PRODUCT), false)                                  \
    X(GLSL(Length), length, F(sqrtf(SUM(SQUARE))), SPECIAL)                                        \
    X(GLSL(Distance), distance, F(sqrtf(SUM(SQUARED_GAP))), SPECIAL)                               \
    X(GLSL(Normalize), normalize, F(U(k) / sqrtf(SUM(SQUARE))), SPECIAL)                           \
    X(GLSL(Reflect), reflect, F(U(k) - 2 * SUM(PRODUCT) * V(k)), SPECIAL)                          \
    X(GLSL(Cross), cross, F(U((k + 1) % 3) * V((k + 2) % 3) - U((k + 2) % 3) * V((k + 1) % 3)),    \
      SPECIAL)                                                                                     \
    X(GLSL(PackUnorm4x8), pack_unorm_bytes, PACK_4(false), false)                                  \
    X(GLSL(PackSnorm4x8), pack_snorm_bytes, PACK_4(true), false)                                   \
    X(GLSL(PackUnorm2x16), pack_unorm_shorts, PACK_2(false), false)                                \
    X(GLSL(PackSnorm2x16), pack_snorm_shorts, PACK_2(true), false)                                 \
    X(GLSL(PackHalf2x16), pack_halves, finite_half(U(0)) | finite_half(U(1)) << 16,                \
      !fits_halves(U(0), U(1)))                                                                    \
    X(GLSL(UnpackUnorm4x8), unpack_unorm_bytes, F(unpack_field(A(0), k, 8, false)), false)         \
    X(GLSL(UnpackSnorm4x8), unpack_snorm_bytes, F(unpack_field(A(0), k, 8, true)), false)          \
    X(GLSL(UnpackUnorm2x16), unpack_unorm_shorts, F(unpack_field(A(0), k, 16, false)), false)      \
    X(GLSL(UnpackSnorm2x16), unpack_snorm_shorts, F(unpack_field(A(0), k, 16, true)), false)

VECTOR_OPERATIONS(VECTOR_OPERATION)

/* ---- 64 bits ---- */

/* As in OPERATION, but `a` to `c` and `r` have 64 bits, and `x` to `z` are doubles. */
#define LONG_OPERATION(code, name, result, is_doubtful)                                            \
    BOTH(                                                                                          \
        bool, name,                                                                                \
        (uint32_t *restrict low, uint32_t *restrict high,                                          \
         const uint32_t *const in[GP_OPERAND_PLANES], unsigned width, const gp_plane_span *span),  \
        const uint32_t *mask = span->mask;                                                         \
        uint32_t doubt = 0; (void)width; EACH (i) {                                                \
            uint64_t a = LONG(0), b = LONG(1), c = LONG(2);                                        \
            double x = fp64_from_bits(a), y = fp64_from_bits(b), z = fp64_from_bits(c);            \
            (void)x, (void)y, (void)z;                                                             \
            uint64_t r = (uint64_t)(result);                                                       \
            low[i] = (uint32_t)r;                                                                  \
            high[i] = (uint32_t)(r >> 32);                                                         \
            doubt |= -(uint32_t)(is_doubtful)&mask[i];                                             \
        } return doubt != 0;)

#define LONG(operand) ((uint64_t)B(operand) << 32 | A(operand))
#define D(number) fp64_to_bits(number)
#define LONG_SPECIAL (!(fabs(fp64_from_bits(r)) <= DBL_MAX))
#define SINGLE_OF_A fp32_from_bits((uint32_t)a)

#define LONG_OPERATIONS(X)                                                                         \
    X(CORE(Select), long_choose, a ? b : c, false)                                                 \
    X(GLSL(UMin), long_u_min, GP_MIN(a, b), false)                                                 \
    X(GLSL(UMax), long_u_max, GP_MAX(a, b), false)                                                 \
    X(CORE(FConvert), d_convert, width == 32 ? D(SINGLE_OF_A) : F((float)x),                       \
      !(fabsf(width == 32 ? SINGLE_OF_A : (float)x) <= FLT_MAX))                                   \
    X(CORE(FAdd), d_add, D(x + y), LONG_SPECIAL)                                                   \
    X(CORE(FSub), d_subtract, D(x - y), LONG_SPECIAL)                                              \
    X(CORE(FMul), d_multiply, D((x * y)), LONG_SPECIAL)                                            \
    X(CORE(VectorTimesScalar), d_scale, D((x * y)), LONG_SPECIAL)                                  \
    X(CORE(FDiv), d_divide, D(x / y), LONG_SPECIAL)                                                \
    X(CORE(FNegate), d_negate, D(-x), false)                                                       \
    X(CORE(FOrdLessThan), d_less, x < y, false)                                                    \
    X(CORE(FOrdLessThanEqual), d_at_most, x <= y, false)                                           \
    X(CORE(FOrdGreaterThan), d_greater, x > y, false)                                              \
    X(CORE(FOrdGreaterThanEqual), d_at_least, x >= y, false)                                       \
    X(GLSL(Fma), d_fuse, D(fma(x, y, z)), LONG_SPECIAL)                                            \
    X(GLSL(FAbs), d_abs, D(fabs(x)), false)                                                        \
    X(GLSL(Sqrt), d_sqrt, D(sqrt(x)), LONG_SPECIAL)

#define LONG_INTEGER_OPERATION(opcode, function, hazard, signature)                                \
    LONG_OPERATION(0, long_##opcode,                                                               \
                   gp_hazard_met(hazard, a, b, width) ? 0 : function(a, b, width),                 \
                   gp_hazard_met(hazard, a, b, width) != GP_HAZARD_NONE)

/* NOLINTBEGIN(readability-isolate-declaration) */
LONG_OPERATIONS(LONG_OPERATION)
GP_INTEGER_BINARY_OPS(LONG_INTEGER_OPERATION)
GP_INTEGER_UNARY_OPS(LONG_INTEGER_OPERATION)
/* NOLINTEND(readability-isolate-declaration) */

/* ---- Choosing a loop ---- */

/* The widths of an operation's numbers, which are powers of two, as one set. A bool's is left out.
 */
static unsigned widths_of(const gp_operation *operation)
{
    unsigned widths = operation->result.width;
    for (unsigned i = gp_op_operand_count(operation->op); i-- > 0;)
        widths |= operation->operands[i].width;
    return widths & ~1U;
}

static bool suits_scalar_loop(const gp_operation *operation)
{
    switch (operation->op->code) {
    case SpvOpSDot:
    case SpvOpUDot:
    case SpvOpSUDot:
    case SpvOpSDotAccSat:
    case SpvOpUDotAccSat:
    case SpvOpSUDotAccSat:
        return widths_of(operation) == 32 && operation->operands[0].rows == 1;
    /* Narrower integers have other limits, and a formula of halves is rounded at each step. */
    case SpvOpConvertFToU:
    case SpvOpConvertFToS:
    case SpvOpFMod:
    case GLSL(FMix):
    case GLSL(SmoothStep):
        return widths_of(operation) < 64 && operation->result.width == 32;
    default:
        return widths_of(operation) < 64;
    }
}

#define CASE(code, name, result, is_doubtful)                                                      \
    case code:                                                                                     \
        return is_wide ? name##_wide : (name);
#define INTEGER_CASE(opcode, function, hazard, signature) CASE(CORE(opcode), long_##opcode, , )

gp_plane_operation *gp_plane_operation_for(const gp_operation *operation, bool is_wide)
{
    if (!suits_scalar_loop(operation))
        return NULL;
    switch (operation->op->code) {
        OPERATIONS(CASE)
    default:
        return NULL;
    }
}

gp_vector_operation *gp_vector_operation_for(const gp_operation *operation, bool is_wide)
{
    gp_shape first = operation->operands[0];
    unsigned most_rows = gp_op_result_count(operation->op) == 2 ? 1 : GP_SECOND_PLANES;
    bool is_dot = operation->op->code == SpvOpUDot || operation->op->code == SpvOpSDot;
    bool suits_widths = is_dot ? first.width == 8 && first.rows > 1 && operation->result.width == 32
                               : (widths_of(operation) & ~32U) == 0;
    if (!suits_widths || gp_shape_count(first) > most_rows)
        return NULL;
    switch (operation->op->code) {
        VECTOR_OPERATIONS(CASE)
    default:
        return NULL;
    }
}

gp_long_operation *gp_long_operation_for(const gp_operation *operation, bool is_wide)
{
    unsigned widths = widths_of(operation);
    if (widths < 64 || (operation->op->code == SpvOpFConvert && widths != (32 | 64)))
        return NULL;
    switch (operation->op->code) {
        LONG_OPERATIONS(CASE)
        GP_INTEGER_BINARY_OPS(INTEGER_CASE)
        GP_INTEGER_UNARY_OPS(INTEGER_CASE)
    default:
        return NULL;
    }
}

#define TOOLS(suffix)                                                                              \
    {                                                                                              \
        fill##suffix, blend##suffix, blend_word##suffix, all_bits##suffix, range##suffix,          \
            add_index##suffix, keep_bits##suffix, widen_halves##suffix, round_to_halves##suffix,   \
            widen_bfloats##suffix, round_to_bfloats##suffix, f_add##suffix, f_multiply##suffix,    \
            add_product##suffix, has_reason##suffix, raise_tags##suffix, drop_marks##suffix,       \
            settle_floats##suffix                                                                  \
    }

const gp_plane_tools *gp_plane_tools_for(bool is_wide)
{
    static const gp_plane_tools baseline = TOOLS();
    static const gp_plane_tools wide = TOOLS(_wide);
    return is_wide ? &wide : &baseline;
}
