/* Removes code that cannot affect a buffer. */
#ifndef GP_REDUCE_PASSES_DEAD_CODE_H
#define GP_REDUCE_PASSES_DEAD_CODE_H

#include "spirv/module.h"

/* That includes stores to private variables that nothing reads, and calls that only compute. */
void gp_remove_dead_code(gp_module *module);

/* Whether an instruction in a block does more than give a value or steer control flow. */
bool gp_has_effect(const gp_module *module, const gp_inst *inst);

#endif
