/* What the operands of an access chain lead through. */
#ifndef GP_RECONDITION_CHAIN_H
#define GP_RECONDITION_CHAIN_H

#include "recondition/pass.h"

bool gp_is_access_chain(const gp_inst *inst);

/* The operand that indexes the base's pointee. OpPtrAccessChain has its element before that. */
uint32_t gp_chain_first_index(const gp_inst *chain);

/* The member of `type` that the value `index` selects. */
uint32_t gp_indexed_type(const gp_module *module, uint32_t type, uint32_t index);

/* The type that operand `at` indexes, or that the result points to if `at` is past the last. */
uint32_t gp_chain_type_at(const gp_module *module, const gp_inst *chain, uint32_t at);

/*
 * Whether the chain itself passes through the block whose runtime array is indexed by operand
 * `at`. If so, gp_emit_last_element measures that array at the pass's cursor.
 */
bool gp_chain_passes_block(const gp_module *module, const gp_inst *chain, uint32_t at);
uint32_t gp_emit_last_element(gp_guard_pass *pass, const gp_inst *chain, uint32_t at);

/* Nothing tells how much memory lies behind a device address. */
bool gp_chain_is_physical(const gp_module *module, const gp_inst *chain);

#endif
