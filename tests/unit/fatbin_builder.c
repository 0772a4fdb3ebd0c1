#include "fatbin_builder.h"

#include <endian.h>
#include <lz4.h>
#include <string.h>
#include <zstd.h>

#include "testing.h"

static size_t padded(size_t size)
{
    return (size + 7) / 8 * 8;
}

static void add_padded(gp_buffer *out, gp_bytes bytes)
{
    gp_buffer_add(out, bytes.data, bytes.size);
    gp_buffer_add(out, (uint8_t[8]){0}, padded(bytes.size) - bytes.size);
}

static gp_bytes compress(gp_bytes plain, gp_fatbin_compression compression)
{
    if (compression == GP_FATBIN_STORED || compression == GP_FATBIN_OLD_COMPRESSION)
        return plain;
    size_t room = ZSTD_compressBound(plain.size);
    char *packed = GP_NEW_ARRAY(test_arena, char, room);
    size_t size = compression == GP_FATBIN_ZSTD
                      ? ZSTD_compress(packed, room, plain.data, plain.size, 1)
                      : (size_t)LZ4_compress_default((const char *)plain.data, packed,
                                                     (int)plain.size, (int)room);
    assert_in_range(size, 1, room);
    return (gp_bytes){(const uint8_t *)packed, size};
}

static uint64_t flags_of(const test_entry *entry)
{
    static const uint64_t compression_flags[] = {
        [GP_FATBIN_LZ4] = 0x2000,
        [GP_FATBIN_ZSTD] = 0x8000,
        [GP_FATBIN_OLD_COMPRESSION] = 0x1000,
    };
    uint64_t flags = 0x11 | compression_flags[entry->compression] | entry->more_flags;
    if (entry->arch.suffix)
        flags |= entry->arch.suffix == 'a' ? 0x100000 : 0x200000;
    return flags;
}

static void add_entry(gp_buffer *out, const test_entry *entry)
{
    gp_bytes plain = {(const uint8_t *)entry->text, entry->size};
    if (plain.size == 0)
        plain.size = strlen(entry->text) + 1;
    gp_bytes payload = compress(plain, entry->compression);
    bool is_stored = entry->compression == GP_FATBIN_STORED;
    const char *name = entry->source_name ? entry->source_name : "";

    gp_buffer_add_u32(out, 0x01010000U | (entry->kind ? entry->kind : GP_FATBIN_KIND_PTX));
    gp_buffer_add_u32(out, (uint32_t)(64 + padded(strlen(name))));
    gp_buffer_add_u64(out, padded(payload.size));
    gp_buffer_add_u32(out, is_stored ? 0 : (uint32_t)payload.size);
    gp_buffer_add_u32(out, 0);           /* no options */
    gp_buffer_add_u32(out, 8 << 16 | 5); /* PTX 8.5 */
    gp_buffer_add_u32(out, entry->arch.number);
    gp_buffer_add_u32(out, *name ? 64 : 0);
    gp_buffer_add_u32(out, (uint32_t)strlen(name));
    gp_buffer_add_u64(out, flags_of(entry));
    gp_buffer_add_u64(out, 0); /* not obfuscated */
    gp_buffer_add_u64(out, is_stored ? 0 : plain.size);
    add_padded(out, (gp_bytes){(const uint8_t *)name, strlen(name)});
    add_padded(out, payload);
}

void test_add_container(gp_buffer *file, const test_entry *entries, size_t count)
{
    gp_buffer body = {0};
    for (size_t i = 0; i < count; i++)
        add_entry(&body, &entries[i]);
    gp_buffer_add(file, "\x50\xED\x55\xBA\x01\x00\x10\x00", 8);
    gp_buffer_add_u64(file, body.size);
    gp_buffer_add(file, body.data, body.size);
    assert_false(body.failed || file->failed);
    gp_buffer_release(&body);
}

void test_spoil_entry(gp_buffer *file, size_t field, uint32_t value)
{
    value = htole32(value);
    memcpy(file->data + TEST_CONTAINER_HEADER_SIZE + field, &value, sizeof value);
}
