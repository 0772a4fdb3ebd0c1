/* The device, the objects that it owns, and command buffers. */
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The extensions that scenarios use. Each one's features are a few booleans, the first of which is
 * enabled. */
static const struct {
    const char *name;
    VkStructureType features;
} extensions[] = {
    {"VK_KHR_push_descriptor"},
    {"VK_EXT_conditional_rendering",
     VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_CONDITIONAL_RENDERING_FEATURES_EXT},
    {"VK_EXT_descriptor_buffer", VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DESCRIPTOR_BUFFER_FEATURES_EXT},
    {"VK_EXT_mutable_descriptor_type",
     VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MUTABLE_DESCRIPTOR_TYPE_FEATURES_EXT},
#ifdef VK_KHR_maintenance5
    {"VK_EXT_shader_object", VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_OBJECT_FEATURES_EXT},
    {"VK_KHR_maintenance5", VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_5_FEATURES_KHR},
#endif
#ifdef VK_KHR_maintenance6
    {"VK_KHR_maintenance6", VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_6_FEATURES_KHR},
#endif
#ifdef VK_KHR_maintenance9
    {"VK_KHR_maintenance9", VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_9_FEATURES_KHR},
    {"VK_EXT_device_generated_commands",
     VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DEVICE_GENERATED_COMMANDS_FEATURES_EXT},
#endif
};

typedef struct extension_features {
    VkStructureType sType;
    void *pNext;
    VkBool32 enabled[4];
} extension_features;

void die(const char *what)
{
    fprintf(stderr, "scenarios: %s\n", what);
    exit(EXIT_BROKEN);
}

void must_succeed(VkResult result, const char *call)
{
    if (result == VK_ERROR_DEVICE_LOST)
        die("the device is lost");
    if (result != VK_SUCCESS)
        die(call);
}

bool has_extension(const gpu *gpu, const char *name)
{
    VkExtensionProperties found[512];
    uint32_t count = COUNT(found);
    MUST(vkEnumerateDeviceExtensionProperties(gpu->physical, NULL, &count, found));
    for (uint32_t i = 0; i < count; i++) {
        if (strcmp(found[i].extensionName, name) == 0)
            return true;
    }
    return false;
}

static void create_instance(gpu *gpu, uint32_t api_version)
{
    const char *debug_utils = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
    VkApplicationInfo application = {TYPE(APPLICATION_INFO), .apiVersion = api_version};
    VkInstanceCreateInfo info = {TYPE(INSTANCE_CREATE_INFO), .pApplicationInfo = &application,
                                 .enabledExtensionCount = api_version != VK_API_VERSION_1_0,
                                 .ppEnabledExtensionNames = &debug_utils};
    MUST(vkCreateInstance(&info, NULL, &gpu->instance));
    uint32_t count = 1;
    if (vkEnumeratePhysicalDevices(gpu->instance, &count, &gpu->physical) < 0 || count == 0)
        die("there is no device");
}

static void create_device(gpu *gpu, VkDeviceCreateInfo info)
{
    VkQueueFamilyProperties family;
    vkGetPhysicalDeviceQueueFamilyProperties(gpu->physical, &(uint32_t){1}, &family);
    VkDeviceQueueCreateInfo queues = {TYPE(DEVICE_QUEUE_CREATE_INFO),
                                      .queueCount = family.queueCount > 1 ? 2 : 1,
                                      .pQueuePriorities = (float[]){1, 1}};
    info.queueCreateInfoCount = 1;
    info.pQueueCreateInfos = &queues;
    MUST(vkCreateDevice(gpu->physical, &info, NULL, &gpu->device));
    vkGetDeviceQueue(gpu->device, 0, 0, &gpu->queue);
    if (queues.queueCount > 1)
        vkGetDeviceQueue(gpu->device, 0, 1, &gpu->second_queue);
}

static void create_oldest_device(gpu *gpu)
{
    gpu->features.features.robustBufferAccess = VK_TRUE;
    create_device(gpu, (VkDeviceCreateInfo){TYPE(DEVICE_CREATE_INFO),
                                            .pEnabledFeatures = &gpu->features.features});
}

/* Not every device can update buffers' descriptors late under robust access. */
static void keep_robustness(gpu *gpu)
{
    VkPhysicalDeviceVulkan12Properties limits = {TYPE(PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES)};
    VkPhysicalDeviceProperties2 properties = {TYPE(PHYSICAL_DEVICE_PROPERTIES_2), .pNext = &limits};
    vkGetPhysicalDeviceProperties2(gpu->physical, &properties);
    if (limits.robustBufferAccessUpdateAfterBind)
        return;
    gpu->features12.descriptorBindingUniformBufferUpdateAfterBind = VK_FALSE;
    gpu->features12.descriptorBindingStorageBufferUpdateAfterBind = VK_FALSE;
    gpu->features12.descriptorBindingUniformTexelBufferUpdateAfterBind = VK_FALSE;
    gpu->features12.descriptorBindingStorageTexelBufferUpdateAfterBind = VK_FALSE;
}

static void create_full_device(gpu *gpu)
{
    gpu->features13.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES;
    gpu->features12 = (VkPhysicalDeviceVulkan12Features){TYPE(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES),
                                                         .pNext = &gpu->features13};
    gpu->features11 = (VkPhysicalDeviceVulkan11Features){TYPE(PHYSICAL_DEVICE_VULKAN_1_1_FEATURES),
                                                         .pNext = &gpu->features12};
    gpu->features =
        (VkPhysicalDeviceFeatures2){TYPE(PHYSICAL_DEVICE_FEATURES_2), .pNext = &gpu->features11};
    vkGetPhysicalDeviceFeatures2(gpu->physical, &gpu->features);
    keep_robustness(gpu);

    const char *names[COUNT(extensions)];
    extension_features features[COUNT(extensions)];
    VkDeviceCreateInfo info = {TYPE(DEVICE_CREATE_INFO), .pNext = &gpu->features,
                               .ppEnabledExtensionNames = names};
    for (uint32_t i = 0; i < COUNT(extensions); i++) {
        if (!has_extension(gpu, extensions[i].name))
            continue;
        names[info.enabledExtensionCount++] = extensions[i].name;
        features[i] = (extension_features){extensions[i].features, (void *)info.pNext, {VK_TRUE}};
        if (extensions[i].features)
            info.pNext = &features[i];
    }
    create_device(gpu, info);
}

gpu *open_gpu(uint32_t api_version, bool overrun)
{
    gpu *gpu = calloc(1, sizeof *gpu);
    if (!gpu)
        die("out of memory");
    gpu->overrun = overrun;
    pthread_mutex_init(&gpu->lock, NULL);
    create_instance(gpu, api_version);
    if (api_version == VK_API_VERSION_1_0)
        create_oldest_device(gpu);
    else
        create_full_device(gpu);

    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(gpu->physical, &memory);
    gpu->discrete = !(memory.memoryTypes[0].propertyFlags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT);
    return gpu;
}

void close_gpu(gpu *gpu)
{
    destroy_owned(gpu, 0);
    vkDestroyDevice(gpu->device, NULL);
    vkDestroyInstance(gpu->instance, NULL);
    free(gpu);
}

void own(gpu *gpu, destroy_function destroy, void *handle)
{
    pthread_mutex_lock(&gpu->lock);
    if (gpu->owned_count == MAX_OWNED)
        die("too many objects");
    gpu->owned[gpu->owned_count].destroy = destroy;
    gpu->owned[gpu->owned_count++].handle = handle;
    pthread_mutex_unlock(&gpu->lock);
}

/* It does not wait for the device: a layer must cope with objects that go as early as they may. */
void destroy_owned(gpu *gpu, uint32_t kept)
{
    while (gpu->owned_count > kept) {
        gpu->owned_count--;
        gpu->owned[gpu->owned_count].destroy(gpu->device, gpu->owned[gpu->owned_count].handle,
                                             NULL);
    }
}

VkCommandBuffer allocate_commands(gpu *gpu, VkCommandBufferLevel level)
{
    VkCommandPoolCreateInfo pool = {TYPE(COMMAND_POOL_CREATE_INFO),
                                    .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT};
    VkCommandBufferAllocateInfo info = {TYPE(COMMAND_BUFFER_ALLOCATE_INFO), .level = level,
                                        .commandBufferCount = 1};
    MUST(vkCreateCommandPool(gpu->device, &pool, NULL, &info.commandPool));
    OWN(gpu, vkDestroyCommandPool, info.commandPool);
    VkCommandBuffer commands;
    MUST(vkAllocateCommandBuffers(gpu->device, &info, &commands));
    return commands;
}

VkCommandBuffer begin_commands(gpu *gpu)
{
    VkCommandBuffer commands = allocate_commands(gpu, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    VkCommandBufferBeginInfo info = {TYPE(COMMAND_BUFFER_BEGIN_INFO)};
    MUST(vkBeginCommandBuffer(commands, &info));
    return commands;
}

static void record_barrier_to(VkCommandBuffer commands, VkPipelineStageFlags stages,
                              VkAccessFlags accesses)
{
    VkMemoryBarrier barrier = {TYPE(MEMORY_BARRIER), .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                               .dstAccessMask = accesses};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, stages, 0, 1, &barrier, 0,
                         NULL, 0, NULL);
}

void record_barrier(VkCommandBuffer commands)
{
    record_barrier_to(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                      VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT);
}

void record_host_barrier(VkCommandBuffer commands)
{
    record_barrier_to(commands, VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
}

/* On a discrete device there is no barrier towards the host, which could stand in for one that a
 * layer forgot after its own copies. */
void end_commands(const gpu *gpu, VkCommandBuffer commands)
{
    record_barrier(commands);
    if (!gpu->discrete)
        record_host_barrier(commands);
    MUST(vkEndCommandBuffer(commands));
}

VkFence make_fence(gpu *gpu)
{
    VkFence fence;
    MUST(vkCreateFence(gpu->device, &(VkFenceCreateInfo){TYPE(FENCE_CREATE_INFO)}, NULL, &fence));
    OWN(gpu, vkDestroyFence, fence);
    return fence;
}

void wait_for_fence(const gpu *gpu, VkFence fence)
{
    MUST(vkWaitForFences(gpu->device, 1, &fence, VK_TRUE, UINT64_MAX));
}

void submit_and_wait(gpu *gpu, VkCommandBuffer commands)
{
    VkFence fence = make_fence(gpu);
    VkSubmitInfo info = {TYPE(SUBMIT_INFO), .commandBufferCount = 1, .pCommandBuffers = &commands};
    pthread_mutex_lock(&gpu->lock);
    MUST(vkQueueSubmit(gpu->queue, 1, &info, fence));
    pthread_mutex_unlock(&gpu->lock);
    wait_for_fence(gpu, fence);
}

void run_commands(gpu *gpu, VkCommandBuffer commands)
{
    end_commands(gpu, commands);
    submit_and_wait(gpu, commands);
}
