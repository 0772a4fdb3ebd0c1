#include "tune/bench/kinds.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "job/validate.h"
#include "load/recipe.h"
#include "tune/bench/job_check.h"

enum {
    USUAL_REPEATS = 20,
    WALK_STEPS = 1 << 26,
};

/* Past this, a slow kernel gives fewer samples than were asked for. */
static const uint64_t SAMPLING_BUDGET_NS = 500000000;

/* One interruption can cost this many milliseconds, and runs this short are cheap to repeat. */
static const double SHORTEST_HOPELESS_RUN = 10;

/* A GPU raises its clock only once it has been busy for a while. */
static const double GPU_WARM_UP_SECONDS = 0.5;

typedef struct {
    gp_bench bench;
    const gp_recipe *recipe;
    gp_executor *executor;
    gp_point baseline;
    const char *broken_constraint; /* one that the baseline breaks, or NULL */
    bool has_checked;
    gp_baseline *right;  /* the baseline's output, once it has been needed */
    bool needs_stand_in; /* the baseline has failed, and expectations can vouch for another */
    gp_point stand_in;
} job_bench;

static void choose_values(const job_bench *self, const gp_point *point, int64_t *values)
{
    const gp_recipe *recipe = self->recipe;
    memcpy(values, recipe->defaults, sizeof recipe->defaults);
    for (size_t i = 0; i < recipe->parameter_count; i++)
        values[recipe->size_count + i] = gp_point_choice(&self->bench.space, point, i)->integer;
}

/* Fills in the job and its views. */
static bool make_job(const job_bench *self, gp_job_check *check)
{
    gp_job *job = &check->job;
    const gp_recipe *recipe = self->recipe;
    int64_t values[GP_RECIPE_MAX_VARIABLES];
    choose_values(self, &check->point, values);

    gp_recipe_fault fault = GP_FAULT_CONFIGURATION;
    if (gp_recipe_make_job(check->arena, recipe, values, job, &fault, check->error)) {
        if (gp_job_validate_if_possible(check->arena, job, recipe->log, check->error))
            return gp_job_views(check->arena, job, &check->views, check->error);
        fault = GP_FAULT_CONFIGURATION;
    }
    gp_error_code code = check->error->code;
    if (fault == GP_FAULT_JOB || code == GP_ERROR_MEMORY || code == GP_ERROR_INTERRUPTED)
        return false;
    return gp_measurement_fail(check->measurement, GP_TUNE_FAILED, "%s", check->error->message);
}

/* Puts `before`, a point and `after` in front of the failure's message, and makes it fatal. */
static bool make_fatal(const job_bench *self, const char *before, const gp_point *point,
                       const char *after, gp_measurement *measurement)
{
    gp_buffer text = {0};
    gp_buffer_add_text(&text, before);
    gp_point_describe(&self->bench.space, point, &text);
    gp_buffer_printf(&text, "%s: %s: %s", after, gp_tune_status_name(measurement->status),
                     measurement->message);
    gp_measurement_fail(measurement, measurement->status, "%s", gp_buffer_text(&text));
    measurement->is_fatal = true;
    gp_buffer_release(&text);
    return false;
}

static bool doubt_baseline(job_bench *self, gp_error *error)
{
    gp_arena *arena = self->bench.space.arena;
    if (self->recipe->has_baseline && !self->broken_constraint)
        return true;
    const char *doubt = "the job names no tune.baseline, so its first configuration is taken to "
                        "give the right output";
    if (self->recipe->has_baseline)
        doubt = gp_arena_printf(arena,
                                "tune.baseline breaks the constraint '%s' here, but is still taken "
                                "to give the right output",
                                self->broken_constraint);
    return gp_texts_add(arena, &self->bench.caveats, doubt, error);
}

static bool learn_from(job_bench *self, const gp_job_check *check, const gp_point *point)
{
    gp_job_check lasting = *check;
    lasting.arena = self->bench.space.arena;
    lasting.point = *point;
    self->bench.relies_on_baseline = true;
    return make_job(self, &lasting) && gp_check_baseline(&lasting, &self->right);
}

static bool expects_all_outputs(const gp_job *job)
{
    for (size_t i = 0; i < job->resource_count; i++) {
        const gp_resource *resource = &job->resources[i];
        if (resource->is_output && resource->expected_size < resource->contents.size)
            return false;
    }
    return job->expectation_count > 0;
}

static bool learn_right_output(job_bench *self, const gp_job_check *check)
{
    gp_measurement *measurement = check->measurement;
    bool is_right = learn_from(self, check, &self->baseline);
    if (!is_right && (measurement->status == GP_TUNE_OK || measurement->is_fatal))
        return false;
    if (!expects_all_outputs(&check->job)) {
        bool ok = doubt_baseline(self, check->error);
        return is_right ? ok
                        : make_fatal(self, "the baseline configuration (", &self->baseline,
                                     ") cannot define the right output", measurement);
    }
    self->needs_stand_in = !is_right;
    if (self->needs_stand_in) {
        *measurement = (gp_measurement){0};
        gp_executor_restart(self->executor);
    }
    return true;
}

/* The loader knows when a parameter goes nowhere, as into a constant that the module lacks. */
static bool pass_on_notes(gp_bench *bench, const gp_load_log *log, gp_error *error)
{
    for (size_t i = 0; i < log->note_count; i++)
        if (!gp_texts_add(bench->space.arena, &bench->caveats, log->notes[i], error))
            return false;
    return true;
}

/* The first configuration that meets the expectations stands in for a baseline that does not. */
static bool find_right_output(job_bench *self, const gp_job_check *check)
{
    if (!self->right && !self->needs_stand_in && gp_check_needs_baseline(check) &&
        !learn_right_output(self, check))
        return false;
    if (self->right || !self->needs_stand_in)
        return true;
    self->stand_in = check->point;
    return gp_check_candidate(check, GP_POISON_FIRST, NULL, &(bool){false}) &&
           learn_from(self, check, &check->point);
}

static bool check_job(job_bench *self, const gp_job_check *check, gp_poison poison)
{
    if (!self->has_checked && !pass_on_notes(&self->bench, self->recipe->log, check->error))
        return false;
    self->has_checked = true;
    bool differs = false;
    if (find_right_output(self, check) && gp_check_candidate(check, poison, self->right, &differs))
        return true;
    if (differs && self->needs_stand_in)
        make_fatal(self, "the baseline fails, and others that meet the expectations differ from ",
                   &self->stand_in, "; name a right one as tune.baseline", check->measurement);
    return false;
}

static bool time_job(job_bench *self, const gp_job_check *check, const gp_sampling *sampling)
{
    double give_up = fmax(sampling->give_up, SHORTEST_HOPELESS_RUN);
    gp_job_check patient = *check;
    patient.job.timing = (gp_timing){
        .warm_ups = 1,
        .min_samples = 1,
        .max_samples = (uint32_t)sampling->samples,
        .budget_ns = SAMPLING_BUDGET_NS,
        .give_up_ns = give_up < 1e12 ? (uint64_t)(give_up * 1e6) : 0,
        .skip_contents = true,
    };
    patient.timeout = 3 * check->timeout + 1; /* the timeout is for one run, and these are more */
    gp_report report;
    gp_measurement *measurement = check->measurement;
    if (!gp_check_run(&patient, &patient.job, &report))
        return false;
    if (report.sample_count == 0)
        return gp_fail(check->error, GP_ERROR_UNSUPPORTED, "%s cannot time a job",
                       gp_executor_name(self->executor));
    self->bench.clock = report.has_device_timestamps ? "device timestamps" : "wall time";
    measurement->count = GP_MIN(report.sample_count, sampling->samples);
    for (size_t i = 0; i < measurement->count; i++)
        measurement->costs[i] = (double)report.samples_ns[i] / 1e6;
    return true;
}

/* Without `sampling`, it verifies. */
static bool measure(gp_bench *bench, const gp_point *point, const gp_sampling *sampling,
                    gp_measurement *measurement, gp_error *error)
{
    job_bench *self = (job_bench *)bench;
    gp_job_check check = {
        .arena = gp_arena_create(),
        .executor = self->executor,
        .timeout = bench->timeout,
        .measurement = measurement,
        .error = error,
        .point = *point,
    };
    bool ok = check.arena ? make_job(self, &check) : gp_fail_memory(error);
    if (ok && sampling)
        ok = (!sampling->check || check_job(self, &check, GP_POISON_FIRST)) &&
             time_job(self, &check, sampling);
    /* The poison differs from that of the other checks, since a wrong kernel may depend on it. */
    if (ok && !sampling)
        ok =
            check_job(self, &check, GP_POISON_SECOND) && gp_check_on_reference(&check, self->right);
    /* On a CPU driver, a kernel that wrote out of bounds has damaged the process around it. */
    gp_tune_status status = measurement->status;
    if (status == GP_TUNE_WRONG || status == GP_TUNE_UNWRITTEN || status == GP_TUNE_UNDEFINED)
        gp_executor_restart(self->executor);
    gp_arena_destroy(check.arena);
    return ok;
}

static bool verify(gp_bench *bench, const gp_point *point, gp_measurement *measurement,
                   gp_error *error)
{
    return measure(bench, point, NULL, measurement, error);
}

/*
 * A value of the baseline that is not on a parameter's list is put past its end, so that it has a
 * point. Where the job names no baseline, that is the first configuration that it allows.
 */
static bool settle_baseline(job_bench *self, gp_error *error)
{
    gp_space *space = &self->bench.space;
    size_t listed_counts[GP_SPACE_MAX_PARAMETERS] = {0};
    for (size_t i = 0; i < space->axis_count; i++) {
        listed_counts[i] = space->axes[i].choice_count;
        if (!gp_axis_add_integer(&space->axes[i], self->recipe->defaults[space->size_count + i],
                                 &self->baseline.choice[i], error))
            return false;
    }
    gp_walk walk = {.first = self->baseline};
    if (!self->recipe->has_baseline && gp_walk_next(&walk, space, WALK_STEPS) == GP_WALK_FOUND)
        self->baseline = walk.point;
    for (size_t i = 0; i < space->axis_count; i++)
        space->axes[i].choice_count = listed_counts[i];
    self->broken_constraint = gp_space_broken_constraint(space, &self->baseline);
    self->bench.baseline = &self->baseline;
    self->bench.baseline_hash = gp_hash_name(space->arena, gp_point_hash(space, &self->baseline));
    return self->bench.baseline_hash || gp_fail_memory(error);
}

static json_t *describe(gp_bench *bench, const gp_point *point, gp_error *error)
{
    const job_bench *self = (const job_bench *)bench;
    int64_t values[GP_RECIPE_MAX_VARIABLES];
    choose_values(self, point, values);
    gp_arena *arena = gp_arena_create();
    gp_job job;
    bool ok = arena ? gp_recipe_make_job(arena, self->recipe, values, &job, NULL, error)
                    : gp_fail_memory(error);
    json_t *kernel = ok ? gp_recipe_describe(arena, self->recipe, values, &job, error) : NULL;
    gp_arena_destroy(arena);
    return kernel;
}

/* Not the job file, whose comments, sizes and parameters do not count. */
static bool list_files(const gp_bench *bench, const gp_point *point, gp_paths *files,
                       gp_error *error)
{
    (void)point;
    gp_paths sources = ((const job_bench *)bench)->recipe->log->sources;
    for (size_t i = 0; i < sources.count; i++)
        if (!(bench->origin && strcmp(sources.items[i], bench->origin) == 0) &&
            !gp_paths_add(bench->space.arena, files, sources.items[i], error))
            return false;
    return true;
}

static bool identify(job_bench *self, gp_arena *arena, gp_error *error)
{
    if (gp_executor_is_reference(self->executor))
        return gp_fail(error, GP_ERROR_INPUT,
                       "the reference interpreter's speed means nothing; tune on a device");
    const gp_device *device = gp_executor_device(self->executor, error);
    if (!device)
        return false;
    gp_bench *bench = &self->bench;
    bench->function = gp_text_copy_printable(arena, self->recipe->name);
    bench->source = self->recipe->shader_path;
    bench->list_files = list_files;
    bench->describe = describe;
    bench->device = gp_text_copy_printable(arena, device->name);
    bench->warm_up_seconds = device->kind == GP_DEVICE_CPU ? 0 : GPU_WARM_UP_SECONDS;
    bench->fingerprint = (gp_fingerprint){
        .shader = gp_hash_name(arena, self->recipe->source_hash),
        .job = gp_hash_name(arena, self->recipe->job_hash),
        .driver = gp_text_copy_printable(arena, device->driver),
    };
    return (bench->function && bench->device && bench->fingerprint.shader &&
            bench->fingerprint.job && bench->fingerprint.driver) ||
           gp_fail_memory(error);
}

gp_bench *gp_job_bench_create(gp_arena *arena, const gp_recipe *recipe, gp_executor *executor,
                              double timeout, gp_error *error)
{
    job_bench start = {
        .bench =
            {
                .space = recipe->space,
                .times_blindly = true,
                .usual_repeats = USUAL_REPEATS,
                .timeout = timeout,
                .measure = measure,
                .verify = verify,
            },
        .recipe = recipe,
        .executor = executor,
    };
    job_bench *self = gp_arena_copy(arena, &start, sizeof start);
    if (!self) {
        gp_fail_memory(error);
        return NULL;
    }
    bool ok = identify(self, arena, error) && settle_baseline(self, error);
    return ok ? &self->bench : NULL;
}
