/* Builds fatbins byte by byte, sound or not. */
#ifndef TESTS_UNIT_FATBIN_BUILDER_H
#define TESTS_UNIT_FATBIN_BUILDER_H

#include <gpuprobe/fatbin.h>

#include "base/buffer.h"

/* Where fields lie, for tests that spoil them. */
enum {
    TEST_CONTAINER_HEADER_SIZE = 16,
    TEST_ENTRY_VERSION_AT = 2,
    TEST_ENTRY_COMPRESSED_SIZE_AT = 16,
    TEST_ENTRY_OPTIONS_AT = 20,
    TEST_ENTRY_FLAGS_AT = 40,
    TEST_ENTRY_DECODED_SIZE_AT = 56,
};

typedef struct {
    const char *text;
    size_t size;   /* 0: that of the text with its NUL */
    uint16_t kind; /* 0: PTX */
    gp_fatbin_arch arch;
    gp_fatbin_compression compression;
    uint64_t more_flags;
    const char *source_name;
} test_entry;

void test_add_container(gp_buffer *file, const test_entry *entries, size_t count);

#define ADD_CONTAINER(file, ...)                                                                   \
    test_add_container(file, (test_entry[]){__VA_ARGS__}, GP_COUNT(((test_entry[]){__VA_ARGS__})))

/* Overwrites 32 bits of the first entry of the file's first container. */
void test_spoil_entry(gp_buffer *file, size_t field, uint32_t value);

#endif
