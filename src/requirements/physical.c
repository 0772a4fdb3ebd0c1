#include "requirements/physical.h"

#include <inttypes.h>
#include <string.h>

int gp_vk_index_of_extension(const VkExtensionProperties *list, uint32_t count, const char *name)
{
    for (uint32_t i = 0; i < count; i++) {
        if (strcmp(list[i].extensionName, name) == 0)
            return (int)i;
    }
    return -1;
}

int gp_vk_physical_find_extension(const gp_vk_physical *physical, const char *name)
{
    return gp_vk_index_of_extension(physical->extensions, physical->extension_count, name);
}

bool gp_vk_physical_has_property(const gp_vk_physical *physical, const char *name)
{
#define PROPERTY(member)                                                                           \
    {                                                                                              \
#member, physical->float_controls.member                                                   \
    }
#define EACH_WIDTH(prefix) PROPERTY(prefix##16), PROPERTY(prefix##32), PROPERTY(prefix##64)
    const struct {
        const char *name;
        VkBool32 value;
    } properties[] = {
        EACH_WIDTH(shaderSignedZeroInfNanPreserveFloat), EACH_WIDTH(shaderDenormPreserveFloat),
        EACH_WIDTH(shaderDenormFlushToZeroFloat),        EACH_WIDTH(shaderRoundingModeRTEFloat),
        EACH_WIDTH(shaderRoundingModeRTZFloat),
    };
#undef EACH_WIDTH
#undef PROPERTY
    for (size_t i = 0; i < GP_COUNT(properties); i++) {
        if (strcmp(properties[i].name, name) == 0)
            return properties[i].value;
    }
    return false;
}

static void chain_if(bool available, void *chain, void *structure, VkStructureType type)
{
    if (!available)
        return;
    VkBaseOutStructure *head = chain;
    VkBaseOutStructure *link = structure;
    link->sType = type;
    link->pNext = head->pNext;
    head->pNext = link;
}

static bool offers(const gp_vk_physical *physical, uint32_t version, const char *extension)
{
    return physical->version >= version || gp_vk_physical_find_extension(physical, extension) >= 0;
}

void gp_vk_physical_chain_properties(gp_vk_physical *physical, VkPhysicalDeviceProperties2 *all)
{
    chain_if(true, all, &physical->subgroup, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES);
    chain_if(true, all, &physical->maintenance3,
             VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES);
    chain_if(offers(physical, VK_API_VERSION_1_3, "VK_KHR_maintenance4"), all,
             &physical->maintenance4, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES);
    chain_if(offers(physical, VK_API_VERSION_1_2, "VK_KHR_driver_properties"), all,
             &physical->driver, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES);
    chain_if(offers(physical, VK_API_VERSION_1_2, "VK_KHR_shader_float_controls"), all,
             &physical->float_controls,
             VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES);
    chain_if(offers(physical, VK_API_VERSION_1_3, "VK_EXT_subgroup_size_control"), all,
             &physical->size_control,
             VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES);
}

bool gp_vk_physical_has_wide_formats(const gp_vk_physical *physical)
{
    return offers(physical, VK_API_VERSION_1_3, "VK_KHR_format_feature_flags2");
}

bool gp_vk_check_limit(uint64_t wanted, uint64_t limit, const char *name, gp_error *error)
{
    return wanted <= limit || gp_fail(error, GP_ERROR_UNSUPPORTED,
                                      "the device's %s is %" PRIu64 ", and the job needs %" PRIu64,
                                      name, limit, wanted);
}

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

static bool list_features(gp_arena *arena, const gp_vk_physical *physical, const char *const *names,
                          gp_device *device, gp_error *error)
{
    gp_vk_features features;
    gp_vk_features_start(physical, &features);
    for (const char *const *name = names; *name; name++) {
        if (gp_vk_choose_feature(&features, *name) &&
            !GP_APPEND(arena, device->features, device->feature_count, *name))
            return gp_fail_memory(error);
    }
    return true;
}

/* These stay off until a module needs them, but whoever generates modules must know of them. */
static const char *const features_on_demand[] = {"bufferDeviceAddress",
                                                 "shaderSubgroupRotateClustered",
                                                 "shaderQuadControl",
                                                 "cooperativeMatrix",
                                                 "cooperativeMatrixFlexibleDimensions",
                                                 "cooperativeMatrixReductions",
                                                 "cooperativeMatrixConversions",
                                                 "cooperativeMatrixPerElementOperations",
                                                 NULL};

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

/* Of VkComponentTypeKHR and VkScopeKHR, which older headers lack. */
enum {
    FLOAT16 = 0,
    FLOAT32 = 1,
    SINT8 = 3,
    SINT32 = 5,
    UINT8 = 7,
    UINT32 = 9,
    SUBGROUP_SCOPE = 3,
};

static bool has_product(const gp_vk_physical *physical, gp_vk_matrix_shape wanted, uint32_t factor,
                        uint32_t sum)
{
    wanted = (gp_vk_matrix_shape){
        wanted.m, wanted.n, wanted.k, {factor, factor, sum, sum}, .scope = SUBGROUP_SCOPE};
    for (uint32_t i = 0; i < physical->matrix_shape_count; i++)
        if (memcmp(&physical->matrix_shapes[i], &wanted, sizeof wanted) == 0)
            return true;
    return false;
}

/*
 * Lists "cooperativeMatrix:halves-MxNxK" where halves can be summed as halves and as singles, and
 * "cooperativeMatrix:bytes-MxNxK" where signed and unsigned bytes can be summed as words.
 */
static bool list_matrix_shapes(gp_arena *arena, const gp_vk_physical *physical, gp_device *device,
                               gp_error *error)
{
    for (uint32_t i = 0; i < physical->matrix_shape_count; i++) {
        gp_vk_matrix_shape shape = physical->matrix_shapes[i];
        bool has_halves = shape.types[0] == FLOAT16 &&
                          has_product(physical, shape, FLOAT16, FLOAT16) &&
                          has_product(physical, shape, FLOAT16, FLOAT32);
        bool has_bytes = shape.types[0] == SINT8 && has_product(physical, shape, SINT8, SINT32) &&
                         has_product(physical, shape, UINT8, UINT32);
        if (!has_halves && !has_bytes)
            continue;
        const char *name =
            gp_arena_printf(arena, "cooperativeMatrix:%s-%ux%ux%u", has_halves ? "halves" : "bytes",
                            shape.m, shape.n, shape.k);
        if (!name || (!gp_device_has_feature(device, name) &&
                      !GP_APPEND(arena, device->features, device->feature_count, name)))
            return gp_fail_memory(error);
    }
    return true;
}

bool gp_vk_physical_describe(gp_arena *arena, const gp_vk_physical *physical, gp_device *device,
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
    return list_features(arena, physical, gp_vk_permissive_features, device, error) &&
           list_features(arena, physical, features_on_demand, device, error) &&
           list_matrix_shapes(arena, physical, device, error);
}
