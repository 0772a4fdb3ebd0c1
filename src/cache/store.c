#include "cache/store.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "cache/scalar.h"
#include "syntax/yaml_writer.h"

enum {
    PYYAML_LINE_WIDTH = 80,
};

void gp_store_init(gp_store *store, gp_arena *arena)
{
    *store = (gp_store){.arena = arena,
                        .index = {.arena = arena},
                        .digests = {.arena = arena},
                        .jobs = {.arena = arena}};
}

static const char *get_variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

const char *gp_store_path(gp_arena *arena, const char *given, gp_error *error)
{
    const char *path = given ? given : get_variable("GPUPROBE_CACHE");
    const char *xdg = get_variable("XDG_CACHE_HOME");
    const char *home = get_variable("HOME");
    if (path)
        return path;
    /* The XDG specification says to ignore a relative path. */
    if (xdg && *xdg == '/') {
        path = gp_arena_printf(arena, "%s/gpuprobe/cache.yml", xdg);
    } else if (home) {
        path = gp_arena_printf(arena, "%s/.cache/gpuprobe/cache.yml", home);
    } else {
        gp_fail(error, GP_ERROR_INPUT, "HOME is not set: name a cache with GPUPROBE_CACHE");
        return NULL;
    }
    if (!path)
        gp_fail_memory(error);
    return path;
}

const char *gp_store_companion(gp_arena *arena, const char *path, const char *suffix)
{
    char target[PATH_MAX];
    return gp_arena_printf(arena, "%s%s", gp_file_follow_link(path, target), suffix);
}

bool gp_store_hits_are_allowed(void)
{
    const char *value = getenv("LOAD_CUTOTUNE_CACHE");
    return !value || strcmp(value, "1") == 0 || strcasecmp(value, "true") == 0;
}

gp_store_function *gp_store_find_function(const gp_store *store, const char *function)
{
    const uint64_t *place = gp_map_find(&store->index, function, strlen(function));
    return place && !store->functions[*place].is_removed ? &store->functions[*place] : NULL;
}

static gp_store_entry *find_slot(const gp_store_function *function, const char *key)
{
    const uint64_t *place = gp_map_find(&function->index, key, strlen(key));
    return place ? &function->entries[*place] : NULL;
}

gp_store_entry *gp_store_find(const gp_store *store, const char *function, const char *key)
{
    const gp_store_function *found = gp_store_find_function(store, function);
    gp_store_entry *entry = found ? find_slot(found, key) : NULL;
    return entry && entry->config ? entry : NULL;
}

gp_store_function *gp_store_add_function(gp_store *store, const gp_yaml_node *name)
{
    gp_store_function *function = gp_store_find_function(store, name->text);
    if (function)
        return function;
    function = GP_PUSH(store->arena, store->functions, store->function_count);
    if (!function)
        return NULL;
    *function = (gp_store_function){.name = name, .index = {.arena = store->arena}};
    uint64_t *place = gp_map_insert(&store->index, name->text, strlen(name->text), NULL);
    if (!place)
        return NULL;
    *place = store->function_count - 1;
    return function;
}

static bool put_entry(gp_arena *arena, gp_store_function *function, const gp_store_entry *entry)
{
    const char *key = entry->key->text;
    gp_store_entry *slot = find_slot(function, key);
    if (!slot) {
        slot = GP_PUSH(arena, function->entries, function->entry_count);
        uint64_t *place = slot ? gp_map_insert(&function->index, key, strlen(key), NULL) : NULL;
        if (!place)
            return false;
        *place = function->entry_count - 1;
    }
    *slot = *entry;
    return true;
}

static bool marks_old_layout(const char *function)
{
    return strcmp(function, "all_configs") == 0 || strcmp(function, "best_configs") == 0;
}

bool gp_store_check_name(const char *function, gp_error *error)
{
    return !marks_old_layout(function) ||
           gp_fail(error, GP_ERROR_INPUT,
                   "no function can be called '%s', which marks an older CutoTune layout",
                   function);
}

bool gp_store_put(gp_store *store, const gp_yaml_node *function, const gp_store_entry *entry,
                  gp_error *error)
{
    gp_store_function *target =
        function && entry->key ? gp_store_add_function(store, function) : NULL;
    return (target && put_entry(store->arena, target, entry)) || gp_fail_memory(error);
}

bool gp_store_remove(gp_store *store, const char *function, const char *key)
{
    gp_store_function *found = gp_store_find_function(store, function);
    gp_store_entry *entry = key ? gp_store_find(store, function, key) : NULL;
    if (!found || (key && !entry))
        return false;
    if (entry)
        entry->config = NULL;
    found->is_removed = true;
    for (size_t i = 0; key && i < found->entry_count; i++)
        found->is_removed &= found->entries[i].config == NULL;
    return true;
}

static bool fail_old_layout(const gp_yaml_node *node, const char *sign, gp_error *error)
{
    return gp_yaml_fail(error, node,
                        "this cache has an older CutoTune layout (%s), not function -> lookup key "
                        "-> configuration; use another file",
                        sign);
}

static bool check_mapping(const gp_yaml_node *node, const char *content, gp_error *error)
{
    return node->kind == GP_YAML_MAPPING ||
           gp_yaml_fail(error, node,
                        "not a tuning cache, or a damaged one: expected a mapping of %s", content);
}

static bool check_config(const gp_yaml_node *config, gp_error *error)
{
    const gp_yaml_node *inner = gp_yaml_find(config, "config");
    if (config->kind == GP_YAML_SEQUENCE && config->count > 0 &&
        config->items[0]->kind != GP_YAML_SCALAR)
        return fail_old_layout(config, "a list of timed configurations", error);
    if (inner && inner->kind == GP_YAML_MAPPING && gp_yaml_find(config, "time"))
        return fail_old_layout(config, "'config' beside 'time'", error);
    return check_mapping(config, "parameters to values", error);
}

static bool add_parsed_function(gp_store *store, const gp_yaml_node *name,
                                const gp_yaml_node *entries, gp_error *error)
{
    if (marks_old_layout(name->text))
        return fail_old_layout(name, name->text, error);
    if (!check_mapping(entries, "lookup keys to configurations", error))
        return false;
    gp_store_function *function = gp_store_add_function(store, name);
    if (!function)
        return gp_fail_memory(error);
    for (size_t i = 0; i < entries->count; i++) {
        gp_store_entry entry = {.key = entries->keys[i], .config = entries->items[i]};
        if (!check_config(entry.config, error))
            return false;
        if (!put_entry(store->arena, function, &entry))
            return gp_fail_memory(error);
    }
    return true;
}

bool gp_store_parse(gp_store *store, const char *label, gp_bytes text, gp_error *error)
{
    const gp_yaml_node *root = gp_yaml_parse(store->arena, label, text, error);
    if (!root)
        return false;
    if (gp_yaml_is_null(root))
        return true;
    if (!check_mapping(root, "functions to their entries", error))
        return false;
    for (size_t i = 0; i < root->count; i++)
        if (!add_parsed_function(store, root->keys[i], root->items[i], error))
            return false;
    return true;
}

bool gp_store_load(gp_store *store, const char *path, gp_error *error)
{
    gp_bytes text;
    return gp_file_read_if_present(store->arena, path, GP_YAML_MAX_SIZE, &text, error) &&
           (!text.data || gp_store_parse(store, gp_file_label(path), text, error));
}

static void write_function(gp_yaml_writer *writer, const gp_store_function *function)
{
    gp_yaml_write_node(writer, function->name);
    gp_yaml_begin_mapping(writer, GP_YAML_BLOCK);
    for (size_t i = 0; i < function->entry_count; i++) {
        if (function->entries[i].config) {
            gp_yaml_write_node(writer, function->entries[i].key);
            gp_yaml_write_node(writer, function->entries[i].config);
        }
    }
    gp_yaml_end_mapping(writer);
}

bool gp_store_format(const gp_store *store, gp_buffer *out, gp_error *error)
{
    gp_yaml_writer writer;
    gp_yaml_writer_start(&writer, out);
    /* As PyYAML writes it: diffs stay small, and Python reads the file right in any locale. */
    yaml_emitter_set_unicode(&writer.emitter, 0);
    yaml_emitter_set_width(&writer.emitter, PYYAML_LINE_WIDTH);
    gp_yaml_begin_mapping(&writer, GP_YAML_BLOCK);
    for (size_t i = 0; i < store->function_count; i++)
        if (!store->functions[i].is_removed)
            write_function(&writer, &store->functions[i]);
    gp_yaml_end_mapping(&writer);
    return gp_yaml_writer_finish(&writer, error) && gp_buffer_check(out, error);
}

gp_yaml_node *gp_config_create(gp_arena *arena)
{
    gp_yaml_node empty = {.kind = GP_YAML_MAPPING, .text = ""};
    return gp_arena_copy(arena, &empty, sizeof empty);
}

bool gp_config_add(gp_arena *arena, gp_yaml_node *config, const char *name,
                   const gp_yaml_node *value, gp_error *error)
{
    if (gp_yaml_find(config, name))
        return gp_fail(error, GP_ERROR_INPUT, "'%s' is given twice", name);
    const gp_yaml_node *key = gp_scalar_from_string(arena, name);
    return (config && key && value && gp_yaml_append(arena, config, key, value)) ||
           gp_fail_memory(error);
}

static void describe_items(const gp_yaml_node *node, gp_buffer *out)
{
    for (size_t i = 0; i < node->count; i++) {
        const gp_yaml_node *item = node->items[i];
        if (node->kind == GP_YAML_MAPPING)
            gp_buffer_printf(out, "%s%s=", i ? " " : "", node->keys[i]->text);
        else
            gp_buffer_add_text(out, i ? "," : "");
        gp_buffer_add_text(out, item->text);
        if (item->kind == GP_YAML_SCALAR)
            continue;
        gp_buffer_add_char(out, item->kind == GP_YAML_MAPPING ? '{' : '[');
        describe_items(item, out);
        gp_buffer_add_char(out, item->kind == GP_YAML_MAPPING ? '}' : ']');
    }
}

const char *gp_config_describe(gp_arena *arena, const gp_yaml_node *config)
{
    gp_buffer text = {0};
    describe_items(config, &text);
    return gp_buffer_finish(&text, arena);
}
