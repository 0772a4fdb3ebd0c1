/*
 * The state of one reduction: the smallest failing job so far, and the judging of candidates.
 * Failure is sticky: once a search has ended, as at its deadline, nothing here changes it.
 */
#ifndef GP_REDUCE_SEARCH_H
#define GP_REDUCE_SEARCH_H

#include <pthread.h>

#include "base/map.h"
#include "base/pool.h"
#include "judge/verdict.h"
#include "reduce/needs.h"
#include "reduce/passes/pass.h"
#include "reduce/reduce.h"

/* The failure that a reduction must keep, so that it cannot drift to another bug. */

typedef struct {
    gp_judge judge; /* for candidates; it has no drivers */
    gp_failure failure;
    const char *culprit;   /* NULL where drivers only differ, and none is known to be wrong */
    const char *driver;    /* the culprit's, or NULL: a queue or a command may lead to several */
    const char *signature; /* of a crash, or NULL */
    bool is_defined;       /* the reference found the input so, and must find each candidate so */
    bool holds_blocks;     /* each buffer is as large as its block, which a job file needs */

    gp_executor *drivers[2]; /* the culprit, or the two that differ */
    size_t driver_count;
} gp_pin;

gp_pin gp_pin_failure(gp_arena *scratch, const gp_judge *judge, const gp_verdict *verdict,
                      const gp_run *culprit);

/* Whether a candidate is worth a verdict. */
bool gp_pin_admits(const gp_pin *pin, gp_arena *scratch, const gp_job *job);

/* The run that shows the pinned failure, or NULL. */
const gp_run *gp_pin_find(const gp_pin *pin, const gp_verdict *verdict);

/* flow.c: which of a candidate's wrong values are those of the failure being reduced. */

typedef struct {
    uint32_t resource;
    uint64_t offset;
    uint64_t expected; /* both are hashes */
    uint64_t actual;
} gp_wrong_value;

typedef struct {
    gp_wrong_value items[GP_DIFFERENCES_KEPT];
    size_t count;
} gp_wrong_values;

gp_wrong_values gp_wrong_values_of(const gp_run *run);

/*
 * Those of `values` that one edit can have made of the earlier ones. An erratic bug gives garbage,
 * which any edit may change.
 */
gp_wrong_values gp_wrong_values_kept(const gp_wrong_values *earlier, const gp_wrong_values *values,
                                     bool is_erratic);

/* How large a job is, compared in this order. Each step makes it less, so a reduction ends. */
typedef struct {
    uint64_t instructions; /* weighted, so that a constant is smaller than a computation */
    uint64_t words;
    uint64_t work; /* steps, workgroups, invocations and bytes, added up */
} gp_measure;

/* A job that shows the pinned failure. */
typedef struct gp_case {
    gp_job job; /* normalised; later cases borrow from it */
    gp_measure measure;
    gp_verdict verdict;
    const gp_run *culprit;
    gp_wrong_values wrong;
    gp_wrong_values followed; /* once it has been the best: those that descend from the input's */
    bool is_refused;          /* a control fails it */
    gp_arena *job_arena;
    gp_arena *verdict_arena; /* freed, with `culprit` set to NULL, once nobody can want it */
} gp_case;

typedef struct gp_search {
    gp_arena *arena;
    gp_reduce_options options;
    gp_pin pin;
    gp_passes held_passes; /* for the judges, if they test spirv-opt */
    double deadline;
    gp_reduction_end end; /* the search goes on while this is GP_REDUCTION_COMPLETE */
    gp_error trouble;     /* why it does not */

    gp_case *best;
    gp_case **path; /* each case that has been the best, from the input on */
    size_t path_length;
    size_t shader;       /* the one being reduced */
    bool keep_dead_code; /* the failure goes when it does */
    bool keeps_names;    /* and lines: a tool's failure goes when they do */
    bool is_thorough;    /* no candidate is ruled out by `needs` */
    bool is_erratic;     /* the wrong values may change with any edit */

    gp_witness *witnesses;
    size_t witness_count;
    gp_executors opened;      /* owns the drivers that are not the judge's */
    gp_executors tools;       /* owns spirv-opt, which is the last witness if it is one */
    const gp_case *witnessed; /* the result that they ran last */
    double witness_seconds;   /* that they needed for the input */

    gp_pool *pool;
    gp_executors *copies; /* by thread; the first is empty, for that thread has the pin's drivers */
    pthread_mutex_t lock; /* over `arena` and the rest, while candidates are being judged */
    gp_map seen;          /* a fingerprint -> what came of it: see search.c */
    gp_needs needs;
    gp_case **cases;
    size_t case_count;
    size_t stale_count; /* so many of the first cases have to be judged again if they come up */
    size_t judged;
} gp_search;

/* NULL on failure, and for a job that does not validate. */
gp_search *gp_search_create(const gp_judge *judge, const gp_verdict *verdict, const gp_run *culprit,
                            const gp_reduce_options *options, gp_error *error);
void gp_search_destroy(gp_search *search);

/* Ends the search unless `ok`, for the reason that is in its `trouble`. Gives `ok` back. */
bool gp_search_check(gp_search *search, bool ok);

/* One candidate in the making, on any thread. */
typedef struct {
    const gp_search *search;
    const void *context; /* of the candidates */
    size_t index;        /* among them */
    const char *stage;   /* starts as theirs */
    gp_job *job;         /* starts as a shallow copy of the best */
    gp_moves moves;      /* in `arena`, if the maker knows them */
    gp_arena *arena;     /* for what the job keeps */
    gp_arena *scratch;
    gp_error *error;
} gp_draft;

/* If it fails because of its input, the candidate is passed over. */
typedef bool gp_candidate_maker(gp_draft *draft);

typedef struct {
    const char *stage; /* as progress names it */
    gp_candidate_maker *make;
    const void *context;
    size_t count;
    bool finds_any_size; /* one that is no smaller than the best can be found, but not taken */
} gp_candidates;

/*
 * Finds the first candidate that is smaller than the best and shows the same bug, whatever the
 * number of threads, and makes it the best. Gives its index, or else the count.
 */
size_t gp_search_try(gp_search *search, gp_candidates candidates);

/* The shader being reduced, as the best case has it. */
gp_spirv gp_search_code(const gp_search *search);

/* Puts `code`, normalised, in place of the shader being reduced. */
bool gp_draft_set_code(gp_draft *draft, gp_spirv code);

/* descent.c: the same for the result of an edit. */
bool gp_draft_finish_edit(gp_draft *draft, gp_edit *edit);

/*
 * Judges the best case again, in fresh processes if asked. If the failure does not hold, or a
 * control fails too, it goes back along the path to a late case where all is well. The best then
 * has the new verdict. If there is no such case, it returns false and nothing changes.
 */
bool gp_search_review(gp_search *search, const gp_judge *judge, bool fresh);

/* witnesses.c: lists the witnesses, and lets their drivers load meanwhile. */
bool gp_witnesses_find(gp_search *search, const gp_judge *judge, const gp_verdict *verdict,
                       gp_error *error);

/* Has all run the best case. True if one fails it but passes the input, and so becomes a control.
 */
bool gp_witnesses_see_drift(gp_search *search);

/* False too if the search ends. */
bool gp_controls_pass(gp_search *search, const gp_case *tried);

/* Whether spirv-opt is a witness, and gives the right values for the best case. */
bool gp_witnesses_clear_spirv_opt(const gp_search *search);

/* In instructions. One of up to this size is quick to compile, and is worth polishing. */
enum {
    GP_SMALL_MODULE = 150,
};

/* The ways in which a search's best case is made smaller. */

/* descent.c: removes dead code, or learns that the failure needs some. */
void gp_reduce_dead_code(gp_search *search);

/*
 * descent.c: for each pass in a list that ends in NULL, edits all its sites at once, then halves of
 * them, down to `most_parts` parts.
 */
#define GP_EACH_SITE SIZE_MAX /* no halves: all at once, then one by one */
void gp_reduce_by_passes(gp_search *search, const gp_pass *const *passes, size_t most_parts);

/*
 * descent.c: edits all sites of each pass in several such lists, and judges only the result.
 * Failing that, it does without the last list, and so on.
 */
void gp_reduce_by_sequence(gp_search *search, const char *name, const gp_pass *const *const *lists,
                           size_t count);

/* inputs.c: drops steps, and with them shaders. */
void gp_reduce_steps(gp_search *search);

/* inputs.c: shrinks dispatches, buffers and images. */
void gp_reduce_sizes(gp_search *search);

/* spirv_reduce.c: lets spirv-reduce, from PATH, propose candidates. */
void gp_reduce_by_spirv_reduce(gp_search *search);

#endif
