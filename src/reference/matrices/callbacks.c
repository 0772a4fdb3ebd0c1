/*
 * Instructions that call a function for each element, or for each pair of a reduction. They become
 * a loop of segments around an ordinary call, so the lanes run the function together.
 */
#include <spirv/unified1/GLSL.std.450.h>

#include "reference/check/convergence.h"
#include "reference/check/diagnosis.h"
#include "reference/matrices/matrices.h"
#include "spirv/decorations.h"
#include "spirv/types.h"

bool gp_decode_callback(gp_decoder *decoder, uint32_t function, gp_callback *callback)
{
    if (!gp_decode_check(decoder, gp_def(decoder->module, function)->op == SpvOpFunction))
        return false;
    callback->function = function;
    callback->trip = gp_decode_reserve(decoder, 1, GP_LIVES_IN_BLOCK);
    callback->is_wanted = gp_decode_reserve(decoder, 1, GP_LIVES_IN_BLOCK);
    callback->returned = gp_decode_cell(decoder, function, 1);
    GP_EACH_UNTIL (inst, gp_def(decoder->module, function), SpvOpLabel)
        if (inst->op == SpvOpFunctionParameter &&
            gp_decode_check(decoder, callback->parameter_count < GP_MAX_CALLBACK_PARAMETERS))
            callback->parameters[callback->parameter_count++] = inst;
    return !decoder->failed;
}

gp_cell gp_callback_parameter(gp_decoder *decoder, const gp_callback *callback, uint32_t index,
                              uint32_t count)
{
    if (!gp_decode_check(decoder, index < callback->parameter_count))
        return 0;
    return gp_decode_cell(decoder, callback->parameters[index]->id, count);
}

void gp_want_calls(gp_registers *file, const gp_callback *callback, const gp_lanes *lanes)
{
    gp_assign_value(file, callback->is_wanted, (gp_value){lanes->count == file->active.count, 0});
    if (lanes->count < file->active.count)
        GP_EACH_LANE (lane, lanes)
            gp_set_lane(file, callback->is_wanted, lane, (gp_value){1, 0});
}

/* ---- The loop ---- */

/* It leaves in `is_wanted` whether there is another trip. */
static bool run_trip_count(gp_machine *machine, const gp_code *code)
{
    const gp_callback *callback = code->detail;
    gp_registers *file = &machine->registers;
    uint32_t next = gp_current_trip(file, callback) + 1;
    gp_assign_value(file, callback->trip, (gp_value){next, 0});
    gp_assign_value(file, callback->is_wanted, (gp_value){next < code->a, 0});
    return true;
}

static bool run_cohort_saving(gp_machine *machine, const gp_code *code)
{
    if (machine->kernel->follows_convergence)
        gp_set_lane(&machine->registers, code->a, machine->lane,
                    (gp_value){machine->lanes[machine->lane].cohort, 0});
    return true;
}

/* However the calls part the lanes, it is one instruction, which they leave as they came to it. */
static bool run_cohort_restoring(gp_machine *machine, const gp_code *code)
{
    if (machine->kernel->follows_convergence)
        gp_set_cohort(machine, machine->lane, gp_get(machine, code->a).bits);
    return true;
}

static uint32_t next_segment(const gp_decoder *decoder, uint32_t skipped)
{
    return (uint32_t)decoder->kernel->segment_count + skipped;
}

/* Ends the current segment with a jump, or with a branch on `is_wanted` if the targets differ. */
static void end_segment(gp_decoder *decoder, const gp_callback *callback, uint32_t if_wanted,
                        uint32_t otherwise)
{
    gp_edge *edges = gp_decode_alloc(decoder, 2, sizeof *edges);
    if (!edges)
        return;
    edges[0].segment = if_wanted;
    edges[1].segment = otherwise;
    gp_segment *segment = gp_current_segment(decoder);
    segment->exit = if_wanted == otherwise ? GP_EXIT_JUMP : GP_EXIT_CONDITION;
    segment->selector = callback->is_wanted;
    segment->edges = edges;
    segment->edge_count = if_wanted == otherwise ? 1 : 2;
    segment->origin = gp_decode_origin(decoder);
    segment->steps++;
    segment->is_linked = true;
    gp_begin_segment(decoder);
}

static void lower_trips(gp_decoder *decoder, const gp_callback *callback, uint32_t trips,
                        gp_code prepare, gp_code accept)
{
    gp_cell cohort = gp_decode_reserve(decoder, 1, GP_LIVES_IN_BLOCK);
    if (!decoder->kernel->sanitizer)
        gp_lower_code(decoder, (gp_code){run_cohort_saving, .a = cohort});
    gp_lower_fill(decoder, callback->trip, 1, (gp_value){0, 0});
    uint32_t start = next_segment(decoder, 0);
    end_segment(decoder, callback, start, start);

    gp_lower_code(decoder, prepare);
    uint32_t merge = next_segment(decoder, 2);
    gp_current_segment(decoder)->heads_selection = true;
    gp_current_segment(decoder)->merge = merge;
    end_segment(decoder, callback, next_segment(decoder, 0), merge);
    gp_lower_call(decoder, callback->function);
    end_segment(decoder, callback, merge, merge);

    gp_current_segment(decoder)->ends_construct = true;
    gp_lower_code(decoder, accept);
    gp_lower_code(decoder, (gp_code){.run_batch = run_trip_count, .detail = callback, .a = trips});
    end_segment(decoder, callback, start, next_segment(decoder, 0));
    if (!decoder->kernel->sanitizer)
        gp_lower_code(decoder, (gp_code){run_cohort_restoring, .a = cohort});
}

static bool has_called(const gp_registers *file, const gp_callback *callback, uint32_t lane)
{
    return gp_lane_value(file, callback->is_wanted, lane).bits;
}

static bool run_acceptance(gp_machine *machine, const gp_code *code)
{
    const gp_callback *callback = code->detail;
    gp_registers *file = &machine->registers;
    gp_cell cell = code->result + gp_current_trip(file, callback);
    if (gp_are_uniform(file, callback->is_wanted, 1) && has_called(file, callback, 0)) {
        gp_copy_cells(file, cell, callback->returned, 1);
        return true;
    }
    GP_EACH_ACTIVE (lane, file)
        if (has_called(file, callback, lane))
            gp_set_lane(file, cell, lane, gp_lane_value(file, callback->returned, lane));
    return true;
}

void gp_lower_callback(gp_decoder *decoder, const gp_callback *callback, gp_matrix_value result,
                       gp_code prepare)
{
    lower_trips(decoder, callback, result.type->length, prepare,
                (gp_code){.run_batch = run_acceptance, .detail = callback, .result = result.cells});
    /* No call is made for the slots that repeat an element. */
    if (gp_matrix_size(result.type) % result.type->lanes != 0)
        gp_lower_redealing(decoder, result, result, NULL);
}

/* ---- OpCooperativeMatrixPerElementOpNV ---- */

typedef struct {
    gp_cell to, from;
    uint32_t count;
    bool is_matrix;
} argument;

typedef struct {
    gp_callback callback;
    const gp_matrix *matrix;
    gp_cell row, column;
    uint32_t argument_count;
    argument arguments[];
} mapping;

static bool run_element_preparation(gp_machine *machine, const gp_code *code)
{
    const mapping *how = code->detail;
    const gp_matrix *matrix = how->matrix;
    gp_registers *file = &machine->registers;
    uint32_t cell = gp_current_trip(file, &how->callback);
    for (uint32_t i = 0; i < how->argument_count; i++) {
        argument passed = how->arguments[i];
        gp_copy_cells(file, passed.to, passed.from + (passed.is_matrix ? cell : 0), passed.count);
    }
    gp_row *rows = gp_row_create(file);
    gp_row *columns = gp_row_create(file);
    gp_lanes lanes;
    gp_lanes_clear(&lanes);
    GP_EACH_ACTIVE (lane, file) {
        uint32_t slot = gp_matrix_slot(matrix, cell, lane % matrix->lanes);
        rows->low[lane] = slot / matrix->columns;
        columns->low[lane] = slot % matrix->columns;
        if (slot < gp_matrix_size(matrix))
            gp_lanes_add(&lanes, lane);
    }
    gp_assign_row(file, how->row, rows);
    gp_assign_row(file, how->column, columns);
    gp_want_calls(file, &how->callback, &lanes);
    return true;
}

static void decode_per_element(gp_decoder *decoder, const gp_inst *inst)
{
    gp_matrix_value result = gp_decode_matrix(decoder, inst->id);
    mapping *how = gp_decode_alloc(decoder, 1, sizeof *how + inst->count * sizeof(argument));
    if (!how || !gp_decode_callback(decoder, gp_inst_callback(inst), &how->callback) ||
        !gp_decode_check(decoder, how->callback.parameter_count == inst->count + 1))
        return;
    how->matrix = result.type;
    how->row = gp_callback_parameter(decoder, &how->callback, 0, 1);
    how->column = gp_callback_parameter(decoder, &how->callback, 1, 1);
    for (uint32_t i = 0; i < inst->count; i += i == 0 ? 2 : 1) {
        uint32_t id = inst->operands[i];
        argument passed = {.count = gp_facts(decoder, id)->count};
        passed.is_matrix = gp_type_is_cooperative(decoder->module, gp_type_of(decoder->module, id));
        passed.from = passed.is_matrix
                          ? gp_dealt_like(decoder, gp_decode_matrix(decoder, id), result.type)
                          : gp_decode_cell(decoder, id, passed.count);
        passed.count = passed.is_matrix ? 1 : passed.count;
        passed.to =
            gp_callback_parameter(decoder, &how->callback, 2 + how->argument_count, passed.count);
        how->arguments[how->argument_count++] = passed;
    }
    gp_require_indifferent_callback(decoder, result.type, inst);
    gp_lower_callback(decoder, &how->callback, result,
                      (gp_code){.run_batch = run_element_preparation, .detail = how});
}

/* ---- OpCooperativeMatrixReduceNV ---- */

/* What is known of a function that drivers may apply in any order. */
typedef enum {
    COMBINES_SOMEHOW,
    COMBINES_IN_ANY_ORDER,
    ROUNDS, /* a sum or product of floats, which NoContraction does not hold to one order */
    PICKS_ONE,
} combiner_kind;

/* One call. Its result replaces the element `kept`. */
typedef struct {
    uint32_t kept, other;
    bool exists;
} pair;

typedef struct {
    gp_callback callback;
    combiner_kind kind;
    gp_operation combination; /* of one that ROUNDS */
    gp_matrix_value work;
    gp_cell parameters[2];
    pair *pairs; /* by trip and lane */
    size_t pair_count;
} reduction;

static bool combines_in_any_order(const gp_module *module, const gp_inst *inst)
{
    static const uint32_t extrema[] = {GLSLstd450FMin, GLSLstd450FMax, GLSLstd450NMin,
                                       GLSLstd450NMax, GLSLstd450UMin, GLSLstd450UMax,
                                       GLSLstd450SMin, GLSLstd450SMax};
    static const SpvOp others[] = {SpvOpFAdd,       SpvOpFMul,      SpvOpIAdd,      SpvOpIMul,
                                   SpvOpBitwiseAnd, SpvOpBitwiseOr, SpvOpBitwiseXor};
    bool found = false;
    for (size_t i = 0; i < GP_COUNT(extrema); i++)
        found |= gp_inst_glsl(module, inst) == extrema[i];
    for (size_t i = 0; i < GP_COUNT(others); i++)
        found |= inst->op == others[i];
    return found;
}

static combiner_kind classify(const gp_decoder *decoder, reduction *how)
{
    const gp_callback *callback = &how->callback;
    const gp_module *module = decoder->module;
    const gp_inst *end = gp_terminator_after(gp_function_entry(gp_def(module, callback->function)));
    const gp_inst *value = gp_def(module, end->op == SpvOpReturnValue ? gp_operand(end, 0) : 0);
    if (value->op == SpvOpFunctionParameter)
        return PICKS_ONE;
    uint32_t first = value->op == SpvOpExtInst ? 2 : 0;
    bool is_swapped = gp_operand(value, first) != callback->parameters[0]->id;
    bool takes_both = gp_operand(value, first + is_swapped) == callback->parameters[0]->id &&
                      gp_operand(value, first + !is_swapped) == callback->parameters[1]->id;
    if (!takes_both || !combines_in_any_order(module, value))
        return COMBINES_SOMEHOW;
    if (value->op != SpvOpFAdd && value->op != SpvOpFMul)
        return COMBINES_IN_ANY_ORDER;
    how->combination =
        gp_combination(gp_op_core(value->op), how->work.type->component, gp_decode_origin(decoder));
    if (gp_decoration(module, value->id, SpvDecorationRelaxedPrecision, NULL))
        how->combination.decorations |= GP_OP_RELAXED;
    return ROUNDS;
}

static const pair *pair_for(const gp_registers *file, const reduction *how, uint32_t lane)
{
    uint32_t lanes = how->work.type->lanes;
    return &how->pairs[(size_t)gp_current_trip(file, &how->callback) * lanes + lane % lanes];
}

/* The lane of `lane`'s instance that holds the element. */
static uint32_t holder_of(const reduction *how, uint32_t lane, uint32_t element)
{
    const gp_matrix *type = how->work.type;
    return lane - lane % type->lanes + gp_matrix_lane_of(type, element);
}

static gp_value element_of(const gp_registers *file, const reduction *how, uint32_t lane,
                           uint32_t element)
{
    uint32_t holder = holder_of(how, lane, element);
    gp_cell cell = how->work.cells + gp_matrix_cell_of(how->work.type, element);
    return gp_lanes_has(&file->active, holder) ? gp_lane_value(file, cell, holder)
                                               : (gp_value){0, GP_STAND_IN_TAG};
}

static bool run_pair_preparation(gp_machine *machine, const gp_code *code)
{
    const reduction *how = code->detail;
    gp_registers *file = &machine->registers;
    gp_lanes lanes;
    gp_lanes_clear(&lanes);
    GP_EACH_ACTIVE (lane, file) {
        const pair *call = pair_for(file, how, lane);
        if (!call->exists || !gp_lanes_has(&file->active, holder_of(how, lane, call->kept)))
            continue;
        gp_set_lane(file, how->parameters[0], lane, element_of(file, how, lane, call->kept));
        gp_set_lane(file, how->parameters[1], lane, element_of(file, how, lane, call->other));
        gp_lanes_add(&lanes, lane);
    }
    gp_want_calls(file, &how->callback, &lanes);
    return true;
}

/* What the result of one call stands for, since a driver may pair the elements otherwise. */
static gp_value in_any_order(gp_machine *machine, const gp_code *code, gp_value result, gp_value a,
                             gp_value b)
{
    const reduction *how = code->detail;
    gp_tag unknown = gp_tag_make(GP_VALUE_UNKNOWN, GP_REASON_REDUCTION_ORDER, code->origin);
    if (machine->sanitizer || how->kind == COMBINES_IN_ANY_ORDER)
        return result;
    if (how->kind == ROUNDS)
        return gp_combine(&machine->arith, &how->combination, a, b);
    if (how->kind == PICKS_ONE)
        return gp_value_either(&machine->arith, a, b, how->work.type->component.width, unknown);
    bool is_idle = a.bits == result.bits && b.bits == result.bits &&
                   gp_tag_is_exact(gp_tag_worse(result.tag, gp_tag_worse(a.tag, b.tag)));
    return (gp_value){result.bits, gp_tag_worse(result.tag, is_idle ? 0 : unknown)};
}

static bool run_pair_acceptance(gp_machine *machine, const gp_code *code)
{
    const reduction *how = code->detail;
    gp_registers *file = &machine->registers;
    GP_EACH_ACTIVE (lane, file) {
        const pair *call = pair_for(file, how, lane);
        if (!has_called(file, &how->callback, lane))
            continue;
        gp_value result = in_any_order(
            machine, code, gp_lane_value(file, how->callback.returned, lane),
            element_of(file, how, lane, call->kept), element_of(file, how, lane, call->other));
        gp_set_lane(file, how->work.cells + gp_matrix_cell_of(how->work.type, call->kept),
                    holder_of(how, lane, call->kept), result);
    }
    return true;
}

static void add_pair(gp_decoder *decoder, reduction *how, pair added)
{
    pair *slot = GP_PUSH(decoder->arena, how->pairs, how->pair_count);
    if (gp_decode_keep(decoder, slot))
        *slot = added;
}

/* Folds the elements that are a multiple of `step` apart into those twice as far apart. */
static void add_round(gp_decoder *decoder, reduction *how, const uint32_t step[2], int axis)
{
    const gp_matrix *type = how->work.type;
    uint32_t down = axis == 0 ? step[0] : 0;
    uint32_t right = axis == 1 ? step[1] : 0;
    for (uint32_t row = 0; row + down < type->rows; row += step[0] + down)
        for (uint32_t column = 0; column + right < type->columns; column += step[1] + right)
            add_pair(decoder, how,
                     (pair){row * type->columns + column,
                            (row + down) * type->columns + column + right, true});
    while (how->pair_count % type->lanes != 0 && !decoder->failed)
        add_pair(decoder, how, (pair){0});
}

/* Each tile of the matrix, of `tile` rows and columns, is folded into its first element. */
static void plan_reduction(gp_decoder *decoder, reduction *how, const uint32_t tile[2])
{
    uint32_t step[] = {1, 1};
    for (int axis = 1; axis >= 0; axis--)
        for (; step[axis] < tile[axis]; step[axis] *= 2)
            add_round(decoder, how, step, axis);
}

static void spread_tiles(gp_decoder *decoder, gp_matrix_value result, gp_matrix_value work,
                         const uint32_t tile[2])
{
    const gp_matrix *to = result.type;
    uint32_t tile_rows = work.type->rows / tile[0];
    uint32_t tile_columns = work.type->columns / tile[1];
    uint32_t *sources = gp_decode_alloc(decoder, gp_matrix_size(to), sizeof *sources);
    if (!gp_decode_check(decoder, (tile_rows == 1 || tile_rows == to->rows) &&
                                      (tile_columns == 1 || tile_columns == to->columns)))
        return;
    for (uint32_t i = 0; i < gp_matrix_size(to); i++)
        sources[i] = i / to->columns % tile_rows * tile[0] * work.type->columns +
                     i % to->columns % tile_columns * tile[1];
    gp_lower_redealing(decoder, result, work, sources);
}

static void decode_reduction(gp_decoder *decoder, const gp_inst *inst)
{
    gp_matrix_value from = gp_decode_matrix(decoder, gp_operand(inst, 0));
    reduction *how = gp_decode_alloc(decoder, 1, sizeof *how);
    if (!how || !gp_decode_callback(decoder, gp_inst_callback(inst), &how->callback) ||
        !gp_decode_check(decoder, how->callback.parameter_count == 2))
        return;
    how->work = (gp_matrix_value){from.type,
                                  gp_decode_reserve(decoder, from.type->length, GP_LIVES_IN_BLOCK)};
    how->kind = classify(decoder, how);
    for (uint32_t i = 0; i < 2; i++)
        how->parameters[i] = gp_callback_parameter(decoder, &how->callback, i, 1);

    uint32_t mode = gp_operand(inst, 1);
    uint32_t side = mode & SpvCooperativeMatrixReduce2x2Mask ? 2 : 1;
    const uint32_t tile[] = {mode & SpvCooperativeMatrixReduceColumnMask ? from.type->rows : side,
                             mode & SpvCooperativeMatrixReduceRowMask ? from.type->columns : side};
    plan_reduction(decoder, how, tile);
    gp_require_indifferent_callback(decoder, from.type, inst);
    gp_lower_copy(decoder, how->work.cells, from.cells, from.type->length);
    if (how->pair_count > 0)
        lower_trips(decoder, &how->callback, (uint32_t)(how->pair_count / from.type->lanes),
                    (gp_code){.run_batch = run_pair_preparation, .detail = how},
                    (gp_code){.run_batch = run_pair_acceptance, .detail = how});
    spread_tiles(decoder, gp_decode_matrix(decoder, inst->id), how->work, tile);
}

const gp_decode_rule gp_matrix_callback_rules[] = {
    {SpvOpCooperativeMatrixPerElementOpNV, decode_per_element},
    {SpvOpCooperativeMatrixReduceNV, decode_reduction},
    {SpvOpNop, NULL},
};
