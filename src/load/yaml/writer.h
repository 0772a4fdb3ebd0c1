/* Writing a job as a job file. */
#ifndef GP_LOAD_YAML_WRITER_H
#define GP_LOAD_YAML_WRITER_H

#include "base/map.h"
#include "load/emit.h"
#include "load/view.h"
#include "syntax/yaml_writer.h"

typedef struct {
    gp_arena *arena;
    const gp_job *job;
    gp_pipelines pipelines;
    gp_reflection *reflections; /* of each of those */
    bool has_steps;             /* else its one dispatch is written at the top */
    uint32_t own_shader;        /* the one under the job's `shader` */
    gp_data_files *files;       /* or NULL */
    size_t listed_size;         /* the bytes of contents that were written as text so far */
    bool *is_listed_apart;      /* by resource: its expectations are in the job's own list */
    gp_map given_names;
    const gp_view *views;
    const char **names; /* of the resources that others refer to; NULL for the rest */
    gp_yaml_writer yaml;
    bool out_of_memory;
} gp_job_writer;

/* A key, which its value follows. */
void gp_write_key(gp_job_writer *w, const char *key);

/* A key and its value, unless the number is `unsaid`, the text NULL or the flag false. */
void gp_write_number(gp_job_writer *w, const char *key, uint64_t value, uint64_t unsaid);
void gp_write_text(gp_job_writer *w, const char *key, const char *text);
void gp_write_flag(gp_job_writer *w, const char *key, bool value);

void gp_write_numbers(gp_job_writer *w, const char *key, const uint32_t *values, size_t count);
void gp_write_real(gp_job_writer *w, const char *key, gp_scalar_type type, double value);

/* Before each item of a list that is left out if it is empty: opens the list the first time. */
void gp_write_item_of(gp_job_writer *w, const char *key, gp_yaml_style style, bool *is_open);

void gp_write_scalar(gp_job_writer *w, gp_scalar_type type, uint64_t bits);
void gp_write_hex(gp_job_writer *w, gp_bytes bytes);
void gp_write_tolerance(gp_job_writer *w, gp_tolerance tolerance);

/* `data`, `fill`, `hex` or `file`, with its key. */
void gp_write_contents(gp_job_writer *w, uint32_t resource);

/* `expect` and `tolerance`, with their keys, where the resource has any. */
void gp_write_expectations(gp_job_writer *w, uint32_t resource);

/* Whether a resource's entry can say what is expected of it, and at a fair length. */
bool gp_can_list_expected(const gp_job_writer *w, uint32_t resource, bool is_used);

/* The job's own `expect`, for the other resources. */
void gp_write_expectation_list(gp_job_writer *w);

/* The value of a step's `push`. `block` may be NULL. */
void gp_write_push(gp_job_writer *w, uint32_t step, const gp_layout *block);

/* `buffers`, `images` and `samplers`: the job's, and those of one of its steps. */
void gp_write_resources(gp_job_writer *w);
void gp_write_bindings(gp_job_writer *w, uint32_t step);

#endif
