/* A SPIR-V module as words, and the limits that every reader of one enforces. */
#ifndef GP_SPIRV_BINARY_H
#define GP_SPIRV_BINARY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"

/* The version word of a module's header. Versions compare as integers. */
#define GP_SPIRV_VERSION(major, minor) ((uint32_t)(major) << 16 | (uint32_t)(minor) << 8)

enum {
    GP_SPIRV_HEADER_WORDS = 5,
    GP_SPIRV_MAX_BYTES = 64 << 20,
    GP_SPIRV_MAX_ID_BOUND = 0x3fffff, /* the specification's universal limit */
    GP_SPIRV_MAX_TYPE_DEPTH = 255,
};

/* Words in the host's byte order. The view owns nothing. */
typedef struct {
    const uint32_t *words;
    size_t count;
} gp_spirv;

/* Whether `bytes` starts with the magic number in either byte order. */
bool gp_spirv_has_magic(const void *bytes, size_t size);

/* Copies a binary of either byte order and any alignment into `arena`, then checks it as below. */
bool gp_spirv_load(gp_arena *arena, const void *bytes, size_t size, gp_spirv *out, gp_error *error);

/*
 * Checks the header and the limits, and that each instruction ends inside the module. Fails with
 * GP_ERROR_INPUT or GP_ERROR_LIMIT and a byte offset. This is not validation: see validate.h.
 */
bool gp_spirv_check(gp_spirv spirv, gp_error *error);

/* These three need a module that has passed gp_spirv_check. */
uint32_t gp_spirv_version(gp_spirv spirv);
uint32_t gp_spirv_id_bound(gp_spirv spirv);
size_t gp_spirv_instruction_count(gp_spirv spirv);

#endif
