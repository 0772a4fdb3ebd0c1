#include "job/resource.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "data/scalar.h"

enum {
    MAX_SAMPLES = 64,
};

bool gp_job_has_room(const gp_job *job, uint64_t size, gp_error *error)
{
    if (job->resource_count >= GP_JOB_MAX_RESOURCES)
        return gp_fail(error, GP_ERROR_LIMIT, "a job may have at most %d resources",
                       GP_JOB_MAX_RESOURCES);
    uint64_t total = GP_MIN(size, GP_JOB_MAX_BYTES + 1);
    for (size_t i = 0; i < job->resource_count; i++)
        total += job->resources[i].contents.size;
    if (total > GP_JOB_MAX_BYTES)
        return gp_fail(error, GP_ERROR_LIMIT,
                       "too large: the limit for all of a job's resources is %d GiB",
                       (int)(GP_JOB_MAX_BYTES >> 30));
    return true;
}

bool gp_job_add_resource(gp_arena *arena, gp_job *job, const gp_resource *resource, uint32_t *index,
                         gp_error *error)
{
    if (!gp_job_has_room(job, resource->contents.size, error))
        return false;
    *index = (uint32_t)job->resource_count;
    return (resource->name && GP_APPEND(arena, job->resources, job->resource_count, *resource)) ||
           gp_fail_memory(error);
}

bool gp_pipeline_set_constant(gp_arena *arena, gp_pipeline *pipeline, gp_constant constant)
{
    const gp_constant *old = gp_pipeline_find_constant(pipeline, constant.id);
    if (old)
        pipeline->constants[old - pipeline->constants] = constant;
    return old || GP_APPEND(arena, pipeline->constants, pipeline->constant_count, constant);
}

bool gp_job_repeat_addresses(gp_arena *arena, gp_job *job, const uint32_t *dispatch_of_step)
{
    const gp_address *listed = job->addresses;
    size_t count = job->address_count;
    job->addresses = NULL;
    job->address_count = 0;
    for (size_t i = 0; i < count; i++) {
        gp_address address = listed[i];
        for (uint32_t at = 0; at < (address.in_push ? job->step_count : 1); at++) {
            if (address.in_push && (job->steps[at].kind != GP_STEP_DISPATCH ||
                                    dispatch_of_step[at] != listed[i].holder))
                continue;
            address.holder = address.in_push ? at : address.holder;
            if (!GP_APPEND(arena, job->addresses, job->address_count, address))
                return false;
        }
    }
    return true;
}

bool gp_job_forget_expectations(gp_arena *arena, gp_job *job, gp_error *error)
{
    if (!GP_COPY_ARRAY(arena, job->resources, job->resource_count))
        return gp_fail_memory(error);
    for (size_t i = 0; i < job->resource_count; i++)
        job->resources[i].expected_size = 0;
    job->expectations = NULL;
    job->expectation_count = 0;
    return true;
}

bool gp_job_is_robust(const gp_job *job)
{
    for (size_t i = 0; i < job->requirement_count; i++) {
        if (gp_text_starts_with(job->requirements[i].name, "robustBufferAccess"))
            return true;
    }
    return false;
}

bool gp_job_requires_feature(const gp_job *job, const char *name)
{
    for (size_t i = 0; i < job->requirement_count; i++) {
        if (job->requirements[i].kind == GP_REQUIRE_FEATURE &&
            strcmp(job->requirements[i].name, name) == 0)
            return true;
    }
    return false;
}

bool gp_job_has_fixed_addresses(const gp_job *job)
{
    for (size_t i = 0; i < job->resource_count; i++) {
        if (job->resources[i].address != 0)
            return true;
    }
    return false;
}

gp_scalar_type gp_format_scalar_type(const gp_format *format)
{
    if (format->packed)
        return gp_scalar_integer(format->size, false);
    size_t size = format->size / format->components;
    if (format->numeric == GP_NUMERIC_SFLOAT)
        return gp_scalar_float(size);
    return gp_scalar_integer(size, gp_format_is_signed(format));
}

bool gp_image_check_shape(const gp_image_shape *shape, gp_error *error)
{
    uint32_t longest = 1;
    bool extents_fit = shape->dimensions >= 1 && shape->dimensions <= 3 && shape->layers >= 1;
    for (uint32_t axis = 0; axis < 3; axis++) {
        extents_fit &=
            axis < shape->dimensions ? shape->extent[axis] > 0 : shape->extent[axis] == 1;
        longest = GP_MAX(longest, shape->extent[axis]);
    }
    if (!extents_fit)
        return gp_fail(error, GP_ERROR_INPUT, "the image has an impossible shape");
    if (shape->dimensions == 3 && shape->layers > 1)
        return gp_fail(error, GP_ERROR_INPUT, "a 3D image has no layers");
    uint32_t most_levels = 32 - (uint32_t)__builtin_clz(longest);
    if (shape->mip_levels < 1 || shape->mip_levels > most_levels)
        return gp_fail(error, GP_ERROR_INPUT,
                       "an image of this size has 1 to %u mip levels, not %u", most_levels,
                       shape->mip_levels);
    if (shape->has_all_levels && shape->levels_share_bytes)
        return gp_fail(error, GP_ERROR_INPUT, "levels have bytes of their own, or share them");
    if (__builtin_popcount(shape->samples) != 1 || shape->samples > MAX_SAMPLES)
        return gp_fail(error, GP_ERROR_INPUT, "an image has 1, 2, 4, 8, 16, 32 or 64 samples");
    return shape->samples == 1 || (shape->dimensions == 2 && shape->mip_levels == 1) ||
           gp_fail(error, GP_ERROR_INPUT, "a multisampled image is 2D and has one mip level");
}

uint64_t gp_level_offset(const gp_image_shape *shape, const gp_format *format, uint32_t level)
{
    uint64_t total = 0;
    for (uint32_t before = 0; before < level; before++) {
        uint64_t size = (uint64_t)format->size * shape->layers;
        for (size_t axis = 0; axis < 3; axis++) {
            if (__builtin_mul_overflow(size, gp_level_extent(shape, before, axis), &size))
                return UINT64_MAX;
        }
        if (__builtin_add_overflow(total, size, &total))
            return UINT64_MAX;
    }
    return total;
}

uint64_t gp_image_size(const gp_image_shape *shape, const gp_format *format)
{
    return gp_level_offset(shape, format, shape->has_all_levels ? shape->mip_levels : 1);
}

const gp_format *gp_binding_format(const gp_job *job, const gp_binding *binding)
{
    return gp_format_by_vulkan(binding->format ?: job->resources[binding->resource].format);
}

uint32_t gp_binding_level_count(const gp_job *job, const gp_binding *binding)
{
    return binding->level_count
               ?: job->resources[binding->resource].image.mip_levels - binding->base_mip_level;
}

uint32_t gp_binding_layer_count(const gp_job *job, const gp_binding *binding)
{
    return binding->layer_count
               ?: job->resources[binding->resource].image.layers - binding->base_layer;
}

bool gp_binding_has_view(const gp_binding *binding)
{
    const uint8_t *swizzle = binding->swizzle;
    return binding->level_count || binding->base_layer || binding->layer_count || binding->format ||
           swizzle[0] || swizzle[1] || swizzle[2] || swizzle[3];
}

gp_binding_text gp_binding_name(const gp_binding *binding)
{
    char set[16] = "";
    char element[16] = "";
    if (binding->set > 0)
        snprintf(set, sizeof set, "set %u ", binding->set);
    if (binding->element > 0)
        snprintf(element, sizeof element, "[%u]", binding->element);
    gp_binding_text name;
    snprintf(name.text, sizeof name.text, "%sbinding %u%s", set, binding->binding, element);
    return name;
}

const char *const gp_filter_words[] = {"nearest", "linear"};

const char *const gp_address_mode_words[] = {
    "repeat", "mirrored_repeat", "clamp_to_edge", "clamp_to_border", "mirror_clamp_to_edge",
};

const char *const gp_border_color_words[] = {
    "float_transparent_black", "int_transparent_black", "float_opaque_black",
    "int_opaque_black",        "float_opaque_white",    "int_opaque_white",
};

const char *const gp_compare_op_words[] = {
    "never", "less", "equal", "less_or_equal", "greater", "not_equal", "greater_or_equal", "always",
};

const char *const gp_reduction_mode_words[] = {"average", "min", "max"};
