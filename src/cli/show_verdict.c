#include "cli/show_verdict.h"

#include "cli/console.h"
#include "cli/show.h"

static void show_mismatch(gp_arena *arena, const gp_trial *trial, const gp_testimony *testimony)
{
    bool is_blamed = trial->standing == GP_TRIAL_DEFINED;
    const char *other = gp_arena_printf(arena, "%s gives", testimony->compared_with);
    cli_show_heading(&testimony->report, is_blamed ? "wrong" : "differs", testimony->report.driver,
                     CLI_NO);
    cli_show_differences(&testimony->differences, is_blamed || !other ? "allowed" : other);
}

static void show_testimony(gp_arena *arena, const gp_trial *trial, const gp_testimony *testimony)
{
    const gp_report *report = &testimony->report;
    if (testimony->failure == GP_FAILURE_MISMATCH)
        show_mismatch(arena, trial, testimony);
    else if (report->outcome != GP_OUTCOME_OK)
        cli_show_heading(report, gp_outcome_name(report->outcome), report->message,
                         gp_testimony_ran(testimony) ? CLI_NO : CLI_UNSUPPORTED);
}

/* What the verdict rests on, where that is not the module as it was and the reference. */
static void show_basis(const gp_trial *trial)
{
    if (gp_trial_is_fit(trial) && trial->guard_count > 0)
        printf("the module was reconditioned with %zu guard%s\n", trial->guard_count,
               trial->guard_count == 1 ? "" : "s");
    if (trial->standing != GP_TRIAL_UNCHECKED)
        return;
    gp_tolerance tolerance = gp_trial_tolerance(trial);
    printf("without the reference, drivers were only compared with each other "
           "(floats within %g + %g relative); a race would go unseen\n",
           tolerance.absolute, tolerance.relative);
    if (trial->reason)
        cli_print_indented(stdout, 2, trial->reason);
}

static bool show_reports(const gp_verdict *verdict, gp_error *error)
{
    const gp_trial *trial = &verdict->trial;
    if (trial->has_reference_report && !cli_show_report(trial->given, &trial->reference, error))
        return false;
    for (size_t i = 0; i < verdict->testimony_count; i++) {
        if (!cli_show_report(trial->given, &verdict->testimonies[i].report, error))
            return false;
    }
    return true;
}

bool cli_show_verdict(gp_arena *arena, const gp_verdict *verdict, bool whole, gp_error *error)
{
    if (whole && !show_reports(verdict, error))
        return false;
    bool is_interesting = verdict->kind == GP_VERDICT_INTERESTING;
    printf("%s%s%s: %s\n", cli_paint(CLI_BOLD), is_interesting ? "interesting" : "not interesting",
           cli_paint(CLI_PLAIN), gp_verdict_summary(arena, verdict));
    for (size_t i = 0; i < verdict->testimony_count; i++)
        show_testimony(arena, &verdict->trial, &verdict->testimonies[i]);
    show_basis(&verdict->trial);
    return true;
}

static const char *verdict_word(const gp_verdict *verdict)
{
    static const char *const kinds[] = {
        [GP_VERDICT_INTERESTING] = "interesting",
        [GP_VERDICT_AGREED] = "agreed",
        [GP_VERDICT_FLAKY] = "flaky",
        [GP_VERDICT_OTHER_FAILURE] = "other failure",
        [GP_VERDICT_UNJUDGED] = "unjudged",
    };
    if (verdict->kind == GP_VERDICT_UNFIT)
        return gp_trial_standing_name(verdict->trial.standing);
    return kinds[verdict->kind];
}

static const char *json_bool(bool value)
{
    return value ? "true" : "false";
}

static void add_testimony(gp_buffer *line, const gp_job *job, const gp_testimony *testimony,
                          bool whole)
{
    gp_buffer_add_char(line, '{');
    cli_json_add_report(line, job, &testimony->report, whole);
    gp_buffer_add_text(line, ",\"failure\":");
    cli_json_add_text(line, testimony->failure ? gp_failure_name(testimony->failure) : NULL);
    gp_buffer_printf(line,
                     ",\"counts\":%s,\"flaky\":%s,\"compared_with\":", json_bool(testimony->counts),
                     json_bool(testimony->is_flaky));
    cli_json_add_text(line, testimony->compared_with);
    gp_buffer_add_text(line, ",\"differences\":");
    cli_json_add_differences(line, &testimony->differences);
    gp_buffer_add_char(line, '}');
}

bool cli_show_verdict_as_json(gp_arena *arena, const gp_verdict *verdict, bool whole,
                              gp_error *error)
{
    const gp_trial *trial = &verdict->trial;
    gp_buffer line = {0};
    gp_buffer_printf(&line, "{\"interesting\":%s,\"verdict\":\"%s\",\"summary\":",
                     json_bool(verdict->kind == GP_VERDICT_INTERESTING), verdict_word(verdict));
    cli_json_add_text(&line, gp_verdict_summary(arena, verdict));
    gp_buffer_printf(&line, ",\"guards\":%zu,\"reference\":", trial->guard_count);
    gp_buffer_add_text(&line, trial->has_reference_report ? "{" : "null");
    if (trial->has_reference_report) {
        cli_json_add_report(&line, trial->given, &trial->reference, whole);
        gp_buffer_add_char(&line, '}');
    }
    gp_buffer_add_text(&line, ",\"reports\":[");
    for (size_t i = 0; i < verdict->testimony_count; i++) {
        gp_buffer_add_text(&line, i > 0 ? "," : "");
        add_testimony(&line, trial->given, &verdict->testimonies[i], whole);
    }
    gp_buffer_add_text(&line, "]}");
    return cli_json_print(&line, error);
}
