/* A cost that an outside program prints. */
#ifndef GP_TUNE_METRIC_H
#define GP_TUNE_METRIC_H

#include "tune/bench.h"

typedef struct {
    const char *pattern; /* a POSIX extended expression, in which \d is a digit */
    bool is_score;       /* higher is better; otherwise a time, in milliseconds unless it says */
} gp_metric;

/* Fails if the pattern is no such expression. */
bool gp_metric_check(const gp_metric *metric, gp_error *error);

/* Adds the cost in a program's output, or else in its errors; without one the measurement fails. */
bool gp_metric_read(const gp_metric *metric, const char *output, const char *errors,
                    gp_measurement *measurement, gp_error *error);

#endif
