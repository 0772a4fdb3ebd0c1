/* The options that shape a job, for every command that loads one. */
#ifndef CLI_JOB_OPTIONS_H
#define CLI_JOB_OPTIONS_H

#include "cli/command.h"
#include "load/load.h"

/* These fill a gp_load_options. The first has all that the second has. */
extern const cli_option cli_job_option_table[];

/* Only those that bear on the module, for a command that needs no inputs. */
extern const cli_option cli_shader_option_table[];

/* gp_job_load, which also starts the log and prints its notes. */
bool cli_load_job(gp_arena *arena, const char *path, gp_load_options options, gp_job *job,
                  gp_load_log *log, gp_error *error);

#endif
