/* What the shape of a function's control flow says about its loops. */
#include "reference/instructions/instructions.h"

typedef struct {
    const gp_decoder *decoder;
    const gp_cfg *cfg;
    gp_block_flow *flow;
    const gp_block **stack;
    uint32_t depth;
    uint32_t visit;
} search;

static void push_once(search *state, const gp_block *block)
{
    gp_block_flow *flow = &state->flow[block->index];
    if (!block->reachable || flow->visit == state->visit)
        return;
    flow->visit = state->visit;
    state->stack[state->depth++] = block;
}

/* False if a constant condition rules the branch out. */
static bool may_branch(const gp_decoder *decoder, const gp_block *from, const gp_block *to)
{
    const gp_inst *branch = from->terminator;
    uint64_t condition = 0;
    if (branch->op != SpvOpBranchConditional ||
        !gp_constants_get(decoder->kernel->reflection.constants, gp_operand(branch, 0), 0,
                          &condition))
        return true;
    return gp_operand(branch, condition ? 1 : 2) == to->label->id;
}

static void find_finishers(search *state)
{
    state->visit++;
    for (uint32_t i = 0; i < state->cfg->reachable_count; i++)
        if (state->cfg->order[i]->successor_count == 0)
            push_once(state, state->cfg->order[i]);

    while (state->depth > 0) {
        const gp_block *block = state->stack[--state->depth];
        state->flow[block->index].can_finish = true;
        for (uint32_t i = 0; i < block->predecessor_count; i++)
            if (may_branch(state->decoder, block->predecessors[i], block))
                push_once(state, block->predecessors[i]);
    }
}

/* Walks back from the header's back edges, if it has any, to the header. */
static void deepen_loop(search *state, const gp_block *header)
{
    state->visit++;
    for (uint32_t i = 0; i < header->predecessor_count; i++)
        if (gp_block_dominates(header, header->predecessors[i]))
            push_once(state, header->predecessors[i]);

    while (state->depth > 0) {
        const gp_block *block = state->stack[--state->depth];
        state->flow[block->index].loop_depth++;
        state->flow[block->index].starts_cycle |= block == header;
        for (uint32_t i = 0; block != header && i < block->predecessor_count; i++)
            push_once(state, block->predecessors[i]);
    }
}

const gp_block_flow *gp_study_flow(gp_decoder *decoder, const gp_cfg *cfg)
{
    search state = {.decoder = decoder, .cfg = cfg};
    state.flow = gp_decode_alloc(decoder, cfg->count, sizeof *state.flow);
    state.stack = gp_decode_alloc(decoder, cfg->count, sizeof *state.stack);
    if (!state.flow || !state.stack)
        return NULL;

    for (uint32_t rank = 0; rank < cfg->reachable_count; rank++) {
        const gp_block *block = cfg->order[rank];
        state.flow[block->index].rank = rank;
        for (uint32_t i = 0; i < block->successor_count; i++)
            state.flow[block->successors[i]->index].entries++;
        deepen_loop(&state, block);
    }
    find_finishers(&state);
    return state.flow;
}
