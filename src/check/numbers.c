#include "check/numbers.h"

#include <stdio.h>
#include <string.h>

#include "base/bits.h"

static bool is_undefined(gp_numbers numbers, uint32_t index)
{
    return index < 32 && numbers.undefined >> index & 1;
}

static void add_component(gp_buffer *out, gp_numbers numbers, uint32_t index)
{
    if (is_undefined(numbers, index))
        gp_buffer_add_char(out, '?');
    else if (numbers.type == GP_TYPE_UNKNOWN)
        gp_buffer_add_text(out, numbers.bits[index] ? "true" : "false");
    else
        gp_buffer_add_text(out, gp_scalar_format(numbers.type, numbers.bits[index]).text);
}

void gp_numbers_add(gp_buffer *out, gp_numbers numbers)
{
    for (uint32_t i = 0; i < numbers.count; i++) {
        gp_buffer_add_text(out, i > 0 ? ", " : numbers.count > 1 ? "(" : "");
        add_component(out, numbers, i);
    }
    if (numbers.count > 1)
        gp_buffer_add_char(out, ')');
}

/* ---- debugPrintfEXT ---- */

#define DIGITS "0123456789"
#define FLOAT_LETTERS "aAeEfFgG"

enum {
    MOST_FLAGS = 5,
    MOST_DIGITS = 3, /* of a width or a precision */
};

typedef struct {
    size_t length; /* in the shader's format; 0 if it is not understood */
    char letter;
    char format[32]; /* C's, for a double or a long long */
} conversion;

static const char *skip(const char *text, const char *set, size_t most)
{
    size_t length = strspn(text, set);
    return text + GP_MIN(length, most);
}

static conversion read_conversion(const char *start)
{
    const char *at = skip(skip(start + 1, "-+ #0", MOST_FLAGS), DIGITS, MOST_DIGITS);
    if (*at == '.')
        at = skip(at + 1, DIGITS, MOST_DIGITS);
    int kept = (int)(at - start);
    if (*at == 'v')
        at = skip(at + 1, "234", 1);
    at = skip(at, "hl", 2);
    if (!*at || !strchr("diouxXp" FLOAT_LETTERS, *at))
        return (conversion){0};
    conversion found = {(size_t)(at - start) + 1, *at == 'p' ? 'x' : *at};
    /* The extension spells a 64-bit integer "%ul" as well as "%lu". */
    found.length += strncmp(at, "ul", 2) == 0 && at[-1] != 'l';
    snprintf(found.format, sizeof found.format, "%s%.*s%s%c", *at == 'p' ? "0x" : "", kept, start,
             strchr(FLOAT_LETTERS, *at) ? "" : "ll", found.letter);
    return found;
}

/* The format is made of checked parts, by read_conversion. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
static void add_converted(gp_buffer *out, const conversion *how, gp_scalar_type type, uint64_t bits)
{
    if (strchr(FLOAT_LETTERS, how->letter))
        gp_buffer_printf(out, how->format, type ? gp_scalar_to_double(type, bits) : (double)bits);
    else if (strchr("di", how->letter))
        gp_buffer_printf(
            out, how->format,
            (long long)gp_bits_signed(bits, type ? 8 * (unsigned)gp_scalar_size(type) : 64));
    else
        gp_buffer_printf(out, how->format, (unsigned long long)bits);
}
#pragma GCC diagnostic pop

static void add_argument(gp_buffer *out, const conversion *how, gp_numbers numbers)
{
    for (uint32_t i = 0; i < numbers.count; i++) {
        gp_buffer_add_text(out, i > 0 ? ", " : "");
        if (is_undefined(numbers, i))
            gp_buffer_add_char(out, '?');
        else
            add_converted(out, how, numbers.type, numbers.bits[i]);
    }
}

void gp_printout_add(gp_buffer *out, const gp_printout *printout)
{
    size_t used = 0;
    for (const char *at = printout->format; *at;) {
        conversion how = *at == '%' ? read_conversion(at) : (conversion){0};
        if (how.length > 0 && used < printout->argument_count) {
            add_argument(out, &how, printout->arguments[used++]);
            at += how.length;
        } else {
            gp_buffer_add_char(out, *at);
            at += strncmp(at, "%%", 2) == 0 ? 2 : 1;
        }
    }
}
