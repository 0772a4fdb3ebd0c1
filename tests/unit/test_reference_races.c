/* The reference on many invocations: races, barriers and the order of atomics. */
#include "reference_jobs.h"

#define RACE "undefined: data race"
#define DIVERGENT "undefined: divergent barrier"
#define PAIR .lanes = 2, .outputs = 2
#define SHARED_PAIR PAIR, .globals = "shared uint w[2];"

TEST(a_race_shows_both_accesses)
{
    const char *text = RESULT_OF(SHARED_PAIR, .main = "if (id == 0) w[1] = 1;\nelse o[0] = w[1];");
    assert_contains(text, RACE " in a workgroup on byte 4 of the Workgroup variable w");
    assert_contains(
        text, "write by invocation (0, 0, 0) of workgroup (0, 0, 0):\n  test.comp:1: OpStore");
    assert_contains(text, "read by invocation (1, 0, 0) of workgroup (0, 0, 0):\n  test.comp:2: %");
}

TEST(races_are_found_in_any_order_of_accesses)
{
    assert_finding(RACE, PAIR, .main = "o[0] = 1;");
    assert_finding(RACE, .lanes = 3, .outputs = 3, .main = "o[id] = a[0]; if (id == 2) a[0] = 1;");
    assert_finding(RACE, SHARED_PAIR,
                   .main = "w[id] = id; barrier(); o[id] = w[1 - id]; w[id] = 0;");
    assert_output("4 4", PAIR, INPUT(4, 0, 0), .main = "a[1 + id] = a[0]; o[id] = a[1 + id];");
}

TEST(races_are_about_bytes)
{
    const char *bytes = "layout(binding = 1) buffer Bytes { uint8_t b[]; };";
    assert_output("513 7", PAIR, .globals = bytes,
                  .main = "if (id == 0) o[1] = 7; b[id] = uint8_t(id + 1);");
    assert_finding(RACE, PAIR, .globals = bytes,
                   .main = "if (id == 0) o[0] = 7; else b[3] = uint8_t(1);");
}

TEST(nothing_orders_two_workgroups)
{
    assert_finding(
        RACE " between workgroups", .groups = 2,
        .main = "if (gl_WorkGroupID.x == 0) o[0] = 1; memoryBarrier(); barrier(); a[0] = o[0];");
    assert_finding(RACE " between workgroups", PAIR, .groups = 2,
                   .main = "uint v = a[0]; memoryBarrier(); barrier();"
                           "if (gl_GlobalInvocationID.x == 3) a[0] = v;");
}

TEST(two_bindings_of_one_buffer_race)
{
    gp_job *job = reference_job((test_shader){PAIR, .main = "o[id] = a[0];"});
    job->steps[0].pipeline.bindings[0].resource = 1;
    assert_contains(reference_result(job), RACE);
}

TEST(a_barrier_orders_only_the_memory_that_was_released)
{
    assert_output("1 0", SHARED_PAIR, .main = "w[id] = id; barrier(); o[id] = w[1 - id];");
    assert_finding(RACE, SHARED_PAIR,
                   .main = "w[id] = id; memoryBarrierShared(); o[id] = w[1 - id];");
    assert_finding(RACE, PAIR, INPUT(0, 0), .main = "a[id] = id; barrier(); o[id] = a[1 - id];");
    assert_finding(RACE, PAIR, INPUT(0, 0),
                   .main = "memoryBarrierBuffer(); a[id] = id; barrier(); o[id] = a[1 - id];");
    assert_output("1 0", PAIR, INPUT(0, 0),
                  .main = "a[id] = id; memoryBarrierBuffer(); barrier(); o[id] = a[1 - id];");
}

TEST(the_vulkan_model_needs_an_acquire_and_non_private_accesses)
{
    const char *coherent = "#pragma use_vulkan_memory_model\n"
                           "layout(binding = 0) coherent buffer C { uint c[]; };";
    assert_output(
        "1 0", PAIR, INPUT(0, 0), .globals = coherent,
        .main = "c[id] = id; memoryBarrier(); barrier(); memoryBarrier(); o[id] = c[1 - id];");
    assert_finding(RACE, PAIR, INPUT(0, 0), .globals = coherent,
                   .main = "c[id] = id; memoryBarrier(); barrier(); o[id] = c[1 - id];");
    assert_finding(
        "NonPrivate", PAIR, INPUT(0, 0), .globals = coherent,
        .main = "a[id] = id; memoryBarrier(); barrier(); memoryBarrier(); o[id] = a[1 - id];");
}

TEST(a_subgroup_barrier_orders_only_its_subgroup)
{
    test_shader shader = {.lanes = 8,
                          .outputs = 8,
                          INPUT(1),
                          .globals = "shared uint w[8];",
                          .main = "w[id] = id; subgroupBarrier(); o[id] = w[id ^ a[0]];"};
    assert_string_equal(reference_result(reference_job(shader)), "1 0 3 2 5 4 7 6");
    shader.input = WORDS(4);
    const char *text = reference_result(reference_job(shader));
    assert_contains(text, RACE);
    assert_contains(text, "with subgroups of 4");
}

TEST(all_invocations_must_reach_a_barrier_together)
{
    assert_finding("only 1 of the workgroup's 2", PAIR, .main = "if (id == 1) return; barrier();");
    assert_finding(DIVERGENT, PAIR, .main = "if (id == 0) barrier(); else barrier();");
    assert_finding(DIVERGENT, PAIR, .globals = "void wait() { barrier(); }",
                   .main = "if (id == 0) wait(); else wait();");
    assert_finding(DIVERGENT, PAIR, .main = "for (uint i = 0; i < 2; i++) if (i == id) barrier();");
}

TEST(invocations_come_together_again_for_a_barrier)
{
    assert_output("7 3 1 0", .lanes = 4, .outputs = 4,
                  .globals =
                      "shared uint w[4];"
                      "uint ones(uint n) { uint v = 0; while (true) { if (n-- == 0) return v;"
                      "  v = v * 2 + 1; } }",
                  .main = "for (uint i = 0; i < 3; i++) { barrier(); if (i != id % 3) continue;"
                          "  switch (id) { case 0: w[id] = 0; break; default: w[id] = ones(id); } }"
                          "barrier(); o[id] = w[3 - id];");
}

TEST(commuting_atomics_leave_a_defined_value)
{
    assert_output("16 7 4294967289 255 0 0 0", .lanes = 8, .groups = 2, .outputs = 7,
                  .globals = "layout(binding = 1) buffer Signed { int s[]; };",
                  .main = "atomicAdd(o[0], 3); atomicAdd(o[0], -2); atomicMax(o[1], id);"
                          "atomicMin(s[2], -int(id)); atomicOr(o[3], 1 << id); atomicXor(o[4], id);"
                          "atomicAnd(o[5], id); atomicMin(o[6], id);");
    assert_output("2", .lanes = 2,
                  .code = "%x = OpAtomicIIncrement %uint %o0 %c1 %c0\n"
                          "%y = OpAtomicISub %uint %o0 %c1 %c0 %c3\n"
                          "%z = OpAtomicIAdd %uint %o0 %c1 %c0 %c3");
    assert_output("5 9", PAIR, .main = "atomicExchange(o[0], 5); atomicCompSwap(o[1], 0, 9);");
}

TEST(other_atomics_leave_an_unspecified_value)
{
    assert_output("? ? ?", .lanes = 2, .outputs = 3,
                  .main = "atomicExchange(o[0], id); atomicCompSwap(o[1], 0, id + 1);"
                          "if (id == 0) atomicAdd(o[2], 1); else atomicMax(o[2], 5);");
    assert_output("?", .groups = 2,
                  .main = "if (gl_WorkGroupID.x == 0) atomicExchange(o[0], 1);"
                          "memoryBarrier(); barrier(); atomicAdd(o[0], 1);");
}

TEST(an_interval_is_not_the_same_exchange_as_a_number)
{
    assert_output("?", .lanes = 2, INPUT(1),
                  .main = "atomicExchange(o[0], id == 0 ? 1 : floatBitsToUint(sin(float(a[0]))));");
}

TEST(even_the_first_contended_atomic_returns_an_unspecified_value)
{
    assert_output("? ?", PAIR, .main = "o[id] = atomicAdd(a[0], 1);");
    assert_output(
        "? 0", PAIR,
        .main =
            "if (id == 0) o[0] = atomicLoad(a[0], gl_ScopeDevice, 0, 0); else atomicAdd(a[0], 1);");
    assert_finding("inconclusive: an uncertain value", PAIR, .main = "o[atomicAdd(a[0], 1)] = id;");
}

TEST(a_lock_is_inconclusive_unless_one_order_shows_it_broken)
{
    assert_finding("inconclusive", PAIR,
                   .main = "while (atomicCompSwap(a[0], 0, 1) != 0); memoryBarrierBuffer();"
                           "o[0]++; memoryBarrierBuffer(); atomicExchange(a[0], 0);");
    assert_finding(RACE, PAIR,
                   .main =
                       "while (atomicCompSwap(a[0], 0, 1) != 0); o[0]++; atomicExchange(a[0], 0);");
}

TEST(atomics_without_rivals_are_exact)
{
    assert_output("3 4", PAIR, INPUT(3, 4), .main = "o[id] = atomicAdd(a[id], 1);");
    assert_output("3 3", PAIR, INPUT(3), .main = "o[id] = atomicMax(a[0], id);");
    assert_output("9 9", PAIR, .groups = 2, .globals = "shared uint w;",
                  .main =
                      "if (id == 0) atomicExchange(w, 7); barrier(); atomicAdd(w, 1); barrier();"
                      "if (id == 1) o[gl_WorkGroupID.x] = atomicExchange(w, 0);");
}

TEST(atomics_race_with_plain_accesses_and_outside_their_scope)
{
    assert_finding(RACE, PAIR, .main = "if (id == 0) o[0] = 1; else atomicAdd(o[0], 1);");
    assert_finding(RACE, PAIR, .main = "if (id == 1) o[0] = 1; else atomicAdd(o[0], 1);");
    assert_finding(RACE, PAIR, .main = "atomicAdd(a[0], 1); o[id] = a[0];");
    assert_finding("scopes are too narrow", .groups = 2,
                   .main = "atomicAdd(o[0], 1, gl_ScopeWorkgroup, 0, 0);");
}

TEST(float_atomics_give_an_interval)
{
    assert_output("~", .lanes = 8,
                  .globals = "#extension GL_EXT_shader_atomic_float : require\n"
                             "layout(binding = 1) buffer Floats { float f; };",
                  .main = "atomicAdd(f, 0.1 * float(id));");
}

/* If the large term comes first, each of the others may be rounded away. */
TEST(a_float_atomic_may_come_before_any_number_of_others)
{
    gp_job *job = reference_job(
        (test_shader){.groups = 4001,
                      .globals = "#extension GL_EXT_shader_atomic_float : require\n"
                                 "layout(binding = 1) buffer Floats { float f; };",
                      .main = "atomicAdd(f, gl_WorkGroupID.x < 4000 ? 3.0 : 33554432.0);"});
    gp_report report = reference_run(job, (gp_reference_options){0});
    assert_int_equal(report.contents[1].span_count, 1);
    assert_true(report.contents[1].spans[0].low <= 0x1p25);
}

static gp_job *with_one_buffer(test_shader shader)
{
    shader.outputs = 2;
    gp_job *job = reference_job(shader);
    job->steps[0].pipeline.bindings[0].resource = 1;
    return job;
}

TEST(a_strict_run_lets_written_bytes_be_shared_only_by_aliased_variables)
{
    test_shader shader = {.declarations = "%twin = OpVariable %to_block StorageBuffer",
                          .code = "%p = OpAccessChain %to_word %twin %c0 %c0\n"
                                  "OpStore %p %c1 OpStore %o0 %c2"};
    shader.decorations = "OpDecorate %twin DescriptorSet 0 OpDecorate %twin Binding 1\n"
                         "OpDecorate %twin Aliased";
    assert_string_equal(reference_result(reference_job(shader)), "2");
    assert_contains(reference_strict_result(reference_job(shader)), "they are not both Aliased");
    shader.decorations =
        gp_arena_printf(test_arena, "%s OpDecorate %%o Aliased", shader.decorations);
    assert_string_equal(reference_strict_result(reference_job(shader)), "2");
}

TEST(a_strict_run_shows_no_write_through_another_descriptor)
{
    gp_job *job = with_one_buffer((test_shader){
        .decorations = "OpDecorate %a Aliased OpDecorate %o Aliased", .code = "OpStore %o0 %c2"});
    assert_string_equal(reference_result(job), "2 0");
    assert_contains(reference_strict_result(job), "is not seen through another");

    job = with_one_buffer((test_shader){.main = "o[1] = a[0] + o[0] + 3;"});
    assert_string_equal(reference_strict_result(job), "0 3");
}

TEST(a_restrict_variable_shares_no_written_bytes)
{
    const char *restricted = "layout(binding = 1) restrict buffer R { uint r[]; };";
    assert_finding("one is Restrict", .globals = restricted, .main = "r[0] = 1; o[0] = 2;");
    assert_finding("one is Restrict", .globals = restricted,
                   .main = "o[0] = 2; a[0] = atomicLoad(r[0], gl_ScopeDevice, 0, 0);");
    assert_output("2 1", .outputs = 2, .globals = restricted, .main = "r[1] = 1; o[0] = 2;");

    gp_job *job = reference_job(
        (test_shader){.outputs = 8,
                      .globals = "layout(binding = 2) restrict buffer R { uint r[]; };",
                      .main = "r[0] = 1; o[o.length() - 1] = 2;"});
    gp_binding *upper = reference_bind(job, GP_BINDING_STORAGE_BUFFER, job->resources[1]);
    gp_binding *lower = upper - 1;
    upper->resource = lower->resource;
    upper->offset = lower->range = 16;
    assert_string_equal(reference_result(job), "0 0 0 2 1 0 0 0");
    lower->range = 20;
    assert_contains(reference_result(job), "one is Restrict");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_race_shows_both_accesses),
        ARENA_TEST(races_are_found_in_any_order_of_accesses),
        ARENA_TEST(races_are_about_bytes),
        ARENA_TEST(nothing_orders_two_workgroups),
        ARENA_TEST(two_bindings_of_one_buffer_race),
        ARENA_TEST(a_barrier_orders_only_the_memory_that_was_released),
        ARENA_TEST(the_vulkan_model_needs_an_acquire_and_non_private_accesses),
        ARENA_TEST(a_subgroup_barrier_orders_only_its_subgroup),
        ARENA_TEST(all_invocations_must_reach_a_barrier_together),
        ARENA_TEST(invocations_come_together_again_for_a_barrier),
        ARENA_TEST(commuting_atomics_leave_a_defined_value),
        ARENA_TEST(other_atomics_leave_an_unspecified_value),
        ARENA_TEST(an_interval_is_not_the_same_exchange_as_a_number),
        ARENA_TEST(even_the_first_contended_atomic_returns_an_unspecified_value),
        ARENA_TEST(a_lock_is_inconclusive_unless_one_order_shows_it_broken),
        ARENA_TEST(atomics_without_rivals_are_exact),
        ARENA_TEST(atomics_race_with_plain_accesses_and_outside_their_scope),
        ARENA_TEST(float_atomics_give_an_interval),
        ARENA_TEST(a_float_atomic_may_come_before_any_number_of_others),
        ARENA_TEST(a_strict_run_lets_written_bytes_be_shared_only_by_aliased_variables),
        ARENA_TEST(a_strict_run_shows_no_write_through_another_descriptor),
        ARENA_TEST(a_restrict_variable_shares_no_written_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
