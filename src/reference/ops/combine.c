/* The operations inside atomic and subgroup instructions. */
#include <fp16.h>
#include <math.h>

#include "base/bits.h"
#include "base/macros.h"
#include "reference/ops/table.h"

typedef enum {
    ZERO,
    ONE,
    ALL_ONES,
    GREATEST,
    LEAST
} identity;

#define CORE(opcode) SpvOp##opcode
#define GLSL(instruction) (GP_GLSL_BASE + GLSLstd450##instruction)

enum {
    MAX_USERS = 3
};

static const struct combiner {
    uint32_t code;
    identity identity;
    uint32_t users[MAX_USERS];
} combiners[] = {
    {CORE(IAdd), ZERO, {SpvOpGroupNonUniformIAdd, SpvOpAtomicIAdd, SpvOpAtomicIIncrement}},
    {CORE(ISub), ZERO, {SpvOpAtomicISub, SpvOpAtomicIDecrement}},
    {CORE(IMul), ONE, {SpvOpGroupNonUniformIMul}},
    {CORE(BitwiseAnd), ALL_ONES, {SpvOpGroupNonUniformBitwiseAnd, SpvOpAtomicAnd}},
    {CORE(BitwiseOr), ZERO, {SpvOpGroupNonUniformBitwiseOr, SpvOpAtomicOr}},
    {CORE(BitwiseXor), ZERO, {SpvOpGroupNonUniformBitwiseXor, SpvOpAtomicXor}},
    {CORE(LogicalAnd), ONE, {SpvOpGroupNonUniformLogicalAnd}},
    {CORE(LogicalOr), ZERO, {SpvOpGroupNonUniformLogicalOr}},
    {CORE(LogicalNotEqual), ZERO, {SpvOpGroupNonUniformLogicalXor}},
    {GLSL(UMin), ALL_ONES, {SpvOpGroupNonUniformUMin, SpvOpAtomicUMin}},
    {GLSL(UMax), ZERO, {SpvOpGroupNonUniformUMax, SpvOpAtomicUMax}},
    {GLSL(SMin), GREATEST, {SpvOpGroupNonUniformSMin, SpvOpAtomicSMin}},
    {GLSL(SMax), LEAST, {SpvOpGroupNonUniformSMax, SpvOpAtomicSMax}},
    {CORE(FAdd), ZERO, {SpvOpGroupNonUniformFAdd, SpvOpAtomicFAddEXT}},
    {CORE(FMul), ONE, {SpvOpGroupNonUniformFMul}},
    {GLSL(FMin), GREATEST, {SpvOpGroupNonUniformFMin, SpvOpAtomicFMinEXT}},
    {GLSL(FMax), LEAST, {SpvOpGroupNonUniformFMax, SpvOpAtomicFMaxEXT}},
};

const gp_op *gp_op_combiner(uint32_t opcode)
{
    for (size_t i = 0; i < GP_COUNT(combiners) && opcode != SpvOpNop; i++) {
        for (size_t user = 0; user < MAX_USERS; user++) {
            if (combiners[i].users[user] == opcode)
                return gp_op_find(combiners[i].code);
        }
    }
    return NULL;
}

gp_operation gp_combination(const gp_op *combiner, gp_shape shape, uint32_t origin)
{
    shape.rows = shape.columns = 1;
    return (gp_operation){
        .op = combiner, .result = shape, .operands = {shape, shape}, .origin = origin};
}

/* A double has enough digits that rounding its sum or product again does no harm. */
#define FLOAT_FUNCTION(name, expression)                                                           \
    static uint64_t name(uint64_t a, uint64_t b, unsigned width)                                   \
    {                                                                                              \
        double x = width == 32 ? fp32_from_bits((uint32_t)a) : gp_float_decode(a, width);          \
        double y = width == 32 ? fp32_from_bits((uint32_t)b) : gp_float_decode(b, width);          \
        double result = (expression);                                                              \
        return width == 32 ? fp32_to_bits((float)result) : gp_float_encode(result, width);         \
    }

FLOAT_FUNCTION(add_floats, (x + y))
FLOAT_FUNCTION(multiply_floats, (x * y))
FLOAT_FUNCTION(least_float, (y < x || isnan(x) ? y : x))
FLOAT_FUNCTION(greatest_float, (y > x || isnan(x) ? y : x))

gp_int_function *gp_plain_combiner(const gp_arith *arith, const gp_operation *combination)
{
    gp_scalar_type type = combination->result.type;
    if (combination->decorations & GP_OP_RELAXED)
        return NULL;
    if (!gp_scalar_is_float(type))
        return combination->op->integer;
    if (!arith->is_concrete || gp_scalar_is_encoded(type))
        return NULL;
    switch (combination->op->code) {
    case CORE(FAdd):
        return add_floats;
    case CORE(FMul):
        return multiply_floats;
    case GLSL(FMin):
        return least_float;
    case GLSL(FMax):
        return greatest_float;
    default:
        return NULL;
    }
}

/* No execution mode binds these instructions, as it does the arithmetic that they borrow. */
enum {
    UNBOUND = GP_IGNORES_FLUSH | GP_TAKES_INFINITIES
};

gp_value gp_combine(gp_arith *arith, const gp_operation *combination, gp_value a, gp_value b)
{
    const gp_op *combiner = combination->op;
    unsigned width = combination->result.width;
    bool is_float = gp_scalar_is_float(combination->result.type);
    if (is_float != (combiner->real != NULL))
        return (gp_value){0, gp_tag_make(GP_VALUE_UNDEFINED, GP_REASON_NONE, combination->origin)};
    gp_int_function *plain = a.tag || b.tag ? NULL : gp_plain_combiner(arith, combination);
    if (plain)
        return (gp_value){plain(a.bits, b.bits, width) & gp_bits_mask(width), 0};

    gp_op unbound = *combiner;
    unbound.respects = UNBOUND;
    gp_operation operation = *combination;
    operation.op = &unbound;
    gp_value result;
    gp_evaluate(arith, &operation, (const gp_value *const[]){&a, &b}, &result);
    /* A NaN or an infinity keeps the sanitizer's mark. */
    if (arith->is_concrete && is_float && !result.tag && (a.tag || b.tag) &&
        !isfinite(gp_float_decode(result.bits, width)))
        result.tag = gp_tag_worse(a.tag, b.tag);
    return result;
}

gp_value gp_combine_one(gp_arith *arith, const gp_operation *combination, gp_value value)
{
    if (!gp_scalar_is_float(combination->result.type) || arith->is_concrete)
        return value;
    gp_float_rules rules = gp_float_rules_for(arith, combination, UNBOUND, combination->result);
    gp_real x = gp_real_unchanged(&rules, gp_real_load(&rules, value));
    return gp_real_store(&rules, &x);
}

gp_value gp_combine_none(gp_arith *arith, const gp_operation *combination)
{
    gp_shape shape = combination->result;
    identity wanted = ZERO;
    for (size_t i = 0; i < GP_COUNT(combiners); i++) {
        if (combiners[i].code == combination->op->code)
            wanted = combiners[i].identity;
    }
    if (gp_scalar_is_float(shape.type)) {
        const double floats[] = {[ONE] = 1, [GREATEST] = INFINITY, [LEAST] = -INFINITY};
        gp_value value = {gp_float_encode(floats[wanted], shape.width), 0};
        /* SPIR-V names the infinities, but not the sign of the zero. */
        return wanted == ZERO ? gp_combine_one(arith, combination, value) : value;
    }
    uint64_t ones = gp_bits_mask(shape.width);
    const uint64_t integers[] = {
        [ONE] = 1, [ALL_ONES] = ones, [GREATEST] = ones >> 1, [LEAST] = ones ^ ones >> 1};
    return (gp_value){integers[wanted], 0};
}
