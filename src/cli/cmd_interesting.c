#include <stdlib.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/executor_options.h"
#include "cli/job_options.h"
#include "cli/show.h"

enum {
    MOST_REPORTS = 1000,
};

typedef struct {
    cli_executor_options executors;
    cli_judge_options judge;
    gp_load_options job;
    const char *queue;
    const char *name;
    int64_t reports;
    bool bulk;
    bool json;
} interesting_options;

#define FIELD(name) offsetof(interesting_options, name)

static const cli_option report_options[] = {
    {"reports", 0, CLI_INTEGER, FIELD(reports), "N",
     "need reports from N executors; locally the reference is one", .minimum = 1,
     .maximum = MOST_REPORTS},
    {"queue", 0, CLI_TEXT, FIELD(queue), "DIR",
     "ask the servers of this queue instead of local drivers [$GPUPROBE_QUEUE]"},
    {"name", 0, CLI_TEXT, FIELD(name), "ID", "what the queue's servers call the job"},
    {"bulk", 0, CLI_FLAG, FIELD(bulk), .help = "let the queue's other jobs go first"},
    {"json", 0, CLI_FLAG, FIELD(json), .help = "print the verdict as one JSON object"},
    {0},
};

/* A reducer reads this as a plain "no", so say more than that. */
static cli_status cannot_judge(const char *reason)
{
    cli_complain("cannot judge: %s", reason);
    return CLI_TROUBLE;
}

static size_t count_reports(const gp_verdict *verdict)
{
    size_t count = gp_prepared_is_defined(&verdict->prepared);
    for (size_t i = 0; i < verdict->run_count; i++)
        count += gp_run_was_accepted(&verdict->runs[i]);
    return count;
}

static size_t count_executors(const gp_judge *judge)
{
    size_t count = !judge->prepare.without_reference;
    for (size_t i = 0; i < judge->driver_count; i++)
        count += !gp_executor_is_reference(judge->drivers[i]);
    return count;
}

static bool has_enough(const interesting_options *options, size_t count, gp_error *error)
{
    return options->queue || count >= (size_t)options->reports ||
           gp_fail(error, GP_ERROR_UNSUPPORTED,
                   "too few reports: %lld wanted, but only %zu executor%s can run the job",
                   (long long)options->reports, count, count == 1 ? "" : "s");
}

static cli_status announce(gp_arena *arena, const interesting_options *options,
                           const gp_verdict *verdict)
{
    gp_error error;
    if (verdict->kind == GP_VERDICT_UNJUDGED)
        return cannot_judge(gp_verdict_summary(arena, verdict));
    if (verdict->kind != GP_VERDICT_UNFIT && !has_enough(options, count_reports(verdict), &error))
        return cannot_judge(error.message);

    bool whole = cli_is_verbose() || (options->queue && !options->json);
    if (options->json || !cli_is_quiet())
        cli_show_verdict(arena, verdict, whole, options->json);
    return verdict->kind == GP_VERDICT_INTERESTING ? CLI_YES : CLI_NO;
}

static cli_status judge_file(gp_arena *arena, const interesting_options *options,
                             const gp_judge *judge, const char *path)
{
    gp_error error;
    gp_job job;
    gp_verdict verdict;
    if (!has_enough(options, count_executors(judge), &error))
        return cannot_judge(error.message);
    gp_load_log log;
    if (!cli_load_job(arena, path, options->job, &job, &log, &error)) {
        if (error.code != GP_ERROR_INVALID_MODULE)
            return cannot_judge(error.message);
        verdict = (gp_verdict){GP_VERDICT_UNFIT, {GP_OUTCOME_INVALID, error.message}};
    } else if (!gp_judge_job(arena, judge, &job, &verdict, &error)) {
        return error.code == GP_ERROR_INTERRUPTED ? CLI_TROUBLE : cannot_judge(error.message);
    }
    return announce(arena, options, &verdict);
}

static cli_status open_and_judge(gp_arena *arena, const interesting_options *options,
                                 const char *path)
{
    gp_error error;
    const gp_queue_options queue = {
        .job_name = options->name,
        .priority = options->bulk ? GP_PRIORITY_BULK : GP_PRIORITY_REDUCTION,
        .report_count =
            options->reports ? (size_t)options->reports : 1u + options->judge.no_reference,
    };
    cli_judge opened = {0};
    if (options->queue &&
        !(gp_interrupt_defer(&error) &&
          gp_executors_open_queue(options->queue, queue, &opened.executors, &error)))
        return cli_trouble(&error);
    cli_status status;
    if (cli_judge_open(&options->judge, &options->executors, &opened, &error))
        status = judge_file(arena, options, &opened.judge, path);
    else
        status = cannot_judge(error.message);
    cli_judge_close(&opened);
    return status;
}

static cli_status run(gp_arena *arena, const void *parsed, gp_texts operands)
{
    interesting_options options = *(const interesting_options *)parsed;
    if (operands.count != 1 && operands.count != 3)
        return cli_usage_error("give FILE, or ID N_REPORTS FILE");
    if (operands.count == 3) {
        options.name = operands.items[0];
        const char *count = operands.items[1];
        if (!gp_text_to_integer(count, &options.reports) || options.reports < 1 ||
            options.reports > MOST_REPORTS)
            return cli_usage_error("N_REPORTS is a number from 1 to %d, not '%s'", MOST_REPORTS,
                                   count);
    }
    if (options.queue && options.executors.on.count > 0)
        return cli_usage_error("--on names local executors, so it does not go with --queue");
    const char *usual_queue = getenv("GPUPROBE_QUEUE");
    if (!options.queue && options.executors.on.count == 0 && !options.judge.through &&
        usual_queue && usual_queue[0])
        options.queue = usual_queue;
    return open_and_judge(arena, &options, operands.items[operands.count - 1]);
}

const cli_command cli_interesting_command = {
    .name = "interesting",
    .summary = "does a shader show a driver bug? the test for spirv-reduce",
    .usage = "[options] [ID N_REPORTS] FILE",
    .description =
        "Exits 0 if FILE is valid, free of undefined behaviour, and makes a driver crash or give a "
        "value that the specifications do not allow; 1 if not; 2 if it cannot tell. The reference "
        "interpreter says what is allowed, so one driver is enough. A module that it finds "
        "undefined is reconditioned first. A job's expectations are ignored.\n"
        "\n"
        "-v prints every report whole, and -q leaves only the exit status.",
    .examples =
        "gpuprobe interesting shader.spv\n"
        "gpuprobe interesting --on lavapipe --kind crash --signature 'LLVM ERROR' job.yaml\n"
        "gpuprobe interesting --through 'spirv-opt -O' shader.spv\n"
        "spirv-reduce in.spv -o out.spv -- gpuprobe interesting -q --job job.yaml\n"
        "gpuprobe interesting --queue /shared/queue case-17 3 shader.spv",
    .groups =
        (const cli_option_group[]){
            {"Executors", cli_executor_option_table, FIELD(executors)},
            {NULL, report_options, 0},
            {"What counts", cli_judge_option_table, FIELD(judge)},
            {"The job", cli_job_option_table, FIELD(job)},
            {0},
        },
    .options_size = sizeof(interesting_options),
    .run = run,
};
