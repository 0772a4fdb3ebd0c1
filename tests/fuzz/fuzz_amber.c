/* Loads the input as a script. What loads and can be written must load again. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "load/amber/amber.h"
#include "spirv/text.h"
#include "spirv/validate.h"

#define PATH "/nonexistent/fuzz.amber"

enum {
    MAX_EMITTED_BYTES = 1 << 16
};

static void require(bool promise)
{
    if (!promise)
        abort();
}

static size_t content_bytes(const gp_job *job)
{
    size_t total = 0;
    for (size_t i = 0; i < job->resource_count; i++)
        total += job->resources[i].contents.size;
    return total;
}

static void check_indices(const gp_job *job)
{
    for (size_t i = 0; i < job->step_count; i++) {
        const gp_step *step = &job->steps[i];
        if (step->kind == GP_STEP_DISPATCH)
            require(step->pipeline.shader < job->shader_count);
        else
            require(step->source < job->resource_count && step->destination < job->resource_count &&
                    job->resources[step->source].contents.size ==
                        job->resources[step->destination].contents.size);
    }
    for (size_t i = 0; i < job->expectation_count; i++) {
        const gp_expectation *expectation = &job->expectations[i];
        require(expectation->resource < job->resource_count);
        require(expectation->offset + expectation->values.size <=
                job->resources[expectation->resource].contents.size);
    }
}

static bool is_valid(const gp_job *job)
{
    for (size_t i = 0; i < job->shader_count; i++) {
        if (!gp_spirv_validate(job->shaders[i].code, NULL, NULL))
            return false;
    }
    return true;
}

static void check_round_trip(gp_arena *arena, const gp_job *job)
{
    gp_buffer script = {0};
    gp_error error;
    gp_job again;
    if (gp_amber_emit(job, &script, &error) && is_valid(job)) {
        gp_load_options options = {.log = &(gp_load_log){arena}};
        bool is_loaded =
            gp_amber_load(arena, PATH, gp_buffer_text(&script), &options, &again, &error);
        require(is_loaded ? again.expectation_count >= job->expectation_count
                          : error.code == GP_ERROR_LIMIT);
    }
    gp_buffer_release(&script);
}

/* Any GLSL stands for one small module, so that scripts get past their shaders. */
static gp_compile_memo *pretend_to_compile(gp_arena *arena, const char *text)
{
    static const char module[] =
        "OpCapability Shader OpMemoryModel Logical GLSL450 "
        "OpEntryPoint GLCompute %m \"main\" OpExecutionMode %m LocalSize 1 1 1 "
        "%v = OpTypeVoid %f = OpTypeFunction %v %m = OpFunction %v None %f "
        "%l = OpLabel OpReturn OpFunctionEnd";
    gp_compile_memo *memo = gp_compile_memo_create(arena);
    gp_source *sources;
    size_t count;
    gp_spirv code;
    gp_load_options options = {.log = &(gp_load_log){arena}};
    if (!gp_amber_list_glsl(arena, PATH, text, &options, &sources, &count, NULL) || count == 0)
        return memo;
    require(
        gp_spirv_assemble(arena, "", module, strlen(module), GP_SPIRV_VERSION(1, 0), &code, NULL));
    for (size_t i = 0; i < count; i++)
        gp_compile_memo_put(memo, &sources[i], (gp_compiled){.code = code});
    return memo;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* No compiler is found, so no input starts a process. */
    setenv("PATH", "/nonexistent", 1);
    gp_arena *arena = gp_arena_create();
    gp_error error;
    gp_job job;
    const char *text = gp_text_decode(arena, (gp_bytes){data, size}, &error);
    gp_load_options options = {.memo = text ? pretend_to_compile(arena, text) : NULL,
                               .log = &(gp_load_log){arena}};
    if (text && gp_amber_load(arena, PATH, text, &options, &job, &error)) {
        check_indices(&job);
        if (content_bytes(&job) + job.step_count + job.expectation_count < MAX_EMITTED_BYTES)
            check_round_trip(arena, &job);
    }
    gp_arena_destroy(arena);
    return 0;
}
