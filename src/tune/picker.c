#include "tune/picker.h"

#include <math.h>

#include "base/interrupt.h"
#include "tune/population.h"

enum {
    LIST_LIMIT = 20480,   /* the model scores this many points in a few milliseconds */
    WALK_SLICE = 1 << 22, /* steps; about a tenth of a second */
    OPENING_PICKS = 8,    /* before the model takes over */
    OPENING_DRAWS = 24,
    OPENING_RIVALS = 3,
    RANDOM_DRAWS = 200,
};

struct gp_picker {
    gp_strategy strategy;
    gp_random random;
    gp_map tried;
    gp_walk walk;
    gp_candidate_source source;
    gp_population *population; /* with the model strategy */
};

/* Lists the allowed points if they are few. False only when memory runs out. */
static bool list_points(gp_arena *arena, gp_candidate_source *source)
{
    gp_point *points = GP_NEW_ARRAY(arena, gp_point, LIST_LIMIT);
    if (!points)
        return false;
    gp_walk walk = {0};
    size_t count = 0;
    gp_walk_result result = gp_walk_next(&walk, source->space, WALK_SLICE);
    while (result == GP_WALK_FOUND && count < LIST_LIMIT) {
        points[count++] = walk.point;
        result = gp_walk_next(&walk, source->space, WALK_SLICE);
    }
    if (result == GP_WALK_ENDED) {
        source->all = points;
        source->all_count = count;
    }
    return true;
}

static bool create_model(gp_arena *arena, gp_picker *picker)
{
    gp_candidate_source *source = &picker->source;
    source->traits = gp_traits_create(arena, source->space);
    source->model = source->traits ? gp_model_create(arena, source->space, source->traits) : NULL;
    picker->population = source->model ? gp_population_create(arena, source) : NULL;
    return picker->population != NULL;
}

gp_picker *gp_picker_create(gp_arena *arena, const gp_space *space, gp_strategy strategy,
                            uint64_t seed)
{
    gp_picker *picker = GP_NEW(arena, gp_picker);
    if (!picker)
        return NULL;
    *picker = (gp_picker){
        .strategy = strategy,
        .random = {seed},
        .tried = {.arena = arena},
        .source = {.space = space, .tried = &picker->tried, .random = &picker->random},
    };
    if (!list_points(arena, &picker->source))
        return NULL;
    return strategy != GP_STRATEGY_MODEL || create_model(arena, picker) ? picker : NULL;
}

bool gp_picker_count(const gp_picker *picker, size_t *count)
{
    *count = picker->source.all_count;
    return picker->source.all != NULL;
}

static bool is_tried(const gp_picker *picker, const gp_point *point)
{
    return gp_map_find(&picker->tried, point, gp_point_size(picker->source.space)) != NULL;
}

static bool pick_at_random(gp_picker *picker, gp_point *point)
{
    const gp_candidate_source *source = &picker->source;
    for (int i = 0; i < RANDOM_DRAWS; i++) {
        if (source->all_count > 0)
            *point = source->all[gp_random_below(&picker->random, source->all_count)];
        else if (!gp_space_sample(source->space, &picker->random, point))
            continue;
        if (!is_tried(picker, point))
            return true;
    }
    return false;
}

/* A search opens with points that lie apart, and among powers of two, which GPUs favour. */
static bool pick_opening(gp_picker *picker, gp_point *point)
{
    const gp_candidate_source *source = &picker->source;
    double least_fault = INFINITY;
    gp_point drawn;
    for (int i = 0, rivals = 0;
         i < OPENING_DRAWS && rivals < OPENING_RIVALS && pick_at_random(picker, &drawn); i++) {
        int awkward = gp_traits_count_awkward(source->traits, source->space, &drawn);
        double fault = awkward + gp_model_likeness(source->model, &drawn);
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
    if (gp_model_count(picker->source.model) < OPENING_PICKS)
        return pick_opening(picker, point);
    return gp_population_pick(picker->population, point);
}

static bool pick_in_order(gp_picker *picker, uint64_t patience, gp_point *point, bool *found,
                          gp_error *error)
{
    for (uint64_t fruitless = 0; fruitless < patience;) {
        gp_walk_result result =
            gp_walk_next(&picker->walk, picker->source.space, picker->walk.steps + WALK_SLICE);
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
    if (!gp_map_insert(&picker->tried, point, gp_point_size(picker->source.space), NULL))
        return gp_fail_memory(error);
    if (picker->source.model)
        gp_model_observe(picker->source.model, point, cost);
    return true;
}
