/* `check -- PROGRAM` */
#include <inttypes.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/pool.h"
#include "check/program/checker.h"
#include "cli/check.h"
#include "cli/console.h"
#include "cli/program.h"
#include "load/yaml/text.h"

static void show_progress(const gp_program_progress *now)
{
    if (now->has_ended && now->waiting > 0)
        cli_program_progress("gpuprobe: the program has ended; dispatches still to check: %" PRIu64,
                             now->waiting);
    else if (now->dispatches > 0)
        cli_program_progress("gpuprobe: dispatches %" PRIu64 ", checked %" PRIu64 ", findings %zu",
                             now->dispatches, now->checked, now->findings);
}

/* ---- The account ---- */

static void add_list(gp_buffer *out, const char *heading, gp_texts list, const char *separator)
{
    for (size_t i = 0; i < list.count; i++)
        gp_buffer_printf(out, "%s%s%s", i == 0 ? heading : separator, list.items[i],
                         i + 1 == list.count ? "\n" : "");
}

static void add_counts(gp_buffer *out, const gp_account *account, bool has_driver)
{
    gp_buffer_printf(out, "  %" PRIu64 " dispatch%s: %" PRIu64 " checked", account->end.dispatches,
                     account->end.dispatches == 1 ? "" : "es", account->checked);
    if (has_driver)
        gp_buffer_printf(out, ", %" PRIu64 " of them compared with the driver's results",
                         account->compared);
    gp_buffer_add_char(out, '\n');
    if (account->sampled > 0)
        gp_buffer_printf(out,
                         "  %" PRIu64 " sampled: %" PRIu64 " of all %" PRIu64
                         " workgroups ran (%.3g%%); --all runs every one\n",
                         account->sampled, account->checked_workgroups, account->workgroups,
                         100.0 * (double)account->checked_workgroups / (double)account->workgroups);
    if (account->end.repeats > 0)
        gp_buffer_printf(out,
                         "  %" PRIu64
                         " passed over: repeats of an earlier dispatch, which --all checks too\n",
                         account->end.repeats);
    cli_add_reasons(out, "not compared", account->uncompared);
    cli_add_reasons(out, "not checked", account->unchecked);
    if (!has_driver && account->unchecked.count > 0)
        gp_buffer_add_text(
            out, "  what was not checked did not run, so the program's results may be wrong\n");
}

static void add_account(const cli_check_text *text, const cli_check_round *round,
                        const char *program, const gp_account *account)
{
    gp_buffer *out = text->out;
    gp_text_add_printable(out, gp_path_name(program));
    gp_buffer_add_text(out, ": ");
    cli_add_finding_counts(text, round->counts);
    if (round->profile)
        gp_buffer_printf(out, ", as %s\n", round->profile->profile.name);
    else if (account->devices.count == 0)
        gp_buffer_add_char(out, '\n');
    else
        add_list(out, ", on ", account->devices, " and on ");
    add_counts(out, account, !round->profile);
    add_list(out, "  not offered, since gpuprobe cannot run them: ", account->gpuprobe_lacks, ", ");
    add_list(out, "  not offered, since the driver here lacks them: ", account->driver_lacks, ", ");
    if (account->has_more_findings)
        gp_buffer_printf(out, "  the list of findings stops at %d\n", GP_MAX_FAULTS);
    if (account->end.status != 0)
        gp_buffer_printf(out, "  the program ended with %s\n",
                         cli_status_text(account->end.status).text);
    if (!text->directory && round->counts.errors + round->counts.warnings > 0)
        gp_buffer_add_text(out, "  -o DIR saves a job for each finding\n");
}

static bool show_report(const cli_check_session *session, const cli_check_round *round,
                        const char *program, const gp_account *account, gp_error *error)
{
    gp_buffer out = {0};
    cli_check_text text = cli_check_text_for(session, &out);
    cli_add_findings(&text, account->findings, account->finding_count, cli_is_verbose());
    if (out.size > 0 || (!cli_is_quiet() && account->end.dispatches > 0))
        add_account(&text, round, program, account);
    return cli_check_print(session, &out, error);
}

/* ---- JUnit ---- */

static bool add_case(gp_arena *arena, gp_suite *suite, gp_batch_entry entry, gp_buffer *text)
{
    *(entry.result.is_wrong ? &entry.details : &entry.note) = gp_buffer_finish(text, arena);
    gp_batch_entry *added = entry.file && (entry.details || entry.note)
                                ? GP_PUSH(arena, suite->entries, suite->count)
                                : NULL;
    if (added)
        *added = entry;
    return added != NULL;
}

/* One for the program, and one for each finding. */
static bool add_cases(gp_arena *arena, cli_check_round *round, const char *program,
                      const gp_account *account, double seconds)
{
    gp_buffer text = {0};
    gp_batch_entry whole = {.file = program, .seconds = seconds};
    if (account->end.dispatches == 0 || account->trouble.message[0])
        whole.result = (gp_result){GP_OUTCOME_INVALID, .label = "error",
                                   account->end.dispatches == 0
                                       ? "no dispatch was seen"
                                       : gp_arena_strdup(arena, account->trouble.message)};
    else if (account->end.status != 0)
        whole.result = (gp_result){
            .is_wrong = true,
            "failed",
            gp_arena_printf(arena, "it ended with %s", cli_status_text(account->end.status).text)};
    add_account(&(cli_check_text){&text, .directory = ""}, round, program, account);
    bool ok = add_case(arena, &round->suite, whole, &text);
    for (size_t i = 0; ok && i < account->finding_count; i++) {
        const gp_finding *finding = &account->findings[i];
        if (finding->is_suppressed)
            continue;
        gp_buffer name = {0};
        gp_suppression_write(&name, finding);
        cli_add_finding(&(cli_check_text){&text}, finding);
        gp_batch_entry entry = {{.is_wrong = finding->is_error, finding->kind, finding->message},
                                .file = gp_buffer_finish(&name, arena)};
        ok = add_case(arena, &round->suite, entry, &text);
    }
    return ok;
}

/* ---- The run ---- */

static bool run_program(cli_check_session *session, const cli_check_round *round,
                        const char *const *arguments, gp_account *account, gp_error *error)
{
    const cli_check_options *options = session->options;
    gp_job tolerant = {0};
    if (!gp_options_apply(session->arena, &options->job, &tolerant, error))
        return false;
    gp_program_options how = {
        .program = {arguments, &cli_starting_signals},
        .threads = (size_t)options->jobs ?: gp_processor_count(),
        .checks_all = options->all,
        .sample = (uint32_t)options->sample,
        .has_order_seed = session->sanitizer.has_order_seed,
        .order_seed = session->sanitizer.order_seed,
        .timeout = options->timeout,
        .tolerance = tolerant.has_given_tolerance ? &tolerant.tolerance : NULL,
        .profile = round->profile,
        .suppressions = &session->suppressions,
        .coverage = options->coverage ? &session->coverage : NULL,
        .store = options->directory ? &session->store : NULL,
        .show_progress = show_progress,
    };
    bool ok = gp_check_program(session->arena, &how, account, error);
    cli_program_progress_clear();
    return ok;
}

cli_status cli_check_program(cli_check_session *session, cli_check_round *round,
                             const char *const *arguments)
{
    gp_error error;
    gp_account account;
    double start = gp_now();
    session->is_broken_off = !run_program(session, round, arguments, &account, &error);
    if (session->is_broken_off)
        return cli_trouble(&error);
    round->program_status = account.end.status;
    round->checked = account.checked;
    round->unchecked = gp_reasons_total(account.unchecked);
    round->is_last = account.end.was_stopped || gp_interrupted();
    cli_check_note_findings(session, round, account.findings, account.finding_count, false);
    session->summary = cli_check_summary_add_program(session->summary, arguments[0], &account);
    session->has_seen_dispatch |= account.end.dispatches > 0;
    if (!add_cases(session->arena, round, arguments[0], &account, gp_now() - start))
        return cli_trouble(&(gp_error){GP_ERROR_MEMORY, "out of memory"});
    if (!session->options->json && !show_report(session, round, arguments[0], &account, &error))
        return cli_trouble(&error);

    session->is_incomplete |=
        account.trouble.message[0] || account.end.dispatches == 0 || round->is_last;
    if (account.trouble.message[0])
        return cli_trouble(&account.trouble);
    if (round->counts.errors > 0)
        return CLI_NO;
    if (account.end.dispatches == 0)
        cli_complain_of_no_dispatch(arguments[0], account.end.processes, account.end.status);
    /* Nothing ran such dispatches, so all that followed them had the wrong inputs. */
    return round->profile && round->unchecked > 0 ? CLI_UNSUPPORTED : CLI_YES;
}
