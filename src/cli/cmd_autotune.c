#include "base/interrupt.h"
#include "cli/autotune.h"
#include "cli/console.h"

#define FIELD(name) offsetof(cli_autotune_options, name)

static const cli_option space_options[] = {
    {"set", 0, CLI_LIST, FIELD(settings), .value = "NAME=LIST",
     .help = "set a size, and tune once for each of its values; or narrow a job's parameter"},
    {"all-shapes", 0, CLI_FLAG, FIELD(all_shapes),
     .help = "also take every shape that the cache holds for the function, and compare them all"},
    {"param", 'p', CLI_LIST, FIELD(parameters), .value = "NAME=LIST",
     .help = "a parameter and its values, such as 16,32 or 1..8 or 16..256:x2"},
    {"constraint", 0, CLI_LIST, FIELD(constraints), .value = "EXPRESSION",
     .help = "try only the configurations for which this is true"},
    {"shard", 0, CLI_TEXT, FIELD(shard), .value = "I/N",
     .help = "search only one of N shares of the space, counted from 0 or from 1"},
    {0},
};

static const char *const strategies[] = {
    [GP_STRATEGY_MODEL] = "model",
    [GP_STRATEGY_EXHAUSTIVE] = "exhaustive",
    [GP_STRATEGY_RANDOM] = "random",
    NULL,
};

static const cli_option search_options[] = {
    {"strategy", 0, CLI_CHOICE, FIELD(strategy), .value = "NAME", .choices = strategies,
     .help = "how to choose candidates: model, exhaustive or random [model]"},
    {"budget", 0, CLI_INTEGER, FIELD(budget), .value = "N", .minimum = 1,
     .help = "try at most N configurations [100; no limit with --time or when exhaustive]"},
    {"time", 0, CLI_DURATION, FIELD(time), .value = "DURATION",
     .help = "start no measurement after this long, for each size"},
    {"seed", 0, CLI_INTEGER, FIELD(seed), .value = "N", .help = "the seed of the search [0]"},
    {"repeats", 0, CLI_INTEGER, FIELD(repeats), .value = "N", .minimum = 1,
     .maximum = GP_TUNING_MAX_REPEATS,
     .help = "time a candidate at most N times [20, or 5 for a command]"},
    {"finalists", 0, CLI_INTEGER, FIELD(finalists), .value = "N",
     .maximum = GP_TUNING_MAX_FINALISTS,
     .help = "measure the best N again, taking turns; 0 skips that [8]"},
    {"rounds", 0, CLI_INTEGER, FIELD(rounds), .value = "N", .minimum = 1,
     .maximum = GP_TUNING_MAX_ROUNDS,
     .help = "give the finalists at most N turns each [30, or 10 for a command]"},
    {"replay", 0, CLI_TEXT, FIELD(replay), .value = "FILE",
     .help = "search the times that a CSV file records, without a device or a cache"},
    {"noise", 0, CLI_NUMBER, FIELD(noise), .value = "FRACTION",
     .help = "with --replay, disturb each time by this much, such as 0.05"},
    {0},
};

static const cli_option command_options[] = {
    {"command", 0, CLI_TEXT, FIELD(command), .value = "COMMAND",
     .help = "tune this program; {NAME} stands for a parameter or size, and no shell is used"},
    {"metric", 0, CLI_TEXT, FIELD(metric), .value = "REGEX",
     .help = "rank by the number that this finds in its output, not by wall time"},
    {"maximize", 0, CLI_FLAG, FIELD(maximize), .help = "a higher metric is better"},
    {"baseline", 0, CLI_LIST, FIELD(baseline), .value = "NAME=VALUE",
     .help = "the configuration to compare the winner with"},
    {"reference", 0, CLI_LIST, FIELD(baseline), .value = "NAME=VALUE",
     .help = "the same as --baseline"},
    {0},
};

static const cli_option cache_options[] = {
    {"cache", 0, CLI_TEXT, FIELD(cache), .value = "FILE",
     .help = "the cache [$GPUPROBE_CACHE, or ~/.cache/gpuprobe/cache.yml]"},
    {"name", 0, CLI_TEXT, FIELD(name), .value = "FUNCTION",
     .help = "the function's name in the cache [the job's or the program's]"},
    {"device", 0, CLI_TEXT, FIELD(device), .value = "LABEL",
     .help = "the device's name in the lookup key [the driver's; none for a command]"},
    {"force", 'f', CLI_FLAG, FIELD(force), .help = "ignore a cache hit, and measure anew"},
    {"resume", 0, CLI_FLAG, FIELD(resume),
     .help = "ignore a cache hit, but keep its measurements and search on"},
    {0},
};

static const cli_option output_options[] = {
    {"json", 0, CLI_FLAG, FIELD(json), .help = "print a JSON line for each trial, then the result"},
    {"csv", 0, CLI_TEXT, FIELD(csv), .value = "FILE",
     .help = "write every trial, in the form that --replay reads"},
    {"report", 0, CLI_TEXT, FIELD(report), .value = "FILE",
     .help = "write a page of HTML with the search's charts"},
    {0},
};

static bool has_job_options(const cli_autotune_options *options)
{
    const gp_load_options *shader = &options->shader;
    return options->executor.on.count > 0 || shader->entry || shader->defines.count > 0 ||
           shader->include.count > 0 || shader->optimize || shader->target ||
           shader->skip_validation;
}

static const char *find_misuse(const cli_autotune_options *options, size_t operand_count)
{
    size_t subjects = operand_count + (options->command != NULL) + (options->replay != NULL);
    if (subjects != 1)
        return "give one JOB, or --command, or --replay";
    if (options->command && options->parameters.count == 0)
        return "--command needs a --param, such as --param TILE=16,32";
    if (!options->command && (options->metric || options->baseline.count > 0))
        return "--metric and --baseline go with --command";
    if (options->all_shapes && (options->replay || options->shard))
        return "--all-shapes goes with neither --replay nor --shard";
    if (options->maximize && !options->metric)
        return "--maximize needs --metric";
    if (options->noise > 0 && (!options->replay || options->noise >= 1))
        return "--noise goes with --replay, and is a fraction below 1";
    if (options->replay && options->settings.count + options->parameters.count > 0)
        return "a recording has its own values: narrow it with --constraint, not --set or --param";
    if (operand_count == 0 && has_job_options(options))
        return "--on, --entry, --define, --target-env and --no-validate go with a JOB";
    return options->force && options->resume ? "give --force or --resume, not both" : NULL;
}

/* One tuning, for one choice of sizes. */
typedef struct {
    const cli_autotune_subject *subject;
    gp_tune_entry entry;
    cli_autotune_files files;
    gp_error error;
} tuning_run;

static cli_status answer_from_cache(tuning_run *run)
{
    const cli_autotune_options *options = run->subject->options;
    if (cli_autotune_prints_result(options))
        cli_autotune_print_hit(&run->entry, options->json);
    bool ok = (!options->csv && !options->report) ||
              (gp_tune_entry_recall(&run->entry, &run->error) &&
               cli_autotune_write_files(&run->files, &run->entry, &run->error));
    return ok ? CLI_YES : cli_trouble(&run->error);
}

static cli_status explain_no_winner(const gp_tuning *tuning)
{
    bool is_shard = tuning->bench->space.shard_count > 1;
    if (tuning->fatal)
        cli_complain("%s", tuning->fatal);
    else if (tuning->measured + tuning->reused > 0)
        cli_complain("no configuration that was tried is correct");
    else if (gp_tuning_count_status(tuning, GP_TUNE_UNSUPPORTED) > 0)
        cli_complain("the device can run no configuration that was tried");
    else
        cli_complain("the constraints allow no configuration%s", is_shard ? " in this shard" : "");
    return CLI_NO;
}

static void tell_of_cache(const gp_tune_entry *entry)
{
    if (entry->was_withdrawn)
        cli_note("the cached configuration now fails, and is removed from %s", entry->cache);
    if (entry->cache && gp_tuning_winner(&entry->tuning))
        cli_note(entry->was_stored ? "stored in %s" : "%s already holds a better result",
                 entry->cache);
}

/* An interrupted search shows its best so far, but only a finished one prints JSON. */
static bool show_result(tuning_run *run, bool is_finished)
{
    const cli_autotune_options *options = run->subject->options;
    if (cli_autotune_prints_result(options) && (is_finished || !options->json))
        cli_autotune_print_result(&run->entry, options->json);
    return cli_autotune_write_files(&run->files, &run->entry, &run->error);
}

static cli_status end_interrupted(tuning_run *run)
{
    if (!show_result(run, false))
        return cli_trouble(&run->error);
    const char *advice = run->entry.journal.starts_anew ? "; --resume goes on from here"
                                                        : "; the same command resumes the search";
    cli_note("interrupted%s", run->entry.cache ? advice : "");
    return CLI_TROUBLE;
}

static cli_status search(tuning_run *run)
{
    gp_tune_entry *entry = &run->entry;
    if (entry->lookup.stale)
        cli_note("the cached entry is stale, as %s; tuning again", entry->lookup.stale);
    if (!gp_interrupt_defer(&run->error) || !gp_tune_entry_search(entry, &run->error))
        return gp_interrupted() ? end_interrupted(run) : cli_trouble(&run->error);
    tell_of_cache(entry);
    for (size_t i = 0; i < entry->bench->caveats.count; i++)
        cli_note("%s", entry->bench->caveats.items[i]);
    const gp_tuning *tuning = &entry->tuning;
    cli_status status = gp_tuning_winner(tuning) ? CLI_YES : explain_no_winner(tuning);
    return show_result(run, true) ? status : cli_trouble(&run->error);
}

static cli_status tune_sizes(const cli_autotune_subject *subject, const gp_point *sizes)
{
    gp_reuse reuse = subject->options->force    ? GP_REUSE_NOTHING
                     : subject->options->resume ? GP_REUSE_TRIALS
                                                : GP_REUSE_WINNER;
    tuning_run run = {subject};
    gp_arena *arena = gp_arena_create();
    cli_status status;
    if ((arena || gp_fail_memory(&run.error)) &&
        cli_autotune_open(arena, subject, sizes, reuse, &run.entry, &run.error) &&
        cli_autotune_name_files(subject, &run.entry, &run.files, &run.error))
        status = run.entry.lookup.is_hit ? answer_from_cache(&run) : search(&run);
    else
        status = cli_trouble(&run.error);
    gp_arena_destroy(arena);
    return status;
}

static cli_status tune_each_size(gp_arena *arena, cli_autotune_subject *subject)
{
    gp_error error;
    const cli_autotune_options *options = subject->options;
    if (!cli_autotune_read_settings(arena, subject, &error) ||
        (options->all_shapes && !cli_autotune_add_cached_shapes(arena, subject, &error)))
        return cli_trouble(&error);
    cli_status worst = CLI_YES;
    size_t count = 0;
    for (gp_walk walk = {0}; worst != CLI_TROUBLE && cli_autotune_next_shape(subject, &walk);
         count++) {
        cli_status status = tune_sizes(subject, &walk.point);
        worst = GP_MAX(worst, status);
    }
    if (worst == CLI_TROUBLE || options->shard || (count < 2 && !options->all_shapes))
        return worst;
    cli_status status = cli_autotune_compare_shapes(arena, subject);
    return GP_MAX(worst, status);
}

/* One after the other, since devices share a host and would disturb each other. */
static cli_status tune_on_each(gp_arena *arena, const cli_autotune_options *options,
                               const char *job, const gp_executors *executors)
{
    if (options->device && executors->count > 1)
        return cli_usage_error("--device would give %zu devices one entry in the cache",
                               executors->count);
    cli_status worst = CLI_YES;
    for (size_t i = 0; worst != CLI_TROUBLE && i < executors->count; i++) {
        cli_autotune_subject subject = {options, job, executors->items[i],
                                        .is_one_of_many = executors->count > 1};
        cli_status status = tune_each_size(arena, &subject);
        worst = GP_MAX(worst, status);
        gp_executor_restart(executors->items[i]);
    }
    return worst;
}

static cli_status run_autotune(gp_arena *arena, const void *parsed, gp_texts operands)
{
    const cli_autotune_options *options = parsed;
    const char *misuse = find_misuse(options, operands.count);
    if (misuse)
        return cli_usage_error("%s", misuse);
    if (operands.count == 0)
        return tune_each_size(arena, &(cli_autotune_subject){.options = options});

    gp_error error;
    gp_executors executors;
    if (!cli_open_executors(&options->executor, CLI_BEST_DEVICE, &executors, &error))
        return cli_trouble(&error);
    cli_status status = tune_on_each(arena, options, operands.items[0], &executors);
    gp_executors_close(&executors);
    return status;
}

const cli_command cli_autotune_command = {
    .name = "autotune",
    .summary = "find the fastest correct configuration of a kernel",
    .usage = "[options] JOB\n"
             "[options] --command COMMAND --param NAME=LIST...\n"
             "[options] --replay SPACE.csv",
    .description =
        "Searches the parameters that JOB lists under 'tune'. Each candidate is checked before it "
        "is timed, and one that is wrong, crashes or hangs costs only itself. The best few are "
        "measured again, and the winner goes into the cache. A run that is killed resumes.\n\n"
        "Exits 0 with a winner, 1 if no configuration is correct, and 2 on trouble.",
    .examples = "gpuprobe autotune matmul.yaml --report matmul.html\n"
                "gpuprobe autotune reduction.yaml --set n=65536,1048576\n"
                "gpuprobe autotune --command './bench --tile {TILE}' --param TILE=16..128:x2\n"
                "gpuprobe autotune job.yaml --strategy exhaustive --shard 2/8\n"
                "gpuprobe autotune --replay space.csv --budget 50 --json",
    .groups =
        (const cli_option_group[]){
            {"The space", space_options, 0},
            {"The search", search_options, 0},
            {"Outside programs", command_options, 0},
            {"The cache", cache_options, 0},
            {"Output", output_options, 0},
            {"The device", cli_executor_option_table, FIELD(executor)},
            {"The shader", cli_shader_option_table, FIELD(shader)},
            {0},
        },
    .defaults = &(const cli_autotune_options){.finalists = 8},
    .options_size = sizeof(cli_autotune_options),
    .run = run_autotune,
};
