/* What can be said of types and values without running the module. */
#include "recondition/pass.h"

#include <float.h>

#include "base/bits.h"

enum {
    MANY_SCALARS = 1 << 16
};

/* The storage capabilities allow narrow types in memory, but no constants of them. */
static bool has_constants(const gp_module *module, const gp_inst *scalar)
{
    uint32_t width = gp_operand(scalar, 0);
    if (width >= 32)
        return true;
    if (scalar->op == SpvOpTypeFloat)
        return scalar->count > 1 || gp_module_has_capability(module, SpvCapabilityFloat16);
    return gp_module_has_capability(module, width == 8 ? SpvCapabilityInt8 : SpvCapabilityInt16);
}

static void add_members(gp_type_facts *whole, gp_type_facts member, uint64_t count)
{
    if (count == 0 || count > MANY_SCALARS)
        count = MANY_SCALARS;
    uint64_t scalars = whole->scalars + member.scalars * count;
    whole->scalars = scalars > MANY_SCALARS ? MANY_SCALARS : (uint32_t)scalars;
    whole->has_null &= member.has_null;
}

static gp_type_facts derive(const gp_module *module, const gp_type_facts *known,
                            const gp_inst *type)
{
    gp_type_facts facts = {.has_null = true};
    switch ((uint32_t)type->op) {
    case SpvOpTypeBool:
        return (gp_type_facts){true, 1};
    case SpvOpTypeInt:
    case SpvOpTypeFloat:
        return (gp_type_facts){has_constants(module, type), 1};
    case SpvOpTypeVector:
    case SpvOpTypeMatrix:
    case SpvOpTypeArray:
    case SpvOpTypeCooperativeMatrixKHR:
        add_members(&facts, known[gp_def(module, type->operands[0])->id],
                    gp_type_length(module, type->id));
        return facts;
    case SpvOpTypeStruct:
        for (uint32_t i = 0; i < type->count; i++)
            add_members(&facts, known[gp_def(module, type->operands[i])->id], 1);
        return facts;
    default: /* a null pointer would be no safer than an undefined one */
        return (gp_type_facts){false, 1};
    }
}

const gp_type_facts *gp_find_type_facts(gp_module *module)
{
    gp_type_facts *facts = gp_module_alloc(module, module->bound, sizeof *facts);
    if (!facts)
        return NULL;
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_GLOBALS) {
        if (gp_op_is_type(inst->op))
            facts[inst->id] = derive(module, facts, inst);
    }
    return facts;
}

gp_type_facts gp_facts_of(const gp_guard_pass *pass, uint32_t type)
{
    /* Of the types that guards add, only scalars and vectors outlive their guard. */
    if (type >= pass->input_bound)
        return (gp_type_facts){.has_null = gp_type_width(pass->module, type) != 0, .scalars = 1};
    return pass->types[type];
}

uint32_t gp_value_width(const gp_module *module, uint32_t id)
{
    uint32_t width = gp_type_width(module, gp_type_of(module, id));
    return width >= 1 && width <= 64 ? width : 32;
}

static bool constant_range(const gp_module *module, uint32_t id, gp_integer_range *range)
{
    enum {
        MAX_COMPONENTS = 16
    };
    uint32_t count = gp_type_components(module, gp_type_of(module, id));
    *range = (gp_integer_range){UINT64_MAX, 0};
    for (uint32_t i = 0; i < count && count <= MAX_COMPONENTS; i++) {
        uint64_t bits;
        if (!gp_constant_bits(module, id, i, &bits))
            return false;
        range->low = bits < range->low ? bits : range->low;
        range->high = bits > range->high ? bits : range->high;
    }
    return range->low <= range->high;
}

/* Knows constants, and the idioms by which programs keep a value in range. */
gp_integer_range gp_integer_range_of(const gp_module *module, uint32_t id)
{
    gp_integer_range constant;
    if (constant_range(module, id, &constant))
        return constant;
    const gp_inst *def = gp_def(module, id);
    uint32_t width = gp_value_width(module, id);
    gp_integer_range range = {0, gp_bits_mask(width)};
    bool commutes = def->op == SpvOpBitwiseAnd || def->op == SpvOpBitwiseOr;
    if (!commutes && def->op != SpvOpUMod && def->op != SpvOpShiftRightLogical)
        return range;
    if (!constant_range(module, def->operands[1], &constant) &&
        !(commutes && constant_range(module, def->operands[0], &constant)))
        return range;

    if (def->op == SpvOpBitwiseAnd)
        range.high = constant.high;
    else if (def->op == SpvOpBitwiseOr)
        range.low = constant.low;
    else if (def->op == SpvOpUMod && constant.low > 0)
        range.high = constant.high - 1;
    else if (def->op == SpvOpShiftRightLogical && constant.high < width)
        range.high >>= constant.low;
    return range;
}

bool gp_is_zero(const gp_module *module, uint32_t id)
{
    return gp_integer_range_of(module, id).high == 0;
}

bool gp_float_constant(const gp_module *module, uint32_t id, uint32_t component, double *value)
{
    uint64_t bits;
    if (!gp_constant_bits(module, id, component, &bits))
        return false;
    *value = gp_scalar_to_double(gp_type_number(module, gp_type_of(module, id)), bits);
    return true;
}

bool gp_has_float_mode(const gp_module *module, SpvExecutionMode mode, uint32_t id)
{
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_EXECUTION_MODES) {
        if (gp_operand(inst, 1) == mode && gp_operand(inst, 2) == gp_value_width(module, id))
            return true;
    }
    return false;
}

const gp_float_format *gp_float_format_of(const gp_module *module, uint32_t id)
{
    static const gp_float_format half = {0x1p-14, 65504, 11, 16};
    static const gp_float_format single = {FLT_MIN, FLT_MAX, FLT_MANT_DIG, FLT_MAX_EXP};
    static const gp_float_format twice = {DBL_MIN, DBL_MAX, DBL_MANT_DIG, DBL_MAX_EXP};
    uint32_t width = gp_value_width(module, id);
    if (width == 16)
        return &half;
    return width == 32 ? &single : &twice;
}
