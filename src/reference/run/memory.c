#include "reference/run/memory.h"

#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "job/resource.h"
#include "reference/ops/planes.h"
#include "reference/reference.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "scalars are copied as they lie");

typedef union {
    uint64_t size;
    max_align_t alignment;
} heap_header;

static void *allocate(gp_heap *heap, uint64_t count, size_t size, bool is_zeroed)
{
    if (count > (GP_REFERENCE_MEMORY_LIMIT - heap->used) / size) {
        heap->is_exhausted = true;
        return NULL;
    }
    size_t total = sizeof(heap_header) + count * size;
    heap_header *header = is_zeroed ? calloc(1, total) : malloc(total);
    if (!header)
        return NULL;
    header->size = count * size;
    heap->used += header->size;
    return header + 1;
}

void *gp_heap_alloc(gp_heap *heap, uint64_t count, size_t size)
{
    return allocate(heap, count, size, true);
}

void *gp_heap_reserve(gp_heap *heap, uint64_t size)
{
    return allocate(heap, size, 1, false);
}

void gp_heap_free(gp_heap *heap, void *memory)
{
    if (!memory)
        return;
    heap_header *header = (heap_header *)memory - 1;
    heap->used -= header->size;
    free(header);
}

bool gp_heap_grow(gp_heap *heap, void *array_address, uint32_t *capacity, size_t size)
{
    enum {
        LEAST_CAPACITY = 16
    };
    void *old;
    memcpy((void *)&old, array_address, sizeof old);
    uint64_t doubled = GP_MAX(UINT64_C(2) * *capacity, LEAST_CAPACITY);
    void *grown = gp_heap_alloc(heap, doubled, size);
    if (!grown)
        return false;
    if (old)
        memcpy(grown, old, *capacity * size);
    gp_heap_free(heap, old);
    memcpy(array_address, (void *)&grown, sizeof grown);
    *capacity = (uint32_t)doubled;
    return true;
}

uint64_t gp_resource_size(const gp_resource *resource)
{
    if (resource->kind != GP_RESOURCE_IMAGE)
        return resource->contents.size;
    const gp_image_shape *shape = &resource->image;
    uint64_t size = gp_level_offset(shape, gp_format_by_vulkan(resource->format),
                                    shape->levels_share_bytes ? 1 : shape->mip_levels);
    return __builtin_mul_overflow(size, shape->samples, &size) ? UINT64_MAX : size;
}

bool gp_object_create(gp_heap *heap, gp_object *object, uint64_t size)
{
    *object = (gp_object){.bytes = gp_heap_alloc(heap, size, 1), .size = size};
    return object->bytes != NULL;
}

void gp_object_end_dispatch(gp_heap *heap, gp_object *object)
{
    gp_heap_free(heap, object->histories);
    gp_heap_free(heap, object->screen.marks);
    gp_heap_free(heap, object->screen.is_touched);
    gp_heap_free(heap, object->users);
    *object = (gp_object){object->bytes,
                          object->size,
                          object->is_borrowed,
                          object->is_addressable,
                          object->has_dropped_write,
                          object->tags,
                          object->places};
}

void gp_object_release(gp_heap *heap, gp_object *object)
{
    gp_object_end_dispatch(heap, object);
    gp_heap_free(heap, object->is_borrowed ? NULL : object->bytes);
    gp_heap_free(heap, object->tags);
    *object = (gp_object){0};
}

static bool make_room_for_tags(gp_heap *heap, gp_object *object)
{
    if (object->tags)
        return true;
    object->tags = gp_heap_alloc(heap, object->size, sizeof(gp_tag) + 1);
    if (!object->tags)
        return false;
    object->places = (uint8_t *)(object->tags + object->size);
    return true;
}

/* A place is the scalar's size times 16, plus the byte's index in it; 0 for an untagged byte. */
enum {
    PLACE_SIZE_SHIFT = 4,
    PLACE_INDEX_MASK = 15
};

/* The places of a whole scalar's bytes, side by side. */
static uint64_t whole_places(unsigned size)
{
    uint64_t sizes = UINT64_C(0x0101010101010101) * (size << PLACE_SIZE_SHIFT);
    return (sizes | UINT64_C(0x0706050403020100)) & gp_bits_mask(size * 8);
}

/* Sizes that are constants let the compiler turn each memcpy into one move. */
static inline uint64_t get_bytes(const uint8_t *from, unsigned size)
{
    uint32_t word;
    if (size == sizeof word) {
        memcpy(&word, from, sizeof word);
        return word;
    }
    uint64_t bits = 0;
    memcpy(&bits, from, size);
    return bits;
}

static inline void put_bytes(uint8_t *to, uint64_t bits, unsigned size)
{
    if (size == 4)
        memcpy(to, &bits, 4);
    else
        memcpy(to, &bits, size);
}

/* Reads bytes that all belong to one tagged scalar, which may be wider. False if they do not. */
static bool read_part(const gp_arith *arith, const gp_object *object, uint64_t offset,
                      unsigned size, gp_value *part)
{
    const uint8_t *places = object->places + offset;
    for (unsigned i = 1; i < size; i++)
        if (places[i] != places[0] + i)
            return false;

    unsigned whole_size = places[0] >> PLACE_SIZE_SHIFT;
    unsigned index = places[0] & PLACE_INDEX_MASK;
    if (whole_size == 0 || index % size != 0)
        return false;
    gp_value whole = {get_bytes(object->bytes + offset, size) << index * 8, object->tags[offset]};
    *part = gp_value_part(arith, whole, whole_size * 8, index * 8, size * 8);
    return true;
}

/* Reads bytes that were not written as one scalar of this size. */
static gp_value read_mixed(gp_arith *arith, const gp_object *object, uint64_t offset, unsigned size)
{
    gp_value parts[2];
    if (read_part(arith, object, offset, size, &parts[0]))
        return parts[0];
    parts[0] = gp_object_read(arith, object, offset, size / 2);
    parts[1] = gp_object_read(arith, object, offset + size / 2, size / 2);
    return gp_value_join(arith, parts, 2, size * 4);
}

gp_value gp_object_read(gp_arith *arith, const gp_object *object, uint64_t offset, unsigned size)
{
    gp_value value = {get_bytes(object->bytes + offset, size), 0};
    uint64_t places = object->places ? get_bytes(object->places + offset, size) : 0;
    if (places == 0)
        return value;
    if (places != whole_places(size))
        return read_mixed(arith, object, offset, size);
    value.tag = object->tags[offset];
    return value;
}

bool gp_object_write(gp_heap *heap, gp_object *object, uint64_t offset, unsigned size,
                     gp_value value)
{
    put_bytes(object->bytes + offset, value.bits, size);
    if (value.tag == 0) {
        if (object->places)
            put_bytes(object->places + offset, 0, size);
        return true;
    }
    if (!make_room_for_tags(heap, object))
        return false;
    put_bytes(object->places + offset, whole_places(size), size);
    for (unsigned i = 0; i < size; i++)
        object->tags[offset + i] = value.tag;
    return true;
}

GP_ALWAYS_INLINE uint32_t word_at(const uint8_t *from, unsigned size)
{
    uint32_t word = 0;
    memcpy(&word, from, size);
    return word;
}

/* Returns the bits of all the words, which it also keeps unless `words` is NULL. */
GP_ALWAYS_INLINE uint32_t gather(const uint8_t *bytes, gp_gather where, unsigned size,
                                 uint32_t *restrict words)
{
    uint32_t bits = 0;
    bytes += where.start;
    /* The list is sorted, so then it has no gaps. */
    bool is_dense = where.lanes[where.count - 1] == where.count - 1;
#pragma GCC unroll 4
    for (uint32_t i = 0; i < where.count; i++) {
        uint32_t lane = is_dense ? i : where.lanes[i];
        uint32_t word = word_at(bytes + where.offsets[lane], size);
        bits |= word;
        if (words)
            words[lane] = word;
    }
    return bits;
}

GP_ALWAYS_INLINE bool gather_sized(const gp_object *object, gp_gather where, unsigned size,
                                   uint32_t *words)
{
    gather(object->bytes, where, size, words);
    return object->places && gather(object->places, where, size, NULL);
}

__attribute__((nonnull)) bool gp_object_gather(const gp_object *object, const gp_gather *where,
                                               uint32_t *words)
{
    if (where->size == 4)
        return gather_sized(object, *where, 4, words);
    return where->size == 2 ? gather_sized(object, *where, 2, words)
                            : gather_sized(object, *where, 1, words);
}

bool gp_object_gather_tags(const gp_object *object, const gp_gather *where, gp_tag *tags)
{
    uint32_t whole = (uint32_t)whole_places(where->size);
    bool is_mixed = false;
    for (uint32_t i = 0; i < where->count; i++) {
        uint64_t offset = where->start + where->offsets[where->lanes[i]];
        uint32_t places = where->size == 4   ? word_at(object->places + offset, 4)
                          : where->size == 2 ? word_at(object->places + offset, 2)
                                             : object->places[offset];
        is_mixed |= places != 0 && places != whole;
        tags[where->lanes[i]] = places == whole ? object->tags[offset] : 0;
    }
    return !is_mixed;
}

GP_ALWAYS_INLINE bool scatter(gp_object *object, gp_gather where, unsigned size,
                              const uint32_t *words)
{
    uint8_t *bytes = object->bytes + where.start;
    uint8_t *places = object->places ? object->places + where.start : NULL;
    uint32_t changes = 0;
    for (uint32_t i = 0; i < where.count; i++) {
        uint32_t offset = where.offsets[where.lanes[i]];
        uint32_t word = words[where.lanes[i]];
        changes |= word_at(bytes + offset, size) ^ word;
        memcpy(bytes + offset, &word, size);
        if (places) {
            changes |= word_at(places + offset, size);
            memset(places + offset, 0, size);
        }
    }
    return changes != 0;
}

bool gp_object_scatter(gp_object *object, const gp_gather *where, const uint32_t *words)
{
    if (where->size == 4)
        return scatter(object, *where, 4, words);
    return where->size == 2 ? scatter(object, *where, 2, words) : scatter(object, *where, 1, words);
}

bool gp_object_holds(const gp_object *object, uint64_t offset, unsigned size, gp_value value)
{
    if (get_bytes(object->bytes + offset, size) != value.bits)
        return false;
    uint64_t places = object->places ? get_bytes(object->places + offset, size) : 0;
    if (places == 0)
        return value.tag == 0;
    return places == whole_places(size) && object->tags[offset] == value.tag;
}

bool gp_object_clear(gp_heap *heap, gp_object *object, uint64_t offset, uint64_t size, gp_tag tag)
{
    memset(object->bytes + offset, 0, size);
    if (tag == 0 && !object->places)
        return true;
    if (!make_room_for_tags(heap, object))
        return false;
    memset(object->places + offset, tag ? 1 << PLACE_SIZE_SHIFT : 0, size);
    gp_tag *tags = object->tags + offset;
    for (uint64_t i = 0; tag != 0 && i < size; i++)
        tags[i] = tag;
    return true;
}

bool gp_object_copy(gp_heap *heap, gp_object *to, const gp_object *from, uint64_t size)
{
    if (to == from)
        return true;
    memcpy(to->bytes, from->bytes, size);
    if (!from->places) {
        if (to->places)
            memset(to->places, 0, size);
        return true;
    }
    if (!make_room_for_tags(heap, to))
        return false;
    memcpy(to->places, from->places, size);
    memcpy(to->tags, from->tags, size * sizeof(gp_tag));
    return true;
}

unsigned gp_object_tagged_size(const gp_object *object, uint64_t offset)
{
    unsigned size = object->places ? object->places[offset] >> PLACE_SIZE_SHIFT : 0;
    if (size == 0)
        return 0;
    bool is_whole = size <= object->size - offset &&
                    get_bytes(object->places + offset, size) == whole_places(size);
    return is_whole ? size : 1;
}

uint64_t gp_object_next_tagged(const gp_object *object, uint64_t offset)
{
    if (!object->places)
        return object->size;
    while (offset + 8 <= object->size && get_bytes(object->places + offset, 8) == 0)
        offset += 8;
    while (offset < object->size && object->places[offset] == 0)
        offset++;
    return offset;
}

void gp_object_settle(gp_arith *arith, gp_object *object)
{
    gp_tag before = 0;
    gp_tag after = 0;
    for (uint64_t i = 0; (i = gp_object_next_tagged(object, i)) < object->size; i++) {
        if (object->tags[i] != before) {
            before = object->tags[i];
            after = gp_tag_settle(arith, before);
        }
        object->tags[i] = after;
        if (after == 0)
            object->places[i] = 0;
    }
}

void gp_object_keep(gp_arith *arith, const gp_object *object)
{
    gp_tag last = 0;
    for (uint64_t i = 0; object->places && i < object->size;) {
        /* Most words are one scalar, or have no tag. */
        uint64_t places = object->size - i >= 4 ? get_bytes(object->places + i, 4) : 1;
        gp_tag tag = object->places[i] ? object->tags[i] : 0;
        /* Untagged words are passed too, so that sweeps grow rarer as this walk grows longer. */
        if (tag != last || i % 16 == 0)
            gp_arith_keep(arith, tag);
        last = tag;
        i += places == 0 || places == whole_places(4) ? 4 : 1;
    }
}
