/* Vulkan's rules on which images, texel buffers and samplers a shader may be given. */
#include <inttypes.h>

#include "base/bits.h"
#include "job/values/format.h"
#include "vulkan/plan.h"

enum {
    LONGEST_TRAIL = 16, /* of instructions from a variable to its use */
};

/* The variable that an image or a sampler is loaded from; 0 if, say, it is a parameter. */
static uint32_t variable_behind(const gp_module *module, uint32_t id)
{
    for (int step = 0; step < LONGEST_TRAIL; step++) {
        const gp_inst *inst = gp_def(module, id);
        if (inst->op == SpvOpVariable)
            return id;
        if (inst->op != SpvOpLoad && inst->op != SpvOpCopyObject && inst->op != SpvOpAccessChain &&
            inst->op != SpvOpInBoundsAccessChain)
            break;
        id = gp_operand(inst, 0);
    }
    return 0;
}

static bool uses_atomics_on(const gp_reflection *shader, uint32_t variable)
{
    GP_EACH_IN_SECTION (inst, shader->module, GP_SECTION_FUNCTIONS) {
        if (inst->op == SpvOpImageTexelPointer &&
            variable_behind(shader->module, gp_operand(inst, 0)) == variable)
            return true;
    }
    return false;
}

/* From Vulkan 1.3 on, a device may allow storage of undeclared format for some formats only. */
static VkFormatFeatureFlags2 undeclared_format_needs(const gp_vk_features *features,
                                                     const gp_reflection *shader,
                                                     const gp_descriptor *descriptor)
{
    if (descriptor->image.format != SpvImageFormatUnknown ||
        features->physical->version < VK_API_VERSION_1_3)
        return 0;
    const gp_module *module = shader->module;
    VkFormatFeatureFlags2 needs = 0;
    if (!descriptor->write_only &&
        gp_module_has_capability(module, SpvCapabilityStorageImageReadWithoutFormat) &&
        !gp_vk_feature_is_chosen(features, "shaderStorageImageReadWithoutFormat"))
        needs |= VK_FORMAT_FEATURE_2_STORAGE_READ_WITHOUT_FORMAT_BIT;
    if (!descriptor->read_only &&
        gp_module_has_capability(module, SpvCapabilityStorageImageWriteWithoutFormat) &&
        !gp_vk_feature_is_chosen(features, "shaderStorageImageWriteWithoutFormat"))
        needs |= VK_FORMAT_FEATURE_2_STORAGE_WRITE_WITHOUT_FORMAT_BIT;
    return needs;
}

static bool filters(const gp_sampler_state *sampler)
{
    return sampler->min_filter == VK_FILTER_LINEAR || sampler->mag_filter == VK_FILTER_LINEAR;
}

static VkFormatFeatureFlags2 format_needs(const gp_vk_plan *plan, const gp_reflection *shader,
                                          const gp_descriptor *descriptor,
                                          const gp_binding *binding)
{
    if (binding->kind == GP_BINDING_UNIFORM_TEXEL_BUFFER)
        return VK_FORMAT_FEATURE_UNIFORM_TEXEL_BUFFER_BIT;
    if (binding->kind == GP_BINDING_COMBINED_IMAGE_SAMPLER &&
        filters(&plan->job->resources[binding->sampler].sampler))
        return VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT |
               VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT;
    if (!gp_binds_for_writing(binding->kind))
        return VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT;
    bool is_image = binding->kind == GP_BINDING_STORAGE_IMAGE;
    VkFormatFeatureFlags2 needs =
        is_image ? VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT : VK_FORMAT_FEATURE_STORAGE_TEXEL_BUFFER_BIT;
    if (uses_atomics_on(shader, descriptor->variable))
        needs |= is_image ? VK_FORMAT_FEATURE_STORAGE_IMAGE_ATOMIC_BIT
                          : VK_FORMAT_FEATURE_STORAGE_TEXEL_BUFFER_ATOMIC_BIT;
    return needs | undeclared_format_needs(&plan->features, shader, descriptor);
}

static bool check_format_features(const gp_vk_plan *plan, const gp_descriptor *descriptor,
                                  const gp_binding *binding, VkFormatFeatureFlags2 needs,
                                  gp_error *error)
{
    const gp_vk_physical *physical = plan->features.physical;
    const gp_format *format = gp_format_by_vulkan(plan->job->resources[binding->resource].format);
    VkFormatProperties3 wide = {.sType = VK_STRUCTURE_TYPE_FORMAT_PROPERTIES_3};
    VkFormatProperties2 all = {
        .sType = VK_STRUCTURE_TYPE_FORMAT_PROPERTIES_2,
        .pNext = physical->version >= VK_API_VERSION_1_3 ? &wide : NULL,
    };
    vkGetPhysicalDeviceFormatProperties2(physical->handle, format->vulkan, &all);
    VkFormatFeatureFlags2 offered =
        gp_binds_image(binding->kind)
            ? all.formatProperties.optimalTilingFeatures | wide.optimalTilingFeatures
            : all.formatProperties.bufferFeatures | wide.bufferFeatures;
    VkFormatFeatureFlags2 missing = needs & ~offered;
    if (missing == VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT)
        return gp_fail(error, GP_ERROR_UNSUPPORTED,
                       "the device has no linear filter for the format %s", format->name);
    return missing == 0 ||
           gp_fail(error, GP_ERROR_UNSUPPORTED,
                   "the device cannot use the format %s for this %s (format features 0x%" PRIx64
                   ")",
                   format->name, gp_descriptor_kind_name(descriptor->kind), missing);
}

static bool shape_serves(const gp_image_shape *shape, const gp_image_type *type)
{
    if (type->multisampled != (shape->samples > 1))
        return false;
    if (type->dim == SpvDimCube)
        return shape->dimensions == 2 && shape->extent[0] == shape->extent[1] &&
               shape->layers % GP_CUBE_FACES == 0;
    return type->dim <= SpvDim3D && shape->dimensions == (uint32_t)type->dim - SpvDim1D + 1;
}

static bool check_type(const gp_resource *resource, const gp_image_type *type, gp_error *error)
{
    if (type->dim != SpvDimBuffer && !shape_serves(&resource->image, type))
        return gp_fail(error, GP_ERROR_INPUT,
                       "the image's dimensions, layers or samples are not the shader's");
    const gp_format *format = gp_format_by_vulkan(resource->format);
    bool is_float = type->texel->kind == GP_LAYOUT_FLOAT;
    bool is_wide = type->texel->size == sizeof(uint64_t);
    if (gp_format_is_integer(format) == is_float || (format->channels[0].bits == 64) != is_wide)
        return gp_fail(error, GP_ERROR_INPUT,
                       "the shader's %" PRIu64 "-bit %s texels cannot have the format %s",
                       8 * type->texel->size, is_float ? "float" : "integer", format->name);
    return true;
}

bool gp_vk_check_texels(const gp_vk_plan *plan, const gp_reflection *shader,
                        const gp_descriptor *descriptor, const gp_binding *binding, gp_error *error)
{
    /* A sampler's variable, as one half of a combined descriptor, says nothing of the image. */
    if (descriptor->kind != GP_DESCRIPTOR_SAMPLER &&
        !check_type(&plan->job->resources[binding->resource], &descriptor->image, error))
        return false;
    return check_format_features(plan, descriptor, binding,
                                 format_needs(plan, shader, descriptor, binding), error);
}

/* An instruction that reads a sampled image. */
typedef struct {
    const gp_vk_plan *plan;
    const gp_vk_pipeline_plan *pipeline;
    const gp_inst *inst;
    uint32_t image_operands; /* their mask */
    gp_error *error;
} lookup;

/* `id` is a scalar or a vector. What is no constant cannot be checked. */
static bool check_offset(const lookup *at, uint32_t id)
{
    const VkPhysicalDeviceLimits *limits = &at->plan->features.physical->properties.limits;
    bool gathers = at->inst->op == SpvOpImageGather;
    int64_t least = gathers ? limits->minTexelGatherOffset : limits->minTexelOffset;
    int64_t most = gathers ? limits->maxTexelGatherOffset : limits->maxTexelOffset;
    uint64_t bits;
    for (uint32_t i = 0; gp_constants_get(at->pipeline->shader.constants, id, i, &bits); i++) {
        int64_t offset = gp_bits_signed(bits, 32);
        if (offset < least || offset > most)
            return gp_fail(at->error, GP_ERROR_UNSUPPORTED,
                           "the device's texel offsets%s reach from %" PRId64 " to %" PRId64
                           ", and the shader has %" PRId64,
                           gathers ? " in a gather" : "", least, most, offset);
    }
    return true;
}

/* From `first` on come the operands of the mask's bits, in the order of the bits. */
static bool check_offsets(const lookup *at, uint32_t first)
{
    uint32_t mask = at->image_operands;
    uint32_t levels = mask & (SpvImageOperandsBiasMask | SpvImageOperandsLodMask);
    uint32_t gradients = mask & SpvImageOperandsGradMask ? 2 : 0;
    uint32_t id = gp_operand(at->inst, first + (uint32_t)__builtin_popcount(levels) + gradients);
    if (mask & (SpvImageOperandsConstOffsetMask | SpvImageOperandsOffsetMask))
        return check_offset(at, id);
    const gp_inst *array = gp_def(at->pipeline->shader.module, id);
    for (uint32_t i = 0; (mask & SpvImageOperandsConstOffsetsMask) && i < array->count; i++) {
        if (!check_offset(at, array->operands[i]))
            return false;
    }
    return true;
}

/* The slot that an image or a sampler comes from, or NULL if that is not known. */
static const gp_vk_slot *slot_behind(const gp_vk_pipeline_plan *pipeline, uint32_t id)
{
    const gp_reflection *shader = &pipeline->shader;
    uint32_t variable = variable_behind(shader->module, id);
    const gp_descriptor *descriptor = NULL;
    for (size_t i = 0; i < shader->descriptor_count; i++) {
        if (shader->descriptors[i].variable == variable)
            descriptor = &shader->descriptors[i];
    }
    for (size_t i = 0; descriptor && i < pipeline->slot_count; i++) {
        const gp_vk_slot *slot = &pipeline->slots[i];
        if (slot->descriptor->set == descriptor->set &&
            slot->descriptor->binding == descriptor->binding)
            return slot;
    }
    return NULL;
}

static bool may_count_texels(const lookup *at, const gp_image_type *type, const gp_binding *image)
{
    const uint32_t offsets = SpvImageOperandsConstOffsetMask | SpvImageOperandsOffsetMask;
    uint32_t levels = at->plan->job->resources[image->resource].image.mip_levels;
    return (type->dim == SpvDim1D || type->dim == SpvDim2D) && !type->arrayed &&
           levels - image->base_mip_level == 1 && at->inst->op == SpvOpImageSampleExplicitLod &&
           !(at->image_operands & offsets);
}

static bool check_pair(const lookup *at, const gp_vk_slot *image, const gp_binding *sampler)
{
    bool is_combined = sampler->kind == GP_BINDING_COMBINED_IMAGE_SAMPLER;
    const gp_sampler_state *state =
        &at->plan->job->resources[is_combined ? sampler->sampler : sampler->resource].sampler;
    if (state->compare)
        return gp_fail(at->error, GP_ERROR_INPUT,
                       "its sampler compares, and the shader gives no depth to compare with");
    if (state->unnormalized && !may_count_texels(at, &image->descriptor->image, image->elements))
        return gp_fail(at->error, GP_ERROR_INPUT,
                       "unnormalized coordinates need a 1D or 2D image of one level and layer, "
                       "and no offset, projection or gather");
    return !filters(state) ||
           check_format_features(at->plan, image->descriptor, image->elements,
                                 VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT, at->error);
}

/* Which elements of an array meet is known only when the shader runs, so arrays are passed over. */
static bool check_sampler(const lookup *at)
{
    uint32_t operand = gp_operand(at->inst, 0);
    const gp_inst *joint = gp_def(at->pipeline->shader.module, operand);
    bool is_joined = joint->op == SpvOpSampledImage;
    const gp_vk_slot *image = slot_behind(at->pipeline, is_joined ? gp_operand(joint, 0) : operand);
    const gp_vk_slot *sampler = is_joined ? slot_behind(at->pipeline, gp_operand(joint, 1)) : image;
    if (!image || !sampler || image->element_count > 1 || sampler->element_count > 1 ||
        !gp_binds_image(image->elements->kind))
        return true;
    return check_pair(at, image, sampler->elements) ||
           gp_fail_in(at->error, "set %u, binding %u", image->descriptor->set,
                      image->descriptor->binding);
}

static bool check_lookup(lookup *at)
{
    SpvOp op = at->inst->op;
    switch (op) {
    case SpvOpImageSampleDrefExplicitLod:
    case SpvOpImageSampleProjDrefExplicitLod:
    case SpvOpImageDrefGather:
        return gp_fail(at->error, GP_ERROR_UNSUPPORTED,
                       "the shader compares depths, and gpuprobe has no depth images");
    case SpvOpImageSampleExplicitLod:
    case SpvOpImageSampleProjExplicitLod:
    case SpvOpImageGather:
    case SpvOpImageFetch: {
        uint32_t mask = op == SpvOpImageGather ? 3 : 2;
        at->image_operands = gp_operand(at->inst, mask);
        return check_offsets(at, mask + 1) && (op == SpvOpImageFetch || check_sampler(at));
    }
    default:
        return true;
    }
}

bool gp_vk_check_sampling(const gp_vk_plan *plan, const gp_vk_pipeline_plan *pipeline,
                          gp_error *error)
{
    const gp_reflection *shader = &pipeline->shader;
    bool is_used = false;
    GP_EACH_IN_SECTION (inst, shader->module, GP_SECTION_FUNCTIONS) {
        if (inst->op == SpvOpFunction)
            is_used = shader->used[inst->id];
        if (is_used && !check_lookup(&(lookup){plan, pipeline, inst, .error = error}))
            return false;
    }
    return true;
}
