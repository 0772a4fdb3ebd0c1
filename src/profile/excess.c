/* A profile as a physical device, so that a job is held against it as against a driver's. */
#include <stdio.h>
#include <string.h>

#include "profile/advertise.h"
#include "profile/properties.h"
#include "requirements/plan.h"

static VkFormatFeatureFlags2 every_format_feature(const gp_vk_physical *physical, VkFormat format,
                                                  bool in_image)
{
    (void)physical, (void)format, (void)in_image;
    return ~(VkFormatFeatureFlags2)0;
}

static bool every_instance_extension(const char *name)
{
    (void)name;
    return true;
}

static bool list_extensions(gp_arena *arena, const gp_profile *profile, gp_vk_physical *physical)
{
    physical->extensions = GP_NEW_ARRAY(arena, VkExtensionProperties, gp_vk_known_extension_count);
    for (size_t i = 0; physical->extensions && i < gp_vk_known_extension_count; i++) {
        const char *name = gp_vk_known_extensions[i].name;
        if (!gp_profile_lacks_extension(profile, name))
            snprintf(physical->extensions[physical->extension_count++].extensionName,
                     VK_MAX_EXTENSION_NAME_SIZE, "%s", name);
    }
    return physical->extensions != NULL;
}

/* The value of a property that restricts nothing. */
static void write_loosest(const gp_property *property, uint8_t *place)
{
    bool is_limit = property->kind == GP_PROPERTY_FLAGS || strncmp(property->name, "max", 3) == 0;
    /* Of float controls, 1 is independence in all widths. */
    bool is_one = property->rule == GP_PROPERTY_RAISES || property->kind == GP_PROPERTY_BOOL ||
                  strstr(property->name, "Independence");
    if (is_limit)
        memset(place, 0xff, (size_t)property->width * property->count);
    else if (is_one)
        *place = 1;
}

static void fill_properties(const gp_profile *profile, gp_vk_physical *physical)
{
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
    gp_vk_physical_chain_properties(physical, &all);
    for (VkBaseOutStructure *link = (VkBaseOutStructure *)&all; link; link = link->pNext) {
        for (const gp_property *p = gp_properties; p < gp_properties + gp_property_count; p++) {
            if (p->owner == link->sType)
                write_loosest(p, (uint8_t *)link + p->offset);
        }
    }
    VkPhysicalDeviceLimits *limits = &all.properties.limits;
    limits->minTexelOffset = limits->minTexelGatherOffset = INT32_MIN;
    limits->maxTexelOffset = limits->maxTexelGatherOffset = INT32_MAX;
    all.properties.apiVersion = UINT32_MAX;
    /* Whatever width a workgroup has, some size divides it. */
    physical->subgroup.subgroupSize = physical->size_control.minSubgroupSize = 1;
    physical->size_control.maxSubgroupSize = GP_LARGEST_SUBGROUP;
    gp_advertise_properties(profile, &all);
    physical->properties = all.properties;
}

static gp_vk_physical *make_physical(gp_arena *arena, const gp_profile *profile)
{
    gp_vk_physical *physical = GP_NEW(arena, gp_vk_physical);
    if (!physical || !list_extensions(arena, profile, physical))
        return NULL;
    const uint64_t *stated = gp_profile_get(profile, "apiVersion");
    uint32_t version = stated ? (uint32_t)*stated : VK_HEADER_VERSION_COMPLETE;
    physical->version =
        VK_MAKE_API_VERSION(0, VK_API_VERSION_MAJOR(version), VK_API_VERSION_MINOR(version), 0);
    for (size_t i = 0; i < gp_vk_known_feature_count; i++) {
        const gp_vk_feature_struct *owner = &gp_vk_known_structs[gp_vk_known_features[i].owner];
        physical->features[i] =
            gp_vk_physical_takes(physical, owner) && gp_profile_says(profile, i) != GP_STATED_FALSE;
    }
    if (profile->shape_count > 0 && !profile->has_borrowed_shapes) {
        physical->matrix_shapes = profile->shapes;
        physical->matrix_shape_count = profile->shape_count;
    }
    physical->format_features = every_format_feature;
    physical->has_instance_extension = every_instance_extension;
    fill_properties(profile, physical);
    if (!stated)
        physical->properties.apiVersion = physical->version;
    return physical;
}

bool gp_profile_make_device(gp_arena *arena, gp_loaded_profile *loaded, gp_error *error)
{
    gp_device *device = &loaded->device;
    const gp_vk_physical *physical = make_physical(arena, &loaded->profile);
    if (!physical)
        return gp_fail_memory(error);
    gp_vk_features_start(physical, &loaded->features);
    if (!gp_vk_physical_describe(arena, physical, device, error))
        return false;
    if (!gp_profile_get(&loaded->profile, "subgroupSize"))
        device->subgroup_size = device->min_subgroup_size = device->max_subgroup_size = 0;
    return true;
}

bool gp_profile_force_subgroup_size(gp_arena *arena, gp_loaded_profile *loaded, uint32_t size,
                                    gp_error *error)
{
    loaded->subgroup_size = size;
    gp_profile_set_subgroup_size(&loaded->profile, size);
    return gp_profile_make_device(arena, loaded, error);
}

bool gp_profile_find_excess(gp_arena *arena, const gp_loaded_profile *loaded, const gp_job *job,
                            const char **excess, gp_error *error)
{
    gp_job anywhere = *job;
    anywhere.is_relocatable = true; /* no buffer has to be placed */
    gp_vk_plan plan;
    gp_error refusal;
    *excess = NULL;
    if (gp_vk_plan_job(arena, &anywhere, &loaded->features, &plan, &refusal))
        return true;
    /* A job that is wrong on any device is for the check itself to report. */
    if (refusal.code != GP_ERROR_UNSUPPORTED && refusal.code != GP_ERROR_MEMORY)
        return true;
    if (refusal.code == GP_ERROR_UNSUPPORTED)
        *excess = gp_arena_strdup(arena, refusal.message);
    return *excess || gp_fail_memory(error);
}
