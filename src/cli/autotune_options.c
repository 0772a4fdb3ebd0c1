#include "cli/autotune_options.h"

#include <inttypes.h>
#include <string.h>

#include "base/printable.h"
#include "base/text.h"
#include "cli/console.h"
#include "tune/command_bench.h"
#include "tune/job_bench.h"
#include "tune/replay_bench.h"
#include "tune/value_list.h"

/* An outside benchmark often compiles its kernel first. */
static const double COMMAND_TIMEOUT = 300;

enum {
    MAX_SHARDS = 1000000,
};

static bool split_setting(gp_arena *arena, const char *text, const char **name, const char **values,
                          gp_error *error)
{
    const char *equals = strchr(text, '=');
    if (!equals || equals == text || !equals[1])
        return gp_fail(error, GP_ERROR_INPUT, "'%s' is not NAME=VALUE", text);
    *name = gp_arena_copy(arena, text, (size_t)(equals - text));
    *values = equals + 1;
    return *name || gp_fail_memory(error);
}

static bool add_listed_axis(gp_space *space, const char *setting, gp_error *error)
{
    const char *name = NULL;
    const char *values = NULL;
    if (!split_setting(space->arena, setting, &name, &values, error))
        return false;
    gp_axis *axis = gp_space_add_axis(space, name, error);
    return axis && (gp_axis_add_list(axis, values, error) || gp_fail_in(error, "%s", name));
}

/* Ranges are spelled out, as a job's loader takes plain lists. */
static bool add_narrowing(gp_arena *arena, cli_list *narrowings, const char *setting,
                          gp_error *error)
{
    gp_space listed;
    gp_space_init(&listed, arena, NULL, 0);
    if (!add_listed_axis(&listed, setting, error))
        return false;
    gp_buffer text = {0};
    gp_buffer_add_text(&text, listed.axes->name);
    for (size_t i = 0; i < listed.axes->choice_count; i++)
        gp_buffer_printf(&text, "%c%s", i ? ',' : '=', listed.axes->choices[i].text);
    const char *spelled = gp_buffer_finish(&text, arena);
    const char **slot = spelled ? GP_PUSH(arena, narrowings->items, narrowings->count) : NULL;
    if (!slot)
        return gp_fail_memory(error);
    *slot = spelled;
    return true;
}

static bool names_parameter(const gp_recipe *recipe, const char *setting)
{
    size_t length = strcspn(setting, "=");
    for (size_t i = 0; i < recipe->parameter_count; i++)
        if (strncmp(recipe->parameters[i].name, setting, length) == 0 &&
            recipe->parameters[i].name[length] == '\0')
            return true;
    return false;
}

/* Only a setting with several values needs to be known as a size or a parameter in advance. */
static bool is_size_setting(gp_arena *arena, const cli_autotune_subject *subject,
                            const char *setting, bool *is_size, gp_error *error)
{
    *is_size = !subject->job;
    if (!subject->job || (!strchr(setting, ',') && !strstr(setting, "..")))
        return true;
    if (strcmp(subject->job, "-") == 0)
        return gp_fail(error, GP_ERROR_INPUT, "--set with several values needs the job in a file");
    gp_recipe recipe;
    gp_load_options load = cli_load_options(&subject->options->shader);
    if (!gp_recipe_load(arena, subject->job, &load, &recipe, error))
        return false;
    *is_size = !names_parameter(&recipe, setting);
    return true;
}

bool cli_autotune_read_settings(gp_arena *arena, cli_autotune_subject *subject, gp_error *error)
{
    const cli_autotune_options *options = subject->options;
    gp_space_init(&subject->sizes, arena, NULL, 0);
    for (size_t i = 0; i < options->settings.count; i++) {
        const char *setting = options->settings.items[i];
        bool is_size = false;
        if (!is_size_setting(arena, subject, setting, &is_size, error))
            return false;
        if (!(is_size ? add_listed_axis(&subject->sizes, setting, error)
                      : add_narrowing(arena, &subject->narrowings, setting, error)))
            return gp_fail_in(error, "--set");
    }
    for (size_t i = 0; subject->job && i < options->parameters.count; i++)
        if (!add_narrowing(arena, &subject->narrowings, options->parameters.items[i], error))
            return gp_fail_in(error, "--param");
    return true;
}

static bool list_settings(gp_arena *arena, const cli_autotune_subject *subject,
                          const gp_point *sizes, gp_texts *list, gp_error *error)
{
    const char **items =
        GP_NEW_ARRAY(arena, const char *, subject->narrowings.count + subject->sizes.axis_count);
    if (!items)
        return gp_fail_memory(error);
    *list = (gp_texts){items, 0};
    for (size_t i = 0; i < subject->narrowings.count; i++)
        items[list->count++] = subject->narrowings.items[i];
    for (size_t i = 0; i < subject->sizes.axis_count; i++) {
        items[list->count] = gp_arena_printf(arena, "%s=%s", subject->sizes.axes[i].name,
                                             gp_point_choice(&subject->sizes, sizes, i)->text);
        if (!items[list->count++])
            return gp_fail_memory(error);
    }
    return true;
}

static bool load_recipe(gp_arena *arena, const cli_autotune_subject *subject, const gp_point *sizes,
                        gp_recipe *recipe, gp_error *error)
{
    gp_load_options *load = GP_NEW(arena, gp_load_options);
    if (!load || !recipe)
        return gp_fail_memory(error);
    *load = cli_load_options(&subject->options->shader);
    if (!list_settings(arena, subject, sizes, &load->settings, error) ||
        !gp_recipe_load(arena, subject->job, load, recipe, error))
        return false;
    return recipe->parameter_count > 0 ||
           gp_fail(error, GP_ERROR_INPUT,
                   "%s has nothing to tune: a job lists its parameters as in "
                   "'tune: {parameters: {WG: [32, 64]}}'",
                   subject->job);
}

static gp_bench *make_job_bench(gp_arena *arena, const cli_autotune_subject *subject,
                                const gp_point *sizes, gp_error *error)
{
    gp_recipe *recipe = GP_NEW(arena, gp_recipe);
    if (!load_recipe(arena, subject, sizes, recipe, error))
        return NULL;
    double timeout = cli_timeout(&subject->options->executor);
    return gp_job_bench_create(arena, recipe, subject->executor, timeout, error);
}

static bool make_command_space(gp_arena *arena, const cli_autotune_subject *subject,
                               const gp_point *point, gp_space *space, gp_error *error)
{
    const cli_list *parameters = &subject->options->parameters;
    gp_cache_size *sizes = GP_NEW_ARRAY(arena, gp_cache_size, subject->sizes.axis_count);
    if (!sizes)
        return gp_fail_memory(error);
    for (size_t i = 0; i < subject->sizes.axis_count; i++) {
        sizes[i].name = subject->sizes.axes[i].name;
        if (!gp_expression_constant(gp_point_choice(&subject->sizes, point, i)->text,
                                    &sizes[i].value, error))
            return gp_fail_in(error, "--set %s", sizes[i].name);
    }
    gp_space_init(space, arena, sizes, subject->sizes.axis_count);
    for (size_t i = 0; i < parameters->count; i++)
        if (!add_listed_axis(space, parameters->items[i], error))
            return gp_fail_in(error, "--param");
    return true;
}

static bool choose_reference_value(const gp_space *space, const char *setting, gp_point *point,
                                   gp_error *error)
{
    const char *name = NULL;
    const char *value = NULL;
    if (!split_setting(space->arena, setting, &name, &value, error))
        return false;
    for (size_t i = 0; i < space->axis_count; i++)
        if (strcmp(space->axes[i].name, name) == 0 &&
            gp_axis_find_choice(&space->axes[i], value, &point->choice[i]))
            return true;
    return gp_fail(error, GP_ERROR_INPUT, "no --param lists %s", setting);
}

static bool choose_reference(gp_bench *bench, const cli_list *settings, gp_error *error)
{
    if (settings->count == 0)
        return true;
    gp_point *point = GP_NEW(bench->space.arena, gp_point);
    if (!point)
        return gp_fail_memory(error);
    for (size_t i = 0; i < settings->count; i++)
        if (!choose_reference_value(&bench->space, settings->items[i], point, error))
            return gp_fail_in(error, "--reference");
    bench->reference = point;
    return true;
}

static gp_bench *make_command_bench(gp_arena *arena, const cli_autotune_subject *subject,
                                    const gp_point *sizes, gp_error *error)
{
    const cli_autotune_options *options = subject->options;
    gp_command_options command = {
        .command = options->command,
        .metric = options->metric,
        .maximize = options->maximize,
        .timeout = options->executor.timeout > 0 ? options->executor.timeout : COMMAND_TIMEOUT,
    };
    gp_space space;
    if (!make_command_space(arena, subject, sizes, &space, error))
        return NULL;
    gp_bench *bench = gp_command_bench_create(&space, &command, error);
    return bench && choose_reference(bench, &options->reference, error) ? bench : NULL;
}

/* Shard N is shard 0, so that an array may count from either 0 or 1. */
static bool choose_shard(gp_space *space, const char *text, gp_error *error)
{
    char *index_text = gp_arena_strdup(space->arena, text);
    char *slash = index_text ? strchr(index_text, '/') : NULL;
    int64_t index = -1;
    int64_t count = 0;
    if (slash)
        *slash = '\0';
    if (!slash || !gp_text_to_integer(index_text, &index) ||
        !gp_text_to_integer(slash + 1, &count) || count < 1 || count > MAX_SHARDS || index < 0 ||
        index > count)
        return gp_fail(error, GP_ERROR_INPUT, "--shard takes I/N, such as 2/8, not '%s'", text);
    space->shard = (uint32_t)(index % count);
    space->shard_count = (uint32_t)count;
    return true;
}

/* A label is stored as YAML and JSON, so it has to be plain text. */
static bool set_label(gp_arena *arena, const char *given, const char **label, gp_error *error)
{
    if (!given)
        return true;
    *label = gp_printable_copy(arena, given);
    return *label || gp_fail_memory(error);
}

static bool apply_options(gp_bench *bench, const cli_autotune_options *options, gp_error *error)
{
    gp_arena *arena = bench->space.arena;
    for (size_t i = 0; i < options->constraints.count; i++)
        if (!gp_space_add_constraint(&bench->space, options->constraints.items[i], error))
            return gp_fail_in(error, "--constraint");
    return (!options->shard || choose_shard(&bench->space, options->shard, error)) &&
           set_label(arena, options->name ? options->name : bench->function, &bench->function,
                     error) &&
           set_label(arena, options->device ? options->device : bench->device, &bench->device,
                     error);
}

gp_bench *cli_autotune_make_bench(gp_arena *arena, const cli_autotune_subject *subject,
                                  const gp_point *sizes, gp_error *error)
{
    const cli_autotune_options *options = subject->options;
    gp_bench *bench = NULL;
    if (options->replay)
        bench = gp_replay_bench_create(arena, options->replay, options->noise,
                                       (uint64_t)options->seed, error);
    else if (options->command)
        bench = make_command_bench(arena, subject, sizes, error);
    else
        bench = make_job_bench(arena, subject, sizes, error);
    return bench && apply_options(bench, options, error) ? bench : NULL;
}
