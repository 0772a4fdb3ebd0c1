/* Makes functions well formed again after branches were changed and instructions removed. */
#ifndef GP_REDUCE_PASSES_REPAIR_H
#define GP_REDUCE_PASSES_REPAIR_H

#include "reduce/passes/edit.h"

bool gp_repair(gp_edit *edit, gp_error *error);

#endif
