/* Foreign text that is to be kept. */
#ifndef GP_BASE_PRINTABLE_H
#define GP_BASE_PRINTABLE_H

#include "base/arena.h"

/* A copy that gp_text_make_printable has been through. NULL when memory runs out. */
const char *gp_printable_copy(gp_arena *arena, const char *text);

#endif
