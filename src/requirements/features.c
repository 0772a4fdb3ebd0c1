#include "requirements/physical.h"

#include <string.h>

const char *const gp_vk_permissive_features[] = {
    "shaderInt8",
    "shaderInt16",
    "shaderInt64",
    "shaderFloat16",
    "shaderFloat64",
    "storageBuffer8BitAccess",
    "storageBuffer16BitAccess",
    "uniformAndStorageBuffer8BitAccess",
    "uniformAndStorageBuffer16BitAccess",
    "storagePushConstant8",
    "storagePushConstant16",
    "shaderBufferInt64Atomics",
    "shaderSharedInt64Atomics",
    "variablePointersStorageBuffer",
    "variablePointers",
    "scalarBlockLayout",
    "uniformBufferStandardLayout",
    "shaderSubgroupExtendedTypes",
    "subgroupBroadcastDynamicId",
    "subgroupSizeControl",
    "computeFullSubgroups",
    "shaderIntegerDotProduct",
    "shaderZeroInitializeWorkgroupMemory",
    "maintenance4",
    "shaderStorageImageExtendedFormats",
    "shaderStorageImageReadWithoutFormat",
    "shaderStorageImageWriteWithoutFormat",
    "shaderUniformBufferArrayDynamicIndexing",
    "shaderStorageBufferArrayDynamicIndexing",
    "shaderSampledImageArrayDynamicIndexing",
    "shaderStorageImageArrayDynamicIndexing",
    NULL,
};

static bool is_core(const gp_vk_physical *physical, uint32_t core_since)
{
    return core_since != 0 && physical->version >= core_since;
}

/* The extension through which the device offers a structure that is not core there, or NULL. */
static const char *providing_extension(const gp_vk_physical *physical,
                                       const gp_vk_feature_struct *structure)
{
    for (size_t i = 0; i < GP_COUNT(structure->extensions) && structure->extensions[i]; i++) {
        if (gp_vk_physical_find_extension(physical, structure->extensions[i]) >= 0)
            return structure->extensions[i];
    }
    return NULL;
}

bool gp_vk_physical_takes(const gp_vk_physical *physical, const gp_vk_feature_struct *structure)
{
    if (is_core(physical, structure->merged_since))
        return false;
    return is_core(physical, structure->core_since) || providing_extension(physical, structure);
}

void gp_vk_features_start(const gp_vk_physical *physical, gp_vk_features *features)
{
    *features = (gp_vk_features){.physical = physical};
    for (const char *const *name = gp_vk_permissive_features; *name; name++)
        gp_vk_choose_feature(features, *name);
    /* A device that offers this one must be created with it. */
    gp_vk_choose_extension(features, GP_VK_PORTABILITY_SUBSET);
}

static bool provider_is_chosen(const gp_vk_features *features, size_t feature)
{
    const gp_vk_physical *physical = features->physical;
    const gp_vk_feature_struct *owner = &gp_vk_known_structs[gp_vk_known_features[feature].owner];
    if (is_core(physical, owner->core_since))
        return true;
    int extension = gp_vk_physical_find_extension(physical, providing_extension(physical, owner));
    return features->chosen.extensions[extension];
}

/* Rival extensions share names, such as cooperativeMatrix; the one already in use is meant. */
static int find_supported(const gp_vk_features *features, const char *name)
{
    int found = -1;
    for (size_t i = 0; i < gp_vk_known_feature_count; i++) {
        if (!features->physical->features[i] || strcmp(gp_vk_known_features[i].name, name) != 0)
            continue;
        if (provider_is_chosen(features, i))
            return (int)i;
        if (found < 0)
            found = (int)i;
    }
    return found;
}

bool gp_vk_choose_feature(gp_vk_features *features, const char *name)
{
    int index = find_supported(features, name);
    if (index < 0)
        return false;
    features->chosen.features[index] = true;

    const gp_vk_feature_struct *owner = &gp_vk_known_structs[gp_vk_known_features[index].owner];
    if (!is_core(features->physical, owner->core_since))
        gp_vk_choose_extension(features, providing_extension(features->physical, owner));
    const char *other = gp_vk_feature_prerequisite(name);
    return !other || gp_vk_choose_feature(features, other);
}

bool gp_vk_feature_is_chosen(const gp_vk_features *features, const char *name)
{
    int index = find_supported(features, name);
    return index >= 0 && features->chosen.features[index];
}

bool gp_vk_choose_extension(gp_vk_features *features, const char *name)
{
    const gp_vk_extension *known = gp_vk_find_extension(name);
    if (known && is_core(features->physical, known->core_since)) {
        /* Alone of what compute needs, this one has no feature until it is core. */
        return strcmp(name, "VK_KHR_sampler_mirror_clamp_to_edge") != 0 ||
               gp_vk_choose_feature(features, "samplerMirrorClampToEdge");
    }
    int index = gp_vk_physical_find_extension(features->physical, name);
    if (index < 0)
        return false;
    if (features->chosen.extensions[index])
        return true;
    features->chosen.extensions[index] = true;
    /* Those that the device does not list belong to the instance, or have an alternative. */
    const char *names = known ? known->dependencies : "";
    for (const gp_vk_extension *other; (other = gp_vk_next_extension(&names));)
        gp_vk_choose_extension(features, other->name);
    return true;
}

bool gp_vk_instance_has_extension(const gp_vk_features *features, const char *name)
{
    const gp_vk_extension *known = gp_vk_find_extension(name);
    return (known && is_core(features->physical, known->core_since)) ||
           features->physical->has_instance_extension(name);
}
