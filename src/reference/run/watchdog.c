#include <inttypes.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "reference/check/diagnosis.h"
#include "reference/run/scheduler.h"

enum {
    STEPS_BETWEEN_POLLS = 1 << 16,
    /* In back edges. Each burst is twice as long as the last, and twice as late. */
    FIRST_BURST = 16,
    MOST_DOUBLINGS = 16,
    FEWEST_STEPS_WATCHED = 1 << 13,
    STEPS_PER_CELL_WATCHED = 64, /* so that hashing the cells stays a small part of the time */
};

bool gp_watchdog_check_time(gp_machine *machine)
{
    if (gp_interrupted()) {
        machine->stop = GP_STOP_ERROR;
        return gp_fail_interrupted(machine->error);
    }
    return gp_now() <= machine->deadline ||
           gp_stop(machine, GP_OUTCOME_TIMEOUT, "no result after %g s", machine->options.timeout);
}

/* Frees the records of the floats that nothing holds any longer. */
static void sweep(gp_machine *machine)
{
    gp_registers_keep(&machine->registers, &machine->arith);
    for (size_t i = 0; i < machine->object_count; i++) {
        gp_object_keep(&machine->arith, &machine->objects[i]);
        if (machine->agreed)
            gp_object_keep(&machine->arith, &machine->agreed[i]);
    }
    gp_arith_sweep(&machine->arith);
}

bool gp_watchdog_poll(gp_machine *machine, uint32_t origin)
{
    uint64_t limit = machine->options.step_limit;
    gp_choose_first_lane(machine, &machine->registers.active);
    if (machine->steps > limit)
        return gp_stop_at(machine, GP_OUTCOME_INCONCLUSIVE, origin,
                          "the run went past its limit of %" PRIu64 " steps", limit);
    if (machine->arith.failed)
        return gp_stop_for_memory(machine);
    if (gp_arith_wants_sweep(&machine->arith))
        sweep(machine);
    machine->next_poll = machine->steps + GP_MIN(limit - machine->steps, STEPS_BETWEEN_POLLS) + 1;
    return gp_watchdog_check_time(machine);
}

void gp_watchdog_restart(gp_machine *machine)
{
    const gp_registers *file = &machine->registers;
    uint64_t values = (uint64_t)file->cell_count * file->lane_count;
    uint64_t delay = FEWEST_STEPS_WATCHED + values * STEPS_PER_CELL_WATCHED;
    machine->watch = (gp_cycle_watch){.began = machine->steps, .next = machine->steps + delay};
    for (uint32_t lane = 0; machine->most_own_trips > 0 && lane < machine->kernel->lane_count;
         lane++)
        machine->lanes[lane].trips = 0;
    machine->common_trips = machine->most_own_trips = 0;
}

void gp_watchdog_count_own_trips(gp_machine *machine, const gp_lanes *lanes)
{
    uint64_t most = machine->most_own_trips;
    for (uint32_t i = 0; i < gp_lanes_word_count(lanes); i++) {
        for (uint64_t word = lanes->words[i]; word; word &= word - 1) {
            uint64_t trips = ++machine->lanes[i * 64 + (uint32_t)__builtin_ctzll(word)].trips;
            most = GP_MAX(most, trips);
        }
    }
    machine->most_own_trips = most;
}

/* A back edge rarely has a source line, but the header that it leads to has the loop's. */
static uint32_t loop_origin(const gp_machine *machine, const gp_edge *edge)
{
    return machine->kernel->segments[edge->segment].origin;
}

bool gp_watchdog_refuse_trip(gp_machine *machine, const gp_edge *edge)
{
    if (edge->is_endless)
        return gp_stop_at_loop(machine, loop_origin(machine, edge),
                               "a loop never ends: it has no way out");
    return gp_stop_at_loop(machine, loop_origin(machine, edge),
                           "an invocation went past the limit of %" PRIu64
                           " loop trips: the loop may never end",
                           machine->options.trip_limit);
}

static uint64_t fingerprint(const gp_machine *machine, uint32_t segment, uint64_t control)
{
    const gp_kernel *kernel = machine->kernel;
    uint64_t words[] = {segment, kernel->is_steered_by_memory ? machine->changes : 0};
    const gp_registers *file = &machine->registers;
    uint64_t hash =
        gp_registers_hash(file, kernel, file->list[0], gp_hash(words, sizeof words, control));
    for (uint32_t lane = 0; machine->watch.is_thorough && lane < file->lane_count; lane++)
        hash = gp_registers_hash(file, kernel, lane, hash);
    return hash;
}

bool gp_watchdog_sees_repeat(gp_machine *machine, uint32_t segment, uint64_t control)
{
    gp_cycle_watch *watch = &machine->watch;
    uint64_t now = fingerprint(machine, segment, control);
    bool repeats = watch->samples > 0 && now == watch->fingerprint;
    if (repeats) {
        watch->samples = 0;
        watch->is_thorough = !watch->is_thorough;
        return !watch->is_thorough;
    }
    if (watch->samples == 0) {
        watch->fingerprint = now;
        watch->accesses = machine->accesses;
    }
    if (++watch->samples > (uint32_t)FIRST_BURST << watch->doublings) {
        watch->doublings += watch->doublings < MOST_DOUBLINGS;
        watch->samples = 0;
        watch->is_thorough = false;
        watch->next = machine->steps + (machine->steps - watch->began);
    }
    return false;
}

bool gp_watchdog_stop_at_repeat(gp_machine *machine, uint32_t segment)
{
    uint32_t origin = machine->kernel->segments[segment].origin;
    if (!gp_watchdog_saw_shared_access(machine))
        return gp_stop_at_loop(machine, origin,
                               "a loop never ends: nothing changes that could end it");
    if (machine->log) {
        if (!machine->is_worker)
            machine->kernel->may_wait = true;
        return gp_stop_for_restart(machine);
    }
    machine->is_in_doubt = true;
    return gp_stop_at_loop(machine, origin,
                           "a loop repeats without changing anything: it never ends, or it waits "
                           "for an invocation that need not run meanwhile");
}
