/* Frames over a pipe or socket. */
#ifndef GP_JOB_WIRE_STREAM_H
#define GP_JOB_WIRE_STREAM_H

#include "job/wire/wire.h"

/* Starts as {.descriptor = d} and ends with gp_wire_reader_release, which does not close it. */
typedef struct {
    int descriptor;
    gp_buffer unread;
    bool has_ended;
} gp_wire_reader;

/*
 * Reads until a frame is whole. The kind is GP_FRAME_NONE if the stream has ended first, or if the
 * descriptor does not block and has no more for now. Memory grows only as bytes arrive.
 */
bool gp_wire_receive(gp_arena *arena, gp_wire_reader *reader, gp_frame *frame, gp_error *error);

void gp_wire_reader_release(gp_wire_reader *reader);

/* Writes a whole frame to a descriptor that blocks. */
bool gp_wire_send(int descriptor, const gp_frame *frame, gp_error *error);

#endif
