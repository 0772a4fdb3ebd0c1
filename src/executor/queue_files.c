#include "executor/queue_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "job/wire/wire.h"

enum {
    HOST_OFFSET = 19, /* within an id */
    LONGEST_FILE_NAME = 96,
    /* Seconds without a heartbeat, far more than clocks on one network differ by. */
    EXPIRY = 600,
};

/* In seconds, between looks at the directory. */
static const double shortest_pause = 2e-3;
static const double longest_pause = 0.1;

static const char *const suffixes[] = {
    [GP_QUEUE_NEW] = ".new",
    [GP_QUEUE_JOB] = ".job",
    [GP_QUEUE_CLAIM] = ".claim",
    [GP_QUEUE_REPORT] = ".report",
};

static uint64_t identify_host(void)
{
    char text[HOST_NAME_MAX + 1] = {0};
    int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (file < 0 || read(file, text, sizeof text - 1) <= 0)
        gethostname(text, sizeof text - 1);
    if (file >= 0)
        close(file);
    return gp_hash(text, strlen(text), 0);
}

bool gp_queue_open(const char *directory, gp_queue *queue, gp_error *error)
{
    *queue = (gp_queue){.directory = directory, .host = identify_host(), .watch = -1};
    if (!directory[0] || strlen(directory) > PATH_MAX - LONGEST_FILE_NAME)
        return gp_fail(error, GP_ERROR_INPUT, "the queue's path is empty or too long");
    if (!gp_directory_make(directory, S_IRWXU, error))
        return false;
    return access(directory, R_OK | W_OK | X_OK) == 0 ||
           gp_fail_errno(error, "cannot use %s as a queue", directory);
}

void gp_queue_close(gp_queue *queue)
{
    if (queue->watch >= 0)
        close(queue->watch);
    queue->watch = -1;
}

void gp_queue_new_id(const gp_queue *queue, gp_priority priority, gp_queue_file *file)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t random = 0;
    if (getrandom(&random, sizeof random, GRND_NONBLOCK) != sizeof random)
        random = (uint64_t)gettid();
    snprintf(file->id, sizeof file->id, "%c-%016" PRIx64 "-%016" PRIx64 "-%016" PRIx64,
             '0' + priority, (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec, queue->host,
             random);
}

static bool has_executor(gp_queue_file_kind kind)
{
    return kind == GP_QUEUE_CLAIM || kind == GP_QUEUE_REPORT;
}

gp_queue_path gp_queue_path_of(const gp_queue *queue, const gp_queue_file *file,
                               gp_queue_file_kind kind)
{
    gp_queue_path path;
    snprintf(path.text, sizeof path.text, "%s/%s%s%s%s", queue->directory, file->id,
             has_executor(kind) ? "." : "", has_executor(kind) ? file->executor : "",
             suffixes[kind]);
    return path;
}

void gp_queue_remove(const gp_queue *queue, const gp_queue_file *file, gp_queue_file_kind kind)
{
    gp_queue_path path = gp_queue_path_of(queue, file, kind);
    unlink(path.text);
}

bool gp_queue_has(const gp_queue *queue, const gp_queue_file *file, gp_queue_file_kind kind)
{
    gp_queue_path path = gp_queue_path_of(queue, file, kind);
    return access(path.text, F_OK) == 0;
}

static bool parse_name(const char *name, gp_queue_file *file)
{
    *file = (gp_queue_file){0};
    if (strspn(name, "0123456789abcdef-") != GP_QUEUE_ID_LENGTH || name[1] != '-')
        return false;
    memcpy(file->id, name, GP_QUEUE_ID_LENGTH);
    name += GP_QUEUE_ID_LENGTH;
    if (name[0] == '.' && strspn(name + 1, "0123456789abcdef") == GP_QUEUE_EXECUTOR_LENGTH) {
        memcpy(file->executor, name + 1, GP_QUEUE_EXECUTOR_LENGTH);
        name += 1 + GP_QUEUE_EXECUTOR_LENGTH;
    }
    for (file->kind = GP_QUEUE_NEW; file->kind <= GP_QUEUE_REPORT; file->kind++) {
        if (strcmp(name, suffixes[file->kind]) == 0)
            return has_executor(file->kind) == (file->executor[0] != '\0');
    }
    return false;
}

static int compare_files(const void *left, const void *right)
{
    return strcmp(((const gp_queue_file *)left)->id, ((const gp_queue_file *)right)->id);
}

/* The directory is opened afresh each time, which makes a network file system look again. */
bool gp_queue_list(gp_arena *arena, const gp_queue *queue, const gp_queue_file *job,
                   size_t other_count, gp_queue_file **files, size_t *count, gp_error *error)
{
    *files = NULL;
    *count = 0;
    DIR *directory = opendir(queue->directory);
    if (!directory)
        return gp_fail_errno(error, "cannot read the queue %s", queue->directory);
    bool ok = true;
    for (const struct dirent *entry = readdir(directory); ok && entry; entry = readdir(directory)) {
        gp_queue_file file;
        bool is_other = !job || strncmp(entry->d_name, job->id, GP_QUEUE_ID_LENGTH) != 0;
        if ((is_other && other_count == 0) ||
            (entry->d_type != DT_REG && entry->d_type != DT_UNKNOWN) ||
            !parse_name(entry->d_name, &file))
            continue;
        other_count -= is_other;
        ok = GP_APPEND(arena, *files, *count, file) || gp_fail_memory(error);
    }
    closedir(directory);
    if (ok && *count > 0)
        qsort(*files, *count, sizeof **files, compare_files);
    return ok;
}

/* Neither a link nor a pipe that someone has put there is followed or waited for. */
static int open_to_read(const gp_queue *queue, const gp_queue_file *file, gp_queue_file_kind kind)
{
    gp_queue_path path = gp_queue_path_of(queue, file, kind);
    return open(path.text, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

bool gp_queue_read(gp_arena *arena, const gp_queue *queue, const gp_queue_file *file,
                   gp_frame *frame, gp_error *error)
{
    gp_wire_reader reader = {.descriptor = open_to_read(queue, file, file->kind)};
    if (reader.descriptor < 0)
        return gp_fail_errno(error, "cannot read a file of the queue");
    bool ok = gp_wire_receive(arena, &reader, frame, error);
    close(reader.descriptor);
    gp_wire_reader_release(&reader);
    if (ok && frame->kind != (file->kind == GP_QUEUE_JOB ? GP_FRAME_REQUEST : GP_FRAME_REPORT))
        return gp_fail(error, GP_ERROR_INPUT, "the file is cut short, or is no %s",
                       suffixes[file->kind] + 1);
    return ok;
}

bool gp_queue_publish(const gp_queue *queue, const gp_queue_file *draft, int descriptor,
                      const gp_frame *frame, gp_error *error)
{
    gp_queue_path from = gp_queue_path_of(queue, draft, draft->kind);
    gp_queue_path to = gp_queue_path_of(
        queue, draft, draft->kind == GP_QUEUE_NEW ? GP_QUEUE_JOB : GP_QUEUE_REPORT);
    if (!gp_wire_send(descriptor, frame, error))
        return gp_fail_in(error, "%s", queue->directory);
    /* Closing a second descriptor flushes a network file system, and keeps the lock. */
    if (close(fcntl(descriptor, F_DUPFD_CLOEXEC, 0)) != 0 || rename(from.text, to.text) != 0)
        return gp_fail_errno(error, "cannot write to the queue %s", queue->directory);
    return true;
}

/* Locks may not reach from one machine to another, so a foreign job is judged by its heartbeat. */
static bool client_waits(const gp_queue *queue, const gp_queue_file *file, gp_queue_file_kind kind)
{
    int descriptor = open_to_read(queue, file, kind);
    if (descriptor < 0)
        return errno != ENOENT;
    bool is_local = strtoull(file->id + HOST_OFFSET, NULL, 16) == queue->host;
    bool is_unlocked = is_local && flock(descriptor, LOCK_SH | LOCK_NB) == 0;
    bool is_locked = is_local && !is_unlocked && errno == EWOULDBLOCK;
    struct stat status;
    bool has_expired = fstat(descriptor, &status) == 0 && time(NULL) - status.st_mtime > EXPIRY;
    close(descriptor);
    return is_locked || !(is_unlocked || has_expired);
}

bool gp_queue_is_wanted(const gp_queue *queue, const gp_queue_file *file)
{
    return client_waits(queue, file, GP_QUEUE_JOB);
}

void gp_queue_sweep(const gp_queue *queue, const gp_queue_file *files, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const gp_queue_file *file = &files[i];
        if (!client_waits(queue, file, file->kind == GP_QUEUE_NEW ? GP_QUEUE_NEW : GP_QUEUE_JOB))
            gp_queue_remove(queue, file, file->kind);
    }
}

void gp_queue_watch(gp_queue *queue)
{
    if (queue->watch >= 0)
        return;
    queue->watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (queue->watch >= 0 && inotify_add_watch(queue->watch, queue->directory, IN_MOVED_TO) < 0)
        gp_queue_close(queue);
}

/* A name that starts with a zero is no file, and goes with the process that holds it. */
static struct sockaddr_un notification_address(const gp_queue_file *job)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "gpuprobe-%s", job->id);
    return address;
}

static int open_datagram_socket(void)
{
    return socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

void gp_queue_listen(gp_queue *queue, const gp_queue_file *job)
{
    struct sockaddr_un address = notification_address(job);
    queue->watch = open_datagram_socket();
    if (queue->watch >= 0 && bind(queue->watch, (struct sockaddr *)&address, sizeof address) != 0)
        gp_queue_close(queue);
}

void gp_queue_notify(const gp_queue_file *job)
{
    struct sockaddr_un address = notification_address(job);
    int ringer = open_datagram_socket();
    if (ringer < 0)
        return;
    sendto(ringer, "", 1, MSG_NOSIGNAL, (struct sockaddr *)&address, sizeof address);
    close(ringer);
}

bool gp_queue_wait(const gp_queue *queue, double last_activity, double deadline, gp_error *error)
{
    double now = gp_now();
    double pause = fmin(fmax((now - last_activity) / 10, shortest_pause), longest_pause);
    struct pollfd changed = {.fd = queue->watch, .events = POLLIN};
    gp_wait_result waited =
        gp_wait(&changed, 1, fmin(now + fmax(pause, queue->least_pause), deadline));
    if (waited == GP_WAIT_INTERRUPTED)
        return gp_fail_interrupted(error);
    if (waited == GP_WAIT_FAILED)
        return gp_fail_errno(error, "cannot wait for the queue");
    char events[4096];
    while (waited == GP_WAIT_READY && read(queue->watch, events, sizeof events) > 0)
        continue;
    return true;
}
