/* Subgroup operations: OpGroupNonUniform*, and the older OpSubgroup*KHR that they replaced. */
#include "base/bits.h"
#include "reference/check/convergence.h"
#include "reference/check/diagnosis.h"
#include "reference/instructions/instructions.h"
#include "reference/run/machine.h"
#include "spirv/decorations.h"

enum {
    BALLOT_WORDS = 4,
    QUAD_SIZE = 4,
    MOST_COMPONENTS = 4,
};

/* What one invocation brings to an operation, and takes away. */
typedef struct {
    gp_value value[MOST_COMPONENTS], operand, result[MOST_COMPONENTS];
    gp_value partition[BALLOT_WORDS];
} member;

/* One subgroup at one instruction, whose value is in `code->a` and other operand in `b`. */
typedef struct {
    gp_machine *machine;
    const gp_code *code;
    const struct operation *operation;
    uint32_t size;
    uint32_t leader;                       /* the lowest active id */
    member *members[GP_MAX_SUBGROUP_SIZE]; /* by SubgroupLocalInvocationId; NULL if inactive */
} subgroup;

/* Writes the results of all active invocations. */
typedef void subgroup_function(const subgroup *group);

/* The id that `id` reads from, given its second operand. */
typedef uint64_t source_function(const subgroup *group, uint32_t id, uint64_t operand);

enum {
    HAS_SCOPE = 1 << 0,
    HAS_GROUP_OPERATION = 1 << 1,
    HAS_VALUE = 1 << 2,
    HAS_OPERAND = 1 << 3,
    UNIFORM_OPERAND = 1 << 4, /* all active invocations must give the same */
    READS_BALLOT = 1 << 5,    /* it does not matter who is active, but the subgroup's size does */
    MAKES_BALLOT = 1 << 6,
    KEEPS_TYPE = 1 << 7, /* else it makes a scalar or a ballot */
    IN_QUADS = 1 << 8,
};

typedef struct {
    SpvOp op;
    unsigned form;
    subgroup_function *run;
    source_function *source;
} subgroup_rule;

typedef struct operation {
    const subgroup_rule *rule;
    SpvGroupOperation group_operation;
    uint64_t cluster_size; /* or 0 */
    bool is_partitioned;   /* by the ballots in `code->b` */
    uint32_t value_count;
    gp_operation combination, equality;
} operation;

#define EACH_ACTIVE(id, group)                                                                     \
    for (uint32_t id = (group)->leader; id < (group)->size; id++)                                  \
        if ((group)->members[id])

static gp_value *result_of(const subgroup *group, uint32_t id)
{
    return group->members[id]->result;
}

static const gp_value *value_of(const subgroup *group, uint32_t id)
{
    return group->members[id]->value;
}

static gp_value operand_of(const subgroup *group, uint32_t id)
{
    return group->members[id]->operand;
}

static gp_tag undefined(const subgroup *group)
{
    return gp_tag_make(GP_VALUE_UNDEFINED, GP_REASON_INACTIVE_INVOCATION, group->code->origin);
}

static gp_tag blame(const subgroup *group, gp_tag tag)
{
    return gp_tag_blame(&group->machine->arith, tag);
}

/* Lowers the certainty of an invocation's result to that of a tag from gp_tag_blame. */
static void doubt(const subgroup *group, uint32_t id, gp_tag tag)
{
    gp_value *result = result_of(group, id);
    for (uint32_t i = 0; i < group->code->count; i++)
        result[i].tag = gp_tag_worse(result[i].tag, tag);
}

static void elect(const subgroup *group)
{
    EACH_ACTIVE (id, group)
        *result_of(group, id) = (gp_value){id == group->leader, 0};
}

/* Whether `all` is true, and the values of two invocations are equal. */
static gp_value are_equal_too(const subgroup *group, gp_value all, uint32_t a, uint32_t b)
{
    const operation *how = group->operation;
    for (uint32_t i = 0; i < how->value_count; i++) {
        const gp_value *pair[GP_OP_MAX_OPERANDS] = {value_of(group, a) + i, value_of(group, b) + i};
        gp_value is_equal;
        gp_evaluate(&group->machine->arith, &how->equality, pair, &is_equal);
        all = gp_combine(&group->machine->arith, &how->combination, all, is_equal);
    }
    return all;
}

static void all_equal(const subgroup *group)
{
    gp_value all = {1, 0};
    EACH_ACTIVE (id, group)
        all = are_equal_too(group, all, id, group->leader);
    EACH_ACTIVE (id, group)
        *result_of(group, id) = all;
}

static void fold_cluster(const subgroup *group, uint32_t component, uint32_t first, uint32_t end)
{
    const operation *how = group->operation;
    bool is_exclusive = how->group_operation == SpvGroupOperationExclusiveScan;
    bool is_scan = is_exclusive || how->group_operation == SpvGroupOperationInclusiveScan;
    gp_arith *arith = &group->machine->arith;
    gp_value total = is_exclusive ? gp_combine_none(arith, &how->combination) : (gp_value){0, 0};
    bool is_first = true;
    for (uint32_t id = first; id < end; id++) {
        if (!group->members[id])
            continue;
        gp_value before = total;
        gp_value value = value_of(group, id)[component];
        total = is_first ? gp_combine_one(arith, &how->combination, value)
                         : gp_combine(arith, &how->combination, total, value);
        result_of(group, id)[component] = is_exclusive ? before : total;
        is_first = false;
    }
    for (uint32_t id = first; !is_scan && id < end; id++)
        if (group->members[id])
            result_of(group, id)[component] = total;
}

static uint32_t cluster_size(const subgroup *group)
{
    return group->operation->cluster_size ? (uint32_t)group->operation->cluster_size : group->size;
}

static bool is_in_part_of(const subgroup *group, uint32_t owner, uint32_t id)
{
    return group->members[owner]->partition[id / 32].bits >> id % 32 & 1;
}

/* 0 if each active invocation is in its own part, and agrees about it with the others there. */
static gp_tag doubt_in_partition(const subgroup *group)
{
    gp_tag tag = 0;
    bool is_valid = true;
    EACH_ACTIVE (id, group) {
        uint32_t first = group->leader;
        while (first < id && !(group->members[first] && is_in_part_of(group, id, first)))
            first++;
        is_valid &= is_in_part_of(group, id, id);
        EACH_ACTIVE (other, group) {
            tag = gp_tag_worse(tag, blame(group, group->members[id]->partition[other / 32].tag));
            is_valid &= is_in_part_of(group, id, other) == is_in_part_of(group, first, other) &&
                        is_in_part_of(group, id, other) == is_in_part_of(group, other, id);
        }
    }
    return tag || is_valid
               ? tag
               : gp_tag_make(GP_VALUE_UNDEFINED, GP_REASON_PARTITION, group->code->origin);
}

/* Each part is folded as if it were all of the subgroup. */
static void fold_parts(const subgroup *group)
{
    gp_tag tag = doubt_in_partition(group);
    subgroup part = *group;
    subgroup left = *group;
    EACH_ACTIVE (first, &left) {
        for (uint32_t id = 0; id < group->size; id++) {
            bool is_in = id == first || is_in_part_of(group, first, id);
            part.members[id] = is_in ? left.members[id] : NULL;
            left.members[id] = is_in ? NULL : left.members[id];
        }
        for (uint32_t i = 0; i < group->code->count; i++)
            fold_cluster(&part, i, 0, group->size);
    }
    EACH_ACTIVE (id, group)
        doubt(group, id, tag);
}

static void fold(const subgroup *group)
{
    if (group->operation->is_partitioned) {
        fold_parts(group);
        return;
    }
    for (uint32_t first = 0; first < group->size; first += cluster_size(group))
        for (uint32_t i = 0; i < group->code->count; i++)
            fold_cluster(group, i, first, first + cluster_size(group));
}

static void ballot(const subgroup *group)
{
    gp_value words[BALLOT_WORDS] = {{0, 0}};
    EACH_ACTIVE (id, group) {
        gp_value vote = *value_of(group, id);
        gp_tag tag = blame(group, vote.tag);
        words[id / 32].bits |= (vote.bits & 1) << id % 32;
        words[id / 32].tag = gp_tag_worse(words[id / 32].tag, tag);
    }
    EACH_ACTIVE (id, group)
        for (uint32_t i = 0; i < BALLOT_WORDS; i++)
            result_of(group, id)[i] = words[i];
}

/* An invocation is in its own part even if its value is a NaN. */
static void partition(const subgroup *group)
{
    EACH_ACTIVE (id, group) {
        gp_value *words = result_of(group, id);
        for (uint32_t i = 0; i < BALLOT_WORDS; i++)
            words[i] = (gp_value){0, 0};
        EACH_ACTIVE (other, group) {
            gp_value is_equal = {1, 0};
            if (other != id)
                is_equal = are_equal_too(group, is_equal, id, other);
            words[other / 32].bits |= is_equal.bits << other % 32;
            words[other / 32].tag = gp_tag_worse(words[other / 32].tag, blame(group, is_equal.tag));
        }
    }
}

static gp_value ballot_bit(const subgroup *group, uint32_t id, uint64_t bit)
{
    if (bit >= group->size)
        return (gp_value){0, undefined(group)};
    gp_value word = value_of(group, id)[bit / 32];
    return (gp_value){word.bits >> bit % 32 & 1, blame(group, word.tag)};
}

/* Whether invocations that must all give the same operand do not, or may not. */
static bool operand_varies(const subgroup *group, bool counts_doubt)
{
    const subgroup_rule *rule = group->operation->rule;
    bool is_ballot = rule->op == SpvOpGroupNonUniformInverseBallot;
    uint32_t count = is_ballot ? BALLOT_WORDS : (rule->form & UNIFORM_OPERAND) != 0;
    for (uint32_t i = 0; i < count; i++) {
        gp_value first =
            is_ballot ? value_of(group, group->leader)[i] : operand_of(group, group->leader);
        EACH_ACTIVE (id, group) {
            gp_value own = is_ballot ? value_of(group, id)[i] : operand_of(group, id);
            if (own.bits != first.bits || (counts_doubt && !gp_tag_is_exact(own.tag)))
                return true;
        }
    }
    return false;
}

static void inverse_ballot(const subgroup *group)
{
    bool varies = operand_varies(group, false);
    EACH_ACTIVE (id, group)
        *result_of(group, id) = ballot_bit(group, id, varies ? group->size : id);
}

static void extract_bit(const subgroup *group)
{
    EACH_ACTIVE (id, group) {
        *result_of(group, id) = ballot_bit(group, id, operand_of(group, id).bits);
        doubt(group, id, blame(group, operand_of(group, id).tag));
    }
}

/* What the low `end` bits of an invocation's ballot hold. */
typedef struct {
    uint32_t count, lowest, highest;
    gp_tag tag;
} census;

static census take_census(const subgroup *group, uint32_t id, uint32_t end)
{
    census found = {0};
    for (uint32_t i = 0; i * 32 < end; i++) {
        gp_value word = value_of(group, id)[i];
        uint32_t bits = (uint32_t)(word.bits & gp_bits_mask(GP_MIN(end - i * 32, 32)));
        gp_tag tag = blame(group, word.tag);
        found.tag = gp_tag_worse(found.tag, tag);
        if (bits == 0)
            continue;
        if (found.count == 0)
            found.lowest = i * 32 + (uint32_t)__builtin_ctz(bits);
        found.highest = i * 32 + 31 - (uint32_t)__builtin_clz(bits);
        found.count += (uint32_t)__builtin_popcount(bits);
    }
    return found;
}

static void count_bits(const subgroup *group)
{
    SpvGroupOperation how = group->operation->group_operation;
    EACH_ACTIVE (id, group) {
        uint32_t scanned = how == SpvGroupOperationInclusiveScan ? id + 1 : id;
        census found =
            take_census(group, id, how == SpvGroupOperationReduce ? group->size : scanned);
        *result_of(group, id) = (gp_value){found.count, found.tag};
    }
}

static void find_bit(const subgroup *group)
{
    bool wants_lowest = group->operation->rule->op == SpvOpGroupNonUniformBallotFindLSB;
    EACH_ACTIVE (id, group) {
        census found = take_census(group, id, group->size);
        gp_tag tag = found.count == 0 && found.tag == 0 ? undefined(group) : found.tag;
        *result_of(group, id) = (gp_value){wants_lowest ? found.lowest : found.highest, tag};
    }
}

static void shuffle(const subgroup *group)
{
    const subgroup_rule *rule = group->operation->rule;
    bool varies = operand_varies(group, false);
    EACH_ACTIVE (id, group) {
        gp_value operand = rule->form & HAS_OPERAND ? operand_of(group, id) : (gp_value){0, 0};
        uint64_t source = rule->source(group, id, operand.bits);
        bool is_active = !varies && source < group->size && group->members[source];
        gp_tag operand_doubt = blame(group, operand.tag);
        for (uint32_t i = 0; i < group->code->count; i++)
            result_of(group, id)[i] =
                is_active ? value_of(group, (uint32_t)source)[i]
                          : (gp_value){0, operand_doubt ? operand_doubt : undefined(group)};
        doubt(group, id, operand_doubt);
    }
}

static uint64_t from_leader(const subgroup *group, uint32_t id, uint64_t operand)
{
    (void)id;
    (void)operand;
    return group->leader;
}

static uint64_t from_id(const subgroup *group, uint32_t id, uint64_t operand)
{
    (void)group;
    (void)id;
    return operand;
}

static uint64_t from_xor(const subgroup *group, uint32_t id, uint64_t operand)
{
    (void)group;
    return id ^ operand;
}

static uint64_t from_below(const subgroup *group, uint32_t id, uint64_t operand)
{
    return operand <= id ? id - operand : group->size;
}

static uint64_t from_above(const subgroup *group, uint32_t id, uint64_t operand)
{
    return operand < group->size ? id + operand : group->size;
}

static uint64_t from_quad(const subgroup *group, uint32_t id, uint64_t operand)
{
    return operand < QUAD_SIZE ? id - id % QUAD_SIZE + operand : group->size;
}

/* Horizontal, vertical and diagonal are 0, 1 and 2. */
static uint64_t from_across_quad(const subgroup *group, uint32_t id, uint64_t operand)
{
    return operand < QUAD_SIZE - 1 ? id ^ (operand + 1) : group->size;
}

static uint64_t from_rotation(const subgroup *group, uint32_t id, uint64_t operand)
{
    uint32_t size = cluster_size(group);
    return id - id % size + (id + operand) % size;
}

enum {
    VOTE = HAS_SCOPE | HAS_VALUE,
    ON_BALLOT = HAS_SCOPE | HAS_VALUE | READS_BALLOT,
    SHUFFLE = HAS_SCOPE | HAS_VALUE | HAS_OPERAND | KEEPS_TYPE,
    FOLD = HAS_SCOPE | HAS_GROUP_OPERATION | HAS_VALUE | KEEPS_TYPE,
};

#define SUBGROUP_OPERATIONS(X)                                                                     \
    X(GroupNonUniformElect, HAS_SCOPE, elect, NULL)                                                \
    X(GroupNonUniformAll, VOTE | KEEPS_TYPE, fold, NULL)                                           \
    X(GroupNonUniformAny, VOTE | KEEPS_TYPE, fold, NULL)                                           \
    X(GroupNonUniformAllEqual, VOTE, all_equal, NULL)                                              \
    X(GroupNonUniformQuadAllKHR, HAS_VALUE | KEEPS_TYPE | IN_QUADS, fold, NULL)                    \
    X(GroupNonUniformQuadAnyKHR, HAS_VALUE | KEEPS_TYPE | IN_QUADS, fold, NULL)                    \
    X(GroupNonUniformPartitionNV, HAS_VALUE | MAKES_BALLOT, partition, NULL)                       \
    X(GroupNonUniformBallot, VOTE | MAKES_BALLOT, ballot, NULL)                                    \
    X(GroupNonUniformInverseBallot, ON_BALLOT, inverse_ballot, NULL)                               \
    X(GroupNonUniformBallotBitExtract, ON_BALLOT | HAS_OPERAND, extract_bit, NULL)                 \
    X(GroupNonUniformBallotBitCount, ON_BALLOT | HAS_GROUP_OPERATION, count_bits, NULL)            \
    X(GroupNonUniformBallotFindLSB, ON_BALLOT, find_bit, NULL)                                     \
    X(GroupNonUniformBallotFindMSB, ON_BALLOT, find_bit, NULL)                                     \
    X(GroupNonUniformBroadcastFirst, VOTE | KEEPS_TYPE, shuffle, from_leader)                      \
    X(GroupNonUniformBroadcast, SHUFFLE | UNIFORM_OPERAND, shuffle, from_id)                       \
    X(GroupNonUniformShuffle, SHUFFLE, shuffle, from_id)                                           \
    X(GroupNonUniformShuffleXor, SHUFFLE, shuffle, from_xor)                                       \
    X(GroupNonUniformShuffleUp, SHUFFLE, shuffle, from_below)                                      \
    X(GroupNonUniformShuffleDown, SHUFFLE, shuffle, from_above)                                    \
    X(GroupNonUniformQuadBroadcast, SHUFFLE | UNIFORM_OPERAND, shuffle, from_quad)                 \
    X(GroupNonUniformQuadSwap, SHUFFLE, shuffle, from_across_quad)                                 \
    X(GroupNonUniformRotateKHR, SHUFFLE | UNIFORM_OPERAND, shuffle, from_rotation)                 \
    X(GroupNonUniformIAdd, FOLD, fold, NULL)                                                       \
    X(GroupNonUniformFAdd, FOLD, fold, NULL)                                                       \
    X(GroupNonUniformIMul, FOLD, fold, NULL)                                                       \
    X(GroupNonUniformFMul, FOLD, fold, NULL)                                                       \
    X(GroupNonUniformSMin, FOLD, fold, NULL)                                                       \
    X(GroupNonUniformUMin, FOLD, fold, NULL)                                                       \
    X(GroupNonUniformFMin, FOLD, fold, NULL)                                                       \
    X(GroupNonUniformSMax, FOLD, fold, NULL)                                                       \
    X(GroupNonUniformUMax, FOLD, fold, NULL)                                                       \
    X(GroupNonUniformFMax, FOLD, fold, NULL)                                                       \
    X(GroupNonUniformBitwiseAnd, FOLD, fold, NULL)                                                 \
    X(GroupNonUniformBitwiseOr, FOLD, fold, NULL)                                                  \
    X(GroupNonUniformBitwiseXor, FOLD, fold, NULL)                                                 \
    X(GroupNonUniformLogicalAnd, FOLD, fold, NULL)                                                 \
    X(GroupNonUniformLogicalOr, FOLD, fold, NULL)                                                  \
    X(GroupNonUniformLogicalXor, FOLD, fold, NULL)                                                 \
    X(SubgroupAllKHR, HAS_VALUE | KEEPS_TYPE, fold, NULL)                                          \
    X(SubgroupAnyKHR, HAS_VALUE | KEEPS_TYPE, fold, NULL)                                          \
    X(SubgroupAllEqualKHR, HAS_VALUE, all_equal, NULL)                                             \
    X(SubgroupBallotKHR, HAS_VALUE | MAKES_BALLOT, ballot, NULL)                                   \
    X(SubgroupFirstInvocationKHR, HAS_VALUE | KEEPS_TYPE, shuffle, from_leader)                    \
    X(SubgroupReadInvocationKHR, (SHUFFLE & ~HAS_SCOPE) | UNIFORM_OPERAND, shuffle, from_id)

#define SUBGROUP_RULE(name, form, run, source) {SpvOp##name, form, run, source},
static const subgroup_rule rules[] = {SUBGROUP_OPERATIONS(SUBGROUP_RULE)};

static void gather_member(const subgroup *group, uint32_t lane, member *into)
{
    const gp_registers *file = &group->machine->registers;
    unsigned form = group->operation->rule->form;
    uint32_t count = form & READS_BALLOT ? BALLOT_WORDS : group->operation->value_count;
    for (uint32_t i = 0; i < count; i++)
        into->value[i] = gp_lane_value(file, group->code->a + i, lane);
    if (form & HAS_OPERAND)
        into->operand = gp_lane_value(file, group->code->b, lane);
    for (uint32_t i = 0; group->operation->is_partitioned && i < BALLOT_WORDS; i++)
        into->partition[i] = gp_lane_value(file, group->code->b + i, lane);
}

static bool compute(subgroup *group, uint32_t first, uint32_t leader)
{
    gp_machine *machine = group->machine;
    const subgroup_rule *rule = group->operation->rule;
    if (machine->kernel->is_strict && operand_varies(group, true)) {
        machine->lane = leader;
        return gp_stop_at(
            machine, operand_varies(group, false) ? GP_OUTCOME_UNDEFINED : GP_OUTCOME_INCONCLUSIVE,
            group->code->origin, "an operand that must be uniform in the subgroup may vary");
    }
    rule->run(group);
    if (rule->form & READS_BALLOT ||
        gp_is_promised_together(machine, &machine->registers.active, first))
        return true;
    gp_tag unpromised = gp_tag_make(GP_VALUE_UNKNOWN, GP_REASON_RECONVERGENCE, group->code->origin);
    EACH_ACTIVE (id, group)
        doubt(group, id, unpromised);
    return true;
}

/* For the active lanes of one subgroup, which are `count` of the batch's list. */
static bool run_in_subgroup(subgroup *group, const uint16_t *lanes, uint32_t count, uint32_t first)
{
    gp_machine *machine = group->machine;
    member members[GP_MAX_SUBGROUP_SIZE];
    group->leader = gp_id_in_subgroup(machine, lanes[0]);
    for (uint32_t id = 0; id < group->size; id++)
        group->members[id] = NULL;
    for (uint32_t i = 0; i < count; i++) {
        gather_member(group, lanes[i], &members[i]);
        group->members[gp_id_in_subgroup(machine, lanes[i])] = &members[i];
    }
    if (!compute(group, first, lanes[0]))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        machine->lane = lanes[i];
        for (uint32_t j = 0; j < group->code->count; j++)
            gp_set(machine, group->code->result + j, members[i].result[j]);
    }
    return true;
}

static bool run_oversized_cluster(gp_machine *machine, const gp_code *code)
{
    return gp_fault_at(machine, GP_FAULT_UNDEFINED_BEHAVIOUR, code->origin,
                       "a cluster is larger than the subgroup");
}

/* ---- The sanitizer's usual cases, straight from planes to rows ---- */

typedef struct {
    const subgroup *group; /* without members */
    const gp_registers *file;
    const uint32_t *in[MOST_COMPONENTS], *operand;
    gp_row *out[MOST_COMPONENTS];
    uint32_t first;        /* the lane with id 0; the others follow it */
    const uint16_t *lanes; /* the active ones */
    uint32_t count;
} subgroup_planes;

typedef void planes_function(const subgroup_planes *at);

static void spread(const subgroup_planes *at, uint32_t component, uint32_t word)
{
    uint32_t *out = at->out[component]->low;
    for (uint32_t i = 0, count = at->count; i < count; i++)
        out[at->lanes[i]] = word;
}

static void fold_planes(const subgroup_planes *at)
{
    const operation *how = at->group->operation;
    gp_arith *arith = &at->group->machine->arith;
    gp_int_function *combine = gp_plain_combiner(arith, &how->combination);
    unsigned width = how->combination.result.width;
    uint32_t mask = (uint32_t)gp_bits_mask(width);
    bool is_exclusive = how->group_operation == SpvGroupOperationExclusiveScan;
    const uint16_t *lanes = at->lanes;
    for (uint32_t component = 0; component < how->value_count; component++) {
        const uint32_t *in = at->in[component];
        uint32_t *out = at->out[component]->low;
        uint32_t total = in[lanes[0]];
        out[lanes[0]] =
            is_exclusive ? (uint32_t)gp_combine_none(arith, &how->combination).bits : total;
        for (uint32_t i = 1, count = at->count; i < count; i++) {
            uint32_t before = total;
            total = (uint32_t)combine(total, in[lanes[i]], width) & mask;
            out[lanes[i]] = is_exclusive ? before : total;
        }
        if (how->group_operation == SpvGroupOperationReduce)
            spread(at, component, total);
    }
}

static void ballot_planes(const subgroup_planes *at)
{
    uint32_t next = 0;
    for (uint32_t i = 0; i < BALLOT_WORDS; i++) {
        uint32_t start = at->first + 32 * i;
        uint32_t word = 0;
        for (; next < at->count && at->lanes[next] < start + 32; next++)
            word |= at->in[0][at->lanes[next]] << (at->lanes[next] - start);
        spread(at, i, word);
    }
}

GP_ALWAYS_INLINE void count_bits_inline(const subgroup_planes *at)
{
    SpvGroupOperation how = at->group->operation->group_operation;
    for (uint32_t i = 0; i < at->count; i++) {
        uint32_t lane = at->lanes[i];
        uint32_t scanned = lane - at->first + (how == SpvGroupOperationInclusiveScan);
        uint32_t end = how == SpvGroupOperationReduce ? at->group->size : scanned;
        uint32_t count = 0;
        for (uint32_t bit = 0; bit < end; bit += 32)
            count +=
                (uint32_t)__builtin_popcountll(at->in[bit / 32][lane] & gp_bits_mask(end - bit));
        at->out[0]->low[lane] = count;
    }
}

GP_WIDE static void count_bits_widely(const subgroup_planes *at)
{
    count_bits_inline(at);
}

static void count_bits_in_planes(const subgroup_planes *at)
{
    if (gp_is_host_wide())
        count_bits_widely(at);
    else
        count_bits_inline(at);
}

/* It moves tags and high words too. */
static void shuffle_planes(const subgroup_planes *at)
{
    const subgroup *group = at->group;
    const gp_registers *file = at->file;
    uint32_t present = gp_subgroup_end(group->machine, at->first) - at->first;
    for (uint32_t i = 0; i < at->count; i++) {
        uint32_t lane = at->lanes[i];
        uint64_t id = group->operation->rule->source(group, lane - at->first, at->operand[lane]);
        uint32_t source = at->first + (uint32_t)id;
        bool is_active =
            id < present && (at->count == present || gp_lanes_has(&file->active, source));
        for (uint32_t j = 0; j < group->code->count; j++)
            gp_row_set(file, at->out[j], lane,
                       is_active ? gp_lane_value(file, group->code->a + j, source)
                                 : (gp_value){0, undefined(group)});
    }
}

static bool is_plain_word(const gp_registers *file, gp_cell cell)
{
    uint32_t high;
    return !gp_is_tagged(file, cell) && gp_common_high(file, cell, &high) && high == 0;
}

/* NULL where the rules for members are needed. */
static planes_function *choose_planes_function(const subgroup *group)
{
    const gp_machine *machine = group->machine;
    const gp_registers *file = &machine->registers;
    const operation *how = group->operation;
    const subgroup_rule *rule = how->rule;
    if (!machine->sanitizer || machine->device.filling == GP_FILL_AS_OBSERVED ||
        file->lane_count == 1)
        return NULL;
    if (rule->run == shuffle) {
        bool may_vary = rule->form & UNIFORM_OPERAND && !gp_are_uniform(file, group->code->b, 1);
        bool is_plain = !(rule->form & HAS_OPERAND) || is_plain_word(file, group->code->b);
        return is_plain && !may_vary ? shuffle_planes : NULL;
    }
    for (uint32_t i = 0; i < how->value_count; i++)
        if (!is_plain_word(file, group->code->a + i))
            return NULL;
    if (rule->run == fold && !how->is_partitioned && how->cluster_size == 0 &&
        how->combination.result.width <= 32 &&
        gp_plain_combiner(&machine->arith, &how->combination))
        return fold_planes;
    if (rule->run == count_bits && how->value_count == BALLOT_WORDS)
        return count_bits_in_planes;
    return rule->run == ballot ? ballot_planes : NULL;
}

static void run_planes(subgroup *group, planes_function *run)
{
    gp_machine *machine = group->machine;
    gp_registers *file = &machine->registers;
    const gp_code *code = group->code;
    subgroup_planes at = {group, file, .operand = file->span.mask, .lanes = file->list};
    for (uint32_t i = 0; i < group->operation->value_count; i++)
        at.in[i] = gp_low_plane(file, code->a + i, i);
    if (group->operation->rule->form & HAS_OPERAND)
        at.operand = gp_low_plane(file, code->b, MOST_COMPONENTS);
    for (uint32_t i = 0; i < code->count; i++)
        at.out[i] = gp_row_create(file);
    for (; at.first < file->active.end; at.first = gp_subgroup_end(machine, at.first)) {
        uint32_t end = gp_subgroup_end(machine, at.first);
        at.count = file->active.count == file->lane_count
                       ? end - at.first
                       : gp_lanes_count_in(&file->active, at.first, end);
        if (at.count == 0)
            continue;
        group->leader = at.lanes[0] - at.first;
        run(&at);
        at.lanes += at.count;
    }
    for (uint32_t i = 0; i < code->count; i++)
        gp_assign_row(file, code->result + i, at.out[i]);
}

/* ---- Handlers and decoding ---- */

static bool run_operation(gp_machine *machine, const gp_code *code)
{
    subgroup group;
    group.machine = machine;
    group.code = code;
    group.operation = code->detail;
    group.size = machine->subgroup_size;
    if (group.operation->cluster_size > group.size)
        return gp_run_once(machine, code);
    planes_function *quick = choose_planes_function(&group);
    if (quick) {
        run_planes(&group, quick);
        return true;
    }
    const gp_registers *file = &machine->registers;
    const uint16_t *lanes = file->list;
    for (uint32_t first = 0; first < file->active.end; first = gp_subgroup_end(machine, first)) {
        uint32_t count = gp_lanes_count_in(&file->active, first, gp_subgroup_end(machine, first));
        if (count > 0 && !run_in_subgroup(&group, lanes, count, first))
            return false;
        lanes += count;
    }
    return true;
}

static uint32_t combining_op(uint32_t op)
{
    switch (op) {
    case SpvOpGroupNonUniformAll:
    case SpvOpGroupNonUniformAllEqual:
    case SpvOpGroupNonUniformQuadAllKHR:
    case SpvOpGroupNonUniformPartitionNV:
    case SpvOpSubgroupAllKHR:
    case SpvOpSubgroupAllEqualKHR:
        return SpvOpGroupNonUniformLogicalAnd;
    case SpvOpGroupNonUniformAny:
    case SpvOpGroupNonUniformQuadAnyKHR:
    case SpvOpSubgroupAnyKHR:
        return SpvOpGroupNonUniformLogicalOr;
    default:
        return op;
    }
}

static gp_operation equality_of(gp_shape shape, uint32_t origin)
{
    SpvOp op = gp_scalar_is_float(shape.type) ? SpvOpFOrdEqual : SpvOpIEqual;
    shape.rows = shape.columns = 1;
    return (gp_operation){
        .op = gp_op_core(gp_shape_is_bool(shape) ? SpvOpLogicalEqual : op),
        .result = GP_BOOL_SHAPE,
        .operands = {shape, shape},
        .origin = origin,
    };
}

static gp_cell decode_value(gp_decoder *decoder, uint32_t id, operation *how)
{
    const subgroup_rule *rule = how->rule;
    uint32_t origin = gp_decode_origin(decoder);
    gp_shape shape = gp_decode_shape_of(decoder, id);
    how->value_count = gp_shape_count(shape);
    gp_decode_check(decoder, how->value_count <= MOST_COMPONENTS);
    how->combination = gp_combination(gp_op_combiner(combining_op(rule->op)),
                                      rule->form & KEEPS_TYPE ? shape : GP_BOOL_SHAPE, origin);
    how->equality = equality_of(shape, origin);
    if (!decoder->kernel->sanitizer &&
        gp_decoration(decoder->module, decoder->inst->id, SpvDecorationRelaxedPrecision, NULL))
        how->combination.decorations = how->equality.decorations = GP_OP_RELAXED;
    return gp_decode_cell(decoder, id, rule->form & READS_BALLOT ? BALLOT_WORDS : how->value_count);
}

static void decode_cluster_size(gp_decoder *decoder, uint32_t id, operation *how)
{
    uint64_t size = how->cluster_size = gp_decode_constant(decoder, id);
    gp_decode_check(decoder, size > 0 && (size & (size - 1)) == 0);
}

/* The partitioned operations are numbered as the plain ones are. */
static void decode_group_operation(gp_decoder *decoder, uint32_t number, operation *how)
{
    uint32_t plain = number - SpvGroupOperationPartitionedReduceNV;
    how->is_partitioned = how->rule->run == fold && plain <= SpvGroupOperationExclusiveScan;
    how->group_operation = (SpvGroupOperation)(how->is_partitioned ? plain : number);
    gp_decode_check(decoder, how->is_partitioned || number <= SpvGroupOperationClusteredReduce);
}

static void decode_operation(gp_decoder *decoder, const gp_inst *inst)
{
    operation *how = gp_decode_alloc(decoder, 1, sizeof *how);
    if (!how)
        return;
    for (how->rule = rules; how->rule->op != inst->op;)
        how->rule++;
    unsigned form = how->rule->form;
    gp_code code = {run_oversized_cluster, how};
    uint32_t next = 0;

    if (form & HAS_SCOPE)
        gp_decode_check(decoder,
                        gp_decode_scope(decoder, gp_operand(inst, next++)) == GP_SCOPE_SUBGROUP);
    if (form & HAS_GROUP_OPERATION)
        decode_group_operation(decoder, gp_operand(inst, next++), how);
    if (form & HAS_VALUE)
        code.a = decode_value(decoder, gp_operand(inst, next++), how);
    if (form & HAS_OPERAND)
        code.b = gp_decode_cell(decoder, gp_operand(inst, next++), 1);
    if (form & IN_QUADS)
        how->cluster_size = QUAD_SIZE;
    if (how->is_partitioned)
        code.b = gp_decode_cell(decoder, gp_operand(inst, next), BALLOT_WORDS);
    else if (next < inst->count)
        decode_cluster_size(decoder, inst->operands[next], how);

    code.count = form & KEEPS_TYPE ? how->value_count : form & MAKES_BALLOT ? BALLOT_WORDS : 1;
    code.result = gp_decode_cell(decoder, inst->id, code.count);
    code.result_count = code.count;
    gp_kernel *kernel = decoder->kernel;
    kernel->follows_convergence = kernel->sees_subgroups = true;
    kernel->sees_subgroup_size |= form & READS_BALLOT || inst->op == SpvOpGroupNonUniformRotateKHR;
    gp_lower_collective(decoder, run_operation, code);
}

#define DECODE_RULE(name, form, run, source) {SpvOp##name, decode_operation},
const gp_decode_rule gp_subgroup_rules[] = {SUBGROUP_OPERATIONS(DECODE_RULE){SpvOpNop, NULL}};
