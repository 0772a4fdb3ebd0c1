/* A precedence-climbing parser. The first fault is kept and ends the text, so that every loop
 * stops. */
#include "syntax/expression.h"

#include <ctype.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text.h"

#define DIGITS "0123456789"
#define NAME_CHARACTERS DIGITS "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

typedef struct {
    gp_arena *arena;
    const char *at;
    const char *number; /* the text of the last literal, or NULL */
    size_t number_length;
    const char *const *names;
    size_t name_count;
    gp_expression expression;
    unsigned nesting;
    gp_error *error;
    bool failed;
} parser;

enum {
    LEVEL_OR = 1,
    LEVEL_AND = 2,
    LEVEL_RELATION = 7
};

typedef struct {
    const char *text;
    unsigned level;
    gp_expression_op op;
} binary_operator;

/* Longer spellings come first, so that "<" does not match the start of "<<". */
static const binary_operator binary_operators[] = {
    {"||", LEVEL_OR, GP_EXPR_CONDITIONAL},
    {"&&", LEVEL_AND, GP_EXPR_CONDITIONAL},
    {"==", 6, GP_EXPR_EQUAL},
    {"!=", 6, GP_EXPR_NOT_EQUAL},
    {"<<", 8, GP_EXPR_SHIFT_LEFT},
    {">>", 8, GP_EXPR_SHIFT_RIGHT},
    {"<=", LEVEL_RELATION, GP_EXPR_LESS_EQUAL},
    {">=", LEVEL_RELATION, GP_EXPR_GREATER_EQUAL},
    {"<", LEVEL_RELATION, GP_EXPR_LESS},
    {">", LEVEL_RELATION, GP_EXPR_GREATER},
    {"|", 3, GP_EXPR_BIT_OR},
    {"^", 4, GP_EXPR_BIT_XOR},
    {"&", 5, GP_EXPR_BIT_AND},
    {"+", 9, GP_EXPR_ADD},
    {"-", 9, GP_EXPR_SUBTRACT},
    {"*", 10, GP_EXPR_MULTIPLY},
    {"/", 10, GP_EXPR_DIVIDE},
    {"%", 10, GP_EXPR_REMAINDER},
};

static const struct {
    const char *name;
    gp_expression_op op;
} functions[] = {{"min", GP_EXPR_MIN}, {"max", GP_EXPR_MAX}, {"ceil_div", GP_EXPR_CEIL_DIV}};

static const gp_term *parse_conditional(parser *p);

GP_PRINTF(3, 4) static const gp_term *fail(parser *p, gp_error_code code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!p->failed)
        gp_error_vset(p->error, code, format, arguments);
    va_end(arguments);
    p->failed = true;
    p->at = "";
    return NULL;
}

static const gp_term *make(parser *p, gp_term term)
{
    return gp_arena_copy(p->arena, &term, sizeof term) ?: fail(p, GP_ERROR_MEMORY, "out of memory");
}

static const gp_term *make_number(parser *p, int64_t value)
{
    return make(p, (gp_term){GP_EXPR_NUMBER, .value = value});
}

static const gp_term *make_binary(parser *p, gp_expression_op op, const gp_term *a,
                                  const gp_term *b)
{
    return make(p, (gp_term){op, {a, b}});
}

static bool looking_at(parser *p, const char *token)
{
    p->at += strspn(p->at, " \t\r\n");
    return strncmp(p->at, token, strlen(token)) == 0;
}

static bool accept(parser *p, const char *token)
{
    if (!looking_at(p, token))
        return false;
    p->at += strlen(token);
    return true;
}

static const gp_term *fail_expecting(parser *p, const char *what)
{
    if (*p->at == '\0')
        return fail(p, GP_ERROR_INPUT, "expected %s at the end", what);
    if (looking_at(p, "and ") || looking_at(p, "or "))
        return fail(p, GP_ERROR_INPUT, "the operators are C's: write && and ||");
    return fail(p, GP_ERROR_INPUT, "expected %s at '%.20s'", what, p->at);
}

static bool spells(const char *text, size_t length, const char *word)
{
    return strlen(word) == length && memcmp(text, word, length) == 0;
}

bool gp_expression_literal(const char *text, size_t length, uint64_t *value, gp_error *error)
{
    if (!gp_text_to_unsigned(text, length, value, error))
        return false;
    if (*value >= 10 && text[0] == '0' && !isalpha((unsigned char)text[1]))
        return gp_fail(error, GP_ERROR_INPUT,
                       "%.*s may be octal or decimal; drop the leading zero, or write 0o",
                       (int)GP_MIN(length, 40), text);
    return true;
}

static const gp_term *parse_number(parser *p)
{
    size_t length = strspn(p->at, NAME_CHARACTERS ".");
    uint64_t value = 0;
    gp_error why;
    if (!gp_expression_literal(p->at, length, &value, &why))
        return fail(p, why.code, "%s", why.message);
    if (value > INT64_MAX)
        return fail(p, GP_ERROR_INPUT, "%.*s overflows 64 bits", (int)length, p->at);
    p->number = p->at;
    p->number_length = length;
    p->at += length;
    return make_number(p, (int64_t)value);
}

/* min and max take two arguments or more, and ceil_div exactly two. */
static const gp_term *parse_arguments(parser *p, gp_expression_op op)
{
    const gp_term *term = parse_conditional(p);
    if (!accept(p, ","))
        return fail_expecting(p, "',' and a second argument");
    do
        term = make_binary(p, op, term, parse_conditional(p));
    while (op != GP_EXPR_CEIL_DIV && accept(p, ","));
    return accept(p, ")") ? term : fail_expecting(p, "')'");
}

static const gp_term *parse_call(parser *p, const char *name, size_t length)
{
    for (size_t i = 0; i < GP_COUNT(functions); i++) {
        if (spells(name, length, functions[i].name))
            return parse_arguments(p, functions[i].op);
    }
    return fail(p, GP_ERROR_INPUT, "unknown function '%.*s'; there are min, max and ceil_div",
                (int)length, name);
}

static const gp_term *fail_unknown_name(parser *p, const char *name, size_t length)
{
    gp_buffer known = {0};
    for (size_t i = 0; i < p->name_count && known.size < 120; i++)
        gp_buffer_printf(&known, "%s%s", i ? ", " : "; the names are ", p->names[i]);
    fail(p, GP_ERROR_INPUT, "unknown name '%.*s'%s", (int)length, name, gp_buffer_text(&known));
    gp_buffer_release(&known);
    return NULL;
}

static const gp_term *make_variable(parser *p, size_t index)
{
    gp_expression *e = &p->expression;
    if (!gp_expression_uses(e, index)) {
        if (!GP_PUSH(p->arena, e->variables, e->variable_count))
            return fail(p, GP_ERROR_MEMORY, "out of memory");
        size_t at = e->variable_count - 1;
        for (; at > 0 && e->variables[at - 1] > index; at--)
            e->variables[at] = e->variables[at - 1];
        e->variables[at] = index;
    }
    return make(p, (gp_term){GP_EXPR_VARIABLE, .value = (int64_t)index});
}

static const gp_term *parse_name(parser *p)
{
    const char *name = p->at;
    size_t length = strspn(name, NAME_CHARACTERS);
    p->at += length;
    if (accept(p, "("))
        return parse_call(p, name, length);
    for (size_t i = 0; i < p->name_count; i++) {
        if (spells(name, length, p->names[i]))
            return make_variable(p, i);
    }
    bool is_true = spells(name, length, "true");
    return is_true || spells(name, length, "false") ? make_number(p, is_true)
                                                    : fail_unknown_name(p, name, length);
}

static const gp_term *parse_primary(parser *p)
{
    if (accept(p, "(")) {
        const gp_term *term = parse_conditional(p);
        return accept(p, ")") ? term : fail_expecting(p, "')'");
    }
    if (strspn(p->at, DIGITS) > 0)
        return parse_number(p);
    if (strspn(p->at, NAME_CHARACTERS) > 0)
        return parse_name(p);
    return fail_expecting(p, "a number or a name");
}

static const gp_term *parse_nested(parser *p, const gp_term *(*parse)(parser *))
{
    if (p->nesting >= GP_EXPRESSION_MAX_DEPTH)
        return fail(p, GP_ERROR_LIMIT, "it nests too deeply (the limit is %d levels)",
                    GP_EXPRESSION_MAX_DEPTH);
    p->nesting++;
    const gp_term *term = parse(p);
    p->nesting--;
    return term;
}

static const gp_term *parse_unary(parser *p)
{
    static const struct {
        const char *text;
        gp_expression_op op;
        int64_t right;
    } unary[] = {{"-", GP_EXPR_MULTIPLY, -1},
                 {"+", GP_EXPR_ADD, 0},
                 {"~", GP_EXPR_BIT_XOR, -1},
                 {"!", GP_EXPR_EQUAL, 0}};
    for (size_t i = 0; i < GP_COUNT(unary); i++) {
        if (accept(p, unary[i].text))
            return make_binary(p, unary[i].op, parse_nested(p, parse_unary),
                               make_number(p, unary[i].right));
    }
    return parse_primary(p);
}

static const binary_operator *peek_operator(parser *p)
{
    for (size_t i = 0; i < GP_COUNT(binary_operators); i++) {
        if (looking_at(p, binary_operators[i].text))
            return &binary_operators[i];
    }
    return NULL;
}

/* a && b is a ? b != 0 : 0, and a || b is a ? 1 : b != 0. */
static const gp_term *join(parser *p, const binary_operator *binary, const gp_term *a,
                           const gp_term *b)
{
    if (binary->op != GP_EXPR_CONDITIONAL)
        return make_binary(p, binary->op, a, b);
    bool is_or = binary->level == LEVEL_OR;
    const gp_term *settled = make_number(p, is_or);
    const gp_term *truth = make_binary(p, GP_EXPR_NOT_EQUAL, b, make_number(p, 0));
    return make(
        p, (gp_term){GP_EXPR_CONDITIONAL, {a, is_or ? settled : truth, is_or ? truth : settled}});
}

/* At a ^: whether it has the base 2 or 10, or touches an exponent, as in "2 ^ k" and "n^2". */
static bool looks_like_power(const parser *p)
{
    const char *end = p->number ? p->number + p->number_length : NULL;
    bool follows_number = end && end + strspn(end, " \t\r\n") == p->at;
    if (follows_number &&
        (spells(p->number, p->number_length, "2") || spells(p->number, p->number_length, "10")))
        return true;
    size_t digits = strspn(p->at + 1, DIGITS);
    return digits > 0 && p->at[1] != '0' && !spells(p->at + 1, digits, "1");
}

static const gp_term *parse_binary(parser *p, unsigned lowest_level)
{
    const gp_term *term = parse_unary(p);
    unsigned previous_level = 0;
    for (const binary_operator *binary;
         (binary = peek_operator(p)) && binary->level >= lowest_level;) {
        /* C reads 32 <= n <= 64 as always true, which nobody who writes it means. */
        if (binary->level == LEVEL_RELATION && previous_level == LEVEL_RELATION)
            return fail(p, GP_ERROR_INPUT, "comparisons do not chain: write a < b && b < c");
        if (binary->op == GP_EXPR_BIT_XOR && looks_like_power(p))
            return fail(p, GP_ERROR_INPUT,
                        "^ is C's exclusive or, not a power: write 1 << 20 or n * n; for an "
                        "exclusive or, write the number in hexadecimal");
        p->at += strlen(binary->text);
        term = join(p, binary, term, parse_binary(p, binary->level + 1));
        previous_level = binary->level;
    }
    return term;
}

static const gp_term *parse_branches(parser *p)
{
    const gp_term *condition = parse_binary(p, LEVEL_OR);
    if (!accept(p, "?"))
        return condition;
    const gp_term *then = parse_conditional(p);
    if (!accept(p, ":"))
        return fail_expecting(p, "':'");
    return make(p, (gp_term){GP_EXPR_CONDITIONAL, {condition, then, parse_conditional(p)}});
}

static const gp_term *parse_conditional(parser *p)
{
    return parse_nested(p, parse_branches);
}

const gp_expression *gp_expression_compile(gp_arena *arena, const char *text,
                                           const char *const *names, size_t name_count,
                                           gp_error *error)
{
    parser p = {arena, .at = text, .names = names, .name_count = name_count, .error = error};
    if (strlen(text) > GP_EXPRESSION_MAX_LENGTH)
        fail(&p, GP_ERROR_LIMIT, "it is longer than %d characters", GP_EXPRESSION_MAX_LENGTH);
    p.expression.root = parse_conditional(&p);
    if (*p.at != '\0')
        fail_expecting(&p, "an operator");
    if (p.failed) {
        gp_error_prefix(error, "in '%.80s'", text);
        return NULL;
    }
    p.expression.text = gp_arena_strdup(arena, text);
    const gp_expression *copy =
        p.expression.text ? gp_arena_copy(arena, &p.expression, sizeof *copy) : NULL;
    if (!copy)
        gp_fail_memory(error);
    return copy;
}

bool gp_expression_is_name(const char *name)
{
    return *name && strspn(name, DIGITS) == 0 && strspn(name, NAME_CHARACTERS) == strlen(name);
}

bool gp_expression_constant(const char *text, int64_t *result, gp_error *error)
{
    gp_arena *arena = gp_arena_create();
    if (!arena)
        return gp_fail_memory(error);
    const gp_expression *expression = gp_expression_compile(arena, text, NULL, 0, error);
    bool ok = expression && gp_expression_evaluate(expression, NULL, result, error);
    gp_arena_destroy(arena);
    return ok;
}
