/* MatrixInverse, which is undefined for a singular matrix. Such a matrix becomes the identity. */
#ifndef GP_RECONDITION_INVERSE_H
#define GP_RECONDITION_INVERSE_H

#include "recondition/pass.h"

void gp_guard_inverse(gp_guard_pass *pass, gp_inst *inst);

#endif
