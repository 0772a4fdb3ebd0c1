#include "load/amber/reader.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define BLANKS " \t\f\v"
#define NO_BREAK_SPACE "\xc2\xa0"
#define PUNCTUATION ",%"

enum {
    QUOTED_IN_MESSAGES = 80
};

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, BLANKS);
}

/* Skips blanks, continued lines and a comment. */
static const char *skip_to_token(const char *text, unsigned *line)
{
    text = skip_blanks(text);
    while (*text == '\\' && *skip_blanks(text + 1) == '\n') {
        text = skip_blanks(skip_blanks(text + 1) + 1);
        ++*line;
    }
    return *text == '#' ? text + strcspn(text, "\n") : text;
}

/* The length with both quotes, or 0 if the line ends first. */
static size_t quoted_length(const char *text)
{
    for (size_t length = 1; text[length] && text[length] != '\n'; length++) {
        if (text[length] == '"')
            return length + 1;
        if (text[length] == '\\' && (text[length + 1] == '"' || text[length + 1] == '\\'))
            length++;
    }
    return 0;
}

static bool starts_number(const char *text)
{
    text += *text == '-' || *text == '+';
    text += *text == '.';
    return isdigit((unsigned char)*text);
}

/* Punctuation splits "1%," and stays part of a name such as "50%.bin". */
static size_t word_length(const char *text)
{
    if (strchr(PUNCTUATION, *text))
        return 1;
    return strcspn(text, starts_number(text) ? BLANKS "\n#" PUNCTUATION : BLANKS "\n");
}

static void advance(gp_amber_reader *reader)
{
    reader->line += reader->kind == GP_AMBER_LINE_END;
    const char *start = skip_to_token(reader->start + reader->length, &reader->line);
    reader->start = start;
    if (*start == '\0' || *start == '\n') {
        reader->kind = *start ? GP_AMBER_LINE_END : GP_AMBER_TEXT_END;
        reader->length = *start ? 1 : 0;
    } else if (*start == '"') {
        reader->kind = GP_AMBER_QUOTED;
        reader->length = quoted_length(start);
        if (reader->length == 0)
            gp_amber_fail(reader, "a quoted string is not closed on its line");
    } else {
        reader->kind = GP_AMBER_WORD;
        reader->length = word_length(start);
    }
}

gp_amber_reader gp_amber_reader_start(gp_arena *arena, const char *label, const char *text,
                                      gp_error *error)
{
    gp_amber_reader reader = {
        .arena = arena, .error = error, .label = label, .start = text, .line = 1};
    advance(&reader);
    return reader;
}

bool gp_amber_check(gp_amber_reader *reader, bool ok)
{
    if (ok)
        return true;
    gp_error_prefix(reader->error, "%s:%u", reader->label, reader->line);
    reader->failed = true;
    reader->kind = GP_AMBER_TEXT_END;
    reader->start = "";
    reader->length = 0;
    return false;
}

void gp_amber_fail_as(gp_amber_reader *reader, gp_error_code code, const char *format, ...)
{
    if (reader->failed)
        return;
    va_list arguments;
    va_start(arguments, format);
    gp_error_vset(reader->error, code, format, arguments);
    va_end(arguments);
    gp_amber_check(reader, false);
}

/* Text from a web page has them, and a message that quoted one would look like nonsense. */
static bool has_no_break_space(const gp_amber_reader *reader)
{
    return memmem(reader->start, reader->length, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE));
}

void gp_amber_fail_expected(gp_amber_reader *reader, const char *what)
{
    if (gp_amber_at_line_end(reader))
        gp_amber_fail(reader, "expected %s, found the end of the line", what);
    else if (has_no_break_space(reader))
        gp_amber_fail(reader, "expected %s, found a no-break space; type an ordinary one", what);
    else
        gp_amber_fail(reader, "expected %s, found '%.*s'", what,
                      (int)GP_MIN(reader->length, QUOTED_IN_MESSAGES), reader->start);
}

bool gp_amber_allocated(gp_amber_reader *reader, const void *memory)
{
    if (!memory)
        gp_amber_fail_as(reader, GP_ERROR_MEMORY, "out of memory");
    return memory && !reader->failed;
}

bool gp_amber_at(const gp_amber_reader *reader, const char *keyword)
{
    return reader->kind == GP_AMBER_WORD && reader->length == strlen(keyword) &&
           memcmp(reader->start, keyword, reader->length) == 0;
}

bool gp_amber_at_number(const gp_amber_reader *reader)
{
    return starts_number(reader->start);
}

bool gp_amber_at_line_end(const gp_amber_reader *reader)
{
    return reader->kind == GP_AMBER_LINE_END || reader->kind == GP_AMBER_TEXT_END;
}

bool gp_amber_accept(gp_amber_reader *reader, const char *keyword)
{
    if (!gp_amber_at(reader, keyword))
        return false;
    advance(reader);
    return true;
}

void gp_amber_require(gp_amber_reader *reader, const char *keyword)
{
    if (!gp_amber_accept(reader, keyword))
        gp_amber_fail_expected(reader, keyword);
}

void gp_amber_require_line_end(gp_amber_reader *reader)
{
    if (!gp_amber_at_line_end(reader))
        gp_amber_fail_expected(reader, "the end of the line");
}

bool gp_amber_more(gp_amber_reader *reader)
{
    while (reader->kind == GP_AMBER_LINE_END)
        advance(reader);
    return reader->kind != GP_AMBER_TEXT_END;
}

static void fail_unclosed(gp_amber_reader *reader, const char *block, unsigned line)
{
    reader->line = line;
    gp_amber_fail(reader, "this %s has no END", block);
}

bool gp_amber_more_in_block(gp_amber_reader *reader, const char *block, unsigned line)
{
    if (gp_amber_more(reader))
        return !gp_amber_accept(reader, "END");
    fail_unclosed(reader, block, line);
    return false;
}

/*
 * Amber ends a shader at the first "END" anywhere, so no script that it runs holds another. Taking
 * only one that closes its line, outside a // comment, lets a shader speak of a LEGEND as well.
 */
static const char *find_end(const char *line, size_t length)
{
    const char *comment = memmem(line, length, "//", 2);
    const char *limit = comment ? comment : line + length;
    for (const char *at = line; (at = memmem(at, (size_t)(limit - at), "END", 3)); at += 3) {
        char after = *skip_blanks(at + 3);
        bool stands_alone = at == line || strchr(BLANKS "};", at[-1]);
        if (stands_alone && (after == '\0' || after == '\n' || after == '#'))
            return at;
    }
    return NULL;
}

const char *gp_amber_read_verbatim(gp_amber_reader *reader, const char *block)
{
    gp_amber_require_line_end(reader);
    unsigned opening_line = reader->line;
    const char *first = reader->start + reader->length;
    for (const char *line = first; *line;) {
        size_t length = strcspn(line, "\n");
        const char *end = find_end(line, length);
        reader->line++;
        if (end) {
            reader->kind = GP_AMBER_WORD;
            reader->start = end;
            reader->length = strlen("END");
            advance(reader);
            const char *text = gp_arena_copy(reader->arena, first, (size_t)(end - first));
            return gp_amber_allocated(reader, text) ? text : "";
        }
        line += length + (line[length] == '\n');
    }
    fail_unclosed(reader, block, opening_line);
    return "";
}

static void unquote(char *text)
{
    char *out = text;
    for (const char *in = text + 1; in[1]; in++) {
        in += in[0] == '\\' && (in[1] == '"' || in[1] == '\\');
        *out++ = *in;
    }
    *out = '\0';
}

const char *gp_amber_read_word(gp_amber_reader *reader, const char *what)
{
    if (gp_amber_at_line_end(reader)) {
        gp_amber_fail_expected(reader, what);
        return "";
    }
    char *word = gp_arena_copy(reader->arena, reader->start, reader->length);
    if (!gp_amber_allocated(reader, word))
        return "";
    if (reader->kind == GP_AMBER_QUOTED)
        unquote(word);
    advance(reader);
    return word;
}

static bool scan_integer(const char *start, const char *end, gp_amber_number *number)
{
    bool negative = *start == '-';
    const char *digits = start + (negative || *start == '+');
    if (!isdigit((unsigned char)*digits))
        return false;
    char *stop;
    errno = 0;
    uint64_t magnitude =
        strtoull(digits, &stop, tolower((unsigned char)digits[1]) == 'x' ? 16 : 10);
    if (stop != end || errno == ERANGE)
        return false;
    number->integer = negative ? 0 - magnitude : magnitude;
    number->real = negative && magnitude ? -(double)magnitude : (double)magnitude;
    number->is_whole = true;
    return true;
}

static bool scan_real(const char *start, const char *end, gp_amber_number *number)
{
    char *stop;
    double real = strtod(start, &stop);
    *number = (gp_amber_number){.real = real};
    if (fabs(real) < 0x1p63 && real == trunc(real)) {
        number->integer = (uint64_t)(int64_t)real;
        number->is_whole = true;
    }
    return stop == end;
}

static bool scan_number(const gp_amber_reader *reader, gp_amber_number *number)
{
    const char *end = reader->start + reader->length;
    return reader->kind == GP_AMBER_WORD &&
           (scan_integer(reader->start, end, number) || scan_real(reader->start, end, number));
}

gp_amber_number gp_amber_read_number(gp_amber_reader *reader, const char *what)
{
    gp_amber_number number;
    if (!scan_number(reader, &number)) {
        gp_amber_fail_expected(reader, what);
        return (gp_amber_number){.is_whole = true};
    }
    advance(reader);
    return number;
}

static uint32_t read_at_least(gp_amber_reader *reader, const char *what, uint32_t minimum)
{
    gp_amber_number number;
    if (!scan_number(reader, &number) || !number.is_whole || number.real < minimum ||
        number.real > UINT32_MAX) {
        gp_amber_fail_expected(reader, what);
        return minimum;
    }
    advance(reader);
    return (uint32_t)number.integer;
}

uint32_t gp_amber_read_u32(gp_amber_reader *reader, const char *what)
{
    return read_at_least(reader, what, 0);
}

uint32_t gp_amber_read_positive(gp_amber_reader *reader, const char *what)
{
    return read_at_least(reader, what, 1);
}

bool gp_amber_read_switch(gp_amber_reader *reader)
{
    static const char *const positions[] = {"off", "on"};
    return GP_AMBER_CHOOSE(reader, "on or off", positions);
}

static const char *row_name(const void *table, size_t index, size_t row_size)
{
    return *(const char *const *)((const char *)table + index * row_size);
}

uint32_t gp_amber_choose(gp_amber_reader *reader, const char *what, const void *table, size_t count,
                         size_t row_size)
{
    for (uint32_t i = 0; i < count; i++) {
        if (gp_amber_accept(reader, row_name(table, i, row_size)))
            return i;
    }
    char typed[QUOTED_IN_MESSAGES + 1] = "";
    memcpy(typed, reader->start, GP_MIN(reader->length, QUOTED_IN_MESSAGES));
    gp_suggestion suggestion = {.typed = typed};
    for (size_t i = 0; i < count && reader->kind == GP_AMBER_WORD; i++) {
        if (*row_name(table, i, row_size))
            gp_suggestion_offer(&suggestion, row_name(table, i, row_size));
    }
    if (suggestion.best && !has_no_break_space(reader))
        gp_amber_fail(reader, "expected %s, found '%s'; did you mean %s?", what, typed,
                      suggestion.best);
    gp_amber_fail_expected(reader, what);
    return 0;
}

const char *const gp_amber_type_words[] = {
    [GP_TYPE_UNKNOWN] = "",    [GP_TYPE_I8] = "int8",    [GP_TYPE_I16] = "int16",
    [GP_TYPE_I32] = "int32",   [GP_TYPE_I64] = "int64",  [GP_TYPE_U8] = "uint8",
    [GP_TYPE_U16] = "uint16",  [GP_TYPE_U32] = "uint32", [GP_TYPE_U64] = "uint64",
    [GP_TYPE_F16] = "float16", [GP_TYPE_F32] = "float",  [GP_TYPE_F64] = "double",
};

const char *const gp_amber_binding_words[] = {
    [GP_BINDING_SAMPLER] = "",
    [GP_BINDING_COMBINED_IMAGE_SAMPLER] = "combined_image_sampler",
    [GP_BINDING_SAMPLED_IMAGE] = "sampled_image",
    [GP_BINDING_STORAGE_IMAGE] = "storage_image",
    [GP_BINDING_UNIFORM_TEXEL_BUFFER] = "uniform_texel_buffer",
    [GP_BINDING_STORAGE_TEXEL_BUFFER] = "storage_texel_buffer",
    [GP_BINDING_UNIFORM_BUFFER] = "uniform",
    [GP_BINDING_STORAGE_BUFFER] = "storage",
    [GP_BINDING_UNIFORM_BUFFER_DYNAMIC] = "uniform_dynamic",
    [GP_BINDING_STORAGE_BUFFER_DYNAMIC] = "storage_dynamic",
};

const char *const gp_amber_comparison_words[] = {
    [GP_EXPECT_EQUAL] = "EQ",         [GP_EXPECT_NOT_EQUAL] = "NE",
    [GP_EXPECT_LESS] = "LT",          [GP_EXPECT_LESS_EQUAL] = "LE",
    [GP_EXPECT_GREATER] = "GT",       [GP_EXPECT_GREATER_EQUAL] = "GE",
    [GP_EXPECT_WITHIN] = "",          [GP_EXPECT_SAME_BYTES] = "EQ_BUFFER",
    [GP_EXPECT_RMSE] = "RMSE_BUFFER", [GP_EXPECT_HISTOGRAM_EMD] = "EQ_HISTOGRAM_EMD_BUFFER",
};
