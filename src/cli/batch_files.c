#include "cli/batch_files.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/path.h"

static const char *const job_extensions[] = {".amber", ".yaml", ".yml", NULL};
static const char *const shader_extensions[] = {".spv", ".spvasm", ".spasm", ".comp", NULL};

typedef struct {
    gp_arena *arena;
    const char *const *extensions;
    cli_list *files;
    gp_error *error;
} search;

bool cli_is_directory(const char *path)
{
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool add_file(const search *wanted, const char *path)
{
    const char **added = GP_PUSH(wanted->arena, wanted->files->items, wanted->files->count);
    if (!added)
        return gp_fail_memory(wanted->error);
    *added = path;
    return true;
}

static bool is_wanted(const search *wanted, const char *path)
{
    for (const char *const *extension = wanted->extensions; *extension; extension++) {
        if (gp_path_has_extension(path, *extension))
            return true;
    }
    return false;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static bool add_directory(const search *wanted, const char *directory);

static bool add_entry(const search *wanted, const char *directory, const char *name)
{
    const char *path = gp_path_join(wanted->arena, directory, name);
    if (!path)
        return gp_fail_memory(wanted->error);
    struct stat status;
    if (lstat(path, &status) != 0)
        return gp_fail_errno(wanted->error, "%s", path);
    if (S_ISDIR(status.st_mode))
        return add_directory(wanted, path);
    bool is_file = S_ISREG(status.st_mode) || (S_ISLNK(status.st_mode) && !cli_is_directory(path));
    return !is_file || !is_wanted(wanted, path) || add_file(wanted, path);
}

static bool add_directory(const search *wanted, const char *directory)
{
    struct dirent **entries;
    int count = scandir(directory, &entries, is_visible, alphasort);
    if (count < 0)
        return gp_fail_errno(wanted->error, "%s", directory);
    bool ok = true;
    for (int i = 0; i < count; i++) {
        ok = ok && add_entry(wanted, directory, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

/* Shaders beside jobs are those jobs' own, and mean little with made-up inputs. */
static bool add_tree(search wanted, const char *root)
{
    size_t before = wanted.files->count;
    wanted.extensions = job_extensions;
    if (!add_directory(&wanted, root))
        return false;
    wanted.extensions = shader_extensions;
    if (wanted.files->count == before && !add_directory(&wanted, root))
        return false;
    return wanted.files->count != before ||
           gp_fail(wanted.error, GP_ERROR_INPUT, "%s holds no script, job or shader", root);
}

bool cli_list_batch_files(gp_arena *arena, cli_list operands, cli_list *files, gp_error *error)
{
    *files = (cli_list){0};
    search wanted = {.arena = arena, .files = files, .error = error};
    for (size_t i = 0; i < operands.count; i++) {
        const char *path = operands.items[i];
        if (!(cli_is_directory(path) ? add_tree(wanted, path) : add_file(&wanted, path)))
            return false;
    }
    return true;
}
