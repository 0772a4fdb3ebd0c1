#include "profile/properties.h"

#include <strings.h>

const gp_property *gp_find_property(const char *name)
{
    for (size_t i = 0; i < gp_property_count; i++) {
        if (strcasecmp(gp_properties[i].name, name) == 0)
            return &gp_properties[i];
    }
    return NULL;
}

const uint64_t *gp_profile_get(const gp_profile *profile, const char *name)
{
    const uint64_t *words = &profile->properties[gp_find_property(name)->place];
    return words[0] ? &words[1] : NULL;
}

uint64_t *gp_profile_state(gp_profile *profile, const gp_property *property)
{
    profile->properties[property->place] = 1;
    return &profile->properties[property->place + 1];
}

void gp_profile_set(gp_profile *profile, const char *name, uint64_t value)
{
    *gp_profile_state(profile, gp_find_property(name)) = value;
}

void gp_profile_set_subgroup_size(gp_profile *profile, uint32_t size)
{
    gp_profile_set(profile, "subgroupSize", size);
    gp_profile_set(profile, "minSubgroupSize", size);
    gp_profile_set(profile, "maxSubgroupSize", size);
    /* The real driver's limit is for its own sizes, and could forbid an ordinary workgroup. */
    const uint64_t *invocations = gp_profile_get(profile, "maxComputeWorkGroupInvocations");
    gp_profile_set(profile, "maxComputeWorkgroupSubgroups",
                   ((invocations ? *invocations : GP_USUAL_INVOCATIONS) + size - 1) / size);
}

bool gp_is_subgroup_size(int64_t size)
{
    return size >= 1 && size <= GP_LARGEST_SUBGROUP && !(size & (size - 1));
}
