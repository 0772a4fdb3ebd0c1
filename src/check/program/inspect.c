/*
 * Most drivers give the sanitizer's very bytes, and then nothing more need be known. Otherwise the
 * reference runs again, more slowly, for the intervals of all that is allowed.
 */
#include "check/program/inspect.h"

#include <string.h>

#include "spirv/grammar.h"
#include "spirv/types.h"

/* Results this close to IEEE's are most likely right, so fewer of them need intervals. */
static const gp_tolerance near_enough = {.absolute = 1e-4, .relative = 1e-2};

enum {
    INTERVAL_SHARE =
        16, /* of a sample's steps, the reference with intervals takes one in so many */
};

typedef struct {
    gp_arena *arena;
    const gp_job *job;
    gp_report actual;
    const bool **written; /* by a sample; NULL if the whole dispatch ran */
    gp_inspection *result;
    gp_error *error;
} inspector;

static bool leave_uncompared(const inspector *in, const char *reason)
{
    in->result->reason = reason;
    return true;
}

/* The next run of bytes that the sample wrote, from `*start` on. Its size is 0 at the end. */
static size_t next_written(const bool *written, size_t size, size_t *start)
{
    const bool *first = written ? memchr(written + *start, true, size - *start) : NULL;
    if (!first)
        return 0;
    *start = (size_t)(first - written);
    const bool *end = memchr(first, false, size - *start);
    return end ? (size_t)(end - first) : size - *start;
}

static bool has_same_bytes(const inspector *in, const gp_contents *expected, size_t resource)
{
    gp_bytes ours = expected[resource].bytes;
    const uint8_t *theirs = in->actual.contents[resource].bytes.data;
    if (!in->written)
        return ours.size == 0 || ours.data == theirs || memcmp(ours.data, theirs, ours.size) == 0;
    for (size_t at = 0, size; (size = next_written(in->written[resource], ours.size, &at));
         at += size) {
        if (memcmp(ours.data + at, theirs + at, size) != 0)
            return false;
    }
    return true;
}

static bool equals_an_execution(const inspector *in)
{
    const gp_check *check = &in->result->check;
    for (size_t i = 0; i < check->execution_count; i++) {
        size_t same = 0;
        while (same < in->job->resource_count &&
               has_same_bytes(in, check->executions[i].contents, same))
            same++;
        if (same == in->job->resource_count)
            return true;
    }
    return false;
}

/* Outside what the sample wrote, the driver's bytes give way to the expected ones. */
static bool mask_actual(const inspector *in, const gp_contents *expected, gp_report *masked)
{
    *masked = in->actual;
    if (!in->written)
        return true;
    if (!GP_COPY_ARRAY(in->arena, masked->contents, masked->contents_count))
        return false;
    for (size_t i = 0; i < masked->contents_count; i++) {
        gp_bytes ours = masked->contents[i].bytes = expected[i].bytes;
        if (has_same_bytes(in, expected, i))
            continue;
        uint8_t *mixed = gp_arena_copy(in->arena, ours.data, ours.size);
        if (!mixed)
            return false;
        for (size_t at = 0, size; (size = next_written(in->written[i], ours.size, &at)); at += size)
            memcpy(mixed + at, in->actual.contents[i].bytes.data + at, size);
        masked->contents[i].bytes.data = mixed;
    }
    return true;
}

static bool compare(const inspector *in, gp_contents *expected, gp_tolerance tolerance)
{
    gp_report masked;
    gp_report baseline = {.contents = expected, .contents_count = in->job->resource_count};
    if (!mask_actual(in, expected, &masked))
        return gp_fail_memory(in->error);
    return gp_compare_reports(in->arena, in->job, &baseline, &masked, tolerance,
                              &in->result->differences, in->error);
}

/* Where nothing is promised, results that are close to IEEE's are still a sign of health. */
static bool compare_loosely(const inspector *in, const char *reason)
{
    if (!compare(in, in->result->check.executions->contents, gp_job_tolerance(in->job)))
        return false;
    if (in->result->differences.count > 0)
        return leave_uncompared(in, reason);
    in->result->agreement = GP_AGREES;
    return true;
}

/* What a sample leaves in such bytes need not be what all workgroups leave. */
static bool has_atomics_in_resources(const inspector *in, bool *has)
{
    gp_module *module;
    if (!gp_module_scan(in->arena, in->job->shaders->code, &module, in->error))
        return false;
    *has = false;
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_FUNCTIONS)
        *has |= gp_op_is_atomic(inst->op) &&
                gp_type_storage(module, gp_type_of(module, gp_operand(inst, 0))) !=
                    SpvStorageClassWorkgroup;
    return true;
}

static bool leaves_all_open(const gp_report *allowed, const bool *const *written)
{
    for (size_t i = 0; i < allowed->contents_count; i++) {
        const gp_contents *contents = &allowed->contents[i];
        for (size_t at = 0, size; (size = next_written(written[i], contents->bytes.size, &at));
             at += size) {
            for (size_t next = at; next < at + size;) {
                const gp_span *span = gp_contents_span(contents, next, 1);
                if (!span || span->kind == GP_SPAN_INTERVAL)
                    return false;
                next = span->offset + span->size;
            }
        }
    }
    return gp_report_first_span(allowed, GP_SPAN_UNSPECIFIED) != NULL;
}

/* `workgroups` are at most those that the sanitizer ran. */
static bool compare_with_intervals(const inspector *in, gp_reference_options options,
                                   uint64_t workgroups)
{
    inspector part = *in;
    options.sampled_workgroups = (uint32_t)workgroups;
    options.sample_steps = 0;
    options.written = GP_NEW_ARRAY(in->arena, const bool *, in->job->resource_count);
    options.brief = options.stops_at_doubt = true;
    options.trip_limit = UINT32_MAX;
    part.written = workgroups < in->result->check.workgroups ? options.written : NULL;
    gp_report allowed;
    if (!options.written)
        return gp_fail_memory(in->error);
    if (!gp_reference_run(in->arena, in->job, &options, &allowed, in->error))
        return false;
    if (allowed.outcome == GP_OUTCOME_TIMEOUT)
        return compare_loosely(in, "working out what is allowed took too long");
    if (allowed.outcome != GP_OUTCOME_OK)
        return compare_loosely(in, "its path depends on what drivers may choose, such as rounding "
                                   "or the order of atomics");
    if (!compare(&part, allowed.contents, gp_baseline_tolerance(in->job, true)))
        return false;
    if (in->result->differences.count == 0 && leaves_all_open(&allowed, options.written))
        return compare_loosely(in, "drivers may choose all of its results");
    in->result->agreement = in->result->differences.count > 0 ? GP_DIFFERS : GP_AGREES;
    return true;
}

static bool judge_outputs(const inspector *in, const gp_reference_options *options)
{
    const gp_check *check = &in->result->check;
    if (equals_an_execution(in)) {
        in->result->agreement = GP_AGREES;
        return true;
    }
    if (gp_check_has_errors(check))
        return compare_loosely(in,
                               "it has errors, and the driver's results differ, as they then may");
    uint64_t workgroups = check->checked_workgroups;
    uint64_t affordable = GP_MAX(
        options->sample_steps / INTERVAL_SHARE / (check->steps / GP_MAX(workgroups, 1) + 1), 1);
    bool is_costly = options->sample_steps != 0 && affordable < workgroups;
    bool has_atomics = false;
    if ((in->written || is_costly) && !has_atomics_in_resources(in, &has_atomics))
        return false;
    if (has_atomics && in->written)
        return leave_uncompared(in, "only a sample ran, and its workgroups share atomics");
    if (is_costly && !has_atomics) {
        if (!compare(in, check->executions->contents, near_enough))
            return false;
        workgroups = in->result->differences.count == 0 ? affordable : workgroups;
    }
    return compare_with_intervals(in, *options, workgroups);
}

bool gp_inspect(const gp_dispatch *dispatch, const gp_sanitizer_options *options,
                gp_inspection *inspection, gp_error *error)
{
    const gp_layer_message *sent = &dispatch->sent;
    inspector in = {dispatch->arena, &sent->job, .result = inspection, .error = error};
    *inspection = (gp_inspection){0};
    const bool **written = GP_NEW_ARRAY(in.arena, const bool *, in.job->resource_count);
    if (!written)
        return gp_fail_memory(error);
    gp_sanitizer_options own = *options;
    own.run.absent_buffers = sent->left_out;
    own.run.absent_buffer_count = sent->left_out_count;
    own.run.has_absent_images = sent->has_absent_images;
    own.run.written = gp_dispatch_has_outputs(dispatch) ? written : NULL;
    if (!gp_check_job(in.arena, in.job, dispatch->name, &own, &inspection->check, error))
        return false;

    if (!gp_dispatch_has_outputs(dispatch))
        return leave_uncompared(&in, dispatch->fate == GP_FATE_DONE
                                         ? "the driver's results could not be read"
                                         : "it did not finish");
    if (inspection->check.outcome != GP_OUTCOME_OK || inspection->check.execution_count == 0)
        return leave_uncompared(&in, "its errors leave nothing to compare");
    in.written = gp_is_sampled(&inspection->check) ? written : NULL;
    return gp_dispatch_report(dispatch, &in.actual) ? judge_outputs(&in, &own.run)
                                                    : gp_fail_memory(error);
}
