/* The rules of Vulkan's memory model, waits and orders, as the sanitizer follows them. */
#include <string.h>

#include "reference/check/clocks.h"
#include "reference/sanitizer.h"
#include "reference_jobs.h"

#include "base/random.h"

/* `a` has the flags, and `x` the data. WHO is the global index. */
#define COMMON                                                                                     \
    "#define WHO gl_GlobalInvocationID.x\n"                                                        \
    "#define SG gl_ScopeSubgroup\n#define WG gl_ScopeWorkgroup\n#define DV gl_ScopeDevice\n"       \
    "#define BUF gl_StorageSemanticsBuffer\n#define SHM gl_StorageSemanticsShared\n"               \
    "#define REL gl_SemanticsRelease\n#define ACQ gl_SemanticsAcquire\n"                           \
    "#define BOTH gl_SemanticsAcquireRelease\n"                                                    \
    "#define AV gl_SemanticsMakeAvailable\n#define VIS gl_SemanticsMakeVisible\n"                  \
    "#define SET(i, scope, classes, order) atomicStore(a[i], 1u, scope, classes, order);\n"        \
    "#define AWAIT(i, scope, classes, order) while (atomicLoad(a[i], scope, classes, order) == "   \
    "0);\n"                                                                                        \
    "shared uint s;\n"

#define VULKAN(qualifier)                                                                          \
    .globals = "#pragma use_vulkan_memory_model\n" COMMON "layout(binding = 1) " qualifier         \
               " buffer X { uint x[]; };"
#define GLSL(qualifier)                                                                            \
    .globals = COMMON "layout(binding = 1) " qualifier " buffer X { uint x[]; };"
#define COHERENT VULKAN("devicecoherent")

static gp_sanitizer_report sanitize(test_shader shader, gp_sanitizer_options options)
{
    static const uint32_t zeros[64];
    shader.input = zeros;
    shader.input_count = GP_COUNT(zeros);
    shader.outputs = GP_MAX(shader.outputs, 4);
    gp_sanitizer_report report;
    assert_ok(gp_sanitize(test_arena, reference_job(shader), &options, &report, &test_error));
    assert_int_equal(report.outcome, GP_OUTCOME_OK);
    return report;
}

static const char *errors_of(test_shader shader)
{
    gp_sanitizer_report report = sanitize(shader, (gp_sanitizer_options){0});
    gp_buffer text = {0};
    for (size_t i = 0; i < report.fault_count; i++)
        if (gp_fault_is_error(report.faults[i].kind))
            gp_buffer_printf(&text, "%s: %s\n", report.faults[i].message,
                             report.faults[i].explanation ?: "");
    return gp_buffer_finish(&text, test_arena);
}

#define assert_sound(...) assert_string_equal(errors_of((test_shader){__VA_ARGS__}), "")
#define assert_fault(words, ...) assert_contains(errors_of((test_shader){__VA_ARGS__}), words)
#define assert_race(...) assert_fault("data race on x[0]", __VA_ARGS__)

/* Invocation 0 writes and then sends; invocation `to` receives and then reads. */
#define MESSAGE_TO(to, send, receive)                                                              \
    .main = "if (WHO == 0) { x[0] = 1; " send "} if (WHO == " #to ") { " receive " x[1] = x[0]; }"
#define MESSAGE(send, receive) .groups = 2, MESSAGE_TO(1, send, receive)
#define RELEASE "SET(0, DV, BUF, REL)"
#define ACQUIRE "AWAIT(0, DV, BUF, ACQ)"
#define RELAXED_SET "SET(0, DV, 0, 0)"
#define RELAXED_WAIT "AWAIT(0, DV, 0, 0)"

/* ---- Happens-before ---- */

TEST(a_release_synchronises_with_the_acquire_that_reads_it)
{
    assert_sound(COHERENT, MESSAGE(RELEASE, ACQUIRE));
    assert_race(COHERENT, MESSAGE(RELAXED_SET, ACQUIRE));
    assert_race(COHERENT, MESSAGE(RELEASE, RELAXED_WAIT));
    assert_race(COHERENT, MESSAGE("SET(1, DV, BUF, REL)" RELAXED_SET, ACQUIRE));
    assert_race(COHERENT, MESSAGE(RELEASE "x[0] = 2;", ACQUIRE));
}

TEST(barriers_synchronise_through_relaxed_atomics)
{
    assert_sound(COHERENT, MESSAGE("memoryBarrier(DV, BUF, REL);" RELAXED_SET, ACQUIRE));
    assert_sound(COHERENT, MESSAGE(RELEASE, RELAXED_WAIT "memoryBarrier(DV, BUF, ACQ);"));
    assert_race(COHERENT, MESSAGE(RELAXED_SET "memoryBarrier(DV, BUF, REL);", ACQUIRE));
    assert_race(COHERENT, MESSAGE(RELEASE, "memoryBarrier(DV, BUF, ACQ);" RELAXED_WAIT));
    assert_race(COHERENT, MESSAGE("memoryBarrier(DV, BUF, ACQ);" RELAXED_SET, ACQUIRE));
}

TEST(both_must_be_in_each_others_scope)
{
    assert_race(COHERENT, MESSAGE("memoryBarrier(WG, BUF, REL);" RELAXED_SET, ACQUIRE));
    assert_race(COHERENT, MESSAGE(RELEASE, RELAXED_WAIT "memoryBarrier(WG, BUF, ACQ);"));
    assert_sound(COHERENT, .lanes = 8, MESSAGE_TO(7, "SET(0, WG, BUF, REL)", ACQUIRE));
    assert_sound(COHERENT, .lanes = 8, MESSAGE_TO(3, "SET(0, SG, BUF, REL)", ACQUIRE));
    assert_fault("scopes are too narrow", COHERENT, .lanes = 8,
                 MESSAGE_TO(4, "SET(0, SG, BUF, REL)", ACQUIRE));
}

TEST(both_must_name_the_class_of_memory)
{
    assert_race(COHERENT, MESSAGE("SET(0, DV, SHM, REL)", ACQUIRE));
    assert_race(COHERENT, MESSAGE(RELEASE, "AWAIT(0, DV, SHM, ACQ)"));
    const char *code = "if (id == 0) { s = 1; %s } else { AWAIT(0, WG, SHM, ACQ) x[0] = s; }";
    assert_sound(COHERENT, .lanes = 2,
                 .main = gp_arena_printf(test_arena, code, "SET(0, WG, SHM, REL)"));
    /* A barrier must name the flag's class as well. */
    assert_sound(COHERENT, .lanes = 2,
                 .main = gp_arena_printf(test_arena, code,
                                         "memoryBarrier(WG, SHM | BUF, REL);" RELAXED_SET));
    assert_fault("data race on s", COHERENT, .lanes = 2,
                 .main =
                     gp_arena_printf(test_arena, code, "memoryBarrier(WG, SHM, REL);" RELAXED_SET));
}

#define THROUGH(middle)                                                                            \
    .groups = 3, .main = "if (WHO == 0) { x[0] = 1; " RELEASE "} if (WHO == 1) { " middle "}"      \
                         "if (WHO == 2) { while (atomicLoad(a[0], DV, 0, 0) < 2);"                 \
                         "  atomicLoad(a[0], DV, BUF, ACQ); x[1] = x[0]; }"

TEST(a_release_sequence_goes_on_through_read_modify_writes_alone)
{
    assert_sound(COHERENT, THROUGH(RELAXED_WAIT "atomicAdd(a[0], 1);"));
    assert_race(COHERENT, THROUGH(RELAXED_WAIT "atomicStore(a[0], 2u, DV, 0, 0);"));
}

TEST(happens_before_is_transitive)
{
    assert_sound(COHERENT, THROUGH(ACQUIRE "atomicStore(a[0], 2u, DV, BUF, REL);"));
    assert_race(COHERENT, THROUGH(RELAXED_WAIT "atomicStore(a[0], 2u, DV, BUF, REL);"));
    const char *code = "if (WHO == 1) x[0] = 1; if (WHO == 2) " ACQUIRE "%s"
                       "if (WHO == 0) " RELEASE " if (WHO == 3) x[1] = x[0];";
    assert_sound(COHERENT, .lanes = 2, .groups = 2,
                 .main = gp_arena_printf(test_arena, code, "controlBarrier(WG, WG, BUF, BOTH);"));
    assert_race(COHERENT, .lanes = 2, .groups = 2,
                .main = gp_arena_printf(test_arena, code, "barrier();"));
}

TEST(a_comparison_that_fails_only_reads_with_its_own_semantics)
{
    assert_sound(COHERENT,
                 MESSAGE(RELEASE, "while (atomicCompSwap(a[0], 7u, 7u, DV, BUF, ACQ, BUF, "
                                  "ACQ) == 0);"));
    assert_race(COHERENT,
                MESSAGE(RELEASE, "while (atomicCompSwap(a[0], 7u, 7u, DV, BUF, ACQ, 0, 0) "
                                 "== 0);"));
}

TEST(a_subgroup_barrier_orders_those_who_take_part)
{
    assert_sound(GLSL(""), .lanes = 4,
                 .main = "if (id == 3) return; if (id == 0) s = 1; subgroupBarrier(); x[id] = s;");
}

/* ---- Availability and visibility ---- */

TEST(accesses_must_be_non_private_and_coherent_in_a_scope_that_holds_both)
{
    assert_fault("not both NonPrivate", VULKAN(""), MESSAGE(RELEASE, ACQUIRE));
    assert_fault("not made available", VULKAN("nonprivate"), MESSAGE(RELEASE, ACQUIRE));
    assert_race(VULKAN("workgroupcoherent"), MESSAGE(RELEASE, ACQUIRE));
    assert_sound(VULKAN("workgroupcoherent"), .lanes = 2, MESSAGE_TO(1, RELEASE, ACQUIRE));
    assert_race(VULKAN(""), MESSAGE("SET(0, DV, BUF, REL | AV)", "AWAIT(0, DV, BUF, ACQ | VIS)"));
}

TEST(semantics_make_available_and_visible)
{
    assert_sound(VULKAN("nonprivate"),
                 MESSAGE("SET(0, DV, BUF, REL | AV)", "AWAIT(0, DV, BUF, ACQ | VIS)"));
    assert_race(VULKAN("nonprivate"), MESSAGE("SET(0, DV, BUF, REL | AV)", ACQUIRE));
    assert_race(VULKAN("nonprivate"), MESSAGE(RELEASE, "AWAIT(0, DV, BUF, ACQ | VIS)"));
    assert_race(VULKAN("nonprivate"), MESSAGE("memoryBarrier(WG, BUF, REL | AV);" RELEASE,
                                              "AWAIT(0, DV, BUF, ACQ | VIS)"));
    assert_race(VULKAN("nonprivate"),
                MESSAGE("SET(0, DV, BUF, REL | AV)", "memoryBarrier(DV, BUF, ACQ | VIS);" ACQUIRE));
}

TEST(a_write_needs_no_visibility_and_a_read_no_availability)
{
    const char *code = "if (WHO == 0) { %s } else { " ACQUIRE " x[0] = 2; }";
    assert_sound(VULKAN("nonprivate"), .groups = 2,
                 .main = gp_arena_printf(test_arena, code, "x[1] = x[0];" RELEASE));
    assert_sound(VULKAN("nonprivate"), .groups = 2,
                 .main = gp_arena_printf(test_arena, code, "x[0] = 1; SET(0, DV, BUF, REL | AV)"));
    assert_race(VULKAN("nonprivate"), .groups = 2,
                .main = gp_arena_printf(test_arena, code, "x[0] = 1;" RELEASE));
}

#define CHAIN(semantics)                                                                           \
    .lanes = 2, .groups = 2,                                                                       \
    .main = "if (WHO == 1) x[0] = 1; if (WHO == 2) AWAIT(0, DV, BUF, ACQ | VIS)"                   \
            "controlBarrier(WG, WG, BUF, " semantics ");"                                          \
            "if (WHO == 0) SET(0, DV, BUF, REL | AV) if (WHO == 3) x[1] = x[0];"

TEST(availability_and_visibility_form_chains)
{
    assert_sound(VULKAN("workgroupcoherent"), CHAIN("BOTH"));
    assert_sound(VULKAN("nonprivate"), CHAIN("BOTH | AV | VIS"));
    assert_race(VULKAN("nonprivate"), CHAIN("BOTH | VIS"));
    assert_race(VULKAN("nonprivate"), CHAIN("BOTH | AV"));
}

TEST(a_chain_may_leave_its_workgroup_and_come_back)
{
    const char *code = "if (WHO == 0) { x[0] = 1; memoryBarrier(WG, BUF, REL | %s);" RELEASE "}"
                       "if (WHO == 2) { " ACQUIRE "SET(1, DV, BUF, REL) }"
                       "if (WHO == 1) { AWAIT(1, DV, BUF, ACQ | VIS) x[1] = x[0]; }";
    assert_sound(VULKAN("nonprivate"), .lanes = 2, .groups = 2,
                 .main = gp_arena_printf(test_arena, code, "AV"));
    assert_race(VULKAN("nonprivate"), .lanes = 2, .groups = 2,
                .main = gp_arena_printf(test_arena, code, "0"));
}

TEST(a_chain_may_come_back_after_any_number_of_releases)
{
    const char *code = "if (WHO == 0) { x[0] = 1; memoryBarrier(WG, BUF, REL | %s);" RELEASE "}"
                       "if (WHO == 2) { AWAIT(2, DV, 0, 0)" ACQUIRE "SET(1, DV, BUF, REL) }"
                       "if (WHO == 1) { AWAIT(0, DV, 0, 0)"
                       "  for (int i = 0; i < 300; i++) SET(3, DV, BUF, REL)"
                       "  SET(2, DV, 0, 0) AWAIT(1, DV, BUF, ACQ | VIS) x[1] = x[0]; }";
    assert_sound(VULKAN("nonprivate"), .lanes = 2, .groups = 2,
                 .main = gp_arena_printf(test_arena, code, "AV"));
    assert_race(VULKAN("nonprivate"), .lanes = 2, .groups = 2,
                .main = gp_arena_printf(test_arena, code, "0"));
}

TEST(an_atomic_continues_a_chain_for_its_own_location)
{
    assert_sound(VULKAN("workgroupcoherent"),
                 MESSAGE("atomicAdd(x[0], 1);" RELEASE, ACQUIRE "atomicLoad(x[0], DV, 0, 0);"));
    assert_race(VULKAN("workgroupcoherent"), MESSAGE("atomicAdd(x[0], 1);" RELEASE, ACQUIRE));
}

TEST(an_increment_of_coherent_memory_is_coherent_although_glslang_forgets_that)
{
    const char *code = "if (WHO == 1) " ACQUIRE "x[0]++;" RELEASE;
    assert_sound(COHERENT, .groups = 2, .main = code);
    assert_race(VULKAN(""), .groups = 2, .main = code);
}

TEST(a_second_result_is_coherent_although_glslang_forgets_that)
{
    assert_sound(COHERENT, .lanes = 2,
                 .main = "if (id == 0) uaddCarry(a[0], a[1], s); barrier(); x[id] = s;");
#define SECOND_RESULTS(between)                                                                    \
    .lanes = 2, .main =                                                                            \
                    "if (id == 0) { uaddCarry(1, a[0], x[0]); umulExtended(1, a[0], x[1], x[2]);"  \
                    "frexp(float(a[0]), e); modf(float(a[0]), w); }" between                       \
                    "if (id == 1) x[3] = x[0] + x[1] + x[2] + e + uint(w);"
#define PARTS(qualifier)                                                                           \
    .globals = "#pragma use_vulkan_memory_model\n" COMMON "layout(binding = 1) " qualifier         \
               " buffer X { uint x[4]; int e; float w; };",                                        \
    .outputs = 6
    assert_sound(PARTS("coherent"), SECOND_RESULTS("controlBarrier(WG, WG, BUF, BOTH);"));
    assert_race(PARTS("coherent"), SECOND_RESULTS("barrier();"));
    assert_race(PARTS(""), SECOND_RESULTS("controlBarrier(WG, WG, BUF, BOTH);"));
}

TEST(each_member_is_as_coherent_as_its_other_accesses_say)
{
#define MEMBERS(statement)                                                                         \
    .lanes = 2, .outputs = 12,                                                                     \
    .globals = "#pragma use_vulkan_memory_model\n" COMMON "layout(binding = 1) buffer X {"         \
               "coherent vec4 v; coherent mat2 m; uint x[1]; };",                                  \
    .main = "for (uint i = 0; i < 2; i++) { if (i == id) { " statement " }"                        \
            "controlBarrier(WG, WG, BUF, BOTH); }"
    assert_sound(MEMBERS("v.zx++; m--;"));
    assert_race(MEMBERS("v.zx++; x[0]++;"));
}

TEST(glsl_needs_both_barriers_and_coherent_memory_between_workgroups)
{
#define FENCE "memoryBarrierBuffer();"
    assert_sound(GLSL("coherent"), MESSAGE(FENCE RELAXED_SET, RELAXED_WAIT FENCE));
    assert_sound(GLSL("volatile"), MESSAGE(FENCE RELAXED_SET, RELAXED_WAIT FENCE));
    assert_fault("not Coherent", GLSL(""), MESSAGE(FENCE RELAXED_SET, RELAXED_WAIT FENCE));
    assert_sound(GLSL(""), .lanes = 2, MESSAGE_TO(1, FENCE RELAXED_SET, RELAXED_WAIT FENCE));
    assert_fault("nothing acquires", GLSL("coherent"), MESSAGE(FENCE RELAXED_SET, RELAXED_WAIT));
    assert_race(GLSL("coherent"), MESSAGE(RELAXED_SET, RELAXED_WAIT FENCE));
    assert_race(GLSL("coherent"), MESSAGE("groupMemoryBarrier();" RELAXED_SET, RELAXED_WAIT FENCE));
}

/* ---- Every access counts ---- */

TEST(any_reader_among_many_may_be_the_one_that_is_not_ordered)
{
    const char *code = "uint v = 0; for (int i = 0; i < 9; i++) v += id %% 2 == i %% 2 ? x[0] : 0;"
                       "if (WHO != %u) memoryBarrier(DV, BUF, REL);"
                       "if (atomicAdd(a[0], 1) == 59) { memoryBarrier(DV, BUF, ACQ); x[0] = v; }";
    for (uint32_t careless = 0; careless <= 60; careless += 12) {
        gp_sanitizer_report report =
            sanitize((test_shader){COHERENT, .lanes = 20, .groups = 3,
                                   .main = gp_arena_printf(test_arena, code, careless)},
                     (gp_sanitizer_options){.has_order_seed = true});
        assert_int_equal(report.fault_count, careless < 60);
        if (careless < 60)
            assert_int_equal(report.faults->cause.workgroup[0] * 20 +
                                 report.faults->cause.invocation[0],
                             careless);
    }
}

TEST(a_narrow_or_private_access_is_not_forgotten_behind_a_later_one)
{
    assert_fault("scopes are too narrow", GLSL(""), .groups = 2,
                 .main = "if (WHO == 0) atomicAdd(x[0], 1u, WG, 0, 0); atomicAdd(x[0], 1);");
    assert_race(VULKAN(""), .groups = 2,
                .main = "if (WHO == 0) { x[0] = 1; o[0] = 2; " RELEASE "} else { " ACQUIRE
                        "atomicAdd(x[0], 1); }");
}

/* ---- Waits ---- */

static uint32_t first_word(const gp_sanitized_run *run)
{
    uint32_t word;
    memcpy(&word, run->contents[1].bytes.data, sizeof word);
    return word;
}

static void assert_always(uint32_t expected, test_shader shader)
{
    gp_sanitizer_report report = sanitize(shader, (gp_sanitizer_options){0});
    assert_int_equal(report.fault_count, 0);
    assert_true(report.order_count > 1 && report.execution_count >= report.order_count);
    for (size_t i = 0; i < report.execution_count; i++)
        assert_int_equal(first_word(&report.executions[i]), expected);
}

#define LOCK "while (atomicExchange(a[0], 1u, DV, BUF, ACQ) != 0);"
#define UNLOCK "atomicStore(a[0], 0u, DV, BUF, REL);"

TEST(invocations_take_a_lock_in_turn_and_come_together_again)
{
    assert_always(48, (test_shader){COHERENT, .lanes = 8, .groups = 3,
                                    .main = "for (int i = 0; i < 2; i++) {" LOCK "x[0]++;" UNLOCK
                                            "barrier(); }"});
    assert_always(24, (test_shader){COHERENT, .lanes = 4, .groups = 2,
                                    .main = "for (uint i = 0; i < 2; i++) {" LOCK UNLOCK
                                            "if (id > i) { uint n = subgroupAdd(1u);"
                                            "  if (subgroupElect()) atomicAdd(x[0], n * n - 1); }}"
                                            "if (id == 0) atomicAdd(x[0], 1);"});
    assert_always(
        4, (test_shader){COHERENT, .lanes = 4, .main = LOCK "x[0] += subgroupAdd(1u);" UNLOCK});
}

TEST(workgroups_may_wait_for_later_ones)
{
    assert_always(40, (test_shader){COHERENT, .groups = 40,
                                    .main = "if (WHO < 39) AWAIT(WHO + 1, DV, BUF, ACQ)"
                                            "x[0]++; SET(WHO, DV, BUF, REL)"});
}

TEST(a_wait_that_counts_or_stores_makes_progress_too)
{
    assert_sound(COHERENT, .groups = 2,
                 .main = "uint n = 0; if (WHO == 0) while (atomicLoad(a[0], DV, 0, 0) == 0) n++;"
                         "else " RELAXED_SET "x[WHO] = n;");
    gp_sanitizer_report report = sanitize(
        (test_shader){COHERENT, .groups = 2,
                      .main = "if (WHO == 0) while (atomicLoad(a[0], DV, 0, 0) == 0) x[0]++;"
                              "else " RELAXED_SET},
        (gp_sanitizer_options){.has_order_seed = true});
    assert_true(report.fault_count == 0 && report.execution_count == 1);
}

TEST(a_wait_that_keeps_changing_memory_gives_way_to_those_who_were_interrupted)
{
    gp_sanitizer_report report = sanitize(
        (test_shader){COHERENT, .lanes = 16, .groups = 3,
                      .main = "for (bool done = false; !done; atomicAdd(a[0], ~0u, DV, BUF, REL))"
                              "  if (done = atomicAdd(a[0], 1u, DV, BUF, ACQ) == 0) x[0]++;"},
        (gp_sanitizer_options){{.step_limit = 1 << 22}});
    assert_true(report.fault_count == 0 && report.order_count > 4);
}

TEST(a_spin_on_a_plain_load_is_a_race)
{
    assert_string_equal(errors_of((test_shader){GLSL("volatile"), .groups = 2,
                                                .main = "if (WHO == 0) while (x[0] == 0);"
                                                        "else x[0] = 1;"}),
                        "data race on x[0], between workgroups: \n");
    assert_fault("only one of them is atomic", GLSL("volatile"), .groups = 2,
                 .main = "if (WHO == 0) while (x[0] == 0); else atomicExchange(x[0], 1);");
}

TEST(a_counter_that_steps_over_its_bound_is_found_at_once)
{
    assert_fault("steps over its bound", GLSL(""), .lanes = 4,
                 .main = "uint n = id == 2 ? 6 : 8; for (uint i = 0; i != n; i += 4) x[id]++;");
    assert_sound(GLSL(""), .main = "for (uint i = 9; i != 1; i -= 2) x[0]++;");
    assert_sound(GLSL(""), .main = "for (uint i = 0; i != 7; i += 2) if (i > 9) break;");
    assert_sound(GLSL(""), .main = "for (uint i = 0; i != 7; i += 2) if (i > 9) return;");
    assert_sound(GLSL(""), .main = "for (uint i = 0; i != 7; i += 2) if (i == 4) i++;");
    assert_sound(GLSL(""), .main = "for (uint i = 0, n = 9; i != n; i += 2) n--;");
}

TEST(a_wait_that_never_ends_is_a_fault)
{
    assert_fault("a wait never ends", COHERENT, .lanes = 2, .groups = 3,
                 .main = RELAXED_WAIT RELAXED_SET);
    assert_fault("a wait never ends", COHERENT, .lanes = 2, .main = LOCK "barrier();" UNLOCK);
    assert_fault("a wait never ends", COHERENT, .groups = 2,
                 .main = "AWAIT(WHO, DV, 0, 0) SET(1 - WHO, DV, 0, 0)");
    assert_fault("a wait never ends", COHERENT, .lanes = 4, .groups = 2,
                 .main = "do { barrier(); if (id == 0) s = atomicLoad(a[0], DV, 0, 0); barrier(); }"
                         "while (s == 0);");
    assert_fault("no device need start another", COHERENT, .groups = 20000,
                 .main = "atomicAdd(a[0], 1); while (atomicLoad(a[0], DV, 0, 0) < 20000);");
}

TEST(a_sample_that_waits_for_what_it_lacks_takes_the_first_workgroups_or_all)
{
    const char *code = "uint other = WHO + %d; if (other < 50) AWAIT(other, DV, BUF, ACQ)"
                       "x[0]++; SET(WHO, DV, BUF, REL)";
    for (int direction = -1; direction <= 1; direction += 2) {
        gp_sanitizer_report report =
            sanitize((test_shader){COHERENT, .groups = 50,
                                   .main = gp_arena_printf(test_arena, code, direction)},
                     (gp_sanitizer_options){{.sampled_workgroups = 4}});
        assert_int_equal(report.fault_count, 0);
        assert_int_equal(report.checked_workgroups, direction < 0 ? 4 : 50);
        assert_int_equal(first_word(report.executions), report.checked_workgroups);
    }
}

/* ---- Orders ---- */

TEST(a_fault_of_another_order_has_a_seed_that_shows_it_again)
{
    for (uint32_t lanes = 1; lanes <= 2; lanes++) {
        test_shader shader = {COHERENT, .lanes = lanes, .groups = 3 - lanes,
                              MESSAGE_TO(1, RELEASE,
                                         "atomicLoad(a[1], DV, 0, 0);"
                                         "x[2] = atomicLoad(a[0], DV, BUF, ACQ);")};
        gp_sanitizer_report report = sanitize(shader, (gp_sanitizer_options){0});
        assert_true(report.fault_count == 1 && report.faults->order_seed > 0);
        gp_sanitizer_options one = {.has_order_seed = true};
        assert_int_equal(sanitize(shader, one).fault_count, 0);
        one.order_seed = report.faults->order_seed;
        gp_sanitizer_report again = sanitize(shader, one);
        assert_true(again.fault_count == 1 && again.order_count == 1);
        assert_int_equal(again.faults->count, report.faults->count);
    }
}

TEST(no_other_order_is_tried_where_no_atomic_is_read)
{
    test_shader shader = {GLSL(""), .lanes = 4, .groups = 2, .main = "atomicAdd(x[0], 1);"};
    gp_sanitizer_report report = sanitize(shader, (gp_sanitizer_options){0});
    assert_true(report.order_count == 0 && report.execution_count == 1);
}

TEST(threads_change_no_order)
{
    test_shader shader = {GLSL(""), .lanes = 4, .groups = 16, .outputs = 64,
                          .main = "if (id == 0) s = 0; barrier(); x[WHO] = atomicAdd(s, 1);"};
    gp_sanitizer_report alone = sanitize(shader, (gp_sanitizer_options){0});
    gp_sanitizer_report shared = sanitize(shader, (gp_sanitizer_options){.threads = 3});
    assert_int_equal(alone.execution_count, shared.execution_count);
    for (size_t i = 0; i < alone.execution_count; i++)
        assert_memory_equal(alone.executions[i].contents[1].bytes.data,
                            shared.executions[i].contents[1].bytes.data, 256);
    assert_memory_not_equal(alone.executions[0].contents[1].bytes.data,
                            alone.executions[1].contents[1].bytes.data, 256);
}

/* ---- Vector clocks ---- */

TEST(clocks_agree_with_arrays_of_times)
{
    enum {
        BITS = 5,
        KEYS = 1 << BITS,
        COUNT = 8
    };
    gp_heap heap = {0};
    gp_clocks pool = {&heap};
    gp_clock clocks[COUNT] = {0};
    uint32_t times[COUNT][KEYS] = {0};
    gp_random random = {1};
    for (uint32_t step = 1; step < 5000; step++) {
        uint64_t to = gp_random_below(&random, COUNT);
        uint64_t from = gp_random_below(&random, COUNT);
        uint64_t first = gp_random_below(&random, KEYS);
        uint64_t end = first + gp_random_below(&random, KEYS - first + 1);
        uint32_t time = step - (uint32_t)gp_random_below(&random, GP_MIN(step, 20));
        gp_clock upper_half = gp_clock_move(&pool, clocks[from], 1, 1, step % 2);
        clocks[to] = gp_clock_join(&pool, gp_clock_join(&pool, clocks[to], upper_half),
                                   gp_clock_of_range(&pool, BITS, first, end, time));
        for (uint32_t key = 0; key < KEYS / 2; key++) {
            uint32_t *moved = &times[to][step % 2 * KEYS / 2 + key];
            *moved = GP_MAX(*moved, times[from][KEYS / 2 + key]);
        }
        for (uint64_t key = first; key < end; key++)
            times[to][key] = GP_MAX(times[to][key], time);
        for (int i = 0; step % 50 == 0 && i < COUNT; i++)
            gp_clocks_keep(&pool, clocks[i]);
        if (step % 50 == 0)
            gp_clocks_sweep(&pool);
        for (uint32_t key = 0; key < KEYS; key++)
            assert_int_equal(gp_clock_time(&pool, clocks[to], BITS, key), times[to][key]);
    }
    gp_clocks_release(&pool);
    assert_int_equal(heap.used, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_release_synchronises_with_the_acquire_that_reads_it),
        ARENA_TEST(barriers_synchronise_through_relaxed_atomics),
        ARENA_TEST(both_must_be_in_each_others_scope),
        ARENA_TEST(both_must_name_the_class_of_memory),
        ARENA_TEST(a_release_sequence_goes_on_through_read_modify_writes_alone),
        ARENA_TEST(happens_before_is_transitive),
        ARENA_TEST(a_comparison_that_fails_only_reads_with_its_own_semantics),
        ARENA_TEST(a_subgroup_barrier_orders_those_who_take_part),
        ARENA_TEST(accesses_must_be_non_private_and_coherent_in_a_scope_that_holds_both),
        ARENA_TEST(semantics_make_available_and_visible),
        ARENA_TEST(a_write_needs_no_visibility_and_a_read_no_availability),
        ARENA_TEST(availability_and_visibility_form_chains),
        ARENA_TEST(a_chain_may_leave_its_workgroup_and_come_back),
        ARENA_TEST(a_chain_may_come_back_after_any_number_of_releases),
        ARENA_TEST(an_atomic_continues_a_chain_for_its_own_location),
        ARENA_TEST(an_increment_of_coherent_memory_is_coherent_although_glslang_forgets_that),
        ARENA_TEST(a_second_result_is_coherent_although_glslang_forgets_that),
        ARENA_TEST(each_member_is_as_coherent_as_its_other_accesses_say),
        ARENA_TEST(glsl_needs_both_barriers_and_coherent_memory_between_workgroups),
        ARENA_TEST(any_reader_among_many_may_be_the_one_that_is_not_ordered),
        ARENA_TEST(a_narrow_or_private_access_is_not_forgotten_behind_a_later_one),
        ARENA_TEST(invocations_take_a_lock_in_turn_and_come_together_again),
        ARENA_TEST(workgroups_may_wait_for_later_ones),
        ARENA_TEST(a_wait_that_counts_or_stores_makes_progress_too),
        ARENA_TEST(a_wait_that_keeps_changing_memory_gives_way_to_those_who_were_interrupted),
        ARENA_TEST(a_spin_on_a_plain_load_is_a_race),
        ARENA_TEST(a_counter_that_steps_over_its_bound_is_found_at_once),
        ARENA_TEST(a_wait_that_never_ends_is_a_fault),
        ARENA_TEST(a_sample_that_waits_for_what_it_lacks_takes_the_first_workgroups_or_all),
        ARENA_TEST(a_fault_of_another_order_has_a_seed_that_shows_it_again),
        ARENA_TEST(no_other_order_is_tried_where_no_atomic_is_read),
        ARENA_TEST(threads_change_no_order),
        ARENA_TEST(clocks_agree_with_arrays_of_times),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
