/*
 * Runs pure operations for a batch. Operands that all lanes share are evaluated once, and most
 * others by a loop over planes or, for the bounds of floats, by ops/planes.h. A lane with a tag, or
 * whose result may be undefined, is evaluated on its own by ops/, which has every rule.
 */
#include <math.h>

#include "reference/check/faults.h"
#include "reference/instructions/instructions.h"
#include "reference/ops/planes.h"
#include "reference/ops/table.h"

/* The scratch planes. Operands are spread over the first four, and widened into the next four. */
enum {
    FIRST_WIDENED = GP_OP_MAX_OPERANDS,
    UNROUNDED = 2 * GP_OP_MAX_OPERANDS,
    PARTIAL,
};

enum {
    MOST_SOURCES = 8
};

typedef enum {
    FINITE,
    INFINITE,
    NOT_A_NUMBER
} float_class;

/* Of any float but a float8. */
static uint64_t infinity_of(gp_shape shape)
{
    unsigned fraction = shape.type == GP_TYPE_BF16 ? 7
                        : shape.width == 16        ? 10
                        : shape.width == 32        ? 23
                                                   : 52;
    return gp_bits_mask(shape.width - 1U) & ~gp_bits_mask(fraction);
}

static float_class class_of(uint64_t bits, gp_shape shape)
{
    if (!gp_scalar_is_float(shape.type))
        return FINITE;
    if (shape.width == 8) {
        double x = gp_scalar_to_double(shape.type, bits);
        return isfinite(x) ? FINITE : isinf(x) ? INFINITE : NOT_A_NUMBER;
    }
    uint64_t infinity = infinity_of(shape);
    uint64_t magnitude = bits & gp_bits_mask(shape.width - 1U);
    return magnitude < infinity ? FINITE : magnitude == infinity ? INFINITE : NOT_A_NUMBER;
}

/* ---- One lane ---- */

/* A NaN or an infinity has the mark of the operand that it comes from, or else a new one. */
static void mark_special(gp_machine *machine, const gp_bound_operation *bound,
                         const gp_value *const operands[], unsigned component, gp_value *result)
{
    const gp_operation *operation = &bound->operation;
    float_class worst = FINITE;
    for (unsigned i = 0; i < bound->operand_count; i++) {
        bool is_paired = !operation->op->whole && bound->counts[i] > 1;
        unsigned first = is_paired ? component : 0;
        for (unsigned j = first; j < (is_paired ? first + 1 : bound->counts[i]); j++) {
            worst = GP_MAX(worst, class_of(operands[i][j].bits, operation->operands[i]));
            if (gp_tag_kind(operands[i][j].tag) == GP_VALUE_TRACED)
                result->tag = gp_tag_worse(result->tag, operands[i][j].tag);
        }
    }
    /* A bit cast is how a shader writes an infinity that it means. */
    if (!result->tag && class_of(result->bits, operation->result) > worst &&
        operation->op->code != SpvOpBitcast &&
        operation->op->code != GP_GLSL_BASE + GLSLstd450UnpackHalf2x16)
        result->tag = gp_note_not_finite(machine, operation, operands);
}

static bool run_operation(gp_machine *machine, const gp_code *code)
{
    const gp_bound_operation *bound = code->detail;
    gp_value values[GP_OP_MAX_OPERANDS][GP_OP_MAX_COMPONENTS];
    const gp_value *operands[GP_OP_MAX_OPERANDS] = {values[0], values[1], values[2], values[3]};
    for (unsigned i = 0; i < bound->operand_count; i++)
        for (unsigned j = 0; j < bound->counts[i]; j++)
            values[i][j] = gp_get(machine, bound->operands[i] + j);

    gp_value results[2 * GP_OP_MAX_COMPONENTS];
    gp_evaluate(&machine->arith, &bound->operation, operands, results);
    gp_shape shape = bound->operation.result;
    for (unsigned i = 0; machine->log && i < gp_shape_count(shape); i++) {
        if (gp_tag_kind(results[i].tag) == GP_VALUE_UNDEFINED)
            gp_note_undefined_result(machine, &bound->operation, operands, results[i].tag);
        else if (!results[i].tag && class_of(results[i].bits, shape) != FINITE)
            mark_special(machine, bound, operands, i, &results[i]);
    }
    for (uint32_t i = 0; i < code->count; i++)
        gp_set(machine, code->result + i, results[i]);
    return machine->stop == GP_RUNNING;
}

/* For a row with an `integer` function, and no decorations. */
static bool run_integers(gp_machine *machine, const gp_code *code)
{
    const gp_op *op = ((const gp_bound_operation *)code->detail)->operation.op;
    for (uint32_t i = 0; i < code->count; i++) {
        gp_value a = gp_get(machine, code->a + i);
        gp_value b = gp_get(machine, code->b + i);
        if ((a.tag | b.tag) != 0 || gp_hazard_met(op->hazard, a.bits, b.bits, code->width))
            return run_operation(machine, code);
        uint64_t bits = op->integer(a.bits, b.bits, code->width);
        gp_set(machine, code->result + i, (gp_value){bits & gp_bits_mask(code->result_width), 0});
    }
    return true;
}

/* For a row with an `integers` function of one result, and no decorations. */
static bool run_more_integers(gp_machine *machine, const gp_code *code)
{
    const gp_bound_operation *bound = code->detail;
    for (uint32_t component = 0; component < code->count; component++) {
        uint64_t in[GP_OP_MAX_OPERANDS];
        gp_tag tags = 0;
        for (unsigned i = 0; i < bound->operand_count; i++) {
            gp_value value =
                gp_get(machine, bound->operands[i] + (bound->counts[i] > 1 ? component : 0));
            in[i] = value.bits;
            tags |= value.tag;
        }
        uint64_t bits;
        if (tags || bound->operation.op->integers(in, code->width, &bits) != GP_REASON_NONE)
            return run_operation(machine, code);
        gp_set(machine, code->result + component,
               (gp_value){bits & gp_bits_mask(code->result_width), 0});
    }
    return true;
}

/* ---- A batch ---- */

static bool are_shared(const gp_registers *file, const gp_bound_operation *bound)
{
    for (unsigned i = 0; i < bound->operand_count; i++)
        if (!gp_are_uniform(file, bound->operands[i], bound->counts[i]))
            return false;
    return true;
}

static bool run_without_planes(gp_machine *machine, const gp_code *code)
{
    return (are_shared(&machine->registers, code->detail) ? gp_run_once : gp_run_each_lane)(machine,
                                                                                            code);
}

static bool has_tags(const gp_registers *file, const gp_bound_operation *bound)
{
    for (unsigned i = 0; i < bound->operand_count; i++)
        for (unsigned j = 0; j < bound->counts[i]; j++)
            if (gp_is_tagged(file, bound->operands[i] + j))
                return true;
    return false;
}

static bool lane_has_tags(const gp_registers *file, const gp_bound_operation *bound, uint32_t lane)
{
    for (unsigned i = 0; i < bound->operand_count; i++)
        for (unsigned j = 0; j < bound->counts[i]; j++)
            if (gp_lane_value(file, bound->operands[i] + j, lane).tag)
                return true;
    return false;
}

/* Puts right the lanes that a loop over planes cannot do: all, or those with tags. */
static bool finish(gp_machine *machine, const gp_code *code, bool is_in_doubt, bool is_tagged)
{
    const gp_registers *file = &machine->registers;
    if (is_in_doubt)
        return gp_run_each_lane(machine, code);
    if (!is_tagged)
        return true;
    GP_EACH_ACTIVE (lane, file)
        if (lane_has_tags(file, code->detail, lane) && !gp_run_lane(machine, code, lane))
            return false;
    return true;
}

/* A half or a bfloat16. */
static bool is_half(gp_shape shape)
{
    return gp_scalar_is_float(shape.type) && shape.width == 16;
}

static const uint32_t *widened(gp_registers *file, gp_shape shape, const uint32_t *plane,
                               unsigned operand)
{
    (gp_scalar_is_encoded(shape.type) ? file->tools->widen_bfloats : file->tools->widen_halves)(
        file->scratch[FIRST_WIDENED + operand], plane, &file->span);
    return file->scratch[FIRST_WIDENED + operand];
}

static const uint32_t *operand_plane(gp_registers *file, const gp_bound_operation *bound,
                                     unsigned operand, gp_cell cell)
{
    const uint32_t *plane = gp_low_plane(file, cell, operand);
    const gp_shape *shape = &bound->operation.operands[operand];
    return is_half(*shape) ? widened(file, *shape, plane, operand) : plane;
}

/* Runs a loop, and cuts what it gives down to the result's width. Returns whether it is in doubt.
 */
static bool apply(gp_registers *file, gp_plane_operation *loop, const gp_operation *operation,
                  const uint32_t *const in[], uint32_t *out)
{
    gp_shape result = operation->result;
    unsigned width = operation->operands[0].width;
    if (is_half(result)) {
        bool is_in_doubt = loop(file->scratch[UNROUNDED], in, width, &file->span);
        return (gp_scalar_is_encoded(result.type)
                    ? file->tools->round_to_bfloats
                    : file->tools->round_to_halves)(out, file->scratch[UNROUNDED], &file->span) ||
               is_in_doubt;
    }
    bool is_in_doubt = loop(out, in, width, &file->span);
    if (result.width > 1 && result.width < 32)
        file->tools->keep_bits(out, (uint32_t)gp_bits_mask(result.width), &file->span);
    return is_in_doubt;
}

/* Whether a loop's doubt is about more than NaNs and infinities that it has only passed on. */
static bool is_doubt_founded(const gp_registers *file, const gp_bound_operation *bound,
                             const uint32_t *const in[], const uint32_t *out)
{
    const gp_operation *operation = &bound->operation;
    if (!gp_scalar_is_float(operation->result.type) || operation->op->domain)
        return true;
    GP_EACH_ACTIVE (lane, file) {
        float_class result = class_of(out[lane], operation->result);
        for (unsigned i = 0; result != FINITE && i < bound->operand_count; i++)
            if (gp_scalar_is_float(operation->operands[i].type) &&
                class_of(in[i][lane], gp_shape_of_type(GP_TYPE_F32)) >= result)
                result = FINITE;
        if (result != FINITE)
            return true;
    }
    return false;
}

/* Lists the cells that one component comes from; for a product of vectors, as pairs of factors. */
static unsigned list_sources(const gp_bound_operation *bound, unsigned component,
                             gp_cell cells[MOST_SOURCES])
{
    const gp_operation *operation = &bound->operation;
    if (!gp_op_sums_products(operation->op)) {
        for (unsigned i = 0; i < bound->operand_count; i++)
            cells[i] = bound->operands[i] + (bound->counts[i] > 1 ? component : 0);
        return bound->operand_count;
    }
    unsigned rows = operation->op->variant ? 1 : operation->operands[0].rows;
    unsigned inner = bound->counts[0] / rows;
    for (unsigned i = 0; i < inner; i++) {
        *cells++ = bound->operands[0] + component % rows + i * rows;
        *cells++ = bound->operands[1] + component / rows * inner + i;
    }
    return 2 * inner;
}

/* Like gp_low_plane. */
static const gp_tag *tag_plane(gp_registers *file, gp_cell cell, unsigned scratch)
{
    const gp_register *from = &file->cells[cell];
    if (from->is_varying && from->row->has_tags)
        return gp_row_tags(file, from->row);
    file->tools->fill(file->scratch[scratch], from->is_varying ? 0 : from->tag, &file->span);
    return file->scratch[scratch];
}

/*
 * Whether the result's tag is just the worst of its operands'. That holds for arithmetic on
 * concrete floats and for sums of integers, unless a value is PACKED. Nothing else has a record
 * then. A sure selection gives the chosen operand's tag.
 */
static bool passes_tags(const gp_machine *machine, const gp_bound_operation *bound)
{
    const gp_op *op = bound->operation.op;
    if (!machine->arith.is_concrete || machine->arith.live > 0)
        return false;
    if (op->code == SpvOpSelect)
        return bound->counts[0] == 1 && !gp_is_tagged(&machine->registers, bound->operands[0]);
    return op->real || gp_op_sums_products(op) || op->code == SpvOpFConvert ||
           op->code == SpvOpIAdd || op->code == SpvOpISub;
}

/*
 * So a fault's stand-ins, a NaN or a shuffle's unused lanes slow down little of what is computed
 * from them. Returns true if a NaN or an infinity has no mark.
 */
static bool pass_tags(gp_registers *file, const gp_bound_operation *bound, unsigned component,
                      gp_row *result)
{
    gp_cell cells[MOST_SOURCES + 1];
    unsigned count = list_sources(bound, component, cells);
    gp_tag *tags = gp_row_use_tags(file, result);
    if (bound->operation.op->code == SpvOpSelect) {
        const uint32_t *in[] = {gp_low_plane(file, cells[0], UNROUNDED),
                                tag_plane(file, cells[1], PARTIAL), tag_plane(file, cells[2], 0),
                                file->span.mask};
        return bound->loop(tags, in, 1, &file->span);
    }
    if (gp_op_sums_products(bound->operation.op) && bound->operand_count > 2)
        cells[count++] = bound->operands[2];
    for (unsigned i = 0; i < count; i++)
        if (gp_is_tagged(file, cells[i]))
            file->tools->raise_tags(tags, tag_plane(file, cells[i], PARTIAL), &file->span);
    if (gp_scalar_is_float(bound->operation.result.type))
        return file->tools->settle_floats(
            result->low, tags, (uint32_t)infinity_of(bound->operation.result), &file->span);
    file->tools->drop_marks(tags, &file->span);
    return false;
}

static bool run_planes(gp_machine *machine, const gp_code *code)
{
    gp_registers *file = &machine->registers;
    const gp_bound_operation *bound = code->detail;
    if (are_shared(file, bound))
        return gp_run_once(machine, code);
    bool is_tagged = has_tags(file, bound);
    bool passes = is_tagged && passes_tags(machine, bound);
    bool is_in_doubt = false;
    for (uint32_t component = 0; component < code->count; component++) {
        const uint32_t *in[GP_OP_MAX_OPERANDS];
        for (unsigned i = 0; i < GP_OP_MAX_OPERANDS; i++)
            in[i] = i < bound->operand_count
                        ? operand_plane(file, bound, i,
                                        bound->operands[i] + (bound->counts[i] > 1 ? component : 0))
                        : file->span.mask; /* which the loop reads, but does not use */
        gp_row *row = gp_row_create(file);
        bool doubts = apply(file, bound->loop, &bound->operation, in, row->low);
        if (passes && !pass_tags(file, bound, component, row) && !bound->operation.op->domain)
            doubts = false;
        is_in_doubt |= doubts && is_doubt_founded(file, bound, in, row->low);
        gp_assign_row(file, code->result + component, row);
    }
    return finish(machine, code, is_in_doubt, is_tagged && !passes);
}

static bool sum_products(gp_registers *file, const gp_bound_operation *bound, unsigned component,
                         gp_row *sum)
{
    const gp_operation *operation = &bound->operation;
    gp_cell factors[MOST_SOURCES];
    size_t inner = list_sources(bound, component, factors) / 2;
    /* The partial sums go back and forth, so that the last lands in the row. */
    uint32_t *sums[] = {sum->low, file->scratch[PARTIAL]};
    file->tools->fill(sums[inner % 2], 0, &file->span);
    if (bound->operand_count > 2)
        file->tools->blend(sums[inner % 2], gp_low_plane(file, bound->operands[2], 2), &file->span);
    bool is_in_doubt = false;
    for (size_t i = 0; i < inner; i++) {
        const uint32_t *before = sums[(inner - i) % 2];
        uint32_t *after = sums[(inner - i - 1) % 2];
        const uint32_t *in[] = {operand_plane(file, bound, 0, factors[2 * i]),
                                operand_plane(file, bound, 1, factors[2 * i + 1]), before, before};
        if (is_half(operation->result)) {
            is_in_doubt |= apply(file, file->tools->multiply, operation, in, after);
            in[0] = widened(file, operation->result, before, 0);
            in[1] = widened(file, operation->result, after, 1);
        }
        gp_plane_operation *last =
            is_half(operation->result) ? file->tools->add : file->tools->add_product;
        is_in_doubt |= apply(file, last, operation, in, after);
    }
    return is_in_doubt;
}

static bool run_product(gp_machine *machine, const gp_code *code)
{
    gp_registers *file = &machine->registers;
    const gp_bound_operation *bound = code->detail;
    if (are_shared(file, bound))
        return gp_run_once(machine, code);
    bool is_tagged = has_tags(file, bound);
    bool passes = is_tagged && passes_tags(machine, bound);
    bool is_in_doubt = false;
    for (uint32_t component = 0; component < code->count; component++) {
        gp_row *row = gp_row_create(file);
        bool doubts = sum_products(file, bound, component, row);
        is_in_doubt |= passes ? pass_tags(file, bound, component, row) : doubts;
        gp_assign_row(file, code->result + component, row);
    }
    return finish(machine, code, is_in_doubt, is_tagged && !passes);
}

static bool run_vectors(gp_machine *machine, const gp_code *code)
{
    gp_registers *file = &machine->registers;
    const gp_bound_operation *bound = code->detail;
    if (are_shared(file, bound))
        return gp_run_once(machine, code);
    const uint32_t *in[GP_OPERAND_PLANES];
    file->tools->fill(file->scratch[PARTIAL], 0, &file->span);
    const uint32_t *filler =
        code->width == 1 ? gp_low_plane(file, code->a, PARTIAL) : file->scratch[PARTIAL];
    for (unsigned i = 0; i < GP_OPERAND_PLANES; i++) {
        unsigned operand = i / GP_SECOND_PLANES;
        unsigned component = i % GP_SECOND_PLANES;
        if (component < bound->counts[operand])
            in[i] = gp_low_plane(file, bound->operands[operand] + component, i);
        else
            in[i] = filler;
    }
    bool is_in_doubt = false;
    for (uint32_t component = 0; component < code->count; component++) {
        gp_row *row = gp_row_create(file);
        is_in_doubt |= bound->vector_loop(row->low, in, component, &file->span);
        gp_assign_row(file, code->result + component, row);
    }
    return finish(machine, code, is_in_doubt, has_tags(file, bound));
}

/* Like gp_low_plane. */
static const uint32_t *high_plane(gp_registers *file, gp_cell cell, unsigned scratch)
{
    const gp_register *from = &file->cells[cell];
    if (from->is_varying && from->row->has_high)
        return gp_row_high(file, from->row);
    uint32_t high = from->is_varying ? from->row->common_high : (uint32_t)(from->bits >> 32);
    file->tools->fill(file->scratch[scratch], high, &file->span);
    return file->scratch[scratch];
}

static bool run_longs(gp_machine *machine, const gp_code *code)
{
    gp_registers *file = &machine->registers;
    const gp_bound_operation *bound = code->detail;
    if (are_shared(file, bound))
        return gp_run_once(machine, code);
    bool is_in_doubt = false;
    for (uint32_t component = 0; component < code->count; component++) {
        const uint32_t *in[GP_OPERAND_PLANES];
        for (unsigned i = 0; i < GP_OPERAND_PLANES; i++)
            in[i] = file->span.mask; /* which the loop reads, but does not use */
        for (unsigned i = 0; i < bound->operand_count; i++) {
            gp_cell cell = bound->operands[i] + (bound->counts[i] > 1 ? component : 0);
            in[i] = gp_low_plane(file, cell, i);
            in[GP_SECOND_PLANES + i] = high_plane(file, cell, GP_SECOND_PLANES + i);
        }
        gp_row *row = gp_row_create(file);
        is_in_doubt |=
            bound->long_loop(row->low, gp_row_high(file, row), in, code->width, &file->span);
        row->has_high = code->result_width == 64;
        if (code->result_width < 32)
            file->tools->keep_bits(row->low, (uint32_t)gp_bits_mask(code->result_width),
                                   &file->span);
        gp_assign_row(file, code->result + component, row);
    }
    return finish(machine, code, is_in_doubt, has_tags(file, bound));
}

static gp_operand_plane plane_of(const gp_registers *file, gp_cell cell)
{
    const gp_register *from = &file->cells[cell];
    if (!from->is_varying)
        return (gp_operand_plane){(const uint32_t *)&from->bits, &from->tag};
    static const gp_tag none;
    gp_row *row = from->row;
    return (gp_operand_plane){row->low, row->has_tags ? gp_row_tags(file, row) : &none, UINT32_MAX,
                              row->has_tags ? UINT32_MAX : 0};
}

static bool run_bounds(gp_machine *machine, const gp_code *code)
{
    gp_registers *file = &machine->registers;
    const gp_bound_operation *bound = code->detail;
    gp_operand_plane planes[MOST_SOURCES];
    /* Even for operands that all lanes share, this is the quicker way. */
    bool is_shared = are_shared(file, bound);
    static const uint32_t first_lane[4] = {UINT32_MAX};
    gp_bounds_request request = {planes, 0,
                                 is_shared ? (gp_plane_span){first_lane, 0, 4} : file->span,
                                 .left = file->scratch[0]};
    file->tools->fill(request.left, 0, &file->span);
    bool has_left = false;
    for (uint32_t component = 0; component < code->count; component++) {
        gp_cell cells[MOST_SOURCES];
        request.in_count = list_sources(bound, component, cells);
        for (unsigned i = 0; i < request.in_count; i++)
            planes[i] = plane_of(file, cells[i]);
        gp_row *row = gp_row_create(file);
        request.words = row->low;
        request.tags = gp_row_use_tags(file, row);
        has_left |= gp_bound_lanes(&machine->arith, &bound->operation, &request);
        if (is_shared)
            gp_assign_value(file, code->result + component, gp_row_value(file, row, 0));
        else
            gp_assign_register(file, code->result + component,
                               &(gp_register){.row = row, .is_varying = true});
        gp_row_release(file, row);
    }
    if (is_shared || !has_left)
        return !has_left || gp_run_once(machine, code);
    GP_EACH_ACTIVE (lane, file)
        if (request.left[lane] && !gp_run_lane(machine, code, lane))
            return false;
    return true;
}

static void move_bits(uint32_t *restrict out, const uint32_t *in, unsigned from, unsigned to,
                      unsigned width, const gp_plane_span *span)
{
    uint32_t mask = (uint32_t)gp_bits_mask(width);
    for (size_t block = span->begin, end = span->end; block < end; block += GP_PLANE_BLOCK)
        for (size_t i = 0; i < GP_PLANE_BLOCK; i++)
            out[block + i] |= (in[block + i] >> from & mask) << to;
}

/* A bit cast between widths of at most 32 bits, or UnpackHalf2x16. */
static bool run_regrouping(gp_machine *machine, const gp_code *code)
{
    gp_registers *file = &machine->registers;
    const gp_bound_operation *bound = code->detail;
    if (are_shared(file, bound))
        return gp_run_once(machine, code);
    bool unpacks = bound->operation.op->code != SpvOpBitcast;
    unsigned from = code->width;
    unsigned to = unpacks ? 16 : code->result_width;
    for (uint32_t component = 0; component < code->count; component++) {
        gp_row *row = gp_row_create(file);
        uint32_t *out = unpacks ? file->scratch[PARTIAL] : row->low;
        file->tools->fill(out, 0, &file->span);
        for (unsigned bit = component * to; bit < (component + 1) * to; bit += from)
            move_bits(out, gp_low_plane(file, code->a + bit / from, 0), bit % from, bit % to,
                      GP_MIN(from, to), &file->span);
        if (unpacks)
            file->tools->widen_halves(row->low, out, &file->span);
        gp_assign_row(file, code->result + component, row);
    }
    return finish(machine, code, false, has_tags(file, bound));
}

/* Where choosing loses nothing: a condition that all lanes share makes it a copy. */
static bool run_selection(gp_machine *machine, const gp_code *code)
{
    const gp_bound_operation *bound = code->detail;
    gp_registers *file = &machine->registers;
    const gp_register *condition = &file->cells[code->a];
    if (condition->is_varying || condition->tag)
        return bound->run_general(machine, code);
    gp_copy_cells(file, code->result, bound->operands[condition->bits ? 1 : 2], code->count);
    return true;
}

/* Likewise for an index that all lanes share, as a loop's counter is. */
static bool run_dynamic_index(gp_machine *machine, const gp_code *code)
{
    const gp_bound_operation *bound = code->detail;
    gp_registers *file = &machine->registers;
    const gp_register *index = &file->cells[bound->operands[bound->operand_count - 1]];
    if (index->is_varying || index->tag || index->bits >= bound->counts[0])
        return run_without_planes(machine, code);
    gp_cell chosen = (gp_cell)index->bits;
    if (bound->operation.op->code == SpvOpVectorExtractDynamic) {
        gp_copy_cells(file, code->result, code->a + chosen, 1);
    } else {
        gp_copy_cells(file, code->result, code->a, code->count);
        gp_copy_cells(file, code->result + chosen, code->b, 1);
    }
    return true;
}

static bool run_varying_integer(gp_machine *machine, const gp_code *code)
{
    const gp_bound_operation *bound = code->detail;
    gp_registers *file = &machine->registers;
    if (!bound->loop || code->width != 32 || (code->result_width != 32 && code->result_width != 1))
        return bound->run_general(machine, code);
    if (gp_is_tagged(file, code->a) || gp_is_tagged(file, code->b))
        return run_planes(machine, code);
    const uint32_t *a = gp_low_plane(file, code->a, 0);
    const uint32_t *in[] = {a, gp_low_plane(file, code->b, 1), a, a};
    gp_row *row = gp_row_create(file);
    bool is_in_doubt = bound->loop(row->low, in, 32, &file->span);
    gp_assign_row(file, code->result, row);
    return !is_in_doubt || gp_run_each_lane(machine, code);
}

/* Loop counters and addresses are scalar integers that all lanes share, so each has a handler. */
#define DEFINE_HANDLER(name, function, hazard, signature)                                          \
    static bool run_##name(gp_machine *machine, const gp_code *code)                               \
    {                                                                                              \
        gp_registers *file = &machine->registers;                                                  \
        const gp_register *a = &file->cells[code->a];                                              \
        const gp_register *b = &file->cells[code->b];                                              \
        if (a->is_varying || b->is_varying)                                                        \
            return run_varying_integer(machine, code);                                             \
        if ((a->tag | b->tag) != 0 || gp_hazard_met(hazard, a->bits, b->bits, code->width))        \
            return gp_run_once(machine, code);                                                     \
        uint64_t bits =                                                                            \
            function(a->bits, b->bits, code->width) & gp_bits_mask(code->result_width);            \
        gp_assign_value(file, code->result, (gp_value){bits, 0});                                  \
        return true;                                                                               \
    }

GP_INTEGER_BINARY_OPS(DEFINE_HANDLER)
GP_INTEGER_UNARY_OPS(DEFINE_HANDLER)

/* ---- Choosing a handler ---- */

#define CHOOSE_HANDLER(name, function, hazard, signature)                                          \
    case SpvOp##name:                                                                              \
        return run_##name;

static gp_handler *scalar_handler(uint32_t code)
{
    switch (code) {
        GP_INTEGER_BINARY_OPS(CHOOSE_HANDLER)
        GP_INTEGER_UNARY_OPS(CHOOSE_HANDLER)
    default:
        return NULL;
    }
}

static gp_handler *plain_lane_handler(const gp_op *op)
{
    if (op->integer)
        return run_integers;
    return op->integers && gp_op_result_count(op) == 1 ? run_more_integers : run_operation;
}

/* Loops compute floats concretely, to nearest, and with denormals. */
static bool suits_planes(const gp_kernel *kernel, const gp_operation *operation, gp_shape shape)
{
    if (!gp_scalar_is_float(shape.type) || operation->op->code == SpvOpBitcast)
        return true;
    return shape.width >= 16 && kernel->sanitizer && operation->rounding <= GP_ROUND_NEAREST_EVEN &&
           !(kernel->float_modes[shape.width / 32] & (GP_FLOAT_DENORM_FLUSH | GP_FLOAT_ROUND_RTZ));
}

static bool all_suit_planes(const gp_kernel *kernel, const gp_bound_operation *bound)
{
    const gp_operation *operation = &bound->operation;
    bool suits = (operation->decorations & ~(GP_OP_NO_CONTRACTION | GP_OP_TAKES_NEGATIVES)) == 0 &&
                 suits_planes(kernel, operation, operation->result);
    for (unsigned i = 0; i < bound->operand_count; i++)
        suits &= suits_planes(kernel, operation, operation->operands[i]);
    return suits;
}

static gp_handler *choose_plane_handler(gp_bound_operation *bound)
{
    const gp_operation *operation = &bound->operation;
    uint32_t code = operation->op->code;
    bool fits_words = operation->result.width <= 32 && operation->operands[0].width <= 32;
    if (fits_words && gp_op_sums_products(operation->op))
        return run_product;
    if (fits_words && (code == SpvOpBitcast || code == GP_GLSL_BASE + GLSLstd450UnpackHalf2x16))
        return run_regrouping;
    if ((bound->loop = gp_plane_operation_for(operation, gp_is_host_wide())))
        return run_planes;
    if ((bound->vector_loop = gp_vector_operation_for(operation, gp_is_host_wide())))
        return run_vectors;
    bound->long_loop = gp_long_operation_for(operation, gp_is_host_wide());
    return bound->long_loop ? run_longs : run_without_planes;
}

void gp_lower_operation(gp_decoder *decoder, gp_bound_operation *bound, gp_cell result)
{
    const gp_operation *operation = &bound->operation;
    const gp_op *op = operation->op;
    uint32_t count = gp_shape_count(operation->result) + gp_shape_count(operation->second_result);
    bound->operand_count = (uint8_t)gp_op_operand_count(op);
    for (unsigned i = 0; i < bound->operand_count; i++)
        bound->counts[i] = (uint8_t)gp_shape_count(operation->operands[i]);
    bool is_plain = operation->decorations == 0;
    if (op->code == SpvOpBitcast && is_plain &&
        operation->operands[0].width == operation->result.width) {
        gp_lower_copy(decoder, result, bound->operands[0], count);
        return;
    }

    gp_code code = {
        is_plain ? plain_lane_handler(op) : run_operation, bound, result, bound->operands[0],
        bound->operands[bound->operand_count > 1],         count};
    code.width = operation->operands[0].width;
    code.result_width = operation->result.width;
    code.run_batch = bound->run_general =
        all_suit_planes(decoder->kernel, bound) ? choose_plane_handler(bound) : run_without_planes;
    if (!decoder->kernel->sanitizer && gp_bounds_suit(operation, decoder->kernel->float_modes))
        code.run_batch = run_bounds;
    bool loses_nothing =
        is_plain && (!gp_scalar_is_float(operation->result.type) || decoder->kernel->sanitizer);
    if (loses_nothing && op->code == SpvOpSelect && bound->counts[0] == 1)
        code.run_batch = run_selection;
    if (loses_nothing &&
        (op->code == SpvOpVectorExtractDynamic || op->code == SpvOpVectorInsertDynamic))
        code.run_batch = run_dynamic_index;
    if (is_plain && count == 1 && scalar_handler(op->code))
        code.run_batch = scalar_handler(op->code);
    gp_lower_code(decoder, code);
}
