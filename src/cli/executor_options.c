#include "cli/executor_options.h"

#include "base/interrupt.h"
#include "base/text.h"
#include "cli/console.h"

static const double default_timeout = 30;

const cli_option cli_executor_option_table[] = {
    {.name = "on",
     .type = CLI_LIST,
     .offset = offsetof(cli_executor_options, on),
     .value = "SPEC",
     .help = "run on this executor: an index or name from 'gpuprobe devices', a driver's "
             "manifest (*.json), exec:COMMAND, queue:DIR, reference, best or all; may be repeated"},
    {.name = "timeout",
     .type = CLI_DURATION,
     .offset = offsetof(cli_executor_options, timeout),
     .value = "DURATION",
     .help = "stop a job that takes longer than this on one executor [30s]"},
    {0},
};

static bool open_one(const char *spec, gp_executors *executors, gp_error *error)
{
    return gp_executors_open(&spec, 1, executors, error);
}

/* A job in a queue is a file, which Ctrl-C should take away. */
static bool prepare_for_queues(cli_list specs, gp_error *error)
{
    for (size_t i = 0; i < specs.count; i++) {
        if (gp_text_starts_with(specs.items[i], "queue:"))
            return gp_interrupt_defer(error);
    }
    return true;
}

bool cli_open_executors(const cli_executor_options *options, cli_default_executors otherwise,
                        gp_executors *executors, gp_error *error)
{
    cli_list specs = options->on;
    bool ok = specs.count > 0
                  ? prepare_for_queues(specs, error) &&
                        gp_executors_open(specs.items, specs.count, executors, error)
                  : open_one(otherwise == CLI_ALL_DEVICES ? "all" : "best", executors, error);
    if (!ok || executors->count > 0)
        return ok;
    if (specs.count == 0 && otherwise == CLI_BEST_DEVICE_OR_REFERENCE) {
        cli_note("no Vulkan device was found, so the reference interpreter is used");
        return open_one("reference", executors, error);
    }
    return gp_fail(error, GP_ERROR_SYSTEM,
                   "no Vulkan device was found; install a driver (mesa-vulkan-drivers needs no "
                   "GPU), name its manifest with --on, or see 'gpuprobe devices'");
}

double cli_timeout(const cli_executor_options *options)
{
    return options->timeout > 0 ? options->timeout : default_timeout;
}
