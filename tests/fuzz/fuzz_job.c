/* Any text as a job file, and as each option, for fixed modules. What loads must be written back as
 * a file that loads too. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "load/emit.h"
#include "load/yaml/text.h"

static const char *const sources[] = {"scale", "members", "descriptors", "addresses"};
static gp_input modules[GP_COUNT(sources)];

/* A few bytes can ask for gigabytes, and get "out of memory". */
const char *__asan_default_options(void)
{
    return "allocator_may_return_null=1:max_allocation_size_mb=32";
}

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    (void)count;
    (void)arguments;
    static gp_arena *arena;
    arena = gp_arena_create();
    for (size_t i = 0; i < GP_COUNT(sources); i++) {
        const char *path = gp_arena_printf(arena, "tests/data/jobs/%s.comp", sources[i]);
        gp_spirv code;
        if (!gp_shader_load(arena, path, &(gp_load_options){0}, &code, &(gp_error){0}))
            abort();
        modules[i] = (gp_input){
            .label = path, .bytes = {(const uint8_t *)code.words, code.count * sizeof *code.words}};
    }
    return 0;
}

static bool load(gp_arena *arena, gp_bytes text, const gp_input *module,
                 const gp_load_options *options, gp_job *job, gp_error *error)
{
    gp_input file = {.kind = GP_FILE_JOB, .label = "job", .directory = ".", .bytes = text};
    gp_recipe recipe;
    gp_load_options logged = *options;
    logged.log = gp_arena_copy(arena, &(gp_load_log){arena}, sizeof(gp_load_log));
    return gp_recipe_open(arena, text.data ? &file : module, text.data ? module : NULL, &logged,
                          &recipe, error) &&
           gp_recipe_make_job(arena, &recipe, recipe.defaults, job, NULL, error);
}

static bool is_small(const gp_job *job)
{
    size_t size = 0;
    for (size_t i = 0; i < job->resource_count; i++)
        size += job->resources[i].contents.size;
    return size < 8192;
}

static void try_job(gp_bytes text, const gp_input *module, const gp_load_options *options)
{
    gp_arena *arena = gp_arena_create();
    gp_buffer written = {0};
    gp_job job;
    gp_error error;
    if (load(arena, text, module, options, &job, &error) && is_small(&job) &&
        gp_job_emit(&job, "a.spv", NULL, &written, &error) &&
        !load(arena, gp_buffer_bytes(&written), module, &(gp_load_options){0}, &job, &error)) {
        fprintf(stderr, "%s\n%s\n", gp_buffer_text(&written), error.message);
        abort();
    }
    gp_buffer_release(&written);
    gp_arena_destroy(arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* The machine's files are not this target's input. */
    if (memmem(data, size, "file", 4) || memchr(data, '@', size) || memchr(data, '\\', size) ||
        memchr(data, 0, size))
        return 0;
    for (size_t i = 0; i < GP_COUNT(modules); i++)
        try_job((gp_bytes){data, size}, &modules[i], &(gp_load_options){0});

    char *text = strndup((const char *)data, size);
    gp_texts one = {(const char *[]){text}, 1};
    const gp_load_options options[] = {
        {.buffers = one}, {.push = one}, {.constants = one}, {.groups = text}, {.tolerance = text},
    };
    for (size_t i = 0; i < GP_COUNT(options); i++)
        try_job((gp_bytes){0}, &modules[0], &options[i]);
    free(text);
    return 0;
}
