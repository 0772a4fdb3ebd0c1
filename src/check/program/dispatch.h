/* One dispatch of a program, as the layer sent it, and what became of it. */
#ifndef GP_CHECK_PROGRAM_DISPATCH_H
#define GP_CHECK_PROGRAM_DISPATCH_H

#include "layer/protocol.h"

typedef struct {
    gp_device description; /* without its features */
    const char *title;     /* printable: its name and its driver's */
    gp_texts environment;  /* what its process had that we have not: "NAME=value" */
} gp_program_device;

typedef enum {
    GP_FATE_DONE,
    GP_FATE_LOST,      /* the device was lost meanwhile */
    GP_FATE_CUT_SHORT, /* its process ended meanwhile */
} gp_fate;

typedef struct gp_dispatch {
    gp_arena *arena; /* owns it */
    /*
     * DISPATCH; COMPILE for a pipeline alone; UNCHECKED; or LOST for what the layer passed over,
     * which has only `number` and `name` and stands for all up to `last_number`.
     */
    gp_layer_message sent;
    uint64_t last_number;
    gp_layer_message done; /* with its outputs, if it has any */

    const gp_program_device *device;
    const char *name; /* printable: the program's name for it, or else one made from its module */
    uint64_t module;  /* a hash */
    const bool *is_named; /* by resource: its name is the program's */
    gp_fate fate;
    int signal; /* that cut it short, if that is known */

    struct gp_dispatch *next; /* for whoever holds it */
    void *data;
} gp_dispatch;

/* Takes over a message and the arena that it lies in, also on failure. NULL without memory. */
gp_dispatch *gp_dispatch_create(gp_arena *arena, gp_layer_message *message,
                                const gp_program_device *device);
void gp_dispatch_destroy(gp_dispatch *dispatch);

static inline bool gp_dispatch_has_job(const gp_dispatch *dispatch)
{
    return dispatch->sent.kind == GP_LAYER_DISPATCH || dispatch->sent.kind == GP_LAYER_COMPILE;
}

/* The bytes that it holds. */
uint64_t gp_dispatch_size(const gp_dispatch *dispatch);

bool gp_dispatch_has_outputs(const gp_dispatch *dispatch);

/* What the driver left in one of the job's resources. It must have outputs. */
gp_bytes gp_dispatch_output(const gp_dispatch *dispatch, size_t resource);

/* The same for all, as a report in the dispatch's arena. False without memory. */
bool gp_dispatch_report(const gp_dispatch *dispatch, gp_report *report);

/*
 * Makes its job, or a shallow copy, one that can be saved and that drivers take: fitted to its
 * module, with stand-ins where nothing is bound and with its device addresses found. The resources
 * keep their indices.
 */
bool gp_dispatch_complete_job(const gp_dispatch *dispatch, gp_job *job, gp_error *error);

#endif
