/* What the files of this folder share: above all, what it takes to be an executor. */
#ifndef GP_EXECUTOR_INTERNAL_H
#define GP_EXECUTOR_INTERNAL_H

#include <sys/types.h>

#include "base/process.h"
#include "executor/discover.h"
#include "executor/environment.h"
#include "executor/executor.h"
#include "job/wire/wire.h"

/* A child process that speaks the wire format, and what else it prints. Starts as {0}. */
typedef struct {
    pid_t child; /* 0 when there is none */
    bool is_command;
    gp_tether tether;      /* of a command */
    gp_wire_reader frames; /* over a socket, which takes our frames too */
    int output_pipe;       /* -1 once it has ended */
    gp_buffer output;      /* the last few kilobytes of it; outlasts the child */
    gp_buffer *transcript; /* gets all of it during one exchange, unless NULL */
    bool has_greeted;
    bool has_run_jobs;
} gp_link;

/* These start the link of an executor whose target is a manifest, or a shell command. */
bool gp_start_worker(gp_executor *executor, gp_error *error);
bool gp_start_command(gp_executor *executor, gp_error *error);

/* Sends as much as fits and says how much. If the other end has gone, all of it is dropped. */
size_t gp_link_send(gp_link *link, gp_bytes bytes);

void gp_link_read_output(gp_link *link);

/* Tells the child to end, so that several can do so at once before each is stopped. */
void gp_link_hang_up(gp_link *link);

/* Ends the child, if there is one, and gives its status as waitpid does. */
int gp_link_stop(gp_link *link);

void gp_link_release(gp_link *link);

typedef enum {
    GP_EXCHANGE_IDLE, /* no process has the job */
    GP_EXCHANGE_WAITING,
    GP_EXCHANGE_DONE,
    GP_EXCHANGE_BROKEN, /* `error` says why */
} gp_exchange_state;

/* One job on one executor. */
typedef struct {
    /* Set by the caller. Without a job, the exchange is done when the process has greeted. */
    gp_arena *arena;
    gp_executor *executor;
    const gp_job *job;
    gp_buffer *frame; /* the job's, shared by all the exchanges; the first to need it writes it */
    double timeout;
    gp_report *report;     /* to be filled, unless there are `others` */
    gp_buffer *transcript; /* or NULL */

    gp_answer others; /* the reports of other executors, which it passes on */
    void *own;        /* for its operations, from `begin` to `end` */

    /* With a process: */
    gp_exchange_state state;
    gp_error error;
    gp_bytes request;
    bool has_own_process; /* it was started for this exchange */
    bool is_second_try;
    size_t sent;
    gp_phase phase;
    double deadline;
} gp_exchange;

/*
 * A kind of executor. A job goes through `begin` on all its executors, then `finish`, then the wait
 * for their processes, and then `end`, so that they all work at once. Any operation may be NULL. An
 * executor that rewrites the job for another does so in `finish`, and calls gp_executors_run.
 */
typedef struct {
    const char *prefix; /* of its specification, before the target */
    bool validates;
    bool is_server; /* its process keeps the job's time and reports on crashes by itself */

    bool (*open)(gp_executor *executor, gp_error *error); /* makes `own`, and may set the name */
    void (*close)(gp_executor *executor);                 /* also after a failed `open` */

    bool (*start)(gp_executor *executor, gp_error *error); /* its process, in `link` */
    const gp_device *(*describe)(gp_executor *executor, gp_error *error);

    bool (*begin)(gp_exchange *exchange, gp_error *error); /* hands the job over, without waiting */
    bool (*finish)(gp_exchange *exchange, gp_error *error); /* works or waits in this thread */
    void (*end)(gp_exchange *exchange);                     /* also after a failure */
} gp_executor_ops;

extern const gp_executor_ops gp_worker_ops, gp_command_ops, gp_queue_ops, gp_reference_ops,
    gp_tool_ops;

/* All that it takes to make the executor again. */
typedef struct {
    const gp_executor_ops *ops;
    const char *target; /* the absolute path of a manifest, a command, a directory or "" */
    size_t device;      /* among a driver's */
    gp_queue_options queue;
    const char *const *environment;
} gp_executor_address;

struct gp_executor {
    gp_arena *arena; /* owns the executor and all that it points to */
    gp_executor_address address;
    const char *name;
    const char *spec;
    const gp_device *devices; /* all that its first greeting listed; NULL until then */
    size_t device_count;
    gp_link link;
    gp_executors next; /* the one that it hands jobs on to, if any */
    void *own;         /* for its operations */
};

/* Copies the name and the address. NULL if memory runs out, or the address is wrong. */
gp_executor *gp_executor_create(gp_executor_address address, const char *name, gp_error *error);
gp_executor *gp_reference_executor_create(gp_error *error);
void gp_executor_destroy(gp_executor *executor); /* accepts NULL */

/* The start of a file's name, as a name of ours: "intel_hasvk_icd". NULL if memory runs out. */
char *gp_name_after_file(gp_arena *arena, const char *path);

/* "lavapipe+nopt", for the executor `stem` with these variables. NULL if memory runs out. */
const char *gp_executor_name_with(gp_arena *arena, const char *stem,
                                  const char *const *environment);

/*
 * Takes an executor over, and numbers its name if that is in use. NULL, from a failed creation,
 * fails. One that the set has already is destroyed.
 */
bool gp_executors_add(gp_executors *executors, gp_executor *executor, gp_error *error);

/* Fills the report on a job that was refused before any executor saw it. */
bool gp_report_invalid(gp_arena *arena, const char *reason, gp_report *report, gp_error *error);

/* Starts the executor's process if need be, and sends what can be sent at once. */
void gp_exchange_begin(gp_exchange *exchange);

/*
 * Waits until no exchange waits for its process. Fails if a signal is noted, or the request, which
 * may be NULL, is no longer wanted.
 */
bool gp_exchanges_wait(gp_exchange *exchanges, size_t count, const gp_request *request,
                       gp_error *error);

/* Fails as the first that is broken did. */
bool gp_exchanges_check(const gp_exchange *exchanges, size_t count, gp_error *error);

#endif
