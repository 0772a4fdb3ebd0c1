#include "base/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef GP_SANITIZE
/* A chunk per allocation lets AddressSanitizer see each one's bounds. */
#define LARGEST_SHARED_SIZE 0
#else
#define LARGEST_SHARED_SIZE FIRST_CHUNK_SIZE
#endif

enum {
    FIRST_CHUNK_SIZE = 8 * 1024, /* many arenas need no more, and it has to be zeroed */
    CHUNK_SIZE = 32 * 1024,
    FIRST_ARRAY_CAPACITY = 4,
};

typedef struct chunk {
    struct chunk *next;
    alignas(max_align_t) unsigned char bytes[];
} chunk;

typedef struct adoption {
    struct adoption *next;
    void *memory;
} adoption;

struct gp_arena {
    chunk *chunks;
    adoption *adoptions;
    unsigned char *free_start; /* in the chunk that small allocations share */
    size_t free_size;
};

gp_arena *gp_arena_create(void)
{
    return calloc(1, sizeof(gp_arena));
}

void gp_arena_reset(gp_arena *arena)
{
    for (const adoption *adopted = arena->adoptions; adopted; adopted = adopted->next)
        free(adopted->memory);
    while (arena->chunks) {
        chunk *next = arena->chunks->next;
        free(arena->chunks);
        arena->chunks = next;
    }
    *arena = (gp_arena){0};
}

void gp_arena_destroy(gp_arena *arena)
{
    if (arena)
        gp_arena_reset(arena);
    free(arena);
}

static unsigned char *add_chunk(gp_arena *arena, size_t size)
{
    chunk *added = calloc(1, sizeof(chunk) + size);
    if (!added)
        return NULL;
    added->next = arena->chunks;
    arena->chunks = added;
    return added->bytes;
}

void *gp_arena_alloc(gp_arena *arena, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > PTRDIFF_MAX / 2)
        return NULL;
    total = GP_MAX(total, 1);
    if (total > LARGEST_SHARED_SIZE)
        return add_chunk(arena, total);

    total = (total + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (total > arena->free_size) {
        size_t chunk_size = arena->free_start ? CHUNK_SIZE : FIRST_CHUNK_SIZE;
        unsigned char *bytes = add_chunk(arena, chunk_size);
        if (!bytes)
            return NULL;
        arena->free_start = bytes;
        arena->free_size = chunk_size;
    }
    void *allocation = arena->free_start;
    arena->free_start += total;
    arena->free_size -= total;
    return allocation;
}

bool gp_arena_adopt(gp_arena *arena, void *memory)
{
    adoption *added = GP_NEW(arena, adoption);
    if (!added)
        return false;
    *added = (adoption){arena->adoptions, memory};
    arena->adoptions = added;
    return true;
}

void *gp_arena_copy(gp_arena *arena, const void *data, size_t size)
{
    void *copy = size < SIZE_MAX ? gp_arena_alloc(arena, size + 1, 1) : NULL;
    if (copy && size > 0)
        memcpy(copy, data, size);
    return copy;
}

char *gp_arena_strdup(gp_arena *arena, const char *text)
{
    return gp_arena_copy(arena, text, strlen(text));
}

char *gp_arena_vprintf(gp_arena *arena, const char *format, va_list arguments)
{
    va_list measured;
    va_copy(measured, arguments);
    int length = vsnprintf(NULL, 0, format, measured);
    va_end(measured);
    char *text = length >= 0 ? gp_arena_alloc(arena, (size_t)length + 1, 1) : NULL;
    if (text)
        vsnprintf(text, (size_t)length + 1, format, arguments);
    return text;
}

char *gp_arena_printf(gp_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = gp_arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return text;
}

/* Capacities are the powers of two from FIRST_ARRAY_CAPACITY up. */
static bool may_be_full(size_t count)
{
    return count >= FIRST_ARRAY_CAPACITY && (count & (count - 1)) == 0;
}

void *gp_arena_push(gp_arena *arena, void *array_address, size_t *count, size_t size)
{
    unsigned char *array;
    memcpy(&array, array_address, sizeof array);
    if (!array || may_be_full(*count)) {
        size_t capacity = GP_MAX(*count * 2, FIRST_ARRAY_CAPACITY);
        unsigned char *grown = gp_arena_alloc(arena, capacity, size);
        if (!grown)
            return NULL;
        if (array)
            memcpy(grown, array, *count * size);
        array = grown;
        memcpy(array_address, &array, sizeof array);
    }
    unsigned char *element = array + *count * size;
    *count += 1;
    return memset(element, 0, size);
}

void *gp_arena_push_unshared(gp_arena *arena, void *array_address, size_t *count, size_t size)
{
    if (!may_be_full(*count) || *count * size <= LARGEST_SHARED_SIZE)
        return gp_arena_push(arena, array_address, count, size);
    /* So large an array has a chunk to itself. */
    unsigned char *array;
    memcpy(&array, array_address, sizeof array);
    chunk **link = &arena->chunks;
    while ((*link)->bytes != array)
        link = &(*link)->next;
    chunk *grown = realloc(*link, sizeof(chunk) + 2 * *count * size);
    if (!grown)
        return NULL;
    *link = grown;
    array = grown->bytes;
    memcpy(array_address, &array, sizeof array);
    return memset(array + (*count)++ * size, 0, size);
}
