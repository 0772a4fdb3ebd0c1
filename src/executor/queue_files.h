/*
 * The queue's directory. It is flat, and each name begins with the id of its job:
 *
 *     ID.new               a job that is being written
 *     ID.job               a request frame; its client holds a lock on it for as long as it waits
 *     ID.EXECUTOR.claim    a report that is being made; its server holds a lock on it
 *     ID.EXECUTOR.report   a report frame
 *
 * Ids sort by priority and then by age. Other names are left alone.
 */
#ifndef GP_EXECUTOR_QUEUE_FILES_H
#define GP_EXECUTOR_QUEUE_FILES_H

#include <limits.h>

#include "executor/executor.h"
#include "job/wire/wire.h"

enum {
    GP_QUEUE_ID_LENGTH = 52,       /* PRIORITY-TIME-HOST-RANDOM */
    GP_QUEUE_EXECUTOR_LENGTH = 16, /* a hash */
    /* In seconds: how often a client touches its job, for those who cannot see its lock. */
    GP_QUEUE_HEARTBEAT = 10,
};

typedef enum {
    GP_QUEUE_NEW,
    GP_QUEUE_JOB,
    GP_QUEUE_CLAIM,
    GP_QUEUE_REPORT,
} gp_queue_file_kind;

typedef struct {
    gp_queue_file_kind kind;
    char id[GP_QUEUE_ID_LENGTH + 1];
    char executor[GP_QUEUE_EXECUTOR_LENGTH + 1]; /* counts for a claim or a report */
} gp_queue_file;

typedef struct {
    const char *directory;
    uint64_t host; /* the same for processes that share a kernel, and so see each other's locks */
    int watch;     /* inotify or a socket, or -1 */
    double least_pause; /* in seconds, between looks at the directory while nothing wakes us */
} gp_queue;

typedef struct {
    char text[PATH_MAX];
} gp_queue_path;

/* Makes the directory, private to its owner, if it is missing. */
bool gp_queue_open(const char *directory, gp_queue *queue, gp_error *error);
void gp_queue_close(gp_queue *queue);

void gp_queue_new_id(const gp_queue *queue, gp_priority priority, gp_queue_file *file);

/* The path of the file of this kind that has the same id and executor as `file`. */
gp_queue_path gp_queue_path_of(const gp_queue *queue, const gp_queue_file *file,
                               gp_queue_file_kind kind);
void gp_queue_remove(const gp_queue *queue, const gp_queue_file *file, gp_queue_file_kind kind);
bool gp_queue_has(const gp_queue *queue, const gp_queue_file *file, gp_queue_file_kind kind);

/* In order of id: the files of `job`, which may be NULL, and the first `other_count` of the rest
 * that are found. */
bool gp_queue_list(gp_arena *arena, const gp_queue *queue, const gp_queue_file *job,
                   size_t other_count, gp_queue_file **files, size_t *count, gp_error *error);

/* Reads a job or a report, which must be one whole frame. */
bool gp_queue_read(gp_arena *arena, const gp_queue *queue, const gp_queue_file *file,
                   gp_frame *frame, gp_error *error);

/* Writes a frame to the open ID.new or claim, and gives it its final name. */
bool gp_queue_publish(const gp_queue *queue, const gp_queue_file *draft, int descriptor,
                      const gp_frame *frame, gp_error *error);

/* Whether the job that `file` belongs to is there and its client still waits. */
bool gp_queue_is_wanted(const gp_queue *queue, const gp_queue_file *file);

/* Removes what killed clients and servers have left among `files`. */
void gp_queue_sweep(const gp_queue *queue, const gp_queue_file *files, size_t count);

/* From now on, a file that is published on this machine ends a wait at once. */
void gp_queue_watch(gp_queue *queue);

/*
 * The same for one job's reports, through a local socket that carries no data. It is for clients,
 * because closing an inotify descriptor takes the kernel longer than a warm server takes for a job.
 */
void gp_queue_listen(gp_queue *queue, const gp_queue_file *job);
void gp_queue_notify(const gp_queue_file *job);

/*
 * Sleeps until such a change, or until it is time to look for other machines' files: soon after the
 * last activity, and seldom later. Never past the deadline. Fails if a signal is noted.
 */
bool gp_queue_wait(const gp_queue *queue, double last_activity, double deadline, gp_error *error);

#endif
