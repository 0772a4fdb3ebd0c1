/* What the two forms of `check` share: their options, and all that they add up and write. */
#ifndef CLI_CHECK_H
#define CLI_CHECK_H

#include <stdio.h>

#include "check/coverage.h"
#include "check/save.h"
#include "check/suppressions.h"
#include "cli/check_json.h"
#include "cli/check_text.h"
#include "cli/job_options.h"
#include "judge/batch.h"

typedef struct {
    gp_load_options job;
    int64_t jobs;
    int64_t sample;
    const char *order_seed;
    double timeout;
    bool all;
    gp_texts as;
    gp_texts suppress;
    const char *write_suppressions;
    const char *trace;
    const char *coverage;
    const char *directory;
    const char *junit;
    bool json;
} cli_check_options;

/* All the files, or the program, for one profile or for none. */
typedef struct {
    gp_loaded_profile *profile; /* or NULL */
    gp_suite suite;             /* for JUnit */
    cli_finding_counts counts;
    gp_paths kinds;              /* of its findings */
    uint64_t checked, unchecked; /* dispatches */
    int program_status;
    bool is_last; /* the user has asked to stop */
} cli_check_round;

typedef struct {
    const cli_check_options *options;
    gp_sanitizer_options sanitizer;
    FILE *report;
    gp_arena *arena;
    gp_arena *batch_arena;  /* for what a batch keeps, while its threads use the other */
    gp_finding_store store; /* its inputs are those of all outputs */
    gp_suppressions suppressions;
    gp_line_coverage coverage;
    gp_buffer written_suppressions;
    gp_map written_lines;
    json_t *summary;
    bool has_seen_dispatch; /* of a program */
    bool is_incomplete;     /* something was not checked, so its findings are not known */
    bool has_failed_to_save;
    bool is_broken_off; /* so nothing is written */
} cli_check_session;

cli_status cli_check_files(cli_check_session *session, cli_check_round *round, gp_paths operands);

/* The program's own status is left in the round, and it may have had no dispatch. */
cli_status cli_check_program(cli_check_session *session, cli_check_round *round,
                             const char *const *arguments);

/* check_findings.c: */

cli_check_text cli_check_text_for(const cli_check_session *session, gp_buffer *out);

/* Prints and releases a part of the report. */
bool cli_check_print(const cli_check_session *session, gp_buffer *text, gp_error *error);

/*
 * Counts findings and lists their suppressions. Those with a folder get their report.txt; what
 * cannot be written is complained of.
 */
void cli_check_note_findings(cli_check_session *session, cli_check_round *round,
                             const gp_finding *findings, size_t count, bool names_dispatches);

/* What a check for a profile does and does not show; and after several, their table. */
void cli_add_profile_results(const cli_check_text *text, const cli_check_round *rounds,
                             size_t count, bool is_program);

#endif
