#include "syntax/yaml.h"

#include <string.h>
#include <yaml.h>

#include "base/buffer.h"
#include "base/map.h"
#include "base/text.h"

bool gp_yaml_append(gp_arena *arena, gp_yaml_node *node, const gp_yaml_node *key,
                    const gp_yaml_node *item)
{
    size_t key_count = node->count;
    return (!key || GP_APPEND(arena, node->keys, key_count, key)) &&
           GP_APPEND(arena, node->items, node->count, item);
}

const gp_yaml_node *gp_yaml_find(const gp_yaml_node *mapping, const char *key)
{
    if (!mapping || mapping->kind != GP_YAML_MAPPING)
        return NULL;
    for (size_t i = 0; i < mapping->count; i++) {
        if (strcmp(mapping->keys[i]->text, key) == 0)
            return mapping->items[i];
    }
    return NULL;
}

bool gp_yaml_is_null(const gp_yaml_node *node)
{
    static const char *const spellings[] = {"", "~", "null", "Null", "NULL", NULL};
    return !node || (node->plain && !node->tag && gp_text_is_among(node->text, spellings));
}

void gp_yaml_locate(gp_error *error, const gp_yaml_node *node)
{
    if (node->line == 0)
        gp_error_prefix(error, "%s", node->file);
    else
        gp_error_prefix(error, "%s:%u:%u", node->file, node->line, node->column);
}

static bool fail_unknown_key(const gp_yaml_node *key, const char *what, const char *const *known,
                             gp_error *error)
{
    gp_buffer list = {0};
    gp_suggestion nearest = {.typed = key->text};
    for (size_t i = 0; known[i]; i++) {
        gp_buffer_printf(&list, "%s%s", i ? ", " : "", known[i]);
        gp_suggestion_offer(&nearest, known[i]);
    }
    if (strchr(key->text, ':'))
        gp_yaml_fail(error, key, "unknown key '%.60s' in %s; YAML needs a space after the colon",
                     key->text, what);
    else if (nearest.best)
        gp_yaml_fail(error, key, "unknown key '%.60s' in %s; did you mean '%s'?", key->text, what,
                     nearest.best);
    else
        gp_yaml_fail(error, key, "unknown key '%.60s' in %s, which takes %s", key->text, what,
                     gp_buffer_text(&list));
    gp_buffer_release(&list);
    return false;
}

bool gp_yaml_check_keys(const gp_yaml_node *node, const char *what, const char *const *known,
                        gp_error *error)
{
    if (node->kind != GP_YAML_MAPPING)
        return gp_yaml_fail(error, node, "%s must be a mapping, such as {%s: ...}", what, known[0]);
    for (size_t i = 0; i < node->count; i++) {
        if (!gp_text_is_among(node->keys[i]->text, known))
            return fail_unknown_key(node->keys[i], what, known, error);
    }
    return true;
}

#define BYTES_PER_NODE 64

typedef struct {
    const gp_yaml_node *node;
    size_t node_count; /* with aliases expanded */
    unsigned height;
} anchor;

typedef struct {
    gp_arena *arena;
    const char *file;
    const char *text;
    yaml_parser_t parser;
    yaml_event_t event;
    size_t node_count;
    unsigned depth, deepest;
    anchor *anchors;
    size_t anchor_count;
    gp_map anchor_by_name;
    gp_map
        latest_keys; /* for each text, the last mapping that has it as a key, and on which line */
    uint64_t mapping_count;
    gp_error *error;
} composer;

static gp_yaml_node node_at(const composer *c, yaml_mark_t mark)
{
    return (gp_yaml_node){.file = c->file,
                          .line = (uint32_t)mark.line + 1,
                          .column = (uint32_t)mark.column + 1,
                          .text = ""};
}

/* libyaml's reader, unlike its parser, tells only a byte offset. */
static yaml_mark_t mark_of_offset(const char *text, size_t offset)
{
    yaml_mark_t mark = {0};
    for (size_t i = 0; i < offset && text[i]; i++) {
        mark.line += text[i] == '\n';
        mark.column = text[i] == '\n' ? 0 : mark.column + 1;
    }
    return mark;
}

static bool fail_syntax(composer *c)
{
    const yaml_parser_t *parser = &c->parser;
    if (parser->error == YAML_MEMORY_ERROR)
        return gp_fail_memory(c->error);
    gp_yaml_node place = node_at(c, parser->error == YAML_READER_ERROR
                                        ? mark_of_offset(c->text, parser->problem_offset)
                                        : parser->problem_mark);
    /* The scanner stops at the character that it refuses, and a tab does not show. */
    if (parser->error == YAML_SCANNER_ERROR && parser->buffer.pointer[0] == '\t')
        return gp_yaml_fail(c->error, &place,
                            "a tab indents this line, which YAML forbids; use spaces");
    /* Nor does a no-break space, as web pages have. It makes its line or the next one fail. */
    const char *space = strstr(c->text, ":\u00a0");
    gp_yaml_node cause = node_at(c, mark_of_offset(c->text, space ? (size_t)(space - c->text) : 0));
    if (space && place.line - cause.line <= 1)
        return gp_yaml_fail(c->error, &cause,
                            "a no-break space follows this colon; use a plain one");
    if (!parser->context)
        return gp_yaml_fail(c->error, &place, "bad YAML: %s", parser->problem);
    return gp_yaml_fail(c->error, &place, "bad YAML: %s %s that starts on line %zu",
                        parser->problem, parser->context, parser->context_mark.line + 1);
}

static bool advance(composer *c)
{
    yaml_event_delete(&c->event);
    return yaml_parser_parse(&c->parser, &c->event) || fail_syntax(c);
}

/* Counts `count` more nodes, which reach `height` levels below the current one. */
static bool account(composer *c, size_t count, unsigned height)
{
    gp_yaml_node place = node_at(c, c->event.start_mark);
    c->node_count += count;
    if (c->node_count > GP_YAML_MAX_NODES)
        return gp_fail(c->error, GP_ERROR_LIMIT,
                       "%s:%u:%u: more than %zu values, with aliases expanded", c->file, place.line,
                       place.column, GP_YAML_MAX_NODES);
    if (c->depth + height > GP_YAML_MAX_DEPTH)
        return gp_fail(c->error, GP_ERROR_LIMIT, "%s:%u:%u: nested more than %d levels deep",
                       c->file, place.line, place.column, GP_YAML_MAX_DEPTH);
    c->deepest = GP_MAX(c->deepest, c->depth + height);
    return true;
}

static bool define_anchor(composer *c, const char *name, anchor definition)
{
    uint64_t *index = gp_map_insert(&c->anchor_by_name, name, strlen(name), NULL);
    if (!index || !GP_APPEND(c->arena, c->anchors, c->anchor_count, definition))
        return gp_fail_memory(c->error);
    *index = c->anchor_count - 1;
    return true;
}

/* An anchor is defined only once its node is whole, so no alias can make a cycle. */
static const gp_yaml_node *resolve_alias(composer *c)
{
    const char *name = (const char *)c->event.data.alias.anchor;
    const uint64_t *index = gp_map_find(&c->anchor_by_name, name, strlen(name));
    if (index) {
        const anchor *found = &c->anchors[*index];
        return account(c, found->node_count, found->height) ? found->node : NULL;
    }
    gp_yaml_node place = node_at(c, c->event.start_mark);
    gp_yaml_fail(c->error, &place, "no anchor '&%.60s' comes before this alias", name);
    return NULL;
}

static bool keep_text(composer *c, const yaml_char_t *text, const char **kept)
{
    *kept = text ? gp_arena_strdup(c->arena, (const char *)text) : NULL;
    return !text || *kept || gp_fail_memory(c->error);
}

static bool compose_scalar(composer *c, gp_yaml_node *node)
{
    node->plain = c->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    if (memchr(c->event.data.scalar.value, 0, c->event.data.scalar.length))
        return gp_yaml_fail(c->error, node, "this text holds a NUL character");
    /* Aliases multiply a long text as they do a long list. */
    return account(c, c->event.data.scalar.length / BYTES_PER_NODE, 0) &&
           keep_text(c, c->event.data.scalar.value, &node->text);
}

static bool is_merge_key(const gp_yaml_node *key)
{
    return key->plain && strcmp(key->text, "<<") == 0;
}

/* Notes a key of the current mapping. `earlier` is the line on which it has one alike, or 0. */
static bool note_key(composer *c, const gp_yaml_node *key, uint32_t *earlier)
{
    uint64_t *latest = gp_map_insert(&c->latest_keys, key->text, strlen(key->text), NULL);
    if (!latest)
        return gp_fail_memory(c->error);
    *earlier = *latest >> 32 == c->mapping_count ? (uint32_t)*latest : 0;
    *latest = c->mapping_count << 32 | key->line;
    return true;
}

static bool note_own_key(composer *c, const gp_yaml_node *key)
{
    uint32_t earlier = 0;
    if (key->kind != GP_YAML_SCALAR)
        return gp_yaml_fail(c->error, key, "a key must be text or a number");
    if (!is_merge_key(key) && !note_key(c, key, &earlier))
        return false;
    return !earlier ||
           gp_yaml_fail(c->error, key, "the key '%.60s' is already on line %u", key->text, earlier);
}

/* Of equal keys the mapping's own counts, or else the earliest merged. */
static bool merge(composer *c, gp_yaml_node *mapping, const gp_yaml_node *value)
{
    bool several = value->kind == GP_YAML_SEQUENCE;
    for (size_t i = 0; i < (several ? value->count : 1); i++) {
        const gp_yaml_node *source = several ? value->items[i] : value;
        if (source->kind != GP_YAML_MAPPING)
            return gp_yaml_fail(c->error, source, "'<<' merges a mapping or a list of mappings");
        for (size_t j = 0; j < source->count; j++) {
            uint32_t earlier;
            if (!note_key(c, source->keys[j], &earlier) ||
                (!earlier && !gp_yaml_append(c->arena, mapping, source->keys[j], source->items[j])))
                return gp_fail_memory(c->error);
        }
    }
    return true;
}

/* `children` are keys and values in turn. */
static bool fill_mapping(composer *c, gp_yaml_node *mapping, const gp_yaml_node *children)
{
    c->mapping_count++;
    for (size_t i = 0; i < children->count; i += 2) {
        if (!note_own_key(c, children->items[i]))
            return false;
    }
    for (size_t i = 0; i < children->count; i += 2) {
        const gp_yaml_node *key = children->items[i];
        const gp_yaml_node *value = children->items[i + 1];
        if (!(is_merge_key(key)
                  ? merge(c, mapping, value)
                  : gp_yaml_append(c->arena, mapping, key, value) || gp_fail_memory(c->error)))
            return false;
    }
    return true;
}

static const gp_yaml_node *compose_node(composer *c);

static bool compose_collection(composer *c, gp_yaml_node *node)
{
    gp_yaml_node unpaired = {0};
    gp_yaml_node *children = node->kind == GP_YAML_MAPPING ? &unpaired : node;
    c->depth++;
    while (advance(c)) {
        if (c->event.type == YAML_SEQUENCE_END_EVENT || c->event.type == YAML_MAPPING_END_EVENT) {
            c->depth--;
            return children == node || fill_mapping(c, node, children);
        }
        const gp_yaml_node *child = compose_node(c);
        if (!child)
            return false;
        if (!gp_yaml_append(c->arena, children, NULL, child))
            return gp_fail_memory(c->error);
    }
    return false;
}

static bool read_properties(composer *c, gp_yaml_node *node, const char **anchor_name)
{
    const yaml_event_t *event = &c->event;
    const yaml_char_t *name = event->data.scalar.anchor;
    const yaml_char_t *tag = event->data.scalar.tag;
    if (event->type == YAML_SEQUENCE_START_EVENT) {
        node->kind = GP_YAML_SEQUENCE;
        name = event->data.sequence_start.anchor;
        tag = event->data.sequence_start.tag;
    } else if (event->type == YAML_MAPPING_START_EVENT) {
        node->kind = GP_YAML_MAPPING;
        name = event->data.mapping_start.anchor;
        tag = event->data.mapping_start.tag;
    }
    return keep_text(c, name, anchor_name) && keep_text(c, tag, &node->tag);
}

static bool fill_node(composer *c, gp_yaml_node *node)
{
    size_t count_before = c->node_count;
    unsigned deepest_before = c->deepest;
    const char *name = NULL;
    c->deepest = c->depth;
    *node = node_at(c, c->event.start_mark);
    if (!account(c, 1, 0) || !read_properties(c, node, &name))
        return false;
    if (!(node->kind == GP_YAML_SCALAR ? compose_scalar(c, node) : compose_collection(c, node)))
        return false;
    anchor definition = {node, c->node_count - count_before, c->deepest - c->depth};
    c->deepest = GP_MAX(c->deepest, deepest_before);
    return !name || define_anchor(c, name, definition);
}

/* Starts at the node's first event and ends at its last. */
static const gp_yaml_node *compose_node(composer *c)
{
    if (c->event.type == YAML_ALIAS_EVENT)
        return resolve_alias(c);
    gp_yaml_node *node = gp_arena_alloc(c->arena, 1, sizeof *node);
    if (!node) {
        gp_fail_memory(c->error);
        return NULL;
    }
    return fill_node(c, node) ? node : NULL;
}

/* Empty documents, as a closing "---" makes, are passed over. */
static bool compose_stream(composer *c, const gp_yaml_node **root)
{
    while (advance(c)) {
        if (c->event.type == YAML_STREAM_END_EVENT)
            return true;
        if (c->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        const gp_yaml_node *document = advance(c) ? compose_node(c) : NULL;
        if (!document)
            return false;
        if (gp_yaml_is_null(*root))
            *root = document;
        else if (!gp_yaml_is_null(document))
            return gp_yaml_fail(c->error, document, "a second YAML document; a file holds one");
    }
    return false;
}

/* `text` is UTF-8. */
static const gp_yaml_node *compose(gp_arena *arena, const char *file, const char *text,
                                   gp_error *error)
{
    composer c = {
        .arena = arena, .file = gp_arena_strdup(arena, file), .text = text, .error = error};
    c.anchor_by_name.arena = c.latest_keys.arena = arena;
    gp_yaml_node empty = node_at(&c, (yaml_mark_t){0});
    empty.plain = true;
    const gp_yaml_node *root = gp_arena_copy(arena, &empty, sizeof empty);
    if (!c.file || !root || !yaml_parser_initialize(&c.parser)) {
        gp_fail_memory(error);
        return NULL;
    }
    yaml_parser_set_input_string(&c.parser, (const unsigned char *)text, strlen(text));
    bool ok = compose_stream(&c, &root);
    yaml_event_delete(&c.event);
    yaml_parser_delete(&c.parser);
    return ok ? root : NULL;
}

const gp_yaml_node *gp_yaml_parse(gp_arena *arena, const char *file, gp_bytes text, gp_error *error)
{
    if (text.size > GP_YAML_MAX_SIZE) {
        gp_fail(error, GP_ERROR_LIMIT, "%s: larger than the %zu MiB allowed for YAML", file,
                GP_YAML_MAX_SIZE >> 20);
        return NULL;
    }
    const char *decoded = gp_text_decode(arena, text, error);
    if (!decoded) {
        gp_error_prefix(error, "%s", file);
        return NULL;
    }
    return compose(arena, file, decoded, error);
}
