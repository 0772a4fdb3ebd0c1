#include "layer/inside/pipelines.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "layer/inside/parent.h"

/* VkPipelineCreateFlags2CreateInfo and one of its bits, which older headers lack. */
#define FLAGS_2_TYPE ((VkStructureType)1000470005)
#define DESCRIPTOR_HEAP_FLAG UINT64_C(0x1000000000)

#define HEAP_OBSTACLE "it takes its descriptors from a heap"

#define INSTRUCTION(op, words) ((uint32_t)(words) << SpvWordCountShift | (op))

/* What the driver gets in place of a shader that the parent runs. */
/* clang-format off */
static const uint32_t empty_shader[] = {
    SpvMagicNumber, GP_SPIRV_VERSION(1, 0), 0, 5, 0,
    INSTRUCTION(SpvOpCapability, 2), SpvCapabilityShader,
    INSTRUCTION(SpvOpMemoryModel, 3), SpvAddressingModelLogical, SpvMemoryModelGLSL450,
    INSTRUCTION(SpvOpEntryPoint, 5), SpvExecutionModelGLCompute, 1, 0x6e69616d /* main */, 0,
    INSTRUCTION(SpvOpExecutionMode, 6), 1, SpvExecutionModeLocalSize, 1, 1, 1,
    INSTRUCTION(SpvOpTypeVoid, 2), 2,
    INSTRUCTION(SpvOpTypeFunction, 3), 3, 2,
    INSTRUCTION(SpvOpFunction, 5), 2, 1, SpvFunctionControlMaskNone, 3,
    INSTRUCTION(SpvOpLabel, 2), 4,
    INSTRUCTION(SpvOpReturn, 1),
    INSTRUCTION(SpvOpFunctionEnd, 1),
};
/* clang-format on */

static const VkShaderModuleCreateInfo empty_module = {
    .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
    .codeSize = sizeof empty_shader,
    .pCode = empty_shader,
};

/* ---- Modules ---- */

static gp_spirv code_of(const module_object *module)
{
    return (gp_spirv){module->words, module->word_count};
}

typedef struct {
    bool compute, others;
} entry_points;

static entry_points find_entry_points(const uint32_t *words, size_t count)
{
    entry_points found = {0};
    for (size_t at = GP_SPIRV_HEADER_WORDS; at + 1 < count && words[at] >> SpvWordCountShift;
         at += words[at] >> SpvWordCountShift) {
        SpvOp op = words[at] & SpvOpCodeMask;
        if (op == SpvOpFunction)
            break;
        if (op == SpvOpEntryPoint)
            *(words[at + 1] == SpvExecutionModelGLCompute ? &found.compute : &found.others) = true;
    }
    return found;
}

static module_object *make_module(const void *code, size_t size)
{
    module_object *module = object_create(sizeof *module + size, NULL);
    if (!module)
        return NULL;
    memcpy(module->words, code, size);
    module->word_count = size / sizeof(uint32_t);
    module->hash = gp_hash(code, size, 0);
    return module;
}

/* Until the program names it, a module that a library exports goes by that symbol. */
static module_object *name_by_symbol(module_object *module, const void *code)
{
    Dl_info symbol;
    if (module && dladdr(code, &symbol) && symbol.dli_saddr == code && symbol.dli_sname)
        module->base.name = strdup(symbol.dli_sname);
    return module;
}

VkResult hook_CreateShaderModule(VkDevice handle, const VkShaderModuleCreateInfo *info,
                                 const VkAllocationCallbacks *allocator, VkShaderModule *created)
{
    layer_device *device = device_of(handle);
    entry_points found = find_entry_points(info->pCode, info->codeSize / sizeof(uint32_t));
    bool is_kept_back = parent_policy()->substitutes && found.compute && !found.others;
    VkResult result = device->vk.CreateShaderModule(handle, is_kept_back ? &empty_module : info,
                                                    allocator, created);
    if (result == VK_SUCCESS && found.compute)
        device_remember(device, VK_OBJECT_TYPE_SHADER_MODULE, HANDLE(*created),
                        name_by_symbol(make_module(info->pCode, info->codeSize), info->pCode));
    return result;
}

/* ---- What a pipeline is ---- */

static void release_pipeline(object *self)
{
    pipeline_object *pipeline = (pipeline_object *)self;
    object_drop(pipeline->module);
    free((void *)pipeline->settings.entry);
    free(pipeline->settings.constants);
    free(pipeline->uses);
}

/* An entry of any other size is for a constant that the module lacks. */
static bool copy_constants(const VkSpecializationInfo *info, gp_pipeline *settings)
{
    uint32_t count = info ? info->mapEntryCount : 0;
    settings->constants = calloc(count + 1, sizeof(gp_constant));
    for (uint32_t i = 0; settings->constants && i < count; i++) {
        const VkSpecializationMapEntry *entry = &info->pMapEntries[i];
        gp_constant constant = {.id = entry->constantID, .size = (uint32_t)entry->size};
        if (entry->size > sizeof constant.bits || __builtin_popcount(constant.size) != 1 ||
            entry->offset + entry->size > info->dataSize)
            continue;
        memcpy(&constant.bits, (const uint8_t *)info->pData + entry->offset, entry->size);
        settings->constants[settings->constant_count++] = constant;
    }
    return settings->constants;
}

/* Vulkan's enums for buffers and images both go: as the device, none, robust, robust 2. */
static uint8_t robustness_of(const layer_device *device, uint32_t stated, const char *first,
                             const char *second)
{
    if (stated != 0)
        return (uint8_t)(stated - 1);
    return device_has_feature(device, second) ? 2 : device_has_feature(device, first);
}

/* A job has one setting for all buffers. The higher one makes no fault of what is allowed. */
static void choose_robustness(const layer_device *device, const void *stage_chain,
                              const void *chain, pipeline_object *pipeline)
{
    const VkStructureType type = VK_STRUCTURE_TYPE_PIPELINE_ROBUSTNESS_CREATE_INFO_EXT;
    const VkPipelineRobustnessCreateInfoEXT *found = chain_find(stage_chain, type);
    found = found ? found : chain_find(chain, type);
    VkPipelineRobustnessCreateInfoEXT stated = found ? *found : (__typeof__(stated)){0};
    uint8_t storage =
        robustness_of(device, stated.storageBuffers, "robustBufferAccess", "robustBufferAccess2");
    uint8_t uniform =
        robustness_of(device, stated.uniformBuffers, "robustBufferAccess", "robustBufferAccess2");
    pipeline->buffer_robustness = GP_MAX(storage, uniform);
    pipeline->image_robustness =
        robustness_of(device, stated.images, "robustImageAccess", "robustImageAccess2");
}

static uint32_t subgroup_sizes_of(const gp_device *device, const pipeline_object *pipeline)
{
    bool may_vary = pipeline->settings.varying_subgroup_size ||
                    gp_spirv_version(code_of(pipeline->module)) >= GP_SPIRV_VERSION(1, 6);
    uint32_t all = 2 * device->max_subgroup_size - device->min_subgroup_size;
    return pipeline->settings.subgroup_size ?: may_vary ? all : device->subgroup_size;
}

static uint64_t hash_pipeline(const layer_device *device, const pipeline_object *pipeline)
{
    const gp_pipeline *settings = &pipeline->settings;
    const uint32_t numbers[] = {
        settings->subgroup_size,     settings->full_subgroups,   pipeline->subgroup_sizes,
        pipeline->buffer_robustness, pipeline->image_robustness,
    };
    uint64_t hash = gp_hash_text(settings->entry, pipeline->module->hash);
    hash = gp_hash_text(device->description.name, hash);
    hash = gp_hash_text(device->description.driver, hash);
    hash = gp_hash(settings->constants, settings->constant_count * sizeof(gp_constant), hash);
    return gp_hash(numbers, sizeof numbers, hash);
}

/* Needs the lock. `chain` is that of the whole pipeline. NULL when memory runs out. */
static pipeline_object *make_pipeline(const layer_device *device,
                                      const VkPipelineShaderStageCreateInfo *stage,
                                      const void *chain)
{
    const VkShaderModuleCreateInfo *code =
        chain_find(stage->pNext, VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
    const VkDebugUtilsObjectNameInfoEXT *name =
        chain_find(stage->pNext, VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT);
    const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo *required = chain_find(
        stage->pNext, VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO);
    pipeline_object *pipeline = object_create(sizeof *pipeline, release_pipeline);
    if (!pipeline)
        return NULL;
    pipeline->base.name = name && name->pObjectName ? strdup(name->pObjectName) : NULL;
    pipeline->module = code && !stage->module
                           ? make_module(code->pCode, code->codeSize)
                           : object_hold(table_find(&device->objects, VK_OBJECT_TYPE_SHADER_MODULE,
                                                    HANDLE(stage->module)));
    pipeline->settings = (gp_pipeline){
        .entry = strdup(stage->pName ? stage->pName : ""),
        .subgroup_size = required ? required->requiredSubgroupSize : 0,
        .full_subgroups = stage->flags & VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT,
        .varying_subgroup_size =
            stage->flags & VK_PIPELINE_SHADER_STAGE_CREATE_ALLOW_VARYING_SUBGROUP_SIZE_BIT,
    };
    if (!pipeline->module)
        pipeline->obstacle = "its shader came as a driver's binary or identifier, not as SPIR-V";
    else if (!gp_spirv_check(code_of(pipeline->module), NULL))
        pipeline->obstacle = "its module cannot be read";
    else if (!pipeline->settings.entry ||
             !copy_constants(stage->pSpecializationInfo, &pipeline->settings))
        pipeline->obstacle = OUT_OF_MEMORY;
    if (pipeline->obstacle)
        return pipeline;
    choose_robustness(device, stage->pNext, chain, pipeline);
    pipeline->subgroup_sizes = subgroup_sizes_of(&device->description, pipeline);
    pipeline->hash = hash_pipeline(device, pipeline);
    return pipeline;
}

/* Variables that alias a binding are neighbours, and make one use. */
static const char *list_uses(const gp_reflection *reflection, pipeline_object *pipeline)
{
    pipeline->uses = calloc(reflection->descriptor_count + 1, sizeof(binding_use));
    if (!pipeline->uses)
        return OUT_OF_MEMORY;
    for (size_t i = 0; i < reflection->descriptor_count; i++) {
        const gp_descriptor *found = &reflection->descriptors[i];
        if (found->kind == GP_DESCRIPTOR_OTHER)
            return "it uses a descriptor that jobs lack, such as an acceleration structure";
        if (i == 0 || found[-1].set != found->set || found[-1].binding != found->binding)
            pipeline->uses[pipeline->use_count++] =
                (binding_use){found->set, found->binding, found->count, found->kind};
        binding_use *use = &pipeline->uses[pipeline->use_count - 1];
        use->count = use->count && found->count ? GP_MAX(use->count, found->count) : 0;
        use->is_written |= !found->read_only;
        use->has_other_kinds |= found->kind != use->kind;
    }
    return NULL;
}

static const char *reflect(gp_arena *arena, pipeline_object *pipeline)
{
    gp_shader shader = {"", code_of(pipeline->module)};
    gp_job job = {.shaders = &shader, .shader_count = 1};
    gp_reflection reflection;
    if (!gp_pipeline_reflect(arena, &job, &pipeline->settings, &reflection, NULL))
        return "its module cannot be read";
    if (reflection.push && reflection.push->size > MAX_PUSH_SIZE)
        return "it has too many push constants";
    pipeline->push_size = reflection.push ? (uint32_t)reflection.push->size : 0;
    for (size_t i = 0; i < reflection.capability_count; i++)
        pipeline->uses_addresses |=
            reflection.capabilities[i] == SpvCapabilityPhysicalStorageBufferAddresses;
    return list_uses(&reflection, pipeline);
}

void pipeline_reflect(pipeline_object *pipeline)
{
    if (pipeline->is_reflected || pipeline->obstacle)
        return;
    gp_arena *arena = gp_arena_create();
    pipeline->obstacle = arena ? reflect(arena, pipeline) : OUT_OF_MEMORY;
    pipeline->is_reflected = true;
    gp_arena_destroy(arena);
}

const char *pipeline_name(const pipeline_object *pipeline)
{
    return pipeline->base.name || !pipeline->module ? pipeline->base.name
                                                    : pipeline->module->base.name;
}

bool pipeline_describe(gp_arena *arena, const layer_device *device, const pipeline_object *pipeline,
                       gp_layer_message *message)
{
    const char *matrices = "cooperativeMatrixRobustBufferAccess";
    const char *const features[] = {
        pipeline->buffer_robustness > 0 ? "robustBufferAccess" : NULL,
        pipeline->buffer_robustness > 1 ? "robustBufferAccess2" : NULL,
        pipeline->image_robustness == 1 ? "robustImageAccess" : NULL,
        pipeline->image_robustness > 1 ? "robustImageAccess2" : NULL,
        pipeline->buffer_robustness > 0 && device_has_feature(device, matrices) ? matrices : NULL,
    };
    gp_job *job = &message->job;
    *job = (gp_job){.name = pipeline_name(pipeline), .subgroup_sizes = pipeline->subgroup_sizes};
    for (size_t i = 0; i < GP_COUNT(features); i++) {
        if (features[i] && !GP_APPEND(arena, job->requirements, job->requirement_count,
                                      (gp_requirement){GP_REQUIRE_FEATURE, features[i]}))
            return false;
    }
    message->pipeline = pipeline->hash;
    return GP_APPEND(arena, job->shaders, job->shader_count,
                     (gp_shader){job->name, code_of(pipeline->module)}) &&
           GP_APPEND(arena, job->steps, job->step_count,
                     (gp_step){.kind = GP_STEP_DISPATCH, .pipeline = pipeline->settings});
}

/* ---- Compiling ---- */

/* Needs the lock. A driver may die while it compiles, so the parent has the pipeline first. */
static void announce(gp_arena *arena, const layer_device *device, const pipeline_object *pipeline)
{
    gp_layer_message message = {.kind = GP_LAYER_COMPILE, .device = device->number};
    if (pipeline && pipeline->hash && pipeline_describe(arena, device, pipeline, &message)) {
        message.name = pipeline_name(pipeline);
        parent_tell(&message);
    }
}

static void adopt(layer_device *device, VkObjectType type, uint64_t handle,
                  pipeline_object *pipeline)
{
    LOCKED(&device->lock);
    if (pipeline && pipeline->hash)
        parent_tell(&(gp_layer_message){
            .kind = GP_LAYER_COMPILED, .device = device->number, .pipeline = pipeline->hash});
    if (handle)
        device_track(device, type, handle, pipeline);
    else
        object_drop(pipeline);
}

static pipeline_object *prepare_pipeline(gp_arena *arena, layer_device *device,
                                         const VkComputePipelineCreateInfo *info)
{
    const VkBaseInStructure *link = chain_find(info->pNext, FLAGS_2_TYPE);
    uint64_t flags = link ? *(const uint64_t *)(link + 1) : info->flags;
    LOCKED(&device->lock);
    pipeline_object *pipeline = make_pipeline(device, &info->stage, info->pNext);
    if (pipeline && (flags & DESCRIPTOR_HEAP_FLAG))
        pipeline->obstacle = HEAP_OBSTACLE;
    announce(arena, device, pipeline);
    return pipeline;
}

static VkResult create_stand_ins(layer_device *device, VkPipelineCache cache, uint32_t count,
                                 VkComputePipelineCreateInfo *infos,
                                 const VkAllocationCallbacks *allocator, VkPipeline *created)
{
    VkPipelineShaderStageCreateInfo stage = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
        .stage = VK_SHADER_STAGE_COMPUTE_BIT,
        .pName = "main",
    };
    VkResult result =
        device->vk.CreateShaderModule(device->handle, &empty_module, NULL, &stage.module);
    if (result != VK_SUCCESS)
        return result;
    for (uint32_t i = 0; i < count; i++)
        infos[i].stage = stage;
    result =
        device->vk.CreateComputePipelines(device->handle, cache, count, infos, allocator, created);
    device->vk.DestroyShaderModule(device->handle, stage.module, NULL);
    return result;
}

VkResult hook_CreateComputePipelines(VkDevice handle, VkPipelineCache cache, uint32_t count,
                                     const VkComputePipelineCreateInfo *given,
                                     const VkAllocationCallbacks *allocator, VkPipeline *created)
{
    layer_device *device = device_of(handle);
    gp_arena *arena = gp_arena_create();
    pipeline_object **pipelines = arena ? GP_NEW_ARRAY(arena, pipeline_object *, count) : NULL;
    VkComputePipelineCreateInfo *infos =
        pipelines ? gp_arena_copy(arena, given, count * sizeof *given) : NULL;
    VkResult result = VK_ERROR_OUT_OF_HOST_MEMORY;
    memset(created, 0, count * sizeof(VkPipeline));
    if (infos) {
        for (uint32_t i = 0; i < count; i++)
            pipelines[i] = prepare_pipeline(arena, device, &infos[i]);
        result = parent_policy()->substitutes
                     ? create_stand_ins(device, cache, count, infos, allocator, created)
                     : device->vk.CreateComputePipelines(handle, cache, count, given, allocator,
                                                         created);
        for (uint32_t i = 0; i < count; i++)
            adopt(device, VK_OBJECT_TYPE_PIPELINE, HANDLE(created[i]), pipelines[i]);
    }
    gp_arena_destroy(arena);
    return result;
}

#ifdef VK_EXT_shader_object
static pipeline_object *prepare_shader(gp_arena *arena, layer_device *device,
                                       const VkShaderCreateInfoEXT *info)
{
    const VkShaderCreateFlagsEXT descriptor_heap = 0x400;
    VkShaderModuleCreateInfo code = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, info->pNext, 0,
                                     info->codeSize, info->pCode};
    VkPipelineShaderStageCreateInfo stage = {
        .pNext = info->codeType == VK_SHADER_CODE_TYPE_SPIRV_EXT ? &code : NULL,
        .pName = info->pName,
        .pSpecializationInfo = info->pSpecializationInfo,
    };
    if (info->flags & VK_SHADER_CREATE_ALLOW_VARYING_SUBGROUP_SIZE_BIT_EXT)
        stage.flags |= VK_PIPELINE_SHADER_STAGE_CREATE_ALLOW_VARYING_SUBGROUP_SIZE_BIT;
    if (info->flags & VK_SHADER_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT)
        stage.flags |= VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    LOCKED(&device->lock);
    pipeline_object *pipeline = make_pipeline(device, &stage, NULL);
    if (pipeline && (info->flags & descriptor_heap))
        pipeline->obstacle = HEAP_OBSTACLE;
    announce(arena, device, pipeline);
    return pipeline;
}

static void make_stand_in(VkShaderCreateInfoEXT *info)
{
    info->pNext = NULL;
    info->flags = 0;
    info->codeSize = sizeof empty_shader;
    info->pCode = empty_shader;
    info->pName = "main";
    info->pSpecializationInfo = NULL;
}

VkResult hook_CreateShadersEXT(VkDevice handle, uint32_t count, const VkShaderCreateInfoEXT *given,
                               const VkAllocationCallbacks *allocator, VkShaderEXT *created)
{
    layer_device *device = device_of(handle);
    gp_arena *arena = gp_arena_create();
    pipeline_object **pipelines = arena ? GP_NEW_ARRAY(arena, pipeline_object *, count) : NULL;
    VkShaderCreateInfoEXT *infos =
        pipelines ? gp_arena_copy(arena, given, count * sizeof *given) : NULL;
    VkResult result = VK_ERROR_OUT_OF_HOST_MEMORY;
    memset(created, 0, count * sizeof(VkShaderEXT));
    for (uint32_t i = 0; infos && i < count; i++) {
        if (infos[i].stage != VK_SHADER_STAGE_COMPUTE_BIT)
            continue;
        pipelines[i] = prepare_shader(arena, device, &infos[i]);
        if (parent_policy()->substitutes && infos[i].codeType == VK_SHADER_CODE_TYPE_SPIRV_EXT)
            make_stand_in(&infos[i]);
    }
    /* A binary could only be that of a stand-in. Programs are ready for one to be refused. */
    for (uint32_t i = 0; infos && parent_policy()->substitutes && i < count; i++) {
        if (pipelines[i] && infos[i].codeType != VK_SHADER_CODE_TYPE_SPIRV_EXT)
            result = VK_INCOMPATIBLE_SHADER_BINARY_EXT;
    }
    if (infos && result != VK_INCOMPATIBLE_SHADER_BINARY_EXT)
        result = device->vk.CreateShadersEXT(handle, count, infos, allocator, created);
    for (uint32_t i = 0; infos && i < count; i++) {
        if (infos[i].stage == VK_SHADER_STAGE_COMPUTE_BIT)
            adopt(device, SHADER_OBJECT_TYPE, HANDLE(created[i]), pipelines[i]);
    }
    gp_arena_destroy(arena);
    return result;
}

/* A program that kept a stand-in's binary would run it another day. No driver takes zeros. */
VkResult hook_GetShaderBinaryDataEXT(VkDevice handle, VkShaderEXT shader, size_t *size, void *data)
{
    layer_device *device = device_of(handle);
    VkResult result = device->vk.GetShaderBinaryDataEXT(handle, shader, size, data);
    LOCKED(&device->lock);
    if (result == VK_SUCCESS && data && parent_policy()->substitutes &&
        table_find(&device->objects, SHADER_OBJECT_TYPE, HANDLE(shader)))
        memset(data, 0, *size);
    return result;
}
#endif
