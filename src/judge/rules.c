/* The rules of SPIR-V and Vulkan that validation misses. */
#include "judge/prepare.h"

#include "base/bits.h"
#include "data/format.h"
#include "job/resource.h"
#include "requirements/needs.h"
#include "spirv/builder.h"
#include "spirv/decorations.h"
#include "spirv/text.h"
#include "spirv/types.h"

/* What is known of a pointer, or of an image or a sampler that was loaded through one. */
typedef struct {
    uint32_t variable;           /* one that it may lead into, or 0 if unknown */
    bool is_variable;            /* it is or comes from what SPIR-V calls a variable pointer */
    bool is_in_matrix;           /* it points to a column or to a component of one */
    const gp_indexing *indexing; /* if a computed index chose its descriptor */
} provenance;

typedef struct {
    const gp_module *module;
    const gp_constants *constants;
    provenance *of;   /* by id */
    bool *seen_types; /* by id: those that holds_matrix need not search again */
    bool has_grown;
} pointers;

static bool passes_pointer_on(const gp_inst *inst)
{
    return gp_inst_is_chain(inst) || inst->op == SpvOpPtrAccessChain ||
           inst->op == SpvOpCopyObject || inst->op == SpvOpSelect || inst->op == SpvOpPhi;
}

static provenance provenance_of(const pointers *p, const gp_inst *inst, uint32_t operand)
{
    uint32_t id = gp_operand(inst, operand);
    return id < p->module->bound ? p->of[id] : (provenance){0};
}

static uint32_t variable_behind(const pointers *p, const gp_inst *inst, uint32_t operand)
{
    return provenance_of(p, inst, operand).variable;
}

static bool is_logical_pointer(const gp_module *module, uint32_t type)
{
    return gp_def(module, type)->op == SpvOpTypePointer &&
           gp_type_storage(module, type) != SpvStorageClassPhysicalStorageBuffer;
}

/* An image, a sampler or a logical pointer. */
static bool is_handle(const gp_module *module, uint32_t type)
{
    SpvOp kind = gp_def(module, type)->op;
    return kind == SpvOpTypeImage || kind == SpvOpTypeSampler || kind == SpvOpTypeSampledImage ||
           is_logical_pointer(module, type);
}

static bool makes_variable_pointer(const gp_module *module, const gp_inst *inst)
{
    SpvOp op = inst->op;
    return (op == SpvOpSelect || op == SpvOpPhi || op == SpvOpFunctionCall ||
            op == SpvOpPtrAccessChain || op == SpvOpLoad || op == SpvOpConstantNull) &&
           is_logical_pointer(module, inst->type);
}

static bool enters_matrix(const gp_module *module, const gp_inst *chain)
{
    uint32_t type = gp_type_pointee(module, gp_type_of(module, gp_operand(chain, 0)));
    for (uint32_t i = 1; i < chain->count; i++) {
        if (gp_def(module, type)->op == SpvOpTypeMatrix)
            return true;
        type = gp_type_indexed(module, type, chain->operands[i]);
    }
    return false;
}

static void learn(pointers *p, uint32_t id, provenance more)
{
    provenance *known = &p->of[id];
    p->has_grown |= (more.variable && !known->variable) || (more.indexing && !known->indexing) ||
                    more.is_variable > known->is_variable ||
                    more.is_in_matrix > known->is_in_matrix;
    known->variable = known->variable ? known->variable : more.variable;
    known->indexing = known->indexing ? known->indexing : more.indexing;
    known->is_variable |= more.is_variable;
    known->is_in_matrix |= more.is_in_matrix;
}

static void trace_arguments(pointers *p, const gp_inst *call)
{
    const gp_inst *parameter = gp_inst_next(gp_def(p->module, gp_operand(call, 0)));
    for (uint32_t i = 1; parameter && parameter->op == SpvOpFunctionParameter; i++) {
        learn(p, parameter->id, provenance_of(p, call, i));
        parameter = gp_inst_next(parameter);
    }
}

static void trace_handle(pointers *p, const gp_inst *inst)
{
    const gp_module *module = p->module;
    learn(p, inst->id,
          (provenance){.variable = inst->op == SpvOpVariable ? inst->id : 0,
                       .is_variable = makes_variable_pointer(module, inst),
                       .is_in_matrix = gp_inst_is_chain(inst) && enters_matrix(module, inst),
                       .indexing = gp_find_indexing(module, inst)});
    for (uint32_t i = 0; passes_pointer_on(inst) && i < inst->count; i++)
        learn(p, inst->id, provenance_of(p, inst, i));
    if (inst->op == SpvOpLoad || inst->op == SpvOpImage || inst->op == SpvOpImageTexelPointer ||
        inst->op == SpvOpSampledImage) {
        learn(p, inst->id, (provenance){.indexing = provenance_of(p, inst, 0).indexing});
        if (inst->op == SpvOpSampledImage)
            learn(p, inst->id, (provenance){.indexing = provenance_of(p, inst, 1).indexing});
    }
}

static void trace_pointers(pointers *p)
{
    do {
        p->has_grown = false;
        GP_EACH_INST (inst, p->module) {
            if (inst->op == SpvOpFunctionCall)
                trace_arguments(p, inst);
            if (inst->type && is_handle(p->module, inst->type))
                trace_handle(p, inst);
        }
    } while (p->has_grown);
}

/* Before SPIR-V 1.3, a pointer into one has the same type as a pointer into a storage buffer. */
static bool is_uniform_buffer(const gp_module *module, uint32_t variable)
{
    uint32_t pointer_type = gp_type_of(module, variable);
    if (gp_type_storage(module, pointer_type) != SpvStorageClassUniform)
        return false;
    uint32_t block = gp_type_pointee(module, pointer_type);
    if (gp_def(module, block)->op != SpvOpTypeStruct)
        block = gp_type_member(module, block, 0);
    return gp_decoration(module, block, SpvDecorationBlock, NULL);
}

/* The variable that must be writable for `inst`, or 0. Even an atomic load needs that. */
static uint32_t written_variable(const pointers *p, const gp_inst *inst)
{
    uint32_t glsl = gp_inst_glsl(p->module, inst);
    if (glsl == GLSLstd450Modf || glsl == GLSLstd450Frexp)
        return variable_behind(p, inst, 3);
    bool writes = inst->op == SpvOpStore || inst->op == SpvOpCopyMemory;
    return writes || gp_op_is_atomic(inst->op) ? variable_behind(p, inst, 0) : 0;
}

static bool chooses_between_variables(const pointers *p, const gp_inst *inst)
{
    for (uint32_t i = 0; passes_pointer_on(inst) && i < inst->count; i++) {
        uint32_t variable = variable_behind(p, inst, i);
        if (variable && variable != p->of[inst->id].variable)
            return true;
    }
    return false;
}

static bool has_negative_index(const pointers *p, const gp_inst *inst)
{
    const gp_module *module = p->module;
    if (!gp_inst_is_chain(inst) || !is_logical_pointer(module, inst->type))
        return false;
    for (uint32_t i = 1; i < inst->count; i++) {
        uint32_t type = gp_type_of(module, inst->operands[i]);
        uint64_t bits;
        if (gp_constants_get(p->constants, inst->operands[i], 0, &bits) &&
            gp_type_is_signed(module, type) &&
            gp_bits_signed(bits, gp_type_width(module, type)) < 0)
            return true;
    }
    return false;
}

static bool holds_matrix(const gp_module *module, uint32_t type, bool *seen)
{
    const gp_inst *inst = gp_def(module, type);
    if (inst->op == SpvOpTypeMatrix)
        return true;
    if (seen[inst->id])
        return false;
    seen[inst->id] = true;
    if (inst->op == SpvOpTypeArray || inst->op == SpvOpTypeRuntimeArray)
        return holds_matrix(module, gp_operand(inst, 0), seen);
    for (uint32_t i = 0; inst->op == SpvOpTypeStruct && i < inst->count; i++) {
        if (holds_matrix(module, inst->operands[i], seen))
            return true;
    }
    return false;
}

/* A pointer that is stored or returned comes back as a variable pointer. */
static bool varies_at_matrix(const pointers *p, const gp_inst *inst)
{
    if (inst->op == SpvOpStore || inst->op == SpvOpReturnValue)
        return provenance_of(p, inst, inst->op == SpvOpStore).is_in_matrix;
    return makes_variable_pointer(p->module, inst) &&
           (p->of[inst->id].is_in_matrix ||
            holds_matrix(p->module, gp_type_pointee(p->module, inst->type), p->seen_types));
}

/* VUID-RuntimeSpirv-None-10134 to 10147. The decoration is all that lets the reference go on. */
static bool lacks_non_uniform_capability(const pointers *p, const gp_inst *inst)
{
    const gp_indexing *indexing = p->of[inst->id].indexing;
    return indexing && gp_decoration(p->module, inst->id, SpvDecorationNonUniform, NULL) &&
           !gp_module_has_capability(p->module, indexing->non_uniform_capability);
}

/* Reconditioning has no zero to put in its place. A phi or a selection may never choose it. */
static bool uses_undefined_handle(const gp_module *module, const gp_inst *inst)
{
    if (inst->op == SpvOpPhi || inst->op == SpvOpSelect)
        return false;
    for (uint32_t i = 0; i < inst->count; i++) {
        const gp_inst *operand = gp_def(module, inst->operands[i]);
        if (inst->is_id[i] && operand->op == SpvOpUndef && is_handle(module, operand->type))
            return true;
    }
    return false;
}

/* The number of 32-bit integers in a built-in of compute shaders, or 0 for another. */
static uint32_t built_in_size(uint32_t built_in)
{
    switch (built_in) {
    case SpvBuiltInLocalInvocationIndex:
    case SpvBuiltInDeviceIndex:
    case SpvBuiltInSubgroupSize:
    case SpvBuiltInNumSubgroups:
    case SpvBuiltInSubgroupId:
    case SpvBuiltInSubgroupLocalInvocationId:
        return 1;
    case SpvBuiltInNumWorkgroups:
    case SpvBuiltInWorkgroupSize:
    case SpvBuiltInWorkgroupId:
    case SpvBuiltInLocalInvocationId:
    case SpvBuiltInGlobalInvocationId:
        return 3;
    default:
        return built_in >= SpvBuiltInSubgroupEqMask && built_in <= SpvBuiltInSubgroupLtMask ? 4 : 0;
    }
}

/* The validator does not get as far as the built-ins once it has met a needless layout. */
static bool is_mistyped_built_in(const gp_module *module, const gp_inst *inst)
{
    uint32_t built_in;
    if (!inst->type || !gp_decoration(module, inst->id, SpvDecorationBuiltIn, &built_in))
        return false;
    uint32_t size = built_in_size(built_in);
    uint32_t type = inst->op == SpvOpVariable ? gp_type_pointee(module, inst->type) : inst->type;
    return size > 0 && (!gp_type_is_int(module, type) || gp_type_width(module, type) != 32 ||
                        gp_type_components(module, type) != size);
}

/* The rule that `inst` breaks, or NULL. */
static const char *find_broken_rule(const pointers *p, const gp_inst *inst)
{
    if (is_uniform_buffer(p->module, written_variable(p, inst)))
        return "a uniform buffer can be neither written nor used in an atomic";
    if (chooses_between_variables(p, inst) &&
        !gp_module_has_capability(p->module, SpvCapabilityVariablePointers))
        return "choosing between pointers into different buffers needs the capability "
               "VariablePointers";
    if (has_negative_index(p, inst))
        return "a constant index must not be negative, even in code that never runs";
    if (uses_undefined_handle(p->module, inst))
        return "an image, a sampler or a pointer must not be OpUndef";
    if (varies_at_matrix(p, inst))
        return "a variable pointer must not point to or into a matrix";
    if (inst->op == SpvOpArrayLength && provenance_of(p, inst, 0).is_variable)
        return "OpArrayLength must not be given a variable pointer";
    if (lacks_non_uniform_capability(p, inst))
        return "a NonUniform choice of descriptor needs the NonUniformIndexing capability of its "
               "kind";
    return NULL;
}

static bool check_instructions(gp_arena *arena, gp_spirv code, const gp_reflection *shader,
                               gp_error *error)
{
    const gp_module *module = shader->module;
    pointers p = {module, shader->constants, GP_NEW_ARRAY(arena, provenance, module->bound),
                  .seen_types = GP_NEW_ARRAY(arena, bool, module->bound)};
    if (!p.of || !p.seen_types)
        return gp_fail_memory(error);
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_GLOBALS) {
        if (is_mistyped_built_in(module, inst))
            return gp_fail(error, GP_ERROR_INVALID_MODULE,
                           "a built-in must have the type that Vulkan gives it: %s",
                           gp_spirv_describe(arena, code, inst->position));
    }
    trace_pointers(&p);
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_FUNCTIONS) {
        const char *rule = find_broken_rule(&p, inst);
        if (rule)
            return gp_fail(error, GP_ERROR_INVALID_MODULE, "%s: %s", rule,
                           gp_spirv_describe(arena, code, inst->position));
    }
    return true;
}

/* Vulkan lets such a job run, but defines nothing that the shader reads or writes there. */
static bool check_format(const gp_job *job, const gp_pipeline *pipeline,
                         const gp_descriptor *descriptor, gp_error *error)
{
    const gp_format *declared = gp_format_by_spirv(descriptor->image.format);
    for (size_t i = 0; descriptor->image.format && declared && i < pipeline->binding_count; i++) {
        const gp_binding *binding = &pipeline->bindings[i];
        if (binding->set == descriptor->set && binding->binding == descriptor->binding &&
            !binding->is_null && gp_binding_format(job, binding) != declared)
            return gp_fail(error, GP_ERROR_INVALID_MODULE,
                           "set %u, binding %u is declared as %s, and the job binds another format",
                           binding->set, binding->binding, declared->name);
    }
    return true;
}

static bool check_pipeline(gp_arena *arena, const gp_job *job, const gp_pipeline *pipeline,
                           gp_error *error)
{
    gp_reflection shader;
    if (!gp_pipeline_reflect(arena, job, pipeline, &shader, error))
        return false;
    for (size_t i = 0; i < shader.descriptor_count; i++) {
        if (!check_format(job, pipeline, &shader.descriptors[i], error))
            return false;
    }
    return check_instructions(arena, job->shaders[pipeline->shader].code, &shader, error);
}

bool gp_check_rules(gp_arena *arena, const gp_job *job, gp_error *error)
{
    gp_pipelines pipelines;
    if (!gp_job_pipelines(arena, job, &pipelines, error))
        return false;
    for (size_t i = 0; i < pipelines.count; i++) {
        if (!check_pipeline(arena, job, pipelines.items[i], error))
            return gp_fail_in(error, "%s", job->shaders[pipelines.items[i]->shader].name);
    }
    return true;
}
