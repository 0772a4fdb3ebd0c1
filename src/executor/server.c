#include "executor/server.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "executor/internal.h"
#include "executor/queue_files.h"
#include "job/validate.h"

static bool validate(gp_arena *arena, gp_job job, gp_error *error)
{
    job.skip_validation = false;
    gp_error why;
    return gp_job_validate(arena, &job, &why) ||
           gp_fail(error, why.code, "a server without --no-validate refused %s", why.message);
}

static bool refuse(gp_arena *arena, const gp_server *server, const gp_error *reason,
                   gp_report *report, gp_error *error)
{
    if (!gp_report_invalid(arena, reason->message, report, error))
        return false;
    if (reason->code != GP_ERROR_INVALID_MODULE && reason->code != GP_ERROR_INPUT)
        report->outcome = GP_OUTCOME_UNSUPPORTED;
    report->executor = gp_executor_name(server->executor);
    return true;
}

/* Fails as gp_executors_ask does. An invalid module is an outcome. */
static bool answer_request(gp_arena *arena, const gp_server *server, gp_request request,
                           gp_report *report, gp_error *error)
{
    if (server->max_timeout > 0)
        request.timeout = GP_MIN(request.timeout, server->max_timeout);
    gp_error flaw;
    gp_answer answer = {report, 1};
    bool ok = server->validate && !validate(arena, *request.job, &flaw)
                  ? refuse(arena, server, &flaw, report, error)
                  : gp_executors_ask(arena, &server->executor, 1, &request, &answer, error);
    gp_executor_warm_up(server->executor); /* again, if the job has cost it its worker */
    if (!ok)
        return false;
    *report = answer.reports[0];
    if (server->log)
        server->log(request.job->name, report);
    return true;
}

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
        gp_request asked = {&request.job, request.timeout, .is_wanted = is_still_read, &output};
        if (!answer_request(arena, server, asked, &answer.report, error))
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

static const double sweep_interval = 0.25; /* seconds */

typedef struct {
    const gp_server *server;
    gp_queue queue;
    gp_arena *arena;               /* of the job in hand */
    gp_queue_file claim;           /* that job's id, and our executor */
    char name[HOST_NAME_MAX + 64]; /* "lavapipe@host" */
} queue_server;

/* The same after a restart, so that no executor is counted twice. */
static bool identify(queue_server *self, gp_error *error)
{
    gp_executor *executor = self->server->executor;
    const gp_device *device = gp_executor_device(executor, error);
    if (!device)
        return false;
    char host[HOST_NAME_MAX + 1] = {0};
    gethostname(host, sizeof host - 1);
    snprintf(self->name, sizeof self->name, "%s@%s", gp_executor_name(executor), host);

    const char *parts[] = {host, gp_executor_spec(executor), device->name, device->driver};
    uint64_t hash = 0;
    for (size_t i = 0; i < GP_COUNT(parts); i++)
        hash = gp_hash(parts[i], strlen(parts[i]), hash);
    snprintf(self->claim.executor, sizeof self->claim.executor, "%016" PRIx64, hash);
    return true;
}

static bool is_wanted(void *context)
{
    const queue_server *self = context;
    return gp_queue_is_wanted(&self->queue, &self->claim);
}

/* Whether the lock is ours and on the file that has the name now, not on a twin's report. */
static bool lock_claim(int descriptor, const char *path)
{
    struct stat opened;
    struct stat named;
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return false;
    return fstat(descriptor, &opened) == 0 && lstat(path, &named) == 0 &&
           opened.st_ino == named.st_ino;
}

/*
 * Twin servers share the work through a lock, which a killed one loses at once. Sets `*descriptor`
 * to the claim, or to -1 if the job is not for us.
 */
static bool claim_job(queue_server *self, int *descriptor, gp_error *error)
{
    *descriptor = -1;
    if (gp_queue_has(&self->queue, &self->claim, GP_QUEUE_REPORT) || !is_wanted(self))
        return true;
    gp_queue_path path = gp_queue_path_of(&self->queue, &self->claim, GP_QUEUE_CLAIM);
    int file = open(path.text, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666);
    if (file < 0)
        return gp_queue_has(&self->queue, &self->claim, GP_QUEUE_CLAIM) ||
               gp_fail_errno(error, "cannot write to the queue %s", self->queue.directory);
    if (!lock_claim(file, path.text)) {
        close(file);
        return true;
    }
    struct stat status;
    bool is_empty = fstat(file, &status) == 0 && status.st_size == 0;
    if (gp_queue_has(&self->queue, &self->claim, GP_QUEUE_REPORT) || !is_empty) {
        /* A twin has finished meanwhile, or was killed as it wrote. */
        unlink(path.text);
        close(file);
        return true;
    }
    *descriptor = file;
    return true;
}

static bool answer_job(queue_server *self, const gp_queue_file *job, int claim, gp_error *error)
{
    gp_frame request;
    gp_frame answer = {.kind = GP_FRAME_REPORT};
    gp_error flaw;
    bool ok = gp_queue_read(self->arena, &self->queue, job, &request, &flaw)
                  ? answer_request(
                        self->arena, self->server,
                        (gp_request){&request.job, request.timeout, .is_wanted = is_wanted, self},
                        &answer.report, error)
                  : gp_report_invalid(self->arena, flaw.message, &answer.report, error);
    answer.report.executor = self->name;
    if (ok && gp_queue_publish(&self->queue, &self->claim, claim, &answer, error)) {
        gp_queue_notify(job);
        if (!gp_queue_has(&self->queue, job, GP_QUEUE_JOB))
            gp_queue_remove(&self->queue, &self->claim, GP_QUEUE_REPORT);
        return true;
    }
    gp_queue_remove(&self->queue, &self->claim, GP_QUEUE_CLAIM);
    /* A client that has had enough reports takes its files away, our claim too. */
    return !gp_interrupted() && !is_wanted(self);
}

/* Answers one job at most, because a more urgent one may have come meanwhile. */
static bool answer_first(queue_server *self, const gp_queue_file *files, size_t count,
                         bool *has_worked, gp_error *error)
{
    for (size_t i = 0; i < count; i++) {
        if (files[i].kind != GP_QUEUE_JOB)
            continue;
        memcpy(self->claim.id, files[i].id, sizeof self->claim.id);
        int claim = -1;
        if (!claim_job(self, &claim, error))
            return false;
        if (claim < 0)
            continue;
        *has_worked = true;
        bool ok = answer_job(self, &files[i], claim, error);
        close(claim);
        return ok;
    }
    return true;
}

static void serve_until_failure(queue_server *self, gp_error *error)
{
    double last_job = gp_now();
    double next_sweep = 0;
    for (;;) {
        gp_queue_file *files = NULL;
        size_t count = 0;
        bool has_worked = false;
        gp_arena_reset(self->arena);
        if (!gp_queue_list(self->arena, &self->queue, NULL, SIZE_MAX, &files, &count, error))
            return;
        if (gp_now() >= next_sweep) {
            gp_queue_sweep(&self->queue, files, count);
            next_sweep = gp_now() + sweep_interval;
        }
        if (!answer_first(self, files, count, &has_worked, error))
            return;
        if (has_worked)
            last_job = gp_now();
        if (!gp_queue_wait(&self->queue, last_job, has_worked ? last_job : HUGE_VAL, error))
            return;
    }
}

bool gp_serve_queue(const gp_server *server, const char *directory, gp_error *error)
{
    queue_server self = {.server = server, .claim.kind = GP_QUEUE_CLAIM};
    if (!gp_queue_open(directory, &self.queue, error) || !identify(&self, error))
        return false;
    self.arena = gp_arena_create();
    if (!self.arena)
        return gp_fail_memory(error);
    gp_queue_watch(&self.queue);
    if (server->announce)
        server->announce(directory, self.name, gp_executor_device(server->executor, NULL));
    serve_until_failure(&self, error);
    gp_queue_close(&self.queue);
    gp_arena_destroy(self.arena);
    return false;
}
