/*
 * The generator's state, and what its files share.
 *
 * A shader is a run of random statements. Each takes operands from the values in scope and offers
 * its result to later ones; what is still unused when its scope ends is written to an output.
 * Every value in scope is defined, and every float among them is a whole number of at most
 * GP_GEN_FLOAT_LIMIT, so that sums of products are exact in any order and at any width.
 *
 * A seed must mean one shader under every compiler: let at most one argument of a call, or operand
 * of an operator, draw a random number or create an id.
 */
#ifndef GP_FUZZ_GENERATE_GEN_H
#define GP_FUZZ_GENERATE_GEN_H

#include "data/format.h"
#include "fuzz/generate/generate.h"
#include "spirv/builder.h"
#include "spirv/types.h"

enum {
    GP_GEN_FLOAT_LIMIT = 16,
    GP_GEN_INPUT_WORDS = 16,
    GP_GEN_OUTPUT_SLOTS = 12, /* for each invocation */
    GP_GEN_MAX_DEPTH = 4,
    GP_GEN_MAX_TRIPS = 40, /* of one statement, through all the loops and calls around it */
    GP_GEN_MAX_VALUES = 1024,
    GP_GEN_MAX_MEMBERS = 8, /* of a composite */
    GP_GEN_MAX_VARIABLES = 8,
    GP_GEN_MAX_CARRIED = 3,
    GP_GEN_MAX_EDGES = 14,
    GP_GEN_MAX_FUNCTIONS = 2,
    GP_GEN_MAX_PARAMETERS = 3,
    GP_GEN_MAX_MOVES = 32,
    GP_GEN_MAX_CONSTANTS = 4,
};

/* The values form a tree: those in scope at a point are one of them and its ancestors. */
typedef struct {
    uint32_t id;
    uint32_t parent; /* a lower index; 0 is the root, which is no value */
    bool is_used;
    bool is_varying; /* it may differ within a workgroup */
} gp_gen_value;

/* Memory that the invocation may use without a race. */
typedef struct {
    uint32_t pointer;
    bool is_read_only;
    bool is_written; /* since it was initialised */
} gp_gen_variable;

/* Values that statements assign to, and that phis carry through the control flow. */
typedef struct {
    uint32_t ids[GP_GEN_MAX_CARRIED];
} gp_gen_carried;

/* A block that is yet to come, and the edges that lead to it. */
typedef struct {
    uint32_t label;
    uint32_t scope; /* the values that all of the edges have */
    uint32_t edge_count;
    uint32_t blocks[GP_GEN_MAX_EDGES];
    gp_gen_carried carried[GP_GEN_MAX_EDGES];
} gp_gen_join;

typedef enum {
    GP_GEN_FLOW_UNIFORM,  /* the whole workgroup is here together */
    GP_GEN_FLOW_BRANCHED, /* those that took the same branches are */
    GP_GEN_FLOW_LOOSE,    /* nothing is promised */
} gp_gen_flow;

/* Where the next statement stands. A construct changes this for its body, and puts it back. */
typedef struct {
    gp_gen_flow flow;
    uint32_t depth;
    uint32_t trips;         /* how often it can run */
    gp_gen_join *loop_exit; /* each of these three is NULL where no jump may go there */
    gp_gen_join *loop_next;
    gp_gen_join *switch_exit;
    bool may_return;
    bool is_sharing;     /* between two barriers, where others use our part of workgroup memory */
    SpvOp shared_atomic; /* the one operation by which they change it, or OpNop */
} gp_gen_place;

typedef struct {
    uint32_t id;
    uint32_t type; /* an OpTypeFunction */
    uint32_t trips;
    bool is_called;
} gp_gen_function;

/* Their numbers are their bindings. */
typedef enum {
    GP_GEN_INPUT,
    GP_GEN_OUTPUT,
    GP_GEN_UNIFORMS,
    GP_GEN_COUNTERS,
    GP_GEN_RECORDS,
    GP_GEN_ADDRESSES,
    GP_GEN_BUFFER_COUNT,
} gp_gen_buffer;

typedef enum {
    GP_GEN_CANVAS, /* a storage image with a column for each invocation */
    GP_GEN_INTEGER_TEXTURE,
    GP_GEN_FLOAT_TEXTURE,
    GP_GEN_IMAGE_COUNT,
} gp_gen_image_role;

typedef struct {
    uint32_t variable, type; /* the type is the image's, without a sampler */
    SpvDim dim;
    const gp_format *format;
    gp_image_shape shape;
    gp_sampler_state sampler;
} gp_gen_image;

typedef struct {
    gp_module *module;
    gp_builder code;
    gp_random random;
    gp_fuzz_features features;
    bool is_unsafe;
    uint32_t weights[GP_GEN_MAX_MOVES];
    uint32_t u32, boolean; /* types */
    uint32_t types[6];     /* the few that this shader favours, so that its values meet */
    uint32_t type_count;

    /* The interface. Variables are 0 until they are first used. */
    gp_inst *entry_point;
    uint32_t workgroup_size[3];
    uint32_t lane_count;
    uint32_t group_count;
    uint32_t buffers[GP_GEN_BUFFER_COUNT];
    uint32_t buffer_sizes[GP_GEN_BUFFER_COUNT];
    gp_gen_image images[GP_GEN_IMAGE_COUNT];
    uint32_t words_address; /* a type: the device address of a block of words */
    uint32_t push;
    gp_constant constants[GP_GEN_MAX_CONSTANTS];
    uint32_t constant_count;
    uint32_t slot_count;
    uint32_t checksum; /* a Private variable */
    uint32_t shared;   /* a Workgroup array with an element for each invocation */

    gp_gen_function functions[GP_GEN_MAX_FUNCTIONS];
    uint32_t function_count;

    /* The function being written. */
    gp_inst *function;
    bool is_main;
    uint32_t lane, invocation; /* in main: the index in the workgroup, and in the dispatch */
    uint32_t block;
    uint32_t budget; /* of statements */
    uint32_t most_trips;
    gp_gen_place place;
    gp_gen_variable variables[GP_GEN_MAX_VARIABLES];
    uint32_t variable_count;
    gp_gen_carried carried;
    uint32_t carried_count;

    gp_gen_value values[GP_GEN_MAX_VALUES];
    uint32_t newest; /* the index of the last value made, */
    uint32_t scope;  /* and of the last one in scope */
    bool is_varying; /* something that this statement has read is */
    bool wants_uniform;
} gp_gen;

#define GP_GEN(g, op, type, ...) GP_EMIT(&(g)->code, op, type, __VA_ARGS__)
#define GP_GEN_GLSL(g, name, type, ...)                                                            \
    GP_EMIT_GLSL(&(g)->code, GLSLstd450##name, type, __VA_ARGS__)

/* ---- Choices ---- */

static inline bool gp_gen_has(const gp_gen *g, gp_fuzz_feature feature)
{
    return g->features & GP_FUZZ_BIT(feature);
}

/* Whether the shader has statements that invocations must reach together. */
static inline bool gp_gen_needs_company(const gp_gen *g)
{
    return gp_gen_has(g, GP_FUZZ_WORKGROUP) || gp_gen_has(g, GP_FUZZ_SUBGROUPS);
}

/* 0 if `bound` is, as it can be once memory has run out. */
static inline uint32_t gp_gen_below(gp_gen *g, uint64_t bound)
{
    return bound ? (uint32_t)gp_random_below(&g->random, bound) : 0;
}

static inline uint32_t gp_gen_between(gp_gen *g, uint32_t least, uint32_t most)
{
    return least + gp_gen_below(g, most - least + 1);
}

static inline bool gp_gen_chance(gp_gen *g, uint32_t percent)
{
    return gp_gen_below(g, 100) < percent;
}

#define GP_GEN_PICK(g, array) ((array)[gp_gen_below(g, GP_COUNT(array))])

/* Whether to leave out a guard, which only an unsafe shader does. */
static inline bool gp_gen_dares(gp_gen *g)
{
    return g->is_unsafe && gp_gen_chance(g, 70);
}

/* ---- types.c. A "plain" type is a scalar or a vector. ---- */

void gp_gen_choose_types(gp_gen *g);
uint32_t gp_gen_int_scalar(gp_gen *g);
uint32_t gp_gen_int_type(gp_gen *g);
uint32_t gp_gen_float_type(gp_gen *g);
uint32_t gp_gen_plain_type(gp_gen *g);
uint32_t gp_gen_matrix_type(gp_gen *g);
uint32_t gp_gen_any_type(gp_gen *g);
bool gp_gen_is_plain(const gp_gen *g, uint32_t type);
uint32_t gp_gen_length(const gp_gen *g, uint32_t type); /* of a composite; 0 for a scalar */

/* A plain type with other components. */
uint32_t gp_gen_type_like(gp_gen *g, uint32_t type, uint32_t scalar);
uint32_t gp_gen_unsigned_like(gp_gen *g, uint32_t type);

/* A value of `type` that depends on `value`, whatever the two types. */
uint32_t gp_gen_convert(gp_gen *g, uint32_t value, uint32_t type);

/* `op` of a value and a constant of its type. */
uint32_t gp_gen_with_constant(gp_gen *g, SpvOp op, uint32_t value, uint64_t bits);

/* Compares a plain number with another operand. */
uint32_t gp_gen_compare(gp_gen *g, uint32_t value);

/* ---- values.c ---- */

/* Small, at an edge of the width, or any. */
uint64_t gp_gen_bits(gp_gen *g, uint32_t width);
uint32_t gp_gen_constant(gp_gen *g, uint32_t type);

/* Brings a value into scope. It is varying if the current statement is. */
void gp_gen_offer(gp_gen *g, uint32_t id);
void gp_gen_offer_used(gp_gen *g, uint32_t id); /* it need not reach an output */

/* One in scope of that type, or else one made from those. */
uint32_t gp_gen_value_of(gp_gen *g, uint32_t type);
uint32_t gp_gen_operand(gp_gen *g, uint32_t type); /* the same, or a constant */
uint32_t gp_gen_condition(gp_gen *g);

/* A 32-bit index below `length`. */
uint32_t gp_gen_index(gp_gen *g, uint32_t length);

void gp_gen_begin_block(gp_gen *g, uint32_t label);
gp_gen_join gp_gen_new_join(gp_gen *g);

/* Notes an edge from the current block, whose terminator the caller writes. */
void gp_gen_note_edge(gp_gen *g, gp_gen_join *join);
void gp_gen_jump(gp_gen *g, gp_gen_join *join);

/* Begins the join's block, with its phis. It needs at least one edge. */
void gp_gen_arrive(gp_gen *g, const gp_gen_join *join);
void gp_gen_merge(gp_gen *g, const gp_gen_join *merge); /* the same, at a construct's end */

/* Mixes a value into one of the carried ones. */
void gp_gen_carry(gp_gen *g, uint32_t value);

/* ---- interface.c ---- */

/* Declares a buffer that holds one member. */
uint32_t gp_gen_declare_buffer(gp_gen *g, gp_gen_buffer buffer, uint32_t member, uint32_t size);

/* A pointer to a member of what `pointer` points to. The index of a struct's is a constant. */
uint32_t gp_gen_member_pointer(gp_gen *g, uint32_t pointer, uint32_t index);

/* A pointer to an element of a buffer's array. */
uint32_t gp_gen_element_pointer(gp_gen *g, uint32_t buffer, uint32_t index);
uint32_t gp_gen_pointee(const gp_gen *g, uint32_t pointer);
uint32_t gp_gen_load(gp_gen *g, uint32_t pointer);
uint32_t gp_gen_input_word(gp_gen *g, uint32_t index);
uint32_t gp_gen_built_in(gp_gen *g, SpvBuiltIn built_in, uint32_t type);
bool gp_gen_make_job(gp_gen *g, gp_job *job, gp_error *error);

/* A buffer of random words, or of zeros. NULL if memory ran out. */
gp_resource *gp_gen_add_words(gp_gen *g, gp_job *job, const char *name, uint32_t size,
                              bool is_random);

/* ---- outputs.c ---- */

/* A pointer to a word of the output that nothing else uses, or 0 if there is none to be had. */
uint32_t gp_gen_claim_slot(gp_gen *g);

/* Does so for the unused values in scope that are newer than `newest`. */
void gp_gen_flush(gp_gen *g, uint32_t newest);

/* Does so for all that a function has, before it returns. */
void gp_gen_flush_function(gp_gen *g);

/* ---- generate.c ---- */

/* Up to `count` statements, as far as the budget goes. */
void gp_gen_statements(gp_gen *g, uint32_t count);

/* The same, at least one, with their unused values flushed. */
void gp_gen_body(gp_gen *g, uint32_t count);

/* ---- The families' own ---- */

/* Offers a whole float of up to 2,048, after bringing it back to the limit or to an integer. */
void gp_gen_offer_float(gp_gen *g, uint32_t value);

void gp_gen_declare_variables(gp_gen *g);
void gp_gen_declare_record(gp_gen *g);
void gp_gen_declare_shared(gp_gen *g);
void gp_gen_add_variable(gp_gen *g, uint32_t pointer);

/* Begins a function with its first block, its parameters and a few inputs in scope. */
void gp_gen_begin_function(gp_gen *g, uint32_t id, uint32_t type);
void gp_gen_end_function(gp_gen *g);
void gp_gen_write_callee(gp_gen *g, uint32_t budget);
void gp_gen_call_the_uncalled(gp_gen *g);
void gp_gen_return(gp_gen *g);

/* Each adds to the job what the shader has come to need. False if memory ran out. */
bool gp_gen_add_images(gp_gen *g, gp_job *job);
bool gp_gen_add_addresses(gp_gen *g, gp_job *job, uint32_t table);

/* Any atomic operation on a word that is the invocation's own. Offers what it returns. */
void gp_gen_own_atomic(gp_gen *g, uint32_t pointer);

/* A move writes one statement, or returns false, with nothing written, where it does not fit. */
typedef bool gp_gen_move(gp_gen *g);

gp_gen_move gp_gen_read_input, gp_gen_read_built_in, gp_gen_select_pointer, gp_gen_specialize;
gp_gen_move gp_gen_integer_arithmetic, gp_gen_integer_bits, gp_gen_logic, gp_gen_select;
gp_gen_move gp_gen_exact_float, gp_gen_inexact_float, gp_gen_matrix_product;
gp_gen_move gp_gen_rearrange_vector, gp_gen_rearrange_composite;
gp_gen_move gp_gen_load_variable, gp_gen_store_variable, gp_gen_assign;
gp_gen_move gp_gen_if, gp_gen_switch, gp_gen_loop, gp_gen_early_exit, gp_gen_call;
gp_gen_move gp_gen_share, gp_gen_atomic, gp_gen_subgroup_operation;
gp_gen_move gp_gen_storage_image, gp_gen_fetch, gp_gen_sample, gp_gen_address;

#endif
