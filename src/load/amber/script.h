/*
 * A parsed script, and the parts of its parser. Parsing reads the files that a script names and
 * compiles nothing. All of it lives in the reader's arena.
 */
#ifndef GP_LOAD_AMBER_SCRIPT_H
#define GP_LOAD_AMBER_SCRIPT_H

#include "base/map.h"
#include "load/amber/layout.h"
#include "load/load.h"

enum {
    GP_AMBER_MAX_BYTES = 1 << 30, /* of all buffers, with the copies that EXPECT needs */
    GP_AMBER_MAX_TEXT_BYTES = 256 << 20,
    GP_AMBER_MAX_STEPS = GP_JOB_MAX_STEPS, /* and expectations, once REPEAT is unrolled */
    GP_AMBER_MAX_BINDINGS = 4096,          /* and constants, in one pipeline */
};

#define GP_AMBER_UNPLACED UINT32_MAX

typedef enum {
    GP_AMBER_GLSL = GP_LANGUAGE_GLSL,
    GP_AMBER_HLSL = GP_LANGUAGE_HLSL,
    GP_AMBER_ASSEMBLY = GP_LANGUAGE_ASSEMBLY,
    GP_AMBER_HEX,
    GP_AMBER_BINARY,
} gp_amber_language;

typedef struct {
    const char *name;
    bool is_compute;
    gp_amber_language language;
    const char *environment; /* or NULL */
    gp_bytes source;         /* text with its NUL, unless it is binary */
    const char *label;       /* the file that holds the source, and the lines before it there */
    unsigned lines_before;
    unsigned line;
    uint32_t index; /* in the job, unoptimized; GP_AMBER_UNPLACED before its first use */
} gp_amber_shader;

typedef struct {
    const char *name;
    const char *text;
} gp_amber_virtual_file;

/* A BUFFER, IMAGE or SAMPLER. What a buffer becomes in the job depends on how it is bound. */
typedef struct {
    const char *name;
    gp_amber_layout layout;
    uint8_t *data;
    size_t size;          /* 0 until something gives it one */
    gp_image_shape shape; /* no dimensions unless it has a width */
    bool has_initializer;
    bool is_in_use; /* by a pipeline or command, so its size is final */
    bool is_bound_as_image;
    bool is_bound_as_texels;
    bool is_sampler;
    gp_sampler_state sampler;

    /* What it has become in the job, or GP_AMBER_UNPLACED before its first use. */
    uint32_t resource;
    uint32_t twin;      /* a buffer that stands in for an image where it is bound as a buffer */
    uint32_t *watchers; /* expectations on the resource's present contents */
    size_t watcher_count;
} gp_amber_object;

typedef struct {
    const char *name;
    unsigned line;
    gp_pipeline settings; /* its shader, resources and samplers are the script's indices */
    gp_pipeline placed;   /* the same with the job's */
    bool has_shader;
    gp_texts passes; /* arguments for spirv-opt */
    uint32_t framebuffer[2];
    uint32_t *bound; /* the buffers that its own BINDs name */
    size_t bound_count;
} gp_amber_pipeline;

typedef enum {
    GP_AMBER_STEP,
    GP_AMBER_EXPECTATION,
    GP_AMBER_REPEAT,
} gp_amber_command_kind;

/* Resources are indices of the script's objects. */
typedef struct {
    gp_amber_command_kind kind;
    unsigned line;
    uint32_t pipeline; /* of a step that is a dispatch */
    union {
        gp_step step;
        gp_expectation expectation;
        struct {
            uint32_t times;
            size_t length; /* of its body, the commands that follow it */
        } repeat;
    };
} gp_amber_command;

/* The names of one kind of thing, each with its index. */
typedef struct {
    const char *noun;
    gp_map indices;
} gp_amber_names;

typedef struct {
    gp_amber_reader reader;
    const char *directory;
    const gp_load_options *options;
    size_t byte_count; /* towards GP_AMBER_MAX_BYTES */

    gp_amber_shader *shaders;
    size_t shader_count;
    gp_amber_object *objects;
    size_t object_count;
    gp_amber_pipeline *pipelines;
    size_t pipeline_count;
    gp_amber_command *commands;
    size_t command_count;
    gp_amber_struct *structs;
    size_t struct_count;
    gp_amber_virtual_file *virtual_files;
    size_t virtual_file_count;
    gp_amber_names shader_names, buffer_names, sampler_names, pipeline_names, struct_names,
        virtual_file_names;

    gp_job job; /* parsing gives it only its requirements and timing */
} gp_amber_script;

/* `text` comes from gp_text_decode; files are looked for beside `path`. */
bool gp_amber_parse(gp_arena *arena, const char *path, const char *text,
                    const gp_load_options *options, gp_amber_script *script, gp_error *error);

/* Reads a name that is new among `names`, and gives it `index`. */
const char *gp_amber_declare(gp_amber_script *script, gp_amber_names *names, size_t index);

/* Reads a name that has been declared. */
bool gp_amber_look_up(gp_amber_script *script, const gp_amber_names *names, uint32_t *index);

/* Reads a file's name, and gives its path. */
const char *gp_amber_read_path(gp_amber_script *script);

/* Adds a note about the current line to the log, unless it has several already. */
void gp_amber_note(gp_amber_script *script, const char *text);

/* Counts `count` things of `size` bytes towards GP_AMBER_MAX_BYTES. */
bool gp_amber_charge(gp_amber_script *script, uint64_t count, size_t size);

/* Gives an object `count` elements of zeros. */
bool gp_amber_resize(gp_amber_script *script, gp_amber_object *object, uint64_t count);

/* Fails as GP_ERROR_UNSUPPORTED; `what` is a statement or keyword of the script. */
void gp_amber_refuse_graphics(gp_amber_script *script, const char *what);
void gp_amber_refuse_ray_tracing(gp_amber_script *script, const char *what);
void gp_amber_refuse_opencl(gp_amber_script *script, const char *what);

void gp_amber_add_binding(gp_amber_script *script, gp_pipeline *settings, gp_binding binding);

/* Adds a command at the current line; false after a fault. */
bool gp_amber_add_command(gp_amber_script *script, gp_amber_command command);

/* Each reads the rest of a statement, after its keyword. */
void gp_amber_parse_struct(gp_amber_script *script);
void gp_amber_parse_buffer(gp_amber_script *script);
void gp_amber_parse_image(gp_amber_script *script);
void gp_amber_parse_sampler(gp_amber_script *script);
void gp_amber_parse_shader(gp_amber_script *script);
void gp_amber_parse_virtual_file(gp_amber_script *script);
void gp_amber_parse_pipeline(gp_amber_script *script);
void gp_amber_parse_derived_pipeline(gp_amber_script *script);
void gp_amber_parse_bind(gp_amber_script *script, gp_amber_pipeline *pipeline);
void gp_amber_parse_expect(gp_amber_script *script);

/* From a script's shaders to SPIR-V. Faults go to the script's reader. */

/* What is handed to the compiler for a shader that is GLSL, HLSL or assembly. */
bool gp_amber_source(gp_amber_script *script, const gp_amber_shader *shader, gp_source *source);

bool gp_amber_compile(gp_amber_script *script, const gp_amber_shader *shader, gp_spirv *code);

/* Replaces `code` by what spirv-opt, from PATH, makes of it with the pipeline's passes. */
bool gp_amber_optimize(gp_amber_script *script, const gp_amber_pipeline *pipeline, gp_spirv *code);

#endif
