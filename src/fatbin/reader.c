#include "fatbin/reader.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/interrupt.h"
#include "base/pool.h"
#include "fatbin/file.h"
#include "fatbin/signature.h"

enum {
    /* Copying this costs less than a system call, and small entries lie several to a read. */
    MIN_READ = 4096,
    /* Small enough to be searched while it is still in the processor's cache. */
    BLOCK_SIZE = GP_FATBIN_MAX_VIEW,
    /* Reads overlap by this much, so that no signature falls between two. */
    OVERLAP = GP_FATBIN_SIGNATURE_SIZE - 1,
    /* A shorter stretch is searched sooner than other threads wake up. */
    SOLO_STRETCH = 512 * 1024,
    /* What a thread claims at a time: long enough to keep the kernel reading ahead. */
    SHARE_SIZE = 4 * BLOCK_SIZE,
    /* More would only compete for memory bandwidth. */
    MAX_THREADS = 8,
    /* A scan goes back and forth between an entry's header, its end and its container's end. */
    VIEW_COUNT = 4,
};

typedef struct {
    uint64_t offset;
    size_t size;
    uint8_t bytes[BLOCK_SIZE + OVERLAP];
} window;

struct gp_fatbin_reader {
    const gp_fatbin_file *file;
    gp_pool *pool;
    size_t thread_count;
    size_t oldest_view;
    window windows[]; /* the views, and then one for each thread's searches */
};

/* A search that threads share. They claim parts in file order, and stop past the first find. */
typedef struct {
    gp_fatbin_reader *reader;
    _Atomic uint64_t next_share;
    _Atomic uint64_t found;
    atomic_bool failed;
    gp_error *error;
} shared_search;

gp_fatbin_reader *gp_fatbin_reader_create(const gp_fatbin_file *file, unsigned threads,
                                          gp_error *error)
{
    size_t thread_count = GP_MIN(GP_MAX(threads, 1U), MAX_THREADS);
    gp_fatbin_reader *reader =
        malloc(sizeof *reader + (VIEW_COUNT + thread_count) * sizeof(window));
    if (!reader) {
        gp_fail_memory(error);
        return NULL;
    }
    /* The windows' bytes stay untouched, since an archive's every member gets a reader. */
    *reader = (gp_fatbin_reader){file, .thread_count = thread_count};
    for (size_t i = 0; i < VIEW_COUNT + thread_count; i++)
        reader->windows[i].offset = reader->windows[i].size = 0;
    return reader;
}

void gp_fatbin_reader_destroy(gp_fatbin_reader *reader)
{
    gp_pool_destroy(reader->pool);
    free(reader);
}

static bool holds(const window *through, uint64_t offset, size_t size)
{
    return offset >= through->offset && offset + size <= through->offset + through->size;
}

static bool view_through(window *through, const gp_fatbin_file *file, uint64_t offset, size_t size,
                         gp_bytes *view, gp_error *error)
{
    uint64_t left = gp_fatbin_file_size(file) - offset;
    size = (size_t)GP_MIN(size, left);
    *view = (gp_bytes){gp_fatbin_peek(file, offset, size), size};
    if (view->data)
        return true;
    if (!holds(through, offset, size)) {
        size_t read_size = (size_t)GP_MIN(GP_MAX(size, MIN_READ), left);
        through->size = 0;
        if (!gp_fatbin_read(file, offset, through->bytes, read_size, error))
            return false;
        through->offset = offset;
        through->size = read_size;
    }
    *view = (gp_bytes){through->bytes + (offset - through->offset), size};
    return true;
}

static window *choose_view(gp_fatbin_reader *reader, uint64_t offset, size_t size)
{
    for (size_t i = 0; i < VIEW_COUNT; i++) {
        if (holds(&reader->windows[i], offset, size))
            return &reader->windows[i];
    }
    return &reader->windows[reader->oldest_view++ % VIEW_COUNT];
}

bool gp_fatbin_reader_view(gp_fatbin_reader *reader, uint64_t offset, size_t size, gp_cursor *view,
                           gp_error *error)
{
    *view = (gp_cursor){0};
    return view_through(choose_view(reader, offset, size), reader->file, offset, size, &view->bytes,
                        error);
}

/* Reads `step` bytes at first, and four times as many each time after, up to a block. */
static bool search(window *through, const gp_fatbin_file *file, uint64_t from, uint64_t to,
                   size_t step, uint64_t *found, gp_error *error)
{
    if (gp_interrupted())
        return gp_fail_interrupted(error);
    for (; from < to; from += step, step = GP_MIN(step * 4, BLOCK_SIZE)) {
        gp_bytes view;
        if (!view_through(through, file, from, GP_MIN(step, to - from) + OVERLAP, &view, error))
            return false;
        size_t position = gp_fatbin_find_signature(view.data, view.size);
        if (position < view.size) {
            *found = from + position;
            return true;
        }
    }
    *found = to;
    return true;
}

static void keep_lowest(_Atomic uint64_t *lowest, uint64_t value)
{
    uint64_t known = *lowest;
    while (value < known && !atomic_compare_exchange_weak(lowest, &known, value))
        continue;
}

static void search_shares(void *context, size_t item, size_t thread)
{
    (void)item;
    shared_search *shared = context;
    gp_fatbin_reader *reader = shared->reader;
    while (!shared->failed) {
        uint64_t from = atomic_fetch_add(&shared->next_share, SHARE_SIZE);
        uint64_t to = shared->found;
        if (from >= to)
            return;
        to = GP_MIN(to, from + SHARE_SIZE);
        uint64_t found;
        gp_error error;
        if (!search(&reader->windows[VIEW_COUNT + thread], reader->file, from, to, BLOCK_SIZE,
                    &found, &error)) {
            if (!atomic_exchange(&shared->failed, true))
                gp_error_set(shared->error, error.code, "%s", error.message);
        } else if (found < to) {
            keep_lowest(&shared->found, found);
        }
    }
}

static bool search_together(gp_fatbin_reader *reader, uint64_t from, uint64_t to, uint64_t *found,
                            gp_error *error)
{
    if (!reader->pool)
        reader->pool = gp_pool_create(reader->thread_count, error);
    if (!reader->pool)
        return false;
    shared_search shared = {.reader = reader, .next_share = from, .found = to, .error = error};
    gp_pool_run(reader->pool, reader->thread_count, search_shares, &shared);
    *found = shared.found;
    return !shared.failed;
}

bool gp_fatbin_reader_find(gp_fatbin_reader *reader, uint64_t from, uint64_t to, uint64_t *found,
                           gp_error *error)
{
    /* Most containers follow each other closely, and then a view holds the next already. */
    const size_t nearby = 256;
    uint64_t near_end = GP_MIN(to, from + nearby);
    if (!search(choose_view(reader, from, nearby + OVERLAP), reader->file, from, near_end, nearby,
                found, error))
        return false;
    if (*found < near_end || near_end == to)
        return true;
    uint64_t solo_end = GP_MIN(to, from + SOLO_STRETCH);
    if (!search(&reader->windows[VIEW_COUNT], reader->file, near_end, solo_end,
                (size_t)4 * MIN_READ, found, error))
        return false;
    if (*found < solo_end || solo_end == to)
        return true;
    return search_together(reader, solo_end, to, found, error);
}
