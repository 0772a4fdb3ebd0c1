#include "check/program/confirm.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "base/text.h"
#include "job/resource.h"
#include "job/validate.h"
#include "judge/verdict.h"
#include "load/emit.h"

enum {
    VALUES_SHOWN = 3,
    MOST_EXPECTED_SPANS = 1 << 16, /* each takes a line of the job file */
};

/* ---- Verdicts ---- */

typedef struct {
    gp_confirmer *confirmer;
    const gp_dispatch *dispatch;
    gp_arena *arena;
    gp_inspection *inspection;
    gp_verdict verdict;
    const char *obstacle; /* why there is no verdict, or NULL */
    gp_error *error;
} trial;

static bool note_obstacle(trial *t, const gp_error *cause)
{
    if (cause->code == GP_ERROR_MEMORY || cause->code == GP_ERROR_INTERRUPTED)
        return gp_fail(t->error, cause->code, "%s", cause->message);
    return (t->obstacle = gp_arena_strdup(t->arena, cause->message)) || gp_fail_memory(t->error);
}

/* Guards would make it another job than the program's. */
static bool judge_as_it_is(trial *t, const gp_job *job)
{
    gp_confirmer *confirmer = t->confirmer;
    gp_confirmer_find_driver(t->arena, confirmer, t->dispatch->device);
    if (!confirmer->driver)
        return note_obstacle(t, &confirmer->absence);
    gp_judge judge = {&confirmer->driver,
                      1,
                      confirmer->timeout,
                      {GP_RECONDITION_NEVER, .reference.timeout = confirmer->timeout}};
    gp_error cause;
    t->obstacle = NULL;
    return gp_judge_job(t->arena, &judge, job, &t->verdict, &cause) || note_obstacle(t, &cause);
}

static const gp_run *culprit_of(const trial *t)
{
    return t->obstacle ? NULL : gp_verdict_culprit(&t->verdict);
}

/* Gives each further binding of a resource a copy of what it binds. `steps` stays if there is none.
 */
static bool separate_bindings(gp_arena *arena, gp_job *job)
{
    gp_pipeline pipeline = job->steps->pipeline;
    gp_resource *resources =
        GP_NEW_ARRAY(arena, gp_resource, job->resource_count + pipeline.binding_count);
    bool *is_taken = GP_NEW_ARRAY(arena, bool, job->resource_count);
    if (!resources || !is_taken || !GP_COPY_ARRAY(arena, pipeline.bindings, pipeline.binding_count))
        return false;
    size_t count = job->resource_count;
    for (size_t i = 0; i < count; i++) {
        resources[i] = job->resources[i];
        is_taken[i] = resources[i].address != 0;
    }
    for (size_t i = 0; i < pipeline.binding_count; i++) {
        gp_binding *binding = &pipeline.bindings[i];
        bool was_taken = is_taken[binding->resource];
        is_taken[binding->resource] = true;
        if (!was_taken || binding->kind == GP_BINDING_SAMPLER || binding->is_null)
            continue;
        resources[count] = resources[binding->resource];
        resources[count].address = 0;
        if (!(resources[count].name = gp_arena_strdup(arena, gp_binding_name(binding).text)))
            return false;
        binding->resource = (uint32_t)count++;
    }
    if (count == job->resource_count)
        return true;
    job->resources = resources;
    job->resource_count = count;
    if (GP_COPY_ARRAY(arena, job->steps, 1))
        job->steps->pipeline = pipeline;
    return job->steps != NULL;
}

/*
 * Programs work in place without saying that their bindings alias. Drivers cope, but a verdict does
 * not grant it, so such a dispatch may still show the driver's fault with its bindings apart.
 */
static bool judge(trial *t, gp_job *job)
{
    if (!judge_as_it_is(t, job))
        return false;
    if (t->obstacle || t->verdict.kind != GP_VERDICT_UNFIT)
        return true;
    trial second = *t;
    gp_job apart = *job;
    if (!separate_bindings(t->arena, &apart))
        return gp_fail_memory(t->error);
    if (apart.steps != job->steps && !judge_as_it_is(&second, &apart))
        return false;
    if (culprit_of(&second)) {
        *t = second;
        *job = apart;
    }
    return true;
}

/* Of a dispatch too large to be judged, the first or the last workgroup may do as well. */
static bool judge_parts(trial *t, gp_job *job)
{
    for (int is_last = 0; is_last < 2; is_last++) {
        gp_job part = *job;
        if (!(part.steps = gp_arena_copy(t->arena, job->steps, sizeof *job->steps)))
            return gp_fail_memory(t->error);
        for (size_t axis = 0; axis < 3; axis++) {
            part.steps->base_group[axis] += is_last ? part.steps->groups[axis] - 1 : 0;
            part.steps->groups[axis] = 1;
        }
        if (!judge(t, &part))
            return false;
        if (culprit_of(t)) {
            *job = part;
            return true;
        }
    }
    t->obstacle = t->obstacle ?: "the whole dispatch is too large to be judged without --all";
    return true;
}

static bool judge_dispatch(trial *t, gp_job *job)
{
    return gp_is_sampled(&t->inspection->check) ? judge_parts(t, job) : judge(t, job);
}

/* ---- Findings ---- */

static const char *name_driver(const trial *t)
{
    const char *name = t->confirmer->driver ? gp_executor_name(t->confirmer->driver) : "the driver";
    return gp_arena_copy(t->arena, name, strcspn(name, "+"));
}

static const char *name_dispatch(const trial *t)
{
    const gp_dispatch *dispatch = t->dispatch;
    uint64_t number = dispatch->sent.number;
    const char *open = *dispatch->name ? " (" : "";
    const char *close = *dispatch->name ? ")" : "";
    if (dispatch->sent.kind == GP_LAYER_COMPILE)
        return gp_arena_printf(t->arena, "the compilation of %s", dispatch->name);
    if (number == dispatch->last_number)
        return gp_arena_printf(t->arena, "dispatch %" PRIu64 "%s%s%s", number, open, dispatch->name,
                               close);
    return gp_arena_printf(t->arena, "one of dispatches %" PRIu64 " to %" PRIu64 "%s%s%s", number,
                           dispatch->last_number, open, dispatch->name, close);
}

static gp_finding *add_finding(const trial *t, const char *kind, bool is_error, const char *format,
                               ...) GP_PRINTF(4, 5);

static gp_finding *add_finding(const trial *t, const char *kind, bool is_error, const char *format,
                               ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = gp_arena_vprintf(t->arena, format, arguments);
    va_end(arguments);
    gp_finding *finding = gp_check_add_finding(t->arena, &t->inspection->check, kind, is_error,
                                               t->dispatch->name, message);
    if (finding)
        finding->driver = t->dispatch->device->title;
    return finding;
}

static bool add_differences(gp_arena *arena, gp_finding *finding, const gp_differences *differences)
{
    size_t shown = GP_MIN(gp_differences_kept(differences), VALUES_SHOWN);
    for (const gp_difference *value = differences->first; value < differences->first + shown;
         value++) {
        if (!gp_finding_add_note(arena, finding, "%s is %s, allowed %s", value->place,
                                 value->actual, value->expected))
            return false;
    }
    finding->element = shown > 0 ? differences->first->place : NULL;
    return differences->count == shown ||
           gp_finding_add_note(arena, finding, "and %zu more values", differences->count - shown);
}

static bool set_command(const trial *t, gp_finding *finding, const char *start)
{
    gp_buffer command = {0};
    gp_buffer_add_text(&command, start);
    if (t->confirmer->driver && t->confirmer->device == t->dispatch->device) {
        gp_buffer_add_text(&command, " --on ");
        gp_text_add_shell_word(&command, t->confirmer->spec);
    }
    return (finding->command = gp_buffer_finish(&command, t->arena));
}

/* So that `execute` fails too, on any machine with that driver. */
static bool expect_allowed(const trial *t, gp_job *job)
{
    const gp_report *allowed = &t->verdict.prepared.reference;
    size_t spans = 0;
    for (size_t i = 0; i < allowed->contents_count; i++)
        spans += allowed->contents[i].span_count;
    return spans > MOST_EXPECTED_SPANS || gp_job_expect_report(t->arena, job, allowed, t->error);
}

static bool accuse_of_crash(const trial *t, const gp_report *report)
{
    const char *driver = name_driver(t);
    const char *dispatch = name_dispatch(t);
    const char *deed = report->outcome == GP_OUTCOME_DEVICE_LOST ? "loses its device" : "crashes";
    gp_finding *finding = driver && dispatch ? add_finding(t, GP_KIND_DRIVER_CRASH, true,
                                                           "%s %s in %s", driver, deed, dispatch)
                                             : NULL;
    return (finding && set_command(t, finding, "interesting") &&
            gp_finding_add_note(t->arena, finding,
                                "the shader is sound, and alone it fails too: %s",
                                report->message ?: "")) ||
           gp_fail_memory(t->error);
}

static bool accuse(const trial *t, gp_job *job)
{
    const gp_run *culprit = culprit_of(t);
    if (culprit->failure != GP_FAILURE_MISMATCH)
        return accuse_of_crash(t, &culprit->report);
    const char *driver = name_driver(t);
    const char *dispatch = name_dispatch(t);
    gp_finding *finding = driver && dispatch
                              ? add_finding(t, GP_KIND_DRIVER_MISMATCH, true,
                                            "%s gives wrong results in %s", driver, dispatch)
                              : NULL;
    if (!finding || !add_differences(t->arena, finding, &culprit->differences) ||
        !set_command(t, finding, "interesting") ||
        !gp_finding_add_note(
            t->arena, finding,
            "the shader is sound, and the driver is wrong outside the program too"))
        return gp_fail_memory(t->error);
    return expect_allowed(t, job);
}

static bool ran_well_alone(const trial *t)
{
    return !t->obstacle &&
           (t->verdict.kind == GP_VERDICT_AGREED || t->verdict.kind == GP_VERDICT_UNCOMPARED);
}

static bool explain_doubt(const trial *t, gp_finding *finding)
{
    return gp_finding_add_note(t->arena, finding, "the driver is not accused: %s",
                               t->obstacle ?: gp_verdict_summary(t->arena, &t->verdict));
}

static bool warn_of_mismatch(const trial *t)
{
    const char *dispatch = name_dispatch(t);
    const char *ending = ran_well_alone(t) ? ", but only inside the program" : "";
    gp_finding *finding =
        dispatch
            ? add_finding(t, GP_KIND_UNCONFIRMED_MISMATCH, false,
                          "the results of %s are not what the reference allows%s", dispatch, ending)
            : NULL;
    return (finding && add_differences(t->arena, finding, &t->inspection->differences) &&
            set_command(t, finding, "interesting") &&
            (ran_well_alone(t) ? gp_finding_add_note(t->arena, finding,
                                                     "the driver gets it right alone; the host or "
                                                     "another queue may write its memory meanwhile")
                               : explain_doubt(t, finding))) ||
           gp_fail_memory(t->error);
}

/* A verdict allows more than practice does, and knows how the driver fills its subgroups. */
static bool is_allowed_after_all(const trial *t, bool *is_allowed)
{
    const gp_job *job = &t->dispatch->sent.job;
    gp_report actual;
    gp_differences differences;
    if (!gp_dispatch_report(t->dispatch, &actual))
        return gp_fail_memory(t->error);
    if (!gp_compare_reports(t->arena, job, &t->verdict.prepared.reference, &actual,
                            gp_baseline_tolerance(job, true), &differences, t->error))
        return false;
    *is_allowed = differences.count == 0;
    return true;
}

bool gp_confirm_mismatch(gp_confirmer *confirmer, const gp_dispatch *dispatch, gp_job *job,
                         gp_inspection *inspection, gp_error *error)
{
    trial t = {confirmer, dispatch, dispatch->arena, inspection, .error = error};
    if (!judge_dispatch(&t, job))
        return false;
    if (culprit_of(&t))
        return accuse(&t, job);
    bool is_allowed = false;
    if (ran_well_alone(&t) && !is_allowed_after_all(&t, &is_allowed))
        return false;
    if (is_allowed)
        inspection->agreement = GP_AGREES;
    return is_allowed || warn_of_mismatch(&t);
}

/* ---- Dispatches that did not finish ---- */

static bool was_told_to_stop(const gp_dispatch *dispatch)
{
    int signal = dispatch->signal;
    return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT ||
           signal == SIGKILL || signal == SIGPIPE;
}

/* A valid module must compile, whatever it would do. */
static bool judge_compilation(trial *t, gp_job *job, gp_report *report)
{
    gp_error cause;
    gp_confirmer_find_driver(t->arena, t->confirmer, t->dispatch->device);
    if (!t->confirmer->driver)
        return note_obstacle(t, &t->confirmer->absence);
    if (!gp_job_validate(t->arena, job, &cause) ||
        !gp_executors_run(t->arena, &t->confirmer->driver, 1, job, t->confirmer->timeout, report,
                          &cause))
        return note_obstacle(t, &cause);
    if (report->outcome != GP_OUTCOME_CRASH || report->phase != GP_PHASE_COMPILE)
        t->obstacle = "it compiles the shader outside the program";
    return true;
}

static gp_finding *add_ending(const trial *t)
{
    const gp_dispatch *dispatch = t->dispatch;
    const char *name = name_dispatch(t);
    if (!name)
        return NULL;
    if (dispatch->fate == GP_FATE_LOST && dispatch->sent.kind == GP_LAYER_LOST &&
        dispatch->sent.number == 0)
        return add_finding(t, GP_KIND_DEVICE_LOST, true,
                           "the device was lost while no dispatch was known to run");
    if (dispatch->fate == GP_FATE_LOST)
        return add_finding(t, GP_KIND_DEVICE_LOST, true, "the device was lost during %s", name);
    if (dispatch->signal == 0)
        return add_finding(t, GP_KIND_PROGRAM_DIED, false,
                           "a process of the program ended during %s", name);
    return add_finding(t, GP_KIND_PROGRAM_DIED, false, "the program died of SIG%s during %s",
                       sigabbrev_np(dispatch->signal) ?: "RT", name);
}

static bool explain_ending(const trial *t, gp_finding *finding, bool was_faulty)
{
    if (!gp_dispatch_has_job(t->dispatch))
        return t->dispatch->sent.number == 0 ||
               gp_finding_add_note(
                   t->arena, finding,
                   "repeats are passed over; --all runs each dispatch alone, and checks it");
    if (was_faulty)
        return gp_finding_add_note(t->arena, finding, "its errors may be the cause");
    if (was_told_to_stop(t->dispatch))
        return set_command(t, finding, "execute");
    return set_command(t, finding, "interesting") &&
           (ran_well_alone(t)
                ? gp_finding_add_note(
                      t->arena, finding,
                      "the driver runs it well alone, so this showed only inside the program")
                : explain_doubt(t, finding));
}

bool gp_confirm_crash(gp_confirmer *confirmer, const gp_dispatch *dispatch, gp_job *job,
                      gp_inspection *inspection, gp_error *error)
{
    trial t = {confirmer,     dispatch, dispatch->arena, inspection, .obstacle = "it makes no job",
               .error = error};
    bool is_faulty = gp_check_has_errors(&inspection->check);
    bool is_tried = job && !is_faulty && !was_told_to_stop(dispatch);
    if (is_tried && dispatch->sent.kind == GP_LAYER_COMPILE) {
        gp_report report;
        t.obstacle = NULL;
        if (!judge_compilation(&t, job, &report))
            return false;
        if (!t.obstacle)
            return accuse_of_crash(&t, &report);
    } else if (is_tried) {
        if (!judge_dispatch(&t, job))
            return false;
        if (culprit_of(&t) && culprit_of(&t)->failure == GP_FAILURE_CRASH)
            return accuse(&t, job);
        if (culprit_of(&t))
            return accuse(&t, job) && (add_ending(&t) || gp_fail_memory(error));
    }
    gp_finding *finding = add_ending(&t);
    return (finding && explain_ending(&t, finding, is_faulty)) || gp_fail_memory(error);
}
