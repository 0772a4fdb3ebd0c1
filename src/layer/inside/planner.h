/* Between the two halves of planning a job: what a dispatch reaches, and where the job keeps it. */
#ifndef GP_LAYER_INSIDE_PLANNER_H
#define GP_LAYER_INSIDE_PLANNER_H

#include "job/resource.h"
#include "layer/inside/snapshot.h"

#define NO_BINDING SIZE_MAX
#define FORMAT_OBSTACLE "it uses a texel format that jobs lack"

/* A range that a descriptor or an address leads to. */
typedef struct {
    const buffer_object *buffer;
    uint64_t offset, size;
    size_t binding;
    bool is_written;
} buffer_use;

typedef struct {
    const image_object *image;
    const image_view_object *view;
    VkImageLayout layout;
    size_t binding;
    bool is_written;
} image_use;

/* Where one of the job's resources lies in the program's memory. */
typedef struct {
    uint64_t memory, start, end;
    const image_object *image; /* or NULL */
    bool is_written;
} memory_span;

/* Failure is sticky: the first obstacle stays. */
typedef struct {
    dispatch_snapshot *snapshot;
    gp_arena *arena;
    const object_table *objects;
    gp_job *job;
    gp_pipeline *pipeline;
    const char *obstacle;

    buffer_use *buffers;
    size_t buffer_count;
    image_use *images;
    size_t image_count;
    memory_span *spans;
    size_t span_count;
    uint32_t stand_ins[GP_RESOURCE_SAMPLER + 1]; /* 1 more than the index, once it is made */
    bool has_null_descriptors;
} job_planner;

static inline bool refuse(job_planner *planner, const char *obstacle)
{
    planner->obstacle = planner->obstacle ? planner->obstacle : obstacle;
    return false;
}

/* Appends a value to an array of the planner's arena. */
#define APPEND(planner, array, count, ...)                                                         \
    (GP_APPEND((planner)->arena, array, count, __VA_ARGS__) ? true : refuse(planner, OUT_OF_MEMORY))

static inline uint32_t add_resource(job_planner *planner, gp_resource resource)
{
    gp_job *job = planner->job;
    if (job->resource_count == GP_JOB_MAX_RESOURCES)
        refuse(planner, "it can reach more resources than a job may have");
    else
        APPEND(planner, job->resources, job->resource_count, resource);
    return planner->obstacle ? 0 : (uint32_t)job->resource_count - 1;
}

/* Gives the job its bindings and samplers, and lists the buffers and images that are reached. */
void plan_uses(job_planner *planner);

#endif
