/* An entry's format and shape, and a sampler's settings. */
#include "load/yaml/maker.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "data/scalar.h"
#include "job/resource.h"

static const gp_descriptor *image_descriptor(const gp_resource_entry *entry)
{
    for (size_t i = 0; i < entry->aliases.count; i++) {
        if (entry->aliases.items[i].image.texel)
            return &entry->aliases.items[i];
    }
    return NULL;
}

bool gp_read_entry_format(gp_maker *m, gp_resource_entry *entry)
{
    const gp_yaml_node *node = gp_recipe_find(entry->node, "format");
    const gp_descriptor *descriptor = image_descriptor(entry);
    if (node)
        entry->format = gp_format_by_name(node->text);
    else if (descriptor)
        entry->format = gp_default_format(descriptor);
    else if (entry->resource.kind == GP_RESOURCE_IMAGE)
        entry->format = gp_format_plain(GP_NUMERIC_UNORM, 8, 4);
    if (node && !entry->format)
        return gp_yaml_fail(m->scope.error, node,
                            "unknown format '%.60s'; give GLSL's name, such as rgba8, or Vulkan's",
                            node->text);
    if (!entry->format)
        return true;
    entry->resource.format = entry->format->vulkan;
    entry->type = entry->type ? entry->type : gp_format_scalar_type(entry->format);
    const gp_format *declared = descriptor ? gp_format_by_spirv(descriptor->image.format) : NULL;
    return !node || !declared || declared == entry->format || entry->binding.format != 0 ||
           gp_maker_note(m,
                         "%s:%u: the module declares %s, so texels of another format are "
                         "undefined",
                         node->file, node->line, declared->glsl);
}

/* A picture or an array gives an image its size where the job does not. */
static bool measure_files(gp_maker *m, gp_resource_entry *entry)
{
    static const char *const keys[] = {"file", "expect_file"};
    gp_values values = {0};
    for (size_t i = 0; i < GP_COUNT(keys) && values.extent[0] == 0; i++) {
        const gp_yaml_node *file = gp_recipe_find(entry->node, keys[i]);
        if (file && !gp_read_entry_file(m, entry, file, &values))
            return false;
    }
    if (values.extent[0] > 0)
        memcpy(entry->resource.image.extent, values.extent, sizeof values.extent);
    if (values.layers > 0 && !gp_recipe_find(entry->node, "layers"))
        entry->resource.image.layers = values.layers;
    return true;
}

static bool read_size(gp_maker *m, gp_resource_entry *entry)
{
    gp_image_shape *shape = &entry->resource.image;
    const gp_yaml_node *size = gp_recipe_find(entry->node, "size");
    if (!(size ? gp_read_triple(&m->scope, size, "a size", 1, shape->extent)
               : measure_files(m, entry)))
        return false;
    if (size && !image_descriptor(entry))
        shape->dimensions = (uint32_t)gp_list_length(size);
    for (uint32_t axis = shape->dimensions; axis < 3; axis++) {
        if (shape->extent[axis] != 1)
            return gp_yaml_fail(m->scope.error, size ? size : entry->node,
                                "the module's image is %uD", shape->dimensions);
    }
    return true;
}

bool gp_read_entry_image(gp_maker *m, gp_resource_entry *entry)
{
    static const gp_descriptor unused = {.image.dim = SpvDim2D};
    const gp_descriptor *descriptor = image_descriptor(entry);
    gp_image_shape *shape = &entry->resource.image;
    *shape = gp_default_shape(descriptor ? descriptor : &unused, m->supplier.grid);
    if (!gp_read_entry_format(m, entry) ||
        !gp_read_u32(&m->scope, gp_recipe_find(entry->node, "layers"), "layers", 1,
                     &shape->layers) ||
        !read_size(m, entry) ||
        !gp_read_u32(&m->scope, gp_recipe_find(entry->node, "mip_levels"), "mip_levels", 1,
                     &shape->mip_levels) ||
        !gp_read_u32(&m->scope, gp_recipe_find(entry->node, "samples"), "samples", 1,
                     &shape->samples) ||
        !gp_read_flag(&m->scope, gp_recipe_find(entry->node, "shared_levels"),
                      &shape->levels_share_bytes) ||
        !gp_read_flag(&m->scope, gp_recipe_find(entry->node, "all_levels"), &shape->has_all_levels))
        return false;
    if (!gp_image_check_shape(shape, m->scope.error))
        return gp_yaml_fail_in(m->scope.error, entry->node);
    entry->size =
        shape->samples > 1 ? 0 : GP_MIN(gp_image_size(shape, entry->format), GP_JOB_MAX_BYTES + 1);
    return true;
}

/* ---- Views ---- */

static bool read_swizzle(gp_maker *m, const gp_yaml_node *node, uint8_t swizzle[4])
{
    if (!node)
        return true;
    if (strlen(node->text) != 4 || strspn(node->text, GP_SWIZZLE_LETTERS) != 4)
        return gp_yaml_fail(m->scope.error, node, "a swizzle is four of r, g, b, a, 0 and 1");
    for (size_t channel = 0; channel < 4; channel++) {
        ptrdiff_t number = strchr(GP_SWIZZLE_LETTERS, node->text[channel]) - GP_SWIZZLE_LETTERS;
        swizzle[channel] = (uint8_t)(GP_SWIZZLE_ZERO + number);
    }
    return true;
}

bool gp_read_entry_view(gp_maker *m, gp_resource_entry *entry)
{
    gp_scope *scope = &m->scope;
    const gp_yaml_node *node = entry->node;
    gp_binding *binding = &entry->binding;
    const gp_yaml_node *name = gp_recipe_find(node, "view_format");
    const gp_format *format = name ? gp_format_by_name(name->text) : NULL;
    if (name && !format)
        return gp_yaml_fail(scope->error, name, "unknown format '%.60s'", name->text);
    binding->format = format ? format->vulkan : 0;
    return gp_read_u32(scope, gp_recipe_find(node, "mip_level"), "a level", 0,
                       &binding->base_mip_level) &&
           gp_read_u32(scope, gp_recipe_find(node, "level_count"), "a count of levels", 1,
                       &binding->level_count) &&
           gp_read_u32(scope, gp_recipe_find(node, "layer"), "a layer", 0, &binding->base_layer) &&
           gp_read_u32(scope, gp_recipe_find(node, "layer_count"), "a count of layers", 1,
                       &binding->layer_count) &&
           read_swizzle(m, gp_recipe_find(node, "swizzle"), binding->swizzle);
}

bool gp_check_entry_view(gp_maker *m, const gp_resource_entry *entry)
{
    const gp_binding *binding = &entry->binding;
    const gp_resource *resource = &m->job->resources[binding->resource];
    uint64_t last_level = (uint64_t)binding->base_mip_level + GP_MAX(binding->level_count, 1) - 1;
    uint64_t last_layer = (uint64_t)binding->base_layer + GP_MAX(binding->layer_count, 1) - 1;
    if (last_level >= resource->image.mip_levels)
        return gp_yaml_fail(m->scope.error, entry->node,
                            "the image has no level %" PRIu64 "; give it more 'mip_levels'",
                            last_level);
    if (last_layer >= resource->image.layers)
        return gp_yaml_fail(m->scope.error, entry->node,
                            "the image has no layer %" PRIu64 "; give it more 'layers'",
                            last_layer);
    return gp_binding_format(m->job, binding)->size ==
               gp_format_by_vulkan(resource->format)->size ||
           gp_yaml_fail(m->scope.error, entry->node,
                        "a view's texels have the size of the image's");
}

/* ---- Samplers ---- */

#define READ_WORD(scope, node, words, index) read_word(scope, node, words, GP_COUNT(words), index)

/* Leaves `index` as it is if there is no node. */
static bool read_word(gp_scope *scope, const gp_yaml_node *node, const char *const *words,
                      size_t count, uint32_t *index)
{
    if (!node)
        return true;
    for (*index = 0; *index < count; ++*index) {
        if (strcasecmp(node->text, words[*index]) == 0)
            return true;
    }
    gp_buffer list = {0};
    for (size_t i = 0; i < count; i++)
        gp_buffer_printf(&list, "%s%s", i ? ", " : "", words[i]);
    gp_yaml_fail(scope->error, node, "'%.40s' is none of %s", node->text, gp_buffer_text(&list));
    gp_buffer_release(&list);
    return false;
}

/* The last mode that is given holds for the remaining axes. */
static bool read_address_modes(gp_scope *scope, const gp_yaml_node *list, gp_sampler_state *state)
{
    size_t count = gp_list_length(list);
    if (count > 3)
        return gp_yaml_fail(scope->error, list, "an image has at most three axes");
    for (size_t axis = 0; count > 0 && axis < 3; axis++) {
        if (!READ_WORD(scope, gp_list_item(list, GP_MIN(axis, count - 1)), gp_address_mode_words,
                       &state->address_mode[axis]))
            return false;
    }
    return true;
}

static bool read_level(gp_scope *scope, const gp_yaml_node *node, float *level)
{
    uint64_t bits = 0;
    bool ok = gp_read_scalar(scope, node, GP_TYPE_F32, &bits);
    *level = (float)gp_scalar_to_double(GP_TYPE_F32, bits);
    return ok;
}

bool gp_sampler_read(gp_scope *scope, const gp_yaml_node *node, gp_sampler_state *state)
{
    if (!READ_WORD(scope, gp_recipe_find(node, "filter"), gp_filter_words, &state->mag_filter))
        return false;
    state->min_filter = state->mag_filter;
    state->compare = gp_recipe_find(node, "compare") != NULL;
    return READ_WORD(scope, gp_recipe_find(node, "min_filter"), gp_filter_words,
                     &state->min_filter) &&
           read_address_modes(scope, gp_recipe_find(node, "address"), state) &&
           READ_WORD(scope, gp_recipe_find(node, "border"), gp_border_color_words,
                     &state->border_color) &&
           READ_WORD(scope, gp_recipe_find(node, "compare"), gp_compare_op_words,
                     &state->compare_op) &&
           READ_WORD(scope, gp_recipe_find(node, "mip_filter"), gp_filter_words,
                     &state->mip_filter) &&
           READ_WORD(scope, gp_recipe_find(node, "reduction"), gp_reduction_mode_words,
                     &state->reduction_mode) &&
           read_level(scope, gp_recipe_find(node, "lod_bias"), &state->lod_bias) &&
           read_level(scope, gp_recipe_find(node, "anisotropy"), &state->max_anisotropy) &&
           read_level(scope, gp_recipe_find(node, "min_lod"), &state->min_lod) &&
           read_level(scope, gp_recipe_find(node, "max_lod"), &state->max_lod) &&
           gp_read_flag(scope, gp_recipe_find(node, "unnormalized"), &state->unnormalized);
}
