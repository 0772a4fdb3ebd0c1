/* How much one candidate is measured. */
#ifndef GP_TUNE_MEASURING_H
#define GP_TUNE_MEASURING_H

#include "tune/tuning.h"

/* Asks the bench once. A failure goes into the trial, and a fatal one into the tuning too. */
bool gp_measure_once(gp_tuning *tuning, gp_tune_trial *trial, const gp_sampling *sampling,
                     gp_measurement *measurement, gp_error *error);

/* Checks a candidate, then samples it until its cost is stable or it clearly cannot win. */
bool gp_measure_candidate(gp_tuning *tuning, gp_tune_trial *trial, gp_error *error);

/* A cost that is worse than `cost` by this fraction of it. */
double gp_cost_with_margin(double cost, double fraction);

#endif
