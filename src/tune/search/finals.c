#include "tune/search/measuring.h"

#include <math.h>

/* A candidate further behind than this was not just unlucky. */
static const double FINALIST_MARGIN = 0.5;

/* Finalists that are all known this well are as good as each other. */
static const double SETTLED_FRACTION = 0.005;

enum {
    FEWEST_ROUNDS = 6, /* the first count whose range is a 95% interval */
};

typedef struct {
    gp_tuning *tuning;
    gp_contestant members[GP_TUNING_MAX_FINALISTS + 1];
    size_t count;
    gp_random random;
} finals;

static bool admit(finals *field, gp_tune_trial *trial, gp_error *error)
{
    for (size_t i = 0; i < field->count; i++)
        if (field->members[i].trial == trial)
            return true;
    const gp_tuning *tuning = field->tuning;
    double *turns = GP_NEW_ARRAY(tuning->bench->space.arena, double, tuning->options->rounds);
    if (!turns)
        return gp_fail_memory(error);
    for (size_t i = 0; i < tuning->options->rounds; i++)
        turns[i] = NAN;
    trial->rounds = 0;
    field->members[field->count++] = (gp_contestant){.trial = trial, .turns = turns};
    return true;
}

/* Verifies a trial, and records its failure. Rank the trials again after it. */
static bool check_soundness(gp_tuning *tuning, gp_tune_trial *trial, gp_error *error)
{
    return trial->status != GP_TUNE_OK ||
           (gp_verify_candidate(tuning, trial, error) &&
            (trial->status == GP_TUNE_OK || gp_record_failure(tuning, trial, error)));
}

bool gp_check_winner(gp_tuning *tuning, gp_error *error)
{
    if (!gp_rank_trials(tuning, error))
        return false;
    for (size_t i = 0; i < tuning->ranked_count && !tuning->fatal; i++) {
        if (!check_soundness(tuning, tuning->ranking[i], error))
            return false;
        if (tuning->ranking[i]->status == GP_TUNE_OK)
            break;
    }
    return gp_rank_trials(tuning, error);
}

static bool choose_finalists(finals *field, gp_error *error)
{
    gp_tuning *tuning = field->tuning;
    double limit = gp_cost_with_margin(gp_tuning_winner(tuning)->cost.median, FINALIST_MARGIN);
    for (size_t i = 0; i < tuning->ranked_count && field->count < tuning->options->finalists; i++) {
        gp_tune_trial *trial = tuning->ranking[i];
        if (trial->cost.low > limit || tuning->fatal || (i > 0 && gp_tuning_is_late(tuning)))
            continue;
        if (!check_soundness(tuning, trial, error) ||
            (trial->status == GP_TUNE_OK && !admit(field, trial, error)))
            return false;
    }
    gp_tune_trial *baseline = gp_find_baseline(tuning);
    return !baseline || baseline->status != GP_TUNE_OK || admit(field, baseline, error);
}

static bool take_turn(gp_tuning *tuning, gp_contestant *member, gp_error *error)
{
    gp_tune_trial *trial = member->trial;
    /* A kernel with a race may pass a check or two by luck. */
    size_t checked_rounds = tuning->bench->times_blindly ? FEWEST_ROUNDS : 1;
    if (!gp_take_turn(tuning, member, tuning->round - 1, trial->rounds < checked_rounds, error))
        return false;
    member->is_out = trial->status != GP_TUNE_OK;
    if (member->is_out)
        return gp_record_failure(tuning, trial, error);
    trial->rounds++;
    return true;
}

/* In a new order each time, so that nobody always follows the same neighbour. */
static bool play_round(finals *field, gp_error *error)
{
    for (size_t i = 0; i < field->count && !field->tuning->fatal; i++) {
        gp_contestant *other =
            &field->members[i + gp_random_below(&field->random, field->count - i)];
        gp_contestant next = *other;
        *other = field->members[i];
        field->members[i] = next;
        if (!next.is_out && next.trial->status == GP_TUNE_OK &&
            !take_turn(field->tuning, &field->members[i], error))
            return false;
    }
    return true;
}

static const gp_tune_trial *find_leader(const finals *field)
{
    const gp_tune_trial *leader = NULL;
    for (size_t i = 0; i < field->count; i++) {
        const gp_tune_trial *trial = field->members[i].trial;
        if (trial->status == GP_TUNE_OK && !trial->is_outside &&
            (!leader || trial->cost.median < leader->cost.median))
            leader = trial;
    }
    return leader;
}

/* Those who are clearly beaten sit out, unless later rounds bring the leader back to them. */
static bool is_decided(finals *field)
{
    const gp_tune_trial *leader = find_leader(field);
    if (!leader || field->tuning->round < FEWEST_ROUNDS)
        return !leader;
    size_t playing = 0;
    bool is_settled = true;
    for (size_t i = 0; i < field->count; i++) {
        gp_contestant *member = &field->members[i];
        const gp_tune_trial *trial = member->trial;
        member->is_out =
            trial->status != GP_TUNE_OK || trial->is_outside || trial->cost.low > leader->cost.high;
        playing += !member->is_out;
        is_settled &= member->is_out || gp_estimate_is_within(&trial->cost, SETTLED_FRACTION);
    }
    return playing == 1 || is_settled;
}

static bool play(finals *field, gp_error *error)
{
    gp_tuning *tuning = field->tuning;
    const gp_tuning_options *options = tuning->options;
    if (!gp_drift_warm_up(tuning->drift, error))
        return false;
    for (tuning->round = 1;; tuning->round++) {
        if (options->on_progress)
            options->on_progress(tuning, options->context);
        if (!play_round(field, error) || !gp_drift_watch(tuning->drift, error))
            return false;
        gp_estimate_side_by_side(field->members, field->count, tuning->round);
        if (tuning->fatal || tuning->round == options->rounds || gp_tuning_is_late(tuning) ||
            is_decided(field))
            return true;
    }
}

static bool record_times(const finals *field, gp_error *error)
{
    for (size_t i = 0; i < field->count; i++) {
        const gp_tune_trial *trial = field->members[i].trial;
        if (trial->status == GP_TUNE_OK && !gp_record_trial(field->tuning, trial, error))
            return false;
    }
    return true;
}

/* A baseline that came only for comparison must not win because the others failed. */
static bool has_rightful_winner(const finals *field, const gp_tune_trial *guest)
{
    for (size_t i = 0; i < field->count; i++) {
        const gp_tune_trial *trial = field->members[i].trial;
        if (trial != guest && trial->status == GP_TUNE_OK)
            return true;
    }
    return false;
}

bool gp_run_finals(gp_tuning *tuning, gp_error *error)
{
    while (!tuning->fatal && !gp_tuning_is_late(tuning)) {
        gp_tune_trial *baseline = gp_find_baseline(tuning);
        if (!gp_check_winner(tuning, error))
            return false;
        if (tuning->ranked_count == 0)
            return true;
        gp_tune_trial *guest = baseline == gp_tuning_winner(tuning) ? NULL : baseline;
        finals field = {.tuning = tuning, .random = {tuning->options->seed}};
        if (!choose_finalists(&field, error) || !play(&field, error) ||
            !record_times(&field, error))
            return false;
        if (has_rightful_winner(&field, guest))
            return true;
        if (guest)
            guest->rounds = 0; /* it is no finalist, even if there is no time for other finals */
    }
    return true;
}
