/*
 * What a failure is presumed to need. If it went when some instructions did, it will most likely go
 * with any later edit of the same pass that removes those too, so the driver is spared that one.
 *
 * An instruction of a function is known by its place, counted from 1 at the module's end.
 * Normalising a module does not change that.
 */
#ifndef GP_REDUCE_NEEDS_H
#define GP_REDUCE_NEEDS_H

#include "reduce/passes/pass.h"

/* By an instruction's place in the best case: its place in a candidate, or 0 if it is gone. */
typedef struct {
    uint32_t *places; /* NULL if nothing is known */
    size_t count;
    const gp_pass *pass; /* that made them; NULL if there were several */
} gp_moves;

/* Adds an edit of the module `before`. False if memory ran out. */
bool gp_moves_follow(gp_arena *arena, gp_spirv before, const gp_module *edited, gp_moves *moves);

/* Starts as {0}. */
typedef struct {
    struct gp_need *items;
    size_t count;
} gp_needs;

/* Notes that the failure has gone with candidate `index` of those at hand. False without memory. */
bool gp_needs_add(gp_arena *arena, gp_needs *needs, gp_moves moves, size_t index);

/* By what earlier candidates have shown, so that the answer does not depend on the threads. */
bool gp_needs_rule_out(const gp_needs *needs, gp_moves moves, size_t index);

/*
 * Ends the candidates at hand, and forgets what those after `last` have shown. `winner` is NULL if
 * the best case's code stays.
 */
void gp_needs_settle(gp_needs *needs, size_t last, const gp_moves *winner);

#endif
