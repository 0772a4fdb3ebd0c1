/* What the commands that run a program share. */
#ifndef CLI_PROGRAM_H
#define CLI_PROGRAM_H

#include <jansson.h>

#include "check/program/account.h"
#include "cli/command.h"

/* As they were before main changed any. */
extern gp_signal_state cli_starting_signals;

/* Whether "--" is among the operands. */
bool cli_has_program(gp_texts operands);

/* What follows it, ending with NULL. Else it complains, and gives NULL. */
const char *const *cli_read_program(gp_arena *arena, gp_texts operands);

/*
 * Shows a line on the terminal's last row, which is kept out of the program's way. Does nothing
 * where cli_progress would not. One thread uses these.
 */
void cli_program_progress(const char *format, ...) GP_PRINTF(1, 2);
void cli_program_progress_clear(void);

/* Complains of a program in which no dispatch was seen, and says what may be the cause. */
void cli_complain_of_no_dispatch(const char *program, uint64_t processes, int status);

/* "  3 not checked: REASON", for each. */
void cli_add_reasons(gp_buffer *out, const char *heading, gp_reasons reasons);

json_t *cli_json_texts(gp_texts texts);

/* Adds their counts to those in an object. */
json_t *cli_json_with_reasons(json_t *object, gp_reasons reasons);

/* These take a status as waitpid gives it. */

typedef struct {
    char text[24];
} cli_short_text;

/* "exit 3", "SIGSEGV" */
cli_short_text cli_status_text(int status);

/* As a shell gives it. */
int cli_shell_status(int status);

/* Gives the program's exit status, or dies of its signal. */
cli_status cli_end_as_program(int status);

#endif
