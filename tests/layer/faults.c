/* Plants the faults that $TEST_LAYER_FAULTS lists. */
#include "layer.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <spirv/unified1/spirv.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_FAULTS = 32,
    MAX_TRACKED = 1024,
    MAX_RECORDINGS = 64,
    SPIRV_HEADER_WORDS = 5
};

/* Bit i is set where fault i applies. */
typedef uint32_t fault_set;

/* Remembers the latest MAX_TRACKED handles, which is more than a worker keeps alive. */
typedef struct fault_map {
    const void *handles[MAX_TRACKED];
    fault_set faults[MAX_TRACKED];
    atomic_size_t added;
} fault_map;

typedef struct storage_binding {
    VkDescriptorSet set;
    uint32_t binding;
    VkDescriptorBufferInfo buffer;
} storage_binding;

/* How often each fault strikes when a command buffer is next submitted. */
typedef struct recording {
    VkCommandBuffer commands;
    unsigned strikes[MAX_FAULTS];
} recording;

static const char *faults[MAX_FAULTS];
static atomic_ulong chances[MAX_FAULTS];
static size_t fault_count;

static fault_set device_faults;
static fault_map module_faults;
static fault_map pipeline_faults;
static bool device_lost;
static int *volatile nowhere;

/* A thread is taken to submit what it records. */
static _Thread_local fault_set bound_faults;
static _Thread_local recording recordings[MAX_RECORDINGS];
static _Thread_local size_t recording_count;
static _Thread_local storage_binding storage[MAX_TRACKED];
static _Thread_local size_t storage_count;
static _Thread_local VkDescriptorSet bound_sets[32];
static _Thread_local uint32_t bound_set_count;

static void map_add(fault_map *map, const void *handle, fault_set set)
{
    size_t slot = map->added++ % MAX_TRACKED;
    map->handles[slot] = handle;
    map->faults[slot] = set;
}

static fault_set map_find(const fault_map *map, const void *handle)
{
    size_t added = map->added;
    for (size_t age = 1; age <= added && age <= MAX_TRACKED; age++) {
        size_t slot = (added - age) % MAX_TRACKED;
        if (map->handles[slot] == handle)
            return map->faults[slot];
    }
    return 0;
}

static void copy_value(const char *value, char *text, size_t capacity)
{
    snprintf(text, capacity, "%.*s", (int)strcspn(value, ",;"), value);
}

static bool setting_is(const char *fault, const char *key, const char *expected)
{
    const char *value = layer_setting(fault, key);
    return value && strncmp(value, expected, strlen(expected)) == 0;
}

/* Counts one chance for the fault, and says whether it takes it. */
static bool strikes(size_t index)
{
    const char *fault = faults[index];
    unsigned long chance = ++chances[index];
    if (chance <= layer_number(fault, "after", 0) || chance % layer_number(fault, "every", 1) != 0)
        return false;

    const char *marker = layer_setting(fault, "once");
    if (!marker)
        return true;
    char path[4096];
    copy_value(marker, path, sizeof path);
    int file = open(path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
    return file >= 0 && close(file) == 0;
}

static void *recurse(void *depth)
{
    volatile char frame[256] = {0};
    return frame[0] ? depth : (char *)recurse((char *)depth + 1) + frame[1];
}

static void overflow_a_thread(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 20);
    pthread_t thread;
    if (pthread_create(&thread, &attributes, recurse, NULL) == 0)
        pthread_join(thread, NULL);
}

static void misbehave(const char *fault)
{
    const char *words = layer_setting(fault, "say");
    if (words) {
        printf("%.*s (pid %d, at %p)\n", (int)strcspn(words, ",;"), words, getpid(),
               (void *)&words);
        fflush(stdout);
    }
    if (layer_setting(fault, "crash"))
        *nowhere = 1;
    if (layer_setting(fault, "overflow"))
        overflow_a_thread();
    if (layer_setting(fault, "killed"))
        raise(SIGKILL);
    if (layer_setting(fault, "abort"))
        abort();
    if (layer_setting(fault, "exit"))
        _exit(3);
    while (layer_setting(fault, "hang"))
        pause();
    usleep((useconds_t)layer_number(fault, "slow", 0) * 1000);
    device_lost |= layer_setting(fault, "lost") != NULL;
}

static void misbehave_in_phase(fault_set candidates, const char *phase)
{
    for (size_t i = 0; i < fault_count; i++) {
        bool now = setting_is(faults[i], "phase", phase);
        if ((candidates >> i & 1) && now && strikes(i))
            misbehave(faults[i]);
    }
}

static bool driver_matches(const char *fault, const char *device_name)
{
    const char *value = layer_setting(fault, "driver");
    if (!value)
        return true;
    char wanted[64];
    copy_value(value, wanted, sizeof wanted);
    return strcasestr(device_name, strcmp(wanted, "lavapipe") == 0 ? "llvmpipe" : wanted);
}

static bool is_switched_off(const char *fault)
{
    const char *value = layer_setting(fault, "unless");
    char name[64] = "";
    if (value)
        copy_value(value, name, sizeof name);
    return getenv(name) != NULL;
}

void faults_on_create_device(const char *device_name)
{
    fault_count = 0;
    device_faults = 0;
    const char *list = getenv("TEST_LAYER_FAULTS");
    while (list && *list && fault_count < MAX_FAULTS) {
        if (driver_matches(list, device_name) && !is_switched_off(list))
            device_faults |= 1U << fault_count;
        faults[fault_count++] = list;
        list += strcspn(list, ";");
        list += *list == ';';
    }
    misbehave_in_phase(device_faults, "start");
}

static bool module_matches(const char *fault, const uint32_t *words, size_t count)
{
    bool has_opcode = !layer_setting(fault, "opcode");
    bool has_constant = !layer_setting(fault, "constant");
    unsigned long opcode = layer_number(fault, "opcode", 0);
    unsigned long constant = layer_number(fault, "constant", 0);
    for (size_t at = SPIRV_HEADER_WORDS; at < count; at += words[at] >> SpvWordCountShift) {
        uint32_t found = words[at] & SpvOpCodeMask;
        has_opcode |= found == opcode;
        has_constant |= found == SpvOpConstant && words[at + 3] == constant;
    }
    return has_opcode && has_constant;
}

static fault_set faults_of_module(const uint32_t *words, size_t size)
{
    fault_set set = device_faults;
    for (size_t i = 0; i < fault_count; i++) {
        if (!module_matches(faults[i], words, size / sizeof(uint32_t)))
            set &= ~(1U << i);
    }
    return set;
}

/* Returns the code that the driver is to get, which the caller frees. */
static uint32_t *miscompile(fault_set set, const uint32_t *code, size_t size)
{
    uint32_t *words = malloc(size);
    layer_require(words, "there is room for a module's copy");
    memcpy(words, code, size);
    for (size_t i = 0; i < fault_count; i++) {
        if (!(set >> i & 1) || !layer_setting(faults[i], "miscompile") || !strikes(i))
            continue;
        unsigned long constant = layer_number(faults[i], "constant", 0);
        for (size_t at = SPIRV_HEADER_WORDS; at < size / 4; at += words[at] >> SpvWordCountShift) {
            if ((words[at] & SpvOpCodeMask) == SpvOpConstant && words[at + 3] == constant)
                words[at + 3]++;
        }
    }
    return words;
}

static VkResult create_module(VkDevice device, const VkShaderModuleCreateInfo *info,
                              const VkAllocationCallbacks *allocator, VkShaderModule *module)
{
    fault_set set = faults_of_module(info->pCode, info->codeSize);
    VkShaderModuleCreateInfo real = *info;
    real.pCode = miscompile(set, info->pCode, info->codeSize);
    VkResult result = NEXT(CreateShaderModule)(device, &real, allocator, module);
    free((void *)real.pCode);
    map_add(&module_faults, *module, set);
    return result;
}

#ifdef VK_EXT_shader_object
/* Of the faults, these know only miscompiling. */
static VkResult create_shaders(VkDevice device, uint32_t count, const VkShaderCreateInfoEXT *infos,
                               const VkAllocationCallbacks *allocator, VkShaderEXT *shaders)
{
    layer_require(count == 1, "the test layer takes one shader object at a time");
    VkShaderCreateInfoEXT real = infos[0];
    real.pCode = miscompile(faults_of_module(real.pCode, real.codeSize), real.pCode, real.codeSize);
    VkResult result = NEXT(CreateShadersEXT)(device, 1, &real, allocator, shaders);
    free((void *)real.pCode);
    return result;
}
#endif

static bool specialization_matches(const char *fault, const VkSpecializationInfo *info)
{
    const char *setting = layer_setting(fault, "spec");
    if (!setting)
        return true;
    char *colon;
    unsigned long id = strtoul(setting, &colon, 0);
    unsigned long long wanted = strtoull(colon + 1, NULL, 0);
    for (uint32_t i = 0; info && i < info->mapEntryCount; i++) {
        const VkSpecializationMapEntry *entry = &info->pMapEntries[i];
        unsigned long long value = 0;
        memcpy(&value, (const char *)info->pData + entry->offset, entry->size);
        if (entry->constantID == id && value == wanted)
            return true;
    }
    return false;
}

static VkResult create_pipeline(VkDevice device, VkPipelineCache cache, fault_set set,
                                VkComputePipelineCreateInfo info,
                                const VkAllocationCallbacks *allocator, VkPipeline *pipeline)
{
    for (size_t i = 0; i < fault_count; i++) {
        if (!specialization_matches(faults[i], info.stage.pSpecializationInfo))
            set &= ~(1U << i);
    }
    layer_log("compile", 0);
    misbehave_in_phase(set, "compile");
    for (size_t i = 0; i < fault_count; i++) {
        if ((set >> i & 1) && layer_setting(faults[i], "refuse"))
            return (VkResult) - (int)layer_number(faults[i], "refuse", 0);
    }

    hardware_on_create_pipeline(&info);
    VkResult result = NEXT(CreateComputePipelines)(device, cache, 1, &info, allocator, pipeline);
    map_add(&pipeline_faults, *pipeline, set);
    return result;
}

static VkResult create_pipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                 const VkComputePipelineCreateInfo *infos,
                                 const VkAllocationCallbacks *allocator, VkPipeline *pipelines)
{
    VkResult result = VK_SUCCESS;
    for (uint32_t i = 0; i < count && result == VK_SUCCESS; i++) {
        VkComputePipelineCreateInfo info = infos[i];
        fault_set set = map_find(&module_faults, info.stage.module);
        const VkShaderModuleCreateInfo *code = info.stage.pNext;
        VkShaderModuleCreateInfo inlined = {0};
        if (code && code->sType == VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO) {
            set = faults_of_module(code->pCode, code->codeSize);
            inlined = *code;
            inlined.pCode = miscompile(set, code->pCode, code->codeSize);
            info.stage.pNext = &inlined;
        }
        result = create_pipeline(device, cache, set, info, allocator, &pipelines[i]);
        free((void *)inlined.pCode);
    }
    return result;
}

static VkResult create_descriptor_pool(VkDevice device, const VkDescriptorPoolCreateInfo *info,
                                       const VkAllocationCallbacks *allocator,
                                       VkDescriptorPool *pool)
{
    storage_count = 0;
    return NEXT(CreateDescriptorPool)(device, info, allocator, pool);
}

static void update_descriptors(VkDevice device, uint32_t write_count,
                               const VkWriteDescriptorSet *writes, uint32_t copy_count,
                               const VkCopyDescriptorSet *copies)
{
    for (uint32_t i = 0; i < write_count && storage_count < MAX_TRACKED; i++) {
        if (writes[i].descriptorType == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER)
            storage[storage_count++] =
                (storage_binding){writes[i].dstSet, writes[i].dstBinding, writes[i].pBufferInfo[0]};
    }
    NEXT(UpdateDescriptorSets)(device, write_count, writes, copy_count, copies);
}

static void bind_pipeline(VkCommandBuffer commands, VkPipelineBindPoint point, VkPipeline pipeline)
{
    bound_faults = map_find(&pipeline_faults, pipeline);
    bound_set_count = 0;
    NEXT(CmdBindPipeline)(commands, point, pipeline);
}

static void bind_sets(VkCommandBuffer commands, VkPipelineBindPoint point, VkPipelineLayout layout,
                      uint32_t first, uint32_t count, const VkDescriptorSet *sets,
                      uint32_t offset_count, const uint32_t *offsets)
{
    for (bound_set_count = 0; bound_set_count < count; bound_set_count++)
        bound_sets[bound_set_count] = sets[bound_set_count];
    NEXT(CmdBindDescriptorSets)(commands, point, layout, first, count, sets, offset_count, offsets);
}

/* The bound storage buffer that the fault names, or else the one with the highest binding. */
static const storage_binding *find_victim(const char *fault)
{
    const storage_binding *victim = NULL;
    for (uint32_t set = 0; set < bound_set_count; set++) {
        for (const storage_binding *each = storage; each < storage + storage_count; each++) {
            if (each->set == bound_sets[set] &&
                each->binding == layer_number(fault, "binding", each->binding) &&
                (!victim || each->binding >= victim->binding))
                victim = each;
        }
    }
    return victim;
}

static void record_wrong_word(VkCommandBuffer commands, const char *fault)
{
    const storage_binding *victim = find_victim(fault);
    if (!victim)
        return;
    const VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    const VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                     .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                     .dstAccessMask = VK_ACCESS_MEMORY_WRITE_BIT};
    VkDeviceSize offset = layer_number(fault, "word", 0) * sizeof(uint32_t);
    uint32_t value = (uint32_t)layer_number(fault, "value", 0x5eedbad0);
    if (offset + sizeof value > victim->buffer.range)
        return;
    NEXT(CmdPipelineBarrier)(commands, all, all, 0, 1, &barrier, 0, NULL, 0, NULL);
    offset += victim->buffer.offset;
    NEXT(CmdFillBuffer)(commands, victim->buffer.buffer, offset, sizeof value, value);
}

static recording *find_recording(VkCommandBuffer commands)
{
    for (size_t i = 0; i < MAX_RECORDINGS; i++) {
        if (recordings[i].commands == commands)
            return &recordings[i];
    }
    recording *oldest = &recordings[recording_count++ % MAX_RECORDINGS];
    *oldest = (recording){commands};
    return oldest;
}

static VkResult begin_commands(VkCommandBuffer commands, const VkCommandBufferBeginInfo *info)
{
    *find_recording(commands) = (recording){commands};
    return NEXT(BeginCommandBuffer)(commands, info);
}

static void dispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z)
{
    fault_set striking = 0;
    bool skipped = false;
    for (size_t i = 0; i < fault_count; i++) {
        bool in_run = !layer_setting(faults[i], "phase") || setting_is(faults[i], "phase", "run");
        in_run &= !layer_setting(faults[i], "miscompile");
        if ((bound_faults >> i & 1) && in_run && strikes(i)) {
            striking |= 1U << i;
            find_recording(commands)->strikes[i]++;
            skipped |= layer_setting(faults[i], "unwritten") != NULL;
        }
    }
    layer_log("dispatch", 0);
    memory_on_dispatch();
    if (!skipped)
        NEXT(CmdDispatch)(commands, x, y, z);
    for (size_t i = 0; i < fault_count; i++) {
        if ((striking >> i & 1) && layer_setting(faults[i], "wrong"))
            record_wrong_word(commands, faults[i]);
    }
}

/* What the faults have made of a submission. */
typedef struct submission {
    unsigned long milliseconds;
    bool abandoned;
} submission;

static void misbehave_in_commands(VkCommandBuffer commands, submission *whole)
{
    unsigned *strikes = find_recording(commands)->strikes;
    for (size_t i = 0; i < fault_count; i++) {
        for (; strikes[i] > 0; strikes[i]--) {
            misbehave(faults[i]);
            whole->milliseconds += layer_number(faults[i], "slow", 0);
            whole->abandoned |= layer_setting(faults[i], "abandon") != NULL;
        }
    }
    device_lost |= whole->milliseconds > layer_hardware_number("watchdog", ULONG_MAX);
}

static submission begin_submission(void)
{
    memory_on_submit();
    layer_log("submit", 0);
    return (submission){0};
}

static VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo *infos, VkFence fence)
{
    submission whole = begin_submission();
    for (uint32_t i = 0; i < count; i++) {
        const VkTimelineSemaphoreSubmitInfo *values = infos[i].pNext;
        if (values && values->sType == VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO)
            layer_require(values->waitSemaphoreValueCount == 0 ||
                              values->waitSemaphoreValueCount == infos[i].waitSemaphoreCount,
                          "each value has its semaphore, as Mesa asserts");
        for (uint32_t j = 0; j < infos[i].commandBufferCount; j++)
            misbehave_in_commands(infos[i].pCommandBuffers[j], &whole);
    }
    if (device_lost)
        return VK_ERROR_DEVICE_LOST;
    VkResult result =
        NEXT(QueueSubmit)(queues_acquire(queue), whole.abandoned ? 0 : count, infos, fence);
    queues_release();
    return result;
}

static VkResult submit2(VkQueue queue, uint32_t count, const VkSubmitInfo2 *infos, VkFence fence)
{
    submission whole = begin_submission();
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t j = 0; j < infos[i].commandBufferInfoCount; j++)
            misbehave_in_commands(infos[i].pCommandBufferInfos[j].commandBuffer, &whole);
    }
    if (device_lost)
        return VK_ERROR_DEVICE_LOST;
    VkResult result =
        NEXT(QueueSubmit2)(queues_acquire(queue), whole.abandoned ? 0 : count, infos, fence);
    queues_release();
    return result;
}

PFN_vkVoidFunction faults_hook(const char *name)
{
    const layer_hook hooks[] = {
        HOOK(CreateShaderModule, create_module),
        HOOK(CreateComputePipelines, create_pipelines),
        HOOK(CreateDescriptorPool, create_descriptor_pool),
        HOOK(UpdateDescriptorSets, update_descriptors),
        HOOK(BeginCommandBuffer, begin_commands),
        HOOK(CmdBindPipeline, bind_pipeline),
        HOOK(CmdBindDescriptorSets, bind_sets),
        HOOK(CmdDispatch, dispatch),
        HOOK(QueueSubmit, submit),
        HOOK(QueueSubmit2, submit2),
#ifdef VK_EXT_shader_object
        HOOK(CreateShadersEXT, create_shaders),
#endif
    };
    return layer_find_hook(hooks, LAYER_COUNT(hooks), name);
}
