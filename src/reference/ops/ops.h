/* The pure operations of SPIR-V and GLSL.std.450, on values that may be uncertain.
 *
 * The machine fills in a gp_operation once, checks it, and evaluates it any number of times.
 * Instructions that only move components (construct, extract, insert, shuffle, copy) are the
 * machine's. spirv/integer.h has an inline path for exact integers. */
#ifndef GP_REFERENCE_OPS_OPS_H
#define GP_REFERENCE_OPS_OPS_H

#include "reference/ops/value.h"
#include "spirv/integer.h"

enum {
    GP_OP_MAX_OPERANDS = 4,
    GP_OP_MAX_COMPONENTS = 16
};

/* A scalar (1 x 1), vector (rows x 1) or matrix, whose components lie column after column. */
typedef struct {
    uint8_t type;  /* gp_scalar_type; GP_TYPE_UNKNOWN for a bool */
    uint8_t width; /* of that type, in bits; 1 for a bool */
    uint8_t rows, columns;
} gp_shape;

#define GP_BOOL_SHAPE ((gp_shape){GP_TYPE_UNKNOWN, 1, 1, 1})

/* The shape of one number. */
static inline gp_shape gp_shape_of_type(gp_scalar_type type)
{
    return (gp_shape){(uint8_t)type, (uint8_t)(8 * gp_scalar_size(type)), 1, 1};
}

static inline bool gp_shape_is_bool(gp_shape shape)
{
    return shape.width == 1;
}

static inline unsigned gp_shape_count(gp_shape shape)
{
    return (unsigned)shape.rows * shape.columns;
}

/* A row of the opcode tables. */
typedef struct gp_op gp_op;

/* NULL where the opcode is not a pure operation known here. Modf and Frexp give the rows of
 * ModfStruct and FrexpStruct: the machine stores the second result through the pointer. */
const gp_op *gp_op_core(uint32_t opcode);
const gp_op *gp_op_glsl(uint32_t instruction);

/* How many ids it reads. A literal after them, the packed vector format, can be ignored. */
unsigned gp_op_operand_count(const gp_op *op);

/* Whether it is OpDot, or another product of vectors and matrices. A third operand is added. */
bool gp_op_sums_products(const gp_op *op);

/* 2 where the result is a struct of two members, else 1. */
unsigned gp_op_result_count(const gp_op *op);

/* A result's FPRoundingMode decoration is SpvFPRoundingMode + 1. */
typedef enum {
    GP_ROUND_ANY,
    GP_ROUND_NEAREST_EVEN,
    GP_ROUND_TO_ZERO,
    GP_ROUND_UP,
    GP_ROUND_DOWN,
} gp_rounding;

/* The other decorations of a result that change its meaning. */
enum {
    GP_OP_NO_CONTRACTION = 1 << 0,
    GP_OP_RELAXED = 1 << 1,
    GP_OP_NO_SIGNED_WRAP = 1 << 2,
    GP_OP_NO_UNSIGNED_WRAP = 1 << 3,
    GP_OP_SATURATED = 1 << 4, /* SaturatedToLargestFloat8NormalConversionEXT */
    GP_OP_ATOMIC = 1 << 5,    /* No decoration: a sum's terms come in any order, however many. */
    GP_OP_TAKES_NEGATIVES = 1 << 6, /* Nor this: a remainder under maintenance8. */
};

typedef struct {
    const gp_op *op;
    gp_shape result, second_result;
    gp_shape operands[GP_OP_MAX_OPERANDS];
    uint8_t decorations; /* GP_OP_* */
    uint8_t rounding;    /* gp_rounding */
    uint32_t origin;     /* Goes into the tags that this operation makes. */
} gp_operation;

/* Whether the shapes suit the opcode. Evaluating an operation that passes is safe for any values,
 * even if the module was never validated. */
bool gp_operation_is_valid(const gp_operation *operation);

/* Writes the result's components, and then the second result's. `result` must not overlap an
 * operand. It cannot fail, but see gp_arith.failed. */
void gp_evaluate(gp_arith *arith, const gp_operation *operation, const gp_value *const operands[],
                 gp_value *result);

/* What OpSelect gives for one component of any type; for selecting structs and arrays. */
gp_value gp_value_select(const gp_arith *arith, gp_value condition, gp_value if_true,
                         gp_value if_false);

/* One component after it passed through a RelaxedPrecision variable, member, load or parameter. */
gp_value gp_value_relax(gp_arith *arith, gp_shape shape, gp_value value, uint32_t origin);

/* A component chosen among others: a float's zero has either sign, unless a mode keeps it. */
gp_value gp_value_forget_zero_sign(gp_arith *arith, gp_shape shape, gp_value value,
                                   uint32_t origin);

/*
 * A component that was only moved. Without SignedZeroInfNanPreserve, a float's -0 may be +0 and its
 * infinity or NaN anything; with it, a NaN may be any NaN.
 */
gp_value gp_value_forget_specials(gp_arith *arith, gp_shape shape, gp_value value, uint32_t origin);

/* The operation with which an OpAtomic* read-modify-write or an OpGroupNonUniform* arithmetic
 * instruction combines two scalars, or NULL. IIncrement and IDecrement add and subtract: pass 1.
 * A chain of float additions or multiplications is bounded for every order of its terms. */
const gp_op *gp_op_combiner(uint32_t opcode);

/* A combiner on scalars of `shape`, for the functions below. The caller may add decorations. */
gp_operation gp_combination(const gp_op *combiner, gp_shape shape, uint32_t origin);

/* What it does to the bits of operands without tags, to be cut to its width; NULL if it gives tags.
 */
gp_int_function *gp_plain_combiner(const gp_arith *arith, const gp_operation *combination);

gp_value gp_combine(gp_arith *arith, const gp_operation *combination, gp_value a, gp_value b);

/* The result for one value, which a driver may or may not combine with the identity. */
gp_value gp_combine_one(gp_arith *arith, const gp_operation *combination, gp_value value);

/* The result for none: what an exclusive scan gives its first invocation. */
gp_value gp_combine_none(gp_arith *arith, const gp_operation *combination);

#endif
