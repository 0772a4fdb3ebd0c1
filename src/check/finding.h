/*
 * What a check finds, in the source's words. It is plain data that refers to no job, so findings of
 * many jobs can be kept, suppressed and shown together. All its texts are printable.
 */
#ifndef GP_CHECK_FINDING_H
#define GP_CHECK_FINDING_H

#include <stdint.h>

#include "base/text.h"

/* A line of a source, or else an instruction of a module without lines. */
typedef struct {
    const char *file;     /* without a line, the shader's name */
    uint32_t line;        /* from 1; or 0 */
    uint32_t instruction; /* from 1, if there is no line; or 0 */
    const char *function; /* may be NULL */
    const char *text;     /* the line or the instruction; may be NULL */
} gp_source_place;

typedef struct {
    uint32_t dispatch; /* from 1; 0 if the invocation is not known */
    uint32_t workgroup[3], local[3], global[3];
} gp_invocation;

/* One thing that happened on the way to a finding. */
typedef struct {
    const char *action;     /* "write", "earlier read", "use" */
    gp_source_place *stack; /* its place, and then its callers from the innermost */
    size_t depth;           /* at least 1 */
    gp_invocation invocation;
} gp_finding_event;

/* Where in a program it first showed. */
typedef struct {
    uint64_t number;  /* from 1; 0 for a pipeline alone */
    const char *name; /* NULL unless the finding is a program's */
    gp_texts labels;  /* outermost first */
    uint64_t count;   /* of the dispatches that show it */
} gp_finding_dispatch;

/* All that went wrong in one way at one place. */
typedef struct {
    const char *kind; /* see gp_finding_kind */
    bool is_error;    /* or else a warning */
    const char *message;
    uint64_t count;

    uint32_t subgroup_sizes; /* the sum of those that show it; 0 if no shader can tell them apart */
    uint32_t other_subgroup_sizes; /* and of those that were tried and do not */

    bool wrote_same_value; /* a race of two writes, which were equal every time */

    /* The rest is about the first time. */
    bool has_order_seed; /* the order of atomics may matter: see gp_sanitizer_options */
    uint32_t order_seed;
    const char *element;        /* "tile[3][2].y", or NULL */
    gp_finding_event events[2]; /* where it shows, and then what led to it */
    size_t event_count;
    gp_texts notes; /* more lines: "both wrote the same value" */

    /*
     * What a suppression names: a race's two places, or else the one place where the trouble
     * starts. A finding about a whole job has the job's file.
     */
    gp_source_place places[2];
    size_t place_count;

    gp_finding_dispatch dispatch;
    const char *driver;  /* that it is about, or NULL */
    const char *profile; /* that it was found with, or NULL */

    bool is_suppressed;
    const char *command; /* that shows it in the saved job, without "gpuprobe"; NULL for "check" */
    const char *job;     /* the saved job that shows it, relative to the output folder; or NULL */
} gp_finding;

#define GP_KIND_EXPECTATION "expectation"
#define GP_KIND_DEVICE_LIMIT "device-limit"
#define GP_KIND_DRIVER_MISMATCH "driver-mismatch"
#define GP_KIND_DRIVER_CRASH "driver-crash"
#define GP_KIND_DEVICE_LOST "device-lost"
#define GP_KIND_UNCONFIRMED_MISMATCH "unconfirmed-mismatch"
#define GP_KIND_PROGRAM_DIED "program-died"

/* The name of kind number `index`, or NULL past the last. */
const char *gp_finding_kind(size_t index);

/* These are false when memory runs out. */

/* Gives a shallow copy all that it points to, in `arena`. */
bool gp_finding_keep(gp_arena *arena, gp_finding *finding);

/* Adds a line, made printable. */
bool gp_finding_add_note(gp_arena *arena, gp_finding *finding, const char *format, ...)
    GP_PRINTF(3, 4);

#endif
