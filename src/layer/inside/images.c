/* Images, those of swapchains too, with their views and layouts. */
#include <stdlib.h>

#include "layer/inside/parent.h"
#include "layer/inside/resources.h"

#define SHADER_USAGE (VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_STORAGE_BIT)
#define ATTACHMENT_USAGE                                                                           \
    (VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT |           \
     VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT)
#define HOST_TRANSFER_USAGE 0x400000 /* which older headers lack */

typedef struct {
    object base;
    VkImageCreateInfo info;
    bool can_be_copied;
} swapchain_object;

static VkImageUsageFlags copy_usage(VkImageUsageFlags usage)
{
    bool is_written = parent_policy()->substitutes && (usage & VK_IMAGE_USAGE_STORAGE_BIT);
    return VK_IMAGE_USAGE_TRANSFER_SRC_BIT | (is_written ? VK_IMAGE_USAGE_TRANSFER_DST_BIT : 0);
}

/* Lets the layer copy an image that shaders can use, if its format and its other users allow. */
static bool allow_copies(const layer_device *device, VkImageCreateInfo *info)
{
    VkImageUsageFlags usage = info->usage | copy_usage(info->usage);
    const VkImageStencilUsageCreateInfo *stencil =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_IMAGE_STENCIL_USAGE_CREATE_INFO);
    if (stencil && (stencil->stencilUsage & SHADER_USAGE) &&
        !(stencil->stencilUsage & VK_IMAGE_USAGE_TRANSFER_SRC_BIT))
        return false;
    if (usage == info->usage)
        return true;
    const VkExternalMemoryImageCreateInfo *external =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO);
    VkImageFormatProperties limits;
    if (!(info->usage & SHADER_USAGE) || info->tiling > VK_IMAGE_TILING_LINEAR ||
        (external && external->handleTypes) ||
        chain_find(info->pNext, VK_STRUCTURE_TYPE_IMAGE_SWAPCHAIN_CREATE_INFO_KHR) ||
        chain_find(info->pNext, VK_STRUCTURE_TYPE_VIDEO_PROFILE_LIST_INFO_KHR) ||
        device->instance->vk.GetPhysicalDeviceImageFormatProperties(
            device->physical, info->format, info->imageType, info->tiling, usage, info->flags,
            &limits) != VK_SUCCESS ||
        limits.maxMipLevels < info->mipLevels || limits.maxArrayLayers < info->arrayLayers ||
        !(limits.sampleCounts & info->samples))
        return false;
    info->usage = usage;
    return true;
}

static void release_image(object *self)
{
    free(((image_object *)self)->layouts);
}

static image_object *make_image(VkImage handle, const VkImageCreateInfo *info, bool can_be_copied)
{
    image_object *image = object_create(sizeof *image, release_image);
    if (!image)
        return NULL;
    image->handle = handle;
    image->info = *info;
    image->info.pNext = NULL;
    image->info.pQueueFamilyIndices = NULL;
    image->can_be_copied = can_be_copied && !(info->flags & VK_IMAGE_CREATE_PROTECTED_BIT);
    return image;
}

VkResult hook_CreateImage(VkDevice handle, const VkImageCreateInfo *given,
                          const VkAllocationCallbacks *allocator, VkImage *created)
{
    layer_device *device = device_of(handle);
    VkImageCreateInfo info = *given;
    bool can_be_copied = allow_copies(device, &info);
    VkResult result = device->vk.CreateImage(handle, &info, allocator, created);
    if (result == VK_SUCCESS)
        device_remember(device, VK_OBJECT_TYPE_IMAGE, HANDLE(*created),
                        make_image(*created, given, can_be_copied));
    return result;
}

void hook_GetDeviceImageMemoryRequirements(VkDevice handle,
                                           const VkDeviceImageMemoryRequirements *given,
                                           VkMemoryRequirements2 *requirements)
{
    const layer_device *device = device_of(handle);
    VkImageCreateInfo info = *given->pCreateInfo;
    VkDeviceImageMemoryRequirements question = *given;
    question.pCreateInfo = &info;
    allow_copies(device, &info);
    device->vk.GetDeviceImageMemoryRequirements(handle, &question, requirements);
}

static void note_binding(layer_device *device, VkImage handle, VkDeviceMemory memory,
                         VkDeviceSize offset)
{
    LOCKED(&device->lock);
    image_object *image = table_find(&device->objects, VK_OBJECT_TYPE_IMAGE, HANDLE(handle));
    if (image && !(image->info.flags & VK_IMAGE_CREATE_DISJOINT_BIT))
        image->place = (memory_place){table_link(&device->objects, HANDLE(memory)), offset};
}

VkResult hook_BindImageMemory(VkDevice handle, VkImage image, VkDeviceMemory memory,
                              VkDeviceSize offset)
{
    layer_device *device = device_of(handle);
    VkResult result = device->vk.BindImageMemory(handle, image, memory, offset);
    if (result == VK_SUCCESS)
        note_binding(device, image, memory, offset);
    return result;
}

VkResult hook_BindImageMemory2(VkDevice handle, uint32_t count, const VkBindImageMemoryInfo *infos)
{
    layer_device *device = device_of(handle);
    VkResult result = device->vk.BindImageMemory2(handle, count, infos);
    for (uint32_t i = 0; i < count && result == VK_SUCCESS; i++)
        note_binding(device, infos[i].image, infos[i].memory, infos[i].memoryOffset);
    return result;
}

bool image_is_usable(const layer_device *device, const image_object *image)
{
    return !image->place.memory.handle ||
           table_follow(&device->objects, VK_OBJECT_TYPE_DEVICE_MEMORY, image->place.memory);
}

/* ---- Layouts ---- */

/* Gives real counts in place of VK_REMAINING_*, and keeps them within the image. */
static VkImageSubresourceRange clamp_range(const image_object *image, VkImageSubresourceRange range)
{
    uint32_t levels = image->info.mipLevels, layers = image->info.arrayLayers;
    range.levelCount = GP_MIN(range.levelCount, levels - GP_MIN(range.baseMipLevel, levels));
    range.layerCount = GP_MIN(range.layerCount, layers - GP_MIN(range.baseArrayLayer, layers));
    return range;
}

static VkImageLayout *row_of(const image_object *image, const VkImageSubresourceRange *range,
                             uint32_t level)
{
    return image->layouts + (size_t)(range->baseMipLevel + level) * image->info.arrayLayers +
           range->baseArrayLayer;
}

void image_note_barrier(layer_device *device, uint32_t family, const VkImageMemoryBarrier *barrier)
{
    image_object *image =
        table_find(&device->objects, VK_OBJECT_TYPE_IMAGE, HANDLE(barrier->image));
    if (!image || !(image->info.usage & SHADER_USAGE))
        return;
    bool is_transfer = barrier->srcQueueFamilyIndex != barrier->dstQueueFamilyIndex &&
                       barrier->dstQueueFamilyIndex != VK_QUEUE_FAMILY_IGNORED;
    image->family = is_transfer ? barrier->dstQueueFamilyIndex : family;
    /* Equal layouts mean nothing, but where they state that of an image which comes from outside.
     */
    bool is_imported = barrier->srcQueueFamilyIndex == VK_QUEUE_FAMILY_EXTERNAL ||
                       barrier->srcQueueFamilyIndex == VK_QUEUE_FAMILY_FOREIGN_EXT;
    if ((barrier->oldLayout == barrier->newLayout && !(is_imported && barrier->newLayout)) ||
        barrier->subresourceRange.aspectMask == VK_IMAGE_ASPECT_STENCIL_BIT)
        return;
    if (!image->layouts)
        image->layouts =
            calloc((size_t)image->info.mipLevels * image->info.arrayLayers, sizeof(VkImageLayout));
    VkImageSubresourceRange whole = clamp_range(image, barrier->subresourceRange);
    for (uint32_t level = 0; image->layouts && level < whole.levelCount; level++) {
        for (uint32_t layer = 0; layer < whole.layerCount; layer++)
            row_of(image, &whole, level)[layer] = barrier->newLayout;
    }
}

bool image_layouts_are_known(const layer_device *device, const image_object *image)
{
    return !(image->info.usage & HOST_TRANSFER_USAGE) &&
           !(device->has_render_passes && (image->info.usage & ATTACHMENT_USAGE));
}

/* Vulkan holds some of these to be the same, for the aspect that a shader reads. */
static VkImageLayout plain_layout(VkImageLayout layout)
{
    bool is_read_only = layout == VK_IMAGE_LAYOUT_READ_ONLY_OPTIMAL ||
                        layout == VK_IMAGE_LAYOUT_DEPTH_READ_ONLY_OPTIMAL ||
                        layout == VK_IMAGE_LAYOUT_DEPTH_STENCIL_READ_ONLY_OPTIMAL;
    return is_read_only ? VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL : layout;
}

bool image_has_layout(const image_object *image, const VkImageSubresourceRange *range,
                      VkImageLayout layout)
{
    for (uint32_t level = 0; image->layouts && level < range->levelCount; level++) {
        for (uint32_t layer = 0; layer < range->layerCount; layer++) {
            if (plain_layout(row_of(image, range, level)[layer]) != plain_layout(layout))
                return false;
        }
    }
    return image->layouts;
}

/* ---- Views ---- */

static const char *find_view_obstacle(const VkImageViewCreateInfo *info, const image_object *image)
{
    for (const VkBaseInStructure *link = info->pNext; link; link = link->pNext) {
        if (link->sType == VK_STRUCTURE_TYPE_SAMPLER_YCBCR_CONVERSION_INFO) {
            if (((const VkSamplerYcbcrConversionInfo *)link)->conversion)
                return "it samples through a YCbCr conversion";
        } else if (link->sType != VK_STRUCTURE_TYPE_IMAGE_VIEW_USAGE_CREATE_INFO) {
            return "an image view has a setting that jobs lack";
        }
    }
    if (!image)
        return "an image was made in a way that the layer does not know";
    if (image->info.imageType == VK_IMAGE_TYPE_3D && info->viewType != VK_IMAGE_VIEW_TYPE_3D)
        return "it views slices of a 3D image";
    if (image->info.samples != VK_SAMPLE_COUNT_1_BIT)
        return "it uses a multisampled image";
    return image->can_be_copied ? NULL : "an image cannot be copied";
}

/* A framebuffer without images states its views' usage, which must lack what the layer added. */
static VkImageUsageFlags usage_to_restore(layer_device *device, const VkImageViewCreateInfo *info)
{
    LOCKED(&device->lock);
    const image_object *image =
        table_find(&device->objects, VK_OBJECT_TYPE_IMAGE, HANDLE(info->image));
    VkImageUsageFlags usage = image && image->can_be_copied ? image->info.usage : 0;
    bool is_needed = (usage & ATTACHMENT_USAGE) && (copy_usage(usage) & ~usage) &&
                     !chain_find(info->pNext, VK_STRUCTURE_TYPE_IMAGE_VIEW_USAGE_CREATE_INFO) &&
                     device_has_feature(device, "imagelessFramebuffer");
    return is_needed ? usage : 0;
}

VkResult hook_CreateImageView(VkDevice handle, const VkImageViewCreateInfo *given,
                              const VkAllocationCallbacks *allocator, VkImageView *created)
{
    layer_device *device = device_of(handle);
    VkImageViewCreateInfo info = *given;
    VkImageViewUsageCreateInfo restored = {VK_STRUCTURE_TYPE_IMAGE_VIEW_USAGE_CREATE_INFO,
                                           given->pNext, usage_to_restore(device, given)};
    if (restored.usage)
        info.pNext = &restored;
    VkResult result = device->vk.CreateImageView(handle, &info, allocator, created);
    if (result != VK_SUCCESS)
        return result;
    LOCKED(&device->lock);
    const image_object *image =
        table_find(&device->objects, VK_OBJECT_TYPE_IMAGE, HANDLE(info.image));
    image_view_object *view = device_track(device, VK_OBJECT_TYPE_IMAGE_VIEW, HANDLE(*created),
                                           object_create(sizeof *view, NULL));
    if (view) {
        view->image = table_link(&device->objects, image ? HANDLE(info.image) : 0);
        view->type = info.viewType;
        view->format = info.format;
        view->components = info.components;
        view->range = image ? clamp_range(image, info.subresourceRange) : info.subresourceRange;
        view->obstacle = find_view_obstacle(given, image);
    }
    return result;
}

/* ---- Swapchains ---- */

VkResult hook_CreateSwapchain(VkDevice handle, const VkSwapchainCreateInfoKHR *given,
                              const VkAllocationCallbacks *allocator, VkSwapchainKHR *created)
{
    layer_device *device = device_of(handle);
    VkSwapchainCreateInfoKHR info = *given;
    VkImageUsageFlags wanted = copy_usage(info.imageUsage);
    VkSurfaceCapabilitiesKHR surface;
    if ((info.imageUsage & VK_IMAGE_USAGE_STORAGE_BIT) &&
        device->instance->vk.GetPhysicalDeviceSurfaceCapabilities(device->physical, info.surface,
                                                                  &surface) == VK_SUCCESS)
        info.imageUsage |= wanted & surface.supportedUsageFlags;
    VkResult result = device->vk.CreateSwapchain(handle, &info, allocator, created);
    if (result != VK_SUCCESS)
        return result;
    swapchain_object *swapchain = object_create(sizeof *swapchain, NULL);
    if (swapchain) {
        swapchain->can_be_copied = (info.imageUsage & wanted) == wanted;
        swapchain->info = (VkImageCreateInfo){
            .imageType = VK_IMAGE_TYPE_2D,
            .format = info.imageFormat,
            .extent = {info.imageExtent.width, info.imageExtent.height, 1},
            .mipLevels = 1,
            .arrayLayers = info.imageArrayLayers,
            .samples = VK_SAMPLE_COUNT_1_BIT,
            .usage = given->imageUsage,
        };
    }
    device_remember(device, VK_OBJECT_TYPE_SWAPCHAIN_KHR, HANDLE(*created), swapchain);
    return result;
}

VkResult hook_GetSwapchainImages(VkDevice handle, VkSwapchainKHR owner, uint32_t *count,
                                 VkImage *images)
{
    layer_device *device = device_of(handle);
    VkResult result = device->vk.GetSwapchainImages(handle, owner, count, images);
    LOCKED(&device->lock);
    const swapchain_object *swapchain =
        table_find(&device->objects, VK_OBJECT_TYPE_SWAPCHAIN_KHR, HANDLE(owner));
    for (uint32_t i = 0; swapchain && images && result >= VK_SUCCESS && i < *count; i++) {
        image_object *image = table_find(&device->objects, VK_OBJECT_TYPE_IMAGE, HANDLE(images[i]));
        if (!image)
            image = device_track(device, VK_OBJECT_TYPE_IMAGE, HANDLE(images[i]),
                                 make_image(images[i], &swapchain->info, swapchain->can_be_copied));
        if (image)
            image->swapchain = HANDLE(owner);
    }
    return result;
}

static void forget_swapchain(layer_device *device, uint64_t swapchain)
{
    LOCKED(&device->lock);
    object_table *objects = &device->objects;
    for (image_object *image = table_next(objects, VK_OBJECT_TYPE_IMAGE, NULL), *next; image;
         image = next) {
        next = table_next(objects, VK_OBJECT_TYPE_IMAGE, image);
        if (swapchain && image->swapchain == swapchain)
            table_remove(objects, VK_OBJECT_TYPE_IMAGE, image->base.handle);
    }
    table_remove(objects, VK_OBJECT_TYPE_SWAPCHAIN_KHR, swapchain);
}

void hook_DestroySwapchain(VkDevice handle, VkSwapchainKHR swapchain,
                           const VkAllocationCallbacks *allocator)
{
    layer_device *device = device_of(handle);
    forget_swapchain(device, HANDLE(swapchain));
    device->vk.DestroySwapchain(handle, swapchain, allocator);
}
