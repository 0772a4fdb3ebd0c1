/*
 * A recipe: a job file, or a bare shader, with its expressions still open. It makes one job for
 * each choice of its parameters. Its sizes are fixed when it is loaded.
 */
#ifndef GP_LOAD_RECIPE_H
#define GP_LOAD_RECIPE_H

#include "job/space.h"
#include "load/load.h"

#define GP_RECIPE_MAX_VARIABLES 64

typedef struct {
    const char *name;
    const char *shader_path; /* NULL if the shader lies within the job file */

    /* The variables are the sizes and then the parameters. A parameter's default is its baseline
     * value, or else its first. */
    const char *names[GP_RECIPE_MAX_VARIABLES];
    int64_t defaults[GP_RECIPE_MAX_VARIABLES];
    size_t size_count;
    size_t parameter_count;

    gp_space space;
    bool has_baseline; /* there is a tune.baseline */

    uint64_t source_hash; /* of the shader's file, without its headers */
    /* Of the rest that bears on a measurement: the job, its data files and the options, but not its
     * comments, name, sizes, parameters or constraints. */
    uint64_t job_hash;
    gp_load_log *log; /* each job that is made adds its data files, headers and notes */
    struct gp_recipe_text *text;
} gp_recipe;

/*
 * Reads the file and checks its keys; nothing is compiled yet. The recipe lives in the arena, and
 * goes on using it to remember compiled shaders and generated data, so one thread uses it at a
 * time. A setting gives a size one value, or narrows a parameter to a list ("WG=32,64").
 * AmberScript is refused.
 */
bool gp_recipe_load(gp_arena *arena, const char *path, const gp_load_options *options,
                    gp_recipe *recipe, gp_error *error);

/* Gives a parameter the values of a typed list in place of its own. The defaults stay. */
bool gp_recipe_set_values(gp_recipe *recipe, const char *name, const char *list, gp_error *error);

/* The macros, as "NAME=VALUE", that the source is compiled with for these values. */
bool gp_recipe_defines(gp_arena *arena, const gp_recipe *recipe, const int64_t *values,
                       gp_texts *defines, gp_error *error);

/* What a failure to make a job means for other choices of the parameters. */
typedef enum {
    GP_FAULT_JOB,           /* none can do better */
    GP_FAULT_CONFIGURATION, /* this choice gives a number or a module that cannot be used */
    GP_FAULT_COMPILE,       /* the source does not compile with this choice's defines */
} gp_recipe_fault;

/*
 * Makes the job for these values of all the variables, in `arena`; it borrows from the
 * recipe. Constraints are not
 * checked. The file's resources come first and in its order, even those that this module does not
 * use, whose expectations stay too. Their contents depend on no parameter that they do not name.
 * `fault` may be NULL.
 */
bool gp_recipe_make_job(gp_arena *arena, const gp_recipe *recipe, const int64_t *values,
                        gp_job *job, gp_recipe_fault *fault, gp_error *error);

/* What a program needs to build and dispatch a recipe's job by itself. */

/*
 * The constants, defines, workgroup and counts of groups of the job that these values make, as the
 * tuner's journal keeps them. It is JSON's null for a job of several steps, and NULL on failure.
 */
json_t *gp_recipe_describe(gp_arena *arena, const gp_recipe *recipe, const int64_t *values,
                           const gp_job *job, gp_error *error);

#endif
