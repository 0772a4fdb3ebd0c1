/*
 * The control-flow graph of one function: a snapshot, owned by the module's arena. Edits inside
 * blocks leave it valid; after a change to a label or a terminator, build it again.
 */
#ifndef GP_SPIRV_CFG_H
#define GP_SPIRV_CFG_H

#include "spirv/module.h"

typedef struct gp_block {
    gp_inst *label;
    gp_inst *merge; /* its OpLoopMerge or OpSelectionMerge, or NULL */
    gp_inst *terminator;
    uint32_t index; /* in gp_cfg.blocks */

    struct gp_block **successors; /* without repeats, like the predecessors */
    struct gp_block **predecessors;
    uint32_t successor_count, predecessor_count;

    bool reachable;             /* by branches from the entry block */
    struct gp_block *dominator; /* the immediate one; NULL for the entry and unreachable blocks */
    uint32_t tree_begin, tree_end; /* its descendants' range in a preorder of the dominator tree */
} gp_block;

typedef struct {
    gp_inst *function;
    gp_block *blocks; /* in the module's order; the first is the entry */
    uint32_t count;
    gp_block **order; /* the reachable blocks, in reverse postorder */
    uint32_t reachable_count;
    struct gp_labelled_block *by_label; /* sorted, for gp_cfg_block */
} gp_cfg;

/*
 * `function` is an OpFunction. Fails if memory runs out, or with GP_ERROR_INVALID_MODULE if a block
 * has no terminator or a branch leaves the function.
 */
bool gp_cfg_build(gp_module *module, gp_inst *function, gp_cfg *cfg, gp_error *error);

/* NULL if no block of this function has that label. */
gp_block *gp_cfg_block(const gp_cfg *cfg, uint32_t label);

/* The merge block of the loop that `header` starts; NULL if it starts none. */
gp_block *gp_loop_merge(const gp_cfg *cfg, const gp_block *header);

/* In constant time. A block dominates itself; false if either is unreachable. */
bool gp_block_dominates(const gp_block *a, const gp_block *b);

/* Whether operand `index` of a terminator is a label that it may branch to. */
bool gp_operand_is_target(const gp_inst *terminator, uint32_t index);

/*
 * The first instruction of the block `label` that is no OpPhi, OpVariable or line: where code may
 * be inserted.
 */
gp_inst *gp_block_body(const gp_inst *label);

/* The first label of an OpFunction. */
gp_inst *gp_function_entry(gp_inst *function);

/* Tells the phis that a terminator leads to that it has moved from the block `from` to `to`. */
void gp_rename_predecessor(gp_module *module, const gp_inst *terminator, uint32_t from,
                           uint32_t to);

#endif
