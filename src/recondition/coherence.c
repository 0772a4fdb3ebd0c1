/* Buffers and images that a barrier is meant to order, which it does only if they are Coherent. */
#include "recondition/pass.h"

/* The kinds of memory that any barrier of the input names. */
static uint64_t ordered_memory(const gp_module *module)
{
    uint64_t all = 0;
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_FUNCTIONS) {
        uint64_t semantics = 0;
        if (inst->op == SpvOpControlBarrier || inst->op == SpvOpMemoryBarrier)
            gp_constant_bits(module, inst->operands[inst->count - 1], 0, &semantics);
        all |= semantics;
    }
    return all;
}

/* The semantics that order a variable, or 0 if it cannot be Coherent. */
static uint64_t memory_of(const gp_module *module, SpvStorageClass storage, const gp_inst *type)
{
    if (type->op == SpvOpTypeImage)
        return type->operands[GP_TYPE_IMAGE_SAMPLED] == 2 ? SpvMemorySemanticsImageMemoryMask : 0;
    bool is_storage_buffer = storage == SpvStorageClassStorageBuffer ||
                             gp_decoration(module, type->id, SpvDecorationBufferBlock, NULL);
    return is_storage_buffer ? SpvMemorySemanticsUniformMemoryMask : 0;
}

void gp_guard_coherence(gp_guard_pass *pass)
{
    gp_module *module = pass->module;
    const gp_inst *model = gp_section_first(module, GP_SECTION_MEMORY_MODEL);
    if (!model || gp_operand(model, 1) == SpvMemoryModelVulkan)
        return;
    uint64_t ordered = ordered_memory(module);
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_GLOBALS) {
        if (inst->op != SpvOpVariable)
            continue;
        const gp_inst *type = gp_def(module, gp_type_pointee(module, inst->type));
        if (type->op == SpvOpTypeArray || type->op == SpvOpTypeRuntimeArray)
            type = gp_def(module, type->operands[0]);
        if (ordered & memory_of(module, gp_type_storage(module, inst->type), type) &&
            !gp_variable_decoration(module, inst->id, type->id, SpvDecorationCoherent) &&
            !gp_variable_decoration(module, inst->id, type->id, SpvDecorationNonWritable) &&
            gp_begin_guard(pass, inst))
            GP_DECORATE(module, inst->id, SpvDecorationCoherent);
    }
}
