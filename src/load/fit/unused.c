#include "load/fit/bind.h"

#define DROPPED UINT32_MAX

static void mark_bound(const gp_pipeline *pipeline, bool *used)
{
    for (size_t i = 0; i < pipeline->binding_count; i++) {
        used[pipeline->bindings[i].resource] = true;
        if (pipeline->bindings[i].kind == GP_BINDING_COMBINED_IMAGE_SAMPLER)
            used[pipeline->bindings[i].sampler] = true;
    }
}

static void mark_pointed_to(const gp_job *job, bool *used)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = 0; i < job->address_count; i++) {
            const gp_address *address = &job->addresses[i];
            if ((address->in_push || used[address->holder]) && !used[address->target])
                changed = used[address->target] = true;
        }
    }
}

bool *gp_job_find_used(gp_arena *arena, const gp_job *job)
{
    bool *used = GP_NEW_ARRAY(arena, bool, job->resource_count);
    if (!used)
        return NULL;
    for (size_t i = 0; i < job->resource_count; i++)
        used[i] = job->resources[i].address != 0;
    for (size_t i = 0; i < job->step_count; i++) {
        if (job->steps[i].kind == GP_STEP_COPY)
            used[job->steps[i].source] = used[job->steps[i].destination] = true;
        else
            mark_bound(&job->steps[i].pipeline, used);
    }
    mark_pointed_to(job, used);
    for (size_t i = 0; i < job->expectation_count; i++) {
        const gp_expectation *expectation = &job->expectations[i];
        if (gp_expectation_has_other(expectation) &&
            (used[expectation->resource] || used[expectation->other]))
            used[expectation->resource] = used[expectation->other] = true;
    }
    return used;
}

static bool renumber_bindings(gp_arena *arena, gp_pipeline *pipeline, const uint32_t *new_index)
{
    if (!GP_COPY_ARRAY(arena, pipeline->bindings, pipeline->binding_count))
        return false;
    for (size_t i = 0; i < pipeline->binding_count; i++) {
        gp_binding *binding = &pipeline->bindings[i];
        binding->resource = new_index[binding->resource];
        if (binding->kind == GP_BINDING_COMBINED_IMAGE_SAMPLER)
            binding->sampler = new_index[binding->sampler];
    }
    return true;
}

static bool renumber_steps(gp_arena *arena, gp_job *job, const uint32_t *new_index)
{
    gp_pipelines pipelines;
    if (!gp_job_pipelines(arena, job, &pipelines, NULL))
        return false;
    for (size_t i = 0; i < pipelines.count; i++) {
        if (!renumber_bindings(arena, pipelines.items[i], new_index))
            return false;
    }
    for (size_t i = 0; i < job->step_count; i++) {
        gp_step *step = &job->steps[i];
        if (step->kind == GP_STEP_DISPATCH) {
            step->pipeline.bindings = pipelines.items[pipelines.of_step[i]]->bindings;
        } else {
            step->source = new_index[step->source];
            step->destination = new_index[step->destination];
        }
    }
    return true;
}

static void renumber_addresses(gp_job *job, const uint32_t *new_index)
{
    size_t kept = 0;
    for (size_t i = 0; i < job->address_count; i++) {
        gp_address address = job->addresses[i];
        address.target = new_index[address.target];
        if (!address.in_push)
            address.holder = new_index[address.holder];
        if (address.holder != DROPPED)
            job->addresses[kept++] = address;
    }
    job->address_count = kept;
}

static void renumber_expectations(gp_job *job, const uint32_t *new_index)
{
    size_t kept = 0;
    for (size_t i = 0; i < job->expectation_count; i++) {
        gp_expectation expectation = job->expectations[i];
        expectation.resource = new_index[expectation.resource];
        if (gp_expectation_has_other(&expectation))
            expectation.other = new_index[expectation.other];
        if (expectation.resource != DROPPED)
            job->expectations[kept++] = expectation;
    }
    job->expectation_count = kept;
}

static bool keep_only(gp_arena *arena, gp_job *job, const bool *used)
{
    uint32_t *new_index = GP_NEW_ARRAY(arena, uint32_t, job->resource_count);
    if (!new_index || !GP_COPY_ARRAY(arena, job->resources, job->resource_count) ||
        !GP_COPY_ARRAY(arena, job->steps, job->step_count) ||
        !GP_COPY_ARRAY(arena, job->addresses, job->address_count) ||
        !GP_COPY_ARRAY(arena, job->expectations, job->expectation_count))
        return false;
    uint32_t kept = 0;
    for (size_t i = 0; i < job->resource_count; i++) {
        new_index[i] = used[i] ? kept : DROPPED;
        if (used[i])
            job->resources[kept++] = job->resources[i];
    }
    job->resource_count = kept;
    renumber_addresses(job, new_index);
    renumber_expectations(job, new_index);
    return renumber_steps(arena, job, new_index);
}

static bool drop_unused(gp_arena *arena, gp_job *job, bool keeps_expected, gp_error *error)
{
    bool *used = gp_job_find_used(arena, job);
    for (size_t i = 0; used && keeps_expected && i < job->expectation_count; i++) {
        const gp_expectation *expectation = &job->expectations[i];
        used[expectation->resource] = true;
        if (gp_expectation_has_other(expectation))
            used[expectation->other] = true;
    }
    if (used)
        mark_pointed_to(job, used);
    gp_job smaller = *job;
    if (!used || !keep_only(arena, &smaller, used))
        return gp_fail_memory(error);
    *job = smaller;
    return true;
}

bool gp_job_drop_unused(gp_arena *arena, gp_job *job, gp_error *error)
{
    return drop_unused(arena, job, false, error);
}

bool gp_job_drop_unused_inputs(gp_arena *arena, gp_job *job, gp_error *error)
{
    return drop_unused(arena, job, true, error);
}
