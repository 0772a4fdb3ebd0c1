#include "tune/entry.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/interrupt.h"
#include "cache/lookup.h"
#include "cache/scalar.h"
#include "cache/update.h"
#include "tune/search/measuring.h"

static const char *make_key(const gp_bench *bench)
{
    char *key = gp_cache_make_key(bench->device, bench->space.sizes, bench->space.size_count);
    const char *copy = key ? gp_arena_strdup(bench->space.arena, key) : NULL;
    free(key);
    return copy;
}

static bool config_to_point(const gp_space *space, const gp_yaml_node *config, gp_point *point)
{
    for (size_t i = 0; i < space->axis_count; i++) {
        const gp_yaml_node *value = gp_yaml_find(config, space->axes[i].name);
        if (!value || !gp_axis_find_choice(&space->axes[i], value->text, &point->choice[i]))
            return false;
    }
    return config->count == space->axis_count;
}

/* Why the measurements behind a record no longer hold, or NULL. */
static const char *find_change(gp_tune_entry *entry, const gp_provenance *tuned)
{
    const gp_bench *bench = entry->bench;
    const char *difference = gp_fingerprint_difference(&tuned->fingerprint, &bench->fingerprint);
    if (difference)
        return difference;
    for (size_t i = 0; i < tuned->file_count; i++) {
        const gp_dependency *file = &tuned->files[i];
        if (gp_watch_confirms(&entry->watch, file->path, file->hash))
            continue;
        difference = gp_arena_printf(bench->space.arena, "%s has changed", file->path);
        return difference ? difference : "a file has changed";
    }
    if (bench->baseline_hash && strcmp(tuned->baseline, bench->baseline_hash) != 0)
        return "the baseline configuration has changed";
    return NULL;
}

/* Why an entry that may well be right is no answer to this search, or NULL. */
static const char *find_shortfall(const gp_tune_entry *entry, const gp_provenance *tuned)
{
    if (strcmp(tuned->space, entry->journal.space_hash) != 0)
        return "the search space has changed";
    if (!tuned->origin && entry->bench->runs_shell)
        return "an earlier gpuprobe did not watch all of its files";
    if (!tuned->is_score && tuned->cost <= 0)
        return "its time is zero";
    return tuned->is_shard ? "it is the best of one shard" : NULL;
}

static bool put_record(gp_store *store, gp_store_entry *held, gp_provenance record)
{
    held->provenance = gp_arena_copy(store->arena, &record, sizeof record);
    return held->provenance != NULL;
}

static bool is_same_text(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

/* The function's other sizes on this device are stale too, if they were tuned from the same. */
static bool mark_stale(gp_store *store, void *context, gp_error *error)
{
    const gp_tune_entry *entry = context;
    const gp_provenance *old = entry->lookup.provenance;
    const gp_store_function *function = gp_store_find_function(store, entry->bench->function);
    bool concerns_all = gp_fingerprint_difference(&old->fingerprint, &entry->bench->fingerprint);
    for (size_t i = 0; function && i < function->entry_count; i++) {
        gp_store_entry *held = &function->entries[i];
        if (!held->provenance ||
            gp_fingerprint_difference(&held->provenance->fingerprint, &old->fingerprint))
            continue;
        gp_provenance record = *held->provenance;
        record.stale = entry->lookup.stale;
        bool is_sibling = concerns_all && record.origin && is_same_text(record.device, old->device);
        if ((is_sibling || strcmp(held->key->text, entry->key) == 0) &&
            !put_record(store, held, record))
            return gp_fail_memory(error);
    }
    return true;
}

static void describe_sources(const gp_tune_entry *entry, gp_provenance *record)
{
    record->origin = entry->watch.origin;
    record->origin_hash = entry->watch.origin_hash;
    record->device = entry->bench->device;
    record->files = entry->watch.files;
    record->file_count = entry->watch.count;
}

/* Unless another process has tuned it meanwhile. */
static bool replace_record(gp_store *store, void *context, gp_error *error)
{
    const gp_tune_entry *entry = context;
    const gp_provenance *record = entry->lookup.provenance;
    gp_store_entry *held = gp_store_find(store, entry->bench->function, entry->key);
    return !held || !held->provenance || held->provenance->date != record->date ||
           put_record(store, held, *record) || gp_fail_memory(error);
}

static bool check_again(gp_tune_entry *entry, gp_tune_trial *trial, gp_error *error)
{
    gp_sampling sampling = {.check = true, .samples = 1, .give_up = INFINITY};
    gp_measurement measurement;
    return gp_measure_once(&entry->tuning, trial, &sampling, &measurement, error) &&
           gp_verify_candidate(&entry->tuning, trial, error) &&
           gp_watch_update(&entry->watch, &trial->point, error);
}

/*
 * A hit brings the record up to date: a change may have been undone, or the project moved. A job's
 * winner from release 0.1.0 first has to pass today's checks.
 */
static bool confirm_hit(gp_tune_entry *entry, gp_error *error)
{
    gp_entry_lookup *lookup = &entry->lookup;
    gp_arena *arena = entry->bench->space.arena;
    gp_provenance record = *lookup->provenance;
    if (!record.origin && entry->bench->baseline_hash) {
        gp_tune_trial winner = {.point = lookup->point, .message = ""};
        if (!check_again(entry, &winner, error))
            return false;
        lookup->is_hit = winner.status == GP_TUNE_OK;
        lookup->stale = lookup->is_hit ? NULL : "its configuration fails today's checks";
        if (!lookup->is_hit)
            return gp_store_update(arena, entry->cache, mark_stale, entry, error);
        record.is_checked = winner.is_checked;
        record.unchecked = winner.unchecked;
    }
    if (!record.stale && is_same_text(record.origin, entry->watch.origin) &&
        is_same_text(record.origin_hash, entry->watch.origin_hash))
        return true;
    record.stale = NULL;
    describe_sources(entry, &record);
    lookup->provenance = gp_arena_copy(arena, &record, sizeof record);
    if (!lookup->provenance)
        return gp_fail_memory(error);
    /* A cache that cannot be written still answers. */
    gp_error ignored;
    (void)gp_store_update(arena, entry->cache, replace_record, entry, &ignored);
    return true;
}

/*
 * Release 0.1.0 read "2 min" or "1m30s" as so many milliseconds. That made a time too short, never
 * too long, so its search still holds if the winner's time was read right.
 */
static bool check_old_reading(gp_tune_entry *entry, gp_error *error)
{
    const double least_misreading = 100;
    gp_tune_trial winner = {.point = entry->lookup.point, .message = ""};
    gp_sampling sampling = {.samples = 1, .give_up = INFINITY};
    gp_measurement now;
    if (!gp_measure_once(&entry->tuning, &winner, &sampling, &now, error))
        return false;
    if (winner.status == GP_TUNE_OK &&
        now.costs[0] < least_misreading * entry->lookup.provenance->cost)
        return true;
    entry->lookup.stale = "an earlier gpuprobe may have misread its time";
    entry->journal.starts_anew = entry->options.starts_afresh = true;
    return true;
}

static bool look_up(gp_tune_entry *entry, const gp_store_entry *held, gp_reuse reuse,
                    gp_error *error)
{
    const gp_space *space = &entry->bench->space;
    gp_entry_lookup *lookup = &entry->lookup;
    const gp_provenance *tuned = lookup->provenance = held->provenance;
    bool is_listed = config_to_point(space, held->config, &lookup->point);
    lookup->stale = tuned ? find_change(entry, tuned) : NULL;
    if (tuned && !lookup->stale && is_listed && gp_space_broken_constraint(space, &lookup->point))
        lookup->stale = "its configuration breaks a constraint";
    if (tuned && !lookup->stale && is_listed && !tuned->origin && entry->bench->prints_time &&
        reuse != GP_REUSE_NOTHING && !check_old_reading(entry, error))
        return false;
    if (lookup->stale)
        return gp_store_update(space->arena, entry->cache, mark_stale, entry, error);
    if (space->shard_count > 1)
        return true;
    lookup->stale = tuned ? find_shortfall(entry, tuned) : NULL;
    if (!lookup->stale && !(is_listed && gp_space_allows(space, &lookup->point)))
        lookup->stale = "its configuration is not in the search space";
    lookup->is_hit = !lookup->stale && reuse <= GP_REUSE_WINNER;
    return !lookup->is_hit || !tuned || confirm_hit(entry, error);
}

static bool consult_cache(gp_tune_entry *entry, gp_reuse reuse, gp_error *error)
{
    gp_bench *bench = entry->bench;
    gp_store store;
    if (!gp_store_check_path(entry->cache, error) || !gp_store_check_name(bench->function, error) ||
        !gp_store_read(bench->space.arena, entry->cache, &store, error) ||
        !gp_watch_start(&entry->watch, bench, error))
        return false;
    if (!bench->has_given_name &&
        !(bench->function = gp_store_name_for(&store, bench->function, entry->watch.origin)))
        return gp_fail_memory(error);
    if (!gp_journal_init(&entry->journal, entry->cache, bench, entry->key, &entry->watch, error))
        return false;
    const gp_store_entry *held = gp_store_find(&store, bench->function, entry->key);
    entry->journal.starts_anew = reuse == GP_REUSE_NOTHING;
    entry->journal.has_no_finals =
        entry->options.finalists == 0 || isfinite(entry->options.seconds);
    entry->options.journal = &entry->journal;
    /* Whoever deletes an entry, or the whole file, wants it measured anew. */
    entry->options.starts_afresh = reuse == GP_REUSE_NOTHING || (reuse == GP_REUSE_WINNER && !held);
    return !held || look_up(entry, held, reuse, error);
}

bool gp_tune_entry_open(gp_tune_entry *entry, gp_bench *bench, const char *cache, gp_reuse reuse,
                        const gp_tuning_options *options, gp_error *error)
{
    *entry = (gp_tune_entry){bench, cache, make_key(bench), .options = *options};
    entry->tuning = (gp_tuning){.bench = bench, .options = &entry->options};
    if (!entry->key)
        return gp_fail_memory(error);
    if (reuse == GP_REUSE_WINNER && !gp_store_hits_are_allowed())
        reuse = GP_REUSE_NOTHING;
    return !cache || consult_cache(entry, reuse, error);
}

bool gp_tune_entry_recall(gp_tune_entry *entry, gp_error *error)
{
    entry->journal.has_no_finals = false;
    return gp_tuning_recall(entry->bench, &entry->options, &entry->tuning, error) &&
           (entry->tuning.trial_count > 0 ||
            gp_fail(error, GP_ERROR_INPUT,
                    "the cached entry has no journal to write out; measure it with --force"));
}

static bool is_refuted(const gp_store *store, gp_tune_entry *entry)
{
    const gp_bench *bench = entry->bench;
    const gp_store_entry *held = gp_store_find(store, bench->function, entry->key);
    gp_point point = {0};
    if (!held || !config_to_point(&bench->space, held->config, &point))
        return false;
    /* It is marked as stale, and may still be right for the shader that it was tuned with. */
    if (held->provenance && find_change(entry, held->provenance))
        return false;
    const gp_tune_trial *trial = gp_find_trial(&entry->tuning, &point);
    /* It has run to its end before, so a timeout tells of a short limit or a busy machine. */
    return trial && trial->status != GP_TUNE_OK && trial->status != GP_TUNE_TIMEOUT;
}

static const gp_yaml_node *point_to_config(const gp_space *space, const gp_point *point,
                                           gp_error *error)
{
    gp_yaml_node *config = gp_config_create(space->arena);
    for (size_t i = 0; i < space->axis_count; i++) {
        gp_yaml_node value = gp_scalar_from_choice(gp_point_choice(space, point, i)->text);
        if (!gp_config_add(space->arena, config, space->axes[i].name,
                           gp_arena_copy(space->arena, &value, sizeof value), error))
            return NULL;
    }
    return config;
}

static bool put_winner(gp_store *store, void *context, gp_error *error)
{
    gp_tune_entry *entry = context;
    const gp_bench *bench = entry->bench;
    const gp_tune_trial *winner = gp_tuning_winner(&entry->tuning);
    gp_arena *arena = bench->space.arena;
    gp_provenance provenance = {
        .fingerprint = bench->fingerprint,
        .space = entry->journal.space_hash,
        .baseline = bench->baseline_hash ? bench->baseline_hash : "",
        .cost = winner->cost.median,
        .low = winner->cost.low,
        .high = winner->cost.high,
        .is_score = bench->is_score,
        .is_shard = bench->space.shard_count > 1,
        .evaluations = (int64_t)(entry->tuning.measured + entry->tuning.reused),
        .date = time(NULL),
        .is_checked = winner->is_checked,
        .unchecked = winner->unchecked,
        .is_unsteady = entry->tuning.is_unsteady,
    };
    describe_sources(entry, &provenance);
    const gp_yaml_node *function = gp_scalar_from_string(arena, bench->function);
    gp_store_entry made = {
        .key = gp_scalar_from_string(arena, entry->key),
        .config = point_to_config(&bench->space, &winner->point, error),
        .provenance = gp_arena_copy(arena, &provenance, sizeof provenance),
    };
    if (!function || !made.key || !made.config || !made.provenance)
        return gp_fail_memory(error);
    entry->lookup.provenance = made.provenance;
    entry->was_stored = true;
    return provenance.is_shard ? gp_store_offer(store, function, &made, &entry->was_stored, error)
                               : gp_store_put(store, function, &made, error);
}

static bool withdraw(gp_store *store, void *context, gp_error *error)
{
    (void)error;
    gp_tune_entry *entry = context;
    if (is_refuted(store, entry))
        entry->was_withdrawn = gp_store_remove(store, entry->bench->function, entry->key);
    return true;
}

/* It looks first, so that a cache with nothing to lose is not written. */
static bool withdraw_if_refuted(gp_tune_entry *entry, gp_error *error)
{
    gp_arena *arena = entry->bench->space.arena;
    gp_store store;
    return gp_store_read(arena, entry->cache, &store, error) &&
           (!is_refuted(&store, entry) ||
            gp_store_update(arena, entry->cache, withdraw, entry, error));
}

bool gp_tune_entry_withdraw(gp_tune_entry *entry, const gp_tune_trial *trial, gp_error *error)
{
    gp_tune_trial failure = *trial;
    entry->tuning = (gp_tuning){entry->bench, &entry->options, &failure, 1};
    bool ok = gp_journal_start(&entry->journal, error) &&
              gp_journal_add(&entry->journal, trial, error) && withdraw_if_refuted(entry, error);
    entry->tuning = (gp_tuning){entry->bench, &entry->options};
    return ok;
}

/* NULL on failure. */
static json_t *describe_trial(gp_bench *bench, const gp_tune_trial *trial, gp_error *error)
{
    const gp_space *space = &bench->space;
    json_t *kernel = NULL;
    if (trial->status == GP_TUNE_OK && bench->describe &&
        !(kernel = bench->describe(bench, &trial->point, error)))
        return NULL;
    json_t *integers = json_object();
    bool ok = true;
    for (size_t i = 0; ok && i < space->axis_count; i++) {
        const gp_choice *choice = gp_point_choice(space, &trial->point, i);
        ok = !choice->is_integer ||
             json_object_set_new(integers, space->axes[i].name, json_integer(choice->integer)) == 0;
    }
    json_t *record = json_pack(
        "{so so ss ss sf sb so*}", "config", gp_point_to_texts(space, &trial->point), "integers",
        integers, "status", gp_tune_status_name(trial->status), "message", trial->message, "cost",
        trial->cost.median, "checked", trial->is_checked, "kernel", kernel);
    if (ok && record)
        return record;
    json_decref(record);
    gp_fail_memory(error);
    return NULL;
}

/* The constraints that name a size, and so may rule a configuration out at another shape. */
static bool list_size_constraints(const gp_space *space, json_t *texts)
{
    for (size_t i = 0; i < space->constraint_count; i++) {
        const gp_expression *expression = space->constraints[i].expression;
        bool uses_size = false;
        for (size_t j = 0; j < space->size_count; j++)
            uses_size |= gp_expression_uses(expression, j);
        if (uses_size && json_array_append_new(texts, json_string(expression->text)) != 0)
            return false;
    }
    return true;
}

bool gp_tune_entry_record_shape(gp_tune_entry *entry, const gp_tune_trial *trials, size_t count,
                                json_t *others, const char *stamp, gp_error *error)
{
    json_t *shape = json_pack("{ss s[] s[]}", "comparison", stamp, "constraints", "trials");
    json_t *records = json_object_get(shape, "trials");
    bool ok = (shape &&
               list_size_constraints(&entry->bench->space, json_object_get(shape, "constraints")) &&
               (!others || json_array_extend(records, others) == 0)) ||
              gp_fail_memory(error);
    for (size_t i = 0; ok && i < count; i++) {
        json_t *record = describe_trial(entry->bench, &trials[i], error);
        ok = record && (json_array_append_new(records, record) == 0 || gp_fail_memory(error));
    }
    ok = ok && gp_journal_start(&entry->journal, error) &&
         gp_journal_add_shape(&entry->journal, entry->lookup.provenance, json_incref(shape), error);
    json_decref(shape);
    return ok;
}

static bool store_winner(gp_tune_entry *entry, gp_error *error)
{
    return gp_store_update(entry->bench->space.arena, entry->cache, put_winner, entry, error) &&
           (!entry->was_stored || gp_tune_entry_record_shape(
                                      entry, gp_tuning_winner(&entry->tuning), 1, NULL, "", error));
}

/* The journal is finished last, so that a run whose winner could not be stored resumes. */
bool gp_tune_entry_search(gp_tune_entry *entry, gp_error *error)
{
    if (entry->cache && !gp_store_check_writable(entry->bench->space.arena, entry->cache, error))
        return false;
    bool ok = gp_tune(entry->bench, &entry->options, &entry->tuning, error) &&
              (!gp_interrupted() || gp_fail_interrupted(error));
    if (!entry->cache || entry->tuning.trial_count == 0)
        return ok;
    /* Without a winner to replace it, or with a shard's slower one, a failed entry would stay. */
    bool has_winner = ok && gp_tuning_winner(&entry->tuning);
    gp_error later;
    if (!has_winner || entry->bench->space.shard_count > 1)
        ok = withdraw_if_refuted(entry, ok ? error : &later) && ok;
    return ok && (!has_winner || store_winner(entry, error)) &&
           gp_journal_finish(&entry->journal, error);
}
