#include "spirv/cfg.h"

#include <stdlib.h>

bool gp_operand_is_target(const gp_inst *terminator, uint32_t index)
{
    switch (terminator->op) {
    case SpvOpBranch:
        return index == 0;
    case SpvOpBranchConditional:
    case SpvOpSwitch:
        return index > 0 && terminator->is_id[index];
    default:
        return false;
    }
}

static bool is_line(const gp_inst *inst)
{
    return inst->op == SpvOpLine || inst->op == SpvOpNoLine;
}

gp_inst *gp_block_body(const gp_inst *label)
{
    /* Debug instructions of an extended set may stand among the variables too. */
    gp_inst *body = label->next;
    for (gp_inst *inst = body; inst; inst = inst->next) {
        if (inst->op == SpvOpPhi || inst->op == SpvOpVariable)
            body = inst->next;
        else if (!is_line(inst) && inst->op != SpvOpExtInst)
            break;
    }
    return body;
}

gp_inst *gp_function_entry(gp_inst *function)
{
    gp_inst *label = function;
    while (label->next && label->op != SpvOpLabel)
        label = label->next;
    return label;
}

static void rename_in_phis(gp_inst *label, uint32_t from, uint32_t to)
{
    const gp_inst *body = gp_block_body(label);
    for (gp_inst *inst = label->next; inst != body; inst = inst->next) {
        for (uint32_t i = 1; inst->op == SpvOpPhi && i < inst->count; i += 2) {
            if (inst->operands[i] == from)
                inst->operands[i] = to;
        }
    }
}

void gp_rename_predecessor(gp_module *module, const gp_inst *terminator, uint32_t from, uint32_t to)
{
    for (uint32_t i = 0; i < terminator->count; i++) {
        if (gp_operand_is_target(terminator, i))
            rename_in_phis(gp_def(module, terminator->operands[i]), from, to);
    }
}

typedef struct gp_labelled_block {
    uint32_t label;
    uint32_t index;
} labelled_block;

static int compare_labels(const void *a, const void *b)
{
    uint32_t left = ((const labelled_block *)a)->label;
    uint32_t right = ((const labelled_block *)b)->label;
    return (left > right) - (left < right);
}

gp_block *gp_cfg_block(const gp_cfg *cfg, uint32_t label)
{
    const labelled_block *found =
        bsearch(&(labelled_block){label}, cfg->by_label, cfg->count, sizeof *found, compare_labels);
    return found ? &cfg->blocks[found->index] : NULL;
}

gp_block *gp_loop_merge(const gp_cfg *cfg, const gp_block *header)
{
    bool is_loop = header->merge && header->merge->op == SpvOpLoopMerge;
    return is_loop ? gp_cfg_block(cfg, gp_operand(header->merge, 0)) : NULL;
}

static bool find_blocks(gp_module *module, gp_cfg *cfg)
{
    GP_EACH_UNTIL (inst, cfg->function, SpvOpFunctionEnd)
        cfg->count += inst->op == SpvOpLabel;
    cfg->blocks = gp_module_alloc(module, cfg->count, sizeof *cfg->blocks);
    cfg->order = gp_module_alloc(module, cfg->count, sizeof(gp_block *));
    cfg->by_label = gp_module_alloc(module, cfg->count, sizeof *cfg->by_label);
    if (!cfg->blocks || !cfg->order || !cfg->by_label)
        return false;

    uint32_t found = 0;
    gp_block *block = NULL;
    GP_EACH_UNTIL (inst, cfg->function, SpvOpFunctionEnd) {
        if (inst->op == SpvOpLabel) {
            cfg->by_label[found] = (labelled_block){inst->id, found};
            block = &cfg->blocks[found];
            *block = (gp_block){.label = inst, .index = found++};
        } else if (block && gp_inst_is_merge(inst)) {
            block->merge = inst;
        } else if (block && gp_op_is_terminator(inst->op)) {
            block->terminator = inst;
        }
    }
    qsort(cfg->by_label, cfg->count, sizeof *cfg->by_label, compare_labels);
    return true;
}

/* `seen_from` holds, for each block, 1 + the index of the last block that branched to it. */
static bool find_successors(gp_module *module, const gp_cfg *cfg, gp_block *block,
                            uint32_t *seen_from, gp_error *error)
{
    const gp_inst *terminator = block->terminator;
    if (!terminator)
        return gp_fail(error, GP_ERROR_INVALID_MODULE,
                       "invalid SPIR-V: the block %%%u has no terminator", block->label->id);
    block->successors = gp_module_alloc(module, terminator->count, sizeof(gp_block *));
    if (!block->successors)
        return gp_fail_memory(error);
    for (uint32_t i = 0; i < terminator->count; i++) {
        if (!gp_operand_is_target(terminator, i))
            continue;
        gp_block *target = gp_cfg_block(cfg, terminator->operands[i]);
        if (!target)
            return gp_fail(error, GP_ERROR_INVALID_MODULE,
                           "invalid SPIR-V: the block %%%u branches out of its function, to %%%u",
                           block->label->id, terminator->operands[i]);
        if (seen_from[target->index] == block->index + 1)
            continue;
        seen_from[target->index] = block->index + 1;
        block->successors[block->successor_count++] = target;
        target->predecessor_count++;
    }
    return true;
}

static bool find_predecessors(gp_module *module, const gp_cfg *cfg)
{
    for (gp_block *block = cfg->blocks; block < cfg->blocks + cfg->count; block++) {
        block->predecessors = gp_module_alloc(module, block->predecessor_count, sizeof(gp_block *));
        if (!block->predecessors)
            return false;
        block->predecessor_count = 0;
    }
    for (gp_block *block = cfg->blocks; block < cfg->blocks + cfg->count; block++) {
        for (uint32_t i = 0; i < block->successor_count; i++) {
            gp_block *target = block->successors[i];
            target->predecessors[target->predecessor_count++] = block;
        }
    }
    return true;
}

typedef struct {
    gp_block *block;
    uint32_t next_successor;
} visit;

/* Depth first, with a stack of its own: a function may be a chain of very many blocks. */
static bool find_order(gp_module *module, gp_cfg *cfg)
{
    visit *stack = gp_module_alloc(module, cfg->count, sizeof *stack);
    if (!stack)
        return false;
    uint32_t depth = 0;
    uint32_t first = cfg->count;
    cfg->blocks[0].reachable = true;
    stack[depth++] = (visit){&cfg->blocks[0], 0};
    while (depth > 0) {
        visit *top = &stack[depth - 1];
        if (top->next_successor == top->block->successor_count) {
            cfg->order[--first] = top->block;
            depth--;
            continue;
        }
        gp_block *next = top->block->successors[top->next_successor++];
        if (!next->reachable) {
            next->reachable = true;
            stack[depth++] = (visit){next, 0};
        }
    }
    cfg->order += first;
    cfg->reachable_count = cfg->count - first;
    return true;
}

/* `rank` is each block's place in reverse postorder. */
static gp_block *common_dominator(gp_block *a, gp_block *b, const uint32_t *rank)
{
    while (a && b && a != b) {
        if (rank[a->index] > rank[b->index])
            a = a->dominator;
        else
            b = b->dominator;
    }
    return a;
}

static bool refine_dominator(const gp_cfg *cfg, gp_block *block, const uint32_t *rank)
{
    gp_block *dominator = NULL;
    /* Backwards: early exits from a long chain then meet at once, instead of each climbing it. */
    for (uint32_t i = block->predecessor_count; i-- > 0;) {
        gp_block *from = block->predecessors[i];
        if (from->dominator || from == cfg->blocks)
            dominator = dominator ? common_dominator(dominator, from, rank) : from;
    }
    bool changed = dominator != block->dominator;
    block->dominator = dominator;
    return changed;
}

/* The iteration of Cooper, Harvey and Kennedy; structured control flow settles in one round. */
static void find_dominators(const gp_cfg *cfg, uint32_t *rank)
{
    for (uint32_t i = 0; i < cfg->reachable_count; i++)
        rank[cfg->order[i]->index] = i;
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t i = 1; i < cfg->reachable_count; i++)
            changed |= refine_dominator(cfg, cfg->order[i], rank);
    }
}

/*
 * Gives each block a range as long as its subtree, inside its dominator's. `tree_end` first holds
 * the subtree's size, then the start of the next child's range, which ends up as the end.
 */
static void number_dominator_tree(const gp_cfg *cfg)
{
    for (uint32_t i = cfg->reachable_count; i-- > 1;)
        cfg->order[i]->dominator->tree_end += ++cfg->order[i]->tree_end;
    cfg->order[0]->tree_end = 1;
    for (uint32_t i = 1; i < cfg->reachable_count; i++) {
        gp_block *block = cfg->order[i];
        block->tree_begin = block->dominator->tree_end;
        block->dominator->tree_end += block->tree_end;
        block->tree_end = block->tree_begin + 1;
    }
}

bool gp_block_dominates(const gp_block *a, const gp_block *b)
{
    return a->reachable && b->reachable && a->tree_begin <= b->tree_begin &&
           b->tree_begin < a->tree_end;
}

bool gp_cfg_build(gp_module *module, gp_inst *function, gp_cfg *cfg, gp_error *error)
{
    *cfg = (gp_cfg){.function = function};
    if (!find_blocks(module, cfg))
        return gp_fail_memory(error);
    if (cfg->count == 0)
        return true;
    uint32_t *scratch = gp_module_alloc(module, cfg->count, sizeof *scratch);
    if (!scratch)
        return gp_fail_memory(error);
    for (uint32_t i = 0; i < cfg->count; i++) {
        if (!find_successors(module, cfg, &cfg->blocks[i], scratch, error))
            return false;
    }
    if (!find_predecessors(module, cfg) || !find_order(module, cfg))
        return gp_fail_memory(error);
    find_dominators(cfg, scratch);
    number_dominator_tree(cfg);
    return true;
}
