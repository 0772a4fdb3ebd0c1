/* Which pass of spirv-opt a failure comes from. */
#ifndef GP_JUDGE_BLAME_H
#define GP_JUDGE_BLAME_H

#include "judge/verdict.h"

/* An operation on constants, of which a pass makes a constant. */
typedef struct {
    const char *name;  /* "OpSConvert", "SMax"; NULL if there is none */
    uint32_t position; /* a gp_inst.position in the job's first shader */
} gp_folding;

/* It lives in the arena that it was made with. */
typedef struct {
    const char *command; /* for --through, with `passes`; NULL if no tool fails */
    const char *version; /* NULL unless the tool is spirv-opt, like the next two */
    gp_passes passes;    /* the fewest that were found to show the failure */
    const char
        *guilty_pass; /* the first of them with a wrong output; NULL if a driver is at fault */

    /* What that pass was given and what it made, or else the whole tool. The second may be empty.
     */
    gp_spirv before, after;
    gp_folding folding; /* see gp_blame_folding */
} gp_blame;

typedef enum {
    GP_BLAME_QUICKLY, /* cuts the list short, in about ten runs, and gives only the passes */
    GP_BLAME_FULLY,
} gp_blame_effort;

/* For `culprit`, a run that counts in the verdict of a judge that tests a tool. A failure leaves
 * `blame` as it was. */
bool gp_blame_tool(gp_arena *arena, const gp_judge *judge, const gp_verdict *verdict,
                   const gp_run *culprit, gp_blame_effort effort, gp_blame *blame, gp_error *error);

/*
 * Whether the spirv-opt on PATH, with -O, does alone what a driver did in `culprit`: it gives the
 * same wrong values, or crashes or hangs where the driver did so while compiling, or makes the
 * module undefined or invalid. If not, the blame has no command. Any
 * thread may call it, once gp_interrupt_defer has been.
 */
bool gp_blame_spirv_opt(gp_arena *arena, const gp_judge *judge, const gp_verdict *verdict,
                        const gp_run *culprit, gp_blame *blame, gp_error *error);

/*
 * Names the operation that the guilty pass folds wrongly, if that is what it does. The job must be
 * fully reduced: that has put the right constant in place of each one that the failure can do
 * without.
 */
bool gp_blame_folding(gp_arena *arena, const gp_job *job, gp_blame *blame, gp_error *error);

#endif
