/*
 * What was stored of a finding goes stale: a crash's signature with the driver's build, and a shape
 * with our reducer. So a finding is known by what its job does now.
 */
#include "fuzz/known.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/output.h"
#include "base/words.h"
#include "fuzz/triage.h"
#include "load/load.h"

/* ---- Listing ---- */

static gp_finding *find_by_folder(gp_finding *findings, size_t count, const char *folder)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(findings[i].folder, folder) == 0)
            return &findings[i];
    }
    return NULL;
}

static bool list_findings(gp_arena *arena, const char *directory, const gp_finding *findings,
                          size_t finding_count, gp_finding **known, size_t *count)
{
    for (size_t i = 0; i < finding_count; i++) {
        gp_finding finding = findings[i];
        const char *path = gp_path_join(arena, directory, finding.folder);
        finding.folder = path ? gp_text_copy_printable(arena, path) : NULL;
        if (!finding.folder)
            return false;
        if (finding.standing == GP_STANDING_FIXED || find_by_folder(*known, *count, finding.folder))
            continue;
        finding.reduced = finding.presumed = 0;
        finding.seeds.count = finding.presumed_seeds.count = 0;
        if (!GP_APPEND(arena, *known, *count, finding))
            return false;
    }
    return true;
}

static bool list_campaign(gp_arena *arena, const char *directory, const char *output,
                          gp_finding **known, size_t *count, gp_error *error)
{
    if (gp_is_same_file(directory, output))
        return gp_fail(error, GP_ERROR_INPUT,
                       "%s is this campaign's own directory; give -o a new one", directory);
    char absolute[PATH_MAX];
    if (!realpath(directory, absolute))
        return gp_fail_errno(error, "cannot read %s", directory);
    gp_campaign_state state;
    if (!gp_campaign_state_read(arena, directory, NULL, &state, error))
        return false;
    if (!state.setup.parts[GP_SETUP_GENERATOR])
        return gp_fail(error, GP_ERROR_INPUT,
                       "%s has no " GP_CAMPAIGN_FILE "; name a directory that fuzz wrote with -o",
                       directory);
    return (list_findings(arena, absolute, state.known, state.known_count, known, count) &&
            list_findings(arena, absolute, state.findings, state.finding_count, known, count)) ||
           gp_fail_memory(error);
}

/* ---- Checking ---- */

/* One of a finding's jobs, run and, if it fails, reduced. */
typedef struct {
    gp_trial outcome;
    gp_error inability; /* if it is GP_TRIAL_UNABLE */
    gp_occurrence occurrence;
} replay;

typedef struct {
    gp_arena *arena; /* lasts */
    gp_arena *scratch;
    gp_judge judge;
    const gp_reduce_options *reducing;
    gp_error *error;
} checker;

/* A mismatch is gone only if values were compared. */
static bool has_passed(const gp_finding *finding, const gp_verdict *verdict, const gp_run *run)
{
    bool needs_values = strcmp(finding->kind, gp_failure_name(GP_FAILURE_MISMATCH)) == 0;
    bool was_compared = run->compared_with || verdict->kind == GP_VERDICT_AGREED;
    if (run->report.was_only_compiled)
        return !needs_values;
    return run->failure == GP_FAILURE_NONE && gp_run_was_accepted(run) &&
           (was_compared || !needs_values);
}

static bool load_job(checker *c, const gp_finding *finding, const char *stem, gp_job *job,
                     gp_error *error)
{
    const char *path = gp_arena_printf(c->scratch, "%s/%s.yaml", finding->folder, stem);
    const char *script = gp_arena_printf(c->scratch, "%s/%s.amber", finding->folder, stem);
    if (!path || !script)
        return gp_fail_memory(error);
    if (access(path, F_OK) != 0 && access(script, F_OK) == 0)
        path = script;
    return gp_job_load(c->scratch, path, &(gp_load_options){0}, job, error);
}

static bool run_job(checker *c, const gp_finding *finding, const char *stem, replay *r)
{
    *r = (replay){GP_TRIAL_UNABLE};
    gp_job *job = GP_NEW(c->scratch, gp_job);
    gp_verdict *verdict = GP_NEW(c->scratch, gp_verdict);
    if (!job || !verdict)
        return gp_fail_memory(c->error);
    if (!load_job(c, finding, stem, job, &r->inability))
        return r->inability.code != GP_ERROR_MEMORY || gp_fail_memory(c->error);
    if (!gp_judge_job(c->scratch, &c->judge, job, verdict, c->error))
        return false;
    const gp_run *run = gp_find_run(verdict->runs, verdict->run_count, finding->driver);
    if (run && run->counts) {
        r->outcome = GP_TRIAL_FAILED;
        return gp_occurrence_begin(c->arena, 0, run, &r->occurrence, c->error) &&
               gp_occurrence_reduce(c->arena, &c->judge, verdict, run, c->reducing, &r->occurrence,
                                    c->error);
    }
    if (run && has_passed(finding, verdict, run))
        r->outcome = GP_TRIAL_PASSED;
    else if (!run && verdict->run_count > 0)
        gp_error_set(&r->inability, GP_ERROR_INPUT, "%s is not in this campaign", finding->driver);
    else
        gp_error_set(&r->inability, GP_ERROR_INPUT, "%s", gp_verdict_summary(c->scratch, verdict));
    return true;
}

/* A finding that fails in another way now stays as it was, so that the new way is reported. */
static void describe_anew(gp_finding *finding, const gp_occurrence *occurrence)
{
    if (strcmp(finding->kind, occurrence->kind) != 0)
        return;
    gp_finding now = gp_triage_finding_of(occurrence);
    finding->signature = now.signature;
    finding->shape = now.shape;
    finding->fault = now.fault;
    finding->is_complete = now.is_complete;
}

/* A fix may cover only the reduced job. But the original may also hold another bug. */
static bool check_finding(checker *c, gp_finding *finding, const gp_campaign_listener *listener)
{
    finding->standing = GP_STANDING_UNCHECKED;
    gp_passes passes = {
        0}; /* another campaign's may have been drawn, or be others than this one's */
    if (finding->passes && !gp_words_split(c->arena, finding->passes, &passes, c->error))
        return gp_fail_in(c->error, "%s", finding->folder);
    c->judge.passes = finding->passes ? &passes : NULL;
    replay reduced;
    replay original = {0};
    bool ok = run_job(c, finding, "reduced", &reduced) &&
              (reduced.outcome != GP_TRIAL_PASSED || run_job(c, finding, "original", &original));
    if (ok && reduced.outcome == GP_TRIAL_FAILED) {
        describe_anew(finding, &reduced.occurrence);
        finding->standing = GP_STANDING_KNOWN;
    } else if (ok && reduced.outcome == GP_TRIAL_PASSED) {
        bool remains =
            original.outcome == GP_TRIAL_FAILED && gp_triage_is_same(finding, &original.occurrence);
        finding->standing = remains ? GP_STANDING_KNOWN : GP_STANDING_FIXED;
    }
    if (ok)
        listener->on_known(listener->context, finding,
                           reduced.outcome == GP_TRIAL_UNABLE ? reduced.inability.message : NULL);
    gp_occurrence_release(&reduced.occurrence);
    gp_occurrence_release(&original.occurrence);
    gp_arena_reset(c->scratch);
    c->judge.passes = NULL;
    return ok || gp_fail_in(c->error, "%s", finding->folder);
}

bool gp_known_check(gp_arena *arena, const gp_judge *judge, const gp_campaign_options *options,
                    gp_finding **known, size_t *count, gp_error *error)
{
    *known = NULL;
    *count = 0;
    for (size_t i = 0; i < options->known.count; i++) {
        if (!list_campaign(arena, options->known.items[i], options->directory, known, count, error))
            return gp_fail_in(error, "--known");
    }
    checker c = {arena, gp_arena_create(), *judge, &options->reducing, error};
    bool ok = c.scratch || gp_fail_memory(error);
    for (size_t i = 0; ok && i < *count; i++)
        ok = check_finding(&c, &(*known)[i], &options->listener);
    gp_arena_destroy(c.scratch);
    return ok;
}

bool gp_known_enter(gp_arena *arena, const gp_finding *known, size_t count,
                    gp_campaign_state *state)
{
    for (size_t i = 0; i < count; i++) {
        gp_finding *stored = find_by_folder(state->known, state->known_count, known[i].folder);
        if (stored)
            stored->standing = known[i].standing;
        else if (!GP_APPEND(arena, state->known, state->known_count, known[i]))
            return false;
    }
    return true;
}
