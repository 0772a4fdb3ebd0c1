#include "spirv/uses.h"

gp_uses gp_uses_create(gp_module *module)
{
    gp_id_uses *ids = gp_module_alloc(module, module->bound, sizeof *ids);
    return (gp_uses){module, ids, ids ? module->bound : 0};
}

gp_id_uses gp_uses_of(const gp_uses *uses, uint32_t id)
{
    return id < uses->bound ? uses->ids[id] : (gp_id_uses){0};
}

/* Blocks come after those that dominate them, so a chain's base has its root by now. */
static void count_use(gp_uses *uses, const gp_inst *inst, uint32_t operand)
{
    uint32_t id = inst->operands[operand];
    uint32_t root = uses->ids[id].root ? uses->ids[id].root : id;
    bool is_access = operand == 0 && (inst->op == SpvOpLoad || inst->op == SpvOpStore);
    bool is_chain = operand == 0 && gp_inst_is_chain(inst);
    uses->ids[id].count++;
    uses->ids[id].is_addressed |= !is_access;
    uses->ids[root].stores += is_access && inst->op == SpvOpStore;
    uses->ids[root].escapes |= !is_access && !is_chain;
    if (is_chain && inst->id < uses->bound)
        uses->ids[inst->id].root = root;
}

void gp_uses_add(gp_uses *uses, gp_inst *inst, uint32_t block)
{
    bool is_phi = inst->op == SpvOpPhi;
    bool counts = !gp_inst_is_debug(uses->module, inst);
    for (uint32_t i = 0; i < inst->count; i += is_phi ? 2 : 1) {
        uint32_t id = inst->operands[i];
        gp_use *use = inst->is_id[i] && id < uses->bound
                          ? gp_module_alloc(uses->module, 1, sizeof *use)
                          : NULL;
        if (!use)
            continue;
        *use = (gp_use){uses->ids[id].first, inst, i, is_phi ? gp_operand(inst, i + 1) : block};
        uses->ids[id].first = use;
        if (counts)
            count_use(uses, inst, i);
    }
}

gp_uses gp_find_uses(gp_module *module)
{
    gp_uses uses = gp_uses_create(module);
    uint32_t block = 0;
    GP_EACH_INST (inst, module) {
        if (inst->op == SpvOpLabel || inst->op == SpvOpFunctionEnd)
            block = inst->id;
        if (inst->section >= GP_SECTION_GLOBALS)
            gp_uses_add(&uses, inst, block);
    }
    return uses;
}
