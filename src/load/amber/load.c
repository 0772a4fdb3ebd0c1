/* From a parsed script to a job. */
#include "load/amber/amber.h"

#include "base/path.h"
#include "job/resource.h"
#include "load/amber/script.h"

static uint32_t add_resource(gp_amber_script *script, gp_resource resource)
{
    gp_amber_reader *reader = &script->reader;
    uint32_t index = 0;
    if (!reader->failed)
        gp_amber_check(reader, gp_job_add_resource(reader->arena, &script->job, &resource, &index,
                                                   reader->error));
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

static gp_resource as_image(gp_amber_script *script, const gp_amber_object *object)
{
    if (object->size != gp_image_size(&object->shape, object->layout.format))
        gp_amber_fail(&script->reader,
                      "'%s' is bound as an image, so it needs a WIDTH and HEIGHT "
                      "that match its contents",
                      object->name);
    gp_resource image = as_buffer(object);
    image.kind = GP_RESOURCE_IMAGE;
    image.format = object->layout.format->vulkan;
    image.image = object->shape;
    image.image.dimensions = object->shape.dimensions ? object->shape.dimensions : 2;
    image.image.levels_share_bytes = object->shape.mip_levels > 1;
    gp_error why;
    if (!gp_image_check_shape(&image.image, &why))
        gp_amber_fail(&script->reader, "'%s': %s", object->name, why.message);
    if (object->shape.samples > 1)
        image.contents = (gp_bytes){0};
    return image;
}

static gp_resource as_resource(gp_amber_script *script, const gp_amber_object *object)
{
    if (object->is_sampler)
        return (gp_resource){
            .kind = GP_RESOURCE_SAMPLER, .name = object->name, .sampler = object->sampler};
    if (object->size == 0)
        gp_amber_fail(&script->reader, "'%s' is empty, and Vulkan has no empty buffers",
                      object->name);
    return object->is_bound_as_image ? as_image(script, object) : as_buffer(object);
}

/* An object becomes a resource at its first use, so the job has none that nothing uses. */
static uint32_t resource_of(gp_amber_script *script, uint32_t index)
{
    gp_amber_object *object = &script->objects[index];
    if (object->resource == GP_AMBER_UNPLACED)
        object->resource = add_resource(script, as_resource(script, object));
    return object->resource;
}

static uint32_t add_hidden_buffer(gp_amber_script *script, uint32_t object)
{
    gp_resource buffer = as_buffer(&script->objects[object]);
    buffer.is_hidden = true;
    gp_amber_charge(script, 1, buffer.contents.size);
    return add_resource(script, buffer);
}

static bool needs_twin(const gp_amber_script *script, const gp_binding *binding)
{
    return script->objects[binding->resource].is_bound_as_image && !gp_binds_image(binding->kind);
}

static gp_binding place_binding(gp_amber_script *script, gp_binding binding)
{
    uint32_t resource = resource_of(script, binding.resource);
    gp_amber_object *object = &script->objects[binding.resource];
    uint64_t start = binding.offset + binding.dynamic_offset;
    if (start > object->size || binding.range > object->size - start)
        gp_amber_fail(&script->reader, "the offset and range of '%s' reach past its %zu bytes",
                      object->name, object->size);
    if (needs_twin(script, &binding)) {
        if (object->twin == GP_AMBER_UNPLACED)
            object->twin = add_hidden_buffer(script, binding.resource);
        resource = object->twin;
    }
    binding.resource = resource;
    if (binding.kind == GP_BINDING_COMBINED_IMAGE_SAMPLER)
        binding.sampler = resource_of(script, binding.sampler);
    return binding;
}

static uint32_t place_shader(gp_amber_script *script, const gp_amber_pipeline *pipeline)
{
    gp_amber_shader *declared = &script->shaders[pipeline->settings.shader];
    if (declared->index != GP_AMBER_UNPLACED && pipeline->passes.count == 0)
        return declared->index;
    uint32_t index = (uint32_t)script->job.shader_count;
    gp_shader shader = {declared->name};
    if (!gp_amber_compile(script, declared, &shader.code))
        return 0;
    if (pipeline->passes.count == 0)
        declared->index = index;
    else
        gp_amber_optimize(script, pipeline, &shader.code);
    gp_amber_charge(script, shader.code.count, sizeof *shader.code.words);
    GP_AMBER_APPEND(&script->reader, script->job.shaders, script->job.shader_count, shader);
    return index;
}

static void place_pipeline(gp_amber_script *script, gp_amber_pipeline *declared)
{
    gp_pipeline *placed = &declared->placed;
    script->reader.line = declared->line;
    *placed = declared->settings;
    if (!gp_amber_allocated(&script->reader, GP_COPY_ARRAY(script->reader.arena, placed->bindings,
                                                           placed->binding_count)))
        return;
    for (size_t i = 0; i < placed->binding_count; i++)
        placed->bindings[i] = place_binding(script, placed->bindings[i]);
    if (!script->reader.failed)
        placed->shader = place_shader(script, declared);
}

static bool has_room(gp_amber_script *script)
{
    if (script->job.step_count + script->job.expectation_count >= GP_AMBER_MAX_STEPS)
        gp_amber_fail_as(&script->reader, GP_ERROR_LIMIT,
                         "the script passes the limit of %d runs, copies and expectations",
                         GP_AMBER_MAX_STEPS);
    return !script->reader.failed;
}

static void add_step(gp_amber_script *script, gp_step step)
{
    gp_job *job = &script->job;
    gp_step *added = GP_PUSH_UNSHARED(script->reader.arena, job->steps, job->step_count);
    if (has_room(script) && gp_amber_allocated(&script->reader, added))
        *added = step;
}

static void add_copy(gp_amber_script *script, uint32_t source, uint32_t destination)
{
    add_step(script, (gp_step){.kind = GP_STEP_COPY, .source = source, .destination = destination});
}

/* A report holds only final contents, so what an EXPECT looked at is saved before it changes. */
static void save_if_watched(gp_amber_script *script, uint32_t object)
{
    gp_amber_object *held = &script->objects[object];
    if (held->watcher_count == 0)
        return;
    uint32_t snapshot = add_hidden_buffer(script, object);
    add_copy(script, held->resource, snapshot);
    for (size_t i = 0; i < held->watcher_count; i++) {
        gp_expectation *expectation = &script->job.expectations[held->watchers[i]];
        if (expectation->resource == held->resource)
            expectation->resource = snapshot;
        if (gp_expectation_has_other(expectation) && expectation->other == held->resource)
            expectation->other = snapshot;
    }
    held->watcher_count = 0;
}

static void add_dispatch(gp_amber_script *script, gp_step step, uint32_t pipeline)
{
    step.pipeline = script->pipelines[pipeline].placed;
    const gp_pipeline *declared = &script->pipelines[pipeline].settings;
    for (size_t i = 0; i < declared->binding_count; i++) {
        const gp_binding *binding = &declared->bindings[i];
        const gp_amber_object *held = &script->objects[binding->resource];
        if (gp_binds_for_writing(binding->kind))
            save_if_watched(script, binding->resource);
        if (needs_twin(script, binding))
            add_copy(script, held->resource, held->twin);
    }
    add_step(script, step);
    for (size_t i = 0; i < declared->binding_count; i++) {
        const gp_binding *binding = &declared->bindings[i];
        const gp_amber_object *held = &script->objects[binding->resource];
        if (needs_twin(script, binding) && gp_binds_for_writing(binding->kind))
            add_copy(script, held->twin, held->resource);
    }
}

static uint32_t watch(gp_amber_script *script, uint32_t object)
{
    gp_amber_object *held = &script->objects[object];
    GP_AMBER_APPEND(&script->reader, held->watchers, held->watcher_count,
                    (uint32_t)script->job.expectation_count - 1);
    return resource_of(script, object);
}

static void add_expectation(gp_amber_script *script, const gp_expectation *declared)
{
    gp_job *job = &script->job;
    gp_expectation *added =
        GP_PUSH_UNSHARED(script->reader.arena, job->expectations, job->expectation_count);
    if (!has_room(script) || !gp_amber_allocated(&script->reader, added))
        return;
    *added = *declared;
    added->allows_unused = true;
    added->resource = watch(script, declared->resource);
    if (gp_expectation_has_other(declared))
        added->other = watch(script, declared->other);
}

static void add_commands(gp_amber_script *script, const gp_amber_command *commands, size_t count)
{
    for (size_t i = 0; i < count && !script->reader.failed; i++) {
        const gp_amber_command *command = &commands[i];
        script->reader.line = command->line;
        if (command->kind == GP_AMBER_REPEAT) {
            size_t length = command->repeat.length;
            for (uint32_t turn = 0; turn < command->repeat.times && length && has_room(script);
                 turn++)
                add_commands(script, command + 1, length);
            i += length;
        } else if (command->kind == GP_AMBER_EXPECTATION) {
            add_expectation(script, &command->expectation);
        } else if (command->step.kind == GP_STEP_DISPATCH) {
            add_dispatch(script, command->step, command->pipeline);
        } else {
            uint32_t source = resource_of(script, command->step.source);
            save_if_watched(script, command->step.destination);
            add_copy(script, source, resource_of(script, command->step.destination));
        }
    }
}

bool gp_amber_load(gp_arena *arena, const char *path, const char *text,
                   const gp_load_options *options, gp_job *job, gp_error *error)
{
    gp_amber_script script;
    if (!gp_amber_parse(arena, path, text, options, &script, error))
        return false;
    if (script.pipeline_count == 0 && script.command_count == 0)
        gp_amber_fail(&script.reader, "the script has no pipeline and no command");
    script.job.is_best_effort = true;
    script.job.name = gp_path_with_extension(arena, gp_path_name(script.reader.label), "");
    gp_amber_allocated(&script.reader, script.job.name);
    for (size_t i = 0; i < script.pipeline_count && !script.reader.failed; i++)
        place_pipeline(&script, &script.pipelines[i]);
    add_commands(&script, script.commands, script.command_count);
    *job = script.job;
    return !script.reader.failed;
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
        gp_source source;
        if (!gp_amber_source(&script, shader, &source) ||
            !GP_AMBER_APPEND(&script.reader, *sources, *count, source))
            return false;
    }
    return true;
}
