#include "tune/measuring.h"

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
};

double gp_cost_with_margin(double cost, double fraction)
{
    return cost + fabs(cost) * fraction;
}

bool gp_measure_once(gp_tuning *tuning, gp_tune_trial *trial, const gp_sampling *sampling,
                     gp_measurement *measurement, gp_error *error)
{
    gp_bench *bench = tuning->bench;
    *measurement = (gp_measurement){0};
    if (!bench->measure(bench, &trial->point, sampling, measurement, error))
        return false;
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
    if (measurement->is_fatal)
        tuning->fatal = trial->message;
    return trial->message || gp_fail_memory(error);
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
    size_t most =
        tuning->options->repeats ? tuning->options->repeats : tuning->bench->usual_repeats;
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
