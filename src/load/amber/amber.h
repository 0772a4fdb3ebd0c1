/* Compute AmberScript, in both directions. docs/amberscript.md gives the language and limits. */
#ifndef GP_LOAD_AMBER_AMBER_H
#define GP_LOAD_AMBER_AMBER_H

#include "load/load.h"

/*
 * Makes a job of a script, in the arena. `text` comes from gp_text_decode, and the files that it
 * names are looked for beside `path`. Of the options it takes the log, which must be there, the
 * memo and `line_information`. Errors begin "PATH:LINE: "; graphics, ray tracing and OpenCL are
 * GP_ERROR_UNSUPPORTED. Modules are not validated.
 */
bool gp_amber_load(gp_arena *arena, const char *path, const char *text,
                   const gp_load_options *options, gp_job *job, gp_error *error);

/* The GLSL that gp_amber_load would compile, so that many scripts' can be compiled together. */
bool gp_amber_list_glsl(gp_arena *arena, const char *path, const char *text,
                        const gp_load_options *options, gp_source **sources, size_t *count,
                        gp_error *error);

/*
 * Appends a script that needs no other file, with the job's expectations. What Amber has no words
 * for, such as device addresses and layered images, is GP_ERROR_UNSUPPORTED.
 */
bool gp_amber_emit(const gp_job *job, gp_buffer *out, gp_error *error);

/* What Amber needs to run that script. Without -d it fails where no validation layer is installed.
 */
const char *gp_amber_options(const gp_job *job);

#endif
