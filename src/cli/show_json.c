#include "cli/show.h"

#include <math.h>
#include <string.h>

#include "data/format.h"
#include "data/scalar.h"
#include "load/view.h"

static json_t *difference_to_json(const gp_difference *difference)
{
    const char *type = difference->type ? gp_scalar_name(difference->type) : NULL;
    json_t *object = json_pack("{sI}", "offset", (json_int_t)difference->offset);
    object = cli_json_with_text(object, "place", difference->place);
    object = cli_json_with_text(object, "type", type);
    object = cli_json_with_text(object, "actual", difference->actual);
    object = cli_json_with_text(object, "expected", difference->expected);
    return cli_json_with_text(object, "origin", difference->origin);
}

json_t *cli_differences_to_json(const gp_differences *differences)
{
    json_t *first = json_array();
    for (size_t i = 0; i < gp_differences_kept(differences); i++)
        first = cli_json_append(first, difference_to_json(&differences->first[i]));
    return json_pack("{sI so}", "count", (json_int_t)differences->count, "first", first);
}

/* JSON has no words for NaN and the infinities, so they are strings. Readers that take
 * "-0" for an integer lose its sign. */
static void add_number(gp_buffer *out, gp_scalar_type type, uint64_t bits)
{
    double value = gp_scalar_to_double(type, bits);
    if (value == 0 && signbit(value))
        gp_buffer_add_text(out, "-0.0");
    else if (isfinite(value))
        gp_buffer_add_text(out, gp_scalar_format(type, bits).text);
    else
        gp_buffer_add_text(out, isnan(value) ? "\"nan\"" : value > 0 ? "\"inf\"" : "\"-inf\"");
}

static json_t *number_to_json(gp_scalar_type type, uint64_t bits)
{
    gp_buffer text = {0};
    add_number(&text, type, bits);
    return cli_json_verbatim(&text);
}

static json_t *double_to_json(double value)
{
    return number_to_json(GP_TYPE_F64, gp_scalar_from_double(GP_TYPE_F64, value));
}

static void add_to_list(gp_buffer *list, gp_scalar_type type, const uint8_t *value)
{
    gp_buffer_add_char(list, list->size > 0 ? ',' : '[');
    add_number(list, type, gp_scalar_load(type, value));
}

static json_t *close_list(gp_buffer *list)
{
    gp_buffer_add_text(list, list->size > 0 ? "]" : "[]");
    return cli_json_verbatim(list);
}

static json_t *values_to_json(gp_scalar_type type, gp_bytes bytes)
{
    gp_buffer list = {0};
    size_t step = gp_scalar_size(type);
    for (size_t offset = 0; offset + step <= bytes.size; offset += step)
        add_to_list(&list, type, bytes.data + offset);
    return close_list(&list);
}

/* The members of a resource, as they are gathered in order of offset. */
typedef struct {
    json_t *object;
    gp_buffer name; /* of the one that is open */
    gp_buffer list; /* its values so far */
} members;

static void close_member(members *all)
{
    if (all->list.size == 0)
        return;
    all->object = cli_json_with(all->object, gp_buffer_text(&all->name), close_list(&all->list));
    gp_buffer_truncate(&all->name, 0);
}

/* Each member's values, under its path without the indices at the end. */
static json_t *members_to_json(const gp_view *view, const uint8_t *types, gp_bytes bytes)
{
    members all = {.object = json_object()};
    gp_buffer path = {0};
    for (size_t offset = 0; offset < bytes.size; offset++) {
        if (types[offset] == GP_TYPE_UNKNOWN)
            continue;
        gp_buffer_truncate(&path, 0);
        gp_buffer_truncate(&path, gp_view_add_path(view, offset, &path).stem_length);
        if (path.size == 0)
            continue;
        if (strcmp(gp_buffer_text(&path), gp_buffer_text(&all.name)) != 0) {
            close_member(&all);
            gp_buffer_add_text(&all.name, gp_buffer_text(&path));
        }
        add_to_list(&all.list, types[offset], bytes.data + offset);
    }
    close_member(&all);
    if (path.failed || all.name.failed || all.list.failed)
        all.object = cli_json_join(all.object, NULL);
    gp_buffer_release(&path);
    gp_buffer_release(&all.name);
    return all.object;
}

static json_t *with_members(json_t *object, gp_arena *arena, const gp_view *view, gp_bytes bytes)
{
    if (view->window_count == 0 || bytes.size != view->resource->contents.size)
        return object;
    const uint8_t *types = gp_view_types(arena, view);
    json_t *named = types ? members_to_json(view, types, bytes) : NULL;
    if (named && json_object_size(named) == 0) {
        json_decref(named);
        return object;
    }
    return cli_json_with(object, "members", named);
}

static json_t *span_to_json(const gp_span *span)
{
    static const char *const kinds[] = {
        [GP_SPAN_INTERVAL] = "interval",
        [GP_SPAN_UNSPECIFIED] = "unspecified",
        [GP_SPAN_UNDEFINED] = "undefined",
    };
    json_t *object = json_pack("{sI sI ss}", "offset", (json_int_t)span->offset, "size",
                               (json_int_t)span->size, "kind", kinds[span->kind]);
    object = cli_json_with_text(object, "reason", span->reason);
    if (span->kind != GP_SPAN_INTERVAL)
        return object;
    return cli_json_join(object, json_pack("{so so sb}", "min", double_to_json(span->low), "max",
                                           double_to_json(span->high), "nan", span->may_be_nan));
}

static json_t *with_spans(json_t *object, const gp_contents *contents)
{
    if (contents->span_count == 0)
        return object;
    json_t *spans = json_array();
    for (size_t i = 0; i < contents->span_count; i++)
        spans = cli_json_append(spans, span_to_json(&contents->spans[i]));
    return cli_json_with(object, "inexact", spans);
}

static json_t *place_to_json(const gp_binding *binding)
{
    return json_pack("{sI sI sI}", "set", (json_int_t)binding->set, "binding",
                     (json_int_t)binding->binding, "element", (json_int_t)binding->element);
}

static json_t *shape_to_json(const gp_image_shape *shape)
{
    return json_pack("{s[III] sI}", "size", (json_int_t)shape->extent[0],
                     (json_int_t)shape->extent[1], (json_int_t)shape->extent[2], "layers",
                     (json_int_t)shape->layers);
}

static json_t *resource_to_json(gp_arena *arena, const gp_view *view, const gp_contents *contents)
{
    const gp_resource *resource = view->resource;
    const gp_format *format = resource->format ? gp_format_by_vulkan(resource->format) : NULL;
    json_t *object = json_pack("{so}", "name", cli_json_text(resource->name));
    if (view->binding)
        object = cli_json_join(object, place_to_json(view->binding));
    object = cli_json_with_text(object, "format", format ? format->name : NULL);
    if (resource->kind == GP_RESOURCE_IMAGE)
        object = cli_json_join(object, shape_to_json(&resource->image));
    object =
        cli_json_join(object, json_pack("{ss so}", "type", gp_scalar_name(view->type), "values",
                                        values_to_json(view->type, contents->bytes)));
    return with_spans(with_members(object, arena, view, contents->bytes), contents);
}

static json_t *resources_to_json(gp_arena *arena, const gp_job *job, const gp_report *report)
{
    gp_view *views = NULL;
    json_t *list = gp_job_views(arena, job, &views, NULL) ? json_array() : NULL;
    for (size_t i = 0; list && i < GP_MIN(job->resource_count, report->contents_count); i++) {
        if (!job->resources[i].is_hidden && job->resources[i].kind != GP_RESOURCE_SAMPLER)
            list = cli_json_append(list, resource_to_json(arena, &views[i], &report->contents[i]));
    }
    return list;
}

static json_t *statistic_to_json(const gp_statistic *statistic)
{
    json_t *value = statistic->type ? number_to_json(statistic->type, statistic->bits)
                                    : json_boolean(statistic->bits);
    return json_pack("{sI so so so so}", "step", (json_int_t)statistic->step + 1, "executable",
                     cli_json_text(statistic->executable), "name", cli_json_text(statistic->name),
                     "value", value, "description", cli_json_text(statistic->description));
}

static json_t *statistics_to_json(const gp_report *report)
{
    json_t *list = json_array();
    for (size_t i = 0; i < report->statistic_count; i++)
        list = cli_json_append(list, statistic_to_json(&report->statistics[i]));
    return list;
}

json_t *cli_report_to_json(gp_arena *arena, const gp_job *job, const gp_report *report,
                           bool with_contents)
{
    json_t *object = json_pack("{so}", "executor", cli_json_text(report->executor));
    object = cli_json_with_text(object, "device", report->device);
    object = cli_json_with_text(object, "driver", report->driver);
    object = cli_json_with_text(object, "outcome", gp_outcome_name(report->outcome));
    object = cli_json_with_text(object, "message", report->message);
    object = cli_json_with_text(object, "details", report->details);
    object = cli_json_with_text(object, "signature", report->signature);
    object = cli_json_with_text(object, "note", report->note);
    if (report->outcome != GP_OUTCOME_OK && report->phase != GP_PHASE_NONE)
        object = cli_json_with_text(object, "phase", gp_phase_name(report->phase));
    if (report->signal != 0)
        object = cli_json_join(object, json_pack("{si}", "signal", report->signal));
    if (report->sample_count > 0) {
        json_t *time = cli_json_measure((double)report->samples_ns[0] / 1e6);
        object = cli_json_with(object, "time_ms", time);
    }
    if (report->was_only_compiled)
        object = cli_json_with(object, "only_compiled", json_true());
    if (job->wants_statistics)
        object = cli_json_with(object, "statistics", statistics_to_json(report));
    if (with_contents && report->outcome == GP_OUTCOME_OK)
        object = cli_json_with(object, "buffers", resources_to_json(arena, job, report));
    return object;
}

static const char *verdict_word(const gp_verdict *verdict)
{
    static const char *const kinds[] = {
        [GP_VERDICT_INTERESTING] = "interesting",     [GP_VERDICT_AGREED] = "agreed",
        [GP_VERDICT_UNCOMPARED] = "inconclusive",     [GP_VERDICT_FLAKY] = "flaky",
        [GP_VERDICT_OTHER_FAILURE] = "other failure", [GP_VERDICT_UNJUDGED] = "unjudged",
    };
    if (verdict->kind == GP_VERDICT_UNFIT)
        return gp_outcome_name(verdict->prepared.outcome);
    return kinds[verdict->kind];
}

static json_t *run_to_json(gp_arena *arena, const gp_job *job, const gp_run *run, bool whole)
{
    const char *failure = run->failure ? gp_failure_name(run->failure) : NULL;
    json_t *judgement =
        json_pack("{ss? sb sb so so}", "failure", failure, "counts", run->counts, "flaky",
                  run->is_flaky, "compared_with", cli_json_text(run->compared_with), "differences",
                  cli_differences_to_json(&run->differences));
    return cli_json_join(cli_report_to_json(arena, job, &run->report, whole), judgement);
}

json_t *cli_verdict_to_json(gp_arena *arena, const gp_verdict *verdict, bool whole)
{
    const gp_prepared_job *prepared = &verdict->prepared;
    json_t *reference =
        prepared->has_reference_report
            ? cli_report_to_json(arena, prepared->given, &prepared->reference, whole)
            : json_null();
    json_t *reports = json_array();
    for (size_t i = 0; i < verdict->run_count; i++)
        reports =
            cli_json_append(reports, run_to_json(arena, prepared->given, &verdict->runs[i], whole));
    const gp_report *counted = &prepared->reference;
    return json_pack("{sb ss so sI sI sI so so}", "interesting",
                     verdict->kind == GP_VERDICT_INTERESTING, "verdict", verdict_word(verdict),
                     "summary", cli_json_text(gp_verdict_summary(arena, verdict)), "guards",
                     (json_int_t)prepared->guard_count, "written_bytes",
                     (json_int_t)counted->written_size, "unspecified_bytes",
                     (json_int_t)counted->unspecified_size, "reference", reference, "reports",
                     reports);
}
