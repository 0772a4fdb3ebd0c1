/* Reading single values from nodes, under one choice of a recipe's variables. */
#ifndef GP_LOAD_YAML_SCOPE_H
#define GP_LOAD_YAML_SCOPE_H

#include "load/yaml/text.h"
#include "spirv/layout.h"

typedef struct {
    gp_arena *arena;
    const gp_recipe *recipe;
    const int64_t *values;
    size_t variable_count;
    bool used_parameter; /* since the caller last cleared it */
    gp_error *error;
} gp_scope;

/* Each failure is located at its node. Where `node` is NULL, a reader leaves its result alone. */

/* The index of a variable, or SIZE_MAX. */
size_t gp_scope_find(const gp_scope *scope, const char *name);

const gp_expression *gp_scope_compile(gp_scope *scope, const gp_yaml_node *node);
bool gp_scope_evaluate(gp_scope *scope, const gp_yaml_node *node, const gp_expression *expression,
                       int64_t *value);

/* A number of the type, or an integer expression. */
bool gp_read_scalar(gp_scope *scope, const gp_yaml_node *node, gp_scalar_type type, uint64_t *bits);

bool gp_read_integer(gp_scope *scope, const gp_yaml_node *node, int64_t *value);

/* `what` names the value in a message: "a count". */
bool gp_read_bounded(gp_scope *scope, const gp_yaml_node *node, const char *what, uint64_t least,
                     uint64_t most, uint64_t *value);
bool gp_read_u32(gp_scope *scope, const gp_yaml_node *node, const char *what, uint32_t least,
                 uint32_t *value);

/* One to three sizes. Those left out are 1. */
bool gp_read_triple(gp_scope *scope, const gp_yaml_node *node, const char *what, uint32_t least,
                    uint32_t extent[3]);

/* Any of YAML's words for true and false, or an expression. */
bool gp_read_flag(gp_scope *scope, const gp_yaml_node *node, bool *value);

bool gp_read_text(gp_scope *scope, const gp_yaml_node *node, const char **text);
bool gp_read_type(gp_scope *scope, const gp_yaml_node *node, gp_scalar_type *type);

/* {abs: A, rel: R}, or one number for both. */
bool gp_read_tolerance(gp_scope *scope, const gp_yaml_node *node, gp_tolerance *tolerance);

/* Lists of values, as `data`, `push` and `expect` have them. */

typedef enum {
    GP_ITEM_VALUE,
    GP_ITEM_ADDRESS,
    GP_ITEM_RANGE,
    GP_ITEM_ANY,
} gp_item_kind;

typedef struct {
    gp_item_kind kind;
    gp_scalar_type type;
    bool may_be_nan; /* of a range */
    uint64_t offset;
    uint64_t bits; /* the value, a range's low end, or the offset into an address's target */
    uint64_t high;
    const gp_yaml_node *node; /* of an address: its target's name */
} gp_item;

typedef struct {
    /* Set by the caller. An item that states no type has that of its slot, or else `type`. */
    gp_scalar_type type;
    const gp_item *slots;
    size_t slot_count;
    bool is_expectation;    /* which may have ranges and gaps, but no addresses */
    const gp_layout *block; /* whose padding a row skips; may be NULL */

    gp_item *items;
    size_t count;
    uint64_t end;      /* of the item that reaches furthest */
    uint64_t position; /* where the next would go */
    bool used_slots;
    bool skipped_padding;
    bool has_offsets; /* it says where items go */
} gp_items;

/* Gives `items` a slot for each scalar of a layout that starts at `offset`. */
bool gp_list_slots(gp_scope *scope, const gp_layout *layout, uint64_t offset, gp_items *items);

/* Moves the items past the padding, if there is one of the right size for each slot. */
bool gp_move_to_slots(gp_items *items);

/* How many bytes of padding lie at `offset`, before another of the block's values. */
uint64_t gp_padding_at(const gp_layout *block, uint64_t offset);

/*
 * Each item follows the one before it, at a multiple of its size. Lists in lists are flattened, but
 * such a row does not start in padding, unless it is just that padding.
 */
bool gp_read_items(gp_scope *scope, const gp_yaml_node *node, gp_items *items);

/* A sampler's settings in a job file. */

/* From GP_SWIZZLE_ZERO on. */
#define GP_SWIZZLE_LETTERS "01rgba"

#define GP_SAMPLER_KEYS                                                                            \
    "filter", "min_filter", "address", "border", "compare", "min_lod", "max_lod", "unnormalized",  \
        "mip_filter", "reduction", "lod_bias", "anisotropy"

/* Reads those keys of a mapping. */
bool gp_sampler_read(gp_scope *scope, const gp_yaml_node *node, gp_sampler_state *state);

#endif
