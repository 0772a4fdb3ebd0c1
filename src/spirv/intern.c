/* The builder's types and constants, each declared once. */
#include <string.h>

#include "base/bits.h"
#include "spirv/builder.h"
#include "spirv/constants.h"
#include "spirv/decorations.h"
#include "spirv/index.h"
#include "spirv/types.h"

/* Longer declarations share a key if they start alike; `matches` tells them apart. */
enum {
    KEY_OPERANDS = 16,
    MAX_COMPONENTS = 16
};

typedef struct {
    uint32_t words[2 + KEY_OPERANDS];
    size_t size;
} intern_key;

static intern_key key_of(SpvOp op, uint32_t type, const uint32_t *operands, uint32_t count)
{
    intern_key key = {.words = {op, type}};
    uint32_t length = count < KEY_OPERANDS ? count : KEY_OPERANDS;
    for (uint32_t i = 0; i < length; i++)
        key.words[2 + i] = operands[i];
    key.size = (2 + length) * sizeof(uint32_t);
    return key;
}

static void remember(gp_module *module, gp_inst *inst)
{
    intern_key key = key_of(inst->op, inst->type, inst->operands, inst->count);
    uint64_t *id = gp_map_insert(&module->index->interned, key.words, key.size, NULL);
    if (id)
        *id = inst->id;
    else
        gp_module_fail_memory(module);
}

/* Types other than these must be unique, decorated or not. */
static bool can_share(const gp_module *module, const gp_inst *inst)
{
    bool may_repeat = !gp_op_is_type(inst->op) || inst->op == SpvOpTypeStruct ||
                      inst->op == SpvOpTypeArray || inst->op == SpvOpTypeRuntimeArray ||
                      inst->op == SpvOpTypePointer;
    return !may_repeat || !gp_is_decorated(module, inst->id);
}

void gp_module_offer_for_interning(gp_module *module, gp_inst *inst)
{
    bool is_candidate = gp_op_has(inst->op, GP_TRAIT_TYPE | GP_TRAIT_CONSTANT) &&
                        !gp_op_has(inst->op, GP_TRAIT_SPECIALIZABLE);
    if (module->index->interned.arena && is_candidate && can_share(module, inst))
        remember(module, inst);
}

/* Backwards, so that the earliest of equal declarations is the one that stays. */
static void index_declarations(gp_module *module)
{
    module->index->interned = (gp_map){.arena = module->arena};
    gp_inst *code = gp_section_first(module, GP_SECTION_FUNCTIONS);
    for (gp_inst *inst = code ? code->prev : module->last; inst; inst = inst->prev)
        gp_module_offer_for_interning(module, inst);
}

static bool matches(const gp_inst *inst, SpvOp op, const uint32_t *operands, uint32_t count)
{
    return !inst->removed && inst->op == op && inst->count == count &&
           (count == 0 || memcmp(inst->operands, operands, count * sizeof *operands) == 0);
}

uint32_t gp_intern(gp_module *module, SpvOp op, uint32_t type, const uint32_t *operands,
                   uint32_t count)
{
    if (!module->index->interned.arena)
        index_declarations(module);
    intern_key key = key_of(op, type, operands, count);
    const uint64_t *id = gp_map_find(&module->index->interned, key.words, key.size);
    const gp_inst *known = gp_def(module, id ? (uint32_t)*id : 0);
    if (matches(known, op, operands, count) && can_share(module, known))
        return known->id;
    return gp_declare(module, op, type, operands, count);
}

uint32_t gp_type_void(gp_module *module)
{
    return gp_intern(module, SpvOpTypeVoid, 0, NULL, 0);
}

uint32_t gp_type_bool(gp_module *module)
{
    return gp_intern(module, SpvOpTypeBool, 0, NULL, 0);
}

uint32_t gp_type_int(gp_module *module, uint32_t width, bool is_signed)
{
    return GP_INTERN(module, SpvOpTypeInt, 0, width, is_signed);
}

uint32_t gp_type_float(gp_module *module, uint32_t width)
{
    return GP_INTERN(module, SpvOpTypeFloat, 0, width);
}

uint32_t gp_type_vector(gp_module *module, uint32_t scalar, uint32_t count)
{
    return count == 1 ? scalar : GP_INTERN(module, SpvOpTypeVector, 0, scalar, count);
}

uint32_t gp_type_matrix(gp_module *module, uint32_t column, uint32_t count)
{
    return GP_INTERN(module, SpvOpTypeMatrix, 0, column, count);
}

uint32_t gp_type_array(gp_module *module, uint32_t element, uint32_t length)
{
    uint32_t length_id = gp_const_u32(module, length);
    return GP_INTERN(module, SpvOpTypeArray, 0, element, length_id);
}

uint32_t gp_type_pointer(gp_module *module, SpvStorageClass storage, uint32_t pointee)
{
    return GP_INTERN(module, SpvOpTypePointer, 0, storage, pointee);
}

static uint32_t splat(gp_module *module, uint32_t type, uint32_t scalar)
{
    uint32_t count = gp_type_components(module, type);
    if (count == 1 || count > MAX_COMPONENTS)
        return scalar;
    uint32_t components[MAX_COMPONENTS];
    for (uint32_t i = 0; i < count; i++)
        components[i] = scalar;
    return gp_intern(module, SpvOpConstantComposite, type, components, count);
}

uint32_t gp_const_bool(gp_module *module, uint32_t type, bool value)
{
    SpvOp op = value ? SpvOpConstantTrue : SpvOpConstantFalse;
    return splat(module, type, gp_intern(module, op, gp_type_scalar(module, type), NULL, 0));
}

uint32_t gp_const_int(gp_module *module, uint32_t type, uint64_t bits)
{
    /* A narrow literal fills its word with zeros or, if its type is signed, with its sign. */
    uint32_t width = gp_type_width(module, type);
    bits = gp_type_is_signed(module, type) ? (uint64_t)gp_bits_signed(bits, width)
                                           : gp_bits_truncate(bits, width);
    const uint32_t words[] = {(uint32_t)bits, (uint32_t)(bits >> 32)};
    uint32_t scalar = gp_type_scalar(module, type);
    return splat(module, type, gp_intern(module, SpvOpConstant, scalar, words, width > 32 ? 2 : 1));
}

uint32_t gp_const_float(gp_module *module, uint32_t type, double value)
{
    return gp_const_int(module, type, gp_scalar_from_double(gp_type_number(module, type), value));
}

uint32_t gp_const_u32(gp_module *module, uint32_t value)
{
    return gp_const_int(module, gp_type_int(module, 32, false), value);
}

uint32_t gp_const_null(gp_module *module, uint32_t type)
{
    return gp_intern(module, SpvOpConstantNull, type, NULL, 0);
}
