/* The program's waits. They may be for a batch that is held, and they show what has finished. */
#include <time.h>

#include "base/clock.h"
#include "layer/inside/schedule.h"

enum {
    POLL_NS = 200 * 1000,
};

static void pause_briefly(void)
{
    nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
}

static VkResult note_reached(layer_device *device, VkResult result, VkFence fence,
                             semaphore_point point)
{
    if (result == VK_SUCCESS) {
        LOCKED(&device->lock);
        flights_retire(device, fence, point);
    }
    return device_check(device, result);
}

VkResult hook_GetFenceStatus(VkDevice handle, VkFence fence)
{
    layer_device *device = device_of(handle);
    if (schedule_holds(device, fence, NULL))
        return VK_NOT_READY;
    if (schedule_failure(device) != VK_SUCCESS)
        return schedule_failure(device);
    return note_reached(device, device->vk.GetFenceStatus(handle, fence), fence,
                        (semaphore_point){0});
}

/* The driver must not see a fence that another thread may be submitting. */
static VkResult wait_while_held(layer_device *device, uint32_t count, const VkFence *fences,
                                bool wants_all, uint64_t *timeout)
{
    for (double then = gp_now();; pause_briefly()) {
        bool has_held = false;
        for (uint32_t i = 0; i < count; i++)
            has_held |= schedule_holds(device, fences[i], NULL);
        if (!has_held)
            return VK_NOT_READY;
        for (uint32_t i = 0; !wants_all && i < count; i++) {
            VkResult result = hook_GetFenceStatus(device->handle, fences[i]);
            if (result != VK_NOT_READY)
                return result;
        }
        double now = gp_now();
        uint64_t passed = (uint64_t)((now - then) * 1e9);
        if (passed >= *timeout)
            return VK_TIMEOUT;
        *timeout -= *timeout == UINT64_MAX ? 0 : passed;
        then = now;
    }
}

VkResult hook_WaitForFences(VkDevice handle, uint32_t count, const VkFence *fences,
                            VkBool32 wants_all, uint64_t timeout)
{
    layer_device *device = device_of(handle);
    VkResult result = wait_while_held(device, count, fences, wants_all, &timeout);
    if (result != VK_NOT_READY)
        return result;
    if (schedule_failure(device) != VK_SUCCESS)
        return schedule_failure(device);
    result = device->vk.WaitForFences(handle, count, fences, wants_all, timeout);
    for (uint32_t i = 0; i < count && result == VK_SUCCESS; i++)
        note_reached(device, wants_all ? result : device->vk.GetFenceStatus(handle, fences[i]),
                     fences[i], (semaphore_point){0});
    return device_check(device, result);
}

VkResult hook_WaitSemaphores(VkDevice handle, const VkSemaphoreWaitInfo *info, uint64_t timeout)
{
    layer_device *device = device_of(handle);
    if (schedule_failure(device) != VK_SUCCESS)
        return schedule_failure(device);
    VkResult result = device->vk.WaitSemaphores(handle, info, timeout);
    bool has_all = info->semaphoreCount == 1 || !(info->flags & VK_SEMAPHORE_WAIT_ANY_BIT);
    for (uint32_t i = 0; has_all && i < info->semaphoreCount; i++)
        note_reached(device, result, VK_NULL_HANDLE,
                     (semaphore_point){info->pSemaphores[i], info->pValues[i]});
    return device_check(device, result);
}

VkResult hook_GetSemaphoreCounterValue(VkDevice handle, VkSemaphore semaphore, uint64_t *value)
{
    layer_device *device = device_of(handle);
    VkResult result = device->vk.GetSemaphoreCounterValue(handle, semaphore, value);
    return note_reached(device, result, VK_NULL_HANDLE,
                        (semaphore_point){semaphore, result == VK_SUCCESS ? *value : 0});
}

VkResult hook_QueueWaitIdle(VkQueue handle)
{
    layer_device *device = device_of(handle);
    layer_queue *queue = queue_of(device, handle);
    while (schedule_holds(device, VK_NULL_HANDLE, queue))
        pause_briefly();
    pthread_mutex_lock(&queue->lock);
    VkResult result = device_check(device, device->vk.QueueWaitIdle(handle));
    pthread_mutex_unlock(&queue->lock);
    LOCKED(&device->lock);
    if (result == VK_SUCCESS)
        queue_note_idle(queue);
    return result == VK_SUCCESS ? schedule_failure(device) : result;
}

VkResult hook_DeviceWaitIdle(VkDevice handle)
{
    layer_device *device = device_of(handle);
    while (schedule_holds(device, VK_NULL_HANDLE, NULL))
        pause_briefly();
    VkResult result = device_check(device, device->vk.DeviceWaitIdle(handle));
    if (result != VK_SUCCESS)
        return result;
    LOCKED(&device->lock);
    for (size_t i = 0; i < device->queue_count; i++)
        queue_note_idle(&device->queues[i]);
    schedule_note_idle(device);
    return schedule_failure(device);
}
