#include "spirv/validate.h"

#include <string.h>

#include "base/hash.h"
#include "spirv/tools.h"

/* A module is often met again at once: assembled and then loaded, or judged and then run. */
enum {
    REMEMBERED = 4
};

typedef struct {
    uint64_t hash;
    gp_block_layout layout;
} valid_module;

static _Thread_local valid_module remembered[REMEMBERED];
static _Thread_local size_t remembered_count;

static const valid_module *recall(uint64_t hash)
{
    for (size_t i = 0; i < REMEMBERED && i < remembered_count; i++) {
        if (remembered[i].hash == hash)
            return &remembered[i];
    }
    return NULL;
}

static spv_target_env environment_for(uint32_t version)
{
    if (version <= GP_SPIRV_VERSION(1, 3))
        return SPV_ENV_VULKAN_1_1;
    if (version <= GP_SPIRV_VERSION(1, 5))
        return SPV_ENV_VULKAN_1_2;
    return SPV_ENV_VULKAN_1_3;
}

static bool validate_with(gp_spirv spirv, gp_block_layout layout, gp_tools_message *why)
{
    spv_context context = spvContextCreate(environment_for(gp_spirv_version(spirv)));
    spv_validator_options options = spvValidatorOptionsCreate();
    /* Naming ids for messages would cost every valid module a second parse. */
    spvValidatorOptionsSetFriendlyNames(options, false);
    spvValidatorOptionsSetAllowLocalSizeId(options, true);
    spvValidatorOptionsSetUniformBufferStandardLayout(options,
                                                      layout >= GP_BLOCK_LAYOUT_UNIFORM_STANDARD);
    spvValidatorOptionsSetScalarBlockLayout(options, layout >= GP_BLOCK_LAYOUT_SCALAR);
    spvValidatorOptionsSetWorkgroupScalarBlockLayout(options,
                                                     layout >= GP_BLOCK_LAYOUT_WORKGROUP_SCALAR);

    spv_const_binary_t binary = {spirv.words, spirv.count};
    spv_diagnostic diagnostic = NULL;
    bool valid = spvValidateWithOptions(context, options, &binary, &diagnostic) == SPV_SUCCESS;
    *why = gp_tools_take_message(diagnostic);
    spvValidatorOptionsDestroy(options);
    spvContextDestroy(context);
    return valid;
}

/*
 * Starts strict, which suits nearly every module, and loosens only while layout is the complaint.
 */
static bool find_layout(gp_spirv spirv, gp_block_layout *layout, gp_error *error)
{
    gp_tools_message why;
    for (*layout = GP_BLOCK_LAYOUT_RELAXED; !validate_with(spirv, *layout, &why); (*layout)++) {
        if (*layout == GP_BLOCK_LAYOUT_WORKGROUP_SCALAR || !strstr(why.text, "layout rules"))
            return gp_tools_refuse(spirv, &why, "use --no-validate", error);
    }
    return true;
}

bool gp_spirv_validate(gp_spirv spirv, gp_block_layout *layout, gp_error *error)
{
    if (!gp_spirv_check(spirv, error))
        return false;
    valid_module module = {.hash = gp_hash(spirv.words, spirv.count * sizeof(uint32_t), 0)};
    const valid_module *known = recall(module.hash);
    if (known)
        module = *known;
    else if (find_layout(spirv, &module.layout, error))
        remembered[remembered_count++ % REMEMBERED] = module;
    else
        return false;
    if (layout)
        *layout = module.layout;
    return true;
}
