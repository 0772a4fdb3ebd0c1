#include "recondition/chain.h"

#include "recondition/guards.h"

bool gp_is_access_chain(const gp_inst *inst)
{
    return inst->section == GP_SECTION_FUNCTIONS &&
           (inst->op == SpvOpAccessChain || inst->op == SpvOpInBoundsAccessChain ||
            inst->op == SpvOpPtrAccessChain);
}

uint32_t gp_chain_first_index(const gp_inst *chain)
{
    return chain->op == SpvOpPtrAccessChain ? 2 : 1;
}

uint32_t gp_indexed_type(const gp_module *module, uint32_t type, uint32_t index)
{
    uint64_t member = 0;
    gp_constant_bits(module, index, 0, &member);
    return gp_type_member(module, type, (uint32_t)member);
}

uint32_t gp_chain_type_at(const gp_module *module, const gp_inst *chain, uint32_t at)
{
    uint32_t type = gp_type_pointee(module, gp_type_of(module, chain->operands[0]));
    for (uint32_t i = gp_chain_first_index(chain); i < at; i++)
        type = gp_indexed_type(module, type, chain->operands[i]);
    return type;
}

bool gp_chain_is_physical(const gp_module *module, const gp_inst *chain)
{
    return gp_type_storage(module, chain->type) == SpvStorageClassPhysicalStorageBuffer;
}

bool gp_chain_passes_block(const gp_module *module, const gp_inst *chain, uint32_t at)
{
    return at > gp_chain_first_index(chain) && !gp_chain_is_physical(module, chain) &&
           gp_def(module, gp_chain_type_at(module, chain, at - 1))->op == SpvOpTypeStruct;
}

uint32_t gp_emit_last_element(gp_guard_pass *pass, const gp_inst *chain, uint32_t at)
{
    gp_module *module = pass->module;
    uint32_t member_at = at - 1;
    uint32_t block_type = gp_chain_type_at(module, chain, member_at);
    uint32_t block = chain->operands[0];
    if (member_at > 1) {
        uint32_t type = gp_type_pointer(module, gp_type_storage(module, chain->type), block_type);
        block = gp_emit(&pass->cursor, chain->op, type, chain->operands, member_at);
        gp_mark_non_uniform(module, block);
    }
    uint32_t member = (uint32_t)gp_type_length(module, block_type) - 1;
    uint32_t u32 = gp_type_int(module, 32, false);
    return gp_last_of(pass, GP_EMIT(&pass->cursor, SpvOpArrayLength, u32, block, member));
}
