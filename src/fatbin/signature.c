#include "fatbin/signature.h"

#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "base/macros.h"

/* Candidates are picked by two bytes of the magic that are rare in code and text. */
enum {
    FIRST_PROBE_AT = 1,
    FIRST_PROBE = 0xED,
    SECOND_PROBE_AT = 3,
    SECOND_PROBE = 0xBA,
    STRIDE = 128,
};

/* Wider than bytes, so that a program linked with this does not itself hold a signature. */
static const uint16_t signature[GP_FATBIN_SIGNATURE_SIZE] = {
    0x50, FIRST_PROBE, 0x55, SECOND_PROBE, 1, 0, 16, 0,
};

bool gp_fatbin_matches_signature(const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] != signature[i])
            return false;
    }
    return true;
}

size_t gp_fatbin_find_signature_portable(const uint8_t *bytes, size_t size)
{
    if (size < GP_FATBIN_SIGNATURE_SIZE)
        return size;
    size_t starts = size - GP_FATBIN_SIGNATURE_SIZE + 1;
    for (size_t at = 0; at < starts; at++) {
        const uint8_t *probe = memchr(bytes + at + FIRST_PROBE_AT, FIRST_PROBE, starts - at);
        if (!probe)
            break;
        at = (size_t)(probe - bytes) - FIRST_PROBE_AT;
        if (gp_fatbin_matches_signature(bytes + at, GP_FATBIN_SIGNATURE_SIZE))
            return at;
    }
    return size;
}

#ifdef __x86_64__

/* How many of `strides` strides pass before one holds a candidate. */
__attribute__((target("avx2"))) static size_t skip_strides(const uint8_t *bytes, size_t strides)
{
    const __m256i first_probe = _mm256_set1_epi8((char)FIRST_PROBE);
    const __m256i second_probe = _mm256_set1_epi8((char)SECOND_PROBE);
    for (size_t stride = 0; stride < strides; stride++, bytes += STRIDE) {
        __m256i hits = _mm256_setzero_si256();
#pragma GCC unroll 4
        for (size_t at = 0; at < STRIDE; at += sizeof hits) {
            __m256i first = _mm256_loadu_si256((const void *)(bytes + at + FIRST_PROBE_AT));
            __m256i second = _mm256_loadu_si256((const void *)(bytes + at + SECOND_PROBE_AT));
            first = _mm256_cmpeq_epi8(first, first_probe);
            second = _mm256_cmpeq_epi8(second, second_probe);
            hits = _mm256_or_si256(hits, _mm256_and_si256(first, second));
        }
        if (_mm256_movemask_epi8(hits))
            return stride;
    }
    return strides;
}

static size_t find_with_avx2(const uint8_t *bytes, size_t size)
{
    /* A signature that starts in one stride may end in the next. */
    const size_t reach = STRIDE + GP_FATBIN_SIGNATURE_SIZE - 1;
    for (size_t at = 0; at < size; at += STRIDE) {
        if (size - at >= reach)
            at += STRIDE * skip_strides(bytes + at, (size - at - reach) / STRIDE + 1);
        size_t length = GP_MIN(size - at, reach);
        size_t found = gp_fatbin_find_signature_portable(bytes + at, length);
        if (found < length)
            return at + found;
    }
    return size;
}

#endif

size_t gp_fatbin_find_signature(const uint8_t *bytes, size_t size)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        return find_with_avx2(bytes, size);
#endif
    return gp_fatbin_find_signature_portable(bytes, size);
}
