#include "job/source/input.h"

#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

static bool kind_by_extension(const char *path, gp_input_kind *kind)
{
    static const struct {
        const char *extension;
        gp_input_kind kind;
    } known[] = {
        {".spv", GP_INPUT_BINARY}, {".spvasm", GP_INPUT_ASSEMBLY}, {".spasm", GP_INPUT_ASSEMBLY},
        {".comp", GP_INPUT_GLSL},  {".glsl", GP_INPUT_GLSL},       {".hlsl", GP_INPUT_HLSL},
        {".yaml", GP_INPUT_JOB},   {".yml", GP_INPUT_JOB},         {".amber", GP_INPUT_AMBER},
    };
    for (size_t i = 0; i < GP_COUNT(known); i++) {
        if (gp_path_has_extension(path, known[i].extension)) {
            *kind = known[i].kind;
            return true;
        }
    }
    return false;
}

static bool is_graphics_source(const char *path)
{
    static const char *const extensions[] = {".vert", ".frag", ".geom", ".tesc",
                                             ".tese", ".mesh", ".task", ".rgen"};
    for (size_t i = 0; i < GP_COUNT(extensions); i++) {
        if (gp_path_has_extension(path, extensions[i]))
            return true;
    }
    return false;
}

/* The first line that opens in a telling way decides, so a script is not taken for its shaders. */
static bool kind_by_text(const char *text, gp_input_kind *kind)
{
    static const struct {
        const char *opening;
        gp_input_kind kind;
    } signs[] = {
        {"#!amber", GP_INPUT_AMBER},    {"SHADER ", GP_INPUT_AMBER},
        {"BUFFER ", GP_INPUT_AMBER},    {"shader:", GP_INPUT_JOB},
        {"\"shader\"", GP_INPUT_JOB},   {"buffers:", GP_INPUT_JOB},
        {"\"buffers\"", GP_INPUT_JOB},  {"#version", GP_INPUT_GLSL},
        {"[numthreads", GP_INPUT_HLSL}, {"OpCapability", GP_INPUT_ASSEMBLY},
    };
    if (text[strspn(text, " \t\n")] == '{') {
        *kind = GP_INPUT_JOB;
        return true;
    }
    for (const char *line = text; *line; line += strcspn(line, "\n")) {
        line += strspn(line, " \t\n");
        for (size_t i = 0; i < GP_COUNT(signs); i++) {
            if (gp_text_starts_with(line, signs[i].opening)) {
                *kind = signs[i].kind;
                return true;
            }
        }
    }
    return false;
}

static bool classify(gp_arena *arena, const char *path, gp_input *input, gp_error *error)
{
    input->kind = GP_INPUT_BINARY;
    if (input->bytes.size == 0)
        return gp_fail(error, GP_ERROR_INPUT, "it is empty");
    if (gp_spirv_has_magic(input->bytes.data, input->bytes.size))
        return true;
    if (is_graphics_source(path))
        return gp_fail(error, GP_ERROR_INPUT,
                       "not a compute shader, the only kind that gpuprobe runs");
    bool is_known = kind_by_extension(path, &input->kind);
    if (is_known && input->kind == GP_INPUT_BINARY)
        return true; /* gp_spirv_load will say what is wrong with it */
    const char *text = gp_text_decode(arena, input->bytes, error);
    if (text)
        input->bytes = (gp_bytes){(const uint8_t *)text, strlen(text)};
    if (is_known)
        return text != NULL;
    return (text && kind_by_text(text, &input->kind)) ||
           gp_fail(
               error, GP_ERROR_INPUT,
               "not SPIR-V, assembly, GLSL, a job or AmberScript; if it is text of one of these "
               "kinds, end its name in .spvasm, .comp, .yaml or .amber");
}

bool gp_input_read(gp_arena *arena, const char *path, gp_input *input, gp_error *error)
{
    input->path = gp_arena_strdup(arena, path);
    input->label = gp_arena_strdup(arena, gp_file_label(path));
    input->directory = gp_path_directory(arena, path);
    if (!input->path || !input->label || !input->directory)
        return gp_fail_memory(error);
    size_t limit = gp_path_has_extension(path, ".spv") ? GP_SPIRV_MAX_BYTES : GP_INPUT_MAX_SIZE;
    if (!gp_file_read(arena, path, limit, &input->bytes, error))
        return false;
    return classify(arena, path, input, error) || gp_fail_in(error, "%s", input->label);
}

bool gp_input_compile(gp_arena *arena, const gp_input *input, gp_source settings,
                      gp_compile_memo *memo, gp_spirv *code, gp_error *error)
{
    if (input->kind == GP_INPUT_BINARY)
        return gp_spirv_load(arena, input->bytes.data, input->bytes.size, code, error) ||
               gp_fail_in(error, "%s", input->label);
    settings.language = input->kind == GP_INPUT_GLSL   ? GP_LANGUAGE_GLSL
                        : input->kind == GP_INPUT_HLSL ? GP_LANGUAGE_HLSL
                                                       : GP_LANGUAGE_ASSEMBLY;
    settings.text = (const char *)input->bytes.data;
    settings.name = input->label;
    settings.directory = input->directory;
    return gp_compile(arena, &settings, memo, code, error);
}
