/*
 * The journal: every trial, on disk before the next begins. It lies in the directory CACHE.journal,
 * one file for each function, lookup key and fingerprint, so that a changed shader or driver starts
 * a new one. Processes may share a file. See gpuprobe-cache(5) for the format.
 */
#ifndef GP_TUNE_STORE_JOURNAL_H
#define GP_TUNE_STORE_JOURNAL_H

#include "tune/bench/bench.h"

/* The files that a bench's measurements depend on, with their hashes. */

/* It lives in the arena of the bench's space. */
typedef struct {
    const gp_bench *bench;
    const char *origin;      /* absolute; without a file, the function in the working directory */
    const char *origin_hash; /* or NULL */
    gp_dependency *files;    /* each as it was first seen */
    size_t count;
    struct gp_watched_file *known;
    size_t known_count;
} gp_watch;

bool gp_watch_start(gp_watch *watch, const gp_bench *bench, gp_error *error);

/* Takes in the files that a point's measurement has read. */
bool gp_watch_update(gp_watch *watch, const gp_point *point, gp_error *error);

/* Adds the watched files by their whole paths. */
bool gp_watch_add_paths(const gp_watch *watch, gp_arena *arena, gp_paths *paths, gp_error *error);

/* Whether a stored dependency is unchanged. If so, it is watched from now on. */
bool gp_watch_confirms(gp_watch *watch, const char *path, const char *hash);

typedef struct {
    gp_tune_trial trial;
    bool is_from_this_space; /* and not from a narrower or wider one */
    bool is_unfinished;      /* no search has ended since it was written */
    uint64_t line;           /* that it comes from */
} gp_journal_entry;

/* One entry for each point of the space that was tried, as it was last measured. */
typedef struct {
    gp_journal_entry *entries;
    size_t count;
} gp_journal_history;

typedef struct {
    const gp_bench *bench;
    const char *key;
    const char *path;
    const char *space_hash;
    gp_watch *watch;    /* the files that its trials depend on; a recalled trial adds its own */
    bool starts_anew;   /* nothing that it holds counts */
    bool has_no_finals; /* perhaps, so that nothing checks a recalled trial again */
} gp_journal;

/* Touches no file. It borrows the bench, the key and the watch, and needs no closing. */
bool gp_journal_init(gp_journal *journal, const char *cache_path, const gp_bench *bench,
                     const char *key, gp_watch *watch, gp_error *error);

/* Into the space's arena. An absent file is empty, and lines that a kill tore are skipped. */
bool gp_journal_read(const gp_journal *journal, gp_journal_history *history, gp_error *error);
bool gp_journal_parse(const gp_journal *journal, gp_bytes text, gp_journal_history *history,
                      gp_error *error);

/* Makes sure that the file exists and can be written. */
bool gp_journal_start(const gp_journal *journal, gp_error *error);

bool gp_journal_add(const gp_journal *journal, const gp_tune_trial *trial, gp_error *error);

/* Keeps what was measured at the entry's shape; see tune/store/shapes.h. It releases `shape`. */
bool gp_journal_add_shape(const gp_journal *journal, const gp_provenance *tuned, json_t *shape,
                          gp_error *error);

/* The last of those for this record of an entry, for the caller to release; or NULL. */
bool gp_journal_read_shape(gp_arena *arena, const char *cache_path, const char *function,
                           const char *key, const gp_provenance *tuned, json_t **shape,
                           gp_error *error);

/* Notes that a search has ended. */
bool gp_journal_finish(const gp_journal *journal, gp_error *error);

/* Notes that the trials of the searches that have ended, or with `starts_anew` of all, are void. */
bool gp_journal_forget(const gp_journal *journal, gp_error *error);

/* Gives one cache's journals the lines that only another's have. */
bool gp_journals_merge(gp_arena *arena, const char *cache_path, const char *other_path,
                       gp_error *error);

/* Deletes the journals of one entry, or with a NULL key of a whole function. */
bool gp_journals_remove(gp_arena *arena, const char *cache_path, const char *function,
                        const char *key, gp_error *error);

#endif
