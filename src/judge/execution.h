/* One job on several executors at once: run all, choose a baseline, and compare the rest with it.
 */
#ifndef GP_JUDGE_EXECUTION_H
#define GP_JUDGE_EXECUTION_H

#include "executor/executor.h"
#include "judge/expect.h"

/* Bits, so that they also make a set. */
typedef enum {
    GP_FAILURE_NONE = 0,
    GP_FAILURE_MISMATCH = 1 << 0,
    GP_FAILURE_CRASH = 1 << 1, /* a lost device too */
    GP_FAILURE_TIMEOUT = 1 << 2,
    GP_FAILURE_UNDEFINED = 1 << 3, /* a tool's output, where its input was defined */
    GP_FAILURE_INVALID = 1 << 4,   /* likewise */
    GP_FAILURE_LAST = GP_FAILURE_INVALID,
} gp_failure;

/* What one executor did. */
typedef struct {
    gp_report report;
    bool is_reference;
    gp_assessment assessment;   /* by the job's expectations; only gp_execute fills it */
    const char *compared_with;  /* the baseline's executor, or NULL if it was not compared */
    gp_differences differences; /* from the baseline */

    /* Only a verdict fills these. */
    gp_failure failure;
    bool counts;         /* it is a failure that the judge asks for, and it repeated */
    bool is_flaky;       /* it would count, but a second run went well */
    const char *accused; /* of a tool before a driver: the one at fault; else NULL */
} gp_run;

/* It lives in the arena that it was run with. */
typedef struct {
    const gp_job *job;
    gp_run *runs; /* in the order of the executors */
    size_t count;

    /* Of those with contents: the reference's, else one that passed, else the first; or NULL. */
    const gp_report *baseline;
    bool baseline_is_reference;
} gp_execution;

/* Fills the runs, with their reports alone. Fails as gp_executors_ask does. */
bool gp_execution_run(gp_arena *arena, const gp_executors *executors, const gp_request *request,
                      gp_execution *execution, gp_error *error);

/* The one of these runs that the executor of this name made, or NULL. */
const gp_run *gp_find_run(const gp_run *runs, size_t count, const char *executor);

/* Chooses a baseline unless the caller has set one, and compares each run that has contents. */
bool gp_execution_compare(gp_arena *arena, gp_execution *execution, gp_error *error);
bool gp_execution_compare_run(gp_arena *arena, const gp_execution *execution, gp_run *run,
                              gp_error *error);

/*
 * What `execute` does: both of those, with the job's expectations checked in between. Each executor
 * must give one report.
 */
bool gp_execute(gp_arena *arena, const gp_executors *executors, const gp_job *job, double timeout,
                gp_execution *execution, gp_error *error);

/* How a run ended, in a word and a line. The texts may be foreign. */
typedef struct {
    gp_outcome outcome;
    bool is_wrong;      /* an expectation is not met, or it differs from the baseline */
    const char *label;  /* "ok", "failed", "differs", "crash" */
    const char *reason; /* NULL if it passed */
} gp_result;

gp_result gp_execution_result(gp_arena *arena, const gp_execution *execution, const gp_run *run);

#endif
