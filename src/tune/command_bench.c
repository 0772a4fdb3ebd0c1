#include "tune/command_bench.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/process.h"
#include "tune/command_line.h"

#define DIGITS "0123456789"

enum {
    USUAL_REPEATS = 5,
    LARGEST_HASHED_FILE = 64 << 20,
};

typedef struct {
    gp_bench bench;
    gp_command_options options;
    gp_command_line line;
} command_bench;

/* People write \d, which regcomp would silently take for the letter. */
static void spell_out_digits(const char *metric, gp_buffer *out)
{
    bool is_in_brackets = false;
    for (const char *next = metric; *next;) {
        size_t length = *next == '\\' && next[1] ? 2 : 1;
        if (length == 2 && next[1] == 'd')
            gp_buffer_add_text(out, is_in_brackets ? "0-9" : "[0-9]");
        else
            gp_buffer_add(out, next, length);
        if (*next == '[' || *next == ']')
            is_in_brackets = *next == '[';
        next += length;
    }
}

static bool compile_metric(const char *metric, regex_t *pattern, gp_error *error)
{
    gp_buffer posix = {0};
    spell_out_digits(metric, &posix);
    int status = posix.failed
                     ? REG_ESPACE
                     : regcomp(pattern, gp_buffer_text(&posix), REG_EXTENDED | REG_NEWLINE);
    gp_buffer_release(&posix);
    if (status == 0)
        return true;
    char reason[200];
    regerror(status, pattern, reason, sizeof reason);
    return gp_fail(error, GP_ERROR_INPUT, "the metric '%s' is no POSIX extended expression: %s",
                   metric, reason);
}

static bool starts_number(const char *text)
{
    text += *text == '-';
    text += *text == '.';
    return *text && strchr(DIGITS, *text);
}

/* The one number that starts in a span; the 16 of "fp16" is none. NULL if there are several. */
static const char *find_only_number(const char *start, const char *end)
{
    const char *number = NULL;
    for (const char *next = start; next < end;) {
        if (!starts_number(next) || (next > start && isalnum((unsigned char)next[-1]))) {
            next++;
            continue;
        }
        if (number)
            return NULL;
        char *after = NULL;
        (void)strtod(next, &after);
        number = next;
        next = after;
    }
    return number;
}

/* The number in the pattern's group; without one, that right after the match, or else in it. */
static const char *locate_number(const char *text, const regmatch_t *match)
{
    if (match[1].rm_so >= 0)
        return find_only_number(text + match[1].rm_so, text + match[1].rm_eo);
    const char *end = text + match[0].rm_eo;
    const char *inside = find_only_number(text + match[0].rm_so, end);
    const char *after = end + strspn(end, " \t:=");
    bool ends_in_digit = end > text && isdigit((unsigned char)end[-1]);
    return starts_number(after) && !(inside && ends_in_digit) ? after : inside;
}

/* In the last line that matches, for a program may print warm-up runs before its result. */
static const char *find_number(const regex_t *pattern, const char *text)
{
    const char *number = NULL;
    regmatch_t match[2];
    while (*text && regexec(pattern, text, GP_COUNT(match), match, 0) == 0) {
        const char *found = locate_number(text, match);
        number = found ? found : number;
        text = strchrnul(text + match[0].rm_eo, '\n');
        text += *text != '\0';
    }
    return number;
}

static bool read_metric(const command_bench *command, const gp_process_result *result,
                        gp_measurement *measurement, gp_error *error)
{
    const char *metric = command->options.metric;
    regex_t pattern;
    if (!compile_metric(metric, &pattern, error))
        return false;
    const char *number = find_number(&pattern, gp_buffer_text(&result->output));
    if (!number)
        number = find_number(&pattern, gp_buffer_text(&result->errors));
    regfree(&pattern);

    char *end = NULL;
    double value = number ? strtod(number, &end) : NAN;
    if (!end || !isfinite(value))
        return gp_measurement_fail(measurement, GP_TUNE_FAILED,
                                   "it printed no number that the metric '%s' finds", metric);
    bool has_comma = end[0] == ',' && end[1] && strchr(DIGITS, end[1]) && !strchr(metric, ',');
    if (has_comma && strcspn(number, ".") >= (size_t)(end - number))
        return gp_measurement_fail(measurement, GP_TUNE_FAILED,
                                   "the comma in '%.*s' may mark decimals or thousands; if it ends "
                                   "the number, put it in the metric",
                                   (int)strspn(number, "-.," DIGITS), number);
    measurement->costs[measurement->count++] = command->options.maximize ? -value : value;
    return true;
}

/* Adds the last line that the program printed, which is likely to say why it failed. */
static bool fail_with_last_words(const gp_process_result *result, gp_tune_status status,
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
        return fail_with_last_words(result, GP_TUNE_CRASH, strsignal(WTERMSIG(result->status)),
                                    measurement);
    char how[32];
    snprintf(how, sizeof how, "exit status %d", WEXITSTATUS(result->status));
    return fail_with_last_words(result, GP_TUNE_FAILED, how, measurement);
}

static bool run_once(const command_bench *command, const char *const *arguments,
                     gp_measurement *measurement, gp_error *error)
{
    gp_process_options options = {.arguments = arguments};
    gp_process_result result;
    double start = gp_now();
    bool ok = gp_process_run(&options, (gp_bytes){0}, command->options.timeout, &result, error);
    double elapsed_ms = (gp_now() - start) * 1000;

    bool program_varies = strcmp(arguments[0], command->line.words[0]) != 0;
    if (!ok && program_varies && error->code == GP_ERROR_SYSTEM)
        ok = gp_measurement_fail(measurement, GP_TUNE_FAILED, "%s", error->message);
    else if (ok && !gp_process_succeeded(&result))
        explain_failure(command, &result, measurement);
    else if (ok && command->options.metric)
        ok = read_metric(command, &result, measurement, error);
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
    if (ok && sampling->check && !command->options.metric && measurement->status == GP_TUNE_OK) {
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

static uint64_t hash_file(const char *path, uint64_t seed)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return seed;
    gp_arena *scratch = gp_arena_create();
    gp_bytes contents;
    int64_t stamp[] = {status.st_size, status.st_mtime};
    if (!scratch || !gp_file_read(scratch, path, LARGEST_HASHED_FILE, &contents, NULL))
        contents = (gp_bytes){(const uint8_t *)stamp, sizeof stamp};
    uint64_t hash = gp_hash(contents.data, contents.size, seed);
    gp_arena_destroy(scratch);
    return hash;
}

/* "--kernel=a.cu" names a.cu. */
static const char *named_file(const char *word)
{
    const char *equals = strchr(word, '=');
    return equals && access(word, F_OK) != 0 ? equals + 1 : word;
}

/* Any word may be the program that matters, as in "srun -n 1 bench". */
static uint64_t hash_if_code(const char *name, uint64_t seed)
{
    char path[PATH_MAX];
    if (!strchr(name, '/') && gp_program_find(name, path, sizeof path))
        seed = hash_file(path, seed);
    bool is_code = is_source(name) || (strchr(name, '/') && access(name, X_OK) == 0);
    return is_code ? hash_file(name, seed) : seed;
}

static bool take_fingerprint(command_bench *command, gp_error *error)
{
    const char *metric = command->options.metric ? command->options.metric : "";
    uint64_t files = 0;
    uint64_t words = gp_hash_text(metric, command->options.maximize);
    for (size_t i = 0; i < command->line.count; i++) {
        const char *word = command->line.words[i];
        words = gp_hash_text(word, words);
        files = hash_if_code(named_file(word), files);
    }
    gp_arena *arena = command->bench.space.arena;
    gp_fingerprint *fingerprint = &command->bench.fingerprint;
    *fingerprint = (gp_fingerprint){gp_hash_name(arena, files), gp_hash_name(arena, words), ""};
    return (fingerprint->shader && fingerprint->job) || gp_fail_memory(error);
}

/* A script says more than its interpreter does. */
static const char *name_program(const gp_command_line *line)
{
    for (size_t i = 0; i < line->count; i++)
        if (is_source(line->words[i]))
            return gp_path_name(named_file(line->words[i]));
    return gp_path_name(line->words[0]);
}

static bool set_up(command_bench *command, gp_error *error)
{
    gp_bench *bench = &command->bench;
    if (!gp_command_line_split(bench->space.arena, command->options.command, &command->line, error))
        return false;
    for (size_t i = 0; i < bench->space.axis_count; i++)
        if (!gp_command_line_uses(&command->line, bench->space.axes[i].name))
            return gp_fail(error, GP_ERROR_INPUT, "the command never uses {%s}",
                           bench->space.axes[i].name);
    if (command->options.metric) {
        regex_t pattern;
        if (!compile_metric(command->options.metric, &pattern, error))
            return false;
        regfree(&pattern);
    }
    bench->function = name_program(&command->line);
    bench->is_score = command->options.maximize;
    bench->usual_repeats = USUAL_REPEATS;
    bench->timeout = command->options.timeout;
    bench->clock = command->options.metric ? "the program's own figure" : "wall time";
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
