/* What the files of this folder share. */
#ifndef GP_EXECUTOR_INTERNAL_H
#define GP_EXECUTOR_INTERNAL_H

#include "executor/executor.h"
#include "executor/link.h"

typedef enum {
    GP_EXECUTOR_DRIVER,
    GP_EXECUTOR_COMMAND,
    GP_EXECUTOR_REFERENCE,
    GP_EXECUTOR_QUEUE,
} gp_executor_kind;

typedef struct {
    gp_executor_kind kind;
    const char *target; /* the absolute path of a manifest, a command, "" or a directory */
    size_t device;      /* among a driver's */
} gp_executor_address;

struct gp_executor {
    gp_arena *arena; /* owns the executor and all that it points to */
    gp_executor_address address;
    const char *name;
    const char *spec;
    const gp_device *devices; /* all that its first greeting listed; NULL until then */
    size_t device_count;
    gp_link link;
};

/* Copies the strings. NULL if memory runs out. */
gp_executor *gp_executor_create(gp_executor_address address, const char *name, gp_error *error);
gp_executor *gp_reference_executor_create(gp_error *error);
void gp_executor_destroy(gp_executor *executor); /* accepts NULL */

/*
 * Takes an executor over, and numbers its name if that is in use. NULL, from a failed creation,
 * fails. One that the set has already is destroyed.
 */
bool gp_executors_add(gp_executors *executors, gp_executor *executor, gp_error *error);

/* Asked now and then during a job; false abandons it, as a signal does. */
typedef struct {
    bool (*is_wanted)(void *context);
    void *context;
} gp_patience;

/* gp_executors_run, for a server whose client may leave. `patience` may be NULL. */
bool gp_executors_run_while(gp_arena *arena, gp_executor *const *executors, size_t count,
                            const gp_job *job, double timeout, const gp_patience *patience,
                            gp_report *reports, gp_error *error);

/* Fills the report on a job that was refused before any executor saw it. */
bool gp_report_invalid(gp_arena *arena, const char *reason, gp_report *report, gp_error *error);

#endif
