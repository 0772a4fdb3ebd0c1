#include <string.h>

#include <xxhash.h>

#include "base/cursor.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/path.h"
#include "base/pool.h"
#include "base/text.h"
#include "base/words.h"
#include "testing.h"

#define BYTES(literal) ((gp_bytes){(const uint8_t *)(literal), sizeof(literal) - 1})

/* Stored hashes must not depend on the processor. */
TEST(hashes_are_those_of_xxh3_at_every_length)
{
    uint8_t bytes[3000];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)(i * i >> 3);
    for (size_t size = 0; size < sizeof bytes; size++)
        assert_true(gp_hash(bytes + 1, size, size % 2) ==
                    XXH3_64bits_withSeed(bytes + 1, size, size % 2));
}

TEST(pushed_arrays_keep_their_elements)
{
    size_t *squares = NULL;
    size_t count = 0;
    for (size_t i = 0; i < 5000; i++)
        *GP_PUSH(test_arena, squares, count) = i * i;
    assert_int_equal(count, 5000);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(squares[i], i * i);
    count = 3;
    assert_int_equal(*GP_PUSH(test_arena, squares, count), 0);
}

TEST(unshared_arrays_grow_side_by_side)
{
    size_t *squares = NULL, *cubes = NULL;
    size_t square_count = 0, cube_count = 0;
    for (size_t i = 0; i < 50000; i++) {
        size_t *square = GP_PUSH_UNSHARED(test_arena, squares, square_count);
        assert_int_equal(*square, 0);
        *square = i * i;
        *GP_PUSH_UNSHARED(test_arena, cubes, cube_count) = i * i * i;
    }
    for (size_t i = 0; i < 50000; i++)
        assert_int_equal(squares[i] * i, cubes[i]);
    assert_int_equal(cubes[49999], (size_t)49999 * 49999 * 49999);
}

TEST(a_large_buffer_moves_into_the_arena)
{
    gp_buffer buffer = {0};
    gp_buffer_printf(&buffer, "%100000s", "end");
    const char *text = gp_buffer_finish(&buffer, test_arena);
    assert_null(buffer.data);
    assert_string_equal(text + 99996, " end");
}

TEST(impossible_sizes_are_refused)
{
    assert_null(gp_arena_alloc(test_arena, SIZE_MAX / 2, 4));
    gp_buffer buffer = {0};
    assert_null(gp_buffer_extend(&buffer, SIZE_MAX));
    gp_buffer_add_text(&buffer, "later");
    assert_int_equal(buffer.size, 0);
    assert_fails_with(gp_buffer_check(&buffer, &test_error), "out of memory");
    assert_null(gp_buffer_finish(&buffer, test_arena));
}

TEST(a_cursor_reads_what_a_buffer_wrote_and_no_more)
{
    gp_buffer buffer = {0};
    gp_buffer_add_u32(&buffer, 0x04030201);
    gp_buffer_add_u64(&buffer, UINT64_MAX - 1);
    gp_cursor cursor = {gp_buffer_bytes(&buffer)};
    assert_int_equal(gp_cursor_u8(&cursor), 1);
    assert_int_equal(gp_cursor_u16(&cursor), 0x0302);
    assert_int_equal(gp_cursor_u8(&cursor), 4);
    assert_true(gp_cursor_u64(&cursor) == UINT64_MAX - 1);
    assert_false(cursor.overrun);
    assert_int_equal(gp_cursor_u32(&cursor), 0);
    assert_true(cursor.overrun);
    gp_buffer_release(&buffer);
}

TEST(a_map_finds_only_what_was_inserted)
{
    gp_map map = {.arena = test_arena};
    bool added;
    for (uint32_t key = 0; key < 2000; key += 2) {
        *gp_map_insert(&map, &key, sizeof key, &added) = key + 1;
        assert_true(added);
    }
    for (uint32_t key = 0; key < 2000; key++) {
        const uint64_t *value = gp_map_find(&map, &key, sizeof key);
        assert_int_equal(value ? *value : 0, key % 2 == 0 ? key + 1 : 0);
    }
    assert_int_equal(*gp_map_insert(&map, &(uint32_t){8}, sizeof(uint32_t), &added), 9);
    assert_false(added);
}

TEST(every_encoding_gives_the_same_text)
{
    const gp_bytes forms[] = {
        BYTES("a\xc3\xa9\n\xf0\x9f\x98\x80"),
        BYTES("\xef\xbb\xbf"
              "a\xc3\xa9\r\n\xf0\x9f\x98\x80"),
        BYTES("a\xc3\xa9\r\xf0\x9f\x98\x80"),
        BYTES("\xff\xfe"
              "a\0\xe9\0\r\0\n\0\x3d\xd8\x00\xde"),
        BYTES("\xfe\xff\0a\0\xe9\0\n\xd8\x3d\xde\x00"),
    };
    for (size_t i = 0; i < GP_COUNT(forms); i++) {
        const char *text = gp_text_decode(test_arena, forms[i], &test_error);
        assert_ok(text);
        assert_string_equal(text, "a\xc3\xa9\n\xf0\x9f\x98\x80");
    }
    assert_fails_with(gp_text_decode(test_arena, BYTES("ab\nc\0"), &test_error), "line 2");
    assert_fails_with(gp_text_decode(test_arena,
                                     BYTES("\xff\xfe"
                                           "a\0b"),
                                     &test_error),
                      "UTF-16");
    assert_fails_with(gp_text_decode(test_arena, BYTES("\xff\xfez\0\x3d\xd8"), &test_error),
                      "byte 2");
    assert_fails_with(gp_text_decode(test_arena, BYTES("a\0\xe9\0"), &test_error),
                      "UTF-16 with a byte-order mark");
}

TEST(errors_hold_no_control_characters)
{
    gp_fail(&test_error, GP_ERROR_INPUT, "bad '%s'", "\033[2J\xc2\x9b\xff\xc3\xa9\n");
    gp_error_prefix(&test_error, "%s:%d", "file", 3);
    assert_string_equal(test_error.message, "file:3: bad '?[2J???\xc3\xa9?'");
    assert_int_equal(test_error.code, GP_ERROR_INPUT);
}

TEST(a_word_is_unquoted_and_the_rest_is_left_alone)
{
    const char *text = "A='b c'\\ \"\\$d\"\ts/x/&/;>|$(id)~* \\\n '' it's | x";
    assert_string_equal(gp_words_take(test_arena, &text, &test_error), "A=b c $d");
    assert_string_equal(gp_words_take(test_arena, &text, &test_error), "s/x/&/;>|$(id)~*");
    assert_string_equal(gp_words_take(test_arena, &text, &test_error), "");
    assert_string_equal(text, "it's | x");
    assert_fails_with(gp_words_take(test_arena, &text, &test_error), "never closed");
}

TEST(empty_quotes_are_a_word_only_by_themselves)
{
    const char *expected[] = {"a", "'b", "", "c"};
    gp_texts words;
    assert_ok(gp_words_split(test_arena, "\"\"a ''\\''b' ''\"\" c''", &words, &test_error));
    assert_int_equal(words.count, GP_COUNT(expected));
    for (size_t i = 0; i < words.count; i++)
        assert_string_equal(words.items[i], expected[i]);
}

TEST(shell_words_are_quoted_where_needed)
{
    const char *words[] = {"a/b-1.spv", "", "it's $(x)"};
    gp_buffer line = {0};
    for (size_t i = 0; i < GP_COUNT(words); i++) {
        gp_text_add_shell_word(&line, words[i]);
        gp_buffer_add_char(&line, ' ');
    }
    assert_string_equal(gp_buffer_finish(&line, test_arena), "a/b-1.spv '' 'it'\\''s $(x)' ");
}

TEST(numbers_and_durations_are_read_whole)
{
    int64_t integer;
    assert_true(gp_text_to_integer("010", &integer) && integer == 10);
    assert_true(gp_text_to_integer("-0x10", &integer) && integer == -16);
    assert_false(gp_text_to_integer("9223372036854775808", &integer));
    assert_false(gp_text_to_integer("1x", &integer));
    double seconds;
    assert_true(gp_text_to_duration("500ms", &seconds) && seconds == 0.5);
    assert_true(gp_text_to_duration("1.5m", &seconds) && seconds == 90);
    assert_false(gp_text_to_duration("nan", &seconds));
    assert_false(gp_text_to_duration("5 weeks", &seconds));
}

TEST(paths_split_and_join)
{
    assert_string_equal(gp_path_with_extension(test_arena, "a.b/c", ".md"), "a.b/c.md");
    assert_string_equal(gp_path_with_extension(test_arena, "c.x.spv", ".md"), "c.x.md");
    assert_true(gp_path_has_extension("JOB.YAML", ".yaml"));
    assert_string_equal(gp_path_directory(test_arena, "/c"), "/");
    assert_string_equal(gp_path_directory(test_arena, "c"), ".");
    assert_string_equal(gp_path_join(test_arena, "a/", "b"), "a/b");
    assert_string_equal(gp_path_join(test_arena, "a", "/b"), "/b");
}

static void count_visit(void *visits, size_t item, size_t thread)
{
    ((int *)visits)[item] += thread < 3 ? 1 : 100;
}

TEST(a_pool_runs_each_item_once_in_every_round)
{
    int visits[500] = {0};
    gp_pool *pool = gp_pool_create(3, &test_error);
    assert_ok(pool);
    for (int round = 0; round < 20; round++)
        gp_pool_run(pool, GP_COUNT(visits), count_visit, visits);
    gp_pool_destroy(pool);
    for (size_t i = 0; i < GP_COUNT(visits); i++)
        assert_int_equal(visits[i], 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(pushed_arrays_keep_their_elements),
        ARENA_TEST(unshared_arrays_grow_side_by_side),
        ARENA_TEST(a_large_buffer_moves_into_the_arena),
        ARENA_TEST(impossible_sizes_are_refused),
        ARENA_TEST(a_cursor_reads_what_a_buffer_wrote_and_no_more),
        ARENA_TEST(a_map_finds_only_what_was_inserted),
        ARENA_TEST(every_encoding_gives_the_same_text),
        ARENA_TEST(errors_hold_no_control_characters),
        ARENA_TEST(a_word_is_unquoted_and_the_rest_is_left_alone),
        ARENA_TEST(empty_quotes_are_a_word_only_by_themselves),
        ARENA_TEST(shell_words_are_quoted_where_needed),
        ARENA_TEST(numbers_and_durations_are_read_whole),
        ARENA_TEST(paths_split_and_join),
        ARENA_TEST(hashes_are_those_of_xxh3_at_every_length),
        ARENA_TEST(a_pool_runs_each_item_once_in_every_round),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
