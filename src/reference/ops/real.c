/* How a float enters and leaves an instruction: execution modes, RelaxedPrecision and error. */
#include "reference/ops/real.h"

#include <float.h>
#include <math.h>

static const gp_range either_zero = {-0.0, 0.0};

static gp_rounding rounding_for(const gp_operation *operation, unsigned modes)
{
    if (operation->rounding != GP_ROUND_ANY)
        return (gp_rounding)operation->rounding;
    if (modes & GP_FLOAT_ROUND_RTE)
        return GP_ROUND_NEAREST_EVEN;
    return modes & GP_FLOAT_ROUND_RTZ ? GP_ROUND_TO_ZERO : GP_ROUND_ANY;
}

gp_float_rules gp_float_rules_for(gp_arith *arith, const gp_operation *operation, unsigned respects,
                                  gp_shape shape)
{
    unsigned width = shape.width;
    gp_scalar_type type = shape.type;
    bool relaxed = width == 32 && (operation->decorations & GP_OP_RELAXED);
    /* The execution modes are about IEEE 754's own formats. */
    unsigned declared = gp_scalar_is_encoded(shape.type) ? 0 : arith->float_modes[width / 32];
    unsigned modes = relaxed ? 0 : declared;
    bool rounded_once = respects & GP_RESPECTS_ROUNDING;
    /* A conversion to bfloat16 goes by way of a single, and so may round twice. */
    bool has_one_rounding = !relaxed && (type != GP_TYPE_BF16 || arith->is_concrete);
    return (gp_float_rules){
        .arith = arith,
        .format = relaxed ? &gp_float_relaxed : gp_real_format_for(type),
        .type = type,
        .width = width,
        .origin = operation->origin,
        .rounding =
            rounded_once && has_one_rounding ? rounding_for(operation, modes) : GP_ROUND_ANY,
        .relaxed = relaxed,
        .no_contraction = rounded_once && (operation->decorations & GP_OP_NO_CONTRACTION),
        .may_flush = !(modes & GP_FLOAT_DENORM_PRESERVE) || !(respects & GP_RESPECTS_DENORMALS),
        .must_flush = (modes & GP_FLOAT_DENORM_FLUSH) && !(respects & GP_IGNORES_FLUSH),
        .keeps_specials = (modes & GP_FLOAT_SPECIALS_PRESERVE) && (respects & GP_RESPECTS_SPECIALS),
        .is_concrete = arith->is_concrete,
        .is_practical = arith->is_practical,
        .keeps_infinities = arith->is_practical && !relaxed && type != GP_TYPE_E4M3 &&
                            (respects & (GP_RESPECTS_SPECIALS | GP_TAKES_INFINITIES)),
        .is_atomic = operation->decorations & GP_OP_ATOMIC,
        .has_rounding_mode = declared & (GP_FLOAT_ROUND_RTE | GP_FLOAT_ROUND_RTZ),
    };
}

/* Compilers clear a struct of this size with a string instruction, which is slow to start. */
static inline gp_real leaf(gp_range range, double nominal)
{
    gp_real x;
    x.range = range;
    x.nominal = nominal;
    x.history = (gp_history){0};
    x.blame = 0;
    return x;
}

gp_real gp_real_constant(double x)
{
    return leaf((gp_range){x, x}, x);
}

gp_real gp_real_blamed(gp_tag blame)
{
    gp_real x = gp_real_constant(0);
    x.blame = blame;
    return x;
}

gp_real gp_real_unknown(const gp_float_rules *rules, gp_reason reason)
{
    if (rules->is_concrete)
        return gp_real_constant(NAN);
    return gp_real_blamed(gp_tag_make(GP_VALUE_UNKNOWN, reason, rules->origin));
}

static bool is_denormal(const gp_float_rules *rules, double x)
{
    return x != 0 && fabs(x) < rules->format->min_normal;
}

static gp_real flushed_concretely(const gp_float_rules *rules, double x)
{
    return gp_real_constant(rules->must_flush && is_denormal(rules, x) ? copysign(0, x) : x);
}

gp_real gp_real_concrete(const gp_float_rules *rules, gp_unrounded x)
{
    gp_rounding rounding =
        rules->rounding == GP_ROUND_ANY ? GP_ROUND_NEAREST_EVEN : rules->rounding;
    if (!isfinite(x.nearest))
        return gp_real_constant(x.nearest);
    if (rounding == GP_ROUND_NEAREST_EVEN && x.residue == 0 && rules->format->max == FLT_MAX)
        return flushed_concretely(rules, (float)x.nearest);
    return flushed_concretely(rules, gp_round(rules->format, x, rounding).low);
}

/* Applies what holds for operands and results alike. */
static void admit(const gp_float_rules *rules, gp_real *x)
{
    double magnitude = gp_range_magnitude(x->range);
    bool is_kept_special =
        !isfinite(magnitude) &&
        (rules->keeps_specials || (rules->keeps_infinities && gp_range_is_point(x->range)));
    if (!(magnitude <= rules->format->max) && !is_kept_special) {
        gp_reason reason = rules->relaxed ? GP_REASON_RELAXED : GP_REASON_NOT_FINITE;
        x->blame = gp_tag_make(GP_VALUE_UNKNOWN, reason, rules->origin);
        return;
    }
    bool has_denormal_end = is_denormal(rules, x->range.low) || is_denormal(rules, x->range.high);
    bool spans_zero = !gp_range_is_point(x->range) && gp_range_holds(x->range, 0);
    if (spans_zero || (rules->may_flush && has_denormal_end))
        x->range = gp_range_hull(x->range, either_zero);
}

/* A RelaxedPrecision instruction may first cut its operands down to that precision. */
static void relax(const gp_float_rules *rules, gp_real *x)
{
    gp_range cut = {gp_round_double(rules->format, x->range.low, GP_ROUND_DOWN),
                    gp_round_double(rules->format, x->range.high, GP_ROUND_UP)};
    if (cut.low != x->range.low || cut.high != x->range.high)
        x->history.error += gp_float_ulp(rules->format, gp_range_magnitude(x->range));
    x->range = cut;
}

/* A rounding mode fixes what a float is stored as, but its user may be fused with its maker. */
static void include_unrounded(gp_real *x)
{
    gp_range ideal = x->history.ideal;
    if (ideal.low < x->range.low || ideal.high > x->range.high)
        x->range = gp_range_hull(x->range, ideal);
}

gp_real gp_real_load(const gp_float_rules *rules, gp_value value)
{
    gp_real x = gp_real_constant(gp_scalar_to_double(rules->type, value.bits));
    gp_value_kind kind = gp_tag_kind(value.tag);
    if (rules->is_concrete && kind <= GP_VALUE_TRACED)
        return flushed_concretely(rules, x.nominal);
    if (kind == GP_VALUE_TRACED || kind == GP_VALUE_BOUNDED) {
        const gp_record *record = gp_record_of(rules->arith, value.tag);
        if (record->type != rules->type)
            return kind == GP_VALUE_TRACED ? gp_real_load(rules, (gp_value){value.bits, 0})
                                           : gp_real_blamed(gp_tag_blame(rules->arith, value.tag));
        x.range = record->range;
        x.history = record->history;
        if (rules->has_rounding_mode && !rules->no_contraction && x.history.terms)
            include_unrounded(&x);
    } else if (kind != GP_VALUE_EXACT) {
        return gp_real_blamed(gp_tag_blame(rules->arith, value.tag));
    }
    if (rules->relaxed)
        relax(rules, &x);
    admit(rules, &x);
    return x;
}

gp_real gp_real_result(const gp_float_rules *rules, gp_range range, double nominal)
{
    if (rules->is_concrete)
        return gp_real_concrete(rules, (gp_unrounded){nominal, 0});
    gp_real x = gp_real_unchanged(rules, leaf(range, nominal));
    admit(rules, &x);
    return x;
}

gp_real gp_real_unchanged(const gp_float_rules *rules, gp_real x)
{
    if (x.range.low == 0 && x.range.high == 0 && !rules->keeps_specials && !rules->is_concrete)
        x.range = either_zero;
    return x;
}

/* Hardware may flush before it rounds, and so lose what would round up to a normal float. */
static bool is_tiny(const gp_float_rules *rules, gp_unrounded x)
{
    if (fabs(x.nearest) == rules->format->min_normal)
        return x.nearest > 0 ? x.residue < 0 : x.residue > 0;
    return is_denormal(rules, x.nearest);
}

gp_real gp_real_rounded(const gp_float_rules *rules, gp_unrounded low, gp_unrounded high,
                        double nominal)
{
    if (rules->is_concrete)
        return gp_real_concrete(rules,
                                (gp_unrounded){nominal, nominal == low.nearest ? low.residue : 0});
    gp_range range = gp_round(rules->format, low, rules->rounding);
    if (high.nearest != low.nearest || high.residue != low.residue || high.nearest == 0)
        range = gp_range_hull(range, gp_round(rules->format, high, rules->rounding));
    if (rules->may_flush && (is_tiny(rules, low) || is_tiny(rules, high)))
        range = gp_range_hull(range, either_zero);
    return gp_real_result(rules, range, nominal);
}

static gp_range flushed(const gp_float_rules *rules, gp_range range)
{
    if (is_denormal(rules, range.low))
        range.low = -0.0;
    if (is_denormal(rules, range.high))
        range.high = 0.0;
    return range;
}

/* The float nearest to `nominal` that lies in `range`. */
static double plausible(gp_scalar_type type, gp_range range, double nominal)
{
    const gp_real_format *format = gp_real_format_for(type);
    double x = gp_scalar_to_double(type, gp_scalar_from_double(type, nominal));
    if (gp_range_holds(range, x))
        return x;
    return x > range.high ? gp_round_double(format, range.high, GP_ROUND_DOWN)
                          : gp_round_double(format, range.low, GP_ROUND_UP);
}

gp_value gp_real_store(const gp_float_rules *rules, const gp_real *x)
{
    if (x->blame || rules->is_concrete)
        return (gp_value){gp_scalar_from_double(rules->type, x->nominal), x->blame};

    gp_range range = rules->must_flush ? flushed(rules, x->range) : x->range;
    bool exact = gp_range_is_point(range) && !signbit(range.low) == !signbit(range.high);
    double chosen = exact ? range.low : plausible(rules->type, range, x->nominal);
    gp_value value = {gp_scalar_from_double(rules->type, chosen), 0};
    if (exact && !x->history.terms)
        return value;
    gp_record record = {
        .range = range,
        .history = x->history,
        .origin = rules->origin,
        .width = (uint8_t)rules->width,
        .kind = exact ? GP_VALUE_TRACED : GP_VALUE_BOUNDED,
        .type = (uint8_t)rules->type,
    };
    value.tag = gp_record_add(rules->arith, &record);
    return value;
}

double gp_real_error_unit(const gp_float_rules *rules)
{
    return rules->width == 64 ? FLT_EPSILON : rules->format->epsilon;
}

/* The error at one end of a range. An ULP doubles at each power of two, so a number a little
 * further inside may stray further out than the end itself does. */
static double error_at(const gp_float_rules *rules, gp_range range, double end, double ulps)
{
    /* Room for the error of the host's own library, which computed the range in doubles. */
    const double host_ulps = 0x1p-24;

    gp_real_format format = *rules->format;
    format.epsilon = gp_real_error_unit(rules);
    double ulp =
        fmin(2 * gp_float_ulp(&format, end), gp_float_ulp(&format, gp_range_magnitude(range)));
    return (ulps + host_ulps) * ulp;
}

gp_range gp_real_widen(const gp_float_rules *rules, gp_range range, double ulps, double absolute)
{
    if (!isfinite(gp_range_magnitude(range)))
        return range;
    return (gp_range){range.low - fmax(error_at(rules, range, range.low, ulps), absolute),
                      range.high + fmax(error_at(rules, range, range.high, ulps), absolute)};
}

gp_real gp_real_inherit(const gp_float_rules *rules, gp_real formula)
{
    if (formula.blame || gp_range_is_point(formula.range))
        return formula;
    double centre = fmin(fmax(formula.nominal, formula.range.low), formula.range.high);
    gp_range mirrored = {centre - (formula.range.high - centre),
                         centre + (centre - formula.range.low)};
    gp_real result = gp_real_result(rules, gp_range_hull(formula.range, mirrored), centre);
    /* A compiler may write the formula out, and then rearrange it with what follows. */
    result.history = formula.history;
    gp_range ideal = formula.history.ideal;
    result.history.error = fmax(formula.history.error,
                                fmax(ideal.low - result.range.low, result.range.high - ideal.high));
    return result;
}

gp_value gp_value_between(gp_arith *arith, double low, double high, unsigned width, uint32_t origin)
{
    if (arith->is_concrete)
        return (gp_value){gp_float_encode(low, width), 0};
    gp_operation plain = {.origin = origin};
    gp_float_rules rules = gp_float_rules_for(arith, &plain, GP_IGNORES_FLUSH,
                                              gp_shape_of_type(gp_scalar_float(width / 8)));
    gp_real x = {
        .range = {gp_round_double(rules.format, low, GP_ROUND_DOWN),
                  gp_round_double(rules.format, high, GP_ROUND_UP)},
        .nominal = low == high ? low : low / 2 + high / 2,
    };
    admit(&rules, &x);
    return gp_real_store(&rules, &x);
}
