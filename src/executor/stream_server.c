#include <poll.h>

#include "executor/answer.h"

static bool is_still_read(void *context)
{
    struct pollfd output = {.fd = *(const int *)context};
    return poll(&output, 1, 0) <= 0;
}

static bool greet(const gp_server *server, int output, gp_error *error)
{
    const gp_device *device = gp_executor_device(server->executor, error);
    if (!device)
        return false;
    gp_device copy = *device;
    gp_frame hello = {.kind = GP_FRAME_HELLO, .devices = &copy, .device_count = 1};
    return gp_wire_send(output, &hello, error);
}

static bool answer_requests(gp_arena *arena, const gp_server *server, gp_wire_reader *reader,
                            int output, gp_error *error)
{
    const gp_patience patience = {is_still_read, &output};
    for (;;) {
        gp_frame request;
        gp_arena_reset(arena);
        if (!gp_wire_receive(arena, reader, &request, error))
            return gp_fail_in(error, "the server's input");
        if (request.kind == GP_FRAME_NONE && reader->has_ended)
            return reader->unread.size == 0 ||
                   gp_fail(error, GP_ERROR_INPUT, "the server's input ends inside a frame");
        if (request.kind == GP_FRAME_NONE) {
            /* Whoever gave us the descriptor has made it non-blocking. */
            poll(&(struct pollfd){.fd = reader->descriptor, .events = POLLIN}, 1, -1);
            continue;
        }
        if (request.kind != GP_FRAME_REQUEST)
            return gp_fail(error, GP_ERROR_INPUT,
                           "the server's input holds a frame that is no job");

        gp_frame answer = {.kind = GP_FRAME_REPORT};
        if (!gp_server_answer(arena, server, &request, &patience, &answer.report, error))
            return !is_still_read(&output);
        if (!gp_wire_send(output, &answer, error))
            return false;
    }
}

bool gp_serve_stream(const gp_server *server, int input, int output, gp_error *error)
{
    gp_arena *arena = gp_arena_create();
    if (!arena)
        return gp_fail_memory(error);
    gp_wire_reader reader = {.descriptor = input};
    bool ok =
        greet(server, output, error) && answer_requests(arena, server, &reader, output, error);
    if (!ok)
        gp_wire_send(output, &(gp_frame){.kind = GP_FRAME_FAILURE, .failure = error->message},
                     NULL);
    gp_wire_reader_release(&reader);
    gp_arena_destroy(arena);
    return ok;
}
