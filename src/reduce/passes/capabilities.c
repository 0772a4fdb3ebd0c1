/*
 * The pass that removes capabilities. The validator misses many that a module needs (those for
 * 16-bit storage, once there is Int16), and a driver would get the blame for the invalid module. So
 * only those go for which it is plain here that nothing needs them.
 */
#include "reduce/passes/pass.h"

/* What lies in a buffer is in a struct or an array, or behind a device address. */
static bool may_store_width(const gp_module *module, uint32_t width)
{
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_GLOBALS) {
        bool holds = inst->op == SpvOpTypeStruct || inst->op == SpvOpTypeArray ||
                     inst->op == SpvOpTypeRuntimeArray ||
                     gp_type_storage(module, inst->id) == SpvStorageClassPhysicalStorageBuffer;
        for (uint32_t i = 0; holds && i < inst->count; i++) {
            if (inst->is_id[i] && gp_type_width(module, inst->operands[i]) == width)
                return true;
        }
    }
    return false;
}

static bool has_built_in(const gp_module *module, SpvBuiltIn first, SpvBuiltIn last)
{
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_ANNOTATIONS) {
        uint32_t at = inst->op == SpvOpMemberDecorate ? 2 : 1;
        uint32_t built_in = gp_operand(inst, at + 1);
        if (gp_operand(inst, at) == SpvDecorationBuiltIn && built_in >= first && built_in <= last)
            return true;
    }
    return false;
}

static bool has_subgroup_masks(const gp_module *module)
{
    return has_built_in(module, SpvBuiltInSubgroupEqMask, SpvBuiltInSubgroupLtMask);
}

static bool has_subgroup_scope(const gp_edit *edit)
{
    GP_EACH_IN_SECTION (inst, edit->module, GP_SECTION_GLOBALS) {
        bool may_be_subgroup = inst->op != SpvOpConstant || inst->operands[0] == SpvScopeSubgroup;
        if (gp_op_is_constant(inst->op) && may_be_subgroup &&
            gp_edit_facts(edit, inst->id).is_setting)
            return true;
    }
    return false;
}

/* Every subgroup operation names that scope. */
static bool uses_subgroups(const gp_edit *edit)
{
    return has_subgroup_scope(edit) || has_subgroup_masks(edit->module) ||
           has_built_in(edit->module, SpvBuiltInSubgroupSize, SpvBuiltInSubgroupLocalInvocationId);
}

static bool uses_subgroup_family(const gp_module *module, uint32_t capability)
{
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_FUNCTIONS) {
        if (gp_op_has(inst->op, GP_TRAIT_SUBGROUP) && gp_op_is_enabled_by(inst->op, capability))
            return true;
    }
    return capability == SpvCapabilityGroupNonUniform ||
           (capability == SpvCapabilityGroupNonUniformBallot && has_subgroup_masks(module));
}

/* Each family implies GroupNonUniform, so it goes only where that is declared or needless. */
static bool needs_subgroup_capability(const gp_edit *edit, uint32_t capability)
{
    return uses_subgroups(edit) &&
           (uses_subgroup_family(edit->module, capability) ||
            !gp_module_has_capability(edit->module, SpvCapabilityGroupNonUniform));
}

static bool may_need(const gp_edit *edit, uint32_t capability)
{
    const gp_module *module = edit->module;
    switch (capability) {
    case SpvCapabilityInt8:
        return gp_declares(module, SpvOpTypeInt, 8);
    case SpvCapabilityInt16:
        return gp_declares(module, SpvOpTypeInt, 16);
    case SpvCapabilityInt64:
    case SpvCapabilityInt64Atomics:
        return gp_declares(module, SpvOpTypeInt, 64);
    case SpvCapabilityFloat16:
        return gp_declares(module, SpvOpTypeFloat, 16);
    case SpvCapabilityFloat64:
        return gp_declares(module, SpvOpTypeFloat, 64);
    case SpvCapabilityStorageBuffer8BitAccess:
    case SpvCapabilityUniformAndStorageBuffer8BitAccess:
    case SpvCapabilityStoragePushConstant8:
        return may_store_width(module, 8);
    case SpvCapabilityStorageBuffer16BitAccess:
    case SpvCapabilityUniformAndStorageBuffer16BitAccess:
    case SpvCapabilityStoragePushConstant16:
        return may_store_width(module, 16);
    case SpvCapabilityGroupNonUniform:
    case SpvCapabilityGroupNonUniformVote:
    case SpvCapabilityGroupNonUniformArithmetic:
    case SpvCapabilityGroupNonUniformBallot:
    case SpvCapabilityGroupNonUniformShuffle:
    case SpvCapabilityGroupNonUniformShuffleRelative:
    case SpvCapabilityGroupNonUniformClustered:
    case SpvCapabilityGroupNonUniformQuad:
        return needs_subgroup_capability(edit, capability);
    default:
        return true;
    }
}

static bool is_needless(const gp_edit *edit, gp_inst *inst)
{
    return inst->op == SpvOpCapability && !may_need(edit, inst->operands[0]);
}

static void remove_capability(gp_edit *edit, gp_inst *capability)
{
    gp_inst_remove(edit->module, capability);
}

const gp_pass gp_pass_remove_capability = {"remove capabilities", is_needless, remove_capability,
                                           1};
