#include "job/device.h"

#include <string.h>

bool gp_device_has_feature(const gp_device *device, const char *name)
{
    for (size_t i = 0; i < device->feature_count; i++) {
        if (strcmp(device->features[i], name) == 0)
            return true;
    }
    return device->kind == GP_DEVICE_REFERENCE;
}

const char *gp_device_kind_name(gp_device_kind kind)
{
    static const char *const names[] = {
        [GP_DEVICE_OTHER] = "other",       [GP_DEVICE_INTEGRATED] = "integrated",
        [GP_DEVICE_DISCRETE] = "discrete", [GP_DEVICE_VIRTUAL] = "virtual",
        [GP_DEVICE_CPU] = "cpu",           [GP_DEVICE_REFERENCE] = "reference",
    };
    return names[kind];
}
