/* warm_run EXECUTOR JOB: prints the best seconds of the job's dispatches on a warm driver. */
#include <stdio.h>
#include <stdlib.h>

#include "executor/executor.h"
#include "job/validate.h"
#include "load/load.h"

static const double timeout = 60;

static bool measure(gp_arena *arena, const gp_executors *executors, const char *path,
                    gp_error *error)
{
    gp_job job;
    if (!gp_job_load(arena, path, &(gp_load_options){0}, &job, error) ||
        !gp_job_validate_if_possible(arena, &job, &(gp_load_log){arena}, error))
        return false;
    job.timing = (gp_timing){.warm_ups = 1, .min_samples = 3, .max_samples = 3};
    gp_report report;
    if (!gp_executors_run(arena, executors->items, 1, &job, timeout, &report, error))
        return false;
    if (report.outcome != GP_OUTCOME_OK)
        return gp_fail(error, GP_ERROR_INPUT, "%s", report.message);
    uint64_t best = UINT64_MAX;
    for (size_t i = 0; i < report.sample_count; i++)
        best = GP_MIN(best, report.samples_ns[i]);
    printf("%.9f\n", (double)best * 1e-9);
    return true;
}

int main(int argc, char **argv)
{
    gp_arena *arena = gp_arena_create();
    gp_error error = {.message = "usage: warm_run EXECUTOR JOB"};
    gp_executors executors = {0};
    bool ok = arena && argc == 3 &&
              gp_executors_open((const char *[]){argv[1]}, 1, &executors, &error) &&
              measure(arena, &executors, argv[2], &error);
    if (!ok)
        fprintf(stderr, "warm_run: %s\n", error.message);
    gp_executors_close(&executors);
    gp_arena_destroy(arena);
    return ok ? 0 : 2;
}
