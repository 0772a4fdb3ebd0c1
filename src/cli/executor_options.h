/* --on and --timeout, for every command that runs jobs. */
#ifndef CLI_EXECUTOR_OPTIONS_H
#define CLI_EXECUTOR_OPTIONS_H

#include "cli/command.h"
#include "executor/executor.h"

typedef struct {
    cli_list on;
    double timeout; /* 0 unless it was given or the command has a default of its own */
} cli_executor_options;

extern const cli_option cli_executor_option_table[];

/* What a command runs on when --on is not given. */
typedef enum {
    CLI_BEST_DEVICE,
    CLI_BEST_DEVICE_OR_REFERENCE, /* the reference comes with a note */
    CLI_ALL_DEVICES,
} cli_default_executors;

/* Gives at least one executor, or fails and says how to get one. */
bool cli_open_executors(const cli_executor_options *options, cli_default_executors otherwise,
                        gp_executors *executors, gp_error *error);

/* --timeout in seconds, or its default. */
double cli_timeout(const cli_executor_options *options);

#endif
