#include "tune/remainder.h"

#include <string.h>

#include "job/check/expect.h"
#include "job/values/scalar.h"
#include "job/values/view.h"
#include "tune/poison.h"

/* Calls come in order of offset. */
static bool leave_open(gp_arena *arena, gp_contents *contents, size_t offset, size_t size)
{
    gp_span *last = contents->span_count ? &contents->spans[contents->span_count - 1] : NULL;
    if (last && last->offset + last->size == offset) {
        last->size += size;
        return true;
    }
    gp_span *span = GP_PUSH(arena, contents->spans, contents->span_count);
    if (span)
        *span = (gp_span){.kind = GP_SPAN_UNSPECIFIED, .offset = offset, .size = size};
    return span != NULL;
}

static bool mark_remainder(gp_arena *arena, const gp_job *job, size_t resource,
                           const uint8_t *types, gp_report *first, const gp_report *second)
{
    gp_contents *contents = &first->contents[resource];
    size_t end = job->resources[resource].expected_size;
    contents->spans = NULL;
    contents->span_count = 0;
    if (!leave_open(arena, contents, 0, end))
        return false;
    for (size_t offset = end; offset < job->resources[resource].contents.size; offset++) {
        size_t size = gp_scalar_size(types[offset]);
        if (gp_keeps_poison(first, second, resource, offset, size) &&
            !leave_open(arena, contents, offset, size))
            return false;
    }
    return true;
}

bool gp_mark_remainders(gp_arena *arena, const gp_job *job, gp_report *first,
                        const gp_report *second, gp_error *error)
{
    gp_view *views = NULL;
    if (!gp_job_views(arena, job, &views, error))
        return false;
    for (size_t i = 0; i < job->resource_count; i++) {
        if (!gp_first_expectation(job, i))
            continue;
        const uint8_t *types = gp_view_types(arena, &views[i]);
        if (!types || !mark_remainder(arena, job, i, types, first, second))
            return gp_fail_memory(error);
    }
    return true;
}

bool gp_fit_remainder(gp_arena *arena, gp_contents *right, gp_bytes actual)
{
    if (right->bytes.size == actual.size)
        return true;
    uint8_t *bytes = gp_arena_copy(arena, actual.data, actual.size);
    if (!bytes)
        return false;
    memcpy(bytes, right->bytes.data, GP_MIN(right->bytes.size, actual.size));
    right->bytes = (gp_bytes){bytes, actual.size};
    while (right->span_count > 0 && right->spans[right->span_count - 1].offset >= actual.size)
        right->span_count--;
    return true;
}
