/* From a parsed script to a job. */
#include "load/amber/amber.h"

#include "base/path.h"
#include "job/resource.h"
#include "load/amber/script.h"
#include "load/view.h"

#define NONE UINT32_MAX

/* What one of the script's objects has become. */
typedef struct {
    uint32_t resource;
    uint32_t twin;      /* a buffer that stands in for an image where it is bound as a buffer */
    uint32_t *watchers; /* expectations on the resource's present contents */
    size_t watcher_count;
} placement;

typedef struct {
    gp_amber_script *script;
    gp_amber_reader *reader;
    gp_job *job;
    placement *placements;
    gp_pipeline *pipelines;   /* the script's, with the job's indices */
    uint32_t *shader_indices; /* of each of the script's shaders, unoptimized, in the job */
} loader;

static uint32_t add_resource(loader *load, gp_resource resource)
{
    gp_amber_reader *reader = load->reader;
    uint32_t index = 0;
    if (!reader->failed &&
        !gp_job_add_resource(reader->arena, load->job, &resource, &index, reader->error))
        gp_amber_pass_error(reader);
    return index;
}

static gp_resource as_buffer(const gp_amber_object *object)
{
    return (gp_resource){
        .kind = GP_RESOURCE_BUFFER,
        .name = object->name,
        .contents = {object->data, object->size},
        .format = object->is_bound_as_texels ? object->layout.format->vulkan : 0,
        .type = gp_amber_common_type(&object->layout),
        .has_given_contents = object->has_initializer,
    };
}

static gp_resource as_image(loader *load, const gp_amber_object *object)
{
    if (object->size != gp_image_size(&object->shape, object->layout.format))
        gp_amber_fail(load->reader,
                      "'%s' is bound as an image, so it needs a WIDTH and HEIGHT "
                      "that match its contents",
                      object->name);
    gp_resource image = as_buffer(object);
    image.kind = GP_RESOURCE_IMAGE;
    image.format = object->layout.format->vulkan;
    image.image = object->shape;
    image.image.dimensions = object->shape.dimensions ? object->shape.dimensions : 2;
    image.image.levels_share_bytes = object->shape.mip_levels > 1;
    if (!load->reader->failed && !gp_image_check_shape(&image.image, load->reader->error)) {
        gp_error_prefix(load->reader->error, "'%s'", object->name);
        gp_amber_pass_error(load->reader);
    }
    if (object->shape.samples > 1)
        image.contents = (gp_bytes){0};
    return image;
}

static gp_resource as_resource(loader *load, const gp_amber_object *object)
{
    if (object->is_sampler)
        return (gp_resource){
            .kind = GP_RESOURCE_SAMPLER, .name = object->name, .sampler = object->sampler};
    if (object->size == 0)
        gp_amber_fail(load->reader, "'%s' is empty, and Vulkan has no empty buffers", object->name);
    return object->is_bound_as_image ? as_image(load, object) : as_buffer(object);
}

/* An object becomes a resource at its first use, so the job has none that nothing uses. */
static uint32_t resource_of(loader *load, uint32_t object)
{
    placement *place = &load->placements[object];
    if (place->resource == NONE)
        place->resource = add_resource(load, as_resource(load, &load->script->objects[object]));
    return place->resource;
}

static uint32_t add_hidden_buffer(loader *load, uint32_t object)
{
    gp_resource buffer = as_buffer(&load->script->objects[object]);
    buffer.is_hidden = true;
    gp_amber_charge(load->script, 1, buffer.contents.size);
    return add_resource(load, buffer);
}

static bool needs_twin(const loader *load, const gp_binding *binding)
{
    return load->script->objects[binding->resource].is_bound_as_image &&
           !gp_binds_image(binding->kind);
}

static gp_binding place_binding(loader *load, gp_binding binding)
{
    uint32_t resource = resource_of(load, binding.resource);
    const gp_amber_object *object = &load->script->objects[binding.resource];
    uint64_t start = binding.offset + binding.dynamic_offset;
    if (start > object->size || binding.range > object->size - start)
        gp_amber_fail(load->reader, "the offset and range of '%s' reach past its %zu bytes",
                      object->name, object->size);
    if (needs_twin(load, &binding)) {
        placement *place = &load->placements[binding.resource];
        if (place->twin == NONE)
            place->twin = add_hidden_buffer(load, binding.resource);
        resource = place->twin;
    }
    binding.resource = resource;
    if (binding.kind == GP_BINDING_COMBINED_IMAGE_SAMPLER)
        binding.sampler = resource_of(load, binding.sampler);
    return binding;
}

static uint32_t place_shader(loader *load, const gp_amber_pipeline *pipeline)
{
    uint32_t *plain = &load->shader_indices[pipeline->settings.shader];
    if (*plain != NONE && pipeline->pass_count == 0)
        return *plain;
    const gp_amber_shader *declared = &load->script->shaders[pipeline->settings.shader];
    gp_job *job = load->job;
    gp_shader *shader = GP_PUSH(load->reader->arena, job->shaders, job->shader_count);
    if (!gp_amber_allocated(load->reader, shader) ||
        !gp_amber_compile(load->script, declared, &shader->code))
        return 0;
    shader->name = declared->name;
    if (pipeline->pass_count == 0)
        *plain = (uint32_t)job->shader_count - 1;
    else
        gp_amber_optimize(load->script, pipeline, &shader->code);
    gp_amber_charge(load->script, shader->code.count, sizeof *shader->code.words);
    return (uint32_t)job->shader_count - 1;
}

static void place_pipeline(loader *load, const gp_amber_pipeline *declared, gp_pipeline *pipeline)
{
    gp_arena *arena = load->reader->arena;
    load->reader->line = declared->line;
    *pipeline = declared->settings;
    pipeline->bindings = NULL;
    pipeline->binding_count = 0;
    for (size_t i = 0; i < declared->settings.binding_count; i++) {
        gp_binding *binding = GP_PUSH(arena, pipeline->bindings, pipeline->binding_count);
        if (!gp_amber_allocated(load->reader, binding))
            return;
        *binding = place_binding(load, declared->settings.bindings[i]);
    }
    pipeline->shader = place_shader(load, declared);
}

static bool has_room(loader *load)
{
    if (load->job->step_count + load->job->expectation_count >= GP_AMBER_MAX_STEPS)
        gp_amber_fail_as(load->reader, GP_ERROR_LIMIT,
                         "the script passes the limit of %d runs, copies and expectations",
                         GP_AMBER_MAX_STEPS);
    return !load->reader->failed;
}

static void add_step(loader *load, gp_step step)
{
    gp_step *added = GP_PUSH(load->reader->arena, load->job->steps, load->job->step_count);
    if (has_room(load) && gp_amber_allocated(load->reader, added))
        *added = step;
}

static void add_copy(loader *load, uint32_t source, uint32_t destination)
{
    add_step(load, (gp_step){.kind = GP_STEP_COPY, .source = source, .destination = destination});
}

/* A report holds only final contents, so what an EXPECT looked at is saved before it changes. */
static void save_if_watched(loader *load, uint32_t object)
{
    placement *place = &load->placements[object];
    if (place->watcher_count == 0)
        return;
    uint32_t snapshot = add_hidden_buffer(load, object);
    add_copy(load, place->resource, snapshot);
    for (size_t i = 0; i < place->watcher_count; i++) {
        gp_expectation *expectation = &load->job->expectations[place->watchers[i]];
        if (expectation->resource == place->resource)
            expectation->resource = snapshot;
        if (gp_expectation_has_other(expectation) && expectation->other == place->resource)
            expectation->other = snapshot;
    }
    place->watcher_count = 0;
}

static void add_dispatch(loader *load, gp_step step, uint32_t pipeline)
{
    step.pipeline = load->pipelines[pipeline];
    const gp_pipeline *declared = &load->script->pipelines[pipeline].settings;
    for (size_t i = 0; i < declared->binding_count; i++) {
        const gp_binding *binding = &declared->bindings[i];
        const placement *place = &load->placements[binding->resource];
        if (gp_binds_for_writing(binding->kind))
            save_if_watched(load, binding->resource);
        if (needs_twin(load, binding))
            add_copy(load, place->resource, place->twin);
    }
    add_step(load, step);
    for (size_t i = 0; i < declared->binding_count; i++) {
        const gp_binding *binding = &declared->bindings[i];
        const placement *place = &load->placements[binding->resource];
        if (needs_twin(load, binding) && gp_binds_for_writing(binding->kind))
            add_copy(load, place->twin, place->resource);
    }
}

static uint32_t watch(loader *load, uint32_t object)
{
    placement *place = &load->placements[object];
    uint32_t *watcher = GP_PUSH(load->reader->arena, place->watchers, place->watcher_count);
    if (gp_amber_allocated(load->reader, watcher))
        *watcher = (uint32_t)load->job->expectation_count - 1;
    return resource_of(load, object);
}

static void add_expectation(loader *load, const gp_expectation *declared)
{
    gp_job *job = load->job;
    gp_expectation *added = GP_PUSH(load->reader->arena, job->expectations, job->expectation_count);
    if (!has_room(load) || !gp_amber_allocated(load->reader, added))
        return;
    *added = *declared;
    added->allows_unused = true;
    added->resource = watch(load, declared->resource);
    if (gp_expectation_has_other(declared))
        added->other = watch(load, declared->other);
}

static void add_commands(loader *load, const gp_amber_command *commands, size_t count)
{
    for (size_t i = 0; i < count && !load->reader->failed; i++) {
        const gp_amber_command *command = &commands[i];
        load->reader->line = command->line;
        if (command->kind == GP_AMBER_REPEAT) {
            size_t length = command->repeat.length;
            for (uint32_t turn = 0; turn < command->repeat.times && length && has_room(load);
                 turn++)
                add_commands(load, command + 1, length);
            i += length;
        } else if (command->kind == GP_AMBER_EXPECTATION) {
            add_expectation(load, &command->expectation);
        } else if (command->step.kind == GP_STEP_DISPATCH) {
            add_dispatch(load, command->step, command->pipeline);
        } else {
            uint32_t source = resource_of(load, command->step.source);
            save_if_watched(load, command->step.destination);
            add_copy(load, source, resource_of(load, command->step.destination));
        }
    }
}

static bool start_loader(loader *load)
{
    const gp_amber_script *script = load->script;
    load->placements = GP_NEW_ARRAY(load->reader->arena, placement, script->object_count);
    load->shader_indices = GP_NEW_ARRAY(load->reader->arena, uint32_t, script->shader_count);
    load->pipelines = GP_NEW_ARRAY(load->reader->arena, gp_pipeline, script->pipeline_count);
    if (!gp_amber_allocated(load->reader, load->placements) ||
        !gp_amber_allocated(load->reader, load->pipelines) ||
        !gp_amber_allocated(load->reader, load->shader_indices))
        return false;
    for (size_t i = 0; i < script->object_count; i++)
        load->placements[i] = (placement){.resource = NONE, .twin = NONE};
    for (size_t i = 0; i < script->shader_count; i++)
        load->shader_indices[i] = NONE;
    return true;
}

bool gp_amber_load(gp_arena *arena, const char *path, const char *text,
                   const gp_load_options *options, gp_job *job, gp_error *error)
{
    gp_amber_script script;
    if (!gp_amber_parse(arena, path, text, options, &script, error))
        return false;
    if (script.pipeline_count == 0 && script.command_count == 0)
        gp_amber_fail(&script.reader, "the script has no pipeline and no command");
    *job = script.job;
    job->is_best_effort = true;
    job->name = gp_path_with_extension(arena, gp_path_name(script.reader.label), "");
    loader load = {.script = &script, .reader = &script.reader, .job = job};
    if (!gp_amber_allocated(load.reader, job->name) || !start_loader(&load))
        return false;
    for (size_t i = 0; i < script.pipeline_count && !load.reader->failed; i++)
        place_pipeline(&load, &script.pipelines[i], &load.pipelines[i]);
    add_commands(&load, script.commands, script.command_count);
    return !load.reader->failed;
}

bool gp_amber_list_glsl(gp_arena *arena, const char *path, const char *text,
                        const gp_load_options *options, gp_source **sources, size_t *count,
                        gp_error *error)
{
    gp_amber_script script;
    *sources = NULL;
    *count = 0;
    if (!gp_amber_parse(arena, path, text, options, &script, error))
        return false;
    for (size_t i = 0; i < script.shader_count; i++) {
        const gp_amber_shader *shader = &script.shaders[i];
        if (!shader->is_compute || shader->language != GP_AMBER_GLSL)
            continue;
        gp_source *source = GP_PUSH(arena, *sources, *count);
        if (!gp_amber_allocated(&script.reader, source) ||
            !gp_amber_source(&script, shader, source))
            return false;
    }
    return true;
}
