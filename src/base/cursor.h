/* Checked reading of foreign bytes. Integers are little-endian and may lie at any alignment. */
#ifndef GP_BASE_CURSOR_H
#define GP_BASE_CURSOR_H

#include "base/buffer.h"

/* A read past the end sets `overrun` for good and gives 0 or NULL, so a parser checks once. */
typedef struct {
    gp_bytes bytes;
    size_t offset;
    bool overrun;
} gp_cursor;

size_t gp_cursor_left(const gp_cursor *cursor);

/* The next `size` bytes, in place. */
const uint8_t *gp_cursor_take(gp_cursor *cursor, uint64_t size);

uint8_t gp_cursor_u8(gp_cursor *cursor);
uint16_t gp_cursor_u16(gp_cursor *cursor);
uint32_t gp_cursor_u32(gp_cursor *cursor);
uint64_t gp_cursor_u64(gp_cursor *cursor);

#endif
