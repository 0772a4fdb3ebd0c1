/* Runs a job on every imagined device that it could tell apart. */
#include "reference/reference.h"

#include "base/clock.h"
#include "job/resource.h"
#include "reference/check/diagnosis.h"
#include "reference/run/machine.h"

/* Whether any kernel could tell if the device started a new subgroup with each row. */
static bool sees_split_rows(const gp_machine *machine, gp_imagined_device device)
{
    for (size_t i = 0; i < machine->kernel_count; i++) {
        const gp_kernel *kernel = &machine->kernels[i];
        uint32_t row = kernel->reflection.workgroup_size[0];
        if (kernel->sees_subgroups && !kernel->has_matrices && row < kernel->lane_count &&
            row % gp_subgroup_size_on(device, kernel) != 0)
            return true;
    }
    return false;
}

static const char *describe_filling(gp_filling_kind filling)
{
    static const char *const texts[] = {
        [GP_FILL_IN_ORDER] = "",
        [GP_FILL_BY_ROWS] = " that do not span rows",
        [GP_FILL_AS_OBSERVED] = ", filled as the device fills them",
        [GP_FILL_IN_OBSERVED_ORDER] = ", filled in the device's order",
        [GP_FILL_PARTLY] = " that are partly empty",
    };
    return texts[filling];
}

/* `reason` is what sets this run apart from those before it. */
static bool run_on_device(gp_machine *machine, gp_imagined_device device, gp_reason reason)
{
    machine->device = device;
    do {
        if (gp_machine_run_job(machine))
            gp_results_add_run(machine, reason);
        gp_machine_release(machine, &machine->objects);
    } while (machine->stop == GP_STOP_RESTART);

    machine->report->steps = GP_MAX(machine->report->steps, machine->steps);
    if (machine->stop == GP_STOP_FINDING && machine->kernel && machine->kernel->sees_subgroups)
        gp_buffer_printf(&machine->details, "with subgroups of %u%s\n", machine->subgroup_size,
                         describe_filling(device.filling));
    return machine->stop == GP_RUNNING;
}

/* Vulkan does not say how subgroups are filled, and Mesa 22's lavapipe fills them row by row. */
static bool run_with_subgroups(gp_machine *machine, uint32_t size)
{
    gp_imagined_device device = {.subgroup_size = size};
    if (!run_on_device(machine, device, GP_REASON_SUBGROUP))
        return false;
    device.filling = GP_FILL_BY_ROWS;
    return !machine->options.strict || !sees_split_rows(machine, device) ||
           run_on_device(machine, device, GP_REASON_SUBGROUP_LAYOUT);
}

/*
 * The filling was observed with a few instructions added to each shader, and a compiler may choose
 * another width for the shader as it is. It then reports that width, or keeps the size and leaves
 * each subgroup partly empty, as Mesa does for Intel's GPUs.
 */
static bool run_with_observed_fillings(gp_machine *machine)
{
    uint32_t least = machine->options.min_subgroup_size;
    uint32_t greatest = 0;
    for (size_t i = 0; i < machine->kernel_count; i++) {
        if (!machine->fillings[i])
            continue;
        least = GP_MIN(least, machine->fillings[i]->size);
        greatest = GP_MAX(greatest, machine->fillings[i]->size);
    }
    if (greatest == 0)
        return true;

    gp_imagined_device device = {.subgroup_size = greatest, .filling = GP_FILL_AS_OBSERVED};
    bool ok = run_on_device(machine, device, GP_REASON_SUBGROUP_LAYOUT);
    for (uint32_t size = least; ok && size <= machine->options.max_subgroup_size; size *= 2) {
        gp_imagined_device whole = {.subgroup_size = size, .filling = GP_FILL_IN_OBSERVED_ORDER};
        gp_imagined_device partial = {.subgroup_size = size, .filling = GP_FILL_PARTLY};
        ok = run_on_device(machine, whole, GP_REASON_SUBGROUP_LAYOUT) &&
             (size >= greatest || run_on_device(machine, partial, GP_REASON_SUBGROUP_LAYOUT));
    }
    return ok;
}

static bool run_on_all_devices(gp_machine *machine)
{
    uint32_t size = machine->options.min_subgroup_size;
    gp_imagined_device moved = {.subgroup_size = size, .inverts_addresses = true};
    if (!run_with_subgroups(machine, size) ||
        (machine->job->address_count > 0 && !machine->options.addresses &&
         !run_on_device(machine, moved, GP_REASON_ADDRESS)))
        return false;
    for (; gp_sees_larger_subgroups(machine, size); size *= 2)
        if (!run_with_subgroups(machine, size * 2))
            return false;
    return run_with_observed_fillings(machine);
}

static bool is_definite(const gp_job *job, const gp_fault *fault)
{
    bool may_be_legal = fault->kind == GP_FAULT_OUT_OF_RANGE && gp_job_is_robust(job);
    return gp_fault_is_error(fault->kind) && fault->kind != GP_FAULT_ENDLESS_LOOP && !may_be_legal;
}

static void show_event(gp_buffer *details, const gp_event *event)
{
    if (!event->action)
        return;
    const uint32_t *id = event->invocation;
    const uint32_t *group = event->workgroup;
    gp_buffer_printf(details, "%s by invocation (%u, %u, %u) of workgroup (%u, %u, %u):\n",
                     event->action, id[0], id[1], id[2], group[0], group[1], group[2]);
    const gp_site *site = &event->site;
    if (site->file)
        gp_buffer_printf(details, "  %s:%u: %s\n", site->file, site->line, site->opcode);
    else
        gp_buffer_printf(details, "  instruction %u: %s\n", site->position, site->opcode);
}

/* A fault on any legal path is the shader's, so the sanitizer follows one past the doubt. */
static bool look_past_doubt(const gp_machine *stopped, gp_report *report, gp_error *error)
{
    gp_sanitizer_options options = {.run = stopped->options};
    options.run.timeout = stopped->deadline - gp_now();
    options.run.written = NULL;
    gp_sanitizer_report found = {0};
    if (options.run.timeout > 0 &&
        !gp_sanitize(stopped->arena, stopped->job, &options, &found, error))
        return false;
    for (size_t i = 0; i < found.fault_count; i++) {
        const gp_fault *fault = &found.faults[i];
        if (!is_definite(stopped->job, fault))
            continue;
        gp_buffer details = {0};
        show_event(&details, &fault->cause);
        show_event(&details, &fault->event);
        gp_buffer_printf(&details, "on one of the paths that are legal after %s", report->message);
        report->outcome = GP_OUTCOME_UNDEFINED;
        report->message = fault->message;
        report->details = gp_buffer_finish(&details, stopped->arena);
        return report->details || gp_fail_memory(error);
    }
    return true;
}

bool gp_reference_run(gp_arena *arena, const gp_job *job, const gp_reference_options *options,
                      gp_report *report, gp_error *error)
{
    *report = (gp_report){0};
    gp_machine machine = {.job = job, .arena = arena, .report = report, .error = error};
    if (gp_machine_start(&machine, options) && run_on_all_devices(&machine))
        gp_results_report(&machine);
    if (!gp_machine_finish(&machine))
        return false;
    bool looks_on = machine.is_in_doubt && !machine.options.strict && !machine.options.trace &&
                    !machine.options.stops_at_doubt;
    return !looks_on || look_past_doubt(&machine, report, error);
}
