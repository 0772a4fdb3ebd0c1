/* Starting, feeding and ending the process of a worker or a command. */
#include "executor/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/process.h"
#include "vulkan/worker.h"

/* The executable, kept open once it is known to run. */
static int worker_file = -1;
static pthread_mutex_t worker_file_lock = PTHREAD_MUTEX_INITIALIZER;

static gp_bytes worker_image(void)
{
    return (gp_bytes){gp_worker_image, (size_t)(gp_worker_image_end - gp_worker_image)};
}

/* The file loses its name before it is filled, and the kernel runs it only if no one can write. */
static int open_temporary_copy(const char *directory, gp_error *error)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" GP_WORKER_NAME "-XXXXXX", directory);
    sigset_t saved;
    gp_interrupt_block(&saved);
    int writable = mkostemp(path, O_CLOEXEC);
    int readable = writable < 0 ? -1 : open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (writable >= 0)
        unlink(path);
    gp_interrupt_restore(&saved);

    gp_bytes image = worker_image();
    if (readable < 0 || fchmod(writable, S_IRWXU) != 0 ||
        !gp_write_all(writable, image.data, image.size)) {
        gp_fail_errno(error, "cannot write the worker to %s", directory);
        if (readable >= 0)
            close(readable);
        readable = -1;
    }
    if (writable >= 0)
        close(writable);
    return readable;
}

static pid_t try_file(int file, gp_process_options *options, gp_error *error)
{
    if (file < 0)
        return -1;
    options->program = file;
    pid_t child = gp_process_start(options, error);
    if (child > 0)
        worker_file = file;
    else
        close(file);
    return child;
}

/* Hardened systems forbid running a file in memory, or one in /tmp. */
static pid_t launch_first(gp_process_options *options, gp_error *error)
{
    pid_t child = try_file(gp_memory_file(GP_WORKER_NAME, worker_image(), error), options, error);
    const char *directories[] = {getenv("TMPDIR"), getenv("XDG_RUNTIME_DIR"), "/tmp"};
    for (size_t i = 0; child < 0 && i < GP_COUNT(directories); i++) {
        if (directories[i] && directories[i][0])
            child = try_file(open_temporary_copy(directories[i], error), options, error);
    }
    if (child < 0)
        gp_error_prefix(error, "drivers need the dynamic C library, and a TMPDIR that may hold "
                               "programs");
    return child;
}

static const char *const *worker_environment(gp_arena *arena, const char *manifest,
                                             const char *const *own)
{
    char driver_files[PATH_MAX + 32];
    char icd_filenames[PATH_MAX + 32];
    snprintf(driver_files, sizeof driver_files, "VK_DRIVER_FILES=%s", manifest);
    snprintf(icd_filenames, sizeof icd_filenames, "VK_ICD_FILENAMES=%s", manifest);
    const char *const defaults[] = {
        driver_files,
        icd_filenames, /* the same, for loaders before 1.3.207 */
        "VK_ADD_DRIVER_FILES=",
        /* An overlay's fault is not the driver's. Older loaders know only each layer's switch. */
        "VK_LOADER_LAYERS_DISABLE=~implicit~",
        "NODEVICE_SELECT=1",
        "DISABLE_LAYER_NV_OPTIMUS_1=1",
        "DISABLE_LAYER_AMD_SWITCHABLE_GRAPHICS_1=1",
        /* A cache on disk hides a compiler's crash, and a fuzzer would flood it. */
        "MESA_SHADER_CACHE_DISABLE=true",
        "__GL_SHADER_DISK_CACHE=0",
        "AMD_VK_USE_PIPELINE_CACHE=false",
        NULL,
    };
    return gp_environment_changes(arena, defaults, own);
}

/* The child's ends of the socket and the pipe. */
typedef struct {
    int frames;
    int output;
} child_ends;

/* Starts a worker as vulkan/worker.h describes. Gives its id, or -1. Any thread may call it. */
static pid_t launch_worker(size_t device, const char *const *environment, child_ends theirs,
                           gp_error *error)
{
    char index[32];
    snprintf(index, sizeof index, "%zu", device);
    gp_process_options options = {
        .arguments = (const char *const[]){GP_WORKER_NAME, index, NULL},
        .environment = environment,
        .input = theirs.frames,
        .output = theirs.output,
        .errors = theirs.output,
    };
    pthread_mutex_lock(&worker_file_lock);
    options.program = worker_file;
    pid_t child =
        worker_file < 0 ? launch_first(&options, error) : gp_process_start(&options, error);
    pthread_mutex_unlock(&worker_file_lock);
    return child;
}

enum {
    OUTPUT_KEPT = 8 << 10,
    OUTPUT_READS_AT_ONCE = 32,
    SOCKET_BUFFER_SIZE = 4 << 20,
    COMMAND_EXIT_TIMEOUT_MS = 500,
    KILL_TIMEOUT_MS = 5000,
};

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
    *link = (gp_link){.frames.descriptor = sockets[0], .output_pipe = pipe_ends[0]};
    *theirs = (child_ends){sockets[1], pipe_ends[1]};
    return true;
}

static void close_channels(gp_link *link)
{
    close(link->frames.descriptor);
    gp_wire_reader_release(&link->frames);
    gp_tether_close(&link->tether);
    if (link->output_pipe >= 0)
        close(link->output_pipe);
}

static bool adopt_child(gp_link *link, pid_t child, child_ends theirs)
{
    close(theirs.frames);
    close(theirs.output);
    if (child < 0) {
        close_channels(link);
        return false;
    }
    link->child = child;
    return true;
}

bool gp_start_worker(gp_executor *executor, gp_error *error)
{
    const gp_executor_address *address = &executor->address;
    gp_arena *arena = gp_arena_create();
    const char *const *changes =
        arena ? worker_environment(arena, address->target, address->environment) : NULL;
    child_ends theirs;
    bool ok = (changes || gp_fail_memory(error)) &&
              open_channels(&executor->link, &theirs, error) &&
              adopt_child(&executor->link, launch_worker(address->device, changes, theirs, error),
                          theirs);
    gp_arena_destroy(arena);
    return ok;
}

static bool has_terminal(void)
{
    int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return terminal >= 0 && close(terminal) == 0;
}

static bool start_shell(gp_link *link, const char *command, const char *const *changes,
                        gp_error *error)
{
    child_ends theirs;
    if (!open_channels(link, &theirs, error))
        return false;
    link->is_command = true;
    if (!gp_tether_open(&link->tether, error))
        return adopt_child(link, -1, theirs);
    gp_process_options options = {
        .arguments = (const char *const[]){"/bin/sh", "-c", command, NULL},
        .environment = changes,
        .input = theirs.frames,
        .output = theirs.frames,
        .errors = theirs.output,
        .keep_terminal = has_terminal(),
        .tether = link->tether,
    };
    return adopt_child(link, gp_process_start(&options, error), theirs);
}

bool gp_start_command(gp_executor *executor, gp_error *error)
{
    gp_arena *arena = gp_arena_create();
    const char *const *changes =
        arena ? gp_environment_changes(arena, NULL, executor->address.environment) : NULL;
    bool ok = changes ? start_shell(&executor->link, executor->address.target, changes, error)
                      : gp_fail_memory(error);
    gp_arena_destroy(arena);
    return ok;
}

size_t gp_link_send(gp_link *link, gp_bytes bytes)
{
    ssize_t sent = send(link->frames.descriptor, bytes.data, bytes.size, MSG_NOSIGNAL);
    if (sent >= 0)
        return (size_t)sent;
    return errno == EAGAIN || errno == EINTR ? 0 : bytes.size;
}

static void keep_output(gp_link *link, char *text, size_t size)
{
    gp_buffer *output = &link->output;
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '\0')
            text[i] = '?';
    }
    if (link->transcript && link->transcript->size < GP_TRANSCRIPT_LIMIT)
        gp_buffer_add(link->transcript, text, size);
    gp_buffer_add(output, text, size);
    if (output->size > OUTPUT_KEPT) {
        memmove(output->data, output->data + output->size - OUTPUT_KEPT, OUTPUT_KEPT);
        gp_buffer_truncate(output, OUTPUT_KEPT);
    }
}

/* Bounded, so that a driver that never stops printing still runs out of time. */
void gp_link_read_output(gp_link *link)
{
    for (int i = 0; i < OUTPUT_READS_AT_ONCE && link->output_pipe >= 0; i++) {
        char text[OUTPUT_KEPT];
        ssize_t got = read(link->output_pipe, text, sizeof text);
        if (got < 0)
            return;
        keep_output(link, text, (size_t)got);
        if (got == 0) {
            close(link->output_pipe);
            link->output_pipe = -1;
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
    if (link->is_command && !ends_within(link->child, COMMAND_EXIT_TIMEOUT_MS)) {
        kill(link->child, SIGTERM);
        ends_within(link->child, COMMAND_EXIT_TIMEOUT_MS);
    }
    /* A process that is stuck inside a GPU's kernel driver cannot die, and must not hold us. */
    kill(link->child, SIGKILL);
    int status = ends_within(link->child, KILL_TIMEOUT_MS) ? gp_process_kill(link->child)
                                                           : W_EXITCODE(0, SIGKILL);
    gp_link_read_output(link);
    close_channels(link);
    link->child = 0;
    return status;
}

void gp_link_release(gp_link *link)
{
    gp_link_stop(link);
    gp_buffer_release(&link->output);
}
