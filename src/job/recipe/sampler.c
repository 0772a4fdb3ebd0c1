#include "job/recipe/sampler.h"

#include "job/values/scalar.h"

/* Each in the order of Vulkan's numbers. */
static const char *const filters[] = {"nearest", "linear", NULL};
static const char *const address_modes[] = {
    "repeat", "mirrored_repeat", "clamp_to_edge", "clamp_to_border", "mirror_clamp_to_edge", NULL};
static const char *const borders[] = {"float_transparent_black",
                                      "int_transparent_black",
                                      "float_opaque_black",
                                      "int_opaque_black",
                                      "float_opaque_white",
                                      "int_opaque_white",
                                      NULL};
static const char *const comparisons[] = {
    "never",  "less", "equal", "less_or_equal", "greater", "not_equal", "greater_or_equal",
    "always", NULL};

/* The last mode that is given holds for the remaining axes. */
static bool read_address_modes(gp_scope *scope, const gp_yaml_node *list, gp_sampler_state *state)
{
    size_t count = gp_list_length(list);
    if (count > 3)
        return gp_yaml_fail(scope->error, list, "an image has at most three axes");
    for (size_t axis = 0; count > 0 && axis < 3; axis++) {
        if (!gp_read_choice(scope, gp_list_item(list, GP_MIN(axis, count - 1)), address_modes,
                            &state->address_mode[axis]))
            return false;
    }
    return true;
}

static bool read_level(gp_scope *scope, const gp_yaml_node *node, float *level)
{
    uint64_t bits = 0;
    bool ok = gp_read_scalar(scope, node, GP_TYPE_F32, &bits);
    *level = (float)gp_scalar_to_double(GP_TYPE_F32, bits);
    return ok;
}

bool gp_sampler_read(gp_scope *scope, const gp_yaml_node *node, gp_sampler_state *state)
{
    if (!gp_read_choice(scope, gp_recipe_find(node, "filter"), filters, &state->mag_filter))
        return false;
    state->min_filter = state->mag_filter;
    state->compare = gp_recipe_find(node, "compare") != NULL;
    return gp_read_choice(scope, gp_recipe_find(node, "min_filter"), filters, &state->min_filter) &&
           read_address_modes(scope, gp_recipe_find(node, "address"), state) &&
           gp_read_choice(scope, gp_recipe_find(node, "border"), borders, &state->border_color) &&
           gp_read_choice(scope, gp_recipe_find(node, "compare"), comparisons,
                          &state->compare_op) &&
           read_level(scope, gp_recipe_find(node, "min_lod"), &state->min_lod) &&
           read_level(scope, gp_recipe_find(node, "max_lod"), &state->max_lod) &&
           gp_read_flag(scope, gp_recipe_find(node, "unnormalized"), &state->unnormalized);
}

static void write_pair(gp_yaml_writer *writer, bool is_needed, const char *key, const char *value)
{
    if (is_needed) {
        gp_yaml_write_string(writer, key);
        gp_yaml_write_plain(writer, value);
    }
}

static void write_level(gp_yaml_writer *writer, const char *key, float level)
{
    write_pair(writer, level != 0, key,
               gp_scalar_format(GP_TYPE_F32, gp_scalar_from_double(GP_TYPE_F32, level)).text);
}

void gp_sampler_write(gp_yaml_writer *writer, const gp_sampler_state *state)
{
    write_pair(writer, true, "filter", filters[state->mag_filter]);
    write_pair(writer, state->min_filter != state->mag_filter, "min_filter",
               filters[state->min_filter]);
    gp_yaml_write_string(writer, "address");
    gp_yaml_begin_sequence(writer, GP_YAML_FLOW);
    for (size_t axis = 0; axis < 3; axis++)
        gp_yaml_write_string(writer, address_modes[state->address_mode[axis]]);
    gp_yaml_end_sequence(writer);
    write_pair(writer, state->border_color != 0, "border", borders[state->border_color]);
    write_pair(writer, state->compare, "compare", comparisons[state->compare_op]);
    write_level(writer, "min_lod", state->min_lod);
    write_level(writer, "max_lod", state->max_lod);
    write_pair(writer, state->unnormalized, "unnormalized", "true");
}
