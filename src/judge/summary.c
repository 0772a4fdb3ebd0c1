/* A verdict in one line. */
#include <inttypes.h>

#include "base/text.h"
#include "judge/verdict.h"

static void add_failure(gp_buffer *out, const gp_prepared_job *prepared, const gp_run *run)
{
    gp_buffer_printf(out, "%s ", run->accused ?: run->report.executor);
    if (run->failure == GP_FAILURE_TIMEOUT)
        gp_buffer_add_text(out, "times out");
    else if (run->failure == GP_FAILURE_UNDEFINED)
        gp_buffer_add_text(out, "makes a defined run undefined");
    else if (run->failure == GP_FAILURE_INVALID)
        gp_buffer_add_text(out, "makes a valid module invalid");
    else if (run->report.outcome == GP_OUTCOME_DEVICE_LOST)
        gp_buffer_add_text(out, "loses its device");
    else if (run->failure == GP_FAILURE_CRASH)
        gp_buffer_add_text(out, "crashes");
    else if (gp_prepared_is_defined(prepared))
        gp_buffer_add_text(out, "is wrong");
    else
        gp_buffer_printf(out, "differs from %s", run->compared_with);
}

static void add_failures(gp_buffer *out, const gp_verdict *verdict)
{
    const char *separator = "";
    for (size_t i = 0; i < verdict->run_count; i++) {
        const gp_run *run = &verdict->runs[i];
        bool is_the_point = verdict->kind == GP_VERDICT_OTHER_FAILURE
                                ? run->failure != GP_FAILURE_NONE
                                : run->counts || run->is_flaky;
        if (!is_the_point || (verdict->kind == GP_VERDICT_INTERESTING && run->is_flaky))
            continue;
        gp_buffer_add_text(out, separator);
        add_failure(out, &verdict->prepared, run);
        separator = ", ";
    }
}

/* Gives how many there are. */
static size_t add_drivers_that_ran(gp_buffer *out, const gp_verdict *verdict)
{
    size_t count = 0;
    for (size_t i = 0; i < verdict->run_count; i++) {
        if (gp_run_was_accepted(&verdict->runs[i]))
            gp_buffer_printf(out, "%s%s", count++ > 0 ? ", " : "",
                             verdict->runs[i].report.executor);
    }
    return count;
}

static void add_first_doubt(gp_buffer *out, const gp_report *reference)
{
    const gp_span *span = gp_report_first_span(reference, GP_SPAN_UNSPECIFIED);
    if (span)
        gp_buffer_printf(out, ": %s", span->reason);
}

static void add_agreement(gp_buffer *out, const gp_verdict *verdict)
{
    size_t count = add_drivers_that_ran(out, verdict);
    bool is_one = count == 1;
    if (count == 0) {
        gp_buffer_add_text(out, "it compiles, and no device was there to run it");
        return;
    }
    const gp_report *reference = &verdict->prepared.reference;
    if (!gp_prepared_is_defined(&verdict->prepared)) {
        gp_buffer_add_text(out, is_one ? " runs it" : " agree");
        return;
    }
    if (reference->written_size == 0) {
        gp_buffer_add_text(out, " ran it, but it writes nothing that could be compared");
        return;
    }
    gp_buffer_printf(out, " agree%s with the reference", is_one ? "s" : "");
    if (reference->unspecified_size == 0)
        return;
    gp_buffer_printf(
        out, " on %" PRIu64 " of the %" PRIu64 " bytes written; the rest are unspecified",
        reference->written_size - reference->unspecified_size, reference->written_size);
    add_first_doubt(out, reference);
}

static void add_lack_of_comparison(gp_buffer *out, const gp_verdict *verdict)
{
    gp_buffer_add_text(out, "nothing could be compared: ");
    add_drivers_that_ran(out, verdict);
    gp_buffer_printf(out, " ran it, but all %" PRIu64 " bytes written are unspecified",
                     verdict->prepared.reference.written_size);
    add_first_doubt(out, &verdict->prepared.reference);
}

static void add_obstacle(gp_buffer *out, const gp_verdict *verdict)
{
    if (verdict->prepared.outcome == GP_OUTCOME_UNSUPPORTED) {
        gp_buffer_add_text(out, verdict->prepared.reason);
        if (!verdict->is_about_tool)
            gp_buffer_add_text(out,
                               "; --no-reference would compare drivers with each other instead");
        return;
    }
    for (size_t i = 0; i < verdict->run_count; i++) {
        if (!gp_run_was_accepted(&verdict->runs[i]))
            continue;
        gp_buffer_printf(out,
                         "too few reports: there is nothing to compare %s with; name a second "
                         "driver with --on, or ask a queue for one more report",
                         verdict->runs[i].report.executor);
        return;
    }
    gp_buffer_add_text(out, verdict->is_about_tool ? "there is no output to compare"
                                                   : "no driver can run the job");
    for (size_t i = 0; i < verdict->run_count; i++) {
        const gp_report *report = &verdict->runs[i].report;
        gp_buffer_printf(out, "; %s: %s: %s", report->executor, gp_outcome_name(report->outcome),
                         report->message ?: "");
    }
}

const char *gp_verdict_summary(gp_arena *arena, const gp_verdict *verdict)
{
    gp_buffer out = {0};
    switch (verdict->kind) {
    case GP_VERDICT_INTERESTING:
        add_failures(&out, verdict);
        break;
    case GP_VERDICT_AGREED:
        add_agreement(&out, verdict);
        break;
    case GP_VERDICT_UNCOMPARED:
        add_lack_of_comparison(&out, verdict);
        break;
    case GP_VERDICT_FLAKY:
        gp_buffer_add_text(&out, "flaky: ");
        add_failures(&out, verdict);
        gp_buffer_add_text(&out, ", but not on a second run");
        break;
    case GP_VERDICT_OTHER_FAILURE:
        add_failures(&out, verdict);
        gp_buffer_add_text(&out, ", which is not the failure asked for");
        break;
    case GP_VERDICT_UNFIT:
        gp_buffer_printf(&out, "%s: %s", gp_outcome_name(verdict->prepared.outcome),
                         verdict->prepared.reason ?: "no reason is known");
        break;
    case GP_VERDICT_UNJUDGED:
        add_obstacle(&out, verdict);
        break;
    }
    char *summary = gp_buffer_finish(&out, arena);
    if (summary)
        gp_text_make_printable(summary);
    return summary ? summary : "out of memory";
}
