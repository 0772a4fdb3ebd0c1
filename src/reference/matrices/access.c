/*
 * Loads and stores of matrices. Each lane accesses the elements that it holds, as scalars, so
 * bounds and races are checked as for any other access.
 */
#include <inttypes.h>

#include "reference/check/diagnosis.h"
#include "reference/matrices/matrices.h"
#include "reference/run/shared.h"

enum {
    WIDEST_ALIGNMENT = 16,
    STEPS_PER_ELEMENT = 2,
};

typedef struct {
    gp_matrix_value matrix;
    bool is_write, is_address;
    gp_cell pointer;
    uint32_t alignment; /* of that, and of the stride */
    uint64_t unit;      /* the bytes that a stride, or a tensor's index, counts */
    gp_code scalar;     /* moves one cell, through the pointer in its cell `a` */
    gp_cell spare;

    gp_cell stride;
    bool is_column_major;

    gp_tensor tensor;
    gp_cell unclipped; /* what a load gives where its view clips it */

    gp_callback decode;
    gp_cell block, in_block; /* its parameters after the pointer */
} matrix_access;

static const char *action_of(const matrix_access *access)
{
    return access->is_write ? "write" : "read";
}

static inline gp_value moved(const matrix_access *access, gp_value pointer, uint64_t distance)
{
    uint64_t offset = pointer.bits & GP_OFFSET_MASK;
    if (!access->is_address)
        distance = GP_MIN(offset + distance, GP_OFFSET_OUTSIDE) - offset;
    return (gp_value){pointer.bits + distance, pointer.tag};
}

/* Accesses one cell of the matrix in those lanes, once their pointers are set. */
static bool transfer(gp_machine *machine, const matrix_access *access, uint32_t cell,
                     const gp_lanes *lanes)
{
    gp_registers *file = &machine->registers;
    gp_code code = access->scalar;
    code.b = code.result = access->matrix.cells + cell;
    if (lanes->count == file->active.count)
        return code.run_batch(machine, &code);
    if (lanes->count == 0)
        return true;

    if (!access->is_write)
        code.b = code.result = access->spare;
    gp_lanes all;
    gp_lanes_copy(&all, &file->active);
    gp_registers_activate(file, lanes);
    bool is_running = code.run_batch(machine, &code);
    for (uint32_t i = 0; !access->is_write && i < lanes->count; i++)
        gp_set_lane(file, access->matrix.cells + cell, file->list[i],
                    gp_lane_value(file, access->spare, file->list[i]));
    gp_registers_activate(file, &all);
    return is_running;
}

/* ---- Alignment ---- */

static uint64_t stride_in_bytes(const matrix_access *access, gp_value stride)
{
    return GP_MIN(stride.bits, GP_OFFSET_OUTSIDE) * access->unit;
}

/* Of a pointer into a descriptor's range or a variable, only the offset is the shader's choice. */
static bool run_alignment_check(gp_machine *machine, const gp_code *code)
{
    const matrix_access *access = code->detail;
    const gp_registers *file = &machine->registers;
    GP_EACH_INSTANCE(first, file, access->matrix.type->lanes)
    {
        machine->lane = gp_lanes_next(&file->active, first);
        gp_value pointer = gp_get(machine, access->pointer);
        gp_value stride =
            access->tensor.layout ? (gp_value){0, 0} : gp_get(machine, access->stride);
        uint64_t bytes = stride_in_bytes(access, stride);
        if ((!pointer.tag || pointer.tag == GP_ADDRESS_TAG) &&
            pointer.bits % access->alignment != 0)
            gp_fault_in(machine, GP_FAULT_MISALIGNED, code->origin, action_of(access),
                        "%s of a cooperative matrix through a pointer that is not aligned to %u "
                        "bytes",
                        action_of(access), access->alignment);
        else if (!stride.tag && bytes % access->alignment != 0)
            gp_fault_in(machine, GP_FAULT_MISALIGNED, code->origin, action_of(access),
                        "%s of a cooperative matrix with a stride of %" PRIu64
                        " bytes, which is no multiple of %u",
                        action_of(access), bytes, access->alignment);
        if (machine->stop != GP_RUNNING)
            return false;
    }
    return true;
}

/* ---- Rows or columns at a stride ---- */

static void aim_at_lines(gp_registers *file, const matrix_access *access, uint32_t cell,
                         gp_lanes *lanes)
{
    const gp_matrix *matrix = access->matrix.type;
    uint64_t size = matrix->component.width / 8;
    gp_row *pointers = gp_row_create(file);
    gp_value base = {0};
    uint64_t steps[2] = {0}; /* to the next row, and to the next column */
    uint32_t end = 0;
    pointers->common_high =
        (uint32_t)(gp_lane_value(file, access->pointer, file->list[0]).bits >> 32);
    GP_EACH_ACTIVE (lane, file) {
        if (lane >= end) {
            gp_value stride = gp_lane_value(file, access->stride, lane);
            base = gp_lane_value(file, access->pointer, lane);
            base.tag = gp_tag_worse(base.tag, gp_tag_is_exact(stride.tag) ? 0 : stride.tag);
            steps[access->is_column_major] = stride_in_bytes(access, stride);
            steps[!access->is_column_major] = size;
            end = lane - lane % matrix->lanes + matrix->lanes;
        }
        uint32_t element = gp_matrix_slot(matrix, cell, lane + matrix->lanes - end);
        if (element >= gp_matrix_size(matrix))
            element %= gp_matrix_size(matrix);
        uint64_t distance =
            element / matrix->columns * steps[0] + element % matrix->columns * steps[1];
        gp_row_set(file, pointers, lane, moved(access, base, distance));
    }
    gp_assign_row(file, access->scalar.a, pointers);

    gp_lanes_copy(lanes, &file->active);
    if (!access->is_write || (cell + 1) * matrix->lanes <= gp_matrix_size(matrix))
        return;
    gp_lanes_clear(lanes);
    GP_EACH_ACTIVE (lane, file)
        if (gp_matrix_slot(matrix, cell, lane % matrix->lanes) < gp_matrix_size(matrix))
            gp_lanes_add(lanes, lane);
}

static bool run_strided_access(gp_machine *machine, const gp_code *code)
{
    const matrix_access *access = code->detail;
    for (uint32_t cell = 0; cell < access->matrix.type->length; cell++) {
        gp_lanes lanes;
        aim_at_lines(&machine->registers, access, cell, &lanes);
        if (!transfer(machine, access, cell, &lanes))
            return false;
    }
    return true;
}

/* ---- Tensors ---- */

/* What a load gives for an element that lies nowhere in memory. It notes any fault. */
static gp_value value_outside(gp_machine *machine, const gp_code *code,
                              const gp_tensor_state *state, gp_tensor_reach reach,
                              const gp_tensor_place *place)
{
    const matrix_access *access = code->detail;
    unsigned width = access->matrix.type->component.width;
    if (reach == GP_TENSOR_CLAMPED && width > 32)
        return state->clamp_value;
    if (reach == GP_TENSOR_CLAMPED)
        return gp_value_part(&machine->arith, state->clamp_value, 32, 0, width);
    if (reach == GP_TENSOR_OUTSIDE)
        gp_fault_in(machine, GP_FAULT_OUT_OF_RANGE, code->origin, action_of(access),
                    "out-of-range %s at %" PRId32 " in dimension %u of a tensor, which has %u "
                    "there and no clamp mode",
                    action_of(access), place->coordinate, place->axis, place->extent);
    else
        gp_fault_in(machine, GP_FAULT_UNDEFINED_BEHAVIOUR, code->origin, action_of(access),
                    "%s of a tensor with a span, a dimension or a block size of 0",
                    action_of(access));
    return (gp_value){0, GP_STAND_IN_TAG};
}

/* Sets one lane's pointer, or else its element. Returns whether it has something to access. */
static bool aim_lane(gp_machine *machine, const gp_code *code, const gp_tensor_state *state,
                     uint32_t cell, uint32_t slot)
{
    const matrix_access *access = code->detail;
    const gp_matrix *matrix = access->matrix.type;
    gp_value given = {0, GP_STAND_IN_TAG};
    gp_tensor_place place;
    if (slot >= gp_matrix_size(matrix) && (access->is_write || access->decode.function))
        return false;
    if (gp_require_exact(machine, code->origin, (gp_value){0, state->doubt},
                         "addresses a tensor")) {
        gp_tensor_reach reach = gp_locate_in_tensor(state, matrix, slot % gp_matrix_size(matrix),
                                                    access->is_write, &place);
        if (reach == GP_TENSOR_INSIDE) {
            gp_set(machine, access->scalar.a,
                   moved(access, gp_get(machine, access->pointer), place.index * access->unit));
            for (uint32_t i = 0; access->decode.function && i < access->tensor.layout->rank; i++) {
                gp_set(machine, access->block + i, (gp_value){place.block[i], 0});
                gp_set(machine, access->in_block + i, (gp_value){place.in_block[i], 0});
            }
            return true;
        }
        given = reach == GP_TENSOR_CLIPPED ? gp_get(machine, access->unclipped + cell)
                                           : value_outside(machine, code, state, reach, &place);
    }
    if (!access->is_write)
        gp_set(machine, access->matrix.cells + cell, given);
    return false;
}

static bool aim_at_tensor(gp_machine *machine, const gp_code *code, uint32_t cell, gp_lanes *lanes)
{
    const matrix_access *access = code->detail;
    const gp_matrix *matrix = access->matrix.type;
    const gp_registers *file = &machine->registers;
    gp_tensor_state state = {0};
    uint32_t end = 0;
    gp_lanes_clear(lanes);
    GP_EACH_ACTIVE (lane, file) {
        if (lane >= end) {
            gp_read_tensor(file, &access->tensor, lane, &state);
            end = lane - lane % matrix->lanes + matrix->lanes;
        }
        machine->lane = lane;
        uint32_t slot = gp_matrix_slot(matrix, cell, lane + matrix->lanes - end);
        if (aim_lane(machine, code, &state, cell, slot))
            gp_lanes_add(lanes, lane);
        else if (machine->stop != GP_RUNNING)
            return false;
    }
    return true;
}

static bool run_tensor_access(gp_machine *machine, const gp_code *code)
{
    const matrix_access *access = code->detail;
    for (uint32_t cell = 0; cell < access->matrix.type->length; cell++) {
        gp_lanes lanes;
        if (!aim_at_tensor(machine, code, cell, &lanes) || !transfer(machine, access, cell, &lanes))
            return false;
    }
    return true;
}

/* A decode function takes a device address, even where the tensor lies behind a descriptor. */
static bool run_decode_preparation(gp_machine *machine, const gp_code *code)
{
    const matrix_access *access = code->detail;
    gp_registers *file = &machine->registers;
    gp_lanes lanes;
    if (!aim_at_tensor(machine, code, gp_current_trip(file, &access->decode), &lanes))
        return false;
    gp_want_calls(file, &access->decode, &lanes);
    if (access->is_address)
        return true;
    gp_tag tag = machine->kernel->is_strict ? GP_ADDRESS_TAG : 0;
    GP_EACH_LANE (lane, &lanes) {
        gp_value pointer = gp_lane_value(file, access->scalar.a, lane);
        gp_set_lane(file, access->scalar.a, lane,
                    (gp_value){pointer.bits | GP_VIEW_ADDRESS, gp_tag_worse(pointer.tag, tag)});
    }
    return true;
}

/* ---- Decoding ---- */

/* What all four instructions have in common. Their first operand is the pointer. */
static matrix_access *decode_access(gp_decoder *decoder, const gp_inst *inst,
                                    uint32_t memory_operands)
{
    matrix_access *access = gp_decode_alloc(decoder, 1, sizeof *access);
    uint32_t pointer = gp_operand(inst, 0);
    if (!gp_decode_check(decoder, gp_pointee_type(decoder, pointer) &&
                                      !gp_points_at_cells(decoder, pointer)))
        return NULL;
    access->is_write = inst->id == 0;
    access->is_address = gp_is_device_address(decoder, pointer);
    access->pointer = gp_decode_cell(decoder, pointer, 1);
    access->spare = gp_decode_reserve(decoder, 1, GP_LIVES_IN_BLOCK);
    uint32_t object = access->is_write ? gp_operand(inst, 1) : inst->id;
    access->matrix = gp_decode_matrix(decoder, object);
    const gp_matrix *matrix = access->matrix.type;
    if (access->is_write) {
        gp_require_whole_scope(decoder, matrix);
        access->matrix.cells =
            gp_lower_exposure(decoder, gp_def(decoder->module, object)->type, access->matrix.cells);
    }
    gp_require_uniform_operand(decoder, matrix, pointer, "pointer");
    access->scalar =
        gp_decode_element_transfer(decoder, inst, memory_operands, matrix->component_type);
    access->scalar.a = gp_decode_reserve(decoder, 1, GP_LIVES_IN_BLOCK);
    gp_current_segment(decoder)->steps += STEPS_PER_ELEMENT * matrix->length;
    return decoder->failed ? NULL : access;
}

/*
 * A load may be made by any invocations, not just by those that would store the same elements. So
 * the first cell's are loaded once more, by their neighbours. Only a strict run does so in a
 * buffer, since real kernels update a matrix there in place.
 */
static void emit_accesses(gp_decoder *decoder, gp_handler *run, const matrix_access *access)
{
    gp_lower_collective(decoder, run, (gp_code){.detail = access});
    bool is_shared =
        gp_storage_of(decoder, gp_operand(decoder->inst, 0)) == SpvStorageClassWorkgroup;
    if (access->is_write || !(is_shared || decoder->kernel->is_strict))
        return;
    matrix_access *again = gp_decode_alloc(decoder, 1, sizeof *again);
    gp_matrix *turned = gp_decode_alloc(decoder, 1, sizeof *turned);
    if (!again || !turned)
        return;
    *turned = *access->matrix.type;
    turned->length = 1;
    turned->rotation = (turned->rotation + 1) % turned->lanes;
    *again = *access;
    again->matrix = (gp_matrix_value){turned, gp_decode_reserve(decoder, 1, GP_LIVES_IN_BLOCK)};
    gp_lower_collective(decoder, run, (gp_code){.detail = again});
}

static void decode_strided_access(gp_decoder *decoder, const gp_inst *inst)
{
    uint32_t first = inst->id ? 1 : 2;
    uint64_t layout = gp_decode_constant(decoder, gp_operand(inst, first));
    if (layout > SpvCooperativeMatrixLayoutColumnMajorKHR)
        gp_decode_fail(decoder, GP_ERROR_UNSUPPORTED, "the cooperative matrix layout %u",
                       (uint32_t)layout);
    matrix_access *access = decode_access(decoder, inst, first + 2);
    if (!access)
        return;
    const gp_matrix *matrix = access->matrix.type;
    gp_shape pointee =
        gp_decode_require_shape(decoder, gp_pointee_type(decoder, inst->operands[0]));
    access->unit = gp_shape_count(pointee) * pointee.width / 8;
    access->is_column_major = layout == SpvCooperativeMatrixLayoutColumnMajorKHR;
    access->stride = gp_decode_cell(decoder, gp_operand(inst, first + 1), 1);
    /* VUID-RuntimeSpirv-OpCooperativeMatrixLoadKHR-08986 */
    uint32_t line =
        (access->is_column_major ? matrix->rows : matrix->columns) * matrix->component.width / 8;
    access->alignment = GP_MIN(line & -line, WIDEST_ALIGNMENT);
    gp_require_uniform_operand(decoder, matrix, gp_operand(inst, first + 1), "stride");
    gp_lower_collective(decoder, run_alignment_check, (gp_code){.detail = access});
    emit_accesses(decoder, run_strided_access, access);
}

static void decode_block_load(gp_decoder *decoder, const gp_inst *inst, matrix_access *access,
                              uint32_t function)
{
    gp_callback *decode = &access->decode;
    if (!gp_decode_callback(decoder, function, decode) ||
        !gp_decode_check(decoder, !access->is_write && decode->parameter_count == 3 &&
                                      gp_is_device_address(decoder, decode->parameters[0]->id)))
        return;
    const gp_layout *block = gp_pointee_layout(decoder, decode->parameters[0]->id);
    if (!block)
        return;
    access->unit = GP_MIN(gp_align_up(block->size, GP_MAX(block->alignment, 1)), UINT32_MAX);
    access->scalar.a = gp_callback_parameter(decoder, decode, 0, 1);
    access->block = gp_callback_parameter(decoder, decode, 1, access->tensor.layout->rank);
    access->in_block = gp_callback_parameter(decoder, decode, 2, access->tensor.layout->rank);
    gp_require_indifferent_callback(decoder, access->matrix.type, inst);
    gp_lower_callback(decoder, decode, access->matrix,
                      (gp_code){.run_batch = run_decode_preparation, .detail = access});
}

static void decode_tensor_access(gp_decoder *decoder, const gp_inst *inst)
{
    gp_tensor_operands operands = gp_inst_tensor_operands(inst);
    if (operands.has_others)
        gp_decode_fail(decoder, GP_ERROR_UNSUPPORTED,
                       "tensor addressing operands other than TensorView and DecodeFunc");
    matrix_access *access = decode_access(decoder, inst, 3);
    if (!access)
        return;
    const gp_matrix *matrix = access->matrix.type;
    access->tensor = gp_decode_tensor(decoder, gp_operand(inst, 2), operands.view);
    access->unclipped = gp_decode_cell(decoder, gp_operand(inst, 1), matrix->length);
    access->unit = matrix->component.width / 8;
    /* Only a decode function reads through its pointer, and its own loads say what they need. */
    access->alignment = operands.decode && !decoder->kernel->is_strict ? 1 : WIDEST_ALIGNMENT;
    gp_require_uniform_operand(decoder, matrix, gp_operand(inst, 2), "tensor layout");
    if (operands.view)
        gp_require_uniform_operand(decoder, matrix, operands.view, "tensor view");
    gp_lower_collective(decoder, run_alignment_check, (gp_code){.detail = access});
    if (operands.decode && !decoder->failed)
        decode_block_load(decoder, inst, access, operands.decode);
    else
        emit_accesses(decoder, run_tensor_access, access);
}

const gp_decode_rule gp_matrix_access_rules[] = {
    {SpvOpCooperativeMatrixLoadKHR, decode_strided_access},
    {SpvOpCooperativeMatrixStoreKHR, decode_strided_access},
    {SpvOpCooperativeMatrixLoadTensorNV, decode_tensor_access},
    {SpvOpCooperativeMatrixStoreTensorNV, decode_tensor_access},
    {SpvOpNop, NULL},
};
