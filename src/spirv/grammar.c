#include "spirv/grammar.h"

#include <stdlib.h>
#include <string.h>

#include "spirv/index.h"
#include "spirv/types.h"

/* A shape lists the operands that follow the result, or that an enumerant brings with it. */
enum {
    END,
    OPTIONAL, /* these two qualify the next */
    REPEATED,
    ID,
    ID_PAIR,
    ID_AND_LITERAL,
    LITERAL,
    NUMBER, /* as wide as the result */
    STRING,
    CASE,
    OPCODE,
    EXTENDED_INSTRUCTION,
    FIRST_ENUMERATION,
};

#define SHAPE(...) ((const uint8_t[]){__VA_ARGS__, END})

/* An instruction or an enumerant. Tables are sorted by value. */
typedef struct {
    uint32_t value;
    unsigned traits;
    const char *name;
    const uint8_t *shape;
} entry;

typedef struct {
    const entry *values;
    size_t count;
    bool is_mask;
} enumeration;

typedef struct {
    SpvOp op;
    SpvCapability capability;
} enabling_capability;

static const uint8_t no_operands[] = {END};

#include "spirv_grammar.inc"

static int compare_values(const void *key, const void *element)
{
    uint32_t wanted = *(const uint32_t *)key;
    uint32_t value = ((const entry *)element)->value;
    return (wanted > value) - (wanted < value);
}

static const entry *find(const entry *table, size_t count, uint32_t value)
{
    return bsearch(&value, table, count, sizeof *table, compare_values);
}

#define FIND(table, value) find(table, GP_COUNT(table), value)

static const entry *find_instruction(uint32_t op)
{
    size_t place = op < GP_COUNT(instruction_places) ? instruction_places[op] : 0;
    return place ? &instructions[place - 1] : NULL;
}

bool gp_op_has(SpvOp op, unsigned traits)
{
    const entry *instruction = find_instruction(op);
    return instruction && (instruction->traits & traits);
}

bool gp_op_is_atomic(SpvOp op)
{
    return gp_op_has(op, GP_TRAIT_ATOMIC);
}

bool gp_op_is_terminator(SpvOp op)
{
    return gp_op_has(op, GP_TRAIT_TERMINATOR);
}

bool gp_op_is_type(SpvOp op)
{
    return gp_op_has(op, GP_TRAIT_TYPE);
}

bool gp_op_is_constant(SpvOp op)
{
    return gp_op_has(op, GP_TRAIT_CONSTANT);
}

bool gp_op_is_enabled_by(SpvOp op, SpvCapability capability)
{
    for (size_t i = 0; i < GP_COUNT(enabling_capabilities); i++) {
        if (enabling_capabilities[i].op == op && enabling_capabilities[i].capability == capability)
            return true;
    }
    return false;
}

gp_section gp_op_section(SpvOp op)
{
    switch (op) {
    case SpvOpCapability:
        return GP_SECTION_CAPABILITIES;
    case SpvOpExtension:
        return GP_SECTION_EXTENSIONS;
    case SpvOpExtInstImport:
        return GP_SECTION_IMPORTS;
    case SpvOpMemoryModel:
    case SpvOpSamplerImageAddressingModeNV:
        return GP_SECTION_MEMORY_MODEL;
    case SpvOpEntryPoint:
        return GP_SECTION_ENTRY_POINTS;
    case SpvOpExecutionMode:
    case SpvOpExecutionModeId:
        return GP_SECTION_EXECUTION_MODES;
    case SpvOpString:
    case SpvOpSource:
    case SpvOpSourceContinued:
    case SpvOpSourceExtension:
        return GP_SECTION_SOURCE;
    case SpvOpName:
    case SpvOpMemberName:
        return GP_SECTION_NAMES;
    case SpvOpModuleProcessed:
        return GP_SECTION_PROCESSES;
    case SpvOpFunction:
        return GP_SECTION_FUNCTIONS;
    default:
        return gp_op_has(op, GP_TRAIT_ANNOTATION) ? GP_SECTION_ANNOTATIONS : GP_SECTION_GLOBALS;
    }
}

/* ---- Names ---- */

static const char *name_of(const entry *found)
{
    return found ? found->name : "unknown";
}

const char *gp_spirv_op_name(uint32_t op)
{
    return name_of(find_instruction(op));
}

const char *gp_spirv_storage_class_name(uint32_t storage)
{
    return name_of(FIND(StorageClass_values, storage));
}

const char *gp_spirv_built_in_name(uint32_t built_in)
{
    return name_of(FIND(BuiltIn_values, built_in));
}

const char *gp_spirv_execution_mode_name(uint32_t mode)
{
    return name_of(FIND(ExecutionMode_values, mode));
}

const char *gp_spirv_execution_model_name(uint32_t model)
{
    return name_of(FIND(ExecutionModel_values, model));
}

const char *gp_spirv_glsl_name(uint32_t instruction)
{
    return name_of(FIND(glsl_instructions, instruction));
}

/* ---- Operands ---- */

typedef struct {
    const gp_module *module;
    const gp_inst *inst;
    bool *is_id;
    uint32_t at;
    const char *fault;
} cursor;

static void take_shape(cursor *c, const uint8_t *shape);

static uint32_t take_word(cursor *c, bool is_id)
{
    if (c->fault)
        return 0;
    if (c->at == c->inst->count) {
        c->fault = "has too few operands";
        return 0;
    }
    uint32_t word = c->inst->operands[c->at];
    c->is_id[c->at++] = is_id;
    if (is_id && word == 0)
        c->fault = "uses the id 0";
    return word;
}

static void take_literal(cursor *c, uint32_t words)
{
    for (uint32_t i = 0; i < words; i++)
        take_word(c, false);
}

static void take_number(cursor *c, uint32_t type)
{
    take_literal(c, gp_type_width(c->module, type) > 32 ? 2 : 1);
}

static void take_string(cursor *c)
{
    uint32_t word;
    do
        word = take_word(c, false);
    while (word & 0xff && word & 0xff00 && word & 0xff0000 && word >> 24);
}

static void take_entry(cursor *c, const entry *found)
{
    if (found)
        take_shape(c, found->shape);
    else if (!c->fault)
        c->fault = "has an operand of unknown value";
}

/* The operands that a mask announces follow it in the order of its bits. */
static void take_enumerant(cursor *c, const enumeration *kind)
{
    uint32_t value = take_word(c, false);
    if (!kind->is_mask)
        take_entry(c, find(kind->values, kind->count, value));
    for (; kind->is_mask && value; value &= value - 1)
        take_entry(c, find(kind->values, kind->count, value & -value));
}

/* The other sets that Vulkan allows take only ids. */
static void take_extended_instruction(cursor *c)
{
    uint32_t number = take_word(c, false);
    const gp_inst *set = gp_def(c->module, gp_operand(c->inst, 0));
    if (strcmp(gp_operand_string(set, 0), "GLSL.std.450") == 0)
        take_entry(c, FIND(glsl_instructions, number));
    else
        while (!c->fault && c->at < c->inst->count)
            c->is_id[c->at++] = true;
}

static void take_operand(cursor *c, uint8_t kind)
{
    switch (kind) {
    case ID:
    case LITERAL:
        take_word(c, kind == ID);
        break;
    case ID_PAIR:
    case ID_AND_LITERAL:
        take_word(c, true);
        take_word(c, kind == ID_PAIR);
        break;
    case NUMBER:
        take_number(c, c->inst->type);
        break;
    case STRING:
        take_string(c);
        break;
    case CASE:
        take_number(c, gp_type_of(c->module, gp_operand(c->inst, 0)));
        take_word(c, true);
        break;
    case OPCODE: /* which must not nest */
        take_entry(c, c->at == 0 ? find_instruction(take_word(c, false)) : NULL);
        break;
    case EXTENDED_INSTRUCTION:
        take_extended_instruction(c);
        break;
    default:
        take_enumerant(c, &enumerations[kind - FIRST_ENUMERATION]);
    }
}

static void take_shape(cursor *c, const uint8_t *shape)
{
    for (; *shape != END && !c->fault; shape++) {
        if (*shape != OPTIONAL && *shape != REPEATED) {
            take_operand(c, *shape);
            continue;
        }
        uint32_t most = *shape++ == OPTIONAL ? 1 : UINT32_MAX;
        for (; most > 0 && c->at < c->inst->count && !c->fault; most--)
            take_operand(c, *shape);
    }
}

const char *gp_classify_operands(const gp_module *module, const gp_inst *inst, bool *is_id)
{
    cursor c = {module, inst, is_id};
    const entry *instruction = find_instruction(inst->op);
    if (instruction)
        take_shape(&c, instruction->shape);
    else
        c.fault = "has no known opcode";
    if (!c.fault && c.at < inst->count)
        c.fault = "has too many operands";
    while (c.at < inst->count)
        is_id[c.at++] = true;
    return c.fault;
}
