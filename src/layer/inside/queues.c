#include "layer/inside/queues.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "layer/inside/parent.h"

/* Cuts a long text before a character's start. */
static void copy_name(char *place, size_t capacity, const char *name)
{
    size_t length = name ? strnlen(name, capacity - 1) : 0;
    while (length > 0 && (name[length] & 0xc0) == 0x80)
        length--;
    memcpy(place, name ? name : "", length);
    place[length] = '\0';
}

void labels_push(label_stack *labels, const char *name)
{
    if (labels->depth < MAX_LABELS)
        copy_name(labels->names[labels->depth], sizeof labels->names[0], name);
    labels->depth++;
}

void labels_pop(label_stack *labels)
{
    labels->depth -= labels->depth > 0;
}

bool queues_create(layer_device *device, const VkDeviceCreateInfo *info)
{
    size_t count = 0;
    for (uint32_t i = 0; i < info->queueCreateInfoCount; i++)
        count += info->pQueueCreateInfos[i].queueCount;
    device->queues = GP_NEW_ARRAY(device->arena, layer_queue, count);
    for (; device->queues && device->queue_count < count; device->queue_count++)
        device->queues[device->queue_count].lock = NEW_LOCK;
    return device->queues;
}

void queues_release(layer_device *device)
{
    for (size_t i = 0; i < device->queue_count; i++) {
        layer_queue *queue = &device->queues[i];
        if (queue->pool)
            device->vk.DestroyCommandPool(device->handle, queue->pool, NULL);
        if (!device->is_lost)
            queue_note_idle(queue);
    }
}

layer_queue *queue_of(const layer_device *device, VkQueue handle)
{
    for (size_t i = 0; i < device->queue_count; i++) {
        if (device->queues[i].handle == handle)
            return &device->queues[i];
    }
    return NULL;
}

/* ---- Batches ---- */

uint32_t batch_buffer_count(const queue_batch *batch)
{
    if (batch->info_2)
        return batch->info_2->commandBufferInfoCount;
    return batch->info ? batch->info->commandBufferCount : 0;
}

VkCommandBuffer batch_buffer(const queue_batch *batch, uint32_t index)
{
    return batch->info_2 ? batch->info_2->pCommandBufferInfos[index].commandBuffer
                         : batch->info->pCommandBuffers[index];
}

static bool find_point(const queue_batch *batch, bool is_wait, uint32_t index,
                       semaphore_point *point)
{
    const VkSubmitInfo2 *second = batch->info_2;
    if (second) {
        if (index >= (is_wait ? second->waitSemaphoreInfoCount : second->signalSemaphoreInfoCount))
            return false;
        const VkSemaphoreSubmitInfo *found =
            &(is_wait ? second->pWaitSemaphoreInfos : second->pSignalSemaphoreInfos)[index];
        *point = (semaphore_point){found->semaphore, found->value};
        return true;
    }
    const VkSubmitInfo *first = batch->info;
    if (!first || index >= (is_wait ? first->waitSemaphoreCount : first->signalSemaphoreCount))
        return false;
    *point =
        (semaphore_point){(is_wait ? first->pWaitSemaphores : first->pSignalSemaphores)[index]};
    const VkTimelineSemaphoreSubmitInfo *values =
        chain_find(first->pNext, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
    if (!values)
        return true;
    const uint64_t *list = is_wait ? values->pWaitSemaphoreValues : values->pSignalSemaphoreValues;
    if (list &&
        index < (is_wait ? values->waitSemaphoreValueCount : values->signalSemaphoreValueCount))
        point->value = list[index];
    return true;
}

bool batch_wait(const queue_batch *batch, uint32_t index, semaphore_point *point)
{
    return find_point(batch, true, index, point);
}

bool batch_signal(const queue_batch *batch, uint32_t index, semaphore_point *point)
{
    return find_point(batch, false, index, point);
}

VkResult queue_submit(layer_device *device, const queue_batch *batch)
{
    layer_queue *queue = batch->queue;
    LOCKED(&queue->lock);
    queue->is_busy = true;
    return device_check(device,
                        batch->info_2
                            ? device->vk.QueueSubmit2(queue->handle, 1, batch->info_2, batch->fence)
                            : device->vk.QueueSubmit(queue->handle, batch->info != NULL,
                                                     batch->info, batch->fence));
}

/* ---- The layer's own work ---- */

VkResult queue_finish(layer_device *device, layer_queue *queue)
{
    LOCKED(&queue->lock);
    VkResult result =
        queue->is_busy ? device_check(device, device->vk.QueueWaitIdle(queue->handle)) : VK_SUCCESS;
    if (result != VK_SUCCESS)
        return result;
    queue->is_busy = false;
    queue_note_idle(queue);
    if (queue->buffers_used > 0)
        result = device->vk.ResetCommandPool(device->handle, queue->pool, 0);
    if (result == VK_SUCCESS)
        queue->buffers_used = 0;
    return result;
}

static VkResult add_buffer(layer_device *device, layer_queue *queue)
{
    VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL,
                                    VK_COMMAND_POOL_CREATE_TRANSIENT_BIT, queue->family};
    VkResult result = queue->pool
                          ? VK_SUCCESS
                          : device->vk.CreateCommandPool(device->handle, &pool, NULL, &queue->pool);
    if (result != VK_SUCCESS)
        return result;
    VkCommandBuffer *added = GP_PUSH(device->arena, queue->buffers, queue->buffer_count);
    if (!added)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL,
                                        queue->pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    result = device->vk.AllocateCommandBuffers(device->handle, &info, added);
    /* The loader does this for the program's. Layers below find their data by it. */
    if (result == VK_SUCCESS)
        result = device->set_loader_data(device->handle, *added);
    queue->buffer_count -= result != VK_SUCCESS;
    return result;
}

VkResult queue_begin_commands(layer_device *device, layer_queue *queue, VkCommandBuffer *commands)
{
    VkResult result =
        queue->buffers_used < queue->buffer_count ? VK_SUCCESS : add_buffer(device, queue);
    if (result != VK_SUCCESS)
        return result;
    *commands = queue->buffers[queue->buffers_used++];
    VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, NULL,
                                     VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    return device->vk.BeginCommandBuffer(*commands, &info);
}

VkResult queue_run_commands(layer_device *device, layer_queue *queue, VkCommandBuffer commands)
{
    VkSubmitInfo info = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
        .commandBufferCount = 1,
        .pCommandBuffers = &commands,
    };
    VkResult result = device->vk.EndCommandBuffer(commands);
    if (result == VK_SUCCESS)
        result = queue_submit(device, &(queue_batch){.queue = queue, .info = &info});
    return result == VK_SUCCESS ? queue_finish(device, queue) : result;
}

/* ---- What is in flight ---- */

static gp_in_flight *claim_slot(const layer_device *device)
{
    gp_in_flight *slots = parent_tally()->queues;
    for (size_t i = 0; i < GP_TALLY_QUEUES; i++) {
        uint32_t free_slot = 0;
        if (atomic_compare_exchange_strong(&slots[i].process, &free_slot, (uint32_t)getpid())) {
            slots[i].device = device->number;
            return &slots[i];
        }
    }
    return NULL;
}

static void publish(layer_queue *queue)
{
    gp_in_flight *slot = queue->published;
    uint64_t count = 0;
    for (size_t i = 0; slot && i < queue->flight_count; i++) {
        const flight *item = &queue->flights[i];
        slot->first = count == 0 ? item->first : slot->first;
        slot->last = item->count > 0 ? item->last : slot->last;
        count += item->count;
    }
    if (slot)
        slot->count = count;
    if (count > 0)
        return;
    queue->flight_count = 0;
    queue->published = NULL;
    if (slot)
        slot->process = 0;
}

static void remove_flights(layer_queue *queue, size_t count)
{
    queue->flight_count -= count;
    memmove(queue->flights, queue->flights + count, queue->flight_count * sizeof(flight));
}

void flight_add(const layer_device *device, layer_queue *queue, const flight *added,
                uint64_t pipeline, const char *name)
{
    if (added->count == 0 && queue->flight_count == 0)
        return;
    if (queue->flight_count == MAX_FLIGHTS) {
        flight *oldest = queue->flights;
        oldest[1].first = oldest[0].count > 0 ? oldest[0].first : oldest[1].first;
        oldest[1].last = oldest[1].count > 0 ? oldest[1].last : oldest[0].last;
        oldest[1].count += oldest[0].count;
        remove_flights(queue, 1);
    }
    queue->flights[queue->flight_count++] = *added;
    queue->published = queue->published ? queue->published : claim_slot(device);
    if (queue->published && added->count > 0) {
        queue->published->pipeline = pipeline;
        copy_name(queue->published->name, sizeof queue->published->name, name);
    }
    publish(queue);
}

void flights_retire(layer_device *device, VkFence fence, semaphore_point reached)
{
    for (layer_queue *queue = device->queues; queue < device->queues + device->queue_count;
         queue++) {
        for (size_t count = queue->flight_count; count > 0; count--) {
            const flight *item = &queue->flights[count - 1];
            if (fence ? item->fence == fence
                      : item->signal.handle == reached.handle &&
                            item->signal.value <= reached.value) {
                remove_flights(queue, count);
                publish(queue);
                break;
            }
        }
    }
}

void queue_note_idle(layer_queue *queue)
{
    queue->flight_count = 0;
    publish(queue);
}

/* ---- Hooks ---- */

static void note_queue(layer_device *device, VkQueue handle, uint32_t family)
{
    LOCKED(&device->lock);
    layer_queue *queue = queue_of(device, handle) ? NULL : queue_of(device, VK_NULL_HANDLE);
    if (queue) {
        queue->family = family;
        queue->handle = handle;
    }
}

void hook_GetDeviceQueue(VkDevice handle, uint32_t family, uint32_t index, VkQueue *queue)
{
    layer_device *device = device_of(handle);
    device->vk.GetDeviceQueue(handle, family, index, queue);
    note_queue(device, *queue, family);
}

void hook_GetDeviceQueue2(VkDevice handle, const VkDeviceQueueInfo2 *info, VkQueue *queue)
{
    layer_device *device = device_of(handle);
    device->vk.GetDeviceQueue2(handle, info, queue);
    note_queue(device, *queue, info->queueFamilyIndex);
}

void hook_QueueBeginDebugUtilsLabelEXT(VkQueue handle, const VkDebugUtilsLabelEXT *label)
{
    layer_device *device = device_of(handle);
    layer_queue *queue = queue_of(device, handle);
    LOCKED(&queue->lock);
    labels_push(&queue->labels, label->pLabelName);
    device->vk.QueueBeginDebugUtilsLabelEXT(handle, label);
}

void hook_QueueEndDebugUtilsLabelEXT(VkQueue handle)
{
    layer_device *device = device_of(handle);
    layer_queue *queue = queue_of(device, handle);
    LOCKED(&queue->lock);
    labels_pop(&queue->labels);
    device->vk.QueueEndDebugUtilsLabelEXT(handle);
}

void hook_QueueInsertDebugUtilsLabelEXT(VkQueue handle, const VkDebugUtilsLabelEXT *label)
{
    layer_device *device = device_of(handle);
    layer_queue *queue = queue_of(device, handle);
    LOCKED(&queue->lock);
    device->vk.QueueInsertDebugUtilsLabelEXT(handle, label);
}
