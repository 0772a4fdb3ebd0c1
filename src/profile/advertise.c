#include "profile/advertise.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/path.h"
#include "profile/properties.h"

/* These add no command, and concern only the shaders that the reference runs. */
static const char *const interpreted_extensions[] = {
    "VK_KHR_*bit_storage",
    "VK_KHR_cooperative_matrix",
    "VK_KHR_relaxed_block_layout",
    "VK_KHR_shader_atomic_int64",
    "VK_KHR_shader_bfloat16",
    "VK_KHR_shader_expect_assume",
    "VK_KHR_shader_float*",
    "VK_KHR_shader_fma",
    "VK_KHR_shader_integer_dot_product",
    "VK_KHR_shader_maximal_reconvergence",
    "VK_KHR_shader_non_semantic_info",
    "VK_KHR_shader_quad_control",
    "VK_KHR_shader_relaxed_extended_instruction",
    "VK_KHR_spirv_1_4",
    "VK_KHR_storage_buffer_storage_class",
    "VK_KHR_uniform_buffer_standard_layout",
    "VK_KHR_variable_pointers",
    "VK_KHR_vulkan_memory_model",
    "VK_KHR_workgroup_memory_explicit_layout",
    "VK_KHR_zero_initialize_workgroup_memory",
    "VK_EXT_scalar_block_layout",
    "VK_EXT_shader_atomic_float*",
    "VK_EXT_shader_float8",
    "VK_EXT_shader_replicated_composites",
    "VK_EXT_subgroup_size_control",
    "VK_NV_cooperative_matrix2",
    "VK_VALVE_shader_mixed_float_dot_product",
    "VK_*_shader_subgroup_*",
    "VK_GOOGLE_decorate_string",
    "VK_GOOGLE_hlsl_functionality1",
    "VK_GOOGLE_user_type",
    /* Programs tell generations of a GPU apart by the properties of these. */
    "VK_*_shader_core_*",
    "VK_NV_shader_sm_builtins",
    NULL,
};

static const char *const interpreted_features[] = {
    "computeFullSubgroups",
    "cooperativeMatrix*",
    "scalarBlockLayout",
    "shaderBFloat16*",
    "shaderBuffer*Atomic*",
    "shaderExpectAssume",
    "shaderFloat16",
    "shaderFloat64",
    "shaderFloat8*",
    "shaderFloatControls2",
    "shaderFmaFloat*",
    "shaderInt[0-9]*",
    "shaderIntegerDotProduct",
    "shaderMaximalReconvergence",
    "shaderMixedFloatDotProduct*",
    "shaderQuadControl",
    "shaderRelaxedExtendedInstruction",
    "shaderReplicatedComposites",
    "shaderShared*Atomic*",
    "shaderStorageImage*WithoutFormat",
    "shaderSubgroup[!C]*", /* but for the clock */
    "shaderZeroInitializeWorkgroupMemory",
    "shader[SU]*BufferArray*Indexing",
    "shaderS*ImageArray*Indexing",
    "storagePushConstant*",
    "subgroup*",
    "uniformBufferStandardLayout",
    "variablePointers*",
    "vulkanMemoryModel*",
    "workgroupMemoryExplicitLayout*",
    "*torageBuffer*BitAccess",
    NULL,
};

/* Nothing would run a dispatch that used one of these, whatever the driver has. */
static const char *const unusable_extensions[] = {
    /* The layer cannot make a job of it. */
    "VK_EXT_conditional_rendering",
    "VK_EXT_descriptor_buffer",
    "VK_EXT_descriptor_heap",
    "VK_EXT_device_generated_commands",
    "VK_EXT_shader_module_identifier",
    "VK_KHR_pipeline_binary",
    "VK_NV_device_generated_commands_compute",
    /* The reference lacks its instructions. */
    "VK_AMD_gcn_shader",
    "VK_AMD_shader_ballot",
    "VK_AMD_shader_trinary_minmax",
    "VK_EXT_shader_64bit_indexing",
    "VK_EXT_shader_long_vector",
    "VK_EXT_shader_split_barrier",
    "VK_INTEL_shader_integer_functions2",
    "VK_KHR_ray_query",
    "VK_KHR_shader_clock",
    "VK_KHR_shader_untyped_pointers",
    "VK_NV_cooperative_matrix",
    "VK_NV_cooperative_vector",
    "VK_NV_raw_access_chains",
    "VK_*_compute_shader_derivatives",
    NULL,
};

static bool matches_any(const char *name, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, name, 0) != 0)
        patterns++;
    return *patterns != NULL;
}

static bool is_among_enablers(const char *name, const gp_vk_enabler *enablers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (enablers[i].name && strcmp(enablers[i].name, name) == 0)
            return true;
    }
    return false;
}

static bool enables_spirv(const char *name)
{
    return is_among_enablers(name, gp_vk_capability_enablers, gp_vk_capability_enabler_count) ||
           is_among_enablers(name, gp_vk_spirv_extension_enablers,
                             gp_vk_spirv_extension_enabler_count);
}

bool gp_is_shader_extension(const char *name)
{
    return matches_any(name, interpreted_extensions) || enables_spirv(name);
}

/* `name` may be NULL. Matrices are of no use without a list of their shapes. */
static bool is_unusable(const gp_profile *profile, const char *name)
{
    return name && (matches_any(name, unusable_extensions) ||
                    (profile->has_extensions && profile->shape_count == 0 &&
                     strstr(name, "cooperative_matrix")));
}

/* ---- Properties ---- */

static void edit_number(const gp_property *property, uint64_t stated, uint8_t *place)
{
    uint64_t real = 0;
    memcpy(&real, place, property->width);
    uint64_t value = property->rule == GP_PROPERTY_LOWERS   ? GP_MIN(stated, real)
                     : property->rule == GP_PROPERTY_RAISES ? GP_MAX(stated, real)
                                                            : stated;
    memcpy(place, &value, property->width);
}

static void edit_property(const gp_profile *profile, const gp_property *property, uint8_t *place)
{
    const uint64_t *words = &profile->properties[property->place];
    if (!words[0])
        return;
    if (property->kind == GP_PROPERTY_TEXT) {
        memcpy(place, &words[1], property->count);
        return;
    }
    for (size_t i = 0; i < property->count; i++)
        edit_number(property, words[1 + i], place + i * property->width);
}

void gp_advertise_properties(const gp_profile *profile, VkPhysicalDeviceProperties2 *properties)
{
    for (VkBaseOutStructure *link = (VkBaseOutStructure *)properties; link; link = link->pNext) {
        for (const gp_property *p = gp_properties; p < gp_properties + gp_property_count; p++) {
            if (p->owner == link->sType)
                edit_property(profile, p, (uint8_t *)link + p->offset);
        }
    }
}

/* ---- Features ---- */

const gp_vk_feature_struct *gp_find_feature_struct(VkStructureType type)
{
    for (size_t i = 0; i < gp_vk_known_struct_count; i++) {
        if (gp_vk_known_structs[i].type == type)
            return &gp_vk_known_structs[i];
    }
    return NULL;
}

gp_statement gp_profile_says(const gp_profile *profile, size_t feature)
{
    bool is_missing = profile->features[feature] == GP_UNSTATED && profile->has_features &&
                      matches_any(gp_vk_known_features[feature].name, interpreted_features);
    return is_missing ? GP_STATED_FALSE : (gp_statement)profile->features[feature];
}

static bool offers_feature(const gp_profile *profile, size_t feature, bool is_real,
                           gp_withheld *withheld)
{
    const char *name = gp_vk_known_features[feature].name;
    gp_statement statement = gp_profile_says(profile, feature);
    if (statement != GP_STATED_TRUE)
        return statement == GP_UNSTATED && is_real;
    if (is_real || matches_any(name, interpreted_features))
        return true;
    if (enables_spirv(name))
        withheld->features[feature] = GP_WITHHELD_FOR_DRIVER;
    return false;
}

void gp_advertise_features(const gp_profile *profile, VkPhysicalDeviceFeatures2 *features,
                           gp_withheld *withheld)
{
    for (VkBaseOutStructure *link = (VkBaseOutStructure *)features; link; link = link->pNext) {
        const gp_vk_feature_struct *known = gp_find_feature_struct(link->sType);
        VkBool32 *values = (VkBool32 *)(link + 1);
        bool is_usable = known && !is_unusable(profile, known->extensions[0]);
        for (size_t i = 0; known && i < known->feature_count; i++)
            values[i] =
                is_usable && offers_feature(profile, known->first_feature + i, values[i], withheld);
    }
}

void gp_advertise_clear(void *chain)
{
    for (VkBaseOutStructure *link = chain; link; link = link->pNext) {
        const gp_vk_feature_struct *known = gp_find_feature_struct(link->sType);
        if (known)
            memset(link + 1, 0, known->feature_count * sizeof(VkBool32));
        for (const gp_property *p = gp_properties; p < gp_properties + gp_property_count; p++) {
            if (p->owner == link->sType)
                memset((uint8_t *)link + p->offset, 0, (size_t)p->width * p->count);
        }
    }
}

/* ---- Extensions ---- */

bool gp_profile_lacks_extension(const gp_profile *profile, const char *name)
{
    const gp_vk_extension *known = gp_vk_find_extension(name);
    /* The table has none that needs a platform, and such a one concerns no shader. */
    return known && profile->has_extensions &&
           !profile->extensions[known - gp_vk_known_extensions] &&
           (profile->has_all_extensions || gp_is_shader_extension(name));
}

void gp_advertise_extensions(const gp_profile *profile, VkExtensionProperties *extensions,
                             uint32_t *count, gp_withheld *withheld)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < *count; i++) {
        const char *name = extensions[i].extensionName;
        const gp_vk_extension *known = gp_vk_find_extension(name);
        if (gp_profile_lacks_extension(profile, name))
            continue;
        if (!is_unusable(profile, name))
            extensions[kept++] = extensions[i];
        else if (known)
            withheld->extensions[known - gp_vk_known_extensions] = GP_WITHHELD_FOR_GPUPROBE;
    }
    for (size_t i = 0; i < gp_vk_known_extension_count; i++) {
        const char *name = gp_vk_known_extensions[i].name;
        if (!profile->extensions[i] || gp_vk_index_of_extension(extensions, kept, name) >= 0)
            continue;
        if (kept == GP_VK_MAX_EXTENSIONS || !matches_any(name, interpreted_extensions) ||
            is_unusable(profile, name)) {
            if (enables_spirv(name))
                withheld->extensions[i] =
                    is_unusable(profile, name) ? GP_WITHHELD_FOR_GPUPROBE : GP_WITHHELD_FOR_DRIVER;
            continue;
        }
        /* Programs ask for revision 2 of VK_EXT_subgroup_size_control, and for 1 of the rest. */
        extensions[kept] = (VkExtensionProperties){.specVersion = 2};
        snprintf(extensions[kept++].extensionName, VK_MAX_EXTENSION_NAME_SIZE, "%s", name);
    }
    *count = kept;
}

bool gp_withheld_list(gp_arena *arena, const gp_withheld *withheld, gp_withholding reason,
                      gp_texts *names)
{
    bool ok = true;
    for (size_t i = 0; ok && i < gp_vk_known_extension_count; i++)
        ok = withheld->extensions[i] != reason ||
             gp_paths_add(arena, names, gp_vk_known_extensions[i].name, NULL);
    for (size_t i = 0; ok && i < gp_vk_known_feature_count; i++)
        ok = withheld->features[i] != reason ||
             gp_paths_add(arena, names, gp_vk_known_features[i].name, NULL);
    return ok;
}
