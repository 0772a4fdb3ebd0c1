/* Integer and bool operations. */
#include "base/bits.h"
#include "base/macros.h"
#include "reference/ops/record.h"
#include "reference/ops/table.h"

__extension__ typedef __int128 wide_int;
__extension__ typedef unsigned __int128 wide_uint;

/* RelaxedPrecision lets a driver keep only this many bits of a 32-bit integer. */
enum {
    RELAXED_WIDTH = 16
};

static wide_int extend(uint64_t bits, unsigned width, bool is_signed)
{
    return is_signed ? (wide_int)gp_bits_signed(bits, width)
                     : (wide_int)(bits & gp_bits_mask(width));
}

static bool fits_in(wide_int x, unsigned width, bool is_signed)
{
    return x == extend((uint64_t)x, width, is_signed);
}

static uint64_t highest_bit(uint64_t x)
{
    return x ? 63 - (uint64_t)__builtin_clzll(x) : UINT64_MAX;
}

GP_INT_FUNCTION(unsigned_min, (a < b ? a : b))
GP_INT_FUNCTION(unsigned_max, (a > b ? a : b))
GP_INT_FUNCTION(signed_min, (gp_int_slt(a, b, width) ? a : b))
GP_INT_FUNCTION(signed_max, (gp_int_sgt(a, b, width) ? a : b))
GP_INT_FUNCTION(signed_abs, (gp_int_slt(a, 0, width) ? 0 - a : a))
GP_INT_FUNCTION(signed_sign, (gp_int_sgt(a, 0, width) - gp_int_slt(a, 0, width)))
GP_INT_FUNCTION(find_lsb, (highest_bit(a & (0 - a))))
GP_INT_FUNCTION(find_unsigned_msb, (highest_bit(a)))
GP_INT_FUNCTION(find_signed_msb,
                (highest_bit(gp_int_slt(a, 0, width) ? a ^ gp_bits_mask(width) : a)))

static gp_reason bit_reverse(const uint64_t *in, unsigned width, uint64_t *out)
{
    *out = 0;
    for (unsigned bit = 0; bit < width; bit++)
        *out = *out << 1 | (in[0] >> bit & 1);
    return GP_REASON_NONE;
}

static gp_reason unsigned_clamp(const uint64_t *in, unsigned width, uint64_t *out)
{
    *out = unsigned_min(unsigned_max(in[0], in[1], width), in[2], width);
    return in[1] > in[2] ? GP_REASON_INVERTED_RANGE : GP_REASON_NONE;
}

static gp_reason signed_clamp(const uint64_t *in, unsigned width, uint64_t *out)
{
    *out = signed_min(signed_max(in[0], in[1], width), in[2], width);
    return gp_int_sgt(in[1], in[2], width) ? GP_REASON_INVERTED_RANGE : GP_REASON_NONE;
}

static bool field_fits(uint64_t offset, uint64_t count, unsigned width)
{
    return offset <= width && count <= width - offset;
}

static gp_reason field_insert(const uint64_t *in, unsigned width, uint64_t *out)
{
    uint64_t offset = in[2];
    uint64_t count = in[3];
    if (!field_fits(offset, count, width))
        return GP_REASON_BIT_FIELD;
    *out = in[0];
    if (count > 0)
        *out ^= (in[0] ^ in[1] << offset) & gp_bits_mask((unsigned)count) << offset;
    return GP_REASON_NONE;
}

static gp_reason field_extract(const uint64_t *in, unsigned width, bool is_signed, uint64_t *out)
{
    uint64_t offset = in[1];
    uint64_t count = in[2];
    if (!field_fits(offset, count, width))
        return GP_REASON_BIT_FIELD;
    *out = count > 0 ? (uint64_t)extend(in[0] >> offset, (unsigned)count, is_signed) : 0;
    return GP_REASON_NONE;
}

static gp_reason unsigned_extract(const uint64_t *in, unsigned width, uint64_t *out)
{
    return field_extract(in, width, false, out);
}

static gp_reason signed_extract(const uint64_t *in, unsigned width, uint64_t *out)
{
    return field_extract(in, width, true, out);
}

static gp_reason split_halves(wide_uint x, unsigned width, uint64_t *out)
{
    out[0] = (uint64_t)x;
    out[1] = (uint64_t)(x >> width);
    return GP_REASON_NONE;
}

static gp_reason add_carry(const uint64_t *in, unsigned width, uint64_t *out)
{
    return split_halves((wide_uint)in[0] + in[1], width, out);
}

static gp_reason subtract_borrow(const uint64_t *in, unsigned width, uint64_t *out)
{
    out[0] = gp_int_subtract(in[0], in[1], width);
    out[1] = gp_int_ult(in[0], in[1], width);
    return GP_REASON_NONE;
}

static gp_reason unsigned_multiply_extended(const uint64_t *in, unsigned width, uint64_t *out)
{
    return split_halves((wide_uint)in[0] * in[1], width, out);
}

static gp_reason signed_multiply_extended(const uint64_t *in, unsigned width, uint64_t *out)
{
    wide_int product = extend(in[0], width, true) * extend(in[1], width, true);
    return split_halves((wide_uint)product, width, out);
}

static gp_reason compute(const gp_op *op, const uint64_t *in, unsigned width, uint64_t *out)
{
    if (op->integers)
        return op->integers(in, width, out);
    gp_reason reason = gp_hazard_reason(op->hazard, in[0], in[1], width);
    if (!reason)
        *out = op->integer(in[0], in[1], width);
    return reason;
}

/* OpSRem gives the sign of the dividend, and OpSMod that of the divisor. */
static gp_reason signed_remainder(uint32_t opcode, const uint64_t *in, unsigned width,
                                  uint64_t *out)
{
    if (gp_hazard_met(GP_HAZARD_SIGNED_DIVISION, in[0], in[1], width))
        return GP_REASON_DIVISION_OVERFLOW;
    int64_t divisor = gp_bits_signed(in[1], width);
    int64_t rest = gp_bits_signed(in[0], width) % divisor;
    bool wraps_round = opcode == SpvOpSMod && rest != 0 && (rest < 0) != (divisor < 0);
    *out = (uint64_t)(wraps_round ? rest + divisor : rest);
    return GP_REASON_NONE;
}

static bool wraps(uint32_t opcode, const uint64_t *in, unsigned width, bool is_signed)
{
    wide_int a = extend(in[0], width, is_signed);
    wide_int b = extend(in[1], width, is_signed);
    wide_int product;
    switch (opcode) {
    case SpvOpIAdd:
        return !fits_in(a + b, width, is_signed);
    case SpvOpISub:
        return !fits_in(a - b, width, is_signed);
    case SpvOpSNegate:
        return !fits_in(-a, width, is_signed);
    case GP_GLSL_BASE + GLSLstd450SAbs:
        return is_signed && !fits_in(-a, width, true);
    case SpvOpShiftLeftLogical:
        return !fits_in(a * ((wide_int)1 << in[1]), width, is_signed);
    case SpvOpIMul:
        return __builtin_mul_overflow(a, b, &product) || !fits_in(product, width, is_signed);
    default:
        return false;
    }
}

static bool wraps_against_promise(const gp_operation *operation, const uint64_t *in)
{
    uint32_t opcode = operation->op->code;
    unsigned width = operation->operands[0].width;
    return ((operation->decorations & GP_OP_NO_SIGNED_WRAP) && wraps(opcode, in, width, true)) ||
           ((operation->decorations & GP_OP_NO_UNSIGNED_WRAP) && wraps(opcode, in, width, false));
}

/* The value after a driver kept only its low bits. */
static uint64_t relaxed_bits(gp_shape shape, uint64_t bits)
{
    if (shape.width == 32)
        bits = (uint64_t)extend(bits, RELAXED_WIDTH, gp_scalar_is_signed(shape.type));
    return bits & gp_bits_mask(shape.width);
}

bool gp_integer_survives_relaxing(gp_shape shape, uint64_t bits)
{
    return relaxed_bits(shape, bits) == bits;
}

/* Whether the operation gives the same at 16 bits, and so at any width between. */
static bool survives_relaxing(const gp_call *call, const uint64_t *in, const gp_value *out)
{
    const gp_operation *operation = call->operation;
    uint64_t narrow_in[GP_OP_MAX_OPERANDS] = {0};
    for (unsigned i = 0; i < call->operand_count; i++) {
        gp_shape shape = operation->operands[i];
        if (!gp_integer_survives_relaxing(shape, in[i]))
            return false;
        narrow_in[i] = shape.width == 32 ? in[i] & gp_bits_mask(RELAXED_WIDTH) : in[i];
    }
    unsigned width = operation->operands[0].width;
    uint64_t narrow[2] = {0};
    return !compute(operation->op, narrow_in, width == 32 ? RELAXED_WIDTH : width, narrow) &&
           relaxed_bits(operation->result, narrow[0]) == out[0].bits &&
           relaxed_bits(operation->result, narrow[1]) == out[1].bits;
}

/* Whether this exact operand settles the result, whatever the other is. Only bools absorb an
 * undefined operand: a compiler may treat an undefined integer as poison. */
static bool absorbs(const gp_operation *operation, gp_value operand, gp_tag blame)
{
    gp_int_function *function = operation->op->integer;
    bool is_bool = gp_shape_is_bool(operation->result);
    if (!gp_tag_is_exact(operand.tag) || (!is_bool && gp_tag_kind(blame) == GP_VALUE_UNDEFINED))
        return false;
    if (function == gp_int_or)
        return operand.bits == gp_bits_mask(operation->result.width);
    return (function == gp_int_and || function == gp_int_multiply) && operand.bits == 0;
}

/* Whether the second operand alone makes the result undefined. */
static bool is_certain(gp_reason reason, gp_value second)
{
    return gp_tag_is_exact(second.tag) &&
           (reason == GP_REASON_ZERO_DIVISOR || reason == GP_REASON_WIDE_SHIFT);
}

/* OpUConvert only adds or drops bits, so a half that travels in a wider word keeps its bounds. */
static gp_value resize(const gp_call *call, gp_value value)
{
    unsigned from = call->operation->operands[0].width;
    unsigned to = call->operation->result.width;
    if (to <= from)
        return gp_value_part(call->arith, value, from, 0, to);
    gp_value parts[GP_MAX_PARTS] = {value};
    return gp_value_join(call->arith, parts, to / from, from);
}

static bool keeps_bounds(const gp_operation *operation, gp_value operand)
{
    gp_value_kind kind = gp_tag_kind(operand.tag);
    return operation->op->code == SpvOpUConvert && !operation->decorations &&
           (kind == GP_VALUE_BOUNDED || kind == GP_VALUE_PACKED);
}

/* Whether the result is still an address or half of one: it is offset, split or joined. */
static bool gives_address(const gp_operation *operation, const gp_value *in)
{
    switch (operation->op->code) {
    case SpvOpIAdd:
    case SpvOpIAddCarry:
    case SpvOpISub:
    case SpvOpISubBorrow:
    case SpvOpUConvert:
        return true;
    case SpvOpBitwiseOr:
        return in[0].tag == in[1].tag;
    case SpvOpShiftLeftLogical:
    case SpvOpShiftRightLogical:
        return in[1].tag == 0 && in[1].bits == 32;
    case SpvOpBitwiseAnd:
        return in[1].tag == 0 && (uint32_t)~in[1].bits < GP_ADDRESS_ALIGNMENT;
    default:
        return false;
    }
}

/* One half of an address, even in a 64-bit integer, leaves the other half empty. */
static bool is_half_of_address(gp_value value)
{
    return value.tag == GP_ADDRESS_TAG && (value.bits >> 32 == 0 || (uint32_t)value.bits == 0);
}

/* Whether the result is the same wherever the buffers lie. */
static bool ignores_placement(const gp_operation *operation, const gp_value *in)
{
    uint32_t code = operation->op->code;
    bool is_whole = !is_half_of_address(in[0]) && !is_half_of_address(in[1]);
    if (in[0].tag == in[1].tag) {
        uint64_t distance = GP_MIN(in[0].bits - in[1].bits, in[1].bits - in[0].bits);
        return is_whole && distance <= UINT32_MAX &&
               (code == SpvOpISub || gp_shape_is_bool(operation->result));
    }
    if (code == SpvOpIEqual || code == SpvOpINotEqual)
        return is_whole && (in[0].bits == 0 || in[1].bits == 0);
    if (in[1].tag != 0 || in[1].bits == 0)
        return false;
    return (code == SpvOpBitwiseAnd && in[1].bits < GP_ADDRESS_ALIGNMENT) ||
           (code == SpvOpUMod && GP_ADDRESS_ALIGNMENT % in[1].bits == 0);
}

/* For operands that are exact or have GP_ADDRESS_TAG. */
static gp_tag blame_for_address(const gp_call *call, const gp_value *in)
{
    if (ignores_placement(call->operation, in))
        return 0;
    return gives_address(call->operation, in) ? GP_ADDRESS_TAG
                                              : gp_call_unknown(call, 0, GP_REASON_ADDRESS).tag;
}

/* ---- Words that are filled field by field ---- */

static uint64_t doubtful_bits(const gp_arith *arith, gp_value value, unsigned width)
{
    if (gp_tag_kind(value.tag) != GP_VALUE_PACKED)
        return gp_tag_is_exact(value.tag) ? 0 : gp_bits_mask(width);
    const gp_record *record = gp_record_of(arith, value.tag);
    uint64_t bits = 0;
    for (unsigned i = 0; i < GP_MAX_PARTS && i * record->width < width; i++)
        bits |= record->parts[i] ? gp_bits_mask(record->width) << i * record->width : 0;
    return bits & ~record->known_bits;
}

/* Which bits of the result depend on doubtful ones. */
static uint64_t follow_bits(const gp_call *call, const gp_value *in)
{
    const gp_operation *operation = call->operation;
    uint64_t doubt[GP_OP_MAX_OPERANDS] = {0};
    for (unsigned i = 0; i < call->operand_count; i++)
        doubt[i] = doubtful_bits(call->arith, in[i], operation->operands[i].width);
    unsigned moved = 1; /* the operands whose bits only move, as the others say */
    switch (operation->op->code) {
    case SpvOpBitwiseAnd:
        return (doubt[0] & (doubt[1] | in[1].bits)) | (doubt[1] & in[0].bits);
    case SpvOpBitwiseOr:
        return (doubt[0] & (doubt[1] | ~in[1].bits)) | (doubt[1] & ~in[0].bits);
    case SpvOpBitwiseXor:
    case SpvOpNot:
        return doubt[0] | doubt[1];
    case SpvOpBitFieldInsert:
        moved = 2;
        break;
    case SpvOpShiftLeftLogical:
    case SpvOpShiftRightLogical:
    case SpvOpShiftRightArithmetic:
    case SpvOpBitFieldUExtract:
    case SpvOpBitFieldSExtract:
        break;
    default:
        return UINT64_MAX;
    }
    for (unsigned i = moved; i < call->operand_count; i++) {
        if (doubt[i] != 0)
            return UINT64_MAX;
        doubt[i] = in[i].bits;
    }
    uint64_t result[2] = {0};
    return compute(operation->op, doubt, operation->operands[0].width, result) ? UINT64_MAX
                                                                               : result[0];
}

/*
 * Programs build words in variables that they never cleared, and every bit is theirs in the end.
 * Only the sanitizer grants that: a compiler may treat an undefined integer as poison.
 */
static gp_tag blame_by_bits(const gp_call *call, const gp_value *in, gp_tag blame)
{
    gp_reason reason = gp_tag_reason(blame);
    unsigned width = call->operation->result.width;
    if (gp_tag_kind(blame) != GP_VALUE_UNDEFINED || width < 8 ||
        (reason != GP_REASON_UNINITIALISED && reason != GP_REASON_UNINITIALISED_READ &&
         reason != GP_REASON_OP_UNDEF))
        return blame;
    uint64_t doubt = follow_bits(call, in) & gp_bits_mask(width);
    if (doubt == 0 || doubt == gp_bits_mask(width))
        return doubt ? blame : 0;
    gp_record record = {.known_bits = ~doubt, .width = 8, .kind = GP_VALUE_PACKED};
    for (unsigned i = 0; i < width / 8; i++)
        record.parts[i] = (uint8_t)(doubt >> 8 * i) ? blame : 0;
    return gp_record_add(call->arith, &record);
}

/* ---- Evaluation ---- */

void gp_evaluate_integers(const gp_call *call, const gp_value *in, gp_value *out)
{
    const gp_operation *operation = call->operation;
    if (keeps_bounds(operation, in[0])) {
        *out = resize(call, in[0]);
        return;
    }

    uint64_t operands[GP_OP_MAX_OPERANDS] = {0};
    gp_tag blame = 0;
    for (unsigned i = 0; i < call->operand_count; i++) {
        operands[i] = in[i].bits;
        if (in[i].tag)
            blame = gp_tag_worse(blame, gp_tag_blame(call->arith, in[i].tag));
    }
    if (blame && (absorbs(operation, in[0], blame) || absorbs(operation, in[1], blame)))
        blame = 0;
    if (blame == GP_ADDRESS_TAG)
        blame = blame_for_address(call, in);

    uint64_t results[2] = {0};
    gp_reason reason = compute(operation->op, operands, operation->operands[0].width, results);
    if (reason == GP_REASON_NEGATIVE_REMAINDER && operation->decorations & GP_OP_TAKES_NEGATIVES)
        reason = signed_remainder(operation->op->code, operands, operation->result.width, results);
    if (!reason && operation->decorations && wraps_against_promise(operation, operands))
        reason = GP_REASON_FORBIDDEN_WRAP;
    if (reason && (!blame || is_certain(reason, in[1])))
        blame =
            gp_tag_kind(blame) == GP_VALUE_UNDEFINED ? blame : gp_call_undefined(call, reason).tag;
    if (blame && !reason && call->arith->is_concrete)
        blame = blame_by_bits(call, in, blame);
    for (unsigned i = 0; i < 2; i++)
        out[i] = (gp_value){results[i] & gp_bits_mask(operation->result.width), blame};

    if (!blame && (operation->decorations & GP_OP_RELAXED) &&
        !survives_relaxing(call, operands, out))
        out[0].tag = out[1].tag = gp_call_unknown(call, 0, GP_REASON_RELAXED).tag;
}

enum {
    FIRST_SIGNED = 1 << 0,
    SECOND_SIGNED = 1 << 1,
    BOTH_SIGNED = FIRST_SIGNED | SECOND_SIGNED
};

/* A scalar operand of a dot product holds four bytes. */
static bool is_packed(const gp_operation *operation)
{
    return operation->operands[0].rows == 1;
}

static wide_int dot_factor(const gp_call *call, unsigned operand, unsigned component)
{
    bool is_signed = call->operation->op->variant & (operand ? SECOND_SIGNED : FIRST_SIGNED);
    const gp_value *values = call->operands[operand];
    if (is_packed(call->operation))
        return extend(values[0].bits >> (8 * component), 8, is_signed);
    return extend(values[component].bits, call->operation->operands[operand].width, is_signed);
}

static gp_tag blame_of_operands(const gp_call *call)
{
    gp_tag blame = 0;
    for (unsigned i = 0; i < call->operand_count; i++) {
        for (unsigned j = 0; j < gp_shape_count(call->operation->operands[i]); j++)
            blame = gp_tag_worse(blame, gp_tag_blame(call->arith, call->operands[i][j].tag));
    }
    return blame;
}

/* The dot product, modulo 2^64. `overflows` if a partial sum may not fit, in some order. */
static uint64_t dot_product(const gp_call *call, bool *overflows)
{
    unsigned width = call->operation->result.width;
    bool is_signed = call->operation->op->variant & FIRST_SIGNED;
    unsigned count = is_packed(call->operation) ? 4 : call->operation->operands[0].rows;
    wide_int by_sign[2] = {0, 0};
    uint64_t sum = 0;
    *overflows = false;
    for (unsigned i = 0; i < count; i++) {
        wide_int term;
        *overflows |= __builtin_mul_overflow(dot_factor(call, 0, i), dot_factor(call, 1, i), &term);
        wide_int *partial = &by_sign[term < 0];
        *overflows |= __builtin_add_overflow(*partial, term, partial);
        *overflows |= !fits_in(*partial, width, is_signed);
        sum += (uint64_t)term;
    }
    return sum & gp_bits_mask(width);
}

static gp_value dot_result(const gp_call *call, uint64_t bits)
{
    gp_tag blame = blame_of_operands(call);
    if (!blame && (call->operation->decorations & GP_OP_RELAXED))
        return gp_call_unknown(call, bits, GP_REASON_RELAXED);
    return (gp_value){bits, blame};
}

static void dot(const gp_call *call)
{
    bool overflows;
    *call->result = dot_result(call, dot_product(call, &overflows));
}

/* Only the final accumulation saturates; an overflow before it is undefined. */
static void dot_accumulate(const gp_call *call)
{
    unsigned width = call->operation->result.width;
    bool is_signed = call->operation->op->variant & FIRST_SIGNED;
    bool overflows;
    wide_int sum = extend(dot_product(call, &overflows), width, is_signed) +
                   extend(call->operands[2]->bits, width, is_signed);
    if (!fits_in(sum, width, is_signed)) {
        wide_int max = gp_bits_mask(width - is_signed);
        sum = sum < 0 ? -max - 1 : max;
    }
    *call->result = dot_result(call, (uint64_t)sum & gp_bits_mask(width));
    if (overflows && !call->result->tag)
        *call->result = gp_call_undefined(call, GP_REASON_DOT_OVERFLOW);
}

#define INLINE_ROW(opcode, function, its_hazard, shapes)                                           \
    {GP_CORE(opcode, shapes), .integer = (function), .hazard = (its_hazard)},

const gp_op gp_integer_ops[] = {
    /* clang-format off */
    GP_INTEGER_BINARY_OPS(INLINE_ROW)
    GP_INTEGER_UNARY_OPS(INLINE_ROW)
    {GP_CORE(BitReverse, "i:i"), .integers = bit_reverse},
    /* clang-format on */
    {GP_CORE(BitFieldInsert, "i:iij1k1"), .integers = field_insert},
    {GP_CORE(BitFieldUExtract, "i:ij1k1"), .integers = unsigned_extract},
    {GP_CORE(BitFieldSExtract, "i:ij1k1"), .integers = signed_extract},
    {GP_CORE(IAddCarry, "ii:ii"), .integers = add_carry},
    {GP_CORE(ISubBorrow, "ii:ii"), .integers = subtract_borrow},
    {GP_CORE(UMulExtended, "ii:ii"), .integers = unsigned_multiply_extended},
    {GP_CORE(SMulExtended, "ii:ii"), .integers = signed_multiply_extended},
    {GP_CORE(UDot, "j1:iNiN"), .whole = dot},
    {GP_CORE(SDot, "j1:iNiN"), .whole = dot, .variant = BOTH_SIGNED},
    {GP_CORE(SUDot, "j1:iNiN"), .whole = dot, .variant = FIRST_SIGNED},
    {GP_CORE(UDotAccSat, "j1:iNiNj1"), .whole = dot_accumulate},
    {GP_CORE(SDotAccSat, "j1:iNiNj1"), .whole = dot_accumulate, .variant = BOTH_SIGNED},
    {GP_CORE(SUDotAccSat, "j1:iNiNj1"), .whole = dot_accumulate, .variant = FIRST_SIGNED},
    {GP_GLSL(SAbs, "i:i"), .integer = signed_abs},
    {GP_GLSL(SSign, "i:i"), .integer = signed_sign},
    {GP_GLSL(UMin, "i:ii"), .integer = unsigned_min},
    {GP_GLSL(UMax, "i:ii"), .integer = unsigned_max},
    {GP_GLSL(SMin, "i:ii"), .integer = signed_min},
    {GP_GLSL(SMax, "i:ii"), .integer = signed_max},
    {GP_GLSL(UClamp, "i:iii"), .integers = unsigned_clamp},
    {GP_GLSL(SClamp, "i:iii"), .integers = signed_clamp},
    {GP_GLSL(FindILsb, "i:i"), .integer = find_lsb},
    {GP_GLSL(FindUMsb, "i:i"), .integer = find_unsigned_msb},
    {GP_GLSL(FindSMsb, "i:i"), .integer = find_signed_msb},
    {0},
};
