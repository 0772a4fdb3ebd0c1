/* Values that start or are declared undefined. */
#include "recondition/pass.h"
#include "spirv/prune.h"

/* Function and Private variables that may be read before they are written. They start as zero. */

typedef struct {
    const gp_block *store; /* the first block that stores to all of it */
    bool may_be_read_early;
} variable_use;

static bool lacks_initializer(const gp_guard_pass *pass, const gp_inst *inst,
                              SpvStorageClass storage)
{
    return inst->op == SpvOpVariable && inst->operands[0] == (uint32_t)storage &&
           inst->count == 1 &&
           gp_facts_of(pass, gp_type_pointee(pass->module, inst->type)).has_null;
}

/*
 * For each block, the nearest loop merge among its dominators and itself. The loop rule may open a
 * new way to that block, past stores that dominate it now.
 */
static const gp_block **find_last_merges(gp_module *module, const gp_cfg *cfg)
{
    const gp_block **merges = gp_module_alloc(module, cfg->count, sizeof(gp_block *));
    for (uint32_t i = 0; merges && i < cfg->reachable_count; i++) {
        const gp_block *block = cfg->order[i];
        if (!merges[block->index] && block->dominator)
            merges[block->index] = merges[block->dominator->index];
        const gp_block *merge = gp_loop_merge(cfg, block);
        if (merge)
            merges[merge->index] = merge;
    }
    return merges;
}

static bool always_follows(const gp_block *use, const gp_block *store, const gp_block **merges)
{
    const gp_block *merge = merges[use->index];
    return gp_block_dominates(store, use) &&
           (!store->dominator || !merge || gp_block_dominates(merge, store));
}

static void note_uses(const gp_guard_pass *pass, const gp_inst *inst, const gp_block *block,
                      const gp_block **merges, variable_use *uses)
{
    for (uint32_t i = 0; i < inst->count; i++) {
        const gp_inst *def = gp_def(pass->module, inst->is_id[i] ? inst->operands[i] : 0);
        if (def->op != SpvOpVariable || def->section != GP_SECTION_FUNCTIONS)
            continue;
        variable_use *use = &uses[def->id];
        if (inst->op == SpvOpStore && i == 0)
            use->store = use->store ? use->store : block;
        else if (!use->store || !always_follows(block, use->store, merges))
            use->may_be_read_early = true;
    }
}

static void guard_function(gp_guard_pass *pass, const gp_cfg *cfg, variable_use *uses)
{
    gp_module *module = pass->module;
    const gp_block **merges = find_last_merges(module, cfg);
    if (!merges)
        return;
    for (uint32_t i = 0; i < cfg->reachable_count; i++) {
        const gp_block *block = cfg->order[i];
        for (const gp_inst *inst = block->label; inst != block->terminator->next;
             inst = inst->next) {
            if (!gp_inst_is_debug(module, inst))
                note_uses(pass, inst, block, merges, uses);
        }
    }
    GP_EACH_UNTIL (inst, cfg->function, SpvOpFunctionEnd) {
        if (lacks_initializer(pass, inst, SpvStorageClassFunction) &&
            uses[inst->id].may_be_read_early && gp_begin_guard(pass, inst)) {
            uint32_t zero = gp_const_null(module, gp_type_pointee(module, inst->type));
            GP_REWRITE(module, inst, SpvOpVariable, SpvStorageClassFunction, zero);
        }
    }
}

static void guard_private(gp_guard_pass *pass)
{
    gp_module *module = pass->module;
    const bool *used = gp_module_find_used(module, 0);
    if (!used)
        return;
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_GLOBALS) {
        if (lacks_initializer(pass, inst, SpvStorageClassPrivate) && used[inst->id] &&
            gp_begin_guard(pass, inst)) {
            /* Not the interned null, which may be declared after the variable. */
            uint32_t type = gp_type_pointee(module, inst->type);
            uint32_t zero = gp_emit(&pass->cursor, SpvOpConstantNull, type, NULL, 0);
            GP_REWRITE(module, inst, SpvOpVariable, SpvStorageClassPrivate, zero);
        }
    }
}

void gp_guard_uninitialised(gp_guard_pass *pass)
{
    variable_use *uses = gp_module_alloc(pass->module, pass->input_bound, sizeof *uses);
    for (size_t i = 0; uses && i < pass->function_count; i++)
        guard_function(pass, &pass->functions[i], uses);
    guard_private(pass);
}

/* What a module itself declares to be undefined: values, shuffled components and paths. */

void gp_guard_undef(gp_guard_pass *pass, gp_inst *inst)
{
    if (inst->op != SpvOpUndef || !gp_facts_of(pass, inst->type).has_null ||
        !gp_begin_guard(pass, inst))
        return;
    if (inst->section == GP_SECTION_GLOBALS)
        gp_inst_rewrite(pass->module, inst, SpvOpConstantNull, NULL, 0);
    else
        GP_REWRITE(pass->module, inst, SpvOpCopyObject, gp_const_null(pass->module, inst->type));
}

void gp_guard_shuffle(gp_guard_pass *pass, gp_inst *inst)
{
    if (gp_operation(inst) != SpvOpVectorShuffle)
        return;
    const uint32_t *end = inst->operands + inst->count;
    for (uint32_t *component = gp_arguments(inst) + 2; component < end; component++) {
        if (*component == UINT32_MAX && gp_begin_guard(pass, inst))
            *component = 0;
    }
}

static bool is_assumption(const gp_inst *inst)
{
    if (inst->op == SpvOpDecorate || inst->op == SpvOpDecorateId)
        return inst->operands[1] == SpvDecorationUniform ||
               inst->operands[1] == SpvDecorationUniformId;
    return inst->op == SpvOpAssumeTrueKHR;
}

/* One that does not hold is as undefined as reaching OpUnreachable, and a guard may break one. */
void gp_guard_assumption(gp_guard_pass *pass, gp_inst *inst)
{
    const uint32_t purity = SpvFunctionControlPureMask | SpvFunctionControlConstMask;
    if (inst->op == SpvOpFunction && inst->operands[0] & purity && gp_begin_guard(pass, inst))
        inst->operands[0] &= ~purity;
    if (is_assumption(inst) && gp_begin_guard(pass, inst))
        gp_inst_remove(pass->module, inst);
}

void gp_guard_unreachable(gp_guard_pass *pass)
{
    for (size_t f = 0; f < pass->function_count; f++) {
        const gp_cfg *cfg = &pass->functions[f];
        for (uint32_t i = 0; i < cfg->count; i++) {
            gp_inst *terminator = cfg->blocks[i].terminator;
            if (cfg->blocks[i].reachable && terminator->op == SpvOpUnreachable &&
                gp_begin_guard(pass, terminator))
                gp_rewrite_as_return(pass, cfg->function, terminator);
        }
    }
}
