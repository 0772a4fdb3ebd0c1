/* One search, from the first candidate to the winner. */
#ifndef GP_TUNE_SEARCH_TUNING_H
#define GP_TUNE_SEARCH_TUNING_H

#include "tune/search/picker.h"
#include "tune/store/journal.h"

enum {
    GP_TUNING_MAX_REPEATS = GP_MAX_SAMPLES,
    GP_TUNING_MAX_FINALISTS = 64,
    GP_TUNING_MAX_ROUNDS = GP_MAX_SAMPLES,
};

typedef struct gp_tuning gp_tuning;
typedef struct gp_drift gp_drift;

typedef struct {
    gp_strategy strategy;
    uint64_t seed;
    size_t budget;  /* configurations, with those that an earlier run tried in this space */
    double seconds; /* for the search and the finals together, or INFINITY */
    size_t repeats; /* the most samples of one candidate; 0 for the bench's usual number */
    size_t finalists;
    size_t rounds; /* the most that the finals take */

    const gp_journal *journal; /* or NULL */
    bool starts_afresh;        /* take from the journal only what a killed run left */

    /* Either may be NULL. The first is told of each new trial, the second of any step. */
    void (*on_trial)(const gp_tuning *tuning, const gp_tune_trial *trial, void *context);
    void (*on_progress)(const gp_tuning *tuning, void *context);
    void *context;
} gp_tuning_options;

/* It lives in the arena of the bench's space. */
struct gp_tuning {
    gp_bench *bench;
    const gp_tuning_options *options;

    gp_tune_trial *trials; /* in the order of their first measurement */
    size_t trial_count;
    size_t measured; /* configurations that this run tried */
    size_t reused;   /* and that it took from the journal */
    size_t spent;    /* of the budget */
    size_t planned;  /* what `spent` is expected to reach, or SIZE_MAX */
    size_t allowed;  /* configurations in the space, or SIZE_MAX if they are too many to count */
    size_t round;    /* of the finals, once they have begun */
    double best_cost;
    gp_point best_point;
    gp_drift *drift;
    double start;
    double search_seconds; /* spent on choosing candidates */
    const char *fatal;     /* why nothing could be judged, or NULL */

    /* Set at the end. */
    gp_tune_trial **ranking; /* the correct trials, best first; finalists come before the others */
    size_t ranked_count;
    const gp_tune_trial *baseline; /* or NULL */
    bool is_unsteady;              /* the machine's speed varied enough to doubt the winner */
};

/*
 * The ranking is set even on failure, so that an interrupted run can show its best so far. The
 * journal is left unfinished, for the caller to finish once the winner is safe.
 */
bool gp_tune(gp_bench *bench, const gp_tuning_options *options, gp_tuning *tuning, gp_error *error);

/* What the journal holds, ranked, without any measurement. */
bool gp_tuning_recall(gp_bench *bench, const gp_tuning_options *options, gp_tuning *tuning,
                      gp_error *error);

static inline const gp_tune_trial *gp_tuning_winner(const gp_tuning *tuning)
{
    return tuning->ranked_count > 0 ? tuning->ranking[0] : NULL;
}

/* How many times better the winner is than the baseline, or NaN. */
double gp_tuning_gain(const gp_tuning *tuning);

size_t gp_tuning_count_status(const gp_tuning *tuning, gp_tune_status status);

/* Putting a tuning's trials in order, and saying how they stand. */

/* Sets the ranking, the baseline and the ties. After a fatal fault nothing is ranked. */
bool gp_rank_trials(gp_tuning *tuning, gp_error *error);

/* Sets the best cost and its point anew, after costs have changed or a trial has failed. */
void gp_find_leader(gp_tuning *tuning);

/* A point's trial, or the baseline's; NULL if there is none. Valid until a trial is added. */
gp_tune_trial *gp_find_trial(const gp_tuning *tuning, const gp_point *point);
gp_tune_trial *gp_find_baseline(const gp_tuning *tuning);

/* How many places a table shows: the finalists, or else the first few. */
size_t gp_count_shown_places(const gp_tuning *tuning);

/* "tie", "baseline", both, or "". */
const char *gp_tuning_remark(const gp_tuning *tuning, const gp_tune_trial *trial);

/* "1.2 ms (1.1 ms to 1.3 ms), 3.10 times as fast as the baseline (3.7 ms)"; NULL without memory. */
const char *gp_describe_winner(const gp_tuning *tuning);

#endif
