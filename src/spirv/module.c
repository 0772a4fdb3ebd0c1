#include "spirv/module.h"

#include <string.h>

#include "base/text.h"
#include "spirv/index.h"

gp_module *gp_module_create(gp_arena *arena, uint32_t version)
{
    gp_module *module = GP_NEW(arena, gp_module);
    struct gp_module_index *index = GP_NEW(arena, struct gp_module_index);
    if (!module || !index)
        return NULL;
    *module = (gp_module){.arena = arena, .version = version, .index = index};
    index->nothing = (gp_inst){.op = SpvOpNop, .position = GP_POSITION_NONE, .removed = true};
    index->member_notes = (gp_map){.arena = arena};
    return gp_module_raise_bound(module, 1) ? module : NULL;
}

void gp_module_set_failure(gp_module *module, gp_edit_failure failure)
{
    if (module->index->failure == GP_EDIT_OK)
        module->index->failure = failure;
}

void gp_module_fail_memory(gp_module *module)
{
    gp_module_set_failure(module, GP_EDIT_NO_MEMORY);
}

bool gp_module_failed(const gp_module *module)
{
    return module->index->failure != GP_EDIT_OK;
}

void *gp_module_alloc(gp_module *module, size_t count, size_t size)
{
    void *memory = gp_arena_alloc(module->arena, count, size);
    if (!memory)
        gp_module_set_failure(module, GP_EDIT_NO_MEMORY);
    return memory;
}

bool gp_module_raise_bound(gp_module *module, uint32_t bound)
{
    struct gp_module_index *index = module->index;
    if (bound > GP_SPIRV_MAX_ID_BOUND) {
        gp_module_set_failure(module, GP_EDIT_NO_IDS);
        return false;
    }
    if (bound > index->capacity) {
        uint32_t capacity = bound > 2 * index->capacity ? bound : 2 * index->capacity;
        gp_id_entry *ids = gp_module_alloc(module, capacity, sizeof *ids);
        if (!ids)
            return false;
        if (index->ids)
            memcpy(ids, index->ids, index->capacity * sizeof *ids);
        index->ids = ids;
        index->capacity = capacity;
    }
    module->bound = bound;
    return true;
}

gp_inst *gp_def(const gp_module *module, uint32_t id)
{
    gp_inst *def = id < module->bound ? module->index->ids[id].def : NULL;
    return def ? def : &module->index->nothing;
}

const char *gp_operand_string(const gp_inst *inst, uint32_t index)
{
    if (index >= inst->count)
        return "";
    /* The specification packs strings little-endian, as every supported host does. */
    const char *string = (const char *)&inst->operands[index];
    return memchr(string, '\0', (inst->count - index) * sizeof(uint32_t)) ? string : "";
}

uint32_t gp_string_words(const char *string)
{
    return (uint32_t)(strlen(string) / sizeof(uint32_t) + 1);
}

gp_inst *gp_section_first(const gp_module *module, gp_section section)
{
    return module->index->section_first[section];
}

/* The first instruction of any later section, or NULL. */
static gp_inst *after_section(const gp_module *module, gp_section section)
{
    for (unsigned later = section + 1; later < GP_SECTION_COUNT; later++) {
        if (module->index->section_first[later])
            return module->index->section_first[later];
    }
    return NULL;
}

static void link_inst(gp_module *module, gp_inst *inst, gp_inst *before)
{
    if (before)
        inst->section = before->section;
    else
        before = after_section(module, inst->section);
    inst->next = before;
    inst->prev = before ? before->prev : module->last;
    *(inst->prev ? &inst->prev->next : &module->first) = inst;
    *(inst->next ? &inst->next->prev : &module->last) = inst;
    if (!inst->prev || inst->prev->section != inst->section)
        module->index->section_first[inst->section] = inst;
}

/* Leaves the instruction's own links, so that a loop can go on from it. */
static void unlink_inst(gp_module *module, gp_inst *inst)
{
    gp_inst **first = &module->index->section_first[inst->section];
    if (*first == inst)
        *first = inst->next && inst->next->section == inst->section ? inst->next : NULL;
    *(inst->prev ? &inst->prev->next : &module->first) = inst->next;
    *(inst->next ? &inst->next->prev : &module->last) = inst->prev;
}

void gp_module_insert(gp_module *module, gp_inst *inst, gp_inst *before)
{
    link_inst(module, inst, before);
    if (inst->id)
        module->index->ids[inst->id].def = inst;
    if (inst->section == GP_SECTION_NAMES || inst->section == GP_SECTION_ANNOTATIONS)
        gp_module_add_notes(module, inst);
}

void gp_inst_remove(gp_module *module, gp_inst *inst)
{
    if (inst->removed)
        return;
    unlink_inst(module, inst);
    inst->removed = true;
    if (gp_def(module, inst->id) == inst)
        module->index->ids[inst->id].def = NULL;
}

void gp_inst_move(gp_module *module, gp_inst *inst, gp_inst *before)
{
    if (inst->removed || inst == before || (before && before->removed))
        return;
    unlink_inst(module, inst);
    link_inst(module, inst, before);
}

static void replace_id(uint32_t *id, const uint32_t *replacements, uint32_t count)
{
    if (*id < count && replacements[*id])
        *id = replacements[*id];
}

void gp_module_replace_uses(gp_module *module, const uint32_t *replacements, uint32_t count)
{
    for (gp_inst *inst = after_section(module, GP_SECTION_ANNOTATIONS); inst; inst = inst->next) {
        if (inst->type)
            replace_id(&inst->type, replacements, count);
        for (uint32_t i = 0; i < inst->count; i++) {
            if (inst->is_id[i])
                replace_id(&inst->operands[i], replacements, count);
        }
    }
    module->index->interned = (gp_map){0}; /* its keys may hold replaced ids */
}

bool gp_declares(const gp_module *module, SpvOp op, uint32_t operand)
{
    gp_section section = gp_op_section(op);
    GP_EACH_IN_SECTION (inst, module, section) {
        if (inst->op == op && gp_operand(inst, 0) == operand)
            return true;
    }
    return false;
}

bool gp_module_has_capability(const gp_module *module, SpvCapability capability)
{
    return gp_declares(module, SpvOpCapability, capability);
}

bool gp_module_has_extension(const gp_module *module, const char *name)
{
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_EXTENSIONS) {
        if (strcmp(gp_operand_string(inst, 0), name) == 0)
            return true;
    }
    return false;
}

static const char *instruction_set(const gp_module *module, const gp_inst *inst)
{
    return gp_operand_string(gp_def(module, gp_operand(inst, 0)), 0);
}

uint32_t gp_inst_glsl(const gp_module *module, const gp_inst *inst)
{
    if (inst->op != SpvOpExtInst || strcmp(instruction_set(module, inst), "GLSL.std.450") != 0)
        return 0;
    return gp_operand(inst, 1);
}

bool gp_inst_is_debug_info(const gp_module *module, const gp_inst *inst, uint32_t number)
{
    return inst->op == SpvOpExtInst && gp_operand(inst, 1) == number &&
           gp_text_starts_with(instruction_set(module, inst), "NonSemantic.Shader.DebugInfo.");
}

static bool is_debug_set(const char *name)
{
    return gp_text_starts_with(name, "NonSemantic.") || strcmp(name, "OpenCL.DebugInfo.100") == 0 ||
           strcmp(name, "DebugInfo") == 0;
}

bool gp_inst_is_debug(const gp_module *module, const gp_inst *inst)
{
    /* Newer than Debian's headers, and allowed only for NonSemantic sets. */
    enum {
        EXT_INST_WITH_FORWARD_REFS = 4433
    };
    if ((uint32_t)inst->op == EXT_INST_WITH_FORWARD_REFS)
        return true;
    switch (inst->op) {
    case SpvOpLine:
    case SpvOpNoLine:
        return true;
    case SpvOpExtension:
        return strcmp(gp_operand_string(inst, 0), "SPV_KHR_non_semantic_info") == 0 ||
               strcmp(gp_operand_string(inst, 0), "SPV_KHR_relaxed_extended_instruction") == 0;
    case SpvOpExtInstImport:
        return is_debug_set(gp_operand_string(inst, 0));
    case SpvOpExtInst:
        return is_debug_set(instruction_set(module, inst));
    default:
        return inst->section >= GP_SECTION_SOURCE && inst->section <= GP_SECTION_PROCESSES;
    }
}

gp_inst *gp_enclosing(gp_inst *inst, SpvOp op)
{
    while (inst->prev && inst->op != op)
        inst = inst->prev;
    return inst;
}

gp_inst *gp_terminator_after(gp_inst *inst)
{
    while (inst->next && !gp_op_is_terminator(inst->op))
        inst = inst->next;
    return inst;
}

gp_inst *gp_pointer_root(const gp_module *module, uint32_t pointer)
{
    gp_inst *inst = gp_def(module, pointer);
    while (gp_inst_is_chain(inst))
        inst = gp_def(module, gp_operand(inst, 0));
    return inst;
}

bool gp_module_check(const gp_module *module, gp_error *error)
{
    switch (module->index->failure) {
    case GP_EDIT_OK:
        return true;
    case GP_EDIT_NO_IDS:
        return gp_fail(error, GP_ERROR_LIMIT, "the rewritten module would need more than %d ids",
                       GP_SPIRV_MAX_ID_BOUND);
    case GP_EDIT_TOO_LONG:
        return gp_fail(error, GP_ERROR_LIMIT, "an instruction would need more than 65535 words");
    default:
        return gp_fail_memory(error);
    }
}

static uint32_t word_count(const gp_inst *inst)
{
    return 1u + (inst->type != 0) + (inst->id != 0) + inst->count;
}

static uint32_t *write_inst(const gp_inst *inst, uint32_t *to)
{
    *to++ = word_count(inst) << SpvWordCountShift | (uint32_t)inst->op;
    if (inst->type)
        *to++ = inst->type;
    if (inst->id)
        *to++ = inst->id;
    for (uint32_t i = 0; i < inst->count; i++)
        *to++ = inst->operands[i];
    return to;
}

bool gp_module_write(const gp_module *module, gp_arena *arena, gp_spirv *out, gp_error *error)
{
    if (!gp_module_check(module, error))
        return false;
    size_t count = GP_SPIRV_HEADER_WORDS;
    for (const gp_inst *inst = module->first; inst; inst = inst->next)
        count += word_count(inst);
    if (count > GP_SPIRV_MAX_BYTES / sizeof(uint32_t))
        return gp_fail(error, GP_ERROR_LIMIT, "the rewritten module would be larger than %d MiB",
                       GP_SPIRV_MAX_BYTES >> 20);
    uint32_t *words = GP_NEW_ARRAY(arena, uint32_t, count);
    if (!words)
        return gp_fail_memory(error);

    words[0] = SpvMagicNumber;
    words[1] = module->version;
    words[2] = module->generator;
    words[3] = module->bound;
    uint32_t *to = words + GP_SPIRV_HEADER_WORDS;
    for (const gp_inst *inst = module->first; inst; inst = inst->next)
        to = write_inst(inst, to);
    *out = (gp_spirv){words, count};
    return true;
}
