/* Descriptor sets and what they hold, their layouts, pipeline layouts, and update templates. */
#ifndef GP_LAYER_INSIDE_DESCRIPTORS_H
#define GP_LAYER_INSIDE_DESCRIPTORS_H

#include "layer/inside/layer.h"

typedef struct {
    uint32_t number;
    VkDescriptorType type;
    uint32_t count;         /* of an inline uniform block, in bytes */
    uint32_t first;         /* among the set's descriptors, or its inline bytes */
    uint32_t first_dynamic; /* among the set's dynamic offsets */
    VkDescriptorBindingFlags flags;
    VkSampler *samplers; /* immutable ones, or NULL */
    uint64_t offset;     /* from its set's start in a descriptor buffer */
} layout_binding;

typedef struct {
    object base;
    uint64_t hash; /* the same for layouts that are defined alike */
    uint32_t descriptor_count, inline_size, dynamic_count;
    uint32_t binding_count;
    layout_binding bindings[]; /* by number */
} set_layout_object;

typedef struct {
    VkDescriptorType type;
    VkImageLayout layout;
    VkFormat format;      /* of a texel buffer */
    object_link resource; /* a buffer or an image view; the time is 0 if nothing was written */
    uint64_t sampler;
    uint64_t offset, range;
} descriptor;

typedef struct set_object {
    object base;
    set_layout_object *layout;
    LIST_ENTRY(set_object) in_pool;
    uint8_t *inline_bytes;
    uint32_t descriptor_count, inline_size; /* less than the layout's if its last count varies */
    descriptor descriptors[];
} set_object;

typedef struct {
    object base;
    layer_device *device;
    bool is_destroyed; /* by the program; the driver is told once no log needs it */
    bool has_allocator;
    VkAllocationCallbacks allocator;
    uint32_t set_count;
    set_layout_object *sets[]; /* any may be NULL */
} pipeline_layout_object;

typedef struct {
    object base;
    VkPipelineBindPoint bind_point; /* if it pushes */
    uint32_t entry_count;
    VkDescriptorUpdateTemplateEntry entries[];
} template_object;

/* Which member of a VkWriteDescriptorSet holds descriptors of a type. */
typedef enum {
    SOURCE_OTHER,
    SOURCE_IMAGE_INFO,
    SOURCE_BUFFER_INFO,
    SOURCE_BUFFER_VIEW,
} descriptor_source;

descriptor_source source_of(VkDescriptorType type);

static inline bool is_dynamic(VkDescriptorType type)
{
    return type == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC ||
           type == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC;
}

/* All of these need the device's lock. */

/* `variable_count` shortens a binding whose count varies. NULL when memory runs out. */
set_object *set_create(set_layout_object *layout, uint32_t variable_count);
void set_write(const layer_device *device, set_object *set, const VkWriteDescriptorSet *write);

/* NULL if it has none of that number. */
const layout_binding *layout_find_binding(const set_layout_object *layout, uint32_t number);
uint32_t set_count_of(const set_object *set, const layout_binding *binding);

/* Ends a use that object_hold began. */
void pipeline_layout_drop(pipeline_layout_object *layout);

#endif
