/* Passes over control flow. */
#include "reduce/passes/pass.h"

/* Passes that take choices out of the control flow. Repair then removes what is cut off. */

enum {
    MOST_CHOICES = 4,
};

static bool is_choice(const gp_inst *inst)
{
    return inst->op == SpvOpBranchConditional || (inst->op == SpvOpSwitch && inst->count > 2);
}

/* A switch keeps its construct, because nested blocks may break out of it. */
static void always_branch_to(gp_edit *edit, gp_inst *terminator, uint32_t target)
{
    gp_module *module = edit->module;
    if (terminator->op == SpvOpSwitch)
        GP_REWRITE(module, terminator, SpvOpSwitch, gp_const_u32(module, 0), target);
    else
        GP_REWRITE(module, terminator, SpvOpBranch, target);
}

/* The only block that the reference saw a terminator branch to, or 0. */
static uint32_t only_taken_target(const gp_edit *edit, gp_inst *terminator)
{
    const gp_trace_entry *block = gp_edit_observed(edit, gp_enclosing(terminator, SpvOpLabel)->id);
    uint32_t only = 0;
    for (uint32_t i = 0; block && block->taken && i < terminator->count; i++) {
        if (!gp_operand_is_target(terminator, i) || !block->taken[i])
            continue;
        if (only && only != terminator->operands[i])
            return 0;
        only = terminator->operands[i];
    }
    return only;
}

/* A loop's back edge has to stay. */
static bool ends_loop(const gp_edit *edit, const gp_inst *terminator)
{
    for (uint32_t i = 0; i < terminator->count; i++) {
        if (gp_operand_is_target(terminator, i) &&
            gp_def(edit->module, terminator->operands[i])->position < terminator->position)
            return true;
    }
    return false;
}

static bool has_untaken_target(const gp_edit *edit, gp_inst *inst)
{
    return is_choice(inst) && !ends_loop(edit, inst) && only_taken_target(edit, inst);
}

static void drop_untaken(gp_edit *edit, gp_inst *terminator)
{
    always_branch_to(edit, terminator, only_taken_target(edit, terminator));
}

const gp_pass gp_pass_drop_untaken = {"drop what never ran", has_untaken_target, drop_untaken, 1};

static bool opens_construct(const gp_edit *edit, gp_inst *inst)
{
    (void)edit;
    return gp_inst_is_merge(inst);
}

static void skip_construct(gp_edit *edit, gp_inst *merge)
{
    GP_REWRITE(edit->module, merge->next, SpvOpBranch, merge->operands[0]);
    gp_inst_remove(edit->module, merge);
}

const gp_pass gp_pass_skip_construct = {"skip constructs", opens_construct, skip_construct, 1};

static uint32_t nth_target(const gp_inst *terminator, uint32_t n)
{
    for (uint32_t i = 0; i < terminator->count; i++) {
        if (gp_operand_is_target(terminator, i) && n-- == 0)
            return terminator->operands[i];
    }
    return 0;
}

static bool has_nth_target(const gp_edit *edit, gp_inst *inst)
{
    bool chooses = inst->op == SpvOpBranchConditional || inst->op == SpvOpSwitch;
    return chooses && !ends_loop(edit, inst) && nth_target(inst, edit->variant);
}

static void choose_branch(gp_edit *edit, gp_inst *terminator)
{
    if (is_choice(terminator))
        always_branch_to(edit, terminator, nth_target(terminator, edit->variant));
    else
        GP_REWRITE(edit->module, terminator, SpvOpBranch, nth_target(terminator, edit->variant));
}

const gp_pass gp_pass_choose_branch = {"choose branches", has_nth_target, choose_branch,
                                       MOST_CHOICES};

static bool opens_loop(const gp_edit *edit, gp_inst *inst)
{
    (void)edit;
    return inst->op == SpvOpLoopMerge;
}

/* The other target of a conditional branch that is no selection and may go to `avoided`; or 0. */
static uint32_t way_past(const gp_inst *inst, uint32_t avoided)
{
    if (inst->op != SpvOpBranchConditional || inst->prev->op == SpvOpSelectionMerge)
        return 0;
    if (inst->operands[1] == avoided)
        return inst->operands[2];
    return inst->operands[2] == avoided ? inst->operands[1] : 0;
}

static bool branches_to(const gp_inst *inst, uint32_t label)
{
    return way_past(inst, label) || (inst->op == SpvOpBranch && inst->operands[0] == label);
}

/* The body runs once: the loop's tests pass, and its back edge leaves it. */
static void unloop(gp_edit *edit, gp_inst *loop_merge)
{
    uint32_t header = gp_enclosing(loop_merge, SpvOpLabel)->id;
    uint32_t merge = loop_merge->operands[0];
    GP_EACH_UNTIL (inst, loop_merge, SpvOpFunctionEnd) {
        if (branches_to(inst, header)) {
            GP_REWRITE(edit->module, inst, SpvOpBranch, merge);
            break;
        }
        if (way_past(inst, merge))
            GP_REWRITE(edit->module, inst, SpvOpBranch, way_past(inst, merge));
    }
    gp_inst_remove(edit->module, loop_merge);
}

const gp_pass gp_pass_unloop = {"run loops once", opens_loop, unloop, 1};

/* Passes that join blocks. */

static bool is_only_branch_to(gp_inst *branch, uint32_t label)
{
    GP_EACH_UNTIL (inst, gp_enclosing(branch, SpvOpFunction), SpvOpFunctionEnd) {
        if (inst == branch || !gp_op_is_terminator(inst->op))
            continue;
        for (uint32_t i = 0; i < inst->count; i++) {
            if (gp_operand_is_target(inst, i) && inst->operands[i] == label)
                return false;
        }
    }
    return true;
}

/* How often the block is named that `inst` could be joined with; 0 if there is none. */
static uint32_t uses_of_next_block(const gp_edit *edit, gp_inst *inst)
{
    if (inst->op != SpvOpBranch)
        return 0;
    gp_inst *target = gp_def(edit->module, inst->operands[0]);
    if (target->op != SpvOpLabel || target == gp_enclosing(inst, SpvOpLabel))
        return 0;
    if (gp_inst_is_merge(inst->prev) && gp_inst_is_merge(gp_terminator_after(target)->prev))
        return 0;
    return gp_uses_of(&edit->uses, target->id).count;
}

static bool leads_to_plain_block(const gp_edit *edit, gp_inst *inst)
{
    return uses_of_next_block(edit, inst) == 1;
}

static void join_blocks(gp_edit *edit, gp_inst *branch)
{
    gp_module *module = edit->module;
    gp_inst *label = gp_enclosing(branch, SpvOpLabel);
    gp_inst *target = gp_def(module, branch->operands[0]);
    gp_inst *loop_merge = gp_inst_is_merge(branch->prev) ? branch->prev : NULL;
    gp_inst *terminator = gp_terminator_after(target);
    for (gp_inst *moved = NULL; moved != terminator;) {
        moved = target->next;
        if (moved->op == SpvOpPhi)
            gp_edit_replace(edit, moved, moved->operands[0]);
        gp_inst_move(module, moved, branch);
    }
    if (loop_merge)
        gp_inst_move(module, loop_merge, terminator);
    gp_inst_remove(module, branch);
    gp_edit_replace(edit, target, label->id);
}

const gp_pass gp_pass_merge_blocks = {"merge blocks", leads_to_plain_block, join_blocks, 1};

/* Either may break the rules of structured control flow, which validation then finds. */
enum {
    JOIN_NAMED_BLOCK, /* one that a merge instruction names */
    SKIP_EMPTY_BLOCK,
    BYPASS_VARIANTS,
};

static bool can_bypass(const gp_edit *edit, gp_inst *inst)
{
    if (edit->variant == JOIN_NAMED_BLOCK)
        return uses_of_next_block(edit, inst) == 2 && is_only_branch_to(inst, inst->operands[0]);
    return inst->op == SpvOpBranch && inst->prev->op == SpvOpLabel &&
           gp_uses_of(&edit->uses, inst->prev->id).count == 1;
}

static void bypass_block(gp_edit *edit, gp_inst *branch)
{
    if (edit->variant == JOIN_NAMED_BLOCK) {
        join_blocks(edit, branch);
        return;
    }
    gp_edit_replace(edit, branch->prev, branch->operands[0]);
    gp_inst_remove(edit->module, branch);
}

const gp_pass gp_pass_bypass_block = {"bypass blocks", can_bypass, bypass_block, BYPASS_VARIANTS};
