/* What a job file says about the entries that were tuned from it, without loading the job. */
#ifndef GP_CACHE_JOB_FILE_H
#define GP_CACHE_JOB_FILE_H

#include "syntax/yaml.h"

/* Gives the hash for a scalar that names a data file. */
typedef uint64_t gp_data_file_hasher(void *context, const gp_yaml_node *name);

/*
 * Of all that bears on a measurement but the shader: not of comments, the order of keys, the name,
 * the sizes, the parameters or the constraints. Without `hash_file`, data files count by name.
 */
uint64_t gp_job_file_hash(const gp_yaml_node *job, gp_data_file_hasher *hash_file, void *context);

typedef struct {
    const char *digest;              /* the hash, with the `shader` key; in hexadecimal */
    const gp_yaml_node *constraints; /* or NULL */
} gp_job_file;

/* A file that is no YAML gets the digest of its bytes. It is NULL if there is no such file. */
gp_job_file gp_job_file_read(gp_arena *arena, const char *path);

#endif
