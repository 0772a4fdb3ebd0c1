/* `check FILE...` */
#include <pthread.h>
#include <string.h>

#include "base/file.h"
#include "cli/batch.h"
#include "cli/check.h"
#include "cli/console.h"
#include "cli/json_value.h"
#include "cli/show.h"

/* What a file's check leaves until it is that file's turn to be shown. */
typedef struct file_check {
    struct file_check *next;
    gp_arena *arena; /* NULL once it has been shown */
    gp_check check;
    gp_saved_job saved; /* without a text if there is none */
} file_check;

typedef struct {
    cli_check_round *round;
    pthread_mutex_t lock; /* guards the rest, and the session */
    cli_check_session *session;
    file_check *checks;
    size_t file_count, shown_count, unsupported_count, trouble_count;
} file_batch;

/* ---- Checking a file, on any thread ---- */

static file_check *start_check(file_batch *all)
{
    pthread_mutex_lock(&all->lock);
    file_check *file = GP_NEW(all->session->arena, file_check);
    if (file) {
        *file = (file_check){all->checks, gp_arena_create()};
        all->checks = file;
    }
    pthread_mutex_unlock(&all->lock);
    return file && file->arena ? file : NULL;
}

static bool share_results(file_batch *all, const gp_job *job, const gp_load_log *log,
                          gp_check *check, gp_error *error)
{
    pthread_mutex_lock(&all->lock);
    for (size_t i = 0; i < check->finding_count; i++)
        check->findings[i].is_suppressed =
            gp_suppressions_match(&all->session->suppressions, &check->findings[i]);
    bool ok =
        gp_paths_add_all(all->session->arena, &all->session->store.inputs, log->sources, error);
    for (size_t i = 0; ok && check->coverage && i < job->shader_count; i++)
        ok = gp_line_coverage_add(&all->session->coverage, &check->coverage[i]) ||
             gp_fail_memory(error);
    pthread_mutex_unlock(&all->lock);
    return ok;
}

/* A job that is too large for a file costs its findings their folders, and no more. */
static bool prepare_saving(file_check *file, const gp_job *job, const gp_loaded_profile *profile,
                           gp_error *error)
{
    gp_check *check = &file->check;
    cli_finding_counts counts = cli_count_findings(check->findings, check->finding_count);
    gp_error cause;
    if (counts.errors + counts.warnings == 0 ||
        gp_saved_job_make(file->arena, job, profile, &file->saved, &cause))
        return true;
    file->saved = (gp_saved_job){0};
    return gp_texts_add(file->arena, &check->notes,
                        gp_arena_printf(file->arena, "no job is saved: %s", cause.message), error);
}

/* An error counts even if the check could not be finished. */
static gp_result result_of(const gp_check *check)
{
    for (size_t i = 0; i < check->finding_count; i++) {
        const gp_finding *finding = &check->findings[i];
        if (finding->is_error && !finding->is_suppressed)
            return (gp_result){.is_wrong = true, finding->kind, finding->message};
    }
    gp_outcome outcome = check->outcome == GP_OUTCOME_TIMEOUT ? GP_OUTCOME_INVALID : check->outcome;
    return (gp_result){outcome, .label = gp_outcome_name(check->outcome), check->message};
}

/* A saved job names a shipped profile, or a file beside it, and after an @ its --subgroup-size. */
static const gp_loaded_profile *load_own_profile(gp_arena *arena, const gp_job *job,
                                                 const char *path, gp_error *error)
{
    const char *mark = strrchr(job->profile, '@');
    int64_t size = 0;
    bool has_size = mark && gp_text_to_integer(mark + 1, &size) && gp_is_subgroup_size(size);
    size_t length = has_size ? (size_t)(mark - job->profile) : strlen(job->profile);
    const char *name = gp_arena_printf(arena, "%.*s", (int)length, job->profile);
    if (name && strpbrk(name, "./#")) {
        const char *directory = gp_path_directory(arena, path);
        name = directory ? gp_path_join(arena, directory, name) : NULL;
    }
    if (!name) {
        gp_fail_memory(error);
        return NULL;
    }
    gp_loaded_profile *loaded = gp_profile_load(arena, name, error);
    if (loaded && has_size && !gp_profile_force_subgroup_size(arena, loaded, (uint32_t)size, error))
        return NULL;
    return loaded;
}

static bool check_job(file_check *file, gp_job *job, const char *path,
                      const gp_sanitizer_options *options, const gp_loaded_profile *profile,
                      gp_error *error)
{
    return profile ? gp_check_job_as(file->arena, job, path, profile, options, &file->check, error)
                   : gp_check_job(file->arena, job, path, options, &file->check, error);
}

static bool add_load_notes(file_check *file, const gp_load_log *log, gp_error *error)
{
    for (size_t i = 0; i < log->note_count; i++) {
        const char *note = gp_text_copy_printable(file->arena, log->notes[i]);
        if (!gp_texts_add(file->arena, &file->check.notes, note, error))
            return false;
    }
    return true;
}

/* The fault may be that of the sizes and values that were chosen for the shader. */
static bool note_made_up(file_check *file, const gp_load_log *log, gp_error *error)
{
    gp_check *check = &file->check;
    cli_finding_counts counts = cli_count_findings(check->findings, check->finding_count);
    if (!log->made_up || counts.errors + counts.warnings == 0)
        return true;
    const char *note = gp_arena_printf(
        file->arena, "sizes and values were made up for %s; --buffer and --push give the real ones",
        log->made_up);
    return gp_texts_add(file->arena, &check->notes, note, error);
}

static bool check_file(void *context, gp_arena *arena, const gp_executors *executors,
                       const gp_job *job, const gp_load_log *log, gp_batch_entry *entry,
                       gp_error *error)
{
    (void)executors;
    file_batch *all = context;
    file_check *file = entry->data = start_check(all);
    if (!file)
        return gp_fail_memory(error);
    gp_sanitizer_options options = all->session->sanitizer;
    options.threads = (uint32_t)entry->threads;
    const gp_loaded_profile *profile = all->round->profile;
    if (!profile && job->profile &&
        !(profile = load_own_profile(file->arena, job, entry->file, error))) {
        file->check = (gp_check){GP_OUTCOME_INVALID, gp_arena_strdup(file->arena, error->message)};
        entry->result = result_of(&file->check);
        return file->check.message || gp_fail_memory(error);
    }
    gp_job own = *job;
    if (!check_job(file, &own, gp_file_label(entry->file), &options, profile, error) ||
        !add_load_notes(file, log, error) || !share_results(all, job, log, &file->check, error) ||
        !note_made_up(file, log, error) ||
        !(gp_check_drop_echoes(file->arena, &file->check) || gp_fail_memory(error)) ||
        (all->session->options->directory && !prepare_saving(file, &own, profile, error)))
        return false;
    entry->result = result_of(&file->check);
    gp_buffer details = {0};
    cli_add_findings(&(cli_check_text){&details, .names_dispatches = file->check.dispatches > 1},
                     file->check.findings, file->check.finding_count, false);
    return (entry->details = gp_buffer_finish(&details, arena)) || gp_fail_memory(error);
}

/* ---- Showing the files, in order ---- */

/* What cannot be written is trouble, but the findings are still shown. */
static void save_findings(cli_check_session *session, file_check *file)
{
    gp_check *check = &file->check;
    for (size_t i = 0; i < check->finding_count && !session->has_failed_to_save; i++) {
        gp_error error;
        session->has_failed_to_save = !check->findings[i].is_suppressed &&
                                      !gp_finding_save(file->arena, &session->store,
                                                       &check->findings[i], &file->saved, &error);
        if (session->has_failed_to_save)
            cli_trouble(&error);
    }
}

static bool show_text(const file_batch *all, const char *path, const gp_check *check,
                      gp_error *error)
{
    gp_buffer out = {0};
    cli_check_text text = cli_check_text_for(all->session, &out);
    text.names_dispatches = check->dispatches > 1;
    cli_add_check_output(&text, check);
    size_t size_without_findings = out.size;
    cli_add_findings(&text, check->findings, check->finding_count, cli_is_verbose());
    bool has_findings = out.size > size_without_findings;
    if (has_findings || (check->outcome == GP_OUTCOME_OK && !cli_is_quiet()) ||
        check->outcome == GP_OUTCOME_UNSUPPORTED)
        cli_add_check_result(&text, gp_file_label(path), check);
    if (has_findings && all->shown_count < all->file_count)
        gp_buffer_add_char(&out, '\n');
    return cli_check_print(all->session, &out, error);
}

static void show_json(const char *path, const char *result, const gp_check *check)
{
    json_t *summary = cli_check_summary_add(cli_check_summary_start(), path, result, check);
    cli_print_json(cli_check_summary_finish(summary));
    fflush(stdout);
}

static void add_to_totals(file_batch *all, cli_status status, const gp_check *check)
{
    all->unsupported_count += status == CLI_UNSUPPORTED;
    all->trouble_count += status == CLI_TROUBLE;
    *(check->outcome == GP_OUTCOME_OK ? &all->round->checked : &all->round->unchecked) +=
        check->dispatches;
}

/* What a loader says starts with the file's name, which need not come twice. */
static const char *without_name(const char *reason, const char *path)
{
    const char *name = gp_file_label(path);
    bool has_name =
        gp_text_starts_with(reason, name) && gp_text_starts_with(reason + strlen(name), ": ");
    return has_name ? reason + strlen(name) + 2 : reason;
}

static bool show_check(file_batch *all, const gp_batch_entry *entry, file_check *file,
                       gp_error *error)
{
    const gp_check *check = &file->check;
    const char *name = gp_file_label(entry->file);
    cli_status status = cli_result_status(entry->result);
    add_to_totals(all, status, check);
    for (size_t i = 0; i < check->notes.count; i++)
        cli_note("%s: %s", name, without_name(check->notes.items[i], entry->file));
    if (status == CLI_TROUBLE && !entry->data && strstr(check->message, name))
        cli_complain("%s", check->message);
    else if (status == CLI_TROUBLE)
        cli_complain("%s: %s", name, check->message);
    if (file->saved.text.data)
        save_findings(all->session, file);
    cli_check_note_findings(all->session, all->round, check->findings, check->finding_count,
                            check->dispatches > 1);
    if (all->session->options->directory)
        all->session->summary = cli_check_summary_add(all->session->summary, entry->file,
                                                      cli_status_word(status), check);
    if (!all->session->options->json)
        return show_text(all, entry->file, check, error);
    show_json(entry->file, cli_status_word(status), check);
    return true;
}

static bool show_file(void *context, const gp_batch_entry *entry, size_t done, size_t file_count,
                      gp_error *error)
{
    file_batch *all = context;
    file_check unloaded = {.check = {entry->result.outcome, entry->result.reason}};
    if (!entry->data && entry->result.outcome == GP_OUTCOME_UNSUPPORTED)
        unloaded.check.message = without_name(entry->result.reason, entry->file);
    file_check *file = entry->data ?: &unloaded;
    cli_progress_clear();
    pthread_mutex_lock(&all->lock);
    all->shown_count = done;
    all->file_count = file_count;
    bool ok = show_check(all, entry, file, error);
    gp_arena_destroy(file->arena);
    file->arena = NULL;
    pthread_mutex_unlock(&all->lock);
    cli_progress("%zu of %zu files", done, file_count);
    return ok;
}

/* ---- All files ---- */

static bool show_totals(const file_batch *all, gp_error *error)
{
    if (all->session->options->json || cli_is_quiet() || all->file_count == 1)
        return true;
    gp_buffer out = {0};
    cli_check_text text = cli_check_text_for(all->session, &out);
    size_t unchecked = all->unsupported_count + all->trouble_count;
    gp_buffer_add_char(&out, '\n');
    cli_add_finding_counts(&text, all->round->counts);
    gp_buffer_printf(&out, " in %zu file%s", all->file_count - unchecked,
                     all->file_count - unchecked == 1 ? "" : "s");
    if (unchecked > 0)
        gp_buffer_printf(&out, "; %zu more could not be checked", unchecked);
    gp_buffer_add_char(&out, '\n');
    return cli_check_print(all->session, &out, error);
}

static cli_status run_batch(file_batch *all, gp_paths operands)
{
    cli_check_session *session = all->session;
    gp_error error;
    gp_executors executors;
    if (!gp_executors_open((const char *[]){"reference"}, 1, &executors, &error))
        return cli_trouble(&error);
    cli_batch batch = {.run = {.operands = operands,
                               .load = session->options->job,
                               .executors = &executors,
                               .threads = (size_t)session->options->jobs,
                               .junit = session->options->junit,
                               .run = check_file,
                               .run_context = all,
                               .show = show_file,
                               .show_context = all},
                       .is_silent = true,
                       .suite = &all->round->suite};
    batch.run.load.line_information = true;
    cli_status status = cli_run_batch(session->batch_arena, &batch);
    gp_executors_close(&executors);
    return status;
}

cli_status cli_check_files(cli_check_session *session, cli_check_round *round, gp_paths operands)
{
    file_batch all = {round, PTHREAD_MUTEX_INITIALIZER, session};
    cli_status status = run_batch(&all, operands);
    for (const file_check *file = all.checks; file; file = file->next)
        gp_arena_destroy(file->arena);
    session->is_incomplete |= all.trouble_count > 0;
    session->is_broken_off = all.shown_count == 0 || all.shown_count < all.file_count;
    gp_error error;
    if (session->is_broken_off)
        return CLI_TROUBLE;
    if (!show_totals(&all, &error))
        return cli_trouble(&error);
    return status == CLI_YES && all.unsupported_count > 0 ? CLI_UNSUPPORTED : status;
}
