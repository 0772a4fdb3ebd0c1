#include "cli/check_json.h"

#include "cli/json_value.h"
#include "cli/program.h"

static json_t *with_number(json_t *object, const char *key, uint64_t number)
{
    return cli_json_with(object, key, json_integer((json_int_t)number));
}

static json_t *sizes_to_json(uint32_t sizes)
{
    json_t *list = json_array();
    for (; sizes != 0; sizes &= sizes - 1)
        list = cli_json_append(list, json_integer(sizes & -sizes));
    return list;
}

static json_t *with_triple(json_t *object, const char *key, const uint32_t id[3])
{
    return cli_json_with(
        object, key, json_pack("[III]", (json_int_t)id[0], (json_int_t)id[1], (json_int_t)id[2]));
}

static json_t *place_to_json(const gp_source_place *place)
{
    json_t *object = cli_json_with_text(json_object(), "file", place->file);
    if (place->line != 0)
        object = with_number(object, "line", place->line);
    if (place->instruction != 0)
        object = with_number(object, "instruction", place->instruction);
    object = cli_json_with_text(object, "function", place->function);
    return cli_json_with_text(object, "source", place->text);
}

static json_t *with_invocation(json_t *object, const gp_invocation *invocation)
{
    if (invocation->dispatch == 0)
        return object;
    object = with_number(object, "dispatch", invocation->dispatch);
    object = with_triple(object, "workgroup", invocation->workgroup);
    object = with_triple(object, "invocation", invocation->local);
    return with_triple(object, "global_invocation", invocation->global);
}

static json_t *event_to_json(const gp_finding_event *event)
{
    json_t *object = cli_json_with_text(json_object(), "action", event->action);
    object = cli_json_join(object, place_to_json(event->stack));
    json_t *callers = json_array();
    for (size_t level = 1; level < event->depth; level++)
        callers = cli_json_append(callers, place_to_json(&event->stack[level]));
    return cli_json_with(with_invocation(object, &event->invocation), "callers", callers);
}

/* A program's finding counts dispatches. */
static json_t *with_dispatch(json_t *object, const gp_finding *finding)
{
    const gp_finding_dispatch *dispatch = &finding->dispatch;
    object = with_number(object, "count", dispatch->count);
    object = with_number(object, "times", finding->count);
    if (dispatch->number != 0)
        object = with_number(object, "dispatch", dispatch->number);
    object = cli_json_with_text(object, "pipeline", dispatch->name);
    object = cli_json_with_text(object, "driver", finding->driver);
    return cli_json_with(object, "labels", cli_json_texts(dispatch->labels));
}

static json_t *finding_to_json(const gp_finding *finding, const char *file)
{
    json_t *object =
        json_pack("{ss ss so sI so so}", "severity", finding->is_error ? "error" : "warning",
                  "kind", finding->kind, "message", cli_json_text(finding->message), "count",
                  (json_int_t)finding->count, "job", cli_json_text(finding->job), "input",
                  cli_json_text(file));
    if (finding->dispatch.name)
        object = with_dispatch(object, finding);
    object = cli_json_with_text(object, "profile", finding->profile);
    object = cli_json_with_text(object, "element", finding->element);
    object = cli_json_with(object, "subgroup_sizes", sizes_to_json(finding->subgroup_sizes));
    if (finding->has_order_seed)
        object = cli_json_with(object, "order_seed", json_integer(finding->order_seed));
    if (finding->wrote_same_value)
        object = cli_json_with(object, "same_value", json_true());
    json_t *events = json_array();
    for (size_t i = 0; i < finding->event_count; i++)
        events = cli_json_append(events, event_to_json(&finding->events[i]));
    object = cli_json_with(object, "events", events);
    return cli_json_with(object, "notes", cli_json_texts(finding->notes));
}

static json_t *with_output(json_t *object, const gp_check *check)
{
    json_t *printed = json_array();
    for (size_t i = 0; i < check->printed_count; i++) {
        const gp_output_line *line = &check->printed[i];
        json_t *item = with_invocation(place_to_json(&line->place), &line->invocation);
        printed = cli_json_append(printed, cli_json_with_text(item, "text", line->text));
    }
    json_t *trace = json_array();
    for (size_t i = 0; i < check->trace_count; i++) {
        const gp_output_line *line = &check->trace[i];
        json_t *item = with_number(place_to_json(&line->place), "depth", line->depth);
        item = with_number(item, "dispatch", line->invocation.dispatch);
        trace = cli_json_append(trace, cli_json_with_text(item, "values", line->text));
    }
    return cli_json_with(cli_json_with(object, "printed", printed), "trace", trace);
}

static json_t *file_to_json(const char *file, const char *result, const gp_check *check)
{
    json_t *object = json_pack("{so ss}", "file", cli_json_text(file), "result", result);
    object = cli_json_with_text(object, "reason", check->message);
    object = cli_json_with_text(object, "profile", check->profile);
    object = cli_json_with(object, "subgroup_sizes", sizes_to_json(check->subgroup_sizes));
    object = cli_json_with(object, "notes", cli_json_texts(check->notes));
    return with_output(object, check);
}

/* ---- The summary ---- */

/* A reference for the functions of json_value.h, which release what they are given. */
static json_t *member_of(const json_t *object, const char *key)
{
    return json_incref(json_object_get(object, key));
}

static json_t *add_to_number(json_t *object, const char *key, uint64_t more)
{
    return with_number(object, key,
                       (uint64_t)json_integer_value(json_object_get(object, key)) + more);
}

json_t *cli_check_summary_start(void)
{
    return json_pack("{si si si s{} s[] si si si}", "dispatches", 0, "checked", 0, "compared", 0,
                     "unchecked", "findings", "suppressed", 0, "workgroups", 0,
                     "checked_workgroups", 0);
}

static json_t *add_findings(json_t *summary, const char *input, const gp_finding *findings,
                            size_t count)
{
    json_t *list = member_of(summary, "findings");
    for (size_t i = 0; i < count; i++) {
        if (findings[i].is_suppressed)
            summary = add_to_number(summary, "suppressed", 1);
        else
            list = cli_json_append(list, finding_to_json(&findings[i], input));
    }
    return cli_json_with(summary, "findings", list);
}

static json_t *add_unchecked(json_t *summary, gp_reasons reasons)
{
    return cli_json_with(summary, "unchecked",
                         cli_json_with_reasons(member_of(summary, "unchecked"), reasons));
}

json_t *cli_check_summary_add_program(json_t *summary, const char *program,
                                      const gp_account *account)
{
    summary = add_to_number(summary, "dispatches", account->end.dispatches);
    summary = add_to_number(summary, "checked", account->checked);
    summary = add_to_number(summary, "compared", account->compared);
    summary = add_to_number(summary, "workgroups", account->workgroups);
    summary = add_to_number(summary, "checked_workgroups", account->checked_workgroups);
    summary = add_to_number(summary, "repeats", account->end.repeats);
    summary = add_to_number(summary, "sampled", account->sampled);
    summary = add_unchecked(summary, account->unchecked);
    summary = add_findings(summary, program, account->findings, account->finding_count);
    summary = cli_json_with(summary, "uncompared",
                            cli_json_with_reasons(json_object(), account->uncompared));
    summary = cli_json_with_text(summary, "program", program);
    if (json_integer_value(json_object_get(summary, "status")) == 0)
        summary = with_number(summary, "status", (uint64_t)cli_shell_status(account->end.status));
    summary = cli_json_with(summary, "devices", cli_json_texts(account->devices));
    json_t *withheld = cli_json_texts(account->gpuprobe_lacks);
    for (size_t i = 0; i < account->driver_lacks.count; i++)
        withheld = cli_json_append(withheld, cli_json_text(account->driver_lacks.items[i]));
    return cli_json_with(summary, "withheld", withheld);
}

json_t *cli_check_summary_add(json_t *summary, const char *file, const char *result,
                              const gp_check *check)
{
    summary = add_to_number(summary, "dispatches", check->dispatches);
    summary = add_to_number(summary, "workgroups", check->workgroups);
    summary = add_to_number(summary, "checked_workgroups", check->checked_workgroups);
    json_t *reason = cli_json_text(check->message);
    gp_reason_count unchecked = {json_string_value(reason) ?: "unknown", check->dispatches};
    if (check->outcome == GP_OUTCOME_OK)
        summary = add_to_number(summary, "checked", check->dispatches);
    else if (check->dispatches > 0)
        summary = add_unchecked(summary, (gp_reasons){&unchecked, 1});
    json_decref(reason);
    summary = add_findings(summary, file, check->findings, check->finding_count);
    json_t *files = member_of(summary, "files") ?: json_array();
    return cli_json_with(summary, "files",
                         cli_json_append(files, file_to_json(file, result, check)));
}

json_t *cli_check_summary_finish(json_t *summary)
{
    const json_t *files = json_object_get(summary, "files");
    if (json_array_size(files) != 1)
        return summary;
    json_t *only = json_incref(json_array_get(files, 0));
    json_object_del(summary, "files");
    return cli_json_join(summary, only);
}
