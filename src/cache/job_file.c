#include "cache/job_file.h"

#include <string.h>

#include "base/file.h"
#include "base/hash.h"
#include "cache/provenance.h"

static bool is_left_out(const char *parent, const char *key)
{
    static const char *const left_out[][2] = {
        {"", "name"},     {"", "shader"},         {"", "sizes"},
        {"", "settings"}, {"tune", "parameters"}, {"tune", "constraints"},
    };
    for (size_t i = 0; i < GP_COUNT(left_out); i++) {
        if (strcmp(parent, left_out[i][0]) == 0 && strcmp(key, left_out[i][1]) == 0)
            return true;
    }
    return false;
}

/* The node stands under `key`. A mapping's pairs are summed, so their order is lost. */
static uint64_t hash_node(const char *key, const gp_yaml_node *node, gp_data_file_hasher *hash_file,
                          void *context)
{
    if (hash_file && node->kind == GP_YAML_SCALAR &&
        (strcmp(key, "file") == 0 || strcmp(key, "expect_file") == 0))
        return hash_file(context, node);
    uint64_t hash = gp_hash_text(node->text, node->kind);
    for (size_t i = 0; i < node->count; i++) {
        const char *item_key = node->kind == GP_YAML_MAPPING ? node->keys[i]->text : key;
        if (node->kind == GP_YAML_MAPPING && is_left_out(key, item_key))
            continue;
        uint64_t item = hash_node(item_key, node->items[i], hash_file, context);
        hash = node->kind == GP_YAML_MAPPING ? hash + gp_hash_text(item_key, item)
                                             : gp_hash(&item, sizeof item, hash);
    }
    return hash;
}

uint64_t gp_job_file_hash(const gp_yaml_node *job, gp_data_file_hasher *hash_file, void *context)
{
    return hash_node("", job, hash_file, context);
}

gp_job_file gp_job_file_read(gp_arena *arena, const char *path)
{
    gp_job_file job = {gp_file_digest(arena, path)};
    gp_bytes text;
    gp_error ignored;
    const gp_yaml_node *root = NULL;
    if (job.digest && gp_file_read(arena, path, GP_YAML_MAX_SIZE, &text, &ignored))
        root = gp_yaml_parse(arena, path, text, &ignored);
    const gp_yaml_node *shader = gp_yaml_find(root, "shader");
    if (!root || !shader)
        return job;
    uint64_t hash = gp_job_file_hash(root, NULL, NULL) + hash_node("shader", shader, NULL, NULL);
    return (gp_job_file){gp_hash_name(arena, hash),
                         gp_yaml_find(gp_yaml_find(root, "tune"), "constraints")};
}
