/*
 * ptx_floor FILE OUT_DIR: the least that any extractor must do. It prints the seconds that all
 * processors take to decompress FILE's PTX and write it. Finding and reading the payloads and
 * faulting in the buffers happen before the clock starts, and nothing is checked or renamed.
 */
#include <fcntl.h>
#include <limits.h>
#include <lz4.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/pool.h"
#include "fatbin/file.h"

typedef struct {
    gp_fatbin_entry entry;
    char *payload;
} module;

typedef struct {
    ZSTD_DCtx *zstd;
    char *text;
} worker;

typedef struct {
    gp_arena *arena;
    gp_fatbin_file *file;
    const char *directory;
    module *modules;
    size_t module_count;
    worker *workers;
} workload;

static void require(bool holds, const char *complaint)
{
    if (holds)
        return;
    fprintf(stderr, "ptx_floor: %s\n", complaint);
    exit(2);
}

static bool load_module(void *context, const gp_fatbin_entry *entry, gp_error *error)
{
    workload *work = context;
    if (entry->kind != GP_FATBIN_KIND_PTX || !gp_fatbin_can_decode(entry))
        return true;
    module *added = GP_PUSH(work->arena, work->modules, work->module_count);
    char *payload = GP_NEW_ARRAY(work->arena, char, entry->payload_size);
    require(added && payload, "out of memory");
    *added = (module){*entry, payload};
    return gp_fatbin_read(work->file, entry->payload_offset, payload, entry->payload_size, error);
}

static bool refuse_damage(void *context, uint64_t offset, const char *fault, gp_error *error)
{
    (void)context;
    return gp_fail(error, GP_ERROR_INPUT, "offset %llu: %s", (unsigned long long)offset, fault);
}

static int compare_largest_first(const void *a, const void *b)
{
    return (int)((const module *)b)->entry.decoded_size -
           (int)((const module *)a)->entry.decoded_size;
}

static void prepare_workers(workload *work, size_t count)
{
    size_t largest = work->modules[0].entry.decoded_size;
    work->workers = GP_NEW_ARRAY(work->arena, worker, count);
    require(work->workers, "out of memory");
    for (size_t i = 0; i < count; i++) {
        work->workers[i] = (worker){ZSTD_createDCtx(), GP_NEW_ARRAY(work->arena, char, largest)};
        require(work->workers[i].zstd && work->workers[i].text, "out of memory");
        memset(work->workers[i].text, ' ', largest);
    }
}

static const char *decompress(const module *from, worker *self)
{
    size_t stored = from->entry.payload_size;
    size_t decoded = from->entry.decoded_size;
    if (from->entry.compression == GP_FATBIN_STORED)
        return from->payload;
    size_t size =
        from->entry.compression == GP_FATBIN_ZSTD
            ? ZSTD_decompressDCtx(self->zstd, self->text, decoded, from->payload, stored)
            : (size_t)LZ4_decompress_safe(from->payload, self->text, (int)stored, (int)decoded);
    require(size == decoded, "a payload is damaged");
    return self->text;
}

static void write_module(void *context, size_t item, size_t thread)
{
    workload *work = context;
    const module *next = &work->modules[item];
    const char *text = decompress(next, &work->workers[thread]);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%zu.ptx", work->directory, item);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL, 0666);
    require(gp_write_all(descriptor, text, next->entry.decoded_size), "cannot write a new file");
    close(descriptor);
}

int main(int argc, char **argv)
{
    require(argc == 3, "give FILE and OUT_DIR");
    gp_error error = {0};
    workload work = {gp_arena_create(), gp_fatbin_open(argv[1], &error), .directory = argv[2]};
    gp_fatbin_visitor visitor = {load_module, refuse_damage, &work};
    require(work.arena && work.file && gp_fatbin_scan(work.file, 1, &visitor, &error),
            error.message);
    require(work.module_count > 0, "the file holds no PTX");
    qsort(work.modules, work.module_count, sizeof(module), compare_largest_first);
    prepare_workers(&work, gp_processor_count());
    gp_pool *pool = gp_pool_create(gp_processor_count(), &error);
    require(pool, error.message);

    double start = gp_now();
    gp_pool_run(pool, work.module_count, write_module, &work);
    printf("%.6f\n", gp_now() - start);
    return 0;
}
