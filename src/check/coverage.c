#include "check/coverage.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* A line, or a function at its first line. */
typedef struct gp_covered {
    const char *file;
    const char *function; /* NULL for a line */
    uint32_t line;
    uint64_t runs;
    size_t shader;        /* the latest that has it, counted from 1 */
    uint64_t shader_runs; /* what that one has added */
} covered;

/* lcov's tools run in any directory, and a header may be reached by several names. */
static const char *full_name(gp_arena *arena, const char *file)
{
    char full[PATH_MAX];
    return gp_text_copy_printable(arena, realpath(file, full) ?: file);
}

/* Within a shader, a line has run as often as its busiest instruction. */
static bool count_runs(gp_line_coverage *coverage, covered key, uint64_t runs)
{
    gp_arena *arena = coverage->index.arena;
    gp_buffer name = {0};
    gp_buffer_printf(&name, "%s\n%s\n%u", key.file, key.function ?: "",
                     key.function ? 0 : key.line);
    bool is_new;
    uint64_t *index =
        name.failed ? NULL : gp_map_insert(&coverage->index, name.data, name.size, &is_new);
    gp_buffer_release(&name);
    if (!index)
        return false;
    if (is_new) {
        *index = coverage->count;
        if ((key.function && !(key.function = gp_text_copy_printable(arena, key.function))) ||
            !GP_APPEND(arena, coverage->items, coverage->count, key))
            return false;
    }
    covered *item = &coverage->items[*index];
    if (item->shader != coverage->shaders_added)
        item->shader_runs = 0;
    item->shader = coverage->shaders_added;
    if (runs > item->shader_runs) {
        item->runs += runs - item->shader_runs;
        item->shader_runs = runs;
    }
    return true;
}

bool gp_line_coverage_add(gp_line_coverage *coverage, const gp_coverage *shader)
{
    coverage->shaders_added++;
    const gp_site *previous = &(gp_site){0};
    const char *file = NULL;
    for (size_t i = 0; i < shader->count; i++) {
        const gp_site *site = &shader->sites[i];
        if (shader->runs[i] == GP_NOT_CODE || !site->file || site->line == 0)
            continue;
        if (site->file != previous->file)
            file = full_name(coverage->index.arena, site->file);
        bool starts_function = site->function && site->function != previous->function;
        if (!file || !count_runs(coverage, (covered){file, NULL, site->line}, shader->runs[i]) ||
            (starts_function &&
             !count_runs(coverage, (covered){file, site->function, site->line}, shader->runs[i])))
            return false;
        previous = site;
    }
    return true;
}

static int compare_items(const void *first, const void *second)
{
    const covered *a = first;
    const covered *b = second;
    int order = strcmp(a->file, b->file) ?: (a->line > b->line) - (a->line < b->line);
    return order ?: strcmp(a->function ?: "", b->function ?: "");
}

static void write_functions(gp_buffer *out, const covered *start, const covered *end)
{
    gp_coverage_totals totals = {0};
    for (const covered *item = start; item < end; item++) {
        if (item->function)
            gp_buffer_printf(out, "FN:%u,%s\n", item->line, item->function);
    }
    for (const covered *item = start; item < end; item++) {
        if (!item->function)
            continue;
        gp_buffer_printf(out, "FNDA:%" PRIu64 ",%s\n", item->runs, item->function);
        totals.found++;
        totals.hit += item->runs > 0;
    }
    gp_buffer_printf(out, "FNF:%zu\nFNH:%zu\n", totals.found, totals.hit);
}

static gp_coverage_totals write_lines(gp_buffer *out, const covered *start, const covered *end)
{
    gp_coverage_totals totals = {0};
    for (const covered *item = start; item < end; item++) {
        if (item->function)
            continue;
        gp_buffer_printf(out, "DA:%u,%" PRIu64 "\n", item->line, item->runs);
        totals.found++;
        totals.hit += item->runs > 0;
    }
    gp_buffer_printf(out, "LF:%zu\nLH:%zu\n", totals.found, totals.hit);
    return totals;
}

gp_coverage_totals gp_line_coverage_write(gp_line_coverage *coverage, gp_buffer *out)
{
    gp_coverage_totals totals = {0};
    covered *items = coverage->items;
    if (!items)
        return totals;
    qsort(items, coverage->count, sizeof *items, compare_items);
    for (size_t start = 0, end = 0; start < coverage->count; start = end) {
        while (end < coverage->count && strcmp(items[end].file, items[start].file) == 0)
            end++;
        gp_buffer_printf(out, GP_LCOV_SIGNATURE "%s\n", items[start].file);
        write_functions(out, items + start, items + end);
        gp_coverage_totals lines = write_lines(out, items + start, items + end);
        gp_buffer_add_text(out, "end_of_record\n");
        totals.found += lines.found;
        totals.hit += lines.hit;
    }
    return totals;
}
