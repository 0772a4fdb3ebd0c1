#include "vulkan/resources.h"

#include <string.h>

#include "vulkan/result.h"

enum {
    /* Drivers may check bounds, and load, in units larger than a byte. */
    BUFFER_GRANULE = 16,
};

static VkBufferUsageFlags buffer_usage(gp_binding_kind kind)
{
    switch (kind) {
    case GP_BINDING_UNIFORM_TEXEL_BUFFER:
        return VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT;
    case GP_BINDING_STORAGE_TEXEL_BUFFER:
        return VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT;
    case GP_BINDING_UNIFORM_BUFFER:
    case GP_BINDING_UNIFORM_BUFFER_DYNAMIC:
        return VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT;
    default:
        return VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
    }
}

static void note_usage(gp_vk_resources *resources, const gp_vk_slot *slot)
{
    for (uint32_t i = 0; i < slot->element_count; i++) {
        gp_binding_kind kind = slot->elements[i].kind;
        gp_vk_resource *resource = &resources->items[slot->elements[i].resource];
        if (!gp_binds_image(kind)) {
            resource->buffer_usage |= buffer_usage(kind);
            continue;
        }
        resource->image_usage |= kind == GP_BINDING_STORAGE_IMAGE ? VK_IMAGE_USAGE_STORAGE_BIT
                                                                  : VK_IMAGE_USAGE_SAMPLED_BIT;
        if (slot->elements[i].format != 0)
            resource->image_flags |=
                VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT | VK_IMAGE_CREATE_EXTENDED_USAGE_BIT;
        if (slot->descriptor->image.dim == SpvDimCube)
            resource->image_flags |= VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT;
    }
}

static void note_usages(gp_vk_resources *resources, const gp_vk_plan *plan)
{
    const gp_job *job = plan->job;
    for (size_t pipeline = 0; pipeline < plan->distinct.count; pipeline++) {
        for (size_t slot = 0; slot < plan->pipelines[pipeline].slot_count; slot++)
            note_usage(resources, &plan->pipelines[pipeline].slots[slot]);
    }
    for (size_t i = 0; i < job->address_count; i++)
        resources->items[job->addresses[i].target].buffer_usage |=
            VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
}

static VkDeviceSize padded_size(const gp_vk_resource *resource)
{
    return (resource->source->contents.size / BUFFER_GRANULE + 1) * BUFFER_GRANULE;
}

static const gp_vk_buffer *host_side(const gp_vk_resource *resource)
{
    return resource->staging.handle ? &resource->staging : &resource->buffer;
}

static bool count_allocation(gp_vk_resources *resources, gp_error *error)
{
    const VkPhysicalDeviceLimits *limits = &resources->device->physical->properties.limits;
    return gp_vk_check_limit(++resources->allocation_count, limits->maxMemoryAllocationCount,
                             "maxMemoryAllocationCount", error);
}

static bool count_sampler(gp_vk_resources *resources, gp_error *error)
{
    const VkPhysicalDeviceLimits *limits = &resources->device->physical->properties.limits;
    return gp_vk_check_limit(++resources->sampler_count, limits->maxSamplerAllocationCount,
                             "maxSamplerAllocationCount", error);
}

static bool create_buffers(gp_vk_resources *resources, gp_vk_resource *resource, gp_error *error)
{
    const gp_vk_device *device = resources->device;
    VkDeviceSize size = padded_size(resource);
    if (!count_allocation(resources, error) ||
        !gp_vk_buffer_create(device, size, resource->buffer_usage, GP_VK_MEMORY_DEVICE,
                             &resource->buffer, error))
        return false;
    bool is_restored = resources->job->timing.max_samples > 0;
    if ((is_restored || !resource->buffer.mapped) &&
        !(count_allocation(resources, error) &&
          gp_vk_buffer_create(device, size, 0, GP_VK_MEMORY_HOST, &resource->staging, error)))
        return false;

    gp_bytes contents = resource->source->contents;
    uint8_t *mapped = host_side(resource)->mapped;
    memcpy(mapped, contents.data, contents.size);
    memset(mapped + contents.size, 0, size - contents.size);
    return true;
}

static bool create_resource(gp_vk_resources *resources, gp_vk_resource *resource, gp_error *error)
{
    const gp_vk_device *device = resources->device;
    if (resource->source->kind == GP_RESOURCE_SAMPLER)
        return count_sampler(resources, error) && gp_vk_sampler_create(device, resource, error);
    if (resource->image_usage &&
        !(count_allocation(resources, error) && gp_vk_image_create(device, resource, error)))
        return false;
    return create_buffers(resources, resource, error);
}

void gp_vk_resources_put_address(const gp_vk_resources *resources, const gp_address *address,
                                 uint8_t *holder)
{
    const gp_vk_device *device = resources->device;
    VkBufferDeviceAddressInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
        .buffer = resources->items[address->target].buffer.handle,
    };
    PFN_vkGetBufferDeviceAddress get_address = device->physical->version >= VK_API_VERSION_1_2
                                                   ? vkGetBufferDeviceAddress
                                                   : vkGetBufferDeviceAddressKHR;
    VkDeviceAddress value = get_address(device->handle, &info) + address->target_offset;
    memcpy(holder + address->offset, &value, sizeof value);
}

bool gp_vk_resources_create(gp_arena *arena, const gp_vk_device *device, const gp_vk_plan *plan,
                            gp_vk_resources *resources, gp_error *error)
{
    const gp_job *job = plan->job;
    *resources = (gp_vk_resources){.device = device, .job = job};
    resources->items = GP_NEW_ARRAY(arena, gp_vk_resource, job->resource_count);
    if (!resources->items)
        return gp_fail_memory(error);
    note_usages(resources, plan);
    for (size_t i = 0; i < job->resource_count; i++) {
        resources->items[i].source = &job->resources[i];
        if (!create_resource(resources, &resources->items[i], error))
            return false;
    }
    for (size_t i = 0; i < job->address_count; i++) {
        const gp_address *address = &job->addresses[i];
        if (!address->in_push)
            gp_vk_resources_put_address(resources, address,
                                        host_side(&resources->items[address->holder])->mapped);
    }
    for (size_t i = 0; i < job->resource_count; i++) {
        const gp_vk_buffer *host = host_side(&resources->items[i]);
        if (host->handle && !gp_vk_buffer_flush(device, host, error))
            return false;
    }
    return true;
}

void gp_vk_resources_destroy(gp_vk_resources *resources)
{
    for (size_t i = 0; resources->items && i < resources->job->resource_count; i++) {
        const gp_vk_device *device = resources->device;
        gp_vk_resource *resource = &resources->items[i];
        gp_vk_buffer_destroy(device, &resource->buffer);
        gp_vk_buffer_destroy(device, &resource->staging);
        vkDestroyImage(device->handle, resource->image, NULL);
        vkFreeMemory(device->handle, resource->image_memory, NULL);
        vkDestroySampler(device->handle, resource->sampler, NULL);
    }
    resources->items = NULL;
}

static void copy_buffer(const gp_vk_device *device, const gp_vk_buffer *from,
                        const gp_vk_buffer *to, VkDeviceSize size)
{
    VkBufferCopy region = {.size = size};
    vkCmdCopyBuffer(device->commands, from->handle, to->handle, 1, &region);
}

void gp_vk_resources_upload(gp_vk_resources *resources)
{
    const gp_vk_device *device = resources->device;
    for (size_t i = 0; i < resources->job->resource_count; i++) {
        gp_vk_resource *resource = &resources->items[i];
        if (resource->staging.handle)
            copy_buffer(device, &resource->staging, &resource->buffer, padded_size(resource));
        if (resource->image)
            gp_vk_image_clear(device, resource);
        resource->image_is_newer = false;
    }
    gp_vk_barrier(device);
    /* Now, so that a timed run does not pay for it. */
    for (uint32_t i = 0; i < resources->job->resource_count; i++) {
        if (resources->items[i].image)
            gp_vk_resources_prepare(resources, i, true);
    }
}

void gp_vk_resources_prepare(gp_vk_resources *resources, uint32_t index, bool as_image)
{
    gp_vk_resource *resource = &resources->items[index];
    if (as_image != resource->image_is_newer && resource->source->contents.size > 0) {
        if (as_image)
            gp_vk_image_fill(resources->device, resource);
        else
            gp_vk_image_read(resources->device, resource, 0);
        gp_vk_barrier(resources->device);
    }
    resource->image_is_newer = as_image;
}

void gp_vk_resources_settle(gp_vk_resources *resources, const gp_binding *binding)
{
    gp_vk_resource *resource = &resources->items[binding->resource];
    if (binding->kind != GP_BINDING_STORAGE_IMAGE || !resource->source->image.levels_share_bytes)
        return;
    gp_vk_barrier(resources->device);
    gp_vk_image_read(resources->device, resource, binding->base_mip_level);
    resource->image_is_newer = false;
}

void gp_vk_resources_copy(gp_vk_resources *resources, uint32_t source, uint32_t destination)
{
    if (source == destination)
        return;
    gp_vk_resource *from = &resources->items[source];
    gp_vk_resource *to = &resources->items[destination];
    gp_vk_resources_prepare(resources, source, false);
    copy_buffer(resources->device, &from->buffer, &to->buffer, padded_size(from));
    to->image_is_newer = false;
}

void gp_vk_resources_download(gp_vk_resources *resources)
{
    for (uint32_t i = 0; i < resources->job->resource_count; i++) {
        const gp_vk_resource *resource = &resources->items[i];
        gp_vk_resources_prepare(resources, i, false);
        if (resource->staging.handle)
            copy_buffer(resources->device, &resource->buffer, &resource->staging,
                        padded_size(resource));
    }
}

static void restore_addresses(const gp_job *job, size_t holder, uint8_t *bytes)
{
    for (size_t i = 0; i < job->address_count; i++) {
        const gp_address *address = &job->addresses[i];
        if (!address->in_push && address->holder == holder)
            memcpy(bytes + address->offset, job->resources[holder].contents.data + address->offset,
                   sizeof(VkDeviceAddress));
    }
}

bool gp_vk_resources_read(gp_arena *arena, const gp_vk_resources *resources, gp_report *report,
                          gp_error *error)
{
    const gp_job *job = resources->job;
    report->contents = GP_NEW_ARRAY(arena, gp_contents, job->resource_count);
    if (!report->contents)
        return gp_fail_memory(error);
    for (size_t i = 0; i < job->resource_count; i++) {
        const gp_vk_buffer *host = host_side(&resources->items[i]);
        size_t size = job->resources[i].contents.size;
        if (host->handle && !gp_vk_buffer_invalidate(resources->device, host, error))
            return false;
        uint8_t *bytes = gp_arena_copy(arena, host->mapped, size);
        if (!bytes)
            return gp_fail_memory(error);
        restore_addresses(job, i, bytes);
        report->contents[i].bytes = (gp_bytes){bytes, size};
    }
    report->contents_count = job->resource_count;
    return true;
}
