/* Finding out how a device fills its subgroups. */
#include "judge/prepare.h"

#include <string.h>

#include "job/validate.h"
#include "spirv/builder.h"
#include "spirv/cfg.h"
#include "spirv/decorations.h"

/* A pipeline's buffer holds a zero, and then these for each invocation. */
typedef struct {
    uint32_t subgroup, id, size, subgroup_count;
} record;

static const SpvBuiltIn recorded[] = {SpvBuiltInSubgroupId, SpvBuiltInSubgroupLocalInvocationId,
                                      SpvBuiltInSubgroupSize, SpvBuiltInNumSubgroups};

enum {
    FIRST_RECORD = sizeof(uint32_t)
};

/* Past all that the module declares or the pipeline binds, in any set. */
static uint32_t free_binding(const gp_module *module, const gp_pipeline *pipeline)
{
    uint32_t free = 0;
    for (size_t i = 0; i < pipeline->binding_count; i++)
        free = GP_MAX(free, pipeline->bindings[i].binding + 1);
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_GLOBALS) {
        uint32_t binding;
        if (gp_decoration(module, inst->id, SpvDecorationBinding, &binding))
            free = GP_MAX(free, binding + 1);
    }
    return free;
}

static uint32_t declare_buffer(gp_module *module, uint32_t function, uint32_t binding)
{
    uint32_t words = gp_declare_array(module, gp_type_int(module, 32, false), 0, sizeof(uint32_t));
    uint32_t buffer = gp_bound_variable(module, SpvStorageClassStorageBuffer,
                                        gp_declare_block(module, words), binding);
    gp_add_to_interfaces(module, function, buffer);
    return buffer;
}

static uint32_t word_at(gp_builder *b, uint32_t buffer, uint32_t index)
{
    uint32_t word = gp_type_int(b->module, 32, false);
    uint32_t pointer = gp_type_pointer(b->module, SpvStorageClassStorageBuffer, word);
    return GP_EMIT(b, SpvOpAccessChain, pointer, buffer, gp_const_u32(b->module, 0), index);
}

static void emit_record(gp_builder *b, uint32_t function, uint32_t buffer)
{
    gp_module *module = b->module;
    uint32_t word = gp_type_int(module, 32, false);
    uint32_t index = gp_emit_built_in_word(b, function, SpvBuiltInLocalInvocationIndex);
    uint32_t start = GP_EMIT(b, SpvOpIMul, word, index, gp_const_u32(module, GP_COUNT(recorded)));
    for (uint32_t i = 0; i < GP_COUNT(recorded); i++) {
        uint32_t value = gp_emit_built_in_word(b, function, recorded[i]);
        uint32_t place = GP_EMIT(b, SpvOpIAdd, word, start, gp_const_u32(module, i + 1));
        GP_EMIT(b, SpvOpStore, 0, word_at(b, buffer, place), value);
    }
}

/* if (buffer[0] == 0) return; Gives the label of the block that goes on. */
static uint32_t emit_return(gp_builder *b, uint32_t buffer)
{
    gp_module *module = b->module;
    uint32_t zero = gp_const_u32(module, 0);
    uint32_t first = word_at(b, buffer, zero);
    uint32_t flag = GP_EMIT(b, SpvOpLoad, gp_type_int(module, 32, false), first);
    uint32_t is_zero = GP_EMIT(b, SpvOpIEqual, gp_type_bool(module), flag, zero);
    uint32_t leave = gp_new_id(module);
    uint32_t rest = gp_new_id(module);
    GP_EMIT(b, SpvOpSelectionMerge, 0, rest, SpvSelectionControlMaskNone);
    GP_EMIT(b, SpvOpBranchConditional, 0, is_zero, leave, rest);
    gp_emit_label(b, leave);
    gp_emit(b, SpvOpReturn, 0, NULL, 0);
    gp_emit_label(b, rest);
    return rest;
}

static void instrument(gp_module *module, uint32_t function, uint32_t binding)
{
    module->version = GP_MAX(module->version, GP_SPIRV_VERSION(1, 3));
    gp_require_capability(module, SpvCapabilityGroupNonUniform);
    uint32_t buffer = declare_buffer(module, function, binding);
    gp_inst *entry = gp_function_entry(gp_def(module, function));
    gp_inst *terminator = gp_terminator_after(entry);
    gp_builder b = gp_builder_before(module, gp_block_body(entry));
    emit_record(&b, function, buffer);
    gp_rename_predecessor(module, terminator, entry->id, emit_return(&b, buffer));
}

static uint32_t invocation_count(const gp_reflection *reflection)
{
    const uint32_t *size = reflection->workgroup_size;
    return size[0] * size[1] * size[2];
}

/* Gives pipeline `index` a shader, a buffer and a step of its own. */
static bool probe_pipeline(gp_arena *arena, const gp_job *job, const gp_pipeline *original,
                           uint32_t index, gp_job *probe, gp_error *error)
{
    probe->steps[index] = (gp_step){GP_STEP_DISPATCH, *original, {1, 1, 1}};
    gp_pipeline *pipeline = &probe->steps[index].pipeline;
    gp_reflection reflection;
    gp_module *module;
    probe->shaders[index] = job->shaders[pipeline->shader];
    if (!gp_pipeline_reflect(arena, job, pipeline, &reflection, error) ||
        !gp_module_parse(arena, probe->shaders[index].code, &module, error))
        return false;

    gp_binding binding = {.kind = GP_BINDING_STORAGE_BUFFER,
                          .binding = free_binding(module, pipeline),
                          .resource = (uint32_t)job->resource_count + index};
    size_t size = FIRST_RECORD + invocation_count(&reflection) * sizeof(record);
    uint8_t *zeros = GP_NEW_ARRAY(arena, uint8_t, size);
    gp_binding *bindings = GP_NEW_ARRAY(arena, gp_binding, pipeline->binding_count + 1);
    if (!zeros || !bindings)
        return gp_fail_memory(error);
    for (size_t i = 0; i < pipeline->binding_count; i++)
        bindings[i] = pipeline->bindings[i];
    bindings[pipeline->binding_count++] = binding;
    pipeline->bindings = bindings;
    pipeline->shader = index;
    probe->resources[binding.resource] = (gp_resource){.name = "probe", .contents = {zeros, size}};
    instrument(module, reflection.entry_function, binding.binding);
    return gp_module_write(module, arena, &probe->shaders[index].code, error);
}

bool gp_subgroup_probe(gp_arena *arena, const gp_job *job, gp_job *probe, gp_error *error)
{
    gp_pipelines pipelines;
    if (!gp_job_pipelines(arena, job, &pipelines, error))
        return false;
    size_t count = pipelines.count;
    *probe = *job;
    probe->shader_count = probe->step_count = count;
    probe->resource_count += count;
    probe->shaders = GP_NEW_ARRAY(arena, gp_shader, count);
    probe->steps = GP_NEW_ARRAY(arena, gp_step, count);
    probe->resources = GP_NEW_ARRAY(arena, gp_resource, probe->resource_count);
    if (!probe->shaders || !probe->steps || !probe->resources ||
        !GP_COPY_ARRAY(arena, probe->addresses, probe->address_count))
        return gp_fail_memory(error);
    for (size_t i = 0; i < probe->address_count; i++)
        if (probe->addresses[i].in_push)
            probe->addresses[i].holder = pipelines.of_step[probe->addresses[i].holder];
    for (size_t i = 0; i < job->resource_count; i++)
        probe->resources[i] = job->resources[i];
    for (uint32_t i = 0; i < count; i++)
        if (!probe_pipeline(arena, job, pipelines.items[i], i, probe, error))
            return false;
    return gp_job_validate(arena, probe, error) ||
           gp_fail_in(error, "probing the subgroups made a module invalid, a fault of gpuprobe's");
}

static bool read_filling(gp_arena *arena, gp_bytes bytes, gp_subgroup_filling *filling)
{
    size_t count = bytes.size > FIRST_RECORD ? (bytes.size - FIRST_RECORD) / sizeof(record) : 0;
    gp_subgroup_place *places = GP_NEW_ARRAY(arena, gp_subgroup_place, count);
    *filling = (gp_subgroup_filling){.places = places, .invocation_count = (uint32_t)count};
    for (size_t i = 0; places && i < count; i++) {
        record seen;
        memcpy(&seen, bytes.data + FIRST_RECORD + i * sizeof seen, sizeof seen);
        places[i] = (gp_subgroup_place){seen.subgroup, seen.id};
        filling->size = seen.size;
        filling->subgroup_count = seen.subgroup_count;
    }
    return places != NULL;
}

gp_subgroup_filling *gp_subgroup_probe_read(gp_arena *arena, const gp_job *job,
                                            const gp_report *report)
{
    size_t count = report->contents_count - job->resource_count;
    gp_subgroup_filling *fillings = GP_NEW_ARRAY(arena, gp_subgroup_filling, count);
    for (size_t i = 0; fillings && i < count; i++)
        if (!read_filling(arena, report->contents[job->resource_count + i].bytes, &fillings[i]))
            return NULL;
    return fillings;
}
