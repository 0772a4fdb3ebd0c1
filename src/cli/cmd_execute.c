#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/output.h"
#include "base/pool.h"
#include "cli/batch.h"
#include "cli/console.h"
#include "cli/executor_options.h"
#include "cli/job_options.h"
#include "cli/outputs.h"
#include "cli/show.h"
#include "executor/server.h"
#include "job/validate.h"
#include "judge/compare.h"
#include "load/amber/amber.h"
#include "load/emit.h"

typedef struct {
    cli_executor_options executor;
    gp_load_options job;
    bool json;
    gp_texts dumps;
    const char *emit_job;
    const char *emit_amber;
    bool record;
    bool statistics;
    int64_t jobs;
    const char *junit;
    const char *queue;
    bool stdio;
} execute_options;

#define FIELD(name) offsetof(execute_options, name)

static const cli_option output_options[] = {
    {"json", 0, CLI_FLAG, FIELD(json), .help = "print one JSON object for each executor"},
    {"statistics", 0, CLI_FLAG, FIELD(statistics),
     .help = "print what the driver's compiler says of each pipeline: registers, spills"},
    {"dump", 0, CLI_LIST, FIELD(dumps), .value = "BINDING=FILE",
     .help = "write a buffer or image: as .npy, .csv or .png by its name, else raw"},
    {"emit-job", 0, CLI_TEXT, FIELD(emit_job), .value = "FILE",
     .help = "write the job as it ran, with large contents beside it"},
    {"emit-amber", 0, CLI_TEXT, FIELD(emit_amber), .value = "FILE",
     .help = "write it as AmberScript"},
    {"record", 0, CLI_FLAG, FIELD(record),
     .help = "make what is written expect this run's results"},
    {0},
};

static const cli_option batch_options[] = {
    {"jobs", 'j', CLI_INTEGER, FIELD(jobs), .value = "N",
     .help = "run this many files at once [one for each processor]", .minimum = 1, .maximum = 1024},
    {"junit", 0, CLI_TEXT, FIELD(junit), .value = "FILE", .help = "write a JUnit report"},
    {0},
};

static const cli_option serving_options[] = {
    {"serve", 0, CLI_TEXT, FIELD(queue), .value = "DIR",
     .help = "answer the jobs that are put in this queue"},
    {"stdio", 0, CLI_FLAG, FIELD(stdio),
     .help = "answer the jobs on standard input, for --on exec:COMMAND"},
    {0},
};

static const cli_option_group groups[] = {
    {"Executors", cli_executor_option_table, offsetof(execute_options, executor)},
    {"The job", cli_job_option_table, offsetof(execute_options, job)},
    {"Output", output_options, 0},
    {"Many files", batch_options, 0},
    {"Serving", serving_options, 0},
    {0},
};

/* The gravest of all: trouble, then a failure or a difference, then a lack of support. */
static cli_status execution_status(gp_arena *arena, const gp_execution *execution)
{
    cli_status gravest = CLI_YES;
    for (size_t i = 0; i < execution->count; i++) {
        cli_status status =
            cli_result_status(gp_execution_result(arena, execution, &execution->runs[i]));
        if (status == CLI_TROUBLE)
            return status;
        if (status != CLI_YES && gravest != CLI_NO)
            gravest = status;
    }
    return gravest;
}

static gp_output job_output(const char *path, gp_file_kind kind)
{
    return (gp_output){path, kind,
                       .signature = kind == GP_FILE_JOB ? GP_JOB_SIGNATURE : GP_AMBER_SIGNATURE};
}

/* Checks the names that the user typed. `is_piped` may be NULL. */
static bool check_outputs(gp_arena *arena, const execute_options *options, gp_paths inputs,
                          bool *is_piped, gp_error *error)
{
    const gp_output single[] = {job_output(options->emit_job, GP_FILE_JOB),
                                job_output(options->emit_amber, GP_FILE_AMBER),
                                {options->junit, GP_FILE_XML}};
    size_t count = GP_COUNT(single) + options->dumps.count;
    gp_output *outputs = GP_NEW_ARRAY(arena, gp_output, count);
    if (!outputs)
        return gp_fail_memory(error);
    memcpy(outputs, single, sizeof single);
    for (size_t i = 0; i < options->dumps.count; i++) {
        const char *equals = strchr(options->dumps.items[i], '=');
        if (equals)
            outputs[GP_COUNT(single) + i] = (gp_output){equals + 1, cli_dump_kind(equals + 1)};
    }
    for (size_t i = 0; is_piped && i < count; i++)
        *is_piped |= cli_is_standard_output(outputs[i].path);
    return gp_outputs_check(outputs, count, inputs, error);
}

/* The files of one run, which are written together. */
typedef struct {
    gp_arena *arena;
    const gp_execution *execution;
    gp_output *items;
    size_t count;
    const char *spoiled_test; /* one that writing them would replace */
    gp_error *error;
} output_list;

static bool add_output(output_list *list, gp_output output)
{
    return (output.path && output.contents.data &&
            GP_APPEND(list->arena, list->items, list->count, output)) ||
           gp_fail_memory(list->error);
}

/* Of several executors, each gets a file of its own, and only the baseline gets standard output. */
static bool add_dump(output_list *list, const gp_report *report, const cli_dump *dump)
{
    if (cli_is_standard_output(dump->path) && report != list->execution->baseline)
        return true;
    gp_output output = {dump->path, cli_dump_kind(dump->path)};
    output.is_derived = list->execution->count > 1 && !gp_file_is_stream(dump->path);
    if (output.is_derived)
        output.path = cli_output_for_executor(list->arena, dump->path, report->executor);
    return cli_dump_encode(list->arena, dump, report, &output.contents, list->error) &&
           add_output(list, output);
}

/* Whether a run that failed would change a job or a script that expects something. */
static bool would_spoil_test(const output_list *list, const char *path, const char *text)
{
    cli_status status = execution_status(list->arena, list->execution);
    bool has_failed = !list->execution->baseline || status == CLI_NO || status == CLI_TROUBLE;
    if (!has_failed || gp_file_is_stream(path))
        return false;
    const char *old = gp_file_read_text(list->arena, path, SIZE_MAX, NULL);
    return old && strcasestr(old, "expect") && strcmp(old, text) != 0;
}

static bool add_job(output_list *list, const gp_job *job, const char *path, gp_file_kind kind)
{
    if (!path)
        return true;
    gp_data_files data = {list->arena, gp_path_with_extension(list->arena, path, "")};
    if (!data.stem)
        return gp_fail_memory(list->error);
    gp_buffer buffer = {0};
    bool ok = kind == GP_FILE_AMBER ? gp_amber_emit(job, &buffer, list->error)
                                    : gp_job_emit(job, NULL, gp_file_is_stream(path) ? NULL : &data,
                                                  &buffer, list->error);
    size_t size = buffer.size;
    const char *text = gp_buffer_finish(&buffer, list->arena);
    if (!ok)
        return gp_fail_in(list->error, "cannot write %s", path);
    if (text && would_spoil_test(list, path, text))
        list->spoiled_test = path;
    for (size_t i = 0; i < data.count; i++) {
        if (!add_output(list, data.items[i]))
            return false;
    }
    gp_output output = job_output(path, kind);
    output.contents = (gp_bytes){(const uint8_t *)text, size};
    return add_output(list, output);
}

/* One driver's floats are not the only right ones, so they are expected with a tolerance. */
static bool record(gp_arena *arena, const gp_execution *execution, gp_job *job, gp_error *error)
{
    if (!execution->baseline_is_reference) {
        job->tolerance = gp_job_tolerance(job);
        job->has_given_tolerance = true;
    }
    return gp_job_expect_report(arena, job, execution->baseline, error);
}

static bool write_files(gp_arena *arena, const execute_options *options,
                        const gp_execution *execution, const cli_dump *dumps, gp_paths inputs,
                        gp_error *error)
{
    if (options->record && !execution->baseline) {
        cli_complain("no run gave results to record, so nothing is written");
        return true;
    }
    output_list list = {arena, execution, .error = error};
    for (size_t i = 0; i < execution->count; i++) {
        const gp_report *report = &execution->runs[i].report;
        for (size_t j = 0; report->outcome == GP_OUTCOME_OK && j < options->dumps.count; j++) {
            if (!add_dump(&list, report, &dumps[j]))
                return false;
        }
    }
    gp_job job = *execution->job;
    if ((options->record && !record(arena, execution, &job, error)) ||
        !add_job(&list, &job, options->emit_job, GP_FILE_JOB) ||
        !add_job(&list, &job, options->emit_amber, GP_FILE_AMBER))
        return false;
    if (!list.spoiled_test)
        return gp_outputs_write(list.items, list.count, inputs, error);
    cli_complain("the run failed, so nothing is written and the test in %s stays; remove it to "
                 "replace it",
                 list.spoiled_test);
    return true;
}

static void show_run(gp_arena *arena, const gp_execution *e, const gp_run *run)
{
    gp_result result = gp_execution_result(arena, e, run);
    const gp_differences *unmet = &run->assessment.unmet;
    char text[256];
    if (unmet->count > 0) {
        snprintf(text, sizeof text, "%zu %s not as expected", unmet->count,
                 unmet->count == 1 ? "value is" : "values are");
        cli_show_heading(&run->report, result.label, text, CLI_NO);
        cli_show_differences(unmet, "expected");
    } else if (result.is_wrong && run->assessment.has_passed) {
        snprintf(text, sizeof text, "%zu %s not %s's", run->differences.count,
                 run->differences.count == 1 ? "value is" : "values are", run->compared_with);
        cli_show_heading(&run->report, result.label, text, CLI_NO);
        snprintf(text, sizeof text, "%s %s", run->compared_with,
                 e->baseline_is_reference ? "allows" : "gives");
        cli_show_differences(&run->differences, text);
    } else if (!run->assessment.has_passed || run->report.statistic_count > 0 || !cli_is_quiet()) {
        cli_show_heading(&run->report, result.label, result.reason, cli_result_status(result));
    }
}

/* Contents are shown under -v; else only if asked for, nothing is expected and all agree. */
static void show_as_text(gp_arena *arena, const gp_execution *e, bool with_contents)
{
    bool differ = false;
    for (const gp_run *run = e->runs; run < e->runs + e->count; run++) {
        differ |= run->differences.count > 0;
        show_run(arena, e, run);
        cli_show_statistics(e->job, &run->report);
        if (cli_is_verbose() && run->report.outcome == GP_OUTCOME_OK)
            cli_show_contents(arena, e->job, &run->report, true);
    }
    bool is_checked = e->job->expectation_count > 0;
    if (with_contents && !is_checked && !differ && e->baseline && !cli_is_verbose())
        cli_show_contents(arena, e->job, e->baseline, false);
}

static json_t *run_to_json(gp_arena *arena, const gp_execution *e, const gp_run *run)
{
    gp_result result = gp_execution_result(arena, e, run);
    json_t *object = cli_report_to_json(arena, e->job, &run->report, true);
    object = cli_json_with_text(object, "job", e->job->name);
    object = cli_json_with_text(object, "label", result.label);
    object = cli_json_with_text(object, "reason", run->assessment.reason);
    object = cli_json_with(object, "passed", json_boolean(cli_result_status(result) == CLI_YES));
    if (run->assessment.unmet.count > 0)
        object = cli_json_with(object, "unmet", cli_differences_to_json(&run->assessment.unmet));
    if (run->differences.count > 0) {
        object = cli_json_with_text(object, "differs_from", run->compared_with);
        object = cli_json_with(object, "differences", cli_differences_to_json(&run->differences));
    }
    return object;
}

/* Only what went wrong, on standard error, for when standard output carries a file. */
static void complain_of_run(gp_arena *arena, const gp_run *run)
{
    const gp_assessment *assessment = &run->assessment;
    if (!assessment->has_passed)
        cli_complain("%s: %s: %s", run->report.executor, assessment->label, assessment->reason);
    else if (run->differences.count > 0)
        cli_complain("%s differs from %s: %s", run->report.executor, run->compared_with,
                     gp_differences_summary(arena, &run->differences));
}

static void show(gp_arena *arena, const execute_options *options, const gp_execution *e,
                 bool is_piped)
{
    for (const gp_run *run = e->runs; run < e->runs + e->count; run++) {
        if (run->report.note)
            cli_note("%s: %s", run->report.executor, run->report.note);
        if (options->statistics &&
            (run->report.outcome == GP_OUTCOME_OK || run->report.was_only_compiled) &&
            run->report.statistic_count == 0)
            cli_note("%s has no statistics to give", run->report.executor);
    }
    if (!is_piped && !options->json)
        show_as_text(arena, e, options->dumps.count == 0 && !options->statistics);
    for (const gp_run *run = e->runs; run < e->runs + e->count; run++) {
        if (is_piped)
            complain_of_run(arena, run);
        else if (options->json)
            cli_print_json(run_to_json(arena, e, run));
    }
}

static bool validate(gp_arena *arena, gp_job *job, gp_load_log *log, gp_error *error)
{
    size_t shown = log->note_count;
    bool ok = gp_job_validate_if_possible(arena, job, log, error);
    if (log->note_count > shown)
        cli_note("%s", log->notes[shown]);
    return ok;
}

static cli_status run_one(gp_arena *arena, const execute_options *options, const gp_batch *batch,
                          bool is_piped)
{
    const gp_executors *executors = batch->executors;
    /* The drivers load while the shader compiles. */
    for (size_t i = 0; i < executors->count; i++)
        gp_executor_warm_up(executors->items[i]);
    gp_error error;
    gp_job job;
    gp_load_log log;
    cli_dump *dumps;
    gp_execution execution;
    if (!cli_load_job(arena, batch->operands.items[0], batch->load, &job, &log, &error))
        return cli_trouble(&error);
    job.wants_statistics = options->statistics;
    bool ok = validate(arena, &job, &log, &error) &&
              cli_dumps_parse(arena, &job, options->dumps, &dumps, &error) &&
              check_outputs(arena, options, log.sources, NULL, &error) &&
              gp_execute(arena, executors, &job, batch->timeout, &execution, &error) &&
              write_files(arena, options, &execution, dumps, log.sources, &error);
    if (!ok)
        return cli_trouble(&error);
    show(arena, options, &execution, is_piped);
    return execution_status(arena, &execution);
}

static cli_status run_files(gp_arena *arena, const execute_options *options, gp_texts operands,
                            bool is_batch, bool is_piped)
{
    gp_error error;
    gp_executors executors;
    if (!cli_open_executors(&options->executor, CLI_BEST_DEVICE_OR_REFERENCE, &executors, &error))
        return cli_trouble(&error);
    gp_batch batch = {
        .operands = operands,
        .load = options->job,
        .executors = &executors,
        .timeout = cli_timeout(&options->executor),
        .threads = (size_t)options->jobs,
        .junit = options->junit,
    };
    for (size_t i = 0; i < executors.count; i++)
        batch.load.line_information |= gp_executor_is_reference(executors.items[i]);
    cli_status status = is_batch
                            ? cli_run_batch(arena, &(cli_batch){batch, options->json, is_piped})
                            : run_one(arena, options, &batch, is_piped);
    gp_executors_close(&executors);
    return status;
}

/* ---- Serving ---- */

static void announce(const char *directory, const char *executor, const gp_device *device)
{
    cli_note("serving %s as %s: %s", directory, executor, device->name);
}

static void log_job(const char *job_name, const gp_report *report)
{
    cli_note("%s: %s: %s", report->executor, job_name, gp_outcome_name(report->outcome));
}

typedef struct {
    const execute_options *options;
    gp_executors executors;
    _Atomic bool has_failed;
} service;

/* Until standard input ends, or a signal comes. One executor's failure leaves the others serving.
 */
static void serve_one(void *context, size_t item, size_t thread)
{
    (void)thread;
    service *all = context;
    const execute_options *options = all->options;
    gp_server server = {
        .executor = all->executors.items[item],
        .validate = !options->job.skip_validation,
        .max_timeout = options->executor.timeout,
        .announce = announce,
        .log = cli_is_verbose() ? log_job : NULL,
    };
    gp_error error;
    bool ok = options->stdio ? gp_serve_stream(&server, STDIN_FILENO, STDOUT_FILENO, &error)
                             : gp_serve_queue(&server, options->queue, &error);
    if (!ok && !gp_interrupted()) {
        cli_trouble(&error);
        all->has_failed = true;
    }
}

static cli_status serve(const execute_options *options, gp_texts operands)
{
    if (operands.count > 0 || (options->stdio && options->queue))
        return cli_usage_error("--serve and --stdio each stand alone, without a FILE");
    if (options->stdio && (isatty(STDIN_FILENO) || isatty(STDOUT_FILENO)))
        return cli_usage_error("--stdio speaks to another gpuprobe, not to a terminal; use "
                               "--on 'exec:ssh HOST gpuprobe execute --stdio', without ssh's -t");
    gp_error error;
    service all = {options};
    if ((options->queue && !gp_interrupt_defer(&error)) ||
        !cli_open_executors(&options->executor, CLI_BEST_DEVICE_OR_REFERENCE, &all.executors,
                            &error))
        return cli_trouble(&error);
    size_t count = all.executors.count;
    gp_pool *pool = NULL;
    if (options->stdio && count > 1)
        cli_usage_error("--stdio serves one executor, and --on names %zu", count);
    else if ((pool = gp_pool_create(count, &error)))
        gp_pool_run(pool, count, serve_one, &all);
    else
        cli_trouble(&error);
    cli_status status = pool && !all.has_failed ? CLI_YES : CLI_TROUBLE;
    gp_executors_close(&all.executors);
    gp_pool_destroy(pool);
    return status;
}

static cli_status run(gp_arena *arena, const void *parsed, gp_texts operands)
{
    const execute_options *options = parsed;
    if (options->stdio || options->queue)
        return serve(options, operands);
    if (operands.count == 0)
        return cli_usage_error("give a shader, a job or a directory");
    bool emits = options->emit_job || options->emit_amber;
    bool is_batch = gp_is_batch(operands) || options->junit;
    if (is_batch && (emits || options->statistics || options->dumps.count > 0))
        return cli_usage_error(
            "--statistics, --dump, --emit-job and --emit-amber take one FILE, without --junit");
    if (options->record && !emits)
        return cli_usage_error("--record needs --emit-job or --emit-amber");
    gp_error error;
    bool is_piped = false;
    if (!check_outputs(arena, options, operands, &is_piped, &error))
        return cli_trouble(&error);
    if (is_piped && (options->json || options->statistics))
        return cli_usage_error("only one output can go to standard output");
    return run_files(arena, options, operands, is_batch, is_piped);
}

const cli_command cli_execute_command = {
    .name = "execute",
    .summary = "run shaders or jobs, and print or check their buffers",
    .usage = "[options] FILE...\n--serve DIR | --stdio",
    .description =
        "Runs a compute shader and prints its buffers, or checks what its job expects. FILE is "
        "SPIR-V, assembly, GLSL, HLSL, a job file or AmberScript; - is standard input. What the "
        "module needs and nothing gives is filled with small values.\n\n"
        "Several --on run side by side and show where they differ. On the reference, undefined "
        "behaviour is reported with its place. Several files, or a directory, get a line each "
        "and a summary.\n\n"
        "The exit status is 0 if all is well; 1 for an unmet expectation, a difference, a crash, "
        "a timeout, or an undefined or inconclusive run; 2 for trouble; and 77 if an executor "
        "lacks what the job needs.",
    .examples = "gpuprobe execute shader.spv\n"
                "gpuprobe execute scale.comp --buffer 0=f32:1,2,3,4 --push n=4,factor=0.5\n"
                "gpuprobe execute --on reference kernel.comp\n"
                "gpuprobe execute --on all job.yaml --set n=1024 --dump 1=out.npy\n"
                "gpuprobe execute -j 4 --junit report.xml tests/",
    .groups = groups,
    .options_size = sizeof(execute_options),
    .run = run,
};
