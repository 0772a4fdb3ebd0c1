#include "base/random.h"

/* The SplitMix64 generator. */
uint64_t gp_random_next(gp_random *random)
{
    random->state += 0x9e3779b97f4a7c15;
    uint64_t mixed = random->state;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
}

uint64_t gp_random_below(gp_random *random, uint64_t bound)
{
    return gp_random_next(random) % bound;
}

double gp_random_unit(gp_random *random)
{
    return (double)(gp_random_next(random) >> 11) * 0x1p-53;
}
