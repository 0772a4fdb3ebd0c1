/*
 * Workgroup memory, which starts undefined. Each entry point first calls a new function in which
 * one invocation zeroes it while the others wait at a barrier. An initializer would do the same,
 * but needs a device feature.
 */
#include "recondition/pass.h"
#include "spirv/prune.h"

/* Drivers unroll the store of a composite, so anything larger is zeroed piece by piece. */
enum {
    MAX_SCALARS_AT_ONCE = 16
};

/* Each costs a sweep of the module. */
enum {
    MAX_ENTRY_POINTS = 256
};

typedef struct {
    gp_guard_pass *pass;
    gp_builder b;
    uint32_t block; /* the one being emitted */
} zeroer;

static void zero(zeroer *z, uint32_t pointer, uint32_t type);

static void start_block(zeroer *z, uint32_t label)
{
    gp_emit_label(&z->b, label);
    z->block = label;
}

static bool uses_vulkan_memory_model(const gp_module *module)
{
    const gp_inst *model = gp_section_first(module, GP_SECTION_MEMORY_MODEL);
    return model && gp_operand(model, 1) == SpvMemoryModelVulkan;
}

static void store_null(zeroer *z, uint32_t pointer, uint32_t type)
{
    gp_module *module = z->b.module;
    uint32_t null = gp_const_null(module, type);
    if (uses_vulkan_memory_model(module))
        GP_EMIT(&z->b, SpvOpStore, 0, pointer, null, SpvMemoryAccessNonPrivatePointerMask);
    else
        GP_EMIT(&z->b, SpvOpStore, 0, pointer, null);
}

static void zero_member(zeroer *z, uint32_t pointer, uint32_t index, uint32_t member_type)
{
    uint32_t type = gp_type_pointer(z->b.module, SpvStorageClassWorkgroup, member_type);
    zero(z, GP_EMIT(&z->b, SpvOpAccessChain, type, pointer, index), member_type);
}

/* i = 0; do { zero(array[i]); } while (++i != length); */
static void zero_array(zeroer *z, uint32_t pointer, const gp_inst *array)
{
    gp_module *module = z->b.module;
    uint32_t length = array->operands[1];
    uint32_t type = gp_type_of(module, length);
    uint32_t entry = z->block;
    uint32_t header = gp_new_id(module);
    uint32_t body = gp_new_id(module);
    uint32_t latch = gp_new_id(module);
    uint32_t merge = gp_new_id(module);
    uint32_t next = gp_new_id(module);

    GP_EMIT(&z->b, SpvOpBranch, 0, header);
    start_block(z, header);
    uint32_t index =
        GP_EMIT(&z->b, SpvOpPhi, type, gp_const_int(module, type, 0), entry, next, latch);
    GP_EMIT(&z->b, SpvOpLoopMerge, 0, merge, latch, SpvLoopControlMaskNone);
    GP_EMIT(&z->b, SpvOpBranch, 0, body);
    start_block(z, body);
    zero_member(z, pointer, index, array->operands[0]);
    GP_EMIT(&z->b, SpvOpBranch, 0, latch);
    start_block(z, latch);
    gp_emit_as(&z->b, SpvOpIAdd, type, next, GP_WORDS(index, gp_const_int(module, type, 1)));
    uint32_t more = GP_EMIT(&z->b, SpvOpINotEqual, gp_type_bool(module), next, length);
    GP_EMIT(&z->b, SpvOpBranchConditional, 0, more, header, merge);
    start_block(z, merge);
}

static void zero(zeroer *z, uint32_t pointer, uint32_t type)
{
    gp_module *module = z->b.module;
    const gp_inst *def = gp_def(module, type);
    gp_type_facts facts = gp_facts_of(z->pass, type);
    if (facts.has_null && facts.scalars <= MAX_SCALARS_AT_ONCE) {
        store_null(z, pointer, type);
    } else if (def->op == SpvOpTypeArray) {
        zero_array(z, pointer, def);
    } else if (def->op == SpvOpTypeStruct) {
        for (uint32_t i = 0; i < def->count && !gp_module_failed(module); i++)
            zero_member(z, pointer, gp_const_u32(module, i), def->operands[i]);
    }
}

static uint32_t is_first_invocation(zeroer *z, const gp_inst *entry_point)
{
    uint32_t index =
        gp_emit_built_in_word(&z->b, entry_point->operands[1], SpvBuiltInLocalInvocationIndex);
    z->pass->cursor = z->b;
    return gp_compare_int(z->pass, SpvOpIEqual, index, 0);
}

static void emit_barrier(zeroer *z)
{
    gp_module *module = z->b.module;
    uint32_t semantics =
        SpvMemorySemanticsAcquireReleaseMask | SpvMemorySemanticsWorkgroupMemoryMask;
    if (uses_vulkan_memory_model(module))
        semantics |= SpvMemorySemanticsMakeAvailableMask | SpvMemorySemanticsMakeVisibleMask;
    uint32_t scope = gp_const_u32(module, SpvScopeWorkgroup);
    GP_EMIT(&z->b, SpvOpControlBarrier, 0, scope, scope, gp_const_u32(module, semantics));
}

static uint32_t emit_zeroing_function(gp_guard_pass *pass, const gp_inst *entry_point,
                                      const uint32_t *variables, size_t count)
{
    gp_module *module = pass->module;
    zeroer z = {.pass = pass, .b = gp_builder_at_end(module)};
    uint32_t nothing = gp_type_void(module);
    uint32_t signature = GP_INTERN(module, SpvOpTypeFunction, 0, nothing);
    uint32_t function =
        GP_EMIT(&z.b, SpvOpFunction, nothing, SpvFunctionControlMaskNone, signature);
    gp_set_name(module, function, "zero_workgroup_memory");
    start_block(&z, gp_new_id(module));

    uint32_t is_first = is_first_invocation(&z, entry_point);
    uint32_t work = gp_new_id(module);
    uint32_t wait = gp_new_id(module);
    GP_EMIT(&z.b, SpvOpSelectionMerge, 0, wait, SpvSelectionControlMaskNone);
    GP_EMIT(&z.b, SpvOpBranchConditional, 0, is_first, work, wait);
    start_block(&z, work);
    for (size_t i = 0; i < count; i++)
        zero(&z, variables[i], gp_type_pointee(module, gp_type_of(module, variables[i])));
    GP_EMIT(&z.b, SpvOpBranch, 0, wait);
    start_block(&z, wait);
    emit_barrier(&z);
    gp_emit(&z.b, SpvOpReturn, 0, NULL, 0);
    gp_emit(&z.b, SpvOpFunctionEnd, 0, NULL, 0);
    return function;
}

static bool needs_zeroing(const gp_inst *inst)
{
    return inst->op == SpvOpVariable && inst->operands[0] == SpvStorageClassWorkgroup &&
           inst->count == 1;
}

static void guard_entry_point(gp_guard_pass *pass, const gp_inst *entry_point, gp_inst *function)
{
    gp_module *module = pass->module;
    const bool *used = gp_module_find_used(module, function->id);
    uint32_t *variables = NULL;
    size_t count = 0;
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_GLOBALS) {
        if (used && needs_zeroing(inst) && used[inst->id] && gp_begin_guard(pass, inst) &&
            !GP_APPEND(module->arena, variables, count, inst->id))
            gp_module_fail_memory(module);
    }
    if (count > 0) {
        gp_builder top = gp_builder_before(module, gp_block_body(gp_function_entry(function)));
        uint32_t callee = emit_zeroing_function(pass, entry_point, variables, count);
        GP_EMIT(&top, SpvOpFunctionCall, gp_type_void(module), callee);
    }
}

static bool has_work(const gp_module *module)
{
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_GLOBALS) {
        if (needs_zeroing(inst))
            return true;
    }
    return false;
}

/* Several entry points may share a function. */
static bool repeats_function(const gp_inst *entry_point)
{
    for (const gp_inst *other = entry_point->prev; other && other->op == SpvOpEntryPoint;
         other = other->prev) {
        if (other->operands[1] == entry_point->operands[1])
            return true;
    }
    return false;
}

bool gp_check_entry_point_count(const gp_module *module, gp_error *error)
{
    size_t count = 0;
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_ENTRY_POINTS)
        count++;
    return count <= MAX_ENTRY_POINTS || !has_work(module) ||
           gp_fail(error, GP_ERROR_LIMIT,
                   "the module has Workgroup memory and more than %d entry points; split it",
                   MAX_ENTRY_POINTS);
}

void gp_guard_workgroup(gp_guard_pass *pass)
{
    if (!has_work(pass->module))
        return;
    GP_EACH_IN_SECTION (inst, pass->module, GP_SECTION_ENTRY_POINTS) {
        gp_inst *function = gp_def(pass->module, gp_operand(inst, 1));
        if (inst->op == SpvOpEntryPoint && function->op == SpvOpFunction && !repeats_function(inst))
            guard_entry_point(pass, inst, function);
    }
}
