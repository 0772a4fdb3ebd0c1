/* How large a job is. Each step of a reduction makes it smaller, so every reduction ends. */
#ifndef GP_REDUCE_MEASURE_H
#define GP_REDUCE_MEASURE_H

#include "job/job.h"

/* Compared in this order. */
typedef struct {
    uint64_t instructions; /* weighted, so that a constant is smaller than a computation */
    uint64_t words;
    uint64_t work; /* steps, workgroups, invocations and bytes, added up */
} gp_measure;

gp_measure gp_measure_job(const gp_job *job);
bool gp_measure_is_less(gp_measure a, gp_measure b);

/* Tells apart the jobs that one reduction can make. */
uint64_t gp_fingerprint_job(const gp_job *job);

#endif
