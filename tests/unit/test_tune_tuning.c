#include "testing.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "tune/report/report.h"
#include "tune/search/tuning.h"

enum {
    VALUES = 6,
};

/* A bench of one parameter, X, whose script says what each measurement gives. */
typedef void script(size_t x, size_t call, gp_measurement *measurement);

static struct {
    gp_bench bench;
    script *play;
    size_t calls[VALUES];
    size_t total_calls;
    gp_random random;
} fake;

static gp_tuning_options options;
static gp_tuning tuning;

/* Takes the place of the library's clock: a measurement takes 10 ms. */
double gp_now(void)
{
    return (double)fake.total_calls / 100;
}

static bool measure(gp_bench *bench, const gp_point *point, const gp_sampling *sampling,
                    gp_measurement *measurement, gp_error *error)
{
    (void)bench;
    (void)sampling;
    (void)error;
    size_t x = point->choice[0];
    measurement->count = 1;
    fake.total_calls++;
    fake.play(x, fake.calls[x]++, measurement);
    return true;
}

static void add_axis(const char *name, const char *list)
{
    gp_axis *axis = gp_space_add_axis(&fake.bench.space, name, &test_error);
    assert_ok(axis && gp_space_add_values(&fake.bench.space, axis, list, &test_error));
}

static void prepare(script *play)
{
    memset(&fake, 0, sizeof fake);
    fake.play = play;
    fake.bench =
        (gp_bench){"f", .fingerprint = {"s", "j", "d"}, .usual_repeats = 5, .measure = measure};
    gp_space_init(&fake.bench.space, test_arena, NULL, 0);
    options = (gp_tuning_options){GP_STRATEGY_EXHAUSTIVE, .budget = SIZE_MAX, .seconds = INFINITY,
                                  .finalists = 3, .rounds = 30};
}

static size_t find_winner(void)
{
    add_axis("X", "0..5");
    assert_ok(gp_tune(&fake.bench, &options, &tuning, &test_error));
    return gp_tuning_winner(&tuning) ? gp_tuning_winner(&tuning)->point.choice[0] : SIZE_MAX;
}

static void lucky_at_first(size_t x, size_t call, gp_measurement *measurement)
{
    measurement->costs[0] = x == 2 && call < 3 ? 9 : 10 + (double)x;
}

TEST(luck_in_the_search_does_not_win_the_finals)
{
    prepare(lucky_at_first);
    assert_int_equal(find_winner(), 0);
    assert_true(tuning.trials[2].cost.median == 12);
}

static void heating_up(size_t x, size_t call, gp_measurement *measurement)
{
    (void)call;
    double drift = 1 + 0.004 * (double)fake.total_calls;
    measurement->costs[0] = (x == 5 ? 0.96 : 1) * drift;
}

TEST(a_drifting_clock_does_not_favour_the_early)
{
    prepare(heating_up);
    options.finalists = VALUES;
    assert_int_equal(find_winner(), 5);
}

static void cold_at_first(size_t x, size_t call, gp_measurement *measurement)
{
    (void)call;
    measurement->costs[0] = (10 + (double)x) * fmax(1, 4 - 0.1 * (double)fake.total_calls);
}

TEST(the_search_waits_until_the_device_is_warm)
{
    prepare(cold_at_first);
    options.finalists = 0;
    assert_int_equal(find_winner(), 0);
    assert_true(tuning.trials[0].cost.median == 10 && tuning.trials[1].cost.median == 11);
    assert_false(tuning.is_unsteady);
}

static size_t spell_start;

/* The best suffers more than the control does, so that a correction alone would not save it. */
static void slow_spell(size_t x, size_t call, gp_measurement *measurement)
{
    (void)call;
    bool is_slow = fake.total_calls >= spell_start && fake.total_calls < spell_start + 9;
    measurement->costs[0] = x == 3 ? (is_slow ? 40 : 10) : (is_slow ? 36 : 12);
}

TEST(what_ran_in_a_slow_spell_is_measured_again_wherever_the_spell_lies)
{
    size_t unsteady = 0;
    for (spell_start = 0; spell_start < 24; spell_start++) {
        prepare(slow_spell);
        options.finalists = 0;
        assert_int_equal(find_winner(), 3);
        unsteady += tuning.is_unsteady;
    }
    assert_true(unsteady > 12);
}

static bool verify(gp_bench *bench, const gp_point *point, gp_measurement *measurement,
                   gp_error *error)
{
    (void)bench;
    (void)error;
    measurement->is_checked = point->choice[0] != 4;
    return point->choice[0] >= 4 || gp_measurement_fail(measurement, GP_TUNE_UNDEFINED, "a race");
}

static void ever_slower(size_t x, size_t call, gp_measurement *measurement)
{
    (void)call;
    measurement->costs[0] = 10 + (double)x;
}

TEST(the_unsound_lose_and_the_unchecked_do_not)
{
    for (size_t finalists = 0; finalists < 3; finalists++) {
        prepare(ever_slower);
        fake.bench.verify = verify;
        fake.bench.baseline = &(gp_point){{5}};
        options.finalists = finalists;
        assert_int_equal(find_winner(), 4);
        assert_false(gp_tuning_winner(&tuning)->is_checked);
        assert_non_null(gp_tuning_winner(&tuning)->unchecked);
        assert_int_equal(gp_tuning_count_status(&tuning, GP_TUNE_UNDEFINED), 4);
    }
}

static void throttling(size_t x, size_t call, gp_measurement *measurement)
{
    (void)call;
    double level = tuning.round % 2 ? 2 : 1;
    measurement->costs[0] = (1 + 0.03 * (double)x) * level;
}

TEST(a_round_that_is_slow_for_all_makes_no_ties)
{
    prepare(throttling);
    assert_int_equal(find_winner(), 0);
    assert_false(tuning.ranking[1]->is_tied);
    assert_true(fabs(tuning.ranking[1]->cost.median / tuning.ranking[0]->cost.median - 1.03) <
                1e-9);
}

static void two_alike(size_t x, size_t call, gp_measurement *measurement)
{
    (void)call;
    measurement->costs[0] = (x < 2 ? 10 : 11 + (double)x * 10) + gp_random_unit(&fake.random);
}

TEST(ties_are_told_and_the_hopeless_get_few_samples)
{
    prepare(two_alike);
    fake.bench.baseline = &(gp_point){{3}};
    assert_in_range(find_winner(), 0, 1);
    assert_true(tuning.ranking[1]->is_tied);
    assert_string_equal(gp_tuning_remark(&tuning, tuning.ranking[2]), "baseline");
    assert_in_range(gp_tuning_gain(&tuning) * 10, 38, 41);
    assert_in_range(fake.calls[5], 1, 2);
}

static void interrupted_at_first(size_t x, size_t call, gp_measurement *measurement)
{
    measurement->costs[0] = x != 4 ? 10 : call == 0 ? 50 : 5;
}

TEST(one_interrupted_run_does_not_rule_out_the_best)
{
    prepare(interrupted_at_first);
    assert_int_equal(find_winner(), 4);
}

static void failing_late(size_t x, size_t call, gp_measurement *measurement)
{
    measurement->costs[0] = x < 3 ? 1 : (double)x;
    (void)call;
    if (x < 3 && tuning.round > 0)
        gp_measurement_fail(measurement, GP_TUNE_CRASH, "<late>");
}

TEST(when_all_finalists_fail_the_next_take_their_place)
{
    prepare(failing_late);
    fake.bench.baseline = &(gp_point){{5}};
    assert_int_equal(find_winner(), 3);
    assert_int_equal(gp_tuning_count_status(&tuning, GP_TUNE_CRASH), 3);
}

static void failing_as_time_runs_out(size_t x, size_t call, gp_measurement *measurement)
{
    (void)call;
    measurement->costs[0] = 1 + (double)x;
    if (x == 0 && tuning.round > 0) {
        gp_measurement_fail(measurement, GP_TUNE_CRASH, "late");
        options.seconds = 0;
    }
}

TEST(the_baseline_does_not_win_finals_that_fell_through)
{
    prepare(failing_as_time_runs_out);
    fake.bench.baseline = &(gp_point){{5}};
    assert_int_equal(find_winner(), 1);
}

static void mostly_unsupported(size_t x, size_t call, gp_measurement *measurement)
{
    (void)call;
    measurement->costs[0] = 10 - (double)x;
    if (x < 3)
        gp_measurement_fail(measurement, GP_TUNE_UNSUPPORTED, "too large");
}

TEST(what_the_device_cannot_run_costs_no_budget)
{
    prepare(mostly_unsupported);
    options.budget = 2;
    assert_int_equal(find_winner(), 4);
    assert_int_equal(tuning.measured, 2);
}

static const char *make_page(void)
{
    gp_buffer page = {0};
    gp_page_format(&tuning, &page);
    return gp_buffer_finish(&page, test_arena);
}

TEST(names_stay_text_in_the_page)
{
    prepare(failing_late);
    fake.bench.function = "<script>";
    fake.bench.device = "<device>";
    add_axis("<name>", "<0>,'1,\"2,&3,4,5");
    assert_ok(gp_tune(&fake.bench, &options, &tuning, &test_error));
    const char *page = make_page();
    static const char *const raw[] = {"<script", "<device", "<name", "<0>",
                                      "='1<",    "&3",      "<late", "http"};
    for (size_t i = 0; i < GP_COUNT(raw); i++)
        assert_null(strstr(page, raw[i]));
    assert_contains(page, "&lt;name&gt;=&amp;3");
}

static void extreme(size_t x, size_t call, gp_measurement *measurement)
{
    (void)call;
    static const double costs[][VALUES] = {
        {1, 1, 1, 1, 1, 1}, {-2, 0, 1, 2, 3, 4}, {1e-9, 1, 2, 3, 4, 1e12}, {1, 2, 3, 4, 5, 9}};
    measurement->costs[0] = costs[options.seed][x];
}

TEST(the_charts_take_any_range_of_costs)
{
    for (uint64_t row = 0; row < 4; row++) {
        prepare(extreme);
        options.seed = row;
        fake.bench.is_score = row == 1;
        assert_int_equal(find_winner(), 0);
        assert_contains(make_page(), "class='grid'");
        assert_null(strstr(make_page(), "nan"));
    }
}

static bool read_journal(gp_bytes text, gp_journal_history *history)
{
    gp_journal journal;
    prepare(NULL);
    fake.bench.baseline_hash = "00000000000000ee";
    add_axis("MODE", "fast,safe");
    add_axis("TILE", "32,16");
    assert_ok(gp_journal_init(&journal, test_path("c.yml"), &fake.bench, "", NULL, &test_error));
    return gp_journal_parse(&journal, text, history, &test_error);
}

TEST(version_1_of_the_journal_is_read_up_to_its_torn_line)
{
    gp_bytes text;
    gp_journal_history history;
    assert_ok(
        gp_file_read(test_arena, "tests/data/tuning/journal.jsonl", 4096, &text, &test_error));
    assert_ok(read_journal(text, &history));
    /* Of the fourth, one trial is forgotten, one had another baseline and one is torn. */
    assert_int_equal(history.count, 3);
    assert_int_equal(history.entries[0].trial.point.choice[1], 1);
    assert_true(history.entries[1].trial.cost.median == 1.5 &&
                history.entries[1].trial.rounds == 6);
    assert_int_equal(history.entries[2].trial.status, GP_TUNE_DEVICE_LOST);
    assert_true(history.entries[2].is_unfinished && !history.entries[1].is_unfinished);

    const char newer[] = "{\"gpuprobe_journal\":2}\n";
    assert_fails_with(read_journal((gp_bytes){(const uint8_t *)newer, strlen(newer)}, &history),
                      "version 2 is newer");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(luck_in_the_search_does_not_win_the_finals),
        ARENA_TEST(a_drifting_clock_does_not_favour_the_early),
        ARENA_TEST(the_search_waits_until_the_device_is_warm),
        ARENA_TEST(what_ran_in_a_slow_spell_is_measured_again_wherever_the_spell_lies),
        ARENA_TEST(the_unsound_lose_and_the_unchecked_do_not),
        ARENA_TEST(a_round_that_is_slow_for_all_makes_no_ties),
        ARENA_TEST(ties_are_told_and_the_hopeless_get_few_samples),
        ARENA_TEST(one_interrupted_run_does_not_rule_out_the_best),
        ARENA_TEST(when_all_finalists_fail_the_next_take_their_place),
        ARENA_TEST(the_baseline_does_not_win_finals_that_fell_through),
        ARENA_TEST(what_the_device_cannot_run_costs_no_budget),
        ARENA_TEST(names_stay_text_in_the_page),
        ARENA_TEST(the_charts_take_any_range_of_costs),
        ARENA_TEST(version_1_of_the_journal_is_read_up_to_its_torn_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
