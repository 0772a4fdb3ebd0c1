#include "cli/command.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

const cli_option cli_common_option_table[] = {
    {"quiet", 'q', CLI_FLAG, offsetof(cli_common_options, quiet),
     .help = "print no notes or progress"},
    {"verbose", 'v', CLI_FLAG, offsetof(cli_common_options, verbose), .help = "print more"},
    {"help", 'h', CLI_FLAG, offsetof(cli_common_options, help), .help = "show this help"},
    {"version", 0, CLI_FLAG, offsetof(cli_common_options, version), .help = "show the version"},
    {0},
};

/* An option and the field that it fills. */
typedef struct {
    const cli_option *option;
    void *field;
} target;

typedef struct {
    gp_arena *arena;
    target *targets;
    size_t target_count;
    char *const *next_word;
    bool may_be_in_program; /* an operand has come, to a command that takes a program after "--" */
    gp_error *error;
} parser;

bool cli_option_takes_path(const cli_option *option)
{
    static const char *const names[] = {"FILE", "JOB", "OUT", "DIR", "SPEC"};
    for (size_t i = 0; option->value && i < GP_COUNT(names); i++) {
        if (strstr(option->value, names[i]))
            return true;
    }
    return false;
}

static bool add_targets(parser *p, const cli_option *table, void *fields)
{
    for (const cli_option *option = table; option->name; option++) {
        target added = {option, (char *)fields + option->offset};
        if (!GP_APPEND(p->arena, p->targets, p->target_count, added))
            return gp_fail_memory(p->error);
    }
    return true;
}

static bool add_words(parser *p, gp_texts *list, const char *text)
{
    char *rest = gp_arena_strdup(p->arena, text);
    if (!rest)
        return gp_fail_memory(p->error);
    while (rest) {
        if (!gp_texts_add(p->arena, list, strsep(&rest, ","), p->error))
            return false;
    }
    return true;
}

static bool fail_value(parser *p, const cli_option *option, const char *wanted, const char *text)
{
    if (!wanted)
        return gp_fail_memory(p->error);
    return gp_fail(p->error, GP_ERROR_INPUT, "--%s takes %s, not '%s'", option->name, wanted, text);
}

static bool store_integer(parser *p, const cli_option *option, const char *text, int64_t *field)
{
    int64_t maximum = option->maximum ? option->maximum : INT64_MAX;
    if (gp_text_to_integer(text, field) && *field >= option->minimum && *field <= maximum)
        return true;
    const char *wanted = gp_arena_printf(p->arena, "a whole number from %lld to %lld",
                                         (long long)option->minimum, (long long)maximum);
    return fail_value(p, option, wanted, text);
}

static bool store_number(parser *p, const cli_option *option, const char *text, double *field)
{
    char *end;
    *field = strtod(text, &end);
    if (end != text && *end == '\0' && isfinite(*field) && *field >= 0)
        return true;
    return fail_value(p, option, "a number from 0", text);
}

static bool store_duration(parser *p, const cli_option *option, const char *text, double *field)
{
    if (gp_text_to_duration(text, field) && *field > 0)
        return true;
    return fail_value(p, option, "a duration such as 500ms, 10s or 5m", text);
}

static bool store_choice(parser *p, const cli_option *option, const char *text, int *field)
{
    for (int i = 0; option->choices[i]; i++) {
        if (strcmp(text, option->choices[i]) == 0) {
            *field = i;
            return true;
        }
    }
    gp_buffer wanted = {0};
    for (size_t i = 0; option->choices[i]; i++) {
        if (i > 0)
            gp_buffer_add_text(&wanted, option->choices[i + 1] ? ", " : " or ");
        gp_buffer_add_text(&wanted, option->choices[i]);
    }
    return fail_value(p, option, gp_buffer_finish(&wanted, p->arena), text);
}

/* `text` is the value that was joined to the option, or NULL to take the next word. */
static bool store_value(parser *p, const target *found, const char *text)
{
    const cli_option *option = found->option;
    text = text ? text : option->implied;
    if (!text && *p->next_word)
        text = *p->next_word++;
    /* An empty path comes from a shell variable that is not set. */
    if (!text || (!*text && cli_option_takes_path(option)))
        return gp_fail(p->error, GP_ERROR_INPUT, "--%s needs a value", option->name);
    switch (option->type) {
    case CLI_LIST:
        return gp_texts_add(p->arena, found->field, text, p->error);
    case CLI_WORDS:
        return add_words(p, found->field, text);
    case CLI_INTEGER:
        return store_integer(p, option, text, found->field);
    case CLI_NUMBER:
        return store_number(p, option, text, found->field);
    case CLI_DURATION:
        return store_duration(p, option, text, found->field);
    case CLI_CHOICE:
        return store_choice(p, option, text, found->field);
    default:
        *(const char **)found->field = text;
        return true;
    }
}

static bool fail_unknown(parser *p, const char *dashes, const char *name)
{
    gp_suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < p->target_count; i++)
        gp_suggestion_offer(&suggestion, p->targets[i].option->name);
    const char *advice = p->may_be_in_program ? "; put '--' before a program" : "";
    if (!suggestion.best)
        return gp_fail(p->error, GP_ERROR_INPUT, "unknown option %s%s%s", dashes, name, advice);
    return gp_fail(p->error, GP_ERROR_INPUT, "unknown option %s%s%s; did you mean --%s?", dashes,
                   name, advice, suggestion.best);
}

static bool parse_long_option(parser *p, const char *word)
{
    const char *equals = strchr(word, '=');
    const char *name = gp_arena_copy(p->arena, word, strcspn(word, "="));
    if (!name)
        return gp_fail_memory(p->error);
    for (size_t i = 0; i < p->target_count; i++) {
        const target *candidate = &p->targets[i];
        if (strcmp(candidate->option->name, name) != 0)
            continue;
        if (candidate->option->type != CLI_FLAG)
            return store_value(p, candidate, equals ? equals + 1 : NULL);
        *(bool *)candidate->field = true;
        return !equals || gp_fail(p->error, GP_ERROR_INPUT, "--%s takes no value", name);
    }
    return fail_unknown(p, "--", name);
}

static const target *find_letter(const parser *p, char letter)
{
    for (size_t i = 0; i < p->target_count; i++) {
        if (p->targets[i].option->letter == letter)
            return &p->targets[i];
    }
    return NULL;
}

/* Flags may share one dash, and the rest of the word is a value: -qj4. */
static bool parse_letters(parser *p, const char *word)
{
    for (const char *letter = word; *letter; letter++) {
        const target *found = find_letter(p, *letter);
        if (!found)
            return fail_unknown(p, "-", word);
        if (found->option->type != CLI_FLAG)
            return store_value(p, found, letter[1] ? letter + 1 : NULL);
        *(bool *)found->field = true;
    }
    return true;
}

static bool parse_words(parser *p, bool keeps_separator, gp_texts *operands)
{
    bool options_ended = false;
    bool ok = true;
    while (ok && *p->next_word) {
        const char *word = *p->next_word++;
        bool is_separator = !options_ended && strcmp(word, "--") == 0;
        options_ended |= is_separator;
        p->may_be_in_program = keeps_separator && operands->count > 0;
        if (is_separator && !keeps_separator)
            continue;
        if (options_ended || word[0] != '-' || word[1] == '\0')
            ok = gp_texts_add(p->arena, operands, word, p->error);
        else if (word[1] == '-')
            ok = parse_long_option(p, word + 2);
        else
            ok = parse_letters(p, word + 1);
    }
    return ok;
}

bool cli_parse(gp_arena *arena, const cli_command *command, char *const *words,
               cli_arguments *arguments, gp_error *error)
{
    *arguments = (cli_arguments){.options = gp_arena_alloc(arena, 1, command->options_size)};
    if (!arguments->options)
        return gp_fail_memory(error);
    if (command->defaults)
        memcpy(arguments->options, command->defaults, command->options_size);

    parser p = {.arena = arena, .next_word = words, .error = error};
    for (const cli_option_group *group = command->groups; group && group->options; group++) {
        if (!add_targets(&p, group->options, (char *)arguments->options + group->offset))
            return false;
    }
    return add_targets(&p, cli_common_option_table, &arguments->common) &&
           parse_words(&p, command->keeps_separator, &arguments->operands);
}
