/*
 * Rules for pointers and images that SPIRV-Tools 2023.1 does not check. A reducer breaks them
 * easily, for it takes any operand of the right type.
 */
#ifndef GP_VERDICT_RULES_H
#define GP_VERDICT_RULES_H

#include "spirv/binary.h"

/* For a module that validates. Fails with GP_ERROR_INVALID_MODULE, and not on a mere doubt. */
bool gp_check_access_rules(gp_arena *arena, gp_spirv code, gp_error *error);

#endif
