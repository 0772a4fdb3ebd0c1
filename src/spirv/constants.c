#include "spirv/constants.h"

#include "spirv/decorations.h"
#include "spirv/integer.h"
#include "spirv/types.h"

enum {
    MAX_COMPONENTS = 4
};

typedef struct {
    uint64_t bits[MAX_COMPONENTS];
    bool known[MAX_COMPONENTS];
} value;

struct gp_constants {
    const gp_module *module;
    uint32_t bound;
    const value **values; /* by id; NULL where there is none */
};

uint64_t gp_literal_bits(const gp_module *module, const gp_inst *inst)
{
    if (inst->op != SpvOpConstant && inst->op != SpvOpSpecConstant)
        return inst->op == SpvOpConstantTrue || inst->op == SpvOpSpecConstantTrue;
    uint64_t bits = gp_operand(inst, 0) | (uint64_t)gp_operand(inst, 1) << 32;
    return gp_bits_truncate(bits, gp_type_width(module, inst->type));
}

uint32_t gp_constituent(const gp_inst *composite, uint32_t index)
{
    switch ((uint32_t)composite->op) {
    case SpvOpConstantComposite:
    case SpvOpSpecConstantComposite:
        return gp_operand(composite, index);
    case SpvOpConstantCompositeReplicateEXT:
    case SpvOpSpecConstantCompositeReplicateEXT:
        return gp_operand(composite, 0);
    default:
        return 0;
    }
}

bool gp_constant_bits(const gp_module *module, uint32_t id, uint32_t component, uint64_t *bits)
{
    const gp_inst *inst = gp_def(module, id);
    if (gp_def(module, inst->type)->op == SpvOpTypeVector && gp_constituent(inst, component) &&
        !gp_op_has(inst->op, GP_TRAIT_SPECIALIZABLE))
        inst = gp_def(module, gp_constituent(inst, component));
    switch (inst->op) {
    case SpvOpConstant:
    case SpvOpConstantTrue:
    case SpvOpConstantFalse:
    case SpvOpConstantNull:
        *bits = gp_literal_bits(module, inst);
        return true;
    default:
        return false;
    }
}

bool gp_constants_get(const gp_constants *constants, uint32_t id, uint32_t component,
                      uint64_t *bits)
{
    const value *found = id < constants->bound ? constants->values[id] : NULL;
    if (!found || component >= MAX_COMPONENTS || !found->known[component])
        return false;
    *bits = found->bits[component];
    return true;
}

bool gp_fold_integers(SpvOp op, uint64_t a, uint64_t b, unsigned width, uint64_t *result)
{
#define ROW(name, function, hazard, signature) {function, SpvOp##name, hazard},
    static const struct {
        gp_int_function *function;
        SpvOp op;
        gp_hazard hazard;
    } rows[] = {GP_INTEGER_BINARY_OPS(ROW) GP_INTEGER_UNARY_OPS(ROW)};
    for (size_t i = 0; i < GP_COUNT(rows); i++) {
        if (rows[i].op == op && !gp_hazard_met(rows[i].hazard, a, b, width)) {
            *result = rows[i].function(a, b, width);
            return true;
        }
    }
    return false;
}

static uint32_t width_of_value(const gp_module *module, uint32_t id)
{
    uint32_t width = gp_type_width(module, gp_type_of(module, id));
    return width ? width : 1;
}

static uint32_t components_of_value(const gp_module *module, uint32_t id)
{
    return gp_type_components(module, gp_type_of(module, id));
}

/*
 * Component `i` of an OpSpecConstantOp that extracts, following nested composites to a vector or a
 * scalar.
 */
static bool extract(const gp_constants *c, const gp_inst *inst, uint32_t i, uint64_t *bits)
{
    const gp_inst *from = gp_def(c->module, gp_operand(inst, 1));
    for (uint32_t at = 2; at < inst->count; at++) {
        if (from->op == SpvOpConstantNull)
            return gp_constant_bits(c->module, from->id, 0, bits);
        if (components_of_value(c->module, from->id) > 1)
            return gp_constants_get(c, from->id, inst->operands[at], bits);
        from = gp_def(c->module, gp_constituent(from, inst->operands[at]));
    }
    return gp_constants_get(c, from->id, i, bits);
}

static bool shuffle(const gp_constants *c, const gp_inst *inst, uint32_t i, uint64_t *bits)
{
    uint32_t first = gp_operand(inst, 1);
    uint32_t first_count = components_of_value(c->module, first);
    uint32_t pick = gp_operand(inst, 3 + i);
    if (pick < first_count)
        return gp_constants_get(c, first, pick, bits);
    return gp_constants_get(c, gp_operand(inst, 2), pick - first_count, bits);
}

static bool choose(const gp_constants *c, const gp_inst *inst, uint32_t i, uint64_t *bits)
{
    uint32_t condition = gp_operand(inst, 1);
    uint64_t holds;
    bool is_scalar = components_of_value(c->module, condition) == 1;
    return gp_constants_get(c, condition, is_scalar ? 0 : i, &holds) &&
           gp_constants_get(c, gp_operand(inst, holds ? 2 : 3), i, bits);
}

static bool calculate(const gp_constants *c, const gp_inst *inst, uint32_t i, uint64_t *bits)
{
    uint32_t first = gp_operand(inst, 1);
    uint32_t second = inst->count > 2 ? inst->operands[2] : first;
    uint32_t width = width_of_value(c->module, first);
    uint64_t a, b;
    /* A module that was not validated may have any widths. */
    return width <= 64 && gp_constants_get(c, first, i, &a) && gp_constants_get(c, second, i, &b) &&
           gp_fold_integers((SpvOp)gp_operand(inst, 0), a, b, width, bits);
}

static bool evaluate_operation(const gp_constants *c, const gp_inst *inst, uint32_t i,
                               uint64_t *bits)
{
    switch (gp_operand(inst, 0)) {
    case SpvOpCompositeExtract:
        return extract(c, inst, i, bits);
    case SpvOpCompositeInsert:
        if (i == gp_operand(inst, 3))
            return gp_constants_get(c, gp_operand(inst, 1), 0, bits);
        return gp_constants_get(c, gp_operand(inst, 2), i, bits);
    case SpvOpVectorShuffle:
        return shuffle(c, inst, i, bits);
    case SpvOpSelect:
        return choose(c, inst, i, bits);
    default:
        return calculate(c, inst, i, bits);
    }
}

static bool evaluate_component(const gp_constants *c, const gp_inst *inst, uint32_t i,
                               uint64_t *bits)
{
    switch (inst->op) {
    case SpvOpSpecConstant:
    case SpvOpSpecConstantTrue:
    case SpvOpSpecConstantFalse:
        *bits = gp_literal_bits(c->module, inst);
        return true;
    case SpvOpSpecConstantOp:
        return evaluate_operation(c, inst, i, bits);
    default:
        return gp_constants_get(c, gp_constituent(inst, i), 0, bits) ||
               gp_constant_bits(c->module, inst->id, i, bits);
    }
}

static void specialize(const gp_module *module, const gp_inst *inst,
                       const gp_specialization *values, size_t count, uint64_t *bits)
{
    uint32_t spec_id;
    if (!gp_decoration(module, inst->id, SpvDecorationSpecId, &spec_id))
        return;
    for (size_t i = 0; i < count; i++) {
        if (values[i].id == spec_id)
            *bits = gp_type_is_bool(module, inst->type) ? values[i].bits != 0 : values[i].bits;
    }
}

static bool is_scalar_or_vector(const gp_module *module, uint32_t type)
{
    SpvOp op = gp_def(module, type)->op;
    return op >= SpvOpTypeBool && op <= SpvOpTypeVector;
}

/* Constants refer only to earlier ones, so one sweep evaluates them all. */
gp_constants *gp_constants_evaluate(gp_module *module, const gp_specialization *values,
                                    size_t count)
{
    gp_constants *constants = gp_module_alloc(module, 1, sizeof *constants);
    const value **table = gp_module_alloc(module, module->bound, sizeof(value *));
    if (!constants || !table)
        return NULL;
    *constants = (gp_constants){module, module->bound, table};

    GP_EACH_IN_SECTION (inst, module, GP_SECTION_GLOBALS) {
        if (!gp_op_is_constant(inst->op) || !is_scalar_or_vector(module, inst->type))
            continue;
        value *result = gp_module_alloc(module, 1, sizeof *result);
        if (!result)
            return NULL;
        uint32_t components = gp_type_components(module, inst->type);
        for (uint32_t i = 0; i < components && i < MAX_COMPONENTS; i++) {
            uint64_t bits = 0;
            result->known[i] = evaluate_component(constants, inst, i, &bits);
            specialize(module, inst, values, count, &bits);
            result->bits[i] = gp_bits_truncate(bits, width_of_value(module, inst->id));
        }
        table[inst->id] = result;
    }
    return constants;
}
