/* Finds the eight bytes that open a container (magic, version 1, header size 16) in memory. */
#ifndef GP_FATBIN_SIGNATURE_H
#define GP_FATBIN_SIGNATURE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    GP_FATBIN_MAGIC_SIZE = 4,
    GP_FATBIN_SIGNATURE_SIZE = 8,
};

/* Whether `bytes` equal the first `size` bytes of the signature; `size` is at most 8. */
bool gp_fatbin_matches_signature(const uint8_t *bytes, size_t size);

/* The position of the first whole signature, at any alignment; `size` if there is none. */
size_t gp_fatbin_find_signature(const uint8_t *bytes, size_t size);

/* The same, as it is done on processors without AVX2. */
size_t gp_fatbin_find_signature_portable(const uint8_t *bytes, size_t size);

#endif
