/* A campaign's findings and totals, on standard output. */
#ifndef CLI_FUZZ_OUTPUT_H
#define CLI_FUZZ_OUTPUT_H

#include "fuzz/state.h"

void cli_show_campaign(gp_arena *arena, const char *directory, const gp_campaign_state *state);

/* An object for each new finding, and then one of totals. */
void cli_show_campaign_as_json(gp_arena *arena, const char *directory,
                               const gp_campaign_state *state);

#endif
