#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <unistr.h>

static bool skip_mark(gp_bytes *bytes, const char *mark)
{
    size_t size = strlen(mark);
    if (bytes->size < size || memcmp(bytes->data, mark, size) != 0)
        return false;
    bytes->data += size;
    bytes->size -= size;
    return true;
}

static bool convert_utf16(gp_arena *arena, gp_bytes *bytes, bool is_big_endian, gp_error *error)
{
    size_t count = bytes->size / 2;
    size_t size = 3 * count;
    uint16_t *units = gp_arena_copy(arena, bytes->data, bytes->size);
    uint8_t *utf8 = GP_NEW_ARRAY(arena, uint8_t, size);
    if (!units || !utf8)
        return gp_fail_memory(error);
    if (is_big_endian)
        swab(bytes->data, units, (ssize_t)bytes->size);
    const uint16_t *broken = u16_check(units, count);
    if (broken || bytes->size % 2 != 0)
        return gp_fail(error, GP_ERROR_INPUT, "not text, or broken UTF-16 at byte %zu",
                       2 * (broken ? (size_t)(broken - units) : count));
    bytes->data = u16_to_u8(units, count, utf8, &size);
    bytes->size = size;
    return true;
}

static char *copy_with_plain_line_ends(gp_arena *arena, gp_bytes bytes, gp_error *error)
{
    char *text = GP_NEW_ARRAY(arena, char, bytes.size + 1);
    if (!text) {
        gp_fail_memory(error);
        return NULL;
    }
    size_t length = 0;
    size_t line = 1;
    for (size_t at = 0; at < bytes.size; at++) {
        char character = (char)bytes.data[at];
        if (character == '\0') {
            gp_fail(error, GP_ERROR_INPUT,
                    "not text: line %zu holds a NUL byte; save text as UTF-8, or as UTF-16 "
                    "with a byte-order mark",
                    line);
            return NULL;
        }
        if (character == '\r' && at + 1 < bytes.size && bytes.data[at + 1] == '\n')
            continue;
        if (character == '\r')
            character = '\n';
        line += character == '\n';
        text[length++] = character;
    }
    return text;
}

char *gp_text_decode(gp_arena *arena, gp_bytes bytes, gp_error *error)
{
    bool is_big_endian = skip_mark(&bytes, "\xfe\xff");
    if (!is_big_endian && !skip_mark(&bytes, "\xff\xfe"))
        skip_mark(&bytes, "\xef\xbb\xbf");
    else if (!convert_utf16(arena, &bytes, is_big_endian, error))
        return NULL;
    return copy_with_plain_line_ends(arena, bytes, error);
}

bool gp_texts_add(gp_arena *arena, gp_texts *list, const char *text, gp_error *error)
{
    return (text && GP_APPEND(arena, list->items, list->count, text)) || gp_fail_memory(error);
}

bool gp_text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool gp_text_is_among(const char *text, const char *const *words)
{
    while (*words && strcmp(*words, text) != 0)
        words++;
    return *words != NULL;
}

/* The length of the UTF-8 character at `text`, or 0 if it is broken or a control. */
static size_t printable_length(const char *text)
{
    ucs4_t code;
    int length = u8_strmbtouc(&code, (const uint8_t *)text);
    return length > 0 && code >= ' ' && (code < 0x7f || code > 0x9f) ? (size_t)length : 0;
}

void gp_text_make_printable(char *text)
{
    while (*text) {
        size_t length = printable_length(text);
        if (length == 0)
            *text++ = '?';
        text += length;
    }
}

const char *gp_text_copy_printable(gp_arena *arena, const char *text)
{
    char *copy = gp_arena_strdup(arena, text);
    if (copy)
        gp_text_make_printable(copy);
    return copy;
}

void gp_text_add_printable(gp_buffer *out, const char *text)
{
    size_t start = out->size;
    gp_buffer_add_text(out, text);
    if (!out->failed)
        gp_text_make_printable((char *)out->data + start);
}

/* XML forbids control characters, broken UTF-8, U+FFFE and U+FFFF, even as entities. */
void gp_text_add_xml(gp_buffer *out, const char *text, size_t size)
{
    static const char *const entities[] = {
        ['<'] = "&lt;", ['>'] = "&gt;", ['&'] = "&amp;", ['"'] = "&quot;", ['\''] = "&#39;"};
    for (const char *end = text + size; text < end;) {
        size_t length = printable_length(text);
        if (length == 0 || gp_text_starts_with(text, "\xef\xbf\xbe") ||
            gp_text_starts_with(text, "\xef\xbf\xbf"))
            gp_buffer_add_char(out, '?');
        else if (strchr("<>&\"'", *text))
            gp_buffer_add_text(out, entities[(size_t)*text]);
        else
            gp_buffer_add(out, text, length);
        text += GP_MAX(length, 1);
    }
}

static bool is_plain_shell_word(const char *text)
{
    for (const char *at = text; *at; at++) {
        if (!isalnum((unsigned char)*at) && !strchr("+,-./:=@_", *at))
            return false;
    }
    return text[0] != '\0';
}

void gp_text_add_shell_word(gp_buffer *out, const char *text)
{
    if (is_plain_shell_word(text)) {
        gp_buffer_add_text(out, text);
        return;
    }
    gp_buffer_add_char(out, '\'');
    for (; *text; text++) {
        if (*text == '\'')
            gp_buffer_add_text(out, "'\\''");
        else
            gp_buffer_add_char(out, *text);
    }
    gp_buffer_add_char(out, '\'');
}

static unsigned digit_value(char character)
{
    static const char digits[] = "0123456789abcdef";
    const char *found = strchr(digits, tolower((unsigned char)character));
    return found ? (unsigned)(found - digits) : 16;
}

static unsigned base_of(const char *text, size_t length)
{
    int letter = length > 2 && text[0] == '0' ? tolower((unsigned char)text[1]) : 0;
    return letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 10;
}

bool gp_text_to_unsigned(const char *text, size_t length, uint64_t *value, gp_error *error)
{
    unsigned base = base_of(text, length);
    size_t first = base == 10 ? 0 : 2;
    int shown = (int)GP_MIN(length, 40);
    *value = 0;
    for (size_t i = first; i < length || i == first; i++) {
        if (i > first && text[i] == '_')
            continue;
        if (i == length || digit_value(text[i]) >= base)
            return gp_fail(error, GP_ERROR_INPUT, "'%.*s' is not a whole number", shown, text);
        if (__builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit_value(text[i]), value))
            return gp_fail(error, GP_ERROR_INPUT, "%.*s overflows 64 bits", shown, text);
    }
    return true;
}

bool gp_text_to_integer(const char *text, int64_t *value)
{
    bool is_negative = text[0] == '-';
    const char *digits = text + (is_negative || text[0] == '+');
    uint64_t magnitude;
    bool ok = gp_text_to_unsigned(digits, strlen(digits), &magnitude, NULL);
    *value = (int64_t)(is_negative ? 0 - magnitude : magnitude);
    return ok && magnitude <= (uint64_t)INT64_MAX + is_negative;
}

bool gp_text_to_duration(const char *text, double *seconds)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"ms", 1e-3}, {"s", 1}, {"", 1}, {"m", 60}, {"h", 3600}};

    char *unit;
    double number = strtod(text, &unit);
    if (unit == text || !isfinite(number) || number < 0)
        return false;
    for (size_t i = 0; i < GP_COUNT(units); i++) {
        if (strcmp(unit, units[i].name) == 0) {
            *seconds = number * units[i].seconds;
            return true;
        }
    }
    return false;
}

enum {
    LONGEST_SUGGESTION = 48,
};

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t cost[LONGEST_SUGGESTION + 1][LONGEST_SUGGESTION + 1] = {{0}};
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            size_t best = GP_MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = GP_MIN(best, cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = GP_MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_length][b_length];
}

void gp_suggestion_offer(gp_suggestion *suggestion, const char *word)
{
    size_t typed_length = strlen(suggestion->typed);
    size_t word_length = strlen(word);
    if (typed_length > LONGEST_SUGGESTION || word_length > LONGEST_SUGGESTION)
        return;
    size_t distance = edit_distance(suggestion->typed, typed_length, word, word_length);
    bool is_abbreviation = typed_length >= 3 && gp_text_starts_with(word, suggestion->typed);
    if (!is_abbreviation && distance > (typed_length + 2) / 3)
        return;
    if (!suggestion->best || distance < suggestion->distance) {
        suggestion->best = word;
        suggestion->distance = distance;
    }
}
