#include "cli/show.h"

#include <string.h>
#include <unistd.h>

#include "cli/console.h"
#include "data/scalar.h"
#include "load/view.h"

enum {
    VALUES_PER_ROW = 8,
    ROWS_ON_A_TERMINAL = 32,
};

/* Values of one type and one member, printed after the path of the first. */
typedef struct {
    gp_buffer line;
    gp_buffer stem;
    gp_scalar_type type;
    size_t room; /* for more values */
} row;

cli_status cli_result_status(gp_result result)
{
    if (result.is_wrong)
        return CLI_NO;
    switch (result.outcome) {
    case GP_OUTCOME_OK:
        return CLI_YES;
    case GP_OUTCOME_UNSUPPORTED:
        return CLI_UNSUPPORTED;
    case GP_OUTCOME_INVALID:
        return CLI_TROUBLE;
    default:
        return CLI_NO;
    }
}

const char *cli_paint_status(cli_status status)
{
    if (status == CLI_YES)
        return cli_paint(CLI_GREEN);
    return cli_paint(status == CLI_UNSUPPORTED ? CLI_YELLOW : CLI_RED);
}

void cli_show_heading(const gp_report *report, const char *label, const char *reason,
                      cli_status status)
{
    cli_print("%s", report->executor ?: "executor");
    printf(": %s%s%s", cli_paint_status(status), label, cli_paint(CLI_PLAIN));
    if (reason)
        cli_print(": %s", reason);
    if (report->sample_count > 0)
        printf(" in %.3f ms", (double)report->samples_ns[0] / 1e6);
    putchar('\n');
    if (report->device && cli_is_verbose())
        cli_print("  on %s%s%s\n", report->device, report->driver ? ", " : "",
                  report->driver ?: "");
    if (report->details)
        cli_print_indented(stdout, 2, report->details);
}

/* The reference's doubts are marked: ~1.5 is in an interval, and ? may be anything. */
static void add_value(gp_buffer *line, const gp_contents *contents, size_t offset,
                      gp_scalar_type type)
{
    const gp_span *span = gp_contents_span(contents, offset, gp_scalar_size(type));
    if (span && span->kind != GP_SPAN_INTERVAL)
        gp_buffer_add_text(line, " ?");
    else
        gp_buffer_printf(
            line, " %s%s", span ? "~" : "",
            gp_scalar_format(type, gp_scalar_load(type, contents->bytes.data + offset)).text);
}

static void end_row(row *r)
{
    if (r->line.size > 0)
        puts(gp_buffer_text(&r->line));
    gp_buffer_truncate(&r->line, 0);
}

static bool continues_row(const row *r, gp_scalar_type type, const gp_buffer *path,
                          gp_path_shape shape)
{
    return r->room > 0 && type == r->type && shape.stem_length == r->stem.size &&
           memcmp(gp_buffer_text(path), gp_buffer_text(&r->stem), r->stem.size) == 0;
}

static void start_row(row *r, gp_scalar_type type, const gp_buffer *path, gp_path_shape shape)
{
    r->type = type;
    r->room = shape.row_length ? shape.row_length : VALUES_PER_ROW;
    gp_buffer_truncate(&r->stem, 0);
    gp_buffer_add(&r->stem, gp_buffer_text(path), GP_MIN(shape.stem_length, path->size));
    gp_buffer_printf(&r->line, "  %s%s%s =", gp_buffer_text(path), path->size ? ": " : "",
                     gp_scalar_name(type));
}

/* Returns how many values were left out for want of rows. */
static size_t show_rows(const gp_view *view, const gp_contents *contents, const uint8_t *types,
                        size_t rows)
{
    row r = {0};
    gp_buffer path = {0};
    size_t left_out = 0;
    for (size_t offset = 0; offset < contents->bytes.size; offset++) {
        gp_scalar_type type = types[offset];
        if (type == GP_TYPE_UNKNOWN || left_out > 0) {
            left_out += type != GP_TYPE_UNKNOWN;
            continue;
        }
        gp_buffer_truncate(&path, 0);
        gp_path_shape shape = gp_view_add_path(view, offset, &path);
        if (!continues_row(&r, type, &path, shape)) {
            end_row(&r);
            if (rows-- == 0) {
                left_out = 1;
                continue;
            }
            start_row(&r, type, &path, shape);
        }
        add_value(&r.line, contents, offset, type);
        r.room--;
    }
    end_row(&r);
    gp_buffer_release(&r.line);
    gp_buffer_release(&r.stem);
    gp_buffer_release(&path);
    return left_out;
}

static void show_resource(gp_arena *arena, const gp_view *view, const gp_contents *contents,
                          bool whole)
{
    if (view->resource->is_hidden || contents->bytes.size == 0 ||
        contents->bytes.size != view->resource->contents.size)
        return;
    const uint8_t *types = gp_view_types(arena, view);
    if (!types) {
        cli_output_fail();
        return;
    }
    printf("%s%s%s\n", cli_paint(CLI_BOLD), view->label, cli_paint(CLI_PLAIN));
    size_t left_out = show_rows(view, contents, types,
                                whole || !isatty(STDOUT_FILENO) ? SIZE_MAX : ROWS_ON_A_TERMINAL);
    if (left_out > 0)
        printf("  and %zu more; -v shows them all\n", left_out);
}

void cli_show_contents(gp_arena *arena, const gp_job *job, const gp_report *report, bool whole)
{
    gp_view *views;
    if (!gp_job_views(arena, job, &views, NULL)) {
        cli_output_fail();
        return;
    }
    bool has_outputs = false;
    for (size_t i = 0; i < job->resource_count; i++)
        has_outputs |= job->resources[i].is_output;
    for (size_t i = 0; i < GP_MIN(job->resource_count, report->contents_count); i++) {
        if (whole || (has_outputs ? job->resources[i].is_output : views[i].is_written))
            show_resource(arena, &views[i], &report->contents[i], whole);
    }
}

static void show_executable(const gp_job *job, const gp_statistic *first)
{
    printf("  %s", cli_paint(CLI_BOLD));
    if (job->step_count > 1)
        printf("step %u, ", first->step + 1);
    if (job->shader_count > 1 && first->step < job->step_count &&
        job->steps[first->step].kind == GP_STEP_DISPATCH)
        cli_print("%s, ", job->shaders[job->steps[first->step].pipeline.shader].name);
    cli_print("%s", first->executable);
    printf("%s\n", cli_paint(CLI_PLAIN));
}

void cli_show_statistics(const gp_job *job, const gp_report *report)
{
    size_t width = 0;
    for (size_t i = 0; i < report->statistic_count; i++)
        width = GP_MAX(width, strlen(report->statistics[i].name));
    for (size_t i = 0; i < report->statistic_count; i++) {
        const gp_statistic *each = &report->statistics[i];
        if (i == 0 || each[-1].step != each->step ||
            strcmp(each[-1].executable, each->executable) != 0)
            show_executable(job, each);
        gp_scalar_text value = {"no"};
        if (each->type || each->bits)
            value = each->type ? gp_scalar_format(each->type, each->bits) : (gp_scalar_text){"yes"};
        cli_print("    %-*s  %10s", (int)width, each->name, value.text);
        if (cli_is_verbose())
            cli_print("  %s", each->description);
        putchar('\n');
    }
}

/* The heading of the report's own outcome, and then its whole contents if it has any. */
static void show_report(gp_arena *arena, const gp_job *job, const gp_report *report)
{
    cli_status status = cli_result_status((gp_result){report->outcome});
    cli_show_heading(report, gp_outcome_name(report->outcome), report->message, status);
    if (report->outcome == GP_OUTCOME_OK)
        cli_show_contents(arena, job, report, true);
}

void cli_show_differences(const gp_differences *differences, const char *expected_word)
{
    size_t kept = gp_differences_kept(differences);
    for (size_t i = 0; i < kept; i++) {
        const gp_difference *difference = &differences->first[i];
        cli_print("  %s: %s, %s %s", difference->place, difference->actual, expected_word,
                  difference->expected);
        if (difference->origin &&
            (i == 0 || difference->origin != differences->first[i - 1].origin))
            cli_print(" (%s)", difference->origin);
        putchar('\n');
    }
    if (differences->count > kept)
        printf("  and %zu more\n", differences->count - kept);
}

static void show_mismatch(gp_arena *arena, const gp_prepared_job *prepared, const gp_run *run)
{
    bool is_blamed = gp_prepared_is_defined(prepared);
    const char *other = gp_arena_printf(arena, "%s gives", run->compared_with);
    cli_show_heading(&run->report, is_blamed ? "wrong" : "differs", run->report.driver, CLI_NO);
    cli_show_differences(&run->differences, is_blamed || !other ? "allowed" : other);
}

static void show_run(gp_arena *arena, const gp_prepared_job *prepared, const gp_run *run)
{
    const gp_report *report = &run->report;
    if (run->failure == GP_FAILURE_MISMATCH)
        show_mismatch(arena, prepared, run);
    else if (report->was_only_compiled)
        cli_show_heading(report, "compiled", NULL, CLI_YES);
    else if (report->outcome != GP_OUTCOME_OK)
        cli_show_heading(report, gp_outcome_name(report->outcome), report->message,
                         gp_run_was_accepted(run) ? CLI_NO : CLI_UNSUPPORTED);
}

/* What the verdict rests on, where that is not the module as it was and the reference. */
static void show_basis(const gp_verdict *verdict)
{
    const gp_prepared_job *prepared = &verdict->prepared;
    if (prepared->outcome == GP_OUTCOME_OK && prepared->guard_count > 0)
        printf("the module was reconditioned with %zu guard%s\n", prepared->guard_count,
               prepared->guard_count == 1 ? "" : "s");
    if (prepared->outcome != GP_OUTCOME_OK || prepared->has_reference_report ||
        verdict->is_about_tool)
        return;
    gp_tolerance tolerance = gp_prepared_tolerance(prepared);
    printf("without the reference, drivers were only compared with each other "
           "(floats within %g + %g relative); a race would go unseen\n",
           tolerance.absolute, tolerance.relative);
}

void cli_show_verdict(gp_arena *arena, const gp_verdict *verdict, bool whole, bool json)
{
    const gp_prepared_job *prepared = &verdict->prepared;
    if (json) {
        cli_print_json(cli_verdict_to_json(arena, verdict, whole));
        return;
    }
    if (whole && prepared->has_reference_report)
        show_report(arena, prepared->given, &prepared->reference);
    for (size_t i = 0; whole && i < verdict->run_count; i++)
        show_report(arena, prepared->given, &verdict->runs[i].report);
    bool is_interesting = verdict->kind == GP_VERDICT_INTERESTING;
    printf("%s%s%s: %s\n", cli_paint(CLI_BOLD), is_interesting ? "interesting" : "not interesting",
           cli_paint(CLI_PLAIN), gp_verdict_summary(arena, verdict));
    for (size_t i = 0; i < verdict->run_count; i++)
        show_run(arena, prepared, &verdict->runs[i]);
    show_basis(verdict);
}
