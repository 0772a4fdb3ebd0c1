#include "testing.h"

#include <gpuprobe/cache.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "cache/lookup.h"
#include "cache/scalar.h"
#include "cache/update.h"

#define SAMPLE "tests/data/tuning/cache.yml"

static bool parse(gp_store *store, const char *text)
{
    gp_store_init(store, test_arena);
    gp_bytes bytes = {(const uint8_t *)text, strlen(text)};
    return gp_store_parse(store, "c.yml", bytes, &test_error);
}

static gp_typed_scalar resolve(const char *text)
{
    gp_bytes bytes = {(const uint8_t *)text, strlen(text)};
    const gp_yaml_node *node = gp_yaml_parse(test_arena, "scalar", bytes, &test_error);
    assert_ok(node);
    return gp_scalar_resolve(node);
}

TEST(integers_are_those_of_yaml_1_1)
{
    static const struct {
        const char *text;
        int64_t value;
    } cases[] = {{"0", 0},     {"-12", -12},     {"010", 8},
                 {"0x1F", 31}, {"0b101", 5},     {"1_000", 1000},
                 {"1:30", 90}, {"!!int '7'", 7}, {"-9223372036854775808", INT64_MIN}};
    for (size_t i = 0; i < GP_COUNT(cases); i++) {
        assert_int_equal(resolve(cases[i].text).kind, GP_SCALAR_IS_INTEGER);
        assert_int_equal(resolve(cases[i].text).integer, cases[i].value);
    }
}

TEST(floats_are_those_of_yaml_1_1)
{
    static const struct {
        const char *text;
        double value;
    } cases[] = {{"1.0e-05", 1e-5},     {"-2.", -2},
                 {".5", 0.5},           {"1_0.5", 10.5},
                 {"1:30.5", 90.5},      {"-.inf", -INFINITY},
                 {"!!float 1e3", 1000}, {"9223372036854775808", 0x1p63}};
    for (size_t i = 0; i < GP_COUNT(cases); i++) {
        assert_int_equal(resolve(cases[i].text).kind, GP_SCALAR_IS_FLOAT);
        assert_true(resolve(cases[i].text).real == cases[i].value);
    }
    assert_true(isnan(resolve(".NaN").real));
}

TEST(what_only_looks_typed_is_a_string)
{
    static const char *const texts[] = {"1e-5", "1.0e5",   "'on'",  "'010'",  "08",
                                        "y",    "tRUE",    "0o7",   "1:60",   "-.5",
                                        "_1",   "!!str 1", "0x0x8", "7.e-10_"};
    for (size_t i = 0; i < GP_COUNT(texts); i++)
        assert_int_equal(resolve(texts[i]).kind, GP_SCALAR_IS_STRING);
    assert_int_equal(resolve("on").kind, GP_SCALAR_IS_BOOLEAN);
    assert_int_equal(resolve("~").kind, GP_SCALAR_IS_NULL);
}

TEST(a_tuned_value_keeps_its_spelling)
{
    static const char *const typed[] = {"16", "-3", "0", "0.5", "true"};
    static const char *const quoted[] = {"010", "0x10", "on", "1e-5", "1:30", "null", "2024-01-02"};
    for (size_t i = 0; i < GP_COUNT(typed); i++)
        assert_true(gp_scalar_from_choice(typed[i]).plain);
    for (size_t i = 0; i < GP_COUNT(quoted); i++)
        assert_false(gp_scalar_from_choice(quoted[i]).plain);
}

TEST(other_layouts_are_named)
{
    gp_store store;
    assert_fails_with(parse(&store, "best_configs: {}"), "older CutoTune layout (best_configs)");
    assert_fails_with(parse(&store, "f: {k: [{config: {}, time: 1}]}"), "older CutoTune layout");
    assert_fails_with(parse(&store, "f: {k: {config: {A: 1}, time: 1}}"), "older CutoTune layout");
    assert_fails_with(parse(&store, "- f"), "c.yml:1:1: not a tuning cache");
    assert_fails_with(parse(&store, "f:\n  k: 3"), "c.yml:2:6: not a tuning cache");
    assert_ok(parse(&store, "f: {k: {config: 2, time: 1}}"));
    assert_ok(parse(&store, "# nothing yet\n"));
    assert_int_equal(store.function_count, 0);
}

TEST(the_sample_is_written_back_byte_for_byte)
{
    gp_store store;
    gp_buffer text = {0};
    assert_ok(gp_store_read(test_arena, SAMPLE, &store, &test_error));
    assert_ok(gp_store_format(&store, &text, &test_error));
    assert_string_equal(gp_buffer_finish(&text, test_arena),
                        gp_file_read_text(test_arena, SAMPLE, 4096, &test_error));
}

TEST(version_1_of_the_provenance_is_read)
{
    gp_store store;
    assert_ok(gp_store_read(test_arena, SAMPLE, &store, &test_error));
    const gp_provenance *tuned = gp_store_find(&store, "bench.py", "'n = 1024'")->provenance;
    assert_true(tuned->cost == 1.5 && tuned->low == 1.25 && tuned->high == 1.75);
    assert_string_equal(tuned->fingerprint.job, "00000000000000bb");
    assert_int_equal(tuned->evaluations, 4);

    const char newer[] = "{\"gpuprobe_cache_meta\": 2}";
    gp_bytes bytes = {(const uint8_t *)newer, strlen(newer)};
    assert_fails_with(gp_provenance_parse(&store, bytes, &test_error), "version 2 is newer");
}

TEST(provenance_does_not_follow_an_edited_entry)
{
    gp_store store;
    assert_ok(parse(&store, "bench.py: {\"'n = 1024'\": {MODE: fast, TILE: 64}}"));
    assert_ok(gp_provenance_load(&store, SAMPLE, &test_error));
    assert_null(gp_store_find(&store, "bench.py", "'n = 1024'")->provenance);
}

static bool is_taken(gp_provenance held, gp_provenance offered)
{
    gp_store store;
    bool taken = false;
    assert_ok(parse(&store, "f: {k: {A: 1}}"));
    gp_store_entry entry = *gp_store_find(&store, "f", "k");
    gp_store_find(&store, "f", "k")->provenance = &held;
    entry.provenance = &offered;
    assert_ok(gp_store_offer(&store, store.functions[0].name, &entry, &taken, &test_error));
    return taken;
}

TEST(the_faster_result_wins_a_merge_unless_it_is_stale)
{
    gp_provenance fast = {{"a", "j", "d"}, .baseline = "r", .cost = 1, .date = 1};
    gp_provenance slow = {{"a", "j", "d"}, .baseline = "r", .cost = 2, .date = 2};
    gp_provenance rewritten = {{"b", "j", "d"}, .baseline = "r", .cost = 3, .date = 3};
    gp_provenance rejudged = {{"a", "j", "d"}, .baseline = "s", .cost = 3, .date = 3};
    assert_true(is_taken(slow, fast));
    assert_false(is_taken(fast, slow));
    assert_true(is_taken(fast, rewritten));
    assert_false(is_taken(rewritten, fast));
    assert_true(is_taken(fast, rejudged));
}

static gp_typed_scalar read_quoted(const char *text)
{
    return gp_scalar_resolve_leniently(&(gp_yaml_node){.kind = GP_YAML_SCALAR, .text = text});
}

TEST(a_quoted_number_is_read_where_it_is_beyond_doubt)
{
    assert_int_equal(read_quoted("-32").integer, -32);
    assert_true(read_quoted("0.5").real == 0.5 && read_quoted("2.5e3").real == 2500);
    const char *const strings[] = {"010", "0x10", "1:30", "1e", "1e+", "e5", "1e5x", "on", ""};
    for (size_t i = 0; i < GP_COUNT(strings); i++)
        assert_int_equal(read_quoted(strings[i]).kind, GP_SCALAR_IS_STRING);
}

static void assert_key(const char *device, const gp_cache_size *sizes, size_t count,
                       const char *expected)
{
    char *key = gp_cache_make_key(device, sizes, count);
    assert_string_equal(key, expected);
    free(key);
}

TEST(keys_are_written_as_python_would)
{
    gp_cache_size sizes[] = {{"n", 4}, {"k", -1}};
    assert_key("GPU, 2", sizes, 2, "'device = GPU, 2', 'k = -1', 'n = 4'");
    assert_key("it's", NULL, 0, "\"device = it's\"");
    assert_key("'\"\\", NULL, 0, "'device = \\'\"\\\\'");
    assert_key(NULL, NULL, 0, "");
}

static const char *nearest(const gp_store *store, const char *key)
{
    const gp_store_entry *entry = gp_key_find_nearest(store, "f", key, &test_error);
    return entry ? entry->config->items[0]->text : NULL;
}

TEST(the_nearest_size_is_by_ratio_on_the_same_device)
{
    gp_store store;
    assert_ok(parse(&store, "f:\n"
                            "  \"'device = 3080', 'n = 100'\": {is: small}\n"
                            "  \"'device = 3080', 'n = 10000'\": {is: large}\n"
                            "  \"'device = A, B', 'n = 2000'\": {is: other}\n"));
    assert_string_equal(nearest(&store, "'device = 3080', 'n = 2000'"), "large");
    assert_string_equal(nearest(&store, "n=900,device=3080"), "small");
    assert_string_equal(nearest(&store, "'device = A, B', 'n = 0'"), "other");
    assert_fails_with(nearest(&store, "'device = 3090', 'n = 100'"), "no entry differs");
    assert_fails_with(nearest(&store, "'device = 3080', 'm = 100'"), "no entry differs");
    assert_fails_with(nearest(&store, "n=100"), "the entries differ in 'device'");
}

TEST(applications_get_typed_values)
{
    gp_cache *cache = gp_cache_open(SAMPLE, &test_error);
    assert_ok(cache);
    const gp_cache_config *config =
        gp_cache_find_nearest(cache, "kernels/scale.py->forward", "\"layout = 'row'\"");
    assert_int_equal(gp_cache_integer(config, "BLOCK", -1), 128);
    assert_int_equal(gp_cache_integer(config, "split", -1), 1);
    assert_int_equal(gp_cache_integer(config, "mask", -1), -1);
    assert_true(gp_cache_number(config, "epsilon", 0) == 1e-5);
    assert_true(gp_cache_number(config, "BLOCK", 0) == 128);
    assert_true(gp_cache_number(config, "text", 7) == 1e-5);
    assert_true(gp_cache_number(config, "label", 7) == 7);
    assert_string_equal(gp_cache_text(config, "label", NULL), "on");
    assert_null(gp_cache_text(config, "spare", NULL));
    assert_string_equal(gp_cache_name(config, 1), "backend");
    assert_null(gp_cache_name(config, 8));
    assert_int_equal(gp_cache_integer(gp_cache_find(cache, "bench.py", "n = 1024"), "TILE", 9), 9);
    gp_cache_close(cache);
}

static bool finds_with_setting(const char *setting)
{
    setenv("LOAD_CUTOTUNE_CACHE", setting, 1);
    gp_cache *cache = gp_cache_open(SAMPLE, &test_error);
    unsetenv("LOAD_CUTOTUNE_CACHE");
    assert_ok(cache);
    bool found = gp_cache_find(cache, "bench.py", "'n = 1024'") != NULL;
    gp_cache_close(cache);
    return found;
}

TEST(only_1_and_true_load_the_cache)
{
    assert_true(finds_with_setting("1") && finds_with_setting("TRUE"));
    assert_false(finds_with_setting("0") || finds_with_setting("yes") || finds_with_setting(""));
}

TEST(an_absent_file_is_empty_and_a_damaged_one_is_an_error)
{
    gp_cache *cache = gp_cache_open(test_path("absent.yml"), NULL);
    assert_non_null(cache);
    assert_null(gp_cache_find(cache, "f", ""));
    gp_cache_close(cache);
    assert_fails_with(gp_cache_open("tests/data/tuning/scale.yaml", &test_error), "not a tuning");
}

int main(void)
{
    unsetenv("LOAD_CUTOTUNE_CACHE");
    const struct CMUnitTest tests[] = {
        ARENA_TEST(integers_are_those_of_yaml_1_1),
        ARENA_TEST(floats_are_those_of_yaml_1_1),
        ARENA_TEST(what_only_looks_typed_is_a_string),
        ARENA_TEST(a_tuned_value_keeps_its_spelling),
        ARENA_TEST(other_layouts_are_named),
        ARENA_TEST(the_sample_is_written_back_byte_for_byte),
        ARENA_TEST(a_quoted_number_is_read_where_it_is_beyond_doubt),
        ARENA_TEST(version_1_of_the_provenance_is_read),
        ARENA_TEST(provenance_does_not_follow_an_edited_entry),
        ARENA_TEST(the_faster_result_wins_a_merge_unless_it_is_stale),
        ARENA_TEST(keys_are_written_as_python_would),
        ARENA_TEST(the_nearest_size_is_by_ratio_on_the_same_device),
        ARENA_TEST(applications_get_typed_values),
        ARENA_TEST(only_1_and_true_load_the_cache),
        ARENA_TEST(an_absent_file_is_empty_and_a_damaged_one_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
