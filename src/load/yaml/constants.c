/* `constants` and `workgroup`. */
#include "load/yaml/maker.h"

#include <string.h>

#include "base/text.h"
#include "data/scalar.h"
#include "job/resource.h"
#include "job/validate.h"
#include "spirv/builder.h"
#include "spirv/decorations.h"
#include "spirv/types.h"

/* `user` has one operand for each axis from `first` on. */
static void replace_ids(gp_module *module, gp_inst *user, uint32_t first,
                        const gp_reflection *reflection, const uint32_t size[3])
{
    for (uint32_t axis = 0; axis < 3 && first + axis < user->count; axis++) {
        if (reflection->workgroup_spec_id[axis] != GP_SPEC_ID_NONE)
            continue;
        uint32_t *operand = &user->operands[first + axis];
        *operand = GP_DECLARE(module, SpvOpConstant, gp_type_of(module, *operand), size[axis]);
        if (*operand && user->section == GP_SECTION_GLOBALS)
            gp_inst_move(module, gp_def(module, *operand), user);
    }
}

/* Gives the dispatch's shader a fixed workgroup size, on the axes that no constant sets. */
static bool patch_workgroup(gp_maker *m, const uint32_t size[3])
{
    gp_shader *shader = &m->job->shaders[m->pipeline->shader];
    gp_module *module;
    if (!gp_module_scan(m->scope.arena, shader->code, &module, m->scope.error))
        return false;
    GP_EACH_IN_SECTION (mode, module, GP_SECTION_EXECUTION_MODES) {
        if (gp_operand(mode, 0) != m->reflection->entry_function || mode->count != 5)
            continue;
        if (mode->operands[1] == SpvExecutionModeLocalSizeId)
            replace_ids(module, mode, 2, m->reflection, size);
        for (size_t axis = 0; mode->operands[1] == SpvExecutionModeLocalSize && axis < 3; axis++)
            mode->operands[2 + axis] = size[axis];
    }
    replace_ids(module, gp_def(module, gp_find_built_in(module, SpvBuiltInWorkgroupSize)), 0,
                m->reflection, size);
    return gp_module_write(module, m->scope.arena, &shader->code, m->scope.error);
}

/* Reflection would list these too, but it fails where their defaults make no sound module. */
typedef struct {
    uint32_t id;
    const char *name;
    gp_scalar_type type;
    bool is_bool;
} declared;

typedef struct {
    declared *items;
    size_t count;
} declared_list;

/* Where a module makes no sense because it is invalid, the validator explains it best. */
static bool fail_module(gp_maker *m)
{
    gp_error *error = m->scope.error;
    gp_error invalid;
    if (!gp_job_validate(m->scope.arena, m->job, &invalid) &&
        invalid.code == GP_ERROR_INVALID_MODULE)
        *error = invalid;
    else
        gp_error_prefix(error, "%s", m->job->shaders[m->pipeline->shader].name);
    return false;
}

static bool list_declared(gp_maker *m, declared_list *list)
{
    gp_module *module;
    if (!gp_module_scan(m->scope.arena, m->job->shaders[m->pipeline->shader].code, &module,
                        m->scope.error))
        return fail_module(m);
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_GLOBALS) {
        uint32_t id;
        if (!gp_op_is_constant(inst->op) ||
            !gp_decoration(module, inst->id, SpvDecorationSpecId, &id))
            continue;
        declared item = {id, gp_name(module, inst->id),
                         gp_type_number(module, inst->type) ?: GP_TYPE_U32,
                         gp_type_is_bool(module, inst->type)};
        if (!GP_APPEND(m->scope.arena, list->items, list->count, item))
            return gp_fail_memory(m->scope.error);
    }
    return true;
}

static const declared *find_declared(const declared_list *list, const char *key)
{
    int64_t id = -1;
    bool is_id = gp_text_to_integer(key, &id);
    for (size_t i = 0; i < list->count; i++) {
        const declared *item = &list->items[i];
        if (is_id ? item->id == id : item->name && strcmp(item->name, key) == 0)
            return item;
    }
    return NULL;
}

/* An optimiser or a reducer may have removed a constant, so a file's unknown id is no error. */
static bool handle_unknown(gp_maker *m, const declared_list *list, const gp_yaml_node *key,
                           bool is_flag)
{
    int64_t id;
    if (!is_flag && gp_text_to_integer(key->text, &id))
        return m->text->has_other_shader ||
               gp_maker_note(m, "%s:%u: the module has no specialization constant %s", key->file,
                             key->line, key->text);
    gp_buffer known = {0};
    for (size_t i = 0; i < list->count && known.size < 200; i++) {
        gp_buffer_printf(&known, "%s%u", i ? ", " : "", list->items[i].id);
        if (list->items[i].name)
            gp_buffer_printf(&known, " (%s)", list->items[i].name);
    }
    m->scope.used_parameter = false;
    gp_yaml_fail(m->scope.error, key,
                 "the module has no specialization constant '%.60s'; it has %s", key->text,
                 list->count ? gp_buffer_text(&known) : "none");
    gp_buffer_release(&known);
    return false;
}

/* The count of the pipeline's constants if it lacks this one. */
static size_t find_constant(const gp_pipeline *pipeline, uint32_t id)
{
    size_t index = 0;
    while (index < pipeline->constant_count && pipeline->constants[index].id != id)
        index++;
    return index;
}

static bool set_constant(gp_maker *m, gp_constant constant)
{
    return gp_pipeline_set_constant(m->scope.arena, m->pipeline, constant) ||
           gp_fail_memory(m->scope.error);
}

static bool read_constant(gp_maker *m, const declared *target, const gp_yaml_node *node)
{
    gp_constant constant = {.id = target->id, .size = (uint32_t)gp_scalar_size(target->type)};
    if (target->is_bool && node->kind == GP_YAML_SCALAR) {
        bool value = false;
        if (!gp_read_flag(&m->scope, node, &value))
            return false;
        constant.bits = value;
        return set_constant(m, constant);
    }
    gp_items value = {.type = target->type};
    if (!gp_read_items(&m->scope, node, &value))
        return false;
    if (value.count != 1 || value.end != constant.size || value.items[0].kind != GP_ITEM_VALUE)
        return gp_yaml_fail(m->scope.error, node, "constant %u is one %s", target->id,
                            gp_scalar_name(target->type));
    constant.bits = value.items[0].bits;
    return set_constant(m, constant);
}

/* YAML refuses a key that comes twice, but an id and a name may mean one constant too. */
static bool note_repeat(gp_maker *m, size_t first, const declared *target, const gp_yaml_node *key)
{
    const gp_constant *old = gp_pipeline_find_constant(m->pipeline, target->id);
    return !old || old < m->pipeline->constants + first ||
           gp_maker_note(m, "%s:%u: constant %u is given twice, and the later value counts",
                         key->file, key->line, target->id);
}

static bool read_constants(gp_maker *m, const gp_yaml_node *root, declared_list *list)
{
    const gp_yaml_node *mapping = gp_recipe_find(root, "constants");
    if (mapping && (mapping->kind != GP_YAML_MAPPING || mapping->count > GP_RECIPE_MAX_ITEMS))
        return gp_yaml_fail(
            m->scope.error, mapping,
            "constants are a mapping from ids or names, such as {0: 64}, of at most %d",
            GP_RECIPE_MAX_ITEMS);
    if (!mapping || mapping->count == 0)
        return true;
    if (!list->items && !list_declared(m, list))
        return false;
    size_t inherited = m->pipeline->constant_count;
    for (size_t i = 0; i < mapping->count; i++) {
        const declared *target = find_declared(list, mapping->keys[i]->text);
        bool is_flag = root == m->text->flags;
        if (target && !is_flag && !note_repeat(m, inherited, target, mapping->keys[i]))
            return false;
        if (!(target ? read_constant(m, target, mapping->items[i])
                     : handle_unknown(m, list, mapping->keys[i], is_flag)))
            return false;
    }
    return true;
}

static bool reflect(gp_maker *m)
{
    if (!gp_pipeline_reflect(m->scope.arena, m->job, m->pipeline, m->reflection, m->scope.error))
        return fail_module(m);
    m->pipeline->entry = m->reflection->entry_name;
    return true;
}

static bool set_workgroup(gp_maker *m, const gp_yaml_node *node)
{
    uint32_t size[3];
    if (!gp_read_triple(&m->scope, node, "a workgroup size", 1, size))
        return false;
    bool needs_patch = false;
    for (size_t axis = 0; axis < 3; axis++) {
        uint32_t id = m->reflection->workgroup_spec_id[axis];
        if (id == GP_SPEC_ID_NONE)
            needs_patch |= size[axis] != m->reflection->workgroup_size[axis];
        else if (!set_constant(m, (gp_constant){id, sizeof(uint32_t), size[axis]}))
            return false;
    }
    return (!needs_patch || patch_workgroup(m, size)) && reflect(m);
}

/*
 * glslang makes local_size_x_id a constant of its own, with the default 1. A shader that declares
 * the same id with another default is written for a host that sets it.
 */
static bool note_split_defaults(gp_maker *m)
{
    for (size_t i = 1; i < m->reflection->spec_constant_count; i++) {
        const gp_spec_constant *a = &m->reflection->spec_constants[i - 1], *b = a + 1;
        if (a->id == b->id && a->default_bits != b->default_bits &&
            find_constant(m->pipeline, a->id) == m->pipeline->constant_count &&
            !gp_maker_note(m,
                           "%s: specialization constant %u is not set, and is declared twice with "
                           "different defaults; set it, as with --const %u=N",
                           m->job->shaders[m->pipeline->shader].name, a->id, a->id))
            return false;
    }
    return true;
}

bool gp_make_constants(gp_maker *m)
{
    declared_list list = {0};
    const gp_yaml_node *workgroup = gp_dispatch_setting(m, "workgroup");
    return (m->dispatch.shader || read_constants(m, m->text->file, &list)) &&
           read_constants(m, m->dispatch.node, &list) && read_constants(m, m->text->flags, &list) &&
           reflect(m) && (!workgroup || set_workgroup(m, workgroup)) && note_split_defaults(m);
}
