/*
 * A kernel: one pipeline's shader, specialized and decoded for the machine.
 *
 * Vulkan forbids recursion, so every result and every Function, Private or Input variable has fixed
 * cells, a scalar to each (see run/registers.h). A pointer to such a variable is the
 * number of its first cell. Any other logical pointer is a view's number and a byte offset, and an
 * image or sampler is a pointer to its view.
 */
#ifndef GP_REFERENCE_LOWER_KERNEL_H
#define GP_REFERENCE_LOWER_KERNEL_H

#include "reference/ops/value.h"
#include "reference/sanitizer.h"
#include "spirv/reflect.h"

enum {
    GP_MAX_CELLS = 1 << 24,
    GP_MAX_LANES = 2048,
    GP_MAX_VIEWS = 1 << 20,
    GP_VIEW_SHIFT = 40,
};

#define GP_OFFSET_MASK ((UINT64_C(1) << GP_VIEW_SHIFT) - 1)
#define GP_NO_SEGMENT UINT32_MAX
#define GP_NO_OBJECT UINT32_MAX
#define GP_NO_ORIGIN UINT32_MAX

typedef uint32_t gp_cell;
typedef struct gp_machine gp_machine;
typedef struct gp_code gp_code;
typedef struct gp_lanes gp_lanes;

/* How long an invocation may need what it wrote to a cell. */
typedef enum {
    GP_LIVES_NOWHERE, /* of no cell */
    GP_LIVES_IN_BLOCK,
    GP_LIVES_IN_CALL,
    GP_LIVES_IN_INVOCATION,
} gp_lifetime;

/* What a code has to do with other invocations: see run/strands.c. */
typedef enum {
    GP_SYNC_NONE,
    GP_SYNC_CHECK, /* it compares whichever lanes are together */
    GP_SYNC_ATOMIC,
    GP_SYNC_POLL,     /* an atomic whose result is used; its pointer is `a` */
    GP_SYNC_SUBGROUP, /* it needs all of the subgroup that come this way */
    GP_SYNC_WORKGROUP,
} gp_sync_role;

/* False if the machine has stopped, or if the sanitizer has noted a fault of the current lane. */
typedef bool gp_handler(gp_machine *machine, const gp_code *code);

/* The handler decides what the fields mean. Every cell that they name exists. */
struct gp_code {
    gp_handler *run; /* for the current lane, with every check and every rule */
    const void *detail;
    gp_cell result, a, b;
    uint32_t count;
    /* For all active lanes. It takes the usual case at once, and leaves any other to `run`. */
    gp_handler *run_batch;
    uint32_t result_count; /* the cells that get stand-ins after a fault */
    uint32_t origin;       /* the kernel's first_origin plus the instruction's position */
    uint8_t width, result_width;
    uint8_t sync; /* gp_sync_role */
};

typedef struct {
    uint64_t selector; /* the value that a switch takes this edge for */
    uint32_t segment;
    bool starts_trip; /* its target is a loop's header */
    bool is_back_edge;
    bool is_endless;    /* a back edge from which no path leaves the function */
    bool leaves_loop;   /* no path leads from it to the back edge of a loop that it is in */
    bool joins_another; /* its target has other predecessors, and starts no loop */
    bool *taken;        /* for the trace, or NULL */
} gp_edge;

typedef enum {
    GP_EXIT_JUMP,
    GP_EXIT_CONDITION, /* edge 0 if the selector is true, else edge 1 */
    GP_EXIT_SWITCH,    /* edge 0 is the default; the others are sorted by selector */
    GP_EXIT_CALL,      /* it returns to the following segment */
    GP_EXIT_RETURN,
    GP_EXIT_UNREACHABLE,
    GP_EXIT_END,
} gp_exit;

/* Straight-line code: a block, or the part of one before or after a call. */
typedef struct {
    uint32_t first_code, code_count;
    uint32_t steps;
    uint32_t origin; /* of the exit */
    gp_exit exit;
    gp_cell selector;
    gp_edge *edges;
    uint32_t edge_count;
    uint32_t merge, continue_target; /* of the construct that it heads, or GP_NO_SEGMENT */
    bool heads_selection, heads_loop, ends_construct;
    bool is_linked;   /* it names segments from the start, not ids */
    bool starts_loop; /* a back edge leads to it */
    uint32_t callee;
} gp_segment;

/* The kinds of memory that a barrier may order, each on its own. */
typedef enum {
    GP_CLASS_BUFFER,
    GP_CLASS_WORKGROUP,
    GP_CLASS_IMAGE,
    GP_CLASS_COUNT,
} gp_memory_class;

typedef enum {
    GP_ROBUST_NONE,
    GP_ROBUST_SAFE, /* robustBufferAccess, robustImageAccess */
    GP_ROBUST_ZERO, /* robustBufferAccess2, robustImageAccess2 */
} gp_robustness;

/* The bytes behind one descriptor, the push constants or a Workgroup variable. */
typedef struct {
    uint32_t object; /* see gp_machine.objects; GP_NO_OBJECT if nothing is bound */
    uint64_t offset, size;
    uint64_t doubted_tail; /* learned by running: its last bytes, which may be read as outside */
    gp_memory_class memory_class;
    gp_robustness robustness;
    bool is_written, has_atomics;
    bool is_exclusive; /* see races.h */
    uint32_t variable;
    uint64_t source; /* its variable, or the gp_decoded_id.source of an exclusive device address */
    const gp_layout *layout;   /* of all but images */
    const gp_binding *binding; /* of a descriptor */
    gp_tag initial_tag;        /* of a Workgroup variable */
} gp_memory_view;

/* Who is promised to come together again after a branch. */
typedef enum {
    GP_RECONVERGE_WORKGROUP,
    GP_RECONVERGE_SUBGROUP, /* SubgroupUniformControlFlowKHR */
    GP_RECONVERGE_MAXIMAL,  /* MaximallyReconvergesKHR */
} gp_reconvergence;

/* The cells of a Function, Private or Input variable. */
typedef struct {
    uint32_t variable;
    uint32_t named_by; /* itself, or the parameter that a compiler made it for */
    gp_cell first;
    uint32_t count;
} gp_own_variable;

/* A cell that holds one value for good. */
typedef struct {
    gp_cell cell;
    uint64_t bits;
} gp_preset;

typedef struct {
    uint32_t least, greatest;
} gp_size_range;

/* Segment 0 computes the constants, once. Each invocation starts at segment 1. */
enum {
    GP_CONSTANTS_SEGMENT,
    GP_START_SEGMENT
};

typedef struct {
    const gp_pipeline *pipeline;
    uint32_t push_object, workgroup_object; /* among the machine's objects */
    const gp_shader *shader;
    gp_reflection reflection;
    uint32_t first_origin, origin_count;

    gp_code *code;
    size_t code_count;
    gp_segment *segments;
    size_t segment_count;
    gp_memory_view *views; /* the first is that of a null pointer */
    size_t view_count;
    gp_own_variable *variables; /* in the order of their cells */
    size_t variable_count;
    gp_preset *presets;
    size_t preset_count;
    const uint8_t *lifetimes; /* a gp_lifetime for each cell */
    uint32_t cell_count, function_count;
    gp_cell *steering; /* the cells that decide whether a loop ends */
    size_t steering_count;
    bool is_steered_by_memory; /* which something may change meanwhile */

    uint32_t lane_count; /* invocations in a workgroup */
    uint64_t workgroup_bytes;
    uint8_t float_modes[3];
    bool forbids_rearranging; /* by its fast-math flags, as if all had NoContraction */
    gp_reconvergence reconvergence;
    bool has_vulkan_memory_model;
    bool has_collectives;     /* so a batch must be a whole workgroup */
    bool follows_convergence; /* see convergence.h */
    bool sees_subgroups;      /* how invocations are grouped can change what it does */
    bool sees_subgroup_size;  /* even where one subgroup holds the whole workgroup */
    bool writes_by_address;
    bool has_exclusive_addresses;
    bool has_incoherent_accesses[GP_CLASS_COUNT]; /* which no workgroup barrier orders */
    uint8_t write_coherences[GP_CLASS_COUNT];     /* a bit for each gp_sync_scope in use */
    uint8_t released_classes;   /* a bit for each class that a barrier or an atomic releases */
    uint8_t read_atomics;       /* likewise, for each with an atomic whose result is used */
    bool has_domain_operations; /* MakeAvailable or MakeVisible semantics */
    bool has_subgroup_scope;    /* in a barrier, an atomic or an access */
    bool may_wait;              /* for the sanitizer: it reads atomics, or was seen to spin */
    bool screens_atomics;       /* only their races matter, so they need no history */
    bool orders_atomics;        /* on resources, so that threads may not share them */
    bool prints;
    bool is_strict;  /* see gp_reference_options */
    gp_trace *trace; /* or NULL */
    gp_arena *trace_arena;

    /* For cooperative matrices. The caller may set the last two, and decoding completes them. */
    bool has_matrices;
    gp_size_range subgroup_sizes; /* that the device may have; from 0 if nothing is known of it */
    uint32_t matrix_lanes;        /* the size that subgroups' matrices are dealt out for, if any */

    const gp_sanitizer_options *sanitizer; /* NULL in a run for bounds */
    const gp_site *sites;                  /* by position, once names.c has needed them */
    uint32_t *segment_at;                  /* for coverage, by position: 0 for what does not run */
    uint64_t *segment_runs;                /* for coverage */

    /* Learned by running: the atomics, by gp_atomic_access.site, whose result depends on order. */
    uint64_t contended_sites;
} gp_kernel;

/*
 * Decodes a pipeline of the job into `arena`. The caller has set it, its objects, `first_origin`,
 * `is_strict`, `sanitizer` and the trace. What the machine cannot run is a GP_ERROR_UNSUPPORTED
 * that names it.
 */
bool gp_kernel_decode(gp_arena *arena, const gp_job *job, gp_kernel *kernel, gp_error *error);

#endif
