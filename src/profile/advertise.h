/*
 * Turns a real driver's answers into those of a profile's device. What the reference runs in the
 * driver's place is offered if the profile has it, and what would leave a dispatch with nothing to
 * run it never is. Anything else is offered only if the driver has it too. The layer links these
 * functions.
 */
#ifndef GP_PROFILE_ADVERTISE_H
#define GP_PROFILE_ADVERTISE_H

#include "base/text.h"
#include "profile/profile.h"

/* Why something that the device would have was not offered. */
typedef enum {
    GP_OFFERED,
    GP_WITHHELD_FOR_GPUPROBE, /* which could not run a dispatch that used it */
    GP_WITHHELD_FOR_DRIVER,   /* which lacks it, and would have to serve it */
} gp_withholding;

/* Threads may share one, since its members are only ever set. */
typedef struct {
    uint8_t features[GP_VK_MAX_FEATURES]; /* a gp_withholding for each of gp_vk_known_features */
    uint8_t extensions[GP_VK_MAX_EXTENSIONS]; /* and of gp_vk_known_extensions */
} gp_withheld;

/* Call this before the driver fills a chain, since it passes over structures that it lacks. */
void gp_advertise_clear(void *chain);

/* Edits what the driver wrote, in the whole chain. It leaves alone what it does not know. */
void gp_advertise_properties(const gp_profile *profile, VkPhysicalDeviceProperties2 *properties);

/* Likewise, and adds to `withheld`. */
void gp_advertise_features(const gp_profile *profile, VkPhysicalDeviceFeatures2 *features,
                           gp_withheld *withheld);

/* Edits the driver's list, which has room for GP_VK_MAX_EXTENSIONS, and adds to `withheld`. */
void gp_advertise_extensions(const gp_profile *profile, VkExtensionProperties *extensions,
                             uint32_t *count, gp_withheld *withheld);

/* What the profile says, or implies, of a feature of gp_vk_known_features. */
gp_statement gp_profile_says(const gp_profile *profile, size_t feature);

bool gp_profile_lacks_extension(const gp_profile *profile, const char *name);

/* Whether the extension lets shaders do more, or describes how they run. */
bool gp_is_shader_extension(const char *name);

/* The structure of features with this sType, or NULL. Its values follow its pNext. */
const gp_vk_feature_struct *gp_find_feature_struct(VkStructureType type);

/* Adds the names of those with this reason, each once. False when memory runs out. */
bool gp_withheld_list(gp_arena *arena, const gp_withheld *withheld, gp_withholding reason,
                      gp_texts *names);

#endif
