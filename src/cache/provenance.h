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

/* A file that a measurement read: a shader, a header, a script. */
typedef struct {
    const char *path; /* absolute, or relative to the directory of the origin */
    const char *hash;
} gp_dependency;

struct gp_provenance {
    gp_fingerprint fingerprint;
    const char *space;    /* a hash */
    const char *baseline; /* a hash of a job's baseline configuration; "" for a command */
    double cost;          /* milliseconds; or a score, negated */
    double low;
    double high;
    bool is_score;
    bool is_shard;
    int64_t evaluations;
    int64_t date; /* seconds since 1970 */

    /* Release 0.1.0 wrote none of the rest. Each text may be NULL. */
    const char *origin;      /* the absolute path of the job file or the script */
    const char *origin_hash; /* for a job, from gp_job_file_read */
    const char *device;
    gp_dependency *files;
    size_t file_count;
    const char *stale;     /* why autotune has found that it no longer holds */
    bool is_checked;       /* the reference ran the winner, and found no fault */
    const char *unchecked; /* why the reference could not */
    bool is_unsteady;
};

/* What differs, as in "the shader has changed"; NULL if nothing does. */
const char *gp_fingerprint_difference(const gp_fingerprint *old, const gp_fingerprint *now);

/* A hash as records hold it. NULL when memory runs out. */
const char *gp_hash_name(gp_arena *arena, uint64_t hash);

/* Mixes a regular file's contents into `hash`. False if there is no such file. */
bool gp_file_hash(const char *path, uint64_t *hash);

/* The name of that hash. NULL if there is no such file, or memory runs out. */
const char *gp_file_digest(gp_arena *arena, const char *path);

/* {"path": "hash", ...}; NULL when memory runs out. */
json_t *gp_dependencies_to_json(const gp_dependency *files, size_t count);

/* Gives the store's entries their records. An absent file holds none. */
bool gp_provenance_load(gp_store *store, const char *cache_path, gp_error *error);
bool gp_provenance_parse(gp_store *store, gp_bytes text, gp_error *error);

/* For one look-up: reads the file, and leaves it to gp_provenance_of to parse single records. */
bool gp_provenance_load_lazily(gp_store *store, const char *cache_path, gp_error *error);

/* NULL if the entry has no record. */
const gp_provenance *gp_provenance_of(const gp_store *store, const gp_store_function *function,
                                      const gp_store_entry *entry);

/* An entry that has a provenance, as it was when it was collected. */
typedef struct {
    const char *function;
    gp_store_entry entry;
} gp_record;

typedef struct {
    gp_record *items;
    size_t count;
} gp_records;

/* Appends the records of the store's entries, in its arena. */
bool gp_provenance_collect(const gp_store *store, gp_records *records, gp_error *error);

/* Writes the store's records, and those of `previous` whose entries now hold something else. */
bool gp_provenance_save(const gp_store *store, gp_records previous, const char *cache_path,
                        gp_error *error);

/* A record's text, or "" if it has none of that name. */
const char *gp_record_text(const json_t *record, const char *name);

/* Sets NULL for what is no JSON. Fails only for want of memory. */
bool gp_json_parse(gp_bytes text, json_t **value, gp_error *error);

#endif
