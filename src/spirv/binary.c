#include "spirv/binary.h"

#include <spirv/unified1/spirv.h>
#include <string.h>

enum {
    VERSION_WORD = 1,
    BOUND_WORD = 3
};

static uint32_t first_word(const void *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

bool gp_spirv_has_magic(const void *bytes, size_t size)
{
    if (size < sizeof(uint32_t))
        return false;
    uint32_t word = first_word(bytes);
    return word == SpvMagicNumber || __builtin_bswap32(word) == SpvMagicNumber;
}

static bool check_size(size_t bytes, gp_error *error)
{
    if (bytes > GP_SPIRV_MAX_BYTES)
        return gp_fail(error, GP_ERROR_LIMIT, "the module has %zu bytes; the limit is %d MiB",
                       bytes, GP_SPIRV_MAX_BYTES >> 20);
    if (bytes < GP_SPIRV_HEADER_WORDS * sizeof(uint32_t))
        return gp_fail(error, GP_ERROR_INPUT,
                       "truncated SPIR-V: %zu bytes do not hold the 20-byte header", bytes);
    if (bytes % sizeof(uint32_t) != 0)
        return gp_fail(error, GP_ERROR_INPUT,
                       "truncated or padded SPIR-V: %zu bytes are not a whole number of words",
                       bytes);
    return true;
}

static bool fail_without_magic(gp_error *error)
{
    return gp_fail(error, GP_ERROR_INPUT,
                   "not SPIR-V: it does not start with the magic number 0x%08x", SpvMagicNumber);
}

bool gp_spirv_load(gp_arena *arena, const void *bytes, size_t size, gp_spirv *out, gp_error *error)
{
    if (!gp_spirv_has_magic(bytes, size))
        return fail_without_magic(error);
    if (!check_size(size, error))
        return false;

    size_t count = size / sizeof(uint32_t);
    uint32_t *words = GP_NEW_ARRAY(arena, uint32_t, count);
    if (!words)
        return gp_fail_memory(error);
    memcpy(words, bytes, size);
    if (words[0] != SpvMagicNumber) {
        for (size_t i = 0; i < count; i++)
            words[i] = __builtin_bswap32(words[i]);
    }
    *out = (gp_spirv){words, count};
    return gp_spirv_check(*out, error);
}

static bool check_framing(gp_spirv spirv, gp_error *error)
{
    size_t at = GP_SPIRV_HEADER_WORDS;
    while (at < spirv.count) {
        size_t length = spirv.words[at] >> SpvWordCountShift;
        if (length == 0)
            return gp_fail(error, GP_ERROR_INPUT,
                           "damaged SPIR-V: the instruction at byte %zu has a length of 0",
                           at * sizeof(uint32_t));
        if (length > spirv.count - at)
            return gp_fail(error, GP_ERROR_INPUT,
                           "truncated SPIR-V: the instruction at byte %zu needs %zu words, but "
                           "only %zu are left",
                           at * sizeof(uint32_t), length, spirv.count - at);
        at += length;
    }
    return true;
}

bool gp_spirv_check(gp_spirv spirv, gp_error *error)
{
    if (!check_size(spirv.count * sizeof(uint32_t), error))
        return false;
    if (spirv.words[0] != SpvMagicNumber)
        return fail_without_magic(error);
    if (gp_spirv_id_bound(spirv) > GP_SPIRV_MAX_ID_BOUND)
        return gp_fail(error, GP_ERROR_LIMIT,
                       "the module's id bound is %u; the limit is %d (spirv-opt --compact-ids "
                       "lowers it)",
                       gp_spirv_id_bound(spirv), GP_SPIRV_MAX_ID_BOUND);
    return check_framing(spirv, error);
}

uint32_t gp_spirv_version(gp_spirv spirv)
{
    return spirv.words[VERSION_WORD];
}

uint32_t gp_spirv_id_bound(gp_spirv spirv)
{
    return spirv.words[BOUND_WORD];
}

size_t gp_spirv_instruction_count(gp_spirv spirv)
{
    size_t count = 0;
    for (size_t at = GP_SPIRV_HEADER_WORDS; at < spirv.count; count++)
        at += spirv.words[at] >> SpvWordCountShift;
    return count;
}
