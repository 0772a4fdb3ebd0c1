/*
 * Other drivers, the faulty one under its switches, and spirv-opt. One that passes the input and
 * fails a smaller job shows that the reduction has reached another bug.
 *
 * Large modules are slow to compile, so a witness runs results first, and the input only if it
 * fails one. Only a witness that has so caught the reduction out, a control, sees every step.
 */
#include "reduce/search.h"

#include "base/process.h"

/* A control that hangs on a candidate should not cost the whole timeout each time. */
static const double timeout_factor = 5;
static const double timeout_margin = 2;

static gp_trial trial_of(const gp_search *search, const gp_run *run)
{
    /* Without the reference a difference accuses nobody. */
    bool is_wrong = run->failure == GP_FAILURE_MISMATCH;
    if (run->failure != GP_FAILURE_NONE && (search->pin.is_defined || !is_wrong))
        return GP_TRIAL_FAILED;
    bool needs_values = search->pin.failure == GP_FAILURE_MISMATCH;
    bool has_answered = needs_values ? run->compared_with != NULL
                                     : gp_run_was_accepted(run) || run->report.was_only_compiled;
    return has_answered ? GP_TRIAL_PASSED : GP_TRIAL_UNABLE;
}

/* Only a failure like the driver's can be the bug that the reduction has reached. */
static gp_trial trial_of_tool(const gp_search *search, const gp_run *run)
{
    if (run->failure == search->pin.failure)
        return GP_TRIAL_FAILED;
    return !run->failure && run->report.outcome == GP_OUTCOME_OK ? GP_TRIAL_PASSED
                                                                 : GP_TRIAL_UNABLE;
}

/* ---- Finding them ---- */

static bool add_witness(gp_search *search, gp_witness witness, gp_error *error)
{
    gp_executor_warm_up(witness.executor);
    return GP_APPEND(search->arena, search->witnesses, search->witness_count, witness) ||
           gp_fail_memory(error);
}

/* These have run the input already. */
static bool add_named(gp_search *search, const gp_judge *judge, const gp_verdict *verdict,
                      gp_error *error)
{
    for (const gp_run *run = verdict->runs; run < verdict->runs + verdict->run_count; run++) {
        gp_executor *driver = gp_judge_driver(judge, run->report.executor);
        if (driver && driver != search->pin.drivers[0] &&
            !add_witness(search, (gp_witness){driver, .on_input = trial_of(search, run)}, error))
            return false;
    }
    return true;
}

/* The set begins with the judge's drivers, so that the others differ from those in name and all. */
static bool add_other_drivers(gp_search *search, const gp_judge *judge, gp_error *error)
{
    const char **specs = GP_NEW_ARRAY(search->arena, const char *, judge->driver_count + 1);
    if (!specs)
        return gp_fail_memory(error);
    for (size_t i = 0; i < judge->driver_count; i++)
        specs[i] = gp_executor_spec(judge->drivers[i]);
    specs[judge->driver_count] = "all";
    gp_executors *opened = &search->opened;
    if (!gp_executors_open(specs, judge->driver_count + 1, opened, error))
        return false;
    for (size_t i = judge->driver_count; i < opened->count; i++) {
        if (!add_witness(search, (gp_witness){opened->items[i]}, error))
            return false;
    }
    return true;
}

static bool add_switch(gp_search *search, const gp_switch *row, gp_error *error)
{
    const gp_executor *culprit = search->pin.drivers[0];
    const char *variables[] = {
        gp_switch_variable(search->arena, row, gp_executor_environment(culprit)), NULL};
    if (!variables[0])
        return gp_fail_memory(error);
    gp_executors *opened = &search->opened;
    size_t count = opened->count;
    if (!gp_executors_add_variant(opened, culprit, variables, error))
        return false;
    return opened->count == count ||
           add_witness(search, (gp_witness){opened->items[count], variables[0]}, error);
}

/*
 * Some drivers run spirv-opt inside. Folding constants easily leads from their own bugs to its, and
 * no other driver can tell.
 */
static bool add_spirv_opt(gp_search *search, gp_error *error)
{
    if (!search->pin.is_defined || !gp_program_exists("spirv-opt"))
        return true;
    return gp_executors_open_tool("spirv-opt -O", &(gp_executors){0}, &search->tools, error) &&
           add_witness(search, (gp_witness){search->tools.items[0]}, error);
}

bool gp_witnesses_find(gp_search *search, const gp_judge *judge, const gp_verdict *verdict,
                       gp_error *error)
{
    const gp_pin *pin = &search->pin;
    if (!pin->culprit || gp_judge_tests_tool(judge))
        return true;
    if (!add_named(search, judge, verdict, error))
        return false;
    if (search->options.without_witnesses)
        return true;
    if (!add_other_drivers(search, judge, error))
        return false;
    const gp_switches *table = &search->options.switches;
    for (size_t i = 0; gp_executor_is_local_driver(pin->drivers[0]) && i < table->count; i++) {
        const gp_switch *row = &table->items[i];
        if (gp_switch_is_for(row, pin->driver, GP_SWITCH_CHANGES) &&
            !add_switch(search, row, error))
            return false;
    }
    return add_spirv_opt(search, error);
}

/* ---- Running them ---- */

/* Which witnesses run a job, and where they keep what they made of it. */
typedef enum {
    ALL_ON_RESULT,
    FAILING_ON_INPUT, /* those that fail the result, and have not run the input */
    CONTROLS_ON_CANDIDATE,
} occasion;

static bool is_called(const gp_witness *witness, occasion when)
{
    if (when == FAILING_ON_INPUT)
        return witness->on_result == GP_TRIAL_FAILED && witness->on_input == GP_TRIAL_UNTRIED;
    return !witness->is_broken && (when == ALL_ON_RESULT || witness->is_control);
}

static gp_trial *trial_on(gp_witness *witness, occasion when)
{
    if (when == ALL_ON_RESULT)
        return &witness->on_result;
    return when == FAILING_ON_INPUT ? &witness->on_input : &witness->on_candidate;
}

/* Nobody asked for a local driver that cannot start, so it is passed over. */
static bool can_run(gp_witness *witness)
{
    if (!witness->is_broken && gp_executor_is_local_driver(witness->executor))
        witness->is_broken = !gp_executor_device(witness->executor, NULL);
    return !witness->is_broken;
}

static bool identify(gp_arena *arena, gp_witness *witness, const gp_report *report)
{
    witness->device = gp_arena_strdup(arena, report->device ?: "");
    witness->driver = gp_arena_strdup(arena, report->driver ?: "");
    return witness->device && witness->driver;
}

/* One verdict is about drivers or about tools, so this runs only one kind. */
static bool run_kind(gp_arena *arena, gp_search *search, occasion when, bool are_tools,
                     const gp_job *job)
{
    gp_witness **called = GP_NEW_ARRAY(arena, gp_witness *, search->witness_count);
    gp_executor **executors = GP_NEW_ARRAY(arena, gp_executor *, search->witness_count);
    if (!called || !executors)
        return gp_fail_memory(&search->trouble);
    gp_judge judge = search->pin.judge;
    judge.drivers = executors;
    for (size_t i = 0; i < search->witness_count; i++) {
        gp_witness *each = &search->witnesses[i];
        if (gp_executor_is_tool(each->executor) != are_tools || !is_called(each, when) ||
            !can_run(each))
            continue;
        *trial_on(each, when) = GP_TRIAL_UNABLE;
        called[judge.driver_count] = each;
        executors[judge.driver_count++] = each->executor;
    }
    if (when == CONTROLS_ON_CANDIDATE)
        judge.timeout =
            GP_MIN(judge.timeout, search->witness_seconds * timeout_factor + timeout_margin);
    gp_verdict verdict = {0};
    if (judge.driver_count > 0 && !gp_judge_job(arena, &judge, job, &verdict, &search->trouble))
        return false;
    for (size_t i = 0; i < judge.driver_count; i++) {
        const gp_run *run = i < verdict.run_count ? &verdict.runs[i] : NULL;
        if (run)
            *trial_on(called[i], when) =
                are_tools ? trial_of_tool(search, run) : trial_of(search, run);
        if (when == ALL_ON_RESULT &&
            !identify(search->arena, called[i], run ? &run->report : &(gp_report){0}))
            return gp_fail_memory(&search->trouble);
    }
    if (when == FAILING_ON_INPUT)
        search->witness_seconds = GP_MAX(search->witness_seconds, verdict.driver_seconds);
    return true;
}

static bool run_witnesses(gp_search *search, occasion when, const gp_case *tried)
{
    for (size_t i = 0; i < search->witness_count; i++) {
        if (is_called(&search->witnesses[i], when))
            gp_executor_warm_up(search->witnesses[i].executor);
    }
    gp_arena *arena = gp_arena_create();
    bool ok = arena ? run_kind(arena, search, when, false, &tried->job) &&
                          run_kind(arena, search, when, true, &tried->job)
                    : gp_fail_memory(&search->trouble);
    gp_arena_destroy(arena);
    return gp_search_check(search, ok);
}

bool gp_witnesses_see_drift(gp_search *search)
{
    if (search->end || search->witnessed == search->best)
        return false;
    search->witnessed = NULL;
    if (!run_witnesses(search, ALL_ON_RESULT, search->best))
        return false;
    for (size_t i = 0; search->best == search->path[0] && i < search->witness_count; i++)
        search->witnesses[i].on_input = search->witnesses[i].on_result;
    if (!run_witnesses(search, FAILING_ON_INPUT, search->path[0]))
        return false;
    search->witnessed = search->best;
    bool has_drifted = false;
    for (size_t i = 0; i < search->witness_count; i++) {
        gp_witness *witness = &search->witnesses[i];
        if (witness->on_input == GP_TRIAL_PASSED && witness->on_result == GP_TRIAL_FAILED &&
            !witness->is_control)
            has_drifted = witness->is_control = true;
    }
    return has_drifted;
}

bool gp_controls_pass(gp_search *search, const gp_case *tried)
{
    bool pass = run_witnesses(search, CONTROLS_ON_CANDIDATE, tried);
    for (size_t i = 0; i < search->witness_count; i++)
        pass &=
            search->witnesses[i].is_broken || search->witnesses[i].on_candidate != GP_TRIAL_FAILED;
    return pass;
}

bool gp_witnesses_clear_spirv_opt(const gp_search *search)
{
    return search->tools.count > 0 && search->pin.failure == GP_FAILURE_MISMATCH &&
           search->witnessed == search->best &&
           search->witnesses[search->witness_count - 1].on_result == GP_TRIAL_PASSED;
}
