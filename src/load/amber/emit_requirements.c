/* DEVICE_FEATURE and its kin. Amber enables only what a script names, and knows only some names. */
#include "load/amber/emitter.h"

#include <string.h>

#include "base/text.h"
#include "requirements/needs.h"
#include "requirements/registry.h"

/* Amber's names for the features that are not members of VkPhysicalDeviceFeatures. */
static const char *const qualified_features[] = {
    "CooperativeMatrixFeaturesKHR.cooperativeMatrix",
    "Float16Int8Features.shaderFloat16",
    "Float16Int8Features.shaderInt8",
    "ShaderLongVectorFeaturesEXT.longVector",
    "ShaderSubgroupExtendedTypesFeatures.shaderSubgroupExtendedTypes",
    "Storage16BitFeatures.storageBuffer16BitAccess",
    "Storage16BitFeatures.storageInputOutput16",
    "Storage16BitFeatures.storagePushConstant16",
    "Storage16BitFeatures.uniformAndStorageBuffer16BitAccess",
    "Storage8BitFeatures.storageBuffer8BitAccess",
    "Storage8BitFeatures.storagePushConstant8",
    "Storage8BitFeatures.uniformAndStorageBuffer8BitAccess",
    "SubgroupSizeControl.computeFullSubgroups",
    "SubgroupSizeControl.subgroupSizeControl",
    "VariablePointerFeatures.variablePointers",
    "VariablePointerFeatures.variablePointersStorageBuffer",
    "VulkanMemoryModelFeatures.vulkanMemoryModel",
    "VulkanMemoryModelFeatures.vulkanMemoryModelDeviceScope",
    "ZeroInitializeWorkgroupMemoryFeatures.shaderZeroInitializeWorkgroupMemory",
};

static bool write_once(gp_amber_emitter *emitter, const char *statement, const char *prefix,
                       const char *name)
{
    const char *line = gp_amber_printf(emitter, "%s %s%s", statement, prefix, name);
    if (!gp_amber_is_first(emitter, line))
        return false;
    gp_text_add_printable(emitter->out, line);
    gp_buffer_add_char(emitter->out, '\n');
    return true;
}

/* With those that it depends on, but for what Vulkan 1.1 has made its own. */
static void write_extension(gp_amber_emitter *emitter, const char *name)
{
    const gp_vk_extension *known = gp_vk_find_extension(name);
    if (!write_once(emitter, "DEVICE_EXTENSION", "", name) || !known)
        return;
    const char *rest = known->dependencies;
    for (const gp_vk_extension *other; (other = gp_vk_next_extension(&rest));) {
        if (other->core_since == 0 || other->core_since > VK_API_VERSION_1_1)
            write_extension(emitter, other->name);
    }
}

/* The extension that has the feature, or NULL. Of rivals with one name, Amber knows Khronos'. */
static const char *extension_of(const char *feature)
{
    const char *found = NULL;
    for (size_t i = 0; i < gp_vk_known_feature_count; i++) {
        const char *name = gp_vk_known_structs[gp_vk_known_features[i].owner].extensions[0];
        if (name && strcmp(gp_vk_known_features[i].name, feature) == 0 &&
            (!found || gp_text_starts_with(name, "VK_KHR_")))
            found = name;
    }
    return found;
}

/* NULL if Amber has none. */
static const char *amber_name_of(const char *feature)
{
    for (size_t i = 0; i < gp_vk_known_structs[0].feature_count; i++) {
        if (strcmp(gp_vk_known_features[i].name, feature) == 0)
            return feature;
    }
    for (size_t i = 0; i < GP_COUNT(qualified_features); i++) {
        if (strcmp(strchr(qualified_features[i], '.') + 1, feature) == 0)
            return qualified_features[i];
    }
    return NULL;
}

static void write_feature(gp_amber_emitter *emitter, const char *feature)
{
    const char *extension = extension_of(feature);
    const char *name = amber_name_of(feature);
    const char *prerequisite = gp_vk_feature_prerequisite(feature);
    if (extension)
        write_extension(emitter, extension);
    if (prerequisite)
        write_feature(emitter, prerequisite);
    if (name)
        write_once(emitter, "DEVICE_FEATURE", "", name);
    else
        write_once(emitter, GP_AMBER_FEATURE_COMMENT, "", feature);
}

static void write_requirement(gp_amber_emitter *emitter, gp_requirement requirement)
{
    static const char *const forms[][2] = {
        [GP_REQUIRE_PROPERTY] = {"DEVICE_PROPERTY", "FloatControlsProperties."},
        [GP_REQUIRE_INSTANCE_EXTENSION] = {"INSTANCE_EXTENSION", ""},
        [GP_REQUIRE_SUBGROUP_OPERATION] = {"DEVICE_FEATURE", GP_AMBER_SUBGROUP_OPERATIONS},
        [GP_REQUIRE_SUBGROUP_STAGE] = {"DEVICE_FEATURE", GP_AMBER_SUBGROUP_STAGES},
    };
    if (requirement.kind == GP_REQUIRE_PROPERTY)
        write_extension(emitter, "VK_KHR_shader_float_controls");
    if (requirement.kind == GP_REQUIRE_FEATURE)
        write_feature(emitter, requirement.name);
    else if (requirement.kind == GP_REQUIRE_DEVICE_EXTENSION)
        write_extension(emitter, requirement.name);
    else
        write_once(emitter, forms[requirement.kind][0], forms[requirement.kind][1],
                   requirement.name);
}

static void write_enabler(gp_amber_emitter *emitter, const gp_vk_enabler *enabler)
{
    if (enabler->kind == GP_VK_BY_FEATURE)
        write_feature(emitter, enabler->name);
    if (enabler->kind == GP_VK_BY_EXTENSION)
        write_extension(emitter, enabler->name);
    if (enabler->kind == GP_VK_BY_PROPERTY)
        write_extension(emitter, "VK_KHR_shader_float_controls");
    for (size_t bit = 0; bit < GP_COUNT(gp_subgroup_operation_names); bit++) {
        if (enabler->kind != GP_VK_BY_SUBGROUP || enabler->value != 1U << bit)
            continue;
        write_requirement(emitter, (gp_requirement){GP_REQUIRE_SUBGROUP_STAGE, "compute"});
        write_requirement(emitter, (gp_requirement){GP_REQUIRE_SUBGROUP_OPERATION,
                                                    gp_subgroup_operation_names[bit]});
    }
}

static bool is_needed(const gp_needs *needs, const char *name)
{
    for (size_t i = 0; i < needs->count; i++) {
        if (strcmp(needs->items[i].requirement.name, name) == 0)
            return true;
    }
    return false;
}

/* Any one of a capability's enablers will do: one that its uses need anyway, or else the first. */
static void write_capability(gp_amber_emitter *emitter, const gp_needs *needs, uint32_t capability)
{
    const gp_vk_enabler *first = NULL;
    for (size_t i = 0; i < gp_vk_capability_enabler_count; i++) {
        const gp_vk_enabler *enabler = &gp_vk_capability_enablers[i];
        if (enabler->capability != capability)
            continue;
        if (enabler->name ? is_needed(needs, enabler->name) : enabler->value <= VK_API_VERSION_1_1)
            return;
        if (!first && enabler->name)
            first = enabler;
    }
    if (first)
        write_enabler(emitter, first);
}

static void write_spirv_extension(gp_amber_emitter *emitter, const char *name)
{
    for (size_t i = 0; i < gp_vk_spirv_extension_enabler_count; i++) {
        const gp_vk_enabler *enabler = &gp_vk_spirv_extension_enablers[i];
        if (enabler->kind == GP_VK_BY_EXTENSION && strcmp(enabler->spirv_name, name) == 0) {
            write_extension(emitter, enabler->name);
            return;
        }
    }
}

static void write_declared(gp_amber_emitter *emitter, const gp_needs *needs,
                           const gp_reflection *shader)
{
    for (size_t i = 0; i < shader->capability_count; i++)
        write_capability(emitter, needs, shader->capabilities[i]);
    for (size_t i = 0; i < shader->extension_count; i++)
        write_spirv_extension(emitter, shader->extensions[i]);
}

void gp_amber_emit_requirements(gp_amber_emitter *emitter)
{
    const gp_job *job = emitter->job;
    gp_needs needs = {.arena = emitter->arena};
    gp_needs_add_job(&needs, job);
    for (size_t i = 0; i < emitter->pipelines.count && !emitter->failed; i++) {
        gp_reflection shader;
        if (!gp_pipeline_reflect(emitter->arena, job, emitter->pipelines.items[i], &shader,
                                 emitter->error)) {
            emitter->failed = true;
            return;
        }
        gp_needs_add_pipeline(&needs, emitter->pipelines.items[i], &shader);
        write_declared(emitter, &needs, &shader);
    }
    for (size_t i = 0; i < needs.count; i++)
        write_requirement(emitter, needs.items[i].requirement);
    if (needs.failed && !emitter->failed)
        emitter->failed = !gp_fail_memory(emitter->error);
}
