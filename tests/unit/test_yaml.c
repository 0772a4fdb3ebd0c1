#include "testing.h"

#include <string.h>

#include "syntax/yaml_writer.h"

static const gp_yaml_node *parse(const char *text)
{
    gp_bytes bytes = {(const uint8_t *)text, strlen(text)};
    return gp_yaml_parse(test_arena, "a.yaml", bytes, &test_error);
}

TEST(nodes_know_their_place_and_style)
{
    const gp_yaml_node *root = parse("a: 1\nb:\n  - '2'\n  - ~\n");
    assert_ok(root);
    const gp_yaml_node *list = gp_yaml_find(root, "b");
    assert_true(gp_yaml_find(root, "a")->plain);
    assert_false(list->items[0]->plain);
    assert_int_equal(list->items[0]->line, 3);
    assert_int_equal(list->items[0]->column, 5);
    assert_true(gp_yaml_is_null(list->items[1]));
    assert_true(gp_yaml_is_null(parse("# nothing\n")));
}

TEST(own_keys_win_over_merged_ones_and_earlier_over_later)
{
    const gp_yaml_node *root =
        parse("- &p {a: 1, b: 1}\n- &q {b: 2, c: 2}\n- {<<: [*p, *q], a: 3}");
    assert_ok(root);
    const gp_yaml_node *merged = root->items[2];
    assert_int_equal(merged->count, 3);
    assert_string_equal(gp_yaml_find(merged, "a")->text, "3");
    assert_string_equal(gp_yaml_find(merged, "b")->text, "1");
    assert_string_equal(gp_yaml_find(merged, "c")->text, "2");
}

TEST(faults_name_their_place)
{
    assert_fails_with(parse("a: 1\nb: 2\na: 3\n"), "a.yaml:3:1: the key 'a' is already on line 1");
    assert_fails_with(parse("a: [1, 2\nb: 2\n"), "a.yaml:2:2: bad YAML");
    assert_fails_with(parse("a: 1\nb: \xff\n"), "a.yaml:2:4: bad YAML");
    assert_fails_with(parse("a: &x [*x]"), "no anchor '&x'");
    assert_fails_with(parse("a: 1\n---\nb: 2\n"), "a.yaml:3:1: a second YAML document");
    assert_fails_with(parse("{[1]: 2}"), "a key must be");
    assert_fails_with(
        parse("a: 1\nb:x\nc: 3"),
        "could not find expected ':' while scanning a simple key that starts on line 2");
    assert_fails_with(parse("<<: 1"), "merges a mapping");
}

TEST(unknown_keys_get_the_nearest_known_one)
{
    static const char *const known[] = {"shader", "groups", NULL};
    assert_fails_with(gp_yaml_check_keys(parse("gruops: 1"), "a job", known, &test_error),
                      "a.yaml:1:1: unknown key 'gruops' in a job; did you mean 'groups'?");
    assert_fails_with(gp_yaml_check_keys(parse("x: 1"), "a job", known, &test_error),
                      "which takes shader, groups");
    assert_fails_with(gp_yaml_check_keys(parse("{groups:4}"), "a job", known, &test_error),
                      "unknown key 'groups:4' in a job; YAML needs a space after the colon");
}

TEST(a_tab_that_indents_is_named)
{
    assert_fails_with(parse("a:\n\t- b: 1\n\t\tc: 2\n"), "a.yaml:2:1: a tab indents");
    assert_fails_with(parse("a: 1\n\tb: 2\n"), "a.yaml:2:1: a tab indents");
    assert_fails_with(parse("a: 1\nb:\u00a02\nc: 3\n"), "a.yaml:2:2: a no-break space");
    assert_fails_with(parse("a: [\nb: }\n# c:\u00a0\n"), "bad YAML");
    assert_fails_with(parse("a:\t1\nb: @\n"), "a.yaml:2:4: bad YAML");
    assert_fails_with(parse("a:\n  b:\n\tc: 1\n"), "a.yaml:3:1: a tab indents");
}

TEST(depth_and_alias_expansion_are_limited)
{
    gp_buffer text = {0};
    gp_buffer_add_text(&text, "- &a0 x\n");
    for (int i = 1; i < 40; i++)
        gp_buffer_printf(&text, "- &a%d [*a%d, *a%d]\n", i, i - 1, i - 1);
    assert_fails_with(parse(gp_buffer_finish(&text, test_arena)), "with aliases expanded");

    gp_buffer_add_text(&text, "- &a0 x\n");
    for (int i = 1; i < 100; i++)
        gp_buffer_printf(&text, "- &a%d [*a%d]\n", i, i - 1);
    assert_fails_with(parse(gp_buffer_finish(&text, test_arena)), "levels deep");

    for (int i = 0; i < 100000; i++)
        gp_buffer_add_char(&text, '[');
    assert_fails_with(parse(gp_buffer_finish(&text, test_arena)), "levels deep");
}

TEST(written_scalars_keep_their_types)
{
    gp_buffer out = {0};
    gp_yaml_writer writer;
    gp_yaml_writer_start(&writer, &out);
    gp_yaml_begin_sequence(&writer, GP_YAML_BLOCK);
    gp_yaml_write_string(&writer, "on");
    gp_yaml_write_string(&writer, "a: b");
    gp_yaml_write_string(&writer, "word");
    gp_yaml_write_integer(&writer, -5);
    gp_yaml_write_node(&writer, parse("{a: '010', b: [1e-5], c: , d: !!str 1}"));
    gp_yaml_end_sequence(&writer);
    assert_ok(gp_yaml_writer_finish(&writer, &test_error));
    assert_string_equal(gp_buffer_finish(&out, test_arena),
                        "- 'on'\n- 'a: b'\n- word\n- -5\n"
                        "- a: '010'\n  b:\n  - 1e-5\n  c: null\n  d: !!str 1\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(nodes_know_their_place_and_style),
        ARENA_TEST(own_keys_win_over_merged_ones_and_earlier_over_later),
        ARENA_TEST(faults_name_their_place),
        ARENA_TEST(unknown_keys_get_the_nearest_known_one),
        ARENA_TEST(a_tab_that_indents_is_named),
        ARENA_TEST(depth_and_alias_expansion_are_limited),
        ARENA_TEST(written_scalars_keep_their_types),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
