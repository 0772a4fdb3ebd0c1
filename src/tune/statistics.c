#include "tune/statistics.h"

#include <math.h>
#include <stdlib.h>

static int compare_numbers(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return a < b ? -1 : a > b;
}

/* The number of samples below the true median is binomial, whatever their distribution. This is
 * how many may be cut from each end while each tail stays under 2.5%. */
static size_t count_to_cut(size_t count)
{
    double chance = pow(0.5, (double)count);
    double tail = chance;
    size_t cut = 0;
    for (;; cut++) {
        chance *= (double)(count - cut) / (double)(cut + 1);
        tail += chance;
        if (tail > 0.025)
            return cut;
    }
}

gp_estimate gp_estimate_of(double *samples, size_t count)
{
    qsort(samples, count, sizeof *samples, compare_numbers);
    size_t cut = count_to_cut(count);
    return (gp_estimate){
        .median = samples[(count - 1) / 2] / 2 + samples[count / 2] / 2,
        .low = samples[cut],
        .high = samples[count - 1 - cut],
        .count = count,
    };
}

bool gp_estimate_is_within(const gp_estimate *estimate, double fraction)
{
    double margin = fabs(estimate->median) * fraction;
    return estimate->median - estimate->low <= margin &&
           estimate->high - estimate->median <= margin;
}
