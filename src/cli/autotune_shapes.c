#include "cli/autotune.h"

#include <inttypes.h>
#include <string.h>

#include "base/interrupt.h"
#include "cache/lookup.h"
#include "cache/update.h"
#include "cli/console.h"
#include "tune/report/report.h"

static bool add_shape(gp_space *shapes, const gp_cache_size *sizes, size_t count, gp_error *error)
{
    gp_point point = {0};
    for (size_t i = 0; shapes->row_count == 0 && i < count; i++)
        if (!gp_space_find_axis(shapes, sizes[i].name) &&
            !gp_space_add_axis(shapes, sizes[i].name, error))
            return false;
    for (size_t i = 0; i < count; i++) {
        const gp_axis *found = gp_space_find_axis(shapes, sizes[i].name);
        size_t axis = found ? (size_t)(found - shapes->axes) : 0;
        char text[24];
        snprintf(text, sizeof text, "%" PRId64, sizes[i].value);
        if (!found)
            return true;
        if (!gp_axis_add_choice(&shapes->axes[axis], text, &point.choice[axis], error))
            return false;
    }
    return count != shapes->axis_count || gp_space_add_row(shapes, &point, error);
}

static bool has_sizes_of(const gp_key *key, const gp_bench *bench)
{
    size_t shared = 0;
    for (size_t i = 0; i < key->size_count; i++)
        for (size_t j = 0; j < bench->space.size_count; j++)
            shared += strcmp(key->sizes[i].name, bench->space.sizes[j].name) == 0;
    return shared == key->size_count && shared == bench->space.size_count &&
           strcmp(key->device ? key->device : "", bench->device ? bench->device : "") == 0;
}

static bool add_entries(gp_space *shapes, const gp_tune_entry *entry, gp_error *error)
{
    gp_store store;
    if (!gp_store_read(shapes->arena, entry->cache, &store, error))
        return false;
    const gp_store_function *function = gp_store_find_function(&store, entry->bench->function);
    for (size_t i = 0; function && i < function->entry_count; i++) {
        gp_key key;
        if (function->entries[i].provenance &&
            gp_key_read(shapes->arena, function->entries[i].key->text, &key, NULL) &&
            has_sizes_of(&key, entry->bench) &&
            !add_shape(shapes, key.sizes, key.size_count, error))
            return false;
    }
    return true;
}

bool cli_autotune_add_cached_shapes(gp_arena *arena, cli_autotune_subject *subject, gp_error *error)
{
    gp_space shapes;
    gp_space_init(&shapes, arena, NULL, 0);
    gp_tune_entry entry = {0};
    bool has_settings = subject->sizes.axis_count > 0;
    for (gp_walk walk = {0}; cli_autotune_next_shape(subject, &walk);) {
        if (!cli_autotune_open(arena, subject, &walk.point, GP_REUSE_TRIALS, &entry, error))
            return false;
        const gp_space *space = &entry.bench->space;
        if (has_settings && !add_shape(&shapes, space->sizes, space->size_count, error))
            return false;
    }
    if (entry.bench && entry.bench->space.size_count > 0 && !add_entries(&shapes, &entry, error))
        return false;
    if (shapes.row_count > 0)
        subject->sizes = shapes;
    return true;
}

/* Each entry has an arena of its own, which is freed once it is measured, buffers and all. */
typedef struct {
    gp_arena *arena;
    const cli_autotune_subject *subject;
    gp_tune_entry **entries;
    size_t count;
    size_t left_out;
    const char *cache;
    const char *function;
    const char **keys;
    cli_autotune_files files;
    gp_error error;
} shape_run;

static void close_entry(shape_run *run, size_t index)
{
    if (run->entries[index])
        gp_arena_destroy(run->entries[index]->bench->space.arena);
    run->entries[index] = NULL;
}

static bool open_entry(shape_run *run, const gp_point *sizes)
{
    gp_arena *arena = gp_arena_create();
    gp_tune_entry *entry = arena ? GP_NEW(arena, gp_tune_entry) : NULL;
    bool ok =
        entry ? cli_autotune_open(arena, run->subject, sizes, GP_REUSE_ENTRY, entry, &run->error)
              : gp_fail_memory(&run->error);
    bool is_tuned = ok && entry->lookup.is_hit && entry->lookup.provenance;
    gp_tune_entry **slot = is_tuned ? GP_PUSH(run->arena, run->entries, run->count) : NULL;
    if (slot)
        *slot = entry;
    else
        gp_arena_destroy(arena);
    run->left_out += !is_tuned;
    return ok && (slot || !is_tuned || gp_fail_memory(&run->error));
}

static bool keep_names(shape_run *run)
{
    const gp_tune_entry *first = run->entries[0];
    run->cache = gp_arena_strdup(run->arena, first->cache);
    run->function = gp_arena_strdup(run->arena, first->bench->function);
    run->keys = GP_NEW_ARRAY(run->arena, const char *, run->count);
    bool ok = run->cache && run->function && run->keys;
    for (size_t i = 0; ok && i < run->count; i++)
        ok = (run->keys[i] = gp_arena_strdup(run->arena, run->entries[i]->key)) != NULL;
    return (ok || gp_fail_memory(&run->error)) &&
           cli_autotune_name_summary(run->arena, run->subject, first, &run->files, &run->error);
}

static bool measure(shape_run *run)
{
    const gp_comparison *comparison =
        gp_comparison_plan(run->arena, run->entries, run->count, &run->error);
    if (!comparison || !gp_interrupt_defer(&run->error))
        return false;
    for (size_t i = 0; i < run->count; i++) {
        cli_progress("comparing shapes: %zu of %zu", i + 1, run->count);
        if (!gp_comparison_measure(comparison, run->entries[i], &run->error))
            return false;
        if (run->entries[i]->was_withdrawn)
            cli_complain("the winner at %s has failed since, and is removed; tune it again",
                         run->keys[i]);
        close_entry(run, i);
    }
    cli_progress_clear();
    return true;
}

static void print_shapes(const gp_shape_table *table, size_t best)
{
    int width = (int)strlen("shape");
    for (size_t i = 0; i < table->shape_count; i++)
        width = GP_MAX(width, (int)strlen(table->shapes[i].label));
    printf("\n  %-*s  %10s  %11s  %s\n", width, "shape", "its best", "one for all", "its own best");
    for (size_t i = 0; i < table->shape_count; i++) {
        const gp_shape_row *shape = &table->shapes[i];
        printf("  %-*s  %10s  %11s  %s\n", width, shape->label, gp_shape_best_cost(shape).text,
               best == SIZE_MAX ? "-" : gp_slowdown_format(shape->cells[best].slowdown).text,
               table->configs[shape->best]);
    }
    putchar('\n');
}

static void print_summary(const gp_shape_table *table, size_t left_out)
{
    size_t best = gp_best_for_all_shapes(table);
    printf("%s%s%s at %zu shapes", cli_paint(CLI_BOLD), table->function, cli_paint(CLI_PLAIN),
           table->shape_count);
    if (left_out > 0)
        printf(", without %zu that autotune has no winner for", left_out);
    putchar('\n');
    if (!cli_is_quiet())
        print_shapes(table, best);
    if (best == SIZE_MAX) {
        printf("one for all: none of the %zu compared is right and allowed at every shape\n",
               table->config_count);
        return;
    }
    const gp_shape_row *worst = gp_worst_shape(table, best);
    printf(
        "one for all: %s%s%s\n      its worst slowdown is %s, at %s; the least of %zu compared\n",
        cli_paint(CLI_GREEN), table->configs[best], cli_paint(CLI_PLAIN),
        gp_slowdown_format(worst->cells[best].slowdown).text, worst->label, table->config_count);
}

static bool show(shape_run *run, const gp_store_entry *const *entries, size_t count)
{
    const cli_autotune_options *options = run->subject->options;
    gp_shape_table table;
    bool ok = gp_shape_table_load(run->arena, run->cache, run->function, entries, count, &table,
                                  &run->error);
    if (ok && !options->json && cli_autotune_prints_result(options))
        print_summary(&table, run->left_out);
    gp_buffer page = {0};
    if (ok && run->files.report.path) {
        gp_shapes_page_format(run->arena, &table, run->left_out, &page);
        run->files.report.contents = gp_buffer_bytes(&page);
        ok = gp_buffer_check(&page, &run->error) &&
             gp_outputs_write(&run->files.report, 1, run->files.inputs, &run->error);
    }
    gp_buffer_release(&page);
    gp_shape_table_release(&table);
    return ok;
}

static cli_status report(shape_run *run)
{
    gp_store store;
    const gp_store_entry **entries = GP_NEW_ARRAY(run->arena, const gp_store_entry *, run->count);
    if (!(entries ? gp_store_read(run->arena, run->cache, &store, &run->error)
                  : gp_fail_memory(&run->error)))
        return cli_trouble(&run->error);
    size_t count = 0;
    for (size_t i = 0; i < run->count; i++)
        if ((entries[count] = gp_store_find(&store, run->function, run->keys[i])))
            count++;
    run->left_out += run->count - count;
    if (count > 0 && count + run->left_out > 1 && !show(run, entries, count))
        return cli_trouble(&run->error);
    return count == run->count ? CLI_YES : CLI_NO;
}

cli_status cli_autotune_compare_shapes(gp_arena *arena, const cli_autotune_subject *subject)
{
    shape_run run = {arena, subject};
    bool ok = true;
    for (gp_walk walk = {0}; ok && cli_autotune_next_shape(subject, &walk);)
        ok = open_entry(&run, &walk.point);
    ok = ok && (run.count == 0 || (keep_names(&run) && measure(&run)));
    for (size_t i = 0; i < run.count; i++)
        close_entry(&run, i);
    if (!ok)
        return cli_trouble(&run.error);
    return run.count > 0 ? report(&run) : CLI_YES;
}
