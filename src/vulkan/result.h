/* Failed Vulkan calls. */
#ifndef GP_VULKAN_RESULT_H
#define GP_VULKAN_RESULT_H

#include <volk.h>

#include "base/error.h"

/*
 * Makes the call; if it fails, is false and names the call and its result. A lack of memory is a
 * GP_ERROR_MEMORY, and anything else a GP_ERROR_SYSTEM.
 */
#define GP_VK(error, function, ...) gp_vk_check(function(__VA_ARGS__), #function, error)

bool gp_vk_check(VkResult result, const char *function, gp_error *error);

/* Whether any call has met a lost device, which stays lost. */
bool gp_vk_device_is_lost(void);

#endif
