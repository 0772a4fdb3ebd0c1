#include "check/program/account.h"

#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "job/resource.h"
#include "job/validate.h"

enum {
    MOST_REASONS = 50,
    RESOURCES_NAMED = 6,
    /* An unrolled loop has a finding for each trip, which would leave no jobs for later faults. */
    MOST_JOBS_PER_DISPATCH = 10,
};

bool gp_reasons_add(gp_arena *arena, gp_reasons *reasons, const char *reason, uint64_t count)
{
    static const char others[] = "other reasons";
    char printable[256];
    snprintf(printable, sizeof printable, "%s", reason);
    gp_text_make_printable(printable);
    for (size_t i = 0; i < reasons->count; i++) {
        if (strcmp(reasons->items[i].reason, printable) == 0 || i == MOST_REASONS) {
            reasons->items[i].count += count;
            return true;
        }
    }
    const char *copy = reasons->count < MOST_REASONS ? gp_arena_strdup(arena, printable) : others;
    return copy && GP_APPEND(arena, reasons->items, reasons->count, (gp_reason_count){copy, count});
}

uint64_t gp_reasons_total(gp_reasons reasons)
{
    uint64_t total = 0;
    for (size_t i = 0; i < reasons.count; i++)
        total += reasons.items[i].count;
    return total;
}

static void note_trouble(const gp_ledger *ledger, const gp_error *error)
{
    if (!ledger->account->trouble.message[0])
        ledger->account->trouble = *error;
}

static void require_memory(const gp_ledger *ledger, bool has_it)
{
    if (!has_it)
        note_trouble(ledger, &(gp_error){GP_ERROR_MEMORY, "out of memory"});
}

/* ---- Findings ---- */

/* Variants of one source share their findings. Its text tells apart sources of one name. */
static uint64_t key_of(const gp_finding *finding, const gp_dispatch *dispatch)
{
    uint64_t key = gp_hash_text(finding->kind, 0);
    for (size_t i = 0; i < finding->place_count; i++) {
        const gp_source_place *place = &finding->places[i];
        uint64_t seed = (uint64_t)place->line << 32 | place->instruction;
        key += place->line != 0 && place->text
                   ? gp_hash_text(place->text, gp_hash_text(place->file, seed))
                   : gp_hash(&dispatch->module, sizeof dispatch->module, seed);
    }
    return key;
}

static gp_finding *find(const gp_ledger *ledger, uint64_t key)
{
    const uint64_t *number = gp_map_find(&ledger->index, &key, sizeof key);
    return number ? &ledger->account->findings[*number - 1] : NULL;
}

bool gp_ledger_count_again(gp_ledger *ledger, const char *kind, const gp_dispatch *dispatch)
{
    gp_finding *known = find(ledger, key_of(&(gp_finding){kind, .place_count = 1}, dispatch));
    if (known)
        known->dispatch.count++;
    return known != NULL;
}

/* What the program calls the resources that it has named. */
static bool add_resource_names(const gp_dispatch *dispatch, gp_finding *finding)
{
    const gp_job *job = &dispatch->sent.job;
    const gp_pipeline *pipeline = &job->steps->pipeline;
    gp_buffer names = {0};
    size_t count = 0;
    for (size_t i = 0; i < pipeline->binding_count && count < RESOURCES_NAMED; i++) {
        const gp_binding *binding = &pipeline->bindings[i];
        if (dispatch->is_named[binding->resource] && !binding->is_null)
            gp_buffer_printf(&names, "%s%s is \"%s\"", count++ ? ", " : "",
                             gp_binding_name(binding).text, job->resources[binding->resource].name);
    }
    bool ok = !names.failed && (count == 0 || gp_finding_add_note(dispatch->arena, finding, "%s",
                                                                  gp_buffer_text(&names)));
    gp_buffer_release(&names);
    return ok;
}

static bool locate(const gp_ledger *ledger, const gp_dispatch *dispatch, gp_finding *finding)
{
    const gp_layer_message *sent = &dispatch->sent;
    finding->dispatch = (gp_finding_dispatch){sent->number, dispatch->name, sent->labels, 1};
    finding->profile = ledger->profile ? ledger->profile->profile.name : NULL;
    for (size_t i = 0; i < finding->event_count; i++) {
        if (finding->events[i].invocation.dispatch != 0)
            finding->events[i].invocation.dispatch = (uint32_t)GP_MIN(sent->number, UINT32_MAX);
    }
    return !gp_dispatch_has_job(dispatch) || add_resource_names(dispatch, finding);
}

/* Drivers take modules that the validator refuses, and so must the command that is shown. */
static bool make_job_file(const gp_ledger *ledger, const gp_dispatch *dispatch, gp_job job,
                          gp_finding *finding, gp_saved_job *saved, gp_error *error)
{
    gp_arena *arena = dispatch->arena;
    if (job.steps == dispatch->sent.job.steps && !gp_dispatch_complete_job(dispatch, &job, error))
        return false;
    gp_job validated = job;
    gp_error cause;
    if (!gp_job_validate(arena, &validated, &cause) && cause.code != GP_ERROR_UNSUPPORTED) {
        finding->command = gp_arena_printf(arena, "%s --no-validate", finding->command ?: "check");
        if (!finding->command ||
            !gp_finding_add_note(arena, finding, "the module is not valid: %s", cause.message))
            return gp_fail_memory(error);
    }
    return gp_saved_job_make(arena, &job, ledger->profile, saved, error);
}

/* A job that cannot be made costs the finding its folder, and no more. */
static bool save(gp_ledger *ledger, const gp_dispatch *dispatch, const gp_job *job,
                 gp_finding *finding)
{
    gp_arena *arena = dispatch->arena;
    gp_saved_job saved;
    gp_error error;
    if (ledger->saved_count >= GP_MAX_SAVED_JOBS || ledger->saved_size >> 20 >= GP_MAX_SAVED_MIB)
        return gp_finding_add_note(arena, finding,
                                   "no job is saved: the limit is %d jobs, or %d MiB",
                                   GP_MAX_SAVED_JOBS, GP_MAX_SAVED_MIB);
    if (!finding->driver && ledger->saved_count - ledger->saved_before >= MOST_JOBS_PER_DISPATCH)
        return gp_finding_add_note(arena, finding,
                                   "the jobs of this dispatch's earlier findings show it too");
    if (!make_job_file(ledger, dispatch, *job, finding, &saved, &error))
        return gp_finding_add_note(arena, finding, "no job is saved: %s", error.message);
    ledger->saved_count++;
    ledger->saved_size += gp_saved_job_size(&saved);
    if (!gp_finding_save(arena, ledger->store, finding, &saved, &error)) {
        note_trouble(ledger, &error);
        ledger->store = NULL;
    }
    return true;
}

static bool add_finding(gp_ledger *ledger, const gp_dispatch *dispatch, gp_finding finding,
                        const gp_job *shown)
{
    gp_account *account = ledger->account;
    uint64_t key = key_of(&finding, dispatch);
    gp_finding *known = find(ledger, key);
    if (known) {
        gp_finding_dispatch *first = &known->dispatch;
        first->number = first->number ?: dispatch->sent.number; /* it was of a pipeline alone */
        first->count += dispatch->sent.number != 0 && dispatch->sent.number != first->number;
        return true;
    }
    if (account->finding_count == GP_MAX_FAULTS) {
        account->has_more_findings = true;
        return true;
    }
    finding.is_suppressed = gp_suppressions_match(ledger->suppressions, &finding);
    bool is_saved = ledger->store && !finding.is_suppressed && gp_dispatch_has_job(dispatch);
    if (!locate(ledger, dispatch, &finding) ||
        (is_saved &&
         !save(ledger, dispatch, finding.driver ? shown : &dispatch->sent.job, &finding)) ||
        !gp_finding_keep(ledger->arena, &finding) ||
        !GP_APPEND(ledger->arena, account->findings, account->finding_count, finding))
        return false;
    uint64_t *number = gp_map_insert(&ledger->index, &key, sizeof key, NULL);
    if (number)
        *number = account->finding_count;
    return number != NULL;
}

/* ---- Counts ---- */

static bool count_dispatch(const gp_ledger *ledger, const gp_inspection *inspection)
{
    gp_account *account = ledger->account;
    const gp_check *check = &inspection->check;
    if (check->outcome != GP_OUTCOME_OK)
        return gp_reasons_add(ledger->arena, &account->unchecked, check->message, 1);
    account->checked++;
    account->sampled += gp_is_sampled(check);
    account->compared += inspection->agreement != GP_UNCOMPARED;
    account->workgroups += check->workgroups;
    account->checked_workgroups += check->checked_workgroups;
    return (!ledger->coverage || !check->coverage ||
            gp_line_coverage_add(ledger->coverage, check->coverage)) &&
           (inspection->agreement != GP_UNCOMPARED || !inspection->reason ||
            gp_reasons_add(ledger->arena, &account->uncompared, inspection->reason, 1));
}

static void note_device(const gp_ledger *ledger, const gp_dispatch *dispatch)
{
    require_memory(ledger, gp_paths_add(ledger->arena, &ledger->account->devices,
                                        dispatch->device->title, NULL));
}

void gp_ledger_enter(gp_ledger *ledger, const gp_dispatch *dispatch,
                     const gp_inspection *inspection, const gp_job *shown)
{
    bool ok = true;
    note_device(ledger, dispatch);
    ledger->saved_before = ledger->saved_count;
    if (dispatch->sent.kind == GP_LAYER_UNCHECKED)
        ok = gp_reasons_add(ledger->arena, &ledger->account->unchecked, dispatch->sent.reason, 1);
    if (dispatch->sent.kind == GP_LAYER_DISPATCH)
        ok = count_dispatch(ledger, inspection);
    for (size_t i = 0; ok && i < inspection->check.finding_count; i++)
        ok = add_finding(ledger, dispatch, inspection->check.findings[i], shown);
    require_memory(ledger, ok);
}

void gp_ledger_enter_failure(gp_ledger *ledger, const gp_dispatch *dispatch, const gp_error *error)
{
    note_device(ledger, dispatch);
    if (error->code == GP_ERROR_MEMORY)
        note_trouble(ledger, error);
    if (dispatch->sent.kind == GP_LAYER_DISPATCH)
        require_memory(
            ledger, gp_reasons_add(ledger->arena, &ledger->account->unchecked, error->message, 1));
}

/* ---- The end ---- */

void gp_ledger_close(gp_ledger *ledger)
{
    gp_account *account = ledger->account;
    const gp_program_end *end = &account->end;
    if (end->trouble.message[0])
        note_trouble(ledger, &end->trouble);
    bool ok = end->overflowed == 0 ||
              gp_reasons_add(ledger->arena, &account->unchecked,
                             "there are too many distinct dispatches", end->overflowed);
    uint64_t known = account->checked + end->repeats + gp_reasons_total(account->unchecked);
    if (ok && known < end->dispatches)
        ok = gp_reasons_add(ledger->arena, &account->unchecked,
                            "its process or its device ended before its turn",
                            end->dispatches - known);
    require_memory(ledger,
                   ok &&
                       gp_withheld_list(ledger->arena, &end->withheld, GP_WITHHELD_FOR_GPUPROBE,
                                        &account->gpuprobe_lacks) &&
                       gp_withheld_list(ledger->arena, &end->withheld, GP_WITHHELD_FOR_DRIVER,
                                        &account->driver_lacks));
}
