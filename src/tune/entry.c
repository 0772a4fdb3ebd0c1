#include "tune/entry.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cache/scalar.h"
#include "cache/update.h"
#include "tune/ranking.h"

const char *gp_entry_key(const gp_bench *bench)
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

static const char *find_staleness(const gp_bench *bench, const gp_provenance *provenance,
                                  const char *space_hash)
{
    const char *difference =
        gp_fingerprint_difference(&provenance->fingerprint, &bench->fingerprint);
    if (difference)
        return difference;
    if (strcmp(provenance->space, space_hash) != 0)
        return "the search space has changed";
    if (bench->reference_hash && strcmp(provenance->reference, bench->reference_hash) != 0)
        return "the reference configuration has changed";
    return provenance->is_shard ? "it is the best of one shard" : NULL;
}

bool gp_entry_look_up(const char *cache_path, const gp_bench *bench, const char *key,
                      gp_entry_lookup *lookup, gp_error *error)
{
    const gp_space *space = &bench->space;
    const char *space_hash = gp_hash_name(space->arena, gp_space_hash(space));
    gp_store store;
    *lookup = (gp_entry_lookup){0};
    if (!gp_store_check_name(bench->function, error))
        return false;
    if (!(space_hash ? gp_store_read(space->arena, cache_path, &store, error)
                     : gp_fail_memory(error)))
        return false;
    const gp_store_entry *entry = gp_store_find(&store, bench->function, key);
    lookup->exists = entry != NULL;
    if (!entry || space->shard_count > 1)
        return true;
    lookup->provenance = entry->provenance;
    if (entry->provenance)
        lookup->stale = find_staleness(bench, entry->provenance, space_hash);
    if (!lookup->stale && !(config_to_point(space, entry->config, &lookup->point) &&
                            gp_space_allows(space, &lookup->point)))
        lookup->stale = "its configuration is not in the search space";
    lookup->is_hit = !lookup->stale;
    return true;
}

typedef struct {
    const gp_tuning *tuning;
    const char *key;
} refutation;

static bool is_refuted(const gp_store *store, const refutation *by)
{
    const gp_bench *bench = by->tuning->bench;
    const gp_store_entry *entry = gp_store_find(store, bench->function, by->key);
    gp_point point = {0};
    if (!entry || !config_to_point(&bench->space, entry->config, &point))
        return false;
    /* It may still be right for the shader that it was tuned with. */
    if (entry->provenance &&
        gp_fingerprint_difference(&entry->provenance->fingerprint, &bench->fingerprint))
        return false;
    const gp_tune_trial *trial = gp_find_trial(by->tuning, &point);
    /* It has run to its end before, so a timeout tells of a short limit or a busy machine. */
    return trial && trial->status != GP_TUNE_OK && trial->status != GP_TUNE_TIMEOUT;
}

static bool remove_if_refuted(gp_store *store, void *context, gp_error *error)
{
    (void)error;
    const refutation *by = context;
    if (is_refuted(store, by))
        gp_store_remove(store, by->tuning->bench->function, by->key);
    return true;
}

/* It looks first, so that a cache with nothing to lose is not written. */
bool gp_entry_withdraw(const char *cache_path, const gp_tuning *tuning, const char *key,
                       bool *withdrawn, gp_error *error)
{
    gp_arena *arena = tuning->bench->space.arena;
    refutation by = {tuning, key};
    gp_store store;
    if (!gp_store_read(arena, cache_path, &store, error))
        return false;
    *withdrawn = is_refuted(&store, &by);
    return !*withdrawn || gp_store_update(arena, cache_path, remove_if_refuted, &by, error);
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

typedef struct {
    const gp_yaml_node *function;
    gp_store_entry entry;
    bool *stored;
} new_entry;

static bool put_winner(gp_store *store, void *context, gp_error *error)
{
    const new_entry *winner = context;
    if (winner->entry.provenance->is_shard)
        return gp_store_offer(store, winner->function, &winner->entry, winner->stored, error);
    *winner->stored = true;
    return gp_store_put(store, winner->function, &winner->entry, error);
}

bool gp_entry_store(const char *cache_path, const gp_tuning *tuning, const char *key, bool *stored,
                    gp_error *error)
{
    const gp_bench *bench = tuning->bench;
    const gp_tune_trial *winner = gp_tuning_winner(tuning);
    gp_arena *arena = bench->space.arena;
    gp_provenance provenance = {
        .fingerprint = bench->fingerprint,
        .space = gp_hash_name(arena, gp_space_hash(&bench->space)),
        .reference = bench->reference_hash ? bench->reference_hash : "",
        .cost = winner->cost.median,
        .low = winner->cost.low,
        .high = winner->cost.high,
        .is_score = bench->is_score,
        .is_shard = bench->space.shard_count > 1,
        .evaluations = (int64_t)(tuning->measured + tuning->reused),
        .date = time(NULL),
    };
    new_entry change = {
        .function = gp_scalar_from_string(arena, bench->function),
        .entry.key = gp_scalar_from_string(arena, key),
        .entry.config = point_to_config(&bench->space, &winner->point, error),
        .entry.provenance = &provenance,
        .stored = stored,
    };
    if (!provenance.space || !change.function || !change.entry.key || !change.entry.config)
        return gp_fail_memory(error);
    return gp_store_update(arena, cache_path, put_winner, &change, error);
}
