/*
 * What a shader promises about its memory, its values and its functions. Where a strict run cannot
 * tell that a promise is kept, it is inconclusive. flow.c has the promises of loops.
 */
#include "reference/check/diagnosis.h"
#include "reference/instructions/instructions.h"
#include "spirv/decorations.h"
#include "spirv/types.h"

static bool run_breach(gp_machine *machine, const gp_code *code)
{
    return gp_fault_at(machine, GP_FAULT_FORBIDDEN_ACCESS, code->origin, "%s",
                       (const char *)code->detail);
}

static bool run_doubt(gp_machine *machine, const gp_code *code)
{
    return gp_stop_at(machine, GP_OUTCOME_INCONCLUSIVE, code->origin, "%s",
                      (const char *)code->detail);
}

static void emit_breach(gp_decoder *decoder, const char *message)
{
    gp_lower_code(decoder, (gp_code){.run = run_breach, .detail = message});
}

static void emit_doubt(gp_decoder *decoder, const char *message)
{
    if (decoder->kernel->is_strict)
        gp_lower_code(decoder, (gp_code){.run = run_doubt, .detail = message});
}

/* ---- NonWritable and NonReadable ---- */

static void check_permission(gp_decoder *decoder, uint32_t id, unsigned uses)
{
    unsigned inner = gp_facts(decoder, gp_pointee_type(decoder, id))->inner_qualifiers;
    unsigned forbidden = uses & (gp_facts(decoder, id)->qualifiers | inner);
    if (forbidden & GP_NON_WRITABLE)
        emit_breach(decoder, "write to memory that is NonWritable");
    else if (forbidden)
        emit_breach(decoder, "read of memory that is NonReadable");
    else if (uses & gp_facts(decoder, id)->possible & GP_NON_WRITABLE)
        emit_doubt(decoder, "write through a pointer that may lead to NonWritable memory");
    else if (uses & gp_facts(decoder, id)->possible)
        emit_doubt(decoder, "read through a pointer that may lead to NonReadable memory");
}

/* ---- Uniform values ---- */

typedef struct {
    gp_outcome outcome;
    const char *message;
} uniformity;

static bool run_uniformity_check(gp_machine *machine, const gp_code *code)
{
    const uniformity *broken = code->detail;
    const gp_registers *file = &machine->registers;
    GP_EACH_ACTIVE (lane, file) {
        machine->lane = lane;
        for (uint32_t i = 0; i < code->count; i++) {
            gp_value own = gp_get(machine, code->a + i);
            if (file->active.count > 1 &&
                !gp_require_exact(machine, code->origin, own, "must be uniform"))
                return false;
            if (own.bits != gp_lane_value(file, code->a + i, file->list[0]).bits)
                return gp_stop_at(machine, broken->outcome, code->origin, "%s", broken->message);
        }
    }
    return true;
}

static void require_uniform(gp_decoder *decoder, uint32_t id, const uniformity *broken)
{
    gp_code code = {.detail = broken, .count = gp_facts(decoder, id)->count, .sync = GP_SYNC_CHECK};
    code.a = gp_decode_cell(decoder, id, code.count);
    if (!decoder->failed)
        gp_lower_collective(decoder, run_uniformity_check, code);
}

/* `width` low bits are an offset, which may vary. */
static bool run_descriptor_check(gp_machine *machine, const gp_code *code)
{
    const gp_registers *file = &machine->registers;
    gp_value first = gp_lane_value(file, code->a, file->list[0]);
    GP_EACH_ACTIVE (lane, file) {
        machine->lane = lane;
        gp_value own = gp_get(machine, code->a);
        if (own.bits >> code->width == first.bits >> code->width || own.tag == GP_STAND_IN_TAG ||
            first.tag == GP_STAND_IN_TAG)
            continue;
        gp_fault_at(machine, GP_FAULT_NON_UNIFORM, code->origin,
                    "invocations choose different descriptors without NonUniform");
        break;
    }
    return machine->stop == GP_RUNNING;
}

/* For an atomic or an `out` parameter in a buffer, glslang decorates only the index. */
static bool lacks_only_glslangs_decoration(const gp_decoder *decoder, uint32_t id)
{
    const gp_inst *chain = gp_def(decoder->module, id);
    return gp_excuses_glslang(decoder) && chain->op == SpvOpAccessChain &&
           gp_decoration(decoder->module, gp_operand(chain, 1), SpvDecorationNonUniform, NULL);
}

void gp_check_promises(gp_decoder *decoder, uint32_t id, unsigned uses)
{
    check_permission(decoder, id, uses);
    /* Vulkan wants the decoration on the very operand of the access, not on the index. */
    if (!(gp_facts(decoder, id)->possible & GP_VARYING_DESCRIPTOR) ||
        gp_decoration(decoder->module, id, SpvDecorationNonUniform, NULL) ||
        lacks_only_glslangs_decoration(decoder, id))
        return;
    gp_code code = {.a = gp_decode_cell(decoder, id, 1), .sync = GP_SYNC_CHECK};
    code.width = gp_pointee_type(decoder, id) ? GP_VIEW_SHIFT : 0;
    gp_lower_collective(decoder, run_descriptor_check, code);
}

/* Vulkan wants it dynamically uniform. The CPU drivers do not mind, but GPUs do. */
void gp_check_push_constant_index(gp_decoder *decoder, uint32_t index)
{
    static const uniformity broken = {
        GP_OUTCOME_UNDEFINED,
        "invocations choose different elements of an array in the push constants"};
    if (decoder->kernel->is_strict && !gp_op_is_constant(gp_def(decoder->module, index)->op))
        require_uniform(decoder, index, &broken);
}

/* A value that is the same in the workgroup is so in each subgroup, however they are filled. */
void gp_check_uniform_result(gp_decoder *decoder, const gp_inst *inst)
{
    static const uniformity broken = {GP_OUTCOME_INCONCLUSIVE,
                                      "a value that is decorated Uniform varies in the workgroup"};
    if (decoder->kernel->is_strict && inst->section == GP_SECTION_FUNCTIONS &&
        (gp_decoration(decoder->module, inst->id, SpvDecorationUniform, NULL) ||
         gp_decoration(decoder->module, inst->id, SpvDecorationUniformId, NULL)))
        require_uniform(decoder, inst->id, &broken);
}

/* ---- Calls ---- */

/* Two pointers overlap if their ranges do, once `shift` low bits of each are dropped. */
typedef struct {
    uint64_t sizes[2];
    unsigned shift;
    bool is_view;
} overlap;

static bool run_overlap_check(gp_machine *machine, const gp_code *code)
{
    const overlap *test = code->detail;
    const gp_kernel *kernel = machine->kernel;
    uint64_t view = gp_get(machine, code->a).bits >> GP_VIEW_SHIFT;
    if (test->is_view && (view >= kernel->view_count || !kernel->views[view].is_written))
        return true;
    uint64_t a = gp_get(machine, code->a).bits >> test->shift;
    uint64_t b = gp_get(machine, code->b).bits >> test->shift;
    return (b - a >= test->sizes[0] && a - b >= test->sizes[1]) ||
           gp_stop_at(machine, GP_OUTCOME_INCONCLUSIVE, code->origin,
                      "a function may write memory that it reaches both through a parameter and "
                      "another way, although they are not both Aliased");
}

static void check_overlap(gp_decoder *decoder, uint32_t callee, const uint32_t pointers[2])
{
    overlap *test = gp_decode_alloc(decoder, 1, sizeof *test);
    if (!test)
        return;
    test->is_view = !gp_points_at_cells(decoder, pointers[0]);
    bool by_view = gp_facts(decoder, callee)->possible & GP_STEPS_POINTERS;
    for (int i = 0; i < 2; i++) {
        const gp_decoded_id *pointee = gp_facts(decoder, gp_pointee_type(decoder, pointers[i]));
        test->sizes[i] = pointee->count;
        by_view |= pointee->count > GP_MAX_CELLS ||
                   gp_facts(decoder, pointers[i])->is_descriptor_array ||
                   gp_storage_of(decoder, pointers[i]) == SpvStorageClassUniformConstant;
    }
    for (int i = 0; test->is_view && i < 2; i++) {
        const gp_layout *layout = by_view ? NULL : gp_pointee_layout(decoder, pointers[i]);
        test->sizes[i] =
            layout ? layout->size : GP_MAX(gp_facts(decoder, pointers[i])->view_count, 1);
        test->shift = by_view ? GP_VIEW_SHIFT : 0;
    }
    gp_lower_code(decoder,
                  (gp_code){run_overlap_check, test, .a = gp_decode_cell(decoder, pointers[0], 1),
                            .b = gp_decode_cell(decoder, pointers[1], 1)});
}

/* Whether a driver may take two parameters or variables to be apart, although they may not be. */
static bool are_taken_apart(const gp_decoder *decoder, uint32_t a, uint32_t b)
{
    return gp_storage_of(decoder, a) == gp_storage_of(decoder, b) &&
           !(gp_decoration(decoder->module, a, SpvDecorationAliased, NULL) &&
             gp_decoration(decoder->module, b, SpvDecorationAliased, NULL));
}

/* Against the later parameters, and the global variables that the callee names. */
static void check_parameter(gp_decoder *decoder, const gp_inst *call, gp_inst *parameter,
                            uint32_t argument)
{
    uint32_t callee = gp_operand(call, 0);
    uint32_t pointer = gp_operand(call, argument);
    GP_EACH_UNTIL (later, gp_inst_next(parameter), SpvOpLabel) {
        argument += later->op == SpvOpFunctionParameter;
        if (later->op == SpvOpFunctionParameter &&
            are_taken_apart(decoder, parameter->id, later->id))
            check_overlap(decoder, callee, (uint32_t[]){pointer, gp_operand(call, argument)});
    }
    if (gp_storage_of(decoder, pointer) == SpvStorageClassFunction)
        return;
    GP_EACH_IN_SECTION (global, decoder->module, GP_SECTION_GLOBALS)
        if (global->op == SpvOpVariable && decoder->kernel->reflection.used[global->id] &&
            gp_facts(decoder, callee)->possible & gp_global_bit(global->id) &&
            are_taken_apart(decoder, parameter->id, global->id))
            check_overlap(decoder, callee, (uint32_t[]){pointer, global->id});
}

void gp_check_call(gp_decoder *decoder, const gp_inst *call)
{
    gp_inst *callee = gp_def(decoder->module, gp_operand(call, 0));
    uint64_t effects = gp_facts(decoder, callee->id)->possible;
    bool is_const = gp_operand(callee, 0) & SpvFunctionControlConstMask;
    bool is_pure = is_const || gp_operand(callee, 0) & SpvFunctionControlPureMask;
    if (is_pure && effects & (GP_WRITES_OUTSIDE | GP_SYNCHRONIZES))
        emit_doubt(decoder, "a function that is Pure or Const may have a side effect");
    else if (is_const && effects & GP_READS_OUTSIDE)
        emit_doubt(decoder, "a function that is Const may read memory that is not its own");
    if (!decoder->kernel->is_strict || !(effects & GP_WRITES_OUTSIDE))
        return;

    /* Device addresses may overlap unless they say otherwise, which aliasing.c checks. */
    uint32_t argument = 0;
    GP_EACH_UNTIL (parameter, callee, SpvOpLabel) {
        argument += parameter->op == SpvOpFunctionParameter;
        if (parameter->op == SpvOpFunctionParameter && gp_pointee_type(decoder, parameter->id) &&
            !gp_is_device_address(decoder, parameter->id))
            check_parameter(decoder, call, parameter, argument);
    }
}

/* ---- Assumptions ---- */

static bool run_assumption(gp_machine *machine, const gp_code *code)
{
    gp_value condition = gp_get(machine, code->a);
    if (!gp_require_exact(machine, code->origin, condition, "is assumed to be true"))
        return false;
    return condition.bits != 0 || gp_fault_at(machine, GP_FAULT_UNDEFINED_BEHAVIOUR, code->origin,
                                              "an assumption is false");
}

static void decode_assumption(gp_decoder *decoder, const gp_inst *inst)
{
    gp_cell condition = gp_decode_cell(decoder, gp_operand(inst, 0), 1);
    gp_lower_code(decoder, (gp_code){.run = run_assumption, .a = condition});
}

const gp_decode_rule gp_promise_rules[] = {
    {SpvOpAssumeTrueKHR, decode_assumption},
    {SpvOpNop, NULL},
};
