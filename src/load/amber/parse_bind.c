/* BIND. */
#include "load/amber/script.h"

#include <string.h>

/* The descriptors of one BIND: one, or the elements of an array. */
typedef struct {
    gp_binding *items;
    size_t count;
} descriptors;

void gp_amber_add_binding(gp_amber_script *script, gp_pipeline *settings, gp_binding binding)
{
    gp_amber_reader *reader = &script->reader;
    if (settings->binding_count >= GP_AMBER_MAX_BINDINGS)
        gp_amber_fail_as(reader, GP_ERROR_LIMIT, "the pipeline passes the limit of %d descriptors",
                         GP_AMBER_MAX_BINDINGS);
    if (gp_amber_charge(script, 1, sizeof binding))
        GP_AMBER_APPEND(reader, settings->bindings, settings->binding_count, binding);
}

static bool at_end_of_names(const gp_amber_reader *reader)
{
    return gp_amber_at(reader, "AS") || gp_amber_at(reader, "DESCRIPTOR_SET") ||
           gp_amber_at(reader, "KERNEL") || gp_amber_at_line_end(reader);
}

static descriptors read_names(gp_amber_script *script, const gp_amber_names *names, bool is_array)
{
    gp_amber_reader *reader = &script->reader;
    descriptors list = {0};
    do {
        gp_binding *binding = GP_PUSH(reader->arena, list.items, list.count);
        if (gp_amber_allocated(reader, binding))
            gp_amber_look_up(script, names, &binding->resource);
    } while (is_array && !at_end_of_names(reader));
    return list;
}

static void refuse_kernel(gp_amber_script *script)
{
    if (gp_amber_at(&script->reader, "KERNEL"))
        gp_amber_refuse_opencl(script, "BIND with KERNEL");
}

/* Reads DESCRIPTOR_SET and BINDING, and gives them and `common` to each descriptor. */
static void read_place(gp_amber_script *script, gp_binding common, descriptors list)
{
    gp_amber_reader *reader = &script->reader;
    refuse_kernel(script);
    gp_amber_require(reader, "DESCRIPTOR_SET");
    common.set = gp_amber_read_u32(reader, "a set number");
    gp_amber_require(reader, "BINDING");
    common.binding = gp_amber_read_u32(reader, "a binding number");
    for (uint32_t i = 0; i < list.count; i++) {
        common.element = i;
        common.resource = list.items[i].resource;
        list.items[i] = common;
    }
}

/* The job model writes 0 for Vulkan's -1, the whole buffer. */
static uint64_t read_range(gp_amber_reader *reader)
{
    uint64_t range = gp_amber_read_value(reader, GP_TYPE_U64).integer;
    if (range == 0)
        gp_amber_fail(reader, "a DESCRIPTOR_RANGE is above 0, or -1 for the rest of the buffer");
    return range == UINT64_MAX ? 0 : range;
}

static void read_buffer_ranges(gp_amber_reader *reader, gp_binding_kind kind, descriptors list)
{
    if (kind == GP_BINDING_UNIFORM_BUFFER_DYNAMIC || kind == GP_BINDING_STORAGE_BUFFER_DYNAMIC) {
        gp_amber_require(reader, "OFFSET");
        for (size_t i = 0; i < list.count; i++)
            list.items[i].dynamic_offset = gp_amber_read_u32(reader, "an offset for each buffer");
    }
    if (gp_amber_accept(reader, "DESCRIPTOR_OFFSET")) {
        for (size_t i = 0; i < list.count; i++)
            list.items[i].offset = gp_amber_read_u32(reader, "an offset for each buffer");
    }
    if (gp_amber_accept(reader, "DESCRIPTOR_RANGE")) {
        for (size_t i = 0; i < list.count; i++)
            list.items[i].range = read_range(reader);
    }
}

static void read_base_mip_level(gp_amber_script *script, descriptors list)
{
    gp_amber_reader *reader = &script->reader;
    if (!gp_amber_accept(reader, "BASE_MIP_LEVEL"))
        return;
    uint32_t level = gp_amber_read_u32(reader, "a mip level");
    for (size_t i = 0; i < list.count; i++) {
        const gp_amber_object *object = &script->objects[list.items[i].resource];
        if (level >= object->shape.mip_levels)
            gp_amber_fail(reader, "'%s' has no mip level %u", object->name, level);
        list.items[i].base_mip_level = level;
    }
}

static void note_use(gp_amber_script *script, gp_amber_pipeline *pipeline, uint32_t index)
{
    script->objects[index].is_in_use = true;
    GP_AMBER_APPEND(&script->reader, pipeline->bound, pipeline->bound_count, index);
}

static void note_binding(gp_amber_script *script, gp_amber_pipeline *pipeline, gp_binding binding)
{
    gp_amber_object *object = &script->objects[binding.resource];
    bool is_image = gp_binds_image(binding.kind);
    bool is_texels = gp_binds_texels(binding.kind);
    const gp_format *format = object->layout.format;
    if ((is_image || is_texels) && (!format || format->size != object->layout.size))
        gp_amber_fail(&script->reader, "%s needs a format without padding, which '%s' lacks",
                      gp_amber_binding_words[binding.kind], object->name);
    object->is_bound_as_image |= is_image;
    object->is_bound_as_texels |= is_texels;
    note_use(script, pipeline, binding.resource);
}

/* A second BIND of one set and binding replaces the first, array and all. */
static void commit(gp_amber_script *script, gp_pipeline *settings, descriptors list)
{
    if (script->reader.failed)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < settings->binding_count; i++) {
        gp_binding old = settings->bindings[i];
        if (old.set != list.items->set || old.binding != list.items->binding)
            settings->bindings[kept++] = old;
    }
    settings->binding_count = kept;
    for (size_t i = 0; i < list.count; i++)
        gp_amber_add_binding(script, settings, list.items[i]);
}

static void bind_descriptors(gp_amber_script *script, gp_amber_pipeline *pipeline, descriptors list)
{
    gp_amber_reader *reader = &script->reader;
    gp_binding common = {.kind = GP_AMBER_CHOOSE(reader, "a buffer type", gp_amber_binding_words)};
    if (common.kind == GP_BINDING_COMBINED_IMAGE_SAMPLER) {
        gp_amber_require(reader, "SAMPLER");
        gp_amber_look_up(script, &script->sampler_names, &common.sampler);
    }
    read_place(script, common, list);
    if (gp_binds_image(common.kind))
        read_base_mip_level(script, list);
    else if (!gp_binds_texels(common.kind))
        read_buffer_ranges(reader, common.kind, list);
    for (size_t i = 0; i < list.count; i++)
        note_binding(script, pipeline, list.items[i]);
    commit(script, &pipeline->settings, list);
}

/* As in Amber, the constants are the buffer's first contents, whatever is written to it later. */
static void bind_push_constants(gp_amber_script *script, gp_amber_pipeline *pipeline,
                                uint32_t index)
{
    const gp_amber_object *object = &script->objects[index];
    size_t words = (object->size + 3) / 4;
    if (!gp_amber_charge(script, words, 4))
        return;
    uint8_t *padded = gp_arena_alloc(script->reader.arena, words, 4);
    if (gp_amber_allocated(&script->reader, padded) && object->size != 0)
        pipeline->settings.push = (gp_bytes){memcpy(padded, object->data, object->size), words * 4};
}

/* A compute pipeline draws nothing, but scripts use an attachment to give an image its size. */
static void bind_color(gp_amber_script *script, gp_amber_pipeline *pipeline, descriptors list)
{
    gp_amber_require(&script->reader, "LOCATION");
    gp_amber_read_u32(&script->reader, "a location");
    read_base_mip_level(script, list);
    note_use(script, pipeline, list.items->resource);
}

static void bind_buffers(gp_amber_script *script, gp_amber_pipeline *pipeline, bool is_array)
{
    gp_amber_reader *reader = &script->reader;
    descriptors list = read_names(script, &script->buffer_names, is_array);
    refuse_kernel(script);
    gp_amber_require(reader, "AS");
    if (gp_amber_at(reader, "depth_stencil") || gp_amber_at(reader, "resolve"))
        gp_amber_refuse_graphics(script, "BIND of an attachment");
    if (reader->failed)
        return;
    if (!is_array && gp_amber_accept(reader, "push_constant"))
        bind_push_constants(script, pipeline, list.items->resource);
    else if (!is_array && gp_amber_accept(reader, "color"))
        bind_color(script, pipeline, list);
    else
        bind_descriptors(script, pipeline, list);
}

static void bind_samplers(gp_amber_script *script, gp_amber_pipeline *pipeline, bool is_array)
{
    descriptors list = read_names(script, &script->sampler_names, is_array);
    read_place(script, (gp_binding){.kind = GP_BINDING_SAMPLER}, list);
    commit(script, &pipeline->settings, list);
}

void gp_amber_parse_bind(gp_amber_script *script, gp_amber_pipeline *pipeline)
{
    static const struct form {
        const char *keyword;
        void (*bind)(gp_amber_script *script, gp_amber_pipeline *pipeline, bool is_array);
        bool is_array;
    } forms[] = {
        {"BUFFER", bind_buffers, false},
        {"BUFFER_ARRAY", bind_buffers, true},
        {"SAMPLER", bind_samplers, false},
        {"SAMPLER_ARRAY", bind_samplers, true},
    };
    const struct form *form = &forms[GP_AMBER_CHOOSE(&script->reader, "BUFFER or SAMPLER", forms)];
    form->bind(script, pipeline, form->is_array);
}
