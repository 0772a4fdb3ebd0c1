/* Whole files. Errors name the file. */
#ifndef GP_BASE_FILE_H
#define GP_BASE_FILE_H

#include <limits.h>
#include <sys/types.h>

#include "base/buffer.h"

/* "standard input" for "-", else the path: what messages call a file that is read. */
const char *gp_file_label(const char *path);

/*
 * Reads a file, or standard input for "-", into the arena, aligned and followed by a NUL. A file of
 * more than `limit` bytes is a GP_ERROR_LIMIT.
 */
bool gp_file_read(gp_arena *arena, const char *path, size_t limit, gp_bytes *contents,
                  gp_error *error);

/* The same, but a file that does not exist gives NULL contents. */
bool gp_file_read_if_present(gp_arena *arena, const char *path, size_t limit, gp_bytes *contents,
                             gp_error *error);

/* gp_file_read, through gp_text_decode. NULL on failure. */
char *gp_file_read_text(gp_arena *arena, const char *path, size_t limit, gp_error *error);

/* The file that a symbolic link stands for, even a missing one, in `target`; or else `path`. */
const char *gp_file_follow_link(const char *path, char target[PATH_MAX]);

/* The N of /dev/fd/N, or that which "-", /dev/stdout or /dev/stderr stands for; or else -1. */
int gp_file_descriptor_of(const char *path);

/* Whether an output is one of those, a device or a pipe, which are written to and not replaced. */
bool gp_file_is_stream(const char *path);

/*
 * Replaces a file in one step: after a failure or a signal, it is the old one or the whole new one.
 * It keeps its permissions, and a symbolic link is followed. A command's outputs go through
 * base/output.h, which first asks whether the file may be replaced.
 */
bool gp_file_write(const char *path, const void *data, size_t size, gp_error *error);

/* The same, and on the disk before it takes the name, for what must outlast a power cut. */
bool gp_file_write_durably(const char *path, const void *data, size_t size, gp_error *error);

#define GP_FILE_MARK_ATTRIBUTE "user.gpuprobe"

#define GP_FILE_MARK_MODULUS 1000000

/* What a file keeps of it depends on the file system. */
typedef struct {
    char text[32];    /* unless empty, the attribute's value */
    long nanoseconds; /* unless 0, what the time of its last change is, modulo a millisecond */
} gp_file_mark;

typedef struct {
    const char *path;
    gp_bytes contents;
    gp_file_mark mark;
    bool is_removal;
    bool is_durable;
    bool is_plain; /* the caller has seen that the name is no link or stream */
} gp_file_change;

/*
 * gp_file_write for distinct files that belong together: none changes until all are written.
 * Streams cannot wait, so they come first.
 */
bool gp_files_change(const gp_file_change *changes, size_t count, gp_error *error);

/*
 * The same for one file, in fewer system calls, if nothing has its name yet. If this fails nothing
 * has changed, and gp_files_change may still succeed, or will say why not.
 */
bool gp_file_try_create(const gp_file_change *change);

/* write() until all is written. On failure errno says why. */
bool gp_write_all(int descriptor, const void *data, size_t size);

/* Makes a directory and its missing parents; one that exists is left as it is. */
bool gp_directory_make(const char *path, mode_t mode, gp_error *error);

#endif
