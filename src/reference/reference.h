/*
 * The reference interpreter: runs a job without a driver, and says what the specifications promise
 * about its result. docs/internals/reference.md lists what it detects and what it assumes.
 */
#ifndef GP_REFERENCE_REFERENCE_H
#define GP_REFERENCE_REFERENCE_H

#include "job/report.h"

#define GP_REFERENCE_STEP_LIMIT (UINT64_C(1) << 32)
#define GP_REFERENCE_TRIP_LIMIT (UINT64_C(1) << 22)
#define GP_REFERENCE_MEMORY_LIMIT (UINT64_C(4) << 30)

enum {
    GP_TRACE_MAX_COMPONENTS = 4
};

/* What became of one id of the job's first shader. */
typedef struct {
    uint64_t runs; /* of a function, a block, or a function's instruction or parameter */

    /* For a scalar or vector result; the count is 0 for any other, and until it has been exact. */
    uint32_t component_count;
    uint64_t bits[GP_TRACE_MAX_COMPONENTS]; /* its first exact value, zero-extended */
    bool is_constant;                       /* every run gave exactly that value */

    /* For a block that can be reached, by its terminator's operand: whether it branched there. */
    bool *taken;
} gp_trace_entry;

/* A job is run once for each subgroup size that it can tell apart; a trace adds up all runs. */
typedef struct {
    /* Set by the caller, to learn which instruction decided one byte of the result. */
    uint32_t watched_resource;
    uint64_t watched_offset;

    gp_trace_entry *ids; /* by id, in the report's arena */
    uint32_t bound;
    uint32_t last_store; /* the gp_inst.position of that instruction, or UINT32_MAX */
} gp_trace;

/* An invocation's SubgroupId and SubgroupLocalInvocationId. */
typedef struct {
    uint32_t subgroup;
    uint32_t id;
} gp_subgroup_place;

/* How a device was seen to put the invocations of one pipeline's workgroup into subgroups. */
typedef struct {
    uint32_t size;
    uint32_t subgroup_count;
    const gp_subgroup_place *places; /* by LocalInvocationIndex */
    uint32_t invocation_count;
} gp_subgroup_filling;

typedef struct {
    uint64_t start, size;
} gp_address_range;

/* Zero means the default: the limits above, and no timeout. */
typedef struct {
    uint64_t step_limit; /* instructions, by all invocations of all dispatches */
    uint64_t trip_limit; /* loop trips of one invocation */
    double timeout;      /* in seconds */
    bool brief;          /* name opcodes instead of quoting instructions, which is slow */
    bool strict;         /* grant less of what only practice promises: for accusing a driver */
    gp_trace *trace;     /* filled unless NULL, at about half the speed */

    /* The subgroup sizes to try, unless the job has its own; by default 4 to 128. */
    uint32_t min_subgroup_size, max_subgroup_size;
    /* If not NULL, one for each of gp_job_pipelines, and the job is also run so. An illegal one is
     * ignored. */
    const gp_subgroup_filling *fillings;

    /*
     * If not 0, the job's last step runs at most this many of its workgroups: its corners, their
     * neighbours and others spread between. A finding is as true as ever, but the contents are not
     * those of the whole job.
     */
    uint32_t sampled_workgroups;
    /* If not 0, the sample then grows to as many workgroups as take about this many steps. */
    uint64_t sample_steps;
    bool stops_at_doubt; /* an inconclusive run is not followed by a search for faults */

    /* If not NULL, each resource's device address, or 0: for contents that already hold them. */
    const uint64_t *addresses;
    /* Buffers that the job lacks. An access there is unsupported. */
    const gp_address_range *absent_buffers;
    size_t absent_buffer_count;
    bool has_absent_images; /* so is the use of an image whose binding is null */

    /*
     * If not NULL, one for each resource, to be filled in the report's arena once a run has ended:
     * for each of its bytes, whether a shader wrote it. It stays NULL where none can have.
     */
    const bool **written;
} gp_reference_options;

/*
 * Fills the report, in `arena`, whatever the job does; false only if memory ran out or a signal was
 * noted. `options` may be NULL. The modules are not validated: an invalid one is safe to run, but
 * may get any outcome. Safe to call from several threads.
 *
 * Undefined behaviour, and an undefined value that steers the run, give GP_OUTCOME_UNDEFINED. An
 * undefined value that is merely left in a resource gives GP_OUTCOME_OK and a span.
 */
bool gp_reference_run(gp_arena *arena, const gp_job *job, const gp_reference_options *options,
                      gp_report *report, gp_error *error);

#endif
