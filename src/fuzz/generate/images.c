/*
 * Images, in formats that every device has. An invocation may write only its own column of the
 * canvas. Integers are sampled far enough from a texel's edge to be exact. A filtered float is
 * known only as an interval, so it goes straight to an output word.
 */
#include "fuzz/generate/gen.h"
#include "job/resource.h"

enum {
    FIRST_BINDING = 16,
    WITH_SAMPLER = 1,
    WITHOUT_SAMPLER = 2,
    CHANNELS = 4,
    MOST_LEVELS = 3,
    MIRRORED_REPEAT = 1,
    ADDRESS_MODES = 4,
};

/* ---- Declarations ---- */

static bool is_arrayed(const gp_gen_image *image)
{
    return image->dim != SpvDimCube && image->shape.layers > 1;
}

static void choose_shape(gp_gen *g, gp_gen_image *image, bool is_canvas)
{
    static const SpvDim dims[] = {SpvDim2D, SpvDim2D, SpvDim2D, SpvDim3D, SpvDimCube};
    bool may_be_cube = !is_canvas && gp_gen_has(g, GP_FUZZ_SAMPLING);
    image->dim = dims[gp_gen_below(g, GP_COUNT(dims) - !may_be_cube)];
    gp_image_shape *shape = &image->shape;
    *shape = (gp_image_shape){image->dim == SpvDim3D ? 3 : 2, {1, 1, 1}, 1, 1, 1};
    for (uint32_t axis = 0; axis < shape->dimensions; axis++)
        shape->extent[axis] = is_canvas ? 2 : 4U << (axis < 2 && gp_gen_chance(g, 40));
    if (image->dim == SpvDim2D && gp_gen_chance(g, 30))
        shape->layers = gp_gen_between(g, 2, 3);
    if (image->dim == SpvDimCube) {
        shape->extent[1] = shape->extent[0];
        shape->layers = GP_CUBE_FACES;
    }
    if (is_canvas)
        shape->extent[0] = g->lane_count * g->group_count;
    else
        shape->mip_levels = gp_gen_between(g, 1, MOST_LEVELS);
    shape->has_all_levels = shape->mip_levels > 1;
}

static void choose_sampler(gp_gen *g, gp_sampler_state *sampler, bool is_float)
{
    sampler->max_lod = (float)gp_gen_between(g, 1, MOST_LEVELS);
    sampler->border_color = 2 * gp_gen_below(g, 3) + !is_float;
    for (int axis = 0; axis < 3; axis++)
        sampler->address_mode[axis] = gp_gen_below(g, ADDRESS_MODES);
    sampler->mag_filter = is_float && gp_gen_chance(g, 75);
    sampler->min_filter = is_float && gp_gen_chance(g, 75);
    sampler->mip_filter = is_float && gp_gen_chance(g, 50);
}

static void declare_variable(gp_gen *g, gp_gen_image_role role)
{
    gp_module *module = g->module;
    gp_gen_image *image = &g->images[role];
    bool is_canvas = role == GP_GEN_CANVAS;
    uint32_t scalar = role == GP_GEN_FLOAT_TEXTURE ? gp_type_float(module, 32) : g->u32;
    image->type = GP_INTERN(module, SpvOpTypeImage, 0, scalar, image->dim, false, is_arrayed(image),
                            false, is_canvas ? WITHOUT_SAMPLER : WITH_SAMPLER,
                            is_canvas ? image->format->spirv : SpvImageFormatUnknown);
    uint32_t type =
        is_canvas ? image->type : GP_INTERN(module, SpvOpTypeSampledImage, 0, image->type);
    image->variable =
        gp_bound_variable(module, SpvStorageClassUniformConstant, type, FIRST_BINDING + role);
    if (is_canvas)
        GP_DECORATE(module, image->variable, SpvDecorationCoherent);
}

static const gp_gen_image *image_for(gp_gen *g, gp_gen_image_role role)
{
    static const char *const integers[] = {"r32ui", "r32ui", "rgba8ui", "rgba16ui", "rgba32ui"};
    static const char *const floats[] = {"rgba8", "r8", "rg8_snorm", "rgba16f", "rgb10_a2"};
    gp_gen_image *image = &g->images[role];
    if (image->format)
        return image;
    bool is_float = role == GP_GEN_FLOAT_TEXTURE;
    image->format = gp_format_by_name(is_float ? GP_GEN_PICK(g, floats) : GP_GEN_PICK(g, integers));
    choose_shape(g, image, role == GP_GEN_CANVAS);
    choose_sampler(g, &image->sampler, is_float);
    declare_variable(g, role);
    return image;
}

/* ---- Texels by their coordinates ---- */

static uint32_t vector_of(gp_gen *g, uint32_t scalar, const uint32_t *parts, uint32_t count)
{
    return gp_emit(&g->code, SpvOpCompositeConstruct, gp_type_vector(g->module, scalar, count),
                   parts, count);
}

static uint32_t texel_type(gp_gen *g, const gp_gen_image *image)
{
    return gp_type_vector(g->module, gp_operand(gp_def(g->module, image->type), 0), CHANNELS);
}

/* `x` is the first coordinate, or 0 for any. */
static uint32_t texel_position(gp_gen *g, const gp_gen_image *image, uint32_t level, uint32_t x)
{
    const gp_image_shape *shape = &image->shape;
    uint32_t parts[3] = {x};
    uint32_t count = x != 0;
    for (; count < shape->dimensions; count++)
        parts[count] = gp_gen_index(g, gp_level_extent(shape, level, count));
    if (is_arrayed(image))
        parts[count++] = gp_gen_index(g, shape->layers);
    return vector_of(g, g->u32, parts, count);
}

static void offer_words(gp_gen *g, uint32_t vector)
{
    bool is_whole = gp_gen_has(g, GP_FUZZ_VECTORS) && gp_gen_chance(g, 50);
    gp_gen_offer(g, is_whole ? vector : gp_gen_convert(g, vector, g->u32));
}

static void write_texel(gp_gen *g, const gp_gen_image *canvas, uint32_t position)
{
    uint32_t texel = gp_gen_value_of(g, texel_type(g, canvas));
    unsigned bits = canvas->format->channels[0].bits;
    if (bits < 32)
        texel = gp_gen_with_constant(g, SpvOpBitwiseAnd, texel, (1U << bits) - 1);
    GP_GEN(g, SpvOpImageWrite, 0, gp_gen_load(g, canvas->variable), position, texel);
}

bool gp_gen_storage_image(gp_gen *g)
{
    if (!g->is_main)
        return false;
    const gp_gen_image *canvas = image_for(g, GP_GEN_CANVAS);
    uint32_t position = texel_position(g, canvas, 0, g->invocation);
    g->is_varying = true;
    if (canvas->format->components == 1 && gp_gen_chance(g, 35)) {
        uint32_t type = gp_type_pointer(g->module, SpvStorageClassImage, g->u32);
        uint32_t sample = gp_const_u32(g->module, 0);
        gp_gen_own_atomic(
            g, GP_GEN(g, SpvOpImageTexelPointer, type, canvas->variable, position, sample));
    } else if (gp_gen_chance(g, 55)) {
        write_texel(g, canvas, position);
    } else {
        uint32_t image = gp_gen_load(g, canvas->variable);
        offer_words(g, GP_GEN(g, SpvOpImageRead, texel_type(g, canvas), image, position));
    }
    return true;
}

bool gp_gen_fetch(gp_gen *g)
{
    const gp_gen_image *texture = image_for(g, GP_GEN_INTEGER_TEXTURE);
    uint32_t image = GP_GEN(g, SpvOpImage, texture->type, gp_gen_load(g, texture->variable));
    uint32_t level = gp_gen_index(g, texture->shape.mip_levels);
    if (texture->dim == SpvDimCube || gp_gen_chance(g, 20)) {
        gp_require_capability(g->module, SpvCapabilityImageQuery);
        uint32_t type =
            gp_type_vector(g->module, g->u32, texture->shape.dimensions + is_arrayed(texture));
        offer_words(g, GP_GEN(g, SpvOpImageQuerySizeLod, type, image, level));
        return true;
    }
    uint32_t position = texel_position(g, texture, texture->shape.mip_levels - 1, 0);
    offer_words(g, GP_GEN(g, SpvOpImageFetch, texel_type(g, texture), image, position,
                          SpvImageOperandsLodMask, level));
    return true;
}

/* ---- Sampling ---- */

/* One of `count` floats, which are `step` apart. */
static uint32_t float_from(gp_gen *g, double first, double step, uint32_t count)
{
    uint32_t f32 = gp_type_float(g->module, 32);
    uint32_t index = gp_gen_index(g, count);
    /* Any coordinate is defined, so reconditioning would not make a wild one exact. */
    if (g->is_unsafe)
        index = gp_gen_with_constant(g, SpvOpUMod, index, count);
    uint32_t number = GP_GEN(g, SpvOpConvertUToF, f32, index);
    uint32_t scaled = GP_GEN(g, SpvOpFMul, f32, number, gp_const_float(g->module, f32, step));
    return GP_GEN(g, SpvOpFAdd, f32, scaled, gp_const_float(g->module, f32, first));
}

/* Texels are counted from the first level's. A gather aims at corners, and the rest at middles. */
static uint32_t coordinate_in(gp_gen *g, const gp_gen_image *texture, bool gathers)
{
    const gp_image_shape *shape = &texture->shape;
    uint32_t f32 = gp_type_float(g->module, 32);
    uint32_t parts =
        gathers || gp_format_is_integer(texture->format) ? 1 : 1U << gp_gen_below(g, 3);
    uint32_t major = gp_gen_below(g, 3);
    uint32_t axes[3];
    uint32_t count = texture->dim == SpvDimCube ? 3 : shape->dimensions;
    for (uint32_t axis = 0; axis < count; axis++) {
        uint32_t size = shape->extent[texture->dim == SpvDimCube ? 0 : axis];
        double step = 1.0 / (size * parts);
        if (texture->dim != SpvDimCube)
            axes[axis] = float_from(g, gathers ? -0.5 : step / 2 - 0.5, step, 2 * size * parts);
        else if (axis == major)
            axes[axis] = float_from(g, -0.5, 1, 2);
        else
            axes[axis] =
                float_from(g, (gathers ? step : step / 2) - 0.5, step, size * parts - gathers);
    }
    if (is_arrayed(texture))
        axes[count++] = float_from(g, -1, 1, shape->layers + 2);
    return vector_of(g, f32, axes, count);
}

/* Some drivers are let off an offset that is as large as a mirrored level. */
static uint32_t choose_offset(gp_gen *g, const gp_gen_image *texture)
{
    uint32_t i32 = gp_type_int(g->module, 32, true);
    uint32_t parts[3];
    for (uint32_t axis = 0; axis < texture->shape.dimensions; axis++) {
        int64_t offset = (int64_t)gp_gen_below(g, 5) - 2;
        bool is_mirrored = texture->sampler.address_mode[axis] == MIRRORED_REPEAT;
        parts[axis] = gp_const_int(g->module, i32, is_mirrored ? 0 : (uint64_t)offset);
    }
    uint32_t type = gp_type_vector(g->module, i32, texture->shape.dimensions);
    return gp_intern(g->module, SpvOpConstantComposite, type, parts, texture->shape.dimensions);
}

static uint32_t look_up(gp_gen *g, const gp_gen_image *texture)
{
    bool gathers = texture->dim != SpvDim3D && gp_gen_chance(g, 25);
    uint32_t coordinate = coordinate_in(g, texture, gathers);
    uint32_t type = texel_type(g, texture);
    if (gathers) {
        uint32_t channel = gp_const_u32(g->module, gp_gen_below(g, texture->format->components));
        return GP_GEN(g, SpvOpImageGather, type, gp_gen_load(g, texture->variable), coordinate,
                      channel);
    }
    uint32_t steps = gp_format_is_integer(texture->format) ? 1 : 4;
    uint32_t lod = float_from(g, 0, 1.0 / steps, MOST_LEVELS * steps);
    uint32_t image = gp_gen_load(g, texture->variable);
    if (texture->dim == SpvDimCube || gp_gen_chance(g, 70))
        return GP_GEN(g, SpvOpImageSampleExplicitLod, type, image, coordinate,
                      SpvImageOperandsLodMask, lod);
    return GP_GEN(g, SpvOpImageSampleExplicitLod, type, image, coordinate,
                  SpvImageOperandsLodMask | SpvImageOperandsConstOffsetMask, lod,
                  choose_offset(g, texture));
}

bool gp_gen_sample(gp_gen *g)
{
    uint32_t slot = gp_gen_chance(g, 50) ? gp_gen_claim_slot(g) : 0;
    const gp_gen_image *texture =
        image_for(g, slot ? GP_GEN_FLOAT_TEXTURE : GP_GEN_INTEGER_TEXTURE);
    uint32_t texel = look_up(g, texture);
    if (!slot) {
        offer_words(g, texel);
        return true;
    }
    uint32_t channel = gp_gen_below(g, texture->format->components);
    uint32_t value = GP_GEN(g, SpvOpCompositeExtract, gp_type_float(g->module, 32), texel, channel);
    GP_GEN(g, SpvOpStore, 0, slot, GP_GEN(g, SpvOpBitcast, g->u32, value));
    return true;
}

/* ---- The job ---- */

static bool fill(gp_gen *g, const gp_gen_image *image, gp_bytes *contents)
{
    const gp_format *format = image->format;
    size_t size = gp_image_size(&image->shape, format);
    uint8_t *texels = gp_module_alloc(g->module, size, 1);
    for (size_t offset = 0; texels && offset < size; offset += format->size) {
        for (unsigned i = 0; i < format->components; i++) {
            uint64_t bits = gp_random_next(&g->random);
            if (format->numeric == GP_NUMERIC_SFLOAT)
                bits = gp_format_encode(format, i, (double)(bits % 1024) / 64 - 8);
            gp_format_put(format, texels + offset, i, bits);
        }
    }
    *contents = (gp_bytes){texels, size};
    return texels != NULL;
}

static bool add_image(gp_gen *g, gp_job *job, gp_gen_image_role role)
{
    static const char *const names[][2] = {
        {"canvas"}, {"integer_texture", "integer_sampler"}, {"float_texture", "float_sampler"}};
    const gp_gen_image *image = &g->images[role];
    gp_arena *arena = g->module->arena;
    gp_pipeline *pipeline = &job->steps[0].pipeline;
    bool is_canvas = role == GP_GEN_CANVAS;
    gp_resource texels = {.kind = GP_RESOURCE_IMAGE,
                          .name = names[role][0],
                          .format = image->format->vulkan,
                          .image = image->shape,
                          .type = gp_format_scalar_type(image->format),
                          .is_output = is_canvas,
                          .has_given_contents = true};
    gp_resource sampler = {GP_RESOURCE_SAMPLER, names[role][1], .sampler = image->sampler};
    gp_binding *binding = GP_PUSH(arena, pipeline->bindings, pipeline->binding_count);
    if (!binding || !fill(g, image, &texels.contents))
        return false;
    binding->kind = is_canvas ? GP_BINDING_STORAGE_IMAGE : GP_BINDING_COMBINED_IMAGE_SAMPLER;
    binding->binding = FIRST_BINDING + role;
    return gp_job_add_resource(arena, job, &texels, &binding->resource, NULL) &&
           (is_canvas || gp_job_add_resource(arena, job, &sampler, &binding->sampler, NULL));
}

bool gp_gen_add_images(gp_gen *g, gp_job *job)
{
    for (gp_gen_image_role role = 0; role < GP_GEN_IMAGE_COUNT; role++) {
        if (g->images[role].format && !add_image(g, job, role))
            return false;
    }
    return true;
}
