#include "load/yaml/maker.h"

#include <string.h>

#include "job/resource.h"
#include "job/validate.h"

const char *const gp_requirement_keys[] = {
    [GP_REQUIRE_FEATURE] = "features",
    [GP_REQUIRE_PROPERTY] = "properties",
    [GP_REQUIRE_DEVICE_EXTENSION] = "extensions",
    [GP_REQUIRE_INSTANCE_EXTENSION] = "instance_extensions",
    [GP_REQUIRE_SUBGROUP_OPERATION] = "subgroup_operations",
    [GP_REQUIRE_SUBGROUP_STAGE] = "subgroup_stages",
    NULL,
};

enum {
    MAX_LISTED_BYTES = 200,
    LARGEST_SUBGROUP = 128,
};

/* What is made up for a job with parameters must be the same for all their values. */
static const gp_grid tuned_grid = {{256, 256, 1}};

void gp_select_dispatch(gp_maker *m, size_t index)
{
    m->step = (uint32_t)index;
    m->dispatch =
        index < m->text->dispatch_count ? m->text->dispatches[index] : (gp_recipe_dispatch){0};
    m->pipeline = &m->job->steps[index].pipeline;
    m->reflection = &m->reflections[index];
    m->supplier =
        (gp_supplier){m->scope.arena,        m->job,        m->reflection, m->grids[index],
                      m->text->options.seed, m->scope.error};
}

const gp_yaml_node *gp_dispatch_find(const gp_maker *m, const char *key)
{
    static const char *const keys_of_a_shader[] = {"entry", "workgroup", "constants", "push"};
    const gp_yaml_node *own = gp_recipe_find(m->dispatch.node, key);
    for (size_t i = 0; m->dispatch.shader && i < GP_COUNT(keys_of_a_shader); i++) {
        if (strcmp(key, keys_of_a_shader[i]) == 0)
            return own;
    }
    return own ? own : gp_recipe_find(m->text->file, key);
}

const gp_yaml_node *gp_dispatch_setting(const gp_maker *m, const char *key)
{
    const gp_yaml_node *flag = gp_recipe_find(m->text->flags, key);
    return flag ? flag : gp_dispatch_find(m, key);
}

/* Dispatches that come to the same module have one shader. */
static bool share_shader(gp_maker *m)
{
    gp_spirv own = m->job->shaders[m->pipeline->shader].code;
    for (uint32_t i = 0; i < m->pipeline->shader; i++) {
        gp_spirv other = m->job->shaders[i].code;
        if (other.count == own.count &&
            memcmp(other.words, own.words, own.count * sizeof *own.words) == 0) {
            m->pipeline->shader = i;
            m->job->shader_count--;
        }
    }
    return true;
}

/* One of several steps may have nothing to do, but a whole job of no workgroups is a slip. */
static bool make_groups(gp_maker *m)
{
    uint32_t *groups = m->job->steps[m->step].groups;
    groups[0] = groups[1] = groups[2] = 1;
    if (!gp_read_triple(&m->scope, gp_dispatch_setting(m, "groups"), "a count of groups",
                        m->dispatch.node ? 0 : 1, groups))
        return false;
    const gp_yaml_node *base = gp_dispatch_setting(m, "base_group");
    uint32_t *first = m->job->steps[m->step].base_group;
    if (!gp_read_triple(&m->scope, base, "a workgroup's id", 0, first))
        return false;
    for (size_t axis = gp_list_length(base); axis < 3; axis++)
        first[axis] = 0;
    if (m->scope.recipe->parameter_count == 0)
        m->grids[m->step] = gp_dispatch_grid(m->reflection, groups);
    return true;
}

static bool read_subgroup_size(gp_scope *scope, const gp_yaml_node *node, uint32_t *size)
{
    if (node && strcmp(node->text, "min") == 0)
        *size = GP_SUBGROUP_SIZE_MIN;
    else if (node && strcmp(node->text, "max") == 0)
        *size = GP_SUBGROUP_SIZE_MAX;
    else if (!gp_read_u32(scope, node, "a subgroup size", 0, size))
        return false;
    else if (node && (*size & (*size - 1)))
        return gp_yaml_fail(scope->error, node,
                            "a subgroup size is a power of two, min, max, or 0 for any");
    return true;
}

static bool make_subgroups(gp_maker *m)
{
    gp_pipeline *pipeline = m->pipeline;
    return read_subgroup_size(&m->scope, gp_dispatch_setting(m, "subgroup_size"),
                              &pipeline->subgroup_size) &&
           gp_read_flag(&m->scope, gp_dispatch_setting(m, "full_subgroups"),
                        &pipeline->full_subgroups) &&
           gp_read_flag(&m->scope, gp_dispatch_setting(m, "varying_subgroup_size"),
                        &pipeline->varying_subgroup_size);
}

static bool require_all(gp_maker *m, const gp_yaml_node *list, gp_requirement_kind kind)
{
    if (gp_list_length(list) > GP_RECIPE_MAX_ITEMS)
        return gp_yaml_fail(m->scope.error, list, "past the limit of %d requirements of a kind",
                            GP_RECIPE_MAX_ITEMS);
    for (size_t i = 0; i < gp_list_length(list); i++) {
        const char *name = NULL;
        if (!gp_read_text(&m->scope, gp_list_item(list, i), &name) ||
            !gp_job_require(m->scope.arena, m->job, kind, name, m->scope.error))
            return false;
    }
    return true;
}

static bool make_requirements(gp_maker *m)
{
    const gp_yaml_node *requires = gp_recipe_setting(m->text, "requires");
    if (requires && !gp_yaml_check_keys(requires, "requires", gp_requirement_keys, m->scope.error))
        return false;
    for (gp_requirement_kind kind = 0; gp_requirement_keys[kind]; kind++) {
        if (!require_all(m, gp_recipe_find(requires, gp_requirement_keys[kind]), kind))
            return false;
    }
    bool is_robust = false;
    return gp_read_flag(&m->scope, gp_recipe_setting(m->text, "best_effort"),
                        &m->job->is_best_effort) &&
           gp_read_flag(&m->scope, gp_recipe_setting(m->text, "robust"), &is_robust) &&
           (!is_robust || gp_job_require(m->scope.arena, m->job, GP_REQUIRE_FEATURE,
                                         "robustBufferAccess", m->scope.error));
}

/* What a captured job says of the device that it came from. */
static bool make_origin(gp_maker *m)
{
    const gp_yaml_node *list = gp_recipe_setting(m->text, "subgroup_sizes");
    for (size_t i = 0; i < gp_list_length(list); i++) {
        uint32_t size = 0;
        if (!gp_read_u32(&m->scope, gp_list_item(list, i), "a subgroup size", 1, &size))
            return false;
        if ((size & (size - 1)) || size > LARGEST_SUBGROUP)
            return gp_yaml_fail(m->scope.error, gp_list_item(list, i),
                                "a subgroup size is a power of two up to %d", LARGEST_SUBGROUP);
        m->job->subgroup_sizes |= size;
    }
    return gp_read_text(&m->scope, gp_recipe_setting(m->text, "profile"), &m->job->profile);
}

static bool make_tolerance(gp_maker *m)
{
    const gp_yaml_node *node = gp_recipe_setting(m->text, "tolerance");
    m->job->has_given_tolerance = node != NULL;
    return gp_read_tolerance(&m->scope, node, &m->job->tolerance);
}

bool gp_options_apply(gp_arena *arena, const gp_load_options *options, gp_job *job, gp_error *error)
{
    static const gp_recipe without_variables;
    gp_recipe_text text = {.flags = gp_recipe_read_flags(arena, options, error)};
    gp_maker m = {.scope = {.arena = arena, .recipe = &without_variables, .error = error},
                  .text = &text,
                  .job = job};
    const gp_yaml_node *node = gp_recipe_setting(&text, "subgroup_size");
    uint32_t size = 0;
    if (!text.flags || !read_subgroup_size(&m.scope, node, &size))
        return false;
    GP_EACH_DISPATCH (step, job) {
        step->pipeline.subgroup_size = node ? size : step->pipeline.subgroup_size;
        step->pipeline.varying_subgroup_size &= size == 0;
    }
    return make_tolerance(&m);
}

/* What a job file lacks is likely forgotten. A bare shader is expected to lack inputs. */
static bool note_made_up(gp_maker *m, const char *place, const gp_pipeline *given)
{
    gp_buffer missing = {0};
    for (size_t i = 0; i < m->pipeline->binding_count; i++) {
        const gp_binding *binding = &m->pipeline->bindings[i];
        if (!gp_pipeline_find_binding(given, binding) && missing.size < MAX_LISTED_BYTES)
            gp_buffer_printf(&missing, "%s%s", missing.size ? ", " : "",
                             gp_binding_name(binding).text);
    }
    if (m->reflection->push && given->push.size == 0)
        gp_buffer_printf(&missing, "%sthe push constants", missing.size ? ", " : "");
    if (missing.size >= MAX_LISTED_BYTES)
        gp_buffer_add_text(&missing, ", ...");
    gp_load_log *log = m->text->options.log;
    const char *list = gp_buffer_finish(&missing, log->arena);
    if (!list)
        return gp_fail_memory(m->scope.error);
    if (*list && !m->text->file)
        log->made_up = list;
    return !*list || !m->text->file ||
           gp_maker_note(m, "%s: values are made up for what the %s leaves out: %s", place,
                         m->dispatch.node ? "step" : "job", list);
}

static bool make_bindings(gp_maker *m)
{
    const char *file = m->text->file ? m->text->file->file : m->text->shader.label;
    const gp_yaml_node *node = m->dispatch.node;
    const char *place = node ? gp_arena_printf(m->scope.arena, "%s:%u", file, node->line) : file;
    if (!place)
        return gp_fail_memory(m->scope.error);
    gp_pipeline given = *m->pipeline;
    if (!gp_pipeline_bind(&m->supplier, m->step))
        return gp_fail_in(m->scope.error, "%s", place);
    return note_made_up(m, place, &given);
}

static bool find_fixed_addresses(gp_maker *m)
{
    return gp_job_find_addresses(m->scope.arena, m->job, m->scope.error);
}

typedef bool stage(gp_maker *m);

static bool run(gp_maker *m, stage *make)
{
    m->scope.used_parameter = false;
    return make(m);
}

static bool run_for_each(gp_maker *m, stage *make)
{
    for (size_t i = 0; i < m->text->dispatch_count; i++) {
        gp_select_dispatch(m, i);
        if (!run(m, make))
            return false;
    }
    return true;
}

static bool make_pipeline(gp_maker *m)
{
    m->job->step_count++;
    return gp_make_shader(m) && run(m, gp_make_constants) && share_shader(m) &&
           run(m, make_groups) && run(m, make_subgroups);
}

static bool run_stages(gp_maker *m)
{
    return run_for_each(m, make_pipeline) && run(m, make_requirements) && run(m, make_origin) &&
           run(m, make_tolerance) && run(m, gp_make_resources) &&
           run_for_each(m, gp_make_step_resources) && run_for_each(m, gp_make_push) &&
           run(m, gp_make_addresses) && run_for_each(m, make_bindings) &&
           run(m, gp_make_expectations) && run(m, gp_make_steps) && run(m, find_fixed_addresses);
}

static bool start(gp_maker *m, gp_arena *arena, const gp_recipe *recipe, const int64_t *values,
                  gp_error *error)
{
    m->scope = (gp_scope){arena, recipe, values, recipe->size_count + recipe->parameter_count,
                          false, error};
    m->text = recipe->text;
    m->resource_by_name.arena = arena;
    size_t count = GP_MAX(m->text->dispatch_count, 1);
    *m->job = (gp_job){.name = recipe->name,
                       .steps = GP_NEW_ARRAY(arena, gp_step, count),
                       .skip_validation = m->text->options.skip_validation};
    m->reflections = GP_NEW_ARRAY(arena, gp_reflection, count);
    m->grids = GP_NEW_ARRAY(arena, gp_grid, count);
    if (!m->job->steps || !m->reflections || !m->grids)
        return gp_fail_memory(error);
    for (size_t i = 0; i < count; i++)
        m->grids[i] = tuned_grid;
    gp_select_dispatch(m, 0);
    return true;
}

bool gp_recipe_make_job(gp_arena *arena, const gp_recipe *recipe, const int64_t *values,
                        gp_job *job, gp_recipe_fault *fault, gp_error *error)
{
    gp_maker m = {.job = job};
    if (start(&m, arena, recipe, values, error) && run_stages(&m))
        return true;
    bool is_outside = error->code == GP_ERROR_SYSTEM || error->code == GP_ERROR_INTERRUPTED;
    if (fault && (is_outside || !m.scope.used_parameter))
        *fault = GP_FAULT_JOB;
    else if (fault)
        *fault = m.compile_failed ? GP_FAULT_COMPILE : GP_FAULT_CONFIGURATION;
    return false;
}

/* The job's own, if a dispatch runs that. */
static bool select_first_shader(gp_maker *m)
{
    for (size_t i = m->text->dispatch_count; i-- > 0;) {
        if (!m->text->dispatches[i].shader)
            gp_select_dispatch(m, i);
    }
    return m->text->dispatch_count > 0 ||
           gp_fail(m->scope.error, GP_ERROR_INPUT, "%s: the job has no dispatch",
                   m->text->file->file);
}

bool gp_recipe_compile(gp_arena *arena, const gp_recipe *recipe, gp_spirv *code, gp_error *error)
{
    gp_job job;
    gp_maker m = {.job = &job};
    if (!start(&m, arena, recipe, recipe->defaults, error) || !select_first_shader(&m) ||
        !gp_make_shader(&m))
        return false;
    *code = job.shaders[0].code;
    return true;
}
