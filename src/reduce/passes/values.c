/* Passes that put something simpler in place of a computed value. */
#include <string.h>

#include "reduce/passes/pass.h"

enum {
    MOST_ANCESTORS = 32,
    BYPASS_VARIANTS = 4,
    LONGEST_LOOK_BACK = 200,
};

static bool can_be_constant(const gp_edit *edit, gp_inst *inst)
{
    return gp_is_computed_value(edit->module, inst) && gp_edit_has_constants(edit, inst->type);
}

static bool never_varied(const gp_edit *edit, gp_inst *inst)
{
    const gp_trace_entry *seen = gp_edit_observed(edit, inst->id);
    return can_be_constant(edit, inst) && seen && seen->is_constant && seen->component_count > 0 &&
           !gp_has_effect(edit->module, inst);
}

enum {
    OBSERVED_VALUE,
    ZERO_VALUE,
    CONSTANT_VARIANTS,
};

static void make_constant(gp_edit *edit, gp_inst *inst)
{
    uint32_t constant = edit->variant == ZERO_VALUE ? gp_edit_zero(edit, inst->type)
                                                    : gp_edit_stand_in(edit, inst->id);
    gp_edit_replace(edit, inst, constant);
}

const gp_pass gp_pass_fold_observed = {"fold observed constants", never_varied, make_constant, 1};
const gp_pass gp_pass_force_constant = {"force constants", can_be_constant, make_constant,
                                        CONSTANT_VARIANTS};

typedef struct {
    const gp_inst *items[MOST_ANCESTORS];
    size_t count;
} ancestors;

static void add_operands(const gp_module *module, const gp_inst *inst, ancestors *found)
{
    for (uint32_t i = 0; i < inst->count && found->count < MOST_ANCESTORS; i++) {
        if (!inst->is_id[i])
            continue;
        const gp_inst *operand = gp_def(module, inst->operands[i]);
        bool is_new =
            operand->type && operand->op != SpvOpFunction && !gp_op_is_constant(operand->op);
        for (size_t j = 0; is_new && j < found->count; j++)
            is_new = found->items[j] != operand;
        if (is_new)
            found->items[found->count++] = operand;
    }
}

/* The nth nearest value of the same type that `inst` is computed from, or 0. */
static uint32_t nth_ancestor(const gp_module *module, const gp_inst *inst, uint32_t n)
{
    ancestors found = {{inst}, 1};
    for (size_t next = 0; next < found.count; next++) {
        const gp_inst *ancestor = found.items[next];
        if (next > 0 && ancestor->type == inst->type && n-- == 0)
            return ancestor->id;
        if (next == 0 || ancestor->op != SpvOpPhi)
            add_operands(module, ancestor, &found);
    }
    return 0;
}

static bool has_ancestor(const gp_edit *edit, gp_inst *inst)
{
    return gp_is_computed_value(edit->module, inst) &&
           nth_ancestor(edit->module, inst, edit->variant);
}

static void bypass(gp_edit *edit, gp_inst *inst)
{
    gp_edit_replace(edit, inst, nth_ancestor(edit->module, inst, edit->variant));
}

/* This is also what removes a guard that the failure does not need. */
const gp_pass gp_pass_bypass = {"bypass operations", has_ancestor, bypass, BYPASS_VARIANTS,
                                .reroutes = true};

enum {
    SAME_COMPUTATION,
    EARLIEST_OF_TYPE,
    NEAREST_OF_TYPE,
    REUSE_VARIANTS,
};

static bool is_same_computation(const gp_inst *a, const gp_inst *b)
{
    return a->op == b->op && a->count == b->count &&
           (a->count == 0 || memcmp(a->operands, b->operands, a->count * sizeof(uint32_t)) == 0);
}

static uint32_t earlier_value(const gp_inst *inst, uint32_t variant)
{
    uint32_t found = 0;
    const gp_inst *earlier = inst->prev;
    for (int i = 0; i < LONGEST_LOOK_BACK && earlier->op != SpvOpFunction; i++) {
        bool suits = earlier->type == inst->type && !gp_edit_is_replaced(earlier);
        if (suits && (variant != SAME_COMPUTATION || is_same_computation(earlier, inst)))
            found = earlier->id;
        if (found && variant == NEAREST_OF_TYPE)
            break;
        earlier = earlier->prev;
    }
    return found;
}

static bool has_earlier_value(const gp_edit *edit, gp_inst *inst)
{
    return gp_is_computed_value(edit->module, inst) && earlier_value(inst, edit->variant);
}

static void reuse_value(gp_edit *edit, gp_inst *inst)
{
    gp_edit_replace(edit, inst, earlier_value(inst, edit->variant));
}

const gp_pass gp_pass_reuse_value = {"reuse values", has_earlier_value, reuse_value, REUSE_VARIANTS,
                                     .reroutes = true};
