#include "tune/search/measuring.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"

/* A machine that is this much slower than at another time is in a slow spell. */
static const double SPELL_RATIO = 1.25;

/* The control is due once the others have had this many times as long as it takes. */
static const double CONTROL_SPACING = 2;

/* A spell need not slow all configurations alike, so even one this far behind gets another try. */
static const double CONTENDER_MARGIN = 1;

static const double SETTLED_RATIO = 0.98;
static const double LONGEST_WARM_UP = 5; /* seconds */

/* A correction below this is not worth a line in the journal. */
static const double NOTABLE_FRACTION = 0.02;

enum {
    CONTROL_SAMPLES = 3,
    WINDOW = 3, /* levels are judged by the median of so many, so that one outlier does not count */
    MOST_WARM_UPS = 200,
    REVISITS = 2,
};

/* A trial as it was measured, between levels[after - 1] and levels[after]. */
typedef struct {
    size_t trial;
    gp_estimate cost;
    size_t after;
} observation;

struct gp_drift {
    gp_tuning *tuning;
    gp_tune_trial control;
    bool has_control;
    bool is_resumed; /* level 1 is that of the journal's costs, and so the usual one */
    bool never_settled;
    double unit;    /* the control's slowness at level 1; 0 until it is known */
    double *levels; /* how slow the machine was, each time that the control ran */
    size_t level_count;
    double usual; /* the level that costs are corrected to */
    observation *observations;
    size_t observation_count;
    double control_seconds; /* the least that the control has taken */
    double last_reading;
};

/* A score is taken for a speed. One that is not positive gives no positive slowness. */
static double slowness_of(const gp_drift *drift, double cost)
{
    return drift->tuning->bench->is_score ? -1 / cost : cost;
}

static double slowed(const gp_drift *drift, double cost, double factor)
{
    return drift->tuning->bench->is_score ? cost / factor : cost * factor;
}

static void adopt_control(gp_drift *drift, const gp_point *point, double cost)
{
    double slowness = slowness_of(drift, cost);
    drift->control = (gp_tune_trial){.point = *point};
    drift->control_seconds = INFINITY;
    drift->has_control = gp_most_samples(drift->tuning) > 1 && slowness > 0 && isfinite(slowness);
}

gp_drift *gp_drift_create(gp_tuning *tuning)
{
    gp_drift *drift = GP_NEW(tuning->bench->space.arena, gp_drift);
    if (!drift)
        return NULL;
    *drift = (gp_drift){.tuning = tuning, .usual = 1};
    adopt_control(drift, &tuning->best_point, tuning->best_cost);
    drift->is_resumed = drift->has_control;
    drift->unit = drift->is_resumed ? slowness_of(drift, tuning->best_cost) : 0;
    return drift;
}

static double median_of(const double *values, size_t count)
{
    double sorted[2 * WINDOW];
    memcpy(sorted, values, count * sizeof *values);
    return gp_estimate_of(sorted, count).median;
}

static double smoothed_level(const gp_drift *drift, size_t index)
{
    const double *levels = drift->levels;
    if (drift->level_count < WINDOW)
        return median_of(levels, drift->level_count);
    levels += GP_MIN(index - GP_MIN(index, 1), drift->level_count - WINDOW);
    return fmax(fmin(levels[0], levels[1]), fmin(fmax(levels[0], levels[1]), levels[2]));
}

static double fastest_level(const gp_drift *drift)
{
    double fastest = INFINITY;
    for (size_t i = 0; i < drift->level_count; i++)
        fastest = fmin(fastest, smoothed_level(drift, i));
    return fastest;
}

/* The mean outside the slow spells. */
static double find_usual_level(const gp_drift *drift)
{
    double limit = fastest_level(drift) * SPELL_RATIO;
    double sum = 0;
    size_t count = 0;
    for (size_t i = 0; i < drift->level_count; i++) {
        double level = smoothed_level(drift, i);
        sum += level <= limit ? level : 0;
        count += level <= limit;
    }
    return sum / (double)count;
}

double gp_drift_steady_cost(const gp_drift *drift, double cost)
{
    return slowed(drift, cost, 1 / drift->usual);
}

/* Gives NaN if the control tells nothing. One that fails now has failed as any trial would. */
static bool run_control(gp_drift *drift, double *slowness, gp_error *error)
{
    gp_tuning *tuning = drift->tuning;
    gp_sampling sampling = {.samples = CONTROL_SAMPLES, .give_up = INFINITY};
    gp_measurement measurement;
    gp_tune_trial outcome = drift->control;
    double start = gp_now();
    *slowness = NAN;
    if (!gp_measure_once(tuning, &outcome, &sampling, &measurement, error))
        return false;
    drift->last_reading = gp_now();
    drift->control_seconds = fmin(drift->control_seconds, drift->last_reading - start);
    if (outcome.status == GP_TUNE_OK) {
        double cost = gp_estimate_of(measurement.costs, measurement.count).median;
        *slowness = slowness_of(drift, cost) > 0 ? slowness_of(drift, cost) : NAN;
        return true;
    }
    /* It has run to its end before, so a timeout tells of the machine. */
    if (outcome.status == GP_TUNE_TIMEOUT)
        return true;
    drift->control = outcome;
    drift->has_control = false;
    drift->unit = 0;
    gp_tune_trial *trial = gp_find_trial(tuning, &outcome.point);
    if (!trial || trial->status != GP_TUNE_OK)
        return true;
    outcome.is_outside = trial->is_outside;
    *trial = outcome;
    return gp_record_failure(tuning, trial, error);
}

/* A new control takes the machine to be as the last one left it. */
static bool add_level(gp_drift *drift, double slowness, gp_error *error)
{
    if (!isfinite(slowness))
        return true;
    if (drift->unit == 0)
        drift->unit = slowness / (drift->level_count ? drift->levels[drift->level_count - 1] : 1);
    if (!GP_APPEND(drift->tuning->bench->space.arena, drift->levels, drift->level_count,
                   slowness / drift->unit))
        return gp_fail_memory(error);
    drift->usual = drift->is_resumed ? 1 : find_usual_level(drift);
    return true;
}

static bool can_run_control(const gp_drift *drift)
{
    return drift->has_control && !drift->tuning->fatal && !gp_tuning_is_late(drift->tuning);
}

static bool read_level(gp_drift *drift, gp_error *error)
{
    double slowness = NAN;
    return !can_run_control(drift) ||
           (run_control(drift, &slowness, error) && add_level(drift, slowness, error));
}

bool gp_drift_watch(gp_drift *drift, gp_error *error)
{
    return gp_now() - drift->last_reading < CONTROL_SPACING * drift->control_seconds ||
           read_level(drift, error);
}

bool gp_drift_warm_up(gp_drift *drift, gp_error *error)
{
    double recent[2 * WINDOW] = {0}; /* the latest first */
    size_t count = 0;
    bool is_falling = false;
    double start = gp_now();
    double longest = fmin(LONGEST_WARM_UP, drift->tuning->options->seconds / 20);
    while (can_run_control(drift)) {
        double slowness = NAN;
        if (!run_control(drift, &slowness, error))
            return false;
        if (!isfinite(slowness))
            break;
        memmove(recent + 1, recent, sizeof recent - sizeof *recent);
        recent[0] = slowness;
        bool is_known = ++count >= GP_COUNT(recent);
        is_falling = is_known &&
                     median_of(recent, WINDOW) < SETTLED_RATIO * median_of(recent + WINDOW, WINDOW);
        double seconds = gp_now() - start;
        bool is_settled = is_known && (!is_falling || count >= MOST_WARM_UPS);
        if (seconds >= longest || (is_settled && seconds >= drift->tuning->bench->warm_up_seconds))
            break;
    }
    drift->never_settled |= is_falling;
    return count == 0 || !drift->has_control ||
           add_level(drift, median_of(recent, GP_MIN(count, WINDOW)), error);
}

static double level_before(const gp_drift *drift, const observation *seen)
{
    return drift->levels[seen->after - 1];
}

static double level_after(const gp_drift *drift, const observation *seen)
{
    return drift->levels[GP_MIN(seen->after, drift->level_count - 1)];
}

static double slowest_level(const gp_drift *drift, const observation *seen)
{
    return fmax(level_before(drift, seen), level_after(drift, seen));
}

static bool is_at_edge_of_spell(const gp_drift *drift, const observation *seen)
{
    return slowest_level(drift, seen) >
           SPELL_RATIO * fmin(level_before(drift, seen), level_after(drift, seen));
}

/* The median of the levels around it, which is less noisy than the nearest two unless they differ
 * from it by a spell. At a spell's edge it is the faster, so that no cost comes out too low. */
static double level_of(const gp_drift *drift, const observation *seen)
{
    size_t first = seen->after - GP_MIN(seen->after, WINDOW);
    size_t end = GP_MIN(seen->after + WINDOW, drift->level_count);
    double around = median_of(drift->levels + first, end - first);
    double nearest = fmin(level_before(drift, seen), level_after(drift, seen));
    return fmax(around / nearest, nearest / around) > SPELL_RATIO ? nearest : around;
}

static gp_estimate corrected(const gp_drift *drift, const observation *seen)
{
    double factor = drift->usual / level_of(drift, seen);
    return (gp_estimate){slowed(drift, seen->cost.median, factor),
                         slowed(drift, seen->cost.low, factor),
                         slowed(drift, seen->cost.high, factor), seen->cost.count};
}

static bool may_have_lost_to_spell(const gp_drift *drift, const gp_tune_trial *trial,
                                   const observation *seen)
{
    if (trial->status != GP_TUNE_OK)
        return trial->status == GP_TUNE_TIMEOUT;
    double least = slowed(drift, seen->cost.low, drift->usual / slowest_level(drift, seen));
    return least <= gp_cost_with_margin(drift->tuning->best_cost, CONTENDER_MARGIN);
}

static bool observe(gp_drift *drift, gp_tune_trial *trial, observation *seen, gp_error *error)
{
    if (trial->status == GP_TUNE_TIMEOUT)
        *trial = (gp_tune_trial){trial->point, .message = "", .is_outside = trial->is_outside};
    if (!gp_measure_candidate(drift->tuning, trial, error))
        return false;
    seen->cost = trial->cost;
    seen->after = drift->level_count;
    if (seen->after == 0 || (trial->status != GP_TUNE_OK && trial->status != GP_TUNE_TIMEOUT))
        return true;
    /* A leader must not owe its place to a spell that has just ended. */
    bool leads =
        trial->status == GP_TUNE_OK && corrected(drift, seen).median < drift->tuning->best_cost;
    if (!(leads ? read_level(drift, error) : gp_drift_watch(drift, error)))
        return false;
    if (trial->status == GP_TUNE_OK)
        trial->cost = corrected(drift, seen);
    return true;
}

/* The first right configuration becomes the control, and is measured again if it ran cold. */
static bool start_control(gp_drift *drift, gp_tune_trial *trial, observation *seen, gp_error *error)
{
    adopt_control(drift, &trial->point, trial->cost.median);
    if (!drift->has_control)
        return true;
    if (!gp_drift_warm_up(drift, error))
        return false;
    if (drift->control.status != GP_TUNE_OK) {
        drift->control.is_outside = trial->is_outside;
        *trial = drift->control;
        return true;
    }
    seen->after = drift->level_count;
    if (drift->unit == 0)
        return true;
    double warm = drift->unit * drift->levels[drift->level_count - 1];
    return warm >= SETTLED_RATIO * slowness_of(drift, seen->cost.median) ||
           observe(drift, trial, seen, error);
}

bool gp_drift_measure(gp_drift *drift, gp_tune_trial *trial, gp_error *error)
{
    gp_tuning *tuning = drift->tuning;
    observation seen = {.trial = tuning->trial_count};
    if ((drift->level_count == 0 && !gp_drift_warm_up(drift, error)) ||
        !observe(drift, trial, &seen, error))
        return false;
    if (!drift->has_control && trial->status == GP_TUNE_OK &&
        !start_control(drift, trial, &seen, error))
        return false;
    if (seen.after == 0 || tuning->fatal)
        return true;
    /* At once, so that the search is not led astray. */
    if (trial->status == GP_TUNE_OK && is_at_edge_of_spell(drift, &seen) &&
        may_have_lost_to_spell(drift, trial, &seen) && !observe(drift, trial, &seen, error))
        return false;
    return GP_APPEND(tuning->bench->space.arena, drift->observations, drift->observation_count,
                     seen) ||
           gp_fail_memory(error);
}

static bool correct_all(gp_drift *drift, gp_error *error)
{
    gp_tuning *tuning = drift->tuning;
    for (size_t i = 0; i < drift->observation_count; i++) {
        gp_tune_trial *trial = &tuning->trials[drift->observations[i].trial];
        if (trial->status != GP_TUNE_OK)
            continue;
        double before = trial->cost.median;
        trial->cost = corrected(drift, &drift->observations[i]);
        if (fabs(trial->cost.median - before) > NOTABLE_FRACTION * fabs(before) &&
            !gp_record_trial(tuning, trial, error))
            return false;
    }
    gp_find_leader(tuning);
    return true;
}

/* A timeout is dear to repeat, so one slow run of the control is not reason enough. */
static bool ran_in_spell(const gp_drift *drift, const gp_tune_trial *trial, const observation *seen)
{
    double then = trial->status == GP_TUNE_OK ? slowest_level(drift, seen) : level_of(drift, seen);
    return then > SPELL_RATIO * smoothed_level(drift, drift->level_count - 1);
}

bool gp_drift_revisit(gp_drift *drift, gp_error *error)
{
    gp_tuning *tuning = drift->tuning;
    for (int pass = 0; drift->observation_count > 0 && pass < REVISITS; pass++) {
        if (!read_level(drift, error) || !correct_all(drift, error))
            return false;
        for (size_t i = 0; i < drift->observation_count && can_run_control(drift); i++) {
            observation *seen = &drift->observations[i];
            gp_tune_trial *trial = &tuning->trials[seen->trial];
            if (!ran_in_spell(drift, trial, seen) || !may_have_lost_to_spell(drift, trial, seen))
                continue;
            if (!observe(drift, trial, seen, error) ||
                !(trial->status == GP_TUNE_OK ? gp_record_trial : gp_record_failure)(tuning, trial,
                                                                                     error))
                return false;
        }
    }
    return correct_all(drift, error);
}

bool gp_drift_is_unsteady(const gp_drift *drift)
{
    double limit = fastest_level(drift) * SPELL_RATIO;
    for (size_t i = 0; i < drift->level_count; i++)
        if (smoothed_level(drift, i) > limit)
            return true;
    return drift->never_settled;
}
