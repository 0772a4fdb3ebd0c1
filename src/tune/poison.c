#include "tune/poison.h"

#include <string.h>

#include "job/check/expect.h"
#include "job/values/scalar.h"
#include "job/values/view.h"

bool gp_is_poisoned(const gp_job *job, size_t resource)
{
    const gp_resource *candidate = &job->resources[resource];
    return candidate->is_output && !candidate->has_given_contents;
}

bool gp_poison_outputs(gp_arena *arena, const gp_job *job, gp_poison poison, gp_job *poisoned,
                       gp_error *error)
{
    *poisoned = *job;
    if (!GP_COPY_ARRAY(arena, poisoned->resources, job->resource_count))
        return gp_fail_memory(error);
    for (size_t i = 0; i < job->resource_count; i++) {
        if (!gp_is_poisoned(job, i))
            continue;
        gp_bytes *contents = &poisoned->resources[i].contents;
        uint8_t *bytes = gp_arena_alloc(arena, contents->size, 1);
        if (!bytes)
            return gp_fail_memory(error);
        contents->data = memset(bytes, (int)poison, contents->size);
    }
    return true;
}

static bool keeps(const gp_report *report, size_t resource, size_t offset, size_t size,
                  gp_poison poison)
{
    gp_bytes bytes = report->contents[resource].bytes;
    if (offset + size > bytes.size)
        return false;
    for (size_t i = 0; i < size; i++)
        if (bytes.data[offset + i] != poison)
            return false;
    return true;
}

bool gp_keeps_poison(const gp_report *first, const gp_report *second, size_t resource,
                     size_t offset, size_t size)
{
    return size > 0 && keeps(first, resource, offset, size, GP_POISON_FIRST) &&
           (!second || keeps(second, resource, offset, size, GP_POISON_SECOND));
}

static bool must_be_written(const gp_job *job, const gp_report *right, size_t resource,
                            size_t offset)
{
    const gp_contents *marked =
        right && resource < right->contents_count ? &right->contents[resource] : NULL;
    if (marked && gp_has_remainder(&job->resources[resource]) && offset < marked->bytes.size &&
        !gp_contents_span(marked, offset, 1))
        return true;
    for (size_t i = 0; i < job->expectation_count; i++) {
        const gp_expectation *expectation = &job->expectations[i];
        if (expectation->resource == resource && offset >= expectation->offset &&
            offset - expectation->offset < expectation->values.size)
            return true;
    }
    return !gp_first_expectation(job, resource);
}

bool gp_find_unwritten(gp_arena *arena, const gp_job *job, const gp_report *right,
                       const gp_report *first, const gp_report *second, gp_unwritten *unwritten,
                       gp_error *error)
{
    *unwritten = (gp_unwritten){0};
    gp_view *views = NULL;
    if (!gp_job_views(arena, job, &views, error))
        return false;
    for (size_t resource = 0; resource < job->resource_count; resource++) {
        if (!gp_is_poisoned(job, resource))
            continue;
        const uint8_t *types = gp_view_types(arena, &views[resource]);
        if (!types)
            return gp_fail_memory(error);
        for (size_t offset = 0; offset < job->resources[resource].contents.size; offset++) {
            if (!gp_keeps_poison(first, second, resource, offset, gp_scalar_size(types[offset])) ||
                !must_be_written(job, right, resource, offset))
                continue;
            if (unwritten->count++ == 0)
                unwritten->first_place = gp_view_place(arena, &views[resource], offset);
        }
    }
    return unwritten->count == 0 || unwritten->first_place || gp_fail_memory(error);
}
