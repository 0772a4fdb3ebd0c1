#include "layer/inside/transfer.h"

#include <string.h>

#include "base/bits.h"

enum {
    STAGING_STEP = 1 << 16,
    STAGING_KEPT = 128 << 20,
};

/* ---- The staging buffer ---- */

void staging_release(layer_device *device)
{
    staging_buffer *staging = &device->staging;
    if (staging->buffer)
        device->vk.DestroyBuffer(device->handle, staging->buffer, NULL);
    if (staging->memory)
        device->vk.FreeMemory(device->handle, staging->memory, NULL);
    *staging = (staging_buffer){0};
}

void staging_trim(layer_device *device)
{
    if (device->staging.size > STAGING_KEPT)
        staging_release(device);
}

/* The host reads all of it, and the device's own memory is the program's to use. */
static int score_memory(VkMemoryPropertyFlags flags)
{
    const VkMemoryPropertyFlags understood =
        VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
        VK_MEMORY_PROPERTY_HOST_COHERENT_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
    if (!(flags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) || (flags & ~understood))
        return 0;
    return 1 + (flags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT ? 2 : 0) +
           !(flags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
}

static bool allocate_staging(layer_device *device)
{
    staging_buffer *staging = &device->staging;
    VkMemoryRequirements needs;
    device->vk.GetBufferMemoryRequirements(device->handle, staging->buffer, &needs);
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size};
    int best = 0;
    for (uint32_t i = 0; i < device->memory.memoryTypeCount; i++) {
        const VkMemoryType *type = &device->memory.memoryTypes[i];
        if ((needs.memoryTypeBits >> i & 1) && score_memory(type->propertyFlags) > best &&
            device->memory.memoryHeaps[type->heapIndex].size >= needs.size) {
            best = score_memory(type->propertyFlags);
            info.memoryTypeIndex = i;
        }
    }
    VkDeviceMemory memory;
    if (best == 0 || device->vk.AllocateMemory(device->handle, &info, NULL, &memory) != VK_SUCCESS)
        return false;
    staging->memory = memory;
    return device->vk.BindBufferMemory(device->handle, staging->buffer, memory, 0) == VK_SUCCESS &&
           device->vk.MapMemory(device->handle, memory, 0, VK_WHOLE_SIZE, 0,
                                (void **)&staging->mapped) == VK_SUCCESS;
}

static bool create_staging(layer_device *device, uint64_t size)
{
    VkBuffer buffer;
    VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = size,
        .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT,
    };
    if (device->vk.CreateBuffer(device->handle, &info, NULL, &buffer) != VK_SUCCESS)
        return false;
    device->staging = (staging_buffer){.buffer = buffer, .size = size};
    if (allocate_staging(device))
        return true;
    staging_release(device);
    return false;
}

bool staging_reserve(layer_device *device, uint64_t size)
{
    if (size <= device->staging.size)
        return true;
    uint64_t roomy = GP_MAX(size, GP_MIN(device->staging.size * 2, STAGING_KEPT));
    staging_release(device);
    return create_staging(device, gp_align_up(roomy, STAGING_STEP)) || create_staging(device, size);
}

static VkMappedMemoryRange whole_staging(const layer_device *device)
{
    return (VkMappedMemoryRange){VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, NULL,
                                 device->staging.memory, 0, VK_WHOLE_SIZE};
}

/* ---- Copies ---- */

#define ANY_ACCESS (VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT)

static void record_barrier(const layer_device *device, VkCommandBuffer commands)
{
    VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_MEMORY_WRITE_BIT,
                               ANY_ACCESS | VK_ACCESS_HOST_READ_BIT};
    device->vk.CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                  VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT,
                                  0, 1, &barrier, 0, NULL, 0, NULL);
}

static void record_transition(const layer_device *device, VkCommandBuffer commands,
                              const copy_region *region, VkImageLayout from, VkImageLayout to)
{
    /* Under maintenance9, a barrier's layers may count a 3D image's slices. */
    uint32_t layers = region->extent.depth > 1 ? VK_REMAINING_ARRAY_LAYERS : 1;
    VkImageMemoryBarrier barrier = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
        .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
        .dstAccessMask = ANY_ACCESS,
        .oldLayout = from,
        .newLayout = to,
        .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .image = region->image,
        .subresourceRange = {region->layout_aspects, region->part.mipLevel, 1,
                             region->part.baseArrayLayer, layers},
    };
    if (from != to)
        device->vk.CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                      VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 0, NULL, 1,
                                      &barrier);
}

static void record_image_copy(const layer_device *device, VkCommandBuffer commands,
                              const copy_region *region, bool is_write)
{
    VkBufferImageCopy copy = {
        .bufferOffset = region->place,
        .imageSubresource = region->part,
        .imageExtent = region->extent,
    };
    VkImageLayout layout = region->layout;
    if (layout != VK_IMAGE_LAYOUT_GENERAL && layout != VK_IMAGE_LAYOUT_SHARED_PRESENT_KHR)
        layout =
            is_write ? VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL : VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
    record_transition(device, commands, region, region->layout, layout);
    if (is_write)
        device->vk.CmdCopyBufferToImage(commands, device->staging.buffer, region->image, layout, 1,
                                        &copy);
    else
        device->vk.CmdCopyImageToBuffer(commands, region->image, layout, device->staging.buffer, 1,
                                        &copy);
    record_transition(device, commands, region, layout, region->layout);
}

static VkResult run_copies(layer_device *device, layer_queue *queue, const copy_region *regions,
                           size_t count, bool is_write)
{
    VkBuffer staging = device->staging.buffer;
    VkCommandBuffer commands;
    VkResult result = queue_begin_commands(device, queue, &commands);
    if (result != VK_SUCCESS)
        return result;
    record_barrier(device, commands);
    for (const copy_region *region = regions; region < regions + count; region++) {
        if (region->image)
            record_image_copy(device, commands, region, is_write);
        else if (region->buffer && is_write)
            device->vk.CmdCopyBuffer(commands, staging, region->buffer, 1,
                                     &(VkBufferCopy){region->place, region->offset, region->size});
        else if (region->buffer)
            device->vk.CmdCopyBuffer(commands, region->buffer, staging, 1,
                                     &(VkBufferCopy){region->offset, region->place, region->size});
    }
    record_barrier(device, commands);
    return queue_run_commands(device, queue, commands);
}

VkResult transfer_read(layer_device *device, layer_queue *queue, const copy_region *regions,
                       size_t count)
{
    if (count == 0)
        return VK_SUCCESS;
    VkMappedMemoryRange whole = whole_staging(device);
    VkResult result = run_copies(device, queue, regions, count, false);
    if (result == VK_SUCCESS)
        result = device->vk.InvalidateMappedMemoryRanges(device->handle, 1, &whole);
    bool has_holes = false;
    for (size_t i = 0; i < count && result == VK_SUCCESS; i++) {
        if (!regions[i].buffer && !regions[i].image) {
            memset(device->staging.mapped + regions[i].place, 0, regions[i].size);
            has_holes = true;
        }
    }
    return has_holes ? device->vk.FlushMappedMemoryRanges(device->handle, 1, &whole) : result;
}

VkResult transfer_write(layer_device *device, layer_queue *queue, const copy_region *regions,
                        size_t count)
{
    if (count == 0)
        return VK_SUCCESS;
    VkMappedMemoryRange whole = whole_staging(device);
    VkResult result = device->vk.FlushMappedMemoryRanges(device->handle, 1, &whole);
    return result == VK_SUCCESS ? run_copies(device, queue, regions, count, true) : result;
}
