/* Reports, their buffers, their differences and verdicts, on standard output. */
#ifndef CLI_SHOW_H
#define CLI_SHOW_H

#include "cli/command.h"
#include "cli/json_value.h"
#include "judge/execution.h"
#include "judge/verdict.h"

/* The status that `execute` ends with for one run. */
cli_status cli_result_status(gp_result result);

/* As cli_paint, in green, yellow or red. */
const char *cli_paint_status(cli_status status);

/* One line, "NAME: LABEL" with the reason after it, and then the report's details, indented. */
void cli_show_heading(const gp_report *report, const char *label, const char *reason,
                      cli_status status);

/*
 * The contents of a report whose outcome is OK, by member. Unless `whole`, only the resources that
 * are outputs, or else could have changed, and on a terminal only their first rows.
 */
void cli_show_contents(gp_arena *arena, const gp_job *job, const gp_report *report, bool whole);

/* A table for each of the report's executables; with the driver's descriptions under -v. */
void cli_show_statistics(const gp_job *job, const gp_report *report);

/*
 * A line for each difference that was kept, "  PLACE: ACTUAL, EXPECTED_WORD EXPECTED", and a count
 * of the rest. The word is "expected", "allowed" or "lavapipe gives", say.
 */
void cli_show_differences(const gp_differences *differences, const char *expected_word);

/*
 * One JSON object; or its line, and then each failure with its first differing values. `whole` adds
 * every report.
 */
void cli_show_verdict(gp_arena *arena, const gp_verdict *verdict, bool whole, bool json);

/* These give NULL when memory runs out. */

/* {"count": N, "first": [{"offset", "place", "type", "actual", "expected", "origin"}]} */
json_t *cli_differences_to_json(const gp_differences *differences);

/* An object of "executor", "outcome" and on, with "buffers" if asked. */
json_t *cli_report_to_json(gp_arena *arena, const gp_job *job, const gp_report *report,
                           bool with_contents);

json_t *cli_verdict_to_json(gp_arena *arena, const gp_verdict *verdict, bool whole);

#endif
