#include "fatbin/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/process.h"
#include "base/scratch.h"

enum {
    PIPE_READ_SIZE = 64 * 1024,
};

struct gp_fatbin_file {
    int descriptor; /* -1 for bytes in memory */
    const uint8_t *bytes;
    uint64_t start; /* standard input may come with its beginning already read */
    uint64_t size;
};

static int open_unnamed_file(gp_error *error)
{
    int descriptor = open(gp_temporary_directory(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    return descriptor >= 0 ? descriptor : gp_memory_file("gpuprobe-input", (gp_bytes){0}, error);
}

static bool copy_pipe(int source, const char *label, gp_fatbin_file *file, gp_error *error)
{
    file->descriptor = open_unnamed_file(error);
    if (file->descriptor < 0)
        return false;
    uint8_t piece[PIPE_READ_SIZE];
    while (file->size <= GP_FATBIN_MAX_PIPED_SIZE) {
        struct pollfd readable = {.fd = source, .events = POLLIN};
        if (gp_wait(&readable, 1, INFINITY) == GP_WAIT_INTERRUPTED)
            return gp_fail_interrupted(error);
        ssize_t got = read(source, piece, sizeof piece);
        if (got == 0)
            return true;
        if (got < 0 && (errno == EINTR || errno == EAGAIN))
            continue;
        if (got < 0)
            return gp_fail_errno(error, "cannot read %s", label);
        if (!gp_write_all(file->descriptor, piece, (size_t)got))
            return gp_fail_errno(error, "cannot keep a copy of %s in $TMPDIR", label);
        file->size += (uint64_t)got;
    }
    return gp_fail(error, GP_ERROR_LIMIT,
                   "%s: more than the limit of %" PRIu64 " GiB for a pipe; save it to a file first",
                   label, GP_FATBIN_MAX_PIPED_SIZE >> 30);
}

static bool use_in_place(int source, const char *label, gp_fatbin_file *file, gp_error *error)
{
    off_t start = lseek(source, 0, SEEK_CUR);
    off_t end = lseek(source, 0, SEEK_END);
    if (start < 0 || end < 0)
        return copy_pipe(source, label, file, error);
    file->descriptor = fcntl(source, F_DUPFD_CLOEXEC, 0);
    file->start = (uint64_t)GP_MIN(start, end);
    file->size = (uint64_t)end - file->start;
    return file->descriptor >= 0 || gp_fail_errno(error, "cannot read %s", label);
}

/* /dev/null is an empty file, but a terminal or /dev/zero would be read for ever. */
static bool accept_if_empty(int source, const char *label, gp_error *error)
{
    uint8_t byte;
    if (!isatty(source) && read(source, &byte, 1) == 0)
        return true;
    return gp_fail(error, GP_ERROR_INPUT, "%s is a terminal or device; give a file or a pipe",
                   label);
}

static bool attach(int source, const char *label, gp_fatbin_file *file, gp_error *error)
{
    struct stat status;
    if (fstat(source, &status) != 0)
        return gp_fail_errno(error, "cannot read %s", label);
    if (S_ISDIR(status.st_mode))
        return gp_fail(error, GP_ERROR_INPUT, "%s is a directory; name the files in it", label);
    if (S_ISCHR(status.st_mode))
        return accept_if_empty(source, label, error);
    return use_in_place(source, label, file, error);
}

static bool attach_path(const char *path, gp_fatbin_file *file, gp_error *error)
{
    if (strcmp(path, "-") == 0)
        return attach(STDIN_FILENO, gp_file_label(path), file, error);
    /* A named pipe is waited for in copy_pipe, where a signal ends the wait. */
    int source = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (source < 0)
        return gp_fail_errno(error, "cannot read %s", path);
    bool ok = attach(source, path, file, error);
    close(source);
    return ok;
}

gp_fatbin_file *gp_fatbin_open(const char *path, gp_error *error)
{
    gp_fatbin_file *file = gp_fatbin_open_memory(NULL, 0, error);
    if (file && attach_path(path, file, error))
        return file;
    gp_fatbin_close(file);
    return NULL;
}

gp_fatbin_file *gp_fatbin_open_memory(const void *bytes, size_t size, gp_error *error)
{
    gp_fatbin_file *file = malloc(sizeof *file);
    if (!file) {
        gp_fail_memory(error);
        return NULL;
    }
    *file = (gp_fatbin_file){.descriptor = -1, .bytes = bytes, .size = size};
    return file;
}

uint64_t gp_fatbin_file_size(const gp_fatbin_file *file)
{
    return file->size;
}

void gp_fatbin_close(gp_fatbin_file *file)
{
    if (file && file->descriptor >= 0)
        close(file->descriptor);
    free(file);
}

static bool fail_shrunk(gp_error *error)
{
    return gp_fail(error, GP_ERROR_SYSTEM,
                   "the file shrank while it was being read; try again once it is complete");
}

bool gp_fatbin_read(const gp_fatbin_file *file, uint64_t offset, void *out, size_t size,
                    gp_error *error)
{
    if (offset > file->size || size > file->size - offset)
        return gp_fail(error, GP_ERROR_INPUT, "the entry lies outside the file");
    if (file->bytes) {
        memcpy(out, file->bytes + offset, size);
        return true;
    }
    for (size_t done = 0; done < size;) {
        off_t position = (off_t)(file->start + offset + done);
        ssize_t got = pread(file->descriptor, (uint8_t *)out + done, size - done, position);
        if (got == 0)
            return fail_shrunk(error);
        if (got < 0 && errno != EINTR)
            return gp_fail_errno(error, "cannot read at offset 0x%" PRIx64, offset + done);
        done += (size_t)GP_MAX(got, 0);
    }
    return true;
}

bool gp_fatbin_check_not_shrunk(const gp_fatbin_file *file, gp_error *error)
{
    uint8_t last_byte;
    return file->size == 0 || gp_fatbin_read(file, file->size - 1, &last_byte, 1, error);
}
