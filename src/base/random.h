/* Seeded pseudo-random numbers, the same on every machine. */
#ifndef GP_BASE_RANDOM_H
#define GP_BASE_RANDOM_H

#include <stdint.h>

/* Starts as {seed}. */
typedef struct {
    uint64_t state;
} gp_random;

uint64_t gp_random_next(gp_random *random);

/* In [0, bound); `bound` is not 0. */
uint64_t gp_random_below(gp_random *random, uint64_t bound);

/* In [0, 1). */
double gp_random_unit(gp_random *random);

#endif
