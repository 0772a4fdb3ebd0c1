/* Running a job's steps on the device, once or against the clock. */
#ifndef GP_VULKAN_STEPS_H
#define GP_VULKAN_STEPS_H

#include "vulkan/binder.h"

/* `binders` has one for each of the job's pipelines. Fills the report's contents and samples. */
bool gp_vk_run_steps(gp_arena *arena, gp_vk_resources *resources, const gp_vk_binder *binders,
                     gp_report *report, gp_error *error);

#endif
