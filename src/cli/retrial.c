#include "cli/retrial.h"

#include <string.h>

#include "job/validate.h"

enum {
    SMALLEST_SUBGROUP = 4,
    LARGEST_SUBGROUP = 128
};

typedef struct {
    gp_arena *arena;
    gp_executor *executor;
    const gp_job *job;
    double timeout;
    gp_error *error;
    gp_report report; /* of the latest run */
    gp_assessment assessment;
} retrial;

static bool run(retrial *again, const gp_job *variant)
{
    return gp_executors_run(again->arena, &again->executor, 1, variant, again->timeout,
                            &again->report, again->error) &&
           gp_assess(again->arena, variant, &again->report, &again->assessment, again->error);
}

/* Takes the latest run in place of the first, and tells the user what stood in the way. */
static bool adopt(retrial *again, gp_report *report, gp_assessment *assessment)
{
    const char *note = again->report.note;
    again->report.note = gp_arena_printf(again->arena, "run as Amber would, despite this: %s%s%s",
                                         assessment->reason, note ? "; " : "", note ? note : "");
    *report = again->report;
    *assessment = again->assessment;
    return report->note || gp_fail_memory(again->error);
}

/* These extensions only promise how subgroups reconverge: without them a module still runs. */
static bool is_only_a_promise(const char *lack)
{
    return strstr(lack, "SPV_KHR_subgroup_uniform_control_flow") ||
           strstr(lack, "SPV_KHR_maximal_reconvergence");
}

/* Amber runs a script on any device that has what the script lists, whatever its modules need. */
static bool run_regardless(retrial *again, gp_report *report, gp_assessment *assessment)
{
    gp_job job = *again->job;
    if (!gp_job_require(again->arena, &job, GP_REQUIRE_NOTHING_ELSE, "", again->error) ||
        !run(again, &job))
        return false;
    gp_grade grade = again->assessment.grade;
    if (is_only_a_promise(assessment->reason))
        return grade > GP_GRADE_FAILED || adopt(again, report, assessment);
    /* A driver that was given what it does not support is not to be trusted with the next job. */
    if (grade != GP_GRADE_UNSUPPORTED)
        gp_executor_restart(again->executor);
    return grade != GP_GRADE_PASSED || adopt(again, report, assessment);
}

static bool run_at_size(retrial *again, uint32_t size)
{
    gp_job job = *again->job;
    if (!GP_COPY_ARRAY(again->arena, job.pipelines, job.pipeline_count))
        return gp_fail_memory(again->error);
    for (size_t i = 0; i < job.pipeline_count; i++) {
        uint32_t *required = &job.pipelines[i].subgroup_size;
        if (*required == 0 || *required >= GP_SUBGROUP_SIZE_MIN)
            *required = size;
    }
    return run(again, &job);
}

/* Two buffers may both depend on the subgroup size, and yet be equal at every size. */
static bool run_at_each_size(retrial *again, gp_assessment *assessment)
{
    gp_grade agreed = GP_GRADE_INCONCLUSIVE;
    for (uint32_t size = SMALLEST_SUBGROUP; size <= LARGEST_SUBGROUP; size *= 2) {
        if (!run_at_size(again, size))
            return false;
        gp_grade grade = again->assessment.grade;
        if (grade > GP_GRADE_FAILED || (size > SMALLEST_SUBGROUP && grade != agreed))
            return true;
        agreed = grade;
    }
    *assessment = again->assessment;
    return true;
}

bool cli_retry(gp_arena *arena, gp_executor *executor, const gp_job *job, double timeout,
               gp_report *report, gp_assessment *assessment, gp_error *error)
{
    retrial again = {
        .arena = arena, .executor = executor, .job = job, .timeout = timeout, .error = error};
    if (job->expectation_count == 0)
        return true;
    if (gp_executor_is_reference(executor))
        return assessment->grade != GP_GRADE_INCONCLUSIVE || report->outcome != GP_OUTCOME_OK ||
               run_at_each_size(&again, assessment);
    return assessment->grade != GP_GRADE_UNSUPPORTED || !job->is_script ||
           run_regardless(&again, report, assessment);
}
