#include "cli/json_value.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* A verbatim value is kept as a string that starts with a NUL, which no C string can. */
#define VERBATIM_OPENING "\"\\u0000"

/* 0.1 is not written as 0.10000000000000001, unless some number needs all its digits. */
static char *format_line(const json_t *value)
{
    size_t flags = JSON_COMPACT | JSON_ENSURE_ASCII;
    char *line = json_dumps(value, flags | JSON_REAL_PRECISION(15));
    json_t *again = line ? json_loads(line, JSON_ALLOW_NUL, NULL) : NULL;
    bool is_faithful = json_equal(value, again);
    json_decref(again);
    if (is_faithful)
        return line;
    free(line);
    return json_dumps(value, flags);
}

/* Prints a string's text without its escapes, and returns what follows its closing quote. */
static const char *print_verbatim(const char *text)
{
    for (;;) {
        size_t length = strcspn(text, "\\\"");
        fwrite(text, 1, length, stdout);
        if (text[length] == '"')
            return text + length + 1;
        putchar(text[length + 1]);
        text += length + 2;
    }
}

static void print_line(const char *line)
{
    for (const char *opening; (opening = strstr(line, VERBATIM_OPENING));) {
        fwrite(line, 1, (size_t)(opening - line), stdout);
        line = print_verbatim(opening + strlen(VERBATIM_OPENING));
    }
    puts(line);
}

bool cli_print_json(json_t *value, gp_error *error)
{
    char *line = format_line(value);
    json_decref(value);
    if (!line)
        return gp_fail_memory(error);
    print_line(line);
    free(line);
    return true;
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
    gp_buffer_truncate(text, 0);
    return value;
}

json_t *cli_json_measure(double number)
{
    char text[32];
    snprintf(text, sizeof text, "%.9g", number);
    return isfinite(number) ? json_real(strtod(text, NULL)) : json_null();
}
