/*
 * SPIR-V's rules for logical pointers, which SPIRV-Tools 2023.1 does not check. A reducer breaks
 * them easily, for it takes any operand of the right type.
 */
#ifndef GP_VERDICT_RULES_H
#define GP_VERDICT_RULES_H

#include "spirv/binary.h"

/* For a module that validates. Fails with GP_ERROR_INVALID_MODULE only where a breach is certain.
 */
bool gp_check_pointer_rules(gp_arena *arena, gp_spirv code, gp_error *error);

#endif
