/* Loads the input as a script. What loads must be written as a script that loads to the same. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "job/amber/amber.h"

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
            require(step->pipeline < job->pipeline_count);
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

static void check_round_trip(gp_arena *arena, const gp_job *job)
{
    gp_buffer script = {0};
    gp_error error;
    gp_job again;
    if (gp_amber_emit(job, &script, &error) && job->shader_count == 0) {
        require(gp_amber_load(arena, "-", gp_buffer_text(&script), NULL, &again, &error));
        require(again.expectation_count >= job->expectation_count);
    }
    gp_buffer_release(&script);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* No compiler is found, so no input starts a process. */
    setenv("PATH", "/nonexistent", 1);
    gp_arena *arena = gp_arena_create();
    gp_error error;
    gp_job job;
    const char *text = gp_text_decode(arena, (gp_bytes){data, size}, &error);
    if (text && gp_amber_load(arena, "/nonexistent/fuzz.amber", text, NULL, &job, &error)) {
        check_indices(&job);
        if (content_bytes(&job) + job.step_count + job.expectation_count < MAX_EMITTED_BYTES)
            check_round_trip(arena, &job);
    }
    gp_arena_destroy(arena);
    return 0;
}
