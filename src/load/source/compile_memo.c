#include "load/source/compile.h"

#include <pthread.h>
#include <string.h>

#include "base/buffer.h"
#include "base/map.h"

struct gp_compile_memo {
    pthread_mutex_t lock;
    gp_map modules; /* by key, the address of a gp_compiled */
};

gp_compile_memo *gp_compile_memo_create(gp_arena *arena)
{
    gp_compile_memo *memo = GP_NEW(arena, gp_compile_memo);
    if (memo)
        *memo = (gp_compile_memo){.lock = PTHREAD_MUTEX_INITIALIZER, .modules.arena = arena};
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
    for (size_t i = 0; i < source->defines.count; i++)
        add_field(&key, source->defines.items[i]);
    return key;
}

bool gp_compile_memo_get(gp_compile_memo *memo, const gp_source *source, gp_compiled *compiled)
{
    gp_buffer key = key_of(source);
    pthread_mutex_lock(&memo->lock);
    const uint64_t *found = key.failed ? NULL : gp_map_find(&memo->modules, key.data, key.size);
    if (found)
        *compiled = *(const gp_compiled *)(uintptr_t)*found;
    pthread_mutex_unlock(&memo->lock);
    gp_buffer_release(&key);
    return found != NULL;
}

static void store(gp_map *modules, const gp_buffer *key, gp_compiled compiled)
{
    gp_compiled *copy = GP_NEW(modules->arena, gp_compiled);
    if (!copy || !GP_COPY_ARRAY(modules->arena, compiled.code.words, compiled.code.count) ||
        !gp_paths_add_all(modules->arena, &copy->headers, compiled.headers, NULL))
        return;
    copy->code = compiled.code;
    uint64_t *place = gp_map_insert(modules, key->data, key->size, NULL);
    if (place)
        *place = (uintptr_t)copy;
}

void gp_compile_memo_put(gp_compile_memo *memo, const gp_source *source, gp_compiled compiled)
{
    gp_buffer key = key_of(source);
    pthread_mutex_lock(&memo->lock);
    if (!key.failed)
        store(&memo->modules, &key, compiled);
    pthread_mutex_unlock(&memo->lock);
    gp_buffer_release(&key);
}
