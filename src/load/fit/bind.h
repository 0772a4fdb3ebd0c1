/*
 * Fitting a job to its modules. What a module needs and the job lacks is sized from the module and
 * filled with small values, which depend on a seed, the set, the binding, the offset and
 * the type found there, and on nothing else.
 */
#ifndef GP_LOAD_FIT_BIND_H
#define GP_LOAD_FIT_BIND_H

#include "data/format.h"
#include "job/job.h"
#include "spirv/reflect.h"

/* Resources for what a module needs and its job does not give. */

/* The invocations along each axis, for each of which a resource of open size gets an element. */
typedef struct {
    uint64_t size[3];
} gp_grid;

/* The variables that share one binding. */
typedef struct {
    const gp_descriptor *items;
    size_t count;
} gp_aliases;

/* Adds to one job, whose arrays must be its own and built by GP_PUSH. */
typedef struct {
    gp_arena *arena;
    gp_job *job;
    const gp_reflection *reflection;
    gp_grid grid;
    uint64_t seed;
    gp_error *error;
} gp_supplier;

/* None if the entry point does not use the binding. */
gp_aliases gp_aliases_at(const gp_reflection *reflection, uint32_t set, uint32_t binding);

/* The bytes of a buffer that is bound there. */
uint64_t gp_default_size(gp_aliases aliases, gp_grid grid);

/* The declared format, or else one of four 32-bit channels that suits the sampled type. */
const gp_format *gp_default_format(const gp_descriptor *descriptor);

gp_image_shape gp_default_shape(const gp_descriptor *descriptor, gp_grid grid);

/* Adds a resource of small values, and sets `binding->resource`. */
bool gp_supply_resource(const gp_supplier *supplier, gp_aliases aliases, gp_binding *binding);

/* Adds a sampler that takes the nearest texel and repeats. */
bool gp_supply_sampler(const gp_supplier *supplier, uint32_t *index);

/* Lengthens a step's push constants to cover the module's block. */
bool gp_supply_push(const gp_supplier *supplier, size_t step);

/*
 * The job with other code for one shader, sharing all that does not change. Bindings, constants and
 * push constants that the module no longer uses are dropped, but every resource keeps its index and
 * its contents. `result` may be `job`.
 */
bool gp_job_with_shader(gp_arena *arena, const gp_job *job, size_t shader, gp_spirv code,
                        uint64_t seed, gp_job *result, gp_error *error);

/* For each resource, whether something binds, copies or points to it. NULL without memory. */
bool *gp_job_find_used(gp_arena *arena, const gp_job *job);

/*
 * Takes out the resources that are not used in that sense, and what is expected of them.
 * The others' indices change. Arrays are replaced, not edited, so `job` may be a shallow copy.
 */
bool gp_job_drop_unused(gp_arena *arena, gp_job *job, gp_error *error);

/* The same, but keeps those of which something is expected, so that the expectation can fail. */
bool gp_job_drop_unused_inputs(gp_arena *arena, gp_job *job, gp_error *error);

/* What the variables of one binding need there; a buffer if there are none. */
gp_resource_kind gp_resource_kind_for(gp_aliases aliases);

/*
 * Lists where the job's bytes hold its buffers' fixed addresses, and makes it relocatable, if the
 * modules leave no doubt about those places. Otherwise only the reference can run it. `job` may be
 * a shallow copy.
 */
bool gp_job_find_addresses(gp_arena *arena, gp_job *job, gp_error *error);

/* The binding with the set, number and element of `place`, or NULL. */
const gp_binding *gp_pipeline_find_binding(const gp_pipeline *pipeline, const gp_binding *place);

/* The grid of a dispatch of the reflected entry point. */
gp_grid gp_dispatch_grid(const gp_reflection *reflection, const uint32_t groups[3]);

/* Fits one dispatch of the supplier's job to the supplier's reflection. */
bool gp_pipeline_bind(const gp_supplier *supplier, size_t step);

#endif
