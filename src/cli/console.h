/* Talking to the user. Results go to standard output; notes and progress go to standard error. */
#ifndef CLI_CONSOLE_H
#define CLI_CONSOLE_H

#include <stdio.h>

#include "base/text.h"
#include "cli/command.h"

/* `command` is NULL until one is known. */
void cli_console_set_up(const char *command, bool quiet, bool verbose);

bool cli_is_quiet(void);
bool cli_is_verbose(void);

/* Each prints "gpuprobe: " and one line, made printable. Threads may call them. */
void cli_note(const char *format, ...) GP_PRINTF(1, 2); /* silent under -q */
void cli_complain(const char *format, ...) GP_PRINTF(1, 2);

/* These complain and return CLI_TROUBLE; the second also points to --help. */
cli_status cli_trouble(const gp_error *error);
cli_status cli_usage_error(const char *format, ...) GP_PRINTF(1, 2);

typedef struct {
    char text[256];
} cli_hint;

/* The end of a message: "; did you mean 'WORD'?", or "" if no word is near. */
cli_hint cli_did_you_mean(const gp_suggestion *suggestion);

bool cli_shows_progress(void);

/* Rewrites the status line, at most ten times a second, on a terminal only and not under -q. */
void cli_progress(const char *format, ...) GP_PRINTF(1, 2);

/* Erases it; do so before printing results. */
void cli_progress_clear(void);

typedef enum {
    CLI_PLAIN,
    CLI_BOLD,
    CLI_RED,
    CLI_GREEN,
    CLI_YELLOW,
} cli_colour;

/* The escape sequence for standard output, or "" when that is no terminal or NO_COLOR is set. */
const char *cli_paint(cli_colour colour);

/* Printing results fails stickily, as stdout itself does: main asks once if memory ran out. */
void cli_output_fail(void);
bool cli_output_has_failed(void);

/* printf for foreign text. All is made printable, but for a line end that ends the format. */
void cli_print(const char *format, ...) GP_PRINTF(1, 2);

/* Prints foreign text, of one line or many, made printable and with each line indented. */
void cli_print_indented(FILE *out, int indent, const char *text);

#endif
