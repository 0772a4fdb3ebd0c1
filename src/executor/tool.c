#include "executor/tool.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/scratch.h"
#include "base/text.h"
#include "base/words.h"
#include "executor/diagnostics.h"
#include "executor/internal.h"
#include "executor/tool_output.h"
#include "spirv/text.h"

enum {
    OUTPUT_KEPT = 8 << 10,
    /* What a shell exits with. */
    NOT_EXECUTABLE = 126,
    NOT_FOUND = 127,
    KILLED_BY = 128,
};

/* It lives in the executor's arena. */
typedef struct {
    const char *name;
    const char *const *variables;   /* as the command spells them */
    const char *const *environment; /* as the process gets them */
    const char **words;             /* the program and its arguments; they end with NULL */

    /* These wait for its first use. */
    bool is_ready;
    gp_scratch scratch;
    const char *input_path, *output_path;
    gp_spirv_opt *spirv_opt; /* NULL for any other tool */
    const char *description; /* the command, and its version if that is known */
    gp_device device;
} tool_state;

/* ---- The command ---- */

/* Reads words up to the end, or past a lone '|'. */
static bool parse_command(gp_arena *arena, const char **text, tool_state *tool, gp_error *error)
{
    /* A sanitizer's report would otherwise end in status 1, like a refusal. */
    static const char *const sanitizers[] = {"ASAN_OPTIONS=abort_on_error=1:detect_leaks=0", NULL};
    *text += strspn(*text, " \t");
    if (!gp_environment_parse(arena, text, &tool->variables, error))
        return false;
    size_t count = 0;
    for (bool has_ended = false; !has_ended;) {
        const char **word = GP_PUSH(arena, tool->words, count);
        if (!word)
            return gp_fail_memory(error);
        has_ended = !**text || gp_text_starts_with(*text, "| ");
        if (!has_ended && !(*word = gp_words_take(arena, text, error)))
            return false;
    }
    *text += strspn(*text, "| ");
    if (!tool->words[0] || !tool->words[0][0])
        return gp_fail(error, GP_ERROR_INPUT, "a tool needs a command, as in 'spirv-opt -O'");
    bool has_own = gp_environment_get(NULL, "ASAN_OPTIONS") != NULL;
    tool->environment = gp_environment_changes(arena, has_own ? NULL : sanitizers, tool->variables);
    return tool->environment || gp_fail_memory(error);
}

static bool open_tool(gp_executor *executor, gp_error *error)
{
    gp_arena *arena = executor->arena;
    tool_state *tool = executor->own = GP_NEW(arena, tool_state);
    const char *rest = executor->address.target;
    if (!tool)
        return gp_fail_memory(error);
    if (!parse_command(arena, &rest, tool, error) ||
        !gp_executors_open(rest[0] ? &rest : &gp_reference_ops.prefix, 1, &executor->next, error))
        return false;
    if (executor->next.count != 1)
        return gp_fail(error, GP_ERROR_INPUT, "one executor follows a tool, but '%s' names %zu",
                       rest, executor->next.count);
    const gp_executor *next = gp_tool_next(executor);
    const char *name = gp_name_after_file(arena, tool->words[0]);
    tool->name = !name || name[0] ? name : "tool"; /* it becomes part of folders' names */
    if (tool->name && !executor->name[0])
        executor->name = gp_executor_is_reference(next)
                             ? tool->name
                             : gp_arena_printf(arena, "%s+%s", tool->name, next->name);
    return (tool->name && executor->name) || gp_fail_memory(error);
}

static void close_tool(gp_executor *executor)
{
    tool_state *tool = executor->own;
    if (tool && tool->is_ready)
        gp_scratch_remove(&tool->scratch);
}

static bool add_tool(gp_arena *arena, const char *command, const gp_executor *next,
                     gp_executors *tools, gp_error *error)
{
    const char *target = next ? gp_arena_printf(arena, "%s | %s", command, next->spec) : command;
    if (!target)
        return gp_fail_memory(error);
    gp_executor_address address = {&gp_tool_ops, target};
    return gp_executors_add(tools, gp_executor_create(address, "", error), error);
}

bool gp_executors_open_tool(const char *command, const gp_executors *drivers, gp_executors *tools,
                            gp_error *error)
{
    *tools = (gp_executors){0};
    gp_arena *arena = gp_arena_create();
    const char *rest = command;
    bool ok = arena ? parse_command(arena, &rest, &(tool_state){0}, error) : gp_fail_memory(error);
    if (ok && rest[0])
        ok =
            gp_fail(error, GP_ERROR_INPUT,
                    "no shell reads a tool's command; for a pipeline, write a script or use sh -c");
    for (size_t i = 0; ok && i < drivers->count; i++) {
        if (!gp_executor_is_reference(drivers->items[i]))
            ok = add_tool(arena, command, drivers->items[i], tools, error);
    }
    ok = ok && (tools->count > 0 || add_tool(arena, command, NULL, tools, error));
    gp_arena_destroy(arena);
    if (!ok)
        gp_executors_close(tools);
    return ok;
}

gp_executor *gp_tool_next(const gp_executor *tool)
{
    return tool->next.items[0];
}

const char *gp_tool_name(const gp_executor *tool)
{
    return ((const tool_state *)tool->own)->name;
}

/* The arguments after the program, as the user would write them. NULL when memory runs out. */
static const char *const *list_arguments(gp_arena *arena, const tool_state *tool,
                                         const gp_passes *passes)
{
    if (!passes || !tool->spirv_opt)
        return tool->words + 1;
    const gp_passes *options = &tool->spirv_opt->options;
    const char **words = GP_NEW_ARRAY(arena, const char *, options->count + passes->count + 1);
    for (size_t i = 0; words && i < options->count + passes->count; i++)
        words[i] = i < options->count ? options->items[i] : passes->items[i - options->count];
    return words;
}

const char *gp_tool_command(gp_arena *arena, const gp_executor *executor, const gp_passes *passes)
{
    const tool_state *tool = executor->own;
    const char *const *arguments = list_arguments(arena, tool, passes);
    if (!arguments)
        return NULL;
    gp_buffer command = {0};
    gp_environment_spell(&command, tool->variables);
    gp_text_add_shell_word(&command, gp_path_name(tool->words[0]));
    for (; *arguments; arguments++) {
        gp_buffer_add_char(&command, ' ');
        gp_text_add_shell_word(&command, *arguments);
    }
    return gp_buffer_finish(&command, arena);
}

/* ---- Getting ready ---- */

static bool learn(gp_executor *executor, gp_error *error)
{
    gp_arena *arena = executor->arena;
    tool_state *tool = executor->own;
    tool->description = gp_tool_command(arena, executor, NULL);
    if (!tool->description)
        return gp_fail_memory(error);
    if (!gp_is_spirv_opt(tool->words[0]))
        return true;
    gp_spirv_opt *spirv_opt = GP_NEW(arena, gp_spirv_opt);
    if (!spirv_opt)
        return gp_fail_memory(error);
    if (!gp_spirv_opt_learn(arena, tool->words, tool->environment, spirv_opt, error))
        return false;
    tool->spirv_opt = spirv_opt;
    if (spirv_opt->version[0])
        tool->description =
            gp_arena_printf(arena, "%s (%s)", tool->description, spirv_opt->version);
    return tool->description || gp_fail_memory(error);
}

static bool get_ready(gp_executor *executor, gp_error *error)
{
    tool_state *tool = executor->own;
    if (tool->is_ready)
        return true;
    if (!learn(executor, error) || !gp_scratch_create(&tool->scratch, error))
        return false;
    tool->input_path = gp_path_join(executor->arena, tool->scratch.path, "in.spv");
    tool->output_path = gp_path_join(executor->arena, tool->scratch.path, "out.spv");
    tool->is_ready = tool->input_path && tool->output_path;
    if (!tool->is_ready)
        gp_scratch_remove(&tool->scratch);
    return tool->is_ready || gp_fail_memory(error);
}

bool gp_tool_as_spirv_opt(gp_executor *tool, const gp_spirv_opt **spirv_opt, gp_error *error)
{
    bool ok = get_ready(tool, error);
    *spirv_opt = ((const tool_state *)tool->own)->spirv_opt;
    return ok;
}

/* ---- Running it ---- */

/* NULL when memory runs out, or if `text` is. */
static const char *replace(gp_arena *arena, const char *text, const char *old, const char *new)
{
    if (!text || !strstr(text, old))
        return text;
    gp_buffer out = {0};
    for (const char *at; (at = strstr(text, old)); text = at + strlen(old)) {
        gp_buffer_add(&out, text, (size_t)(at - text));
        gp_buffer_add_text(&out, new);
    }
    gp_buffer_add_text(&out, text);
    return gp_buffer_finish(&out, arena);
}

/* The whole command line, after `prefix`. NULL when memory runs out. */
static const char *const *list_words(gp_arena *arena, const tool_state *tool,
                                     const gp_passes *passes, const char *const *prefix,
                                     size_t prefix_count)
{
    const char *const *arguments = list_arguments(arena, tool, passes);
    size_t count = 0;
    while (arguments && arguments[count])
        count++;
    const char **line = GP_NEW_ARRAY(arena, const char *, prefix_count + count + 5);
    if (!arguments || !line)
        return NULL;
    for (size_t i = 0; i < prefix_count; i++)
        line[i] = prefix[i];
    const char **words = line + prefix_count;
    bool names_input = false;
    bool names_output = false;
    words[0] = tool->words[0];
    for (size_t i = 0; i < count; i++) {
        names_input |= strstr(arguments[i], "{in}") != NULL;
        names_output |= strstr(arguments[i], "{out}") != NULL;
        const char *word = replace(arena, arguments[i], "{in}", tool->input_path);
        if (!(words[i + 1] = replace(arena, word, "{out}", tool->output_path)))
            return NULL;
    }
    if (!names_input)
        words[++count] = tool->input_path;
    if (!names_output) {
        words[++count] = "-o";
        words[++count] = tool->output_path;
    }
    return line;
}

/* A script passes on the death of its last command as an exit status. */
static int see_through_shell(int status)
{
    static const int faults[] = {SIGSEGV, SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
    for (size_t i = 0; WIFEXITED(status) && i < GP_COUNT(faults); i++) {
        if (WEXITSTATUS(status) == KILLED_BY + faults[i])
            return W_EXITCODE(0, faults[i]);
    }
    return status;
}

static const char *end_of(const gp_buffer *stream)
{
    return gp_buffer_text(stream) + (stream->size - GP_MIN(stream->size, OUTPUT_KEPT));
}

/* The end of what it printed, without the directory, which differs from run to run. */
static bool read_diagnostics(gp_arena *arena, const tool_state *tool,
                             const gp_process_result *result, gp_diagnostics *printed)
{
    const char *text =
        gp_arena_printf(arena, "%s%s", end_of(&result->output), end_of(&result->errors));
    const char *directory = gp_arena_printf(arena, "%s/", tool->scratch.path);
    text = directory ? replace(arena, text, directory, "") : NULL;
    return text && gp_diagnostics_parse(arena, text, printed);
}

/* A compiler's first error is the cause, and its last only counts them. */
static const char *find_first_error(gp_arena *arena, const gp_diagnostics *printed)
{
    const char *line = strcasestr(printed->text, "error");
    if (!line)
        return printed->summary;
    while (line > printed->text && line[-1] != '\n')
        line--;
    return gp_arena_copy(arena, line, strcspn(line, "\r\n")) ?: printed->summary;
}

/* It leaves out paths, since a script's temporary files have new names in each run. */
static const char *sign_crash(gp_arena *arena, const tool_state *tool, int status,
                              gp_diagnostics printed)
{
    gp_buffer summary = {0};
    for (const char *word = printed.summary; *(word += strspn(word, " \t"));) {
        size_t length = strcspn(word, " \t");
        if (!memchr(word, '/', length))
            gp_buffer_printf(&summary, "%s%.*s", summary.size ? " " : "", (int)length, word);
        word += length;
    }
    printed.summary = gp_buffer_finish(&summary, arena);
    return printed.summary ? gp_crash_signature(arena, status, tool->name, &printed) : NULL;
}

static bool describe_end(gp_arena *arena, const tool_state *tool, const gp_process_result *result,
                         double timeout, gp_report *report, gp_error *error)
{
    gp_diagnostics printed;
    int status = see_through_shell(result->status);
    const char *end = gp_describe_status(arena, status);
    if (!end || !read_diagnostics(arena, tool, result, &printed))
        return gp_fail_memory(error);
    report->phase = GP_PHASE_COMPILE;
    report->details = printed.text[0] ? printed.text : NULL;
    if (result->timed_out) {
        report->outcome = GP_OUTCOME_TIMEOUT;
        report->message = gp_arena_printf(arena, "the tool was still running after %g s", timeout);
    } else if (WIFSIGNALED(status)) {
        report->outcome = GP_OUTCOME_CRASH;
        report->signal = WTERMSIG(status);
        report->signature = sign_crash(arena, tool, status, printed);
        report->message = report->signature ? gp_arena_printf(arena, "the tool %s", end) : NULL;
    } else if (WEXITSTATUS(status) == NOT_EXECUTABLE || WEXITSTATUS(status) == NOT_FOUND) {
        return gp_fail(error, GP_ERROR_SYSTEM, "%s %s, so it cannot be run%s%s", tool->name, end,
                       printed.summary[0] ? ": " : "", printed.summary);
    } else {
        report->outcome = GP_OUTCOME_UNSUPPORTED;
        report->message = gp_arena_printf(
            arena, "the tool %s%s%s%s", end, status == 0 ? ", but wrote no output" : "",
            printed.summary[0] ? ": " : "", find_first_error(arena, &printed));
    }
    return report->message || gp_fail_memory(error);
}

static bool has_written(const tool_state *tool)
{
    struct stat status;
    return stat(tool->output_path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
}

static bool run_on(const tool_state *tool, const char *const *words, gp_spirv code, double timeout,
                   gp_process_result *result, gp_error *error)
{
    unlink(tool->output_path);
    return gp_file_write(tool->input_path, code.words, code.count * sizeof *code.words, error) &&
           gp_process_run(&(gp_process_options){words, tool->environment}, (gp_bytes){0}, timeout,
                          result, error);
}

/* Leaves the report alone if the tool has written an output. */
static bool run_process(gp_arena *arena, const tool_state *tool, const char *const *words,
                        gp_spirv code, double timeout, gp_report *report, gp_error *error)
{
    gp_process_result result = {0};
    bool ok = run_on(tool, words, code, timeout, &result, error) &&
              ((gp_process_succeeded(&result) && has_written(tool)) ||
               describe_end(arena, tool, &result, timeout, report, error));
    gp_process_result_release(&result);
    return ok;
}

static bool sign_report(gp_arena *arena, const gp_executor *executor, const gp_passes *passes,
                        gp_report *report, gp_error *error)
{
    const tool_state *tool = executor->own;
    report->executor = gp_arena_strdup(arena, executor->name);
    report->device = gp_tool_command(arena, executor, passes);
    report->driver = gp_arena_strdup(arena, tool->description);
    return (report->executor && report->device && report->driver) || gp_fail_memory(error);
}

bool gp_tool_translate(gp_arena *arena, gp_executor *executor, const gp_passes *passes,
                       const gp_job *job, double timeout, gp_translation *translation,
                       gp_error *error)
{
    const tool_state *tool = executor->own;
    gp_report *report = &translation->report;
    *translation = (gp_translation){.job = *job};
    if (!get_ready(executor, error) || !sign_report(arena, executor, passes, report, error))
        return false;
    const char *const *words = list_words(arena, tool, passes, NULL, 0);
    if (!words || !GP_COPY_ARRAY(arena, translation->job.shaders, job->shader_count))
        return gp_fail_memory(error);
    for (size_t i = 0; i < job->shader_count && report->outcome == GP_OUTCOME_OK; i++) {
        translation->shader = i;
        translation->has_module = false;
        if (!run_process(arena, tool, words, job->shaders[i].code, timeout, report, error) ||
            (report->outcome == GP_OUTCOME_OK &&
             !gp_translation_read(arena, tool->output_path, translation, error)))
            return false;
    }
    return report->outcome != GP_OUTCOME_OK || gp_translation_fit(arena, job, translation, error);
}

/* ---- Under a debugger ---- */

/* Without the user's settings, the network, or the values of arguments, which may be private. */
static const char *const debugger[] = {
    "gdb",
    "-batch",
    "-nx",
    "-iex=set debuginfod enabled off",
    "-ex=set print address off",
    "-ex=set print frame-arguments none",
    "-ex=run",
    "-ex=backtrace 64",
    "--args",
};

static bool keep_frames(gp_arena *arena, const char *printed, const char **frames)
{
    gp_buffer kept = {0};
    for (const char *line = strstr(printed, "\n#0 "); line; line = strstr(line, "\n#")) {
        line++;
        gp_buffer_printf(&kept, "%.*s\n", (int)strcspn(line, "\n"), line);
    }
    const char *text = gp_buffer_finish(&kept, arena);
    *frames = text && text[0] ? text : NULL;
    return text != NULL;
}

bool gp_tool_backtrace(gp_arena *arena, gp_executor *executor, const gp_passes *passes,
                       const gp_job *job, const char **frames, gp_error *error)
{
    static const double timeout = 60;
    const tool_state *tool = executor->own;
    *frames = NULL;
    if (!get_ready(executor, error))
        return false;
    const char *const *words = list_words(arena, tool, passes, debugger, GP_COUNT(debugger));
    bool ok = words || gp_fail_memory(error);
    for (size_t i = 0; ok && !*frames && i < job->shader_count; i++) {
        gp_process_result result = {0};
        ok = run_on(tool, words, job->shaders[i].code, timeout, &result, error) &&
             (keep_frames(arena, gp_buffer_text(&result.output), frames) || gp_fail_memory(error));
        gp_process_result_release(&result);
    }
    return ok;
}

/* ---- As an executor ---- */

static bool translate_and_run(gp_exchange *exchange, gp_error *error)
{
    gp_translation translation;
    if (!gp_tool_translate(exchange->arena, exchange->executor, NULL, exchange->job,
                           exchange->timeout, &translation, error))
        return false;
    *exchange->report = translation.report;
    return translation.report.outcome != GP_OUTCOME_OK ||
           gp_executors_run(exchange->arena, exchange->executor->next.items, 1, &translation.job,
                            exchange->timeout, exchange->report, error);
}

/* spirv-opt takes an empty shader, so if it refuses one, its flags are wrong. */
static bool check_flags(gp_executor *executor, gp_error *error)
{
    static const char empty[] =
        "OpCapability Shader OpMemoryModel Logical GLSL450 "
        "OpEntryPoint GLCompute %main \"main\" OpExecutionMode %main LocalSize 1 1 1 "
        "%void = OpTypeVoid %type = OpTypeFunction %void "
        "%main = OpFunction %void None %type %start = OpLabel OpReturn OpFunctionEnd";
    static const double timeout = 30;
    const tool_state *tool = executor->own;
    gp_shader shader = {"empty"};
    gp_job job = {.shaders = &shader, .shader_count = 1};
    gp_translation translation;
    if (!tool->spirv_opt)
        return true;
    if (!gp_spirv_assemble(executor->arena, shader.name, empty, strlen(empty),
                           GP_SPIRV_VERSION(1, 0), &shader.code, error) ||
        !gp_tool_translate(executor->arena, executor, NULL, &job, timeout, &translation, error))
        return false;
    return translation.report.outcome != GP_OUTCOME_UNSUPPORTED ||
           gp_fail(error, GP_ERROR_INPUT, "%s: %s", translation.report.device,
                   translation.report.message);
}

static const gp_device *describe_tool(gp_executor *executor, gp_error *error)
{
    tool_state *tool = executor->own;
    if (tool->device.name)
        return &tool->device;
    gp_executor *next = gp_tool_next(executor);
    const gp_device *device = get_ready(executor, error) && check_flags(executor, error)
                                  ? gp_executor_device(next, error)
                                  : NULL;
    if (!device)
        return NULL;
    const char *driver =
        gp_executor_is_reference(next)
            ? tool->description
            : gp_arena_printf(executor->arena, "%s, then %s", tool->description, device->driver);
    if (!driver) {
        gp_fail_memory(error);
        return NULL;
    }
    tool->device = *device;
    tool->device.driver = driver;
    return &tool->device;
}

const gp_executor_ops gp_tool_ops = {
    .prefix = "through:",
    .open = open_tool,
    .close = close_tool,
    .describe = describe_tool,
    .finish = translate_and_run,
};
