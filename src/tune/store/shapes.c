#include "tune/store/shapes.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cache/lookup.h"

enum {
    COVER_STEPS = 200000000,
};

double gp_slowdown(double cost, double best, bool is_score)
{
    double ratio = cost <= best ? 1 : gp_cost_gain(best, cost, is_score);
    return isnan(ratio) ? INFINITY : ratio;
}

gp_cost_text gp_slowdown_format(double slowdown)
{
    gp_cost_text result;
    snprintf(result.text, sizeof result.text, slowdown < 1000 ? "%.2fx" : "%.3gx", slowdown);
    return result;
}

gp_cost_text gp_shape_best_cost(const gp_shape_row *shape)
{
    double cost = shape->cells[shape->best].cost;
    return gp_cost_format(shape->tuned->is_score ? -cost : cost, shape->tuned->is_score);
}

static bool read_key(gp_arena *arena, const char *text, gp_shape_table *table, gp_shape_row *shape,
                     gp_error *error)
{
    gp_key key;
    if (!gp_key_read(arena, text, &key, error))
        return false;
    bool is_alike = shape == table->shapes || key.size_count == table->size_count;
    gp_buffer label = {0};
    for (size_t i = 0; is_alike && i < key.size_count; i++) {
        gp_buffer_printf(&label, "%s%s = %" PRId64, i ? ", " : "", key.sizes[i].name,
                         key.sizes[i].value);
        is_alike =
            shape == table->shapes || !strcmp(key.sizes[i].name, table->shapes->sizes[i].name);
    }
    shape->label = gp_buffer_finish(&label, arena);
    shape->sizes = key.sizes;
    table->size_count = key.size_count;
    table->device = key.device;
    if (!is_alike)
        return gp_fail(error, GP_ERROR_INPUT, "its sizes have other names than those of %s",
                       table->shapes->label);
    return shape->label || gp_fail_memory(error);
}

static bool read_shape(gp_arena *arena, const char *cache, const gp_store_entry *entry,
                       gp_shape_table *table, gp_shape_row *shape, gp_error *error)
{
    json_t *record = NULL;
    shape->tuned = entry->provenance;
    if (!shape->tuned)
        return gp_fail(error, GP_ERROR_INPUT, "autotune did not make it; tune it with --force");
    if (!read_key(arena, entry->key->text, table, shape, error) ||
        !gp_journal_read_shape(arena, cache, table->function, entry->key->text, shape->tuned,
                               &record, error))
        return false;
    if (!record)
        return gp_fail(error, GP_ERROR_INPUT,
                       "its journal lacks the measurements; run autotune with --all-shapes");
    shape->record = record;
    if (json_array_append_new(table->records, record) != 0)
        return gp_fail_memory(error);
    return !gp_fingerprint_difference(&table->shapes->tuned->fingerprint,
                                      &shape->tuned->fingerprint) ||
           gp_fail(error, GP_ERROR_INPUT,
                   "it was tuned from another shader, job or driver than %s; "
                   "run autotune with --all-shapes",
                   table->shapes->label);
}

/* The place of a trial's configuration, which is added if it is new; SIZE_MAX on failure. */
static size_t find_config(gp_arena *arena, gp_shape_table *table, const json_t *trial)
{
    gp_buffer buffer = {0};
    const char *name = NULL;
    json_t *value = NULL;
    json_t *config = json_object_get(trial, "config");
    json_object_foreach(config, name, value) gp_buffer_printf(
        &buffer, "%s%s=%s", buffer.size ? " " : "", name, gp_record_text(config, name));
    const char *text = gp_buffer_finish(&buffer, arena);
    for (size_t i = 0; text && i < table->config_count; i++)
        if (strcmp(table->configs[i], text) == 0)
            return i;
    return text && GP_APPEND(arena, table->configs, table->config_count, text)
               ? table->config_count - 1
               : SIZE_MAX;
}

static bool list_configs(gp_arena *arena, gp_shape_table *table)
{
    for (size_t i = 0; i < table->shape_count; i++) {
        const json_t *trials = json_object_get(table->shapes[i].record, "trials");
        for (size_t j = 0; j < json_array_size(trials); j++)
            if (find_config(arena, table, json_array_get(trials, j)) == SIZE_MAX)
                return false;
    }
    return true;
}

static bool is_right(const gp_shape_cell *cell)
{
    return strcmp(cell->status, gp_tune_status_name(GP_TUNE_OK)) == 0;
}

static bool fill_cells(gp_arena *arena, gp_shape_table *table, gp_shape_row *shape, gp_error *error)
{
    gp_shape_cell *cells = shape->cells = GP_NEW_ARRAY(arena, gp_shape_cell, table->config_count);
    const json_t *trials = json_object_get(shape->record, "trials");
    if (!cells)
        return gp_fail_memory(error);
    for (size_t i = 0; i < table->config_count; i++)
        cells[i] = (gp_shape_cell){NULL, "not measured", "", 0, INFINITY};
    shape->best = SIZE_MAX;
    for (size_t i = 0; i < json_array_size(trials); i++) {
        const json_t *trial = json_array_get(trials, i);
        size_t config = find_config(arena, table, trial);
        if (config == SIZE_MAX)
            return gp_fail_memory(error);
        cells[config] = (gp_shape_cell){
            trial, gp_record_text(trial, "status"), gp_record_text(trial, "message"),
            json_number_value(json_object_get(trial, "cost")), INFINITY};
    }
    for (size_t i = 0; i < table->config_count; i++)
        if (is_right(&cells[i]) &&
            (shape->best == SIZE_MAX || cells[i].cost < cells[shape->best].cost))
            shape->best = i;
    for (size_t i = 0; i < table->config_count; i++)
        if (is_right(&cells[i]))
            cells[i].slowdown =
                gp_slowdown(cells[i].cost, cells[shape->best].cost, shape->tuned->is_score);
    return shape->best != SIZE_MAX ||
           gp_fail(error, GP_ERROR_INPUT, "no configuration was right at %s", shape->label);
}

static int compare_shapes(const void *left, const void *right, void *size_count)
{
    const gp_cache_size *a = ((const gp_shape_row *)left)->sizes;
    const gp_cache_size *b = ((const gp_shape_row *)right)->sizes;
    for (size_t i = 0; i < *(const size_t *)size_count; i++)
        if (a[i].value != b[i].value)
            return a[i].value < b[i].value ? -1 : 1;
    return 0;
}

bool gp_shape_table_load(gp_arena *arena, const char *cache, const char *function,
                         const gp_store_entry *const *entries, size_t count, gp_shape_table *table,
                         gp_error *error)
{
    *table = (gp_shape_table){function, .shapes = GP_NEW_ARRAY(arena, gp_shape_row, count),
                              .shape_count = count, .is_compared = true, .records = json_array()};
    if (!table->shapes || !table->records)
        return gp_fail_memory(error);
    for (size_t i = 0; i < count; i++) {
        if (!read_shape(arena, cache, entries[i], table, &table->shapes[i], error))
            return gp_fail_in(error, "%s: %s", function, entries[i]->key->text);
        const char *stamp = gp_record_text(table->shapes[i].record, "comparison");
        table->is_compared &=
            i == 0 ||
            (*stamp && !strcmp(stamp, gp_record_text(table->shapes->record, "comparison")));
    }
    qsort_r(table->shapes, count, sizeof *table->shapes, compare_shapes, &table->size_count);
    if (!list_configs(arena, table))
        return gp_fail_memory(error);
    for (size_t i = 0; i < count; i++)
        if (!fill_cells(arena, table, &table->shapes[i], error))
            return false;
    return true;
}

void gp_shape_table_release(gp_shape_table *table)
{
    json_decref(table->records);
    table->records = NULL;
}

const gp_shape_row *gp_worst_shape(const gp_shape_table *table, size_t config)
{
    const gp_shape_row *worst = table->shapes;
    for (size_t i = 0; i < table->shape_count; i++)
        if (table->shapes[i].cells[config].slowdown > worst->cells[config].slowdown)
            worst = &table->shapes[i];
    return worst;
}

size_t gp_best_for_all_shapes(const gp_shape_table *table)
{
    size_t best = SIZE_MAX;
    double least = INFINITY;
    for (size_t i = 0; i < table->config_count; i++) {
        double worst = gp_worst_shape(table, i)->cells[i].slowdown;
        best = worst < least ? i : best;
        least = fmin(least, worst);
    }
    return best;
}

gp_slowdowns gp_shape_table_slowdowns(gp_arena *arena, const gp_shape_table *table)
{
    double *slowdowns = GP_NEW_ARRAY(arena, double, table->shape_count * table->config_count);
    for (size_t i = 0; slowdowns && i < table->shape_count; i++)
        for (size_t j = 0; j < table->config_count; j++)
            slowdowns[i * table->config_count + j] = table->shapes[i].cells[j].slowdown;
    return (gp_slowdowns){slowdowns, table->shape_count, table->config_count};
}

/* Set cover by branch and bound. Its first descent is the greedy solution. */
typedef struct {
    gp_slowdowns known;
    double limit;
    size_t *chosen;
    size_t *cover_counts; /* by shape: how many of the chosen serve it */
    size_t *tried_at;     /* by configuration: 1 + the depth that is done with it, or 0 */
    size_t steps;
    gp_cover *best;
} cover_search;

static double slowdown_at(const cover_search *search, size_t shape, size_t config)
{
    return search->known.slowdowns[shape * search->known.config_count + config];
}

/* So that a loss of exactly 10% is within 10%. */
static bool serves(const cover_search *search, size_t shape, size_t config)
{
    return slowdown_at(search, shape, config) <= search->limit * (1 + 1e-9);
}

static size_t fastest_chosen(const cover_search *search, size_t shape, size_t count)
{
    size_t fastest = search->chosen[0];
    for (size_t i = 1; i < count; i++)
        if (slowdown_at(search, shape, search->chosen[i]) < slowdown_at(search, shape, fastest))
            fastest = search->chosen[i];
    return fastest;
}

static void offer_cover(cover_search *search, size_t count)
{
    gp_cover *best = search->best;
    double worst = 1;
    for (size_t i = 0; i < search->known.shape_count; i++)
        worst = fmax(worst, slowdown_at(search, i, fastest_chosen(search, i, count)));
    if (count == best->count && worst >= best->worst)
        return;
    best->count = count;
    best->worst = worst;
    for (size_t i = 0; i < search->known.shape_count; i++)
        best->choices[i] = fastest_chosen(search, i, count);
}

/* The shape that is not yet served and has the fewest options; SIZE_MAX if all are served. */
static size_t hardest_shape(const cover_search *search)
{
    size_t hardest = SIZE_MAX;
    size_t fewest = SIZE_MAX;
    for (size_t i = 0; i < search->known.shape_count; i++) {
        size_t options = 0;
        for (size_t j = 0; j < search->known.config_count; j++)
            options += !search->tried_at[j] && serves(search, i, j);
        if (search->cover_counts[i] == 0 && options < fewest) {
            hardest = i;
            fewest = options;
        }
    }
    return hardest;
}

/* Of a shape's options, the one that serves the most new shapes; SIZE_MAX if none is left. */
static size_t widest_option(const cover_search *search, size_t shape)
{
    size_t widest = SIZE_MAX;
    size_t most = 0;
    for (size_t j = 0; j < search->known.config_count; j++) {
        size_t gained = 0;
        bool is_option = !search->tried_at[j] && serves(search, shape, j);
        for (size_t i = 0; is_option && i < search->known.shape_count; i++)
            gained += search->cover_counts[i] == 0 && serves(search, i, j);
        widest = gained > most ? j : widest;
        most = GP_MAX(most, gained);
    }
    return widest;
}

static void extend_cover(cover_search *search, size_t depth)
{
    const gp_slowdowns *known = &search->known;
    size_t shape = hardest_shape(search);
    search->steps += known->shape_count * known->config_count;
    if (shape == SIZE_MAX) {
        offer_cover(search, depth);
        return;
    }
    while (depth < search->best->count && search->best->is_fewest) {
        size_t config = search->chosen[depth] = widest_option(search, shape);
        if (config == SIZE_MAX)
            break;
        search->tried_at[config] = depth + 1;
        for (size_t i = 0; i < known->shape_count; i++)
            search->cover_counts[i] += serves(search, i, config);
        extend_cover(search, depth + 1);
        for (size_t i = 0; i < known->shape_count; i++)
            search->cover_counts[i] -= serves(search, i, config);
        search->best->is_fewest = search->steps < COVER_STEPS;
    }
    for (size_t j = 0; j < known->config_count; j++)
        search->tried_at[j] = search->tried_at[j] == depth + 1 ? 0 : search->tried_at[j];
}

bool gp_find_cover(gp_arena *arena, gp_slowdowns known, double limit, gp_cover *cover)
{
    *cover = (gp_cover){GP_NEW_ARRAY(arena, size_t, known.shape_count), SIZE_MAX, INFINITY, true};
    cover_search search = {
        .known = known,
        .limit = limit,
        .chosen = GP_NEW_ARRAY(arena, size_t, known.shape_count),
        .cover_counts = GP_NEW_ARRAY(arena, size_t, known.shape_count),
        .tried_at = GP_NEW_ARRAY(arena, size_t, known.config_count),
        .best = cover,
    };
    if (!known.slowdowns || !cover->choices || !search.chosen || !search.cover_counts ||
        !search.tried_at)
        return false;
    extend_cover(&search, 0);
    return true;
}
