#include "tune/search/measuring.h"

#include <math.h>

#include "base/clock.h"
#include "base/interrupt.h"

/* Two samples this far above the best cost end a candidate; so do several at the next. */
static const double HOPELESS_MARGIN = 1.0;
static const double BEATEN_MARGIN = 0.15;

/* One sample is enough if it took this long, which is more than an interruption costs. */
static const double SECONDS_BEYOND_DOUBT = 0.25;

static const double STABLE_FRACTION = 0.02;
static const double SECONDS_PER_CANDIDATE = 1.0;

enum {
    SAMPLES_PER_CALL = 5,
    FEWEST_SAMPLES = 3,
    SAMPLES_PER_TURN = 3,
    POLISHING_PASSES = 3,
};

double gp_cost_with_margin(double cost, double fraction)
{
    return cost + fabs(cost) * fraction;
}

bool gp_tuning_is_late(const gp_tuning *tuning)
{
    return gp_now() - tuning->start >= tuning->options->seconds;
}

bool gp_record_trial(gp_tuning *tuning, const gp_tune_trial *trial, gp_error *error)
{
    const gp_journal *journal = tuning->options->journal;
    return !journal || tuning->fatal || gp_journal_add(journal, trial, error);
}

/* At once, so that a killed run does not give a flaky configuration another chance. */
bool gp_record_failure(gp_tuning *tuning, const gp_tune_trial *trial, gp_error *error)
{
    const gp_tuning_options *options = tuning->options;
    if (options->on_trial && !tuning->fatal)
        options->on_trial(tuning, trial, options->context);
    gp_find_leader(tuning);
    return gp_record_trial(tuning, trial, error);
}

static bool take_status(gp_tuning *tuning, gp_tune_trial *trial, const gp_measurement *measurement,
                        gp_error *error)
{
    const gp_bench *bench = tuning->bench;
    /* A signal that reached the program too must not be held against the configuration. */
    if (gp_interrupted())
        return gp_fail_interrupted(error);
    if (measurement->status == GP_TUNE_OK)
        return true;
    trial->status = measurement->status;
    trial->message = gp_arena_strdup(bench->space.arena, measurement->message);
    trial->cost =
        (gp_estimate){.low = trial->status == GP_TUNE_TIMEOUT ? bench->timeout * 1000 : 0};
    trial->rounds = 0;
    trial->is_checked = false;
    trial->unchecked = NULL;
    if (measurement->is_fatal)
        tuning->fatal = trial->message;
    return trial->message || gp_fail_memory(error);
}

bool gp_measure_once(gp_tuning *tuning, gp_tune_trial *trial, const gp_sampling *sampling,
                     gp_measurement *measurement, gp_error *error)
{
    gp_bench *bench = tuning->bench;
    *measurement = (gp_measurement){0};
    if (!bench->measure(bench, &trial->point, sampling, measurement, error) &&
        measurement->status == GP_TUNE_OK)
        return false;
    /* Programs print -1 for a run that failed, and a timer reads 0 when nothing was launched. */
    for (size_t i = 0; i < measurement->count && measurement->status == GP_TUNE_OK; i++)
        if (!bench->is_score && measurement->costs[i] <= 0)
            gp_measurement_fail(measurement, GP_TUNE_FAILED,
                                "its time is %g, and only a score may be zero or negative",
                                measurement->costs[i]);
    return take_status(tuning, trial, measurement, error);
}

bool gp_verify_candidate(gp_tuning *tuning, gp_tune_trial *trial, gp_error *error)
{
    gp_bench *bench = tuning->bench;
    gp_measurement measurement = {0};
    if (!bench->verify || trial->status != GP_TUNE_OK || trial->is_checked || trial->unchecked)
        return true;
    if (!bench->verify(bench, &trial->point, &measurement, error) &&
        measurement.status == GP_TUNE_OK)
        return false;
    trial->message = gp_arena_strdup(bench->space.arena, measurement.message);
    trial->is_checked = measurement.is_checked;
    trial->unchecked = trial->is_checked ? NULL : trial->message;
    return trial->message ? take_status(tuning, trial, &measurement, error) : gp_fail_memory(error);
}

size_t gp_most_samples(const gp_tuning *tuning)
{
    return tuning->options->repeats ? tuning->options->repeats : tuning->bench->usual_repeats;
}

static bool is_settled(const gp_tuning *tuning, const gp_estimate *cost, double seconds)
{
    if (cost->low > gp_cost_with_margin(tuning->best_cost, HOPELESS_MARGIN))
        return cost->count > 1 || seconds >= SECONDS_BEYOND_DOUBT;
    return cost->count >= FEWEST_SAMPLES &&
           (seconds >= SECONDS_PER_CANDIDATE || gp_estimate_is_within(cost, STABLE_FRACTION) ||
            cost->low > gp_cost_with_margin(tuning->best_cost, BEATEN_MARGIN));
}

bool gp_measure_candidate(gp_tuning *tuning, gp_tune_trial *trial, gp_error *error)
{
    size_t most = gp_most_samples(tuning);
    double samples[GP_TUNING_MAX_REPEATS + GP_MEASUREMENT_MAX_SAMPLES];
    size_t count = 0;
    double start = gp_now();
    do {
        gp_sampling sampling = {
            .check = count == 0,
            .samples = GP_MIN(SAMPLES_PER_CALL, most - count),
            .give_up = gp_cost_with_margin(tuning->best_cost, HOPELESS_MARGIN),
        };
        gp_measurement measurement;
        if (!gp_measure_once(tuning, trial, &sampling, &measurement, error))
            return false;
        if (trial->status != GP_TUNE_OK)
            return true;
        for (size_t i = 0; i < measurement.count; i++)
            samples[count++] = measurement.costs[i];
        trial->cost = gp_estimate_of(samples, count);
    } while (count < most && !is_settled(tuning, &trial->cost, gp_now() - start));
    return true;
}

bool gp_take_turn(gp_tuning *tuning, const gp_contestant *contestant, size_t round, bool check,
                  gp_error *error)
{
    gp_sampling sampling = {check, SAMPLES_PER_TURN, .give_up = INFINITY};
    gp_measurement measurement;
    if (!gp_measure_once(tuning, contestant->trial, &sampling, &measurement, error))
        return false;
    if (contestant->trial->status == GP_TUNE_OK)
        contestant->turns[round] = gp_estimate_of(measurement.costs, measurement.count).median;
    return true;
}

static void estimate_at_levels(const gp_contestant *contestant, const double *levels, size_t rounds)
{
    double samples[GP_MAX_SAMPLES];
    size_t count = 0;
    for (size_t round = 0; round < rounds; round++)
        if (!isnan(contestant->turns[round]))
            samples[count++] = contestant->turns[round] / levels[round];
    if (count > 0 && contestant->trial->status == GP_TUNE_OK)
        contestant->trial->cost = gp_estimate_of(samples, count);
}

/* The typical contestant's cost over its usual one. One alone says nothing about a round. */
static double find_level(const gp_contestant *contestants, size_t count, size_t round)
{
    double ratios[GP_MAX_SAMPLES];
    size_t ratio_count = 0;
    for (size_t i = 0; i < count; i++) {
        const gp_tune_trial *trial = contestants[i].trial;
        double ratio = contestants[i].turns[round] / trial->cost.median;
        if (trial->status == GP_TUNE_OK && isfinite(ratio) && ratio > 0)
            ratios[ratio_count++] = ratio;
    }
    return ratio_count > 1 ? gp_estimate_of(ratios, ratio_count).median : 1;
}

/* Tukey's median polish, on ratios. */
void gp_estimate_side_by_side(const gp_contestant *contestants, size_t count, size_t rounds)
{
    double levels[GP_MAX_SAMPLES];
    for (int pass = 0; pass < POLISHING_PASSES; pass++) {
        for (size_t round = 0; round < rounds; round++)
            levels[round] = pass == 0 ? 1 : find_level(contestants, count, round);
        for (size_t i = 0; i < count; i++)
            estimate_at_levels(&contestants[i], levels, rounds);
    }
}
