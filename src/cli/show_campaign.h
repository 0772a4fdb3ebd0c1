/* A campaign's findings and totals on standard output. */
#ifndef CLI_SHOW_CAMPAIGN_H
#define CLI_SHOW_CAMPAIGN_H

#include "fuzz/ledger.h"

bool cli_show_campaign(gp_arena *arena, const char *directory, const gp_ledger *ledger,
                       gp_error *error);

/* An object for each finding, and then one of totals. */
bool cli_show_campaign_as_json(gp_arena *arena, const char *directory, const gp_ledger *ledger,
                               gp_error *error);

#endif
