#include "cache/provenance.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"

#define VERSION_KEY "gpuprobe_cache_meta"

enum {
    VERSION = 1,
    LARGEST_HASHED_FILE = 64 << 20,
    LAYOUT = JSON_REAL_PRECISION(9),
};

const char *gp_fingerprint_difference(const gp_fingerprint *old, const gp_fingerprint *now)
{
    if (strcmp(old->shader, now->shader) != 0)
        return *now->driver ? "the shader has changed" : "the program has changed";
    if (strcmp(old->job, now->job) != 0)
        return *now->driver ? "the job has changed" : "the command has changed";
    return strcmp(old->driver, now->driver) != 0 ? "the driver has changed" : NULL;
}

const char *gp_hash_name(gp_arena *arena, uint64_t hash)
{
    return gp_arena_printf(arena, "%016" PRIx64, hash);
}

bool gp_file_hash(const char *path, uint64_t *hash)
{
    struct stat status;
    if (!path || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    gp_arena *scratch = gp_arena_create();
    gp_bytes contents;
    int64_t stamp[] = {status.st_size, status.st_mtime};
    if (!scratch || !gp_file_read(scratch, path, LARGEST_HASHED_FILE, &contents, NULL))
        contents = (gp_bytes){(const uint8_t *)stamp, sizeof stamp};
    *hash = gp_hash(contents.data, contents.size, *hash);
    gp_arena_destroy(scratch);
    return true;
}

const char *gp_file_digest(gp_arena *arena, const char *path)
{
    uint64_t hash = 0;
    return gp_file_hash(path, &hash) ? gp_hash_name(arena, hash) : NULL;
}

json_t *gp_dependencies_to_json(const gp_dependency *files, size_t count)
{
    json_t *object = json_object();
    for (size_t i = 0; i < count; i++) {
        if (json_object_set_new(object, files[i].path, json_string(files[i].hash)) != 0) {
            json_decref(object);
            return NULL;
        }
    }
    return object;
}

const char *gp_record_text(const json_t *record, const char *name)
{
    const char *text = json_string_value(json_object_get(record, name));
    return text ? text : "";
}

/* Sets the entry that a record is about, or NULL if it is gone or has another configuration. */
static bool find_described(const gp_store *store, const json_t *record, gp_store_entry **entry)
{
    *entry =
        gp_store_find(store, gp_record_text(record, "function"), gp_record_text(record, "key"));
    const char *config = *entry ? gp_config_describe(store->arena, (*entry)->config) : "";
    if (config && strcmp(config, gp_record_text(record, "config")) != 0)
        *entry = NULL;
    return config != NULL;
}

/* Leaves `copy` as it is where the record has no such text. */
static bool copy_text(gp_arena *arena, const json_t *record, const char *name, const char **copy)
{
    const char *text = json_string_value(json_object_get(record, name));
    return !text || (*copy = gp_text_copy_printable(arena, text));
}

static bool read_files(gp_arena *arena, json_t *files, gp_provenance *read)
{
    const char *path = NULL;
    json_t *hash = NULL;
    json_object_foreach(files, path, hash)
    {
        gp_dependency file = {gp_arena_strdup(arena, path), ""};
        if (!file.path || !copy_text(arena, files, path, &file.hash) ||
            !GP_APPEND(arena, read->files, read->file_count, file))
            return false;
    }
    return true;
}

static const gp_provenance *read_record(const gp_store *store, const json_t *record)
{
    gp_arena *arena = store->arena;
    gp_provenance read = {
        .fingerprint = {"", "", ""},
        .space = "",
        .baseline = "",
        .cost = json_number_value(json_object_get(record, "cost")),
        .low = json_number_value(json_object_get(record, "low")),
        .high = json_number_value(json_object_get(record, "high")),
        .is_score = json_is_true(json_object_get(record, "score")),
        .is_shard = json_is_true(json_object_get(record, "shard")),
        .evaluations = json_integer_value(json_object_get(record, "evaluations")),
        .date = json_integer_value(json_object_get(record, "date")),
        .is_checked = json_is_true(json_object_get(record, "checked")),
        .is_unsteady = json_is_true(json_object_get(record, "unsteady")),
    };
    const struct {
        const char *name;
        const char **text;
    } texts[] = {
        {"shader", &read.fingerprint.shader},
        {"job", &read.fingerprint.job},
        {"driver", &read.fingerprint.driver},
        {"space", &read.space},
        {"reference", &read.baseline},
        {"origin", &read.origin},
        {"origin_hash", &read.origin_hash},
        {"device", &read.device},
        {"stale", &read.stale},
        {"unchecked", &read.unchecked},
    };
    for (size_t i = 0; i < GP_COUNT(texts); i++)
        if (!copy_text(arena, record, texts[i].name, texts[i].text))
            return NULL;
    const char *directory = store->directory ? store->directory : "/";
    if ((read.origin && !(read.origin = gp_path_join(arena, directory, read.origin))) ||
        !read_files(arena, json_object_get(record, "files"), &read))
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
        gp_store_entry *entry;
        if (!find_described(store, record, &entry) ||
            (entry && !(entry->provenance = read_record(store, record))))
            return gp_fail_memory(error);
    }
    return true;
}

/* jansson often reports a failed allocation as bad syntax. */
bool gp_json_parse(gp_bytes text, json_t **value, gp_error *error)
{
    errno = 0;
    *value = json_loadb((const char *)text.data, text.size, 0, NULL);
    return *value || errno != ENOMEM || gp_fail_memory(error);
}

bool gp_provenance_parse(gp_store *store, gp_bytes text, gp_error *error)
{
    json_t *root;
    bool ok = gp_json_parse(text, &root, error) && attach_records(store, root, error);
    json_decref(root);
    return ok;
}

bool gp_provenance_load_lazily(gp_store *store, const char *cache_path, gp_error *error)
{
    const char *path = gp_store_companion(store->arena, cache_path, GP_STORE_META);
    const char *directory = path ? gp_path_directory(store->arena, path) : NULL;
    char real[PATH_MAX];
    if (!directory ||
        (realpath(directory, real) && !(store->directory = gp_arena_strdup(store->arena, real))))
        return gp_fail_memory(error);
    gp_bytes text;
    if (!gp_file_read_if_present(store->arena, path, GP_YAML_MAX_SIZE, &text, error))
        return false;
    store->records = (const char *)text.data;
    return true;
}

bool gp_provenance_load(gp_store *store, const char *cache_path, gp_error *error)
{
    if (!gp_provenance_load_lazily(store, cache_path, error))
        return false;
    const char *text = store->records;
    store->records = NULL;
    return !text ||
           gp_provenance_parse(store, (gp_bytes){(const uint8_t *)text, strlen(text)}, error) ||
           gp_fail_in(error, "%s" GP_STORE_META, cache_path);
}

/* write_records gives each record a line, which begins with its function and its key. */
const gp_provenance *gp_provenance_of(const gp_store *store, const gp_store_function *function,
                                      const gp_store_entry *entry)
{
    static const gp_provenance unread = {
        .fingerprint = {"", "", ""}, .space = "", .baseline = "", .stale = "out of memory"};
    if (!store->records || !entry->config)
        return entry->provenance;
    json_t *name = json_pack("{ss ss}", "function", function->name->text, "key", entry->key->text);
    char *start = json_dumps(name, LAYOUT);
    json_decref(name);
    if (!start)
        return &unread;
    start[strlen(start) - 1] = ',';
    const gp_provenance *found = NULL;
    for (const char *line = store->records; !found && (line = strstr(line, start)); line++) {
        errno = 0;
        json_t *record = json_loads(line, JSON_DISABLE_EOF_CHECK, NULL);
        gp_store_entry *described;
        if ((!record && errno == ENOMEM) || !find_described(store, record, &described))
            found = &unread;
        else if (record && described)
            found = read_record(store, record) ?: &unread;
        json_decref(record);
    }
    free(start);
    return found;
}

/* Relative where it lies beside or below the cache, so that the two can be moved together. */
static const char *stored_origin(const gp_store *store, const char *origin)
{
    size_t length = store->directory ? strlen(store->directory) : 0;
    bool is_below = origin && length > 0 && gp_text_starts_with(origin, store->directory) &&
                    origin[length] == '/';
    return is_below ? origin + length + 1 : origin;
}

static json_t *make_record(const gp_store *store, const char *function, const gp_store_entry *entry)
{
    const gp_provenance *from = entry->provenance;
    /* clang-format off */
    return json_pack("{ss ss ss  ss ss ss ss ss  sf sf sf  sb sb sI sI"
                     " sb ss* sb ss*  ss* ss* ss* so}",
                     "function", function,
                     "key", entry->key->text,
                     "config", gp_config_describe(store->arena, entry->config),
                     "shader", from->fingerprint.shader,
                     "job", from->fingerprint.job,
                     "driver", from->fingerprint.driver,
                     "space", from->space,
                     "reference", from->baseline,
                     "cost", from->cost,
                     "low", from->low,
                     "high", from->high,
                     "score", from->is_score,
                     "shard", from->is_shard,
                     "evaluations", (json_int_t)from->evaluations,
                     "date", (json_int_t)from->date,
                     "checked", from->is_checked,
                     "unchecked", from->unchecked,
                     "unsteady", from->is_unsteady,
                     "stale", from->stale,
                     "device", from->device,
                     "origin", stored_origin(store, from->origin),
                     "origin_hash", from->origin_hash,
                     "files", gp_dependencies_to_json(from->files, from->file_count));
    /* clang-format on */
}

bool gp_provenance_collect(const gp_store *store, gp_records *records, gp_error *error)
{
    for (size_t i = 0; i < store->function_count; i++) {
        const gp_store_function *function = &store->functions[i];
        for (size_t j = 0; !function->is_removed && j < function->entry_count; j++) {
            gp_record record = {function->name->text, function->entries[j]};
            if (record.entry.config && record.entry.provenance &&
                !GP_APPEND(store->arena, records->items, records->count, record))
                return gp_fail_memory(error);
        }
    }
    return true;
}

/* Adds the record if its entry is gone, or holds another configuration now. */
static bool add_if_superseded(const gp_store *store, const gp_record *old, gp_records *records)
{
    const gp_store_entry *now = gp_store_find(store, old->function, old->entry.key->text);
    if (now && now->config == old->entry.config)
        return true;
    const char *before = gp_config_describe(store->arena, old->entry.config);
    const char *after = now ? gp_config_describe(store->arena, now->config) : "";
    if (!before || !after)
        return false;
    return (now && strcmp(before, after) == 0) ||
           GP_APPEND(store->arena, records->items, records->count, *old);
}

static bool write_records(const gp_store *store, gp_records records, const char *path,
                          gp_error *error)
{
    if (records.count == 0 && access(path, F_OK) != 0)
        return true;
    gp_buffer text = {0};
    gp_buffer_printf(&text, "{\"" VERSION_KEY "\": %d, \"entries\": [", VERSION);
    for (size_t i = 0; i < records.count; i++) {
        json_t *record = make_record(store, records.items[i].function, &records.items[i].entry);
        char *line = json_dumps(record, LAYOUT);
        gp_buffer_printf(&text, "%s\n%s", i ? "," : "", line ? line : "");
        text.failed |= !line;
        free(line);
        json_decref(record);
    }
    gp_buffer_add_text(&text, "\n]}\n");
    bool ok =
        gp_buffer_check(&text, error) && gp_file_write_durably(path, text.data, text.size, error);
    gp_buffer_release(&text);
    return ok;
}

bool gp_provenance_save(const gp_store *store, gp_records previous, const char *cache_path,
                        gp_error *error)
{
    const char *path = gp_store_companion(store->arena, cache_path, GP_STORE_META);
    if (!path)
        return gp_fail_memory(error);
    gp_records records = {0};
    for (size_t i = 0; i < previous.count; i++)
        if (!add_if_superseded(store, &previous.items[i], &records))
            return gp_fail_memory(error);
    return gp_provenance_collect(store, &records, error) &&
           write_records(store, records, path, error);
}
