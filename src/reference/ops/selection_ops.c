/* Operations that choose or move values without computing new ones. */
#include <math.h>

#include "base/bits.h"
#include "reference/ops/table.h"

gp_value gp_value_select(const gp_arith *arith, gp_value condition, gp_value if_true,
                         gp_value if_false)
{
    gp_value chosen = condition.bits ? if_true : if_false;
    if (!condition.tag)
        return chosen;
    gp_tag blame = gp_tag_blame(arith, condition.tag);
    bool same = if_true.bits == if_false.bits && if_true.tag == if_false.tag;
    if (blame && (!same || gp_tag_kind(blame) == GP_VALUE_UNDEFINED))
        chosen.tag = blame;
    return chosen;
}

gp_value gp_value_relax(gp_arith *arith, gp_shape shape, gp_value value, uint32_t origin)
{
    if (shape.width != 32)
        return value;
    if (gp_scalar_is_float(shape.type)) {
        gp_operation relaxed = {.decorations = GP_OP_RELAXED, .origin = origin};
        gp_float_rules rules = gp_float_rules_for(arith, &relaxed, 0, shape);
        gp_real x = gp_real_load(&rules, value);
        return gp_real_store(&rules, &x);
    }
    value.tag = gp_tag_blame(arith, value.tag);
    if (!value.tag && !gp_integer_survives_relaxing(shape, value.bits))
        value.tag = gp_tag_make(GP_VALUE_UNKNOWN, GP_REASON_RELAXED, origin);
    return value;
}

static bool is_exact_zero(gp_shape shape, gp_value value)
{
    return gp_scalar_is_float(shape.type) && gp_tag_is_exact(value.tag) &&
           (value.bits & gp_bits_mask(shape.width - 1U)) == 0;
}

static gp_value pass_as_number(gp_arith *arith, gp_shape shape, gp_value value, uint32_t origin)
{
    gp_operation plain = {.origin = origin};
    gp_float_rules rules = gp_float_rules_for(arith, &plain, GP_RESPECTS_SPECIALS, shape);
    gp_real x = gp_real_unchanged(&rules, gp_real_load(&rules, value));
    return gp_real_store(&rules, &x);
}

gp_value gp_value_forget_zero_sign(gp_arith *arith, gp_shape shape, gp_value value, uint32_t origin)
{
    return is_exact_zero(shape, value) ? pass_as_number(arith, shape, value, origin) : value;
}

gp_value gp_value_forget_specials(gp_arith *arith, gp_shape shape, gp_value value, uint32_t origin)
{
    if (!gp_scalar_is_float(shape.type) || !gp_tag_is_exact(value.tag))
        return value;
    double x = gp_scalar_to_double(shape.type, value.bits);
    bool is_special = !isfinite(x) || (x == 0 && signbit(x));
    return is_special ? pass_as_number(arith, shape, value, origin) : value;
}

/* The result of an instruction that only moves `value`. */
static gp_value moved(const gp_call *call, gp_value value)
{
    const gp_operation *operation = call->operation;
    if (!(operation->decorations & GP_OP_RELAXED))
        return value;
    return gp_value_relax(call->arith, operation->result, value, operation->origin);
}

/* Compilers turn a choice between a zero and a number of the other sign into arithmetic: a minimum,
 * an absolute value, or a negated bool. */
static gp_value chosen_over(const gp_call *call, gp_value chosen, gp_value other)
{
    const gp_operation *operation = call->operation;
    uint64_t sign = UINT64_C(1) << (operation->result.width - 1);
    bool may_swap_zeros = is_exact_zero(operation->result, chosen) &&
                          (((chosen.bits ^ other.bits) & sign) ||
                           gp_value_allows(call->arith, other, chosen.bits ^ sign));
    if (!may_swap_zeros)
        return chosen;
    return gp_value_forget_zero_sign(call->arith, operation->result, chosen, operation->origin);
}

static void select_component(const gp_call *call, const gp_value *in, gp_value *out)
{
    gp_value chosen = gp_value_select(call->arith, in[0], in[1], in[2]);
    *out = moved(call, chosen_over(call, chosen, in[0].bits ? in[2] : in[1]));
}

static bool condition_fits(const gp_operation *operation)
{
    unsigned count = gp_shape_count(operation->operands[0]);
    return count == 1 || count == gp_shape_count(operation->result);
}

/* OpAny and OpAll: one component that is certainly the `variant` decides. */
static void any_or_all(const gp_call *call)
{
    uint64_t decisive = call->operation->op->variant;
    gp_value result = {!decisive, 0};
    for (unsigned i = 0; i < call->operation->operands[0].rows; i++) {
        gp_value component = call->operands[0][i];
        if (component.bits == decisive && !component.tag) {
            *call->result = component;
            return;
        }
        result.tag = gp_tag_worse(result.tag, gp_tag_blame(call->arith, component.tag));
    }
    *call->result = result;
}

static gp_tag index_blame(const gp_call *call, gp_value index)
{
    gp_tag blame = gp_tag_blame(call->arith, index.tag);
    if (!blame && index.bits >= call->operation->operands[0].rows)
        return gp_call_undefined(call, GP_REASON_COMPONENT_INDEX).tag;
    return blame;
}

static void extract_dynamic(const gp_call *call)
{
    gp_value index = *call->operands[1];
    gp_tag blame = index_blame(call, index);
    if (blame) {
        *call->result = (gp_value){0, blame};
        return;
    }
    gp_value chosen = call->operands[0][index.bits];
    for (unsigned i = 0; i < call->operation->operands[0].rows; i++)
        chosen = chosen_over(call, chosen, call->operands[0][i]);
    *call->result = moved(call, chosen);
}

static void insert_dynamic(const gp_call *call)
{
    gp_value index = *call->operands[2];
    gp_tag blame = index_blame(call, index);
    for (unsigned i = 0; i < call->operation->result.rows; i++) {
        gp_value old = call->operands[0][i];
        gp_value inserted = *call->operands[1];
        gp_value component =
            i == index.bits ? chosen_over(call, inserted, old) : chosen_over(call, old, inserted);
        call->result[i] = blame ? (gp_value){component.bits, blame} : moved(call, component);
    }
}

static void transpose(const gp_call *call)
{
    gp_shape shape = call->operation->result;
    for (unsigned column = 0; column < shape.columns; column++) {
        for (unsigned row = 0; row < shape.rows; row++) {
            gp_value component = call->operands[0][row * shape.columns + column];
            call->result[column * shape.rows + row] = moved(call, component);
        }
    }
}

/* The first component of a vector is the lowest part of the wider scalar. */
static void bit_cast(const gp_call *call)
{
    unsigned from = call->operation->operands[0].width;
    unsigned to = call->operation->result.width;
    for (unsigned i = 0; i < call->operation->result.rows; i++) {
        const gp_value *source = &call->operands[0][i * to / from];
        gp_value cast = to > from ? gp_value_join(call->arith, source, to / from, from)
                                  : gp_value_part(call->arith, *source, from, i * to % from, to);
        call->result[i] = moved(call, cast);
    }
}

static bool sizes_agree(const gp_operation *operation)
{
    gp_shape from = operation->operands[0];
    gp_shape to = operation->result;
    return !gp_shape_is_bool(from) && !gp_shape_is_bool(to) &&
           from.rows * from.width == to.rows * to.width;
}

const gp_op gp_selection_ops[] = {
    {GP_CORE(Select, "x:bNxx"), .component = select_component, .fits = condition_fits},
    {GP_CORE(Bitcast, "xM:yN"), .whole = bit_cast, .fits = sizes_agree},
    {GP_CORE(Any, "b1:bN"), .whole = any_or_all, .variant = true},
    {GP_CORE(All, "b1:bN"), .whole = any_or_all, .variant = false},
    {GP_CORE(VectorExtractDynamic, "x1:xNi1"), .whole = extract_dynamic},
    {GP_CORE(VectorInsertDynamic, "xN:xNx1i1"), .whole = insert_dynamic},
    {GP_CORE(Transpose, "fRC:fCR"), .whole = transpose},
    {0},
};
