/* Finding the buffers that a dispatch reaches by device address: any value may be one. */
#include <stdlib.h>
#include <string.h>

#include "layer/inside/snapshot.h"

static int compare_addresses(const void *a, const void *b)
{
    uint64_t left = ((const addressed_buffer *)a)->buffer->address;
    uint64_t right = ((const addressed_buffer *)b)->buffer->address;
    return (left > right) - (left < right);
}

typedef struct {
    dispatch_snapshot *snapshot;
    uint64_t low, high, largest;
    bool has_new;
} address_search;

static address_search start_search(dispatch_snapshot *snapshot)
{
    address_search search = {snapshot, UINT64_MAX};
    for (size_t i = 0; i < snapshot->addressed_count; i++) {
        const buffer_object *buffer = snapshot->addressed[i].buffer;
        search.low = GP_MIN(search.low, buffer->address);
        search.high = GP_MAX(search.high, buffer->address + buffer->size);
        search.largest = GP_MAX(search.largest, buffer->size);
    }
    return search;
}

/* Buffers may overlap, and a pointer may be just past the end of one. */
static void mark(address_search *search, uint64_t value)
{
    addressed_buffer *list = search->snapshot->addressed;
    size_t after = 0;
    for (size_t end = search->snapshot->addressed_count; after < end;) {
        size_t middle = after + (end - after) / 2;
        if (list[middle].buffer->address <= value)
            after = middle + 1;
        else
            end = middle;
    }
    for (; after > 0 && value - list[after - 1].buffer->address <= search->largest; after--) {
        addressed_buffer *found = &list[after - 1];
        if (!found->is_reached && value - found->buffer->address <= found->buffer->size)
            found->is_reached = search->has_new = true;
    }
}

/* Shaders also build addresses from two 32-bit halves. */
static void scan(address_search *search, gp_bytes bytes)
{
    uint64_t value, last = 0;
    for (size_t at = 0; at + sizeof value <= bytes.size; at += sizeof(uint32_t)) {
        memcpy(&value, bytes.data + at, sizeof value);
        if (value >= search->low && value <= search->high && value != last) {
            mark(search, value);
            last = value;
        }
    }
}

const char *snapshot_find_addresses(dispatch_snapshot *snapshot)
{
    const pipeline_object *pipeline = snapshot->state->pipeline;
    const object_table *objects = &snapshot->device->objects;
    const buffer_object *buffer = NULL;
    while (pipeline->uses_addresses &&
           (buffer = table_next(objects, VK_OBJECT_TYPE_BUFFER, buffer))) {
        if (buffer->address && buffer_is_usable(snapshot->device, buffer) &&
            !GP_APPEND(snapshot->arena, snapshot->addressed, snapshot->addressed_count,
                       (addressed_buffer){buffer}))
            return OUT_OF_MEMORY;
    }
    if (snapshot->addressed_count == 0)
        return NULL;
    qsort(snapshot->addressed, snapshot->addressed_count, sizeof(addressed_buffer),
          compare_addresses);
    address_search search = start_search(snapshot);
    scan(&search, (gp_bytes){snapshot->state->push, pipeline->push_size});
    const gp_constant *constants = pipeline->settings.constants;
    for (size_t i = 0; i < pipeline->settings.constant_count; i++) {
        mark(&search, constants[i].bits);
        if (i > 0)
            mark(&search, constants[i - 1].bits | constants[i].bits << 32);
    }
    return NULL;
}

bool snapshot_follow_addresses(dispatch_snapshot *snapshot)
{
    const gp_job *job = &snapshot->message->job;
    address_search search = start_search(snapshot);
    for (size_t i = 0; snapshot->message->left_out_count > 0 && i < job->resource_count; i++)
        scan(&search, job->resources[i].contents);
    return search.has_new;
}
