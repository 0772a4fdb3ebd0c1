/* The options' short forms, as the nodes that a job file would have in their place. */
#include "load/yaml/text.h"

#include <string.h>

#include "base/file_kind.h"

/* When memory runs out `failed` is set, and each new node is a stand-in without children. */
typedef struct {
    gp_arena *arena;
    const char *origin; /* the option that is being read */
    bool failed;
    gp_yaml_node *stand_in;
    gp_error *error;
} builder;

typedef struct {
    const char *start;
    size_t length;
} piece;

static piece whole(const char *text)
{
    return (piece){text, strlen(text)};
}

/* Takes what comes before the first separator outside brackets from `rest`, and that separator. */
static piece take_until(piece *rest, const char *separators)
{
    size_t length = 0;
    for (int depth = 0; length < rest->length; length++) {
        char character = rest->start[length];
        if (depth == 0 && strchr(separators, character))
            break;
        depth += (character == '(' || character == '[') - (character == ')' || character == ']');
    }
    piece taken = {rest->start, length};
    length += length < rest->length;
    *rest = (piece){rest->start + length, rest->length - length};
    return taken;
}

static bool contains(piece text, const char *separators)
{
    size_t length = text.length;
    return take_until(&text, separators).length < length;
}

static bool skip_prefix(piece *text, const char *prefix)
{
    size_t length = strlen(prefix);
    if (text->length < length || strncmp(text->start, prefix, length) != 0)
        return false;
    *text = (piece){text->start + length, text->length - length};
    return true;
}

static void start_option(builder *b, const char *option, const char *value)
{
    b->origin = gp_arena_printf(b->arena, "%s %.60s", option, value);
    b->failed |= !b->origin;
}

static gp_yaml_node *new_node(builder *b, gp_yaml_kind kind)
{
    gp_yaml_node *node = GP_NEW(b->arena, gp_yaml_node);
    b->failed |= !node;
    node = node ? node : b->stand_in;
    *node = (gp_yaml_node){.kind = kind, .file = b->origin, .text = ""};
    return node;
}

static gp_yaml_node *new_scalar(builder *b, piece text)
{
    while (skip_prefix(&text, " "))
        continue;
    gp_yaml_node *node = new_node(b, GP_YAML_SCALAR);
    const char *copy = gp_arena_copy(b->arena, text.start, text.length);
    b->failed |= !copy;
    node->text = copy ? copy : "";
    return node;
}

static void append(builder *b, gp_yaml_node *sequence, const gp_yaml_node *item)
{
    const gp_yaml_node **slot =
        b->failed ? NULL : GP_PUSH(b->arena, sequence->items, sequence->count);
    b->failed |= !slot;
    if (slot)
        *slot = item;
}

static void put_at(builder *b, gp_yaml_node *mapping, piece key, const gp_yaml_node *value)
{
    gp_yaml_node keys = {.items = mapping->keys, .count = mapping->count};
    append(b, &keys, new_scalar(b, key));
    append(b, mapping, value);
    mapping->keys = keys.items;
}

static void put(builder *b, gp_yaml_node *mapping, const char *key, const gp_yaml_node *value)
{
    put_at(b, mapping, whole(key), value);
}

static gp_yaml_node *split(builder *b, piece text, const char *separator)
{
    gp_yaml_node *list = new_node(b, GP_YAML_SEQUENCE);
    do
        append(b, list, new_scalar(b, take_until(&text, separator)));
    while (text.length > 0);
    return list;
}

static gp_yaml_node *new_list(builder *b, piece text)
{
    return split(b, text, ",");
}

static bool fail_form(const builder *b, const char *form)
{
    return gp_fail(b->error, GP_ERROR_INPUT, "%s: write it as %s",
                   b->failed ? "an option" : b->origin, form);
}

/* "random", "random(0,1)" */
static bool put_generator(builder *b, gp_yaml_node *buffer, const char *name, piece text)
{
    if (!skip_prefix(&text, name))
        return false;
    if (text.length == 0) {
        put(b, buffer, name, new_node(b, GP_YAML_SEQUENCE));
        return true;
    }
    if (text.start[text.length - 1] != ')' || !skip_prefix(&text, "("))
        return false;
    put(b, buffer, name, new_list(b, (piece){text.start, text.length - 1}));
    return true;
}

static void put_contents(builder *b, gp_yaml_node *buffer, piece text, bool has_count)
{
    if (text.length == 0)
        return;
    gp_file_kind kind = gp_file_kind_by_name(text.start);
    if (skip_prefix(&text, "@") || kind == GP_FILE_NPY || kind == GP_FILE_PNG)
        put(b, buffer, "file", new_scalar(b, text));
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
static bool read_buffer(builder *b, piece text, gp_yaml_node *buffer)
{
    if (!contains(text, "="))
        return fail_form(
            b, "BINDING=TYPE[COUNT]:VALUES, such as 0=u32:1,2,3 or 1=f32[64] or 2=@in.npy");
    piece place = take_until(&text, "=");
    if (contains(place, ".:"))
        put(b, buffer, "set", new_scalar(b, take_until(&place, ".:")));
    put(b, buffer, "binding", new_scalar(b, place));

    piece count = starts_with_type(text.start) ? take_until(&text, ":") : whole("");
    piece type = take_until(&count, "[");
    if (type.length > 0)
        put(b, buffer, "type", new_scalar(b, type));
    if (count.length > 0 && count.start[count.length - 1] != ']')
        return fail_form(b, "BINDING=TYPE[COUNT]:VALUES, with the count in brackets");
    if (count.length > 0)
        put(b, buffer, "count", new_scalar(b, (piece){count.start, count.length - 1}));
    put_contents(b, buffer, text, count.length > 0);
    return true;
}

static bool put_buffers(builder *b, gp_yaml_node *root, gp_texts texts)
{
    gp_yaml_node *list = new_node(b, GP_YAML_SEQUENCE);
    for (size_t i = 0; i < texts.count; i++) {
        const char *text = texts.items[i];
        start_option(b, "--buffer", text);
        gp_yaml_node *built = new_node(b, GP_YAML_MAPPING);
        const gp_yaml_node *buffer = built;
        if (text[0] == '{')
            buffer = gp_yaml_parse(b->arena, "--buffer",
                                   (gp_bytes){(const uint8_t *)text, strlen(text)}, b->error);
        else if (!read_buffer(b, whole(text), built))
            return false;
        if (!buffer)
            return false;
        append(b, list, buffer);
    }
    put(b, root, "buffers", list);
    return true;
}

/* "1.5" or "f32:1.5" */
static gp_yaml_node *new_value(builder *b, piece text)
{
    if (!contains(text, ":") || contains(text, "?"))
        return new_scalar(b, text);
    gp_yaml_node *typed = new_node(b, GP_YAML_MAPPING);
    piece type = take_until(&text, ":");
    put_at(b, typed, type, new_scalar(b, text));
    return typed;
}

/* "4,f32:0.5" is a list. "n=4,v=1,2" is a mapping from members to lists. */
static bool put_push(builder *b, gp_yaml_node *root, gp_texts texts)
{
    gp_yaml_node *push = NULL;
    gp_yaml_node *list = NULL;
    for (size_t i = 0; i < texts.count; i++) {
        start_option(b, "--push", texts.items[i]);
        for (piece rest = whole(texts.items[i]); rest.length > 0;) {
            piece item = take_until(&rest, ",");
            bool is_named = contains(item, "=");
            if (!push)
                list = push = new_node(b, is_named ? GP_YAML_MAPPING : GP_YAML_SEQUENCE);
            if (is_named && push->kind != GP_YAML_MAPPING)
                return fail_form(b, "values in order or as NAME=VALUE, but not both");
            if (is_named) {
                list = new_node(b, GP_YAML_SEQUENCE);
                put_at(b, push, take_until(&item, "="), list);
            }
            append(b, list, new_value(b, item));
        }
    }
    if (push)
        put(b, root, "push", push);
    return true;
}

typedef gp_yaml_node *value_reader(builder *b, piece text);

/* Options of the form NAME=VALUE, as a mapping in which a name may come twice. */
static bool put_assignments(builder *b, gp_yaml_node *root, const char *key, const char *option,
                            gp_texts texts, value_reader *read_value)
{
    gp_yaml_node *mapping = new_node(b, GP_YAML_MAPPING);
    /* A constant has one value, so a comma starts the next. The others' values may hold commas. */
    const char *separators = strcmp(key, "constants") == 0 ? "," : "";
    for (size_t i = 0; i < texts.count; i++) {
        start_option(b, option, texts.items[i]);
        piece rest = whole(texts.items[i]);
        do {
            piece value = take_until(&rest, separators);
            bool has_value = contains(value, "=");
            if (!has_value && strcmp(key, "defines") != 0)
                return fail_form(b, "NAME=VALUE");
            piece name = take_until(&value, "=");
            put_at(b, mapping, name, read_value(b, has_value ? value : whole("1")));
        } while (rest.length > 0);
    }
    put(b, root, key, mapping);
    return true;
}

/* "4,2" or "4x2". Only a plain count of groups is split at an x: "0x10" and "nx" are not. */
static gp_yaml_node *new_groups(builder *b, piece text)
{
    bool is_product =
        strspn(text.start, "123456789") > 0 && strspn(text.start, "0123456789x") == text.length;
    return split(b, text, is_product ? "x" : ",");
}

static void put_option(builder *b, gp_yaml_node *root, const char *key, const char *option,
                       const char *text, value_reader *read_value)
{
    if (!text)
        return;
    start_option(b, option, text);
    put(b, root, key, read_value(b, whole(text)));
}

/* "1e-5" or "abs=1e-5,rel=1e-4" */
static gp_yaml_node *new_tolerance(builder *b, piece text)
{
    if (!contains(text, "="))
        return new_scalar(b, text);
    gp_yaml_node *mapping = new_node(b, GP_YAML_MAPPING);
    while (text.length > 0) {
        piece value = take_until(&text, ",");
        piece key = take_until(&value, "=");
        put_at(b, mapping, key, new_scalar(b, value));
    }
    return mapping;
}

static void put_include(builder *b, gp_yaml_node *root, gp_texts directories)
{
    if (directories.count == 0)
        return;
    gp_yaml_node *list = new_node(b, GP_YAML_SEQUENCE);
    for (size_t i = 0; i < directories.count; i++) {
        start_option(b, "-I", directories.items[i]);
        append(b, list, new_scalar(b, whole(directories.items[i])));
    }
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
