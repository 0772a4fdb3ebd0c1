#include "cli/serve.h"

#include <unistd.h>

#include "base/interrupt.h"
#include "base/pool.h"
#include "cli/console.h"
#include "executor/server.h"

static void announce(const char *directory, const char *executor, const gp_device *device)
{
    cli_note("serving %s as %s: %s", directory, executor, device->name);
}

static void log_job(const char *job_name, const gp_report *report)
{
    cli_note("%s: %s: %s", report->executor, job_name, gp_outcome_name(report->outcome));
}

static gp_server make_server(const cli_executor_options *options, gp_executor *executor,
                             bool validate)
{
    return (gp_server){
        .executor = executor,
        .validate = validate,
        .max_timeout = options->timeout,
        .announce = announce,
        .log = cli_is_verbose() ? log_job : NULL,
    };
}

cli_status cli_serve_stdio(const cli_executor_options *options, bool validate)
{
    if (isatty(STDIN_FILENO) || isatty(STDOUT_FILENO))
        return cli_usage_error("--stdio speaks to another gpuprobe, not to a terminal; use "
                               "--on 'exec:ssh HOST gpuprobe execute --stdio', without ssh's -t");
    gp_error error;
    gp_executors executors;
    if (!cli_open_executors(options, CLI_BEST_DEVICE_OR_REFERENCE, &executors, &error))
        return cli_trouble(&error);

    cli_status status = CLI_YES;
    gp_server server = make_server(options, executors.items[0], validate);
    if (executors.count > 1)
        status =
            cli_usage_error("--stdio serves one executor, and --on names %zu", executors.count);
    else if (!gp_serve_stream(&server, STDIN_FILENO, STDOUT_FILENO, &error))
        status = cli_trouble(&error);
    gp_executors_close(&executors);
    return status;
}

typedef struct {
    const cli_executor_options *options;
    const gp_executors *executors;
    const char *directory;
    bool validate;
    _Atomic bool has_failed;
} queue_service;

/* One executor's failure leaves the others serving. */
static void serve_one(void *context, size_t item, size_t thread)
{
    (void)thread;
    queue_service *service = context;
    gp_executor *executor = service->executors->items[item];
    gp_server server = make_server(service->options, executor, service->validate);
    gp_error error;
    gp_serve_queue(&server, service->directory, &error);
    if (!gp_interrupted()) {
        cli_trouble(&error);
        service->has_failed = true;
    }
}

cli_status cli_serve_queue(const cli_executor_options *options, const char *directory,
                           bool validate)
{
    gp_error error;
    gp_executors executors;
    if (!gp_interrupt_defer(&error) ||
        !cli_open_executors(options, CLI_BEST_DEVICE_OR_REFERENCE, &executors, &error))
        return cli_trouble(&error);

    queue_service service = {options, &executors, directory, validate, false};
    gp_pool *pool = gp_pool_create(executors.count, &error);
    if (pool)
        gp_pool_run(pool, executors.count, serve_one, &service);
    gp_executors_close(&executors);
    gp_pool_destroy(pool);
    if (!pool)
        return cli_trouble(&error);
    return service.has_failed ? CLI_TROUBLE : CLI_YES;
}
