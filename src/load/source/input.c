#include "load/source/compile.h"

#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

static bool fail_kind(const char *path, gp_bytes bytes, gp_error *error)
{
    gp_file_kind kind = gp_file_kind_by_magic(bytes);
    const char *advice = "if it is text of one of these kinds, end its name in .spvasm, .comp, "
                         ".hlsl, .yaml or .amber";
    if (kind == GP_FILE_ELF || kind == GP_FILE_SOURCE)
        advice = "a program is checked with 'gpuprobe check -- PROGRAM'";
    else if (gp_file_kind_by_name(path) == GP_FILE_SOURCE)
        advice = "compile a shader in another language to SPIR-V for Vulkan first";
    return gp_fail(error, GP_ERROR_INPUT,
                   "not SPIR-V, assembly, GLSL, HLSL, a job or AmberScript; %s", advice);
}

static bool classify(gp_arena *arena, const char *path, gp_input *input, gp_error *error)
{
    if (input->bytes.size == 0)
        return gp_fail(error, GP_ERROR_INPUT, "it is empty");
    gp_file_kind kind = gp_spirv_has_magic(input->bytes.data, input->bytes.size)
                            ? GP_FILE_SPIRV
                            : gp_file_kind_by_name(path);
    if (kind == GP_FILE_GRAPHICS)
        return gp_fail(error, GP_ERROR_INPUT,
                       "not a compute shader, the only kind that gpuprobe runs");
    /* Of a module without the magic number, gp_spirv_load will say what is wrong. */
    const char *text = kind == GP_FILE_SPIRV ? NULL : gp_text_decode(arena, input->bytes, error);
    if (text)
        input->bytes = (gp_bytes){(const uint8_t *)text, strlen(text)};
    if (kind == GP_FILE_UNKNOWN || kind > GP_FILE_AMBER)
        kind = text ? gp_file_kind_by_text(text) : GP_FILE_UNKNOWN;
    if (kind == GP_FILE_UNKNOWN)
        return fail_kind(path, input->bytes, error);
    input->kind = kind;
    return text || kind == GP_FILE_SPIRV;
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
    if (input->kind == GP_FILE_SPIRV)
        return gp_spirv_load(arena, input->bytes.data, input->bytes.size, code, error) ||
               gp_fail_in(error, "%s", input->label);
    settings.language = input->kind == GP_FILE_GLSL   ? GP_LANGUAGE_GLSL
                        : input->kind == GP_FILE_HLSL ? GP_LANGUAGE_HLSL
                                                      : GP_LANGUAGE_ASSEMBLY;
    settings.text = (const char *)input->bytes.data;
    settings.name = input->label;
    settings.directory = input->directory;
    return gp_compile(arena, &settings, memo, code, error);
}
