#include "spirv/prune.h"

#include "spirv/decorations.h"

typedef struct {
    const gp_module *module;
    bool *used;
    uint32_t *pending; /* used ids whose own operands are still to be marked */
    uint32_t pending_count;
} marker;

static void mark(marker *m, uint32_t id)
{
    if (id == 0 || id >= m->module->bound || m->used[id])
        return;
    m->used[id] = true;
    if (gp_def(m->module, id)->section != GP_SECTION_FUNCTIONS ||
        gp_def(m->module, id)->op == SpvOpFunction)
        m->pending[m->pending_count++] = id;
}

static void mark_operands(marker *m, const gp_inst *inst)
{
    mark(m, inst->id);
    mark(m, inst->type);
    for (uint32_t i = 0; i < inst->count; i++) {
        if (inst->is_id[i])
            mark(m, inst->operands[i]);
    }
}

static void mark_function(marker *m, const gp_inst *function)
{
    mark_operands(m, function);
    GP_EACH_UNTIL (inst, function->next, SpvOpFunctionEnd) {
        if (inst->op == SpvOpFunction)
            break;
        if (!gp_inst_is_debug(m->module, inst))
            mark_operands(m, inst);
    }
}

static void mark_pending(marker *m)
{
    while (m->pending_count > 0) {
        const gp_inst *def = gp_def(m->module, m->pending[--m->pending_count]);
        if (def->op == SpvOpFunction)
            mark_function(m, def);
        else
            mark_operands(m, def);
    }
}

static void mark_entry_points(marker *m)
{
    GP_EACH_IN_SECTION (inst, m->module, GP_SECTION_ENTRY_POINTS)
        mark(m, gp_operand(inst, 1));
    GP_EACH_IN_SECTION (inst, m->module, GP_SECTION_EXECUTION_MODES)
        mark_operands(m, inst);
    mark(m, gp_find_built_in(m->module, SpvBuiltInWorkgroupSize));
    mark_pending(m);
    GP_EACH_IN_SECTION (inst, m->module, GP_SECTION_ANNOTATIONS) {
        uint32_t target = gp_operand(inst, 0);
        if (inst->op == SpvOpDecorateId && target < m->module->bound && m->used[target])
            mark_operands(m, inst);
    }
}

bool *gp_module_find_used(gp_module *module, uint32_t entry)
{
    marker m = {.module = module};
    m.used = gp_module_alloc(module, module->bound, sizeof *m.used);
    m.pending = gp_module_alloc(module, module->bound, sizeof *m.pending);
    if (!m.used || !m.pending)
        return NULL;
    if (entry)
        mark(&m, entry);
    else
        mark_entry_points(&m);
    mark_pending(&m);
    return m.used;
}

/* Backwards, since an OpExtInst is known by an import that comes earlier. */
static bool remove_debug(gp_module *module, bool keep_names_and_lines)
{
    bool changed = false;
    for (gp_inst *inst = module->last; inst; inst = inst->prev) {
        bool is_non_semantic = inst->type || inst->section < GP_SECTION_SOURCE;
        if (gp_inst_is_debug(module, inst) && (is_non_semantic || !keep_names_and_lines)) {
            gp_inst_remove(module, inst);
            changed = true;
        }
    }
    return changed;
}

void gp_module_strip_debug(gp_module *module)
{
    remove_debug(module, false);
}

static bool is_defined(const gp_module *module, uint32_t id)
{
    return gp_def(module, id)->id != 0;
}

/*
 * From operand `first` on, `inst` is a list of items that are `width` words long and start with an
 * id. Drops those whose id is not defined.
 */
static void compact_list(gp_module *module, gp_inst *inst, uint32_t first, uint32_t width)
{
    uint32_t kept = first;
    for (uint32_t at = first; at + width <= inst->count; at += width) {
        if (!is_defined(module, inst->operands[at]))
            continue;
        for (uint32_t i = 0; i < width; i++)
            inst->operands[kept++] = inst->operands[at + i];
    }
    if (kept < inst->count)
        inst->count = kept;
}

static void remove_if_dangling(gp_module *module, gp_inst *inst)
{
    if (inst->op == SpvOpEntryPoint) {
        compact_list(module, inst, 2 + gp_string_words(gp_operand_string(inst, 2)), 1);
    } else if (inst->op == SpvOpGroupDecorate || inst->op == SpvOpGroupMemberDecorate) {
        compact_list(module, inst, 1, inst->op == SpvOpGroupDecorate ? 1 : 2);
        if (inst->count <= 1)
            gp_inst_remove(module, inst);
    } else if (inst->section == GP_SECTION_NAMES || inst->section == GP_SECTION_ANNOTATIONS ||
               inst->op == SpvOpTypeForwardPointer) {
        if (inst->op != SpvOpDecorationGroup && !is_defined(module, gp_operand(inst, 0)))
            gp_inst_remove(module, inst);
    }
}

void gp_module_remove_dangling(gp_module *module)
{
    GP_EACH_UNTIL (inst, module->first, SpvOpFunction)
        remove_if_dangling(module, inst);
}

bool gp_module_remove_unused(gp_module *module)
{
    bool changed = remove_debug(module, true);
    const bool *used = gp_module_find_used(module, 0);
    if (!used)
        return changed;
    bool in_unused_function = false;
    GP_EACH_INST (inst, module) {
        if (inst->op == SpvOpFunction)
            in_unused_function = !used[inst->id];
        bool is_declaration =
            inst->section == GP_SECTION_GLOBALS || inst->section == GP_SECTION_IMPORTS;
        if (in_unused_function || (is_declaration && inst->id && !used[inst->id])) {
            gp_inst_remove(module, inst);
            changed = true;
        }
    }
    gp_module_remove_dangling(module);
    return changed;
}
