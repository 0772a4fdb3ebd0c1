#include "cache/update.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/output.h"
#include "base/path.h"
#include "cache/lookup.h"
#include "cache/scalar.h"

bool gp_store_read(gp_arena *arena, const char *path, gp_store *store, gp_error *error)
{
    gp_store_init(store, arena);
    return gp_store_load(store, path, error) && gp_provenance_load(store, path, error);
}

/* The cache itself cannot carry the lock, since each write replaces it. Returns -1 on failure. */
static int open_lock(gp_arena *arena, const char *path, gp_error *error)
{
    const char *directory = gp_path_directory(arena, path);
    const char *lock_path = gp_store_companion(arena, path, GP_STORE_LOCK);
    if (!directory || !lock_path) {
        gp_fail_memory(error);
        return -1;
    }
    if (!gp_directory_make(directory, 0777, error))
        return -1;
    int descriptor = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    /* In a shared directory another user may own it. Only NFS needs it writable. */
    if (descriptor < 0 && errno == EACCES)
        descriptor = open(lock_path, O_RDONLY | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor < 0)
        gp_fail_errno(error, "cannot write %s", lock_path);
    return descriptor;
}

static bool wait_for_lock(int descriptor, const char *path, gp_error *error)
{
    while (flock(descriptor, LOCK_EX) != 0) {
        if (errno != EINTR)
            return gp_fail_errno(error, "cannot lock %s", path);
        if (gp_interrupted())
            return gp_fail_interrupted(error);
    }
    return true;
}

/* What we could not read back must not replace a sound file. */
static bool format_checked(const gp_store *store, gp_buffer *text, gp_error *error)
{
    gp_store again;
    gp_store_init(&again, store->arena);
    return gp_store_format(store, text, error) &&
           gp_store_parse(&again, "the changed cache", gp_buffer_bytes(text), error);
}

/* The records go first, old and new together, so that they suit whichever cache a kill leaves. */
static bool commit(const gp_store *store, gp_records previous, const char *path, gp_error *error)
{
    gp_buffer text = {0};
    bool ok = format_checked(store, &text, error) &&
              gp_provenance_save(store, previous, path, error) &&
              gp_file_write_durably(path, text.data, text.size, error);
    gp_buffer_release(&text);
    return ok;
}

bool gp_store_check_path(const char *path, gp_error *error)
{
    struct stat status;
    if (strcmp(path, "-") == 0)
        return gp_fail(error, GP_ERROR_INPUT, "a cache on standard input cannot be changed");
    if (!*gp_path_name(path) || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return gp_fail(error, GP_ERROR_INPUT, "the cache must be a file, which '%s' is not", path);
    return true;
}

/* What is there has been parsed, or will be before it is replaced. */
bool gp_store_check_writable(gp_arena *arena, const char *path, gp_error *error)
{
    const char *meta = gp_store_companion(arena, path, GP_STORE_META);
    if (!meta)
        return gp_fail_memory(error);
    gp_output outputs[] = {{access(path, F_OK) == 0 ? path : NULL},
                           {access(meta, F_OK) == 0 ? meta : NULL}};
    return gp_outputs_check(outputs, GP_COUNT(outputs), (gp_paths){0}, error);
}

bool gp_store_update(gp_arena *arena, const char *path, gp_store_change *change, void *context,
                     gp_error *error)
{
    if (!gp_store_check_path(path, error) || !gp_store_check_writable(arena, path, error))
        return false;
    int lock = open_lock(arena, path, error);
    if (lock < 0)
        return false;
    gp_store store;
    gp_records previous = {0};
    bool ok = wait_for_lock(lock, path, error) && gp_store_read(arena, path, &store, error) &&
              gp_provenance_collect(&store, &previous, error) && change(&store, context, error) &&
              commit(&store, previous, path, error);
    close(lock);
    return ok;
}

static bool has_other_files(const gp_provenance *a, const gp_provenance *b)
{
    for (size_t i = 0; i < a->file_count; i++)
        for (size_t j = 0; j < b->file_count; j++)
            if (strcmp(a->files[i].path, b->files[j].path) == 0 &&
                strcmp(a->files[i].hash, b->files[j].hash) != 0)
                return true;
    return false;
}

static bool is_better(const gp_provenance *held, const gp_provenance *offered)
{
    if (!held || !offered)
        return false;
    if (!held->stale != !offered->stale)
        return offered->stale != NULL;
    if (gp_fingerprint_difference(&held->fingerprint, &offered->fingerprint) ||
        has_other_files(held, offered) || strcmp(held->baseline, offered->baseline) != 0)
        return held->date > offered->date;
    return held->cost <= offered->cost;
}

bool gp_store_offer(gp_store *store, const gp_yaml_node *function, const gp_store_entry *entry,
                    bool *taken, gp_error *error)
{
    const gp_store_entry *held = gp_store_find(store, function->text, entry->key->text);
    *taken = !held || !is_better(held->provenance, entry->provenance);
    return !*taken || gp_store_put(store, function, entry, error);
}

/* Another project's function of the same name stays apart, unless it measured the same things. */
static const gp_yaml_node *name_in(const gp_store *store, const gp_store_function *function,
                                   const gp_store_entry *entry)
{
    const gp_provenance *tuned = entry->provenance;
    const gp_store_entry *held = gp_store_find(store, function->name->text, entry->key->text);
    if (!tuned || !tuned->origin || tuned->is_shard || !held || !held->provenance ||
        strcmp(held->provenance->fingerprint.shader, tuned->fingerprint.shader) == 0)
        return function->name;
    const char *name = gp_store_name_for(store, function->name->text, tuned->origin);
    return name ? gp_scalar_from_string(store->arena, name) : NULL;
}

bool gp_store_merge(gp_store *store, const gp_store *other, size_t *taken, gp_error *error)
{
    for (size_t i = 0; i < other->function_count; i++) {
        const gp_store_function *function = &other->functions[i];
        if (!gp_store_add_function(store, function->name))
            return gp_fail_memory(error);
        for (size_t j = 0; j < function->entry_count; j++) {
            bool was_taken = false;
            const gp_yaml_node *name = name_in(store, function, &function->entries[j]);
            if (!(name ? gp_store_offer(store, name, &function->entries[j], &was_taken, error)
                       : gp_fail_memory(error)))
                return false;
            *taken += was_taken;
        }
    }
    return true;
}
