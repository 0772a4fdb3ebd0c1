/* One request to an executor's process and the wait for its answer, for many executors at once. */
#ifndef GP_EXECUTOR_EXCHANGE_H
#define GP_EXECUTOR_EXCHANGE_H

#include "executor/internal.h"

typedef enum {
    GP_EXCHANGE_IDLE, /* not begun */
    GP_EXCHANGE_WAITING,
    GP_EXCHANGE_DONE,
    GP_EXCHANGE_BROKEN, /* `error` says why */
} gp_exchange_state;

typedef struct {
    /* Set by the caller. Without a job, the exchange is done when the process has greeted. */
    gp_arena *arena;
    gp_executor *executor;
    const gp_job *job;
    gp_bytes request; /* the job's frame */
    double timeout;
    gp_report *report;

    gp_exchange_state state;
    gp_error error;
    bool has_own_process; /* it was started for this exchange */
    bool is_second_try;
    size_t sent;
    gp_phase phase;
    double deadline;
} gp_exchange;

/* Starts the executor's process unless it is running. */
bool gp_executor_start(gp_executor *executor, gp_error *error);

/* Starts the process if need be, and sends what can be sent at once. */
void gp_exchange_begin(gp_exchange *exchange);

/* Waits until none is waiting. Fails if a signal is noted or patience ends. */
bool gp_exchanges_finish(gp_exchange *exchanges, size_t count, const gp_patience *patience,
                         gp_error *error);

/* Ends the process of each that is still waiting, since its answer would come out of turn. */
void gp_exchanges_abandon(gp_exchange *exchanges, size_t count);

#endif
