/* Finding drivers' manifests. */
#include "executor/discover.h"

#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <jansson.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "executor/internal.h"
#include "vulkan/worker.h"

enum {
    MAX_MANIFEST_SIZE = 1 << 20,
};

/* Browsers ship SwiftShader, and do not tell the loader. */
static const char *const swiftshader_manifests[] = {
    "/usr/lib/chromium/vk_swiftshader_icd.json",
    "/usr/lib/chromium-browser/vk_swiftshader_icd.json",
    "/usr/lib64/chromium-browser/vk_swiftshader_icd.json",
    "/opt/google/chrome/vk_swiftshader_icd.json",
};

static const char *const drm_drivers[] = {"intel",    "radeon",    "nouveau",  "virtio", "asahi",
                                          "broadcom", "freedreno", "panfrost", "powervr"};

/* "intel_hasvk_icd.x86_64.json" gives "intel_hasvk". */
static const char *name_after_file(gp_arena *arena, const char *path)
{
    char *name = gp_name_after_file(arena, path);
    char *suffix = name ? strstr(name, "_icd") : NULL;
    if (suffix)
        *suffix = '\0';
    return !name || name[0] ? name : "driver";
}

static bool identify(gp_arena *arena, gp_manifest *manifest)
{
    const char *library = gp_path_name(manifest->library);
    if (gp_text_starts_with(library, "libvulkan_lvp"))
        manifest->name = "lavapipe";
    else if (gp_text_starts_with(library, "libvk_swiftshader"))
        manifest->name = "swiftshader";
    manifest->is_cpu = manifest->name != NULL;
    if (!manifest->name)
        manifest->name = name_after_file(arena, manifest->path);
    for (size_t i = 0; i < GP_COUNT(drm_drivers); i++)
        manifest->needs_drm |= gp_text_starts_with(library, "libvulkan_") &&
                               gp_text_starts_with(library + strlen("libvulkan_"), drm_drivers[i]);
    return manifest->name != NULL;
}

/* These fields lie alike in 32-bit and 64-bit files. */
static bool suits_worker(const Elf32_Ehdr *library)
{
    Elf32_Ehdr worker;
    memcpy(&worker, gp_worker_image, sizeof worker);
    return memcmp(library->e_ident, worker.e_ident, EI_DATA + 1) == 0 &&
           library->e_machine == worker.e_machine;
}

static bool locate_library(gp_arena *arena, gp_manifest *manifest, gp_error *error)
{
    /* The dynamic linker finds a bare name, and expands tokens such as $LIB. */
    if (!strchr(manifest->library, '/') || strchr(manifest->library, '$'))
        return true;
    const char *directory = gp_path_directory(arena, manifest->path);
    const char *path = directory ? gp_path_join(arena, directory, manifest->library) : NULL;
    if (!path)
        return gp_fail_memory(error);
    char real[PATH_MAX];
    int file = realpath(path, real) ? open(real, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (file < 0)
        return gp_fail_errno(error, "%s: cannot read its library %s", manifest->path, path);
    Elf32_Ehdr header;
    bool suits = read(file, &header, sizeof header) == sizeof header && suits_worker(&header);
    close(file);
    if (!suits)
        return gp_fail(error, GP_ERROR_UNSUPPORTED, "%s: %s is no library for this processor",
                       manifest->path, path);
    manifest->library = gp_arena_strdup(arena, real);
    return manifest->library || gp_fail_memory(error);
}

/* A link to the manifest itself stays, since the loader finds the library from where that is. */
static const char *make_absolute(gp_arena *arena, const char *path, gp_error *error)
{
    char real[PATH_MAX];
    const char *directory = gp_path_directory(arena, path);
    if (directory && !realpath(directory, real)) {
        gp_fail_errno(error, "cannot read %s", path);
        return NULL;
    }
    const char *absolute = directory ? gp_path_join(arena, real, gp_path_name(path)) : NULL;
    if (!absolute)
        gp_fail_memory(error);
    return absolute;
}

bool gp_manifest_read(gp_arena *arena, const char *path, gp_manifest *manifest, gp_error *error)
{
    gp_bytes text;
    *manifest = (gp_manifest){.path = make_absolute(arena, path, error)};
    if (!manifest->path || !gp_file_read(arena, manifest->path, MAX_MANIFEST_SIZE, &text, error))
        return false;
    if (strchr(manifest->path, ':'))
        return gp_fail(error, GP_ERROR_INPUT, "%s: the Vulkan loader takes no path with a colon",
                       manifest->path);

    json_t *root = json_loadb((const char *)text.data, text.size, JSON_DISABLE_EOF_CHECK, NULL);
    const char *library =
        json_string_value(json_object_get(json_object_get(root, "ICD"), "library_path"));
    bool names_library = library != NULL;
    manifest->library = library ? gp_arena_strdup(arena, library) : NULL;
    json_decref(root);
    if (!names_library)
        return gp_fail(error, GP_ERROR_INPUT,
                       "%s: not a Vulkan driver manifest, which is JSON with an ICD.library_path",
                       path);
    if (!manifest->library || !identify(arena, manifest))
        return gp_fail_memory(error);
    return locate_library(arena, manifest, error);
}

void gp_omissions_add(gp_omissions *omissions, const char *reason)
{
    if (omissions && reason)
        gp_texts_add(omissions->arena, &omissions->reasons,
                     gp_arena_strdup(omissions->arena, reason), NULL);
}

typedef struct {
    gp_arena *arena;
    const char *const *environment;
    gp_manifest *found;
    size_t count;
    gp_omissions *omissions;
    bool is_out_of_memory;
} search;

/* RADV can compile for a GPU that is not there. */
static bool pretends(const search *state, const gp_manifest *manifest)
{
    return gp_text_starts_with(gp_path_name(manifest->library), "libvulkan_radeon") &&
           gp_environment_get(state->environment, "RADV_FORCE_FAMILY");
}

static void add_file(search *state, const char *path)
{
    gp_manifest manifest;
    gp_error error;
    if (!gp_manifest_read(state->arena, path, &manifest, &error)) {
        state->is_out_of_memory |= error.code == GP_ERROR_MEMORY;
        gp_omissions_add(state->omissions, error.message);
        return;
    }
    /* Loading such a driver to learn the same takes as long as a small job. */
    if (manifest.needs_drm && !pretends(state, &manifest) && access("/dev/dri", F_OK) != 0) {
        gp_omissions_add(state->omissions,
                         gp_arena_printf(state->arena, "%s: there is no GPU in /dev/dri", path));
        return;
    }
    for (size_t i = 0; i < state->count; i++) {
        if (strcmp(state->found[i].library, manifest.library) == 0)
            return;
    }
    state->is_out_of_memory |= !GP_APPEND(state->arena, state->found, state->count, manifest);
}

static int is_json(const struct dirent *entry)
{
    return gp_path_has_extension(entry->d_name, ".json");
}

static void add_directory(search *state, const char *directory)
{
    struct dirent **entries = NULL;
    int count = scandir(directory, &entries, is_json, alphasort);
    for (int i = 0; i < count; i++) {
        const char *path = gp_path_join(state->arena, directory, entries[i]->d_name);
        if (path)
            add_file(state, path);
        state->is_out_of_memory |= !path;
        free(entries[i]);
    }
    free(entries);
}

/* Each item of a list with colons, followed by `suffix`; without one, an item may be a file. */
static void add_list(search *state, const char *list, const char *suffix)
{
    while (list && *list) {
        int length = (int)strcspn(list, ":");
        const char *path = gp_arena_printf(state->arena, "%.*s%s", length, list, suffix);
        list += length + (list[length] == ':');
        struct stat status;
        if (!path)
            state->is_out_of_memory = true;
        else if (length > 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
            add_directory(state, path);
        else if (length > 0 && !suffix[0])
            add_file(state, path);
    }
}

static const char *variable_or(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value && value[0] ? value : otherwise;
}

static void add_in_home(search *state, const char *variable, const char *default_suffix)
{
    const char *directory = variable_or(variable, NULL);
    add_list(state, directory ? directory : getenv("HOME"),
             directory ? "/vulkan/icd.d" : default_suffix);
}

static bool has_found(const search *state, const char *name)
{
    for (size_t i = 0; i < state->count; i++) {
        if (strcmp(state->found[i].name, name) == 0)
            return true;
    }
    return false;
}

/* In the loader's order. */
static void add_usual_places(search *state)
{
    add_list(state, getenv("VK_ADD_DRIVER_FILES"), "");
    add_in_home(state, "XDG_CONFIG_HOME", "/.config/vulkan/icd.d");
    add_list(state, variable_or("XDG_CONFIG_DIRS", "/etc/xdg"), "/vulkan/icd.d");
    add_list(state, "/usr/local/etc:/etc", "/vulkan/icd.d");
    add_in_home(state, "XDG_DATA_HOME", "/.local/share/vulkan/icd.d");
    add_list(state, variable_or("XDG_DATA_DIRS", "/usr/local/share:/usr/share"), "/vulkan/icd.d");
    for (size_t i = 0; i < GP_COUNT(swiftshader_manifests); i++) {
        if (!has_found(state, "swiftshader") && access(swiftshader_manifests[i], F_OK) == 0)
            add_file(state, swiftshader_manifests[i]);
    }
}

bool gp_manifests_find(gp_arena *arena, const char *const *environment, gp_manifest **manifests,
                       size_t *count, gp_omissions *omissions, gp_error *error)
{
    search state = {.arena = arena, .environment = environment, .omissions = omissions};
    const char *only = variable_or("VK_DRIVER_FILES", variable_or("VK_ICD_FILENAMES", NULL));
    if (only)
        add_list(&state, only, "");
    else
        add_usual_places(&state);
    add_list(&state, getenv("GPUPROBE_DRIVERS"), "");
    *manifests = state.found;
    *count = state.count;
    return !state.is_out_of_memory || gp_fail_memory(error);
}
