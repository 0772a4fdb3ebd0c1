/* Operands: constants, the values in scope, and what is left of those where paths meet. */
#include "base/bits.h"
#include "fuzz/generate/gen.h"

/* Constants, mostly small or at an edge, and specialization constants. */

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

static void add_value(gp_gen *g, uint32_t id, bool is_used)
{
    if (g->newest + 1 == GP_GEN_MAX_VALUES)
        return;
    g->values[++g->newest] = (gp_gen_value){id, g->scope, is_used, g->is_varying};
    g->scope = g->newest;
}

void gp_gen_offer(gp_gen *g, uint32_t id)
{
    add_value(g, id, false);
}

void gp_gen_offer_used(gp_gen *g, uint32_t id)
{
    add_value(g, id, true);
}

/* Of `type`, or of any if that is 0. Returns 0 if there is none. */
static uint32_t choose_value(gp_gen *g, uint32_t type)
{
    const uint32_t unused_weight = 6;
    gp_gen_value *chosen = NULL;
    uint32_t total = 0;
    for (uint32_t i = g->scope; i != 0; i = g->values[i].parent) {
        gp_gen_value *value = &g->values[i];
        if ((g->wants_uniform && value->is_varying) ||
            (type && gp_type_of(g->module, value->id) != type))
            continue;
        uint32_t weight = value->is_used ? 1 : unused_weight;
        total += weight;
        if (gp_gen_below(g, total) < weight)
            chosen = value;
    }
    if (!chosen)
        return 0;
    chosen->is_used = true;
    g->is_varying |= chosen->is_varying;
    return chosen->id;
}

/* By preference one that is unused. A function first offers a uniform input, so there is one. */
static uint32_t any_value(gp_gen *g)
{
    return choose_value(g, 0);
}

uint32_t gp_gen_value_of(gp_gen *g, uint32_t type)
{
    uint32_t value = gp_gen_chance(g, 75) ? choose_value(g, type) : 0;
    return value ? value : gp_gen_convert(g, any_value(g), type);
}

uint32_t gp_gen_operand(gp_gen *g, uint32_t type)
{
    if (g->is_unsafe && gp_gen_chance(g, 4))
        return gp_emit(&g->code, SpvOpUndef, type, NULL, 0);
    uint32_t value = gp_gen_chance(g, 60) ? choose_value(g, type) : 0;
    return value ? value : gp_gen_constant(g, type);
}

/* Comparing two random numbers seldom splits a workgroup; a low bit often does. */
uint32_t gp_gen_condition(gp_gen *g)
{
    if (gp_gen_chance(g, 60))
        return gp_gen_convert(g, any_value(g), g->boolean);
    uint32_t value = gp_gen_value_of(g, g->u32);
    uint32_t bits = gp_gen_with_constant(g, SpvOpBitwiseAnd, value, gp_gen_between(g, 1, 3));
    uint32_t zero = gp_const_u32(g->module, 0);
    return GP_GEN(g, gp_gen_chance(g, 50) ? SpvOpIEqual : SpvOpINotEqual, g->boolean, bits, zero);
}

uint32_t gp_gen_index(gp_gen *g, uint32_t length)
{
    if (length <= 1 || gp_gen_chance(g, 35))
        return gp_const_u32(g->module, gp_gen_below(g, length));
    uint32_t value = gp_gen_value_of(g, g->u32);
    if (gp_gen_dares(g))
        return value;
    if (gp_gen_chance(g, 20))
        return GP_GEN_GLSL(g, UMin, g->u32, value, gp_const_u32(g->module, length - 1));
    if ((length & (length - 1)) == 0)
        return gp_gen_with_constant(g, SpvOpBitwiseAnd, value, length - 1);
    return gp_gen_with_constant(g, SpvOpUMod, value, length);
}

/* Where paths meet: which values are still in scope, and the phis for those that are carried. */

void gp_gen_begin_block(gp_gen *g, uint32_t label)
{
    gp_emit_label(&g->code, label);
    g->block = label;
}

gp_gen_join gp_gen_new_join(gp_gen *g)
{
    return (gp_gen_join){.label = gp_new_id(g->module)};
}

static uint32_t common_ancestor(const gp_gen *g, uint32_t a, uint32_t b)
{
    while (a != b) {
        if (a > b)
            a = g->values[a].parent;
        else
            b = g->values[b].parent;
    }
    return a;
}

void gp_gen_note_edge(gp_gen *g, gp_gen_join *join)
{
    join->scope = join->edge_count ? common_ancestor(g, join->scope, g->scope) : g->scope;
    join->blocks[join->edge_count] = g->block;
    join->carried[join->edge_count++] = g->carried;
}

void gp_gen_jump(gp_gen *g, gp_gen_join *join)
{
    gp_gen_note_edge(g, join);
    GP_GEN(g, SpvOpBranch, 0, join->label);
}

static uint32_t merge_carried(gp_gen *g, const gp_gen_join *join, uint32_t which)
{
    uint32_t first = join->carried[0].ids[which];
    uint32_t operands[2 * GP_GEN_MAX_EDGES];
    bool differ = false;
    for (uint32_t i = 0; i < join->edge_count; i++) {
        operands[2 * i] = join->carried[i].ids[which];
        operands[2 * i + 1] = join->blocks[i];
        differ |= operands[2 * i] != first;
    }
    if (!differ)
        return first;
    uint32_t type = gp_type_of(g->module, first);
    uint32_t phi = gp_emit(&g->code, SpvOpPhi, type, operands, 2 * join->edge_count);
    g->is_varying = true;
    gp_gen_offer_used(g, phi);
    return phi;
}

void gp_gen_arrive(gp_gen *g, const gp_gen_join *join)
{
    gp_gen_begin_block(g, join->label);
    g->scope = join->scope;
    for (uint32_t i = 0; i < g->carried_count; i++)
        g->carried.ids[i] = merge_carried(g, join, i);
}

/* Invocations are promised to meet again only if the whole workgroup went in together. */
void gp_gen_merge(gp_gen *g, const gp_gen_join *merge)
{
    gp_gen_arrive(g, merge);
    if (g->place.flow == GP_GEN_FLOW_BRANCHED)
        g->place.flow = GP_GEN_FLOW_LOOSE;
}

void gp_gen_carry(gp_gen *g, uint32_t value)
{
    static const SpvOp mixers[] = {SpvOpIAdd, SpvOpISub, SpvOpBitwiseXor};
    uint32_t *carried = &g->carried.ids[gp_gen_below(g, g->carried_count)];
    uint32_t type = gp_type_of(g->module, *carried);
    value = gp_gen_convert(g, value, type);
    if (gp_type_is_int(g->module, type) && gp_gen_chance(g, 80))
        value = GP_GEN(g, GP_GEN_PICK(g, mixers), type, value, *carried);
    *carried = value;
}

/* Phis that read each other must all do so at once. */
static bool swap_carried(gp_gen *g)
{
    uint32_t *ids = g->carried.ids;
    if (g->carried_count < 2 || gp_type_of(g->module, ids[0]) != gp_type_of(g->module, ids[1]))
        return false;
    uint32_t first = ids[0];
    ids[0] = ids[1];
    ids[1] = first;
    return true;
}

bool gp_gen_assign(gp_gen *g)
{
    if (g->place.depth == 0)
        return false;
    if (!gp_gen_chance(g, 25) || !swap_carried(g))
        gp_gen_carry(g, any_value(g));
    return true;
}
