/* Lists of values, as `data`, `push` and `expect` have them. */
#ifndef GP_JOB_RECIPE_ITEMS_H
#define GP_JOB_RECIPE_ITEMS_H

#include "job/recipe/scope.h"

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
    bool is_expectation; /* which may have ranges and gaps, but no addresses */

    gp_item *items;
    size_t count;
    uint64_t end;      /* of the item that reaches furthest */
    uint64_t position; /* where the next would go */
    bool used_slots;
    bool has_offsets; /* it says where items go */
} gp_items;

/* Each item follows the one before it, at a multiple of its size. Lists in lists are flattened. */
bool gp_read_items(gp_scope *scope, const gp_yaml_node *node, gp_items *items);

#endif
