#include "fuzz/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/scratch.h"
#include "job/emit.h"
#include "reduce/bug_report.h"

static const char draft_name[] = ".draft";

bool gp_fuzz_write_job(gp_arena *arena, const char *directory, const char *name, const gp_job *job,
                       gp_error *error)
{
    const char *shader_path = gp_arena_printf(arena, "%s/%s.spv", directory, name);
    const char *job_path = gp_arena_printf(arena, "%s/%s.yaml", directory, name);
    if (!shader_path || !job_path)
        return gp_fail_memory(error);
    gp_spirv code = job->shaders[0].code;
    gp_buffer text = {0};
    bool ok = gp_job_emit(job, gp_path_name(shader_path), &text, error) &&
              gp_file_replace(shader_path, code.words, code.count * sizeof *code.words, error) &&
              gp_file_replace(job_path, text.data, text.size, error);
    gp_buffer_release(&text);
    return ok;
}

void gp_fuzz_remove_draft(gp_arena *arena, const char *directory)
{
    const char *path = gp_path_join(arena, directory, draft_name);
    if (!path)
        return;
    gp_scratch draft = {.lock = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
    snprintf(draft.path, sizeof draft.path, "%s", path);
    if (draft.lock >= 0)
        gp_scratch_remove(&draft);
}

/* As the drivers got it, since another order of declarations might hide the bug. */
static bool write_original(gp_arena *arena, const char *folder, const gp_trial *trial,
                           gp_error *error)
{
    gp_job job = trial->job;
    bool is_defined = trial->standing == GP_TRIAL_DEFINED;
    return (!is_defined || gp_job_expect_report(arena, &job, &trial->reference, error)) &&
           gp_fuzz_write_job(arena, folder, "original", &job, error);
}

static bool write_reduced(gp_arena *arena, const char *folder, const gp_reduction *reduction,
                          gp_error *error)
{
    const char *path = gp_path_join(arena, folder, "reduced.spv");
    if (!path)
        return gp_fail_memory(error);
    gp_bug_report report;
    return gp_bug_report_name(arena, path, &report, error) &&
           gp_bug_report_write(arena, reduction, &report, error);
}

/* A driver's name can be any text. */
static char *folder_name(gp_arena *arena, size_t number, const gp_finding *finding)
{
    char *name = gp_arena_printf(arena, "%03zu-%.40s-%s", number, finding->driver, finding->kind);
    for (char *c = name; c && *c; c++) {
        bool is_letter = (*c | 0x20) >= 'a' && (*c | 0x20) <= 'z';
        if (!is_letter && !strchr("0123456789-", *c))
            *c = '_';
    }
    return name;
}

/* A name is taken if a run was killed before it could enter its finding in the ledger. */
static bool publish(gp_arena *arena, const char *directory, const char *draft, gp_ledger *ledger,
                    gp_error *error)
{
    gp_finding *finding = &ledger->findings[ledger->finding_count - 1];
    for (size_t number = ledger->finding_count;; number++) {
        const char *name = folder_name(arena, number, finding);
        const char *path = name ? gp_path_join(arena, directory, name) : NULL;
        if (!path)
            return gp_fail_memory(error);
        if (rename(draft, path) == 0) {
            finding->folder = name;
            return true;
        }
        if (errno != ENOTEMPTY && errno != EEXIST && errno != ENOTDIR)
            return gp_fail_errno(error, "cannot make %s", path);
    }
}

bool gp_fuzz_write_finding(gp_arena *arena, const char *directory, gp_ledger *ledger,
                           const gp_trial *original, const gp_reduction *reduction, gp_error *error)
{
    const char *draft = gp_path_join(arena, directory, draft_name);
    if (!draft)
        return gp_fail_memory(error);
    gp_fuzz_remove_draft(arena, directory);
    if (gp_directory_make(draft, 0777, error) && write_original(arena, draft, original, error) &&
        write_reduced(arena, draft, reduction, error) &&
        publish(arena, directory, draft, ledger, error))
        return true;
    gp_fuzz_remove_draft(arena, directory);
    return false;
}
