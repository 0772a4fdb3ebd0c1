/* Runs of bytes: a borrowed view, and a growing buffer for text or binary data. */
#ifndef GP_BASE_BUFFER_H
#define GP_BASE_BUFFER_H

#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"

typedef struct {
    const uint8_t *data;
    size_t size;
} gp_bytes;

/*
 * Starts as {0} and ends with gp_buffer_release. When memory runs out, `failed` is set and later
 * additions do nothing, so a writer checks once, at the end. A NUL always follows the contents.
 */
typedef struct {
    uint8_t *data;
    size_t size;
    size_t capacity;
    bool failed;
} gp_buffer;

void gp_buffer_release(gp_buffer *buffer);

/* Cuts the contents down to `size` bytes and keeps the memory. */
void gp_buffer_truncate(gp_buffer *buffer, size_t size);

/* Adds `size` bytes for the caller to fill. NULL on failure. */
uint8_t *gp_buffer_extend(gp_buffer *buffer, size_t size);

void gp_buffer_add(gp_buffer *buffer, const void *data, size_t size);
void gp_buffer_add_text(gp_buffer *buffer, const char *text);
void gp_buffer_add_char(gp_buffer *buffer, char character);
void gp_buffer_printf(gp_buffer *buffer, const char *format, ...) GP_PRINTF(2, 3);
void gp_buffer_vprintf(gp_buffer *buffer, const char *format, va_list arguments) GP_PRINTF(2, 0);

/* Little-endian, as gp_cursor reads them. */
void gp_buffer_add_u32(gp_buffer *buffer, uint32_t value);
void gp_buffer_add_u64(gp_buffer *buffer, uint64_t value);

/* False, with the error set, if an addition has failed. */
bool gp_buffer_check(const gp_buffer *buffer, gp_error *error);

/* Views of the contents, valid until the next addition. The text is never NULL. */
const char *gp_buffer_text(const gp_buffer *buffer);
gp_bytes gp_buffer_bytes(const gp_buffer *buffer);

/* Moves the contents, with their NUL, into the arena and releases the buffer. NULL on failure. */
char *gp_buffer_finish(gp_buffer *buffer, gp_arena *arena);

#endif
