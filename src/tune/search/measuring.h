/* How one candidate is measured, verified and recorded. */
#ifndef GP_TUNE_SEARCH_MEASURING_H
#define GP_TUNE_SEARCH_MEASURING_H

#include "tune/search/tuning.h"

/* Asks the bench once. A failure goes into the trial, and a fatal one into the tuning too. */
bool gp_measure_once(gp_tuning *tuning, gp_tune_trial *trial, const gp_sampling *sampling,
                     gp_measurement *measurement, gp_error *error);

/* Checks a candidate, then samples it until its cost is stable or it clearly cannot win. */
bool gp_measure_candidate(gp_tuning *tuning, gp_tune_trial *trial, gp_error *error);

/* A trial that is measured in turns with others. */
typedef struct {
    gp_tune_trial *trial;
    /* A cost for each round, as samples of one turn share their disturbances; NaN if it sat out. */
    double *turns;
    bool is_out;
} gp_contestant;

/* Sets its cost in this round, counted from 0, unless it fails. */
bool gp_take_turn(gp_tuning *tuning, const gp_contestant *contestant, size_t round, bool check,
                  gp_error *error);

/*
 * Sets the cost of each right contestant that has had a turn, with the drift taken out: a round
 * that was slow for all of them counts as a usual one. There are at most GP_MAX_SAMPLES of both.
 */
void gp_estimate_side_by_side(const gp_contestant *contestants, size_t count, size_t rounds);

/* The most samples that one candidate gets. */
size_t gp_most_samples(const gp_tuning *tuning);

/* Has the bench verify a right trial, unless it has. It may then have failed, or be unchecked. */
bool gp_verify_candidate(gp_tuning *tuning, gp_tune_trial *trial, gp_error *error);

/* Writes a trial to the journal. The second is for one that was right before, and tells the user.
 */
bool gp_record_trial(gp_tuning *tuning, const gp_tune_trial *trial, gp_error *error);
bool gp_record_failure(gp_tuning *tuning, const gp_tune_trial *trial, gp_error *error);

/* Whether the time limit has passed. */
bool gp_tuning_is_late(const gp_tuning *tuning);

/* A cost that is worse than `cost` by this fraction of it. */
double gp_cost_with_margin(double cost, double fraction);

/*
 * A machine's speed changes during a search. One fixed configuration, the control, is measured now
 * and then; the other costs are corrected by it, and those of a slow spell are taken again.
 */

/* Lives in the arena of the bench's space; NULL when memory runs out. */
gp_drift *gp_drift_create(gp_tuning *tuning);

/* Measures the trial that will be the tuning's next, at the machine's usual speed. */
bool gp_drift_measure(gp_drift *drift, gp_tune_trial *trial, gp_error *error);

/* A cost on a scale that holds still when the usual speed turns out to be another. */
double gp_drift_steady_cost(const gp_drift *drift, double cost);

/* After the search: measures again what ran in a slow spell, and corrects every cost anew. */
bool gp_drift_revisit(gp_drift *drift, gp_error *error);

/* Runs the control until its cost stops falling. */
bool gp_drift_warm_up(gp_drift *drift, gp_error *error);

/* Measures the control, if that is due. */
bool gp_drift_watch(gp_drift *drift, gp_error *error);

bool gp_drift_is_unsteady(const gp_drift *drift);

/*
 * The finals. The lowest of many noisy costs is partly luck, and clocks drift during a search, so
 * the best few are checked again and measured afresh, taking turns.
 */

/* Replaces the costs of the finalists and the baseline. One that fails now loses its place. */
bool gp_run_finals(gp_tuning *tuning, gp_error *error);

/* Ranks the trials, and verifies the best in turn until one stands, however late it is. */
bool gp_check_winner(gp_tuning *tuning, gp_error *error);

#endif
