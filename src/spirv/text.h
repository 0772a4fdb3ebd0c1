/* SPIR-V assembly, in both directions. Results belong to the arena. */
#ifndef GP_SPIRV_TEXT_H
#define GP_SPIRV_TEXT_H

#include "spirv/binary.h"

/*
 * Assembles UTF-8 `text`. The module's version is `version` (GP_SPIRV_VERSION) unless that is 0,
 * else that of a leading "; Version: 1.4" comment, else the lowest from 1.3 up that the text suits.
 * A fault is GP_ERROR_INPUT, "NAME:LINE:COLUMN: why".
 */
bool gp_spirv_assemble(gp_arena *arena, const char *name, const char *text, size_t length,
                       uint32_t version, gp_spirv *out, gp_error *error);

/* Text with readable id names that assembles to an equivalent module of the same version. */
bool gp_spirv_disassemble(gp_arena *arena, gp_spirv spirv, const char **text, gp_error *error);

/*
 * One line for a message, such as "%12 = OpUDiv %uint %10 %11". `position` counts instructions from
 * 0, as gp_inst.position does. It disassembles the module, so keep it off hot paths. Never NULL.
 */
const char *gp_spirv_describe(gp_arena *arena, gp_spirv spirv, size_t position);

/* The same for every instruction at once, by position. */
bool gp_spirv_describe_all(gp_arena *arena, gp_spirv spirv, const char *const **lines,
                           gp_error *error);

#endif
