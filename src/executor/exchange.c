/* The executors that have a process, and the exchange of a job and a report with many at once. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "base/interrupt.h"
#include "executor/diagnostics.h"
#include "executor/internal.h"

/* In seconds. A short --timeout bounds the job, not the loading of a driver or a login. */
static const double worker_start_limit = 20;
static const double command_start_limit = 5;
static const double withdrawal_check_interval = 0.5;

static bool is_server(const gp_exchange *exchange)
{
    return exchange->executor->address.ops->is_server;
}

/* A command's far end keeps the job's time itself, and may try twice and restart its worker. */
static double silence_limit(const gp_exchange *exchange)
{
    if (!is_server(exchange))
        return fmax(exchange->timeout, worker_start_limit);
    if (!exchange->executor->link.has_greeted)
        return fmax(exchange->timeout, command_start_limit);
    return 2 * exchange->timeout + command_start_limit;
}

/* Once a worker has begun the job, only the job's own timeout counts. */
static void extend_start_deadline(gp_exchange *exchange)
{
    if (exchange->phase == GP_PHASE_START)
        exchange->deadline = gp_now() + silence_limit(exchange);
}

/* The caller has put the reason in the exchange's error. */
static void break_off(gp_exchange *exchange)
{
    gp_executor *executor = exchange->executor;
    gp_link_stop(&executor->link);
    gp_diagnostics printed;
    if (gp_diagnostics_parse(exchange->arena, gp_buffer_text(&executor->link.output), &printed) &&
        printed.summary[0]) {
        gp_error reason = exchange->error;
        gp_error_set(&exchange->error, reason.code, "%s; it said: %s", reason.message,
                     printed.summary);
    }
    /* Whatever it sent, the user's input is not at fault. */
    exchange->error.code = GP_ERROR_SYSTEM;
    gp_error_prefix(&exchange->error, "%s", executor->spec);
    exchange->state = GP_EXCHANGE_BROKEN;
}

#define break_with(exchange, ...)                                                                  \
    (gp_error_set(&(exchange)->error, GP_ERROR_SYSTEM, __VA_ARGS__), break_off(exchange))

static void send_more(gp_exchange *exchange)
{
    gp_bytes request = exchange->request;
    if (exchange->sent == request.size)
        return;
    gp_bytes rest = {request.data + exchange->sent, request.size - exchange->sent};
    size_t sent = gp_link_send(&exchange->executor->link, rest);
    exchange->sent += sent;
    if (sent > 0)
        extend_start_deadline(exchange);
}

void gp_exchange_begin(gp_exchange *exchange)
{
    gp_link *link = &exchange->executor->link;
    exchange->state = GP_EXCHANGE_WAITING;
    exchange->phase = GP_PHASE_START;
    exchange->sent = 0;
    exchange->has_own_process = !link->child;
    if (!link->child &&
        !exchange->executor->address.ops->start(exchange->executor, &exchange->error)) {
        break_off(exchange);
        return;
    }
    gp_buffer_truncate(&link->output, 0);
    link->transcript = exchange->transcript;
    if (link->transcript)
        gp_buffer_truncate(link->transcript, 0);
    extend_start_deadline(exchange);
    send_more(exchange);
}

/* Adds what only this side knows to a worker's report. */
static bool complete_report(gp_exchange *exchange, const gp_diagnostics *printed)
{
    const gp_executor *executor = exchange->executor;
    const gp_device *device = &executor->devices[executor->address.device];
    gp_report *report = exchange->report;
    report->device = gp_arena_strdup(exchange->arena, device->name);
    report->driver = gp_arena_strdup(exchange->arena, device->driver);
    report->details = printed->text[0] ? printed->text : NULL;
    if (report->outcome == GP_OUTCOME_DEVICE_LOST)
        report->signature = "device lost";
    else if (report->outcome == GP_OUTCOME_CRASH && !report->signal && !report->signature[0])
        report->signature = report->message;
    return report->device && report->driver && (report->message || !report->outcome);
}

static bool describe_death(gp_exchange *exchange, int status, const gp_diagnostics *printed)
{
    gp_arena *arena = exchange->arena;
    const char *phase = gp_phase_name(exchange->phase);
    const char *end = gp_describe_status(arena, status);
    *exchange->report = (gp_report){
        .outcome = GP_OUTCOME_CRASH,
        .phase = exchange->phase,
        .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
        .signature = gp_crash_signature(arena, status, phase, printed),
    };
    if (!end || !exchange->report->signature)
        return false;
    exchange->report->message =
        gp_arena_printf(arena, "the driver %s in the %s phase%s%s", end, phase,
                        printed->place[0] ? ", in " : "", printed->place);
    return true;
}

/* No driver sends itself these: they come from a person, or from a system short of memory. */
static bool is_killed_from_outside(int status)
{
    int number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    return number == SIGKILL || number == SIGTERM || number == SIGINT || number == SIGHUP;
}

/*
 * On a CPU driver, an earlier job's stray write may be what crashed. A GPU that is reset after any
 * program's hang loses the devices of all, and a timeout before the deadline is such a reset.
 */
static bool may_be_unrelated(const gp_exchange *exchange, gp_outcome outcome, const int *death)
{
    if (outcome == GP_OUTCOME_CRASH)
        return exchange->executor->link.has_run_jobs || (death && is_killed_from_outside(*death));
    return outcome == GP_OUTCOME_DEVICE_LOST ||
           (outcome == GP_OUTCOME_TIMEOUT && gp_now() < exchange->deadline);
}

/* The report holds the outcome already, unless the worker has died with `*death` as its status. */
static void conclude(gp_exchange *exchange, const int *death)
{
    gp_link *link = &exchange->executor->link;
    gp_outcome outcome = death ? GP_OUTCOME_CRASH : exchange->report->outcome;
    if (outcome == GP_OUTCOME_CRASH || outcome == GP_OUTCOME_DEVICE_LOST ||
        outcome == GP_OUTCOME_TIMEOUT)
        gp_link_stop(link);
    if (!exchange->is_second_try && may_be_unrelated(exchange, outcome, death)) {
        exchange->is_second_try = true;
        gp_exchange_begin(exchange);
        return;
    }
    link->has_run_jobs = true;

    gp_diagnostics printed;
    if (gp_diagnostics_parse(exchange->arena, gp_buffer_text(&link->output), &printed) &&
        (!death || describe_death(exchange, *death, &printed)) &&
        complete_report(exchange, &printed))
        exchange->state = GP_EXCHANGE_DONE;
    else
        break_with(exchange, "out of memory");
}

static void on_hello(gp_exchange *exchange, const gp_frame *hello)
{
    gp_executor *executor = exchange->executor;
    executor->link.has_greeted = true;
    if (!executor->devices) {
        executor->devices = hello->devices;
        executor->device_count = hello->device_count;
    }
    extend_start_deadline(exchange);
    if (!exchange->job)
        exchange->state = GP_EXCHANGE_DONE;
}

static void on_phase(gp_exchange *exchange, gp_phase phase)
{
    if (exchange->phase == GP_PHASE_START)
        exchange->deadline = gp_now() + exchange->timeout;
    exchange->phase = phase;
}

static void on_report(gp_exchange *exchange, const gp_report *report)
{
    *exchange->report = *report;
    gp_link_read_output(&exchange->executor->link);
    if (!gp_wire_check_answer(exchange->job, report, &exchange->error))
        break_off(exchange);
    else if (is_server(exchange))
        exchange->state = GP_EXCHANGE_DONE;
    else
        conclude(exchange, NULL);
}

static void on_frame(gp_exchange *exchange, const gp_frame *frame)
{
    bool has_greeted = exchange->executor->link.has_greeted;
    bool has_request = has_greeted && exchange->job && exchange->sent == exchange->request.size;
    if (frame->kind == GP_FRAME_FAILURE)
        break_with(exchange, "%s", frame->failure);
    else if (frame->kind == GP_FRAME_HELLO && !has_greeted)
        on_hello(exchange, frame);
    else if (frame->kind == GP_FRAME_PHASE && has_request && !is_server(exchange))
        on_phase(exchange, frame->phase);
    else if (frame->kind == GP_FRAME_REPORT && has_request)
        on_report(exchange, &frame->report);
    else
        break_with(exchange, "it sent a frame out of turn; an executor's command must end in "
                             "'gpuprobe execute --stdio'");
}

static void on_end(gp_exchange *exchange)
{
    gp_link *link = &exchange->executor->link;
    int status = gp_link_stop(link);
    if (exchange->phase != GP_PHASE_START) {
        conclude(exchange, &status);
        return;
    }
    /* A worker that was waiting for work may have been killed long ago. */
    if (!is_server(exchange) && !exchange->has_own_process) {
        gp_exchange_begin(exchange);
        return;
    }
    const char *end = gp_describe_status(exchange->arena, status);
    const char *what = !is_server(exchange) ? "the driver cannot start: its worker"
                       : link->has_greeted  ? "the link dropped: the command"
                                            : "no executor answered: the command";
    break_with(exchange, "%s %s", what, end ? end : "ended");
}

static void on_deadline(gp_exchange *exchange)
{
    if (exchange->phase == GP_PHASE_START) {
        bool has_greeted = exchange->executor->link.has_greeted;
        break_with(exchange, "%s for %g s",
                   has_greeted ? "it has been silent" : "it has not started, after waiting",
                   silence_limit(exchange));
        return;
    }
    *exchange->report = (gp_report){
        .outcome = GP_OUTCOME_TIMEOUT,
        .phase = exchange->phase,
        .message = gp_arena_printf(exchange->arena, "still in the %s phase after %g s",
                                   gp_phase_name(exchange->phase), exchange->timeout),
    };
    conclude(exchange, NULL);
}

static void on_bad_bytes(gp_exchange *exchange)
{
    if (is_server(exchange) && !exchange->executor->link.has_greeted &&
        exchange->error.code == GP_ERROR_INPUT) {
        gp_error reason = exchange->error;
        gp_error_set(&exchange->error, reason.code,
                     "%s; the command must print nothing else, such as a login banner",
                     reason.message);
    }
    break_off(exchange);
}

static void receive_frames(gp_exchange *exchange)
{
    gp_executor *executor = exchange->executor;
    gp_wire_reader *reader = &executor->link.frames;
    while (exchange->state == GP_EXCHANGE_WAITING) {
        /* The first greeting is kept as long as the executor. */
        gp_arena *arena = executor->devices ? exchange->arena : executor->arena;
        size_t size_before = reader->unread.size;
        gp_frame frame;
        if (!gp_wire_receive(arena, reader, &frame, &exchange->error)) {
            on_bad_bytes(exchange);
        } else if (frame.kind != GP_FRAME_NONE) {
            on_frame(exchange, &frame);
        } else if (reader->has_ended) {
            on_end(exchange);
        } else {
            if (reader->unread.size > size_before)
                extend_start_deadline(exchange);
            return;
        }
    }
}

/* What has come is read before the clock is, so our own delays never time a job out. */
static void advance(gp_exchange *exchange)
{
    bool was_late = gp_now() >= exchange->deadline;
    double deadline = exchange->deadline;
    send_more(exchange);
    gp_link_read_output(&exchange->executor->link);
    receive_frames(exchange);
    if (exchange->state == GP_EXCHANGE_WAITING && was_late && exchange->deadline == deadline)
        on_deadline(exchange);
}

/* Fills two descriptors for each exchange that is waiting, and says how many that makes. */
static size_t watch(const gp_exchange *exchanges, size_t count, struct pollfd *watched,
                    double *deadline)
{
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        const gp_exchange *exchange = &exchanges[i];
        if (exchange->state != GP_EXCHANGE_WAITING)
            continue;
        const gp_link *link = &exchange->executor->link;
        short events = exchange->sent < exchange->request.size ? POLLIN | POLLOUT : POLLIN;
        watched[used++] = (struct pollfd){.fd = link->frames.descriptor, .events = events};
        watched[used++] = (struct pollfd){.fd = link->output_pipe, .events = POLLIN};
        *deadline = fmin(*deadline, exchange->deadline);
    }
    return used;
}

static bool wait_for_all(gp_exchange *exchanges, size_t count, struct pollfd *watched,
                         const gp_request *request, gp_error *error)
{
    bool may_be_withdrawn = request && request->is_wanted;
    double next_question = may_be_withdrawn ? gp_now() + withdrawal_check_interval : INFINITY;
    for (;;) {
        double deadline = next_question;
        size_t used = watch(exchanges, count, watched, &deadline);
        if (used == 0)
            return true;
        gp_wait_result waited = gp_wait(watched, used, deadline);
        if (waited == GP_WAIT_FAILED)
            return gp_fail_errno(error, "cannot wait for the executors");
        if (waited == GP_WAIT_INTERRUPTED)
            return gp_fail_interrupted(error);
        if (may_be_withdrawn && gp_now() >= next_question) {
            if (!request->is_wanted(request->context))
                return gp_fail_interrupted(error);
            next_question = gp_now() + withdrawal_check_interval;
        }
        for (size_t i = 0; i < count; i++) {
            if (exchanges[i].state == GP_EXCHANGE_WAITING)
                advance(&exchanges[i]);
        }
    }
}

/* Ends a process that still has the job, since its answer would come out of turn. */
static void abandon(gp_exchange *exchange)
{
    if (exchange->state == GP_EXCHANGE_WAITING) {
        gp_link_stop(&exchange->executor->link);
        exchange->state = GP_EXCHANGE_IDLE;
    }
    exchange->executor->link.transcript = NULL;
}

bool gp_exchanges_wait(gp_exchange *exchanges, size_t count, const gp_request *request,
                       gp_error *error)
{
    struct pollfd *watched = calloc(2 * count + 1, sizeof *watched);
    bool ok =
        watched ? wait_for_all(exchanges, count, watched, request, error) : gp_fail_memory(error);
    free(watched);
    for (size_t i = 0; i < count; i++)
        abandon(&exchanges[i]);
    return ok;
}

bool gp_exchanges_check(const gp_exchange *exchanges, size_t count, gp_error *error)
{
    for (size_t i = 0; i < count; i++) {
        if (exchanges[i].state == GP_EXCHANGE_BROKEN)
            return gp_fail(error, exchanges[i].error.code, "%s", exchanges[i].error.message);
    }
    return true;
}

static bool send_job(gp_exchange *exchange, gp_error *error)
{
    gp_frame request = {
        .kind = GP_FRAME_REQUEST, .job = *exchange->job, .timeout = exchange->timeout};
    if (exchange->frame->size == 0 && !gp_wire_write(exchange->frame, &request, error))
        return false;
    exchange->request = gp_buffer_bytes(exchange->frame);
    gp_exchange_begin(exchange);
    return true;
}

static const gp_device *describe_by_greeting(gp_executor *executor, gp_error *error)
{
    if (!executor->devices) {
        /* A person may be typing a password. */
        gp_exchange greeting = {.arena = executor->arena, .executor = executor, .timeout = 30};
        gp_exchange_begin(&greeting);
        if (!gp_exchanges_wait(&greeting, 1, NULL, error) ||
            !gp_exchanges_check(&greeting, 1, error))
            return NULL;
    }
    return &executor->devices[executor->address.device];
}

const gp_executor_ops gp_worker_ops = {
    .prefix = "",
    .start = gp_start_worker,
    .describe = describe_by_greeting,
    .begin = send_job,
    .end = abandon,
};

const gp_executor_ops gp_command_ops = {
    .prefix = "exec:",
    .is_server = true,
    .start = gp_start_command,
    .describe = describe_by_greeting,
    .begin = send_job,
    .end = abandon,
};
