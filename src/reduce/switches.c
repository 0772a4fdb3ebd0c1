#include "reduce/switches.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "executor/environment.h"
#include "syntax/yaml.h"

/* From Mesa's documentation and its drivers' lists of flags. A driver ignores a flag it lacks. */
static const gp_switch built_in[] = {
    {"llvmpipe", GP_SWITCH_CHANGES, "GALLIVM_PERF+=nopt"},
    {"llvmpipe", GP_SWITCH_CHANGES, "LP_NATIVE_VECTOR_WIDTH=128"},
    {"llvmpipe", GP_SWITCH_CHANGES, "GALLIUM_OVERRIDE_CPU_CAPS=sse4.1"},
    {"llvmpipe", GP_SWITCH_DUMPS, "GALLIVM_DEBUG+=tgsi,ir,asm"},
    {"llvmpipe", GP_SWITCH_DUMPS, "LP_DEBUG+=cs"},
    {"llvmpipe", GP_SWITCH_MATTERS, "GALLIUM_NOSSE"},
    {"llvmpipe", GP_SWITCH_MATTERS, "LP_NUM_THREADS"},
    {"llvmpipe", GP_SWITCH_MATTERS, "LP_PERF"},
    {"llvmpipe", GP_SWITCH_MATTERS, "LVP_POISON_MEMORY"},

    {"radv", GP_SWITCH_CHANGES, "RADV_DEBUG+=llvm"},
    {"radv", GP_SWITCH_CHANGES, "RADV_DEBUG+=syncshaders"},
    {"radv", GP_SWITCH_CHANGES, "RADV_PERFTEST+=cswave32"},
    {"radv", GP_SWITCH_CHANGES, "ACO_DEBUG+=noopt"},
    {"radv", GP_SWITCH_CHANGES, "ACO_DEBUG+=novn"},
    {"radv", GP_SWITCH_CHANGES, "ACO_DEBUG+=nosched"},
    {"radv", GP_SWITCH_CHANGES, "ACO_DEBUG+=force-waitcnt"},
    {"radv", GP_SWITCH_DUMPS, "RADV_DEBUG+=shaders,preoptir"},
    {"radv", GP_SWITCH_MATTERS, "RADV_FORCE_FAMILY"},
    {"radv", GP_SWITCH_MATTERS, "RADV_EXPERIMENTAL"},

    {"Intel open-source", GP_SWITCH_CHANGES, "INTEL_DEBUG+=do32"},
    {"Intel open-source", GP_SWITCH_CHANGES, "INTEL_DEBUG+=nocompact"},
    {"Intel open-source", GP_SWITCH_CHANGES, "INTEL_DEBUG+=spill_fs"},
    {"Intel open-source", GP_SWITCH_CHANGES, "INTEL_DEBUG+=swsb-stall"},
    {"Intel open-source", GP_SWITCH_CHANGES, "INTEL_DEBUG+=stall"},
    {"Intel open-source", GP_SWITCH_DUMPS, "INTEL_DEBUG+=cs"},

    {"NVK", GP_SWITCH_CHANGES, "NAK_DEBUG+=serial"},
    {"NVK", GP_SWITCH_CHANGES, "NAK_DEBUG+=spill"},
    {"NVK", GP_SWITCH_DUMPS, "NAK_DEBUG+=print"},
    {"NVK", GP_SWITCH_MATTERS, "NVK_DEBUG"},

    {"turnip", GP_SWITCH_CHANGES, "IR3_SHADER_DEBUG+=nouboopt"},
    {"turnip", GP_SWITCH_CHANGES, "IR3_SHADER_DEBUG+=nopreamble"},
    {"turnip", GP_SWITCH_CHANGES, "IR3_SHADER_DEBUG+=nofp16"},
    {"turnip", GP_SWITCH_CHANGES, "IR3_SHADER_DEBUG+=spillall"},
    {"turnip", GP_SWITCH_DUMPS, "IR3_SHADER_DEBUG+=disasm"},
    {"turnip", GP_SWITCH_MATTERS, "TU_DEBUG"},

    {"Mesa", GP_SWITCH_MATTERS, "NIR_DEBUG"},
    {"Mesa", GP_SWITCH_MATTERS, "NIR_SKIP"},
    {"Mesa", GP_SWITCH_MATTERS, "MESA_VK_VERSION_OVERRIDE"},
};

static bool add_row(gp_arena *arena, gp_switches *switches, gp_switch row, gp_error *error)
{
    return GP_APPEND(arena, switches->items, switches->count, row) || gp_fail_memory(error);
}

/* ---- The user's file ---- */

/* The first are by role. */
static const char *const keys[] = {"switches", "dump", "settings", "driver", NULL};

static bool check_text(const gp_yaml_node *node, gp_switch_role role, gp_error *error)
{
    const char *rest = node->text + gp_environment_name_length(node->text);
    bool has_name = rest != node->text;
    if (role == GP_SWITCH_MATTERS)
        return (has_name && !*rest) ||
               gp_yaml_fail(error, node, "a setting is the name of an environment variable");
    rest += *rest == '+';
    return (has_name && *rest == '=') ||
           gp_yaml_fail(error, node,
                        "write NAME=value or NAME+=flag, in quotes if it holds a comma");
}

static bool read_role(gp_arena *arena, const gp_yaml_node *list, gp_switch row,
                      gp_switches *switches, gp_error *error)
{
    if (gp_yaml_is_null(list))
        return true;
    bool is_list = list->kind == GP_YAML_SEQUENCE;
    for (size_t i = 0; i < (is_list ? list->count : 1); i++) {
        const gp_yaml_node *item = is_list ? list->items[i] : list;
        row.text = item->text;
        if (!check_text(item, row.role, error) || !add_row(arena, switches, row, error))
            return false;
    }
    return true;
}

static bool read_driver(gp_arena *arena, const gp_yaml_node *entry, gp_switches *switches,
                        gp_error *error)
{
    if (!gp_yaml_check_keys(entry, "a driver's entry", keys, error))
        return false;
    const gp_yaml_node *driver = gp_yaml_find(entry, "driver");
    if (gp_yaml_is_null(driver) || !driver->text[0])
        return gp_yaml_fail(
            error, entry, "'driver' should hold a part of the name that 'gpuprobe devices' shows");
    for (gp_switch_role role = 0; role < GP_SWITCH_ROLE_COUNT; role++) {
        gp_switch row = {driver->text, role};
        if (!read_role(arena, gp_yaml_find(entry, keys[role]), row, switches, error))
            return false;
    }
    return true;
}

bool gp_switches_parse(gp_arena *arena, const char *file, gp_bytes text, gp_switches *switches,
                       gp_error *error)
{
    const gp_yaml_node *root = gp_yaml_parse(arena, file, text, error);
    if (!root || gp_yaml_is_null(root))
        return root != NULL;
    if (root->kind != GP_YAML_SEQUENCE)
        return read_driver(arena, root, switches, error);
    for (size_t i = 0; i < root->count; i++) {
        if (!read_driver(arena, root->items[i], switches, error))
            return false;
    }
    return true;
}

/* NULL without memory. */
static const char *usual_path(gp_arena *arena)
{
    const char *config = getenv("XDG_CONFIG_HOME");
    const char *home = getenv("HOME");
    if (config && config[0])
        return gp_arena_printf(arena, "%s/gpuprobe/switches.yaml", config);
    return home ? gp_arena_printf(arena, "%s/.config/gpuprobe/switches.yaml", home) : "";
}

bool gp_switches_load(gp_arena *arena, const char *path, gp_switches *switches, gp_error *error)
{
    *switches = (gp_switches){0};
    for (size_t i = 0; i < GP_COUNT(built_in); i++) {
        if (!add_row(arena, switches, built_in[i], error))
            return false;
    }
    const char *file = path ? path : usual_path(arena);
    if (!file)
        return gp_fail_memory(error);
    if (!path && access(file, F_OK) != 0)
        return true;
    gp_bytes text;
    return gp_file_read(arena, file, GP_SWITCHES_MAX_BYTES, &text, error) &&
           gp_switches_parse(arena, file, text, switches, error);
}

/* ---- Using the table ---- */

bool gp_switch_is_for(const gp_switch *row, const char *driver, gp_switch_role role)
{
    return row->role == role && driver && strcasestr(driver, row->driver);
}

const char *gp_switch_variable(gp_arena *arena, const gp_switch *row,
                               const char *const *environment)
{
    size_t length = gp_environment_name_length(row->text);
    if (row->text[length] == '=')
        return row->text;
    const char *flag = row->text + length + strlen("+=");
    const char *before = gp_environment_get(environment, row->text);
    return before ? gp_arena_printf(arena, "%s,%s", before, flag)
                  : gp_arena_printf(arena, "%.*s=%s", (int)length, row->text, flag);
}

const char *const *gp_switches_for_dump(gp_arena *arena, const gp_switches *switches,
                                        const gp_executor *executor, const char *driver)
{
    const char *const *list = gp_environment_merge(arena, NULL, NULL);
    for (size_t i = 0; list && i < switches->count; i++) {
        const gp_switch *row = &switches->items[i];
        if (!gp_switch_is_for(row, driver, GP_SWITCH_DUMPS))
            continue;
        const char *const *so_far =
            gp_environment_merge(arena, gp_executor_environment(executor), list);
        const char *added[] = {so_far ? gp_switch_variable(arena, row, so_far) : NULL, NULL};
        list = added[0] ? gp_environment_merge(arena, list, added) : NULL;
    }
    return list;
}

const char *const *gp_switches_in_force(gp_arena *arena, const gp_switches *switches,
                                        const gp_executor *executor, const char *driver)
{
    const char *const *own = gp_executor_environment(executor);
    gp_texts list = {0};
    bool ok = true;
    for (const char *const *each = own; ok && *each; each++)
        ok = !gp_environment_get(own, *each) || gp_texts_add(arena, &list, *each, NULL);
    for (size_t i = 0; ok && gp_executor_is_local_driver(executor) && i < switches->count; i++) {
        const gp_switch *row = &switches->items[i];
        const char *variable = gp_environment_get(own, row->text);
        ok = !variable || !gp_switch_is_for(row, driver, row->role) ||
             gp_texts_add(arena, &list, variable, NULL);
    }
    return ok && GP_PUSH(arena, list.items, list.count)
               ? gp_environment_merge(arena, list.items, NULL)
               : NULL;
}
