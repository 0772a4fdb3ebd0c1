#include "cli/console.h"

static cli_status run(gp_arena *arena, const void *options, cli_list operands)
{
    (void)arena;
    (void)options;
    (void)operands;
    cli_complain("this build lacks the command");
    return CLI_TROUBLE;
}

const cli_command cli_devices_command = {
    .name = "devices",
    .summary = "",
    .usage = "",
    .description = "",
    .examples = "",
    .run = run,
};
