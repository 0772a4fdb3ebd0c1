#include <string.h>

#include "base/text.h"
#include "cli/console.h"
#include "cli/json_value.h"
#include "executor/discover.h"
#include "profile/profile.h"

typedef struct {
    bool json;
    bool profiles;
} devices_options;

static json_t *json_triple(const uint32_t values[3])
{
    return json_pack("[III]", (json_int_t)values[0], (json_int_t)values[1], (json_int_t)values[2]);
}

static json_t *json_limits(const gp_device *device)
{
    return json_pack(
        "{so sI so sI sI sI sI}", "workgroup_size", json_triple(device->max_workgroup_size),
        "workgroup_invocations", (json_int_t)device->max_workgroup_invocations, "workgroup_count",
        json_triple(device->max_workgroup_count), "shared_bytes",
        (json_int_t)device->max_shared_size, "subgroup_size", (json_int_t)device->subgroup_size,
        "min_subgroup_size", (json_int_t)device->min_subgroup_size, "max_subgroup_size",
        (json_int_t)device->max_subgroup_size);
}

static json_t *json_facts(const gp_device *device)
{
    const uint32_t *version = device->vulkan_version;
    json_t *features = json_array();
    for (size_t i = 0; i < device->feature_count; i++)
        features = cli_json_append(features, cli_json_text(device->features[i]));
    return json_pack("{so sI sI sb so so}", "vulkan",
                     json_sprintf("%u.%u.%u", version[0], version[1], version[2]), "vendor_id",
                     (json_int_t)device->vendor_id, "device_id", (json_int_t)device->device_id,
                     "timestamps", device->has_timestamps, "limits", json_limits(device),
                     "features", features);
}

static json_t *json_executor(size_t index, gp_executor *executor)
{
    const gp_device *device = gp_executor_device(executor, NULL);
    json_t *object = json_pack("{sI so so so ss so}", "index", (json_int_t)index, "name",
                               cli_json_text(gp_executor_name(executor)), "device",
                               cli_json_text(device->name), "driver", cli_json_text(device->driver),
                               "type", gp_device_kind_name(device->kind), "spec",
                               cli_json_text(gp_executor_spec(executor)));
    return gp_executor_is_reference(executor) ? object : cli_json_join(object, json_facts(device));
}

static void print_details(const gp_device *device)
{
    const uint32_t *version = device->vulkan_version;
    const uint32_t *size = device->max_workgroup_size;
    printf("   Vulkan     %u.%u.%u\n", version[0], version[1], version[2]);
    printf("   workgroup  %u x %u x %u, %u invocations, %u bytes shared\n", size[0], size[1],
           size[2], device->max_workgroup_invocations, device->max_shared_size);
    printf("   subgroup   %u (%u to %u)\n", device->subgroup_size, device->min_subgroup_size,
           device->max_subgroup_size);
    printf("   features  ");
    for (size_t i = 0; i < device->feature_count; i++)
        printf("%s %s", i > 0 && i % 2 == 0 ? "\n             " : "", device->features[i]);
    printf("\n\n");
}

static void print_table(const gp_executors *executors)
{
    int name_width = 0;
    int kind_width = 0;
    int device_width = 0;
    for (size_t i = 0; i < executors->count; i++) {
        const gp_device *device = gp_executor_device(executors->items[i], NULL);
        name_width = GP_MAX(name_width, (int)strlen(gp_executor_name(executors->items[i])));
        kind_width = GP_MAX(kind_width, (int)strlen(gp_device_kind_name(device->kind)));
        device_width = GP_MAX(device_width, (int)strlen(device->name));
    }
    for (size_t i = 0; i < executors->count; i++) {
        gp_executor *executor = executors->items[i];
        const gp_device *device = gp_executor_device(executor, NULL);
        printf("%-2zu %s%-*s%s", i, cli_paint(CLI_BOLD), name_width, gp_executor_name(executor),
               cli_paint(CLI_PLAIN));
        cli_print("  %-*s  %-*s  %s\n", kind_width, gp_device_kind_name(device->kind), device_width,
                  device->name, device->driver);
        if (!cli_is_verbose() || gp_executor_is_reference(executor))
            continue;
        cli_print("   manifest   %s\n", gp_executor_spec(executor));
        printf("   timestamps %s\n", device->has_timestamps ? "yes" : "no");
        print_details(device);
    }
}

static void print_profile(const gp_loaded_profile *loaded, const gp_device *device)
{
    printf("   %s%-8s%s  %-38s", cli_paint(CLI_BOLD), loaded->profile.name, cli_paint(CLI_PLAIN),
           *loaded->label ? loaded->label : device->name);
    if (device->subgroup_size)
        printf("  subgroups of %u", device->subgroup_size);
    if (device->min_subgroup_size < device->max_subgroup_size)
        printf(" (%u to %u)", device->min_subgroup_size, device->max_subgroup_size);
    if (device->max_shared_size < UINT32_MAX)
        printf("%s %u KiB shared", device->subgroup_size ? "," : " ",
               device->max_shared_size >> 10);
    printf("%s\n", loaded->profile.shape_count ? ", matrices" : "");
    if (cli_is_verbose())
        print_details(device);
}

static bool show_profile(gp_arena *arena, const char *name, bool as_json, gp_error *error)
{
    const gp_loaded_profile *loaded = gp_profile_load(arena, name, error);
    if (!loaded)
        return false;
    if (loaded->note)
        cli_note("%s", loaded->note);
    if (!as_json) {
        print_profile(loaded, &loaded->device);
        return true;
    }
    json_t *object =
        json_pack("{so so so ss}", "name", cli_json_text(loaded->profile.name), "label",
                  cli_json_text(loaded->label), "device", cli_json_text(loaded->device.name),
                  "type", gp_device_kind_name(loaded->device.kind));
    object = cli_json_join(object, json_facts(&loaded->device));
    json_object_del(object, "timestamps");
    cli_print_json(object);
    return true;
}

/* Without names, the shipped ones. */
static bool show_profiles(gp_arena *arena, gp_texts names, bool as_json, gp_error *error)
{
    for (size_t i = 0; names.count ? i < names.count : gp_shipped_profile(i) != NULL; i++) {
        if (!show_profile(arena, names.count ? names.items[i] : gp_shipped_profile(i), as_json,
                          error))
            return false;
    }
    return true;
}

static void explain_omissions(const gp_omissions *omissions, bool has_device)
{
    fflush(stdout);
    for (size_t i = 0; i < omissions->reasons.count && (cli_is_verbose() || !has_device); i++)
        cli_note("left out: %s", omissions->reasons.items[i]);
    if (!has_device)
        cli_note("no Vulkan device was found; install a driver (mesa-vulkan-drivers needs no GPU), "
                 "or name its manifest in GPUPROBE_DRIVERS");
}

static cli_status run(gp_arena *arena, const void *parsed, gp_texts operands)
{
    const devices_options *options = parsed;
    gp_error error;
    if (options->profiles)
        return show_profiles(arena, operands, options->json, &error) ? CLI_YES
                                                                     : cli_trouble(&error);
    if (operands.count > 0)
        return cli_usage_error("unexpected operand '%s'", operands.items[0]);
    gp_executors executors;
    gp_omissions omissions = {.arena = arena};
    if (!gp_executors_discover(NULL, GP_DISCOVER_FULLY, &executors, &omissions, &error))
        return cli_trouble(&error);

    bool ok = true;
    if (!options->json) {
        print_table(&executors);
        printf("\nProfiles for check --as:\n");
        ok = show_profiles(arena, operands, false, &error);
    }
    for (size_t i = 0; options->json && i < executors.count; i++)
        cli_print_json(json_executor(i, executors.items[i]));
    explain_omissions(&omissions, executors.count > 1);
    gp_executors_close(&executors);
    return ok ? CLI_YES : cli_trouble(&error);
}

static const cli_option option_table[] = {
    {"json", 0, CLI_FLAG, offsetof(devices_options, json),
     .help = "print one object for each executor, with its limits and features"},
    {"profiles", 0, CLI_FLAG, offsetof(devices_options, profiles),
     .help = "list only profiles: those that are named, or else the shipped ones"},
    {0},
};

const cli_command cli_devices_command = {
    .name = "devices",
    .summary = "list the executors on this machine, and the profiles",
    .usage = "[options] [--profiles [PROFILE...]]",
    .description =
        "Lists each Vulkan device, the best first, and then the reference interpreter. --on takes "
        "an index from the first column, or any part of a name. -v adds limits and features, and "
        "says which drivers were left out and why. The profiles, which check --as takes, come "
        "last.\n\n"
        "Drivers are looked for where the Vulkan loader looks, and SwiftShader where browsers keep "
        "it. GPUPROBE_DRIVERS adds manifests; VK_DRIVER_FILES replaces the search.",
    .examples = "gpuprobe devices\n"
                "gpuprobe devices --json | jq .limits\n"
                "GPUPROBE_DRIVERS=~/mesa/share/vulkan/icd.d gpuprobe devices -v",
    .groups = (const cli_option_group[]){{"Options", option_table, 0}, {0}},
    .options_size = sizeof(devices_options),
    .run = run,
};
