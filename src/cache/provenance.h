/*
 * What autotune knows about an entry that it made. CutoTune's layout has no room for it, so it
 * lives in CACHE.meta. A record names the configuration that it describes, and so never applies to
 * an entry that somebody has since changed.
 */
#ifndef GP_CACHE_PROVENANCE_H
#define GP_CACHE_PROVENANCE_H

#include <jansson.h>

#include "cache/store.h"

/* What a measurement depends on besides its lookup key. The hashes are in hexadecimal. */
typedef struct {
    const char *shader; /* or the outside program */
    const char *job;    /* inputs, dispatch and expectations; or the command line */
    const char *driver; /* its name and version */
} gp_fingerprint;

struct gp_provenance {
    gp_fingerprint fingerprint;
    const char *space;     /* a hash */
    const char *reference; /* a hash of a job's reference configuration; "" for a command */
    double cost;           /* milliseconds; or a score, negated */
    double low;
    double high;
    bool is_score;
    bool is_shard;
    int64_t evaluations;
    int64_t date; /* seconds since 1970 */
};

/* What differs, as in "the shader has changed"; NULL if nothing does. */
const char *gp_fingerprint_difference(const gp_fingerprint *old, const gp_fingerprint *now);

/* Gives the store's entries their records. An absent file holds none. */
bool gp_provenance_load(gp_store *store, const char *cache_path, gp_error *error);
bool gp_provenance_parse(gp_store *store, gp_bytes text, gp_error *error);

/* Appends the records of the store's entries to a JSON array. */
bool gp_provenance_collect(const gp_store *store, json_t *records, gp_error *error);

/* Writes the store's records, and those of `previous` whose entries now hold something else. */
bool gp_provenance_save(const gp_store *store, const json_t *previous, const char *cache_path,
                        gp_error *error);

#endif
