/* `buffers`, `images` and `samplers`. */
#include "load/yaml/maker.h"

#include <inttypes.h>
#include <string.h>

#include "data/scalar.h"
#include "job/resource.h"
#include "load/walk.h"

#define PLACE_KEYS "binding", "set", "element", "null_descriptor", "name"
#define VIEW_KEYS "mip_level", "level_count", "layer", "layer_count", "swizzle", "view_format"
#define RANGE_KEYS "offset", "dynamic_offset", "range", "partial"
#define CONTENT_KEYS                                                                               \
    "type", "data", "fill", "series", "random", "file", "hex", "output", "expect", "expect_file",  \
        "scratch", "hidden", "tolerance", "format"

static const char *const buffer_keys[] = {PLACE_KEYS, "count",       CONTENT_KEYS, RANGE_KEYS,
                                          "address",  "view_format", "same_as",    NULL};
static const char *const image_keys[] = {PLACE_KEYS,   "size",          CONTENT_KEYS, "layers",
                                         "mip_levels", "all_levels",    VIEW_KEYS,    "samples",
                                         "sampler",    "shared_levels", "same_as",    NULL};
static const char *const sampler_keys[] = {PLACE_KEYS, GP_SAMPLER_KEYS, "same_as", NULL};

static const struct {
    const char *key;
    const char *what;
    const char *const *keys;
    gp_binding_kind binding; /* until the module says otherwise */
} sections[] = {
    [GP_RESOURCE_BUFFER] = {"buffers", "a buffer", buffer_keys, GP_BINDING_STORAGE_BUFFER},
    [GP_RESOURCE_IMAGE] = {"images", "an image", image_keys, GP_BINDING_STORAGE_IMAGE},
    [GP_RESOURCE_SAMPLER] = {"samplers", "a sampler", sampler_keys, GP_BINDING_SAMPLER},
};

static bool check_keys(const gp_yaml_node *entry, gp_resource_kind kind, gp_error *error)
{
    static const char *const second_binding_keys[] = {"same_as",         "binding",  "set",
                                                      "element",         RANGE_KEYS, VIEW_KEYS,
                                                      "null_descriptor", "sampler",  NULL};
    const gp_yaml_node *size = gp_yaml_find(entry, "size");
    if (size && kind == GP_RESOURCE_BUFFER)
        return gp_yaml_fail(error, size,
                            "a buffer has a 'count' of values; only 'images' have a 'size'");
    return gp_yaml_check_keys(entry, sections[kind].what, sections[kind].keys, error) &&
           (!gp_yaml_find(entry, "same_as") ||
            gp_yaml_check_keys(entry, "a second binding", second_binding_keys, error));
}

bool gp_recipe_check_resources(const gp_yaml_node *root, gp_error *error)
{
    for (size_t kind = 0; kind < GP_COUNT(sections); kind++) {
        const gp_yaml_node *list = gp_recipe_find(root, sections[kind].key);
        if (list && (list->kind != GP_YAML_SEQUENCE || list->count > GP_JOB_MAX_RESOURCES))
            return gp_yaml_fail(error, list,
                                "%s are a list of at most %d; start each with '- binding:'",
                                sections[kind].key, GP_JOB_MAX_RESOURCES);
        for (size_t i = 0; i < gp_list_length(list); i++) {
            if (!check_keys(gp_list_item(list, i), (gp_resource_kind)kind, error))
                return false;
        }
    }
    return true;
}

bool gp_find_resource(gp_maker *m, const gp_yaml_node *name, uint32_t *index)
{
    const uint64_t *found = gp_map_find(&m->resource_by_name, name->text, strlen(name->text));
    if (!found)
        return gp_yaml_fail(m->scope.error, name, "no entry has 'name: %.60s'", name->text);
    *index = (uint32_t)*found;
    return true;
}

static bool read_place(gp_maker *m, const gp_yaml_node *node, gp_binding *binding)
{
    return gp_read_u32(&m->scope, gp_recipe_find(node, "set"), "a set", 0, &binding->set) &&
           gp_read_u32(&m->scope, gp_recipe_find(node, "binding"), "a binding", 0,
                       &binding->binding);
}

static bool read_binding(gp_maker *m, gp_resource_entry *entry)
{
    gp_scope *scope = &m->scope;
    const gp_yaml_node *node = entry->node;
    gp_binding *binding = &entry->binding;
    entry->is_bound = gp_recipe_find(node, "binding") != NULL;
    if (!entry->is_bound && !gp_recipe_find(node, "name"))
        return gp_yaml_fail(scope->error, node, "%s needs a 'binding'",
                            sections[entry->resource.kind].what);
    binding->kind = sections[entry->resource.kind].binding;
    bool is_null = false;
    if (!read_place(m, node, binding) ||
        !gp_read_u32(scope, gp_recipe_find(node, "element"), "an element", 0, &binding->element) ||
        !gp_read_entry_view(m, entry) ||
        !gp_read_flag(scope, gp_recipe_find(node, "null_descriptor"), &is_null) ||
        !gp_read_bounded(scope, gp_recipe_find(node, "offset"), "an offset", 0, GP_JOB_MAX_BYTES,
                         &binding->offset) ||
        !gp_read_bounded(scope, gp_recipe_find(node, "range"), "a range", 1, GP_JOB_MAX_BYTES,
                         &binding->range))
        return false;
    binding->is_null = is_null;
    if (entry->is_bound)
        entry->aliases = gp_aliases_at(m->reflection, binding->set, binding->binding);
    const gp_yaml_node *dynamic = gp_recipe_find(node, "dynamic_offset");
    if (dynamic)
        binding->kind =
            entry->aliases.count && entry->aliases.items->kind == GP_DESCRIPTOR_UNIFORM_BUFFER
                ? GP_BINDING_UNIFORM_BUFFER_DYNAMIC
                : GP_BINDING_STORAGE_BUFFER_DYNAMIC;
    return gp_read_u32(scope, dynamic, "an offset", 0, &binding->dynamic_offset);
}

/* Lets addresses and `same_as` find a resource by the entry's name, if it has one. */
static bool register_name(gp_maker *m, const gp_resource_entry *entry, size_t resource)
{
    const gp_yaml_node *node = gp_recipe_find(entry->node, "name");
    if (!node)
        return true;
    bool is_new = false;
    uint64_t *index = gp_map_insert(&m->resource_by_name, node->text, strlen(node->text), &is_new);
    if (!index)
        return gp_fail_memory(m->scope.error);
    if (!is_new && *index != resource)
        return gp_yaml_fail(m->scope.error, node, "another entry has the name '%.60s'", node->text);
    *index = resource;
    return true;
}

static bool read_name(gp_maker *m, gp_resource_entry *entry)
{
    const char *declared = entry->aliases.count ? entry->aliases.items->name : NULL;
    entry->resource.name =
        declared ? declared
                 : gp_arena_strdup(m->scope.arena, gp_binding_name(&entry->binding).text);
    return register_name(m, entry, m->job->resource_count) &&
           gp_read_text(&m->scope, gp_recipe_find(entry->node, "name"), &entry->resource.name);
}

/* A count is of texels where there is a format, else of the entry's type, else of 32-bit words. */
static bool read_buffer(gp_maker *m, gp_resource_entry *entry)
{
    if (!gp_read_entry_format(m, entry))
        return false;
    if (entry->type == GP_TYPE_UNKNOWN && entry->aliases.count > 0 && entry->aliases.items->block)
        entry->type = gp_layout_common_type(entry->aliases.items->block);
    /* The values of a buffer that is ignored need only be numbers. */
    bool has_file = gp_recipe_find(entry->node, "file") ||
                    gp_recipe_find(entry->node, "expect_file") ||
                    gp_recipe_find(entry->node, "hex");
    if (entry->type == GP_TYPE_UNKNOWN && entry->is_bound && entry->aliases.count == 0 && !has_file)
        entry->type = GP_TYPE_F64;
    const gp_yaml_node *node = gp_recipe_find(entry->node, "count");
    uint64_t count = 0;
    if (!gp_read_bounded(&m->scope, node, "a count", 1, GP_JOB_MAX_BYTES, &count))
        return false;
    bool counts_texels = entry->format && entry->resource.type == GP_TYPE_UNKNOWN;
    size_t unit = counts_texels ? entry->format->size
                                : gp_scalar_size(entry->type ? entry->type : GP_TYPE_U32);
    entry->size = node ? count * unit : GP_SIZE_OPEN;
    return true;
}

static bool add_resource(gp_maker *m, gp_resource_entry *entry)
{
    return gp_job_add_resource(m->scope.arena, m->job, &entry->resource, &entry->binding.resource,
                               m->scope.error) ||
           gp_yaml_fail_in(m->scope.error, entry->node);
}

static bool read_scratch(gp_maker *m, gp_resource_entry *entry)
{
    const gp_yaml_node *node = gp_recipe_find(entry->node, "scratch");
    bool is_scratch = false;
    if (!gp_read_flag(&m->scope, node, &is_scratch))
        return false;
    if (is_scratch && entry->resource.is_output)
        return gp_yaml_fail(m->scope.error, node, "an output cannot be scratch");
    entry->resource.expected_size = is_scratch ? entry->size : 0;
    return true;
}

static bool read_address(gp_maker *m, gp_resource_entry *entry)
{
    const gp_yaml_node *node = gp_recipe_find(entry->node, "address");
    gp_resource *buffer = &entry->resource;
    if (!node)
        return true;
    if (!gp_read_scalar(&m->scope, node, GP_TYPE_U64, &buffer->address))
        return false;
    if (buffer->address == 0 || buffer->address > UINT64_MAX - entry->size)
        return gp_yaml_fail(m->scope.error, node, "no buffer can lie at this address");
    for (size_t i = 0; i < m->job->resource_count; i++) {
        const gp_resource *other = &m->job->resources[i];
        if (other->address != 0 && other->address < buffer->address + entry->size &&
            buffer->address < other->address + other->contents.size)
            return gp_yaml_fail(m->scope.error, node,
                                "this overlaps '%.60s'; make them one buffer, and bind its parts",
                                other->name);
    }
    return true;
}

static bool make_resource(gp_maker *m, gp_resource_entry *entry)
{
    gp_resource *resource = &entry->resource;
    if (!read_name(m, entry))
        return false;
    if (resource->kind == GP_RESOURCE_SAMPLER)
        return gp_sampler_read(&m->scope, entry->node, &resource->sampler) &&
               add_resource(m, entry);
    if (!gp_read_type(&m->scope, gp_recipe_find(entry->node, "type"), &resource->type) ||
        !gp_read_flag(&m->scope, gp_recipe_find(entry->node, "output"), &resource->is_output))
        return false;
    entry->type = resource->type;
    gp_expected expected;
    if (!(resource->kind == GP_RESOURCE_IMAGE ? gp_read_entry_image(m, entry)
                                              : read_buffer(m, entry)) ||
        !gp_read_entry_expected(m, entry, &expected) || !gp_make_contents(m, entry, expected.size))
        return false;
    resource->type = entry->type;
    resource->is_output |= expected.node != NULL;
    return read_scratch(m, entry) && read_address(m, entry) &&
           gp_read_flag(&m->scope, gp_recipe_find(entry->node, "hidden"), &resource->is_hidden) &&
           add_resource(m, entry) && gp_add_expected(m, entry, &expected);
}

static bool share_resource(gp_maker *m, gp_resource_entry *entry, const gp_yaml_node *name)
{
    if (!gp_find_resource(m, name, &entry->binding.resource))
        return false;
    return m->job->resources[entry->binding.resource].kind == entry->resource.kind ||
           gp_yaml_fail(m->scope.error, name, "'%.60s' is not %s", name->text,
                        sections[entry->resource.kind].what);
}

static bool attach_sampler(gp_maker *m, gp_resource_entry *entry)
{
    static const char *const keys[] = {GP_SAMPLER_KEYS, NULL};
    const gp_yaml_node *node = gp_recipe_find(entry->node, "sampler");
    gp_resource sampler = {.kind = GP_RESOURCE_SAMPLER, .name = "sampler"};
    if (!node)
        return true;
    entry->binding.kind = GP_BINDING_COMBINED_IMAGE_SAMPLER;
    if (node->kind == GP_YAML_SCALAR)
        return gp_find_resource(m, node, &entry->binding.sampler) &&
               (m->job->resources[entry->binding.sampler].kind == GP_RESOURCE_SAMPLER ||
                gp_yaml_fail(m->scope.error, node, "'%.60s' is not a sampler", node->text));
    return gp_yaml_check_keys(node, "a sampler", keys, m->scope.error) &&
           gp_sampler_read(&m->scope, node, &sampler.sampler) &&
           gp_job_add_resource(m->scope.arena, m->job, &sampler, &entry->binding.sampler,
                               m->scope.error);
}

static bool check_blocks(gp_maker *m, const gp_resource_entry *entry, size_t step, uint64_t size)
{
    const gp_binding *binding = &entry->binding;
    gp_aliases aliases = gp_aliases_at(&m->reflections[step], binding->set, binding->binding);
    for (size_t i = 0; i < aliases.count; i++) {
        const gp_layout *block = aliases.items[i].block;
        if (block && block->size > size)
            return gp_yaml_fail(m->scope.error, entry->node,
                                "%s has %" PRIu64 " bytes, too small for its block of %" PRIu64
                                "; give more values or a larger count",
                                gp_binding_name(binding).text, size, block->size);
    }
    return true;
}

/* Whether a step binds something else there than the job does. */
static bool has_own_entry(gp_maker *m, size_t step, const gp_binding *place)
{
    for (size_t kind = 0; kind < GP_COUNT(sections); kind++) {
        const gp_yaml_node *list =
            gp_recipe_find(m->text->dispatches[step].node, sections[kind].key);
        for (size_t i = 0; i < gp_list_length(list); i++) {
            gp_binding own = {0};
            if (gp_recipe_find(list->items[i], "binding") && read_place(m, list->items[i], &own) &&
                own.set == place->set && own.binding == place->binding)
                return true;
        }
    }
    return false;
}

static bool check_fit(gp_maker *m, const gp_resource_entry *entry)
{
    const gp_binding *binding = &entry->binding;
    const gp_resource *resource = &m->job->resources[binding->resource];
    if (resource->kind == GP_RESOURCE_IMAGE)
        return gp_check_entry_view(m, entry);
    if (resource->kind != GP_RESOURCE_BUFFER || binding->is_null)
        return true;
    bool is_partial = false;
    uint64_t size = resource->contents.size;
    uint64_t start = binding->offset + binding->dynamic_offset;
    if (!gp_read_flag(&m->scope, gp_recipe_find(entry->node, "partial"), &is_partial))
        return false;
    if (start >= size + is_partial || binding->range > size - start)
        return gp_yaml_fail(m->scope.error, entry->node,
                            "the offset and range reach past the buffer's %" PRIu64 " bytes", size);
    if (is_partial || !entry->is_bound || gp_job_is_robust(m->job))
        return true;
    /* A constant may set the length of an array in the block. */
    m->scope.used_parameter = m->scope.recipe->parameter_count > 0;
    size = binding->range ? binding->range : size - start;
    if (m->pipeline != &m->common)
        return check_blocks(m, entry, m->step, size);
    for (size_t step = 0; step < m->text->dispatch_count; step++) {
        if (!has_own_entry(m, step, binding) && !check_blocks(m, entry, step, size))
            return false;
    }
    return true;
}

static bool add_binding(gp_maker *m, const gp_binding *binding)
{
    return GP_APPEND(m->scope.arena, m->pipeline->bindings, m->pipeline->binding_count, *binding) ||
           gp_fail_memory(m->scope.error);
}

/* The options' entries come first, and one of the file's gives way to them, but for its name. */
static bool make_entry(gp_maker *m, const gp_yaml_node *node, gp_resource_kind kind,
                       size_t overriding)
{
    gp_resource_entry entry = {.node = node, .resource.kind = kind, .size = GP_SIZE_OPEN};
    m->scope.used_parameter = false;
    if (!read_binding(m, &entry))
        return false;
    const gp_binding *earlier =
        entry.is_bound ? gp_pipeline_find_binding(m->pipeline, &entry.binding) : NULL;
    if (earlier && (size_t)(earlier - m->pipeline->bindings) < overriding)
        return register_name(m, &entry, earlier->resource);
    if (earlier)
        return gp_yaml_fail(m->scope.error, node, "%s is given twice",
                            gp_binding_name(&entry.binding).text);
    const gp_yaml_node *shared = gp_recipe_find(node, "same_as");
    if (!(shared ? share_resource(m, &entry, shared) : make_resource(m, &entry)) ||
        !attach_sampler(m, &entry) || !check_fit(m, &entry))
        return false;
    return !entry.is_bound || add_binding(m, &entry.binding);
}

/* Constants go by name, so people try that for buffers too. Keeps the error if it is no name. */
static bool fail_place(gp_maker *m, const gp_yaml_node *binding)
{
    if (!binding || !gp_expression_is_name(binding->text))
        return false;
    gp_buffer known = {0};
    for (size_t i = 0; i < m->reflection->descriptor_count && known.size < 200; i++) {
        const gp_descriptor *used = &m->reflection->descriptors[i];
        gp_buffer_printf(&known, "%s%u.%u", i ? ", " : "; the module uses ", used->set,
                         used->binding);
        if (used->name)
            gp_buffer_printf(&known, " (%s)", used->name);
    }
    gp_yaml_fail(m->scope.error, binding, "a binding goes by its number%s", gp_buffer_text(&known));
    gp_buffer_release(&known);
    return false;
}

/* One option serves for all three lists, so the module says what it gives. */
static bool make_option_entry(gp_maker *m, const gp_yaml_node *node)
{
    gp_binding place = {0};
    if (!read_place(m, node, &place))
        return fail_place(m, gp_recipe_find(node, "binding"));
    gp_resource_kind kind = GP_RESOURCE_BUFFER;
    if (gp_recipe_find(node, "binding"))
        kind = gp_resource_kind_for(gp_aliases_at(m->reflection, place.set, place.binding));
    return check_keys(node, kind, m->scope.error) && make_entry(m, node, kind, 0);
}

/* An entry of the job's takes its type and size from the first dispatch that uses it. */
static bool select_first_user(gp_maker *m, const gp_yaml_node *node)
{
    gp_binding place = {0};
    if (!read_place(m, node, &place))
        return false;
    size_t first = 0;
    for (size_t i = m->text->dispatch_count; i-- > 0;) {
        if (gp_aliases_at(&m->reflections[i], place.set, place.binding).count > 0 &&
            !has_own_entry(m, i, &place))
            first = i;
    }
    gp_select_dispatch(m, first);
    m->pipeline = &m->common;
    return true;
}

static bool make_entries(gp_maker *m, const gp_yaml_node *owner)
{
    for (size_t kind = 0; kind < GP_COUNT(sections); kind++) {
        const gp_yaml_node *list = gp_recipe_find(owner, sections[kind].key);
        for (size_t i = 0; i < gp_list_length(list); i++) {
            const gp_yaml_node *node = list->items[i];
            if ((owner == m->text->file && gp_recipe_find(node, "binding") &&
                 !select_first_user(m, node)) ||
                !make_entry(m, node, (gp_resource_kind)kind, m->option_count))
                return false;
        }
    }
    return true;
}

/* A job file may outlive a binding, but an option for one that is not there is likely a slip. */
static bool note_unused_options(gp_maker *m)
{
    for (size_t i = 0; i < m->pipeline->binding_count; i++) {
        const gp_binding *binding = &m->pipeline->bindings[i];
        if (gp_aliases_at(m->reflection, binding->set, binding->binding).count == 0 &&
            !gp_maker_note(m, "--buffer: the module does not use %s",
                           gp_binding_name(binding).text))
            return false;
    }
    return true;
}

bool gp_make_resources(gp_maker *m)
{
    gp_select_dispatch(m, 0);
    m->pipeline = &m->common;
    const gp_yaml_node *options = gp_recipe_find(m->text->flags, "buffers");
    for (size_t i = 0; i < gp_list_length(options); i++) {
        if (!make_option_entry(m, options->items[i]))
            return false;
    }
    m->option_count = m->common.binding_count;
    return note_unused_options(m) && make_entries(m, m->text->file);
}

bool gp_make_step_resources(gp_maker *m)
{
    for (size_t i = 0; i < m->option_count; i++) {
        if (!add_binding(m, &m->common.bindings[i]))
            return false;
    }
    if (!make_entries(m, m->dispatch.node))
        return false;
    gp_pipeline own = *m->pipeline;
    for (size_t i = m->option_count; i < m->common.binding_count; i++) {
        const gp_binding *binding = &m->common.bindings[i];
        if (!gp_pipeline_find_binding(&own, binding) && !add_binding(m, binding))
            return false;
    }
    return true;
}
