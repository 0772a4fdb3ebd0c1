#include "load/amber/script.h"

#include <stdlib.h>
#include <string.h>

#include "base/process.h"
#include "spirv/validate.h"

enum {
    OPTIMIZER_SECONDS = 120
};

bool gp_amber_source(gp_amber_script *script, const gp_amber_shader *shader, gp_source *source)
{
    *source = (gp_source){
        .language = (gp_language)shader->language,
        .text = (const char *)shader->source.data,
        .name = shader->label,
        .lines_before = shader->lines_before,
        .directory = script->directory,
        .line_information = script->options->line_information,
        .headers = &script->options->log->sources,
    };
    const char *environment = shader->environment ? shader->environment : "spv1.0";
    script->reader.line = shader->line;
    return gp_amber_check(&script->reader,
                          gp_target_parse(environment, &source->target, script->reader.error));
}

static bool suits_its_version(const gp_source *source, gp_spirv code)
{
    return source->language != GP_LANGUAGE_ASSEMBLY || gp_spirv_validate(code, NULL, NULL);
}

/*
 * Amber's default is SPIR-V 1.0, but a script without TARGET_ENV may count on a later version from
 * Amber's command line, as some of the conformance suite's do. Such a shader gets what it needs.
 */
static bool compile_text(gp_amber_script *script, const gp_amber_shader *shader, gp_spirv *code)
{
    gp_amber_reader *reader = &script->reader;
    gp_source source;
    if (!gp_amber_source(script, shader, &source))
        return false;
    bool is_compiled =
        gp_compile(reader->arena, &source, script->options->memo, code, reader->error);
    if (!shader->environment && !(is_compiled && suits_its_version(&source, *code))) {
        source.target = (gp_target){0};
        is_compiled =
            gp_compile(reader->arena, &source, script->options->memo, code, reader->error);
    }
    /* The compiler's message is at a line of the script already, if the text lies there. */
    gp_amber_check(reader, is_compiled || shader->lines_before);
    reader->failed |= !is_compiled;
    return is_compiled;
}

static bool load_binary(gp_amber_reader *reader, gp_bytes bytes, gp_spirv *code)
{
    return !reader->failed &&
           gp_amber_check(
               reader, gp_spirv_load(reader->arena, bytes.data, bytes.size, code, reader->error));
}

static bool decode_hex(gp_amber_reader *reader, const char *text, gp_spirv *code)
{
    static const char separators[] = " \t\n,";
    gp_buffer bytes = {0};
    while (*(text += strspn(text, separators)) && !reader->failed) {
        char *end;
        unsigned long byte = strtoul(text, &end, 16);
        if (end == text || byte > UINT8_MAX)
            gp_amber_fail(reader, "SPIRV-HEX takes bytes in hexadecimal, not '%.*s'",
                          (int)GP_MIN(strcspn(text, separators), 20), text);
        gp_buffer_add_char(&bytes, (char)byte);
        text = end;
    }
    gp_amber_allocated(reader, bytes.failed ? NULL : &bytes);
    load_binary(reader, gp_buffer_bytes(&bytes), code);
    gp_buffer_release(&bytes);
    return !reader->failed;
}

bool gp_amber_compile(gp_amber_script *script, const gp_amber_shader *shader, gp_spirv *code)
{
    script->reader.line = shader->line;
    if (shader->language == GP_AMBER_BINARY)
        return load_binary(&script->reader, shader->source, code);
    if (shader->language == GP_AMBER_HEX)
        return decode_hex(&script->reader, (const char *)shader->source.data, code);
    return compile_text(script, shader, code);
}

static const char **optimizer_arguments(gp_arena *arena, const gp_amber_pipeline *pipeline)
{
    static const char *const fixed[] = {"spirv-opt", "--skip-block-layout", "-", "-o", "-"};
    const char **arguments =
        GP_NEW_ARRAY(arena, const char *, GP_COUNT(fixed) + pipeline->passes.count + 1);
    if (arguments) {
        memcpy(arguments, fixed, sizeof fixed);
        memcpy(arguments + GP_COUNT(fixed), pipeline->passes.items,
               pipeline->passes.count * sizeof *arguments);
    }
    return arguments;
}

bool gp_amber_optimize(gp_amber_script *script, const gp_amber_pipeline *pipeline, gp_spirv *code)
{
    gp_amber_reader *reader = &script->reader;
    reader->line = pipeline->line;
    if (!gp_program_exists("spirv-opt"))
        gp_amber_fail_as(reader, GP_ERROR_SYSTEM,
                         "SHADER_OPTIMIZATION needs spirv-opt on PATH; install spirv-tools");
    gp_process_options options = {.arguments = optimizer_arguments(reader->arena, pipeline)};
    if (!gp_amber_allocated(reader, options.arguments))
        return false;

    gp_bytes input = {(const uint8_t *)code->words, code->count * sizeof *code->words};
    gp_process_result result = {0};
    if (gp_amber_check(
            reader, gp_process_run(&options, input, OPTIMIZER_SECONDS, &result, reader->error)) &&
        !gp_process_succeeded(&result)) {
        const char *complaint =
            result.timed_out ? "it took too long" : gp_buffer_text(&result.errors);
        gp_amber_fail(reader, "spirv-opt failed: %.*s", (int)strcspn(complaint, "\n"), complaint);
    }
    load_binary(reader, gp_buffer_bytes(&result.output), code);
    gp_process_result_release(&result);
    return !reader->failed;
}
