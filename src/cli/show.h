/* Reports, their buffers and their differences, as text on standard output or as JSON. */
#ifndef CLI_SHOW_H
#define CLI_SHOW_H

#include "cli/command.h"
#include "job/check/expect.h"

/* The status that `execute` ends with for one run. */
cli_status cli_grade_status(gp_grade grade);

/* One line, "NAME: LABEL" with the reason after it, and then the report's details, indented. */
void cli_show_heading(const gp_report *report, const char *label, const char *reason,
                      cli_status status);

/*
 * The contents of a report whose outcome is OK, by member. Unless `whole`, only the resources that
 * are outputs, or else could have changed, and on a terminal only their first rows.
 */
bool cli_show_contents(const gp_job *job, const gp_report *report, bool whole, gp_error *error);

/* The heading of the report's own outcome, and then its whole contents if it has any. */
bool cli_show_report(const gp_job *job, const gp_report *report, gp_error *error);

/*
 * A line for each difference that was kept, "  PLACE: ACTUAL, EXPECTED_WORD EXPECTED", and a count
 * of the rest. The word is "expected", "allowed" or "lavapipe gives", say.
 */
void cli_show_differences(const gp_differences *differences, const char *expected_word);

/* These add JSON to a line that the caller prints. 64-bit integers are written in full. */

/* A string, or null for NULL. */
void cli_json_add_text(gp_buffer *out, const char *text);

/* A comma and a member whose value is a string, or nothing for NULL. */
void cli_json_add_member(gp_buffer *out, const char *name, const char *text);

/* An object: {"count": N, "first": [{"place", "offset", "type", "actual", "expected"}]}. */
void cli_json_add_differences(gp_buffer *out, const gp_differences *differences);

/* A report's members, without braces: "executor", "outcome" and on, with "buffers" if asked. */
void cli_json_add_report(gp_buffer *out, const gp_job *job, const gp_report *report,
                         bool with_contents);

/* Prints the line and releases it. */
bool cli_json_print(gp_buffer *line, gp_error *error);

#endif
