/* The options' short forms, as the nodes that a job file would have in their place. */
#include "load/yaml/text.h"

#include <string.h>

#include "base/text.h"

#include "base/file_kind.h"

/* When memory runs out `failed` is set, and each new node is a stand-in without children. */
typedef struct {
    gp_arena *arena;
    const char *origin; /* the option that is being read */
    bool failed;
    gp_yaml_node *stand_in;
    gp_error *error;
} builder;

/* The first separator outside brackets, or else the end. */
static char *find(char *text, const char *separators)
{
    for (int depth = 0; *text && (depth != 0 || !strchr(separators, *text)); text++)
        depth += (*text == '(' || *text == '[') - (*text == ')' || *text == ']');
    return text;
}

static bool contains(char *text, const char *separators)
{
    return *find(text, separators) != '\0';
}

/* Cuts off what comes before that separator, and moves `rest` past both. */
static char *take_until(char **rest, const char *separators)
{
    char *taken = *rest;
    *rest = find(taken, separators);
    if (**rest)
        *(*rest)++ = '\0';
    return taken;
}

/* Cuts off the text's last character, if it is this one. */
static bool take_last(char *text, char last)
{
    char *found = strrchr(text, last);
    if (!found || found[1])
        return false;
    *found = '\0';
    return true;
}

/* Gives a copy of the value, to be cut up. */
static char *start_option(builder *b, const char *option, const char *value)
{
    static char empty[1];
    char *copy = gp_arena_strdup(b->arena, value);
    b->origin = gp_arena_printf(b->arena, "%s %.60s", option, value);
    b->failed |= !copy || !b->origin;
    return copy ?: empty;
}

static gp_yaml_node *new_node(builder *b, gp_yaml_kind kind)
{
    gp_yaml_node *node = GP_NEW(b->arena, gp_yaml_node);
    b->failed |= !node;
    node = node ? node : b->stand_in;
    *node = (gp_yaml_node){.kind = kind, .file = b->origin, .text = ""};
    return node;
}

static gp_yaml_node *new_word(builder *b, const char *text)
{
    gp_yaml_node *node = new_node(b, GP_YAML_SCALAR);
    node->text = text + strspn(text, " ");
    return node;
}

static gp_yaml_node *new_scalar(builder *b, char *text)
{
    return new_word(b, text);
}

/* `key` is NULL for a sequence. */
static void put(builder *b, gp_yaml_node *node, const char *key, const gp_yaml_node *value)
{
    const gp_yaml_node *name = key ? new_word(b, key) : NULL;
    b->failed = b->failed || !gp_yaml_append(b->arena, node, name, value);
}

static gp_yaml_node *split(builder *b, char *text, const char *separator)
{
    gp_yaml_node *list = new_node(b, GP_YAML_SEQUENCE);
    do
        put(b, list, NULL, new_scalar(b, take_until(&text, separator)));
    while (*text);
    return list;
}

static gp_yaml_node *new_list(builder *b, char *text)
{
    return split(b, text, ",");
}

static bool fail_form(const builder *b, const char *form)
{
    return gp_fail(b->error, GP_ERROR_INPUT, "%s: write it as %s",
                   b->failed ? "an option" : b->origin, form);
}

/* "random", "random(0,1)" */
static bool put_generator(builder *b, gp_yaml_node *buffer, const char *name, char *text)
{
    if (!gp_text_starts_with(text, name))
        return false;
    text += strlen(name);
    if (*text && (*text != '(' || !take_last(text, ')')))
        return false;
    put(b, buffer, name, *text ? new_list(b, text + 1) : new_node(b, GP_YAML_SEQUENCE));
    return true;
}

static void put_contents(builder *b, gp_yaml_node *buffer, char *text, bool has_count)
{
    if (!*text)
        return;
    gp_file_kind kind = gp_file_kind_by_name(text);
    if (*text == '@' || kind == GP_FILE_NPY || kind == GP_FILE_PNG)
        put(b, buffer, "file", new_scalar(b, text + (*text == '@')));
    else if (put_generator(b, buffer, "random", text) || put_generator(b, buffer, "series", text))
        return;
    else if (has_count && !contains(text, ","))
        put(b, buffer, "fill", new_scalar(b, text));
    else
        put(b, buffer, "data", new_list(b, text));
}

/* Or with a count, as against the contents alone: "1,2,3", "random", "@in.npy". */
static bool starts_with_type(const char *text)
{
    if (text[0] == '@' || strcmp(text, "random") == 0 || strcmp(text, "series") == 0)
        return false;
    return strpbrk(text, ":[") || gp_expression_is_name(text);
}

/* [SET.]BINDING=[TYPE][[COUNT]][:CONTENTS], or [SET.]BINDING=CONTENTS */
static bool read_buffer(builder *b, char *text, gp_yaml_node *buffer)
{
    if (!contains(text, "="))
        return fail_form(
            b, "BINDING=TYPE[COUNT]:VALUES, such as 0=u32:1,2,3 or 1=f32[64] or 2=@in.npy");
    char *place = take_until(&text, "=");
    if (contains(place, ".:"))
        put(b, buffer, "set", new_scalar(b, take_until(&place, ".:")));
    put(b, buffer, "binding", new_scalar(b, place));

    char *count = starts_with_type(text) ? take_until(&text, ":") : text + strlen(text);
    char *type = take_until(&count, "[");
    bool has_count = *count != '\0';
    if (*type)
        put(b, buffer, "type", new_scalar(b, type));
    if (has_count && !take_last(count, ']'))
        return fail_form(b, "BINDING=TYPE[COUNT]:VALUES, with the count in brackets");
    if (has_count)
        put(b, buffer, "count", new_scalar(b, count));
    put_contents(b, buffer, text, has_count);
    return true;
}

static bool put_buffers(builder *b, gp_yaml_node *root, gp_texts texts)
{
    gp_yaml_node *list = new_node(b, GP_YAML_SEQUENCE);
    for (size_t i = 0; i < texts.count; i++) {
        char *text = start_option(b, "--buffer", texts.items[i]);
        gp_yaml_node *built = new_node(b, GP_YAML_MAPPING);
        const gp_yaml_node *buffer = built;
        if (text[0] == '{')
            buffer = gp_yaml_parse(b->arena, "--buffer",
                                   (gp_bytes){(const uint8_t *)text, strlen(text)}, b->error);
        else if (!read_buffer(b, text, built))
            return false;
        if (!buffer)
            return false;
        put(b, list, NULL, buffer);
    }
    put(b, root, "buffers", list);
    return true;
}

/* "1.5" or "f32:1.5" */
static gp_yaml_node *new_value(builder *b, char *text)
{
    if (!contains(text, ":") || contains(text, "?"))
        return new_scalar(b, text);
    gp_yaml_node *typed = new_node(b, GP_YAML_MAPPING);
    char *type = take_until(&text, ":");
    put(b, typed, type, new_scalar(b, text));
    return typed;
}

/* "4,f32:0.5" is a list. "n=4,v=1,2" is a mapping from members to lists. */
static bool put_push(builder *b, gp_yaml_node *root, gp_texts texts)
{
    gp_yaml_node *push = NULL;
    gp_yaml_node *list = NULL;
    for (size_t i = 0; i < texts.count; i++) {
        for (char *rest = start_option(b, "--push", texts.items[i]); *rest;) {
            char *item = take_until(&rest, ",");
            bool is_named = contains(item, "=");
            if (!push)
                list = push = new_node(b, is_named ? GP_YAML_MAPPING : GP_YAML_SEQUENCE);
            if (is_named && push->kind != GP_YAML_MAPPING)
                return fail_form(b, "values in order or as NAME=VALUE, but not both");
            if (is_named) {
                list = new_node(b, GP_YAML_SEQUENCE);
                put(b, push, take_until(&item, "="), list);
            }
            put(b, list, NULL, new_value(b, item));
        }
    }
    if (push)
        put(b, root, "push", push);
    return true;
}

typedef gp_yaml_node *value_reader(builder *b, char *text);

/* Options of the form NAME=VALUE, as a mapping in which a name may come twice. */
static bool put_assignments(builder *b, gp_yaml_node *root, const char *key, const char *option,
                            gp_texts texts, value_reader *read_value)
{
    gp_yaml_node *mapping = new_node(b, GP_YAML_MAPPING);
    /* A constant has one value, so a comma starts the next. The others' values may hold commas. */
    const char *separators = strcmp(key, "constants") == 0 ? "," : "";
    for (size_t i = 0; i < texts.count; i++) {
        char *rest = start_option(b, option, texts.items[i]);
        do {
            char *value = take_until(&rest, separators);
            bool has_value = contains(value, "=");
            if (!has_value && strcmp(key, "defines") != 0)
                return fail_form(b, "NAME=VALUE");
            char *name = take_until(&value, "=");
            put(b, mapping, name, has_value ? read_value(b, value) : new_word(b, "1"));
        } while (*rest);
    }
    put(b, root, key, mapping);
    return true;
}

/* "4,2" or "4x2". Only a plain count of groups is split at an x: "0x10" and "nx" are not. */
static gp_yaml_node *new_groups(builder *b, char *text)
{
    bool is_product = strspn(text, "123456789") > 0 && !text[strspn(text, "0123456789x")];
    return split(b, text, is_product ? "x" : ",");
}

static void put_option(builder *b, gp_yaml_node *root, const char *key, const char *option,
                       const char *text, value_reader *read_value)
{
    if (text)
        put(b, root, key, read_value(b, start_option(b, option, text)));
}

/* "1e-5" or "abs=1e-5,rel=1e-4" */
static gp_yaml_node *new_tolerance(builder *b, char *text)
{
    if (!contains(text, "="))
        return new_scalar(b, text);
    gp_yaml_node *mapping = new_node(b, GP_YAML_MAPPING);
    while (*text) {
        char *value = take_until(&text, ",");
        char *key = take_until(&value, "=");
        put(b, mapping, key, new_scalar(b, value));
    }
    return mapping;
}

static void put_include(builder *b, gp_yaml_node *root, gp_texts directories)
{
    if (directories.count == 0)
        return;
    gp_yaml_node *list = new_node(b, GP_YAML_SEQUENCE);
    for (size_t i = 0; i < directories.count; i++)
        put(b, list, NULL, new_scalar(b, start_option(b, "-I", directories.items[i])));
    put(b, root, "include", list);
}

const gp_yaml_node *gp_recipe_read_flags(gp_arena *arena, const gp_load_options *options,
                                         gp_error *error)
{
    builder b = {.arena = arena, .origin = "the options", .error = error};
    b.stand_in = GP_NEW(arena, gp_yaml_node);
    if (!b.stand_in) {
        gp_fail_memory(error);
        return NULL;
    }
    gp_yaml_node *root = new_node(&b, GP_YAML_MAPPING);
    put_option(&b, root, "entry", "--entry", options->entry, new_scalar);
    put_option(&b, root, "target_env", "--target-env", options->target, new_scalar);
    put_option(&b, root, "groups", "--groups", options->groups, new_groups);
    put_option(&b, root, "subgroup_size", "--subgroup-size", options->subgroup_size, new_scalar);
    put_option(&b, root, "tolerance", "--tolerance", options->tolerance, new_tolerance);
    put_option(&b, root, "robust", "--robust", options->robust ? "true" : NULL, new_scalar);
    put_option(&b, root, "optimize", "-O", options->optimize, new_scalar);
    put_include(&b, root, options->include);
    bool ok = put_buffers(&b, root, options->buffers) && put_push(&b, root, options->push) &&
              put_assignments(&b, root, "constants", "--const", options->constants, new_value) &&
              put_assignments(&b, root, "defines", "-D", options->defines, new_scalar) &&
              put_assignments(&b, root, "settings", "--set", options->settings, new_list);
    if (b.failed)
        gp_fail_memory(error);
    return ok && !b.failed ? root : NULL;
}
