#include "syntax/expression.h"

static const char overflows[] = "overflows 64 bits";

/* The functions that can fail return the reason, or NULL. */

static const char *divide(gp_expression_op op, int64_t a, int64_t b, int64_t *result)
{
    if (b == 0)
        return "divides by zero";
    if (a == INT64_MIN && b == -1)
        return overflows;
    if (op == GP_EXPR_REMAINDER) {
        *result = a % b;
        return NULL;
    }
    bool truncated_downwards = a % b != 0 && (a < 0) == (b < 0);
    *result = a / b + (op == GP_EXPR_CEIL_DIV && truncated_downwards);
    return NULL;
}

static const char *shift(gp_expression_op op, int64_t a, int64_t count, int64_t *result)
{
    if (count < 0 || count > 63)
        return "shifts by a count outside 0 to 63";
    if (op == GP_EXPR_SHIFT_RIGHT) {
        *result = a < 0 ? ~(~a >> count) : a >> count;
        return NULL;
    }
    return __builtin_mul_overflow(a, UINT64_C(1) << count, result) ? overflows : NULL;
}

static int64_t apply_total(gp_expression_op op, int64_t a, int64_t b)
{
    switch (op) {
    case GP_EXPR_BIT_AND:
        return a & b;
    case GP_EXPR_BIT_OR:
        return a | b;
    case GP_EXPR_BIT_XOR:
        return a ^ b;
    case GP_EXPR_LESS:
        return a < b;
    case GP_EXPR_LESS_EQUAL:
        return a <= b;
    case GP_EXPR_GREATER:
        return a > b;
    case GP_EXPR_GREATER_EQUAL:
        return a >= b;
    case GP_EXPR_EQUAL:
        return a == b;
    case GP_EXPR_NOT_EQUAL:
        return a != b;
    case GP_EXPR_MIN:
        return a < b ? a : b;
    default:
        return a > b ? a : b;
    }
}

static const char *apply(gp_expression_op op, int64_t a, int64_t b, int64_t *result)
{
    switch (op) {
    case GP_EXPR_ADD:
        return __builtin_add_overflow(a, b, result) ? overflows : NULL;
    case GP_EXPR_SUBTRACT:
        return __builtin_sub_overflow(a, b, result) ? overflows : NULL;
    case GP_EXPR_MULTIPLY:
        return __builtin_mul_overflow(a, b, result) ? overflows : NULL;
    case GP_EXPR_DIVIDE:
    case GP_EXPR_REMAINDER:
    case GP_EXPR_CEIL_DIV:
        return divide(op, a, b, result);
    case GP_EXPR_SHIFT_LEFT:
    case GP_EXPR_SHIFT_RIGHT:
        return shift(op, a, b, result);
    default:
        *result = apply_total(op, a, b);
        return NULL;
    }
}

static const char *evaluate_operator(const gp_term *term, const int64_t *values, int64_t *result);

/* Most terms are leaves, and constraints are evaluated millions of times, so those cost no call. */
static inline const char *evaluate(const gp_term *term, const int64_t *values, int64_t *result)
{
    if (term->op != GP_EXPR_NUMBER && term->op != GP_EXPR_VARIABLE)
        return evaluate_operator(term, values, result);
    *result = term->op == GP_EXPR_NUMBER ? term->value : values[term->value];
    return NULL;
}

static const char *evaluate_operator(const gp_term *term, const int64_t *values, int64_t *result)
{
    int64_t a = 0, b = 0;
    const char *fault = evaluate(term->operands[0], values, &a);
    if (term->op == GP_EXPR_CONDITIONAL)
        return fault ?: evaluate(term->operands[a ? 1 : 2], values, result);
    return fault ?: evaluate(term->operands[1], values, &b) ?: apply(term->op, a, b, result);
}

bool gp_expression_evaluate(const gp_expression *expression, const int64_t *values, int64_t *result,
                            gp_error *error)
{
    const char *fault = evaluate(expression->root, values, result);
    if (fault)
        gp_fail(error, GP_ERROR_INPUT, "'%s' %s", expression->text, fault);
    return !fault;
}

bool gp_expression_uses(const gp_expression *expression, size_t variable)
{
    for (size_t i = 0; i < expression->variable_count; i++) {
        if (expression->variables[i] == variable)
            return true;
    }
    return false;
}
