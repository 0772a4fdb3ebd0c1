/* What an executor says about itself. Plain data; the strings come from a driver. */
#ifndef GP_JOB_DEVICE_H
#define GP_JOB_DEVICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The first five are the numbers of VkPhysicalDeviceType. */
typedef enum {
    GP_DEVICE_OTHER,
    GP_DEVICE_INTEGRATED,
    GP_DEVICE_DISCRETE,
    GP_DEVICE_VIRTUAL,
    GP_DEVICE_CPU,
    GP_DEVICE_REFERENCE,
} gp_device_kind;

typedef struct {
    const char *name;   /* "llvmpipe (LLVM 15.0.6, 256 bits)" */
    const char *driver; /* name and version: "llvmpipe Mesa 22.3.6 (LLVM 15.0.6)" */
    gp_device_kind kind;
    uint32_t vulkan_version[3];
    uint32_t vendor_id;
    uint32_t device_id;

    uint32_t max_workgroup_size[3];
    uint32_t max_workgroup_invocations;
    uint32_t max_workgroup_count[3];
    uint32_t max_shared_size;

    uint32_t subgroup_size;
    uint32_t min_subgroup_size; /* both are subgroup_size where the size cannot vary */
    uint32_t max_subgroup_size;
    uint32_t subgroup_operations; /* VkSubgroupFeatureFlags; 0 if compute shaders have none */
    bool has_timestamps;

    /* The Vulkan features that it has, of those that permit more kinds of shader: "shaderInt64",
     * "storageBuffer8BitAccess", "subgroupSizeControl". */
    const char **features;
    size_t feature_count;
} gp_device;

/* The reference has every feature. */
bool gp_device_has_feature(const gp_device *device, const char *name);

/* "discrete", "cpu" */
const char *gp_device_kind_name(gp_device_kind kind);

#endif
