/* Writes a program's dispatches as jobs. */
#ifndef GP_CHECK_PROGRAM_CAPTURE_H
#define GP_CHECK_PROGRAM_CAPTURE_H

#include "check/program/account.h"

typedef struct {
    uint64_t first, last;
} gp_number_range;

typedef struct {
    gp_program program;
    const char *directory; /* which exists */

    /* A dispatch must fit one of each list that is not empty. */
    gp_paths names; /* patterns, for its name or one of its labels */
    const gp_number_range *ranges;
    size_t range_count;
    bool takes_repeats; /* as it does anyway where there are ranges */
    uint64_t most_jobs, most_bytes;

    const gp_tolerance *expectation; /* if not NULL, the driver's results are expected within it */
    void (*show_progress)(uint64_t dispatches, size_t jobs);
} gp_capture_options;

typedef struct {
    const char *file; /* in the directory */
    gp_finding_dispatch dispatch;
    bool is_unfinished;
} gp_captured_job;

/* All its texts are printable. */
typedef struct {
    gp_program_end end;
    gp_captured_job *jobs;
    size_t job_count;
    uint64_t size;       /* of all files */
    uint64_t past_limit; /* dispatches that fitted */
    gp_reasons failures;
} gp_capture;

/* Fills `capture`, in the arena, whatever the program does. Fails only if it cannot be started. */
bool gp_capture_program(gp_arena *arena, const gp_capture_options *options, gp_capture *capture,
                        gp_error *error);

#endif
