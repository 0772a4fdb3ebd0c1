/*
 * Float statements. Exact ones work on whole numbers and feed later statements. An inexact result
 * is known only as an interval, so it goes straight to an output word, where it is checked as one.
 */
#include "fuzz/generate/gen.h"

static uint32_t with_number(gp_gen *g, SpvOp op, uint32_t value, double number)
{
    uint32_t type = gp_type_of(g->module, value);
    return GP_GEN(g, op, type, value, gp_const_float(g->module, type, number));
}

void gp_gen_offer_float(gp_gen *g, uint32_t value)
{
    uint32_t type = gp_type_of(g->module, value);
    if (gp_gen_chance(g, 55)) {
        gp_gen_offer(g, GP_GEN(g, SpvOpConvertFToS, gp_gen_type_like(g, type, g->u32), value));
        return;
    }
    uint32_t least = gp_const_float(g->module, type, -GP_GEN_FLOAT_LIMIT);
    uint32_t most = gp_const_float(g->module, type, GP_GEN_FLOAT_LIMIT);
    gp_gen_offer(g, GP_GEN_GLSL(g, FClamp, type, value, least, most));
}

/* ---- Exact ---- */

static uint32_t round_quarters(gp_gen *g, uint32_t x, uint32_t type)
{
    static const enum GLSLstd450 roundings[] = {GLSLstd450Floor, GLSLstd450Ceil, GLSLstd450Trunc,
                                                GLSLstd450RoundEven};
    uint32_t quarters = with_number(g, SpvOpFMul, x, 0.25);
    if (gp_gen_chance(g, 20))
        return with_number(g, SpvOpFMul, GP_GEN_GLSL(g, Fract, type, quarters), 4);
    return GP_EMIT_GLSL(&g->code, GP_GEN_PICK(g, roundings), type, quarters);
}

/* The result is within the limit if the operands are. */
static uint32_t bounded_step(gp_gen *g, uint32_t x, uint32_t type)
{
    static const enum GLSLstd450 unary[] = {GLSLstd450FAbs, GLSLstd450FSign};
    static const enum GLSLstd450 binary[] = {GLSLstd450FMin, GLSLstd450FMax, GLSLstd450NMin,
                                             GLSLstd450NMax, GLSLstd450Step};
    switch (gp_gen_below(g, 6)) {
    case 0:
        return GP_GEN(g, SpvOpFNegate, type, x);
    case 1:
        return GP_EMIT_GLSL(&g->code, GP_GEN_PICK(g, unary), type, x);
    case 2:
    case 3:
        return round_quarters(g, x, type);
    default: {
        uint32_t y = gp_gen_operand(g, type);
        return GP_EMIT_GLSL(&g->code, GP_GEN_PICK(g, binary), type, x, y);
    }
    }
}

static uint32_t scale_by_power_of_two(gp_gen *g, uint32_t x, uint32_t type)
{
    uint32_t exponent = gp_gen_value_of(g, gp_gen_type_like(g, type, gp_gen_int_scalar(g)));
    exponent = gp_gen_with_constant(g, SpvOpBitwiseAnd, exponent, 3);
    return GP_GEN_GLSL(g, Ldexp, type, x, exponent);
}

static uint32_t vector_product(gp_gen *g, uint32_t x, uint32_t type)
{
    uint32_t scalar = gp_type_scalar(g->module, type);
    if (gp_gen_chance(g, 30))
        return GP_GEN(g, SpvOpVectorTimesScalar, type, x, gp_gen_operand(g, scalar));
    uint32_t y = gp_gen_operand(g, type);
    if (gp_type_components(g->module, type) == 3 && gp_gen_chance(g, 50))
        return GP_GEN_GLSL(g, Cross, type, x, y);
    return GP_GEN(g, SpvOpDot, scalar, x, y);
}

static uint32_t growing_step(gp_gen *g, uint32_t x, uint32_t type)
{
    static const SpvOp operators[] = {SpvOpFAdd, SpvOpFSub, SpvOpFMul};
    if (gp_gen_length(g, type) > 0 && gp_gen_chance(g, 35))
        return vector_product(g, x, type);
    if (gp_gen_chance(g, 12))
        return scale_by_power_of_two(g, x, type);
    uint32_t y = gp_gen_operand(g, type);
    if (gp_gen_chance(g, 30)) {
        enum GLSLstd450 op = gp_gen_chance(g, 60) ? GLSLstd450Fma : GLSLstd450FMix;
        uint32_t z = op == GLSLstd450Fma ? gp_gen_operand(g, type)
                                         : gp_const_float(g->module, type, gp_gen_below(g, 2));
        return GP_EMIT_GLSL(&g->code, op, type, x, y, z);
    }
    uint32_t result = GP_GEN(g, GP_GEN_PICK(g, operators), type, x, y);
    if (gp_gen_chance(g, 20))
        GP_DECORATE(g->module, result, SpvDecorationNoContraction);
    if (gp_gen_chance(g, 40))
        result = GP_GEN(g, SpvOpFAdd, type, result, gp_gen_operand(g, type));
    return result;
}

bool gp_gen_exact_float(gp_gen *g)
{
    uint32_t type = gp_gen_float_type(g);
    uint32_t value = gp_gen_value_of(g, type);
    bool grows = gp_gen_chance(g, 55);
    for (uint32_t steps = gp_gen_below(g, 2) + !grows; steps > 0; steps--)
        value = bounded_step(g, value, type);
    if (grows)
        gp_gen_offer_float(g, growing_step(g, value, type));
    else
        gp_gen_offer(g, value);
    return true;
}

/* ---- Inexact ---- */

typedef enum {
    ANY,
    WITHIN_ONE, /* in (-1, 1) */
    ABOVE_ONE,
} domain;

static const struct {
    enum GLSLstd450 glsl;
    domain domain;
    bool takes_doubles;
} functions[] = {
    {GLSLstd450Sqrt, ABOVE_ONE, true}, {GLSLstd450InverseSqrt, ABOVE_ONE, true},
    {GLSLstd450Length, ANY, true},     {GLSLstd450Normalize, ABOVE_ONE, true},
    {GLSLstd450Exp, WITHIN_ONE},       {GLSLstd450Exp2, WITHIN_ONE},
    {GLSLstd450Log, ABOVE_ONE},        {GLSLstd450Log2, ABOVE_ONE},
    {GLSLstd450Sin, WITHIN_ONE},       {GLSLstd450Cos, WITHIN_ONE},
    {GLSLstd450Tan, WITHIN_ONE},       {GLSLstd450Asin, WITHIN_ONE},
    {GLSLstd450Acos, WITHIN_ONE},      {GLSLstd450Atan, ANY},
    {GLSLstd450Sinh, WITHIN_ONE},      {GLSLstd450Cosh, WITHIN_ONE},
    {GLSLstd450Tanh, WITHIN_ONE},      {GLSLstd450Asinh, ABOVE_ONE},
    {GLSLstd450Acosh, ABOVE_ONE},      {GLSLstd450Atanh, WITHIN_ONE},
    {GLSLstd450Radians, ANY},          {GLSLstd450Degrees, ANY},
};

static uint32_t argument_in(gp_gen *g, domain wanted, uint32_t type)
{
    uint32_t x = gp_gen_value_of(g, type);
    if (wanted == ANY || gp_gen_dares(g))
        return x;
    if (wanted == WITHIN_ONE)
        return with_number(g, SpvOpFMul, x, 0.75 / GP_GEN_FLOAT_LIMIT);
    return with_number(g, SpvOpFAdd, GP_GEN_GLSL(g, FAbs, type, x), 1.25);
}

static uint32_t binary_function(gp_gen *g, uint32_t type)
{
    uint32_t positive = argument_in(g, ABOVE_ONE, type);
    uint32_t choice = gp_type_width(g->module, type) == 64 ? 0 : gp_gen_below(g, 4);
    uint32_t other = argument_in(g, choice == 2 ? WITHIN_ONE : ANY, type);
    if (choice < 2)
        return GP_GEN(g, SpvOpFDiv, type, other, positive);
    if (choice == 2)
        return GP_GEN_GLSL(g, Pow, type, positive, other);
    return GP_GEN_GLSL(g, Atan2, type, other, positive);
}

static uint32_t inexact_function(gp_gen *g, uint32_t type)
{
    size_t chosen = gp_gen_below(g, GP_COUNT(functions));
    bool fits = functions[chosen].takes_doubles || gp_type_width(g->module, type) < 64;
    if (!fits || gp_gen_chance(g, 25))
        return binary_function(g, type);
    enum GLSLstd450 glsl = functions[chosen].glsl;
    uint32_t x = argument_in(g, functions[chosen].domain, type);
    return GP_EMIT_GLSL(&g->code, glsl,
                        glsl == GLSLstd450Length ? gp_type_scalar(g->module, type) : type, x);
}

static uint32_t unpack(gp_gen *g, uint32_t f32)
{
    static const enum GLSLstd450 by_count[][2] = {
        {GLSLstd450UnpackUnorm2x16, GLSLstd450UnpackSnorm2x16},
        {GLSLstd450UnpackUnorm4x8, GLSLstd450UnpackSnorm4x8},
    };
    uint32_t is_four = gp_gen_below(g, 2);
    uint32_t type = gp_type_vector(g->module, f32, is_four ? 4 : 2);
    uint32_t word = gp_gen_value_of(g, g->u32);
    return GP_EMIT_GLSL(&g->code, GP_GEN_PICK(g, by_count[is_four]), type, word);
}

static uint32_t inexact_value(gp_gen *g, uint32_t f32)
{
    uint32_t choice = gp_gen_below(g, 10);
    if (choice == 0)
        return unpack(g, f32);
    if (choice > 1)
        return inexact_function(g, gp_gen_float_type(g));
    uint32_t integer = gp_gen_value_of(g, gp_gen_int_scalar(g));
    return GP_GEN(g, gp_gen_chance(g, 50) ? SpvOpConvertSToF : SpvOpConvertUToF, f32, integer);
}

bool gp_gen_inexact_float(gp_gen *g)
{
    uint32_t slot = gp_gen_claim_slot(g);
    if (!slot)
        return false;
    uint32_t f32 = gp_type_float(g->module, 32);
    uint32_t value = gp_gen_convert(g, inexact_value(g, f32), f32);
    GP_GEN(g, SpvOpStore, 0, slot, GP_GEN(g, SpvOpBitcast, g->u32, value));
    return true;
}
