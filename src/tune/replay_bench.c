#include "tune/replay_bench.h"

#include <math.h>

#include "base/file.h"
#include "base/path.h"
#include "tune/recording.h"

typedef struct {
    gp_bench bench;
    gp_recording recording;
    double noise;
    gp_random random;
} replay_bench;

/* The Box-Muller transform. */
static double draw_normal(gp_random *random)
{
    double radius = sqrt(-2 * log(1 - gp_random_unit(random)));
    return radius * cos(2 * M_PI * gp_random_unit(random));
}

static bool measure(gp_bench *bench, const gp_point *point, const gp_sampling *sampling,
                    gp_measurement *measurement, gp_error *error)
{
    (void)sampling;
    (void)error;
    replay_bench *replay = (replay_bench *)bench;
    size_t row = 0;
    if (!gp_space_find_row(&bench->space, point, &row) || isinf(replay->recording.costs[row]))
        return gp_measurement_fail(measurement, GP_TUNE_FAILED, "it was recorded without a time");
    double factor = fmax(1 + replay->noise * draw_normal(&replay->random), 0.01);
    measurement->costs[measurement->count++] = replay->recording.costs[row] * factor;
    return true;
}

gp_bench *gp_replay_bench_create(gp_arena *arena, const char *path, double noise, uint64_t seed,
                                 gp_error *error)
{
    replay_bench *replay = GP_NEW(arena, replay_bench);
    if (!replay) {
        gp_fail_memory(error);
        return NULL;
    }
    gp_bench *bench = &replay->bench;
    gp_space_init(&bench->space, arena, NULL, 0);
    const char *text = gp_file_read_text(arena, path, GP_RECORDING_MAX_SIZE, error);
    if (!text ||
        !gp_recording_parse(gp_file_label(path), text, &bench->space, &replay->recording, error))
        return NULL;
    replay->noise = noise;
    replay->random = (gp_random){~seed}; /* not the search's own sequence */
    bench->function = gp_path_name(gp_file_label(path));
    bench->source = path;
    bench->is_score = replay->recording.is_score;
    bench->is_exact = noise == 0;
    bench->usual_repeats = 1;
    bench->clock = "recorded times";
    bench->measure = measure;
    return bench;
}
