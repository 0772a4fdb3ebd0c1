#include "verdict/rules.h"

#include "spirv/builder.h"
#include "spirv/decorations.h"
#include "spirv/text.h"
#include "spirv/types.h"

typedef struct {
    const gp_module *module;
    uint32_t *variables; /* by a pointer's id: a variable that it may lead into, or 0 if unknown */
} pointers;

static bool is_access_chain(SpvOp op)
{
    return op == SpvOpAccessChain || op == SpvOpInBoundsAccessChain;
}

static bool passes_pointer_on(SpvOp op)
{
    return is_access_chain(op) || op == SpvOpPtrAccessChain || op == SpvOpCopyObject ||
           op == SpvOpSelect || op == SpvOpPhi;
}

static uint32_t variable_behind(const pointers *p, const gp_inst *inst, uint32_t operand)
{
    uint32_t id = gp_operand(inst, operand);
    return id < p->module->bound ? p->variables[id] : 0;
}

/* One sweep will do: each pointer has an operand that comes before it. */
static void trace_pointers(pointers *p)
{
    GP_EACH_INST (inst, p->module) {
        if (inst->op == SpvOpVariable)
            p->variables[inst->id] = inst->id;
        for (uint32_t i = 0; passes_pointer_on(inst->op) && i < inst->count; i++) {
            if (!p->variables[inst->id])
                p->variables[inst->id] = variable_behind(p, inst, i);
        }
    }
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
    for (uint32_t i = 0; passes_pointer_on(inst->op) && i < inst->count; i++) {
        uint32_t variable = variable_behind(p, inst, i);
        if (variable && variable != p->variables[inst->id])
            return true;
    }
    return false;
}

/* A narrow signed constant has its sign in the top bit of its word too. */
static bool is_negative_constant(const gp_module *module, uint32_t id)
{
    const gp_inst *constant = gp_def(module, id);
    return constant->op == SpvOpConstant && gp_type_is_signed(module, constant->type) &&
           gp_operand(constant, constant->count - 1) > INT32_MAX;
}

static bool has_negative_index(const gp_module *module, const gp_inst *inst)
{
    if (!is_access_chain(inst->op) ||
        gp_type_storage(module, inst->type) == SpvStorageClassPhysicalStorageBuffer)
        return false;
    for (uint32_t i = 1; i < inst->count; i++) {
        if (is_negative_constant(module, inst->operands[i]))
            return true;
    }
    return false;
}

/* An image, a sampler or a logical pointer. */
static bool is_handle(const gp_module *module, uint32_t type)
{
    SpvOp kind = gp_def(module, type)->op;
    if (kind == SpvOpTypePointer)
        return gp_type_storage(module, type) != SpvStorageClassPhysicalStorageBuffer;
    return kind == SpvOpTypeImage || kind == SpvOpTypeSampler || kind == SpvOpTypeSampledImage;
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

/* The rule that `inst` breaks, or NULL. */
static const char *find_broken_rule(const pointers *p, const gp_inst *inst)
{
    if (is_uniform_buffer(p->module, written_variable(p, inst)))
        return "a uniform buffer can be neither written nor used in an atomic";
    if (chooses_between_variables(p, inst) &&
        !gp_module_has_capability(p->module, SpvCapabilityVariablePointers))
        return "choosing between pointers into different buffers needs the capability "
               "VariablePointers";
    if (has_negative_index(p->module, inst))
        return "a constant index must not be negative, even in code that never runs";
    if (uses_undefined_handle(p->module, inst))
        return "an image, a sampler or a pointer must not be OpUndef";
    return NULL;
}

bool gp_check_access_rules(gp_arena *arena, gp_spirv code, gp_error *error)
{
    gp_module *module;
    if (!gp_module_scan(arena, code, &module, error))
        return false;
    pointers p = {module, GP_NEW_ARRAY(arena, uint32_t, module->bound)};
    if (!p.variables)
        return gp_fail_memory(error);
    trace_pointers(&p);
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_FUNCTIONS) {
        const char *rule = find_broken_rule(&p, inst);
        if (rule)
            return gp_fail(error, GP_ERROR_INVALID_MODULE, "%s: %s", rule,
                           gp_spirv_describe(arena, code, inst->position));
    }
    return true;
}
