/* Compiled pipelines, kept from job to job so that a tuner or reducer compiles each once. */
#ifndef GP_VULKAN_PIPELINES_H
#define GP_VULKAN_PIPELINES_H

#include "vulkan/device.h"
#include "vulkan/plan.h"

typedef struct gp_vk_pipeline {
    struct gp_vk_pipeline *older;
    gp_buffer key; /* all that it was made from */
    VkPipeline handle;
    VkPipelineLayout layout;
    uint32_t set_count;
    VkDescriptorSetLayout set_layouts[];
} gp_vk_pipeline;

/* Starts as {0}, and belongs to one device. */
typedef struct {
    gp_vk_pipeline *newest;
} gp_vk_pipeline_cache;

/* Finds or compiles a pipeline, which is valid until the next trim. NULL on failure. */
const gp_vk_pipeline *gp_vk_pipeline_get(gp_arena *arena, const gp_vk_device *device,
                                         gp_vk_pipeline_cache *cache,
                                         const gp_vk_pipeline_plan *plan, gp_error *error);

/* Destroys all but the `keep` that were used last. */
void gp_vk_pipeline_cache_trim(const gp_vk_device *device, gp_vk_pipeline_cache *cache,
                               size_t keep);

#endif
