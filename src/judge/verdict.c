#include "judge/verdict.h"

#include <string.h>

#include "base/clock.h"
#include "judge/through.h"

/* What a verdict is made with. */
typedef struct {
    gp_arena *arena;
    const gp_judge *judge;
    gp_verdict *verdict;
    gp_error *error;
} judging;

const char *gp_failure_name(gp_failure failure)
{
    switch (failure) {
    case GP_FAILURE_MISMATCH:
        return "mismatch";
    case GP_FAILURE_CRASH:
        return "crash";
    case GP_FAILURE_TIMEOUT:
        return "timeout";
    case GP_FAILURE_UNDEFINED:
        return "undefined";
    case GP_FAILURE_INVALID:
        return "invalid";
    default:
        return "none";
    }
}

bool gp_run_was_accepted(const gp_run *run)
{
    return run->report.outcome == GP_OUTCOME_OK || run->failure != GP_FAILURE_NONE;
}

const gp_run *gp_verdict_culprit(const gp_verdict *verdict)
{
    for (size_t i = 0; i < verdict->run_count; i++) {
        if (verdict->runs[i].counts)
            return &verdict->runs[i];
    }
    return NULL;
}

/* A second round needs only the accused, unless they are compared with the others. */
static bool is_called(const gp_verdict *verdict, const gp_executor *driver)
{
    if (gp_executor_is_reference(driver))
        return false;
    if (!verdict->runs || !gp_prepared_is_defined(&verdict->prepared))
        return true;
    const gp_run *first = gp_find_run(verdict->runs, verdict->run_count, gp_executor_name(driver));
    return !first || first->failure != GP_FAILURE_NONE;
}

static bool validate_prepared(void *context, gp_error *error)
{
    const judging *j = context;
    return gp_prepared_validate(j->arena, &j->verdict->prepared, error);
}

static gp_failure failure_of(const gp_run *run)
{
    gp_outcome outcome = run->report.outcome;
    if (outcome == GP_OUTCOME_CRASH || outcome == GP_OUTCOME_DEVICE_LOST)
        return GP_FAILURE_CRASH;
    if (outcome == GP_OUTCOME_TIMEOUT)
        return GP_FAILURE_TIMEOUT;
    return run->differences.count > 0 ? GP_FAILURE_MISMATCH : GP_FAILURE_NONE;
}

/* `job` is the prepared one, or a probe. */
static bool run_drivers(judging *j, const gp_job *job, gp_execution *execution)
{
    const gp_judge *judge = j->judge;
    gp_executors called = {GP_NEW_ARRAY(j->arena, gp_executor *, judge->driver_count)};
    if (!called.items)
        return gp_fail_memory(j->error);
    for (size_t i = 0; i < judge->driver_count; i++) {
        if (is_called(j->verdict, judge->drivers[i]))
            called.items[called.count++] = judge->drivers[i];
    }
    gp_request request = {job, judge->timeout, validate_prepared, .context = j};
    double started = gp_now();
    bool ok = gp_execution_run(j->arena, &called, &request, execution, j->error);
    j->verdict->driver_seconds += gp_now() - started;
    return ok;
}

/* The job as it was given has the names to describe a difference by. */
static void set_baseline(gp_execution *execution, const gp_prepared_job *prepared)
{
    execution->job = prepared->given;
    execution->baseline_is_reference = gp_prepared_is_defined(prepared);
    execution->baseline = execution->baseline_is_reference ? &prepared->reference : NULL;
}

static bool matches(const regex_t *pattern, const char *text)
{
    return text && regexec(pattern, text, 0, NULL, 0) == 0;
}

bool gp_judge_tests_tool(const gp_judge *judge)
{
    return judge->driver_count > 0 && gp_executor_is_tool(judge->drivers[0]);
}

gp_executor *gp_judge_driver(const gp_judge *judge, const char *name)
{
    for (size_t i = 0; i < judge->driver_count; i++) {
        if (strcmp(gp_executor_name(judge->drivers[i]), name) == 0)
            return judge->drivers[i];
    }
    return NULL;
}

unsigned gp_judge_failures(const gp_judge *judge)
{
    unsigned of_tools = gp_judge_tests_tool(judge) ? GP_FAILURE_UNDEFINED | GP_FAILURE_INVALID : 0;
    return judge->failures ? judge->failures : GP_FAILURE_MISMATCH | GP_FAILURE_CRASH | of_tools;
}

bool gp_judge_wants(const gp_judge *judge, const gp_run *run)
{
    const gp_report *report = &run->report;
    if (!(gp_judge_failures(judge) & run->failure))
        return false;
    if (!(run->failure & (GP_FAILURE_CRASH | GP_FAILURE_UNDEFINED | GP_FAILURE_INVALID)) ||
        !judge->signature)
        return true;
    return matches(judge->signature, report->signature) ||
           matches(judge->signature, report->message) || matches(judge->signature, report->details);
}

static bool run_and_compare(judging *j, gp_execution *execution)
{
    if (!run_drivers(j, &j->verdict->prepared.job, execution))
        return false;
    set_baseline(execution, &j->verdict->prepared);
    if (!gp_execution_compare(j->arena, execution, j->error))
        return false;
    for (gp_run *run = execution->runs; run < execution->runs + execution->count; run++) {
        run->failure = failure_of(run);
        run->counts = gp_judge_wants(j->judge, run);
    }
    return true;
}

static bool differ(const char *a, const char *b)
{
    return a && b && strcmp(a, b) != 0;
}

/* How subgroups are filled cannot excuse a failure to compile. */
static bool may_rest_on_subgroups(const gp_prepared_job *prepared, const gp_run *run)
{
    return gp_prepared_is_defined(prepared) && prepared->reference.sees_subgroups &&
           run->failure != GP_FAILURE_NONE &&
           (run->failure == GP_FAILURE_MISMATCH || run->report.phase != GP_PHASE_COMPILE);
}

/* Makes `own` the prepared job for the subgroups that a driver showed in the probe. */
static bool try_own_subgroups(const judging *j, const gp_execution *probe, const gp_run *run,
                              gp_prepared_job *own)
{
    const gp_run *probed = gp_find_run(probe->runs, probe->count, run->report.executor);
    if (probed && differ(probed->report.driver, run->report.driver))
        probed = NULL;
    if (probed && failure_of(probed) == run->failure)
        return true; /* it fails in the same way where no filling could be to blame */
    if (!probed || probed->report.outcome != GP_OUTCOME_OK) {
        own->outcome = GP_OUTCOME_INCONCLUSIVE;
        own->reason = "the driver did not run the probe that shows how it fills its subgroups";
        return true;
    }
    gp_reference_options options = j->judge->prepare.reference;
    options.fillings = gp_subgroup_probe_read(j->arena, &own->job, &probed->report);
    if (!options.fillings)
        return gp_fail_memory(j->error);
    return gp_prepared_run_reference(j->arena, options, own, j->error);
}

static bool compare_again(const judging *j, const gp_prepared_job *prepared, gp_run *run)
{
    gp_execution execution = {0};
    set_baseline(&execution, prepared);
    if (!gp_execution_compare_run(j->arena, &execution, run, j->error))
        return false;
    run->failure = failure_of(run);
    return true;
}

/* Of the reference runs that drivers were held to, a verdict shows a culprit's, or else the
 * weakest. */
static bool is_weaker(const gp_prepared_job *prepared, const gp_prepared_job *other)
{
    if (!gp_prepared_is_defined(prepared) || !gp_prepared_is_defined(other))
        return gp_prepared_is_defined(other);
    return prepared->reference.unspecified_size > other->reference.unspecified_size;
}

static bool judge_by_own_subgroups(const judging *j, const gp_execution *probe)
{
    gp_verdict *verdict = j->verdict;
    gp_prepared_job shown = verdict->prepared;
    bool has_culprit = false;
    for (size_t i = 0; i < verdict->run_count; i++) {
        gp_run *run = &verdict->runs[i];
        gp_prepared_job own = verdict->prepared;
        if (may_rest_on_subgroups(&own, run) && !try_own_subgroups(j, probe, run, &own))
            return false;
        if (!gp_prepared_is_defined(&own))
            *run = (gp_run){run->report};
        if (run->failure == GP_FAILURE_MISMATCH && !compare_again(j, &own, run))
            return false;
        run->counts = gp_judge_wants(j->judge, run);
        if (!has_culprit && (run->counts || is_weaker(&own, &shown)))
            shown = own;
        has_culprit |= run->counts;
    }
    verdict->prepared = shown;
    return true;
}

/*
 * The reference has tried the usual subgroups. Vulkan allows any, so a driver that fails is judged
 * again by those that it really has.
 */
static bool probe_subgroups(judging *j)
{
    const gp_verdict *verdict = j->verdict;
    bool is_needed = false;
    for (size_t i = 0; i < verdict->run_count; i++)
        is_needed |= may_rest_on_subgroups(&verdict->prepared, &verdict->runs[i]);
    gp_job job;
    gp_execution probe;
    return !is_needed || (gp_subgroup_probe(j->arena, &verdict->prepared.job, &job, j->error) &&
                          run_drivers(j, &job, &probe) && judge_by_own_subgroups(j, &probe));
}

/*
 * A queue's second round may be answered by other servers, even under the same names. Only the same
 * driver, compared with the same baseline, clears a failure.
 */
static bool clears(const gp_run *first, const gp_run *second)
{
    if (!second || second->counts || differ(first->report.driver, second->report.driver))
        return false;
    bool became_baseline = second->report.outcome == GP_OUTCOME_OK && !second->compared_with;
    return !first->compared_with ||
           !(became_baseline || differ(first->compared_with, second->compared_with));
}

static bool repeat_failures(judging *j)
{
    gp_verdict *verdict = j->verdict;
    gp_execution again;
    if (!run_and_compare(j, &again))
        return false;
    for (size_t i = 0; i < verdict->run_count; i++) {
        gp_run *first = &verdict->runs[i];
        const gp_run *second = gp_find_run(again.runs, again.count, first->report.executor);
        if (first->counts && clears(first, second)) {
            first->counts = false;
            first->is_flaky = true;
        }
    }
    return true;
}

static gp_verdict_kind decide(const gp_judge *judge, const gp_verdict *verdict)
{
    bool any_flaky = false;
    bool any_failure = false;
    bool any_ran = false;
    bool any_compared = false;
    bool any_compiled = false;
    for (size_t i = 0; i < verdict->run_count; i++) {
        const gp_run *run = &verdict->runs[i];
        any_flaky |= run->is_flaky;
        any_failure |= run->failure != GP_FAILURE_NONE;
        any_ran |= gp_run_was_accepted(run);
        any_compiled |= run->report.was_only_compiled;
        any_compared |= run->compared_with != NULL;
    }
    if (gp_verdict_culprit(verdict))
        return GP_VERDICT_INTERESTING;
    if (verdict->prepared.outcome != GP_OUTCOME_OK)
        return verdict->prepared.outcome == GP_OUTCOME_UNSUPPORTED ? GP_VERDICT_UNJUDGED
                                                                   : GP_VERDICT_UNFIT;
    if (any_flaky)
        return GP_VERDICT_FLAKY;
    if (any_failure)
        return GP_VERDICT_OTHER_FAILURE;
    if (any_compiled && !any_ran)
        return GP_VERDICT_AGREED;
    bool needs_comparison = gp_judge_failures(judge) & GP_FAILURE_MISMATCH;
    if (!any_ran || (needs_comparison && !any_compared))
        return GP_VERDICT_UNJUDGED;
    const gp_report *reference = &verdict->prepared.reference;
    bool is_all_unspecified =
        reference->written_size > 0 && reference->unspecified_size == reference->written_size;
    return is_all_unspecified ? GP_VERDICT_UNCOMPARED : GP_VERDICT_AGREED;
}

/* Where every executor validates the job before its driver sees it, our check can run meanwhile. */
static bool drivers_validate(const gp_judge *judge)
{
    for (size_t i = 0; i < judge->driver_count; i++) {
        if (!gp_executor_validates(judge->drivers[i]))
            return false;
    }
    return true;
}

void gp_judge_screen(const gp_judge *judge, gp_prepared_job *prepared)
{
    if (judge->needs_writes && gp_prepared_is_defined(prepared) &&
        prepared->reference.written_size == 0) {
        prepared->outcome = GP_OUTCOME_INCONCLUSIVE;
        prepared->reason = "it writes nothing";
    }
}

static bool judge_drivers(gp_arena *arena, const gp_judge *judge, const gp_job *job,
                          gp_verdict *verdict, gp_error *error)
{
    gp_prepare_options options = judge->prepare;
    options.validates_later = drivers_validate(judge);
    if (!gp_prepare_job(arena, job, &options, &verdict->prepared, error))
        return false;
    gp_judge_screen(judge, &verdict->prepared);
    if (verdict->prepared.outcome != GP_OUTCOME_OK)
        return gp_prepared_validate(arena, &verdict->prepared, error);

    judging j = {arena, judge, verdict, error};
    gp_execution first;
    if (!run_and_compare(&j, &first))
        return false;
    verdict->runs = first.runs;
    verdict->run_count = first.count;
    if (!probe_subgroups(&j))
        return false;
    return !gp_verdict_culprit(verdict) || judge->skip_repeat || repeat_failures(&j);
}

bool gp_judge_job(gp_arena *arena, const gp_judge *judge, const gp_job *job, gp_verdict *verdict,
                  gp_error *error)
{
    *verdict = (gp_verdict){.kind = GP_VERDICT_UNFIT};
    if (gp_judge_tests_tool(judge) ? !gp_judge_tools(arena, judge, job, verdict, error)
                                   : !judge_drivers(arena, judge, job, verdict, error))
        return false;
    verdict->kind = decide(judge, verdict);
    return true;
}
