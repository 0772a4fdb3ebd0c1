/* Where jobs run, and how the runs are judged. */
#ifndef CLI_EXECUTOR_OPTIONS_H
#define CLI_EXECUTOR_OPTIONS_H

#include "cli/command.h"
#include "judge/verdict.h"
#include "reduce/reduce.h"

/* --on and --timeout, for every command that runs jobs. */
typedef struct {
    gp_texts on;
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

/* The options that say how a job is judged, for `interesting`, `reduce` and `fuzz`. */
typedef struct {
    const char *through;
    gp_texts kinds;
    const char *signature;
    int recondition;
    int64_t loop_budget;
    int64_t step_limit;
    bool no_reference;
} cli_judge_options;

extern const cli_option cli_judge_option_table[];

/* A judge and what it borrows. It starts as {0}, and must not move once it is open. */
typedef struct {
    gp_judge judge;
    gp_executors executors;
    regex_t signature;
} cli_judge;

/*
 * Unless it has executors already, it gets those that --on names, or else all devices. With
 * --through it gets the tool before each that is named, or else before the reference.
 */
bool cli_judge_open(const cli_judge_options *options, const cli_executor_options *executors,
                    cli_judge *opened, gp_error *error);

/* Also after a failed open. */
void cli_judge_close(cli_judge *opened);

/* The options of `reduce` and `fuzz` that say who else is asked about a failure. */
typedef struct {
    const char *switches;
    bool no_witnesses;
} cli_witness_options;

extern const cli_option cli_witness_option_table[];

/* Starts the options of a reduction with these. */
bool cli_reduce_options(gp_arena *arena, const cli_witness_options *options,
                        gp_reduce_options *reducing, gp_error *error);

#endif
