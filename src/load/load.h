/* Any FILE as a job: SPIR-V, assembly, GLSL, HLSL, a job file or AmberScript. */
#ifndef GP_LOAD_LOAD_H
#define GP_LOAD_LOAD_H

#include "base/pool.h"
#include "base/text.h"
#include "job/job.h"
#include "load/source/compile.h"

/* What loading has to tell besides the job, after a failure too. Starts as {arena}. */
typedef struct {
    gp_arena *arena;
    gp_paths sources;   /* every file that the loader or the compiler read */
    const char **notes; /* for the user; no two are alike */
    size_t note_count;
    const char *made_up; /* the inputs of a bare shader that no option gave; or NULL */
} gp_load_log;

bool gp_load_note(gp_load_log *log, gp_error *error, const char *format, ...) GP_PRINTF(3, 4);

/* All of it may be zero. The texts are as the user typed them: see gpuprobe-execute(1). They take
 * the place of what a job file says. */
typedef struct {
    const char *job; /* the path of a job that gives FILE's shader its inputs */
    const char *entry;
    const char *target;
    const char *groups;
    const char *subgroup_size;
    const char *tolerance;
    const char *optimize;
    gp_texts buffers;
    gp_texts constants;
    gp_texts push;
    gp_texts defines;
    gp_texts include;
    gp_texts settings; /* "NAME=VALUE", for a size or a parameter */
    uint64_t seed;     /* of the values that are random, or that fill what the job lacks */
    bool robust;
    bool skip_validation;
    bool line_information; /* compile source text with it, for the reference's messages */
    gp_compile_memo *memo;
    gp_load_log *log;
} gp_load_options;

/*
 * Loads `path`, or standard input for "-", into the arena. A job file's parameters take their
 * reference values, or else their first. Resources that the module does not use are left out,
 * unless something is expected of them.
 *
 * This does not validate, except to explain a module that it cannot make sense of, which is then a
 * GP_ERROR_INVALID_MODULE. Threads may load at once, each into its own arena.
 */
bool gp_job_load(gp_arena *arena, const char *path, const gp_load_options *options, gp_job *job,
                 gp_error *error);

/* The module of a file that is a shader, and no more: it needs no compute entry point. Of a job
 * file or a script, it is the first shader's. */
bool gp_shader_load(gp_arena *arena, const char *path, const gp_load_options *options,
                    gp_spirv *code, gp_error *error);

/* For a run that accuses nobody: a module that is too new to validate only gets a note. */
bool gp_job_validate_if_possible(gp_arena *arena, gp_job *job, gp_load_log *log, gp_error *error);

/* glslc takes far longer to start than to compile a shader, so it is given many at once. */

/*
 * Fills the options' memo with the GLSL that loading `paths` will need, on the pool's threads. This
 * only saves time, so it cannot fail: gp_compile meets what is left, and reports its faults. It
 * uses a temporary directory, so defer interrupts first.
 */
void gp_precompile(const char *const *paths, size_t path_count, gp_pool *pool, size_t thread_count,
                   const gp_load_options *options);

#endif
