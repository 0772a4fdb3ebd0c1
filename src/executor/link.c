#include "executor/link.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "executor/worker_launch.h"

enum {
    CHATTER_KEPT = 8 << 10,
    CHATTER_READS_AT_ONCE = 32,
    SOCKET_BUFFER_SIZE = 4 << 20,
    COMMAND_PATIENCE_MS = 500,
    KILL_PATIENCE_MS = 5000,
};

/* The child's ends of the socket and the pipe. */
typedef struct {
    int frames;
    int chatter;
} child_ends;

static bool open_channels(gp_link *link, child_ends *theirs, gp_error *error)
{
    int sockets[2];
    int pipe_ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return gp_fail_errno(error, "cannot make a socket");
    if (pipe2(pipe_ends, O_CLOEXEC) != 0) {
        gp_fail_errno(error, "cannot make a pipe");
        close(sockets[0]);
        close(sockets[1]);
        return false;
    }
    const int size = SOCKET_BUFFER_SIZE; /* a wish, which the kernel cuts down to its limit */
    for (int end = 0; end < 2; end++)
        setsockopt(sockets[end], SOL_SOCKET, SO_SNDBUF, &size, sizeof size);
    fcntl(sockets[0], F_SETFL, O_NONBLOCK);
    fcntl(pipe_ends[0], F_SETFL, O_NONBLOCK);

    gp_link_release(link);
    *link = (gp_link){.frames.descriptor = sockets[0], .chatter_pipe = pipe_ends[0]};
    *theirs = (child_ends){sockets[1], pipe_ends[1]};
    return true;
}

static void close_channels(gp_link *link)
{
    close(link->frames.descriptor);
    gp_wire_reader_release(&link->frames);
    gp_tether_close(&link->tether);
    if (link->chatter_pipe >= 0)
        close(link->chatter_pipe);
}

static bool adopt_child(gp_link *link, pid_t child, child_ends theirs)
{
    close(theirs.frames);
    close(theirs.chatter);
    if (child < 0) {
        close_channels(link);
        return false;
    }
    link->child = child;
    return true;
}

bool gp_link_start_worker(gp_link *link, const char *manifest, size_t device, gp_error *error)
{
    child_ends theirs;
    if (!open_channels(link, &theirs, error))
        return false;
    pid_t child = gp_worker_launch(manifest, device, theirs.frames, theirs.chatter, error);
    return adopt_child(link, child, theirs);
}

static bool has_terminal(void)
{
    int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return terminal >= 0 && close(terminal) == 0;
}

bool gp_link_start_command(gp_link *link, const char *command, gp_error *error)
{
    child_ends theirs;
    if (!open_channels(link, &theirs, error))
        return false;
    link->is_command = true;
    if (!gp_tether_open(&link->tether, error))
        return adopt_child(link, -1, theirs);
    gp_process_options options = {
        .arguments = (const char *const[]){"/bin/sh", "-c", command, NULL},
        .input = theirs.frames,
        .output = theirs.frames,
        .errors = theirs.chatter,
        .keep_terminal = has_terminal(),
        .tether = link->tether,
    };
    return adopt_child(link, gp_process_start(&options, error), theirs);
}

size_t gp_link_send(gp_link *link, gp_bytes bytes)
{
    ssize_t sent = send(link->frames.descriptor, bytes.data, bytes.size, MSG_NOSIGNAL);
    if (sent >= 0)
        return (size_t)sent;
    return errno == EAGAIN || errno == EINTR ? 0 : bytes.size;
}

static void keep_chatter(gp_buffer *chatter, char *text, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '\0')
            text[i] = '?';
    }
    gp_buffer_add(chatter, text, size);
    if (chatter->size > CHATTER_KEPT) {
        memmove(chatter->data, chatter->data + chatter->size - CHATTER_KEPT, CHATTER_KEPT);
        gp_buffer_truncate(chatter, CHATTER_KEPT);
    }
}

/* Bounded, so that a driver that never stops printing still runs out of time. */
void gp_link_read_chatter(gp_link *link)
{
    for (int i = 0; i < CHATTER_READS_AT_ONCE && link->chatter_pipe >= 0; i++) {
        char text[CHATTER_KEPT];
        ssize_t got = read(link->chatter_pipe, text, sizeof text);
        if (got < 0)
            return;
        keep_chatter(&link->chatter, text, (size_t)got);
        if (got == 0) {
            close(link->chatter_pipe);
            link->chatter_pipe = -1;
        }
    }
}

/* A worker has nothing to save. A command gets the chance to end its remote half. */
void gp_link_hang_up(gp_link *link)
{
    if (link->child && link->is_command)
        shutdown(link->frames.descriptor, SHUT_RDWR);
    else if (link->child)
        kill(link->child, SIGKILL);
}

/* Where the kernel is too old to tell, it is taken to have ended. */
static bool ends_within(pid_t child, int milliseconds)
{
    struct pollfd ended = {.fd = (int)syscall(SYS_pidfd_open, child, 0), .events = POLLIN};
    if (ended.fd < 0)
        return true;
    bool has_ended = TEMP_FAILURE_RETRY(poll(&ended, 1, milliseconds)) != 0;
    close(ended.fd);
    return has_ended;
}

int gp_link_stop(gp_link *link)
{
    if (!link->child)
        return 0;
    gp_link_hang_up(link);
    if (link->is_command && !ends_within(link->child, COMMAND_PATIENCE_MS)) {
        kill(link->child, SIGTERM);
        ends_within(link->child, COMMAND_PATIENCE_MS);
    }
    /* A process that is stuck inside a GPU's kernel driver cannot die, and must not hold us. */
    kill(link->child, SIGKILL);
    int status = ends_within(link->child, KILL_PATIENCE_MS) ? gp_process_kill(link->child)
                                                            : W_EXITCODE(0, SIGKILL);
    gp_link_read_chatter(link);
    close_channels(link);
    link->child = 0;
    return status;
}

void gp_link_release(gp_link *link)
{
    gp_link_stop(link);
    gp_buffer_release(&link->chatter);
}
