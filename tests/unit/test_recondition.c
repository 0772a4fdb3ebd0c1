/*
 * Which places get guards, and that the result is valid. tests/cli/recondition.bats checks values.
 */
#include <string.h>

#include "recondition/recondition.h"
#include "spirv/validate.h"
#include "spirv_text.h"

typedef struct {
    gp_spirv spirv;
    gp_recondition_report report;
} outcome;

static outcome recondition_with(gp_spirv in, gp_recondition_options options)
{
    outcome out;
    assert_ok(gp_recondition(test_arena, in, &options, &out.spirv, &out.report, &test_error));
    assert_ok(gp_spirv_validate(out.spirv, NULL, &test_error));
    assert_int_equal(test_spirv_equal(in, out.spirv), out.report.guard_count == 0);
    return out;
}

static outcome recondition(gp_spirv in)
{
    return recondition_with(in, (gp_recondition_options){0});
}

static void check_each_rule_alone(gp_spirv in)
{
    outcome all = recondition(in);
    for (gp_rule rule = 0; rule < GP_RULE_COUNT; rule++) {
        gp_recondition_options options = {.skipped_rules = GP_ALL_RULES & ~GP_RULE_BIT(rule)};
        gp_recondition_report report;
        gp_spirv out;
        assert_ok(gp_recondition(test_arena, in, &options, &out, &report, &test_error));
        if (!gp_spirv_validate(out, NULL, &test_error))
            fail_msg("after the rule %s: %s", gp_rule_name(rule), test_error.message);
        assert_int_equal(report.guard_count, all.report.guards[rule]);
    }
    assert_true(test_spirv_equal(recondition(in).spirv, all.spirv));
}

TEST(each_rule_leaves_a_valid_module_and_is_deterministic)
{
    test_each_sample_module(check_each_rule_alone);
}

/* %x and %f are unknown, and %v is an array of four. */
static size_t guards_for(const char *code)
{
    gp_spirv spirv = TEST_SHADER(
            .globals =
                "%x = OpSpecConstant %u32 1 %f = OpSpecConstant %f32 1 %half = OpConstant %f32 "
                "0.5\n"
                "%one = OpConstant %f32 1 %minus = OpConstant %u32 0xffffffff\n"
                "%30 = OpConstant %u32 30 %32 = OpConstant %u32 32 %c = OpSpecConstantTrue %bool\n"
                "%four = OpTypeArray %u32 %4 %pv = OpTypePointer Function %four\n"
                "%pu = OpTypePointer Function %u32 %null = OpConstantNull %four",
            .body = gp_arena_printf(
                test_arena,
                "%%v = OpVariable %%pv Function %%null %%u = OpVariable %%pu Function\n%s OpReturn",
                code));
    return recondition(spirv).report.guard_count;
}

TEST(only_what_may_be_undefined_is_guarded)
{
    static const struct {
        const char *needless, *needed;
    } pairs[] = {
        {"%r = OpUDiv %u32 %x %3", "%r = OpUDiv %u32 %x %0"},
        {"%d = OpBitwiseOr %u32 %1 %x %r = OpUMod %u32 %x %d", "%r = OpUMod %u32 %3 %x"},
        {"%r = OpSDiv %u32 %3 %minus", "%r = OpSDiv %u32 %x %minus"},
        {"%r = OpSRem %u32 %4 %3", "%r = OpSRem %u32 %x %3"},
        {"%r = OpShiftLeftLogical %u32 %x %30", "%r = OpShiftLeftLogical %u32 %x %32"},
        {"%r = OpBitFieldUExtract %u32 %x %30 %2", "%r = OpBitFieldUExtract %u32 %x %30 %3"},
        {"%r = OpAccessChain %pu %v %3", "%r = OpAccessChain %pu %v %4"},
        {"%i = OpBitwiseAnd %u32 %x %3 %r = OpAccessChain %pu %v %i",
         "%i = OpBitwiseAnd %u32 %x %4 %r = OpAccessChain %pu %v %i"},
        {"%i = OpUMod %u32 %x %4 %r = OpAccessChain %pu %v %i",
         "%i = OpUMod %u32 %x %30 %r = OpAccessChain %pu %v %i"},
        {"%i = OpShiftRightLogical %u32 %x %30 %r = OpAccessChain %pu %v %i",
         "%i = OpShiftRightLogical %u32 %x %4 %r = OpAccessChain %pu %v %i"},
        {"%r = OpConvertFToU %u32 %half", "%r = OpConvertFToU %u32 %f"},
        {"%r = OpExtInst %f32 %glsl Atanh %half", "%r = OpExtInst %f32 %glsl Atanh %one"},
        {"%r = OpExtInst %f32 %glsl Pow %half %f", "%r = OpExtInst %f32 %glsl Pow %f %half"},
        {"%r = OpExtInst %u32 %glsl SClamp %x %minus %1",
         "%r = OpExtInst %u32 %glsl UClamp %x %minus %1"},
        {"%r = OpExtInst %f32 %glsl SmoothStep %half %one %f",
         "%r = OpExtInst %f32 %glsl SmoothStep %one %one %f"},
        {"OpStore %u %1 %r = OpLoad %u32 %u", "%r = OpLoad %u32 %u OpStore %u %1"},
        {"OpSelectionMerge %m None OpBranchConditional %c %t %m\n%t = OpLabel OpStore %u %1 %r = "
         "OpLoad %u32 %u OpBranch %m %m = OpLabel",
         "OpSelectionMerge %m None OpBranchConditional %c %t %m\n%t = OpLabel OpStore %u %1 "
         "OpBranch %m %m = OpLabel %r = OpLoad %u32 %u"},
        {"OpBranch %m %dead = OpLabel OpUnreachable %m = OpLabel",
         "OpSelectionMerge %m None OpBranchConditional %c %t %m\n%t = OpLabel OpUnreachable %m = "
         "OpLabel"},
        {"OpBranch %h %h = OpLabel OpLoopMerge %m %k None OpBranch %m\n%k = OpLabel OpBranch %h %m "
         "= OpLabel",
         "OpBranch %h %h = OpLabel OpLoopMerge %m %k None OpBranch %k\n%k = OpLabel OpBranch %h %m "
         "= OpLabel"},
    };
    for (size_t i = 0; i < GP_COUNT(pairs); i++) {
        if (guards_for(pairs[i].needless) != 0)
            fail_msg("guarded: %s", pairs[i].needless);
        if (guards_for(pairs[i].needed) != 1)
            fail_msg("not guarded once: %s", pairs[i].needed);
    }
}

/* An outer loop whose body is `body` and whose continue construct is `step`. */
static size_t guarded_loops_around(const char *body, const char *step)
{
    const char *code =
        gp_arena_printf(test_arena,
                        "OpBranch %%outer %%outer = OpLabel OpLoopMerge %%done %%step None\n"
                        "OpBranchConditional %%c %%body %%done\n"
                        "%%body = OpLabel %s OpBranch %%step\n"
                        "%%step = OpLabel %s OpBranch %%outer\n"
                        "%%done = OpLabel OpReturn",
                        body, step);
    gp_spirv in = TEST_SHADER(.globals = "%c = OpSpecConstantTrue %bool", .body = code);
    return recondition(in).report.guards[GP_RULE_LOOP];
}

TEST(a_loop_without_any_exit_leaves_the_loop_around_it_valid)
{
    const char *endless =
        "OpBranch %spin %spin = OpLabel OpLoopMerge %dead %spin None OpBranch %spin\n"
        "%dead = OpLabel";
    assert_int_equal(guarded_loops_around(endless, ""), 1);
    const char *with_dead_break =
        "OpBranch %spin %spin = OpLabel OpLoopMerge %dead %again None OpBranch %ask\n"
        "%ask = OpLabel OpSelectionMerge %past None OpBranchConditional %c %yes %no\n"
        "%yes = OpLabel OpBranch %again %no = OpLabel OpBranch %again\n"
        "%past = OpLabel OpBranchConditional %c %dead %on %on = OpLabel OpBranch %again\n"
        "%again = OpLabel OpBranch %spin %dead = OpLabel %value = OpPhi %u32 %1 %past";
    assert_int_equal(guarded_loops_around(with_dead_break, ""), 1);
    /* A continue construct may not return. */
    assert_int_equal(guarded_loops_around("", endless), 0);
}

TEST(promises_are_withdrawn)
{
    gp_spirv in =
        TEST_SHADER(.annotations = "OpDecorate %sum NoSignedWrap OpDecorate %sum RelaxedPrecision",
                    .globals = "%c = OpSpecConstantTrue %bool",
                    .body = "%sum = OpIAdd %u32 %1 %2 OpBranch %h %h = OpLabel\n"
                            "OpLoopMerge %m %h DontUnroll|MinIterations 9 OpBranchConditional %c "
                            "%h %m\n%m = OpLabel OpReturn");
    const char *text = test_disassemble(recondition(in).spirv);
    assert_null(strstr(text, "OpDecorate"));
    assert_contains(text, " DontUnroll\n");
}

TEST(assumptions_are_removed)
{
    gp_spirv in =
        TEST_SHADER(.capabilities =
                        "OpCapability ExpectAssumeKHR OpExtension \"SPV_KHR_expect_assume\"",
                    .globals = "%c = OpSpecConstantFalse %bool",
                    .body = "OpAssumeTrueKHR %c OpReturn");
    assert_null(strstr(test_disassemble(recondition(in).spirv), "OpAssumeTrueKHR"));
}

TEST(fast_math_flags_lose_their_leave_to_rearrange)
{
    gp_spirv in =
        test_assemble("OpDecorate %r FPFastMathMode NotNaN|AllowRecip %f32 = OpTypeFloat 32\n"
                      "%x = OpConstant %f32 1 %r = OpFAdd %f32 %x %x");
    gp_spirv out;
    assert_ok(gp_recondition(test_arena, in, NULL, &out, NULL, &test_error));
    assert_contains(test_disassemble(out), "FPFastMathMode NotNaN\n");
    assert_null(strstr(test_disassemble(out), "NoContraction"));
}

TEST(infinities_are_kept_where_the_module_asks_for_them)
{
    test_shader shader = {
        .capabilities = "OpCapability SignedZeroInfNanPreserve",
        .globals = "%f = OpSpecConstant %f32 0",
        .body = "%r = OpFDiv %f32 %f %f OpReturn",
    };
    assert_int_equal(recondition(test_build_shader(shader)).report.guards[GP_RULE_DIVISION], 1);
    shader.modes =
        "OpExecutionMode %main LocalSize 1 1 1\nOpExecutionMode %main SignedZeroInfNanPreserve 32";
    assert_int_equal(recondition(test_build_shader(shader)).report.guards[GP_RULE_DIVISION], 0);
}

TEST(denormals_are_kept_where_the_module_asks_for_them)
{
    test_shader shader = {
        .capabilities = "OpCapability DenormPreserve",
        .globals = "%tiny = OpConstant %f32 0x1p-140",
        .body = "%r = OpExtInst %f32 %glsl Log %tiny OpReturn",
    };
    assert_int_equal(recondition(test_build_shader(shader)).report.guards[GP_RULE_DOMAIN], 1);
    shader.modes = "OpExecutionMode %main LocalSize 1 1 1 OpExecutionMode %main DenormPreserve 32";
    assert_int_equal(recondition(test_build_shader(shader)).report.guards[GP_RULE_DOMAIN], 0);
}

TEST(each_entry_point_zeroes_its_own_workgroup_memory)
{
    outcome out = recondition(TEST_SHADER(
            .interface = "%a",
            .modes = "OpEntryPoint GLCompute %main \"alias\" %a OpEntryPoint GLCompute %other "
                     "\"other\" %b\n"
                     "OpExecutionMode %main LocalSize 1 1 1 OpExecutionMode %other LocalSize 2 1 1",
            .globals = "%p = OpTypePointer Workgroup %u32 %a = OpVariable %p Workgroup\n%b = "
                       "OpVariable %p Workgroup %unused = OpVariable %p Workgroup",
            .body = "%x = OpLoad %u32 %a OpReturn",
            .functions = "%other = OpFunction %void None %action %l = OpLabel\n%y = OpLoad %u32 %b "
                         "OpReturn OpFunctionEnd"));
    assert_int_equal(gp_spirv_version(out.spirv), GP_SPIRV_VERSION(1, 4));
    assert_int_equal(out.report.guards[GP_RULE_WORKGROUP], 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(each_rule_leaves_a_valid_module_and_is_deterministic),
        ARENA_TEST(only_what_may_be_undefined_is_guarded),
        ARENA_TEST(a_loop_without_any_exit_leaves_the_loop_around_it_valid),
        ARENA_TEST(promises_are_withdrawn),
        ARENA_TEST(assumptions_are_removed),
        ARENA_TEST(fast_math_flags_lose_their_leave_to_rearrange),
        ARENA_TEST(infinities_are_kept_where_the_module_asks_for_them),
        ARENA_TEST(denormals_are_kept_where_the_module_asks_for_them),
        ARENA_TEST(each_entry_point_zeroes_its_own_workgroup_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
