/* Whether one configuration of a job is right. docs/internals/autotune.md has the rules. */
#ifndef GP_TUNE_BENCH_JOB_CHECK_H
#define GP_TUNE_BENCH_JOB_CHECK_H

#include "executor/executor.h"
#include "judge/compare.h"
#include "load/view.h"
#include "tune/bench/bench.h"

/*
 * Each function is false after an error, and after a failure of the configuration, which it sets in
 * `measurement`. The failure is fatal if the job's check could not tell right from wrong.
 */
typedef struct {
    gp_arena *arena;
    gp_executor *executor;
    double timeout;
    gp_measurement *measurement;
    gp_error *error;
    gp_point point;
    gp_job job;     /* the point's */
    gp_view *views; /* of its resources */
} gp_job_check;

/* The output that the other configurations must match. */
typedef struct gp_baseline gp_baseline;

/* Runs a job as it is. */
bool gp_check_run(const gp_job_check *check, const gp_job *job, gp_report *report);

/* Whether the job can write anything that its expectations leave open. */
bool gp_check_needs_baseline(const gp_job_check *check);

/*
 * Runs the baseline, which must write all its outputs, and the same whatever they held before. The
 * result borrows the check's arena; it is set only if all is well.
 */
bool gp_check_baseline(const gp_job_check *check, gp_baseline **baseline);

/* A job's outputs start as one of these, so that a value that keeps both is known as unwritten. */
typedef enum {
    GP_POISON_FIRST = 0xff,  /* a NaN of every width, which spreads to whatever reads it */
    GP_POISON_SECOND = 0xa5, /* no NaN, so that a result that depends on the poison changes */
} gp_poison;

static inline bool gp_is_poisoned(const gp_resource *resource)
{
    return resource->is_output && !resource->has_given_contents;
}

/*
 * Checks the expectations, and the rest against `baseline` unless that is NULL. `differs` tells
 * whether the failure is that of the comparison.
 */
bool gp_check_candidate(const gp_job_check *check, gp_poison poison, gp_baseline *baseline,
                        bool *differs);

/* Runs some of the job's workgroups on the reference, and sets `is_checked` or why not. */
bool gp_check_on_reference(const gp_job_check *check, const gp_baseline *baseline);

/* What the baseline configuration leaves in a resource, and how near to it another must come. */

typedef struct {
    const gp_view *view;
    const gp_tolerance *tolerance; /* the job's; if NULL, it follows from the values */
    gp_bytes start;                /* poison, if the job gives an output no contents */
    gp_bytes end;
    uint8_t *types; /* as gp_view_types gives them, but unknown for values that are not compared */
    double *noise;  /* how far rounding may move each float, in order; NULL until it is measured */
} gp_output;

/*
 * Adds the values in which another run, from `start` to `end`, differs. Sets `may_be_noise` if
 * floats are among them, and their noise is yet to be measured.
 */
void gp_output_compare(gp_arena *arena, const gp_output *output, uint32_t resource, gp_bytes start,
                       gp_bytes end, gp_differences *differences, bool *may_be_noise);

/* The job's tolerance, or else that of the output's largest value. */
gp_tolerance gp_output_coarse_tolerance(const gp_output *output);

/* Whether the job gives it no contents, and it holds zeros before and after. */
bool gp_output_is_unfilled(const gp_output *output);

bool gp_job_marks_output(const gp_job *job);

/*
 * Says why a wrong configuration would match these outputs, one for each resource, and what to
 * change in the job; or sets NULL. Fails only for want of memory.
 */
bool gp_find_blind_spot(gp_arena *arena, const gp_job *job, const gp_output *outputs,
                        const char **advice);

/*
 * Noise is measured by running the baseline on inputs whose floats are moved a little, at random:
 * a sum of large terms then moves far, however small it is, while a small product stays small.
 * These fail only for want of memory.
 */
enum {
    GP_NOISE_RUNS = 8,
};

bool gp_noise_begin(gp_arena *arena, gp_output *outputs, size_t count);

/* Replaces the contents of `resources`, one for each output. `run` counts from 0. */
bool gp_noise_perturb(gp_arena *arena, const gp_output *outputs, size_t count, unsigned run,
                      gp_resource *resources);

void gp_noise_add_run(gp_output *output, gp_bytes start, gp_bytes end);

/* Only a baseline gets an allowance for values that did not move. */
void gp_noise_end(gp_output *outputs, size_t count, bool is_baseline);

/*
 * A copy of the outputs that also allows for the noise which a candidate has and they lack. With
 * NULL for its outputs, it allows for the most that rounding is ever blamed for.
 */
gp_output *gp_noise_widen(gp_arena *arena, const gp_output *outputs, const gp_output *candidate,
                          size_t count);

/* Whether it starts as one fraction throughout, whose sum rounds the same way at every step. */
bool gp_output_starts_constant(const gp_output *output);

/* Replaces the contents of such resources with various values near the constant. */
bool gp_noise_vary_constants(gp_arena *arena, const gp_output *outputs, size_t count,
                             gp_resource *resources);

#endif
