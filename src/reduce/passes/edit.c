/* One candidate in the making, and applying a pass to it. */

#include "reduce/passes/pass.h"
#include "spirv/prune.h"

static bool may_be_setting(SpvOp op, uint32_t operand)
{
    if (op == SpvOpLoad)
        return operand >= 1;
    if (op == SpvOpStore || op == SpvOpCopyMemory)
        return operand >= 2;
    if (gp_op_has(op, GP_TRAIT_IMAGE))
        return operand >= 2;
    return op == SpvOpSpecConstantOp || op == SpvOpControlBarrier || op == SpvOpMemoryBarrier ||
           gp_op_has(op, GP_TRAIT_ATOMIC | GP_TRAIT_SUBGROUP | GP_TRAIT_FROM_EXTENSION);
}

static gp_id_facts find_facts(const gp_uses *uses, const gp_inst *inst)
{
    gp_id_facts facts = {.type = inst->type};
    for (const gp_use *use = gp_uses_of(uses, inst->id).first; use; use = use->next) {
        facts.is_setting |= may_be_setting(use->inst->op, use->operand);
        facts.is_length |= use->inst->op == SpvOpTypeArray && use->operand == 1;
    }
    return facts;
}

bool gp_edit_begin(gp_arena *arena, gp_spirv spirv, const gp_survey *survey, gp_edit *edit,
                   gp_error *error)
{
    *edit = (gp_edit){.survey = survey};
    if (!gp_module_parse(arena, spirv, &edit->module, error))
        return false;
    edit->fact_count = edit->module->bound;
    edit->facts = GP_NEW_ARRAY(arena, gp_id_facts, edit->fact_count);
    if (!edit->facts)
        return gp_fail_memory(error);
    edit->uses = gp_find_uses(edit->module);
    GP_EACH_INST (inst, edit->module)
        edit->facts[inst->id] = find_facts(&edit->uses, inst);
    return gp_module_check(edit->module, error);
}

bool gp_edit_finish(gp_edit *edit, bool keep_dead_code, gp_spirv *out, gp_error *error)
{
    gp_edit_dissolve(edit);
    if (!gp_repair(edit, error))
        return false;
    if (!keep_dead_code)
        gp_remove_dead_code(edit->module);
    gp_module_remove_unused(edit->module);
    return gp_module_write(edit->module, edit->module->arena, out, error);
}

gp_id_facts gp_edit_facts(const gp_edit *edit, uint32_t id)
{
    return id < edit->fact_count ? edit->facts[id] : (gp_id_facts){0};
}

const gp_trace_entry *gp_edit_observed(const gp_edit *edit, uint32_t id)
{
    const gp_trace *trace = edit->survey->trace;
    return trace && id < trace->bound ? &trace->ids[id] : NULL;
}

bool gp_edit_has_constants(const gp_edit *edit, uint32_t type)
{
    const gp_inst *declaration = gp_def(edit->module, type);
    switch (declaration->op) {
    case SpvOpTypeBool:
    case SpvOpTypeInt:
    case SpvOpTypeFloat:
    case SpvOpTypeVector:
    case SpvOpTypeMatrix:
    case SpvOpTypeArray:
    case SpvOpTypeStruct:
        return true;
    default:
        return false;
    }
}

uint32_t gp_scalar_constant(gp_module *module, uint32_t type, uint64_t bits)
{
    if (gp_type_is_bool(module, type))
        return gp_const_bool(module, type, bits != 0);
    return gp_const_int(module, type, bits);
}

uint32_t gp_edit_zero(gp_edit *edit, uint32_t type)
{
    if (!gp_edit_has_constants(edit, type))
        return 0;
    /* A plain 0 is usually declared already. */
    SpvOp kind = gp_def(edit->module, type)->op;
    if (kind == SpvOpTypeBool || kind == SpvOpTypeInt || kind == SpvOpTypeFloat)
        return gp_scalar_constant(edit->module, type, 0);
    return gp_const_null(edit->module, type);
}

uint32_t gp_edit_stand_in(gp_edit *edit, uint32_t id)
{
    gp_module *module = edit->module;
    uint32_t type = id < edit->fact_count ? edit->facts[id].type : gp_type_of(module, id);
    const gp_trace_entry *seen = gp_edit_observed(edit, id);
    if (!seen || seen->component_count == 0 || !gp_edit_has_constants(edit, type))
        return gp_edit_zero(edit, type);
    uint32_t components[GP_TRACE_MAX_COMPONENTS];
    for (uint32_t i = 0; i < seen->component_count; i++)
        components[i] = gp_scalar_constant(module, gp_type_scalar(module, type), seen->bits[i]);
    if (seen->component_count == 1)
        return components[0];
    return gp_intern(module, SpvOpConstantComposite, type, components, seen->component_count);
}

/* The marker is an OpCopyObject that the parsed binary did not have. */
bool gp_edit_is_replaced(const gp_inst *inst)
{
    return inst->op == SpvOpCopyObject && inst->position == GP_POSITION_NONE;
}

uint32_t gp_edit_resolve(const gp_edit *edit, uint32_t id)
{
    while (gp_edit_is_replaced(gp_def(edit->module, id)))
        id = gp_def(edit->module, id)->operands[0];
    return id;
}

void gp_edit_replace(gp_edit *edit, gp_inst *inst, uint32_t id)
{
    id = gp_edit_resolve(edit, id);
    if (id == 0 || id == inst->id)
        return;
    GP_REWRITE(edit->module, inst, SpvOpCopyObject, id);
    inst->position = GP_POSITION_NONE;
}

void gp_edit_replace_constant(gp_edit *edit, gp_inst *constant, uint32_t id)
{
    GP_EACH_UNTIL (later, constant->next, SpvOpFunction) {
        if (later->id == id) {
            gp_inst_move(edit->module, later, constant);
            break;
        }
    }
    if (id < edit->fact_count) {
        edit->facts[id].is_setting |= gp_edit_facts(edit, constant->id).is_setting;
        edit->facts[id].is_length |= gp_edit_facts(edit, constant->id).is_length;
    }
    gp_edit_replace(edit, constant, id);
}

void gp_edit_dissolve(gp_edit *edit)
{
    gp_module *module = edit->module;
    uint32_t *replacements = gp_module_alloc(module, module->bound, sizeof *replacements);
    if (!replacements)
        return;
    GP_EACH_INST (inst, module) {
        if (gp_edit_is_replaced(inst))
            replacements[inst->id] = gp_edit_resolve(edit, inst->id);
    }
    GP_EACH_INST (inst, module) {
        if (gp_edit_is_replaced(inst))
            gp_inst_remove(module, inst);
    }
    gp_module_replace_uses(module, replacements, module->bound);
}

const gp_cfg *gp_edit_cfg(gp_edit *edit, gp_inst *function)
{
    if (edit->cfg.function != function && !gp_cfg_build(edit->module, function, &edit->cfg, NULL)) {
        edit->cfg.function = NULL;
        return NULL;
    }
    return &edit->cfg;
}

bool gp_is_private_variable(const gp_inst *root)
{
    uint32_t storage = gp_operand(root, 0);
    return root->op == SpvOpVariable &&
           (storage == SpvStorageClassFunction || storage == SpvStorageClassPrivate);
}

bool gp_is_computed_value(const gp_module *module, const gp_inst *inst)
{
    return inst->section == GP_SECTION_FUNCTIONS && inst->type && !gp_edit_is_replaced(inst) &&
           inst->op != SpvOpFunction && inst->op != SpvOpFunctionParameter &&
           inst->op != SpvOpVariable && gp_def(module, inst->type)->op != SpvOpTypeVoid;
}

bool gp_pass_find_sites(const gp_pass *pass, uint32_t variant, gp_edit *edit, gp_sites *sites,
                        gp_error *error)
{
    *sites = (gp_sites){0};
    edit->variant = variant;
    for (gp_inst *inst = edit->module->last; inst; inst = inst->prev) {
        if (pass->fits(edit, inst) &&
            !GP_APPEND(edit->module->arena, sites->positions, sites->count, inst->position))
            return gp_fail_memory(error);
    }
    return true;
}

void gp_pass_apply(const gp_pass *pass, uint32_t variant, gp_edit *edit, gp_sites sites)
{
    edit->variant = variant;
    /* Edits move instructions, so find them all first. */
    gp_inst **found = gp_module_alloc(edit->module, sites.count, sizeof(gp_inst *));
    gp_inst *inst = edit->module->last;
    for (size_t i = 0; found && i < sites.count; i++) {
        while (inst->position != sites.positions[i])
            inst = inst->prev;
        found[i] = inst;
    }
    for (size_t i = 0; found && i < sites.count && !gp_module_failed(edit->module); i++) {
        if (!found[i]->removed && pass->fits(edit, found[i]))
            pass->apply(edit, found[i]);
    }
}
