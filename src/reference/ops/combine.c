/* The operations inside atomic and subgroup instructions. */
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

gp_value gp_combine(gp_arith *arith, const gp_op *combiner, gp_shape shape, gp_value a, gp_value b,
                    uint32_t origin)
{
    bool is_float = shape.kind == GP_SHAPE_FLOAT;
    if (is_float != (combiner->real != NULL))
        return (gp_value){0, gp_tag_make(GP_VALUE_UNDEFINED, GP_REASON_NONE, origin)};
    if (!is_float && !a.tag && !b.tag)
        return (gp_value){
            combiner->integer(a.bits, b.bits, shape.width) & gp_bits_mask(shape.width), 0};

    /* No execution mode binds these instructions, as it does the arithmetic that they borrow. */
    gp_op unbound = *combiner;
    unbound.respects = GP_IGNORES_FLUSH;
    shape.rows = shape.columns = 1;
    gp_operation operation = {
        .op = &unbound, .result = shape, .operands = {shape, shape}, .origin = origin};
    gp_value result;
    gp_evaluate(arith, &operation, (const gp_value *const[]){&a, &b}, &result);
    return result;
}

gp_value gp_combiner_identity(const gp_op *combiner, gp_shape shape)
{
    identity wanted = ZERO;
    for (size_t i = 0; i < GP_COUNT(combiners); i++) {
        if (combiners[i].code == combiner->code)
            wanted = combiners[i].identity;
    }
    if (shape.kind == GP_SHAPE_FLOAT) {
        const double floats[] = {[ONE] = 1, [GREATEST] = INFINITY, [LEAST] = -INFINITY};
        return (gp_value){gp_float_encode(floats[wanted], shape.width), 0};
    }
    uint64_t ones = gp_bits_mask(shape.width);
    const uint64_t integers[] = {
        [ONE] = 1, [ALL_ONES] = ones, [GREATEST] = ones >> 1, [LEAST] = ones ^ ones >> 1};
    return (gp_value){integers[wanted], 0};
}
