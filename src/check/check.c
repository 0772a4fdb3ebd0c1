#include "check/check.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "check/numbers.h"
#include "check/source.h"
#include "judge/expect.h"

enum {
    OTHER_VALUES_SHOWN = 3, /* of an expectation that is not met */
};

/* Its functions are false when memory runs out. */
typedef struct {
    gp_arena *arena;
    const gp_job *job;
    const char *path;
    gp_sanitizer_report report;
    gp_job_text text;
    uint32_t *dispatch_numbers;     /* by step */
    uint32_t (*workgroup_sizes)[3]; /* likewise; zeros until needed */
    gp_map unmet;                   /* from an expectation's origin to its finding's index */
    gp_check *check;
} checker;

static const char *finish_text(const checker *c, gp_buffer *text)
{
    char *kept = gp_buffer_finish(text, c->arena);
    if (kept)
        gp_text_make_printable(kept);
    return kept;
}

static bool add_note(const checker *c, gp_finding *finding, const char *note)
{
    return gp_texts_add(c->arena, &finding->notes, note, NULL);
}

static bool remark(const checker *c, const char *note)
{
    return gp_texts_add(c->arena, &c->check->notes, note, NULL);
}

/* ---- Faults ---- */

static bool find_invocation(const checker *c, const gp_event *event, gp_invocation *invocation)
{
    uint32_t *size = c->workgroup_sizes[event->step];
    if (size[0] == 0) {
        gp_reflection reflection;
        if (!gp_pipeline_reflect(c->arena, c->job, &c->job->steps[event->step].pipeline,
                                 &reflection, NULL))
            return false;
        memcpy(size, reflection.workgroup_size, sizeof *c->workgroup_sizes);
    }
    invocation->dispatch = c->dispatch_numbers[event->step];
    for (size_t axis = 0; axis < 3; axis++) {
        invocation->workgroup[axis] = event->workgroup[axis];
        invocation->local[axis] = event->invocation[axis];
        invocation->global[axis] = event->workgroup[axis] * size[axis] + event->invocation[axis];
    }
    return true;
}

/* An event without an action is only a site. */
static bool add_event(checker *c, gp_finding *finding, const char *action, const gp_event *event)
{
    gp_finding_event *added = &finding->events[finding->event_count++];
    *added = (gp_finding_event){action, .depth = event->caller_count + 1};
    added->stack = GP_NEW_ARRAY(c->arena, gp_source_place, added->depth);
    bool ok = action && added->stack && gp_job_text_place(&c->text, &event->site, added->stack);
    for (size_t i = 0; ok && i < event->caller_count; i++)
        ok = gp_job_text_place(&c->text, &event->callers[i], &added->stack[i + 1]);
    return ok && (!event->action || find_invocation(c, event, &added->invocation));
}

static bool add_events(checker *c, gp_finding *finding, const gp_fault *fault)
{
    if (fault->event.action && !add_event(c, finding, fault->event.action, &fault->event))
        return false;
    if (!fault->cause.action)
        return !fault->origin ||
               add_event(c, finding, "origin", &(gp_event){.site = *fault->origin});
    const char *action = fault->operands ? "origin" : fault->cause.action;
    if (fault->kind == GP_FAULT_RACE)
        action = gp_arena_printf(c->arena, "earlier %s", action);
    return add_event(c, finding, action, &fault->cause);
}

static const char *describe_operands(const checker *c, const gp_fault *fault)
{
    gp_buffer text = {0};
    gp_buffer_printf(&text, "the operand%s there", fault->operand_count == 1 ? "" : "s");
    if (strcmp(fault->cause.site.opcode, "OpExtInst") != 0)
        gp_buffer_printf(&text, ", of %s,", fault->cause.site.opcode);
    gp_buffer_add_text(&text, fault->operand_count == 1 ? " was " : " were ");
    for (size_t i = 0; i < fault->operand_count; i++) {
        gp_buffer_add_text(&text, i == 0 ? "" : i + 1 < fault->operand_count ? ", " : " and ");
        gp_numbers_add(&text, fault->operands[i]);
    }
    return finish_text(c, &text);
}

static void choose_places(const checker *c, gp_finding *finding, bool is_race)
{
    if (finding->event_count == 0)
        finding->places[finding->place_count++] = (gp_source_place){c->path};
    for (size_t i = 0; i < finding->event_count; i++) {
        if (is_race || i + 1 == finding->event_count)
            finding->places[finding->place_count++] = finding->events[i].stack[0];
    }
}

static bool add_fault(checker *c, const gp_fault *fault)
{
    gp_finding *finding = GP_PUSH(c->arena, c->check->findings, c->check->finding_count);
    if (!finding)
        return false;
    *finding = (gp_finding){
        .kind = gp_fault_kind_name(fault->kind),
        .is_error = gp_fault_is_error(fault->kind),
        .message = gp_text_copy_printable(c->arena, fault->message),
        .count = fault->count,
        .subgroup_sizes = fault->subgroup_sizes,
        .wrote_same_value = fault->wrote_same_value,
        .order_seed = fault->order_seed,
    };
    if (!finding->message || !add_events(c, finding, fault) ||
        (fault->element && !(finding->element = gp_text_copy_printable(c->arena, fault->element))))
        return false;
    choose_places(c, finding, fault->kind == GP_FAULT_RACE);
    if (fault->explanation && !add_note(c, finding, fault->explanation))
        return false;
    if (fault->wrote_same_value)
        return add_note(c, finding, "both wrote the same value, which is still undefined");
    return fault->operand_count == 0 || add_note(c, finding, describe_operands(c, fault));
}

/* ---- Expectations ---- */

/* An origin is "FILE:LINE", where an option's is line 0. */
static bool place_origin(const checker *c, const char *origin, gp_source_place *place)
{
    char *file = (char *)gp_text_copy_printable(c->arena, origin);
    char *colon = file ? strrchr(file, ':') : NULL;
    int64_t line = 0;
    if (colon && gp_text_to_integer(colon + 1, &line))
        *colon = '\0';
    *place = (gp_source_place){line > 0 ? file : c->path, (uint32_t)line};
    return file != NULL;
}

static const char *describe_unmet(const checker *c, const gp_difference *value)
{
    return gp_arena_printf(c->arena, "%s is %s, expected %s", value->place, value->actual,
                           value->expected);
}

static bool add_unmet(checker *c, const char *origin, const gp_differences *unmet)
{
    gp_finding *finding = GP_PUSH(c->arena, c->check->findings, c->check->finding_count);
    if (!finding)
        return false;
    *finding = (gp_finding){
        .kind = GP_KIND_EXPECTATION,
        .is_error = true,
        .message = describe_unmet(c, unmet->first),
        .count = unmet->count,
        .element = unmet->first->place,
        .events = {{"expected", finding->places, 1}},
        .place_count = 1,
    };
    bool ok = finding->message && place_origin(c, origin, finding->places) &&
              GP_COPY_ARRAY(c->arena, finding->events->stack, 1);
    finding->event_count = finding->places->line != 0;
    for (size_t i = 1; ok && i < gp_differences_kept(unmet) && i <= OTHER_VALUES_SHOWN; i++)
        ok = add_note(c, finding, describe_unmet(c, &unmet->first[i]));
    return ok;
}

static bool note_unmet(checker *c, const char *origin, const gp_differences *unmet,
                       const gp_sanitized_run *execution)
{
    bool is_new;
    uint64_t *index = gp_map_insert(&c->unmet, origin, strlen(origin), &is_new);
    if (index && is_new)
        *index = c->check->finding_count;
    if (!index || (is_new && !add_unmet(c, origin, unmet)))
        return false;
    gp_finding *finding = &c->check->findings[*index];
    finding->subgroup_sizes |= execution->subgroup_size;
    finding->order_seed = is_new ? execution->order_seed : finding->order_seed;
    return true;
}

static const char *origin_of(const gp_expectation *expectation)
{
    return expectation->origin ?: "";
}

/* Each pass finds the next origin that fails, so a job that passes costs one. */
static bool hold_expectations(checker *c, const gp_sanitized_run *execution)
{
    gp_report report = {.contents = execution->contents, .contents_count = c->job->resource_count};
    gp_job rest = *c->job;
    gp_differences unmet;
    while (rest.expectation_count > 0 && c->unmet.count < GP_MAX_FAULTS) {
        if (!gp_check_expectations(c->arena, &rest, &report, &unmet, NULL))
            return false;
        if (unmet.count == 0)
            break;
        const char *origin = unmet.first->origin ?: "";
        gp_job one = rest;
        for (one.expectation_count = 0; rest.expectation_count > 0; rest.expectation_count--) {
            if (strcmp(origin_of(rest.expectations), origin) == 0)
                one.expectation_count++;
            else if (one.expectation_count == 0)
                one.expectations++;
            else
                break;
            rest.expectations++;
        }
        if (!gp_check_expectations(c->arena, &one, &report, &unmet, NULL) ||
            (unmet.count > 0 && !note_unmet(c, origin, &unmet, execution)))
            return false;
    }
    return true;
}

static bool add_expectations(checker *c)
{
    const gp_sanitizer_report *report = &c->report;
    if (c->job->expectation_count == 0 || report->execution_count == 0)
        return true;
    if (report->checked_workgroups < report->workgroups)
        return remark(c, "only a sample ran, so the expectations were not checked");
    for (size_t i = 0; i < report->execution_count; i++) {
        if (!hold_expectations(c, &report->executions[i]))
            return false;
    }
    /* What an error leaves behind meets any expectation, which is no success. */
    c->check->meets_expectations = c->unmet.count == 0 && !gp_sanitizer_found_errors(report);
    return true;
}

/* ---- Printouts and the trace ---- */

/* Each line of a printout stands by itself, so that each can say who printed it. */
static bool add_printout(checker *c, const gp_printout *printout)
{
    gp_output_line line = {0};
    gp_buffer buffer = {0};
    gp_printout_add(&buffer, printout);
    char *text = gp_buffer_finish(&buffer, c->arena);
    if (!text || !gp_job_text_place(&c->text, &printout->event.site, &line.place) ||
        !find_invocation(c, &printout->event, &line.invocation))
        return false;
    for (char *tab = text; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    do {
        line.text = gp_text_copy_printable(c->arena, strsep(&text, "\n"));
        if (!line.text || !GP_APPEND(c->arena, c->check->printed, c->check->printed_count, line))
            return false;
    } while (text && *text);
    return true;
}

static bool is_same_line(const gp_output_line *a, const gp_output_line *b)
{
    return a->invocation.dispatch == b->invocation.dispatch && a->depth == b->depth &&
           a->place.line != 0 && a->place.line == b->place.line &&
           strcmp(a->place.file, b->place.file) == 0;
}

/* Whether the item at `start` is there already, with no store since. */
static bool repeats_load(const gp_buffer *items, size_t start)
{
    const char *text = gp_buffer_text(items);
    size_t length = items->size - start;
    for (size_t at = start; at-- > 0 && text[at] != '=';) {
        if (strncmp(text + at, text + start, length) == 0 && text[at + length] == ';')
            return true;
    }
    return false;
}

/* "; x[3] is 2" for a load, "; sum = 5" for a store; a branch or a return has only its value. */
static void add_traced_value(gp_buffer *out, const gp_traced_step *step)
{
    if (step->value.count == 0)
        return;
    size_t start = out->size;
    gp_buffer_add_text(out, "; ");
    if (step->element)
        gp_buffer_printf(out, "%s %s ", step->element, step->is_store ? "=" : "is");
    else
        gp_buffer_add_text(out, step->is_store ? "stores " : "gives ");
    gp_numbers_add(out, step->value);
    if (!step->is_store && step->element && !out->failed && repeats_load(out, start))
        gp_buffer_truncate(out, start);
}

static bool end_traced_line(const checker *c, gp_buffer *values)
{
    if (c->check->trace_count == 0)
        return true;
    const char *text = finish_text(c, values);
    return text && (c->check->trace[c->check->trace_count - 1].text = text + strspn(text, "; "));
}

static bool add_traced_step(checker *c, const gp_traced_step *step, gp_buffer *values)
{
    gp_check *check = c->check;
    gp_output_line line = {.invocation.dispatch = c->dispatch_numbers[step->step],
                           .depth = step->depth};
    if (!gp_job_text_place(&c->text, &step->site, &line.place))
        return false;
    if (check->trace_count == 0 || !is_same_line(&check->trace[check->trace_count - 1], &line)) {
        if (!end_traced_line(c, values) ||
            !GP_APPEND(c->arena, check->trace, check->trace_count, line))
            return false;
    }
    /* A variable without a name is the compiler's own, and means nothing beside the source. */
    if (line.place.line == 0 || !step->element || step->element[0] != '%')
        add_traced_value(values, step);
    return true;
}

static bool add_trace(checker *c)
{
    gp_buffer values = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < c->report.trace_count; i++)
        ok = add_traced_step(c, &c->report.trace[i], &values);
    ok = ok && end_traced_line(c, &values);
    gp_buffer_release(&values);
    return ok;
}

static bool add_output(checker *c, const gp_sanitizer_options *options)
{
    const gp_sanitizer_report *report = &c->report;
    for (size_t i = 0; i < report->printout_count; i++) {
        if (!add_printout(c, &report->printouts[i]))
            return false;
    }
    if (report->dropped_printouts &&
        !remark(c, gp_arena_printf(c->arena, "only the first %d printouts are shown",
                                   GP_MAX_PRINTOUTS)))
        return false;
    if (report->dropped_trace &&
        !remark(c,
                gp_arena_printf(c->arena, "the trace stops after %d steps", GP_MAX_TRACED_STEPS)))
        return false;
    if (options->wants_trace && report->trace_count == 0)
        return report->outcome != GP_OUTCOME_OK ||
               remark(c, "the invocation to trace did not run, or touched no value");
    return add_trace(c);
}

/* ---- The job ---- */

static bool number_dispatches(checker *c)
{
    c->dispatch_numbers = GP_NEW_ARRAY(c->arena, uint32_t, c->job->step_count);
    c->workgroup_sizes = gp_arena_alloc(c->arena, c->job->step_count, sizeof(uint32_t[3]));
    for (size_t i = 0; c->dispatch_numbers && i < c->job->step_count; i++) {
        if (c->job->steps[i].kind == GP_STEP_DISPATCH)
            c->dispatch_numbers[i] = (uint32_t)++c->check->dispatches;
    }
    return c->dispatch_numbers && c->workgroup_sizes;
}

static bool add_findings(checker *c)
{
    for (size_t i = 0; i < c->report.fault_count; i++) {
        if (!add_fault(c, &c->report.faults[i]))
            return false;
    }
    if (!add_expectations(c))
        return false;
    for (size_t i = 0; i < c->check->finding_count; i++) {
        gp_finding *finding = &c->check->findings[i];
        finding->has_order_seed = c->report.order_count > 0;
        /* Each of the other orders is tried at one size only. */
        if (finding->order_seed == 0 || c->report.order_count == 1)
            finding->other_subgroup_sizes = c->report.subgroup_sizes & ~finding->subgroup_sizes;
    }
    return (c->report.fault_count < GP_MAX_FAULTS && c->unmet.count < GP_MAX_FAULTS) ||
           remark(c, gp_arena_printf(c->arena, "the list of findings stops at %d", GP_MAX_FAULTS));
}

bool gp_check_job(gp_arena *arena, const gp_job *job, const char *path,
                  const gp_sanitizer_options *options, gp_check *check, gp_error *error)
{
    checker c = {arena,
                 job,
                 gp_text_copy_printable(arena, path),
                 .text = {arena, job},
                 .unmet.arena = arena,
                 .check = check};
    if (!gp_sanitize(arena, job, options, &c.report, error))
        return false;
    *check = (gp_check){
        .outcome = c.report.outcome,
        .message = c.report.message,
        .workgroups = c.report.workgroups,
        .checked_workgroups = c.report.checked_workgroups,
        .subgroup_sizes = c.report.subgroup_sizes,
        .order_count = c.report.order_count,
        .coverage = c.report.coverage,
        .executions = c.report.executions,
        .execution_count = c.report.execution_count,
        .steps = c.report.steps,
    };
    return (c.path && number_dispatches(&c) && add_findings(&c) && add_output(&c, options)) ||
           gp_fail_memory(error);
}

gp_finding *gp_check_add_finding(gp_arena *arena, gp_check *check, const char *kind, bool is_error,
                                 const char *path, const char *message)
{
    gp_finding finding = {kind,       is_error,           message,
                          .count = 1, .places = {{path}}, .place_count = 1};
    bool is_added = message && gp_finding_keep(arena, &finding) &&
                    GP_APPEND(arena, check->findings, check->finding_count, finding);
    return is_added ? &check->findings[check->finding_count - 1] : NULL;
}

bool gp_check_has_errors(const gp_check *check)
{
    for (size_t i = 0; i < check->finding_count; i++) {
        if (check->findings[i].is_error)
            return true;
    }
    return false;
}

bool gp_check_limits(gp_arena *arena, const gp_job *job, const char *path,
                     const gp_loaded_profile *profile, gp_check *check, gp_error *error)
{
    const char *excess;
    return gp_profile_find_excess(arena, profile, job, &excess, error) &&
           (!excess ||
            gp_check_add_finding(arena, check, GP_KIND_DEVICE_LIMIT, true, path, excess) ||
            gp_fail_memory(error));
}

/* A pipeline gets the device's usual size, unless it asks for another or lets the driver choose. */
static uint32_t sizes_on(const gp_device *device, const gp_job *job)
{
    uint32_t sizes = 0;
    GP_EACH_DISPATCH (step, job) {
        const gp_pipeline *pipeline = &step->pipeline;
        if (pipeline->subgroup_size >= GP_SUBGROUP_SIZE_MIN)
            sizes |= pipeline->subgroup_size == GP_SUBGROUP_SIZE_MIN ? device->min_subgroup_size
                                                                     : device->max_subgroup_size;
        else if (pipeline->subgroup_size == 0 &&
                 (pipeline->varying_subgroup_size ||
                  gp_spirv_version(job->shaders[pipeline->shader].code) >= GP_SPIRV_VERSION(1, 6)))
            sizes |= 2 * device->max_subgroup_size - device->min_subgroup_size;
        else if (pipeline->subgroup_size == 0)
            sizes |= device->subgroup_size;
    }
    return sizes;
}

bool gp_check_job_as(gp_arena *arena, gp_job *job, const char *path,
                     const gp_loaded_profile *profile, const gp_sanitizer_options *options,
                     gp_check *check, gp_error *error)
{
    job->subgroup_sizes = job->subgroup_sizes ?: sizes_on(&profile->device, job);
    if (!gp_check_job(arena, job, path, options, check, error) ||
        !gp_check_limits(arena, job, path, profile, check, error))
        return false;
    check->profile = profile->profile.name;
    for (size_t i = 0; i < check->finding_count; i++)
        check->findings[i].profile = profile->profile.name;
    return true;
}

static bool has_harmful_race(const gp_check *check)
{
    for (size_t i = 0; i < check->finding_count; i++) {
        const gp_finding *finding = &check->findings[i];
        if (strcmp(finding->kind, gp_fault_kind_name(GP_FAULT_RACE)) == 0 &&
            !finding->is_suppressed && !finding->wrote_same_value)
            return true;
    }
    return false;
}

bool gp_check_drop_echoes(gp_arena *arena, gp_check *check)
{
    if (!has_harmful_race(check))
        return true;
    size_t count = check->finding_count;
    check->finding_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(check->findings[i].kind, GP_KIND_EXPECTATION) != 0)
            check->findings[check->finding_count++] = check->findings[i];
    }
    return check->finding_count == count ||
           gp_texts_add(arena, &check->notes,
                        "the results are not as expected, which a race may explain", NULL);
}
