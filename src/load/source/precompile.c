#include "load/load.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/process.h"
#include "base/scratch.h"
#include "load/amber/amber.h"
#include "load/yaml/text.h"

enum {
    MIN_SHARE = 16, /* fewer sources take less time than another start of glslc */
    MAX_SHARE = 256,
    COMPILE_SECONDS = 60,
};

/* Sources of one target, for one run of glslc. */
typedef struct {
    size_t first;
    size_t count;
} share;

typedef struct {
    gp_arena *arena;
    gp_source *sources;
    size_t source_count;
    share *shares;
    size_t share_count;
    gp_scratch scratch;
    gp_compile_memo *memo;
    bool line_information;
} plan;

/* An #include is relative to a directory of its own, which one run of glslc cannot give each. */
static void add_source(plan *work, const gp_source *source)
{
    gp_source copy = {.target = source->target,
                      .lines_before = work->line_information ? source->lines_before : 0,
                      .line_information = work->line_information};
    if (!strstr(source->text, "include") &&
        (copy.text = gp_arena_strdup(work->arena, source->text)))
        (void)GP_APPEND(work->arena, work->sources, work->source_count, copy);
}

static void add_script(plan *work, const gp_input *input, const gp_load_options *options)
{
    const char *text = (const char *)input->bytes.data;
    gp_source *sources;
    size_t count;
    if (!strstr(text, "GLSL") || !gp_amber_list_glsl(options->log->arena, input->path, text,
                                                     options, &sources, &count, NULL))
        return;
    for (size_t i = 0; i < count; i++)
        add_source(work, &sources[i]);
}

/* Of a job file or a bare shader, only GLSL without defines. */
static void add_recipe(plan *work, const gp_input *input, const gp_load_options *options)
{
    gp_error ignored;
    gp_recipe recipe;
    /* Opening it twice would cost a small job a third of its time. */
    bool names_module =
        input->kind == GP_FILE_JOB && strstr((const char *)input->bytes.data, ".spv");
    if (names_module ||
        !gp_recipe_open(options->log->arena, input, NULL, options, &recipe, &ignored))
        return;
    const gp_recipe_text *text = recipe.text;
    const gp_yaml_node *target = gp_recipe_setting(text, "target_env");
    gp_source source = {.text = (const char *)text->shader.bytes.data,
                        .target = gp_target_or_default((gp_target){0})};
    if (text->shader.kind == GP_FILE_GLSL && !gp_recipe_find(text->file, "defines") &&
        !gp_recipe_setting(text, "optimize") &&
        (!target || gp_target_parse(target->text, &source.target, NULL)))
        add_source(work, &source);
}

/* A pipe could not be read again by the loader. */
static void add_file(plan *work, gp_arena *temporary, const char *path, gp_load_options options)
{
    struct stat status;
    gp_input input;
    options.log = &(gp_load_log){temporary};
    if (strcmp(path, "-") == 0 || gp_file_kind_by_name(path) == GP_FILE_SPIRV ||
        stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        !gp_input_read(temporary, path, &input, NULL))
        return;
    if (input.kind == GP_FILE_AMBER)
        add_script(work, &input, &options);
    else if (options.defines.count == 0 && !options.job)
        add_recipe(work, &input, &options);
}

static int compare_sources(const void *first, const void *second)
{
    const gp_source *a = first;
    const gp_source *b = second;
    int order = memcmp(&a->target, &b->target, sizeof a->target);
    return order ?: (int)(a->lines_before - b->lines_before) ?: strcmp(a->text, b->text);
}

static void drop_repeats(plan *work)
{
    qsort(work->sources, work->source_count, sizeof *work->sources, compare_sources);
    size_t kept = 1;
    for (size_t i = 1; i < work->source_count; i++) {
        if (compare_sources(&work->sources[kept - 1], &work->sources[i]) != 0)
            work->sources[kept++] = work->sources[i];
    }
    work->source_count = kept;
}

static void divide(plan *work, size_t thread_count)
{
    size_t even = (work->source_count + thread_count - 1) / thread_count;
    size_t limit = GP_MIN(even + MIN_SHARE, MAX_SHARE);
    share *current = NULL;
    for (size_t i = 0; i < work->source_count; i++) {
        const gp_target *target = &work->sources[i].target;
        if (!current || current->count == limit ||
            memcmp(target, &work->sources[current->first].target, sizeof *target) != 0) {
            current = GP_PUSH(work->arena, work->shares, work->share_count);
            if (!current)
                return;
            current->first = i;
        }
        current->count++;
    }
}

/* Writes the share's sources into the scratch directory, and gives the command to run there. */
static const char **prepare(gp_arena *arena, const plan *work, share part)
{
    gp_target target = work->sources[part.first].target;
    const char *fixed[] = {
        "glslc",
        "-c",
        gp_arena_printf(arena, "--target-env=vulkan1.%u", target.vulkan_minor),
        gp_arena_printf(arena, "--target-spv=spv1.%u", target.spirv >> 8 & 0xff),
    };
    const char **arguments = GP_NEW_ARRAY(arena, const char *, GP_COUNT(fixed) + part.count + 2);
    if (!arguments)
        return NULL;
    memcpy(arguments, fixed, sizeof fixed);
    for (size_t i = 0; i < part.count; i++) {
        const char *text = gp_source_numbered_text(arena, &work->sources[part.first + i]);
        const char *path =
            gp_arena_printf(arena, "%s/%zu.comp", work->scratch.path, part.first + i);
        if (!text || !path || !gp_file_write(path, text, strlen(text), NULL))
            return NULL;
        arguments[GP_COUNT(fixed) + i] = path;
    }
    arguments[GP_COUNT(fixed) + part.count] = work->line_information ? "-g" : NULL;
    return arguments;
}

/* A file is cut short if glslc was killed or could not write. Then a function is open or missing.
 */
static bool is_whole(gp_arena *arena, gp_spirv code)
{
    gp_module *module;
    if (!gp_module_scan(arena, code, &module, NULL))
        return false;
    SpvOp last = SpvOpNop;
    GP_EACH_INST (inst, module) {
        if (inst->op == SpvOpFunctionCall &&
            gp_def(module, gp_operand(inst, 0))->op != SpvOpFunction)
            return false;
        last = inst->op;
    }
    return last == SpvOpFunctionEnd;
}

/* glslc goes on after a source with a fault, and writes nothing for that one. */
static void collect(gp_arena *arena, const plan *work, share part)
{
    for (size_t i = part.first; i < part.first + part.count; i++) {
        const char *path = gp_arena_printf(arena, "%s/%zu.comp.spv", work->scratch.path, i);
        gp_bytes bytes;
        gp_spirv code;
        if (path && gp_file_read(arena, path, GP_SPIRV_MAX_BYTES, &bytes, NULL) &&
            gp_spirv_load(arena, bytes.data, bytes.size, &code, NULL) && is_whole(arena, code))
            gp_compile_memo_put(work->memo, &work->sources[i], (gp_compiled){.code = code});
    }
}

static void compile_share(void *context, size_t item, size_t thread)
{
    (void)thread;
    const plan *work = context;
    gp_arena *arena = gp_arena_create();
    gp_process_options options = {
        .arguments = arena ? prepare(arena, work, work->shares[item]) : NULL,
        .directory = work->scratch.path,
    };
    gp_process_result result = {0};
    if (options.arguments &&
        gp_process_run(&options, (gp_bytes){0}, COMPILE_SECONDS, &result, NULL))
        collect(arena, work, work->shares[item]);
    gp_process_result_release(&result);
    gp_arena_destroy(arena);
}

void gp_precompile(const char *const *paths, size_t path_count, gp_pool *pool, size_t thread_count,
                   const gp_load_options *options)
{
    plan work = {.arena = gp_arena_create(),
                 .memo = options->memo,
                 .line_information = options->line_information};
    gp_arena *temporary = gp_arena_create();
    for (size_t i = 0; i < path_count && work.arena && temporary && !gp_interrupted(); i++) {
        add_file(&work, temporary, paths[i], *options);
        gp_arena_reset(temporary);
    }
    if (work.source_count > 1 && gp_program_exists("glslc") &&
        gp_scratch_create(&work.scratch, NULL)) {
        drop_repeats(&work);
        divide(&work, thread_count);
        gp_pool_run(pool, work.share_count, compile_share, &work);
        gp_scratch_remove(&work.scratch);
    }
    gp_arena_destroy(temporary);
    gp_arena_destroy(work.arena);
}
