/* Every pass of the reducer, at every site of varied modules. No driver takes part. */
#include <string.h>

#include "judge/compare.h"
#include "judge/prepare.h"
#include "load/fit/bind.h"
#include "load/load.h"
#include "reduce/needs.h"
#include "spirv/normalise.h"
#include "spirv_text.h"

typedef enum {
    EDITS_FREELY,
    KEEPS_RESULT_IF_VALID,
    KEEPS_RESULT,
} promise;

static const struct {
    const gp_pass *pass;
    promise promise;
} passes[] = {
    {&gp_pass_drop_untaken, KEEPS_RESULT},
    {&gp_pass_fold_observed, KEEPS_RESULT},
    {&gp_pass_freeze_specialization, KEEPS_RESULT_IF_VALID},
    {&gp_pass_literal_workgroup, KEEPS_RESULT},
    {&gp_pass_merge_blocks, KEEPS_RESULT},
    {&gp_pass_promote_variable, KEEPS_RESULT},
    {&gp_pass_remove_capability, KEEPS_RESULT},
    {&gp_pass_drop_signedness, KEEPS_RESULT_IF_VALID},
    {&gp_pass_inline, KEEPS_RESULT_IF_VALID},
    {&gp_pass_remove_declaration, KEEPS_RESULT_IF_VALID},
    {&gp_pass_bypass, EDITS_FREELY},
    {&gp_pass_bypass_block, EDITS_FREELY},
    {&gp_pass_choose_branch, EDITS_FREELY},
    {&gp_pass_drop_parameter, EDITS_FREELY},
    {&gp_pass_force_constant, EDITS_FREELY},
    {&gp_pass_keep_wrong_output, EDITS_FREELY},
    {&gp_pass_remove_effect, EDITS_FREELY},
    {&gp_pass_reuse_constant, EDITS_FREELY},
    {&gp_pass_reuse_value, EDITS_FREELY},
    {&gp_pass_share_block_type, EDITS_FREELY},
    {&gp_pass_shrink_workgroup, EDITS_FREELY},
    {&gp_pass_skip_construct, EDITS_FREELY},
    {&gp_pass_store_earlier_value, EDITS_FREELY},
    {&gp_pass_unloop, EDITS_FREELY},
};

static const char *const varied_jobs[] = {
    "tests/data/reduce/calls.comp",
    "tests/data/reduce/initial_value.spvasm",
    "tests/data/reduce/needs.yaml",
    "tests/data/jobs/addresses.yaml",
    "tests/data/jobs/descriptors.yaml",
    "tests/data/shaders/defined/dead_continue.yaml",
    "tests/data/shaders/defined/dead_merge.yaml",
    "tests/data/shaders/defined/default_fall.yaml",
    "tests/data/shaders/defined/phi_swap_1block.yaml",
    "tests/data/shaders/defined/same_target.yaml",
    "tests/data/shaders/defined/specop.yaml",
    "tests/data/shaders/defined/switch64.yaml",
};

/* A defined job, and what a descent knows of it. */
typedef struct {
    const char *path;
    gp_prepared_job prepared;
    gp_trace trace;
    gp_survey survey;
} subject;

static subject *survey_job(const char *path, const gp_job *job)
{
    subject *s = GP_NEW(test_arena, subject);
    s->path = path;
    gp_prepare_options options = {GP_RECONDITION_NEVER, .reference.trace = &s->trace};
    assert_ok(gp_prepare_job(test_arena, job, &options, &s->prepared, &test_error));
    if (!gp_prepared_is_defined(&s->prepared))
        fail_msg("%s: %s", path, s->prepared.reason);
    s->survey.trace = &s->trace;
    assert_ok(gp_pipeline_reflect(test_arena, &s->prepared.job, &s->prepared.job.steps[0].pipeline,
                                  &s->survey.reflection, &test_error));
    return s;
}

static subject *load_subject(const char *path)
{
    gp_job *job = GP_NEW(test_arena, gp_job);
    assert_ok(gp_job_load(test_arena, path, &(gp_load_options){0}, job, &test_error));
    return survey_job(path, job);
}

static gp_edit begin(gp_arena *arena, const subject *s)
{
    gp_edit edit;
    assert_ok(
        gp_edit_begin(arena, s->prepared.job.shaders[0].code, &s->survey, &edit, &test_error));
    return edit;
}

static gp_sites find_sites(const subject *s, const gp_pass *pass, uint32_t variant)
{
    gp_edit edit = begin(test_arena, s);
    gp_sites sites;
    assert_ok(gp_pass_find_sites(pass, variant, &edit, &sites, &test_error));
    return sites;
}

/* False where the edits are past mending. */
static bool make_candidate(gp_arena *arena, const subject *s, const gp_pass *pass, uint32_t variant,
                           gp_sites sites, gp_job *job)
{
    gp_edit edit = begin(arena, s);
    gp_pass_apply(pass, variant, &edit, sites);
    gp_spirv code;
    return gp_edit_finish(&edit, false, &code, &test_error) &&
           gp_spirv_normalise(arena, code, &code, &test_error) &&
           gp_job_with_shader(arena, &s->prepared.job, 0, code, 0, job, &test_error);
}

/* What is wrong with a candidate that should keep the result, or NULL. */
static const char *find_fault(gp_arena *arena, const subject *s, const gp_job *job, promise promise)
{
    gp_prepared_job prepared;
    assert_ok(gp_prepare_job(arena, job, &(gp_prepare_options){GP_RECONDITION_NEVER}, &prepared,
                             &test_error));
    if (prepared.outcome == GP_OUTCOME_INVALID && promise == KEEPS_RESULT_IF_VALID)
        return NULL;
    if (!gp_prepared_is_defined(&prepared))
        return prepared.reason;
    gp_differences differences;
    assert_ok(gp_compare_reports(arena, &s->prepared.job, &s->prepared.reference,
                                 &prepared.reference, (gp_tolerance){0}, &differences,
                                 &test_error));
    return differences.count > 0 ? gp_differences_summary(arena, &differences) : NULL;
}

static void check_edit(const subject *s, size_t row, uint32_t variant, gp_sites sites)
{
    gp_arena *arena = gp_arena_create();
    const gp_pass *pass = passes[row].pass;
    promise promise = passes[row].promise;
    const char *fault = NULL;
    gp_job job;
    if (!make_candidate(arena, s, pass, variant, sites, &job))
        fault = promise == KEEPS_RESULT ? test_error.message : NULL;
    else if (promise != EDITS_FREELY)
        fault = find_fault(arena, s, &job, promise);
    if (fault)
        fail_msg("%s: '%s' at %zu sites from instruction %u: %s", s->path, pass->name, sites.count,
                 sites.positions[0], fault);
    gp_arena_destroy(arena);
}

/* Returns how many sites the pass has. */
static size_t check_pass(const subject *s, size_t row)
{
    size_t total = 0;
    for (uint32_t variant = 0; variant < passes[row].pass->variant_count; variant++) {
        gp_sites sites = find_sites(s, passes[row].pass, variant);
        for (size_t i = 0; i < sites.count; i++)
            check_edit(s, row, variant, (gp_sites){&sites.positions[i], 1});
        if (sites.count > 1)
            check_edit(s, row, variant, sites);
        total += sites.count;
    }
    return total;
}

/* The job after the pass's first variant at all its sites. */
static subject *after(const subject *s, const gp_pass *pass)
{
    gp_job *job = GP_NEW(test_arena, gp_job);
    assert_ok(make_candidate(test_arena, s, pass, 0, find_sites(s, pass, 0), job));
    return survey_job(s->path, job);
}

static const char *text_of(const subject *s)
{
    return test_disassemble(s->prepared.job.shaders[0].code);
}

TEST(every_pass_keeps_its_promise_at_every_site)
{
    size_t sites[GP_COUNT(passes)] = {0};
    for (size_t i = 0; i < GP_COUNT(varied_jobs); i++) {
        const subject *with_variables = load_subject(varied_jobs[i]);
        const subject *with_phis = after(with_variables, &gp_pass_promote_variable);
        for (size_t row = 0; row < GP_COUNT(passes); row++)
            sites[row] += check_pass(with_variables, row) + check_pass(with_phis, row);
    }
    for (size_t row = 0; row < GP_COUNT(passes); row++) {
        if (sites[row] == 0)
            fail_msg("no module has a site for '%s'", passes[row].pass->name);
    }
}

/* The validator would accept this module without its 16-bit storage. */
TEST(only_needless_capabilities_go)
{
    const subject *s = load_subject("tests/data/reduce/needs.yaml");
    assert_int_equal(find_sites(s, &gp_pass_remove_capability, 0).count, 0);

    s = after(after(s, &gp_pass_fold_observed), &gp_pass_remove_capability);
    assert_contains(text_of(s), "OpCapability StorageBuffer16BitAccess");
    assert_null(strstr(text_of(s), "GroupNonUniform"));
}

TEST(scopes_and_semantics_stay_and_arrays_do_not_grow)
{
    const subject *s = load_subject("tests/data/reduce/needs.yaml");
    for (uint32_t variant = 0; variant < gp_pass_reuse_constant.variant_count; variant++) {
        gp_job job;
        assert_ok(make_candidate(test_arena, s, &gp_pass_reuse_constant, variant,
                                 find_sites(s, &gp_pass_reuse_constant, variant), &job));
        const gp_module *module = test_parse(job.shaders[0].code);
        GP_EACH_INST (inst, module) {
            if (inst->op == SpvOpTypeArray)
                assert_in_range(gp_type_length(module, inst->id), 1, 5);
        }
        const char *text = test_disassemble(job.shaders[0].code);
        assert_contains(strstr(text, "OpAtomicIAdd"), " %uint_1 %uint_0 ");
        assert_contains(text, "OpGroupNonUniformAll %bool %uint_3 ");
    }
}

TEST(specialization_becomes_plain_constants)
{
    const subject *s = load_subject("tests/data/reduce/needs.yaml");
    s = after(after(s, &gp_pass_literal_workgroup), &gp_pass_freeze_specialization);
    assert_contains(text_of(s), "LocalSize 4 1 1");
    assert_null(strstr(text_of(s), "Spec"));
}

TEST(an_inlined_variable_starts_anew_at_each_call)
{
    const subject *s = load_subject("tests/data/reduce/initial_value.spvasm");
    s = after(s, &gp_pass_inline);
    assert_null(strstr(text_of(s), "OpFunctionCall"));
    assert_int_equal(s->prepared.reference.contents[0].bytes.data[0], 2);
}

TEST(a_parameter_goes_from_every_call)
{
    const subject *s = load_subject("tests/data/reduce/calls.comp");
    size_t before = s->prepared.job.shaders[0].code.count;
    assert_int_equal(find_sites(s, &gp_pass_drop_parameter, 0).count, 1);
    s = after(s, &gp_pass_drop_parameter);
    assert_int_equal(find_sites(s, &gp_pass_drop_parameter, 0).count, 0);
    assert_true(s->prepared.job.shaders[0].code.count < before);
}

/* Removes the instructions of these names from `*code`. */
static gp_moves without(gp_spirv *code, const gp_pass *pass, const char *first, const char *second)
{
    gp_module *module = test_parse(*code);
    gp_inst_remove(module, gp_def(module, test_id_named(module, first)));
    gp_inst_remove(module, gp_def(module, test_id_named(module, second)));
    gp_moves moves = {.pass = pass};
    assert_true(gp_moves_follow(test_arena, *code, module, &moves));
    assert_ok(gp_module_write(module, test_arena, code, &test_error));
    return moves;
}

static bool is_ruled_out(const gp_needs *needs, gp_spirv code, const gp_pass *pass,
                         const char *first, const char *second, size_t index)
{
    return gp_needs_rule_out(needs, without(&code, pass, first, second), index);
}

TEST(an_edit_that_lost_the_failure_rules_out_those_that_remove_as_much)
{
    const gp_pass *pass = &gp_pass_remove_effect;
    gp_spirv code =
        TEST_SHADER(.annotations =
                        "OpName %a \"a\" OpName %b \"b\" OpName %c \"c\" OpName %d \"d\"",
                    .body = "%a = OpNot %u32 %0 %b = OpNot %u32 %1 %c = OpNot %u32 %2 "
                            "%d = OpNot %u32 %3 OpReturn");
    gp_needs needs = {0};
    gp_spirv lost = code;
    assert_true(gp_needs_add(test_arena, &needs, without(&lost, pass, "a", "a"), 3));
    lost = code;
    assert_true(gp_needs_add(test_arena, &needs, without(&lost, pass, "b", "b"), 9));
    assert_true(is_ruled_out(&needs, code, pass, "a", "c", 4));
    assert_false(is_ruled_out(&needs, code, pass, "a", "c", 2));
    assert_false(is_ruled_out(&needs, code, pass, "c", "d", 4));
    assert_false(is_ruled_out(&needs, code, &gp_pass_fold_observed, "a", "c", 4));

    /* Candidate 5 wins. With one thread, 9 would never have been judged. */
    gp_moves winner = without(&code, pass, "d", "d");
    gp_needs_settle(&needs, 5, &winner);
    assert_true(is_ruled_out(&needs, code, pass, "a", "a", 0));
    assert_false(is_ruled_out(&needs, code, pass, "b", "c", 10));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(every_pass_keeps_its_promise_at_every_site),
        ARENA_TEST(only_needless_capabilities_go),
        ARENA_TEST(scopes_and_semantics_stay_and_arrays_do_not_grow),
        ARENA_TEST(specialization_becomes_plain_constants),
        ARENA_TEST(an_inlined_variable_starts_anew_at_each_call),
        ARENA_TEST(a_parameter_goes_from_every_call),
        ARENA_TEST(an_edit_that_lost_the_failure_rules_out_those_that_remove_as_much),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
