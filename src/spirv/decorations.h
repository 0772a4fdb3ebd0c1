/*
 * Decorations, direct or through groups, and names. Look-ups are hashed and follow edits, except
 * that an annotation's target must not be changed in place.
 */
#ifndef GP_SPIRV_DECORATIONS_H
#define GP_SPIRV_DECORATIONS_H

#include "spirv/module.h"

/* Whether `id` has the decoration. If so, and unless it is NULL, `value` gets its first operand. */
bool gp_decoration(const gp_module *module, uint32_t id, SpvDecoration decoration, uint32_t *value);
bool gp_member_decoration(const gp_module *module, uint32_t type, uint32_t member,
                          SpvDecoration decoration, uint32_t *value);

/* Whether a variable has it. glslang decorates all the members of its `block` instead. */
bool gp_variable_decoration(const gp_module *module, uint32_t variable, uint32_t block,
                            SpvDecoration decoration);

/* Whether `id`, or one of its members, has any decoration. */
bool gp_is_decorated(const gp_module *module, uint32_t id);

/*
 * The name from OpName or OpMemberName, owned by the module; NULL if there is none or it is empty.
 * Names are the user's bytes: escape them before they reach a terminal.
 */
const char *gp_name(const gp_module *module, uint32_t id);
const char *gp_member_name(const gp_module *module, uint32_t type, uint32_t member);

/* The constant or global variable decorated as `built_in`, or 0. */
uint32_t gp_find_built_in(const gp_module *module, SpvBuiltIn built_in);

#endif
