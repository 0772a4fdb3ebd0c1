#include "layer/inside/disguise.h"

#include <string.h>

#include "layer/inside/parent.h"

static const gp_profile *the_profile(void)
{
    gp_bytes bytes = parent_policy()->profile;
    return bytes.size == sizeof(gp_profile) ? (const gp_profile *)bytes.data : NULL;
}

/* Ends a query that fills an array: gives the count, or lowers it to what is there. */
static VkResult give_count(uint32_t available, uint32_t *count, const void *array)
{
    *count = array ? GP_MIN(*count, available) : available;
    return *count < available ? VK_INCOMPLETE : VK_SUCCESS;
}

/* ---- Properties and features ---- */

void disguise_properties(VkPhysicalDevice physical, VkPhysicalDeviceProperties2 *properties)
{
    const gp_profile *profile = the_profile();
    if (profile)
        gp_advertise_clear(properties);
    instance_of(physical)->vk.GetPhysicalDeviceProperties2(physical, properties);
    if (profile)
        gp_advertise_properties(profile, properties);
}

static void get_properties(VkPhysicalDevice physical, VkPhysicalDeviceProperties *properties)
{
    VkPhysicalDeviceProperties2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
    disguise_properties(physical, &all);
    *properties = all.properties;
}

static void get_features_2(VkPhysicalDevice physical, VkPhysicalDeviceFeatures2 *features)
{
    gp_advertise_clear(features);
    instance_of(physical)->vk.GetPhysicalDeviceFeatures2(physical, features);
    gp_advertise_features(the_profile(), features, &parent_tally()->withheld);
}

static void get_features(VkPhysicalDevice physical, VkPhysicalDeviceFeatures *features)
{
    VkPhysicalDeviceFeatures2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
    get_features_2(physical, &all);
    *features = all.features;
}

/* ---- Extensions ---- */

static VkExtensionProperties *list_real_extensions(gp_arena *arena, VkPhysicalDevice physical,
                                                   uint32_t *count)
{
    *count = GP_VK_MAX_EXTENSIONS;
    VkExtensionProperties *list = GP_NEW_ARRAY(arena, VkExtensionProperties, *count);
    return list && instance_of(physical)->vk.EnumerateDeviceExtensionProperties(
                       physical, NULL, count, list) >= VK_SUCCESS
               ? list
               : NULL;
}

VkExtensionProperties *disguise_extensions(gp_arena *arena, VkPhysicalDevice physical,
                                           uint32_t *count)
{
    VkExtensionProperties *list = list_real_extensions(arena, physical, count);
    if (list && the_profile())
        gp_advertise_extensions(the_profile(), list, count, &parent_tally()->withheld);
    return list;
}

static VkResult get_extensions(VkPhysicalDevice physical, const char *layer, uint32_t *count,
                               VkExtensionProperties *extensions)
{
    if (layer && *layer)
        return instance_of(physical)->vk.EnumerateDeviceExtensionProperties(physical, layer, count,
                                                                            extensions);
    uint32_t available;
    gp_arena *arena = gp_arena_create();
    const VkExtensionProperties *list =
        arena ? disguise_extensions(arena, physical, &available) : NULL;
    VkResult result = list ? give_count(available, count, extensions) : VK_ERROR_OUT_OF_HOST_MEMORY;
    if (list && extensions)
        memcpy(extensions, list, *count * sizeof *list);
    gp_arena_destroy(arena);
    return result;
}

/* ---- Cooperative matrices, whose structures older headers lack ---- */

#define SHAPES_QUERY "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"
#define FLEXIBLE_SHAPES_QUERY "vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV"

typedef struct {
    VkBaseOutStructure header;
    gp_vk_matrix_shape shape;
} shape_answer;

typedef struct {
    VkBaseOutStructure header;
    struct gp_flexible_shape shape;
} flexible_answer;

static VkResult get_shapes(VkPhysicalDevice physical, uint32_t *count, shape_answer *answers)
{
    (void)physical;
    VkResult result = give_count(the_profile()->shape_count, count, answers);
    for (uint32_t i = 0; answers && i < *count; i++)
        answers[i].shape = the_profile()->shapes[i];
    return result;
}

static VkResult get_flexible_shapes(VkPhysicalDevice physical, uint32_t *count,
                                    flexible_answer *answers)
{
    (void)physical;
    VkResult result = give_count(the_profile()->flexible_shape_count, count, answers);
    for (uint32_t i = 0; answers && i < *count; i++)
        answers[i].shape = the_profile()->flexible_shapes[i];
    return result;
}

PFN_vkVoidFunction disguise_hook(const char *name)
{
    static const struct {
        const char *name;
        PFN_vkVoidFunction code;
        bool needs_extensions;
    } hooks[] = {
        {"vkGetPhysicalDeviceProperties", (PFN_vkVoidFunction)get_properties},
        {"vkGetPhysicalDeviceProperties2", (PFN_vkVoidFunction)disguise_properties},
        {"vkGetPhysicalDeviceProperties2KHR", (PFN_vkVoidFunction)disguise_properties},
        {"vkGetPhysicalDeviceFeatures", (PFN_vkVoidFunction)get_features},
        {"vkGetPhysicalDeviceFeatures2", (PFN_vkVoidFunction)get_features_2},
        {"vkGetPhysicalDeviceFeatures2KHR", (PFN_vkVoidFunction)get_features_2},
        {"vkEnumerateDeviceExtensionProperties", (PFN_vkVoidFunction)get_extensions},
        {SHAPES_QUERY, (PFN_vkVoidFunction)get_shapes, true},
        {FLEXIBLE_SHAPES_QUERY, (PFN_vkVoidFunction)get_flexible_shapes, true},
    };
    const gp_profile *profile = the_profile();
    for (size_t i = 0; profile && i < GP_COUNT(hooks); i++) {
        if (strcmp(name, hooks[i].name) == 0)
            return profile->has_extensions || !hooks[i].needs_extensions ? hooks[i].code : NULL;
    }
    return NULL;
}

/* ---- Making a device ---- */

static bool keep_real_extensions(layer_device *device, VkDeviceCreateInfo *info)
{
    gp_vk_physical *real = GP_NEW(device->arena, gp_vk_physical);
    const char **kept = GP_NEW_ARRAY(device->arena, const char *, info->enabledExtensionCount);
    if (!real || !kept ||
        !(real->extensions =
              list_real_extensions(device->arena, device->physical, &real->extension_count)))
        return false;
    uint32_t count = 0;
    for (uint32_t i = 0; i < info->enabledExtensionCount; i++) {
        if (gp_vk_physical_find_extension(real, info->ppEnabledExtensionNames[i]) >= 0)
            kept[count++] = info->ppEnabledExtensionNames[i];
    }
    info->ppEnabledExtensionNames = kept;
    info->enabledExtensionCount = count;
    return true;
}

/* The values of one structure of features, as `query` gives them. */
static const VkBool32 *query_features(layer_device *device, const gp_vk_feature_struct *kind,
                                      PFN_vkGetPhysicalDeviceFeatures2 query)
{
    VkBaseOutStructure *link =
        gp_arena_alloc(device->arena, 1, sizeof *link + kind->feature_count * sizeof(VkBool32));
    if (!link)
        return NULL;
    link->sType = kind->type;
    VkPhysicalDeviceFeatures2 head = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, link};
    query(device->physical, kind->type == head.sType ? (VkPhysicalDeviceFeatures2 *)link : &head);
    return (const VkBool32 *)(link + 1);
}

/* Clears the features that the driver lacks, and says whether any is left. */
static VkResult keep_real_features(layer_device *device, const gp_vk_feature_struct *kind,
                                   VkBool32 *values, bool *has_any)
{
    const VkBool32 *offered = query_features(device, kind, get_features_2);
    const VkBool32 *real =
        query_features(device, kind, device->instance->vk.GetPhysicalDeviceFeatures2);
    if (!offered || !real)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    *has_any = false;
    for (uint32_t i = 0; i < kind->feature_count; i++) {
        if (values[i] && !offered[i])
            return VK_ERROR_FEATURE_NOT_PRESENT;
        values[i] = values[i] && real[i];
        *has_any |= values[i];
    }
    return VK_SUCCESS;
}

static size_t size_of_link(VkStructureType type)
{
    const gp_vk_feature_struct *kind = gp_find_feature_struct(type);
    if (kind)
        return sizeof(VkBaseInStructure) + kind->feature_count * sizeof(VkBool32);
    return type == VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO ? sizeof(VkLayerDeviceCreateInfo)
                                                               : structure_size(type);
}

/* From a structure of unknown size on, the chain stays as it is. */
static VkResult keep_real_chain(layer_device *device, VkDeviceCreateInfo *info)
{
    VkBaseInStructure head = {.pNext = info->pNext};
    for (VkBaseInStructure *last = &head; last->pNext && size_of_link(last->pNext->sType);) {
        VkBaseInStructure *copy =
            gp_arena_copy(device->arena, last->pNext, size_of_link(last->pNext->sType));
        if (!copy)
            return VK_ERROR_OUT_OF_HOST_MEMORY;
        const gp_vk_feature_struct *kind = gp_find_feature_struct(copy->sType);
        bool is_kept = true;
        VkResult result =
            kind ? keep_real_features(device, kind, (VkBool32 *)(copy + 1), &is_kept) : VK_SUCCESS;
        if (result != VK_SUCCESS)
            return result;
        last->pNext = is_kept ? copy : copy->pNext;
        last = is_kept ? copy : last;
    }
    info->pNext = head.pNext;
    return VK_SUCCESS;
}

VkResult disguise_device(layer_device *device, VkDeviceCreateInfo *info)
{
    if (!the_profile())
        return VK_SUCCESS;
    if (!keep_real_extensions(device, info))
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    if (info->pEnabledFeatures) {
        bool has_any;
        VkBool32 *values =
            gp_arena_copy(device->arena, info->pEnabledFeatures, sizeof *info->pEnabledFeatures);
        VkResult result =
            values ? keep_real_features(device, &gp_vk_known_structs[0], values, &has_any)
                   : VK_ERROR_OUT_OF_HOST_MEMORY;
        if (result != VK_SUCCESS)
            return result;
        info->pEnabledFeatures = (const VkPhysicalDeviceFeatures *)values;
    }
    return keep_real_chain(device, info);
}
