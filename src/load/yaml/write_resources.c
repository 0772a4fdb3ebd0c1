#include "load/yaml/writer.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "data/scalar.h"
#include "job/resource.h"
#include "load/fit/bind.h"
#include "load/yaml/scope.h"

static const char *const section_keys[] = {
    [GP_RESOURCE_BUFFER] = "buffers",
    [GP_RESOURCE_IMAGE] = "images",
    [GP_RESOURCE_SAMPLER] = "samplers",
};

/* A script or a program may bind less than a job file takes without being told. */
static bool is_partial(const gp_job_writer *w, uint32_t step, const gp_binding *binding)
{
    const gp_resource *resource = &w->job->resources[binding->resource];
    uint64_t size = binding->range
                        ? binding->range
                        : resource->contents.size - binding->offset - binding->dynamic_offset;
    gp_aliases aliases =
        gp_aliases_at(&w->reflections[w->pipelines.of_step[step]], binding->set, binding->binding);
    bool is_short = false;
    for (size_t i = 0; i < aliases.count; i++)
        is_short |= aliases.items[i].block && aliases.items[i].block->size > size;
    return resource->kind == GP_RESOURCE_BUFFER && !binding->is_null &&
           (size == 0 || (is_short && !gp_job_is_robust(w->job)));
}

static const char *format_name(uint32_t number)
{
    const gp_format *format = gp_format_by_vulkan(number);
    return !format ? NULL : format->glsl ? format->glsl : format->name;
}

static void write_view(gp_job_writer *w, const gp_binding *binding)
{
    char letters[] = "rgba";
    for (size_t channel = 0; channel < 4; channel++) {
        if (binding->swizzle[channel] != GP_SWIZZLE_IDENTITY)
            letters[channel] = GP_SWIZZLE_LETTERS[binding->swizzle[channel] - GP_SWIZZLE_ZERO];
    }
    gp_write_number(w, "mip_level", binding->base_mip_level, 0);
    gp_write_number(w, "level_count", binding->level_count, 0);
    gp_write_number(w, "layer", binding->base_layer, 0);
    gp_write_number(w, "layer_count", binding->layer_count, 0);
    gp_write_text(w, "swizzle", strcmp(letters, "rgba") == 0 ? NULL : letters);
    gp_write_text(w, "view_format", format_name(binding->format));
}

static void write_level(gp_job_writer *w, const char *key, float level)
{
    if (level != 0)
        gp_write_real(w, key, GP_TYPE_F32, level);
}

static void write_sampler(gp_job_writer *w, const gp_sampler_state *s)
{
    gp_write_text(w, "filter", gp_filter_words[s->mag_filter]);
    gp_write_text(w, "min_filter",
                  s->min_filter != s->mag_filter ? gp_filter_words[s->min_filter] : NULL);
    gp_write_key(w, "address");
    gp_yaml_begin_sequence(&w->yaml, GP_YAML_FLOW);
    for (size_t axis = 0; axis < 3; axis++)
        gp_yaml_write_string(&w->yaml, gp_address_mode_words[s->address_mode[axis]]);
    gp_yaml_end_sequence(&w->yaml);
    gp_write_text(w, "border", s->border_color ? gp_border_color_words[s->border_color] : NULL);
    gp_write_text(w, "compare", s->compare ? gp_compare_op_words[s->compare_op] : NULL);
    write_level(w, "min_lod", s->min_lod);
    write_level(w, "max_lod", s->max_lod);
    gp_write_text(w, "mip_filter", s->mip_filter ? gp_filter_words[s->mip_filter] : NULL);
    gp_write_text(w, "reduction",
                  s->reduction_mode ? gp_reduction_mode_words[s->reduction_mode] : NULL);
    write_level(w, "lod_bias", s->lod_bias);
    write_level(w, "anisotropy", s->max_anisotropy);
    gp_write_flag(w, "unnormalized", s->unnormalized);
}

static void write_binding(gp_job_writer *w, uint32_t step, const gp_binding *binding)
{
    gp_write_number(w, "binding", binding->binding, UINT64_MAX);
    gp_write_number(w, "set", binding->set, 0);
    gp_write_number(w, "element", binding->element, 0);
    gp_write_number(w, "offset", binding->offset, 0);
    if (binding->kind >= GP_BINDING_UNIFORM_BUFFER_DYNAMIC)
        gp_write_number(w, "dynamic_offset", binding->dynamic_offset, UINT64_MAX);
    gp_write_number(w, "range", binding->range, 0);
    gp_write_flag(w, "partial", is_partial(w, step, binding));
    gp_write_flag(w, "null_descriptor", binding->is_null);
    write_view(w, binding);
    if (binding->kind != GP_BINDING_COMBINED_IMAGE_SAMPLER)
        return;
    if (w->has_steps) {
        gp_write_text(w, "sampler", w->names[binding->sampler]);
    } else {
        gp_write_key(w, "sampler");
        gp_yaml_begin_mapping(&w->yaml, GP_YAML_FLOW);
        write_sampler(w, &w->job->resources[binding->sampler].sampler);
        gp_yaml_end_mapping(&w->yaml);
    }
}

static void write_shape(gp_job_writer *w, const gp_image_shape *shape)
{
    gp_write_numbers(w, "size", shape->extent, shape->dimensions);
    gp_write_number(w, "layers", shape->layers, 1);
    gp_write_number(w, "mip_levels", shape->mip_levels, 1);
    gp_write_number(w, "samples", shape->samples, 1);
    gp_write_flag(w, "shared_levels", shape->levels_share_bytes);
    gp_write_flag(w, "all_levels", shape->has_all_levels);
}

static void write_resource(gp_job_writer *w, uint32_t index)
{
    const gp_view *view = &w->views[index];
    const gp_resource *resource = view->resource;
    gp_write_text(w, "name", w->names[index]);
    if (resource->kind == GP_RESOURCE_SAMPLER) {
        write_sampler(w, &resource->sampler);
        return;
    }
    gp_write_text(w, "format", format_name(resource->format));
    gp_write_text(w, "type", gp_scalar_name(view->type));
    if (resource->kind == GP_RESOURCE_IMAGE)
        write_shape(w, &resource->image);
    else
        gp_write_number(w, "count", resource->contents.size / gp_scalar_size(view->type), 0);
    if (resource->address != 0) {
        char text[sizeof "0x" + 16];
        snprintf(text, sizeof text, "0x%" PRIx64, resource->address);
        gp_write_key(w, "address");
        gp_yaml_write_plain(&w->yaml, text);
    }
    gp_write_flag(w, "output", resource->is_output);
    gp_write_flag(w, "hidden", resource->is_hidden);
    gp_write_contents(w, index);
    gp_write_expectations(w, index);
}

/* An entry for each of its bindings; or one without a binding, which others name. */
static void write_entries(gp_job_writer *w, uint32_t index)
{
    const gp_binding *first = w->has_steps ? NULL : w->views[index].binding;
    gp_yaml_begin_mapping(&w->yaml, GP_YAML_BLOCK);
    if (first)
        write_binding(w, 0, first);
    write_resource(w, index);
    gp_yaml_end_mapping(&w->yaml);
    for (size_t i = 0; first && i < w->job->steps[0].pipeline.binding_count; i++) {
        const gp_binding *binding = &w->job->steps[0].pipeline.bindings[i];
        if (binding->resource != index || binding == first)
            continue;
        gp_yaml_begin_mapping(&w->yaml, GP_YAML_BLOCK);
        write_binding(w, 0, binding);
        gp_write_text(w, "same_as", w->names[index]);
        gp_yaml_end_mapping(&w->yaml);
    }
}

void gp_write_resources(gp_job_writer *w)
{
    for (size_t kind = 0; kind < GP_COUNT(section_keys); kind++) {
        bool is_open = false;
        for (uint32_t i = 0; i < w->job->resource_count; i++) {
            if (w->job->resources[i].kind != kind || (!w->views[i].binding && !w->names[i]))
                continue;
            gp_write_item_of(w, section_keys[kind], GP_YAML_BLOCK, &is_open);
            write_entries(w, i);
        }
        if (is_open)
            gp_yaml_end_sequence(&w->yaml);
    }
}

void gp_write_bindings(gp_job_writer *w, uint32_t step)
{
    const gp_pipeline *pipeline = &w->job->steps[step].pipeline;
    for (size_t kind = 0; kind < GP_COUNT(section_keys); kind++) {
        bool is_open = false;
        for (size_t i = 0; i < pipeline->binding_count; i++) {
            const gp_binding *binding = &pipeline->bindings[i];
            if (w->job->resources[binding->resource].kind != kind)
                continue;
            gp_write_item_of(w, section_keys[kind], GP_YAML_BLOCK, &is_open);
            gp_yaml_begin_mapping(&w->yaml, GP_YAML_FLOW);
            write_binding(w, step, binding);
            gp_write_text(w, "same_as", w->names[binding->resource]);
            gp_yaml_end_mapping(&w->yaml);
        }
        if (is_open)
            gp_yaml_end_sequence(&w->yaml);
    }
}
