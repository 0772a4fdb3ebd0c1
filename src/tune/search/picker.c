#include "tune/search/picker.h"

#include <math.h>
#include <stdlib.h>

#include "base/interrupt.h"
#include "tune/search/model.h"

enum {
    LIST_LIMIT = 20480,   /* the model scores this many points in a few milliseconds */
    WALK_SLICE = 1 << 22, /* steps; about a tenth of a second */
    OPENING_PICKS = 8,    /* before the model takes over */
    OPENING_DRAWS = 24,
    OPENING_RIVALS = 3,
    RANDOM_DRAWS = 200,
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

struct gp_picker {
    const gp_space *space;
    gp_strategy strategy;
    gp_random random;
    gp_map tried; /* its keys are the points that must not be picked */
    gp_walk walk;
    const gp_point *all; /* every allowed point, or NULL if they are too many */
    size_t all_count;

    /*
     * Only the model strategy has these. In a small space the broods hold all the points. In a
     * large one they are a population whose least promising part is bred anew before each pick.
     */
    const gp_axis_traits *traits;
    gp_model *model;
    brood **broods;
    size_t brood_count;
};

static const double NO_SCORE = -1;

static bool is_tried(const gp_picker *picker, const gp_point *point)
{
    return gp_map_find(&picker->tried, point, gp_point_size(picker->space)) != NULL;
}

static void score(gp_picker *picker, brood *target)
{
    target->best_score = NO_SCORE;
    if (target->count == 0)
        return;
    double scores[GP_MODEL_BATCH_SIZE];
    gp_model_score(picker->model, target->batch, scores);
    for (size_t i = 0; i < target->count; i++) {
        if (scores[i] > target->best_score && !is_tried(picker, &target->points[i])) {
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
static void mutate(gp_picker *picker, gp_point *point)
{
    size_t axis = gp_random_below(&picker->random, picker->space->axis_count);
    size_t count = picker->space->axes[axis].choice_count;
    const gp_axis_traits *traits = &picker->traits[axis];
    size_t place = traits->values[point->choice[axis]].place;
    size_t stride = 1 + draw_early(&picker->random, count / 4);
    switch (gp_random_below(&picker->random, 3)) {
    case 0:
        place = place >= stride ? place - stride : 0;
        break;
    case 1:
        place = GP_MIN(place + stride, count - 1);
        break;
    default:
        place = gp_random_below(&picker->random, count);
    }
    point->choice[axis] = traits->order[place];
}

/* A good observation, or a promising candidate: the second kind climbs the model's own surface. */
static const gp_point *choose_parent(gp_picker *picker)
{
    const brood *promising = picker->broods[draw_early(&picker->random, picker->brood_count / 2)];
    if (promising->best_score != NO_SCORE && gp_random_below(&picker->random, 2))
        return &promising->points[promising->best];
    size_t count = GP_MIN(gp_model_count(picker->model), OBSERVED_PARENTS);
    return gp_model_ranked(picker->model, draw_early(&picker->random, count));
}

static bool breed_one(gp_picker *picker, gp_point *child)
{
    if (gp_random_below(&picker->random, 8) == 0)
        return gp_space_sample(picker->space, &picker->random, child);
    const gp_point *parent = choose_parent(picker);
    for (int attempt = 0; attempt < MUTATION_TRIES; attempt++) {
        /* Constraints often let parameters change only together. */
        *child = *parent;
        do
            mutate(picker, child);
        while (gp_random_below(&picker->random, 2));
        if (gp_space_allows(picker->space, child) && !is_tried(picker, child))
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

static void sort_broods(gp_picker *picker)
{
    qsort(picker->broods, picker->brood_count, sizeof(brood *), compare_by_score);
}

static void replace_worst_brood(gp_picker *picker)
{
    sort_broods(picker);
    brood *worst = picker->broods[picker->brood_count - 1];
    worst->count = 0;
    for (size_t i = 0; i < GP_MODEL_BATCH_SIZE; i++)
        worst->count += breed_one(picker, &worst->points[worst->count]);
    gp_model_batch_fill(worst->batch, picker->model, worst->points, worst->count);
    score(picker, worst);
}

/* The untried candidate with the highest score; false if there is none. */
static bool pick_from_population(gp_picker *picker, gp_point *point)
{
    if (picker->brood_count == 0)
        return false;
    for (size_t i = 0; i < picker->brood_count; i++)
        score(picker, picker->broods[i]);
    for (int i = 0; !picker->all && i < BROODS_PER_PICK; i++)
        replace_worst_brood(picker);
    sort_broods(picker);
    if (picker->broods[0]->best_score == NO_SCORE)
        return false;
    *point = picker->broods[0]->points[picker->broods[0]->best];
    return true;
}

/* Lists the allowed points if they are few. False only when memory runs out. */
static bool list_points(gp_arena *arena, gp_picker *picker)
{
    gp_point *points = GP_NEW_ARRAY(arena, gp_point, LIST_LIMIT);
    if (!points)
        return false;
    gp_walk walk = {0};
    size_t count = 0;
    gp_walk_result result = gp_walk_next(&walk, picker->space, WALK_SLICE);
    while (result == GP_WALK_FOUND && count < LIST_LIMIT) {
        points[count++] = walk.point;
        result = gp_walk_next(&walk, picker->space, WALK_SLICE);
    }
    if (result == GP_WALK_ENDED) {
        picker->all = points;
        picker->all_count = count;
    }
    return true;
}

/* NULL when memory runs out. */
static brood *create_brood(gp_arena *arena, const gp_picker *picker, size_t first)
{
    brood *made = GP_NEW(arena, brood);
    if (!made || !(made->batch = gp_model_batch_create(arena, picker->model)))
        return NULL;
    for (; picker->all && first < picker->all_count && made->count < GP_MODEL_BATCH_SIZE; first++)
        made->points[made->count++] = picker->all[first];
    gp_model_batch_fill(made->batch, picker->model, made->points, made->count);
    return made;
}

static bool create_model(gp_arena *arena, gp_picker *picker)
{
    picker->traits = gp_traits_create(arena, picker->space);
    picker->model = gp_model_create(arena, picker->space, picker->traits);
    if (!picker->traits || !picker->model)
        return false;
    size_t size = picker->all ? picker->all_count : (size_t)POPULATION_BROODS * GP_MODEL_BATCH_SIZE;
    for (size_t first = 0; first < size; first += GP_MODEL_BATCH_SIZE) {
        brood *made = create_brood(arena, picker, first);
        if (!made || !GP_APPEND(arena, picker->broods, picker->brood_count, made))
            return false;
    }
    return true;
}

gp_picker *gp_picker_create(gp_arena *arena, const gp_space *space, gp_strategy strategy,
                            uint64_t seed)
{
    gp_picker start = {space, strategy, .random = {seed}, .tried = {.arena = arena}};
    gp_picker *picker = gp_arena_copy(arena, &start, sizeof start);
    bool ok = picker && list_points(arena, picker) &&
              (strategy != GP_STRATEGY_MODEL || create_model(arena, picker));
    return ok ? picker : NULL;
}

size_t gp_picker_count(const gp_picker *picker)
{
    return picker->all ? picker->all_count : SIZE_MAX;
}

static bool pick_at_random(gp_picker *picker, gp_point *point)
{
    for (int i = 0; i < RANDOM_DRAWS; i++) {
        if (picker->all_count > 0)
            *point = picker->all[gp_random_below(&picker->random, picker->all_count)];
        else if (!gp_space_sample(picker->space, &picker->random, point))
            continue;
        if (!is_tried(picker, point))
            return true;
    }
    return false;
}

/* A search opens with points that lie apart, and among powers of two, which GPUs favour. */
static bool pick_opening(gp_picker *picker, gp_point *point)
{
    double least_fault = INFINITY;
    gp_point drawn;
    for (int i = 0, rivals = 0;
         i < OPENING_DRAWS && rivals < OPENING_RIVALS && pick_at_random(picker, &drawn); i++) {
        int awkward = gp_traits_count_awkward(picker->traits, picker->space, &drawn);
        double fault = awkward + gp_model_likeness(picker->model, &drawn);
        rivals += awkward == 0;
        if (fault < least_fault) {
            least_fault = fault;
            *point = drawn;
        }
    }
    return isfinite(least_fault);
}

static bool pick_by_strategy(gp_picker *picker, gp_point *point)
{
    if (picker->strategy == GP_STRATEGY_EXHAUSTIVE)
        return false;
    if (picker->strategy == GP_STRATEGY_RANDOM)
        return pick_at_random(picker, point);
    if (gp_model_count(picker->model) < OPENING_PICKS)
        return pick_opening(picker, point);
    return pick_from_population(picker, point);
}

static bool pick_in_order(gp_picker *picker, uint64_t patience, gp_point *point, bool *found,
                          gp_error *error)
{
    for (uint64_t fruitless = 0; fruitless < patience;) {
        gp_walk_result result =
            gp_walk_next(&picker->walk, picker->space, picker->walk.steps + WALK_SLICE);
        *point = picker->walk.point;
        *found = result == GP_WALK_FOUND;
        if (result == GP_WALK_ENDED || (*found && !is_tried(picker, point)))
            return true;
        if (gp_interrupted())
            return gp_fail_interrupted(error);
        fruitless += result == GP_WALK_PAUSED ? WALK_SLICE : 0;
    }
    return gp_fail(error, GP_ERROR_LIMIT,
                   "the constraints allow none of the next %llu combinations; "
                   "list the parameters that they tie together first",
                   (unsigned long long)patience);
}

/* Only the walk can tell that nothing is left, so every strategy ends in it. */
bool gp_picker_next(gp_picker *picker, uint64_t patience, gp_point *point, bool *found,
                    gp_error *error)
{
    *found = pick_by_strategy(picker, point);
    return *found || pick_in_order(picker, patience, point, found, error);
}

bool gp_picker_tell(gp_picker *picker, const gp_point *point, double cost, gp_error *error)
{
    if (!gp_map_insert(&picker->tried, point, gp_point_size(picker->space), NULL))
        return gp_fail_memory(error);
    if (picker->model)
        gp_model_observe(picker->model, point, cost);
    return true;
}
