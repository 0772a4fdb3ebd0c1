#include "cli/retrial.h"

#include <string.h>

#include "job/bind.h"
#include "job/resource.h"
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

/* Runs `variant`, whose buffers may be longer, and assesses the run as one of the job itself. */
static bool run(retrial *again, const gp_job *variant)
{
    gp_report *report = &again->report;
    if (!gp_executors_run(again->arena, &again->executor, 1, variant, again->timeout, report,
                          again->error))
        return false;
    for (size_t i = 0; i < report->contents_count; i++)
        report->contents[i].bytes.size = again->job->resources[i].contents.size;
    return gp_assess(again->arena, again->job, report, &again->assessment, again->error);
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

static void *copy_array(retrial *again, const void *array, size_t count, size_t size)
{
    void *copy = gp_arena_alloc(again->arena, count, size);
    if (!copy)
        gp_error_set(again->error, GP_ERROR_MEMORY, "out of memory");
    return copy && count ? memcpy(copy, array, count * size) : copy;
}

#define OWN(again, array, count) ((array) = copy_array(again, array, count, sizeof *(array)))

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

/* Gives each buffer binding a range that holds its block, and raises `*padding` to make room. */
static bool widen_bindings(retrial *again, gp_pipeline *pipeline, uint64_t *padding)
{
    gp_reflection shader;
    if (!gp_pipeline_reflect(again->arena, again->job, pipeline, &shader, NULL))
        return true;
    if (!OWN(again, pipeline->bindings, pipeline->binding_count))
        return false;
    for (gp_binding *binding = pipeline->bindings;
         binding < pipeline->bindings + pipeline->binding_count; binding++) {
        uint64_t size = again->job->resources[binding->resource].contents.size;
        uint64_t start = binding->offset + binding->dynamic_offset;
        if (binding->kind < GP_BINDING_UNIFORM_TEXEL_BUFFER || binding->range != 0 || start >= size)
            continue;
        binding->range = size - start;
        for (size_t i = 0; i < shader.descriptor_count; i++) {
            const gp_descriptor *used = &shader.descriptors[i];
            if (used->set == binding->set && used->binding == binding->binding && used->block)
                binding->range = GP_MAX(binding->range, used->block->size);
        }
        *padding = GP_MAX(*padding, binding->range - (size - start));
    }
    return true;
}

/* All by as much, so that the two ends of a copy stay alike. */
static bool pad_buffers(retrial *again, gp_job *job, uint64_t padding)
{
    if (!OWN(again, job->resources, job->resource_count))
        return false;
    for (gp_resource *resource = job->resources; resource < job->resources + job->resource_count;
         resource++) {
        if (resource->kind != GP_RESOURCE_BUFFER)
            continue;
        gp_bytes old = resource->contents;
        uint8_t *bytes = gp_arena_alloc(again->arena, old.size + padding, 1);
        if (!bytes)
            return gp_fail_memory(again->error);
        resource->contents = (gp_bytes){memcpy(bytes, old.data, old.size), old.size + padding};
    }
    return true;
}

/* Amber binds a buffer that is shorter than its block, which is sound if the rest goes unused. */
static bool run_padded(retrial *again, gp_report *report, gp_assessment *assessment)
{
    gp_job job = *again->job;
    uint64_t padding = 0;
    if (!OWN(again, job.pipelines, job.pipeline_count))
        return false;
    for (size_t i = 0; i < job.pipeline_count; i++) {
        if (!widen_bindings(again, &job.pipelines[i], &padding))
            return false;
    }
    if (padding == 0 || padding > GP_JOB_MAX_BYTES / job.resource_count)
        return true;
    return pad_buffers(again, &job, padding) && run(again, &job) &&
           (again->assessment.grade > GP_GRADE_FAILED || adopt(again, report, assessment));
}

static bool run_at_size(retrial *again, uint32_t size)
{
    gp_job job = *again->job;
    if (!OWN(again, job.pipelines, job.pipeline_count))
        return false;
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
    if (job->is_script && assessment->grade == GP_GRADE_UNSUPPORTED)
        return run_regardless(&again, report, assessment);
    if (job->is_script && assessment->grade == GP_GRADE_INVALID)
        return run_padded(&again, report, assessment);
    return true;
}
