/* Recipes, fitting jobs to modules, and judging reports that are made up here. */
#include "spirv_text.h"

#include <math.h>
#include <string.h>

#include "base/file.h"
#include "judge/compare.h"
#include "judge/expect.h"
#include "load/emit.h"
#include "load/fit/bind.h"
#include "load/recipe.h"

#define BLOCK_TYPES                                                                                \
    "%pointer = OpTypePointer StorageBuffer %block\n"                                              \
    "%buffer = OpVariable %pointer StorageBuffer\n"
#define BLOCK_DECORATIONS                                                                          \
    "OpDecorate %block Block\n OpDecorate %buffer DescriptorSet 0\n OpDecorate %buffer Binding "   \
    "1\n"
#define USE_BLOCK "%whole = OpLoad %block %buffer\n OpStore %buffer %whole\n OpReturn\n"

/* Binding 1 is { u32 at 0; f32 at 8; f32 at 12 }. */
static gp_spirv padded_module(void)
{
    return TEST_SHADER(.annotations = BLOCK_DECORATIONS
                       "OpMemberDecorate %block 0 Offset 0\n"
                       "OpMemberDecorate %block 1 Offset 8\n OpMemberDecorate %block 2 Offset 12\n",
                       .globals = "%block = OpTypeStruct %u32 %f32 %f32\n" BLOCK_TYPES,
                       .body = USE_BLOCK);
}

/* The same, when a reducer has removed all but the last member. */
static gp_spirv reduced_module(void)
{
    return TEST_SHADER(.annotations = BLOCK_DECORATIONS "OpMemberDecorate %block 0 Offset 12\n",
                       .globals = "%block = OpTypeStruct %f32\n" BLOCK_TYPES, .body = USE_BLOCK);
}

typedef struct {
    uint32_t number, padding;
    float x, y;
} block;

static const char *write_text(const char *name, const char *text)
{
    const char *path = test_path(name);
    assert_ok(gp_file_write(path, text, strlen(text), &test_error));
    return path;
}

static const char *write_job(const char *text)
{
    gp_spirv code = padded_module();
    assert_ok(gp_file_write(test_path("a.spv"), code.words, code.count * 4, &test_error));
    return write_text("a.yaml", text);
}

static gp_job load(const char *text)
{
    gp_job job;
    assert_ok(gp_job_load(test_arena, write_job(text), &(gp_load_options){0}, &job, &test_error));
    return job;
}

static gp_recipe load_recipe(const char *text)
{
    gp_recipe recipe;
    assert_ok(
        gp_recipe_load(test_arena, write_job(text), &(gp_load_options){0}, &recipe, &test_error));
    return recipe;
}

static gp_job from_module(gp_spirv code)
{
    gp_job job = {"a", &(gp_shader){"a"}, 1, .steps = &(gp_step){.groups = {1, 1, 1}},
                  .step_count = 1};
    gp_job fitted;
    assert_ok(gp_job_with_shader(test_arena, &job, 0, code, 7, &fitted, &test_error));
    return fitted;
}

/* `span` is left out if its size is 0. */
static const gp_report *report_of(block values, gp_span span)
{
    gp_report *report = GP_NEW(test_arena, gp_report);
    report->contents = GP_NEW(test_arena, gp_contents);
    report->contents_count = 1;
    report->contents->bytes =
        (gp_bytes){gp_arena_copy(test_arena, &values, sizeof values), sizeof values};
    report->contents->spans = gp_arena_copy(test_arena, &span, sizeof span);
    report->contents->span_count = span.size > 0;
    return report;
}

#define EXACT(...) report_of((block){__VA_ARGS__}, (gp_span){0})
#define X_BETWEEN(from, to)                                                                        \
    report_of((block){.x = from}, (gp_span){.offset = 8, .size = 4, .low = from, .high = to})
#define X_IS(span_kind) report_of((block){0}, (gp_span){.kind = span_kind, .offset = 8, .size = 4})

static const char *compare(const gp_report *expected, const gp_report *actual, double absolute)
{
    gp_job job = from_module(padded_module());
    gp_differences found;
    assert_ok(gp_compare_reports(test_arena, &job, expected, actual, (gp_tolerance){absolute, 0},
                                 &found, &test_error));
    return found.count ? gp_differences_summary(test_arena, &found) : "";
}

static const char *grade(const gp_job *job, const gp_report *report)
{
    gp_assessment assessment;
    assert_ok(gp_assess(test_arena, job, report, &assessment, &test_error));
    assert_int_equal(assessment.has_passed, strcmp(assessment.label, "ok") == 0);
    return assessment.label;
}

static const char *grade_expecting(const char *list, const gp_report *report)
{
    gp_job job = load(gp_arena_printf(
        test_arena, "{shader: a.spv, buffers: [{binding: 1, type: u32, count: 4, expect: %s}]}",
        list));
    return grade(&job, report);
}

TEST(made_up_inputs_hold_still_while_a_module_shrinks)
{
    gp_job whole = from_module(padded_module());
    gp_job part = from_module(reduced_module());
    const block *values = (const block *)whole.resources[0].contents.data;
    assert_in_range(values->number, 1, 15);
    assert_true(values->y >= 0.25F && values->y < 4);
    assert_memory_equal(&values->y, part.resources[0].contents.data + 12, 4);
}

TEST(another_shader_drops_bindings_and_keeps_resources)
{
    gp_job job = from_module(padded_module());
    gp_job changed;
    assert_ok(gp_job_with_shader(test_arena, &job, 0, TEST_SHADER(0), 7, &changed, &test_error));
    assert_int_equal(changed.steps[0].pipeline.binding_count, 0);
    assert_ptr_equal(changed.resources[0].contents.data, job.resources[0].contents.data);
    assert_ok(gp_job_drop_unused(test_arena, &changed, &test_error));
    assert_int_equal(changed.resource_count, 0);
    assert_int_equal(job.steps[0].pipeline.binding_count, 1);
}

TEST(comparison_goes_by_the_members_types)
{
    assert_string_equal(compare(EXACT(1, 2, NAN, 0), EXACT(1, 99, -NAN, -0.0F), 0), "");
    assert_string_equal(compare(EXACT(.x = 1), EXACT(.x = 1.25F), 0.5), "");
    assert_string_equal(compare(EXACT(1, .y = 1), EXACT(2, .y = NAN), 5),
                        "binding 1 member0 is 2, expected 1 (and 1 more)");
}

TEST(comparison_allows_what_the_reference_does)
{
    assert_string_equal(compare(X_BETWEEN(1, 2), EXACT(.x = 2), 0), "");
    assert_string_equal(compare(X_BETWEEN(1, 2), EXACT(.x = 2.5F), 0.5), "");
    assert_string_equal(compare(X_BETWEEN(1, 2), EXACT(.x = 2.5F), 0),
                        "binding 1 member1 is 2.5, expected 1 to 2");
    assert_contains(compare(X_BETWEEN(1, 2), EXACT(.x = NAN), 9), "is nan");
    assert_string_equal(compare(X_IS(GP_SPAN_UNSPECIFIED), EXACT(.x = NAN), 0), "");
    assert_contains(compare(X_IS(GP_SPAN_UNSPECIFIED), EXACT(.y = 1), 0), "member2");
}

TEST(an_expectation_is_met_by_any_allowed_value)
{
    assert_string_equal(grade_expecting("[0, any, {f32: 1.5}]", X_BETWEEN(1, 2)), "ok");
    assert_string_equal(grade_expecting("[0, any, {f32: 2.5}]", X_BETWEEN(1, 2)), "failed");
    assert_string_equal(grade_expecting("[0, 0, 0x3fc00000]", X_BETWEEN(1, 2)), "ok");
    assert_string_equal(grade_expecting("[0, 0, 0x40200000]", X_BETWEEN(1, 2)), "failed");
    assert_string_equal(grade_expecting("[{at: 8}, {f32: {min: 2, max: 3}}]", X_BETWEEN(1, 2)),
                        "ok");
    assert_string_equal(grade_expecting("0", EXACT(.y = 1)), "failed");
}

TEST(doubt_is_never_a_pass)
{
    gp_job bare = from_module(padded_module());
    assert_string_equal(grade(&bare, X_IS(GP_SPAN_UNSPECIFIED)), "inconclusive");
    assert_string_equal(grade_expecting("0", X_IS(GP_SPAN_UNSPECIFIED)), "inconclusive");
    assert_string_equal(grade_expecting("[0]", X_IS(GP_SPAN_UNSPECIFIED)), "ok");
    assert_string_equal(grade_expecting("[0]", X_IS(GP_SPAN_UNDEFINED)), "undefined");
}

static gp_job recorded_and_reloaded(const gp_report *report)
{
    gp_job job = from_module(padded_module());
    gp_buffer text = {0};
    assert_ok(gp_job_expect_report(test_arena, &job, report, &test_error));
    assert_ok(gp_job_emit(&job, "a.spv", NULL, &text, &test_error));
    gp_job again = load(gp_buffer_finish(&text, test_arena));
    assert_memory_equal(again.resources[0].contents.data, job.resources[0].contents.data,
                        sizeof(block));
    return again;
}

TEST(recorded_expectations_allow_just_what_the_report_does)
{
    gp_job job = recorded_and_reloaded(X_BETWEEN(1, 2));
    assert_string_equal(grade(&job, EXACT(.padding = 5, .x = 2, .y = -0.0F)), "ok");
    assert_string_equal(grade(&job, EXACT(.x = nextafterf(2, 3))), "failed");
    assert_string_equal(grade(&job, EXACT(1, .x = 2)), "failed");
    job = recorded_and_reloaded(X_IS(GP_SPAN_UNSPECIFIED));
    assert_string_equal(grade(&job, EXACT(.x = NAN)), "ok");
}

TEST(parameters_are_lists_ranges_or_words)
{
    gp_recipe recipe =
        load_recipe("shader: a.spv\nsizes: {n: 8, m: n * 2}\ntune:\n"
                    "  parameters: {A: [1, {from: 1, to: m, factor: 4}], T: [float, vec4]}\n"
                    "  reference: {T: vec4}\n");
    assert_int_equal(recipe.space.axes[0].choice_count, 3);
    assert_int_equal(recipe.space.axes[0].choices[2].integer, 16);
    assert_string_equal(recipe.space.axes[1].words[recipe.defaults[3]].text, "vec4");

    static const char *const spellings[] = {"1..m:x4", "{from: 1, to: 16, factor: 4}",
                                            "1,4..16:12"};
    uint64_t hash = gp_space_hash(&recipe.space);
    for (size_t i = 0; i < GP_COUNT(spellings); i++) {
        assert_ok(gp_recipe_set_values(&recipe, "A", spellings[i], &test_error));
        assert_true(gp_space_hash(&recipe.space) == hash);
    }
    recipe = load_recipe("shader: a.spv\ntune: {parameters: {A: 1..16:x4, T: [float, vec4]}}\n");
    assert_true(gp_space_hash(&recipe.space) == hash);
    assert_fails_with(gp_recipe_set_values(&recipe, "T", "int", &test_error), "no value of T");
}

TEST(configurations_share_inputs_and_own_their_faults)
{
    gp_recipe recipe =
        load_recipe("shader: a.spv\ngroups: 4 / A\ntune: {parameters: {A: [1, 2, 0]}}\n"
                    "buffers: [{binding: 1, type: i8, count: 999, random: [-2, 1]}]");
    gp_job jobs[2];
    gp_recipe_fault fault;
    for (int64_t i = 0; i < 2; i++)
        assert_ok(gp_recipe_make_job(test_arena, &recipe, &(int64_t){i + 1}, &jobs[i], NULL,
                                     &test_error));
    assert_int_equal(jobs[1].steps[0].groups[0], 2);
    assert_ptr_equal(jobs[0].resources[0].contents.data, jobs[1].resources[0].contents.data);
    unsigned seen = 0;
    for (size_t i = 0; i < 999; i++)
        seen |= 1U << ((uint8_t)(jobs[0].resources[0].contents.data[i] + 2) & 31);
    assert_int_equal(seen, 0xf);

    assert_false(gp_recipe_make_job(test_arena, &recipe, &(int64_t){0}, jobs, &fault, &test_error));
    assert_int_equal(fault, GP_FAULT_CONFIGURATION);
    recipe = load_recipe("{shader: a.spv, groups: [A, B], tune: {parameters: {A: [1]}}}");
    assert_false(
        gp_recipe_make_job(test_arena, &recipe, recipe.defaults, jobs, &fault, &test_error));
    assert_int_equal(fault, GP_FAULT_JOB);
}

TEST(hashes_follow_the_shader_and_data_but_not_layout)
{
    static const char *const job = "{shader: a.comp, groups: 2, buffers: [{binding: 1, file: x}]}";
    write_text("a.comp", "#version 450\n");
    write_text("x", "1");
    gp_recipe first = load_recipe(job);
    gp_recipe same =
        load_recipe("buffers:\n- {file: x, binding: 1} # x\ngroups: 2\nshader: a.comp");
    assert_true(first.job_hash == same.job_hash && first.source_hash == same.source_hash);
    write_text("a.comp", "#version 460\n");
    write_text("x", "2");
    gp_recipe other = load_recipe(job);
    assert_true(first.job_hash != other.job_hash && first.source_hash != other.source_hash);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(made_up_inputs_hold_still_while_a_module_shrinks),
        ARENA_TEST(another_shader_drops_bindings_and_keeps_resources),
        ARENA_TEST(comparison_goes_by_the_members_types),
        ARENA_TEST(comparison_allows_what_the_reference_does),
        ARENA_TEST(an_expectation_is_met_by_any_allowed_value),
        ARENA_TEST(doubt_is_never_a_pass),
        ARENA_TEST(recorded_expectations_allow_just_what_the_report_does),
        ARENA_TEST(parameters_are_lists_ranges_or_words),
        ARENA_TEST(configurations_share_inputs_and_own_their_faults),
        ARENA_TEST(hashes_follow_the_shader_and_data_but_not_layout),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
