/* Integers of 1 to 64 bits, kept in the low bits of a uint64_t. */
#ifndef GP_BASE_BITS_H
#define GP_BASE_BITS_H

#include <stdint.h>

/* The low `width` bits set: none for a width of 0, and all for one past 64. */
static inline uint64_t gp_bits_mask(unsigned width)
{
    return width < 64 ? (UINT64_C(1) << width) - 1 : UINT64_MAX;
}

static inline uint64_t gp_bits_truncate(uint64_t bits, unsigned width)
{
    return bits & gp_bits_mask(width);
}

/* The low `width` bits as a two's complement number. Any other width is safe, but meaningless. */
static inline int64_t gp_bits_signed(uint64_t bits, unsigned width)
{
    unsigned spare = (64 - width) % 64;
    return (int64_t)(bits << spare) >> spare;
}

/* The first multiple of `alignment`, which is not 0, from `offset` on. */
static inline uint64_t gp_align_up(uint64_t offset, uint64_t alignment)
{
    return (offset + alignment - 1) / alignment * alignment;
}

#endif
