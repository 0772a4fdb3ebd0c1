#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
    UTF8,
    UTF16_LITTLE,
    UTF16_BIG,
} encoding;

static bool skip_mark(gp_bytes *bytes, const char *mark)
{
    size_t size = strlen(mark);
    if (bytes->size < size || memcmp(bytes->data, mark, size) != 0)
        return false;
    bytes->data += size;
    bytes->size -= size;
    return true;
}

static encoding take_encoding(gp_bytes *bytes)
{
    if (skip_mark(bytes, "\xef\xbb\xbf"))
        return UTF8;
    if (skip_mark(bytes, "\xff\xfe"))
        return UTF16_LITTLE;
    if (skip_mark(bytes, "\xfe\xff"))
        return UTF16_BIG;
    /* All our formats open with ASCII, which UTF-16 pairs with a zero byte. */
    if (bytes->size < 2 || (bytes->data[0] == 0) == (bytes->data[1] == 0))
        return UTF8;
    return bytes->data[0] == 0 ? UTF16_BIG : UTF16_LITTLE;
}

static void add_utf8(gp_buffer *out, uint32_t code)
{
    static const uint8_t lead_bits[] = {0x00, 0xc0, 0xe0, 0xf0};
    int trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    gp_buffer_add_char(out, (char)(lead_bits[trailing] | code >> (6 * trailing)));
    while (trailing-- > 0)
        gp_buffer_add_char(out, (char)(0x80 | ((code >> (6 * trailing)) & 0x3f)));
}

static uint32_t utf16_unit(const uint8_t *pair, encoding order)
{
    return (uint32_t)(order == UTF16_BIG ? pair[0] << 8 | pair[1] : pair[1] << 8 | pair[0]);
}

static bool add_utf16(gp_buffer *out, gp_bytes bytes, encoding order, gp_error *error)
{
    if (bytes.size % 2 != 0)
        return gp_fail(error, GP_ERROR_INPUT, "not text, or UTF-16 cut inside a character");
    for (size_t at = 0; at < bytes.size; at += 2) {
        uint32_t code = utf16_unit(bytes.data + at, order);
        uint32_t next = at + 2 < bytes.size ? utf16_unit(bytes.data + at + 2, order) : 0;
        if ((code & 0xfc00) == 0xd800 && (next & 0xfc00) == 0xdc00) {
            code = 0x10000 + ((code & 0x3ff) << 10) + (next & 0x3ff);
            at += 2;
        } else if ((code & 0xf800) == 0xd800) {
            return gp_fail(error, GP_ERROR_INPUT, "not text, or broken UTF-16 at byte %zu", at);
        }
        add_utf8(out, code);
    }
    return gp_buffer_check(out, error);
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
            gp_fail(error, GP_ERROR_INPUT, "not text: line %zu holds a NUL byte", line);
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
    encoding found = take_encoding(&bytes);
    if (found == UTF8)
        return copy_with_plain_line_ends(arena, bytes, error);
    gp_buffer utf8 = {0};
    char *text = NULL;
    if (add_utf16(&utf8, bytes, found, error))
        text = copy_with_plain_line_ends(arena, gp_buffer_bytes(&utf8), error);
    gp_buffer_release(&utf8);
    return text;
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
static size_t printable_length(const unsigned char *text)
{
    static const uint32_t smallest_code[] = {0, 0, 0xa0, 0x800, 0x10000};
    if (text[0] < 0x80)
        return text[0] >= ' ' && text[0] != 0x7f;
    if (text[0] < 0xc2 || text[0] > 0xf4)
        return 0;
    size_t length = 2u + (text[0] >= 0xe0) + (text[0] >= 0xf0);
    uint32_t code = text[0] & (0x7fu >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= smallest_code[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

void gp_text_make_printable(char *text)
{
    while (*text) {
        size_t length = printable_length((const unsigned char *)text);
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

bool gp_text_to_integer(const char *text, int64_t *value)
{
    const char *digits = text + (text[0] == '-' || text[0] == '+');
    if (!isdigit((unsigned char)digits[0]))
        return false;
    bool is_hex = digits[0] == '0' && tolower((unsigned char)digits[1]) == 'x';
    char *end;
    errno = 0;
    *value = strtoll(text, &end, is_hex ? 16 : 10);
    return errno == 0 && *end == '\0';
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
