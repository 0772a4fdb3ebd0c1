/* Private to src/spirv: the shapes of instructions, for those that SPIRV-Tools has not parsed. */
#ifndef GP_SPIRV_GRAMMAR_H
#define GP_SPIRV_GRAMMAR_H

#include "spirv/module.h"

typedef struct {
    bool has_type, has_id;
} gp_op_results;

/* Neither, for an opcode that SPIRV-Headers lacks. */
gp_op_results gp_op_results_of(SpvOp op);

/* The earliest section where the opcode may stand. */
gp_section gp_op_section(SpvOp op);

/* Sets `is_id` for each operand word of `inst`. An unknown opcode's are all taken for ids. */
void gp_classify_operands(const gp_module *module, const gp_inst *inst, bool *is_id);

#endif
