/*
 * The functions here follow those of the same names in real.c, history.c, arithmetic.c and
 * conversion_ops.c. They compute both sides of a branch and then choose, unless no lane needs one.
 */
#include "reference/ops/planes.h"

#include <math.h>
#include <string.h>

#include "base/macros.h"
#include "reference/ops/history.h"
#include "reference/ops/table.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define INLINE GP_ALWAYS_INLINE GP_WIDE

enum {
    LANES = 4
};

typedef double doubles __attribute__((vector_size(LANES * sizeof(double))));
typedef int64_t flags __attribute__((vector_size(LANES * sizeof(int64_t)))); /* 0 or all ones */
typedef uint64_t words __attribute__((vector_size(LANES * sizeof(uint64_t))));
typedef float singles __attribute__((vector_size(LANES * sizeof(float))));
typedef uint32_t short_words __attribute__((vector_size(LANES * sizeof(uint32_t))));

typedef struct {
    doubles low, high;
} ranges;

typedef struct {
    ranges ideal;
    doubles error, mass, reach, grain, finest, terms;
    flags shrinks;
} histories;

typedef struct {
    ranges range;
    doubles nominal;
    histories history;
    bool are_plain; /* each is a zero or a normal float, without a tag */
} reals;

/* gp_float_rules, and the lanes that are left out. */
typedef struct {
    double epsilon, min_normal, max, least_kept;
    bool is_half, may_flush, rounds_to_nearest, has_rounding_mode;
    flags *left;
    short_words *blame; /* the worst UNKNOWN or UNDEFINED operand */
} context;

#define SIGN_BIT (UINT64_C(1) << 63)
#define EXPONENT_BITS UINT64_C(0x7ff0000000000000)

/* A half's fields lie this much lower than a double's, whose exponent's bias is greater by this. */
#define HALF_SHIFT 42
#define HALF_BIAS 0x1p1008

/* ---- Vectors ---- */

INLINE doubles all(double x)
{
    return (doubles){x, x, x, x};
}

#ifdef __x86_64__
INLINE unsigned bits_of(flags x)
{
    return (unsigned)_mm256_movemask_pd((__m256d)x);
}

INLINE doubles choose(flags test, doubles a, doubles b)
{
    return _mm256_blendv_pd(b, a, (__m256d)test);
}

INLINE doubles least(doubles a, doubles b)
{
    return _mm256_min_pd(a, b);
}

INLINE doubles greatest(doubles a, doubles b)
{
    return _mm256_max_pd(a, b);
}
#else
INLINE unsigned bits_of(flags x)
{
    return (unsigned)((x[0] & 1) | (x[1] & 2) | (x[2] & 4) | (x[3] & 8));
}

INLINE doubles choose(flags test, doubles a, doubles b)
{
    return (doubles)(((flags)a & test) | ((flags)b & ~test));
}

INLINE doubles least(doubles a, doubles b)
{
    return choose(a < b, a, b);
}

INLINE doubles greatest(doubles a, doubles b)
{
    return choose(a > b, a, b);
}
#endif

INLINE bool any(flags x)
{
    return bits_of(x) != 0;
}

INLINE bool each(flags x)
{
    return bits_of(x) == (1U << LANES) - 1;
}

INLINE doubles absolute(doubles x)
{
    return (doubles)((words)x & ~SIGN_BIT);
}

INLINE void transpose(doubles rows[LANES])
{
    doubles a = __builtin_shufflevector(rows[0], rows[1], 0, 4, 2, 6);
    doubles b = __builtin_shufflevector(rows[0], rows[1], 1, 5, 3, 7);
    doubles c = __builtin_shufflevector(rows[2], rows[3], 0, 4, 2, 6);
    doubles d = __builtin_shufflevector(rows[2], rows[3], 1, 5, 3, 7);
    rows[0] = __builtin_shufflevector(a, c, 0, 1, 4, 5);
    rows[1] = __builtin_shufflevector(b, d, 0, 1, 4, 5);
    rows[2] = __builtin_shufflevector(a, c, 2, 3, 6, 7);
    rows[3] = __builtin_shufflevector(b, d, 2, 3, 6, 7);
}

/* ---- Ranges ---- */

INLINE ranges choose_range(flags test, ranges a, ranges b)
{
    return (ranges){choose(test, a.low, b.low), choose(test, a.high, b.high)};
}

INLINE ranges hull(ranges a, ranges b)
{
    return (ranges){least(a.low, b.low), greatest(a.high, b.high)};
}

INLINE doubles magnitude(ranges x)
{
    return greatest(absolute(x.low), absolute(x.high));
}

INLINE flags is_point(ranges x)
{
    return x.low == x.high;
}

INLINE flags is_zero(ranges x)
{
    return (x.low == 0) & (x.high == 0);
}

INLINE ranges with_zeros(flags test, ranges x)
{
    return (ranges){choose(test & (x.low >= 0), all(-0.0), x.low),
                    choose(test & (x.high <= 0), all(0), x.high)};
}

/* The doubles on either side of `nearest` plus `residue`. A step in the bits moves away from 0. */
INLINE ranges enclose(doubles nearest, doubles residue)
{
    flags up = (nearest < 0) | 1;
    return (ranges){(doubles)((flags)nearest - (up & (residue < 0))),
                    (doubles)((flags)nearest + (up & (residue > 0)))};
}

INLINE ranges sum_of(doubles a, doubles b)
{
    doubles sum = a + b;
    doubles of_b = sum - a;
    return enclose(sum, (a - (sum - of_b)) + (b - of_b));
}

INLINE ranges range_sum(ranges a, ranges b)
{
    return (ranges){sum_of(a.low, b.low).low, sum_of(a.high, b.high).high};
}

INLINE ranges product_of(context rules, doubles a, doubles b)
{
    doubles product = a * b;
    doubles residue;
    for (int i = 0; i < LANES; i++)
        residue[i] = fma(a[i], b[i], -product[i]);
    *rules.left |= (absolute(product) <= 0x1p-900) & (a != 0) & (b != 0);
    return enclose(product, residue);
}

INLINE ranges range_product(context rules, ranges a, ranges b)
{
    ranges first = product_of(rules, a.low, b.low);
    if (each(is_point(a) & is_point(b)))
        return first;
    return hull(hull(first, product_of(rules, a.low, b.high)),
                hull(product_of(rules, a.high, b.low), product_of(rules, a.high, b.high)));
}

INLINE doubles ulp_of(context rules, doubles x)
{
    return greatest((doubles)((words)x & EXPONENT_BITS), all(rules.min_normal)) * rules.epsilon;
}

/* Adding a number whose last bit is worth one ULP rounds away what lies below. */
INLINE doubles nearest_float(context rules, doubles x)
{
    doubles large = ulp_of(rules, x) * 0x1.8p52;
    return (doubles)((words)((x + large) - large) | ((words)x & SIGN_BIT));
}

INLINE flags is_denormal(context rules, doubles x)
{
    return (x != 0) & (absolute(x) < rules.min_normal);
}

INLINE flags may_be_flushed(context rules, ranges x)
{
    return rules.may_flush ? is_denormal(rules, x.low) | is_denormal(rules, x.high) : (flags){0};
}

/* The usual case, which no rule about zeros, denormals or overflow touches. */
INLINE bool is_clear_of_ends(context rules, ranges x)
{
    return each(((x.low >= rules.min_normal) | (x.high <= -rules.min_normal)) &
                (x.low >= -rules.max) & (x.high <= rules.max));
}

INLINE ranges admit(context rules, ranges x)
{
    if (is_clear_of_ends(rules, x))
        return x;
    *rules.left |= ~((absolute(x.low) <= rules.max) & (absolute(x.high) <= rules.max));
    return with_zeros((~is_point(x) & (x.low <= 0) & (x.high >= 0)) | may_be_flushed(rules, x), x);
}

INLINE ranges result(context rules, ranges x)
{
    return is_clear_of_ends(rules, x) ? x : admit(rules, with_zeros(is_zero(x), x));
}

INLINE ranges rounded(context rules, ranges x)
{
    ranges near = {nearest_float(rules, x.low), nearest_float(rules, x.high)};
    if (!rules.rounds_to_nearest) {
        near.low = choose(near.low > x.low, near.low - ulp_of(rules, x.low), near.low);
        near.high = choose(near.high < x.high, near.high + ulp_of(rules, x.high), near.high);
    }
    return is_clear_of_ends(rules, x) ? near : with_zeros(may_be_flushed(rules, x), near);
}

/* ---- Histories ---- */

INLINE histories choose_history(flags test, histories a, histories b)
{
    return (histories){
        choose_range(test, a.ideal, b.ideal), choose(test, a.error, b.error),
        choose(test, a.mass, b.mass),         choose(test, a.reach, b.reach),
        choose(test, a.grain, b.grain),       choose(test, a.finest, b.finest),
        choose(test, a.terms, b.terms),       (a.shrinks & test) | (b.shrinks & ~test)};
}

INLINE doubles grain_of(doubles magnitude)
{
    words bits = (words)magnitude;
    doubles grain =
        choose((bits & ~EXPONENT_BITS) == 0, magnitude, magnitude - (doubles)(bits & (bits - 1)));
    return choose(magnitude == 0, all(INFINITY), grain);
}

INLINE histories term(ranges range)
{
    doubles mass = magnitude(range);
    doubles grain = choose(is_point(range), grain_of(mass), all(0));
    return (histories){range,  all(0), mass, greatest(mass, all(1)), grain, least(grain, all(1)),
                       all(1), {0}};
}

INLINE histories history_of(const reals *x)
{
    flags is_leaf = x->history.terms == 0;
    if (!any(is_leaf))
        return x->history;
    return !each(is_leaf) ? choose_history(is_leaf, term(x->range), x->history) : term(x->range);
}

INLINE flags vanishes(const histories *x)
{
    return (x->mass == 0) & (x->grain == INFINITY);
}

INLINE void conclude(context rules, histories *x, const reals *a, const reals *b)
{
    flags stays = vanishes(x);
    x->reach = greatest(x->reach, x->mass);
    x->error = choose(stays, x->error, x->error * GP_HISTORY_SLACK + rules.least_kept * x->reach);
    x->grain = choose(stays | (is_point(a->range) & is_point(b->range)), x->grain, all(0));
}

INLINE doubles limit_terms(doubles terms)
{
    return least(terms, all(GP_HISTORY_MAX_TERMS));
}

INLINE histories history_sum(context rules, const histories *x, const histories *y)
{
    doubles x_error = x->error + rules.epsilon * y->terms * (x->mass + x->error);
    doubles y_error = y->error + rules.epsilon * x->terms * (y->mass + y->error);
    return (histories){
        range_sum(x->ideal, y->ideal),    x_error + y_error,         x->mass + y->mass,
        greatest(x->reach, y->reach),     least(x->grain, y->grain), least(x->finest, y->finest),
        limit_terms(x->terms + y->terms), x->shrinks | y->shrinks};
}

INLINE histories history_product(context rules, const histories *x, const histories *y)
{
    doubles roundings = 1 + limit_terms((x->terms - 1) * (y->terms - 1));
    doubles x_bound = x->mass + x->error;
    doubles y_bound = y->mass + y->error;
    histories product = {
        range_product(rules, x->ideal, y->ideal),
        x->error * y_bound + y->error * x_bound + rules.epsilon * roundings * x_bound * y_bound,
        x->mass * y->mass,
        x->reach * y->reach,
        x->grain * y->grain,
        x->finest * y->finest,
        limit_terms(x->terms * y->terms),
        x->shrinks | y->shrinks | (x->mass < 1) | (y->mass < 1),
    };
    flags is_nothing = vanishes(x) | vanishes(y);
    if (!any(is_nothing))
        return product;
    histories nothing = {{all(0), all(0)}, all(0), all(0), product.reach,
                         all(INFINITY),    all(1), all(1), ~(flags){0}};
    return choose_history(is_nothing, nothing, product);
}

INLINE ranges rearranged(context rules, const histories *x)
{
    flags never_rounds = is_point(x->ideal) & (x->finest >= rules.least_kept) &
                         (x->mass < x->grain * (2 / rules.epsilon));
    doubles error = choose(never_rounds, all(0), x->error);
    *rules.left |= ~((choose(x->shrinks, x->reach * x->terms, x->reach) <= rules.max) &
                     (x->mass + x->error <= rules.max));
    return range_sum(x->ideal, (ranges){-error, error});
}

/* ---- Operations ---- */

/* The ideal of two leaves encloses their exact result, which is all that rounding outwards needs.
 */
INLINE void finish(context rules, reals *out, const reals *a, const reals *b)
{
    conclude(rules, &out->history, a, b);
    flags is_once = (a->history.terms == 0) & (b->history.terms == 0);
    if (rules.rounds_to_nearest)
        *rules.left |= is_once & ~is_point(out->history.ideal);
    if (!any(is_once))
        out->range = rearranged(rules, &out->history);
    else if (each(is_once))
        out->range = rounded(rules, out->history.ideal);
    else
        out->range = choose_range(is_once, rounded(rules, out->history.ideal),
                                  rearranged(rules, &out->history));
    out->range = result(rules, out->range);
}

/* What multiply comes to for plain factors, whose product a double holds exactly. */
INLINE reals multiply_plain(context rules, doubles a, doubles b)
{
    doubles product = a * b;
    doubles mass = absolute(product);
    a = absolute(a);
    b = absolute(b);
    doubles reach = greatest(a, all(1)) * greatest(b, all(1));
    doubles error = rules.epsilon * mass * GP_HISTORY_SLACK + rules.least_kept * reach;
    doubles finest = least(grain_of(a), all(1)) * least(grain_of(b), all(1));
    histories history = {
        {product, product},        choose(mass == 0, all(0), error),  mass,   reach,
        grain_of(a) * grain_of(b), choose(mass == 0, all(1), finest), all(1), least(a, b) < 1};
    return (reals){result(rules, rounded(rules, history.ideal)), product, history};
}

INLINE reals multiply(context rules, const reals *a, const reals *b)
{
    if (a->are_plain && b->are_plain)
        return multiply_plain(rules, a->nominal, b->nominal);
    histories x = history_of(a);
    histories y = history_of(b);
    reals product;
    product.are_plain = false;
    product.nominal = a->nominal * b->nominal;
    product.history = history_product(rules, &x, &y);
    finish(rules, &product, a, b);
    return product;
}

INLINE void keep_operand(flags test, reals *sum, const reals *operand)
{
    if (!any(test))
        return;
    sum->range = choose_range(test, operand->range, sum->range);
    sum->nominal = choose(test, operand->nominal, sum->nominal);
    sum->history = choose_history(test, operand->history, sum->history);
}

INLINE reals add(context rules, const reals *a, const reals *b)
{
    flags is_b = is_zero(a->range) & ~is_zero(b->range) & (a->history.terms == 0);
    flags is_a = is_zero(b->range) & ~is_zero(a->range) & (b->history.terms == 0);
    if (each(is_b))
        return *b;
    histories x = history_of(a);
    histories y = history_of(b);
    reals sum;
    sum.are_plain = false;
    sum.nominal = a->nominal + b->nominal;
    sum.history = history_sum(rules, &x, &y);
    finish(rules, &sum, a, b);
    keep_operand(is_a, &sum, a);
    keep_operand(is_b, &sum, b);
    return sum;
}

INLINE void negate(reals *x)
{
    x->range = (ranges){-x->range.high, -x->range.low};
    x->history.ideal = (ranges){-x->history.ideal.high, -x->history.ideal.low};
    x->nominal = -x->nominal;
}

INLINE histories no_history(void)
{
    doubles zero = all(0);
    return (histories){{zero, zero}, zero, zero, zero, zero, zero, zero, {0}};
}

INLINE reals constant(doubles x)
{
    return (reals){{x, x}, x, no_history()};
}

INLINE reals convert(context to, const reals *x, bool widens)
{
    flags is_plus_zero = (x->range.high == 0) & ((flags)x->range.low >= 0);
    reals out = {choose_range(is_plus_zero, x->range, result(to, rounded(to, x->range))),
                 choose(is_plus_zero, all(0), x->nominal), no_history()};
    if (to.rounds_to_nearest) {
        ranges either = hull(x->range, out.range);

        out.history = choose_history(is_point(either), out.history, term(either));
    }
    if (widens) {
        histories kept = x->history;
        kept.ideal = x->range;
        kept.error = all(0);
        out.history = choose_history(kept.terms != 0, kept, out.history);
    }
    return out;
}

/* ---- Lanes ---- */

/* A record is moved as three vectors, of which the last two share the grain. */
#define LAST_VECTOR offsetof(gp_record, history.grain)
_Static_assert(offsetof(gp_record, history.error) == sizeof(doubles) &&
                   offsetof(gp_record, history.terms) == LAST_VECTOR + 16 &&
                   offsetof(gp_record, history.shrinks) == LAST_VECTOR + 20 &&
                   offsetof(gp_record, origin) == LAST_VECTOR + 24 &&
                   offsetof(gp_record, kind) == offsetof(gp_record, width) + 1 &&
                   offsetof(gp_record, type) == offsetof(gp_record, width) + 2 &&
                   sizeof(gp_record) == LAST_VECTOR + sizeof(doubles),
               "the layout that read_records and write_records assume");

/* A double from this on has a whole number in its low bits. */
#define WHOLE_NUMBERS 0x1p52

INLINE short_words gather(const uint32_t *plane, uint32_t mask, uint32_t first)
{
    short_words gathered = {plane[0], plane[0], plane[0], plane[0]};
    if (mask)
        memcpy(&gathered, plane + first, sizeof gathered);
    return gathered;
}

INLINE flags widen(short_words test)
{
    typedef int32_t short_flags __attribute__((vector_size(sizeof(short_words))));
    return __builtin_convertvector((short_flags)test, flags);
}

INLINE doubles decode(context rules, short_words bits)
{
    if (!rules.is_half)
        return __builtin_convertvector((singles)bits, doubles);
    words wide = __builtin_convertvector(bits, words);
    return (doubles)((wide & INT16_MAX) << HALF_SHIFT | wide >> 15 << 63) * HALF_BIAS;
}

/* `x` must be a float of the format. */
INLINE short_words encode(context rules, doubles x)
{
    if (!rules.is_half)
        return (short_words) __builtin_convertvector(x, singles);
    words bits = (words)(x * (1 / HALF_BIAS));
    return __builtin_convertvector((bits >> HALF_SHIFT & INT16_MAX) | bits >> 63 << 15,
                                   short_words);
}

INLINE void read_records(const gp_arith *arith, short_words tags, flags has_record, reals *x)
{
    static const gp_record none;
    doubles first[LANES];
    doubles second[LANES];
    doubles third[LANES];
    unsigned lanes = bits_of(has_record);
#pragma GCC unroll 4
    for (int i = 0; i < LANES; i++) {
        const char *record = (const char *)(lanes >> i & 1 ? gp_record_of(arith, tags[i]) : &none);
        memcpy(&first[i], record, sizeof(doubles));
        memcpy(&second[i], record + sizeof(doubles), sizeof(doubles));
        memcpy(&third[i], record + LAST_VECTOR, sizeof(doubles));
    }
    transpose(first);
    transpose(second);
    transpose(third);
    words counts = (words)third[2];
    x->range = choose_range(has_record, (ranges){first[0], first[1]}, x->range);
    x->history =
        (histories){{first[2], first[3]},
                    second[0],
                    second[1],
                    second[2],
                    second[3],
                    third[1],
                    (doubles)((counts & UINT32_MAX) | (words)all(WHOLE_NUMBERS)) - WHOLE_NUMBERS,
                    (counts >> 32 & 1) == 1};
}

INLINE reals load(const gp_arith *arith, context rules, const gp_operand_plane *plane,
                  uint32_t first)
{
    reals x = constant(decode(rules, gather(plane->words, plane->word_mask, first)));
    short_words tags = gather(plane->tags, plane->tag_mask, first);
    if (!any(widen((short_words)(tags != 0)))) {
        doubles size = absolute(x.nominal);
        x.are_plain = each((size <= rules.max) & ((size >= rules.min_normal) | (size == 0)));
        x.range = x.are_plain ? x.range : admit(rules, x.range);
        return x;
    }
    short_words kinds = tags >> GP_TAG_KIND_SHIFT;
    short_words blame = tags & (short_words)(kinds >= GP_VALUE_UNKNOWN);
    *rules.blame ^= (*rules.blame ^ blame) & (short_words)(blame > *rules.blame);
    *rules.left |= widen((short_words)(kinds == GP_VALUE_PACKED));
    read_records(arith, tags,
                 widen((short_words)((kinds == GP_VALUE_TRACED) | (kinds == GP_VALUE_BOUNDED))),
                 &x);
    if (rules.has_rounding_mode)
        x.range = choose_range(x.history.terms != 0, hull(x.history.ideal, x.range), x.range);
    x.range = admit(rules, x.range);
    return x;
}

/* A negation may be moved from before a signed conversion to after it, and give -0. */
INLINE reals load_integers(context rules, const gp_operation *operation,
                           const gp_operand_plane *plane, uint32_t first)
{
    doubles x = __builtin_convertvector(gather(plane->words, plane->word_mask, first), doubles);
    *rules.left |= __builtin_convertvector(gather(plane->tags, plane->tag_mask, first), flags) != 0;
    if (operation->op->code == SpvOpConvertUToF)
        return constant(x);
    double modulus = (double)(UINT64_C(1) << operation->operands[0].width);
    reals number = constant(choose(x >= modulus / 2, x - modulus, x));
    number.range = with_zeros(x == 0, number.range);
    return number;
}

/* Returns the tags of the records, which only `lanes` get. */
INLINE short_words write_records(gp_arith *arith, const gp_operation *operation, const reals *x,
                                 flags is_exact, unsigned lanes)
{
    const histories *history = &x->history;
    words kinds = (words)(GP_VALUE_BOUNDED + is_exact);
    words counts = ((words)(history->terms + WHOLE_NUMBERS) & UINT32_MAX) |
                   ((words)history->shrinks & UINT64_C(1) << 32);
    words labels = operation->origin | (uint64_t)operation->result.width << 32 | kinds << 40 |
                   (uint64_t)operation->result.type << 48;
    doubles first[] = {x->range.low, x->range.high, history->ideal.low, history->ideal.high};
    doubles second[] = {history->error, history->mass, history->reach, history->grain};
    doubles third[] = {history->grain, history->finest, (doubles)counts, (doubles)labels};
    transpose(first);
    transpose(second);
    transpose(third);
    /* A copy, which the compiler knows that no record overlaps. */
    gp_arith pool = {.records = arith->records,
                     .states = arith->states,
                     .live = arith->live,
                     .next = arith->next};
    unsigned exact_lanes = bits_of(is_exact);
    uint32_t tags[LANES] = {0};
#pragma GCC unroll 4
    for (int i = 0; i < LANES; i++) {
        if (!(lanes >> i & 1))
            continue;
        uint32_t index = gp_record_take(&pool);
        char *record = (char *)&pool.records[index];
        memcpy(record, &first[i], sizeof(doubles));
        memcpy(record + sizeof(doubles), &second[i], sizeof(doubles));
        memcpy(record + LAST_VECTOR, &third[i], sizeof(doubles));
        tags[i] = (GP_VALUE_BOUNDED - (exact_lanes >> i & 1)) << GP_TAG_KIND_SHIFT | index;
    }
    arith->live = pool.live;
    arith->next = pool.next;
    return (short_words){tags[0], tags[1], tags[2], tags[3]};
}

INLINE void store(gp_arith *arith, context rules, const gp_operation *operation, const reals *x,
                  const gp_bounds_request *request, uint32_t first, flags is_active)
{
    flags is_exact = (flags)x->range.low == (flags)x->range.high;
    doubles chosen = choose(is_exact, x->range.low, nearest_float(rules, x->nominal));
    flags is_blamed = widen((short_words)(*rules.blame != 0));
    *rules.left |= ~((x->range.low <= chosen) & (chosen <= x->range.high)) & ~is_blamed;
    flags is_bounded = is_active & ~*rules.left & ~is_blamed;
    short_words bits = encode(rules, choose(is_bounded, chosen, all(0)));
    unsigned lanes = bits_of(is_bounded & (~is_exact | (x->history.terms != 0)));
    short_words tags = *rules.blame;
    if (lanes)
        tags |= write_records(arith, operation, x, is_exact, lanes);
    memcpy(request->words + first, &bits, sizeof bits);
    memcpy(request->tags + first, &tags, sizeof tags);
}

/* What an operation is made of: the sum of some products, and of one more operand. */
typedef struct {
    bool converts, starts_at_zero, subtracts;
    unsigned factors; /* the operands that are multiplied in pairs; the rest are added */
} recipe;

static recipe recipe_for(uint32_t code, unsigned in_count)
{
    switch (code) {
    case SpvOpFConvert:
    case SpvOpConvertUToF:
    case SpvOpConvertSToF:
        return (recipe){.converts = true};
    case SpvOpFAdd:
    case SpvOpFSub:
        return (recipe){.subtracts = code == SpvOpFSub};
    case SpvOpFMul:
    case SpvOpVectorTimesScalar:
    case GP_GLSL_BASE + GLSLstd450Fma:
        return (recipe){.factors = 2};
    default:
        return (recipe){.starts_at_zero = true, .factors = in_count};
    }
}

INLINE reals sum_terms(const gp_arith *arith, context rules, recipe how,
                       const gp_bounds_request *request, uint32_t first)
{
    reals sum = constant(all(0));
    for (unsigned i = 0; i < request->in_count; i++) {
        bool is_first = i == 0 && !how.starts_at_zero;
        reals next = load(arith, rules, &request->in[i], first);
        if (i < how.factors) {
            reals factor = load(arith, rules, &request->in[++i], first);
            next = multiply(rules, &next, &factor);
        }
        if (how.subtracts && !is_first)
            negate(&next);
        sum = is_first ? next : add(rules, &sum, &next);
    }
    return sum;
}

static context context_for(gp_arith *arith, const gp_operation *operation, gp_shape shape)
{
    gp_float_rules rules = gp_float_rules_for(arith, operation, operation->op->respects, shape);
    const gp_real_format *format = rules.format;
    return (context){format->epsilon,
                     format->min_normal,
                     format->max,
                     format->min_normal * (rules.may_flush ? 1 : format->epsilon),
                     shape.width == 16,
                     rules.may_flush,
                     rules.rounding == GP_ROUND_NEAREST_EVEN,
                     rules.has_rounding_mode};
}

GP_WIDE static bool bound_lanes(gp_arith *arith, const gp_operation *operation,
                                const gp_bounds_request *request)
{
    gp_shape source = operation->operands[0];
    bool is_from_floats = gp_scalar_is_float(source.type);
    recipe how = recipe_for(operation->op->code, request->in_count);
    context to = context_for(arith, operation, operation->result);
    context from = how.converts && is_from_floats ? context_for(arith, operation, source) : to;
    bool has_left = false;
    for (uint32_t first = (uint32_t)request->span.begin; first < request->span.end;
         first += LANES) {
        flags is_active = widen(gather(request->span.mask, UINT32_MAX, first));
        if (!any(is_active))
            continue;
        flags left = {0};
        short_words blame = {0};
        to.left = from.left = &left;
        to.blame = from.blame = &blame;
        reals x;
        if (how.converts) {
            x = is_from_floats ? load(arith, from, request->in, first)
                               : load_integers(to, operation, request->in, first);
            x = convert(to, &x, is_from_floats && source.width < operation->result.width);
        } else {
            x = sum_terms(arith, to, how, request, first);
        }
        store(arith, to, operation, &x, request, first, is_active);
        for (uint32_t i = 0; any(left & is_active) && i < LANES; i++)
            request->left[first + i] |= (uint32_t)left[i];
        has_left |= any(left & is_active);
    }
    return has_left;
}

/* Whether some operand has the record of a bfloat16, which a bit cast has made a half. */
static bool has_recast_operand(const gp_arith *arith, const gp_bounds_request *request)
{
    for (const gp_operand_plane *in = request->in; in < request->in + request->in_count; in++) {
        for (size_t lane = request->span.begin; lane < request->span.end; lane++) {
            gp_tag tag = request->span.mask[lane] ? in->tags[lane & in->tag_mask] : 0;
            gp_value_kind kind = gp_tag_kind(tag);
            if ((kind == GP_VALUE_TRACED || kind == GP_VALUE_BOUNDED) &&
                gp_scalar_is_encoded(gp_record_of(arith, tag)->type))
                return true;
        }
    }
    return false;
}

bool gp_bound_lanes(gp_arith *arith, const gp_operation *operation,
                    const gp_bounds_request *request)
{
    const gp_plane_span *span = &request->span;
    bool is_recast = arith->has_encoded_records && has_recast_operand(arith, request);
    if (!is_recast && gp_records_reserve(arith, (uint32_t)(span->end - span->begin)))
        return bound_lanes(arith, operation, request);
    memset(request->left + span->begin, true, (span->end - span->begin) * sizeof *request->left);
    return true;
}

static bool suits(gp_shape shape, const uint8_t float_modes[3])
{
    const unsigned unusual =
        GP_FLOAT_DENORM_FLUSH | GP_FLOAT_SPECIALS_PRESERVE | GP_FLOAT_ROUND_RTZ;
    return shape.width <= 32 && !gp_scalar_is_encoded(shape.type) &&
           (!gp_scalar_is_float(shape.type) || !(float_modes[shape.width / 32] & unusual));
}

bool gp_bounds_suit(const gp_operation *operation, const uint8_t float_modes[3])
{
#ifdef __x86_64__
    if (!gp_is_host_wide())
        return false;
#endif
    uint32_t code = operation->op->code;
    bool is_known = !recipe_for(code, 0).starts_at_zero ||
                    (gp_op_sums_products(operation->op) && gp_op_operand_count(operation->op) == 2);
    return is_known && operation->decorations == 0 &&
           operation->rounding <= GP_ROUND_NEAREST_EVEN && suits(operation->result, float_modes) &&
           suits(operation->operands[0], float_modes);
}
