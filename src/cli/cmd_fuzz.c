#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/path.h"
#include "base/pool.h"
#include "cli/console.h"
#include "cli/executor_options.h"
#include "cli/json_value.h"
#include "fuzz/campaign.h"
#include "fuzz/generate/generate.h"
#include "fuzz/state.h"

typedef struct {
    cli_executor_options executors;
    cli_judge_options judge;
    cli_witness_options witnesses;
    gp_texts known;
    const char *seeds;
    const char *output;
    const char *features;
    double time;
    double reduction_time;
    int64_t reduction_share;
    int64_t threads;
    bool reduce_all;
    bool random_passes;
    bool emit;
    bool json;
} fuzz_options;

/* Where hangs do not count, waiting long for one is time lost. */
static const double timeout_for_ignored_hangs = 5;

#define FIELD(name) offsetof(fuzz_options, name)

static const cli_option own_options[] = {
    {"seeds", 0, CLI_TEXT, FIELD(seeds), "A..B",
     "the seeds to try, both ends included; 'A..' has no end [with --time, 0..]"},
    {"output", 'o', CLI_TEXT, FIELD(output), "DIR",
     "where the findings and the campaign's state go"},
    {"time", 0, CLI_DURATION, FIELD(time), "DURATION", "begin no seed after this long"},
    {"jobs", 'j', CLI_INTEGER, FIELD(threads), "N", "seeds to work on at once [the processors]",
     .minimum = 1, .maximum = 256},
    {"features", 0, CLI_TEXT, FIELD(features), "LIST",
     "what shaders may use, such as 'loops,phis', or what not: '-int64' [all that any driver has]"},
    {"reduce-time", 0, CLI_DURATION, FIELD(reduction_time), "DURATION",
     "the most to spend on reducing one failure [60s]"},
    {"reduce-share", 0, CLI_INTEGER, FIELD(reduction_share), "PERCENT",
     "past this share of the time, a failure that looks like a finding is presumed to be it [75]",
     .maximum = 100},
    {"reduce-all", 0, CLI_FLAG, FIELD(reduce_all),
     .help = "reduce every failure, also those that earlier runs presumed"},
    {"random-passes", 0, CLI_FLAG, FIELD(random_passes),
     .help = "with --through spirv-opt, add a random list of passes for each seed"},
    {"known", 0, CLI_LIST, FIELD(known), "DIR",
     "an earlier campaign: report only what it lacks, and which of its findings are fixed; may be "
     "repeated"},
    {"emit", 0, CLI_FLAG, FIELD(emit),
     .help = "only write each shader and its job, as DIR/seed-N.spv and DIR/seed-N.yaml"},
    {"json", 0, CLI_FLAG, FIELD(json), .help = "print the findings and totals as JSON objects"},
    {0},
};

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* ---- Writing shaders ---- */

static bool emit_seeds(const fuzz_options *options, gp_seed_range seeds, gp_fuzz_features features,
                       uint64_t *count, gp_error *error)
{
    double started = gp_now();
    gp_arena *arena = gp_arena_create();
    bool ok = arena ? gp_directory_make(options->output, 0777, error) : gp_fail_memory(error);
    for (uint64_t seed = seeds.first; ok && seed <= seeds.last && !gp_interrupted(); seed++) {
        if (options->time > 0 && gp_now() - started > options->time)
            break;
        gp_job job;
        ok = gp_generate(arena, seed, &(gp_generator_options){features}, &job, error) &&
             gp_fuzz_write_job(arena, options->output, job.name, &job, error);
        gp_arena_reset(arena);
        cli_progress("%" PRIu64 " shaders written", ++*count);
    }
    gp_arena_destroy(arena);
    return ok;
}

static cli_status emit(const fuzz_options *options, gp_seed_range seeds, gp_fuzz_features features)
{
    gp_error error;
    uint64_t count = 0;
    if (!emit_seeds(options, seeds, features, &count, &error))
        return cli_trouble(&error);
    cli_progress_clear();
    if (options->json)
        printf("{\"emitted\":%" PRIu64 "}\n", count);
    else
        cli_note("wrote %" PRIu64 " shader%s to %s", count, plural(count), options->output);
    return CLI_YES;
}

/* ---- A campaign's findings and totals ---- */

enum {
    SEEDS_SHOWN = 20,
};

static void show_description(const gp_finding *finding)
{
    bool has_fault = finding->fault && finding->fault[0];
    printf("%s%s%s%s%s\n", finding->shape, has_fault ? " [" : "", has_fault ? finding->fault : "",
           has_fault ? "]" : "", finding->is_complete ? "" : " (out of time)");
}

static void show_findings(gp_arena *arena, const char *directory, const gp_campaign_state *state)
{
    size_t longest = 0;
    for (size_t i = 0; i < state->finding_count; i++)
        longest = GP_MAX(longest, strlen(state->findings[i].folder));
    int width = (int)(strlen(directory) + 1 + longest);
    printf("%s%-*s  %8s  %7s  %8s  %12s  %s%s\n", cli_paint(CLI_BOLD), width, "FINDING", "SEED",
           "REDUCED", "PRESUMED", "INSTRUCTIONS", "SHAPE [FAULT]", cli_paint(CLI_PLAIN));
    for (size_t i = 0; i < state->finding_count; i++) {
        const gp_finding *finding = &state->findings[i];
        const char *path = gp_path_join(arena, directory, finding->folder);
        if (!path)
            cli_output_fail();
        cli_print("%-*s  %8" PRIu64 "  %7" PRIu64 "  %8" PRIu64 "  %12" PRIu64 "  ", width,
                  path ?: "", finding->seeds.items[0], finding->reduced, finding->presumed,
                  finding->instructions);
        show_description(finding);
    }
    putchar('\n');
}

static size_t count_known(const gp_campaign_state *state, gp_standing standing)
{
    size_t count = 0;
    for (size_t i = 0; i < state->known_count; i++)
        count += state->known[i].standing == standing;
    return count;
}

/* Those that still fail are no news, so they are only counted. */
static void show_known(const gp_campaign_state *state)
{
    uint64_t failures = 0;
    for (size_t i = 0; i < state->known_count; i++) {
        const gp_finding *finding = &state->known[i];
        failures += finding->reduced + finding->presumed;
        if (finding->standing == GP_STANDING_KNOWN && !cli_is_verbose())
            continue;
        printf("%s: %s: ", gp_standing_name(finding->standing), finding->folder);
        show_description(finding);
    }
    printf("%zu known finding%s, with %" PRIu64 " failure%s here", state->known_count,
           plural(state->known_count), failures, plural(failures));
    for (gp_standing standing = GP_STANDING_FIXED; standing < GP_STANDING_COUNT; standing++) {
        if (count_known(state, standing) > 0)
            printf("; %zu %s", count_known(state, standing), gp_standing_name(standing));
    }
    putchar('\n');
}

static void show_hangs(const gp_hangs *hangs)
{
    printf("%s hangs on seed%s", hangs->driver, plural(hangs->count));
    size_t shown = GP_MIN(hangs->seeds.count, SEEDS_SHOWN);
    for (size_t i = 0; i < shown; i++)
        printf("%s %" PRIu64, i > 0 ? "," : "", hangs->seeds.items[i]);
    if (hangs->count > shown)
        printf(" and %" PRIu64 " more", hangs->count - shown);
    putchar('\n');
}

static uint64_t count_presumed(const gp_campaign_state *state)
{
    uint64_t count = 0;
    for (size_t i = 0; i < state->finding_count; i++)
        count += state->findings[i].presumed;
    for (size_t i = 0; i < state->known_count; i++)
        count += state->known[i].presumed;
    return count;
}

static void show_totals(const gp_campaign_state *state)
{
    const uint64_t *tally = state->tally.of;
    uint64_t seeds = gp_tally_seeds(&state->tally);
    printf("%zu %sfinding%s in %" PRIu64 " seed%s: %" PRIu64 " passed", state->finding_count,
           state->known_count > 0 ? "new " : "", plural(state->finding_count), seeds, plural(seeds),
           tally[GP_TALLY_PASSED]);
    for (gp_tally_kind kind = GP_TALLY_FAILED; kind < GP_TALLY_ENDINGS; kind++) {
        if (tally[kind] > 0)
            printf(", %" PRIu64 " %s", tally[kind], gp_tally_name(kind));
    }
    putchar('\n');
    uint64_t presumed = count_presumed(state);
    if (presumed > 0)
        printf("%" PRIu64
               " failure%s only presumed; the same command with --reduce-all makes sure\n",
               presumed, presumed == 1 ? " was" : "s were");

    double seconds = gp_tally_seconds(&state->tally);
    double percent = seconds * 1e6 / 100;
    if (seconds > 0)
        printf("%.1f s of work: %.1f%% generating, %.1f%% judging, %.1f%% in drivers, %.1f%% "
               "reducing\n",
               seconds, (double)tally[GP_TALLY_GENERATING] / percent,
               (double)tally[GP_TALLY_JUDGING] / percent, (double)tally[GP_TALLY_RUNNING] / percent,
               (double)tally[GP_TALLY_REDUCING] / percent);
}

static void show_campaign(gp_arena *arena, const char *directory, const gp_campaign_state *state)
{
    if (state->finding_count > 0)
        show_findings(arena, directory, state);
    if (state->known_count > 0)
        show_known(state);
    for (size_t i = 0; i < state->hangs_count; i++)
        show_hangs(&state->hangs[i]);
    show_totals(state);
}

static void show_campaign_as_json(gp_arena *arena, const char *directory,
                                  const gp_campaign_state *state)
{
    for (size_t i = 0; i < state->finding_count; i++) {
        const gp_finding *finding = &state->findings[i];
        const char *path = gp_path_join(arena, directory, finding->folder);
        json_t *object = path ? gp_finding_as_json(finding) : NULL;
        cli_print_json(cli_json_with_text(object, "path", path));
    }
    json_t *known = json_array();
    for (size_t i = 0; i < state->known_count; i++)
        known = cli_json_append(known, gp_finding_as_json(&state->known[i]));
    json_t *hangs = json_array();
    for (size_t i = 0; i < state->hangs_count; i++)
        hangs = cli_json_append(hangs, gp_hangs_as_json(&state->hangs[i]));
    json_t *totals = json_pack("{sI sI so so so}", "findings", (json_int_t)state->finding_count,
                               "seeds", (json_int_t)gp_tally_seeds(&state->tally), "tally",
                               gp_tally_as_json(&state->tally), "known", known, "hangs", hangs);
    cli_print_json(totals);
}

/* ---- A campaign ---- */

typedef struct {
    gp_seed_range seeds;
    double started;
    bool has_begun;
    gp_error first_refusal; /* why the first unsupported seed of this run was */
} watcher;

static void on_progress(void *context, const gp_campaign_progress *progress)
{
    watcher *w = context;
    if (!w->has_begun)
        w->started = gp_now();
    if (!w->has_begun && progress->done > 0)
        cli_note("resuming: %" PRIu64 " of these seeds are done already", progress->done);
    w->has_begun = true;
    char total[32] = "";
    if (w->seeds.last != GP_LAST_SEED)
        snprintf(total, sizeof total, "/%" PRIu64, w->seeds.last - w->seeds.first + 1);
    cli_progress("%" PRIu64 "%s seeds, %.0f/s, %" PRIu64 " failed, %zu found%s", progress->done,
                 total, (double)progress->done_now / GP_MAX(gp_now() - w->started, 0.1),
                 progress->failed, progress->findings, progress->reducing ? ", reducing" : "");
}

static void on_finding(void *context, const gp_finding *finding)
{
    (void)context;
    cli_note("found %s at seed %" PRIu64 ": %s, in %" PRIu64 " instructions", finding->folder,
             finding->seeds.items[0], finding->shape, finding->instructions);
}

/* A flaky or ignored failure gets no folder, so this is the only word of its seed. */
static void on_seed(void *context, uint64_t seed, gp_tally_kind ending, const char *summary)
{
    watcher *w = context;
    if (ending == GP_TALLY_UNSUPPORTED && !w->first_refusal.code)
        gp_error_set(&w->first_refusal, GP_ERROR_UNSUPPORTED, "seed %" PRIu64 ": %s", seed,
                     summary);
    bool is_notable = ending == GP_TALLY_FLAKY || ending == GP_TALLY_IGNORED;
    if (is_notable || (cli_is_verbose() && ending != GP_TALLY_PASSED))
        cli_note("seed %" PRIu64 " %s: %s", seed, gp_tally_name(ending), summary);
}

static void on_known(void *context, const gp_finding *finding, const char *reason)
{
    (void)context;
    if (reason)
        cli_note("cannot check %s: %s", finding->folder, reason);
    cli_progress("checked %s", finding->folder);
}

static const char *describe_criteria(gp_arena *arena, const fuzz_options *all,
                                     const gp_judge *judge)
{
    const cli_judge_options *options = &all->judge;
    unsigned failures = gp_judge_failures(judge);
    gp_buffer text = {0};
    for (unsigned bit = GP_FAILURE_MISMATCH; bit <= GP_FAILURE_LAST; bit <<= 1) {
        if (failures & bit)
            gp_buffer_printf(&text, "%s%s", text.size ? "," : "--kind ", gp_failure_name(bit));
    }
    if (options->signature)
        gp_buffer_printf(&text, " --signature %s", options->signature);
    if (options->recondition == GP_RECONDITION_ALWAYS)
        gp_buffer_add_text(&text, " --recondition always");
    if (options->no_reference)
        gp_buffer_add_text(&text, " --no-reference");
    if (all->random_passes)
        gp_buffer_add_text(&text, " --random-passes");
    return gp_buffer_finish(&text, arena);
}

static cli_status conclude(gp_arena *arena, const fuzz_options *options,
                           const gp_campaign_state *state, const gp_error *refusal)
{
    cli_progress_clear();
    (options->json ? show_campaign_as_json : show_campaign)(arena, options->output, state);
    if (gp_interrupted())
        cli_note("interrupted; the same command goes on from here");
    uint64_t unsupported = state->tally.of[GP_TALLY_UNSUPPORTED];
    if (unsupported > 0 && unsupported == gp_tally_seeds(&state->tally)) {
        cli_complain("no seed could be judged; %s",
                     refusal->code ? refusal->message : "a run with another directory shows why");
        return CLI_TROUBLE;
    }
    return state->finding_count > 0 ? CLI_YES : CLI_NO;
}

static cli_status run_campaign(gp_arena *arena, const fuzz_options *options, const gp_judge *judge,
                               gp_seed_range seeds, gp_fuzz_features features)
{
    if (options->judge.no_reference && judge->driver_count == 1 &&
        (gp_judge_failures(judge) & GP_FAILURE_MISMATCH))
        return cli_usage_error("--no-reference leaves nothing to compare the one driver with; "
                               "name a second with --on, or give --kind crash");
    watcher w = {seeds};
    gp_campaign_options campaign = {
        .directory = options->output,
        .seeds = seeds,
        .features = features,
        .criteria = describe_criteria(arena, options, judge),
        .threads = options->threads ? (size_t)options->threads : gp_processor_count(),
        .time_limit = options->time,
        .reduction_share = (double)options->reduction_share / 100,
        .reduce_all = options->reduce_all,
        .draws_passes = options->random_passes,
        .known = options->known,
        .listener = {on_progress, on_finding, on_seed, on_known, &w},
    };
    gp_error error;
    if (!cli_reduce_options(arena, &options->witnesses, &campaign.reducing, &error))
        return cli_trouble(&error);
    campaign.reducing.time_limit = options->reduction_time;
    gp_campaign_state state;
    bool ok = campaign.criteria ? gp_campaign_run(arena, judge, &campaign, &state, &error)
                                : gp_fail_memory(&error);
    return ok ? conclude(arena, options, &state, &w.first_refusal) : cli_trouble(&error);
}

/* Writing shaders needs no driver, and asks none unless --on names some. */
static cli_status run_seeds(gp_arena *arena, const fuzz_options *options, gp_seed_range seeds,
                            cli_judge *opened)
{
    gp_error error;
    gp_fuzz_features features = GP_FUZZ_ALL_FEATURES;
    if (options->features && !gp_fuzz_features_parse(options->features, &features, &error))
        return cli_usage_error("--features: %s", error.message);
    if (!options->emit || options->executors.on.count > 0) {
        if (!cli_judge_open(&options->judge, &options->executors, opened, &error) ||
            !gp_campaign_features(&opened->judge, &features, &error) ||
            (!options->emit &&
             !gp_campaign_stored_features(arena, options->output, &features, &error)) ||
            (options->features && !gp_fuzz_features_parse(options->features, &features, &error)))
            return cli_trouble(&error);
    }
    if (options->executors.timeout == 0 && !(opened->judge.failures & GP_FAILURE_TIMEOUT))
        opened->judge.timeout = timeout_for_ignored_hangs;
    if (!gp_interrupt_defer(&error))
        return cli_trouble(&error);
    return options->emit ? emit(options, seeds, features)
                         : run_campaign(arena, options, &opened->judge, seeds, features);
}

static cli_status run(gp_arena *arena, const void *parsed, gp_texts operands)
{
    const fuzz_options *options = parsed;
    if (operands.count > 0)
        return cli_usage_error("'%s' is not expected: fuzz makes its own shaders",
                               operands.items[0]);
    if (!options->output || !options->output[0] || strcmp(options->output, "-") == 0)
        return cli_usage_error("name a directory for the results with -o DIR");
    if (!options->seeds && options->time == 0)
        return cli_usage_error("say how far to go with --seeds A..B or --time");
    gp_error error;
    gp_seed_range seeds = {0, GP_LAST_SEED};
    if (options->seeds && !gp_seed_range_parse(options->seeds, &seeds, &error))
        return cli_usage_error("--seeds: %s", error.message);
    if (options->emit && seeds.last == GP_LAST_SEED && seeds.first != seeds.last &&
        options->time == 0)
        return cli_usage_error("--emit would never end; give --seeds a last seed");

    cli_judge opened = {0};
    cli_status status = run_seeds(arena, options, seeds, &opened);
    cli_judge_close(&opened);
    return status;
}

const cli_command cli_fuzz_command = {
    .name = "fuzz",
    .summary = "find, confirm and reduce a driver's bugs with random shaders",
    .usage = "[options] --seeds A..B -o DIR\n"
             "[options] --time DURATION -o DIR\n"
             "[options] --emit --seeds A..B -o DIR",
    .description =
        "Generates a compute shader from each seed, judges it as 'interesting' does, and reduces "
        "what fails. Failures of one driver, kind, reduced shape and place of the fault make one "
        "finding: a folder in "
        "DIR with original.yaml, reduced.yaml and the bug report reduced.md.\n\n"
        "Run it again to resume. Several runs may share DIR, each with seeds of its own.\n\n"
        "Exits 0 if the campaign in DIR has a finding that is not --known, and 1 if it has none.",
    .examples = "gpuprobe fuzz --time 5m -o bugs\n"
                "gpuprobe fuzz --on lavapipe --seeds 1..20000 --features=-int64 -o bugs\n"
                "gpuprobe fuzz --time 1h --known monday -o tuesday\n"
                "gpuprobe fuzz --emit --seeds 1..100 -o shaders",
    .groups =
        (const cli_option_group[]){
            {"Options", own_options, 0},
            {"Executors", cli_executor_option_table, FIELD(executors)},
            {"What counts", cli_judge_option_table, FIELD(judge)},
            {"Witnesses", cli_witness_option_table, FIELD(witnesses)},
            {0},
        },
    .defaults = &(const fuzz_options){.reduction_time = 60, .reduction_share = 75},
    .options_size = sizeof(fuzz_options),
    .run = run,
};
