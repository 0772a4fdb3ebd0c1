#include "spirv/matrices.h"

#include "spirv/constants.h"
#include "spirv/types.h"

enum {
    MOST_COPIES = 8 /* that are looked through; an invalid module may have a cycle of them */
};

bool gp_type_is_cooperative(const gp_module *module, uint32_t type)
{
    return gp_def(module, type)->op == SpvOpTypeCooperativeMatrixKHR;
}

bool gp_inst_is_cooperative(const gp_module *module, const gp_inst *inst)
{
    switch ((uint32_t)inst->op) {
    case SpvOpCooperativeMatrixStoreKHR:
    case SpvOpCooperativeMatrixStoreTensorNV:
        return true;
    /* Compilers make these of accesses to single elements, which any invocation may make alone. */
    case SpvOpLoad:
    case SpvOpPhi:
    case SpvOpSelect:
    case SpvOpCopyObject:
    case SpvOpCompositeExtract:
    case SpvOpCompositeInsert:
    case SpvOpUndef:
    case SpvOpFunction:
    case SpvOpFunctionParameter:
    case SpvOpFunctionCall:
        return false;
    default:
        return inst->section == GP_SECTION_FUNCTIONS && gp_type_is_cooperative(module, inst->type);
    }
}

gp_tensor_operands gp_inst_tensor_operands(const gp_inst *inst)
{
    const uint32_t with_parameter =
        SpvMemoryAccessAlignedMask | SpvMemoryAccessMakePointerAvailableMask |
        SpvMemoryAccessMakePointerVisibleMask | SpvMemoryAccessAliasScopeINTELMaskMask |
        SpvMemoryAccessNoAliasINTELMaskMask;
    uint32_t next = 4 + (uint32_t)__builtin_popcount(gp_operand(inst, 3) & with_parameter);
    uint32_t mask = gp_operand(inst, next++);
    gp_tensor_operands operands = {0};
    if (mask & SpvTensorAddressingOperandsTensorViewMask)
        operands.view = gp_operand(inst, next++);
    if (mask & SpvTensorAddressingOperandsDecodeFuncMask)
        operands.decode = gp_operand(inst, next);
    operands.has_others = mask & ~(uint32_t)(SpvTensorAddressingOperandsTensorViewMask |
                                             SpvTensorAddressingOperandsDecodeFuncMask);
    return operands;
}

uint32_t gp_inst_callback(const gp_inst *inst)
{
    switch ((uint32_t)inst->op) {
    case SpvOpCooperativeMatrixPerElementOpNV:
        return gp_operand(inst, 1);
    case SpvOpCooperativeMatrixReduceNV:
        return gp_operand(inst, 2);
    case SpvOpCooperativeMatrixLoadTensorNV:
        return gp_inst_tensor_operands(inst).decode;
    default:
        return 0;
    }
}

uint32_t gp_chain_matrix(const gp_module *module, const gp_inst *chain)
{
    if (!gp_inst_is_chain(chain) || chain->count < 2)
        return 0;
    uint32_t type = gp_chain_type_at(module, chain, chain->count - 1);
    return gp_type_is_cooperative(module, type) ? type : 0;
}

/* ---- Loops over the elements ---- */

static bool is_number(const gp_module *module, uint32_t id, uint64_t number)
{
    uint64_t bits;
    return gp_constant_bits(module, id, 0, &bits) && bits == number;
}

/* glslang changes a specialization constant's signedness by adding zero. */
static const gp_inst *original_of(const gp_module *module, uint32_t id)
{
    const gp_inst *inst = gp_def(module, id);
    for (int i = 0; i < MOST_COPIES; i++) {
        if (inst->op == SpvOpBitcast || inst->op == SpvOpCopyObject)
            inst = gp_def(module, gp_operand(inst, 0));
        else if (inst->op == SpvOpSpecConstantOp && gp_operand(inst, 0) == SpvOpIAdd &&
                 is_number(module, gp_operand(inst, 2), 0))
            inst = gp_def(module, gp_operand(inst, 1));
    }
    return inst;
}

/* The variable that `load` reads, if nothing but loads and stores of all of it name it. */
static const gp_inst *plain_variable(const gp_uses *uses, const gp_inst *load)
{
    const gp_inst *variable = gp_def(uses->module, gp_operand(load, 0));
    bool is_plain = load->op == SpvOpLoad && variable->op == SpvOpVariable &&
                    variable->section == GP_SECTION_FUNCTIONS &&
                    !gp_uses_of(uses, variable->id).is_addressed;
    return is_plain ? variable : NULL;
}

/* The matrix type whose length the value is, or 0. */
static uint32_t measured_type(const gp_uses *uses, uint32_t id)
{
    const gp_inst *value = original_of(uses->module, id);
    const gp_inst *variable = plain_variable(uses, value);
    if (variable && gp_uses_of(uses, variable->id).stores == 1 && variable->count == 1)
        for (const gp_use *use = gp_uses_of(uses, variable->id).first; use; use = use->next)
            if (use->inst->op == SpvOpStore)
                value = original_of(uses->module, gp_operand(use->inst, 1));
    if (value->op == SpvOpSpecConstantOp && gp_operand(value, 0) == SpvOpCooperativeMatrixLengthKHR)
        return gp_operand(value, 1);
    return value->op == SpvOpCooperativeMatrixLengthKHR ? gp_operand(value, 0) : 0;
}

bool gp_element_loop_holds(const gp_element_loop *loop, const gp_block *block)
{
    return block && gp_block_dominates(loop->header, block) &&
           !gp_block_dominates(loop->merge, block);
}

/* Whether the value is the counter of the current trip, as `block` reads it before the step. */
static bool reads_counter(const gp_uses *uses, const gp_element_loop *loop, uint32_t id,
                          const gp_block *block)
{
    const gp_inst *value = original_of(uses->module, id);
    return value == loop->counter || (plain_variable(uses, value) == loop->counter &&
                                      gp_enclosing((gp_inst *)value, SpvOpLabel) == block->label);
}

static uint32_t last_stored(const gp_block *block, uint32_t variable)
{
    for (const gp_inst *inst = block->terminator; inst != block->label; inst = inst->prev)
        if (inst->op == SpvOpStore && gp_operand(inst, 0) == variable)
            return gp_operand(inst, 1);
    return 0;
}

/* What the counter is when `from` branches to the header. */
static uint32_t counter_from(const gp_element_loop *loop, const gp_block *from)
{
    const gp_inst *counter = loop->counter;
    for (uint32_t i = 0; counter->op == SpvOpPhi && i + 1 < counter->count; i += 2)
        if (counter->operands[i + 1] == from->label->id)
            return counter->operands[i];
    return last_stored(from, counter->id);
}

static uint32_t count_stores(const gp_uses *uses, const gp_cfg *cfg, const gp_element_loop *loop)
{
    uint32_t count = 0;
    for (const gp_use *use = gp_uses_of(uses, loop->counter->id).first; use; use = use->next)
        count += use->inst->op == SpvOpStore && use->operand == 0 &&
                 gp_element_loop_holds(loop, gp_cfg_block(cfg, use->block));
    return count;
}

static bool counts_from_zero(const gp_uses *uses, const gp_cfg *cfg, gp_element_loop *loop)
{
    const gp_module *module = uses->module;
    const gp_block *header = loop->header;
    if (header->predecessor_count != 2)
        return false;
    bool is_entry_second = gp_block_dominates(header, header->predecessors[0]);
    const gp_block *entry = header->predecessors[is_entry_second];
    const gp_block *latch = header->predecessors[!is_entry_second];
    loop->step = gp_def(module, counter_from(loop, latch));
    return gp_block_dominates(header, latch) && is_number(module, counter_from(loop, entry), 0) &&
           loop->step->op == SpvOpIAdd && is_number(module, gp_operand(loop->step, 1), 1) &&
           reads_counter(uses, loop, gp_operand(loop->step, 0), latch) &&
           count_stores(uses, cfg, loop) <= 1;
}

bool gp_find_element_loop(const gp_uses *uses, const gp_cfg *cfg, const gp_block *header,
                          gp_element_loop *loop)
{
    const gp_module *module = uses->module;
    *loop = (gp_element_loop){header, gp_loop_merge(cfg, header)};
    if (!loop->merge || loop->merge->predecessor_count != 1)
        return false;
    loop->tester = loop->merge->predecessors[0];
    const gp_inst *exit = loop->tester->terminator;
    bool tests_first = loop->tester == header ||
                       (header->successor_count == 1 && header->successors[0] == loop->tester);
    if (!tests_first || exit->op != SpvOpBranchConditional ||
        gp_operand(exit, 2) != loop->merge->label->id)
        return false;

    loop->test = gp_def(module, gp_operand(exit, 0));
    SpvOp op = loop->test->op;
    if (op != SpvOpULessThan && op != SpvOpSLessThan && op != SpvOpINotEqual)
        return false;
    const gp_inst *count = original_of(module, gp_operand(loop->test, 0));
    bool is_own_phi =
        count->op == SpvOpPhi && gp_enclosing((gp_inst *)count, SpvOpLabel) == header->label;
    loop->counter = is_own_phi ? count : plain_variable(uses, count);
    loop->type = measured_type(uses, gp_operand(loop->test, 1));
    return loop->counter && gp_type_is_cooperative(module, loop->type) &&
           reads_counter(uses, loop, count->id, loop->tester) && counts_from_zero(uses, cfg, loop);
}
