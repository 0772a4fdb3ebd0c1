/* `steps`: which dispatches a job has, and the order in which those and its copies run. */
#include "load/yaml/maker.h"

#include <string.h>

#include "job/resource.h"

typedef struct {
    gp_recipe_text *text;
    gp_map shader_by_name; /* of its input, for each name or file that a step has given */
    bool uses_own_shader;  /* some dispatch runs the job's */
    gp_error *error;
} lister;

static bool read_step_shader(lister *l, const gp_yaml_node *node, const gp_input **shader)
{
    bool is_new = true;
    uint64_t in_place = 0;
    uint64_t *known = node->kind != GP_YAML_SCALAR ? &in_place
                                                   : gp_map_insert(&l->shader_by_name, node->text,
                                                                   strlen(node->text), &is_new);
    gp_input *input = GP_NEW(l->text->arena, gp_input);
    if (!known || !input)
        return gp_fail_memory(l->error);
    if (!is_new) {
        *shader = l->text->dispatches[*known].shader;
        return true;
    }
    *known = l->text->dispatch_count - 1;
    *shader = input;
    const gp_yaml_node *named =
        gp_recipe_find(gp_recipe_find(l->text->file, "shaders"), node->text);
    if (!gp_recipe_read_shader(l->text, named ? named : node, input, l->error))
        return false;
    if (named && !input->path)
        input->label = gp_arena_printf(l->text->arena, "%s (%s)", node->file, node->text);
    return input->label || gp_fail_memory(l->error);
}

static bool add_dispatch(lister *l, const gp_yaml_node *node)
{
    gp_recipe_text *text = l->text;
    bool is_new = false;
    uintptr_t key = (uintptr_t)node;
    uint64_t *index = gp_map_insert(&text->dispatch_by_node, &key, sizeof key, &is_new);
    if (!index || (is_new && !GP_PUSH(text->arena, text->dispatches, text->dispatch_count)))
        return gp_fail_memory(l->error);
    if (!is_new)
        return true;
    if (text->dispatch_count > GP_RECIPE_MAX_DISPATCHES)
        return gp_yaml_fail(l->error, node, "past the limit of %d dispatches; use 'repeat'",
                            GP_RECIPE_MAX_DISPATCHES);
    *index = text->dispatch_count - 1;
    text->dispatches[*index].node = node;
    const gp_yaml_node *shader = gp_recipe_find(node, "shader");
    l->uses_own_shader |= !shader;
    if (shader)
        return read_step_shader(l, shader, &text->dispatches[*index].shader);
    return text->shader.label ||
           gp_yaml_fail(l->error, node ? node : text->file,
                        "the %s names no shader; add 'shader: FILE'", node ? "step" : "job");
}

static bool is_copy(const gp_yaml_node *step)
{
    return gp_yaml_find(step, "copy") || gp_yaml_find(step, "to");
}

static bool list_steps(lister *l, const gp_yaml_node *list);

static bool list_step(lister *l, const gp_yaml_node *step)
{
    static const char *const dispatch_keys[] = {GP_DISPATCH_KEYS, "repeat", "steps", "copy", NULL};
    static const char *const copy_keys[] = {"copy", "to", "repeat", NULL};
    static const char *const loop_keys[] = {"steps", "repeat", NULL};
    const gp_yaml_node *inner = gp_yaml_find(step, "steps");
    if (inner)
        return gp_yaml_check_keys(step, "a list of steps", loop_keys, l->error) &&
               list_steps(l, inner);
    if (!is_copy(step))
        return gp_yaml_check_keys(step, "a step", dispatch_keys, l->error) &&
               gp_recipe_check_resources(step, l->error) && add_dispatch(l, step);
    return gp_yaml_check_keys(step, "a copy", copy_keys, l->error) &&
           ((gp_recipe_find(step, "copy") && gp_recipe_find(step, "to")) ||
            gp_yaml_fail(l->error, step, "a copy is {copy: NAME, to: NAME}"));
}

static bool list_steps(lister *l, const gp_yaml_node *list)
{
    if (list->kind != GP_YAML_SEQUENCE)
        return gp_yaml_fail(l->error, list, "steps are a list; start each with '- '");
    for (size_t i = 0; i < list->count; i++) {
        if (!list_step(l, list->items[i]))
            return false;
    }
    return true;
}

static bool check_options(const gp_recipe_text *text, gp_error *error)
{
    const gp_load_options *o = &text->options;
    bool are_of_a_dispatch =
        o->entry || o->groups || o->buffers.count || o->constants.count || o->push.count;
    return !are_of_a_dispatch || text->dispatch_count == 1 ||
           gp_fail(error, GP_ERROR_INPUT,
                   "%s: --buffer, --const, --entry, --groups and --push are for a job of one "
                   "dispatch, and this has %zu; edit it, or give it sizes for --set",
                   text->file->file, text->dispatch_count);
}

bool gp_recipe_read_steps(gp_recipe_text *text, gp_error *error)
{
    lister l = {text, .shader_by_name.arena = text->arena, .error = error};
    text->dispatch_by_node.arena = text->arena;
    const gp_yaml_node *own = gp_recipe_find(text->file, "shader");
    const gp_yaml_node *named = gp_recipe_find(text->file, "shaders");
    const gp_yaml_node *steps = gp_yaml_find(text->file, "steps");
    if (named && (named->kind != GP_YAML_MAPPING || !steps))
        return gp_yaml_fail(error, named, "shaders are a mapping from names that 'steps' use");
    if ((own && !text->has_other_shader &&
         !gp_recipe_read_shader(text, own, &text->shader, error)) ||
        !(steps ? list_steps(&l, steps) : add_dispatch(&l, NULL)))
        return false;
    if (text->has_other_shader && !l.uses_own_shader)
        return gp_yaml_fail(error, steps, "--job needs a step that names no shader of its own");
    if (!l.uses_own_shader && text->dispatch_count > 0)
        text->shader = *text->dispatches[0].shader;
    return check_options(text, error);
}

/* ---- Unrolling ---- */

typedef struct {
    gp_maker *m;
    gp_step *steps;
    size_t count;
    uint32_t *dispatch_of_step;
} unroller;

static bool add_step(unroller *u, const gp_yaml_node *node, gp_step step, uint32_t dispatch)
{
    gp_scope *scope = &u->m->scope;
    if (u->count >= GP_JOB_MAX_STEPS)
        return gp_yaml_fail(scope->error, node, "past the limit of %d steps", GP_JOB_MAX_STEPS);
    size_t count = u->count;
    return (GP_APPEND(scope->arena, u->steps, count, step) &&
            GP_APPEND(scope->arena, u->dispatch_of_step, u->count, dispatch)) ||
           gp_fail_memory(scope->error);
}

static bool add_copy(unroller *u, const gp_yaml_node *node)
{
    gp_maker *m = u->m;
    gp_step step = {.kind = GP_STEP_COPY};
    if (!gp_find_resource(m, gp_yaml_find(node, "copy"), &step.source) ||
        !gp_find_resource(m, gp_yaml_find(node, "to"), &step.destination))
        return false;
    size_t from = m->job->resources[step.source].contents.size;
    size_t to = m->job->resources[step.destination].contents.size;
    if (from != to || from == 0)
        return gp_yaml_fail(m->scope.error, node,
                            "a copy is between two of one size, and these have %zu and %zu bytes",
                            from, to);
    return add_step(u, node, step, UINT32_MAX);
}

static bool unroll(unroller *u, const gp_yaml_node *list);

static bool add_once(unroller *u, const gp_yaml_node *node)
{
    const gp_yaml_node *inner = gp_yaml_find(node, "steps");
    if (inner || is_copy(node))
        return inner ? unroll(u, inner) : add_copy(u, node);
    uintptr_t key = (uintptr_t)node;
    uint32_t dispatch = (uint32_t)*gp_map_find(&u->m->text->dispatch_by_node, &key, sizeof key);
    return add_step(u, node, u->m->job->steps[dispatch], dispatch);
}

static bool unroll(unroller *u, const gp_yaml_node *list)
{
    for (size_t i = 0; i < list->count; i++) {
        const gp_yaml_node *node = list->items[i];
        uint64_t times = 1;
        size_t first = u->count;
        if (!gp_read_bounded(&u->m->scope, gp_recipe_find(node, "repeat"), "repeat", 0,
                             GP_JOB_MAX_STEPS, &times) ||
            (times > 0 && !add_once(u, node)))
            return false;
        for (size_t at = first, end = first + (u->count - first) * times; u->count < end; at++) {
            if (!add_step(u, node, u->steps[at], u->dispatch_of_step[at]))
                return false;
        }
    }
    return true;
}

bool gp_make_steps(gp_maker *m)
{
    const gp_yaml_node *list = gp_yaml_find(m->text->file, "steps");
    unroller u = {m};
    if (!list)
        return true;
    if (!unroll(&u, list))
        return false;
    m->job->steps = u.steps;
    m->job->step_count = u.count;
    return gp_job_repeat_addresses(m->scope.arena, m->job, u.dispatch_of_step) ||
           gp_fail_memory(m->scope.error);
}
