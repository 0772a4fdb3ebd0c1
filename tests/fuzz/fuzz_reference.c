/*
 * Any bytes as a module, binary or assembly, valid or not. The reference must survive it, give a
 * sound report, and give the same one again with a trace. `check` must survive it too, with the
 * source text, names and printf formats that it carries.
 */
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "check/check.h"
#include "check/coverage.h"
#include "job/wire/wire.h"
#include "load/fit/bind.h"
#include "reference/reference.h"
#include "spirv/text.h"

enum {
    STEP_LIMIT = 20000,
    MOST_BYTES = 1 << 18,
    MOST_IDS = 1 << 16
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

/* Most changes to bytes break a binary's framing, so most of these change an id or an opcode. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    gp_random random = {seed};
    size_t count = size / sizeof(uint32_t);
    if (!gp_spirv_has_magic(data, size) || count <= GP_SPIRV_HEADER_WORDS || seed % 4 == 0)
        return LLVMFuzzerMutate(data, size, max_size);

    uint16_t low_half;
    uint8_t *word = data + gp_random_below(&random, count) * sizeof(uint32_t);
    memcpy(&low_half, word, sizeof low_half);
    if (seed % 4 == 1)
        memcpy(&low_half, data + gp_random_below(&random, count) * sizeof(uint32_t),
               sizeof low_half);
    else
        low_half = (uint16_t)(low_half + gp_random_below(&random, 17) - 8);
    memcpy(word, &low_half, sizeof low_half);
    return size;
}

/* Filling buffers of gigabytes is legal, but too slow for a fuzzer. */
static bool is_small(gp_arena *arena, gp_spirv code)
{
    gp_reflection reflection;
    if (gp_spirv_id_bound(code) > MOST_IDS || !gp_reflect(arena, code, NULL, &reflection, NULL))
        return false;
    double lanes = 1;
    for (int axis = 0; axis < 3; axis++)
        lanes *= reflection.workgroup_size[axis];

    double bytes = 0;
    for (size_t i = 0; i < reflection.descriptor_count; i++) {
        const gp_layout *block = reflection.descriptors[i].block;
        const gp_layout_member *array = block ? gp_layout_runtime_array(block) : NULL;
        double each = (block ? block->size : 0) + lanes * (array ? array->layout->stride : 1);
        bytes += each * GP_MAX(reflection.descriptors[i].count, 1);
    }
    return bytes <= MOST_BYTES;
}

static bool are_alike(const gp_report *a, const gp_report *b)
{
    bool alike = a->outcome == b->outcome && a->steps == b->steps;
    for (size_t i = 0; alike && i < a->contents_count; i++)
        alike = a->contents[i].span_count == b->contents[i].span_count &&
                memcmp(a->contents[i].bytes.data, b->contents[i].bytes.data,
                       a->contents[i].bytes.size) == 0;
    return alike;
}

static void run_twice(gp_arena *arena, const gp_job *job)
{
    gp_trace trace = {0};
    /* A traced run stops at a doubt in any case. */
    gp_reference_options options = {.step_limit = STEP_LIMIT,
                                    .brief = true,
                                    .stops_at_doubt = true,
                                    .strict = job->shaders[0].code.count % 2};
    gp_report plain;
    gp_report traced;
    if (!gp_reference_run(arena, job, &options, &plain, NULL))
        return;
    if (!gp_wire_check_answer(job, &plain, NULL))
        abort();
    options.trace = &trace;
    if (gp_reference_run(arena, job, &options, &traced, NULL) && !are_alike(&plain, &traced))
        abort();
}

static void check(gp_arena *arena, const gp_job *job)
{
    gp_sanitizer_options options = {.run.step_limit = STEP_LIMIT,
                                    .has_order_seed = true,
                                    .wants_coverage = true,
                                    .wants_trace = true};
    gp_line_coverage lines = {.index.arena = arena};
    gp_buffer tracefile = {0};
    gp_check result;
    if (gp_check_job(arena, job, "input", &options, &result, NULL) && result.coverage &&
        gp_line_coverage_add(&lines, result.coverage))
        gp_line_coverage_write(&lines, &tracefile);
    gp_buffer_release(&tracefile);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    gp_arena *arena = gp_arena_create();
    gp_spirv code;
    gp_job job = {"input", &(gp_shader){0}, 1, .steps = &(gp_step){.groups = {1, 1, 1}},
                  .step_count = 1};
    bool loaded = gp_spirv_has_magic(data, size)
                      ? gp_spirv_load(arena, data, size, &code, NULL)
                      : gp_spirv_assemble(arena, "input", (const char *)data, size,
                                          GP_SPIRV_VERSION(1, 3), &code, NULL);
    if (loaded && is_small(arena, code) &&
        gp_job_with_shader(arena, &job, 0, code, 0, &job, NULL)) {
        run_twice(arena, &job);
        check(arena, &job);
    }
    gp_arena_destroy(arena);
    return 0;
}
