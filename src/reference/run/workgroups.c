#include "reference/run/workgroups.h"

#include <string.h>

#include "base/hash.h"
#include "reference/check/diagnosis.h"
#include "reference/check/races.h"
#include "reference/run/scheduler.h"

enum {
    BYTES_CLEARED_PER_STEP = 64,
    /* Invocations that never meet run in batches whose rows stay in the processor's caches. */
    WIDEST_FREE_BATCH = 256,
    MOST_FREE_BATCH_VALUES = 1 << 21,

    /* More than any GPU keeps running at once. */
    MOST_RESIDENT_GROUPS = 1 << 14,
    MOST_RESIDENT_LANES = 1 << 19,
    /* GPUs start workgroups roughly in order, and look-back scans rely on that. */
    SHUFFLED_GROUPS = 32,
    MOST_SEEDED_RESIDENTS = 8,
    MOST_FRUITLESS_ROUNDS = 16, /* of a sample */
};

/* ---- One workgroup ---- */

static uint32_t batch_size(const gp_kernel *kernel)
{
    uint32_t affordable = GP_MAX(MOST_FREE_BATCH_VALUES / GP_MAX(kernel->cell_count, 1), 1);
    uint32_t widest = kernel->has_collectives || kernel->may_wait
                          ? GP_MAX_LANES
                          : GP_MIN(affordable, WIDEST_FREE_BATCH);
    return GP_MIN(kernel->lane_count, widest);
}

static bool allocate(gp_machine *machine)
{
    const gp_kernel *kernel = machine->kernel;
    gp_heap *heap = &machine->heap;
    bool has_lanes =
        machine->lanes ||
        ((machine->lanes = gp_heap_alloc(heap, kernel->lane_count, sizeof *machine->lanes)) &&
         gp_scheduler_create(machine) &&
         gp_registers_create(heap, &machine->registers, kernel, batch_size(kernel)));
    return (has_lanes && gp_object_create(heap, machine->workgroup, kernel->workgroup_bytes)) ||
           gp_stop_for_memory(machine);
}

void gp_release_lanes(gp_machine *machine)
{
    gp_scheduler_release(machine);
    gp_registers_release(&machine->heap, &machine->registers);
    gp_heap_free(&machine->heap, machine->lanes);
    machine->lanes = NULL;
}

static bool compute_constants(gp_machine *machine)
{
    const gp_kernel *kernel = machine->kernel;
    gp_registers_begin(&machine->registers, 0, batch_size(kernel));
    for (size_t i = 0; i < kernel->preset_count; i++)
        gp_assign_value(&machine->registers, kernel->presets[i].cell,
                        (gp_value){kernel->presets[i].bits, 0});
    return gp_run_code(machine, &kernel->segments[GP_CONSTANTS_SEGMENT]);
}

bool gp_workgroups_begin(gp_machine *machine, const gp_group_list *groups)
{
    gp_screen_begin_dispatch(machine);
    return allocate(machine) && gp_races_begin_dispatch(machine, groups->total) &&
           gp_aliasing_begin_dispatch(machine) && compute_constants(machine);
}

void gp_workgroups_end(gp_machine *machine)
{
    gp_races_end_dispatch(machine);
    gp_object_release(&machine->heap, machine->workgroup);
}

/* Blocks may alias, so those that start as zeros come last. */
static bool clear_workgroup_memory(gp_machine *machine, bool initialised)
{
    const gp_kernel *kernel = machine->kernel;
    for (const gp_memory_view *view = kernel->views; view < kernel->views + kernel->view_count;
         view++)
        if (view->memory_class == GP_CLASS_WORKGROUP && (view->initial_tag == 0) == initialised &&
            !gp_object_clear(&machine->heap, machine->workgroup, view->offset, view->size,
                             view->initial_tag))
            return gp_stop_for_memory(machine);
    return true;
}

static bool begin_workgroup(gp_machine *machine, uint32_t group)
{
    const gp_kernel *kernel = machine->kernel;
    machine->group = group;
    gp_workgroup_id(machine->step, group, machine->group_id);
    machine->clock = 1;
    machine->has_strayed = machine->has_lost_barrier = false;
    if (kernel->follows_convergence) {
        memset(machine->lanes, 0, kernel->lane_count * sizeof *machine->lanes);
        memset(machine->parted, 0, sizeof machine->parted);
    }
    gp_screen_begin_workgroup(machine);
    machine->steps += kernel->workgroup_bytes / BYTES_CLEARED_PER_STEP;
    return (!machine->has_histories || gp_ordering_begin_workgroup(machine)) &&
           (kernel->workgroup_bytes == 0 ||
            (clear_workgroup_memory(machine, false) && clear_workgroup_memory(machine, true)));
}

static bool run_workgroup(gp_machine *machine, uint32_t group)
{
    const gp_kernel *kernel = machine->kernel;
    if (!begin_workgroup(machine, group))
        return false;
    uint32_t size = batch_size(kernel);
    for (uint32_t first = 0; first < kernel->lane_count; first += size)
        if (!gp_run_batch(machine, first, GP_MIN(size, kernel->lane_count - first)))
            return false;
    return true;
}

static uint32_t group_at(const gp_group_list *groups, uint64_t index)
{
    return groups->sample ? groups->sample[index] : (uint32_t)index;
}

/* ---- Workgroups that take turns ---- */

/* A workgroup that has started. */
typedef struct {
    gp_machine fields; /* only those that copy_fields names */
    gp_object memory;
    gp_epoch epoch;
} resident;

typedef struct {
    const gp_group_list *groups;
    uint64_t next, end; /* in that list */
    uint32_t window[SHUFFLED_GROUPS];
    gp_random random;

    resident **residents; /* those that run, and then those that wait to be used again */
    uint32_t count, made, capacity;
    resident *loaded; /* the one whose fields are in the machine */
    uint64_t memory_limit;
} rota;

static void copy_fields(gp_machine *to, const gp_machine *from)
{
    to->registers = from->registers;
    to->lanes = from->lanes;
    to->scheduler = from->scheduler;
    to->group = from->group;
    memcpy(to->group_id, from->group_id, sizeof to->group_id);
    to->clock = from->clock;
    to->group_ordering = from->group_ordering;
    to->random = from->random;
    to->has_strayed = from->has_strayed;
    to->has_lost_barrier = from->has_lost_barrier;
    to->common_trips = from->common_trips;
    to->most_own_trips = from->most_own_trips;
    to->watch = from->watch;
}

static void store(const gp_machine *machine, resident *group)
{
    copy_fields(&group->fields, machine);
    group->memory = *machine->workgroup;
    group->epoch = machine->epochs[GP_CLASS_WORKGROUP];
}

static void switch_to(gp_machine *machine, rota *turns, resident *group)
{
    if (turns->loaded == group)
        return;
    store(machine, turns->loaded);
    copy_fields(machine, &group->fields);
    *machine->workgroup = group->memory;
    machine->epochs[GP_CLASS_WORKGROUP] = group->epoch;
    turns->loaded = group;
    gp_screen_switch_workgroup(machine);
}

/* The first takes over what the machine has allocated. */
static bool add_resident(gp_machine *machine, rota *turns)
{
    bool has_room =
        GP_HEAP_GROW(&machine->heap, turns->residents, turns->capacity, turns->made + 1);
    resident *added = has_room ? gp_heap_alloc(&machine->heap, 1, sizeof *added) : NULL;
    if (!added)
        return gp_stop_for_memory(machine);
    turns->residents[turns->made++] = added;
    if (!turns->loaded) {
        turns->loaded = added;
        return true;
    }
    const gp_object model = *machine->workgroup;
    added->epoch.current = 1;
    switch_to(machine, turns, added);
    if (!allocate(machine))
        return false;
    gp_races_watch_alike(machine->workgroup, &model);
    return compute_constants(machine);
}

static void release_residents(gp_machine *machine, rota *turns)
{
    for (uint32_t i = 1; i < turns->made; i++) {
        switch_to(machine, turns, turns->residents[i]);
        gp_object_release(&machine->heap, machine->workgroup);
        gp_release_lanes(machine);
    }
    if (turns->made > 0)
        switch_to(machine, turns, turns->residents[0]);
    for (uint32_t i = 0; i < turns->made; i++)
        gp_heap_free(&machine->heap, turns->residents[i]);
    gp_heap_free(&machine->heap, (void *)turns->residents);
}

static uint32_t next_group(const gp_machine *machine, rota *turns)
{
    uint64_t index = turns->next++;
    if (!gp_interleaves_workgroups(machine))
        return group_at(turns->groups, index);
    uint32_t slot = index % SHUFFLED_GROUPS;
    for (uint32_t i = 0; slot == 0 && i < GP_MIN(SHUFFLED_GROUPS, turns->end - index); i++) {
        uint64_t other = gp_random_below(&turns->random, i + 1);
        turns->window[i] = turns->window[other];
        turns->window[other] = group_at(turns->groups, index + i);
    }
    return turns->window[slot];
}

static bool can_start(const gp_machine *machine, const rota *turns)
{
    uint32_t most = GP_MIN(MOST_RESIDENT_GROUPS, MOST_RESIDENT_LANES / machine->kernel->lane_count);
    return turns->next < turns->end &&
           (turns->count < turns->made ||
            (turns->count < most && machine->heap.used <= turns->memory_limit));
}

static bool start_group(gp_machine *machine, rota *turns)
{
    if (turns->count == turns->made && !add_resident(machine, turns))
        return false;
    switch_to(machine, turns, turns->residents[turns->count++]);
    uint32_t group = next_group(machine, turns);
    machine->random = (gp_random){gp_hash(&group, sizeof group, machine->device.order_seed)};
    return begin_workgroup(machine, group) && gp_begin_turns(machine);
}

static void swap_residents(rota *turns, uint32_t a, uint32_t b)
{
    resident *first = turns->residents[a];
    turns->residents[a] = turns->residents[b];
    turns->residents[b] = first;
}

/* Gives each resident a turn. Returns the best that came of any. */
static gp_turn_end run_round(gp_machine *machine, rota *turns, bool splits_subgroups)
{
    gp_turn_end best = GP_TURN_STUCK;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < turns->count && machine->stop == GP_RUNNING; i++) {
        switch_to(machine, turns, turns->residents[i]);
        gp_turn_end end = gp_run_turn(machine, splits_subgroups);
        best = GP_MIN(best, end);
        if (end != GP_TURN_FINISHED)
            swap_residents(turns, kept++, i);
    }
    turns->count = kept;
    /* So a chain of waits takes two rounds, whichever way it points. */
    for (uint32_t i = 0; i < kept / 2; i++)
        swap_residents(turns, i, kept - 1 - i);
    return best;
}

static bool stop_at_deadlock(gp_machine *machine, rota *turns)
{
    /* The report is about the first of them. */
    for (uint32_t i = 0; i < turns->count; i++)
        if (i == 0 || turns->residents[i]->fields.group < machine->group)
            switch_to(machine, turns, turns->residents[i]);
    const char *reason =
        turns->next == turns->end
            ? "every other invocation has finished or waits too"
            : gp_arena_printf(machine->scratch,
                              "%u workgroups wait at once, and no device need start another",
                              turns->count);
    return reason ? gp_stop_at_wait(machine, reason) : gp_stop_for_memory(machine);
}

/*
 * While all residents wait, their number doubles. Once no more can start, lanes may leave those of
 * their subgroup behind, as the last resort.
 */
static bool take_turns(gp_machine *machine, rota *turns)
{
    uint32_t usual = gp_interleaves_workgroups(machine)
                         ? 2 + (uint32_t)gp_random_below(&turns->random, MOST_SEEDED_RESIDENTS - 1)
                         : 1;
    uint32_t wanted = usual;
    uint32_t fruitless = 0;
    bool is_last_resort = false;
    while (turns->count > 0 || turns->next < turns->end) {
        while (turns->count < wanted && can_start(machine, turns))
            if (!start_group(machine, turns))
                return false;
        uint64_t changes = machine->changes;
        gp_turn_end best = run_round(machine, turns, is_last_resort);
        if (machine->stop != GP_RUNNING)
            return false;
        bool all_wait = best >= GP_TURN_WAITING;
        if (all_wait && machine->is_worker)
            return gp_stop_for_restart(machine);
        wanted = all_wait ? 2 * turns->count : usual;
        fruitless = all_wait && !can_start(machine, turns) ? fruitless + 1 : 0;
        bool is_still = fruitless > 0 && changes == machine->changes;
        bool is_stuck = is_still && best == GP_TURN_STUCK;
        if (turns->groups->sample && (is_stuck || fruitless > MOST_FRUITLESS_ROUNDS)) {
            machine->sampling =
                machine->sampling == GP_SAMPLE_SPREAD ? GP_SAMPLE_LEADING : GP_SAMPLE_NONE;
            return gp_stop_for_restart(machine);
        }
        if (is_stuck && is_last_resort)
            return stop_at_deadlock(machine, turns);
        is_last_resort = is_still && !turns->groups->sample;
    }
    return true;
}

bool gp_workgroups_run(gp_machine *machine, const gp_group_list *groups, uint64_t first,
                       uint64_t end)
{
    end = GP_MIN(end, groups->count);
    if (!machine->kernel->may_wait) {
        for (uint64_t i = first; i < end; i++)
            if (!run_workgroup(machine, group_at(groups, i)))
                return false;
        return true;
    }
    rota turns = {groups, first, end, .random = {machine->device.order_seed},
                  .memory_limit = (machine->heap.used + GP_REFERENCE_MEMORY_LIMIT) / 2};
    bool done = take_turns(machine, &turns);
    release_residents(machine, &turns);
    return done;
}
