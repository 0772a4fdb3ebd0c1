/* A reduction's result as the files that a driver's developers want. */
#ifndef GP_REDUCE_BUG_REPORT_H
#define GP_REDUCE_BUG_REPORT_H

#include "reduce/reduce.h"

typedef enum {
    GP_BUG_BINARY,
    GP_BUG_ASSEMBLY,
    GP_BUG_JOB,
    GP_BUG_AMBER,
    GP_BUG_GLSL,
    GP_BUG_TEXT,
    GP_BUG_FILE_COUNT,
} gp_bug_file;

typedef struct {
    const char *paths[GP_BUG_FILE_COUNT];
    const char *omissions[GP_BUG_FILE_COUNT]; /* why a file was not written, or NULL if it was */
} gp_bug_report;

/*
 * Names the files after the binary: OUT.spv, OUT.spvasm, OUT.yaml, OUT.amber, OUT.comp, OUT.md. An
 * OUT.comp that is not from an earlier report may be somebody's source, so it is left alone.
 */
bool gp_bug_report_name(gp_arena *arena, const char *binary_path, gp_bug_report *report,
                        gp_error *error);

/*
 * Writes them. One that cannot express the result, or needs a missing spirv-cross, is left out, and
 * an older file of its name removed. This works after a noted signal too.
 */
bool gp_bug_report_write(gp_arena *arena, const gp_reduction *reduction, gp_bug_report *report,
                         gp_error *error);

#endif
