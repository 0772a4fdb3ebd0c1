#include "cli/json_value.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* 0.1 is not written as 0.10000000000000001, unless some number needs all its digits. */
static char *format_line(const json_t *value)
{
    size_t flags = JSON_COMPACT | JSON_ENSURE_ASCII;
    char *line = json_dumps(value, flags | JSON_REAL_PRECISION(15));
    json_t *again = line ? json_loads(line, 0, NULL) : NULL;
    bool is_faithful = json_equal(value, again);
    json_decref(again);
    if (is_faithful)
        return line;
    free(line);
    return json_dumps(value, flags);
}

bool cli_print_json(json_t *value, gp_error *error)
{
    char *line = format_line(value);
    json_decref(value);
    if (!line)
        return gp_fail_memory(error);
    puts(line);
    free(line);
    return true;
}

json_t *cli_json_measure(double number)
{
    char text[32];
    snprintf(text, sizeof text, "%.9g", number);
    return isfinite(number) ? json_real(strtod(text, NULL)) : json_null();
}
