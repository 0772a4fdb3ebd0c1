#include "load/emit.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "data/scalar.h"
#include "job/resource.h"
#include "load/fit/bind.h"
#include "load/yaml/text.h"
#include "load/yaml/writer.h"
#include "spirv/text.h"

enum {
    LONGEST_LOOP = 1024,
    NODES_OF_A_RANGE = 8,
};

static bool check_length(const gp_job_writer *w, gp_error *error)
{
    size_t count = 0;
    for (size_t i = 0; i < w->job->expectation_count; i++) {
        const gp_expectation *e = &w->job->expectations[i];
        if (!gp_expectation_has_other(e) && !(w->files && w->is_listed_apart[e->resource]))
            count += e->kind == GP_EXPECT_WITHIN ? NODES_OF_A_RANGE : gp_expectation_length(e);
    }
    if (w->pipelines.count > GP_RECIPE_MAX_DISPATCHES)
        return gp_fail(error, GP_ERROR_LIMIT, "past a job file's limit of %d dispatches",
                       GP_RECIPE_MAX_DISPATCHES);
    return count <= GP_YAML_MAX_NODES / 2 ||
           gp_fail(error, GP_ERROR_LIMIT,
                   "too many expected values for a job file; dump them to a file for expect_file");
}

/* The names of a module's variables need not differ, but those of entries must. */
static void give_name(gp_job_writer *w, uint32_t resource)
{
    const char *name = w->job->resources[resource].name;
    if (!name || !name[0] || !gp_yaml_is_writable(name))
        name = "resource";
    for (bool is_new = w->names[resource] != NULL; !is_new;) {
        if (!name || !gp_map_insert(&w->given_names, name, strlen(name), &is_new)) {
            w->out_of_memory = true;
            return;
        }
        w->names[resource] = name;
        name = is_new ? name : gp_arena_printf(w->arena, "%s_%u", name, resource);
    }
}

static void name_shared_resources(gp_job_writer *w, const bool *used)
{
    const gp_job *job = w->job;
    for (uint32_t i = 0; i < job->resource_count; i++) {
        w->is_listed_apart[i] = !gp_can_list_expected(w, i, used[i]);
        if (w->has_steps || w->is_listed_apart[i] || !used[i] || job->resources[i].address != 0)
            give_name(w, i);
    }
    for (size_t i = 0; i < job->address_count; i++)
        give_name(w, job->addresses[i].target);
    for (size_t i = 0; i < job->expectation_count; i++) {
        if (gp_expectation_has_other(&job->expectations[i]))
            give_name(w, job->expectations[i].other);
    }
    for (size_t i = 0; !w->has_steps && i < job->steps[0].pipeline.binding_count; i++) {
        const gp_binding *binding = &job->steps[0].pipeline.bindings[i];
        if (w->views[binding->resource].binding != binding)
            give_name(w, binding->resource);
    }
}

static void write_foreign_text(gp_job_writer *w, const char *text)
{
    gp_buffer printable = {0};
    gp_text_add_printable(&printable, text);
    gp_yaml_write_string(&w->yaml, gp_buffer_text(&printable));
    gp_buffer_release(&printable);
}

/* Assembly is for people, but a module too new for the disassembler, or with strings that are not
 * UTF-8, goes in hex. */
static void write_module(gp_job_writer *w, gp_spirv code)
{
    const char *assembly;
    gp_error why = {0};
    gp_yaml_begin_mapping(&w->yaml, GP_YAML_BLOCK);
    if (gp_spirv_disassemble(w->arena, code, &assembly, &why) && gp_yaml_is_writable(assembly)) {
        gp_write_text(w, "assembly", assembly);
    } else {
        w->out_of_memory |= why.code == GP_ERROR_MEMORY;
        gp_write_key(w, "hex");
        gp_write_hex(w, (gp_bytes){(const uint8_t *)code.words, code.count * sizeof *code.words});
    }
    gp_yaml_end_mapping(&w->yaml);
}

static void write_constants(gp_job_writer *w, const gp_pipeline *pipeline,
                            const gp_reflection *reflection)
{
    gp_write_key(w, "constants");
    gp_yaml_begin_mapping(&w->yaml, GP_YAML_FLOW);
    for (size_t i = 0; i < pipeline->constant_count; i++) {
        const gp_constant *constant = &pipeline->constants[i];
        if (gp_pipeline_find_constant(pipeline, constant->id) != constant)
            continue;
        const gp_spec_constant *declared = reflection->spec_constants;
        while (declared->id != constant->id)
            declared++;
        gp_scalar_type type = declared->layout->scalar;
        gp_yaml_write_integer(&w->yaml, constant->id);
        gp_write_scalar(w, type, gp_scalar_load(type, &constant->bits));
    }
    gp_yaml_end_mapping(&w->yaml);
}

static void write_subgroup_size(gp_job_writer *w, uint32_t size)
{
    if (size >= GP_SUBGROUP_SIZE_MIN)
        gp_write_text(w, "subgroup_size", size == GP_SUBGROUP_SIZE_MIN ? "min" : "max");
    else
        gp_write_number(w, "subgroup_size", size, 0);
}

static void write_origin(gp_job_writer *w)
{
    if (w->job->profile) {
        gp_write_key(w, "profile");
        write_foreign_text(w, w->job->profile);
    }
    if (w->job->subgroup_sizes == 0)
        return;
    gp_write_key(w, "subgroup_sizes");
    gp_yaml_begin_sequence(&w->yaml, GP_YAML_FLOW);
    for (uint32_t sizes = w->job->subgroup_sizes; sizes != 0; sizes &= sizes - 1)
        gp_yaml_write_integer(&w->yaml, sizes & -sizes);
    gp_yaml_end_sequence(&w->yaml);
}

static void write_dispatch(gp_job_writer *w, uint32_t step)
{
    const gp_pipeline *pipeline = &w->job->steps[step].pipeline;
    const gp_reflection *reflection = &w->reflections[w->pipelines.of_step[step]];
    gp_write_text(w, "entry", strcmp(pipeline->entry, "main") == 0 ? NULL : pipeline->entry);
    gp_write_numbers(w, "groups", w->job->steps[step].groups, 3);
    if (gp_step_has_base(&w->job->steps[step]))
        gp_write_numbers(w, "base_group", w->job->steps[step].base_group, 3);
    write_subgroup_size(w, pipeline->subgroup_size);
    gp_write_flag(w, "full_subgroups", pipeline->full_subgroups);
    gp_write_flag(w, "varying_subgroup_size", pipeline->varying_subgroup_size);
    if (pipeline->constant_count > 0)
        write_constants(w, pipeline, reflection);
    if (pipeline->push.size > 0) {
        gp_write_key(w, "push");
        gp_write_push(w, step, reflection->push);
    }
}

static void write_shader_name(gp_job_writer *w, size_t shader)
{
    char name[32];
    snprintf(name, sizeof name, "shader%zu", shader);
    gp_yaml_write_string(&w->yaml, name);
}

static void write_step(gp_job_writer *w, uint32_t index)
{
    const gp_step *step = &w->job->steps[index];
    if (step->kind == GP_STEP_COPY) {
        gp_write_text(w, "copy", w->names[step->source]);
        gp_write_text(w, "to", w->names[step->destination]);
        return;
    }
    if (step->pipeline.shader != w->own_shader) {
        gp_write_key(w, "shader");
        write_shader_name(w, step->pipeline.shader);
    }
    write_dispatch(w, index);
    gp_write_bindings(w, index);
}

/* So many steps, run so many times in a row. */
typedef struct {
    uint32_t length;
    uint32_t times;
} loop;

/* The loop at `first` that covers the most steps before `end`. */
static loop find_loop(const gp_job_writer *w, uint32_t first, uint32_t end)
{
    loop best = {1, 1};
    for (uint32_t length = 1; length <= GP_MIN(LONGEST_LOOP, (end - first) / 2); length++) {
        /* A longer turn that ends well within the best loop can only repeat that. */
        if (best.times > 1 && length + best.length <= best.length * best.times)
            continue;
        uint32_t at = first + length;
        while (at < end && gp_steps_are_alike(w->job, &w->pipelines, at, at - length))
            at++;
        loop found = {length, (at - first) / length};
        if (found.times > 1 && length * found.times > best.length * best.times)
            best = found;
    }
    return best;
}

static void write_steps(gp_job_writer *w, uint32_t first, uint32_t end)
{
    gp_write_key(w, "steps");
    gp_yaml_begin_sequence(&w->yaml, GP_YAML_BLOCK);
    while (first < end) {
        loop next = find_loop(w, first, end);
        gp_yaml_begin_mapping(&w->yaml, GP_YAML_BLOCK);
        gp_write_number(w, "repeat", next.times, 1);
        if (next.length == 1)
            write_step(w, first);
        else
            write_steps(w, first, first + next.length);
        gp_yaml_end_mapping(&w->yaml);
        first += next.length * next.times;
    }
    gp_yaml_end_sequence(&w->yaml);
}

static void write_other_shaders(gp_job_writer *w)
{
    gp_write_key(w, "shaders");
    gp_yaml_begin_mapping(&w->yaml, GP_YAML_BLOCK);
    for (size_t i = 0; i < w->job->shader_count; i++) {
        if (i == w->own_shader)
            continue;
        write_shader_name(w, i);
        write_module(w, w->job->shaders[i].code);
    }
    gp_yaml_end_mapping(&w->yaml);
}

static void write_requirements(gp_job_writer *w)
{
    gp_write_key(w, "requires");
    gp_yaml_begin_mapping(&w->yaml, GP_YAML_BLOCK);
    for (gp_requirement_kind kind = 0; gp_requirement_keys[kind]; kind++) {
        bool is_open = false;
        for (size_t i = 0; i < w->job->requirement_count; i++) {
            if (w->job->requirements[i].kind != kind)
                continue;
            gp_write_item_of(w, gp_requirement_keys[kind], GP_YAML_FLOW, &is_open);
            write_foreign_text(w, w->job->requirements[i].name);
        }
        if (is_open)
            gp_yaml_end_sequence(&w->yaml);
    }
    gp_yaml_end_mapping(&w->yaml);
}

static void write_job(gp_job_writer *w, const char *shader_path)
{
    gp_yaml_begin_mapping(&w->yaml, GP_YAML_BLOCK);
    gp_write_number(w, "version", GP_JOB_FILE_VERSION, 0);
    gp_write_text(w, "shader", shader_path);
    if ((!shader_path || (w->files && w->files->has_module)) && w->job->name && w->job->name[0]) {
        gp_write_key(w, "name");
        write_foreign_text(w, w->job->name);
    }
    write_origin(w);
    if (!w->has_steps)
        write_dispatch(w, 0);
    if (w->job->requirement_count > 0)
        write_requirements(w);
    gp_write_flag(w, "best_effort", w->job->is_best_effort);
    if (w->job->has_given_tolerance)
        gp_write_tolerance(w, w->job->tolerance);
    gp_write_resources(w);
    if (w->has_steps)
        write_steps(w, 0, (uint32_t)w->job->step_count);
    gp_write_expectation_list(w);
    if (!shader_path && w->job->shader_count > 0) {
        gp_write_key(w, "shader");
        write_module(w, w->job->shaders[w->own_shader].code);
    }
    if (w->has_steps && w->job->shader_count > 1)
        write_other_shaders(w);
    gp_yaml_end_mapping(&w->yaml);
}

/* Leaves out what the modules do not use, and of which nothing is expected. */
static bool simplify(gp_arena *arena, gp_job *job, gp_error *error)
{
    if (!job->has_given_tolerance)
        job->tolerance = (gp_tolerance){0};
    for (size_t i = 0; i < job->shader_count; i++) {
        if (!gp_job_with_shader(arena, job, i, job->shaders[i].code, 0, job, error))
            return false;
    }
    return gp_job_drop_unused_inputs(arena, job, error);
}

static bool is_one_dispatch(const gp_job *job)
{
    const gp_step *step = job->steps;
    return job->step_count == 1 && step->kind == GP_STEP_DISPATCH && step->groups[0] > 0 &&
           step->groups[1] > 0 && step->groups[2] > 0;
}

static bool prepare(gp_job_writer *w, gp_error *error)
{
    gp_arena *arena = w->arena;
    const gp_job *job = w->job;
    gp_view *views;
    if (!gp_job_views(arena, job, &views, error) ||
        !gp_job_pipelines(arena, job, &w->pipelines, error))
        return false;
    const bool *used = gp_job_find_used(arena, job);
    w->views = views;
    w->given_names.arena = arena;
    w->names = GP_NEW_ARRAY(arena, const char *, job->resource_count);
    w->is_listed_apart = GP_NEW_ARRAY(arena, bool, job->resource_count);
    w->reflections = GP_NEW_ARRAY(arena, gp_reflection, w->pipelines.count);
    if (!used || !w->names || !w->is_listed_apart || !w->reflections)
        return gp_fail_memory(error);
    for (size_t i = 0; i < w->pipelines.count; i++) {
        if (!gp_pipeline_reflect(arena, job, w->pipelines.items[i], &w->reflections[i], error))
            return false;
    }
    name_shared_resources(w, used);
    return w->out_of_memory ? gp_fail_memory(error) : check_length(w, error);
}

static bool emit(gp_arena *arena, gp_job job, const char *shader_path, gp_data_files *files,
                 gp_buffer *out, gp_error *error)
{
    gp_job_writer w = {.arena = arena, .job = &job, .files = files};
    if (is_one_dispatch(&job) && !shader_path)
        w.own_shader = job.steps[0].pipeline.shader;
    w.has_steps = !is_one_dispatch(&job) || job.steps[0].pipeline.shader != w.own_shader;
    if (!simplify(arena, &job, error) || !prepare(&w, error))
        return false;
    gp_yaml_writer_start(&w.yaml, out);
    write_job(&w, shader_path);
    return gp_yaml_writer_finish(&w.yaml, error) && (!w.out_of_memory || gp_fail_memory(error));
}

bool gp_job_emit(const gp_job *job, const char *shader_path, gp_data_files *files, gp_buffer *out,
                 gp_error *error)
{
    gp_arena *arena = gp_arena_create();
    size_t size_before = out->size;
    bool ok = arena ? emit(arena, *job, shader_path, files, out, error) : gp_fail_memory(error);
    if (!ok)
        gp_buffer_truncate(out, size_before);
    gp_arena_destroy(arena);
    return ok;
}
