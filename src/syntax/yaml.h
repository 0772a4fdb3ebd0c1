/* One YAML document as a tree of nodes that know their place in the file.
 *
 * Aliases and merge keys are resolved, so a node can have several parents, though never a cycle.
 * Scalars stay text: what "010" or "on" means is for the reader to say. */
#ifndef GP_SYNTAX_YAML_H
#define GP_SYNTAX_YAML_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"

#define GP_YAML_MAX_SIZE ((size_t)256 << 20)
#define GP_YAML_MAX_DEPTH 64
#define GP_YAML_MAX_NODES ((size_t)1 << 23) /* with aliases expanded; long texts count more */

typedef enum {
    GP_YAML_SCALAR,
    GP_YAML_SEQUENCE,
    GP_YAML_MAPPING
} gp_yaml_kind;

typedef struct gp_yaml_node gp_yaml_node;
struct gp_yaml_node {
    gp_yaml_kind kind;
    uint32_t line, column; /* from 1; line 0 marks a node that comes from no file */
    bool plain;            /* a scalar with neither quotes nor block style */
    const char *file;
    const char *tag;            /* in full, as "tag:yaml.org,2002:str"; NULL if it has none */
    const char *text;           /* a scalar's UTF-8, which holds no NUL; "" for a collection */
    size_t count;               /* of items, or of pairs */
    const gp_yaml_node **items; /* a sequence's items or a mapping's values, in file order */
    const gp_yaml_node **keys;  /* a mapping's keys: scalars, no two alike */
};

/* Reads text in any form that gp_text_decode takes. An empty document is a null scalar. The tree
 * lives in `arena`. Returns NULL, with a message that begins "FILE:LINE:COLUMN: ", for bad syntax,
 * a repeated key, a second document or input past the limits. */
const gp_yaml_node *gp_yaml_parse(gp_arena *arena, const char *file, gp_bytes text,
                                  gp_error *error);

/* Adds an item to a sequence, or with a key to a mapping. False when memory runs out. */
bool gp_yaml_append(gp_arena *arena, gp_yaml_node *node, const gp_yaml_node *key,
                    const gp_yaml_node *item);

/* The value of `key`, or NULL. `mapping` may be NULL or of another kind. Takes linear time. */
const gp_yaml_node *gp_yaml_find(const gp_yaml_node *mapping, const char *key);

/* Whether the node is absent (NULL), empty, "~" or "null". */
bool gp_yaml_is_null(const gp_yaml_node *node);

/* Sets a GP_ERROR_INPUT "FILE:LINE:COLUMN: ..." and returns false. */
#define gp_yaml_fail(error, node, ...)                                                             \
    (gp_error_set(error, GP_ERROR_INPUT, __VA_ARGS__), gp_yaml_fail_in(error, node))

/* Puts the node's place before the message that `error` holds, and returns false. */
#define gp_yaml_fail_in(error, node) (gp_yaml_locate(error, node), gp_false())

void gp_yaml_locate(gp_error *error, const gp_yaml_node *node);

/* Fails unless the node is a mapping with no other keys than the NULL-terminated `known`, naming
 * the nearest of them. `what` describes the node, as in "a buffer". */
bool gp_yaml_check_keys(const gp_yaml_node *node, const char *what, const char *const *known,
                        gp_error *error);

#endif
