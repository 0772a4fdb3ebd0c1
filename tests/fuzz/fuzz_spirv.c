/*
 * Any bytes as a module, binary or assembly: nothing may crash on it, and if it is valid, every
 * rewrite must be too.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "recondition/recondition.h"
#include "spirv/normalise.h"
#include "spirv/prune.h"
#include "spirv/reflect.h"
#include "spirv/text.h"
#include "spirv/validate.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

/*
 * Most changes to bytes break a binary's framing. Half of the time, copy one word over another,
 * which swaps ids and opcodes.
 */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    size_t words = size / sizeof(uint32_t);
    if (seed % 2 == 0 || !gp_spirv_has_magic(data, size))
        return LLVMFuzzerMutate(data, size, max_size);
    size_t to = (size_t)rand_r(&seed) % words;
    size_t from = (size_t)rand_r(&seed) % words;
    memmove(data + to * sizeof(uint32_t), data + from * sizeof(uint32_t), sizeof(uint32_t));
    return size;
}

static void require(bool holds, const char *what, const gp_error *error)
{
    if (holds || error->code == GP_ERROR_LIMIT)
        return;
    fprintf(stderr, "%s: %s\n", what, error->message);
    abort();
}

static void check_valid_module(gp_arena *arena, gp_spirv in)
{
    gp_error error = {0};
    gp_spirv out, again;
    require(gp_recondition(arena, in, NULL, &out, NULL, &error) &&
                gp_spirv_validate(out, NULL, &error),
            "reconditioning", &error);
    require(gp_spirv_normalise(arena, in, &out, &error) && gp_spirv_validate(out, NULL, &error) &&
                gp_spirv_normalise(arena, out, &again, &error) && again.count == out.count &&
                memcmp(again.words, out.words, out.count * sizeof *out.words) == 0,
            "normalising", &error);
}

static void survive_any_module(gp_arena *arena, gp_spirv in)
{
    gp_reflection reflection;
    gp_module *module;
    gp_spirv out;
    gp_reflect(arena, in, NULL, &reflection, NULL);
    gp_recondition(arena, in, NULL, &out, NULL, NULL);
    gp_spirv_normalise(arena, in, &out, NULL);
    if (gp_module_parse(arena, in, &module, NULL))
        gp_module_remove_unused(module);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    gp_arena *arena = gp_arena_create();
    gp_spirv in;
    bool loaded = gp_spirv_has_magic(data, size)
                      ? gp_spirv_load(arena, data, size, &in, NULL)
                      : gp_spirv_assemble(arena, "input", (const char *)data, size,
                                          GP_SPIRV_VERSION(1, 3), &in, NULL);
    if (loaded) {
        survive_any_module(arena, in);
        if (gp_spirv_validate(in, NULL, NULL))
            check_valid_module(arena, in);
    }
    gp_arena_destroy(arena);
    return 0;
}
