/* An entry's fixed header: its layout, and the rules that a sound one obeys. */
#ifndef GP_FATBIN_HEADER_H
#define GP_FATBIN_HEADER_H

#include <gpuprobe/fatbin.h>

#include "base/cursor.h"

enum {
    GP_FATBIN_CONTAINER_HEADER_SIZE = 16,
    GP_FATBIN_ENTRY_VERSION = 0x0101,
    GP_FATBIN_FIXED_HEADER_SIZE = 64,
};

/* The fields in file order. Offsets count from the start of the entry, and 0 means absent. */
typedef struct {
    uint16_t kind;
    uint16_t version;
    uint32_t header_size;
    uint64_t padded_size;
    uint32_t compressed_size;
    uint32_t options_descriptor_offset;
    uint16_t version_minor;
    uint16_t version_major;
    uint32_t sm;
    uint32_t source_name_offset;
    uint32_t source_name_length;
    uint64_t flags;
    uint64_t obfuscation_key;
    uint64_t decompressed_size;
} gp_fatbin_header;

/*
 * Reads a header that has `room` bytes left in its container. After a failure nobody can tell where
 * the next entry starts.
 */
bool gp_fatbin_header_read(gp_cursor *cursor, uint64_t room, gp_fatbin_header *header,
                           gp_error *fault);

/* Fills in all of an entry but its numbers and strings. A failure spoils this entry alone. */
bool gp_fatbin_header_describe(const gp_fatbin_header *header, uint64_t offset,
                               gp_fatbin_entry *entry, gp_error *fault);

/* Whether `length` bytes at `offset` lie between the fixed header and the payload. */
bool gp_fatbin_header_holds(const gp_fatbin_header *header, uint32_t offset, uint32_t length);

#endif
