/* Takes the input for the journal of two tuned shapes, and makes their page and their header. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "cache/provenance.h"
#include "tune/report/report.h"

static const gp_provenance tuned = {.fingerprint = {"", "", ""}, .date = 1780000000};
static const gp_yaml_node keys[] = {{.text = "'n = 4096'"}, {.text = "'n = 65536'"}};
static const char *cache;
static int journal_file;

/* The journals lie beside the program, and both are links to one file in memory. */
int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    (void)count;
    static gp_bench bench = {"f", .fingerprint = {"", "", ""}};
    gp_arena *arena = gp_arena_create();
    gp_space_init(&bench.space, arena, NULL, 0);
    journal_file = memfd_create("journal", 0);
    cache = (*arguments)[0];
    for (size_t i = 0; i < GP_COUNT(keys); i++) {
        gp_journal journal;
        if (!gp_journal_init(&journal, cache, &bench, keys[i].text, NULL, NULL) ||
            !gp_directory_make(gp_path_directory(arena, journal.path), 0777, NULL))
            abort();
        unlink(journal.path);
        if (symlink(gp_arena_printf(arena, "/proc/self/fd/%d", journal_file), journal.path) != 0)
            abort();
    }
    return 0;
}

static void report(gp_arena *arena, const gp_shape_table *table)
{
    gp_buffer out = {0};
    gp_cover cover;
    gp_error error;
    gp_shapes_page_format(arena, table, 0, &out);
    if (!gp_find_cover(arena, gp_shape_table_slowdowns(arena, table), 1.1, &cover))
        abort();
    gp_header_format(arena, table, &cover, NULL, &out, &error);
    gp_buffer_release(&out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (ftruncate(journal_file, 0) != 0 || pwrite(journal_file, data, size, 0) != (ssize_t)size)
        abort();
    const gp_store_entry *entries[] = {&(gp_store_entry){&keys[0], NULL, &tuned},
                                       &(gp_store_entry){&keys[1], NULL, &tuned}};
    gp_arena *arena = gp_arena_create();
    gp_shape_table table;
    gp_error error;
    if (gp_shape_table_load(arena, cache, "f", entries, GP_COUNT(entries), &table, &error))
        report(arena, &table);
    gp_shape_table_release(&table);
    gp_arena_destroy(arena);
    return 0;
}
