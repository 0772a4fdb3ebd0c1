/* `push`: values in order, or by the names of the block's members. */
#include "load/yaml/maker.h"

#include <inttypes.h>
#include <string.h>

#include "base/bits.h"
#include "data/scalar.h"
#include "job/resource.h"

typedef struct {
    gp_maker *m;
    const gp_layout *block;
    uint8_t *bytes;
    bool *is_given; /* for each member */
} push_writer;

/* Reads values for the scalars of a layout, which give their types to those that state none. */
static bool read_for(push_writer *w, const gp_yaml_node *node, const gp_layout *layout,
                     uint64_t offset, gp_items *items)
{
    *items = (gp_items){0};
    return gp_list_slots(&w->m->scope, layout, offset, items) &&
           gp_read_items(&w->m->scope, node, items);
}

static bool store(push_writer *w, const gp_items *items)
{
    return gp_store_items(w->m, items, (gp_address){.in_push = true, .holder = w->m->step},
                          w->bytes);
}

static bool write_in_order(push_writer *w, const gp_yaml_node *node)
{
    gp_error *error = w->m->scope.error;
    gp_items items;
    if (!read_for(w, node, w->block, 0, &items))
        return false;
    memset(w->is_given, true, w->block->count);
    if (gp_move_to_slots(&items))
        return store(w, &items);
    if (items.used_slots)
        return gp_yaml_fail(error, node,
                            "%zu values are given, but the push constants are %zu; give one for "
                            "each, or type them as in {u32: 4}",
                            items.count, items.slot_count);
    if (items.end < w->block->size)
        return gp_yaml_fail(error, node,
                            "%" PRIu64 " bytes are given, but the push constants take %" PRIu64
                            "; give the rest too",
                            items.end, w->block->size);
    /* What lies past the block is for members that the module has lost. */
    size_t kept = 0;
    for (size_t i = 0; i < items.count; i++) {
        if (items.items[i].offset < w->block->size)
            items.items[kept++] = items.items[i];
    }
    items.count = kept;
    return store(w, &items);
}

static bool fail_unknown_member(push_writer *w, const gp_yaml_node *key)
{
    gp_buffer known = {0};
    for (size_t i = 0; i < w->block->count && known.size < 200; i++) {
        if (w->block->members[i].name)
            gp_buffer_printf(&known, "%s%s", known.size ? ", " : "they have ",
                             w->block->members[i].name);
    }
    gp_yaml_fail(w->m->scope.error, key, "the push constants have no member '%.60s'; %s", key->text,
                 known.size ? gp_buffer_text(&known)
                            : "the module has no names, so give the values in order");
    gp_buffer_release(&known);
    return false;
}

static const gp_layout_member *find_member(const gp_layout *block, const char *name)
{
    for (size_t i = 0; i < block->count; i++) {
        if (block->members[i].name && strcmp(block->members[i].name, name) == 0)
            return &block->members[i];
    }
    return NULL;
}

static bool write_member(push_writer *w, const gp_yaml_node *key, const gp_yaml_node *node)
{
    const gp_layout_member *member = find_member(w->block, key->text);
    if (!member)
        return fail_unknown_member(w, key);
    gp_items items;
    if (!read_for(w, node, member->layout, member->offset, &items))
        return false;
    if (!gp_move_to_slots(&items))
        return gp_yaml_fail(w->m->scope.error, node, "'%s' takes %zu %s of its own type", key->text,
                            items.slot_count, items.slot_count == 1 ? "value" : "values");
    w->is_given[member - w->block->members] = true;
    return store(w, &items);
}

/* As against a lone item such as {f32: 1} or {address: x}; a member may have those names too. */
static bool is_by_name(const push_writer *w, const gp_yaml_node *node)
{
    if (node->kind != GP_YAML_MAPPING || node->count == 0)
        return false;
    const gp_yaml_node *target = gp_yaml_find(node, "address");
    if (target)
        return find_member(w->block, "address") &&
               !gp_map_find(&w->m->resource_by_name, target->text, strlen(target->text));
    const char *first = node->keys[0]->text;
    return !gp_scalar_by_name(first) || find_member(w->block, first);
}

static bool write_values(push_writer *w, const gp_yaml_node *node)
{
    if (!is_by_name(w, node))
        return write_in_order(w, node);
    for (size_t i = 0; i < node->count; i++) {
        if (!write_member(w, node->keys[i], node->items[i]))
            return false;
    }
    return true;
}

static bool check_complete(push_writer *w, const gp_yaml_node *node)
{
    for (size_t i = 0; i < w->block->count; i++) {
        const char *name = w->block->members[i].name;
        if (!w->is_given[i])
            return gp_yaml_fail(w->m->scope.error, node, "the push constant '%s' needs a value too",
                                name ? name : "?");
    }
    return true;
}

bool gp_make_push(gp_maker *m)
{
    const gp_yaml_node *own = gp_dispatch_find(m, "push");
    const gp_yaml_node *flags = gp_recipe_find(m->text->flags, "push");
    push_writer w = {.m = m, .block = m->reflection->push};
    if (!w.block && flags)
        return gp_maker_note(m, "the module uses no push constants");
    if (!w.block || (!flags && gp_list_length(own) == 0))
        return true;
    if (w.block->kind != GP_LAYOUT_STRUCT || w.block->size > GP_PUSH_MAX_BYTES)
        return gp_fail(m->scope.error, GP_ERROR_LIMIT,
                       "the push constants are not a block of at most %d bytes", GP_PUSH_MAX_BYTES);

    /* The last value may start inside the block and end outside it. */
    w.bytes = GP_NEW_ARRAY(m->scope.arena, uint8_t, w.block->size + sizeof(uint64_t));
    w.is_given = GP_NEW_ARRAY(m->scope.arena, bool, w.block->count);
    if (!w.bytes || !w.is_given)
        return gp_fail_memory(m->scope.error);
    m->pipeline->push = (gp_bytes){w.bytes, gp_align_up(w.block->size, 4)};
    if (own && (!flags || is_by_name(&w, flags)) && !write_values(&w, own))
        return false;
    return (!flags || write_values(&w, flags)) && check_complete(&w, flags ? flags : own);
}
