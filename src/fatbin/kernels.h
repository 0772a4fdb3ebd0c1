/* The names of the kernels that a decoded module defines. */
#ifndef GP_FATBIN_KERNELS_H
#define GP_FATBIN_KERNELS_H

#include <gpuprobe/fatbin.h>

#include "base/buffer.h"

/*
 * Replaces the contents of `names` by the names, as they are spelled in the module (so mangled, for
 * C++), each followed by a NUL. A cubin without a sound symbol table has none.
 */
void gp_fatbin_find_kernels(uint16_t kind, gp_fatbin_module module, gp_buffer *names);

/* The name after `name`, or the first if that is NULL. NULL after the last. */
const char *gp_fatbin_next_kernel(gp_bytes names, const char *name);

#endif
