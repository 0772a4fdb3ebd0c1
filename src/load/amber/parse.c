/* The statements of a script, and the commands among them but for EXPECT. */
#include "load/amber/script.h"

#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

enum {
    MAX_NOTES = 8
};

const char *gp_amber_declare(gp_amber_script *script, gp_amber_names *names, size_t index)
{
    gp_amber_reader *reader = &script->reader;
    const char *name = gp_amber_read_word(reader, "a name");
    bool is_new;
    uint64_t *entry = gp_map_insert(&names->indices, name, strlen(name), &is_new);
    if (!gp_amber_allocated(reader, entry))
        return name;
    if (!is_new)
        gp_amber_fail(reader, "there is already a %s named '%s'", names->noun, name);
    *entry = index;
    return name;
}

bool gp_amber_look_up(gp_amber_script *script, const gp_amber_names *names, uint32_t *index)
{
    const char *name = gp_amber_read_word(&script->reader, "a name");
    const uint64_t *entry = gp_map_find(&names->indices, name, strlen(name));
    if (!entry)
        gp_amber_fail(&script->reader, "no %s named '%s' is declared before this line", names->noun,
                      name);
    *index = entry ? (uint32_t)*entry : 0;
    return !script->reader.failed;
}

const char *gp_amber_read_path(gp_amber_script *script)
{
    gp_amber_reader *reader = &script->reader;
    const char *name = gp_amber_read_word(reader, "a file name");
    /* A bare "-" would be standard input. */
    const char *path =
        gp_path_join(reader->arena, script->directory, strcmp(name, "-") ? name : "./-");
    gp_load_log *log = script->options->log;
    if (gp_amber_allocated(reader, path))
        gp_amber_check(reader, gp_paths_add(log->arena, &log->sources, path, reader->error));
    return reader->failed ? "" : path;
}

void gp_amber_note(gp_amber_script *script, const char *text)
{
    gp_amber_reader *reader = &script->reader;
    gp_load_log *log = script->options->log;
    if (!reader->failed && log->note_count < MAX_NOTES)
        gp_amber_check(reader, gp_load_note(log, reader->error, "%s:%u: %s", reader->label,
                                            reader->line, text));
}

bool gp_amber_charge(gp_amber_script *script, uint64_t count, size_t size)
{
    if (size && count > (GP_AMBER_MAX_BYTES - script->byte_count) / size)
        gp_amber_fail_as(&script->reader, GP_ERROR_LIMIT,
                         "the script's data pass the limit of %d MiB", GP_AMBER_MAX_BYTES >> 20);
    else
        script->byte_count += count * size;
    return !script->reader.failed;
}

void gp_amber_refuse_graphics(gp_amber_script *script, const char *what)
{
    gp_amber_fail_as(&script->reader, GP_ERROR_UNSUPPORTED,
                     "%s: graphics pipelines are not supported, only compute; run it with Amber",
                     what);
}

void gp_amber_refuse_ray_tracing(gp_amber_script *script, const char *what)
{
    gp_amber_fail_as(&script->reader, GP_ERROR_UNSUPPORTED,
                     "%s: ray tracing is not supported, only compute; run it with Amber", what);
}

void gp_amber_refuse_opencl(gp_amber_script *script, const char *what)
{
    gp_amber_fail_as(
        &script->reader, GP_ERROR_UNSUPPORTED,
        "%s: OpenCL is not supported; compile the kernel with clspv and give its SPIR-V", what);
}

bool gp_amber_add_command(gp_amber_script *script, gp_amber_command command)
{
    gp_amber_reader *reader = &script->reader;
    if (script->command_count >= GP_AMBER_MAX_STEPS)
        gp_amber_fail_as(reader, GP_ERROR_LIMIT, "the script passes the limit of %d commands",
                         GP_AMBER_MAX_STEPS);
    command.line = reader->line;
    gp_amber_command *added =
        GP_PUSH_UNSHARED(reader->arena, script->commands, script->command_count);
    if (added)
        *added = command;
    return gp_amber_allocated(reader, added);
}

static void parse_run(gp_amber_script *script)
{
    gp_amber_reader *reader = &script->reader;
    if (gp_amber_accept(reader, "TIMED_EXECUTION"))
        script->job.timing = (gp_timing){.min_samples = 1, .max_samples = 1};
    gp_step step = {.kind = GP_STEP_DISPATCH};
    uint32_t pipeline = 0;
    gp_amber_look_up(script, &script->pipeline_names, &pipeline);
    for (size_t axis = 0; axis < GP_COUNT(step.groups); axis++)
        step.groups[axis] = gp_amber_read_u32(reader, "three workgroup counts");
    gp_amber_add_command(script,
                         (gp_amber_command){GP_AMBER_STEP, .pipeline = pipeline, .step = step});
}

/* The destination takes on the size and shape of the source. */
static void fit_destination(gp_amber_script *script, const gp_amber_object *source,
                            gp_amber_object *destination)
{
    gp_amber_reader *reader = &script->reader;
    if (source == destination)
        gp_amber_fail(reader, "'%s' is copied to itself", source->name);
    if (source->size == 0 || source->shape.samples > 1 || destination->shape.samples > 1)
        gp_amber_fail(reader, "COPY needs buffers that have a size and are not multisampled");
    if (destination->size == source->size)
        return;
    if (destination->is_in_use)
        gp_amber_fail(reader, "'%s' has %zu bytes, which do not fit '%s'", source->name,
                      source->size, destination->name);
    size_t element_size = destination->layout.size;
    gp_amber_resize(script, destination, (source->size + element_size - 1) / element_size);
    destination->size = source->size;
    destination->shape = source->shape;
}

static void parse_copy(gp_amber_script *script)
{
    gp_step step = {.kind = GP_STEP_COPY};
    gp_amber_look_up(script, &script->buffer_names, &step.source);
    gp_amber_require(&script->reader, "TO");
    if (!gp_amber_look_up(script, &script->buffer_names, &step.destination))
        return;
    gp_amber_object *source = &script->objects[step.source];
    gp_amber_object *destination = &script->objects[step.destination];
    fit_destination(script, source, destination);
    source->is_in_use = destination->is_in_use = true;
    gp_amber_add_command(script, (gp_amber_command){GP_AMBER_STEP, .step = step});
}

static void add_requirement(gp_amber_script *script, gp_requirement_kind kind, const char *name)
{
    gp_job *job = &script->job;
    GP_AMBER_APPEND(&script->reader, job->requirements, job->requirement_count,
                    (gp_requirement){kind, name});
}

/* A member's name is unique in Vulkan, so the struct that Amber puts before it adds nothing. */
static const char *member_name(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

static void parse_feature(gp_amber_script *script)
{
    const char *name = gp_amber_read_word(&script->reader, "a feature");
    gp_requirement_kind kind = GP_REQUIRE_FEATURE;
    if (gp_text_starts_with(name, GP_AMBER_SUBGROUP_OPERATIONS))
        kind = GP_REQUIRE_SUBGROUP_OPERATION;
    else if (gp_text_starts_with(name, GP_AMBER_SUBGROUP_STAGES))
        kind = GP_REQUIRE_SUBGROUP_STAGE;
    add_requirement(script, kind, member_name(name));
}

static void parse_property(gp_amber_script *script)
{
    const char *name = gp_amber_read_word(&script->reader, "a property");
    add_requirement(script, GP_REQUIRE_PROPERTY, member_name(name));
}

static void parse_device_extension(gp_amber_script *script)
{
    const char *name = gp_amber_read_word(&script->reader, "an extension");
    add_requirement(script, GP_REQUIRE_DEVICE_EXTENSION, name);
}

static void parse_instance_extension(gp_amber_script *script)
{
    const char *name = gp_amber_read_word(&script->reader, "an extension");
    add_requirement(script, GP_REQUIRE_INSTANCE_EXTENSION, name);
}

/* The time limit is the caller's to choose, not the script's. */
static void parse_set(gp_amber_script *script)
{
    gp_amber_require(&script->reader, "ENGINE_DATA");
    gp_amber_require(&script->reader, "fence_timeout_ms");
    gp_amber_read_u32(&script->reader, "a number of milliseconds");
}

static void refuse_clear(gp_amber_script *script)
{
    gp_amber_refuse_graphics(script, "CLEAR");
}

static void refuse_acceleration_structure(gp_amber_script *script)
{
    gp_amber_refuse_ray_tracing(script, "ACCELERATION_STRUCTURE");
}

static void parse_repeat(gp_amber_script *script);

static const struct statement {
    const char *keyword;
    void (*parse)(gp_amber_script *script);
    bool is_repeatable;
} statements[] = {
    {"EXPECT", gp_amber_parse_expect, true},
    {"RUN", parse_run, true},
    {"COPY", parse_copy, true},
    {"REPEAT", parse_repeat, false},
    {"BUFFER", gp_amber_parse_buffer, false},
    {"IMAGE", gp_amber_parse_image, false},
    {"SAMPLER", gp_amber_parse_sampler, false},
    {"STRUCT", gp_amber_parse_struct, false},
    {"SHADER", gp_amber_parse_shader, false},
    {"VIRTUAL_FILE", gp_amber_parse_virtual_file, false},
    {"PIPELINE", gp_amber_parse_pipeline, false},
    {"DERIVE_PIPELINE", gp_amber_parse_derived_pipeline, false},
    {"DEVICE_FEATURE", parse_feature, false},
    {"DEVICE_PROPERTY", parse_property, false},
    {"DEVICE_EXTENSION", parse_device_extension, false},
    {"INSTANCE_EXTENSION", parse_instance_extension, false},
    {"SET", parse_set, false},
    {"CLEAR", refuse_clear, true},
    {"CLEAR_COLOR", refuse_clear, true},
    {"CLEAR_DEPTH", refuse_clear, true},
    {"CLEAR_STENCIL", refuse_clear, true},
    {"ACCELERATION_STRUCTURE", refuse_acceleration_structure, false},
};

static void parse_statement(gp_amber_script *script, bool is_repeated)
{
    gp_amber_reader *reader = &script->reader;
    if (*reader->start == '[')
        gp_amber_fail_as(reader, GP_ERROR_UNSUPPORTED,
                         "this is a VkScript section; only AmberScript is supported");
    const struct statement *statement =
        &statements[GP_AMBER_CHOOSE(reader, "a statement", statements)];
    if (is_repeated && !statement->is_repeatable)
        gp_amber_fail(reader, "REPEAT takes RUN, COPY and EXPECT, not %s", statement->keyword);
    if (reader->failed)
        return;
    statement->parse(script);
    gp_amber_require_line_end(reader);
}

static void parse_repeat(gp_amber_script *script)
{
    gp_amber_reader *reader = &script->reader;
    uint32_t times = gp_amber_read_positive(reader, "a count above 0");
    unsigned line = reader->line;
    if (!gp_amber_add_command(script, (gp_amber_command){GP_AMBER_REPEAT, .repeat.times = times}))
        return;
    size_t body = script->command_count;
    while (gp_amber_more_in_block(reader, "REPEAT", line))
        parse_statement(script, true);
    script->commands[body - 1].repeat.length = script->command_count - body;
}

/* Amber cannot enable these, but a script that gpuprobe wrote must mean here what its job did. */
static void read_feature_comments(gp_amber_script *script, const char *text)
{
    static const char start[] = "\n" GP_AMBER_FEATURE_COMMENT " ";
    while (!script->reader.failed && (text = strstr(text, start))) {
        text += strlen(start);
        const char *name =
            gp_arena_printf(script->reader.arena, "%.*s", (int)strcspn(text, " \t\r\n"), text);
        if (gp_amber_allocated(&script->reader, name))
            add_requirement(script, GP_REQUIRE_FEATURE, name);
    }
}

bool gp_amber_parse(gp_arena *arena, const char *path, const char *text,
                    const gp_load_options *options, gp_amber_script *script, gp_error *error)
{
    gp_map empty = {.arena = arena};
    *script = (gp_amber_script){
        .reader = gp_amber_reader_start(arena, gp_file_label(path), text, error),
        .directory = gp_path_directory(arena, path),
        .options = options,
        .shader_names = {"shader", empty},
        .buffer_names = {"buffer", empty},
        .sampler_names = {"sampler", empty},
        .pipeline_names = {"pipeline", empty},
        .struct_names = {"struct", empty},
        .virtual_file_names = {"virtual file", empty},
    };
    gp_amber_allocated(&script->reader, script->directory);
    read_feature_comments(script, text);
    while (gp_amber_more(&script->reader))
        parse_statement(script, false);
    return !script->reader.failed;
}
