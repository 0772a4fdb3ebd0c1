#include "vulkan/steps.h"

#include "base/bits.h"
#include "base/clock.h"
#include "vulkan/result.h"

enum {
    /* A GPU's watchdog times each submission, so a long job goes in several. */
    STEPS_PER_SUBMISSION = 32,
};

typedef struct {
    const gp_vk_device *device;
    gp_vk_resources *resources;
    const gp_vk_binder *binders;
    VkQueryPool timestamps; /* a start and an end; null where the host's clock must do */
} runner;

static void record_step(const runner *run, const gp_step *step)
{
    if (step->kind == GP_STEP_COPY) {
        gp_vk_resources_copy(run->resources, step->source, step->destination);
        return;
    }
    gp_vk_binder_bind(&run->binders[step->pipeline], run->resources);
    vkCmdDispatch(run->device->commands, step->groups[0], step->groups[1], step->groups[2]);
}

static bool record_steps(const runner *run, gp_error *error)
{
    const gp_job *job = run->resources->job;
    for (size_t i = 0; i < job->step_count; i++) {
        if (i > 0 && i % STEPS_PER_SUBMISSION == 0 &&
            !(gp_vk_submit(run->device, error) && gp_vk_begin(run->device, error)))
            return false;
        record_step(run, &job->steps[i]);
        gp_vk_barrier(run->device);
    }
    return true;
}

static bool run_once(const runner *run, gp_error *error)
{
    if (!gp_vk_begin(run->device, error))
        return false;
    gp_vk_resources_upload(run->resources);
    if (!record_steps(run, error))
        return false;
    gp_vk_resources_download(run->resources);
    return gp_vk_submit(run->device, error);
}

static bool restore_inputs(const runner *run, gp_error *error)
{
    if (!gp_vk_begin(run->device, error))
        return false;
    gp_vk_resources_upload(run->resources);
    if (run->timestamps)
        vkCmdResetQueryPool(run->device->commands, run->timestamps, 0, 2);
    return gp_vk_submit(run->device, error);
}

static void record_timestamp(const runner *run, uint32_t query)
{
    if (run->timestamps)
        vkCmdWriteTimestamp(run->device->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                            run->timestamps, query);
}

static bool read_timestamps(const runner *run, uint64_t *nanoseconds, gp_error *error)
{
    const gp_vk_physical *physical = run->device->physical;
    uint64_t ticks[2];
    if (!GP_VK(error, vkGetQueryPoolResults, run->device->handle, run->timestamps, 0, 2,
               sizeof ticks, ticks, sizeof *ticks,
               VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT))
        return false;
    /* The counter wraps at its own width. */
    uint64_t elapsed = gp_bits_truncate(ticks[1] - ticks[0], physical->timestamp_bits);
    double time = (double)elapsed * physical->properties.limits.timestampPeriod;
    *nanoseconds = (uint64_t)GP_MIN(time, 0x1p62);
    return true;
}

static bool time_one_run(const runner *run, uint64_t *nanoseconds, gp_error *error)
{
    if (!restore_inputs(run, error) || !gp_vk_begin(run->device, error))
        return false;
    double start = gp_now();
    record_timestamp(run, 0);
    if (!record_steps(run, error))
        return false;
    record_timestamp(run, 1);
    if (!gp_vk_submit(run->device, error))
        return false;
    *nanoseconds = (uint64_t)((gp_now() - start) * 1e9);
    return !run->timestamps || read_timestamps(run, nanoseconds, error);
}

static bool take_samples(gp_arena *arena, const runner *run, gp_report *report, gp_error *error)
{
    const gp_timing *timing = &run->resources->job->timing;
    uint64_t total = 0;
    uint64_t fastest = UINT64_MAX;
    while (report->sample_count < timing->max_samples) {
        uint64_t *sample = GP_PUSH(arena, report->samples_ns, report->sample_count);
        if (!sample)
            return gp_fail_memory(error);
        if (!time_one_run(run, sample, error))
            return false;
        total += *sample;
        fastest = GP_MIN(fastest, *sample);
        bool has_enough = report->sample_count >= timing->min_samples && timing->budget_ns &&
                          total >= timing->budget_ns;
        if (has_enough || (timing->give_up_ns && fastest > timing->give_up_ns))
            break;
    }
    return true;
}

static bool run_timed(gp_arena *arena, const runner *run, gp_report *report, gp_error *error)
{
    const gp_timing *timing = &run->resources->job->timing;
    for (uint32_t i = 0; i < timing->warm_ups; i++) {
        uint64_t ignored;
        if (!time_one_run(run, &ignored, error))
            return false;
    }
    report->has_device_timestamps = run->timestamps != VK_NULL_HANDLE;
    if (!take_samples(arena, run, report, error))
        return false;
    if (timing->skip_contents)
        return true;
    if (!gp_vk_begin(run->device, error))
        return false;
    gp_vk_resources_download(run->resources);
    return gp_vk_submit(run->device, error);
}

static bool create_timestamps(runner *run, gp_error *error)
{
    VkQueryPoolCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
        .queryType = VK_QUERY_TYPE_TIMESTAMP,
        .queryCount = 2,
    };
    return run->device->physical->timestamp_bits == 0 ||
           GP_VK(error, vkCreateQueryPool, run->device->handle, &info, NULL, &run->timestamps);
}

bool gp_vk_run_steps(gp_arena *arena, gp_vk_resources *resources, const gp_vk_binder *binders,
                     gp_report *report, gp_error *error)
{
    const gp_timing *timing = &resources->job->timing;
    runner run = {.device = resources->device, .resources = resources, .binders = binders};
    bool ok = timing->max_samples == 0
                  ? run_once(&run, error)
                  : create_timestamps(&run, error) && run_timed(arena, &run, report, error);
    vkDestroyQueryPool(run.device->handle, run.timestamps, NULL);
    return ok && (timing->skip_contents || gp_vk_resources_read(arena, resources, report, error));
}
