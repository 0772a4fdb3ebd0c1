/* Passes over what precedes the code. Once the code is small, that is most of a module. */
#include <string.h>

#include "base/map.h"
#include "reduce/passes/pass.h"
#include "spirv/constants.h"
#include "spirv/decorations.h"

enum {
    REUSE_VARIANTS = 3,
};

static bool is_specializable(const gp_edit *edit, gp_inst *inst, uint32_t variant)
{
    (void)edit;
    (void)variant;
    return inst->op == SpvOpSpecConstant || inst->op == SpvOpSpecConstantTrue ||
           inst->op == SpvOpSpecConstantFalse;
}

static const gp_constant *given_value(const gp_edit *edit, const gp_inst *constant)
{
    uint32_t id;
    if (!gp_decoration(edit->module, constant->id, SpvDecorationSpecId, &id))
        return NULL;
    for (size_t i = edit->pipeline->constant_count; i-- > 0;) {
        if (edit->pipeline->constants[i].id == id)
            return &edit->pipeline->constants[i];
    }
    return NULL;
}

static void freeze(gp_edit *edit, gp_inst *constant, uint32_t variant)
{
    (void)variant;
    gp_module *module = edit->module;
    const gp_constant *given = given_value(edit, constant);
    uint64_t bits = gp_operand(constant, 0) | (uint64_t)gp_operand(constant, 1) << 32;
    bits = given ? given->bits : bits | (constant->op == SpvOpSpecConstantTrue);
    uint32_t frozen = gp_type_is_bool(module, constant->type)
                          ? gp_const_bool(module, constant->type, bits != 0)
                          : gp_const_int(module, constant->type, bits);
    gp_edit_replace_constant(edit, constant, frozen);
}

const gp_pass gp_pass_freeze_specialization = {"freeze specialization", is_specializable, freeze,
                                               1};

/*
 * These two list only what the validator is sure to miss if it is needed. A module that lacks
 * anything else might pass and still be invalid, and a driver would get the blame.
 */
static bool is_checked_capability(uint32_t capability)
{
    switch (capability) {
    case SpvCapabilityInt8:
    case SpvCapabilityInt16:
    case SpvCapabilityInt64:
    case SpvCapabilityFloat16:
    case SpvCapabilityFloat64:
    case SpvCapabilityStorageBuffer8BitAccess:
    case SpvCapabilityStorageBuffer16BitAccess:
    case SpvCapabilityUniformAndStorageBuffer8BitAccess:
    case SpvCapabilityUniformAndStorageBuffer16BitAccess:
        return true;
    default:
        return capability >= SpvCapabilityGroupNonUniform &&
               capability <= SpvCapabilityGroupNonUniformQuad;
    }
}

static bool is_optional_decoration(uint32_t decoration, uint32_t value)
{
    switch (decoration) {
    case SpvDecorationBuiltIn:
        return value == SpvBuiltInWorkgroupSize;
    case SpvDecorationNoContraction:
    case SpvDecorationRelaxedPrecision:
    case SpvDecorationRestrict:
    case SpvDecorationNonWritable:
    case SpvDecorationNonReadable:
    case SpvDecorationNoSignedWrap:
    case SpvDecorationNoUnsignedWrap:
        return true;
    default:
        return false;
    }
}

static bool is_optional(const gp_edit *edit, gp_inst *inst, uint32_t variant)
{
    (void)variant;
    switch (inst->op) {
    case SpvOpCapability:
        return is_checked_capability(inst->operands[0]);
    case SpvOpExtension:
        return strstr(gp_operand_string(inst, 0), "_storage") != NULL;
    case SpvOpEntryPoint:
        return strcmp(gp_operand_string(inst, 2), edit->pipeline->entry) != 0;
    case SpvOpDecorate:
        /* An image without a format needs a feature for each access that it does not rule out. */
        return is_optional_decoration(inst->operands[1], gp_operand(inst, 2)) &&
               gp_type_storage(edit->module, gp_type_of(edit->module, inst->operands[0])) !=
                   SpvStorageClassUniformConstant;
    case SpvOpMemberDecorate:
        return is_optional_decoration(inst->operands[2], gp_operand(inst, 3));
    default:
        return false;
    }
}

static void remove_declaration(gp_edit *edit, gp_inst *declaration, uint32_t variant)
{
    (void)variant;
    GP_EACH_IN_SECTION (mode, edit->module, GP_SECTION_EXECUTION_MODES) {
        if (declaration->op == SpvOpEntryPoint && mode->operands[0] == declaration->operands[1])
            gp_inst_remove(edit->module, mode);
    }
    gp_inst_remove(edit->module, declaration);
}

const gp_pass gp_pass_remove_declaration = {"remove declarations", is_optional, remove_declaration,
                                            1};

/* Narrow constants would need their high bits changed. */
static bool is_wide_signed_type(const gp_edit *edit, gp_inst *inst, uint32_t variant)
{
    (void)edit;
    (void)variant;
    return inst->op == SpvOpTypeInt && inst->operands[0] >= 32 && inst->operands[1] == 1;
}

/* Replaces an undecorated type or constant by an equal one that `seen` holds. */
static void merge_if_repeated(gp_edit *edit, gp_inst *inst, gp_map *seen)
{
    uint32_t *key = gp_module_alloc(edit->module, inst->count + 2, sizeof *key);
    if (!key || gp_is_decorated(edit->module, inst->id))
        return;
    key[0] = inst->op;
    key[1] = gp_edit_resolve(edit, inst->type);
    for (uint32_t i = 0; i < inst->count; i++)
        key[2 + i] = inst->is_id[i] ? gp_edit_resolve(edit, inst->operands[i]) : inst->operands[i];
    uint64_t *first = gp_map_insert(seen, key, (inst->count + 2) * sizeof *key, NULL);
    if (first && *first)
        gp_edit_replace(edit, inst, (uint32_t)*first);
    else if (first)
        *first = inst->id;
}

/* Opcodes say how an integer is read, so the type's signedness rarely matters. */
static void drop_signedness(gp_edit *edit, gp_inst *type, uint32_t variant)
{
    (void)variant;
    gp_module *module = edit->module;
    type->operands[1] = 0;
    gp_map seen = {.arena = module->arena};
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_GLOBALS) {
        if (gp_op_is_type(inst->op) || gp_op_is_constant(inst->op))
            merge_if_repeated(edit, inst, &seen);
    }
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_FUNCTIONS) {
        if (inst->op != SpvOpBitcast)
            continue;
        uint32_t source_type = gp_type_of(module, inst->operands[0]);
        if (gp_edit_resolve(edit, source_type) == gp_edit_resolve(edit, inst->type))
            gp_edit_replace(edit, inst, inst->operands[0]);
    }
}

const gp_pass gp_pass_drop_signedness = {"drop signedness", is_wide_signed_type, drop_signedness,
                                         1};

static bool is_buffer_variable(const gp_inst *inst)
{
    uint32_t storage = gp_operand(inst, 0);
    return inst->op == SpvOpVariable &&
           (storage == SpvStorageClassStorageBuffer || storage == SpvStorageClassUniform);
}

static uint32_t other_block_type(const gp_module *module, const gp_inst *variable)
{
    GP_EACH_IN_SECTION (other, module, GP_SECTION_GLOBALS) {
        if (is_buffer_variable(other) && other->operands[0] == variable->operands[0] &&
            other->type != variable->type)
            return other->type;
    }
    return 0;
}

static bool has_own_block_type(const gp_edit *edit, gp_inst *inst, uint32_t variant)
{
    (void)variant;
    return is_buffer_variable(inst) && other_block_type(edit->module, inst);
}

static void share_block_type(gp_edit *edit, gp_inst *variable, uint32_t variant)
{
    (void)variant;
    variable->type = other_block_type(edit->module, variable);
    gp_inst_move(edit->module, variable, NULL);
}

const gp_pass gp_pass_share_block_type = {"share block types", has_own_block_type, share_block_type,
                                          1};

static uint32_t nth_other_constant(const gp_module *module, const gp_inst *constant, uint32_t n)
{
    GP_EACH_IN_SECTION (other, module, GP_SECTION_GLOBALS) {
        if (other != constant && other->op == SpvOpConstant && other->type == constant->type &&
            n-- == 0)
            return other->id;
    }
    return 0;
}

static bool has_other_constant(const gp_edit *edit, gp_inst *inst, uint32_t variant)
{
    if (inst->op == SpvOpConstantComposite)
        return variant == 0 && !gp_is_decorated(edit->module, inst->id);
    return inst->op == SpvOpConstant && nth_other_constant(edit->module, inst, variant);
}

static void reuse_constant(gp_edit *edit, gp_inst *constant, uint32_t variant)
{
    if (constant->op == SpvOpConstantComposite)
        gp_inst_rewrite(edit->module, constant, SpvOpConstantNull, NULL, 0);
    else
        gp_edit_replace_constant(edit, constant,
                                 nth_other_constant(edit->module, constant, variant));
}

const gp_pass gp_pass_reuse_constant = {"reuse constants", has_other_constant, reuse_constant,
                                        REUSE_VARIANTS};

enum {
    ONE_INVOCATION,
    HALF_THE_INVOCATIONS,
    ONE_INVOCATION_LESS,
    WORKGROUP_VARIANTS,
};

static bool is_local_size(const gp_edit *edit, gp_inst *inst, uint32_t variant)
{
    (void)edit;
    (void)variant;
    return inst->op == SpvOpExecutionMode && inst->operands[1] == SpvExecutionModeLocalSize;
}

static void shrink_workgroup(gp_edit *edit, gp_inst *mode, uint32_t variant)
{
    (void)edit;
    uint32_t *size = &mode->operands[2];
    for (int axis = 2; axis >= 0; axis--) {
        if (variant == ONE_INVOCATION) {
            size[axis] = 1;
        } else if (size[axis] > 1) {
            size[axis] = variant == HALF_THE_INVOCATIONS ? size[axis] / 2 : size[axis] - 1;
            return;
        }
    }
}

const gp_pass gp_pass_shrink_workgroup = {"shrink the workgroup", is_local_size, shrink_workgroup,
                                          WORKGROUP_VARIANTS};
