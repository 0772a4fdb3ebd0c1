#include "cache/key.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum {
    MAX_ITEMS = 512,
};

/* Adds a string as Python's repr() writes it. */
static void add_item(gp_buffer *key, const char *text)
{
    char quote = strchr(text, '\'') && !strchr(text, '"') ? '"' : '\'';
    gp_buffer_printf(key, "%s%c", key->size ? ", " : "", quote);
    for (; *text; text++) {
        if (*text == quote || *text == '\\')
            gp_buffer_add_char(key, '\\');
        gp_buffer_add_char(key, *text);
    }
    gp_buffer_add_char(key, quote);
}

static const gp_cache_size *next_by_name(const gp_cache_size *sizes, size_t count,
                                         const gp_cache_size *previous)
{
    const gp_cache_size *next = NULL;
    for (size_t i = 0; i < count; i++)
        if ((!previous || strcmp(sizes[i].name, previous->name) > 0) &&
            (!next || strcmp(sizes[i].name, next->name) < 0))
            next = &sizes[i];
    return next;
}

char *gp_cache_make_key(const char *device, const gp_cache_size *sizes, size_t size_count)
{
    gp_buffer key = {0};
    gp_buffer item = {0};
    if (device) {
        gp_buffer_add_text(&item, "device = ");
        gp_text_add_printable(&item, device);
        add_item(&key, gp_buffer_text(&item));
    }
    for (const gp_cache_size *size = NULL; (size = next_by_name(sizes, size_count, size));) {
        gp_buffer_truncate(&item, 0);
        gp_buffer_printf(&item, "%s = %" PRId64, size->name, size->value);
        add_item(&key, gp_buffer_text(&item));
    }
    char *text = key.failed || item.failed ? NULL : strdup(gp_buffer_text(&key));
    gp_buffer_release(&key);
    gp_buffer_release(&item);
    return text;
}

typedef struct {
    const char *name;
    const char *value;
} key_item;

typedef struct {
    key_item *items;
    size_t count;
} parsed_key;

static char *trim(char *text)
{
    text += strspn(text, " ");
    for (size_t length = strlen(text); length > 0 && text[length - 1] == ' ';)
        text[--length] = '\0';
    return text;
}

/* Cuts one item out of the text at `cursor`, in place, and moves past it. */
static char *cut_item(char **cursor)
{
    char *next = *cursor;
    char end = *next == '\'' || *next == '"' ? *next++ : ',';
    char *item = next;
    char *out = item;
    for (; *next && *next != end; next++) {
        if (*next == '\\' && next[1])
            next++;
        *out++ = *next;
    }
    next += *next != '\0';
    *cursor = next + strspn(next, ", ");
    *out = '\0';
    return item;
}

static bool parse_key(gp_arena *arena, const char *text, parsed_key *key)
{
    *key = (parsed_key){0};
    char *cursor = gp_arena_strdup(arena, text + strspn(text, " "));
    while (cursor && *cursor && key->count < MAX_ITEMS) {
        char *item = cut_item(&cursor);
        char *equals = strchr(item, '=');
        key_item *added = GP_PUSH(arena, key->items, key->count);
        if (!added)
            return false;
        added->value = equals ? trim(equals + 1) : "";
        if (equals)
            *equals = '\0';
        added->name = trim(item);
    }
    return cursor != NULL;
}

static const char *find_value(const parsed_key *key, const char *name)
{
    for (size_t i = 0; i < key->count; i++)
        if (strcmp(key->items[i].name, name) == 0)
            return key->items[i].value;
    return NULL;
}

static double value_distance(const key_item *wanted, const char *value)
{
    int64_t a = 0;
    int64_t b = 0;
    if (value && strcmp(wanted->value, value) == 0)
        return 0;
    if (!value || strcmp(wanted->name, "device") == 0 || !gp_text_to_integer(wanted->value, &a) ||
        !gp_text_to_integer(value, &b) || a < 0 || b < 0)
        return INFINITY;
    return fabs(log(fmax((double)a, 0.5) / fmax((double)b, 0.5)));
}

/* INFINITY if the entry does not suit. */
static double key_distance(const parsed_key *wanted, const parsed_key *entry)
{
    double distance = 0;
    for (size_t i = 0; i < wanted->count; i++)
        distance += value_distance(&wanted->items[i], find_value(entry, wanted->items[i].name));
    return distance;
}

/* An item of `a` that the wanted key leaves out and that is not the same in `b`. */
static const char *find_unsettled(const parsed_key *wanted, const parsed_key *a,
                                  const parsed_key *b)
{
    for (size_t i = 0; i < a->count; i++) {
        const char *other = find_value(b, a->items[i].name);
        if (!find_value(wanted, a->items[i].name) &&
            (!other || strcmp(other, a->items[i].value) != 0))
            return a->items[i].name;
    }
    return NULL;
}

static bool search_nearest(gp_arena *arena, const gp_store_function *function, const char *key,
                           const gp_store_entry **nearest, gp_error *error)
{
    parsed_key wanted;
    parsed_key best = {0};
    double best_distance = INFINITY;
    if (!parse_key(arena, key, &wanted))
        return gp_fail_memory(error);
    for (size_t i = 0; function && i < function->entry_count; i++) {
        parsed_key other;
        if (!parse_key(arena, function->entries[i].key->text, &other))
            return gp_fail_memory(error);
        double distance = key_distance(&wanted, &other);
        if (!function->entries[i].config || isinf(distance))
            continue;
        const char *unsettled = find_unsettled(&wanted, &best, &other);
        if (!unsettled)
            unsettled = find_unsettled(&wanted, &other, &best);
        if (*nearest && unsettled)
            return gp_fail(error, GP_ERROR_INPUT, "the entries differ in '%s': add it to the key",
                           unsettled);
        if (distance < best_distance) {
            best = other;
            best_distance = distance;
            *nearest = &function->entries[i];
        }
    }
    return *nearest ||
           gp_fail(error, GP_ERROR_INPUT, "no entry differs from this key in its sizes alone");
}

const gp_store_entry *gp_key_find_nearest(const gp_store *store, const char *function,
                                          const char *key, gp_error *error)
{
    const gp_store_entry *nearest = gp_store_find(store, function, key);
    if (nearest)
        return nearest;
    gp_arena *scratch = gp_arena_create();
    bool found = scratch ? search_nearest(scratch, gp_store_find_function(store, function), key,
                                          &nearest, error)
                         : gp_fail_memory(error);
    gp_arena_destroy(scratch);
    return found ? nearest : NULL;
}
