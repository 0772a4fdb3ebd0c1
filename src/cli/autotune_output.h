/* What autotune prints, as text or as JSON. */
#ifndef CLI_AUTOTUNE_OUTPUT_H
#define CLI_AUTOTUNE_OUTPUT_H

#include "tune/entry.h"

/* For gp_tuning_options. The context points at a bool that says whether to print JSON. */
void cli_autotune_on_trial(const gp_tuning *tuning, const gp_tune_trial *trial, void *context);
void cli_autotune_on_progress(const gp_tuning *tuning, void *context);

/* The ranked table, the failures and the winner. */
bool cli_autotune_print_result(const gp_tuning *tuning, const char *key, bool json,
                               gp_error *error);

bool cli_autotune_print_hit(const gp_bench *bench, const char *key, const gp_entry_lookup *hit,
                            bool json, gp_error *error);

#endif
