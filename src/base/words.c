#include "base/words.h"

#include <stdlib.h>
#include <string.h>
#include <wordexp.h>

#define BLANKS " \t\r\n"

/* wordexp would expand or refuse these, so control characters stand for them while it splits. */
#define EXPANDERS "$`~*?[{}()"
#define OPERATORS "|&;<>"
#define MASKS "\16\17\20\21\22\23\24\25\26\27\30\31\32\34\35"

/* It goes before each quote, since glibc makes a word of its own of the empty quotes in ''x. */
#define FILLER "\36"

/* For the caller to free. NULL when memory runs out. */
static char *mask(const char *text, size_t length, const char *plain)
{
    char *masked = calloc(length + 1, 2);
    char *out = masked;
    for (size_t i = 0; masked && i < length; i++) {
        const char *found = strchr(plain, text[i]);
        if (text[i] == '\'' || text[i] == '"')
            *out++ = *FILLER;
        *out++ = *(found ? &MASKS[found - plain] : &text[i]);
        /* What follows a backslash is quoted anyway, and wordexp must see it to drop that. */
        if (text[i] == '\\' && i + 1 < length)
            *out++ = text[++i];
    }
    return masked;
}

static const char *unmask(gp_arena *arena, const char *masked)
{
    static const char masks[] = MASKS;
    char *word = GP_NEW_ARRAY(arena, char, strlen(masked) + 1);
    for (char *out = word; word && *masked; masked++) {
        const char *found = strchr(masks, *masked);
        if (*masked != *FILLER)
            *out++ = *(found ? &(EXPANDERS OPERATORS)[found - masks] : masked);
    }
    return word;
}

/* Gives wordexp's status. `plain` are the characters that mean nothing special. */
static int split(gp_arena *arena, const char *text, size_t length, const char *plain,
                 gp_texts *words)
{
    char *masked = mask(text, length, plain);
    wordexp_t found = {0};
    int status = masked ? wordexp(masked, &found, WRDE_NOCMD) : WRDE_NOSPACE;
    *words = (gp_texts){0};
    for (size_t i = 0; status == 0 && i < found.we_wordc; i++) {
        if (!gp_texts_add(arena, words, unmask(arena, found.we_wordv[i]), NULL))
            status = WRDE_NOSPACE;
    }
    wordfree(&found);
    free(masked);
    return status;
}

static bool check_split(int status, const char *text, size_t length, gp_error *error)
{
    if (strcspn(text, MASKS FILLER) < length)
        return gp_fail(error, GP_ERROR_INPUT, "the command holds a control character");
    if (status == WRDE_NOSPACE)
        return gp_fail_memory(error);
    if (status == WRDE_SYNTAX)
        return gp_fail(error, GP_ERROR_INPUT,
                       "a quote in the command is never closed, or it ends in a backslash");
    return status == 0 ||
           gp_fail(error, GP_ERROR_INPUT,
                   "no shell runs the command, so |, &, ;, <, > or a line break would be a plain "
                   "argument; quote it, or put the command in a script");
}

bool gp_words_split(gp_arena *arena, const char *text, gp_texts *words, gp_error *error)
{
    size_t length = strlen(text);
    while (length > 0 && text[length - 1] == '\n')
        length--;
    return check_split(split(arena, text, length, EXPANDERS, words), text, length, error);
}

/* A word ends at the first blank before which no quote is open. */
const char *gp_words_take(gp_arena *arena, const char **text, gp_error *error)
{
    const char *start = *text + strspn(*text, BLANKS);
    for (size_t length = 0;; length++) {
        gp_texts words;
        length += strcspn(start + length, BLANKS);
        int status = split(arena, start, length, EXPANDERS OPERATORS, &words);
        if (start[length] && (status == WRDE_SYNTAX || (status == 0 && words.count == 0)))
            continue;
        if (!check_split(status, start, length, error))
            return NULL;
        *text = start + length + strspn(start + length, BLANKS);
        return words.count > 0 ? words.items[0] : "";
    }
}
