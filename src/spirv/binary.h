/* A SPIR-V module as words. */
#ifndef GP_SPIRV_BINARY_H
#define GP_SPIRV_BINARY_H

#include <stddef.h>
#include <stdint.h>

/* Borrowed words in the host's byte order. */
typedef struct {
    const uint32_t *words;
    size_t count;
} gp_spirv;

#endif
