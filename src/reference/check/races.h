/*
 * Finds data races, and atomics whose order matters.
 *
 * Each granule of a watched object has lists of its earlier accesses (accesses.h), and ordering.h
 * says which of them are ordered before the current one.
 */
#ifndef GP_REFERENCE_CHECK_RACES_H
#define GP_REFERENCE_CHECK_RACES_H

#include "reference/check/faults.h"
#include "reference/check/ordering.h"

bool gp_races_begin_dispatch(gp_machine *machine, uint64_t group_count);
void gp_races_end_dispatch(gp_machine *machine);

/* For the Workgroup memory of one more workgroup that runs at the same time. */
void gp_races_watch_alike(gp_object *object, const gp_object *model);

/* Each checks an access to a contested object against those before it, and remembers it. */
bool gp_races_read(gp_machine *machine, const gp_location *location);
bool gp_races_write(gp_machine *machine, const gp_location *location, gp_value value);

/* Writes of equal kinds leave the same value in any order. */
typedef struct {
    const void *operation;
    uint64_t value, comparator; /* of an exchange */
    gp_tag doubt;               /* about that value */
} gp_atomic_kind;

typedef struct {
    gp_atomic_event event;
    gp_atomic_kind kind; /* without an operation for a load */
    bool changes_value;
    uint64_t site; /* one bit that stands for the instruction; 0 if its result is unused */
} gp_atomic_access;

/*
 * The same for an atomic. If results that were given out turn out to depend on order, it adds their
 * sites to the kernel's and stops for a restart. `*order_matters` is about the value left behind.
 */
bool gp_races_atomic(gp_machine *machine, const gp_location *location,
                     const gp_atomic_access *atomic, bool *order_matters);

/* ---- aliasing.c ---- */

/*
 * Finds bytes that are written one way and used another: through two descriptor variables, or by
 * their device address.
 *
 * SPIR-V lets a driver assume that variables do not overlap unless they are decorated Aliased.
 * GLSL promises the opposite unless they are `restrict`, yet compiles without that decoration. So
 * only a strict run holds a shader to the letter, and any other only to Restrict. In a strict run
 * an address is exclusive too if it is Restrict or NonWritable. And there Aliased helps only
 * variables of one descriptor: to Vulkan's memory model, each descriptor and each buffer's address
 * is a reference of its own, and nothing in a shader shows one reference's write to another.
 */

/* Gives `users` to the objects that need watching. Call it after gp_races_begin_dispatch. */
bool gp_aliasing_begin_dispatch(gp_machine *machine);

/* Checks an access to an object that has `users` against those before it, and remembers it. */
bool gp_aliasing_check(gp_machine *machine, const gp_location *location, bool is_write);

/* ---- screen.c ---- */

/*
 * A quick test that an object is free of races. It keeps two words for each granule, knows only the
 * barriers that a whole workgroup passes, and cannot say who raced. Where it is not sure, the job
 * starts again with races.c watching that object.
 *
 * Each invocation has a stamp, which is renewed at each such barrier. Stamps only grow, so
 * comparing an old one with the current epoch tells who made the access and whether it is ordered.
 */

void gp_screen_begin_dispatch(gp_machine *machine);
void gp_screen_begin_workgroup(gp_machine *machine);

/* Call when another workgroup gets its turn. Its earlier accesses then count as a stranger's. */
void gp_screen_switch_workgroup(gp_machine *machine);

/* Call when all of the workgroup releases a class, and when it then meets and acquires. */
void gp_screen_release(gp_machine *machine, gp_memory_class memory_class);
void gp_screen_acquire(gp_machine *machine, gp_memory_class memory_class);

/* Accesses of `size` bytes at `start` plus each active lane's offset. All lie inside the object. */
typedef struct {
    gp_object *object;
    gp_memory_class memory_class;
    bool is_write;
    unsigned size;
    uint64_t start;
    const uint32_t *offsets;
    gp_plane_range range; /* of the offsets */
    bool is_atomic;       /* see gp_kernel.screens_atomics */
} gp_screened_access;

/* These return false once they have stopped the machine, for a restart or for memory. */
bool gp_screen_batch(gp_machine *machine, const gp_screened_access *access);

/* For the current lane alone, at `start`. */
bool gp_screen_lane(gp_machine *machine, const gp_screened_access *access);

/* For an access that the screen cannot judge, such as an unusual atomic. */
bool gp_screen_give_up(gp_machine *machine, const gp_object *object);

/* Of two threads' copies of one object: whether one wrote what the other touched. */
bool gp_screens_conflict(const gp_object *a, const gp_object *b);

#endif
