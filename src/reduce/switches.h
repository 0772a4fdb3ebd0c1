/*
 * The environment variables that drivers document for debugging their compilers: a built-in table,
 * and the user's additions. gpuprobe-reduce(1) gives the format of those.
 */
#ifndef GP_REDUCE_SWITCHES_H
#define GP_REDUCE_SWITCHES_H

#include "executor/executor.h"

#define GP_SWITCHES_MAX_BYTES ((size_t)1 << 20)

typedef enum {
    GP_SWITCH_CHANGES, /* it changes how a shader is compiled or run, but no right result */
    GP_SWITCH_DUMPS,   /* it makes the compiler print its work */
    GP_SWITCH_MATTERS, /* a bare name, which a report states if it is set */
    GP_SWITCH_ROLE_COUNT,
} gp_switch_role;

typedef struct {
    const char *driver; /* a part of the driver's name, in any case */
    gp_switch_role role;
    const char *text; /* "NAME=value", or "NAME+=flag" to add to a list with commas */
} gp_switch;

/* It lives in an arena. */
typedef struct {
    gp_switch *items; /* built by GP_PUSH */
    size_t count;
} gp_switches;

/* The built-in table, and then the file at `path`, or if that is NULL the user's usual file. */
bool gp_switches_load(gp_arena *arena, const char *path, gp_switches *switches, gp_error *error);

/* Adds the rows of a user's file. */
bool gp_switches_parse(gp_arena *arena, const char *file, gp_bytes text, gp_switches *switches,
                       gp_error *error);

/* `driver` is a name and version, as in a report, or NULL. */
bool gp_switch_is_for(const gp_switch *row, const char *driver, gp_switch_role role);

/* The switch as "NAME=value", on top of what a driver with this environment has. NULL without
 * memory. */
const char *gp_switch_variable(gp_arena *arena, const gp_switch *row,
                               const char *const *environment);

/* The same for all that make a driver dump. The list ends with NULL, and is NULL without memory. */
const char *const *gp_switches_for_dump(gp_arena *arena, const gp_switches *switches,
                                        const gp_executor *executor, const char *driver);

/*
 * An executor's own variables, and those of ours that the table names for its driver, each as
 * "NAME=value". The list ends with NULL, and is NULL if memory ran out.
 */
const char *const *gp_switches_in_force(gp_arena *arena, const gp_switches *switches,
                                        const gp_executor *executor, const char *driver);

#endif
