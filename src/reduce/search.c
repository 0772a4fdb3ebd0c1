#include "reduce/search.h"

#include <math.h>
#include <stdatomic.h>

#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "job/validate.h"
#include "load/fit/bind.h"
#include "spirv/normalise.h"

/* ---- Measures ---- */

enum {
    DECLARATION_WEIGHT = 2,
    CODE_WEIGHT = 3,
};

/* A bitcast is the plainest way for a wrong value to reach an output of another type. */
static uint64_t weight_of(SpvOp op, uint64_t usual)
{
    if (op == SpvOpBitcast)
        return DECLARATION_WEIGHT;
    return op == SpvOpExecutionModeId ? CODE_WEIGHT : usual;
}

static void add_module(gp_measure *measure, gp_spirv code)
{
    uint64_t weight = DECLARATION_WEIGHT;
    measure->words += code.count;
    for (size_t at = GP_SPIRV_HEADER_WORDS; at < code.count;) {
        const uint32_t *words = code.words + at;
        uint32_t length = words[0] >> SpvWordCountShift;
        SpvOp op = words[0] & SpvOpCodeMask;
        if (op == SpvOpFunction)
            weight = CODE_WEIGHT;
        if (op == SpvOpExecutionMode && length == 6 && words[2] == SpvExecutionModeLocalSize)
            measure->work += (uint64_t)words[3] + words[4] + words[5];
        measure->instructions += weight_of(op, weight);
        at += length;
    }
}

static gp_measure measure_job(const gp_job *job)
{
    gp_measure measure = {.work = job->step_count};
    for (size_t i = 0; i < job->shader_count; i++)
        add_module(&measure, job->shaders[i].code);
    for (size_t i = 0; i < job->step_count; i++) {
        const uint32_t *groups = job->steps[i].groups;
        measure.work += (uint64_t)groups[0] + groups[1] + groups[2];
    }
    for (size_t i = 0; i < job->resource_count; i++)
        measure.work += job->resources[i].contents.size;
    return measure;
}

static bool measure_is_less(gp_measure a, gp_measure b)
{
    if (a.instructions != b.instructions)
        return a.instructions < b.instructions;
    return a.words != b.words ? a.words < b.words : a.work < b.work;
}

static uint64_t hash_pipeline(const gp_pipeline *pipeline, uint64_t hash)
{
    const uint32_t choices[] = {pipeline->shader, pipeline->subgroup_size, pipeline->full_subgroups,
                                pipeline->varying_subgroup_size};
    hash = gp_hash(choices, sizeof choices, hash);
    hash = gp_hash(pipeline->entry, strlen(pipeline->entry), hash);
    hash = gp_hash(pipeline->constants, pipeline->constant_count * sizeof(gp_constant), hash);
    hash = gp_hash(pipeline->bindings, pipeline->binding_count * sizeof(gp_binding), hash);
    return gp_hash(pipeline->push.data, pipeline->push.size, hash);
}

/* Tells apart the jobs that one reduction can make. */
static uint64_t fingerprint_job(const gp_job *job)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < job->step_count; i++) {
        const gp_step *step = &job->steps[i];
        const uint32_t numbers[] = {step->kind,      step->groups[0], step->groups[1],
                                    step->groups[2], step->source,    step->destination};
        hash = gp_hash(numbers, sizeof numbers, hash);
        hash = gp_hash(step->base_group, sizeof step->base_group, hash);
        if (step->kind == GP_STEP_DISPATCH)
            hash = hash_pipeline(&step->pipeline, hash);
    }
    for (size_t i = 0; i < job->shader_count; i++) {
        gp_spirv code = job->shaders[i].code;
        hash = gp_hash(code.words, code.count * sizeof *code.words, hash);
    }
    /* The inputs are frozen and never copied, so their address stands for their bytes. */
    for (size_t i = 0; i < job->resource_count; i++) {
        hash = gp_hash(&job->resources[i].contents, sizeof(gp_bytes), hash);
        hash = gp_hash(&job->resources[i].image, sizeof(gp_image_shape), hash);
    }
    return hash;
}

/* ---- Cases ---- */

static const double timeout_factor = 5;
static const double least_margin = 0.4;
static const double share_of_timeout = 1.0 / 50;

/* One call of gp_search_try. */
typedef struct {
    gp_search *search;
    const gp_candidates *candidates;
    size_t start;              /* the candidates before it are ruled out */
    atomic_size_t first_found; /* candidates from here on are not worth starting */
    gp_case *winner;
    const char *stage; /* the winner's, like the moves */
    gp_moves moves;
} attempt;

bool gp_search_check(gp_search *search, bool ok)
{
    if (!ok && search->trouble.code != GP_ERROR_INTERRUPTED)
        search->end = GP_REDUCTION_BROKEN;
    else if (!ok)
        search->end = gp_interrupted() ? GP_REDUCTION_INTERRUPTED : GP_REDUCTION_OUT_OF_TIME;
    return ok;
}

static bool add_case(gp_search *search, const gp_case *found)
{
    gp_case *kept = gp_arena_copy(search->arena, found, sizeof *found);
    return kept && GP_APPEND(search->arena, search->cases, search->case_count, kept);
}

static bool make_best(gp_search *search, gp_case *best)
{
    return GP_APPEND(search->arena, search->path, search->path_length, search->best = best);
}

/* Without the reference guards are never known to be needless, so each candidate gets them anew. */
static bool add_first_case(gp_search *search, const gp_verdict *verdict, const gp_run *culprit,
                           gp_error *error)
{
    gp_case first = {verdict->prepared.job, .verdict = *verdict, .culprit = culprit};
    if (!gp_prepared_is_defined(&verdict->prepared) && !verdict->is_about_tool) {
        gp_prepared_job plain;
        gp_prepare_options options = {GP_RECONDITION_NEVER, .without_reference = true};
        if (!gp_prepare_job(search->arena, verdict->prepared.given, &options, &plain, error))
            return false;
        first.job = plain.job;
    }
    /* Only the validator stands between a careless edit and a false accusation. */
    first.job.skip_validation = false;
    if (!gp_job_validate(search->arena, &first.job, NULL))
        return gp_fail(error, GP_ERROR_INPUT,
                       "cannot reduce a module that does not validate: nothing could tell which "
                       "candidates are sound; run without --no-validate to see why");
    first.measure = measure_job(&first.job);
    first.followed = first.wrong = gp_wrong_values_of(culprit);
    return (add_case(search, &first) && make_best(search, search->cases[0])) ||
           gp_fail_memory(error);
}

static bool start_threads(gp_search *search, gp_error *error)
{
    const gp_executors drivers = {search->pin.drivers, search->pin.driver_count};
    search->copies = GP_NEW_ARRAY(search->arena, gp_executors, search->options.threads);
    if (!search->copies)
        return gp_fail_memory(error);
    for (size_t thread = 1; thread < search->options.threads; thread++) {
        if (!gp_executors_copy(&drivers, &search->copies[thread], error))
            return false;
        for (size_t i = 0; i < drivers.count; i++)
            gp_executor_warm_up(search->copies[thread].items[i]);
    }
    search->pool = gp_pool_create(search->options.threads, error);
    return search->pool != NULL;
}

gp_search *gp_search_create(const gp_judge *judge, const gp_verdict *verdict, const gp_run *culprit,
                            const gp_reduce_options *options, gp_error *error)
{
    gp_arena *arena = gp_arena_create();
    gp_search *search = arena ? GP_NEW(arena, gp_search) : NULL;
    if (!search) {
        gp_arena_destroy(arena);
        gp_fail_memory(error);
        return NULL;
    }
    *search = (gp_search){.arena = arena, .options = *options, .seen = {.arena = arena}};
    pthread_mutex_init(&search->lock, NULL);
    search->options.threads = GP_MAX(options->threads, 1);
    search->deadline = options->time_limit > 0 ? gp_now() + options->time_limit : INFINITY;
    search->pin = gp_pin_failure(arena, judge, verdict, culprit);
    search->keeps_names = verdict->needs_names;
    search->witness_seconds = verdict->driver_seconds;
    if (add_first_case(search, verdict, culprit, error) &&
        gp_witnesses_find(search, judge, verdict, error) && start_threads(search, error))
        return search;
    gp_search_destroy(search);
    return NULL;
}

void gp_search_destroy(gp_search *search)
{
    for (size_t thread = 1; search->copies && thread < search->options.threads; thread++)
        gp_executors_close(&search->copies[thread]);
    gp_executors_close(&search->opened);
    gp_executors_close(&search->tools);
    gp_pool_destroy(search->pool);
    for (size_t i = 0; i < search->case_count; i++) {
        gp_arena_destroy(search->cases[i]->verdict_arena);
        gp_arena_destroy(search->cases[i]->job_arena);
    }
    pthread_mutex_destroy(&search->lock);
    gp_arena_destroy(search->arena);
}

gp_spirv gp_search_code(const gp_search *search)
{
    return search->best->job.shaders[search->shader].code;
}

bool gp_draft_set_code(gp_draft *draft, gp_spirv code)
{
    const gp_search *search = draft->search;
    if (!search->keeps_names && !gp_spirv_normalise(draft->arena, code, &code, draft->error))
        return false;
    if (search->keeps_names && !GP_COPY_ARRAY(draft->arena, code.words, code.count))
        return gp_fail_memory(draft->error);
    return gp_job_with_shader(draft->arena, &search->best->job, search->shader, code, 0, draft->job,
                              draft->error);
}

/* What is remembered of a job that has been judged. */
enum {
    UNKNOWN,
    NOT_RUN,    /* no driver got it */
    PASSED,     /* or it failed in another way */
    FIRST_CASE, /* it fails; the rest is its index in `cases` */
};

/* Leaves `*seen` as it is for a new job. */
static bool is_worth_judging(gp_search *search, const gp_draft *draft, uint64_t fingerprint,
                             uint64_t *seen)
{
    pthread_mutex_lock(&search->lock);
    bool is_ruled_out =
        !search->is_thorough && gp_needs_rule_out(&search->needs, draft->moves, draft->index);
    const uint64_t *entry = gp_map_find(&search->seen, &fingerprint, sizeof fingerprint);
    if (!is_ruled_out && entry &&
        (*entry < FIRST_CASE || *entry >= FIRST_CASE + search->stale_count))
        *seen = *entry;
    pthread_mutex_unlock(&search->lock);
    return !is_ruled_out && *seen == UNKNOWN;
}

/* Takes over the candidate's arenas if it fails. */
static bool record(gp_search *search, uint64_t fingerprint, gp_case *candidate, uint64_t *seen)
{
    pthread_mutex_lock(&search->lock);
    search->judged++;
    *seen = candidate->culprit                 ? FIRST_CASE + search->case_count
            : candidate->verdict.run_count > 0 ? PASSED
                                               : NOT_RUN;
    uint64_t *entry = gp_map_insert(&search->seen, &fingerprint, sizeof fingerprint, NULL);
    bool ok = entry && (!candidate->culprit || add_case(search, candidate));
    if (ok)
        *entry = *seen;
    if (ok && candidate->culprit) {
        gp_case *kept = search->cases[search->case_count - 1];
        kept->verdict.prepared.given = &kept->job;
        *candidate = (gp_case){0};
    }
    pthread_mutex_unlock(&search->lock);
    return ok;
}

static bool is_fault_of_candidate(const gp_error *error)
{
    return error->code == GP_ERROR_INPUT || error->code == GP_ERROR_INVALID_MODULE ||
           error->code == GP_ERROR_LIMIT || error->code == GP_ERROR_UNSUPPORTED;
}

/* A candidate that a driver hangs on should not cost the whole timeout. */
static double candidate_timeout(const gp_search *search)
{
    double timeout = search->pin.judge.timeout;
    if (search->pin.failure == GP_FAILURE_TIMEOUT)
        return timeout;
    double usual = search->best->verdict.driver_seconds;
    double margin = GP_MAX(least_margin, timeout * share_of_timeout);
    return GP_MIN(timeout, usual * timeout_factor + margin);
}

static bool judge_candidate(gp_search *search, size_t thread, gp_case *candidate, gp_error *error)
{
    const gp_pin *pin = &search->pin;
    gp_judge judge = pin->judge;
    judge.timeout = candidate_timeout(search);
    judge.drivers = thread == 0 ? pin->drivers : search->copies[thread].items;
    judge.driver_count = pin->driver_count;
    if (!gp_judge_job(candidate->verdict_arena, &judge, &candidate->job, &candidate->verdict,
                      error))
        return false;
    candidate->culprit = gp_pin_find(pin, &candidate->verdict);
    if (candidate->culprit)
        candidate->wrong = gp_wrong_values_of(candidate->culprit);
    return true;
}

/* `*seen` stays unknown for a candidate that is passed over. */
static bool evaluate(const attempt *a, gp_draft *draft, size_t thread, gp_case *candidate,
                     uint64_t *seen)
{
    gp_error *error = draft->error;
    gp_search *search = a->search;
    if (gp_interrupted() || gp_now() > search->deadline)
        return gp_fail_interrupted(error);
    if (!candidate->job_arena || !candidate->verdict_arena)
        return gp_fail_memory(error);
    if (!a->candidates->make(draft))
        return is_fault_of_candidate(error);
    candidate->measure = measure_job(&candidate->job);
    if (!a->candidates->finds_any_size &&
        !measure_is_less(candidate->measure, search->best->measure))
        return true;

    uint64_t fingerprint = fingerprint_job(&candidate->job);
    if (!is_worth_judging(search, draft, fingerprint, seen) ||
        !gp_pin_admits(&search->pin, candidate->verdict_arena, &candidate->job))
        return true;
    gp_arena_reset(candidate->verdict_arena);
    return judge_candidate(search, thread, candidate, error) &&
           (record(search, fingerprint, candidate, seen) || gp_fail_memory(error));
}

static gp_wrong_values values_followed(const gp_search *search, const gp_case *candidate)
{
    return gp_wrong_values_kept(&search->best->followed, &candidate->wrong, search->is_erratic);
}

/* This depends on the best case, so it is no part of what is remembered of a candidate. */
static bool may_follow_best(const gp_search *search, const gp_case *candidate)
{
    return !candidate->is_refused &&
           (search->best->followed.count == 0 || values_followed(search, candidate).count > 0);
}

/* Hold the lock. */
static bool take_note(attempt *a, const gp_draft *draft, uint64_t seen)
{
    gp_search *search = a->search;
    if (seen == PASSED)
        return gp_needs_add(search->arena, &search->needs, draft->moves, draft->index);
    if (seen < FIRST_CASE || draft->index >= a->first_found ||
        !may_follow_best(search, search->cases[seen - FIRST_CASE]))
        return true;
    a->first_found = draft->index;
    a->winner = search->cases[seen - FIRST_CASE];
    a->stage = draft->stage;
    a->moves = draft->moves;
    return !a->moves.places || GP_COPY_ARRAY(search->arena, a->moves.places, a->moves.count);
}

static void try_candidate(void *context, size_t item, size_t thread)
{
    attempt *a = context;
    size_t index = a->start + item;
    if (index >= a->first_found)
        return;
    gp_case candidate = {a->search->best->job, .job_arena = gp_arena_create(),
                         .verdict_arena = gp_arena_create()};
    uint64_t seen = UNKNOWN;
    gp_error error;
    gp_draft draft = {.search = a->search,
                      .context = a->candidates->context,
                      .index = index,
                      .stage = a->candidates->stage,
                      .job = &candidate.job,
                      .arena = candidate.job_arena,
                      .scratch = candidate.verdict_arena,
                      .error = &error};
    bool ok = evaluate(a, &draft, thread, &candidate, &seen);

    pthread_mutex_lock(&a->search->lock);
    if (!a->search->end && !(ok && (take_note(a, &draft, seen) || gp_fail_memory(&error)))) {
        a->search->trouble = error;
        a->first_found = 0;
        gp_search_check(a->search, false);
    }
    pthread_mutex_unlock(&a->search->lock);
    gp_arena_destroy(candidate.verdict_arena);
    gp_arena_destroy(candidate.job_arena);
}

/* A verdict holds copies of all buffers, so it goes when its case can no longer win. */
static bool adopt(gp_search *search, gp_case *winner)
{
    winner->followed = values_followed(search, winner);
    if (!make_best(search, winner))
        return false;
    for (size_t i = 0; i < search->case_count; i++) {
        gp_case *other = search->cases[i];
        if (other == winner || measure_is_less(other->measure, winner->measure))
            continue;
        gp_arena_destroy(other->verdict_arena);
        other->verdict_arena = NULL;
        other->culprit = NULL;
    }
    return true;
}

static void report_progress(const gp_search *search, const char *stage)
{
    if (!search->options.on_progress)
        return;
    gp_reduce_progress progress = {stage, gp_job_instruction_count(&search->best->job),
                                   search->judged};
    search->options.on_progress(search->options.context, &progress);
}

/* The controls are asked only about a candidate that would otherwise win. */
static bool find_winner(attempt *a)
{
    size_t count = a->candidates->count;
    for (; a->start < count && !a->search->end; a->start = a->first_found + 1) {
        a->winner = NULL;
        a->first_found = count;
        if (count - a->start == 1)
            try_candidate(a, 0, 0);
        else
            gp_pool_run(a->search->pool, count - a->start, try_candidate, a);
        if (!a->winner || a->search->end)
            return false;
        /* Another thread may have learnt this while it was being judged. */
        if (!a->search->is_thorough &&
            gp_needs_rule_out(&a->search->needs, a->moves, a->first_found))
            continue;
        if (gp_controls_pass(a->search, a->winner))
            return true;
        a->winner->is_refused = !a->search->end;
    }
    return false;
}

size_t gp_search_try(gp_search *search, gp_candidates candidates)
{
    attempt a = {search, &candidates};
    const uint32_t *code = gp_search_code(search).words;
    bool has_won = find_winner(&a);
    if (has_won && measure_is_less(a.winner->measure, search->best->measure))
        gp_search_check(search, adopt(search, a.winner) || gp_fail_memory(&search->trouble));
    gp_needs_settle(&search->needs, has_won ? a.first_found : candidates.count,
                    gp_search_code(search).words != code ? &a.moves : NULL);
    report_progress(search, has_won ? a.stage : candidates.stage);
    return has_won ? a.first_found : candidates.count;
}

static bool holds_again(gp_search *search, const gp_judge *judge, gp_case *reviewed)
{
    gp_verdict verdict;
    if (!gp_search_check(
            search, gp_judge_job(search->arena, judge, &reviewed->job, &verdict, &search->trouble)))
        return false;
    const gp_run *culprit = gp_pin_find(&search->pin, &verdict);
    if (!culprit || (reviewed != search->path[0] && !gp_controls_pass(search, reviewed)))
        return false;
    reviewed->verdict = verdict;
    reviewed->culprit = culprit;
    return true;
}

bool gp_search_review(gp_search *search, const gp_judge *judge, bool fresh)
{
    /* The best first, then a bisection: the case before `low` holds, that at `high` does not. */
    size_t low = 0;
    size_t high = search->path_length;
    for (size_t next = high - 1; low < high && !search->end; next = (low + high) / 2) {
        for (size_t i = 0; fresh && i < judge->driver_count; i++)
            gp_executor_restart(judge->drivers[i]);
        if (holds_again(search, judge, search->path[next]))
            low = next + 1;
        else
            high = next;
    }
    if (low == 0 || search->end)
        return false;
    if (low < search->path_length) {
        search->path_length = low;
        search->best = search->path[low - 1];
        search->stale_count = search->case_count;
        search->needs.count = 0;
    }
    return true;
}
