/* PIPELINE and DERIVE_PIPELINE, and what they hold but for BIND. */
#include "load/amber/script.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "data/scalar.h"
#include "job/resource.h"

enum {
    DEFAULT_FRAMEBUFFER_EXTENT = 250
};

static void parse_specialize(gp_amber_script *script, gp_pipeline *settings)
{
    gp_amber_reader *reader = &script->reader;
    gp_constant constant = {.id = gp_amber_read_u32(reader, "a specialization id")};
    gp_amber_require(reader, "AS");
    gp_scalar_type type = GP_AMBER_CHOOSE(reader, "a scalar type", gp_amber_type_words);
    if (reader->failed)
        return;
    constant.size = (uint32_t)gp_scalar_size(type);
    gp_amber_store(type, gp_amber_read_value(reader, type), (uint8_t *)&constant.bits);
    if (!gp_pipeline_set_constant(reader->arena, settings, constant))
        gp_amber_allocated(reader, NULL);
    if (settings->constant_count > GP_AMBER_MAX_BINDINGS)
        gp_amber_fail_as(reader, GP_ERROR_LIMIT, "the pipeline passes the limit of %d constants",
                         GP_AMBER_MAX_BINDINGS);
}

static void parse_attach(gp_amber_script *script, gp_amber_pipeline *pipeline)
{
    gp_amber_reader *reader = &script->reader;
    gp_pipeline *settings = &pipeline->settings;
    if (!gp_amber_look_up(script, &script->shader_names, &settings->shader))
        return;
    if (!script->shaders[settings->shader].is_compute)
        gp_amber_fail(reader, "'%s' is not a compute shader",
                      script->shaders[settings->shader].name);
    pipeline->has_shader = true;
    if (gp_amber_accept(reader, "TYPE"))
        gp_amber_require(reader, "compute");
    if (gp_amber_accept(reader, "ENTRY_POINT"))
        settings->entry = gp_amber_read_word(reader, "an entry point");
    while (gp_amber_accept(reader, "SPECIALIZE"))
        parse_specialize(script, settings);
}

static void require_attached_shader(gp_amber_script *script, const gp_amber_pipeline *pipeline)
{
    uint32_t shader;
    if (gp_amber_look_up(script, &script->shader_names, &shader) &&
        (!pipeline->has_shader || shader != pipeline->settings.shader))
        gp_amber_fail(&script->reader, "'%s' is not attached to this pipeline",
                      script->shaders[shader].name);
}

/* A script is data: -o, -Oconfig and operands would have spirv-opt write and read other files. */
static const char *read_pass(gp_amber_reader *reader)
{
    const char *word = gp_amber_read_word(reader, "an optimization");
    if (strcmp(word, "-O") == 0 || strcmp(word, "-Os") == 0)
        return word;
    const char *name = gp_text_starts_with(word, "--") ? word + 2 : word;
    if (!isalpha((unsigned char)*name))
        gp_amber_fail(reader, "expected -O, -Os or a --pass of spirv-opt, found '%s'", word);
    const char *flag = gp_arena_printf(reader->arena, "--%s", name);
    return gp_amber_allocated(reader, flag) ? flag : "";
}

static void parse_optimization(gp_amber_script *script, gp_amber_pipeline *pipeline)
{
    gp_amber_reader *reader = &script->reader;
    unsigned line = reader->line;
    require_attached_shader(script, pipeline);
    pipeline->passes = (gp_texts){0};
    while (gp_amber_more_in_block(reader, "SHADER_OPTIMIZATION", line))
        GP_AMBER_APPEND(reader, pipeline->passes.items, pipeline->passes.count, read_pass(reader));
}

static uint32_t read_subgroup_size(gp_amber_reader *reader)
{
    if (gp_amber_accept(reader, "MIN"))
        return GP_SUBGROUP_SIZE_MIN;
    if (gp_amber_accept(reader, "MAX"))
        return GP_SUBGROUP_SIZE_MAX;
    uint32_t size = gp_amber_read_positive(reader, "MIN, MAX or a subgroup size");
    if ((size & (size - 1)) != 0)
        gp_amber_fail(reader, "a subgroup size is a power of two, not %u", size);
    return size;
}

static void parse_subgroup(gp_amber_script *script, gp_amber_pipeline *pipeline)
{
    gp_amber_reader *reader = &script->reader;
    unsigned line = reader->line;
    require_attached_shader(script, pipeline);
    while (gp_amber_more_in_block(reader, "SUBGROUP", line)) {
        if (gp_amber_accept(reader, "FULLY_POPULATED"))
            pipeline->settings.full_subgroups = gp_amber_read_switch(reader);
        else if (gp_amber_accept(reader, "VARYING_SIZE"))
            pipeline->settings.varying_subgroup_size = gp_amber_read_switch(reader);
        else if (gp_amber_accept(reader, "REQUIRED_SIZE"))
            pipeline->settings.subgroup_size = read_subgroup_size(reader);
        else
            gp_amber_fail_expected(reader, "FULLY_POPULATED, VARYING_SIZE, REQUIRED_SIZE or END");
    }
}

static void parse_framebuffer_size(gp_amber_script *script, gp_amber_pipeline *pipeline)
{
    for (size_t axis = 0; axis < GP_COUNT(pipeline->framebuffer); axis++)
        pipeline->framebuffer[axis] = gp_amber_read_positive(&script->reader, "an extent above 0");
}

static void refuse_kernel_argument(gp_amber_script *script, gp_amber_pipeline *pipeline)
{
    (void)pipeline;
    gp_amber_refuse_opencl(script, "SET KERNEL");
}

/* They are for OpenCL alone, and Amber passes over them elsewhere. */
static void skip_compile_options(gp_amber_script *script, gp_amber_pipeline *pipeline)
{
    unsigned line = script->reader.line;
    require_attached_shader(script, pipeline);
    while (gp_amber_more_in_block(&script->reader, "COMPILE_OPTIONS", line))
        gp_amber_read_word(&script->reader, "an option");
}

static const struct setting {
    const char *keyword;
    void (*parse)(gp_amber_script *script, gp_amber_pipeline *pipeline); /* NULL: for graphics */
} pipeline_settings[] = {
    {"BIND", gp_amber_parse_bind},
    {"ATTACH", parse_attach},
    {"SHADER_OPTIMIZATION", parse_optimization},
    {"SUBGROUP", parse_subgroup},
    {"FRAMEBUFFER_SIZE", parse_framebuffer_size},
    {"COMPILE_OPTIONS", skip_compile_options},
    {"SET", refuse_kernel_argument},
    {"VERTEX_DATA", NULL},
    {"INDEX_DATA", NULL},
    {"VIEWPORT", NULL},
    {"DEPTH", NULL},
    {"STENCIL", NULL},
    {"BLEND", NULL},
    {"POLYGON_MODE", NULL},
    {"PATCH_CONTROL_POINTS", NULL},
};

/* A buffer that has only a FORMAT is as large as the first framebuffer that it is bound with. */
static void size_by_framebuffer(gp_amber_script *script, const gp_amber_pipeline *pipeline,
                                gp_amber_object *object)
{
    if (object->size != 0 || object->has_initializer)
        return;
    object->shape.dimensions = 2;
    memcpy(object->shape.extent, pipeline->framebuffer, sizeof pipeline->framebuffer);
    gp_amber_resize(script, object, (uint64_t)pipeline->framebuffer[0] * pipeline->framebuffer[1]);
}

static void parse_body(gp_amber_script *script, gp_amber_pipeline pipeline)
{
    gp_amber_reader *reader = &script->reader;
    gp_amber_require_line_end(reader);
    while (gp_amber_more_in_block(reader, "PIPELINE", pipeline.line)) {
        const struct setting *setting = &pipeline_settings[GP_AMBER_CHOOSE(
            reader, "a pipeline's setting or END", pipeline_settings)];
        if (!setting->parse)
            gp_amber_refuse_graphics(script, setting->keyword);
        else if (!reader->failed)
            setting->parse(script, &pipeline);
        gp_amber_require_line_end(reader);
    }
    if (!pipeline.has_shader)
        gp_amber_fail(reader, "pipeline '%s' has no shader; ATTACH one", pipeline.name);
    for (size_t i = 0; i < pipeline.bound_count && !reader->failed; i++)
        size_by_framebuffer(script, &pipeline, &script->objects[pipeline.bound[i]]);

    GP_AMBER_APPEND(reader, script->pipelines, script->pipeline_count, pipeline);
}

void gp_amber_parse_pipeline(gp_amber_script *script)
{
    gp_amber_reader *reader = &script->reader;
    if (gp_amber_at(reader, "graphics"))
        gp_amber_refuse_graphics(script, "PIPELINE graphics");
    if (gp_amber_at(reader, "raytracing"))
        gp_amber_refuse_ray_tracing(script, "PIPELINE raytracing");
    gp_amber_require(reader, "compute");
    gp_amber_pipeline pipeline = {
        .line = reader->line,
        .settings.entry = "main",
        .framebuffer = {DEFAULT_FRAMEBUFFER_EXTENT, DEFAULT_FRAMEBUFFER_EXTENT},
    };
    pipeline.name = gp_amber_declare(script, &script->pipeline_names, script->pipeline_count);
    parse_body(script, pipeline);
}

/* The lists that the new pipeline may change become its own. */
static gp_amber_pipeline inherit(gp_amber_script *script, const gp_amber_pipeline *parent)
{
    gp_amber_pipeline child = *parent;
    child.bound = NULL;
    child.bound_count = 0;
    child.settings.constants = NULL;
    child.settings.constant_count = 0;
    child.settings.bindings = NULL;
    child.settings.binding_count = 0;
    gp_amber_charge(script, parent->settings.constant_count, sizeof(gp_constant));
    for (size_t i = 0; i < parent->settings.constant_count; i++)
        GP_AMBER_APPEND(&script->reader, child.settings.constants, child.settings.constant_count,
                        parent->settings.constants[i]);
    for (size_t i = 0; i < parent->settings.binding_count; i++)
        gp_amber_add_binding(script, &child.settings, parent->settings.bindings[i]);
    return child;
}

void gp_amber_parse_derived_pipeline(gp_amber_script *script)
{
    gp_amber_reader *reader = &script->reader;
    unsigned line = reader->line;
    const char *name = gp_amber_declare(script, &script->pipeline_names, script->pipeline_count);
    gp_amber_require(reader, "FROM");
    uint32_t parent;
    if (gp_amber_look_up(script, &script->pipeline_names, &parent) &&
        parent == script->pipeline_count)
        gp_amber_fail(reader, "pipeline '%s' is derived from itself", name);
    if (reader->failed)
        return;
    gp_amber_pipeline pipeline = inherit(script, &script->pipelines[parent]);
    pipeline.name = name;
    pipeline.line = line;
    parse_body(script, pipeline);
}
