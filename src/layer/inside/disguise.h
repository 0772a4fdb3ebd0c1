/* Reporting a profile's device in place of the driver's. Without a profile, nothing is changed. */
#ifndef GP_LAYER_INSIDE_DISGUISE_H
#define GP_LAYER_INSIDE_DISGUISE_H

#include "layer/inside/layer.h"

/* What stands in for the instance's function of this name, or NULL. */
PFN_vkVoidFunction disguise_hook(const char *name);

/* As the program is told them. The list is NULL when memory runs out. */
void disguise_properties(VkPhysicalDevice physical, VkPhysicalDeviceProperties2 *properties);
VkExtensionProperties *disguise_extensions(gp_arena *arena, VkPhysicalDevice physical,
                                           uint32_t *count);

/* Refuses features that were not offered, and takes out of `info` what the driver lacks. */
VkResult disguise_device(layer_device *device, VkDeviceCreateInfo *info);

#endif
