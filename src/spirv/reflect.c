#include "spirv/reflect.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "spirv/decorations.h"
#include "spirv/prune.h"
#include "spirv/types.h"

/* Room for one element for each instruction of a section. */
static void *alloc_for_section(gp_module *module, gp_section section, size_t size)
{
    size_t count = 0;
    GP_EACH_IN_SECTION (inst, module, section)
        count++;
    return gp_module_alloc(module, count, size);
}

static bool is_compute(const gp_inst *entry_point)
{
    return entry_point->op == SpvOpEntryPoint &&
           gp_operand(entry_point, 0) == SpvExecutionModelGLCompute;
}

static bool list_declarations(gp_reflection *r, gp_error *error)
{
    gp_module *module = r->module;
    SpvCapability *capabilities =
        alloc_for_section(module, GP_SECTION_CAPABILITIES, sizeof *capabilities);
    const char **extensions = alloc_for_section(module, GP_SECTION_EXTENSIONS, sizeof(char *));
    const char **entry_names = alloc_for_section(module, GP_SECTION_ENTRY_POINTS, sizeof(char *));
    if (!capabilities || !extensions || !entry_names)
        return gp_fail_memory(error);
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_CAPABILITIES)
        capabilities[r->capability_count++] = (SpvCapability)gp_operand(inst, 0);
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_EXTENSIONS)
        extensions[r->extension_count++] = gp_operand_string(inst, 0);
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_ENTRY_POINTS) {
        if (is_compute(inst))
            entry_names[r->entry_count++] = gp_operand_string(inst, 2);
    }
    r->capabilities = capabilities;
    r->extensions = extensions;
    r->entry_names = entry_names;
    return true;
}

static bool fail_without_entry(const gp_reflection *r, const char *wanted, gp_error *error)
{
    const gp_inst *other = gp_section_first(r->module, GP_SECTION_ENTRY_POINTS);
    if (!other)
        return gp_fail(error, GP_ERROR_INPUT, "the module has no compute entry point");
    if (r->entry_count == 0)
        return gp_fail(error, GP_ERROR_INPUT,
                       "the module has no compute entry point: it is a %s shader, and only "
                       "GLCompute can be run",
                       gp_spirv_execution_model_name(gp_operand(other, 0)));
    char names[200];
    size_t length = 0;
    for (size_t i = 0; i < r->entry_count && length < sizeof names; i++)
        length += (size_t)snprintf(names + length, sizeof names - length, "%s%s", i ? ", " : "",
                                   r->entry_names[i]);
    if (wanted)
        return gp_fail(error, GP_ERROR_INPUT,
                       "the module has no compute entry point '%s'; it has: %s", wanted, names);
    return gp_fail(error, GP_ERROR_INPUT,
                   "the module has several compute entry points; choose one with --entry: %s",
                   names);
}

static bool choose_entry(gp_reflection *r, const char *wanted, gp_error *error)
{
    const char *name = wanted;
    if (!name)
        name = r->entry_count == 1 ? r->entry_names[0] : "main";
    GP_EACH_IN_SECTION (inst, r->module, GP_SECTION_ENTRY_POINTS) {
        if (!is_compute(inst) || strcmp(gp_operand_string(inst, 2), name) != 0)
            continue;
        r->entry_name = gp_operand_string(inst, 2);
        r->entry_function = gp_operand(inst, 1);
        if (gp_def(r->module, r->entry_function)->op != SpvOpFunction)
            return gp_fail(error, GP_ERROR_INVALID_MODULE,
                           "invalid or truncated SPIR-V: the entry point '%s' has no function",
                           name);
        r->used = gp_module_find_used(r->module, r->entry_function);
        return r->used || gp_fail_memory(error);
    }
    return fail_without_entry(r, wanted, error);
}

static bool list_execution_modes(gp_reflection *r, gp_error *error)
{
    const gp_inst **modes =
        alloc_for_section(r->module, GP_SECTION_EXECUTION_MODES, sizeof(gp_inst *));
    if (!modes)
        return gp_fail_memory(error);
    GP_EACH_IN_SECTION (inst, r->module, GP_SECTION_EXECUTION_MODES) {
        if (gp_operand(inst, 0) == r->entry_function)
            modes[r->execution_mode_count++] = inst;
    }
    r->execution_modes = modes;
    return true;
}

/* Takes one dimension from a component of the constant `id`; `source` is the scalar behind it. */
static void set_dimension(gp_reflection *r, uint32_t axis, uint32_t id, uint32_t component,
                          uint32_t source)
{
    uint64_t size = 0;
    gp_constants_get(r->constants, id, component, &size);
    r->workgroup_size[axis] = size > UINT32_MAX ? UINT32_MAX : (uint32_t)size;
    r->workgroup_spec_id[axis] = GP_SPEC_ID_NONE;
    gp_decoration(r->module, source, SpvDecorationSpecId, &r->workgroup_spec_id[axis]);
}

static void apply_execution_mode(gp_reflection *r, const gp_inst *mode)
{
    for (uint32_t axis = 0; axis < 3; axis++) {
        uint32_t operand = gp_operand(mode, 2 + axis);
        if (gp_operand(mode, 1) == SpvExecutionModeLocalSize) {
            r->workgroup_size[axis] = operand;
            r->workgroup_spec_id[axis] = GP_SPEC_ID_NONE;
        } else if (gp_operand(mode, 1) == SpvExecutionModeLocalSizeId) {
            r->has_local_size_id = true;
            set_dimension(r, axis, operand, 0, operand);
        }
    }
}

static bool find_workgroup_size(gp_reflection *r, gp_error *error)
{
    for (size_t i = 0; i < r->execution_mode_count; i++)
        apply_execution_mode(r, r->execution_modes[i]);

    /* The built-in overrides the execution modes. */
    const gp_inst *size = gp_def(r->module, gp_find_built_in(r->module, SpvBuiltInWorkgroupSize));
    for (uint32_t axis = 0; axis < 3 && gp_op_is_constant(size->op); axis++)
        set_dimension(r, axis, size->id, axis, gp_constituent(size, axis));

    const uint32_t *found = r->workgroup_size;
    if (found[0] && found[1] && found[2])
        return true;
    return gp_fail(error, GP_ERROR_INPUT,
                   "the workgroup size is %ux%ux%u; check the shader's local size and its "
                   "specialization constants",
                   found[0], found[1], found[2]);
}

/* Blocks in Workgroup memory overlay each other; other variables follow one another. */
static void add_shared_variable(gp_reflection *r, const gp_layout *layout)
{
    uint64_t start = gp_align_up(r->shared_size, layout->alignment);
    if (gp_decoration(r->module, layout->type, SpvDecorationBlock, NULL))
        start = 0;
    uint64_t end = start + layout->size;
    if (end > r->shared_size && r->shared_size < UINT64_MAX / 2)
        r->shared_size = end;
}

static bool measure_memory(gp_reflection *r, gp_error *error)
{
    GP_EACH_IN_SECTION (inst, r->module, GP_SECTION_GLOBALS) {
        uint32_t storage = gp_operand(inst, 0);
        if (inst->op != SpvOpVariable || !r->used[inst->id] ||
            (storage != SpvStorageClassWorkgroup && storage != SpvStorageClassPushConstant))
            continue;
        const gp_layout *layout;
        if (!gp_layout_of(r->layouts, gp_type_pointee(r->module, inst->type), &layout, error))
            return false;
        if (storage == SpvStorageClassWorkgroup)
            add_shared_variable(r, layout);
        else if (!r->push || layout->size > r->push->size)
            r->push = layout;
    }
    return true;
}

static int compare_spec_constants(const void *a, const void *b)
{
    const gp_spec_constant *left = a;
    const gp_spec_constant *right = b;
    if (left->id != right->id)
        return left->id < right->id ? -1 : 1;
    return (left->constant > right->constant) - (left->constant < right->constant);
}

static bool list_spec_constants(gp_reflection *r, gp_error *error)
{
    gp_spec_constant *list = alloc_for_section(r->module, GP_SECTION_GLOBALS, sizeof *list);
    if (!list)
        return gp_fail_memory(error);
    GP_EACH_IN_SECTION (inst, r->module, GP_SECTION_GLOBALS) {
        gp_spec_constant found = {.constant = inst->id, .name = gp_name(r->module, inst->id)};
        if (!gp_op_has(inst->op, GP_TRAIT_SPECIALIZABLE) ||
            !gp_decoration(r->module, inst->id, SpvDecorationSpecId, &found.id))
            continue;
        if (!gp_layout_of(r->layouts, inst->type, &found.layout, error))
            return false;
        if (found.layout->kind > GP_LAYOUT_NUMBER)
            continue;
        found.default_bits = gp_literal_bits(r->module, inst);
        list[r->spec_constant_count++] = found;
    }
    qsort(list, r->spec_constant_count, sizeof *list, compare_spec_constants);
    r->spec_constants = list;
    return true;
}

/* ---- Descriptors ---- */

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

static void describe_buffer(const gp_module *module, const gp_layout *block, gp_descriptor *d)
{
    bool is_storage = gp_operand(gp_def(module, d->variable), 0) == SpvStorageClassStorageBuffer ||
                      gp_decoration(module, block->type, SpvDecorationBufferBlock, NULL);
    d->kind = is_storage ? GP_DESCRIPTOR_STORAGE_BUFFER : GP_DESCRIPTOR_UNIFORM_BUFFER;
    d->block = block;
    d->read_only |= !is_storage;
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

    const gp_layout *layout;
    if (!gp_layout_of(r->layouts, gp_type_pointee(module, variable->type), &layout, error))
        return false;
    if (layout->kind == GP_LAYOUT_ARRAY || layout->kind == GP_LAYOUT_RUNTIME_ARRAY) {
        d->is_array = true;
        d->count = layout->count > UINT32_MAX ? UINT32_MAX : (uint32_t)layout->count;
        layout = layout->element;
    }

    const gp_inst *type = gp_def(module, layout->type);
    d->read_only = gp_variable_decoration(module, variable->id, type->id, SpvDecorationNonWritable);
    d->write_only =
        gp_variable_decoration(module, variable->id, type->id, SpvDecorationNonReadable);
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

static bool list_descriptors(gp_reflection *r, gp_error *error)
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

bool gp_reflect(gp_arena *arena, gp_spirv spirv, const gp_reflect_options *options,
                gp_reflection *out, gp_error *error)
{
    gp_module *module;
    if (!gp_module_scan(arena, spirv, &module, error))
        return false;
    gp_reflect_options given = options ? *options : (gp_reflect_options){0};
    *out = (gp_reflection){.module = module};
    out->constants =
        gp_constants_evaluate(module, given.specializations, given.specialization_count);
    out->layouts = gp_layouts_create(module, out->constants);
    if (!out->constants || !out->layouts)
        return gp_fail_memory(error);
    return list_declarations(out, error) && choose_entry(out, given.entry, error) &&
           list_execution_modes(out, error) && find_workgroup_size(out, error) &&
           measure_memory(out, error) && list_spec_constants(out, error) &&
           list_descriptors(out, error);
}
