/* Constants, mostly small or at an edge, and specialization constants. */
#include "base/bits.h"
#include "fuzz/generate/gen.h"

uint64_t gp_gen_bits(gp_gen *g, uint32_t width)
{
    uint64_t nudge = (uint64_t)gp_gen_below(g, 3) - 1;
    uint64_t bits;
    switch (gp_gen_below(g, 10)) {
    case 0:
        bits = (UINT64_C(1) << (width - 1)) + nudge;
        break;
    case 1:
        bits = (UINT64_C(1) << gp_gen_below(g, width)) + nudge;
        break;
    case 2:
        bits = UINT64_MAX << gp_gen_below(g, width);
        break;
    case 3:
        bits = UINT64_MAX - gp_gen_below(g, 4);
        break;
    case 4:
        bits = (UINT64_C(1) << 8 * gp_gen_below(g, width / 8)) * 0xff;
        break;
    case 5:
        bits = gp_random_next(&g->random);
        break;
    default:
        bits = gp_gen_below(g, 10);
    }
    return bits & gp_bits_mask(width);
}

static uint32_t scalar_constant(gp_gen *g, uint32_t type)
{
    if (gp_type_is_bool(g->module, type))
        return gp_const_bool(g->module, type, gp_gen_chance(g, 50));
    if (gp_type_is_float(g->module, type))
        return gp_const_float(g->module, type, (double)gp_gen_below(g, 13) - 4);
    return gp_const_int(g->module, type, gp_gen_bits(g, gp_type_width(g->module, type)));
}

uint32_t gp_gen_constant(gp_gen *g, uint32_t type)
{
    if (gp_gen_chance(g, 3))
        return gp_const_null(g->module, type);
    uint32_t length = GP_MIN(gp_gen_length(g, type), GP_GEN_MAX_MEMBERS);
    if (length == 0 || (gp_gen_is_plain(g, type) && gp_gen_chance(g, 40)))
        return scalar_constant(g, type);
    uint32_t members[GP_GEN_MAX_MEMBERS];
    for (uint32_t i = 0; i < length; i++)
        members[i] = gp_gen_constant(g, gp_type_member(g->module, type, i));
    return gp_intern(g->module, SpvOpConstantComposite, type, members, length);
}

/* The job overrides it, so its default must never show. */
static uint32_t new_specialization_constant(gp_gen *g)
{
    uint32_t id = GP_DECLARE(g->module, SpvOpSpecConstant, g->u32, (uint32_t)gp_gen_bits(g, 32));
    uint32_t number = g->constant_count++;
    GP_DECORATE(g->module, id, SpvDecorationSpecId, number);
    g->constants[number] = (gp_constant){number, sizeof(uint32_t), gp_gen_bits(g, 32)};
    return id;
}

static uint32_t specialized_operation(gp_gen *g, uint32_t a)
{
    static const SpvOp operations[] = {SpvOpIAdd,       SpvOpISub,       SpvOpIMul,
                                       SpvOpBitwiseAnd, SpvOpBitwiseXor, SpvOpBitwiseOr};
    static const SpvOp by_small_numbers[] = {SpvOpUDiv,
                                             SpvOpSDiv,
                                             SpvOpUMod,
                                             SpvOpShiftLeftLogical,
                                             SpvOpShiftRightLogical,
                                             SpvOpShiftRightArithmetic};
    static const SpvOp comparisons[] = {SpvOpULessThan, SpvOpSLessThan, SpvOpUGreaterThanEqual,
                                        SpvOpSGreaterThan, SpvOpINotEqual};
    gp_module *module = g->module;
    if (gp_gen_chance(g, 40)) {
        uint32_t small = gp_const_u32(module, gp_gen_between(g, 1, 31));
        return GP_DECLARE(module, SpvOpSpecConstantOp, g->u32, GP_GEN_PICK(g, by_small_numbers), a,
                          small);
    }
    uint32_t b = gp_const_int(module, g->u32, gp_gen_bits(g, 32));
    if (gp_gen_chance(g, 70))
        return GP_DECLARE(module, SpvOpSpecConstantOp, g->u32, GP_GEN_PICK(g, operations), b, a);
    uint32_t test =
        GP_DECLARE(module, SpvOpSpecConstantOp, g->boolean, GP_GEN_PICK(g, comparisons), a, b);
    return GP_DECLARE(module, SpvOpSpecConstantOp, g->u32, SpvOpSelect, test, a, b);
}

bool gp_gen_specialize(gp_gen *g)
{
    if (g->constant_count == GP_GEN_MAX_CONSTANTS)
        return false;
    uint32_t value = new_specialization_constant(g);
    for (uint32_t steps = gp_gen_below(g, 3); steps > 0; steps--)
        value = specialized_operation(g, value);
    gp_gen_offer(g, value);
    return true;
}
