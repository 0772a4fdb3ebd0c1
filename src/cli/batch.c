#include "cli/batch.h"

#include <string.h>

#include "base/clock.h"
#include "base/output.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/json_value.h"
#include "cli/show.h"

typedef struct {
    const char *heading;
    const char *word;
    const char *element; /* in JUnit */
} status_names;

static status_names names_of(cli_status status)
{
    switch (status) {
    case CLI_YES:
        return (status_names){"PASS", "pass"};
    case CLI_NO:
        return (status_names){"FAIL", "fail", "failure"};
    case CLI_UNSUPPORTED:
        return (status_names){"SKIP", "skip", "skipped"};
    default:
        return (status_names){"ERROR", "error", "error"};
    }
}

const char *cli_status_word(cli_status status)
{
    return names_of(status).word;
}

typedef struct {
    size_t all, passed, failed, skipped, errors;
    double seconds;
} totals;

static totals add_up(const gp_suite *suites, size_t count)
{
    totals sum = {0};
    for (const gp_suite *suite = suites; suite < suites + count; suite++) {
        for (size_t i = 0; i < suite->count; i++) {
            cli_status status = cli_result_status(suite->entries[i].result);
            sum.all++;
            sum.passed += status == CLI_YES;
            sum.failed += status == CLI_NO;
            sum.skipped += status == CLI_UNSUPPORTED;
            sum.errors += status == CLI_TROUBLE;
            sum.seconds += suite->entries[i].seconds;
        }
    }
    return sum;
}

/* What a loader says starts with the file's name, which need not come twice. */
static bool starts_with_file(const char *reason, const char *file)
{
    return reason && gp_text_starts_with(reason, file) && reason[strlen(file)] == ':';
}

static void show_line(const gp_batch_entry *entry, bool with_executor)
{
    cli_status status = cli_result_status(entry->result);
    const char *reason = entry->result.reason;
    if (cli_is_quiet() && (status == CLI_YES || status == CLI_UNSUPPORTED))
        return;
    printf("%s%s%s", cli_paint_status(status), names_of(status).heading, cli_paint(CLI_PLAIN));
    cli_print(" %s", entry->file);
    if (with_executor)
        cli_print(" on %s", entry->executor);
    if (status == CLI_NO)
        cli_print(": %s", entry->result.label);
    if (!with_executor && status != CLI_NO && starts_with_file(reason, entry->file))
        cli_print("%s", reason + strlen(entry->file));
    else if (reason)
        cli_print(": %s", reason);
    putchar('\n');
    if (entry->details && cli_is_verbose())
        cli_print_indented(stdout, 4, entry->details);
}

static json_t *entry_to_json(const gp_batch_entry *entry)
{
    const char *word = cli_status_word(cli_result_status(entry->result));
    json_t *object = json_pack("{so so ss ss so}", "file", cli_json_text(entry->file), "executor",
                               cli_json_text(entry->executor), "result", word, "label",
                               entry->result.label, "seconds", cli_json_measure(entry->seconds));
    object = cli_json_with_text(object, "reason", entry->result.reason);
    object = cli_json_with_text(object, "details", entry->details);
    return cli_json_with_text(object, "note", entry->note);
}

static bool show_entry(void *context, const gp_batch_entry *entry, size_t done, size_t file_count,
                       gp_error *error)
{
    (void)error;
    const cli_batch *batch = context;
    cli_progress_clear();
    if (batch->json)
        cli_print_json(entry_to_json(entry));
    else if (!batch->is_silent)
        show_line(entry, batch->run.executors->count > 1);
    fflush(stdout);
    if (entry->note && !batch->json)
        cli_note("%s: %s", entry->file, entry->note);
    cli_progress("%zu of %zu files", done, file_count);
    return true;
}

static void show_summary(const gp_suite *suite, double seconds)
{
    totals sum = add_up(suite, 1);
    cli_print("%s: %zu passed, %zu failed, %zu skipped", suite->executor, sum.passed, sum.failed,
              sum.skipped);
    if (sum.errors != 0)
        printf(", %zu in error", sum.errors);
    printf(" in %.1f s\n", seconds);
}

static json_t *summary_to_json(const gp_suite *suite, gp_paths not_run, double seconds)
{
    totals sum = add_up(suite, 1);
    json_t *object = json_pack("{so sI sI sI sI so}", "executor", cli_json_text(suite->executor),
                               "passed", (json_int_t)sum.passed, "failed", (json_int_t)sum.failed,
                               "skipped", (json_int_t)sum.skipped, "errors", (json_int_t)sum.errors,
                               "seconds", cli_json_measure(seconds));
    json_t *files = json_array();
    for (size_t i = 0; i < not_run.count; i++)
        files = cli_json_append(files, cli_json_text(not_run.items[i]));
    return cli_json_with(object, "not_run", files);
}

static void add_lines(gp_buffer *out, const char *text)
{
    while (text && *text) {
        size_t length = strcspn(text, "\n");
        gp_text_add_xml(out, text, length);
        gp_buffer_add_char(out, '\n');
        text += length + (text[length] == '\n');
    }
}

static void add_attribute(gp_buffer *out, const char *name, const char *text)
{
    gp_buffer_printf(out, " %s=\"", name);
    gp_text_add_xml(out, text, strlen(text));
    gp_buffer_add_char(out, '"');
}

static void add_case(gp_buffer *out, const gp_batch_entry *entry)
{
    const gp_result *result = &entry->result;
    cli_status status = cli_result_status(*result);
    gp_buffer_add_text(out, "    <testcase");
    add_attribute(out, "name", entry->file);
    add_attribute(out, "classname", entry->executor);
    gp_buffer_printf(out, " time=\"%.3f\">", entry->seconds);
    if (status != CLI_YES) {
        gp_buffer_printf(out, "<%s", names_of(status).element);
        if (status != CLI_UNSUPPORTED)
            add_attribute(out, "type", result->label);
        add_attribute(out, "message", result->reason ? result->reason : result->label);
        gp_buffer_add_char(out, '>');
        add_lines(out, entry->details);
        gp_buffer_printf(out, "</%s>", names_of(status).element);
    }
    if (entry->note) {
        gp_buffer_add_text(out, "<system-err>");
        add_lines(out, entry->note);
        gp_buffer_add_text(out, "</system-err>");
    }
    gp_buffer_add_text(out, "</testcase>\n");
}

/* Ends an opening tag. */
static void add_totals(gp_buffer *out, totals sum)
{
    gp_buffer_printf(
        out, " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\" time=\"%.3f\">\n",
        sum.all, sum.failed, sum.errors, sum.skipped, sum.seconds);
}

void cli_add_junit(gp_buffer *out, const gp_suite *suites, size_t count)
{
    gp_buffer_add_text(out,
                       "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"gpuprobe\"");
    add_totals(out, add_up(suites, count));
    for (const gp_suite *suite = suites; suite < suites + count; suite++) {
        gp_buffer_add_text(out, "  <testsuite");
        add_attribute(out, "name", suite->executor);
        add_totals(out, add_up(suite, 1));
        for (size_t i = 0; i < suite->count; i++)
            add_case(out, &suite->entries[i]);
        gp_buffer_add_text(out, "  </testsuite>\n");
    }
    gp_buffer_add_text(out, "</testsuites>\n");
}

static bool write_junit(const gp_batch *batch, const gp_batch_results *results, gp_error *error)
{
    gp_buffer out = {0};
    cli_add_junit(&out, results->suites, batch->executors->count);
    gp_output output = {batch->junit, GP_FILE_XML, .contents = gp_buffer_bytes(&out)};
    bool ok = gp_buffer_check(&out, error) && gp_outputs_write(&output, 1, results->files, error);
    gp_buffer_release(&out);
    return ok;
}

/* A project's tree may have hundreds, which would bury the results. */
static void note_not_run(gp_paths shaders)
{
    enum {
        MOST_NAMED = 5
    };
    size_t named = cli_is_verbose() ? shaders.count : GP_MIN(shaders.count, MOST_NAMED);
    for (size_t i = 0; i < named; i++)
        cli_note("%s was not run, and nothing that ran reads it", shaders.items[i]);
    if (named < shaders.count)
        cli_note("the same goes for %zu more; -v names them all", shaders.count - named);
}

static bool sum_up(const cli_batch *batch, const gp_batch_results *results, double seconds,
                   gp_error *error)
{
    for (size_t i = 0; i < batch->run.executors->count && !batch->is_silent; i++) {
        if (batch->json)
            cli_print_json(summary_to_json(&results->suites[i], results->not_run, seconds));
        else
            show_summary(&results->suites[i], seconds);
    }
    fflush(stdout);
    if (!batch->json)
        note_not_run(results->not_run);
    if (batch->suite)
        *batch->suite = results->suites[0];
    return !batch->run.junit || batch->suite || write_junit(&batch->run, results, error);
}

cli_status cli_run_batch(gp_arena *arena, const cli_batch *batch)
{
    double start = gp_now();
    gp_batch run = batch->run;
    if (!run.show) {
        run.show = show_entry;
        run.show_context = (void *)batch;
    }
    gp_batch_results results;
    gp_error error;
    bool ok = gp_batch_run(arena, &run, &results, &error);
    cli_progress_clear();
    if (!ok || !sum_up(batch, &results, gp_now() - start, &error))
        return cli_trouble(&error);
    totals sum = add_up(results.suites, run.executors->count);
    if (sum.errors != 0)
        return CLI_TROUBLE;
    if (sum.failed != 0)
        return CLI_NO;
    return sum.passed != 0 ? CLI_YES : CLI_UNSUPPORTED;
}
