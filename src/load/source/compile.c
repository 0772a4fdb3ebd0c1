#include "load/source/compile.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <spirv/unified1/spirv.h>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "spirv/text.h"

#define COMPILE_TIMEOUT 300.0

typedef struct {
    gp_arena *arena;
    const gp_source *source;
    gp_target target;
    const char *entry; /* of HLSL */
    const char **arguments;
    size_t argument_count;
    bool is_glslc; /* or else glslangValidator */
    int file;      /* for the output that the compiler cannot print */
    bool out_of_memory;
    bool lacks_entry;
    unsigned failed_line; /* of the source's own text, from 1; or 0 */
} compilation;

gp_target gp_target_or_default(gp_target target)
{
    return target.spirv ? target : (gp_target){1, GP_SPIRV_VERSION(1, 3)};
}

bool gp_target_parse(const char *name, gp_target *target, gp_error *error)
{
    static const struct {
        const char *name;
        uint32_t vulkan_minor;
        uint32_t spirv_minor;
    } targets[] = {
        {"vulkan1.0", 0, 0}, {"vulkan1.1", 1, 3}, {"vulkan1.1spv1.4", 1, 4}, {"vulkan1.2", 2, 5},
        {"vulkan1.3", 3, 6}, {"vulkan1.4", 4, 6}, {"spv1.0", 0, 0},          {"spv1.1", 1, 1},
        {"spv1.2", 1, 2},    {"spv1.3", 1, 3},    {"spv1.4", 2, 4},          {"spv1.5", 2, 5},
        {"spv1.6", 3, 6},
    };
    for (size_t i = 0; i < GP_COUNT(targets); i++) {
        if (strcmp(name, targets[i].name) == 0) {
            *target =
                (gp_target){targets[i].vulkan_minor, GP_SPIRV_VERSION(1, targets[i].spirv_minor)};
            return true;
        }
    }
    return gp_fail(error, GP_ERROR_INPUT,
                   "unknown target environment '%.40s'; give vulkan1.0 to vulkan1.4, "
                   "vulkan1.1spv1.4, or spv1.0 to spv1.6",
                   name);
}

GP_PRINTF(2, 3) static void add_argument(compilation *c, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    const char *argument = gp_arena_vprintf(c->arena, format, values);
    va_end(values);
    c->out_of_memory |=
        !argument || !GP_APPEND(c->arena, c->arguments, c->argument_count, argument);
}

static uint32_t spirv_minor(gp_target target)
{
    return target.spirv >> 8 & 0xff;
}

/* It prints the module, and writes its dependencies to the file. */
static void add_glslc_arguments(compilation *c)
{
    add_argument(c, "glslc");
    add_argument(c, "-fshader-stage=compute");
    add_argument(c, "--target-env=vulkan1.%u", c->target.vulkan_minor);
    add_argument(c, "--target-spv=spv1.%u", spirv_minor(c->target));
    if (c->source->language == GP_LANGUAGE_HLSL) {
        add_argument(c, "-xhlsl");
        add_argument(c, "-fentry-point=%s", c->entry);
    }
    if (c->source->optimization)
        add_argument(c, c->source->optimization == GP_OPTIMIZE_SIZE ? "-Os" : "-O");
    add_argument(c, "-MD");
    add_argument(c, "-MF");
    add_argument(c, "/proc/self/fd/%d", c->file);
    add_argument(c, "-o");
    add_argument(c, "-");
    add_argument(c, "-");
}

/* It prints its messages to standard output, so the module goes to the file. */
static void add_glslang_arguments(compilation *c)
{
    static const char *const fixed[] = {"glslangValidator", "--stdin", "-S", "comp", "-V"};
    for (size_t i = 0; i < GP_COUNT(fixed); i++)
        add_argument(c, "%s", fixed[i]);
    add_argument(c, "--target-env");
    add_argument(c, "vulkan1.%u", c->target.vulkan_minor);
    add_argument(c, "--target-env");
    add_argument(c, "spirv1.%u", spirv_minor(c->target));
    if (c->source->language == GP_LANGUAGE_HLSL) {
        add_argument(c, "-D");
        add_argument(c, "-e");
        add_argument(c, "%s", c->entry);
    }
    add_argument(c, "--depfile");
    add_argument(c, "/proc/self/fd/%d", STDERR_FILENO);
    add_argument(c, "-o");
    add_argument(c, "/proc/self/fd/%d", c->file);
}

/* If a compiler's message is about standard input, moves past that place and gives its line. */
static unsigned take_line(const char **message)
{
    static const char *const places[] = {"<stdin>:", "ERROR: stdin:", "ERROR: 0:"};
    for (size_t i = 0; i < GP_COUNT(places); i++) {
        if (gp_text_starts_with(*message, places[i])) {
            char *rest;
            unsigned line = (unsigned)strtoul(*message + strlen(places[i]), &rest, 10);
            *message = rest + strspn(rest, ": ");
            return line;
        }
    }
    return 0;
}

static const char *first_error_line(const char *text)
{
    const char *found = strcasestr(text, "error: ");
    if (!found)
        return text;
    while (found > text && found[-1] != '\n')
        found--;
    return found;
}

/* Whether a line has more than ASCII before any comment. */
static bool has_foreign_character(const char *text, unsigned line)
{
    for (; line > 0 && *text; text++) {
        if (line == 1 &&
            (*text == '\n' || gp_text_starts_with(text, "//") || gp_text_starts_with(text, "/*")))
            break;
        if (line == 1 && (unsigned char)*text >= 0x80)
            return true;
        line -= *text == '\n';
    }
    return false;
}

static bool is_numbered(const gp_source *source)
{
    return source->line_information && source->lines_before > 0;
}

/* The optimiser reads the text's copy, whose end may be lost by then; see packed_string. */
static const char *with_safe_end(gp_arena *arena, const char *text)
{
    size_t length = strlen(text);
    for (size_t i = 1; i < sizeof(uint32_t) && i <= length; i++)
        if ((unsigned char)text[length - i] >= 0x80)
            return gp_arena_printf(arena, "%s\n\n\n", text);
    return text;
}

/* GLSL's #version must stay first. */
const char *gp_source_numbered_text(gp_arena *arena, const gp_source *source)
{
    const char *text = source->optimization ? with_safe_end(arena, source->text) : source->text;
    if (!text || !is_numbered(source))
        return text;
    const char *rest = text;
    unsigned number = source->lines_before + 1;
    const char *version = strstr(text, "#version");
    for (; version && *rest && (rest <= version || rest[-1] != '\n'); rest++)
        number += *rest == '\n';
    return gp_arena_printf(arena, "%.*s#line %u\n%s", (int)(rest - text), text, number, rest);
}

#define UNKNOWN_EXTENSION "extension not supported: "

static bool fail_compilation(compilation *c, const gp_process_result *result, gp_error *error)
{
    if (result->timed_out)
        return gp_fail(error, GP_ERROR_INPUT, "%s did not end within %g s", c->arguments[0],
                       COMPILE_TIMEOUT);
    if (WIFSIGNALED(result->status))
        return gp_fail(error, GP_ERROR_INPUT, "%s died of signal %d", c->arguments[0],
                       WTERMSIG(result->status));
    const gp_buffer *messages = result->errors.size > 0 ? &result->errors : &result->output;
    const char *message = first_error_line(gp_buffer_text(messages));
    c->failed_line = take_line(&message);
    if (is_numbered(c->source) && c->failed_line > c->source->lines_before)
        c->failed_line -= c->source->lines_before;
    /* An extension that is only enabled gets a warning, and the first use of it the error. */
    const char *lacking = strstr(gp_buffer_text(messages), UNKNOWN_EXTENSION);
    if (lacking) {
        lacking += strlen(UNKNOWN_EXTENSION);
        return gp_fail(error, GP_ERROR_INPUT,
                       "%.*s; this %s lacks %.*s, which a newer one may have",
                       (int)strcspn(message, "\n"), message, c->arguments[0],
                       (int)strcspn(lacking, " \n"), lacking);
    }
    return gp_fail(error, GP_ERROR_INPUT, "%.*s%s", (int)strcspn(message, "\n"), message,
                   has_foreign_character(c->source->text, c->failed_line)
                       ? "; the line has a character outside ASCII, perhaps a no-break space"
                       : "");
}

/* Both compilers merely warn of this, and give a module that does nothing. */
static bool check_entry(compilation *c, const gp_process_result *result, gp_error *error)
{
    const char *messages = gp_buffer_text(c->is_glslc ? &result->errors : &result->output);
    c->lacks_entry = strstr(messages, "Entry point not found") != NULL;
    return !c->lacks_entry || gp_fail(error, GP_ERROR_INPUT,
                                      "it has no function '%s'; name its entry point", c->entry);
}

/* Undoes the quoting of a Makefile's rule, in place. */
static void unquote_rule(char *rule)
{
    char *out = rule;
    for (const char *at = rule; *at; at++) {
        if (at[1] && ((*at == '\\' && strchr(" :#", at[1])) || (*at == '$' && at[1] == '$')))
            at++;
        *out++ = *at;
    }
    *out = '\0';
}

static int compare_paths(const void *first, const void *second)
{
    return strcmp(*(const char *const *)first, *(const char *const *)second);
}

/*
 * The rule is "OUTPUT: stdin HEADER...". glslc does not quote the spaces in a name, but each header
 * is a file with an absolute path, so it ends before another slash that follows a space.
 */
static bool read_dependencies(const compilation *c, gp_bytes printed, gp_paths *headers,
                              gp_error *error)
{
    char *rule = gp_arena_copy(c->arena, printed.data, printed.size);
    if (!rule)
        return gp_fail_memory(error);
    if (printed.size > 0 && rule[printed.size - 1] == '\n')
        rule[printed.size - 1] = '\0';
    if (!c->is_glslc)
        unquote_rule(rule);
    for (char *start = strstr(rule, " /"), *end = start; end;) {
        end = strstr(end + 1, " /");
        if (end)
            *end = '\0';
        struct stat status;
        bool is_file = stat(start + 1, &status) == 0 && !S_ISDIR(status.st_mode);
        if (is_file && !gp_paths_add(c->arena, headers, start + 1, error))
            return false;
        if (end)
            *end = ' ';
        start = is_file ? end : start;
    }
    if (headers->count > 1)
        qsort(headers->items, headers->count, sizeof *headers->items, compare_paths);
    return true;
}

static bool load_output(const compilation *c, const gp_process_result *result,
                        gp_compiled *compiled, gp_error *error)
{
    char path[40];
    gp_bytes written;
    snprintf(path, sizeof path, "/proc/self/fd/%d", c->file);
    if (!gp_file_read(c->arena, path, GP_SPIRV_MAX_BYTES, &written, error))
        return false;
    gp_bytes module = c->is_glslc ? gp_buffer_bytes(&result->output) : written;
    gp_bytes rule = c->is_glslc ? written : gp_buffer_bytes(&result->errors);
    if (!gp_spirv_load(c->arena, module.data, module.size, &compiled->code, error))
        return gp_fail_in(error, "the output of %s", c->arguments[0]);
    return read_dependencies(c, rule, &compiled->headers, error);
}

/* One that does not exist holds no header, as for any compiler. */
static void add_directory(compilation *c, const char *path)
{
    char directory[PATH_MAX];
    if (realpath(path, directory))
        add_argument(c, "-I%s", directory);
}

/* The text is piped in, as it may lie within a job or a script. */
static bool run_compiler(compilation *c, gp_compiled *compiled, gp_error *error)
{
    const gp_source *source = c->source;
    for (size_t i = 0; i < source->defines.count; i++)
        add_argument(c, "-D%s", source->defines.items[i]);
    /* Without -g, the optimiser strips the names by which a job gives its values. */
    if (source->line_information || source->optimization)
        add_argument(c, "-g");
    add_directory(c, source->directory ? source->directory : ".");
    for (size_t i = 0; i < source->include.count; i++)
        add_directory(c, source->include.items[i]);
    const char *text = gp_source_numbered_text(c->arena, source);
    if (c->out_of_memory || !text || !GP_APPEND(c->arena, c->arguments, c->argument_count, NULL))
        return gp_fail_memory(error);

    /* Compilers look for headers in their working directory first, so it must hold none. */
    gp_process_options options = {
        .arguments = c->arguments, .directory = "/proc/self/fdinfo", .inherited = c->file};
    gp_bytes input = {(const uint8_t *)text, strlen(text)};
    gp_process_result result = {0};
    bool ok = gp_process_run(&options, input, COMPILE_TIMEOUT, &result, error) &&
              (gp_process_succeeded(&result) || fail_compilation(c, &result, error)) &&
              check_entry(c, &result, error) && load_output(c, &result, compiled, error);
    gp_process_result_release(&result);
    return ok;
}

static bool compile_entry(compilation *c, gp_compiled *compiled, gp_error *error)
{
    c->argument_count = 0;
    c->is_glslc = gp_program_exists("glslc");
    if (!c->is_glslc && !gp_program_exists("glslangValidator"))
        return gp_fail(
            error, GP_ERROR_SYSTEM,
            "compiling it needs glslc or glslangValidator on PATH; install one, or give SPIR-V");
    if (!c->is_glslc && c->source->optimization)
        return gp_fail(error, GP_ERROR_SYSTEM, "optimising it needs glslc on PATH");
    c->file = gp_memory_file("compiled", (gp_bytes){0}, error);
    if (c->file < 0)
        return false;
    if (c->is_glslc)
        add_glslc_arguments(c);
    else
        add_glslang_arguments(c);
    bool ok = run_compiler(c, compiled, error);
    close(c->file);
    return ok;
}

/* The NAME of HLSL's "[numthreads(...)] void NAME", if the text has just one; else NULL. */
static const char *only_kernel(gp_arena *arena, const char *text)
{
    const char *attribute = strcasestr(text, "[numthreads");
    if (!attribute || strcasestr(attribute + 1, "[numthreads"))
        return NULL;
    const char *name = strstr(attribute, "void");
    if (!name)
        return NULL;
    name += strlen("void");
    name += strspn(name, " \t\n");
    return gp_arena_copy(arena, name, strcspn(name, " \t\n("));
}

static bool compile_high_level(gp_arena *arena, const gp_source *source, gp_compiled *compiled,
                               gp_error *error)
{
    compilation c = {
        .arena = arena,
        .source = source,
        .target = gp_target_or_default(source->target),
        .entry = source->entry ? source->entry : "main",
    };
    if (compile_entry(&c, compiled, error))
        return true;
    c.entry = c.lacks_entry && !source->entry ? only_kernel(arena, source->text) : NULL;
    if (c.entry && compile_entry(&c, compiled, error))
        return true;
    unsigned line = source->lines_before + c.failed_line;
    return line ? gp_fail_in(error, "%s:%u", source->name, line)
                : gp_fail_in(error, "%s", source->name);
}

/* A text that fails is assembled again below as many empty lines as its file has before it. */
static bool assemble(gp_arena *arena, const gp_source *source, gp_spirv *code, gp_error *error)
{
    if (gp_spirv_assemble(arena, source->name, source->text, strlen(source->text),
                          source->target.spirv, code, error))
        return true;
    char *padded = source->lines_before ? gp_arena_printf(arena, "%*s%s", (int)source->lines_before,
                                                          "", source->text)
                                        : NULL;
    return padded &&
           gp_spirv_assemble(arena, source->name, memset(padded, '\n', source->lines_before),
                             strlen(padded), source->target.spirv, code, error);
}

/* Both compilers put the name of the main file in the module's first OpString. */
static size_t find_file_name(gp_spirv code)
{
    size_t at = GP_SPIRV_HEADER_WORDS;
    while (at < code.count && (code.words[at] & SpvOpCodeMask) != SpvOpString)
        at += code.words[at] >> SpvWordCountShift;
    return at < code.count && code.words[at] >> SpvWordCountShift > 2 ? at : 0;
}

static bool name_the_source(gp_arena *arena, const char *name, gp_spirv *code, gp_error *error)
{
    size_t at = find_file_name(*code);
    size_t new_length = 2 + strlen(name) / 4 + 1;
    if (at == 0 || new_length > SpvOpCodeMask)
        return true;
    size_t rest = at + (code->words[at] >> SpvWordCountShift);
    size_t count = at + new_length + code->count - rest;
    uint32_t *words = GP_NEW_ARRAY(arena, uint32_t, count);
    if (!words)
        return gp_fail_memory(error);
    memcpy(words, code->words, (at + 2) * sizeof *words);
    words[at] = (uint32_t)new_length << SpvWordCountShift | SpvOpString;
    memcpy(&words[at + 2], name, strlen(name) + 1);
    memcpy(&words[at + new_length], &code->words[rest], (code->count - rest) * sizeof *words);
    *code = (gp_spirv){words, count};
    return true;
}

/*
 * Debian 12's glslang packs strings with a signed char. So what follows a byte outside ASCII in its
 * word becomes 0xff, even a line's end or the string's.
 */
typedef struct {
    char *start, *end; /* with the padding */
} packed_string;

/* Where the string ends with a copy of `text`, damaged or not; or NULL. */
static char *find_copy(packed_string string, const char *text)
{
    size_t length = strlen(text);
    size_t size = (size_t)(string.end - string.start);
    for (size_t padding = 1; padding <= sizeof(uint32_t) && length + padding <= size; padding++) {
        char *copy = string.end - padding - length;
        size_t same = 0;
        while (same <= length && (copy[same] == text[same] || copy[same] == '\xff'))
            same++;
        if (length > 0 && same > length)
            return copy;
    }
    return NULL;
}

static bool restore(packed_string string, const char *text)
{
    char *copy = find_copy(string, text);
    if (copy)
        strncpy(copy, text, (size_t)(string.end - copy));
    return copy != NULL;
}

static void restore_source(gp_arena *arena, packed_string string, const char *text,
                           gp_paths headers)
{
    bool is_whole = restore(string, text);
    for (size_t i = 0; !is_whole && i < headers.count; i++) {
        gp_bytes header;
        is_whole = gp_file_read(arena, headers.items[i], (size_t)(string.end - string.start),
                                &header, NULL) &&
                   restore(string, (const char *)header.data);
    }
}

/* Little may be left of a name, so it must suit one header alone. */
static void restore_name(packed_string string, gp_paths headers)
{
    const char *found = NULL;
    for (size_t i = 0; i < headers.count; i++) {
        if (find_copy(string, headers.items[i]) != string.start)
            continue;
        if (found)
            return;
        found = headers.items[i];
    }
    if (found)
        restore(string, found);
}

static bool restore_strings(gp_arena *arena, const gp_source *source, gp_paths headers,
                            gp_spirv *code, gp_error *error)
{
    const char *text = gp_source_numbered_text(arena, source);
    uint32_t *words = gp_arena_copy(arena, code->words, code->count * sizeof *words);
    if (!text || !words)
        return gp_fail_memory(error);
    code->words = words;
    for (size_t at = GP_SPIRV_HEADER_WORDS, end; at < code->count; at = end) {
        uint32_t op = words[at] & SpvOpCodeMask;
        end = at + (words[at] >> SpvWordCountShift);
        size_t first = op == SpvOpSource ? at + 4 : op == SpvOpString ? at + 2 : end;
        if (first >= end || !memchr(&words[first], 0xff, (end - first) * sizeof *words))
            continue;
        packed_string string = {(char *)&words[first], (char *)&words[end]};
        if (op == SpvOpSource)
            restore_source(arena, string, text, headers);
        else
            restore_name(string, headers);
    }
    return true;
}

static const char *find_header(gp_arena *arena, const gp_source *source, const char *directory,
                               const char *name)
{
    const char *places[] = {directory, source->directory ?: "."};
    char real[PATH_MAX];
    for (size_t i = 0; i < GP_COUNT(places) + source->include.count; i++) {
        const char *place =
            i < GP_COUNT(places) ? places[i] : source->include.items[i - GP_COUNT(places)];
        const char *path = place ? gp_path_join(arena, place, name) : NULL;
        struct stat status;
        if (path && realpath(path, real) && stat(real, &status) == 0 && S_ISREG(status.st_mode))
            return gp_arena_strdup(arena, real);
    }
    return NULL;
}

static void add_named_headers(gp_arena *arena, const gp_source *source, const char *directory,
                              const char *text, gp_paths *headers)
{
    while (text && (text = strstr(text, "include")) && (text = strpbrk(text, "\"<#"))) {
        const char *name = gp_arena_copy(arena, text + 1, strcspn(text + 1, "\">\n"));
        gp_paths_add(arena, headers, name ? find_header(arena, source, directory, name) : NULL,
                     NULL);
    }
}

/* A compiler that fails lists no headers, so these are all that it may have read, #if or not. */
static void guess_headers(gp_arena *arena, const gp_source *source)
{
    gp_paths found = {0};
    add_named_headers(arena, source, NULL, source->text, &found);
    for (size_t i = 0; i < found.count; i++)
        add_named_headers(arena, source, gp_path_directory(arena, found.items[i]),
                          gp_file_read_text(arena, found.items[i], GP_SPIRV_MAX_BYTES, NULL),
                          &found);
    gp_paths_add_all(arena, source->headers, found, NULL);
}

bool gp_compile(gp_arena *arena, const gp_source *source, gp_compile_memo *memo, gp_spirv *code,
                gp_error *error)
{
    if (source->language == GP_LANGUAGE_ASSEMBLY)
        return assemble(arena, source, code, error);
    gp_compiled compiled = {0};
    if (memo && gp_compile_memo_get(memo, source, &compiled)) {
        if (!GP_COPY_ARRAY(arena, compiled.code.words, compiled.code.count))
            return gp_fail_memory(error);
    } else if (!compile_high_level(arena, source, &compiled, error)) {
        if (source->headers)
            guess_headers(arena, source);
        return false;
    } else if (memo) {
        gp_compile_memo_put(memo, source, compiled);
    }
    *code = compiled.code;
    if (source->headers && !gp_paths_add_all(arena, source->headers, compiled.headers, error))
        return false;
    return !source->line_information ||
           (restore_strings(arena, source, compiled.headers, code, error) &&
            name_the_source(arena, source->name, code, error));
}
