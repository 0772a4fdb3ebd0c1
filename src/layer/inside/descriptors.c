#include "layer/inside/descriptors.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "layer/inside/resources.h"

typedef struct {
    object base;
    LIST_HEAD(, set_object) sets;
} pool_object;

descriptor_source source_of(VkDescriptorType type)
{
    if (type <= VK_DESCRIPTOR_TYPE_STORAGE_IMAGE || type == VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT ||
        type == VK_DESCRIPTOR_TYPE_SAMPLE_WEIGHT_IMAGE_QCOM ||
        type == VK_DESCRIPTOR_TYPE_BLOCK_MATCH_IMAGE_QCOM)
        return SOURCE_IMAGE_INFO;
    if (type <= VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER)
        return SOURCE_BUFFER_VIEW;
    return type <= VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC ? SOURCE_BUFFER_INFO : SOURCE_OTHER;
}

static bool is_inline(VkDescriptorType type)
{
    return type == VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK;
}

/* ---- Layouts ---- */

static void release_set_layout(object *self)
{
    set_layout_object *layout = (set_layout_object *)self;
    for (uint32_t i = 0; i < layout->binding_count; i++)
        free(layout->bindings[i].samplers);
}

static int compare_bindings(const void *a, const void *b)
{
    uint32_t left = ((const layout_binding *)a)->number;
    uint32_t right = ((const layout_binding *)b)->number;
    return (left > right) - (left < right);
}

static bool copy_binding(const VkDescriptorSetLayoutBinding *given, layout_binding *binding)
{
    binding->number = given->binding;
    binding->type = given->descriptorType;
    binding->count = given->descriptorCount;
    if (binding->type > VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER || binding->count == 0 ||
        !given->pImmutableSamplers)
        return true;
    binding->samplers = calloc(binding->count, sizeof(VkSampler));
    if (binding->samplers)
        memcpy(binding->samplers, given->pImmutableSamplers, binding->count * sizeof(VkSampler));
    return binding->samplers;
}

/* Bindings follow each other, so an update that runs past one goes on in the next, as it must. */
static void place_bindings(set_layout_object *layout)
{
    qsort(layout->bindings, layout->binding_count, sizeof(layout_binding), compare_bindings);
    for (uint32_t i = 0; i < layout->binding_count; i++) {
        layout_binding *binding = &layout->bindings[i];
        uint32_t *end = is_inline(binding->type) ? &layout->inline_size : &layout->descriptor_count;
        binding->first = *end;
        *end += binding->count;
        binding->first_dynamic = layout->dynamic_count;
        layout->dynamic_count += is_dynamic(binding->type) ? binding->count : 0;
        layout->hash = gp_hash(binding, offsetof(layout_binding, samplers), layout->hash);
    }
}

static set_layout_object *make_set_layout(const VkDescriptorSetLayoutCreateInfo *info)
{
    const VkDescriptorSetLayoutBindingFlagsCreateInfo *flags =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_BINDING_FLAGS_CREATE_INFO);
    set_layout_object *layout = object_create(
        sizeof *layout + info->bindingCount * sizeof(layout_binding), release_set_layout);
    if (!layout)
        return NULL;
    layout->binding_count = info->bindingCount;
    for (uint32_t i = 0; i < info->bindingCount; i++) {
        layout->bindings[i].flags = flags && i < flags->bindingCount ? flags->pBindingFlags[i] : 0;
        if (!copy_binding(&info->pBindings[i], &layout->bindings[i])) {
            object_drop(layout);
            return NULL;
        }
    }
    place_bindings(layout);
    return layout;
}

static bool lies_in_buffers(VkDescriptorSetLayoutCreateFlags flags)
{
    return (flags & VK_DESCRIPTOR_SET_LAYOUT_CREATE_DESCRIPTOR_BUFFER_BIT_EXT) &&
           !(flags & (VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR |
                      VK_DESCRIPTOR_SET_LAYOUT_CREATE_EMBEDDED_IMMUTABLE_SAMPLERS_BIT_EXT));
}

/* Only what the shader reaches of such a set need be valid. */
static void place_in_buffers(const layer_device *device, VkDescriptorSetLayout handle,
                             set_layout_object *layout)
{
    for (uint32_t i = 0; i < layout->binding_count; i++) {
        layout_binding *binding = &layout->bindings[i];
        if (binding->count > 1)
            binding->flags |= VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT;
        if (binding->count > 0)
            device->vk.GetDescriptorSetLayoutBindingOffsetEXT(device->handle, handle,
                                                              binding->number, &binding->offset);
    }
}

VkResult hook_CreateDescriptorSetLayout(VkDevice handle,
                                        const VkDescriptorSetLayoutCreateInfo *info,
                                        const VkAllocationCallbacks *allocator,
                                        VkDescriptorSetLayout *created)
{
    layer_device *device = device_of(handle);
    VkResult result = device->vk.CreateDescriptorSetLayout(handle, info, allocator, created);
    if (result != VK_SUCCESS)
        return result;
    set_layout_object *layout = make_set_layout(info);
    if (layout && lies_in_buffers(info->flags))
        place_in_buffers(device, *created, layout);
    device_remember(device, VK_OBJECT_TYPE_DESCRIPTOR_SET_LAYOUT, HANDLE(*created), layout);
    return result;
}

static void release_pipeline_layout(object *self)
{
    pipeline_layout_object *layout = (pipeline_layout_object *)self;
    for (uint32_t i = 0; i < layout->set_count; i++)
        object_drop(layout->sets[i]);
    if (layout->is_destroyed)
        layout->device->vk.DestroyPipelineLayout(layout->device->handle,
                                                 (VkPipelineLayout)self->handle,
                                                 layout->has_allocator ? &layout->allocator : NULL);
}

VkResult hook_CreatePipelineLayout(VkDevice handle, const VkPipelineLayoutCreateInfo *info,
                                   const VkAllocationCallbacks *allocator,
                                   VkPipelineLayout *created)
{
    layer_device *device = device_of(handle);
    VkResult result = device->vk.CreatePipelineLayout(handle, info, allocator, created);
    if (result != VK_SUCCESS)
        return result;
    LOCKED(&device->lock);
    pipeline_layout_object *layout =
        device_track(device, VK_OBJECT_TYPE_PIPELINE_LAYOUT, HANDLE(*created),
                     object_create(sizeof *layout + info->setLayoutCount * sizeof *layout->sets,
                                   release_pipeline_layout));
    if (!layout)
        return result;
    layout->device = device;
    layout->set_count = info->setLayoutCount;
    for (uint32_t i = 0; i < layout->set_count; i++)
        layout->sets[i] = object_hold(table_find(
            &device->objects, VK_OBJECT_TYPE_DESCRIPTOR_SET_LAYOUT, HANDLE(info->pSetLayouts[i])));
    return result;
}

void pipeline_layout_drop(pipeline_layout_object *layout)
{
    if (--layout->base.users == 1 && layout->is_destroyed)
        table_remove(&layout->device->objects, VK_OBJECT_TYPE_PIPELINE_LAYOUT, layout->base.handle);
}

/* A program may destroy one once its commands are recorded, but a replay records them again. */
void hook_DestroyPipelineLayout(VkDevice handle, VkPipelineLayout given,
                                const VkAllocationCallbacks *allocator)
{
    layer_device *device = device_of(handle);
    LOCKED(&device->lock);
    pipeline_layout_object *layout =
        table_find(&device->objects, VK_OBJECT_TYPE_PIPELINE_LAYOUT, HANDLE(given));
    if (!layout || layout->base.twins > 0) {
        device_forget(device, VK_OBJECT_TYPE_PIPELINE_LAYOUT, HANDLE(given));
        device->vk.DestroyPipelineLayout(handle, given, allocator);
        return;
    }
    object_hold(layout);
    layout->is_destroyed = true;
    layout->has_allocator = allocator;
    if (allocator)
        layout->allocator = *allocator;
    pipeline_layout_drop(layout);
}

/* ---- Sets ---- */

static void release_set(object *self)
{
    object_drop(((set_object *)self)->layout);
}

set_object *set_create(set_layout_object *layout, uint32_t variable_count)
{
    uint32_t count = layout->descriptor_count, inline_size = layout->inline_size;
    for (uint32_t i = 0; i < layout->binding_count; i++) {
        const layout_binding *binding = &layout->bindings[i];
        if (binding->flags & VK_DESCRIPTOR_BINDING_VARIABLE_DESCRIPTOR_COUNT_BIT)
            *(is_inline(binding->type) ? &inline_size : &count) =
                binding->first + GP_MIN(variable_count, binding->count);
    }
    set_object *set =
        object_create(sizeof *set + count * sizeof(descriptor) + inline_size, release_set);
    if (!set)
        return NULL;
    set->layout = object_hold(layout);
    set->descriptor_count = count;
    set->inline_size = inline_size;
    set->inline_bytes = (uint8_t *)(set->descriptors + count);
    return set;
}

const layout_binding *layout_find_binding(const set_layout_object *layout, uint32_t number)
{
    if (number < layout->binding_count && layout->bindings[number].number == number)
        return &layout->bindings[number];
    return bsearch(&(layout_binding){.number = number}, layout->bindings, layout->binding_count,
                   sizeof(layout_binding), compare_bindings);
}

/* Descriptors or inline bytes, from an element to the end of the set. */
typedef struct {
    uint8_t *start;
    uint32_t count;
    size_t stride;
} set_tail;

static set_tail tail_of(const set_object *set, uint32_t number, uint32_t element)
{
    const layout_binding *binding = set ? layout_find_binding(set->layout, number) : NULL;
    if (!binding)
        return (set_tail){0};
    uint64_t first = (uint64_t)binding->first + element;
    set_tail whole =
        is_inline(binding->type)
            ? (set_tail){set->inline_bytes, set->inline_size, 1}
            : (set_tail){(uint8_t *)set->descriptors, set->descriptor_count, sizeof(descriptor)};
    if (first >= whole.count)
        return (set_tail){0};
    return (set_tail){whole.start + first * whole.stride, whole.count - (uint32_t)first,
                      whole.stride};
}

uint32_t set_count_of(const set_object *set, const layout_binding *binding)
{
    uint32_t total = is_inline(binding->type) ? set->inline_size : set->descriptor_count;
    return GP_MIN(binding->count, total - GP_MIN(binding->first, total));
}

/* A template's data need not be aligned. */
static descriptor read_descriptor(const layer_device *device, VkDescriptorType type,
                                  const uint8_t *data)
{
    descriptor made = {.type = type, .resource = table_link(&device->objects, 0)};
    VkDescriptorImageInfo image;
    VkDescriptorBufferInfo buffer;
    const buffer_view_object *view;
    switch (source_of(type)) {
    case SOURCE_IMAGE_INFO:
        memcpy(&image, data, sizeof image);
        made.resource.handle = HANDLE(image.imageView);
        made.layout = image.imageLayout;
        made.sampler = HANDLE(image.sampler);
        break;
    case SOURCE_BUFFER_INFO:
        memcpy(&buffer, data, sizeof buffer);
        made.resource.handle = HANDLE(buffer.buffer);
        made.offset = buffer.offset;
        made.range = buffer.range;
        break;
    case SOURCE_BUFFER_VIEW:
        memcpy(&made.resource.handle, data, sizeof(VkBufferView));
        view = table_find(&device->objects, VK_OBJECT_TYPE_BUFFER_VIEW, made.resource.handle);
        if (view)
            made = (descriptor){type, .format = view->format, .resource = view->buffer,
                                .offset = view->offset, .range = view->range};
        break;
    case SOURCE_OTHER:
        break;
    }
    return made;
}

static void update(const layer_device *device, set_object *set,
                   const VkDescriptorUpdateTemplateEntry *entry, const uint8_t *data)
{
    set_tail tail = tail_of(set, entry->dstBinding, entry->dstArrayElement);
    uint32_t count = GP_MIN(entry->descriptorCount, tail.count);
    if (count > 0 && is_inline(entry->descriptorType))
        memcpy(tail.start, data + entry->offset, count);
    else if (tail.stride == sizeof(descriptor))
        for (uint32_t i = 0; i < count; i++)
            ((descriptor *)tail.start)[i] = read_descriptor(
                device, entry->descriptorType, data + entry->offset + i * entry->stride);
}

void set_write(const layer_device *device, set_object *set, const VkWriteDescriptorSet *write)
{
    const VkWriteDescriptorSetInlineUniformBlock *block =
        chain_find(write->pNext, VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET_INLINE_UNIFORM_BLOCK);
    const struct {
        const void *data;
        size_t stride;
    } sources[] = {
        [SOURCE_OTHER] = {block ? block->pData : write, 0},
        [SOURCE_IMAGE_INFO] = {write->pImageInfo, sizeof *write->pImageInfo},
        [SOURCE_BUFFER_INFO] = {write->pBufferInfo, sizeof *write->pBufferInfo},
        [SOURCE_BUFFER_VIEW] = {write->pTexelBufferView, sizeof(VkBufferView)},
    };
    descriptor_source source = source_of(write->descriptorType);
    VkDescriptorUpdateTemplateEntry entry = {
        .dstBinding = write->dstBinding,
        .dstArrayElement = write->dstArrayElement,
        .descriptorCount = write->descriptorCount,
        .descriptorType = write->descriptorType,
        .stride = sources[source].stride,
    };
    if (sources[source].data)
        update(device, set, &entry, sources[source].data);
}

static set_object *find_set(const layer_device *device, VkDescriptorSet handle)
{
    return table_find(&device->objects, VK_OBJECT_TYPE_DESCRIPTOR_SET, HANDLE(handle));
}

/* A copy keeps its source's immutable sampler, which the source itself has only in its layout. */
static void copy_samplers(const layer_device *device, const set_object *source,
                          const descriptor *from, descriptor *to, uint32_t count)
{
    uint32_t first = (uint32_t)(from - source->descriptors);
    for (uint32_t n = 0; n < source->layout->binding_count; n++) {
        const layout_binding *binding = &source->layout->bindings[n];
        for (uint32_t i = 0; binding->samplers && i < count; i++) {
            uint32_t element = first + i - binding->first;
            if (element >= binding->count)
                continue;
            to[i].sampler = HANDLE(binding->samplers[element]);
            to[i].resource.time = to[i].resource.time ?: device->objects.clock;
        }
    }
}

static void copy_descriptors(const layer_device *device, const VkCopyDescriptorSet *copy)
{
    const set_object *source = find_set(device, copy->srcSet);
    set_tail from = tail_of(source, copy->srcBinding, copy->srcArrayElement);
    set_tail to = tail_of(find_set(device, copy->dstSet), copy->dstBinding, copy->dstArrayElement);
    uint32_t count = GP_MIN(copy->descriptorCount, GP_MIN(from.count, to.count));
    if (count == 0 || from.stride != to.stride)
        return;
    memmove(to.start, from.start, count * to.stride);
    if (to.stride == sizeof(descriptor))
        copy_samplers(device, source, (descriptor *)from.start, (descriptor *)to.start, count);
}

void hook_UpdateDescriptorSets(VkDevice handle, uint32_t write_count,
                               const VkWriteDescriptorSet *writes, uint32_t copy_count,
                               const VkCopyDescriptorSet *copies)
{
    layer_device *device = device_of(handle);
    LOCKED(&device->lock);
    device->vk.UpdateDescriptorSets(handle, write_count, writes, copy_count, copies);
    for (uint32_t i = 0; i < write_count; i++)
        set_write(device, find_set(device, writes[i].dstSet), &writes[i]);
    for (uint32_t i = 0; i < copy_count; i++)
        copy_descriptors(device, &copies[i]);
}

static void add_set(layer_device *device, pool_object *pool, VkDescriptorSet handle,
                    VkDescriptorSetLayout layout_handle, uint32_t variable_count)
{
    set_layout_object *layout =
        table_find(&device->objects, VK_OBJECT_TYPE_DESCRIPTOR_SET_LAYOUT, HANDLE(layout_handle));
    set_object *set = device_track(device, VK_OBJECT_TYPE_DESCRIPTOR_SET, HANDLE(handle),
                                   layout ? set_create(layout, variable_count) : NULL);
    if (set)
        LIST_INSERT_HEAD(&pool->sets, set, in_pool);
}

static void forget_set(layer_device *device, set_object *set)
{
    if (!set)
        return;
    LIST_REMOVE(set, in_pool);
    table_remove(&device->objects, VK_OBJECT_TYPE_DESCRIPTOR_SET, set->base.handle);
}

VkResult hook_AllocateDescriptorSets(VkDevice handle, const VkDescriptorSetAllocateInfo *info,
                                     VkDescriptorSet *sets)
{
    layer_device *device = device_of(handle);
    VkResult result = device->vk.AllocateDescriptorSets(handle, info, sets);
    if (result != VK_SUCCESS)
        return result;
    const VkDescriptorSetVariableDescriptorCountAllocateInfo *counts = chain_find(
        info->pNext, VK_STRUCTURE_TYPE_DESCRIPTOR_SET_VARIABLE_DESCRIPTOR_COUNT_ALLOCATE_INFO);
    LOCKED(&device->lock);
    uint64_t pool_handle = HANDLE(info->descriptorPool);
    pool_object *pool = table_find(&device->objects, VK_OBJECT_TYPE_DESCRIPTOR_POOL, pool_handle);
    if (!pool)
        pool = device_track(device, VK_OBJECT_TYPE_DESCRIPTOR_POOL, pool_handle,
                            object_create(sizeof *pool, NULL));
    for (uint32_t i = 0; pool && i < info->descriptorSetCount; i++)
        add_set(device, pool, sets[i], info->pSetLayouts[i],
                counts && i < counts->descriptorSetCount ? counts->pDescriptorCounts[i] : 0);
    return result;
}

VkResult hook_FreeDescriptorSets(VkDevice handle, VkDescriptorPool pool, uint32_t count,
                                 const VkDescriptorSet *sets)
{
    layer_device *device = device_of(handle);
    LOCKED(&device->lock);
    for (uint32_t i = 0; i < count; i++)
        forget_set(device, find_set(device, sets[i]));
    return device->vk.FreeDescriptorSets(handle, pool, count, sets);
}

static void forget_pool(layer_device *device, VkDescriptorPool handle)
{
    LOCKED(&device->lock);
    const pool_object *pool =
        table_find(&device->objects, VK_OBJECT_TYPE_DESCRIPTOR_POOL, HANDLE(handle));
    while (pool && !LIST_EMPTY(&pool->sets))
        forget_set(device, LIST_FIRST(&pool->sets));
    table_remove(&device->objects, VK_OBJECT_TYPE_DESCRIPTOR_POOL, HANDLE(handle));
}

VkResult hook_ResetDescriptorPool(VkDevice handle, VkDescriptorPool pool,
                                  VkDescriptorPoolResetFlags flags)
{
    layer_device *device = device_of(handle);
    forget_pool(device, pool);
    return device->vk.ResetDescriptorPool(handle, pool, flags);
}

void hook_DestroyDescriptorPool(VkDevice handle, VkDescriptorPool pool,
                                const VkAllocationCallbacks *allocator)
{
    layer_device *device = device_of(handle);
    forget_pool(device, pool);
    device->vk.DestroyDescriptorPool(handle, pool, allocator);
}

/* ---- Templates ---- */

VkResult hook_CreateDescriptorUpdateTemplate(VkDevice handle,
                                             const VkDescriptorUpdateTemplateCreateInfo *info,
                                             const VkAllocationCallbacks *allocator,
                                             VkDescriptorUpdateTemplate *created)
{
    layer_device *device = device_of(handle);
    VkResult result = device->vk.CreateDescriptorUpdateTemplate(handle, info, allocator, created);
    if (result != VK_SUCCESS)
        return result;
    uint32_t count = info->descriptorUpdateEntryCount;
    template_object *template =
        object_create(sizeof *template + count * sizeof *template->entries, NULL);
    if (template) {
        template->bind_point = info->pipelineBindPoint;
        template->entry_count = count;
        for (uint32_t i = 0; i < count; i++)
            template->entries[i] = info->pDescriptorUpdateEntries[i];
    }
    device_remember(device, VK_OBJECT_TYPE_DESCRIPTOR_UPDATE_TEMPLATE, HANDLE(*created), template);
    return result;
}

void hook_UpdateDescriptorSetWithTemplate(VkDevice handle, VkDescriptorSet set,
                                          VkDescriptorUpdateTemplate given, const void *data)
{
    layer_device *device = device_of(handle);
    LOCKED(&device->lock);
    device->vk.UpdateDescriptorSetWithTemplate(handle, set, given, data);
    const template_object *template =
        table_find(&device->objects, VK_OBJECT_TYPE_DESCRIPTOR_UPDATE_TEMPLATE, HANDLE(given));
    for (uint32_t i = 0; template && i < template->entry_count; i++)
        update(device, find_set(device, set), &template->entries[i], data);
}
