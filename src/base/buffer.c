#include "base/buffer.h"

#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 256,
    LARGEST_COPIED_SIZE = 64 * 1024, /* a copy sheds the spare capacity */
};

void gp_buffer_release(gp_buffer *buffer)
{
    free(buffer->data);
    *buffer = (gp_buffer){0};
}

void gp_buffer_truncate(gp_buffer *buffer, size_t size)
{
    if (size >= buffer->size)
        return;
    buffer->size = size;
    buffer->data[size] = '\0';
}

static bool make_room(gp_buffer *buffer, size_t size)
{
    if (buffer->data && size < buffer->capacity - buffer->size)
        return true;
    if (size > PTRDIFF_MAX / 2 - buffer->size)
        return false;
    size_t needed = GP_MAX(buffer->size + size + 1, FIRST_CAPACITY);
    size_t capacity = GP_MAX(needed, buffer->capacity * 2);
    uint8_t *data = realloc(buffer->data, capacity);
    if (!data)
        return false;
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

uint8_t *gp_buffer_extend(gp_buffer *buffer, size_t size)
{
    if (buffer->failed || !make_room(buffer, size)) {
        buffer->failed = true;
        return NULL;
    }
    uint8_t *start = buffer->data + buffer->size;
    buffer->size += size;
    start[size] = '\0';
    return start;
}

void gp_buffer_add(gp_buffer *buffer, const void *data, size_t size)
{
    uint8_t *start = gp_buffer_extend(buffer, size);
    if (start && size > 0)
        memcpy(start, data, size);
}

void gp_buffer_add_text(gp_buffer *buffer, const char *text)
{
    gp_buffer_add(buffer, text, strlen(text));
}

void gp_buffer_add_char(gp_buffer *buffer, char character)
{
    gp_buffer_add(buffer, &character, 1);
}

void gp_buffer_vprintf(gp_buffer *buffer, const char *format, va_list arguments)
{
    char short_text[256];
    va_list first_try;
    va_copy(first_try, arguments);
    int length = vsnprintf(short_text, sizeof short_text, format, first_try);
    va_end(first_try);
    if (length < 0) {
        buffer->failed = true;
    } else if ((size_t)length < sizeof short_text) {
        gp_buffer_add(buffer, short_text, (size_t)length);
    } else {
        char *start = (char *)gp_buffer_extend(buffer, (size_t)length);
        if (start)
            vsnprintf(start, (size_t)length + 1, format, arguments);
    }
}

void gp_buffer_printf(gp_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    gp_buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

void gp_buffer_add_u32(gp_buffer *buffer, uint32_t value)
{
    uint32_t stored = htole32(value);
    gp_buffer_add(buffer, &stored, sizeof stored);
}

void gp_buffer_add_u64(gp_buffer *buffer, uint64_t value)
{
    uint64_t stored = htole64(value);
    gp_buffer_add(buffer, &stored, sizeof stored);
}

bool gp_buffer_check(const gp_buffer *buffer, gp_error *error)
{
    return !buffer->failed || gp_fail_memory(error);
}

const char *gp_buffer_text(const gp_buffer *buffer)
{
    return buffer->data ? (const char *)buffer->data : "";
}

gp_bytes gp_buffer_bytes(const gp_buffer *buffer)
{
    return (gp_bytes){(const uint8_t *)gp_buffer_text(buffer), buffer->size};
}

char *gp_buffer_finish(gp_buffer *buffer, gp_arena *arena)
{
    char *text = NULL;
    if (!buffer->failed && buffer->size <= LARGEST_COPIED_SIZE) {
        text = gp_arena_copy(arena, buffer->data, buffer->size);
    } else if (!buffer->failed && gp_arena_adopt(arena, buffer->data)) {
        text = (char *)buffer->data;
        buffer->data = NULL;
    }
    gp_buffer_release(buffer);
    return text;
}
