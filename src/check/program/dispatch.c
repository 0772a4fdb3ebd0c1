#include "check/program/dispatch.h"

#include <inttypes.h>
#include <string.h>

#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "job/resource.h"
#include "job/validate.h"
#include "load/fit/bind.h"

enum {
    LONGEST_NAME = 200,
};

/* Compilers put the main source's name first. */
static const char *find_source_name(gp_spirv code)
{
    for (size_t at = GP_SPIRV_HEADER_WORDS; at < code.count;
         at += code.words[at] >> SpvWordCountShift) {
        size_t length = code.words[at] >> SpvWordCountShift;
        SpvOp op = code.words[at] & SpvOpCodeMask;
        if (op == SpvOpDecorate || op == SpvOpTypeVoid)
            break;
        if (op != SpvOpString || length < 3 || code.words[at + length - 1] >> 24 != 0)
            continue;
        const char *text = (const char *)&code.words[at + 2];
        bool is_file = !strpbrk(text, "\n%") && *gp_path_extension(text);
        return is_file ? gp_path_name(text) : NULL;
    }
    return NULL;
}

static const char *choose_name(const gp_dispatch *dispatch)
{
    const gp_job *job = &dispatch->sent.job;
    if (dispatch->sent.name && *dispatch->sent.name)
        return dispatch->sent.name;
    if (!gp_dispatch_has_job(dispatch))
        return "";
    const char *source = find_source_name(job->shaders->code);
    if (source || strcmp(job->steps->pipeline.entry, "main") != 0)
        return source ?: job->steps->pipeline.entry;
    return gp_arena_printf(dispatch->arena, "shader-%08" PRIx32, (uint32_t)dispatch->module);
}

/* A resource that the program did not name is known by where it is first bound. */
static const char *make_up_name(gp_arena *arena, const gp_job *job, uint32_t resource)
{
    const gp_pipeline *pipeline = &job->steps->pipeline;
    for (size_t i = 0; i < pipeline->binding_count; i++) {
        if (pipeline->bindings[i].resource == resource)
            return gp_arena_strdup(arena, gp_binding_name(&pipeline->bindings[i]).text);
    }
    if (job->resources[resource].kind == GP_RESOURCE_SAMPLER)
        return "sampler";
    return gp_arena_printf(arena, "buffer 0x%" PRIx64, job->resources[resource].address);
}

static bool name_resources(gp_dispatch *dispatch)
{
    gp_job *job = &dispatch->sent.job;
    bool *is_named = GP_NEW_ARRAY(dispatch->arena, bool, job->resource_count);
    for (uint32_t i = 0; is_named && i < job->resource_count; i++) {
        gp_resource *resource = &job->resources[i];
        resource->has_given_contents = true;
        is_named[i] = resource->name && *resource->name;
        if (!is_named[i] && !(resource->name = make_up_name(dispatch->arena, job, i)))
            return false;
    }
    return (dispatch->is_named = is_named);
}

static bool prepare_job(gp_dispatch *dispatch)
{
    gp_job *job = &dispatch->sent.job;
    job->name = job->shaders->name = dispatch->name;
    for (size_t axis = 0; dispatch->sent.kind == GP_LAYER_COMPILE && axis < 3; axis++)
        job->steps->groups[axis] = 1;
    return name_resources(dispatch);
}

/* Some programs open one label again and again, and never close it. */
static void fold_labels(gp_texts *labels)
{
    size_t kept = 0;
    for (size_t i = 0; i < labels->count; i++) {
        if (kept == 0 || strcmp(labels->items[i], labels->items[kept - 1]) != 0)
            labels->items[kept++] = labels->items[i];
    }
    labels->count = kept;
}

static bool prepare(gp_dispatch *dispatch)
{
    fold_labels(&dispatch->sent.labels);
    if (gp_dispatch_has_job(dispatch)) {
        gp_spirv code = dispatch->sent.job.shaders->code;
        dispatch->module = gp_hash(code.words, code.count * sizeof *code.words, 0);
    }
    const char *name = choose_name(dispatch);
    char *copy = name ? gp_arena_copy(dispatch->arena, name, strnlen(name, LONGEST_NAME)) : NULL;
    if (!copy)
        return false;
    gp_text_make_printable(copy);
    dispatch->name = copy;
    return !gp_dispatch_has_job(dispatch) || prepare_job(dispatch);
}

gp_dispatch *gp_dispatch_create(gp_arena *arena, gp_layer_message *message,
                                const gp_program_device *device)
{
    gp_dispatch *dispatch = GP_NEW(arena, gp_dispatch);
    if (dispatch)
        *dispatch = (gp_dispatch){arena, *message, message->number, .device = device};
    if (dispatch && prepare(dispatch))
        return dispatch;
    gp_layer_message_release(message);
    gp_arena_destroy(arena);
    return NULL;
}

void gp_dispatch_destroy(gp_dispatch *dispatch)
{
    gp_layer_message_release(&dispatch->sent);
    gp_layer_message_release(&dispatch->done);
    gp_arena_destroy(dispatch->arena);
}

uint64_t gp_dispatch_size(const gp_dispatch *dispatch)
{
    uint64_t words = gp_dispatch_has_job(dispatch) ? dispatch->sent.job.shaders->code.count : 0;
    return dispatch->sent.mapping.size + dispatch->done.mapping.size + words * sizeof(uint32_t);
}

bool gp_dispatch_has_outputs(const gp_dispatch *dispatch)
{
    return dispatch->done.kind == GP_LAYER_DONE &&
           dispatch->done.output_count == dispatch->sent.job.resource_count;
}

gp_bytes gp_dispatch_output(const gp_dispatch *dispatch, size_t resource)
{
    gp_bytes before = dispatch->sent.job.resources[resource].contents;
    gp_bytes after = dispatch->done.outputs[resource];
    return after.size == before.size ? after : before;
}

bool gp_dispatch_report(const gp_dispatch *dispatch, gp_report *report)
{
    size_t count = dispatch->sent.job.resource_count;
    *report = (gp_report){.contents = GP_NEW_ARRAY(dispatch->arena, gp_contents, count),
                          .contents_count = count};
    for (size_t i = 0; report->contents && i < count; i++)
        report->contents[i].bytes = gp_dispatch_output(dispatch, i);
    return report->contents != NULL;
}

/* ---- A job that stands by itself ---- */

/* Fitting has made up what was not bound. Those keep their resources, as stand-ins. */
static void mark_stand_ins(gp_job *job, size_t given_count)
{
    gp_pipeline *pipeline = &job->steps->pipeline;
    for (size_t i = 0; i < pipeline->binding_count; i++)
        pipeline->bindings[i].is_null = pipeline->bindings[i].resource >= given_count;
}

/* The layer cannot know what kind of stand-in suits the shader. */
static bool drop_null_bindings(gp_arena *arena, gp_job *job)
{
    if (!GP_COPY_ARRAY(arena, job->steps, 1))
        return false;
    gp_pipeline *pipeline = &job->steps->pipeline;
    gp_binding *kept = GP_NEW_ARRAY(arena, gp_binding, pipeline->binding_count);
    size_t count = 0;
    for (size_t i = 0; kept && i < pipeline->binding_count; i++) {
        if (!pipeline->bindings[i].is_null)
            kept[count++] = pipeline->bindings[i];
    }
    pipeline->bindings = kept;
    pipeline->binding_count = count;
    return kept != NULL;
}

static bool is_needed(const gp_pipeline *pipeline, const char *feature)
{
    bool is_for_images = gp_text_starts_with(feature, "robustImageAccess");
    bool is_for_nulls = strcmp(feature, "nullDescriptor") == 0;
    for (size_t i = 0; i < pipeline->binding_count; i++) {
        const gp_binding *binding = &pipeline->bindings[i];
        if ((is_for_images && gp_binds_image(binding->kind)) || (is_for_nulls && binding->is_null))
            return true;
    }
    return !is_for_images && !is_for_nulls;
}

/* Programs switch on all that a device has, and each feature keeps the job from some other. */
static bool drop_idle_features(gp_arena *arena, gp_job *job)
{
    const gp_requirement *all = job->requirements;
    size_t count = job->requirement_count;
    job->requirements = GP_NEW_ARRAY(arena, gp_requirement, count);
    job->requirement_count = 0;
    for (size_t i = 0; job->requirements && i < count; i++) {
        if (is_needed(&job->steps->pipeline, all[i].name))
            job->requirements[job->requirement_count++] = all[i];
    }
    return job->requirements != NULL;
}

bool gp_dispatch_complete_job(const gp_dispatch *dispatch, gp_job *job, gp_error *error)
{
    gp_arena *arena = dispatch->arena;
    size_t given_count = job->resource_count;
    gp_step step = *job->steps;
    if (!drop_null_bindings(arena, job))
        return gp_fail_memory(error);
    /* Stand-ins are sized by the dispatch, and need not be large. */
    memcpy(job->steps->groups, (uint32_t[]){1, 1, 1}, sizeof step.groups);
    if (!gp_job_with_shader(arena, job, 0, job->shaders->code, 0, job, error))
        return false;
    memcpy(job->steps->groups, step.groups, sizeof step.groups);
    if (dispatch->sent.kind == GP_LAYER_DISPATCH)
        mark_stand_ins(job, given_count);
    return drop_idle_features(arena, job) ? gp_job_find_addresses(arena, job, error)
                                          : gp_fail_memory(error);
}
