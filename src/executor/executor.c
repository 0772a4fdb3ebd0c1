#include "executor/executor.h"

#include <gpuprobe/version.h>
#include <stdlib.h>
#include <string.h>

#include "executor/exchange.h"
#include "executor/queue.h"
#include "reference/reference.h"

static const gp_device reference_device = {
    .name = "reference interpreter",
    .driver = "gpuprobe " GP_VERSION,
    .kind = GP_DEVICE_REFERENCE,
    .vulkan_version = {1, 3, 0},
    .max_workgroup_size = {1024, 1024, 1024},
    .max_workgroup_invocations = 1024,
    .max_workgroup_count = {UINT32_MAX, UINT32_MAX, UINT32_MAX},
    .max_shared_size = UINT32_MAX,
    .subgroup_size = 32,
    .min_subgroup_size = 4,
    .max_subgroup_size = 128,
    .subgroup_operations = 0xff,
};

static const char *spell_address(gp_arena *arena, const gp_executor_address *address)
{
    switch (address->kind) {
    case GP_EXECUTOR_COMMAND:
        return gp_arena_printf(arena, "exec:%s", address->target);
    case GP_EXECUTOR_QUEUE:
        return gp_arena_printf(arena, "queue:%s", address->target);
    case GP_EXECUTOR_REFERENCE:
        return "reference";
    default:
        return address->device == 0
                   ? address->target
                   : gp_arena_printf(arena, "%s#%zu", address->target, address->device + 1);
    }
}

gp_executor *gp_executor_create(gp_executor_address address, const char *name, gp_error *error)
{
    gp_arena *arena = gp_arena_create();
    gp_executor *executor = arena ? GP_NEW(arena, gp_executor) : NULL;
    if (executor) {
        address.target = gp_arena_strdup(arena, address.target);
        *executor = (gp_executor){.arena = arena, .address = address};
        executor->name = gp_arena_strdup(arena, name);
        executor->spec = address.target ? spell_address(arena, &address) : NULL;
    }
    if (!executor || !executor->name || !executor->spec) {
        gp_arena_destroy(arena);
        gp_fail_memory(error);
        return NULL;
    }
    if (address.kind == GP_EXECUTOR_REFERENCE) {
        executor->devices = &reference_device;
        executor->device_count = 1;
    }
    return executor;
}

gp_executor *gp_reference_executor_create(gp_error *error)
{
    gp_executor_address address = {.kind = GP_EXECUTOR_REFERENCE, .target = ""};
    return gp_executor_create(address, "reference", error);
}

void gp_executor_destroy(gp_executor *executor)
{
    if (!executor)
        return;
    gp_link_release(&executor->link);
    gp_arena_destroy(executor->arena);
}

static bool name_is_taken(const gp_executors *executors, const char *name)
{
    for (size_t i = 0; i < executors->count; i++) {
        if (strcmp(executors->items[i]->name, name) == 0)
            return true;
    }
    return false;
}

bool gp_executors_add(gp_executors *executors, gp_executor *executor, gp_error *error)
{
    if (!executor)
        return false;
    for (size_t i = 0; i < executors->count; i++) {
        if (strcmp(executors->items[i]->spec, executor->spec) == 0) {
            gp_executor_destroy(executor);
            return true;
        }
    }
    const char *stem = executor->name;
    int stem_length = (int)strcspn(stem, "#");
    for (int number = 2; executor->name && name_is_taken(executors, executor->name); number++)
        executor->name = gp_arena_printf(executor->arena, "%.*s#%d", stem_length, stem, number);

    gp_executor **items =
        executor->name ? reallocarray(executors->items, executors->count + 1, sizeof *items) : NULL;
    if (!items) {
        gp_executor_destroy(executor);
        return gp_fail_memory(error);
    }
    executors->items = items;
    items[executors->count++] = executor;
    return true;
}

bool gp_executors_copy(const gp_executors *original, gp_executors *copy, gp_error *error)
{
    *copy = (gp_executors){0};
    for (size_t i = 0; i < original->count; i++) {
        const gp_executor *each = original->items[i];
        if (!gp_executors_add(copy, gp_executor_create(each->address, each->name, error), error)) {
            gp_executors_close(copy);
            return false;
        }
    }
    return true;
}

void gp_executors_close(gp_executors *executors)
{
    for (size_t i = 0; i < executors->count; i++) {
        if (executors->items[i])
            gp_link_hang_up(&executors->items[i]->link);
    }
    for (size_t i = 0; i < executors->count; i++)
        gp_executor_destroy(executors->items[i]);
    free(executors->items);
    *executors = (gp_executors){0};
}

const char *gp_executor_name(const gp_executor *executor)
{
    return executor->name;
}

const char *gp_executor_spec(const gp_executor *executor)
{
    return executor->spec;
}

bool gp_executor_is_reference(const gp_executor *executor)
{
    return executor->address.kind == GP_EXECUTOR_REFERENCE;
}

static bool has_process(const gp_executor *executor)
{
    gp_executor_kind kind = executor->address.kind;
    return kind == GP_EXECUTOR_DRIVER || kind == GP_EXECUTOR_COMMAND;
}

void gp_executor_warm_up(gp_executor *executor)
{
    /* If this fails, so will the first job, which can say why. */
    if (has_process(executor))
        gp_executor_start(executor, NULL);
}

static bool finish_exchanges(gp_exchange *exchanges, size_t count, const gp_patience *patience,
                             gp_error *error)
{
    if (!gp_exchanges_finish(exchanges, count, patience, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (exchanges[i].state == GP_EXCHANGE_BROKEN)
            return gp_fail(error, exchanges[i].error.code, "%s", exchanges[i].error.message);
    }
    return true;
}

const gp_device *gp_executor_device(gp_executor *executor, gp_error *error)
{
    if (executor->address.kind == GP_EXECUTOR_QUEUE) {
        gp_fail(error, GP_ERROR_UNSUPPORTED, "%s: a queue is not one device; name one with --on",
                executor->spec);
        return NULL;
    }
    if (!executor->devices) {
        /* A person may be typing a password. */
        gp_exchange greeting = {.arena = executor->arena, .executor = executor, .timeout = 30};
        gp_exchange_begin(&greeting);
        if (!finish_exchanges(&greeting, 1, NULL, error))
            return NULL;
    }
    return &executor->devices[executor->address.device];
}

void gp_executor_restart(gp_executor *executor)
{
    gp_link_stop(&executor->link);
}

static bool ask_queue(gp_exchange *exchange, gp_error *error)
{
    gp_queue_request request = {
        .directory = exchange->executor->address.target,
        .priority = GP_PRIORITY_BULK,
        .report_count = 1,
        .timeout = exchange->timeout,
    };
    gp_report *reports = NULL;
    size_t count = 0;
    if (!gp_queue_ask(exchange->arena, &request, exchange->job, &reports, &count, error))
        return false;
    size_t chosen = 0;
    while (chosen + 1 < count && reports[chosen].outcome == GP_OUTCOME_UNSUPPORTED)
        chosen++;
    *exchange->report = reports[chosen];
    return true;
}

static bool run_in_this_thread(gp_exchange *exchange, gp_error *error)
{
    if (exchange->executor->address.kind == GP_EXECUTOR_QUEUE)
        return ask_queue(exchange, error);
    gp_reference_options options = {.timeout = exchange->timeout};
    return gp_reference_run(exchange->arena, exchange->job, &options, exchange->report, error);
}

/* The processes get the job first, and work on it while this thread runs the others. */
static bool run_exchanges(gp_exchange *exchanges, size_t count, const gp_patience *patience,
                          gp_error *error)
{
    for (size_t i = 0; i < count; i++) {
        if (has_process(exchanges[i].executor))
            gp_exchange_begin(&exchanges[i]);
    }
    for (size_t i = 0; i < count; i++) {
        if (!has_process(exchanges[i].executor) && !run_in_this_thread(&exchanges[i], error)) {
            gp_exchanges_abandon(exchanges, count);
            return false;
        }
    }
    return finish_exchanges(exchanges, count, patience, error);
}

static bool run_sound_job(gp_arena *arena, gp_executor *const *executors, size_t count,
                          const gp_frame *request, const gp_patience *patience, gp_report *reports,
                          gp_error *error)
{
    gp_exchange *exchanges = calloc(count + 1, sizeof *exchanges);
    if (!exchanges)
        return gp_fail_memory(error);
    gp_buffer bytes = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        if (has_process(executors[i]) && bytes.size == 0)
            ok = gp_wire_write(&bytes, request, error);
        exchanges[i] = (gp_exchange){
            .arena = arena,
            .executor = executors[i],
            .job = &request->job,
            .request = gp_buffer_bytes(&bytes),
            .timeout = request->timeout,
            .report = &reports[i],
        };
    }
    ok = ok && run_exchanges(exchanges, count, patience, error);
    gp_buffer_release(&bytes);
    free(exchanges);
    return ok;
}

bool gp_executors_run_while(gp_arena *arena, gp_executor *const *executors, size_t count,
                            const gp_job *job, double timeout, const gp_patience *patience,
                            gp_report *reports, gp_error *error)
{
    gp_error flaw;
    bool is_sound = gp_wire_check_job(job, &flaw);
    gp_frame request = {.kind = GP_FRAME_REQUEST, .job = *job, .timeout = timeout};
    if (is_sound && !run_sound_job(arena, executors, count, &request, patience, reports, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!is_sound && !gp_report_invalid(arena, flaw.message, &reports[i], error))
            return false;
        reports[i].executor = gp_arena_strdup(arena, executors[i]->name);
        if (!reports[i].executor)
            return gp_fail_memory(error);
    }
    return true;
}

bool gp_executors_run(gp_arena *arena, gp_executor *const *executors, size_t count,
                      const gp_job *job, double timeout, gp_report *reports, gp_error *error)
{
    return gp_executors_run_while(arena, executors, count, job, timeout, NULL, reports, error);
}

bool gp_report_invalid(gp_arena *arena, const char *reason, gp_report *report, gp_error *error)
{
    *report = (gp_report){.outcome = GP_OUTCOME_INVALID, .message = gp_arena_strdup(arena, reason)};
    return report->message || gp_fail_memory(error);
}
