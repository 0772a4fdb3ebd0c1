/* Running the worker that lies inside this program. */
#ifndef GP_EXECUTOR_WORKER_LAUNCH_H
#define GP_EXECUTOR_WORKER_LAUNCH_H

#include <sys/types.h>

#include "base/error.h"

/* Starts a worker as vulkan/worker.h describes. Gives its id, or -1. Any thread may call it. */
pid_t gp_worker_launch(const char *manifest, size_t device, int frames, int chatter,
                       gp_error *error);

#endif
