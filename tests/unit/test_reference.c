/* The reference on one invocation: control flow, values, limits, diagnostics and the trace. */
#include <string.h>

#include "reference_jobs.h"
#include "spirv/decorations.h"

#define UNDEFINED_BRANCH "undefined: an undefined value"

TEST(runs_calls_loops_and_switches)
{
    assert_output("55 7 30 12", .outputs = 4, INPUT(10, 2),
                  .globals = "uint sum(uint n) { uint s = 0; while (n > 0) s += n--; return s; }"
                             "void bump(inout uint x) { if (x > 100) return; x += 5; }",
                  .main = "o[0] = sum(a[0]); uint x = a[1]; bump(x); o[1] = x;"
                          "switch (a[1]) { case 9: o[2] = 1; break; case 2: o[2] = 10;"
                          "  case 1: o[2] += 20; break; default: o[2] = 2; }"
                          "switch (a[0]) { case 11: break; default: o[3] = 12; }");
}

TEST(phis_read_the_values_from_before_the_branch)
{
    assert_output("2 1", .outputs = 2, INPUT(3),
                  .code =
                      "OpBranch %loop %loop = OpLabel\n"
                      "%x = OpPhi %uint %c1 %entry %y %loop %y = OpPhi %uint %c2 %entry %x %loop\n"
                      "%n = OpPhi %uint %c0 %entry %m %loop %m = OpIAdd %uint %n %c1\n"
                      "%again = OpULessThan %bool %n %a0 OpLoopMerge %done %loop None\n"
                      "OpBranchConditional %again %loop %done\n"
                      "%done = OpLabel OpStore %o0 %x OpStore %o1 %y");
}

TEST(moves_parts_of_composites)
{
    assert_output(
        "6 9 5 3 2", .outputs = 5, INPUT(1, 9),
        .globals = "struct S { uvec2 v; uint w[3]; }; uint g = 2;",
        .main = "S s = S(uvec2(5, 6), uint[3](1, 2, 3)); S t[2] = S[2](s, s);"
                "t[a[0]].w[a[0]] = a[1]; S u = a[0] == 1 ? t[1] : s;"
                "o[0] = u.v.yx.x; o[1] = u.w[1]; o[2] = t[0].v.x;"
                "float whole; modf(float(a[1]) * 0.375, whole); o[3] = uint(whole); o[4] = g;");
    assert_output(
        "3 ! 1", .outputs = 3,
        .declarations = "%v2 = OpTypeVector %uint 2 %pair = OpTypeStruct %uint %v2\n"
                        "%null = OpConstantNull %pair",
        .code = "%p = OpCompositeInsert %pair %c3 %null 1 1 %q = OpSelect %pair %true %p %null\n"
                "%v = OpCompositeExtract %v2 %q 1 %w = OpVectorShuffle %v2 %v %v 3 0xffffffff\n"
                "%x = OpCompositeExtract %uint %w 0 %y = OpCompositeExtract %uint %w 1\n"
                "OpStore %o0 %x OpStore %o1 %y OpStore %o2 %c1");
}

TEST(specializes_constants_and_what_depends_on_them)
{
    gp_job *job = reference_job((test_shader){
        .outputs = 3,
        .globals = "layout(constant_id = 4) const uint N = 2; const uint M = N * 3 + 1;"
                   "const uint Q = 8 / (N - 2);",
        .main = "uint t[M]; t[M - 1] = 5; o[0] = t.length(); o[1] = t[M - 1]; o[2] = Q;"});
    assert_string_equal(reference_result(job), "7 5 !");
    job->steps[0].pipeline.constants = &(gp_constant){4, 4, 10};
    job->steps[0].pipeline.constant_count = 1;
    assert_string_equal(reference_result(job), "31 5 1");
}

TEST(built_ins_count_x_fastest)
{
    gp_job *job = reference_job(
        (test_shader){.outputs = 3,
                      .globals = "layout(local_size_y = 2, local_size_z = 3) in;",
                      .main = "if (gl_GlobalInvocationID == uvec3(1, 3, 5)) {"
                              "  o[0] = id; o[1] = gl_WorkGroupID.y + 10 * gl_LocalInvocationID.z;"
                              "  o[2] = gl_NumWorkGroups.z; }"});
    job->steps[0] = (gp_step){.pipeline = job->steps[0].pipeline, .groups = {2, 3, 4}};
    assert_string_equal(reference_result(job), "5 21 4");
}

TEST(an_undefined_value_matters_only_where_it_is_used)
{
    assert_output("4 ! 0", .outputs = 3, INPUT(0),
                  .main = "uint v; uint unused = 1 / a[0] + v; uvec2 p = uvec2(v, 4);"
                          "o[0] = p.y; o[1] = p.x; o[2] = v; o[2] = 0;");
    assert_finding(UNDEFINED_BRANCH, .main = "uint v; if (v > 1) o[0] = 1;");
    assert_finding("is used as an index", .main = "o[5 / a[0]] = 1;");
    assert_output("!", .globals = "uint g;", .main = "o[0] = g;");
    assert_output("1 !", .outputs = 2,
                  .globals = "uint f(bool set) { uint v; if (set) v = 1; return v; }",
                  .main = "o[0] = f(true); o[1] = f(false);");
}

TEST(a_strict_run_refuses_a_bad_division_even_if_it_is_unused)
{
    gp_job *job = reference_job((test_shader){
        INPUT(0), .main = "ivec2 unused = ivec2(1, 1 << 31) / ivec2(2, int(a[0]) - 2); o[0] = 1;"});
    const char *const by_input[] = {"1", "undefined: a division of the least",
                                    "undefined: a division by zero"};
    for (uint32_t input = 0; input < GP_COUNT(by_input); input++) {
        job->resources[0].contents.data = (const uint8_t *)&input;
        assert_string_equal(reference_result(job), "1");
        assert_memory_equal(reference_strict_result(job), by_input[input], strlen(by_input[input]));
    }
    job =
        reference_job((test_shader){INPUT(0), .main = "int u; int unused = u / (int(a[0]) - 1);"});
    assert_contains(reference_strict_result(job), "is divided by -1");
}

TEST(an_uncertain_value_that_steers_the_run_is_inconclusive)
{
    assert_output(
        "~ 1", .outputs = 2, INPUT(1),
        .main = "float s = sin(float(a[0])); o[0] = floatBitsToUint(s); if (s > 0.5) o[1] = 1;");
    assert_finding("inconclusive: an uncertain value", INPUT(1),
                   .main = "if (sin(float(a[0])) > 0.84147098) o[0] = 1;");
}

TEST(relaxed_precision_keeps_only_sixteen_bits)
{
    assert_output("7 ?", .outputs = 2, INPUT(7, 70000),
                  .main = "mediump uint x = a[0], y = a[1]; o[0] = x; o[1] = y;");
    assert_output("7 ?", .outputs = 2, INPUT(7, 70000),
                  .main = "uint given[2] = {a[0], a[1]}; mediump uint narrow[2] = given;"
                          "uint wide[2] = narrow; o[0] = wide[0]; o[1] = wide[1];");
}

TEST(a_strict_run_lets_a_zero_lose_its_sign_where_paths_meet)
{
    gp_job *job = reference_job((test_shader){
        .outputs = 6,
        .globals = "struct S { uint n; float x; };"
                   "float choose() { if (a[0] == 1) return -1.0; return 0.0; }",
        .main = "float once = 0.0, twice = 0.0; S s = S(0, 0.0);"
                "if (a[0] == 1) { twice = -1.0; s.x = -1.0; } S copy = s;"
                "o[0] = floatBitsToUint(once); o[1] = floatBitsToUint(twice); o[2] = copy.n;"
                "o[3] = floatBitsToUint(copy.x); o[4] = floatBitsToUint(choose());"
                "vec2 pair = vec2(0.0, -1.0); o[5] = floatBitsToUint(pair[a[0]]);"});
    assert_string_equal(reference_result(job), "0 0 0 0 0 0");
    assert_string_equal(reference_strict_result(job), "0 ~ 0 ~ ~ ~");

    test_shader phi = {.declarations = "%float = OpTypeFloat 32 %zero = OpConstant %float 0",
                       .code = "OpBranch %next %next = OpLabel %x = OpPhi %float %zero %entry\n"
                               "%bits = OpBitcast %uint %x OpStore %o0 %bits"};
    assert_string_equal(reference_strict_result(reference_job(phi)), "~");
    phi.capabilities = "OpCapability SignedZeroInfNanPreserve";
    phi.modes = "OpExecutionMode %main SignedZeroInfNanPreserve 32";
    assert_string_equal(reference_strict_result(reference_job(phi)), "0");

    test_shader whole_struct = {
        .declarations = "%float = OpTypeFloat 32 %S = OpTypeStruct %float\n"
                        "%m = OpConstant %float -1 %minus = OpConstantComposite %S %m\n"
                        "%zero = OpConstantNull %S",
        .code = "%c = OpIEqual %bool %a0 %c1 %s = OpSelect %S %c %minus %zero\n"
                "%x = OpCompositeExtract %float %s 0 %bits = OpBitcast %uint %x OpStore %o0 %bits"};
    assert_string_equal(reference_strict_result(reference_job(whole_struct)), "~");
}

TEST(fast_math_flags_override_the_promise_of_signed_zeros)
{
    test_shader product = {
        .capabilities = "OpCapability SignedZeroInfNanPreserve",
        .modes = "OpExecutionMode %main SignedZeroInfNanPreserve 32",
        .declarations =
            "%float = OpTypeFloat 32 %zero = OpConstant %float 0 %m = OpConstant %float -1",
        .code = "%x = OpFMul %float %m %zero %bits = OpBitcast %uint %x OpStore %o0 %bits"};
    assert_string_equal(reference_result(reference_job(product)), "2147483648");
    product.decorations = "OpDecorate %x FPFastMathMode NSZ";
    assert_string_equal(reference_result(reference_job(product)), "~");
}

TEST(intervals_outlive_garbage_collection)
{
    gp_job *job = reference_job((test_shader){
        .outputs = 2,
        INPUT(1),
        .main = "float kept = sin(float(a[0])); o[0] = floatBitsToUint(cos(float(a[0])));"
                "float last; for (int i = 0; i < 60000; i++) last = exp(float(i & 7));"
                "o[1] = floatBitsToUint(kept);"});
    gp_report report = reference_run(job, (gp_reference_options){0});
    const gp_span *spans = report.contents[1].spans;
    assert_int_equal(report.contents[1].span_count, 2);
    assert_true(spans[0].low > 0.53 && spans[0].high < 0.55);
    assert_true(spans[1].low > 0.83 && spans[1].high < 0.85);
}

TEST(unreachable_is_undefined)
{
    assert_finding("undefined: OpUnreachable was reached", .code = "OpUnreachable %rest = OpLabel");
}

TEST(endless_loops_are_noticed_early)
{
    const char *const loops[] = {"for (uint i = 0;; i++) o[0] = i;",
                                 "uint i = 0; while (i != a[0] + 9) { i = (i + 1) & 3; o[0] = 1; }",
                                 "while (a[0] == 0) barrier();"};
    for (size_t i = 0; i < GP_COUNT(loops); i++) {
        gp_job *job = reference_job((test_shader){.main = loops[i]});
        gp_report report = reference_run(job, (gp_reference_options){0});
        assert_int_equal(report.outcome, GP_OUTCOME_INCONCLUSIVE);
        assert_contains(report.message, "never ends");
        assert_contains(report.details, "test.comp:1");
        assert_in_range(report.steps, 1, 50000);
    }
}

TEST(a_loop_that_changes_only_memory_is_not_endless)
{
    assert_output(
        "30001", .main = "while (atomicCompSwap(o[0], 30000, 30001) != 30000) atomicAdd(o[0], 1);");
}

TEST(limits_bound_steps_trips_and_time)
{
    gp_job *job = reference_job((test_shader){
        .lanes = 2, .outputs = 2, .main = "for (uint i = 0; i < 5000 << id; i++) o[id]++;"});
    gp_report report = reference_run(job, (gp_reference_options){0});
    assert_int_equal(report.most_loop_trips, 10001);

    gp_report limited = reference_run(job, (gp_reference_options){.step_limit = report.steps});
    assert_int_equal(limited.outcome, GP_OUTCOME_OK);
    limited = reference_run(job, (gp_reference_options){.step_limit = report.steps - 1});
    assert_contains(reference_summary(&limited, 1), "inconclusive: the run went past its limit");
    limited = reference_run(job, (gp_reference_options){.trip_limit = 9999});
    assert_contains(reference_summary(&limited, 1), "9999 loop trips");
    limited = reference_run(job, (gp_reference_options){.timeout = 1e-9});
    assert_int_equal(limited.outcome, GP_OUTCOME_TIMEOUT);
}

TEST(what_is_too_large_is_refused)
{
    assert_finding("unsupported: past a limit", .main = "uint t[20000000]; o[0] = t[a[0]];");
    assert_finding("4 GiB", .lanes = 1024, .main = "uint t[1000000]; barrier(); o[0] = t[a[0]];");
    assert_finding("more than 2048 invocations", .lanes = 4096, .code = "");
}

TEST(what_is_unsupported_is_named)
{
    assert_finding("unsupported: the reference does not support OpReadClockKHR",
                   .globals = "#extension GL_ARB_shader_clock : require",
                   .main = "o[0] = clock2x32ARB().x;");
    assert_finding("DerivativeGroupLinear", .code = "",
                   .modes = "OpExecutionMode %main DerivativeGroupLinearNV");
}

TEST(invalid_modules_are_refused_without_harm)
{
    assert_finding("invalid: instruction", .code = "OpStore %o0 %void");
    assert_finding("OpCompositeExtract", .code = "%x = OpCompositeExtract %uint %c1 7");
    assert_finding("calls itself", .code = "%x = OpFunctionCall %void %main");
    assert_finding("calls itself",
                   .code = "OpControlBarrier %c2 %c2 %c0 %x = OpFunctionCall %void %main");
    assert_finding("OpFunctionCall", .declarations = "%x = OpFunctionCall %uint %main",
                   .code = "OpStore %o0 %x");
    /* What steers the loop names an id that nothing defines. */
    assert_output("1", .code = "OpBranch %loop %loop = OpLabel\n"
                               "%done = OpPhi %bool %true %entry %true %loop %lost %nowhere\n"
                               "OpLoopMerge %end %loop None OpBranchConditional %done %end %loop\n"
                               "%end = OpLabel OpStore %o0 %c1");
}

TEST(a_finding_shows_the_invocation_the_line_and_the_cause)
{
    gp_job *job = reference_job((test_shader){
        .lanes = 4,
        .groups = 2,
        .main = "uint d = 8 / (gl_GlobalInvocationID.x - 6);\n\nif (d == 9) o[0] = 1;"});
    const char *text = reference_result(job);
    assert_contains(text, "division by zero");
    assert_contains(text,
                    "in invocation (2, 0, 0) of workgroup (1, 0, 0):\n  test.comp:3: OpBranchCond");
    assert_contains(text, "the value comes from:\n  test.comp:1: %");

    gp_report brief = reference_run(job, (gp_reference_options){.brief = true});
    assert_contains(brief.details, "test.comp:1: OpUDiv");
}

TEST(a_span_says_where_its_value_came_from)
{
    gp_job *job = reference_job(
        (test_shader){.lanes = 2, .outputs = 2, .main = "uint d = 8 / (id - 1);\no[id] = d;"});
    gp_report report = reference_run(job, (gp_reference_options){0});
    assert_int_equal(report.contents[1].span_count, 1);
    const gp_span *span = &report.contents[1].spans[0];
    assert_int_equal(span->offset, 4);
    assert_contains(span->reason, "test.comp:1: %");
    assert_contains(span->reason,
                    "stored by invocation (1, 0, 0) of workgroup (0, 0, 0) at test.comp:2");
}

TEST(lines_come_from_non_semantic_debug_information_too)
{
    assert_finding("kernel.hlsl:3: OpUnreachable",
                   .capabilities = "OpExtension \"SPV_KHR_non_semantic_info\"\n"
                                   "%debug = OpExtInstImport \"NonSemantic.Shader.DebugInfo.100\"",
                   .modes = "%file = OpString \"kernel.hlsl\"",
                   .declarations = "%source = OpExtInst %void %debug DebugSource %file",
                   .code = "%line = OpExtInst %void %debug DebugLine %source %c3 %c3 %c0 %c0\n"
                           "OpUnreachable %rest = OpLabel");
    assert_finding("kernel.hlsl:3: OpUnreachable",
                   .capabilities = "OpExtension \"SPV_KHR_non_semantic_info\"\n"
                                   "%debug = OpExtInstImport \"NonSemantic.Shader.DebugInfo.101\"",
                   .modes = "%file = OpString \"kernel.hlsl\"",
                   .declarations = "%source = OpExtInst %void %debug 35 %file",
                   .code = "%line = OpExtInst %void %debug 103 %source %c3 %c3 %c0 %c0\n"
                           "OpUnreachable %rest = OpLabel");
}

static uint32_t id_named(const gp_module *module, const char *name)
{
    for (uint32_t id = 1; id < module->bound; id++)
        if (gp_name(module, id) && strcmp(gp_name(module, id), name) == 0)
            return id;
    fail_msg("no id is named %s", name);
    return 0;
}

TEST(the_trace_has_counts_values_branches_and_the_last_store)
{
    gp_job *job = reference_job((test_shader){
        .lanes = 3,
        .outputs = 3,
        INPUT(7),
        .modes = "OpName %a0 \"a0\" OpName %sum \"sum\" OpName %entry \"entry\" OpName %no \"no\"\n"
                 "OpName %out \"out\"",
        .code = "%sum = OpIAdd %uint %a0 %id %small = OpULessThan %bool %id %c3\n"
                "OpSelectionMerge %end None OpBranchConditional %small %end %no\n"
                "%no = OpLabel OpBranch %end\n"
                "%end = OpLabel %out = OpAccessChain %to_word %o %c0 %id OpStore %out %sum"});
    gp_trace trace = {.watched_resource = 1, .watched_offset = 9};
    reference_run(job, (gp_reference_options){.trace = &trace});
    gp_module *module;
    assert_ok(gp_module_parse(test_arena, job->shaders[0].code, &module, &test_error));

    const gp_trace_entry *loaded = &trace.ids[id_named(module, "a0")];
    assert_true(loaded->runs == 3 && loaded->is_constant && loaded->bits[0] == 7);
    const gp_trace_entry *sum = &trace.ids[id_named(module, "sum")];
    assert_true(!sum->is_constant && sum->component_count == 1 && sum->bits[0] == 7);
    const bool *taken = trace.ids[id_named(module, "entry")].taken;
    assert_true(taken[1] && !taken[2]);
    assert_int_equal(trace.ids[id_named(module, "no")].runs, 0);
    assert_int_equal(trace.last_store, gp_def(module, id_named(module, "out"))->position + 1);
}

TEST(an_expectation_changes_nothing_and_an_assumption_must_hold)
{
    test_shader shader = {INPUT(0),
                          .capabilities =
                              "OpCapability ExpectAssumeKHR OpExtension \"SPV_KHR_expect_assume\"",
                          .code = "%x = OpExpectKHR %uint %a0 %c3 OpStore %o0 %x\n"
                                  "%holds = OpINotEqual %bool %a0 %c0 OpAssumeTrueKHR %holds"};
    assert_contains(reference_result(reference_job(shader)), "undefined: an assumption is false");
    shader.input = WORDS(7);
    assert_string_equal(reference_result(reference_job(shader)), "7");
}

TEST(a_sample_has_the_first_and_last_workgroups)
{
    gp_job *job =
        reference_job((test_shader){.groups = 6, .outputs = 6, .main = "o[gl_WorkGroupID.x] = 1;"});
    gp_report report = reference_run(job, (gp_reference_options){.sampled_workgroups = 4});
    assert_string_equal(reference_summary(&report, 1), "1 1 0 0 1 1");
    report = reference_run(job, (gp_reference_options){.sampled_workgroups = 6});
    assert_string_equal(reference_summary(&report, 1), "1 1 1 1 1 1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(runs_calls_loops_and_switches),
        ARENA_TEST(phis_read_the_values_from_before_the_branch),
        ARENA_TEST(moves_parts_of_composites),
        ARENA_TEST(specializes_constants_and_what_depends_on_them),
        ARENA_TEST(built_ins_count_x_fastest),
        ARENA_TEST(an_undefined_value_matters_only_where_it_is_used),
        ARENA_TEST(a_strict_run_refuses_a_bad_division_even_if_it_is_unused),
        ARENA_TEST(an_uncertain_value_that_steers_the_run_is_inconclusive),
        ARENA_TEST(relaxed_precision_keeps_only_sixteen_bits),
        ARENA_TEST(a_strict_run_lets_a_zero_lose_its_sign_where_paths_meet),
        ARENA_TEST(fast_math_flags_override_the_promise_of_signed_zeros),
        ARENA_TEST(intervals_outlive_garbage_collection),
        ARENA_TEST(unreachable_is_undefined),
        ARENA_TEST(endless_loops_are_noticed_early),
        ARENA_TEST(a_loop_that_changes_only_memory_is_not_endless),
        ARENA_TEST(limits_bound_steps_trips_and_time),
        ARENA_TEST(what_is_too_large_is_refused),
        ARENA_TEST(what_is_unsupported_is_named),
        ARENA_TEST(invalid_modules_are_refused_without_harm),
        ARENA_TEST(a_finding_shows_the_invocation_the_line_and_the_cause),
        ARENA_TEST(a_span_says_where_its_value_came_from),
        ARENA_TEST(lines_come_from_non_semantic_debug_information_too),
        ARENA_TEST(the_trace_has_counts_values_branches_and_the_last_store),
        ARENA_TEST(an_expectation_changes_nothing_and_an_assumption_must_hold),
        ARENA_TEST(a_sample_has_the_first_and_last_workgroups),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
