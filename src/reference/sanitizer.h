/*
 * The reference as a sanitizer. It follows one legal execution in IEEE arithmetic, so it always has
 * an answer, and lists all that is wrong with that execution. After a fault it goes on with a
 * stand-in value, and what follows from the stand-in is not reported again.
 *
 * All results are plain data in the caller's arena. Names and files are the user's bytes.
 */
#ifndef GP_REFERENCE_SANITIZER_H
#define GP_REFERENCE_SANITIZER_H

#include "reference/reference.h"

typedef enum {
    /* Errors. */
    GP_FAULT_RACE,
    GP_FAULT_OUT_OF_RANGE,
    GP_FAULT_UNINITIALISED,
    GP_FAULT_UNDEFINED_VALUE,
    GP_FAULT_DIVERGENT_BARRIER,
    GP_FAULT_MISALIGNED,
    GP_FAULT_ALIASING,
    GP_FAULT_FORBIDDEN_ACCESS, /* of what is NonWritable or NonReadable */
    GP_FAULT_NON_UNIFORM,
    GP_FAULT_IMAGE_TYPE,
    GP_FAULT_ENDLESS_LOOP,
    GP_FAULT_UNDEFINED_BEHAVIOUR, /* any other */
    /* Warnings. */
    GP_FAULT_SUBGROUP_SIZE, /* the results depend on it */
    GP_FAULT_NOT_FINITE,    /* a NaN or an infinity that a shader made is left in a resource */
    GP_FAULT_KIND_COUNT,
} gp_fault_kind;

/* "race", "out-of-range", "subgroup-size" */
const char *gp_fault_kind_name(gp_fault_kind kind);

static inline bool gp_fault_is_error(gp_fault_kind kind)
{
    return kind < GP_FAULT_SUBGROUP_SIZE;
}

/* One instruction. */
typedef struct {
    uint32_t shader;      /* of the job */
    uint32_t position;    /* its gp_inst.position, which gp_spirv_describe takes */
    const char *opcode;   /* "OpLoad" */
    const char *function; /* the one that it is in; NULL without a name */
    const char *file;     /* NULL, and the line 0, where the module does not say */
    uint32_t line;
} gp_site;

/* One invocation at one instruction. */
typedef struct {
    const char *action; /* "write", "atomic read", "use", "store"; NULL if there is no such event */
    gp_site site;
    const gp_site *callers; /* the calls that led there, the innermost first */
    size_t caller_count;
    uint32_t step; /* of the job */
    uint32_t workgroup[3], invocation[3];
} gp_event;

/* A scalar, a vector, or a matrix column after column. */
typedef struct {
    gp_scalar_type type; /* GP_TYPE_UNKNOWN for bools, which are 0 or 1 */
    uint32_t count;
    const uint64_t *bits;
    uint32_t undefined; /* bit i: component i is undefined, or a stand-in */
} gp_numbers;

#define GP_NO_RESOURCE UINT32_MAX

/* All the faults of one kind at one source line, or at one instruction of a module without lines.
 */
typedef struct {
    gp_fault_kind kind;
    uint64_t count;          /* how often it happened, at the first subgroup size that shows it */
    uint32_t subgroup_sizes; /* the sum of those that show it; 0 if no shader can tell them apart */

    /* The rest is about the first time. */
    uint32_t order_seed; /* see gp_sanitizer_options */
    const char *message; /* one line, without places: "out-of-range write of y[2], which has ..." */
    const char *element; /* in the source's words: "tile[3][2].y"; or NULL */
    uint32_t resource;   /* that holds the element, or GP_NO_RESOURCE */
    uint64_t offset;     /* of the element, in that resource */

    /* For a value that is left in a resource, its store. No action for a subgroup size's warning.
     */
    gp_event event;
    /*
     * The earlier access of a race ("write"), the read behind an uninitialised value ("read"), or
     * the operation that made a NaN, an infinity or an undefined value ("result"). If something
     * else made that, only its instruction is known: `cause` has no action then, and `origin` is
     * set.
     */
    gp_event cause;
    const gp_site *origin;
    const char
        *explanation;      /* of a race: why what may look like synchronisation is none; or NULL */
    bool wrote_same_value; /* a race of two writes, which were equal every time */
    const gp_numbers *operands; /* of that operation */
    size_t operand_count;
} gp_fault;

/* One debugPrintfEXT. */
typedef struct {
    gp_event event;
    const char *format;
    const gp_numbers *arguments;
    size_t argument_count;
} gp_printout;

/* One instruction that the traced invocation ran. Only those that load, store, call or branch. */
typedef struct {
    gp_site site;
    uint32_t step;       /* of the job */
    uint32_t depth;      /* of calls; 0 in the entry point */
    const char *element; /* what it loaded or stored: "sum", "y[3]"; or NULL */
    bool is_store;
    gp_numbers value; /* a count of 0 if there is none, or it is no number */
} gp_traced_step;

#define GP_NOT_CODE UINT64_MAX

/* How often each instruction of one shader ran, by all invocations at all subgroup sizes. */
typedef struct {
    const gp_site *sites; /* by position */
    uint64_t *runs;       /* likewise; GP_NOT_CODE for what cannot run: types, debug information */
    size_t count;         /* 0 if no step uses the shader */
} gp_coverage;

/* What one run of the job left. Spans mark undefined values, and stand-ins as unspecified. */
typedef struct {
    uint32_t subgroup_size; /* 0 if no shader can tell */
    uint32_t order_seed;
    gp_contents *contents; /* one for each resource; equal bytes are shared, also with the job */
} gp_sanitized_run;

enum {
    GP_MAX_FAULTS = 1000,
    GP_MAX_PRINTOUTS = 100000,
    GP_MAX_TRACED_STEPS = 100000
};

typedef struct {
    /*
     * Of these, the timeout, the limits, the subgroup sizes, the sample, the addresses and
     * `written` count. By default there is no limit on steps.
     */
    gp_reference_options run;
    uint32_t threads; /* 0 means 1. The results do not depend on it. */
    /*
     * Where a shader uses what an atomic returns, the job is also run in orders that the seeds 1, 2
     * and so on choose. The seed 0 is the plain order. With `has_order_seed`, only that one is run.
     */
    bool has_order_seed;
    uint32_t order_seed;
    bool truncates; /* rounds floats towards zero, to see what rounding can change */
    bool wants_coverage;
    bool wants_trace;
    uint32_t traced_invocation[3]; /* its GlobalInvocationId */
} gp_sanitizer_options;

typedef struct {
    /* OK if it ran to its end, faults or not; else UNSUPPORTED, INVALID or TIMEOUT, with a message.
     */
    gp_outcome outcome;
    const char *message;

    gp_fault *faults; /* in the order of their first times; also those before a timeout */
    size_t fault_count;

    /* Those that ran to their end: by rising subgroup size, and then those of the other orders. */
    gp_sanitized_run *executions;
    size_t execution_count;
    uint32_t order_count;    /* that were tried; 0 if the order cannot matter */
    uint32_t subgroup_sizes; /* the sum of those that were tried; 0 if no shader can tell */

    uint64_t workgroups, checked_workgroups; /* of all steps; they differ if some were sampled */
    uint64_t steps;                          /* instructions, by all invocations of one run */

    /* These two are of the first run, and stop at their limits above. */
    gp_printout *printouts;
    size_t printout_count;
    gp_traced_step *trace;
    size_t trace_count;
    bool dropped_printouts, dropped_trace;

    gp_coverage *coverage; /* one for each of the job's shaders, if wanted */
} gp_sanitizer_report;

/*
 * Fills the report whatever the job does; false only if memory ran out or a signal was noted. It
 * does not look at the job's expectations: hold them against each of `executions`. `options` may be
 * NULL. As for gp_reference_run, the modules need not be valid, and threads may call it at once.
 */
bool gp_sanitize(gp_arena *arena, const gp_job *job, const gp_sanitizer_options *options,
                 gp_sanitizer_report *report, gp_error *error);

bool gp_sanitizer_found_errors(const gp_sanitizer_report *report);

#endif
