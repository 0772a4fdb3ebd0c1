/* `defines`, `include`, `optimize`, `target_env` and the compilation. */
#include "load/yaml/maker.h"

#include <inttypes.h>
#include <string.h>

static bool calls_function(const char *expression)
{
    return strstr(expression, "min") || strstr(expression, "max") || strstr(expression, "ceil_div");
}

/*
 * An expression with variables or functions is worked out. Any other text is passed as it is, since
 * the shader's types and precedence may give it another value.
 */
static bool define_value(gp_scope *scope, const gp_yaml_node *node, const char **text)
{
    const gp_recipe *recipe = scope->recipe;
    *text = "1";
    if (gp_yaml_is_null(node))
        return true;
    if (!gp_read_text(scope, node, text))
        return false;
    size_t index = gp_scope_find(scope, node->text);
    const gp_axis *parameter = index != SIZE_MAX && index >= recipe->size_count
                                   ? &recipe->space.axes[index - recipe->size_count]
                                   : NULL;
    if (parameter && parameter->words) {
        scope->used_parameter = true;
        *text = parameter->words[scope->values[index]].text;
        return true;
    }
    const gp_expression *expression =
        gp_expression_compile(scope->arena, node->text, recipe->names, scope->variable_count, NULL);
    if (!expression || (expression->variable_count == 0 && !calls_function(node->text)))
        return true;
    int64_t value;
    if (!gp_scope_evaluate(scope, node, expression, &value))
        return false;
    *text = gp_arena_printf(scope->arena, "%" PRId64, value);
    return *text || gp_fail_memory(scope->error);
}

/* A compiler refuses a second definition, so a later one takes the place of the first. */
static const char **slot_for(gp_arena *arena, gp_texts *defines, const char *name)
{
    size_t length = strcspn(name, "(");
    for (size_t i = 0; i < defines->count; i++) {
        if (strncmp(defines->items[i], name, length) == 0 &&
            strchr("=(", defines->items[i][length]))
            return &defines->items[i];
    }
    return GP_PUSH(arena, defines->items, defines->count);
}

/* NAME, or NAME(A, B), whose arguments the compiler checks. */
static bool is_macro_head(const char *name, const char *text)
{
    const char *rest = text + strlen(name);
    return gp_expression_is_name(name) &&
           (!*rest || strcmp(rest + 1 + strcspn(rest + 1, "()=\n"), ")") == 0);
}

static bool add_define(gp_scope *scope, const gp_yaml_node *key, const gp_yaml_node *node,
                       gp_texts *defines)
{
    const char *value = "";
    const char *name = gp_arena_copy(scope->arena, key->text, strcspn(key->text, "("));
    if (!name)
        return gp_fail_memory(scope->error);
    if (!is_macro_head(name, key->text))
        return gp_yaml_fail(scope->error, key, "'%.60s' cannot be the name of a macro", key->text);
    /* An argument may have the name of a size, so such a macro's text is never worked out. */
    bool has_arguments = strchr(key->text, '(') && !gp_yaml_is_null(node);
    if (!(has_arguments ? gp_read_text(scope, node, &value) : define_value(scope, node, &value)))
        return false;
    if (strchr(value, '\n'))
        return gp_yaml_fail(scope->error, node, "a define's value is one line");
    const char *define = gp_arena_printf(scope->arena, "%s=%s", key->text, value);
    const char **slot = define ? slot_for(scope->arena, defines, key->text) : NULL;
    if (!slot)
        return gp_fail_memory(scope->error);
    *slot = define;
    return true;
}

static bool add_defines(gp_scope *scope, const gp_yaml_node *mapping, gp_texts *defines)
{
    if (mapping && (mapping->kind != GP_YAML_MAPPING || mapping->count > GP_RECIPE_MAX_ITEMS))
        return gp_yaml_fail(scope->error, mapping,
                            "defines are a mapping, such as {TILE: 16}, of at most %d",
                            GP_RECIPE_MAX_ITEMS);
    for (size_t i = 0; mapping && i < mapping->count; i++) {
        if (!add_define(scope, mapping->keys[i], mapping->items[i], defines))
            return false;
    }
    return true;
}

bool gp_recipe_defines(gp_arena *arena, const gp_recipe *recipe, const int64_t *values,
                       gp_texts *defines, gp_error *error)
{
    gp_scope scope = {arena, recipe, values, recipe->size_count + recipe->parameter_count,
                      false, error};
    *defines = (gp_texts){0};
    return add_defines(&scope, gp_recipe_find(recipe->text->file, "defines"), defines) &&
           add_defines(&scope, gp_recipe_find(recipe->text->flags, "defines"), defines);
}

/* A job's defines are its own shader's business where another, compiled one takes its place. */
static bool note_idle_settings(gp_maker *m, gp_optimization level)
{
    const gp_input *shader = &m->text->shader;
    const gp_yaml_node *flags = gp_recipe_find(m->text->flags, "defines");
    const gp_yaml_node *own =
        m->text->has_other_shader ? NULL : gp_recipe_find(m->text->file, "defines");
    if (shader->kind == GP_FILE_GLSL || shader->kind == GP_FILE_HLSL)
        return true;
    if (level && (!m->text->has_other_shader || m->text->options.optimize) &&
        !gp_maker_note(m, "%s is SPIR-V already, and is not optimised; use spirv-opt",
                       shader->label))
        return false;
    if (flags->count == 0 && (!own || own->count == 0))
        return true;
    return gp_maker_note(m, "%s is SPIR-V already, so defines do nothing", shader->label);
}

static bool add_directories(gp_maker *m, const gp_yaml_node *list, gp_paths *directories)
{
    if (gp_list_length(list) > GP_RECIPE_MAX_ITEMS)
        return gp_yaml_fail(m->scope.error, list, "past the limit of %d directories",
                            GP_RECIPE_MAX_ITEMS);
    for (size_t i = 0; i < gp_list_length(list); i++) {
        const char *path = gp_recipe_path(m->text, gp_list_item(list, i), m->scope.error);
        if (!path || !gp_paths_add(m->scope.arena, directories, path, m->scope.error))
            return false;
    }
    return true;
}

static bool read_optimization(gp_maker *m, gp_optimization *level)
{
    const gp_yaml_node *node = gp_dispatch_setting(m, "optimize");
    if (!node || strcmp(node->text, "0") == 0)
        return true;
    if (strcmp(node->text, "s") == 0) {
        *level = GP_OPTIMIZE_SIZE;
        return true;
    }
    bool is_on = false;
    if (!gp_read_flag(&m->scope, node, &is_on))
        return gp_yaml_fail(m->scope.error, node, "expected true, s for size, or false or 0");
    *level = is_on ? GP_OPTIMIZE_SPEED : GP_OPTIMIZE_NONE;
    return true;
}

bool gp_make_shader(gp_maker *m)
{
    const gp_recipe_text *text = m->text;
    gp_load_log *log = text->options.log;
    gp_paths headers = {0};
    gp_source settings = {.line_information = text->options.line_information, .headers = &headers};
    const gp_yaml_node *target = gp_dispatch_setting(m, "target_env");
    if (target && !gp_target_parse(target->text, &settings.target, m->scope.error))
        return gp_yaml_fail_in(m->scope.error, target);
    if (!gp_read_text(&m->scope, gp_dispatch_setting(m, "entry"), &settings.entry) ||
        !add_defines(&m->scope, gp_recipe_find(text->file, "defines"), &settings.defines) ||
        !add_defines(&m->scope, gp_recipe_find(m->dispatch.node, "defines"), &settings.defines) ||
        !add_defines(&m->scope, gp_recipe_find(text->flags, "defines"), &settings.defines) ||
        !add_directories(m, gp_recipe_find(text->flags, "include"), &settings.include) ||
        !add_directories(m, gp_recipe_find(m->dispatch.node, "include"), &settings.include) ||
        !add_directories(m, gp_recipe_find(text->file, "include"), &settings.include) ||
        !read_optimization(m, &settings.optimization) ||
        (text->dispatch_count == 1 && !note_idle_settings(m, settings.optimization)))
        return false;
    m->pipeline->entry = settings.entry;

    const gp_input *input = m->dispatch.shader ? m->dispatch.shader : &text->shader;
    m->pipeline->shader = (uint32_t)m->job->shader_count;
    gp_shader *shader = GP_PUSH(m->scope.arena, m->job->shaders, m->job->shader_count);
    if (!shader)
        return gp_fail_memory(m->scope.error);
    shader->name = input->label;
    m->compile_failed = !gp_input_compile(m->scope.arena, input, settings, text->options.memo,
                                          &shader->code, m->scope.error);
    return gp_paths_add_all(log->arena, &log->sources, headers, m->scope.error) &&
           !m->compile_failed;
}
