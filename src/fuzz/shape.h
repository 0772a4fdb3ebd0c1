/*
 * A shader's shape: the kinds of thing that it does, as sorted words between spaces, such as
 * "compare int64". Shapes live in the arena.
 */
#ifndef GP_FUZZ_SHAPE_H
#define GP_FUZZ_SHAPE_H

#include "spirv/binary.h"
#include "spirv/module.h"

#define GP_WHOLE_SHADER UINT32_MAX

typedef enum {
    /* Of a reduced shader. It leaves out everyday arithmetic if there is anything more telling. */
    GP_SHAPE_REDUCED,
    /* Every word that a reduction could end with, if it kept what feeds the store. */
    GP_SHAPE_SLICE,
    /* Of the one instruction, and the widths of its operands. */
    GP_SHAPE_INSTRUCTION,
} gp_shape_scope;

/* `position` is the gp_inst.position of that store or instruction, or else GP_WHOLE_SHADER. */
bool gp_shape_of(gp_arena *arena, gp_spirv code, gp_shape_scope scope, uint32_t position,
                 const char **shape, gp_error *error);

/* Whether each word of `part` is one of `shape`. */
bool gp_shape_includes(const char *shape, const char *part);

/* Whether it has a telling word, which is any but the widths and everyday arithmetic. */
bool gp_shape_is_telling(const char *shape);

/* Whether they have the same telling words. Where there are none, one must include the other. */
bool gp_shapes_are_alike(const char *a, const char *b);

/* Whether they are alike, or share a telling word. */
bool gp_shapes_overlap(const char *a, const char *b);

/* Whether two texts of words between spaces have one in common. */
bool gp_words_meet(const char *a, const char *b);

/* NULL if memory ran out. */
const char *gp_shape_in_common(gp_arena *arena, const char *a, const char *b);

/*
 * The instructions that can have had a part in one store. This is for sorting failures, not for
 * rewriting: it takes a construct's blocks to lie between its header and its merge block, as those
 * of generated shaders do.
 */

/* A flag for each gp_inst.position, in the module's arena; NULL if memory ran out. */
const bool *gp_slice(gp_module *module, uint32_t store_position);

/* Whether `inst` lies in the construct that an OpLoopMerge or OpSelectionMerge declares. */
bool gp_construct_holds(const gp_module *module, gp_inst *merge, const gp_inst *inst);

#endif
