/* Source text to SPIR-V. GLSL and HLSL go through glslc or else glslangValidator, from PATH. */
#ifndef GP_LOAD_SOURCE_COMPILE_H
#define GP_LOAD_SOURCE_COMPILE_H

#include "base/buffer.h"
#include "base/file_kind.h"
#include "base/path.h"
#include "spirv/binary.h"

typedef enum {
    GP_LANGUAGE_GLSL,
    GP_LANGUAGE_HLSL,
    GP_LANGUAGE_ASSEMBLY,
} gp_language;

/* All zero stands for Vulkan 1.1 and SPIR-V 1.3, and lets assembly say its own version. */
typedef struct {
    uint32_t vulkan_minor;
    uint32_t spirv; /* GP_SPIRV_VERSION */
} gp_target;

/* What GLSL and HLSL are compiled for. */
gp_target gp_target_or_default(gp_target target);

/* vulkan1.0 to vulkan1.4, vulkan1.1spv1.4, or spv1.0 to spv1.6 for the oldest Vulkan that fits. */
bool gp_target_parse(const char *name, gp_target *target, gp_error *error);

typedef enum {
    GP_OPTIMIZE_NONE,
    GP_OPTIMIZE_SPEED,
    GP_OPTIMIZE_SIZE,
} gp_optimization;

typedef struct {
    gp_language language;
    const char *text;      /* UTF-8 */
    const char *name;      /* for messages and line information */
    unsigned lines_before; /* in that file, if the text lies within it */
    const char *directory; /* where #include looks; may be NULL */
    gp_paths include;      /* where it looks after that */
    gp_optimization optimization;
    gp_target target;
    const char *entry; /* of HLSL; NULL for main, or else the only one */
    gp_texts defines;  /* "NAME", "NAME=VALUE" or "NAME(A,B)=VALUE" */
    bool line_information;
    gp_paths *headers; /* if not NULL, gets the files that the compiler included, at any depth */
} gp_source;

/* What the compiler is given: for line information, it is told which lines of its file the text
 * has. NULL when memory runs out. */
const char *gp_source_numbered_text(gp_arena *arena, const gp_source *source);

typedef struct {
    gp_spirv code;
    gp_paths headers; /* absolute, and sorted */
} gp_compiled;

/* Remembers what sources compiled to, whatever their names. Threads may share one. */
typedef struct gp_compile_memo gp_compile_memo;

/* NULL when memory runs out. The memo lives and grows in `arena`, which nothing else may use as
 * long as threads share the memo. */
gp_compile_memo *gp_compile_memo_create(gp_arena *arena);

bool gp_compile_memo_get(gp_compile_memo *memo, const gp_source *source, gp_compiled *compiled);

/* Keeps a copy, or does nothing when memory runs out. */
void gp_compile_memo_put(gp_compile_memo *memo, const gp_source *source, gp_compiled compiled);

/*
 * The words are put in `arena`. `memo` may be NULL. A fault in the source is a GP_ERROR_INPUT that
 * quotes the compiler's first error, at its line in the file, and so is a source that makes it
 * crash or hang. A missing compiler is a GP_ERROR_SYSTEM.
 */
bool gp_compile(gp_arena *arena, const gp_source *source, gp_compile_memo *memo, gp_spirv *code,
                gp_error *error);

/* A file that was read, and what kind it is. */

#define GP_INPUT_MAX_SIZE ((size_t)256 << 20)

typedef struct {
    gp_file_kind kind;     /* from GP_FILE_SPIRV to GP_FILE_AMBER */
    const char *path;      /* NULL if it lies within another file */
    const char *label;     /* for messages */
    const char *directory; /* of the files that it names */
    gp_bytes bytes;        /* of text: decoded, and followed by a NUL */
} gp_input;

/* SPIR-V is known by its magic number, and text by its extension or else by what it says. */
bool gp_input_read(gp_arena *arena, const char *path, gp_input *input, gp_error *error);

static inline bool gp_input_is_shader(const gp_input *input)
{
    return input->kind < GP_FILE_JOB;
}

/* The module of a shader. `settings` gives the rest of the source: target, defines and so on. */
bool gp_input_compile(gp_arena *arena, const gp_input *input, gp_source settings,
                      gp_compile_memo *memo, gp_spirv *code, gp_error *error);

#endif
