/* Text as people save and type it. Nothing here depends on the locale. */
#ifndef GP_BASE_TEXT_H
#define GP_BASE_TEXT_H

#include "base/buffer.h"

/*
 * A file's text as UTF-8 with "\n" line ends and a final NUL, in the arena. Takes UTF-8, or what a
 * byte-order mark names of UTF-8 and UTF-16, and CRLF or CR line ends. Other 8-bit bytes pass
 * unchanged. A NUL in the text is an error.
 */
char *gp_text_decode(gp_arena *arena, gp_bytes bytes, gp_error *error);

typedef struct {
    const char **items;
    size_t count;
} gp_texts;

/* The list starts as {0}, and borrows `text`. NULL stands for a want of memory. */
bool gp_texts_add(gp_arena *arena, gp_texts *list, const char *text, gp_error *error);

bool gp_text_starts_with(const char *text, const char *prefix);

/* `words` ends with NULL. */
bool gp_text_is_among(const char *text, const char *const *words);

/* Replaces control characters and broken UTF-8 by '?', so that a terminal shows it as text. */
void gp_text_make_printable(char *text);

/* A copy of `text` made printable. NULL when memory runs out. */
const char *gp_text_copy_printable(gp_arena *arena, const char *text);

/* Adds `text` made printable. */
void gp_text_add_printable(gp_buffer *out, const char *text);

/* Adds the first `size` bytes of a string, made printable, as XML or HTML text or a quoted value.
 */
void gp_text_add_xml(gp_buffer *out, const char *text, size_t size);

/* Adds `text` as one word of a POSIX shell command, in quotes where it needs them. */
void gp_text_add_shell_word(gp_buffer *out, const char *text);

/* The first `length` characters as a decimal, 0x, 0o or 0b number, in which '_' may part digits. */
bool gp_text_to_unsigned(const char *text, size_t length, uint64_t *value, gp_error *error);

/* The whole of `text` as such a number, perhaps with a sign. */
bool gp_text_to_integer(const char *text, int64_t *value);

/* "500ms", "10s", "5m", "2h", or a bare number of seconds. */
bool gp_text_to_duration(const char *text, double *seconds);

/* Finds what a mistyped word meant. Starts as {.typed = word}; offer it each right word. */
typedef struct {
    const char *typed;
    const char *best; /* NULL until a word is near enough */
    size_t distance;
} gp_suggestion;

void gp_suggestion_offer(gp_suggestion *suggestion, const char *word);

#endif
