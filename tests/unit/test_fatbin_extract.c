/* Selecting, naming and extracting modules. */
#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "fatbin/arch.h"
#include "fatbin/extract.h"
#include "fatbin/kernels.h"
#include "fatbin/names.h"
#include "fatbin/ptx.h"
#include "fatbin_builder.h"
#include "testing.h"

static bool log_module(void *context, const gp_extract_module *module, gp_error *error)
{
    gp_buffer_printf(context, "%" PRIu64 ".%" PRIu64 "=%s ", module->entry->container,
                     module->entry->index, module->contents.bytes);
    return gp_buffer_check(context, error);
}

static void log_fault(void *context, const gp_extract_input *input, const char *message)
{
    (void)input;
    gp_buffer_printf(context, "[%s] ", strstr(message, "offset"));
}

static void ignore_input(void *context, const gp_extract_input *input)
{
    (void)context;
    (void)input;
}

static void check_progress(void *context, uint64_t done, uint64_t found)
{
    if (done > found)
        gp_buffer_add_text(context, "[progress past its end] ");
}

static const char *save(gp_buffer *input)
{
    const char *path = test_path("input");
    assert_ok(gp_file_write(path, input->data, input->size, &test_error));
    gp_buffer_release(input);
    return path;
}

/* All that the listener hears. */
static const char *stream(const char *path, gp_fatbin_selection selection, size_t threads)
{
    gp_buffer log = {0};
    gp_extract_options options = {
        GP_EXTRACT_STREAM, {&path, 1}, .selection = selection, .threads = threads};
    gp_extract_listener listener = {log_module, log_fault, ignore_input, check_progress, &log};
    assert_ok(gp_extract(&options, &listener, &test_error));
    return gp_buffer_finish(&log, test_arena);
}

TEST(several_batches_come_in_file_order_on_any_number_of_threads)
{
    const size_t count = 20000;
    const size_t distinct = 9000;
    gp_buffer input = {0};
    gp_buffer expected = {0};
    size_t unique_length = 0;
    for (size_t i = 0; i < count; i++) {
        const char *text = gp_arena_printf(test_arena, "m%zu", i % distinct);
        ADD_CONTAINER(&input, {text, .compression = i % 2 ? GP_FATBIN_LZ4 : GP_FATBIN_STORED});
        gp_buffer_printf(&expected, "%zu.0=%s ", i, text);
        if (i < distinct)
            unique_length = expected.size;
    }
    const char *path = save(&input);
    const char *all = gp_buffer_finish(&expected, test_arena);
    const char *unique = gp_arena_copy(test_arena, all, unique_length);
    for (size_t threads = 1; threads <= 3; threads += 2) {
        assert_true(strcmp(stream(path, (gp_fatbin_selection){0}, threads), all) == 0);
        assert_true(strcmp(stream(path, (gp_fatbin_selection){.unique = true}, threads), unique) ==
                    0);
    }
}

TEST(faults_of_scanning_and_decoding_come_in_file_order)
{
    gp_buffer input = {0};
    ADD_CONTAINER(&input, {"a"}, {"b\0b", 4}, {"c"});
    gp_buffer_add_text(&input, "\x50\xED\x55\xBA");
    assert_string_equal(stream(save(&input), (gp_fatbin_selection){0}, 3),
                        "0.0=a [offset 88 (0x58): the PTX is corrupt: its byte 1 is a NUL] 0.2=c "
                        "[offset 232 (0xe8): the file ends 4 bytes into a container's header] ");
}

TEST(best_for_follows_the_drivers_rules)
{
    gp_buffer input = {0};
    ADD_CONTAINER(&input, {"90", .arch = {90}}, {"75", .arch = {75}}, {"90a", .arch = {90, 'a'}},
                  {"100f", .arch = {100, 'f'}}, {"protected", .arch = {89}, .more_flags = 0x10000},
                  {"\177ELF80", .kind = GP_FATBIN_KIND_CUBIN, .arch = {80}});
    ADD_CONTAINER(&input, {"120", .arch = {120}}, {"120 again", .arch = {120}});
    const char *path = save(&input);
    static const struct {
        uint32_t gpu;
        bool with_cubins;
        const char *expected;
    } cases[] = {
        {70, false, ""},
        {75, true, "0.1=75 "},
        {89, false, "0.1=75 "},
        {89, true, "0.0=\177ELF80 "},
        {90, true, "0.2=90a "},
        {100, false, "0.3=100f "},
        {101, false, "0.0=90 "},
        {103, false, "0.3=100f "},
        {121, false, "0.0=90 1.0=120 "},
    };
    for (size_t i = 0; i < GP_COUNT(cases); i++) {
        gp_fatbin_selection selection = {cases[i].with_cubins, .best_for = cases[i].gpu};
        assert_string_equal(stream(path, selection, 2), cases[i].expected);
    }
}

TEST(architectures_are_read_as_people_write_them)
{
    static const char *const spellings[] = {"sm_90a", "SM_90A", "sm90a", "compute_90a", "9.0a"};
    static const char *const mistakes[] = {"",   "sm_", "sm_9",  "sm_90b",     "sm_90aa",
                                           "9.", "-90", "9.0.0", "99999999999"};
    gp_fatbin_arch arch;
    for (size_t i = 0; i < GP_COUNT(spellings); i++) {
        assert_ok(gp_fatbin_parse_arch(spellings[i], &arch, &test_error));
        assert_string_equal(gp_fatbin_name_arch(arch).text, "sm_90a");
    }
    for (size_t i = 0; i < GP_COUNT(mistakes); i++)
        assert_fails_with(gp_fatbin_parse_arch(mistakes[i], &arch, &test_error), "not an arch");
}

static const char *kernels_of(const char *ptx)
{
    gp_buffer names = {0};
    gp_ptx_find_kernels(ptx, &names);
    gp_buffer joined = {0};
    for (const char *name = NULL; (name = gp_fatbin_next_kernel(gp_buffer_bytes(&names), name));)
        gp_buffer_printf(&joined, "%s ", name);
    gp_buffer_release(&names);
    return gp_buffer_finish(&joined, test_arena);
}

TEST(kernels_are_found_outside_comments_and_strings)
{
    assert_string_equal(kernels_of(".visible .entry a(\n)\n.entry\r\n\t_Z1b$\r\n{"), "a _Z1b$ ");
    assert_string_equal(kernels_of("// .entry no\n/* \n.entry no */ .entry /* c */ yes{"), "yes ");
    assert_string_equal(kernels_of(".file 1 \"a//\\\" .entry no\" .entry yes()"), "yes ");
    assert_string_equal(kernels_of(".func f()\n.entry_point x .entry"), "");
    assert_string_equal(kernels_of("/* never closed .entry no"), "");
}

TEST(a_kernel_that_is_only_declared_is_left_out)
{
    const char *ptx = ".extern .entry other(.param .u32 p)\n;\n"
                      ".entry own();\n"
                      ".entry own() .pragma \"nounroll\"; { ret; }";
    assert_string_equal(kernels_of(ptx), "own ");
}

static const char *isolated(const char *ptx, const char *kernel)
{
    gp_buffer out = {0};
    gp_bytes names = {(const uint8_t *)kernel, strlen(kernel) + 1};
    assert_ok(gp_ptx_isolate(ptx, names, &out, &test_error));
    return gp_buffer_finish(&out, test_arena);
}

TEST(an_isolated_kernel_keeps_what_it_names_directly_or_not)
{
    const char *ptx =
        ".version 8.0 .target sm_80, debug\n"
        ".func f(); .func unused(); .func g(); .alias g, f;\n"
        ".global .u32 a[2] = {1, 2}, b; .global .u32 c; .global .u64 p = generic(b);\n"
        ".pragma \"nounroll\";\n"
        ".func f() { ld p; /* } c */ }\n"
        ".entry other() { call unused; }\n"
        ".entry k() .pragma \"c\"; { { call g; } .loc 1 1 1, function_name $s }\n"
        ".file 1 \"c.cu\", 0, 0\n"
        ".section .debug_info { .b64 other } .section .debug_str { $s: .b8 0 }";
    assert_string_equal(isolated(ptx, "k"),
                        ".version 8.0\n.target sm_80\n"
                        ".func f();\n.func g();\n.alias g, f;\n"
                        ".global .u32 a[2] = {1, 2}, b;\n.global .u64 p = generic(b);\n"
                        ".pragma \"nounroll\";\n"
                        "\n.func f() { ld p; /* } c */ }\n"
                        "\n.entry k() .pragma \"c\"; { { call g; } .loc 1 1 1, function_name $s }\n"
                        ".file 1 \"c.cu\", 0, 0\n"
                        "\n.section .debug_str { $s: .b8 0 }\n");
    assert_string_equal(isolated(".version 8.0\r\n.entry k(){}\r\n", "k"),
                        ".version 8.0\r\n\r\n.entry k(){}\r\n");
}

TEST(long_and_file_local_names_are_demangled_but_no_bomb)
{
    gp_buffer scratch = {0};
    assert_string_equal(gp_fatbin_demangle("__nv_static_4__k_c__Z1kPf", &scratch), "k(float*)");
    assert_string_equal(gp_fatbin_demangle("__nv_static_99__Z1k", &scratch), "__nv_static_99__Z1k");
    gp_buffer name = {0};
    gp_buffer_add_text(&name, "_Z3000");
    for (size_t i = 0; i < 3000; i++)
        gp_buffer_add_char(&name, 'i');
    gp_buffer_add_char(&name, 'v');
    assert_string_equal(gp_fatbin_demangle(gp_buffer_text(&name), &scratch) + 2999, "i()");
    /* Each parameter is a template of twice the one before. */
    gp_buffer_truncate(&name, 0);
    gp_buffer_add_text(&name, "_Z1k1aIiiE");
    for (const char *last = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *last; last++)
        gp_buffer_printf(&name, "S_IS%c_S%c_E", *last, *last);
    assert_ptr_equal(gp_fatbin_demangle(gp_buffer_text(&name), &scratch), gp_buffer_text(&name));
    assert_true(scratch.size > 100000);
    gp_buffer_release(&name);
    gp_buffer_release(&scratch);
}

TEST(code_runs_where_the_programming_guide_says)
{
    enum {
        PTX = GP_FATBIN_KIND_PTX,
        CUBIN = GP_FATBIN_KIND_CUBIN
    };
    static const uint32_t gpus[] = {75, 80, 86, 87, 89, 90, 100, 101, 103, 110, 120, 121};
    static const struct {
        gp_fatbin_entry entry;
        const char *gpus;
    } cases[] = {
        {{.kind = CUBIN, .arch = {80}}, "80 86 89 "},
        {{.kind = CUBIN, .arch = {87}}, "87 "},
        {{.kind = CUBIN, .arch = {100}}, "100 103 "},
        {{.kind = CUBIN, .arch = {101, 'a'}}, "101 110 "},
        {{.kind = CUBIN, .arch = {120, 'a'}}, "120 "},
        {{.kind = PTX, .arch = {86}}, "86 87 89 90 100 101 103 110 120 121 "},
        {{.kind = PTX, .arch = {90, 'a'}}, "90 "},
        {{.kind = PTX, .arch = {100, 'f'}}, "100 103 "},
        {{.kind = PTX, .arch = {103, 'f'}}, "103 "},
        {{.kind = PTX, .arch = {120, 'f'}}, "120 121 "},
        {{.kind = GP_FATBIN_KIND_LTO_IR, .arch = {80}}, ""},
    };
    for (size_t i = 0; i < GP_COUNT(cases); i++) {
        gp_buffer found = {0};
        for (size_t j = 0; j < GP_COUNT(gpus); j++) {
            if (gp_fatbin_runs_on(&cases[i].entry, gpus[j]))
                gp_buffer_printf(&found, "%" PRIu32 " ", gpus[j]);
        }
        assert_string_equal(gp_buffer_finish(&found, test_arena), cases[i].gpus);
    }
}

TEST(prefixes_come_from_the_name_and_never_repeat)
{
    static const char *const cases[][2] = {
        {"lib.d/libcufft.so.12", "libcufft"},
        {"x/nvngx_dlssd.dll", "dlss"},
        {"NVNGX_DLSS.DLL", "dlss.2"},
        {"nvngx_dlss.so", "nvngx_dlss"},
        {"LibCuFFT.a", "LibCuFFT.2"},
        {"libcufft.2", "libcufft.3"},
        {".hidden.so", "hidden"},
        {"...", "input"},
        {"a\033[2J\n.o", "a_[2J_"},
        {"-", "stdin"},
    };
    gp_map taken = {.arena = test_arena};
    for (size_t i = 0; i < GP_COUNT(cases); i++) {
        bool is_numbered;
        const char *prefix = gp_fatbin_take_prefix(&taken, cases[i][0], NULL, &is_numbered);
        assert_string_equal(prefix, cases[i][1]);
        assert_int_equal(is_numbered, strchr(prefix, '.') != NULL);
    }
}

TEST(a_tally_says_what_is_there_and_what_is_skipped)
{
    static const gp_fatbin_entry entries[] = {
        {.kind = GP_FATBIN_KIND_CUBIN, .arch = {90, 'a'}},
        {.kind = GP_FATBIN_KIND_CUBIN, .arch = {80}},
        {.kind = GP_FATBIN_KIND_CUBIN, .arch = {80}},
        {.kind = GP_FATBIN_KIND_PTX, .compression = GP_FATBIN_OLD_COMPRESSION},
        {.kind = GP_FATBIN_KIND_PTX, .is_protected = true},
        {.kind = GP_FATBIN_KIND_LTO_IR},
        {.kind = 0x10},
        {.kind = 0x40},
    };
    gp_fatbin_tally tally = {0};
    for (size_t i = 0; i < GP_COUNT(entries); i++)
        gp_fatbin_tally_add(&tally, &entries[i]);
    gp_buffer text = {0};
    gp_fatbin_describe_contents(&tally, &text);
    assert_string_equal(gp_buffer_finish(&text, test_arena),
                        "3 cubins for sm_80 sm_90a, no PTX that can be read");
    gp_fatbin_describe_skipped(&tally, &text);
    assert_string_equal(gp_buffer_finish(&text, test_arena),
                        "1 protected entry, 1 LTO-IR entry, 1 entry in an old, undocumented "
                        "compression, 2 entries of unknown kind (the first is 0x10)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(several_batches_come_in_file_order_on_any_number_of_threads),
        ARENA_TEST(faults_of_scanning_and_decoding_come_in_file_order),
        ARENA_TEST(best_for_follows_the_drivers_rules),
        ARENA_TEST(architectures_are_read_as_people_write_them),
        ARENA_TEST(kernels_are_found_outside_comments_and_strings),
        ARENA_TEST(a_kernel_that_is_only_declared_is_left_out),
        ARENA_TEST(an_isolated_kernel_keeps_what_it_names_directly_or_not),
        ARENA_TEST(long_and_file_local_names_are_demangled_but_no_bomb),
        ARENA_TEST(code_runs_where_the_programming_guide_says),
        ARENA_TEST(prefixes_come_from_the_name_and_never_repeat),
        ARENA_TEST(a_tally_says_what_is_there_and_what_is_skipped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
