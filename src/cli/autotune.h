/* What the files of autotune share. */
#ifndef CLI_AUTOTUNE_H
#define CLI_AUTOTUNE_H

#include "base/output.h"
#include "cli/executor_options.h"
#include "cli/job_options.h"
#include "tune/entry.h"

/* autotune's options, and the benches that they describe. */

typedef struct {
    gp_texts settings;
    bool all_shapes;
    gp_texts parameters;
    gp_texts constraints;
    const char *replay;
    double noise;

    int strategy;
    int64_t budget;
    double time;
    int64_t seed;
    const char *shard;
    int64_t repeats;
    int64_t finalists;
    int64_t rounds;

    const char *command;
    const char *metric;
    bool maximize;
    gp_texts baseline;
    const char *device;

    const char *cache;
    const char *name;
    bool force;
    bool resume;

    bool json;
    const char *csv;
    const char *report;

    cli_executor_options executor;
    gp_load_options shader;
} cli_autotune_options;

/* What is tuned: one bench for each combination of the sizes that --set lists. */
typedef struct {
    const cli_autotune_options *options;
    const char *job;       /* NULL with --command or --replay */
    gp_executor *executor; /* likewise */
    bool is_one_of_many;   /* of the executors */
    gp_space sizes;        /* the sizes that --set names, as the parameters of a space */
    gp_space parameters; /* for those of a job that --set and --param name, one choice: the list */
} cli_autotune_subject;

/* Fills `sizes` and `parameters`. */
bool cli_autotune_read_settings(gp_arena *arena, cli_autotune_subject *subject, gp_error *error);

/* Moves the walk, which starts as {0}, to the next point of `sizes`. Without sizes there is one. */
bool cli_autotune_next_shape(const cli_autotune_subject *subject, gp_walk *walk);

/* Makes the bench for one point of `sizes`, and looks it up. */
bool cli_autotune_open(gp_arena *arena, const cli_autotune_subject *subject, const gp_point *sizes,
                       gp_reuse reuse, gp_tune_entry *entry, gp_error *error);

/* "--csv -" makes the file the result. */
bool cli_autotune_prints_result(const cli_autotune_options *options);

/* autotune on several shapes: which they are, and how they compare. */

/* For --all-shapes: adds to the subject's sizes those of its function's other entries. */
bool cli_autotune_add_cached_shapes(gp_arena *arena, cli_autotune_subject *subject,
                                    gp_error *error);

/* Once each shape is tuned: measures their winners at each other's sizes, and reports. */
cli_status cli_autotune_compare_shapes(gp_arena *arena, const cli_autotune_subject *subject);

/* What autotune prints, as text or as JSON. */

/* For gp_tuning_options. The context is the cli_autotune_options. */
void cli_autotune_on_trial(const gp_tuning *tuning, const gp_tune_trial *trial, void *context);
void cli_autotune_on_progress(const gp_tuning *tuning, void *context);

/* The ranked table, the failures and the winner. */
void cli_autotune_print_result(const gp_tune_entry *entry, bool json);

void cli_autotune_print_hit(const gp_tune_entry *entry, bool json);

/* The files that autotune writes besides the cache: --csv and --report. */

typedef struct {
    gp_output csv; /* each has a path only if it was asked for */
    gp_output report;
    gp_paths inputs;
} cli_autotune_files;

/*
 * Names one bench's files, apart from those of other sizes and devices. Fails if one cannot be
 * written, or would replace an input, the cache or one of its companions.
 */
bool cli_autotune_name_files(const cli_autotune_subject *subject, const gp_tune_entry *entry,
                             cli_autotune_files *files, gp_error *error);

/* The same for the report of all shapes, of which `entry` is one. */
bool cli_autotune_name_summary(gp_arena *arena, const cli_autotune_subject *subject,
                               const gp_tune_entry *entry, cli_autotune_files *files,
                               gp_error *error);

bool cli_autotune_write_files(cli_autotune_files *files, const gp_tune_entry *entry,
                              gp_error *error);

#endif
