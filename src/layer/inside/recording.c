#include "layer/inside/recording.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    object base;
    LIST_HEAD(, command_log) logs;
} pool_object;

/* A command names no device, so the logs of all devices are in one table. */
static pthread_rwlock_t logs_lock = PTHREAD_RWLOCK_INITIALIZER;
static object_table logs;
static _Atomic uint64_t logs_removed;

command_log *log_of(VkCommandBuffer handle)
{
    static _Thread_local struct {
        VkCommandBuffer handle;
        uint64_t logs_removed;
        command_log *log;
    } last;
    uint64_t removed = logs_removed;
    if (last.handle != handle || last.logs_removed != removed) {
        pthread_rwlock_rdlock(&logs_lock);
        last.log = table_find(&logs, VK_OBJECT_TYPE_COMMAND_BUFFER, (uintptr_t)handle);
        pthread_rwlock_unlock(&logs_lock);
        last.handle = handle;
        last.logs_removed = removed;
    }
    return last.log;
}

const logged_command *log_next(log_cursor *cursor)
{
    for (;;) {
        while (cursor->depth > 0 && !cursor->next[cursor->depth])
            cursor->depth--;
        const logged_command *command = cursor->next[cursor->depth];
        if (!command)
            return NULL;
        cursor->next[cursor->depth] = command->next;
        const command_log *inner =
            command->function == FUNCTION_CmdExecuteCommands
                ? log_of(((const logged_CmdExecuteCommands *)command)->pCommandBuffers[0])
                : NULL;
        if (!inner || inner->continues_render_pass || cursor->depth == MAX_SECONDARY_DEPTH) {
            cursor->position++;
            return command;
        }
        cursor->next[++cursor->depth] = inner->first;
    }
}

/* ---- Copying ---- */

static void *allocate(deep_copier *copier, size_t count, size_t size)
{
    void *memory = gp_arena_alloc(copier->arena, count, size);
    if (!memory)
        copier->failed = copier->is_out_of_memory = true;
    return memory;
}

void *log_append(command_log *log, uint32_t function, size_t size)
{
    logged_command *command = allocate(&log->copier, 1, size);
    if (command) {
        command->function = function;
        *(log->last ? &log->last->next : &log->first) = command;
        log->last = command;
    }
    return command;
}

void *copy_array(deep_copier *copier, const void *data, size_t count, size_t stride, size_t size)
{
    if (!data || count == 0)
        return NULL;
    size_t total = (count - 1) * stride + size;
    void *copy = allocate(copier, 1, total);
    return copy ? memcpy(copy, data, total) : NULL;
}

char *copy_text(deep_copier *copier, const char *text)
{
    return text ? copy_array(copier, text, strlen(text) + 1, 1, 1) : NULL;
}

void *copy_chain(deep_copier *copier, const void *chain)
{
    if (!chain)
        return NULL;
    size_t size = structure_size(((const VkBaseInStructure *)chain)->sType);
    void *copy = copy_array(copier, chain, size, 1, 1);
    if (copy)
        deepen_link(copier, copy);
    else
        copier->failed = true;
    return copy;
}

void hold_pipeline_layout(deep_copier *copier, VkPipelineLayout handle)
{
    if (copier->layout_count > 0 &&
        copier->layouts[copier->layout_count - 1]->base.handle == HANDLE(handle))
        return;
    LOCKED(&copier->device->lock);
    pipeline_layout_object *layout =
        table_find(&copier->device->objects, VK_OBJECT_TYPE_PIPELINE_LAYOUT, HANDLE(handle));
    if (layout && GP_APPEND(copier->arena, copier->layouts, copier->layout_count, layout))
        object_hold(layout);
    else
        copier->failed = true;
}

void forget_ignored_pointers(VkWriteDescriptorSet *write)
{
    descriptor_source source = source_of(write->descriptorType);
    write->pImageInfo = source == SOURCE_IMAGE_INFO ? write->pImageInfo : NULL;
    write->pBufferInfo = source == SOURCE_BUFFER_INFO ? write->pBufferInfo : NULL;
    write->pTexelBufferView = source == SOURCE_BUFFER_VIEW ? write->pTexelBufferView : NULL;
}

/*
 * A barrier between a queue family and IGNORED, as FFmpeg has, transfers nothing. The validation
 * layer takes it for a release, loses the image's layout, and would then object to our copies.
 */
void drop_half_transfer(uint32_t *source_family, uint32_t *destination_family)
{
    if (GP_MAX(*source_family, *destination_family) == VK_QUEUE_FAMILY_IGNORED &&
        GP_MIN(*source_family, *destination_family) < VK_QUEUE_FAMILY_FOREIGN_EXT)
        *source_family = *destination_family = VK_QUEUE_FAMILY_IGNORED;
}

/* ---- Command buffers and their pools. These need the device's lock. ---- */

static void clear_log(command_log *log)
{
    deep_copier *copier = &log->copier;
    for (size_t i = 0; i < copier->layout_count; i++)
        pipeline_layout_drop(copier->layouts[i]);
    if (copier->arena)
        gp_arena_reset(copier->arena);
    *copier = (deep_copier){copier->device, copier->arena};
    log->first = log->last = NULL;
    log->depth = 0;
}

static void release_log(object *self)
{
    command_log *log = (command_log *)self;
    LIST_REMOVE(log, in_pool);
    clear_log(log);
    gp_arena_destroy(log->copier.arena);
}

static void remove_log(uint64_t handle)
{
    pthread_rwlock_wrlock(&logs_lock);
    logs_removed++;
    table_remove(&logs, VK_OBJECT_TYPE_COMMAND_BUFFER, handle);
    pthread_rwlock_unlock(&logs_lock);
}

static bool add_log(layer_device *device, pool_object *pool, VkCommandBuffer handle,
                    VkCommandBufferLevel level)
{
    command_log *log = object_create(sizeof *log, release_log);
    if (!log)
        return false;
    log->copier = (deep_copier){device, gp_arena_create()};
    log->is_secondary = level == VK_COMMAND_BUFFER_LEVEL_SECONDARY;
    LIST_INSERT_HEAD(&pool->logs, log, in_pool);
    bool has_arena = log->copier.arena;
    pthread_rwlock_wrlock(&logs_lock);
    bool is_added = table_add(&logs, VK_OBJECT_TYPE_COMMAND_BUFFER, (uintptr_t)handle, log);
    pthread_rwlock_unlock(&logs_lock);
    return is_added && has_arena;
}

static pool_object *find_pool(const layer_device *device, VkCommandPool handle)
{
    return table_find(&device->objects, VK_OBJECT_TYPE_COMMAND_POOL, HANDLE(handle));
}

static void empty_pool(const pool_object *pool)
{
    while (pool && !LIST_EMPTY(&pool->logs))
        remove_log(LIST_FIRST(&pool->logs)->base.handle);
}

void recordings_release(layer_device *device)
{
    const pool_object *pool;
    while ((pool = table_next(&device->objects, VK_OBJECT_TYPE_COMMAND_POOL, NULL))) {
        empty_pool(pool);
        table_remove(&device->objects, VK_OBJECT_TYPE_COMMAND_POOL, pool->base.handle);
    }
}

/* ---- Their hooks ---- */

void hook_FreeCommandBuffers(VkDevice handle, VkCommandPool pool, uint32_t count,
                             const VkCommandBuffer *buffers)
{
    layer_device *device = device_of(handle);
    LOCKED(&device->lock);
    for (uint32_t i = 0; i < count; i++)
        remove_log((uintptr_t)buffers[i]);
    device->vk.FreeCommandBuffers(handle, pool, count, buffers);
}

static bool add_logs(layer_device *device, const VkCommandBufferAllocateInfo *info,
                     const VkCommandBuffer *buffers)
{
    LOCKED(&device->lock);
    pool_object *pool = find_pool(device, info->commandPool);
    if (!pool)
        pool = device_track(device, VK_OBJECT_TYPE_COMMAND_POOL, HANDLE(info->commandPool),
                            object_create(sizeof *pool, NULL));
    bool ok = pool;
    for (uint32_t i = 0; ok && i < info->commandBufferCount; i++)
        ok = add_log(device, pool, buffers[i], info->level);
    return ok;
}

VkResult hook_AllocateCommandBuffers(VkDevice handle, const VkCommandBufferAllocateInfo *info,
                                     VkCommandBuffer *buffers)
{
    layer_device *device = device_of(handle);
    VkResult result = device->vk.AllocateCommandBuffers(handle, info, buffers);
    if (result != VK_SUCCESS || add_logs(device, info, buffers))
        return result;
    hook_FreeCommandBuffers(handle, info->commandPool, info->commandBufferCount, buffers);
    memset(buffers, 0, info->commandBufferCount * sizeof(VkCommandBuffer));
    return VK_ERROR_OUT_OF_HOST_MEMORY;
}

VkResult hook_ResetCommandPool(VkDevice handle, VkCommandPool given, VkCommandPoolResetFlags flags)
{
    layer_device *device = device_of(handle);
    VkResult result = device->vk.ResetCommandPool(handle, given, flags);
    LOCKED(&device->lock);
    const pool_object *pool = find_pool(device, given);
    for (command_log *log = pool ? LIST_FIRST(&pool->logs) : NULL; log;
         log = LIST_NEXT(log, in_pool))
        clear_log(log);
    return result;
}

void hook_DestroyCommandPool(VkDevice handle, VkCommandPool pool,
                             const VkAllocationCallbacks *allocator)
{
    layer_device *device = device_of(handle);
    LOCKED(&device->lock);
    empty_pool(find_pool(device, pool));
    table_remove(&device->objects, VK_OBJECT_TYPE_COMMAND_POOL, HANDLE(pool));
    device->vk.DestroyCommandPool(handle, pool, allocator);
}

static layer_device *start_again(command_log *log)
{
    layer_device *device = log->copier.device;
    LOCKED(&device->lock);
    clear_log(log);
    return device;
}

VkResult hook_ResetCommandBuffer(VkCommandBuffer handle, VkCommandBufferResetFlags flags)
{
    return start_again(log_of(handle))->vk.ResetCommandBuffer(handle, flags);
}

/*
 * A replay runs a render pass's secondary buffers from a second primary one. Unless they allow
 * simultaneous use, that makes the program's own invalid.
 */
VkResult hook_BeginCommandBuffer(VkCommandBuffer handle, const VkCommandBufferBeginInfo *given)
{
    command_log *log = log_of(handle);
    const layer_device *device = start_again(log);
    VkCommandBufferBeginInfo info = *given;
    log->continues_render_pass =
        log->is_secondary && (info.flags & VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT);
    if (log->continues_render_pass &&
        (!device_has_feature(device, "nestedCommandBufferRendering") ||
         device_has_feature(device, "nestedCommandBufferSimultaneousUse")))
        info.flags |= VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT;
    log->is_reusable = info.flags & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT;
    return device->vk.BeginCommandBuffer(handle, &info);
}

/* ---- Commands that are logged in a simpler form ---- */

void hook_CmdExecuteCommands(VkCommandBuffer handle, uint32_t count, const VkCommandBuffer *buffers)
{
    command_log *log = log_of(handle);
    for (uint32_t i = 0; i < count; i++) {
        const command_log *inner = log_of(buffers[i]);
        log_CmdExecuteCommands(log, 1, &buffers[i]);
        log->copier.failed |= inner->continues_render_pass && !inner->is_reusable;
        if (inner->continues_render_pass)
            continue;
        log->depth = GP_MAX(log->depth, inner->depth + 1);
        log->copier.failed |= inner->copier.failed || log->depth > MAX_SECONDARY_DEPTH;
        log->copier.is_out_of_memory |= inner->copier.is_out_of_memory;
    }
    log->copier.device->vk.CmdExecuteCommands(handle, count, buffers);
}

static VkWriteDescriptorSet
gather_entry(deep_copier *copier, const VkDescriptorUpdateTemplateEntry *entry, const uint8_t *data)
{
    static const size_t sizes[] = {
        [SOURCE_IMAGE_INFO] = sizeof(VkDescriptorImageInfo),
        [SOURCE_BUFFER_INFO] = sizeof(VkDescriptorBufferInfo),
        [SOURCE_BUFFER_VIEW] = sizeof(VkBufferView),
    };
    size_t size = sizes[source_of(entry->descriptorType)];
    uint8_t *packed = allocate(copier, entry->descriptorCount, size);
    copier->failed |= size == 0;
    for (uint32_t i = 0; packed && i < entry->descriptorCount; i++)
        memcpy(packed + i * size, data + entry->offset + i * entry->stride, size);
    return (VkWriteDescriptorSet){
        .sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
        .dstBinding = entry->dstBinding,
        .dstArrayElement = entry->dstArrayElement,
        .descriptorCount = entry->descriptorCount,
        .descriptorType = entry->descriptorType,
        .pImageInfo = (void *)packed,
        .pBufferInfo = (void *)packed,
        .pTexelBufferView = (void *)packed,
    };
}

static const template_object *find_template(layer_device *device, VkDescriptorUpdateTemplate handle)
{
    LOCKED(&device->lock);
    return table_find(&device->objects, VK_OBJECT_TYPE_DESCRIPTOR_UPDATE_TEMPLATE, HANDLE(handle));
}

static void log_template(command_log *log, VkDescriptorUpdateTemplate handle,
                         VkPipelineLayout layout, uint32_t set, const void *data)
{
    const template_object *template = find_template(log->copier.device, handle);
    VkWriteDescriptorSet *writes =
        template ? allocate(&log->copier, template->entry_count, sizeof *writes) : NULL;
    if (!writes) {
        log->copier.failed = true;
        return;
    }
    for (uint32_t i = 0; i < template->entry_count; i++)
        writes[i] = gather_entry(&log->copier, &template->entries[i], data);
    log_CmdPushDescriptorSet(log, template->bind_point, layout, set, template->entry_count, writes);
}

void hook_CmdPushDescriptorSetWithTemplate(VkCommandBuffer handle,
                                           VkDescriptorUpdateTemplate template,
                                           VkPipelineLayout layout, uint32_t set, const void *data)
{
    command_log *log = log_of(handle);
    log_template(log, template, layout, set, data);
    log->copier.device->vk.CmdPushDescriptorSetWithTemplate(handle, template, layout, set, data);
}

#ifdef VK_KHR_maintenance6
void hook_CmdPushDescriptorSetWithTemplate2(VkCommandBuffer handle,
                                            const VkPushDescriptorSetWithTemplateInfoKHR *info)
{
    command_log *log = log_of(handle);
    log_template(log, info->descriptorUpdateTemplate, info->layout, info->set, info->pData);
    log->copier.device->vk.CmdPushDescriptorSetWithTemplate2(handle, info);
}
#endif
