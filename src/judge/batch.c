#include "judge/batch.h"

#include <dirent.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/file_kind.h"
#include "base/interrupt.h"
#include "base/map.h"
#include "base/output.h"
#include "base/path.h"
#include "base/pool.h"
#include "job/validate.h"
#include "load/load.h"
#include "load/source/compile.h"

/* The shaders in the directories that the batch does not run, until a job is seen to read them. */
typedef struct {
    gp_paths paths;       /* NULL for one that was read */
    gp_map index_by_file; /* device and inode */
} unused_shaders;

/* What one directory holds. */
typedef struct {
    gp_arena *arena;
    gp_paths jobs;
    gp_paths shaders;
    gp_error *error;
} search;

static bool is_directory(const char *path)
{
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool add_file(search *found, const char *path)
{
    gp_file_kind kind = gp_file_kind_by_name(path);
    if (kind == GP_FILE_UNKNOWN || kind > GP_FILE_AMBER)
        return true;
    return gp_texts_add(found->arena, kind < GP_FILE_JOB ? &found->shaders : &found->jobs, path,
                        found->error);
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static bool add_directory(search *found, const char *directory);

static bool add_entry(search *found, const char *directory, const char *name)
{
    const char *path = gp_path_join(found->arena, directory, name);
    if (!path)
        return gp_fail_memory(found->error);
    struct stat status;
    if (lstat(path, &status) != 0)
        return gp_fail_errno(found->error, "%s", path);
    if (S_ISDIR(status.st_mode))
        return add_directory(found, path);
    bool is_file = S_ISREG(status.st_mode) || (S_ISLNK(status.st_mode) && !is_directory(path));
    return !is_file || add_file(found, path);
}

static bool add_directory(search *found, const char *directory)
{
    struct dirent **entries;
    int count = scandir(directory, &entries, is_visible, alphasort);
    if (count < 0)
        return gp_fail_errno(found->error, "%s", directory);
    bool ok = true;
    for (int i = 0; i < count; i++) {
        ok = ok && add_entry(found, directory, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

/* Headers and the other stages' shaders are named .glsl and .hlsl too. */
static bool can_run(const char *path)
{
    bool is_hlsl = gp_path_has_extension(path, ".hlsl");
    if (!is_hlsl && !gp_path_has_extension(path, ".glsl"))
        return true;
    gp_arena *arena = gp_arena_create();
    const char *text = arena ? gp_file_read_text(arena, path, GP_INPUT_MAX_SIZE, NULL) : NULL;
    const char *stem = text ? gp_path_with_extension(arena, path, "") : NULL;
    bool is_shader = !stem || (gp_file_kind_by_name(stem) != GP_FILE_GRAPHICS &&
                               strcasestr(text, is_hlsl ? "numthreads" : "#version"));
    gp_arena_destroy(arena);
    return is_shader;
}

static bool identify(const char *path, uint64_t key[2])
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    key[0] = status.st_dev;
    key[1] = status.st_ino;
    return true;
}

static bool add_unused(gp_arena *arena, unused_shaders *unused, const char *path, gp_error *error)
{
    uint64_t key[2];
    if (identify(path, key)) {
        bool is_new;
        uint64_t *index = gp_map_insert(&unused->index_by_file, key, sizeof key, &is_new);
        if (!index || !is_new)
            return index || gp_fail_memory(error);
        *index = unused->paths.count;
    }
    return gp_texts_add(arena, &unused->paths, path, error);
}

/* Shaders beside jobs are those jobs' own, and mean little with made-up inputs. */
static bool add_tree(gp_arena *arena, const char *root, gp_paths *files, unused_shaders *unused,
                     gp_error *error)
{
    search found = {.arena = arena, .error = error};
    size_t before = files->count;
    bool ok = add_directory(&found, root);
    for (size_t i = 0; ok && i < found.jobs.count; i++)
        ok = gp_texts_add(arena, files, found.jobs.items[i], error);
    for (size_t i = 0; ok && i < found.shaders.count; i++) {
        const char *path = found.shaders.items[i];
        ok = found.jobs.count == 0 && can_run(path) ? gp_texts_add(arena, files, path, error)
                                                    : add_unused(arena, unused, path, error);
    }
    return ok && (files->count != before ||
                  gp_fail(error, GP_ERROR_INPUT, "%s holds no script, job or shader", root));
}

static bool list_files(gp_arena *arena, gp_paths operands, gp_paths *files, unused_shaders *unused,
                       gp_error *error)
{
    *files = (gp_paths){0};
    *unused = (unused_shaders){.index_by_file.arena = arena};
    for (size_t i = 0; i < operands.count; i++) {
        const char *path = operands.items[i];
        if (!(is_directory(path) ? add_tree(arena, path, files, unused, error)
                                 : gp_texts_add(arena, files, path, error)))
            return false;
    }
    return true;
}

static void unused_shaders_remove(unused_shaders *unused, gp_paths sources)
{
    for (size_t i = 0; unused->paths.count > 0 && i < sources.count; i++) {
        uint64_t key[2];
        const uint64_t *index = identify(sources.items[i], key)
                                    ? gp_map_find(&unused->index_by_file, key, sizeof key)
                                    : NULL;
        if (index)
            unused->paths.items[*index] = NULL;
    }
}

/* Those that are left. None can be removed after this. */
static gp_paths unused_shaders_finish(unused_shaders *unused)
{
    gp_paths left = {unused->paths.items, 0};
    for (size_t i = 0; i < unused->paths.count; i++) {
        if (unused->paths.items[i])
            left.items[left.count++] = unused->paths.items[i];
    }
    return left;
}

/* What one thread keeps from file to file, above all its warm workers. */
typedef struct {
    gp_executors executors;
    gp_arena *arena; /* emptied after each file */
} batch_thread;

typedef struct {
    const gp_batch *batch;
    gp_load_options load;
    gp_paths files;
    batch_thread *threads;
    size_t thread_count;
    size_t threads_per_file;
    bool replaces_junit; /* so it could be one of the files that a job reads */

    pthread_mutex_t lock; /* guards the rest */
    gp_arena *arena;
    gp_suite *suites; /* one for each executor; `count` is how many files have been shown */
    bool *is_done;
    unused_shaders unused;
    atomic_bool has_stopped;
    gp_error error; /* why it has */
} batch_state;

bool gp_is_batch(gp_paths operands)
{
    return operands.count > 1 || (operands.count == 1 && is_directory(operands.items[0]));
}

static gp_result unloaded(const gp_error *error)
{
    if (error->code == GP_ERROR_UNSUPPORTED)
        return (gp_result){GP_OUTCOME_UNSUPPORTED, .label = "unsupported", error->message};
    const char *label = error->code == GP_ERROR_INVALID_MODULE ? "invalid" : "error";
    return (gp_result){GP_OUTCOME_INVALID, .label = label, error->message};
}

static const char *join_notes(gp_arena *arena, const gp_load_log *log, const gp_report *report)
{
    if (log->note_count == 0)
        return report->note;
    gp_buffer notes = {0};
    for (size_t i = 0; i < log->note_count; i++)
        gp_buffer_printf(&notes, "%s%s", i ? "; " : "", log->notes[i]);
    if (report->note)
        gp_buffer_printf(&notes, "; %s", report->note);
    return gp_buffer_finish(&notes, arena);
}

static bool execute(const gp_batch *batch, const batch_thread *own, const gp_job *job,
                    const gp_load_log *log, gp_batch_entry *entries, gp_error *error)
{
    gp_execution execution;
    if (!gp_execute(own->arena, &own->executors, job, batch->timeout, &execution, error))
        return false;
    for (size_t i = 0; i < execution.count; i++) {
        const gp_run *run = &execution.runs[i];
        gp_result result = gp_execution_result(own->arena, &execution, run);
        entries[i].result = result;
        entries[i].details = result.reason ? run->report.details : NULL;
        entries[i].note = join_notes(own->arena, log, &run->report);
    }
    return true;
}

static bool check_junit(const batch_state *all, gp_paths inputs, gp_error *error)
{
    return gp_outputs_check(&(gp_output){all->batch->junit, GP_FILE_XML}, 1, inputs, error);
}

/* Fills an entry for each executor, which may point into `error`. False if the batch must stop. */
static bool try_file(batch_state *all, const batch_thread *own, const char *path,
                     gp_batch_entry *entries, gp_error *error)
{
    for (size_t i = 0; i < own->executors.count; i++)
        entries[i] = (gp_batch_entry){.file = path, .threads = all->threads_per_file};
    gp_job job;
    gp_load_log log = {own->arena};
    gp_load_options options = all->load;
    options.log = &log;
    bool is_loaded = gp_job_load(own->arena, path, &options, &job, error);
    pthread_mutex_lock(&all->lock);
    unused_shaders_remove(&all->unused, log.sources);
    pthread_mutex_unlock(&all->lock);
    if (all->replaces_junit && !check_junit(all, log.sources, error))
        return false;
    if (!is_loaded || !gp_job_validate_if_possible(own->arena, &job, &log, error)) {
        for (size_t i = 0; i < own->executors.count; i++)
            entries[i].result = unloaded(error);
        return error->code != GP_ERROR_INTERRUPTED;
    }
    const gp_batch *batch = all->batch;
    return batch->run ? batch->run(batch->run_context, own->arena, &own->executors, &job, &log,
                                   entries, error)
                      : execute(batch, own, &job, &log, entries, error);
}

static bool keep_text(gp_arena *arena, const char **text)
{
    return !*text || (*text = gp_arena_strdup(arena, *text));
}

static bool keep_entries(batch_state *all, size_t file, const gp_batch_entry *entries,
                         double seconds, gp_error *error)
{
    for (size_t i = 0; i < all->batch->executors->count; i++) {
        gp_batch_entry *kept = &all->suites[i].entries[file];
        *kept = entries[i];
        kept->executor = all->suites[i].executor;
        kept->seconds = seconds;
        if (!keep_text(all->arena, &kept->result.label) ||
            !keep_text(all->arena, &kept->result.reason) ||
            !keep_text(all->arena, &kept->details) || !keep_text(all->arena, &kept->note))
            return gp_fail_memory(error);
    }
    all->is_done[file] = true;
    return true;
}

/* In the files' order, so that the output does not depend on -j. */
static bool show_finished(batch_state *all, gp_error *error)
{
    const gp_batch *batch = all->batch;
    while (all->suites->count < all->files.count && all->is_done[all->suites->count]) {
        for (size_t i = 0; i < batch->executors->count; i++) {
            gp_suite *suite = &all->suites[i];
            const gp_batch_entry *entry = &suite->entries[suite->count++];
            if (!batch->show(batch->show_context, entry, suite->count, all->files.count, error))
                return false;
        }
    }
    return true;
}

static void run_file(void *context, size_t file, size_t thread)
{
    batch_state *all = context;
    const batch_thread *own = &all->threads[thread];
    if (all->has_stopped || gp_interrupted())
        return;
    for (size_t i = 0; i < own->executors.count; i++)
        gp_executor_warm_up(own->executors.items[i]);
    double start = gp_now();
    gp_batch_entry *entries = GP_NEW_ARRAY(own->arena, gp_batch_entry, own->executors.count);
    gp_error error;
    bool ok = entries ? try_file(all, own, all->files.items[file], entries, &error)
                      : gp_fail_memory(&error);
    double seconds = gp_now() - start;

    pthread_mutex_lock(&all->lock);
    if (!all->has_stopped &&
        !(ok && keep_entries(all, file, entries, seconds, &error) && show_finished(all, &error))) {
        all->error = error;
        all->has_stopped = true;
    }
    pthread_mutex_unlock(&all->lock);
    gp_arena_reset(own->arena);
}

/* The caller's executors serve the first thread, as their workers may be warm already. */
static bool open_threads(batch_state *all)
{
    all->threads[0].executors = *all->batch->executors;
    for (size_t i = 0; i < all->thread_count; i++) {
        if (i > 0 &&
            !gp_executors_copy(all->batch->executors, &all->threads[i].executors, &all->error))
            return false;
        if (!(all->threads[i].arena = gp_arena_create()))
            return gp_fail_memory(&all->error);
    }
    return true;
}

static void close_threads(batch_state *all)
{
    for (size_t i = 0; i < all->thread_count; i++) {
        if (i > 0)
            gp_executors_close(&all->threads[i].executors);
        gp_arena_destroy(all->threads[i].arena);
    }
}

static bool run_files(batch_state *all)
{
    gp_arena *memo_arena = gp_arena_create();
    all->load.memo = memo_arena ? gp_compile_memo_create(memo_arena) : NULL;
    gp_pool *pool = gp_pool_create(all->thread_count, &all->error);
    bool ok = pool && open_threads(all);
    if (ok && all->load.memo)
        gp_precompile(all->files.items, all->files.count, pool, all->thread_count, &all->load);
    if (ok)
        gp_pool_run(pool, all->files.count, run_file, all);
    close_threads(all);
    gp_pool_destroy(pool);
    gp_arena_destroy(memo_arena);
    if (gp_interrupted())
        return gp_fail_interrupted(&all->error);
    return ok && !all->has_stopped;
}

static bool set_up(batch_state *all)
{
    const gp_batch *batch = all->batch;
    if (!list_files(all->arena, batch->operands, &all->files, &all->unused, &all->error))
        return false;
    if (!check_junit(all, all->files, &all->error))
        return false;
    all->replaces_junit = batch->junit && access(batch->junit, F_OK) == 0;
    size_t threads = batch->threads ? batch->threads : gp_processor_count();
    all->thread_count = GP_MIN(threads, all->files.count);
    all->threads_per_file = threads / all->thread_count;
    all->threads = GP_NEW_ARRAY(all->arena, batch_thread, all->thread_count);
    all->is_done = GP_NEW_ARRAY(all->arena, bool, all->files.count);
    all->suites = GP_NEW_ARRAY(all->arena, gp_suite, batch->executors->count);
    if (!all->threads || !all->is_done || !all->suites)
        return gp_fail_memory(&all->error);
    for (size_t i = 0; i < batch->executors->count; i++) {
        all->suites[i].executor =
            gp_arena_strdup(all->arena, gp_executor_name(batch->executors->items[i]));
        all->suites[i].entries = GP_NEW_ARRAY(all->arena, gp_batch_entry, all->files.count);
        if (!all->suites[i].executor || !all->suites[i].entries)
            return gp_fail_memory(&all->error);
    }
    return gp_interrupt_defer(&all->error);
}

bool gp_batch_run(gp_arena *arena, const gp_batch *batch, gp_batch_results *results,
                  gp_error *error)
{
    batch_state all = {
        .batch = batch, .load = batch->load, .lock = PTHREAD_MUTEX_INITIALIZER, .arena = arena};
    if (!set_up(&all) || !run_files(&all))
        return gp_fail(error, all.error.code, "%s", all.error.message);
    *results = (gp_batch_results){all.suites, all.files, unused_shaders_finish(&all.unused)};
    return true;
}
