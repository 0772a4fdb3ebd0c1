#include "tune/bench/job_check.h"

#include <string.h>

#include "data/scalar.h"
#include "judge/expect.h"
#include "reference/reference.h"

/* The reference runs a few workgroups, and then as many more as fit in a fraction of a second. */
#define FEWEST_WORKGROUPS 4
#define AMPLE_STEPS (UINT64_C(1) << 24)
#define STEP_LIMIT (UINT64_C(1) << 29)

struct gp_baseline {
    gp_arena *arena;
    gp_job job;
    gp_output *outputs; /* one for each resource */
};

/* The job as it ran, and its report. */
typedef struct {
    gp_job job;
    gp_report report;
} run;

/* Without a look at the outcome: a run that fails on inputs that the job never gave tells nothing.
 */
static bool try_run(const gp_job_check *check, const gp_job *job, gp_report *report)
{
    return gp_executors_run(check->arena, &check->executor, 1, job, check->timeout, report,
                            check->error);
}

bool gp_check_run(const gp_job_check *check, const gp_job *job, gp_report *report)
{
    static const gp_tune_status statuses[] = {
        [GP_OUTCOME_CRASH] = GP_TUNE_CRASH,
        [GP_OUTCOME_TIMEOUT] = GP_TUNE_TIMEOUT,
        [GP_OUTCOME_DEVICE_LOST] = GP_TUNE_DEVICE_LOST,
        [GP_OUTCOME_UNSUPPORTED] = GP_TUNE_UNSUPPORTED,
    };
    if (!try_run(check, job, report))
        return false;
    gp_tune_status status = report->outcome < GP_COUNT(statuses) ? statuses[report->outcome] : 0;
    return report->outcome == GP_OUTCOME_OK ||
           gp_measurement_fail(check->measurement, status ?: GP_TUNE_FAILED, "%s",
                               report->message ?: "");
}

/* Gives a resource new contents of the same size, to be filled. NULL when memory runs out. */
static uint8_t *renew_contents(gp_arena *arena, gp_resource *resource)
{
    uint8_t *bytes = gp_arena_alloc(arena, resource->contents.size, 1);
    resource->contents.data = bytes;
    return bytes;
}

static bool copy_job(const gp_job_check *check, const gp_job *job, run *copy)
{
    copy->job = *job;
    return GP_COPY_ARRAY(check->arena, copy->job.resources, job->resource_count) ||
           gp_fail_memory(check->error);
}

static bool run_poisoned(const gp_job_check *check, gp_poison poison, run *result)
{
    if (!copy_job(check, &check->job, result))
        return false;
    for (size_t i = 0; i < check->job.resource_count; i++) {
        gp_resource *resource = &result->job.resources[i];
        if (!gp_is_poisoned(resource))
            continue;
        uint8_t *bytes = renew_contents(check->arena, resource);
        if (!bytes)
            return gp_fail_memory(check->error);
        memset(bytes, (int)poison, resource->contents.size);
    }
    return gp_check_run(check, &result->job, &result->report);
}

static bool keeps(const run *result, size_t resource, size_t offset, size_t size)
{
    gp_bytes end = result->report.contents[resource].bytes;
    return size > 0 && offset + size <= end.size &&
           memcmp(end.data + offset, result->job.resources[resource].contents.data + offset,
                  size) == 0;
}

static bool is_expected(const gp_job *job, size_t resource, size_t offset)
{
    for (size_t i = 0; i < job->expectation_count; i++) {
        const gp_expectation *e = &job->expectations[i];
        if (e->resource == resource && offset >= e->offset &&
            offset - e->offset < gp_expectation_length(e) * gp_expectation_stride(e))
            return true;
    }
    return false;
}

/* Whether the value at `offset` is checked at all. `baseline` may be NULL. */
static bool is_checked(const gp_job *job, const gp_baseline *baseline, size_t resource,
                       size_t offset)
{
    size_t expected_size = job->resources[resource].expected_size;
    if (offset < expected_size)
        return is_expected(job, resource, offset);
    if (!baseline || resource >= baseline->job.resource_count)
        return expected_size == 0;
    const gp_output *output = &baseline->outputs[resource];
    return offset < output->end.size && output->types[offset] != GP_TYPE_UNKNOWN;
}

typedef struct {
    size_t count;
    const char *first_place; /* "binding 1 (Out) sums[3]" */
} unwritten_values;

/* The checked values of the outputs that keep their poison in both runs. */
static bool find_unwritten(const gp_job_check *check, const gp_baseline *baseline, const run *first,
                           const run *second, unwritten_values *unwritten)
{
    const gp_job *job = &first->job;
    *unwritten = (unwritten_values){0};
    for (size_t i = 0; i < job->resource_count; i++) {
        if (!gp_is_poisoned(&job->resources[i]))
            continue;
        const uint8_t *types = gp_view_types(check->arena, &check->views[i]);
        if (!types)
            return gp_fail_memory(check->error);
        for (size_t offset = 0; offset < job->resources[i].contents.size; offset++) {
            size_t size = gp_scalar_size(types[offset]);
            if (keeps(first, i, offset, size) && keeps(second, i, offset, size) &&
                is_checked(job, baseline, i, offset) && unwritten->count++ == 0)
                unwritten->first_place = gp_view_place(check->arena, &check->views[i], offset);
        }
    }
    return unwritten->count == 0 || unwritten->first_place || gp_fail_memory(check->error);
}

static bool check_written(const gp_job_check *check, const gp_baseline *baseline, const run *first,
                          const run *second)
{
    unwritten_values unwritten;
    if (!find_unwritten(check, baseline, first, second, &unwritten))
        return false;
    if (unwritten.count == 1)
        return gp_measurement_fail(check->measurement, GP_TUNE_UNWRITTEN, "%s is never written",
                                   unwritten.first_place);
    return unwritten.count == 0 || gp_measurement_fail(check->measurement, GP_TUNE_UNWRITTEN,
                                                       "%s and %zu more values are never written",
                                                       unwritten.first_place, unwritten.count - 1);
}

static bool check_expectations(const gp_job_check *check, const run *result)
{
    gp_differences unmet;
    if (!gp_check_expectations(check->arena, &result->job, &result->report, &unmet, check->error))
        return false;
    return unmet.count == 0 || gp_measurement_fail(check->measurement, GP_TUNE_WRONG, "%s",
                                                   gp_differences_summary(check->arena, &unmet));
}

static bool compare(const gp_job_check *check, const gp_baseline *baseline, const run *result,
                    gp_differences *differences, bool *may_be_noise)
{
    differences->count = 0;
    for (uint32_t i = 0; i < GP_MIN(baseline->job.resource_count, result->job.resource_count); i++)
        gp_output_compare(check->arena, &baseline->outputs[i], i, result->job.resources[i].contents,
                          result->report.contents[i].bytes, differences, may_be_noise);
    for (size_t i = 0; i < gp_differences_kept(differences); i++) {
        const gp_difference *difference = &differences->first[i];
        if (!difference->place || !difference->actual || !difference->expected)
            return gp_fail_memory(check->error);
    }
    return true;
}

static bool check_discerning(const gp_job_check *check, const gp_baseline *baseline)
{
    const char *advice = NULL;
    if (!gp_find_blind_spot(check->arena, &baseline->job, baseline->outputs, &advice))
        return gp_fail_memory(check->error);
    if (!advice)
        return true;
    check->measurement->is_fatal = true;
    return gp_measurement_fail(check->measurement, GP_TUNE_WRONG,
                               "the check cannot tell right from wrong: %s", advice);
}

static bool add_noise_run(const gp_job_check *check, gp_baseline *baseline, unsigned index)
{
    gp_job_check aside = *check;
    aside.arena = gp_arena_create();
    size_t count = baseline->job.resource_count;
    run moved;
    bool ok = aside.arena && copy_job(&aside, &baseline->job, &moved) &&
              gp_noise_perturb(aside.arena, baseline->outputs, count, index, moved.job.resources);
    ok = ok ? try_run(&aside, &moved.job, &moved.report) : gp_fail_memory(check->error);
    for (size_t i = 0; ok && moved.report.outcome == GP_OUTCOME_OK && i < count; i++)
        gp_noise_add_run(&baseline->outputs[i], moved.job.resources[i].contents,
                         moved.report.contents[i].bytes);
    gp_arena_destroy(aside.arena);
    return ok;
}

static bool measure_noise(const gp_job_check *check, gp_baseline *subject, bool is_baseline)
{
    if (!gp_noise_begin(subject->arena, subject->outputs, subject->job.resource_count))
        return gp_fail_memory(check->error);
    for (unsigned i = 0; i < GP_NOISE_RUNS; i++)
        if (!add_noise_run(check, subject, i))
            return false;
    gp_noise_end(subject->outputs, subject->job.resource_count, is_baseline);
    return true;
}

/* `outputs` stand in for the baseline's, and are NULL if memory has run out. */
static bool matches(const gp_job_check *check, const gp_baseline *baseline, gp_output *outputs,
                    const run *result, bool *agrees)
{
    gp_differences differences;
    if (!outputs)
        return gp_fail_memory(check->error);
    bool ok = compare(check, &(gp_baseline){check->arena, baseline->job, outputs}, result,
                      &differences, &(bool){false});
    *agrees = differences.count == 0;
    return ok;
}

/* The baseline's outputs, but with a run's values where the sizes allow. NULL without memory. */
static gp_output *outputs_of(const gp_job_check *check, const gp_baseline *baseline,
                             const run *result)
{
    size_t count = baseline->job.resource_count;
    gp_output *outputs = gp_arena_copy(check->arena, baseline->outputs, count * sizeof *outputs);
    for (size_t i = 0; outputs && i < count; i++) {
        gp_bytes end = result->report.contents[i].bytes;
        if (end.size != outputs[i].end.size)
            continue;
        outputs[i].start = result->job.resources[i].contents;
        outputs[i].end = end;
    }
    return outputs;
}

/* Two sums that round alike in the baseline cancel their errors, and so hide its noise. */
static bool matches_within_own_noise(const gp_job_check *check, const gp_baseline *baseline,
                                     const run *result, bool *agrees)
{
    gp_baseline own = {check->arena, result->job, outputs_of(check, baseline, result)};
    if (!own.outputs)
        return gp_fail_memory(check->error);
    return measure_noise(check, &own, false) &&
           matches(check, baseline,
                   gp_noise_widen(check->arena, baseline->outputs, own.outputs,
                                  baseline->job.resource_count),
                   result, agrees);
}

static bool run_varied(const gp_job_check *check, const gp_baseline *baseline, const gp_job *job,
                       run *varied)
{
    return copy_job(check, job, varied) &&
           (gp_noise_vary_constants(check->arena, baseline->outputs, job->resource_count,
                                    varied->job.resources) ||
            gp_fail_memory(check->error)) &&
           try_run(check, &varied->job, &varied->report);
}

/* The errors in a long sum of one constant add up, where those of various terms cancel. */
static bool matches_on_varied_inputs(const gp_job_check *check, const gp_baseline *baseline,
                                     const run *result, bool *agrees)
{
    bool has_constant = false;
    for (size_t i = 0; i < baseline->job.resource_count; i++)
        has_constant |= gp_output_starts_constant(&baseline->outputs[i]);
    if (!has_constant)
        return true;
    run right;
    run varied;
    return run_varied(check, baseline, &baseline->job, &right) &&
           run_varied(check, baseline, &result->job, &varied) &&
           (right.report.outcome != GP_OUTCOME_OK || varied.report.outcome != GP_OUTCOME_OK ||
            matches(check, baseline, outputs_of(check, baseline, &right), &varied, agrees));
}

/* A second look at a candidate that is near the baseline, but outside the baseline's own noise. */
static bool differs_by_rounding(const gp_job_check *check, const gp_baseline *baseline,
                                const run *result, bool *agrees)
{
    size_t count = baseline->job.resource_count;
    bool is_near = false;
    if (!baseline->outputs[0].noise || result->job.resource_count != count)
        return true;
    return matches(check, baseline, gp_noise_widen(check->arena, baseline->outputs, NULL, count),
                   result, &is_near) &&
           (!is_near || (matches_on_varied_inputs(check, baseline, result, agrees) &&
                         (*agrees || matches_within_own_noise(check, baseline, result, agrees))));
}

static const char *advise_on(const gp_resource *resource)
{
    return resource->is_output || resource->has_given_contents
               ? ""
               : "; if that is no result, mark it 'scratch: true'";
}

static bool check_against(const gp_job_check *check, gp_baseline *baseline, const run *result,
                          bool *differs)
{
    gp_differences differences;
    bool may_be_noise = false;
    if (!compare(check, baseline, result, &differences, &may_be_noise))
        return false;
    if (may_be_noise) {
        /* The candidate may have written out of bounds. */
        gp_executor_restart(check->executor);
        if (!measure_noise(check, baseline, true) || !check_discerning(check, baseline) ||
            !compare(check, baseline, result, &differences, &may_be_noise))
            return false;
    }
    bool agrees = differences.count == 0;
    if (!agrees && !differs_by_rounding(check, baseline, result, &agrees))
        return false;
    *differs = !agrees;
    return !*differs ||
           gp_measurement_fail(check->measurement, GP_TUNE_WRONG, "%s%s",
                               gp_differences_summary(check->arena, &differences),
                               advise_on(&result->job.resources[differences.first[0].resource]));
}

/* The second run is needed only where the first poison is still there. */
static bool check_poison_is_gone(const gp_job_check *check, const gp_baseline *baseline,
                                 const run *first, gp_poison poison)
{
    gp_poison other = poison == GP_POISON_FIRST ? GP_POISON_SECOND : GP_POISON_FIRST;
    unwritten_values suspects;
    run second;
    if (!find_unwritten(check, baseline, first, first, &suspects))
        return false;
    return suspects.count == 0 ||
           (run_poisoned(check, other, &second) && check_written(check, baseline, first, &second));
}

bool gp_check_candidate(const gp_job_check *check, gp_poison poison, gp_baseline *baseline,
                        bool *differs)
{
    run result;
    *differs = false;
    return run_poisoned(check, poison, &result) &&
           check_poison_is_gone(check, baseline, &result, poison) &&
           check_expectations(check, &result) &&
           (!baseline || check_against(check, baseline, &result, differs));
}

bool gp_check_needs_baseline(const gp_job_check *check)
{
    bool needs = check->job.expectation_count == 0;
    for (size_t i = 0; i < check->job.resource_count; i++) {
        const gp_resource *resource = &check->job.resources[i];
        needs |= (check->views[i].is_written || resource->is_output) &&
                 resource->expected_size < resource->contents.size;
    }
    return needs;
}

static bool record_outputs(const gp_job_check *check, const run *first, const run *second,
                           gp_baseline *baseline)
{
    const gp_job *job = &baseline->job;
    for (size_t i = 0; i < job->resource_count; i++) {
        const gp_resource *resource = &job->resources[i];
        size_t size = resource->contents.size;
        const uint8_t *all = gp_view_types(check->arena, &check->views[i]);
        uint8_t *types = all ? gp_arena_copy(check->arena, all, size) : NULL;
        if (!types)
            return gp_fail_memory(check->error);
        for (size_t offset = 0; offset < size; offset++) {
            size_t length = gp_scalar_size(types[offset]);
            if (offset < resource->expected_size ||
                (gp_is_poisoned(resource) && keeps(first, i, offset, length) &&
                 keeps(second, i, offset, length)))
                types[offset] = GP_TYPE_UNKNOWN;
        }
        baseline->outputs[i] = (gp_output){
            .view = &check->views[i],
            .tolerance = job->has_given_tolerance ? &job->tolerance : NULL,
            .start = resource->contents,
            .end = first->report.contents[i].bytes,
            .types = types,
        };
    }
    return true;
}

/* Not with measured noise, which a race would widen until it passed. */
static bool check_repeatable(const gp_job_check *check, const gp_baseline *baseline,
                             const run *second)
{
    gp_baseline coarse = *baseline;
    size_t count = baseline->job.resource_count;
    gp_tolerance *tolerances = GP_NEW_ARRAY(check->arena, gp_tolerance, count);
    if (!tolerances || !GP_COPY_ARRAY(check->arena, coarse.outputs, count))
        return gp_fail_memory(check->error);
    for (size_t i = 0; i < count; i++) {
        tolerances[i] = gp_output_coarse_tolerance(&baseline->outputs[i]);
        coarse.outputs[i].tolerance = &tolerances[i];
    }
    gp_differences differences;
    bool may_be_noise = false;
    if (!compare(check, &coarse, second, &differences, &may_be_noise))
        return false;
    const gp_difference *first = &differences.first[0];
    return differences.count == 0 ||
           gp_measurement_fail(check->measurement, GP_TUNE_WRONG,
                               "%s is %s in one run and %s in the next: the kernel has a race, or "
                               "reads its output, which then needs contents such as 'fill: 0'%s",
                               first->place, first->expected, first->actual,
                               advise_on(&baseline->job.resources[first->resource]));
}

/* Zeros that the baseline may have written, or may never touch, as a workspace for others. */
static bool may_be_unused(const gp_output *output)
{
    const gp_resource *resource = output->view->resource;
    return output->view->is_written && !resource->is_output && resource->expected_size == 0 &&
           gp_output_is_unfilled(output);
}

/* They get ones and not poison, in case the kernel takes a count or an index from them. */
static bool leave_out_unused(const gp_job_check *check, gp_baseline *baseline)
{
    run probe;
    bool has_any = false;
    if (!copy_job(check, &baseline->job, &probe))
        return false;
    for (size_t i = 0; i < probe.job.resource_count; i++) {
        if (!may_be_unused(&baseline->outputs[i]))
            continue;
        uint8_t *bytes = renew_contents(check->arena, &probe.job.resources[i]);
        if (!bytes)
            return gp_fail_memory(check->error);
        for (size_t offset = 0; offset < probe.job.resources[i].contents.size; offset++)
            bytes[offset] = offset % sizeof(uint32_t) == 0;
        has_any = true;
    }
    if (has_any && !try_run(check, &probe.job, &probe.report))
        return false;
    for (size_t i = 0;
         has_any && probe.report.outcome == GP_OUTCOME_OK && i < probe.job.resource_count; i++) {
        gp_output *output = &baseline->outputs[i];
        if (may_be_unused(output) && keeps(&probe, i, 0, output->end.size))
            memset(output->types, GP_TYPE_UNKNOWN, output->end.size);
    }
    return true;
}

bool gp_check_baseline(const gp_job_check *check, gp_baseline **result)
{
    gp_baseline *baseline = GP_NEW(check->arena, gp_baseline);
    gp_output *outputs = GP_NEW_ARRAY(check->arena, gp_output, check->job.resource_count);
    if (!baseline || !outputs)
        return gp_fail_memory(check->error);
    run first;
    run second;
    if (!run_poisoned(check, GP_POISON_FIRST, &first))
        return false;
    *baseline = (gp_baseline){check->arena, first.job, outputs};
    bool ok = run_poisoned(check, GP_POISON_SECOND, &second) &&
              check_written(check, NULL, &first, &second) &&
              record_outputs(check, &first, &second, baseline) &&
              check_repeatable(check, baseline, &second) && check_expectations(check, &first) &&
              (!gp_job_marks_output(&check->job) || leave_out_unused(check, baseline)) &&
              check_discerning(check, baseline);
    if (ok)
        *result = baseline;
    return ok;
}

/* A pipeline gets the device's usual size, unless it asks for another or lets the driver choose. */
static void choose_subgroup_sizes(const gp_device *device, const gp_job *job,
                                  gp_reference_options *options)
{
    options->min_subgroup_size = options->max_subgroup_size = device->subgroup_size;
    GP_EACH_DISPATCH (step, job) {
        const gp_pipeline *pipeline = &step->pipeline;
        uint32_t version = job->shaders[pipeline->shader].code.words[1];
        if (pipeline->subgroup_size == GP_SUBGROUP_SIZE_MIN) {
            options->min_subgroup_size = options->max_subgroup_size = device->min_subgroup_size;
        } else if (pipeline->subgroup_size == GP_SUBGROUP_SIZE_MAX) {
            options->min_subgroup_size = options->max_subgroup_size = device->max_subgroup_size;
        } else if (pipeline->varying_subgroup_size || version >= GP_SPIRV_VERSION(1, 6)) {
            options->min_subgroup_size = device->min_subgroup_size;
            options->max_subgroup_size = device->max_subgroup_size;
        }
    }
}

static uint64_t count_last_workgroups(const gp_job *job)
{
    if (job->step_count == 0)
        return 0;
    const uint32_t *groups = job->steps[job->step_count - 1].groups;
    return (uint64_t)groups[0] * groups[1] * groups[2];
}

static bool run_reference(const gp_job_check *check, gp_report *report)
{
    const gp_job *job = &check->job;
    const gp_device *device = gp_executor_device(check->executor, check->error);
    if (!device)
        return false;
    gp_reference_options options = {.step_limit = STEP_LIMIT,
                                    .sampled_workgroups = FEWEST_WORKGROUPS};
    uint64_t workgroups = count_last_workgroups(job);
    choose_subgroup_sizes(device, job, &options);
    if (!gp_reference_run(check->arena, job, &options, report, check->error))
        return false;
    uint64_t affordable = FEWEST_WORKGROUPS * AMPLE_STEPS / (report->steps + 1);
    if (report->outcome != GP_OUTCOME_OK || GP_MIN(affordable, workgroups) <= FEWEST_WORKGROUPS)
        return true;
    options.sampled_workgroups = (uint32_t)affordable;
    return gp_reference_run(check->arena, job, &options, report, check->error);
}

static bool check_results_are_defined(const gp_job_check *check, const gp_baseline *baseline,
                                      const gp_report *report)
{
    for (size_t i = 0; i < report->contents_count; i++) {
        const gp_contents *contents = &report->contents[i];
        for (size_t n = 0; n < contents->span_count; n++) {
            const gp_span *span = &contents->spans[n];
            uint64_t offset = span->offset;
            uint64_t end = span->kind == GP_SPAN_UNDEFINED ? offset + span->size : offset;
            while (offset < end && !is_checked(&check->job, baseline, i, offset))
                offset++;
            if (offset == end)
                continue;
            const char *place = gp_view_place(check->arena, &check->views[i], offset);
            return place ? gp_measurement_fail(check->measurement, GP_TUNE_UNDEFINED,
                                               "%s is left undefined: %s", place, span->reason)
                         : gp_fail_memory(check->error);
        }
    }
    return true;
}

bool gp_check_on_reference(const gp_job_check *check, const gp_baseline *baseline)
{
    gp_report report;
    gp_measurement *measurement = check->measurement;
    if (!run_reference(check, &report))
        return false;
    if (report.outcome == GP_OUTCOME_UNDEFINED)
        return gp_measurement_fail(measurement, GP_TUNE_UNDEFINED, "%s", report.message);
    measurement->is_checked = report.outcome == GP_OUTCOME_OK;
    if (!measurement->is_checked)
        gp_measurement_fail(measurement, GP_TUNE_OK, "%s", report.message);
    return !measurement->is_checked || check_results_are_defined(check, baseline, &report);
}
