/* Reads the input as a profile, describes its device, and offers that to a program. */
#include "profile/advertise.h"

static void advertise(const gp_profile *profile)
{
    static VkExtensionProperties extensions[GP_VK_MAX_EXTENSIONS];
    uint32_t count = 0;
    gp_withheld withheld = {0};
    VkPhysicalDeviceVulkan11Properties subgroups = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
    gp_advertise_properties(
        profile,
        &(VkPhysicalDeviceProperties2){VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &subgroups});
    gp_advertise_features(
        profile, &(VkPhysicalDeviceFeatures2){VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2},
        &withheld);
    gp_advertise_extensions(profile, extensions, &count, &withheld);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    gp_arena *arena = gp_arena_create();
    gp_error error;
    gp_loaded_profile *loaded =
        gp_profile_parse(arena, "input", (gp_bytes){data, size}, NULL, &error);
    if (loaded && gp_profile_make_device(arena, loaded, &error))
        advertise(&loaded->profile);
    gp_arena_destroy(arena);
    return 0;
}
