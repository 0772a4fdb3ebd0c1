#include "cli/executor_options.h"

#include <string.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "cli/console.h"

static const double default_timeout = 30;

const cli_option cli_executor_option_table[] = {
    {"on", 0, CLI_LIST, offsetof(cli_executor_options, on), "SPEC",
     "run on this executor: an index or name from 'gpuprobe devices', a driver's "
     "manifest (*.json), exec:COMMAND, queue:DIR, reference, best or all; may be repeated"},
    {"timeout", 0, CLI_DURATION, offsetof(cli_executor_options, timeout), "DURATION",
     "stop a job that takes longer than this on one executor [30s]"},
    {0},
};

static bool open_one(const char *spec, gp_executors *executors, gp_error *error)
{
    return gp_executors_open(&spec, 1, executors, error);
}

/* A job in a queue and a tool's input are files, which Ctrl-C should take away. */
static bool prepare_for_files(gp_texts specs, gp_error *error)
{
    for (size_t i = 0; i < specs.count; i++) {
        if (gp_text_starts_with(specs.items[i], "queue:") ||
            gp_text_starts_with(specs.items[i], "through:"))
            return gp_interrupt_defer(error);
    }
    return true;
}

bool cli_open_executors(const cli_executor_options *options, cli_default_executors otherwise,
                        gp_executors *executors, gp_error *error)
{
    gp_texts specs = options->on;
    bool ok = specs.count > 0
                  ? prepare_for_files(specs, error) &&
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

static const char *const kind_names[] = {"mismatch",  "crash",   "timeout",
                                         "undefined", "invalid", NULL};
static const char *const recondition_names[] = {"auto", "always", "never", NULL};

#define FIELD(name) offsetof(cli_judge_options, name)

const cli_option cli_judge_option_table[] = {
    {"through", 0, CLI_TEXT, FIELD(through), "COMMAND",
     "test this SPIR-V tool, not a driver; it gets 'IN -o OUT', or the names for {in} and {out}"},
    {"kind", 0, CLI_WORDS, FIELD(kinds), .choices = kind_names,
     .help = "count only this failure; repeat it or use commas for more [all but timeout]"},
    {"signature", 0, CLI_TEXT, FIELD(signature), "REGEX",
     "count only a crash whose signature or printed output matches"},
    {"recondition", 0, CLI_CHOICE, FIELD(recondition), .choices = recondition_names,
     .help = "guard undefined operations; auto does if the reference finds any [auto]"},
    {"loop-budget", 0, CLI_INTEGER, FIELD(loop_budget), "N",
     "loop trips that a reconditioned invocation may take [20000]", .minimum = 1,
     .maximum = INT32_MAX},
    {"step-limit", 0, CLI_INTEGER, FIELD(step_limit), "N",
     "instructions that the reference may run [2^32]", .minimum = 1},
    {"no-reference", 0, CLI_FLAG, FIELD(no_reference),
     .help = "only compare drivers with each other"},
    {0},
};

static bool add_failure(const char *name, unsigned *failures, gp_error *error)
{
    for (unsigned bit = GP_FAILURE_MISMATCH; bit <= GP_FAILURE_LAST; bit <<= 1) {
        if (strcmp(name, gp_failure_name(bit)) == 0) {
            *failures |= bit;
            return true;
        }
    }
    return gp_fail(error, GP_ERROR_INPUT,
                   "--kind takes mismatch, crash, timeout, undefined or invalid, not '%s'", name);
}

static bool pin_signature(const char *pattern, cli_judge *opened, gp_error *error)
{
    gp_judge *judge = &opened->judge;
    if (judge->failures == 0)
        judge->failures = GP_FAILURE_CRASH;
    if (!(judge->failures & (GP_FAILURE_CRASH | GP_FAILURE_UNDEFINED | GP_FAILURE_INVALID)))
        return gp_fail(error, GP_ERROR_INPUT,
                       "--signature pins a crash, but --kind rules crashes out");
    int fault = regcomp(&opened->signature, pattern, REG_EXTENDED | REG_NOSUB | REG_NEWLINE);
    if (fault != 0) {
        char reason[128];
        regerror(fault, &opened->signature, reason, sizeof reason);
        return gp_fail(error, GP_ERROR_INPUT, "--signature '%s': %s", pattern, reason);
    }
    judge->signature = &opened->signature;
    return true;
}

static bool open_drivers(const cli_executor_options *options, cli_judge *opened, gp_error *error)
{
    gp_executors *executors = &opened->executors;
    if (executors->count == 0 && !cli_open_executors(options, CLI_ALL_DEVICES, executors, error))
        return false;
    bool has_driver = false;
    for (size_t i = 0; i < executors->count; i++) {
        if (gp_executor_is_tool(executors->items[i]))
            return gp_fail(error, GP_ERROR_INPUT, "name a tool with --through here, not with --on");
        has_driver |= !gp_executor_is_reference(executors->items[i]);
    }
    if (opened->judge.failures &&
        !(opened->judge.failures & ~(unsigned)(GP_FAILURE_UNDEFINED | GP_FAILURE_INVALID)))
        return gp_fail(
            error, GP_ERROR_INPUT,
            "only a tool's output can be undefined or invalid; name the tool with --through");
    return has_driver ||
           gp_fail(error, GP_ERROR_INPUT,
                   "the reference alone can show no driver's bug; name a driver with --on");
}

static bool open_tools(const cli_judge_options *options, const cli_executor_options *executors,
                       cli_judge *opened, gp_error *error)
{
    if (options->no_reference)
        return gp_fail(error, GP_ERROR_INPUT,
                       "--through needs the reference, which says what a module allows");
    if (opened->executors.count > 0)
        return gp_fail(error, GP_ERROR_INPUT,
                       "--through does not go with --queue; use --on queue:DIR");
    gp_executors drivers = {0};
    bool ok = gp_interrupt_defer(error) &&
              (executors->on.count == 0 ||
               cli_open_executors(executors, CLI_ALL_DEVICES, &drivers, error)) &&
              gp_executors_open_tool(options->through, &drivers, &opened->executors, error);
    gp_executors_close(&drivers);
    return ok;
}

bool cli_judge_open(const cli_judge_options *options, const cli_executor_options *executors,
                    cli_judge *opened, gp_error *error)
{
    gp_judge *judge = &opened->judge;
    judge->timeout = cli_timeout(executors);
    judge->prepare = (gp_prepare_options){
        .recondition = (gp_recondition_mode)options->recondition,
        .guards = {.loop_budget = (uint32_t)options->loop_budget},
        .without_reference = options->no_reference,
        .reference = {.step_limit = (uint64_t)options->step_limit, .timeout = judge->timeout},
    };
    for (size_t i = 0; i < options->kinds.count; i++) {
        if (!add_failure(options->kinds.items[i], &judge->failures, error))
            return false;
    }
    if (options->signature && !pin_signature(options->signature, opened, error))
        return false;
    bool ok = options->through ? open_tools(options, executors, opened, error)
                               : open_drivers(executors, opened, error);
    judge->drivers = opened->executors.items;
    judge->driver_count = opened->executors.count;
    return ok;
}

void cli_judge_close(cli_judge *opened)
{
    if (opened->judge.signature)
        regfree(&opened->signature);
    gp_executors_close(&opened->executors);
}

const cli_option cli_witness_option_table[] = {
    {"switches", 0, CLI_TEXT, offsetof(cli_witness_options, switches), "FILE",
     "more of the drivers' switches to try [~/.config/gpuprobe/switches.yaml]"},
    {"no-witnesses", 0, CLI_FLAG, offsetof(cli_witness_options, no_witnesses),
     .help = "try no other driver than those of --on, no switch, and not spirv-opt"},
    {0},
};

bool cli_reduce_options(gp_arena *arena, const cli_witness_options *options,
                        gp_reduce_options *reducing, gp_error *error)
{
    *reducing = (gp_reduce_options){.without_witnesses = options->no_witnesses};
    return gp_switches_load(arena, options->switches, &reducing->switches, error);
}
