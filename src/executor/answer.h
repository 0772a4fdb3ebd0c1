/* What both kinds of server do with a request. */
#ifndef GP_EXECUTOR_ANSWER_H
#define GP_EXECUTOR_ANSWER_H

#include "executor/internal.h"
#include "executor/server.h"

/* Fails as gp_executors_run_while does. An invalid module is an outcome. */
bool gp_server_answer(gp_arena *arena, const gp_server *server, const gp_frame *request,
                      const gp_patience *patience, gp_report *report, gp_error *error);

#endif
