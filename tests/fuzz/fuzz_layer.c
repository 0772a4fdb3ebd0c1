/*
 * Any bytes as what a layer sends, up to what a socket holds before it is read. Each message comes
 * with a file of zeros, for its contents.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/cursor.h"
#include "layer/protocol.h"

enum {
    FILE_SIZE = 1 << 16,
};

static void send_with_file(int socket, gp_bytes bytes, int file)
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof file)];
    } control = {.header = {CMSG_LEN(sizeof file), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(control.bytes + CMSG_LEN(0), &file, sizeof file);
    struct msghdr header = {.msg_iov = &(struct iovec){(void *)bytes.data, bytes.size},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = sizeof control};
    sendmsg(socket, &header, MSG_DONTWAIT);
}

static void send_messages(int socket, gp_bytes rest)
{
    int file = memfd_create("contents", 0);
    if (ftruncate(file, FILE_SIZE) != 0)
        abort();
    while (rest.size > 0) {
        size_t claimed = sizeof(uint32_t) + gp_cursor_u32(&(gp_cursor){.bytes = rest});
        gp_bytes message = {rest.data, GP_MIN(claimed, rest.size)};
        send_with_file(socket, message, file);
        rest = (gp_bytes){rest.data + message.size, rest.size - message.size};
    }
    close(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        abort();
    send_messages(ends[0], (gp_bytes){data, size});
    close(ends[0]);

    gp_arena *arena = gp_arena_create();
    gp_layer_message message;
    gp_error error;
    while (arena && gp_layer_receive(arena, ends[1], &message, &error)) {
        if (message.kind == GP_LAYER_WELCOME)
            close(message.tally);
        gp_layer_message_release(&message);
        if (message.kind == GP_LAYER_END)
            break;
    }
    gp_arena_destroy(arena);
    close(ends[1]);
    return 0;
}
