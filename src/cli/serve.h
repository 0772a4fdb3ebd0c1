/* `execute` as an executor for others. Both open the executors and print their own errors. */
#ifndef CLI_SERVE_H
#define CLI_SERVE_H

#include "cli/executor_options.h"

/* --stdio: answers the jobs on standard input until it ends. `validate` is not --no-validate. */
cli_status cli_serve_stdio(const cli_executor_options *options, bool validate);

/* --serve DIR: answers the jobs in a queue until a signal comes. */
cli_status cli_serve_queue(const cli_executor_options *options, const char *directory,
                           bool validate);

#endif
