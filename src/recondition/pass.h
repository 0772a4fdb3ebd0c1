/*
 * Private to src/recondition: what a rule is given, the rules, and what they are made of.
 *
 * Whether a place needs a guard must depend on the input alone, never on another guard having been
 * placed, so that leaving out one rule does not change another. Failure is the module's sticky one.
 */
#ifndef GP_RECONDITION_PASS_H
#define GP_RECONDITION_PASS_H

#include "base/map.h"
#include "recondition/recondition.h"
#include "spirv/builder.h"
#include "spirv/cfg.h"
#include "spirv/constants.h"
#include "spirv/decorations.h"
#include "spirv/types.h"

typedef struct {
    bool has_null;    /* whether OpConstantNull may have this type */
    uint32_t scalars; /* saturates; an array of unknown length counts as many */
} gp_type_facts;

typedef struct {
    gp_module *module;
    gp_recondition_options options;

    uint32_t input_bound;
    const gp_type_facts *types; /* by id, below `input_bound` */
    gp_cfg *functions;          /* of the input */
    size_t function_count;

    gp_rule rule;
    gp_inst *function; /* the OpFunction around the instruction that a rule is looking at */
    gp_builder cursor;
    gp_map last_indices; /* {function, buffer} -> the id of its runtime array's last index */

    gp_guard_site *sites;
    size_t site_count;
} gp_guard_pass;

/* Records that `inst` needs a guard and puts the cursor in front of it. False without memory. */
bool gp_begin_guard(gp_guard_pass *pass, gp_inst *inst);

/* These are shown each instruction of the input. */
void gp_guard_division(gp_guard_pass *pass, gp_inst *inst);
void gp_guard_shift(gp_guard_pass *pass, gp_inst *inst);
void gp_guard_bit_field(gp_guard_pass *pass, gp_inst *inst);
void gp_guard_wrap(gp_guard_pass *pass, gp_inst *inst);
void gp_guard_index(gp_guard_pass *pass, gp_inst *inst);
void gp_guard_shuffle(gp_guard_pass *pass, gp_inst *inst);
void gp_guard_image(gp_guard_pass *pass, gp_inst *inst);
void gp_guard_conversion(gp_guard_pass *pass, gp_inst *inst);
void gp_guard_domain(gp_guard_pass *pass, gp_inst *inst);
void gp_guard_contraction(gp_guard_pass *pass, gp_inst *inst);
void gp_guard_assumption(gp_guard_pass *pass, gp_inst *inst);
void gp_guard_undef(gp_guard_pass *pass, gp_inst *inst);

/* These see the module whole. */
void gp_guard_pointers(gp_guard_pass *pass);
void gp_guard_uninitialised(gp_guard_pass *pass);
void gp_guard_workgroup(gp_guard_pass *pass);
void gp_guard_coherence(gp_guard_pass *pass);
void gp_guard_unreachable(gp_guard_pass *pass);
void gp_guard_loops(gp_guard_pass *pass);

/* Fails if gp_guard_workgroup would take too long. */
bool gp_check_entry_point_count(const gp_module *module, gp_error *error);

/*
 * What can be said of types and values without running the module, so that needless guards are left
 * out. Each answer holds for every component.
 */

/* By id. NULL if memory ran out. */
const gp_type_facts *gp_find_type_facts(gp_module *module);
gp_type_facts gp_facts_of(const gp_guard_pass *pass, uint32_t type);

/* The width in bits of the scalars of the value `id`, within 1 to 64. */
uint32_t gp_value_width(const gp_module *module, uint32_t id);

/* Bounds on an integer value, read as unsigned. */
typedef struct {
    uint64_t low, high;
} gp_integer_range;

gp_integer_range gp_integer_range_of(const gp_module *module, uint32_t id);

/* Whether that range holds nothing but 0. */
bool gp_is_zero(const gp_module *module, uint32_t id);

/* False unless `id` is a constant. */
bool gp_float_constant(const gp_module *module, uint32_t id, uint32_t component, double *value);

/* Whether the module asks for a float control at the width of the value `id`. */
bool gp_has_float_mode(const gp_module *module, SpvExecutionMode mode, uint32_t id);

typedef struct {
    double least_normal, greatest;
    uint32_t digits;       /* binary ones, with the hidden bit */
    uint32_t max_exponent; /* as frexp counts it */
} gp_float_format;

/* That of the value `id`. */
const gp_float_format *gp_float_format_of(const gp_module *module, uint32_t id);

/*
 * The pieces that guards are made of. Each emits at the pass's cursor and works on scalars and
 * vectors alike. In front of an OpSpecConstantOp, the integer ones emit further OpSpecConstantOps.
 */

enum {
    GP_GUARD_MAX_COMPONENTS = 4
};

/* An instruction's opcode and operands, seen through OpSpecConstantOp and OpExtInst. */
SpvOp gp_operation(const gp_inst *inst);
uint32_t *gp_arguments(gp_inst *inst);

/* ---- Conditions ---- */

uint32_t gp_compare(gp_guard_pass *pass, SpvOp comparison, uint32_t a, uint32_t b);
uint32_t gp_both(gp_guard_pass *pass, uint32_t a, uint32_t b);
uint32_t gp_either(gp_guard_pass *pass, uint32_t a, uint32_t b);

/* `condition` may be a scalar although the values are vectors. */
uint32_t gp_select(gp_guard_pass *pass, uint32_t condition, uint32_t if_true, uint32_t if_false);

/* ---- Integers ---- */

/* A constant of the type of the value `like`. */
uint32_t gp_int_like(gp_guard_pass *pass, uint32_t like, uint64_t bits);

/* `value` `op` a constant, for a comparison and for arithmetic. */
uint32_t gp_compare_int(gp_guard_pass *pass, SpvOp comparison, uint32_t value, uint64_t bits);
uint32_t gp_apply_int(gp_guard_pass *pass, SpvOp op, uint32_t value, uint64_t bits);

/* UMin, SMax or the like, with the type of `a`. */
uint32_t gp_extremum(gp_guard_pass *pass, enum GLSLstd450 which, uint32_t a, uint32_t b);

/* Sign-extended or cut to the width of `type`; `value` itself if it has that width. */
uint32_t gp_resize(gp_guard_pass *pass, uint32_t value, uint32_t type);

/* The same for a scalar, with a result of exactly the unsigned 32-bit type. */
uint32_t gp_to_u32(gp_guard_pass *pass, uint32_t value);

/* `count` - 1, or 0 if `count` is. */
uint32_t gp_last_of(gp_guard_pass *pass, uint32_t count);

/* `index`, or `last` if `index` is negative or greater. Their widths may differ. */
uint32_t gp_clamp_index(gp_guard_pass *pass, uint32_t index, uint32_t last);

/* ---- Floats ---- */

/* A NaN lies in no interval. `high` may be infinite. */
typedef struct {
    double low, high;
    bool low_is_open, high_is_open;
} gp_interval;

/* Of the type of the value `like`, without denormals if those may be flushed to zero. */
gp_interval gp_positive_numbers(const gp_module *module, uint32_t like);

/* Whether `value` is a constant that lies in the interval. Emits nothing. */
bool gp_is_constant_within(const gp_module *module, uint32_t value, gp_interval interval);

uint32_t gp_test_within(gp_guard_pass *pass, uint32_t value, gp_interval interval);

/* Whether `value` is neither zero, a denormal that may be flushed to zero, nor a NaN. */
bool gp_is_constant_nonzero(const gp_module *module, uint32_t value);
uint32_t gp_test_nonzero(gp_guard_pass *pass, uint32_t value);

/* A float operation that is held to a rounding of its own. */
uint32_t gp_emit_pinned(gp_guard_pass *pass, SpvOp op, uint32_t a, uint32_t b);

/* `value` where `condition` holds, else the constant `safe`. */
uint32_t gp_keep_if(gp_guard_pass *pass, uint32_t condition, uint32_t value, double safe);

/*
 * A whole guard: holds the first argument of `inst` in the interval, unless it is known to lie
 * there.
 */
void gp_guard_interval(gp_guard_pass *pass, gp_inst *inst, gp_interval interval, double safe);

/* ---- Anything ---- */

/* For a new handle on a descriptor, in case the one that it stands for is not uniform. */
void gp_mark_non_uniform(gp_module *module, uint32_t id);

/* It starts as the constant `initializer`, and enters every entry point's interface at the end. */
uint32_t gp_add_private_variable(gp_module *module, const char *name, uint32_t initializer);

/* Zero, or an OpUndef for a type without a null. */
uint32_t gp_default_value(gp_guard_pass *pass, uint32_t type);

/* Makes the terminator `inst` return from `function`, with the default value if one is due. */
void gp_rewrite_as_return(gp_guard_pass *pass, const gp_inst *function, gp_inst *inst);

#endif
