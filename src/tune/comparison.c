#include "tune/entry.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "tune/search/measuring.h"
#include "tune/store/shapes.h"

enum {
    MOST_CANDIDATES = 48,
    COMPROMISES = 8,
    MOST_ROUNDS = 7,
};

/* The losses for which the searches' own times are asked what would serve the most shapes. */
static const double LIKELY_LOSSES[] = {0.1, 0.25, 0.05};

/* What a configuration is taken to lose where it was not tried, when candidates are chosen. */
static const double UNTRIED_PENALTY = 0.25;

/* Nobody would ship a configuration this many times slower, so two turns are enough for it. */
static const double HOPELESS_SLOWDOWN = 4;

/* A configuration by its values, since each shape's space numbers them in its own way. */
typedef struct {
    const char **values;
    size_t wins;
    bool is_listed;
} candidate;

struct gp_comparison {
    const char *stamp; /* the same for all the shapes that were compared with each other */
    candidate *listed[MOST_CANDIDATES];
    size_t count;
};

typedef struct {
    gp_arena *arena;
    gp_tune_entry *const *entries;
    size_t entry_count;
    candidate *all;
    size_t count;
    gp_map places;     /* a point's hash -> 1 + its place in `all` */
    double *slowdowns; /* by shape, then candidate; NaN where it was not tried */
} planner;

static bool find_point(const gp_space *space, const candidate *wanted, gp_point *point)
{
    *point = (gp_point){0};
    for (size_t i = 0; i < space->axis_count; i++)
        if (!gp_axis_find_choice(&space->axes[i], wanted->values[i], &point->choice[i]))
            return false;
    return gp_space_allows(space, point);
}

static candidate *find_candidate(planner *plan, const gp_space *space, const gp_point *point)
{
    uint64_t hash = gp_point_hash(space, point);
    uint64_t *place = gp_map_insert(&plan->places, &hash, sizeof hash, NULL);
    if (!place || *place > 0)
        return place ? &plan->all[*place - 1] : NULL;
    candidate *added = GP_PUSH(plan->arena, plan->all, plan->count);
    if (!added || !(added->values = GP_NEW_ARRAY(plan->arena, const char *, space->axis_count)))
        return NULL;
    *place = plan->count;
    for (size_t i = 0; i < space->axis_count; i++)
        if (!(added->values[i] =
                  gp_arena_strdup(plan->arena, gp_point_choice(space, point, i)->text)))
            return NULL;
    return added;
}

static bool gather(planner *plan, gp_tune_entry *entry, gp_error *error)
{
    const gp_space *space = &entry->bench->space;
    if (!gp_tuning_recall(entry->bench, &entry->options, &entry->tuning, error))
        return false;
    for (size_t i = 0; i < entry->tuning.ranked_count; i++)
        if (!find_candidate(plan, space, &entry->tuning.ranking[i]->point))
            return gp_fail_memory(error);
    candidate *winner = find_candidate(plan, space, &entry->lookup.point);
    if (winner)
        winner->wins++;
    return winner || gp_fail_memory(error);
}

static bool tabulate(planner *plan, const gp_tune_entry *entry, double *slowdowns)
{
    const gp_space *space = &entry->bench->space;
    const gp_provenance *tuned = entry->lookup.provenance;
    gp_point point;
    for (size_t i = 0; i < plan->count; i++)
        slowdowns[i] = find_point(space, &plan->all[i], &point) ? NAN : INFINITY;
    for (size_t i = 0; i < entry->tuning.trial_count; i++) {
        const gp_tune_trial *trial = &entry->tuning.trials[i];
        uint64_t hash = gp_point_hash(space, &trial->point);
        const uint64_t *place = gp_map_find(&plan->places, &hash, sizeof hash);
        if (place && !trial->is_outside)
            slowdowns[*place - 1] =
                trial->status == GP_TUNE_OK
                    ? gp_slowdown(trial->cost.median, tuned->cost, tuned->is_score)
                    : INFINITY;
    }
    const candidate *winner = find_candidate(plan, space, &entry->lookup.point);
    if (winner)
        slowdowns[winner - plan->all] = 1;
    return winner != NULL;
}

static void list(gp_comparison *comparison, candidate *chosen)
{
    if (!chosen->is_listed && comparison->count < MOST_CANDIDATES)
        comparison->listed[comparison->count++] = chosen;
    chosen->is_listed = true;
}

/* Only for choosing candidates: its worst known slowdown, and more for the shapes it has not met.
 */
static double likely_worst(const planner *plan, size_t index)
{
    double worst = 1;
    size_t untried = 0;
    for (size_t i = 0; i < plan->entry_count; i++) {
        untried += isnan(plan->slowdowns[i * plan->count + index]) != 0;
        worst = fmax(worst, plan->slowdowns[i * plan->count + index]);
    }
    return worst * (1 + UNTRIED_PENALTY * (double)untried / (double)plan->entry_count);
}

static void list_compromises(const planner *plan, gp_comparison *comparison)
{
    for (size_t turn = 0; turn < COMPROMISES; turn++) {
        candidate *best = NULL;
        double least = INFINITY;
        for (size_t i = 0; i < plan->count; i++) {
            double worst = plan->all[i].is_listed ? INFINITY : likely_worst(plan, i);
            best = worst < least ? &plan->all[i] : best;
            least = fmin(least, worst);
        }
        if (best)
            list(comparison, best);
    }
}

static bool list_covers(const planner *plan, gp_comparison *comparison)
{
    gp_slowdowns known = {plan->slowdowns, plan->entry_count, plan->count};
    for (size_t i = 0; i < GP_COUNT(LIKELY_LOSSES); i++) {
        gp_cover cover;
        if (!gp_find_cover(plan->arena, known, 1 + LIKELY_LOSSES[i], &cover))
            return false;
        for (size_t j = 0; j < plan->entry_count; j++)
            list(comparison, &plan->all[cover.choices[j]]);
    }
    return true;
}

static void list_winners(const planner *plan, gp_comparison *comparison)
{
    for (size_t wins = plan->entry_count; wins > 0; wins--)
        for (size_t i = 0; i < plan->count; i++)
            if (plan->all[i].wins == wins)
                list(comparison, &plan->all[i]);
}

static bool read_stamp(const gp_tune_entry *entry, const char **stamp, gp_error *error)
{
    gp_arena *arena = entry->bench->space.arena;
    json_t *record = NULL;
    if (!gp_journal_read_shape(arena, entry->cache, entry->bench->function, entry->key,
                               entry->lookup.provenance, &record, error))
        return false;
    *stamp = gp_arena_strdup(arena, gp_record_text(record, "comparison"));
    json_decref(record);
    return *stamp || gp_fail_memory(error);
}

/*
 * Shapes that were all in one comparison keep its stamp, so nothing is measured. Otherwise it
 * follows from the entries, so an interrupted comparison goes on where it was.
 */
static bool choose_stamp(const planner *plan, gp_comparison *comparison, gp_error *error)
{
    uint64_t hash = 0;
    const char *shared = NULL;
    for (size_t i = 0; i < plan->entry_count; i++) {
        const gp_tune_entry *entry = plan->entries[i];
        const gp_provenance *tuned = entry->lookup.provenance;
        const char *stamp = NULL;
        if (!read_stamp(entry, &stamp, error))
            return false;
        shared = !shared || strcmp(shared, stamp) == 0 ? stamp : "";
        uint64_t seed = gp_point_hash(&entry->bench->space, &entry->lookup.point);
        hash += gp_hash_text(entry->key, gp_hash(&tuned->cost, sizeof tuned->cost, seed) +
                                             (uint64_t)tuned->date);
    }
    comparison->stamp =
        shared && *shared ? gp_arena_strdup(plan->arena, shared) : gp_hash_name(plan->arena, hash);
    return comparison->stamp || gp_fail_memory(error);
}

gp_comparison *gp_comparison_plan(gp_arena *arena, gp_tune_entry *const *entries, size_t count,
                                  gp_error *error)
{
    planner plan = {arena, entries, count, .places = {.arena = arena}};
    for (size_t i = 0; i < count; i++)
        if (!gather(&plan, entries[i], error))
            return NULL;
    gp_comparison *comparison = GP_NEW(arena, gp_comparison);
    plan.slowdowns = GP_NEW_ARRAY(arena, double, count *plan.count);
    bool ok = comparison && plan.slowdowns;
    for (size_t i = 0; ok && i < count; i++)
        ok = tabulate(&plan, entries[i], plan.slowdowns + i * plan.count);
    if (ok)
        list_compromises(&plan, comparison);
    if (!ok || !list_covers(&plan, comparison)) {
        gp_fail_memory(error);
        return NULL;
    }
    list_winners(&plan, comparison);
    return choose_stamp(&plan, comparison, error) ? comparison : NULL;
}

/* The candidates at one shape. The first is its winner. */
typedef struct {
    gp_tune_entry *entry;
    gp_tune_trial trials[MOST_CANDIDATES + 1];
    size_t count;
    json_t *refused; /* the records of those that the shape does not allow */
} field;

static bool refuse(field *shape, const candidate *unfit, const gp_point *point)
{
    const gp_space *space = &shape->entry->bench->space;
    json_t *config = json_object();
    bool ok = true;
    bool is_listed = true;
    for (size_t i = 0; ok && i < space->axis_count; i++) {
        ok = json_object_set_new(config, space->axes[i].name, json_string(unfit->values[i])) == 0;
        is_listed &= gp_axis_find_choice(&space->axes[i], unfit->values[i], NULL);
    }
    const char *broken = is_listed ? gp_space_broken_constraint(space, point) : NULL;
    json_t *record = json_pack("{so ss ss}", "config", config, "status", "not allowed", "message",
                               broken ? broken : "a value is not among the parameter's");
    return json_array_append_new(shape->refused, record) == 0 && ok;
}

/* A failure that the search has seen is not provoked again. */
static bool enter(field *shape, const candidate *entrant)
{
    gp_tune_entry *entry = shape->entry;
    gp_point point;
    if (!find_point(&entry->bench->space, entrant, &point))
        return refuse(shape, entrant, &point);
    if (memcmp(&point, &entry->lookup.point, gp_point_size(&entry->bench->space)) == 0)
        return true;
    const gp_tune_trial *tried = gp_find_trial(&entry->tuning, &point);
    shape->trials[shape->count++] =
        tried && tried->status != GP_TUNE_OK ? *tried : (gp_tune_trial){point, .message = ""};
    return true;
}

static bool take_turn(const field *shape, const gp_contestant *next, size_t round, gp_error *error)
{
    gp_tuning *tuning = &shape->entry->tuning;
    const gp_tune_trial *trial = next->trial;
    const gp_tune_trial *winner = &shape->trials[0];
    next->turns[round] = NAN;
    if (trial->status != GP_TUNE_OK || (round >= 2 && winner->status == GP_TUNE_OK &&
                                        gp_slowdown(trial->cost.low, winner->cost.median,
                                                    tuning->bench->is_score) > HOPELESS_SLOWDOWN))
        return true;
    /* A kernel with a race may pass one check by luck. */
    return gp_take_turn(tuning, next, round, round == 0 || tuning->bench->times_blindly, error) &&
           (!tuning->fatal || gp_fail(error, GP_ERROR_INPUT, "%s", tuning->fatal));
}

/* Each round starts with another of them, so that drift and warming up favour nobody. */
static bool play(field *shape, gp_error *error)
{
    const gp_tuning_options *options = &shape->entry->options;
    size_t rounds = options->finalists > 0 ? GP_MIN(options->rounds, MOST_ROUNDS) : 1;
    double deadline = gp_now() + options->seconds / 5;
    double turns[GP_COUNT(shape->trials)][MOST_ROUNDS];
    gp_contestant contestants[GP_COUNT(shape->trials)];
    size_t count = shape->count;
    for (size_t i = 0; i < count; i++)
        contestants[i] = (gp_contestant){&shape->trials[i], turns[i]};
    for (size_t round = 0; round < rounds && (round == 0 || gp_now() < deadline); round++) {
        for (size_t i = 0; i < count; i++)
            if (!take_turn(shape, &contestants[(i + round * count / rounds) % count], round, error))
                return false;
        gp_estimate_side_by_side(contestants, count, round + 1);
    }
    return true;
}

static bool measure_field(const gp_comparison *comparison, field *shape, gp_error *error)
{
    gp_tune_entry *entry = shape->entry;
    for (size_t i = 0; i < comparison->count; i++)
        if (!enter(shape, comparison->listed[i]))
            return gp_fail_memory(error);
    if (!play(shape, error))
        return false;
    for (size_t i = 0; i < shape->count; i++)
        if (!gp_verify_candidate(&entry->tuning, &shape->trials[i], error))
            return false;
    /* It has run to its end before, so a timeout tells of a short limit or a busy machine. */
    if (shape->trials[0].status == GP_TUNE_TIMEOUT)
        return gp_fail(error, GP_ERROR_INPUT, "the winner: %s", shape->trials[0].message);
    if (shape->trials[0].status != GP_TUNE_OK)
        return gp_tune_entry_withdraw(entry, &shape->trials[0], error);
    return gp_tune_entry_record_shape(entry, shape->trials, shape->count, shape->refused,
                                      comparison->stamp, error);
}

bool gp_comparison_measure(const gp_comparison *comparison, gp_tune_entry *entry, gp_error *error)
{
    const char *stamp = NULL;
    if (!read_stamp(entry, &stamp, error))
        return false;
    if (strcmp(stamp, comparison->stamp) == 0)
        return true;
    field shape = {entry, .count = 1, .refused = json_array()};
    shape.trials[0] = (gp_tune_trial){entry->lookup.point, .message = ""};
    shape.trials[0].is_checked = entry->lookup.provenance->is_checked;
    bool ok = measure_field(comparison, &shape, error);
    json_decref(shape.refused);
    return ok || gp_fail_in(error, "comparing shapes at %s", entry->key);
}
