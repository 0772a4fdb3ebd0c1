#include "base/printable.h"

#include "base/text.h"

const char *gp_printable_copy(gp_arena *arena, const char *text)
{
    char *copy = gp_arena_strdup(arena, text);
    if (copy)
        gp_text_make_printable(copy);
    return copy;
}
