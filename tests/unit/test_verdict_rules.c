/* Each module here passes the validator. */
#include "spirv_text.h"
#include "verdict/rules.h"

static const char bindings[] =
    "OpMemberDecorate %Pair 0 Offset 0 OpMemberDecorate %Pair 1 Offset 4\n"
    "OpDecorate %a DescriptorSet 0 OpDecorate %a Binding 0\n"
    "OpDecorate %b DescriptorSet 0 OpDecorate %b Binding 1\n";

/* `code` sees the pointers %a0, %a1 and %b0 into two buffers of one type. "" if it is sound. */
static const char *complaint(const char *capabilities, const char *storage, const char *decoration,
                             const char *code)
{
    const char *globals =
        gp_arena_printf(test_arena,
                        "%%Pair = OpTypeStruct %%u32 %%u32 %%true = OpConstantTrue %%bool\n"
                        "%%Buffer = OpTypePointer %s %%Pair %%Word = OpTypePointer %s %%u32\n"
                        "%%a = OpVariable %%Buffer %s %%b = OpVariable %%Buffer %s\n",
                        storage, storage, storage, storage);
    const char *body = gp_arena_printf(test_arena,
                                       "%%a0 = OpAccessChain %%Word %%a %%0\n"
                                       "%%a1 = OpAccessChain %%Word %%a %%1\n"
                                       "%%b0 = OpAccessChain %%Word %%b %%0\n"
                                       "%s OpReturn",
                                       code);
    const char *annotations =
        gp_arena_printf(test_arena, "%s OpDecorate %%Pair %s", bindings, decoration);
    gp_spirv spirv = TEST_SHADER(.capabilities = capabilities, .annotations = annotations,
                                 .globals = globals, .body = body);
    return gp_check_access_rules(test_arena, spirv, &test_error) ? "" : test_error.message;
}

TEST(a_uniform_buffer_is_only_read)
{
    static const char *const writes[] = {
        "%old = OpAtomicIAdd %u32 %a0 %1 %0 %1",
        "%copy = OpCopyObject %Word %a0 %old = OpAtomicLoad %u32 %copy %1 %0",
        "OpCopyMemory %a0 %b0",
    };
    for (size_t i = 0; i < GP_COUNT(writes); i++) {
        assert_contains(complaint("", "Uniform", "Block", writes[i]), "a uniform buffer");
        assert_string_equal(complaint("", "Uniform", "BufferBlock", writes[i]), "");
        assert_string_equal(complaint("", "StorageBuffer", "Block", writes[i]), "");
    }
    assert_string_equal(complaint("", "Uniform", "Block", "%word = OpLoad %u32 %a0"), "");
}

TEST(a_choice_between_buffers_needs_variable_pointers)
{
    const char *weak = "OpCapability VariablePointersStorageBuffer";
    const char *strong = "OpCapability VariablePointers";
    static const char *const choices[] = {
        "%p = OpSelect %Word %true %a0 %b0",
        "OpBranch %loop %loop = OpLabel %p = OpPhi %Word %later %loop %a0 %entry\n"
        "%later = OpCopyObject %Word %b0 OpLoopMerge %done %loop None\n"
        "OpBranchConditional %true %done %loop %done = OpLabel",
    };
    for (size_t i = 0; i < GP_COUNT(choices); i++) {
        assert_contains(complaint(weak, "StorageBuffer", "Block", choices[i]), "different buffers");
        assert_string_equal(complaint(strong, "StorageBuffer", "Block", choices[i]), "");
    }
    assert_string_equal(
        complaint(weak, "StorageBuffer", "Block", "%p = OpSelect %Word %true %a0 %a1"), "");
}

TEST(nothing_is_reached_through_undef)
{
    const char *through_pointer = "%p = OpUndef %Word %old = OpAtomicIAdd %u32 %p %1 %0 %1";
    assert_contains(complaint("", "StorageBuffer", "Block", through_pointer), "OpUndef");
    const char *plain_value = "%word = OpUndef %u32 OpStore %a0 %word";
    assert_string_equal(complaint("", "StorageBuffer", "Block", plain_value), "");

    gp_spirv spirv = TEST_SHADER(
            .globals =
                "%Image = OpTypeImage %u32 2D 0 0 0 1 Unknown %Both = OpTypeSampledImage %Image\n"
                "%Place = OpTypeVector %f32 2 %Texel = OpTypeVector %u32 4\n"
                "%origin = OpConstantNull %Place %nothing = OpUndef %Both",
            .body = "%texel = OpImageGather %Texel %nothing %origin %0 OpReturn");
    assert_false(gp_check_access_rules(test_arena, spirv, &test_error));
    assert_contains(test_error.message, "OpImageGather");
}

static bool allows_index(const char *constant)
{
    const char *globals = gp_arena_printf(
        test_arena,
        "%%Row = OpTypeArray %%u32 %%4 %%index = OpConstant %s\n"
        "%%Whole = OpTypePointer Private %%Row %%Word = OpTypePointer Private %%u32\n"
        "%%row = OpVariable %%Whole Private",
        constant);
    gp_spirv spirv =
        TEST_SHADER(.globals = globals, .body = "%p = OpAccessChain %Word %row %index OpReturn");
    return gp_check_access_rules(test_arena, spirv, &test_error);
}

TEST(a_constant_index_is_not_negative)
{
    assert_true(allows_index("%i32 3"));
    assert_true(allows_index("%u32 0xffffffff"));
    assert_false(allows_index("%i32 -1"));
    assert_contains(test_error.message, "OpAccessChain");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_uniform_buffer_is_only_read),
        ARENA_TEST(a_choice_between_buffers_needs_variable_pointers),
        ARENA_TEST(nothing_is_reached_through_undef),
        ARENA_TEST(a_constant_index_is_not_negative),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
