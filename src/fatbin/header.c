#include "fatbin/header.h"

#include <inttypes.h>

enum {
    FLAG_OLD_COMPRESSION = 0x1000,
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAG_OBFUSCATED = 0x10000,
    FLAG_SUFFIX_A = 0x100000,
    FLAG_SUFFIX_F = 0x200000,

    /* One byte of an LZ4 block lengthens a match by this much at most. */
    LZ4_MAX_RATIO = 255,
    /* Four bytes of zstd can stand for a block of 128 KiB. */
    ZSTD_MAX_RATIO = 32768,
};

static void read_fields(gp_cursor *cursor, gp_fatbin_header *header)
{
    header->kind = gp_cursor_u16(cursor);
    header->version = gp_cursor_u16(cursor);
    header->header_size = gp_cursor_u32(cursor);
    header->padded_size = gp_cursor_u64(cursor);
    header->compressed_size = gp_cursor_u32(cursor);
    header->options_descriptor_offset = gp_cursor_u32(cursor);
    header->version_minor = gp_cursor_u16(cursor);
    header->version_major = gp_cursor_u16(cursor);
    header->sm = gp_cursor_u32(cursor);
    header->source_name_offset = gp_cursor_u32(cursor);
    header->source_name_length = gp_cursor_u32(cursor);
    header->flags = gp_cursor_u64(cursor);
    header->obfuscation_key = gp_cursor_u64(cursor);
    header->decompressed_size = gp_cursor_u64(cursor);
}

bool gp_fatbin_header_read(gp_cursor *cursor, uint64_t room, gp_fatbin_header *header,
                           gp_error *fault)
{
    read_fields(cursor, header);
    if (room < GP_FATBIN_FIXED_HEADER_SIZE)
        return gp_fail(fault, GP_ERROR_INPUT,
                       "the container's last %" PRIu64 " bytes are too few for an entry", room);
    if (header->header_size < GP_FATBIN_FIXED_HEADER_SIZE)
        return gp_fail(fault, GP_ERROR_INPUT,
                       "the entry's header size is %" PRIu32 ", less than the fixed %d bytes",
                       header->header_size, GP_FATBIN_FIXED_HEADER_SIZE);
    if (header->header_size > room || header->padded_size > room - header->header_size)
        return gp_fail(fault, GP_ERROR_INPUT,
                       "the entry's header of %" PRIu32 " bytes and payload of %" PRIu64
                       " run past its container, which has %" PRIu64 " bytes left",
                       header->header_size, header->padded_size, room);
    if (header->version != GP_FATBIN_ENTRY_VERSION)
        return gp_fail(fault, GP_ERROR_UNSUPPORTED,
                       "the entry has version 0x%04x; only 0x%04x is known", header->version,
                       GP_FATBIN_ENTRY_VERSION);
    return true;
}

static gp_fatbin_compression compression_of(uint64_t flags)
{
    if (flags & FLAG_ZSTD)
        return GP_FATBIN_ZSTD;
    if (flags & FLAG_LZ4)
        return GP_FATBIN_LZ4;
    return flags & FLAG_OLD_COMPRESSION ? GP_FATBIN_OLD_COMPRESSION : GP_FATBIN_STORED;
}

static char suffix_of(uint64_t flags)
{
    if (flags & FLAG_SUFFIX_A)
        return 'a';
    return flags & FLAG_SUFFIX_F ? 'f' : '\0';
}

static bool check_stored(const gp_fatbin_header *header, gp_error *fault)
{
    /* Otherwise a lost flag would have a compressed stream written out as text. */
    if (header->compressed_size != 0 && header->compressed_size != header->decompressed_size)
        return gp_fail(fault, GP_ERROR_INPUT,
                       "the entry has a compressed size but no known compression flag");
    return true;
}

static bool check_compressed(const gp_fatbin_header *header, gp_error *fault)
{
    if ((header->flags & FLAG_LZ4) && (header->flags & FLAG_ZSTD))
        return gp_fail(fault, GP_ERROR_INPUT, "the entry is flagged as both LZ4 and zstd");
    if (header->compressed_size > header->padded_size)
        return gp_fail(fault, GP_ERROR_INPUT,
                       "the compressed size of %" PRIu32 " bytes exceeds the payload's %" PRIu64,
                       header->compressed_size, header->padded_size);
    return true;
}

static bool check_sizes(const gp_fatbin_entry *entry, gp_error *fault)
{
    if (entry->payload_size == 0 || entry->decoded_size == 0)
        return gp_fail(fault, GP_ERROR_INPUT, "the entry declares a size of 0");
    uint64_t larger = GP_MAX(entry->payload_size, entry->decoded_size);
    if (larger > GP_FATBIN_MAX_MODULE_SIZE)
        return gp_fail(fault, GP_ERROR_LIMIT,
                       "the entry declares %" PRIu64 " bytes, past the limit of %" PRIu64 " GiB",
                       larger, GP_FATBIN_MAX_MODULE_SIZE >> 30);
    uint64_t max_ratio = entry->compression == GP_FATBIN_LZ4 ? LZ4_MAX_RATIO : ZSTD_MAX_RATIO;
    if (entry->decoded_size > entry->payload_size * max_ratio)
        return gp_fail(fault, GP_ERROR_INPUT,
                       "%" PRIu64 " compressed bytes cannot hold the %" PRIu64 " that are declared",
                       entry->payload_size, entry->decoded_size);
    return true;
}

bool gp_fatbin_header_describe(const gp_fatbin_header *header, uint64_t offset,
                               gp_fatbin_entry *entry, gp_error *fault)
{
    gp_fatbin_compression compression = compression_of(header->flags);
    bool is_stored = compression == GP_FATBIN_STORED;
    *entry = (gp_fatbin_entry){
        .offset = offset,
        .payload_offset = offset + header->header_size,
        .payload_size = is_stored ? header->padded_size : header->compressed_size,
        .decoded_size = is_stored ? header->padded_size : header->decompressed_size,
        .kind = header->kind,
        .version_major = header->version_major,
        .version_minor = header->version_minor,
        .arch = {header->sm, suffix_of(header->flags)},
        .compression = compression,
        .is_protected = (header->flags & FLAG_OBFUSCATED) || header->obfuscation_key != 0,
    };
    /* What the sizes of other entries mean is not known. */
    if (!gp_fatbin_can_decode(entry))
        return true;
    bool consistent = is_stored ? check_stored(header, fault) : check_compressed(header, fault);
    return consistent && check_sizes(entry, fault);
}

bool gp_fatbin_header_holds(const gp_fatbin_header *header, uint32_t offset, uint32_t length)
{
    return offset >= GP_FATBIN_FIXED_HEADER_SIZE &&
           (uint64_t)offset + length <= header->header_size;
}

bool gp_fatbin_can_decode(const gp_fatbin_entry *entry)
{
    bool is_known_kind = entry->kind == GP_FATBIN_KIND_PTX || entry->kind == GP_FATBIN_KIND_CUBIN;
    return is_known_kind && !entry->is_protected && entry->compression != GP_FATBIN_OLD_COMPRESSION;
}
