#include "job/job.h"

#include <string.h>

#include "base/map.h"

typedef struct {
    uintptr_t words[12];
} pipeline_key;

/* `owner` keeps apart pipelines that are otherwise copies. */
static pipeline_key key_of(const gp_pipeline *p, size_t owner)
{
    return (pipeline_key){{owner, p->shader, (uintptr_t)p->entry, (uintptr_t)p->constants,
                           p->constant_count, (uintptr_t)p->push.data, p->push.size,
                           (uintptr_t)p->bindings, p->binding_count, p->subgroup_size,
                           p->full_subgroups, p->varying_subgroup_size}};
}

bool gp_job_pipelines(gp_arena *arena, const gp_job *job, gp_pipelines *pipelines, gp_error *error)
{
    *pipelines = (gp_pipelines){.of_step = GP_NEW_ARRAY(arena, uint32_t, job->step_count)};
    bool *holds_address = GP_NEW_ARRAY(arena, bool, job->step_count);
    if (!pipelines->of_step || !holds_address)
        return gp_fail_memory(error);
    for (size_t i = 0; i < job->address_count; i++) {
        if (job->addresses[i].in_push && job->addresses[i].holder < job->step_count)
            holds_address[job->addresses[i].holder] = true;
    }
    gp_map seen = {.arena = arena};
    pipeline_key last = {0};
    uint64_t *index = NULL;
    GP_EACH_DISPATCH (step, job) {
        size_t at = (size_t)(step - job->steps);
        pipeline_key key = key_of(&step->pipeline, holds_address[at] ? at : SIZE_MAX);
        bool is_new = false;
        if (!index || memcmp(&key, &last, sizeof key) != 0) /* most steps repeat the last */
            index = gp_map_insert(&seen, &key, sizeof key, &is_new);
        last = key;
        if (!index ||
            (is_new && !GP_APPEND(arena, pipelines->items, pipelines->count, &step->pipeline)))
            return gp_fail_memory(error);
        if (is_new)
            *index = pipelines->count - 1;
        pipelines->of_step[at] = (uint32_t)*index;
    }
    return true;
}

bool gp_steps_are_alike(const gp_job *job, const gp_pipelines *pipelines, size_t a, size_t b)
{
    const gp_step *first = &job->steps[a];
    const gp_step *second = &job->steps[b];
    if (first->kind != second->kind)
        return false;
    if (first->kind == GP_STEP_COPY)
        return first->source == second->source && first->destination == second->destination;
    return pipelines->of_step[a] == pipelines->of_step[b] &&
           memcmp(first->groups, second->groups, sizeof first->groups) == 0 &&
           memcmp(first->base_group, second->base_group, sizeof first->base_group) == 0;
}

const gp_constant *gp_pipeline_find_constant(const gp_pipeline *pipeline, uint32_t id)
{
    for (size_t i = pipeline->constant_count; i-- > 0;) {
        if (pipeline->constants[i].id == id)
            return &pipeline->constants[i];
    }
    return NULL;
}

bool gp_pipeline_reflect(gp_arena *arena, const gp_job *job, const gp_pipeline *pipeline,
                         gp_reflection *reflection, gp_error *error)
{
    gp_specialization *values = GP_NEW_ARRAY(arena, gp_specialization, pipeline->constant_count);
    if (!values)
        return gp_fail_memory(error);
    for (size_t i = 0; i < pipeline->constant_count; i++)
        values[i] = (gp_specialization){pipeline->constants[i].id, pipeline->constants[i].bits};
    gp_reflect_options options = {pipeline->entry, values, pipeline->constant_count};
    return gp_reflect(arena, job->shaders[pipeline->shader].code, &options, reflection, error);
}

const gp_expectation *gp_first_expectation(const gp_job *job, size_t resource)
{
    for (size_t i = 0; i < job->expectation_count; i++)
        if (job->expectations[i].resource == resource)
            return &job->expectations[i];
    return NULL;
}

size_t gp_expectation_length(const gp_expectation *expectation)
{
    if (expectation->kind == GP_EXPECT_WITHIN)
        return 1;
    return expectation->values.size / GP_MAX(gp_scalar_size(expectation->type), 1);
}

size_t gp_expectation_stride(const gp_expectation *expectation)
{
    return expectation->stride ? expectation->stride : gp_scalar_size(expectation->type);
}

uint64_t gp_expectation_value(const gp_expectation *expectation, size_t index)
{
    gp_scalar_type type = expectation->type;
    return gp_scalar_load(type, expectation->values.data + index * gp_scalar_size(type));
}
