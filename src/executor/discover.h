/* The devices of this machine. */
#ifndef GP_EXECUTOR_DISCOVER_H
#define GP_EXECUTOR_DISCOVER_H

#include "executor/executor.h"
#include "executor/manifests.h"

typedef enum {
    GP_DISCOVER_QUICKLY, /* without starting the CPU drivers, which always have one device */
    GP_DISCOVER_FULLY,   /* each has been described, and the reference comes last */
} gp_discovery;

/*
 * One executor for each device, the best first. Drivers are asked all at once, and their workers
 * stay for the jobs to come. A driver that fails is left out. `omissions` may be NULL.
 */
bool gp_executors_discover(gp_discovery depth, gp_executors *executors, gp_omissions *omissions,
                           gp_error *error);

#endif
