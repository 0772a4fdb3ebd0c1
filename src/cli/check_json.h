/* A check's results as the object of summary.json and of --json. */
#ifndef CLI_CHECK_JSON_H
#define CLI_CHECK_JSON_H

#include <jansson.h>

#include "check/program/account.h"

/* The totals of any number of checks. Each step takes over the object, as in json_value.h. */
json_t *cli_check_summary_start(void);

/* `result` is "pass", "fail", "skip" or "error". */
json_t *cli_check_summary_add(json_t *summary, const char *file, const char *result,
                              const gp_check *check);

/* Adds one run of a program. */
json_t *cli_check_summary_add_program(json_t *summary, const char *program,
                                      const gp_account *account);

/* The members of a single file become the summary's own. */
json_t *cli_check_summary_finish(json_t *summary);

#endif
