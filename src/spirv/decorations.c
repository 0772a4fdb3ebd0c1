#include "spirv/decorations.h"

#include "spirv/index.h"

/* A chain under this member's key holds every member decoration of the type. */
#define ANY_MEMBER UINT32_MAX

static const gp_note *id_notes(const gp_module *module, uint32_t id)
{
    return id < module->bound ? module->index->ids[id].notes : NULL;
}

static const gp_note *member_notes(const gp_module *module, uint32_t type, uint32_t member)
{
    const uint32_t key[] = {type, member};
    const uint64_t *found = gp_map_find(&module->index->member_notes, key, sizeof key);
    return found ? (const gp_note *)(uintptr_t)*found : NULL;
}

static gp_note *new_note(gp_module *module, const gp_inst *inst, const gp_note *next)
{
    gp_note *note = gp_module_alloc(module, 1, sizeof *note);
    if (note)
        *note = (gp_note){.next = next, .inst = inst};
    return note;
}

static void add_id_note(gp_module *module, const gp_inst *inst, uint32_t id)
{
    if (id < module->bound)
        module->index->ids[id].notes = new_note(module, inst, id_notes(module, id));
}

static void add_member_note(gp_module *module, const gp_inst *inst, uint32_t type, uint32_t member)
{
    const uint32_t key[] = {type, member};
    uint64_t *chain = gp_map_insert(&module->index->member_notes, key, sizeof key, NULL);
    if (chain)
        *chain = (uintptr_t)new_note(module, inst, (const gp_note *)(uintptr_t)*chain);
    else
        gp_module_fail_memory(module);
}

static void add_member_decoration(gp_module *module, const gp_inst *inst, uint32_t at)
{
    add_member_note(module, inst, gp_operand(inst, at), gp_operand(inst, at + 1));
    add_member_note(module, inst, gp_operand(inst, at), ANY_MEMBER);
}

void gp_module_add_notes(gp_module *module, const gp_inst *inst)
{
    switch (inst->op) {
    case SpvOpName:
    case SpvOpDecorate:
    case SpvOpDecorateId:
    case SpvOpDecorateString:
        add_id_note(module, inst, gp_operand(inst, 0));
        break;
    case SpvOpMemberName:
        add_member_note(module, inst, gp_operand(inst, 0), gp_operand(inst, 1));
        break;
    case SpvOpMemberDecorate:
    case SpvOpMemberDecorateString:
        add_member_decoration(module, inst, 0);
        break;
    case SpvOpGroupDecorate:
        for (uint32_t i = 1; i < inst->count; i++)
            add_id_note(module, inst, inst->operands[i]);
        break;
    case SpvOpGroupMemberDecorate:
        for (uint32_t i = 1; i < inst->count; i += 2)
            add_member_decoration(module, inst, i);
        break;
    default:
        break;
    }
}

static bool is_name(const gp_inst *inst)
{
    return inst->op == SpvOpName || inst->op == SpvOpMemberName;
}

static bool applies_group(const gp_inst *inst)
{
    return inst->op == SpvOpGroupDecorate || inst->op == SpvOpGroupMemberDecorate;
}

static bool find_direct(const gp_note *notes, SpvDecoration decoration, uint32_t *value)
{
    for (; notes; notes = notes->next) {
        const gp_inst *inst = notes->inst;
        if (inst->removed || is_name(inst) || applies_group(inst))
            continue;
        bool on_member = inst->op == SpvOpMemberDecorate || inst->op == SpvOpMemberDecorateString;
        uint32_t at = on_member ? 2 : 1;
        if (at < inst->count && inst->operands[at] == (uint32_t)decoration) {
            if (value)
                *value = gp_operand(inst, at + 1);
            return true;
        }
    }
    return false;
}

static bool find(const gp_module *module, const gp_note *notes, SpvDecoration decoration,
                 uint32_t *value)
{
    if (find_direct(notes, decoration, value))
        return true;
    for (; notes; notes = notes->next) {
        const gp_inst *inst = notes->inst;
        if (!inst->removed && applies_group(inst) &&
            find_direct(id_notes(module, gp_operand(inst, 0)), decoration, value))
            return true;
    }
    return false;
}

bool gp_decoration(const gp_module *module, uint32_t id, SpvDecoration decoration, uint32_t *value)
{
    return find(module, id_notes(module, id), decoration, value);
}

bool gp_member_decoration(const gp_module *module, uint32_t type, uint32_t member,
                          SpvDecoration decoration, uint32_t *value)
{
    return find(module, member_notes(module, type, member), decoration, value);
}

bool gp_variable_decoration(const gp_module *module, uint32_t variable, uint32_t block,
                            SpvDecoration decoration)
{
    const gp_inst *type = gp_def(module, block);
    bool on_all = type->op == SpvOpTypeStruct && type->count > 0;
    for (uint32_t i = 0; on_all && i < type->count; i++)
        on_all = gp_member_decoration(module, block, i, decoration, NULL);
    return on_all || gp_decoration(module, variable, decoration, NULL);
}

static bool has_decoration(const gp_note *notes)
{
    while (notes && (notes->inst->removed || is_name(notes->inst)))
        notes = notes->next;
    return notes != NULL;
}

bool gp_is_decorated(const gp_module *module, uint32_t id)
{
    return has_decoration(id_notes(module, id)) ||
           (gp_def(module, id)->op == SpvOpTypeStruct &&
            has_decoration(member_notes(module, id, ANY_MEMBER)));
}

static const char *find_name(const gp_note *notes, uint32_t string_at)
{
    for (; notes; notes = notes->next) {
        if (notes->inst->removed || !is_name(notes->inst))
            continue;
        const char *name = gp_operand_string(notes->inst, string_at);
        if (*name)
            return name;
    }
    return NULL;
}

const char *gp_name(const gp_module *module, uint32_t id)
{
    return find_name(id_notes(module, id), 1);
}

const char *gp_member_name(const gp_module *module, uint32_t type, uint32_t member)
{
    return find_name(member_notes(module, type, member), 2);
}

uint32_t gp_find_built_in(const gp_module *module, SpvBuiltIn built_in)
{
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_GLOBALS) {
        uint32_t value;
        if (inst->id && gp_decoration(module, inst->id, SpvDecorationBuiltIn, &value) &&
            value == (uint32_t)built_in)
            return inst->id;
    }
    return 0;
}
