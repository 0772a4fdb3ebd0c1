/* A command's words, unquoted as by a POSIX shell. Nothing is expanded, and no shell runs. */
#ifndef GP_BASE_WORDS_H
#define GP_BASE_WORDS_H

#include "base/text.h"

/* Refuses line breaks and operators such as |, unless they are quoted. */
bool gp_words_split(gp_arena *arena, const char *text, gp_texts *words, gp_error *error);

/*
 * The first word, in which operators are plain characters, where what follows need not be words.
 * Moves `*text` past it and the blanks after it. NULL on failure.
 */
const char *gp_words_take(gp_arena *arena, const char **text, gp_error *error);

#endif
