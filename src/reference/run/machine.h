/*
 * The machine that runs kernels. It takes a workgroup's invocations in batches, each instruction
 * for all of a batch at once, and workgroups one after another. That one order stands for all,
 * because whatever could tell orders apart is detected. Only the sanitizer goes on where it does
 * not: it lets invocations wait for each other, and tries other orders.
 *
 * Functions that return bool return false once the machine has stopped; `stop` says why.
 */
#ifndef GP_REFERENCE_RUN_MACHINE_H
#define GP_REFERENCE_RUN_MACHINE_H

#include <pthread.h>

#include "base/map.h"
#include "base/random.h"
#include "reference/run/registers.h"

typedef enum {
    GP_SCOPE_NONE,
    GP_SCOPE_INVOCATION,
    GP_SCOPE_SUBGROUP,
    GP_SCOPE_WORKGROUP,
    GP_SCOPE_DEVICE,
} gp_sync_scope;

/* One invocation at one instruction. */
typedef struct {
    uint32_t origin;
    uint32_t group; /* x counts fastest */
    uint16_t lane;
} gp_actor;

/* Bytes that the current invocation touches. They lie inside the view and the object. */
typedef struct {
    const gp_memory_view *view;
    gp_object *object;
    uint64_t offset; /* in the object */
    unsigned size;
    uint32_t origin;
    /* The scope in which it makes itself available or visible; GP_SCOPE_NONE if it is private. */
    gp_sync_scope coherence;
} gp_location;

typedef struct {
    uint64_t trips;  /* besides those of its whole batch */
    uint64_t cohort; /* see convergence.h */
} gp_lane_state;

typedef enum {
    GP_RUNNING,
    GP_STOP_FINDING, /* the report says what */
    GP_STOP_ABANDON, /* the sanitizer has noted a fault that it cannot go on from */
    GP_STOP_RESTART, /* the machine has learned that it must take more care: run the job again */
    GP_STOP_ERROR,
} gp_stop_kind;

/* The stamps of one class of memory: see check/screen.c. */
typedef struct {
    uint32_t group;    /* the workgroup's first */
    uint32_t ordered;  /* those from `group` up to this one are behind a barrier */
    uint32_t released; /* and will be up to this one, after the next */
    uint32_t current;  /* of lane 0 */
} gp_epoch;

/* Looks for a state that repeats, in short bursts that grow rarer. */
typedef struct {
    uint64_t began, next; /* in steps */
    uint64_t fingerprint;
    uint64_t accesses; /* the machine's, when that was taken */
    uint32_t samples, doublings;
    bool is_thorough; /* one lane has repeated itself, so this burst looks at all */
} gp_cycle_watch;

/* How invocations are put into subgroups. Vulkan leaves that to the device. */
typedef enum {
    GP_FILL_IN_ORDER,          /* of LocalInvocationIndex */
    GP_FILL_BY_ROWS,           /* the same, but each row of a workgroup starts a new subgroup */
    GP_FILL_AS_OBSERVED,       /* exactly as gp_reference_options.fillings says */
    GP_FILL_IN_OBSERVED_ORDER, /* in that order, at another size */
    GP_FILL_PARTLY,            /* in that order and at that size, but with fewer in each subgroup */
} gp_filling_kind;

typedef struct {
    uint16_t invocation; /* its LocalInvocationIndex */
    uint16_t local_id[3];
    uint16_t subgroup, id;
    uint16_t end; /* the first lane of the next subgroup */
} gp_lane_place;

/* What a driver may choose, and a shader can observe. */
typedef struct {
    uint32_t subgroup_size; /* for the pipelines that require none */
    gp_filling_kind filling;
    bool inverts_addresses; /* see shared.h */
    uint32_t order_seed;    /* see gp_sanitizer_options */
} gp_imagined_device;

/* A sample that waits for workgroups which it lacks gives way to the next kind. */
typedef enum {
    GP_SAMPLE_SPREAD,
    GP_SAMPLE_LEADING, /* the first workgroups, which is all that a look-back needs */
    GP_SAMPLE_NONE,
} gp_sampling;

enum {
    GP_MAX_NOTED_STORES = 64
};

struct gp_machine {
    const gp_job *job;
    gp_reference_options options;
    gp_arena *arena; /* of the report */
    gp_arena *scratch;
    gp_report *report;
    gp_error *error;
    gp_stop_kind stop;
    bool is_in_doubt; /* it stopped because an unspecified value would steer it */
    gp_buffer details;
    gp_pipelines pipelines;
    size_t kernel_count;
    gp_kernel *kernels;                   /* by pipeline */
    const gp_subgroup_filling **fillings; /* likewise: the legal ones of the options, or NULL */
    bool **written;                       /* by resource and byte, in any run; or NULL */
    bool *needs_history;                  /* by object: its screen has given up */
    gp_heap heap;
    gp_arith arith;
    double deadline;
    uint64_t most_trips;
    gp_object *agreed; /* the resources, as far as the finished runs agree on them; or NULL */
    gp_map stores;     /* from a resource and a tag to the note on its first store there */
    const char *store_notes[GP_MAX_NOTED_STORES];
    uint64_t last_noted_store;
    const gp_sanitizer_options *sanitizer; /* NULL in a run for bounds */
    struct gp_pool *pool;                  /* once a dispatch has used threads */
    bool avoids_threads;                   /* they met something that only one order can report */
    gp_sampling sampling;
    bool is_worker;                /* a thread's copy of the machine: see dispatch.c */
    pthread_mutex_t *atomics_lock; /* of its team */

    /* One run of the whole job. */
    gp_imagined_device device;
    struct gp_fault_log *log; /* the sanitizer's */
    gp_object *objects; /* the resources, then each pipeline's push constants, then `workgroup` */
    size_t object_count;
    uint64_t steps, next_poll;
    uint64_t workgroups, run_workgroups;
    uint64_t changes;     /* grows with each store that changes shared memory */
    uint64_t accesses;    /* likewise, with each access to memory that is contested */
    bool has_read_atomic; /* and used the value, so that the order of invocations may matter */

    /* One dispatch. */
    gp_kernel *kernel;
    const gp_step *step;
    uint32_t subgroup_size, subgroup_count;
    gp_lane_place *places; /* by lane: see subgroup_layout.c */
    gp_object *workgroup;
    gp_registers registers;
    gp_lane_state *lanes;
    struct gp_scheduler *scheduler;
    gp_epoch epochs[GP_CLASS_COUNT];
    bool has_histories; /* some object has */
    struct gp_ordering *ordering;
    struct gp_accesses *access_lists;
    struct gp_atomic_record *atomics;
    uint32_t atomic_count, atomic_capacity;

    /* One workgroup. What must last while another has its turn is listed in workgroups.c. */
    uint32_t group, group_id[3];
    uint32_t clock; /* see ordering.h */
    struct gp_group_ordering *group_ordering;
    gp_random random;                   /* for a seeded order */
    uint64_t parted[GP_MAX_LANES / 64]; /* the lanes that are not in uniform control flow */
    /* For the sanitizer, which reports nothing that may only follow from these. */
    bool has_strayed;      /* a lane has ended early, or branched on a value that is not defined */
    bool has_lost_barrier; /* some lanes missed one, and have not caught up */

    /* One batch. */
    uint32_t lane;          /* the current one, of the workgroup's */
    bool writes_same_value; /* the current store leaves its bytes as they are */
    uint64_t common_trips, most_own_trips;
    gp_cycle_watch watch;
    struct {
        uint32_t origin, number;
    } place; /* the last answer of gp_current_place */
};

/*
 * Decodes the job's kernels. The caller has set `job`, `arena`, `report`, `error` and `sanitizer`,
 * and calls gp_machine_finish whatever this returns. `options` may be NULL.
 */
bool gp_machine_start(gp_machine *machine, const gp_reference_options *options);

/* Completes the report's details, and frees the machine. False if it stopped with an error. */
bool gp_machine_finish(gp_machine *machine);

/* Whether subgroups of twice this size could make any kernel behave differently. */
bool gp_sees_larger_subgroups(const gp_machine *machine, uint32_t size);

/* Runs the job's steps from its initial contents, and leaves the result in `objects`. */
bool gp_machine_run_job(gp_machine *machine);

/* Frees `objects` or `agreed`. */
void gp_machine_release(gp_machine *machine, gp_object **objects);

/* dispatch.c */
bool gp_machine_dispatch(gp_machine *machine, const gp_step *step);

/*
 * Copies on the machine's threads, since new pages take a simple kernel as long as its own work.
 * Huge pages are no cure: in a virtual machine that gives free memory back, they take longer still.
 */
void gp_machine_copy(gp_machine *machine, uint8_t *to, gp_bytes from);

static inline gp_kernel *gp_kernel_for(const gp_machine *machine, const gp_step *step)
{
    return &machine->kernels[machine->pipelines.of_step[step - machine->job->steps]];
}

/* Whether the order's seed also shuffles the workgroups, which only resources can tell. */
static inline bool gp_interleaves_workgroups(const gp_machine *machine)
{
    return machine->device.order_seed != 0 &&
           machine->kernel->read_atomics & ~(1U << GP_CLASS_WORKGROUP);
}

static inline bool gp_is_shared_by_threads(const gp_machine *machine, const gp_object *object)
{
    return machine->is_worker && object != machine->workgroup;
}

/* For a message about several of the batch's lanes. */
static inline void gp_choose_first_lane(gp_machine *machine, const gp_lanes *lanes)
{
    machine->lane = machine->registers.first_lane + gp_lanes_next(lanes, 0);
}

/* Cells, as the current lane has them. */
static inline gp_value gp_get(const gp_machine *machine, gp_cell cell)
{
    const gp_registers *file = &machine->registers;
    return gp_lane_value(file, cell, machine->lane - file->first_lane);
}

static inline void gp_set(gp_machine *machine, gp_cell cell, gp_value value)
{
    gp_registers *file = &machine->registers;
    if (file->acts_for_all)
        gp_assign_value(file, cell, value);
    else
        gp_set_lane(file, cell, machine->lane - file->first_lane, value);
}

/*
 * Ways for a batch's handler to use `code->run`: for one of the batch's lanes, for each active one,
 * or once for all of them, if it has no effect but on cells and they all give it the same operands.
 */
bool gp_run_lane(gp_machine *machine, const gp_code *code, uint32_t lane);
gp_handler gp_run_each_lane, gp_run_once;

/* For the current lane, after its code has failed. False if the machine has stopped. */
gp_handler gp_give_stand_ins;

static inline gp_actor gp_current_actor(const gp_machine *machine, uint32_t origin)
{
    return (gp_actor){origin, machine->group, (uint16_t)machine->lane};
}

/* Splits an index in which x counts fastest. */
static inline void gp_split_index(uint32_t index, const uint32_t size[3], uint32_t id[3])
{
    id[0] = index % size[0];
    id[1] = index / size[0] % size[1];
    id[2] = index / size[0] / size[1];
}

static inline void gp_workgroup_id(const gp_step *step, uint32_t group, uint32_t id[3])
{
    gp_split_index(group, step->groups, id);
    for (size_t axis = 0; axis < 3; axis++)
        id[axis] += step->base_group[axis];
}

static inline uint32_t gp_subgroup_size_on(gp_imagined_device device, const gp_kernel *kernel)
{
    gp_size_range sizes = kernel->subgroup_sizes;
    if (!kernel->has_matrices && !gp_is_fixed_subgroup_size(kernel->pipeline->subgroup_size))
        return device.subgroup_size;
    return GP_MIN(GP_MAX(device.subgroup_size, sizes.least), sizes.greatest);
}

/* ---- results.c ---- */

/* What the runs of a job agree on, and the report's contents. */

/*
 * Takes a finished run's objects into `agreed`. Wherever they differ from the earlier runs', the
 * value becomes unknown for `reason`.
 */
bool gp_results_add_run(gp_machine *machine, gp_reason reason);

/* Fills the report's contents from `agreed`. Bytes equal to those that it had are shared. */
bool gp_results_report(gp_machine *machine);

/* ---- subgroup_layout.c ---- */

/*
 * Which invocations make up each subgroup. Lanes are numbered subgroup by subgroup, so a subgroup
 * is a run of lanes, whatever invocations the device puts there.
 */

/* Whether Vulkan allows this filling of the kernel's workgroups. */
bool gp_filling_is_legal(const gp_subgroup_filling *filling, const gp_kernel *kernel);

/* The size of the dispatch's subgroups on the imagined device. */
uint32_t gp_subgroup_size_for(const gp_machine *machine, const gp_step *step);

/* Sets the dispatch's `subgroup_size`, `subgroup_count` and `places` for the imagined device. */
void gp_fill_subgroups(gp_machine *machine);

static inline uint32_t gp_id_in_subgroup(const gp_machine *machine, uint32_t lane)
{
    return machine->places[lane].id;
}

static inline uint32_t gp_subgroup_of(const gp_machine *machine, uint32_t lane)
{
    return machine->places[lane].subgroup;
}

/* Where the subgroup that holds `lane` ends, and so the next one starts. */
static inline uint32_t gp_subgroup_end(const gp_machine *machine, uint32_t lane)
{
    return machine->places[lane].end;
}

#endif
