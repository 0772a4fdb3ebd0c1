#include "testing.h"

#include <math.h>

#include "job/space.h"
#include "tune/bench/bench.h"
#include "tune/bench/kinds.h"
#include "tune/search/picker.h"

static gp_space space;

static void start_space(void)
{
    static const gp_cache_size sizes[] = {{"n", 12}};
    gp_space_init(&space, test_arena, sizes, 1);
}

static bool add_axis(const char *name, const char *list)
{
    gp_axis *axis = gp_space_add_axis(&space, name, &test_error);
    return axis && gp_space_add_values(&space, axis, list, &test_error);
}

static void add_axes(size_t count, const char *list)
{
    start_space();
    for (size_t i = 0; i < count; i++)
        assert_ok(add_axis(gp_arena_printf(test_arena, "p%zu", i), list));
}

static const char *walk_all(void)
{
    gp_buffer text = {0};
    for (gp_walk walk = {0}; gp_walk_next(&walk, &space, UINT64_MAX) == GP_WALK_FOUND;) {
        gp_point_describe(&space, &walk.point, &text);
        gp_buffer_add_char(&text, ';');
    }
    return gp_buffer_finish(&text, test_arena);
}

static int64_t value_of(const gp_point *point, size_t axis)
{
    return gp_point_choice(&space, point, axis)->integer;
}

TEST(lists_hold_words_and_ranges)
{
    add_axes(1, "../a, (1,2),x\\,y,1..2,8..20:8,3..27:x3,1,010");
    assert_string_equal(walk_all(),
                        "p0=../a;p0=(1,2);p0=x,y;p0=1;p0=2;p0=8;p0=16;p0=3;p0=9;p0=27;p0=010;");
    assert_fails_with(add_axis("a", "8..1"), "not a rising range");
    assert_fails_with(add_axis("b", "0..8:x2"), "not a rising range");
    assert_fails_with(add_axis("c", "1,,2"), "empty");
    assert_fails_with(add_axis("d", "1..9999999999"), "limit of 65536 values");
    assert_fails_with(add_axis("e", "a\033b"), "control character");
    assert_fails_with(add_axis("p0", "1"), "named twice");
    assert_fails_with(add_axis("n", "1"), "both a size and a parameter");
    assert_fails_with(gp_space_add_constraint(&space, "p0 > 1", &test_error), "'../a' is not");
}

TEST(a_constraint_that_fails_rules_its_point_out)
{
    add_axes(2, "0,2,5,6");
    assert_ok(gp_space_add_constraint(&space, "n % p0 == 0", &test_error));
    assert_ok(gp_space_add_constraint(&space, "p0 * p1 == n", &test_error));
    assert_string_equal(walk_all(), "p0=2 p1=6;p0=6 p1=2;");
}

TEST(shards_divide_the_space_evenly)
{
    add_axes(3, "1..10");
    space.shard_count = 4;
    size_t counts[4] = {0};
    gp_space whole = space;
    whole.shard_count = 1;
    for (gp_walk walk = {0}; gp_walk_next(&walk, &whole, UINT64_MAX) == GP_WALK_FOUND;)
        for (space.shard = 0; space.shard < 4; space.shard++)
            counts[space.shard] += gp_space_allows(&space, &walk.point);
    assert_int_equal(counts[0] + counts[1] + counts[2] + counts[3], 1000);
    for (size_t i = 0; i < 4; i++)
        assert_in_range(counts[i], 200, 300);
}

typedef double cost_function(const gp_point *point);

/* Returns the lowest cost, and checks that each pick is allowed and new. */
static double search(gp_strategy strategy, size_t budget, cost_function *cost, size_t *picks)
{
    gp_picker *picker = gp_picker_create(test_arena, &space, strategy, 1);
    gp_map seen = {.arena = test_arena};
    double best = INFINITY;
    for (*picks = 0; *picks < budget; ++*picks) {
        gp_point point;
        bool found = false;
        bool is_new = false;
        assert_ok(gp_picker_next(picker, GP_PICKER_PATIENCE, &point, &found, &test_error));
        if (!found)
            break;
        gp_map_insert(&seen, &point, gp_point_size(&space), &is_new);
        assert_true(is_new && gp_space_allows(&space, &point));
        assert_ok(gp_picker_tell(picker, &point, cost(&point), &test_error));
        best = fmin(best, cost(&point));
    }
    return best;
}

/* 0 at one point, and a failure in one corner. */
static double bowl(const gp_point *point)
{
    double sum = 0;
    for (size_t i = 0; i < space.axis_count; i++)
        sum += pow((double)value_of(point, i) - (double)(2 + i * 3 % 7), 2);
    return value_of(point, 0) + value_of(point, 1) > 15 ? INFINITY : sum;
}

static double always_failing(const gp_point *point)
{
    (void)point;
    return INFINITY;
}

TEST(every_strategy_ends_with_the_space)
{
    add_axes(3, "1..7");
    assert_ok(gp_space_add_constraint(&space, "p0 != p1", &test_error));
    for (gp_strategy strategy = 0; strategy <= GP_STRATEGY_RANDOM; strategy++) {
        size_t picks = 0;
        assert_true(search(strategy, SIZE_MAX, bowl, &picks) == 1);
        assert_int_equal(picks, 7 * 6 * 7);
    }
}

TEST(the_model_goes_on_while_everything_fails)
{
    size_t picks = 0;
    add_axes(2, "a,b,c,d,e");
    search(GP_STRATEGY_MODEL, SIZE_MAX, always_failing, &picks);
    assert_int_equal(picks, 25);
}

TEST(the_model_finds_the_optimum_among_ten_thousand)
{
    size_t picks = 0;
    add_axes(4, "1..10");
    assert_true(search(GP_STRATEGY_MODEL, 80, bowl, &picks) == 0);
    assert_true(search(GP_STRATEGY_RANDOM, 80, bowl, &picks) > 0);
}

TEST(the_model_comes_near_the_optimum_among_a_billion)
{
    size_t picks = 0;
    add_axes(9, "1..10");
    assert_ok(gp_space_add_constraint(&space, "p7 + p8 <= n", &test_error));
    assert_true(search(GP_STRATEGY_MODEL, 150, bowl, &picks) <= 3);
    assert_true(search(GP_STRATEGY_RANDOM, 150, bowl, &picks) > 12);
}

TEST(one_allowed_point_in_ten_million_is_no_obstacle)
{
    add_axes(16, "1..10");
    for (int i = 0; i < 14; i += 2)
        assert_ok(gp_space_add_constraint(
            &space, gp_arena_printf(test_arena, "p%d == p%d", i, i + 1), &test_error));
    size_t picks = 0;
    search(GP_STRATEGY_MODEL, 20, bowl, &picks);
    assert_int_equal(picks, 20);
}

TEST(a_vast_space_that_allows_nothing_is_given_up)
{
    add_axes(4, "1..1000");
    assert_ok(gp_space_add_constraint(&space, "p3 < 0", &test_error));
    gp_picker *picker = gp_picker_create(test_arena, &space, GP_STRATEGY_MODEL, 1);
    gp_point point;
    bool found = false;
    assert_fails_with(gp_picker_next(picker, 1000, &point, &found, &test_error),
                      "the constraints allow none of the next 1000 combinations");
}

TEST(the_interval_of_a_median_is_that_of_the_sign_test)
{
    static const size_t cuts[][2] = {{1, 0}, {5, 0}, {8, 0}, {9, 1}, {20, 5}, {100, 39}};
    for (size_t i = 0; i < GP_COUNT(cuts); i++) {
        double samples[100];
        size_t count = cuts[i][0];
        for (size_t j = 0; j < count; j++)
            samples[j] = (double)(count - 1 - j);
        gp_estimate estimate = gp_estimate_of(samples, count);
        assert_true(estimate.median == (double)(count - 1) / 2);
        assert_int_equal(estimate.low, cuts[i][1]);
        assert_int_equal(estimate.high, count - 1 - cuts[i][1]);
    }
}

TEST(a_value_stays_within_its_word)
{
    gp_texts line;
    add_axes(1, "a b; {n}");
    assert_ok(gp_command_line_split(test_arena, " run\\ it -x={p0}{n} '{q} \\' \"\\\"|\" '' \\\n z",
                                    &line, &test_error));
    const char **words = gp_command_line_fill(test_arena, &line, &space, &(gp_point){0});
    static const char *const expected[] = {"run it", "-x=a b; {n}12", "{q} \\", "\"|", "", "z"};
    for (size_t i = 0; i < GP_COUNT(expected); i++)
        assert_string_equal(words[i], expected[i]);
    assert_null(words[GP_COUNT(expected)]);
    assert_ok(gp_command_line_split(test_arena, "$HOME ~ /* `id` \"\\$a $(b)\" '\\$' #c\n", &line,
                                    &test_error));
    const char *unexpanded[] = {"$HOME", "~", "/*", "`id`", "$a $(b)", "\\$", "#c"};
    assert_int_equal(line.count, GP_COUNT(unexpanded));
    for (size_t i = 0; i < line.count; i++)
        assert_string_equal(line.items[i], unexpanded[i]);
    assert_fails_with(gp_command_line_split(test_arena, "a 'b", &line, &test_error),
                      "never closed");
    assert_fails_with(gp_command_line_split(test_arena, "a | b", &line, &test_error), "no shell");
    assert_fails_with(gp_command_line_split(test_arena, "A=1 b", &line, &test_error), "'env'");
    assert_ok(gp_command_line_split(test_arena, "./a=1 b", &line, &test_error));
    assert_fails_with(gp_command_line_split(test_arena, " ", &line, &test_error), "empty");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(lists_hold_words_and_ranges),
        ARENA_TEST(a_constraint_that_fails_rules_its_point_out),
        ARENA_TEST(shards_divide_the_space_evenly),
        ARENA_TEST(every_strategy_ends_with_the_space),
        ARENA_TEST(the_model_goes_on_while_everything_fails),
        ARENA_TEST(the_model_finds_the_optimum_among_ten_thousand),
        ARENA_TEST(the_model_comes_near_the_optimum_among_a_billion),
        ARENA_TEST(one_allowed_point_in_ten_million_is_no_obstacle),
        ARENA_TEST(a_vast_space_that_allows_nothing_is_given_up),
        ARENA_TEST(the_interval_of_a_median_is_that_of_the_sign_test),
        ARENA_TEST(a_value_stays_within_its_word),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
