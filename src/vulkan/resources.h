/*
 * A job's buffers, images and samplers on the device. Whatever has bytes has a buffer. What is
 * bound as an image has an image too, and the bytes are copied between the two when they are needed
 * in the other.
 */
#ifndef GP_VULKAN_RESOURCES_H
#define GP_VULKAN_RESOURCES_H

#include "job/report.h"
#include "requirements/plan.h"
#include "vulkan/device.h"

typedef struct {
    const gp_resource *source;
    VkBufferUsageFlags buffer_usage;
    VkImageUsageFlags image_usage;
    VkImageCreateFlags image_flags;

    gp_vk_buffer buffer;
    gp_vk_buffer staging; /* the host's copy, unless it works on `buffer` itself */
    VkImage image;
    VkDeviceMemory image_memory;
    VkSampler sampler;
    bool image_is_newer; /* than the buffer, after the commands recorded so far; else the reverse */
} gp_vk_resource;

typedef struct {
    const gp_vk_device *device;
    const gp_job *job;
    gp_vk_resource *items; /* one for each of the job's */
    size_t allocation_count;
    size_t sampler_count;
} gp_vk_resources;

/* Creates them and puts the first contents where the host can. Destroy them even if this fails. */
bool gp_vk_resources_create(gp_arena *arena, const gp_vk_device *device, const gp_vk_plan *plan,
                            gp_vk_resources *resources, gp_error *error);
void gp_vk_resources_destroy(gp_vk_resources *resources);

/* Writes into `holder` the device address that belongs at `address->offset`. */
void gp_vk_resources_put_address(const gp_vk_resources *resources, const gp_address *address,
                                 uint8_t *holder);

/* These record commands. A timed job may upload many times, and gets its first contents again. */
void gp_vk_resources_upload(gp_vk_resources *resources);
void gp_vk_resources_copy(gp_vk_resources *resources, uint32_t source, uint32_t destination);
void gp_vk_resources_download(gp_vk_resources *resources);

/* Records what must come before a shader uses the resource's image, or else its buffer. */
void gp_vk_resources_prepare(gp_vk_resources *resources, uint32_t index, bool as_image);

/* Records what must come after a dispatch that had this binding. */
void gp_vk_resources_settle(gp_vk_resources *resources, const gp_binding *binding);

/* Once the download has run, copies the contents into the arena. */
bool gp_vk_resources_read(gp_arena *arena, const gp_vk_resources *resources, gp_report *report,
                          gp_error *error);

/* The images and samplers of resources. Images stay in the general layout. */

/* Each fills the resource's handles, which gp_vk_resources_destroy destroys. */
bool gp_vk_image_create(const gp_vk_device *device, gp_vk_resource *resource, gp_error *error);
bool gp_vk_sampler_create(const gp_vk_device *device, gp_vk_resource *resource, gp_error *error);

/* A view of the kind that the shader declares. The caller destroys it. */
bool gp_vk_image_view_create(const gp_vk_device *device, const gp_vk_resource *resource,
                             const gp_descriptor *descriptor, const gp_binding *binding,
                             VkImageView *view, gp_error *error);

/* Records the image's first use: the levels and samples that have no bytes become zero. */
void gp_vk_image_clear(const gp_vk_device *device, const gp_vk_resource *resource);

/* Records copies from the resource's buffer to the levels that have bytes. */
void gp_vk_image_fill(const gp_vk_device *device, const gp_vk_resource *resource);

/* Records a copy of a level to the resource's buffer, and of the later ones if it has room. */
void gp_vk_image_read(const gp_vk_device *device, const gp_vk_resource *resource, uint32_t first);

#endif
