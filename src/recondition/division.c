/*
 * Division by zero, signed overflow, and the remainder of a negative operand, which Vulkan leaves
 * undefined.
 */
#include "base/bits.h"
#include "recondition/guards.h"

static uint64_t greatest_signed(const gp_module *module, uint32_t value)
{
    return gp_bits_mask(gp_value_width(module, value)) >> 1;
}

static bool may_be_zero(const gp_module *module, uint32_t value)
{
    return gp_integer_range_of(module, value).low == 0;
}

static bool may_be_negative(const gp_module *module, uint32_t value)
{
    return gp_integer_range_of(module, value).high > greatest_signed(module, value);
}

static uint32_t one_if(gp_guard_pass *pass, uint32_t condition, uint32_t divisor)
{
    return gp_select(pass, condition, gp_int_like(pass, divisor, 1), divisor);
}

static uint32_t one_if_zero(gp_guard_pass *pass, uint32_t divisor)
{
    return one_if(pass, gp_compare_int(pass, SpvOpIEqual, divisor, 0), divisor);
}

static void guard_unsigned(gp_guard_pass *pass, gp_inst *inst)
{
    uint32_t *divisor = gp_arguments(inst) + 1;
    if (may_be_zero(pass->module, *divisor) && gp_begin_guard(pass, inst))
        *divisor = one_if_zero(pass, *divisor);
}

static void guard_signed_quotient(gp_guard_pass *pass, gp_inst *inst)
{
    const gp_module *module = pass->module;
    uint32_t dividend = gp_arguments(inst)[0];
    uint32_t *divisor = gp_arguments(inst) + 1;
    uint64_t least = greatest_signed(module, dividend) + 1;
    uint64_t minus_one = least | (least - 1);
    bool may_overflow = may_be_negative(module, dividend) &&
                        gp_integer_range_of(module, *divisor).high == minus_one;
    if (!may_overflow) {
        guard_unsigned(pass, inst);
    } else if (gp_begin_guard(pass, inst)) {
        uint32_t is_least = gp_compare_int(pass, SpvOpIEqual, dividend, least);
        uint32_t is_minus_one = gp_compare_int(pass, SpvOpIEqual, *divisor, minus_one);
        uint32_t overflows = gp_both(pass, is_least, is_minus_one);
        uint32_t is_zero = gp_compare_int(pass, SpvOpIEqual, *divisor, 0);
        *divisor = one_if(pass, gp_either(pass, overflows, is_zero), *divisor);
    }
}

static uint32_t without_sign_bit(gp_guard_pass *pass, uint32_t value)
{
    if (!may_be_negative(pass->module, value))
        return value;
    return gp_apply_int(pass, SpvOpBitwiseAnd, value, greatest_signed(pass->module, value));
}

static void guard_signed_remainder(gp_guard_pass *pass, gp_inst *inst)
{
    uint32_t *dividend = gp_arguments(inst);
    uint32_t *divisor = dividend + 1;
    bool is_positive =
        !may_be_zero(pass->module, *divisor) && !may_be_negative(pass->module, *divisor);
    if ((is_positive && !may_be_negative(pass->module, *dividend)) || !gp_begin_guard(pass, inst))
        return;
    *dividend = without_sign_bit(pass, *dividend);
    if (!is_positive)
        *divisor = one_if_zero(pass, without_sign_bit(pass, *divisor));
}

/* A quotient by zero is an infinity, which a driver may assume away unless it is told not to. */
static void guard_float(gp_guard_pass *pass, gp_inst *inst)
{
    uint32_t *divisor = inst->operands + 1;
    if (gp_is_constant_nonzero(pass->module, *divisor) ||
        (inst->op == SpvOpFDiv &&
         gp_has_float_mode(pass->module, SpvExecutionModeSignedZeroInfNanPreserve, *divisor)))
        return;
    if (gp_begin_guard(pass, inst))
        *divisor = gp_keep_if(pass, gp_test_nonzero(pass, *divisor), *divisor, 1);
}

void gp_guard_division(gp_guard_pass *pass, gp_inst *inst)
{
    SpvOp op = gp_operation(inst);
    if (op < SpvOpUDiv || op > SpvOpFMod || !gp_type_width(pass->module, inst->type))
        return;
    if (op == SpvOpUDiv || op == SpvOpUMod)
        guard_unsigned(pass, inst);
    else if (op == SpvOpSDiv)
        guard_signed_quotient(pass, inst);
    else if (op == SpvOpSRem || op == SpvOpSMod)
        guard_signed_remainder(pass, inst);
    else if (inst->op == op)
        guard_float(pass, inst);
}
