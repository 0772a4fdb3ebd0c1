/* --dump: a resource's final contents as a raw, .npy or PNG file. */
#ifndef CLI_DUMP_H
#define CLI_DUMP_H

#include "cli/command.h"
#include "job/report.h"
#include "job/values/view.h"

typedef struct {
    const gp_view *view;
    uint32_t resource;
    const char *path;
} cli_dump;

/* Reads "[SET.]BINDING=FILE" or "NAME=FILE" for each item, into an array in the arena. */
bool cli_dumps_parse(gp_arena *arena, const gp_job *job, cli_list specs, cli_dump **dumps,
                     gp_error *error);

/* Writes it from a report whose outcome is OK, to `path` in the format that its own name gives. */
bool cli_dump_write(const cli_dump *dump, const gp_report *report, const char *path,
                    gp_error *error);

#endif
