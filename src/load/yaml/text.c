/* A recipe's files: reading them, finding things in them, and hashing them. */
#include "load/yaml/text.h"

#include <ctype.h>
#include <string.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "cache/job_file.h"
#include "job/resource.h"

const gp_yaml_node *gp_recipe_find(const gp_yaml_node *mapping, const char *key)
{
    const gp_yaml_node *value = gp_yaml_find(mapping, key);
    return gp_yaml_is_null(value) ? NULL : value;
}

const gp_yaml_node *gp_recipe_setting(const gp_recipe_text *text, const char *key)
{
    const gp_yaml_node *flag = gp_recipe_find(text->flags, key);
    return flag ? flag : gp_recipe_find(text->file, key);
}

size_t gp_list_length(const gp_yaml_node *node)
{
    return !node ? 0 : node->kind == GP_YAML_SEQUENCE ? node->count : 1;
}

const gp_yaml_node *gp_list_item(const gp_yaml_node *node, size_t index)
{
    return node->kind == GP_YAML_SEQUENCE ? node->items[index] : node;
}

const char *gp_recipe_path(const gp_recipe_text *text, const gp_yaml_node *node, gp_error *error)
{
    if (node->kind != GP_YAML_SCALAR || node->text[0] == '\0') {
        gp_yaml_fail(error, node, "expected the name of a file");
        return NULL;
    }
    if (!text->file || node->file != text->file->file)
        return node->text;
    /* A job file cannot name standard input. */
    const char *name = strcmp(node->text, "-") == 0 ? "./-" : node->text;
    const char *path =
        strcmp(text->directory, ".") == 0 ? name : gp_path_join(text->arena, text->directory, name);
    if (!path)
        gp_fail_memory(error);
    return path;
}

const char *gp_recipe_source(const gp_recipe_text *text, const gp_yaml_node *node, gp_error *error)
{
    gp_load_log *log = text->options.log;
    const char *path = gp_recipe_path(text, node, error);
    return path && gp_paths_add(log->arena, &log->sources, path, error) ? path : NULL;
}

static uint8_t hex_value(char digit)
{
    return (uint8_t)(isdigit((unsigned char)digit) ? digit - '0'
                                                   : tolower((unsigned char)digit) - 'a' + 10);
}

bool gp_recipe_read_hex(gp_arena *arena, const gp_yaml_node *node, gp_bytes *bytes, gp_error *error)
{
    uint8_t *out = GP_NEW_ARRAY(arena, uint8_t, strlen(node->text) / 2);
    if (!out)
        return gp_fail_memory(error);
    *bytes = (gp_bytes){out, 0};
    for (const char *at = node->text; *at; at++) {
        if (isspace((unsigned char)*at))
            continue;
        if (!isxdigit((unsigned char)at[0]) || !isxdigit((unsigned char)at[1]))
            return gp_yaml_fail(error, node, "expected two hex digits at '%.8s'", at);
        out[bytes->size++] = (uint8_t)(hex_value(at[0]) << 4 | hex_value(at[1]));
        at++;
    }
    return bytes->size > 0 || gp_yaml_fail(error, node, "expected hex digits");
}

const gp_values *gp_recipe_kept(const gp_recipe_text *text, const gp_yaml_node *node,
                                uint64_t variant)
{
    uint64_t key[] = {(uintptr_t)node, variant};
    const uint64_t *found = gp_map_find(&text->kept, key, sizeof key);
    return found ? (const gp_values *)(uintptr_t)*found : NULL;
}

void gp_recipe_keep(gp_recipe_text *text, const gp_yaml_node *node, uint64_t variant,
                    gp_values values)
{
    uint64_t key[] = {(uintptr_t)node, variant};
    const gp_values *copy = gp_arena_copy(text->arena, &values, sizeof values);
    uint64_t *place = copy ? gp_map_insert(&text->kept, key, sizeof key, NULL) : NULL;
    if (place)
        *place = (uintptr_t)copy;
}

/* ---- Opening ---- */

static bool check_version(const gp_yaml_node *root, gp_error *error)
{
    const gp_yaml_node *node = gp_recipe_find(root, "version");
    int64_t version;
    if (!node || (gp_text_to_integer(node->text, &version) && version == GP_JOB_FILE_VERSION))
        return true;
    return gp_yaml_fail(error, node,
                        "a job file of version '%.20s'; this gpuprobe reads version %d", node->text,
                        GP_JOB_FILE_VERSION);
}

static bool check_file(const gp_yaml_node *root, gp_error *error)
{
    static const char *const keys[] = {
        GP_DISPATCH_KEYS, "name",           "sizes",   "shaders",     "steps",
        "expect",         "tolerance",      "tune",    "robust",      "requires",
        "version",        "subgroup_sizes", "profile", "best_effort", NULL};
    return check_version(root, error) && gp_yaml_check_keys(root, "a job", keys, error) &&
           gp_recipe_check_resources(root, error);
}

static bool read_inline_shader(gp_recipe_text *text, const gp_yaml_node *node, gp_input *shader,
                               gp_error *error)
{
    /* In the order of gp_file_kind. */
    static const char *const keys[] = {"hex", "assembly", "glsl", "hlsl", NULL};
    if (!gp_yaml_check_keys(node, "the shader", keys, error))
        return false;
    if (node->count != 1 || node->items[0]->kind != GP_YAML_SCALAR)
        return gp_yaml_fail(error, node, "a shader in place is one text, such as {glsl: \"...\"}");
    const char *source = node->items[0]->text;
    *shader = (gp_input){.kind = GP_FILE_SPIRV,
                         .directory = text->directory,
                         .bytes = {(const uint8_t *)source, strlen(source)}};
    while (strcmp(keys[shader->kind - GP_FILE_SPIRV], node->keys[0]->text) != 0)
        shader->kind++;
    shader->label = gp_arena_printf(text->arena, "%s (shader)", node->file);
    if (!shader->label)
        return gp_fail_memory(error);
    return shader->kind != GP_FILE_SPIRV ||
           gp_recipe_read_hex(text->arena, node->items[0], &shader->bytes, error);
}

bool gp_recipe_read_shader(gp_recipe_text *text, const gp_yaml_node *node, gp_input *shader,
                           gp_error *error)
{
    if (node->kind == GP_YAML_MAPPING)
        return read_inline_shader(text, node, shader, error);
    const char *path = gp_recipe_source(text, node, error);
    if (!path)
        return false;
    if (!gp_input_read(text->arena, path, shader, error))
        return gp_yaml_fail_in(error, node);
    return gp_input_is_shader(shader) ||
           gp_yaml_fail(error, node, "%s is a job, not a shader", path);
}

static bool read_file(gp_recipe_text *text, const gp_input *job_file, gp_error *error)
{
    text->directory = job_file->directory;
    text->file = gp_yaml_parse(text->arena, job_file->label, job_file->bytes, error);
    return text->file && check_file(text->file, error);
}

static bool read_name(gp_recipe *recipe, gp_error *error)
{
    const gp_yaml_node *node = gp_recipe_find(recipe->text->file, "name");
    if (node && node->text[0] == '\0')
        return gp_yaml_fail(error, node, "a job's name is a word or a phrase");
    const char *label = recipe->text->shader.label;
    recipe->name = node ? node->text : gp_path_name(label ? label : recipe->text->file->file);
    return true;
}

bool gp_recipe_open(gp_arena *arena, const gp_input *file, const gp_input *other_shader,
                    const gp_load_options *options, gp_recipe *recipe, gp_error *error)
{
    gp_recipe_text *text = GP_NEW(arena, gp_recipe_text);
    gp_compile_memo *memo = options->memo ? options->memo : gp_compile_memo_create(arena);
    if (!text || !memo)
        return gp_fail_memory(error);
    *recipe = (gp_recipe){.log = options->log, .text = text};
    *text = (gp_recipe_text){.arena = arena, .options = *options, .kept.arena = arena};
    text->options.memo = memo;
    text->has_other_shader = other_shader != NULL;
    const gp_input *shader = gp_input_is_shader(file) ? file : other_shader;
    if (shader)
        text->shader = *shader;
    text->flags = gp_recipe_read_flags(arena, options, error);
    if (!text->flags || (shader != file && !read_file(text, file, error)) ||
        !gp_recipe_read_steps(text, error))
        return false;
    recipe->shader_path = text->shader.path;
    return read_name(recipe, error) && gp_recipe_read_variables(recipe, error);
}

/* ---- Hashing ---- */

typedef struct {
    gp_arena *scratch;
    const gp_recipe_text *text;
} hasher;

static uint64_t hash_data_file(void *context, const gp_yaml_node *node)
{
    hasher *h = context;
    gp_bytes bytes = {0};
    gp_arena_reset(h->scratch);
    const char *path = gp_recipe_path(h->text, node, NULL);
    if (!path || strcmp(path, "-") == 0 ||
        !gp_file_read(h->scratch, path, GP_JOB_MAX_BYTES, &bytes, NULL))
        return 0;
    return gp_hash(bytes.data, bytes.size, 0);
}

bool gp_recipe_hash(gp_recipe *recipe, gp_error *error)
{
    const gp_recipe_text *text = recipe->text;
    const gp_input *shader = &text->shader;
    hasher h = {.scratch = gp_arena_create(), .text = text};
    if (!h.scratch)
        return gp_fail_memory(error);
    recipe->source_hash = gp_hash(shader->bytes.data, shader->bytes.size, 0);
    for (size_t i = 0; i < text->dispatch_count; i++) {
        const gp_input *own = text->dispatches[i].shader;
        if (own)
            recipe->source_hash = gp_hash(own->bytes.data, own->bytes.size, recipe->source_hash);
    }
    uint64_t parts[] = {text->file ? gp_job_file_hash(text->file, hash_data_file, &h) : 0,
                        gp_job_file_hash(text->flags, hash_data_file, &h)};
    recipe->job_hash = gp_hash(parts, sizeof parts, 0);
    gp_arena_destroy(h.scratch);
    return true;
}
