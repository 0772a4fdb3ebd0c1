/*
 * Loops that never end. Every trip takes one from the invocation's budget, a Private variable, and
 * once that is spent each loop ends at its next test.
 *
 * Invocations spend at different rates, but must leave together a loop that holds a barrier, or an
 * operation on a cooperative matrix. Such loops draw on a counter of their own, which stays uniform
 * as they do.
 */
#include "recondition/pass.h"
#include "spirv/matrices.h"
#include "spirv/uses.h"

/* Gives a loop a way out from its back edge, for when no exit of its own is met on every trip. */

typedef struct {
    const gp_cfg *cfg;
    const gp_block *header, *merge;
    const gp_block *latch; /* the block with the back edge */
} loop_blocks;

/* Starts as {.pass = pass}, and serves for all of a module's loops. */
typedef struct {
    gp_guard_pass *pass;
    gp_uses uses;
    const gp_cfg *indexed; /* the function whose uses have been entered last */
} loop_exits;

/* Ids that are made later are left out: they never need to be carried out of a loop. */
static void index_function(loop_exits *exits, const gp_cfg *cfg)
{
    if (!exits->indexed)
        exits->uses = gp_uses_create(exits->pass->module);
    for (uint32_t i = 0; exits->indexed != cfg && i < cfg->reachable_count; i++) {
        const gp_block *block = cfg->order[i];
        for (gp_inst *inst = block->label; inst != block->terminator->next; inst = inst->next)
            gp_uses_add(&exits->uses, inst, block->label->id);
    }
    exits->indexed = cfg;
}

static void add_new_edge(loop_exits *exits, const loop_blocks *loop, gp_inst *phi)
{
    uint32_t value = gp_default_value(exits->pass, phi->type);
    gp_inst_append(exits->pass->module, phi, GP_WORDS(value, loop->latch->label->id));
}

/* A phi in the merge block that is `value` on each of the old edges. */
static gp_inst *merge_by_phi(gp_module *module, const gp_block *merge, const gp_inst *value)
{
    uint32_t count = 2 * merge->predecessor_count;
    uint32_t *operands = gp_module_alloc(module, count, sizeof *operands);
    for (uint32_t i = 0; operands && i < count; i += 2) {
        operands[i] = value->id;
        operands[i + 1] = merge->predecessors[i / 2]->label->id;
    }
    gp_builder b = gp_builder_after(module, merge->label);
    return gp_emit_as(&b, SpvOpPhi, value->type, gp_new_id(module), operands, operands ? count : 0);
}

/*
 * Pointers and images cannot pass through a phi, but can be worked out again from their operands.
 */
static bool can_be_repeated(const gp_module *module, const gp_inst *value)
{
    switch (value->op) {
    case SpvOpAccessChain:
    case SpvOpInBoundsAccessChain:
    case SpvOpPtrAccessChain:
    case SpvOpCopyObject:
    case SpvOpImage:
    case SpvOpImageTexelPointer:
        return true;
    case SpvOpLoad:
        return gp_type_storage(module, gp_type_of(module, value->operands[0])) ==
               SpvStorageClassUniformConstant;
    default:
        return false;
    }
}

static gp_inst *repeat(gp_module *module, const gp_block *merge, const gp_inst *value)
{
    gp_builder b = gp_builder_before(module, gp_block_body(merge->label));
    gp_inst *copy =
        gp_emit_as(&b, value->op, value->type, gp_new_id(module), value->operands, value->count);
    if (gp_decoration(module, value->id, SpvDecorationNonUniform, NULL))
        GP_DECORATE(module, copy->id, SpvDecorationNonUniform);
    return copy;
}

/* The first of the uses from `use` on that is still of `value`, and lies after the loop. */
static const gp_use *use_after(const loop_blocks *loop, const gp_inst *value, const gp_use *use)
{
    for (; use; use = use->next) {
        const gp_block *block = gp_cfg_block(loop->cfg, use->block);
        if (use->inst->operands[use->operand] == value->id && block &&
            gp_block_dominates(loop->merge, block))
            break;
    }
    return use;
}

/* Gives the code after the loop a stand-in for `value` that is defined in the merge block. */
static void carry_out(loop_exits *exits, const loop_blocks *loop, const gp_inst *value)
{
    const gp_use *use = use_after(loop, value, gp_uses_of(&exits->uses, value->id).first);
    if (!use || !value->type)
        return;
    gp_module *module = exits->pass->module;
    gp_inst *stand_in = can_be_repeated(module, value) ? repeat(module, loop->merge, value)
                                                       : merge_by_phi(module, loop->merge, value);
    gp_uses_add(&exits->uses, stand_in, loop->merge->label->id);
    for (; use; use = use_after(loop, value, use->next))
        use->inst->operands[use->operand] = stand_in->id;
}

/*
 * The blocks that dominated the merge, but not the latch, dominate the merge no more. They are
 * taken backwards, so that a repeated instruction's operands are carried out after it.
 */
static void restore_dominance(loop_exits *exits, const loop_blocks *loop)
{
    index_function(exits, loop->cfg);
    const gp_block *block = loop->merge->dominator;
    for (; block && !gp_block_dominates(block, loop->latch); block = block->dominator) {
        for (const gp_inst *inst = block->terminator; inst != block->label; inst = inst->prev)
            carry_out(exits, loop, inst);
    }
    const gp_inst *body = gp_block_body(loop->merge->label);
    for (gp_inst *inst = loop->merge->label; inst != body; inst = inst->next) {
        if (inst->op == SpvOpPhi)
            add_new_edge(exits, loop, inst);
    }
}

/*
 * Blocks that follow the old merge may belong to constructs around the loop, which need them in
 * their place. So it becomes the merge of a switch whose only case is the block that starts here.
 */
static void keep_in_structure(gp_builder *b, const gp_block *old_merge)
{
    uint32_t only_case = gp_new_id(b->module);
    GP_EMIT(b, SpvOpSelectionMerge, 0, old_merge->label->id, SpvSelectionControlMaskNone);
    GP_EMIT(b, SpvOpSwitch, 0, gp_const_u32(b->module, 0), only_case);
    gp_emit_label(b, only_case);
}

/* Among unreachable blocks, only their order tells a break from, say, the merge's own back edge. */
static bool lies_in_loop(const gp_block *block, const loop_blocks *loop)
{
    return block && block->index > loop->header->index && block->index < loop->merge->index;
}

static void drop_edges_from_loop(gp_inst *phi, const loop_blocks *loop)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i + 1 < phi->count; i += 2) {
        if (lies_in_loop(gp_cfg_block(loop->cfg, phi->operands[i + 1]), loop))
            continue;
        phi->operands[kept++] = phi->operands[i];
        phi->operands[kept++] = phi->operands[i + 1];
    }
    phi->count = kept;
}

/* A break must lead to the loop's merge even if it cannot be reached. */
static void redirect_breaks(const loop_blocks *loop, uint32_t new_merge)
{
    const gp_block *old = loop->merge;
    for (uint32_t p = 0; p < old->predecessor_count; p++) {
        if (!lies_in_loop(old->predecessors[p], loop))
            continue;
        gp_inst *branch = old->predecessors[p]->terminator;
        for (uint32_t i = 0; i < branch->count; i++) {
            if (gp_operand_is_target(branch, i) && branch->operands[i] == old->label->id)
                branch->operands[i] = new_merge;
        }
    }
    for (gp_inst *inst = old->label; inst != old->terminator; inst = inst->next) {
        if (inst->op == SpvOpPhi)
            drop_edges_from_loop(inst, loop);
    }
}

/*
 * Code that could not be reached was never meant to run, so such a loop gets a new merge block,
 * which returns.
 */
static uint32_t add_returning_merge(gp_guard_pass *pass, const loop_blocks *loop)
{
    uint32_t label = gp_new_id(pass->module);
    gp_builder b = gp_builder_after(pass->module, loop->latch->terminator);
    gp_emit_label(&b, label);
    if (loop->merge->successor_count > 0)
        keep_in_structure(&b, loop->merge);
    gp_rewrite_as_return(pass, loop->cfg->function, gp_emit_as(&b, SpvOpReturn, 0, 0, NULL, 0));
    redirect_breaks(loop, label);
    loop->header->merge->operands[0] = label;
    return label;
}

/* By block: whether it lies in a loop's continue construct. NULL if memory ran out. */
static const bool *find_continue_constructs(gp_module *module, const gp_cfg *cfg)
{
    bool *inside = gp_module_alloc(module, cfg->count, sizeof *inside);
    bool *is_merge = gp_module_alloc(module, cfg->count, sizeof *is_merge);
    if (!inside || !is_merge)
        return NULL;
    for (uint32_t i = 1; i < cfg->reachable_count; i++) {
        const gp_block *block = cfg->order[i];
        if (!is_merge[block->index])
            inside[block->index] |= inside[block->dominator->index];
        const gp_block *merge = gp_loop_merge(cfg, block);
        if (!merge)
            continue;
        is_merge[merge->index] = true;
        inside[merge->index] |= inside[block->index];
        const gp_block *target = gp_cfg_block(cfg, block->merge->operands[1]);
        if (target && target->reachable)
            inside[target->index] = true;
    }
    return inside;
}

/*
 * Makes the latch, whose only successor is the header, leave the loop unless `go_on` holds. Values
 * that reach the code after the loop are zero on the new edge. Call it for outer loops before the
 * loops inside them. If the merge cannot be reached, the new way out returns, which is not allowed
 * in a continue construct. Failure is the module's sticky one.
 */
static void add_loop_exit(loop_exits *exits, const loop_blocks *loop, uint32_t go_on)
{
    gp_guard_pass *pass = exits->pass;
    uint32_t merge = loop->merge->label->id;
    if (loop->merge->reachable)
        restore_dominance(exits, loop);
    else
        merge = add_returning_merge(pass, loop);
    GP_REWRITE(pass->module, loop->latch->terminator, SpvOpBranchConditional, go_on,
               loop->header->label->id, merge);
}

typedef struct {
    gp_guard_pass *pass;
    loop_exits exits;
    gp_uses uses;                      /* of the input, if it has cooperative matrices */
    bool *reaches_barrier;             /* by function id */
    uint32_t counter, barrier_counter; /* 0 until needed */

    /* By block of the current function. */
    const uint32_t *barriers;
    const bool *in_continue_construct;
} budget;

/* ---- Which loops hold a barrier ---- */

typedef struct call {
    const struct call *next;
    uint32_t caller;
} call;

static bool is_barrier(const gp_module *module, const gp_inst *inst)
{
    uint64_t scope = SpvScopeWorkgroup;
    if (inst->op == SpvOpControlBarrier)
        gp_constant_bits(module, inst->operands[0], 0, &scope);
    return (inst->op == SpvOpControlBarrier && scope != SpvScopeSubgroup) ||
           gp_inst_is_cooperative(module, inst);
}

/* Spreads from the functions that hold a barrier to their callers. NULL if memory ran out. */
static bool *find_functions_with_barriers(gp_module *module)
{
    bool *reaches = gp_module_alloc(module, module->bound, sizeof *reaches);
    const call **calls = gp_module_alloc(module, module->bound, sizeof(call *));
    uint32_t *pending = gp_module_alloc(module, module->bound, sizeof *pending);
    if (!reaches || !calls || !pending)
        return NULL;
    uint32_t pending_count = 0;
    uint32_t function = 0;
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_FUNCTIONS) {
        if (inst->op == SpvOpFunction) {
            function = inst->id;
        } else if (inst->op == SpvOpFunctionCall) {
            uint32_t callee = gp_def(module, inst->operands[0])->id;
            call *site = gp_module_alloc(module, 1, sizeof *site);
            if (!site)
                return NULL;
            *site = (call){calls[callee], function};
            calls[callee] = site;
        } else if (is_barrier(module, inst) && !reaches[function]) {
            reaches[function] = true;
            pending[pending_count++] = function;
        }
    }
    while (pending_count > 0) {
        for (const call *site = calls[pending[--pending_count]]; site; site = site->next) {
            if (!reaches[site->caller])
                pending[pending_count++] = site->caller;
            reaches[site->caller] = true;
        }
    }
    return reaches;
}

static bool holds_barrier(const budget *state, const gp_block *block)
{
    const gp_module *module = state->pass->module;
    for (const gp_inst *inst = block->label; inst != block->terminator; inst = inst->next) {
        if (is_barrier(module, inst) ||
            (inst->op == SpvOpFunctionCall && inst->operands[0] < state->pass->input_bound &&
             state->reaches_barrier[inst->operands[0]]))
            return true;
    }
    return false;
}

/* For each block, how many of those that it dominates hold a barrier. */
static uint32_t *count_barriers(const budget *state, const gp_cfg *cfg)
{
    uint32_t *counts = gp_module_alloc(state->pass->module, cfg->count, sizeof *counts);
    for (uint32_t i = cfg->reachable_count; counts && i-- > 0;) {
        const gp_block *block = cfg->order[i];
        counts[block->index] += holds_barrier(state, block);
        if (block->dominator)
            counts[block->dominator->index] += counts[block->index];
    }
    return counts;
}

/* ---- The budget ---- */

static uint32_t counter_for(budget *state, bool has_barrier)
{
    gp_module *module = state->pass->module;
    uint32_t *counter = has_barrier ? &state->barrier_counter : &state->counter;
    if (*counter)
        return *counter;
    const char *name = has_barrier ? "barrier_loop_budget" : "loop_budget";
    uint32_t full = gp_const_u32(module, state->pass->options.loop_budget);
    *counter = gp_add_private_variable(module, name, full);
    return *counter;
}

/* Spends one trip at the end of `block`, and returns what was left before. */
static uint32_t spend(gp_guard_pass *pass, const gp_block *block, uint32_t counter)
{
    pass->cursor.before = block->merge ? block->merge : block->terminator;
    uint32_t left =
        GP_EMIT(&pass->cursor, SpvOpLoad, gp_type_int(pass->module, 32, false), counter);
    GP_EMIT(&pass->cursor, SpvOpStore, 0, counter, gp_last_of(pass, left));
    return left;
}

/* The loop's first conditional exit that is met on every trip, or NULL. */
static const gp_block *find_test(const loop_blocks *loop)
{
    const gp_block *test = NULL;
    uint32_t merge = loop->merge->label->id;
    for (const gp_block *block = loop->latch; block != loop->header->dominator;
         block = block->dominator) {
        const gp_inst *branch = block->terminator;
        if (branch->op == SpvOpBranchConditional &&
            (branch->operands[1] == merge || branch->operands[2] == merge))
            test = block;
    }
    return test;
}

static void extend_test(gp_guard_pass *pass, const loop_blocks *loop, const gp_block *test,
                        uint32_t counter)
{
    uint32_t left = spend(pass, test, counter);
    uint32_t *condition = &test->terminator->operands[0];
    if (test->terminator->operands[1] == loop->merge->label->id)
        *condition = gp_either(pass, *condition, gp_compare_int(pass, SpvOpIEqual, left, 0));
    else
        *condition = gp_both(pass, *condition, gp_compare_int(pass, SpvOpINotEqual, left, 0));
}

/*
 * Besides the two hints, the loop controls are promises about the trips, which may now be broken.
 */
static void drop_promises(gp_inst *loop_merge)
{
    loop_merge->operands[2] &= SpvLoopControlUnrollMask | SpvLoopControlDontUnrollMask;
    loop_merge->count = 3;
}

/* The counter for the loop to spend from, or 0 if it gets no guard. */
static uint32_t begin_loop(budget *state, const loop_blocks *loop)
{
    /* It ends anyway, and must treat all elements alike. */
    gp_element_loop elements;
    if (state->uses.module &&
        gp_find_element_loop(&state->uses, loop->cfg, loop->header, &elements))
        return 0;
    if (!gp_begin_guard(state->pass, loop->header->merge))
        return 0;
    drop_promises(loop->header->merge);
    const uint32_t *barriers = state->barriers;
    return counter_for(state, barriers[loop->header->index] > barriers[loop->merge->index]);
}

static void guard_tested_loop(budget *state, const loop_blocks *loop)
{
    const gp_block *test = find_test(loop);
    uint32_t counter = test ? begin_loop(state, loop) : 0;
    if (counter)
        extend_test(state->pass, loop, test, counter);
}

static void guard_untested_loop(budget *state, const loop_blocks *loop)
{
    /* Its only way out would be a return, which a continue construct may not hold. */
    bool is_trapped = !loop->merge->reachable && state->in_continue_construct[loop->merge->index];
    if (is_trapped || loop->latch->successor_count > 1 || find_test(loop))
        return;
    uint32_t counter = begin_loop(state, loop);
    if (!counter)
        return;
    uint32_t left = spend(state->pass, loop->latch, counter);
    add_loop_exit(&state->exits, loop, gp_compare_int(state->pass, SpvOpINotEqual, left, 0));
}

/* False if `header` starts no loop, or one whose back edge cannot be reached. */
static bool find_loop(const gp_cfg *cfg, const gp_block *header, loop_blocks *loop)
{
    *loop = (loop_blocks){cfg, header, gp_loop_merge(cfg, header)};
    if (!loop->merge)
        return false;
    for (uint32_t i = 0; i < header->predecessor_count; i++) {
        if (gp_block_dominates(header, header->predecessors[i]))
            loop->latch = header->predecessors[i];
    }
    return loop->latch != NULL;
}

static void guard_function(budget *state, const gp_cfg *cfg)
{
    state->barriers = count_barriers(state, cfg);
    state->in_continue_construct = find_continue_constructs(state->pass->module, cfg);
    if (!state->barriers || !state->in_continue_construct)
        return;
    loop_blocks loop;
    for (uint32_t i = 0; i < cfg->reachable_count; i++) {
        if (find_loop(cfg, cfg->order[i], &loop))
            guard_tested_loop(state, &loop);
    }
    /* New exits come last, as they must see every use of a value, the longer tests' included. */
    for (uint32_t i = 0; i < cfg->reachable_count; i++) {
        if (find_loop(cfg, cfg->order[i], &loop))
            guard_untested_loop(state, &loop);
    }
}

void gp_guard_loops(gp_guard_pass *pass)
{
    budget state = {.pass = pass, .exits = {.pass = pass}};
    if (gp_module_has_capability(pass->module, SpvCapabilityCooperativeMatrixKHR))
        state.uses = gp_find_uses(pass->module);
    state.reaches_barrier = find_functions_with_barriers(pass->module);
    for (size_t i = 0; state.reaches_barrier && i < pass->function_count; i++)
        guard_function(&state, &pass->functions[i]);
}
