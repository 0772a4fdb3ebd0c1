#include "load/load.h"

#include <string.h>

#include "job/validate.h"
#include "load/amber/amber.h"
#include "load/fit/bind.h"
#include "load/view.h"
#include "load/yaml/text.h"

typedef struct {
    gp_arena *arena;
    gp_load_options options; /* with a log */
    gp_error *error;
} loader;

bool gp_load_note(gp_load_log *log, gp_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *note = gp_arena_vprintf(log->arena, format, arguments);
    va_end(arguments);
    for (size_t i = 0; note && i < log->note_count; i++) {
        if (strcmp(log->notes[i], note) == 0)
            return true;
    }
    return (note && GP_APPEND(log->arena, log->notes, log->note_count, note)) ||
           gp_fail_memory(error);
}

static bool read_input(const loader *l, const char *path, gp_input *input)
{
    gp_load_log *log = l->options.log;
    return gp_paths_add(log->arena, &log->sources, path, l->error) &&
           gp_input_read(l->arena, path, input, l->error);
}

/* Gives the options a log if they have none, and reads the file. */
static bool start(loader *l, const char *path, gp_input *input)
{
    gp_load_log unread = {l->arena};
    l->options.log = l->options.log ?: gp_arena_copy(l->arena, &unread, sizeof unread);
    return l->options.log ? read_input(l, path, input) : gp_fail_memory(l->error);
}

static bool shapes_a_job(const gp_load_options *options)
{
    size_t listed = options->buffers.count + options->constants.count + options->push.count +
                    options->defines.count + options->include.count + options->settings.count;
    return listed > 0 || options->entry || options->groups || options->robust || options->optimize;
}

static bool load_script(const loader *l, const gp_input *script, gp_job *job)
{
    if (shapes_a_job(&l->options))
        return gp_fail(l->error, GP_ERROR_INPUT,
                       "%s: a script says all about its run, so options such as --buffer and "
                       "--groups do not apply",
                       script->label);
    if (!gp_amber_load(l->arena, script->label, (const char *)script->bytes.data, &l->options, job,
                       l->error))
        return false;
    job->skip_validation = l->options.skip_validation;
    return gp_options_apply(l->arena, &l->options, job, l->error);
}

static bool note_broken_constraint(const loader *l, const gp_recipe *recipe)
{
    for (size_t i = 0; i < recipe->space.constraint_count; i++) {
        const gp_space_rule *constraint = &recipe->space.constraints[i];
        int64_t holds;
        if (!gp_expression_evaluate(constraint->expression, recipe->defaults, &holds, NULL) ||
            !holds)
            return gp_load_note(recipe->log, l->error,
                                "%s: the parameters' values break '%s'; choose others with --set",
                                constraint->origin, constraint->expression->text);
    }
    return true;
}

static bool make_default_job(const loader *l, const gp_input *file, const gp_input *other_shader,
                             gp_job *job)
{
    gp_recipe recipe;
    return gp_recipe_open(l->arena, file, other_shader, &l->options, &recipe, l->error) &&
           gp_recipe_make_job(l->arena, &recipe, recipe.defaults, job, NULL, l->error) &&
           note_broken_constraint(l, &recipe);
}

static bool first_module(const loader *l, const gp_input *input, gp_spirv *code)
{
    gp_job job;
    gp_recipe recipe;
    if (input->kind != GP_FILE_AMBER)
        return gp_recipe_open(l->arena, input, NULL, &l->options, &recipe, l->error) &&
               gp_recipe_compile(l->arena, &recipe, code, l->error);
    if (!load_script(l, input, &job))
        return false;
    if (job.shader_count == 0)
        return gp_fail(l->error, GP_ERROR_INPUT, "%s: the script has no shader", input->label);
    *code = job.shaders[0].code;
    return true;
}

static bool replace_shader(const loader *l, const gp_input *shader, gp_spirv code, gp_job *job)
{
    if (job->shader_count != 1)
        return gp_fail(l->error, GP_ERROR_INPUT,
                       "%s: --job needs a script with one shader, and this has %zu", l->options.job,
                       job->shader_count);
    if (!gp_job_with_shader(l->arena, job, 0, code, l->options.seed, job, l->error))
        return gp_fail_in(l->error, "%s", shader->label);
    job->shaders[0].name = shader->label;
    return true;
}

static bool blocks_fit(gp_arena *arena, const gp_job *job)
{
    gp_view *views;
    return gp_job_views(arena, job, &views, NULL) &&
           !gp_find_short_view(views, job->resource_count);
}

/*
 * A job may lean on its own shader for names, types and offsets that a reduced module has lost.
 * That shader is compiled only then, for it can take longer than all the rest.
 */
static bool load_with_inputs(const loader *l, const gp_input *job_file, const gp_input *shader,
                             gp_job *job)
{
    size_t note_count = l->options.log->note_count;
    if (make_default_job(l, job_file, shader, job))
        return true;
    gp_error ignored;
    loader fallback = {l->arena, l->options, &ignored};
    gp_recipe recipe;
    gp_spirv code;
    if (l->error->code != GP_ERROR_INPUT ||
        !gp_recipe_open(l->arena, job_file, shader, &l->options, &recipe, &ignored) ||
        !gp_recipe_compile(l->arena, &recipe, &code, &ignored))
        return false;
    l->options.log->note_count = note_count;
    return make_default_job(&fallback, job_file, NULL, job) &&
           replace_shader(&fallback, shader, code, job) && blocks_fit(l->arena, job);
}

static bool read_job_option(const loader *l, gp_input *job_file)
{
    if (!read_input(l, l->options.job, job_file))
        return false;
    return !gp_input_is_shader(job_file) ||
           gp_fail(l->error, GP_ERROR_INPUT, "%s: --job takes a job file, and this is a shader",
                   job_file->label);
}

/* Turns a job file or a script into the module that it runs. */
static bool reduce_to_shader(const loader *l, gp_input *input)
{
    gp_load_log *log = l->options.log;
    size_t note_count = log->note_count;
    gp_load_options plain = {.target = l->options.target, .memo = l->options.memo, .log = log};
    gp_spirv code;
    if (gp_input_is_shader(input))
        return true;
    if (!first_module(&(loader){l->arena, plain, l->error}, input, &code))
        return false;
    log->note_count = note_count; /* they are about a job that does not run */
    input->kind = GP_FILE_SPIRV;
    input->bytes = (gp_bytes){(const uint8_t *)code.words, code.count * sizeof *code.words};
    return true;
}

static bool load_with_job_option(const loader *l, gp_input *shader, gp_job *job)
{
    gp_input job_file;
    gp_spirv code;
    if (!read_job_option(l, &job_file) || !reduce_to_shader(l, shader))
        return false;
    if (job_file.kind == GP_FILE_AMBER)
        return load_script(l, &job_file, job) && first_module(l, shader, &code) &&
               replace_shader(l, shader, code, job);
    return load_with_inputs(l, &job_file, shader, job) &&
           gp_job_drop_unused_inputs(l->arena, job, l->error);
}

static bool load_input(const loader *l, gp_input *input, gp_job *job)
{
    if (l->options.job)
        return load_with_job_option(l, input, job);
    if (input->kind == GP_FILE_AMBER)
        return load_script(l, input, job);
    return make_default_job(l, input, NULL, job) &&
           gp_job_drop_unused_inputs(l->arena, job, l->error);
}

bool gp_job_load(gp_arena *arena, const char *path, const gp_load_options *options, gp_job *job,
                 gp_error *error)
{
    gp_input input;
    loader l = {arena, *options, error};
    return start(&l, path, &input) && load_input(&l, &input, job);
}

bool gp_shader_load(gp_arena *arena, const char *path, const gp_load_options *options,
                    gp_spirv *code, gp_error *error)
{
    gp_input input;
    loader l = {arena, *options, error};
    return start(&l, path, &input) && first_module(&l, &input, code);
}

bool gp_job_validate_if_possible(gp_arena *arena, gp_job *job, gp_load_log *log, gp_error *error)
{
    gp_error why;
    if (gp_job_validate(arena, job, &why))
        return true;
    if (why.code != GP_ERROR_UNSUPPORTED)
        return gp_fail(error, why.code, "%s", why.message);
    return gp_load_note(log, error, "%s, so the job is not validated", why.message);
}

bool gp_recipe_load(gp_arena *arena, const char *path, const gp_load_options *options,
                    gp_recipe *recipe, gp_error *error)
{
    loader l = {arena, *options, error};
    gp_input input;
    gp_input other;
    if (!start(&l, path, &input))
        return false;
    if (options->job && (!read_job_option(&l, &other) || !reduce_to_shader(&l, &input)))
        return false;
    const gp_input *file = options->job ? &other : &input;
    if (file->kind == GP_FILE_AMBER)
        return gp_fail(error, GP_ERROR_INPUT, "%s: a script has no parameters; give a job file",
                       file->label);
    return gp_recipe_open(arena, file, options->job ? &input : NULL, &l.options, recipe, error) &&
           (recipe->text->dispatch_count > 0 ||
            gp_fail(error, GP_ERROR_INPUT, "%s: the job has no dispatch", input.label)) &&
           gp_recipe_hash(recipe, error);
}
