#include "tune/bench/kinds.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "base/words.h"

bool gp_command_line_split(gp_arena *arena, const char *text, gp_texts *line, gp_error *error)
{
    if (!gp_words_split(arena, text, line, error))
        return false;
    if (line->count == 0)
        return gp_fail(error, GP_ERROR_INPUT, "the command is empty");
    /* A shell would set a variable, as in "TILE=16 ./bench". */
    const char *program = line->items[0];
    return program[strcspn(program, "=/")] != '=' ||
           gp_fail(error, GP_ERROR_INPUT,
                   "no shell runs the command, so '%s' would be a program; put 'env' before it",
                   program);
}

/* The length of "{NAME}" if the text starts with it, else 0. */
static size_t match_placeholder(const char *text, const char *name)
{
    size_t length = strlen(name);
    bool matches =
        text[0] == '{' && strncmp(text + 1, name, length) == 0 && text[length + 1] == '}';
    return matches ? length + 2 : 0;
}

static bool uses_placeholder(const gp_texts *line, const char *name)
{
    for (size_t i = 0; i < line->count; i++)
        for (const char *next = line->items[i]; *next; next++)
            if (match_placeholder(next, name))
                return true;
    return false;
}

/* Adds what the start of the text stands for, and returns the length that it used. */
static size_t fill_next(const char *text, const gp_space *space, const gp_point *point,
                        gp_buffer *out)
{
    for (size_t i = 0; i < space->axis_count; i++) {
        size_t length = match_placeholder(text, space->axes[i].name);
        if (length > 0) {
            gp_buffer_add_text(out, gp_point_choice(space, point, i)->text);
            return length;
        }
    }
    for (size_t i = 0; i < space->size_count; i++) {
        size_t length = match_placeholder(text, space->sizes[i].name);
        if (length > 0) {
            gp_buffer_printf(out, "%" PRId64, space->sizes[i].value);
            return length;
        }
    }
    gp_buffer_add_char(out, *text);
    return 1;
}

const char **gp_command_line_fill(gp_arena *arena, const gp_texts *line, const gp_space *space,
                                  const gp_point *point)
{
    const char **words = GP_NEW_ARRAY(arena, const char *, line->count + 1);
    for (size_t i = 0; words && i < line->count; i++) {
        gp_buffer word = {0};
        for (const char *next = line->items[i]; *next;)
            next += fill_next(next, space, point, &word);
        words[i] = gp_buffer_finish(&word, arena);
        if (!words[i])
            return NULL;
    }
    return words;
}

enum {
    USUAL_REPEATS = 5,
};

typedef struct {
    gp_bench bench;
    gp_command_options options;
    gp_texts line;
} command_bench;

/* Adds the last line that the program printed, which is likely to say why it failed. */
static bool fail_with_last_line(const gp_process_result *result, gp_tune_status status,
                                const char *how, gp_measurement *measurement)
{
    const char *text = gp_buffer_text(result->errors.size ? &result->errors : &result->output);
    const char *end = text + strlen(text);
    while (end > text && strchr(" \r\n", end[-1]))
        end--;
    const char *start = end;
    while (start > text && start[-1] != '\n')
        start--;
    return gp_measurement_fail(measurement, status, "%s%s%.*s", how, start < end ? ": " : "",
                               (int)GP_MIN(end - start, 200), start);
}

static bool explain_failure(const command_bench *command, const gp_process_result *result,
                            gp_measurement *measurement)
{
    if (result->timed_out)
        return gp_measurement_fail(measurement, GP_TUNE_TIMEOUT, "still running after %g s",
                                   command->options.timeout);
    if (WIFSIGNALED(result->status))
        return fail_with_last_line(result, GP_TUNE_CRASH, strsignal(WTERMSIG(result->status)),
                                   measurement);
    char how[32];
    snprintf(how, sizeof how, "exit status %d", WEXITSTATUS(result->status));
    return fail_with_last_line(result, GP_TUNE_FAILED, how, measurement);
}

static bool run_once(const command_bench *command, const char *const *arguments,
                     gp_measurement *measurement, gp_error *error)
{
    gp_process_options options = {.arguments = arguments};
    gp_process_result result;
    gp_reaper reaper;
    if (!gp_reaper_begin(&reaper, error))
        return false;
    double start = gp_now();
    bool ok = gp_process_run(&options, (gp_bytes){0}, command->options.timeout, &result, error);
    double elapsed_ms = (gp_now() - start) * 1000;
    gp_reaper_end(&reaper);

    bool program_varies = strcmp(arguments[0], command->line.items[0]) != 0;
    if (!ok && program_varies && error->code == GP_ERROR_SYSTEM)
        gp_measurement_fail(measurement, GP_TUNE_FAILED, "%s", error->message);
    else if (ok && !gp_process_succeeded(&result))
        ok = explain_failure(command, &result, measurement);
    else if (ok && command->options.metric.pattern)
        ok = gp_metric_read(&command->options.metric, gp_buffer_text(&result.output),
                            gp_buffer_text(&result.errors), measurement, error);
    else if (ok)
        measurement->costs[measurement->count++] = elapsed_ms;
    gp_process_result_release(&result);
    return ok;
}

static bool measure(gp_bench *bench, const gp_point *point, const gp_sampling *sampling,
                    gp_measurement *measurement, gp_error *error)
{
    const command_bench *command = (const command_bench *)bench;
    gp_arena *scratch = gp_arena_create();
    const char **arguments =
        scratch ? gp_command_line_fill(scratch, &command->line, &bench->space, point) : NULL;
    bool ok = arguments ? run_once(command, arguments, measurement, error) : gp_fail_memory(error);
    /* A first run's wall time may hold a compilation that the program then caches. */
    if (ok && sampling->check && !command->options.metric.pattern) {
        measurement->count = 0;
        ok = run_once(command, arguments, measurement, error);
    }
    gp_arena_destroy(scratch);
    return ok;
}

/* Other files that a command names may be its output, which changes with every run. */
static bool is_source(const char *word)
{
    static const char *const extensions[] = {".py", ".sh",  ".bash", ".jl",   ".pl",  ".js",
                                             ".c",  ".cc",  ".cpp",  ".cu",   ".hip", ".cl",
                                             ".rs", ".ptx", ".comp", ".glsl", ".hlsl"};
    for (size_t i = 0; i < GP_COUNT(extensions); i++)
        if (gp_path_has_extension(word, extensions[i]))
            return true;
    return false;
}

/* "--kernel=a.cu" names a.cu. */
static const char *named_file(const char *word)
{
    const char *equals = strchr(word, '=');
    return equals && access(word, F_OK) != 0 ? equals + 1 : word;
}

/* Any word may be the program that matters, as in "srun -n 1 bench". */
static void hash_if_code(const char *name, uint64_t *hash)
{
    char path[PATH_MAX];
    if (!strchr(name, '/') && gp_program_find(name, path, sizeof path))
        gp_file_hash(path, hash);
    if (is_source(name) || (strchr(name, '/') && access(name, X_OK) == 0))
        gp_file_hash(name, hash);
}

static bool take_fingerprint(command_bench *command, gp_error *error)
{
    const gp_metric *metric = &command->options.metric;
    uint64_t files = 0;
    uint64_t words = gp_hash_text(metric->pattern ? metric->pattern : "", metric->is_score);
    for (size_t i = 0; i < command->line.count; i++) {
        const char *word = command->line.items[i];
        command->bench.runs_shell |= i > 0 && *word == '-' && word[strlen(word) - 1] == 'c' &&
                                     strstr(gp_path_name(command->line.items[i - 1]), "sh");
        words = gp_hash_text(word, words);
        hash_if_code(named_file(word), &files);
    }
    gp_arena *arena = command->bench.space.arena;
    gp_fingerprint *fingerprint = &command->bench.fingerprint;
    *fingerprint = (gp_fingerprint){gp_hash_name(arena, files), gp_hash_name(arena, words), ""};
    return (fingerprint->shader && fingerprint->job) || gp_fail_memory(error);
}

static bool is_script(const char *path)
{
    struct stat status;
    char start[2] = "";
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    bool has_start = fread(start, sizeof start, 1, file) == 1;
    fclose(file);
    return has_start && memcmp(start, "#!", sizeof start) == 0;
}

/* Reads a command's words, and those of a shell command that one of them holds. */
typedef struct {
    gp_arena *arena;
    gp_paths *files;
    const char *directory; /* where `cd` has gone */
    const char *previous;  /* the last word that is no option */
    gp_error *error;
} file_finder;

static bool add_if_code(file_finder *finder, const char *word)
{
    static const char *const interpreters[] = {"sh",     "bash",   "dash",    "zsh",  ".",
                                               "source", "python", "python3", "perl", NULL};
    const char *previous = finder->previous;
    const char *name = named_file(word);
    const char *path = gp_path_join(finder->arena, finder->directory, name);
    char found[PATH_MAX];
    if (!path)
        return gp_fail_memory(finder->error);
    finder->previous = *word == '-' ? previous : gp_path_name(word);
    finder->directory = strcmp(previous, "cd") == 0 ? path : finder->directory;
    if (!strchr(name, '/') && gp_program_find(name, found, sizeof found) &&
        !gp_paths_add(finder->arena, finder->files, found, finder->error))
        return false;
    bool is_code = is_source(name) || gp_text_is_among(previous, interpreters) ||
                   (strchr(name, '/') && access(path, X_OK) == 0) || is_script(path);
    return !is_code || gp_paths_add(finder->arena, finder->files, path, finder->error);
}

/* Roughly as a shell would split it: a word too many costs nothing, as it names no file. */
static bool add_inner_code(file_finder *finder, const char *text)
{
    static const char separators[] = " \t\n;&|<>()`\"'";
    file_finder inner = *finder;
    for (; *text; text += *text != '\0') {
        const char *closing = *text == '"' || *text == '\'' ? strchr(text + 1, *text) : NULL;
        size_t length = closing ? (size_t)(closing - text) - 1 : strcspn(text, separators);
        const char *word = gp_arena_copy(finder->arena, text + (closing != NULL), length);
        file_finder quoted = inner;
        if (!word)
            return gp_fail_memory(finder->error);
        if (length > 0 && !add_if_code(closing ? &quoted : &inner, word))
            return false;
        text += closing ? 0 : length;
        text -= !closing && length > 0;
    }
    return true;
}

static bool list_files(const gp_bench *bench, const gp_point *point, gp_paths *files,
                       gp_error *error)
{
    const gp_texts *line = &((const command_bench *)bench)->line;
    file_finder finder = {bench->space.arena, files, ".", "", error};
    const char **words =
        point ? gp_command_line_fill(finder.arena, line, &bench->space, point) : line->items;
    if (!words)
        return gp_fail_memory(error);
    for (size_t i = 0; i < line->count; i++)
        if (!add_inner_code(&finder, words[i]) || !add_if_code(&finder, words[i]))
            return false;
    return true;
}

/* A script says more than its interpreter does. */
static const char *find_program(const gp_texts *line)
{
    for (size_t i = 0; i < line->count; i++)
        if (is_source(line->items[i]))
            return named_file(line->items[i]);
    return line->items[0];
}

static bool set_up(command_bench *command, gp_error *error)
{
    gp_bench *bench = &command->bench;
    if (!gp_command_line_split(bench->space.arena, command->options.command, &command->line, error))
        return false;
    for (size_t i = 0; i < bench->space.axis_count; i++)
        if (!uses_placeholder(&command->line, bench->space.axes[i].name))
            return gp_fail(error, GP_ERROR_INPUT, "the command never uses {%s}",
                           bench->space.axes[i].name);
    const gp_metric *metric = &command->options.metric;
    if (metric->pattern && !gp_metric_check(metric, error))
        return false;
    bench->source = find_program(&command->line);
    bench->function = gp_path_name(bench->source);
    bench->origin = access(bench->source, F_OK) == 0 ? bench->source : NULL;
    bench->list_files = list_files;
    bench->may_write_files = true;
    bench->is_score = metric->is_score;
    bench->prints_time = metric->pattern && !metric->is_score;
    bench->usual_repeats = USUAL_REPEATS;
    bench->timeout = command->options.timeout;
    bench->clock = metric->pattern ? "the program's own figure" : "wall time";
    bench->measure = measure;
    return take_fingerprint(command, error);
}

gp_bench *gp_command_bench_create(const gp_space *space, const gp_command_options *options,
                                  gp_error *error)
{
    command_bench *command = GP_NEW(space->arena, command_bench);
    if (!command) {
        gp_fail_memory(error);
        return NULL;
    }
    command->bench.space = *space;
    command->options = *options;
    return set_up(command, error) ? &command->bench : NULL;
}
