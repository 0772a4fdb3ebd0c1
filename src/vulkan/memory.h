/* Device memory, and buffers that each own an allocation. */
#ifndef GP_VULKAN_MEMORY_H
#define GP_VULKAN_MEMORY_H

#include "vulkan/device.h"

typedef enum {
    GP_VK_MEMORY_DEVICE, /* where shaders are fastest; mapped if the host shares that memory */
    GP_VK_MEMORY_HOST,   /* always mapped */
} gp_vk_memory_place;

typedef struct {
    VkBuffer handle;
    VkDeviceMemory memory;
    uint8_t *mapped; /* or NULL */
    bool is_coherent;
} gp_vk_buffer;

/* `buffer` starts as {0}. Destroy it even if this fails. It can always be copied to and from. */
bool gp_vk_buffer_create(const gp_vk_device *device, VkDeviceSize size, VkBufferUsageFlags usage,
                         gp_vk_memory_place place, gp_vk_buffer *buffer, gp_error *error);
void gp_vk_buffer_destroy(const gp_vk_device *device, gp_vk_buffer *buffer);

/* After the host has written to the mapping, and before it reads what the device wrote. */
bool gp_vk_buffer_flush(const gp_vk_device *device, const gp_vk_buffer *buffer, gp_error *error);
bool gp_vk_buffer_invalidate(const gp_vk_device *device, const gp_vk_buffer *buffer,
                             gp_error *error);

/* Allocates and binds an image's memory, which the caller frees. */
bool gp_vk_image_allocate(const gp_vk_device *device, VkImage image, VkDeviceMemory *memory,
                          gp_error *error);

#endif
