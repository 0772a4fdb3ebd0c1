/* What the layer says of a device, and the small services of layer.h. */
#include "layer/inside/disguise.h"
#include "layer/inside/parent.h"
#include "requirements/physical.h"

const void *chain_find(const void *chain, VkStructureType type)
{
    const VkBaseInStructure *link = chain;
    while (link && link->sType != type)
        link = link->pNext;
    return link;
}

void *chain_edit(gp_arena *arena, const void **chain, VkStructureType type)
{
    VkBaseInStructure head = {.pNext = *chain};
    VkBaseInStructure *last = &head;
    do {
        size_t size = last->pNext ? structure_size(last->pNext->sType) : 0;
        VkBaseInStructure *copy = size ? gp_arena_copy(arena, last->pNext, size) : NULL;
        if (!copy)
            return NULL;
        last->pNext = copy;
        last = copy;
    } while (last->sType != type);
    *chain = head.pNext;
    return last;
}

void *device_track(layer_device *device, VkObjectType type, uint64_t handle, void *record)
{
    object *twin = table_find(&device->objects, type, handle);
    if (twin) {
        twin->twins++;
        object_drop(record);
        return NULL;
    }
    if (table_add(&device->objects, type, handle, record))
        return record;
    device->obstacle = OUT_OF_MEMORY;
    return NULL;
}

void device_remember(layer_device *device, VkObjectType type, uint64_t handle, void *record)
{
    LOCKED(&device->lock);
    device_track(device, type, handle, record);
}

void device_forget(layer_device *device, VkObjectType type, uint64_t handle)
{
    LOCKED(&device->lock);
    object *known = table_find(&device->objects, type, handle);
    if (known && known->twins > 0)
        known->twins--;
    else
        table_remove(&device->objects, type, handle);
}

VkResult device_check(layer_device *device, VkResult result)
{
    if (result == VK_ERROR_DEVICE_LOST && !atomic_exchange(&device->is_lost, true))
        parent_tell(&(gp_layer_message){.kind = GP_LAYER_LOST, .device = device->number});
    return result;
}

bool device_has_feature(const layer_device *device, const char *name)
{
    return gp_device_has_feature(&device->description, name);
}

static bool add_features(layer_device *device, const gp_vk_feature_struct *kind,
                         const VkBool32 *values)
{
    gp_device *described = &device->description;
    for (uint32_t i = 0; values && i < kind->feature_count; i++) {
        if (values[i] && !GP_APPEND(device->arena, described->features, described->feature_count,
                                    gp_vk_known_features[kind->first_feature + i].name))
            return false;
    }
    return true;
}

static bool list_enabled(layer_device *device, const VkDeviceCreateInfo *info)
{
    for (size_t i = 0; i < gp_vk_known_struct_count; i++) {
        const VkBaseInStructure *link = chain_find(info->pNext, gp_vk_known_structs[i].type);
        if (link && !add_features(device, &gp_vk_known_structs[i], (const VkBool32 *)(link + 1)))
            return false;
    }
    return add_features(device, &gp_vk_known_structs[0], (const VkBool32 *)info->pEnabledFeatures);
}

static bool describe_properties(layer_device *device)
{
    VkPhysicalDeviceProperties2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
    gp_vk_physical *physical = GP_NEW(device->arena, gp_vk_physical);
    if (!physical || !(physical->extensions = disguise_extensions(device->arena, device->physical,
                                                                  &physical->extension_count)))
        return false;
    device->instance->vk.GetPhysicalDeviceProperties(device->physical, &physical->properties);
    physical->version = physical->properties.apiVersion;
    gp_vk_physical_chain_properties(physical, &all);
    disguise_properties(device->physical, &all);
    physical->properties = all.properties;
    return gp_vk_physical_describe(device->arena, physical, &device->description, NULL);
}

bool device_describe(layer_device *device, const VkDeviceCreateInfo *info)
{
    static atomic_uint device_count;
    const VkDeviceGroupDeviceCreateInfo *group =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO);
    if (group && group->physicalDeviceCount > 1)
        device->obstacle = "it runs on a group of devices";
    device->number = device_count++;
    device->instance->vk.GetPhysicalDeviceMemoryProperties(device->physical, &device->memory);
    if (!describe_properties(device) || !list_enabled(device, info))
        return false;
    parent_tell(&(gp_layer_message){
        .kind = GP_LAYER_DEVICE, .device = device->number, .description = device->description});
    return true;
}
