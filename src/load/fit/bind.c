#include "load/fit/bind.h"

#include <assert.h>
#include <string.h>

#include "job/resource.h"

enum {
    OPEN_ARRAY_LENGTH = 4,
};

/* What each kind of descriptor is bound as, and to. */
static const struct {
    gp_binding_kind binding;
    gp_binding_kind alternative;
    gp_resource_kind resource;
} descriptor_needs[] = {
    [GP_DESCRIPTOR_STORAGE_BUFFER] = {GP_BINDING_STORAGE_BUFFER, GP_BINDING_STORAGE_BUFFER_DYNAMIC,
                                      GP_RESOURCE_BUFFER},
    [GP_DESCRIPTOR_UNIFORM_BUFFER] = {GP_BINDING_UNIFORM_BUFFER, GP_BINDING_UNIFORM_BUFFER_DYNAMIC,
                                      GP_RESOURCE_BUFFER},
    [GP_DESCRIPTOR_STORAGE_IMAGE] = {GP_BINDING_STORAGE_IMAGE, GP_BINDING_STORAGE_IMAGE,
                                     GP_RESOURCE_IMAGE},
    [GP_DESCRIPTOR_SAMPLED_IMAGE] = {GP_BINDING_SAMPLED_IMAGE, GP_BINDING_COMBINED_IMAGE_SAMPLER,
                                     GP_RESOURCE_IMAGE},
    [GP_DESCRIPTOR_COMBINED_IMAGE_SAMPLER] = {GP_BINDING_COMBINED_IMAGE_SAMPLER,
                                              GP_BINDING_COMBINED_IMAGE_SAMPLER, GP_RESOURCE_IMAGE},
    [GP_DESCRIPTOR_SAMPLER] = {GP_BINDING_SAMPLER, GP_BINDING_COMBINED_IMAGE_SAMPLER,
                               GP_RESOURCE_SAMPLER},
    [GP_DESCRIPTOR_STORAGE_TEXEL_BUFFER] = {GP_BINDING_STORAGE_TEXEL_BUFFER,
                                            GP_BINDING_STORAGE_TEXEL_BUFFER, GP_RESOURCE_BUFFER},
    [GP_DESCRIPTOR_UNIFORM_TEXEL_BUFFER] = {GP_BINDING_UNIFORM_TEXEL_BUFFER,
                                            GP_BINDING_UNIFORM_TEXEL_BUFFER, GP_RESOURCE_BUFFER},
};

gp_resource_kind gp_resource_kind_for(gp_aliases aliases)
{
    gp_resource_kind kind = GP_RESOURCE_BUFFER;
    /* An image outweighs a sampler that shares its binding. */
    for (size_t i = 0; i < aliases.count && kind != GP_RESOURCE_IMAGE; i++) {
        if (aliases.items[i].kind != GP_DESCRIPTOR_OTHER)
            kind = descriptor_needs[aliases.items[i].kind].resource;
    }
    return kind;
}

gp_grid gp_dispatch_grid(const gp_reflection *reflection, const uint32_t groups[3])
{
    gp_grid grid;
    for (size_t axis = 0; axis < 3; axis++)
        grid.size[axis] = (uint64_t)reflection->workgroup_size[axis] * GP_MAX(groups[axis], 1);
    return grid;
}

const gp_binding *gp_pipeline_find_binding(const gp_pipeline *pipeline, const gp_binding *place)
{
    for (size_t i = 0; i < pipeline->binding_count; i++) {
        const gp_binding *binding = &pipeline->bindings[i];
        if (binding->set == place->set && binding->binding == place->binding &&
            binding->element == place->element)
            return binding;
    }
    return NULL;
}

/* An array of open length is as long as the job makes it. */
static uint64_t element_count(const gp_pipeline *given, gp_aliases aliases)
{
    uint64_t given_count = 0;
    for (size_t i = 0; i < given->binding_count; i++) {
        const gp_binding *binding = &given->bindings[i];
        if (binding->set == aliases.items->set && binding->binding == aliases.items->binding)
            given_count = GP_MAX(given_count, (uint64_t)binding->element + 1);
    }
    uint64_t open_count = given_count > 0 ? given_count : OPEN_ARRAY_LENGTH;
    uint64_t count = 1;
    for (size_t i = 0; i < aliases.count; i++)
        count = GP_MAX(count, aliases.items[i].count > 0 ? aliases.items[i].count : open_count);
    return count;
}

/* Makes a binding of the kind that the descriptor needs, unless it serves as it is. */
static bool suit_binding(const gp_supplier *s, const gp_descriptor *descriptor, gp_binding *binding)
{
    static const char *const resource_words[] = {"a buffer", "an image", "a sampler"};
    gp_binding_kind kind = descriptor_needs[descriptor->kind].binding;
    if (binding->kind == kind || binding->kind == descriptor_needs[descriptor->kind].alternative)
        return true;
    gp_resource *resource = &s->job->resources[binding->resource];
    if (resource->kind != descriptor_needs[descriptor->kind].resource)
        return gp_fail(s->error, GP_ERROR_INPUT, "the module has a %s there, but the job gives %s",
                       gp_descriptor_kind_name(descriptor->kind), resource_words[resource->kind]);
    if (resource->kind == GP_RESOURCE_BUFFER && !descriptor->block && resource->format == 0)
        resource->format = gp_default_format(descriptor)->vulkan;
    binding->kind = kind;
    binding->offset += binding->dynamic_offset;
    binding->dynamic_offset = 0;
    return kind != GP_BINDING_COMBINED_IMAGE_SAMPLER || gp_supply_sampler(s, &binding->sampler);
}

static bool supply_binding(const gp_supplier *s, gp_aliases aliases, gp_binding *binding)
{
    /* An image and a sampler that share a binding are the halves of a combined one. */
    bool has_sampler = false;
    for (; aliases.count > 1 && aliases.items->kind == GP_DESCRIPTOR_SAMPLER;
         aliases.items++, aliases.count--)
        has_sampler = true;
    has_sampler |= aliases.items[aliases.count - 1].kind == GP_DESCRIPTOR_SAMPLER;
    binding->kind = descriptor_needs[aliases.items->kind].binding;
    if (has_sampler && binding->kind == GP_BINDING_SAMPLED_IMAGE)
        binding->kind = GP_BINDING_COMBINED_IMAGE_SAMPLER;
    return gp_supply_resource(s, aliases, binding) &&
           (binding->kind != GP_BINDING_COMBINED_IMAGE_SAMPLER ||
            gp_supply_sampler(s, &binding->sampler));
}

static bool bind_elements(const gp_supplier *s, const gp_pipeline *given, gp_aliases aliases,
                          gp_pipeline *pipeline)
{
    uint64_t count = element_count(given, aliases);
    for (uint32_t element = 0; element < count; element++) {
        gp_binding place = {
            .set = aliases.items->set, .binding = aliases.items->binding, .element = element};
        const gp_binding *found = gp_pipeline_find_binding(given, &place);
        gp_binding *binding = GP_PUSH(s->arena, pipeline->bindings, pipeline->binding_count);
        if (!binding)
            return gp_fail_memory(s->error);
        *binding = found ? *found : place;
        if (!(found ? suit_binding(s, aliases.items, binding)
                    : supply_binding(s, aliases, binding)))
            return gp_fail_in(s->error, "%s", gp_binding_name(&place).text);
    }
    return true;
}

static bool keep_declared_constants(const gp_supplier *s, gp_pipeline *pipeline)
{
    gp_constant *kept = GP_NEW_ARRAY(s->arena, gp_constant, pipeline->constant_count);
    if (!kept)
        return gp_fail_memory(s->error);
    size_t count = 0;
    for (size_t i = 0; i < pipeline->constant_count; i++) {
        bool is_declared = false;
        for (size_t j = 0; j < s->reflection->spec_constant_count; j++)
            is_declared |= s->reflection->spec_constants[j].id == pipeline->constants[i].id;
        if (is_declared)
            kept[count++] = pipeline->constants[i];
    }
    pipeline->constants = kept;
    pipeline->constant_count = count;
    return true;
}

static void drop_push(gp_job *job, size_t step)
{
    job->steps[step].pipeline.push = (gp_bytes){0};
    size_t kept = 0;
    for (size_t i = 0; i < job->address_count; i++) {
        if (!job->addresses[i].in_push || job->addresses[i].holder != step)
            job->addresses[kept++] = job->addresses[i];
    }
    job->address_count = kept;
}

static bool has_other_kind(gp_aliases aliases)
{
    for (size_t i = 0; i < aliases.count; i++) {
        if (aliases.items[i].kind == GP_DESCRIPTOR_OTHER)
            return true;
    }
    return false;
}

bool gp_pipeline_bind(const gp_supplier *supplier, size_t step)
{
    const gp_reflection *reflection = supplier->reflection;
    gp_pipeline *bound = &supplier->job->steps[step].pipeline;
    gp_pipeline given = *bound;
    bound->bindings = NULL;
    bound->binding_count = 0;
    for (size_t i = 0; i < reflection->descriptor_count;) {
        const gp_descriptor *first = &reflection->descriptors[i];
        gp_aliases aliases = gp_aliases_at(reflection, first->set, first->binding);
        /* The executor refuses the other kinds, by name. */
        if (!has_other_kind(aliases) && !bind_elements(supplier, &given, aliases, bound))
            return false;
        i += aliases.count;
    }
    if (!reflection->push)
        drop_push(supplier->job, step);
    else if (!gp_supply_push(supplier, step))
        return false;
    return keep_declared_constants(supplier, bound);
}

static bool fit_pipeline(gp_arena *arena, gp_job *job, size_t index, uint64_t seed, gp_error *error)
{
    gp_pipeline *pipeline = &job->steps[index].pipeline;
    gp_reflection reflection;
    if (!gp_pipeline_reflect(arena, job, pipeline, &reflection, error))
        return false;
    pipeline->entry = reflection.entry_name;
    gp_grid grid = gp_dispatch_grid(&reflection, job->steps[index].groups);
    return gp_pipeline_bind(&(gp_supplier){arena, job, &reflection, grid, seed, error}, index);
}

static bool holds_address(const gp_job *job, const gp_pipeline *pipeline)
{
    for (size_t i = 0; i < job->address_count; i++) {
        const gp_address *address = &job->addresses[i];
        if (address->in_push && &job->steps[address->holder].pipeline == pipeline)
            return true;
    }
    return false;
}

/* Replaces an array by a copy that GP_PUSH can extend. */
#define OWN(arena, array, count) own_array(arena, (void *)&(array), count, sizeof *(array))

static bool own_array(gp_arena *arena, void *array_address, size_t count, size_t size)
{
    const uint8_t *original;
    uint8_t *copy = NULL;
    memcpy(&original, array_address, sizeof original);
    for (size_t copied = 0; copied < count;) {
        uint8_t *element = gp_arena_push(arena, (void *)&copy, &copied, size);
        if (!element)
            return false;
        memcpy(element, original + (copied - 1) * size, size);
    }
    memcpy(array_address, &copy, sizeof copy);
    return true;
}

bool gp_job_with_shader(gp_arena *arena, const gp_job *job, size_t shader, gp_spirv code,
                        uint64_t seed, gp_job *result, gp_error *error)
{
    gp_job changed = *job;
    if (!OWN(arena, changed.shaders, changed.shader_count) ||
        !OWN(arena, changed.steps, changed.step_count) ||
        !OWN(arena, changed.resources, changed.resource_count) ||
        !OWN(arena, changed.addresses, changed.address_count))
        return gp_fail_memory(error);
    assert(shader < changed.shader_count);
    changed.shaders[shader].code = code;
    gp_pipelines pipelines;
    if (!gp_job_pipelines(arena, &changed, &pipelines, error))
        return false;
    /* A copy is fitted anew if the first step's push constants have been given addresses. */
    GP_EACH_DISPATCH (step, &changed) {
        size_t at = (size_t)(step - changed.steps);
        const gp_pipeline *first = pipelines.items[pipelines.of_step[at]];
        if (step->pipeline.shader != shader)
            continue;
        if (first != &step->pipeline && !holds_address(&changed, first))
            step->pipeline = *first;
        else if (!fit_pipeline(arena, &changed, at, seed, error))
            return false;
    }
    *result = changed;
    return true;
}
