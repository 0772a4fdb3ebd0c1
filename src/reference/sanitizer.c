/*
 * Runs a job at each subgroup size that it can tell apart, and in several orders if those may
 * matter, and puts what the runs noted together.
 */
#include "reference/sanitizer.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "data/scalar.h"
#include "reference/check/diagnosis.h"
#include "reference/ops/rounding.h"
#include "reference/run/machine.h"

/* No GPU runs an invocation for this many trips before its driver gives up. */
#define DEFAULT_TRIP_LIMIT (UINT64_C(1) << 26)

enum {
    STEPS_FOR_ORDERS = 1 << 22, /* no other order is started once they have taken this many */
    MOST_ORDERS = 64,
    BYTES_PER_STEP = 4, /* each run sets up the resources again, and its results are kept */

    NOISE_MARGIN = 4, /* see measure_noise */
};

typedef struct {
    gp_machine machine;
    gp_report outcome;
    gp_sanitizer_report *report;
    gp_map known; /* from a fault's key to its number in the report, counted from 1 */
    bool has_truncated;
    gp_sanitizer_report truncated; /* see measure_noise */
} sanitizer;

/* ---- Results that depend on the subgroup size ---- */

/* A scalar that two runs left with different values. */
typedef struct {
    const gp_kernel *kernel;
    gp_element element;
    gp_scalar_type type;
    unsigned size;
    double first, second;
} difference;

static difference find_scalar(const gp_machine *machine, uint32_t resource, uint64_t offset)
{
    for (const gp_kernel *kernel = machine->kernels;
         kernel < machine->kernels + machine->kernel_count; kernel++) {
        for (size_t i = 0; i < kernel->view_count; i++) {
            const gp_memory_view *view = &kernel->views[i];
            if (view->object != resource || !view->is_written ||
                offset - view->offset >= view->size)
                continue;
            const gp_layout *scalar = gp_scalar_at(view, offset - view->offset);
            if (scalar)
                return (difference){
                    kernel, {view, offset - view->offset}, scalar->scalar, (unsigned)scalar->size};
        }
    }
    gp_scalar_type type = machine->job->resources[resource].type;
    type = gp_scalar_size(type) > 0 ? type : GP_TYPE_U8;
    return (difference){.type = type, .size = (unsigned)gp_scalar_size(type)};
}

static double number_at(const gp_contents *contents, uint64_t offset, gp_scalar_type type)
{
    uint64_t bits = 0;
    memcpy(&bits, contents->bytes.data + offset,
           GP_MIN(gp_scalar_size(type), contents->bytes.size - offset));
    return gp_scalar_to_double(type, bits);
}

/* The next difference from `*offset` on, which it moves to that scalar; a size of 0 if none. */
static difference next_difference(const gp_machine *machine, uint32_t resource,
                                  const gp_contents *const runs[2], uint64_t *offset)
{
    for (; *offset < runs[0]->bytes.size; ++*offset) {
        if (runs[0]->bytes.data[*offset] == runs[1]->bytes.data[*offset] ||
            gp_contents_span(runs[0], *offset, 1) || gp_contents_span(runs[1], *offset, 1))
            continue;
        difference found = find_scalar(machine, resource, *offset);
        *offset -= *offset % found.size;
        found.first = number_at(runs[0], *offset, found.type);
        found.second = number_at(runs[1], *offset, found.type);
        return found;
    }
    return (difference){0};
}

/* Sums in another order round differently, by a little of the greatest of them. */
static bool is_rounding(const difference *found, double scale)
{
    if (!gp_scalar_is_float(found->type))
        return false;
    double tolerance = found->size == 2 ? 0x1p-4 : 0x1p-8;
    return (isnan(found->first) && isnan(found->second)) ||
           fabs(found->first - found->second) <= tolerance * scale;
}

static double greatest_differing(const gp_machine *machine, uint32_t resource,
                                 const gp_contents *const runs[2])
{
    double greatest = 0;
    difference found;
    for (uint64_t at = 0; (found = next_difference(machine, resource, runs, &at)).size;
         at += found.size)
        if (isfinite(found.first))
            greatest = fmax(greatest, fabs(found.first));
    return greatest;
}

/*
 * How far a resource's values move when the job rounds towards zero. Where terms cancel, or a sum
 * is then quantized, that is much more than their size suggests.
 */
static bool measure_noise(sanitizer *state, uint32_t resource, double *noise)
{
    gp_machine *machine = &state->machine;
    if (!state->has_truncated) {
        gp_sanitizer_options options = {machine->options, machine->sanitizer->threads,
                                        .has_order_seed = true, .truncates = true,
                                        .order_seed = machine->device.order_seed};
        options.run.max_subgroup_size = options.run.min_subgroup_size;
        options.run.timeout = fmax(machine->deadline - gp_now(), DBL_MIN);
        options.run.written = NULL;
        state->has_truncated = true;
        if (!gp_sanitize(machine->scratch, machine->job, &options, &state->truncated,
                         machine->error)) {
            machine->stop = GP_STOP_ERROR;
            return false;
        }
    }
    *noise = 0;
    if (state->truncated.execution_count == 0)
        return true;
    const gp_contents *const runs[] = {&state->report->executions->contents[resource],
                                       &state->truncated.executions->contents[resource]};
    difference found;
    for (uint64_t at = 0; (found = next_difference(machine, resource, runs, &at)).size;
         at += found.size)
        if (isfinite(found.first - found.second))
            *noise = fmax(*noise, fabs(found.first - found.second));
    return true;
}

static bool add_fault(sanitizer *state, const gp_logged_fault *logged, uint32_t subgroup_size)
{
    gp_sanitizer_report *report = state->report;
    uint64_t *number = gp_map_insert(&state->known, logged->key, sizeof logged->key, NULL);
    if (number && *number == 0) {
        if (report->fault_count == GP_MAX_FAULTS)
            return true;
        gp_fault *added = GP_PUSH(state->machine.arena, report->faults, report->fault_count);
        if (!added)
            return gp_stop_for_memory(&state->machine);
        *added = logged->fault;
        added->order_seed = state->machine.device.order_seed;
        *number = report->fault_count;
    }
    if (number)
        report->faults[*number - 1].subgroup_sizes |= subgroup_size;
    return number || gp_stop_for_memory(&state->machine);
}

static bool describe_dependence(gp_machine *machine, gp_fault *fault, const difference *found,
                                uint32_t first_size)
{
    const char *resource = machine->job->resources[fault->resource].name;
    fault->element =
        found->kernel ? gp_name_element(machine, found->kernel, found->element).text : NULL;
    fault->message = gp_arena_printf(
        machine->arena,
        "%s depends on the subgroup size: it differs from what subgroups of %u leave",
        fault->element ? fault->element
        : resource     ? resource
                       : "a result",
        first_size);
    return fault->message || gp_stop_for_memory(machine);
}

static bool compare_with_first(sanitizer *state, const gp_sanitized_run *latest, uint32_t resource)
{
    gp_machine *machine = &state->machine;
    const gp_sanitized_run *first = state->report->executions;
    const gp_contents *const runs[] = {&first->contents[resource], &latest->contents[resource]};
    if (runs[0]->bytes.data == runs[1]->bytes.data)
        return true;
    double scale = greatest_differing(machine, resource, runs);
    gp_logged_fault logged = {{GP_FAULT_SUBGROUP_SIZE, .resource = resource},
                              {GP_FAULT_SUBGROUP_SIZE, resource}};
    double noise = NAN;
    difference found;
    for (uint64_t at = 0; (found = next_difference(machine, resource, runs, &at)).size;
         at += found.size) {
        if (is_rounding(&found, scale))
            continue;
        if (isnan(noise) && !measure_noise(state, resource, &noise))
            return false;
        if (fabs(found.first - found.second) < NOISE_MARGIN * noise || logged.fault.count++ > 0)
            continue;
        logged.fault.offset = at;
        if (!describe_dependence(machine, &logged.fault, &found, first->subgroup_size))
            return false;
    }
    return logged.fault.count == 0 || add_fault(state, &logged, latest->subgroup_size);
}

/* ---- Runs ---- */

bool gp_sanitizer_found_errors(const gp_sanitizer_report *report)
{
    for (size_t i = 0; i < report->fault_count; i++)
        if (gp_fault_is_error(report->faults[i].kind))
            return true;
    return false;
}

/* An error is cause enough for runs to differ. */
static bool compare_executions(sanitizer *state)
{
    const gp_sanitizer_report *report = state->report;
    for (size_t i = 1; i < report->execution_count && !gp_sanitizer_found_errors(report); i++)
        for (uint32_t resource = 0; resource < state->machine.job->resource_count; resource++)
            if (!compare_with_first(state, &report->executions[i], resource))
                return false;
    return true;
}

static bool add_execution(sanitizer *state, uint32_t subgroup_size)
{
    gp_machine *machine = &state->machine;
    gp_sanitizer_report *report = state->report;
    bool done = gp_results_add_run(machine, GP_REASON_NONE) && gp_results_report(machine);
    gp_machine_release(machine, &machine->agreed);
    if (!done)
        return false;
    gp_sanitized_run *added = GP_PUSH(machine->arena, report->executions, report->execution_count);
    if (added)
        *added =
            (gp_sanitized_run){subgroup_size, machine->device.order_seed, state->outcome.contents};
    return added || gp_stop_for_memory(machine);
}

static bool keep_output(sanitizer *state)
{
    gp_machine *machine = &state->machine;
    gp_sanitizer_report *report = state->report;
    const gp_fault_log *log = machine->log;
    report->printout_count = log->printout_count;
    report->trace_count = log->trace_count;
    report->dropped_printouts = log->dropped_printouts;
    report->dropped_trace = log->dropped_trace;
    report->printouts = log->printouts;
    report->trace = log->trace;
    return ((!log->printouts ||
             GP_COPY_ARRAY(machine->arena, report->printouts, report->printout_count)) &&
            (!log->trace || GP_COPY_ARRAY(machine->arena, report->trace, report->trace_count))) ||
           gp_stop_for_memory(machine);
}

static bool add_coverage(sanitizer *state, const gp_kernel *kernel)
{
    gp_machine *machine = &state->machine;
    gp_coverage *coverage = &state->report->coverage[kernel->pipeline->shader];
    if (coverage->count == 0) {
        coverage->sites = gp_site_of(machine, kernel->first_origin);
        coverage->runs = GP_NEW_ARRAY(machine->arena, uint64_t, kernel->origin_count);
        if (!coverage->sites || !coverage->runs)
            return gp_stop_for_memory(machine);
        coverage->count = kernel->origin_count;
        memset(coverage->runs, UINT8_MAX, coverage->count * sizeof *coverage->runs);
    }
    for (size_t i = 0; i < coverage->count; i++) {
        uint64_t *runs = &coverage->runs[i];
        if (kernel->segment_at[i] != 0)
            *runs =
                (*runs == GP_NOT_CODE ? 0 : *runs) + kernel->segment_runs[kernel->segment_at[i]];
    }
    return true;
}

static void keep_log(sanitizer *state, uint32_t subgroup_size, bool is_first)
{
    gp_machine *machine = &state->machine;
    const gp_fault_log *log = machine->log;
    bool ok = !is_first || keep_output(state);
    for (size_t i = 0; ok && i < log->fault_count; i++)
        ok = gp_is_echo(log, &log->faults[i]) || add_fault(state, &log->faults[i], subgroup_size);
    for (size_t i = 0; ok && i < machine->kernel_count; i++)
        ok = !machine->kernels[i].segment_runs || add_coverage(state, &machine->kernels[i]);
    state->report->steps = GP_MAX(state->report->steps, machine->steps);
    state->report->workgroups = machine->workgroups;
    if (is_first || machine->run_workgroups < state->report->checked_workgroups)
        state->report->checked_workgroups = machine->run_workgroups;
    if (machine->has_read_atomic && state->report->order_count == 0)
        state->report->order_count = 1;
    state->report->subgroup_sizes |= subgroup_size;
}

static bool begin_run(gp_machine *machine)
{
    for (const gp_kernel *kernel = machine->kernels;
         kernel < machine->kernels + machine->kernel_count; kernel++)
        if (kernel->segment_runs)
            memset(kernel->segment_runs, 0, kernel->segment_count * sizeof *kernel->segment_runs);
    machine->log = gp_fault_log_create();
    return machine->log || gp_stop_for_memory(machine);
}

/* The size that a report names: that of the last kernel which can tell. */
static uint32_t size_seen(const gp_machine *machine)
{
    uint32_t required = 0;
    for (const gp_kernel *kernel = machine->kernels;
         kernel < machine->kernels + machine->kernel_count; kernel++) {
        if (!kernel->sees_subgroups)
            continue;
        required = gp_subgroup_size_on(machine->device, kernel);
        if (kernel->subgroup_sizes.least != kernel->subgroup_sizes.greatest)
            return required;
    }
    return required;
}

static bool run_at_size(sanitizer *state, uint32_t size, bool is_first)
{
    gp_machine *machine = &state->machine;
    machine->device.subgroup_size = size;
    do {
        if (!begin_run(machine))
            return false;
        if (gp_machine_run_job(machine) && gp_note_leftovers(machine))
            add_execution(state, size_seen(machine));
        if (machine->stop != GP_STOP_RESTART && machine->stop != GP_STOP_ERROR)
            keep_log(state, size_seen(machine), is_first);
        gp_machine_release(machine, &machine->objects);
        gp_fault_log_destroy(machine->log);
        machine->log = NULL;
    } while (machine->stop == GP_STOP_RESTART);
    return machine->stop == GP_RUNNING || machine->stop == GP_STOP_ABANDON;
}

static uint64_t cost_of_run(const gp_machine *machine)
{
    uint64_t cost = machine->steps;
    for (size_t i = 0; i < machine->job->resource_count; i++)
        cost += machine->job->resources[i].contents.size / BYTES_PER_STEP;
    return cost;
}

/* Each at one subgroup size, from the greatest down. A wait that never ends needs no more. */
static bool run_other_orders(sanitizer *state, uint32_t greatest_size)
{
    gp_machine *machine = &state->machine;
    if (state->report->order_count == 0 || machine->sanitizer->has_order_seed)
        return true;
    uint64_t budget = machine->sanitizer->run.sample_steps ?: STEPS_FOR_ORDERS;
    uint32_t size = greatest_size;
    for (uint64_t spent = 0;
         spent < budget && state->report->order_count < MOST_ORDERS && machine->stop == GP_RUNNING;
         spent += cost_of_run(machine)) {
        machine->device.order_seed = state->report->order_count++;
        if (!run_at_size(state, size, false))
            return false;
        size = size == machine->options.min_subgroup_size ? greatest_size : size / 2;
    }
    return true;
}

static bool run_at_all_sizes(sanitizer *state)
{
    gp_machine *machine = &state->machine;
    if (machine->sanitizer->wants_coverage) {
        state->report->coverage =
            GP_NEW_ARRAY(machine->arena, gp_coverage, machine->job->shader_count);
        if (!state->report->coverage)
            return gp_stop_for_memory(machine);
    }
    state->known.arena = machine->scratch;
    machine->device.order_seed = machine->sanitizer->order_seed;
    const uint32_t least = machine->options.min_subgroup_size;
    for (uint32_t size = least; run_at_size(state, size, size == least); size *= 2)
        if (!gp_sees_larger_subgroups(machine, size))
            return compare_executions(state) && run_other_orders(state, size);
    return false;
}

bool gp_sanitize(gp_arena *arena, const gp_job *job, const gp_sanitizer_options *options,
                 gp_sanitizer_report *report, gp_error *error)
{
    *report = (gp_sanitizer_report){0};
    gp_sanitizer_options given = options ? *options : (gp_sanitizer_options){0};
    gp_reference_options run = given.run;
    run.step_limit = run.step_limit ? run.step_limit : UINT64_MAX;
    run.trip_limit = run.trip_limit ? run.trip_limit : DEFAULT_TRIP_LIMIT;
    run.strict = false;
    run.brief = true;
    run.trace = NULL;
    run.fillings = NULL;

    sanitizer state = {.report = report};
    state.machine = (gp_machine){
        .job = job, .arena = arena, .report = &state.outcome, .error = error, .sanitizer = &given};
    if (gp_machine_start(&state.machine, &run))
        run_at_all_sizes(&state);
    bool finished = gp_machine_finish(&state.machine);
    /* Only a limit on steps leaves the sanitizer without a conclusion. */
    bool ran_out = state.outcome.outcome == GP_OUTCOME_INCONCLUSIVE;
    report->outcome = ran_out ? GP_OUTCOME_TIMEOUT : state.outcome.outcome;
    report->message = state.outcome.message;
    return finished;
}
