/* A bench's entry in the cache: whether it still holds, and storing a new one. */
#ifndef GP_TUNE_ENTRY_H
#define GP_TUNE_ENTRY_H

#include "tune/tuning.h"

/* The lookup key for the bench's device and sizes, in its arena. NULL when memory runs out. */
const char *gp_entry_key(const gp_bench *bench);

typedef struct {
    bool exists;
    bool is_hit;
    const char *stale; /* why an entry that exists is no hit, or NULL */
    gp_point point;
    const gp_provenance *provenance; /* NULL for an entry that autotune did not make */
} gp_entry_lookup;

/* Fails if the cache cannot be read, so that a search does not end in a file it may not write. */
bool gp_entry_look_up(const char *cache_path, const gp_bench *bench, const char *key,
                      gp_entry_lookup *lookup, gp_error *error);

/* Removes an entry for this shader, job and driver if its configuration failed in the tuning. */
bool gp_entry_withdraw(const char *cache_path, const gp_tuning *tuning, const char *key,
                       bool *withdrawn, gp_error *error);

/* Stores the winner. A shard's yields to a better result, and `stored` is then false. */
bool gp_entry_store(const char *cache_path, const gp_tuning *tuning, const char *key, bool *stored,
                    gp_error *error);

#endif
