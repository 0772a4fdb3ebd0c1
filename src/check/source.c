#include "check/source.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <spirv/unified1/NonSemanticShaderDebugInfo100.h>

#include "base/text.h"
#include "spirv/module.h"
#include "spirv/text.h"

enum {
    LONGEST_QUOTE = 200,
};

typedef struct gp_shader_text {
    bool is_read;
    gp_map files; /* from a name to its number, counted from 1 */
    gp_map lines; /* from a file's number and a line to an index into `starts` */
    const char **starts;
    size_t start_count;
    gp_map
        latest_lines; /* from a position to the file's id and the line that came last before it */
    const gp_module *module;
    const char *const *instructions; /* by position, once one was needed */
} shader_text;

/* ---- The text in a module ---- */

static uint64_t number_file(shader_text *shader, const char *name, size_t length)
{
    uint64_t *number = gp_map_insert(&shader->files, name, length, NULL);
    if (number && *number == 0)
        *number = shader->files.count;
    return number ? *number : 0;
}

/* A directive `#line N "FILE"` says where the next line is. glslang starts its copy with one. */
static bool follow_directive(shader_text *shader, const char *line, uint64_t place[2])
{
    line += strspn(line, " \t");
    if (*line != '#')
        return false;
    line += 1 + strspn(line + 1, " \t");
    if (!gp_text_starts_with(line, "line"))
        return false;
    line += strlen("line");
    line += strspn(line, " \t");
    if (!isdigit((unsigned char)*line))
        return false;
    char *rest;
    place[1] = strtoul(line, &rest, 10);
    rest += strspn(rest, " \t");
    if (*rest == '"')
        place[0] = number_file(shader, rest + 1, strcspn(rest + 1, "\"\n"));
    return true;
}

static bool index_text(gp_arena *arena, shader_text *shader, const char *name, gp_buffer *text)
{
    const char *line = gp_buffer_finish(text, arena);
    uint64_t place[] = {number_file(shader, name, strlen(name)), 1};
    bool has_lost_count = false;
    while (line && *line && place[0] != 0) {
        const char *end = strchrnul(line, '\n');
        bool is_directive = follow_directive(shader, line, place);
        /* Debian 12's glslang writes 0xff over what follows a letter outside ASCII, '\n' too. */
        has_lost_count =
            (has_lost_count && !is_directive) || memchr(line, 0xff, (size_t)(end - line));
        if (!is_directive && !has_lost_count) {
            uint64_t *index = gp_map_insert(&shader->lines, place, sizeof place, NULL);
            if (!index || !GP_APPEND(arena, shader->starts, shader->start_count, line))
                return false;
            *index = shader->start_count - 1;
            place[1]++;
        }
        line = end + (*end == '\n');
    }
    return line && place[0] != 0;
}

static const char *string_of(const gp_module *module, const gp_inst *inst, uint32_t operand)
{
    const gp_inst *string = gp_def(module, gp_operand(inst, operand));
    return string->op == SpvOpString ? gp_operand_string(string, 0) : "";
}

/* The piece of text that an instruction holds, or NULL. One that starts a file also names it. */
static const char *piece_in(const gp_module *module, const gp_inst *inst, const char **file)
{
    if (inst->op == SpvOpSource) {
        *file = string_of(module, inst, 2);
        return gp_operand_string(inst, 3);
    }
    if (gp_inst_is_debug_info(module, inst, NonSemanticShaderDebugInfo100DebugSource)) {
        *file = string_of(module, inst, 2);
        return string_of(module, inst, 3);
    }
    if (gp_inst_is_debug_info(module, inst, NonSemanticShaderDebugInfo100DebugSourceContinued))
        return string_of(module, inst, 2);
    return inst->op == SpvOpSourceContinued ? gp_operand_string(inst, 0) : NULL;
}

/*
 * A line ends with its block, but older glslang repeats none in the blocks that follow. So the rest
 * of a statement with ?: or && in it is known only by the line that came last in the function.
 */
static bool carry_lines(shader_text *shader)
{
    uint64_t latest = 0;
    bool has_ended = false;
    GP_EACH_INST (inst, shader->module) {
        if (inst->op == SpvOpLine)
            latest = (uint64_t)gp_operand(inst, 0) << 32 | gp_operand(inst, 1);
        else if (inst->op == SpvOpNoLine || inst->op == SpvOpFunctionEnd)
            latest = 0;
        has_ended = inst->op == SpvOpLabel || (has_ended && inst->op != SpvOpLine);
        if (!has_ended || latest == 0)
            continue;
        uint64_t *entry =
            gp_map_insert(&shader->latest_lines, &inst->position, sizeof inst->position, NULL);
        if (!entry)
            return false;
        *entry = latest;
    }
    return true;
}

static bool read_shader(gp_arena *arena, gp_spirv code, shader_text *shader)
{
    *shader = (shader_text){
        .is_read = true, .files.arena = arena, .lines.arena = arena, .latest_lines.arena = arena};
    gp_module *module;
    if (!gp_module_scan(arena, code, &module, NULL))
        return false;
    shader->module = module;
    gp_buffer text = {0};
    const char *file = "";
    GP_EACH_UNTIL (inst, module->first, SpvOpFunction) {
        const char *next_file = NULL;
        const char *piece = piece_in(module, inst, &next_file);
        if (next_file && !index_text(arena, shader, file, &text))
            return false;
        file = next_file ?: file;
        if (piece)
            gp_buffer_add_text(&text, piece);
    }
    return index_text(arena, shader, file, &text) && carry_lines(shader);
}

/* ---- Places ---- */

static const char *find_line(const shader_text *shader, const gp_site *site)
{
    const uint64_t *file = gp_map_find(&shader->files, site->file, strlen(site->file));
    uint64_t place[] = {file ? *file : 0, site->line};
    const uint64_t *index = gp_map_find(&shader->lines, place, sizeof place);
    return index ? shader->starts[*index] : NULL;
}

static gp_site with_latest_line(const shader_text *shader, gp_site site)
{
    const uint64_t *latest =
        site.file ? NULL : gp_map_find(&shader->latest_lines, &site.position, sizeof site.position);
    if (latest) {
        site.file = gp_operand_string(gp_def(shader->module, (uint32_t)(*latest >> 32)), 0);
        site.line = (uint32_t)*latest;
    }
    return site;
}

/* One line, without the space around it. */
static const char *quote(gp_arena *arena, const char *line)
{
    line += strspn(line, " \t");
    size_t length = strcspn(line, "\r\n");
    while (length > 0 && isspace((unsigned char)line[length - 1]))
        length--;
    char *text = gp_arena_printf(arena, "%.*s%s", (int)GP_MIN(length, LONGEST_QUOTE), line,
                                 length > LONGEST_QUOTE ? "..." : "");
    for (char *tab = text; tab && (tab = strchr(tab, '\t'));)
        *tab = ' ';
    if (text)
        gp_text_make_printable(text);
    return text;
}

/* Compilers name included files in full. */
static const char *shorten_path(const char *path)
{
    char directory[PATH_MAX];
    if (path[0] == '/' && getcwd(directory, sizeof directory) &&
        gp_text_starts_with(path, directory) && path[strlen(directory)] == '/')
        return path + strlen(directory) + 1;
    return path;
}

bool gp_job_text_place(gp_job_text *text, const gp_site *site, gp_source_place *place)
{
    gp_arena *arena = text->arena;
    if (!text->shaders &&
        !(text->shaders = GP_NEW_ARRAY(arena, shader_text, text->job->shader_count)))
        return false;
    const gp_shader *shader = &text->job->shaders[site->shader];
    shader_text *known = &text->shaders[site->shader];
    if (!known->is_read && !read_shader(arena, shader->code, known))
        return false;

    const char *line;
    gp_site located = with_latest_line(known, *site);
    if (located.file && located.line != 0) {
        *place = (gp_source_place){shorten_path(located.file), located.line};
        line = find_line(known, &located);
    } else {
        *place = (gp_source_place){shader->name, .instruction = site->position + 1};
        if (!known->instructions)
            gp_spirv_describe_all(arena, shader->code, &known->instructions, NULL);
        line = known->instructions ? known->instructions[site->position] : site->opcode;
    }
    return (place->file = gp_text_copy_printable(arena, place->file ?: "a shader")) &&
           (!site->function || (place->function = gp_text_copy_printable(arena, site->function))) &&
           (!line || (place->text = quote(arena, line)));
}
