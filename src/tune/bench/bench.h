/* A bench is something to tune: a job on a device, an outside program, or a table of past times. */
#ifndef GP_TUNE_BENCH_BENCH_H
#define GP_TUNE_BENCH_BENCH_H

#include <stdbool.h>
#include <stddef.h>

#include "base/path.h"
#include "cache/provenance.h"
#include "job/space.h"

/* Summing up repeated measurements, whose distribution is skewed and has outliers. */

enum {
    GP_MAX_SAMPLES = 1000,
};

/* The interval holds the true median with 95% confidence; below six samples it is their range. */
typedef struct {
    double median;
    double low;
    double high;
    size_t count;
} gp_estimate;

void gp_sort_numbers(double *numbers, size_t count);

/* Sorts the samples, of which there are 1 to GP_MAX_SAMPLES. */
gp_estimate gp_estimate_of(double *samples, size_t count);

/* Whether the interval lies within this fraction of the median, on both sides. */
bool gp_estimate_is_within(const gp_estimate *estimate, double fraction);

/* What became of one configuration. */

typedef enum {
    GP_TUNE_OK,
    GP_TUNE_WRONG,
    GP_TUNE_UNWRITTEN,
    GP_TUNE_UNDEFINED, /* the reference found undefined behaviour */
    GP_TUNE_CRASH,
    GP_TUNE_TIMEOUT,
    GP_TUNE_DEVICE_LOST,
    GP_TUNE_FAILED,      /* it does not compile, is invalid, or its program says no */
    GP_TUNE_UNSUPPORTED, /* past the device's limits, and so not really part of the space */
    GP_TUNE_STATUS_COUNT,
} gp_tune_status;

/* A cost is a time in milliseconds, or a score negated: lower is better either way. */
typedef struct {
    gp_point point;
    gp_tune_status status;
    const char *message;   /* one printable line, or "" */
    gp_estimate cost;      /* after a timeout, `low` is the time that it was given */
    size_t rounds;         /* of the finals; if it took part, `cost` comes from them alone */
    bool is_tied;          /* a finalist that could not be told from the winner */
    bool is_outside;       /* a baseline that the space does not allow, which cannot win */
    bool is_checked;       /* the reference has run it, and found no fault */
    const char *unchecked; /* why the reference gave up, or NULL */
} gp_tune_trial;

/* "ok", "device lost" */
const char *gp_tune_status_name(gp_tune_status status);

/* The cost as people know it: a score's sign is turned back. */
gp_estimate gp_cost_as_shown(const gp_estimate *cost, bool is_score);

typedef struct {
    char text[32];
} gp_cost_text;

/* "412 us", "1.25 ms" or a bare score, of a value as it is shown. */
gp_cost_text gp_cost_format(double shown, bool is_score);

/* How many times better `cost` is than `other`; NaN where that means nothing. */
double gp_cost_gain(double cost, double other, bool is_score);

enum {
    GP_MEASUREMENT_MAX_SAMPLES = 8,
};

typedef struct {
    bool check;     /* first see that it is correct */
    size_t samples; /* wanted; a bench for which each is dear may give just one */
    double give_up; /* stop when even the lowest cost is above this; INFINITY: never */
} gp_sampling;

typedef struct {
    gp_tune_status status;
    char message[600];
    bool is_fatal;                            /* no configuration can be judged */
    double costs[GP_MEASUREMENT_MAX_SAMPLES]; /* at least one if the status is OK */
    size_t count;
    bool is_checked; /* by `verify`; if not, the message says why */
} gp_measurement;

/* Each kind of bench has this as its first member, and lives in the arena given to its maker. */
typedef struct gp_bench gp_bench;
struct gp_bench {
    const char *function; /* the cache's name for it */
    const char *source;   /* the path of the shader, script, program or recording; or NULL */
    const char *device;   /* or NULL */
    const char *origin;   /* the path of the job file or the script; NULL if there is none */
    bool has_given_name;  /* the user chose `function`, so projects that use it share it */
    gp_fingerprint fingerprint;
    gp_space space;
    const gp_point *baseline; /* or NULL; the space need not allow it */
    /* Of a baseline that may define the right output, or NULL. It can move while the fingerprint
     * stays, since a parameter's first value stands in for one that the job does not name. */
    const char *baseline_hash;
    bool relies_on_baseline; /* it has been found to define the right output */
    bool is_score;
    bool prints_time;       /* the costs are read from what a program prints */
    bool is_exact;          /* measuring again would give the same cost */
    bool times_blindly;     /* a timed run does not show whether its output was right */
    size_t usual_repeats;   /* the most samples that one candidate is worth */
    double warm_up_seconds; /* the least time that the device takes to raise its clock */
    double timeout;         /* of one run, in seconds */
    const char *clock;      /* what the costs are: "device timestamps" */
    gp_texts caveats;       /* what to tell the user once it has measured */

    /* Fills a zeroed measurement. False with a status is the configuration's failure, and without
     * one an error that ends the run. */
    bool (*measure)(gp_bench *bench, const gp_point *point, const gp_sampling *sampling,
                    gp_measurement *measurement, gp_error *error);

    /* What a program needs to build a right point, from gp_recipe_describe; or NULL. */
    json_t *(*describe)(gp_bench *bench, const gp_point *point, gp_error *error);

    /* Adds the files that a point's measurement has read; with NULL, those known beforehand. */
    bool (*list_files)(const gp_bench *bench, const gp_point *point, gp_paths *files,
                       gp_error *error);
    bool may_write_files; /* some of those may be its own output */
    bool runs_shell;      /* as "sh -c" does, whose files the fingerprint leaves out */

    /* A slower and deeper check, for those who may win; or NULL. It gives no costs. */
    bool (*verify)(gp_bench *bench, const gp_point *point, gp_measurement *measurement,
                   gp_error *error);
};

bool gp_bench_is_baseline(const gp_bench *bench, const gp_point *point);

/* Sets the status and its message. It is false, as gp_fail is. */
bool gp_measurement_fail(gp_measurement *measurement, gp_tune_status status, const char *format,
                         ...) GP_PRINTF(3, 4);

#endif
