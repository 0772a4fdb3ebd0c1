/* Integer expressions over named variables, such as "ceil_div(n, WG * PER)".
 *
 * The operators and their precedence are C's, on signed 64-bit values, with min, max and ceil_div
 * as the only functions. Where C leaves a result undefined (overflow, division by zero, a shift
 * out of range), evaluation fails. &&, || and ?: skip the operand that they do not need. */
#ifndef GP_SYNTAX_EXPRESSION_H
#define GP_SYNTAX_EXPRESSION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"

#define GP_EXPRESSION_MAX_LENGTH 4096
#define GP_EXPRESSION_MAX_DEPTH 64

/* The unary and logical operators are written with these: -a is a * -1. */
typedef enum {
    GP_EXPR_NUMBER,
    GP_EXPR_VARIABLE,
    GP_EXPR_CONDITIONAL,
    GP_EXPR_ADD,
    GP_EXPR_SUBTRACT,
    GP_EXPR_MULTIPLY,
    GP_EXPR_DIVIDE,
    GP_EXPR_REMAINDER,
    GP_EXPR_CEIL_DIV,
    GP_EXPR_SHIFT_LEFT,
    GP_EXPR_SHIFT_RIGHT,
    GP_EXPR_BIT_AND,
    GP_EXPR_BIT_OR,
    GP_EXPR_BIT_XOR,
    GP_EXPR_LESS,
    GP_EXPR_LESS_EQUAL,
    GP_EXPR_GREATER,
    GP_EXPR_GREATER_EQUAL,
    GP_EXPR_EQUAL,
    GP_EXPR_NOT_EQUAL,
    GP_EXPR_MIN,
    GP_EXPR_MAX,
} gp_expression_op;

typedef struct gp_term {
    gp_expression_op op;
    const struct gp_term *operands[3]; /* the third is a conditional's */
    int64_t value;                     /* the number, or the variable's index */
} gp_term;

/* Immutable once compiled, so threads may share one. It lives in the arena given to compile. */
typedef struct {
    const char *text;
    const gp_term *root;
    size_t *variables; /* those that it names, in ascending order and each once */
    size_t variable_count;
} gp_expression;

/* Variable i is called names[i]. Returns NULL for bad syntax, an unknown name or a text past the
 * limits; the message quotes the text, and the caller adds the file and line. */
const gp_expression *gp_expression_compile(gp_arena *arena, const char *text,
                                           const char *const *names, size_t name_count,
                                           gp_error *error);

/* Reads values[i] only for the variables that the expression uses, and allocates nothing. `error`
 * may be NULL, which spares the cost of a message. */
bool gp_expression_evaluate(const gp_expression *expression, const int64_t *values, int64_t *result,
                            gp_error *error);

bool gp_expression_uses(const gp_expression *expression, size_t variable);

/* As gp_text_to_unsigned, but "010" is refused: C and the two versions of YAML disagree on it. */
bool gp_expression_literal(const char *text, size_t length, uint64_t *value, gp_error *error);

/* Whether an expression could refer to a variable called `name`. */
bool gp_expression_is_name(const char *name);

/* Compiles and evaluates a text without variables, such as "1 << 20". */
bool gp_expression_constant(const char *text, int64_t *result, gp_error *error);

#endif
