/*
 * A log of each command buffer. Commands go to the driver as they come, and into the log with all
 * that they point to, so that the buffer can be read and recorded again when it is submitted.
 */
#ifndef GP_LAYER_INSIDE_RECORDING_H
#define GP_LAYER_INSIDE_RECORDING_H

#include "layer/inside/descriptors.h"

typedef struct {
    layer_device *device;
    gp_arena *arena;
    bool failed; /* something could not be copied, so the copy must not be used in its place */
    bool is_out_of_memory; /* and so it must not even be read */
    pipeline_layout_object **layouts;
    size_t layout_count;
} deep_copier;

struct command_log {
    object base;
    deep_copier copier;
    logged_command *first, *last;
    LIST_ENTRY(command_log) in_pool;
    bool is_secondary, continues_render_pass;
    bool is_reusable; /* by a second primary buffer */
    uint32_t depth;   /* of the secondary buffers within it */
};

/* Of any command buffer that the program has allocated. */
command_log *log_of(VkCommandBuffer handle);

enum {
    MAX_SECONDARY_DEPTH = 7,
};

/*
 * Goes through a log, and through those of the secondary buffers that it runs outside a render
 * pass. Starts as {.next = {log->first}}.
 */
typedef struct {
    const logged_command *next[MAX_SECONDARY_DEPTH + 1];
    uint32_t depth;
    size_t position; /* how many commands it has given */
} log_cursor;

/* NULL at the end. */
const logged_command *log_next(log_cursor *cursor);

/* For a command that is newer than the layer: passes it on, and marks the log as incomplete. */
PFN_vkVoidFunction unknown_command_hook(const char *name);

/* Forgets the command buffers of a device that is being destroyed. */
void recordings_release(layer_device *device);

/* ---- Between this file and the generated code ---- */

void *log_append(command_log *log, uint32_t function, size_t size);
void *copy_array(deep_copier *copier, const void *data, size_t count, size_t stride, size_t size);
char *copy_text(deep_copier *copier, const char *text);
void *copy_chain(deep_copier *copier, const void *chain);
void hold_pipeline_layout(deep_copier *copier, VkPipelineLayout handle);
void forget_ignored_pointers(VkWriteDescriptorSet *write);
void drop_half_transfer(uint32_t *source_family, uint32_t *destination_family);

/* Each gives a shallow copy its own of all that it points to. */
void deepen_link(deep_copier *copier, void *link);
void deepen_VkSubmitInfo(deep_copier *copier, VkSubmitInfo *it);
void deepen_VkSubmitInfo2(deep_copier *copier, VkSubmitInfo2 *it);

#endif
