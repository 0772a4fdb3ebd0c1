/* Small questions about a job's resources, and adding to a job. */
#ifndef GP_JOB_RESOURCE_H
#define GP_JOB_RESOURCE_H

#include "data/format.h"
#include "job/job.h"

/* What a job file may ask for, or leave to be made. */
#define GP_JOB_MAX_BYTES ((uint64_t)2 << 30)
#define GP_JOB_MAX_RESOURCES 4096
#define GP_PUSH_MAX_BYTES 65536

/* Fails with GP_ERROR_LIMIT unless the job has room for one more resource, of `size` bytes. */
bool gp_job_has_room(const gp_job *job, uint64_t size, gp_error *error);

/* Appends a copy of `resource`, if there is room, to an array that GP_PUSH built. */
bool gp_job_add_resource(gp_arena *arena, gp_job *job, const gp_resource *resource, uint32_t *index,
                         gp_error *error);

/* Replaces the value for its id, or appends it likewise. False when memory runs out. */
bool gp_pipeline_set_constant(gp_arena *arena, gp_pipeline *pipeline, gp_constant constant);

/*
 * For a job whose addresses in push constants are held by dispatches that may run many times: gives
 * them to each step whose item in `dispatch_of_step` is their holder. False when memory runs out.
 */
bool gp_job_repeat_addresses(gp_arena *arena, gp_job *job, const uint32_t *dispatch_of_step);

/* Leaves it expecting nothing, not even `any`. `job` may be a shallow copy. */
bool gp_job_forget_expectations(gp_arena *arena, gp_job *job, gp_error *error);

/* Whether it asks for robust access, and so may be about what lies past a buffer's end. */
bool gp_job_is_robust(const gp_job *job);

bool gp_job_requires_feature(const gp_job *job, const char *name);

bool gp_job_has_fixed_addresses(const gp_job *job);

/* The type of a stored channel, or of a whole texel if the format is packed. */
gp_scalar_type gp_format_scalar_type(const gp_format *format);

/* Fails, and says why, if Vulkan has no image of this shape. */
bool gp_image_check_shape(const gp_image_shape *shape, gp_error *error);

/* Of the levels that its contents hold. Saturates at UINT64_MAX. */
uint64_t gp_image_size(const gp_image_shape *shape, const gp_format *format);

static inline uint32_t gp_level_extent(const gp_image_shape *shape, uint32_t level, size_t axis)
{
    return GP_MAX(shape->extent[axis] >> level, 1);
}

/* The bytes of all the levels before this one, which is where it starts if the image has them. */
uint64_t gp_level_offset(const gp_image_shape *shape, const gp_format *format, uint32_t level);

/* What the binding of an image or a texel buffer shows of it, with the defaults filled in. */
const gp_format *gp_binding_format(const gp_job *job, const gp_binding *binding);
uint32_t gp_binding_level_count(const gp_job *job, const gp_binding *binding);
uint32_t gp_binding_layer_count(const gp_job *job, const gp_binding *binding);

/* Whether it asks for more than its resource's own format, layers and levels from a base on. */
bool gp_binding_has_view(const gp_binding *binding);

static inline bool gp_step_has_base(const gp_step *step)
{
    return (step->base_group[0] | step->base_group[1] | step->base_group[2]) != 0;
}

typedef struct {
    char text[56];
} gp_binding_text;

/* "binding 1", "set 2 binding 0", "binding 1[3]" */
gp_binding_text gp_binding_name(const gp_binding *binding);

/* A sampler's settings as job files and AmberScript both spell them, by Vulkan's numbers. */

extern const char *const gp_filter_words[2];
extern const char *const gp_address_mode_words[5];
extern const char *const gp_border_color_words[6];
extern const char *const gp_compare_op_words[8];
extern const char *const gp_reduction_mode_words[3];

#endif
