/* What spirv-opt's command line means. */
#ifndef GP_EXECUTOR_SPIRV_OPT_H
#define GP_EXECUTOR_SPIRV_OPT_H

#include "base/text.h"

/* Flags, in the order in which they run: "--ccp", "--loop-fission=4". */
typedef gp_texts gp_passes;

/* As gp_words_split takes them. NULL when memory runs out. */
const char *gp_passes_spell(gp_arena *arena, const gp_passes *passes);

typedef struct {
    const char *version; /* "SPIRV-Tools v2023.1" */
    gp_passes options;   /* the flags that are no passes, such as --target-env */
    gp_passes given;     /* the others */
    gp_passes expanded;  /* the same, with -O, -Os and -Oconfig written out */
    gp_passes drawable;  /* all that this version has and that keep a module's meaning */
} gp_spirv_opt;

/* By its name: "spirv-opt", "build/tools/spirv-opt-asan". */
bool gp_is_spirv_opt(const char *program);

/* Sorts the arguments after the program, and asks the program for the rest. Both end with NULL. */
bool gp_spirv_opt_learn(gp_arena *arena, const char *const *arguments,
                        const char *const *environment, gp_spirv_opt *spirv_opt, gp_error *error);

/* The given passes and then a random list, the same for the same seed and version. */
bool gp_spirv_opt_draw(gp_arena *arena, const gp_spirv_opt *spirv_opt, uint64_t seed,
                       gp_passes *passes, gp_error *error);

#endif
