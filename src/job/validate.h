/* Validating a job's modules. */
#ifndef GP_JOB_VALIDATE_H
#define GP_JOB_VALIDATE_H

#include "job/job.h"

/*
 * Validates each module for Vulkan, as it stands and as each pipeline specializes it, unless the
 * job skips that. Makes the job require the feature that allows its block layout. Fails as
 * gp_spirv_validate does, with the shader's name first. `job` may be a shallow copy.
 */
bool gp_job_validate(gp_arena *arena, gp_job *job, gp_error *error);

/* Adds a requirement, unless the job has it already. It borrows `name`. */
bool gp_job_require(gp_arena *arena, gp_job *job, gp_requirement_kind kind, const char *name,
                    gp_error *error);

#endif
