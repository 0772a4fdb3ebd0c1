#include "base/path.h"

#include <string.h>
#include <strings.h>

const char *gp_path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *gp_path_extension(const char *path)
{
    const char *name = gp_path_name(path);
    const char *dot = strrchr(name, '.');
    return dot && dot != name ? dot : name + strlen(name);
}

bool gp_path_has_extension(const char *path, const char *extension)
{
    return strcasecmp(gp_path_extension(path), extension) == 0;
}

char *gp_path_with_extension(gp_arena *arena, const char *path, const char *extension)
{
    int stem_length = (int)(gp_path_extension(path) - path);
    return gp_arena_printf(arena, "%.*s%s", stem_length, path, extension);
}

char *gp_path_directory(gp_arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return gp_arena_strdup(arena, ".");
    return gp_arena_copy(arena, path, slash == path ? 1 : (size_t)(slash - path));
}

char *gp_path_join(gp_arena *arena, const char *directory, const char *name)
{
    size_t length = strlen(directory);
    if (name[0] == '/' || length == 0 || strcmp(directory, ".") == 0)
        return gp_arena_strdup(arena, name);
    const char *separator = directory[length - 1] == '/' ? "" : "/";
    return gp_arena_printf(arena, "%s%s%s", directory, separator, name);
}

bool gp_paths_add(gp_arena *arena, gp_paths *paths, const char *path, gp_error *error)
{
    if (!path)
        return true;
    for (size_t i = 0; i < paths->count; i++) {
        if (strcmp(paths->items[i], path) == 0)
            return true;
    }
    return gp_texts_add(arena, paths, gp_arena_strdup(arena, path), error);
}

bool gp_paths_add_all(gp_arena *arena, gp_paths *paths, gp_paths more, gp_error *error)
{
    for (size_t i = 0; i < more.count; i++) {
        if (!gp_paths_add(arena, paths, more.items[i], error))
            return false;
    }
    return true;
}
