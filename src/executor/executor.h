/*
 * An executor takes a job and gives a report: a driver in a worker process, a command that speaks
 * the wire format, or the reference. One thread uses an executor at a time, and its process ends
 * with the thread that started it; other threads work on copies of their own.
 */
#ifndef GP_EXECUTOR_EXECUTOR_H
#define GP_EXECUTOR_EXECUTOR_H

#include "job/device.h"
#include "job/report.h"

typedef struct gp_executor gp_executor;

/* Owns its executors; end it with gp_executors_close. */
typedef struct {
    gp_executor **items;
    size_t count;
} gp_executors;

/*
 * The executors that the `--on` specifications name, each once. This starts no process unless a
 * specification cannot be understood without, so that a job that is never run costs no driver's
 * start. "all" is every device and "best" the first of them; both may give none, and neither is
 * ever the reference. On failure there is nothing to close.
 */
bool gp_executors_open(const char *const *specs, size_t spec_count, gp_executors *executors,
                       gp_error *error);

/* The same executors with processes of their own, not yet started. */
bool gp_executors_copy(const gp_executors *original, gp_executors *copy, gp_error *error);

void gp_executors_close(gp_executors *executors);

/* Short, and distinct within a set: "lavapipe", "reference". */
const char *gp_executor_name(const gp_executor *executor);

/* What to give `--on` to get this executor again. */
const char *gp_executor_spec(const gp_executor *executor);

bool gp_executor_is_reference(const gp_executor *executor);

/* Starts its process without waiting, so that the driver loads while the caller prepares a job. */
void gp_executor_warm_up(gp_executor *executor);

/* What it is and its limits, which the executor owns; NULL if it is broken. Starts its process. */
const gp_device *gp_executor_device(gp_executor *executor, gp_error *error);

/* Ends its process. The next job gets a fresh one, as it does after a fault. */
void gp_executor_restart(gp_executor *executor);

/*
 * Runs a job on several executors at once, and fills one report for each. `timeout` bounds the job
 * on each executor. What the driver does with the job, a crash too, is an outcome; false means that
 * an executor is broken (it cannot start, or its link dropped) or that a signal was noted. A fault
 * that may not be the job's, such as a crash in a worker that had run others, is reported only if a
 * fresh worker has one too.
 */
bool gp_executors_run(gp_arena *arena, gp_executor *const *executors, size_t count,
                      const gp_job *job, double timeout, gp_report *reports, gp_error *error);

#endif
