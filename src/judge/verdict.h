/*
 * Does a job show a driver's bug? `interesting`, `reduce` and `fuzz` all ask here, so that they
 * cannot disagree.
 */
#ifndef GP_JUDGE_VERDICT_H
#define GP_JUDGE_VERDICT_H

#include <regex.h>

#include "executor/tool.h"
#include "judge/execution.h"
#include "judge/prepare.h"

/* "mismatch", "crash", "timeout", "undefined", "invalid" or "none" */
const char *gp_failure_name(gp_failure failure);

/* How to judge. It owns nothing, so threads copy it and give each copy drivers of its own. */
typedef struct {
    gp_executor *const *drivers; /* tools or not, but not both; the reference is passed over */
    size_t driver_count;
    double timeout; /* of one job on one driver */

    gp_prepare_options prepare;
    unsigned failures;        /* those that count; 0 means all but a timeout */
    const regex_t *signature; /* if not NULL, a crash counts only if its report matches */
    bool skip_repeat;         /* take a failure at its first showing */
    bool needs_writes;        /* a job that the reference finds to write nothing is not run */

    /* For spirv-opt; each may be NULL. */
    const gp_passes *passes;      /* in place of those of its command */
    const gp_passes *held_passes; /* a failure counts only if these show it too */
} gp_judge;

bool gp_judge_tests_tool(const gp_judge *judge);

/* NULL if the judge has no driver of this name. */
gp_executor *gp_judge_driver(const gp_judge *judge, const char *name);

/* The set of those that count, with the default filled in. */
unsigned gp_judge_failures(const gp_judge *judge);

typedef enum {
    GP_VERDICT_INTERESTING,
    GP_VERDICT_AGREED,
    GP_VERDICT_UNCOMPARED, /* the drivers ran it, but all that it wrote is unspecified */
    GP_VERDICT_FLAKY,
    GP_VERDICT_OTHER_FAILURE, /* not of a kind, or with a signature, that counts */
    GP_VERDICT_UNFIT,         /* the job can accuse nobody: see the prepared job's outcome */
    GP_VERDICT_UNJUDGED,      /* the reference cannot run it, or too few drivers can */
} gp_verdict_kind;

typedef struct {
    gp_verdict_kind kind;
    gp_prepared_job prepared;
    gp_run *runs; /* in the order of the drivers */
    size_t run_count;
    bool is_about_tool;
    bool needs_names;      /* the tool fails on the very modules, but not on their normal form */
    double driver_seconds; /* spent waiting for them */
} gp_verdict;

/*
 * The verdict lives in `arena` and borrows from `job`. Fails as gp_prepare_job does, and if an
 * executor is broken or the queue gives too few reports.
 */
bool gp_judge_job(gp_arena *arena, const gp_judge *judge, const gp_job *job, gp_verdict *verdict,
                  gp_error *error);

/* Whether the run's failure is of a kind, and has a signature, that the judge asks for. */
bool gp_judge_wants(const gp_judge *judge, const gp_run *run);

/* Applies `needs_writes`, by the prepared job's outcome. */
void gp_judge_screen(const gp_judge *judge, gp_prepared_job *prepared);

/* The first failure that counts, or NULL. */
const gp_run *gp_verdict_culprit(const gp_verdict *verdict);

/* Whether a run of this tool failed, and not by the fault of a driver after it. */
bool gp_run_blames_tool(const gp_run *run, const gp_executor *tool);

/* Whether the driver took the job on, whatever came of it. */
bool gp_run_was_accepted(const gp_run *run);

/* One line without a verdict word before it: "lavapipe is wrong". Never NULL. */
const char *gp_verdict_summary(gp_arena *arena, const gp_verdict *verdict);

#endif
