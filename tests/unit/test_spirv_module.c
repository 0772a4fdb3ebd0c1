/* Parsing, editing, building and pruning modules, and their control flow. */
#include <string.h>

#include "base/buffer.h"
#include "spirv/builder.h"
#include "spirv/cfg.h"
#include "spirv/constants.h"
#include "spirv/decorations.h"
#include "spirv/prune.h"
#include "spirv/types.h"
#include "spirv_text.h"

static void check_round_trip(gp_spirv spirv)
{
    assert_true(test_spirv_equal(test_write(test_parse(spirv)), spirv));
}

TEST(parsing_then_writing_is_the_identity)
{
    test_each_sample_module(check_round_trip);
}

TEST(scanning_tells_ids_from_literals_as_spirv_tools_does)
{
    test_each_sample_module(test_check_operands);
    test_check_operands(test_assemble(
        "OpCopyMemory %a %b Aligned|MakePointerAvailable 4 %s Volatile\n"
        "OpGroupMemberDecorate %g %a 1 %b 2 OpDecorateString %a UserSemantic \"x\"\n"
        "%r = OpImageFetch %t %a %b Lod %s %u = OpGroupNonUniformIAdd %t %s Reduce %a\n"
        "%v = OpSDot %t %a %b PackedVectorFormat4x8Bit"));
}

static bool scan(const char *text)
{
    gp_module *module;
    return gp_module_scan(test_arena, test_assemble(text), &module, &test_error);
}

static bool parse_changed(const char *text, size_t word, uint32_t value)
{
    gp_spirv spirv = test_assemble(text);
    ((uint32_t *)spirv.words)[GP_SPIRV_HEADER_WORDS + word] = value;
    gp_module *module;
    assert_ok(gp_module_scan(test_arena, spirv, &module, &test_error));
    return gp_module_parse(test_arena, spirv, &module, &test_error);
}

TEST(only_readers_take_an_instruction_that_does_not_fit_the_grammar)
{
    const char *load = "%v = OpLoad %t %p Volatile";
    assert_fails_with(parse_changed(load, 4, SpvMemoryAccessAlignedMask), "has too few operands");
    assert_fails_with(parse_changed(load, 4, 1u << 30), "has an operand of unknown value");
    assert_fails_with(parse_changed(load, 3, 0), "uses the id 0");
    assert_fails_with(parse_changed(load, 0, 5 << 16 | SpvOpNot), "has too many operands");
    assert_fails_with(parse_changed(load, 0, 5 << 16 | 0xfff0), "has no known opcode");
    assert_int_equal(test_error.code, GP_ERROR_INVALID_MODULE);
    assert_fails_with(parse_changed("OpCapability Shader OpExtension \"SPV_XYZ_future\"", 1, 60000),
                      "does not know the extension SPV_XYZ_future");
    assert_int_equal(test_error.code, GP_ERROR_UNSUPPORTED);
}

TEST(types_that_would_recurse_without_end_are_refused)
{
    assert_fails_with(scan("%s = OpTypeStruct %s"), "used before its definition");
    assert_fails_with(scan("%a = OpTypeStruct %b %b = OpTypeStruct %a"),
                      "used before its definition");

    gp_buffer text = {0};
    gp_buffer_add_text(&text, "%t0 = OpTypeBool\n");
    for (int i = 0; i < GP_SPIRV_MAX_TYPE_DEPTH; i++)
        gp_buffer_printf(&text, "%%t%d = OpTypeStruct %%t%d\n", i + 1, i);
    assert_ok(scan(gp_buffer_text(&text)));
    gp_buffer_printf(&text, "%%deep = OpTypeStruct %%t%d\n", GP_SPIRV_MAX_TYPE_DEPTH);
    assert_fails_with(scan(gp_buffer_finish(&text, test_arena)), "nests deeper");
}

TEST(a_module_is_built_from_nothing_in_any_order)
{
    gp_module *module = gp_module_create(test_arena, GP_SPIRV_VERSION(1, 4));
    gp_builder b = gp_builder_at_end(module);
    uint32_t nothing = gp_type_void(module);
    uint32_t signature = GP_INTERN(module, SpvOpTypeFunction, 0, nothing);
    uint32_t function = GP_EMIT(&b, SpvOpFunction, nothing, SpvFunctionControlMaskNone, signature);
    gp_emit_label(&b, gp_new_id(module));
    uint32_t vec3 = gp_type_vector(module, gp_type_float(module, 32), 3);
    uint32_t root = GP_EMIT_GLSL(&b, GLSLstd450Sqrt, vec3, gp_const_float(module, vec3, 4));
    uint32_t global = gp_global_variable(module, SpvStorageClassPrivate, vec3, 0);
    GP_EMIT(&b, SpvOpStore, 0, global, root);
    gp_emit(&b, SpvOpReturn, 0, NULL, 0);
    gp_emit(&b, SpvOpFunctionEnd, 0, NULL, 0);
    uint32_t matrices = gp_type_array(module, gp_type_matrix(module, vec3, 2), 5);
    gp_set_name(module, gp_local_variable(module, gp_def(module, function), matrices, 0), "local");
    GP_DECLARE(module, SpvOpExecutionMode, 0, function, SpvExecutionModeLocalSize, 1, 1, 1);
    gp_inst *entry_point = gp_add_entry_point(module, function, "main");
    gp_add_to_interface(module, entry_point, global);
    gp_add_to_interface(module, entry_point, global);
    GP_DECLARE(module, SpvOpMemoryModel, 0, SpvAddressingModelLogical, SpvMemoryModelGLSL450);
    gp_require_extension(module, "SPV_KHR_float_controls");
    gp_require_capability(module, SpvCapabilityShader);

    const char *text = test_disassemble(test_write(module));
    assert_contains(text, "%local = OpVariable %_ptr_Function__arr_mat2v3float_uint_5 Function");
    assert_contains(text, "OpConstantComposite %v3float %float_4 %float_4 %float_4");
}

TEST(interning_reuses_only_what_is_plain_and_present)
{
    gp_module *module = test_parse(TEST_SHADER(
            .annotations =
                "OpName %2 \"two\" OpName %strided \"strided\" OpDecorate %strided ArrayStride 8",
            .globals = "%strided = OpTypeArray %u32 %2"));
    uint32_t two = test_id_named(module, "two");
    assert_int_equal(gp_const_u32(module, 2), two);
    uint32_t plain = gp_type_array(module, gp_type_of(module, two), 2);
    assert_int_not_equal(plain, test_id_named(module, "strided"));
    assert_int_equal(gp_type_array(module, gp_type_of(module, two), 2), plain);
    uint32_t three = gp_const_u32(module, 3);
    gp_inst_remove(module, gp_def(module, three));
    assert_int_not_equal(gp_const_u32(module, 3), three);
}

static uint32_t first_word(gp_module *module, uint32_t constant)
{
    return gp_def(module, constant)->operands[0];
}

TEST(narrow_constants_are_encoded_as_the_specification_says)
{
    gp_module *module = gp_module_create(test_arena, GP_SPIRV_VERSION(1, 3));
    uint32_t half = gp_type_float(module, 16);
    assert_int_equal(first_word(module, gp_const_int(module, gp_type_int(module, 8, true), 0x80)),
                     0xffffff80);
    assert_int_equal(first_word(module, gp_const_int(module, gp_type_int(module, 8, false), -1)),
                     0xff);
    assert_int_equal(first_word(module, gp_const_float(module, half, 65504)), 0x7bff);
    /* Just above a tie, which a detour through float would round down to. */
    assert_int_equal(first_word(module, gp_const_float(module, half, 1 + 0x1p-11 + 0x1p-40)),
                     0x3c01);
    uint64_t bits;
    assert_true(
        gp_constant_bits(module, gp_const_float(module, gp_type_float(module, 64), -2), 0, &bits));
    assert_int_equal(bits, 0xc000000000000000);
    assert_true(
        gp_constant_bits(module, gp_const_bool(module, gp_type_bool(module), true), 0, &bits));
    assert_int_equal(bits, 1);
}

TEST(a_failed_edit_sticks_and_is_reported_by_the_write)
{
    gp_module *module = test_parse(TEST_SHADER(NULL));
    gp_spirv out;
    assert_int_equal(
        gp_declare(module, SpvOpTypeStruct, 0, GP_NEW_ARRAY(test_arena, uint32_t, 70000), 70000),
        0);
    assert_int_equal(gp_type_int(module, 64, false), 0);
    assert_fails_with(gp_module_write(module, test_arena, &out, &test_error), "65535 words");
}

TEST(decorations_are_found_through_groups)
{
    gp_module *module = test_parse(TEST_SHADER(
            .annotations =
                "OpName %s \"s\" OpMemberName %s 1 \"second\"\n"
                "OpDecorate %g Offset 12 %g = OpDecorationGroup OpGroupMemberDecorate %g %s 1\n"
                "OpMemberDecorate %s 0 Offset 4\n"
                "OpDecorate %h Block %h = OpDecorationGroup OpGroupDecorate %h %s",
            .globals = "%s = OpTypeStruct %u32 %u32"));
    uint32_t s = test_id_named(module, "s");
    uint32_t offset;
    assert_true(gp_decoration(module, s, SpvDecorationBlock, NULL));
    assert_false(gp_decoration(module, s, SpvDecorationOffset, NULL));
    assert_true(gp_member_decoration(module, s, 1, SpvDecorationOffset, &offset));
    assert_int_equal(offset, 12);
    assert_string_equal(gp_member_name(module, s, 1), "second");
    assert_null(gp_member_name(module, s, 0));
}

TEST(pruning_removes_what_no_entry_point_reaches)
{
    gp_module *module = test_parse(
        TEST_SHADER(.interface = "%kept %dropped",
                    .annotations =
                        "OpName %kept \"kept\" OpName %dropped \"dropped\" OpName %3 \"three\"\n"
                        "OpDecorate %g RelaxedPrecision %g = OpDecorationGroup\nOpGroupDecorate %g "
                        "%dropped %kept",
                    .globals = "%p = OpTypePointer Private %u32\n%kept = OpVariable %p Private "
                               "%dropped = OpVariable %p Private",
                    .body = "OpStore %kept %3 OpReturn",
                    .functions = "%idle = OpFunction %void None %action %l = OpLabel\nOpStore "
                                 "%dropped %1 OpReturn OpFunctionEnd"));
    uint32_t *replacements = GP_NEW_ARRAY(test_arena, uint32_t, module->bound);
    replacements[test_id_named(module, "three")] = gp_const_u32(module, 4);
    gp_module_replace_uses(module, replacements, module->bound);
    assert_true(gp_module_remove_unused(module));
    assert_false(gp_module_remove_unused(module));

    const char *text = test_disassemble(test_write(module));
    assert_contains(text, "OpStore %kept %uint_4");
    assert_null(strstr(text, "dropped"));
    assert_null(strstr(text, "three"));
    assert_null(strstr(text, "GLSL.std.450"));
}

static gp_cfg first_function_graph(gp_module *module)
{
    gp_cfg cfg;
    assert_ok(
        gp_cfg_build(module, gp_section_first(module, GP_SECTION_FUNCTIONS), &cfg, &test_error));
    return cfg;
}

static bool is_reached_without(const gp_block *from, const gp_block *to, const gp_block *avoided,
                               bool *seen)
{
    if (from == avoided || seen[from->index])
        return false;
    seen[from->index] = true;
    bool reached = from == to;
    for (uint32_t i = 0; i < from->successor_count && !reached; i++)
        reached = is_reached_without(from->successors[i], to, avoided, seen);
    return reached;
}

static void check_dominators(gp_spirv spirv)
{
    enum {
        MAX_BLOCKS = 100
    };
    gp_cfg cfg = first_function_graph(test_parse(spirv));
    for (uint32_t a = 0; a < cfg.reachable_count && a < MAX_BLOCKS; a++) {
        for (uint32_t b = 0; b < cfg.reachable_count && b < MAX_BLOCKS; b++) {
            bool *seen = GP_NEW_ARRAY(test_arena, bool, cfg.count);
            assert_int_equal(gp_block_dominates(cfg.order[a], cfg.order[b]),
                             !is_reached_without(cfg.blocks, cfg.order[b], cfg.order[a], seen));
        }
    }
}

TEST(dominators_agree_with_their_definition)
{
    test_each_sample_module(check_dominators);
}

TEST(edges_are_listed_once_and_dead_blocks_are_known)
{
    gp_module *module = test_parse(
        TEST_SHADER(.body =
                        "OpSelectionMerge %merge None OpSwitch %1 %merge 1 %case 2 %case\n"
                        "%case = OpLabel OpBranch %merge %dead = OpLabel OpBranch %merge\n"
                        "%merge = OpLabel %phi = OpPhi %u32 %0 %entry %1 %case %2 %dead OpReturn"));
    gp_cfg cfg = first_function_graph(module);
    const gp_block *merge = &cfg.blocks[3];
    assert_int_equal(cfg.blocks[0].successor_count, 2);
    assert_int_equal(merge->predecessor_count, 3);
    assert_false(cfg.blocks[2].reachable);
    assert_ptr_equal(merge->dominator, cfg.blocks);
    assert_ptr_equal(gp_block_body(merge->label), merge->terminator);

    gp_rename_predecessor(module, cfg.blocks[1].terminator, cfg.blocks[1].label->id, 77);
    assert_int_equal(merge->label->next->operands[3], 77);
    gp_inst_remove(module, merge->terminator);
    assert_fails_with(gp_cfg_build(module, cfg.function, &cfg, &test_error), "no terminator");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(parsing_then_writing_is_the_identity),
        ARENA_TEST(scanning_tells_ids_from_literals_as_spirv_tools_does),
        ARENA_TEST(only_readers_take_an_instruction_that_does_not_fit_the_grammar),
        ARENA_TEST(types_that_would_recurse_without_end_are_refused),
        ARENA_TEST(a_module_is_built_from_nothing_in_any_order),
        ARENA_TEST(interning_reuses_only_what_is_plain_and_present),
        ARENA_TEST(narrow_constants_are_encoded_as_the_specification_says),
        ARENA_TEST(a_failed_edit_sticks_and_is_reported_by_the_write),
        ARENA_TEST(decorations_are_found_through_groups),
        ARENA_TEST(pruning_removes_what_no_entry_point_reaches),
        ARENA_TEST(dominators_agree_with_their_definition),
        ARENA_TEST(edges_are_listed_once_and_dead_blocks_are_known),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
