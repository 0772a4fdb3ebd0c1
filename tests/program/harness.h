/* What the scenarios share. Any failure of Vulkan's ends the program. Objects belong to the gpu
 * and last until the scenario ends, and every function may be called from any thread. */
#ifndef GPUPROBE_TESTS_PROGRAM_HARNESS_H
#define GPUPROBE_TESTS_PROGRAM_HARNESS_H

#include <vulkan/vulkan.h>

#include <pthread.h>
#include <stdbool.h>

#define COUNT(array) ((uint32_t)(sizeof(array) / sizeof(array)[0]))
#define TYPE(name) .sType = VK_STRUCTURE_TYPE_##name
#define MUST(call) must_succeed(call, #call)
#define EXTENSION_FUNCTION(gpu, name) ((PFN_##name)vkGetDeviceProcAddr((gpu)->device, #name))
#define OWN(gpu, destroy, handle) own(gpu, (destroy_function)(destroy), handle)

enum {
    GROUPS = 4,
    WORDS = 64,
    BYTES = WORDS * 4, /* also the largest alignment that a device may ask of an offset */
    MAX_OWNED = 1024
};

/* The statuses leave 1 and 2 to gpuprobe. */
enum {
    EXIT_WRONG_RESULT = 3,
    EXIT_BROKEN = 4,
    EXIT_UNSUPPORTED = 77
};

/* ---- device.c ---- */

typedef void (*destroy_function)(VkDevice, void *, const VkAllocationCallbacks *);

typedef struct gpu {
    VkInstance instance;
    VkPhysicalDevice physical;
    VkDevice device;
    VkQueue queue;
    VkQueue second_queue; /* if the family has one */
    bool discrete;        /* its own memory cannot be mapped */
    bool overrun;         /* pipelines are made with their faulty variant */
    /* Whatever the device has of these is enabled. */
    VkPhysicalDeviceFeatures2 features;
    VkPhysicalDeviceVulkan11Features features11;
    VkPhysicalDeviceVulkan12Features features12;
    VkPhysicalDeviceVulkan13Features features13;
    pthread_mutex_t lock; /* of the queue and the following */
    struct {
        destroy_function destroy;
        void *handle;
    } owned[MAX_OWNED];
    uint32_t owned_count;
} gpu;

_Noreturn void die(const char *what);
void must_succeed(VkResult result, const char *call);
/* With Vulkan 1.0, it enables robust buffer access and nothing else. */
gpu *open_gpu(uint32_t api_version, bool overrun);
void close_gpu(gpu *gpu);
bool has_extension(const gpu *gpu, const char *name);
void own(gpu *gpu, destroy_function destroy, void *handle);
/* Destroys all but the oldest objects. */
void destroy_owned(gpu *gpu, uint32_t kept);

VkCommandBuffer allocate_commands(gpu *gpu, VkCommandBufferLevel level);
VkCommandBuffer begin_commands(gpu *gpu);
void record_barrier(VkCommandBuffer commands);
void record_host_barrier(VkCommandBuffer commands);
void end_commands(const gpu *gpu, VkCommandBuffer commands);
VkFence make_fence(gpu *gpu);
void wait_for_fence(const gpu *gpu, VkFence fence);
void submit_and_wait(gpu *gpu, VkCommandBuffer commands);
/* Ends, submits and waits. */
void run_commands(gpu *gpu, VkCommandBuffer commands);

/* ---- memory.c ---- */

typedef struct buffer {
    VkBuffer handle;
    VkDeviceSize size;
    VkDeviceMemory memory;
    VkDeviceSize memory_offset;
    char *mapped; /* the buffer's first byte, or NULL */
} buffer;

VkDeviceMemory allocate_memory(gpu *gpu, VkMemoryRequirements needs, VkMemoryPropertyFlags wanted,
                               bool addressable);
/* In the device's own memory, and with no usage that the program does not need. */
buffer make_buffer(gpu *gpu, VkDeviceSize size, VkBufferUsageFlags usage);
buffer make_host_buffer(gpu *gpu, VkDeviceSize size, VkBufferUsageFlags usage);
/* Another storage buffer on the same bytes. */
buffer make_alias(gpu *gpu, const buffer *original);
VkDeviceAddress address_of(const gpu *gpu, const buffer *buffer);
void write_buffer(gpu *gpu, const buffer *to, VkDeviceSize offset, const void *bytes, size_t size);
void read_buffer(gpu *gpu, const buffer *from, VkDeviceSize offset, void *bytes, size_t size);

/* ---- kernel.c ---- */

typedef struct kernel {
    VkDescriptorSetLayout set_layouts[2];
    VkPipelineLayout layout;
    VkPipeline pipeline;
} kernel;

/* Binding i of a set. A count of 0 stands for 1. */
typedef struct binding {
    VkDescriptorType type;
    uint32_t count;
    VkDescriptorBindingFlags flags;
    const VkSampler *samplers;
} binding;

/* The shaders' specialization constant 0. The other two are for constants.comp, and for no shader.
 */
typedef struct specialization {
    VkBool32 overrun;
    uint32_t first, absent;
    VkSpecializationInfo info;
} specialization;

enum {
    PUSH_CONSTANT_BYTES = 128,
    SPECIALIZED_FIRST = 20
};

/* The caller frees pCode. */
VkShaderModuleCreateInfo read_shader(const char *name);
VkShaderModule make_module(const gpu *gpu, const char *name);
const VkSpecializationInfo *specialize(const gpu *gpu, specialization *storage);
VkDescriptorSetLayout make_set_layout(gpu *gpu, VkDescriptorSetLayoutCreateFlags flags,
                                      const binding *bindings, uint32_t count);
VkDescriptorSetLayout make_two_buffer_layout(gpu *gpu, VkDescriptorSetLayoutCreateFlags flags);
/* Makes the layouts alone. Either set's layout may be null. */
kernel make_interface(gpu *gpu, VkDescriptorSetLayout first, VkDescriptorSetLayout second);
void compile(gpu *gpu, kernel *kernel, const char *shader, VkPipelineCreateFlags flags);
kernel make_kernel(gpu *gpu, const char *shader, VkDescriptorSetLayout set_layout);

/* next goes into the VkDescriptorSetAllocateInfo. */
VkDescriptorSet make_set(gpu *gpu, VkDescriptorSetLayout layout, const void *next);
VkWriteDescriptorSet descriptor_write(VkDescriptorSet set, uint32_t binding, VkDescriptorType type);
void write_range(const gpu *gpu, VkWriteDescriptorSet write, const buffer *buffer,
                 VkDeviceSize offset, VkDeviceSize size);
void write_storage(const gpu *gpu, VkDescriptorSet set, uint32_t binding, const buffer *buffer);

void bind_pipeline(VkCommandBuffer commands, const kernel *kernel);
void bind_set(VkCommandBuffer commands, const kernel *kernel, uint32_t number, VkDescriptorSet set);
void push_word(VkCommandBuffer commands, const kernel *kernel, uint32_t offset, uint32_t word);
/* Pushes add and dispatches GROUPS workgroups, with whatever is bound. */
void push_and_dispatch(VkCommandBuffer commands, const kernel *kernel, uint32_t add);
void record_dispatch(VkCommandBuffer commands, const kernel *kernel, VkDescriptorSet set,
                     uint32_t add);
void run_dispatch(gpu *gpu, const kernel *kernel, VkDescriptorSet set, uint32_t add);

/* ---- scaling.c: the computation that all shaders do ---- */

typedef struct words {
    uint32_t at[WORDS];
} words;

typedef struct operands {
    words input;
    buffer x, y;
} operands;

/* scale.comp, ready to be dispatched. */
typedef struct scaling {
    kernel kernel;
    operands operands;
    VkDescriptorSet set;
} scaling;

/* Different on each call. */
words fresh_words(void);
words scaled(words input, uint32_t add);
/* Both buffers have the usage, and hold fresh words. */
operands make_operands(gpu *gpu, VkBufferUsageFlags usage);
void refill(gpu *gpu, operands *operands);
VkDescriptorSet make_operand_set(gpu *gpu, const kernel *kernel, const buffer *x, const buffer *y);
scaling make_scaling(gpu *gpu);
void record_scaling(VkCommandBuffer commands, const scaling *scaling, uint32_t add);
/* Makes one, runs it and checks it. */
void scale_once(gpu *gpu, uint32_t add);

/* These count what is wrong, and go on. */
void expect(bool right);
void expect_words(words got, words wanted);
void expect_buffer(gpu *gpu, const buffer *buffer, VkDeviceSize offset, words wanted);
void expect_scaled(gpu *gpu, const operands *operands, uint32_t add);
unsigned wrong_results(void);

/* ---- The scenarios, a table for each file, which ends with an empty row ---- */

typedef struct scenario {
    const char *name;
    /* Returns how many dispatches the device ran, or UNSUPPORTED. */
    int (*run)(gpu *gpu);
} scenario;

enum {
    UNSUPPORTED = -1
};

extern const scenario descriptor_scenarios[], descriptor_buffer_scenarios[], buffer_scenarios[],
    image_scenarios[], pipeline_scenarios[], command_scenarios[], graphics_scenarios[],
    concurrency_scenarios[];
/* These run only when they are named. */
extern const scenario unusual_scenarios[], process_scenarios[];

/* ---- commands.c ---- */

int scale_in_query(gpu *gpu, uint32_t dispatches);

/* ---- images.c ---- */

typedef struct image {
    VkImage handle;
    VkImageView view;
} image;

/* 8 by 8 texels of VK_FORMAT_R32_UINT, in an undefined layout. */
image make_word_image(gpu *gpu, VkImageUsageFlags usage);
/* The same with fresh words, and ready to be sampled. */
image make_sampled_image(gpu *gpu, words *input);
VkSampler make_repeating_sampler(gpu *gpu);
kernel make_sampling_kernel(gpu *gpu);
VkDescriptorSet make_sampling_set(gpu *gpu, const kernel *kernel, VkImageView x, const buffer *y);
int sample_with_conversion(gpu *gpu);
int sample_after_half_transfer(gpu *gpu);
int sample_foreign_image(gpu *gpu);
int sample_through_copy(gpu *gpu);

#endif
