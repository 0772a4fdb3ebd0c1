#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "check/program/capture.h"
#include "cli/console.h"
#include "cli/json_value.h"
#include "cli/program.h"
#include "load/yaml/text.h"

typedef struct {
    const char *directory;
    gp_texts names;
    gp_texts numbers;
    bool all;
    bool expect;
    const char *tolerance;
    int64_t max_jobs;
    int64_t max_mib;
} capture_options;

#define FIELD(name) offsetof(capture_options, name)

static const capture_options defaults = {.max_jobs = 1000, .max_mib = 4096};

static const cli_option choice_options[] = {
    {"name", 0, CLI_LIST, FIELD(names), .value = "PATTERN",
     .help = "take dispatches with this name or label, which may have the shell's wildcards"},
    {"dispatch", 0, CLI_WORDS, FIELD(numbers), .value = "N[-M]",
     .help = "take the dispatches with these numbers, which count from 1: 7 or 10-20,31 or 400-"},
    {"all", 0, CLI_FLAG, FIELD(all), .help = "take repeats of an earlier dispatch too"},
    {"max-jobs", 0, CLI_INTEGER, FIELD(max_jobs), .value = "N",
     .help = "stop taking after this many [1000]", .minimum = 1},
    {"max-mib", 0, CLI_INTEGER, FIELD(max_mib), .value = "N",
     .help = "stop taking once this many MiB are written [4096]", .minimum = 1,
     .maximum = INT32_MAX},
    {0},
};

static const cli_option output_options[] = {
    {"output", 'o', CLI_TEXT, FIELD(directory), .value = "DIR",
     .help = "write the jobs and summary.json here"},
    {"expect", 0, CLI_FLAG, FIELD(expect), .help = "make each job expect what the driver wrote"},
    {"tolerance", 0, CLI_TEXT, FIELD(tolerance), .value = "abs=A,rel=R",
     .help = "let those floats be off by A + R * |expected| [abs=1e-5,rel=1e-4]"},
    {0},
};

static const cli_option_group groups[] = {
    {"Which dispatches", choice_options, 0},
    {"Output", output_options, 0},
    {0},
};

static bool parse_range(const char *text, gp_number_range *range)
{
    size_t length = strcspn(text, "-");
    const char *end = text[length] ? text + length + 1 : text;
    range->last = UINT64_MAX;
    return gp_text_to_unsigned(text, length, &range->first, NULL) &&
           (!*end || gp_text_to_unsigned(end, strlen(end), &range->last, NULL)) &&
           range->first >= 1 && range->first <= range->last;
}

static bool read_ranges(gp_arena *arena, gp_texts texts, gp_capture_options *how, gp_error *error)
{
    gp_number_range *ranges = GP_NEW_ARRAY(arena, gp_number_range, texts.count);
    if (!ranges)
        return gp_fail_memory(error);
    for (size_t i = 0; i < texts.count; i++) {
        if (!parse_range(texts.items[i], &ranges[i]))
            return gp_fail(
                error, GP_ERROR_INPUT,
                "--dispatch takes numbers from 1 up, such as 7 or 10-20 or 400-, not '%.40s'",
                texts.items[i]);
    }
    how->ranges = ranges;
    how->range_count = texts.count;
    return true;
}

static void show_progress(uint64_t dispatches, size_t jobs)
{
    if (dispatches > 0)
        cli_program_progress("gpuprobe: dispatches %" PRIu64 ", captured %zu", dispatches, jobs);
}

static json_t *job_to_json(const gp_captured_job *job)
{
    return json_pack("{ss sI so so sb}", "job", job->file, "dispatch",
                     (json_int_t)job->dispatch.number, "pipeline",
                     cli_json_text(job->dispatch.name), "labels",
                     cli_json_texts(job->dispatch.labels), "finished", !job->is_unfinished);
}

static bool write_summary(gp_output summary, const gp_capture *capture, gp_error *error)
{
    json_t *jobs = json_array();
    for (size_t i = 0; i < capture->job_count; i++)
        jobs = cli_json_append(jobs, job_to_json(&capture->jobs[i]));
    json_t *object =
        json_pack("{sI sI so sI si so}", "dispatches", (json_int_t)capture->end.dispatches,
                  "captured", (json_int_t)capture->job_count, "uncaptured",
                  cli_json_with_reasons(json_object(), capture->failures), "past_limit",
                  (json_int_t)capture->past_limit, "status", cli_shell_status(capture->end.status),
                  "jobs", jobs);
    char *text = json_dumps(object, JSON_INDENT(2));
    gp_buffer out = {.failed = !text};
    gp_buffer_printf(&out, "%s\n", text ?: "");
    summary.contents = gp_buffer_bytes(&out);
    bool ok = gp_buffer_check(&out, error) && gp_outputs_write(&summary, 1, (gp_paths){0}, error);
    gp_buffer_release(&out);
    free(text);
    json_decref(object);
    return ok;
}

static void show_account(const capture_options *options, const gp_capture *capture)
{
    gp_buffer out = {0};
    gp_buffer_printf(&out, "captured %zu of %" PRIu64 " dispatch%s in ", capture->job_count,
                     capture->end.dispatches, capture->end.dispatches == 1 ? "" : "es");
    gp_text_add_printable(&out, options->directory);
    gp_buffer_printf(&out, " (%.1f MiB)\n", (double)capture->size / (1 << 20));
    for (const gp_captured_job *job = capture->jobs;
         job && job < capture->jobs + capture->job_count; job++) {
        if (job->is_unfinished || cli_is_verbose())
            gp_buffer_printf(&out, "  %s%s\n", job->file,
                             job->is_unfinished ? " did not finish" : "");
    }
    cli_add_reasons(&out, "not captured", capture->failures);
    if (capture->past_limit > 0)
        gp_buffer_printf(&out, "  %" PRIu64 " not captured: past --max-jobs or --max-mib\n",
                         capture->past_limit);
    fputs(gp_buffer_text(&out), stderr);
    gp_buffer_release(&out);
}

static cli_status conclude(const capture_options *options, const char *program,
                           const gp_capture *capture)
{
    if (capture->end.dispatches > 0 && !cli_is_quiet())
        show_account(options, capture);
    if (capture->end.trouble.message[0])
        return cli_trouble(&capture->end.trouble);
    if (capture->job_count > 0)
        return cli_end_as_program(capture->end.status);
    if (capture->end.dispatches == 0)
        cli_complain_of_no_dispatch(program, capture->end.processes, capture->end.status);
    else if (capture->failures.count == 0)
        cli_complain("no dispatch has such a name or number; capturing without them lists all");
    return CLI_TROUBLE;
}

static cli_status run(gp_arena *arena, const void *parsed, gp_texts operands)
{
    const capture_options *options = parsed;
    gp_job expected = {.tolerance = GP_DEFAULT_TOLERANCE};
    gp_capture_options how = {
        .program = {cli_read_program(arena, operands), &cli_starting_signals},
        .directory = options->directory,
        .names = {options->names.items, options->names.count},
        .takes_repeats = options->all,
        .most_jobs = (uint64_t)options->max_jobs,
        .most_bytes = (uint64_t)options->max_mib << 20,
        .expectation = options->expect ? &expected.tolerance : NULL,
        .show_progress = show_progress,
    };
    if (!how.program.arguments)
        return CLI_TROUBLE;
    if (!options->directory)
        return cli_usage_error("give a directory for the jobs with -o");
    if (options->tolerance && !options->expect)
        return cli_usage_error("--tolerance is for --expect");

    gp_error error = {GP_ERROR_MEMORY, "out of memory"};
    gp_capture capture;
    gp_output summary = {gp_path_join(arena, options->directory, "summary.json"),
                         .is_derived = true, .signature = "\"uncaptured\": {"};
    bool ok = summary.path && read_ranges(arena, options->numbers, &how, &error) &&
              gp_options_apply(arena, &(gp_load_options){.tolerance = options->tolerance},
                               &expected, &error) &&
              gp_directory_make(options->directory, 0777, &error) &&
              gp_outputs_check(&summary, 1, (gp_paths){0}, &error) &&
              gp_capture_program(arena, &how, &capture, &error);
    cli_program_progress_clear();
    if (!ok || !write_summary(summary, &capture, &error))
        return cli_trouble(&error);
    return conclude(options, how.program.arguments[0], &capture);
}

const cli_command cli_capture_command = {
    .name = "capture",
    .summary = "write a running program's dispatches as jobs",
    .usage = "[options] -o DIR -- PROGRAM [ARG...]",
    .description =
        "Runs a program unchanged under a Vulkan layer, and writes its compute dispatches as jobs, "
        "with their real inputs. check, execute, interesting, reduce and autotune take those on "
        "any machine. Equal modules and contents are stored once.\n\n"
        "Without options it takes each distinct dispatch. The exit status is the program's, or 2 "
        "if nothing was captured.",
    .examples = "gpuprobe capture -o jobs -- ./my-program\n"
                "gpuprobe capture -o jobs --name 'soft_max*' --expect -- ./my-tests\n"
                "gpuprobe capture -o jobs --dispatch 410-412 -- llama-cli -m model.gguf -p hello",
    .groups = groups,
    .defaults = &defaults,
    .options_size = sizeof(capture_options),
    .keeps_separator = true,
    .run = run,
};
