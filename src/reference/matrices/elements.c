/*
 * A matrix as a composite. How many elements an invocation holds, and which, is the driver's
 * choice. The sanitizer follows ours. A run for bounds gives a result only where every choice gives
 * the same:
 *
 * - in a loop over all of an invocation's elements that treats each alike, whoever holds it;
 * - for the first element of a matrix whose elements are all equal.
 */
#include <spirv/unified1/GLSL.std.450.h>

#include "reference/check/diagnosis.h"
#include "reference/matrices/matrices.h"
#include "spirv/types.h"

static gp_tag unspecified(uint32_t origin)
{
    return gp_tag_make(GP_VALUE_UNKNOWN, GP_REASON_MATRIX_MAPPING, origin);
}

static bool run_doubt(gp_machine *machine, const gp_code *code)
{
    return gp_stop_for_doubt(machine, code->origin, unspecified(code->origin), code->detail);
}

static void emit_doubt(gp_decoder *decoder, const char *use)
{
    gp_lower_code(decoder, (gp_code){.run = run_doubt, .detail = use});
}

/* ---- What a loop's body, or a function, shares with the rest of an invocation ---- */

typedef struct {
    gp_cell cell; /* of a value, or of a pointer to it */
    uint32_t count;
    bool is_pointer;
} cell_range;

enum {
    SEEN = 1 << 0,
    READ = 1 << 1,
    WRITTEN = 1 << 2,
    IN_BODY = 1 << 3,
};

typedef struct {
    gp_decoder *decoder;
    const gp_matrix *matrix;
    const gp_element_loop *loop; /* NULL for a callback */
    uint8_t *marks;              /* by id */
    bool is_indifferent;         /* so far: it matters little who runs it, or how often */
} study;

typedef struct {
    const gp_matrix *matrix;
    cell_range *inputs, *outputs;
    size_t input_count, output_count;
} interface;

static void mark(study *at, uint32_t id, unsigned marks)
{
    if (id < at->decoder->module->bound)
        at->marks[id] |= (uint8_t)marks;
}

static unsigned marks_of(const study *at, uint32_t id)
{
    return id < at->decoder->module->bound ? at->marks[id] : 0;
}

static bool are_dealt_alike(const gp_matrix *a, const gp_matrix *b)
{
    return a && b && a->component_type == b->component_type && a->rows == b->rows &&
           a->columns == b->columns && a->use == b->use && a->is_workgroups == b->is_workgroups;
}

static void study_pointer(study *at, const gp_inst *inst, uint32_t operand)
{
    gp_decoder *decoder = at->decoder;
    uint32_t pointer = inst->operands[operand];
    bool reads = inst->op == SpvOpLoad || (inst->op == SpvOpCopyMemory && operand == 1);
    if (inst->op == SpvOpAccessChain || inst->op == SpvOpInBoundsAccessChain ||
        gp_facts(decoder, pointer)->is_elementwise)
        return;
    if (gp_points_at_cells(decoder, pointer)) {
        const gp_inst *root = gp_pointer_root(decoder->module, pointer);
        at->is_indifferent &= root->op == SpvOpVariable || root->op == SpvOpFunctionParameter;
        mark(at, root->id, reads ? READ : WRITTEN);
    }
}

/* A callback may store, since each element has its own call. Nothing may count the calls. */
static bool has_tolerable_effects(const study *at, const gp_inst *inst)
{
    const gp_decoder *decoder = at->decoder;
    uint32_t glsl = gp_inst_glsl(decoder->module, inst);
    uint32_t target =
        glsl == GLSLstd450Modf || glsl == GLSLstd450Frexp ? gp_operand(inst, 3)
        : inst->op == SpvOpStore || inst->op == SpvOpCopyMemory || inst->op == SpvOpImageWrite
            ? gp_operand(inst, 0)
            : 0;
    if (target && !gp_points_at_cells(decoder, target))
        return !at->loop;
    return !gp_op_has(inst->op, GP_TRAIT_ATOMIC | GP_TRAIT_SUBGROUP | GP_TRAIT_FROM_EXTENSION) &&
           inst->op != SpvOpControlBarrier && !gp_type_is_cooperative(decoder->module, inst->type);
}

static void study_function(study *at, uint32_t function);

static void study_instruction(study *at, const gp_inst *inst)
{
    gp_decoder *decoder = at->decoder;
    if (gp_inst_is_debug(decoder->module, inst) || inst->op == SpvOpCooperativeMatrixLengthKHR ||
        (at->loop && inst == at->loop->counter))
        return;
    at->is_indifferent &= has_tolerable_effects(at, inst);
    if (gp_chain_matrix(decoder->module, inst))
        at->is_indifferent &= gp_facts(decoder, inst->id)->is_elementwise;
    if (inst->op == SpvOpFunctionCall)
        study_function(at, gp_operand(inst, 0));
    for (uint32_t i = 0; i < inst->count; i++) {
        const gp_inst *operand = gp_def(decoder->module, inst->is_id[i] ? inst->operands[i] : 0);
        if (gp_pointee_type(decoder, operand->id))
            study_pointer(at, inst, i);
        if (operand->type && operand->op != SpvOpFunction)
            mark(at, operand->id, SEEN);
        at->is_indifferent &= !gp_type_is_cooperative(decoder->module, operand->type);
    }
}

static void study_function(study *at, uint32_t function)
{
    gp_inst *start = gp_def(at->decoder->module, function);
    if (start->op != SpvOpFunction || marks_of(at, function) & IN_BODY)
        return;
    GP_EACH_UNTIL (inst, start, SpvOpFunctionEnd) {
        mark(at, inst->id, IN_BODY);
        study_instruction(at, inst);
    }
}

static void add_range(gp_decoder *decoder, cell_range **ranges, size_t *count, cell_range range)
{
    cell_range *added = GP_PUSH(decoder->arena, *ranges, *count);
    if (gp_decode_keep(decoder, added))
        *added = range;
}

/* The values and variables from outside that were read, and the variables that were written. */
static interface *list_interface(const study *at)
{
    gp_decoder *decoder = at->decoder;
    interface *found = gp_decode_alloc(decoder, 1, sizeof *found);
    for (uint32_t id = 1; found && id < decoder->module->bound; id++) {
        unsigned marks = at->marks[id];
        if (marks == 0 || marks & IN_BODY || (at->loop && id == at->loop->counter->id))
            continue;
        const gp_decoded_id *facts = gp_facts(decoder, id);
        cell_range variable = {facts->cell, gp_facts(decoder, gp_pointee_type(decoder, id))->count,
                               true};
        if (marks & SEEN)
            add_range(decoder, &found->inputs, &found->input_count,
                      (cell_range){facts->cell, facts->count});
        if (marks & WRITTEN)
            add_range(decoder, &found->outputs, &found->output_count, variable);
        else if (marks & READ)
            add_range(decoder, &found->inputs, &found->input_count, variable);
    }
    if (found)
        found->matrix = at->matrix;
    return found;
}

/* As the current lane has it. Only an invalid module can make a pointer that strays. */
static cell_range resolve(const gp_machine *machine, cell_range range)
{
    if (!range.is_pointer)
        return range;
    uint64_t first = gp_get(machine, range.cell).bits;
    uint32_t limit = machine->kernel->cell_count;
    bool exists = range.count <= limit && first <= limit - range.count;
    return (cell_range){(gp_cell)first, exists ? range.count : 0};
}

static void make_unspecified(gp_machine *machine, cell_range range, uint32_t origin)
{
    for (gp_cell cell = range.cell; cell < range.cell + range.count; cell++) {
        gp_value value = gp_get(machine, cell);
        gp_set(machine, cell, (gp_value){value.bits, gp_tag_worse(value.tag, unspecified(origin))});
    }
}

/* What a variable carries from one element to the next, or out of the loop, is unspecified. */
static bool run_interface_check(gp_machine *machine, const gp_code *code)
{
    const interface *shared = code->detail;
    const gp_registers *file = &machine->registers;
    uint32_t lanes = shared->matrix->lanes;
    bool is_alike = true;
    GP_EACH_INSTANCE(first, file, lanes)
    {
        machine->lane = gp_lanes_next(&file->active, first);
        is_alike &= gp_lanes_count_in(&file->active, first, first + lanes) == lanes;
        for (size_t i = 0; i < shared->input_count; i++) {
            cell_range range = resolve(machine, shared->inputs[i]);
            for (gp_cell cell = range.cell; is_alike && cell < range.cell + range.count; cell++)
                is_alike = gp_find_dissenter(file, lanes, cell) == GP_MAX_LANES;
        }
    }
    if (!is_alike)
        return gp_stop_for_doubt(machine, code->origin, unspecified(code->origin),
                                 "decides what becomes of an element, since invocations treat "
                                 "theirs differently");
    GP_EACH_ACTIVE (lane, file) {
        machine->lane = lane;
        for (size_t i = 0; i < shared->output_count; i++)
            make_unspecified(machine, resolve(machine, shared->outputs[i]), code->origin);
    }
    return true;
}

static study begin_study(gp_decoder *decoder, const gp_matrix *matrix, const gp_element_loop *loop)
{
    uint8_t *marks = gp_decode_alloc(decoder, decoder->module->bound, 1);
    return (study){decoder, matrix, loop, marks, .is_indifferent = true};
}

void gp_require_indifferent_callback(gp_decoder *decoder, const gp_matrix *matrix,
                                     const gp_inst *inst)
{
    if (decoder->kernel->sanitizer)
        return;
    study at = begin_study(decoder, matrix, NULL);
    if (!at.marks)
        return;
    study_function(&at, gp_inst_callback(inst));
    for (uint32_t i = 2; inst->op == SpvOpCooperativeMatrixPerElementOpNV && i < inst->count; i++) {
        uint32_t id = inst->operands[i];
        if (gp_points_at_cells(decoder, id))
            study_pointer(&at, inst, i);
        if (!gp_type_is_cooperative(decoder->module, gp_type_of(decoder->module, id)))
            mark(&at, id, SEEN);
    }
    const interface *shared = list_interface(&at);
    if (shared && at.is_indifferent && shared->output_count == 0)
        gp_lower_collective(decoder, run_interface_check, (gp_code){.detail = shared});
    else
        emit_doubt(decoder, "decides what the calls for its elements leave behind");
}

/* ---- Loops over the elements ---- */

/* Marks the access chains that the counter's value `id` indexes. False if it has another use. */
static bool is_only_an_index(study *at, const gp_cfg *cfg, uint32_t id, unsigned copies)
{
    gp_decoder *decoder = at->decoder;
    const gp_element_loop *loop = at->loop;
    bool is_index = true;
    for (const gp_use *use = gp_uses_of(&decoder->uses, id).first; use; use = use->next) {
        const gp_inst *user = use->inst;
        if (user == loop->test || user == loop->step || gp_inst_is_debug(decoder->module, user))
            continue;
        if (user->op == SpvOpBitcast || user->op == SpvOpCopyObject) {
            is_index &= copies > 0 && is_only_an_index(at, cfg, user->id, copies - 1);
            continue;
        }
        const gp_matrix *indexed =
            gp_facts(decoder, gp_chain_matrix(decoder->module, user))->matrix;
        bool is_element = use->operand + 1 == user->count && are_dealt_alike(indexed, at->matrix) &&
                          gp_element_loop_holds(loop, gp_cfg_block(cfg, use->block));
        gp_facts(decoder, user->id)->is_elementwise |= is_element;
        is_index &= is_element;
    }
    return is_index;
}

static bool reads_counter(const gp_element_loop *loop, const gp_inst *inst)
{
    return inst == loop->counter ||
           (inst->op == SpvOpLoad && gp_operand(inst, 0) == loop->counter->id);
}

static void study_block(study *at, const gp_cfg *cfg, const gp_block *block)
{
    const gp_element_loop *loop = at->loop;
    bool has_stepped = false;
    for (const gp_inst *inst = block->label; inst != block->terminator->next; inst = inst->next) {
        mark(at, inst->id, IN_BODY);
        if (reads_counter(loop, inst))
            at->is_indifferent &= !has_stepped && is_only_an_index(at, cfg, inst->id, 2);
        has_stepped |= inst->op == SpvOpStore && gp_operand(inst, 0) == loop->counter->id;
        /* Any other phi there would carry a value from one element to the next. */
        if (inst->op == SpvOpPhi && block == loop->header)
            at->is_indifferent &= inst == loop->counter;
        if (inst->op == SpvOpStore && block == loop->tester)
            at->is_indifferent = false;
        study_instruction(at, inst);
    }
    at->is_indifferent &= block->successor_count > 0;
}

static void forget_chains(study *at)
{
    for (uint32_t id = 1; id < at->decoder->module->bound; id++)
        if (at->marks[id] & IN_BODY)
            gp_facts(at->decoder, id)->is_elementwise = false;
}

void gp_study_element_loop(gp_decoder *decoder, const gp_cfg *cfg, const gp_block *block)
{
    gp_element_loop loop;
    if (decoder->kernel->sanitizer || !gp_find_element_loop(&decoder->uses, cfg, block, &loop))
        return;
    decoder->inst = loop.test;
    study at = begin_study(decoder, gp_facts(decoder, loop.type)->matrix, &loop);
    if (!at.marks || !at.matrix)
        return;
    at.is_indifferent = gp_uses_of(&decoder->uses, loop.step->id).count == 1 &&
                        gp_uses_of(&decoder->uses, loop.test->id).count == 1;
    for (uint32_t i = 0; i < cfg->reachable_count; i++)
        if (gp_element_loop_holds(&loop, cfg->order[i]))
            study_block(&at, cfg, cfg->order[i]);
    if (!at.is_indifferent) {
        forget_chains(&at);
        return;
    }
    gp_decoded_id *test = gp_facts(decoder, loop.test->id);
    test->is_elementwise = true;
    test->matrix = at.matrix;
    test->root = loop.counter->op == SpvOpVariable ? loop.counter->id : 0;
    gp_lower_collective(decoder, run_interface_check, (gp_code){.detail = list_interface(&at)});
}

/* The length is unspecified, but this loop's end is not. The counter is left as the length. */
static bool run_loop_test(gp_machine *machine, const gp_code *code)
{
    const gp_decoded_id *counter = code->detail;
    bool goes_on = gp_get(machine, code->a).bits < code->b;
    gp_set(machine, code->result, (gp_value){goes_on, 0});
    if (!goes_on && counter)
        make_unspecified(machine, (cell_range){counter->target, 1}, code->origin);
    return true;
}

static void decode_loop_test(gp_decoder *decoder, const gp_inst *inst)
{
    const gp_decoded_id *test = gp_facts(decoder, inst->id);
    gp_lower_code(decoder,
                  (gp_code){run_loop_test, test->root ? gp_facts(decoder, test->root) : NULL,
                            gp_decode_cell(decoder, inst->id, 1),
                            gp_decode_cell(decoder, gp_operand(inst, 0), 1), test->matrix->length});
}

/* ---- Single elements ---- */

static void decode_length(gp_decoder *decoder, const gp_inst *inst, uint32_t type)
{
    const gp_matrix *matrix = gp_facts(decoder, type)->matrix;
    gp_tag tag = decoder->kernel->sanitizer ? 0 : unspecified(gp_decode_origin(decoder));
    if (gp_decode_check(decoder, matrix != NULL) && matrix)
        gp_lower_fill(decoder, gp_decode_cell(decoder, inst->id, 1), 1,
                      (gp_value){matrix->length, tag});
}

/* What the first element is, whichever that is. */
static gp_value common_element(gp_machine *machine, const gp_code *code, gp_cell cells,
                               uint32_t first)
{
    const gp_matrix *matrix = code->detail;
    const gp_registers *file = &machine->registers;
    gp_value common = gp_get(machine, cells);
    for (uint32_t i = 0; i < matrix->length; i++) {
        for (uint32_t lane = first; lane < first + matrix->lanes; lane++) {
            bool is_known = gp_lanes_has(&file->active, lane);
            gp_value value = is_known ? gp_lane_value(file, cells + i, lane)
                                      : (gp_value){0, unspecified(code->origin)};
            if (value.bits != common.bits || value.tag != common.tag)
                common = gp_value_either(&machine->arith, common, value, matrix->component.width,
                                         unspecified(code->origin));
        }
    }
    return common;
}

/* The matrix starts at the cell `b`, or else where the cell `a` points. */
static bool run_first_element(gp_machine *machine, const gp_code *code)
{
    const gp_matrix *matrix = code->detail;
    gp_registers *file = &machine->registers;
    bool is_one_matrix =
        code->b || (!gp_is_tagged(file, code->a) &&
                    gp_find_dissenter(file, matrix->lanes, code->a) == GP_MAX_LANES);
    GP_EACH_INSTANCE(first, file, matrix->lanes)
    {
        machine->lane = gp_lanes_next(&file->active, first);
        cell_range range =
            resolve(machine, (cell_range){code->b ? code->b : code->a, matrix->length, !code->b});
        gp_value value = is_one_matrix && range.count > 0
                             ? common_element(machine, code, range.cell, first)
                             : (gp_value){0, unspecified(code->origin)};
        for (uint32_t lane = first; lane < first + matrix->lanes; lane++)
            if (gp_lanes_has(&file->active, lane))
                gp_set_lane(file, code->result, lane, value);
    }
    return true;
}

/* `code` says where the matrix is. */
static void decode_element_read(gp_decoder *decoder, const gp_inst *inst, const gp_matrix *matrix,
                                bool is_first, gp_code code)
{
    code.detail = matrix;
    code.result = gp_decode_cell(decoder, inst->id, 1);
    if (is_first)
        gp_lower_collective(decoder, run_first_element, code);
    else
        gp_lower_fill(decoder, code.result, 1,
                      (gp_value){0, unspecified(gp_decode_origin(decoder))});
}

static bool run_missing_element(gp_machine *machine, const gp_code *code)
{
    return gp_fault_at(machine, GP_FAULT_OUT_OF_RANGE, code->origin,
                       "out-of-range index %u into a cooperative matrix, of which each invocation "
                       "holds %u elements",
                       code->a, code->b);
}

/* OpCompositeExtract and OpCompositeInsert, whose indexes no validator can hold to the length. */
static bool decode_literal_index(gp_decoder *decoder, const gp_inst *inst)
{
    uint32_t position = inst->op == SpvOpCompositeInsert;
    uint32_t composite = gp_operand(inst, position);
    uint32_t type = gp_type_of(decoder->module, composite);
    gp_cell cells = gp_facts(decoder, composite)->cell;
    for (position++; position + 1 < inst->count && !decoder->failed; position++)
        cells += gp_decode_member(decoder, &type, inst->operands[position]);
    const gp_matrix *matrix = gp_facts(decoder, type)->matrix;
    uint32_t index = gp_operand(inst, position);
    const gp_decoded_id *result = gp_facts(decoder, inst->id);
    if (!matrix || position >= inst->count ||
        (decoder->kernel->sanitizer && index < matrix->length))
        return false;
    gp_decode_cell(decoder, composite,
                   gp_facts(decoder, gp_type_of(decoder->module, composite))->count);
    if (decoder->kernel->sanitizer)
        gp_lower_code(decoder, (gp_code){run_missing_element, NULL, result->cell, index,
                                         matrix->length, .result_count = result->count});
    else if (inst->op == SpvOpCompositeInsert)
        emit_doubt(decoder, "decides which element is written");
    else
        decode_element_read(decoder, inst, matrix, index == 0, (gp_code){.b = cells});
    return true;
}

static bool decode_through_chain(gp_decoder *decoder, const gp_inst *inst)
{
    const gp_inst *chain = gp_def(decoder->module, gp_operand(inst, 0));
    const gp_matrix *matrix = gp_facts(decoder, gp_chain_matrix(decoder->module, chain))->matrix;
    if (!matrix || gp_facts(decoder, chain->id)->is_elementwise)
        return false;
    uint64_t index = 1;
    gp_constants_get(decoder->kernel->reflection.constants, chain->operands[chain->count - 1], 0,
                     &index);
    if (inst->op == SpvOpStore)
        emit_doubt(decoder, "decides which element is written");
    else
        decode_element_read(decoder, inst, matrix, index == 0,
                            (gp_code){.a = gp_decode_cell(decoder, chain->id, 1)});
    return true;
}

bool gp_decode_element_access(gp_decoder *decoder, const gp_inst *inst)
{
    bool is_constant = inst->op == SpvOpSpecConstantOp;
    if ((is_constant ? gp_operand(inst, 0) : inst->op) == SpvOpCooperativeMatrixLengthKHR) {
        decode_length(decoder, inst, gp_operand(inst, is_constant));
        return true;
    }
    if (inst->op == SpvOpCompositeExtract || inst->op == SpvOpCompositeInsert)
        return decode_literal_index(decoder, inst);
    if (decoder->kernel->sanitizer)
        return false;
    if (inst->op == SpvOpLoad || inst->op == SpvOpStore)
        return decode_through_chain(decoder, inst);
    if (gp_chain_matrix(decoder->module, inst)) {
        if (gp_uses_of(&decoder->uses, inst->id).is_addressed)
            emit_doubt(decoder, "decides which element a pointer leads to");
        return false;
    }
    if (gp_facts(decoder, inst->id)->is_elementwise)
        decode_loop_test(decoder, inst);
    return gp_facts(decoder, inst->id)->is_elementwise;
}
