/*
 * Whatever is said of a whole row of A or column of B is found once, so that a term costs only the
 * multiplications of plain numbers.
 */
#include "reference/ops/matrix_product.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/bits.h"
#include "base/macros.h"
#include "reference/ops/history.h"
#include "reference/ops/planes.h"

enum {
    STRIP = 8 /* columns that are summed side by side */
};

/* The worst of a row of A, or of a column of B. See gp_history. */
typedef struct {
    gp_tag tag;
    double reach, grain, finest;
    unsigned terms;
    bool shrinks;
} line;

/* Each element is within `spread` of `centre`, and its terms add up to `mass` at most. */
typedef struct {
    double *centre, *spread, *mass;
    line *lines;
    bool has_spread;
} numbers;

typedef struct {
    gp_arith *arith;
    const gp_matrix_product *product;
    numbers a, b, sum;
} multiplication;

/* ---- Sums of plain numbers ---- */

#define DEFINE_ACCUMULATION(name, type)                                                            \
    GP_ALWAYS_INLINE void name##_strip(const gp_matrix_product *product, const type *a,            \
                                       const type *b, type sum[], unsigned width)                  \
    {                                                                                              \
        type strip[STRIP];                                                                         \
        memcpy(strip, sum, width * sizeof *strip);                                                 \
        for (size_t k = 0; k < product->inner; k++, b += product->columns)                         \
            for (unsigned j = 0; j < width; j++)                                                   \
                strip[j] += a[k] * b[j];                                                           \
        memcpy(sum, strip, width * sizeof *strip);                                                 \
    }                                                                                              \
                                                                                                   \
    GP_ALWAYS_INLINE void name(const gp_matrix_product *product, const type *a, const type *b,     \
                               type sum[])                                                         \
    {                                                                                              \
        for (size_t i = 0; i < product->rows; i++, a += product->inner, sum += product->columns) { \
            size_t j = 0;                                                                          \
            for (; j + STRIP <= product->columns; j += STRIP)                                      \
                name##_strip(product, a, b + j, sum + j, STRIP);                                   \
            for (; j < product->columns; j++)                                                      \
                name##_strip(product, a, b + j, sum + j, 1);                                       \
        }                                                                                          \
    }

DEFINE_ACCUMULATION(add_singles, float)
DEFINE_ACCUMULATION(add_doubles, double)

GP_WIDE static void add_singles_widely(const gp_matrix_product *product, const float *a,
                                       const float *b, float *sum)
{
    add_singles(product, a, b, sum);
}

void gp_accumulate_singles(const gp_matrix_product *product, const float *a, const float *b,
                           float *sum)
{
    if (gp_is_host_wide())
        add_singles_widely(product, a, b, sum);
    else
        add_singles(product, a, b, sum);
}

static void accumulate(const gp_matrix_product *product, const double *a, const double *b,
                       double *sum)
{
    add_doubles(product, a, b, sum);
}

/* ---- Working room ---- */

static size_t count_elements(const gp_matrix_product *product)
{
    return (size_t)product->inner * (product->rows + product->columns) +
           (size_t)product->rows * product->columns;
}

size_t gp_product_room(const gp_matrix_product *product)
{
    return 3 * count_elements(product) * sizeof(double) +
           (product->rows + product->columns) * sizeof(line);
}

static numbers take_room(double **next, size_t count, size_t line_count)
{
    double *start = *next;
    line *lines = (line *)(start + 3 * count);
    for (size_t i = 0; i < line_count; i++)
        lines[i] = (line){.reach = 1, .grain = INFINITY, .finest = 1, .terms = 1};
    *next = (double *)(lines + line_count);
    return (numbers){start, start + count, start + 2 * count, lines};
}

static void find_worst_tags(multiplication *work, const gp_value *a, const gp_value *b)
{
    const gp_matrix_product *product = work->product;
    for (line *row = work->a.lines; row < work->a.lines + product->rows; row++)
        for (size_t k = 0; k < product->inner; k++)
            row->tag = gp_tag_worse(row->tag, a++->tag);
    for (size_t k = 0; k < product->inner; k++)
        for (line *column = work->b.lines; column < work->b.lines + product->columns; column++)
            column->tag = gp_tag_worse(column->tag, b++->tag);
}

static gp_tag worst_tag(const multiplication *work, size_t element, gp_value c)
{
    size_t columns = work->product->columns;
    return gp_tag_worse(c.tag, gp_tag_worse(work->a.lines[element / columns].tag,
                                            work->b.lines[element % columns].tag));
}

/* ---- Integers ---- */

static uint64_t extended(gp_value value, gp_shape shape)
{
    return gp_scalar_is_signed(shape.type) ? (uint64_t)gp_bits_signed(value.bits, shape.width)
                                           : value.bits;
}

/* Operands are extended to the result's width, and are then of its signedness. */
static __int128 as_result(const gp_matrix_product *product, gp_value value, gp_shape shape)
{
    uint64_t bits = gp_bits_truncate(extended(value, shape), product->result.width);
    return gp_scalar_is_signed(product->result.type)
               ? (__int128)gp_bits_signed(bits, product->result.width)
               : (__int128)bits;
}

/* Only the last addition saturates. An overflow before it, in some order, is undefined. */
static gp_value saturated_sum(const multiplication *work, const gp_value *row,
                              const gp_value *column, gp_value c)
{
    const gp_matrix_product *product = work->product;
    bool is_signed = gp_scalar_is_signed(product->result.type);
    __int128 greatest = gp_bits_mask(product->result.width - is_signed);
    __int128 least = is_signed ? -greatest - 1 : 0;
    __int128 sums[2] = {0}; /* of the positive terms, and of the negative ones */
    bool overflows = false;
    for (size_t k = 0; k < product->inner; k++) {
        __int128 term;
        overflows |= __builtin_mul_overflow(
                         as_result(product, row[k], product->a),
                         as_result(product, column[k * product->columns], product->b), &term) ||
                     term < least || term > greatest;
        sums[term < 0] += overflows ? 0 : term;
    }
    __int128 sum = sums[0] + sums[1];
    gp_value result = {0};
    if (overflows || sum < least || sum > greatest)
        result.tag = gp_tag_make(GP_VALUE_UNDEFINED, GP_REASON_DOT_OVERFLOW, product->origin);
    else if (!work->arith->is_concrete && (sums[0] > greatest || sums[1] < least))
        result.tag = gp_tag_make(GP_VALUE_UNKNOWN, GP_REASON_DOT_OVERFLOW, product->origin);
    sum += as_result(product, c, product->c);
    result.bits = (uint64_t)GP_MIN(GP_MAX(sum, least), greatest);
    return result;
}

static gp_value wrapped_sum(const gp_matrix_product *product, const gp_value *row,
                            const gp_value *column, gp_value c)
{
    uint64_t sum = extended(c, product->c);
    for (size_t k = 0; k < product->inner; k++)
        sum += extended(row[k], product->a) * extended(column[k * product->columns], product->b);
    return (gp_value){sum, 0};
}

static void multiply_integers(multiplication *work, const gp_value *a, const gp_value *b,
                              gp_value *sum)
{
    const gp_matrix_product *product = work->product;
    find_worst_tags(work, a, b);
    for (size_t i = 0; i < (size_t)product->rows * product->columns; i++) {
        const gp_value *row = a + i / product->columns * product->inner;
        const gp_value *column = b + i % product->columns;
        gp_tag blame = gp_tag_blame(work->arith, worst_tag(work, i, sum[i]));
        gp_value result = product->saturates ? saturated_sum(work, row, column, sum[i])
                                             : wrapped_sum(product, row, column, sum[i]);
        sum[i] = (gp_value){gp_bits_truncate(result.bits, product->result.width),
                            blame ? blame : result.tag};
    }
}

/* ---- Concrete floats ---- */

/* Sums are kept as singles, as matrix units keep them, unless the result has doubles. */
static void decode_all(const gp_value *values, gp_shape shape, size_t count, bool as_doubles,
                       void *out)
{
    for (size_t i = 0; i < count; i++) {
        double x = gp_scalar_to_double(shape.type, values[i].bits);
        if (as_doubles)
            ((double *)out)[i] = x;
        else
            ((float *)out)[i] = (float)x;
    }
}

static void multiply_concretely(multiplication *work, const gp_value *a, const gp_value *b,
                                gp_value *sum)
{
    const gp_matrix_product *product = work->product;
    size_t count = (size_t)product->rows * product->columns;
    bool has_doubles = product->result.width == 64;
    void *sums = work->sum.centre;
    find_worst_tags(work, a, b);
    decode_all(a, product->a, (size_t)product->rows * product->inner, has_doubles, work->a.centre);
    decode_all(b, product->b, (size_t)product->inner * product->columns, has_doubles,
               work->b.centre);
    decode_all(sum, product->c, count, has_doubles, sums);
    if (has_doubles)
        accumulate(product, work->a.centre, work->b.centre, sums);
    else
        gp_accumulate_singles(product, (void *)work->a.centre, (void *)work->b.centre, sums);

    gp_scalar_type type = product->result.type;
    for (size_t i = 0; i < count; i++) {
        double x = has_doubles ? ((double *)sums)[i] : ((float *)sums)[i];
        gp_tag tag = worst_tag(work, i, sum[i]);
        /* A NaN or an infinity keeps the sanitizer's mark. */
        bool is_marked = gp_tag_is_exact(tag) && !isfinite(x);
        sum[i] = (gp_value){gp_scalar_from_double(type, x),
                            is_marked ? tag : gp_tag_blame(work->arith, tag)};
    }
}

/* ---- Bounds ---- */

static gp_float_rules rules_for(const multiplication *work, gp_shape shape)
{
    gp_operation plain = {.origin = work->product->origin};
    return gp_float_rules_for(work->arith, &plain, GP_IGNORES_FLUSH | GP_TAKES_INFINITIES, shape);
}

static void enter_factor(const gp_float_rules *rules, gp_value value, numbers *all, size_t index,
                         line *worst)
{
    gp_real x = gp_real_load(rules, value);
    if (!x.blame && !(isfinite(x.range.low) && isfinite(x.range.high)))
        x = gp_real_unknown(rules, GP_REASON_NOT_FINITE);
    if (x.blame) {
        worst->tag = gp_tag_worse(worst->tag, x.blame);
        x = gp_real_constant(0);
    }
    gp_history history = x.history.terms ? x.history : gp_history_term(x.range);
    gp_range range = gp_range_hull(x.range, history.ideal);
    bool is_point = gp_range_is_point(range);
    double centre = all->centre[index] = is_point ? range.low : range.low / 2 + range.high / 2;
    all->spread[index] = fmax(range.high - centre, centre - range.low);
    all->mass[index] =
        fmax(gp_range_magnitude(range), history.mass + (is_point ? 0 : history.error));
    all->has_spread |= !is_point;
    worst->reach = fmax(worst->reach, history.reach);
    worst->grain = fmin(worst->grain, is_point ? history.grain : 0);
    worst->finest = fmin(worst->finest, history.finest);
    worst->terms = GP_MAX(worst->terms, history.terms);
    worst->shrinks |= history.shrinks || history.mass < 1;
}

static void enter_factors(multiplication *work, const gp_value *a, const gp_value *b)
{
    const gp_matrix_product *product = work->product;
    gp_float_rules rules = rules_for(work, product->a);
    for (size_t i = 0; i < (size_t)product->rows * product->inner; i++)
        enter_factor(&rules, a[i], &work->a, i, &work->a.lines[i / product->inner]);
    rules = rules_for(work, product->b);
    for (size_t i = 0; i < (size_t)product->inner * product->columns; i++)
        enter_factor(&rules, b[i], &work->b, i, &work->b.lines[i % product->columns]);
}

/* One element of A * B. Each term may be rounded once with every other, and may underflow. */
static gp_real sum_of_products(const multiplication *work, const gp_float_rules *rules,
                               size_t element)
{
    const gp_matrix_product *product = work->product;
    const line *row = &work->a.lines[element / product->columns];
    const line *column = &work->b.lines[element % product->columns];
    if (row->tag || column->tag)
        return gp_real_blamed(gp_tag_worse(row->tag, column->tag));
    double centre = work->sum.centre[element];
    double mass = work->sum.mass[element];
    double terms = fmin((double)product->inner * row->terms * column->terms,
                        fmax(product->inner, GP_HISTORY_MAX_TERMS));
    double reach = fmax(row->reach * column->reach, mass);
    /* The second epsilon is for the doubles that the sums were made in. */
    double error = work->sum.spread[element] +
                   mass * expm1(terms * (rules->format->epsilon + DBL_EPSILON)) +
                   2 * terms * rules->format->min_normal * row->reach * column->reach;
    bool vanishes = isinf(row->grain) || isinf(column->grain);
    gp_history history = {
        .ideal = {centre, centre},
        .error = vanishes ? 0 : error * GP_HISTORY_SLACK,
        .mass = mass,
        .reach = reach,
        .grain = vanishes ? INFINITY : row->grain * column->grain,
        .finest = vanishes ? 1 : row->finest * column->finest,
        .terms = (unsigned)fmin(terms, GP_HISTORY_MAX_TERMS),
        .shrinks = row->shrinks || column->shrinks,
    };
    return gp_real_rearranged(rules, history, centre);
}

static void bound_products(multiplication *work, const gp_value *a, const gp_value *b,
                           gp_value *sum)
{
    const gp_matrix_product *product = work->product;
    size_t count = (size_t)product->rows * product->columns;
    enter_factors(work, a, b);
    memset(work->sum.centre, 0, 3 * count * sizeof(double));
    accumulate(product, work->a.centre, work->b.centre, work->sum.centre);
    accumulate(product, work->a.mass, work->b.mass, work->sum.mass);
    if (work->a.has_spread)
        accumulate(product, work->a.spread, work->b.mass, work->sum.spread);
    if (work->b.has_spread)
        accumulate(product, work->a.mass, work->b.spread, work->sum.spread);

    gp_float_rules of_c = rules_for(work, product->c);
    gp_float_rules of_result = rules_for(work, product->result);
    const gp_float_rules *coarser =
        of_c.format->epsilon > of_result.format->epsilon ? &of_c : &of_result;
    for (size_t i = 0; i < count; i++) {
        gp_real x =
            gp_real_add(coarser, sum_of_products(work, coarser, i), gp_real_load(&of_c, sum[i]));
        sum[i] = gp_real_store(&of_result, &x);
    }
}

void gp_multiply_matrices(gp_arith *arith, const gp_matrix_product *product, const gp_value *a,
                          const gp_value *b, gp_value *sum, void *room)
{
    double *next = room;
    multiplication work = {arith, product};
    work.a = take_room(&next, (size_t)product->rows * product->inner, product->rows);
    work.b = take_room(&next, (size_t)product->inner * product->columns, product->columns);
    work.sum = take_room(&next, (size_t)product->rows * product->columns, 0);
    if (!gp_scalar_is_float(product->result.type))
        multiply_integers(&work, a, b, sum);
    else if (arith->is_concrete)
        multiply_concretely(&work, a, b, sum);
    else
        bound_products(&work, a, b, sum);
}
