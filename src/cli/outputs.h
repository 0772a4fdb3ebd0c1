/* The names of the files that a command is told to write. */
#ifndef CLI_OUTPUTS_H
#define CLI_OUTPUTS_H

#include "cli/command.h"

/* `path` may be NULL. */
bool cli_is_standard_output(const char *path);

/* Whether two names lead to one regular file or directory, which need not exist yet. */
bool cli_is_same_file(const char *path, const char *other);

/*
 * Fails, before the work is done, if an output has no directory to go into, or if two would replace
 * each other. A NULL stands for an output that was not asked for.
 */
bool cli_check_outputs(const char *const *paths, size_t count, gp_error *error);

/*
 * For an output that is written several times: the path with `tag` before its extension. Standard
 * output, devices and pipes keep their names. NULL when memory runs out.
 */
const char *cli_tag_output(gp_arena *arena, const char *path, const char *tag);

/* The same, with an executor's name as the tag: "out.lavapipe.npy". */
const char *cli_output_for_executor(gp_arena *arena, const char *path, const char *executor);

#endif
