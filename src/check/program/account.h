/* What the check of a program comes to: its findings, and what was and was not checked. */
#ifndef GP_CHECK_PROGRAM_ACCOUNT_H
#define GP_CHECK_PROGRAM_ACCOUNT_H

#include "check/coverage.h"
#include "check/program/inspect.h"
#include "check/program/run.h"
#include "check/save.h"
#include "check/suppressions.h"

enum {
    GP_MAX_SAVED_JOBS = 100,
    GP_MAX_SAVED_MIB = 2048, /* no job is begun past this */
};

typedef struct {
    const char *reason; /* printable */
    uint64_t count;
} gp_reason_count;

/* Starts as {0}. Past some number of reasons, the rest count as one. */
typedef struct {
    gp_reason_count *items;
    size_t count;
} gp_reasons;

/* False without memory. */
bool gp_reasons_add(gp_arena *arena, gp_reasons *reasons, const char *reason, uint64_t count);

uint64_t gp_reasons_total(gp_reasons reasons);

/* All its texts are printable. */
typedef struct {
    gp_program_end end;
    gp_texts devices;                      /* that were given work */
    gp_texts gpuprobe_lacks, driver_lacks; /* of a profile's features and extensions */

    uint64_t checked, sampled, compared;
    uint64_t workgroups, checked_workgroups; /* of the checked ones */
    gp_reasons unchecked, uncompared;

    gp_finding *findings; /* in the order of their first dispatches */
    size_t finding_count;
    bool has_more_findings; /* than GP_MAX_FAULTS */

    gp_error trouble; /* the first that kept us from our work; its message is empty if none did */
} gp_account;

/* Keeps an account. The pointers are as in gp_program_options, and the rest starts as zero. */
typedef struct {
    gp_arena *arena;
    gp_account *account;
    gp_suppressions *suppressions;
    gp_line_coverage *coverage;
    gp_finding_store *store;
    const gp_loaded_profile *profile;

    gp_map index; /* from a finding's kind and places to its number, from 1 */
    size_t saved_count;
    size_t saved_before; /* that count when the latest dispatch was entered */
    uint64_t saved_size;
} gp_ledger;

/* Adds a dispatch, and saves jobs for its new findings: `shown` for one about its driver. */
void gp_ledger_enter(gp_ledger *ledger, const gp_dispatch *dispatch,
                     const gp_inspection *inspection, const gp_job *shown);

/* Adds one whose check failed. */
void gp_ledger_enter_failure(gp_ledger *ledger, const gp_dispatch *dispatch, const gp_error *error);

/* Counts the dispatch towards a finding of this kind about its whole module, if there is one. */
bool gp_ledger_count_again(gp_ledger *ledger, const char *kind, const gp_dispatch *dispatch);

/* Once the account has its `end`. */
void gp_ledger_close(gp_ledger *ledger);

#endif
