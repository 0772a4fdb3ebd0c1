/* Making one job from a recipe. The stages are listed in their order. */
#ifndef GP_LOAD_YAML_MAKER_H
#define GP_LOAD_YAML_MAKER_H

#include "load/fit/bind.h"
#include "load/yaml/scope.h"

/* An address whose target is known only by name so far. */
typedef struct {
    gp_address address;
    const gp_yaml_node *target;
} gp_named_address;

typedef struct {
    gp_scope scope;
    gp_recipe_text *text;
    gp_job *job;
    /* Until gp_make_steps the job has a step for each of the recipe's dispatches, as these do. */
    gp_reflection *reflections;
    gp_grid *grids;

    /* The dispatch that is being made: see gp_select_dispatch. */
    uint32_t step;
    gp_recipe_dispatch dispatch;
    gp_pipeline *pipeline;
    gp_reflection *reflection;
    gp_supplier supplier;

    gp_pipeline common; /* the bindings of the options, and then those of the job's own entries */
    size_t option_count;
    gp_named_address *addresses;
    size_t address_count;
    gp_map resource_by_name;
    bool compile_failed;
} gp_maker;

/* Compiles the shader with the job's defines. */
bool gp_make_shader(gp_maker *m);

/* Sets the entry point, the constants and the workgroup's size, and reflects the result. */
bool gp_make_constants(gp_maker *m);

/* The entries of the options and of the job, and then those of one dispatch. */
bool gp_make_resources(gp_maker *m);
bool gp_make_step_resources(gp_maker *m);

bool gp_make_push(gp_maker *m);

/* Finds the targets of the addresses. */
bool gp_make_addresses(gp_maker *m);

/* The job's own `expect`. */
bool gp_make_expectations(gp_maker *m);

/* Puts the dispatches and the copies in their order. */
bool gp_make_steps(gp_maker *m);

/* What the stages share: */

#define gp_maker_note(m, ...) gp_load_note((m)->text->options.log, (m)->scope.error, __VA_ARGS__)

void gp_select_dispatch(gp_maker *m, size_t index);

/* A key of the dispatch: from the options, or else its step, or else the job. */
const gp_yaml_node *gp_dispatch_setting(const gp_maker *m, const char *key);

/* The same without the options. The job's values for its own shader are not for another's. */
const gp_yaml_node *gp_dispatch_find(const gp_maker *m, const char *key);

/* The resource that an entry with this `name` made. */
bool gp_find_resource(gp_maker *m, const gp_yaml_node *name, uint32_t *index);

/* Writes values and addresses into bytes that are long enough. `holder` says whose they are. */
bool gp_store_items(gp_maker *m, const gp_items *items, gp_address holder, uint8_t *bytes);

/* One entry under `buffers`, `images` or `samplers`, on its way to a resource. */

#define GP_SIZE_OPEN UINT64_MAX

typedef struct {
    const gp_yaml_node *node;
    gp_resource resource;
    const gp_format *format; /* of an image or a texel buffer */
    gp_scalar_type type;     /* of values that state none; may be unknown */
    uint64_t size;           /* in bytes, or GP_SIZE_OPEN until something settles it */
    bool is_bound;
    gp_binding binding;
    gp_aliases aliases; /* none if the module does not use it */
} gp_resource_entry;

/* The block that the entry's values start at, if there is just one. */
static inline const gp_layout *gp_resource_entry_block(const gp_resource_entry *entry)
{
    return entry->aliases.count == 1 && entry->binding.offset == 0 ? entry->aliases.items->block
                                                                   : NULL;
}

/* Reads a list of `data` or `expect`. */
bool gp_read_entry_items(gp_maker *m, const gp_resource_entry *entry, const gp_yaml_node *node,
                         gp_items *items);

/* The values in the file that `node` names. An entry without a type takes the file's. */
bool gp_read_entry_file(gp_maker *m, gp_resource_entry *entry, const gp_yaml_node *node,
                        gp_values *values);

/* Makes the contents, of a resource that will be the job's next. `expected_size` is 0 or a size to
 * take where nothing else gives one. */
bool gp_make_contents(gp_maker *m, gp_resource_entry *entry, uint64_t expected_size);

/* What an entry expects, as it is read before the contents and added after them. */
typedef struct {
    const gp_yaml_node *node;
    gp_items items;
    gp_bytes file;
    uint64_t size; /* 0 for one value that is expected everywhere */
} gp_expected;

bool gp_read_entry_expected(gp_maker *m, gp_resource_entry *entry, gp_expected *expected);
bool gp_add_expected(gp_maker *m, const gp_resource_entry *entry, const gp_expected *expected);

/* Sets an image's format and shape, and with them its type and size. */
bool gp_read_entry_image(gp_maker *m, gp_resource_entry *entry);

/* The view that its binding has; and, once an image is known, whether that has such a part. */
bool gp_read_entry_view(gp_maker *m, gp_resource_entry *entry);
bool gp_check_entry_view(gp_maker *m, const gp_resource_entry *entry);

/* Sets the format from `format`, or else from the module, where either has one. */
bool gp_read_entry_format(gp_maker *m, gp_resource_entry *entry);

#endif
