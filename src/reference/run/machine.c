/* A machine's start and end, and one run of its job: the objects and the steps. */
#include "reference/run/machine.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/pool.h"
#include "job/resource.h"
#include "job/wire/wire.h"
#include "reference/check/diagnosis.h"
#include "reference/run/scheduler.h"
#include "reference/run/shared.h"
#include "reference/run/workgroups.h"

enum {
    LEAST_BORROWED_SIZE = 1 << 16 /* to copy less is quicker than to search a long job's steps */
};

static bool create_with(gp_machine *machine, gp_object *object, uint64_t size, gp_bytes contents)
{
    if (!gp_object_create(&machine->heap, object, size))
        return false;
    gp_machine_copy(machine, object->bytes, contents);
    return true;
}

static bool may_be_written(const gp_machine *machine, size_t resource)
{
    for (const gp_kernel *kernel = machine->kernels;
         kernel < machine->kernels + machine->kernel_count; kernel++) {
        if (kernel->writes_by_address)
            return true;
        for (size_t i = 0; i < kernel->view_count; i++)
            if (kernel->views[i].object == resource && kernel->views[i].is_written)
                return true;
    }
    return false;
}

static bool stays_unchanged(const gp_machine *machine, size_t resource)
{
    const gp_job *job = machine->job;
    for (size_t i = 0; i < job->step_count; i++)
        if (job->steps[i].kind == GP_STEP_COPY && job->steps[i].destination == resource)
            return false;
    for (size_t i = 0; i < job->address_count; i++)
        if (!job->addresses[i].in_push && job->addresses[i].holder == resource)
            return false;
    return !may_be_written(machine, resource);
}

static bool create_resource(gp_machine *machine, size_t index)
{
    const gp_resource *resource = &machine->job->resources[index];
    gp_object *object = &machine->objects[index];
    uint64_t size = gp_resource_size(resource);
    if (size == resource->contents.size && size >= LEAST_BORROWED_SIZE &&
        stays_unchanged(machine, index)) {
        *object = (gp_object){(uint8_t *)resource->contents.data, size, .is_borrowed = true};
        return true;
    }
    if (resource->kind != GP_RESOURCE_IMAGE || resource->image.samples == 1)
        return create_with(machine, object, size, resource->contents);

    /* A multisampled image cannot be uploaded, so it starts without a value. */
    gp_tag tag = gp_tag_make(GP_VALUE_UNDEFINED, GP_REASON_UNINITIALISED, GP_ORIGIN_MAX);
    return gp_object_create(&machine->heap, object, size) &&
           gp_object_clear(&machine->heap, object, 0, size, tag);
}

static bool create_objects(gp_machine *machine)
{
    const gp_job *job = machine->job;
    size_t count = machine->object_count;
    machine->objects = gp_heap_alloc(&machine->heap, count, sizeof *machine->objects);
    if (!machine->objects)
        return false;

    machine->workgroup = &machine->objects[count - 1];

    for (size_t i = 0; i < job->resource_count; i++)
        if (!create_resource(machine, i))
            return false;
    for (size_t i = 0; i < machine->pipelines.count; i++)
        if (!create_with(machine, &machine->objects[job->resource_count + i],
                         machine->pipelines.items[i]->push.size, machine->pipelines.items[i]->push))
            return false;
    return true;
}

void gp_machine_release(gp_machine *machine, gp_object **objects)
{
    for (size_t i = 0; *objects && i < machine->object_count; i++)
        gp_object_release(&machine->heap, &(*objects)[i]);
    gp_heap_free(&machine->heap, *objects);
    *objects = NULL;
}

static bool write_addresses(gp_machine *machine)
{
    const gp_job *job = machine->job;
    for (size_t i = 0; i < job->address_count; i++) {
        const gp_address *address = &job->addresses[i];
        size_t holder = address->in_push
                            ? job->resource_count + machine->pipelines.of_step[address->holder]
                            : address->holder;
        uint64_t bits = gp_resource_address(machine, address->target) + address->target_offset;
        gp_value value = {bits, machine->options.strict ? GP_ADDRESS_TAG : 0};
        if (!gp_object_write(&machine->heap, &machine->objects[holder], address->offset,
                             sizeof bits, value))
            return false;
        machine->objects[address->target].is_addressable = true;
    }
    for (size_t i = 0; machine->options.addresses && i < job->resource_count; i++)
        machine->objects[i].is_addressable |= machine->options.addresses[i] != 0;
    return true;
}

static void erase_addresses(gp_machine *machine)
{
    const gp_job *job = machine->job;
    for (size_t i = 0; i < job->address_count; i++) {
        const gp_address *address = &job->addresses[i];
        gp_value own = {0};
        if (address->in_push)
            continue;
        memcpy(&own.bits, job->resources[address->holder].contents.data + address->offset,
               sizeof own.bits);
        gp_object_write(&machine->heap, &machine->objects[address->holder], address->offset,
                        sizeof own.bits, own);
    }
}

static bool copy_resource(gp_machine *machine, const gp_step *step)
{
    gp_object *to = &machine->objects[step->destination];
    const gp_object *from = &machine->objects[step->source];
    uint64_t size = machine->job->resources[step->source].contents.size;
    return gp_object_copy(&machine->heap, to, from, size) || gp_stop_for_memory(machine);
}

static bool stop_for_error(gp_machine *machine, const gp_error *error)
{
    switch (error->code) {
    case GP_ERROR_MEMORY:
        return gp_stop_for_memory(machine);
    case GP_ERROR_UNSUPPORTED:
        return gp_stop(machine, GP_OUTCOME_UNSUPPORTED, "the reference does not support %s",
                       error->message);
    case GP_ERROR_LIMIT:
        return gp_stop(machine, GP_OUTCOME_UNSUPPORTED, "past a limit of the reference: %s",
                       error->message);
    default:
        return gp_stop(machine, GP_OUTCOME_INVALID, "%s", error->message);
    }
}

static gp_size_range subgroup_sizes_of(const gp_machine *machine, const gp_pipeline *pipeline)
{
    const gp_reference_options *options = &machine->options;
    if (gp_is_fixed_subgroup_size(pipeline->subgroup_size))
        return (gp_size_range){pipeline->subgroup_size, pipeline->subgroup_size};
    bool is_known = options->min_subgroup_size != GP_USUAL_MIN_SUBGROUP_SIZE ||
                    options->max_subgroup_size != GP_MAX_SUBGROUP_SIZE;
    return (gp_size_range){is_known ? options->min_subgroup_size : 0, options->max_subgroup_size};
}

static bool lower_kernel(gp_machine *machine, uint32_t pipeline, uint32_t first_origin,
                         uint32_t matrix_lanes)
{
    gp_kernel *kernel = &machine->kernels[pipeline];
    const gp_pipeline *source = machine->pipelines.items[pipeline];
    gp_release_lanes(machine);
    *kernel = (gp_kernel){
        .pipeline = source,
        .push_object = (uint32_t)machine->job->resource_count + pipeline,
        .workgroup_object = (uint32_t)machine->object_count - 1,
        .first_origin = first_origin,
        .is_strict = machine->options.strict,
        .sanitizer = machine->sanitizer,
        .trace = source->shader == 0 ? machine->options.trace : NULL,
        .trace_arena = machine->arena,
        .subgroup_sizes = subgroup_sizes_of(machine, source),
        .matrix_lanes = matrix_lanes,
    };
    gp_error error;
    return gp_kernel_decode(machine->scratch, machine->job, kernel, &error) ||
           stop_for_error(machine, &error);
}

/* A kernel's matrices are dealt out for one subgroup size, so another needs a new kernel. */
static bool dispatch(gp_machine *machine, const gp_step *step)
{
    const gp_kernel *kernel = gp_kernel_for(machine, step);
    uint32_t size = gp_subgroup_size_for(machine, step);
    bool suits = kernel->matrix_lanes == 0 || kernel->matrix_lanes == size;
    return (suits || lower_kernel(machine, (uint32_t)(kernel - machine->kernels),
                                  kernel->first_origin, size)) &&
           gp_machine_dispatch(machine, step);
}

bool gp_machine_run_job(gp_machine *machine)
{
    machine->stop = GP_RUNNING;
    machine->steps = machine->next_poll = machine->workgroups = machine->run_workgroups = 0;
    machine->has_read_atomic = false;
    if (!create_objects(machine) || !write_addresses(machine))
        return gp_stop_for_memory(machine);
    bool done = true;
    for (size_t i = 0; done && i < machine->job->step_count; i++) {
        const gp_step *step = &machine->job->steps[i];
        done = (step->kind == GP_STEP_COPY ? copy_resource : dispatch)(machine, step) &&
               gp_watchdog_check_time(machine);
    }
    gp_release_lanes(machine);
    if (done)
        erase_addresses(machine);
    return done;
}

static bool decode_kernel(gp_machine *machine, uint32_t pipeline, uint32_t *next_origin)
{
    gp_kernel *kernel = &machine->kernels[pipeline];
    const gp_pipeline *source = machine->pipelines.items[pipeline];
    uint32_t size = source->subgroup_size;
    if (gp_is_fixed_subgroup_size(size) && !gp_is_subgroup_size(size))
        return gp_stop(machine, GP_OUTCOME_UNSUPPORTED,
                       "subgroups of %u: the reference has powers of two up to %d", size,
                       GP_MAX_SUBGROUP_SIZE);

    if (!lower_kernel(machine, pipeline, *next_origin, 0))
        return false;
    machine->report->sees_subgroups |= kernel->sees_subgroups;
    const gp_subgroup_filling *fillings = machine->options.fillings;
    if (fillings && gp_filling_is_legal(&fillings[pipeline], kernel))
        machine->fillings[pipeline] = &fillings[pipeline];
    *next_origin += kernel->origin_count;
    return *next_origin < GP_ORIGIN_MAX ||
           gp_stop(machine, GP_OUTCOME_UNSUPPORTED,
                   "past a limit of the reference: the pipelines hold more than %d instructions",
                   GP_ORIGIN_MAX);
}

static bool decode_kernels(gp_machine *machine)
{
    const gp_job *job = machine->job;
    gp_error error;
    if (!gp_wire_check_job(job, &error) ||
        !gp_job_pipelines(machine->scratch, job, &machine->pipelines, &error))
        return stop_for_error(machine, &error);
    machine->kernels = GP_NEW_ARRAY(machine->scratch, gp_kernel, machine->pipelines.count);
    machine->fillings =
        GP_NEW_ARRAY(machine->scratch, const gp_subgroup_filling *, machine->pipelines.count);
    machine->object_count = job->resource_count + machine->pipelines.count + 1;
    machine->needs_history = GP_NEW_ARRAY(machine->scratch, bool, machine->object_count);
    if (!machine->kernels || !machine->fillings || !machine->needs_history)
        return gp_stop_for_memory(machine);
    machine->kernel_count = machine->pipelines.count;
    uint32_t next_origin = 0;
    for (uint32_t i = 0; i < machine->kernel_count; i++) {
        if (!decode_kernel(machine, i, &next_origin))
            return false;
    }
    return true;
}

/* A verdict says how much of what the shaders wrote it could compare. */
static bool track_writes(gp_machine *machine)
{
    const gp_job *job = machine->job;
    if (!machine->options.strict && !machine->options.written)
        return true;
    machine->written = GP_NEW_ARRAY(machine->scratch, bool *, job->resource_count);
    bool ok = machine->written != NULL;
    for (size_t i = 0; ok && i < job->resource_count; i++) {
        machine->written[i] =
            gp_heap_alloc(&machine->heap, gp_resource_size(&job->resources[i]), 1);
        ok = machine->written[i] != NULL;
    }
    return ok || gp_stop_for_memory(machine);
}

static gp_reference_options with_defaults(const gp_reference_options *given, uint32_t job_sizes)
{
    gp_reference_options options = given ? *given : (gp_reference_options){0};
    if (job_sizes != 0) {
        options.min_subgroup_size = job_sizes & -job_sizes;
        options.max_subgroup_size = UINT32_C(1) << (31 - __builtin_clz(job_sizes));
    }
    if (options.step_limit == 0)
        options.step_limit = GP_REFERENCE_STEP_LIMIT;
    if (options.trip_limit == 0)
        options.trip_limit = GP_REFERENCE_TRIP_LIMIT;
    if (options.timeout <= 0)
        options.timeout = INFINITY;
    if (!gp_is_subgroup_size(options.min_subgroup_size))
        options.min_subgroup_size = GP_USUAL_MIN_SUBGROUP_SIZE;
    if (!gp_is_subgroup_size(options.max_subgroup_size))
        options.max_subgroup_size = GP_MAX_SUBGROUP_SIZE;
    if (options.trace) {
        options.trace->ids = NULL;
        options.trace->bound = 0;
        options.trace->last_store = UINT32_MAX;
    }
    return options;
}

static void finish_report(gp_machine *machine)
{
    gp_report *report = machine->report;
    report->most_loop_trips = machine->most_trips;
    bool is_whole = !machine->arith.failed && !machine->details.failed;
    if (is_whole && machine->details.size > 0) {
        gp_buffer_truncate(&machine->details, machine->details.size - 1);
        report->details = gp_buffer_finish(&machine->details, machine->arena);
        is_whole = report->details != NULL;
    }
    if (!is_whole)
        gp_stop_for_memory(machine);
}

bool gp_sees_larger_subgroups(const gp_machine *machine, uint32_t size)
{
    if (size >= machine->options.max_subgroup_size)
        return false;
    for (size_t i = 0; i < machine->kernel_count; i++) {
        const gp_kernel *kernel = &machine->kernels[i];
        if (kernel->sees_subgroups && size < kernel->subgroup_sizes.greatest &&
            kernel->subgroup_sizes.least != kernel->subgroup_sizes.greatest &&
            (kernel->sees_subgroup_size || size < kernel->lane_count))
            return true;
    }
    return false;
}

/* A verdict is about drivers, which move the buffers, so a strict run does that too. */
static bool place_buffers(gp_machine *machine)
{
    const gp_job *job = machine->job;
    if (machine->options.addresses || !gp_job_has_fixed_addresses(job) ||
        (machine->options.strict && job->is_relocatable))
        return true;
    uint64_t *addresses = GP_NEW_ARRAY(machine->scratch, uint64_t, job->resource_count);
    if (!addresses)
        return gp_stop_for_memory(machine);
    for (size_t i = 0; i < job->resource_count; i++)
        addresses[i] = job->resources[i].address;
    for (size_t i = 0; i < job->address_count; i++) {
        uint32_t target = job->addresses[i].target;
        addresses[target] =
            addresses[target] ? addresses[target] : gp_resource_address(machine, target);
    }
    machine->options.addresses = addresses;
    return true;
}

/*
 * glibc returns freed memory to the system until it has seen a large block freed (see mallopt(3)).
 * A small job, of which a reduction runs thousands, would spend a third of its time on new pages.
 */
static void keep_freed_memory(void)
{
    void *volatile block = malloc(1 << 20);
    free(block);
}

bool gp_machine_start(gp_machine *machine, const gp_reference_options *options)
{
    keep_freed_memory();
    machine->options = with_defaults(options, machine->job->subgroup_sizes);
    machine->deadline = gp_now() + machine->options.timeout;
    machine->arith.is_concrete = machine->sanitizer != NULL;
    machine->arith.is_practical = !machine->options.strict;
    machine->scratch = machine->stores.arena = gp_arena_create();
    if (!machine->scratch)
        return gp_stop_for_memory(machine);
    return decode_kernels(machine) && place_buffers(machine) && track_writes(machine);
}

static void hand_over_writes(gp_machine *machine, size_t resource)
{
    const bool **wanted = machine->options.written;
    if (!wanted || machine->stop != GP_RUNNING || !may_be_written(machine, resource))
        return;
    wanted[resource] = gp_arena_copy(machine->arena, machine->written[resource],
                                     gp_resource_size(&machine->job->resources[resource]));
    if (!wanted[resource])
        gp_stop_for_memory(machine);
}

bool gp_machine_finish(gp_machine *machine)
{
    for (size_t i = 0; machine->written && i < machine->job->resource_count; i++) {
        hand_over_writes(machine, i);
        gp_heap_free(&machine->heap, machine->written[i]);
    }
    finish_report(machine);
    gp_machine_release(machine, &machine->agreed);
    gp_pool_destroy(machine->pool);
    gp_arith_release(&machine->arith);
    gp_buffer_release(&machine->details);
    gp_arena_destroy(machine->scratch);
    return machine->stop != GP_STOP_ERROR;
}
