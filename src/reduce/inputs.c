/* Shrinks what a job has besides its modules. */
#include <string.h>

#include "job/resource.h"
#include "load/fit/bind.h"
#include "reduce/search.h"

static void remove_element(void *array, size_t *count, size_t size, size_t index, size_t removed)
{
    char *start = (char *)array + index * size;
    *count -= removed;
    memmove(start, start + removed * size, (*count - index) * size);
}

static void remove_steps(gp_job *job, size_t first, size_t count)
{
    remove_element(job->steps, &job->step_count, sizeof(gp_step), first, count);
    for (size_t i = job->address_count; i-- > 0;) {
        gp_address *address = &job->addresses[i];
        if (address->in_push && address->holder >= first + count)
            address->holder -= (uint32_t)count;
        else if (address->in_push && address->holder >= first)
            remove_element(job->addresses, &job->address_count, sizeof *address, i, 1);
    }
}

static void remove_shader_if_unused(gp_job *job, size_t shader)
{
    GP_EACH_DISPATCH (step, job) {
        if (step->pipeline.shader == shader)
            return;
    }
    remove_element(job->shaders, &job->shader_count, sizeof(gp_shader), shader, 1);
    GP_EACH_DISPATCH (step, job)
        step->pipeline.shader -= step->pipeline.shader > shader;
}

typedef struct {
    size_t start;
    size_t length;
} step_run;

static bool make_without_steps(gp_draft *draft)
{
    const step_run *run = draft->context;
    gp_job *job = draft->job;
    if (!GP_COPY_ARRAY(draft->arena, job->steps, job->step_count) ||
        !GP_COPY_ARRAY(draft->arena, job->shaders, job->shader_count) ||
        !GP_COPY_ARRAY(draft->arena, job->addresses, job->address_count))
        return gp_fail_memory(draft->error);
    size_t first = run->start + draft->index * run->length;
    remove_steps(job, first, GP_MIN(run->length, job->step_count - first));
    for (size_t i = job->shader_count; i-- > 0;)
        remove_shader_if_unused(job, i);
    if (job->shader_count == 0)
        return gp_fail(draft->error, GP_ERROR_INPUT, "no dispatch is left");
    return gp_job_drop_unused(draft->arena, job, draft->error);
}

void gp_reduce_steps(gp_search *search)
{
    step_run run = {.length = search->best->job.step_count};
    while (run.length > 1) {
        run = (step_run){.length = (run.length + 1) / 2};
        while (run.start < search->best->job.step_count) {
            size_t count = (search->best->job.step_count - run.start + run.length - 1) / run.length;
            gp_candidates shorter = {"drop steps", make_without_steps, &run, count};
            run.start += gp_search_try(search, shorter) * run.length;
        }
    }
}

/* An axis of a step's dispatch, or of a resource. */
typedef struct {
    size_t owner;
    size_t axis;
} dimension;

/* Tries the powers of two below its size, smallest first: a draft's index is the exponent. */
static void shrink(gp_search *search, gp_candidate_maker *make, dimension which, uint64_t size)
{
    gp_candidates smaller = {"shrink dispatches, buffers and images", make, &which};
    while ((UINT64_C(1) << smaller.count) < size)
        smaller.count++;
    gp_search_try(search, smaller);
}

static bool make_with_fewer_groups(gp_draft *draft)
{
    const dimension *which = draft->context;
    gp_job *job = draft->job;
    if (!GP_COPY_ARRAY(draft->arena, job->steps, job->step_count))
        return gp_fail_memory(draft->error);
    job->steps[which->owner].groups[which->axis] = UINT32_C(1) << draft->index;
    return true;
}

/* An image keeps its first bytes. That is a crop unless a later axis is still longer than 1. */
static bool make_with_smaller_resource(gp_draft *draft)
{
    const dimension *which = draft->context;
    gp_job *job = draft->job;
    if (!GP_COPY_ARRAY(draft->arena, job->resources, job->resource_count))
        return gp_fail_memory(draft->error);
    gp_resource *resource = &job->resources[which->owner];
    if (resource->kind == GP_RESOURCE_BUFFER) {
        resource->contents.size = sizeof(uint32_t) << draft->index;
        return true;
    }
    uint32_t *extent = &resource->image.extent[which->axis];
    resource->contents.size = resource->contents.size / *extent << draft->index;
    *extent = UINT32_C(1) << draft->index;
    return gp_image_check_shape(&resource->image, draft->error);
}

/* In texels or words; 0 where it has no such axis, or one that must stay. */
static uint64_t length_of(const gp_resource *resource, size_t axis)
{
    if (resource->kind == GP_RESOURCE_IMAGE)
        return resource->image.extent[axis];
    bool is_plain = resource->kind == GP_RESOURCE_BUFFER && resource->format == 0;
    return is_plain && axis == 0 ? resource->contents.size / sizeof(uint32_t) : 0;
}

void gp_reduce_sizes(gp_search *search)
{
    for (size_t i = 0; i < search->best->job.step_count; i++) {
        for (size_t axis = 0; axis < 3; axis++)
            shrink(search, make_with_fewer_groups, (dimension){i, axis},
                   search->best->job.steps[i].groups[axis]);
    }
    /* Only the reference can tell that every access stays inside, and a copy needs equal sizes. */
    if (!gp_prepared_is_defined(&search->best->verdict.prepared) ||
        search->best->job.step_count > 1)
        return;
    for (size_t i = 0; i < search->best->job.resource_count; i++) {
        for (size_t axis = 3; axis-- > 0;)
            shrink(search, make_with_smaller_resource, (dimension){i, axis},
                   length_of(&search->best->job.resources[i], axis));
    }
}
