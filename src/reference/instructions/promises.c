/* What a shader promises: NonWritable, NonReadable, uniform indices, and assumptions. */
#include "reference/diagnosis.h"
#include "reference/instructions/instructions.h"
#include "spirv/decorations.h"
#include "spirv/types.h"

unsigned gp_forbidden_uses(const gp_decoder *decoder, uint32_t id)
{
    return (gp_decoration(decoder->module, id, SpvDecorationNonReadable, NULL) ? GP_USE_READ : 0U) |
           (gp_decoration(decoder->module, id, SpvDecorationNonWritable, NULL) ? GP_USE_WRITE : 0U);
}

unsigned gp_forbidden_member_uses(const gp_decoder *decoder, uint32_t type, uint32_t member)
{
    const gp_module *module = decoder->module;
    bool is_unreadable = gp_member_decoration(module, type, member, SpvDecorationNonReadable, NULL);
    bool is_unwritable = gp_member_decoration(module, type, member, SpvDecorationNonWritable, NULL);
    return (is_unreadable ? GP_USE_READ : 0U) | (is_unwritable ? GP_USE_WRITE : 0U);
}

static bool run_forbidden_use(gp_machine *machine, gp_value *cells, const gp_code *code)
{
    (void)cells;
    return gp_stop_at(machine, GP_OUTCOME_UNDEFINED, code->origin, "%s",
                      (const char *)code->detail);
}

static void check_permission(gp_decoder *decoder, uint32_t id, unsigned uses)
{
    unsigned forbidden = gp_facts(decoder, id)->forbidden_uses;
    const gp_inst *pointee = gp_def(decoder->module, gp_pointee_type(decoder, id));
    for (uint32_t i = 0; pointee->op == SpvOpTypeStruct && i < pointee->count; i++)
        forbidden |= gp_forbidden_member_uses(decoder, pointee->id, i);
    if ((uses & forbidden) == 0)
        return;
    const char *message = uses & forbidden & GP_USE_WRITE ? "write to memory that is NonWritable"
                                                          : "read of memory that is NonReadable";
    gp_emit_code(decoder, (gp_code){.run = run_forbidden_use, .detail = message});
}

/* `width` low bits are an offset, which may vary. */
static bool run_uniformity_check(gp_machine *machine, const gp_lanes *lanes, const gp_code *code)
{
    uint64_t first = gp_lane_cells(machine, machine->lane)[code->a].bits >> code->width;
    GP_EACH_LANE (lane, lanes) {
        machine->lane = lane;
        if (gp_lane_cells(machine, lane)[code->a].bits >> code->width != first)
            return gp_stop_at(machine, GP_OUTCOME_UNDEFINED, code->origin, "%s",
                              (const char *)code->detail);
    }
    return true;
}

void gp_check_promises(gp_decoder *decoder, uint32_t id, unsigned uses)
{
    check_permission(decoder, id, uses);
    /* Vulkan wants the decoration on the very operand of the access, not on the index. */
    if (!gp_facts(decoder, id)->descriptor_may_vary ||
        gp_decoration(decoder->module, id, SpvDecorationNonUniform, NULL))
        return;
    gp_code code = {.a = gp_decode_cell(decoder, id, 1)};
    code.width = gp_pointee_type(decoder, id) ? GP_VIEW_SHIFT : 0;
    code.detail = "invocations choose different descriptors without NonUniform";
    gp_emit_collective(decoder, run_uniformity_check, code);
}

/* Vulkan wants it dynamically uniform. The CPU drivers do not mind, but GPUs do. */
void gp_check_push_constant_index(gp_decoder *decoder, uint32_t index)
{
    if (!decoder->kernel->is_strict || gp_op_is_constant(gp_def(decoder->module, index)->op))
        return;
    gp_code code = {.a = gp_decode_cell(decoder, index, 1)};
    code.detail = "invocations choose different elements of an array in the push constants";
    if (!decoder->failed)
        gp_emit_collective(decoder, run_uniformity_check, code);
}

static bool run_assumption(gp_machine *machine, gp_value *cells, const gp_code *code)
{
    gp_value condition = cells[code->a];
    if (!gp_require_exact(machine, code->origin, condition, "is assumed to be true"))
        return false;
    return condition.bits != 0 ||
           gp_stop_at(machine, GP_OUTCOME_UNDEFINED, code->origin, "an assumption is false");
}

static void decode_assumption(gp_decoder *decoder, const gp_inst *inst)
{
    gp_cell condition = gp_decode_cell(decoder, gp_operand(inst, 0), 1);
    gp_emit_code(decoder, (gp_code){.run = run_assumption, .a = condition});
}

const gp_decode_rule gp_promise_rules[] = {
    {SpvOpAssumeTrueKHR, decode_assumption},
    {SpvOpNop, NULL},
};
