/* A job's fields, and their tags. */
#include "job/wire/codec.h"

#include "job/resource.h"

/* The last values of Vulkan's enums. */
enum {
    LAST_FILTER = 1,
    LAST_ADDRESS_MODE = 4,
    LAST_BORDER_COLOR = 5,
    LAST_COMPARE_OP = 7,
    LAST_REDUCTION_MODE = 2,
};

enum {
    STEP_TAG = 5,
};

static void code_shader(gp_codec *codec, gp_shader *shader)
{
    gp_codec_text(codec, 1, &shader->name);
    gp_bytes binary = {(const uint8_t *)shader->code.words, shader->code.count * sizeof(uint32_t)};
    gp_codec_bytes(codec, 2, &binary);
    if (!codec->out && !codec->failed)
        codec->failed =
            !gp_spirv_load(codec->arena, binary.data, binary.size, &shader->code, codec->error);
}

static void code_image(gp_codec *codec, gp_image_shape *image)
{
    gp_codec_u32(codec, 5, &image->dimensions);
    gp_codec_triple(codec, 6, image->extent);
    gp_codec_u32(codec, 7, &image->layers);
    gp_codec_u32(codec, 8, &image->mip_levels);
    gp_codec_u32(codec, 9, &image->samples);
}

static void code_sampler(gp_codec *codec, gp_sampler_state *sampler)
{
    GP_CODEC_ENUM(codec, 10, sampler->mag_filter, LAST_FILTER);
    GP_CODEC_ENUM(codec, 11, sampler->min_filter, LAST_FILTER);
    GP_CODEC_ENUM(codec, 12, sampler->address_mode[0], LAST_ADDRESS_MODE);
    GP_CODEC_ENUM(codec, 13, sampler->address_mode[1], LAST_ADDRESS_MODE);
    GP_CODEC_ENUM(codec, 14, sampler->address_mode[2], LAST_ADDRESS_MODE);
    GP_CODEC_ENUM(codec, 15, sampler->border_color, LAST_BORDER_COLOR);
    GP_CODEC_ENUM(codec, 16, sampler->compare_op, LAST_COMPARE_OP);
    gp_codec_float(codec, 17, &sampler->min_lod);
    gp_codec_float(codec, 18, &sampler->max_lod);
    gp_codec_bool(codec, 19, &sampler->compare);
    gp_codec_bool(codec, 20, &sampler->unnormalized);
}

static void code_resource(gp_codec *codec, gp_resource *resource)
{
    /* An image whose levels share their bytes is sent as a kind of its own. */
    const uint32_t shared_levels = GP_RESOURCE_SAMPLER + 1;
    uint32_t kind = resource->image.levels_share_bytes ? shared_levels : resource->kind;
    GP_CODEC_ENUM(codec, 1, kind, shared_levels);
    if (!codec->out) {
        resource->image.levels_share_bytes = kind == shared_levels;
        resource->kind = kind == shared_levels ? GP_RESOURCE_IMAGE : kind;
    }
    gp_codec_text(codec, 2, &resource->name);
    gp_codec_bytes(codec, 3, &resource->contents);
    gp_codec_u32(codec, 4, &resource->format);
    if (resource->kind == GP_RESOURCE_IMAGE)
        code_image(codec, &resource->image);
    if (resource->kind == GP_RESOURCE_SAMPLER)
        code_sampler(codec, &resource->sampler);
    if (codec->is_positional)
        return;
    gp_codec_u64(codec, 21, &resource->address);
    gp_codec_bool(codec, 22, &resource->image.has_all_levels);
    GP_CODEC_ENUM(codec, 23, resource->sampler.mip_filter, LAST_FILTER);
    GP_CODEC_ENUM(codec, 24, resource->sampler.reduction_mode, LAST_REDUCTION_MODE);
    gp_codec_float(codec, 25, &resource->sampler.lod_bias);
    gp_codec_float(codec, 26, &resource->sampler.max_anisotropy);
}

static void code_constant(gp_codec *codec, gp_constant *constant)
{
    gp_codec_u32(codec, 1, &constant->id);
    gp_codec_u32(codec, 2, &constant->size);
    gp_codec_u64(codec, 3, &constant->bits);
}

static void code_binding(gp_codec *codec, gp_binding *binding)
{
    GP_CODEC_ENUM(codec, 1, binding->kind, GP_BINDING_STORAGE_BUFFER_DYNAMIC);
    gp_codec_u32(codec, 2, &binding->set);
    gp_codec_u32(codec, 3, &binding->binding);
    gp_codec_u32(codec, 4, &binding->element);
    gp_codec_u32(codec, 5, &binding->resource);
    gp_codec_u32(codec, 6, &binding->sampler);
    gp_codec_u32(codec, 7, &binding->base_mip_level);
    gp_codec_u32(codec, 8, &binding->dynamic_offset);
    gp_codec_u64(codec, 9, &binding->offset);
    gp_codec_u64(codec, 10, &binding->range);
    if (codec->is_positional)
        return;
    gp_codec_u32(codec, 11, &binding->level_count);
    gp_codec_u32(codec, 12, &binding->base_layer);
    gp_codec_u32(codec, 13, &binding->layer_count);
    for (uint16_t channel = 0; channel < 4; channel++)
        GP_CODEC_ENUM(codec, (uint16_t)(14 + channel), binding->swizzle[channel], GP_SWIZZLE_A);
    gp_codec_u32(codec, 18, &binding->format);
    GP_CODEC_ENUM(codec, 19, binding->is_null, true);
}

static void code_pipeline(gp_codec *codec, gp_pipeline *pipeline)
{
    gp_codec_u32(codec, 6, &pipeline->shader);
    gp_codec_text(codec, 7, &pipeline->entry);
    GP_CODEC_ARRAY(codec, 8, pipeline->constants, pipeline->constant_count, code_constant);
    gp_codec_bytes(codec, 9, &pipeline->push);
    GP_CODEC_ARRAY(codec, 10, pipeline->bindings, pipeline->binding_count, code_binding);
    gp_codec_u32(codec, 11, &pipeline->subgroup_size);
    gp_codec_bool(codec, 12, &pipeline->full_subgroups);
    gp_codec_bool(codec, 13, &pipeline->varying_subgroup_size);
}

typedef struct {
    gp_step step;
    /* The number, from 1, of an earlier step with the same pipeline; else 0. In version 1, an index
     * into the job's list of pipelines. */
    uint32_t shared;
} sent_step;

static void code_step(gp_codec *codec, sent_step *sent)
{
    gp_step *step = &sent->step;
    GP_CODEC_ENUM(codec, 1, step->kind, GP_STEP_COPY);
    if (step->kind == GP_STEP_COPY) {
        gp_codec_u32(codec, 2, &step->source);
        gp_codec_u32(codec, 3, &step->destination);
        return;
    }
    gp_codec_u32(codec, 4, &sent->shared);
    gp_codec_triple(codec, 5, step->groups);
    if (codec->is_positional)
        return;
    if (sent->shared == 0)
        code_pipeline(codec, &step->pipeline);
    gp_codec_triple(codec, 14, step->base_group);
}

static void code_address(gp_codec *codec, gp_address *address)
{
    gp_codec_bool(codec, 1, &address->in_push);
    gp_codec_u32(codec, 2, &address->holder);
    gp_codec_u64(codec, 3, &address->offset);
    gp_codec_u32(codec, 4, &address->target);
    gp_codec_u64(codec, 5, &address->target_offset);
}

static void code_requirement(gp_codec *codec, gp_requirement *requirement)
{
    GP_CODEC_ENUM(codec, 1, requirement->kind, GP_REQUIRE_NOTHING);
    gp_codec_text(codec, 2, &requirement->name);
}

static void code_timing(gp_codec *codec, gp_timing *timing)
{
    gp_codec_u32(codec, 8, &timing->warm_ups);
    gp_codec_u32(codec, 9, &timing->min_samples);
    gp_codec_u32(codec, 10, &timing->max_samples);
    gp_codec_u64(codec, 11, &timing->budget_ns);
    gp_codec_u64(codec, 12, &timing->give_up_ns);
    gp_codec_bool(codec, 13, &timing->skip_contents);
}

static void write_steps(gp_codec *codec, const gp_job *job)
{
    gp_arena *arena = gp_arena_create();
    gp_pipelines pipelines;
    uint32_t *first_user = arena ? GP_NEW_ARRAY(arena, uint32_t, job->step_count) : NULL;
    if (!first_user || !gp_job_pipelines(arena, job, &pipelines, NULL))
        codec->failed = !gp_fail_memory(codec->error);
    size_t mark;
    for (uint32_t i = 0;
         !codec->failed && i < job->step_count && gp_codec_open(codec, STEP_TAG, &mark); i++) {
        sent_step sent = {job->steps[i]};
        if (sent.step.kind == GP_STEP_DISPATCH) {
            uint32_t *first = &first_user[pipelines.of_step[i]];
            sent.shared = *first;
            *first = *first ? *first : i + 1;
        }
        code_step(codec, &sent);
        gp_codec_close(codec, mark);
    }
    gp_arena_destroy(arena);
}

static void read_steps(gp_codec *codec, gp_job *job, sent_step **sent)
{
    gp_pipeline *listed = NULL;
    size_t listed_count = 0;
    size_t count = 0;
    if (codec->is_positional)
        GP_CODEC_ARRAY(codec, 0, listed, listed_count, code_pipeline);
    GP_CODEC_ARRAY(codec, STEP_TAG, *sent, count, code_step);
    for (size_t i = 0; i < count && !codec->failed &&
                       gp_codec_push(codec, (void *)&job->steps, &job->step_count, sizeof(gp_step));
         i++) {
        uint32_t shared = (*sent)[i].shared;
        gp_step *step = &job->steps[i];
        *step = (*sent)[i].step;
        if (step->kind == GP_STEP_COPY || (!codec->is_positional && shared == 0))
            continue;
        if (codec->is_positional && shared < listed_count)
            step->pipeline = listed[shared];
        else if (!codec->is_positional && shared <= i &&
                 job->steps[shared - 1].kind == GP_STEP_DISPATCH)
            step->pipeline = job->steps[shared - 1].pipeline;
        else
            codec->failed = !gp_fail(codec->error, GP_ERROR_INPUT, "step %zu names no pipeline", i);
    }
}

/* In version 1 a pipeline holds an address, for all the steps that run it. */
static void give_addresses_to_steps(gp_codec *codec, gp_job *job, const sent_step *sent)
{
    uint32_t *pipelines = GP_NEW_ARRAY(codec->arena, uint32_t, job->step_count);
    for (size_t i = 0; pipelines && i < job->step_count; i++)
        pipelines[i] = sent[i].shared;
    if (!pipelines || !gp_job_repeat_addresses(codec->arena, job, pipelines))
        codec->failed = !gp_fail_memory(codec->error);
}

void gp_codec_job(gp_codec *codec, gp_job *job)
{
    sent_step *sent = NULL;
    gp_codec_text(codec, 2, &job->name);
    GP_CODEC_ARRAY(codec, 3, job->shaders, job->shader_count, code_shader);
    GP_CODEC_ARRAY(codec, 4, job->resources, job->resource_count, code_resource);
    if (codec->out)
        write_steps(codec, job);
    else
        read_steps(codec, job, &sent);
    GP_CODEC_ARRAY(codec, 6, job->addresses, job->address_count, code_address);
    GP_CODEC_ARRAY(codec, 7, job->requirements, job->requirement_count, code_requirement);
    code_timing(codec, &job->timing);
    gp_codec_bool(codec, 14, &job->skip_validation);
    if (!codec->is_positional) {
        gp_codec_bool(codec, 15, &job->is_relocatable);
        gp_codec_u32(codec, 16, &job->subgroup_sizes);
        gp_codec_bool(codec, 17, &job->wants_statistics);
    } else if (sent && !codec->failed) {
        give_addresses_to_steps(codec, job, sent);
    }
}
