/*
 * Reading a gp_fatbin_file. It is read with pread rather than mapped: copying into a buffer that
 * stays in the cache costs less than the page faults would, and there is no SIGBUS to catch.
 */
#ifndef GP_FATBIN_FILE_H
#define GP_FATBIN_FILE_H

#include <gpuprobe/fatbin.h>

/* Reads exactly `size` bytes. The error does not name the file. */
bool gp_fatbin_read(const gp_fatbin_file *file, uint64_t offset, void *out, size_t size,
                    gp_error *error);

/* Fails if the file is now shorter than when it was opened. */
bool gp_fatbin_check_not_shrunk(const gp_fatbin_file *file, gp_error *error);

#endif
