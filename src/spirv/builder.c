#include "spirv/builder.h"

#include <string.h>

#include "spirv/cfg.h"
#include "spirv/decorations.h"
#include "spirv/index.h"
#include "spirv/types.h"

/* An instruction's length is 16 bits, and the opcode, type and id take three words. */
enum {
    MAX_OPERANDS = UINT16_MAX - 3,
    MAX_GLSL_ARGUMENTS = 3
};

uint32_t gp_new_id(gp_module *module)
{
    uint32_t id = module->bound ? module->bound : 1;
    return gp_module_raise_bound(module, id + 1) ? id : 0;
}

gp_builder gp_builder_at_end(gp_module *module)
{
    return (gp_builder){module, NULL};
}

gp_builder gp_builder_before(gp_module *module, gp_inst *inst)
{
    return (gp_builder){module, inst};
}

gp_builder gp_builder_after(gp_module *module, gp_inst *inst)
{
    return (gp_builder){module, gp_inst_next(inst)};
}

static bool set_operands(gp_module *module, gp_inst *inst, SpvOp op, const uint32_t *operands,
                         uint32_t count)
{
    if (count > MAX_OPERANDS)
        gp_module_set_failure(module, GP_EDIT_TOO_LONG);
    uint32_t *copy = gp_module_alloc(module, count, sizeof(uint32_t) + sizeof(bool));
    if (gp_module_failed(module))
        return false;
    for (uint32_t i = 0; i < count; i++)
        copy[i] = operands[i];
    bool *is_id = (bool *)(copy + count);
    inst->op = op;
    inst->operands = copy;
    inst->count = count;
    inst->is_id = is_id;
    gp_classify_operands(module, inst, is_id);
    return true;
}

void gp_inst_rewrite(gp_module *module, gp_inst *inst, SpvOp op, const uint32_t *operands,
                     uint32_t count)
{
    if (!inst->removed)
        set_operands(module, inst, op, operands, count);
}

void gp_inst_append(gp_module *module, gp_inst *inst, const uint32_t *operands, uint32_t count)
{
    uint32_t *all = gp_module_alloc(module, inst->count + count, sizeof *all);
    if (!all)
        return;
    for (uint32_t i = 0; i < inst->count + count; i++)
        all[i] = i < inst->count ? inst->operands[i] : operands[i - inst->count];
    gp_inst_rewrite(module, inst, inst->op, all, inst->count + count);
}

/* `head` gives the opcode, the type, the id, and the section in case `before` is NULL. */
static gp_inst *insert(gp_module *module, gp_inst head, gp_inst *before, const uint32_t *operands,
                       uint32_t count)
{
    gp_inst *inst = gp_module_alloc(module, 1, sizeof *inst);
    if (!inst || !set_operands(module, &head, head.op, operands, count))
        return &module->index->nothing;
    *inst = head;
    inst->position = GP_POSITION_NONE;
    gp_module_insert(module, inst, before);
    return inst;
}

gp_inst *gp_emit_as(gp_builder *b, SpvOp op, uint32_t type, uint32_t id, const uint32_t *operands,
                    uint32_t count)
{
    if (b->before && b->before->removed)
        b->before = gp_inst_next(b->before);
    gp_inst head = {.op = op, .type = type, .id = id, .section = GP_SECTION_FUNCTIONS};
    return insert(b->module, head, b->before, operands, count);
}

static uint32_t result_id_for(gp_module *module, SpvOp op)
{
    return gp_op_has(op, GP_TRAIT_HAS_ID) ? gp_new_id(module) : 0;
}

uint32_t gp_emit(gp_builder *b, SpvOp op, uint32_t type, const uint32_t *operands, uint32_t count)
{
    return gp_emit_as(b, op, type, result_id_for(b->module, op), operands, count)->id;
}

void gp_emit_label(gp_builder *b, uint32_t label)
{
    gp_emit_as(b, SpvOpLabel, 0, label, NULL, 0);
}

uint32_t gp_local_variable(gp_module *module, gp_inst *function, uint32_t type,
                           uint32_t initializer)
{
    gp_builder b = gp_builder_after(module, gp_function_entry(function));
    uint32_t pointer = gp_type_pointer(module, SpvStorageClassFunction, type);
    const uint32_t operands[] = {SpvStorageClassFunction, initializer};
    return gp_emit(&b, SpvOpVariable, pointer, operands, initializer ? 2 : 1);
}

uint32_t gp_declare(gp_module *module, SpvOp op, uint32_t type, const uint32_t *operands,
                    uint32_t count)
{
    gp_inst head = {.op = op, .type = type, .id = result_id_for(module, op)};
    head.section = (uint8_t)gp_op_section(op);
    gp_inst *inst = insert(module, head, NULL, operands, count);
    gp_module_offer_for_interning(module, inst);
    return inst->id;
}

/* Declares an instruction whose operands are `words` and then a string. */
static gp_inst *declare_with_string(gp_module *module, SpvOp op, const uint32_t *words,
                                    uint32_t count, const char *string)
{
    uint32_t total = count + gp_string_words(string);
    uint32_t *operands = gp_module_alloc(module, total, sizeof *operands);
    if (!operands)
        return &module->index->nothing;
    for (uint32_t i = 0; i < count; i++)
        operands[i] = words[i];
    memcpy(operands + count, string, strlen(string) + 1);
    gp_inst head = {.op = op, .id = result_id_for(module, op)};
    head.section = (uint8_t)gp_op_section(op);
    return insert(module, head, NULL, operands, total);
}

void gp_require_capability(gp_module *module, SpvCapability capability)
{
    if (!gp_module_has_capability(module, capability))
        GP_DECLARE(module, SpvOpCapability, 0, capability);
}

void gp_require_extension(gp_module *module, const char *name)
{
    if (!gp_module_has_extension(module, name))
        declare_with_string(module, SpvOpExtension, NULL, 0, name);
}

static uint32_t import_glsl(gp_module *module)
{
    static const char name[] = "GLSL.std.450";
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_IMPORTS) {
        if (strcmp(gp_operand_string(inst, 0), name) == 0)
            return inst->id;
    }
    return declare_with_string(module, SpvOpExtInstImport, NULL, 0, name)->id;
}

uint32_t gp_emit_glsl(gp_builder *b, enum GLSLstd450 instruction, uint32_t type,
                      const uint32_t *arguments, uint32_t count)
{
    if (count > MAX_GLSL_ARGUMENTS) {
        gp_module_set_failure(b->module, GP_EDIT_TOO_LONG);
        return 0;
    }
    uint32_t operands[2 + MAX_GLSL_ARGUMENTS] = {import_glsl(b->module), instruction};
    memcpy(operands + 2, arguments, count * sizeof *arguments);
    return gp_emit(b, SpvOpExtInst, type, operands, 2 + count);
}

gp_inst *gp_add_entry_point(gp_module *module, uint32_t function, const char *name)
{
    return declare_with_string(module, SpvOpEntryPoint,
                               GP_WORDS(SpvExecutionModelGLCompute, function), name);
}

void gp_add_to_interface(gp_module *module, gp_inst *entry_point, uint32_t variable)
{
    SpvStorageClass storage = gp_type_storage(module, gp_type_of(module, variable));
    if (module->version < GP_SPIRV_VERSION(1, 4) && storage != SpvStorageClassInput &&
        storage != SpvStorageClassOutput)
        return;
    for (uint32_t i = 0; i < entry_point->count; i++) {
        if (entry_point->is_id[i] && entry_point->operands[i] == variable)
            return;
    }
    gp_inst_append(module, entry_point, &variable, 1);
}

void gp_add_to_interfaces(gp_module *module, uint32_t function, uint32_t variable)
{
    GP_EACH_IN_SECTION (entry_point, module, GP_SECTION_ENTRY_POINTS) {
        if (gp_operand(entry_point, 1) == function)
            gp_add_to_interface(module, entry_point, variable);
    }
}

/* An entry point may list only one variable for a built-in. */
static uint32_t built_in_variable(gp_module *module, uint32_t function, SpvBuiltIn built_in)
{
    GP_EACH_IN_SECTION (entry_point, module, GP_SECTION_ENTRY_POINTS) {
        for (uint32_t i = 0; gp_operand(entry_point, 1) == function && i < entry_point->count;
             i++) {
            uint32_t listed;
            if (entry_point->is_id[i] &&
                gp_decoration(module, entry_point->operands[i], SpvDecorationBuiltIn, &listed) &&
                listed == built_in)
                return entry_point->operands[i];
        }
    }
    uint32_t variable =
        gp_global_variable(module, SpvStorageClassInput, gp_type_int(module, 32, false), 0);
    GP_DECORATE(module, variable, SpvDecorationBuiltIn, built_in);
    return variable;
}

uint32_t gp_emit_built_in_word(gp_builder *b, uint32_t function, SpvBuiltIn built_in)
{
    gp_module *module = b->module;
    uint32_t variable = built_in_variable(module, function, built_in);
    gp_add_to_interfaces(module, function, variable);
    uint32_t type = gp_type_pointee(module, gp_type_of(module, variable));
    uint32_t value = GP_EMIT(b, SpvOpLoad, type, variable);
    uint32_t word = gp_type_int(module, 32, false);
    return type == word ? value : GP_EMIT(b, SpvOpBitcast, word, value);
}

uint32_t gp_global_variable(gp_module *module, SpvStorageClass storage, uint32_t type,
                            uint32_t initializer)
{
    uint32_t pointer = gp_type_pointer(module, storage, type);
    const uint32_t operands[] = {storage, initializer};
    return gp_declare(module, SpvOpVariable, pointer, operands, initializer ? 2 : 1);
}

uint32_t gp_declare_array(gp_module *module, uint32_t element, uint32_t length, uint32_t stride)
{
    uint32_t array =
        length ? GP_DECLARE(module, SpvOpTypeArray, 0, element, gp_const_u32(module, length))
               : GP_DECLARE(module, SpvOpTypeRuntimeArray, 0, element);
    GP_DECORATE(module, array, SpvDecorationArrayStride, stride);
    return array;
}

uint32_t gp_declare_block(gp_module *module, uint32_t only_member)
{
    uint32_t block = GP_DECLARE(module, SpvOpTypeStruct, 0, only_member);
    GP_DECORATE(module, block, SpvDecorationBlock);
    GP_DECORATE_MEMBER(module, block, 0, SpvDecorationOffset, 0);
    return block;
}

uint32_t gp_bound_variable(gp_module *module, SpvStorageClass storage, uint32_t type,
                           uint32_t binding)
{
    uint32_t variable = gp_global_variable(module, storage, type, 0);
    GP_DECORATE(module, variable, SpvDecorationDescriptorSet, 0);
    GP_DECORATE(module, variable, SpvDecorationBinding, binding);
    return variable;
}

void gp_set_name(gp_module *module, uint32_t id, const char *name)
{
    declare_with_string(module, SpvOpName, GP_WORDS(id), name);
}
