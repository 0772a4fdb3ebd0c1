/*
 * Inside a recipe. It keeps the YAML trees, and reads them afresh for each job that it makes.
 * Options are turned into a second tree of the same form, which overrides the file's.
 */
#ifndef GP_LOAD_YAML_TEXT_H
#define GP_LOAD_YAML_TEXT_H

#include "base/map.h"
#include "load/recipe.h"
#include "load/source/compile.h"
#include "syntax/yaml.h"

#define GP_JOB_FILE_VERSION 1

/* Of defines, of constants, of constraints, and of requirements of one kind. */
#define GP_RECIPE_MAX_ITEMS 1024

/* The keys under `requires`, by gp_requirement_kind; ends with NULL. */
extern const char *const gp_requirement_keys[];

/* The values of `compare`, by gp_expectation_kind; ends with NULL. */
extern const char *const gp_comparison_words[];

/* The values of a file, or of a generator. */
typedef struct {
    gp_bytes bytes;
    gp_scalar_type type;   /* unknown for raw bytes */
    uint32_t extent[3];    /* of a picture, or of an array in an image's shape; else zeros */
    uint32_t layers;       /* of an array in a layered image's shape; else 0 */
    const uint64_t *shape; /* of an array */
    size_t rank;
} gp_values;

#define GP_RECIPE_MAX_DISPATCHES 16384

/* The keys that a job and each dispatch among its steps may have. */
#define GP_DISPATCH_KEYS                                                                           \
    "shader", "entry", "target_env", "defines", "include", "optimize", "groups", "workgroup",      \
        "constants", "push", "subgroup_size", "full_subgroups", "varying_subgroup_size",           \
        "base_group", "buffers", "images", "samplers"

/* A dispatch as it is written, however often it runs. */
typedef struct {
    const gp_yaml_node *node; /* NULL in a job without `steps` */
    const gp_input *shader;   /* NULL: the job's */
} gp_recipe_dispatch;

typedef struct gp_recipe_text {
    gp_arena *arena;
    gp_load_options options;  /* with a memo and a log */
    const gp_yaml_node *file; /* NULL for a bare shader */
    const gp_yaml_node *flags;
    const char *directory; /* of the file */
    gp_input shader;
    bool has_other_shader; /* than the one that the file names */
    gp_recipe_dispatch *dispatches;
    size_t dispatch_count;
    gp_map dispatch_by_node;

    /* What was read or generated for an earlier job, by the address of its node. */
    gp_map kept;
} gp_recipe_text;

/* gp_recipe_load of a job file or a bare shader that is already read. `other_shader` takes the
 * place of a job file's own, unless it is NULL. The options have a log. */
bool gp_recipe_open(gp_arena *arena, const gp_input *file, const gp_input *other_shader,
                    const gp_load_options *options, gp_recipe *recipe, gp_error *error);

/* Checks the keys of the file's `steps`, and lists their dispatches and reads their shaders. */
bool gp_recipe_read_steps(gp_recipe_text *text, gp_error *error);

/* A file's name, or a mapping that holds the text. */
bool gp_recipe_read_shader(gp_recipe_text *text, const gp_yaml_node *node, gp_input *shader,
                           gp_error *error);

/* Fills in the recipe's two hashes. */
bool gp_recipe_hash(gp_recipe *recipe, gp_error *error);

/* The module alone, under the default values. */
bool gp_recipe_compile(gp_arena *arena, const gp_recipe *recipe, gp_spirv *code, gp_error *error);

/* The options as a tree. NULL on failure. */
const gp_yaml_node *gp_recipe_read_flags(gp_arena *arena, const gp_load_options *options,
                                         gp_error *error);

/* Gives a job that no recipe made the options' subgroup size and tolerance, if they have any. */
bool gp_options_apply(gp_arena *arena, const gp_load_options *options, gp_job *job,
                      gp_error *error);

/* Fills in the recipe's sizes, parameters and constraints. */
bool gp_recipe_read_variables(gp_recipe *recipe, gp_error *error);

/* Checks the keys of the entries under `buffers`, `images` and `samplers`. */
bool gp_recipe_check_resources(const gp_yaml_node *root, gp_error *error);

/* gp_yaml_find, to which a null value is an absent one. */
const gp_yaml_node *gp_recipe_find(const gp_yaml_node *mapping, const char *key);

/* A top-level key, from the options or else from the file. */
const gp_yaml_node *gp_recipe_setting(const gp_recipe_text *text, const char *key);

/* A node as a list, in which anything but a sequence is the only item and NULL gives none. */
size_t gp_list_length(const gp_yaml_node *node);
const gp_yaml_node *gp_list_item(const gp_yaml_node *node, size_t index);

/* The path that a scalar names: beside the job file if it stands there. NULL on failure. */
const char *gp_recipe_path(const gp_recipe_text *text, const gp_yaml_node *node, gp_error *error);

/* The same, of a file that is about to be read, which the log gets. */
const char *gp_recipe_source(const gp_recipe_text *text, const gp_yaml_node *node, gp_error *error);

/* Reads pairs of hex digits, between which there may be white space. */
bool gp_recipe_read_hex(gp_arena *arena, const gp_yaml_node *node, gp_bytes *bytes,
                        gp_error *error);

/* What was kept for this node and variant, or NULL. */
const gp_values *gp_recipe_kept(const gp_recipe_text *text, const gp_yaml_node *node,
                                uint64_t variant);

/* The bytes must live as long as the recipe. Does nothing when memory runs out. */
void gp_recipe_keep(gp_recipe_text *text, const gp_yaml_node *node, uint64_t variant,
                    gp_values values);

#endif
