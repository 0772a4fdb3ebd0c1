/* The arguments for which GLSL.std.450 leaves a result undefined or up to the driver. */
#include <math.h>

#include "base/bits.h"
#include "recondition/pass.h"

/*
 * MatrixInverse is undefined for a singular matrix, so such a matrix becomes the identity.
 * Determinant has no stated precision, and a driver that fuses its products finds a remainder where
 * another finds 0. So that all take the same side of the guard, it is spelled out.
 */

typedef struct {
    uint32_t size;
    uint32_t entries[GP_GUARD_MAX_COMPONENTS][GP_GUARD_MAX_COMPONENTS]; /* by column, then row */
} matrix;

/* By cofactors, of the columns from `column` on and the rows whose bits are set in `rows`. */
static uint32_t determinant(gp_guard_pass *pass, const matrix *m, uint32_t column, uint32_t rows)
{
    uint32_t sum = 0;
    uint32_t term_count = 0;
    for (uint32_t row = 0; row < m->size; row++) {
        uint32_t other_rows = rows & ~(1u << row);
        if (other_rows == rows)
            continue;
        uint32_t term = m->entries[column][row];
        if (other_rows)
            term =
                gp_emit_pinned(pass, SpvOpFMul, term, determinant(pass, m, column + 1, other_rows));
        SpvOp op = term_count % 2 == 0 ? SpvOpFAdd : SpvOpFSub;
        sum = term_count++ == 0 ? term : gp_emit_pinned(pass, op, sum, term);
    }
    return sum;
}

static uint32_t test_invertible(gp_guard_pass *pass, uint32_t value, uint32_t size)
{
    uint32_t scalar = gp_type_scalar(pass->module, gp_type_of(pass->module, value));
    matrix m = {.size = size};
    for (uint32_t column = 0; column < size; column++) {
        for (uint32_t row = 0; row < size; row++)
            m.entries[column][row] =
                GP_EMIT(&pass->cursor, SpvOpCompositeExtract, scalar, value, column, row);
    }
    return gp_test_nonzero(pass, determinant(pass, &m, 0, (1u << size) - 1));
}

static uint32_t unit_vector(gp_module *module, uint32_t type, uint32_t axis, uint32_t count)
{
    uint32_t components[GP_GUARD_MAX_COMPONENTS];
    for (uint32_t i = 0; i < count; i++)
        components[i] = gp_const_float(module, gp_type_scalar(module, type), i == axis);
    return gp_intern(module, SpvOpConstantComposite, type, components, count);
}

static void guard_inverse(gp_guard_pass *pass, gp_inst *inst)
{
    gp_module *module = pass->module;
    uint32_t *value = gp_arguments(inst);
    uint32_t column_type = gp_type_member(module, inst->type, 0);
    uint32_t size = gp_type_components(module, column_type);
    if (size > GP_GUARD_MAX_COMPONENTS || !gp_begin_guard(pass, inst))
        return;
    uint32_t ok = test_invertible(pass, *value, size);
    uint32_t columns[GP_GUARD_MAX_COMPONENTS];
    for (uint32_t i = 0; i < size; i++) {
        uint32_t column = GP_EMIT(&pass->cursor, SpvOpCompositeExtract, column_type, *value, i);
        columns[i] = gp_select(pass, ok, column, unit_vector(module, column_type, i, size));
    }
    *value = gp_emit(&pass->cursor, SpvOpCompositeConstruct, inst->type, columns, size);
}

static gp_interval finite_numbers(const gp_guard_pass *pass, uint32_t value)
{
    double greatest = gp_float_format_of(pass->module, value)->greatest;
    return (gp_interval){-greatest, greatest};
}

/* Undefined if x < 0, or if x = 0 and y <= 0. */
static void guard_pow(gp_guard_pass *pass, gp_inst *inst)
{
    uint32_t *x = gp_arguments(inst);
    uint32_t *y = x + 1;
    gp_interval positive = gp_positive_numbers(pass->module, *x);
    if (gp_is_constant_within(pass->module, *x, positive) || !gp_begin_guard(pass, inst))
        return;
    uint32_t x_is_positive = gp_test_within(pass, *x, positive);
    uint32_t x_is_not_negative = gp_test_within(pass, *x, (gp_interval){0, INFINITY});
    uint32_t y_is_positive = gp_test_within(pass, *y, positive);
    uint32_t ok = gp_either(pass, x_is_positive, gp_both(pass, x_is_not_negative, y_is_positive));
    *x = gp_keep_if(pass, ok, *x, 1);
    *y = gp_keep_if(pass, ok, *y, 1);
}

/* Undefined if both are 0. */
static void guard_atan2(gp_guard_pass *pass, gp_inst *inst)
{
    uint32_t *y = gp_arguments(inst);
    uint32_t *x = y + 1;
    if (gp_is_constant_nonzero(pass->module, *x) || gp_is_constant_nonzero(pass->module, *y) ||
        !gp_begin_guard(pass, inst))
        return;
    uint32_t x_is_nonzero = gp_test_nonzero(pass, *x);
    uint32_t ok = gp_either(pass, x_is_nonzero, gp_test_nonzero(pass, *y));
    *y = gp_keep_if(pass, ok, *y, 0);
    *x = gp_keep_if(pass, ok, *x, 1);
}

/* Whether both are constants and each component of `low` is below that of `high`. */
static bool are_ordered_floats(const gp_module *module, uint32_t low, uint32_t high)
{
    uint32_t count = gp_type_components(module, gp_type_of(module, low));
    for (uint32_t i = 0; i < count && i < GP_GUARD_MAX_COMPONENTS; i++) {
        double a, b;
        if (!gp_float_constant(module, low, i, &a) || !gp_float_constant(module, high, i, &b) ||
            !(a < b))
            return false;
    }
    return true;
}

static bool are_ordered_integers(const gp_module *module, uint32_t low, uint32_t high,
                                 bool is_signed)
{
    uint32_t count = gp_type_components(module, gp_type_of(module, low));
    uint32_t width = gp_value_width(module, low);
    for (uint32_t i = 0; i < count && i < GP_GUARD_MAX_COMPONENTS; i++) {
        uint64_t a, b;
        if (!gp_constant_bits(module, low, i, &a) || !gp_constant_bits(module, high, i, &b) ||
            (is_signed ? gp_bits_signed(a, width) > gp_bits_signed(b, width) : a > b))
            return false;
    }
    return true;
}

/* Undefined if the lower bound is above the upper, which is therefore raised to it. */
static void guard_integer_clamp(gp_guard_pass *pass, gp_inst *inst)
{
    bool is_signed = gp_inst_glsl(pass->module, inst) == GLSLstd450SClamp;
    uint32_t *low = gp_arguments(inst) + 1;
    uint32_t *high = low + 1;
    if (!are_ordered_integers(pass->module, *low, *high, is_signed) && gp_begin_guard(pass, inst))
        *high = gp_extremum(pass, is_signed ? GLSLstd450SMax : GLSLstd450UMax, *high, *low);
}

static void guard_float_clamp(gp_guard_pass *pass, gp_inst *inst)
{
    uint32_t *low = gp_arguments(inst) + 1;
    uint32_t *high = low + 1;
    bool is_ordered = are_ordered_floats(pass->module, *low, *high);
    if ((is_ordered && gp_inst_glsl(pass->module, inst) == GLSLstd450NClamp) ||
        !gp_begin_guard(pass, inst))
        return;
    inst->operands[1] = GLSLstd450NClamp;
    if (!is_ordered)
        *high = gp_select(pass, gp_compare(pass, SpvOpFOrdGreaterThan, *low, *high), *low, *high);
}

/* Undefined unless edge0 < edge1. */
static void guard_smooth_step(gp_guard_pass *pass, gp_inst *inst)
{
    uint32_t *edges = gp_arguments(inst);
    if (are_ordered_floats(pass->module, edges[0], edges[1]) || !gp_begin_guard(pass, inst))
        return;
    uint32_t ok = gp_compare(pass, SpvOpFOrdLessThan, edges[0], edges[1]);
    edges[0] = gp_keep_if(pass, ok, edges[0], 0);
    edges[1] = gp_keep_if(pass, ok, edges[1], 1);
}

/* The exponent that frexp finds in `x`, or 0 if that is more. */
static uint32_t exponent_above_zero(gp_guard_pass *pass, uint32_t x)
{
    gp_module *module = pass->module;
    uint32_t type = gp_type_of(module, x);
    uint32_t scalar = gp_type_int(module, 32, true);
    uint32_t integers = gp_type_vector(module, scalar, gp_type_components(module, type));
    uint32_t pair = GP_INTERN(module, SpvOpTypeStruct, 0, type, integers);
    uint32_t parts = GP_EMIT_GLSL(&pass->cursor, GLSLstd450FrexpStruct, pair, x);
    uint32_t exponent = GP_EMIT(&pass->cursor, SpvOpCompositeExtract, integers, parts, 1);
    return gp_extremum(pass, GLSLstd450SMax, exponent, gp_int_like(pass, exponent, 0));
}

/* Undefined if the product overflows or the exponent exceeds the format's, so that is lowered. */
static void guard_ldexp(gp_guard_pass *pass, gp_inst *inst)
{
    gp_module *module = pass->module;
    uint32_t *x = gp_arguments(inst);
    uint32_t *exponent = x + 1;
    if (!gp_begin_guard(pass, inst))
        return;
    *x = gp_keep_if(pass, gp_test_within(pass, *x, finite_numbers(pass, *x)), *x, 0);
    uint32_t taken = exponent_above_zero(pass, *x);
    uint32_t most = gp_int_like(pass, taken, gp_float_format_of(module, *x)->max_exponent);
    uint32_t room = GP_EMIT(&pass->cursor, SpvOpISub, gp_type_of(module, taken), most, taken);
    if (gp_value_width(module, *exponent) == 8)
        room = gp_extremum(pass, GLSLstd450SMin, room, gp_int_like(pass, room, INT8_MAX));
    room = gp_resize(pass, room, gp_type_of(module, *exponent));
    *exponent = gp_extremum(pass, GLSLstd450SMin, *exponent, room);
}

/* It divides by the length. */
static void guard_normalize(gp_guard_pass *pass, gp_inst *inst)
{
    if (!gp_begin_guard(pass, inst))
        return;
    uint32_t *x = gp_arguments(inst);
    uint32_t scalar = gp_type_scalar(pass->module, inst->type);
    uint32_t square =
        GP_EMIT(&pass->cursor, scalar == inst->type ? SpvOpFMul : SpvOpDot, scalar, *x, *x);
    uint32_t ok = gp_test_within(pass, square, gp_positive_numbers(pass->module, square));
    *x = gp_keep_if(pass, ok, *x, 1);
}

/*
 * Packing clamps and rounds, which leaves a NaN and a tie to the driver. So it is given the number
 * that stands for the code that NClamp and RoundEven choose.
 */
static void guard_pack_normalised(gp_guard_pass *pass, gp_inst *inst)
{
    gp_module *module = pass->module;
    if (!gp_begin_guard(pass, inst))
        return;
    uint32_t instruction = gp_inst_glsl(module, inst);
    bool is_signed =
        instruction == GLSLstd450PackSnorm4x8 || instruction == GLSLstd450PackSnorm2x16;
    bool is_4x8 = instruction == GLSLstd450PackSnorm4x8 || instruction == GLSLstd450PackUnorm4x8;
    double greatest_code = (double)(gp_bits_mask(is_4x8 ? 8 : 16) >> is_signed);

    uint32_t *x = gp_arguments(inst);
    uint32_t type = gp_type_of(module, *x);
    uint32_t low = gp_const_float(module, type, is_signed ? -1 : 0);
    uint32_t high = gp_const_float(module, type, 1);
    uint32_t clamped = GP_EMIT_GLSL(&pass->cursor, GLSLstd450NClamp, type, *x, low, high);
    uint32_t scaled =
        gp_emit_pinned(pass, SpvOpFMul, clamped, gp_const_float(module, type, greatest_code));
    uint32_t code = GP_EMIT_GLSL(&pass->cursor, GLSLstd450RoundEven, type, scaled);
    *x = gp_emit_pinned(pass, SpvOpFMul, code, gp_const_float(module, type, 1 / greatest_code));
}

/* Unspecified if the bits spell an infinity or a NaN. */
static void guard_pack_double(gp_guard_pass *pass, gp_inst *inst)
{
    const uint64_t exponent_bits = 0x7ff00000;
    if (!gp_begin_guard(pass, inst))
        return;
    uint32_t *halves = gp_arguments(inst);
    uint32_t scalar = gp_type_scalar(pass->module, gp_type_of(pass->module, *halves));
    uint32_t high = GP_EMIT(&pass->cursor, SpvOpCompositeExtract, scalar, *halves, 1);
    uint32_t exponent = gp_apply_int(pass, SpvOpBitwiseAnd, high, exponent_bits);
    uint32_t ok = gp_compare_int(pass, SpvOpINotEqual, exponent, exponent_bits);
    *halves = gp_select(pass, ok, *halves, gp_int_like(pass, *halves, 0));
}

/* Functions of one argument that are defined on an interval, and what stands in outside it. */
static void guard_by_interval(gp_guard_pass *pass, gp_inst *inst, uint32_t instruction)
{
    switch (instruction) {
    case GLSLstd450Asin:
    case GLSLstd450Acos:
        gp_guard_interval(pass, inst, (gp_interval){-1, 1}, 0);
        break;
    case GLSLstd450Acosh:
        gp_guard_interval(pass, inst, (gp_interval){1, INFINITY}, 1);
        break;
    case GLSLstd450Atanh:
        gp_guard_interval(pass, inst,
                          (gp_interval){-1, 1, .low_is_open = true, .high_is_open = true}, 0);
        break;
    case GLSLstd450Sqrt:
        gp_guard_interval(pass, inst, (gp_interval){0, INFINITY}, 0);
        break;
    case GLSLstd450Log:
    case GLSLstd450Log2:
    case GLSLstd450InverseSqrt:
        gp_guard_interval(pass, inst, gp_positive_numbers(pass->module, *gp_arguments(inst)), 1);
        break;
    case GLSLstd450Frexp:
    case GLSLstd450FrexpStruct:
        gp_guard_interval(pass, inst, finite_numbers(pass, *gp_arguments(inst)), 0);
        break;
    default:
        break;
    }
}

static void (*const special_guards[GLSLstd450Count])(gp_guard_pass *pass, gp_inst *inst) = {
    [GLSLstd450Atan2] = guard_atan2,
    [GLSLstd450Pow] = guard_pow,
    [GLSLstd450MatrixInverse] = guard_inverse,
    [GLSLstd450FClamp] = guard_float_clamp,
    [GLSLstd450NClamp] = guard_float_clamp,
    [GLSLstd450UClamp] = guard_integer_clamp,
    [GLSLstd450SClamp] = guard_integer_clamp,
    [GLSLstd450SmoothStep] = guard_smooth_step,
    [GLSLstd450Ldexp] = guard_ldexp,
    [GLSLstd450PackSnorm4x8] = guard_pack_normalised,
    [GLSLstd450PackUnorm4x8] = guard_pack_normalised,
    [GLSLstd450PackSnorm2x16] = guard_pack_normalised,
    [GLSLstd450PackUnorm2x16] = guard_pack_normalised,
    [GLSLstd450PackDouble2x32] = guard_pack_double,
    [GLSLstd450Normalize] = guard_normalize,
};

/* Each of these settles what the other leaves to the driver: a tie, or a NaN operand. */
static const enum GLSLstd450 stricter_siblings[GLSLstd450Count] = {
    [GLSLstd450Round] = GLSLstd450RoundEven,
    [GLSLstd450FMin] = GLSLstd450NMin,
    [GLSLstd450FMax] = GLSLstd450NMax,
};

void gp_guard_domain(gp_guard_pass *pass, gp_inst *inst)
{
    uint32_t instruction = gp_inst_glsl(pass->module, inst);
    if (instruction >= GLSLstd450Count)
        return;
    if (special_guards[instruction])
        special_guards[instruction](pass, inst);
    else if (!stricter_siblings[instruction])
        guard_by_interval(pass, inst, instruction);
    else if (gp_begin_guard(pass, inst))
        inst->operands[1] = stricter_siblings[instruction];
}
