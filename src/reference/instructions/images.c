/* Images and texel buffers: their views, their texels one by one, and decoding. */
#include <inttypes.h>

#include "base/bits.h"
#include "reference/check/diagnosis.h"
#include "reference/instructions/image.h"
#include "reference/run/shared.h"
#include "spirv/types.h"

static bool measure(const gp_job *job, const gp_image_use *use, gp_image *image)
{
    const gp_binding *binding = image->view->binding;
    if (use->is_buffer) {
        uint64_t texels = image->view->size / image->first_texel.format->size;
        image->shape = (gp_image_shape){1, {(uint32_t)GP_MIN(texels, UINT32_MAX), 1, 1}, 1, 1, 1};
        image->layers = image->levels = 1;
        return texels > 0 && gp_binds_texels(binding->kind) && !binding->base_layer &&
               !binding->base_mip_level;
    }
    image->shape = job->resources[binding->resource].image;
    image->levels = gp_binding_level_count(job, binding);
    image->layers = gp_binding_layer_count(job, binding);
    if (!use->is_arrayed)
        image->layers = GP_MIN(image->layers, use->is_cube ? GP_CUBE_FACES : 1);
    return gp_binds_image(binding->kind);
}

static bool suits_shape(const gp_image_use *use, const gp_image *image)
{
    const gp_image_shape *shape = &image->shape;
    bool is_cube = image->layers % GP_CUBE_FACES == 0 && shape->extent[0] == shape->extent[1];
    return use->is_multisampled == (shape->samples > 1) && use->axes == shape->dimensions &&
           (is_cube || !use->is_cube);
}

static bool suits_format(const gp_image_use *use, const gp_format *format)
{
    if (use->format != SpvImageFormatUnknown && use->format != format->spirv)
        return false;
    if (!gp_format_is_integer(format))
        return gp_scalar_is_float(use->component.type);
    return use->component.type ==
           gp_scalar_integer(use->component.width / 8U, gp_format_is_signed(format));
}

/* Levels that share bytes here are apart on a device, until the dispatch is over. */
static bool mixes_shared_levels(const gp_machine *machine, const gp_image *image)
{
    if (!image->shape.levels_share_bytes || image->shape.mip_levels == 1)
        return false;
    const gp_binding *own = image->view->binding;
    const gp_kernel *kernel = machine->kernel;
    for (const gp_memory_view *view = kernel->views; view < kernel->views + kernel->view_count;
         view++)
        if (view->object == own->resource && view->is_written && view->binding &&
            (view->binding->base_mip_level != own->base_mip_level ||
             (own->kind != GP_BINDING_STORAGE_IMAGE && image->levels > 1)))
            return true;
    return false;
}

static bool open_image(gp_machine *machine, const gp_code *code, gp_image *image)
{
    const gp_image_use *use = code->detail;
    gp_value whole = {gp_get(machine, code->a).bits & ~GP_OFFSET_MASK,
                      gp_get(machine, code->a).tag};
    gp_request request = {.alignment = 1, .coherence = use->coherence};
    *image = (gp_image){.first_texel.width = use->component.width};
    gp_location *location = &image->first_texel.location;
    if (!gp_require_exact(machine, code->origin, whole, "chooses an image") ||
        gp_shared_locate(machine, code->origin, whole, &request, location) != GP_REACH_INSIDE)
        return false;

    const gp_memory_view *view = image->view = location->view;
    image->is_null = view->binding && view->binding->is_null;
    if (image->is_null)
        return true;
    const gp_format *format = view->binding ? gp_binding_format(machine->job, view->binding) : NULL;
    image->first_texel.format = format;
    if (!format || !measure(machine->job, use, image)) {
        gp_stop_at(machine, GP_OUTCOME_INVALID, code->origin, "%s has no texels",
                   gp_describe_view(machine, view));
        return false;
    }
    if (mixes_shared_levels(machine, image))
        return gp_stop_at(machine, GP_OUTCOME_UNSUPPORTED, code->origin,
                          "one mip level is used while another that shares its bytes is written");
    if (!suits_format(use, format) || !suits_shape(use, image))
        return gp_fault_at(machine, GP_FAULT_IMAGE_TYPE, code->origin,
                           "%s, of format %s, is not what its type says",
                           gp_describe_view(machine, view), format->name);
    return true;
}

bool gp_image_find_texel(const gp_image *image, const gp_texel_position *position, gp_texel *texel)
{
    const gp_image_shape *shape = &image->shape;
    const gp_binding *binding = image->view->binding;
    *texel = image->first_texel;
    if ((uint64_t)position->level >= image->levels)
        return false;
    bool is_inside =
        (uint64_t)position->layer < image->layers && (uint64_t)position->sample < shape->samples;
    uint64_t index = binding->base_layer + (uint64_t)position->layer;
    for (size_t axis = GP_IMAGE_AXES; axis-- > 0;) {
        uint32_t extent = gp_image_extent(image, position->level, axis);
        is_inside &= (uint64_t)position->axes[axis] < extent;
        index = index * extent + (uint64_t)position->axes[axis];
    }
    texel->location.offset +=
        (index * shape->samples + (uint64_t)position->sample) * texel->format->size;
    uint32_t level = binding->base_mip_level + (uint32_t)position->level;
    if (level > 0 && !shape->levels_share_bytes)
        texel->location.offset += gp_level_offset(shape, texel->format, level);
    return is_inside;
}

void gp_image_swizzle(const gp_image *image, gp_value values[GP_FORMAT_MAX_CHANNELS])
{
    const uint8_t *swizzle = image->view->binding->swizzle;
    if (!(swizzle[0] | swizzle[1] | swizzle[2] | swizzle[3]))
        return;
    const gp_value sources[] = {
        [GP_SWIZZLE_ONE] = gp_texel_default(&image->first_texel, GP_FORMAT_MAX_CHANNELS - 1),
        values[0],
        values[1],
        values[2],
        values[3]};
    for (unsigned i = 0; i < GP_FORMAT_MAX_CHANNELS; i++)
        values[i] = sources[swizzle[i] == GP_SWIZZLE_IDENTITY ? GP_SWIZZLE_R + i : swizzle[i]];
}

bool gp_image_read_integer(gp_machine *machine, const gp_code *code, gp_image_operand operand,
                           uint32_t index, int64_t *value)
{
    *value = 0;
    if (index >= operand.count)
        return true;
    *value = gp_bits_signed(gp_get(machine, operand.cell + index).bits, operand.width);
    return gp_require_exact(machine, code->origin, gp_get(machine, operand.cell + index),
                            "chooses a texel");
}

/* Unless it is sampled, a cube is its layers. */
static bool has_layers(const gp_image_use *use)
{
    return use->is_arrayed || use->is_cube;
}

static bool read_position(gp_machine *machine, const gp_code *code, gp_texel_position *position)
{
    const gp_image_use *use = code->detail;
    *position = (gp_texel_position){0};
    for (uint32_t axis = 0; axis < use->axes; axis++) {
        int64_t offset;
        if (!gp_image_read_integer(machine, code, use->coordinate, axis, &position->axes[axis]) ||
            !gp_image_read_integer(machine, code, use->offset, axis, &offset))
            return false;
        position->axes[axis] = (int64_t)((uint64_t)position->axes[axis] + (uint64_t)offset);
    }
    return gp_image_read_integer(machine, code, use->lod, 0, &position->level) &&
           (!has_layers(use) ||
            gp_image_read_integer(machine, code, use->coordinate, use->axes, &position->layer)) &&
           gp_image_read_integer(machine, code, use->sample, 0, &position->sample);
}

static bool check_level(gp_machine *machine, const gp_code *code, const gp_image *image,
                        int64_t level)
{
    return (uint64_t)level < image->levels ||
           gp_fault_at(machine, GP_FAULT_OUT_OF_RANGE, code->origin, "%s has no mip level %" PRId64,
                       gp_describe_view(machine, image->view), level);
}

static gp_reach reach_outside(gp_machine *machine, const gp_code *code, const gp_image *image,
                              const gp_texel_position *position, bool is_write)
{
    const gp_image_use *use = code->detail;
    gp_robustness robustness = image->view->robustness;
    if (robustness == GP_ROBUST_NONE || (machine->log && is_write)) {
        int64_t level = (uint64_t)position->level < image->levels ? position->level : 0;
        gp_fault_in(machine, GP_FAULT_OUT_OF_RANGE, code->origin, is_write ? "write" : "read",
                    "out-of-range texel (%" PRId64 ", %" PRId64 ", %" PRId64
                    ") of %s, which has %u x %u x %u",
                    position->axes[0], position->axes[1],
                    has_layers(use) ? position->layer : position->axes[2],
                    gp_describe_view(machine, image->view), gp_image_extent(image, level, 0),
                    gp_image_extent(image, level, 1),
                    has_layers(use) ? image->layers : gp_image_extent(image, level, 2));
        return GP_REACH_STOPPED;
    }
    if (!use->is_buffer || robustness == GP_ROBUST_ZERO)
        return gp_shared_reach_checked(machine, image->view, is_write);
    return is_write ? gp_shared_stop_at_stray_write(machine, code->origin, image->view)
                    : GP_REACH_ANYTHING;
}

static gp_reach reach_texel(gp_machine *machine, const gp_code *code, bool is_write,
                            const gp_image *image, gp_texel *texel)
{
    gp_texel_position position;
    if (!read_position(machine, code, &position))
        return GP_REACH_STOPPED;
    if (image->is_null)
        return GP_REACH_NOTHING;
    if (gp_image_find_texel(image, &position, texel))
        return GP_REACH_INSIDE;
    if (image->view->robustness != GP_ROBUST_ZERO &&
        !check_level(machine, code, image, position.level))
        return GP_REACH_STOPPED;
    return reach_outside(machine, code, image, &position, is_write);
}

static bool read_texel(gp_machine *machine, const gp_code *code, const gp_image *image)
{
    gp_texel texel;
    gp_reach reach = reach_texel(machine, code, false, image, &texel);
    /* Outside a robust image, alpha may be 0 or 1. */
    gp_value outside = gp_value_outside(machine, reach, code->origin);
    gp_value values[] = {outside, outside, outside,
                         gp_value_outside(machine, GP_REACH_ANYTHING, code->origin)};
    const unsigned alpha = GP_FORMAT_MAX_CHANNELS - 1;
    if (reach == GP_REACH_STOPPED ||
        (reach == GP_REACH_INSIDE && !gp_texel_read(machine, &texel, values)))
        return false;
    const gp_format *format = image->first_texel.format;
    if (format) {
        if (reach != GP_REACH_INSIDE && format->components <= alpha)
            values[alpha].bits = gp_texel_default(&image->first_texel, alpha).bits;
        gp_image_swizzle(image, values);
    }
    for (uint32_t i = 0; i < code->count; i++)
        gp_set(machine, code->result + i, values[i]);
    return true;
}

static bool write_texel(gp_machine *machine, const gp_code *code, const gp_image *image)
{
    gp_texel texel;
    gp_reach reach = reach_texel(machine, code, true, image, &texel);
    if (reach != GP_REACH_INSIDE)
        return reach != GP_REACH_STOPPED;

    if (machine->kernel->is_strict && code->count < texel.format->components)
        return gp_stop_at(machine, GP_OUTCOME_UNDEFINED, code->origin,
                          "a texel is written with fewer components than its format has");
    gp_value values[GP_FORMAT_MAX_CHANNELS];
    gp_value missing = {0, gp_tag_make(GP_VALUE_UNDEFINED, GP_REASON_IMAGE, code->origin)};
    for (uint32_t i = 0; i < GP_FORMAT_MAX_CHANNELS; i++)
        values[i] = i < code->count ? gp_get(machine, code->b + i) : missing;
    return gp_texel_write(machine, &texel, values);
}

static bool point_at_texel(gp_machine *machine, const gp_code *code, const gp_image *image)
{
    gp_texel texel;
    gp_reach reach = reach_texel(machine, code, true, image, &texel);
    uint64_t offset = reach == GP_REACH_INSIDE ? texel.location.offset - texel.location.view->offset
                                               : GP_OFFSET_OUTSIDE;
    gp_set(machine, code->result,
           (gp_value){(gp_get(machine, code->a).bits & ~GP_OFFSET_MASK) | offset, 0});
    return reach != GP_REACH_STOPPED;
}

static bool query_size(gp_machine *machine, const gp_code *code, const gp_image *image)
{
    const gp_image_use *use = code->detail;
    int64_t level;
    if (!gp_image_read_integer(machine, code, use->lod, 0, &level) ||
        (!image->is_null && !check_level(machine, code, image, level)))
        return false;
    for (uint32_t i = 0; i < code->count; i++) {
        uint64_t size = image->layers / (use->is_cube ? GP_CUBE_FACES : 1);
        if (i < use->axes && !image->is_null)
            size = gp_image_extent(image, level, i);
        gp_set(machine, code->result + i, (gp_value){size & gp_bits_mask(code->result_width), 0});
    }
    return true;
}

static bool query_count(gp_machine *machine, const gp_code *code, const gp_image *image)
{
    const gp_image_use *use = code->detail;
    uint64_t count = use->is_multisampled ? image->shape.samples : image->levels;
    gp_set(machine, code->result, (gp_value){count & gp_bits_mask(code->result_width), 0});
    return true;
}

/* Lanes that share an image open it once, and share the answer to a query if they ask the same. */
static bool run_on_image(gp_machine *machine, const gp_code *code)
{
    const gp_image_use *use = code->detail;
    gp_registers *file = &machine->registers;
    bool is_shared = gp_are_uniform(file, code->a, 1);
    bool is_open = false;
    gp_image image;
    GP_EACH_ACTIVE (lane, file) {
        machine->lane = file->first_lane + lane;
        is_open = (is_open && is_shared) || open_image(machine, code, &image);
        if (is_open && use->run(machine, code, &image)) {
            if (!is_shared || use->coordinate.count ||
                !gp_are_uniform(file, use->lod.cell, use->lod.count))
                continue;
            for (gp_cell cell = code->result; cell < code->result + code->count; cell++)
                gp_assign_value(file, cell, gp_get(machine, cell));
            return true;
        }
        if (!gp_give_stand_ins(machine, code))
            return false;
    }
    return true;
}

static gp_image_operand decode_operand(gp_decoder *decoder, uint32_t id)
{
    gp_shape shape = gp_decode_shape_of(decoder, id);
    uint32_t count = gp_shape_count(shape);
    return (gp_image_operand){gp_decode_cell(decoder, id, count), count, shape.width};
}

/* An array of four vectors of two. */
static gp_image_operand decode_four_offsets(gp_decoder *decoder, uint32_t id)
{
    uint32_t vector = gp_type_member(decoder->module, gp_type_of(decoder->module, id), 0);
    return (gp_image_operand){gp_decode_cell(decoder, id, 4 * 2), 4 * 2,
                              gp_decode_require_shape(decoder, vector).width};
}

static const gp_inst *image_type_of(const gp_decoder *decoder, uint32_t id)
{
    const gp_inst *type = gp_def(decoder->module, gp_type_of(decoder->module, id));
    if (type->op == SpvOpTypePointer)
        type = gp_def(decoder->module, gp_operand(type, 1));
    return type->op == SpvOpTypeSampledImage ? gp_def(decoder->module, gp_operand(type, 0)) : type;
}

static void decode_type(gp_decoder *decoder, const gp_inst *type, gp_image_use *use)
{
    uint32_t component = gp_operand(type, GP_TYPE_IMAGE_SAMPLED_TYPE);
    gp_decode_check(decoder, type->op == SpvOpTypeImage &&
                                 gp_decode_shape(decoder, component, &use->component));
    uint32_t dim = gp_operand(type, GP_TYPE_IMAGE_DIM);
    if (dim > SpvDimCube && dim != SpvDimBuffer)
        gp_decode_fail(decoder, GP_ERROR_UNSUPPORTED, "a rectangle or subpass image");
    use->is_cube = dim == SpvDimCube;
    use->is_buffer = dim == SpvDimBuffer;
    use->axes = dim <= SpvDim3D ? dim + 1 : use->is_cube ? 2 : 1;
    use->is_arrayed = gp_operand(type, GP_TYPE_IMAGE_ARRAYED);
    use->is_multisampled = gp_operand(type, GP_TYPE_IMAGE_MULTISAMPLED);
    use->format = (SpvImageFormat)gp_operand(type, GP_TYPE_IMAGE_FORMAT);
}

/* The optional mask at operand `next`, and the ids that follow it in the order of its bits. */
static void decode_image_operands(gp_decoder *decoder, const gp_inst *inst, uint32_t next,
                                  gp_image_use *use)
{
    uint32_t mask = gp_operand(inst, next++);
    if (mask & (SpvImageOperandsBiasMask | SpvImageOperandsOffsetsMask) ||
        (use->is_gather && mask & SpvImageOperandsLodMask))
        gp_decode_fail(decoder, GP_ERROR_UNSUPPORTED,
                       "the image operands Bias and Offsets, or Lod in a gather");
    if (mask & SpvImageOperandsLodMask)
        use->lod = decode_operand(decoder, gp_operand(inst, next++));
    for (int i = 0; i < 2 && mask & SpvImageOperandsGradMask; i++)
        use->gradients[i] = decode_operand(decoder, gp_operand(inst, next++));
    if (mask & (SpvImageOperandsConstOffsetMask | SpvImageOperandsOffsetMask))
        use->offset = decode_operand(decoder, gp_operand(inst, next++));
    if (mask & SpvImageOperandsConstOffsetsMask)
        use->offset = decode_four_offsets(decoder, gp_operand(inst, next++));
    if (mask & SpvImageOperandsSampleMask)
        use->sample = decode_operand(decoder, gp_operand(inst, next++));
    if (mask & SpvImageOperandsMinLodMask)
        use->min_lod = decode_operand(decoder, gp_operand(inst, next++));

    gp_access_operands operands = {.is_non_private = mask & SpvImageOperandsNonPrivateTexelMask};
    if (mask & (SpvImageOperandsMakeTexelAvailableMask | SpvImageOperandsMakeTexelVisibleMask))
        operands.made_coherent = gp_decode_scope(decoder, gp_operand(inst, next));
    use->coherence =
        gp_decode_coherence(decoder, gp_operand(inst, 0), inst->op == SpvOpImageWrite, operands);
    if (!gp_scalar_is_float(use->component.type) &&
        mask & (SpvImageOperandsSignExtendMask | SpvImageOperandsZeroExtendMask))
        use->component.type = (uint8_t)gp_scalar_integer(use->component.width / 8U,
                                                         !(mask & SpvImageOperandsZeroExtendMask));
}

/* Starts the code of an instruction on the image in its first operand. NULL on failure. */
static gp_image_use *begin_code(gp_decoder *decoder, const gp_inst *inst, gp_image_function *run,
                                gp_code *code)
{
    gp_image_use *use = gp_decode_alloc(decoder, 1, sizeof *use);
    *code = (gp_code){.run_batch = run_on_image,
                      .detail = use,
                      .a = gp_decode_cell(decoder, gp_operand(inst, 0), 1)};
    if (!use)
        return NULL;
    use->run = run;
    decode_type(decoder, image_type_of(decoder, gp_operand(inst, 0)), use);
    return decoder->failed ? NULL : use;
}

/* The texel that is read or written, or the answer to a query. */
static gp_cell decode_numbers(gp_decoder *decoder, uint32_t id, gp_code *code)
{
    gp_image_operand numbers = decode_operand(decoder, id);
    gp_decode_check(decoder, numbers.count <= GP_FORMAT_MAX_CHANNELS);
    code->count = numbers.count;
    code->result_width = (uint8_t)numbers.width;
    return numbers.cell;
}

static void decode_transfer(gp_decoder *decoder, const gp_inst *inst)
{
    bool is_write = inst->op == SpvOpImageWrite;
    bool is_read = inst->op == SpvOpImageRead || inst->op == SpvOpImageFetch;
    gp_image_function *run = is_write ? write_texel : is_read ? read_texel : gp_sample;
    gp_code code;
    gp_image_use *use = begin_code(decoder, inst, run, &code);
    if (!use)
        return;
    use->coordinate = decode_operand(decoder, gp_operand(inst, 1));
    use->is_projective = inst->op == SpvOpImageSampleProjExplicitLod;
    use->is_gather = inst->op == SpvOpImageGather;
    if (use->is_gather)
        use->gathered_channel = (unsigned)gp_decode_constant(decoder, gp_operand(inst, 2));
    decode_image_operands(decoder, inst, is_write || use->is_gather ? 3 : 2, use);
    uint32_t texel = is_write ? gp_operand(inst, 2) : inst->id;
    code.result = code.b = decode_numbers(decoder, texel, &code);
    code.result_count = is_write ? 0 : code.count;
    gp_decode_check(decoder, use->coordinate.count >= use->axes + has_layers(use) &&
                                 use->gathered_channel < GP_FORMAT_MAX_CHANNELS &&
                                 code.result_width == use->component.width);
    if (is_write)
        gp_note_written(decoder, gp_operand(inst, 0));
    gp_check_promises(decoder, gp_operand(inst, 0), is_write ? GP_USE_WRITE : GP_USE_READ);

    /* RelaxedPrecision on the variable alone is enough to narrow its texels. */
    bool is_relaxed = gp_facts(decoder, gp_operand(inst, 0))->possible & GP_RELAXED;
    if (is_relaxed && is_write)
        code.b = gp_lower_relaxed_copy(decoder, gp_type_of(decoder->module, texel), code.b);
    gp_lower_code(decoder, code);
    if (is_relaxed && !is_write)
        gp_lower_relaxing(decoder, inst->type, code.result);
}

static void decode_texel_pointer(gp_decoder *decoder, const gp_inst *inst)
{
    gp_code code;
    gp_image_use *use = begin_code(decoder, inst, point_at_texel, &code);
    if (!use)
        return;
    use->coordinate = decode_operand(decoder, gp_operand(inst, 1));
    use->sample = decode_operand(decoder, gp_operand(inst, 2));
    code.result = gp_decode_cell(decoder, inst->id, 1);
    code.result_count = 1;
    gp_inherit_descriptor(decoder, inst->id, gp_operand(inst, 0));
    gp_lower_code(decoder, code);
}

static void decode_query(gp_decoder *decoder, const gp_inst *inst)
{
    bool is_size = inst->op == SpvOpImageQuerySize || inst->op == SpvOpImageQuerySizeLod;
    gp_code code;
    gp_image_use *use = begin_code(decoder, inst, is_size ? query_size : query_count, &code);
    if (!use)
        return;
    if (inst->op == SpvOpImageQuerySizeLod)
        use->lod = decode_operand(decoder, gp_operand(inst, 1));
    code.result = decode_numbers(decoder, inst->id, &code);
    code.result_count = code.count;
    gp_check_promises(decoder, gp_operand(inst, 0), 0);
    gp_lower_code(decoder, code);
}

static bool run_sampled_image(gp_machine *machine, const gp_code *code)
{
    gp_value image = gp_get(machine, code->a);
    gp_value sampler = gp_get(machine, code->b);
    gp_set(machine, code->result,
           (gp_value){(image.bits & ~GP_OFFSET_MASK) | sampler.bits >> GP_VIEW_SHIFT,
                      gp_tag_worse(image.tag, sampler.tag)});
    return true;
}

static void decode_sampled_image(gp_decoder *decoder, const gp_inst *inst)
{
    gp_inherit_descriptor(decoder, inst->id, gp_operand(inst, 0));
    gp_lower_code(decoder, (gp_code){
                               .run = run_sampled_image,
                               .result = gp_decode_cell(decoder, inst->id, 1),
                               .a = gp_decode_cell(decoder, gp_operand(inst, 0), 1),
                               .b = gp_decode_cell(decoder, gp_operand(inst, 1), 1),
                           });
}

const gp_decode_rule gp_image_rules[] = {
    {SpvOpImageRead, decode_transfer},
    {SpvOpImageWrite, decode_transfer},
    {SpvOpImageFetch, decode_transfer},
    {SpvOpImageSampleExplicitLod, decode_transfer},
    {SpvOpImageSampleProjExplicitLod, decode_transfer},
    {SpvOpImageGather, decode_transfer},
    {SpvOpImageTexelPointer, decode_texel_pointer},
    {SpvOpImageQuerySize, decode_query},
    {SpvOpImageQuerySizeLod, decode_query},
    {SpvOpImageQueryLevels, decode_query},
    {SpvOpImageQuerySamples, decode_query},
    {SpvOpSampledImage, decode_sampled_image},
    {SpvOpNop, NULL},
};
