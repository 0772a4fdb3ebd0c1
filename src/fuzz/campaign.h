/* Generates, judges and reduces a range of seeds. See docs/internals/fuzz.md. */
#ifndef GP_FUZZ_CAMPAIGN_H
#define GP_FUZZ_CAMPAIGN_H

#include "base/path.h"
#include "fuzz/generate/generate.h"
#include "fuzz/state.h"
#include "judge/verdict.h"
#include "reduce/reduce.h"

typedef struct {
    uint64_t done;     /* of this run's range, earlier runs' seeds included */
    uint64_t done_now; /* by this run */
    uint64_t failed;   /* in the whole campaign, like the findings */
    size_t findings;
    size_t reducing; /* threads */
} gp_campaign_progress;

/* Its functions are called from any thread, one at a time, and keep nothing that they are given. */
typedef struct {
    void (*on_progress)(void *context, const gp_campaign_progress *progress);
    void (*on_finding)(void *context, const gp_finding *finding);
    void (*on_seed)(void *context, uint64_t seed, gp_tally_kind ending, const char *summary);
    /* `reason` is NULL, unless the earlier finding could not be checked. */
    void (*on_known)(void *context, const gp_finding *finding, const char *reason);
    void *context;
} gp_campaign_listener;

typedef struct {
    const char *directory;
    gp_seed_range seeds;
    gp_fuzz_features features;
    const char *criteria;       /* the judge's settings in words; they may not change on resuming */
    size_t threads;             /* at least 1 */
    double time_limit;          /* in seconds; 0 means none */
    gp_reduce_options reducing; /* for each failure; it has a time limit */
    double reduction_share; /* of the threads' time, from 0 to 1; past it, failures are presumed */
    bool reduce_all;        /* whatever the share, and those that earlier runs presumed too */
    bool draws_passes;      /* each seed gets a random list; the judge must test spirv-opt */
    gp_paths known;         /* the directories of earlier campaigns */
    gp_campaign_listener listener;
} gp_campaign_options;

/* What any of the judge's drivers can run. Starts their processes. */
bool gp_campaign_features(const gp_judge *judge, gp_fuzz_features *features, gp_error *error);

/* Replaces them by those of the campaign in `directory`, if there is one. */
bool gp_campaign_stored_features(gp_arena *arena, const char *directory, gp_fuzz_features *features,
                                 gp_error *error);

/*
 * Does the seeds that the directory's state lacks, until the time is up or a signal is noted, and
 * gives the state as it then is, in `arena`. What was done is saved after a failure too.
 */
bool gp_campaign_run(gp_arena *arena, const gp_judge *judge, const gp_campaign_options *options,
                     gp_campaign_state *state, gp_error *error);

/* Writes a generated job as NAME.spv and NAME.yaml. */
bool gp_fuzz_write_job(gp_arena *arena, const char *directory, const char *name, const gp_job *job,
                       gp_error *error);

/*
 * Writes the folder of the campaign's last finding, which appears whole or not at all, and gives
 * the finding its name. Hold the campaign's lock.
 */
bool gp_fuzz_write_finding(gp_arena *arena, const char *directory, gp_campaign_state *state,
                           const gp_prepared_job *original, const gp_reduction *reduction,
                           gp_error *error);

/* Removes what a killed run left of such a folder. Hold the lock. */
void gp_fuzz_remove_draft(gp_arena *arena, const char *directory);

#endif
