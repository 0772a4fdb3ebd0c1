#include "load/yaml/scope.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "data/scalar.h"

size_t gp_scope_find(const gp_scope *scope, const char *name)
{
    for (size_t i = 0; i < scope->variable_count; i++) {
        if (strcmp(scope->recipe->names[i], name) == 0)
            return i;
    }
    return SIZE_MAX;
}

static bool expect_scalar(gp_scope *scope, const gp_yaml_node *node, const char *what)
{
    return node->kind == GP_YAML_SCALAR ||
           gp_yaml_fail(scope->error, node, "expected %s, not a %s", what,
                        node->kind == GP_YAML_SEQUENCE ? "list" : "mapping");
}

const gp_expression *gp_scope_compile(gp_scope *scope, const gp_yaml_node *node)
{
    if (!expect_scalar(scope, node, "a number"))
        return NULL;
    const gp_expression *expression = gp_expression_compile(
        scope->arena, node->text, scope->recipe->names, scope->variable_count, scope->error);
    if (expression)
        return expression;
    scope->used_parameter = false; /* no choice of parameters mends this */
    if (node->plain && strchr(node->text, '(') && !strchr(node->text, ')'))
        gp_error_set(scope->error, GP_ERROR_INPUT,
                     "YAML ends '%.60s' at a comma; put the expression in quotes", node->text);
    gp_yaml_locate(scope->error, node);
    return NULL;
}

bool gp_scope_evaluate(gp_scope *scope, const gp_yaml_node *node, const gp_expression *expression,
                       int64_t *value)
{
    size_t count = expression->variable_count;
    scope->used_parameter |=
        count > 0 && expression->variables[count - 1] >= scope->recipe->size_count;
    return gp_expression_evaluate(expression, scope->values, value, scope->error) ||
           gp_yaml_fail_in(scope->error, node);
}

/* A list may hold millions of expressions, so their code is not kept. */
static bool evaluate_once(gp_scope *scope, const gp_yaml_node *node, int64_t *value)
{
    gp_scope brief = *scope;
    brief.arena = gp_arena_create();
    if (!brief.arena)
        return gp_fail_memory(scope->error);
    const gp_expression *expression = gp_scope_compile(&brief, node);
    bool ok = expression && gp_scope_evaluate(&brief, node, expression, value);
    scope->used_parameter = brief.used_parameter;
    gp_arena_destroy(brief.arena);
    return ok;
}

static bool looks_like_a_number(const char *text)
{
    text += *text == '-' || *text == '+';
    return strspn(text, "0123456789.") > 0 && !strpbrk(text, " +-*/%<>=&|^?(");
}

bool gp_read_scalar(gp_scope *scope, const gp_yaml_node *node, gp_scalar_type type, uint64_t *bits)
{
    if (!node)
        return true;
    if (!expect_scalar(scope, node, "a number"))
        return false;
    if (gp_scalar_parse(type, node->text, bits, scope->error))
        return true;
    uint64_t ignored;
    if (looks_like_a_number(node->text) || gp_scalar_parse(GP_TYPE_F64, node->text, &ignored, NULL))
        return gp_yaml_fail_in(scope->error, node);
    if (gp_scalar_is_float(type) && strchr(node->text, '/'))
        return gp_yaml_fail(scope->error, node,
                            "'%.60s' would divide integers; write the float itself", node->text);
    int64_t value = 0;
    if (!evaluate_once(scope, node, &value))
        return false;
    return gp_scalar_from_integer(type, value, bits, scope->error) ||
           gp_yaml_fail_in(scope->error, node);
}

bool gp_read_integer(gp_scope *scope, const gp_yaml_node *node, int64_t *value)
{
    uint64_t bits = 0;
    if (!gp_read_scalar(scope, node, GP_TYPE_I64, &bits))
        return false;
    *value = node ? (int64_t)bits : *value;
    return true;
}

bool gp_read_bounded(gp_scope *scope, const gp_yaml_node *node, const char *what, uint64_t least,
                     uint64_t most, uint64_t *value)
{
    if (!node)
        return true;
    int64_t number = 0;
    if (!gp_read_integer(scope, node, &number))
        return false;
    if (number < 0 || (uint64_t)number < least)
        return gp_yaml_fail(scope->error, node, "%s must be at least %" PRIu64 ", not %" PRId64,
                            what, least, number);
    if ((uint64_t)number > most)
        return gp_yaml_fail(scope->error, node, "%s of %" PRId64 " is past the limit of %" PRIu64,
                            what, number, most);
    *value = (uint64_t)number;
    return true;
}

bool gp_read_u32(gp_scope *scope, const gp_yaml_node *node, const char *what, uint32_t least,
                 uint32_t *value)
{
    uint64_t wide = *value;
    bool ok = gp_read_bounded(scope, node, what, least, UINT32_MAX, &wide);
    *value = (uint32_t)wide;
    return ok;
}

bool gp_read_triple(gp_scope *scope, const gp_yaml_node *node, const char *what, uint32_t least,
                    uint32_t extent[3])
{
    size_t count = gp_list_length(node);
    if (node && (count < 1 || count > 3))
        return gp_yaml_fail(scope->error, node, "expected one to three numbers, not %zu", count);
    for (size_t axis = 0; node && axis < 3; axis++) {
        extent[axis] = 1;
        if (axis < count &&
            !gp_read_u32(scope, gp_list_item(node, axis), what, least, &extent[axis]))
            return false;
    }
    return true;
}

bool gp_read_flag(gp_scope *scope, const gp_yaml_node *node, bool *value)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; node && i < GP_COUNT(words); i++) {
        if (strcasecmp(node->text, words[i]) == 0) {
            *value = i % 2;
            return true;
        }
    }
    int64_t number = *value;
    bool ok = gp_read_integer(scope, node, &number);
    *value = number != 0;
    return ok;
}

bool gp_read_text(gp_scope *scope, const gp_yaml_node *node, const char **text)
{
    if (node)
        *text = node->text;
    return !node || expect_scalar(scope, node, "a name");
}

bool gp_read_type(gp_scope *scope, const gp_yaml_node *node, gp_scalar_type *type)
{
    if (!node)
        return true;
    *type = gp_scalar_by_name(node->text);
    return *type != GP_TYPE_UNKNOWN ||
           gp_yaml_fail(scope->error, node,
                        "unknown type '%.40s'; the types are i8 to i64, u8 to u64, f16, f32, f64, "
                        "bf16, e4m3 and e5m2",
                        node->text);
}

static bool read_margin(gp_scope *scope, const gp_yaml_node *node, double *margin)
{
    uint64_t bits = 0;
    if (!gp_read_scalar(scope, node, GP_TYPE_F64, &bits))
        return false;
    *margin = gp_scalar_to_double(GP_TYPE_F64, bits);
    return !node || (isfinite(*margin) && *margin >= 0) ||
           gp_yaml_fail(scope->error, node, "a tolerance is finite and not negative");
}

bool gp_read_tolerance(gp_scope *scope, const gp_yaml_node *node, gp_tolerance *tolerance)
{
    static const char *const keys[] = {"abs", "rel", NULL};
    if (!node)
        return true;
    if (node->kind == GP_YAML_SCALAR)
        return read_margin(scope, node, &tolerance->absolute) &&
               read_margin(scope, node, &tolerance->relative);
    return gp_yaml_check_keys(node, "a tolerance", keys, scope->error) &&
           read_margin(scope, gp_recipe_find(node, "abs"), &tolerance->absolute) &&
           read_margin(scope, gp_recipe_find(node, "rel"), &tolerance->relative);
}
