#include "tune/store/journal.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"

typedef struct gp_watched_file {
    gp_dependency file; /* its hash is NULL if it is absent */
    bool is_used;
    struct timespec written;
    size_t looks;
    size_t rewrites;
} watched_file;

/* Links among the directories are followed, but the file's own name stays. NULL on failure. */
static const char *make_absolute(gp_arena *arena, const char *path)
{
    char real[PATH_MAX];
    const char *directory = gp_path_directory(arena, path);
    if (!directory || !realpath(directory, real))
        return NULL;
    return gp_arena_printf(arena, "%s/%s", real[1] ? real : "", gp_path_name(path));
}

/* So that a copy of a project watches its own files. What shares only "/" is not the project's. */
static const char *make_relative(gp_arena *arena, const char *origin, const char *path)
{
    size_t shared = 0;
    for (size_t i = 0; origin[i] && origin[i] == path[i]; i++)
        shared = origin[i] == '/' ? i + 1 : shared;
    if (shared == 1 && strchr(origin + 1, '/'))
        return path;
    path += shared;
    for (const char *up = origin + shared; path && (up = strchr(up, '/')); up++)
        path = gp_arena_printf(arena, "../%s", path);
    return path;
}

static const char *locate(const gp_watch *watch, const char *path)
{
    gp_arena *arena = watch->bench->space.arena;
    const char *directory = gp_path_directory(arena, watch->origin);
    return directory ? gp_path_join(arena, directory, path) : NULL;
}

static struct timespec time_of_writing(const char *path)
{
    struct stat status;
    return path && stat(path, &status) == 0 ? status.st_mtim : (struct timespec){0};
}

/* NULL when memory runs out. */
static watched_file *find_file(gp_watch *watch, const char *path)
{
    gp_arena *arena = watch->bench->space.arena;
    for (size_t i = 0; i < watch->known_count; i++)
        if (strcmp(watch->known[i].file.path, path) == 0)
            return &watch->known[i];
    const char *place = locate(watch, path);
    path = gp_arena_strdup(arena, path);
    watched_file *added = place && path ? GP_PUSH(arena, watch->known, watch->known_count) : NULL;
    if (added)
        *added =
            (watched_file){{path, gp_file_digest(arena, place)}, .written = time_of_writing(place)};
    return added;
}

/* What a command writes again and again is its output, such as the program that it builds. */
static bool is_output(const watched_file *file)
{
    return file->rewrites > 1 || (file->rewrites == 1 && file->looks == 1);
}

static bool list_dependencies(gp_watch *watch)
{
    watch->count = 0;
    for (size_t i = 0; i < watch->known_count; i++) {
        const watched_file *known = &watch->known[i];
        if (known->is_used && known->file.hash && !is_output(known) &&
            !GP_APPEND(watch->bench->space.arena, watch->files, watch->count, known->file))
            return false;
    }
    return true;
}

static void count_rewrites(gp_watch *watch)
{
    for (size_t i = 0; i < watch->known_count; i++) {
        watched_file *known = &watch->known[i];
        struct timespec now = time_of_writing(locate(watch, known->file.path));
        known->looks++;
        known->rewrites +=
            now.tv_sec != known->written.tv_sec || now.tv_nsec != known->written.tv_nsec;
        known->written = now;
    }
}

static bool add_file(gp_watch *watch, const char *path)
{
    gp_arena *arena = watch->bench->space.arena;
    const char *absolute = make_absolute(arena, path);
    if (!absolute)
        return true;
    const char *relative = make_relative(arena, watch->origin, absolute);
    const char *printable = relative ? gp_text_copy_printable(arena, relative) : NULL;
    watched_file *known = printable ? find_file(watch, printable) : NULL;
    if (known)
        known->is_used = true;
    return known != NULL;
}

bool gp_watch_update(gp_watch *watch, const gp_point *point, gp_error *error)
{
    const gp_bench *bench = watch->bench;
    gp_paths paths = {0};
    if (point && bench->may_write_files)
        count_rewrites(watch);
    if (bench->list_files && !bench->list_files(bench, point, &paths, error))
        return false;
    for (size_t i = 0; i < paths.count; i++)
        if (!add_file(watch, paths.items[i]))
            return gp_fail_memory(error);
    return list_dependencies(watch) || gp_fail_memory(error);
}

bool gp_watch_add_paths(const gp_watch *watch, gp_arena *arena, gp_paths *paths, gp_error *error)
{
    for (size_t i = 0; i < watch->count; i++) {
        const char *path = locate(watch, watch->files[i].path);
        if (!(path ? gp_paths_add(arena, paths, path, error) : gp_fail_memory(error)))
            return false;
    }
    return true;
}

bool gp_watch_confirms(gp_watch *watch, const char *path, const char *hash)
{
    watched_file *known = find_file(watch, path);
    if (!known || !known->file.hash || !hash || strcmp(known->file.hash, hash) != 0)
        return false;
    if (known->is_used)
        return true;
    known->is_used = true;
    return list_dependencies(watch);
}

bool gp_watch_start(gp_watch *watch, const gp_bench *bench, gp_error *error)
{
    gp_arena *arena = bench->space.arena;
    /* A job from a pipe has a path too, such as /dev/fd/63. */
    *watch = (gp_watch){bench, .origin_hash = bench->baseline_hash
                                                  ? gp_job_file_read(arena, bench->origin).digest
                                                  : gp_file_digest(arena, bench->origin)};
    const char *path = watch->origin_hash ? bench->origin : gp_path_name(bench->function);
    const char *origin = make_absolute(arena, path);
    if (!origin)
        return errno == ENOMEM ? gp_fail_memory(error)
                               : gp_fail_errno(error, "cannot find the directory of %s", path);
    watch->origin = gp_text_copy_printable(arena, origin);
    return watch->origin ? gp_watch_update(watch, NULL, error) : gp_fail_memory(error);
}
