/*
 * What passes between the layer, inside a program, and the gpuprobe that started it (the parent).
 *
 * Each process that makes a Vulkan instance connects once to the parent's stream socket. The layer
 * speaks first, and waits only where a reply is listed; so the parent holds a program back by
 * replying late. Once the connection ends, the layer passes everything through.
 *
 *     HELLO     -> WELCOME
 *     DEVICE
 *     COMPILE, and COMPILED when the driver has returned
 *     OFFER     -> TAKE or PASS      for a dispatch that is no repeat, when it is submitted
 *     UNCHECKED                      for one that was taken but cannot be made into a job, or else
 *     DISPATCH  -> RUN               and DONE when the driver has run it, alone
 *               -> RESULT            in the driver's place, if the policy says `substitutes`
 *     LOST
 *
 * The messages of several threads interleave, and `number` ties them together. A COMPILE or a
 * DISPATCH that is still open at LOST, or when the connection ends, is what the driver was working
 * on.
 */
#ifndef GP_LAYER_PROTOCOL_H
#define GP_LAYER_PROTOCOL_H

#include <stdatomic.h>

#include "profile/advertise.h"
#include "reference/reference.h"

/* Names the socket. The layer does nothing without it. */
#define GP_LAYER_SOCKET_VARIABLE "GPUPROBE_LAYER_SOCKET"

/* Of one dispatch's resources. A larger one is unchecked. */
#define GP_DISPATCH_MAX_SIZE ((uint64_t)1 << 30)

/* ---- Memory that the parent and all the processes share, and that outlives any of them ---- */

enum {
    GP_TALLY_QUEUES = 64,
    GP_TALLY_DISTINCT = 1 << 20, /* past half of this, new dispatches count as `overflowed` */
};

/* Dispatches that were passed over, went to a queue, and were not yet seen to finish. */
typedef struct {
    _Atomic uint32_t process; /* its id; 0 in a free slot */
    uint32_t device;
    uint64_t count;       /* 0 if the queue is idle */
    uint64_t first, last; /* their numbers */
    uint64_t pipeline;    /* of the last */
    char name[96];        /* likewise; it may lack its NUL */
} gp_in_flight;

typedef struct {
    _Atomic uint64_t dispatches; /* all that were submitted; the first is number 1 */
    _Atomic uint64_t repeats; /* of those, how many were not offered, as one like them had been */
    _Atomic uint64_t overflowed;
    gp_in_flight queues[GP_TALLY_QUEUES];
    gp_withheld withheld; /* of all that the program has asked about */

    _Atomic uint64_t distinct_count;
    struct {
        _Atomic uint64_t key, count;
    } distinct[GP_TALLY_DISTINCT];
} gp_tally;

/* Makes a zeroed one, and a descriptor for WELCOME. Its pages take memory only once touched. */
gp_tally *gp_tally_create(int *descriptor, gp_error *error);
gp_tally *gp_tally_map(int descriptor, gp_error *error);
void gp_tally_unmap(gp_tally *tally); /* accepts NULL */

/* Counts a dispatch with this key, and returns how many that makes; 0 if the table is full. */
uint64_t gp_tally_add(gp_tally *tally, uint64_t key);
uint64_t gp_tally_count(const gp_tally *tally, uint64_t key);

/* ---- Messages ---- */

typedef struct {
    /* Else only the first with its pipeline, push constants, groups and sizes. */
    bool offers_repeats;
    /* No dispatch reaches the driver: each is sent, repeats too and without an OFFER. */
    bool substitutes;
    gp_bytes profile; /* the gp_profile to report, or empty */
} gp_layer_policy;

typedef enum {
    GP_LAYER_END, /* the other side has gone */
    GP_LAYER_HELLO,
    GP_LAYER_WELCOME,
    GP_LAYER_DEVICE,
    GP_LAYER_COMPILE,
    GP_LAYER_COMPILED,
    GP_LAYER_OFFER,
    GP_LAYER_TAKE,
    GP_LAYER_PASS,
    GP_LAYER_UNCHECKED,
    GP_LAYER_DISPATCH,
    GP_LAYER_RUN,
    GP_LAYER_DONE,
    GP_LAYER_RESULT,
    GP_LAYER_LOST, /* a call gave VK_ERROR_DEVICE_LOST; sent once for a device */
} gp_layer_message_kind;

/* Members that do not belong to `kind` are zero. */
typedef struct {
    gp_layer_message_kind kind;

    /* HELLO. The environment may choose the driver, and change what it does. */
    uint32_t process;
    gp_texts environment;

    /* WELCOME */
    gp_layer_policy policy;
    int tally; /* a descriptor, which the receiver closes */

    /* From DEVICE on, all that the layer sends: which of the process's devices, from 0. */
    uint32_t device;
    /* DEVICE: as the program sees it, with the features that it enabled. Its texts are foreign. */
    gp_device description;

    /* COMPILE, COMPILED, OFFER, UNCHECKED, DISPATCH: a hash of the module and how it is set up. */
    uint64_t pipeline;

    /* OFFER, UNCHECKED, DISPATCH; DONE has the number alone. */
    uint64_t number;
    uint64_t key; /* for gp_tally_count */
    bool is_repeat;
    const char *name; /* the debug name of the pipeline, else of its module, else NULL */
    gp_texts labels;  /* open on the queue and in the command buffer, outermost first */

    const char *reason; /* UNCHECKED: one of a small set, such as "it uses a descriptor buffer" */

    /*
     * DISPATCH: one step, with the descriptors that the shader statically uses and what they held
     * before it. Ranges that overlap in memory are one resource. Resources have the program's debug
     * names, or "", and `is_output` if the shader may write them. The requirements are the
     * robustness that this pipeline has, by the features' names, and the subgroup sizes are those
     * that the device may use for it. Buffers that addresses lead to have their `address`. COMPILE:
     * the same without bindings, push constants and groups.
     */
    gp_job job;
    /* Buffers with addresses that no value in the job points into, and that it therefore lacks. */
    gp_address_range *left_out;
    size_t left_out_count;
    bool has_absent_images; /* a null binding may stand for one that could not be copied */

    /*
     * DONE, RESULT: one for each of the job's resources, empty for one that is unchanged or no
     * output. None at all if they could not be had.
     */
    gp_bytes *outputs;
    size_t output_count;

    gp_bytes mapping; /* of a received message: where its contents and outputs lie */
} gp_layer_message;

/* Both block, and neither raises SIGPIPE. One thread at a time may use each on a socket. */
bool gp_layer_send(int socket, const gp_layer_message *message, gp_error *error);

/*
 * Takes any bytes; a job that it gives passes gp_wire_check_job. Contents and outputs are mapped,
 * not copied, and last until gp_layer_message_release. All else lies in the arena.
 */
bool gp_layer_receive(gp_arena *arena, int socket, gp_layer_message *message, gp_error *error);
void gp_layer_message_release(gp_layer_message *message);

#endif
