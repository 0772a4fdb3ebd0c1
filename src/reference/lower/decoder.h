/*
 * What the files that decode instructions share. Modules may be invalid, so each operand is checked
 * for the cells that its user will touch. Failure is sticky: afterwards these functions return
 * harmless values, and the kernel is never run.
 */
#ifndef GP_REFERENCE_LOWER_DECODER_H
#define GP_REFERENCE_LOWER_DECODER_H

#include "base/map.h"
#include "reference/lower/kernel.h"
#include "reference/ops/ops.h"
#include "spirv/cfg.h"
#include "spirv/uses.h"

/* Some of a kernel's atomic instructions. */
typedef struct {
    const void *kind; /* see gp_atomic_kind: that of the latest */
    bool is_ordered;  /* they may leave or give what depends on their order */
} gp_atomic_mix;

/* There is one for every id, so the fields are in the order that leaves no gaps. */
typedef struct {
    gp_cell cell;              /* of a value; of a function's return value */
    uint32_t count;            /* cells of that value, or of any value of this type */
    uint32_t segment;          /* where a block or function starts; 0 if it is never reached */
    uint32_t phi_moves;        /* of a block: its first gp_phi_move, counted from 1 */
    gp_cell inbox;             /* of a phi */
    unsigned inner_qualifiers; /* of a type: those of any member, at any depth */
    gp_shape shape;            /* of a type, once gp_decode_require_shape has found it */
    bool is_in_loop;           /* of a block */
    bool shares_variable;      /* its cells are a variable's, which may change after its last use */
    bool holds_floats;         /* of a type */

    /* See matrices/matrices.h. */
    bool is_elementwise; /* the test of a loop over elements, or a pointer to its current one */
    const struct gp_matrix *matrix;      /* of a type; of that test */
    const struct gp_tensor_type *tensor; /* of a type */

    /* See provenance.c. */
    uint64_t possible;   /* the qualifiers that it may have; of a function, its effects */
    uint64_t source;     /* stands for the place that a device address was taken from */
    uint64_t member;     /* likewise for the member of a block that it points into; or 0 */
    unsigned qualifiers; /* of a pointer or an image */

    /* About a pointer. */
    bool is_fixed; /* it always points at the cell `target` */
    bool has_atomics;
    bool is_written;   /* a variable that something may store to */
    bool is_passed_on; /* to where only its type is known, such as a phi or a parameter */
    bool is_descriptor_array;
    uint32_t view_count; /* of a variable */
    gp_cell target;
    uint32_t root;                /* the variable that it points into, or 0 if that varies */
    const gp_block *first_stored; /* of a local variable: where all of it was first stored to */
    const gp_layout *layout;      /* of the pointee; NULL if its type says it all */
} gp_decoded_id;

/* What a block passes to a phi of one of its successors. */
typedef struct {
    uint32_t value;
    uint32_t count;
    gp_cell inbox;
    uint32_t next;
} gp_phi_move;

/* Whatever is possible of one id is possible of another. */
typedef struct {
    uint32_t from, to;
} gp_flow;

typedef struct {
    gp_arena *arena;
    const gp_job *job;
    gp_kernel *kernel;
    gp_module *module;
    gp_error *error;
    bool failed;

    gp_uses uses;
    gp_decoded_id *ids;
    gp_buffer lifetimes;
    const gp_inst *inst; /* being decoded */
    const gp_inst *function;
    const gp_block *block;
    gp_phi_move *phi_moves;
    size_t phi_move_count;
    gp_flow *flows;
    size_t flow_count;
    uint32_t atomic_sites;
    gp_atomic_mix atomics, resource_atomics;
    bool has_unusual_atomics; /* not of words, or of too narrow a scope for their memory */

    /* The classes that some barrier releases without MakeAvailable, or acquires without
     * MakeVisible. */
    unsigned lack_availability, lack_visibility;
    gp_map coherent_members; /* from a `member` with a NonPrivate access to the scope of that */
    bool writes_any_view;
    bool has_loops;

    gp_decoded_id spare_facts;
    gp_segment spare_segment;
} gp_decoder;

typedef void gp_decode_function(gp_decoder *decoder, const gp_inst *inst);

/* Each family of instructions has a table of these, which ends with a NULL `decode`. */
typedef struct {
    SpvOp op;
    gp_decode_function *decode;
} gp_decode_rule;

/* Fails with the code and a message, unless something has failed before. */
void gp_decode_fail(gp_decoder *decoder, gp_error_code code, const char *format, ...)
    GP_PRINTF(3, 4);

/* Fails, blaming the current instruction's operands, unless `holds`; true while all is well. */
bool gp_decode_check(gp_decoder *decoder, bool holds);

/* Fails by naming an instruction that is not supported. */
void gp_decode_refuse(gp_decoder *decoder, const gp_inst *inst);

/* Zeroed memory for a handler's details, or NULL. */
void *gp_decode_alloc(gp_decoder *decoder, size_t count, size_t size);

/* Passes on the result of a GP_PUSH or another allocation, and fails if it is NULL. */
void *gp_decode_keep(gp_decoder *decoder, void *allocation);

static inline gp_decoded_id *gp_facts(gp_decoder *decoder, uint32_t id)
{
    if (id != 0 && id < decoder->module->bound)
        return &decoder->ids[id];
    decoder->spare_facts = (gp_decoded_id){0};
    return &decoder->spare_facts;
}

/* Cells that no id owns. */
gp_cell gp_decode_reserve(gp_decoder *decoder, uint32_t count, gp_lifetime lifetime);

/* Says that a value is in cells which hold it already, and will for as long as it is used. */
void gp_decode_share(gp_decoder *decoder, uint32_t id, gp_cell first, bool is_variable);

/* Gives a cell a value that no code changes. */
void gp_decode_preset(gp_decoder *decoder, gp_cell cell, uint64_t bits);

/* The first cell of the value `id`, which must have `count` of them. */
gp_cell gp_decode_cell(gp_decoder *decoder, uint32_t id, uint32_t count);

/* A scalar constant, after specialization. */
uint64_t gp_decode_constant(gp_decoder *decoder, uint32_t id);

/* How many members a composite type has, after specialization; 0 for any other type. */
uint64_t gp_decode_length(gp_decoder *decoder, uint32_t type);

/* Steps from `*type` into one of its members, and returns how many cells come before that. */
uint32_t gp_decode_member(gp_decoder *decoder, uint32_t *type, uint64_t index);

/* NULL on failure. */
const gp_layout *gp_decode_layout(gp_decoder *decoder, uint32_t type);

/* Those of SPV_EXT_long_vector have no shape. They are held, indexed and moved as arrays are. */
bool gp_is_long_vector(const gp_decoder *decoder, uint32_t type);

/* False unless the type is a scalar, vector, matrix or device address. */
bool gp_decode_shape(const gp_decoder *decoder, uint32_t type, gp_shape *shape);

/* The shape of a type, or of a value, that must have one. */
gp_shape gp_decode_require_shape(gp_decoder *decoder, uint32_t type);
gp_shape gp_decode_shape_of(gp_decoder *decoder, uint32_t id);

/* The origin of the current instruction. */
uint32_t gp_decode_origin(const gp_decoder *decoder);

/* Appends code to the current segment, and gives it its origin. `run_batch` may be NULL. */
void gp_lower_code(gp_decoder *decoder, gp_code code);
void gp_lower_copy(gp_decoder *decoder, gp_cell to, gp_cell from, uint32_t count);
void gp_lower_fill(gp_decoder *decoder, gp_cell to, uint32_t count, gp_value value);

/* Fills `total` cells with copies of the `count` from `from` on. */
void gp_lower_repeats(gp_decoder *decoder, gp_cell to, uint32_t total, gp_cell from,
                      uint32_t count);

/*
 * Code whose lanes depend on each other, so that its handler is for the whole batch. Its `sync` is
 * GP_SYNC_SUBGROUP unless it is given.
 */
void gp_lower_collective(gp_decoder *decoder, gp_handler *run_batch, gp_code code);

/* steering.c: sets the kernel's `steering`, once all is decoded. */
void gp_find_steering(gp_decoder *decoder);

gp_segment *gp_current_segment(gp_decoder *decoder);

/* Returns the new segment's number. */
uint32_t gp_begin_segment(gp_decoder *decoder);

#endif
