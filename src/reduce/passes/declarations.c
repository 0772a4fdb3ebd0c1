/* Passes over what precedes the code. Once the code is small, that is most of a module. */
#include <string.h>

#include "base/map.h"
#include "reduce/passes/pass.h"
#include "spirv/constants.h"
#include "spirv/decorations.h"

enum {
    REUSE_VARIANTS = 3,
};

static bool is_specializable(const gp_edit *edit, gp_inst *inst)
{
    uint64_t bits;
    return gp_op_has(inst->op, GP_TRAIT_SPECIALIZABLE) &&
           gp_type_scalar(edit->module, inst->type) == inst->type &&
           gp_constants_get(edit->survey->reflection.constants, inst->id, 0, &bits);
}

static void freeze(gp_edit *edit, gp_inst *constant)
{
    uint64_t bits;
    if (gp_constants_get(edit->survey->reflection.constants, constant->id, 0, &bits))
        gp_edit_replace_constant(edit, constant,
                                 gp_scalar_constant(edit->module, constant->type, bits));
}

const gp_pass gp_pass_freeze_specialization = {"freeze specialization", is_specializable, freeze,
                                               1};

/* Promises and hints. Without any other decoration a module might validate, yet be invalid. */
static bool is_optional_decoration(uint32_t decoration)
{
    switch (decoration) {
    case SpvDecorationNoContraction:
    case SpvDecorationRelaxedPrecision:
    case SpvDecorationRestrict:
    case SpvDecorationNonWritable:
    case SpvDecorationNonReadable:
    case SpvDecorationNoSignedWrap:
    case SpvDecorationNoUnsignedWrap:
    case SpvDecorationUniform:
    case SpvDecorationUniformId:
        return true;
    default:
        return false;
    }
}

/* An image without a format needs a feature for each access that it does not rule out. */
static bool is_image_variable(const gp_module *module, uint32_t id)
{
    return gp_type_storage(module, gp_type_of(module, id)) == SpvStorageClassUniformConstant;
}

static const uint32_t loop_hints = SpvLoopControlUnrollMask | SpvLoopControlDontUnrollMask;
static const uint32_t function_promises = SpvFunctionControlPureMask | SpvFunctionControlConstMask;

static bool is_optional(const gp_edit *edit, gp_inst *inst)
{
    switch (inst->op) {
    case SpvOpExtension:
        /* These only bring capabilities and storage classes, whose uses the validator checks. */
        return strstr(gp_operand_string(inst, 0), "_storage") != NULL;
    case SpvOpEntryPoint:
        return strcmp(gp_operand_string(inst, 2), edit->survey->reflection.entry_name) != 0;
    case SpvOpDecorate:
    case SpvOpDecorateId:
        return is_optional_decoration(inst->operands[1]) &&
               !is_image_variable(edit->module, inst->operands[0]);
    case SpvOpMemberDecorate:
        return is_optional_decoration(inst->operands[2]);
    case SpvOpLoopMerge:
        return (inst->operands[2] & ~loop_hints) != 0;
    case SpvOpFunction:
        return (inst->operands[0] & function_promises) != 0;
    default:
        /* Only a module whose failure needs some of these still has any. */
        return gp_inst_is_debug(edit->module, inst) &&
               (!inst->id || !gp_uses_of(&edit->uses, inst->id).first);
    }
}

static void remove_declaration(gp_edit *edit, gp_inst *declaration)
{
    GP_EACH_IN_SECTION (mode, edit->module, GP_SECTION_EXECUTION_MODES) {
        if (declaration->op == SpvOpEntryPoint && mode->operands[0] == declaration->operands[1])
            gp_inst_remove(edit->module, mode);
    }
    uint32_t *operands = declaration->operands;
    if (declaration->op == SpvOpLoopMerge)
        GP_REWRITE(edit->module, declaration, SpvOpLoopMerge, operands[0], operands[1],
                   operands[2] & loop_hints);
    else if (declaration->op == SpvOpFunction)
        operands[0] &= ~function_promises;
    else
        gp_inst_remove(edit->module, declaration);
}

const gp_pass gp_pass_remove_declaration = {"remove declarations", is_optional, remove_declaration,
                                            1};

/*
 * Narrow constants would need their high bits changed. A texel's sign is its format's, and a device
 * has cooperative matrices of some types only.
 */
static bool can_lose_sign(const gp_edit *edit, gp_inst *inst)
{
    return inst->op == SpvOpTypeInt && inst->operands[0] >= 32 && inst->operands[1] == 1 &&
           !gp_declares(edit->module, SpvOpTypeImage, inst->id) &&
           !gp_edit_facts(edit, inst->id).is_setting;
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
static void drop_signedness(gp_edit *edit, gp_inst *type)
{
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

const gp_pass gp_pass_drop_signedness = {"drop signedness", can_lose_sign, drop_signedness, 1};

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

static bool has_own_block_type(const gp_edit *edit, gp_inst *inst)
{
    return is_buffer_variable(inst) && other_block_type(edit->module, inst);
}

static void share_block_type(gp_edit *edit, gp_inst *variable)
{
    variable->type = other_block_type(edit->module, variable);
    gp_inst_move(edit->module, variable, NULL);
}

const gp_pass gp_pass_share_block_type = {"share block types", has_own_block_type, share_block_type,
                                          1};

/* The validator does not always see that an array has outgrown its place in a block. */
static bool can_stand_for(const gp_edit *edit, const gp_inst *other, const gp_inst *constant)
{
    if (other == constant || other->op != SpvOpConstant || other->type != constant->type)
        return false;
    if (!gp_edit_facts(edit, constant->id).is_length)
        return true;
    uint32_t length = other->operands[0];
    return other->count == 1 && length > 0 && length < constant->operands[0];
}

static uint32_t nth_other_constant(const gp_edit *edit, const gp_inst *constant, uint32_t n)
{
    GP_EACH_IN_SECTION (other, edit->module, GP_SECTION_GLOBALS) {
        if (can_stand_for(edit, other, constant) && n-- == 0)
            return other->id;
    }
    return 0;
}

static bool has_other_constant(const gp_edit *edit, gp_inst *inst)
{
    if (inst->op == SpvOpConstantComposite)
        return edit->variant == 0 && !gp_is_decorated(edit->module, inst->id);
    return inst->op == SpvOpConstant && !gp_edit_facts(edit, inst->id).is_setting &&
           nth_other_constant(edit, inst, edit->variant);
}

static void reuse_constant(gp_edit *edit, gp_inst *constant)
{
    if (constant->op == SpvOpConstantComposite)
        gp_inst_rewrite(edit->module, constant, SpvOpConstantNull, NULL, 0);
    else
        gp_edit_replace_constant(edit, constant, nth_other_constant(edit, constant, edit->variant));
}

const gp_pass gp_pass_reuse_constant = {"reuse constants", has_other_constant, reuse_constant,
                                        REUSE_VARIANTS};

/* Passes over the size of the workgroup. */

static bool has_indirect_size(const gp_edit *edit, gp_inst *inst)
{
    const gp_reflection *reflection = &edit->survey->reflection;
    return inst->op == SpvOpFunction && inst->id == reflection->entry_function &&
           (reflection->has_local_size_id ||
            gp_find_built_in(edit->module, SpvBuiltInWorkgroupSize));
}

static bool sets_size(const gp_inst *inst, uint32_t function)
{
    uint32_t what = gp_operand(inst, 1);
    if (inst->op == SpvOpDecorate)
        return what == SpvDecorationBuiltIn && inst->operands[2] == SpvBuiltInWorkgroupSize;
    return inst->section == GP_SECTION_EXECUTION_MODES && inst->operands[0] == function &&
           (what == SpvExecutionModeLocalSize || what == SpvExecutionModeLocalSizeId);
}

static void make_size_literal(gp_edit *edit, gp_inst *function)
{
    GP_EACH_UNTIL (inst, edit->module->first, SpvOpFunction) {
        if (sets_size(inst, function->id))
            gp_inst_remove(edit->module, inst);
    }
    const uint32_t *size = edit->survey->reflection.workgroup_size;
    GP_DECLARE(edit->module, SpvOpExecutionMode, 0, function->id, SpvExecutionModeLocalSize,
               size[0], size[1], size[2]);
}

const gp_pass gp_pass_literal_workgroup = {"spell out the workgroup's size", has_indirect_size,
                                           make_size_literal, 1};

enum {
    ONE_INVOCATION,
    HALF_THE_INVOCATIONS,
    ONE_INVOCATION_LESS,
    WORKGROUP_VARIANTS,
};

/* Cooperative matrices tie the size to the device's subgroups, which no validator sees. */
static bool may_shrink(const gp_module *module)
{
    return !gp_module_has_extension(module, "SPV_KHR_cooperative_matrix") &&
           !gp_module_has_extension(module, "SPV_NV_cooperative_matrix");
}

static bool is_local_size(const gp_edit *edit, gp_inst *inst)
{
    return inst->op == SpvOpExecutionMode && inst->operands[1] == SpvExecutionModeLocalSize &&
           may_shrink(edit->module);
}

static void shrink_workgroup(gp_edit *edit, gp_inst *mode)
{
    uint32_t *size = &mode->operands[2];
    for (int axis = 2; axis >= 0; axis--) {
        if (edit->variant == ONE_INVOCATION) {
            size[axis] = 1;
        } else if (size[axis] > 1) {
            size[axis] = edit->variant == HALF_THE_INVOCATIONS ? size[axis] / 2 : size[axis] - 1;
            return;
        }
    }
}

const gp_pass gp_pass_shrink_workgroup = {"shrink the workgroup", is_local_size, shrink_workgroup,
                                          WORKGROUP_VARIANTS};
