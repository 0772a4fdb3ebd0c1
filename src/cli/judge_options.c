#include "cli/judge_options.h"

#include <string.h>

static const char *const kind_names[] = {"mismatch", "crash", "timeout", NULL};
static const char *const recondition_names[] = {"auto", "always", "never", NULL};

#define FIELD(name) offsetof(cli_judge_options, name)

const cli_option cli_judge_option_table[] = {
    {"kind", 0, CLI_WORDS, FIELD(kinds), .choices = kind_names,
     .help = "count only this failure; repeat it or use commas for more [mismatch,crash]"},
    {"signature", 0, CLI_TEXT, FIELD(signature), "REGEX",
     "count only a crash whose signature or last words match"},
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
    for (unsigned bit = GP_FAILURE_MISMATCH; bit <= GP_FAILURE_TIMEOUT; bit <<= 1) {
        if (strcmp(name, gp_failure_name(bit)) == 0) {
            *failures |= bit;
            return true;
        }
    }
    return gp_fail(error, GP_ERROR_INPUT, "--kind takes mismatch, crash or timeout, not '%s'",
                   name);
}

static bool pin_signature(const char *pattern, cli_judge *opened, gp_error *error)
{
    gp_judge *judge = &opened->judge;
    if (judge->failures == 0)
        judge->failures = GP_FAILURE_CRASH;
    if (!(judge->failures & GP_FAILURE_CRASH))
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
    if (!cli_open_executors(options, CLI_ALL_DEVICES, executors, error))
        return false;
    opened->judge.drivers = executors->items;
    opened->judge.driver_count = executors->count;
    for (size_t i = 0; i < executors->count; i++) {
        if (!gp_executor_is_reference(executors->items[i]))
            return true;
    }
    return gp_fail(error, GP_ERROR_INPUT,
                   "the reference alone can show no driver's bug; name a driver with --on");
}

bool cli_judge_open(const cli_judge_options *options, const cli_executor_options *executors,
                    const gp_queue_request *queue, cli_judge *opened, gp_error *error)
{
    *opened = (cli_judge){0};
    gp_judge *judge = &opened->judge;
    judge->queue = queue;
    judge->timeout = cli_timeout(executors);
    judge->trial = (gp_trial_options){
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
    return queue || open_drivers(executors, opened, error);
}

void cli_judge_close(cli_judge *opened)
{
    if (opened->judge.signature)
        regfree(&opened->signature);
    gp_executors_close(&opened->executors);
}
