#include "tune/bench/bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static int compare_numbers(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return a < b ? -1 : a > b;
}

void gp_sort_numbers(double *numbers, size_t count)
{
    qsort(numbers, count, sizeof *numbers, compare_numbers);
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
    gp_sort_numbers(samples, count);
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

const char *gp_tune_status_name(gp_tune_status status)
{
    static const char *const names[GP_TUNE_STATUS_COUNT] = {
        [GP_TUNE_OK] = "ok",
        [GP_TUNE_WRONG] = "wrong",
        [GP_TUNE_UNWRITTEN] = "unwritten",
        [GP_TUNE_UNDEFINED] = "undefined",
        [GP_TUNE_CRASH] = "crash",
        [GP_TUNE_TIMEOUT] = "timeout",
        [GP_TUNE_DEVICE_LOST] = "device lost",
        [GP_TUNE_FAILED] = "failed",
        [GP_TUNE_UNSUPPORTED] = "unsupported",
    };
    return names[status];
}

gp_estimate gp_cost_as_shown(const gp_estimate *cost, bool is_score)
{
    return is_score ? (gp_estimate){-cost->median, -cost->high, -cost->low, cost->count} : *cost;
}

gp_cost_text gp_cost_format(double shown, bool is_score)
{
    gp_cost_text result;
    if (is_score)
        snprintf(result.text, sizeof result.text, "%.6g", shown);
    else if (fabs(shown) >= 1000)
        snprintf(result.text, sizeof result.text, "%.4g s", shown / 1000);
    else if (fabs(shown) >= 1 || shown == 0)
        snprintf(result.text, sizeof result.text, "%.4g ms", shown);
    else
        snprintf(result.text, sizeof result.text, "%.4g us", shown * 1000);
    return result;
}

double gp_cost_gain(double cost, double other, bool is_score)
{
    if (is_score)
        return cost < 0 && other < 0 ? cost / other : NAN;
    return cost > 0 && other > 0 ? other / cost : NAN;
}

bool gp_bench_is_baseline(const gp_bench *bench, const gp_point *point)
{
    return bench->baseline && memcmp(bench->baseline, point, gp_point_size(&bench->space)) == 0;
}

bool gp_measurement_fail(gp_measurement *measurement, gp_tune_status status, const char *format,
                         ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(measurement->message, sizeof measurement->message, format, arguments);
    va_end(arguments);
    gp_text_make_printable(measurement->message);
    measurement->status = status;
    return false;
}
