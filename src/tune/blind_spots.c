#include "tune/blind_spots.h"

#include <string.h>

#include "job/values/view.h"
#include "tune/poison.h"

/* Padding does not count. */
static bool holds_values(const uint8_t *types, size_t offset, size_t end)
{
    while (offset < end && types[offset] == GP_TYPE_UNKNOWN)
        offset++;
    return offset < end;
}

bool gp_warn_of_partial_expectations(gp_arena *arena, gp_bench *bench, const gp_job *job,
                                     bool has_named_reference, gp_error *error)
{
    const char *fate = has_named_reference
                           ? "must match the reference, unless the list ends in 'any'"
                           : "is not checked without a tune.reference";
    gp_view *views = NULL;
    if (!gp_job_views(arena, job, &views, error))
        return false;
    for (size_t i = 0; i < job->resource_count; i++) {
        const gp_resource *resource = &job->resources[i];
        if (!gp_has_remainder(resource))
            continue;
        const uint8_t *types = gp_view_types(arena, &views[i]);
        if (!types)
            return gp_fail_memory(error);
        if (holds_values(types, resource->expected_size, resource->contents.size) &&
            !gp_bench_add_caveat(
                bench, error, "the job expects only %zu of the %zu bytes of %s, and the rest %s",
                resource->expected_size, resource->contents.size, views[i].label, fate))
            return false;
    }
    return true;
}

static bool has_changed(const gp_job *job, const gp_report *report, size_t resource)
{
    gp_bytes before = job->resources[resource].contents;
    gp_bytes after = report->contents[resource].bytes;
    return after.size > 0 && after.size == before.size &&
           memcmp(after.data, before.data, after.size) != 0;
}

bool gp_warn_of_idle_reference(gp_bench *bench, const gp_job *job, const gp_report *right,
                               gp_error *error)
{
    for (size_t i = 0; i < job->resource_count; i++)
        if (gp_is_poisoned(job, i) || has_changed(job, right, i))
            return true;
    return gp_bench_add_caveat(bench, error,
                               "the reference changes no buffer, so a configuration that does "
                               "nothing counts as correct; give the job inputs, and mark its "
                               "result with 'output: true'");
}
