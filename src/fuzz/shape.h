/*
 * A shader's shape: the kinds of thing that it does, as sorted words between spaces, such as
 * "compare int64". Shapes live in the arena.
 */
#ifndef GP_FUZZ_SHAPE_H
#define GP_FUZZ_SHAPE_H

#include "spirv/binary.h"

#define GP_WHOLE_SHADER UINT32_MAX

/* Of a reduced shader. It leaves out everyday arithmetic if there is anything more telling. */
bool gp_shape_of_reduced(gp_arena *arena, gp_spirv code, const char **shape, gp_error *error);

/*
 * Every word that a reduction could end with, if it kept what feeds the store at a
 * gp_inst.position, or GP_WHOLE_SHADER.
 */
bool gp_shape_of_slice(gp_arena *arena, gp_spirv code, uint32_t store_position, const char **shape,
                       gp_error *error);

/* Whether each word of `part` is one of `shape`. */
bool gp_shape_includes(const char *shape, const char *part);

/* Whether it has a telling word, which is any but the widths and everyday arithmetic. */
bool gp_shape_is_telling(const char *shape);

/* Whether they have the same telling words. Where there are none, one must include the other. */
bool gp_shapes_are_alike(const char *a, const char *b);

/* Whether they are alike, or share a telling word. */
bool gp_shapes_overlap(const char *a, const char *b);

/* NULL if memory ran out. */
const char *gp_shape_in_common(gp_arena *arena, const char *a, const char *b);

#endif
