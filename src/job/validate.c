#include "job/validate.h"

#include <string.h>

#include "spirv/validate.h"

bool gp_job_require(gp_arena *arena, gp_job *job, gp_requirement_kind kind, const char *name,
                    gp_error *error)
{
    for (size_t i = 0; i < job->requirement_count; i++) {
        if (job->requirements[i].kind == kind && strcmp(job->requirements[i].name, name) == 0)
            return true;
    }
    gp_requirement *requirements = GP_NEW_ARRAY(arena, gp_requirement, job->requirement_count + 1);
    if (!requirements)
        return gp_fail_memory(error);
    for (size_t i = 0; i < job->requirement_count; i++)
        requirements[i] = job->requirements[i];
    requirements[job->requirement_count++] = (gp_requirement){kind, name};
    job->requirements = requirements;
    return true;
}

static bool require_layout(gp_arena *arena, gp_job *job, gp_block_layout layout, gp_error *error)
{
    static const char *const features[] = {
        [GP_BLOCK_LAYOUT_UNIFORM_STANDARD] = "uniformBufferStandardLayout",
        [GP_BLOCK_LAYOUT_SCALAR] = "scalarBlockLayout",
        [GP_BLOCK_LAYOUT_WORKGROUP_SCALAR] = "workgroupMemoryExplicitLayoutScalarBlockLayout",
    };
    return layout == GP_BLOCK_LAYOUT_RELAXED ||
           gp_job_require(arena, job, GP_REQUIRE_FEATURE, features[layout], error);
}

bool gp_job_validate(gp_arena *arena, gp_job *job, gp_error *error)
{
    for (size_t i = 0; i < job->shader_count && !job->skip_validation; i++) {
        gp_block_layout layout;
        if (!gp_spirv_validate(job->shaders[i].code, &layout, error))
            return gp_fail_in(error, "%s", job->shaders[i].name);
        if (!require_layout(arena, job, layout, error))
            return false;
    }
    return true;
}
