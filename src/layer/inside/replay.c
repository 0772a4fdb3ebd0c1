#include "layer/inside/replay.h"

#include <string.h>

enum {
    /* How far back a command is compared with those that it may make needless. */
    STATE_WINDOW = 64,
};

const char *replay_obstacle(const queue_batch *batch)
{
    const void *chain = batch->info_2 ? batch->info_2->pNext : batch->info->pNext;
    const VkProtectedSubmitInfo *protection =
        chain_find(chain, VK_STRUCTURE_TYPE_PROTECTED_SUBMIT_INFO);
    if ((protection && protection->protectedSubmit) ||
        (batch->info_2 && (batch->info_2->flags & VK_SUBMIT_PROTECTED_BIT)))
        return "it was submitted as protected work";
    if (chain_find(chain, VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO) ||
        chain_find(chain, VK_STRUCTURE_TYPE_PERFORMANCE_QUERY_SUBMIT_INFO_KHR))
        return "it was submitted with a device mask or a performance query";
    return NULL;
}

/* ---- The state that a piece inherits ---- */

static bool covers(uint32_t start, uint32_t count, uint32_t inner_start, uint32_t inner_count)
{
    return start <= inner_start && inner_start + inner_count <= start + count;
}

static bool pushes_alike(const logged_CmdPushDescriptorSet *a, const logged_CmdPushDescriptorSet *b)
{
    bool is_alike = a->pipelineBindPoint == b->pipelineBindPoint && a->layout == b->layout &&
                    a->set == b->set && a->descriptorWriteCount == b->descriptorWriteCount;
    for (uint32_t i = 0; is_alike && i < a->descriptorWriteCount; i++) {
        const VkWriteDescriptorSet *x = &a->pDescriptorWrites[i], *y = &b->pDescriptorWrites[i];
        is_alike = x->dstBinding == y->dstBinding && x->dstArrayElement == y->dstArrayElement &&
                   x->descriptorCount == y->descriptorCount;
    }
    return is_alike;
}

/* Whether the later of two commands of one kind leaves nothing of the earlier. */
static bool supersedes(const void *later, const void *earlier)
{
    switch (((const logged_command *)later)->function) {
    case FUNCTION_CmdBindPipeline: {
        const logged_CmdBindPipeline *a = later, *b = earlier;
        return a->pipelineBindPoint == b->pipelineBindPoint;
    }
    case FUNCTION_CmdBindDescriptorSets: {
        const logged_CmdBindDescriptorSets *a = later, *b = earlier;
        return a->pipelineBindPoint == b->pipelineBindPoint &&
               covers(a->firstSet, a->descriptorSetCount, b->firstSet, b->descriptorSetCount);
    }
    case FUNCTION_CmdPushConstants: {
        const logged_CmdPushConstants *a = later, *b = earlier;
        return a->stageFlags == b->stageFlags && covers(a->offset, a->size, b->offset, b->size);
    }
    case FUNCTION_CmdPushDescriptorSet:
        return pushes_alike(later, earlier);
    case FUNCTION_CmdSetDescriptorBufferOffsetsEXT: {
        const logged_CmdSetDescriptorBufferOffsetsEXT *a = later, *b = earlier;
        return a->pipelineBindPoint == b->pipelineBindPoint &&
               covers(a->firstSet, a->setCount, b->firstSet, b->setCount);
    }
#ifdef VK_EXT_shader_object
    case FUNCTION_CmdBindShadersEXT: {
        const logged_CmdBindShadersEXT *a = later, *b = earlier;
        return a->stageCount == b->stageCount &&
               memcmp(a->pStages, b->pStages, a->stageCount * sizeof *a->pStages) == 0;
    }
#endif
    default:
        return false;
    }
}

static void keep_state(batch_replay *replay, const logged_command *command)
{
    size_t kept = replay->state_count - GP_MIN(replay->state_count, STATE_WINDOW);
    for (size_t i = kept; i < replay->state_count; i++) {
        const logged_command *earlier = replay->state[i];
        if (earlier->function != command->function || !supersedes(command, earlier))
            replay->state[kept++] = earlier;
    }
    replay->state_count = kept;
    if (!GP_APPEND(replay->arena, replay->state, replay->state_count, command))
        replay->result = VK_ERROR_OUT_OF_HOST_MEMORY;
}

/* ---- Pieces ---- */

static void add_ready(batch_replay *replay, VkCommandBuffer commands)
{
    if (!GP_APPEND(replay->arena, replay->ready, replay->ready_count, commands))
        replay->result = VK_ERROR_OUT_OF_HOST_MEMORY;
}

static void record(const batch_replay *replay, VkCommandBuffer target,
                   const logged_command *command)
{
    command_kinds[command->function].replay(&replay->device->vk, target, command);
}

/* Records the commands up to a position. If they only set state, no piece is needed for them. */
static void record_piece(batch_replay *replay, size_t end)
{
    VkCommandBuffer target = VK_NULL_HANDLE;
    const enclosing_query *query = &replay->query;
    const logged_command *command;
    while (replay->result == VK_SUCCESS && replay->cursor.position < end &&
           (command = log_next(&replay->cursor))) {
        size_t at = replay->cursor.position - 1;
        if (query->begin && (at == query->begin_at || at == query->end_at))
            continue;
        if (command_kinds[command->function].sets_state) {
            keep_state(replay, command);
        } else if (!target) {
            replay->result = queue_begin_commands(replay->device, replay->batch->queue, &target);
            for (size_t i = 0; replay->result == VK_SUCCESS && i < replay->state_count; i++)
                record(replay, target, replay->state[i]);
        }
        if (!target || replay->result != VK_SUCCESS)
            continue;
        bool is_enclosed = query->begin && at == query->dispatch_at;
        if (is_enclosed)
            record(replay, target, query->begin);
        record(replay, target, command);
        if (is_enclosed)
            record(replay, target, query->end);
    }
    if (target && replay->result == VK_SUCCESS)
        replay->result = replay->device->vk.EndCommandBuffer(target);
    if (target)
        add_ready(replay, target);
}

static VkResult submit_first_form(const batch_replay *replay, bool is_last, queue_batch *piece)
{
    VkSubmitInfo info = *piece->info;
    const VkTimelineSemaphoreSubmitInfo *given =
        chain_find(info.pNext, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
    VkTimelineSemaphoreSubmitInfo values = given ? *given : (VkTimelineSemaphoreSubmitInfo){0};
    values.pNext = NULL;
    info.commandBufferCount = (uint32_t)replay->ready_count;
    info.pCommandBuffers = replay->ready;
    if (!is_last) {
        info.pNext = given ? &values : NULL;
        info.signalSemaphoreCount = values.signalSemaphoreValueCount = 0;
    }
    if (replay->has_waited) {
        /* Vulkan ignores values without semaphores, but Mesa asserts that there are none. */
        VkTimelineSemaphoreSubmitInfo *own = chain_edit(
            replay->arena, &info.pNext, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
        if (own)
            own->waitSemaphoreValueCount = 0;
        info.waitSemaphoreCount = 0;
    }
    piece->info = &info;
    return queue_submit(replay->device, piece);
}

static VkResult submit_second_form(const batch_replay *replay, bool is_last, queue_batch *piece)
{
    VkSubmitInfo2 info = *piece->info_2;
    VkCommandBufferSubmitInfo *buffers =
        GP_NEW_ARRAY(replay->arena, VkCommandBufferSubmitInfo, replay->ready_count);
    if (!buffers)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    for (size_t i = 0; i < replay->ready_count; i++)
        buffers[i] = (VkCommandBufferSubmitInfo){VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, NULL,
                                                 replay->ready[i]};
    info.commandBufferInfoCount = (uint32_t)replay->ready_count;
    info.pCommandBufferInfos = buffers;
    info.waitSemaphoreInfoCount = replay->has_waited ? 0 : info.waitSemaphoreInfoCount;
    if (!is_last) {
        info.pNext = NULL;
        info.signalSemaphoreInfoCount = 0;
    }
    piece->info_2 = &info;
    return queue_submit(replay->device, piece);
}

static void submit_piece(batch_replay *replay, bool is_last)
{
    queue_batch piece = *replay->batch;
    semaphore_point point;
    piece.fence = is_last ? piece.fence : VK_NULL_HANDLE;
    bool is_needed = is_last || replay->ready_count > 0 ||
                     (!replay->has_waited && batch_wait(&piece, 0, &point));
    if (replay->result == VK_SUCCESS && is_needed)
        replay->result = piece.info_2 ? submit_second_form(replay, is_last, &piece)
                                      : submit_first_form(replay, is_last, &piece);
    replay->has_waited = true;
    replay->ready_count = 0;
}

void replay_enter(batch_replay *replay, const command_log *log)
{
    replay->cursor = (log_cursor){.next = {log->first}};
    replay->state_count = 0;
    replay->query = (enclosing_query){0};
    replay->is_cut = false;
}

void replay_leave(batch_replay *replay, VkCommandBuffer original)
{
    if (replay->is_cut)
        record_piece(replay, SIZE_MAX);
    else
        add_ready(replay, original);
}

void replay_enclose(batch_replay *replay, const enclosing_query *query)
{
    record_piece(replay, query->begin_at);
    replay->query = *query;
}

/* Other queues are waited for too, so that nothing changes what is about to be copied. */
bool replay_cut(batch_replay *replay, size_t position)
{
    layer_device *device = replay->device;
    replay->is_cut = true;
    record_piece(replay, position);
    submit_piece(replay, false);
    for (size_t i = 0; i < device->queue_count && replay->result == VK_SUCCESS; i++)
        replay->result = queue_finish(device, &device->queues[i]);
    return replay->result == VK_SUCCESS;
}

bool replay_run_next(batch_replay *replay)
{
    return replay_cut(replay, replay->cursor.position + 1);
}

/* A query must get its result, and the driver has only an empty shader to run for that. */
bool replay_skip_next(batch_replay *replay)
{
    if (replay->query.begin && replay->query.dispatch_at == replay->cursor.position)
        return replay_run_next(replay);
    return log_next(&replay->cursor);
}

VkResult replay_finish(batch_replay *replay)
{
    if (!replay->has_waited && replay->result == VK_SUCCESS)
        return queue_submit(replay->device, replay->batch);
    submit_piece(replay, true);
    return replay->result;
}
