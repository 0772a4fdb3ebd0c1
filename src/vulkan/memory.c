#include "vulkan/device.h"

#include "vulkan/result.h"

#define DEVICE_LOCAL VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
#define HOST_VISIBLE VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT
#define HOST_CACHED VK_MEMORY_PROPERTY_HOST_CACHED_BIT

/* Other kinds, such as protected memory, need features that are not enabled. */
#define ORDINARY_MEMORY                                                                            \
    ((VkFlags)(DEVICE_LOCAL | HOST_VISIBLE | HOST_CACHED | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT))

/* Drivers list the faster of two like types first. Gives -1 if none has the flags. */
static int find_type(const VkPhysicalDeviceMemoryProperties *memory, uint32_t allowed,
                     VkMemoryPropertyFlags wanted)
{
    for (uint32_t i = 0; i < memory->memoryTypeCount; i++) {
        VkMemoryPropertyFlags flags = memory->memoryTypes[i].propertyFlags;
        if ((allowed >> i & 1) && (flags & wanted) == wanted && !(flags & ~ORDINARY_MEMORY))
            return (int)i;
    }
    return -1;
}

static int choose_type(const gp_vk_physical *physical, uint32_t allowed, gp_vk_memory_place place)
{
    /* Reading back from uncached memory is many times slower. */
    bool on_host = place == GP_VK_MEMORY_HOST;
    int type =
        find_type(&physical->memory, allowed, on_host ? HOST_VISIBLE | HOST_CACHED : DEVICE_LOCAL);
    return type >= 0 ? type : find_type(&physical->memory, allowed, on_host ? HOST_VISIBLE : 0);
}

static bool allocate(const gp_vk_device *device, VkMemoryRequirements needs,
                     gp_vk_memory_place place, bool has_address, VkDeviceMemory *memory,
                     VkMemoryPropertyFlags *flags, gp_error *error)
{
    const VkPhysicalDeviceMemoryProperties *properties = &device->physical->memory;
    int type = choose_type(device->physical, needs.memoryTypeBits, place);
    if (type < 0)
        return gp_fail(error, GP_ERROR_UNSUPPORTED, "the device has no suitable kind of memory");
    if (needs.size > properties->memoryHeaps[properties->memoryTypes[type].heapIndex].size)
        return gp_fail(error, GP_ERROR_MEMORY, "a resource is larger than the device's memory");
    if (!gp_vk_check_limit(needs.size, device->physical->maintenance3.maxMemoryAllocationSize,
                           "maxMemoryAllocationSize", error))
        return false;
    *flags = properties->memoryTypes[type].propertyFlags;

    VkMemoryAllocateFlagsInfo address = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
        .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT,
    };
    VkMemoryAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
        .pNext = has_address ? &address : NULL,
        .allocationSize = needs.size,
        .memoryTypeIndex = (uint32_t)type,
    };
    return GP_VK_CREATE(error, vkAllocateMemory, device->handle, &info, memory);
}

bool gp_vk_buffer_create(const gp_vk_device *device, VkDeviceSize size, VkBufferUsageFlags usage,
                         gp_vk_memory_place place, gp_vk_buffer *buffer, gp_error *error)
{
    VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = size,
        .usage = usage | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT,
    };
    VkDeviceSize largest = device->physical->maintenance4.maxBufferSize;
    if ((largest && !gp_vk_check_limit(size, largest, "maxBufferSize", error)) ||
        !GP_VK_CREATE(error, vkCreateBuffer, device->handle, &info, &buffer->handle))
        return false;

    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device->handle, buffer->handle, &needs);
    VkMemoryPropertyFlags flags = 0;
    if (!allocate(device, needs, place, usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT,
                  &buffer->memory, &flags, error) ||
        !GP_VK(error, vkBindBufferMemory, device->handle, buffer->handle, buffer->memory, 0))
        return false;

    buffer->is_coherent = flags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    bool is_shared = (flags & HOST_VISIBLE) && (flags & HOST_CACHED);
    if (place == GP_VK_MEMORY_DEVICE && !is_shared)
        return true;
    return GP_VK(error, vkMapMemory, device->handle, buffer->memory, 0, VK_WHOLE_SIZE, 0,
                 (void **)&buffer->mapped);
}

void gp_vk_buffer_destroy(const gp_vk_device *device, gp_vk_buffer *buffer)
{
    vkDestroyBuffer(device->handle, buffer->handle, NULL);
    vkFreeMemory(device->handle, buffer->memory, NULL);
    *buffer = (gp_vk_buffer){0};
}

/* A whole allocation needs no rounding to nonCoherentAtomSize. */
static VkMappedMemoryRange whole_range(const gp_vk_buffer *buffer)
{
    return (VkMappedMemoryRange){
        .sType = VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE,
        .memory = buffer->memory,
        .size = VK_WHOLE_SIZE,
    };
}

bool gp_vk_buffer_flush(const gp_vk_device *device, const gp_vk_buffer *buffer, gp_error *error)
{
    VkMappedMemoryRange range = whole_range(buffer);
    return buffer->is_coherent ||
           GP_VK(error, vkFlushMappedMemoryRanges, device->handle, 1, &range);
}

bool gp_vk_buffer_invalidate(const gp_vk_device *device, const gp_vk_buffer *buffer,
                             gp_error *error)
{
    VkMappedMemoryRange range = whole_range(buffer);
    return buffer->is_coherent ||
           GP_VK(error, vkInvalidateMappedMemoryRanges, device->handle, 1, &range);
}

bool gp_vk_image_allocate(const gp_vk_device *device, VkImage image, VkDeviceMemory *memory,
                          gp_error *error)
{
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(device->handle, image, &needs);
    VkMemoryPropertyFlags flags = 0;
    return allocate(device, needs, GP_VK_MEMORY_DEVICE, false, memory, &flags, error) &&
           GP_VK(error, vkBindImageMemory, device->handle, image, *memory, 0);
}
