#include "layer/inside/parent.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "layer/inside/layer.h"

static struct {
    pthread_mutex_t lock;
    bool has_tried;
    atomic_int socket;
    gp_arena *arena;
    gp_layer_policy policy;
    gp_tally *tally;
} parent = {.lock = PTHREAD_MUTEX_INITIALIZER, .socket = -1};

static void hang_up(void)
{
    int socket = atomic_exchange(&parent.socket, -1);
    if (socket >= 0)
        close(socket);
}

/* A child that makes an instance of its own gets a connection of its own. */
static void forget_after_fork(void)
{
    hang_up();
    parent.has_tried = false;
    parent.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_after_fork);
}

/* The path may be too long for an address, so it is reached through a descriptor. */
static int open_socket(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int file = open(path, O_PATH | O_CLOEXEC);
    if (file < 0)
        return -1;
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", file);
    int first = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int result = -1;
    while (first >= 0 && (result = connect(first, (struct sockaddr *)&address, sizeof address)) &&
           errno == EINTR)
        continue;
    /* It must not stand in for a standard stream that the program has closed. */
    int kept = result == 0 ? fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
    if (first >= 0)
        close(first);
    close(file);
    return kept;
}

static bool send_message(const gp_layer_message *message)
{
    if (parent.socket < 0)
        return false;
    errno = 0;
    if (gp_layer_send(parent.socket, message, NULL))
        return true;
    if (errno == EPIPE || errno == ECONNRESET || errno == EBADF || errno == ENOTSOCK)
        parent.socket = -1; /* not closed: the number may be the program's by now */
    return false;
}

static bool exchange(gp_arena *arena, const gp_layer_message *message, gp_layer_message *reply)
{
    *reply = (gp_layer_message){.kind = GP_LAYER_END};
    if (!send_message(message))
        return false;
    if (!gp_layer_receive(arena, parent.socket, reply, NULL))
        reply->kind = GP_LAYER_END;
    if (reply->kind == GP_LAYER_END)
        hang_up();
    return true;
}

static bool greet(void)
{
    gp_layer_message welcome;
    gp_layer_message hello = {
        .kind = GP_LAYER_HELLO,
        .process = (uint32_t)getpid(),
        .environment.items = (const char **)environ,
    };
    while (environ && environ[hello.environment.count])
        hello.environment.count++;
    parent.arena = parent.arena ? parent.arena : gp_arena_create();
    if (!parent.arena || !exchange(parent.arena, &hello, &welcome) ||
        welcome.kind != GP_LAYER_WELCOME)
        return false;
    parent.tally = parent.tally ? parent.tally : gp_tally_map(welcome.tally, NULL);
    close(welcome.tally);
    if (parent.tally)
        parent.policy = welcome.policy;
    return parent.tally;
}

void parent_connect(void)
{
    LOCKED(&parent.lock);
    const char *path = secure_getenv(GP_LAYER_SOCKET_VARIABLE);
    if (parent.has_tried || !path)
        return;
    parent.has_tried = true;
    parent.socket = open_socket(path);
    if (!greet())
        hang_up();
}

bool parent_is_there(void)
{
    return parent.socket >= 0;
}

const gp_layer_policy *parent_policy(void)
{
    return &parent.policy;
}

gp_tally *parent_tally(void)
{
    return parent.tally;
}

bool parent_tell(const gp_layer_message *message)
{
    LOCKED(&parent.lock);
    return send_message(message);
}

bool parent_ask(gp_arena *arena, const gp_layer_message *message, gp_layer_message *reply)
{
    LOCKED(&parent.lock);
    return exchange(arena, message, reply);
}
