/*
 * What a sampler gives for a footprint. Layers, levels and the axes of space are all treated alike,
 * one after another: along each, the result is one of a few neighbours, or a blend of two. A blend
 * is linear between neighbours, so its extremes lie at those and at the ends of the position's
 * range.
 */
#include <math.h>

#include "base/bits.h"
#include "reference/instructions/image.h"

/* Those of VkSamplerAddressMode, VkBorderColor and VkSamplerReductionMode. */
enum {
    REPEAT,
    MIRRORED_REPEAT,
    CLAMP_TO_EDGE,
    CLAMP_TO_BORDER,
    MIRROR_CLAMP_TO_EDGE
};
enum {
    FIRST_OPAQUE_BORDER = 2,
    FIRST_WHITE_BORDER = 4
};
enum {
    AVERAGE,
    MINIMUM,
    MAXIMUM
};

/* A device may keep as few as four bits of a coordinate's fraction, after scaling it as a single.
 */
#define COORDINATE_SLACK (1.0 / 16)
#define SCALING_ERROR 0x1p-22
#define FARTHEST_TEXEL 0x1p20

enum {
    LEVEL_AXIS = GP_IMAGE_AXES,
    LAYER_AXIS,
    ALL_AXES,
    MOST_NEIGHBOURS = 5,
    ALPHA = GP_FORMAT_MAX_CHANNELS - 1,
};

#define EACH_CHANNEL(i) for (unsigned i = 0; i < GP_FORMAT_MAX_CHANNELS; i++)

const gp_direction gp_cube_faces[GP_CUBE_FACES][GP_IMAGE_AXES] = {
    {{2, -1}, {1, -1}, {0, 1}}, {{2, 1}, {1, -1}, {0, -1}}, {{0, 1}, {2, 1}, {1, 1}},
    {{0, 1}, {2, -1}, {1, -1}}, {{0, 1}, {1, -1}, {2, 1}},  {{0, -1}, {1, -1}, {2, -1}},
};

static bool is_concrete(const gp_footprint *at)
{
    return at->machine->arith.is_concrete;
}

static const gp_format *format_of(const gp_footprint *at)
{
    return at->image.first_texel.format;
}

static bool has_floats(const gp_footprint *at)
{
    return !gp_format_is_integer(format_of(at));
}

static gp_tag latitude(const gp_footprint *at)
{
    return gp_tag_make(GP_VALUE_UNKNOWN, GP_REASON_IMAGE, at->code->origin);
}

/* ---- Colours ---- */

/* Its values are those of one texel. */
static void complete(const gp_footprint *at, gp_colour *colour)
{
    colour->texels = 1;
    colour->blends = 0;
    gp_scalar_type type = has_floats(at) ? at->use->component.type : GP_TYPE_UNKNOWN;
    EACH_CHANNEL(i)
    {
        gp_range *range = &colour->ranges[i];
        gp_value *value = &colour->values[i];
        range->low = range->high = gp_scalar_to_double(type, value->bits);
        if (type && !is_concrete(at) &&
            !gp_float_range(&at->machine->arith, *value, type, &range->low, &range->high))
            value->tag = gp_tag_worse(value->tag, latitude(at));
        colour->magnitudes[i] = GP_MAX(-range->low, range->high);
    }
}

void gp_colour_spoil(const gp_footprint *at, gp_colour *colour, gp_tag tag)
{
    EACH_CHANNEL(i)
    colour->values[i] = (gp_value){0, tag ? tag : latitude(at)};
    complete(at, colour);
}

/* Makes `colour` what either of them may be. */
static void include(const gp_footprint *at, gp_colour *colour, const gp_colour *other)
{
    if (colour->texels == 0) {
        *colour = *other;
        return;
    }
    colour->texels += other->texels;
    colour->blends = GP_MAX(colour->blends, other->blends);
    EACH_CHANNEL(i)
    {
        gp_value *value = &colour->values[i];
        if (is_concrete(at) || has_floats(at))
            value->tag = gp_tag_worse(value->tag, other->values[i].tag);
        else
            *value = gp_value_either(&at->machine->arith, *value, other->values[i],
                                     at->use->component.width, latitude(at));
        if (is_concrete(at))
            continue;
        colour->ranges[i] = gp_range_hull(colour->ranges[i], other->ranges[i]);
        colour->magnitudes[i] = fmax(colour->magnitudes[i], other->magnitudes[i]);
    }
}

static double mix(uint32_t reduction, double a, double b, double weight)
{
    if (reduction == AVERAGE)
        return (1 - weight) * a + weight * b;
    return reduction == MINIMUM ? fmin(a, b) : fmax(a, b);
}

/* `weight` is that of the second, which need not exist if it is 0. */
static gp_colour blend(const gp_footprint *at, const gp_colour pair[2], double weight)
{
    gp_colour result = pair[0];
    if (weight == 0)
        return result;
    include(at, &result, &pair[1]);
    uint32_t reduction = at->sampler->reduction_mode;
    EACH_CHANNEL(i)
    {
        gp_range a = pair[0].ranges[i];
        gp_range b = pair[1].ranges[i];
        result.ranges[i] = (gp_range){mix(reduction, a.low, b.low, weight),
                                      mix(reduction, a.high, b.high, weight)};
    }
    return result;
}

/* Vulkan states no precision for a blend. Each is taken to lose a step of the format. */
static double blend_error(const gp_format *format, unsigned channel, double magnitude)
{
    unsigned bits = format->channels[channel].bits;
    if (channel >= format->components)
        return magnitude * 0x1p-16;
    if (format->numeric == GP_NUMERIC_SFLOAT)
        return magnitude * (bits == 16 ? 0x1p-10 : 0x1p-16) + (bits == 16 ? 0x1p-14 : 0x1p-126);
    if (format->numeric == GP_NUMERIC_UFLOAT)
        return magnitude * 0x1p-5 + 0x1p-14;
    uint64_t greatest = gp_bits_mask(bits - gp_format_is_signed(format));
    return gp_format_decode(format, channel, greatest) -
           gp_format_decode(format, channel, greatest - 1);
}

static gp_value finish_float(const gp_footprint *at, const gp_colour *colour, unsigned channel)
{
    const gp_format *format = format_of(at);
    unsigned width = at->use->component.width;
    gp_range range = colour->ranges[channel];
    gp_tag tag = colour->values[channel].tag;
    if (is_concrete(at) || gp_tag_kind(tag) >= GP_VALUE_UNKNOWN)
        return (gp_value){gp_float_encode(range.low, width), tag};
    if (colour->blends > 0) {
        double error = colour->blends * blend_error(format, channel, colour->magnitudes[channel]);
        range = (gp_range){range.low - error, range.high + error};
    }
    if (format->numeric == GP_NUMERIC_UNORM || format->numeric == GP_NUMERIC_SRGB)
        range = (gp_range){fmax(range.low, 0), fmin(range.high, 1)};
    if (!isfinite(range.high - range.low))
        return (gp_value){0, latitude(at)};
    return gp_value_between(&at->machine->arith, range.low, range.high, width, at->code->origin);
}

static bool suits_border(const gp_footprint *at)
{
    bool is_integer = at->sampler->border_color % 2 == 1; /* the colours come in pairs */
    return is_integer != has_floats(at);
}

/* Vulkan gives no texel a value then, whether or not it lies on the border. */
static bool has_unsuited_border(const gp_footprint *at)
{
    for (int axis = 0; axis < GP_IMAGE_AXES; axis++)
        if (at->sampler->address_mode[axis] == CLAMP_TO_BORDER && !suits_border(at))
            return true;
    return false;
}

static gp_tag undefined_border(const gp_footprint *at)
{
    return gp_tag_make(GP_VALUE_UNDEFINED, GP_REASON_BORDER, at->code->origin);
}

void gp_colour_finish(const gp_footprint *at, const gp_colour *colour,
                      gp_value values[GP_FORMAT_MAX_CHANNELS])
{
    bool is_undefined = at->machine->kernel->is_strict && has_unsuited_border(at);
    EACH_CHANNEL(i)
    {
        if (is_undefined)
            values[i] = (gp_value){0, undefined_border(at)};
        else if (has_floats(at) && (colour->texels > 1 || colour->blends > 0))
            values[i] = finish_float(at, colour, i);
        else
            values[i] = colour->values[i];
    }
}

/* ---- Texels ---- */

static int64_t mirror(int64_t index)
{
    return index >= 0 ? index : -1 - index;
}

/* A border texel stays outside the image. */
static int64_t wrap(int64_t index, int64_t size, uint32_t mode)
{
    switch (mode) {
    case REPEAT:
        return (index % size + size) % size;
    case MIRRORED_REPEAT:
        return size - 1 - mirror(wrap(index, 2 * size, REPEAT) - size);
    case CLAMP_TO_EDGE:
        return GP_MIN(GP_MAX(index, 0), size - 1);
    case MIRROR_CLAMP_TO_EDGE:
        return GP_MIN(mirror(index), size - 1);
    default:
        return index;
    }
}

static bool is_swizzled(const gp_binding *binding)
{
    EACH_CHANNEL(i)
    if (binding->swizzle[i] != GP_SWIZZLE_IDENTITY && binding->swizzle[i] != GP_SWIZZLE_R + i)
        return true;
    return false;
}

static void read_border(const gp_footprint *at, gp_value values[GP_FORMAT_MAX_CHANNELS])
{
    const gp_texel *texel = &at->image.first_texel;
    uint32_t colour = at->sampler->border_color;
    /* Some devices swizzle the border and some do not, which Vulkan allows of opaque black. */
    bool is_in_doubt = colour >= FIRST_OPAQUE_BORDER && colour < FIRST_WHITE_BORDER &&
                       !is_concrete(at) && is_swizzled(at->image.view->binding);
    EACH_CHANNEL(i)
    {
        bool is_one = colour >= (i == ALPHA ? FIRST_OPAQUE_BORDER : FIRST_WHITE_BORDER);
        values[i] = gp_texel_default(texel, i >= texel->format->components ? i
                                            : is_one                       ? ALPHA
                                                                           : 0);
        if (!suits_border(at) || is_in_doubt)
            values[i].tag = suits_border(at) ? latitude(at) : undefined_border(at);
    }
}

static bool read_texel(const gp_footprint *at, const gp_texel_position *position, gp_colour *colour)
{
    gp_texel texel;
    if (!gp_image_find_texel(&at->image, position, &texel))
        read_border(at, colour->values);
    else if (!gp_texel_read(at->machine, &texel, colour->values))
        return false;
    complete(at, colour);
    return true;
}

/*
 * Folds a texel that lies past the edge of its face on one axis onto the next face. In half texels
 * from the cube's middle, a face is `size` away, and the texels at its edges one less.
 */
static gp_texel_position cross_edge(const gp_footprint *at, gp_texel_position position,
                                    int64_t size, int axis)
{
    const gp_direction *face = gp_cube_faces[at->face];
    int64_t centre[GP_IMAGE_AXES];
    int64_t other = wrap(position.axes[1 - axis], size, CLAMP_TO_EDGE);
    centre[face[axis].axis] = face[axis].sign * (position.axes[axis] < 0 ? -size : size);
    centre[face[1 - axis].axis] = face[1 - axis].sign * (2 * other + 1 - size);
    centre[face[2].axis] = face[2].sign * (size - 1);
    unsigned next = 2U * face[axis].axis + (centre[face[axis].axis] < 0);
    for (int i = 0; i < 2; i++) {
        gp_direction along = gp_cube_faces[next][i];
        position.axes[i] = (along.sign * centre[along.axis] + size - 1) / 2;
    }
    position.layer += (int64_t)next - at->face;
    return position;
}

/* Past a corner there is no texel. It should be the mean of three, and may be any mix of them. */
static bool read_corner(const gp_footprint *at, gp_texel_position position, int64_t size,
                        gp_colour *colour)
{
    gp_texel_position three[] = {position, cross_edge(at, position, size, 0),
                                 cross_edge(at, position, size, 1)};
    for (int axis = 0; axis < 2; axis++)
        three[0].axes[axis] = wrap(position.axes[axis], size, CLAMP_TO_EDGE);
    gp_colour pair[2];
    if (!read_texel(at, &three[0], &pair[0]))
        return false;
    for (unsigned i = 1; i < GP_COUNT(three); i++) {
        if (!read_texel(at, &three[i], &pair[1]))
            return false;
        if (is_concrete(at))
            pair[0] = blend(at, pair, 1.0 / (i + 1));
        else
            include(at, &pair[0], &pair[1]);
    }
    *colour = pair[0];
    colour->blends = 1;
    return true;
}

static bool read_cube(const gp_footprint *at, gp_texel_position position, gp_colour *colour)
{
    int64_t size = gp_image_extent(&at->image, position.level, 0);
    position.layer = position.layer * GP_CUBE_FACES + at->face;
    for (int axis = 0; axis < 2 && !at->is_linear && !at->use->is_gather; axis++)
        position.axes[axis] = wrap(position.axes[axis], size, CLAMP_TO_EDGE);
    bool is_past[] = {(uint64_t)position.axes[0] >= (uint64_t)size,
                      (uint64_t)position.axes[1] >= (uint64_t)size};
    if (is_past[0] && is_past[1])
        return read_corner(at, position, size, colour);
    if (is_past[0] || is_past[1])
        position = cross_edge(at, position, size, is_past[1]);
    return read_texel(at, &position, colour);
}

static bool read_wrapped(const gp_footprint *at, const int64_t indexes[ALL_AXES], gp_colour *colour)
{
    gp_texel_position position = {
        {indexes[0], indexes[1], indexes[2]}, indexes[LAYER_AXIS], indexes[LEVEL_AXIS]};
    if (at->use->is_cube)
        return read_cube(at, position, colour);
    for (uint32_t axis = 0; axis < at->use->axes; axis++)
        position.axes[axis] = wrap(indexes[axis], gp_image_extent(&at->image, position.level, axis),
                                   at->sampler->address_mode[axis]);
    return read_texel(at, &position, colour);
}

/* ---- Axes ---- */

/* Positions along one axis, where neighbour n is at n. Unless they blend, the ends are whole. */
typedef struct {
    double low, high;
    bool blends;
} stretch;

static stretch stretch_in_space(const gp_footprint *at, uint32_t axis, int64_t level)
{
    /* No format of integers has a linear filter. */
    bool blends = at->is_linear && has_floats(at);
    double scale = at->sampler->unnormalized ? 1 : gp_image_extent(&at->image, level, axis);
    gp_range x = at->coordinates[axis];
    double shift = at->offsets[axis] - (blends ? 0.5 : 0);
    x = (gp_range){x.low * scale + shift, x.high * scale + shift};
    double slack = COORDINATE_SLACK + SCALING_ERROR * gp_range_magnitude(x);
    if (is_concrete(at))
        x.low = x.high = fmin(fmax(x.low, -FARTHEST_TEXEL), FARTHEST_TEXEL);
    else
        x = (gp_range){x.low - slack, x.high + slack};
    return blends ? (stretch){x.low, x.high, true} : (stretch){floor(x.low), floor(x.high), false};
}

/* A tie goes either way. */
static stretch nearest(const gp_footprint *at, gp_range x, double count)
{
    double low = is_concrete(at) ? rint(x.low) : ceil(x.low - 0.5);
    double high = is_concrete(at) ? low : floor(x.high + 0.5);
    return (stretch){fmin(fmax(low, 0), count - 1), fmin(fmax(high, 0), count - 1), false};
}

static stretch stretch_along(const gp_footprint *at, uint32_t axis, int64_t level)
{
    if (axis < GP_IMAGE_AXES)
        return stretch_in_space(at, axis, level);
    uint32_t layers = at->image.layers / (at->use->is_cube ? GP_CUBE_FACES : 1);
    if (axis == LAYER_AXIS)
        return nearest(at, at->layer, layers);
    if (at->sampler->mip_filter && has_floats(at))
        return (stretch){at->level.low, at->level.high, true};
    if (is_concrete(at))
        return (stretch){ceil(at->level.low - 0.5), ceil(at->level.low - 0.5), false};
    return nearest(at, at->level, at->image.levels);
}

/* Filters along `axes` axes. `indexes` has the position on the others. */
static bool filter(const gp_footprint *at, uint32_t axes, int64_t indexes[ALL_AXES],
                   gp_colour *colour)
{
    if (axes == LAYER_AXIS + 1 && !at->use->is_arrayed)
        axes--;
    if (axes == LEVEL_AXIS + 1 && at->image.levels == 1)
        axes--;
    if (axes == GP_IMAGE_AXES)
        axes = at->use->axes;
    if (axes == 0)
        return read_wrapped(at, indexes, colour);
    stretch x = stretch_along(at, axes - 1, indexes[LEVEL_AXIS]);
    double first = floor(x.low);
    double last = ceil(x.high);
    if (!(first >= -FARTHEST_TEXEL && last <= FARTHEST_TEXEL && last - first < MOST_NEIGHBOURS)) {
        gp_colour_spoil(at, colour, 0);
        return true;
    }
    indexes[axes - 1] = (int64_t)first;
    if (first >= last)
        return filter(at, axes - 1, indexes, colour);

    gp_colour neighbours[MOST_NEIGHBOURS];
    size_t count = (size_t)(last - first) + 1;
    for (size_t i = 0; i < count; i++, indexes[axes - 1]++)
        if (!filter(at, axes - 1, indexes, &neighbours[i]))
            return false;
    *colour = blend(at, neighbours, x.low - first);
    for (size_t i = 1; i + 1 < count; i++)
        include(at, colour, &neighbours[i]);
    if (x.high > x.low) {
        gp_colour end =
            blend(at, &neighbours[(size_t)(floor(x.high) - first)], x.high - floor(x.high));
        include(at, colour, &end);
    }
    colour->blends += x.blends;
    return true;
}

bool gp_filter(const gp_footprint *at, gp_colour *colour)
{
    int64_t indexes[ALL_AXES] = {0};
    gp_colour found;
    if (at->is_linear && !has_floats(at) && !is_concrete(at))
        gp_colour_spoil(at, &found, 0);
    else if (!filter(at, ALL_AXES, indexes, &found))
        return false;
    /* A sampler that has a linear filter may take one texel by blending it with a weight of 1. */
    const gp_sampler_state *sampler = at->sampler;
    if ((sampler->mag_filter || sampler->min_filter || sampler->mip_filter) &&
        !at->use->is_gather && !is_concrete(at))
        found.blends = GP_MAX(found.blends, 1);
    include(at, colour, &found);
    return true;
}
