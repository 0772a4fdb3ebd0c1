#include "cli/json_value.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "cli/console.h"

static int add_piece(const char *piece, size_t size, void *out)
{
    gp_buffer_add(out, piece, size);
    return 0;
}

static void add_leaf(gp_buffer *out, const json_t *leaf, size_t flags)
{
    out->failed |=
        json_dump_callback(leaf, add_piece, out, flags | JSON_ENCODE_ANY | JSON_ENSURE_ASCII) != 0;
}

/* 0.1 is not written as 0.10000000000000001. */
static void add_real(gp_buffer *out, const json_t *real)
{
    size_t start = out->size;
    add_leaf(out, real, JSON_REAL_PRECISION(15));
    if (out->failed || strtod(gp_buffer_text(out) + start, NULL) == json_real_value(real))
        return;
    gp_buffer_truncate(out, start);
    add_leaf(out, real, 0);
}

static void add_value(gp_buffer *out, json_t *value);

static void add_object(gp_buffer *out, json_t *object)
{
    const char *key, *separator = "";
    json_t *member;
    gp_buffer_add_char(out, '{');
    json_object_foreach(object, key, member)
    {
        json_t *name = json_string(key);
        gp_buffer_add_text(out, separator);
        add_leaf(out, name, 0);
        json_decref(name);
        gp_buffer_add_char(out, ':');
        add_value(out, member);
        separator = ",";
    }
    gp_buffer_add_char(out, '}');
}

static void add_array(gp_buffer *out, json_t *array)
{
    gp_buffer_add_char(out, '[');
    for (size_t i = 0; i < json_array_size(array); i++) {
        gp_buffer_add_text(out, i > 0 ? "," : "");
        add_value(out, json_array_get(array, i));
    }
    gp_buffer_add_char(out, ']');
}

/* A verbatim value is a string that starts with a NUL, which no C string can. */
static void add_value(gp_buffer *out, json_t *value)
{
    if (json_is_object(value))
        add_object(out, value);
    else if (json_is_array(value))
        add_array(out, value);
    else if (json_is_real(value))
        add_real(out, value);
    else if (json_string_length(value) > 0 && json_string_value(value)[0] == '\0')
        gp_buffer_add(out, json_string_value(value) + 1, json_string_length(value) - 1);
    else
        add_leaf(out, value, 0);
}

void cli_print_json(json_t *value)
{
    gp_buffer line = {0};
    add_value(&line, value);
    json_decref(value);
    if (line.failed)
        cli_output_fail();
    else
        puts(gp_buffer_text(&line));
    gp_buffer_release(&line);
}

json_t *cli_json_text(const char *text)
{
    json_t *exact = text ? json_string(text) : json_null();
    if (exact)
        return exact;
    gp_buffer printable = {0};
    gp_text_add_printable(&printable, text);
    json_t *value = printable.failed ? NULL : json_string(gp_buffer_text(&printable));
    gp_buffer_release(&printable);
    return value;
}

static json_t *unless_failed(json_t *value, int status)
{
    if (status == 0)
        return value;
    json_decref(value);
    return NULL;
}

json_t *cli_json_join(json_t *object, json_t *more)
{
    return unless_failed(object, json_object_update_new(object, more));
}

json_t *cli_json_with(json_t *object, const char *key, json_t *value)
{
    return unless_failed(object, json_object_set_new(object, key, value));
}

json_t *cli_json_with_text(json_t *object, const char *key, const char *text)
{
    return text ? cli_json_with(object, key, cli_json_text(text)) : object;
}

json_t *cli_json_append(json_t *array, json_t *item)
{
    return unless_failed(array, json_array_append_new(array, item));
}

json_t *cli_json_verbatim(gp_buffer *text)
{
    gp_buffer marked = {0};
    gp_buffer_add_char(&marked, '\0');
    gp_buffer_add(&marked, text->data, text->size);
    json_t *value = text->failed || marked.failed
                        ? NULL
                        : json_stringn_nocheck((const char *)marked.data, marked.size);
    gp_buffer_release(&marked);
    gp_buffer_release(text);
    return value;
}

json_t *cli_json_measure(double number)
{
    char text[32];
    snprintf(text, sizeof text, "%.9g", number);
    return isfinite(number) ? json_real(strtod(text, NULL)) : json_null();
}
