/* SHADER and VIRTUAL_FILE. */
#include "load/amber/script.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"

enum {
    MAX_INCLUDE_DEPTH = 32
};

static const char *const language_words[] = {
    [GP_AMBER_GLSL] = "GLSL",          [GP_AMBER_HLSL] = "HLSL",
    [GP_AMBER_ASSEMBLY] = "SPIRV-ASM", [GP_AMBER_HEX] = "SPIRV-HEX",
    [GP_AMBER_BINARY] = "SPIRV-BIN",
};

void gp_amber_parse_virtual_file(gp_amber_script *script)
{
    gp_amber_reader *reader = &script->reader;
    const char *name =
        gp_amber_declare(script, &script->virtual_file_names, script->virtual_file_count);
    const char *text = gp_amber_read_verbatim(reader, "VIRTUAL_FILE");
    GP_AMBER_APPEND(reader, script->virtual_files, script->virtual_file_count,
                    (gp_amber_virtual_file){name, text});
}

/* The length of what `path` has up to its last slash before `end`, that slash included. */
static size_t directory_length(const char *path, size_t end)
{
    while (end > 0 && path[end - 1] != '/')
        end--;
    return end;
}

/* The virtual file that `name`, which may start with ./ and ../, means in the file `from`. */
static const gp_amber_virtual_file *find_beside(gp_amber_script *script, const char *from,
                                                const char *name)
{
    size_t kept = directory_length(from, strlen(from));
    for (;; name = strchr(name, '/') + 1) {
        if (gp_text_starts_with(name, "../") && kept > 0)
            kept = directory_length(from, kept - 1);
        else if (!gp_text_starts_with(name, "./"))
            break;
    }
    gp_buffer path = {0};
    gp_buffer_add(&path, from, kept);
    gp_buffer_add(&path, name, strcspn(name, "\">\n"));
    const uint64_t *index =
        gp_amber_allocated(&script->reader, path.failed ? NULL : &path)
            ? gp_map_find(&script->virtual_file_names.indices, gp_buffer_text(&path), path.size)
            : NULL;
    gp_buffer_release(&path);
    return index ? &script->virtual_files[*index] : NULL;
}

/* The virtual file that a line of the form #include "NAME" names, or NULL. */
static const gp_amber_virtual_file *included_file(gp_amber_script *script, const char *from,
                                                  const char *line)
{
    line += strspn(line, " \t");
    if (!gp_text_starts_with(line, "#include"))
        return NULL;
    const char *quote = line + strcspn(line, "\"<\n");
    if (*quote != '"' && *quote != '<')
        return NULL;
    const gp_amber_virtual_file *beside = find_beside(script, from, quote + 1);
    return beside ? beside : find_beside(script, "", quote + 1);
}

/* The compiler is another program, and cannot see virtual files. */
static void expand_includes(gp_amber_script *script, gp_amber_virtual_file file, int depth,
                            gp_buffer *out)
{
    if (depth > MAX_INCLUDE_DEPTH)
        gp_amber_fail_as(&script->reader, GP_ERROR_LIMIT,
                         "virtual files include each other more than %d deep", MAX_INCLUDE_DEPTH);
    for (const char *line = file.text; *line;) {
        size_t length = strcspn(line, "\n");
        length += line[length] == '\n';
        if (!gp_amber_charge(script, 1, length))
            return;
        const gp_amber_virtual_file *included = included_file(script, file.name, line);
        if (included)
            expand_includes(script, *included, depth + 1, out);
        else
            gp_buffer_add(out, line, length);
        line += length;
    }
}

/* `name` is that of the virtual file that holds the text, or else "". */
static void set_text(gp_amber_script *script, gp_amber_shader *shader, const char *name,
                     const char *text)
{
    gp_buffer expanded = {0};
    expand_includes(script, (gp_amber_virtual_file){name, text}, 0, &expanded);
    shader->source.size = expanded.size;
    shader->source.data = (uint8_t *)gp_buffer_finish(&expanded, script->reader.arena);
    gp_amber_allocated(&script->reader, shader->source.data);
}

static void read_source_file(gp_amber_script *script, gp_amber_shader *shader)
{
    gp_amber_reader *reader = &script->reader;
    const char *path = shader->label = gp_amber_read_path(script);
    if (reader->failed)
        return;
    if (shader->language == GP_AMBER_BINARY) {
        gp_amber_check(reader, gp_file_read(reader->arena, path, GP_SPIRV_MAX_BYTES,
                                            &shader->source, reader->error));
        return;
    }
    const char *text =
        gp_file_read_text(reader->arena, path, GP_AMBER_MAX_TEXT_BYTES, reader->error);
    gp_amber_check(reader, text != NULL);
    if (text)
        set_text(script, shader, "", text);
}

static void read_source(gp_amber_script *script, gp_amber_shader *shader)
{
    gp_amber_reader *reader = &script->reader;
    uint32_t index;
    if (gp_amber_accept(reader, "FILE")) {
        read_source_file(script, shader);
    } else if (shader->language == GP_AMBER_BINARY) {
        gp_amber_fail_expected(reader, "FILE after SPIRV-BIN");
    } else if (gp_amber_accept(reader, "VIRTUAL_FILE")) {
        shader->label = shader->name;
        if (gp_amber_look_up(script, &script->virtual_file_names, &index))
            set_text(script, shader, script->virtual_files[index].name,
                     script->virtual_files[index].text);
    } else {
        shader->label = reader->label;
        shader->lines_before = reader->line;
        set_text(script, shader, "", gp_amber_read_verbatim(reader, "SHADER"));
    }
}

/* A shader of another stage is passed over: it is the pipeline that uses it that is refused. */
void gp_amber_parse_shader(gp_amber_script *script)
{
    static const char *const stages[] = {
        "compute",
        "multi",
        "vertex",
        "fragment",
        "geometry",
        "tessellation_control",
        "tessellation_evaluation",
        "task",
        "mesh",
        "ray_generation",
        "any_hit",
        "closest_hit",
        "miss",
        "intersection",
        "callable",
    };
    gp_amber_reader *reader = &script->reader;
    gp_amber_shader shader = {.line = reader->line, .index = GP_AMBER_UNPLACED};
    shader.is_compute = gp_amber_at(reader, "compute") || gp_amber_at(reader, "multi");
    GP_AMBER_CHOOSE(reader, "a shader stage", stages);
    shader.name = gp_amber_declare(script, &script->shader_names, script->shader_count);
    if (gp_amber_at(reader, "OPENCL-C"))
        gp_amber_refuse_opencl(script, "OPENCL-C");
    if (shader.is_compute || !gp_amber_accept(reader, "PASSTHROUGH")) {
        shader.language = GP_AMBER_CHOOSE(reader, "a shader format", language_words);
        if (gp_amber_accept(reader, "TARGET_ENV"))
            shader.environment = gp_amber_read_word(reader, "a target environment");
        read_source(script, &shader);
    }
    GP_AMBER_APPEND(reader, script->shaders, script->shader_count, shader);
}
