/* Moving a matrix's elements between the lanes that hold them, and what those must agree on. */
#include "reference/check/convergence.h"
#include "reference/check/diagnosis.h"
#include "reference/matrices/matrices.h"
#include "spirv/types.h"

gp_matrix_value gp_decode_matrix(gp_decoder *decoder, uint32_t id)
{
    static const gp_matrix harmless = {
        {GP_TYPE_U32, 32, 1, 1}, .rows = 1, .columns = 1, .lanes = 1, .length = 1};
    const gp_matrix *type = gp_facts(decoder, gp_type_of(decoder->module, id))->matrix;
    if (!gp_decode_check(decoder, type != NULL) || !type)
        return (gp_matrix_value){&harmless, 0};
    return (gp_matrix_value){type, gp_decode_cell(decoder, id, type->length)};
}

void gp_matrix_read(const gp_registers *file, gp_matrix_value matrix, uint32_t first,
                    gp_value *elements)
{
    const gp_matrix *type = matrix.type;
    for (uint32_t lane = 0; lane < type->lanes; lane++) {
        bool is_active = gp_lanes_has(&file->active, first + lane);
        gp_cell cell = matrix.cells;
        for (uint32_t slot = gp_matrix_slot(type, 0, lane); slot < gp_matrix_size(type);
             slot += type->lanes)
            elements[slot] = is_active ? gp_lane_value(file, cell++, first + lane)
                                       : (gp_value){0, GP_STAND_IN_TAG};
    }
}

void gp_matrix_write(gp_registers *file, gp_matrix_value matrix, uint32_t first,
                     const gp_value *elements)
{
    const gp_matrix *type = matrix.type;
    uint32_t size = GP_MAX(gp_matrix_size(type), 1);
    for (uint32_t lane = 0; lane < type->lanes; lane++)
        for (uint32_t i = 0; i < type->length && gp_lanes_has(&file->active, first + lane); i++)
            gp_set_lane(file, matrix.cells + i, first + lane,
                        elements[gp_matrix_slot(type, i, lane) % size]);
}

typedef struct {
    gp_matrix_value to, from;
    const uint32_t *sources;
} redealing;

static bool run_redealing(gp_machine *machine, const gp_code *code)
{
    const redealing *how = code->detail;
    gp_registers *file = &machine->registers;
    size_t count = gp_matrix_size(how->to.type);
    gp_value *to =
        gp_heap_reserve(&machine->heap, (count + gp_matrix_size(how->from.type)) * sizeof *to);
    if (!to)
        return gp_stop_for_memory(machine);
    gp_value *from = to + count;
    GP_EACH_INSTANCE(first, file, how->to.type->lanes)
    {
        gp_matrix_read(file, how->from, first, from);
        for (size_t i = 0; how->sources && i < count; i++)
            to[i] = from[how->sources[i]];
        gp_matrix_write(file, how->to, first, how->sources ? to : from);
    }
    gp_heap_free(&machine->heap, to);
    return true;
}

void gp_lower_redealing(gp_decoder *decoder, gp_matrix_value to, gp_matrix_value from,
                        const uint32_t *sources)
{
    redealing *how = gp_decode_alloc(decoder, 1, sizeof *how);
    bool fits = to.type->lanes == from.type->lanes &&
                (sources || gp_matrix_size(to.type) == gp_matrix_size(from.type));
    if (!gp_decode_check(decoder, fits) || !how)
        return;
    *how = (redealing){to, from, sources};
    gp_lower_code(decoder,
                  (gp_code){.run_batch = run_redealing, .detail = how, .count = to.type->length});
}

/* ---- Uniformity ---- */

static const char *scope_name(const gp_matrix *matrix)
{
    return matrix->is_workgroups ? "workgroup" : "subgroup";
}

static bool is_promised_whole(const gp_machine *machine, const gp_matrix *matrix, uint32_t first)
{
    const gp_lanes *lanes = &machine->registers.active;
    return matrix->is_workgroups ? !gp_has_parted(machine, lanes)
                                 : gp_is_promised_together(machine, lanes, first);
}

static bool check_instance(gp_machine *machine, const gp_code *code, uint32_t first)
{
    const gp_matrix *matrix = code->detail;
    const gp_lanes *active = &machine->registers.active;
    uint32_t end = matrix->is_workgroups ? matrix->lanes : gp_subgroup_end(machine, first);
    uint32_t present = gp_lanes_count_in(active, first, end);
    machine->lane = gp_lanes_next(active, first);
    if (end - first != matrix->lanes)
        return gp_fault_at(machine, GP_FAULT_UNDEFINED_BEHAVIOUR, code->origin,
                           "a cooperative matrix needs full subgroups, but one has only %u of its "
                           "%u invocations",
                           end - first, matrix->lanes);
    if (present < matrix->lanes && !machine->has_strayed)
        return gp_fault_at(machine, GP_FAULT_NON_UNIFORM, code->origin,
                           "only %u of the %s's %u invocations reach an operation on a cooperative "
                           "matrix together",
                           present, scope_name(matrix), matrix->lanes);
    return !machine->kernel->is_strict || is_promised_whole(machine, matrix, first) ||
           gp_stop_at(machine, GP_OUTCOME_INCONCLUSIVE, code->origin,
                      "invocations have parted, and are not promised to be together again at this "
                      "operation on a cooperative matrix");
}

static bool run_scope_check(gp_machine *machine, const gp_code *code)
{
    const gp_matrix *matrix = code->detail;
    const gp_registers *file = &machine->registers;
    if (file->active.count == file->lane_count && file->lane_count % matrix->lanes == 0 &&
        !machine->kernel->is_strict)
        return true;
    GP_EACH_INSTANCE(first, file, matrix->lanes)
    if (!check_instance(machine, code, first) && machine->stop != GP_RUNNING)
        return false;
    return true;
}

void gp_require_whole_scope(gp_decoder *decoder, const gp_matrix *matrix)
{
    gp_sync_role sync =
        matrix->lanes >= decoder->kernel->lane_count ? GP_SYNC_WORKGROUP : GP_SYNC_SUBGROUP;
    gp_lower_collective(decoder, run_scope_check,
                        (gp_code){.detail = matrix, .sync = (uint8_t)sync});
}

uint32_t gp_find_dissenter(const gp_registers *file, uint32_t lanes, gp_cell cell)
{
    uint64_t common = 0;
    uint32_t end = 0;
    if (!file->cells[cell].is_varying)
        return GP_MAX_LANES;
    GP_EACH_ACTIVE (lane, file) {
        uint64_t bits = gp_lane_value(file, cell, lane).bits;
        if (lane >= end) {
            common = bits;
            end = lane - lane % lanes + lanes;
        } else if (bits != common) {
            return lane;
        }
    }
    return GP_MAX_LANES;
}

typedef struct {
    const gp_matrix *matrix;
    const char *name;
} uniform_operand;

static bool run_operand_check(gp_machine *machine, const gp_code *code)
{
    const uniform_operand *operand = code->detail;
    const gp_registers *file = &machine->registers;
    uint32_t lanes = operand->matrix->lanes;
    for (gp_cell cell = code->a; cell < code->a + code->count; cell++) {
        uint32_t lane = gp_find_dissenter(file, lanes, cell);
        if (lane == GP_MAX_LANES)
            continue;
        machine->lane = lane;
        uint32_t leader = gp_lanes_next(&file->active, lane - lane % lanes);
        gp_value worse = {
            0, gp_tag_worse(gp_get(machine, cell).tag, gp_lane_value(file, cell, leader).tag)};
        if (worse.tag == GP_ADDRESS_TAG ||
            gp_require_exact(machine, code->origin, worse, "must be uniform"))
            gp_fault_at(machine, GP_FAULT_NON_UNIFORM, code->origin,
                        "the %s for a cooperative matrix differs within the %s", operand->name,
                        scope_name(operand->matrix));
        break;
    }
    return machine->stop == GP_RUNNING;
}

void gp_require_uniform_operand(gp_decoder *decoder, const gp_matrix *matrix, uint32_t id,
                                const char *name)
{
    if (gp_def(decoder->module, id)->section != GP_SECTION_FUNCTIONS)
        return;
    uniform_operand *operand = gp_decode_alloc(decoder, 1, sizeof *operand);
    if (!operand)
        return;
    *operand = (uniform_operand){matrix, name};
    gp_code code = {.detail = operand, .count = gp_facts(decoder, id)->count};
    code.a = gp_decode_cell(decoder, id, code.count);
    gp_lower_collective(decoder, run_operand_check, code);
}
