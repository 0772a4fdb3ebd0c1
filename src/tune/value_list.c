#include "tune/value_list.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

typedef struct {
    int64_t first;
    int64_t last;
    int64_t step;
    bool multiplies;
} range;

static bool read_integer(const char *text, size_t length, int64_t *value)
{
    char copy[32];
    snprintf(copy, sizeof copy, "%.*s", (int)length, text);
    return length < sizeof copy && gp_text_to_integer(copy, value);
}

/* False for a word, such as the path "../a". */
static bool starts_range(const char *item, range *run)
{
    const char *dots = strstr(item, "..");
    return dots && read_integer(item, (size_t)(dots - item), &run->first);
}

static bool finish_range(const char *item, range *run)
{
    const char *last = strstr(item, "..") + 2;
    const char *colon = strchrnul(last, ':');
    run->step = 1;
    run->multiplies = gp_text_starts_with(colon, ":x");
    if (!read_integer(last, (size_t)(colon - last), &run->last) ||
        (*colon && !gp_text_to_integer(colon + 1 + run->multiplies, &run->step)))
        return false;
    return run->first <= run->last &&
           (run->multiplies ? run->step > 1 && run->first > 0 : run->step > 0);
}

static bool add_item(gp_axis *axis, const char *item, gp_error *error)
{
    range run;
    if (!*item)
        return gp_fail(error, GP_ERROR_INPUT, "a value is empty");
    if (!starts_range(item, &run))
        return gp_axis_add_choice(axis, item, NULL, error);
    if (!finish_range(item, &run))
        return gp_fail(error, GP_ERROR_INPUT,
                       "'%s' is not a rising range such as 1..8, 16..64:16 or 1..64:x2", item);
    for (int64_t value = run.first; value <= run.last;) {
        char text[24];
        snprintf(text, sizeof text, "%" PRId64, value);
        if (!gp_axis_add_choice(axis, text, NULL, error))
            return false;
        if (run.multiplies ? __builtin_mul_overflow(value, run.step, &value)
                           : __builtin_add_overflow(value, run.step, &value))
            break;
    }
    return true;
}

/* Returns the end of the item, which is a comma or the end of the list. */
static const char *cut_item(const char *next, gp_buffer *item)
{
    size_t depth = 0;
    for (next += strspn(next, " "); *next && (*next != ',' || depth > 0); next++) {
        next += next[0] == '\\' && next[1] == ',';
        depth += strchr("([", *next) != NULL;
        depth -= depth > 0 && strchr(")]", *next);
        gp_buffer_add_char(item, *next);
    }
    while (item->size > 0 && item->data[item->size - 1] == ' ')
        gp_buffer_truncate(item, item->size - 1);
    return next;
}

bool gp_axis_add_list(gp_axis *axis, const char *list, gp_error *error)
{
    for (;; list++) {
        gp_buffer item = {0};
        list = cut_item(list, &item);
        bool ok = gp_buffer_check(&item, error) && add_item(axis, gp_buffer_text(&item), error);
        gp_buffer_release(&item);
        if (!ok || !*list)
            return ok;
    }
}
