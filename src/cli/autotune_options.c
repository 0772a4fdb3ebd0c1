#include "cli/autotune.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "cli/outputs.h"
#include "tune/bench/kinds.h"
#include "tune/bench/recording.h"

/* An outside benchmark often compiles its kernel first. */
static const double COMMAND_TIMEOUT = 300;

enum {
    DEFAULT_BUDGET = 100,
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

/* A job's parameter keeps its list whole, for the job to read with its own sizes and words. */
static bool add_listed_axis(gp_space *space, const char *setting, bool is_whole, gp_error *error)
{
    const char *name = NULL;
    const char *values = NULL;
    if (!split_setting(space->arena, setting, &name, &values, error))
        return false;
    gp_axis *axis = gp_space_add_axis(space, name, error);
    return axis && (is_whole ? gp_axis_add_choice(axis, values, NULL, error)
                             : gp_space_add_values(space, axis, values, error));
}

static bool names_parameter(const gp_recipe *recipe, const char *setting)
{
    size_t length = strcspn(setting, "=");
    for (size_t i = 0; i < recipe->parameter_count; i++)
        if (strncmp(recipe->space.axes[i].name, setting, length) == 0 &&
            recipe->space.axes[i].name[length] == '\0')
            return true;
    return false;
}

/* Now, and not after hours of tuning the values that come before a mistyped one. */
static bool check_sizes(const gp_space *sizes, gp_error *error)
{
    for (size_t i = 0; i < sizes->axis_count; i++) {
        const gp_axis *axis = &sizes->axes[i];
        int64_t value = 0;
        /* The loader refuses a bad first value at once, and with a better message. */
        if (!gp_expression_constant(axis->choices[0].text, &value, NULL))
            continue;
        for (size_t j = 1; j < axis->choice_count; j++)
            if (!gp_expression_constant(axis->choices[j].text, &value, error))
                return gp_fail_in(error, "--set %s", axis->name);
    }
    return true;
}

/* A job on standard input cannot be read twice, so there every --set has to name a size. */
bool cli_autotune_read_settings(gp_arena *arena, cli_autotune_subject *subject, gp_error *error)
{
    const cli_autotune_options *options = subject->options;
    gp_space_init(&subject->sizes, arena, NULL, 0);
    gp_space_init(&subject->parameters, arena, NULL, 0);
    gp_recipe recipe = {0};
    if (subject->job && strcmp(subject->job, "-") != 0 && options->settings.count > 0 &&
        !gp_recipe_load(arena, subject->job, &options->shader, &recipe, error))
        return false;
    for (size_t i = 0; i < options->settings.count; i++) {
        const char *setting = options->settings.items[i];
        gp_space *target =
            names_parameter(&recipe, setting) ? &subject->parameters : &subject->sizes;
        if (!add_listed_axis(target, setting, target == &subject->parameters, error))
            return gp_fail_in(error, "--set");
    }
    for (size_t i = 0; subject->job && i < options->parameters.count; i++)
        if (!add_listed_axis(&subject->parameters, options->parameters.items[i], true, error))
            return gp_fail_in(error, "--param");
    return check_sizes(&subject->sizes, error);
}

static bool list_settings(gp_arena *arena, const gp_space *sizes, const gp_point *point,
                          gp_texts *list, gp_error *error)
{
    for (size_t i = 0; i < sizes->axis_count; i++) {
        const char *value = gp_point_choice(sizes, point, i)->text;
        if (!gp_texts_add(arena, list, gp_arena_printf(arena, "%s=%s", sizes->axes[i].name, value),
                          error))
            return false;
    }
    return true;
}

static bool load_recipe(gp_arena *arena, const cli_autotune_subject *subject, const gp_point *sizes,
                        gp_recipe *recipe, gp_error *error)
{
    gp_load_options *load = GP_NEW(arena, gp_load_options);
    if (!load || !recipe)
        return gp_fail_memory(error);
    *load = subject->options->shader;
    if (!list_settings(arena, &subject->sizes, sizes, &load->settings, error) ||
        !gp_recipe_load(arena, subject->job, load, recipe, error))
        return false;
    for (size_t i = 0; i < load->settings.count; i++)
        if (names_parameter(recipe, load->settings.items[i]))
            return gp_fail(error, GP_ERROR_INPUT, "give %s with --param", load->settings.items[i]);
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
    for (size_t i = 0; i < subject->parameters.axis_count; i++) {
        const gp_axis *listed = &subject->parameters.axes[i];
        if (!gp_recipe_set_values(recipe, listed->name, listed->choices[0].text, error))
            return NULL;
    }
    double timeout = cli_timeout(&subject->options->executor);
    gp_bench *bench = gp_job_bench_create(arena, recipe, subject->executor, timeout, error);
    if (bench && strcmp(subject->job, "-") != 0)
        bench->origin = subject->job;
    return bench;
}

static bool make_command_space(gp_arena *arena, const cli_autotune_subject *subject,
                               const gp_point *point, gp_space *space, gp_error *error)
{
    const gp_texts *parameters = &subject->options->parameters;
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
        if (!add_listed_axis(space, parameters->items[i], false, error))
            return gp_fail_in(error, "--param");
    return true;
}

static bool choose_baseline_value(const gp_space *space, const char *setting, gp_point *point,
                                  gp_error *error)
{
    const char *name = NULL;
    const char *value = NULL;
    if (!split_setting(space->arena, setting, &name, &value, error))
        return false;
    const gp_axis *axis = gp_space_find_axis(space, name);
    return (axis && gp_axis_find_choice(axis, value, &point->choice[axis - space->axes])) ||
           gp_fail(error, GP_ERROR_INPUT, "no --param lists %s", setting);
}

static bool choose_baseline(gp_bench *bench, const gp_texts *settings, gp_error *error)
{
    if (settings->count == 0)
        return true;
    gp_point *point = GP_NEW(bench->space.arena, gp_point);
    if (!point)
        return gp_fail_memory(error);
    for (size_t i = 0; i < settings->count; i++)
        if (!choose_baseline_value(&bench->space, settings->items[i], point, error))
            return gp_fail_in(error, "--baseline");
    bench->baseline = point;
    return true;
}

static gp_bench *make_command_bench(gp_arena *arena, const cli_autotune_subject *subject,
                                    const gp_point *sizes, gp_error *error)
{
    const cli_autotune_options *options = subject->options;
    gp_command_options command = {
        .command = options->command,
        .metric = {options->metric, .is_score = options->maximize},
        .timeout = options->executor.timeout > 0 ? options->executor.timeout : COMMAND_TIMEOUT,
    };
    gp_space space;
    if (!make_command_space(arena, subject, sizes, &space, error))
        return NULL;
    gp_bench *bench = gp_command_bench_create(&space, &command, error);
    return bench && choose_baseline(bench, &options->baseline, error) ? bench : NULL;
}

/* Shard N is shard 0, so that an array may count from either 0 or 1. */
static bool choose_shard(gp_space *space, const char *text, gp_error *error)
{
    size_t slash = strcspn(text, "/");
    uint64_t index = 0;
    uint64_t count = 0;
    if (!text[slash] || !gp_text_to_unsigned(text, slash, &index, NULL) ||
        !gp_text_to_unsigned(text + slash + 1, strlen(text + slash + 1), &count, NULL) ||
        count < 1 || count > MAX_SHARDS || index > count)
        return gp_fail(error, GP_ERROR_INPUT, "--shard takes I/N, such as 2/8, not '%s'", text);
    return gp_space_take_shard(space, (uint32_t)(index % count), (uint32_t)count, error);
}

static bool apply_options(gp_bench *bench, const cli_autotune_options *options, gp_error *error)
{
    gp_arena *arena = bench->space.arena;
    bench->has_given_name = options->name != NULL;
    for (size_t i = 0; i < options->constraints.count; i++)
        if (!gp_space_add_constraint(&bench->space, options->constraints.items[i], error))
            return gp_fail_in(error, "--constraint");
    /* Labels are stored as YAML and JSON, so they have to be plain text. */
    const char *device = options->device ?: bench->device;
    bench->function = gp_text_copy_printable(arena, options->name ?: bench->function);
    bench->device = device ? gp_text_copy_printable(arena, device) : NULL;
    if (!bench->function || (device && !bench->device))
        return gp_fail_memory(error);
    return !options->shard || choose_shard(&bench->space, options->shard, error);
}

static gp_bench *make_bench(gp_arena *arena, const cli_autotune_subject *subject,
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

static gp_tuning_options make_tuning_options(const cli_autotune_options *options)
{
    bool is_unbounded = options->time > 0 || options->strategy == GP_STRATEGY_EXHAUSTIVE;
    size_t usual_budget = is_unbounded ? SIZE_MAX : DEFAULT_BUDGET;
    size_t usual_rounds = options->command ? 10 : 30;
    return (gp_tuning_options){
        .strategy = (gp_strategy)options->strategy,
        .seed = (uint64_t)options->seed,
        .budget = options->budget ? (size_t)options->budget : usual_budget,
        .seconds = options->time > 0 ? options->time : INFINITY,
        .repeats = (size_t)options->repeats,
        .finalists = (size_t)options->finalists,
        .rounds = options->rounds ? (size_t)options->rounds : usual_rounds,
        .on_trial = cli_autotune_on_trial,
        .on_progress = cli_autotune_on_progress,
        .context = (void *)options,
    };
}

bool cli_autotune_open(gp_arena *arena, const cli_autotune_subject *subject, const gp_point *sizes,
                       gp_reuse reuse, gp_tune_entry *entry, gp_error *error)
{
    const cli_autotune_options *options = subject->options;
    gp_bench *bench = make_bench(arena, subject, sizes, error);
    const char *cache = NULL;
    if (!bench || (!options->replay && !(cache = gp_store_path(arena, options->cache, error))))
        return false;
    gp_tuning_options tuning_options = make_tuning_options(options);
    return gp_tune_entry_open(entry, bench, cache, reuse, &tuning_options, error);
}

bool cli_autotune_next_shape(const cli_autotune_subject *subject, gp_walk *walk)
{
    if (subject->sizes.axis_count == 0)
        return walk->steps++ == 0;
    return gp_walk_next(walk, &subject->sizes, UINT64_MAX) == GP_WALK_FOUND;
}

bool cli_autotune_prints_result(const cli_autotune_options *options)
{
    return !cli_is_standard_output(options->csv) && !cli_is_standard_output(options->report);
}
