/* Computing with whole matrices: element by element, and their product. */
#include <math.h>
#include <string.h>

#include "reference/check/diagnosis.h"
#include "reference/matrices/matrices.h"
#include "reference/ops/matrix_product.h"
#include "spirv/types.h"

enum {
    TERMS_PER_STEP = 4
};

void gp_decode_splat(gp_decoder *decoder, const gp_inst *inst)
{
    gp_matrix_value result = gp_decode_matrix(decoder, inst->id);
    gp_cell scalar = gp_decode_cell(decoder, gp_operand(inst, 0), 1);
    gp_require_uniform_operand(decoder, result.type, gp_operand(inst, 0), "value");
    gp_lower_repeats(decoder, result.cells, result.type->length, scalar, 1);
}

gp_cell gp_dealt_like(gp_decoder *decoder, gp_matrix_value operand, const gp_matrix *result)
{
    const gp_matrix *own = operand.type;
    gp_decode_check(decoder, own->rows == result->rows && own->columns == result->columns &&
                                 own->lanes == result->lanes);
    if (own->rotation == result->rotation)
        return operand.cells;
    gp_cell cells = gp_decode_reserve(decoder, result->length, GP_LIVES_IN_BLOCK);
    gp_lower_redealing(decoder, (gp_matrix_value){result, cells}, operand, NULL);
    return cells;
}

void gp_decode_elementwise(gp_decoder *decoder, const gp_inst *inst)
{
    gp_matrix_value result = gp_decode_matrix(decoder, inst->id);
    gp_inst scalar = *inst;
    bool scales = inst->op == SpvOpMatrixTimesScalar;
    if (scales)
        scalar.op = gp_scalar_is_float(result.type->component.type) ? SpvOpFMul : SpvOpIMul;
    gp_bound_operation bound = {{gp_op_core(scalar.op), result.type->component}};
    if (!bound.operation.op) {
        gp_decode_fail(decoder, GP_ERROR_UNSUPPORTED, "OpExtInst on a cooperative matrix");
        return;
    }

    unsigned matrices = scales ? 1 : gp_op_operand_count(bound.operation.op);
    for (unsigned i = 0; i < matrices; i++) {
        gp_matrix_value operand = gp_decode_matrix(decoder, gp_operand(inst, i));
        bound.operation.operands[i] = operand.type->component;
        bound.operands[i] = gp_dealt_like(decoder, operand, result.type);
    }
    if (scales) {
        bound.operation.operands[1] = gp_decode_shape_of(decoder, gp_operand(inst, 1));
        bound.operands[1] = gp_decode_cell(decoder, gp_operand(inst, 1), 1);
        gp_require_uniform_operand(decoder, result.type, gp_operand(inst, 1), "factor");
    }
    for (uint32_t cell = 0; cell < result.type->length && !decoder->failed; cell++) {
        gp_lower_arithmetic(decoder, &scalar, &bound, result.cells + cell);
        for (unsigned i = 0; i < matrices; i++)
            bound.operands[i]++;
    }
}

static void decode_change_of_use(gp_decoder *decoder, const gp_inst *inst)
{
    gp_lower_redealing(decoder, gp_decode_matrix(decoder, inst->id),
                       gp_decode_matrix(decoder, gp_operand(inst, 0)), NULL);
}

static void decode_transpose(gp_decoder *decoder, const gp_inst *inst)
{
    gp_matrix_value result = gp_decode_matrix(decoder, inst->id);
    gp_matrix_value from = gp_decode_matrix(decoder, gp_operand(inst, 0));
    uint32_t rows = result.type->rows;
    uint32_t columns = result.type->columns;
    uint32_t *sources = gp_decode_alloc(decoder, gp_matrix_size(result.type), sizeof *sources);
    if (!gp_decode_check(decoder, from.type->rows == columns && from.type->columns == rows))
        return;
    for (uint32_t i = 0; i < rows * columns; i++)
        sources[i] = i % columns * rows + i / columns;
    gp_lower_redealing(decoder, result, from, sources);
}

/* ---- Products ---- */

enum {
    A,
    B,
    C,
    RESULT,
    MATRIX_COUNT
};

typedef struct {
    gp_matrix_product product;
    gp_matrix_value matrices[MATRIX_COUNT];
} multiplication;

/* For the sanitizer's warning. It names the sum's start, since the terms are too many to show. */
static void mark_specials(gp_machine *machine, const multiplication *how, uint32_t first,
                          const gp_value *const operands[], gp_value *sums)
{
    const gp_matrix_product *product = &how->product;
    const gp_matrix *type = how->matrices[C].type;
    for (uint32_t i = 0; i < gp_matrix_size(type); i++) {
        if (sums[i].tag || isfinite(gp_scalar_to_double(product->result.type, sums[i].bits)))
            continue;
        machine->lane = first + gp_matrix_lane_of(type, i);
        gp_value start = gp_get(machine, how->matrices[C].cells + gp_matrix_cell_of(type, i));
        bool was_finite = isfinite(gp_scalar_to_double(product->c.type, start.bits));
        for (size_t k = 0; was_finite && k < product->inner; k++) {
            gp_value a = operands[A][(size_t)(i / product->columns) * product->inner + k];
            gp_value b = operands[B][k * product->columns + i % product->columns];
            was_finite = isfinite(gp_scalar_to_double(product->a.type, a.bits)) &&
                         isfinite(gp_scalar_to_double(product->b.type, b.bits));
        }
        gp_operation named = {gp_op_core(SpvOpFNegate), .operands = {product->c},
                              .origin = product->origin};
        if (was_finite)
            sums[i].tag = gp_note_not_finite(machine, &named, (const gp_value *[]){&start});
    }
}

static bool multiply_instance(gp_machine *machine, const multiplication *how, uint32_t first)
{
    const gp_matrix_value *matrices = how->matrices;
    size_t counts[] = {gp_matrix_size(matrices[A].type), gp_matrix_size(matrices[B].type),
                       gp_matrix_size(matrices[C].type)};
    gp_value *a = gp_heap_reserve(&machine->heap, (counts[A] + counts[B] + counts[C]) * sizeof *a +
                                                      gp_product_room(&how->product));
    if (!a)
        return gp_stop_for_memory(machine);
    gp_value *b = a + counts[A];
    gp_value *sums = b + counts[B];
    gp_matrix_read(&machine->registers, matrices[A], first, a);
    gp_matrix_read(&machine->registers, matrices[B], first, b);
    gp_matrix_read(&machine->registers, matrices[C], first, sums);
    gp_multiply_matrices(&machine->arith, &how->product, a, b, sums, sums + counts[C]);
    if (machine->log && gp_scalar_is_float(how->product.result.type))
        mark_specials(machine, how, first, (const gp_value *[]){a, b}, sums);
    gp_matrix_write(&machine->registers, matrices[RESULT], first, sums);
    gp_heap_free(&machine->heap, a);
    return machine->stop == GP_RUNNING;
}

static bool run_multiplication(gp_machine *machine, const gp_code *code)
{
    const multiplication *how = code->detail;
    GP_EACH_INSTANCE(first, &machine->registers, how->matrices[A].type->lanes)
    if (!multiply_instance(machine, how, first))
        return false;
    return true;
}

/* The sanitizer's usual product, of floats of 16 and 32 bits, is made of whole planes. */

static bool has_tags(const gp_registers *file, gp_matrix_value matrix)
{
    for (uint32_t i = 0; i < matrix.type->length; i++)
        if (gp_is_tagged(file, matrix.cells + i))
            return true;
    return false;
}

/* Each instance's elements follow those of the instance before. */
static float *place_of(float *singles, const gp_matrix *type, uint32_t first, uint32_t cell)
{
    return singles + (size_t)first * type->length + (size_t)cell * type->lanes;
}

static void unpack(gp_registers *file, gp_matrix_value matrix, float *singles)
{
    const gp_matrix *type = matrix.type;
    const gp_plane_tools *tools = file->tools;
    size_t before_turn = type->lanes - type->rotation;
    for (uint32_t i = 0; i < type->length; i++) {
        const uint32_t *words = gp_low_plane(file, matrix.cells + i, 0);
        if (type->component.width == 16) {
            (gp_scalar_is_encoded(type->component.type)
                 ? tools->widen_bfloats
                 : tools->widen_halves)(file->scratch[1], words, &file->span);
            words = file->scratch[1];
        }
        for (uint32_t first = file->list[0]; first < file->active.end; first += type->lanes) {
            float *to = place_of(singles, type, first, i);
            memcpy(to + type->rotation, words + first, before_turn * sizeof *to);
            memcpy(to, words + first + before_turn, type->rotation * sizeof *to);
        }
    }
}

/* False if some result is not finite. */
static bool pack(gp_registers *file, gp_matrix_value matrix, float *singles)
{
    const uint32_t infinity = 0x7f800000;
    const gp_matrix *type = matrix.type;
    size_t before_turn = type->lanes - type->rotation;
    const gp_plane_tools *tools = file->tools;
    uint32_t *words = file->scratch[0];
    bool is_finite = true;
    for (uint32_t i = 0; i < type->length; i++) {
        for (uint32_t first = file->list[0]; first < file->active.end; first += type->lanes) {
            const float *from = place_of(singles, type, first, i);
            memcpy(words + first, from + type->rotation, before_turn * sizeof *from);
            memcpy(words + first + before_turn, from, type->rotation * sizeof *from);
        }
        gp_row *row = gp_row_create(file);
        if (type->component.width == 16) {
            is_finite &= !(gp_scalar_is_encoded(type->component.type)
                               ? tools->round_to_bfloats
                               : tools->round_to_halves)(row->low, words, &file->span);
        } else {
            memcpy(row->low, words, file->width * sizeof *words);
            tools->keep_bits(words, infinity, &file->span);
            is_finite &= tools->range(words, &file->span).greatest != infinity;
        }
        gp_assign_row(file, matrix.cells + i, row);
    }
    return is_finite;
}

static bool are_instances_whole(const gp_registers *file, uint32_t lanes)
{
    GP_EACH_INSTANCE(first, file, lanes)
    if (gp_lanes_count_in(&file->active, first, first + lanes) != lanes)
        return false;
    return true;
}

static bool run_multiplication_of_planes(gp_machine *machine, const gp_code *code)
{
    const multiplication *how = code->detail;
    const gp_matrix_value *matrices = how->matrices;
    gp_registers *file = &machine->registers;
    uint32_t lanes = matrices[A].type->lanes;
    size_t starts[MATRIX_COUNT] = {0};
    for (int i = A; i <= C; i++) {
        if (has_tags(file, matrices[i]))
            return run_multiplication(machine, code);
        starts[i + 1] = starts[i] + (size_t)matrices[i].type->length * file->lane_count;
    }
    if (!are_instances_whole(file, lanes))
        return run_multiplication(machine, code);

    float *singles = gp_heap_reserve(&machine->heap, starts[RESULT] * sizeof *singles);
    if (!singles)
        return gp_stop_for_memory(machine);
    for (int i = A; i <= C; i++)
        unpack(file, matrices[i], singles + starts[i]);
    GP_EACH_INSTANCE(first, file, lanes)
    gp_accumulate_singles(&how->product, place_of(singles, matrices[A].type, first, 0),
                          place_of(singles + starts[B], matrices[B].type, first, 0),
                          place_of(singles + starts[C], matrices[C].type, first, 0));
    bool is_finite = pack(file, matrices[RESULT], singles + starts[C]);
    gp_heap_free(&machine->heap, singles);
    return is_finite || run_multiplication(machine, code);
}

static bool suits_planes(const gp_matrix *matrix)
{
    gp_shape shape = matrix->component;
    return gp_scalar_is_float(shape.type) && (shape.width == 16 || shape.width == 32) &&
           gp_matrix_size(matrix) % matrix->lanes == 0;
}

static bool is_product(const gp_matrix_value matrices[MATRIX_COUNT])
{
    const gp_matrix *a = matrices[A].type;
    const gp_matrix *b = matrices[B].type;
    bool fits = a->columns == b->rows;
    for (int i = B; i < MATRIX_COUNT; i++)
        fits &= matrices[i].type->lanes == a->lanes &&
                (i == B ||
                 (matrices[i].type->rows == a->rows && matrices[i].type->columns == b->columns));
    return fits;
}

/* The last operand has a bit for each matrix that is signed, and then one for saturation. */
static void decode_multiplication(gp_decoder *decoder, const gp_inst *inst)
{
    multiplication *how = gp_decode_alloc(decoder, 1, sizeof *how);
    if (!how)
        return;
    uint32_t flags = gp_operand(inst, 3);
    gp_matrix_product *product = &how->product;
    gp_shape *shapes[] = {&product->a, &product->b, &product->c, &product->result};
    bool uses_planes = decoder->kernel->sanitizer;
    unsigned floats = 0;
    for (uint32_t i = A; i < MATRIX_COUNT; i++) {
        how->matrices[i] = gp_decode_matrix(decoder, i == RESULT ? inst->id : gp_operand(inst, i));
        *shapes[i] = how->matrices[i].type->component;
        floats += gp_scalar_is_float(shapes[i]->type);
        if (!gp_scalar_is_float(shapes[i]->type))
            shapes[i]->type = (uint8_t)gp_scalar_integer(shapes[i]->width / 8U, flags >> i & 1);
        uses_planes &= suits_planes(how->matrices[i].type);
    }
    if (floats % MATRIX_COUNT != 0)
        gp_decode_fail(decoder, GP_ERROR_UNSUPPORTED,
                       "a product of cooperative matrices that mixes floats and integers");
    if (flags >> (MATRIX_COUNT + 1) != 0)
        gp_decode_fail(decoder, GP_ERROR_UNSUPPORTED, "the cooperative matrix operands %#x", flags);
    gp_decode_check(decoder, is_product(how->matrices));
    product->rows = how->matrices[A].type->rows;
    product->inner = how->matrices[A].type->columns;
    product->columns = how->matrices[B].type->columns;
    product->saturates = flags >> MATRIX_COUNT & 1;
    product->origin = gp_decode_origin(decoder);
    gp_lower_collective(decoder, uses_planes ? run_multiplication_of_planes : run_multiplication,
                        (gp_code){.detail = how});
    gp_current_segment(decoder)->steps += (uint32_t)GP_MIN(
        (uint64_t)how->matrices[C].type->length * product->inner / TERMS_PER_STEP, UINT16_MAX);
}

const gp_decode_rule gp_matrix_arithmetic_rules[] = {
    {SpvOpCooperativeMatrixMulAddKHR, decode_multiplication},
    {SpvOpCooperativeMatrixConvertNV, decode_change_of_use},
    {SpvOpCooperativeMatrixTransposeNV, decode_transpose},
    {SpvOpNop, NULL},
};
