/* One form for all modules that differ only in numbering or debug information. */
#ifndef GP_SPIRV_NORMALISE_H
#define GP_SPIRV_NORMALISE_H

#include "spirv/binary.h"

/*
 * Strips debug information and the types and constants that only it may have used, orders
 * declarations by first use, sorts annotations, and numbers ids from 1. Code, variables and
 * specialization constants stay. Normalising twice changes nothing. Names are lost, so reflect
 * first. The result belongs to `arena`; fails as gp_module_parse does.
 */
bool gp_spirv_normalise(gp_arena *arena, gp_spirv in, gp_spirv *out, gp_error *error);

#endif
