/* Connects instructions to the pure operations of ops/. */
#include <math.h>
#include <spirv/unified1/GLSL.std.450.h>

#include "base/bits.h"
#include "reference/check/diagnosis.h"
#include "reference/instructions/image.h"
#include "reference/instructions/instructions.h"
#include "reference/ops/table.h"
#include "spirv/decorations.h"
#include "spirv/types.h"

static void read_decorations(const gp_module *module, uint32_t id, gp_operation *operation)
{
    static const struct {
        SpvDecoration decoration;
        uint8_t flag;
    } flags[] = {
        {SpvDecorationNoContraction, GP_OP_NO_CONTRACTION},
        {SpvDecorationRelaxedPrecision, GP_OP_RELAXED},
        {SpvDecorationNoSignedWrap, GP_OP_NO_SIGNED_WRAP},
        {SpvDecorationNoUnsignedWrap, GP_OP_NO_UNSIGNED_WRAP},
        {SpvDecorationSaturatedToLargestFloat8NormalConversionEXT, GP_OP_SATURATED},
    };
    if (!gp_is_decorated(module, id))
        return;
    for (size_t i = 0; i < GP_COUNT(flags); i++)
        if (gp_decoration(module, id, flags[i].decoration, NULL))
            operation->decorations |= flags[i].flag;

    uint32_t mode = 0;
    if (gp_decoration(module, id, SpvDecorationFPRoundingMode, &mode) &&
        mode <= SpvFPRoundingModeRTN)
        operation->rounding = (uint8_t)(mode + 1);
}

static void bind_operands(gp_decoder *decoder, const gp_inst *inst, gp_bound_operation *bound)
{
    uint32_t first = inst->op == SpvOpExtInst ? 2 : 0;
    unsigned count = gp_op_operand_count(bound->operation.op);
    for (unsigned i = 0; i < count; i++) {
        uint32_t id = gp_operand(inst, first + i);
        gp_shape shape = gp_decode_shape_of(decoder, id);
        gp_decode_check(decoder, id != inst->id);
        bound->operation.operands[i] = shape;
        bound->operands[i] = gp_decode_cell(decoder, id, gp_shape_count(shape));
        if (inst->op == SpvOpBitcast && !decoder->failed)
            bound->operands[i] =
                gp_lower_exposure(decoder, gp_type_of(decoder->module, id), bound->operands[i]);
    }
}

static bool run_division_check(gp_machine *machine, const gp_code *code)
{
    const gp_hazard *hazard = code->detail;
    for (uint32_t i = 0; i < code->count; i++) {
        gp_value divisor = gp_get(machine, code->b + i);
        if (!gp_require_exact(machine, code->origin, divisor, "is used as a divisor"))
            return false;
        bool may_overflow =
            *hazard == GP_HAZARD_SIGNED_DIVISION && divisor.bits == gp_bits_mask(code->width);
        if (may_overflow && !gp_require_exact(machine, code->origin, gp_get(machine, code->a + i),
                                              "is divided by -1"))
            return false;
        gp_reason reason =
            gp_hazard_reason(*hazard, gp_get(machine, code->a + i).bits, divisor.bits, code->width);
        if (reason != GP_REASON_NONE)
            return gp_stop_at(machine, GP_OUTCOME_UNDEFINED, code->origin, "%s",
                              gp_reason_text(reason));
    }
    return true;
}

static bool run_division_checks(gp_machine *machine, const gp_code *code)
{
    gp_registers *file = &machine->registers;
    if (file->lane_count == 1)
        return gp_run_once(machine, code);
    bool is_harmless = code->width <= 32;
    for (uint32_t i = 0; is_harmless && i < code->count; i++) {
        gp_plane_range range = file->tools->range(gp_low_plane(file, code->b + i, 0), &file->span);
        is_harmless = !gp_is_tagged(file, code->b + i) && range.least > 0 &&
                      range.greatest < gp_bits_mask(code->width);
    }
    return is_harmless || gp_run_each_lane(machine, code);
}

/* SPIR-V makes the behaviour undefined here, not merely the result: a driver may trap. */
static void emit_division_check(gp_decoder *decoder, SpvOp op, const gp_bound_operation *bound)
{
    static const gp_hazard unsigned_hazard = GP_HAZARD_ZERO_DIVISOR;
    static const gp_hazard signed_hazard = GP_HAZARD_SIGNED_DIVISION;
    bool is_signed = op == SpvOpSDiv || op == SpvOpSRem || op == SpvOpSMod;
    if (!is_signed && op != SpvOpUDiv && op != SpvOpUMod)
        return;
    gp_lower_code(decoder, (gp_code){
                               .run = run_division_check,
                               .run_batch = run_division_checks,
                               .detail = is_signed ? &signed_hazard : &unsigned_hazard,
                               .a = bound->operands[0],
                               .b = bound->operands[1],
                               .count = gp_shape_count(bound->operation.result),
                               .width = bound->operation.result.width,
                           });
}

/* Whether every value that this float may have fits the integer that it is converted to. */
static bool fits_integer(const gp_machine *machine, const gp_operation *operation, gp_value value,
                         bool is_signed)
{
    double limit = ldexp(1, operation->result.width - is_signed);
    double low;
    double high;
    return gp_float_range(&machine->arith, value, operation->operands[0].type, &low, &high) &&
           trunc(low) >= (is_signed ? -limit : 0) && high < limit;
}

/* The tag of an operand that may make one component's behaviour undefined, or 0. */
static gp_tag risky_operand(const gp_machine *machine, const gp_bound_operation *bound,
                            uint32_t component)
{
    const gp_operation *operation = &bound->operation;
    uint32_t op = operation->op->code;
    gp_cell last = bound->operands[bound->operand_count - 1];
    if (op == SpvOpVectorExtractDynamic || op == SpvOpVectorInsertDynamic)
        return gp_get(machine, last).tag;
    gp_value first = gp_get(machine, bound->operands[0] + component);
    if (op == SpvOpConvertFToU || op == SpvOpConvertFToS)
        return fits_integer(machine, operation, first, op == SpvOpConvertFToS) ? 0 : first.tag;
    /* No buffer lies near the end of the address space. */
    gp_tag worse = gp_tag_worse(first.tag, gp_get(machine, last + component).tag);
    return worse == GP_ADDRESS_TAG && operation->result.width == 64 ? 0 : worse;
}

static bool run_fault_check(gp_machine *machine, const gp_code *code)
{
    for (uint32_t i = 0; i < code->count; i++) {
        gp_tag tag = gp_get(machine, code->result + i).tag;
        if (tag == 0)
            continue;
        if (gp_tag_kind(tag) == GP_VALUE_UNDEFINED && gp_tag_origin(tag) == code->origin)
            return gp_stop_at(machine, GP_OUTCOME_UNDEFINED, code->origin, "%s",
                              gp_reason_text(gp_tag_reason(tag)));
        gp_value operand = {0, risky_operand(machine, code->detail, i)};
        if (!gp_require_exact(machine, code->origin, operand,
                              "may be out of its operation's range"))
            return false;
    }
    return true;
}

/* Where these give an undefined result, SPIR-V makes the behaviour undefined too. */
static void emit_fault_check(gp_decoder *decoder, SpvOp op, const gp_bound_operation *bound,
                             gp_cell result)
{
    const gp_operation *operation = &bound->operation;
    uint32_t count = gp_shape_count(operation->result);
    bool forbids_wrap = operation->decorations & (GP_OP_NO_SIGNED_WRAP | GP_OP_NO_UNSIGNED_WRAP) &&
                        bound->counts[0] == count &&
                        bound->counts[bound->operand_count - 1] == count;
    if (forbids_wrap || op == SpvOpConvertFToU || op == SpvOpConvertFToS ||
        op == SpvOpVectorExtractDynamic || op == SpvOpVectorInsertDynamic)
        gp_lower_code(decoder, (gp_code){run_fault_check, bound, result, .count = count});
}

static bool run_imprecision(gp_machine *machine, const gp_code *code)
{
    gp_tag unknown = gp_tag_make(GP_VALUE_UNKNOWN, GP_REASON_NO_PRECISION, code->origin);
    for (uint32_t i = 0; i < code->count; i++) {
        gp_value value = gp_get(machine, code->result + i);
        gp_set(machine, code->result + i, (gp_value){value.bits, gp_tag_worse(value.tag, unknown)});
    }
    return true;
}

/* Vulkan leaves the precision of these undefined. */
static void emit_imprecision(gp_decoder *decoder, const gp_inst *inst, gp_cell result)
{
    uint32_t glsl = gp_inst_glsl(decoder->module, inst);
    bool is_mixed_dot = inst->op >= SpvOpFDot2MixAcc32VALVE && inst->op <= SpvOpFDot4MixAcc32VALVE;
    if (is_mixed_dot || glsl == GLSLstd450Determinant || glsl == GLSLstd450MatrixInverse)
        gp_lower_code(decoder, (gp_code){run_imprecision, .result = result,
                                         .count = gp_facts(decoder, inst->id)->count});
}

static void emit_operation(gp_decoder *decoder, const gp_inst *inst, gp_bound_operation *bound,
                           gp_cell result)
{
    const gp_operation *operation = &bound->operation;
    if (decoder->failed || !gp_decode_check(decoder, gp_operation_is_valid(operation)))
        return;
    if (decoder->kernel->is_strict)
        emit_division_check(decoder, inst->op, bound);
    gp_lower_operation(decoder, bound, result);
    if (decoder->kernel->is_strict) {
        emit_fault_check(decoder, inst->op, bound, result);
        emit_imprecision(decoder, inst, result);
    }
}

/* Modf and Frexp return their first result and store the second. */
static void decode_with_pointer(gp_decoder *decoder, const gp_inst *inst, gp_bound_operation *bound)
{
    uint32_t pointer = gp_operand(inst, 3);
    uint32_t pointee = gp_pointee_type(decoder, pointer);
    bound->operation.result = gp_decode_require_shape(decoder, inst->type);
    bound->operation.second_result = gp_decode_require_shape(decoder, pointee);
    uint32_t first_count = gp_shape_count(bound->operation.result);
    uint32_t second_count = gp_shape_count(bound->operation.second_result);

    gp_cell both = gp_decode_reserve(decoder, first_count + second_count, GP_LIVES_IN_BLOCK);
    emit_operation(decoder, inst, bound, both);
    gp_lower_copy(decoder, gp_decode_cell(decoder, inst->id, first_count), both, first_count);
    gp_lower_store(decoder, pointer, both + first_count, second_count);
}

static void decode_with_results(gp_decoder *decoder, const gp_inst *inst, gp_bound_operation *bound)
{
    gp_operation *operation = &bound->operation;
    if (gp_op_result_count(operation->op) == 2) {
        operation->result =
            gp_decode_require_shape(decoder, gp_type_member(decoder->module, inst->type, 0));
        operation->second_result =
            gp_decode_require_shape(decoder, gp_type_member(decoder->module, inst->type, 1));
    } else {
        operation->result = gp_decode_require_shape(decoder, inst->type);
    }
    uint32_t count = gp_shape_count(operation->result) + gp_shape_count(operation->second_result);
    emit_operation(decoder, inst, bound, gp_decode_cell(decoder, inst->id, count));
}

static const gp_op *find_op(const gp_decoder *decoder, const gp_inst *inst)
{
    gp_shape shape;
    if (inst->op == SpvOpExtInst)
        return gp_op_glsl(gp_inst_glsl(decoder->module, inst));
    if (inst->op == SpvOpSelect && !gp_decode_shape(decoder, inst->type, &shape) &&
        !gp_is_long_vector(decoder, inst->type))
        return NULL;
    if (inst->op == SpvOpConvertPtrToU || inst->op == SpvOpConvertUToPtr) {
        uint32_t integer = inst->op == SpvOpConvertPtrToU
                               ? inst->type
                               : gp_type_of(decoder->module, gp_operand(inst, 0));
        bool is_wide = gp_type_width(decoder->module, integer) == 64;
        return gp_op_core(is_wide ? SpvOpBitcast : SpvOpUConvert);
    }
    return gp_op_core(inst->op);
}

/* A copy of `given` with the instruction's origin and decorations, or NULL. */
static gp_bound_operation *begin_operation(gp_decoder *decoder, const gp_inst *inst,
                                           const gp_bound_operation *given)
{
    const gp_op *op = given->operation.op;
    gp_bound_operation *bound = gp_decode_alloc(decoder, 1, sizeof *bound);
    if (!bound)
        return NULL;
    *bound = *given;
    bound->operation.origin = gp_decode_origin(decoder);
    read_decorations(decoder->module, inst->id, &bound->operation);
    if (op->hazard == GP_HAZARD_SIGNED_REMAINDER &&
        gp_job_requires_feature(decoder->job, "maintenance8"))
        bound->operation.decorations |= GP_OP_TAKES_NEGATIVES;
    if (decoder->kernel->sanitizer)
        bound->operation.decorations &= (uint8_t)~GP_OP_RELAXED;
    else if (decoder->kernel->forbids_rearranging && op->respects & GP_RESPECTS_ROUNDING)
        bound->operation.decorations |= GP_OP_NO_CONTRACTION;
    return bound;
}

void gp_lower_arithmetic(gp_decoder *decoder, const gp_inst *inst, const gp_bound_operation *given,
                         gp_cell result)
{
    gp_bound_operation *bound = begin_operation(decoder, inst, given);
    if (bound)
        emit_operation(decoder, inst, bound, result);
}

bool gp_decode_arithmetic(gp_decoder *decoder, const gp_inst *inst)
{
    const gp_op *op = find_op(decoder, inst);
    if (!op)
        return false;
    gp_bound_operation *bound = begin_operation(decoder, inst, &(gp_bound_operation){{op}});
    if (!bound)
        return true;
    bind_operands(decoder, inst, bound);

    uint32_t glsl = gp_inst_glsl(decoder->module, inst);
    if (glsl == GLSLstd450Modf || glsl == GLSLstd450Frexp)
        decode_with_pointer(decoder, inst, bound);
    else
        decode_with_results(decoder, inst, bound);
    return true;
}
