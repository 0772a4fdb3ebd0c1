#include "spirv/types.h"

#include "spirv/constants.h"

uint32_t gp_type_of(const gp_module *module, uint32_t id)
{
    return gp_def(module, id)->type;
}

static const gp_inst *scalar_of(const gp_module *module, uint32_t type)
{
    const gp_inst *def = gp_def(module, type);
    while (def->op == SpvOpTypeVector || def->op == SpvOpTypeMatrix)
        def = gp_def(module, gp_operand(def, 0));
    return def;
}

uint32_t gp_type_scalar(const gp_module *module, uint32_t type)
{
    return scalar_of(module, type)->id;
}

bool gp_type_is_bool(const gp_module *module, uint32_t type)
{
    return scalar_of(module, type)->op == SpvOpTypeBool;
}

bool gp_type_is_int(const gp_module *module, uint32_t type)
{
    return scalar_of(module, type)->op == SpvOpTypeInt;
}

bool gp_type_is_signed(const gp_module *module, uint32_t type)
{
    const gp_inst *scalar = scalar_of(module, type);
    return scalar->op == SpvOpTypeInt && gp_operand(scalar, 1) != 0;
}

bool gp_type_is_float(const gp_module *module, uint32_t type)
{
    return scalar_of(module, type)->op == SpvOpTypeFloat;
}

uint32_t gp_type_width(const gp_module *module, uint32_t type)
{
    const gp_inst *scalar = scalar_of(module, type);
    return scalar->op == SpvOpTypeInt || scalar->op == SpvOpTypeFloat ? gp_operand(scalar, 0) : 0;
}

gp_scalar_type gp_type_number(const gp_module *module, uint32_t type)
{
    const gp_inst *scalar = scalar_of(module, type);
    uint32_t width = gp_type_width(module, type);
    size_t size = width % 8 == 0 ? width / 8 : 0;
    if (scalar->op != SpvOpTypeFloat)
        return gp_scalar_integer(size, gp_type_is_signed(module, type));
    if (scalar->count == 1)
        return gp_scalar_float(size);
    uint32_t encoding = gp_operand(scalar, 1);
    gp_scalar_type number = encoding == SpvFPEncodingBFloat16KHR     ? GP_TYPE_BF16
                            : encoding == SpvFPEncodingFloat8E4M3EXT ? GP_TYPE_E4M3
                            : encoding == SpvFPEncodingFloat8E5M2EXT ? GP_TYPE_E5M2
                                                                     : GP_TYPE_UNKNOWN;
    return gp_scalar_size(number) == size ? number : GP_TYPE_UNKNOWN;
}

uint32_t gp_type_components(const gp_module *module, uint32_t type)
{
    const gp_inst *def = gp_def(module, type);
    return def->op == SpvOpTypeVector ? gp_operand(def, 1) : 1;
}

uint32_t gp_type_member(const gp_module *module, uint32_t type, uint32_t index)
{
    const gp_inst *def = gp_def(module, type);
    switch ((uint32_t)def->op) {
    case SpvOpTypeStruct:
        return gp_operand(def, index);
    case SpvOpTypeCooperativeMatrixKHR:
    case SpvOpTypeVectorIdEXT:
    case SpvOpTypeVector:
    case SpvOpTypeMatrix:
    case SpvOpTypeArray:
    case SpvOpTypeRuntimeArray:
        return gp_operand(def, 0);
    default:
        return 0;
    }
}

uint32_t gp_type_indexed(const gp_module *module, uint32_t type, uint32_t index)
{
    return gp_type_member(module, type, (uint32_t)gp_literal_bits(module, gp_def(module, index)));
}

uint32_t gp_chain_type_at(const gp_module *module, const gp_inst *chain, uint32_t at)
{
    uint32_t type = gp_type_pointee(module, gp_type_of(module, gp_operand(chain, 0)));
    for (uint32_t i = chain->op == SpvOpPtrAccessChain ? 2 : 1; i < at; i++)
        type = gp_type_indexed(module, type, chain->operands[i]);
    return type;
}

uint64_t gp_type_length(const gp_module *module, uint32_t type)
{
    const gp_inst *def = gp_def(module, type);
    uint64_t length = 0;
    switch (def->op) {
    case SpvOpTypeStruct:
        return def->count;
    case SpvOpTypeVector:
    case SpvOpTypeMatrix:
        return gp_operand(def, 1);
    case SpvOpTypeArray:
        return gp_constant_bits(module, gp_operand(def, 1), 0, &length) ? length : 0;
    default:
        return 0;
    }
}

uint32_t gp_type_pointee(const gp_module *module, uint32_t type)
{
    const gp_inst *def = gp_def(module, type);
    return def->op == SpvOpTypePointer ? gp_operand(def, 1) : 0;
}

SpvStorageClass gp_type_storage(const gp_module *module, uint32_t type)
{
    const gp_inst *def = gp_def(module, type);
    return def->op == SpvOpTypePointer ? (SpvStorageClass)gp_operand(def, 0) : SpvStorageClassMax;
}
