/* The pass that turns a function's variable into values and phis. */
#include "reduce/passes/pass.h"

typedef struct {
    gp_edit *edit;
    const gp_cfg *cfg;
    gp_inst *variable;
    uint32_t type;
    uint32_t *on_entry;       /* by block: its phi, once something has needed one */
    uint32_t *on_exit;        /* by block: what it stored last, or 0 */
    const gp_block **pending; /* blocks whose phi has an id but is not yet emitted */
    uint32_t pending_count;
} promotion;

static bool is_promotable(const gp_edit *edit, gp_inst *inst)
{
    return inst->op == SpvOpVariable && inst->section == GP_SECTION_FUNCTIONS &&
           !gp_uses_of(&edit->uses, inst->id).is_addressed &&
           gp_edit_has_constants(edit, gp_type_pointee(edit->module, inst->type));
}

/* Every block that needs the value gets a phi; repair removes those that choose nothing. */
static uint32_t value_on_entry(promotion *p, const gp_block *block)
{
    if (block->predecessor_count == 0 || !block->reachable)
        return p->variable->count > 1 ? p->variable->operands[1] : gp_edit_zero(p->edit, p->type);
    if (!p->on_entry[block->index] && !gp_module_failed(p->edit->module)) {
        p->on_entry[block->index] = gp_new_id(p->edit->module);
        p->pending[p->pending_count++] = block;
    }
    return p->on_entry[block->index];
}

static void replace_accesses(promotion *p, const gp_block *block)
{
    uint32_t *stored = &p->on_exit[block->index];
    for (gp_inst *inst = block->label; inst != block->terminator; inst = gp_inst_next(inst)) {
        if (gp_operand(inst, 0) != p->variable->id)
            continue;
        if (inst->op == SpvOpLoad) {
            gp_edit_replace(p->edit, inst, *stored ? *stored : value_on_entry(p, block));
        } else if (inst->op == SpvOpStore) {
            *stored = inst->operands[1];
            gp_inst_remove(p->edit->module, inst);
        }
    }
}

static void emit_phi(promotion *p, const gp_block *block)
{
    gp_module *module = p->edit->module;
    uint32_t count = 2 * block->predecessor_count;
    uint32_t *operands = gp_module_alloc(module, count, sizeof *operands);
    if (!operands)
        return;
    for (uint32_t i = 0; i < block->predecessor_count; i++) {
        const gp_block *predecessor = block->predecessors[i];
        uint32_t stored = p->on_exit[predecessor->index];
        operands[2 * i] = stored ? stored : value_on_entry(p, predecessor);
        operands[2 * i + 1] = predecessor->label->id;
    }
    gp_builder builder = gp_builder_after(module, block->label);
    gp_emit_as(&builder, SpvOpPhi, p->type, p->on_entry[block->index], operands, count);
}

static void promote(gp_edit *edit, gp_inst *variable)
{
    gp_module *module = edit->module;
    promotion p = {.edit = edit, .variable = variable};
    p.type = gp_type_pointee(module, variable->type);
    p.cfg = gp_edit_cfg(edit, gp_enclosing(variable, SpvOpFunction));
    if (!p.cfg)
        return;
    p.on_entry = gp_module_alloc(module, p.cfg->count, sizeof *p.on_entry);
    p.on_exit = gp_module_alloc(module, p.cfg->count, sizeof *p.on_exit);
    p.pending = gp_module_alloc(module, p.cfg->count, sizeof *p.pending);
    if (!p.on_entry || !p.on_exit || !p.pending)
        return;
    for (uint32_t i = 0; i < p.cfg->count; i++)
        replace_accesses(&p, &p.cfg->blocks[i]);
    while (p.pending_count > 0)
        emit_phi(&p, p.pending[--p.pending_count]);
    gp_inst_remove(module, variable);
}

const gp_pass gp_pass_promote_variable = {"promote variables", is_promotable, promote, 1};
