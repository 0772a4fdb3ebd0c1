/* A bench that runs an outside program. The program checks itself: exit status 0 means correct. */
#ifndef GP_TUNE_COMMAND_BENCH_H
#define GP_TUNE_COMMAND_BENCH_H

#include "tune/metric.h"

typedef struct {
    const char *command;
    gp_metric metric; /* without a pattern, the cost is wall time */
    double timeout;
} gp_command_options;

/* Takes over a space that has its parameters. NULL on failure. */
gp_bench *gp_command_bench_create(const gp_space *space, const gp_command_options *options,
                                  gp_error *error);

#endif
