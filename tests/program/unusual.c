/* Dispatches that a checker may pass over, if it says so, but must never accuse. */
#include "harness.h"

static int run_and_expect_no_change(gpu *gpu, VkCommandBuffer commands, const buffer *output)
{
    words before;
    read_buffer(gpu, output, 0, &before, BYTES);
    run_commands(gpu, commands);
    expect_buffer(gpu, output, 0, before);
    return 1;
}

static int no_groups(gpu *gpu)
{
    scaling work = make_scaling(gpu);
    VkCommandBuffer commands = begin_commands(gpu);
    bind_pipeline(commands, &work.kernel);
    bind_set(commands, &work.kernel, 0, work.set);
    push_word(commands, &work.kernel, 0, 1);
    vkCmdDispatch(commands, GROUPS, 0, 1);
    return run_and_expect_no_change(gpu, commands, &work.operands.y);
}

/* The driver rightly writes nothing. */
static int discarded(gpu *gpu)
{
    if (!has_extension(gpu, "VK_EXT_conditional_rendering"))
        return UNSUPPORTED;
    scaling work = make_scaling(gpu);
    buffer condition = make_buffer(gpu, 4, VK_BUFFER_USAGE_CONDITIONAL_RENDERING_BIT_EXT);
    write_buffer(gpu, &condition, 0, &(uint32_t){0}, 4);
    VkConditionalRenderingBeginInfoEXT info = {TYPE(CONDITIONAL_RENDERING_BEGIN_INFO_EXT),
                                               .buffer = condition.handle};
    VkCommandBuffer commands = begin_commands(gpu);
    EXTENSION_FUNCTION(gpu, vkCmdBeginConditionalRenderingEXT)(commands, &info);
    record_scaling(commands, &work, 2);
    EXTENSION_FUNCTION(gpu, vkCmdEndConditionalRenderingEXT)(commands);
    return run_and_expect_no_change(gpu, commands, &work.operands.y);
}

/* A layer that parts the two dispatches spoils the count. */
static int shared_query(gpu *gpu)
{
    return scale_in_query(gpu, 2);
}

/* Vulkan asks for the event to be set before the submission, but drivers wait for it. */
static int host_event(gpu *gpu)
{
    scaling work = make_scaling(gpu);
    VkEvent event;
    MUST(vkCreateEvent(gpu->device, &(VkEventCreateInfo){TYPE(EVENT_CREATE_INFO)}, NULL, &event));
    OWN(gpu, vkDestroyEvent, event);
    VkCommandBuffer commands = begin_commands(gpu);
    vkCmdWaitEvents(commands, 1, &event, VK_PIPELINE_STAGE_HOST_BIT,
                    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, NULL, 0, NULL, 0, NULL);
    record_scaling(commands, &work, 6);
    end_commands(gpu, commands);
    VkFence fence = make_fence(gpu);
    VkSubmitInfo info = {TYPE(SUBMIT_INFO), .commandBufferCount = 1, .pCommandBuffers = &commands};
    MUST(vkQueueSubmit(gpu->queue, 1, &info, fence));
    MUST(vkSetEvent(gpu->device, event));
    wait_for_fence(gpu, fence);
    expect_scaled(gpu, &work.operands, 6);
    return 1;
}

/* A command takes its state from a second buffer, which is gone before the submission. */
static int preprocessed(gpu *gpu)
{
#ifdef VK_KHR_maintenance9
    if (!has_extension(gpu, "VK_EXT_device_generated_commands"))
        return UNSUPPORTED;
    scaling work = make_scaling(gpu);
    VkIndirectCommandsLayoutTokenEXT token = {TYPE(INDIRECT_COMMANDS_LAYOUT_TOKEN_EXT),
                                              .type = VK_INDIRECT_COMMANDS_TOKEN_TYPE_DISPATCH_EXT};
    VkIndirectCommandsLayoutCreateInfoEXT layout = {
        TYPE(INDIRECT_COMMANDS_LAYOUT_CREATE_INFO_EXT),
        .flags = VK_INDIRECT_COMMANDS_LAYOUT_USAGE_EXPLICIT_PREPROCESS_BIT_EXT,
        .shaderStages = VK_SHADER_STAGE_COMPUTE_BIT,
        .indirectStride = 12,
        .tokenCount = 1,
        .pTokens = &token};
    buffer stream = make_buffer(gpu, 16 * BYTES, VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT);
    VkGeneratedCommandsPipelineInfoEXT pipeline = {TYPE(GENERATED_COMMANDS_PIPELINE_INFO_EXT),
                                                   .pipeline = work.kernel.pipeline};
    VkGeneratedCommandsInfoEXT info = {
        TYPE(GENERATED_COMMANDS_INFO_EXT), &pipeline,
        VK_SHADER_STAGE_COMPUTE_BIT,       .indirectAddress = address_of(gpu, &stream),
        .indirectAddressSize = BYTES,      .preprocessAddress = address_of(gpu, &stream) + BYTES,
        .preprocessSize = 15 * BYTES,      .maxSequenceCount = 1};
    MUST(EXTENSION_FUNCTION(gpu, vkCreateIndirectCommandsLayoutEXT)(gpu->device, &layout, NULL,
                                                                    &info.indirectCommandsLayout));
    OWN(gpu, EXTENSION_FUNCTION(gpu, vkDestroyIndirectCommandsLayoutEXT),
        info.indirectCommandsLayout);

    VkCommandBuffer commands = begin_commands(gpu);
    uint32_t kept = gpu->owned_count;
    VkCommandBuffer state = begin_commands(gpu);
    bind_pipeline(state, &work.kernel);
    EXTENSION_FUNCTION(gpu, vkCmdPreprocessGeneratedCommandsEXT)(commands, &info, state);
    destroy_owned(gpu, kept);
    record_scaling(commands, &work, 8);
    run_commands(gpu, commands);
    expect_scaled(gpu, &work.operands, 8);
    return 1;
#else
    (void)gpu;
    return UNSUPPORTED;
#endif
}

/* One binding holds descriptors of two kinds, as in the heaps of programs that come from D3D12. */
static int mutable_descriptors(gpu *gpu)
{
    if (!has_extension(gpu, "VK_EXT_mutable_descriptor_type"))
        return UNSUPPORTED;
    const VkDescriptorType types[] = {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER,
                                      VK_DESCRIPTOR_TYPE_STORAGE_BUFFER};
    VkMutableDescriptorTypeCreateInfoEXT kinds = {
        TYPE(MUTABLE_DESCRIPTOR_TYPE_CREATE_INFO_EXT), NULL, 1,
        &(VkMutableDescriptorTypeListEXT){COUNT(types), types}};
    VkDescriptorSetLayoutBinding heap = {0, VK_DESCRIPTOR_TYPE_MUTABLE_EXT, COUNT(types),
                                         VK_SHADER_STAGE_COMPUTE_BIT};
    VkDescriptorSetLayoutCreateInfo layout_info = {TYPE(DESCRIPTOR_SET_LAYOUT_CREATE_INFO), &kinds,
                                                   0, 1, &heap};
    VkDescriptorPoolCreateInfo pool = {TYPE(DESCRIPTOR_POOL_CREATE_INFO),
                                       &kinds,
                                       0,
                                       1,
                                       1,
                                       &(VkDescriptorPoolSize){heap.descriptorType, COUNT(types)}};
    VkDescriptorSetLayout layout;
    VkDescriptorSetAllocateInfo set_info = {TYPE(DESCRIPTOR_SET_ALLOCATE_INFO),
                                            .descriptorSetCount = 1, .pSetLayouts = &layout};
    VkDescriptorSet set;
    MUST(vkCreateDescriptorSetLayout(gpu->device, &layout_info, NULL, &layout));
    OWN(gpu, vkDestroyDescriptorSetLayout, layout);
    MUST(vkCreateDescriptorPool(gpu->device, &pool, NULL, &set_info.descriptorPool));
    OWN(gpu, vkDestroyDescriptorPool, set_info.descriptorPool);
    MUST(vkAllocateDescriptorSets(gpu->device, &set_info, &set));

    operands data =
        make_operands(gpu, VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
    for (uint32_t i = 0; i < COUNT(types); i++) {
        VkWriteDescriptorSet write = descriptor_write(set, 0, types[i]);
        write.dstArrayElement = i;
        write_range(gpu, write, i == 0 ? &data.x : &data.y, 0, BYTES);
    }
    kernel kernel = make_kernel(gpu, "mutable.comp", layout);
    run_dispatch(gpu, &kernel, set, 9);
    expect_scaled(gpu, &data, 9);
    return 1;
}

/* Invalid, and for a run in which no driver gets the dispatch. */
static int unwritten_descriptor(gpu *gpu)
{
    scaling work = make_scaling(gpu);
    VkDescriptorSet half = make_set(gpu, work.kernel.set_layouts[0], NULL);
    write_storage(gpu, half, 1, &work.operands.y);
    run_dispatch(gpu, &work.kernel, half, 7);
    return 1;
}

const scenario unusual_scenarios[] = {
    {"no-groups", no_groups},
    {"discarded", discarded},
    {"shared-query", shared_query},
    {"host-event", host_event},
    {"ycbcr-sampler", sample_with_conversion},
    {"half-transfer", sample_after_half_transfer},
    {"foreign-image", sample_foreign_image},
    {"preprocessed", preprocessed},
    {"mutable-descriptors", mutable_descriptors},
    {"copied-sampler", sample_through_copy},
    {"unwritten-descriptor", unwritten_descriptor},
    {0},
};
