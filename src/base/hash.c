#include "base/hash.h"

#include <string.h>

#include <xxhash.h>

uint64_t gp_hash(const void *data, size_t size, uint64_t seed)
{
    return XXH3_64bits_withSeed(data, size, seed);
}

uint64_t gp_hash_text(const char *text, uint64_t seed)
{
    return gp_hash(text, strlen(text), seed);
}
