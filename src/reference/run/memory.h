/* Memory that invocations share, as bytes, with the tags of the scalars that are not exact. */
#ifndef GP_REFERENCE_RUN_MEMORY_H
#define GP_REFERENCE_RUN_MEMORY_H

#include "job/job.h"
#include "reference/ops/value.h"

/* Allocations that count against the memory limit. Starts as {0}. */
typedef struct {
    uint64_t used;
    bool is_exhausted; /* a request has gone past the limit, as opposed to the system's */
} gp_heap;

/* Zeroed, or NULL. */
void *gp_heap_alloc(gp_heap *heap, uint64_t count, size_t size);

/* Not zeroed, so that pages which are never used cost nothing. */
void *gp_heap_reserve(gp_heap *heap, uint64_t size);
void gp_heap_free(gp_heap *heap, void *memory); /* accepts NULL */

/* Makes room in an array for `count` elements, the new ones zeroed. It may move. */
#define GP_HEAP_GROW(heap, array, capacity, count)                                                 \
    ((count) <= (capacity) ||                                                                      \
     gp_heap_grow(heap, (void *)&(array), &(capacity), sizeof(__typeof__(*(array)))))

/* Doubles the capacity, which is enough for a count that grows by one or two. */
bool gp_heap_grow(gp_heap *heap, void *array_address, uint32_t *capacity, size_t size);

/* Empty if `end` is 0. */
typedef struct {
    uint64_t begin, end;
} gp_byte_range;

static inline bool gp_byte_range_meets(gp_byte_range range, uint64_t begin, uint64_t end)
{
    return begin < range.end && range.begin < end;
}

/* What check/screen.c keeps of an object. */
typedef struct {
    struct gp_marks *marks;
    bool *is_touched; /* by block; the marks of the others are not cleared yet */
    unsigned granule_shift;
    uint8_t memory_class;
} gp_screen;

typedef struct {
    uint8_t *bytes;
    uint64_t size;
    bool is_borrowed; /* the bytes are the job's own, which no step writes */
    bool is_addressable;
    bool has_dropped_write; /* one outside it, under robustness */

    /* For each byte, from the first tag on: the tag of its scalar, and its place in that scalar. */
    gp_tag *tags;
    uint8_t *places;

    /* For the current dispatch: see races.h. */
    bool may_be_written;
    bool is_contested; /* and more than one invocation can reach it */
    gp_byte_range writable;
    gp_byte_range watched; /* by `histories`; the rest has only the screen */
    gp_screen screen;
    struct gp_access_history *histories;
    unsigned granule_shift;
    struct gp_users *users; /* see races.h */
} gp_object;

/* The size of this resource's object: its contents, and further samples or mip levels. */
uint64_t gp_resource_size(const gp_resource *resource);

/* The bytes start as zeros. */
bool gp_object_create(gp_heap *heap, gp_object *object, uint64_t size);
void gp_object_release(gp_heap *heap, gp_object *object);

/* Frees and clears what is kept for one dispatch. */
void gp_object_end_dispatch(gp_heap *heap, gp_object *object);

/* Below, `size` is 1, 2, 4 or 8 for a scalar, and all ranges lie inside the object. */

gp_value gp_object_read(gp_arith *arith, const gp_object *object, uint64_t offset, unsigned size);
bool gp_object_write(gp_heap *heap, gp_object *object, uint64_t offset, unsigned size,
                     gp_value value);

/* Reads or writes `size` bytes at `start` plus the offset of each lane of a list. */
typedef struct {
    uint64_t start;
    unsigned size; /* 1, 2 or 4 */
    const uint32_t *offsets;
    const uint16_t *lanes;
    uint32_t count;
} gp_gather;

/* Returns true if any of the bytes has a tag, which it leaves out. */
bool gp_object_gather(const gp_object *object, const gp_gather *where, uint32_t *words);

/* Then this gets those tags. False if some bytes were not written as one scalar of that size. */
bool gp_object_gather_tags(const gp_object *object, const gp_gather *where, gp_tag *tags);

/* For values without tags. Returns true if that changed anything. */
bool gp_object_scatter(gp_object *object, const gp_gather *where, const uint32_t *words);

/* Whether writing the value would change nothing. */
bool gp_object_holds(const gp_object *object, uint64_t offset, unsigned size, gp_value value);

/* Makes a range zeros with one self-contained tag, which may be 0. */
bool gp_object_clear(gp_heap *heap, gp_object *object, uint64_t offset, uint64_t size, gp_tag tag);

/* The first `size` bytes. */
bool gp_object_copy(gp_heap *heap, gp_object *to, const gp_object *from, uint64_t size);

/*
 * How many bytes from `offset` on are one tagged scalar, or 1 if the byte is what is left of one,
 * or 0 if it has no tag.
 */
unsigned gp_object_tagged_size(const gp_object *object, uint64_t offset);

/* The first offset from this one on whose byte has a tag, or else the object's size. */
uint64_t gp_object_next_tagged(const gp_object *object, uint64_t offset);

/* Applies gp_tag_settle, or gp_arith_keep, to every tag. */
void gp_object_settle(gp_arith *arith, gp_object *object);
void gp_object_keep(gp_arith *arith, const gp_object *object);

#endif
