#include "spirv/descriptors.h"

#include <stdlib.h>

#include "spirv/decorations.h"
#include "spirv/types.h"

enum {
    USED_WITHOUT_SAMPLER = 2
};

const char *gp_descriptor_kind_name(gp_descriptor_kind kind)
{
    static const char *const names[] = {
        [GP_DESCRIPTOR_STORAGE_BUFFER] = "storage buffer",
        [GP_DESCRIPTOR_UNIFORM_BUFFER] = "uniform buffer",
        [GP_DESCRIPTOR_STORAGE_IMAGE] = "storage image",
        [GP_DESCRIPTOR_SAMPLED_IMAGE] = "sampled image",
        [GP_DESCRIPTOR_COMBINED_IMAGE_SAMPLER] = "combined image sampler",
        [GP_DESCRIPTOR_SAMPLER] = "sampler",
        [GP_DESCRIPTOR_STORAGE_TEXEL_BUFFER] = "storage texel buffer",
        [GP_DESCRIPTOR_UNIFORM_TEXEL_BUFFER] = "uniform texel buffer",
        [GP_DESCRIPTOR_OTHER] = "descriptor of another kind",
    };
    return names[kind];
}

static bool is_used_descriptor(const gp_reflection *r, const gp_inst *inst)
{
    uint32_t storage = gp_operand(inst, 0);
    return inst->op == SpvOpVariable && r->used[inst->id] &&
           (storage == SpvStorageClassStorageBuffer || storage == SpvStorageClassUniform ||
            storage == SpvStorageClassUniformConstant);
}

static bool all_members_have(const gp_module *module, const gp_layout *block,
                             SpvDecoration decoration)
{
    for (uint32_t i = 0; i < block->count; i++) {
        if (!gp_member_decoration(module, block->type, i, decoration, NULL))
            return false;
    }
    return block->count > 0;
}

static void describe_buffer(const gp_module *module, const gp_layout *block, gp_descriptor *d)
{
    bool is_storage = gp_operand(gp_def(module, d->variable), 0) == SpvStorageClassStorageBuffer ||
                      gp_decoration(module, block->type, SpvDecorationBufferBlock, NULL);
    d->kind = is_storage ? GP_DESCRIPTOR_STORAGE_BUFFER : GP_DESCRIPTOR_UNIFORM_BUFFER;
    d->block = block;
    d->read_only |= !is_storage || all_members_have(module, block, SpvDecorationNonWritable);
    d->write_only |= all_members_have(module, block, SpvDecorationNonReadable);
    if (!d->name)
        d->name = block->name;
}

static bool describe_image(const gp_reflection *r, const gp_inst *type, gp_descriptor *d,
                           gp_error *error)
{
    bool has_sampler = type->op == SpvOpTypeSampledImage;
    const gp_inst *image = has_sampler ? gp_def(r->module, gp_operand(type, 0)) : type;
    bool is_storage = gp_operand(image, GP_TYPE_IMAGE_SAMPLED) == USED_WITHOUT_SAMPLER;
    d->image = (gp_image_type){
        .dim = (SpvDim)gp_operand(image, GP_TYPE_IMAGE_DIM),
        .format = (SpvImageFormat)gp_operand(image, GP_TYPE_IMAGE_FORMAT),
        .arrayed = gp_operand(image, GP_TYPE_IMAGE_ARRAYED) != 0,
        .multisampled = gp_operand(image, GP_TYPE_IMAGE_MULTISAMPLED) != 0,
        .depth = gp_operand(image, GP_TYPE_IMAGE_DEPTH) == 1,
    };
    if (d->image.dim == SpvDimBuffer)
        d->kind =
            is_storage ? GP_DESCRIPTOR_STORAGE_TEXEL_BUFFER : GP_DESCRIPTOR_UNIFORM_TEXEL_BUFFER;
    else if (has_sampler)
        d->kind = GP_DESCRIPTOR_COMBINED_IMAGE_SAMPLER;
    else
        d->kind = is_storage ? GP_DESCRIPTOR_STORAGE_IMAGE : GP_DESCRIPTOR_SAMPLED_IMAGE;
    d->read_only |= !is_storage;
    return gp_layout_of(r->layouts, gp_operand(image, GP_TYPE_IMAGE_SAMPLED_TYPE), &d->image.texel,
                        error);
}

static bool describe(const gp_reflection *r, const gp_inst *variable, gp_descriptor *d,
                     gp_error *error)
{
    const gp_module *module = r->module;
    *d = (gp_descriptor){.kind = GP_DESCRIPTOR_OTHER, .variable = variable->id, .count = 1};
    d->name = gp_name(module, variable->id);
    gp_decoration(module, variable->id, SpvDecorationDescriptorSet, &d->set);
    gp_decoration(module, variable->id, SpvDecorationBinding, &d->binding);
    d->read_only = gp_decoration(module, variable->id, SpvDecorationNonWritable, NULL);
    d->write_only = gp_decoration(module, variable->id, SpvDecorationNonReadable, NULL);

    const gp_layout *layout;
    if (!gp_layout_of(r->layouts, gp_type_pointee(module, variable->type), &layout, error))
        return false;
    if (layout->kind == GP_LAYOUT_ARRAY || layout->kind == GP_LAYOUT_RUNTIME_ARRAY) {
        d->is_array = true;
        d->count = layout->count > UINT32_MAX ? UINT32_MAX : (uint32_t)layout->count;
        layout = layout->element;
    }

    const gp_inst *type = gp_def(module, layout->type);
    if (type->op == SpvOpTypeImage || type->op == SpvOpTypeSampledImage)
        return describe_image(r, type, d, error);
    if (type->op == SpvOpTypeStruct) {
        describe_buffer(module, layout, d);
    } else if (type->op == SpvOpTypeSampler) {
        d->kind = GP_DESCRIPTOR_SAMPLER;
        d->read_only = true;
    }
    return true;
}

static int compare_descriptors(const void *a, const void *b)
{
    const gp_descriptor *left = a;
    const gp_descriptor *right = b;
    if (left->set != right->set)
        return left->set < right->set ? -1 : 1;
    if (left->binding != right->binding)
        return left->binding < right->binding ? -1 : 1;
    return (left->variable > right->variable) - (left->variable < right->variable);
}

bool gp_reflect_descriptors(gp_reflection *r, gp_error *error)
{
    size_t count = 0;
    GP_EACH_IN_SECTION (inst, r->module, GP_SECTION_GLOBALS)
        count += is_used_descriptor(r, inst);
    gp_descriptor *descriptors = gp_module_alloc(r->module, count, sizeof *descriptors);
    if (!descriptors)
        return gp_fail_memory(error);
    GP_EACH_IN_SECTION (inst, r->module, GP_SECTION_GLOBALS) {
        if (is_used_descriptor(r, inst) &&
            !describe(r, inst, &descriptors[r->descriptor_count++], error))
            return false;
    }
    qsort(descriptors, count, sizeof *descriptors, compare_descriptors);
    r->descriptors = descriptors;
    return true;
}
