/* The reference's memory: layouts, pointers, bounds, descriptors, addresses and whole jobs. */
#include "reference_jobs.h"

#define BUFFER_OF(...)                                                                             \
    ((gp_resource){.contents = {(const uint8_t *)WORDS(__VA_ARGS__), sizeof WORDS(__VA_ARGS__)}})

#define ADDRESSES                                                                                  \
    "#extension GL_EXT_buffer_reference2 : require\n"                                              \
    "layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint value; };"            \
    "layout(push_constant) uniform Push { Word start; };"

TEST(follows_explicit_layouts)
{
    assert_output("6 3 9 10 2", .outputs = 5, INPUT(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14),
                  .globals = "struct S { uint x; uvec2 y; };"
                             "layout(binding = 0, row_major) buffer Rows { mat2x3 m; } rows;"
                             "layout(binding = 0) buffer Late { layout(offset = 24) S s[]; } late;",
                  .main = "mat2x3 m = rows.m; o[0] = floatBitsToUint(m[1][2]);"
                          "o[1] = floatBitsToUint(rows.m[0][a[0]]);"
                          "S s = late.s[0]; o[2] = s.y.x; o[3] = s.y.y; o[4] = late.s.length();");
}

TEST(doubt_follows_bytes_between_widths)
{
    gp_job *job = reference_job((test_shader){
        .outputs = 6,
        INPUT(0, 0x01020304),
        .globals = "layout(binding = 1) buffer Bytes { uint8_t b[]; };"
                   "layout(binding = 1) buffer Halves { float16_t h[]; };",
        .main = "o[0] = a[1]; b[1] = uint8_t(1 / a[0]); o[1] = b[0]; o[2] = b[1]; o[3] = o[0];"
                "h[8] = float16_t(1.0) / float16_t(a[0] + 3); o[5] = o[4];"});
    gp_report report = reference_run(job, (gp_reference_options){0});
    assert_string_equal(reference_summary(&report, 1), "! 4 ! ! ~ ~");

    const gp_span *spans = report.contents[1].spans;
    assert_true(spans[0].offset == 1 && spans[0].size == 1);
    const gp_span *last = &spans[report.contents[1].span_count - 1];
    assert_true(last->offset == 20 && last->size == 2 && last->low < 0.3334 && last->high > 0.3333);
}

TEST(out_of_range_access_is_undefined)
{
    assert_finding("undefined: out-of-range read at byte 8 of the buffer at set 0, binding 0 (In)",
                   INPUT(2, 0), .main = "o[0] = a[a[0]];");
    assert_finding("out-of-range write at byte 4", .main = "o[1] = 1;");
    assert_finding("of the buffer at set 0, binding 1, which has", .code = "OpStore %o1 %c1");
    assert_finding("index -1 into a runtime array", .main = "o[int(a[0]) - 1] = 1;");
    assert_finding("index 4 into 4 elements", INPUT(4), .main = "uint t[4]; t[a[0]] = 1;");
    assert_finding("index 2 into 2 elements", INPUT(2), .globals = "shared uint w[2][2];",
                   .main = "w[0][a[0]] = 1;");
    assert_finding("out-of-range read outside", INPUT(1 << 30),
                   .declarations =
                       "%long = OpTypeInt 64 0 %far = OpConstant %long 0x4000000000000000",
                   .code = "%p = OpAccessChain %to_word %a %c0 %far %x = OpLoad %uint %p");
}

TEST(robustness_gives_what_it_promises_and_no_more)
{
    gp_job *reader = reference_job(
        (test_shader){.outputs = 3,
                      INPUT(5, 0),
                      .globals = "layout(binding = 0) buffer Two { uint one[1]; uint next; };",
                      .main = "o[0] = a[a[0]]; o[1] = one[a[0] - 4]; o[2] = 3;"});
    gp_job *writer = reference_job((test_shader){INPUT(5), .main = "o[0] = 1; o[a[0]] = 2;"});
    reference_require(reader, "robustBufferAccess");
    reference_require(writer, "robustBufferAccess");
    assert_string_equal(reference_result(reader), "? ? 3");
    assert_contains(reference_result(writer), "inconclusive: robust access lets");

    reference_require(reader, "robustBufferAccess2");
    reference_require(writer, "robustBufferAccess2");
    assert_string_equal(reference_result(reader), "0 ? 3");
    assert_contains(reference_strict_result(reader), "undefined: out-of-range index 1 into 1");
    assert_string_equal(reference_result(writer), "1");
}

TEST(robustness_ends_where_a_byte_offset_needs_more_than_32_bits)
{
    const char *const accesses[] = {"o[0] = a[a[0]];", "o[a[0]] = 1;", "atomicAdd(o[a[0]], 1);"};
    for (size_t i = 0; i < GP_COUNT(accesses); i++) {
        gp_job *job = reference_job((test_shader){INPUT((1 << 30) - 1), .main = accesses[i]});
        reference_require(job, "robustBufferAccess2");
        assert_string_equal(reference_result(job), "0");
        job->resources[0] = BUFFER_OF(1 << 30);
        assert_contains(reference_result(job), "past the 4 GiB that robust access covers");
    }
}

TEST(robustness_does_not_cover_a_chain_that_promises_to_be_in_bounds)
{
    gp_job *job = reference_job((test_shader){
        INPUT(1, 7), .code = "%p = OpInBoundsAccessChain %to_word %a %c0 %a0 OpCopyMemory %o0 %p"});
    reference_require(job, "robustBufferAccess2");
    assert_string_equal(reference_result(job), "7");
    job->resources[0] = BUFFER_OF(2, 7);
    assert_contains(reference_result(job), "undefined: out-of-range index in a chain");
    job->resources[0] = BUFFER_OF(UINT32_MAX, 7);
    assert_contains(reference_result(job), "undefined: out-of-range index in a chain");
}

TEST(a_strict_run_doubts_the_neighbours_of_a_read_outside)
{
    test_shader shader = {
        .outputs = 3, INPUT(5, 6, 7, 8, 9), .main = "o[0] = a[0]; o[1] = a[2]; o[2] = a[o[0]];"};
    gp_job *near = reference_job(shader);
    shader.input = WORDS(9, 6, 7, 8, 9);
    gp_job *far = reference_job(shader);
    reference_require(near, "robustBufferAccess");
    reference_require(far, "robustBufferAccess");
    assert_string_equal(reference_result(near), "5 7 ?");
    assert_string_equal(reference_strict_result(near), "5 ? ?");
    assert_string_equal(reference_strict_result(far), "9 7 ?");
    reference_require(near, "robustBufferAccess2");
    assert_string_equal(reference_strict_result(near), "5 7 0");
}

TEST(a_strict_run_lets_a_read_outside_see_a_dropped_write)
{
    gp_job *job = reference_job(
        (test_shader){.outputs = 3, .main = "o[0] = o[9]; o[9] = 5; o[1] = o[9]; o[2] = a[9];"});
    reference_require(job, "robustBufferAccess2");
    assert_string_equal(reference_result(job), "0 0 0");
    assert_string_equal(reference_strict_result(job), "0 ? 0");
}

TEST(workgroup_memory_is_new_in_each_workgroup)
{
    assert_output("5 !", .groups = 2, .outputs = 2, .globals = "shared uint w;",
                  .main = "if (gl_WorkGroupID.x == 0) w = 5; o[gl_WorkGroupID.x] = w;");
    assert_output("1 1", .groups = 2, .outputs = 2,
                  .globals = "#extension GL_EXT_null_initializer : require\nshared uint w = {};",
                  .main = "o[gl_WorkGroupID.x] = ++w;");
}

#define VARIABLE_POINTERS                                                                          \
    .capabilities = "OpCapability VariablePointers",                                               \
    .decorations = "OpDecorate %to_word ArrayStride 4"

TEST(variable_pointers_are_selected_moved_and_compared)
{
    assert_output("2 8 1", VARIABLE_POINTERS, .outputs = 3, INPUT(8),
                  .code = "%p = OpSelect %to_word %true %o0 %to_a0\n"
                          "%q = OpPtrAccessChain %to_word %p %c1 OpCopyMemory %q %to_a0\n"
                          "%d = OpPtrDiff %uint %o2 %p OpStore %p %d\n"
                          "%same = OpPtrEqual %bool %q %o1 %e = OpSelect %uint %same %c1 %c0\n"
                          "OpStore %o2 %e");
    assert_finding("write through a null pointer", VARIABLE_POINTERS,
                   .declarations = "%null = OpConstantNull %to_word", .code = "OpStore %null %c1");
    assert_finding("is used as a pointer", VARIABLE_POINTERS,
                   .code = "%p = OpUndef %to_word OpStore %p %c1");
    assert_finding("data race", VARIABLE_POINTERS, .lanes = 2,
                   .code = "%p = OpSelect %to_word %true %o0 %o1 OpStore %p %id");
}

/* The code has `%first` and `%second`, the starts of two arrays that follow each other. */
static const char *strict_result_in_two_arrays(const char *code)
{
    return reference_strict_result(reference_job((test_shader){
        .capabilities = "OpCapability VariablePointers",
        .declarations = "%array = OpTypeArray %uint %c2 %both = OpTypeStruct %array %array\n"
                        "%to_both = OpTypePointer Workgroup %both %zeros = OpConstantNull %both\n"
                        "%P = OpTypePointer Workgroup %uint %back = OpConstant %uint 0xffffffff\n"
                        "%w = OpVariable %to_both Workgroup %zeros",
        .code = gp_arena_printf(test_arena,
                                "%%first = OpAccessChain %%P %%w %%c0 %%c0\n"
                                "%%second = OpAccessChain %%P %%w %%c1 %%c0\n"
                                "%%end = OpPtrAccessChain %%P %%first %%c2\n%s",
                                code)}));
}

TEST(a_strict_run_confines_a_pointer_to_its_array)
{
    static const char *const cases[][2] = {
        {"%d = OpPtrDiff %uint %end %first OpStore %o0 %d", "2"},
        {"%p = OpPtrAccessChain %P %end %back OpStore %p %c3 OpCopyMemory %o0 %p", "3"},
        {"%b = OpPtrEqual %bool %end %first %x = OpSelect %uint %b %c1 %c2 OpStore %o0 %x", "2"},
        {"%b = OpPtrEqual %bool %end %second %x = OpSelect %uint %b %c1 %c2 OpStore %o0 %x", "?"},
    };
    for (size_t i = 0; i < GP_COUNT(cases); i++)
        assert_string_equal(strict_result_in_two_arrays(cases[i][0]), cases[i][1]);
    assert_contains(strict_result_in_two_arrays("%d = OpPtrDiff %uint %second %first"),
                    "is the distance of two pointers");
    assert_contains(strict_result_in_two_arrays("OpStore %end %c1"),
                    "not to an element of its array, is used as a pointer");
    assert_contains(strict_result_in_two_arrays("%p = OpPtrAccessChain %P %first %c3"),
                    "undefined: a step of 3 takes a pointer out of its array");
    assert_contains(strict_result_in_two_arrays("%p = OpPtrAccessChain %P %second %back"),
                    "a step of -1");

    gp_job *in_buffer =
        reference_job((test_shader){VARIABLE_POINTERS, INPUT(2), .outputs = 2,
                                    .code = "%p = OpPtrAccessChain %to_word %o0 %a0\n"
                                            "%d = OpPtrDiff %uint %p %o0 OpStore %o1 %d"});
    assert_string_equal(reference_strict_result(in_buffer), "0 2");
    in_buffer->resources[0] = BUFFER_OF(3);
    assert_contains(reference_strict_result(in_buffer), "a step of 3");
}

/* The code has `%column`, which points at the first of a matrix that lies over `a`. */
static const char *result_with_matrix(const char *order, const char *code)
{
    return RESULT_OF(
        INPUT(1, 2, 3, 4), .capabilities = "OpCapability VariablePointers",
        .decorations =
            gp_arena_printf(test_arena,
                            "OpDecorate %%m DescriptorSet 0 OpDecorate %%m Binding 0\n"
                            "OpDecorate %%S Block OpMemberDecorate %%S 0 Offset 0\n"
                            "OpMemberDecorate %%S 0 MatrixStride 8 OpMemberDecorate %%S 0 %s",
                            order),
        .declarations =
            "%float = OpTypeFloat 32 %vec = OpTypeVector %float 2\n"
            "%mat = OpTypeMatrix %vec 2 %S = OpTypeStruct %mat\n"
            "%P = OpTypePointer StorageBuffer %vec %to_S = OpTypePointer StorageBuffer %S\n"
            "%m = OpVariable %to_S StorageBuffer",
        .code = gp_arena_printf(test_arena,
                                "%%column = OpAccessChain %%P %%m %%c0 %%c0\n%s\n"
                                "%%v = OpLoad %%vec %%p %%y = OpCompositeExtract %%float %%v 1\n"
                                "%%bits = OpBitcast %%uint %%y OpStore %%o0 %%bits",
                                code));
}

TEST(a_pointer_that_would_lose_its_matrix_layout_is_unsupported)
{
    const char *selected = "%copy = OpCopyObject %P %column %p = OpSelect %P %true %copy %copy";
    const char *merged = "OpBranch %next %next = OpLabel %p = OpPhi %P %column %entry";
    assert_string_equal(result_with_matrix("RowMajor", "%p = OpCopyObject %P %column"), "3");
    assert_string_equal(result_with_matrix("ColMajor", selected), "2");
    assert_contains(result_with_matrix("RowMajor", selected), "needs its struct's RowMajor");
    assert_contains(result_with_matrix("RowMajor", merged), "needs its struct's RowMajor");
}

TEST(a_workgroup_pointer_steps_by_elements_whatever_its_stride)
{
    test_shader shader = {
        .capabilities = "OpCapability VariablePointers",
        .decorations = "OpDecorate %to_element ArrayStride 8",
        .declarations =
            "%array = OpTypeArray %uint %c3 %to_array = OpTypePointer Workgroup %array\n"
            "%to_element = OpTypePointer Workgroup %uint\n"
            "%w = OpVariable %to_array Workgroup\n"
            "%numbers = OpConstantComposite %array %c0 %c1 %c2",
        .code = "OpStore %w %numbers %first = OpAccessChain %to_element %w %c0\n"
                "%next = OpPtrAccessChain %to_element %first %c1 OpCopyMemory %o0 %next"};
    assert_string_equal(reference_result(reference_job(shader)), "1");
    shader.decorations = "OpDecorate %array ArrayStride 8";
    assert_contains(reference_result(reference_job(shader)), "unsupported: ");
}

TEST(descriptors_have_offsets_ranges_and_arrays)
{
    gp_job *job = reference_job((test_shader){
        .outputs = 3,
        INPUT(1),
        .globals = "layout(binding = 2) buffer Many { uint w[]; } many[2];",
        .main = "o[0] = many[0].w[0]; o[1] = many[a[0]].w[0]; o[2] = many[a[0]].w.length();"});
    assert_contains(reference_result(job), "invalid: nothing is bound to set 0, binding 2");
    reference_bind(job, GP_BINDING_STORAGE_BUFFER, BUFFER_OF(7));
    assert_contains(reference_result(job), "unbound descriptor");

    gp_binding *second =
        reference_bind(job, GP_BINDING_STORAGE_BUFFER_DYNAMIC, BUFFER_OF(1, 2, 3, 4, 5));
    second->binding = 2;
    second->element = 1;
    second->offset = second->dynamic_offset = 4;
    second->range = 8;
    assert_string_equal(reference_result(job), "7 3 2");
    second->range = 16;
    assert_contains(reference_result(job), "invalid: set 0, binding 2");
}

TEST(descriptor_indexes_must_be_uniform)
{
    gp_job *job = reference_job(
        (test_shader){.lanes = 2,
                      .outputs = 2,
                      .globals = "layout(binding = 2) buffer Many { uint w; } many[2];",
                      .main = "o[id] = many[id].w;"});
    reference_bind(job, GP_BINDING_STORAGE_BUFFER, BUFFER_OF(7));
    assert_contains(reference_result(job), "without NonUniform");
}

TEST(non_uniform_is_needed_at_each_access)
{
    gp_job *job = reference_job((test_shader){
        .lanes = 2,
        .outputs = 2,
        .globals = "#extension GL_EXT_nonuniform_qualifier : require\n"
                   "layout(binding = 2) buffer Many { uint w; } many[];",
        .main = "o[id] = many[nonuniformEXT(id)].w; if (a[0] == 1) o[id] = many[id].w;"});
    reference_bind(job, GP_BINDING_STORAGE_BUFFER, BUFFER_OF(7));
    gp_binding *second = reference_bind(job, GP_BINDING_STORAGE_BUFFER, BUFFER_OF(8));
    second->binding = 2;
    second->element = 1;
    assert_string_equal(reference_result(job), "7 8");
    job->resources[0].contents = BUFFER_OF(1).contents;
    assert_contains(reference_result(job), "without NonUniform");
}

TEST(only_a_strict_run_minds_that_glslang_leaves_non_uniform_off_an_atomic)
{
    gp_job *job = reference_job(
        (test_shader){.lanes = 2,
                      .outputs = 2,
                      .globals = "#extension GL_EXT_nonuniform_qualifier : require\n"
                                 "layout(binding = 2) buffer Many { uint w; } many[];",
                      .main = "o[id] = atomicAdd(many[nonuniformEXT(id)].w, 1);"});
    reference_bind(job, GP_BINDING_STORAGE_BUFFER, BUFFER_OF(7));
    gp_binding *second = reference_bind(job, GP_BINDING_STORAGE_BUFFER, BUFFER_OF(8));
    second->binding = 2;
    second->element = 1;
    assert_string_equal(reference_result(job), "7 8");
    assert_contains(reference_strict_result(job), "without NonUniform");
}

static gp_job *job_with_push_constants(const char *main)
{
    static const uint32_t push[] = {10, 11, 12, 13};
    gp_job *job = reference_job(
        (test_shader){.lanes = 2,
                      .outputs = 2,
                      INPUT(1),
                      .main = main,
                      .globals = "layout(push_constant) uniform Push { uint p[2]; uvec2 v; };"});
    job->steps[0].pipeline.push = (gp_bytes){(const uint8_t *)push, sizeof push};
    return job;
}

TEST(a_strict_run_wants_uniform_indexes_into_push_constant_arrays)
{
    gp_job *varying = job_with_push_constants("o[id] = p[id];");
    assert_string_equal(reference_result(varying), "10 11");
    assert_contains(reference_strict_result(varying), "an array in the push constants");

    static const char *const allowed[][2] = {
        {"o[id] = p[a[0]];", "11 11"},
        {"o[id] = v[id];", "12 13"},
        {"if (id == 0) o[0] = p[id]; else o[1] = p[id];", "10 11"},
        {"uint sum = 0; for (uint i = 0; i <= id; i++) sum += p[i]; o[id] = sum;", "10 21"},
    };
    for (size_t i = 0; i < GP_COUNT(allowed); i++)
        assert_string_equal(reference_strict_result(job_with_push_constants(allowed[i][0])),
                            allowed[i][1]);
}

TEST(an_access_must_keep_its_decorations_promise)
{
    const char *read_only = "OpDecorate %a NonWritable";
    assert_output("3", INPUT(3), .decorations = read_only, .code = "OpStore %o0 %a0");
    assert_finding("undefined: write to memory that is NonWritable", .decorations = read_only,
                   .code = "OpStore %to_a0 %c1");
    assert_finding("NonWritable", .decorations = "OpMemberDecorate %block 0 NonWritable",
                   .code = "%x = OpAtomicIIncrement %uint %o0 %c1 %c0");
    assert_finding("read of memory that is NonReadable", .decorations = "OpDecorate %o NonReadable",
                   .code = "%x = OpLoad %uint %o0");
}

/* `start` is the address of a[1]. */
static gp_job *job_with_address(test_shader shader)
{
    static const uint8_t push[8];
    shader.globals = ADDRESSES;
    gp_job *job = reference_job(shader);
    job->steps[0].pipeline.push = (gp_bytes){push, sizeof push};
    *GP_PUSH(test_arena, job->addresses, job->address_count) =
        (gp_address){.in_push = true, .target_offset = 4};
    return job;
}

TEST(device_addresses_reach_buffers_but_have_no_value)
{
    test_shader shader = {.outputs = 4,
                          INPUT(1, 2, 3),
                          .main =
                              "o[0] = start[1].value; o[1] = Word(uint64_t(start) - 4).value;"
                              "o[2] = uint(uint64_t(start)); o[3] = uint(uint64_t(start) >> 32);"};
    assert_string_equal(reference_result(job_with_address(shader)), "3 1 ? ?");

    shader.main = "o[0] = start[2].value;";
    assert_contains(reference_result(job_with_address(shader)), "byte 12 of a buffer of 12 bytes");
    shader.main = "o[0] = start[-2].value;";
    assert_contains(reference_result(job_with_address(shader)), "byte -4 of a buffer");
    shader.main = "o[0] = Word(uint64_t(a[0])).value;";
    assert_contains(reference_result(job_with_address(shader)), "lies in no buffer");
    shader.main = "o[0] = Word(uint64_t(start) + 1).value;";
    assert_contains(reference_result(job_with_address(shader)), "not aligned to 4 bytes");
    shader.lanes = 2;
    shader.main = "if (id == 0) start.value = 1; else o[0] = a[1];";
    assert_contains(reference_result(job_with_address(shader)), "data race");
}

/* `p` and `q` are the addresses of `a` and `o`. */
static gp_job *job_with_two_addresses(test_shader shader)
{
    static const uint8_t push[16];
    shader.globals = "layout(push_constant) uniform Push { uint64_t p, q; };";
    gp_job *job = reference_job(shader);
    job->steps[0].pipeline.push = (gp_bytes){push, sizeof push};
    for (uint32_t i = 0; i < 2; i++)
        *GP_PUSH(test_arena, job->addresses, job->address_count) =
            (gp_address){.in_push = true, .offset = i * sizeof(uint64_t), .target = i};
    return job;
}

TEST(a_buffer_has_no_place_among_others_and_little_alignment)
{
    gp_job *job = job_with_two_addresses(
        (test_shader){.outputs = 5,
                      .main = "o[0] = uint(p) & 15; o[1] = uint(p) & 16; o[2] = uint(p >> 56);"
                              "o[3] = uint(q - p); o[4] = uint(p < q);"});
    assert_string_equal(reference_result(job), "0 ? ? ? ?");
}

TEST(a_strict_run_promises_only_that_an_address_is_not_null)
{
    gp_job *job = job_with_two_addresses(
        (test_shader){.outputs = 6,
                      .main = "o[0] = uint(p ^ q); o[1] = uint(p >> 32 == q >> 32);"
                              "o[2] = uint((p & 4095) == 0); o[3] = uint(max(p, q) - min(p, q));"
                              "o[4] = uint(p >> 32 == 0); o[5] = uint(p != 0);"});
    assert_string_equal(reference_strict_result(job), "? ? ? ? ? 1");
}

TEST(a_strict_run_keeps_an_address_off_a_variables_written_bytes)
{
    gp_job *job =
        job_with_address((test_shader){INPUT(1, 2), .main = "start.value = 5; o[0] = a[1];"});
    assert_string_equal(reference_result(job), "5");
    assert_contains(reference_strict_result(job), "also used as a buffer reached by its address");
    job = job_with_address((test_shader){INPUT(1, 2), .main = "start.value = 5; o[0] = a[0];"});
    assert_string_equal(reference_strict_result(job), "1");
}

TEST(an_address_in_a_buffer_is_not_reported)
{
    gp_job *job = reference_job((test_shader){
        INPUT(8, 9), .globals = ADDRESSES "layout(binding = 0) buffer Holder { Word held; };",
        .main = "held.value = 5;"});
    job->addresses = &(gp_address){.holder = 0, .target = 1};
    job->address_count = 1;
    gp_report report = reference_run(job, (gp_reference_options){0});
    assert_string_equal(reference_summary(&report, 0), "8 9");
    assert_string_equal(reference_summary(&report, 1), "5");
}

TEST(steps_see_what_earlier_steps_left)
{
    gp_job *job =
        reference_job((test_shader){.groups = 2,
                                    .outputs = 3,
                                    INPUT(1, 2, 0),
                                    .main = "uint g = gl_WorkGroupID.x; o[g] = a[1 - g] * 2; if (g "
                                            "== 0) o[2] = a[2] + 1 / (a[0] - 1);"});
    gp_step first = job->steps[0];
    *GP_PUSH(test_arena, job->steps, job->step_count) = (gp_step){GP_STEP_COPY, .source = 1};
    *GP_PUSH(test_arena, job->steps, job->step_count) = first;
    assert_string_equal(reference_result(job), "4 8 !");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(follows_explicit_layouts),
        ARENA_TEST(doubt_follows_bytes_between_widths),
        ARENA_TEST(out_of_range_access_is_undefined),
        ARENA_TEST(robustness_gives_what_it_promises_and_no_more),
        ARENA_TEST(robustness_ends_where_a_byte_offset_needs_more_than_32_bits),
        ARENA_TEST(robustness_does_not_cover_a_chain_that_promises_to_be_in_bounds),
        ARENA_TEST(a_strict_run_doubts_the_neighbours_of_a_read_outside),
        ARENA_TEST(a_strict_run_lets_a_read_outside_see_a_dropped_write),
        ARENA_TEST(workgroup_memory_is_new_in_each_workgroup),
        ARENA_TEST(variable_pointers_are_selected_moved_and_compared),
        ARENA_TEST(a_strict_run_confines_a_pointer_to_its_array),
        ARENA_TEST(a_pointer_that_would_lose_its_matrix_layout_is_unsupported),
        ARENA_TEST(a_workgroup_pointer_steps_by_elements_whatever_its_stride),
        ARENA_TEST(descriptors_have_offsets_ranges_and_arrays),
        ARENA_TEST(descriptor_indexes_must_be_uniform),
        ARENA_TEST(non_uniform_is_needed_at_each_access),
        ARENA_TEST(only_a_strict_run_minds_that_glslang_leaves_non_uniform_off_an_atomic),
        ARENA_TEST(a_strict_run_wants_uniform_indexes_into_push_constant_arrays),
        ARENA_TEST(an_access_must_keep_its_decorations_promise),
        ARENA_TEST(device_addresses_reach_buffers_but_have_no_value),
        ARENA_TEST(a_buffer_has_no_place_among_others_and_little_alignment),
        ARENA_TEST(a_strict_run_promises_only_that_an_address_is_not_null),
        ARENA_TEST(a_strict_run_keeps_an_address_off_a_variables_written_bytes),
        ARENA_TEST(an_address_in_a_buffer_is_not_reported),
        ARENA_TEST(steps_see_what_earlier_steps_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
