/* What the specifications say about single operations and short chains, case by case. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/buffer.h"
#include "operations.h"
#include "testing.h"

/*
 * A program is steps between semicolons. A step is its modes and decorations, an opcode, the shapes
 * of its results, and its operands as SHAPE:COMPONENTS. A component is a number, LOW~HIGH, ? for an
 * unknown value or ! for an undefined one; $ is the result of the step before.
 */
typedef struct {
    const char *program;
    const char *expected;
} example;

typedef struct {
    gp_arith arith;
    gp_operation operation;
    gp_value operands[GP_OP_MAX_OPERANDS][GP_OP_MAX_COMPONENTS];
    gp_value result[2 * GP_OP_MAX_COMPONENTS];
} bench;

static const gp_shape f32 = {GP_TYPE_F32, 32, 1, 1};
static const gp_shape u8 = {GP_TYPE_U8, 8, 1, 1};

/* "u8", "f32x3", "f16x3x2" or "b1" */
static gp_shape parse_shape(char **text)
{
    char name[5] = {0};
    size_t length = strcspn(*text, "x,:=");
    memcpy(name, *text, GP_MIN(length, sizeof name - 1));
    gp_shape shape =
        strcmp(name, "b1") == 0 ? GP_BOOL_SHAPE : gp_shape_of_type(gp_scalar_by_name(name));
    *text += length;
    if (**text == 'x')
        shape.rows = (uint8_t)strtoul(*text + 1, text, 10);
    if (**text == 'x')
        shape.columns = (uint8_t)strtoul(*text + 1, text, 10);
    return shape;
}

static gp_value parse_value(gp_arith *arith, gp_shape shape, char *text)
{
    if (*text == '?')
        return (gp_value){0, gp_tag_make(GP_VALUE_UNKNOWN, GP_REASON_ATOMIC_ORDER, 0)};
    if (*text == '!')
        return (gp_value){0, gp_tag_make(GP_VALUE_UNDEFINED, GP_REASON_OP_UNDEF, 0)};
    if (!gp_scalar_is_float(shape.type))
        return (gp_value){strtoull(text, NULL, 0) & gp_bits_mask(shape.width), 0};
    double low = strtod(text, &text);
    if (*text == '~')
        return gp_value_between(arith, low, strtod(text + 1, NULL), shape.width, 0);
    return (gp_value){gp_scalar_from_double(shape.type, low), 0};
}

static void parse_operand(bench *b, unsigned index, char *text)
{
    gp_shape shape = b->operation.operands[index] = parse_shape(&text);
    if (*++text == '$') {
        memcpy(b->operands[index], b->result, sizeof b->operands[index]);
        return;
    }
    for (unsigned i = 0; text; i++)
        b->operands[index][i] = parse_value(&b->arith, shape, strsep(&text, ","));
}

static bool apply_setting(bench *b, const char *word)
{
    if (strcmp(word, "concrete") == 0)
        return b->arith.is_concrete = true;
    static const struct {
        const char *word;
        uint8_t mode, decoration, rounding;
    } settings[] = {
        {"preserve", GP_FLOAT_DENORM_PRESERVE},
        {"flush", GP_FLOAT_DENORM_FLUSH},
        {"specials", GP_FLOAT_SPECIALS_PRESERVE},
        {"rte", GP_FLOAT_ROUND_RTE},
        {"rtz", GP_FLOAT_ROUND_RTZ},
        {"precise", 0, GP_OP_NO_CONTRACTION},
        {"relaxed", 0, GP_OP_RELAXED},
        {"nsw", 0, GP_OP_NO_SIGNED_WRAP},
        {"nuw", 0, GP_OP_NO_UNSIGNED_WRAP},
        {"saturated", 0, GP_OP_SATURATED},
        {"up", 0, 0, GP_ROUND_UP},
    };
    for (size_t i = 0; i < GP_COUNT(settings); i++) {
        if (strcmp(word, settings[i].word) != 0)
            continue;
        for (size_t width = 0; width < GP_COUNT(b->arith.float_modes); width++)
            b->arith.float_modes[width] |= settings[i].mode;
        b->operation.decorations |= settings[i].decoration;
        b->operation.rounding |= settings[i].rounding;
        return true;
    }
    return false;
}

static bool run_step(bench *b, char *step)
{
    b->operation = (gp_operation){0};
    char *word = strtok_r(step, " ", &step);
    while (apply_setting(b, word))
        word = strtok_r(NULL, " ", &step);
    b->operation.op = test_op_named(word);
    word = strtok_r(NULL, " ", &step);
    b->operation.result = parse_shape(&word);
    if (*word++ == ',')
        b->operation.second_result = parse_shape(&word);
    for (unsigned i = 0; (word = strtok_r(NULL, " ", &step)); i++)
        parse_operand(b, i, word);
    if (!gp_operation_is_valid(&b->operation))
        return false;
    const gp_value *operands[] = {b->operands[0], b->operands[1], b->operands[2], b->operands[3]};
    gp_evaluate(&b->arith, &b->operation, operands, b->result);
    return true;
}

static void describe(gp_buffer *out, const gp_arith *arith, gp_shape shape, gp_value value)
{
    gp_value_kind kind = gp_tag_kind(value.tag);
    if (kind >= GP_VALUE_UNKNOWN) {
        gp_buffer_add_text(out, kind == GP_VALUE_UNKNOWN ? "?" : "!");
    } else if (kind == GP_VALUE_PACKED) {
        gp_buffer_add_text(out, "packed");
    } else if (kind == GP_VALUE_BOUNDED) {
        gp_bounds bounds = gp_value_bounds(arith, value.tag);
        if (isnan(bounds.low))
            gp_buffer_add_text(out, "nan");
        else
            gp_buffer_printf(out, "%.9g~%.9g", bounds.low, bounds.high);
    } else if (gp_scalar_is_float(shape.type)) {
        gp_buffer_printf(out, "%.9g", gp_scalar_to_double(shape.type, value.bits));
    } else if (gp_scalar_is_signed(shape.type)) {
        gp_buffer_printf(out, "%" PRId64, gp_bits_signed(value.bits, shape.width));
    } else {
        gp_buffer_printf(out, "%" PRIu64, value.bits);
    }
}

static const char *run(const char *program)
{
    bench b = {0};
    bool valid = true;
    for (char *steps = gp_arena_strdup(test_arena, program); steps && valid;)
        valid = run_step(&b, strsep(&steps, ";"));
    gp_buffer out = {0};
    unsigned count = gp_shape_count(b.operation.result);
    for (unsigned i = 0; valid && i < count * gp_op_result_count(b.operation.op); i++) {
        gp_buffer_add_text(&out, i ? "," : "");
        describe(&out, &b.arith, i < count ? b.operation.result : b.operation.second_result,
                 b.result[i]);
    }
    gp_arith_release(&b.arith);
    return valid ? gp_buffer_finish(&out, test_arena) : "invalid";
}

static void check_examples(const example *examples, size_t count)
{
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++) {
        const char *got = run(examples[i].program);
        if (strcmp(got, examples[i].expected) == 0)
            continue;
        print_error("%s gave %s, not %s\n", examples[i].program, got, examples[i].expected);
        wrong++;
    }
    assert_int_equal(wrong, 0);
}

#define EXAMPLES(name, ...)                                                                        \
    TEST(name)                                                                                     \
    {                                                                                              \
        static const example examples[] = {__VA_ARGS__};                                           \
        check_examples(examples, GP_COUNT(examples));                                              \
    }

/* clang-format off */
EXAMPLES(integers_are_undefined_exactly_where_vulkan_says,
    {"OpUDiv u8x2 u8x2:7,7 u8x2:2,0", "3,!"},
    {"OpSDiv i16x3 i16x3:-32768,-32768,-7 i16x3:-1,1,2", "!,-32768,-3"},
    {"OpSMod i32x3 i32x3:7,-7,7 i32x3:4,4,-4", "3,!,!"},
    {"OpShiftLeftLogical u8x2 u8x2:1,1 u64x2:7,8", "128,!"},
    {"OpShiftRightArithmetic i64 i64:-8 u64:0x100000001", "!"},
    {"OpBitFieldUExtract u32 u32:-1 u32:32 u32:0", "0"},
    {"OpBitFieldSExtract i32 i32:-2 u32:0 u32:32", "-2"},
    {"OpBitFieldInsert u32 u32:0 u32:1 u32:31 u32:2", "!"},
    {"OpBitFieldInsert u64 u64:0 u64:1 u64:2 u64:-1", "!"},
    {"SClamp i32x2 i32x2:5,5 i32x2:-1,3 i32x2:2,2", "2,!"},
    {"nsw OpIAdd i8x2 i8x2:127,-1 i8x2:1,1", "!,0"},
    {"nuw OpISub u8x2 u8x2:0,128 u8x2:1,1", "!,127"},
    {"nuw OpIMul u64x2 u64x2:-1,-1 u64x2:-1,1", "!,18446744073709551615"},
    {"nsw OpShiftLeftLogical i8x2 i8x2:64,-64 u8x2:1,1", "!,-128"},
    {"nsw SAbs i8x2 i8x2:-128,-127", "!,127"},
    {"nsw OpSNegate i8 i8:-128", "!"})

EXAMPLES(integer_dot_products_wrap_or_saturate,
    {"OpSDot i32 u32:0xff020304 u32:0x01010101", "8"},
    {"OpSUDot i32 i8x2:-1,2 u8x2:255,3", "-249"},
    {"OpUDot u8 u8x2:16,1 u8x2:16,1", "1"},
    {"OpUDotAccSat u8 u8x2:10,1 u8x2:10,1 u8:200", "255"},
    {"OpSDotAccSat i8 i8x2:10,1 i8x2:-10,1 i8:-100", "-128"},
    {"OpSUDotAccSat i16 i8x2:-1,2 u8x2:255,3 i16:9", "-240"},
    {"OpSDotAccSat i8 i8x3:10,10,10 i8x3:10,-10,10 i8:0", "!"},
    {"OpUDot u32 u8x2:1,? u8x2:1,1", "?"})

EXAMPLES(doubt_reaches_only_what_depends_on_it,
    {"OpIAdd u32x3 u32x3:1,?,? u32x3:1,1,!", "2,?,!"},
    {"OpUDiv u32 u32:1 u32:?", "?"},
    {"OpUDiv u32 u32:? u32:0", "!"},
    {"OpBitwiseAnd u32x2 u32x2:?,! u32x2:0,0", "0,!"},
    {"OpLogicalAnd b1x2 b1x2:0,1 b1x2:!,!", "0,!"},
    {"OpLogicalOr b1x2 b1x2:!,? b1x2:1,0", "1,?"},
    {"OpAny b1 b1x2:!,1", "1"},
    {"OpAll b1 b1x3:1,?,!", "!"},
    {"OpSelect u32x4 b1x4:1,?,?,! u32x4:1,2,3,4 u32x4:!,2,0,4", "1,2,?,!"},
    {"OpSelect u32x2 b1:0 u32x2:!,! u32x2:5,6", "5,6"},
    {"OpVectorExtractDynamic u32 u32x2:!,7 u32:1", "7"},
    {"OpVectorExtractDynamic u32 u32x2:6,7 i8:-1", "!"},
    {"OpVectorInsertDynamic u32x2 u32x2:6,7 u32:1 u32:?", "?,?"},
    {"OpBitcast u32 u8x4:1,!,3,4; OpBitcast u16x2 u32:$", "!,1027"},
    {"OpBitcast u64 f32x2:1~2,3; OpBitcast f32x2 u64:$", "1~2,3"},
    {"OpBitcast u32 f32:1~2; OpBitcast f32 u32:$", "1~2"},
    {"OpBitcast u32 f32:1~2; OpIAdd u32 u32:$ u32:1", "?"},
    {"OpBitcast u16 f16:1~2; OpUConvert u64 u16:$; OpUConvert u16 u64:$; OpBitcast f16 u16:$",
     "1~2"},
    {"OpBitcast u16x2 f32:1~2", "?,?"},
    {"OpFAdd f32 f32:1 f32:2; OpBitcast u32 f32:$; OpIAdd u32 u32:$ u32:0", "1077936128"},
    {"PackHalf2x16 u32 f32x2:1e6,1; OpBitcast u16x2 u32:$", "?,?"},
    {"PackHalf2x16 u32 f32x2:0.1,0; UnpackHalf2x16 f32x2 u32:$", "0.0999755859~0.100036621,0"})

EXAMPLES(bfloat16_and_float8_are_converted_and_multiplied,
    {"OpFConvert bf16 f32:1.5", "1.5"},
    {"OpFConvert bf16 f32:257", "256~258"},
    {"rte OpFConvert bf16 f32:257", "256~258"},
    {"concrete OpFConvert bf16 f32:259", "260"},
    {"OpFConvert f32 bf16:0x1p100", "1.2676506e+30"},
    {"OpFConvert e4m3 f32:17", "16~18"},
    {"OpFConvert e5m2 e4m3:18", "16~20"},
    {"OpFConvert e4m3 f32:500", "?"},
    {"concrete OpFConvert e4m3 f32:464", "448"},
    {"concrete OpFConvert e4m3 f32:465", "nan"},
    {"concrete OpFConvert e5m2 f32:-1e6", "-inf"},
    {"saturated OpFConvert e4m3 f32:-500", "-448"},
    {"concrete saturated OpFConvert e5m2 f32:inf", "57344"},
    {"concrete saturated OpFConvert e4m3 f32:nan", "nan"},
    {"saturated OpConvertSToF e4m3 i32:-1000", "-448"},
    {"OpConvertFToU u8 bf16:255", "255"},
    {"OpConvertFToU u8 e4m3:256", "!"},
    {"OpDot bf16 bf16x2:1,2 bf16x2:3,4", "11"},
    {"OpFDot2MixAcc32VALVE f32 f16x2:2048,1 f16x2:2048,1 f32:1", "4194306"},
    {"OpFDot2MixAcc16VALVE bf16 bf16x2:1,2 bf16x2:3,4 bf16:5", "16"},
    {"OpFDot4MixAcc32VALVE f32 e4m3x4:448,1,2,3 e5m2x4:4,5,6,7 f32:1", "1831"},
    {"OpFAdd bf16 bf16:1 bf16:1", "invalid"},
    /* Bounds are about one type: they say nothing of the same bits in another. */
    {"OpFConvert bf16 f32:257; OpFConvert f32 f16:$", "?"},
    {"OpFConvert f16 f32:2049; OpFConvert f32 bf16:$", "?"})

EXAMPLES(rounding_follows_the_mode,
    {"OpFAdd f32 f32:1 f32:1e-9", "1~1.00000012"},
    {"rte OpFAdd f32 f32:1 f32:-1e-9", "1"},
    {"rtz OpFAdd f32 f32:1 f32:-1e-9", "0.99999994"},
    {"rte OpFConvert f16 f32:1.000244140625", "1"},
    {"rte OpFConvert f16 f32:1.000244140625; OpFConvert f32 f16:$", "1~1.00024414"},
    {"rte OpFConvert f16 f32:1.000244140625; FMax f16 f16:$ f16:$; OpFConvert f32 f16:$",
     "1~1.00024414"},
    {"rte OpFMul f32 f32:1.000244140625 f32:1.000244140625; OpFConvert f16 f32:$", "1~1.00097656"},
    {"rte precise OpFMul f32 f32:1.000244140625 f32:1.000244140625; OpFConvert f16 f32:$", "1"},
    {"rte OpFAdd f32 f32:1 f32:-1e-9; Floor f32 f32:$", "-0~1"},
    {"OpFAdd f16 f16:1024 f16:-1024; OpFConvert f32 f16:$; OpFAdd f32 f32:$ f32:1e-5",
     "-0.000234140622~0.000254140614"},
    {"rte OpFConvert f16 f32:1.5; OpFConvert f32 f16:$", "1.5"},
    {"rte precise OpFConvert f16 f32:1.000244140625; OpFConvert f32 f16:$", "1"},
    {"rte up OpFConvert f16 f32:1.0001", "1.00097656"},
    {"rte OpFDiv f32 f32:6 f32:2", "2.99999952~3.00000048"},
    {"rte Fma f32 f32:1.00000012 f32:1.00000012 f32:-1.00000024", "-3.57627954e-07~3.57627982e-07"},
    {"OpConvertUToF f32 u32:16777217", "16777216~16777218"},
    {"Round f32x3 f32x3:2.5,2.4,-0.5", "2~3,2,-1~0"},
    {"RoundEven f32x2 f32x2:2.5,3.5", "2,4"},
    {"Fract f32x2 f32x2:-1e-20,0.9~1.1", "0.99999994~1,-0~1"},
    {"PackUnorm2x16 u32 f32x2:0.5,2; OpBitcast u16x2 u32:$", "?,65535"},
    {"OpQuantizeToF16 f32x4 f32x4:1.5,1.0001,1e-6,1e6", "1.5,1~1.00097656,-0~0,?"})

EXAMPLES(denormals_may_be_flushed_unless_a_mode_decides,
    {"OpFMul f32 f32:0x1p-140 f32:2", "-0~1.43492963e-42"},
    {"OpFMul f32 f32:0x1p-140 f32:0x1p100", "-0~9.09494702e-13"},
    {"preserve OpFMul f32 f32:0x1p-140 f32:2", "1.43492963e-42"},
    {"rte OpFMul f64 f64:0x1p-1022 f64:0x1.fffffffffffffp-1", "-0~2.22507386e-308"},
    {"flush OpFMul f32 f32:0x1p-140 f32:2", "-0~0"},
    {"OpFOrdEqual b1 f16:1e-6 f16:0", "?"},
    {"preserve OpFOrdEqual b1 f16:1e-6 f16:0", "0"},
    {"preserve Ceil f32 f32:1e-40", "-0~1"},
    {"OpSelect f32 b1:1 f32:0x1p-140 f32:1", "7.17464814e-43"},
    {"FrexpStruct f32x2,i32x2 f32x2:1e-40,-6", "?,-0.75,?,3"},
    {"Ldexp f32x3 f32x3:0x1p100,1,1 i64x3:-130,129,-9000000000000",
     "-0~9.31322575e-10,!,-0~1.40129846e-45"})

EXAMPLES(zeros_infinities_and_nans_need_their_mode,
    {"OpVectorExtractDynamic f32 f32x3:0,1,-1 u32:0", "-0~0"},
    {"OpVectorExtractDynamic f32 f32x3:0,1,2 u32:0", "0"},
    {"OpVectorInsertDynamic f32x3 f32x3:0,0,1 f32:-1 u32:1", "-0~0,-1,1"},
    {"OpFSub f32 f32:1 f32:1", "-0~0"},
    {"OpFSub f32 f32:1 f32:1; OpFOrdEqual b1 f32:$ f32:0", "1"},
    {"specials OpFMul f32x2 f32x2:-1,0 f32x2:0,1", "-0,0"},
    {"specials OpFAdd f32x2 f32x2:-0,-0 f32x2:-0,0", "-0,0"},
    {"OpSelect f32x3 b1:1 f32x3:0,0,0 f32x3:-0,-1,1", "-0~0,-0~0,0"},
    {"FMax f32 f32:-1 f32:0", "-0~0"},
    {"FMin f32 f32:0x1p-127 f32:0", "-0~5.87747175e-39"},
    {"OpConvertSToF f32 i32:0", "-0~0"},
    {"specials OpConvertSToF f32 i32:0", "-0~0"},
    {"OpConvertUToF f32 u32:0", "0"},
    {"OpFAdd f32x3 f32x3:inf,nan,3e38 f32x3:1,1,3e38", "?,?,?"},
    {"specials OpFAdd f32x3 f32x3:inf,nan,3e38 f32x3:1,1,3e38", "inf,nan,3.40282347e+38~inf"},
    {"specials OpFMul f32x3 f32x3:inf,inf,inf f32x3:-2~-1,-1~1,0", "-inf,?,?"},
    {"specials precise OpFSub f32 f32:inf f32:inf", "nan"},
    {"specials rte OpFAdd f32 f32:3e38 f32:3e38; OpFSub f32 f32:$ f32:3e38", "?"},
    {"specials OpFConvert f16x3 f32x3:-inf,nan,-0", "-inf,nan,-0"},
    {"rtz OpFMul f16 f16:60000 f16:2", "65504"},
    {"OpIsNan b1x2 f32x2:nan,1", "?,0"},
    {"specials OpIsNan b1x2 f32x2:nan,inf", "1,0"},
    {"specials OpFAdd f32 f32:3e38 f32:3e38; OpIsInf b1 f32:$", "?"},
    {"specials OpFUnordLessThan b1x2 f32x2:nan,inf f32x2:1,1", "1,0"})

EXAMPLES(rearrangement_is_allowed_for_unless_it_cannot_round,
    {"OpFMul f32 f32:3 f32:0.25; OpFAdd f32 f32:$ f32:7; OpFMul f32 f32:$ f32:$", "60.0625"},
    {"OpFAdd f32 f32:0.5 f32:0.25; OpFOrdLessThan b1 f32:$ f32:0.9", "1"},
    {"OpFSub f32 f32:0x1p30 f32:0x1p30; OpFAdd f32 f32:$ f32:1; OpFOrdEqual b1 f32:$ f32:0", "?"},
    {"precise OpFSub f32 f32:0x1p30 f32:0x1p30; precise OpFAdd f32 f32:$ f32:1", "1"},
    {"OpFMul f32 f32:0x1p100 f32:0x1p-100; OpFMul f32 f32:$ f32:0x1p100", "?"},
    {"OpFSub f32 f32:1048577 f32:1048576; OpFOrdLessThan b1 f32:$ f32:1.01", "?"},
    {"rte OpFAdd f32 f32:1 f32:1e-9; OpFSub f32 f32:$ f32:1; OpFOrdEqual b1 f32:$ f32:0", "?"},
    {"OpFAdd f32 f32:0 f32:0.1; OpFOrdEqual b1 f32:$ f32:0.1", "1"},
    {"OpFAdd f32 f32:0.1 f32:0.2; OpFMul f32 f32:$ f32:0", "-0~0"},
    {"Step f32 f32:1 f32:0; OpFAdd f32 f32:$ f32:0.1; OpFOrdEqual b1 f32:$ f32:0.1", "?"},
    {"Step f32x2 f32x2:1,1 f32x2:0,1; OpFAdd f32x2 f32x2:$ f32x2:3,3", "3,4"},
    {"Fract f32 f32:4096.5; OpFAdd f32 f32:$ f32:0.0001; OpFOrdEqual b1 f32:$ f32:0.5", "?"},
    {"OpFMod f32 f32:4096.1 f32:7; OpFAdd f32 f32:$ f32:0.0001; OpFOrdLessThan b1 f32:$ f32:1.2",
     "1"},
    {"Step f32 f32:1 f32:0; FAbs f32 f32:$; Floor f32 f32:$; FSign f32 f32:$; FMax f32 f32:$ f32:0;"
     "OpFAdd f32 f32:$ f32:0.1; OpFOrdEqual b1 f32:$ f32:0.1", "?"},
    {"OpFMul f16 f16:16384 f16:0.25; Ldexp f16 f16:$ i32:3", "?"},
    {"Ldexp f16 f16:0.25 i32:8; OpFMul f16 f16:$ f16:300", "?"},
    {"Ldexp f32 f32:0.25 i32:8; OpFMul f32 f32:$ f32:300", "19200"},
    {"OpFMul f16 f16:0 f16:300; OpFMul f16 f16:$ f16:300", "?"},
    {"OpDot f32 f32x2:0.25,0.25 f32x2:0x1p127,0x1p127", "?"},
    {"FMix f16x2 f16x2:-40000,-40000 f16x2:30000,30000 f16x2:0,0.125", "?,?"},
    {"OpFMul f32 f32:3e38 f32:0; Exp f32 f32:$", "?"},
    {"OpDot f16 f16x2:0,0 f16x2:40000,40000", "?"},
    {"OpDot f16 f16x2:0.25,0.25 f16x2:16384,16384", "8192"},
    {"OpDot f32 f32x2:0,1 f32x2:0.3,0.1", "0.100000001"},
    {"OpDot f32 f32x3:1,2,3 f32x3:4,-5,6", "12"},
    {"FMix f32 f32:2 f32:10 f32:0.25", "4"},
    {"Determinant f32 f32x3x3:1,5,3,2,4,7,4,6,2", "74"},
    {"OpMatrixTimesVector f32x3 f32x3x2:1,2,3,4,5,6 f32x2:1,10", "41,52,63"},
    {"OpFRem f32 f32:-7 f32:4", "-3"},
    {"OpFMod f32x2 f32x2:-7,3 f32x2:4,3; OpFOrdEqual b1x2 f32x2:$ f32x2:1,0", "1,?"})

EXAMPLES(domains_are_undefined_outside_and_unknown_at_the_edge,
    {"Sqrt f32x3 f32x3:-1,-1~1,0", "!,?,-0~0"},
    {"Log f32x2 f32x2:0,1e-40", "!,?"},
    {"Pow f32x2 f32x2:-2,0 f32x2:2,0", "!,!"},
    {"Pow f32 f32:0 f32:2", "-7.10458321e-43~7.10458321e-43"},
    {"Asin f32 f32:1.1", "!"},
    {"Atanh f32 f32:1", "!"},
    {"Acosh f32 f32:0.9", "!"},
    {"Atan2 f32 f32:0 f32:0", "!"},
    {"Sin f32 f32:4", "?"},
    {"OpFDiv f32x2 f32x2:1,1 f32x2:0,2e38", "?,?"},
    {"OpFMod f32 f32:1 f32:0", "!"},
    {"FClamp f32x2 f32x2:5,5 f32x2:9,1~3 f32x2:2,2", "!,?"},
    {"SmoothStep f32 f32:1 f32:1 f32:0", "!"},
    {"Normalize f32x2 f32x2:0,0", "?,?"},
    {"OpConvertFToU u8x4 f32x4:-0.9,-1,255.9,256", "0,!,255,!"},
    {"OpConvertFToS i64x3 f64x3:-0x1p63,0x1p63,nan", "-9223372036854775808,!,!"},
    {"OpConvertFToS i32x2 f32x2:1.1~1.9,1.9~2.1", "1,?"})

EXAMPLES(relaxed_precision_promises_only_16_bits,
    {"relaxed OpIAdd i32x3 i32x3:-5,32767,40000 i32x3:2,1,-39999", "-3,?,?"},
    {"relaxed OpIAdd u32x2 u32x2:40000,65535 u32x2:1,1", "40001,?"},
    {"relaxed OpShiftRightLogical u32 u32:1 u32:16", "?"},
    {"relaxed OpFAdd f32x3 f32x3:1,1,20000 f32x3:2,0.1,1", "3,1.09960938~1.10058594,?"},
    {"relaxed OpFAdd f32 f32:2048 f32:1; OpFAdd f32 f32:$ f32:1; OpFOrdEqual b1 f32:$ f32:2050",
     "?"},
    {"relaxed OpSelect f32 b1:1 f32:0.1 f32:1", "0.0999755859~0.100036621"},
    {"relaxed OpConvertSToF f32 i32:70000", "?"})

EXAMPLES(shapes_must_suit_the_opcode,
    {"OpIAdd u32 u32:1 u16:1", "invalid"},
    {"OpIAdd u32x2 u32x2:1 u32:1", "invalid"},
    {"OpIAdd u24 u24:1 u24:1", "invalid"},
    {"OpFAdd f8 f8:? f8:?", "invalid"},
    {"OpFAdd f32 f32:1 u32:1", "invalid"},
    {"OpFAdd f32x17 f32x17:1 f32x17:1", "invalid"},
    {"Sin f64 f64:1", "invalid"},
    {"OpSelect u32x3 b1x2:1 u32x3:1 u32x3:1", "invalid"},
    {"OpBitcast u64 u32:1", "invalid"},
    {"OpMatrixTimesVector f32x2 f32x3x2:1 f32x2:1", "invalid"},
    {"Determinant f32 f32:1", "invalid"},
    {"PackHalf2x16 u32 f16x2:1", "invalid"},
    {"OpIAddCarry u32,u32x2 u32:1 u32:1", "invalid"})
/* clang-format on */

static gp_value single(double x)
{
    return (gp_value){gp_float_encode(x, 32), 0};
}

TEST(opcodes_are_found_once_and_only_if_pure)
{
    const gp_op *op;
    for (size_t i = 0; (op = test_op_at(i)); i++) {
        bool is_core = op->code < GP_GLSL_BASE;
        assert_ptr_equal(op, is_core ? gp_op_core(op->code) : gp_op_glsl(op->code - GP_GLSL_BASE));
    }
    for (uint32_t code = GLSLstd450Round; code < GLSLstd450Count; code++) {
        bool is_graphics =
            code >= GLSLstd450InterpolateAtCentroid && code <= GLSLstd450InterpolateAtOffset;
        assert_int_equal(gp_op_glsl(code) == NULL, is_graphics || code == GLSLstd450IMix);
    }
    assert_null(gp_op_core(SpvOpLoad));
    assert_null(gp_op_core(GP_GLSL_BASE + GLSLstd450Sin));
}

TEST(every_reason_has_a_text_and_fits_in_a_tag)
{
    for (gp_reason reason = 0; reason < GP_REASON_COUNT; reason++) {
        gp_tag tag = gp_tag_make(GP_VALUE_UNDEFINED, reason, GP_ORIGIN_MAX);
        assert_non_null(gp_reason_text(reason));
        assert_int_equal(gp_tag_reason(tag), reason);
        assert_int_equal(gp_tag_origin(tag), GP_ORIGIN_MAX);
    }
}

TEST(an_identity_leaves_its_combiner_alone)
{
    gp_arith arith = {0};
    unsigned combiners = 0;
    for (uint32_t opcode = SpvOpGroupNonUniformIAdd; opcode <= SpvOpGroupNonUniformLogicalXor;
         opcode++) {
        const gp_op *op = gp_op_combiner(opcode);
        gp_shape shape = op->signature[0] == 'b' ? GP_BOOL_SHAPE : u8;
        for (uint64_t bits = 0; !op->real && bits <= gp_bits_mask(shape.width); bits++) {
            gp_operation combination = gp_combination(op, shape, 0);
            gp_value identity = gp_combine_none(&arith, &combination);
            assert_int_equal(gp_combine(&arith, &combination, identity, (gp_value){bits, 0}).bits,
                             bits);
        }
        combiners += !op->real;
    }
    assert_int_equal(combiners, 12);
    gp_operation maximum = gp_combination(gp_op_combiner(SpvOpGroupNonUniformFMax), f32, 0);
    assert_int_equal(gp_combine_none(&arith, &maximum).bits, single(-INFINITY).bits);
    assert_null(gp_op_combiner(SpvOpAtomicExchange));
    gp_arith_release(&arith);
}

/* Adds `term` to `sum` many times, holding on to `sum` and `kept` alone. */
static gp_value accumulate(gp_arith *arith, gp_value sum, gp_value term, unsigned count,
                           gp_tag kept)
{
    gp_operation add = gp_combination(gp_op_combiner(SpvOpAtomicFAddEXT), f32, 0);
    for (unsigned i = 0; i < count; i++) {
        sum = gp_combine(arith, &add, sum, term);
        if (!gp_arith_wants_sweep(arith))
            continue;
        gp_arith_keep(arith, sum.tag);
        gp_arith_keep(arith, kept);
        gp_arith_sweep(arith);
    }
    return sum;
}

TEST(long_loops_stay_exact_in_bounded_memory)
{
    gp_arith arith = {0};
    gp_value parts[] = {gp_value_between(&arith, 5, 6, 32, 0), single(7)};
    gp_value packed = gp_value_join(&arith, parts, 2, 32);
    gp_value sum = accumulate(&arith, single(0), single(0.25), 400000, packed.tag);
    assert_true(gp_tag_is_exact(sum.tag));
    assert_int_equal(sum.bits, single(100000).bits);
    assert_in_range(arith.capacity, 1, 65536);
    assert_true(gp_value_allows(&arith, packed, single(7).bits << 32 | single(5.5).bits));
    assert_false(gp_value_allows(&arith, packed, single(7).bits << 32 | single(6.5).bits));
    assert_false(gp_value_allows(&arith, packed, single(8).bits << 32 | single(5.5).bits));
    gp_arith_release(&arith);
}

TEST(a_long_sum_allows_for_a_large_term_added_first)
{
    gp_arith arith = {0};
    gp_value small = accumulate(&arith, single(0), single(1), 1000, 0);
    gp_value sum = accumulate(&arith, small, single(0x1p25), 1, 0);
    assert_true(gp_value_allows(&arith, sum, single(0x1p25).bits));
    assert_false(gp_value_allows(&arith, sum, single(0x1p25 + 8000).bits));

    small.tag = gp_tag_settle(&arith, small.tag);
    sum = accumulate(&arith, small, single(0x1p25), 1, 0);
    assert_int_equal(gp_tag_blame(&arith, sum.tag), 0);
    gp_arith_release(&arith);
}

TEST(two_runs_merge_only_where_they_can_agree)
{
    gp_arith arith = {0};
    gp_tag differs = gp_tag_make(GP_VALUE_UNKNOWN, GP_REASON_SUBGROUP, 0);
    gp_value low = gp_value_between(&arith, 1, 2, 32, 0);
    gp_value high = gp_value_between(&arith, 2, 3, 32, 0);
    gp_bounds both = gp_value_bounds(&arith, gp_value_either(&arith, low, high, 32, differs).tag);
    assert_true(both.low == 1 && both.high == 3);
    assert_int_equal(gp_value_either(&arith, single(1), single(1), 32, differs).tag, 0);
    assert_int_equal(gp_value_either(&arith, single(1), single(2), 32, differs).tag, differs);
    assert_int_equal(gp_value_either(&arith, single(1), high, 32, differs).tag, differs);

    gp_value first = gp_value_join(&arith, (gp_value[]){low, single(4)}, 2, 32);
    gp_value second = gp_value_join(&arith, (gp_value[]){high, single(5)}, 2, 32);
    gp_value merged = gp_value_either(&arith, first, second, 64, differs);
    assert_int_equal(gp_tag_kind(gp_value_part(&arith, merged, 64, 0, 32).tag), GP_VALUE_BOUNDED);
    assert_int_equal(gp_value_part(&arith, merged, 64, 32, 32).tag, differs);
    gp_arith_release(&arith);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(integers_are_undefined_exactly_where_vulkan_says),
        ARENA_TEST(integer_dot_products_wrap_or_saturate),
        ARENA_TEST(doubt_reaches_only_what_depends_on_it),
        ARENA_TEST(bfloat16_and_float8_are_converted_and_multiplied),
        ARENA_TEST(rounding_follows_the_mode),
        ARENA_TEST(denormals_may_be_flushed_unless_a_mode_decides),
        ARENA_TEST(zeros_infinities_and_nans_need_their_mode),
        ARENA_TEST(rearrangement_is_allowed_for_unless_it_cannot_round),
        ARENA_TEST(domains_are_undefined_outside_and_unknown_at_the_edge),
        ARENA_TEST(relaxed_precision_promises_only_16_bits),
        ARENA_TEST(shapes_must_suit_the_opcode),
        ARENA_TEST(opcodes_are_found_once_and_only_if_pure),
        ARENA_TEST(every_reason_has_a_text_and_fits_in_a_tag),
        ARENA_TEST(an_identity_leaves_its_combiner_alone),
        ARENA_TEST(long_loops_stay_exact_in_bounded_memory),
        ARENA_TEST(a_long_sum_allows_for_a_large_term_added_first),
        ARENA_TEST(two_runs_merge_only_where_they_can_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
