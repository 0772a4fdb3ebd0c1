/*
 * Variable pointers do not say which array they point into. So a pointer that needs a guard gets a
 * companion value, its extent, which follows it through phis, selections, calls and variables.
 *
 * A pointer whose origin cannot be followed has the widest extent, which holds back no index.
 */
#ifndef GP_RECONDITION_EXTENT_H
#define GP_RECONDITION_EXTENT_H

#include "recondition/pass.h"

typedef enum {
    /* The element that the program has stepped to, which may lie outside the array. */
    GP_EXTENT_POSITION,
    /* The last index of the array around the element; for a runtime array, of that itself. */
    GP_EXTENT_LAST,
} gp_extent_part;

/* Starts as {.pass = pass}. Failure is the module's sticky one. */
typedef struct {
    gp_guard_pass *pass;
    struct gp_tracked *by_id;
    uint32_t *pending; /* pointers whose extents are still placeholders */
    size_t pending_count;
} gp_extents;

/* Emits a 32-bit unsigned value at the pass's cursor, where `pointer` must be defined. */
uint32_t gp_emit_extent(gp_extents *extents, uint32_t pointer, gp_extent_part part);

/* Works out an instruction's extent now. Call it before changing an OpPtrAccessChain's element. */
void gp_settle_extent(gp_extents *extents, const gp_inst *pointer);

#endif
