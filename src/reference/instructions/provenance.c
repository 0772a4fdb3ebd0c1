/*
 * Where each pointer and image may come from, and what each function may do, found before any
 * instruction is decoded.
 *
 * An access chain or a copy has the qualifiers of its base. Past a phi, a selection, a call or a
 * variable they are only possible. Pointers that are stored or returned are pooled by their type.
 */
#include "base/hash.h"
#include "reference/instructions/instructions.h"
#include "spirv/decorations.h"
#include "spirv/matrices.h"
#include "spirv/types.h"

static const struct {
    SpvDecoration decoration;
    unsigned qualifier;
} qualifiers[] = {
    {SpvDecorationNonReadable, GP_NON_READABLE}, {SpvDecorationNonWritable, GP_NON_WRITABLE},
    {SpvDecorationRelaxedPrecision, GP_RELAXED}, {SpvDecorationCoherent, GP_COHERENT},
    {SpvDecorationRestrict, GP_RESTRICT},        {SpvDecorationVolatile, GP_VOLATILE},
};

static unsigned qualifiers_of(const gp_module *module, uint32_t id)
{
    unsigned found = 0;
    for (size_t i = 0; gp_is_decorated(module, id) && i < GP_COUNT(qualifiers); i++)
        if (gp_decoration(module, id, qualifiers[i].decoration, NULL))
            found |= qualifiers[i].qualifier;
    return found;
}

unsigned gp_member_qualifiers(const gp_module *module, uint32_t type, uint32_t member)
{
    unsigned found = 0;
    for (size_t i = 0; i < GP_COUNT(qualifiers); i++)
        if (gp_member_decoration(module, type, member, qualifiers[i].decoration, NULL))
            found |= qualifiers[i].qualifier;
    return found;
}

static bool is_handle(const gp_module *module, uint32_t type)
{
    SpvOp op = gp_def(module, type)->op;
    return op == SpvOpTypePointer || op == SpvOpTypeImage || op == SpvOpTypeSampler ||
           op == SpvOpTypeSampledImage;
}

static void add_flow(gp_decoder *decoder, uint32_t from, uint32_t to)
{
    gp_flow *flow = GP_PUSH(decoder->arena, decoder->flows, decoder->flow_count);
    if (gp_decode_keep(decoder, flow))
        *flow = (gp_flow){from, to};
}

static void derive(gp_decoder *decoder, uint32_t id, uint32_t base)
{
    gp_decoded_id from = *gp_facts(decoder, base);
    gp_facts(decoder, id)->qualifiers |= from.qualifiers;
    gp_facts(decoder, id)->source = from.source;
    gp_facts(decoder, id)->member = from.member;
    add_flow(decoder, base, id);
}

static bool holds_descriptors(const gp_module *module, SpvStorageClass storage, uint32_t type)
{
    SpvOp op = gp_def(module, type)->op;
    if (op != SpvOpTypeArray && op != SpvOpTypeRuntimeArray)
        return false;
    uint32_t element = gp_type_member(module, type, 0);
    return storage == SpvStorageClassUniformConstant ||
           ((storage == SpvStorageClassUniform || storage == SpvStorageClassStorageBuffer) &&
            (gp_decoration(module, element, SpvDecorationBlock, NULL) ||
             gp_decoration(module, element, SpvDecorationBufferBlock, NULL)));
}

static void trace_chain(gp_decoder *decoder, const gp_inst *inst, uint32_t first_index)
{
    const gp_module *module = decoder->module;
    uint32_t base = gp_operand(inst, 0);
    uint32_t type = gp_pointee_type(decoder, base);
    derive(decoder, inst->id, base);
    gp_decoded_id *facts = gp_facts(decoder, inst->id);
    uint64_t block = gp_is_device_address(decoder, base) ? facts->source : facts->root;
    if (!gp_is_device_address(decoder, base))
        facts->source = gp_hash(inst->operands, inst->count * sizeof *inst->operands, 0);
    if (holds_descriptors(module, gp_storage_of(decoder, base), type) &&
        first_index < inst->count &&
        !gp_op_is_constant(gp_def(module, inst->operands[first_index])->op))
        facts->qualifiers |= GP_VARYING_DESCRIPTOR;

    for (uint32_t i = first_index; i < inst->count; i++) {
        uint64_t member = 0;
        if (gp_def(module, type)->op == SpvOpTypeStruct) {
            gp_constants_get(decoder->kernel->reflection.constants, inst->operands[i], 0, &member);
            facts->qualifiers |= gp_member_qualifiers(module, type, (uint32_t)member);
            facts->member = facts->member ?: gp_hash(&member, sizeof member, block);
        }
        type = gp_type_member(module, type, (uint32_t)member);
    }
}

static void trace_load(gp_decoder *decoder, const gp_inst *inst)
{
    uint32_t pointer = gp_operand(inst, 0);
    if (gp_storage_of(decoder, pointer) == SpvStorageClassUniformConstant) {
        derive(decoder, inst->id, pointer);
        return;
    }
    uint32_t root = gp_facts(decoder, pointer)->root;
    if (gp_decoration(decoder->module, root ? root : pointer, SpvDecorationRestrictPointer, NULL))
        gp_facts(decoder, inst->id)->qualifiers |= GP_RESTRICT;
    gp_facts(decoder, inst->id)->source = gp_facts(decoder, pointer)->source;
    add_flow(decoder, inst->type, inst->id);
}

static void trace_choice(gp_decoder *decoder, const gp_inst *inst)
{
    for (uint32_t i = 0; i < inst->count; i++)
        if (gp_type_of(decoder->module, inst->operands[i]) == inst->type)
            add_flow(decoder, inst->operands[i], inst->id);
}

static void trace_result(gp_decoder *decoder, const gp_inst *inst)
{
    gp_facts(decoder, inst->id)->qualifiers = qualifiers_of(decoder->module, inst->id);
    gp_facts(decoder, inst->id)->source = inst->id;
    switch (inst->op) {
    case SpvOpAccessChain:
    case SpvOpInBoundsAccessChain:
        trace_chain(decoder, inst, 1);
        break;
    case SpvOpPtrAccessChain:
    case SpvOpInBoundsPtrAccessChain:
        trace_chain(decoder, inst, 2);
        break;
    case SpvOpLoad:
        trace_load(decoder, inst);
        break;
    case SpvOpSampledImage:
        add_flow(decoder, gp_operand(inst, 1), inst->id);
        derive(decoder, inst->id, gp_operand(inst, 0));
        break;
    case SpvOpCopyObject:
    case SpvOpImage:
    case SpvOpImageTexelPointer:
        derive(decoder, inst->id, gp_operand(inst, 0));
        break;
    case SpvOpPhi:
    case SpvOpSelect:
        trace_choice(decoder, inst);
        break;
    case SpvOpFunctionCall:
    case SpvOpCompositeExtract:
        add_flow(decoder, inst->type, inst->id);
        break;
    default:
        break;
    }
    gp_decoded_id *facts = gp_facts(decoder, inst->id);
    facts->possible |= facts->qualifiers;
}

/* Whether a variable pointer may lead into one buffer for some invocations and another for others.
 */
static bool may_choose_buffer(const gp_decoder *decoder, const gp_inst *inst)
{
    bool chooses = inst->op == SpvOpPhi || inst->op == SpvOpSelect || inst->op == SpvOpLoad ||
                   inst->op == SpvOpFunctionCall;
    return chooses && gp_storage_of(decoder, inst->id) == SpvStorageClassStorageBuffer;
}

static void trace_arguments(gp_decoder *decoder, const gp_inst *call)
{
    gp_inst *callee = gp_def(decoder->module, gp_operand(call, 0));
    uint32_t argument = 1;
    if (callee->op != SpvOpFunction)
        return;
    add_flow(decoder, callee->id, decoder->function->id);
    GP_EACH_UNTIL (parameter, callee, SpvOpLabel) {
        if (parameter->op != SpvOpFunctionParameter)
            continue;
        if (is_handle(decoder->module, parameter->type))
            add_flow(decoder, gp_operand(call, argument), parameter->id);
        argument++;
    }
}

static void pool_operands(gp_decoder *decoder, const gp_inst *inst, uint32_t first, uint32_t end)
{
    for (uint32_t i = first; i < end; i++) {
        uint32_t type = gp_type_of(decoder->module, gp_operand(inst, i));
        if (is_handle(decoder->module, type))
            add_flow(decoder, gp_operand(inst, i), type);
    }
}

static bool is_own_variable(gp_decoder *decoder, uint32_t pointer)
{
    uint32_t root = gp_facts(decoder, pointer)->root;
    const gp_inst *variable = gp_def(decoder->module, root ? root : pointer);
    return variable->op == SpvOpVariable && variable->section == GP_SECTION_FUNCTIONS;
}

/* What `inst` may do through its operand `index`, which is a pointer or an image. */
static uint64_t effects_through(const gp_inst *inst, uint32_t index)
{
    if (gp_op_is_atomic(inst->op))
        return GP_READS_OUTSIDE | GP_WRITES_OUTSIDE;
    switch ((uint32_t)inst->op) {
    case SpvOpLoad:
    case SpvOpImageRead:
    case SpvOpCooperativeMatrixLoadKHR:
    case SpvOpCooperativeMatrixLoadTensorNV:
        return GP_READS_OUTSIDE;
    case SpvOpStore:
    case SpvOpImageWrite:
    case SpvOpCooperativeMatrixStoreKHR:
    case SpvOpCooperativeMatrixStoreTensorNV:
        return index == 0 ? GP_WRITES_OUTSIDE : 0;
    case SpvOpCopyMemory:
        return index == 0 ? GP_WRITES_OUTSIDE : GP_READS_OUTSIDE;
    case SpvOpExtInst: /* Modf and Frexp */
        return GP_WRITES_OUTSIDE;
    case SpvOpPtrAccessChain:
    case SpvOpInBoundsPtrAccessChain:
        return GP_STEPS_POINTERS;
    default:
        return 0;
    }
}

/* The subgroup instructions from before SPIR-V 1.3 have no trait of their own. */
static bool is_collective(SpvOp op)
{
    return op == SpvOpControlBarrier || op == SpvOpMemoryBarrier ||
           gp_op_has(op, GP_TRAIT_SUBGROUP) ||
           (op >= SpvOpSubgroupBallotKHR && op <= SpvOpSubgroupReadInvocationKHR);
}

static void note_effects(gp_decoder *decoder, const gp_inst *inst)
{
    const gp_module *module = decoder->module;
    uint64_t effects =
        is_collective(inst->op) || gp_inst_is_cooperative(module, inst) ? GP_SYNCHRONIZES : 0;
    for (uint32_t i = 0; i < inst->count; i++) {
        uint32_t id = inst->operands[i];
        if (!inst->is_id[i] || !is_handle(module, gp_type_of(module, id)) ||
            is_own_variable(decoder, id))
            continue;
        effects |= effects_through(inst, i);
        if (gp_def(module, id)->op == SpvOpVariable)
            effects |= gp_global_bit(id);
    }
    gp_facts(decoder, decoder->function->id)->possible |= effects;
}

void gp_trace_provenance(gp_decoder *decoder, const gp_inst *inst)
{
    if (inst->op != SpvOpFunction && is_handle(decoder->module, inst->type)) {
        trace_result(decoder, inst);
        if (decoder->kernel->is_strict && may_choose_buffer(decoder, inst))
            gp_facts(decoder, inst->id)->possible |= GP_VARYING_DESCRIPTOR;
    }
    if (inst->op == SpvOpFunctionCall)
        trace_arguments(decoder, inst);
    else if (gp_inst_callback(inst) && inst->section == GP_SECTION_FUNCTIONS)
        add_flow(decoder, gp_inst_callback(inst), decoder->function->id);
    else if (inst->op == SpvOpStore)
        pool_operands(decoder, inst, 1, 2);
    else if (inst->op == SpvOpReturnValue || inst->op == SpvOpCompositeInsert)
        pool_operands(decoder, inst, 0, 1);
    else if (inst->op == SpvOpCompositeConstruct)
        pool_operands(decoder, inst, 0, inst->count);
    if (decoder->kernel->is_strict && inst->section == GP_SECTION_FUNCTIONS)
        note_effects(decoder, inst);
}

/* Sweeps go both ways, since a callee may come before its caller or after. */
void gp_settle_provenance(gp_decoder *decoder)
{
    size_t count = decoder->flow_count;
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = 0; i < 2 * count; i++) {
            gp_flow flow = decoder->flows[i < count ? i : 2 * count - 1 - i];
            uint64_t arriving = gp_facts(decoder, flow.from)->possible;
            gp_decoded_id *to = gp_facts(decoder, flow.to);
            changed |= to != &decoder->spare_facts && (arriving & ~to->possible) != 0;
            to->possible |= arriving;
        }
    }
}
