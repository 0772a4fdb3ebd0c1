/* Running a program under the layer, and taking its dispatches. */
#ifndef GP_CHECK_PROGRAM_RUN_H
#define GP_CHECK_PROGRAM_RUN_H

#include "base/process.h"
#include "check/program/dispatch.h"

typedef struct {
    const char *const *arguments; /* ends with NULL */
    const gp_signal_state *signals;
} gp_program;

/*
 * All but `tick` are called on a thread for each of the program's processes, and hold that process
 * back while they take. They may fail, after which that process is left alone.
 */
typedef struct {
    gp_layer_policy policy;
    /* Whether to take a dispatch that is offered. NULL takes all. */
    bool (*wants)(void *context, const gp_layer_message *offer);
    /* If the policy substitutes: sets `done.outputs`, where it can. */
    bool (*substitute)(void *context, gp_dispatch *dispatch, gp_error *error);
    /* Takes over a dispatch, also on failure; and each new pipeline, if the policy substitutes. */
    bool (*receive)(void *context, gp_dispatch *dispatch, gp_error *error);
    void (*tick)(void *context, uint64_t dispatches); /* ten times a second */
    void *context;
} gp_watcher;

typedef struct {
    int status;         /* as waitpid gives it */
    bool was_stopped;   /* by a signal that came to us too */
    uint64_t processes; /* that made a Vulkan instance */
    uint64_t dispatches;
    uint64_t repeats, overflowed; /* were not offered */
    gp_withheld withheld;
    gp_error trouble; /* why some process was left alone; its message is empty if none was */
} gp_program_end;

/*
 * Returns when the program has ended, and all its processes that use Vulkan. Meanwhile signals are
 * the program's, and afterwards they are deferred. Call gp_program_hold_signals first, and no other
 * thread may use the arena, which keeps the dispatches' devices. Fails if the program cannot be
 * started.
 */
bool gp_program_run(gp_arena *arena, const gp_program *program, const gp_watcher *watcher,
                    gp_program_end *end, gp_error *error);

/* Keeps the program's signals from this thread, and from those that it starts from now on. */
bool gp_program_hold_signals(gp_error *error);

#endif
