#include "cli/autotune.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "cache/store.h"
#include "cli/console.h"
#include "cli/json_value.h"
#include "cli/outputs.h"
#include "tune/bench/recording.h"
#include "tune/report/report.h"

static const gp_estimate UNKNOWN_COST = {NAN, NAN, NAN, 0};

/* A score is no time, so `time_ms` is then null. */
static json_t *cost_to_json(const gp_estimate *cost, bool is_score)
{
    gp_estimate shown = gp_cost_as_shown(cost, is_score);
    json_t *median = cli_json_measure(shown.median);
    json_t *interval = isnan(shown.median) ? json_null()
                                           : json_pack("[oo]", cli_json_measure(shown.low),
                                                       cli_json_measure(shown.high));
    if (is_score)
        return json_pack("{sn so so}", "time_ms", "score", median, "interval", interval);
    return json_pack("{so so}", "time_ms", median, "interval", interval);
}

static json_t *trial_to_json(const gp_bench *bench, const gp_tune_trial *trial)
{
    json_t *object =
        json_pack("{so ss}", "candidate", gp_point_to_json(&bench->space, &trial->point), "status",
                  gp_tune_status_name(trial->status));
    if (trial->status != GP_TUNE_OK)
        return cli_json_with_text(object, "message", trial->message);
    return cli_json_join(object, cost_to_json(&trial->cost, bench->is_score));
}

static gp_cost_text format_median(const gp_bench *bench, const gp_estimate *cost)
{
    return gp_cost_format(gp_cost_as_shown(cost, bench->is_score).median, bench->is_score);
}

static const char *describe_point(const gp_space *space, const gp_point *point)
{
    gp_buffer buffer = {0};
    gp_point_describe(space, point, &buffer);
    const char *text = gp_buffer_finish(&buffer, space->arena);
    if (!text)
        cli_output_fail();
    return text ?: "";
}

void cli_autotune_on_trial(const gp_tuning *tuning, const gp_tune_trial *trial, void *context)
{
    const cli_autotune_options *options = context;
    const gp_bench *bench = tuning->bench;
    bool is_baseline = gp_bench_is_baseline(bench, &trial->point);
    if (trial->status != GP_TUNE_OK && (is_baseline || cli_is_verbose()))
        cli_note("%s%s: %s: %s", is_baseline ? "the baseline fails: " : "",
                 describe_point(&bench->space, &trial->point), gp_tune_status_name(trial->status),
                 trial->message);
    else if (cli_is_verbose())
        cli_note("%s: %s", describe_point(&bench->space, &trial->point),
                 format_median(bench, &trial->cost).text);
    if (options->json && cli_autotune_prints_result(options) && !cli_is_quiet()) {
        cli_progress_clear();
        cli_print_json(trial_to_json(bench, trial));
        if (!bench->is_exact)
            fflush(stdout);
    }
}

/* Of the search alone, at the pace of this run; INFINITY until that is known. */
static double estimate_seconds_left(const gp_tuning *tuning)
{
    double elapsed = gp_now() - tuning->start;
    double left = tuning->options->seconds - elapsed;
    if (tuning->measured == 0 || tuning->planned == SIZE_MAX)
        return left;
    return fmin(left,
                elapsed / (double)tuning->measured * (double)(tuning->planned - tuning->spent));
}

static void add_time_left(double seconds, gp_buffer *out)
{
    if (seconds < 100)
        gp_buffer_printf(out, ", %.0f s left", fmax(seconds, 1));
    else if (seconds < 6000)
        gp_buffer_printf(out, ", %.0f min left", seconds / 60);
    else if (isfinite(seconds))
        gp_buffer_printf(out, ", %.1f h left", seconds / 3600);
}

void cli_autotune_on_progress(const gp_tuning *tuning, void *context)
{
    (void)context;
    if (tuning->round > 0) {
        cli_progress("finals: round %zu of at most %zu", tuning->round, tuning->options->rounds);
        return;
    }
    gp_buffer line = {0};
    gp_buffer_printf(&line, "%zu", tuning->spent);
    if (tuning->planned != SIZE_MAX)
        gp_buffer_printf(&line, " of %zu", tuning->planned);
    gp_buffer_add_text(&line, " tried");
    add_time_left(estimate_seconds_left(tuning), &line);
    if (isfinite(tuning->best_cost)) {
        gp_estimate best = {.median = tuning->best_cost};
        gp_buffer_printf(&line, "; best %s, ", format_median(tuning->bench, &best).text);
        gp_point_describe(&tuning->bench->space, &tuning->best_point, &line);
    }
    cli_progress("%s", gp_buffer_text(&line));
    gp_buffer_release(&line);
}

static json_t *summary_to_json(const gp_bench *bench, const char *key, const gp_point *point,
                               const gp_estimate *cost)
{
    json_t *sizes = json_object();
    for (size_t i = 0; i < bench->space.size_count; i++)
        sizes = cli_json_with(sizes, bench->space.sizes[i].name,
                              json_integer(bench->space.sizes[i].value));
    json_t *config = point ? gp_point_to_json(&bench->space, point) : json_null();
    return cli_json_join(json_pack("{ss ss so so}", "function", bench->function, "key", key,
                                   "sizes", sizes, "config", config),
                         cost_to_json(cost, bench->is_score));
}

static json_t *ties_to_json(const gp_tuning *tuning)
{
    json_t *ties = json_array();
    for (size_t i = 0; i < gp_count_shown_places(tuning); i++)
        if (tuning->ranking[i]->is_tied)
            ties = cli_json_append(
                ties, gp_point_to_json(&tuning->bench->space, &tuning->ranking[i]->point));
    return ties;
}

static json_t *failures_to_json(const gp_tuning *tuning)
{
    json_t *failures = json_object();
    for (gp_tune_status status = GP_TUNE_OK + 1; status < GP_TUNE_STATUS_COUNT; status++) {
        json_int_t count = (json_int_t)gp_tuning_count_status(tuning, status);
        if (count > 0)
            failures = cli_json_with(failures, gp_tune_status_name(status), json_integer(count));
    }
    return failures;
}

/* What is known against a winner. `unchecked` is why the reference gave up on it, or NULL. */
static json_t *with_doubts(json_t *result, bool is_checked, const char *unchecked, bool is_unsteady)
{
    result =
        cli_json_join(result, json_pack("{sb sb}", "checked", is_checked, "unsteady", is_unsteady));
    return unchecked ? cli_json_with_text(result, "unchecked", unchecked) : result;
}

static void print_doubts(const char *unchecked, bool is_unsteady)
{
    if (unchecked)
        printf("      it could not be checked for undefined behaviour: %s\n", unchecked);
    if (is_unsteady)
        puts("      the times were unsteady, so another may be faster; tune on a quiet machine");
}

static json_t *result_to_json(const gp_tuning *tuning, const char *key)
{
    const gp_bench *bench = tuning->bench;
    const gp_tune_trial *winner = gp_tuning_winner(tuning);
    json_t *baseline = tuning->baseline ? trial_to_json(bench, tuning->baseline) : json_null();
    json_t *summary = cli_json_join(
        summary_to_json(bench, key, winner ? &winner->point : NULL,
                        winner ? &winner->cost : &UNKNOWN_COST),
        json_pack("{sI sI sb  so so so so  so}", "evaluations", (json_int_t)tuning->measured,
                  "reused", (json_int_t)tuning->reused, "cached", false, "ties",
                  ties_to_json(tuning), "reference", baseline, "gain",
                  cli_json_measure(gp_tuning_gain(tuning)), "failures", failures_to_json(tuning),
                  "search_ms", cli_json_measure(tuning->search_seconds * 1000)));
    return winner ? with_doubts(summary, winner->is_checked, winner->unchecked, tuning->is_unsteady)
                  : summary;
}

static void print_heading(const gp_bench *bench)
{
    printf("%s%s%s", cli_paint(CLI_BOLD), bench->function, cli_paint(CLI_PLAIN));
    if (bench->device)
        printf(" on %s", bench->device);
    for (size_t i = 0; i < bench->space.size_count; i++)
        printf(", %s = %" PRId64, bench->space.sizes[i].name, bench->space.sizes[i].value);
    putchar('\n');
}

static int column_width(const gp_tuning *tuning, size_t axis, size_t places)
{
    const gp_space *space = &tuning->bench->space;
    size_t width = strlen(space->axes[axis].name);
    for (size_t i = 0; i < places; i++)
        width =
            GP_MAX(width, strlen(gp_point_choice(space, &tuning->ranking[i]->point, axis)->text));
    return (int)GP_MIN(width, 80);
}

static void print_row(const gp_tuning *tuning, size_t place, size_t places, bool has_intervals)
{
    const gp_bench *bench = tuning->bench;
    const gp_tune_trial *trial = tuning->ranking[place];
    gp_estimate cost = gp_cost_as_shown(&trial->cost, bench->is_score);
    printf("%s%3zu", cli_paint(place == 0 ? CLI_GREEN : CLI_PLAIN), place + 1);
    for (size_t i = 0; i < bench->space.axis_count; i++)
        printf("  %*s", column_width(tuning, i, places),
               gp_point_choice(&bench->space, &trial->point, i)->text);
    printf("  %10s", gp_cost_format(cost.median, bench->is_score).text);
    if (has_intervals)
        printf("  %9s  %9s", gp_cost_format(cost.low, bench->is_score).text,
               gp_cost_format(cost.high, bench->is_score).text);
    const char *remark = gp_tuning_remark(tuning, trial);
    printf("%s%s%s\n", *remark ? "  " : "", remark, cli_paint(CLI_PLAIN));
}

static void print_table(const gp_tuning *tuning)
{
    const gp_bench *bench = tuning->bench;
    size_t places = gp_count_shown_places(tuning);
    if (places == 0)
        return;
    bool has_intervals = tuning->ranking[0]->cost.count > 1;
    printf("\n%3s", "#");
    for (size_t i = 0; i < bench->space.axis_count; i++)
        printf("  %*s", column_width(tuning, i, places), bench->space.axes[i].name);
    printf("  %10s", has_intervals ? "median" : bench->is_score ? "score" : "time");
    if (has_intervals)
        printf("  %9s  %9s", "from", "to");
    putchar('\n');
    for (size_t place = 0; place < places; place++)
        print_row(tuning, place, places, has_intervals);
}

static void print_counts(const gp_tuning *tuning)
{
    printf("\n%zu", tuning->measured + tuning->reused);
    if (tuning->allowed != SIZE_MAX)
        printf(" of %zu configurations", tuning->allowed);
    else
        printf(" configurations out of %.3g combinations",
               gp_space_combinations(&tuning->bench->space));
    printf(" tried in %.1f s", gp_now() - tuning->start);
    if (tuning->reused > 0)
        printf(", %zu of them from the journal", tuning->reused);
    if (tuning->bench->clock)
        printf("; ranked by %s", tuning->bench->clock);
    putchar('\n');
}

static void print_failures(const gp_tuning *tuning, gp_tune_status status)
{
    size_t count = gp_tuning_count_status(tuning, status);
    if (count == 0)
        return;
    const gp_tune_trial *first = tuning->trials;
    while (first->status != status)
        first++;
    printf("  %s%zu %s%s, %s%s: %s\n",
           cli_paint(status == GP_TUNE_UNSUPPORTED ? CLI_YELLOW : CLI_RED), count,
           gp_tune_status_name(status), cli_paint(CLI_PLAIN), count > 1 ? "such as " : "",
           describe_point(&tuning->bench->space, &first->point), first->message);
}

/* What is said of it follows on the next line. */
static void print_best(const gp_space *space, const gp_point *point)
{
    printf("best: %s%s%s\n      ", cli_paint(CLI_GREEN), describe_point(space, point),
           cli_paint(CLI_PLAIN));
}

void cli_autotune_print_result(const gp_tune_entry *entry, bool json)
{
    const gp_tuning *tuning = &entry->tuning;
    cli_progress_clear();
    if (json)
        cli_print_json(result_to_json(tuning, entry->key));
    if (json || tuning->trial_count == 0)
        return;
    print_heading(tuning->bench);
    if (!cli_is_quiet()) {
        print_table(tuning);
        print_counts(tuning);
        for (gp_tune_status status = GP_TUNE_OK + 1; status < GP_TUNE_STATUS_COUNT; status++)
            print_failures(tuning, status);
    }
    const gp_tune_trial *winner = gp_tuning_winner(tuning);
    if (!winner)
        return;
    const char *remark = gp_describe_winner(tuning);
    if (!remark)
        cli_output_fail();
    print_best(&tuning->bench->space, &winner->point);
    puts(remark ?: "");
    print_doubts(winner->unchecked, tuning->is_unsteady);
}

void cli_autotune_print_hit(const gp_tune_entry *entry, bool json)
{
    const gp_bench *bench = entry->bench;
    const gp_entry_lookup *hit = &entry->lookup;
    const gp_provenance *tuned = hit->provenance;
    gp_estimate cost =
        tuned ? (gp_estimate){tuned->cost, tuned->low, tuned->high, 0} : UNKNOWN_COST;
    const gp_provenance *known = tuned ? tuned : &(gp_provenance){0};
    if (json) {
        json_t *summary =
            cli_json_join(summary_to_json(bench, entry->key, &hit->point, &cost),
                          json_pack("{si si sb}", "evaluations", 0, "reused", 0, "cached", true));
        cli_print_json(
            with_doubts(summary, known->is_checked, known->unchecked, known->is_unsteady));
        return;
    }
    print_heading(bench);
    print_best(&bench->space, &hit->point);
    if (tuned)
        printf("%s, cached as the best of %" PRId64 "; --resume searches on, --force anew\n",
               format_median(bench, &cost).text, tuned->evaluations);
    else
        puts("cached, but not by autotune and so unchecked; --force searches");
    print_doubts(known->unchecked, known->is_unsteady);
}

/* "-n1024", of the sizes that have several values. */
static const char *make_size_tag(const gp_space *sizes, const gp_space *space)
{
    gp_buffer tag = {0};
    for (size_t i = 0; i < space->size_count; i++) {
        const gp_axis *listed = gp_space_find_axis(sizes, space->sizes[i].name);
        if (listed && listed->choice_count > 1)
            gp_buffer_printf(&tag, "-%s%" PRId64, listed->name, space->sizes[i].value);
    }
    return gp_buffer_finish(&tag, space->arena);
}

static bool check_spares(const char *output, const char *needed, gp_error *error)
{
    return !needed || !gp_is_same_file(output, needed) ||
           gp_fail(error, GP_ERROR_INPUT, "the search needs %s; choose another name for the output",
                   output);
}

static bool check_spares_cache(gp_arena *arena, const char *output, const char *cache,
                               gp_error *error)
{
    const char *lock = gp_store_companion(arena, cache, GP_STORE_LOCK);
    const char *meta = gp_store_companion(arena, cache, GP_STORE_META);
    const char *journals = gp_store_companion(arena, cache, GP_STORE_JOURNALS);
    const char *directory = gp_path_directory(arena, output);
    if (!lock || !meta || !journals || !directory)
        return gp_fail_memory(error);
    return check_spares(output, cache, error) && check_spares(output, lock, error) &&
           check_spares(output, meta, error) && check_spares(output, journals, error) &&
           check_spares(directory, journals, error);
}

static bool name_file(gp_arena *arena, const cli_autotune_subject *subject,
                      const gp_tune_entry *entry, const char *tag, gp_output *output,
                      gp_error *error)
{
    const char *typed = output->path;
    if (!typed)
        return true;
    const char *path = tag ? cli_tag_output(arena, typed, tag) : NULL;
    if (path && subject->is_one_of_many)
        path = cli_output_for_executor(arena, path, gp_executor_name(subject->executor));
    if (!path)
        return gp_fail_memory(error);
    output->path = path;
    output->is_derived = strcmp(path, typed) != 0;
    return check_spares(path, subject->job, error) &&
           check_spares(path, entry->bench->source, error) &&
           (!entry->cache || check_spares_cache(arena, path, entry->cache, error));
}

bool cli_autotune_name_summary(gp_arena *arena, const cli_autotune_subject *subject,
                               const gp_tune_entry *entry, cli_autotune_files *files,
                               gp_error *error)
{
    *files = (cli_autotune_files){
        .report = {subject->options->report, GP_FILE_HTML,
                   .signature = "gpuprobe autotune</title>"},
    };
    return name_file(arena, subject, entry, "", &files->report, error) &&
           gp_paths_add(arena, &files->inputs, subject->job, error) &&
           gp_paths_add(arena, &files->inputs, entry->bench->source, error) &&
           gp_watch_add_paths(&entry->watch, arena, &files->inputs, error);
}

bool cli_autotune_name_files(const cli_autotune_subject *subject, const gp_tune_entry *entry,
                             cli_autotune_files *files, gp_error *error)
{
    const gp_space *space = &entry->bench->space;
    gp_buffer buffer = {0};
    gp_recording_format(space, NULL, 0, entry->bench->is_score, &buffer);
    const char *header = gp_buffer_finish(&buffer, space->arena);
    const char *tag = make_size_tag(&subject->sizes, space);
    if (!header || !tag)
        return gp_fail_memory(error);
    if (!cli_autotune_name_summary(space->arena, subject, entry, files, error))
        return false;
    gp_output summary = *tag ? files->report : (gp_output){0};
    files->csv = (gp_output){subject->options->csv, GP_FILE_CSV, .signature = header};
    files->report.path = subject->options->report;
    return name_file(space->arena, subject, entry, tag, &files->csv, error) &&
           name_file(space->arena, subject, entry, tag, &files->report, error) &&
           gp_outputs_check((gp_output[]){files->csv, files->report}, 2, files->inputs, error) &&
           gp_outputs_check(&summary, 1, files->inputs, error);
}

bool cli_autotune_write_files(cli_autotune_files *files, const gp_tune_entry *entry,
                              gp_error *error)
{
    const gp_tuning *tuning = &entry->tuning;
    const gp_bench *bench = tuning->bench;
    gp_buffer csv = {0};
    gp_buffer page = {0};
    if (files->csv.path)
        gp_recording_format(&bench->space, tuning->trials, tuning->trial_count, bench->is_score,
                            &csv);
    if (files->report.path)
        gp_page_format(tuning, &page);
    gp_output outputs[] = {files->csv, files->report};
    outputs[0].contents = gp_buffer_bytes(&csv);
    outputs[1].contents = gp_buffer_bytes(&page);
    bool ok = gp_buffer_check(&csv, error) && gp_buffer_check(&page, error) &&
              gp_watch_add_paths(&entry->watch, bench->space.arena, &files->inputs, error) &&
              gp_outputs_write(outputs, GP_COUNT(outputs), files->inputs, error);
    gp_buffer_release(&csv);
    gp_buffer_release(&page);
    return ok;
}
