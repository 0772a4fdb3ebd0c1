/* Finds the driver that a program used, and starts it in a worker. */
#include <stdio.h>
#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "check/program/confirm.h"
#include "executor/discover.h"

static const char *const driver_lists[] = {
    "VK_DRIVER_FILES=", "VK_ICD_FILENAMES=", "VK_ADD_DRIVER_FILES="};

static bool starts_with_any(const char *text, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (gp_text_starts_with(text, prefixes[i]))
            return true;
    }
    return false;
}

static bool is_for_drivers(const char *variable)
{
    static const char *const prefixes[] = {
        "VK_",    "MESA_", "GALLIVM_", "LP_", "NIR_", "RADV_", "ACO_", "AMD_",  "ANV_",
        "INTEL_", "NVK_",  "NAK_",     "TU_", "IR3_", "PAN",   "V3D",  "__GL_", "__NV_",
    };
    return starts_with_any(variable, prefixes, GP_COUNT(prefixes));
}

/* The executors of the manifests that the program named for itself, if it did; and then ours. */
static bool open_candidates(gp_arena *arena, const gp_program_device *device, gp_executors *all,
                            gp_error *error)
{
    gp_paths specs = {0};
    for (size_t i = 0; i < device->environment.count; i++) {
        const char *variable = device->environment.items[i];
        char *list = starts_with_any(variable, driver_lists, GP_COUNT(driver_lists))
                         ? gp_arena_strdup(arena, strchr(variable, '=') + 1)
                         : NULL;
        gp_manifest manifest;
        for (const char *path; (path = strsep(&list, ":"));) {
            if (gp_manifest_read(arena, path, &manifest, NULL) &&
                gp_path_has_extension(path, ".json") &&
                !gp_paths_add(arena, &specs, manifest.path, error))
                return false;
        }
    }
    return gp_paths_add(arena, &specs, "all", error) &&
           gp_executors_open(specs.items, specs.count, all, error);
}

/* Those that choose the driver have done so. */
static const char **list_variables(gp_arena *arena, const gp_program_device *device,
                                   bool only_for_drivers)
{
    const char **list = NULL;
    size_t count = 0;
    for (size_t i = 0; i < device->environment.count; i++) {
        const char *variable = device->environment.items[i];
        if (!starts_with_any(variable, driver_lists, GP_COUNT(driver_lists)) &&
            (!only_for_drivers || is_for_drivers(variable)) &&
            !GP_APPEND(arena, list, count, variable))
            return NULL;
    }
    return GP_PUSH(arena, list, count) ? list : NULL;
}

static bool is_device(gp_executor *executor, const gp_device *wanted)
{
    const gp_device *device = gp_executor_device(executor, NULL);
    return device && device->vendor_id == wanted->vendor_id &&
           device->device_id == wanted->device_id && strcmp(device->name, wanted->name) == 0 &&
           strcmp(device->driver, wanted->driver) == 0;
}

/* The rest of a program's environment is no business of a report's readers. */
static bool write_spec(gp_arena *arena, gp_confirmer *confirmer, const gp_executor *plain)
{
    gp_executors shown = {0};
    const char **variables = list_variables(arena, confirmer->device, true);
    bool ok = variables && gp_executors_add_variant(&shown, plain, variables, &confirmer->absence);
    if (ok)
        snprintf(confirmer->spec, sizeof confirmer->spec, "%s", gp_executor_spec(shown.items[0]));
    gp_executors_close(&shown);
    return ok;
}

void gp_confirmer_find_driver(gp_arena *arena, gp_confirmer *confirmer,
                              const gp_program_device *device)
{
    if (confirmer->device == device)
        return;
    gp_confirmer_close(confirmer);
    confirmer->device = device;
    gp_error *why = &confirmer->absence;
    gp_error_set(why, GP_ERROR_UNSUPPORTED,
                 "'gpuprobe devices' does not find the program's driver");
    gp_executors all = {0};
    const char **variables = list_variables(arena, device, false);
    bool ok = variables && open_candidates(arena, device, &all, why);
    for (size_t i = 0; ok && !confirmer->driver && i < all.count; i++) {
        gp_executors_close(&confirmer->executors);
        ok = gp_executors_add_variant(&confirmer->executors, all.items[i], variables, why);
        if (ok && is_device(confirmer->executors.items[0], &device->description) &&
            write_spec(arena, confirmer, all.items[i]))
            confirmer->driver = confirmer->executors.items[0];
    }
    gp_executors_close(&all);
}

void gp_confirmer_close(gp_confirmer *confirmer)
{
    gp_executors_close(&confirmer->executors);
    confirmer->device = NULL;
    confirmer->driver = NULL;
}
