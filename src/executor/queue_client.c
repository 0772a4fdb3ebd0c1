/* The queue as an executor: it submits a job, waits for the reports and removes it. */
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "executor/internal.h"
#include "executor/queue_files.h"

/* A job that hangs is reported a moment after the timeout, by a server that has claimed it. */
static const double grace_time = 1;

/* The most of a processor that a client spends on polling, however long the queue is. */
static const double polling_share = 0.002;

enum {
    MAX_SUBMISSIONS = 10,
    /* Of other jobs' files. Each client leaves fewer than this, so the sweeping keeps up. */
    MAX_SWEPT_FILES = 32,
};

typedef struct {
    gp_queue queue;
    size_t report_count; /* that are needed */
    double timeout;
    gp_queue_file job;
    bool is_submitted;
    int lock;
    double start; /* of the wait */
    gp_arena *scratch;
    gp_queue_file *files; /* the last listing, in `scratch` */
    size_t file_count;
} client;

/* A sweeper may take a draft for abandoned in the instant before it is locked; then start over. */
static bool submit(client *self, gp_priority priority, const gp_frame *request, gp_error *error)
{
    for (int attempt = 0; attempt < MAX_SUBMISSIONS; attempt++) {
        gp_queue_new_id(&self->queue, priority, &self->job);
        gp_queue_path path = gp_queue_path_of(&self->queue, &self->job, GP_QUEUE_NEW);
        self->lock = open(path.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (self->lock < 0)
            return gp_fail_errno(error, "cannot write to the queue %s", self->queue.directory);
        /* Where the file system has no locks, the heartbeat stands in. */
        (void)flock(self->lock, LOCK_EX);
        if (gp_queue_publish(&self->queue, &self->job, self->lock, request, error))
            return true;
        close(self->lock);
        if (unlink(path.text) == 0)
            return false;
    }
    return false;
}

static double processor_time(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
}

static bool list(client *self, size_t other_count, gp_error *error)
{
    double start = processor_time();
    gp_arena_reset(self->scratch);
    bool ok = gp_queue_list(self->scratch, &self->queue, &self->job, other_count, &self->files,
                            &self->file_count, error);
    self->queue.least_pause = fmin((processor_time() - start) / polling_share, GP_QUEUE_HEARTBEAT);
    return ok;
}

static bool is_own(const client *self, const gp_queue_file *file, gp_queue_file_kind kind)
{
    return file->kind == kind && strcmp(file->id, self->job.id) == 0;
}

static size_t count_own(const client *self, gp_queue_file_kind kind)
{
    size_t count = 0;
    for (size_t i = 0; i < self->file_count; i++)
        count += is_own(self, &self->files[i], kind);
    return count;
}

/* Past the number that is needed, it waits only for servers that have begun. */
static bool wait_for_reports(client *self, size_t wanted, gp_error *error)
{
    double start = self->start;
    double last_heartbeat = start;
    while (list(self, 0, error)) {
        double now = gp_now();
        bool is_claimed = count_own(self, GP_QUEUE_CLAIM) > 0;
        double deadline = start + self->timeout + (is_claimed ? grace_time : 0);
        size_t enough = is_claimed ? wanted : self->report_count;
        if (count_own(self, GP_QUEUE_REPORT) >= enough || now >= deadline)
            return true;
        if (now - last_heartbeat >= GP_QUEUE_HEARTBEAT) {
            futimens(self->lock, NULL);
            last_heartbeat = now;
        }
        if (!gp_queue_wait(&self->queue, start, deadline, error))
            return false;
    }
    return false;
}

static int compare_executors(const void *left, const void *right)
{
    const gp_report *a = left;
    const gp_report *b = right;
    int order = strcmp(a->executor, b->executor);
    return order != 0 || !a->driver || !b->driver ? order : strcmp(a->driver, b->driver);
}

/* Two drivers on one host may have one name. */
static bool number_twins(gp_arena *arena, gp_report *reports, size_t count, gp_error *error)
{
    size_t first = 0;
    for (size_t i = 1; i < count; i++) {
        if (strcmp(reports[i].executor, reports[first].executor) != 0) {
            first = i;
            continue;
        }
        const char *name = gp_arena_printf(arena, "%s#%zu", reports[i].executor, i - first + 1);
        if (!name)
            return gp_fail_memory(error);
        reports[i].executor = name;
    }
    return true;
}

static bool read_reports(gp_arena *arena, const client *self, const gp_job *job,
                         gp_report **reports, size_t *count, gp_error *error)
{
    *count = 0;
    *reports = GP_NEW_ARRAY(arena, gp_report, count_own(self, GP_QUEUE_REPORT));
    if (!*reports)
        return gp_fail_memory(error);
    for (size_t i = 0; i < self->file_count; i++) {
        const gp_queue_file *file = &self->files[i];
        if (!is_own(self, file, GP_QUEUE_REPORT))
            continue;
        gp_frame frame;
        if (!gp_queue_read(arena, &self->queue, file, &frame, error) ||
            !gp_wire_check_answer(job, &frame.report, error))
            return gp_fail_in(error, "a report in %s", self->queue.directory);
        (*reports)[(*count)++] = frame.report;
    }
    qsort(*reports, *count, sizeof **reports, compare_executors);
    return number_twins(arena, *reports, *count, error);
}

/* A device that lacks a feature answers first, and must not crowd out one that has it. */
static bool gather_reports(gp_arena *arena, client *self, const gp_job *job, gp_report **reports,
                           size_t *count, gp_error *error)
{
    self->start = gp_now();
    size_t wanted = self->report_count;
    while (wait_for_reports(self, wanted, error) &&
           read_reports(arena, self, job, reports, count, error)) {
        if (*count < wanted)
            return true;
        wanted = self->report_count;
        for (size_t i = 0; i < *count; i++)
            wanted += (*reports)[i].outcome == GP_OUTCOME_UNSUPPORTED;
        if (*count >= wanted)
            return true;
    }
    return false;
}

static bool fail_too_few(const client *self, const gp_report *reports, size_t count,
                         gp_error *error)
{
    gp_buffer text = {0};
    gp_buffer_printf(&text, "%zu of %zu reports came within %g s, and %s", count,
                     self->report_count, self->timeout, count ? "" : "no server");
    for (size_t i = 0; i < count; i++)
        gp_buffer_printf(&text, "%s%s", i ? ", " : "", reports[i].executor);
    gp_buffer_add_text(&text, " answered; ");
    size_t claim_count = count_own(self, GP_QUEUE_CLAIM);
    if (count + claim_count >= self->report_count)
        gp_buffer_printf(&text, "%zu more had begun, and %s killed or still at work", claim_count,
                         claim_count == 1 ? "was" : "were");
    else
        gp_buffer_printf(
            &text,
            "start a server%s with 'gpuprobe execute --serve %s --on DEVICE', or raise --timeout",
            count ? " on another device, driver or host (two on the same count once)" : "",
            self->queue.directory);
    gp_fail(error, GP_ERROR_SYSTEM, "%s", gp_buffer_text(&text));
    gp_buffer_release(&text);
    return false;
}

/* The job goes first: a server that publishes a report afterwards sees that, and removes it. */
static void withdraw(client *self)
{
    gp_queue_remove(&self->queue, &self->job, GP_QUEUE_JOB);
    close(self->lock);
    if (list(self, MAX_SWEPT_FILES, NULL))
        gp_queue_sweep(&self->queue, self->files, self->file_count);
}

static bool begin(gp_exchange *exchange, gp_error *error)
{
    const gp_executor_address *address = &exchange->executor->address;
    gp_frame frame = {
        .kind = GP_FRAME_REQUEST, .job = *exchange->job, .timeout = exchange->timeout};
    if (address->queue.job_name)
        frame.job.name = address->queue.job_name;
    client *self = GP_NEW(exchange->arena, client);
    if (!self)
        return gp_fail_memory(error);
    *self = (client){.report_count = GP_MAX(address->queue.report_count, 1),
                     .timeout = exchange->timeout,
                     .job.kind = GP_QUEUE_NEW};
    if (!gp_queue_open(address->target, &self->queue, error))
        return false;
    exchange->own = self;
    self->scratch = gp_arena_create();
    self->is_submitted = self->scratch ? submit(self, address->queue.priority, &frame, error)
                                       : gp_fail_memory(error);
    if (self->is_submitted)
        gp_queue_listen(&self->queue, &self->job);
    return self->is_submitted;
}

static bool finish(gp_exchange *exchange, gp_error *error)
{
    client *self = exchange->own;
    gp_answer got = {0};
    if (!gather_reports(exchange->arena, self, exchange->job, &got.reports, &got.count, error))
        return false;
    if (exchange->executor->address.queue.report_count > 0)
        exchange->others = got;
    if (got.count < self->report_count)
        return fail_too_few(self, got.reports, got.count, error);
    size_t chosen = 0;
    while (chosen + 1 < got.count && got.reports[chosen].outcome == GP_OUTCOME_UNSUPPORTED)
        chosen++;
    *exchange->report = got.reports[chosen];
    return true;
}

static void end(gp_exchange *exchange)
{
    client *self = exchange->own;
    if (!self)
        return;
    if (self->is_submitted)
        withdraw(self);
    gp_queue_close(&self->queue);
    gp_arena_destroy(self->scratch);
}

static const gp_device *describe(gp_executor *executor, gp_error *error)
{
    gp_fail(error, GP_ERROR_UNSUPPORTED, "%s: a queue is not one device; name one with --on",
            executor->spec);
    return NULL;
}

const gp_executor_ops gp_queue_ops = {
    .prefix = "queue:",
    .validates = true,
    .describe = describe,
    .begin = begin,
    .finish = finish,
    .end = end,
};

bool gp_executors_open_queue(const char *directory, gp_queue_options options,
                             gp_executors *executors, gp_error *error)
{
    *executors = (gp_executors){0};
    gp_executor_address address = {&gp_queue_ops, directory, .queue = options};
    return gp_executors_add(executors, gp_executor_create(address, "queue", error), error);
}
