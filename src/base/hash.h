/* Hashing, through xxHash. The values are the same on every machine and may be stored. */
#ifndef GP_BASE_HASH_H
#define GP_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

/* To hash several pieces, pass each one's hash as the next one's seed. */
uint64_t gp_hash(const void *data, size_t size, uint64_t seed);
uint64_t gp_hash_text(const char *text, uint64_t seed);

#endif
