/* Checks one job: runs it on the sanitizer, and holds its expectations against what it leaves. */
#ifndef GP_CHECK_CHECK_H
#define GP_CHECK_CHECK_H

#include "check/finding.h"
#include "profile/profile.h"
#include "reference/sanitizer.h"

/* What a shader printed, or the values that the traced invocation met on one line. */
typedef struct {
    gp_source_place place;
    gp_invocation invocation;
    uint32_t depth; /* of calls, in a trace */
    const char *text;
} gp_output_line;

typedef struct {
    /* OK if it ran to its end, findings or not; else UNSUPPORTED, INVALID or TIMEOUT. */
    gp_outcome outcome;
    const char *message; /* unless OK */

    gp_finding *findings;
    size_t finding_count;
    gp_texts notes; /* what the user should know about the check itself */

    const char *profile; /* that it was checked for, or NULL */
    uint64_t dispatches;
    uint64_t workgroups, checked_workgroups;
    uint32_t subgroup_sizes; /* the sum of those that were tried; 0 if no shader can tell */
    uint32_t order_count;    /* that were tried; 0 if the order cannot matter */
    bool meets_expectations; /* it has some, and all were checked */

    gp_output_line *printed;
    size_t printed_count;
    gp_output_line *trace;
    size_t trace_count;
    const gp_coverage *coverage; /* one for each of the job's shaders, if wanted */

    const gp_sanitized_run *executions; /* as in gp_sanitizer_report */
    size_t execution_count;
    uint64_t steps;
} gp_check;

/*
 * Fills `check`, in the arena, whatever the job does; false only if memory ran out or a signal was
 * noted. `path` is the job's file. Threads may call it at once.
 */
bool gp_check_job(gp_arena *arena, const gp_job *job, const char *path,
                  const gp_sanitizer_options *options, gp_check *check, gp_error *error);

/* The same for a device of this profile, whose subgroup sizes the job is given. */
bool gp_check_job_as(gp_arena *arena, gp_job *job, const char *path,
                     const gp_loaded_profile *profile, const gp_sanitizer_options *options,
                     gp_check *check, gp_error *error);

/* Adds an error if the job asks more of a device than the profile has. */
bool gp_check_limits(gp_arena *arena, const gp_job *job, const char *path,
                     const gp_loaded_profile *profile, gp_check *check, gp_error *error);

/* Adds one that is about the whole job at `path`. NULL without memory, or if `message` is. */
gp_finding *gp_check_add_finding(gp_arena *arena, gp_check *check, const char *kind, bool is_error,
                                 const char *path, const char *message);

/* Suppressed ones too. */
bool gp_check_has_errors(const gp_check *check);

/*
 * Results that are not as expected say nothing new beside a race, so they give way to a note. Call
 * it once suppressions have been applied; false if memory ran out.
 */
bool gp_check_drop_echoes(gp_arena *arena, gp_check *check);

#endif
