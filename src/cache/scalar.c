#include "cache/scalar.h"

#include <fnmatch.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define STANDARD_TAG "tag:yaml.org,2002:"
#define DIGITS "0123456789"

enum {
    LONGEST_NUMBER = 400,
};

static gp_yaml_node make_plain(const char *text)
{
    return (gp_yaml_node){.kind = GP_YAML_SCALAR, .plain = true, .text = text};
}

static bool read_word(const char *text, gp_typed_scalar *value)
{
    static const char *const truths[] = {"yes",  "Yes", "YES", "true", "True",
                                         "TRUE", "on",  "On",  "ON",   NULL};
    static const char *const falsehoods[] = {"no",    "No",  "NO",  "false", "False",
                                             "FALSE", "off", "Off", "OFF",   NULL};
    gp_yaml_node word = make_plain(text);
    value->integer = gp_text_is_among(text, truths);
    value->kind = gp_yaml_is_null(&word) ? GP_SCALAR_IS_NULL : GP_SCALAR_IS_BOOLEAN;
    return value->kind == GP_SCALAR_IS_NULL || value->integer || gp_text_is_among(text, falsehoods);
}

/* The application that calls us may have set a locale with a decimal comma. */
static double convert_float(const char *text)
{
    locale_t c_locale = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    if (!c_locale)
        return NAN;
    double real = strtod_l(text, NULL, c_locale);
    freelocale(c_locale);
    return real;
}

static bool matches(const char *pattern, const char *text)
{
    return strlen(text) < LONGEST_NUMBER && fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

/* Without its sign. It may be in base 60, as "1:30" is. A float has the base 0. */
static long double read_magnitude(const char *text, int base)
{
    char bare[LONGEST_NUMBER] = "";
    for (char *end = bare; *text; text++)
        if (*text != '_')
            *end++ = *text;
    long double number = 0;
    for (char *rest = bare, *part; (part = strsep(&rest, ":"));) {
        uint64_t whole = base ? strtoull(base == 2 ? part + 2 : part, NULL, base) : UINT64_MAX;
        number = number * 60 + (whole < UINT64_MAX ? (long double)whole : convert_float(part));
    }
    return number;
}

static bool read_number(const char *text, gp_typed_scalar *value)
{
    static const struct {
        const char *pattern;
        int base;
    } forms[] = {
        {"?([-+])[1-9]*([0-9_])*(:?([0-5])[0-9])", 10},
        {"?([-+])0*([0-7_])", 8},
        {"?([-+])0x+([0-9a-fA-F_])", 16},
        {"?([-+])0b+([01_])", 2},
        {"?([-+])[0-9]*([0-9_]).*([0-9_])?([eE][-+]+([0-9]))"},
        {"?([-+])[0-9]*([0-9_])+(:?([0-5])[0-9]).*([0-9_])"},
        {".[0-9]*([0-9_])?([eE][-+]+([0-9]))"},
        {"@(?([-+]).@(inf|Inf|INF)|.@(nan|NaN|NAN))"},
    };
    const char *digits = text + (*text == '-' || *text == '+');
    for (size_t i = 0; strspn(digits, DIGITS ".") > 0 && i < GP_COUNT(forms); i++) {
        if (!matches(forms[i].pattern, text))
            continue;
        bool is_word = *digits == '.' && !strchr(DIGITS, digits[1]);
        long double number = read_magnitude(digits + is_word, forms[i].base);
        bool is_integer = forms[i].base && number <= (long double)INT64_MAX + (*text == '-');
        number = *text == '-' ? -number : number;
        *value = (gp_typed_scalar){is_integer ? GP_SCALAR_IS_INTEGER : GP_SCALAR_IS_FLOAT, text,
                                   is_integer ? (int64_t)number : 0, (double)number};
        return true;
    }
    return false;
}

gp_typed_scalar gp_scalar_resolve(const gp_yaml_node *node)
{
    static const char *const typed_tags[] = {STANDARD_TAG "null", STANDARD_TAG "bool",
                                             STANDARD_TAG "int", NULL};
    gp_typed_scalar value = {.text = node->text};
    if (node->tag && strcmp(node->tag, STANDARD_TAG "float") == 0) {
        value.real = read_number(node->text, &value) ? value.real : convert_float(node->text);
        value.kind = GP_SCALAR_IS_FLOAT;
        return value;
    }
    bool may_have_type = node->tag ? gp_text_is_among(node->tag, typed_tags) : node->plain;
    if (!may_have_type || !(read_word(node->text, &value) || read_number(node->text, &value)))
        value.kind = GP_SCALAR_IS_STRING;
    return value;
}

/* Dates, "=" and "<<" have types of their own too, so whatever might be one gets quotes. */
static gp_yaml_node make_string(const char *text)
{
    gp_yaml_node node = make_plain(text);
    node.plain =
        gp_scalar_resolve(&node).kind == GP_SCALAR_IS_STRING && !strchr(DIGITS "+-=<", *text);
    return node;
}

static const gp_yaml_node *keep(gp_arena *arena, gp_yaml_node node)
{
    return gp_arena_copy(arena, &node, sizeof node);
}

const gp_yaml_node *gp_scalar_from_string(gp_arena *arena, const char *text)
{
    return keep(arena, make_string(text));
}

const gp_yaml_node *gp_scalar_from_typed(gp_arena *arena, const char *text)
{
    if (*text == '\'' || *text == '"' || *text == '[') {
        gp_error ignored;
        gp_bytes bytes = {(const uint8_t *)text, strlen(text)};
        const gp_yaml_node *parsed = gp_yaml_parse(arena, "value", bytes, &ignored);
        if (parsed && parsed->kind != GP_YAML_MAPPING)
            return parsed;
    }
    gp_yaml_node node = make_plain(text);
    bool has_type = *text && gp_scalar_resolve(&node).kind != GP_SCALAR_IS_STRING;
    return keep(arena, has_type ? node : make_string(text));
}

gp_yaml_node gp_scalar_from_choice(const char *text)
{
    static const char *const booleans[] = {"true", "false", "True", "False", NULL};
    gp_yaml_node node = make_plain(text);
    const char *digits = text + (*text == '-');
    bool is_octal = digits[0] == '0' && strspn(digits, DIGITS) > 1;
    bool is_number = !is_octal && text[strspn(text, DIGITS "+-.eE")] == '\0' &&
                     gp_scalar_resolve(&node).kind != GP_SCALAR_IS_STRING;
    return (*text && is_number) || gp_text_is_among(text, booleans) ? node : make_string(text);
}

gp_typed_scalar gp_scalar_resolve_leniently(const gp_yaml_node *node)
{
    gp_typed_scalar value = gp_scalar_resolve(node);
    if (value.kind != GP_SCALAR_IS_STRING)
        return value;
    /* Python would read these as floats, although YAML 1.1 wants a point and a sign: "1e-5". */
    if (matches("?(-)+([0-9])?(.*([0-9]))[eE]?([-+])+([0-9])", node->text)) {
        value.kind = GP_SCALAR_IS_FLOAT;
        value.real = convert_float(node->text);
        return value;
    }
    gp_yaml_node unquoted = gp_scalar_from_choice(node->text);
    return gp_scalar_resolve(&unquoted);
}

static json_t *collection_to_json(const gp_yaml_node *node)
{
    bool is_mapping = node->kind == GP_YAML_MAPPING;
    json_t *json = is_mapping ? json_object() : json_array();
    for (size_t i = 0; json && i < node->count; i++) {
        json_t *item = gp_scalar_to_json(node->items[i]);
        int status = is_mapping ? json_object_set_new(json, node->keys[i]->text, item)
                                : json_array_append_new(json, item);
        if (status != 0) {
            json_decref(json);
            return NULL;
        }
    }
    return json;
}

json_t *gp_scalar_to_json(const gp_yaml_node *node)
{
    if (node->kind != GP_YAML_SCALAR)
        return collection_to_json(node);
    gp_typed_scalar value = gp_scalar_resolve(node);
    switch (value.kind) {
    case GP_SCALAR_IS_NULL:
        return json_null();
    case GP_SCALAR_IS_BOOLEAN:
        return json_boolean(value.integer);
    case GP_SCALAR_IS_INTEGER:
        return json_integer(value.integer);
    case GP_SCALAR_IS_FLOAT:
        return isfinite(value.real) ? json_real(value.real) : json_string(value.text);
    default:
        return json_string(value.text);
    }
}
