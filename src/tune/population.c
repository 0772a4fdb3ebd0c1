#include "tune/population.h"

#include <math.h>
#include <stdlib.h>

enum {
    POPULATION_BROODS = 48,
    BROODS_PER_PICK = 8,
    OBSERVED_PARENTS = 12,
    MUTATION_TRIES = 12,
};

/* One batch of candidates. */
typedef struct {
    gp_model_batch *batch;
    gp_point points[GP_MODEL_BATCH_SIZE];
    size_t count;
    size_t best; /* the untried candidate with the highest score */
    double best_score;
} brood;

struct gp_population {
    gp_candidate_source source;
    brood **broods;
    size_t brood_count;
};

static const double NO_SCORE = -1;

static bool is_tried(const gp_candidate_source *source, const gp_point *point)
{
    return gp_map_find(source->tried, point, gp_point_size(source->space)) != NULL;
}

static void fill_from_list(const gp_candidate_source *source, brood *target, size_t first)
{
    target->count = GP_MIN(source->all_count - first, GP_MODEL_BATCH_SIZE);
    for (size_t i = 0; i < target->count; i++)
        target->points[i] = source->all[first + i];
    gp_model_batch_fill(target->batch, source->model, target->points, target->count);
}

gp_population *gp_population_create(gp_arena *arena, const gp_candidate_source *source)
{
    size_t count = source->all ? (source->all_count + GP_MODEL_BATCH_SIZE - 1) / GP_MODEL_BATCH_SIZE
                               : POPULATION_BROODS;
    gp_population *population = GP_NEW(arena, gp_population);
    brood **broods = GP_NEW_ARRAY(arena, brood *, count);
    if (!population || !broods)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        broods[i] = GP_NEW(arena, brood);
        if (!broods[i])
            return NULL;
        broods[i]->batch = gp_model_batch_create(arena, source->model);
        if (!broods[i]->batch)
            return NULL;
        if (source->all)
            fill_from_list(source, broods[i], i * GP_MODEL_BATCH_SIZE);
    }
    *population = (gp_population){*source, broods, count};
    return population;
}

static void score(const gp_candidate_source *source, brood *target)
{
    target->best_score = NO_SCORE;
    if (target->count == 0)
        return;
    double scores[GP_MODEL_BATCH_SIZE];
    gp_model_score(source->model, target->batch, scores);
    for (size_t i = 0; i < target->count; i++) {
        if (scores[i] > target->best_score && !is_tried(source, &target->points[i])) {
            target->best_score = scores[i];
            target->best = i;
        }
    }
}

/* An index below `count` that favours the first few. */
static size_t draw_early(gp_random *random, size_t count)
{
    return (size_t)(pow(gp_random_unit(random), 3) * (double)count);
}

/* Moves one parameter, to any value or to one nearby. */
static void mutate(const gp_candidate_source *source, gp_point *point)
{
    size_t axis = gp_random_below(source->random, source->space->axis_count);
    size_t count = source->space->axes[axis].choice_count;
    const gp_axis_traits *traits = &source->traits[axis];
    size_t place = traits->values[point->choice[axis]].place;
    size_t stride = 1 + draw_early(source->random, count / 4);
    switch (gp_random_below(source->random, 3)) {
    case 0:
        place = place >= stride ? place - stride : 0;
        break;
    case 1:
        place = GP_MIN(place + stride, count - 1);
        break;
    default:
        place = gp_random_below(source->random, count);
    }
    point->choice[axis] = traits->order[place];
}

/* A good observation, or a promising candidate: the second kind climbs the model's own surface. */
static const gp_point *choose_parent(const gp_population *population)
{
    const gp_candidate_source *source = &population->source;
    const brood *promising =
        population->broods[draw_early(source->random, population->brood_count / 2)];
    if (promising->best_score != NO_SCORE && gp_random_below(source->random, 2))
        return &promising->points[promising->best];
    size_t count = GP_MIN(gp_model_count(source->model), OBSERVED_PARENTS);
    return gp_model_ranked(source->model, draw_early(source->random, count));
}

static bool breed_one(const gp_population *population, gp_point *child)
{
    const gp_candidate_source *source = &population->source;
    if (gp_random_below(source->random, 8) == 0)
        return gp_space_sample(source->space, source->random, child);
    const gp_point *parent = choose_parent(population);
    for (int attempt = 0; attempt < MUTATION_TRIES; attempt++) {
        /* Constraints often let parameters change only together. */
        *child = *parent;
        do
            mutate(source, child);
        while (gp_random_below(source->random, 2));
        if (gp_space_allows(source->space, child) && !is_tried(source, child))
            return true;
    }
    return false;
}

static int compare_by_score(const void *left, const void *right)
{
    double a = (*(brood *const *)left)->best_score;
    double b = (*(brood *const *)right)->best_score;
    return a > b ? -1 : a < b;
}

static void sort_broods(gp_population *population)
{
    qsort(population->broods, population->brood_count, sizeof(brood *), compare_by_score);
}

static void replace_worst_brood(gp_population *population)
{
    sort_broods(population);
    brood *worst = population->broods[population->brood_count - 1];
    worst->count = 0;
    for (size_t i = 0; i < GP_MODEL_BATCH_SIZE; i++)
        worst->count += breed_one(population, &worst->points[worst->count]);
    gp_model_batch_fill(worst->batch, population->source.model, worst->points, worst->count);
    score(&population->source, worst);
}

bool gp_population_pick(gp_population *population, gp_point *point)
{
    for (size_t i = 0; i < population->brood_count; i++)
        score(&population->source, population->broods[i]);
    for (int i = 0; !population->source.all && i < BROODS_PER_PICK; i++)
        replace_worst_brood(population);
    sort_broods(population);
    if (population->brood_count == 0 || population->broods[0]->best_score == NO_SCORE)
        return false;
    *point = population->broods[0]->points[population->broods[0]->best];
    return true;
}
