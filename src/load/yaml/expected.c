/* An entry's `expect` and `expect_file`, and the job's `expect`. */
#include "load/yaml/maker.h"

#include <inttypes.h>
#include <string.h>

#include "data/scalar.h"

typedef struct {
    gp_maker *m;
    uint32_t resource;
    const char *origin;
    gp_tolerance tolerance;
    bool has_own_tolerance;
} adder;

bool gp_read_entry_expected(gp_maker *m, gp_resource_entry *entry, gp_expected *expected)
{
    const gp_yaml_node *list = gp_yaml_find(entry->node, "expect");
    const gp_yaml_node *file = gp_yaml_find(entry->node, "expect_file");
    *expected = (gp_expected){.node = list ? list : file, .items = {.is_expectation = true}};
    if (list && file)
        return gp_yaml_fail(m->scope.error, file, "give 'expect' or 'expect_file', not both");
    /* Elsewhere an empty value is an absent one, but this job would pass unchecked. */
    if (expected->node && gp_yaml_is_null(expected->node))
        return gp_yaml_fail(m->scope.error, expected->node, "this expects nothing");
    if (list) {
        if (!gp_read_entry_items(m, entry, list, &expected->items))
            return false;
        bool is_single = list->kind != GP_YAML_SEQUENCE && expected->items.count == 1;
        expected->size = is_single ? 0 : expected->items.end;
        return expected->items.count > 0 ||
               gp_yaml_fail(m->scope.error, list, "this expects nothing");
    }
    gp_values values = {0};
    if (file && !gp_read_entry_file(m, entry, file, &values))
        return false;
    expected->file = values.bytes;
    expected->size = values.bytes.size;
    return true;
}

/* The job's tolerance is for floats. An entry's own is for its integers too. */
static bool add(adder *a, gp_expectation e)
{
    gp_job *job = a->m->job;
    e.origin = a->origin;
    e.resource = a->resource;
    e.tolerance =
        !a->has_own_tolerance && gp_scalar_is_float(e.type) ? job->tolerance : a->tolerance;
    return (e.values.data &&
            GP_APPEND(a->m->scope.arena, job->expectations, job->expectation_count, e)) ||
           gp_fail_memory(a->m->scope.error);
}

static bool add_range(adder *a, const gp_item *item)
{
    size_t size = gp_scalar_size(item->type);
    uint8_t *ends = gp_arena_alloc(a->m->scope.arena, 2, size);
    for (size_t i = 0; ends && i < 2; i++)
        gp_scalar_store(item->type, ends + i * size, i ? item->high : item->bits);
    return add(a, (gp_expectation){GP_EXPECT_WITHIN, .offset = item->offset, .type = item->type,
                                   .values = {ends, 2 * size}, .may_be_nan = item->may_be_nan});
}

/* Adds `count` values, which are the items from `first` on, or `first` over and over. */
static bool add_run(adder *a, const gp_item *first, size_t count, bool repeats)
{
    size_t size = gp_scalar_size(first->type);
    uint8_t *values = gp_arena_alloc(a->m->scope.arena, count, size);
    for (size_t i = 0; values && i < count; i++)
        gp_scalar_store(first->type, values + i * size, first[repeats ? 0 : i].bits);
    return add(a, (gp_expectation){.offset = first->offset,
                                   .type = first->type,
                                   .values = {values, count * size}});
}

static size_t run_length(const gp_item *first, size_t available)
{
    size_t length = 1;
    while (length < available && first[length].kind == GP_ITEM_VALUE &&
           first[length].type == first->type &&
           first[length].offset == first->offset + length * gp_scalar_size(first->type))
        length++;
    return length;
}

static bool add_items(adder *a, const gp_items *items)
{
    for (size_t i = 0; i < items->count;) {
        const gp_item *item = &items->items[i];
        size_t length = item->kind == GP_ITEM_VALUE ? run_length(item, items->count - i) : 1;
        if ((item->kind == GP_ITEM_VALUE && !add_run(a, item, length, false)) ||
            (item->kind == GP_ITEM_RANGE && !add_range(a, item)))
            return false;
        i += length;
    }
    return true;
}

static bool add_everywhere(adder *a, const gp_item *item, uint64_t size)
{
    size_t count = size / gp_scalar_size(item->type);
    if (item->kind != GP_ITEM_VALUE || count == 0 || item->offset != 0)
        return gp_yaml_fail(a->m->scope.error, item->node,
                            "expected a list, or one number for every element");
    return add_run(a, item, count, true);
}

static bool add_file(adder *a, const gp_resource_entry *entry, const gp_expected *expected)
{
    gp_scalar_type type = entry->type ? entry->type : GP_TYPE_U8;
    if (expected->size != entry->size || expected->size % gp_scalar_size(type) != 0)
        return gp_yaml_fail(
            a->m->scope.error, expected->node,
            "%s holds %" PRIu64 " bytes of values, but there are %" PRIu64 " bytes of %s to check",
            expected->node->text, expected->size, entry->size, gp_scalar_name(type));
    return add(a, (gp_expectation){.type = type, .values = expected->file});
}

/* One number is for every element, and a last `any` for all that follow. */
static size_t size_spoken_for(const gp_resource_entry *entry, const gp_expected *expected)
{
    const gp_items *items = &expected->items;
    bool ends_in_any = items->count > 0 && items->items[items->count - 1].kind == GP_ITEM_ANY;
    return expected->size == 0 || ends_in_any ? entry->size : expected->size;
}

bool gp_add_expected(gp_maker *m, const gp_resource_entry *entry, const gp_expected *expected)
{
    const gp_yaml_node *node = expected->node;
    const gp_yaml_node *tolerance = gp_recipe_find(entry->node, "tolerance");
    adder a = {m, entry->binding.resource, .has_own_tolerance = tolerance != NULL};
    if (!gp_read_tolerance(&m->scope, tolerance, &a.tolerance))
        return false;
    if (!node)
        return true;
    a.origin = gp_arena_printf(m->scope.arena, "%s:%u", node->file, node->line);
    if (!a.origin)
        return gp_fail_memory(m->scope.error);
    m->job->resources[entry->binding.resource].expected_size = size_spoken_for(entry, expected);
    if (expected->file.data)
        return add_file(&a, entry, expected);
    if (expected->size > entry->size)
        return gp_yaml_fail(m->scope.error, node,
                            "these values take %" PRIu64 " bytes, but there are only %" PRIu64,
                            expected->size, entry->size);
    return expected->size > 0 ? add_items(&a, &expected->items)
                              : add_everywhere(&a, &expected->items.items[0], entry->size);
}

/* ---- The job's own list ---- */

const char *const gp_comparison_words[] = {
    [GP_EXPECT_EQUAL] = "equal",
    [GP_EXPECT_NOT_EQUAL] = "not_equal",
    [GP_EXPECT_LESS] = "less",
    [GP_EXPECT_LESS_EQUAL] = "less_equal",
    [GP_EXPECT_GREATER] = "greater",
    [GP_EXPECT_GREATER_EQUAL] = "greater_equal",
    [GP_EXPECT_WITHIN] = "within",
    [GP_EXPECT_SAME_BYTES] = "same_bytes",
    [GP_EXPECT_RMSE] = "rmse",
    [GP_EXPECT_HISTOGRAM_EMD] = "histogram_emd",
    NULL,
};

static bool read_comparison(gp_maker *m, const gp_yaml_node *node, gp_expectation *e)
{
    const gp_yaml_node *word = gp_recipe_find(node, "compare");
    e->kind = !word && gp_yaml_find(node, "other") ? GP_EXPECT_SAME_BYTES : GP_EXPECT_EQUAL;
    while (word && strcmp(word->text, gp_comparison_words[e->kind]) != 0) {
        if (!gp_comparison_words[++e->kind])
            return gp_yaml_fail(m->scope.error, word,
                                "expected equal, not_equal, less, less_equal, greater, "
                                "greater_equal, within, same_bytes, rmse or histogram_emd");
    }
    return true;
}

static bool read_other(gp_maker *m, const gp_yaml_node *node, gp_expectation *e)
{
    static const char *const keys[] = {"of", "compare", "other", "type", "limit", NULL};
    const gp_yaml_node *other = gp_recipe_find(node, "other");
    const gp_yaml_node *limit = gp_recipe_find(node, "limit");
    uint64_t bits = 0;
    if (!gp_yaml_check_keys(node, "a comparison of two", keys, m->scope.error) ||
        !gp_read_scalar(&m->scope, limit, GP_TYPE_F64, &bits))
        return false;
    if (!other || !limit != (e->kind == GP_EXPECT_SAME_BYTES))
        return gp_yaml_fail(m->scope.error, node, "%s needs 'other', and %s 'limit'",
                            gp_comparison_words[e->kind],
                            e->kind == GP_EXPECT_SAME_BYTES ? "no" : "a");
    e->limit = gp_scalar_to_double(GP_TYPE_F64, bits);
    return gp_find_resource(m, other, &e->other);
}

static bool read_listed(gp_maker *m, const gp_yaml_node *list, gp_expectation *e)
{
    size_t size = gp_scalar_size(e->type);
    uint8_t *values = gp_arena_alloc(m->scope.arena, gp_list_length(list), size);
    if (!values)
        return gp_fail_memory(m->scope.error);
    for (size_t i = 0; i < gp_list_length(list); i++) {
        uint64_t bits = 0;
        if (!gp_read_scalar(&m->scope, gp_list_item(list, i), e->type, &bits))
            return false;
        gp_scalar_store(e->type, values + i * size, bits);
    }
    e->values = (gp_bytes){values, gp_list_length(list) * size};
    return true;
}

static bool read_values(gp_maker *m, const gp_yaml_node *node, gp_expectation *e)
{
    static const char *const keys[] = {"of",     "compare", "type",      "offset", "stride",
                                       "values", "file",    "tolerance", "nan",    NULL};
    gp_scope *scope = &m->scope;
    const gp_yaml_node *list = gp_recipe_find(node, "values");
    const gp_yaml_node *file = gp_recipe_find(node, "file");
    gp_resource_entry entry = {.node = node, .type = e->type};
    gp_values values = {0};
    const gp_yaml_node *tolerance = gp_recipe_find(node, "tolerance");
    if (!tolerance && gp_scalar_is_float(e->type))
        e->tolerance = m->job->tolerance;
    if (!gp_yaml_check_keys(node, "an expectation of values", keys, scope->error) ||
        !gp_read_bounded(scope, gp_recipe_find(node, "offset"), "an offset", 0, INT64_MAX,
                         &e->offset) ||
        !gp_read_u32(scope, gp_recipe_find(node, "stride"), "a stride", 1, &e->stride) ||
        !gp_read_tolerance(scope, tolerance, &e->tolerance) ||
        !gp_read_flag(scope, gp_recipe_find(node, "nan"), &e->may_be_nan) ||
        !read_listed(m, list, e) || (file && !gp_read_entry_file(m, &entry, file, &values)))
        return false;
    e->values = file ? values.bytes : e->values;
    size_t size = gp_scalar_size(e->type);
    if (!list == !file || e->values.size == 0 || e->values.size % size != 0)
        return gp_yaml_fail(scope->error, node, "give 'values', or a 'file' of %s",
                            gp_scalar_name(e->type));
    return e->kind != GP_EXPECT_WITHIN || e->values.size == 2 * size ||
           gp_yaml_fail(scope->error, node, "within takes two values, the least and the greatest");
}

static bool read_expectation(gp_maker *m, const gp_yaml_node *node, gp_expectation *e)
{
    const gp_yaml_node *name = gp_recipe_find(node, "of");
    if (!name)
        return gp_yaml_fail(m->scope.error, node,
                            "an expectation is such as {of: NAME, values: [1, 2]}");
    *e =
        (gp_expectation){.origin = gp_arena_printf(m->scope.arena, "%s:%u", node->file, node->line),
                         .allows_unused = true};
    if (!e->origin)
        return gp_fail_memory(m->scope.error);
    if (!gp_find_resource(m, name, &e->resource) || !read_comparison(m, node, e))
        return false;
    e->type = m->job->resources[e->resource].type;
    if (!gp_read_type(&m->scope, gp_recipe_find(node, "type"), &e->type))
        return false;
    if (e->type == GP_TYPE_UNKNOWN && e->kind != GP_EXPECT_SAME_BYTES)
        return gp_yaml_fail(m->scope.error, node, "'%.60s' has no single type; add 'type:'",
                            name->text);
    return gp_expectation_has_other(e) ? read_other(m, node, e) : read_values(m, node, e);
}

bool gp_make_expectations(gp_maker *m)
{
    const gp_yaml_node *list = gp_yaml_find(m->text->file, "expect");
    if (list && (gp_yaml_is_null(list) || gp_list_length(list) == 0))
        return gp_yaml_fail(m->scope.error, list, "this expects nothing");
    for (size_t i = 0; i < gp_list_length(list); i++) {
        gp_expectation *added =
            GP_PUSH(m->scope.arena, m->job->expectations, m->job->expectation_count);
        if (!added)
            return gp_fail_memory(m->scope.error);
        if (!read_expectation(m, gp_list_item(list, i), added))
            return false;
    }
    return true;
}
