#include "reference/lower/decoder.h"

#include <string.h>

#include "reference/run/machine.h"
#include "spirv/types.h"

/* Moving this many cells counts as one more step, so that steps keep pace with time. */
enum {
    CELLS_PER_STEP = 16
};

void gp_decode_fail(gp_decoder *decoder, gp_error_code code, const char *format, ...)
{
    if (decoder->failed)
        return;
    decoder->failed = true;
    va_list arguments;
    va_start(arguments, format);
    gp_error_vset(decoder->error, code, format, arguments);
    va_end(arguments);
}

bool gp_decode_check(gp_decoder *decoder, bool holds)
{
    if (!holds)
        gp_decode_fail(decoder, GP_ERROR_INVALID_MODULE,
                       "instruction %u, %s, has operands that do not suit it",
                       decoder->inst->position, gp_spirv_op_name(decoder->inst->op));
    return holds && !decoder->failed;
}

void gp_decode_refuse(gp_decoder *decoder, const gp_inst *inst)
{
    const gp_module *module = decoder->module;
    if (inst->op == SpvOpExtInst)
        gp_decode_fail(decoder, GP_ERROR_UNSUPPORTED, "instruction %u of %s", gp_operand(inst, 1),
                       gp_operand_string(gp_def(module, gp_operand(inst, 0)), 0));
    else if (inst->op == SpvOpTypeFloat)
        gp_decode_fail(decoder, GP_ERROR_UNSUPPORTED, "floats of %u bits with the encoding %u",
                       gp_operand(inst, 0), gp_operand(inst, 1));
    else
        gp_decode_fail(decoder, GP_ERROR_UNSUPPORTED, "%s (opcode %u)", gp_spirv_op_name(inst->op),
                       inst->op);
}

void *gp_decode_keep(gp_decoder *decoder, void *allocation)
{
    if (!allocation)
        gp_decode_fail(decoder, GP_ERROR_MEMORY, "out of memory");
    return allocation;
}

void *gp_decode_alloc(gp_decoder *decoder, size_t count, size_t size)
{
    return gp_decode_keep(decoder, gp_arena_alloc(decoder->arena, count, size));
}

gp_cell gp_decode_reserve(gp_decoder *decoder, uint32_t count, gp_lifetime lifetime)
{
    gp_cell first = decoder->kernel->cell_count;
    if (count > GP_MAX_CELLS - first) {
        gp_decode_fail(decoder, GP_ERROR_LIMIT,
                       "an invocation's values and variables hold more than %d scalars",
                       GP_MAX_CELLS);
        return 0;
    }
    uint8_t *lifetimes = count > 0 ? gp_buffer_extend(&decoder->lifetimes, count) : NULL;
    if (count == 0 || !gp_decode_keep(decoder, lifetimes))
        return first;
    memset(lifetimes, (int)lifetime, count);
    decoder->kernel->cell_count += count;
    return first;
}

void gp_decode_share(gp_decoder *decoder, uint32_t id, gp_cell first, bool is_variable)
{
    gp_facts(decoder, id)->cell = first;
    gp_facts(decoder, id)->shares_variable = is_variable;
}

void gp_decode_preset(gp_decoder *decoder, gp_cell cell, uint64_t bits)
{
    gp_kernel *kernel = decoder->kernel;
    gp_preset *preset = GP_PUSH(decoder->arena, kernel->presets, kernel->preset_count);
    if (gp_decode_keep(decoder, preset))
        *preset = (gp_preset){cell, bits};
}

gp_cell gp_decode_cell(gp_decoder *decoder, uint32_t id, uint32_t count)
{
    const gp_decoded_id *facts = gp_facts(decoder, id);
    bool is_value = gp_def(decoder->module, id)->type != 0;
    gp_decode_check(decoder, is_value && facts->count == count);
    return facts->cell;
}

uint64_t gp_decode_constant(gp_decoder *decoder, uint32_t id)
{
    uint64_t bits = 0;
    gp_decode_check(decoder, gp_constants_get(decoder->kernel->reflection.constants, id, 0, &bits));
    return bits;
}

uint64_t gp_decode_length(gp_decoder *decoder, uint32_t type)
{
    const gp_inst *definition = gp_def(decoder->module, type);
    if (gp_facts(decoder, type)->matrix)
        return gp_facts(decoder, type)->count;
    if (definition->op != SpvOpTypeArray && definition->op != SpvOpTypeVectorIdEXT)
        return gp_type_length(decoder->module, type);

    uint64_t length = 0;
    gp_constants_get(decoder->kernel->reflection.constants, gp_operand(definition, 1), 0, &length);
    if (length == 0)
        gp_decode_fail(decoder, GP_ERROR_INVALID_MODULE,
                       "the length of the array type %%%u comes out as 0 or undefined", type);
    return length;
}

uint32_t gp_decode_member(gp_decoder *decoder, uint32_t *type, uint64_t index)
{
    uint32_t parent = *type;
    bool fits = gp_facts(decoder, parent)->count <= GP_MAX_CELLS;
    if (!gp_decode_check(decoder, fits && index < gp_decode_length(decoder, parent)))
        return 0;

    *type = gp_type_member(decoder->module, parent, (uint32_t)index);
    if (gp_def(decoder->module, parent)->op != SpvOpTypeStruct)
        return (uint32_t)index * gp_facts(decoder, *type)->count;

    uint32_t before = 0;
    for (uint32_t member = 0; member < index; member++)
        before += gp_facts(decoder, gp_type_member(decoder->module, parent, member))->count;
    return before;
}

const gp_layout *gp_decode_layout(gp_decoder *decoder, uint32_t type)
{
    const gp_layout *layout = NULL;
    if (decoder->failed)
        return NULL;
    if (!gp_layout_of(decoder->kernel->reflection.layouts, type, &layout, decoder->error))
        decoder->failed = true;
    else if (layout->size > GP_OFFSET_MASK / 4)
        gp_decode_fail(decoder, GP_ERROR_LIMIT, "the type %%%u takes more than 256 GiB", type);
    return decoder->failed ? NULL : layout;
}

static bool scalar_shape(const gp_module *module, uint32_t type, gp_shape *shape)
{
    SpvOp op = gp_def(module, type)->op;
    bool is_address = op == SpvOpTypePointer &&
                      gp_type_storage(module, type) == SpvStorageClassPhysicalStorageBuffer;
    *shape = op == SpvOpTypeBool
                 ? GP_BOOL_SHAPE
                 : gp_shape_of_type(is_address ? GP_TYPE_U64 : gp_type_number(module, type));
    return shape->width != 0 &&
           (is_address || op == SpvOpTypeBool || op == SpvOpTypeInt || op == SpvOpTypeFloat);
}

/* If `*type` is made by `op`, steps to its element and returns how many there are; else 1. */
static uint32_t unwrap(const gp_module *module, uint32_t *type, SpvOp op)
{
    const gp_inst *definition = gp_def(module, *type);
    if (definition->op != op)
        return 1;
    *type = gp_operand(definition, 0);
    return gp_operand(definition, 1);
}

bool gp_decode_shape(const gp_decoder *decoder, uint32_t type, gp_shape *shape)
{
    uint32_t columns = unwrap(decoder->module, &type, SpvOpTypeMatrix);
    uint32_t rows = unwrap(decoder->module, &type, SpvOpTypeVector);
    bool is_scalar = scalar_shape(decoder->module, type, shape);
    shape->rows = (uint8_t)rows;
    shape->columns = (uint8_t)columns;
    return is_scalar && rows >= 1 && rows <= 4 && columns >= 1 && columns <= 4;
}

bool gp_is_long_vector(const gp_decoder *decoder, uint32_t type)
{
    return gp_def(decoder->module, type)->op == SpvOpTypeVectorIdEXT ||
           gp_type_components(decoder->module, type) > 4;
}

gp_shape gp_decode_require_shape(gp_decoder *decoder, uint32_t type)
{
    gp_shape shape = gp_facts(decoder, type)->shape;
    if (shape.width)
        return shape;
    if (gp_is_long_vector(decoder, type))
        gp_decode_fail(decoder, GP_ERROR_UNSUPPORTED, "%s on a long vector (SPV_EXT_long_vector)",
                       gp_spirv_op_name(decoder->inst->op));
    if (gp_decode_check(decoder, gp_decode_shape(decoder, type, &shape)))
        gp_facts(decoder, type)->shape = shape;
    return shape;
}

gp_shape gp_decode_shape_of(gp_decoder *decoder, uint32_t id)
{
    return gp_decode_require_shape(decoder, gp_type_of(decoder->module, id));
}

uint32_t gp_decode_origin(const gp_decoder *decoder)
{
    return decoder->kernel->first_origin + decoder->inst->position;
}

gp_segment *gp_current_segment(gp_decoder *decoder)
{
    gp_kernel *kernel = decoder->kernel;
    return decoder->failed ? &decoder->spare_segment : &kernel->segments[kernel->segment_count - 1];
}

uint32_t gp_begin_segment(gp_decoder *decoder)
{
    gp_kernel *kernel = decoder->kernel;
    gp_decode_keep(decoder,
                   GP_PUSH_UNSHARED(decoder->arena, kernel->segments, kernel->segment_count));
    *gp_current_segment(decoder) = (gp_segment){
        .first_code = (uint32_t)kernel->code_count,
        .exit = GP_EXIT_END,
        .merge = GP_NO_SEGMENT,
        .continue_target = GP_NO_SEGMENT,
    };
    return (uint32_t)kernel->segment_count - 1;
}

void gp_lower_code(gp_decoder *decoder, gp_code code)
{
    gp_kernel *kernel = decoder->kernel;
    gp_code *slot = GP_PUSH_UNSHARED(decoder->arena, kernel->code, kernel->code_count);
    if (!gp_decode_keep(decoder, slot))
        return;
    *slot = code;
    slot->run_batch = code.run_batch ? code.run_batch : gp_run_each_lane;
    slot->origin = gp_decode_origin(decoder);

    gp_segment *segment = gp_current_segment(decoder);
    segment->code_count++;
    segment->steps += code.count / CELLS_PER_STEP;
}

void gp_lower_collective(gp_decoder *decoder, gp_handler *run_batch, gp_code code)
{
    code.run_batch = run_batch;
    code.sync = code.sync ? code.sync : GP_SYNC_SUBGROUP;
    gp_lower_code(decoder, code);
    decoder->kernel->has_collectives = true;
}

static bool run_copy_one(gp_machine *machine, const gp_code *code)
{
    gp_assign_register(&machine->registers, code->result, &machine->registers.cells[code->a]);
    return true;
}

static bool run_copy(gp_machine *machine, const gp_code *code)
{
    gp_copy_cells(&machine->registers, code->result, code->a, code->count);
    return true;
}

/* A workgroup of one invocation has no rows, and no inactive lanes for lifetimes to matter to. */
static bool run_lone_copy_one(gp_machine *machine, const gp_code *code)
{
    gp_register *cells = machine->registers.cells;
    cells[code->result].bits = cells[code->a].bits;
    cells[code->result].tag = cells[code->a].tag;
    return true;
}

static bool run_lone_copy(gp_machine *machine, const gp_code *code)
{
    gp_register *cells = machine->registers.cells;
    memmove(cells + code->result, cells + code->a, code->count * sizeof *cells);
    return true;
}

void gp_lower_copy(gp_decoder *decoder, gp_cell to, gp_cell from, uint32_t count)
{
    gp_handler *run = count == 1 ? run_copy_one : run_copy;
    if (decoder->kernel->lane_count == 1 && !decoder->kernel->has_matrices)
        run = count == 1 ? run_lone_copy_one : run_lone_copy;
    gp_lower_code(decoder, (gp_code){.run_batch = run, .result = to, .a = from, .count = count});
}

void gp_lower_repeats(gp_decoder *decoder, gp_cell to, uint32_t total, gp_cell from, uint32_t count)
{
    gp_lower_copy(decoder, to, from, count);
    for (uint32_t done = count; done < total; done *= 2)
        gp_lower_copy(decoder, to + done, to, GP_MIN(done, total - done));
}

static bool run_fill(gp_machine *machine, const gp_code *code)
{
    const gp_value *value = code->detail;
    for (uint32_t i = 0; i < code->count; i++)
        gp_assign_value(&machine->registers, code->result + i, *value);
    return true;
}

void gp_lower_fill(gp_decoder *decoder, gp_cell to, uint32_t count, gp_value value)
{
    gp_value *kept = gp_decode_alloc(decoder, 1, sizeof *kept);
    if (!kept)
        return;
    *kept = value;
    gp_lower_code(decoder,
                  (gp_code){.run_batch = run_fill, .detail = kept, .result = to, .count = count});
}
