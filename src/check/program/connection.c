#include "check/program/connection.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/map.h"
#include "base/path.h"

enum {
    MOST_NAMES = 1 << 16,
};

typedef struct {
    gp_listener *listener;
    const gp_watcher *watcher;
    int socket;
    gp_arena *arena; /* for as long as the connection */
    uint32_t process;
    gp_texts environment;
    const gp_program_device **devices;
    size_t device_count;
    gp_map names; /* from a pipeline to the number of its name, for what is passed over */
    gp_texts name_list;
    gp_dispatch *open; /* what the driver is working on, the oldest first */
    bool lost;         /* a device, so that its queues never finish */
    gp_error *error;
} connection;

/* One that cannot be sent finds the process gone, as the next message will show. */
static bool reply(const connection *c, gp_layer_message message)
{
    gp_layer_send(c->socket, &message, NULL);
    return true;
}

/* ---- Processes and devices ---- */

/* Shells set these for each command. */
static bool is_new_variable(const connection *c, const char *variable)
{
    static const char *const incidental[] = {"_=", "SHLVL=", "PWD=", "OLDPWD="};
    for (size_t i = 0; i < GP_COUNT(incidental); i++) {
        if (gp_text_starts_with(variable, incidental[i]))
            return false;
    }
    return !gp_text_is_among(variable, c->listener->own_variables) &&
           !gp_text_is_among(variable, (const char *const *)environ);
}

static bool greet(connection *c, const gp_layer_message *hello)
{
    c->process = hello->process;
    for (size_t i = 0; i < hello->environment.count; i++) {
        const char *variable = hello->environment.items[i];
        if (is_new_variable(c, variable) &&
            !gp_paths_add(c->arena, &c->environment, variable, c->error))
            return false;
    }
    return reply(c, (gp_layer_message){GP_LAYER_WELCOME, .policy = c->watcher->policy,
                                       .tally = c->listener->tally_file});
}

static bool is_same_device(const gp_program_device *known, const gp_device *device,
                           gp_texts environment)
{
    bool is_same = strcmp(known->description.name, device->name) == 0 &&
                   strcmp(known->description.driver, device->driver) == 0 &&
                   known->environment.count == environment.count;
    for (size_t i = 0; is_same && i < environment.count; i++)
        is_same = strcmp(known->environment.items[i], environment.items[i]) == 0;
    return is_same;
}

/* A test suite may make the same device thousands of times. */
static const gp_program_device *keep_device(gp_listener *listener, gp_device device,
                                            gp_texts environment)
{
    for (size_t i = 0; i < listener->device_count; i++) {
        if (is_same_device(listener->devices[i], &device, environment))
            return listener->devices[i];
    }
    gp_arena *arena = listener->arena;
    gp_program_device *kept = GP_NEW(arena, gp_program_device);
    char *title = gp_arena_printf(arena, "%s, %s", device.name, device.driver);
    device.name = gp_arena_strdup(arena, device.name);
    device.driver = gp_arena_strdup(arena, device.driver);
    device.feature_count = 0;
    if (!kept || !title || !device.name || !device.driver)
        return NULL;
    gp_text_make_printable(title);
    *kept = (gp_program_device){device, title};
    return gp_paths_add_all(arena, &kept->environment, environment, NULL) &&
                   GP_APPEND(arena, listener->devices, listener->device_count, kept)
               ? kept
               : NULL;
}

static bool add_device(connection *c, const gp_layer_message *message)
{
    /* Threads may announce their devices out of order. */
    while (c->device_count <= message->device) {
        if (!GP_PUSH(c->arena, c->devices, c->device_count))
            return gp_fail_memory(c->error);
    }
    pthread_mutex_lock(&c->listener->lock);
    c->devices[message->device] = keep_device(c->listener, message->description, c->environment);
    pthread_mutex_unlock(&c->listener->lock);
    return c->devices[message->device] || gp_fail_memory(c->error);
}

/* ---- Dispatches ---- */

static bool deliver(const connection *c, gp_dispatch *dispatch)
{
    dispatch->next = NULL;
    return c->watcher->receive(c->watcher->context, dispatch, c->error);
}

static void append(gp_dispatch **list, gp_dispatch *dispatch)
{
    while (*list)
        list = &(*list)->next;
    *list = dispatch;
}

static bool substitute(const connection *c, gp_dispatch *dispatch)
{
    if (!c->watcher->substitute(c->watcher->context, dispatch, c->error)) {
        gp_dispatch_destroy(dispatch);
        return false;
    }
    reply(c, (gp_layer_message){GP_LAYER_RESULT, .number = dispatch->sent.number,
                                .outputs = dispatch->done.outputs,
                                .output_count = dispatch->done.output_count});
    return deliver(c, dispatch);
}

static bool remember_name(connection *c, const gp_dispatch *dispatch)
{
    bool is_new = false;
    if (dispatch->sent.kind != GP_LAYER_DISPATCH || c->name_list.count == MOST_NAMES)
        return true;
    uint64_t *number =
        gp_map_insert(&c->names, &dispatch->sent.pipeline, sizeof(uint64_t), &is_new);
    if (!is_new)
        return number != NULL;
    *number = c->name_list.count;
    return gp_texts_add(c->arena, &c->name_list, gp_arena_strdup(c->arena, dispatch->name), NULL);
}

static bool begin_dispatch(connection *c, gp_dispatch *dispatch)
{
    if (dispatch && !remember_name(c, dispatch)) {
        gp_dispatch_destroy(dispatch);
        dispatch = NULL;
    }
    if (!dispatch)
        return gp_fail_memory(c->error);
    gp_layer_message_kind kind = dispatch->sent.kind;
    if (kind == GP_LAYER_UNCHECKED)
        return deliver(c, dispatch);
    if (kind == GP_LAYER_DISPATCH && c->watcher->policy.substitutes)
        return substitute(c, dispatch);
    append(&c->open, dispatch);
    return kind == GP_LAYER_COMPILE ||
           reply(c, (gp_layer_message){GP_LAYER_RUN, .number = dispatch->sent.number});
}

static gp_dispatch *take_open(connection *c, gp_layer_message_kind kind, uint64_t key)
{
    for (gp_dispatch **link = &c->open; *link; link = &(*link)->next) {
        gp_dispatch *open = *link;
        if (open->sent.kind == kind &&
            key == (kind == GP_LAYER_COMPILE ? open->sent.pipeline : open->sent.number)) {
            *link = open->next;
            return open;
        }
    }
    return NULL;
}

static bool end_compilation(connection *c, const gp_layer_message *message)
{
    gp_dispatch *pipeline = take_open(c, GP_LAYER_COMPILE, message->pipeline);
    if (pipeline && c->watcher->policy.substitutes)
        return deliver(c, pipeline);
    if (pipeline)
        gp_dispatch_destroy(pipeline);
    return true;
}

static bool end_dispatch(connection *c, gp_layer_message *message)
{
    gp_dispatch *dispatch = take_open(c, GP_LAYER_DISPATCH, message->number);
    if (!dispatch)
        return true;
    dispatch->done = *message;
    message->mapping = (gp_bytes){0};
    if (GP_COPY_ARRAY(dispatch->arena, dispatch->done.outputs, message->output_count))
        return deliver(c, dispatch);
    gp_dispatch_destroy(dispatch);
    return gp_fail_memory(c->error);
}

/* ---- What was under way ---- */

static gp_dispatch *describe_flight(const connection *c, const gp_in_flight *flight)
{
    gp_arena *arena = gp_arena_create();
    if (!arena)
        return NULL;
    gp_layer_message message = {GP_LAYER_LOST, .device = flight->device, .number = flight->first,
                                .name = gp_arena_copy(arena, flight->name, sizeof flight->name)};
    const uint64_t *known = gp_map_find(&c->names, &flight->pipeline, sizeof flight->pipeline);
    if (known && !flight->name[0])
        message.name = c->name_list.items[*known];
    gp_dispatch *dispatch = gp_dispatch_create(arena, &message, c->devices[flight->device]);
    if (dispatch)
        dispatch->last_number = flight->last;
    return dispatch;
}

/* Adds what the layer passed over to the open ones. */
static bool open_flights(connection *c)
{
    for (size_t i = 0; i < GP_TALLY_QUEUES; i++) {
        const gp_in_flight *flight = &c->listener->tally->queues[i];
        if (flight->process != c->process || flight->count == 0 ||
            flight->device >= c->device_count || !c->devices[flight->device])
            continue;
        gp_dispatch *dispatch = describe_flight(c, flight);
        if (!dispatch)
            return gp_fail_memory(c->error);
        append(&c->open, dispatch);
    }
    return true;
}

static bool has_open(const connection *c, uint32_t device)
{
    for (const gp_dispatch *open = c->open; open; open = open->next) {
        if (open->sent.device == device)
            return true;
    }
    return false;
}

static bool lose_device(connection *c, uint32_t device)
{
    if (!has_open(c, device) && !open_flights(c))
        return false;
    if (!has_open(c, device)) {
        gp_dispatch *nothing = describe_flight(c, &(gp_in_flight){.device = device});
        if (!nothing)
            return gp_fail_memory(c->error);
        append(&c->open, nothing);
    }
    bool ok = true;
    for (gp_dispatch **link = &c->open; ok && *link;) {
        gp_dispatch *open = *link;
        if (open->sent.device != device && open->sent.kind != GP_LAYER_LOST) {
            link = &open->next;
            continue;
        }
        *link = open->next;
        open->fate = GP_FATE_LOST;
        if (open->sent.device == device)
            ok = deliver(c, open);
        else
            gp_dispatch_destroy(open);
    }
    c->lost = true;
    return ok;
}

/* ---- Messages ---- */

/* Sets `*arena` to NULL if it has taken that over, with the message. */
static bool handle(connection *c, gp_layer_message *message, gp_arena **arena)
{
    if (message->kind == GP_LAYER_HELLO)
        return greet(c, message);
    if (message->kind == GP_LAYER_DONE)
        return end_dispatch(c, message);
    if (message->kind == GP_LAYER_DEVICE && c->process != 0)
        return add_device(c, message);
    if (message->device >= c->device_count || !c->devices[message->device])
        return gp_fail(c->error, GP_ERROR_INPUT, "the layer spoke of an unknown device");
    switch (message->kind) {
    case GP_LAYER_OFFER: {
        bool takes = !c->watcher->wants || c->watcher->wants(c->watcher->context, message);
        return reply(c, (gp_layer_message){takes ? GP_LAYER_TAKE : GP_LAYER_PASS,
                                           .number = message->number});
    }
    case GP_LAYER_COMPILE:
    case GP_LAYER_UNCHECKED:
    case GP_LAYER_DISPATCH: {
        gp_dispatch *dispatch = gp_dispatch_create(*arena, message, c->devices[message->device]);
        *arena = NULL;
        return begin_dispatch(c, dispatch);
    }
    case GP_LAYER_COMPILED:
        return end_compilation(c, message);
    case GP_LAYER_LOST:
        return lose_device(c, message->device);
    default:
        return gp_fail(c->error, GP_ERROR_INPUT, "the layer sent a message out of turn");
    }
}

static bool handle_all(connection *c)
{
    for (;;) {
        gp_arena *arena = gp_arena_create();
        gp_layer_message message = {0};
        bool ok = arena ? gp_layer_receive(arena, c->socket, &message, c->error)
                        : gp_fail_memory(c->error);
        ok = ok && (message.kind == GP_LAYER_END || handle(c, &message, &arena));
        if (arena)
            gp_layer_message_release(&message);
        gp_arena_destroy(arena);
        if (!ok || message.kind == GP_LAYER_END)
            return ok;
    }
}

static void free_flights(const connection *c)
{
    for (size_t i = 0; i < GP_TALLY_QUEUES; i++) {
        gp_in_flight *flight = &c->listener->tally->queues[i];
        if (c->process != 0 && flight->process == c->process) {
            flight->count = 0;
            flight->process = 0;
        }
    }
}

bool gp_connection_serve(gp_listener *listener, int socket, uint32_t *process,
                         gp_dispatch **unfinished, gp_error *error)
{
    connection c = {listener, listener->watcher, socket, gp_arena_create(), .error = error};
    c.names.arena = c.arena;
    bool ok =
        c.arena ? handle_all(&c) && (c.open || c.lost || open_flights(&c)) : gp_fail_memory(error);
    if (ok)
        free_flights(&c);
    for (gp_dispatch *open = c.open; open; open = open->next)
        open->fate = GP_FATE_CUT_SHORT;
    *process = c.process;
    *unfinished = c.open;
    gp_arena_destroy(c.arena);
    return ok;
}
