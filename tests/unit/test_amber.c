/* Reading and writing AmberScript. tests/cli/amber.bats runs scripts. */
#include "testing.h"

#include <string.h>

#include "base/file.h"
#include "data/png.h"
#include "judge/expect.h"
#include "load/amber/amber.h"

/* Eleven lines. */
#define SHADER                                                                                     \
    "SHADER compute s SPIRV-ASM\nOpCapability Shader\nOpMemoryModel Logical GLSL450\n"             \
    "OpEntryPoint GLCompute %m \"main\"\nOpExecutionMode %m LocalSize 1 1 1\n%v = OpTypeVoid\n"    \
    "%f = OpTypeFunction %v\n%m = OpFunction %v None %f\n%l = OpLabel\nOpReturn OpFunctionEnd\n"   \
    "END\n"
#define BUFFER "BUFFER b DATA_TYPE int32 SIZE 2 FILL 0\n"
#define IMAGE "IMAGE b FORMAT R8G8B8A8_UNORM DIM_2D WIDTH 2 HEIGHT 1 DATA 1 2 3 4 10 20 30 40 END\n"
#define PIPELINE(body) SHADER "PIPELINE compute p\nATTACH s\n" body "\nEND\n"
#define STORAGE "BIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 0"

static bool try_load(const char *text, gp_job *job)
{
    static gp_load_log log;
    log = (gp_load_log){test_arena};
    return gp_amber_load(test_arena, test_path("t.amber"), text, &(gp_load_options){.log = &log},
                         job, &test_error);
}

static gp_job load(const char *text)
{
    gp_job job;
    assert_ok(try_load(text, &job));
    return job;
}

static const char *emit(const gp_job *job)
{
    gp_buffer script = {0};
    assert_ok(gp_amber_emit(job, &script, &test_error));
    return gp_buffer_finish(&script, test_arena);
}

static void assert_bytes(const char *declarations, const void *expected, size_t size)
{
    gp_job job = load(gp_arena_printf(test_arena, "%s\nEXPECT b EQ_BUFFER b", declarations));
    assert_int_equal(job.resources[0].contents.size, size);
    assert_memory_equal(job.resources[0].contents.data, expected, size);
}

#define ASSERT_HOLDS(declarations, type, ...)                                                      \
    assert_bytes(declarations, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))

TEST(literals_are_read_by_the_buffers_type)
{
    ASSERT_HOLDS("BUFFER b DATA_TYPE uint8 DATA -1 0x10 010 257 2.0 END", uint8_t, 255, 16, 10, 1,
                 2);
    ASSERT_HOLDS("BUFFER b DATA_TYPE uint64 DATA 18446744073709551615 END", uint64_t, UINT64_MAX);
    ASSERT_HOLDS("BUFFER b DATA_TYPE float DATA 0x10 .5 12. -0.0 -0 1e3#c\nEND", float, 16, 0.5F,
                 12, -0.0F, 0, 1000);
    ASSERT_HOLDS("BUFFER b DATA_TYPE double SIZE 3 \\ \n SERIES_FROM 1 INC_BY 0.5", double, 1, 1.5,
                 2);
    ASSERT_HOLDS("BUFFER b DATA_TYPE R8G8_SNORM SIZE 2 FILL -3", int8_t, -3, -3, -3, -3);
    ASSERT_HOLDS("BUFFER b DATA_TYPE R5G6B5_UNORM_PACK16 DATA 0xf800 END", uint16_t, 0xf800);
}

TEST(halves_are_cut_and_not_rounded)
{
    ASSERT_HOLDS("BUFFER b DATA_TYPE float16 DATA 1.0009 -2.4 65535.0 65536.0 1.0e-7 END", uint16_t,
                 0x3c00, 0xc0cc, 0x7bff, 0x7c00, 1);
}

TEST(elements_are_padded_by_their_packing)
{
    ASSERT_HOLDS("BUFFER b DATA_TYPE vec3<int8> SIZE 2 FILL 1", int8_t, 1, 1, 1, 0, 1, 1, 1, 0);
    ASSERT_HOLDS("BUFFER b DATA_TYPE int32 STD140 DATA 1 2 END", int32_t, 1, 2);
    ASSERT_HOLDS("BUFFER b DATA_TYPE int32[] STD140 DATA 1 2 END", int32_t, 1, 0, 0, 0, 2, 0, 0, 0);
    ASSERT_HOLDS("BUFFER b DATA_TYPE mat2x2<float> DATA 1 2 3 4 END", float, 1, 2, 3, 4);
    ASSERT_HOLDS("BUFFER b DATA_TYPE mat2x3<float> DATA 1 2 3 4 5 6 END", float, 1, 2, 3, 0, 4, 5,
                 6, 0);
}

TEST(structs_follow_glsl_unless_told_otherwise)
{
#define NESTED "STRUCT In\nint32 a\nEND\nSTRUCT Out\nint32 x\nIn y\nint32 z\nEND\n"
    ASSERT_HOLDS(NESTED "BUFFER b DATA_TYPE Out DATA 1 2 3 END", int32_t, 1, 2, 3);
    ASSERT_HOLDS(NESTED "BUFFER b DATA_TYPE Out STD140 DATA 1 2 3 END", int32_t, 1, 0, 0, 0, 2, 0,
                 0, 0, 3, 0, 0, 0);
    ASSERT_HOLDS("STRUCT S STRIDE 12\nint8[] a OFFSET 1 ARRAY_STRIDE 3\n"
                 "mat2x2<int8> m MATRIX_STRIDE 3\nEND\nBUFFER b DATA_TYPE S DATA 1 2 3 4 5 END",
                 int8_t, 0, 1, 0, 0, 2, 3, 0, 4, 5, 0, 0, 0);
}

TEST(files_decide_their_buffers_size)
{
    assert_ok(gp_file_write(test_path("a b.bin"), "\1\0\2\0\3", 5, &test_error));
    ASSERT_HOLDS("BUFFER b DATA_TYPE int16 SIZE 9 FILE BINARY \"a b.bin\"", int16_t, 1, 2);
    assert_ok(gp_file_write(test_path("v.txt"), "1 # one\r\n0x2", 12, &test_error));
    ASSERT_HOLDS("BUFFER b DATA_TYPE int16 SIZE 1 FILE TEXT v.txt", int16_t, 1, 2);

    gp_picture picture = {1, 2, gp_format_by_name("rgba8"), {(const uint8_t *)"abcdefgh", 8}};
    gp_buffer png = {0};
    assert_ok(gp_png_encode(&picture, &png, &test_error));
    assert_ok(gp_file_write(test_path("p.png"), png.data, png.size, &test_error));
    gp_buffer_release(&png);
    assert_bytes("BUFFER b FORMAT R8G8B8A8_UNORM FILE PNG p.png\n"
                 "EXPECT b IDX 0 1 SIZE 1 1 EQ_RGB 0 0 0",
                 "abcdefgh", 8);
}

TEST(requirements_lose_ambers_prefixes)
{
    gp_job job =
        load("DEVICE_FEATURE Float16Int8Features.shaderInt8\n"
             "DEVICE_FEATURE SubgroupSupportedOperations.vote\n"
             "DEVICE_PROPERTY FloatControlsProperties.shaderDenormPreserveFloat16\n" PIPELINE(
                 "SUBGROUP s\nREQUIRED_SIZE MAX\nEND") "RUN p 1 1 1");
    assert_int_equal(job.requirements[0].kind, GP_REQUIRE_FEATURE);
    assert_string_equal(job.requirements[0].name, "shaderInt8");
    assert_int_equal(job.requirements[1].kind, GP_REQUIRE_SUBGROUP_OPERATION);
    assert_int_equal(job.requirements[2].kind, GP_REQUIRE_PROPERTY);
    assert_int_equal(job.steps[0].pipeline.subgroup_size, GP_SUBGROUP_SIZE_MAX);
    assert_int_equal(gp_spirv_version(job.shaders[0].code), GP_SPIRV_VERSION(1, 0));
    assert_contains(emit(&job), "DEVICE_EXTENSION VK_KHR_shader_float16_int8\n"
                                "DEVICE_FEATURE Float16Int8Features.shaderInt8\n");
    assert_contains(emit(&job), "DEVICE_FEATURE SubgroupSizeControl.subgroupSizeControl\n");
}

TEST(only_a_buffer_that_may_change_is_saved_for_its_expectations)
{
    gp_job job = load(BUFFER "BUFFER u DATA_TYPE int32 DATA 1 END\n" PIPELINE(
        STORAGE
        "\nBIND BUFFER u AS uniform DESCRIPTOR_SET 0 BINDING 1") "EXPECT b IDX 0 EQ 0\nEXPECT b "
                                                                 "IDX 4 EQ 0\nEXPECT u IDX 0 EQ "
                                                                 "1\nRUN p 1 1 1\nEXPECT b IDX 0 "
                                                                 "EQ 5");
    assert_int_equal(job.resource_count, 3);
    assert_true(job.resources[2].is_hidden);
    assert_int_equal(job.step_count, 2);
    assert_int_equal(job.steps[0].kind, GP_STEP_COPY);
    const uint32_t looked_at[] = {2, 2, 1, 0};
    for (size_t i = 0; i < GP_COUNT(looked_at); i++)
        assert_int_equal(job.expectations[i].resource, looked_at[i]);
    assert_contains(job.expectations[3].origin, "t.amber:23");
}

/* Makes the job's copies by hand, and checks its expectations. */
static bool holds(const gp_job *job)
{
    gp_report report = {.contents = GP_NEW_ARRAY(test_arena, gp_contents, job->resource_count),
                        .contents_count = job->resource_count};
    for (size_t i = 0; i < job->resource_count; i++)
        report.contents[i].bytes = job->resources[i].contents;
    for (size_t i = 0; i < job->step_count; i++) {
        if (job->steps[i].kind == GP_STEP_COPY)
            report.contents[job->steps[i].destination] = report.contents[job->steps[i].source];
    }
    gp_differences unmet;
    assert_ok(gp_check_expectations(test_arena, job, &report, &unmet, &test_error));
    return unmet.count == 0;
}

static void assert_verdict(const gp_job *job, bool verdict, const char *text)
{
    gp_job again = load(emit(job));
    if (holds(job) != verdict || holds(&again) != verdict)
        fail_msg("expected %s of:\n%s\nand of:\n%s", verdict ? "a pass" : "a failure", text,
                 emit(job));
}

TEST(each_form_of_expect_can_pass_and_fail_before_and_after_emitting)
{
#define PAIR(type)                                                                                 \
    "BUFFER b DATA_TYPE " type " DATA 0 0 0 0 END\nBUFFER c DATA_TYPE " type " DATA 0 0 0 64 "     \
    "END\n"
    static const char *const cases[][3] = {
        {BUFFER, "b IDX 4 EQ 0", "b IDX 0 EQ 0 1"},
        {BUFFER, "b IDX 0 NE 1 2", "b IDX 0 NE 1 0"},
        {BUFFER, "b IDX 0 LT 1", "b IDX 0 LT -1"},
        {BUFFER, "b IDX 0 GE 0", "b IDX 0 GT 0"},
        {BUFFER, "b IDX 0 TOLERANCE 2 EQ -2", "b IDX 0 TOLERANCE 2, 9 EQ -2 3"},
        {"BUFFER b DATA_TYPE int64 DATA 0x1000000000000009 END\n",
         "b IDX 0 TOLERANCE 9 EQ 0x1000000000000000", "b IDX 0 TOLERANCE 8 EQ 0x1000000000000000"},
        {"BUFFER b DATA_TYPE int8 DATA -128 END\n", "b IDX 0 TOLERANCE 255 EQ 127",
         "b IDX 0 TOLERANCE 254 EQ 127"},
        {"BUFFER b DATA_TYPE float DATA 99.0 END\n", "b IDX 0 TOLERANCE 1.5% EQ 100",
         "b IDX 0 TOLERANCE .9 % EQ 100"},
        {"BUFFER b DATA_TYPE double DATA 1.000000001 END\n", "b IDX 0 EQ 1",
         "b IDX 0 EQ 1.0000001"},
        {"BUFFER b DATA_TYPE float DATA nan 1.0e999 END\n", "b IDX 0 EQ NaN inf", "b IDX 0 EQ 0"},
        {"BUFFER b DATA_TYPE float16 DATA 1 END\n", "b IDX 0 TOLERANCE 0.0007 EQ 1.0006",
         "b IDX 0 EQ 1.001"},
        {"BUFFER b DATA_TYPE float16 DATA 6.0e-8 END\n", "b IDX 0 EQ 6.0e-8", "b IDX 0 EQ 0"},
        {"BUFFER b DATA_TYPE vec3<int8> DATA 1 2 3 4 5 6 END\n", "b IDX 1 EQ 2 3 4",
         "b IDX 0 EQ 1 2 3 0"},
        {"STRUCT S\nint8 a\ndouble d\nEND\nBUFFER b DATA_TYPE S DATA 1 2.5 END\n",
         "b IDX 0 EQ 1 2.5", "b IDX 0 EQ 1 2"},
        {IMAGE, "b IDX 1 0 SIZE 1 1 EQ_RGB 10 20 30", "b IDX 0 0 SIZE 2 1 EQ_RGB 1 2 3"},
        {IMAGE, "b IDX 0 0 SIZE 1 1 EQ_RGBA 1 2 3 6 TOLERANCE 0.01",
         "b IDX 0 0 SIZE 1 1 EQ_RGBA 1 2 3 5"},
        {"IMAGE b DATA_TYPE vec4<float> DIM_1D WIDTH 2 FILL 0.2\n",
         "b IDX 0 0 SIZE 2 1 EQ_RGB 51 51 51", "b IDX 0 0 SIZE 2 1 EQ_RGB 51 52 51"},
        {PAIR("float"), "b EQ_BUFFER b", "b EQ_BUFFER c"},
        {PAIR("float"), "b RMSE_BUFFER c TOLERANCE 32", "b RMSE_BUFFER c TOLERANCE 31"},
        {PAIR("vec4<uint8>"), "b EQ_HISTOGRAM_EMD_BUFFER c TOLERANCE 0.25",
         "b EQ_HISTOGRAM_EMD_BUFFER c TOLERANCE 0.24"},
    };
    for (size_t i = 0; i < GP_COUNT(cases); i++) {
        for (size_t column = 1; column <= 2; column++) {
            const char *text =
                gp_arena_printf(test_arena, "%sEXPECT %s", cases[i][0], cases[i][column]);
            gp_job job = load(text);
            assert_verdict(&job, column == 1, text);
        }
    }
}

TEST(a_fault_is_named_with_its_line)
{
#define BIND_IMAGE PIPELINE("BIND BUFFER b AS storage_image DESCRIPTOR_SET 0 BINDING 0")
    static const char *const cases[][2] = {
        {"#!amber\n", "no pipeline and no command"},
        {"\nBUFER b", ":2: expected a statement, found 'BUFER'; did you mean BUFFER?"},
        {BUFFER BUFFER, ":2: there is already a buffer named 'b'"},
        {"RUN p 1 1 1", ":1: no pipeline named 'p'"},
        {"BUFFER b DATA_TYPE vec5<float> DATA", ":1: 'vec5<float>' is not a data type"},
        {"\nBUFFER b DATA_TYPE int8 DATA\n1\n", ":2: this DATA has no END"},
        {"BUFFER b DATA_TYPE int8 DATA\n1\n1.5 END", ":3: expected an integer for int8, found 1.5"},
        {"BUFFER b DATA_TYPE float DATA 1,5 END", ":1: expected a number, found ','"},
        {"BUFFER b DATA_TYPE vec2<int8> DATA 1 END", "each of its elements takes 2"},
        {"BUFFER b DATA_TYPE int8 FILL 1", "FILL needs a SIZE"},
        {"BUFFER b DATA_TYPE int8 SIZE 1 FILL 1 2", "expected the end of the line, found '2'"},
        {"BUFFER b DATA_TYPE int8 SIZE 1 FILE TEXT none", "none: No such file"},
        {"BUFFER b DATA_TYPE vec2<int8> SIZE 1 SERIES_FROM 1 INC_BY 1", "needs a scalar type"},
        {"BUFFER b DATA_TYPE int64 SIZE 4294967295 FILL 0", "pass the limit of"},
        {"IMAGE b FORMAT R8_UINT DIM_3D WIDTH 1 HEIGHT 1", "a DEPTH for DIM_3D"},
        {"IMAGE b FORMAT R8_UINT WIDTH 2 DATA 1 END", "has 2 elements, but its DATA has 1"},
        {"IMAGE b FORMAT R8_UINT WIDTH 1 SAMPLES 3\n" BIND_IMAGE, "'b': an image has 1, 2, 4"},
        {"IMAGE b FORMAT R8_UINT WIDTH 3 MIP_LEVELS 3\n" BIND_IMAGE, "1 to 2 mip levels, not 3"},
        {BUFFER PIPELINE("BIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 0 DESCRIPTOR_RANGE 9"),
         "the offset and range of 'b' reach past its 8 bytes"},
        {"BUFFER\xc2\xa0"
         "b",
         ":1: expected a statement, found a no-break space"},
        {"SAMPLER s MIN_LOD 2.0", "MIN_LOD is above MAX_LOD"},
        {"STRUCT S\nEND", "a STRUCT needs a member"},
        {"STRUCT S\nS again\nEND", ":2: 'S' is not a data type or an earlier struct"},
        {"STRUCT S STRIDE 2\nfloat f\nEND\nBUFFER b DATA_TYPE S DATA", "pass its STRIDE"},
        {BUFFER "EXPECT b IDX 4 EQ 0 0", ":2: a value is expected at byte 8, but 'b' has 8 bytes"},
        {BUFFER "EXPECT b IDX 1 EQ 0", "no value of 'b' begins at byte 1"},
        {BUFFER "EXPECT b IDX 0 TOLERANCE 1 LT 0", "TOLERANCE goes with EQ only"},
        {IMAGE "EXPECT b IDX 1 0 SIZE 2 1 EQ_RGB 0 0 0", "leaves 'b', which is 2 by 1"},
        {BUFFER "BUFFER c DATA_TYPE float SIZE 2 FILL 0\nEXPECT b EQ_BUFFER c", "differ in type"},
        {IMAGE "BUFFER c FORMAT R32G32_UINT\nCOPY b TO c\nEXPECT c IDX 1 0 SIZE 1 1 EQ_RGB 0 0 0",
         "too few bytes"},
        {BUFFER "COPY b TO b", "copied to itself"},
        {"REPEAT 2\n" BUFFER "END", "REPEAT takes RUN, COPY and EXPECT, not BUFFER"},
        {PIPELINE("") "REPEAT 4000000000\nRUN p 1 1 1\nEND", "passes the limit of"},
        {"SHADER compute s GLSL\nvoid main() {}\n", ":1: this SHADER has no END"},
        {"\nSHADER compute s SPIRV-ASM\n\nOpNonsense\nEND\nPIPELINE compute p\nATTACH s\nEND",
         "t.amber:4:1: Invalid Opcode name"},
        {"SHADER compute s SPIRV-HEX\n07230203\nEND\nPIPELINE compute p\nATTACH s\nEND",
         "takes bytes"},
        {"VIRTUAL_FILE a\n#include \"a\"\nEND\nSHADER compute s HLSL VIRTUAL_FILE a",
         "include each other"},
        {"VIRTUAL_FILE \"a", "a quoted string is not closed"},
        {"PIPELINE compute p\nEND", "has no shader"},
        {"DERIVE_PIPELINE p FROM p\nEND", "derived from itself"},
        {PIPELINE("SUBGROUP s\nREQUIRED_SIZE 3\nEND"), ":15: a subgroup size is a power of two"},
        {PIPELINE("SHADER_OPTIMIZATION s\n-o x\nEND"), "expected -O, -Os or a --pass"},
        {PIPELINE("SHADER_OPTIMIZATION s\n--no-such-pass\nEND"), "spirv-opt failed"},
        {BUFFER PIPELINE("BIND BUFFER b AS storage_dynamic DESCRIPTOR_SET 0 BINDING 0"),
         "expected OFFSET"},
        {BUFFER PIPELINE("BIND BUFFER b AS storage_image DESCRIPTOR_SET 0 BINDING 0"),
         "needs a WIDTH"},
        {"IMAGE i FORMAT R32_UINT DIM_1D WIDTH 2 HEIGHT 2 FILL 0", "HEIGHT above 1 needs DIM_2D"},
    };
    gp_job job;
    for (size_t i = 0; i < GP_COUNT(cases); i++)
        assert_fails_with(try_load(cases[i][0], &job), cases[i][1]);
}

TEST(other_pipelines_are_refused_by_name)
{
    static const char *const cases[][2] = {
        {"SHADER vertex v PASSTHROUGH\nPIPELINE graphics p", ":2: PIPELINE graphics: graphics"},
        {"PIPELINE raytracing p", ":1: PIPELINE raytracing: ray tracing"},
        {"\n\nSHADER compute k OPENCL-C", ":3: OPENCL-C: OpenCL"},
        {"CLEAR_COLOR p 0 0 0 0", ":1: CLEAR: graphics"},
        {PIPELINE("VERTEX_DATA b"), ":14: VERTEX_DATA: graphics"},
        {PIPELINE("SET KERNEL ARG_NAME x"), ":14: SET KERNEL: OpenCL"},
        {BUFFER PIPELINE("BIND BUFFER b KERNEL ARG_NUMBER 0"), ":15: BIND with KERNEL: OpenCL"},
        {"[compute shader]", ":1: this is a VkScript section"},
    };
    gp_job job;
    for (size_t i = 0; i < GP_COUNT(cases); i++) {
        assert_fails_with(try_load(cases[i][0], &job), cases[i][1]);
        assert_int_equal(test_error.code, GP_ERROR_UNSUPPORTED);
    }
}

TEST(emitted_floats_have_the_point_that_amber_needs)
{
    gp_job job = load("BUFFER b DATA_TYPE float DATA 1 1e-10 0.1 -inf END\nEXPECT b IDX 0 EQ 1 2");
    job.expectations[0].tolerance = (gp_tolerance){.absolute = 1, .relative = 0.5};
    assert_contains(emit(&job),
                    "BUFFER b_0 DATA_TYPE float DATA\n  1.0 1.0e-10 0.1 -1.0e999\nEND\n");
    assert_contains(emit(&job), "EXPECT b_0 IDX 0 TOLERANCE 1.5 EQ 1.0\n"
                                "EXPECT b_0 IDX 4 TOLERANCE 2.0 EQ 2.0\n");
    job.expectations[0].kind = GP_EXPECT_WITHIN;
    assert_contains(emit(&job), "EXPECT b_0 IDX 0 GE -0.5\nEXPECT b_0 IDX 0 LE 4.0\n");
}

TEST(texels_that_no_literal_gives_are_emitted_bit_for_bit)
{
    gp_job job = load("IMAGE b FORMAT R16G16_SFLOAT DIM_1D WIDTH 1 DATA 6.0e-8 1 END\n" PIPELINE(
        "BIND BUFFER b AS storage_image DESCRIPTOR_SET 0 BINDING 0") "EXPECT b IDX 0 EQ 6.0e-8 1");
    assert_contains(emit(&job),
                    "IMAGE b_0_bits FORMAT R16G16_UINT DIM_1D WIDTH 1 DATA\n  1 15360\n");
    assert_verdict(&job, true, "");
}

TEST(a_module_that_says_end_is_emitted_in_hex_with_its_wide_constants)
{
    gp_job job =
        load("SHADER compute s SPIRV-ASM\nOpCapability Shader OpCapability Int16\n"
             "OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %m \"main\"\n"
             "OpExecutionMode %m LocalSize 1 1 1 OpName %m \"LEGEND\" OpDecorate %k SpecId 7\n"
             "%i = OpTypeInt 16 1 %k = OpSpecConstant %i 0 %v = OpTypeVoid\n"
             "%f = OpTypeFunction %v %m = OpFunction %v None %f %l = OpLabel\n"
             "OpReturn OpFunctionEnd\nEND\n"
             "PIPELINE compute p\nATTACH s SPECIALIZE 7 AS int16 -2\nEND\nRUN p 1 1 1");
    const char *script = emit(&job);
    assert_contains(script, "DEVICE_FEATURE shaderInt16\n");
    assert_contains(script, "SPIRV-HEX");
    assert_null(strstr(script, "SPECIALIZE"));
    gp_spirv code = load(script).shaders[0].code;
    assert_non_null(memmem(code.words, 4 * code.count, "\xfe\xff\xff\xff", 4));
}

TEST(device_addresses_cannot_be_emitted)
{
    gp_job job = load(BUFFER PIPELINE(STORAGE));
    job.addresses = &(gp_address){0};
    job.address_count = 1;
    gp_buffer script = {0};
    assert_fails_with(gp_amber_emit(&job, &script, &test_error), "cannot express buffer device");
    assert_int_equal(script.size, 0);
    gp_buffer_release(&script);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(literals_are_read_by_the_buffers_type),
        ARENA_TEST(halves_are_cut_and_not_rounded),
        ARENA_TEST(elements_are_padded_by_their_packing),
        ARENA_TEST(structs_follow_glsl_unless_told_otherwise),
        ARENA_TEST(files_decide_their_buffers_size),
        ARENA_TEST(requirements_lose_ambers_prefixes),
        ARENA_TEST(only_a_buffer_that_may_change_is_saved_for_its_expectations),
        ARENA_TEST(each_form_of_expect_can_pass_and_fail_before_and_after_emitting),
        ARENA_TEST(a_fault_is_named_with_its_line),
        ARENA_TEST(other_pipelines_are_refused_by_name),
        ARENA_TEST(emitted_floats_have_the_point_that_amber_needs),
        ARENA_TEST(texels_that_no_literal_gives_are_emitted_bit_for_bit),
        ARENA_TEST(a_module_that_says_end_is_emitted_in_hex_with_its_wide_constants),
        ARENA_TEST(device_addresses_cannot_be_emitted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
