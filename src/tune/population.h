/*
 * The points among which the model chooses. In a small space that is all of them. In a large one it
 * is a population whose least promising part is bred anew before each pick.
 */
#ifndef GP_TUNE_POPULATION_H
#define GP_TUNE_POPULATION_H

#include "tune/model.h"

typedef struct gp_population gp_population;

/* All of this is borrowed. */
typedef struct {
    const gp_space *space;
    const gp_axis_traits *traits;
    gp_model *model;
    const gp_map *tried; /* its keys are the points that must not be picked */
    gp_random *random;
    const gp_point *all; /* every allowed point, or NULL if they are too many */
    size_t all_count;
} gp_candidate_source;

/* NULL when memory runs out. */
gp_population *gp_population_create(gp_arena *arena, const gp_candidate_source *source);

/* The untried candidate with the highest score; false if there is none. */
bool gp_population_pick(gp_population *population, gp_point *point);

#endif
