/* The families of instructions. Each file decodes its own, and holds the handlers that run them. */
#ifndef GP_REFERENCE_INSTRUCTIONS_INSTRUCTIONS_H
#define GP_REFERENCE_INSTRUCTIONS_INSTRUCTIONS_H

#include "reference/check/ordering.h"
#include "reference/lower/decoder.h"
#include "reference/run/machine.h"
#include "spirv/cfg.h"

extern const gp_decode_rule gp_access_rules[];
extern const gp_decode_rule gp_atomic_rules[];
extern const gp_decode_rule gp_barrier_rules[];
extern const gp_decode_rule gp_composite_rules[];
extern const gp_decode_rule gp_constant_rules[];
extern const gp_decode_rule gp_control_rules[];
extern const gp_decode_rule gp_image_rules[];
extern const gp_decode_rule gp_pointer_rules[];
extern const gp_decode_rule gp_promise_rules[];
extern const gp_decode_rule gp_subgroup_rules[];
extern const gp_decode_rule gp_variable_rules[];

/* Decodes any instruction by its family's rule, or fails with its name. */
void gp_decode_instruction(gp_decoder *decoder, const gp_inst *inst);

/* arithmetic.c */

/* False, having done nothing, if the instruction is not a pure operation. */
bool gp_decode_arithmetic(gp_decoder *decoder, const gp_inst *inst);

/* operations.c */

/* A pure operation, with the cells of its operands. */
typedef struct {
    gp_operation operation;
    gp_cell operands[GP_OP_MAX_OPERANDS];

    /* The rest is for gp_lower_operation. */
    uint8_t operand_count, counts[GP_OP_MAX_OPERANDS];
    gp_handler *run_general; /* for a batch that a more special handler does not take */
    gp_plane_operation *loop;
    union { /* without `loop`, as the handler says */
        gp_vector_operation *vector_loop;
        gp_long_operation *long_loop;
    };
} gp_bound_operation;

/* The operation must be valid, and live as long as the kernel. */
void gp_lower_operation(gp_decoder *decoder, gp_bound_operation *bound, gp_cell result);

/* float_controls.c */

/* Whether the execution mode is one of those that the second function reads. */
bool gp_is_float_control(uint32_t mode);
void gp_decode_float_controls(gp_decoder *decoder);

/* In arithmetic.c: the same for a copy, with the decorations and checks of `inst`. */
void gp_lower_arithmetic(gp_decoder *decoder, const gp_inst *inst, const gp_bound_operation *given,
                         gp_cell result);

/* latitude.c */

/* Each changes a value of `type` in place: as RelaxedPrecision may, or a choice among paths. */
void gp_lower_relaxing(gp_decoder *decoder, uint32_t type, gp_cell first);
void gp_lower_path_join(gp_decoder *decoder, uint32_t type, gp_cell first);

/* The same for just the members of its structs that are RelaxedPrecision. */
void gp_lower_relaxing_members(gp_decoder *decoder, uint32_t type, gp_cell first);

/* For a value that is stored at RelaxedPrecision, and must keep its own. */
gp_cell gp_lower_relaxed_copy(gp_decoder *decoder, uint32_t type, gp_cell first);

/* The cells of a value as a strict run may see its bits: see gp_value_forget_specials. */
gp_cell gp_lower_exposure(gp_decoder *decoder, uint32_t type, gp_cell first);

/* Whether the variable behind a fixed pointer may get its value in more than one place. */
bool gp_is_reassigned(gp_decoder *decoder, uint32_t pointer);

/* pointers.c */

SpvStorageClass gp_storage_of(const gp_decoder *decoder, uint32_t id);

/* Whether the pointer `id` is the number of a cell. */
bool gp_points_at_cells(const gp_decoder *decoder, uint32_t id);
bool gp_is_device_address(const gp_decoder *decoder, uint32_t id);

uint32_t gp_pointee_type(const gp_decoder *decoder, uint32_t id);

/* The layout of what any other pointer points at, or NULL on failure. */
const gp_layout *gp_pointee_layout(gp_decoder *decoder, uint32_t id);

/* The gp_request.address_view for an access through the pointer `id`. */
const gp_memory_view *gp_address_view(gp_decoder *decoder, uint32_t id);

/* Says that `id` is, or points into, the same thing as `source`. */
void gp_inherit_pointer(gp_decoder *decoder, uint32_t id, uint32_t source);

/* The same for an image or a texel pointer, which shares only its descriptor with `source`. */
void gp_inherit_descriptor(gp_decoder *decoder, uint32_t id, uint32_t source);

/* Says that something is stored through the pointer or into the image `id`. */
void gp_note_written(gp_decoder *decoder, uint32_t id);

/*
 * A matrix's layout is its struct's to say, so a pointer to one, or to a column, may lose it on the
 * way. The first sees each instruction before any is decoded; the second refuses such a pointer.
 */
void gp_note_passed_on(gp_decoder *decoder, const gp_inst *inst);
void gp_check_layout_is_kept(gp_decoder *decoder, uint32_t id);

/* provenance.c */

/* Qualifiers. */
enum {
    GP_NON_READABLE = 1 << 0,
    GP_NON_WRITABLE = 1 << 1,
    GP_RELAXED = 1 << 2,
    GP_COHERENT = 1 << 3,
    GP_RESTRICT = 1 << 4,
    GP_VARYING_DESCRIPTOR = 1 << 5,
    GP_VOLATILE = 1 << 6,
};

/* The effects of a function and its callees, found for strict runs. */
enum {
    GP_READS_OUTSIDE = 1 << 0, /* anything but its own variables */
    GP_WRITES_OUTSIDE = 1 << 1,
    GP_SYNCHRONIZES = 1 << 2,
    GP_STEPS_POINTERS = 1 << 3,
    GP_FIRST_GLOBAL_BIT = 4,
};

/* The effect of naming a global variable. Several may share one. */
static inline uint64_t gp_global_bit(uint32_t variable)
{
    return UINT64_C(1) << (GP_FIRST_GLOBAL_BIT + variable % (64 - GP_FIRST_GLOBAL_BIT));
}

unsigned gp_member_qualifiers(const gp_module *module, uint32_t type, uint32_t member);

/* Call the first for each global variable and each function's instructions, then the second. */
void gp_trace_provenance(gp_decoder *decoder, const gp_inst *inst);
void gp_settle_provenance(gp_decoder *decoder);

/* promises.c */

/* A use is the qualifier that rules it out. */
enum {
    GP_USE_READ = GP_NON_READABLE,
    GP_USE_WRITE = GP_NON_WRITABLE
};

/* Call before emitting a call, and after emitting any result. */
void gp_check_call(gp_decoder *decoder, const gp_inst *call);
void gp_check_uniform_result(gp_decoder *decoder, const gp_inst *inst);

/* Call before emitting an access through the pointer or image `id`. */
void gp_check_promises(gp_decoder *decoder, uint32_t id, unsigned uses);

/* Call before emitting an access chain that takes `index` into an array of the push constants. */
void gp_check_push_constant_index(gp_decoder *decoder, uint32_t index);

/* access.c */

/* Call for each instruction of each function before any is decoded. */
void gp_note_access(gp_decoder *decoder, const gp_inst *inst);

/* Stores a value of the pointer's pointee type, as OpStore does without memory operands. */
void gp_lower_store(gp_decoder *decoder, uint32_t pointer, gp_cell from, uint32_t count);

/*
 * For a load or store of a cooperative matrix: code, not yet emitted, that moves one scalar of
 * `type` between its cell `b` and where its cell `a` points.
 */
gp_code gp_decode_element_transfer(gp_decoder *decoder, const gp_inst *inst,
                                   uint32_t first_memory_operand, uint32_t type);

/* barriers.c */

gp_sync_scope gp_decode_scope(gp_decoder *decoder, uint32_t id);

/* Of a barrier or an atomic, from the ids of its operands. */
gp_semantics gp_decode_semantics(gp_decoder *decoder, uint32_t scope, uint32_t semantics);

/* Of the pointer or image `id`. */
gp_memory_class gp_class_of(const gp_decoder *decoder, uint32_t id);

/* Call for each instruction of each function before any is decoded. */
void gp_note_barrier(gp_decoder *decoder, const gp_inst *inst);

/* What an instruction's operands say of its access under the Vulkan memory model. */
typedef struct {
    bool is_non_private;
    gp_sync_scope made_coherent; /* by MakePointerAvailable, MakeTexelVisible and the like */
} gp_access_operands;

/* The gp_location.coherence of an access through the pointer or image `id`. */
gp_sync_scope gp_decode_coherence(gp_decoder *decoder, uint32_t id, bool is_write,
                                  gp_access_operands operands);

/* Whether a qualifier may be missing only because glslang forgot it. A verdict excuses nothing. */
bool gp_excuses_glslang(const gp_decoder *decoder);

/* control.c */

/* Gives a function's phis the cells in which their predecessors leave them values. */
void gp_prepare_phis(gp_decoder *decoder, const gp_cfg *cfg);

/* Ends the current segment with the block's terminator. `flow` is from gp_study_flow. */
typedef struct gp_block_flow gp_block_flow;
void gp_decode_terminator(gp_decoder *decoder, const gp_cfg *cfg, const gp_block_flow *flow,
                          const gp_block *block);

void gp_lower_call(gp_decoder *decoder, uint32_t function);

/* Replaces the ids that exits name by segments, once all functions are decoded. */
void gp_link_segments(gp_decoder *decoder);

/* flow.c */

struct gp_block_flow {
    uint32_t rank;       /* in reverse postorder */
    uint32_t loop_depth; /* the loops whose back edge it can reach without leaving them */
    uint32_t entries;    /* reachable predecessors */
    bool starts_cycle;   /* a back edge leads to it */
    bool can_finish;     /* some path from it leaves the function */
    uint32_t visit;

    /* For strict runs: the loops with promises that it starts, or that an edge to it leaves. */
    const struct gp_loop_promise *started;
    const struct gp_loop_list *left;
};

/* One for each block, or NULL on failure. */
const gp_block_flow *gp_study_flow(gp_decoder *decoder, const gp_cfg *cfg);

/* In counters.c. Call it before the terminator of a block in a loop. */
void gp_check_loop_counter(gp_decoder *decoder, const gp_cfg *cfg, const gp_block *block);

/* Call at the start of each block. */
void gp_check_loop_promises(gp_decoder *decoder, const gp_block_flow *flow);

/* trace.c */

/* Records a result, or that a block or function ran, if the kernel has a trace. */
void gp_lower_trace(gp_decoder *decoder, const gp_inst *inst);

/* For the sanitizer's coverage and trace. Call around each instruction that runs. */
void gp_watch_before(gp_decoder *decoder, const gp_inst *inst);
void gp_watch_after(gp_decoder *decoder, const gp_inst *inst);

/* Call for each debug instruction in a block. */
void gp_decode_printf(gp_decoder *decoder, const gp_inst *inst);

/* Where to record that a block's terminator branched to an operand; NULL without a trace. */
bool *gp_trace_branch(gp_decoder *decoder, const gp_block *block, uint32_t operand);

/* variables.c */

/* Makes the views of a global variable, and gives it its pointer. */
void gp_declare_global(gp_decoder *decoder, const gp_inst *variable);

/* What each invocation does to a global variable before it starts. */
void gp_initialise_global(gp_decoder *decoder, const gp_inst *variable);

/* built_ins.c */

void gp_lower_built_in(gp_decoder *decoder, uint32_t built_in, gp_cell to, uint32_t count);

#endif
