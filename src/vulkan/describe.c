#include "vulkan/describe.h"

#include "vulkan/features.h"

static const char *describe_driver(gp_arena *arena, const gp_vk_physical *physical)
{
    const VkPhysicalDeviceDriverProperties *driver = &physical->driver;
    const char *name = driver->driverName[0] ? driver->driverName : "driver";
    if (driver->driverInfo[0])
        return gp_arena_printf(arena, "%s %s", name, driver->driverInfo);
    uint32_t version = physical->properties.driverVersion;
    return gp_arena_printf(arena, "%s %u.%u.%u", name, version >> 22, VK_API_VERSION_MINOR(version),
                           VK_API_VERSION_PATCH(version));
}

static bool list_features(gp_arena *arena, const gp_vk_physical *physical, gp_device *device,
                          gp_error *error)
{
    gp_vk_features features;
    if (!gp_vk_features_query(arena, physical, &features, error))
        return false;
    for (const char *const *name = gp_vk_permissive_features; *name; name++) {
        if (!gp_vk_feature_is_chosen(&features, *name))
            continue;
        const char **entry = GP_PUSH(arena, device->features, device->feature_count);
        if (!entry)
            return gp_fail_memory(error);
        *entry = *name;
    }
    return true;
}

static void describe_subgroups(const gp_vk_physical *physical, gp_device *device)
{
    const VkPhysicalDeviceSubgroupSizeControlProperties *control = &physical->size_control;
    uint32_t size = physical->subgroup.subgroupSize;
    device->subgroup_size = size;
    device->min_subgroup_size = control->minSubgroupSize ? control->minSubgroupSize : size;
    device->max_subgroup_size = control->maxSubgroupSize ? control->maxSubgroupSize : size;
    if (physical->subgroup.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT)
        device->subgroup_operations = physical->subgroup.supportedOperations;
}

bool gp_vk_describe(gp_arena *arena, const gp_vk_physical *physical, gp_device *device,
                    gp_error *error)
{
    const VkPhysicalDeviceProperties *properties = &physical->properties;
    const VkPhysicalDeviceLimits *limits = &properties->limits;
    bool kind_is_known = properties->deviceType <= VK_PHYSICAL_DEVICE_TYPE_CPU;
    *device = (gp_device){
        .name = properties->deviceName,
        .driver = describe_driver(arena, physical),
        .kind = kind_is_known ? (gp_device_kind)properties->deviceType : GP_DEVICE_OTHER,
        .vulkan_version = {VK_API_VERSION_MAJOR(properties->apiVersion),
                           VK_API_VERSION_MINOR(properties->apiVersion),
                           VK_API_VERSION_PATCH(properties->apiVersion)},
        .vendor_id = properties->vendorID,
        .device_id = properties->deviceID,
        .max_workgroup_invocations = limits->maxComputeWorkGroupInvocations,
        .max_shared_size = limits->maxComputeSharedMemorySize,
        .has_timestamps = physical->timestamp_bits != 0,
    };
    for (int axis = 0; axis < 3; axis++) {
        device->max_workgroup_size[axis] = limits->maxComputeWorkGroupSize[axis];
        device->max_workgroup_count[axis] = limits->maxComputeWorkGroupCount[axis];
    }
    describe_subgroups(physical, device);
    if (!device->driver)
        return gp_fail_memory(error);
    return list_features(arena, physical, device, error);
}
