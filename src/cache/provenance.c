#include "cache/provenance.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

#define VERSION_KEY "gpuprobe_cache_meta"

enum {
    VERSION = 1,
};

const char *gp_fingerprint_difference(const gp_fingerprint *old, const gp_fingerprint *now)
{
    if (strcmp(old->shader, now->shader) != 0)
        return *now->driver ? "the shader has changed" : "the program has changed";
    if (strcmp(old->job, now->job) != 0)
        return *now->driver ? "the job has changed" : "the command has changed";
    return strcmp(old->driver, now->driver) != 0 ? "the driver has changed" : NULL;
}

static const char *describe(gp_arena *arena, const gp_yaml_node *config)
{
    gp_buffer text = {0};
    gp_config_describe(config, &text);
    return gp_buffer_finish(&text, arena);
}

static const char *get_text(const json_t *record, const char *name)
{
    const char *text = json_string_value(json_object_get(record, name));
    return text ? text : "";
}

static gp_store_entry *find_entry(const gp_store *store, const json_t *record)
{
    return gp_store_find(store, get_text(record, "function"), get_text(record, "key"));
}

static bool describes(const gp_store *store, const json_t *record, const gp_store_entry *entry)
{
    const char *config = describe(store->arena, entry->config);
    return config && strcmp(config, get_text(record, "config")) == 0;
}

static const gp_provenance *read_record(gp_arena *arena, const json_t *record)
{
    gp_provenance read = {
        .fingerprint.shader = gp_arena_strdup(arena, get_text(record, "shader")),
        .fingerprint.job = gp_arena_strdup(arena, get_text(record, "job")),
        .fingerprint.driver = gp_arena_strdup(arena, get_text(record, "driver")),
        .space = gp_arena_strdup(arena, get_text(record, "space")),
        .reference = gp_arena_strdup(arena, get_text(record, "reference")),
        .cost = json_number_value(json_object_get(record, "cost")),
        .low = json_number_value(json_object_get(record, "low")),
        .high = json_number_value(json_object_get(record, "high")),
        .is_score = json_is_true(json_object_get(record, "score")),
        .is_shard = json_is_true(json_object_get(record, "shard")),
        .evaluations = json_integer_value(json_object_get(record, "evaluations")),
        .date = json_integer_value(json_object_get(record, "date")),
    };
    if (!read.fingerprint.shader || !read.fingerprint.job || !read.fingerprint.driver ||
        !read.space || !read.reference)
        return NULL;
    return gp_arena_copy(arena, &read, sizeof read);
}

static bool attach_records(gp_store *store, const json_t *root, gp_error *error)
{
    json_int_t version = json_integer_value(json_object_get(root, VERSION_KEY));
    const json_t *records = json_object_get(root, "entries");
    if (version > VERSION)
        return gp_fail(error, GP_ERROR_UNSUPPORTED,
                       "version %lld is newer than this gpuprobe, which reads version %d",
                       (long long)version, VERSION);
    if (version < 1 || !json_is_array(records))
        return gp_fail(error, GP_ERROR_INPUT, "damaged; it holds only timings, and may be removed");
    for (size_t i = 0; i < json_array_size(records); i++) {
        const json_t *record = json_array_get(records, i);
        gp_store_entry *entry = find_entry(store, record);
        if (!entry || !describes(store, record, entry))
            continue;
        entry->provenance = read_record(store->arena, record);
        if (!entry->provenance)
            return gp_fail_memory(error);
    }
    return true;
}

bool gp_provenance_parse(gp_store *store, gp_bytes text, gp_error *error)
{
    json_t *root = json_loadb((const char *)text.data, text.size, 0, NULL);
    bool ok = attach_records(store, root, error);
    json_decref(root);
    return ok;
}

bool gp_provenance_load(gp_store *store, const char *cache_path, gp_error *error)
{
    const char *path = gp_store_companion(store->arena, cache_path, GP_STORE_META);
    if (!path)
        return gp_fail_memory(error);
    if (access(path, F_OK) != 0 && errno == ENOENT)
        return true;
    gp_bytes text;
    if (!gp_file_read(store->arena, path, GP_YAML_MAX_SIZE, &text, error))
        return false;
    return gp_provenance_parse(store, text, error) || gp_fail_in(error, "%s", path);
}

static json_t *make_record(gp_arena *arena, const char *function, const gp_store_entry *entry)
{
    const gp_provenance *from = entry->provenance;
    /* clang-format off */
    return json_pack("{ss ss ss  ss ss ss ss ss  sf sf sf  sb sb sI sI}",
                     "function", function,
                     "key", entry->key->text,
                     "config", describe(arena, entry->config),
                     "shader", from->fingerprint.shader,
                     "job", from->fingerprint.job,
                     "driver", from->fingerprint.driver,
                     "space", from->space,
                     "reference", from->reference,
                     "cost", from->cost,
                     "low", from->low,
                     "high", from->high,
                     "score", from->is_score,
                     "shard", from->is_shard,
                     "evaluations", (json_int_t)from->evaluations,
                     "date", (json_int_t)from->date);
    /* clang-format on */
}

bool gp_provenance_collect(const gp_store *store, json_t *records, gp_error *error)
{
    for (size_t i = 0; i < store->function_count; i++) {
        const gp_store_function *function = &store->functions[i];
        for (size_t j = 0; !function->is_removed && j < function->entry_count; j++) {
            const gp_store_entry *entry = &function->entries[j];
            if (entry->config && entry->provenance &&
                json_array_append_new(records,
                                      make_record(store->arena, function->name->text, entry)) != 0)
                return gp_fail_memory(error);
        }
    }
    return true;
}

static bool add_superseded(const gp_store *store, const json_t *previous, json_t *records,
                           gp_error *error)
{
    for (size_t i = 0; i < json_array_size(previous); i++) {
        json_t *record = json_array_get(previous, i);
        const gp_store_entry *entry = find_entry(store, record);
        if ((!entry || !describes(store, record, entry)) && json_array_append(records, record) != 0)
            return gp_fail_memory(error);
    }
    return true;
}

static bool write_records(json_t *records, const char *path, gp_error *error)
{
    if (json_array_size(records) == 0 && access(path, F_OK) != 0)
        return true;
    json_t *root = json_pack("{si sO}", VERSION_KEY, VERSION, "entries", records);
    char *text = json_dumps(root, JSON_INDENT(1) | JSON_REAL_PRECISION(9));
    json_decref(root);
    if (!text)
        return gp_fail_memory(error);
    size_t length = strlen(text);
    text[length] = '\n';
    bool ok = gp_file_write_durably(path, text, length + 1, error);
    free(text);
    return ok;
}

bool gp_provenance_save(const gp_store *store, const json_t *previous, const char *cache_path,
                        gp_error *error)
{
    const char *path = gp_store_companion(store->arena, cache_path, GP_STORE_META);
    json_t *records = json_array();
    bool ok = ((path && records) || gp_fail_memory(error)) &&
              add_superseded(store, previous, records, error) &&
              gp_provenance_collect(store, records, error) && write_records(records, path, error);
    json_decref(records);
    return ok;
}
