#include "fatbin/batch.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/output.h"
#include "base/pool.h"
#include "fatbin/cubin.h"
#include "fatbin/kernels.h"
#include "fatbin/names.h"
#include "fatbin/ptx.h"

enum {
    MAX_ITEMS = 8192,
    MAX_STRING_BYTES = 4 * 1024 * 1024,
    MAX_PAYLOAD_BYTES = 4 * 1024 * 1024,
    MAX_OPEN_INPUTS = 16,
};

typedef enum {
    ITEM_MODULE,
    ITEM_UNWANTED,
    ITEM_DUPLICATE,
    ITEM_DAMAGE,
    ITEM_UNREADABLE,
    ITEM_END,
} item_type;

typedef struct {
    item_type type;
    gp_extract_input *input;
    const char *member;
    uint64_t member_number;
    gp_fatbin_entry entry;
    bool is_copied; /* the entry's payload_offset then counts in the queue's `payloads` */
    const char *message;
} item;

typedef struct {
    gp_arena *strings;
    size_t string_bytes;
    gp_buffer payloads;
    size_t ended_inputs;
    size_t item_count;
    item items[MAX_ITEMS];
} queue;

/* One thread's memory, and what it made of its current item. */
typedef struct {
    gp_fatbin_decoder *decoder;
    gp_fatbin_module contents;
    gp_buffer kernels;
    gp_buffer kernel_sizes;
    gp_buffer matches;
    gp_buffer text; /* a demangled name, and then the isolated kernels */
    XXH128_hash_t digest;
} worker;

struct gp_fatbin_batch {
    const gp_extract_options *options;
    const gp_extract_listener *listener;
    gp_pool *pool; /* started by the first flush that decodes */
    size_t thread_count;
    worker workers[GP_EXTRACT_MAX_THREADS];
    gp_map digests;
    _Atomic uint64_t found_count;
    _Atomic uint64_t done_count;

    queue queues[2];
    queue *filling;
    queue *working;
    bool has_background; /* a thread that works off `working` */
    pthread_t background;
    gp_fatbin_file *payloads; /* those of `working` */
    item *schedule[MAX_ITEMS];

    pthread_mutex_t
        lock; /* over the working queue's `strings`, `turn` and `error` while threads run */
    pthread_cond_t turn_passed;
    size_t turn;
    atomic_bool failed;
    gp_error error;
};

gp_fatbin_batch *gp_fatbin_batch_create(const gp_extract_options *options,
                                        const gp_extract_listener *listener, gp_error *error)
{
    gp_fatbin_batch *batch = calloc(1, sizeof *batch);
    if (batch) {
        batch->options = options;
        batch->listener = listener;
        batch->thread_count = GP_MIN(GP_MAX(options->threads, 1U), GP_EXTRACT_MAX_THREADS);
        batch->digests.arena = gp_arena_create();
        batch->filling = &batch->queues[0];
        batch->working = &batch->queues[1];
        batch->filling->strings = gp_arena_create();
        batch->working->strings = gp_arena_create();
        pthread_mutex_init(&batch->lock, NULL);
        pthread_cond_init(&batch->turn_passed, NULL);
    }
    if (batch && batch->digests.arena && batch->filling->strings && batch->working->strings)
        return batch;
    gp_fatbin_batch_destroy(batch);
    gp_fail_memory(error);
    return NULL;
}

static void await_background(gp_fatbin_batch *batch)
{
    if (batch->has_background)
        pthread_join(batch->background, NULL);
    batch->has_background = false;
}

void gp_fatbin_batch_destroy(gp_fatbin_batch *batch)
{
    if (!batch)
        return;
    await_background(batch);
    gp_pool_destroy(batch->pool);
    for (size_t i = 0; i < batch->thread_count; i++) {
        gp_fatbin_decoder_destroy(batch->workers[i].decoder);
        gp_buffer_release(&batch->workers[i].kernels);
        gp_buffer_release(&batch->workers[i].kernel_sizes);
        gp_buffer_release(&batch->workers[i].matches);
        gp_buffer_release(&batch->workers[i].text);
    }
    for (size_t i = 0; i < GP_COUNT(batch->queues); i++) {
        gp_arena_destroy(batch->queues[i].strings);
        gp_buffer_release(&batch->queues[i].payloads);
    }
    gp_arena_destroy(batch->digests.arena);
    pthread_cond_destroy(&batch->turn_passed);
    pthread_mutex_destroy(&batch->lock);
    free(batch);
}

static bool needs_kernels(const gp_extract_options *options)
{
    return options->with_kernels || options->with_kernel_sizes ||
           options->selection.kernel_globs.count > 0;
}

static bool needs_decoding(const gp_extract_options *options)
{
    return options->mode != GP_EXTRACT_LIST || needs_kernels(options) || options->selection.unique;
}

/* The listener gets what a worker holds, so the worker has to call it, in its item's turn. */
static bool workers_report(const gp_extract_options *options)
{
    return options->mode != GP_EXTRACT_FILES && needs_decoding(options);
}

static bool needs_turns(const gp_extract_options *options)
{
    return workers_report(options) || options->selection.unique;
}

static const char *describe_damage(gp_arena *arena, const item *at, uint64_t offset,
                                   const char *fault)
{
    return gp_arena_printf(arena, "%s%s%s: offset %" PRIu64 " (0x%" PRIx64 "): %s",
                           gp_file_label(at->input->path), *at->member ? "!" : "", at->member,
                           offset, offset, fault);
}

static bool report_module(gp_fatbin_batch *batch, const item *done, const worker *by,
                          gp_error *error)
{
    gp_extract_module module = {done->input, done->member, done->member_number, &done->entry};
    if (by) {
        module.contents = by->contents;
        module.kernels = gp_buffer_bytes(&by->kernels);
        module.kernel_sizes = gp_buffer_bytes(&by->kernel_sizes);
    }
    bool ok = batch->listener->module(batch->listener->context, &module, error);
    done->input->module_count++;
    return ok;
}

static void report_fault(gp_fatbin_batch *batch, const item *done)
{
    gp_extract_input *input = done->input;
    /* When a file shrinks or its disk fails, every later read fails in the same way. */
    if (done->type == ITEM_UNREADABLE && input->is_unreadable)
        return;
    input->is_unreadable |= done->type == ITEM_UNREADABLE;
    batch->listener->fault(batch->listener->context, input, done->message);
    input->fault_count++;
}

static void report_end(gp_fatbin_batch *batch, gp_extract_input *input)
{
    batch->listener->input_done(batch->listener->context, input);
    gp_fatbin_close(input->file);
    input->file = NULL;
}

/* `by` is NULL if no worker holds the item any more. */
static bool report(gp_fatbin_batch *batch, const item *done, const worker *by, gp_error *error)
{
    switch (done->type) {
    case ITEM_MODULE:
        return report_module(batch, done, by, error);
    case ITEM_UNWANTED:
        break;
    case ITEM_DUPLICATE:
        done->input->duplicate_count++;
        break;
    case ITEM_DAMAGE:
    case ITEM_UNREADABLE:
        report_fault(batch, done);
        break;
    case ITEM_END:
        report_end(batch, done->input);
        break;
    }
    return true;
}

static bool turn_into_fault(gp_fatbin_batch *batch, item *spoiled, const gp_error *fault,
                            gp_error *error)
{
    spoiled->type = fault->code == GP_ERROR_SYSTEM ? ITEM_UNREADABLE : ITEM_DAMAGE;
    pthread_mutex_lock(&batch->lock);
    spoiled->message =
        describe_damage(batch->working->strings, spoiled, spoiled->entry.offset, fault->message);
    pthread_mutex_unlock(&batch->lock);
    return spoiled->message || gp_fail_memory(error);
}

static void find_kernels(const gp_extract_options *options, uint16_t kind, worker *self)
{
    const char *text = self->contents.bytes;
    gp_bytes elf = {(const uint8_t *)text, self->contents.size};
    if (kind == GP_FATBIN_KIND_PTX && options->with_kernel_sizes)
        gp_ptx_measure_kernels(text, &self->kernels, &self->kernel_sizes);
    else if (kind == GP_FATBIN_KIND_PTX)
        gp_ptx_find_kernels(text, &self->kernels);
    else if (options->with_kernel_sizes)
        gp_cubin_measure_kernels(elf, &self->kernels, &self->kernel_sizes);
    else
        gp_cubin_find_kernels(elf, &self->kernels);
}

/* Finds only the first unless all are to be isolated. */
static void match_kernels(const gp_fatbin_selection *selection, worker *self)
{
    gp_bytes kernels = gp_buffer_bytes(&self->kernels);
    for (const char *name = NULL; (name = gp_fatbin_next_kernel(kernels, name));) {
        size_t i = 0;
        while (i < selection->kernel_globs.count &&
               !gp_fatbin_kernel_matches(selection->kernel_globs.items[i], name, &self->text))
            i++;
        if (i == selection->kernel_globs.count)
            continue;
        gp_fatbin_add_kernel(&self->matches, name, strlen(name));
        if (!selection->isolates)
            return;
    }
}

static bool isolate(worker *self, gp_error *error)
{
    if (!gp_ptx_isolate(self->contents.bytes, gp_buffer_bytes(&self->matches), &self->text, error))
        return false;
    self->contents = (gp_fatbin_module){gp_buffer_text(&self->text), self->text.size};
    gp_buffer_truncate(&self->kernels, 0);
    gp_ptx_find_kernels(self->contents.bytes, &self->kernels);
    return gp_buffer_check(&self->kernels, error);
}

static bool apply_kernel_options(const gp_extract_options *options, item *next, worker *self,
                                 gp_error *error)
{
    const gp_fatbin_selection *selection = &options->selection;
    find_kernels(options, next->entry.kind, self);
    match_kernels(selection, self);
    if (self->kernels.failed || self->kernel_sizes.failed || self->matches.failed ||
        self->text.failed)
        return gp_fail_memory(error);
    if (selection->kernel_globs.count > 0 && self->matches.size == 0)
        next->type = ITEM_UNWANTED;
    else if (selection->isolates && next->entry.kind == GP_FATBIN_KIND_PTX)
        return isolate(self, error);
    return true;
}

/* The part of an item's work that does not depend on other items. */
static bool decode(gp_fatbin_batch *batch, item *next, worker *self, gp_error *error)
{
    const gp_extract_options *options = batch->options;
    if (gp_interrupted())
        return gp_fail_interrupted(error);
    if (!self->decoder && !(self->decoder = gp_fatbin_decoder_create(error)))
        return false;
    self->contents = (gp_fatbin_module){"", 0};
    gp_buffer_truncate(&self->kernels, 0);
    gp_buffer_truncate(&self->kernel_sizes, 0);
    gp_buffer_truncate(&self->matches, 0);
    const gp_fatbin_file *file = next->is_copied ? batch->payloads : next->input->file;
    gp_error fault;
    if (gp_fatbin_can_decode(&next->entry) &&
        !gp_fatbin_decode(self->decoder, file, &next->entry, &self->contents, &fault))
        return turn_into_fault(batch, next, &fault, error);
    if (needs_kernels(options) && !apply_kernel_options(options, next, self, error))
        return false;
    if (next->type == ITEM_MODULE && options->selection.unique)
        self->digest = XXH3_128bits(self->contents.bytes, self->contents.size);
    return true;
}

/* The part that is done in file order. */
static bool use_turn(gp_fatbin_batch *batch, item *next, const worker *self, gp_error *error)
{
    if (next->type == ITEM_MODULE && batch->options->selection.unique && self->contents.size > 0) {
        bool is_new;
        if (!gp_map_insert(&batch->digests, &self->digest, sizeof self->digest, &is_new))
            return gp_fail_memory(error);
        next->type = is_new ? ITEM_MODULE : ITEM_DUPLICATE;
    }
    return !workers_report(batch->options) || report(batch, next, self, error);
}

/* These hold no data to lose, so a module may take their name. */
static bool remove_link_or_pipe(const char *path)
{
    struct stat old;
    return lstat(path, &old) == 0 && (S_ISLNK(old.st_mode) || S_ISFIFO(old.st_mode)) &&
           unlink(path) == 0;
}

static bool write_module(const gp_extract_options *options, const item *next,
                         gp_fatbin_module contents, gp_error *error)
{
    char path[PATH_MAX];
    gp_fatbin_file_name name = gp_fatbin_name_file(next->input->prefix, &next->entry);
    if (snprintf(path, sizeof path, "%s/%s", options->directory, name.text) >= (int)sizeof path)
        return gp_fail(error, GP_ERROR_LIMIT, "the output directory's path is too long");
    gp_output output = {path, next->entry.kind == GP_FATBIN_KIND_PTX ? GP_FILE_PTX : GP_FILE_ELF,
                        .is_derived = true,
                        .contents = {(const uint8_t *)contents.bytes, contents.size}};
    return gp_outputs_write(&output, 1, options->paths, error) ||
           (remove_link_or_pipe(path) && gp_outputs_write(&output, 1, options->paths, error));
}

static void stop(gp_fatbin_batch *batch, const gp_error *error)
{
    pthread_mutex_lock(&batch->lock);
    if (!batch->failed)
        batch->error = *error;
    batch->failed = true;
    pthread_cond_broadcast(&batch->turn_passed);
    pthread_mutex_unlock(&batch->lock);
}

/* False if the batch has stopped instead. */
static bool await_turn(gp_fatbin_batch *batch, size_t position)
{
    pthread_mutex_lock(&batch->lock);
    while (batch->turn != position && !batch->failed)
        pthread_cond_wait(&batch->turn_passed, &batch->lock);
    pthread_mutex_unlock(&batch->lock);
    return !batch->failed;
}

static void pass_turn(gp_fatbin_batch *batch)
{
    pthread_mutex_lock(&batch->lock);
    batch->turn++;
    pthread_cond_broadcast(&batch->turn_passed);
    pthread_mutex_unlock(&batch->lock);
}

/* With turns only their holder may call the listener; without, only one thread ever does. */
static void show_progress(gp_fatbin_batch *batch)
{
    batch->listener->progress(batch->listener->context, batch->done_count, batch->found_count);
}

static bool process(gp_fatbin_batch *batch, size_t position, size_t thread, gp_error *error)
{
    const gp_extract_options *options = batch->options;
    item *next = batch->schedule[position];
    worker *self = &batch->workers[thread];
    if (next->type == ITEM_MODULE) {
        if (!decode(batch, next, self, error))
            return false;
        batch->done_count++;
    }
    if (needs_turns(options)) {
        if (!await_turn(batch, position))
            return true;
        if (!use_turn(batch, next, self, error))
            return false;
        show_progress(batch);
        pass_turn(batch);
    } else if (thread == 0) {
        show_progress(batch);
    }
    if (next->type != ITEM_MODULE || options->mode != GP_EXTRACT_FILES)
        return true;
    return write_module(options, next, self->contents, error);
}

static void run_task(void *context, size_t position, size_t thread)
{
    gp_fatbin_batch *batch = context;
    gp_error error;
    if (!batch->failed && !process(batch, position, thread, &error))
        stop(batch, &error);
}

static int compare_largest_first(const void *a, const void *b)
{
    uint64_t size_a = (*(item *const *)a)->entry.decoded_size;
    uint64_t size_b = (*(item *const *)b)->entry.decoded_size;
    return (size_a < size_b) - (size_a > size_b);
}

static bool run_workers(gp_fatbin_batch *batch, gp_error *error)
{
    queue *work = batch->working;
    if (!batch->pool && !(batch->pool = gp_pool_create(batch->thread_count, error)))
        return false;
    batch->payloads = gp_fatbin_open_memory(work->payloads.data, work->payloads.size, error);
    if (!batch->payloads)
        return false;
    for (size_t i = 0; i < work->item_count; i++)
        batch->schedule[i] = &work->items[i];
    /* No thread is then left alone with a large module, and no buffer has to grow. */
    if (!needs_turns(batch->options))
        qsort(batch->schedule, work->item_count, sizeof(item *), compare_largest_first);
    batch->turn = 0;
    gp_pool_run(batch->pool, work->item_count, run_task, batch);
    gp_fatbin_close(batch->payloads);
    return true;
}

static void *work_off(void *context)
{
    gp_fatbin_batch *batch = context;
    queue *work = batch->working;
    gp_error error;
    bool ok = !needs_decoding(batch->options) || run_workers(batch, &error);
    if (!workers_report(batch->options)) {
        for (size_t i = 0; ok && !batch->failed && i < work->item_count; i++)
            ok = report(batch, &work->items[i], NULL, &error);
    }
    if (!ok)
        stop(batch, &error);
    gp_arena_reset(work->strings);
    gp_buffer_truncate(&work->payloads, 0);
    work->string_bytes = 0;
    work->ended_inputs = 0;
    work->item_count = 0;
    return NULL;
}

static bool check_not_stopped(gp_fatbin_batch *batch, gp_error *error)
{
    return !batch->failed || gp_fail(error, batch->error.code, "%s", batch->error.message);
}

/* In the background, decoding overlaps with unpacking an archive, which takes a single thread. */
static bool hand_over(gp_fatbin_batch *batch, bool in_background, gp_error *error)
{
    await_background(batch);
    if (!check_not_stopped(batch, error))
        return false;
    queue *full = batch->filling;
    batch->filling = batch->working;
    batch->working = full;
    batch->has_background =
        in_background && pthread_create(&batch->background, NULL, work_off, batch) == 0;
    if (!batch->has_background)
        work_off(batch);
    return check_not_stopped(batch, error);
}

bool gp_fatbin_batch_flush(gp_fatbin_batch *batch, gp_error *error)
{
    return hand_over(batch, false, error);
}

static bool add(gp_fatbin_batch *batch, item added, gp_error *error)
{
    queue *into = batch->filling;
    into->items[into->item_count++] = added;
    bool is_full = into->item_count == MAX_ITEMS || into->string_bytes >= MAX_STRING_BYTES ||
                   into->payloads.size >= MAX_PAYLOAD_BYTES ||
                   into->ended_inputs == MAX_OPEN_INPUTS;
    if (!is_full)
        return check_not_stopped(batch, error);
    return hand_over(batch, batch->thread_count > 1 && needs_decoding(batch->options), error);
}

static const char *keep_string(gp_fatbin_batch *batch, const char *text)
{
    batch->filling->string_bytes += strlen(text);
    return *text ? gp_arena_strdup(batch->filling->strings, text) : "";
}

bool gp_fatbin_batch_add_module(gp_fatbin_batch *batch, gp_fatbin_batch_place place,
                                const gp_fatbin_entry *entry, const uint8_t *payload,
                                gp_error *error)
{
    item added = {ITEM_MODULE, place.input, keep_string(batch, place.member),
                  place.input->member_count, *entry};
    added.entry.source_name = keep_string(batch, entry->source_name);
    added.entry.ptxas_options = keep_string(batch, entry->ptxas_options);
    gp_buffer *payloads = &batch->filling->payloads;
    added.is_copied = payload && needs_decoding(batch->options);
    if (added.is_copied) {
        added.entry.payload_offset = payloads->size;
        gp_buffer_add(payloads, payload, entry->payload_size);
    }
    if (!added.member || !added.entry.source_name || !added.entry.ptxas_options || payloads->failed)
        return gp_fail_memory(error);
    batch->found_count++;
    return add(batch, added, error);
}

bool gp_fatbin_batch_add_damage(gp_fatbin_batch *batch, gp_fatbin_batch_place place,
                                uint64_t offset, const char *fault, gp_error *error)
{
    item added = {ITEM_DAMAGE, place.input, place.member};
    added.message = describe_damage(batch->filling->strings, &added, offset, fault);
    batch->filling->string_bytes += strlen(place.member);
    return added.message ? add(batch, added, error) : gp_fail_memory(error);
}

bool gp_fatbin_batch_add_fault(gp_fatbin_batch *batch, gp_extract_input *input,
                               const gp_error *fault, gp_error *error)
{
    item added = {fault->code == GP_ERROR_SYSTEM ? ITEM_UNREADABLE : ITEM_DAMAGE, input,
                  .message = keep_string(batch, fault->message)};
    return added.message ? add(batch, added, error) : gp_fail_memory(error);
}

bool gp_fatbin_batch_add_end(gp_fatbin_batch *batch, gp_extract_input *input, gp_error *error)
{
    batch->filling->ended_inputs++;
    return add(batch, (item){.type = ITEM_END, .input = input}, error);
}
