/* Written by hand because jansson has no unsigned 64-bit integers, and no floats but doubles. */
#include "cli/show.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "job/values/format.h"
#include "job/values/scalar.h"
#include "job/values/view.h"

void cli_json_add_text(gp_buffer *out, const char *text)
{
    if (!text) {
        gp_buffer_add_text(out, "null");
        return;
    }
    gp_buffer printable = {0};
    gp_text_add_printable(&printable, text);
    out->failed |= printable.failed;
    gp_buffer_add_char(out, '"');
    for (size_t i = 0; i < printable.size; i++) {
        if (text[i] == '"' || text[i] == '\\')
            gp_buffer_printf(out, "\\%c", text[i]);
        else if ((unsigned char)text[i] < ' ')
            gp_buffer_printf(out, text[i] == '\n' ? "\\n" : "\\u%04x", text[i]);
        else
            gp_buffer_add_char(out, (char)printable.data[i]);
    }
    gp_buffer_add_char(out, '"');
    gp_buffer_release(&printable);
}

void cli_json_add_member(gp_buffer *out, const char *name, const char *text)
{
    if (text) {
        gp_buffer_printf(out, ",\"%s\":", name);
        cli_json_add_text(out, text);
    }
}

/* JSON has no words for NaN and the infinities, so they are strings. */
static void add_number(gp_buffer *out, gp_scalar_type type, uint64_t bits)
{
    double value = gp_scalar_to_double(type, bits);
    if (isfinite(value))
        gp_buffer_add_text(out, gp_scalar_format(type, bits).text);
    else
        gp_buffer_add_text(out, isnan(value) ? "\"nan\"" : value > 0 ? "\"inf\"" : "\"-inf\"");
}

void cli_json_add_differences(gp_buffer *out, const gp_differences *differences)
{
    gp_buffer_printf(out, "{\"count\":%zu,\"first\":[", differences->count);
    for (size_t i = 0; i < gp_differences_kept(differences); i++) {
        const gp_difference *difference = &differences->first[i];
        gp_buffer_printf(out, "%s{\"offset\":%" PRIu64, i ? "," : "", difference->offset);
        cli_json_add_member(out, "place", difference->place);
        cli_json_add_member(out, "type",
                            difference->type ? gp_scalar_name(difference->type) : NULL);
        cli_json_add_member(out, "actual", difference->actual);
        cli_json_add_member(out, "expected", difference->expected);
        cli_json_add_member(out, "origin", difference->origin);
        gp_buffer_add_char(out, '}');
    }
    gp_buffer_add_text(out, "]}");
}

static void add_values(gp_buffer *out, gp_scalar_type type, gp_bytes bytes)
{
    size_t step = gp_scalar_size(type);
    gp_buffer_add_text(out, ",\"values\":[");
    for (size_t offset = 0; offset + step <= bytes.size; offset += step) {
        gp_buffer_add_text(out, offset ? "," : "");
        add_number(out, type, gp_scalar_load(type, bytes.data + offset));
    }
    gp_buffer_add_char(out, ']');
}

/* Each member's values in order of offset, under its path without the indices at the end. */
static void add_members(gp_buffer *out, const gp_view *view, const uint8_t *types, gp_bytes bytes)
{
    gp_buffer stem = {0};
    gp_buffer path = {0};
    bool is_open = false;
    for (size_t offset = 0; offset < bytes.size; offset++) {
        if (types[offset] == GP_TYPE_UNKNOWN)
            continue;
        gp_buffer_truncate(&path, 0);
        gp_buffer_truncate(&path, gp_view_add_path(view, offset, &path).stem_length);
        if (path.size == 0)
            continue;
        if (strcmp(gp_buffer_text(&path), gp_buffer_text(&stem)) == 0) {
            gp_buffer_add_char(out, ',');
        } else {
            gp_buffer_add_text(out, is_open ? "]," : ",\"members\":{");
            cli_json_add_text(out, gp_buffer_text(&path));
            gp_buffer_add_text(out, ":[");
            gp_buffer_truncate(&stem, 0);
            gp_buffer_add_text(&stem, gp_buffer_text(&path));
        }
        is_open = true;
        add_number(out, types[offset], gp_scalar_load(types[offset], bytes.data + offset));
    }
    gp_buffer_add_text(out, is_open ? "]}" : "");
    out->failed |= stem.failed || path.failed;
    gp_buffer_release(&stem);
    gp_buffer_release(&path);
}

static void add_span(gp_buffer *out, const gp_span *span)
{
    static const char *const kinds[] = {
        [GP_SPAN_INTERVAL] = "interval",
        [GP_SPAN_UNSPECIFIED] = "unspecified",
        [GP_SPAN_UNDEFINED] = "undefined",
    };
    gp_buffer_printf(out, "{\"offset\":%" PRIu64 ",\"size\":%" PRIu64, span->offset, span->size);
    cli_json_add_member(out, "kind", kinds[span->kind]);
    cli_json_add_member(out, "reason", span->reason);
    if (span->kind == GP_SPAN_INTERVAL) {
        gp_buffer_add_text(out, ",\"min\":");
        add_number(out, GP_TYPE_F64, gp_scalar_from_double(GP_TYPE_F64, span->low));
        gp_buffer_add_text(out, ",\"max\":");
        add_number(out, GP_TYPE_F64, gp_scalar_from_double(GP_TYPE_F64, span->high));
        gp_buffer_printf(out, ",\"nan\":%s", span->may_be_nan ? "true" : "false");
    }
    gp_buffer_add_char(out, '}');
}

static void add_description(gp_buffer *out, const gp_view *view)
{
    const gp_resource *resource = view->resource;
    const gp_format *format = resource->format ? gp_format_by_vulkan(resource->format) : NULL;
    gp_buffer_add_text(out, "\"name\":");
    cli_json_add_text(out, resource->name);
    if (view->binding)
        gp_buffer_printf(out, ",\"set\":%u,\"binding\":%u,\"element\":%u", view->binding->set,
                         view->binding->binding, view->binding->element);
    cli_json_add_member(out, "format", format ? format->name : NULL);
    if (resource->kind == GP_RESOURCE_IMAGE)
        gp_buffer_printf(out, ",\"size\":[%u,%u,%u],\"layers\":%u", resource->image.extent[0],
                         resource->image.extent[1], resource->image.extent[2],
                         resource->image.layers);
    cli_json_add_member(out, "type", gp_scalar_name(view->type));
}

static void add_resource(gp_buffer *out, gp_arena *arena, const gp_view *view,
                         const gp_contents *contents)
{
    const uint8_t *types = gp_view_types(arena, view);
    out->failed |= !types;
    gp_buffer_add_char(out, '{');
    add_description(out, view);
    add_values(out, view->type, contents->bytes);
    if (types && view->window_count > 0 && contents->bytes.size == view->resource->contents.size)
        add_members(out, view, types, contents->bytes);
    for (size_t i = 0; i < contents->span_count; i++) {
        gp_buffer_add_text(out, i ? "," : ",\"inexact\":[");
        add_span(out, &contents->spans[i]);
    }
    gp_buffer_add_text(out, contents->span_count ? "]}" : "}");
}

static void add_resources(gp_buffer *out, const gp_job *job, const gp_report *report)
{
    gp_arena *arena = gp_arena_create();
    gp_view *views = NULL;
    out->failed |= !arena || !gp_job_views(arena, job, &views, NULL);
    const char *separator = "";
    gp_buffer_add_text(out, ",\"buffers\":[");
    for (size_t i = 0;
         views && !out->failed && i < GP_MIN(job->resource_count, report->contents_count); i++) {
        if (job->resources[i].is_hidden || job->resources[i].kind == GP_RESOURCE_SAMPLER)
            continue;
        gp_buffer_add_text(out, separator);
        add_resource(out, arena, &views[i], &report->contents[i]);
        separator = ",";
    }
    gp_buffer_add_char(out, ']');
    gp_arena_destroy(arena);
}

void cli_json_add_report(gp_buffer *out, const gp_job *job, const gp_report *report,
                         bool with_contents)
{
    gp_buffer_add_text(out, "\"executor\":");
    cli_json_add_text(out, report->executor);
    cli_json_add_member(out, "device", report->device);
    cli_json_add_member(out, "driver", report->driver);
    cli_json_add_member(out, "outcome", gp_outcome_name(report->outcome));
    cli_json_add_member(out, "message", report->message);
    cli_json_add_member(out, "details", report->details);
    cli_json_add_member(out, "signature", report->signature);
    cli_json_add_member(out, "note", report->note);
    if (report->outcome != GP_OUTCOME_OK && report->phase != GP_PHASE_NONE)
        cli_json_add_member(out, "phase", gp_phase_name(report->phase));
    if (report->signal != 0)
        gp_buffer_printf(out, ",\"signal\":%d", report->signal);
    if (report->sample_count > 0)
        gp_buffer_printf(out, ",\"time_ms\":%.6f", (double)report->samples_ns[0] / 1e6);
    if (with_contents && report->outcome == GP_OUTCOME_OK)
        add_resources(out, job, report);
}

bool cli_json_print(gp_buffer *line, gp_error *error)
{
    bool ok = gp_buffer_check(line, error);
    if (ok)
        puts(gp_buffer_text(line));
    gp_buffer_release(line);
    return ok;
}
