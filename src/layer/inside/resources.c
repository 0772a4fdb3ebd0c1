/* Memory, buffers and samplers, and the names that the program gives to objects. */
#include "layer/inside/resources.h"

#include <stdlib.h>
#include <string.h>

#include "layer/inside/parent.h"

/* VkBufferUsageFlags2CreateInfo, which overrides a buffer's usage and which older headers lack. */
#define USAGE_2_TYPE ((VkStructureType)1000470006)

typedef struct {
    VkBaseInStructure header;
    uint64_t usage;
} usage_2;

#define SHADER_USAGE                                                                               \
    (VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT |         \
     VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |                     \
     VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT)

VkResult hook_AllocateMemory(VkDevice handle, const VkMemoryAllocateInfo *info,
                             const VkAllocationCallbacks *allocator, VkDeviceMemory *memory)
{
    layer_device *device = device_of(handle);
    VkResult result = device->vk.AllocateMemory(handle, info, allocator, memory);
    if (result == VK_SUCCESS)
        device_remember(device, VK_OBJECT_TYPE_DEVICE_MEMORY, HANDLE(*memory),
                        object_create(sizeof(object), NULL));
    return result;
}

/* ---- Buffers ---- */

bool buffer_is_usable(const layer_device *device, const buffer_object *buffer)
{
    return buffer->is_sparse ||
           table_follow(&device->objects, VK_OBJECT_TYPE_DEVICE_MEMORY, buffer->place.memory);
}

/* Lets the layer copy a buffer that shaders can use. `*arena` is made if it is needed. */
static bool allow_copies(VkBufferCreateInfo *info, gp_arena **arena)
{
    VkBufferUsageFlags wanted = VK_BUFFER_USAGE_TRANSFER_SRC_BIT;
    if (parent_policy()->substitutes)
        wanted |= VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    const usage_2 *given = chain_find(info->pNext, USAGE_2_TYPE);
    uint64_t usage = given ? given->usage : info->usage;
    if ((usage & wanted) == wanted || !(usage & SHADER_USAGE))
        return (usage & wanted) == wanted;
    if (!given) {
        info->usage |= wanted;
        return true;
    }
    *arena = gp_arena_create();
    usage_2 *edited = *arena ? chain_edit(*arena, &info->pNext, USAGE_2_TYPE) : NULL;
    if (edited)
        edited->usage |= wanted;
    return edited;
}

VkResult hook_CreateBuffer(VkDevice handle, const VkBufferCreateInfo *given,
                           const VkAllocationCallbacks *allocator, VkBuffer *created)
{
    layer_device *device = device_of(handle);
    gp_arena *arena = NULL;
    VkBufferCreateInfo info = *given;
    bool can_be_copied = allow_copies(&info, &arena);
    VkResult result = device->vk.CreateBuffer(handle, &info, allocator, created);
    gp_arena_destroy(arena);
    if (result != VK_SUCCESS)
        return result;
    buffer_object *buffer = object_create(sizeof *buffer, NULL);
    if (buffer) {
        buffer->handle = *created;
        buffer->size = info.size;
        buffer->is_sparse = info.flags & VK_BUFFER_CREATE_SPARSE_BINDING_BIT;
        buffer->can_be_copied = can_be_copied && !(info.flags & VK_BUFFER_CREATE_PROTECTED_BIT);
    }
    device_remember(device, VK_OBJECT_TYPE_BUFFER, HANDLE(*created), buffer);
    return result;
}

void hook_GetDeviceBufferMemoryRequirements(VkDevice handle,
                                            const VkDeviceBufferMemoryRequirements *given,
                                            VkMemoryRequirements2 *requirements)
{
    gp_arena *arena = NULL;
    VkBufferCreateInfo info = *given->pCreateInfo;
    VkDeviceBufferMemoryRequirements question = {given->sType, given->pNext, &info};
    allow_copies(&info, &arena);
    device_of(handle)->vk.GetDeviceBufferMemoryRequirements(handle, &question, requirements);
    gp_arena_destroy(arena);
}

static void note_binding(layer_device *device, VkBuffer handle, VkDeviceMemory memory,
                         VkDeviceSize offset)
{
    LOCKED(&device->lock);
    buffer_object *buffer = table_find(&device->objects, VK_OBJECT_TYPE_BUFFER, HANDLE(handle));
    if (buffer)
        buffer->place = (memory_place){table_link(&device->objects, HANDLE(memory)), offset};
}

VkResult hook_BindBufferMemory(VkDevice handle, VkBuffer buffer, VkDeviceMemory memory,
                               VkDeviceSize offset)
{
    layer_device *device = device_of(handle);
    VkResult result = device->vk.BindBufferMemory(handle, buffer, memory, offset);
    if (result == VK_SUCCESS)
        note_binding(device, buffer, memory, offset);
    return result;
}

VkResult hook_BindBufferMemory2(VkDevice handle, uint32_t count,
                                const VkBindBufferMemoryInfo *infos)
{
    layer_device *device = device_of(handle);
    VkResult result = device->vk.BindBufferMemory2(handle, count, infos);
    for (uint32_t i = 0; i < count && result == VK_SUCCESS; i++)
        note_binding(device, infos[i].buffer, infos[i].memory, infos[i].memoryOffset);
    return result;
}

VkDeviceAddress hook_GetBufferDeviceAddress(VkDevice handle, const VkBufferDeviceAddressInfo *info)
{
    layer_device *device = device_of(handle);
    VkDeviceAddress address = device->vk.GetBufferDeviceAddress(handle, info);
    LOCKED(&device->lock);
    buffer_object *buffer =
        table_find(&device->objects, VK_OBJECT_TYPE_BUFFER, HANDLE(info->buffer));
    if (buffer)
        buffer->address = address;
    return address;
}

VkResult hook_CreateBufferView(VkDevice handle, const VkBufferViewCreateInfo *info,
                               const VkAllocationCallbacks *allocator, VkBufferView *created)
{
    layer_device *device = device_of(handle);
    VkResult result = device->vk.CreateBufferView(handle, info, allocator, created);
    if (result != VK_SUCCESS)
        return result;
    LOCKED(&device->lock);
    buffer_view_object *view = device_track(device, VK_OBJECT_TYPE_BUFFER_VIEW, HANDLE(*created),
                                            object_create(sizeof *view, NULL));
    if (view) {
        view->buffer = table_link(&device->objects, HANDLE(info->buffer));
        view->format = info->format;
        view->offset = info->offset;
        view->range = info->range;
    }
    return result;
}

/* ---- Samplers ---- */

static void describe_sampler(const VkSamplerCreateInfo *info, sampler_object *sampler)
{
    const VkSamplerReductionModeCreateInfo *reduction =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_SAMPLER_REDUCTION_MODE_CREATE_INFO);
    const VkSamplerYcbcrConversionInfo *conversion =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_SAMPLER_YCBCR_CONVERSION_INFO);
    bool has_border = info->addressModeU == VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER ||
                      info->addressModeV == VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER ||
                      info->addressModeW == VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER;
    gp_sampler_state *state = &sampler->state;
    *state = (gp_sampler_state){
        .mag_filter = info->magFilter,
        .min_filter = info->minFilter,
        .address_mode = {info->addressModeU, info->addressModeV, info->addressModeW},
        .border_color = has_border ? info->borderColor : 0,
        .compare_op = info->compareEnable ? info->compareOp : 0,
        .min_lod = info->minLod,
        .max_lod = info->maxLod,
        .mip_filter = info->mipmapMode,
        .reduction_mode = reduction ? reduction->reductionMode : 0,
        .lod_bias = info->mipLodBias,
        .max_anisotropy = info->anisotropyEnable ? info->maxAnisotropy : 0,
        .compare = info->compareEnable,
        .unnormalized = info->unnormalizedCoordinates,
    };
    if (conversion && conversion->conversion)
        sampler->obstacle = "it samples through a YCbCr conversion";
    else if (info->flags || GP_MAX(state->mag_filter, state->min_filter) > VK_FILTER_LINEAR ||
             state->border_color > VK_BORDER_COLOR_INT_OPAQUE_WHITE ||
             state->reduction_mode > VK_SAMPLER_REDUCTION_MODE_MAX ||
             !(state->min_lod <= state->max_lod))
        sampler->obstacle = "a sampler has a setting that jobs lack, such as a custom border";
}

VkResult hook_CreateSampler(VkDevice handle, const VkSamplerCreateInfo *info,
                            const VkAllocationCallbacks *allocator, VkSampler *created)
{
    layer_device *device = device_of(handle);
    VkResult result = device->vk.CreateSampler(handle, info, allocator, created);
    if (result != VK_SUCCESS)
        return result;
    sampler_object *sampler = object_create(sizeof *sampler, NULL);
    if (sampler)
        describe_sampler(info, sampler);
    device_remember(device, VK_OBJECT_TYPE_SAMPLER, HANDLE(*created), sampler);
    return result;
}

/* ---- Names ---- */

static void note_name(layer_device *device, VkObjectType type, uint64_t handle, const char *name)
{
    LOCKED(&device->lock);
    object *named = table_find(&device->objects, type, handle);
    if (!named)
        return;
    free(named->name);
    named->name = name && *name ? strdup(name) : NULL;
}

VkResult hook_SetDebugUtilsObjectNameEXT(VkDevice handle, const VkDebugUtilsObjectNameInfoEXT *info)
{
    layer_device *device = device_of(handle);
    note_name(device, info->objectType, info->objectHandle, info->pObjectName);
    return device->vk.SetDebugUtilsObjectNameEXT(handle, info);
}

/* The two enums agree on the types of Vulkan 1.0. */
VkResult hook_DebugMarkerSetObjectNameEXT(VkDevice handle,
                                          const VkDebugMarkerObjectNameInfoEXT *info)
{
    layer_device *device = device_of(handle);
    note_name(device, (VkObjectType)info->objectType, info->object, info->pObjectName);
    return device->vk.DebugMarkerSetObjectNameEXT(handle, info);
}
