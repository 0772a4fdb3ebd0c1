#include "vulkan/plan.h"

#include <string.h>
#include <strings.h>

#include "base/bits.h"
#include "job/fit/bind.h"
#include "vulkan/result.h"
#include "vulkan/shader_needs.h"

/* The names are in the order of the flags' bits. */
static bool has_named_flag(VkFlags flags, const char *const *names, size_t count, const char *name)
{
    for (size_t bit = 0; bit < count; bit++) {
        if (strcasecmp(names[bit], name) == 0)
            return flags >> bit & 1;
    }
    return false;
}

static bool meet_requirement(gp_vk_features *features, const gp_requirement *requirement)
{
    static const char *const operations[] = {
        "basic", "vote", "arithmetic", "ballot", "shuffle", "shuffleRelative", "clustered", "quad"};
    static const char *const stages[] = {
        "vertex", "tessellationControl", "tessellationEvaluation", "geometry", "fragment",
        "compute"};
    const gp_vk_physical *physical = features->physical;
    const char *name = requirement->name;
    switch (requirement->kind) {
    case GP_REQUIRE_FEATURE:
        return gp_vk_choose_feature(features, name);
    case GP_REQUIRE_PROPERTY:
        return gp_vk_physical_has_property(physical, name);
    case GP_REQUIRE_DEVICE_EXTENSION:
        return gp_vk_choose_extension(features, name);
    case GP_REQUIRE_INSTANCE_EXTENSION:
        return gp_vk_instance_has_extension(features, name);
    case GP_REQUIRE_SUBGROUP_OPERATION:
        return has_named_flag(physical->subgroup.supportedOperations, operations,
                              GP_COUNT(operations), name);
    case GP_REQUIRE_SUBGROUP_STAGE:
        return has_named_flag(physical->subgroup.supportedStages, stages, GP_COUNT(stages), name);
    case GP_REQUIRE_NOTHING_ELSE:
        return true;
    }
    return false;
}

static bool meet_requirements(gp_vk_plan *plan, gp_error *error)
{
    static const char *const kinds[] = {
        [GP_REQUIRE_FEATURE] = "feature",
        [GP_REQUIRE_PROPERTY] = "property",
        [GP_REQUIRE_DEVICE_EXTENSION] = "extension",
        [GP_REQUIRE_INSTANCE_EXTENSION] = "instance extension",
        [GP_REQUIRE_SUBGROUP_OPERATION] = "subgroup operation",
        [GP_REQUIRE_SUBGROUP_STAGE] = "subgroup stage",
    };
    const gp_job *job = plan->job;
    for (size_t i = 0; i < job->requirement_count; i++) {
        const gp_requirement *requirement = &job->requirements[i];
        if (!meet_requirement(&plan->features, requirement))
            return gp_fail(error, GP_ERROR_UNSUPPORTED,
                           "the device lacks the %s %s, which the job asks for",
                           kinds[requirement->kind], requirement->name);
    }
    return job->address_count == 0 ||
           gp_vk_require_feature(&plan->features, "bufferDeviceAddress", "a device address", error);
}

static bool mirrors_once(const gp_job *job)
{
    for (size_t i = 0; i < job->resource_count; i++) {
        for (int axis = 0; axis < 3; axis++) {
            if (job->resources[i].sampler.address_mode[axis] ==
                VK_SAMPLER_ADDRESS_MODE_MIRROR_CLAMP_TO_EDGE)
                return true;
        }
    }
    return false;
}

/* This address mode came with an extension, and is a feature from Vulkan 1.2 on. */
static bool plan_samplers(gp_vk_plan *plan, gp_error *error)
{
    gp_vk_features *features = &plan->features;
    if (!mirrors_once(plan->job))
        return true;
    if (features->physical->version < VK_API_VERSION_1_2 &&
        gp_vk_choose_extension(features, "VK_KHR_sampler_mirror_clamp_to_edge"))
        return true;
    return gp_vk_require_feature(features, "samplerMirrorClampToEdge", "a sampler", error);
}

static bool runs_regardless(const gp_job *job)
{
    for (size_t i = 0; i < job->requirement_count; i++) {
        if (job->requirements[i].kind == GP_REQUIRE_NOTHING_ELSE)
            return true;
    }
    return false;
}

static uint64_t invocation_count(const gp_reflection *shader)
{
    const uint32_t *size = shader->workgroup_size;
    return (uint64_t)size[0] * size[1] * size[2];
}

static bool check_workgroup(const VkPhysicalDeviceLimits *limits, const gp_reflection *shader,
                            gp_error *error)
{
    for (int axis = 0; axis < 3; axis++) {
        if (!gp_vk_check_limit(shader->workgroup_size[axis], limits->maxComputeWorkGroupSize[axis],
                               "maxComputeWorkGroupSize", error))
            return false;
    }
    return gp_vk_check_limit(invocation_count(shader), limits->maxComputeWorkGroupInvocations,
                             "maxComputeWorkGroupInvocations", error) &&
           gp_vk_check_limit(shader->shared_size, limits->maxComputeSharedMemorySize,
                             "maxComputeSharedMemorySize", error);
}

static bool plan_push(const VkPhysicalDeviceLimits *limits, gp_vk_pipeline_plan *planned,
                      gp_error *error)
{
    if (!planned->shader.push)
        return true;
    uint64_t size = gp_align_up(planned->shader.push->size, 4);
    planned->push_size = (uint32_t)size;
    return gp_vk_check_limit(size, limits->maxPushConstantsSize, "maxPushConstantsSize", error);
}

static bool plan_subgroup_size(gp_vk_features *features, gp_vk_pipeline_plan *planned,
                               gp_error *error)
{
    const VkPhysicalDeviceSubgroupSizeControlProperties *control =
        &features->physical->size_control;
    uint32_t size = planned->pipeline->subgroup_size;
    if (!gp_vk_require_feature(features, "subgroupSizeControl", "a required subgroup size", error))
        return false;
    if (!(control->requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT))
        return gp_fail(error, GP_ERROR_UNSUPPORTED,
                       "the device's requiredSubgroupSizeStages lacks compute shaders");
    if (size == GP_SUBGROUP_SIZE_MIN)
        size = control->minSubgroupSize;
    if (size == GP_SUBGROUP_SIZE_MAX)
        size = control->maxSubgroupSize;
    if (size < control->minSubgroupSize || size > control->maxSubgroupSize || (size & (size - 1)))
        return gp_fail(error, GP_ERROR_UNSUPPORTED,
                       "the device's subgroup sizes are the powers of two from %u to %u, and the "
                       "job needs %u",
                       control->minSubgroupSize, control->maxSubgroupSize, size);
    planned->subgroup_size = size;
    return gp_vk_check_limit((invocation_count(&planned->shader) + size - 1) / size,
                             control->maxComputeWorkgroupSubgroups, "maxComputeWorkgroupSubgroups",
                             error);
}

/* Vulkan allows the flag only if the workgroup's width is a multiple of every possible size. */
static bool plan_full_subgroups(gp_arena *arena, gp_vk_plan *plan, gp_vk_pipeline_plan *planned,
                                gp_error *error)
{
    if (!gp_vk_require_feature(&plan->features, "computeFullSubgroups", "a full subgroup", error))
        return false;
    const gp_vk_physical *physical = plan->features.physical;
    bool may_vary = planned->pipeline->varying_subgroup_size ||
                    planned->shader.module->version >= GP_SPIRV_VERSION(1, 6);
    uint32_t size = planned->subgroup_size ? planned->subgroup_size
                    : may_vary             ? physical->size_control.maxSubgroupSize
                                           : physical->subgroup.subgroupSize;
    uint32_t width = planned->shader.workgroup_size[0];
    if (size != 0 && width % size == 0)
        planned->stage_flags |= VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    else
        plan->note = gp_arena_printf(arena,
                                     "full subgroups were not required: Vulkan forbids it for a "
                                     "workgroup %u wide and subgroups of %u",
                                     width, size);
    return true;
}

static bool plan_subgroups(gp_arena *arena, gp_vk_plan *plan, gp_vk_pipeline_plan *planned,
                           gp_error *error)
{
    const gp_pipeline *pipeline = planned->pipeline;
    if (pipeline->subgroup_size) {
        if (!plan_subgroup_size(&plan->features, planned, error))
            return false;
    } else if (pipeline->varying_subgroup_size) {
        if (!gp_vk_require_feature(&plan->features, "subgroupSizeControl",
                                   "a varying subgroup size", error))
            return false;
        planned->stage_flags |= VK_PIPELINE_SHADER_STAGE_CREATE_ALLOW_VARYING_SUBGROUP_SIZE_BIT;
    }
    return !pipeline->full_subgroups || plan_full_subgroups(arena, plan, planned, error);
}

static bool plan_pipeline(gp_arena *arena, gp_vk_plan *plan, uint32_t index, gp_error *error)
{
    const VkPhysicalDeviceLimits *limits = &plan->features.physical->properties.limits;
    gp_vk_pipeline_plan *planned = &plan->pipelines[index];
    planned->pipeline = &plan->job->pipelines[index];
    planned->code = plan->job->shaders[planned->pipeline->shader].code;
    return gp_pipeline_reflect(arena, plan->job, planned->pipeline, &planned->shader, error) &&
           (gp_vk_choose_for_shader(&plan->features, &planned->shader, error) ||
            runs_regardless(plan->job)) &&
           check_workgroup(limits, &planned->shader, error) && plan_push(limits, planned, error) &&
           plan_subgroups(arena, plan, planned, error) &&
           gp_vk_plan_slots(arena, plan, planned, error) &&
           (gp_vk_check_sampling(plan, planned, error) || runs_regardless(plan->job));
}

static bool plan_dispatch(gp_arena *arena, gp_vk_plan *plan, const gp_step *step, gp_error *error)
{
    const VkPhysicalDeviceLimits *limits = &plan->features.physical->properties.limits;
    for (int axis = 0; axis < 3; axis++) {
        if (!gp_vk_check_limit(step->groups[axis], limits->maxComputeWorkGroupCount[axis],
                               "maxComputeWorkGroupCount", error))
            return false;
    }
    bool is_planned = plan->pipelines[step->pipeline].pipeline != NULL;
    return is_planned || plan_pipeline(arena, plan, step->pipeline, error);
}

/* Many GPUs still offer it, but Vulkan forbids it beside the feature that has replaced it. */
static bool check_address_extension(const gp_vk_features *features, gp_error *error)
{
    const char *name = VK_EXT_BUFFER_DEVICE_ADDRESS_EXTENSION_NAME;
    int index = gp_vk_physical_find_extension(features->physical, name);
    return index < 0 || !features->chosen.extensions[index] ||
           gp_fail(error, GP_ERROR_UNSUPPORTED,
                   "gpuprobe does not use the deprecated %s; let the module declare "
                   "SPV_KHR_physical_storage_buffer",
                   name);
}

/* The first feature forbids the Device scope without the second, to the job's other modules too. */
static void keep_device_scope(gp_vk_features *features)
{
    if (gp_vk_feature_is_chosen(features, "vulkanMemoryModel"))
        gp_vk_choose_feature(features, "vulkanMemoryModelDeviceScope");
}

bool gp_vk_plan_job(gp_arena *arena, const gp_job *job, const gp_vk_features *features,
                    gp_vk_plan *plan, gp_error *error)
{
    *plan = (gp_vk_plan){.job = job, .features = *features};
    plan->pipelines = GP_NEW_ARRAY(arena, gp_vk_pipeline_plan, job->pipeline_count);
    if (!plan->pipelines)
        return gp_fail_memory(error);
    if (!meet_requirements(plan, error) || !plan_samplers(plan, error))
        return false;
    for (size_t i = 0; i < job->step_count; i++) {
        const gp_step *step = &job->steps[i];
        if (step->kind == GP_STEP_DISPATCH && !plan_dispatch(arena, plan, step, error))
            return false;
    }
    keep_device_scope(&plan->features);
    return check_address_extension(&plan->features, error);
}
