#include "tune/store/journal.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"

#define VERSION_KEY "gpuprobe_journal"
#define EXTENSION ".jsonl"
#define MAX_SIZE ((size_t)1 << 30)

enum {
    VERSION = 1,
};

/* How the names of an entry's journals begin; with a NULL key, those of a function's. */
static const char *name_prefix(gp_arena *arena, const char *function, const char *key)
{
    if (!key)
        return gp_hash_name(arena, gp_hash_text(function, 0));
    return gp_arena_printf(arena, "%016" PRIx64 "-%016" PRIx64, gp_hash_text(function, 0),
                           gp_hash_text(key, 0));
}

static const char *make_path(gp_arena *arena, const char *cache_path, const char *function,
                             const char *key, const gp_fingerprint *print)
{
    uint64_t hash =
        gp_hash_text(print->shader, gp_hash_text(print->job, gp_hash_text(print->driver, 0)));
    const char *directory = gp_store_companion(arena, cache_path, GP_STORE_JOURNALS);
    const char *prefix = name_prefix(arena, function, key);
    return directory && prefix
               ? gp_arena_printf(arena, "%s/%s-%016" PRIx64 EXTENSION, directory, prefix, hash)
               : NULL;
}

bool gp_journal_init(gp_journal *journal, const char *cache_path, const gp_bench *bench,
                     const char *key, gp_watch *watch, gp_error *error)
{
    gp_arena *arena = bench->space.arena;
    *journal = (gp_journal){bench, key,
                            make_path(arena, cache_path, bench->function, key, &bench->fingerprint),
                            gp_hash_name(arena, gp_space_hash(&bench->space)), watch};
    return (journal->path && journal->space_hash) || gp_fail_memory(error);
}

/* Takes one line, with its line end if it has one, off the front of the text. */
static gp_bytes cut_line(gp_bytes *text)
{
    const uint8_t *end = memchr(text->data, '\n', text->size);
    gp_bytes line = {text->data, end ? (size_t)(end - text->data) + 1 : text->size};
    *text = (gp_bytes){text->data + line.size, text->size - line.size};
    return line;
}

typedef bool record_visitor(void *context, json_t *record, gp_error *error);

/* Passes over lines that a kill has torn. Without `visit` it only checks the version. */
static bool visit_records(gp_bytes text, record_visitor *visit, void *context, gp_error *error)
{
    bool ok = true;
    while (ok && text.size > 0) {
        json_t *record;
        ok = gp_json_parse(cut_line(&text), &record, error);
        json_int_t version = json_integer_value(json_object_get(record, VERSION_KEY));
        if (version > VERSION)
            ok = gp_fail(error, GP_ERROR_UNSUPPORTED,
                         "journal version %lld is newer than this gpuprobe, which reads version %d",
                         (long long)version, VERSION);
        else if (record && visit)
            ok = visit(context, record, error);
        json_decref(record);
    }
    return ok;
}

typedef struct {
    const gp_journal *journal;
    gp_journal_history *history;
    gp_map places; /* point -> 1 + its entry's index */
    uint64_t line;
    uint64_t last_end; /* the line that ends the last search */
    uint64_t end_before_last;
    uint64_t last_void; /* no line up to this one counts */
} journal_reader;

static bool read_point(const gp_space *space, const json_t *config, gp_point *point)
{
    for (size_t i = 0; i < space->axis_count; i++) {
        const char *text = json_string_value(json_object_get(config, space->axes[i].name));
        if (!text || !gp_axis_find_choice(&space->axes[i], text, &point->choice[i]))
            return false;
    }
    return json_object_size(config) == space->axis_count;
}

static bool read_status(const char *name, gp_tune_status *status)
{
    for (*status = 0; *status < GP_TUNE_STATUS_COUNT; (*status)++)
        if (strcmp(name, gp_tune_status_name(*status)) == 0)
            return true;
    return false;
}

static bool has_other_baseline(const gp_bench *bench, const json_t *record)
{
    const char *hash = json_string_value(json_object_get(record, "reference"));
    return hash && bench->baseline_hash && strcmp(hash, bench->baseline_hash) != 0;
}

/*
 * Release 0.1.0 listed no files. It called some right kernels wrong and some wrong ones right, and
 * read some of a command's times as zero.
 */
static bool still_counts(const gp_journal *journal, json_t *record, const gp_tune_trial *trial)
{
    json_t *files = json_object_get(record, "files");
    if (!files && journal->bench->baseline_hash)
        return trial->status == GP_TUNE_OK
                   ? !journal->has_no_finals
                   : trial->status != GP_TUNE_WRONG && trial->status != GP_TUNE_UNWRITTEN;
    if (!files)
        return !journal->bench->runs_shell &&
               (trial->status != GP_TUNE_OK || journal->bench->is_score || trial->cost.low > 0);
    const char *path = NULL;
    json_t *hash = NULL;
    json_object_foreach(files, path, hash)
    {
        if (!gp_watch_confirms(journal->watch, path, json_string_value(hash)))
            return false;
    }
    return true;
}

/* False if the record is no trial of this bench. The message is borrowed from the record. */
static bool read_entry(const gp_journal *journal, json_t *record, gp_journal_entry *entry)
{
    gp_tune_trial *trial = &entry->trial;
    json_t *config = NULL;
    const char *status = NULL;
    const char *space = NULL;
    json_int_t samples = 0;
    json_int_t rounds = 0;
    if (json_unpack(record, "{so ss ss  sF sF sF  sI sI ss}", "config", &config, "status", &status,
                    "message", &trial->message, "cost", &trial->cost.median, "low",
                    &trial->cost.low, "high", &trial->cost.high, "samples", &samples, "rounds",
                    &rounds, "space", &space) != 0)
        return false;
    trial->cost.count = (size_t)GP_MAX(samples, 0);
    trial->rounds = (size_t)GP_MAX(rounds, 0);
    entry->is_from_this_space = strcmp(space, journal->space_hash) == 0;
    return !has_other_baseline(journal->bench, record) && read_status(status, &trial->status) &&
           read_point(&journal->bench->space, config, &trial->point) &&
           still_counts(journal, record, trial);
}

static bool keep_entry(journal_reader *reader, gp_journal_entry entry)
{
    const gp_space *space = &reader->journal->bench->space;
    gp_journal_history *history = reader->history;
    const char *message = gp_text_copy_printable(space->arena, entry.trial.message);
    uint64_t *place =
        gp_map_insert(&reader->places, &entry.trial.point, gp_point_size(space), NULL);
    if (!message || !place)
        return false;
    if (*place == 0) {
        if (!GP_PUSH(space->arena, history->entries, history->count))
            return false;
        *place = history->count;
    }
    entry.trial.message = message;
    history->entries[*place - 1] = entry;
    return true;
}

static bool read_record(void *context, json_t *record, gp_error *error)
{
    journal_reader *reader = context;
    reader->line++;
    if (json_object_get(record, "finished")) {
        reader->end_before_last = reader->last_end;
        reader->last_end = reader->line;
    }
    if (json_object_get(record, "forgotten"))
        reader->last_void = json_object_get(record, "all")
                                ? reader->line
                                : GP_MAX(reader->last_void, reader->last_end);
    gp_journal_entry entry = {.line = reader->line};
    return !read_entry(reader->journal, record, &entry) || keep_entry(reader, entry) ||
           gp_fail_memory(error);
}

/* What a line means depends on the marks that came after it. */
static void date_entries(const journal_reader *reader)
{
    gp_journal_history *history = reader->history;
    size_t count = history->count;
    history->count = 0;
    for (size_t i = 0; i < count; i++) {
        gp_journal_entry entry = history->entries[i];
        entry.is_unfinished = entry.line > reader->last_end;
        /* Only the finalists of one search were measured side by side. */
        if (entry.line < reader->end_before_last)
            entry.trial.rounds = 0;
        if (entry.line > reader->last_void)
            history->entries[history->count++] = entry;
    }
}

bool gp_journal_parse(const gp_journal *journal, gp_bytes text, gp_journal_history *history,
                      gp_error *error)
{
    *history = (gp_journal_history){0};
    journal_reader reader = {journal, history, .places = {.arena = journal->bench->space.arena}};
    if (!visit_records(text, read_record, &reader, error))
        return false;
    date_entries(&reader);
    return true;
}

bool gp_journal_read(const gp_journal *journal, gp_journal_history *history, gp_error *error)
{
    gp_bytes text;
    if (!gp_file_read_if_present(journal->bench->space.arena, journal->path, MAX_SIZE, &text,
                                 error))
        return false;
    if (!gp_journal_parse(journal, text, history, error))
        return gp_fail_in(error, "%s", journal->path);
    history->count = journal->starts_anew ? 0 : history->count;
    return true;
}

/* Ends a line that a kill or a full disk tore, so that it spoils no other. */
static bool end_last_line(int descriptor, off_t size)
{
    char last = '\n';
    if (size > 0 && pread(descriptor, &last, 1, size - 1) != 1)
        return false;
    return last == '\n' || gp_write_all(descriptor, "\n", 1);
}

/* Synchronous, because a kernel under test can take the whole machine down. */
static bool append(const char *path, gp_bytes lines, gp_error *error)
{
    int descriptor = open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return gp_fail_errno(error, "cannot write %s", path);
    (void)flock(descriptor, LOCK_EX); /* O_APPEND alone is enough on a local disk */
    off_t size = lseek(descriptor, 0, SEEK_END);
    bool ok = (end_last_line(descriptor, size) &&
               gp_write_all(descriptor, lines.data, lines.size) && fdatasync(descriptor) == 0) ||
              gp_fail_errno(error, "cannot write %s", path);
    close(descriptor);
    return ok;
}

/* Releases the record. */
static bool append_record(const char *path, json_t *record, gp_error *error)
{
    char *line = json_dumps(record, JSON_COMPACT | JSON_REAL_PRECISION(12));
    json_decref(record);
    if (!line)
        return gp_fail_memory(error);
    size_t length = strlen(line);
    line[length] = '\n';
    bool ok = append(path, (gp_bytes){(const uint8_t *)line, length + 1}, error);
    free(line);
    return ok;
}

/* Each search writes the header anew, since a full disk may have torn the first. */
bool gp_journal_start(const gp_journal *journal, gp_error *error)
{
    const gp_bench *bench = journal->bench;
    const char *directory = gp_path_directory(bench->space.arena, journal->path);
    if (!(directory ? gp_directory_make(directory, 0777, error) : gp_fail_memory(error)))
        return false;
    json_t *header =
        json_pack("{si ss ss ss ss ss}", VERSION_KEY, VERSION, "function", bench->function, "key",
                  journal->key, "shader", bench->fingerprint.shader, "job", bench->fingerprint.job,
                  "driver", bench->fingerprint.driver);
    return append_record(journal->path, header, error);
}

bool gp_journal_add(const gp_journal *journal, const gp_tune_trial *trial, gp_error *error)
{
    const gp_bench *bench = journal->bench;
    gp_watch *watch = journal->watch;
    if (!gp_watch_update(watch, &trial->point, error))
        return false;
    json_t *record = json_pack("{so ss ss  sf sf sf  sI sI ss ss* so}", "config",
                               gp_point_to_texts(&bench->space, &trial->point), "status",
                               gp_tune_status_name(trial->status), "message", trial->message,
                               "cost", trial->cost.median, "low", trial->cost.low, "high",
                               trial->cost.high, "samples", (json_int_t)trial->cost.count, "rounds",
                               (json_int_t)trial->rounds, "space", journal->space_hash, "reference",
                               bench->relies_on_baseline ? bench->baseline_hash : NULL, "files",
                               gp_dependencies_to_json(watch->files, watch->count));
    return append_record(journal->path, record, error);
}

bool gp_journal_add_shape(const gp_journal *journal, const gp_provenance *tuned, json_t *shape,
                          gp_error *error)
{
    json_t *record = json_pack("{so sI}", "shape", shape, "date", (json_int_t)tuned->date);
    return append_record(journal->path, record, error);
}

typedef struct {
    int64_t date;
    json_t *last;
} shape_search;

static bool take_shape(void *context, json_t *record, gp_error *error)
{
    (void)error;
    shape_search *search = context;
    json_t *found = json_object_get(record, "shape");
    if (found && json_integer_value(json_object_get(record, "date")) == search->date) {
        json_decref(search->last);
        search->last = json_incref(found);
    }
    return true;
}

bool gp_journal_read_shape(gp_arena *arena, const char *cache_path, const char *function,
                           const char *key, const gp_provenance *tuned, json_t **shape,
                           gp_error *error)
{
    const char *path = make_path(arena, cache_path, function, key, &tuned->fingerprint);
    gp_bytes text;
    shape_search search = {tuned->date};
    bool ok = (path || gp_fail_memory(error)) &&
              gp_file_read_if_present(arena, path, MAX_SIZE, &text, error) &&
              visit_records(text, take_shape, &search, error);
    *shape = ok ? json_incref(search.last) : NULL;
    json_decref(search.last);
    return ok;
}

bool gp_journal_finish(const gp_journal *journal, gp_error *error)
{
    json_t *mark = json_pack("{sI}", "finished", (json_int_t)time(NULL));
    return append_record(journal->path, mark, error);
}

bool gp_journal_forget(const gp_journal *journal, gp_error *error)
{
    json_t *mark = json_pack("{sI so*}", "forgotten", (json_int_t)time(NULL), "all",
                             journal->starts_anew ? json_true() : NULL);
    return append_record(journal->path, mark, error);
}

/* Their whole paths. */
static bool list_journals(gp_arena *arena, const char *cache_path, gp_paths *paths, gp_error *error)
{
    const char *path = gp_store_companion(arena, cache_path, GP_STORE_JOURNALS);
    if (!path)
        return gp_fail_memory(error);
    DIR *directory = opendir(path);
    if (!directory)
        return errno == ENOENT || gp_fail_errno(error, "cannot read %s", path);
    bool ok = true;
    for (const struct dirent *file; ok && (file = readdir(directory));)
        if (gp_path_has_extension(file->d_name, EXTENSION))
            ok = gp_texts_add(arena, paths, gp_path_join(arena, path, file->d_name), error);
    closedir(directory);
    return ok;
}

static bool read_for_merging(gp_arena *arena, const char *path, gp_bytes *text, gp_error *error)
{
    return gp_file_read_if_present(arena, path, MAX_SIZE, text, error) &&
           (visit_records(*text, NULL, NULL, error) || gp_fail_in(error, "%s", path));
}

static bool merge_file(gp_arena *arena, const char *path, const char *other_path, gp_error *error)
{
    gp_bytes text;
    gp_bytes other;
    if (!path)
        return gp_fail_memory(error);
    if (!read_for_merging(arena, path, &text, error) ||
        !read_for_merging(arena, other_path, &other, error))
        return false;
    gp_map known = {.arena = arena};
    while (text.size > 0) {
        gp_bytes line = cut_line(&text);
        if (!gp_map_insert(&known, line.data, line.size, NULL))
            return gp_fail_memory(error);
    }
    gp_buffer fresh = {0};
    while (other.size > 0) {
        gp_bytes line = cut_line(&other);
        if (!gp_map_find(&known, line.data, line.size))
            gp_buffer_add(&fresh, line.data, line.size);
    }
    bool ok = gp_buffer_check(&fresh, error) && append(path, gp_buffer_bytes(&fresh), error);
    gp_buffer_release(&fresh);
    return ok;
}

bool gp_journals_merge(gp_arena *arena, const char *cache_path, const char *other_path,
                       gp_error *error)
{
    gp_paths others = {0};
    const char *directory = gp_store_companion(arena, cache_path, GP_STORE_JOURNALS);
    if (!(directory ? list_journals(arena, other_path, &others, error) : gp_fail_memory(error)))
        return false;
    for (size_t i = 0; i < others.count; i++)
        if (!gp_directory_make(directory, 0777, error) ||
            !merge_file(arena, gp_path_join(arena, directory, gp_path_name(others.items[i])),
                        others.items[i], error))
            return false;
    return true;
}

bool gp_journals_remove(gp_arena *arena, const char *cache_path, const char *function,
                        const char *key, gp_error *error)
{
    gp_paths list = {0};
    const char *prefix = name_prefix(arena, function, key);
    if (!(prefix ? list_journals(arena, cache_path, &list, error) : gp_fail_memory(error)))
        return false;
    for (size_t i = 0; i < list.count; i++) {
        const char *path = list.items[i];
        if (gp_text_starts_with(gp_path_name(path), prefix) && unlink(path) != 0 && errno != ENOENT)
            return gp_fail_errno(error, "cannot remove %s", path);
    }
    return true;
}
