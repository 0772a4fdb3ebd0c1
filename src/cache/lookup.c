#include "cache/lookup.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "syntax/expression.h"

enum {
    MAX_ITEMS = 512,
    LARGE_FILE = 1 << 20,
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

bool gp_key_read(gp_arena *arena, const char *text, gp_key *key, gp_error *error)
{
    parsed_key parsed;
    *key = (gp_key){0};
    if (!parse_key(arena, text, &parsed))
        return gp_fail_memory(error);
    for (size_t i = 0; i < parsed.count; i++) {
        const key_item *item = &parsed.items[i];
        if (i == 0 && strcmp(item->name, "device") == 0) {
            key->device = item->value;
            continue;
        }
        gp_cache_size *size = GP_PUSH(arena, key->sizes, key->size_count);
        if (!size)
            return gp_fail_memory(error);
        size->name = item->name;
        if (!gp_text_to_integer(item->value, &size->value))
            return gp_fail(error, GP_ERROR_INPUT, "its '%s' is no integer", item->name);
    }
    return true;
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
                           gp_store_entry **nearest, gp_error *error)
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

gp_store_entry *gp_key_find_nearest(const gp_store *store, const char *function, const char *key,
                                    gp_error *error)
{
    gp_store_entry *nearest = gp_store_find(store, function, key);
    if (nearest)
        return nearest;
    gp_arena *scratch = gp_arena_create();
    bool found = scratch ? search_nearest(scratch, gp_store_find_function(store, function), key,
                                          &nearest, error)
                         : gp_fail_memory(error);
    gp_arena_destroy(scratch);
    return found ? nearest : NULL;
}

#define ARROW "->"

/* Without the last slash, so that the root's is 0. */
static size_t directory_length(const char *origin)
{
    return (size_t)(gp_path_name(origin) - origin) - 1;
}

/* A shard's entry belongs to no project, as each shard may run in a copy of its own. */
static const char *find_origin(const gp_store *store, const gp_store_function *function)
{
    for (size_t i = 0; function && i < function->entry_count; i++) {
        const gp_provenance *tuned = gp_provenance_of(store, function, &function->entries[i]);
        if (tuned && tuned->origin && !tuned->is_shard)
            return tuned->origin;
    }
    return NULL;
}

const char *gp_store_name_for(const gp_store *store, const char *name, const char *origin)
{
    const char *directory = gp_path_directory(store->arena, origin);
    const char *qualified =
        directory ? gp_arena_printf(store->arena, "%s" ARROW "%s", directory, name) : NULL;
    if (!qualified || gp_store_find_function(store, qualified))
        return qualified;
    const char *owner = find_origin(store, gp_store_find_function(store, name));
    if (!owner)
        return name;
    owner = gp_path_directory(store->arena, owner);
    if (!owner)
        return NULL;
    return strcmp(owner, directory) != 0 && access(owner, F_OK) == 0 ? qualified : name;
}

/* The NAME of "DIRECTORY->NAME"; NULL for any other text. */
static const char *unqualify(const char *name)
{
    const char *arrow = *name == '/' ? strstr(name, ARROW) : NULL;
    return arrow ? arrow + strlen(ARROW) : NULL;
}

/* Twice the directories that the two paths share, and one more if the project holds `directory`. */
static size_t nearness(const char *origin, const char *directory)
{
    size_t shared = 0;
    size_t length = directory_length(origin);
    for (size_t i = 0; i <= length; i++) {
        if (origin[i] == '/' && (directory[i] == '/' || directory[i] == '\0'))
            shared += i == length ? 3 : 2;
        if (origin[i] != directory[i])
            break;
    }
    return shared;
}

/* The first project's function answers to its long name too. */
static const char *resolve_qualified(const gp_store *store, const char *name)
{
    const char *plain = unqualify(name);
    const char *origin = find_origin(store, gp_store_find_function(store, plain));
    size_t length = (size_t)(plain - name) - strlen(ARROW);
    bool is_first = origin && directory_length(origin) == length && !memcmp(origin, name, length);
    return is_first && !gp_store_find_function(store, name) ? plain : name;
}

const char *gp_store_resolve(const gp_store *store, const char *name, const char *directory,
                             gp_error *error)
{
    if (unqualify(name))
        return resolve_qualified(store, name);
    const char *nearest = name;
    const char *origin = NULL;
    const char *rival = NULL;
    for (size_t i = 0; i < store->function_count; i++) {
        const gp_store_function *function = &store->functions[i];
        const char *plain = unqualify(function->name->text);
        const char *other = plain && !strcmp(plain, name) ? find_origin(store, function) : NULL;
        if (!other || function->is_removed)
            continue;
        origin = origin ? origin : find_origin(store, gp_store_find_function(store, name));
        if (!origin || nearness(other, directory) > nearness(origin, directory)) {
            nearest = function->name->text;
            origin = other;
            rival = NULL;
        } else if (nearness(other, directory) == nearness(origin, directory)) {
            rival = other;
        }
    }
    if (!rival)
        return nearest;
    gp_fail(error, GP_ERROR_INPUT,
            "several projects have a function '%s': go to one's directory, or name '%.*s" ARROW
            "%s' or '%.*s" ARROW "%s'",
            name, (int)directory_length(origin), origin, name, (int)directory_length(rival), rival,
            name);
    return NULL;
}

/* A large file, such as a program, is read only if it was touched since the tuning. */
static bool is_worth_reading(const char *path, const gp_provenance *tuned)
{
    struct stat status;
    return stat(path, &status) == 0 &&
           (status.st_size < LARGE_FILE || status.st_ctime >= tuned->date);
}

/* The entries of a function share their files, so each is read once. */
static bool has_changed(gp_store *store, const gp_provenance *tuned, const char *path,
                        const char *hash)
{
    uint64_t *known = path ? gp_map_insert(&store->digests, path, strlen(path), NULL) : NULL;
    if (known && *known == 0 && is_worth_reading(path, tuned))
        gp_file_hash(path, known);
    return known && *known != 0 && *known != strtoull(hash, NULL, 16);
}

/* With a function that is named after a file, `directory` may have another file of that name. */
static const char *find_change(gp_store *store, const char *function, const gp_provenance *tuned,
                               const gp_dependency *file, const char *directory)
{
    gp_arena *arena = store->arena;
    const char *home = gp_path_directory(arena, tuned->origin);
    const char *path = home ? gp_path_join(arena, home, file->path) : NULL;
    const char *reason = NULL;
    bool is_namesake = path && strcmp(gp_path_name(path), function) == 0;
    /* A shell or a launcher outside the project differs from one machine to the next. */
    if (!path || (*file->path == '/' && !is_namesake && access(path, X_OK) == 0))
        return NULL;
    if (has_changed(store, tuned, path, file->hash))
        reason = gp_arena_printf(arena, "%s has changed", path);
    else if (directory && is_namesake &&
             has_changed(store, tuned, gp_path_join(arena, directory, function), file->hash))
        reason = gp_arena_printf(arena, "it is for %s, not for the file that is here", path);
    else
        return NULL;
    return reason ? reason : "a file has changed";
}

/* NULL when memory runs out. */
static const gp_job_file *read_job_once(gp_store *store, const char *path)
{
    uint64_t *place = gp_map_insert(&store->jobs, path, strlen(path), NULL);
    if (place && *place == 0) {
        if (!GP_APPEND(store->arena, store->job_files, store->job_file_count,
                       gp_job_file_read(store->arena, path)))
            return NULL;
        *place = store->job_file_count;
    }
    return place ? &store->job_files[*place - 1] : NULL;
}

/* A constraint with other names than the entry's holds. */
static bool breaks_constraint(gp_arena *arena, const gp_job_file *job, const gp_store_entry *entry)
{
    const char *names[MAX_ITEMS];
    int64_t values[MAX_ITEMS];
    size_t count = 0;
    gp_key key;
    if (!job->constraints || !gp_key_read(arena, entry->key->text, &key, NULL))
        return false;
    for (; count < key.size_count; count++) {
        names[count] = key.sizes[count].name;
        values[count] = key.sizes[count].value;
    }
    for (size_t i = 0; i < entry->config->count && count < MAX_ITEMS; i++) {
        names[count] = entry->config->keys[i]->text;
        count += gp_text_to_integer(entry->config->items[i]->text, &values[count]);
    }
    const gp_yaml_node *list = job->constraints;
    bool is_single = list->kind == GP_YAML_SCALAR;
    for (size_t i = 0; i < (is_single ? 1 : list->count); i++) {
        const char *text = is_single ? list->text : list->items[i]->text;
        const gp_expression *rule = gp_expression_compile(arena, text, names, count, NULL);
        int64_t result = 0;
        if (rule && !(gp_expression_evaluate(rule, values, &result, NULL) && result != 0))
            return true;
    }
    return false;
}

static const char *find_job_change(gp_store *store, const gp_store_entry *entry,
                                   const gp_provenance *tuned)
{
    const gp_job_file *job = read_job_once(store, tuned->origin);
    if (!job || !job->digest)
        return NULL;
    if (strcmp(job->digest, tuned->origin_hash) != 0)
        return gp_arena_printf(store->arena, "%s has changed", tuned->origin)
                   ?: "the job has changed";
    return breaks_constraint(store->arena, job, entry) ? "its configuration breaks a constraint"
                                                       : NULL;
}

const char *gp_store_staleness(gp_store *store, const gp_store_function *function,
                               const gp_store_entry *entry, const char *directory)
{
    const gp_provenance *tuned = gp_provenance_of(store, function, entry);
    const char *reason = tuned ? tuned->stale : NULL;
    for (size_t i = 0; tuned && tuned->origin && !reason && i < tuned->file_count; i++)
        reason = find_change(store, function->name->text, tuned, &tuned->files[i], directory);
    if (!reason && tuned && tuned->origin && tuned->origin_hash && *tuned->baseline)
        reason = find_job_change(store, entry, tuned);
    return reason;
}
