/* What an entry holds at the start: `data`, `hex`, `file`, `fill`, `series` or `random`. */
#include "load/yaml/maker.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/bits.h"
#include "base/hash.h"
#include "base/random.h"
#include "data/scalar.h"
#include "job/resource.h"

enum {
    MAX_SLOT_BYTES = 65536, /* as much as most devices take in a uniform buffer */
};

/* The start of a resource, as a list or a file gives it. */
typedef struct {
    const gp_yaml_node *node;
    gp_items items;
    gp_bytes bytes;
    uint64_t size;
} beginning;

typedef enum {
    FILL,
    SERIES,
    RANDOM,
    NO_GENERATOR,
} generator_kind;

typedef struct {
    generator_kind kind;
    const gp_yaml_node *node;
    gp_scalar_type type;
    uint64_t first;  /* the value, the start or the least */
    uint64_t second; /* the step, as an i64 or an f64; or the greatest */
} generator;

/* Which of three keys the entry has; 3 for none. */
static bool choose_key(gp_maker *m, const gp_resource_entry *entry, const char *const keys[3],
                       size_t *chosen, const gp_yaml_node **node)
{
    *chosen = 3;
    for (size_t i = 0; i < 3; i++) {
        const gp_yaml_node *found = gp_recipe_find(entry->node, keys[i]);
        if (found && *chosen < 3)
            return gp_yaml_fail(m->scope.error, found, "give '%s' or '%s', not both", keys[*chosen],
                                keys[i]);
        if (found) {
            *chosen = i;
            *node = found;
        }
    }
    return true;
}

/* A block of several types takes its values as the push constants do. */
bool gp_read_entry_items(gp_maker *m, const gp_resource_entry *entry, const gp_yaml_node *node,
                         gp_items *items)
{
    items->type = entry->type;
    items->block = gp_resource_entry_block(entry);
    bool has_slots =
        items->type == GP_TYPE_UNKNOWN && items->block && items->block->size <= MAX_SLOT_BYTES;
    if ((has_slots && !gp_list_slots(&m->scope, items->block, 0, items)) ||
        !gp_read_items(&m->scope, node, items))
        return false;
    if (items->used_slots && !gp_move_to_slots(items))
        return gp_yaml_fail(m->scope.error, node,
                            "the block has several types; give its %zu scalars outside any runtime "
                            "array, or add 'type:', or type the values as in {f32: 0.5}",
                            items->slot_count);
    if (items->used_slots)
        items->end = items->block->size;
    /* A reduced module may have lost members, so the loader must ask the job's own shader. */
    return !(items->skipped_padding || items->used_slots) || !m->text->has_other_shader ||
           !gp_recipe_find(m->text->file, "shader") ||
           gp_yaml_fail(
               m->scope.error, node,
               "these values need the job's own shader; write their types and padding out");
}

static bool read_beginning(gp_maker *m, gp_resource_entry *entry, beginning *start)
{
    static const char *const keys[] = {"data", "hex", "file"};
    size_t chosen;
    gp_values file = {0};
    if (!choose_key(m, entry, keys, &chosen, &start->node))
        return false;
    if ((chosen == 0 && !gp_read_entry_items(m, entry, start->node, &start->items)) ||
        (chosen == 1 &&
         !gp_recipe_read_hex(m->scope.arena, start->node, &file.bytes, m->scope.error)) ||
        (chosen == 2 && !gp_read_entry_file(m, entry, start->node, &file)))
        return false;
    start->bytes = file.bytes;
    start->size = GP_MAX(start->items.end, file.bytes.size);
    return true;
}

/* Two numbers, in a list or under their names. `true` and an empty list leave both out. */
static bool split_pair(gp_maker *m, const gp_yaml_node *node, const char *const keys[3],
                       const gp_yaml_node *pair[2])
{
    if (node->kind == GP_YAML_MAPPING) {
        pair[0] = gp_recipe_find(node, keys[0]);
        pair[1] = gp_recipe_find(node, keys[1]);
        return gp_yaml_check_keys(node, "this generator", keys, m->scope.error);
    }
    size_t count = strcmp(node->text, "true") == 0 ? 0 : gp_list_length(node);
    for (size_t i = 0; i < 2; i++)
        pair[i] = i < count ? gp_list_item(node, i) : NULL;
    return count <= 2 || gp_yaml_fail(m->scope.error, node, "expected [%s, %s]", keys[0], keys[1]);
}

static bool read_series(gp_maker *m, generator *g)
{
    static const char *const keys[] = {"from", "step", NULL};
    const gp_yaml_node *pair[2];
    gp_scalar_type wide = gp_scalar_is_float(g->type) ? GP_TYPE_F64 : GP_TYPE_I64;
    return split_pair(m, g->node, keys, pair) &&
           gp_scalar_from_integer(wide, 1, &g->second, NULL) &&
           gp_read_scalar(&m->scope, pair[0], wide == GP_TYPE_F64 ? wide : g->type, &g->first) &&
           gp_read_scalar(&m->scope, pair[1], wide, &g->second);
}

static bool read_random(gp_maker *m, generator *g)
{
    static const char *const keys[] = {"min", "max", NULL};
    const gp_yaml_node *pair[2];
    if (!split_pair(m, g->node, keys, pair) ||
        !gp_scalar_from_integer(g->type, gp_scalar_is_float(g->type) ? 1 : 100, &g->second, NULL) ||
        !gp_read_scalar(&m->scope, pair[0], g->type, &g->first) ||
        !gp_read_scalar(&m->scope, pair[1], g->type, &g->second))
        return false;
    bool is_finite = isfinite(gp_scalar_to_double(g->type, g->first)) &&
                     isfinite(gp_scalar_to_double(g->type, g->second));
    if (!pair[0] != !pair[1] || !is_finite || gp_scalar_order(g->type, g->first, g->second) > 0)
        return gp_yaml_fail(m->scope.error, g->node,
                            "expected [min, max]: two finite numbers, the smaller first");
    return true;
}

static bool read_generator(gp_maker *m, const gp_resource_entry *entry, generator *g)
{
    static const char *const keys[] = {[FILL] = "fill", [SERIES] = "series", [RANDOM] = "random"};
    size_t chosen;
    if (!choose_key(m, entry, keys, &chosen, &g->node))
        return false;
    g->kind = (generator_kind)chosen;
    g->type = entry->type;
    if (g->kind == NO_GENERATOR || (g->kind == FILL && strcmp(g->node->text, "0") == 0))
        return true;
    if (g->type == GP_TYPE_UNKNOWN)
        return gp_yaml_fail(m->scope.error, g->node,
                            "the module gives these values no single type; add 'type:'");
    if (g->kind == FILL)
        return gp_read_scalar(&m->scope, g->node, g->type, &g->first);
    return g->kind == SERIES ? read_series(m, g) : read_random(m, g);
}

/* An integer series wraps around. */
static void generate_integers(const generator *g, gp_random random, uint8_t *bytes, uint64_t size)
{
    size_t step = gp_scalar_size(g->type);
    uint64_t width = gp_bits_truncate(g->second - g->first, 8 * (uint32_t)step);
    for (uint64_t i = 0, count = size / step; i < count; i++) {
        uint64_t above = g->kind != RANDOM     ? i * g->second
                         : width == UINT64_MAX ? gp_random_next(&random)
                                               : gp_random_below(&random, width + 1);
        gp_scalar_store(g->type, bytes + i * step, g->first + above);
    }
}

static void generate_floats(const generator *g, gp_random random, uint8_t *bytes, uint64_t size)
{
    size_t step = gp_scalar_size(g->type);
    double first = gp_scalar_to_double(g->kind == SERIES ? GP_TYPE_F64 : g->type, g->first);
    double second = gp_scalar_to_double(g->kind == SERIES ? GP_TYPE_F64 : g->type, g->second);
    for (uint64_t i = 0, count = size / step; i < count; i++) {
        double share = gp_random_unit(&random);
        double value =
            g->kind == SERIES ? first + (double)i * second : first * (1 - share) + second * share;
        if (g->kind == RANDOM)
            value = GP_MIN(GP_MAX(value, first), second);
        gp_scalar_store(g->type, bytes + i * step, gp_scalar_from_double(g->type, value));
    }
}

/* To fill is to make a series of bits with the step 0. */
static void generate(const generator *g, uint64_t seed, uint8_t *bytes, uint64_t size)
{
    if (g->kind == NO_GENERATOR || (g->kind == FILL && g->first == 0))
        return;
    if (g->kind != FILL && gp_scalar_is_float(g->type))
        generate_floats(g, (gp_random){seed}, bytes, size);
    else
        generate_integers(g, (gp_random){seed}, bytes, size);
}

static uint64_t seed_of(const gp_maker *m, const gp_resource_entry *entry)
{
    uint32_t place[] = {entry->binding.set, entry->binding.binding, entry->binding.element};
    if (entry->is_bound)
        return gp_hash(place, sizeof place, m->supplier.seed + m->step);
    return gp_hash(entry->resource.name, strlen(entry->resource.name), m->supplier.seed);
}

static bool settle_size(gp_maker *m, gp_resource_entry *entry, const beginning *start,
                        const generator *g, uint64_t expected_size)
{
    gp_error *error = m->scope.error;
    if (entry->size == GP_SIZE_OPEN) {
        uint64_t from_module = entry->aliases.count
                                   ? gp_default_size(entry->aliases, m->supplier.grid)
                                   : sizeof(uint64_t);
        entry->size = start->node ? start->size : expected_size ? expected_size : from_module;
        if (entry->size == 0)
            return gp_yaml_fail(error, entry->node, "a buffer cannot be empty");
    }
    if (!gp_job_has_room(m->job, entry->size, error))
        return gp_yaml_fail_in(error, entry->node);
    bool is_short_file = start->bytes.size > 0 && start->size < entry->size && !g->node;
    if (start->node && (start->size > entry->size || is_short_file))
        return gp_yaml_fail(error, start->node,
                            "these values take %" PRIu64
                            " bytes, but the count or size makes %" PRIu64,
                            start->size, entry->size);
    if (start->bytes.size % GP_MAX(gp_scalar_size(entry->type), 1) != 0)
        return gp_yaml_fail(error, start->node, "%zu bytes are no whole number of %s",
                            start->bytes.size, gp_scalar_name(entry->type));
    return true;
}

/* The tuner makes many jobs, which share the values that no parameter bears on. */
static bool generate_once(gp_maker *m, gp_resource_entry *entry, const generator *g)
{
    const gp_values *kept = gp_recipe_kept(m->text, entry->node, 0);
    if (kept && kept->type == g->type && kept->bytes.size == entry->size) {
        entry->resource.contents = kept->bytes;
        return true;
    }
    uint8_t *bytes = GP_NEW_ARRAY(kept ? m->scope.arena : m->text->arena, uint8_t, entry->size);
    if (!bytes)
        return gp_fail_memory(m->scope.error);
    generate(g, seed_of(m, entry), bytes, entry->size);
    entry->resource.contents = (gp_bytes){bytes, entry->size};
    if (!kept)
        gp_recipe_keep(m->text, entry->node, 0,
                       (gp_values){.bytes = entry->resource.contents, .type = g->type});
    return true;
}

bool gp_make_contents(gp_maker *m, gp_resource_entry *entry, uint64_t expected_size)
{
    beginning start = {0};
    generator g = {0};
    if (!read_beginning(m, entry, &start) || !read_generator(m, entry, &g) ||
        !settle_size(m, entry, &start, &g, expected_size))
        return false;
    entry->resource.has_given_contents = start.node || g.node;
    entry->resource.contents = start.bytes;
    if (start.bytes.size == entry->size)
        return true;
    if (!start.node && !m->scope.used_parameter)
        return generate_once(m, entry, &g);

    uint8_t *bytes = GP_NEW_ARRAY(m->scope.arena, uint8_t, entry->size);
    if (!bytes)
        return gp_fail_memory(m->scope.error);
    entry->resource.contents = (gp_bytes){bytes, entry->size};
    generate(&g, seed_of(m, entry), bytes, entry->size);
    if (start.bytes.size > 0)
        memcpy(bytes, start.bytes.data, start.bytes.size);
    return gp_store_items(m, &start.items, (gp_address){.holder = (uint32_t)m->job->resource_count},
                          bytes);
}

/* ---- Addresses among the values ---- */

bool gp_store_items(gp_maker *m, const gp_items *items, gp_address holder, uint8_t *bytes)
{
    for (size_t i = 0; i < items->count; i++) {
        const gp_item *item = &items->items[i];
        if (item->kind == GP_ITEM_VALUE) {
            gp_scalar_store(item->type, bytes + item->offset, item->bits);
            continue;
        }
        holder.offset = item->offset;
        holder.target_offset = item->bits;
        if (!GP_APPEND(m->scope.arena, m->addresses, m->address_count,
                       (gp_named_address){holder, item->node}))
            return gp_fail_memory(m->scope.error);
    }
    return true;
}

static bool find_target(gp_maker *m, gp_named_address *named)
{
    const gp_yaml_node *name = named->target;
    if (!gp_find_resource(m, name, &named->address.target))
        return false;
    const gp_resource *target = &m->job->resources[named->address.target];
    if (target->kind != GP_RESOURCE_BUFFER)
        return gp_yaml_fail(m->scope.error, name, "only a buffer has an address");
    if (named->address.target_offset > target->contents.size)
        return gp_yaml_fail(m->scope.error, name, "the offset is past the %zu bytes of '%s'",
                            target->contents.size, name->text);
    return true;
}

bool gp_make_addresses(gp_maker *m)
{
    for (size_t i = 0; i < m->address_count; i++) {
        if (!find_target(m, &m->addresses[i]))
            return false;
        if (!GP_APPEND(m->scope.arena, m->job->addresses, m->job->address_count,
                       m->addresses[i].address))
            return gp_fail_memory(m->scope.error);
    }
    return true;
}
