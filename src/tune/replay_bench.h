/* A bench that looks its costs up in a recorded search space. */
#ifndef GP_TUNE_REPLAY_BENCH_H
#define GP_TUNE_REPLAY_BENCH_H

#include "tune/bench.h"

/* Each sample is off by a normal error, with a relative deviation of `noise`. NULL on failure. */
gp_bench *gp_replay_bench_create(gp_arena *arena, const char *path, double noise, uint64_t seed,
                                 gp_error *error);

#endif
