/* The files that a command is told to write: their names, and dumps of resources. */
#ifndef CLI_OUTPUTS_H
#define CLI_OUTPUTS_H

#include "base/file_kind.h"
#include "base/output.h"
#include "cli/command.h"
#include "job/report.h"
#include "load/view.h"

/* `path` may be NULL. */
bool cli_is_standard_output(const char *path);

/*
 * For an output that is written several times: the path with `tag` before its extension. Standard
 * output, devices and pipes keep their names. NULL when memory runs out.
 */
const char *cli_tag_output(gp_arena *arena, const char *path, const char *tag);

/* The same, with an executor's name as the tag: "out.lavapipe.npy". */
const char *cli_output_for_executor(gp_arena *arena, const char *path, const char *executor);

/* --dump: a resource's final contents as a raw, .npy, text or PNG file. */

typedef struct {
    const gp_view *view;
    uint32_t resource;
    const char *path;
} cli_dump;

/* Reads "[SET.]BINDING=FILE" or "NAME=FILE" for each item, into an array in the arena. */
bool cli_dumps_parse(gp_arena *arena, const gp_job *job, gp_texts specs, cli_dump **dumps,
                     gp_error *error);

/* The format that the name asks for. */
gp_file_kind cli_dump_kind(const char *path);

/* The file's contents. The report's outcome must be OK. */
bool cli_dump_encode(gp_arena *arena, const cli_dump *dump, const gp_report *report,
                     gp_bytes *contents, gp_error *error);

#endif
