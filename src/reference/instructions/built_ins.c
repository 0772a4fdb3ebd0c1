/* The built-in input variables of a compute shader. */
#include "reference/instructions/instructions.h"
#include "reference/run/machine.h"

typedef void built_in_function(const gp_machine *machine, uint32_t value[4]);

static void workgroup_count(const gp_machine *machine, uint32_t value[4])
{
    for (int axis = 0; axis < 3; axis++)
        value[axis] = machine->step->groups[axis];
}

static void workgroup_size(const gp_machine *machine, uint32_t value[4])
{
    for (int axis = 0; axis < 3; axis++)
        value[axis] = machine->kernel->reflection.workgroup_size[axis];
}

static void workgroup_id(const gp_machine *machine, uint32_t value[4])
{
    for (int axis = 0; axis < 3; axis++)
        value[axis] = machine->group_id[axis];
}

static void local_id(const gp_machine *machine, uint32_t value[4])
{
    for (int axis = 0; axis < 3; axis++)
        value[axis] = machine->places[machine->lane].local_id[axis];
}

static void global_id(const gp_machine *machine, uint32_t value[4])
{
    local_id(machine, value);
    for (int axis = 0; axis < 3; axis++)
        value[axis] += machine->group_id[axis] * machine->kernel->reflection.workgroup_size[axis];
}

static void local_index(const gp_machine *machine, uint32_t value[4])
{
    value[0] = machine->places[machine->lane].invocation;
}

static void device_index(const gp_machine *machine, uint32_t value[4])
{
    (void)machine;
    value[0] = 0;
}

static void subgroup_size(const gp_machine *machine, uint32_t value[4])
{
    value[0] = machine->subgroup_size;
}

static void subgroup_count(const gp_machine *machine, uint32_t value[4])
{
    value[0] = machine->subgroup_count;
}

static void subgroup_id(const gp_machine *machine, uint32_t value[4])
{
    value[0] = gp_subgroup_of(machine, machine->lane);
}

static uint32_t own_id(const gp_machine *machine)
{
    return gp_id_in_subgroup(machine, machine->lane);
}

static void id_in_subgroup(const gp_machine *machine, uint32_t value[4])
{
    value[0] = own_id(machine);
}

static void set_bits(uint32_t mask[4], uint32_t first, uint32_t end)
{
    for (uint32_t bit = first; bit < end; bit++)
        mask[bit / 32] |= 1U << bit % 32;
}

static void equal_mask(const gp_machine *machine, uint32_t value[4])
{
    set_bits(value, own_id(machine), own_id(machine) + 1);
}

static void at_least_mask(const gp_machine *machine, uint32_t value[4])
{
    set_bits(value, own_id(machine), machine->subgroup_size);
}

static void greater_mask(const gp_machine *machine, uint32_t value[4])
{
    set_bits(value, own_id(machine) + 1, machine->subgroup_size);
}

static void at_most_mask(const gp_machine *machine, uint32_t value[4])
{
    set_bits(value, 0, own_id(machine) + 1);
}

static void less_mask(const gp_machine *machine, uint32_t value[4])
{
    set_bits(value, 0, own_id(machine));
}

typedef enum {
    SEES_NOTHING,
    SEES_SUBGROUPS,
    SEES_SUBGROUP_SIZE
} sight;

typedef struct {
    SpvBuiltIn built_in;
    uint32_t count;
    built_in_function *compute;
    sight sees;
    bool is_uniform;
} built_in_rule;

static const built_in_rule rules[] = {
    {SpvBuiltInNumWorkgroups, 3, workgroup_count, SEES_NOTHING, true},
    {SpvBuiltInWorkgroupSize, 3, workgroup_size, SEES_NOTHING, true},
    {SpvBuiltInWorkgroupId, 3, workgroup_id, SEES_NOTHING, true},
    {SpvBuiltInLocalInvocationId, 3, local_id, SEES_NOTHING},
    {SpvBuiltInGlobalInvocationId, 3, global_id, SEES_NOTHING},
    {SpvBuiltInLocalInvocationIndex, 1, local_index, SEES_NOTHING},
    {SpvBuiltInDeviceIndex, 1, device_index, SEES_NOTHING, true},
    {SpvBuiltInSubgroupSize, 1, subgroup_size, SEES_SUBGROUP_SIZE, true},
    {SpvBuiltInNumSubgroups, 1, subgroup_count, SEES_SUBGROUPS, true},
    {SpvBuiltInSubgroupId, 1, subgroup_id, SEES_SUBGROUPS},
    {SpvBuiltInSubgroupLocalInvocationId, 1, id_in_subgroup, SEES_SUBGROUPS},
    {SpvBuiltInSubgroupEqMask, 4, equal_mask, SEES_SUBGROUPS},
    {SpvBuiltInSubgroupGeMask, 4, at_least_mask, SEES_SUBGROUP_SIZE},
    {SpvBuiltInSubgroupGtMask, 4, greater_mask, SEES_SUBGROUP_SIZE},
    {SpvBuiltInSubgroupLeMask, 4, at_most_mask, SEES_SUBGROUPS},
    {SpvBuiltInSubgroupLtMask, 4, less_mask, SEES_SUBGROUPS},
};

static bool run_built_in(gp_machine *machine, const gp_code *code)
{
    const built_in_rule *rule = code->detail;
    gp_registers *file = &machine->registers;
    gp_row *rows[4];
    for (uint32_t i = 0; i < rule->count; i++)
        rows[i] = gp_row_create(file);
    uint32_t varying[4] = {0};
    /* Built-ins are set at the start, where all lanes are active. */
    for (uint32_t lane = 0; lane < (rule->is_uniform ? 1 : file->lane_count); lane++) {
        uint32_t value[4] = {0};
        machine->lane = file->first_lane + lane;
        rule->compute(machine, value);
        for (uint32_t i = 0; i < rule->count; i++) {
            rows[i]->low[lane] = value[i];
            varying[i] |= value[i] ^ rows[i]->low[0];
        }
    }
    for (uint32_t i = 0; i < rule->count; i++) {
        gp_register common = {.bits = rows[i]->low[0]};
        gp_assign_register(file, code->result + i,
                           varying[i] ? &(gp_register){.row = rows[i], .is_varying = true}
                                      : &common);
        gp_row_release(file, rows[i]);
    }
    return true;
}

void gp_lower_built_in(gp_decoder *decoder, uint32_t built_in, gp_cell to, uint32_t count)
{
    for (const built_in_rule *rule = rules; rule < rules + GP_COUNT(rules); rule++) {
        if (rule->built_in != built_in)
            continue;
        gp_decode_check(decoder, count == rule->count);
        decoder->kernel->sees_subgroups |= rule->sees >= SEES_SUBGROUPS;
        decoder->kernel->sees_subgroup_size |= rule->sees == SEES_SUBGROUP_SIZE;
        gp_lower_code(decoder, (gp_code){.run_batch = run_built_in, .detail = rule, .result = to});
        return;
    }
    gp_decode_fail(decoder, GP_ERROR_UNSUPPORTED, "the built-in %s (%u)",
                   gp_spirv_built_in_name(built_in), built_in);
}
