#include "cli/outputs.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"

typedef struct {
    char text[PATH_MAX];
} directory_name;

static directory_name directory_of(const char *path)
{
    directory_name directory;
    int length = (int)(gp_path_name(path) - path);
    snprintf(directory.text, sizeof directory.text, "%.*s.", length, path);
    return directory;
}

bool cli_is_standard_output(const char *path)
{
    return path && (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0);
}

static bool is_stream(const char *path)
{
    struct stat status;
    return cli_is_standard_output(path) || strcmp(path, "/dev/stderr") == 0 ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

static bool have_one_inode(const char *path, const char *other)
{
    struct stat first;
    struct stat second;
    return stat(path, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool cli_is_same_file(const char *path, const char *other)
{
    if (is_stream(path) || is_stream(other))
        return false;
    return have_one_inode(path, other) ||
           (strcmp(gp_path_name(path), gp_path_name(other)) == 0 &&
            have_one_inode(directory_of(path).text, directory_of(other).text));
}

/* Sets errno. */
static bool has_place(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return access(directory_of(path).text, W_OK) == 0;
    errno = EISDIR;
    return !S_ISDIR(status.st_mode);
}

static bool check_apart(const char *path, const char *other, gp_error *error)
{
    if (cli_is_standard_output(path) && cli_is_standard_output(other))
        return gp_fail(error, GP_ERROR_INPUT, "only one output can go to standard output");
    return !cli_is_same_file(path, other) ||
           gp_fail(error, GP_ERROR_INPUT, "%s is named for two outputs", path);
}

bool cli_check_outputs(const char *const *paths, size_t count, gp_error *error)
{
    for (size_t i = 0; i < count; i++) {
        if (!paths[i])
            continue;
        if (!is_stream(paths[i]) && !has_place(paths[i]))
            return gp_fail_errno(error, "cannot write %s", paths[i]);
        for (size_t j = 0; j < i; j++) {
            if (paths[j] && !check_apart(paths[i], paths[j], error))
                return false;
        }
    }
    return true;
}

const char *cli_tag_output(gp_arena *arena, const char *path, const char *tag)
{
    if (is_stream(path))
        return path;
    const char *extension = gp_path_extension(path);
    int stem_length = (int)(strlen(path) - strlen(extension));
    return gp_arena_printf(arena, "%.*s%s%s", stem_length, path, tag, extension);
}

const char *cli_output_for_executor(gp_arena *arena, const char *path, const char *executor)
{
    char *tag = gp_arena_printf(arena, ".%s", executor);
    if (!tag)
        return NULL;
    for (char *at = tag + 1; *at; at++)
        *at = isalnum((unsigned char)*at) ? *at : '-';
    return cli_tag_output(arena, path, tag);
}
