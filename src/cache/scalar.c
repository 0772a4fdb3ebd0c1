#include "cache/scalar.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define STANDARD_TAG "tag:yaml.org,2002:"
#define DIGITS "0123456789"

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

/* A whole number, exactly while it fits and roughly beyond. */
typedef struct {
    uint64_t exact;
    double rough;
    bool overflowed;
} magnitude;

static void append_digit(magnitude *number, unsigned base, unsigned digit)
{
    number->overflowed |= __builtin_mul_overflow(number->exact, base, &number->exact);
    number->overflowed |= __builtin_add_overflow(number->exact, digit, &number->exact);
    number->rough = number->rough * base + digit;
}

/* Returns the end of the digits, or NULL if there is none. */
static const char *read_digits(const char *text, unsigned base, magnitude *number)
{
    static const char symbols[] = "0123456789abcdef";
    bool has_digit = false;
    for (; *text; text++) {
        int lower = *text >= 'A' && *text <= 'F' ? *text - 'A' + 'a' : *text;
        const char *symbol = memchr(symbols, lower, base);
        if (symbol)
            append_digit(number, base, (unsigned)(symbol - symbols));
        else if (*text != '_')
            break;
        has_digit |= symbol != NULL;
    }
    return has_digit ? text : NULL;
}

/* YAML 1.1 writes base 60 as "1:30". */
static const char *read_sixtieths(const char *text, magnitude *number)
{
    while (text && *text == ':') {
        size_t length = strspn(++text, DIGITS);
        if (length == 0 || length > 2 || (length == 2 && *text > '5'))
            return NULL;
        unsigned digit = (unsigned)(*text++ - '0');
        append_digit(number, 60, length == 2 ? digit * 10 + (unsigned)(*text++ - '0') : digit);
    }
    return text;
}

static bool read_integer(const char *text, bool is_negative, gp_typed_scalar *value)
{
    magnitude number = {0};
    const char *end = NULL;
    if (gp_text_starts_with(text, "0x") || gp_text_starts_with(text, "0b"))
        end = read_digits(text + 2, text[1] == 'x' ? 16 : 2, &number);
    else if (*text == '0')
        end = read_digits(text, 8, &number);
    else if (*text != '_')
        end = read_sixtieths(read_digits(text, 10, &number), &number);
    if (!end || *end)
        return false;
    bool fits = !number.overflowed && number.exact <= (uint64_t)INT64_MAX + is_negative;
    value->kind = fits ? GP_SCALAR_IS_INTEGER : GP_SCALAR_IS_FLOAT;
    value->integer = (int64_t)(is_negative ? 0 - number.exact : number.exact);
    value->real =
        (is_negative ? -1 : 1) * (number.overflowed ? number.rough : (double)number.exact);
    return true;
}

/* The application that calls us may have set a locale with a decimal comma. */
static double convert_float(const char *text)
{
    char bare[400];
    size_t length = 0;
    for (; *text && length + 1 < sizeof bare; text++)
        if (*text != '_')
            bare[length++] = *text;
    bare[length] = '\0';
    locale_t c_locale = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    if (!c_locale)
        return NAN;
    double real = strtod_l(bare, NULL, c_locale);
    freelocale(c_locale);
    return real;
}

/* A float needs its point, and a sign in its exponent. */
static bool read_decimal(const char *text, bool has_sign, double *real)
{
    magnitude whole = {0};
    const char *point = text;
    if (*text != '.')
        point = *text == '_' ? NULL : read_sixtieths(read_digits(text, 10, &whole), &whole);
    else if (has_sign || strspn(text + 1, DIGITS) == 0)
        return false;
    if (!point || *point != '.')
        return false;
    const char *end = point + 1 + strspn(point + 1, DIGITS "_");
    bool is_base_60 = strchr(text, ':') != NULL;
    if (!is_base_60 && (*end == 'e' || *end == 'E') && (end[1] == '+' || end[1] == '-') &&
        strspn(end + 2, DIGITS) > 0)
        end += 2 + strspn(end + 2, DIGITS);
    *real = is_base_60 ? whole.rough + convert_float(point) : convert_float(text);
    return *end == '\0';
}

static bool read_number(const char *text, gp_typed_scalar *value)
{
    static const char *const infinities[] = {".inf", ".Inf", ".INF", NULL};
    static const char *const nans[] = {".nan", ".NaN", ".NAN", NULL};
    bool is_negative = *text == '-';
    bool has_sign = is_negative || *text == '+';
    if (read_integer(text + has_sign, is_negative, value))
        return true;
    double real = NAN;
    if (gp_text_is_among(text + has_sign, infinities))
        real = INFINITY;
    else if (!gp_text_is_among(text, nans) && !read_decimal(text + has_sign, has_sign, &real))
        return false;
    value->kind = GP_SCALAR_IS_FLOAT;
    value->real = is_negative ? -real : real;
    return true;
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

/* Python would read it as a float, although YAML 1.1 wants a point and a sign: "1e-5", "2.5e3". */
static bool has_exponent(const char *text)
{
    text += *text == '-';
    size_t whole = strspn(text, DIGITS);
    text += whole;
    if (*text == '.')
        text += 1 + strspn(text + 1, DIGITS);
    if (whole == 0 || (*text != 'e' && *text != 'E'))
        return false;
    text += 1 + (text[1] == '+' || text[1] == '-');
    return *text && text[strspn(text, DIGITS)] == '\0';
}

gp_typed_scalar gp_scalar_resolve_leniently(const gp_yaml_node *node)
{
    gp_typed_scalar value = gp_scalar_resolve(node);
    if (value.kind != GP_SCALAR_IS_STRING)
        return value;
    if (has_exponent(node->text)) {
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
