/* The text of a bug report, in Markdown. It has no local path, so that it can be filed as it is. */
#ifndef GP_REDUCE_REPORT_TEXT_H
#define GP_REDUCE_REPORT_TEXT_H

#include "reduce/evidence.h"

/* Near the start of each, also of those that release 0.1.0 wrote. */
#define GP_REPORT_SIGNATURE "    Found by:  gpuprobe "

typedef struct {
    const gp_reduction *reduction;
    const gp_job *job;  /* the result, as the other files have it */
    const char *origin; /* where the input came from, or NULL */
    gp_exhibit glsl;
    const char *job_name; /* of the file to give `gpuprobe execute` */
    const char *job_text; /* of its job file, or NULL */
    gp_exhibit amber;     /* the script's name */
} gp_report_parts;

bool gp_report_text(gp_arena *arena, const gp_report_parts *parts, gp_buffer *out, gp_error *error);

/* report_literal.c: adds foreign text as an indented block, with each path cut down to its name. */
void gp_report_add_literal(gp_buffer *out, const char *text);

/* The same for one line after a label, unless `value` is NULL. */
void gp_report_add_fact(gp_buffer *out, const char *label, const char *value);

/* The same for a command, where only this machine's paths are cut. `label` may be NULL. */
void gp_report_add_command(gp_buffer *out, const char *label, const char *command);

#endif
