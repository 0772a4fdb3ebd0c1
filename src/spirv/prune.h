/* Finds what a module uses and removes the rest. Failure is the module's sticky one. */
#ifndef GP_SPIRV_PRUNE_H
#define GP_SPIRV_PRUNE_H

#include "spirv/module.h"

/*
 * A flag for each id below the bound: whether the function `entry` reaches it through operands,
 * types and calls. With `entry` 0, whether any entry point, its execution modes or the
 * WorkgroupSize built-in does. Debug information and interface lists are not uses. NULL on failure.
 */
bool *gp_module_find_used(gp_module *module, uint32_t entry);

/* Removes names, source text, lines and NonSemantic instructions. */
void gp_module_strip_debug(gp_module *module);

/* Removes the names, decorations and interface entries of ids that are no longer defined. */
void gp_module_remove_dangling(gp_module *module);

/*
 * Removes the functions, types, constants, global variables and imports that no entry point uses,
 * then whatever dangles. NonSemantic instructions go too, as they may refer to anything. Returns
 * whether the module changed.
 */
bool gp_module_remove_unused(gp_module *module);

#endif
