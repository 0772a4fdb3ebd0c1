/* A hash map from byte strings to 64-bit values, kept in an arena. */
#ifndef GP_BASE_MAP_H
#define GP_BASE_MAP_H

#include <stdint.h>

#include "base/arena.h"

/* Starts as {.arena = arena}. */
typedef struct {
    gp_arena *arena;
    struct gp_map_slot *slots;
    size_t capacity;
    size_t count;
} gp_map;

/* The key's value, valid until the next insertion, or NULL if the key is absent. */
uint64_t *gp_map_find(const gp_map *map, const void *key, size_t key_size);

/*
 * The key's value; an absent key is copied and starts at 0. `added` may be NULL.
 * NULL when memory runs out.
 */
uint64_t *gp_map_insert(gp_map *map, const void *key, size_t key_size, bool *added);

#endif
