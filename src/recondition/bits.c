/* Shifts and bit fields that reach past their integer, and promises that one does not wrap. */
#include "recondition/guards.h"

void gp_guard_shift(gp_guard_pass *pass, gp_inst *inst)
{
    SpvOp op = gp_operation(inst);
    if (op != SpvOpShiftLeftLogical && op != SpvOpShiftRightLogical &&
        op != SpvOpShiftRightArithmetic)
        return;
    uint32_t width = gp_value_width(pass->module, inst->id);
    uint32_t *amount = gp_arguments(inst) + 1;
    if (gp_integer_range_of(pass->module, *amount).high >= width && gp_begin_guard(pass, inst))
        *amount = gp_apply_int(pass, SpvOpBitwiseAnd, *amount, width - 1);
}

/*
 * An offset equal to the width becomes 0. That is safe only with a count of 0, where it makes no
 * difference.
 */
void gp_guard_bit_field(gp_guard_pass *pass, gp_inst *inst)
{
    if (inst->op != SpvOpBitFieldInsert && inst->op != SpvOpBitFieldSExtract &&
        inst->op != SpvOpBitFieldUExtract)
        return;
    gp_module *module = pass->module;
    uint32_t width = gp_value_width(module, inst->id);
    uint32_t *offset = &inst->operands[inst->count - 2];
    uint32_t *count = &inst->operands[inst->count - 1];
    uint64_t most_offset = gp_integer_range_of(module, *offset).high;
    uint64_t most_count = gp_integer_range_of(module, *count).high;
    if ((most_offset <= width && most_count <= width - most_offset) || !gp_begin_guard(pass, inst))
        return;

    if (most_offset >= width)
        *offset = gp_apply_int(pass, SpvOpBitwiseAnd, *offset, width - 1);
    uint32_t type = gp_type_of(module, *count);
    uint32_t taken = gp_resize(pass, *offset, type);
    uint32_t room =
        GP_EMIT(&pass->cursor, SpvOpISub, type, gp_const_int(module, type, width), taken);
    *count = gp_extremum(pass, GLSLstd450UMin, *count, room);
}

void gp_guard_wrap(gp_guard_pass *pass, gp_inst *inst)
{
    bool is_promise =
        inst->op == SpvOpDecorate && (inst->operands[1] == SpvDecorationNoSignedWrap ||
                                      inst->operands[1] == SpvDecorationNoUnsignedWrap);
    if (is_promise && gp_begin_guard(pass, inst))
        gp_inst_remove(pass->module, inst);
}
