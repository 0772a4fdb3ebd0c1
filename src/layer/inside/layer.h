/*
 * The layer's instances and devices. docs/internals/layer.md says how the parts work together.
 *
 * A device's lock guards all that the layer knows of its objects and queues. It is held while a
 * dispatch is sampled, so nothing that the dispatch can reach is destroyed meanwhile.
 */
#ifndef GP_LAYER_INSIDE_LAYER_H
#define GP_LAYER_INSIDE_LAYER_H

#include <pthread.h>
#include <sys/queue.h>
#include <vulkan/vk_layer.h>

#include "layer/inside/objects.h"
#include "layer/protocol.h"

/* An obstacle is the reason why a dispatch is unchecked, in words for the report. */
#define OUT_OF_MEMORY "the layer ran out of memory"
#define SIZE_OBSTACLE "its resources are larger than the limit for one dispatch"

typedef struct {
    object base;
    VkInstance handle;
    PFN_vkGetInstanceProcAddr next_address;
    PFN_GetPhysicalDeviceProcAddr next_physical_address; /* may be NULL */
    instance_functions vk;
} layer_instance;

/* Host memory that resources are copied to and from. */
typedef struct {
    VkBuffer buffer;
    VkDeviceMemory memory;
    uint8_t *mapped;
    uint64_t size;
} staging_buffer;

typedef struct {
    object base;
    VkDevice handle;
    VkPhysicalDevice physical;
    layer_instance *instance;
    device_functions vk;
    PFN_vkSetDeviceLoaderData set_loader_data;

    uint32_t number;
    gp_arena *arena; /* for the description */
    gp_device description;
    VkPhysicalDeviceMemoryProperties memory;
    atomic_bool is_lost;

    pthread_mutex_t lock;
    const char *obstacle; /* why none of its dispatches can be checked, or NULL */
    object_table objects;
    struct layer_queue *queues;
    size_t queue_count;
    struct schedule *schedule;
    struct descriptor_index *descriptors; /* NULL until one is made for a descriptor buffer */
    staging_buffer staging;
    bool has_render_passes; /* which change layouts unseen */
} layer_device;

/* Each takes any dispatchable handle that descends from one. */
layer_instance *instance_of(const void *handle);
layer_device *device_of(const void *handle);

/* Whether the program enabled it. */
bool device_has_feature(const layer_device *device, const char *name);

/* Fills in the description from what the program asked for, and tells the parent. */
bool device_describe(layer_device *device, const VkDeviceCreateInfo *info);

/* Tells the parent if `result` says that the device is lost, and returns it. */
VkResult device_check(layer_device *device, VkResult result);

/* Under the lock: adds a record, which may be NULL for want of memory. Returns it if it is new. */
void *device_track(layer_device *device, VkObjectType type, uint64_t handle, void *record);

/* The same, and the reverse, for a caller without the lock. Forget a handle before it is freed. */
void device_remember(layer_device *device, VkObjectType type, uint64_t handle, void *record);
void device_forget(layer_device *device, VkObjectType type, uint64_t handle);

/* Recursive, since a handler of a signal may call exit(), and destructors then call Vulkan. */
#define NEW_LOCK ((pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP)

static inline void unlock_on_exit(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}

/* Holds a mutex to the end of the block. */
#define LOCKED(mutex)                                                                              \
    __attribute__((cleanup(unlock_on_exit), unused)) pthread_mutex_t *held_mutex =                 \
        (pthread_mutex_lock(mutex), mutex)

/* The first structure of this type in a pNext chain, or NULL. */
const void *chain_find(const void *chain, VkStructureType type);

/*
 * The same in a copy of the chain, which may be edited and replaces `*chain`. NULL also if memory
 * runs out, or a structure before it is unknown.
 */
void *chain_edit(gp_arena *arena, const void **chain, VkStructureType type);

#endif
