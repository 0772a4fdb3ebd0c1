#include "layer/inside/snapshot.h"

#include <stdlib.h>

#include "base/bits.h"
#include "layer/inside/planner.h"

enum {
    /* A copy of an image starts at a multiple of its texels' size, which may be 3, 24 or 32. */
    PLACE_ALIGNMENT = 768,
    MAX_FAMILIES = 32,
};

/* ---- Buffers: ranges that overlap in memory become one resource ---- */

static int compare_numbers(uint64_t left, uint64_t right)
{
    return (left > right) - (left < right);
}

static uint64_t owner_of(const buffer_use *use)
{
    return use->buffer->is_sparse ? use->buffer->base.handle : use->buffer->place.memory.handle;
}

static uint64_t start_of(const buffer_use *use)
{
    return use->buffer->place.offset + use->offset;
}

static int compare_buffer_uses(const void *a, const void *b)
{
    int order = compare_numbers(owner_of(a), owner_of(b));
    return order ? order : compare_numbers(start_of(a), start_of(b));
}

static void add_region(job_planner *planner, copy_region region)
{
    dispatch_snapshot *snapshot = planner->snapshot;
    region.place = snapshot->size;
    region.resource = (uint32_t)planner->job->resource_count;
    snapshot->size += region.size;
    APPEND(planner, snapshot->regions, snapshot->region_count, region);
}

static void join_buffer(job_planner *planner, const buffer_use *use, memory_span *span,
                        gp_resource *resource)
{
    uint64_t start = start_of(use), end = start + use->size;
    if (!use->buffer->can_be_copied)
        refuse(planner, "a buffer cannot be copied");
    if (end > span->end)
        add_region(planner, (copy_region){.size = end - span->end,
                                          .buffer = use->buffer->handle,
                                          .offset = use->offset + (span->end - start)});
    span->end = GP_MAX(span->end, end);
    span->is_written |= use->is_written;
    resource->name = resource->name ? resource->name : use->buffer->base.name;
    if (use->binding == NO_BINDING) {
        uint64_t address = use->buffer->address - (start - span->start);
        if (resource->address && resource->address != address)
            refuse(planner, "it reaches the same memory at two addresses");
        resource->address = address;
        return;
    }
    gp_binding *binding = &planner->pipeline->bindings[use->binding];
    binding->resource = (uint32_t)planner->job->resource_count;
    binding->offset = start - span->start;
    binding->range = use->size;
    resource->format = resource->format ? resource->format : binding->format;
    binding->format = binding->format == resource->format ? 0 : binding->format;
}

static void finish_resource(job_planner *planner, gp_resource resource, memory_span span)
{
    resource.is_output = span.is_written;
    add_resource(planner, resource);
    APPEND(planner, planner->spans, planner->span_count, span);
    planner->snapshot->size = gp_align_up(planner->snapshot->size, PLACE_ALIGNMENT);
}

static void place_buffers(job_planner *planner)
{
    const buffer_use *uses = planner->buffers;
    if (planner->buffer_count > 1)
        qsort(planner->buffers, planner->buffer_count, sizeof *uses, compare_buffer_uses);
    for (size_t i = 0; i < planner->buffer_count && !planner->obstacle;) {
        gp_resource resource = {.kind = GP_RESOURCE_BUFFER};
        memory_span span = {owner_of(&uses[i]), start_of(&uses[i]), start_of(&uses[i])};
        do
            join_buffer(planner, &uses[i++], &span, &resource);
        while (i < planner->buffer_count && owner_of(&uses[i]) == span.memory &&
               start_of(&uses[i]) < span.end);
        resource.contents.size = span.end - span.start;
        finish_resource(planner, resource, span);
    }
}

/* ---- Images: the views of one plane or aspect become one resource ---- */

static int compare_image_uses(const void *a, const void *b)
{
    const image_use *left = a, *right = b;
    int order = compare_numbers(left->image->base.born, right->image->base.born);
    return order ? order
                 : compare_numbers(left->view->range.aspectMask, right->view->range.aspectMask);
}

/* NULL unless the aspect is a plane of this format. */
static const format_plane *find_plane(VkFormat format, VkImageAspectFlags aspect)
{
    for (size_t i = 0; i < format_plane_count; i++) {
        if (format_planes[i].format == format &&
            aspect == (VkImageAspectFlags)VK_IMAGE_ASPECT_PLANE_0_BIT << format_planes[i].plane)
            return &format_planes[i];
    }
    return NULL;
}

static bool has_stencil(VkFormat format)
{
    return format >= VK_FORMAT_S8_UINT && format <= VK_FORMAT_D32_SFLOAT_S8_UINT;
}

/* As the view's texels are copied. NULL if jobs lack it, or the image's are of another size. */
static const gp_format *format_of(const image_use *use)
{
    VkFormat whole = use->image->info.format;
    VkImageAspectFlags aspect = use->view->range.aspectMask;
    if (has_stencil(whole) && aspect == VK_IMAGE_ASPECT_STENCIL_BIT)
        return gp_format_by_vulkan(VK_FORMAT_R8_UINT);
    if (has_stencil(whole))
        return gp_format_by_vulkan(whole == VK_FORMAT_D16_UNORM_S8_UINT ? VK_FORMAT_D16_UNORM
                                   : whole == VK_FORMAT_D32_SFLOAT_S8_UINT
                                       ? VK_FORMAT_D32_SFLOAT
                                       : VK_FORMAT_X8_D24_UNORM_PACK32);
    bool is_plain = find_plane(whole, aspect) || gp_format_by_vulkan(whole);
    return is_plain ? gp_format_by_vulkan(use->view->format) : NULL;
}

static VkImageAspectFlags layout_aspects(const layer_device *device, const image_use *use)
{
    const VkImageCreateInfo *info = &use->image->info;
    VkImageAspectFlags aspect = use->view->range.aspectMask;
    if (find_plane(info->format, aspect) && !(info->flags & VK_IMAGE_CREATE_DISJOINT_BIT))
        return VK_IMAGE_ASPECT_COLOR_BIT;
    if (has_stencil(info->format) && info->format != VK_FORMAT_S8_UINT &&
        !device_has_feature(device, "separateDepthStencilLayouts"))
        return VK_IMAGE_ASPECT_DEPTH_BIT | VK_IMAGE_ASPECT_STENCIL_BIT;
    return aspect;
}

/* The levels and layers that take in all the views. */
static VkImageSubresourceRange join_views(const image_use *uses, size_t count)
{
    VkImageSubresourceRange all = uses[0].view->range;
    for (size_t i = 1; i < count; i++) {
        const VkImageSubresourceRange *one = &uses[i].view->range;
        uint32_t levels_end =
            GP_MAX(all.baseMipLevel + all.levelCount, one->baseMipLevel + one->levelCount);
        uint32_t layers_end =
            GP_MAX(all.baseArrayLayer + all.layerCount, one->baseArrayLayer + one->layerCount);
        all.baseMipLevel = GP_MIN(all.baseMipLevel, one->baseMipLevel);
        all.baseArrayLayer = GP_MIN(all.baseArrayLayer, one->baseArrayLayer);
        all.levelCount = levels_end - all.baseMipLevel;
        all.layerCount = layers_end - all.baseArrayLayer;
    }
    return all;
}

static gp_image_shape shape_of(const image_object *image, const VkImageSubresourceRange *range)
{
    const format_plane *plane = find_plane(image->info.format, range->aspectMask);
    const VkExtent3D *extent = &image->info.extent;
    gp_image_shape shape = {
        .dimensions = (uint32_t)image->info.imageType + 1,
        .extent = {extent->width, extent->height, extent->depth},
        .layers = range->layerCount,
        .mip_levels = range->levelCount,
        .samples = 1,
        .has_all_levels = range->levelCount > 1,
    };
    for (size_t axis = 0; axis < 3; axis++) {
        shape.extent[axis] /= plane && axis < 2 ? plane->divisors[axis] : 1;
        shape.extent[axis] = gp_level_extent(&shape, range->baseMipLevel, axis);
    }
    return shape;
}

/* A part that no view shows has no known layout, and is left as zeros. */
static void copy_if_viewed(const job_planner *planner, const image_use *uses, size_t count,
                           copy_region *region)
{
    for (const image_use *use = uses; use < uses + count && !region->image; use++) {
        const VkImageSubresourceRange *range = &use->view->range;
        if (region->part.mipLevel - range->baseMipLevel < range->levelCount &&
            region->part.baseArrayLayer - range->baseArrayLayer < range->layerCount) {
            region->image = use->image->handle;
            region->layout = use->layout;
            region->layout_aspects = layout_aspects(planner->snapshot->device, use);
        }
    }
}

static void bind_view(job_planner *planner, const image_use *use,
                      const VkImageSubresourceRange *all, const gp_resource *resource)
{
    const gp_format *format = format_of(use);
    if (!format) {
        refuse(planner, FORMAT_OBSTACLE);
        return;
    }
    const VkImageSubresourceRange *range = &use->view->range;
    const VkComponentMapping *mapping = &use->view->components;
    const VkComponentSwizzle swizzle[] = {mapping->r, mapping->g, mapping->b, mapping->a};
    gp_binding *binding = &planner->pipeline->bindings[use->binding];
    binding->resource = (uint32_t)planner->job->resource_count;
    binding->base_mip_level = range->baseMipLevel - all->baseMipLevel;
    binding->base_layer = range->baseArrayLayer - all->baseArrayLayer;
    binding->level_count = range->levelCount == all->levelCount ? 0 : range->levelCount;
    binding->layer_count = range->layerCount == all->layerCount ? 0 : range->layerCount;
    binding->format = format->vulkan == resource->format ? 0 : format->vulkan;
    for (uint32_t i = 0; i < GP_COUNT(swizzle); i++)
        binding->swizzle[i] = swizzle[i] == VK_COMPONENT_SWIZZLE_R + i ? 0 : (uint8_t)swizzle[i];
}

static memory_span span_of(const layer_device *device, const image_object *image)
{
    VkMemoryRequirements needs = {0};
    if (image->place.memory.handle)
        device->vk.GetImageMemoryRequirements(device->handle, image->handle, &needs);
    return (memory_span){image->place.memory.handle, image->place.offset,
                         image->place.offset + needs.size, image};
}

static bool can_draw(const layer_device *device, uint32_t family)
{
    VkQueueFamilyProperties families[MAX_FAMILIES];
    uint32_t count = MAX_FAMILIES;
    device->instance->vk.GetPhysicalDeviceQueueFamilyProperties(device->physical, &count, families);
    return family < count && (families[family].queueFlags & VK_QUEUE_GRAPHICS_BIT);
}

/* Only a queue for graphics may copy depth or stencil, and only to a multiple of 4. */
static void check_depth_copy(job_planner *planner, VkImageAspectFlags aspect)
{
    const dispatch_snapshot *snapshot = planner->snapshot;
    if ((aspect & (VK_IMAGE_ASPECT_DEPTH_BIT | VK_IMAGE_ASPECT_STENCIL_BIT)) &&
        (snapshot->size % 4 != 0 || !can_draw(snapshot->device, snapshot->family)))
        refuse(planner, "a depth or stencil image cannot be copied there");
}

static void place_image(job_planner *planner, const image_use *uses, size_t count)
{
    const image_object *image = uses[0].image;
    const gp_format *format = format_of(&uses[0]);
    VkImageSubresourceRange all = join_views(uses, count);
    gp_resource resource = {
        .kind = GP_RESOURCE_IMAGE,
        .name = image->base.name ? image->base.name : uses[0].view->base.name,
        .format = format ? format->vulkan : 0,
        .image = shape_of(image, &all),
    };
    if (!format || !gp_image_check_shape(&resource.image, NULL)) {
        refuse(planner, format ? "an image has a shape that jobs lack" : FORMAT_OBSTACLE);
        return;
    }
    memory_span span = span_of(planner->snapshot->device, image);
    for (size_t i = 0; i < count; i++) {
        bind_view(planner, &uses[i], &all, &resource);
        span.is_written |= uses[i].is_written;
    }
    for (uint32_t level = 0; level < all.levelCount; level++) {
        VkExtent3D extent = {gp_level_extent(&resource.image, level, 0),
                             gp_level_extent(&resource.image, level, 1),
                             gp_level_extent(&resource.image, level, 2)};
        for (uint32_t layer = 0; layer < all.layerCount; layer++) {
            copy_region region = {
                .size = (uint64_t)extent.width * extent.height * extent.depth * format->size,
                .part = {all.aspectMask, all.baseMipLevel + level, all.baseArrayLayer + layer, 1},
                .extent = extent,
            };
            check_depth_copy(planner, all.aspectMask);
            copy_if_viewed(planner, uses, count, &region);
            add_region(planner, region);
            resource.contents.size += region.size;
        }
    }
    finish_resource(planner, resource, span);
}

static void place_images(job_planner *planner)
{
    const image_use *uses = planner->images;
    if (planner->image_count > 1)
        qsort(planner->images, planner->image_count, sizeof *uses, compare_image_uses);
    for (size_t first = 0, end = 0; first < planner->image_count && !planner->obstacle;
         first = end) {
        while (end < planner->image_count && compare_image_uses(&uses[first], &uses[end]) == 0)
            end++;
        place_image(planner, &uses[first], end - first);
    }
}

/* How an image lies in its memory is the driver's affair, so no job can show such an overlap. */
static void check_aliasing(job_planner *planner)
{
    for (size_t i = 0; i < planner->span_count; i++) {
        const memory_span *a = &planner->spans[i];
        for (const memory_span *b = planner->spans; a->image && b < a; b++) {
            if (a->image != b->image && a->memory == b->memory && a->start < b->end &&
                b->start < a->end && (a->is_written || b->is_written))
                refuse(planner, "an image shares its memory with another of its resources");
        }
    }
}

const char *snapshot_plan(dispatch_snapshot *snapshot)
{
    const pipeline_object *pipeline = snapshot->state->pipeline;
    gp_job *job = &snapshot->message->job;
    if (!pipeline_describe(snapshot->arena, snapshot->device, pipeline, snapshot->message))
        return OUT_OF_MEMORY;
    job_planner planner = {snapshot, snapshot->arena, &snapshot->device->objects, job,
                           &job->steps[0].pipeline};
    planner.pipeline->push = (gp_bytes){snapshot->state->push, pipeline->push_size};
    snapshot->region_count = 0;
    snapshot->size = 0;
    plan_uses(&planner);
    place_buffers(&planner);
    place_images(&planner);
    check_aliasing(&planner);
    /* With the feature, an absent image would read as zeros. */
    if (planner.has_null_descriptors && !snapshot->message->has_absent_images &&
        device_has_feature(snapshot->device, "nullDescriptor") &&
        !GP_APPEND(snapshot->arena, job->requirements, job->requirement_count,
                   (gp_requirement){GP_REQUIRE_FEATURE, "nullDescriptor"}))
        refuse(&planner, OUT_OF_MEMORY);
    if (snapshot->size > GP_DISPATCH_MAX_SIZE)
        refuse(&planner, SIZE_OBSTACLE);
    return planner.obstacle;
}

void snapshot_place(dispatch_snapshot *snapshot)
{
    /* Backwards, so that a resource is left at its first region. */
    for (size_t i = snapshot->region_count; i-- > 0;) {
        const copy_region *region = &snapshot->regions[i];
        snapshot->message->job.resources[region->resource].contents.data =
            snapshot->device->staging.mapped + region->place;
    }
}
