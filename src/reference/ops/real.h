/* Floats while they are being computed with: ranges of real numbers under Vulkan's rules.
 *
 * A range holds every result that a driver may give and, unless a rounding mode fixes the result,
 * the unrounded one too, because a driver may keep more precision than it must. Every function
 * here passes on the blame of its operands, so formulas need no checks between their steps. */
#ifndef GP_REFERENCE_OPS_REAL_H
#define GP_REFERENCE_OPS_REAL_H

#include "reference/ops/record.h"

typedef struct {
    gp_range range;     /* NaN at both ends: any NaN. */
    double nominal;     /* The result for the operands' plausible bits. */
    gp_history history; /* See history.h. */
    gp_tag blame;       /* If not 0, the rest means nothing. */
} gp_real;

/* Which execution modes Vulkan requires an instruction to respect, beyond DenormFlushToZero. */
enum {
    GP_RESPECTS_DENORMALS = 1 << 0,
    GP_RESPECTS_SPECIALS = 1 << 1,
    GP_RESPECTS_ROUNDING = 1 << 2, /* NoContraction too: the instruction is rounded once. */
    GP_IGNORES_FLUSH = 1 << 3,
    GP_TAKES_INFINITIES = 1 << 4, /* In practice, as those that respect specials do. */
    GP_RESPECTS_ALL = GP_RESPECTS_DENORMALS | GP_RESPECTS_SPECIALS | GP_RESPECTS_ROUNDING,
};

/* The rules for one instruction and one type of float. */
typedef struct {
    gp_arith *arith;
    const gp_real_format *format; /* The least precision it may be computed at. */
    gp_scalar_type type;
    unsigned width;
    uint32_t origin;
    gp_rounding rounding;
    bool relaxed, no_contraction, may_flush, must_flush, keeps_specials, is_atomic;
    bool is_practical, keeps_infinities;
    bool is_concrete; /* See gp_arith. Each range is then one float, and there is no history. */
    bool has_rounding_mode; /* At this width, whether or not the instruction respects it. */
} gp_float_rules;

gp_float_rules gp_float_rules_for(gp_arith *arith, const gp_operation *operation, unsigned respects,
                                  gp_shape shape);

/* A value as an operand, and a result as a value. */
gp_real gp_real_load(const gp_float_rules *rules, gp_value value);
gp_value gp_real_store(const gp_float_rules *rules, const gp_real *x);

gp_real gp_real_constant(double x);
gp_real gp_real_blamed(gp_tag blame);

/* `x` rounded as concrete arithmetic does it. */
gp_real gp_real_concrete(const gp_float_rules *rules, gp_unrounded x);
gp_real gp_real_unknown(const gp_float_rules *rules, gp_reason reason);

/* A result in `range`, but for overflow, flushed denormals and the sign of zero. */
gp_real gp_real_result(const gp_float_rules *rules, gp_range range, double nominal);

/* The result of an instruction that leaves `x` as it is. A compiler that can prove as much removes
 * the instruction, so the history stays. */
gp_real gp_real_unchanged(const gp_float_rules *rules, gp_real x);

/* As gp_real_result, for a range that is still to be correctly rounded. */
gp_real gp_real_rounded(const gp_float_rules *rules, gp_unrounded low, gp_unrounded high,
                        double nominal);

/* Vulkan asks no more of doubles than of singles, wherever it allows an error. */
double gp_real_error_unit(const gp_float_rules *rules);

/* `range` widened by an error of `ulps`, or of `absolute` where that is more. */
gp_range gp_real_widen(const gp_float_rules *rules, gp_range range, double ulps, double absolute);

/* A precision "inherited from" a formula allows its worst error on both sides of the result. */
gp_real gp_real_inherit(const gp_float_rules *rules, gp_real formula);

/* The result of a step that may be rearranged together with the steps before it. */
gp_real gp_real_rearranged(const gp_float_rules *rules, gp_history history, double nominal);

gp_real gp_real_negate(gp_real x);
gp_real gp_real_add(const gp_float_rules *rules, gp_real a, gp_real b);
gp_real gp_real_subtract(const gp_float_rules *rules, gp_real a, gp_real b);
gp_real gp_real_multiply(const gp_float_rules *rules, gp_real a, gp_real b);
gp_real gp_real_divide(const gp_float_rules *rules, gp_real a, gp_real b);
gp_real gp_real_sqrt(const gp_float_rules *rules, gp_real x);
gp_real gp_real_inverse_sqrt(const gp_float_rules *rules, gp_real x);
gp_real gp_real_min(const gp_float_rules *rules, gp_real a, gp_real b);
gp_real gp_real_max(const gp_float_rules *rules, gp_real a, gp_real b);
gp_real gp_real_clamp(const gp_float_rules *rules, gp_real x, double low, double high);

/* Rounds to an integer in the given direction; GP_ROUND_ANY is to nearest, with ties either way. */
gp_real gp_real_integral(const gp_float_rules *rules, gp_real x, gp_rounding rounding);

/* The set of relations in which two operands without blame may be found. */
enum {
    GP_LESS = 1 << 0,
    GP_EQUAL = 1 << 1,
    GP_GREATER = 1 << 2,
    GP_UNORDERED = 1 << 3
};
unsigned gp_real_relations(const gp_float_rules *rules, gp_real a, gp_real b);

#endif
