/* What a shader reads from outside, and the job that provides it. */
#include "fuzz/generate/gen.h"
#include "spirv/decorations.h"

enum {
    WORD_SIZE = 4,
    INPUT_SIZE = GP_GEN_INPUT_WORDS * WORD_SIZE,
};

uint32_t gp_gen_declare_buffer(gp_gen *g, gp_gen_buffer buffer, uint32_t member, uint32_t size)
{
    SpvStorageClass storage =
        buffer == GP_GEN_UNIFORMS ? SpvStorageClassUniform : SpvStorageClassStorageBuffer;
    g->buffers[buffer] =
        gp_bound_variable(g->module, storage, gp_declare_block(g->module, member), buffer);
    g->buffer_sizes[buffer] = size;
    return g->buffers[buffer];
}

uint32_t gp_gen_pointee(const gp_gen *g, uint32_t pointer)
{
    return gp_type_pointee(g->module, gp_type_of(g->module, pointer));
}

static uint32_t pointer_like(gp_gen *g, uint32_t pointer, uint32_t pointee)
{
    SpvStorageClass storage = gp_type_storage(g->module, gp_type_of(g->module, pointer));
    return gp_type_pointer(g->module, storage, pointee);
}

uint32_t gp_gen_member_pointer(gp_gen *g, uint32_t pointer, uint32_t index)
{
    uint32_t member = gp_type_indexed(g->module, gp_gen_pointee(g, pointer), index);
    return GP_GEN(g, SpvOpAccessChain, pointer_like(g, pointer, member), pointer, index);
}

uint32_t gp_gen_element_pointer(gp_gen *g, uint32_t buffer, uint32_t index)
{
    uint32_t array = gp_type_member(g->module, gp_gen_pointee(g, buffer), 0);
    uint32_t type = pointer_like(g, buffer, gp_type_member(g->module, array, 0));
    return GP_GEN(g, SpvOpAccessChain, type, buffer, gp_const_u32(g->module, 0), index);
}

uint32_t gp_gen_load(gp_gen *g, uint32_t pointer)
{
    return GP_GEN(g, SpvOpLoad, gp_gen_pointee(g, pointer), pointer);
}

static uint32_t input_pointer(gp_gen *g, uint32_t index)
{
    if (!g->buffers[GP_GEN_INPUT]) {
        uint32_t words = gp_declare_array(g->module, g->u32, 0, WORD_SIZE);
        uint32_t variable = gp_gen_declare_buffer(g, GP_GEN_INPUT, words, INPUT_SIZE);
        if (gp_gen_chance(g, 40))
            GP_DECORATE(g->module, variable, SpvDecorationNonWritable);
    }
    return gp_gen_element_pointer(g, g->buffers[GP_GEN_INPUT], index);
}

uint32_t gp_gen_input_word(gp_gen *g, uint32_t index)
{
    return gp_gen_load(g, input_pointer(g, index));
}

static uint32_t read_uniform(gp_gen *g)
{
    const uint32_t length = GP_GEN_INPUT_WORDS / 4;
    if (!g->buffers[GP_GEN_UNIFORMS]) {
        uint32_t vector = gp_type_vector(g->module, g->u32, 4);
        uint32_t vectors = gp_declare_array(g->module, vector, length, 4 * WORD_SIZE);
        gp_gen_declare_buffer(g, GP_GEN_UNIFORMS, vectors, INPUT_SIZE);
    }
    uint32_t index = gp_gen_index(g, length);
    uint32_t pointer = gp_gen_element_pointer(g, g->buffers[GP_GEN_UNIFORMS], index);
    if (!gp_gen_has(g, GP_FUZZ_VECTORS) || gp_gen_chance(g, 40))
        pointer = gp_gen_member_pointer(g, pointer, gp_gen_index(g, 4));
    return gp_gen_load(g, pointer);
}

/* Vulkan wants an index into push constants to be dynamically uniform. */
static uint32_t read_push_constant(gp_gen *g)
{
    if (!g->push) {
        uint32_t words = gp_declare_array(g->module, g->u32, GP_GEN_INPUT_WORDS, WORD_SIZE);
        g->push = gp_global_variable(g->module, SpvStorageClassPushConstant,
                                     gp_declare_block(g->module, words), 0);
    }
    uint32_t index = gp_const_u32(g->module, gp_gen_below(g, GP_GEN_INPUT_WORDS));
    return gp_gen_load(g, gp_gen_element_pointer(g, g->push, index));
}

bool gp_gen_read_input(gp_gen *g)
{
    uint32_t source = gp_gen_below(g, 8);
    if (source == 0)
        gp_gen_offer(g, read_uniform(g));
    else if (source == 1)
        gp_gen_offer(g, read_push_constant(g));
    else
        gp_gen_offer(g, gp_gen_input_word(g, gp_gen_index(g, GP_GEN_INPUT_WORDS)));
    return true;
}

bool gp_gen_select_pointer(gp_gen *g)
{
    gp_require_capability(g->module, SpvCapabilityVariablePointersStorageBuffer);
    uint32_t condition = gp_gen_condition(g);
    uint32_t first = input_pointer(g, gp_gen_index(g, GP_GEN_INPUT_WORDS));
    uint32_t second = input_pointer(g, gp_gen_index(g, GP_GEN_INPUT_WORDS));
    uint32_t type = gp_type_of(g->module, first);
    gp_gen_offer(g, gp_gen_load(g, GP_GEN(g, SpvOpSelect, type, condition, first, second)));
    return true;
}

uint32_t gp_gen_built_in(gp_gen *g, SpvBuiltIn built_in, uint32_t type)
{
    uint32_t variable = gp_find_built_in(g->module, built_in);
    if (!variable) {
        variable = gp_global_variable(g->module, SpvStorageClassInput, type, 0);
        GP_DECORATE(g->module, variable, SpvDecorationBuiltIn, built_in);
        gp_add_to_interface(g->module, g->entry_point, variable);
    }
    return gp_gen_load(g, variable);
}

bool gp_gen_read_built_in(gp_gen *g)
{
    static const SpvBuiltIn vectors[] = {SpvBuiltInLocalInvocationId, SpvBuiltInGlobalInvocationId,
                                         SpvBuiltInWorkgroupId, SpvBuiltInNumWorkgroups};
    uint32_t type = gp_type_vector(g->module, g->u32, 3);
    uint32_t value = gp_gen_built_in(g, GP_GEN_PICK(g, vectors), type);
    g->is_varying = true;
    gp_gen_offer(g, gp_gen_has(g, GP_FUZZ_VECTORS) ? value : gp_gen_convert(g, value, g->u32));
    return true;
}

static bool make_contents(gp_gen *g, uint32_t size, bool is_random, gp_bytes *contents)
{
    uint32_t *words = gp_module_alloc(g->module, size / WORD_SIZE + 1, WORD_SIZE);
    for (uint32_t i = 0; words && is_random && i < size / WORD_SIZE; i++)
        words[i] = (uint32_t)gp_gen_bits(g, 32);
    *contents = (gp_bytes){(const uint8_t *)words, size};
    return words != NULL;
}

gp_resource *gp_gen_add_words(gp_gen *g, gp_job *job, const char *name, uint32_t size,
                              bool is_random)
{
    gp_resource *resource = GP_PUSH(g->module->arena, job->resources, job->resource_count);
    if (!resource)
        return NULL;
    *resource = (gp_resource){.name = name, .type = GP_TYPE_U32, .has_given_contents = true};
    return make_contents(g, size, is_random, &resource->contents) ? resource : NULL;
}

static bool add_buffer(gp_gen *g, gp_gen_buffer buffer, gp_job *job)
{
    static const char *const names[] = {"input",    "output",  "uniforms",
                                        "counters", "records", "addresses"};
    gp_pipeline *pipeline = &job->steps[0].pipeline;
    bool is_random =
        buffer == GP_GEN_INPUT || buffer == GP_GEN_UNIFORMS || buffer == GP_GEN_COUNTERS;
    gp_binding *binding = GP_PUSH(g->module->arena, pipeline->bindings, pipeline->binding_count);
    gp_resource *resource =
        gp_gen_add_words(g, job, names[buffer], g->buffer_sizes[buffer], is_random);
    if (!binding || !resource)
        return false;
    *binding = (gp_binding){
        .kind = buffer == GP_GEN_UNIFORMS ? GP_BINDING_UNIFORM_BUFFER : GP_BINDING_STORAGE_BUFFER,
        .binding = buffer,
        .resource = (uint32_t)job->resource_count - 1,
    };
    if (buffer == GP_GEN_RECORDS)
        resource->type = GP_TYPE_UNKNOWN;
    resource->is_output =
        buffer == GP_GEN_OUTPUT || buffer == GP_GEN_COUNTERS || buffer == GP_GEN_RECORDS;
    return buffer != GP_GEN_ADDRESSES || gp_gen_add_addresses(g, job, binding->resource);
}

static bool add_pipeline(gp_gen *g, gp_job *job)
{
    gp_arena *arena = g->module->arena;
    gp_pipeline *pipeline = &job->steps[0].pipeline;
    pipeline->entry = "main";
    for (uint32_t i = 0; i < g->constant_count; i++) {
        if (!GP_APPEND(arena, pipeline->constants, pipeline->constant_count, g->constants[i]))
            return false;
    }
    for (gp_gen_buffer buffer = 0; buffer < GP_GEN_BUFFER_COUNT; buffer++) {
        if (g->buffers[buffer] && !add_buffer(g, buffer, job))
            return false;
    }
    return (!g->push || make_contents(g, INPUT_SIZE, true, &pipeline->push)) &&
           gp_gen_add_images(g, job);
}

bool gp_gen_make_job(gp_gen *g, gp_job *job, gp_error *error)
{
    gp_arena *arena = g->module->arena;
    gp_shader *shader = GP_PUSH(arena, job->shaders, job->shader_count);
    gp_step *step = GP_PUSH(arena, job->steps, job->step_count);
    if (!shader || !step || !add_pipeline(g, job))
        return gp_fail_memory(error);
    step->groups[0] = g->group_count;
    step->groups[1] = step->groups[2] = 1;
    shader->name = job->name;
    return gp_module_write(g->module, arena, &shader->code, error);
}
