/*
 * Subgroup operations whose results do not depend on the subgroup's size. Every subgroup holds at
 * least a quad, so a workgroup of four may do anything, and a larger one what stays within a quad.
 */
#include "fuzz/generate/gen.h"

enum {
    QUAD = 4,
};

static uint32_t subgroup_scope(gp_gen *g)
{
    return gp_const_u32(g->module, SpvScopeSubgroup);
}

static uint32_t operand_type(gp_gen *g)
{
    uint32_t type = gp_gen_plain_type(g);
    uint32_t width = gp_type_width(g->module, type);
    if (width == 0 || width == 32 || gp_gen_has(g, GP_FUZZ_SUBGROUP_WIDTHS))
        return type;
    return gp_gen_type_like(g, type, g->u32);
}

static uint32_t on_value(gp_gen *g, SpvOp op, uint32_t type, uint32_t value)
{
    return GP_GEN(g, op, type, subgroup_scope(g), value);
}

static void elect(gp_gen *g)
{
    gp_gen_offer(g, GP_GEN(g, SpvOpGroupNonUniformElect, g->boolean, subgroup_scope(g)));
}

static void vote(gp_gen *g)
{
    if (gp_gen_chance(g, 50)) {
        uint32_t value = gp_gen_value_of(g, operand_type(g));
        gp_gen_offer(g, on_value(g, SpvOpGroupNonUniformAllEqual, g->boolean, value));
        return;
    }
    SpvOp op = gp_gen_chance(g, 50) ? SpvOpGroupNonUniformAll : SpvOpGroupNonUniformAny;
    gp_gen_offer(g, on_value(g, op, g->boolean, gp_gen_condition(g)));
}

static void ballot(gp_gen *g)
{
    uint32_t scope = subgroup_scope(g);
    uint32_t type = gp_type_vector(g->module, g->u32, 4);
    uint32_t votes = on_value(g, SpvOpGroupNonUniformBallot, type, gp_gen_condition(g));
    switch (gp_gen_below(g, 4)) {
    case 0:
        gp_gen_offer(g, GP_GEN(g, SpvOpCompositeExtract, g->u32, votes, 0));
        break;
    case 1:
        gp_gen_offer(g, on_value(g, SpvOpGroupNonUniformInverseBallot, g->boolean, votes));
        break;
    case 2:
        gp_gen_offer(g, GP_GEN(g, SpvOpGroupNonUniformBallotBitExtract, g->boolean, scope, votes,
                               gp_gen_index(g, QUAD)));
        break;
    default:
        gp_gen_offer(g, GP_GEN(g, SpvOpGroupNonUniformBallotBitCount, g->u32, scope,
                               gp_gen_below(g, SpvGroupOperationExclusiveScan + 1), votes));
    }
}

static void broadcast_first(gp_gen *g)
{
    uint32_t type = operand_type(g);
    uint32_t value = gp_gen_value_of(g, type);
    gp_gen_offer(g, on_value(g, SpvOpGroupNonUniformBroadcastFirst, type, value));
}

/* The result of these two must be unsigned, which older validators do not check. */
static SpvOp suit_signedness(SpvOp op, bool is_signed)
{
    if (is_signed && op == SpvOpGroupNonUniformUMin)
        return SpvOpGroupNonUniformSMin;
    if (is_signed && op == SpvOpGroupNonUniformUMax)
        return SpvOpGroupNonUniformSMax;
    return op;
}

static SpvOp choose_combiner(gp_gen *g, uint32_t type)
{
    static const SpvOp of_integers[] = {
        SpvOpGroupNonUniformIAdd,       SpvOpGroupNonUniformIMul,
        SpvOpGroupNonUniformSMin,       SpvOpGroupNonUniformUMin,
        SpvOpGroupNonUniformSMax,       SpvOpGroupNonUniformUMax,
        SpvOpGroupNonUniformBitwiseAnd, SpvOpGroupNonUniformBitwiseOr,
        SpvOpGroupNonUniformBitwiseXor,
    };
    static const SpvOp of_floats[] = {SpvOpGroupNonUniformFAdd, SpvOpGroupNonUniformFMin,
                                      SpvOpGroupNonUniformFMax};
    static const SpvOp of_booleans[] = {SpvOpGroupNonUniformLogicalAnd,
                                        SpvOpGroupNonUniformLogicalOr,
                                        SpvOpGroupNonUniformLogicalXor};
    if (gp_type_is_int(g->module, type))
        return suit_signedness(GP_GEN_PICK(g, of_integers), gp_type_is_signed(g->module, type));
    return gp_type_is_float(g->module, type) ? GP_GEN_PICK(g, of_floats)
                                             : GP_GEN_PICK(g, of_booleans);
}

/* `partition` is a ballot, or 0. */
static void combine(gp_gen *g, SpvGroupOperation how, uint32_t partition)
{
    uint32_t type = operand_type(g);
    SpvOp op = choose_combiner(g, type);
    /* The first invocation would get an infinity. */
    bool starts_infinite = op == SpvOpGroupNonUniformFMin || op == SpvOpGroupNonUniformFMax;
    if (starts_infinite && how == SpvGroupOperationExclusiveScan)
        how = SpvGroupOperationInclusiveScan;
    if (partition)
        how += SpvGroupOperationPartitionedReduceNV;
    uint32_t operands[4] = {subgroup_scope(g), how};
    uint32_t count = 2;
    operands[count++] = gp_gen_value_of(g, type);
    if (how == SpvGroupOperationClusteredReduce)
        operands[count++] = gp_const_u32(g->module, 1U << gp_gen_below(g, 3));
    if (partition)
        operands[count++] = partition;
    uint32_t result = gp_emit(&g->code, op, type, operands, count);
    if (op == SpvOpGroupNonUniformFAdd)
        gp_gen_offer_float(g, result);
    else
        gp_gen_offer(g, result);
}

static void reduce_or_scan(gp_gen *g)
{
    combine(g, (SpvGroupOperation)gp_gen_below(g, SpvGroupOperationExclusiveScan + 1), 0);
}

static void reduce_clusters(gp_gen *g)
{
    combine(g, SpvGroupOperationClusteredReduce, 0);
}

static void partition(gp_gen *g)
{
    gp_require_extension(g->module, "SPV_NV_shader_subgroup_partitioned");
    uint32_t key = gp_gen_chance(g, 60) ? gp_gen_index(g, 2) : gp_gen_value_of(g, operand_type(g));
    uint32_t part =
        GP_GEN(g, SpvOpGroupNonUniformPartitionNV, gp_type_vector(g->module, g->u32, 4), key);
    if (gp_gen_chance(g, 25))
        gp_gen_offer(g, GP_GEN(g, SpvOpCompositeExtract, g->u32, part, 0));
    else
        combine(g, (SpvGroupOperation)gp_gen_below(g, SpvGroupOperationExclusiveScan + 1), part);
}

static void vote_in_quad(gp_gen *g)
{
    gp_require_extension(g->module, "SPV_KHR_quad_control");
    SpvOp op =
        gp_gen_chance(g, 50) ? SpvOpGroupNonUniformQuadAllKHR : SpvOpGroupNonUniformQuadAnyKHR;
    gp_gen_offer(g, GP_GEN(g, op, g->boolean, gp_gen_condition(g)));
}

static uint32_t exchange(gp_gen *g, SpvOp op, uint32_t value, uint32_t source)
{
    return GP_GEN(g, op, gp_type_of(g->module, value), subgroup_scope(g), value, source);
}

static void exchange_by_constant(gp_gen *g, SpvOp op, uint32_t bound)
{
    uint32_t value = gp_gen_value_of(g, operand_type(g));
    gp_gen_offer(g, exchange(g, op, value, gp_const_u32(g->module, gp_gen_below(g, bound))));
}

static void broadcast(gp_gen *g)
{
    exchange_by_constant(g, SpvOpGroupNonUniformBroadcast, QUAD);
}

static void within_quad(gp_gen *g)
{
    const uint32_t directions = 3;
    if (gp_gen_chance(g, 50))
        exchange_by_constant(g, SpvOpGroupNonUniformQuadBroadcast, QUAD);
    else
        exchange_by_constant(g, SpvOpGroupNonUniformQuadSwap, directions);
}

static uint32_t own_id(gp_gen *g)
{
    return gp_gen_built_in(g, SpvBuiltInSubgroupLocalInvocationId, g->u32);
}

static void shuffle(gp_gen *g)
{
    if (gp_gen_chance(g, 40)) {
        exchange_by_constant(g, SpvOpGroupNonUniformShuffleXor, QUAD);
        return;
    }
    uint32_t value = gp_gen_value_of(g, operand_type(g));
    uint32_t id = own_id(g);
    uint32_t source = GP_GEN(g, SpvOpBitwiseXor, g->u32, id, gp_gen_index(g, QUAD));
    gp_gen_offer(g, exchange(g, SpvOpGroupNonUniformShuffle, value, source));
}

/* An invocation whose source lies outside its quad keeps its own value. */
static void move_within_quad(gp_gen *g, SpvOp op, uint32_t value, uint32_t distance)
{
    bool is_up = op == SpvOpGroupNonUniformShuffleUp;
    uint32_t moved = exchange(g, op, value, gp_const_u32(g->module, distance));
    uint32_t place = gp_gen_with_constant(g, SpvOpBitwiseAnd, own_id(g), QUAD - 1);
    uint32_t edge = gp_const_u32(g->module, is_up ? distance : QUAD - distance);
    uint32_t has_source =
        GP_GEN(g, is_up ? SpvOpUGreaterThanEqual : SpvOpULessThan, g->boolean, place, edge);
    gp_gen_offer(g, GP_GEN(g, SpvOpSelect, gp_type_of(g->module, value), has_source, moved, value));
}

static void shuffle_relative(gp_gen *g)
{
    uint32_t value = gp_gen_value_of(g, gp_type_scalar(g->module, operand_type(g)));
    uint32_t distance = gp_gen_below(g, QUAD);
    SpvOp op =
        gp_gen_chance(g, 50) ? SpvOpGroupNonUniformShuffleUp : SpvOpGroupNonUniformShuffleDown;
    move_within_quad(g, op, value, distance);
}

static void rotate(gp_gen *g)
{
    gp_require_extension(g->module, "SPV_KHR_subgroup_rotate");
    uint32_t scope = subgroup_scope(g);
    uint32_t type = operand_type(g);
    if (gp_gen_chance(g, 60)) {
        uint32_t value = gp_gen_value_of(g, type);
        g->wants_uniform = true;
        uint32_t distance = gp_gen_index(g, 2 * QUAD);
        g->wants_uniform = false;
        uint32_t cluster = gp_const_u32(g->module, 1U << gp_gen_below(g, 3));
        gp_gen_offer(
            g, GP_GEN(g, SpvOpGroupNonUniformRotateKHR, type, scope, value, distance, cluster));
        return;
    }
    uint32_t value = gp_gen_value_of(g, gp_type_scalar(g->module, type));
    move_within_quad(g, SpvOpGroupNonUniformRotateKHR, value, gp_gen_below(g, QUAD));
}

enum {
    SEES_WHOLE_SUBGROUP = 1 << 0,
    NAMES_ITS_SOURCE = 1 << 1, /* which must be active */
};

static const struct {
    void (*write)(gp_gen *g);
    gp_fuzz_feature feature;
    SpvCapability capability;
    unsigned needs;
} operations[] = {
    {elect, GP_FUZZ_SUBGROUPS, SpvCapabilityGroupNonUniform, SEES_WHOLE_SUBGROUP},
    {vote, GP_FUZZ_VOTE, SpvCapabilityGroupNonUniformVote, SEES_WHOLE_SUBGROUP},
    {vote, GP_FUZZ_VOTE, SpvCapabilityGroupNonUniformVote, SEES_WHOLE_SUBGROUP},
    {ballot, GP_FUZZ_BALLOT, SpvCapabilityGroupNonUniformBallot, SEES_WHOLE_SUBGROUP},
    {broadcast_first, GP_FUZZ_BALLOT, SpvCapabilityGroupNonUniformBallot, SEES_WHOLE_SUBGROUP},
    {broadcast, GP_FUZZ_BALLOT, SpvCapabilityGroupNonUniformBallot,
     SEES_WHOLE_SUBGROUP | NAMES_ITS_SOURCE},
    {reduce_or_scan, GP_FUZZ_REDUCTIONS, SpvCapabilityGroupNonUniformArithmetic,
     SEES_WHOLE_SUBGROUP},
    {reduce_or_scan, GP_FUZZ_REDUCTIONS, SpvCapabilityGroupNonUniformArithmetic,
     SEES_WHOLE_SUBGROUP},
    {reduce_clusters, GP_FUZZ_CLUSTERS, SpvCapabilityGroupNonUniformClustered},
    {shuffle, GP_FUZZ_SHUFFLES, SpvCapabilityGroupNonUniformShuffle, NAMES_ITS_SOURCE},
    {shuffle_relative, GP_FUZZ_RELATIVE_SHUFFLES, SpvCapabilityGroupNonUniformShuffleRelative,
     NAMES_ITS_SOURCE},
    {within_quad, GP_FUZZ_QUADS, SpvCapabilityGroupNonUniformQuad, NAMES_ITS_SOURCE},
    {rotate, GP_FUZZ_ROTATIONS, SpvCapabilityGroupNonUniformRotateKHR, NAMES_ITS_SOURCE},
    {vote_in_quad, GP_FUZZ_QUAD_VOTES, SpvCapabilityQuadControlKHR},
    {partition, GP_FUZZ_PARTITIONS, SpvCapabilityGroupNonUniformPartitionedNV, SEES_WHOLE_SUBGROUP},
};

/* Those of the later features count only up to the last that the shader has. */
static size_t count_operations(const gp_gen *g)
{
    size_t count = GP_COUNT(operations);
    while (!(GP_FUZZ_BIT(operations[count - 1].feature) & (g->features | GP_FUZZ_FIRST_FEATURES)))
        count--;
    return count;
}

bool gp_gen_subgroup_operation(gp_gen *g)
{
    size_t chosen = gp_gen_below(g, count_operations(g));
    unsigned needs = operations[chosen].needs;
    gp_gen_flow loosest = needs & NAMES_ITS_SOURCE ? GP_GEN_FLOW_UNIFORM : GP_GEN_FLOW_BRANCHED;
    if (!gp_gen_has(g, operations[chosen].feature) || g->place.flow > loosest ||
        (needs & SEES_WHOLE_SUBGROUP && g->lane_count != QUAD))
        return false;
    gp_require_capability(g->module, SpvCapabilityGroupNonUniform);
    gp_require_capability(g->module, operations[chosen].capability);
    g->is_varying = true;
    operations[chosen].write(g);
    return true;
}
