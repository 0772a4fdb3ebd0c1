/* DEVICE_FEATURE and its kin. Amber enables only what a script names, and knows only some names. */
#include "job/amber/emitter.h"

#include <string.h>

#include "base/text.h"
#include "job/amber/words.h"
#include "job/fit/bind.h"

#define NO_CAPABILITY SpvCapabilityMax

/* clang-format off */
#define CORE(name, capability) {"", name, SpvCapability##capability, NULL}
#define STORAGE_8(name, capability) \
    {"Storage8BitFeatures.", name, SpvCapability##capability, "VK_KHR_8bit_storage"}
#define STORAGE_16(name, capability) \
    {"Storage16BitFeatures.", name, SpvCapability##capability, "VK_KHR_16bit_storage"}
#define SUBGROUP(name, capability) \
    {GP_AMBER_SUBGROUP_OPERATIONS, name, SpvCapabilityGroupNonUniform##capability, NULL}

static const struct feature {
    const char *prefix; /* NULL where Amber has no name for the feature */
    const char *name;
    SpvCapability capability;
    const char *extension;
} features[] = {
    {"", "robustBufferAccess", NO_CAPABILITY, NULL},
    CORE("shaderFloat64", Float64),
    CORE("shaderInt64", Int64),
    CORE("shaderInt16", Int16),
    CORE("shaderImageGatherExtended", ImageGatherExtended),
    CORE("shaderStorageImageExtendedFormats", StorageImageExtendedFormats),
    CORE("shaderStorageImageMultisample", StorageImageMultisample),
    CORE("shaderStorageImageReadWithoutFormat", StorageImageReadWithoutFormat),
    CORE("shaderStorageImageWriteWithoutFormat", StorageImageWriteWithoutFormat),
    CORE("shaderUniformBufferArrayDynamicIndexing", UniformBufferArrayDynamicIndexing),
    CORE("shaderSampledImageArrayDynamicIndexing", SampledImageArrayDynamicIndexing),
    CORE("shaderStorageBufferArrayDynamicIndexing", StorageBufferArrayDynamicIndexing),
    CORE("shaderStorageImageArrayDynamicIndexing", StorageImageArrayDynamicIndexing),
    STORAGE_8("storageBuffer8BitAccess", StorageBuffer8BitAccess),
    STORAGE_8("uniformAndStorageBuffer8BitAccess", UniformAndStorageBuffer8BitAccess),
    STORAGE_8("storagePushConstant8", StoragePushConstant8),
    STORAGE_16("storageBuffer16BitAccess", StorageBuffer16BitAccess),
    STORAGE_16("uniformAndStorageBuffer16BitAccess", UniformAndStorageBuffer16BitAccess),
    STORAGE_16("storagePushConstant16", StoragePushConstant16),
    SUBGROUP("basic", ),
    SUBGROUP("vote", Vote),
    SUBGROUP("arithmetic", Arithmetic),
    SUBGROUP("ballot", Ballot),
    SUBGROUP("shuffle", Shuffle),
    SUBGROUP("shuffleRelative", ShuffleRelative),
    SUBGROUP("clustered", Clustered),
    SUBGROUP("quad", Quad),
    {"Float16Int8Features.", "shaderFloat16", SpvCapabilityFloat16, "VK_KHR_shader_float16_int8"},
    {"Float16Int8Features.", "shaderInt8", SpvCapabilityInt8, "VK_KHR_shader_float16_int8"},
    {"VariablePointerFeatures.", "variablePointers", SpvCapabilityVariablePointers,
     "VK_KHR_variable_pointers"},
    {"VariablePointerFeatures.", "variablePointersStorageBuffer",
     SpvCapabilityVariablePointersStorageBuffer, "VK_KHR_variable_pointers"},
    {"VulkanMemoryModelFeatures.", "vulkanMemoryModel", SpvCapabilityVulkanMemoryModel,
     "VK_KHR_vulkan_memory_model"},
    {"VulkanMemoryModelFeatures.", "vulkanMemoryModelDeviceScope",
     SpvCapabilityVulkanMemoryModelDeviceScope, "VK_KHR_vulkan_memory_model"},
    {"SubgroupSizeControl.", "subgroupSizeControl", NO_CAPABILITY, "VK_EXT_subgroup_size_control"},
    {"SubgroupSizeControl.", "computeFullSubgroups", NO_CAPABILITY, "VK_EXT_subgroup_size_control"},
    {"ShaderSubgroupExtendedTypesFeatures.", "shaderSubgroupExtendedTypes", NO_CAPABILITY,
     "VK_KHR_shader_subgroup_extended_types"},
    {"ZeroInitializeWorkgroupMemoryFeatures.", "shaderZeroInitializeWorkgroupMemory", NO_CAPABILITY,
     "VK_KHR_zero_initialize_workgroup_memory"},
    {NULL, "shaderBufferInt64Atomics", SpvCapabilityInt64Atomics, "VK_KHR_shader_atomic_int64"},
    {NULL, "scalarBlockLayout", NO_CAPABILITY, "VK_EXT_scalar_block_layout"},
    {NULL, "uniformBufferStandardLayout", NO_CAPABILITY, "VK_KHR_uniform_buffer_standard_layout"},
};

/* The device extensions that allow the SPIR-V extensions of compute shaders. */
static const struct {
    const char *spirv;
    const char *vulkan;
} extensions[] = {
    {"SPV_KHR_storage_buffer_storage_class", "VK_KHR_storage_buffer_storage_class"},
    {"SPV_KHR_float_controls", "VK_KHR_shader_float_controls"},
    {"SPV_KHR_integer_dot_product", "VK_KHR_shader_integer_dot_product"},
    {"SPV_KHR_non_semantic_info", "VK_KHR_shader_non_semantic_info"},
    {"SPV_KHR_shader_ballot", "VK_EXT_shader_subgroup_ballot"},
    {"SPV_KHR_shader_clock", "VK_KHR_shader_clock"},
    {"SPV_KHR_subgroup_vote", "VK_EXT_shader_subgroup_vote"},
    {"SPV_KHR_subgroup_uniform_control_flow", "VK_KHR_shader_subgroup_uniform_control_flow"},
    {"SPV_KHR_workgroup_memory_explicit_layout", "VK_KHR_workgroup_memory_explicit_layout"},
    {"SPV_EXT_descriptor_indexing", "VK_EXT_descriptor_indexing"},
    {"SPV_EXT_shader_atomic_float_add", "VK_EXT_shader_atomic_float"},
    {"SPV_EXT_shader_atomic_float_min_max", "VK_EXT_shader_atomic_float2"},
    {"SPV_EXT_shader_image_int64", "VK_EXT_shader_image_atomic_int64"},
};
/* clang-format on */

static void write_once(gp_amber_emitter *emitter, const char *statement, const char *prefix,
                       const char *name)
{
    const char *line = gp_amber_printf(emitter, "%s %s%s", statement, prefix, name);
    if (!gp_amber_is_first(emitter, line))
        return;
    gp_text_add_printable(emitter->out, line);
    gp_buffer_add_char(emitter->out, '\n');
}

static void write_feature(gp_amber_emitter *emitter, const struct feature *feature)
{
    if (feature->extension)
        write_once(emitter, "DEVICE_EXTENSION", "", feature->extension);
    if (feature->prefix)
        write_once(emitter, "DEVICE_FEATURE", feature->prefix, feature->name);
    else
        write_once(emitter, "# Also needs the feature", "", feature->name);
}

static void write_named_feature(gp_amber_emitter *emitter, const char *name)
{
    for (size_t i = 0; i < GP_COUNT(features); i++) {
        if (strcmp(features[i].name, name) == 0) {
            write_feature(emitter, &features[i]);
            return;
        }
    }
    write_feature(emitter, &(struct feature){.name = name});
}

static void write_requirement(gp_amber_emitter *emitter, gp_requirement requirement)
{
    static const char *const forms[][2] = {
        [GP_REQUIRE_PROPERTY] = {"DEVICE_PROPERTY", "FloatControlsProperties."},
        [GP_REQUIRE_DEVICE_EXTENSION] = {"DEVICE_EXTENSION", ""},
        [GP_REQUIRE_INSTANCE_EXTENSION] = {"INSTANCE_EXTENSION", ""},
        [GP_REQUIRE_SUBGROUP_OPERATION] = {"DEVICE_FEATURE", GP_AMBER_SUBGROUP_OPERATIONS},
        [GP_REQUIRE_SUBGROUP_STAGE] = {"DEVICE_FEATURE", GP_AMBER_SUBGROUP_STAGES},
    };
    if (requirement.kind == GP_REQUIRE_FEATURE)
        write_named_feature(emitter, requirement.name);
    else if (requirement.kind != GP_REQUIRE_NOTHING_ELSE)
        write_once(emitter, forms[requirement.kind][0], forms[requirement.kind][1],
                   requirement.name);
}

static void write_module_needs(gp_amber_emitter *emitter, const gp_reflection *reflection)
{
    for (size_t i = 0; i < GP_COUNT(features); i++) {
        if (features[i].capability != NO_CAPABILITY &&
            gp_module_has_capability(reflection->module, features[i].capability))
            write_feature(emitter, &features[i]);
    }
    for (size_t i = 0; i < GP_COUNT(extensions); i++) {
        if (gp_module_has_extension(reflection->module, extensions[i].spirv))
            write_once(emitter, "DEVICE_EXTENSION", "", extensions[i].vulkan);
    }
    if (reflection->has_shared_initializer)
        write_named_feature(emitter, "shaderZeroInitializeWorkgroupMemory");
}

static void write_pipeline_needs(gp_amber_emitter *emitter, const gp_pipeline *pipeline)
{
    gp_reflection reflection;
    if (!gp_pipeline_reflect(emitter->arena, emitter->job, pipeline, &reflection, emitter->error)) {
        emitter->failed = true;
        return;
    }
    write_module_needs(emitter, &reflection);
    if (pipeline->subgroup_size || pipeline->varying_subgroup_size)
        write_named_feature(emitter, "subgroupSizeControl");
    if (pipeline->full_subgroups)
        write_named_feature(emitter, "computeFullSubgroups");
}

void gp_amber_emit_requirements(gp_amber_emitter *emitter)
{
    const gp_job *job = emitter->job;
    for (size_t i = 0; i < job->requirement_count; i++)
        write_requirement(emitter, job->requirements[i]);
    for (size_t i = 0; i < job->pipeline_count && !emitter->failed; i++)
        write_pipeline_needs(emitter, &job->pipelines[i]);
}
