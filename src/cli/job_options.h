/* The options that shape a job, for every command that loads one. */
#ifndef CLI_JOB_OPTIONS_H
#define CLI_JOB_OPTIONS_H

#include "cli/command.h"
#include "load/load.h"

/* All zero by default. */
typedef struct {
    const char *job;
    const char *entry;
    const char *target;
    const char *groups;
    const char *subgroup_size;
    const char *tolerance;
    gp_texts buffers;
    gp_texts constants;
    gp_texts push;
    gp_texts defines;
    gp_texts include;
    const char *optimize;
    gp_texts settings;
    int64_t seed;
    bool robust;
    bool no_validate;
} cli_job_options;

/* --job, --buffer, --groups, --const, --push, --set, --seed, --subgroup-size, --robust and
 * --tolerance, and the next table's. */
extern const cli_option cli_job_option_table[];

/* Only those that bear on the module, for a command that needs no inputs. */
extern const cli_option cli_shader_option_table[];

gp_load_options cli_load_options(const cli_job_options *options);

/* gp_job_load, which also starts the log and prints its notes. */
bool cli_load_job(gp_arena *arena, const char *path, gp_load_options options, gp_job *job,
                  gp_load_log *log, gp_error *error);

#endif
