#include "fuzz/campaign.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/pool.h"
#include "base/text.h"
#include "fuzz/generate/generate.h"
#include "fuzz/known.h"
#include "fuzz/triage.h"
#include "spirv/normalise.h"

/* All the work on one seed, which no other thread sees. It lives in `arena`, but its occurrences
 * must be released. */
typedef struct {
    gp_arena *arena;
    uint64_t seed;
    bool is_repeat; /* it is counted already, with a failure that was only presumed */
    gp_job job;
    gp_passes passes; /* if they are drawn */
    gp_verdict verdict;
    gp_tally_kind ending;
    gp_campaign_tally tally;    /* the times */
    gp_occurrence *occurrences; /* of the failures that count */
    size_t occurrence_count;
} seed_attempt;

static void spend(seed_attempt *attempt, gp_tally_kind on, double seconds)
{
    attempt->tally.of[on] += (uint64_t)(GP_MAX(seconds, 0) * 1e6);
}

/* Generates the shader and judges it. */
static bool attempt_judge(seed_attempt *attempt, const gp_judge *judge, gp_fuzz_features features,
                          gp_error *error)
{
    static const gp_tally_kind endings[] = {
        [GP_VERDICT_INTERESTING] = GP_TALLY_FAILED,
        [GP_VERDICT_AGREED] = GP_TALLY_PASSED,
        [GP_VERDICT_FLAKY] = GP_TALLY_FLAKY,
        [GP_VERDICT_OTHER_FAILURE] = GP_TALLY_IGNORED,
        [GP_VERDICT_UNCOMPARED] = GP_TALLY_INCONCLUSIVE,
        [GP_VERDICT_UNFIT] = GP_TALLY_INCONCLUSIVE,
        [GP_VERDICT_UNJUDGED] = GP_TALLY_UNSUPPORTED,
    };
    double started = gp_now();
    if (!gp_generate(attempt->arena, attempt->seed, &(gp_generator_options){features},
                     &attempt->job, error))
        return false;
    double generated = gp_now();
    /* Drivers get the normal form, so with that as the input only one module is validated. */
    gp_spirv *code = &attempt->job.shaders[0].code;
    if (!gp_judge_tests_tool(judge) && !gp_spirv_normalise(attempt->arena, *code, code, error))
        return false;
    if (!gp_judge_job(attempt->arena, judge, &attempt->job, &attempt->verdict, error))
        return false;
    attempt->ending = endings[attempt->verdict.kind];
    spend(attempt, GP_TALLY_GENERATING, generated - started);
    spend(attempt, GP_TALLY_JUDGING, gp_now() - generated - attempt->verdict.driver_seconds);
    spend(attempt, GP_TALLY_RUNNING, attempt->verdict.driver_seconds);
    return true;
}

/*
 * Describes a failure, and reduces it unless the campaign's state, which may be NULL, accounts for
 * it. One that a fresh process does not repeat gives no occurrence.
 */
static bool examine_one(seed_attempt *attempt, const gp_judge *judge, const gp_run *culprit,
                        const gp_campaign_state *state, const gp_reduce_options *options,
                        gp_error *error)
{
    gp_arena *arena = attempt->arena;
    gp_occurrence *occurrence = GP_PUSH(arena, attempt->occurrences, attempt->occurrence_count);
    if (!occurrence)
        return gp_fail_memory(error);
    if (!gp_occurrence_begin(arena, attempt->seed, culprit, occurrence, error) ||
        (state && !gp_occurrence_slice(arena, &attempt->verdict, culprit, occurrence, error)))
        return false;
    if (state && gp_triage_likeliest(state, occurrence))
        return true;
    if (!gp_occurrence_reduce(arena, judge, &attempt->verdict, culprit, options, occurrence, error))
        return false;
    if (!occurrence->reduction.is_confirmed) {
        gp_occurrence_release(occurrence);
        attempt->occurrence_count--;
    }
    return true;
}

static bool attempt_hangs(const seed_attempt *attempt)
{
    for (size_t i = 0; i < attempt->verdict.run_count; i++) {
        if (attempt->verdict.runs[i].failure == GP_FAILURE_TIMEOUT)
            return true;
    }
    return false;
}

enum {
    SECONDS_BETWEEN_SAVES = 1,
    /* A failure found as the time runs out is still worth a report. */
    LEAST_REDUCTION_SECONDS = 5,
    /* A shorter run may reduce as if it took so long, or its first failures would be presumed. */
    LEAST_SHARED_SECONDS = 300,
    /* Drivers keep a little of every shader that they compile. */
    SEEDS_PER_PROCESS = 500,
};

typedef struct {
    const gp_judge *judge;
    const gp_campaign_options *options;
    gp_campaign_setup setup;
    gp_seed_set done_before;
    gp_seed_set to_repeat;
    gp_finding *known; /* to enter the state with the next save */
    size_t known_count;
    double deadline;

    pthread_mutex_t lock; /* over the rest, and the listener */
    uint64_t next_seed;
    gp_arena *unsaved_arena;
    gp_seed_set unsaved;
    gp_campaign_tally unsaved_tally;
    gp_campaign_tally tally; /* of this run */
    double last_save;
    gp_campaign_progress progress;
    bool has_failed;
    gp_error error;
} campaign;

/* ---- Saving ---- */

static void add_tally(gp_campaign_tally *sum, const gp_campaign_tally *more)
{
    for (int kind = 0; kind < GP_TALLY_COUNT; kind++)
        sum->of[kind] += more->of[kind];
}

static bool enter_occurrences(campaign *c, const seed_attempt *attempt, gp_campaign_state *state,
                              gp_error *error)
{
    for (size_t i = 0; i < attempt->occurrence_count; i++) {
        const gp_occurrence *occurrence = &attempt->occurrences[i];
        if ((attempt->is_repeat && !gp_triage_retract(state, occurrence)) ||
            gp_triage_count(attempt->arena, state, occurrence) || !occurrence->is_reduced)
            continue;
        if (!GP_APPEND(attempt->arena, state->findings, state->finding_count,
                       gp_triage_finding_of(occurrence)))
            return gp_fail_memory(error);
        if (!gp_fuzz_write_finding(attempt->arena, c->options->directory, state,
                                   &attempt->verdict.prepared, &occurrence->reduction, error))
            return false;
    }
    return true;
}

static bool enter_hangs(const seed_attempt *attempt, gp_campaign_state *state, gp_error *error)
{
    for (size_t i = 0; !attempt->is_repeat && i < attempt->verdict.run_count; i++) {
        const gp_run *run = &attempt->verdict.runs[i];
        if (run->failure == GP_FAILURE_TIMEOUT &&
            !gp_triage_count_hang(attempt->arena, state, run->report.executor, attempt->seed))
            return gp_fail_memory(error);
    }
    return true;
}

static bool enter_unsaved(campaign *c, gp_arena *arena, gp_campaign_state *state, gp_error *error)
{
    for (size_t i = 0; i < c->unsaved.count; i++) {
        if (!gp_seed_set_add(arena, &state->done, c->unsaved.ranges[i]))
            return gp_fail_memory(error);
    }
    add_tally(&state->tally, &c->unsaved_tally);
    return gp_known_enter(arena, c->known, c->known_count, state) || gp_fail_memory(error);
}

static bool update_state(campaign *c, gp_arena *arena, const seed_attempt *attempt,
                         gp_campaign_state *state, gp_error *error)
{
    const gp_campaign_options *options = c->options;
    gp_fuzz_remove_draft(arena, options->directory);
    if (!gp_campaign_state_read(arena, options->directory, &c->setup, state, error))
        return false;
    size_t before = state->finding_count;
    if ((attempt &&
         !(enter_occurrences(c, attempt, state, error) && enter_hangs(attempt, state, error))) ||
        !enter_unsaved(c, arena, state, error) ||
        !gp_campaign_state_write(arena, options->directory, state, error))
        return false;
    for (size_t i = before; i < state->finding_count; i++)
        options->listener.on_finding(options->listener.context, &state->findings[i]);
    c->progress.failed = state->tally.of[GP_TALLY_FAILED];
    c->progress.findings = state->finding_count;
    return true;
}

/*
 * A seed and its failures enter the state in one write, so a kill loses or doubles no count. If
 * the write fails, the seeds are left to be done again. `attempt` may be NULL.
 */
static bool save(campaign *c, gp_arena *arena, const seed_attempt *attempt,
                 gp_campaign_state *state, gp_error *error)
{
    int lock = gp_campaign_state_lock(arena, c->options->directory, error);
    bool ok = lock >= 0 && update_state(c, arena, attempt, state, error);
    if (lock >= 0)
        gp_campaign_state_unlock(lock);
    gp_arena_reset(c->unsaved_arena);
    c->unsaved = (gp_seed_set){0};
    c->known_count = 0;
    c->unsaved_tally = (gp_campaign_tally){0};
    c->last_save = gp_now();
    return ok;
}

/* ---- One thread's work ---- */

static bool claim_seed(campaign *c, seed_attempt *attempt)
{
    pthread_mutex_lock(&c->lock);
    uint64_t undone = gp_seed_set_skip(&c->done_before, c->next_seed);
    attempt->seed = GP_MIN(undone, gp_seed_set_next(&c->to_repeat, c->next_seed));
    attempt->is_repeat = attempt->seed < undone;
    c->next_seed = attempt->seed + 1;
    bool goes_on = !c->has_failed && attempt->seed <= c->options->seeds.last;
    pthread_mutex_unlock(&c->lock);
    return goes_on && !gp_interrupted() && gp_now() < c->deadline;
}

static void count_reducing(campaign *c, int change)
{
    pthread_mutex_lock(&c->lock);
    c->progress.reducing += (size_t)change;
    c->options->listener.on_progress(c->options->listener.context, &c->progress);
    pthread_mutex_unlock(&c->lock);
}

static bool is_within_share(campaign *c)
{
    pthread_mutex_lock(&c->lock);
    double total = gp_tally_seconds(&c->tally);
    double reducing = (double)c->tally.of[GP_TALLY_REDUCING] / 1e6;
    pthread_mutex_unlock(&c->lock);
    double limit = c->options->time_limit;
    double least = (limit > 0 ? GP_MIN(limit, LEAST_SHARED_SECONDS) : LEAST_SHARED_SECONDS) *
                   (double)c->options->threads;
    return c->options->reduce_all || reducing < c->options->reduction_share * GP_MAX(total, least);
}

static bool examine(campaign *c, const gp_judge *judge, seed_attempt *attempt, gp_error *error)
{
    const gp_campaign_options *options = c->options;
    gp_campaign_state state;
    bool may_presume = !is_within_share(c);
    if (may_presume &&
        !gp_campaign_state_read(attempt->arena, options->directory, &c->setup, &state, error))
        return false;
    double left = GP_MAX(c->deadline - gp_now(), LEAST_REDUCTION_SECONDS);
    gp_reduce_options reducing = options->reducing;
    reducing.time_limit = GP_MIN(reducing.time_limit, left);
    count_reducing(c, 1);
    double started = gp_now();
    bool ok = true;
    for (size_t i = 0; ok && i < attempt->verdict.run_count; i++) {
        const gp_run *run = &attempt->verdict.runs[i];
        ok = !run->counts ||
             examine_one(attempt, judge, run, may_presume ? &state : NULL, &reducing, error);
    }
    if (attempt->occurrence_count == 0)
        attempt->ending = GP_TALLY_FLAKY;
    spend(attempt, GP_TALLY_REDUCING, gp_now() - started);
    count_reducing(c, -1);
    return ok;
}

static bool record(campaign *c, const seed_attempt *attempt, gp_error *error)
{
    const gp_campaign_listener *listener = &c->options->listener;
    if (!gp_seed_set_add(c->unsaved_arena, &c->unsaved,
                         (gp_seed_range){attempt->seed, attempt->seed}))
        return gp_fail_memory(error);
    add_tally(&c->unsaved_tally, &attempt->tally);
    add_tally(&c->tally, &attempt->tally);
    c->unsaved_tally.of[attempt->ending] += !attempt->is_repeat;
    c->progress.done += !attempt->is_repeat;
    c->progress.done_now++;
    listener->on_seed(listener->context, attempt->seed, attempt->ending,
                      gp_verdict_summary(attempt->arena, &attempt->verdict));
    listener->on_progress(listener->context, &c->progress);

    bool is_due = attempt->occurrence_count > 0 || attempt_hangs(attempt) ||
                  gp_now() > c->last_save + SECONDS_BETWEEN_SAVES;
    gp_campaign_state state;
    return !is_due || save(c, attempt->arena, attempt, &state, error);
}

static bool find_spirv_opt(const gp_judge *judge, const gp_spirv_opt **spirv_opt, gp_error *error)
{
    *spirv_opt = NULL;
    if (gp_judge_tests_tool(judge) && !gp_tool_as_spirv_opt(judge->drivers[0], spirv_opt, error))
        return false;
    return *spirv_opt ||
           gp_fail(error, GP_ERROR_INPUT, "--random-passes needs --through spirv-opt");
}

static bool draw_passes(seed_attempt *attempt, gp_judge *judge, gp_error *error)
{
    const gp_spirv_opt *spirv_opt;
    judge->passes = &attempt->passes;
    return find_spirv_opt(judge, &spirv_opt, error) &&
           gp_spirv_opt_draw(attempt->arena, spirv_opt, attempt->seed, &attempt->passes, error);
}

static bool do_seed(campaign *c, gp_judge judge, seed_attempt *attempt, gp_error *error)
{
    if ((c->options->draws_passes && !draw_passes(attempt, &judge, error)) ||
        !attempt_judge(attempt, &judge, c->options->features, error) ||
        (attempt->ending == GP_TALLY_FAILED && !examine(c, &judge, attempt, error)))
        return gp_fail_in(error, "seed %" PRIu64, attempt->seed);
    pthread_mutex_lock(&c->lock);
    bool ok = record(c, attempt, error);
    pthread_mutex_unlock(&c->lock);
    return ok;
}

static bool do_seeds(campaign *c, const gp_judge *judge, gp_error *error)
{
    gp_arena *arena = gp_arena_create();
    bool ok = arena || gp_fail_memory(error);
    for (uint64_t count = 1; ok; count++) {
        seed_attempt attempt = {arena};
        if (!claim_seed(c, &attempt))
            break;
        ok = do_seed(c, *judge, &attempt, error);
        for (size_t i = 0; i < attempt.occurrence_count; i++)
            gp_occurrence_release(&attempt.occurrences[i]);
        gp_arena_reset(arena);
        for (size_t i = 0; count % SEEDS_PER_PROCESS == 0 && i < judge->driver_count; i++)
            gp_executor_restart(judge->drivers[i]);
    }
    gp_arena_destroy(arena);
    return ok;
}

static void work(void *context, size_t item, size_t thread)
{
    (void)item;
    campaign *c = context;
    gp_judge judge = *c->judge;
    const gp_executors originals = {(gp_executor **)judge.drivers, judge.driver_count};
    gp_executors copies = {0};
    gp_error error;
    bool ok = thread == 0 || gp_executors_copy(&originals, &copies, &error);
    if (thread != 0)
        judge.drivers = copies.items;
    ok = ok && do_seeds(c, &judge, &error);
    gp_executors_close(&copies);

    pthread_mutex_lock(&c->lock);
    if (!ok && !c->has_failed && !gp_interrupted()) {
        c->has_failed = true;
        c->error = error;
    }
    pthread_mutex_unlock(&c->lock);
}

/* ---- Setting up ---- */

bool gp_campaign_features(const gp_judge *judge, gp_fuzz_features *features, gp_error *error)
{
    *features = 0;
    for (size_t i = 0; i < judge->driver_count; i++)
        gp_executor_warm_up(judge->drivers[i]);
    for (size_t i = 0; i < judge->driver_count; i++) {
        const gp_device *device = gp_executor_device(judge->drivers[i], error);
        if (!device)
            return false;
        if (!gp_executor_is_reference(judge->drivers[i]))
            *features |= gp_fuzz_features_of(device);
    }
    return true;
}

bool gp_campaign_stored_features(gp_arena *arena, const char *directory, gp_fuzz_features *features,
                                 gp_error *error)
{
    gp_campaign_state state;
    if (!gp_campaign_state_read(arena, directory, NULL, &state, error))
        return false;
    const char *stored = state.setup.parts[GP_SETUP_FEATURES];
    return !stored || gp_fuzz_features_parse(stored, features, error) ||
           gp_fail_in(error, "%s/" GP_CAMPAIGN_FILE, directory);
}

static bool describe_drivers(const gp_judge *judge, gp_buffer *out, gp_error *error)
{
    for (size_t i = 0; i < judge->driver_count; i++) {
        const gp_device *device = gp_executor_device(judge->drivers[i], error);
        if (!device)
            return false;
        if (!gp_executor_is_reference(judge->drivers[i]))
            gp_buffer_printf(out, "%s%s: %s", out->size ? "; " : "",
                             gp_executor_name(judge->drivers[i]), device->driver);
    }
    return true;
}

static bool describe_setup(gp_arena *arena, campaign *c, gp_error *error)
{
    gp_buffer parts[GP_SETUP_COUNT] = {{0}};
    gp_buffer_printf(&parts[GP_SETUP_GENERATOR], "version %d", GP_GENERATOR_VERSION);
    gp_fuzz_features_write(c->options->features, &parts[GP_SETUP_FEATURES]);
    gp_buffer_add_text(&parts[GP_SETUP_CRITERIA], c->options->criteria);
    bool ok = describe_drivers(c->judge, &parts[GP_SETUP_DRIVERS], error);
    for (int part = 0; part < GP_SETUP_COUNT; part++) {
        const char *text = gp_buffer_finish(&parts[part], arena);
        c->setup.parts[part] = text ? gp_text_copy_printable(arena, text) : NULL;
        ok = ok && (c->setup.parts[part] || gp_fail_memory(error));
    }
    return ok;
}

static bool run_threads(campaign *c, gp_error *error)
{
    gp_seed_range seeds = c->options->seeds;
    uint64_t left =
        seeds.last - seeds.first + 1 - c->progress.done + gp_seed_set_count(&c->to_repeat, seeds);
    size_t threads = (size_t)GP_MAX(GP_MIN(c->options->threads, left), 1);
    gp_pool *pool = gp_pool_create(threads, error);
    if (!pool)
        return false;
    gp_pool_run(pool, threads, work, c);
    gp_pool_destroy(pool);
    return true;
}

static bool run(gp_arena *arena, campaign *c, gp_campaign_state *state, gp_error *error)
{
    const gp_spirv_opt *spirv_opt;
    /* A directory of another campaign is refused before the work of checking earlier findings. */
    if ((c->options->draws_passes && !find_spirv_opt(c->judge, &spirv_opt, error)) ||
        !describe_setup(arena, c, error) ||
        !gp_campaign_state_read(arena, c->options->directory, &c->setup, state, error) ||
        !gp_known_check(arena, c->judge, c->options, &c->known, &c->known_count, error) ||
        !gp_directory_make(c->options->directory, 0777, error) ||
        !save(c, arena, NULL, state, error))
        return false;
    c->done_before = state->done;
    if (c->options->reduce_all && !gp_triage_presumed_seeds(arena, state, &c->to_repeat))
        return gp_fail_memory(error);
    if (c->options->time_limit > 0)
        c->deadline = gp_now() + c->options->time_limit;
    c->progress.done = gp_seed_set_count(&state->done, c->options->seeds);
    c->options->listener.on_progress(c->options->listener.context, &c->progress);
    bool ok = run_threads(c, error) && save(c, arena, NULL, state, error);
    if (c->has_failed)
        *error = c->error;
    return ok && !c->has_failed;
}

bool gp_campaign_run(gp_arena *arena, const gp_judge *judge, const gp_campaign_options *options,
                     gp_campaign_state *state, gp_error *error)
{
    campaign c = {
        .judge = judge,
        .options = options,
        .deadline = INFINITY,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .next_seed = options->seeds.first,
        .unsaved_arena = gp_arena_create(),
    };
    bool ok = c.unsaved_arena ? run(arena, &c, state, error) : gp_fail_memory(error);
    gp_arena_destroy(c.unsaved_arena);
    pthread_mutex_destroy(&c.lock);
    return ok;
}
