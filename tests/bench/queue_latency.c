/*
 * queue_latency GPUPROBE QUEUE ROUNDS JOB MODULE DRIVER...
 *
 * Times one judgement in three ways, in turns: in this process on warm workers, in this process
 * through the queue, and as a whole `gpuprobe interesting` through the queue, and prints the three
 * medians. As in a reduction, every round has a module that no validator or driver has seen.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"
#include "judge/verdict.h"
#include "load/load.h"
#include "spirv/builder.h"

enum {
    LOCAL,
    QUEUED,
    WHOLE_CALL,
    WAY_COUNT,
    WARM_UP_ROUNDS = 5,
};

typedef struct {
    const char *program;
    const char *job_path;
    const char *module_path;
    gp_spirv original;
    gp_executors drivers;
    const char *directory;
    gp_executors queue;
    bool is_interesting;
} bench;

static gp_error error;

static void require(bool ok)
{
    if (ok)
        return;
    fprintf(stderr, "queue_latency: %s\n", error.message);
    exit(2);
}

/* Caches go by a module's bytes, and normalising keeps an unused specialization constant. */
static void write_fresh_module(gp_arena *arena, const bench *self)
{
    static uint32_t serial = 0x70000000;
    gp_module *module;
    gp_spirv fresh;
    require(gp_module_parse(arena, self->original, &module, &error));
    uint32_t type = gp_type_int(module, 32, false);
    uint32_t constant = GP_DECLARE(module, SpvOpSpecConstant, type, serial++);
    GP_DECORATE(module, constant, SpvDecorationSpecId, 1000);
    require(gp_module_write(module, arena, &fresh, &error));
    require(gp_file_write(self->module_path, fresh.words, fresh.count * sizeof(uint32_t), &error));
}

static bool is_interesting_here(gp_arena *arena, const bench *self, bool through_queue)
{
    const gp_executors *drivers = through_queue ? &self->queue : &self->drivers;
    gp_judge judge = {.drivers = drivers->items, .driver_count = drivers->count, .timeout = 60};
    gp_job job;
    gp_verdict verdict;
    require(gp_job_load(arena, self->module_path, &(gp_load_options){.job = self->job_path}, &job,
                        &error));
    require(gp_judge_job(arena, &judge, &job, &verdict, &error));
    bool is_interesting = verdict.kind == GP_VERDICT_INTERESTING;
    require(is_interesting || verdict.kind == GP_VERDICT_AGREED ||
            gp_fail(&error, GP_ERROR_INPUT, "%s", gp_verdict_summary(arena, &verdict)));
    return is_interesting;
}

static bool is_interesting_in_a_process(const bench *self)
{
    char reports[24];
    snprintf(reports, sizeof reports, "%zu", self->drivers.count);
    const char *const arguments[] = {
        self->program,  "interesting", "--queue", self->directory,   "--job",
        self->job_path, "bench",       reports,   self->module_path, NULL};
    pid_t child = gp_process_start(&(gp_process_options){.arguments = arguments}, &error);
    require(child > 0);
    int status = gp_process_wait(child);
    require(status == 0 || status == W_EXITCODE(1, 0) ||
            gp_fail(&error, GP_ERROR_SYSTEM, "interesting gave no verdict"));
    return status == 0;
}

static double time_once(const bench *self, int way)
{
    gp_arena *arena = gp_arena_create();
    write_fresh_module(arena, self);
    double start = gp_now();
    bool is_interesting = way == WHOLE_CALL ? is_interesting_in_a_process(self)
                                            : is_interesting_here(arena, self, way == QUEUED);
    double milliseconds = (gp_now() - start) * 1e3;
    require(is_interesting == self->is_interesting ||
            gp_fail(&error, GP_ERROR_INPUT, "the verdict changed"));
    gp_arena_destroy(arena);
    return milliseconds;
}

static int compare_times(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

int main(int argc, char **argv)
{
    require(argc >= 7 || gp_fail(&error, GP_ERROR_INPUT, "run tests/bench/queue-latency.sh"));
    gp_arena *arena = gp_arena_create();
    size_t rounds = strtoul(argv[3], NULL, 10);
    size_t driver_count = (size_t)argc - 6;
    bench self = {argv[1], argv[4], argv[5], .directory = argv[2]};
    require(gp_executors_open_queue(argv[2], (gp_queue_options){.report_count = driver_count},
                                    &self.queue, &error));
    require(gp_shader_load(arena, argv[5], &(gp_load_options){0}, &self.original, &error));
    require(gp_executors_open((const char *const *)argv + 6, driver_count, &self.drivers, &error));
    write_fresh_module(arena, &self);
    self.is_interesting = is_interesting_here(arena, &self, false);

    double *times[WAY_COUNT];
    for (int way = 0; way < WAY_COUNT; way++)
        times[way] = GP_NEW_ARRAY(arena, double, WARM_UP_ROUNDS + rounds);
    for (size_t round = 0; round < WARM_UP_ROUNDS + rounds; round++) {
        for (int way = 0; way < WAY_COUNT; way++)
            times[way][round] = time_once(&self, way);
    }
    for (int way = 0; way < WAY_COUNT; way++) {
        qsort(times[way] + WARM_UP_ROUNDS, rounds, sizeof(double), compare_times);
        printf("%.3f%c", times[way][WARM_UP_ROUNDS + rounds / 2], way + 1 < WAY_COUNT ? ' ' : '\n');
    }
    gp_executors_close(&self.queue);
    gp_executors_close(&self.drivers);
    gp_arena_destroy(arena);
    return 0;
}
