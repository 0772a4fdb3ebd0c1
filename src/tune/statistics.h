/* Summing up repeated measurements, whose distribution is skewed and has outliers. */
#ifndef GP_TUNE_STATISTICS_H
#define GP_TUNE_STATISTICS_H

#include <stdbool.h>
#include <stddef.h>

/* The interval holds the true median with 95% confidence; below six samples it is their range. */
typedef struct {
    double median;
    double low;
    double high;
    size_t count;
} gp_estimate;

/* Sorts the samples, of which there are 1 to 1,000. */
gp_estimate gp_estimate_of(double *samples, size_t count);

/* Whether the interval lies within this fraction of the median, on both sides. */
bool gp_estimate_is_within(const gp_estimate *estimate, double fraction);

#endif
