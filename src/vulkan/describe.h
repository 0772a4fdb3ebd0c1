/* A physical device as the rest of gpuprobe sees it. */
#ifndef GP_VULKAN_DESCRIBE_H
#define GP_VULKAN_DESCRIBE_H

#include "job/device.h"
#include "vulkan/physical.h"

/* The description lies in the arena and points into `physical`. */
bool gp_vk_describe(gp_arena *arena, const gp_vk_physical *physical, gp_device *device,
                    gp_error *error);

#endif
