#include "load/recipe.h"

#include <inttypes.h>
#include <stdlib.h>

#include "data/scalar.h"
#include "load/yaml/text.h"

static json_t *append(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

static json_t *describe_constant(const gp_constant *constant, const gp_spec_constant *declared)
{
    bool is_bool = declared && declared->layout->kind == GP_LAYOUT_BOOL;
    gp_scalar_type type =
        declared ? declared->layout->scalar : gp_scalar_integer(constant->size, false);
    return json_pack("{sI ss* ss so}", "id", (json_int_t)constant->id, "name",
                     declared ? declared->name : NULL, "type",
                     is_bool ? "bool" : gp_scalar_name(type), "bits",
                     json_sprintf("0x%" PRIx64, constant->bits));
}

static int compare_constants(const void *left, const void *right)
{
    uint32_t a = ((const gp_constant *)left)->id;
    uint32_t b = ((const gp_constant *)right)->id;
    return (a > b) - (a < b);
}

static json_t *describe_constants(gp_arena *arena, gp_pipeline pipeline,
                                  const gp_reflection *reflection)
{
    if (!GP_COPY_ARRAY(arena, pipeline.constants, pipeline.constant_count))
        return NULL;
    qsort(pipeline.constants, pipeline.constant_count, sizeof(gp_constant), compare_constants);
    json_t *constants = json_array();
    for (size_t i = 0; i < pipeline.constant_count; i++) {
        const gp_spec_constant *declared = NULL;
        for (size_t j = 0; j < reflection->spec_constant_count; j++)
            if (reflection->spec_constants[j].id == pipeline.constants[i].id &&
                (!declared || !declared->name))
                declared = &reflection->spec_constants[j];
        constants = append(constants, describe_constant(&pipeline.constants[i], declared));
    }
    return constants;
}

static bool uses_size(gp_arena *arena, const gp_recipe *recipe, const gp_yaml_node *node)
{
    for (size_t i = 0; node && i < node->count; i++)
        if (uses_size(arena, recipe, node->items[i]))
            return true;
    const gp_expression *expression =
        node ? gp_expression_compile(arena, node->text, recipe->names,
                                     recipe->size_count + recipe->parameter_count, NULL)
             : NULL;
    return expression && expression->variable_count > 0 &&
           expression->variables[0] < recipe->size_count;
}

static bool is_built_for_sizes(gp_arena *arena, const gp_recipe *recipe)
{
    static const char *const keys[] = {"constants", "defines", "workgroup", "subgroup_size"};
    for (size_t i = 0; i < GP_COUNT(keys); i++)
        if (uses_size(arena, recipe, gp_recipe_find(recipe->text->file, keys[i])) ||
            uses_size(arena, recipe, gp_recipe_find(recipe->text->flags, keys[i])))
            return true;
    return false;
}

json_t *gp_recipe_describe(gp_arena *arena, const gp_recipe *recipe, const int64_t *values,
                           const gp_job *job, gp_error *error)
{
    if (job->step_count != 1 || job->steps[0].kind != GP_STEP_DISPATCH)
        return json_null();
    const gp_pipeline *pipeline = &job->steps[0].pipeline;
    gp_reflection reflection;
    gp_texts defines;
    if (!gp_pipeline_reflect(arena, job, pipeline, &reflection, error) ||
        !gp_recipe_defines(arena, recipe, values, &defines, error))
        return NULL;
    json_t *define_list = json_array();
    for (size_t i = 0; i < defines.count; i++)
        define_list = append(define_list, json_string(defines.items[i]));
    const gp_yaml_node *groups = gp_recipe_setting(recipe->text, "groups");
    json_t *group_list = json_array();
    for (size_t i = 0; i < 3; i++)
        group_list =
            append(group_list,
                   json_string(i < gp_list_length(groups) ? gp_list_item(groups, i)->text : "1"));
    json_t *size_list = json_array();
    for (size_t i = 0; i < recipe->size_count; i++)
        size_list = append(size_list, json_string(recipe->names[i]));
    const uint32_t *size = reflection.workgroup_size;
    json_t *kernel = json_pack(
        "{ss so so s[III] sI sb sb so so sb}", "entry", reflection.entry_name, "constants",
        describe_constants(arena, *pipeline, &reflection), "defines", define_list, "workgroup",
        (json_int_t)size[0], (json_int_t)size[1], (json_int_t)size[2], "subgroup_size",
        (json_int_t)pipeline->subgroup_size, "full_subgroups", pipeline->full_subgroups,
        "varying_subgroup_size", pipeline->varying_subgroup_size, "groups", group_list, "sizes",
        size_list, "uses_sizes", is_built_for_sizes(arena, recipe));
    if (!kernel)
        gp_fail_memory(error);
    return kernel;
}
