/* The ways to give a shader its code, its constants and its names. */
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>

#define STORAGE_USAGE VK_BUFFER_USAGE_STORAGE_BUFFER_BIT

enum {
    /* As in constants.comp. */
    DEFAULTED = 100,
    LITERAL = 50000,
    THIRD_OFFSET = 64
};

/* The set and the constants are given piecemeal, before the pipeline, and outlast it. */
static int constants(gpu *gpu)
{
    scaling work = make_scaling(gpu);
    kernel kernel = make_kernel(gpu, "constants.comp", make_two_buffer_layout(gpu, 0));
    VkCommandBuffer commands = begin_commands(gpu);
    push_word(commands, &work.kernel, THIRD_OFFSET, 3000);
    record_scaling(commands, &work, 1);
    record_barrier(commands);
    bind_pipeline(commands, &kernel);
    push_and_dispatch(commands, &kernel, 400);
    run_commands(gpu, commands);
    expect_scaled(gpu, &work.operands, SPECIALIZED_FIRST + DEFAULTED + 400 + 3000 + LITERAL);
    return 2;
}

static VkComputePipelineCreateInfo pipeline_info(const kernel *kernel, VkShaderModule module,
                                                 const VkSpecializationInfo *constants)
{
    return (VkComputePipelineCreateInfo){
        TYPE(COMPUTE_PIPELINE_CREATE_INFO), .layout = kernel->layout,
        .stage = {TYPE(PIPELINE_SHADER_STAGE_CREATE_INFO), .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = module, .pName = "main", .pSpecializationInfo = constants}};
}

/* One call makes two pipelines, through a cache, and the second is the one in use. */
static int batched_pipelines(gpu *gpu)
{
    scaling work = make_scaling(gpu);
    VkPipelineCacheCreateInfo empty = {TYPE(PIPELINE_CACHE_CREATE_INFO)};
    VkPipelineCache cache;
    MUST(vkCreatePipelineCache(gpu->device, &empty, NULL, &cache));
    OWN(gpu, vkDestroyPipelineCache, cache);
    specialization storage;
    const VkSpecializationInfo *constants = specialize(gpu, &storage);
    VkComputePipelineCreateInfo infos[] = {
        pipeline_info(&work.kernel, make_module(gpu, "counts.comp"), constants),
        pipeline_info(&work.kernel, make_module(gpu, "scale.comp"), constants),
    };
    VkPipeline pipelines[COUNT(infos)];
    MUST(vkCreateComputePipelines(gpu->device, cache, COUNT(infos), infos, NULL, pipelines));
    for (uint32_t i = 0; i < COUNT(infos); i++) {
        OWN(gpu, vkDestroyPipeline, pipelines[i]);
        OWN(gpu, vkDestroyShaderModule, infos[i].stage.module);
    }
    work.kernel.pipeline = pipelines[1];
    run_dispatch(gpu, &work.kernel, work.set, 2);
    expect_scaled(gpu, &work.operands, 2);
    return 1;
}

static int inline_modules(gpu *gpu)
{
    if (!has_extension(gpu, "VK_KHR_maintenance5"))
        return UNSUPPORTED;
#ifdef VK_KHR_maintenance5
    kernel kernel = make_interface(gpu, make_two_buffer_layout(gpu, 0), VK_NULL_HANDLE);
    specialization storage;
    VkShaderModuleCreateInfo code = read_shader("scale.comp");
    VkComputePipelineCreateInfo info = pipeline_info(&kernel, NULL, specialize(gpu, &storage));
    info.stage.pNext = &code;
    MUST(vkCreateComputePipelines(gpu->device, NULL, 1, &info, NULL, &kernel.pipeline));
    OWN(gpu, vkDestroyPipeline, kernel.pipeline);
    free((void *)code.pCode);

    operands data = make_operands(gpu, STORAGE_USAGE);
    run_dispatch(gpu, &kernel, make_operand_set(gpu, &kernel, &data.x, &data.y), 3);
    expect_scaled(gpu, &data, 3);
    return 1;
#else
    return UNSUPPORTED;
#endif
}

#ifdef VK_KHR_maintenance5
/* If $SHADER_CACHE names a file, it keeps the driver's binary from one run to the next. */
static VkShaderEXT create_shader(const gpu *gpu, const VkShaderCreateInfoEXT *info)
{
    static _Alignas(16) char bytes[1 << 16];
    PFN_vkCreateShadersEXT create = EXTENSION_FUNCTION(gpu, vkCreateShadersEXT);
    const char *path = getenv("SHADER_CACHE");
    FILE *cache = path ? fopen(path, "a+e") : NULL;
    VkShaderCreateInfoEXT cached = *info;
    cached.codeType = VK_SHADER_CODE_TYPE_BINARY_EXT;
    cached.pCode = bytes;
    cached.codeSize = cache ? fread(bytes, 1, sizeof bytes, cache) : 0;
    VkShaderEXT shader;
    if (cached.codeSize == 0 || create(gpu->device, 1, &cached, NULL, &shader) != VK_SUCCESS)
        MUST(create(gpu->device, 1, info, NULL, &shader));
    if (cache && cached.codeSize == 0) {
        size_t size = sizeof bytes;
        MUST(EXTENSION_FUNCTION(gpu, vkGetShaderBinaryDataEXT)(gpu->device, shader, &size, bytes));
        fwrite(bytes, 1, size, cache);
    }
    if (cache)
        fclose(cache);
    return shader;
}
#endif

/* The object takes the place of a pipeline that was bound before. */
static int shader_objects(gpu *gpu)
{
    if (!has_extension(gpu, "VK_EXT_shader_object"))
        return UNSUPPORTED;
#ifdef VK_KHR_maintenance5
    const VkShaderStageFlagBits stage = VK_SHADER_STAGE_COMPUTE_BIT;
    kernel other = make_kernel(gpu, "counts.comp", make_two_buffer_layout(gpu, 0));
    specialization storage;
    VkShaderModuleCreateInfo code = read_shader("scale.comp");
    VkShaderCreateInfoEXT info = {TYPE(SHADER_CREATE_INFO_EXT),
                                  .stage = stage,
                                  .codeType = VK_SHADER_CODE_TYPE_SPIRV_EXT,
                                  .codeSize = code.codeSize,
                                  .pCode = code.pCode,
                                  .pName = "main",
                                  .setLayoutCount = 1,
                                  .pSetLayouts = other.set_layouts,
                                  .pushConstantRangeCount = 1,
                                  .pPushConstantRanges =
                                      &(VkPushConstantRange){stage, 0, PUSH_CONSTANT_BYTES},
                                  .pSpecializationInfo = specialize(gpu, &storage)};
    VkShaderEXT shader = create_shader(gpu, &info);
    OWN(gpu, EXTENSION_FUNCTION(gpu, vkDestroyShaderEXT), shader);
    free((void *)code.pCode);

    operands data = make_operands(gpu, STORAGE_USAGE);
    VkCommandBuffer commands = begin_commands(gpu);
    bind_pipeline(commands, &other);
    EXTENSION_FUNCTION(gpu, vkCmdBindShadersEXT)(commands, 1, &stage, &shader);
    bind_set(commands, &other, 0, make_operand_set(gpu, &other, &data.x, &data.y));
    push_and_dispatch(commands, &other, 4);
    run_commands(gpu, commands);
    expect_scaled(gpu, &data, 4);
    return 1;
#else
    return UNSUPPORTED;
#endif
}

static void give_name(const gpu *gpu, VkObjectType type, void *handle, const char *name)
{
    VkDebugUtilsObjectNameInfoEXT info = {TYPE(DEBUG_UTILS_OBJECT_NAME_INFO_EXT),
                                          .objectType = type, .objectHandle = (uint64_t)handle,
                                          .pObjectName = name};
    MUST(EXTENSION_FUNCTION(gpu, vkSetDebugUtilsObjectNameEXT)(gpu->device, &info));
}

static void begin_label(const gpu *gpu, VkCommandBuffer commands, const char *name)
{
    VkDebugUtilsLabelEXT label = {TYPE(DEBUG_UTILS_LABEL_EXT), .pLabelName = name};
    EXTENSION_FUNCTION(gpu, vkCmdBeginDebugUtilsLabelEXT)(commands, &label);
}

static int run_named(gpu *gpu, const char *pipeline_name)
{
    PFN_vkCmdEndDebugUtilsLabelEXT end_label = EXTENSION_FUNCTION(gpu, vkCmdEndDebugUtilsLabelEXT);
    scaling work = make_scaling(gpu);
    give_name(gpu, VK_OBJECT_TYPE_PIPELINE, work.kernel.pipeline, pipeline_name);
    give_name(gpu, VK_OBJECT_TYPE_BUFFER, work.operands.y.handle, "activations");
    VkCommandBuffer commands = begin_commands(gpu);
    begin_label(gpu, commands, "frame 7");
    begin_label(gpu, commands, "finished pass");
    end_label(commands);
    begin_label(gpu, commands, "lighting");
    record_scaling(commands, &work, 5);
    end_label(commands);
    end_label(commands);
    run_commands(gpu, commands);
    expect_scaled(gpu, &work.operands, 5);
    return 1;
}

static int names(gpu *gpu)
{
    return run_named(gpu, "tone_map");
}

static int odd_names(gpu *gpu)
{
    return run_named(gpu, "../../a: \"b\"\n#c \x1b[2J $(d) \xff");
}

static int oldest_vulkan(gpu *current)
{
    gpu *old = open_gpu(VK_API_VERSION_1_0, current->overrun);
    kernel kernel = make_kernel(old, "oldest.comp", make_two_buffer_layout(old, 0));
    operands data = make_operands(old, STORAGE_USAGE);
    run_dispatch(old, &kernel, make_operand_set(old, &kernel, &data.x, &data.y), 6);
    expect_scaled(old, &data, 6);
    close_gpu(old);
    return 1;
}

const scenario pipeline_scenarios[] = {
    {"constants", constants},
    {"batched-pipelines", batched_pipelines},
    {"inline-modules", inline_modules},
    {"shader-objects", shader_objects},
    {"names", names},
    {"odd-names", odd_names},
    {"oldest-vulkan", oldest_vulkan},
    {0},
};
