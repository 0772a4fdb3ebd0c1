/* The parent's side of the layer's protocol, with one process of a program. */
#ifndef GP_CHECK_PROGRAM_CONNECTION_H
#define GP_CHECK_PROGRAM_CONNECTION_H

#include <pthread.h>

#include "check/program/run.h"

/* What all connections share. */
typedef struct {
    const gp_watcher *watcher;
    const char *const *own_variables; /* that we gave the program */
    gp_tally *tally;
    int tally_file;

    pthread_mutex_t lock; /* guards the rest */
    gp_arena *arena;
    gp_program_device **devices;
    size_t device_count;
} gp_listener;

/*
 * Serves a process until it ends. Gives its id, and a list of what its driver was working on then,
 * which the caller takes over.
 */
bool gp_connection_serve(gp_listener *listener, int socket, uint32_t *process,
                         gp_dispatch **unfinished, gp_error *error);

#endif
