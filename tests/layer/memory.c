/* Memory as a discrete GPU has it. With "discrete", type 0 is device-local and cannot be mapped,
 * and type 1 is the host's. With "noncoherent", a mapping is a copy that only flushing and
 * invalidating keep in step. Either way, work must end in a barrier towards the host. */
#include "layer.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_ALLOCATIONS = 4096,
    DEVICE_TYPE = 0,
    HOST_TYPE = 1,
    STALE_BYTE = 0xcd
};

typedef struct allocation {
    VkDeviceMemory handle;
    size_t size;
    bool mappable;
    void *real;
    void *shadow;
} allocation;

static allocation allocations[MAX_ALLOCATIONS];
static bool writes_hidden_from_host;

static allocation *find_allocation(VkDeviceMemory handle)
{
    size_t i = 0;
    while (i < MAX_ALLOCATIONS && allocations[i].handle != handle)
        i++;
    layer_require(i < MAX_ALLOCATIONS, "an allocation is known, and there are not too many");
    return &allocations[i];
}

static void get_properties(VkPhysicalDevice physical, VkPhysicalDeviceMemoryProperties *memory)
{
    NEXT_INSTANCE(GetPhysicalDeviceMemoryProperties)(physical, memory);
    if (layer_hardware("noncoherent"))
        memory->memoryTypes[0].propertyFlags &= ~(VkFlags)VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    if (layer_hardware("uncached"))
        memory->memoryTypes[0].propertyFlags &= ~(VkFlags)VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
    if (!layer_hardware("discrete"))
        return;
    memory->memoryTypeCount = 2;
    memory->memoryTypes[HOST_TYPE] = memory->memoryTypes[0];
    memory->memoryTypes[HOST_TYPE].propertyFlags &= ~(VkFlags)VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    memory->memoryTypes[DEVICE_TYPE].propertyFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
}

static void get_buffer_requirements(VkDevice device, VkBuffer buffer, VkMemoryRequirements *needs)
{
    NEXT(GetBufferMemoryRequirements)(device, buffer, needs);
    if (layer_hardware("discrete"))
        needs->memoryTypeBits = 1U << DEVICE_TYPE | 1U << HOST_TYPE;
}

static VkResult allocate(VkDevice device, const VkMemoryAllocateInfo *info,
                         const VkAllocationCallbacks *allocator, VkDeviceMemory *memory)
{
    if (info->allocationSize > layer_hardware_number("memory", ULONG_MAX)) {
        /* A call that fails may leave anything in its result. */
        memset((void *)memory, STALE_BYTE, sizeof(VkDeviceMemory));
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    }

    VkMemoryAllocateInfo real = *info;
    real.memoryTypeIndex = 0;
    VkResult result = NEXT(AllocateMemory)(device, &real, allocator, memory);
    if (result != VK_SUCCESS)
        return result;
    bool mappable = !layer_hardware("discrete") || info->memoryTypeIndex == HOST_TYPE;
    layer_log(mappable ? "host-memory" : "device-memory", info->allocationSize);
    *find_allocation(VK_NULL_HANDLE) =
        (allocation){.handle = *memory, .size = info->allocationSize, .mappable = mappable};
    return VK_SUCCESS;
}

static void release(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks *allocator)
{
    allocation *found = find_allocation(memory);
    free(found->shadow);
    *found = (allocation){0};
    NEXT(FreeMemory)(device, memory, allocator);
}

static VkResult map(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size,
                    VkMemoryMapFlags flags, void **data)
{
    allocation *found = find_allocation(memory);
    layer_require(found->mappable, "only host-visible memory is mapped");
    layer_require(offset == 0 && size == VK_WHOLE_SIZE, "the test layer maps whole allocations");
    VkResult result = NEXT(MapMemory)(device, memory, offset, size, flags, data);
    if (result != VK_SUCCESS || !layer_hardware("noncoherent"))
        return result;

    found->real = *data;
    found->shadow = malloc(found->size);
    if (!found->shadow)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    memset(found->real, STALE_BYTE, found->size);
    *data = memset(found->shadow, STALE_BYTE, found->size);
    return VK_SUCCESS;
}

static VkResult synchronize(uint32_t count, const VkMappedMemoryRange *ranges, bool to_device)
{
    for (const VkMappedMemoryRange *range = ranges; range < ranges + count; range++) {
        layer_require(range->offset == 0 && range->size == VK_WHOLE_SIZE,
                      "the test layer flushes whole allocations");
        const allocation *found = find_allocation(range->memory);
        if (found->shadow && to_device)
            memcpy(found->real, found->shadow, found->size);
        else if (found->shadow)
            memcpy(found->shadow, found->real, found->size);
    }
    return VK_SUCCESS;
}

static VkResult flush(VkDevice device, uint32_t count, const VkMappedMemoryRange *ranges)
{
    (void)device;
    return synchronize(count, ranges, true);
}

static VkResult invalidate(VkDevice device, uint32_t count, const VkMappedMemoryRange *ranges)
{
    (void)device;
    return synchronize(count, ranges, false);
}

static void copy_buffer(VkCommandBuffer commands, VkBuffer from, VkBuffer to, uint32_t count,
                        const VkBufferCopy *regions)
{
    memory_on_write();
    NEXT(CmdCopyBuffer)(commands, from, to, count, regions);
}

static void barrier(VkCommandBuffer commands, VkPipelineStageFlags from, VkPipelineStageFlags to,
                    VkDependencyFlags flags, uint32_t count, const VkMemoryBarrier *barriers,
                    uint32_t buffer_count, const VkBufferMemoryBarrier *buffers,
                    uint32_t image_count, const VkImageMemoryBarrier *images)
{
    if ((to & VK_PIPELINE_STAGE_HOST_BIT) && count > 0 &&
        (barriers[0].dstAccessMask & VK_ACCESS_HOST_READ_BIT))
        writes_hidden_from_host = false;
    PFN_vkCmdPipelineBarrier next = NEXT(CmdPipelineBarrier);
    next(commands, from, to, flags, count, barriers, buffer_count, buffers, image_count, images);
}

void memory_on_write(void)
{
    writes_hidden_from_host = true;
}

void memory_on_submit(void)
{
    layer_require(!writes_hidden_from_host, "a barrier makes the last writes visible to the host");
}

PFN_vkVoidFunction memory_hook(const char *name)
{
    const layer_hook hooks[] = {
        HOOK(GetPhysicalDeviceMemoryProperties, get_properties),
        HOOK(GetBufferMemoryRequirements, get_buffer_requirements),
        HOOK(AllocateMemory, allocate),
        HOOK(FreeMemory, release),
        HOOK(MapMemory, map),
        HOOK(FlushMappedMemoryRanges, flush),
        HOOK(InvalidateMappedMemoryRanges, invalidate),
        HOOK(CmdCopyBuffer, copy_buffer),
        HOOK(CmdPipelineBarrier, barrier),
    };
    return layer_find_hook(hooks, LAYER_COUNT(hooks), name);
}
