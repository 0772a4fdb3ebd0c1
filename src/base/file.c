#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/interrupt.h"
#include "base/path.h"
#include "base/text.h"

enum {
    READ_SIZE = 64 * 1024,
    MEBIBYTE = 1 << 20,
};

const char *gp_file_label(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

static bool fail_too_large(const char *label, size_t limit, gp_error *error)
{
    bool is_round = limit > 0 && limit % MEBIBYTE == 0;
    return gp_fail(error, GP_ERROR_LIMIT, "%s: larger than the limit of %zu %s", label,
                   is_round ? limit / MEBIBYTE : limit, is_round ? "MiB" : "bytes");
}

static bool read_stream(gp_arena *arena, int descriptor, const char *label, size_t limit,
                        gp_bytes *contents, gp_error *error)
{
    gp_buffer buffer = {0};
    ssize_t got;
    do {
        size_t old_size = buffer.size;
        uint8_t *room = gp_buffer_extend(&buffer, READ_SIZE);
        got = room ? TEMP_FAILURE_RETRY(read(descriptor, room, READ_SIZE)) : 0;
        gp_buffer_truncate(&buffer, old_size + (size_t)GP_MAX(got, 0));
    } while (got > 0 && buffer.size <= limit);
    if (got != 0) {
        gp_buffer_release(&buffer);
        return got < 0 ? gp_fail_errno(error, "cannot read %s", label)
                       : fail_too_large(label, limit, error);
    }
    contents->size = buffer.size;
    contents->data = (const uint8_t *)gp_buffer_finish(&buffer, arena);
    return contents->data || gp_fail_memory(error);
}

/* Straight into the arena, in a third of the memory that a stream may take. */
static bool read_sized(gp_arena *arena, int descriptor, const char *label, size_t size,
                       gp_bytes *contents, gp_error *error)
{
    uint8_t *data = GP_NEW_ARRAY(arena, uint8_t, size + 1);
    if (!data)
        return gp_fail(error, GP_ERROR_MEMORY, "%s: out of memory for %zu bytes", label, size);
    *contents = (gp_bytes){data, 0};
    while (contents->size < size) {
        ssize_t got =
            TEMP_FAILURE_RETRY(read(descriptor, data + contents->size, size - contents->size));
        if (got <= 0)
            return got == 0 || gp_fail_errno(error, "cannot read %s", label);
        contents->size += (size_t)got;
    }
    return true;
}

static bool read_open_file(gp_arena *arena, int descriptor, const char *label, size_t limit,
                           gp_bytes *contents, gp_error *error)
{
    struct stat status;
    /* The files of /proc claim to be empty. */
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return read_stream(arena, descriptor, label, limit, contents, error);
    if ((uint64_t)status.st_size > limit)
        return fail_too_large(label, limit, error);
    return read_sized(arena, descriptor, label, (size_t)status.st_size, contents, error);
}

bool gp_file_read(gp_arena *arena, const char *path, size_t limit, gp_bytes *contents,
                  gp_error *error)
{
    bool is_standard = strcmp(path, "-") == 0;
    int descriptor = is_standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return gp_fail_errno(error, "cannot read %s", path);
    bool ok = read_open_file(arena, descriptor, gp_file_label(path), limit, contents, error);
    if (!is_standard)
        close(descriptor);
    return ok;
}

bool gp_file_read_if_present(gp_arena *arena, const char *path, size_t limit, gp_bytes *contents,
                             gp_error *error)
{
    *contents = (gp_bytes){0};
    return (strcmp(path, "-") != 0 && access(path, F_OK) != 0 && errno == ENOENT) ||
           gp_file_read(arena, path, limit, contents, error);
}

char *gp_file_read_text(gp_arena *arena, const char *path, size_t limit, gp_error *error)
{
    gp_bytes contents;
    if (!gp_file_read(arena, path, limit, &contents, error))
        return NULL;
    char *text = gp_text_decode(arena, contents, error);
    if (!text)
        gp_error_prefix(error, "%s", gp_file_label(path));
    return text;
}

bool gp_write_all(int descriptor, const void *data, size_t size)
{
    const uint8_t *next = data;
    while (size > 0) {
        ssize_t written = TEMP_FAILURE_RETRY(write(descriptor, next, size));
        if (written < 0)
            return false;
        next += written;
        size -= (size_t)written;
    }
    return true;
}

static bool close_after(int descriptor, bool ok)
{
    int first_errno = errno;
    bool closed = close(descriptor) == 0;
    if (!ok)
        errno = first_errno;
    return ok && closed;
}

/* Waits for the draft's lock. False if the draft has been renamed or removed meanwhile. */
static bool lock_draft(int descriptor, const char *draft)
{
    struct stat opened;
    struct stat named;
    (void)flock(descriptor, LOCK_EX); /* where the file system has no locks, go on without */
    return lstat(draft, &named) == 0 &&
           (fstat(descriptor, &opened) != 0 || named.st_ino == opened.st_ino);
}

/* Waits for its writer, if it has one. What SIGKILL left may be read-only, or another user's. */
static bool clear_draft(const char *draft)
{
    const int flags = O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    int descriptor = open(draft, O_WRONLY | flags); /* as NFS needs for the lock */
    if (descriptor < 0 && errno == EACCES)
        descriptor = open(draft, O_RDONLY | flags);
    if (descriptor < 0)
        return errno == ENOENT;
    return close_after(descriptor, !lock_draft(descriptor, draft) || unlink(draft) == 0);
}

/* A file's draft has one name, so the next writer finds what SIGKILL left. Writers take turns. */
static int open_draft(const char *draft)
{
    for (;;) {
        int descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor >= 0 && lock_draft(descriptor, draft))
            return descriptor;
        if (descriptor >= 0)
            close(descriptor);
        else if (errno != EEXIST || !clear_draft(draft))
            return -1;
    }
}

int gp_file_descriptor_of(const char *path)
{
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0)
        return STDERR_FILENO;
    int64_t number;
    bool is_numbered =
        (gp_text_starts_with(path, "/dev/fd/") || gp_text_starts_with(path, "/proc/self/fd/")) &&
        gp_text_to_integer(gp_path_name(path), &number) && number >= 0 && number <= INT_MAX;
    return is_numbered ? (int)number : -1;
}

bool gp_file_is_stream(const char *path)
{
    struct stat status;
    return gp_file_descriptor_of(path) >= 0 ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

static bool write_stream(const char *path, gp_bytes contents, gp_error *error)
{
    int given = gp_file_descriptor_of(path);
    if (given == STDOUT_FILENO)
        return (fflush(stdout) == 0 && gp_write_all(given, contents.data, contents.size)) ||
               gp_fail_errno(error, "cannot write to standard output");
    int descriptor =
        given < 0 ? open(path, O_WRONLY | O_CLOEXEC) : fcntl(given, F_DUPFD_CLOEXEC, 0);
    return (descriptor >= 0 &&
            close_after(descriptor, gp_write_all(descriptor, contents.data, contents.size))) ||
           gp_fail_errno(error, "cannot write %s", path);
}

/* realpath() gives up on a link to a file that is yet to be made. */
static const char *follow_to_missing_file(const char *path, char target[PATH_MAX])
{
    enum {
        MAX_LINKS = 40 /* as in the kernel */
    };
    char next[PATH_MAX];
    memcpy(target, path, strlen(path) + 1);
    for (int links = 0; links < MAX_LINKS; links++) {
        ssize_t length = readlink(target, next, sizeof next - 1);
        if (length < 0)
            return target;
        next[length] = '\0';
        size_t directory_length = next[0] == '/' ? 0 : (size_t)(gp_path_name(target) - target);
        if (directory_length + (size_t)length >= PATH_MAX)
            break;
        memcpy(target + directory_length, next, (size_t)length + 1);
    }
    return path;
}

const char *gp_file_follow_link(const char *path, char target[PATH_MAX])
{
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISLNK(status.st_mode))
        return path;
    /* The kernel refuses to follow some links in shared directories, and so must we. */
    if (stat(path, &status) == 0)
        return realpath(path, target) ? target : path;
    return errno == ENOENT ? follow_to_missing_file(path, target) : path;
}

/* A file under a hidden name beside its own, until it is whole. */
typedef struct {
    const gp_file_change *change;
    char target[PATH_MAX];
    char path[PATH_MAX + 32];
    int descriptor;
    bool is_new;
    bool is_published;
} file_draft;

static void name_draft(file_draft *self, const gp_file_change *change, const char *target)
{
    const char *name = gp_path_name(target);
    *self = (file_draft){change, .descriptor = -1};
    snprintf(self->target, sizeof self->target, "%s", target);
    snprintf(self->path, sizeof self->path, "%.*s.gpuprobe-%016llx", (int)(name - target), target,
             (unsigned long long)gp_hash_text(name, 0));
}

static void set_mark(int descriptor, const gp_file_mark *mark)
{
    if (mark->text[0])
        (void)fsetxattr(descriptor, GP_FILE_MARK_ATTRIBUTE, mark->text, strlen(mark->text), 0);
    struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}};
    if (mark->nanoseconds == 0 || clock_gettime(CLOCK_REALTIME_COARSE, &times[1]) != 0)
        return;
    times[1].tv_nsec += mark->nanoseconds - times[1].tv_nsec % GP_FILE_MARK_MODULUS;
    (void)futimens(descriptor, times);
}

bool gp_file_try_create(const gp_file_change *change)
{
    char name[PATH_MAX];
    int length = (int)(gp_path_name(change->path) - change->path);
    snprintf(name, sizeof name, "%.*s.", length, change->path);
    int descriptor = open(name, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return false;
    bool ok = gp_write_all(descriptor, change->contents.data, change->contents.size);
    set_mark(descriptor, &change->mark);
    snprintf(name, sizeof name, "/proc/self/fd/%d", descriptor);
    ok = ok && linkat(AT_FDCWD, name, AT_FDCWD, change->path, AT_SYMLINK_FOLLOW) == 0;
    close(descriptor);
    return ok;
}

static bool write_draft(file_draft *self)
{
    const gp_file_change *change = self->change;
    if (change->is_removal)
        return true;
    int descriptor = self->descriptor = open_draft(self->path);
    if (descriptor < 0)
        return false;
    struct stat old;
    self->is_new = lstat(self->target, &old) != 0;
    if (!self->is_new && S_ISREG(old.st_mode))
        (void)fchmod(descriptor, old.st_mode & 0777); /* some file systems have no modes */
    /* Closing a second descriptor makes a network file system report a full disk in time. */
    if (!gp_write_all(descriptor, change->contents.data, change->contents.size) ||
        (change->is_durable ? fsync(descriptor) : close(fcntl(descriptor, F_DUPFD_CLOEXEC, 0))) !=
            0)
        return false;
    set_mark(descriptor, &change->mark);
    return true;
}

static bool publish(file_draft *self)
{
    self->is_published = self->change->is_removal ? unlink(self->target) == 0 || errno == ENOENT
                                                  : rename(self->path, self->target) == 0;
    return self->is_published;
}

static bool publish_new(file_draft *self)
{
    return !self->is_new || publish(self);
}

static bool publish_rest(file_draft *self)
{
    return self->is_new || publish(self);
}

/* Only a new name may need room in its directory, and only a new name can be taken back. */
static bool write_and_publish(file_draft *drafts, size_t count, gp_error *error)
{
    static bool (*const passes[])(file_draft *) = {write_draft, publish_new, publish_rest};
    for (size_t pass = 0; pass < GP_COUNT(passes); pass++) {
        for (size_t i = 0; i < count; i++) {
            if (!passes[pass](&drafts[i]))
                return gp_fail_errno(error, "cannot write %s", drafts[i].change->path);
        }
    }
    return true;
}

static bool replace_all(file_draft *drafts, size_t count, gp_error *error)
{
    sigset_t saved;
    bool can_be_ended = !gp_interrupt_is_deferred();
    if (can_be_ended)
        gp_interrupt_block(&saved);
    bool ok = write_and_publish(drafts, count, error);
    for (const file_draft *self = drafts; self < drafts + count; self++) {
        if (self->descriptor < 0)
            continue;
        if (!ok && (!self->is_published || self->is_new))
            unlink(self->is_published ? self->target : self->path);
        close(self->descriptor);
    }
    if (can_be_ended)
        gp_interrupt_restore(&saved);
    return ok;
}

static int compare_drafts(const void *first, const void *second)
{
    return strcmp(gp_path_name(((const file_draft *)first)->path),
                  gp_path_name(((const file_draft *)second)->path));
}

bool gp_files_change(const gp_file_change *changes, size_t count, gp_error *error)
{
    file_draft *drafts =
        malloc((count + 1) * sizeof *drafts); /* not zeroed, as a stream needs none */
    if (!drafts)
        return gp_fail_memory(error);
    size_t draft_count = 0;
    bool ok = true;
    for (const gp_file_change *change = changes; ok && change < changes + count; change++) {
        char target[PATH_MAX];
        if (change->is_plain)
            name_draft(&drafts[draft_count++], change, change->path);
        else if (gp_file_is_stream(change->path))
            ok = write_stream(change->path, change->contents, error);
        else
            name_draft(&drafts[draft_count++], change, gp_file_follow_link(change->path, target));
    }
    /* Two writers of the same files must take the drafts' locks in one order. */
    qsort(drafts, draft_count, sizeof *drafts, compare_drafts);
    ok = ok && replace_all(drafts, draft_count, error);
    free(drafts);
    return ok;
}

bool gp_file_write(const char *path, const void *data, size_t size, gp_error *error)
{
    return gp_files_change(&(gp_file_change){path, {data, size}}, 1, error);
}

bool gp_file_write_durably(const char *path, const void *data, size_t size, gp_error *error)
{
    return gp_files_change(&(gp_file_change){path, {data, size}, .is_durable = true}, 1, error);
}

static bool make_one_directory(const char *path, mode_t mode)
{
    struct stat status;
    if (mkdir(path, mode) == 0)
        return true;
    int mkdir_errno = errno;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return true;
    errno = mkdir_errno == EEXIST ? ENOTDIR : mkdir_errno;
    return false;
}

bool gp_directory_make(const char *path, mode_t mode, gp_error *error)
{
    char *parent = strdup(path);
    if (!parent)
        return gp_fail_memory(error);
    bool ok = true;
    for (char *slash = strchr(parent, '/'); ok && slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        ok = slash == parent || make_one_directory(parent, mode);
        *slash = '/';
    }
    free(parent);
    return (ok && make_one_directory(path, mode)) ||
           gp_fail_errno(error, "cannot make the directory %s", path);
}
