/* Takes the input for what a tuned command prints. A cost that is read from it must be finite. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tune/bench/kinds.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const gp_metric metrics[] = {{"time:"}, {"took (.*) in all"}, {"\\d+ GB/s", true}};
    char *output = strndup((const char *)data, size);
    gp_measurement measurement = {0};
    gp_error error;
    const gp_metric *metric = &metrics[size % GP_COUNT(metrics)];
    bool is_read = gp_metric_read(metric, output, "", &measurement, &error);
    if (is_read != (measurement.status == GP_TUNE_OK) ||
        (is_read && (measurement.count != 1 || !isfinite(measurement.costs[0]))))
        abort();
    free(output);
    return 0;
}
