/* The queue: a directory in which clients leave jobs and servers answer. See docs/queue.md. */
#ifndef GP_EXECUTOR_QUEUE_H
#define GP_EXECUTOR_QUEUE_H

#include "executor/executor.h"

/* Servers take the lowest first, and among equals the oldest. */
typedef enum {
    GP_PRIORITY_REDUCTION,
    GP_PRIORITY_BULK,
} gp_priority;

typedef struct {
    const char *directory; /* made, private to its owner, if it is missing */
    const char *name;      /* for the servers' logs; any text, or NULL for the job's own */
    gp_priority priority;
    size_t report_count; /* from distinct executors */
    double timeout;      /* bounds the wait, and the job on each server */

    /* If not NULL, is called once the servers have the job. Its failure withdraws the job. */
    bool (*meanwhile)(void *context, gp_error *error);
    void *context;
} gp_queue_request;

/*
 * Submits a job, waits for its reports and removes it. `*reports` gets all that have come, by
 * executor ("lavapipe@host"), which may be more than were asked for. If they are too few, this
 * fails, says who answered, and gives those reports all the same. Call gp_interrupt_defer first,
 * so that a signal removes the job at once; otherwise the next client or server does.
 */
bool gp_queue_ask(gp_arena *arena, const gp_queue_request *request, const gp_job *job,
                  gp_report **reports, size_t *report_count, gp_error *error);

#endif
