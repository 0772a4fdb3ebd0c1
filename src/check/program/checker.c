/*
 * Dispatches wait in one queue. Several threads inspect them, and one more enters them into the
 * account in the order in which they came, so that the report does not depend on timing. A full
 * queue holds the program back.
 */
#include "check/program/checker.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/interrupt.h"
#include "check/program/confirm.h"

enum {
    LONGEST_QUEUE = 256,
    FEWEST_WORKGROUPS = 2, /* the first and the last */
    PIPELINE_COUNTERS = 4096,
    USUAL_SHARE = 4,
    MOST_TRIALS = 3, /* of one module, for differences that accuse nobody */
    TICK_NS = 100 * 1000 * 1000,
};

static const uint64_t largest_queue = (uint64_t)512 << 20;
static const double trial_timeout = 60;

/* In steps of the reference. A sample's share of the first falls with its number, to a limit, and
 * then with its number among the dispatches of its pipeline. */
static const uint64_t first_sample_steps = (uint64_t)1 << 22;
static const uint64_t least_sample_steps = (uint64_t)1 << 18;
static const uint64_t most_steps = (uint64_t)1 << 30;

/* What goes with a dispatch through the queue. */
typedef struct {
    uint64_t sample_steps;
    gp_inspection inspection;
    bool is_inspected;
    bool has_failed;
    gp_error error;
} task;

typedef struct {
    const gp_program_options *options;

    /* For the thread that keeps the account: */
    gp_ledger ledger;
    gp_confirmer confirmer;
    gp_map trials; /* by module */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    gp_dispatch *first, *last, *next_to_inspect;
    uint64_t size;
    uint32_t seen[PIPELINE_COUNTERS]; /* dispatches, by the hash of their pipeline */
    gp_program_progress progress;
    bool is_closed;
} checker;

/* ---- Inspecting ---- */

static gp_sanitizer_options whole_options(const checker *c, uint32_t threads)
{
    const gp_program_options *options = c->options;
    bool is_limited = !options->checks_all && !options->profile && options->timeout == 0;
    return (gp_sanitizer_options){
        .run = {.timeout = options->timeout, .step_limit = is_limited ? most_steps : UINT64_MAX},
        .threads = threads,
        .has_order_seed = options->has_order_seed,
        .order_seed = options->order_seed,
        .wants_coverage = options->coverage != NULL,
    };
}

static bool inspect(const checker *c, const gp_dispatch *dispatch, task *work)
{
    gp_sanitizer_options options = whole_options(c, 1);
    if (dispatch->sent.kind != GP_LAYER_DISPATCH)
        return true;
    if (!c->options->checks_all) {
        options.run.sampled_workgroups = c->options->sample ?: FEWEST_WORKGROUPS;
        options.run.sample_steps = c->options->sample ? 0 : work->sample_steps;
    }
    return gp_inspect(dispatch, &options, &work->inspection, &work->error);
}

static void *inspect_all(void *context)
{
    checker *c = context;
    pthread_mutex_lock(&c->lock);
    while (c->next_to_inspect || !c->is_closed) {
        gp_dispatch *dispatch = c->next_to_inspect;
        if (!dispatch) {
            pthread_cond_wait(&c->changed, &c->lock);
            continue;
        }
        c->next_to_inspect = dispatch->next;
        task *work = dispatch->data;
        pthread_mutex_unlock(&c->lock);
        if (!c->options->profile)
            work->has_failed = !inspect(c, dispatch, work);
        else if (gp_dispatch_has_job(dispatch) && !dispatch->sent.is_repeat && !work->has_failed)
            work->has_failed =
                !gp_check_limits(dispatch->arena, &dispatch->sent.job, dispatch->name,
                                 c->options->profile, &work->inspection.check, &work->error);
        pthread_mutex_lock(&c->lock);
        work->is_inspected = true;
        pthread_cond_broadcast(&c->changed);
    }
    pthread_mutex_unlock(&c->lock);
    return NULL;
}

/* ---- In the driver's place ---- */

static const gp_sanitized_run *choose_execution(const gp_check *check, uint32_t usual_size)
{
    for (size_t i = 0; i < check->execution_count; i++) {
        if (check->executions[i].subgroup_size == usual_size)
            return &check->executions[i];
    }
    return check->executions;
}

static bool substitute(void *context, gp_dispatch *dispatch, gp_error *error)
{
    const checker *c = context;
    gp_job *job = &dispatch->sent.job;
    uint32_t usual_size = dispatch->device->description.subgroup_size;
    task *work = dispatch->data = GP_NEW(dispatch->arena, task);
    gp_bytes *outputs = GP_NEW_ARRAY(dispatch->arena, gp_bytes, job->resource_count);
    if (!work || !outputs)
        return gp_fail_memory(error);
    gp_sanitizer_options options = whole_options(c, (uint32_t)c->options->threads);
    /* A repeat runs only for its results: at one size, and in one order. */
    if (dispatch->sent.is_repeat && !c->options->checks_all) {
        job->subgroup_sizes = job->subgroup_sizes & usual_size ?: job->subgroup_sizes;
        options.has_order_seed = true;
    }
    work->has_failed = !gp_inspect(dispatch, &options, &work->inspection, &work->error);
    work->inspection.reason = NULL;
    if (work->has_failed || work->inspection.check.execution_count == 0)
        return true;
    const gp_contents *contents = choose_execution(&work->inspection.check, usual_size)->contents;
    for (size_t i = 0; i < job->resource_count; i++) {
        gp_bytes before = job->resources[i].contents;
        if (before.size > 0 && memcmp(before.data, contents[i].bytes.data, before.size) != 0)
            outputs[i] = contents[i].bytes;
    }
    dispatch->done.outputs = outputs;
    dispatch->done.output_count = job->resource_count;
    return true;
}

/* ---- Differences and crashes ---- */

/* Workgroups that a sample left out may have errors, which would excuse the driver. */
static bool inspect_whole(const checker *c, const gp_dispatch *dispatch, task *work)
{
    const gp_check *sample = &work->inspection.check;
    if (!gp_is_sampled(sample) || gp_check_has_errors(sample) ||
        sample->steps / GP_MAX(sample->checked_workgroups, 1) > most_steps / sample->workgroups)
        return true;
    gp_sanitizer_options options = whole_options(c, (uint32_t)c->options->threads);
    options.run.step_limit = UINT64_MAX;
    options.run.timeout = c->confirmer.timeout;
    gp_inspection whole;
    if (!gp_inspect(dispatch, &options, &whole, &work->error))
        return false;
    if (whole.check.outcome == GP_OUTCOME_OK || gp_check_has_errors(&whole.check))
        work->inspection = whole;
    return true;
}

/* A trial is slow, and a module that has been found wanting once needs no other. */
static bool needs_trial(checker *c, const gp_dispatch *dispatch, gp_inspection *inspection)
{
    uint64_t *count = gp_map_insert(&c->trials, &dispatch->module, sizeof dispatch->module, NULL);
    if (gp_ledger_count_again(&c->ledger, GP_KIND_DRIVER_MISMATCH, dispatch))
        return false;
    if (!count || ++*count <= MOST_TRIALS)
        return true;
    if (gp_ledger_count_again(&c->ledger, GP_KIND_UNCONFIRMED_MISMATCH, dispatch))
        return false;
    if (c->options->checks_all)
        return true;
    inspection->agreement = GP_UNCOMPARED;
    inspection->reason = "its module has differed often, and harmlessly; --all judges each time";
    return false;
}

/* `job` is left complete if it has to be saved. */
static bool investigate(checker *c, const gp_dispatch *dispatch, task *work, gp_job *job)
{
    gp_inspection *inspection = &work->inspection;
    bool is_finished = dispatch->fate == GP_FATE_DONE;
    if (is_finished &&
        (inspection->agreement != GP_DIFFERS || !needs_trial(c, dispatch, inspection)))
        return true;
    if (!inspect_whole(c, dispatch, work))
        return false;
    if (!gp_dispatch_has_job(dispatch) || !gp_dispatch_complete_job(dispatch, job, &work->error))
        return !is_finished &&
               gp_confirm_crash(&c->confirmer, dispatch, NULL, inspection, &work->error);
    if (!is_finished)
        return gp_confirm_crash(&c->confirmer, dispatch, job, inspection, &work->error);
    return inspection->agreement != GP_DIFFERS ||
           gp_confirm_mismatch(&c->confirmer, dispatch, job, inspection, &work->error);
}

static void enter(checker *c, const gp_dispatch *dispatch)
{
    task *work = dispatch->data;
    gp_job shown = dispatch->sent.job;
    if (work->has_failed || !investigate(c, dispatch, work, &shown))
        gp_ledger_enter_failure(&c->ledger, dispatch, &work->error);
    else
        gp_ledger_enter(&c->ledger, dispatch, &work->inspection, &shown);
}

static void *enter_all(void *context)
{
    checker *c = context;
    pthread_mutex_lock(&c->lock);
    while (c->first || !c->is_closed) {
        gp_dispatch *dispatch = c->first;
        if (!dispatch || !((const task *)dispatch->data)->is_inspected) {
            pthread_cond_wait(&c->changed, &c->lock);
            continue;
        }
        pthread_mutex_unlock(&c->lock);
        enter(c, dispatch);
        pthread_mutex_lock(&c->lock);
        c->first = dispatch->next;
        c->size -= gp_dispatch_size(dispatch);
        c->progress.waiting--;
        c->progress.checked = c->ledger.account->checked;
        c->progress.findings = c->ledger.account->finding_count;
        gp_dispatch_destroy(dispatch);
        pthread_cond_broadcast(&c->changed);
    }
    pthread_mutex_unlock(&c->lock);
    gp_confirmer_close(&c->confirmer);
    return NULL;
}

/* ---- The queue ---- */

static bool receive(void *context, gp_dispatch *dispatch, gp_error *error)
{
    checker *c = context;
    task *work = dispatch->data = dispatch->data ?: GP_NEW(dispatch->arena, task);
    if (!work) {
        gp_dispatch_destroy(dispatch);
        return gp_fail_memory(error);
    }
    if (c->options->tolerance) {
        dispatch->sent.job.tolerance = *c->options->tolerance;
        dispatch->sent.job.has_given_tolerance = true;
    }
    uint64_t size = gp_dispatch_size(dispatch);
    pthread_mutex_lock(&c->lock);
    while (c->first && (c->progress.waiting >= LONGEST_QUEUE || c->size + size > largest_queue))
        pthread_cond_wait(&c->changed, &c->lock);
    uint32_t *seen = &c->seen[dispatch->sent.pipeline % PIPELINE_COUNTERS];
    *seen += *seen < UINT32_MAX;
    work->sample_steps =
        GP_MAX(first_sample_steps / GP_MAX(*seen, GP_MIN(dispatch->sent.number, USUAL_SHARE)),
               least_sample_steps);
    *(c->first ? &c->last->next : &c->first) = dispatch;
    c->last = dispatch;
    c->next_to_inspect = c->next_to_inspect ?: dispatch;
    c->size += size;
    c->progress.waiting++;
    pthread_cond_broadcast(&c->changed);
    pthread_mutex_unlock(&c->lock);
    return true;
}

static void tick(void *context, uint64_t dispatches)
{
    checker *c = context;
    pthread_mutex_lock(&c->lock);
    c->progress.dispatches = dispatches;
    gp_program_progress progress = c->progress;
    pthread_mutex_unlock(&c->lock);
    c->options->show_progress(&progress);
}

static void close_queue(checker *c)
{
    pthread_mutex_lock(&c->lock);
    c->is_closed = c->progress.has_ended = true;
    pthread_cond_broadcast(&c->changed);
    while (c->first) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec += (until.tv_nsec + TICK_NS) / 1000000000;
        until.tv_nsec = (until.tv_nsec + TICK_NS) % 1000000000;
        pthread_cond_timedwait(&c->changed, &c->lock, &until);
        c->options->show_progress(&c->progress);
    }
    pthread_mutex_unlock(&c->lock);
}

static bool run_with_threads(checker *c, gp_arena *devices, gp_error *error)
{
    const gp_program_options *options = c->options;
    gp_watcher watcher = {{options->checks_all}, NULL, substitute, receive, tick, c};
    if (options->profile) {
        watcher.policy.substitutes = true;
        watcher.policy.profile =
            (gp_bytes){(const uint8_t *)&options->profile->profile, sizeof(gp_profile)};
    }
    size_t count = 0;
    pthread_t *threads = GP_NEW_ARRAY(devices, pthread_t, options->threads + 1);
    if (!threads)
        return gp_fail_memory(error);
    bool ok = gp_program_hold_signals(error);
    while (ok && count <= options->threads) {
        errno = pthread_create(&threads[count], NULL, count == 0 ? enter_all : inspect_all, c);
        ok = errno == 0 || gp_fail_errno(error, "cannot start a thread");
        count += ok;
    }
    ok = ok && gp_program_run(devices, &options->program, &watcher, &c->ledger.account->end, error);
    close_queue(c);
    while (count > 0)
        pthread_join(threads[--count], NULL);
    return ok;
}

bool gp_check_program(gp_arena *arena, const gp_program_options *options, gp_account *account,
                      gp_error *error)
{
    *account = (gp_account){0};
    checker c = {
        .options = options,
        .ledger = {arena, account, options->suppressions, options->coverage, options->store,
                   options->profile, .index.arena = arena},
        .confirmer.timeout = options->timeout > 0 ? options->timeout : trial_timeout,
        .trials.arena = arena,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    gp_arena *devices = gp_arena_create();
    bool ok = devices ? run_with_threads(&c, devices, error) : gp_fail_memory(error);
    if (ok)
        gp_ledger_close(&c.ledger);
    gp_arena_destroy(devices);
    return ok;
}
