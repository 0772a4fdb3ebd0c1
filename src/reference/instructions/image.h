/* What the files about images share. */
#ifndef GP_REFERENCE_INSTRUCTIONS_IMAGE_H
#define GP_REFERENCE_INSTRUCTIONS_IMAGE_H

#include "data/format.h"
#include "job/resource.h"
#include "reference/check/races.h"
#include "reference/instructions/instructions.h"
#include "reference/ops/rounding.h"

/* ---- texel.c ---- */

/* Conversions between the texels of an image and the values that a shader sees. */

/* One texel in memory. The location's offset is the texel's; its size is ignored. */
typedef struct {
    gp_location location;
    const gp_format *format;
    unsigned width; /* of the shader's components */
} gp_texel;

/* 0, or 1 for alpha: what a shader sees of a channel that the format lacks. */
gp_value gp_texel_default(const gp_texel *texel, unsigned channel);

bool gp_texel_read(gp_machine *machine, const gp_texel *texel,
                   gp_value values[GP_FORMAT_MAX_CHANNELS]);
bool gp_texel_write(gp_machine *machine, const gp_texel *texel,
                    const gp_value values[GP_FORMAT_MAX_CHANNELS]);

/* The least and greatest that a float may be. False if it may be anything. */
bool gp_float_range(const gp_arith *arith, gp_value value, gp_scalar_type type, double *low,
                    double *high);

/* ---- images.c ---- */

enum {
    GP_IMAGE_AXES = 3
};

/* An operand that may be absent, when its count is 0. */
typedef struct {
    gp_cell cell;
    uint32_t count, width;
} gp_image_operand;

typedef struct gp_image gp_image;

/* One instruction for the current lane, once its image is known to suit it. */
typedef bool gp_image_function(gp_machine *machine, const gp_code *code, const gp_image *image);

/* The detail of each image instruction. The image is in `a`, and a texel to write in `b`. */
typedef struct {
    gp_image_function *run;
    uint32_t axes; /* not counting layers; a cube has two */
    bool is_buffer, is_cube, is_arrayed, is_multisampled;
    bool is_projective, is_gather;
    unsigned gathered_channel;
    gp_sync_scope coherence;
    SpvImageFormat format;
    gp_shape component;
    gp_image_operand coordinate, lod, min_lod, gradients[2], sample;
    gp_image_operand offset; /* a gather may have one for each of its four texels */
} gp_image_use;

/* What a descriptor shows of an image. Of a null descriptor there is only the view. */
struct gp_image {
    const gp_memory_view *view;
    bool is_null;
    gp_image_shape shape;    /* of the whole resource */
    uint32_t layers, levels; /* in the view */
    gp_texel first_texel;
};

/* The layer and the level count from the view's first. */
typedef struct {
    int64_t axes[GP_IMAGE_AXES];
    int64_t layer, level, sample;
} gp_texel_position;

/* Of one of the view's levels. */
static inline uint32_t gp_image_extent(const gp_image *image, int64_t level, size_t axis)
{
    return gp_level_extent(&image->shape, image->view->binding->base_mip_level + (uint32_t)level,
                           axis);
}

/* False if the position is outside the view. */
bool gp_image_find_texel(const gp_image *image, const gp_texel_position *position, gp_texel *texel);

/* Rearranges a texel's channels as the view says. */
void gp_image_swizzle(const gp_image *image, gp_value values[GP_FORMAT_MAX_CHANNELS]);

/* One component of an integer operand, or 0 if it has no such component. */
bool gp_image_read_integer(gp_machine *machine, const gp_code *code, gp_image_operand operand,
                           uint32_t index, int64_t *value);

/* ---- sampling.c ---- */

/* Samples and gathers. A sampled image's low bits are its sampler's view, or 0 for its own. */
gp_image_function gp_sample;

/* ---- filtering.c ---- */

/* Where a sampler looks. For the sanitizer, each range is one number. */
typedef struct {
    gp_machine *machine;
    const gp_code *code;
    const gp_image_use *use;
    const gp_sampler_state *sampler;
    gp_image image;

    gp_range coordinates[GP_IMAGE_AXES]; /* of a cube, on `face` */
    double offsets[GP_IMAGE_AXES];       /* in texels */
    unsigned face;
    gp_range layer, level;
    bool is_linear;
} gp_footprint;

/* What a sampler may give, before the swizzle. It starts as {0}, which is nothing yet. */
typedef struct {
    gp_value values[GP_FORMAT_MAX_CHANNELS];   /* if floats were mixed, only the tags count */
    gp_range ranges[GP_FORMAT_MAX_CHANNELS];   /* of floats */
    double magnitudes[GP_FORMAT_MAX_CHANNELS]; /* the greatest among the texels */
    unsigned texels, blends;                   /* `blends` counts those that follow one another */
} gp_colour;

/* A face's direction along each of its two axes, and then its own: an axis of space, and a sign. */
typedef struct {
    uint8_t axis;
    int8_t sign;
} gp_direction;

extern const gp_direction gp_cube_faces[GP_CUBE_FACES][GP_IMAGE_AXES];

/* Adds what the footprint may give to what `colour` may be. */
bool gp_filter(const gp_footprint *at, gp_colour *colour);

/* Makes it anything; or undefined, if the tag is. A tag of 0 stands for the sampler's latitude. */
void gp_colour_spoil(const gp_footprint *at, gp_colour *colour, gp_tag tag);

void gp_colour_finish(const gp_footprint *at, const gp_colour *colour,
                      gp_value values[GP_FORMAT_MAX_CHANNELS]);

#endif
