#include "layer/inside/schedule.h"

#include "layer/inside/recording.h"
#include "layer/inside/sample.h"

enum {
    MAX_OPEN_WAITS = 256,
    OUTSIDE_PATIENCE_NS = 500 * 1000 * 1000,
};

/* Only timeline semaphores have one. */
typedef struct {
    object base;
    uint64_t promised; /* the highest value that what the driver has will signal */
    bool is_shared;    /* with something that may signal it unseen */
    bool was_late;     /* so waiting for that is not tried again */
} semaphore_object;

typedef struct held_batch {
    struct held_batch *next;
    gp_arena *arena;
    queue_batch batch;
} held_batch;

/* For a semaphore, or else an event. */
typedef struct {
    semaphore_point point;
    VkEvent event;
} open_wait;

typedef struct schedule {
    held_batch *held; /* in the order of submission */
    atomic_size_t held_count;
    _Atomic VkResult failure;
    open_wait open[MAX_OPEN_WAITS];
    size_t open_count;
} schedule;

bool schedule_create(layer_device *device)
{
    device->schedule = GP_NEW(device->arena, schedule);
    return device->schedule;
}

static void remove_held(schedule *plan, held_batch **place)
{
    held_batch *held = *place;
    *place = held->next;
    plan->held_count--;
    gp_arena_destroy(held->arena);
}

void schedule_release(layer_device *device)
{
    while (device->schedule && device->schedule->held)
        remove_held(device->schedule, &device->schedule->held);
}

static semaphore_object *find_timeline(const layer_device *device, VkSemaphore handle)
{
    return table_find(&device->objects, VK_OBJECT_TYPE_SEMAPHORE, HANDLE(handle));
}

static void promise(const layer_device *device, semaphore_point point)
{
    semaphore_object *semaphore = find_timeline(device, point.handle);
    if (semaphore)
        semaphore->promised = GP_MAX(semaphore->promised, point.value);
}

/* Whether the value comes without more from the program. A binary semaphore's always does. */
static bool is_promised(const layer_device *device, semaphore_point point)
{
    const semaphore_object *semaphore = find_timeline(device, point.handle);
    uint64_t value;
    if (semaphore && semaphore->promised < point.value &&
        device->vk.GetSemaphoreCounterValue(device->handle, point.handle, &value) == VK_SUCCESS)
        promise(device, (semaphore_point){point.handle, value});
    return !semaphore || semaphore->promised >= point.value;
}

/* ---- Open waits ---- */

static void leave_open(layer_device *device, open_wait wait)
{
    schedule *plan = device->schedule;
    schedule_obstacle(device);
    if (plan->open_count < MAX_OPEN_WAITS)
        plan->open[plan->open_count++] = wait;
    else
        device->obstacle = "too many submissions were waiting for something outside the device";
}

void schedule_note_host_event(layer_device *device, VkEvent event)
{
    const schedule *plan = device->schedule;
    for (size_t i = 0; i < plan->open_count; i++) {
        if (plan->open[i].event == event)
            return;
    }
    leave_open(device, (open_wait){.event = event});
}

const char *schedule_obstacle(layer_device *device)
{
    schedule *plan = device->schedule;
    for (size_t i = plan->open_count; i-- > 0;) {
        const open_wait *wait = &plan->open[i];
        if (wait->event ? device->vk.GetEventStatus(device->handle, wait->event) == VK_EVENT_SET
                        : is_promised(device, wait->point))
            plan->open[i] = plan->open[--plan->open_count];
    }
    if (plan->open_count == 0)
        return NULL;
    return plan->open[0].event ? "the device was waiting for the host to set an event"
                               : "the device was waiting for a signal from outside it";
}

void schedule_note_idle(layer_device *device)
{
    device->schedule->open_count = 0;
}

static void close_event(layer_device *device, VkEvent event)
{
    LOCKED(&device->lock);
    schedule *plan = device->schedule;
    for (size_t i = plan->open_count; event && i-- > 0;) {
        if (plan->open[i].event == event)
            plan->open[i] = plan->open[--plan->open_count];
    }
}

/* What shares a semaphore has usually been given its work already, and soon signals. */
static void wait_for_outside(const layer_device *device, semaphore_point point)
{
    semaphore_object *semaphore = find_timeline(device, point.handle);
    VkSemaphoreWaitInfo info = {
        VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, NULL, 0, 1, &point.handle, &point.value};
    if (semaphore->is_shared && !semaphore->was_late)
        semaphore->was_late =
            device->vk.WaitSemaphores(device->handle, &info, OUTSIDE_PATIENCE_NS) != VK_SUCCESS;
}

/* ---- Holding batches back ---- */

static VkResult release_batch(layer_device *device, const queue_batch *batch)
{
    semaphore_point point;
    for (uint32_t i = 0; batch_wait(batch, i, &point); i++) {
        if (is_promised(device, point))
            continue;
        wait_for_outside(device, point);
        leave_open(device, (open_wait){point});
    }
    VkResult result = sample_batch(device, batch);
    for (uint32_t i = 0; result == VK_SUCCESS && batch_signal(batch, i, &point); i++)
        promise(device, point);
    return result;
}

static bool signals(const queue_batch *batch, VkSemaphore semaphore)
{
    semaphore_point point;
    for (uint32_t i = 0; batch_signal(batch, i, &point); i++) {
        if (point.handle == semaphore)
            return true;
    }
    return false;
}

/* Whether it must wait for the program, or for a batch that is held before it. */
static bool must_wait(const layer_device *device, const queue_batch *batch)
{
    semaphore_point point;
    for (const held_batch *held = device->schedule->held; held && &held->batch != batch;
         held = held->next) {
        if (held->batch.queue == batch->queue)
            return true;
        for (uint32_t i = 0; batch_wait(batch, i, &point); i++) {
            if (!find_timeline(device, point.handle) && signals(&held->batch, point.handle))
                return true;
        }
    }
    for (uint32_t i = 0; batch_wait(batch, i, &point); i++) {
        if (!is_promised(device, point) && !find_timeline(device, point.handle)->is_shared)
            return true;
    }
    return false;
}

/* Submits the held batches that need wait no longer, or all of them. */
static void release_held(layer_device *device, bool all)
{
    schedule *plan = device->schedule;
    for (held_batch **place = &plan->held; *place;) {
        if (!all && must_wait(device, &(*place)->batch)) {
            place = &(*place)->next;
            continue;
        }
        VkResult result = release_batch(device, &(*place)->batch);
        if (result != VK_SUCCESS)
            plan->failure = result;
        remove_held(plan, place);
        place = &plan->held;
    }
}

static bool hold(layer_device *device, const queue_batch *batch)
{
    deep_copier copier = {.device = device, .arena = gp_arena_create()};
    held_batch *held = copier.arena ? GP_NEW(copier.arena, held_batch) : NULL;
    if (held) {
        VkSubmitInfo *info = copy_array(&copier, batch->info, 1, 0, sizeof *info);
        VkSubmitInfo2 *info_2 = copy_array(&copier, batch->info_2, 1, 0, sizeof *info_2);
        if (info)
            deepen_VkSubmitInfo(&copier, info);
        if (info_2)
            deepen_VkSubmitInfo2(&copier, info_2);
        held->arena = copier.arena;
        held->batch = (queue_batch){batch->queue, info, info_2, batch->fence,
                                    copy_array(&copier, batch->labels, 1, 0, sizeof(label_stack))};
    }
    if (!held || copier.failed) {
        gp_arena_destroy(copier.arena);
        return false;
    }
    held_batch **end = &device->schedule->held;
    while (*end)
        end = &(*end)->next;
    *end = held;
    device->schedule->held_count++;
    return true;
}

bool schedule_holds(layer_device *device, VkFence fence, const layer_queue *queue)
{
    if (device->schedule->held_count == 0)
        return false;
    LOCKED(&device->lock);
    const held_batch *held = device->schedule->held;
    while (held && (fence ? held->batch.fence != fence : queue && held->batch.queue != queue))
        held = held->next;
    return held;
}

VkResult schedule_failure(const layer_device *device)
{
    return device->schedule->failure;
}

static VkResult schedule_batch(layer_device *device, const queue_batch *batch)
{
    bool is_early = must_wait(device, batch);
    if (is_early && hold(device, batch))
        return VK_SUCCESS;
    if (is_early)
        release_held(device, true);
    VkResult result = release_batch(device, batch);
    release_held(device, false);
    return result;
}

/* A fence covers all that was submitted before it, so the last batch takes it. */
static VkResult submit_batches(VkQueue handle, uint32_t count, const VkSubmitInfo *infos,
                               const VkSubmitInfo2 *infos_2, VkFence fence)
{
    layer_device *device = device_of(handle);
    LOCKED(&device->lock);
    layer_queue *queue = queue_of(device, handle);
    VkResult result = VK_SUCCESS;
    for (uint32_t i = 0; i < GP_MAX(count, 1) && result == VK_SUCCESS; i++) {
        queue_batch batch = {
            .queue = queue,
            .info = infos && i < count ? &infos[i] : NULL,
            .info_2 = infos_2 && i < count ? &infos_2[i] : NULL,
            .fence = i + 1 >= count ? fence : VK_NULL_HANDLE,
            .labels = &queue->labels,
        };
        result = schedule_batch(device, &batch);
    }
    return result;
}

VkResult hook_QueueSubmit(VkQueue handle, uint32_t count, const VkSubmitInfo *infos, VkFence fence)
{
    return submit_batches(handle, count, infos, NULL, fence);
}

VkResult hook_QueueSubmit2(VkQueue handle, uint32_t count, const VkSubmitInfo2 *infos,
                           VkFence fence)
{
    return submit_batches(handle, count, NULL, infos, fence);
}

/* ---- Other work for queues, which is never held ---- */

static void release_all(layer_device *device)
{
    if (device->schedule->held_count == 0)
        return;
    LOCKED(&device->lock);
    release_held(device, true);
}

VkResult hook_QueuePresent(VkQueue handle, const VkPresentInfoKHR *info)
{
    layer_device *device = device_of(handle);
    layer_queue *queue = queue_of(device, handle);
    release_all(device);
    LOCKED(&queue->lock);
    return device_check(device, device->vk.QueuePresent(handle, info));
}

VkResult hook_QueueBindSparse(VkQueue handle, uint32_t count, const VkBindSparseInfo *infos,
                              VkFence fence)
{
    layer_device *device = device_of(handle);
    LOCKED(&device->lock);
    layer_queue *queue = queue_of(device, handle);
    release_held(device, true);
    pthread_mutex_lock(&queue->lock);
    VkResult result = device_check(device, device->vk.QueueBindSparse(handle, count, infos, fence));
    pthread_mutex_unlock(&queue->lock);
    for (uint32_t i = 0; i < count && result == VK_SUCCESS; i++) {
        VkSubmitInfo alike = {
            .pNext = infos[i].pNext,
            .waitSemaphoreCount = infos[i].waitSemaphoreCount,
            .pWaitSemaphores = infos[i].pWaitSemaphores,
            .signalSemaphoreCount = infos[i].signalSemaphoreCount,
            .pSignalSemaphores = infos[i].pSignalSemaphores,
        };
        semaphore_point point;
        for (uint32_t at = 0; batch_wait(&(queue_batch){.info = &alike}, at, &point); at++)
            leave_open(device, (open_wait){point});
        for (uint32_t at = 0; batch_signal(&(queue_batch){.info = &alike}, at, &point); at++)
            promise(device, point);
    }
    return result;
}

/* ---- Semaphores and events ---- */

VkResult hook_CreateSemaphore(VkDevice handle, const VkSemaphoreCreateInfo *info,
                              const VkAllocationCallbacks *allocator, VkSemaphore *created)
{
    layer_device *device = device_of(handle);
    const VkSemaphoreTypeCreateInfo *type =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO);
    VkResult result = device->vk.CreateSemaphore(handle, info, allocator, created);
    if (result == VK_SUCCESS && type && type->semaphoreType == VK_SEMAPHORE_TYPE_TIMELINE)
        device_remember(device, VK_OBJECT_TYPE_SEMAPHORE, HANDLE(*created),
                        object_create(sizeof(semaphore_object), NULL));
    return result;
}

void hook_DestroySemaphore(VkDevice handle, VkSemaphore semaphore,
                           const VkAllocationCallbacks *allocator)
{
    layer_device *device = device_of(handle);
    LOCKED(&device->lock);
    device_forget(device, VK_OBJECT_TYPE_SEMAPHORE, HANDLE(semaphore));
    schedule_obstacle(device); /* before the handle can mean another */
    device->vk.DestroySemaphore(handle, semaphore, allocator);
}

VkResult hook_SignalSemaphore(VkDevice handle, const VkSemaphoreSignalInfo *info)
{
    layer_device *device = device_of(handle);
    VkResult result = device->vk.SignalSemaphore(handle, info);
    LOCKED(&device->lock);
    release_held(device, false);
    return result;
}

static void share_semaphore(layer_device *device, VkSemaphore handle, bool is_replaced)
{
    LOCKED(&device->lock);
    semaphore_object *semaphore = find_timeline(device, handle);
    if (!semaphore)
        return;
    semaphore->is_shared = true;
    semaphore->promised = is_replaced ? 0 : semaphore->promised;
    release_held(device, false);
}

VkResult hook_GetSemaphoreFd(VkDevice handle, const VkSemaphoreGetFdInfoKHR *info, int *file)
{
    layer_device *device = device_of(handle);
    release_all(device);
    share_semaphore(device, info->semaphore, false);
    return device->vk.GetSemaphoreFd(handle, info, file);
}

VkResult hook_ImportSemaphoreFd(VkDevice handle, const VkImportSemaphoreFdInfoKHR *info)
{
    layer_device *device = device_of(handle);
    VkResult result = device->vk.ImportSemaphoreFd(handle, info);
    share_semaphore(device, info->semaphore, result == VK_SUCCESS);
    return result;
}

VkResult hook_GetFenceFd(VkDevice handle, const VkFenceGetFdInfoKHR *info, int *file)
{
    layer_device *device = device_of(handle);
    release_all(device);
    return device->vk.GetFenceFd(handle, info, file);
}

VkResult hook_SetEvent(VkDevice handle, VkEvent event)
{
    layer_device *device = device_of(handle);
    VkResult result = device->vk.SetEvent(handle, event);
    close_event(device, event);
    return result;
}

void hook_DestroyEvent(VkDevice handle, VkEvent event, const VkAllocationCallbacks *allocator)
{
    layer_device *device = device_of(handle);
    close_event(device, event);
    device->vk.DestroyEvent(handle, event, allocator);
}
