#include "cli/batch_result.h"

#include "base/text.h"
#include "cli/console.h"
#include "cli/show.h"

static const struct {
    const char *heading;
    const char *word;
    cli_colour colour;
} kinds[] = {
    [CLI_PASS] = {"PASS", "pass", CLI_GREEN},
    [CLI_FAIL] = {"FAIL", "fail", CLI_RED},
    [CLI_SKIP] = {"SKIP", "skip", CLI_YELLOW},
    [CLI_ERROR] = {"ERROR", "error", CLI_RED},
};

static void add_part(gp_buffer *line, const char *separator, const char *text)
{
    gp_buffer_add_text(line, separator);
    gp_text_add_printable(line, text);
}

void cli_show_result(const cli_result *result, bool with_executor)
{
    if (cli_is_quiet() && (result->kind == CLI_PASS || result->kind == CLI_SKIP))
        return;
    gp_buffer line = {0};
    add_part(&line, " ", result->file);
    if (with_executor)
        add_part(&line, " on ", result->executor);
    if (result->kind == CLI_FAIL)
        add_part(&line, ": ", result->label);
    if (result->reason)
        add_part(&line, ": ", result->reason);
    printf("%s%s%s%s\n", cli_paint(kinds[result->kind].colour), kinds[result->kind].heading,
           cli_paint(CLI_PLAIN), gp_buffer_text(&line));
    gp_buffer_release(&line);
    if (result->details && cli_is_verbose())
        cli_print_indented(stdout, 4, result->details);
}

void cli_show_summary(const cli_suite *suite, double seconds)
{
    gp_buffer name = {0};
    gp_text_add_printable(&name, suite->executor);
    printf("%s: %zu passed, %zu failed, %zu skipped", gp_buffer_text(&name), suite->tally[CLI_PASS],
           suite->tally[CLI_FAIL], suite->tally[CLI_SKIP]);
    if (suite->tally[CLI_ERROR] != 0)
        printf(", %zu not loaded", suite->tally[CLI_ERROR]);
    printf(" in %.1f s\n", seconds);
    gp_buffer_release(&name);
}

bool cli_show_result_json(const cli_result *result, gp_error *error)
{
    gp_buffer line = {0};
    gp_buffer_add_text(&line, "{\"file\":");
    cli_json_add_text(&line, result->file);
    cli_json_add_member(&line, "executor", result->executor);
    cli_json_add_member(&line, "result", kinds[result->kind].word);
    cli_json_add_member(&line, "label", result->label);
    cli_json_add_member(&line, "reason", result->reason);
    cli_json_add_member(&line, "details", result->details);
    cli_json_add_member(&line, "note", result->note);
    gp_buffer_printf(&line, ",\"seconds\":%.4f}", result->seconds);
    return cli_json_print(&line, error);
}

bool cli_show_summary_json(const cli_suite *suite, double seconds, gp_error *error)
{
    gp_buffer line = {0};
    gp_buffer_add_text(&line, "{\"executor\":");
    cli_json_add_text(&line, suite->executor);
    gp_buffer_printf(
        &line, ",\"passed\":%zu,\"failed\":%zu,\"skipped\":%zu,\"errors\":%zu,\"seconds\":%.4f}",
        suite->tally[CLI_PASS], suite->tally[CLI_FAIL], suite->tally[CLI_SKIP],
        suite->tally[CLI_ERROR], seconds);
    return cli_json_print(&line, error);
}
