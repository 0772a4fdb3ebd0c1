/* Any text as a shell's words and as an executor's variables, which must print and read back. */
#include <stdlib.h>
#include <string.h>

#include "base/words.h"
#include "executor/environment.h"
#include "executor/spirv_opt.h"

static void check_words(gp_arena *arena, const char *text)
{
    gp_passes words;
    gp_passes again;
    if (!gp_words_split(arena, text, &words, NULL))
        return;
    if (!gp_words_split(arena, gp_passes_spell(arena, &words), &again, NULL) ||
        again.count != words.count)
        abort();
    for (size_t i = 0; i < words.count; i++) {
        if (strcmp(words.items[i], again.items[i]) != 0)
            abort();
    }
}

static void check_variables(gp_arena *arena, const char *text)
{
    gp_error error;
    const char *const *variables;
    const char *const *again;
    if (!gp_environment_parse(arena, &text, &variables, &error))
        return;
    gp_buffer spelt = {0};
    gp_environment_spell(&spelt, variables);
    gp_buffer_add_text(&spelt, "best");
    text = gp_buffer_finish(&spelt, arena);
    if (!gp_environment_parse(arena, &text, &again, &error) || strcmp(text, "best") != 0)
        abort();
    for (size_t i = 0; variables[i] || again[i]; i++) {
        if (!variables[i] || !again[i] || strcmp(variables[i], again[i]) != 0)
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    gp_arena *arena = gp_arena_create();
    const char *text = gp_arena_copy(arena, data, size);
    check_words(arena, text);
    check_variables(arena, text);
    gp_arena_destroy(arena);
    return 0;
}
