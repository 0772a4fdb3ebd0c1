/* The benches that run something: a job, or an outside program. */
#ifndef GP_TUNE_BENCH_KINDS_H
#define GP_TUNE_BENCH_KINDS_H

#include "executor/executor.h"
#include "load/recipe.h"
#include "tune/bench/bench.h"

/*
 * Runs a job's configurations on a device. Takes over the recipe's space, and borrows the recipe
 * and the executor, whose process it starts to learn the device's name. Nothing is compiled or run
 * yet. `timeout` bounds one run. NULL on failure.
 */
gp_bench *gp_job_bench_create(gp_arena *arena, const gp_recipe *recipe, gp_executor *executor,
                              double timeout, gp_error *error);

/* A cost that an outside program prints. */
typedef struct {
    const char *pattern; /* a POSIX extended expression, in which \d is a digit */
    bool is_score;       /* higher is better; otherwise a time, in milliseconds unless it says */
} gp_metric;

/* Fails if the pattern is no such expression. */
bool gp_metric_check(const gp_metric *metric, gp_error *error);

/* Adds the cost in a program's output, or else in its errors; without one the measurement fails. */
bool gp_metric_read(const gp_metric *metric, const char *output, const char *errors,
                    gp_measurement *measurement, gp_error *error);

/* gp_words_split for `--command`. It also refuses no words, and NAME=VALUE as the program. */
bool gp_command_line_split(gp_arena *arena, const char *text, gp_texts *line, gp_error *error);

/*
 * The words, ending with NULL, with each {NAME} of a parameter or size replaced. Other braces stay,
 * and a value is never split or searched again. NULL when memory runs out.
 */
const char **gp_command_line_fill(gp_arena *arena, const gp_texts *line, const gp_space *space,
                                  const gp_point *point);

/* A bench that runs an outside program. The program checks itself: exit status 0 means correct. */
typedef struct {
    const char *command;
    gp_metric metric; /* without a pattern, the cost is wall time */
    double timeout;
} gp_command_options;

/* Takes over a space that has its parameters. NULL on failure. */
gp_bench *gp_command_bench_create(const gp_space *space, const gp_command_options *options,
                                  gp_error *error);

#endif
