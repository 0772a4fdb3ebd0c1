/*
 * Code that only watches: for a gp_trace, and for the sanitizer's coverage, trace and printouts. A
 * kernel has none of it unless it is wanted.
 */
#include <string.h>

#include "reference/check/diagnosis.h"
#include "reference/instructions/instructions.h"
#include "reference/run/scheduler.h"
#include "spirv/types.h"

static void trace_lane(const gp_registers *file, const gp_code *code, uint32_t lane,
                       gp_trace_entry *entry)
{
    uint64_t bits[GP_TRACE_MAX_COMPONENTS] = {0};
    bool is_exact = code->count > 0;
    for (uint32_t i = 0; i < code->count; i++) {
        gp_value value = gp_lane_value(file, code->a + i, lane);
        is_exact &= gp_tag_is_exact(value.tag);
        bits[i] = value.bits;
    }
    bool is_same = memcmp(bits, entry->bits, sizeof bits) == 0;
    entry->is_constant = is_exact && (entry->runs == 0 || (entry->is_constant && is_same));
    entry->runs++;
    if (is_exact && entry->component_count == 0) {
        entry->component_count = code->count;
        memcpy(entry->bits, bits, sizeof bits);
    }
}

static bool run_trace(gp_machine *machine, const gp_code *code)
{
    const gp_registers *file = &machine->registers;
    gp_trace_entry *entry = &machine->kernel->trace->ids[code->b];
    uint64_t runs = entry->runs + file->active.count;
    GP_EACH_ACTIVE (lane, file) {
        trace_lane(file, code, lane, entry);
        if (gp_are_uniform(file, code->a, code->count) ||
            (entry->component_count > 0 && !entry->is_constant))
            break;
    }
    entry->runs = runs;
    return true;
}

void gp_lower_trace(gp_decoder *decoder, const gp_inst *inst)
{
    if (!decoder->kernel->trace || inst->id == 0)
        return;
    gp_shape shape;
    bool has_value = inst->op != SpvOpFunction &&
                     gp_def(decoder->module, inst->type)->op != SpvOpTypePointer &&
                     gp_decode_shape(decoder, inst->type, &shape) && shape.columns == 1;
    gp_code code = {.run_batch = run_trace, .b = inst->id};
    if (has_value) {
        code.count = shape.rows;
        code.a = gp_decode_cell(decoder, inst->id, code.count);
    }
    gp_lower_code(decoder, code);
}

bool *gp_trace_branch(gp_decoder *decoder, const gp_block *block, uint32_t operand)
{
    const gp_kernel *kernel = decoder->kernel;
    if (!kernel->trace)
        return NULL;
    gp_trace_entry *entry = &kernel->trace->ids[block->label->id];
    if (!entry->taken)
        entry->taken = GP_NEW_ARRAY(kernel->trace_arena, bool, block->terminator->count);
    return gp_decode_keep(decoder, entry->taken) ? &entry->taken[operand] : NULL;
}

/* ---- The sanitizer's ---- */

/* A value that is shown; a shape without rows if it is no number. */
typedef struct {
    gp_cell cell;
    gp_shape shape;
} shown_value;

static gp_numbers show(gp_machine *machine, shown_value shown)
{
    gp_value values[GP_OP_MAX_COMPONENTS];
    for (unsigned i = 0; i < gp_shape_count(shown.shape); i++)
        values[i] = gp_get(machine, shown.cell + i);
    return shown.shape.rows ? gp_make_numbers(machine->arena, shown.shape, values)
                            : (gp_numbers){0};
}

/* A constant that only debug instructions use has no cells of its own. */
static shown_value decode_shown(gp_decoder *decoder, uint32_t id)
{
    shown_value shown = {gp_facts(decoder, id)->cell};
    if (!gp_decode_shape(decoder, gp_type_of(decoder->module, id), &shown.shape))
        return (shown_value){0};
    unsigned count = gp_shape_count(shown.shape);
    if (gp_facts(decoder, id)->count == count)
        return shown;
    shown.cell = gp_decode_reserve(decoder, count, GP_LIVES_IN_BLOCK);
    for (unsigned i = 0; i < count; i++) {
        uint64_t bits = 0;
        gp_constants_get(decoder->kernel->reflection.constants, id, i, &bits);
        gp_decode_preset(decoder, shown.cell + i, bits);
    }
    return shown;
}

typedef struct {
    const char *format;
    size_t count;
    shown_value arguments[];
} printing;

static bool run_printf(gp_machine *machine, const gp_code *code)
{
    const printing *call = code->detail;
    gp_fault_log *log = machine->log;
    log->dropped_printouts |= log->printout_count == GP_MAX_PRINTOUTS;
    if (log->dropped_printouts)
        return true;
    gp_numbers *arguments = GP_NEW_ARRAY(machine->arena, gp_numbers, call->count);
    const char *format = gp_arena_strdup(machine->arena, call->format);
    gp_printout *added =
        arguments && format ? GP_PUSH(log->arena, log->printouts, log->printout_count) : NULL;
    if (!added)
        return gp_stop_for_memory(machine);
    for (size_t i = 0; i < call->count; i++)
        arguments[i] = show(machine, call->arguments[i]);
    *added = (gp_printout){gp_current_event(machine, "print", code->origin), format, arguments,
                           call->count};
    return machine->stop == GP_RUNNING;
}

void gp_decode_printf(gp_decoder *decoder, const gp_inst *inst)
{
    const gp_module *module = decoder->module;
    if (!decoder->kernel->sanitizer || inst->op != SpvOpExtInst || inst->count < 3 ||
        strcmp(gp_operand_string(gp_def(module, inst->operands[0]), 0),
               "NonSemantic.DebugPrintf") != 0)
        return;
    decoder->inst = inst;
    printing *call = gp_decode_alloc(decoder, 1, sizeof *call + inst->count * sizeof(shown_value));
    if (!call)
        return;
    call->format = gp_operand_string(gp_def(module, inst->operands[2]), 0);
    for (uint32_t i = 3; i < inst->count; i++)
        call->arguments[call->count++] = decode_shown(decoder, inst->operands[i]);
    decoder->kernel->prints = true;
    gp_watch_before(decoder, inst);
    gp_lower_code(decoder, (gp_code){run_printf, call});
}

/* The pointer of a load or store is in `a`. */
typedef struct {
    shown_value value;
    uint32_t type; /* of what is loaded or stored, if a logical pointer leads there */
    bool is_in_cells, is_store;
} followed_step;

/* Makes the traced invocation the current one, if it is active. */
static bool find_traced_lane(gp_machine *machine)
{
    const uint32_t *size = machine->kernel->reflection.workgroup_size;
    const uint32_t *id = machine->sanitizer->traced_invocation;
    uint32_t lane = 0;
    for (int axis = 2; axis >= 0; axis--) {
        if (id[axis] / size[axis] != machine->group_id[axis])
            return false;
        lane = lane * size[axis] + id[axis] % size[axis];
    }
    machine->lane = lane;
    lane -= machine->registers.first_lane;
    return lane < machine->registers.lane_count && gp_lanes_has(&machine->registers.active, lane);
}

static bool run_follow(gp_machine *machine, const gp_code *code)
{
    const followed_step *step = code->detail;
    gp_fault_log *log = machine->log;
    if (!find_traced_lane(machine))
        return true;
    log->dropped_trace |= log->trace_count == GP_MAX_TRACED_STEPS;
    if (log->dropped_trace)
        return true;
    const gp_site *site = gp_site_of(machine, code->origin);
    gp_traced_step *added = site ? GP_PUSH(log->arena, log->trace, log->trace_count) : NULL;
    if (!added)
        return gp_stop_for_memory(machine);
    *added = (gp_traced_step){*site, (uint32_t)(machine->step - machine->job->steps),
                              gp_call_depth(machine), .is_store = step->is_store,
                              .value = show(machine, step->value)};
    gp_value pointer = step->type ? gp_get(machine, code->a) : (gp_value){0, 0};
    if (step->type && pointer.tag == 0)
        added->element =
            gp_name_element(machine, machine->kernel,
                            gp_element_behind(machine, pointer.bits, step->is_in_cells, step->type))
                .text;
    return true;
}

static void emit_follow(gp_decoder *decoder, const gp_inst *inst)
{
    followed_step *step = gp_decode_alloc(decoder, 1, sizeof *step);
    if (!step)
        return;
    uint32_t first = gp_operand(inst, 0);
    gp_code code = {.run_batch = run_follow, .detail = step, .a = gp_facts(decoder, first)->cell};
    step->is_store = inst->op == SpvOpStore;
    if (inst->op == SpvOpLoad || step->is_store) {
        step->value = decode_shown(decoder, step->is_store ? gp_operand(inst, 1) : inst->id);
        step->type = gp_is_device_address(decoder, first) ? 0 : gp_pointee_type(decoder, first);
        step->is_in_cells = gp_points_at_cells(decoder, first);
    } else if (inst->op != SpvOpFunctionCall) {
        step->value = decode_shown(decoder, first);
    }
    decoder->inst = inst;
    gp_lower_code(decoder, code);
}

void gp_watch_before(gp_decoder *decoder, const gp_inst *inst)
{
    gp_kernel *kernel = decoder->kernel;
    if (!kernel->sanitizer || decoder->failed)
        return;
    /* A jump has the line of whatever came before it, and a variable that of its function. */
    if (kernel->segment_at && inst->op != SpvOpBranch && inst->op != SpvOpVariable &&
        inst->op != SpvOpUnreachable)
        kernel->segment_at[inst->position] = (uint32_t)kernel->segment_count - 1;
    if (kernel->sanitizer->wants_trace &&
        (inst->op == SpvOpFunctionCall || inst->op == SpvOpBranchConditional ||
         inst->op == SpvOpSwitch || inst->op == SpvOpReturnValue))
        emit_follow(decoder, inst);
}

void gp_watch_after(gp_decoder *decoder, const gp_inst *inst)
{
    const gp_sanitizer_options *options = decoder->kernel->sanitizer;
    if (options && options->wants_trace && !decoder->failed &&
        (inst->op == SpvOpLoad || inst->op == SpvOpStore))
        emit_follow(decoder, inst);
}
