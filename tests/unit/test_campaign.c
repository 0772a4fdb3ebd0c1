/* Seed sets, shapes, triage and the state. Whole campaigns are in tests/cli/fuzz.bats. */
#include <string.h>

#include "base/file.h"
#include "base/random.h"
#include "fuzz/shape.h"
#include "fuzz/triage.h"
#include "spirv/text.h"
#include "testing.h"

static void assert_range(const char *text, uint64_t first, uint64_t last)
{
    gp_seed_range range;
    assert_ok(gp_seed_range_parse(text, &range, &test_error));
    assert_int_equal(range.first, first);
    assert_int_equal(range.last, last);
}

TEST(ranges_are_decimal_and_include_both_ends)
{
    assert_range("3..7", 3, 7);
    assert_range("010..010", 10, 10);
    assert_range("5", 5, 5);
    assert_range("5..", 5, GP_LAST_SEED);
    assert_range("9007199254740991", GP_LAST_SEED, GP_LAST_SEED);
    const char *bad[] = {"",
                         "..5",
                         "1...5",
                         "1-5",
                         "-1..5",
                         "1..5x",
                         "9007199254740992",
                         "1..99999999999999999999999"};
    gp_seed_range range;
    for (size_t i = 0; i < GP_COUNT(bad); i++)
        assert_fails_with(gp_seed_range_parse(bad[i], &range, &test_error), "no range of seeds");
    assert_fails_with(gp_seed_range_parse("7..3", &range, &test_error), "is empty");
}

TEST(a_seed_set_agrees_with_a_table_of_flags)
{
    gp_random random = {1};
    for (int round = 0; round < 50; round++) {
        gp_seed_set set = {0};
        bool has[70] = {0};
        for (int step = 0; step < 25; step++) {
            gp_seed_range range = {gp_random_below(&random, 60)};
            range.last = range.first + gp_random_below(&random, 4);
            assert_true(gp_seed_set_add(test_arena, &set, range));
            memset(has + range.first, true, range.last - range.first + 1);
            uint64_t runs = 0, count = 0, next_free = 69;
            for (uint64_t seed = 69; seed-- > 0;) {
                next_free = has[seed] ? next_free : seed;
                runs += has[seed] && !has[seed + 1];
                count += has[seed];
                assert_int_equal(gp_seed_set_skip(&set, seed), next_free);
                assert_int_equal(gp_seed_set_count(&set, (gp_seed_range){seed, 69}), count);
            }
            assert_int_equal(set.count, runs);
        }
    }
}

/* ---- Shapes ---- */

static gp_spirv shader(const char *body)
{
    const char *text = gp_arena_printf(
        test_arena,
        "OpCapability Shader OpCapability Int64 OpMemoryModel Logical GLSL450\n"
        "OpEntryPoint GLCompute %%main \"main\" %%index\n"
        "%%void = OpTypeVoid %%fn = OpTypeFunction %%void %%bool = OpTypeBool\n"
        "%%u32 = OpTypeInt 32 0 %%u64 = OpTypeInt 64 0 %%out_type = OpTypeStruct %%u32 %%u32\n"
        "%%zero = OpConstant %%u32 0 %%one = OpConstant %%u32 1\n"
        "%%in = OpTypePointer Input %%u32 %%index = OpVariable %%in Input\n"
        "%%whole = OpTypePointer StorageBuffer %%out_type %%out = OpVariable %%whole "
        "StorageBuffer\n"
        "%%part = OpTypePointer StorageBuffer %%u32\n"
        "%%main = OpFunction %%void None %%fn %%entry = OpLabel %%id = OpLoad %%u32 %%index\n"
        "%%first = OpAccessChain %%part %%out %%zero %%second = OpAccessChain %%part %%out %%one\n"
        "%s OpReturn OpFunctionEnd",
        body);
    gp_spirv code;
    assert_ok(gp_spirv_assemble(test_arena, "test", text, strlen(text), 0, &code, &test_error));
    return code;
}

static const char *reduced_shape(const char *body)
{
    const char *shape;
    assert_ok(gp_shape_of(test_arena, shader(body), GP_SHAPE_REDUCED, GP_WHOLE_SHADER, &shape,
                          &test_error));
    return shape;
}

static const char *shape_of_last_store(const char *body)
{
    gp_spirv code = shader(body);
    const uint32_t from_the_end = 3;
    uint32_t store = (uint32_t)gp_spirv_instruction_count(code) - from_the_end;
    const char *shape;
    assert_ok(gp_shape_of(test_arena, code, GP_SHAPE_SLICE, store, &shape, &test_error));
    return shape;
}

#define LOOP_UNTIL(limit)                                                                          \
    "OpBranch %head %head = OpLabel %i = OpPhi %u32 %zero %entry %next %head\n"                    \
    "%next = OpIAdd %u32 %i %one %more = OpULessThan %bool %next " limit "\n"                      \
    "OpStore %first %i OpLoopMerge %end %head None OpBranchConditional %more %head %end\n"         \
    "%end = OpLabel "

TEST(a_shape_names_what_is_most_telling)
{
    assert_string_equal(reduced_shape("OpStore %first %id"), "basic");
    assert_string_equal(reduced_shape("%a = OpUConvert %u64 %id %b = OpIEqual %bool %a %a"),
                        "compare int64");
    assert_string_equal(reduced_shape(LOOP_UNTIL("%one")), "loop");
    assert_string_equal(reduced_shape(LOOP_UNTIL("%id")), "divergent-loop");
}

TEST(a_slice_follows_data_memory_and_control_and_nothing_else)
{
    assert_string_equal(
        shape_of_last_store(LOOP_UNTIL("%id") "%a = OpIMul %u32 %id %id OpStore %second %a"),
        "basic multiply");
    assert_string_equal(shape_of_last_store(LOOP_UNTIL("%id") "OpStore %second %i"),
                        "basic compare divergent-loop loop");
    assert_string_equal(
        shape_of_last_store(LOOP_UNTIL("%one") "%a = OpLoad %u32 %first OpStore %second %a"),
        "basic compare loop");
    assert_string_equal(
        shape_of_last_store(LOOP_UNTIL("%one") "%a = OpLoad %u32 %second OpStore %second %a"),
        "basic");
}

TEST(shapes_include_whole_words)
{
    assert_true(gp_shape_includes("compare int64 loop", "compare loop"));
    assert_false(gp_shape_includes("divergent-loop", "loop"));
    assert_false(gp_shape_includes("int16", "int1"));
    assert_false(gp_shape_includes("loop", "loop switch"));
}

TEST(shapes_are_alike_but_for_widths_and_everyday_words)
{
    assert_true(gp_shapes_are_alike("SSign int16", "SSign int8"));
    assert_true(gp_shapes_are_alike("compare int64", "compare int64 shift"));
    assert_false(gp_shapes_are_alike("compare int64", "int64 shift"));
    assert_false(gp_shapes_are_alike("loop", "loop switch"));
    assert_false(gp_shapes_are_alike("int64", "int64 loop"));
    assert_true(gp_shapes_overlap("FSign Ldexp", "Ldexp loop"));
    assert_false(gp_shapes_overlap("FSign int8", "Ldexp int8"));
    assert_string_equal(gp_shape_in_common(test_arena, "FSign Ldexp int8", "Ldexp int8 loop"),
                        "Ldexp int8");
}

/* ---- Triage ---- */

/* Counts a reduced failure as a campaign does, and gives the number of findings. */
static size_t findings_after(gp_campaign_state *campaign, gp_occurrence occurrence)
{
    occurrence.is_reduced = true;
    if (!gp_triage_count(test_arena, campaign, &occurrence)) {
        gp_finding *finding = GP_PUSH(test_arena, campaign->findings, campaign->finding_count);
        *finding = gp_triage_finding_of(&occurrence);
    }
    return campaign->finding_count;
}

static size_t findings_after_mismatch(gp_campaign_state *campaign, const char *shape,
                                      const char *fault)
{
    return findings_after(campaign, (gp_occurrence){7, "a", "mismatch", "", shape, .fault = fault});
}

static size_t findings_after_crash(gp_campaign_state *campaign, const char *signature,
                                   const char *shape)
{
    return findings_after(campaign,
                          (gp_occurrence){7, "a", "crash", signature, shape, .fault = ""});
}

TEST(crashes_are_grouped_by_signature_and_shape_together)
{
    gp_campaign_state campaign = {0};
    assert_int_equal(findings_after_crash(&campaign, "here", "FSign Ldexp int8"), 1);
    assert_int_equal(findings_after_crash(&campaign, "here", "Ldexp int64 loop"), 1);
    assert_string_equal(campaign.findings[0].shape, "Ldexp");
    assert_int_equal(findings_after_crash(&campaign, "there", "Ldexp int16"), 1);
    assert_int_equal(findings_after_crash(&campaign, "there", "Ldexp switch"), 2);
    assert_int_equal(findings_after_crash(&campaign, "here", "multiply"), 3);
    assert_int_equal(findings_after_crash(&campaign, "there", "multiply"), 4);
}

TEST(faults_that_lie_in_different_places_are_different_findings)
{
    gp_campaign_state campaign = {0};
    assert_int_equal(findings_after_mismatch(&campaign, "loop", "A=1 B=1"), 1);
    assert_int_equal(findings_after_mismatch(&campaign, "loop", "B=1 C=1"), 1);
    assert_string_equal(campaign.findings[0].fault, "B=1");
    assert_int_equal(findings_after_mismatch(&campaign, "loop", "spirv-opt:ccp"), 2);
    assert_int_equal(findings_after_mismatch(&campaign, "switch", "spirv-opt:ccp"), 3);
}

static size_t findings_after_tool(gp_campaign_state *campaign, const char *kind, const char *shape,
                                  const char *fault)
{
    return findings_after(campaign,
                          (gp_occurrence){0, "spirv-opt", kind, "", shape, .fault = fault});
}

TEST(a_wrongly_folded_operation_is_one_finding_in_any_pass_and_kind)
{
    gp_campaign_state c = {0};
    assert_int_equal(findings_after_tool(&c, "mismatch", "int8 min-max", "ccp folding:SMax"), 1);
    assert_int_equal(findings_after_tool(&c, "undefined", "min-max", "simplify folding:SMax"), 1);
    assert_string_equal(c.findings[0].fault, "folding:SMax");
    assert_int_equal(findings_after_tool(&c, "mismatch", "min-max", "ccp folding:UMin"), 2);
    assert_int_equal(findings_after_tool(&c, "mismatch", "min-max", "ccp"), 3);
    assert_int_equal(findings_after_tool(&c, "undefined", "min-max", "ccp"), 4);
}

#define FOLDABLE "%a = OpBitCount %u32 %one %b = OpIMul %u32 %one %one "

TEST(the_folded_operation_is_the_first_on_constants_that_loses_its_uses)
{
    gp_shader before = {"", shader(FOLDABLE "%c = OpIAdd %u32 %a %b")};
    const gp_job job = {.shaders = &before, .shader_count = 1};
    gp_blame blame = {.guilty_pass = "--loop-unroll",
                      .before = before.code,
                      .after = shader(FOLDABLE "%c = OpIAdd %u32 %a %one")};
    assert_ok(gp_blame_folding(test_arena, &job, &blame, &test_error));
    assert_null(blame.folding.name);
    blame.guilty_pass = "--ccp";
    assert_ok(gp_blame_folding(test_arena, &job, &blame, &test_error));
    assert_string_equal(blame.folding.name, "OpIMul");
    const char *shape;
    assert_ok(gp_shape_of(test_arena, before.code, GP_SHAPE_INSTRUCTION, blame.folding.position,
                          &shape, &test_error));
    assert_string_equal(shape, "multiply");
}

TEST(a_presumed_failure_is_listed_and_can_be_taken_back)
{
    gp_campaign_state campaign = {0};
    findings_after_mismatch(&campaign, "loop", "");
    gp_occurrence sliced = {9, "a", "mismatch", "", "compare loop switch"};
    assert_true(gp_triage_count(test_arena, &campaign, &sliced));
    const gp_finding *finding = &campaign.findings[0];
    assert_true(finding->reduced == 1 && finding->presumed == 1);
    assert_int_equal(finding->presumed_seeds.items[0], 9);
    assert_true(gp_triage_retract(&campaign, &sliced));
    assert_false(gp_triage_retract(&campaign, &sliced));
    assert_true(finding->presumed == 0 && finding->seeds.count == 1);

    findings_after_crash(&campaign, "here", "loop");
    assert_non_null(
        gp_triage_likeliest(&campaign, &(gp_occurrence){9, "a", "crash", "here", "loop"}));
    assert_null(gp_triage_likeliest(&campaign, &(gp_occurrence){9, "a", "crash", "there", "loop"}));
    assert_null(gp_triage_likeliest(&campaign, &(gp_occurrence){9, "b", "mismatch", "", "loop"}));
    assert_null(gp_triage_likeliest(&campaign, &(gp_occurrence){9, "a", "mismatch", "", "switch"}));
}

TEST(a_known_finding_takes_its_failures_unless_it_is_fixed)
{
    gp_finding known = {"old", GP_STANDING_KNOWN, "a", "mismatch", "", "loop", .is_complete = true};
    gp_campaign_state campaign = {.known = &known, .known_count = 1};
    assert_int_equal(findings_after_mismatch(&campaign, "loop", "A=1"), 0);
    known.standing = GP_STANDING_FIXED;
    assert_int_equal(findings_after_mismatch(&campaign, "loop", "A=1"), 1);
    assert_int_equal(known.reduced, 1);
}

/* ---- The state ---- */

static gp_bytes sample(int version)
{
    gp_bytes text;
    const char *path = gp_arena_printf(test_arena, "tests/data/fuzz/campaign-%d.json", version);
    assert_ok(gp_file_read(test_arena, path, GP_CAMPAIGN_MAX_BYTES, &text, &test_error));
    return text;
}

static gp_bytes rewritten(gp_bytes text, gp_campaign_state *campaign)
{
    assert_ok(gp_campaign_state_parse(test_arena, text, campaign, &test_error));
    gp_buffer out = {0};
    assert_ok(gp_campaign_state_format(campaign, &out, &test_error));
    size_t size = out.size;
    return (gp_bytes){(const uint8_t *)gp_buffer_finish(&out, test_arena), size};
}

TEST(a_state_of_version_1_is_carried_over_whole)
{
    gp_campaign_state campaign;
    rewritten(rewritten(sample(1), &campaign), &campaign);
    assert_int_equal(gp_tally_seeds(&campaign.tally), 141);
    assert_int_equal(gp_seed_set_skip(&campaign.done, 0), 131);
    assert_string_equal(campaign.findings[0].shape, "min-max");
    assert_int_equal(campaign.findings[0].seeds.items[0], 124);
    assert_null(campaign.findings[0].fault);
}

TEST(a_state_of_version_2_is_written_back_the_same)
{
    gp_campaign_state campaign;
    assert_string_equal(rewritten(sample(2), &campaign).data, sample(2).data);
    assert_true(campaign.known_count > 0 && campaign.hangs_count > 0);
}

static bool parse_changed(const char *old, const char *new)
{
    const char *text = (const char *)sample(2).data;
    const char *place = strstr(text, old);
    assert_non_null(place);
    text = gp_arena_printf(test_arena, "%.*s%s%s", (int)(place - text), text, new,
                           place + strlen(old));
    gp_campaign_state campaign;
    return gp_campaign_state_parse(test_arena, (gp_bytes){(const uint8_t *)text, strlen(text)},
                                   &campaign, &test_error);
}

TEST(a_damaged_or_newer_state_is_refused)
{
    assert_fails_with(parse_changed("\"version\": 2", "\"version\": 3"), "version 3");
    assert_fails_with(parse_changed("\"version\": 2", "\"version\" 2"), "line 2");
    assert_fails_with(parse_changed("\"shape\"", "\"form\""), "'shape' should hold a string");
    assert_fails_with(parse_changed("\"fixed\"", "\"mended\""), "'standing' should hold");
    assert_fails_with(parse_changed("\"passed\": ", "\"passed\": -"), "'passed' should hold");
    assert_fails_with(parse_changed("  130", "  1130"), "rising order");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(ranges_are_decimal_and_include_both_ends),
        ARENA_TEST(a_seed_set_agrees_with_a_table_of_flags),
        ARENA_TEST(a_shape_names_what_is_most_telling),
        ARENA_TEST(a_slice_follows_data_memory_and_control_and_nothing_else),
        ARENA_TEST(shapes_include_whole_words),
        ARENA_TEST(shapes_are_alike_but_for_widths_and_everyday_words),
        ARENA_TEST(crashes_are_grouped_by_signature_and_shape_together),
        ARENA_TEST(faults_that_lie_in_different_places_are_different_findings),
        ARENA_TEST(a_wrongly_folded_operation_is_one_finding_in_any_pass_and_kind),
        ARENA_TEST(the_folded_operation_is_the_first_on_constants_that_loses_its_uses),
        ARENA_TEST(a_presumed_failure_is_listed_and_can_be_taken_back),
        ARENA_TEST(a_known_finding_takes_its_failures_unless_it_is_fixed),
        ARENA_TEST(a_state_of_version_1_is_carried_over_whole),
        ARENA_TEST(a_state_of_version_2_is_written_back_the_same),
        ARENA_TEST(a_damaged_or_newer_state_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
