/* Integer and boolean statements, each with the guard that keeps it defined. */
#include "base/bits.h"
#include "fuzz/generate/gen.h"

typedef enum {
    UNARY,
    BINARY,
    SHIFT,
    UNSIGNED_DIVISION,
    SIGNED_DIVISION,
    SIGNED_REMAINDER,
    SIGNED_CLAMP,
    UNSIGNED_CLAMP,
} form;

typedef struct {
    form form;
    SpvOp op;
    enum GLSLstd450 glsl;
} operation;

#define GLSL(name) SpvOpExtInst, GLSLstd450##name

/* Those that optimisers know most rules about are here twice. */
static const operation arithmetic[] = {
    {BINARY, SpvOpIAdd},
    {BINARY, SpvOpIAdd},
    {BINARY, SpvOpISub},
    {BINARY, SpvOpIMul},
    {BINARY, SpvOpIMul},
    {BINARY, SpvOpBitwiseAnd},
    {BINARY, SpvOpBitwiseAnd},
    {BINARY, SpvOpBitwiseOr},
    {BINARY, SpvOpBitwiseXor},
    {BINARY, GLSL(UMin)},
    {BINARY, GLSL(UMax)},
    {BINARY, GLSL(SMin)},
    {BINARY, GLSL(SMax)},
    {UNARY, SpvOpSNegate},
    {UNARY, SpvOpNot},
    {UNARY, GLSL(SAbs)},
    {UNARY, GLSL(SSign)},
    {SHIFT, SpvOpShiftLeftLogical},
    {SHIFT, SpvOpShiftLeftLogical},
    {SHIFT, SpvOpShiftRightLogical},
    {SHIFT, SpvOpShiftRightArithmetic},
    {UNSIGNED_DIVISION, SpvOpUDiv},
    {UNSIGNED_DIVISION, SpvOpUMod},
    {SIGNED_DIVISION, SpvOpSDiv},
    {SIGNED_REMAINDER, SpvOpSRem},
    {SIGNED_REMAINDER, SpvOpSMod},
    {SIGNED_CLAMP, GLSL(SClamp)},
    {UNSIGNED_CLAMP, GLSL(UClamp)},
};

static const SpvOp with_two_results[] = {SpvOpIAddCarry, SpvOpISubBorrow, SpvOpUMulExtended,
                                         SpvOpSMulExtended};

/* Vulkan has these for 32 bits only. */
static const operation on_bits[] = {
    {UNARY, SpvOpBitCount},  {UNARY, SpvOpBitReverse}, {UNARY, GLSL(FindILsb)},
    {UNARY, GLSL(FindUMsb)}, {UNARY, GLSL(FindSMsb)},
};

static uint32_t shift_count(gp_gen *g, uint32_t shifted_type)
{
    uint32_t width = gp_type_width(g->module, shifted_type);
    uint32_t type = gp_gen_chance(g, 70) ? shifted_type
                                         : gp_gen_type_like(g, shifted_type, gp_gen_int_scalar(g));
    if (gp_gen_chance(g, 50))
        return gp_const_int(g->module, type, gp_gen_bits(g, 8) % width);
    uint32_t count = gp_gen_value_of(g, type);
    return gp_gen_dares(g) ? count : gp_gen_with_constant(g, SpvOpBitwiseAnd, count, width - 1);
}

/* Drivers divide by a constant in other ways than by a variable. */
static uint32_t divisor(gp_gen *g, form kind, uint32_t type)
{
    uint32_t width = gp_type_width(g->module, type);
    uint64_t ones = gp_bits_mask(width);
    uint64_t allowed = kind == SIGNED_REMAINDER ? ones >> 1 : ones;
    if (gp_gen_chance(g, 50)) {
        uint64_t bits = gp_gen_bits(g, width) & allowed;
        bool is_unsafe = bits == 0 || (kind == SIGNED_DIVISION && bits == ones);
        return gp_const_int(g->module, type, is_unsafe && !gp_gen_dares(g) ? 7 : bits);
    }
    uint32_t value = gp_gen_value_of(g, type);
    if (gp_gen_dares(g))
        return value;
    /* With bit 1 clear it cannot be -1, by which the least integer cannot be divided. */
    if (kind != UNSIGNED_DIVISION)
        value = gp_gen_with_constant(g, SpvOpBitwiseAnd, value,
                                     kind == SIGNED_DIVISION ? ~UINT64_C(2) : allowed);
    return gp_gen_with_constant(g, SpvOpBitwiseOr, value, 1);
}

static void clamp_bounds(gp_gen *g, form kind, uint32_t type, uint32_t *bounds)
{
    bounds[0] = gp_gen_operand(g, type);
    bounds[1] = gp_gen_operand(g, type);
    if (gp_gen_dares(g))
        return;
    enum GLSLstd450 larger = kind == SIGNED_CLAMP ? GLSLstd450SMax : GLSLstd450UMax;
    bounds[1] = gp_emit_glsl(&g->code, larger, type, bounds, 2);
}

/* Fills in the operands after the first, and returns how many there are in all. */
static uint32_t complete_operands(gp_gen *g, form kind, uint32_t type, uint32_t *operands)
{
    switch (kind) {
    case UNARY:
        return 1;
    case BINARY: {
        uint32_t side = gp_gen_chance(g, 70) ? 1 : 0;
        operands[1] = operands[0];
        operands[side] = gp_gen_operand(g, type);
        return 2;
    }
    case SHIFT:
        operands[1] = shift_count(g, type);
        return 2;
    case SIGNED_CLAMP:
    case UNSIGNED_CLAMP:
        clamp_bounds(g, kind, type, operands + 1);
        return 3;
    default:
        if (kind == SIGNED_REMAINDER && !gp_gen_dares(g))
            operands[0] = gp_gen_with_constant(g, SpvOpShiftRightLogical, operands[0], 1);
        operands[1] = divisor(g, kind, type);
        return 2;
    }
}

static uint32_t apply(gp_gen *g, const operation *chosen, uint32_t value)
{
    uint32_t type = gp_type_of(g->module, value);
    if (chosen->form == UNSIGNED_DIVISION)
        type = gp_gen_unsigned_like(g, type);
    uint32_t operands[3] = {gp_gen_convert(g, value, type)};
    uint32_t count = complete_operands(g, chosen->form, type, operands);
    if (chosen->op == SpvOpExtInst)
        return gp_emit_glsl(&g->code, chosen->glsl, type, operands, count);
    return gp_emit(&g->code, chosen->op, type, operands, count);
}

/* Rewrite rules match chains of operations. */
bool gp_gen_integer_arithmetic(gp_gen *g)
{
    uint32_t value = gp_gen_value_of(g, gp_gen_int_type(g));
    for (uint32_t steps = gp_gen_between(g, 1, 3); steps > 0; steps--)
        value = apply(g, &GP_GEN_PICK(g, arithmetic), value);
    gp_gen_offer(g, value);
    return true;
}

static void offer_two_results(gp_gen *g)
{
    uint32_t type = gp_gen_unsigned_like(g, gp_gen_int_type(g));
    uint32_t pair_type = GP_INTERN(g->module, SpvOpTypeStruct, 0, type, type);
    uint32_t a = gp_gen_value_of(g, type);
    uint32_t b = gp_gen_operand(g, type);
    uint32_t pair = GP_GEN(g, GP_GEN_PICK(g, with_two_results), pair_type, a, b);
    if (gp_gen_chance(g, 40))
        gp_gen_offer(g, GP_GEN(g, SpvOpCompositeExtract, type, pair, 0));
    gp_gen_offer(g, GP_GEN(g, SpvOpCompositeExtract, type, pair, 1));
}

/* The offset and the count add up to at most 32, and either may be 0 or 32. */
static void choose_field(gp_gen *g, uint32_t *offset, uint32_t *count)
{
    if (gp_gen_chance(g, 50)) {
        uint32_t first = (uint32_t)gp_gen_bits(g, 8) % 33;
        *offset = gp_const_u32(g->module, first);
        *count = gp_const_u32(g->module,
                              gp_gen_chance(g, 20) ? 32 - first : gp_gen_below(g, 33 - first));
        return;
    }
    *offset = gp_gen_index(g, 33);
    *count = gp_gen_operand(g, g->u32);
    if (gp_gen_dares(g))
        return;
    uint32_t room = GP_GEN(g, SpvOpISub, g->u32, gp_const_u32(g->module, 32), *offset);
    *count = GP_GEN_GLSL(g, UMin, g->u32, *count, room);
}

static uint32_t bit_field(gp_gen *g, uint32_t base)
{
    uint32_t type = gp_type_of(g->module, base);
    uint32_t offset, count;
    choose_field(g, &offset, &count);
    if (gp_gen_chance(g, 35))
        return GP_GEN(g, SpvOpBitFieldInsert, type, base, gp_gen_operand(g, type), offset, count);
    SpvOp op = gp_gen_chance(g, 50) ? SpvOpBitFieldSExtract : SpvOpBitFieldUExtract;
    return GP_GEN(g, op, type, base, offset, count);
}

bool gp_gen_integer_bits(gp_gen *g)
{
    if (gp_gen_chance(g, 25)) {
        offer_two_results(g);
        return true;
    }
    uint32_t value = gp_gen_value_of(g, gp_gen_type_like(g, gp_gen_int_type(g), g->u32));
    gp_gen_offer(g, gp_gen_chance(g, 45) ? bit_field(g, value)
                                         : apply(g, &GP_GEN_PICK(g, on_bits), value));
    return true;
}

bool gp_gen_logic(gp_gen *g)
{
    static const SpvOp connectives[] = {SpvOpLogicalAnd, SpvOpLogicalOr, SpvOpLogicalEqual,
                                        SpvOpLogicalNotEqual};
    uint32_t value = gp_gen_compare(g, gp_gen_value_of(g, gp_gen_int_type(g)));
    uint32_t type = gp_type_of(g->module, value);
    if (gp_gen_chance(g, 20))
        value = GP_GEN(g, SpvOpLogicalNot, type, value);
    if (gp_gen_chance(g, 60)) {
        uint32_t other = gp_gen_value_of(g, type);
        value = GP_GEN(g, GP_GEN_PICK(g, connectives), type, value, other);
    }
    if (type != g->boolean && gp_gen_chance(g, 50))
        value = GP_GEN(g, gp_gen_chance(g, 50) ? SpvOpAny : SpvOpAll, g->boolean, value);
    gp_gen_offer(g, value);
    return true;
}

bool gp_gen_select(gp_gen *g)
{
    uint32_t type = gp_gen_plain_type(g);
    uint32_t condition = gp_gen_value_of(g, gp_gen_type_like(g, type, g->boolean));
    uint32_t if_true = gp_gen_value_of(g, type);
    gp_gen_offer(g, GP_GEN(g, SpvOpSelect, type, condition, if_true, gp_gen_operand(g, type)));
    return true;
}
