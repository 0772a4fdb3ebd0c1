/* The files that a batch's operands stand for. */
#ifndef CLI_BATCH_FILES_H
#define CLI_BATCH_FILES_H

#include "cli/command.h"

bool cli_is_directory(const char *path);

/*
 * A file stands for itself. A directory stands for the jobs and scripts at any depth below it, by
 * name, or for the shaders if it has none. Hidden names and links to directories are passed over.
 * A directory with nothing to run is an error.
 */
bool cli_list_batch_files(gp_arena *arena, cli_list operands, cli_list *files, gp_error *error);

#endif
