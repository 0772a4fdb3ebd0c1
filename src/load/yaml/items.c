#include "load/yaml/scope.h"

#include <string.h>

#include "base/bits.h"
#include "data/scalar.h"
#include "job/resource.h"
#include "load/walk.h"

#define NO_VALUE UINT64_MAX

/* The first byte from `offset` on that belongs to a value. */
static uint64_t find_value(const gp_layout *layout, uint64_t offset)
{
    bool is_open = layout->kind == GP_LAYOUT_RUNTIME_ARRAY;
    if (layout->kind == GP_LAYOUT_STRUCT) {
        uint64_t least = NO_VALUE;
        const gp_layout_member *around = NULL;
        for (const gp_layout_member *m = layout->members; m < layout->members + layout->count;
             m++) {
            if (m->offset >= offset)
                least = GP_MIN(least, m->offset);
            else if (!around || m->offset > around->offset)
                around = m;
        }
        uint64_t within = around ? find_value(around->layout, offset - around->offset) : NO_VALUE;
        return within == NO_VALUE ? least : GP_MIN(least, around->offset + within);
    }
    if (!is_open && offset >= layout->size)
        return NO_VALUE;
    /* The columns of a row-major matrix are interleaved. */
    if (!layout->element || layout->stride == 0 || layout->stride < layout->element->size)
        return offset;
    uint64_t start = offset - offset % layout->stride;
    uint64_t within = find_value(layout->element, offset - start);
    return start + (within == NO_VALUE ? layout->stride : within);
}

uint64_t gp_padding_at(const gp_layout *block, uint64_t offset)
{
    uint64_t next = block ? find_value(block, offset) : NO_VALUE;
    return next == NO_VALUE ? 0 : next - offset;
}

/* Whoever writes [[1, 2, 3], [4, 5, 6]] for an array of vec3 does not mean 4 to be padding. */
static void start_row(const gp_yaml_node *row, gp_scalar_type type, gp_items *items)
{
    uint64_t padding = gp_padding_at(items->block, items->position);
    if (items->count == 0 || items->has_offsets || padding == 0 ||
        padding == row->count * gp_scalar_size(type ? type : items->type))
        return;
    items->position += padding;
    items->skipped_padding = true;
}

static bool add_item(gp_scope *scope, gp_items *items, gp_item item)
{
    size_t size = gp_scalar_size(item.type);
    item.offset = gp_align_up(items->position, size);
    items->position = item.offset + size;
    items->end = GP_MAX(items->end, items->position);
    return GP_APPEND(scope->arena, items->items, items->count, item) ||
           gp_fail_memory(scope->error);
}

static bool settle_type(gp_scope *scope, const gp_yaml_node *node, gp_items *items,
                        gp_scalar_type *type)
{
    if (*type == GP_TYPE_UNKNOWN && items->slots) {
        items->used_slots = true;
        /* The caller tells of values past the last slot, and any number fits an f64. */
        *type = items->count < items->slot_count ? items->slots[items->count].type : GP_TYPE_F64;
    }
    if (*type == GP_TYPE_UNKNOWN)
        *type = items->type;
    return *type != GP_TYPE_UNKNOWN || gp_yaml_fail(scope->error, node,
                                                    "the module gives this value no single type; "
                                                    "add 'type:', or write it as {f32: 0.5}");
}

static bool read_value(gp_scope *scope, const gp_yaml_node *node, gp_scalar_type type,
                       gp_items *items)
{
    gp_item item = {.type = type, .node = node};
    if (!settle_type(scope, node, items, &item.type))
        return false;
    if (items->is_expectation && strcmp(node->text, "any") == 0)
        item.kind = GP_ITEM_ANY;
    else if (!gp_read_scalar(scope, node, item.type, &item.bits))
        return false;
    return add_item(scope, items, item);
}

static bool read_range(gp_scope *scope, const gp_yaml_node *node, gp_scalar_type type,
                       gp_items *items)
{
    static const char *const keys[] = {"min", "max", "nan", NULL};
    const gp_yaml_node *low = gp_recipe_find(node, "min");
    const gp_yaml_node *high = gp_recipe_find(node, "max");
    gp_item item = {.kind = GP_ITEM_RANGE, .type = type, .node = node};
    if (!gp_yaml_check_keys(node, "a range", keys, scope->error) ||
        !settle_type(scope, node, items, &item.type) ||
        !gp_read_scalar(scope, low, item.type, &item.bits) ||
        !gp_read_scalar(scope, high, item.type, &item.high) ||
        !gp_read_flag(scope, gp_recipe_find(node, "nan"), &item.may_be_nan))
        return false;
    if (!low || !high ||
        !(gp_scalar_to_double(item.type, item.bits) <= gp_scalar_to_double(item.type, item.high)))
        return gp_yaml_fail(scope->error, node,
                            "a range needs a min, and a max that is no smaller");
    return add_item(scope, items, item);
}

static bool read_address(gp_scope *scope, const gp_yaml_node *node, gp_items *items)
{
    static const char *const keys[] = {"address", "offset", NULL};
    gp_item item = {
        .kind = GP_ITEM_ADDRESS, .type = GP_TYPE_U64, .node = gp_yaml_find(node, "address")};
    return gp_yaml_check_keys(node, "an address", keys, scope->error) &&
           gp_read_bounded(scope, gp_recipe_find(node, "offset"), "an offset", 0, GP_JOB_MAX_BYTES,
                           &item.bits) &&
           add_item(scope, items, item);
}

static bool read_node(gp_scope *scope, const gp_yaml_node *node, gp_scalar_type type,
                      gp_items *items);

static bool read_mapping(gp_scope *scope, const gp_yaml_node *node, gp_scalar_type type,
                         gp_items *items)
{
    if (items->is_expectation && (gp_yaml_find(node, "min") || gp_yaml_find(node, "max")))
        return read_range(scope, node, type, items);
    if (!items->is_expectation && gp_yaml_find(node, "address"))
        return read_address(scope, node, items);
    if (node->count != 1)
        return gp_yaml_fail(scope->error, node,
                            "expected one type and its values, such as {f32: 0.5}");
    if (strcmp(node->keys[0]->text, "at") == 0) {
        items->has_offsets = true;
        return gp_read_bounded(scope, node->items[0], "an offset", 0, GP_JOB_MAX_BYTES,
                               &items->position);
    }
    return gp_read_type(scope, node->keys[0], &type) &&
           read_node(scope, node->items[0], type, items);
}

static bool read_node(gp_scope *scope, const gp_yaml_node *node, gp_scalar_type type,
                      gp_items *items)
{
    if (node->kind == GP_YAML_SCALAR)
        return read_value(scope, node, type, items);
    if (node->kind == GP_YAML_MAPPING)
        return read_mapping(scope, node, type, items);
    for (size_t i = 0; i < node->count; i++) {
        if (node->items[i]->kind == GP_YAML_SEQUENCE)
            start_row(node->items[i], type, items);
        if (!read_node(scope, node->items[i], type, items))
            return false;
    }
    return true;
}

bool gp_read_items(gp_scope *scope, const gp_yaml_node *node, gp_items *items)
{
    if (!read_node(scope, node, GP_TYPE_UNKNOWN, items))
        return false;
    /* An array's last element counts only with its padding. */
    if (items->skipped_padding)
        items->end += gp_padding_at(items->block, items->end);
    return true;
}

typedef struct {
    gp_arena *arena;
    gp_item *items;
    size_t count;
} slot_list;

static bool add_slots(void *context, const gp_scalar_run *run)
{
    slot_list *slots = context;
    for (uint64_t i = 0; i < run->count; i++) {
        gp_item slot = {.type = run->type, .offset = run->offset + i * run->stride};
        if (!GP_APPEND(slots->arena, slots->items, slots->count, slot))
            return false;
    }
    return true;
}

bool gp_list_slots(gp_scope *scope, const gp_layout *layout, uint64_t offset, gp_items *items)
{
    slot_list slots = {.arena = scope->arena};
    if (!gp_layout_walk(layout, offset, offset + layout->size, add_slots, &slots))
        return gp_fail_memory(scope->error);
    items->slots = slots.items;
    items->slot_count = slots.count;
    return true;
}

bool gp_move_to_slots(gp_items *items)
{
    if (items->count != items->slot_count || items->has_offsets)
        return false;
    for (size_t i = 0; i < items->count; i++) {
        if (gp_scalar_size(items->items[i].type) != gp_scalar_size(items->slots[i].type))
            return false;
    }
    for (size_t i = 0; i < items->count; i++)
        items->items[i].offset = items->slots[i].offset;
    return true;
}
