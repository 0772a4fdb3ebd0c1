/* An arena owns many allocations and frees them together. One thread uses it at a time. */
#ifndef GP_BASE_ARENA_H
#define GP_BASE_ARENA_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/macros.h"

typedef struct gp_arena gp_arena;

/* Everything here that returns a pointer returns NULL when memory runs out. */
gp_arena *gp_arena_create(void);
void gp_arena_destroy(gp_arena *arena); /* accepts NULL */

/* Frees every allocation and keeps the arena. */
void gp_arena_reset(gp_arena *arena);

/* Zeroed and aligned for any type. A count of 0 gives a valid pointer. */
void *gp_arena_alloc(gp_arena *arena, size_t count, size_t size);

#define GP_NEW(arena, type) ((type *)gp_arena_alloc(arena, 1, sizeof(type)))
#define GP_NEW_ARRAY(arena, type, count) ((type *)gp_arena_alloc(arena, count, sizeof(type)))

/* Takes over memory from malloc. On failure it is still the caller's. */
bool gp_arena_adopt(gp_arena *arena, void *memory);

/* The copy is followed by a NUL, so this also cuts a string out of a longer text. */
void *gp_arena_copy(gp_arena *arena, const void *data, size_t size);
char *gp_arena_strdup(gp_arena *arena, const char *text);
char *gp_arena_printf(gp_arena *arena, const char *format, ...) GP_PRINTF(2, 3);
char *gp_arena_vprintf(gp_arena *arena, const char *format, va_list arguments) GP_PRINTF(2, 0);

/* Gives a shallow copy an array of its own to edit. NULL when memory runs out. */
#define GP_COPY_ARRAY(arena, array, count)                                                         \
    ((array) = gp_arena_copy(arena, array, (count) * sizeof *(array)))

/*
 * Adds a zeroed element to an array that is kept as a pointer and a size_t count, and returns it:
 *
 *     gp_step *step = GP_PUSH(arena, job->steps, job->step_count);
 *
 * The array may move. Its capacity follows from its count, so it must have been built by GP_PUSH
 * alone, starting from NULL; lowering the count is fine.
 */
#define GP_PUSH(arena, array, count)                                                               \
    ((__typeof__(array))gp_arena_push(arena, (void *)&(array), &(count), sizeof *(array)))

/* The same for an array of this arena that nothing else points into. What it outgrows is freed. */
#define GP_PUSH_UNSHARED(arena, array, count)                                                      \
    ((__typeof__(array))gp_arena_push_unshared(arena, (void *)&(array), &(count), sizeof *(array)))

/* GP_PUSH of a value, which is evaluated once the count has grown. False when memory runs out. */
#define GP_APPEND(arena, array, count, ...)                                                        \
    (GP_PUSH(arena, array, count) && ((array)[(count)-1] = (__VA_ARGS__), true))

void *gp_arena_push(gp_arena *arena, void *array_address, size_t *count, size_t size);
void *gp_arena_push_unshared(gp_arena *arena, void *array_address, size_t *count, size_t size);

#endif
