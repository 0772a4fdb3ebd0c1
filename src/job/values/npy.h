/* NumPy's .npy files, of format versions 1 to 3, that hold plain numbers. */
#ifndef GP_JOB_VALUES_NPY_H
#define GP_JOB_VALUES_NPY_H

#include "job/job.h"

bool gp_npy_has_magic(gp_bytes file);

/* The values in C order, whatever the shape, and in the host's byte order. They may lie in `file`
 * or in the arena. Booleans are u8. */
bool gp_npy_decode(gp_arena *arena, gp_bytes file, gp_scalar_type *type, gp_bytes *values,
                   gp_error *error);

/* Appends a file. The product of the `rank` lengths in `shape` is the number of values. */
void gp_npy_encode(gp_scalar_type type, gp_bytes values, const uint64_t *shape, size_t rank,
                   gp_buffer *out);

#endif
