/* The rules of Vulkan's SPIR-V environment that depend on the device. */
#ifndef GP_VULKAN_SHADER_NEEDS_H
#define GP_VULKAN_SHADER_NEEDS_H

#include "spirv/reflect.h"
#include "vulkan/features.h"

/*
 * Chooses every feature and extension that the shader needs. Fails with GP_ERROR_UNSUPPORTED, and
 * names the first thing that the device lacks.
 */
bool gp_vk_choose_for_shader(gp_vk_features *features, const gp_reflection *shader,
                             gp_error *error);

/* gp_vk_choose_feature with such an error; `user` is what needs the feature. */
bool gp_vk_require_feature(gp_vk_features *features, const char *name, const char *user,
                           gp_error *error);

#endif
