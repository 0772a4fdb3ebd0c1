/* Making sense of what a process printed and of how it ended. NULL means out of memory. */
#ifndef GP_EXECUTOR_LAST_WORDS_H
#define GP_EXECUTOR_LAST_WORDS_H

#include "base/arena.h"

typedef struct {
    const char *text;  /* all that it printed, or "" */
    const char *gist;  /* the line that best says what went wrong, or "" */
    const char *place; /* of a worker's fault, as in "libvulkan_lvp.so+0x1d4", or "" */
} gp_last_words;

bool gp_last_words_parse(gp_arena *arena, const char *chatter, gp_last_words *words);

/* "was killed by SIGSEGV", "exited with status 3" */
const char *gp_describe_status(gp_arena *arena, int status);

/* The same for the same fault: a message's numbers, such as addresses and ids, are left out. */
const char *gp_crash_signature(gp_arena *arena, int status, const char *phase,
                               const gp_last_words *words);

#endif
