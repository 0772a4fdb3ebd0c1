#include "job/report.h"

const char *gp_outcome_name(gp_outcome outcome)
{
    static const char *const names[] = {
        [GP_OUTCOME_OK] = "ok",
        [GP_OUTCOME_CRASH] = "crash",
        [GP_OUTCOME_TIMEOUT] = "timeout",
        [GP_OUTCOME_DEVICE_LOST] = "device lost",
        [GP_OUTCOME_UNSUPPORTED] = "unsupported",
        [GP_OUTCOME_INVALID] = "invalid",
        [GP_OUTCOME_UNDEFINED] = "undefined",
        [GP_OUTCOME_INCONCLUSIVE] = "inconclusive",
    };
    return names[outcome];
}

const char *gp_phase_name(gp_phase phase)
{
    static const char *const names[] = {
        [GP_PHASE_NONE] = "none",     [GP_PHASE_START] = "start",
        [GP_PHASE_SET_UP] = "set-up", [GP_PHASE_COMPILE] = "compile",
        [GP_PHASE_RUN] = "run",       [GP_PHASE_CLEAN_UP] = "clean-up",
    };
    return names[phase];
}
