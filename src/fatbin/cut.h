/*
 * When a container is cut in an entry and others follow, its sizes may still add up, and hide those
 * others. This finds such a cut, mostly without reading the entry.
 */
#ifndef GP_FATBIN_CUT_H
#define GP_FATBIN_CUT_H

#include "fatbin/reader.h"

/* Where an entry's header says that it lies. */
typedef struct {
    uint16_t kind;
    bool is_last; /* of its container */
    uint64_t start, end;
    uint64_t file_size;
} gp_fatbin_span;

/* Sets `cut` to the first hidden container, or to the entry's end. False if a read fails. */
bool gp_fatbin_find_cut(gp_fatbin_reader *reader, gp_fatbin_span entry, uint64_t *cut,
                        gp_error *error);

#endif
