/*
 * From the operands of a sample or a gather to the footprints that it may have: projection, the
 * faces of a cube, and the level of detail. filtering.c does the rest.
 */
#include <math.h>

#include "reference/check/diagnosis.h"
#include "reference/instructions/image.h"

/* A device may keep as few as four bits of a level's fraction. */
#define LEVEL_STEPS 16

/* Of a division by the major axis or by q, as a fraction of the quotient. */
#define DIVISION_SLACK 0x1p-20

/* Where two axes are this nearly equal, either may be taken for the major one. */
#define FACE_SLACK 0x1p-10

enum {
    MAX_COORDINATES = 4
};

/* The float operands. Those that are absent are zero. */
typedef struct {
    gp_range coordinates[MAX_COORDINATES];
    gp_range gradients[2][GP_IMAGE_AXES];
    gp_range lod, min_lod;
} operands;

static const gp_sampler_state *sampler_of(const gp_machine *machine, const gp_image *image,
                                          uint64_t handle)
{
    uint64_t number = handle & GP_OFFSET_MASK;
    if (number >= machine->kernel->view_count)
        return NULL;
    const gp_binding *binding = (number ? &machine->kernel->views[number] : image->view)->binding;
    if (!binding || binding->kind > GP_BINDING_COMBINED_IMAGE_SAMPLER)
        return NULL;
    uint32_t resource = binding->kind == GP_BINDING_SAMPLER ? binding->resource : binding->sampler;
    return &machine->job->resources[resource].sampler;
}

static bool is_concrete(const gp_footprint *at)
{
    return at->machine->arith.is_concrete;
}

/* Returns the tag that the result must have, if a component may be anything; else 0. */
static gp_tag read_floats(const gp_footprint *at, gp_image_operand operand, uint32_t most,
                          gp_range *ranges)
{
    gp_tag doubt = 0;
    for (uint32_t i = 0; i < GP_MIN(operand.count, most); i++) {
        gp_scalar_type type = gp_scalar_float(operand.width / 8U);
        gp_value value = gp_get(at->machine, operand.cell + i);
        bool is_known =
            gp_float_range(&at->machine->arith, value, type, &ranges[i].low, &ranges[i].high);
        if (gp_tag_kind(value.tag) >= GP_VALUE_UNKNOWN)
            doubt = gp_tag_worse(doubt, value.tag);
        else if (!is_concrete(at) && !(is_known && isfinite(gp_range_magnitude(ranges[i]))))
            doubt = gp_tag_worse(doubt,
                                 gp_tag_make(GP_VALUE_UNKNOWN, GP_REASON_IMAGE, at->code->origin));
    }
    return doubt;
}

static gp_tag read_operands(const gp_footprint *at, operands *in)
{
    const gp_image_use *use = at->use;
    uint32_t used = use->axes + use->is_cube + use->is_arrayed + use->is_projective;
    gp_tag doubt = read_floats(at, use->coordinate, GP_MIN(used, MAX_COORDINATES), in->coordinates);
    for (int i = 0; i < 2; i++)
        doubt = gp_tag_worse(doubt,
                             read_floats(at, use->gradients[i], GP_IMAGE_AXES, in->gradients[i]));
    doubt = gp_tag_worse(doubt, read_floats(at, use->lod, 1, &in->lod));
    return gp_tag_worse(doubt, read_floats(at, use->min_lod, 1, &in->min_lod));
}

/* ---- Ranges ---- */

static gp_range point(double x)
{
    return (gp_range){x, x};
}

static gp_range sum(gp_range a, gp_range b)
{
    return (gp_range){a.low + b.low, a.high + b.high};
}

static gp_range product(gp_range a, gp_range b)
{
    double ends[] = {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
    return (gp_range){fmin(fmin(ends[0], ends[1]), fmin(ends[2], ends[3])),
                      fmax(fmax(ends[0], ends[1]), fmax(ends[2], ends[3]))};
}

static gp_range quotient(const gp_footprint *at, gp_range a, gp_range b)
{
    if (is_concrete(at))
        return point(a.low / b.low);
    if (gp_range_holds(b, 0))
        return (gp_range){-INFINITY, INFINITY};
    return product(product(a, (gp_range){1 / b.high, 1 / b.low}),
                   (gp_range){1 - DIVISION_SLACK, 1 + DIVISION_SLACK});
}

static gp_range magnitudes(gp_range x)
{
    return (gp_range){fmax(fmax(x.low, -x.high), 0), gp_range_magnitude(x)};
}

static gp_range clamped(gp_range x, gp_range least, gp_range greatest)
{
    return (gp_range){fmin(fmax(x.low, least.low), greatest.low),
                      fmin(fmax(x.high, least.high), greatest.high)};
}

/* ---- The level of detail ---- */

static gp_range quantized(const gp_footprint *at, gp_range x)
{
    if (is_concrete(at))
        return x;
    return (gp_range){floor(x.low * LEVEL_STEPS) / LEVEL_STEPS,
                      ceil(x.high * LEVEL_STEPS) / LEVEL_STEPS};
}

/* How many texels a gradient spans. Vulkan allows any estimate between these two. */
static gp_range scale_factor(const gp_footprint *at, const gp_range gradient[GP_IMAGE_AXES])
{
    gp_range estimate = {0, 0};
    double length = 0;
    for (uint32_t axis = 0; axis < at->use->axes; axis++) {
        gp_range texels =
            product(magnitudes(gradient[axis]), point(gp_image_extent(&at->image, 0, axis)));
        estimate =
            (gp_range){fmax(estimate.low, texels.low), estimate.high + M_SQRT2 * texels.high};
        length = hypot(length, texels.low);
    }
    return is_concrete(at) ? point(length) : estimate;
}

static gp_range level_of_detail(const gp_footprint *at, const operands *in)
{
    const gp_sampler_state *sampler = at->sampler;
    if (sampler->unnormalized || at->use->is_gather)
        return point(0);
    gp_range lod = in->lod;
    if (at->use->gradients[0].count) {
        gp_range x = scale_factor(at, in->gradients[0]);
        gp_range y = scale_factor(at, in->gradients[1]);
        double slack = is_concrete(at) ? 0 : 1.0 / LEVEL_STEPS;
        lod = (gp_range){log2(fmax(x.low, y.low)) - slack, log2(fmax(x.high, y.high)) + slack};
    }
    lod = sum(quantized(at, lod), quantized(at, point(sampler->lod_bias)));
    gp_range least = point(sampler->min_lod);
    if (at->use->min_lod.count)
        least = clamped(in->min_lod, least, point(INFINITY));
    return clamped(lod, quantized(at, least), quantized(at, point(sampler->max_lod)));
}

/* With the filter for magnifying, or that for minifying, or with both if that is in doubt. */
static bool filter_at(gp_footprint *at, const operands *in, gp_colour *colour)
{
    gp_range lod = level_of_detail(at, in);
    for (uint32_t axis = 0; axis < at->use->axes; axis++)
        at->coordinates[axis] = in->coordinates[axis];
    at->level = clamped(lod, point(0), point(at->image.levels - 1));
    bool magnifies = !(lod.low > 0);
    bool minifies = lod.high > 0;
    at->is_linear =
        !at->use->is_gather && (magnifies ? at->sampler->mag_filter : at->sampler->min_filter);
    if (!gp_filter(at, colour))
        return false;
    if (!magnifies || !minifies || at->sampler->min_filter == at->sampler->mag_filter)
        return true;
    at->is_linear = !at->is_linear;
    return gp_filter(at, colour);
}

/* ---- Cubes ---- */

static gp_range along(const gp_range vector[GP_IMAGE_AXES], gp_direction direction)
{
    return product(vector[direction.axis], point(direction.sign));
}

static bool may_be_major(const gp_footprint *at, const gp_range direction[GP_IMAGE_AXES])
{
    double reach = along(direction, gp_cube_faces[at->face][2]).high;
    for (int axis = 0; axis < GP_IMAGE_AXES; axis++)
        if (reach < magnitudes(direction[axis]).low * (is_concrete(at) ? 1 : 1 - FACE_SLACK))
            return false;
    return true;
}

static operands project_on_face(const gp_footprint *at, const operands *in)
{
    const gp_direction *face = gp_cube_faces[at->face];
    gp_range major = along(in->coordinates, face[2]);
    operands out = *in;
    for (int axis = 0; axis < 2; axis++) {
        gp_range slope =
            clamped(quotient(at, along(in->coordinates, face[axis]), major), point(-1), point(1));
        out.coordinates[axis] = product(sum(slope, point(1)), point(0.5));
        for (int i = 0; i < 2; i++) {
            gp_range turn = product(product(slope, point(-1)), along(in->gradients[i], face[2]));
            gp_range change = sum(along(in->gradients[i], face[axis]), turn);
            out.gradients[i][axis] = product(quotient(at, change, major), point(0.5));
        }
    }
    return out;
}

/* In a tie z should win over y, and y over x; but a device may have other rules. */
static bool filter_cube(gp_footprint *at, const operands *in, gp_colour *colour)
{
    for (at->face = GP_CUBE_FACES; at->face-- > 0;) {
        if (!may_be_major(at, in->coordinates))
            continue;
        if (!is_concrete(at) && along(in->coordinates, gp_cube_faces[at->face][2]).low <= 0) {
            gp_colour_spoil(at, colour, 0);
            break;
        }
        operands on_face = project_on_face(at, in);
        if (!filter_at(at, &on_face, colour))
            return false;
        if (is_concrete(at))
            break;
    }
    return true;
}

/* ---- Instructions ---- */

static bool sample(gp_footprint *at, gp_value values[GP_FORMAT_MAX_CHANNELS])
{
    const gp_image_use *use = at->use;
    operands in = {0};
    gp_colour colour = {0};
    gp_tag doubt = read_operands(at, &in);
    for (uint32_t axis = 0; use->is_projective && axis < use->axes; axis++)
        in.coordinates[axis] = quotient(at, in.coordinates[axis], in.coordinates[use->axes]);
    at->layer = use->is_arrayed ? in.coordinates[use->axes + use->is_cube] : point(0);
    /* Vulkan leaves anisotropic filtering to the device. */
    bool is_anisotropic = at->sampler->max_anisotropy != 0 && !use->is_gather && !is_concrete(at);
    if (doubt || is_anisotropic)
        gp_colour_spoil(at, &colour, doubt);
    else if (!(use->is_cube ? filter_cube : filter_at)(at, &in, &colour))
        return false;
    gp_colour_finish(at, &colour, values);
    gp_image_swizzle(&at->image, values);
    return true;
}

static bool read_offsets(gp_footprint *at, uint32_t first)
{
    for (uint32_t axis = 0; axis < at->use->axes; axis++) {
        int64_t offset;
        if (!gp_image_read_integer(at->machine, at->code, at->use->offset, first + axis, &offset))
            return false;
        at->offsets[axis] = (double)offset;
    }
    return true;
}

/* Each of the four texels that a linear filter would blend is the nearest to a point beside them.
 */
static bool gather(gp_footprint *at, gp_value values[GP_FORMAT_MAX_CHANNELS])
{
    static const double corners[][2] = {{-0.5, 0.5}, {0.5, 0.5}, {0.5, -0.5}, {-0.5, -0.5}};
    bool has_own_offsets = at->use->offset.count > 2;
    for (uint32_t i = 0; i < GP_COUNT(corners); i++) {
        gp_value texel[GP_FORMAT_MAX_CHANNELS];
        if (!read_offsets(at, has_own_offsets ? 2 * i : 0))
            return false;
        for (int axis = 0; axis < 2; axis++)
            at->offsets[axis] += has_own_offsets ? -0.5 : corners[i][axis];
        if (!sample(at, texel))
            return false;
        values[i] = texel[at->use->gathered_channel];
    }
    return true;
}

bool gp_sample(gp_machine *machine, const gp_code *code, const gp_image *image)
{
    gp_footprint at = {.machine = machine, .code = code, .use = code->detail, .image = *image};
    gp_value values[GP_FORMAT_MAX_CHANNELS] = {{0}};
    if (!at.image.is_null) {
        at.sampler = sampler_of(machine, &at.image, gp_get(machine, code->a).bits);
        if (!at.sampler)
            return gp_stop_at(machine, GP_OUTCOME_INVALID, code->origin, "no sampler is bound");
        if (at.sampler->compare)
            return gp_fault_at(
                machine, GP_FAULT_IMAGE_TYPE, code->origin,
                "the sampler compares, and the shader gives no depth to compare with");
        if (!(at.use->is_gather ? gather(&at, values)
                                : read_offsets(&at, 0) && sample(&at, values)))
            return false;
    }
    for (uint32_t i = 0; i < code->count; i++)
        gp_set(machine, code->result + i, values[i]);
    return true;
}
