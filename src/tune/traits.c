#include "tune/traits.h"

#include <math.h>
#include <stdlib.h>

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
