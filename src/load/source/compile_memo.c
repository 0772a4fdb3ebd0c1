#include "load/source/compile.h"

#include <pthread.h>
#include <string.h>

#include "base/buffer.h"
#include "base/map.h"

struct gp_compile_memo {
    pthread_mutex_t lock;
    gp_map index_by_key;
    gp_compiled *modules;
    size_t module_count;
};

gp_compile_memo *gp_compile_memo_create(gp_arena *arena)
{
    gp_compile_memo *memo = GP_NEW(arena, gp_compile_memo);
    if (memo)
        *memo = (gp_compile_memo){.lock = PTHREAD_MUTEX_INITIALIZER, .index_by_key.arena = arena};
    return memo;
}

static void add_field(gp_buffer *key, const char *text)
{
    gp_buffer_add_text(key, text ? text : "");
    gp_buffer_add_char(key, '\0');
}

static gp_buffer key_of(const gp_source *source)
{
    gp_buffer key = {0};
    gp_target target = gp_target_or_default(source->target);
    gp_buffer_add_u32(&key, source->language);
    gp_buffer_add_u32(&key, target.vulkan_minor);
    gp_buffer_add_u32(&key, target.spirv);
    gp_buffer_add_u32(&key, source->line_information ? 1 + source->lines_before : 0);
    add_field(&key, source->text);
    add_field(&key, source->language == GP_LANGUAGE_HLSL ? source->entry : NULL);
    gp_buffer_add_u32(&key, source->optimization);
    if (strstr(source->text, "include")) {
        add_field(&key, source->directory);
        for (size_t i = 0; i < source->include.count; i++)
            add_field(&key, source->include.items[i]);
    }
    add_field(&key, NULL);
    for (size_t i = 0; i < source->define_count; i++)
        add_field(&key, source->defines[i]);
    return key;
}

bool gp_compile_memo_get(gp_compile_memo *memo, const gp_source *source, gp_compiled *compiled)
{
    gp_buffer key = key_of(source);
    pthread_mutex_lock(&memo->lock);
    const uint64_t *index =
        key.failed ? NULL : gp_map_find(&memo->index_by_key, key.data, key.size);
    if (index)
        *compiled = memo->modules[*index];
    pthread_mutex_unlock(&memo->lock);
    gp_buffer_release(&key);
    return index != NULL;
}

static void store(gp_compile_memo *memo, const gp_buffer *key, gp_compiled compiled)
{
    gp_arena *arena = memo->index_by_key.arena;
    if (!GP_COPY_ARRAY(arena, compiled.code.words, compiled.code.count))
        return;
    gp_compiled copy = {.code = compiled.code};
    gp_compiled *module = gp_paths_add_all(arena, &copy.headers, compiled.headers, NULL)
                              ? GP_PUSH(arena, memo->modules, memo->module_count)
                              : NULL;
    uint64_t *index =
        module ? gp_map_insert(&memo->index_by_key, key->data, key->size, NULL) : NULL;
    if (index) {
        *module = copy;
        *index = memo->module_count - 1;
    }
}

void gp_compile_memo_put(gp_compile_memo *memo, const gp_source *source, gp_compiled compiled)
{
    gp_buffer key = key_of(source);
    pthread_mutex_lock(&memo->lock);
    if (!key.failed)
        store(memo, &key, compiled);
    pthread_mutex_unlock(&memo->lock);
    gp_buffer_release(&key);
}
