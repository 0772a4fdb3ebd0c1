/* Expectations from a report. */
#include "load/emit.h"

#include <math.h>

#include "data/scalar.h"
#include "job/resource.h"
#include "load/view.h"

typedef struct {
    gp_arena *arena;
    gp_job *job;
    uint32_t resource;
    const gp_contents *contents;
} recorder;

static bool add(recorder *r, gp_expectation expectation)
{
    expectation.origin = r->job->name;
    expectation.resource = r->resource;
    if (gp_scalar_is_float(expectation.type))
        expectation.tolerance = r->job->tolerance;
    return GP_COPY_ARRAY(r->arena, expectation.values.data, expectation.values.size) &&
           GP_APPEND(r->arena, r->job->expectations, r->job->expectation_count, expectation);
}

static bool add_interval(recorder *r, const gp_span *span)
{
    gp_scalar_type type = gp_span_type(span);
    if (span->kind != GP_SPAN_INTERVAL || type == GP_TYPE_UNKNOWN)
        return true;
    bool is_only_nan = !(span->low <= span->high);
    uint8_t ends[2 * sizeof(double)];
    gp_scalar_store(type, ends, gp_scalar_from_double(type, is_only_nan ? NAN : span->low));
    gp_scalar_store(type, ends + span->size, gp_scalar_from_double(type, span->high));
    return add(r, (gp_expectation){is_only_nan ? GP_EXPECT_EQUAL : GP_EXPECT_WITHIN,
                                   .offset = span->offset, .type = type,
                                   .values = {ends, is_only_nan ? span->size : 2 * span->size},
                                   .may_be_nan = span->may_be_nan});
}

/* Expects the values that lie wholly in [offset, end), in runs of one type. */
static bool add_values(recorder *r, const uint8_t *types, uint64_t offset, uint64_t end)
{
    while (offset < end) {
        gp_scalar_type type = types[offset];
        size_t step = gp_scalar_size(type);
        size_t size = 0;
        while (step > 0 && offset + size + step <= end && types[offset + size] == type)
            size += step;
        gp_bytes values = {r->contents->bytes.data + offset, size};
        if (size > 0 && !add(r, (gp_expectation){.offset = offset, .type = type, .values = values}))
            return false;
        offset += GP_MAX(size, 1);
    }
    return true;
}

static bool add_resource(recorder *r, const gp_view *view)
{
    const gp_contents *contents = r->contents;
    if (!view->is_written || view->resource->is_hidden ||
        contents->bytes.size != view->resource->contents.size)
        return true;
    r->job->resources[r->resource].expected_size = contents->bytes.size;
    const uint8_t *types = gp_view_types(r->arena, view);
    uint64_t offset = 0;
    for (size_t i = 0; types && i < contents->span_count; i++) {
        const gp_span *span = &contents->spans[i];
        if (!add_values(r, types, offset, span->offset) || !add_interval(r, span))
            return false;
        offset = span->offset + span->size;
    }
    return types && add_values(r, types, offset, contents->bytes.size);
}

bool gp_job_expect_report(gp_arena *arena, gp_job *job, const gp_report *report, gp_error *error)
{
    gp_view *views;
    if (!gp_job_forget_expectations(arena, job, error) || !gp_job_views(arena, job, &views, error))
        return false;
    for (uint32_t i = 0; i < GP_MIN(job->resource_count, report->contents_count); i++) {
        if (!add_resource(&(recorder){arena, job, i, &report->contents[i]}, &views[i]))
            return gp_fail_memory(error);
    }
    return true;
}
