/*
 * One dispatch: its workgroups, all or a sample, in turn or on threads.
 *
 * Threads only ever confirm that all is well. Each has a copy of the machine, with screens of its
 * own over the same bytes. If one of them meets anything that would be reported, or the screens
 * show that they touched each other's bytes, the job starts again on one thread. So what is
 * reported never depends on how many there are.
 */
#include <stdatomic.h>
#include <string.h>

#include "base/pool.h"
#include "base/random.h"
#include "reference/check/diagnosis.h"
#include "reference/check/races.h"
#include "reference/run/workgroups.h"

enum {
    MOST_THREADS = 256,
    SHARES_PER_THREAD = 16,
    COPIED_PIECE = 2 << 20,
};

/* ---- Samples ---- */

/*
 * The `n`th candidate for a sample. Bounds go wrong in the corners, and races between neighbours,
 * so those come first: the first and last workgroups, the next along each axis, the other corners.
 */
static uint32_t sample_candidate(const uint32_t size[3], uint32_t n, gp_random *random)
{
    static const int8_t firsts[][3] = {
        {0, 0, 0},  {-1, -1, -1}, {1, 0, 0},   {0, 1, 0},   {0, 0, 1},   {-1, 0, 0},
        {0, -1, 0}, {0, 0, -1},   {-1, -1, 0}, {-1, 0, -1}, {0, -1, -1}, {-2, -1, -1},
    };
    uint64_t group = 0;
    for (int axis = 2; axis >= 0; axis--) {
        uint64_t id = n < GP_COUNT(firsts) ? (uint64_t)(2 * (int64_t)size[axis] + firsts[n][axis])
                                           : gp_random_next(random);
        group = group * size[axis] + id % size[axis];
    }
    return (uint32_t)group;
}

/* Only the last step is sampled, since a later one would read what a sample left unwritten. */
static bool choose_sample(gp_machine *machine, gp_group_list *groups)
{
    const gp_job *job = machine->job;
    uint32_t count = machine->options.sampled_workgroups;
    if (count == 0 || count >= groups->total || machine->sampling == GP_SAMPLE_NONE ||
        machine->step != &job->steps[job->step_count - 1])
        return true;
    uint32_t *sample = GP_NEW_ARRAY(machine->scratch, uint32_t, count);
    gp_map seen = {.arena = machine->scratch};
    gp_random random = {0};
    for (uint32_t n = 0; seen.count < count; n++) {
        uint32_t group = machine->sampling == GP_SAMPLE_LEADING
                             ? n
                             : sample_candidate(machine->step->groups, n, &random);
        bool is_new = false;
        if (!sample || !gp_map_insert(&seen, &group, sizeof group, &is_new))
            return gp_stop_for_memory(machine);
        if (is_new)
            sample[seen.count - 1] = group;
    }
    groups->sample = sample;
    groups->count = count;
    return true;
}

/* Now that the cost of a workgroup is known, the job starts again if more can be afforded. */
static bool keeps_sample(gp_machine *machine, const gp_group_list *groups)
{
    gp_reference_options *options = &machine->options;
    uint64_t affordable = options->sample_steps / (machine->steps / groups->count + 1);
    if (!groups->sample)
        return true;
    options->sample_steps = 0;
    if (affordable < 2 * (uint64_t)groups->count && affordable < groups->total)
        return true;
    options->sampled_workgroups = (uint32_t)GP_MIN(affordable, groups->total);
    return gp_stop_for_restart(machine);
}

/* ---- Threads ---- */

typedef struct {
    gp_machine machine;
    gp_report report;
    gp_error error;
    char gap[64]; /* so that no two threads write one cache line */
} worker;

typedef struct {
    const gp_group_list *groups;
    worker *workers;
    uint32_t worker_count, share;
    atomic_bool has_stopped;
    pthread_mutex_t atomics_lock;
} team;

/* NULL if there is to be one thread, or no more can be started. */
static gp_pool *pool_of(gp_machine *machine)
{
    uint32_t threads = machine->sanitizer ? machine->sanitizer->threads : 1;
    if (!machine->pool && threads > 1)
        machine->pool = gp_pool_create(GP_MIN(threads, MOST_THREADS), NULL);
    return machine->pool;
}

typedef struct {
    uint8_t *to;
    gp_bytes from;
} copy;

static void copy_piece(void *context, size_t item, size_t thread)
{
    (void)thread;
    const copy *whole = context;
    size_t at = item * COPIED_PIECE;
    memcpy(whole->to + at, whole->from.data + at, GP_MIN(whole->from.size - at, COPIED_PIECE));
}

void gp_machine_copy(gp_machine *machine, uint8_t *to, gp_bytes from)
{
    if (from.size > COPIED_PIECE && pool_of(machine))
        gp_pool_run(machine->pool, (from.size - 1) / COPIED_PIECE + 1, copy_piece,
                    &(copy){to, from});
    else if (from.size > 0)
        memcpy(to, from.data, from.size);
}

static bool suits_threads(const gp_machine *machine, const gp_group_list *groups)
{
    const gp_sanitizer_options *options = machine->sanitizer;
    const gp_kernel *kernel = machine->kernel;
    if (!options || options->threads < 2 || groups->count < 2 || machine->avoids_threads ||
        options->wants_trace || options->wants_coverage || kernel->prints || kernel->orders_atomics)
        return false;
    /* A tag may name what only this machine knows. */
    for (size_t i = 0; i < machine->job->resource_count; i++)
        if (machine->objects[i].places || machine->needs_history[i])
            return false;
    return true;
}

static bool start_worker(const gp_machine *leader, worker *helper, team *work)
{
    gp_machine *machine = &helper->machine;
    *machine = *leader;
    machine->is_worker = true;
    machine->atomics_lock = &work->atomics_lock;
    machine->report = &helper->report;
    machine->error = &helper->error;
    machine->details = (gp_buffer){0};
    machine->arith = (gp_arith){.is_concrete = true};
    memcpy(machine->arith.float_modes, leader->arith.float_modes, sizeof leader->arith.float_modes);
    machine->arena = machine->scratch = gp_arena_create();
    machine->log = gp_fault_log_create();
    machine->objects = NULL;
    if (!machine->arena || !machine->log)
        return false;
    size_t count = leader->object_count;
    machine->needs_history = gp_arena_copy(machine->arena, leader->needs_history, count);
    machine->objects = gp_arena_copy(machine->arena, leader->objects, count * sizeof(gp_object));
    if (!machine->objects)
        return false;
    machine->workgroup = &machine->objects[count - 1];
    return machine->needs_history && gp_workgroups_begin(machine, work->groups);
}

static void end_worker(gp_machine *machine)
{
    if (machine->objects)
        gp_workgroups_end(machine);
    gp_release_lanes(machine);
    gp_fault_log_destroy(machine->log);
    gp_arith_release(&machine->arith);
    gp_buffer_release(&machine->details);
    gp_arena_destroy(machine->arena);
}

static void run_share(void *context, size_t item, size_t thread)
{
    team *work = context;
    uint64_t first = item * work->share;
    if (!work->has_stopped && !gp_workgroups_run(&work->workers[thread].machine, work->groups,
                                                 first, first + work->share))
        work->has_stopped = true;
}

static bool workers_conflict(const team *work, size_t object_count)
{
    for (size_t object = 0; object + 1 < object_count; object++)
        for (uint32_t i = 0; i < work->worker_count; i++)
            for (uint32_t j = 0; j < i; j++)
                if (gp_screens_conflict(&work->workers[i].machine.objects[object],
                                        &work->workers[j].machine.objects[object]))
                    return true;
    return false;
}

/* Returns whether the threads' work stands. */
static bool run_team(gp_machine *machine, team *work)
{
    for (uint32_t i = 0; i < work->worker_count; i++)
        if (!start_worker(machine, &work->workers[i], work))
            return false;
    size_t shares = ((size_t)work->groups->count + work->share - 1) / work->share;
    gp_pool_run(machine->pool, shares, run_share, work);
    uint64_t steps_before = machine->steps;
    for (uint32_t i = 0; i < work->worker_count; i++) {
        machine->steps += work->workers[i].machine.steps - steps_before;
        machine->has_read_atomic |= work->workers[i].machine.has_read_atomic;
    }
    return !work->has_stopped && machine->steps <= machine->options.step_limit &&
           !workers_conflict(work, machine->object_count);
}

static bool run_on_threads(gp_machine *machine, const gp_group_list *groups)
{
    gp_release_lanes(machine); /* each worker's copy makes its own */
    uint32_t count = GP_MIN(machine->sanitizer->threads, MOST_THREADS);
    team work = {groups, gp_heap_alloc(&machine->heap, count, sizeof(worker)), count,
                 GP_MAX(groups->count / (count * SHARES_PER_THREAD), 1),
                 .atomics_lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};
    bool stands = work.workers && pool_of(machine) && run_team(machine, &work);

    /* If only Workgroup memory needs more care, threads can try again. */
    bool *needs_history = &machine->needs_history[machine->object_count - 1];
    bool needed_history = *needs_history;
    for (uint32_t i = 0; work.workers && i < count; i++) {
        gp_machine *helper = &work.workers[i].machine;
        if (helper->objects && helper->needs_history)
            *needs_history |= helper->needs_history[machine->object_count - 1];
        end_worker(helper);
    }
    gp_heap_free(&machine->heap, work.workers);
    machine->avoids_threads = !stands && *needs_history == needed_history;
    return stands || gp_stop_for_restart(machine);
}

/* ---- A dispatch ---- */

static bool run_in_turn(gp_machine *machine, const gp_group_list *groups)
{
    bool done = gp_workgroups_begin(machine, groups) &&
                gp_workgroups_run(machine, groups, 0, groups->count);
    /* No compiler rearranges arithmetic across the end of a dispatch. */
    for (size_t i = 0; done && !machine->sanitizer && i < machine->job->resource_count; i++)
        if (machine->objects[i].may_be_written)
            gp_object_settle(&machine->arith, &machine->objects[i]);
    gp_workgroups_end(machine);
    return done;
}

bool gp_machine_dispatch(gp_machine *machine, const gp_step *step)
{
    uint64_t total = (uint64_t)step->groups[0] * step->groups[1];
    if (__builtin_mul_overflow(total, step->groups[2], &total) || total > UINT32_MAX)
        return gp_stop(machine, GP_OUTCOME_UNSUPPORTED, "a dispatch has 2^32 workgroups or more");
    if (total == 0)
        return true;

    gp_kernel *kernel = gp_kernel_for(machine, step);
    if (kernel != machine->kernel)
        gp_release_lanes(machine);
    machine->kernel = kernel;
    machine->step = step;
    machine->group = machine->lane = 0;
    memcpy(machine->arith.float_modes, kernel->float_modes, sizeof kernel->float_modes);
    gp_group_list groups = {(uint32_t)total, (uint32_t)total, NULL};
    if (!choose_sample(machine, &groups))
        return false;
    machine->workgroups += groups.total;
    machine->run_workgroups += groups.count;

    machine->places = gp_heap_alloc(&machine->heap, kernel->lane_count, sizeof *machine->places);
    if (!machine->places)
        return gp_stop_for_memory(machine);
    gp_fill_subgroups(machine);
    bool done = (suits_threads(machine, &groups) ? run_on_threads : run_in_turn)(machine, &groups);
    gp_heap_free(&machine->heap, machine->places);
    return done && keeps_sample(machine, &groups);
}
