/* Many files, run on several threads, with their results in the files' order. */
#ifndef GP_JUDGE_BATCH_H
#define GP_JUDGE_BATCH_H

#include "judge/execution.h"
#include "load/load.h"

/* What is kept of one file's run on one executor. A file that cannot be loaded is INVALID. */
typedef struct {
    gp_result result;
    const char *details; /* more lines, or NULL */
    const char *note;    /* or NULL */
    void *data;          /* what `run` leaves for `show` */

    /* The batch fills these; the first two before it calls `run`. */
    const char *file;
    size_t threads; /* that this file may keep busy */
    const char *executor;
    double seconds;
} gp_batch_entry;

/* The entries of one executor, in the files' order. */
typedef struct {
    const char *executor;
    gp_batch_entry *entries;
    size_t count;
} gp_suite;

typedef struct {
    /*
     * A directory stands for the scripts and jobs below it, by name, or for its shaders if it has
     * none. Hidden names and links to directories are passed over.
     */
    gp_paths operands;
    gp_load_options load; /* for every file; the batch brings its own memo */
    const gp_executors *executors;
    double timeout;
    size_t threads;    /* 0 for one for each processor */
    const char *junit; /* the path of a report to come, which must be no input; or NULL */

    /*
     * Takes gp_execute's place unless it is NULL. It gets a valid job and its thread's own
     * executors, and fills an entry for each. The texts are copied. False stops the batch.
     */
    bool (*run)(void *context, gp_arena *arena, const gp_executors *executors, const gp_job *job,
                const gp_load_log *log, gp_batch_entry *entries, gp_error *error);
    void *run_context;

    /* Gets each entry in order, and how many files are finished. Calls never overlap. */
    bool (*show)(void *context, const gp_batch_entry *entry, size_t done, size_t file_count,
                 gp_error *error);
    void *show_context;
} gp_batch;

typedef struct {
    gp_suite *suites; /* one for each executor */
    gp_paths files;
    gp_paths not_run; /* shaders in the directories that nothing ran or read */
} gp_batch_results;

/* Whether there are several operands, or a directory. */
bool gp_is_batch(gp_paths operands);

/* Defers signals, and fails on one. Fails too if an executor is broken. */
bool gp_batch_run(gp_arena *arena, const gp_batch *batch, gp_batch_results *results,
                  gp_error *error);

#endif
