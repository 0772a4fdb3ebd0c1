/* Parsing a command line by a command's tables, in the GNU manner. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "cli/command.h"

/* What every command takes. */
typedef struct {
    bool quiet;
    bool verbose;
    bool help;
    bool version;
} cli_common_options;

extern const cli_option cli_common_option_table[];

typedef struct {
    cli_common_options common;
    void *options; /* the command's own struct */
    cli_list operands;
} cli_arguments;

/* Whether its value may name a file, by what help calls that value. */
bool cli_option_takes_path(const cli_option *option);

/* `words` ends with NULL. */
bool cli_parse(gp_arena *arena, const cli_command *command, char *const *words,
               cli_arguments *arguments, gp_error *error);

#endif
