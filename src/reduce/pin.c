/* The failure that a reduction must keep. */
#include "reduce/search.h"

#include <string.h>

#include "load/fit/bind.h"

/* A smaller program may run a little longer, where an early exit is gone. */
enum {
    GROWTH_FACTOR = 2,
    SPARE_STEPS = 20000,
    SPARE_TRIPS = 300,
};

/* Guards that the input needed are now plain code, which stays only where it is needed. */
static void pin_preparation(gp_pin *pin, const gp_report *reference)
{
    gp_prepare_options *options = &pin->judge.prepare;
    options->recondition = GP_RECONDITION_NEVER;
    options->reference.step_limit = reference->steps * GROWTH_FACTOR + SPARE_STEPS;
    options->reference.trip_limit = reference->most_loop_trips * GROWTH_FACTOR + SPARE_TRIPS;
}

static bool holds_block(const gp_job *job, const gp_binding *binding,
                        const gp_descriptor *descriptor)
{
    if (!descriptor->block || binding->set != descriptor->set ||
        binding->binding != descriptor->binding)
        return true;
    uint64_t needed = GP_MAX(GP_MAX(descriptor->block->size, binding->range), 1);
    return binding->offset + binding->dynamic_offset + needed <=
               job->resources[binding->resource].contents.size &&
           (binding->range == 0 || binding->range == needed);
}

static bool pipeline_holds_blocks(gp_arena *arena, const gp_job *job, const gp_pipeline *pipeline)
{
    gp_reflection reflection;
    if (!gp_pipeline_reflect(arena, job, pipeline, &reflection, NULL))
        return false;
    for (size_t i = 0; i < pipeline->binding_count; i++) {
        for (size_t j = 0; j < reflection.descriptor_count; j++) {
            if (!holds_block(job, &pipeline->bindings[i], &reflection.descriptors[j]))
                return false;
        }
    }
    return true;
}

static bool buffers_hold_blocks(gp_arena *arena, const gp_job *job)
{
    gp_pipelines pipelines;
    if (!gp_job_pipelines(arena, job, &pipelines, NULL))
        return false;
    for (size_t i = 0; i < pipelines.count; i++) {
        if (!pipeline_holds_blocks(arena, job, pipelines.items[i]))
            return false;
    }
    return true;
}

bool gp_pin_admits(const gp_pin *pin, gp_arena *scratch, const gp_job *job)
{
    return !pin->holds_blocks || buffers_hold_blocks(scratch, job);
}

gp_pin gp_pin_failure(gp_arena *scratch, const gp_judge *judge, const gp_verdict *verdict,
                      const gp_run *culprit)
{
    gp_pin pin = {.judge = *judge, .failure = culprit->failure};
    pin.is_defined = gp_prepared_is_defined(&verdict->prepared);
    pin.holds_blocks = buffers_hold_blocks(scratch, &verdict->prepared.job);
    if (pin.is_defined || culprit->failure != GP_FAILURE_MISMATCH) {
        pin.culprit = culprit->report.executor;
        pin.driver = culprit->report.driver;
    }
    pin.signature = culprit->report.signature;
    if (!pin.culprit)
        pin.drivers[pin.driver_count++] = gp_judge_driver(judge, culprit->compared_with);
    pin.drivers[pin.driver_count++] = gp_judge_driver(judge, culprit->report.executor);

    pin.judge.driver_count = 0;
    pin.judge.failures = culprit->failure;
    pin.judge.skip_repeat = true;
    pin.judge.prepare.reference.brief = true;
    if (pin.is_defined)
        pin_preparation(&pin, &verdict->prepared.reference);
    /* Many candidates lose the last store. Only a stray write could be wrong in them. */
    uint32_t store;
    pin.judge.needs_writes =
        gp_find_wrong_store(scratch, &verdict->prepared, culprit, &store, &(gp_error){0}) &&
        store != UINT32_MAX;
    return pin;
}

/* What is not pinned is NULL, and may be anything. */
static bool matches(const char *pinned, const char *seen)
{
    return !pinned || (seen && strcmp(pinned, seen) == 0);
}

static bool is_pinned(const gp_pin *pin, const gp_run *run)
{
    const gp_report *report = &run->report;
    return run->counts && run->failure == pin->failure && matches(pin->culprit, report->executor) &&
           matches(pin->driver, report->driver) && matches(pin->signature, report->signature);
}

const gp_run *gp_pin_find(const gp_pin *pin, const gp_verdict *verdict)
{
    if (pin->is_defined && !gp_prepared_is_defined(&verdict->prepared))
        return NULL;
    for (size_t i = 0; i < verdict->run_count; i++) {
        if (is_pinned(pin, &verdict->runs[i]))
            return &verdict->runs[i];
    }
    return NULL;
}
