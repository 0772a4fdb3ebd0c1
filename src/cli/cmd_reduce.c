#include <inttypes.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/path.h"
#include "base/pool.h"
#include "base/process.h"
#include "cli/console.h"
#include "cli/executor_options.h"
#include "cli/job_options.h"
#include "cli/json_value.h"
#include "cli/show.h"
#include "reduce/bug_report.h"

enum {
    /* Only the first of several failing candidates is taken, so more threads would mostly idle. */
    MOST_USEFUL_THREADS = 8,
};

typedef struct {
    cli_executor_options executors;
    cli_judge_options judge;
    cli_witness_options witnesses;
    gp_load_options job;
    const char *output;
    double time;
    int64_t threads;
    bool no_spirv_reduce;
    bool json;
} reduce_options;

#define FIELD(name) offsetof(reduce_options, name)

static const cli_option own_options[] = {
    {"output", 'o', CLI_TEXT, FIELD(output), "OUT.spv",
     "the reduced module; the report's other files are named after it"},
    {"time", 0, CLI_DURATION, FIELD(time), "DURATION", "stop then, with the best result so far"},
    {"jobs", 'j', CLI_INTEGER, FIELD(threads), "N",
     "candidates to judge at once [the processors, up to 8]", .minimum = 1, .maximum = 256},
    {"no-spirv-reduce", 0, CLI_FLAG, FIELD(no_spirv_reduce),
     .help = "use the built-in passes alone"},
    {"json", 0, CLI_FLAG, FIELD(json), .help = "print the outcome as one JSON object"},
    {0},
};

/* Finds out now what would otherwise cost the work, or the input. */
static bool name_report(gp_arena *arena, const char *output, gp_paths sources, uint64_t seed,
                        gp_bug_report *report, gp_error *error)
{
    const char *directory = gp_path_directory(arena, output);
    if (!directory)
        return gp_fail_memory(error);
    if (!gp_directory_make(directory, 0777, error) ||
        !gp_bug_report_name(arena, output, sources, report, error))
        return false;
    report->origin =
        gp_arena_printf(arena, "%" PRIu64 ", for any inputs that the job left open", seed);
    return report->origin || gp_fail_memory(error);
}

static void show_progress(void *context, const gp_reduce_progress *progress)
{
    size_t *last_size = context;
    if (cli_is_verbose() && progress->instructions != *last_size)
        cli_note("%zu instructions after %zu candidates: %s", progress->instructions,
                 progress->judged, progress->stage);
    *last_size = progress->instructions;
    cli_progress("%zu instructions, %zu candidates judged: %s", progress->instructions,
                 progress->judged, progress->stage);
}

static void show_witnesses(const gp_reduction *reduction, const char *label, bool are_switches)
{
    gp_buffer line = {0};
    for (size_t i = 0; i < reduction->witness_count; i++) {
        const gp_witness *witness = &reduction->witnesses[i];
        if (witness->on_result == GP_TRIAL_PASSED && (witness->variable != NULL) == are_switches)
            gp_buffer_printf(&line, "%s%s", line.size ? "; " : label,
                             are_switches ? witness->variable : witness->driver);
    }
    if (line.size > 0)
        cli_print_indented(stdout, 2, gp_buffer_text(&line));
    gp_buffer_release(&line);
}

static json_t *witnesses_as_json(const gp_reduction *reduction)
{
    json_t *array = json_array();
    for (size_t i = 0; i < reduction->witness_count; i++) {
        const gp_witness *witness = &reduction->witnesses[i];
        if (witness->on_result != GP_TRIAL_PASSED && witness->on_result != GP_TRIAL_FAILED)
            continue;
        array =
            cli_json_append(array, json_pack("{so so sb}", "driver", cli_json_text(witness->driver),
                                             "switch", cli_json_text(witness->variable), "passes",
                                             witness->on_result == GP_TRIAL_PASSED));
    }
    return array;
}

static void show_outcome(gp_arena *arena, const gp_reduction *reduction,
                         const gp_bug_report *report)
{
    cli_show_verdict(arena, &reduction->verdict, false, false);
    if (reduction->has_tried_spirv_opt && reduction->blame.command)
        printf("  spirv-opt alone reproduces it: %s\n", reduction->blame.command);
    if (reduction->verdict.is_about_tool && reduction->blame.guilty_pass)
        cli_print("  the fault is in %s; it takes only: %s\n", reduction->blame.guilty_pass,
                  reduction->blame.command);
    show_witnesses(reduction, "vanishes with ", true);
    show_witnesses(reduction, "passes on ", false);
    printf("reduced from %zu to %zu instructions in %.1f s, judging %zu candidates\n",
           reduction->first_instructions, reduction->instructions, reduction->seconds,
           reduction->judged);
    for (size_t i = 0; i < GP_BUG_FILE_COUNT; i++) {
        if (!report->omissions[i])
            cli_print("  %s\n", report->files[i].path);
    }
}

static json_t *outcome_as_json(const gp_reduction *reduction, const gp_bug_report *report)
{
    json_t *files = json_array();
    for (size_t i = 0; i < GP_BUG_FILE_COUNT; i++) {
        if (!report->omissions[i])
            files = cli_json_append(files, cli_json_text(report->files[i].path));
    }
    const gp_run *culprit = reduction->culprit;
    return json_pack("{so ss sI sI sI so sb sb so so so so}", "executor",
                     cli_json_text(culprit->report.executor), "failure",
                     gp_failure_name(culprit->failure), "first_instructions",
                     (json_int_t)reduction->first_instructions, "instructions",
                     (json_int_t)reduction->instructions, "judged", (json_int_t)reduction->judged,
                     "seconds", cli_json_measure(reduction->seconds), "complete",
                     reduction->end == GP_REDUCTION_COMPLETE, "confirmed", reduction->is_confirmed,
                     "guilty_pass", cli_json_text(reduction->blame.guilty_pass), "tool",
                     cli_json_text(reduction->blame.command), "witnesses",
                     witnesses_as_json(reduction), "files", files);
}

static void note_shortcomings(const gp_reduction *reduction, const gp_bug_report *report)
{
    if (reduction->end == GP_REDUCTION_BROKEN)
        cli_complain("stopped with the best result so far: %s", reduction->trouble.message);
    else if (reduction->end == GP_REDUCTION_INTERRUPTED)
        cli_note("interrupted; this is the best result so far");
    else if (!reduction->is_confirmed)
        cli_complain("the failure is flaky: it did not repeat in a fresh process");
    else if (reduction->end == GP_REDUCTION_OUT_OF_TIME)
        cli_note("out of time; this is the best result so far");
    for (size_t i = 0; i < GP_BUG_FILE_COUNT; i++) {
        if (report->omissions[i])
            cli_note("did not write %s: %s", report->files[i].path, report->omissions[i]);
    }
}

static cli_status deliver(gp_arena *arena, const reduce_options *options,
                          const gp_reduction *reduction, gp_bug_report *report)
{
    gp_error error;
    cli_progress_clear();
    if (!gp_bug_report_write(arena, reduction, report, &error))
        return cli_trouble(&error);
    note_shortcomings(reduction, report);
    if (options->json)
        cli_print_json(outcome_as_json(reduction, report));
    else
        show_outcome(arena, reduction, report);
    if (reduction->end == GP_REDUCTION_BROKEN)
        return CLI_TROUBLE;
    return reduction->is_confirmed ? CLI_YES : CLI_NO;
}

static cli_status decline(gp_arena *arena, const reduce_options *options, const gp_verdict *verdict)
{
    cli_complain("nothing to reduce: %s", gp_verdict_summary(arena, verdict));
    if (verdict->kind == GP_VERDICT_UNJUDGED)
        return CLI_TROUBLE;
    cli_show_verdict(arena, verdict, cli_is_verbose(), options->json);
    return CLI_NO;
}

static void mark_flaky(gp_verdict *verdict)
{
    verdict->kind = GP_VERDICT_FLAKY;
    verdict->runs[0].counts = false;
    verdict->runs[0].is_flaky = true;
}

static cli_status reduce_failure(gp_arena *arena, const reduce_options *options,
                                 const gp_judge *judge, gp_verdict *verdict,
                                 gp_reduce_options settings, gp_bug_report *report)
{
    size_t last_size = 0;
    settings.threads = options->threads ? (size_t)options->threads
                                        : GP_MIN(gp_processor_count(), MOST_USEFUL_THREADS);
    settings.time_limit = options->time;
    settings.use_spirv_reduce = !options->no_spirv_reduce && gp_program_exists("spirv-reduce");
    settings.on_progress = show_progress;
    settings.context = &last_size;
    if (!options->no_spirv_reduce && !settings.use_spirv_reduce)
        cli_note("spirv-reduce is not on PATH; using the built-in passes alone");
    const gp_run *culprit = gp_verdict_culprit(verdict);
    cli_note("%s; keeping the %s on %s", gp_verdict_summary(arena, verdict),
             gp_failure_name(culprit->failure), culprit->report.executor);

    gp_error error;
    gp_reduction reduction;
    if (!gp_interrupt_defer(&error) ||
        !gp_reduce(judge, verdict, culprit, &settings, &reduction, &error))
        return cli_trouble(&error);
    bool is_flaky = reduction.end == GP_REDUCTION_FLAKY;
    if (is_flaky)
        mark_flaky(verdict);
    cli_status status =
        is_flaky ? decline(arena, options, verdict) : deliver(arena, options, &reduction, report);
    gp_reduction_release(&reduction);
    return status;
}

static cli_status reduce_file(gp_arena *arena, const reduce_options *options, const gp_judge *judge,
                              const char *path)
{
    gp_error error;
    gp_job job;
    gp_load_log log;
    gp_bug_report report;
    gp_verdict verdict;
    gp_reduce_options settings;
    /* Of several drivers, a repeat may change which is the culprit. */
    gp_judge first = *judge;
    first.skip_repeat |= judge->driver_count == 1 && gp_executor_is_local_driver(judge->drivers[0]);
    if (!cli_reduce_options(arena, &options->witnesses, &settings, &error) ||
        !cli_load_job(arena, path, options->job, &job, &log, &error) ||
        !name_report(arena, options->output, log.sources, options->job.seed, &report, &error) ||
        !gp_judge_job(arena, &first, &job, &verdict, &error))
        return cli_trouble(&error);
    settings.was_seen_once = first.skip_repeat && !judge->skip_repeat;
    if (verdict.kind == GP_VERDICT_INTERESTING)
        return reduce_failure(arena, options, judge, &verdict, settings, &report);
    return decline(arena, options, &verdict);
}

/* Not standard output, a directory or a device. */
static bool can_name_files(const char *output)
{
    struct stat status;
    if (gp_file_is_stream(output) || gp_path_name(output)[0] == '\0')
        return false;
    return stat(output, &status) != 0 || S_ISREG(status.st_mode);
}

static cli_status run(gp_arena *arena, const void *parsed, gp_texts operands)
{
    const reduce_options *options = parsed;
    if (operands.count != 1)
        return cli_usage_error("give one FILE to reduce");
    if (!options->output || !can_name_files(options->output))
        return cli_usage_error("name the result's files with -o OUT.spv");
    gp_error error;
    cli_judge opened = {0};
    cli_status status;
    if (cli_judge_open(&options->judge, &options->executors, &opened, &error))
        status = reduce_file(arena, options, &opened.judge, operands.items[0]);
    else
        status = cli_trouble(&error);
    cli_judge_close(&opened);
    return status;
}

const cli_command cli_reduce_command = {
    .name = "reduce",
    .summary = "shrink a failing shader to a bug report",
    .usage = "[options] FILE -o OUT.spv",
    .description =
        "Finds how FILE fails, as 'interesting' does, and shrinks it while the same driver fails "
        "in the same way and the shader stays free of undefined behaviour. Other drivers, and this "
        "one under its debugging switches, keep it from sliding to another bug. Ctrl-C leaves the "
        "best "
        "result so far. It writes:\n"
        "\n"
        "  OUT.spv, OUT.spvasm   the module\n"
        "  OUT.yaml, OUT.amber   a job and a script that fail on the faulty driver only\n"
        "  OUT.md                the bug report\n"
        "  OUT.comp              GLSL, where spirv-cross is installed",
    .examples = "gpuprobe reduce failing.yaml -o bug.spv\n"
                "gpuprobe reduce --on lavapipe --kind crash --time 30s shader.spv -o crash.spv",
    .groups =
        (const cli_option_group[]){
            {"Options", own_options, 0},
            {"Executors", cli_executor_option_table, FIELD(executors)},
            {"What counts", cli_judge_option_table, FIELD(judge)},
            {"Witnesses", cli_witness_option_table, FIELD(witnesses)},
            {"The job", cli_job_option_table, FIELD(job)},
            {0},
        },
    .options_size = sizeof(reduce_options),
    .run = run,
};
