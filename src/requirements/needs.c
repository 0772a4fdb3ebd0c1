/* The numbers in comments are those of Vulkan's VUID-RuntimeSpirv rules. */
#include "requirements/needs.h"

#include <stdio.h>
#include <string.h>

#include "base/macros.h"
#include "base/text.h"
#include "requirements/registry.h"
#include "spirv/decorations.h"
#include "spirv/types.h"

static const gp_vk_extension *find_extension(const char *name, size_t length)
{
    for (size_t i = 0; i < gp_vk_known_extension_count; i++) {
        const char *known = gp_vk_known_extensions[i].name;
        if (strncmp(known, name, length) == 0 && known[length] == '\0')
            return &gp_vk_known_extensions[i];
    }
    return NULL;
}

const gp_vk_extension *gp_vk_find_extension(const char *name)
{
    return find_extension(name, strlen(name));
}

const gp_vk_extension *gp_vk_next_extension(const char **names)
{
    const gp_vk_extension *found = NULL;
    while (**names && !found) {
        size_t length = strcspn(*names, " ");
        found = find_extension(*names, length);
        *names += length + ((*names)[length] == ' ');
    }
    return found;
}

const char *gp_vk_feature_prerequisite(const char *name)
{
    static const char *const pairs[][2] = {
        {"variablePointers", "variablePointersStorageBuffer"},
        {"robustBufferAccess2", "robustBufferAccess"},
        {"vulkanMemoryModelDeviceScope", "vulkanMemoryModel"},
        {"vulkanMemoryModelAvailabilityVisibilityChains", "vulkanMemoryModel"},
        {"sparseImageInt64Atomics", "shaderImageInt64Atomics"},
        {"sparseImageFloat32Atomics", "shaderImageFloat32Atomics"},
        {"sparseImageFloat32AtomicAdd", "shaderImageFloat32AtomicAdd"},
        {"sparseImageFloat32AtomicMinMax", "shaderImageFloat32AtomicMinMax"},
    };
    for (size_t i = 0; i < GP_COUNT(pairs); i++) {
        if (strcmp(pairs[i][0], name) == 0)
            return pairs[i][1];
    }
    return NULL;
}

enum {
    NAME_SIZE = 64,
    USED_WITHOUT_SAMPLER = 2,
};

const char *const gp_subgroup_operation_names[] = {
    "basic", "vote", "arithmetic", "ballot", "shuffle", "shuffleRelative", "clustered", "quad"};

static void add(gp_needs *needs, gp_requirement_kind kind, const char *name, const char *user)
{
    for (size_t i = 0; i < needs->count; i++) {
        const gp_requirement *known = &needs->items[i].requirement;
        if (known->kind == kind && strcmp(known->name, name) == 0)
            return;
    }
    const char *copy = gp_arena_strdup(needs->arena, name);
    needs->failed |= !copy || !GP_APPEND(needs->arena, needs->items, needs->count,
                                         (gp_need){{kind, copy}, user});
}

static void add_feature(gp_needs *needs, const char *name, const char *user)
{
    add(needs, GP_REQUIRE_FEATURE, name, user);
}

/* ---- Types and variables ---- */

/* `narrow` has, for each earlier type, the sum of the widths 8 and 16 that it holds. */
static uint8_t narrow_widths(const gp_module *module, const gp_inst *type, const uint8_t *narrow)
{
    if (type->op == SpvOpTypeInt || type->op == SpvOpTypeFloat)
        return gp_operand(type, 0) & (8 | 16);
    uint32_t members = type->op == SpvOpTypeStruct ? type->count : 1;
    uint8_t widths = 0;
    for (uint32_t i = 0; i < members; i++) {
        uint32_t member = gp_type_member(module, type->id, i);
        widths |= member < module->bound ? narrow[member] : 0;
    }
    return widths;
}

static bool is_array(const gp_inst *type)
{
    return type->op == SpvOpTypeArray || type->op == SpvOpTypeRuntimeArray;
}

static bool has_block_decoration(const gp_module *module, uint32_t type, SpvDecoration decoration)
{
    const gp_inst *outer = gp_def(module, type);
    return gp_decoration(module, is_array(outer) ? gp_operand(outer, 0) : type, decoration, NULL);
}

/* The feature that allows `width` bits behind a pointer type, or NULL if they need none. */
static const char *narrow_storage_feature(const gp_module *module, uint32_t pointer, unsigned width)
{
    uint32_t pointee = gp_type_pointee(module, pointer);
    bool is_block = has_block_decoration(module, pointee, SpvDecorationBlock);
    switch (gp_type_storage(module, pointer)) {
    case SpvStorageClassUniform:
        if (width == 8)
            return "uniformAndStorageBuffer8BitAccess";
        return is_block ? "uniformAndStorageBuffer16BitAccess" : "storageBuffer16BitAccess";
    case SpvStorageClassStorageBuffer:
    case SpvStorageClassPhysicalStorageBuffer:
        return width == 8 ? "storageBuffer8BitAccess" : "storageBuffer16BitAccess";
    case SpvStorageClassPushConstant:
        return width == 8 ? "storagePushConstant8" : "storagePushConstant16";
    case SpvStorageClassWorkgroup:
        if (!is_block)
            return NULL;
        return width == 8 ? "workgroupMemoryExplicitLayout8BitAccess"
                          : "workgroupMemoryExplicitLayout16BitAccess";
    default:
        return NULL;
    }
}

/* 06328 and its kin. The validator asks for no storage capability beside Int8, Int16 or Float16. */
static void add_narrow_storage(gp_needs *needs, const gp_module *module, uint32_t pointer,
                               const uint8_t *narrow)
{
    uint32_t pointee = gp_type_pointee(module, pointer);
    for (unsigned width = 8; width <= 16 && pointee < module->bound; width *= 2) {
        const char *name =
            narrow[pointee] & width ? narrow_storage_feature(module, pointer, width) : NULL;
        if (name)
            add_feature(needs, name, "a block with a member of 8 or 16 bits");
    }
}

static void add_type(gp_needs *needs, const gp_inst *type)
{
    /* Other capabilities imply Int64, so it need not be declared. */
    if (type->op == SpvOpTypeInt && gp_operand(type, 0) == 64)
        add_feature(needs, "shaderInt64", "a 64-bit integer");
    if (type->op != SpvOpTypeImage)
        return;
    if (gp_operand(type, GP_TYPE_IMAGE_DIM) == SpvDimCube &&
        gp_operand(type, GP_TYPE_IMAGE_ARRAYED))
        add_feature(needs, "imageCubeArray", "an array of cubes");
    if (gp_operand(type, GP_TYPE_IMAGE_MULTISAMPLED) &&
        gp_operand(type, GP_TYPE_IMAGE_SAMPLED) == USED_WITHOUT_SAMPLER)
        add_feature(needs, "shaderStorageImageMultisample", "a multisampled storage image");
}

static void add_variable(gp_needs *needs, const gp_module *module, const gp_inst *variable)
{
    if (gp_operand(variable, 0) == SpvStorageClassWorkgroup && variable->count > 1)
        add_feature(needs, "shaderZeroInitializeWorkgroupMemory", "initialised Workgroup memory");
    if (gp_def(module, gp_type_pointee(module, variable->type))->op == SpvOpTypeRuntimeArray)
        add_feature(needs, "runtimeDescriptorArray", "an array of descriptors without a length");
}

static void add_globals(gp_needs *needs, const gp_module *module)
{
    uint8_t *narrow = GP_NEW_ARRAY(needs->arena, uint8_t, module->bound);
    needs->failed |= !narrow;
    if (!narrow)
        return;
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_GLOBALS) {
        if (inst->op == SpvOpVariable) {
            add_variable(needs, module, inst);
            add_narrow_storage(needs, module, inst->type, narrow);
        } else if (gp_type_storage(module, inst->id) == SpvStorageClassPhysicalStorageBuffer) {
            add_narrow_storage(needs, module, inst->id, narrow);
        } else if (gp_op_is_type(inst->op)) {
            narrow[inst->id] = narrow_widths(module, inst, narrow);
            add_type(needs, inst);
        }
    }
}

/* ---- Arrays of descriptors ---- */

#define INDEXING(kind)                                                                             \
    {                                                                                              \
        "shader" #kind "ArrayDynamicIndexing", "shader" #kind "ArrayNonUniformIndexing",           \
            SpvCapability##kind##ArrayNonUniformIndexing                                           \
    }

/* NULL if `type` is not that of a descriptor. */
static const gp_indexing *indexing_of(const gp_module *module, SpvStorageClass storage,
                                      const gp_inst *type)
{
    static const gp_indexing buffers[] = {INDEXING(UniformBuffer), INDEXING(StorageBuffer)};
    static const gp_indexing images[] = {INDEXING(SampledImage), INDEXING(StorageImage)};
    static const gp_indexing texels[] = {INDEXING(UniformTexelBuffer),
                                         INDEXING(StorageTexelBuffer)};
    if (storage == SpvStorageClassUniform || storage == SpvStorageClassStorageBuffer) {
        if (gp_decoration(module, type->id, SpvDecorationBlock, NULL))
            return &buffers[storage == SpvStorageClassStorageBuffer];
        return gp_decoration(module, type->id, SpvDecorationBufferBlock, NULL) ? &buffers[1] : NULL;
    }
    if (type->op == SpvOpTypeSampledImage)
        type = gp_def(module, gp_operand(type, 0));
    if (type->op != SpvOpTypeImage)
        return type->op == SpvOpTypeSampler ? &images[0] : NULL;
    bool is_storage = gp_operand(type, GP_TYPE_IMAGE_SAMPLED) == USED_WITHOUT_SAMPLER;
    return gp_operand(type, GP_TYPE_IMAGE_DIM) == SpvDimBuffer ? &texels[is_storage]
                                                               : &images[is_storage];
}

const gp_indexing *gp_find_indexing(const gp_module *module, const gp_inst *inst)
{
    bool is_chain = inst->op == SpvOpAccessChain || inst->op == SpvOpInBoundsAccessChain;
    if ((!is_chain && inst->op != SpvOpPtrAccessChain) || inst->count < 2 ||
        gp_op_is_constant(gp_def(module, inst->operands[1])->op))
        return NULL;
    uint32_t base = gp_type_of(module, inst->operands[0]);
    const gp_inst *type = gp_def(module, gp_type_pointee(module, base));
    if (is_chain && !is_array(type))
        return NULL;
    return indexing_of(module, gp_type_storage(module, base),
                       is_chain ? gp_def(module, gp_operand(type, 0)) : type);
}

/* ---- Instructions ---- */

static const char *float_atomic_kind(SpvOp op)
{
    if (op == SpvOpAtomicFAddEXT)
        return "AtomicAdd";
    return op == SpvOpAtomicFMinEXT || op == SpvOpAtomicFMaxEXT ? "AtomicMinMax" : "Atomics";
}

/* One capability covers several features, by the memory and the type that an atomic works on. */
static void add_atomic(gp_needs *needs, const gp_module *module, const gp_inst *atomic)
{
    SpvStorageClass storage = gp_type_storage(module, gp_type_of(module, gp_operand(atomic, 0)));
    uint32_t type = atomic->type ? atomic->type : gp_type_of(module, gp_operand(atomic, 3));
    uint32_t width = gp_type_width(module, type);
    const char *memory = storage == SpvStorageClassWorkgroup ? "Shared"
                         : storage == SpvStorageClassImage   ? "Image"
                                                             : "Buffer";
    char name[NAME_SIZE];
    if (gp_type_components(module, type) > 1)
        snprintf(name, sizeof name, "shaderFloat16VectorAtomics");
    else if (gp_type_is_float(module, type))
        snprintf(name, sizeof name, "shader%sFloat%u%s", memory, width,
                 float_atomic_kind(atomic->op));
    else if (width == 64)
        snprintf(name, sizeof name, "shader%sInt64Atomics", memory);
    else
        return;
    add_feature(needs, name, "an atomic operation");
}

/* 06275 to 06277 */
static void add_subgroup_operation(gp_needs *needs, const gp_module *module, const gp_inst *inst)
{
    bool compares = inst->op == SpvOpGroupNonUniformAllEqual;
    uint32_t type = compares ? gp_type_of(module, gp_operand(inst, 1)) : inst->type;
    uint32_t width = gp_type_width(module, type);
    if (gp_type_is_int(module, type) ? width != 32 : width == 16)
        add_feature(needs, "shaderSubgroupExtendedTypes",
                    "a subgroup operation on 8, 16 or 64 bits");
    bool broadcasts =
        inst->op == SpvOpGroupNonUniformBroadcast || inst->op == SpvOpGroupNonUniformQuadBroadcast;
    if (broadcasts && !gp_op_is_constant(gp_def(module, gp_operand(inst, 2))->op))
        add_feature(needs, "subgroupBroadcastDynamicId", "a broadcast from a computed invocation");
    if (inst->op == SpvOpGroupNonUniformRotateKHR && inst->count > 3)
        add_feature(needs, "shaderSubgroupRotateClustered", "a rotation within clusters");
}

static bool is_scope(const gp_reflection *shader, uint32_t id, SpvScope scope)
{
    uint64_t bits;
    return gp_constants_get(shader->constants, id, 0, &bits) && bits == scope;
}

static void add_width_of(gp_needs *needs, gp_requirement_kind kind, const char *stem,
                         uint32_t width, const char *user)
{
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "shader%sFloat%u", stem, width);
    add(needs, kind, name, user);
}

static void add_by_opcode(gp_needs *needs, const gp_reflection *shader, const gp_inst *inst)
{
    const gp_module *module = shader->module;
    switch ((uint32_t)inst->op) {
    case SpvOpControlBarrier:
    case SpvOpMemoryBarrier:
        needs->has_device_scope |=
            is_scope(shader, gp_operand(inst, inst->op == SpvOpControlBarrier), SpvScopeDevice);
        break;
    case SpvOpReadClockKHR:
        add_feature(needs,
                    is_scope(shader, gp_operand(inst, 0), SpvScopeSubgroup) ? "shaderSubgroupClock"
                                                                            : "shaderDeviceClock",
                    "OpReadClockKHR");
        break;
    case SpvOpFmaKHR:
        add_width_of(needs, GP_REQUIRE_FEATURE, "Fma", gp_type_width(module, inst->type),
                     "OpFmaKHR");
        break;
    case SpvOpBitFieldInsert:
    case SpvOpBitFieldSExtract:
    case SpvOpBitFieldUExtract:
    case SpvOpBitReverse:
    case SpvOpBitCount: /* 10824 */
        if (gp_type_width(module, gp_type_of(module, gp_operand(inst, 0))) != 32)
            add_feature(needs, "maintenance9", "a bit operation on other than 32 bits");
        break;
    case SpvOpImageFetch:
    case SpvOpImageRead:
    case SpvOpImageWrite:
    case SpvOpImageSampleExplicitLod:
    case SpvOpImageSampleProjExplicitLod: /* 10213 */
        if (gp_operand(inst, inst->op == SpvOpImageWrite ? 3 : 2) & SpvImageOperandsOffsetMask)
            add_feature(needs, "maintenance8", "a computed texel offset outside a gather");
        break;
    default:
        break;
    }
}

/* 09559 to 09564: fast math that leaves out one of these flags promises to keep such values. */
static void add_fast_math(gp_needs *needs, const gp_module *module, uint32_t type, uint64_t flags)
{
    const uint32_t all =
        SpvFPFastMathModeNSZMask | SpvFPFastMathModeNotInfMask | SpvFPFastMathModeNotNaNMask;
    if ((flags & all) != all && gp_type_is_float(module, type))
        add_width_of(needs, GP_REQUIRE_PROPERTY, "SignedZeroInfNanPreserve",
                     gp_type_width(module, type), "fast math without NSZ, NotInf or NotNaN");
}

static void add_instruction(gp_needs *needs, const gp_reflection *shader, const gp_inst *inst)
{
    const gp_module *module = shader->module;
    const gp_indexing *indexing = gp_find_indexing(module, inst);
    if (indexing) {
        add_feature(needs, indexing->dynamic_feature, "a computed index into descriptors");
    } else if (gp_op_is_atomic(inst->op)) {
        add_atomic(needs, module, inst);
        needs->has_device_scope |= is_scope(shader, gp_operand(inst, 1), SpvScopeDevice);
    } else if (gp_op_has(inst->op, GP_TRAIT_SUBGROUP)) {
        add_subgroup_operation(needs, module, inst);
    } else {
        add_by_opcode(needs, shader, inst);
    }
    uint32_t flags;
    if (!inst->id || !gp_decoration(module, inst->id, SpvDecorationFPFastMathMode, &flags))
        return;
    add_fast_math(needs, module, inst->type, flags);
    for (uint32_t i = 0; i < inst->count; i++) {
        if (inst->is_id[i])
            add_fast_math(needs, module, gp_type_of(module, inst->operands[i]), flags);
    }
}

/* ---- Declarations ---- */

static void add_execution_mode(gp_needs *needs, const gp_reflection *shader, const gp_inst *inst)
{
    uint32_t mode = gp_operand(inst, 1);
    uint64_t flags;
    if (mode == SpvExecutionModeLocalSizeId)
        add_feature(needs, "maintenance4", "LocalSizeId");
    if (mode >= SpvExecutionModeDenormPreserve && mode <= SpvExecutionModeRoundingModeRTZ)
        add_width_of(needs, GP_REQUIRE_PROPERTY, gp_spirv_execution_mode_name(mode),
                     gp_operand(inst, 2), "an execution mode");
    if (mode == SpvExecutionModeFPFastMathDefault &&
        gp_constants_get(shader->constants, gp_operand(inst, 3), 0, &flags))
        add_fast_math(needs, shader->module, gp_operand(inst, 2), flags);
}

/* These extensions have a feature but no capability that the registry could tie it to. */
static void add_extensions(gp_needs *needs, const gp_module *module)
{
    static const char *const pairs[][2] = {
        {"SPV_KHR_subgroup_uniform_control_flow", "shaderSubgroupUniformControlFlow"},
        {"SPV_KHR_maximal_reconvergence", "shaderMaximalReconvergence"},
        {"SPV_KHR_relaxed_extended_instruction", "shaderRelaxedExtendedInstruction"},
    };
    for (size_t i = 0; i < GP_COUNT(pairs); i++) {
        if (gp_module_has_extension(module, pairs[i][0]))
            add_feature(needs, pairs[i][1], pairs[i][0]);
    }
}

/* 06265: the first feature forbids the Device scope without the second, to every module. */
static void add_device_scope(gp_needs *needs)
{
    if (needs->has_memory_model && needs->has_device_scope)
        add_feature(needs, "vulkanMemoryModelDeviceScope",
                    "the Device scope beside vulkanMemoryModel");
}

bool gp_may_see_subgroups(const gp_module *module)
{
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_CAPABILITIES) {
        uint32_t capability = gp_operand(inst, 0);
        if ((capability >= SpvCapabilityGroupNonUniform &&
             capability <= SpvCapabilityGroupNonUniformQuad) ||
            capability == SpvCapabilitySubgroupBallotKHR ||
            capability == SpvCapabilitySubgroupVoteKHR ||
            capability == SpvCapabilityGroupNonUniformRotateKHR ||
            capability == SpvCapabilityGroupNonUniformPartitionedNV)
            return true;
    }
    return false;
}

void gp_needs_add_pipeline(gp_needs *needs, const gp_pipeline *pipeline,
                           const gp_reflection *shader)
{
    const gp_module *module = shader->module;
    add_extensions(needs, module);
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_EXECUTION_MODES)
        add_execution_mode(needs, shader, inst);
    add_globals(needs, module);
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_FUNCTIONS)
        add_instruction(needs, shader, inst);
    needs->has_memory_model |= gp_module_has_capability(module, SpvCapabilityVulkanMemoryModel);
    add_device_scope(needs);

    if (pipeline->subgroup_size || pipeline->varying_subgroup_size)
        add_feature(needs, "subgroupSizeControl", "a required or varying subgroup size");
    if (pipeline->full_subgroups)
        add_feature(needs, "computeFullSubgroups", "a full subgroup");
}

void gp_needs_add_job(gp_needs *needs, const gp_job *job)
{
    for (size_t i = 0; i < job->requirement_count; i++) {
        gp_requirement given = job->requirements[i];
        if (given.kind != GP_REQUIRE_NOTHING)
            add(needs, given.kind, given.name, "the job");
        needs->has_memory_model |= gp_text_starts_with(given.name, "vulkanMemoryModel");
    }
    add_device_scope(needs);
    if (job->address_count > 0)
        add_feature(needs, "bufferDeviceAddress", "a device address");
    for (size_t i = 0; i < job->resource_count; i++) {
        const gp_sampler_state *sampler = &job->resources[i].sampler;
        for (size_t axis = 0; axis < GP_COUNT(sampler->address_mode); axis++) {
            if (sampler->address_mode[axis] == VK_SAMPLER_ADDRESS_MODE_MIRROR_CLAMP_TO_EDGE)
                add(needs, GP_REQUIRE_DEVICE_EXTENSION, "VK_KHR_sampler_mirror_clamp_to_edge",
                    "a sampler");
        }
        if (sampler->reduction_mode != VK_SAMPLER_REDUCTION_MODE_WEIGHTED_AVERAGE)
            add_feature(needs, "samplerFilterMinmax", "a sampler");
        if (sampler->max_anisotropy != 0)
            add_feature(needs, "samplerAnisotropy", "a sampler");
    }
}
