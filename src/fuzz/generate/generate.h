/* Random compute shaders whose results the specifications fix. See docs/fuzz.md. */
#ifndef GP_FUZZ_GENERATE_GENERATE_H
#define GP_FUZZ_GENERATE_GENERATE_H

#include "fuzz/generate/features.h"
#include "job/job.h"

/* Raised whenever a seed comes to mean another shader. */
#define GP_GENERATOR_VERSION 1

typedef struct {
    gp_fuzz_features features;
    /* For testing reconditioning: one invocation, and most of the generator's guards left out. */
    bool unsafe;
} gp_generator_options;

/* The job, named "seed-N", lives in `arena`. Fails only for want of memory. */
bool gp_generate(gp_arena *arena, uint64_t seed, const gp_generator_options *options, gp_job *job,
                 gp_error *error);

#endif
