#include "layer/inside/descriptor_buffers.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "layer/inside/resources.h"

enum {
    GENERATION_SIZE = 1 << 18,
    /* Views or samplers that are alike may have the same bytes, and so may a view's layouts. */
    MAX_ALIKE = 4,
    TYPE_COUNT = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER + 1,
};

/* Its handle is the hash of its bytes, plus its number among those that are alike. */
typedef struct {
    object base;
    descriptor item; /* of a buffer, with the address as its offset and no resource yet */
} known_descriptor;

typedef struct descriptor_index {
    object_table generations[2]; /* the newer first; the older is dropped when that is full */
    bool has_forgotten;
    size_t sizes[TYPE_COUNT];
} descriptor_index;

void descriptor_buffers_release(layer_device *device)
{
    for (size_t i = 0; device->descriptors && i < GP_COUNT(device->descriptors->generations); i++)
        table_release(&device->descriptors->generations[i]);
}

static known_descriptor *find_known(const object_table *generation, uint64_t key)
{
    return table_find(generation, VK_OBJECT_TYPE_UNKNOWN, key);
}

static bool is_alive(const object_table *objects, const descriptor *item)
{
    object_link sampler = {item->sampler, item->resource.time};
    return (!sampler.handle || table_follow(objects, VK_OBJECT_TYPE_SAMPLER, sampler)) &&
           (!item->resource.handle ||
            table_follow(objects, VK_OBJECT_TYPE_IMAGE_VIEW, item->resource));
}

/* ---- Remembering ---- */

/* All members of the union are pointers, and a null one makes a null descriptor. */
static descriptor describe(const layer_device *device, const VkDescriptorGetInfoEXT *info)
{
    descriptor made = {.type = info->type, .resource = table_link(&device->objects, 0)};
    const VkDescriptorImageInfo *image = info->data.pSampledImage;
    const VkDescriptorAddressInfoEXT *range = info->data.pStorageBuffer;
    if (info->type == VK_DESCRIPTOR_TYPE_SAMPLER) {
        made.sampler = HANDLE(*info->data.pSampler);
    } else if (image && source_of(info->type) == SOURCE_IMAGE_INFO) {
        made.resource.handle = HANDLE(image->imageView);
        made.layout = image->imageLayout;
        if (info->type == VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER)
            made.sampler = HANDLE(image->sampler);
    } else if (range) {
        made.offset = range->address;
        made.range = range->range;
        made.format = source_of(info->type) == SOURCE_BUFFER_VIEW ? range->format : 0;
    }
    return made;
}

static bool may_replace(const object_table *objects, const descriptor *old, const descriptor *item)
{
    return source_of(item->type) != SOURCE_IMAGE_INFO || !is_alive(objects, old) ||
           (old->resource.handle == item->resource.handle && old->sampler == item->sampler &&
            old->layout == item->layout);
}

static bool remember(layer_device *device, uint64_t key, descriptor item)
{
    descriptor_index *index = device->descriptors;
    object_table *newer = &index->generations[0], *older = &index->generations[1];
    if (newer->count == GENERATION_SIZE) {
        index->has_forgotten |= older->count > 0;
        table_release(older);
        *older = *newer;
        *newer = (object_table){0};
    }
    known_descriptor *known = find_known(newer, key);
    for (int i = 1; known && i < MAX_ALIKE && !may_replace(&device->objects, &known->item, &item);
         i++)
        known = find_known(newer, ++key);
    if (!known) {
        known = object_create(sizeof *known, NULL);
        if (!table_add(newer, VK_OBJECT_TYPE_UNKNOWN, key, known))
            return false;
    }
    /* Drivers round ranges. The longer makes no fault of what the program may have allowed. */
    if (known->item.offset == item.offset)
        item.range = GP_MAX(item.range, known->item.range);
    known->item = item;
    return true;
}

void hook_GetDescriptorEXT(VkDevice handle, const VkDescriptorGetInfoEXT *info, size_t size,
                           void *bytes)
{
    layer_device *device = device_of(handle);
    device->vk.GetDescriptorEXT(handle, info, size, bytes);
    if ((uint32_t)info->type >= TYPE_COUNT)
        return;
    LOCKED(&device->lock);
    if (!device->descriptors)
        device->descriptors = GP_NEW(device->arena, descriptor_index);
    if (!device->descriptors ||
        !remember(device, gp_hash(bytes, size, info->type), describe(device, info))) {
        device->obstacle = OUT_OF_MEMORY;
        return;
    }
    /* One with a YCbCr conversion is a multiple of the usual size. */
    size_t *usual = &device->descriptors->sizes[info->type];
    *usual = *usual ? GP_MIN(*usual, size) : size;
}

/* ---- Where a dispatch's descriptors lie ---- */

#define UNKNOWN_OBSTACLE "a descriptor buffer holds what the layer does not know as a descriptor"

/* NULL unless the use's set lies in a descriptor buffer, and has the binding. */
static const layout_binding *binding_of(const compute_state *state, const binding_use *use)
{
    const set_layout_object *layout = use->set < MAX_SETS ? state->sets[use->set].layout : NULL;
    return layout ? layout_find_binding(layout, use->binding) : NULL;
}

bool descriptor_buffers_are_used(const compute_state *state)
{
    for (size_t i = 0; state->pipeline && i < state->pipeline->use_count; i++) {
        if (binding_of(state, &state->pipeline->uses[i]))
            return true;
    }
    return false;
}

/* 0 if it is not known. */
static size_t element_size(const layer_device *device, VkDescriptorType type)
{
    if (type == VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK)
        return 1;
    return device->descriptors && (uint32_t)type < TYPE_COUNT ? device->descriptors->sizes[type]
                                                              : 0;
}

/* How many of its bytes lie at this address and after it. */
static uint64_t room_from(const layer_device *device, const buffer_object *buffer, uint64_t address)
{
    bool holds_it = buffer->address && address - buffer->address < buffer->size &&
                    buffer->can_be_copied && buffer_is_usable(device, buffer);
    return holds_it ? buffer->size - (address - buffer->address) : 0;
}

/* An array may be shorter than its layout allows, so it ends with its buffer at the latest. */
static const char *locate(const layer_device *device, uint64_t address, uint64_t count,
                          size_t element, copy_region *region)
{
    const buffer_object *buffer = NULL;
    while (element && (buffer = table_next(&device->objects, VK_OBJECT_TYPE_BUFFER, buffer))) {
        uint64_t size = GP_MIN(count, room_from(device, buffer, address) / element) * element;
        if (size > region->size)
            *region = (copy_region){
                .size = size, .buffer = buffer->handle, .offset = address - buffer->address};
    }
    return region->buffer ? NULL : UNKNOWN_OBSTACLE;
}

const char *descriptor_buffers_locate(const layer_device *device, const compute_state *state,
                                      copy_region *regions, uint64_t *size)
{
    *size = 0;
    for (size_t i = 0; i < state->pipeline->use_count; i++) {
        const binding_use *use = &state->pipeline->uses[i];
        const layout_binding *binding = binding_of(state, use);
        if (!binding || !state->sets[use->set].address ||
            (binding->samplers && binding->type == VK_DESCRIPTOR_TYPE_SAMPLER))
            continue;
        bool is_whole = !use->count || binding->type == VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK;
        const char *obstacle =
            locate(device, state->sets[use->set].address + binding->offset,
                   is_whole ? binding->count : GP_MIN(binding->count, use->count),
                   element_size(device, binding->type), &regions[i]);
        if (obstacle)
            return obstacle;
        regions[i].place = *size;
        *size += regions[i].size;
    }
    return *size > GP_DISPATCH_MAX_SIZE ? SIZE_OBSTACLE : NULL;
}

/* ---- Knowing them again ---- */

typedef struct {
    const layer_device *device;
    const buffer_object **buffers; /* that have an address */
    size_t buffer_count;
} decoder;

static bool is_in_its_layout(const object_table *objects, const descriptor *item)
{
    const image_view_object *view =
        table_follow(objects, VK_OBJECT_TYPE_IMAGE_VIEW, item->resource);
    const image_object *image =
        view ? table_follow(objects, VK_OBJECT_TYPE_IMAGE, view->image) : NULL;
    return !view || (image && image_has_layout(image, &view->range, item->layout));
}

/* Of those with these bytes, one that is alive. Its layout is undefined if it is in doubt. */
static bool recall(const layer_device *device, uint64_t key, descriptor *item)
{
    const object_table *generations = device->descriptors->generations;
    bool is_found = false;
    for (uint64_t i = 0; i < MAX_ALIKE * GP_COUNT(device->descriptors->generations); i++) {
        const known_descriptor *known =
            find_known(&generations[i / MAX_ALIKE], key + i % MAX_ALIKE);
        if (!known || !is_alive(&device->objects, &known->item))
            continue;
        bool is_in_doubt = is_found && item->layout != known->item.layout;
        *item = known->item;
        if (is_in_its_layout(&device->objects, item))
            return true;
        item->layout = is_in_doubt ? VK_IMAGE_LAYOUT_UNDEFINED : item->layout;
        is_found = true;
    }
    return is_found;
}

static bool find_buffer(const decoder *d, descriptor *item)
{
    for (size_t i = 0; i < d->buffer_count; i++) {
        if (room_from(d->device, d->buffers[i], item->offset) >= GP_MAX(item->range, 1)) {
            item->resource = table_link(&d->device->objects, d->buffers[i]->base.handle);
            item->offset -= d->buffers[i]->address;
            return true;
        }
    }
    return false;
}

/* Elements that the shader does not reach may hold anything. Those stay as if never written. */
static const char *decode(const decoder *d, set_object *set, const layout_binding *binding,
                          const copy_region *region)
{
    const uint8_t *bytes = d->device->staging.mapped + region->place;
    if (binding->type == VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK) {
        memcpy(set->inline_bytes + binding->first, bytes, region->size);
        return NULL;
    }
    size_t size = element_size(d->device, binding->type), known = 0;
    for (size_t i = 0; i * size < region->size; i++) {
        descriptor item = {0};
        if (recall(d->device, gp_hash(bytes + i * size, size, binding->type), &item) &&
            (!item.offset || find_buffer(d, &item))) {
            set->descriptors[binding->first + i] = item;
            known++;
        }
    }
    bool is_in_doubt =
        known == 0 || (known * size < region->size && d->device->descriptors->has_forgotten);
    return is_in_doubt ? UNKNOWN_OBSTACLE : NULL;
}

static bool list_buffers(gp_arena *arena, decoder *d)
{
    const buffer_object *buffer = NULL;
    while ((buffer = table_next(&d->device->objects, VK_OBJECT_TYPE_BUFFER, buffer))) {
        if (buffer->address && !GP_APPEND(arena, d->buffers, d->buffer_count, buffer))
            return false;
    }
    return true;
}

const char *descriptor_buffers_decode(gp_arena *arena, const layer_device *device,
                                      compute_state *state, const copy_region *regions)
{
    decoder d = {device};
    const char *obstacle = list_buffers(arena, &d) ? NULL : OUT_OF_MEMORY;
    for (size_t i = 0; i < state->pipeline->use_count && !obstacle; i++) {
        const layout_binding *binding = binding_of(state, &state->pipeline->uses[i]);
        if (!binding)
            continue;
        bound_set *bound = &state->sets[state->pipeline->uses[i].set];
        if (!bound->set && !(bound->set = set_create(bound->layout, UINT32_MAX)))
            return OUT_OF_MEMORY;
        if (regions[i].buffer)
            obstacle = decode(&d, bound->set, binding, &regions[i]);
    }
    return obstacle;
}

void descriptor_buffers_drop_sets(compute_state *state)
{
    for (bound_set *bound = state->sets; bound < state->sets + MAX_SETS; bound++) {
        if (bound->layout) {
            object_drop(bound->set);
            bound->set = NULL;
        }
    }
}
