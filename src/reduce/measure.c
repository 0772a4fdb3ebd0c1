#include "reduce/measure.h"

#include <spirv/unified1/spirv.h>
#include <string.h>

#include "base/hash.h"

enum {
    DECLARATION_WEIGHT = 2,
    CODE_WEIGHT = 3,
};

static void add_module(gp_measure *measure, gp_spirv code)
{
    uint64_t weight = DECLARATION_WEIGHT;
    measure->words += code.count;
    for (size_t at = GP_SPIRV_HEADER_WORDS; at < code.count;) {
        const uint32_t *words = code.words + at;
        uint32_t length = words[0] >> SpvWordCountShift;
        SpvOp op = words[0] & SpvOpCodeMask;
        if (op == SpvOpFunction)
            weight = CODE_WEIGHT;
        if (op == SpvOpExecutionMode && length == 6 && words[2] == SpvExecutionModeLocalSize)
            measure->work += (uint64_t)words[3] + words[4] + words[5];
        measure->instructions += op == SpvOpExecutionModeId ? CODE_WEIGHT : weight;
        at += length;
    }
}

gp_measure gp_measure_job(const gp_job *job)
{
    gp_measure measure = {.work = job->step_count};
    for (size_t i = 0; i < job->shader_count; i++)
        add_module(&measure, job->shaders[i].code);
    for (size_t i = 0; i < job->step_count; i++) {
        const uint32_t *groups = job->steps[i].groups;
        measure.work += (uint64_t)groups[0] + groups[1] + groups[2];
    }
    for (size_t i = 0; i < job->resource_count; i++)
        measure.work += job->resources[i].contents.size;
    return measure;
}

bool gp_measure_is_less(gp_measure a, gp_measure b)
{
    if (a.instructions != b.instructions)
        return a.instructions < b.instructions;
    return a.words != b.words ? a.words < b.words : a.work < b.work;
}

static uint64_t hash_pipeline(const gp_pipeline *pipeline, uint64_t hash)
{
    const uint32_t choices[] = {pipeline->shader, pipeline->subgroup_size, pipeline->full_subgroups,
                                pipeline->varying_subgroup_size};
    hash = gp_hash(choices, sizeof choices, hash);
    hash = gp_hash(pipeline->entry, strlen(pipeline->entry), hash);
    hash = gp_hash(pipeline->constants, pipeline->constant_count * sizeof(gp_constant), hash);
    hash = gp_hash(pipeline->bindings, pipeline->binding_count * sizeof(gp_binding), hash);
    return gp_hash(pipeline->push.data, pipeline->push.size, hash);
}

uint64_t gp_fingerprint_job(const gp_job *job)
{
    uint64_t hash = gp_hash(job->steps, job->step_count * sizeof *job->steps, 0);
    for (size_t i = 0; i < job->pipeline_count; i++)
        hash = hash_pipeline(&job->pipelines[i], hash);
    for (size_t i = 0; i < job->shader_count; i++) {
        gp_spirv code = job->shaders[i].code;
        hash = gp_hash(code.words, code.count * sizeof *code.words, hash);
    }
    /* The inputs are frozen and never copied, so their address stands for their bytes. */
    for (size_t i = 0; i < job->resource_count; i++) {
        hash = gp_hash(&job->resources[i].contents, sizeof(gp_bytes), hash);
        hash = gp_hash(&job->resources[i].image, sizeof(gp_image_shape), hash);
    }
    return hash;
}
