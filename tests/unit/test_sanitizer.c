/* The reference as a sanitizer. */
#include <inttypes.h>
#include <string.h>

#include "fuzz/generate/generate.h"
#include "reference/sanitizer.h"
#include "reference_jobs.h"

static gp_sanitizer_report sanitize(const gp_job *job, gp_sanitizer_options options)
{
    gp_sanitizer_report report;
    assert_ok(gp_sanitize(test_arena, job, &options, &report, &test_error));
    return report;
}

/* A line for each fault, as "kind xCOUNT at LINE from LINE: message"; then the first run's `o`. */
static const char *summary_of(const gp_sanitizer_report *report)
{
    gp_buffer text = {0};
    for (size_t i = 0; i < report->fault_count; i++) {
        const gp_fault *fault = &report->faults[i];
        gp_buffer_printf(&text, "%s x%" PRIu64 " at %u", gp_fault_kind_name(fault->kind),
                         fault->count, fault->event.site.line);
        if (fault->cause.action)
            gp_buffer_printf(&text, " from %u", fault->cause.site.line);
        gp_buffer_printf(&text, ": %s\n", fault->message);
    }
    if (report->outcome != GP_OUTCOME_OK)
        gp_buffer_add_text(&text, report->message);
    else if (report->execution_count > 0)
        gp_buffer_add_text(
            &text,
            reference_summary(
                &(gp_report){.contents = report->executions->contents, .contents_count = 2}, 1));
    return gp_buffer_finish(&text, test_arena);
}

static const char *result_of(const gp_job *job, uint32_t threads)
{
    gp_sanitizer_report report = sanitize(job, (gp_sanitizer_options){.threads = threads});
    return summary_of(&report);
}

#define JOB(...) reference_job((test_shader){__VA_ARGS__})
#define SANITIZE(...) sanitize(JOB(__VA_ARGS__), (gp_sanitizer_options){0})
#define assert_report(expected, ...) assert_string_equal(result_of(JOB(__VA_ARGS__), 1), expected)

TEST(floats_are_concrete_where_vulkan_promises_nothing)
{
    assert_report("756 4 1 2049", INPUT(4), .outputs = 4,
                  .main =
                      "float x = float(a[0]), low = uintBitsToFloat(0xff800000u);"
                      "o[0] = uint(-1000 * sin(x)); o[1] = uint(max(low, x) + exp(low));"
                      "o[2] = uint(tanh(100 * x)); o[3] = uint(float16_t(x * 512) + 1.0hf) + 1;");
}

TEST(a_doubt_and_a_fault_hide_no_later_fault)
{
    assert_report("race x4 at 3 from 2: data race on s[3].y, in a workgroup\n"
                  "out-of-range x1 at 5: out-of-range write of o[4], where o has 4 elements\n"
                  "0 0 1 2",
                  .lanes = 4, .outputs = 4, .globals = "shared uvec2 s[4];",
                  .main = "uint v = sin(100.0 * id) > 0.0 ? 1 : 2;\n"
                          "s[id].y = v;\n"
                          "v = s[3 - id].y;\n"
                          "barrier();\n"
                          "o[id + 1] = id;");
}

TEST(what_follows_from_a_stand_in_is_not_reported)
{
    assert_report("out-of-range x1 at 2: out-of-range index in t[2], where t has 2 elements\n7 ?",
                  INPUT(0, 2), .lanes = 2, .outputs = 2,
                  .main = "uint t[2] = {0, 1};\n"
                          "uint i = t[a[id]];\n"
                          "uint j = t[i] + a[i] / (i + 1) + 7; o[id] = j;"
                          "if (i == id) barrier();");
}

TEST(an_uninitialised_value_is_reported_once_with_its_read)
{
    assert_report(
        "uninitialised x4 at 3 from 2: the uninitialised value of s[1] decides a branch\n0",
        .lanes = 2, .globals = "shared uint s[2];",
        .main = "if (id == 0) s[0] = 1; barrier();\n"
                "uint v = s[1];\n"
                "if (v > 0) o[0] = 1;\n"
                "if (v > 1) o[0] = 2;");
    assert_report(
        "uninitialised x1 at 3 from 2: the uninitialised value of p.b[1] is left in o[0]\n!",
        .globals = "struct P { vec2 a; uint b[2]; };",
        .main = "P p; p.b[0] = 1;\n"
                "uint v = p.b[0] + p.b[1];\n"
                "o[0] = v;");
    assert_report("5", .main = "uint v, w = v; o[0] = a[0] == 0 ? 5 : w;");
}

TEST(only_the_unset_part_of_a_packed_vector_is_uninitialised)
{
    assert_report("15360 255 1", .outputs = 3,
                  .main = "vec4 v; v.x = 1; o[0] = packHalf2x16(v.xy) & 0xffff;"
                          "o[1] = packUnorm4x8(v) & 0xff;"
                          "o[2] = uint(unpackSnorm2x16(packSnorm2x16(v.yx)).y);");
    assert_contains(result_of(JOB(.main = "vec4 v; v.x = 1; o[0] = packUnorm4x8(v) & 0x1ff;"), 1),
                    "the uninitialised value of v.");
}

TEST(a_missing_barrier_is_a_race_and_no_uninitialised_read_as_well)
{
    assert_report("race x1 at 2 from 1: data race on s, in a workgroup\n!", .lanes = 2,
                  .globals = "shared uint s;",
                  .main = "if (id == 0) o[0] = s;\n"
                          "if (id == 1) s = 1;");
}

TEST(no_read_that_came_before_a_racing_write_counts_as_uninitialised)
{
    gp_sanitizer_report report = SANITIZE(.lanes = 2, .outputs = 3, .globals = "shared uint s[2];",
                                          .main = "if (id == 0) o[0] = s[0];\n"
                                                  "if (id == 0) o[1] = s[0];\n"
                                                  "if (id == 0) o[2] = s[1];\n"
                                                  "if (id == 1) s[0] = 1;");
    assert_string_equal(
        summary_of(&report),
        "race x1 at 4 from 2: data race on s[0], in a workgroup\n"
        "uninitialised x1 at 3 from 3: the uninitialised value of s[1] is left in o[2]\n! ! !");
}

TEST(a_value_is_said_to_be_left_where_it_still_is)
{
    assert_contains(
        result_of(
            JOB(.lanes = 4, .outputs = 4, .main = "uint v; o[id] = v; if (id < 2) o[id] = 0;"), 1),
        "x2 at 1 from 1: the uninitialised value of v is left in o[2]");

    gp_job *job = JOB(INPUT(0), .main = "uint v; if (a[0] == 0) o[0] = v; else o[0] = 1;");
    gp_step steps[] = {job->steps[0],
                       {GP_STEP_COPY, .source = 1, .destination = 0},
                       {GP_STEP_COPY, .source = 2, .destination = 1}};
    reference_bind(job, GP_BINDING_STORAGE_BUFFER, job->resources[1]);
    job->steps = steps;
    job->step_count = GP_COUNT(steps);
    gp_sanitizer_report report = sanitize(job, (gp_sanitizer_options){0});
    assert_int_equal(report.fault_count, 1);
    assert_int_equal(report.faults->kind, GP_FAULT_UNINITIALISED);
    assert_int_equal(report.faults->resource, 0);
}

TEST(an_undefined_result_has_its_invocation_and_operands)
{
    gp_sanitizer_report report = SANITIZE(.lanes = 4, .outputs = 4,
                                          .main = "float root = sqrt(2.5 - id);\n"
                                                  "o[id] = floatBitsToUint(root + 1);");
    const gp_fault *fault = report.faults;
    assert_true(report.fault_count == 1 && fault->kind == GP_FAULT_UNDEFINED_VALUE);
    assert_true(fault->cause.site.line == 1 && fault->cause.invocation[0] == 3);
    assert_true(fault->operand_count == 1 && fault->operands->bits[0] == 0xbf000000);
}

TEST(an_argument_has_the_name_of_its_parameter)
{
    assert_contains(
        result_of(JOB(INPUT(2), .globals = "uint get(uint i, uint row[2]) { return row[i]; }",
                      .main = "uint t[2] = {1, 2}; o[0] = get(a[0], t);"),
                  1),
        "out-of-range index in row[2], where row has 2 elements");
}

TEST(a_race_says_whether_the_values_were_equal)
{
    assert_true(SANITIZE(.lanes = 4, .main = "o[0] = 3;").faults->wrote_same_value);
    assert_false(SANITIZE(.lanes = 4, .main = "o[0] = id / 3;").faults->wrote_same_value);
}

TEST(both_accesses_of_a_race_have_their_callers)
{
    gp_sanitizer_report report =
        SANITIZE(.lanes = 2,
                 .globals = "shared uint s; void put() { s = id; } uint get() { return s; }",
                 .main = "if (id == 0) put();\n"
                         "\n"
                         "if (id == 1) o[0] = get();");
    assert_int_equal(report.fault_count, 1);
    const gp_fault *race = report.faults;
    assert_string_equal(race->event.site.function, "get");
    assert_string_equal(race->cause.site.function, "put");
    assert_true(race->event.caller_count == 1 && race->event.callers->line == 3);
    assert_true(race->cause.caller_count == 1 && race->cause.callers->line == 1);
    assert_true(race->event.invocation[0] == 1 && race->cause.invocation[0] == 0);
}

TEST(a_divergent_barrier_makes_no_races)
{
    assert_report("divergent-barrier x1 at 1: divergent barrier: only 2 of the workgroup's 3 "
                  "invocations reach it together\n1 0",
                  .lanes = 3, .outputs = 2, .globals = "shared uint s[2];",
                  .main = "if (id == 2) return; s[id] = id; barrier(); o[id] = s[1 - id];");
}

TEST(a_write_outside_is_not_lost_behind_a_read_on_its_line)
{
    assert_report("out-of-range x1 at 1: out-of-range read of a[1], where a has 1 element\n"
                  "out-of-range x1 at 1: out-of-range write of o[1], where o has 1 element\n0",
                  .lanes = 2, .main = "o[id] = a[id];");
}

TEST(robust_access_excuses_a_read_but_no_write)
{
    gp_job *job = JOB(.main = "o[0] = a[9] + 1;\no[7] = 2;");
    reference_require(job, "robustBufferAccess");
    assert_string_equal(
        result_of(job, 1),
        "out-of-range x1 at 2: out-of-range write of o[7], where o has 1 element\n1");
}

TEST(a_fault_names_the_subgroup_sizes_that_show_it)
{
    gp_sanitizer_report report =
        SANITIZE(.lanes = 128, .outputs = 128, .main = "o[id] = 1u << gl_SubgroupInvocationID;");
    assert_int_equal(report.subgroup_sizes, 252);
    assert_int_equal(report.fault_count, 1);
    assert_int_equal(report.faults->kind, GP_FAULT_UNDEFINED_VALUE);
    assert_int_equal(report.faults->subgroup_sizes, 64 + 128);
}

TEST(results_that_depend_on_the_subgroup_size_by_more_than_rounding_get_a_warning)
{
    gp_sanitizer_report report =
        SANITIZE(.lanes = 16, .main = "uint n = subgroupAdd(1u); if (id == 0) o[0] = n;");
    assert_true(report.fault_count == 1 && report.faults->kind == GP_FAULT_SUBGROUP_SIZE);
    assert_string_equal(report.faults->element, "o[0]");

    report =
        SANITIZE(.lanes = 16,
                 .globals = "layout(binding = 1) buffer F { float f[]; }; shared float s[4];",
                 .main = "float part = subgroupAdd(id == 0 ? 16777216.0 : 1.0);"
                         "if (subgroupElect()) s[gl_SubgroupID] = part; barrier(); float sum = 0;"
                         "for (uint i = 0; i < gl_NumSubgroups; i++) sum += s[i];"
                         "if (id == 0) f[0] = sum;");
    assert_int_equal(report.fault_count, 0);
    assert_memory_not_equal(report.executions[0].contents[1].bytes.data,
                            report.executions[2].contents[1].bytes.data, 4);
}

TEST(terms_that_cancel_and_quantized_sums_are_rounding_too)
{
    const char *code =
        "float part = subgroupAdd(sin(float(id % 32)) * (id < 32 ? 1000 : -1000) + 1e-5);"
        "if (subgroupElect()) s[gl_SubgroupID] = part; barrier(); float sum = 0;"
        "for (uint i = 0; i < gl_NumSubgroups; i++) sum += s[i]; if (id == 0) ";
    static const char *const stores[] = {"f[0] = sum;", "o[0] = uint(1e6 + sum * 1e4);",
                                         "f[0] = sum + s[0];"};
    for (size_t i = 0; i < GP_COUNT(stores); i++) {
        gp_sanitizer_report report =
            SANITIZE(.lanes = 64,
                     .globals = "layout(binding = 1) buffer F { float f[]; }; shared float s[16];",
                     .main = gp_arena_printf(test_arena, "%s%s", code, stores[i]));
        assert_int_equal(report.fault_count, i == 2);
        assert_memory_not_equal(report.executions[0].contents[1].bytes.data,
                                report.executions[4].contents[1].bytes.data, 4);
    }
}

TEST(a_nan_that_is_left_says_where_it_arose)
{
    gp_sanitizer_report report = SANITIZE(INPUT(1, 0), .lanes = 2, .outputs = 2,
                                          .main = "float x = float(a[id]);\n"
                                                  "float y = x / x;\n"
                                                  "o[id] = floatBitsToUint(2 * y + 1);");
    assert_contains(summary_of(&report), "not-finite x1 at 3 from 2: a NaN is left in o[1]\n");
    assert_int_equal(report.faults->operand_count, 2);
    assert_true(report.faults->operands[1].type == GP_TYPE_F32 &&
                report.faults->operands[1].bits[0] == 0);

    assert_report("0 4286578688", .outputs = 2,
                  .main = "float x = float(a[0]); o[0] = uint(1 / (1 / x));"
                          "o[1] = floatBitsToUint(uintBitsToFloat(0xff800000u) + x);");
}

TEST(an_endless_loop_is_a_fault_but_waiting_for_a_subgroup_is_not)
{
    assert_contains(result_of(JOB(.lanes = 4, .main = "while (a[0] == 0 && id == 2) {}"), 1),
                    "endless-loop x1");
    assert_report(
        "0", .lanes = 4,
        .main =
            "uint left = id == 3 ? 30000 : 0; while (subgroupAny(left > 0)) left -= min(left, 1);");
}

TEST(a_loop_is_endless_whatever_it_counts_or_stores_meanwhile)
{
    static const char *const codes[] = {
        "uint n = 0; for (uint i = id; i < 9; i += a[0]) n += i; o[id] = n;",
        "for (uint i = 3; i >= 0; i--) o[id] += i;",
        "for (uint8_t i = uint8_t(0); i != 7; i += uint8_t(2)) o[id]++;",
        "uint n = 0; while (atomicAdd(a[0], 0) == 0) n++; o[id] = n;",
    };
    for (size_t i = 0; i < GP_COUNT(codes); i++) {
        gp_sanitizer_report report = SANITIZE(.lanes = 4, .outputs = 4, .main = codes[i]);
        assert_true(report.fault_count == 1 && report.faults->kind == GP_FAULT_ENDLESS_LOOP);
        assert_true(report.steps < 10000000);
    }
}

TEST(whatever_may_steer_a_loop_keeps_it_from_being_endless)
{
    static const char *const codes[] = {
        "uint n = 0; while (!is_done(n));",
        "uint n[2] = {0, 0}; while (n[a[0]] < 30000) n[0]++;",
        "while (steps < 30000) advance();",
        "for (uint n = 0; o[0] == 0; n++) o[0] = n / 30000;",
        "bool done = false; for (uint n = 0; !done; n++) if (n == 30000) done = true;",
    };
    for (size_t i = 0; i < GP_COUNT(codes); i++)
        assert_int_equal(SANITIZE(.globals = "uint steps = 0; void advance() { steps++; }"
                                             "bool is_done(inout uint n) { return ++n > 30000; }",
                                  .main = codes[i])
                             .fault_count,
                         0);
}

TEST(a_flag_with_fences_is_not_taken_for_a_race)
{
    const char *code = "if (gl_WorkGroupID.x == 0) { o[1] = 5; %s atomicExchange(o[0], 1); }"
                       "else if (atomicAdd(o[0], 0) == 1) { %s o[2] = o[1]; }";
    assert_report("1 5 5", .groups = 2, .outputs = 3,
                  .main =
                      gp_arena_printf(test_arena, code, "memoryBarrier();", "memoryBarrier();"));
    assert_contains(
        result_of(JOB(.groups = 2, .outputs = 3, .main = gp_arena_printf(test_arena, code, "", "")),
                  1),
        "data race on o[1], between workgroups");
}

TEST(an_atomic_hides_only_what_was_released_before_it)
{
    const char *code =
        "if (id == 0) { s = 5; %s atomicExchange(o[0], 1); } memoryBarrierShared();"
        "if (id == 1 && atomicAdd(o[0], 0) == 1) { memoryBarrierShared(); o[1] = s; }";
    for (int releases = 0; releases < 2; releases++) {
        gp_job *job = JOB(.lanes = 2, .outputs = 2, .globals = "shared uint s;",
                          .main = gp_arena_printf(test_arena, code,
                                                  releases ? "memoryBarrierShared();" : ""));
        assert_true((strstr(result_of(job, 1), "data race on s") == NULL) == releases);
    }
}

TEST(atomics_race_with_other_accesses_until_a_barrier)
{
    const char *code = "if (id == 0) s = 1; %s uint old = atomicAdd(s, id); %s"
                       "if (id == 3) atomicMax(o[0], s + old);";
    const char *const barriers[][2] = {
        {"barrier();", "barrier();"}, {"", "barrier();"}, {"barrier();", ""}};
    for (size_t i = 0; i < GP_COUNT(barriers); i++) {
        gp_job *job =
            JOB(.lanes = 4, .groups = 3, .globals = "shared uint s;",
                .main = gp_arena_printf(test_arena, code, barriers[i][0], barriers[i][1]));
        assert_contains(result_of(job, 1), i == 0 ? "11" : "data race on s, in a workgroup");
        assert_true(i > 0 || strlen(result_of(job, 2)) == 2);
    }
    assert_contains(
        result_of(
            JOB(.groups = 2, .main = "atomicAdd(o[0], 1); if (gl_WorkGroupID.x == 1) a[0] = o[0];"),
            1),
        "data race on o[0], between workgroups");
}

TEST(threads_change_no_report)
{
    static const char *const codes[] = {
        "o[gl_GlobalInvocationID.x] = gl_WorkGroupID.x;",
        "o[gl_GlobalInvocationID.x % 252] = gl_WorkGroupID.x;",
        "uint i = gl_GlobalInvocationID.x; o[i] = i == 0 ? o[255] : i;",
        "uint i = gl_GlobalInvocationID.x; o[i + i / 200] = i;",
        "uint i = gl_GlobalInvocationID.x; o[i] = 7 / (i % 100);",
        "o[1 + atomicAdd(o[0], 1) % 255] = gl_WorkGroupID.x;",
        "s[id] = id; subgroupBarrier(); o[gl_GlobalInvocationID.x] = s[3 - id];",
    };
    for (size_t i = 0; i < GP_COUNT(codes); i++) {
        gp_job *job = JOB(.lanes = 4, .groups = 64, .outputs = 256, .globals = "shared uint s[4];",
                          .main = codes[i]);
        const char *alone = result_of(job, 1);
        assert_true((strchr(alone, ':') != NULL) == (i > 0 && i < 6));
        for (uint32_t threads = 2; threads < 12; threads++)
            assert_string_equal(result_of(job, threads), alone);
    }
}

TEST(threads_share_only_the_atomics_that_commute)
{
    static const char *const codes[][2] = {
        {"for (uint i = 0; i < 100; i++) atomicAdd(o[id % 2], 1);", "819200 819200"},
        {"if (gl_WorkGroupID.x < 256) atomicAdd(o[0], 1); else atomicMax(o[0], 9000);", "9000 0"},
        {"atomicAdd(o[0], 1); if (gl_GlobalInvocationID.x == 16383) o[1] = o[0];", "race"},
        {"if (gl_GlobalInvocationID.x == 0) o[0] = 0; if (gl_WorkGroupID.x == 511) atomicOr(o[0], "
         "1);",
         "race"},
    };
    for (size_t i = 0; i < GP_COUNT(codes); i++) {
        gp_job *job = JOB(.lanes = 32, .groups = 512, .outputs = 2, .main = codes[i][0]);
        const char *alone = result_of(job, 1);
        assert_contains(alone, codes[i][1]);
        assert_string_equal(result_of(job, 2), alone);
        assert_string_equal(result_of(job, 7), alone);
    }
}

TEST(a_race_is_found_in_any_part_of_a_large_buffer)
{
    static const char *const codes[] = {
        "uint g = gl_WorkGroupID.x; o[id * 20000 + g % 15] = g;",
        "uint g = gl_WorkGroupID.x; o[79936 + id + 4 * (g % 15)] = g;",
    };
    for (size_t i = 0; i < GP_COUNT(codes); i++)
        for (uint32_t threads = 1; threads <= 4; threads++)
            for (uint32_t groups = 15; groups <= 16; groups++) {
                gp_job *job = JOB(.lanes = 4, .groups = groups, .outputs = 79996, .main = codes[i]);
                gp_sanitizer_report report =
                    sanitize(job, (gp_sanitizer_options){.threads = threads});
                assert_int_equal(report.fault_count, groups - 15);
            }
}

TEST(threads_copy_all_of_a_large_buffer)
{
    enum {
        COUNT = 1100001
    };
    uint32_t *input = GP_NEW_ARRAY(test_arena, uint32_t, COUNT);
    for (uint32_t i = 0; i < COUNT; i++)
        input[i] = i;
    gp_sanitizer_report report =
        sanitize(JOB(.input = input, .input_count = COUNT, .main = "a[0] = 7;"),
                 (gp_sanitizer_options){.threads = 3});
    input[0] = 7;
    assert_memory_equal(report.executions->contents->bytes.data, input, COUNT * sizeof *input);
}

/* A workgroup of one invocation has no batches, so there each value goes by the rules for a lane.
 */
TEST(a_batch_passes_on_stand_ins_and_marks_as_each_lane_would)
{
    static const char *const uses[] = {
        "x * 2 + y", "fma(x, y, 1)",   "dot(vec2(x, 1), vec2(3, y))",
        "max(x, 1)", "sqrt(x - 5)",    "float(float16_t(x) * float16_t(y + 2e4))",
        "1 / x",     "clamp(x, 0, y)", "(mat2(x, 1, 2, 3) * vec2(y, 1)).y",
    };
    for (size_t i = 0; i < GP_COUNT(uses); i++) {
        const char *code = gp_arena_printf(
            test_arena,
            "uint i = gl_GlobalInvocationID.x; float unset, t[6] = {1, 2, 3, 4, 5, 6};\n"
            "float x = t[i], y = i == 1 ? unset : 9;\n"
            "x = x / float(i != 2 && i != 3) * float(i != 3);\n"
            "o[i] = floatBitsToUint(%s);",
            uses[i]);
        gp_sanitizer_report batch = SANITIZE(.lanes = 8, .outputs = 8, .main = code);
        gp_sanitizer_report lanes = SANITIZE(.groups = 8, .outputs = 8, .main = code);
        assert_true(batch.fault_count > 0);
        assert_string_equal(summary_of(&batch), summary_of(&lanes));
    }
}

TEST(a_sample_says_what_it_ran_and_wrote)
{
    const bool *written[2] = {0};
    gp_job *job = JOB(.groups = 50, .outputs = 50, .main = "o[gl_WorkGroupID.x] = 0;");
    gp_sanitizer_report report =
        sanitize(job, (gp_sanitizer_options){{.sampled_workgroups = 2, .written = written}});
    assert_true(report.workgroups == 50 && report.checked_workgroups == 2);
    assert_true(written[1][0] && !written[1][4] && written[1][199] && !written[0]);
}

TEST(printouts_a_trace_and_coverage_follow_the_source)
{
    gp_job *job =
        JOB(.lanes = 2, .outputs = 2, .globals = "#extension GL_EXT_debug_printf : require",
            .main = "uint v = id + 4;\n"
                    "debugPrintfEXT(\"%u %f\", v, 0.5);\n"
                    "if (v > 9)\n"
                    "    v = 0;\n"
                    "o[id] = v;");
    gp_sanitizer_report report =
        sanitize(job, (gp_sanitizer_options){
                          .wants_coverage = true, .wants_trace = true, .traced_invocation = {1}});
    assert_int_equal(report.printout_count, 2);
    assert_string_equal(report.printouts[1].format, "%u %f");
    assert_int_equal(report.printouts[1].arguments[0].bits[0], 5);
    assert_int_equal(report.printouts[1].arguments[1].bits[0], 0x3f000000);

    const gp_traced_step *last = &report.trace[report.trace_count - 1];
    assert_true(last->is_store && last->site.line == 5 && last->value.bits[0] == 5);
    assert_string_equal(last->element, "o[1]");

    uint64_t runs[6] = {0};
    for (size_t i = 0; i < report.coverage->count; i++)
        if (report.coverage->runs[i] != GP_NOT_CODE && report.coverage->sites[i].line < 6)
            runs[report.coverage->sites[i].line] = report.coverage->runs[i] + 1;
    assert_true(runs[3] == 3 && runs[4] == 1 && runs[5] == 3);
}

TEST(a_run_for_bounds_finds_a_fault_past_a_doubt_unless_it_is_strict)
{
    gp_job *job = JOB(.lanes = 2, .main = "if (sin(100.0 + id) > 2) return;\no[0] = id;");
    assert_contains(reference_result(job), "undefined: data race on o[0]");
    assert_contains(reference_strict_result(job), "inconclusive");
}

TEST(infinities_that_are_meant_pass_except_in_a_strict_run)
{
    gp_job *job = JOB(INPUT(0xff800000, 0xfeffffff, 3), .outputs = 3,
                      .main = "float low = uintBitsToFloat(a[0]), x = float(a[2]);"
                              "o[0] = uint(max(low, x)); o[1] = uint(exp(low - x * 0.1));"
                              "o[2] = uint(exp(uintBitsToFloat(a[1]) - (x * 0.1 + 2.0)));");
    assert_string_equal(reference_result(job), "3 0 0");
    assert_contains(reference_strict_result(job), "inconclusive");
}

static void assert_within(const gp_contents *concrete, const gp_contents *promised)
{
    for (size_t i = 0; i < promised->bytes.size; i++)
        if (!gp_contents_span(promised, i, 1))
            assert_int_equal(concrete->bytes.data[i], promised->bytes.data[i]);
}

TEST(maintenance8_defines_remainders_of_negative_numbers)
{
    gp_job *job = JOB(.lanes = 4, .outputs = 4, INPUT(7, -7U, 7, -7U, 3, 3, -3U, -3U),
                      .main = "o[id] = int(a[id]) % int(a[4 + id]) + 5;");
    assert_contains(result_of(job, 1), "a signed remainder with a negative operand");
    reference_require(job, "maintenance8");
    assert_string_equal(result_of(job, 1), "6 7 3 4");
    assert_string_equal(reference_strict_result(job), "6 7 3 4");

    job = JOB(.lanes = 2, .outputs = 2, INPUT(-7U, 1U << 31),
              .code = "%from = OpAccessChain %to_word %a %c0 %id %x = OpLoad %uint %from\n"
                      "%minus = OpSNegate %uint %c2 %y = OpIAdd %uint %minus %id\n"
                      "%rest = OpSRem %uint %x %y\n"
                      "%to = OpAccessChain %to_word %o %c0 %id OpStore %to %rest");
    reference_require(job, "maintenance8");
    assert_contains(result_of(job, 1), "a division of the least integer by -1");
    assert_contains(result_of(job, 1), "\n4294967295 !");
}

/* An invocation that is alone in its workgroup follows the rules for one lane. */
TEST(a_batch_computes_vectors_and_long_numbers_as_one_lane_does)
{
    const char *main =
        "uint g = gl_GlobalInvocationID.x, high, low, carry; uint64_t h = g; double d = 0;"
        "vec3 p = vec3(g, 3, 0.1 * g), n = vec3(0, 1, 0);"
        "for (uint i = 0; i < g % 5; i++) {"
        "  h = (h ^ h >> 29) * 1099511628211ul + uint64_t(int64_t(-int(g)) / 3);"
        "  h = (g & 1) == 0 ? h : min(h, h << i); d = d * 0.3 + sqrt(double(p.z));"
        "  n = normalize(cross(p, vec3(1, i, 2)) + reflect(p, n)) * distance(p, n);"
        "  if (all(greaterThan(n.xy, vec2(-9))) != any(lessThan(p, vec3(1)))) n.x = length(p.yz); }"
        "for (uint i = 0; i < 3; i++) h += floatBitsToUint((n * 2)[i]);"
        "umulExtended(uint(h), uint(h >> 32), high, low);"
        "o[g] = uaddCarry(high, low, carry) + carry + uint16_t(h) + floatBitsToUint(float(d))"
        "  + packHalf2x16(n.xy) + packSnorm4x8(unpackUnorm4x8(low) * n.z);";
    const char *alone = result_of(JOB(.groups = 40, .outputs = 40, .main = main), 1);
    assert_null(strchr(alone, ':'));
    assert_report(alone, .lanes = 40, .outputs = 40, .main = main);
}

TEST(subgroup_operations_give_what_a_run_for_bounds_gives)
{
    for (uint32_t size = 4; size <= 128; size *= 2) {
        gp_job *job =
            JOB(.lanes = 76, .outputs = 76,
                .main = "uvec2 v = uvec2(id * id, 7 - id); uint n = subgroupShuffleXor(v, 1).y;"
                        "n += uint(subgroupShuffle(uint64_t(id) << 40, id % 3) >> 39);"
                        "if (id % 3 != 1) {"
                        "  uvec4 votes = subgroupBallot(id % 5 > 1); v += subgroupExclusiveAdd(v);"
                        "  n = n * 31 + subgroupBallotBitCount(votes) + votes.y + votes.z;"
                        "  n = n * 31 + subgroupBallotExclusiveBitCount(votes) + subgroupMin(v).y;"
                        "  n = n * 31 + subgroupBallotInclusiveBitCount(votes) + "
                        "subgroupInclusiveMul(v.x);"
                        "  n = n * 31 + subgroupBroadcastFirst(v.y) + uint(subgroupAny(id == 8));"
                        "  n = n * 31 + uint(subgroupAdd(float(id))) + subgroupAdd(uint8_t(id)); }"
                        "o[id] = n;",
                .globals = "#extension GL_EXT_shader_subgroup_extended_types_int8 : require\n"
                           "#extension GL_EXT_shader_subgroup_extended_types_int64 : require");
        job->steps[0].pipeline.subgroup_size = size;
        assert_string_equal(result_of(job, 1), reference_result(job));
    }
    assert_report("3 3 5 7", .lanes = 4, .outputs = 4,
                  .main = "uint x = subgroupShuffle(id, id == 0 ? 999 : id - 1) + id * 2;"
                          "uint y = x - id + 2; o[id] = id == 0 ? 3 : y;");
    assert_contains(result_of(JOB(.lanes = 4, .outputs = 4,
                                  .main = "if (id != 2) { uint x = subgroupShuffleXor(id, 1) + 1; "
                                          "o[id] = id == 0 ? 3 : x; }"),
                              1),
                    "a read from an inactive invocation");
}

TEST(generated_shaders_are_sound_and_give_what_is_promised)
{
    for (uint64_t seed = 0; seed < 300; seed++) {
        gp_job job;
        assert_ok(gp_generate(test_arena, seed, &(gp_generator_options){GP_FUZZ_ALL_FEATURES}, &job,
                              &test_error));
        gp_report promised = reference_run(&job, (gp_reference_options){.brief = true});
        gp_sanitizer_report report = sanitize(&job, (gp_sanitizer_options){.threads = seed % 3});
        assert_true(promised.outcome == GP_OUTCOME_OK && report.execution_count > 0);
        for (size_t i = 0; i < report.fault_count; i++)
            assert_false(gp_fault_is_error(report.faults[i].kind));
        for (size_t run = 0; run < report.execution_count; run++)
            for (size_t i = 0; i < job.resource_count; i++)
                assert_within(&report.executions[run].contents[i], &promised.contents[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(floats_are_concrete_where_vulkan_promises_nothing),
        ARENA_TEST(a_doubt_and_a_fault_hide_no_later_fault),
        ARENA_TEST(what_follows_from_a_stand_in_is_not_reported),
        ARENA_TEST(an_uninitialised_value_is_reported_once_with_its_read),
        ARENA_TEST(only_the_unset_part_of_a_packed_vector_is_uninitialised),
        ARENA_TEST(a_missing_barrier_is_a_race_and_no_uninitialised_read_as_well),
        ARENA_TEST(no_read_that_came_before_a_racing_write_counts_as_uninitialised),
        ARENA_TEST(a_value_is_said_to_be_left_where_it_still_is),
        ARENA_TEST(an_undefined_result_has_its_invocation_and_operands),
        ARENA_TEST(an_argument_has_the_name_of_its_parameter),
        ARENA_TEST(a_race_says_whether_the_values_were_equal),
        ARENA_TEST(both_accesses_of_a_race_have_their_callers),
        ARENA_TEST(a_divergent_barrier_makes_no_races),
        ARENA_TEST(a_write_outside_is_not_lost_behind_a_read_on_its_line),
        ARENA_TEST(robust_access_excuses_a_read_but_no_write),
        ARENA_TEST(a_fault_names_the_subgroup_sizes_that_show_it),
        ARENA_TEST(results_that_depend_on_the_subgroup_size_by_more_than_rounding_get_a_warning),
        ARENA_TEST(terms_that_cancel_and_quantized_sums_are_rounding_too),
        ARENA_TEST(a_nan_that_is_left_says_where_it_arose),
        ARENA_TEST(an_endless_loop_is_a_fault_but_waiting_for_a_subgroup_is_not),
        ARENA_TEST(a_loop_is_endless_whatever_it_counts_or_stores_meanwhile),
        ARENA_TEST(whatever_may_steer_a_loop_keeps_it_from_being_endless),
        ARENA_TEST(a_flag_with_fences_is_not_taken_for_a_race),
        ARENA_TEST(an_atomic_hides_only_what_was_released_before_it),
        ARENA_TEST(atomics_race_with_other_accesses_until_a_barrier),
        ARENA_TEST(threads_change_no_report),
        ARENA_TEST(threads_copy_all_of_a_large_buffer),
        ARENA_TEST(threads_share_only_the_atomics_that_commute),
        ARENA_TEST(a_race_is_found_in_any_part_of_a_large_buffer),
        ARENA_TEST(a_batch_passes_on_stand_ins_and_marks_as_each_lane_would),
        ARENA_TEST(a_sample_says_what_it_ran_and_wrote),
        ARENA_TEST(printouts_a_trace_and_coverage_follow_the_source),
        ARENA_TEST(a_run_for_bounds_finds_a_fault_past_a_doubt_unless_it_is_strict),
        ARENA_TEST(infinities_that_are_meant_pass_except_in_a_strict_run),
        ARENA_TEST(maintenance8_defines_remainders_of_negative_numbers),
        ARENA_TEST(a_batch_computes_vectors_and_long_numbers_as_one_lane_does),
        ARENA_TEST(subgroup_operations_give_what_a_run_for_bounds_gives),
        ARENA_TEST(generated_shaders_are_sound_and_give_what_is_promised),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
