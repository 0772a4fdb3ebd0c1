/* Variables: cells for an invocation's own, views for the rest, and their first values. */
#include <string.h>

#include "base/bits.h"
#include "job/resource.h"
#include "reference/instructions/instructions.h"
#include "spirv/decorations.h"
#include "spirv/types.h"

enum {
    WORKGROUP_ALIGNMENT = 16,
    MAX_WORKGROUP_BYTES = 16 << 20
};

static gp_value uninitialised(const gp_decoder *decoder)
{
    uint32_t origin = gp_decode_origin(decoder);
    return (gp_value){0, gp_tag_make(GP_VALUE_UNDEFINED, GP_REASON_UNINITIALISED, origin)};
}

static void point_at(gp_decoder *decoder, const gp_inst *variable, uint64_t pointer)
{
    gp_facts(decoder, variable->id)->root = variable->id;
    gp_decode_preset(decoder, gp_decode_cell(decoder, variable->id, 1), pointer);
}

/* glslang passes each argument in a new variable, which it calls "param". */
static uint32_t find_namesake(const gp_decoder *decoder, uint32_t variable)
{
    const char *name = decoder->kernel->sanitizer ? gp_name(decoder->module, variable) : NULL;
    if (!name || strcmp(name, "param") != 0)
        return variable;
    for (const gp_use *use = gp_uses_of(&decoder->uses, variable).first; use; use = use->next) {
        if (use->inst->op != SpvOpFunctionCall)
            continue;
        uint32_t operand = 0;
        GP_EACH_UNTIL (inst, gp_def(decoder->module, gp_operand(use->inst, 0)), SpvOpLabel)
            if (inst->op == SpvOpFunctionParameter && ++operand == use->operand)
                return inst->id;
    }
    return variable;
}

static void declare_in_cells(gp_decoder *decoder, const gp_inst *variable)
{
    uint32_t count = gp_facts(decoder, gp_pointee_type(decoder, variable->id))->count;
    bool is_local = variable->section == GP_SECTION_FUNCTIONS;
    gp_cell target =
        gp_decode_reserve(decoder, count, is_local ? GP_LIVES_IN_CALL : GP_LIVES_IN_INVOCATION);
    gp_kernel *kernel = decoder->kernel;
    gp_own_variable *own = GP_PUSH(decoder->arena, kernel->variables, kernel->variable_count);
    if (gp_decode_keep(decoder, own))
        *own = (gp_own_variable){variable->id, find_namesake(decoder, variable->id), target, count};
    gp_decoded_id *facts = gp_facts(decoder, variable->id);
    facts->is_fixed = true;
    facts->target = target;
    point_at(decoder, variable, target);
}

static void initialise_cells(gp_decoder *decoder, const gp_inst *variable)
{
    uint32_t count = gp_facts(decoder, gp_pointee_type(decoder, variable->id))->count;
    gp_cell target = gp_facts(decoder, variable->id)->target;
    uint32_t initialiser = gp_operand(variable, 1);
    if (initialiser)
        gp_lower_copy(decoder, target, gp_decode_cell(decoder, initialiser, count), count);
    else
        gp_lower_fill(decoder, target, count, uninitialised(decoder));
}

static void decode_local(gp_decoder *decoder, const gp_inst *variable)
{
    if (!gp_decode_check(decoder, gp_points_at_cells(decoder, variable->id)))
        return;
    declare_in_cells(decoder, variable);
    initialise_cells(decoder, variable);
}

/* Adds views without an object, and points the variable at the first. NULL on failure. */
static gp_memory_view *add_views(gp_decoder *decoder, const gp_inst *variable, uint32_t count,
                                 gp_memory_class memory_class)
{
    gp_kernel *kernel = decoder->kernel;
    size_t first = kernel->view_count;
    if (count > GP_MAX_VIEWS - first)
        gp_decode_fail(decoder, GP_ERROR_LIMIT, "more than %d descriptors", GP_MAX_VIEWS);
    for (uint32_t i = 0; i < count && !decoder->failed; i++) {
        gp_memory_view *view = GP_PUSH(decoder->arena, kernel->views, kernel->view_count);
        if (gp_decode_keep(decoder, view))
            *view = (gp_memory_view){GP_NO_OBJECT, .memory_class = memory_class,
                                     .variable = variable->id, .source = variable->id};
    }
    gp_facts(decoder, variable->id)->view_count = count;
    point_at(decoder, variable, (uint64_t)first << GP_VIEW_SHIFT);
    return decoder->failed ? NULL : &kernel->views[first];
}

static uint64_t place_in_workgroup(gp_decoder *decoder, const gp_layout *layout)
{
    gp_kernel *kernel = decoder->kernel;
    /* Blocks with an explicit layout all alias each other, and exclude other variables. */
    bool is_block = gp_decoration(decoder->module, layout->type, SpvDecorationBlock, NULL);
    uint64_t offset = is_block ? 0 : kernel->workgroup_bytes;
    uint64_t end = gp_align_up(offset + layout->size, WORKGROUP_ALIGNMENT);
    kernel->workgroup_bytes = GP_MAX(kernel->workgroup_bytes, end);
    if (kernel->workgroup_bytes > MAX_WORKGROUP_BYTES)
        gp_decode_fail(decoder, GP_ERROR_LIMIT, "more than %d MiB of Workgroup memory",
                       MAX_WORKGROUP_BYTES >> 20);
    return offset;
}

static void declare_workgroup(gp_decoder *decoder, const gp_inst *variable)
{
    const gp_layout *layout = gp_decode_layout(decoder, gp_pointee_type(decoder, variable->id));
    gp_memory_view *view = add_views(decoder, variable, 1, GP_CLASS_WORKGROUP);
    if (!layout || !view)
        return;
    view->object = decoder->kernel->workgroup_object;
    view->offset = place_in_workgroup(decoder, layout);
    view->size = layout->size;
    view->layout = layout;

    uint32_t initialiser = gp_operand(variable, 1);
    gp_decode_check(decoder,
                    !initialiser || gp_def(decoder->module, initialiser)->op == SpvOpConstantNull);
    view->initial_tag = initialiser ? 0 : uninitialised(decoder).tag;
}

static void declare_push_constants(gp_decoder *decoder, const gp_inst *variable)
{
    gp_memory_view *view = add_views(decoder, variable, 1, GP_CLASS_BUFFER);
    if (!view)
        return;
    view->object = decoder->kernel->push_object;
    view->size = decoder->kernel->pipeline->push.size;
    view->layout = decoder->kernel->reflection.push;
}

static gp_robustness robustness_of(const gp_job *job, const gp_binding *binding)
{
    bool is_image = binding->kind <= GP_BINDING_STORAGE_IMAGE;
    if (gp_job_requires_feature(job, is_image ? "robustImageAccess2" : "robustBufferAccess2"))
        return GP_ROBUST_ZERO;
    bool is_safe =
        gp_job_requires_feature(job, is_image ? "robustImageAccess" : "robustBufferAccess");
    return is_safe ? GP_ROBUST_SAFE : GP_ROBUST_NONE;
}

/* Some versions of glslang put Restrict on a block's members instead of on its variable. */
static bool is_exclusive(gp_decoder *decoder, const gp_descriptor *descriptor)
{
    const gp_module *module = decoder->module;
    uint32_t pointee = gp_pointee_type(decoder, descriptor->variable);
    unsigned qualifiers = gp_facts(decoder, descriptor->variable)->qualifiers |
                          gp_facts(decoder, pointee)->inner_qualifiers;
    if (decoder->kernel->is_strict)
        return qualifiers & (GP_RESTRICT | GP_NON_WRITABLE) ||
               !gp_decoration(module, descriptor->variable, SpvDecorationAliased, NULL);
    return gp_decoration(module, descriptor->variable, SpvDecorationRestrict, NULL) ||
           (descriptor->block &&
            gp_member_decoration(module, descriptor->block->type, 0, SpvDecorationRestrict, NULL));
}

static void bind_view(gp_decoder *decoder, gp_memory_view *view, const gp_binding *binding)
{
    const gp_resource *resource = &decoder->job->resources[binding->resource];
    uint64_t size = gp_resource_size(resource);
    if (binding->is_null && !gp_job_requires_feature(decoder->job, "nullDescriptor"))
        return;
    view->object = binding->resource;
    view->binding = binding;
    view->robustness = robustness_of(decoder->job, binding);
    view->size = size;
    if (binding->is_null) {
        view->robustness = GP_ROBUST_ZERO;
        view->size = 0;
    }
    if (binding->kind <= GP_BINDING_STORAGE_IMAGE || binding->is_null)
        return;

    view->offset = binding->offset + binding->dynamic_offset;
    view->size = binding->range ? binding->range : size - view->offset;
}

static const gp_descriptor *find_descriptor(const gp_decoder *decoder, uint32_t variable)
{
    const gp_reflection *reflection = &decoder->kernel->reflection;
    for (size_t i = 0; i < reflection->descriptor_count; i++)
        if (reflection->descriptors[i].variable == variable)
            return &reflection->descriptors[i];
    return NULL;
}

static bool is_for(const gp_binding *binding, const gp_descriptor *descriptor)
{
    return binding->set == descriptor->set && binding->binding == descriptor->binding;
}

/* One more than the highest element that the pipeline binds. */
static uint32_t count_bound(const gp_pipeline *pipeline, const gp_descriptor *descriptor)
{
    uint32_t count = 0;
    for (size_t i = 0; i < pipeline->binding_count; i++)
        if (is_for(&pipeline->bindings[i], descriptor))
            count = GP_MAX(count, GP_MIN(pipeline->bindings[i].element, GP_MAX_VIEWS) + 1);
    return count;
}

static void declare_descriptor(gp_decoder *decoder, const gp_inst *variable)
{
    const gp_pipeline *pipeline = decoder->kernel->pipeline;
    const gp_descriptor *descriptor = find_descriptor(decoder, variable->id);
    if (!gp_decode_check(decoder, descriptor != NULL) || !descriptor)
        return;
    uint32_t bound = count_bound(pipeline, descriptor);
    if (bound == 0)
        gp_decode_fail(decoder, GP_ERROR_INPUT, "nothing is bound to set %u, binding %u",
                       descriptor->set, descriptor->binding);

    uint32_t count = descriptor->count ? descriptor->count : bound;
    gp_memory_view *views =
        add_views(decoder, variable, count, descriptor->block ? GP_CLASS_BUFFER : GP_CLASS_IMAGE);
    for (size_t i = 0; views && i < pipeline->binding_count; i++) {
        const gp_binding *binding = &pipeline->bindings[i];
        if (is_for(binding, descriptor) && binding->element < count) {
            bind_view(decoder, &views[binding->element], binding);
            views[binding->element].layout = descriptor->block;
            views[binding->element].is_exclusive = is_exclusive(decoder, descriptor);
        }
    }
    gp_facts(decoder, variable->id)->is_descriptor_array = descriptor->is_array;
}

void gp_declare_global(gp_decoder *decoder, const gp_inst *variable)
{
    SpvStorageClass storage = gp_type_storage(decoder->module, variable->type);
    switch (storage) {
    case SpvStorageClassPrivate:
    case SpvStorageClassInput:
        declare_in_cells(decoder, variable);
        break;
    case SpvStorageClassWorkgroup:
        declare_workgroup(decoder, variable);
        break;
    case SpvStorageClassPushConstant:
        declare_push_constants(decoder, variable);
        break;
    case SpvStorageClassUniform:
    case SpvStorageClassUniformConstant:
    case SpvStorageClassStorageBuffer:
        declare_descriptor(decoder, variable);
        break;
    default:
        gp_decode_fail(decoder, GP_ERROR_UNSUPPORTED, "a variable in the storage class %s",
                       gp_spirv_storage_class_name(storage));
    }
}

void gp_initialise_global(gp_decoder *decoder, const gp_inst *variable)
{
    SpvStorageClass storage = gp_type_storage(decoder->module, variable->type);
    uint32_t built_in = 0;
    if (storage == SpvStorageClassPrivate)
        initialise_cells(decoder, variable);
    if (storage != SpvStorageClassInput)
        return;
    gp_decode_check(decoder,
                    gp_decoration(decoder->module, variable->id, SpvDecorationBuiltIn, &built_in));
    gp_lower_built_in(decoder, built_in, gp_facts(decoder, variable->id)->target,
                      gp_facts(decoder, gp_pointee_type(decoder, variable->id))->count);
}

const gp_decode_rule gp_variable_rules[] = {
    {SpvOpVariable, decode_local},
    {SpvOpNop, NULL},
};
