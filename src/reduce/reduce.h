/* Shrinks a job that shows a driver's bug, and keeps it the same bug: docs/internals/reduce.md. */
#ifndef GP_REDUCE_REDUCE_H
#define GP_REDUCE_REDUCE_H

#include "judge/blame.h"
#include "reduce/switches.h"

typedef struct {
    const char *stage;
    size_t instructions; /* of the best so far */
    size_t judged;       /* candidates */
} gp_reduce_progress;

typedef struct {
    size_t threads;    /* 0 means 1 */
    double time_limit; /* in seconds; 0 means none */
    bool use_spirv_reduce;
    bool without_witnesses; /* run nothing but the judge's drivers */
    bool was_seen_once;     /* the verdict was made without repeating the failure */
    gp_switches switches;
    void (*on_progress)(void *context, const gp_reduce_progress *progress); /* may be NULL */
    void *context;
} gp_reduce_options;

typedef enum {
    GP_REDUCTION_COMPLETE,
    GP_REDUCTION_OUT_OF_TIME,
    GP_REDUCTION_INTERRUPTED,
    GP_REDUCTION_FLAKY,  /* a failure that `was_seen_once` has not shown again */
    GP_REDUCTION_BROKEN, /* it cannot go on, as when an executor has broken: see `trouble` */
} gp_reduction_end;

typedef enum {
    GP_TRIAL_UNTRIED,
    GP_TRIAL_PASSED,
    GP_TRIAL_FAILED, /* in any way */
    GP_TRIAL_UNABLE,
} gp_trial;

/* Another driver, or the faulty one under a switch. */
typedef struct {
    gp_executor *executor;
    const char *variable; /* the switch, as "NAME=value"; NULL for another driver */
    const char *device;   /* both are set once it has run a result */
    const char *driver;
    gp_trial on_input;
    gp_trial on_result;
    gp_trial on_candidate; /* the latest, if it is a control */
    bool is_control;       /* it passed the input and failed a result, so it saw every later step */
    bool is_broken;
} gp_witness;

typedef struct {
    gp_reduction_end end;
    gp_error trouble;
    bool is_confirmed; /* on every driver, in fresh processes */

    gp_verdict verdict; /* on the result, which is its prepared job */
    const gp_run *culprit;
    gp_executor *executor; /* the culprit */
    double timeout;        /* of one job on it */
    const gp_switches *switches;
    const gp_witness *witnesses; /* but for spirv-opt; none unless they have run the result */
    size_t witness_count;
    bool has_tried_spirv_opt; /* on a driver's failure */
    gp_blame blame;

    size_t first_instructions;
    size_t instructions;
    size_t judged;
    double seconds;

    struct gp_search *search; /* owns all of the above */
} gp_reduction;

/*
 * Reduces the failure of `culprit`, a run that counts in the judge's `verdict`. The result
 * borrows from that verdict and the judge. Each of the judge's drivers must give one report; they
 * are restarted.
 *
 * Whatever ends the work early, the best result so far is given. False means that there is none,
 * and nothing to release.
 */
bool gp_reduce(const gp_judge *judge, const gp_verdict *verdict, const gp_run *culprit,
               const gp_reduce_options *options, gp_reduction *reduction, gp_error *error);

void gp_reduction_release(gp_reduction *reduction);

/* The name of the operation follows, and ends the fault. */
#define GP_FAULT_FOLDING "folding:"

/*
 * Where the fault lies, as words between spaces: the pass of spirv-opt that has it too, and then a
 * driver's switches that make it vanish, or what a tool folds wrongly. "" if nothing is known; NULL
 * if memory ran out.
 */
const char *gp_reduction_fault(gp_arena *arena, const gp_reduction *reduction);

/*
 * The gp_inst.position of the store in the first shader that left the first wrong value, or
 * UINT32_MAX if the reference knows of none.
 */
bool gp_find_wrong_store(gp_arena *arena, const gp_prepared_job *prepared, const gp_run *culprit,
                         uint32_t *position, gp_error *error);

/* Of all the job's modules. */
size_t gp_job_instruction_count(const gp_job *job);

#endif
