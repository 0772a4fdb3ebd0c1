#include "job/wire/stream.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

enum {
    SMALLEST_READ = 16 << 10,
    LARGEST_READ = 4 << 20,
};

static void drop_front(gp_buffer *buffer, size_t size)
{
    memmove(buffer->data, buffer->data + size, buffer->size - size);
    gp_buffer_truncate(buffer, buffer->size - size);
}

/* Gives 1 if bytes came, 0 if none did, and -1 on failure. */
static int read_more(gp_wire_reader *reader, size_t wanted, gp_error *error)
{
    size_t old_size = reader->unread.size;
    wanted = GP_MIN(GP_MAX(wanted, SMALLEST_READ), LARGEST_READ);
    uint8_t *room = gp_buffer_extend(&reader->unread, wanted);
    if (!room) {
        gp_fail_memory(error);
        return -1;
    }
    ssize_t got = TEMP_FAILURE_RETRY(read(reader->descriptor, room, wanted));
    gp_buffer_truncate(&reader->unread, old_size + (size_t)GP_MAX(got, 0));
    /* A socket whose other end left without reading everything is reset, not ended. */
    reader->has_ended = got == 0 || (got < 0 && errno == ECONNRESET);
    if (got < 0 && !reader->has_ended && errno != EAGAIN) {
        gp_fail_errno(error, "cannot read");
        return -1;
    }
    return got > 0;
}

bool gp_wire_receive(gp_arena *arena, gp_wire_reader *reader, gp_frame *frame, gp_error *error)
{
    for (;;) {
        size_t size;
        if (!gp_wire_read(arena, gp_buffer_bytes(&reader->unread), frame, &size, error))
            return false;
        if (frame->kind != GP_FRAME_NONE) {
            drop_front(&reader->unread, size);
            return true;
        }
        int progress = read_more(reader, size - reader->unread.size, error);
        if (progress <= 0)
            return progress == 0;
    }
}

void gp_wire_reader_release(gp_wire_reader *reader)
{
    gp_buffer_release(&reader->unread);
}

bool gp_wire_send(int descriptor, const gp_frame *frame, gp_error *error)
{
    gp_buffer bytes = {0};
    bool ok =
        gp_wire_write(&bytes, frame, error) && (gp_write_all(descriptor, bytes.data, bytes.size) ||
                                                gp_fail_errno(error, "cannot send a frame"));
    gp_buffer_release(&bytes);
    return ok;
}
