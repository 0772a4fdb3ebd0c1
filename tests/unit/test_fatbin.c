/* The public scanner and decoder. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/random.h"
#include "fatbin/signature.h"
#include "fatbin_builder.h"
#include "testing.h"

static const uint8_t signature[] = {0x50, 0xED, 0x55, 0xBA, 1, 0, 16, 0};

enum {
    KIB = 1024,
    MIB = 1024 * KIB,
};

static gp_buffer input;

/* What a scan and the decoding of its entries gave. */
typedef struct {
    gp_fatbin_file *file;
    gp_fatbin_decoder *decoder;
    gp_buffer modules; /* "container.index=text " for each */
    gp_buffer faults;
    gp_fatbin_entry last_entry;
} findings;

static findings found;

static bool note_damage(void *context, uint64_t offset, const char *fault, gp_error *error)
{
    (void)context;
    gp_buffer_printf(&found.faults, "%" PRIu64 ": %s\n", offset, fault);
    return gp_buffer_check(&found.faults, error);
}

static bool note_entry(void *context, const gp_fatbin_entry *entry, gp_error *error)
{
    found.last_entry = *entry;
    found.last_entry.source_name = gp_arena_strdup(test_arena, entry->source_name);
    gp_fatbin_module module;
    gp_error fault;
    if (!gp_fatbin_decode(found.decoder, found.file, entry, &module, &fault))
        return note_damage(context, entry->offset, fault.message, error);
    assert_int_equal(module.bytes[module.size], '\0');
    gp_buffer_printf(&found.modules, "%" PRIu64 ".%" PRIu64 "=%s ", entry->container, entry->index,
                     module.bytes);
    return true;
}

static const gp_fatbin_visitor visitor = {note_entry, note_damage, NULL};

static int set_up(void **state)
{
    found = (findings){.decoder = gp_fatbin_decoder_create(NULL)};
    input = (gp_buffer){0};
    return test_set_up(state);
}

static int tear_down(void **state)
{
    gp_fatbin_close(found.file);
    gp_fatbin_decoder_destroy(found.decoder);
    gp_buffer_release(&found.modules);
    gp_buffer_release(&found.faults);
    gp_buffer_release(&input);
    return test_tear_down(state);
}

static const char *scan_with(unsigned threads, size_t size)
{
    gp_fatbin_close(found.file);
    gp_buffer_truncate(&found.modules, 0);
    gp_buffer_truncate(&found.faults, 0);
    assert_ok(found.file = gp_fatbin_open_memory(input.data, size, &test_error));
    assert_ok(gp_fatbin_scan(found.file, threads, &visitor, &test_error));
    return gp_buffer_text(&found.modules);
}

static const char *scan(void)
{
    return scan_with(1, input.size);
}

static const char *faults(void)
{
    return gp_buffer_text(&found.faults);
}

static void add_filler(size_t size)
{
    memset(gp_buffer_extend(&input, size), 0xED, size);
}

TEST(both_searches_find_a_signature_at_every_position)
{
    uint8_t bytes[400];
    for (size_t at = 0; at + 8 <= sizeof bytes; at++) {
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = i < 100 ? signature[i % 7] : 0; /* near misses */
        memset(bytes + 91, 0xff, 9);
        memcpy(bytes + at, signature, 8);
        assert_int_equal(gp_fatbin_find_signature(bytes, sizeof bytes), at);
        assert_int_equal(gp_fatbin_find_signature_portable(bytes, sizeof bytes), at);
        assert_int_equal(gp_fatbin_find_signature(bytes, at + 8), at);
        assert_int_equal(gp_fatbin_find_signature(bytes, at + 7), at + 7);
        assert_int_equal(gp_fatbin_find_signature_portable(bytes, at + 7), at + 7);
    }
}

TEST(containers_are_found_across_the_seams_of_reads_and_threads)
{
    static const size_t seams[] = {64, 320, 1344, 87360, 512 * KIB, 576 * KIB, 768 * KIB};
    for (size_t i = 0; i < GP_COUNT(seams); i++) {
        for (size_t before = 0; before <= 8; before++) {
            gp_buffer_truncate(&input, 0);
            add_filler(seams[i] - before);
            ADD_CONTAINER(&input, {.text = "first"});
            add_filler(256 * KIB);
            ADD_CONTAINER(&input, {.text = "second"});
            assert_string_equal(scan_with(1, input.size), "0.0=first 1.0=second ");
            assert_string_equal(scan_with(4, input.size), "0.0=first 1.0=second ");
        }
    }
}

TEST(an_entry_is_described)
{
    add_filler(3);
    ADD_CONTAINER(&input, {.text = "text",
                           .arch = {120, 'f'},
                           .compression = GP_FATBIN_LZ4,
                           .source_name = "src/k.cu"});
    assert_string_equal(scan(), "0.0=text ");
    assert_int_equal(found.last_entry.offset, 3 + 16);
    assert_int_equal(found.last_entry.payload_offset, 3 + 16 + 72);
    assert_int_equal(found.last_entry.payload_size, 6);
    assert_int_equal(found.last_entry.decoded_size, 5);
    assert_int_equal(found.last_entry.version_major, 8);
    assert_int_equal(found.last_entry.version_minor, 5);
    assert_int_equal(found.last_entry.arch.number, 120);
    assert_int_equal(found.last_entry.arch.suffix, 'f');
    assert_string_equal(found.last_entry.source_name, "src/k.cu");
}

TEST(a_long_source_name_is_cut)
{
    char *name = GP_NEW_ARRAY(test_arena, char, 100 * KIB + 1);
    memset(name, 'n', 100 * KIB);
    ADD_CONTAINER(&input, {.text = "text", .source_name = name});
    assert_string_equal(scan(), "0.0=text ");
    assert_int_equal(strlen(found.last_entry.source_name), GP_FATBIN_MAX_STRING_LENGTH);
}

/* Text that compresses well at first and then not at all is the hardest to decode in place. */
TEST(large_modules_decode_in_every_compression)
{
    const size_t size = 3 * MIB;
    char *text = GP_NEW_ARRAY(test_arena, char, size + 1);
    gp_random random = {1};
    for (size_t i = 0; i < size; i++)
        text[i] = (char)(i < MIB ? 'a' : 1 + gp_random_below(&random, 255));
    const char *expected = gp_arena_printf(test_arena, "0.0=small 0.1=%s 0.2=end ", text);
    for (gp_fatbin_compression kind = GP_FATBIN_STORED; kind <= GP_FATBIN_ZSTD; kind++) {
        gp_buffer_truncate(&input, 0);
        ADD_CONTAINER(&input, {.text = "small", .compression = kind},
                      {.text = text, .compression = kind}, {.text = "end", .compression = kind});
        assert_true(strcmp(scan(), expected) == 0);
    }
}

TEST(a_container_inside_a_payload_is_not_counted)
{
    gp_buffer inner = {0};
    gp_buffer_add_text(&inner, "\177ELF");
    gp_buffer_add_char(&inner, '\0');
    ADD_CONTAINER(&inner, {.text = "inner"});
    ADD_CONTAINER(&input, {(const char *)inner.data, inner.size, .kind = GP_FATBIN_KIND_CUBIN});
    gp_buffer_release(&inner);
    add_filler(20);
    ADD_CONTAINER(&input, {.text = "outer"});
    assert_string_equal(scan(), "0.0=\177ELF 1.0=outer ");
}

TEST(a_cut_file_keeps_its_whole_entries)
{
    ADD_CONTAINER(&input, {.text = "one"}, {.text = "two"}, {.text = "three"});
    const size_t entry_size = 72;
    static const char *const expected[] = {"", "0.0=one ", "0.0=one 0.1=two "};
    for (size_t size = 4; size < input.size; size++) {
        size_t whole_entries = size < 16 ? 0 : (size - 16) / entry_size;
        assert_string_equal(scan_with(1, size), expected[whole_entries]);
        assert_contains(faults(), size < 16 ? "0: the file ends" : "0: the container declares");
    }
}

TEST(a_cut_container_does_not_hide_the_next)
{
    const char *text = "a text that is long enough to be cut in several places";
    for (size_t kept = 16; kept < 16 + 2 * (64 + 56); kept++) {
        gp_buffer_truncate(&input, 0);
        ADD_CONTAINER(&input, {.text = text}, {.text = text});
        gp_buffer_truncate(&input, kept);
        ADD_CONTAINER(&input, {.text = "next", .compression = GP_FATBIN_ZSTD});
        add_filler(500);
        bool keeps_first = kept >= 16 + 64 + 56;
        assert_string_equal(scan(), keeps_first
                                        ? gp_arena_printf(test_arena, "0.0=%s 1.0=next ", text)
                                        : "1.0=next ");
        assert_true(found.faults.size > 0);
    }
}

static const char blank_cubin[400] = "\177ELF";

TEST(a_cut_cubin_does_not_hide_the_next_container)
{
    const test_entry cubin = {blank_cubin, sizeof blank_cubin, GP_FATBIN_KIND_CUBIN};
    for (size_t missing = 1; missing < 64; missing++) {
        gp_buffer_truncate(&input, 0);
        ADD_CONTAINER(&input, cubin);
        gp_buffer_truncate(&input, input.size - missing);
        ADD_CONTAINER(&input, {.text = "next"});
        add_filler(500);
        assert_string_equal(scan(), "1.0=next ");
        assert_contains(gp_buffer_text(&found.faults), "cut short");
    }
}

TEST(a_container_inside_a_cubin_is_only_its_data)
{
    gp_buffer cubin = {0};
    gp_buffer_add(&cubin, blank_cubin, sizeof blank_cubin);
    ADD_CONTAINER(&cubin, {.text = "inner"});
    ADD_CONTAINER(&input, {gp_buffer_text(&cubin), cubin.size, GP_FATBIN_KIND_CUBIN});
    gp_buffer_release(&cubin);
    add_filler(500);
    ADD_CONTAINER(&input, {.text = "next"});
    assert_string_equal(scan(), "0.0=\177ELF 1.0=next ");
    assert_int_equal(found.faults.size, 0);
}

TEST(a_damaged_entry_is_named_and_keeps_its_number)
{
    static const struct {
        gp_fatbin_compression compression;
        uint32_t field;
        uint32_t value;
        const char *fault;
    } cases[] = {
        {GP_FATBIN_ZSTD, TEST_ENTRY_FLAGS_AT, 0x11, "no known compression flag"},
        {GP_FATBIN_ZSTD, TEST_ENTRY_FLAGS_AT, 0xa011, "both LZ4 and zstd"},
        {GP_FATBIN_ZSTD, TEST_ENTRY_COMPRESSED_SIZE_AT, 10, "cut short"},
        {GP_FATBIN_ZSTD, TEST_ENTRY_COMPRESSED_SIZE_AT, 0, "a size of 0"},
        {GP_FATBIN_ZSTD, TEST_ENTRY_DECODED_SIZE_AT, 9, "declares 9 bytes, but its stream holds 4"},
        {GP_FATBIN_ZSTD, TEST_ENTRY_DECODED_SIZE_AT, 3, "declares 3 bytes"},
        {GP_FATBIN_ZSTD, TEST_ENTRY_DECODED_SIZE_AT, MIB, "cannot hold"},
        {GP_FATBIN_ZSTD, 64, 0, "not a zstd frame"},
        {GP_FATBIN_ZSTD, TEST_ENTRY_DECODED_SIZE_AT, (1 << 30) + 1, "limit of 1 GiB"},
        {GP_FATBIN_LZ4, TEST_ENTRY_DECODED_SIZE_AT, 90, "but its stream holds 4"},
        {GP_FATBIN_LZ4, TEST_ENTRY_DECODED_SIZE_AT, MIB, "compressed bytes cannot hold"},
        {GP_FATBIN_STORED, 64, 0, "nothing but NULs"},
        {GP_FATBIN_STORED, 64, 0x00610061, "its byte 1 is a NUL"},
        {GP_FATBIN_STORED, TEST_ENTRY_FLAGS_AT, 0x10011, "protected"},
        {GP_FATBIN_STORED, TEST_ENTRY_FLAGS_AT, 0x1011, "unknown kind or compression"},
    };
    for (size_t i = 0; i < GP_COUNT(cases); i++) {
        gp_buffer_truncate(&input, 0);
        ADD_CONTAINER(&input, {.text = "bad", .compression = cases[i].compression},
                      {.text = "good", .compression = cases[i].compression});
        test_spoil_entry(&input, cases[i].field, cases[i].value);
        assert_string_equal(scan(), "0.1=good ");
        assert_contains(faults(), "16: ");
        assert_contains(faults(), cases[i].fault);
    }
}

TEST(long_padding_is_taken_only_after_whole_lines_and_blocks)
{
    static const char whole[40] = "{ret;}\n";
    static const char broken[40] = "ret;\nld.glo";
    static const char unclosed[40] = "{\n{ret;}\n";
    ADD_CONTAINER(&input, {whole, sizeof whole}, {broken, sizeof broken},
                  {unclosed, sizeof unclosed});
    assert_string_equal(scan(), "0.0={ret;}\n ");
    assert_contains(faults(), "breaks off in an open block after 9 bytes");
    assert_contains(faults(), "breaks off in mid-line after 11 bytes");
}

TEST(a_zstd_frame_need_not_state_its_size)
{
    /* A window of 1 GiB, then one last raw block of three bytes. */
    static const char frame[] = "\x28\xB5\x2F\xFD\x00\xA0\x19\x00\x00ok";
    ADD_CONTAINER(&input, {frame, sizeof frame, .more_flags = 0x8000});
    test_spoil_entry(&input, TEST_ENTRY_COMPRESSED_SIZE_AT, sizeof frame);
    for (uint32_t declared = 2; declared <= 4; declared++) {
        test_spoil_entry(&input, TEST_ENTRY_DECODED_SIZE_AT, declared);
        assert_string_equal(scan(), declared == 3 ? "0.0=ok " : "");
    }
}

TEST(bad_options_do_not_cost_the_module)
{
    ADD_CONTAINER(&input, {.text = "text"});
    test_spoil_entry(&input, TEST_ENTRY_OPTIONS_AT, 0xfffffffc);
    assert_string_equal(scan(), "0.0=text ");
    assert_contains(faults(), "options descriptor lies outside");
}

TEST(a_newer_entry_version_is_refused_by_name)
{
    ADD_CONTAINER(&input, {.text = "text"});
    input.data[TEST_CONTAINER_HEADER_SIZE + TEST_ENTRY_VERSION_AT] = 2;
    assert_string_equal(scan(), "");
    assert_contains(faults(), "version 0x0102");
}

/* The decoder's memory then still holds an earlier module, which must not show through. */
TEST(an_lz4_match_at_offset_zero_is_refused)
{
    const char *text =
        "\177ELFxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"
        "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx, and an end that is not a repetition";
    const size_t offset_at = 16 + 64 + 1 + 5; /* after the token and five literals */
    for (int kind = GP_FATBIN_KIND_PTX; kind <= GP_FATBIN_KIND_CUBIN; kind++) {
        gp_buffer_truncate(&input, 0);
        ADD_CONTAINER(&input, {.text = text, .kind = kind, .compression = GP_FATBIN_LZ4});
        assert_contains(scan(), text);
        assert_int_equal(input.data[offset_at], 1);
        input.data[offset_at] = 0;
        assert_string_equal(scan(), "");
        assert_contains(faults(), kind == GP_FATBIN_KIND_PTX ? "is a NUL" : "at offset 0");
    }
}

TEST(a_cubin_must_be_an_elf_file)
{
    ADD_CONTAINER(&input, {.text = "text", .kind = GP_FATBIN_KIND_CUBIN});
    assert_string_equal(scan(), "");
    assert_contains(faults(), "not an ELF file");
}

TEST(a_file_that_shrinks_is_an_error)
{
    ADD_CONTAINER(&input, {.text = "text"});
    add_filler(2 * MIB);
    const char *path = test_path("shrinking");
    assert_ok(gp_file_write(path, input.data, input.size, &test_error));
    assert_ok(found.file = gp_fatbin_open(path, &test_error));

    assert_int_equal(truncate(path, MIB), 0);
    assert_fails_with(gp_fatbin_scan(found.file, 2, &visitor, &test_error), "shrank");
    assert_int_equal(truncate(path, 82), 0);
    gp_fatbin_module module;
    assert_fails_with(
        gp_fatbin_decode(found.decoder, found.file, &found.last_entry, &module, &test_error),
        "shrank");
}

TEST(offsets_past_4_gib_are_kept)
{
    const uint64_t size = UINT64_C(5) << 30;
    ADD_CONTAINER(&input, {.text = "skipped", .kind = 0x40});
    uint64_t sizes[] = {size, size - 64};
    memcpy(input.data + 8, &sizes[0], 8);
    memcpy(input.data + 16 + 8, &sizes[1], 8);
    const char *path = test_path("sparse");
    assert_ok(gp_file_write(path, input.data, input.size, &test_error));
    assert_int_equal(truncate(path, (off_t)(16 + size)), 0);

    gp_buffer_truncate(&input, 0);
    ADD_CONTAINER(&input, {.text = "far"});
    FILE *appended = fopen(path, "ab");
    assert_int_equal(fwrite(input.data, input.size, 1, appended), 1);
    fclose(appended);
    assert_ok(found.file = gp_fatbin_open(path, &test_error));
    assert_ok(gp_fatbin_scan(found.file, 1, &visitor, &test_error));
    assert_string_equal(gp_buffer_text(&found.modules), "1.0=far ");
    assert_int_equal(found.last_entry.offset, 16 + size + 16);
}

#define FATBIN_TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FATBIN_TEST(both_searches_find_a_signature_at_every_position),
        FATBIN_TEST(containers_are_found_across_the_seams_of_reads_and_threads),
        FATBIN_TEST(an_entry_is_described),
        FATBIN_TEST(a_long_source_name_is_cut),
        FATBIN_TEST(large_modules_decode_in_every_compression),
        FATBIN_TEST(a_container_inside_a_payload_is_not_counted),
        FATBIN_TEST(a_cut_file_keeps_its_whole_entries),
        FATBIN_TEST(a_cut_container_does_not_hide_the_next),
        FATBIN_TEST(a_cut_cubin_does_not_hide_the_next_container),
        FATBIN_TEST(a_container_inside_a_cubin_is_only_its_data),
        FATBIN_TEST(a_damaged_entry_is_named_and_keeps_its_number),
        FATBIN_TEST(long_padding_is_taken_only_after_whole_lines_and_blocks),
        FATBIN_TEST(a_zstd_frame_need_not_state_its_size),
        FATBIN_TEST(bad_options_do_not_cost_the_module),
        FATBIN_TEST(a_newer_entry_version_is_refused_by_name),
        FATBIN_TEST(an_lz4_match_at_offset_zero_is_refused),
        FATBIN_TEST(a_cubin_must_be_an_elf_file),
        FATBIN_TEST(a_file_that_shrinks_is_an_error),
        FATBIN_TEST(offsets_past_4_gib_are_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
