/* One scan's view of a file: small reads for headers, and the search for the next container. */
#ifndef GP_FATBIN_READER_H
#define GP_FATBIN_READER_H

#include <gpuprobe/fatbin.h>

#include "base/cursor.h"

enum {
    GP_FATBIN_MAX_VIEW = 64 * 1024,
};

typedef struct gp_fatbin_reader gp_fatbin_reader;

/* Threads start only when a search needs them. NULL when out of memory. */
gp_fatbin_reader *gp_fatbin_reader_create(const gp_fatbin_file *file, unsigned threads,
                                          gp_error *error);
void gp_fatbin_reader_destroy(gp_fatbin_reader *reader);

/*
 * A cursor over `size` bytes at `offset`, or over fewer where the file ends first. It lasts until
 * the reader is used again. `size` is at most GP_FATBIN_MAX_VIEW.
 */
bool gp_fatbin_reader_view(gp_fatbin_reader *reader, uint64_t offset, size_t size, gp_cursor *view,
                           gp_error *error);

/* Sets `found` to the first offset in [from, to) where a signature starts, or else to `to`. */
bool gp_fatbin_reader_find(gp_fatbin_reader *reader, uint64_t from, uint64_t to, uint64_t *found,
                           gp_error *error);

#endif
