#include "executor/environment.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "base/words.h"

static const char name_characters[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789";

size_t gp_environment_name_length(const char *text)
{
    return text[0] >= '0' && text[0] <= '9' ? 0 : strspn(text, name_characters);
}

static bool is_assignment(const char *text)
{
    size_t length = gp_environment_name_length(text);
    return length > 0 && text[length] == '=';
}

static const char *find(const char *const *environment, const char *text)
{
    size_t length = gp_environment_name_length(text);
    for (; environment && *environment; environment++) {
        if (strncmp(*environment, text, length) == 0 && (*environment)[length] == '=')
            return *environment;
    }
    return NULL;
}

const char *gp_environment_get(const char *const *environment, const char *text)
{
    const char *variable = find(environment, text) ?: find((const char *const *)environ, text);
    return variable && strchr(variable, '=')[1] ? variable : NULL;
}

static size_t count_variables(const char *const *environment)
{
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count;
}

const char *const *gp_environment_merge(gp_arena *arena, const char *const *first,
                                        const char *const *second)
{
    size_t first_count = count_variables(first);
    size_t total = first_count + count_variables(second);
    const char **merged = GP_NEW_ARRAY(arena, const char *, total + 1);
    size_t count = 0;
    for (size_t i = 0; merged && i < total; i++) {
        const char *const *at = i < first_count ? &first[i] : &second[i - first_count];
        if (find(at + 1, *at) || (i < first_count && find(second, *at)))
            continue;
        if (!(merged[count++] = gp_arena_strdup(arena, *at)))
            return NULL;
    }
    return merged;
}

const char *const *gp_environment_changes(gp_arena *arena, const char *const *defaults,
                                          const char *const *environment)
{
    const char **changes = (const char **)gp_environment_merge(arena, defaults, environment);
    for (size_t i = 0; changes && changes[i]; i++) {
        size_t length = strcspn(changes[i], "=");
        if (changes[i][length] && !changes[i][length + 1] &&
            !(changes[i] = gp_arena_copy(arena, changes[i], length)))
            return NULL;
    }
    return changes;
}

bool gp_environment_check(const char *const *environment, gp_error *error)
{
    static const char *const reserved[] = {"VK_DRIVER_FILES", "VK_ICD_FILENAMES",
                                           "VK_ADD_DRIVER_FILES"};
    for (size_t i = 0; i < count_variables(environment); i++) {
        if (!is_assignment(environment[i]))
            return gp_fail(error, GP_ERROR_INPUT, "'%s' is not of the form NAME=value",
                           environment[i]);
    }
    for (size_t i = 0; i < GP_COUNT(reserved); i++) {
        if (find(environment, reserved[i]))
            return gp_fail(error, GP_ERROR_INPUT,
                           "an executor cannot have its own %s; give --on the manifest itself",
                           reserved[i]);
    }
    return true;
}

bool gp_environment_parse(gp_arena *arena, const char **spec, const char *const **environment,
                          gp_error *error)
{
    gp_texts variables = {0};
    const char *rest = *spec;
    while (is_assignment(rest)) {
        const char *after = rest;
        const char *word = gp_words_take(arena, &after, error);
        if (!word)
            return gp_fail_in(error, "--on '%s'", *spec);
        if (!after[0])
            break; /* the last word is the executor, whatever it looks like */
        if (!gp_texts_add(arena, &variables, word, error))
            return false;
        rest = after;
    }
    if (!GP_PUSH(arena, variables.items, variables.count))
        return gp_fail_memory(error);
    *spec = rest;
    *environment = variables.items;
    return true;
}

void gp_environment_spell(gp_buffer *out, const char *const *environment)
{
    for (; environment && *environment; environment++) {
        size_t length = strcspn(*environment, "=") + 1;
        gp_buffer_add(out, *environment, length);
        if ((*environment)[length])
            gp_text_add_shell_word(out, *environment + length);
        gp_buffer_add_char(out, ' ');
    }
}
