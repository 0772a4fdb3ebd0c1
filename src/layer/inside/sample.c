#include "layer/inside/sample.h"

#include <string.h>

#include "base/hash.h"
#include "layer/inside/descriptor_buffers.h"
#include "layer/inside/parent.h"
#include "layer/inside/replay.h"
#include "layer/inside/schedule.h"
#include "layer/inside/snapshot.h"

enum {
    /* Only a cut shows what buffers say of a dispatch. After so many alike, ever fewer are read. */
    INDIRECT_READS = 64,
    /* Addresses are followed so deep; after that, every buffer that has one is taken. */
    ADDRESS_DEPTH = 8,
};

#define STAGING_OBSTACLE "there was no memory to copy its resources to"

typedef struct {
    layer_device *device;
    layer_queue *queue;
    batch_replay replay;
    gp_arena *arena; /* for one dispatch */

    const command_log *log;
    log_cursor cursor;
    compute_state state;
    enclosing_query query; /* the open one, unless it has counted something; else zero */

    flight passed; /* since the last cut */
    const pipeline_object *last_passed;
} batch_walk;

typedef struct {
    uint32_t groups[3], base[3];
} dispatch_size;

typedef struct {
    gp_layer_message message;
    dispatch_size size;
    const logged_CmdDispatchIndirect *indirect; /* or NULL */
    const char *obstacle;
} dispatch;

/* ---- Cuts ---- */

static void publish_passed(batch_walk *walk)
{
    const pipeline_object *last = walk->last_passed;
    flight_add(walk->device, walk->queue, &walk->passed, last ? last->hash : 0,
               last ? pipeline_name(last) : NULL);
    walk->passed = (flight){0};
}

/* Before the command that the walk is at. */
static bool cut(batch_walk *walk)
{
    publish_passed(walk);
    if (walk->query.begin)
        replay_enclose(&walk->replay, &walk->query);
    return replay_cut(&walk->replay, walk->cursor.position - 1);
}

static bool read_regions(batch_walk *walk, const copy_region *regions, size_t count)
{
    walk->replay.result = transfer_read(walk->device, walk->queue, regions, count);
    return walk->replay.result == VK_SUCCESS;
}

static void read_groups(batch_walk *walk, dispatch *it)
{
    const buffer_object *buffer =
        table_find(&walk->device->objects, VK_OBJECT_TYPE_BUFFER, HANDLE(it->indirect->buffer));
    copy_region region = {
        .size = sizeof it->size.groups,
        .buffer = it->indirect->buffer,
        .offset = it->indirect->offset,
    };
    if (!buffer || !buffer->can_be_copied || region.offset + region.size > buffer->size)
        it->obstacle = "its group counts cannot be copied";
    else if (!staging_reserve(walk->device, region.size))
        it->obstacle = STAGING_OBSTACLE;
    else if (cut(walk) && read_regions(walk, &region, 1))
        memcpy(it->size.groups, walk->device->staging.mapped, region.size);
}

/* These two return an obstacle, or NULL; which they also do if the replay has failed. */
static const char *read_descriptors(batch_walk *walk)
{
    uint64_t size;
    size_t count = walk->state.pipeline->use_count;
    copy_region *regions = GP_NEW_ARRAY(walk->arena, copy_region, count);
    const char *obstacle =
        regions ? descriptor_buffers_locate(walk->device, &walk->state, regions, &size)
                : OUT_OF_MEMORY;
    if (obstacle)
        return obstacle;
    if (!staging_reserve(walk->device, size))
        return STAGING_OBSTACLE;
    if (size > 0 && !(cut(walk) && read_regions(walk, regions, count)))
        return NULL;
    return descriptor_buffers_decode(walk->arena, walk->device, &walk->state, regions);
}

static const char *read_inputs(batch_walk *walk, dispatch_snapshot *snapshot)
{
    const char *obstacle = snapshot_find_addresses(snapshot);
    for (int depth = 1; !obstacle && !(obstacle = snapshot_plan(snapshot)); depth++) {
        if (!staging_reserve(walk->device, snapshot->size))
            return STAGING_OBSTACLE;
        snapshot_place(snapshot);
        if (!cut(walk) || !read_regions(walk, snapshot->regions, snapshot->region_count) ||
            !snapshot_follow_addresses(snapshot))
            break;
        for (size_t i = 0; depth == ADDRESS_DEPTH && i < snapshot->addressed_count; i++)
            snapshot->addressed[i].is_reached = true;
    }
    return obstacle;
}

/* ---- One dispatch ---- */

static void send_outputs(batch_walk *walk, dispatch_snapshot *snapshot)
{
    const gp_job *job = &snapshot->message->job;
    gp_layer_message done = {
        .kind = GP_LAYER_DONE,
        .device = walk->device->number,
        .number = snapshot->message->number,
        .outputs = GP_NEW_ARRAY(walk->arena, gp_bytes, job->resource_count),
    };
    size_t count = 0;
    for (size_t i = 0; i < snapshot->region_count; i++) {
        if (job->resources[snapshot->regions[i].resource].is_output)
            snapshot->regions[count++] = snapshot->regions[i];
    }
    if (!read_regions(walk, snapshot->regions, count))
        return;
    for (; done.outputs && done.output_count < job->resource_count; done.output_count++) {
        const gp_resource *resource = &job->resources[done.output_count];
        done.outputs[done.output_count] = resource->is_output ? resource->contents : (gp_bytes){0};
    }
    if (!parent_tell(&done)) {
        done.output_count = 0;
        parent_tell(&done);
    }
}

/* Returns whether it is over; else it is still to be submitted, with what follows it. */
static bool show(batch_walk *walk, dispatch *it)
{
    gp_layer_message reply;
    dispatch_snapshot snapshot = {walk->arena, walk->device, walk->queue->family, &walk->state,
                                  &it->message};
    it->obstacle = read_inputs(walk, &snapshot);
    if (it->obstacle || walk->replay.result != VK_SUCCESS)
        return false;
    gp_step *step = &it->message.job.steps[0];
    memcpy(step->groups, it->size.groups, sizeof step->groups);
    memcpy(step->base_group, it->size.base, sizeof step->base_group);
    it->message.kind = GP_LAYER_DISPATCH;
    if (!parent_ask(walk->arena, &it->message, &reply)) {
        it->obstacle = STAGING_OBSTACLE;
        return false;
    }
    if (reply.kind == GP_LAYER_RESULT) {
        if (replay_skip_next(&walk->replay))
            walk->replay.result = snapshot_write_back(&snapshot, walk->queue, &reply);
    } else if (replay_run_next(&walk->replay)) {
        send_outputs(walk, &snapshot);
    }
    gp_layer_message_release(&reply);
    return true;
}

static void add_labels(gp_arena *arena, const label_stack *labels, gp_layer_message *message)
{
    for (uint32_t i = 0; i < GP_MIN(labels->depth, MAX_LABELS); i++)
        gp_texts_add(arena, &message->labels, labels->names[i], NULL);
}

/* Returns as show does. */
static bool offer(batch_walk *walk, dispatch *it)
{
    const pipeline_object *pipeline = walk->state.pipeline;
    gp_layer_message *message = &it->message;
    gp_layer_message reply = {.kind = GP_LAYER_TAKE};
    message->kind = GP_LAYER_OFFER;
    message->pipeline = pipeline ? pipeline->hash : 0;
    message->name = pipeline ? pipeline_name(pipeline) : NULL;
    add_labels(walk->arena, walk->replay.batch->labels, message);
    add_labels(walk->arena, &walk->queue->command_labels, message);
    if (!parent_policy()->substitutes)
        parent_ask(walk->arena, message, &reply);
    if (reply.kind != GP_LAYER_TAKE)
        return false;
    gp_layer_message unchecked = *message;
    bool is_over = !it->obstacle && show(walk, it);
    unchecked.kind = GP_LAYER_UNCHECKED;
    unchecked.reason = it->obstacle;
    if (it->obstacle)
        parent_tell(&unchecked);
    return is_over;
}

/* Whether a query may count it. */
static bool may_be_counted(const logged_command *command)
{
    switch (command->function) {
    case FUNCTION_CmdPipelineBarrier:
    case FUNCTION_CmdPipelineBarrier2:
    case FUNCTION_CmdWriteTimestamp:
    case FUNCTION_CmdWriteTimestamp2:
    case FUNCTION_CmdBeginDebugUtilsLabelEXT:
    case FUNCTION_CmdInsertDebugUtilsLabelEXT:
    case FUNCTION_CmdEndDebugUtilsLabelEXT:
        return false;
    default:
        return !command_kinds[command->function].sets_state;
    }
}

/* Whether the only open query counts this dispatch alone. If so, finds where it ends. */
static bool is_alone_in_query(batch_walk *walk)
{
    enclosing_query *query = &walk->query;
    log_cursor ahead = walk->cursor;
    if (walk->state.open_queries > 1 || !query->begin)
        return false;
    do
        query->end = log_next(&ahead);
    while (query->end && !may_be_counted(query->end));
    query->dispatch_at = walk->cursor.position - 1;
    query->end_at = ahead.position - 1;
    return query->end && query->end->function == FUNCTION_CmdEndQuery;
}

static const char *find_obstacle(batch_walk *walk)
{
    if (walk->device->obstacle)
        return walk->device->obstacle;
    if (walk->log->copier.failed)
        return "its command buffer has a command that the layer cannot record again";
    if (walk->state.open_queries > 0 && !is_alone_in_query(walk))
        return "it shares a query with other work";
    const char *obstacle = replay_obstacle(walk->replay.batch);
    obstacle = obstacle ? obstacle : state_obstacle(&walk->state);
    return obstacle ? obstacle : schedule_obstacle(walk->device);
}

/* Reads its groups and descriptors, if those lie in buffers. False if it is passed over instead. */
static bool read_arguments(batch_walk *walk, dispatch *it, bool wants_all)
{
    bool has_descriptor_buffers = descriptor_buffers_are_used(&walk->state);
    if (it->obstacle || (!it->indirect && !has_descriptor_buffers))
        return true;
    gp_tally *tally = parent_tally();
    uint64_t key = gp_hash(&it->size, sizeof it->size, ~state_key(walk->device, &walk->state));
    uint64_t alike = wants_all ? 1 : gp_tally_add(tally, key);
    if (alike == 0 || (alike > INDIRECT_READS && (alike & (alike - 1)) != 0)) {
        ++*(alike ? &tally->repeats : &tally->overflowed);
        return false;
    }
    if (it->indirect)
        read_groups(walk, it);
    if (has_descriptor_buffers && !it->obstacle)
        it->obstacle = read_descriptors(walk);
    return true;
}

/* Counts the dispatch, and returns whether the parent is to hear of it. */
static bool is_wanted(batch_walk *walk, dispatch *it)
{
    gp_tally *tally = parent_tally();
    bool wants_all = parent_policy()->offers_repeats || parent_policy()->substitutes;
    if (!read_arguments(walk, it, wants_all))
        return false;
    uint64_t key = state_key(walk->device, &walk->state);
    /* An obstacle may pass, and the dispatch is then a new one. */
    key = gp_hash(&it->size, sizeof it->size, it->obstacle ? gp_hash_text(it->obstacle, key) : key);
    uint64_t alike = gp_tally_add(tally, key);
    it->message.key = key;
    it->message.is_repeat = alike > 1;
    const uint32_t *groups = it->size.groups;
    bool is_empty = !it->obstacle && (groups[0] == 0 || groups[1] == 0 || groups[2] == 0);
    if (!is_empty && (wants_all || alike == 1))
        return walk->replay.result == VK_SUCCESS;
    ++*(alike ? &tally->repeats : &tally->overflowed);
    return false;
}

static void visit_dispatch(batch_walk *walk, dispatch *it)
{
    uint64_t number = ++parent_tally()->dispatches;
    it->message.device = walk->device->number;
    it->message.number = number;
    if (walk->state.pipeline)
        pipeline_reflect(walk->state.pipeline);
    it->obstacle = it->obstacle ? it->obstacle : find_obstacle(walk);
    bool is_over = is_wanted(walk, it) && offer(walk, it);
    descriptor_buffers_drop_sets(&walk->state);
    gp_arena_reset(walk->arena);
    if (is_over)
        return;
    walk->passed.first = walk->passed.count++ ? walk->passed.first : number;
    walk->passed.last = number;
    walk->last_passed = walk->state.pipeline;
}

static void visit(batch_walk *walk, const logged_command *command)
{
    const logged_CmdDispatch *plain = (const void *)command;
    const logged_CmdDispatchBase *based = (const void *)command;
    switch (command->function) {
    case FUNCTION_CmdDispatch:
        visit_dispatch(walk,
                       &(dispatch){.size = {
                                       {plain->groupCountX, plain->groupCountY, plain->groupCountZ},
                                   }});
        break;
    case FUNCTION_CmdDispatchBase:
        visit_dispatch(walk,
                       &(dispatch){.size = {
                                       {based->groupCountX, based->groupCountY, based->groupCountZ},
                                       {based->baseGroupX, based->baseGroupY, based->baseGroupZ},
                                   }});
        break;
    case FUNCTION_CmdDispatchIndirect:
        visit_dispatch(walk, &(dispatch){.indirect = (const void *)command});
        break;
#ifdef VK_EXT_device_generated_commands
    case FUNCTION_CmdExecuteGeneratedCommandsEXT: {
        const logged_CmdExecuteGeneratedCommandsEXT *generated = (const void *)command;
        if (generated->pGeneratedCommandsInfo->shaderStages & VK_SHADER_STAGE_COMPUTE_BIT)
            visit_dispatch(walk, &(dispatch){.obstacle = "the device generates its commands"});
        break;
    }
#endif
    default:
        state_apply(walk->device, walk->queue, &walk->state, command);
    }
    if (command->function == FUNCTION_CmdBeginQuery)
        walk->query = (enclosing_query){.begin = command, .begin_at = walk->cursor.position - 1};
    else if (walk->query.begin && may_be_counted(command))
        walk->query = (enclosing_query){0};
}

static void walk_buffer(batch_walk *walk, VkCommandBuffer handle)
{
    walk->log = log_of(handle);
    walk->cursor = (log_cursor){.next = {walk->log->first}};
    walk->state = (compute_state){0};
    replay_enter(&walk->replay, walk->log);
    const logged_command *command;
    if (walk->log->copier.is_out_of_memory)
        walk->device->obstacle = OUT_OF_MEMORY;
    else
        while (walk->replay.result == VK_SUCCESS && (command = log_next(&walk->cursor)))
            visit(walk, command);
    replay_leave(&walk->replay, handle);
    state_release(&walk->state);
}

VkResult sample_batch(layer_device *device, const queue_batch *batch)
{
    if (!parent_is_there() || device->is_lost)
        return queue_submit(device, batch);
    batch_walk walk = {device, batch->queue, {device, batch, gp_arena_create()}, gp_arena_create()};
    if (!walk.arena || !walk.replay.arena)
        walk.replay.result = VK_ERROR_OUT_OF_HOST_MEMORY;
    for (uint32_t i = 0; i < batch_buffer_count(batch) && walk.replay.result == VK_SUCCESS; i++)
        walk_buffer(&walk, batch_buffer(batch, i));
    walk.passed.fence = batch->fence;
    for (uint32_t i = 0; !walk.passed.signal.value && batch_signal(batch, i, &walk.passed.signal);)
        i++;
    if (walk.replay.result == VK_SUCCESS)
        publish_passed(&walk);
    VkResult result = replay_finish(&walk.replay);
    staging_trim(device);
    gp_arena_destroy(walk.replay.arena);
    gp_arena_destroy(walk.arena);
    return result;
}
