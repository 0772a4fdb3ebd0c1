/* Which configuration to try next. The same seed and the same costs give the same order. */
#ifndef GP_TUNE_SEARCH_PICKER_H
#define GP_TUNE_SEARCH_PICKER_H

#include "job/space.h"

typedef enum {
    GP_STRATEGY_MODEL,
    GP_STRATEGY_EXHAUSTIVE,
    GP_STRATEGY_RANDOM,
} gp_strategy;

typedef struct gp_picker gp_picker;

#define GP_PICKER_PATIENCE (UINT64_C(1) << 28) /* several seconds */

/* Borrows the space, which needs a parameter. Lives in the arena; NULL when memory runs out. */
gp_picker *gp_picker_create(gp_arena *arena, const gp_space *space, gp_strategy strategy,
                            uint64_t seed);

/* How many points the space allows; SIZE_MAX if they are too many to count quickly. */
size_t gp_picker_count(const gp_picker *picker);

/*
 * An allowed point that has not been told; `found` is false when none is left. Fails if a signal is
 * noted, or if the constraints are so tight that `patience` steps of a walk turn up nothing.
 */
bool gp_picker_next(gp_picker *picker, uint64_t patience, gp_point *point, bool *found,
                    gp_error *error);

/* The cost of any point, INFINITY for a failure. Tell each point once. */
bool gp_picker_tell(gp_picker *picker, const gp_point *point, double cost, gp_error *error);

#endif
