#include "tune/search/tuning.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "tune/search/measuring.h"

enum {
    PLACES_WITHOUT_FINALS = 10,
};

gp_tune_trial *gp_find_trial(const gp_tuning *tuning, const gp_point *point)
{
    for (size_t i = 0; i < tuning->trial_count; i++)
        if (memcmp(&tuning->trials[i].point, point, gp_point_size(&tuning->bench->space)) == 0)
            return &tuning->trials[i];
    return NULL;
}

gp_tune_trial *gp_find_baseline(const gp_tuning *tuning)
{
    return tuning->bench->baseline ? gp_find_trial(tuning, tuning->bench->baseline) : NULL;
}

void gp_find_leader(gp_tuning *tuning)
{
    tuning->best_cost = INFINITY;
    for (size_t i = 0; i < tuning->trial_count; i++) {
        const gp_tune_trial *trial = &tuning->trials[i];
        if (trial->status == GP_TUNE_OK && !trial->is_outside &&
            trial->cost.median < tuning->best_cost) {
            tuning->best_cost = trial->cost.median;
            tuning->best_point = trial->point;
        }
    }
}

/* Costs from the finals and from the search were not taken side by side, so they do not mix. */
static int compare_trials(const void *left, const void *right)
{
    const gp_tune_trial *a = *(gp_tune_trial *const *)left;
    const gp_tune_trial *b = *(gp_tune_trial *const *)right;
    if ((a->rounds > 0) != (b->rounds > 0))
        return a->rounds > 0 ? -1 : 1;
    if (a->cost.median != b->cost.median)
        return a->cost.median < b->cost.median ? -1 : 1;
    /* Equal costs give the same winner whatever the order of the search. */
    for (size_t i = 0; i < GP_SPACE_MAX_PARAMETERS; i++)
        if (a->point.choice[i] != b->point.choice[i])
            return a->point.choice[i] - b->point.choice[i];
    return 0;
}

static void mark_ties(gp_tuning *tuning)
{
    const gp_tune_trial *winner = gp_tuning_winner(tuning);
    for (size_t i = 0; i < tuning->ranked_count; i++) {
        gp_tune_trial *trial = tuning->ranking[i];
        bool is_comparable = trial->rounds > 0 || winner->rounds == 0;
        trial->is_tied = i > 0 && is_comparable && trial->cost.low <= winner->cost.high;
    }
}

bool gp_rank_trials(gp_tuning *tuning, gp_error *error)
{
    tuning->baseline = gp_find_baseline(tuning);
    tuning->ranked_count = 0;
    tuning->ranking =
        GP_NEW_ARRAY(tuning->bench->space.arena, gp_tune_trial *, tuning->trial_count);
    if (!tuning->ranking)
        return gp_fail_memory(error);
    for (size_t i = 0; !tuning->fatal && i < tuning->trial_count; i++)
        if (tuning->trials[i].status == GP_TUNE_OK && !tuning->trials[i].is_outside)
            tuning->ranking[tuning->ranked_count++] = &tuning->trials[i];
    qsort(tuning->ranking, tuning->ranked_count, sizeof *tuning->ranking, compare_trials);
    mark_ties(tuning);
    return true;
}

size_t gp_count_shown_places(const gp_tuning *tuning)
{
    size_t finalists = 0;
    while (finalists < tuning->ranked_count && tuning->ranking[finalists]->rounds > 0)
        finalists++;
    return finalists > 0 ? finalists : GP_MIN(tuning->ranked_count, PLACES_WITHOUT_FINALS);
}

const char *gp_tuning_remark(const gp_tuning *tuning, const gp_tune_trial *trial)
{
    if (trial == tuning->baseline)
        return trial->is_tied ? "baseline, tie" : "baseline";
    return trial->is_tied ? "tie" : "";
}

const char *gp_describe_winner(const gp_tuning *tuning)
{
    gp_buffer text = {0};
    const gp_tune_trial *winner = gp_tuning_winner(tuning);
    const gp_tune_trial *baseline = tuning->baseline;
    bool is_score = tuning->bench->is_score;
    gp_estimate cost = gp_cost_as_shown(&winner->cost, is_score);
    gp_buffer_add_text(&text, gp_cost_format(cost.median, is_score).text);
    if (cost.low < cost.high)
        gp_buffer_printf(&text, " (%s to %s)", gp_cost_format(cost.low, is_score).text,
                         gp_cost_format(cost.high, is_score).text);
    if (baseline == winner)
        gp_buffer_add_text(&text, ", which is the baseline");
    else if (baseline && baseline->status != GP_TUNE_OK)
        gp_buffer_printf(&text, "; the baseline fails (%s)", gp_tune_status_name(baseline->status));
    else if (baseline && !isnan(gp_tuning_gain(tuning)))
        gp_buffer_printf(
            &text, ", %.2f times as %s as the baseline (%s)", gp_tuning_gain(tuning),
            is_score ? "high" : "fast",
            gp_cost_format(gp_cost_as_shown(&baseline->cost, is_score).median, is_score).text);
    return gp_buffer_finish(&text, tuning->bench->space.arena);
}

/* The share of a time limit that is kept for the finals. */
static const double FINALS_SHARE = 0.2;

/* A winner whose interval is wider than this, on either side, is in doubt. */
static const double UNSTEADY_FRACTION = 0.1;

enum {
    /* What the device cannot run costs no budget, but a search must end all the same. */
    UNSUPPORTED_PER_TRIAL = 50,
};

static void begin(gp_bench *bench, const gp_tuning_options *options, gp_tuning *tuning)
{
    *tuning = (gp_tuning){
        .bench = bench,
        .options = options,
        .planned = options->budget,
        .allowed = SIZE_MAX,
        .best_cost = INFINITY,
        .start = gp_now(),
    };
}

static bool is_counted(const gp_tune_trial *trial)
{
    return !trial->is_outside && trial->status != GP_TUNE_UNSUPPORTED;
}

/* `picker` may be NULL. */
static bool add_trial(gp_tuning *tuning, gp_picker *picker, const gp_tune_trial *trial,
                      gp_error *error)
{
    if (!GP_APPEND(tuning->bench->space.arena, tuning->trials, tuning->trial_count, *trial))
        return gp_fail_memory(error);
    if (trial->is_outside)
        return true;
    double cost = trial->status == GP_TUNE_OK ? trial->cost.median : INFINITY;
    if (cost < tuning->best_cost) {
        tuning->best_cost = cost;
        tuning->best_point = trial->point;
    }
    if (tuning->drift)
        cost = gp_drift_steady_cost(tuning->drift, cost);
    return !picker || gp_picker_tell(picker, &trial->point, cost, error);
}

static bool has_correct_trial(const gp_journal_history *history)
{
    for (size_t i = 0; i < history->count; i++)
        if (history->entries[i].trial.status == GP_TUNE_OK)
            return true;
    return false;
}

static bool still_holds(const gp_bench *bench, const gp_tune_trial *trial)
{
    if (trial->status == GP_TUNE_TIMEOUT && bench->timeout * 1000 > trial->cost.low * 1.001)
        return false;
    return !trial->is_outside || gp_bench_is_baseline(bench, &trial->point);
}

static bool recall(gp_tuning *tuning, gp_picker *picker, gp_error *error)
{
    const gp_tuning_options *options = tuning->options;
    gp_journal_history history = {0};
    if (options->journal && !gp_journal_read(options->journal, &history, error))
        return false;
    /* Where everything failed, the fault was likely the machine's, and may have been mended. */
    bool starts_afresh = options->starts_afresh || !has_correct_trial(&history);
    for (size_t i = 0; i < history.count; i++) {
        gp_journal_entry *entry = &history.entries[i];
        gp_tune_trial *trial = &entry->trial;
        trial->is_outside = !gp_space_allows(&tuning->bench->space, &trial->point);
        if ((starts_afresh && !entry->is_unfinished) || !still_holds(tuning->bench, trial))
            continue;
        if (picker)
            trial->rounds = 0;
        tuning->reused += is_counted(trial);
        tuning->spent += is_counted(trial) && entry->is_from_this_space;
        if (!add_trial(tuning, picker, trial, error))
            return false;
    }
    return true;
}

static bool try_point(gp_tuning *tuning, gp_picker *picker, const gp_point *point, gp_error *error)
{
    const gp_tuning_options *options = tuning->options;
    gp_tune_trial trial = {
        .point = *point,
        .message = "",
        .is_outside = !gp_space_allows(&tuning->bench->space, point),
    };
    if (!gp_drift_measure(tuning->drift, &trial, error))
        return false;
    /* A leader is verified at once, so that the search does not follow an unsound one. */
    bool leads = !trial.is_outside && trial.cost.median < tuning->best_cost;
    if (leads && !gp_verify_candidate(tuning, &trial, error))
        return false;
    if (tuning->fatal)
        return true;
    tuning->measured += is_counted(&trial);
    tuning->spent += is_counted(&trial);
    if (!gp_record_trial(tuning, &trial, error) || !add_trial(tuning, picker, &trial, error))
        return false;
    if (options->on_trial)
        options->on_trial(tuning, &trial, options->context);
    return true;
}

static void plan(gp_tuning *tuning)
{
    size_t tried = tuning->trial_count;
    if (tuning->allowed != SIZE_MAX)
        tuning->planned = GP_MIN(tuning->options->budget,
                                 tuning->spent + tuning->allowed - GP_MIN(tried, tuning->allowed));
}

static bool has_finals(const gp_tuning *tuning)
{
    return !tuning->bench->is_exact && tuning->options->finalists > 0;
}

static bool may_go_on(const gp_tuning *tuning)
{
    const gp_tuning_options *options = tuning->options;
    double seconds = options->seconds * (has_finals(tuning) ? 1 - FINALS_SHARE : 1);
    bool is_late = gp_now() - tuning->start >= seconds && tuning->spent + tuning->reused > 0;
    size_t uncounted = tuning->trial_count - tuning->measured - tuning->reused;
    return !tuning->fatal && !is_late && tuning->spent < options->budget &&
           uncounted / UNSUPPORTED_PER_TRIAL < options->budget;
}

static bool pick(gp_tuning *tuning, gp_picker *picker, gp_point *point, bool *found,
                 gp_error *error)
{
    if (gp_interrupted())
        return gp_fail_interrupted(error);
    double start = gp_now();
    bool ok = gp_picker_next(picker, GP_PICKER_PATIENCE, point, found, error);
    tuning->search_seconds += gp_now() - start;
    return ok;
}

static bool run_search(gp_tuning *tuning, gp_picker *picker, gp_error *error)
{
    const gp_tuning_options *options = tuning->options;
    const gp_point *baseline = tuning->bench->baseline;
    tuning->drift = gp_drift_create(tuning);
    if (!tuning->drift)
        return gp_fail_memory(error);
    if (baseline && !gp_find_baseline(tuning) && !try_point(tuning, picker, baseline, error))
        return false;
    while (may_go_on(tuning)) {
        plan(tuning);
        if (options->on_progress)
            options->on_progress(tuning, options->context);
        gp_point point;
        bool found = false;
        if (!pick(tuning, picker, &point, &found, error))
            return false;
        if (!found)
            break;
        if (!try_point(tuning, picker, &point, error))
            return false;
    }
    return gp_drift_revisit(tuning->drift, error);
}

static bool settle_winner(gp_tuning *tuning, gp_error *error)
{
    if ((has_finals(tuning) && !gp_run_finals(tuning, error)) || !gp_check_winner(tuning, error))
        return false;
    const gp_tune_trial *winner = gp_tuning_winner(tuning);
    tuning->is_unsteady = winner && (gp_drift_is_unsteady(tuning->drift) ||
                                     !gp_estimate_is_within(&winner->cost, UNSTEADY_FRACTION));
    return true;
}

/* What a fresh start leaves aside must not come back in a later run. A shard, though, shares its
 * journal with others that may have just ended. */
static bool open_journal(const gp_tuning *tuning, gp_error *error)
{
    const gp_journal *journal = tuning->options->journal;
    if (!journal)
        return true;
    bool forgets = tuning->options->starts_afresh && tuning->bench->space.shard_count == 1;
    return gp_journal_start(journal, error) && (!forgets || gp_journal_forget(journal, error));
}

static bool run_stages(gp_tuning *tuning, gp_error *error)
{
    const gp_tuning_options *options = tuning->options;
    const gp_space *space = &tuning->bench->space;
    gp_picker *picker = gp_picker_create(space->arena, space, options->strategy, options->seed);
    tuning->search_seconds = gp_now() - tuning->start;
    if (!picker)
        return gp_fail_memory(error);
    tuning->allowed = gp_picker_count(picker);
    if (tuning->allowed == 0)
        return true;
    if (!recall(tuning, picker, error) || !open_journal(tuning, error) ||
        !run_search(tuning, picker, error))
        return false;
    return settle_winner(tuning, error);
}

bool gp_tune(gp_bench *bench, const gp_tuning_options *options, gp_tuning *tuning, gp_error *error)
{
    begin(bench, options, tuning);
    bool ok = run_stages(tuning, error);
    return gp_rank_trials(tuning, ok ? error : NULL) && ok;
}

bool gp_tuning_recall(gp_bench *bench, const gp_tuning_options *options, gp_tuning *tuning,
                      gp_error *error)
{
    begin(bench, options, tuning);
    return recall(tuning, NULL, error) && gp_rank_trials(tuning, error);
}

double gp_tuning_gain(const gp_tuning *tuning)
{
    const gp_tune_trial *winner = gp_tuning_winner(tuning);
    if (!winner || !tuning->baseline || tuning->baseline->status != GP_TUNE_OK)
        return NAN;
    return gp_cost_gain(winner->cost.median, tuning->baseline->cost.median,
                        tuning->bench->is_score);
}

size_t gp_tuning_count_status(const gp_tuning *tuning, gp_tune_status status)
{
    size_t count = 0;
    for (size_t i = 0; i < tuning->trial_count; i++)
        count += tuning->trials[i].status == status;
    return count;
}
