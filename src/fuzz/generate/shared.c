/* What invocations share. */
#include "fuzz/generate/gen.h"

/*
 * Atomics. Where invocations compete for a word, they all use one commutative operation and ignore
 * its result. On a word of its own an invocation may do anything.
 */

static const SpvOp commutative[] = {
    SpvOpAtomicIAdd, SpvOpAtomicISub, SpvOpAtomicSMin, SpvOpAtomicUMin, SpvOpAtomicSMax,
    SpvOpAtomicUMax, SpvOpAtomicAnd,  SpvOpAtomicOr,   SpvOpAtomicXor,  SpvOpAtomicIIncrement,
};

static const SpvOp ordered[] = {SpvOpAtomicExchange, SpvOpAtomicCompareExchange, SpvOpAtomicLoad,
                                SpvOpAtomicIDecrement};

static bool allows_atomics(gp_gen *g, uint32_t type)
{
    if (!gp_gen_has(g, GP_FUZZ_ATOMICS) || gp_def(g->module, type)->op != SpvOpTypeInt)
        return false;
    uint32_t width = gp_type_width(g->module, type);
    if (width != 64 || !gp_gen_has(g, GP_FUZZ_ATOMICS64))
        return width == 32;
    gp_require_capability(g->module, SpvCapabilityInt64Atomics);
    return true;
}

static uint32_t emit_atomic(gp_gen *g, SpvOp op, uint32_t pointer, SpvScope scope)
{
    uint32_t type = gp_gen_pointee(g, pointer);
    uint32_t scope_id = gp_const_u32(g->module, scope);
    uint32_t relaxed = gp_const_u32(g->module, SpvMemorySemanticsMaskNone);
    if (op == SpvOpAtomicLoad || op == SpvOpAtomicIIncrement || op == SpvOpAtomicIDecrement)
        return GP_GEN(g, op, type, pointer, scope_id, relaxed);
    uint32_t value = gp_gen_value_of(g, type);
    if (op != SpvOpAtomicCompareExchange)
        return GP_GEN(g, op, type, pointer, scope_id, relaxed, value);
    return GP_GEN(g, op, type, pointer, scope_id, relaxed, relaxed, value, gp_gen_operand(g, type));
}

/* Each operation has two words, for the whole dispatch. */
static void count(gp_gen *g)
{
    if (!g->buffers[GP_GEN_COUNTERS]) {
        uint32_t words = gp_declare_array(g->module, g->u32, 0, sizeof(uint32_t));
        gp_gen_declare_buffer(g, GP_GEN_COUNTERS, words,
                              2 * GP_COUNT(commutative) * sizeof(uint32_t));
    }
    uint32_t which = gp_gen_below(g, GP_COUNT(commutative));
    uint32_t index = gp_gen_with_constant(g, SpvOpIAdd, gp_gen_index(g, 2), 2 * which);
    uint32_t pointer = gp_gen_element_pointer(g, g->buffers[GP_GEN_COUNTERS], index);
    emit_atomic(g, commutative[which], pointer, SpvScopeDevice);
}

void gp_gen_own_atomic(gp_gen *g, uint32_t pointer)
{
    SpvOp op = gp_gen_chance(g, 50) ? GP_GEN_PICK(g, ordered) : GP_GEN_PICK(g, commutative);
    uint32_t before = emit_atomic(g, op, pointer, SpvScopeDevice);
    g->is_varying = true;
    gp_gen_offer(g, before);
}

static void use_own_word(gp_gen *g, uint32_t pointer)
{
    if (gp_gen_chance(g, 60))
        GP_GEN(g, SpvOpStore, 0, pointer, gp_gen_operand(g, g->u32));
    for (uint32_t steps = gp_gen_between(g, 1, 2); steps > 0; steps--)
        gp_gen_own_atomic(g, pointer);
}

bool gp_gen_atomic(gp_gen *g)
{
    if (g->place.shared_atomic != SpvOpNop) {
        uint32_t pointer = gp_gen_member_pointer(g, g->shared, gp_gen_index(g, g->lane_count));
        emit_atomic(g, g->place.shared_atomic, pointer, SpvScopeWorkgroup);
        return true;
    }
    uint32_t slot = gp_gen_chance(g, 50) ? gp_gen_claim_slot(g) : 0;
    if (slot)
        use_own_word(g, slot);
    else
        count(g);
    return true;
}

/*
 * Workgroup memory: an array in which each invocation owns an element, and uses it as a variable.
 * Between two barriers the array is shared instead, in a way that cannot race.
 */

void gp_gen_declare_shared(gp_gen *g)
{
    uint32_t element = gp_gen_any_type(g);
    if (gp_gen_has(g, GP_FUZZ_ATOMICS) && gp_gen_chance(g, 70))
        element = gp_gen_int_scalar(g);
    uint32_t type = gp_type_array(g->module, element, g->lane_count);
    g->shared = gp_global_variable(g->module, SpvStorageClassWorkgroup, type, 0);
    uint32_t own = gp_gen_member_pointer(g, g->shared, g->lane);
    if (!gp_gen_dares(g))
        GP_GEN(g, SpvOpStore, 0, own, gp_gen_value_of(g, element));
    gp_gen_add_variable(g, own);
}

static void barrier(gp_gen *g)
{
    uint32_t scope = gp_const_u32(g->module, SpvScopeWorkgroup);
    uint32_t semantics = gp_const_u32(g->module, SpvMemorySemanticsAcquireReleaseMask |
                                                     SpvMemorySemanticsWorkgroupMemoryMask);
    GP_GEN(g, SpvOpControlBarrier, 0, scope, scope, semantics);
}

static uint32_t element_type(const gp_gen *g)
{
    return gp_type_member(g->module, gp_gen_pointee(g, g->shared), 0);
}

/* A different element for each invocation. */
static uint32_t rotated_pointer(gp_gen *g)
{
    uint32_t moved = gp_gen_with_constant(g, SpvOpIAdd, g->lane, gp_gen_between(g, 1, 5));
    uint32_t index = gp_gen_with_constant(g, SpvOpUMod, moved, g->lane_count);
    return gp_gen_member_pointer(g, g->shared, index);
}

static void read_others(gp_gen *g, gp_gen_variable *own)
{
    own->is_read_only = true;
    gp_gen_statements(g, gp_gen_below(g, 2));
    uint32_t pointer = gp_gen_chance(g, 50)
                           ? rotated_pointer(g)
                           : gp_gen_member_pointer(g, g->shared, gp_gen_index(g, g->lane_count));
    g->is_varying = true;
    gp_gen_offer(g, gp_gen_load(g, pointer));
    own->is_read_only = false;
}

static void write_to_another(gp_gen *g, gp_gen_variable *own)
{
    uint32_t value = gp_gen_value_of(g, element_type(g));
    GP_GEN(g, SpvOpStore, 0, rotated_pointer(g), value);
    own->is_written = true;
}

/* The invocation's own element is the last variable, and out of reach meanwhile. */
static void combine_atomically(gp_gen *g, gp_gen_variable *own)
{
    g->variable_count--;
    g->place.shared_atomic = GP_GEN_PICK(g, commutative);
    gp_gen_atomic(g);
    gp_gen_statements(g, gp_gen_below(g, 3));
    g->variable_count++;
    own->is_written = true;
}

bool gp_gen_share(gp_gen *g)
{
    if (!g->is_main || g->place.flow != GP_GEN_FLOW_UNIFORM || g->place.is_sharing)
        return false;
    gp_gen_variable *own = &g->variables[g->variable_count - 1];
    if (gp_gen_chance(g, 60))
        GP_GEN(g, SpvOpStore, 0, own->pointer, gp_gen_value_of(g, element_type(g)));
    gp_gen_place outside = g->place;
    g->place.is_sharing = true;
    barrier(g);
    if (gp_gen_chance(g, 60) && allows_atomics(g, element_type(g)))
        combine_atomically(g, own);
    else if (gp_gen_chance(g, 75))
        read_others(g, own);
    else
        write_to_another(g, own);
    barrier(g);
    g->place = outside;
    return true;
}
