#include "cli/check_text.h"

#include <inttypes.h>
#include <string.h>

#include "cli/console.h"

enum {
    DEEPEST_INDENT = 8, /* of a trace, in calls */
};

static const char *paint(const cli_check_text *text, cli_colour colour)
{
    return text->has_colour ? cli_paint(colour) : "";
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static void add_triple(gp_buffer *out, const char *before, const uint32_t id[3])
{
    gp_buffer_printf(out, "%s(%u, %u, %u)", before, id[0], id[1], id[2]);
}

static void add_place(gp_buffer *out, const gp_source_place *place)
{
    gp_buffer_add_text(out, place->file);
    if (place->line != 0)
        gp_buffer_printf(out, ":%u", place->line);
    else if (place->instruction != 0)
        gp_buffer_printf(out, "@%u", place->instruction);
}

static void add_function(gp_buffer *out, const gp_source_place *place)
{
    if (place->function)
        gp_buffer_printf(out, " in %s", place->function);
}

/* The margin of a quoted line, with its number unless that is 0. */
static void add_margin(gp_buffer *out, uint32_t line)
{
    gp_buffer_printf(out, "  %6.0u | ", line);
}

/* "4, 8 and 16" */
static void add_sizes(gp_buffer *out, uint32_t sizes, const char *last_separator)
{
    for (const char *separator = ""; sizes != 0;) {
        gp_buffer_printf(out, "%s%u", separator, sizes & -sizes);
        sizes &= sizes - 1;
        separator = sizes & (sizes - 1) ? ", " : last_separator;
    }
}

/* ---- Findings ---- */

static void add_invocation(const cli_check_text *text, const gp_invocation *invocation)
{
    if (invocation->dispatch == 0)
        return;
    add_triple(text->out, ", invocation ", invocation->local);
    add_triple(text->out, " of workgroup ", invocation->workgroup);
    if (memcmp(invocation->global, invocation->local, sizeof invocation->local) != 0)
        add_triple(text->out, ", global ", invocation->global);
    if (text->names_dispatches)
        gp_buffer_printf(text->out, ", dispatch %u", invocation->dispatch);
}

static void add_event(const cli_check_text *text, const gp_finding_event *event)
{
    gp_buffer *out = text->out;
    for (size_t level = 0; level < event->depth; level++) {
        const gp_source_place *place = &event->stack[level];
        if (level == 0)
            gp_buffer_printf(out, "  %s at %s", event->action, paint(text, CLI_BOLD));
        else
            gp_buffer_add_text(out, "    called from ");
        add_place(out, place);
        gp_buffer_add_text(out, paint(text, CLI_PLAIN));
        add_function(out, place);
        if (level == 0)
            add_invocation(text, &event->invocation);
        gp_buffer_add_char(out, '\n');
        if (place->text) {
            add_margin(out, place->line);
            gp_buffer_printf(out, "%s\n", place->text);
        }
    }
}

static void add_command(const cli_check_text *text, const gp_finding *finding)
{
    gp_buffer path = {0};
    gp_buffer_add_text(&path, text->directory[0] == '-' ? "./" : "");
    gp_text_add_printable(&path, text->directory);
    bool has_slash = path.size > 0 && path.data[path.size - 1] == '/';
    gp_buffer_printf(&path, "%s%s", has_slash ? "" : "/", finding->job);
    gp_buffer_printf(text->out, "  again: gpuprobe %s ", finding->command ?: "check");
    gp_text_add_shell_word(text->out, gp_buffer_text(&path));
    gp_buffer_add_char(text->out, '\n');
    gp_buffer_release(&path);
}

/* A finding about a driver has named its dispatch. */
static void add_dispatch(gp_buffer *out, const gp_finding *finding)
{
    const gp_finding_dispatch *dispatch = &finding->dispatch;
    if (finding->driver)
        gp_buffer_printf(out, "  on %s", finding->driver);
    else if (dispatch->name && dispatch->number == 0)
        gp_buffer_printf(out, "  in the pipeline %s", dispatch->name);
    else if (dispatch->name)
        gp_buffer_printf(out, "  %s dispatch %" PRIu64 " (%s)",
                         dispatch->count > 1 ? "first in" : "in", dispatch->number, dispatch->name);
    for (size_t i = 0; i < dispatch->labels.count; i++)
        gp_buffer_printf(out, "%s\"%s\"", i == 0 ? ", under " : " > ", dispatch->labels.items[i]);
    gp_buffer_add_text(out, dispatch->name ? "\n" : "");
}

void cli_add_finding(const cli_check_text *text, const gp_finding *finding)
{
    gp_buffer *out = text->out;
    gp_buffer_printf(
        out, "%s%s:%s %s%s%s  [%s", paint(text, finding->is_error ? CLI_RED : CLI_YELLOW),
        finding->is_error ? "error" : "warning", paint(text, CLI_PLAIN), paint(text, CLI_BOLD),
        finding->message, paint(text, CLI_PLAIN), finding->kind);
    if (finding->dispatch.count > 1)
        gp_buffer_printf(out, ", in %" PRIu64 " dispatches", finding->dispatch.count);
    else if (finding->count > 1)
        gp_buffer_printf(out, ", %" PRIu64 " times", finding->count);
    gp_buffer_add_text(out, finding->is_suppressed ? ", suppressed]\n" : "]\n");
    add_dispatch(out, finding);
    for (size_t i = 0; i < finding->event_count; i++)
        add_event(text, &finding->events[i]);
    for (size_t i = 0; i < finding->notes.count; i++)
        gp_buffer_printf(out, "  %s\n", finding->notes.items[i]);
    if (finding->subgroup_sizes != 0) {
        gp_buffer_add_text(out, "  with subgroups of ");
        add_sizes(out, finding->subgroup_sizes, " and ");
        gp_buffer_add_text(out, finding->other_subgroup_sizes ? ", but not of " : "");
        add_sizes(out, finding->other_subgroup_sizes, " or ");
        gp_buffer_add_char(out, '\n');
    }
    if (finding->has_order_seed)
        gp_buffer_printf(out, "  with the atomics in the order of seed %u (--order-seed %u)\n",
                         finding->order_seed, finding->order_seed);
    if (finding->job && text->directory)
        add_command(text, finding);
}

void cli_add_findings(const cli_check_text *text, const gp_finding *findings, size_t count,
                      bool with_suppressed)
{
    for (size_t i = 0; i < count; i++) {
        if (findings[i].is_suppressed && !with_suppressed)
            continue;
        cli_add_finding(text, &findings[i]);
        gp_buffer_add_char(text->out, '\n');
    }
}

/* ---- Printouts and the trace ---- */

static void add_printed(const cli_check_text *text, const gp_output_line *line)
{
    add_place(text->out, &line->place);
    add_triple(text->out, " ", line->invocation.global);
    if (text->names_dispatches)
        gp_buffer_printf(text->out, " of dispatch %u", line->invocation.dispatch);
    gp_buffer_printf(text->out, ": %s\n", line->text);
}

static bool is_in_same_call(const gp_output_line *a, const gp_output_line *b)
{
    return a->invocation.dispatch == b->invocation.dispatch && a->depth == b->depth &&
           strcmp(a->place.file, b->place.file) == 0 &&
           strcmp(a->place.function ?: "", b->place.function ?: "") == 0;
}

static void add_traced(const cli_check_text *text, const gp_output_line *line, bool has_heading)
{
    gp_buffer *out = text->out;
    int indent = 2 * (int)GP_MIN(line->depth, DEEPEST_INDENT);
    if (has_heading) {
        gp_buffer_printf(out, "%*s%s%s", indent, "", paint(text, CLI_BOLD), line->place.file);
        add_function(out, &line->place);
        if (text->names_dispatches)
            gp_buffer_printf(out, ", dispatch %u", line->invocation.dispatch);
        gp_buffer_printf(out, "%s\n", paint(text, CLI_PLAIN));
    }
    add_margin(out, line->place.line);
    gp_buffer_printf(out, "%*s%s\n", indent, "", line->place.text ?: "");
    if (*line->text) {
        add_margin(out, 0);
        gp_buffer_printf(out, "%*s    %s%s%s\n", indent, "", paint(text, CLI_GREEN), line->text,
                         paint(text, CLI_PLAIN));
    }
}

void cli_add_check_output(const cli_check_text *text, const gp_check *check)
{
    for (size_t i = 0; i < check->printed_count; i++)
        add_printed(text, &check->printed[i]);
    gp_buffer_add_text(text->out, check->printed_count > 0 ? "\n" : "");
    for (size_t i = 0; i < check->trace_count; i++)
        add_traced(text, &check->trace[i],
                   i == 0 || !is_in_same_call(&check->trace[i - 1], &check->trace[i]));
    gp_buffer_add_text(text->out, check->trace_count > 0 ? "\n" : "");
}

/* ---- Totals ---- */

cli_finding_counts cli_count_findings(const gp_finding *findings, size_t count)
{
    cli_finding_counts counts = {0};
    for (size_t i = 0; i < count; i++) {
        if (findings[i].is_suppressed)
            counts.suppressed++;
        else if (findings[i].is_error)
            counts.errors++;
        else
            counts.warnings++;
    }
    return counts;
}

void cli_add_finding_counts(const cli_check_text *text, cli_finding_counts counts)
{
    if (counts.errors > 0)
        gp_buffer_printf(text->out, "%s%zu error%s", paint(text, CLI_RED), counts.errors,
                         plural(counts.errors));
    else
        gp_buffer_printf(text->out, "%sno errors", paint(text, CLI_GREEN));
    gp_buffer_add_text(text->out, paint(text, CLI_PLAIN));
    if (counts.warnings > 0)
        gp_buffer_printf(text->out, ", %s%zu warning%s%s", paint(text, CLI_YELLOW), counts.warnings,
                         plural(counts.warnings), paint(text, CLI_PLAIN));
    if (counts.suppressed > 0)
        gp_buffer_printf(text->out, ", %zu suppressed", counts.suppressed);
}

static void add_extent(gp_buffer *out, const gp_check *check)
{
    uint32_t sizes = check->subgroup_sizes;
    gp_buffer_add_text(out, " (");
    if (check->profile)
        gp_buffer_printf(out, "as %s, ", check->profile);
    if (check->dispatches != 1)
        gp_buffer_printf(out, "%" PRIu64 " dispatches, ", check->dispatches);
    if (check->checked_workgroups < check->workgroups)
        gp_buffer_printf(out, "%" PRIu64 " of ", check->checked_workgroups);
    gp_buffer_printf(out, "%" PRIu64 " workgroup%s", check->workgroups, plural(check->workgroups));
    if (sizes != 0)
        gp_buffer_printf(out, ", subgroups of %u", sizes & -sizes);
    if (sizes & (sizes - 1))
        gp_buffer_printf(out, " to %u", 1U << (31 - __builtin_clz(sizes)));
    if (check->order_count > 1)
        gp_buffer_printf(out, ", %u orders", check->order_count);
    gp_buffer_add_text(out, check->meets_expectations ? ", results as expected)" : ")");
}

void cli_add_check_result(const cli_check_text *text, const char *file, const gp_check *check)
{
    cli_finding_counts counts = cli_count_findings(check->findings, check->finding_count);
    gp_text_add_printable(text->out, file);
    gp_buffer_add_text(text->out, ": ");
    if (check->outcome == GP_OUTCOME_OK || counts.errors > 0)
        cli_add_finding_counts(text, counts);
    if (check->outcome == GP_OUTCOME_OK) {
        add_extent(text->out, check);
    } else {
        gp_buffer_printf(text->out, "%s%s%s:%s ", counts.errors > 0 ? ", and " : "",
                         paint(text, CLI_YELLOW),
                         check->outcome == GP_OUTCOME_UNSUPPORTED ? "not checked" : "not finished",
                         paint(text, CLI_PLAIN));
        gp_text_add_printable(text->out, check->message);
    }
    gp_buffer_add_char(text->out, '\n');
}
