#include "tune/search/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The distance that each kind of difference makes, at its greatest, for one parameter. */
static const float STEP_WEIGHT = 0.2F;
static const float WORD_WEIGHT = 0.9F;
static const float RANK_WEIGHT = 1.0F;
static const float POWER_OF_TWO_WEIGHT = 0.35F;
static const float ALIGNMENT_WEIGHT = 0.2F;

/* The parameters share this, so that distances do not grow with their number. */
static const float TOTAL_WEIGHT = 1.1F;

enum {
    LARGEST_UNROLL_FACTOR = 8, /* up to here, 3 or 7 is as natural a value as 4 */
};

static bool read_number(const gp_choice *choice, double *number)
{
    char *end = NULL;
    *number = strtod(choice->text, &end);
    return end != choice->text && *end == '\0' && isfinite(*number);
}

static int compare_by_number(const void *left, const void *right, void *context)
{
    const double *numbers = context;
    uint16_t a = *(const uint16_t *)left;
    uint16_t b = *(const uint16_t *)right;
    if (numbers[a] == numbers[b])
        return a - b;
    return numbers[a] < numbers[b] ? -1 : 1;
}

/* False if the values are words, which have no order. */
static bool sort_choices(const gp_axis *axis, double *numbers, uint16_t *order)
{
    bool is_numeric = true;
    for (size_t i = 0; i < axis->choice_count; i++) {
        order[i] = (uint16_t)i;
        is_numeric &= read_number(&axis->choices[i], &numbers[i]);
    }
    if (is_numeric)
        qsort_r(order, axis->choice_count, sizeof *order, compare_by_number, numbers);
    return is_numeric;
}

/* Whether the values look like sizes, for which powers of two matter. A long run such as 1..100 is
 * a plain dial. */
static bool holds_sizes(const gp_axis *axis, const uint16_t *order)
{
    for (size_t i = 0; i < axis->choice_count; i++)
        if (!axis->choices[i].is_integer || axis->choices[i].integer <= 0)
            return false;
    int64_t first = axis->choices[order[0]].integer;
    int64_t last = axis->choices[order[axis->choice_count - 1]].integer;
    bool is_run = (uint64_t)(last - first) == axis->choice_count - 1;
    return !is_run || last <= LARGEST_UNROLL_FACTOR;
}

static void describe_sizes(const gp_axis *axis, float weight, gp_traits *values)
{
    int least = 63;
    int most = 0;
    for (size_t i = 0; i < axis->choice_count; i++) {
        int twos = __builtin_ctzll((uint64_t)axis->choices[i].integer);
        least = GP_MIN(least, twos);
        most = GP_MAX(most, twos);
    }
    for (size_t i = 0; i < axis->choice_count; i++) {
        uint64_t size = (uint64_t)axis->choices[i].integer;
        bool is_power = (size & (size - 1)) == 0;
        float alignment = (float)(__builtin_ctzll(size) - least) / (float)GP_MAX(most - least, 1);
        values[i].power_of_two = is_power ? weight * POWER_OF_TWO_WEIGHT : 0;
        values[i].alignment = weight * ALIGNMENT_WEIGHT * alignment;
        values[i].is_awkward = !is_power && size > LARGEST_UNROLL_FACTOR && axis->choice_count > 1;
    }
}

static bool describe_axis(gp_arena *arena, const gp_axis *axis, float weight,
                          gp_axis_traits *traits)
{
    size_t count = axis->choice_count;
    double *numbers = GP_NEW_ARRAY(arena, double, count);
    traits->values = GP_NEW_ARRAY(arena, gp_traits, count);
    traits->order = GP_NEW_ARRAY(arena, uint16_t, count);
    if (!numbers || !traits->values || !traits->order)
        return false;

    bool is_numeric = sort_choices(axis, numbers, traits->order);
    bool is_size = is_numeric && holds_sizes(axis, traits->order);
    float range = is_size ? RANK_WEIGHT : RANK_WEIGHT + ALIGNMENT_WEIGHT;
    traits->step = weight * (is_numeric ? STEP_WEIGHT : WORD_WEIGHT);
    for (size_t place = 0; place < count; place++) {
        gp_traits *value = &traits->values[traits->order[place]];
        value->place = (uint16_t)place;
        if (is_numeric && count > 1)
            value->rank = weight * range * (float)place / (float)(count - 1);
    }
    if (is_size)
        describe_sizes(axis, weight, traits->values);
    return true;
}

const gp_axis_traits *gp_traits_create(gp_arena *arena, const gp_space *space)
{
    size_t varying = 0;
    for (size_t i = 0; i < space->axis_count; i++)
        varying += space->axes[i].choice_count > 1;
    float weight = TOTAL_WEIGHT / (float)GP_MAX(varying, 1);

    gp_axis_traits *traits = GP_NEW_ARRAY(arena, gp_axis_traits, space->axis_count);
    for (size_t i = 0; traits && i < space->axis_count; i++)
        if (!describe_axis(arena, &space->axes[i], weight, &traits[i]))
            return NULL;
    return traits;
}

int gp_traits_count_awkward(const gp_axis_traits *traits, const gp_space *space,
                            const gp_point *point)
{
    int count = 0;
    for (size_t i = 0; i < space->axis_count; i++)
        count += traits[i].values[point->choice[i]].is_awkward;
    return count;
}

/* In units of the standardised target. */
static const double NOISE_VARIANCE = 0.04;
static const float AWKWARD_PENALTY = 0.4F;

/* A search samples where it is already sure, so the variance that fits its samples is too low. */
static const double VARIANCE_ALLOWANCE = 1.7;

enum {
    KEPT_BEST = 112,
    KEPT_LATEST = 64,
};

typedef struct {
    gp_point point;
    double cost;
} observation;

/* With K the observations' covariance and y their targets: K = LL', and `weights` is L^-1 y. */
struct gp_model {
    const gp_space *space;
    const gp_axis_traits *traits;
    observation observations[GP_MODEL_CAPACITY];
    size_t count;
    uint64_t generation; /* changes when observations are dropped */

    double factor[GP_MODEL_CAPACITY][GP_MODEL_CAPACITY];
    size_t factor_rows;

    bool is_fitted;
    size_t ranking[GP_MODEL_CAPACITY];
    double weights[GP_MODEL_CAPACITY];
    double best_target;
    double signal_variance;
};

/* Loops over a whole batch have a fixed length, so that compilers vectorise them. */
typedef float lanes[GP_MODEL_BATCH_SIZE];

typedef struct {
    lanes choice;
    lanes rank;
    lanes power_of_two;
    lanes alignment;
} axis_lanes;

struct gp_model_batch {
    size_t count;
    lanes prior;
    lanes variance;
    uint64_t generation;
    size_t rows;
    lanes projection[GP_MODEL_CAPACITY]; /* L^-1 times the covariance with the observations */
    axis_lanes axes[];
};

gp_model *gp_model_create(gp_arena *arena, const gp_space *space, const gp_axis_traits *traits)
{
    gp_model *model = GP_NEW(arena, gp_model);
    if (model) {
        model->space = space;
        model->traits = traits;
    }
    return model;
}

gp_model_batch *gp_model_batch_create(gp_arena *arena, const gp_model *model)
{
    return gp_arena_alloc(arena, 1,
                          sizeof(gp_model_batch) + model->space->axis_count * sizeof(axis_lanes));
}

size_t gp_model_count(const gp_model *model)
{
    return model->count;
}

/* A rational quadratic kernel. It mixes all length scales, so none has to be fitted. */
static float covariance_at(float distance)
{
    return 1 / (1 + distance);
}

static float trait_distance(const gp_traits *value, float rank, float power_of_two, float alignment)
{
    return fabsf(value->rank - rank) + fabsf(value->power_of_two - power_of_two) +
           fabsf(value->alignment - alignment);
}

static double covariance(const gp_model *model, const gp_point *a, const gp_point *b)
{
    float distance = 0;
    for (size_t i = 0; i < model->space->axis_count; i++) {
        const gp_axis_traits *axis = &model->traits[i];
        const gp_traits *other = &axis->values[b->choice[i]];
        if (a->choice[i] != b->choice[i])
            distance += axis->step + trait_distance(&axis->values[a->choice[i]], other->rank,
                                                    other->power_of_two, other->alignment);
    }
    return covariance_at(distance);
}

double gp_model_likeness(const gp_model *model, const gp_point *point)
{
    double likeness = 0;
    for (size_t i = 0; i < model->count; i++)
        likeness = fmax(likeness, covariance(model, point, &model->observations[i].point));
    return likeness;
}

static float prior_mean(const gp_model *model, const gp_point *point)
{
    return AWKWARD_PENALTY * (float)gp_traits_count_awkward(model->traits, model->space, point);
}

static int compare_by_cost(const void *left, const void *right, void *context)
{
    const observation *observations = context;
    size_t a = *(const size_t *)left;
    size_t b = *(const size_t *)right;
    if (observations[a].cost == observations[b].cost)
        return a < b ? -1 : a > b;
    return observations[a].cost < observations[b].cost ? -1 : 1;
}

static void rank_observations(gp_model *model)
{
    for (size_t i = 0; i < model->count; i++)
        model->ranking[i] = i;
    qsort_r(model->ranking, model->count, sizeof(size_t), compare_by_cost, model->observations);
}

/* The latest stay so that the search does not return at once to where it has just failed. */
static void make_room(gp_model *model)
{
    bool is_best[GP_MODEL_CAPACITY] = {0};
    rank_observations(model);
    for (size_t place = 0; place < KEPT_BEST; place++)
        is_best[model->ranking[place]] = true;
    size_t kept = 0;
    for (size_t i = 0; i < model->count; i++)
        if (is_best[i] || i >= model->count - KEPT_LATEST)
            model->observations[kept++] = model->observations[i];
    model->count = kept;
    model->factor_rows = 0;
    model->generation++;
}

void gp_model_observe(gp_model *model, const gp_point *point, double cost)
{
    if (model->count == GP_MODEL_CAPACITY)
        make_room(model);
    model->observations[model->count++] = (observation){*point, cost};
    model->is_fitted = false;
}

static double dot(const double *a, const double *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* The kernel never changes, so the Cholesky factor only gains a row. */
static void add_factor_row(gp_model *model)
{
    size_t last = model->factor_rows++;
    double *row = model->factor[last];
    for (size_t i = 0; i < last; i++) {
        double entry =
            covariance(model, &model->observations[last].point, &model->observations[i].point);
        row[i] = (entry - dot(row, model->factor[i], i)) / model->factor[i][i];
    }
    row[last] = sqrt(fmax(1 + NOISE_VARIANCE - dot(row, row, last), NOISE_VARIANCE));
}

/* The square root of the rank spreads out the best few, whose order matters most. */
static void compute_targets(const gp_model *model, double *targets)
{
    const size_t *ranking = model->ranking;
    for (size_t first = 0, end = 0; first < model->count; first = end) {
        double cost = model->observations[ranking[first]].cost;
        while (end < model->count && model->observations[ranking[end]].cost == cost)
            end++;
        for (size_t place = first; place < end; place++)
            targets[ranking[place]] = sqrt((double)(first + end) / 2);
    }
}

static void standardise(double *values, size_t count)
{
    double mean = 0;
    for (size_t i = 0; i < count; i++)
        mean += values[i] / (double)count;
    for (size_t i = 0; i < count; i++)
        values[i] -= mean;
    double deviation = sqrt(dot(values, values, count) / (double)count);
    for (size_t i = 0; i < count; i++)
        values[i] = deviation > 1e-9 ? values[i] / deviation : 0;
}

static void fit(gp_model *model)
{
    if (model->is_fitted)
        return;
    while (model->factor_rows < model->count)
        add_factor_row(model);

    double targets[GP_MODEL_CAPACITY] = {0};
    rank_observations(model);
    compute_targets(model, targets);
    standardise(targets, model->count);
    for (size_t i = 0; i < model->count; i++) {
        double residual = targets[i] - prior_mean(model, &model->observations[i].point);
        const double *row = model->factor[i];
        model->weights[i] = (residual - dot(row, model->weights, i)) / row[i];
    }
    model->best_target = targets[model->ranking[0]];
    /* The floor keeps the search going while all costs are equal. */
    model->signal_variance =
        VARIANCE_ALLOWANCE *
        fmax(dot(model->weights, model->weights, model->count) / (double)model->count, 0.1);
    model->is_fitted = true;
}

const gp_point *gp_model_ranked(gp_model *model, size_t place)
{
    fit(model);
    return &model->observations[model->ranking[place]].point;
}

static void forget_rows(gp_model_batch *batch, const gp_model *model)
{
    batch->generation = model->generation;
    batch->rows = 0;
    for (size_t lane = 0; lane < GP_MODEL_BATCH_SIZE; lane++)
        batch->variance[lane] = 1;
}

void gp_model_batch_fill(gp_model_batch *batch, const gp_model *model, const gp_point *points,
                         size_t count)
{
    batch->count = count;
    for (size_t lane = 0; lane < count; lane++) {
        batch->prior[lane] = prior_mean(model, &points[lane]);
        for (size_t i = 0; i < model->space->axis_count; i++) {
            const gp_traits *value = &model->traits[i].values[points[lane].choice[i]];
            batch->axes[i].choice[lane] = points[lane].choice[i];
            batch->axes[i].rank[lane] = value->rank;
            batch->axes[i].power_of_two[lane] = value->power_of_two;
            batch->axes[i].alignment[lane] = value->alignment;
        }
    }
    forget_rows(batch, model);
}

static void add_distances(float *restrict sums, const axis_lanes *restrict candidates,
                          const gp_axis_traits *axis, uint16_t choice)
{
    const gp_traits value = axis->values[choice];
    const float step = axis->step;
    for (size_t lane = 0; lane < GP_MODEL_BATCH_SIZE; lane++)
        sums[lane] += (candidates->choice[lane] != (float)choice ? step : 0) +
                      trait_distance(&value, candidates->rank[lane], candidates->power_of_two[lane],
                                     candidates->alignment[lane]);
}

/* Adds the sum of the rows, each times its weight. This is where the search spends its time. */
static void add_rows(float *restrict sums, const gp_model_batch *restrict batch,
                     const double *weights, double sign)
{
    for (size_t i = 0; i < batch->rows; i++) {
        float weight = (float)(sign * weights[i]);
#pragma GCC unroll 16
        for (size_t lane = 0; lane < GP_MODEL_BATCH_SIZE; lane++)
            sums[lane] += weight * batch->projection[i][lane];
    }
}

static void add_projection_row(const gp_model *model, gp_model_batch *batch)
{
    const gp_point *observed = &model->observations[batch->rows].point;
    const double *factor_row = model->factor[batch->rows];
    lanes row = {0};
    for (size_t i = 0; i < model->space->axis_count; i++)
        add_distances(row, &batch->axes[i], &model->traits[i], observed->choice[i]);
    for (size_t lane = 0; lane < GP_MODEL_BATCH_SIZE; lane++)
        row[lane] = covariance_at(row[lane]);
    add_rows(row, batch, factor_row, -1);

    float scale = (float)(1 / factor_row[batch->rows]);
    for (size_t lane = 0; lane < GP_MODEL_BATCH_SIZE; lane++) {
        row[lane] *= scale;
        batch->variance[lane] -= row[lane] * row[lane];
    }
    memcpy(batch->projection[batch->rows++], row, sizeof row);
}

static double expected_improvement(double gain, double deviation)
{
    double z = gain / deviation;
    double density = exp(-z * z / 2) / sqrt(2 * M_PI);
    /* Far out in the tail, where most candidates are, this limit is close and much cheaper. */
    if (z < -3)
        return deviation * density / (z * z + 2.4);
    return gain * erfc(-z / M_SQRT2) / 2 + deviation * density;
}

void gp_model_score(gp_model *model, gp_model_batch *batch, double scores[GP_MODEL_BATCH_SIZE])
{
    fit(model);
    if (batch->generation != model->generation)
        forget_rows(batch, model);
    while (batch->rows < model->count)
        add_projection_row(model, batch);

    lanes mean;
    memcpy(mean, batch->prior, sizeof mean);
    add_rows(mean, batch, model->weights, 1);
    for (size_t lane = 0; lane < batch->count; lane++) {
        double variance = model->signal_variance * GP_MAX(batch->variance[lane], 1e-6F);
        scores[lane] = expected_improvement(model->best_target - mean[lane], sqrt(variance));
    }
}
