#include "vulkan/shader_needs.h"

#include <stdio.h>
#include <string.h>

enum {
    NAME_SIZE = 64
};

bool gp_vk_require_feature(gp_vk_features *features, const char *name, const char *user,
                           gp_error *error)
{
    return gp_vk_choose_feature(features, name) ||
           gp_fail(error, GP_ERROR_UNSUPPORTED, "the device lacks the feature %s, which %s needs",
                   name, user);
}

static bool require_version(gp_vk_features *features, uint32_t version, gp_error *error)
{
    uint32_t vulkan = features->physical->version;
    uint32_t newest = vulkan >= VK_API_VERSION_1_3   ? GP_SPIRV_VERSION(1, 6)
                      : vulkan >= VK_API_VERSION_1_2 ? GP_SPIRV_VERSION(1, 5)
                                                     : GP_SPIRV_VERSION(1, 3);
    if (version <= newest)
        return true;
    if (version == GP_SPIRV_VERSION(1, 4) && gp_vk_choose_extension(features, "VK_KHR_spirv_1_4"))
        return true;
    return gp_fail(error, GP_ERROR_UNSUPPORTED,
                   "the device has Vulkan 1.%u, which does not take SPIR-V %u.%u",
                   VK_API_VERSION_MINOR(vulkan), version >> 16, version >> 8 & 0xff);
}

static bool try_enabler(gp_vk_features *features, const gp_vk_enabler *enabler)
{
    const gp_vk_physical *physical = features->physical;
    switch (enabler->kind) {
    case GP_VK_BY_VERSION:
        return physical->version >= enabler->value;
    case GP_VK_BY_EXTENSION:
        return gp_vk_choose_extension(features, enabler->name);
    case GP_VK_BY_FEATURE:
        return gp_vk_choose_feature(features, enabler->name);
    case GP_VK_BY_PROPERTY:
        return gp_vk_physical_has_property(physical, enabler->name) &&
               gp_vk_choose_extension(features, "VK_KHR_shader_float_controls");
    case GP_VK_BY_SUBGROUP:
        return (physical->subgroup.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT) &&
               (physical->subgroup.supportedOperations & enabler->value);
    }
    return false;
}

static bool fail_enabler(const gp_vk_enabler *enabler, const char *what, gp_error *error)
{
    if (enabler->kind == GP_VK_BY_VERSION)
        return gp_fail(error, GP_ERROR_UNSUPPORTED,
                       "the device lacks Vulkan 1.%u, which the %s %s needs",
                       VK_API_VERSION_MINOR(enabler->value), what, enabler->spirv_name);
    return gp_fail(error, GP_ERROR_UNSUPPORTED, "the device lacks %s, which the %s %s needs",
                   enabler->name, what, enabler->spirv_name);
}

static bool require_capability(gp_vk_features *features, uint32_t capability, gp_error *error)
{
    const gp_vk_enabler *first = NULL;
    for (size_t i = 0; i < gp_vk_capability_enabler_count; i++) {
        const gp_vk_enabler *enabler = &gp_vk_capability_enablers[i];
        if (enabler->capability != capability)
            continue;
        if (try_enabler(features, enabler))
            return true;
        first = first ? first : enabler;
    }
    if (first)
        return fail_enabler(first, "capability", error);
    return gp_fail(error, GP_ERROR_UNSUPPORTED,
                   "SPIR-V capability %u is not in this build's Vulkan registry (1.%u.%u)",
                   capability, VK_API_VERSION_MINOR(VK_HEADER_VERSION_COMPLETE), VK_HEADER_VERSION);
}

static bool require_extension(gp_vk_features *features, const char *name, gp_error *error)
{
    const gp_vk_enabler *last = NULL;
    for (size_t i = 0; i < gp_vk_spirv_extension_enabler_count; i++) {
        const gp_vk_enabler *enabler = &gp_vk_spirv_extension_enablers[i];
        if (strcmp(enabler->spirv_name, name) != 0)
            continue;
        if (try_enabler(features, enabler))
            return true;
        last = enabler;
    }
    if (last)
        return fail_enabler(last, "extension", error);
    return gp_fail(error, GP_ERROR_UNSUPPORTED,
                   "the SPIR-V extension %s is not in this build's Vulkan registry (1.%u.%u)", name,
                   VK_API_VERSION_MINOR(VK_HEADER_VERSION_COMPLETE), VK_HEADER_VERSION);
}

/* These extensions have a feature but no capability that the registry could tie it to. */
static bool require_extension_features(gp_vk_features *features, const gp_module *module,
                                       gp_error *error)
{
    static const char *const pairs[][2] = {
        {"SPV_KHR_subgroup_uniform_control_flow", "shaderSubgroupUniformControlFlow"},
        {"SPV_KHR_maximal_reconvergence", "shaderMaximalReconvergence"},
        {"SPV_KHR_relaxed_extended_instruction", "shaderRelaxedExtendedInstruction"},
    };
    for (size_t i = 0; i < GP_COUNT(pairs); i++) {
        if (gp_module_has_extension(module, pairs[i][0]) &&
            !gp_vk_require_feature(features, pairs[i][1], pairs[i][0], error))
            return false;
    }
    if (gp_module_has_extension(module, "SPV_KHR_workgroup_memory_explicit_layout"))
        gp_vk_choose_feature(features, "workgroupMemoryExplicitLayoutScalarBlockLayout");
    if (gp_module_has_extension(module, "SPV_KHR_subgroup_rotate"))
        gp_vk_choose_feature(features, "shaderSubgroupRotateClustered");
    return true;
}

static const gp_inst *scalar_type_of(const gp_module *module, uint32_t type_id)
{
    const gp_inst *type = gp_def(module, type_id);
    return type->op == SpvOpTypeVector ? gp_def(module, gp_operand(type, 0)) : type;
}

static const char *float_atomic_kind(SpvOp op)
{
    if (op == SpvOpAtomicFAddEXT)
        return "AtomicAdd";
    return op == SpvOpAtomicFMinEXT || op == SpvOpAtomicFMaxEXT ? "AtomicMinMax" : "Atomics";
}

/* One capability covers several features, by the memory and the type that an atomic works on. */
static bool require_for_atomic(gp_vk_features *features, const gp_module *module,
                               const gp_inst *atomic, gp_error *error)
{
    const gp_inst *pointer = gp_def(module, gp_def(module, gp_operand(atomic, 0))->type);
    const gp_inst *value = gp_def(module, gp_operand(pointer, 1));
    uint32_t storage = gp_operand(pointer, 0);
    uint32_t width = gp_operand(value, 0);
    const char *memory = storage == SpvStorageClassWorkgroup ? "Shared"
                         : storage == SpvStorageClassImage   ? "Image"
                                                             : "Buffer";
    char name[NAME_SIZE];
    if (value->op == SpvOpTypeFloat)
        snprintf(name, sizeof name, "shader%sFloat%u%s", memory, width,
                 float_atomic_kind(atomic->op));
    else if (value->op == SpvOpTypeInt && width == 64)
        snprintf(name, sizeof name, "shader%sInt64Atomics", memory);
    else
        return true;
    return gp_vk_require_feature(features, name, "an atomic operation", error);
}

static bool is_extended_type(const gp_module *module, uint32_t type_id)
{
    const gp_inst *scalar = scalar_type_of(module, type_id);
    uint32_t width = gp_operand(scalar, 0);
    return (scalar->op == SpvOpTypeInt && width != 32) ||
           (scalar->op == SpvOpTypeFloat && width == 16);
}

static bool require_for_subgroup(gp_vk_features *features, const gp_module *module,
                                 const gp_inst *inst, gp_error *error)
{
    bool compares = inst->op == SpvOpGroupNonUniformAllEqual;
    uint32_t type = compares ? gp_def(module, gp_operand(inst, 1))->type : inst->type;
    if (is_extended_type(module, type) &&
        !gp_vk_require_feature(features, "shaderSubgroupExtendedTypes",
                               "a subgroup operation on 8, 16 or 64 bits", error))
        return false;
    bool broadcasts =
        inst->op == SpvOpGroupNonUniformBroadcast || inst->op == SpvOpGroupNonUniformQuadBroadcast;
    return !broadcasts || gp_op_is_constant(gp_def(module, gp_operand(inst, 2))->op) ||
           gp_vk_require_feature(features, "subgroupBroadcastDynamicId",
                                 "a broadcast from a computed invocation", error);
}

static bool require_for_clock(gp_vk_features *features, const gp_module *module,
                              const gp_inst *inst, gp_error *error)
{
    uint64_t scope = SpvScopeDevice;
    gp_constant_bits(module, gp_operand(inst, 0), 0, &scope);
    const char *name = scope == SpvScopeSubgroup ? "shaderSubgroupClock" : "shaderDeviceClock";
    return gp_vk_require_feature(features, name, "OpReadClockKHR", error);
}

static bool require_for_instruction(gp_vk_features *features, const gp_module *module,
                                    const gp_inst *inst, gp_error *error)
{
    SpvOp op = inst->op;
    if (gp_op_is_atomic(op))
        return require_for_atomic(features, module, inst, error);
    if (op >= SpvOpGroupNonUniformElect && op <= SpvOpGroupNonUniformQuadSwap)
        return require_for_subgroup(features, module, inst, error);
    return op != SpvOpReadClockKHR || require_for_clock(features, module, inst, error);
}

static const char *float_mode_name(uint32_t mode)
{
    switch (mode) {
    case SpvExecutionModeDenormPreserve:
        return "DenormPreserve";
    case SpvExecutionModeDenormFlushToZero:
        return "DenormFlushToZero";
    case SpvExecutionModeSignedZeroInfNanPreserve:
        return "SignedZeroInfNanPreserve";
    case SpvExecutionModeRoundingModeRTE:
        return "RoundingModeRTE";
    case SpvExecutionModeRoundingModeRTZ:
        return "RoundingModeRTZ";
    default:
        return NULL;
    }
}

static bool require_float_modes(const gp_vk_physical *physical, const gp_reflection *shader,
                                gp_error *error)
{
    for (size_t i = 0; i < shader->execution_mode_count; i++) {
        const char *mode = float_mode_name(gp_operand(shader->execution_modes[i], 1));
        if (!mode)
            continue;
        char name[NAME_SIZE];
        snprintf(name, sizeof name, "shader%sFloat%u", mode,
                 gp_operand(shader->execution_modes[i], 2));
        if (!gp_vk_physical_has_property(physical, name))
            return gp_fail(error, GP_ERROR_UNSUPPORTED,
                           "the device lacks %s, which the execution mode %s needs", name, mode);
    }
    return true;
}

/* The widths, 16, 32 and 64, for which the entry point declares a mode: one bit each. */
static uint32_t widths_with_mode(const gp_reflection *shader, SpvExecutionMode mode)
{
    uint32_t widths = 0;
    for (size_t i = 0; i < shader->execution_mode_count; i++) {
        if (gp_operand(shader->execution_modes[i], 1) == mode)
            widths |= gp_operand(shader->execution_modes[i], 2);
    }
    return widths;
}

static bool require_independence(const gp_reflection *shader, SpvExecutionMode one,
                                 SpvExecutionMode other,
                                 VkShaderFloatControlsIndependence independence, gp_error *error)
{
    uint32_t tied = independence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL    ? 0
                    : independence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE ? 16 | 32 | 64
                                                                                 : 16 | 64;
    if (!(widths_with_mode(shader, one) & tied) || !(widths_with_mode(shader, other) & tied))
        return true;
    return gp_fail(error, GP_ERROR_UNSUPPORTED,
                   "the device cannot use %s for one width of float and %s for another",
                   float_mode_name(one), float_mode_name(other));
}

static bool require_for_entry_point(gp_vk_features *features, const gp_reflection *shader,
                                    gp_error *error)
{
    const VkPhysicalDeviceFloatControlsProperties *controls = &features->physical->float_controls;
    if (shader->has_local_size_id &&
        !gp_vk_require_feature(features, "maintenance4", "LocalSizeId", error))
        return false;
    if (shader->has_shared_initializer &&
        !gp_vk_require_feature(features, "shaderZeroInitializeWorkgroupMemory",
                               "initialised Workgroup memory", error))
        return false;
    return require_float_modes(features->physical, shader, error) &&
           require_independence(shader, SpvExecutionModeDenormPreserve,
                                SpvExecutionModeDenormFlushToZero,
                                controls->denormBehaviorIndependence, error) &&
           require_independence(shader, SpvExecutionModeRoundingModeRTE,
                                SpvExecutionModeRoundingModeRTZ, controls->roundingModeIndependence,
                                error);
}

bool gp_vk_choose_for_shader(gp_vk_features *features, const gp_reflection *shader, gp_error *error)
{
    const gp_module *module = shader->module;
    if (!require_version(features, module->version, error))
        return false;
    /* Extensions come first, because they settle which of two features of one name is meant. */
    for (size_t i = 0; i < shader->extension_count; i++) {
        if (!require_extension(features, shader->extensions[i], error))
            return false;
    }
    for (size_t i = 0; i < shader->capability_count; i++) {
        if (!require_capability(features, shader->capabilities[i], error))
            return false;
    }
    for (const gp_inst *inst = gp_section_first(module, GP_SECTION_FUNCTIONS); inst;
         inst = gp_inst_next(inst)) {
        if (!require_for_instruction(features, module, inst, error))
            return false;
    }
    return require_extension_features(features, module, error) &&
           require_for_entry_point(features, shader, error);
}
