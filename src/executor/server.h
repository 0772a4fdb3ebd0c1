/* Being an executor for others. Their jobs are checked like any input. */
#ifndef GP_EXECUTOR_SERVER_H
#define GP_EXECUTOR_SERVER_H

#include "executor/executor.h"

typedef struct {
    gp_executor *executor;
    bool validate;      /* modules, whatever the client says */
    double max_timeout; /* lowers a job's own; 0: never */
    /* Called, unless it is NULL, when a queue is about to be served. */
    void (*announce)(const char *directory, const char *executor, const gp_device *device);
    /* Called after each job unless it is NULL. The job's name is foreign text. */
    void (*log)(const char *job_name, const gp_report *report);
} gp_server;

/*
 * Greets, and answers the requests on `input` until it ends or nobody reads `output`. A failure is
 * sent to the client too.
 */
bool gp_serve_stream(const gp_server *server, int input, int output, gp_error *error);

/*
 * Answers each job of a queue that no server of the same host, device and driver has taken. It
 * ends only on failure, which is GP_ERROR_INTERRUPTED after a signal.
 */
bool gp_serve_queue(const gp_server *server, const char *directory, gp_error *error);

#endif
