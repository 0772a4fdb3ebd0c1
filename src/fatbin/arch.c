#include "fatbin/arch.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"

enum {
    MIN_SM = 10,
    MAX_SM = 9999,
};

gp_fatbin_arch_name gp_fatbin_name_arch(gp_fatbin_arch arch)
{
    gp_fatbin_arch_name name;
    snprintf(name.text, sizeof name.text, "sm_%" PRIu32 "%c", arch.number, arch.suffix);
    return name;
}

static const char *skip_arch_prefix(const char *text)
{
    static const char *const prefixes[] = {"sm_", "sm", "compute_"};
    for (size_t i = 0; i < GP_COUNT(prefixes); i++) {
        if (strncasecmp(text, prefixes[i], strlen(prefixes[i])) == 0)
            return text + strlen(prefixes[i]);
    }
    return text;
}

bool gp_fatbin_parse_arch(const char *text, gp_fatbin_arch *arch, gp_error *error)
{
    const char *at = skip_arch_prefix(text);
    uint32_t number = 0;
    for (; isdigit((unsigned char)*at) && number <= MAX_SM; at++)
        number = number * 10 + (uint32_t)(*at - '0');
    if (at[0] == '.' && isdigit((unsigned char)at[1])) {
        number = number * 10 + (uint32_t)(at[1] - '0');
        at += 2;
    }
    bool has_valid_end = !*at || strcasecmp(at, "a") == 0 || strcasecmp(at, "f") == 0;
    if (number < MIN_SM || number > MAX_SM || !has_valid_end)
        return gp_fail(error, GP_ERROR_INPUT,
                       "'%s' is not an architecture; write it as sm_89, sm_90a or sm_100f", text);
    *arch = (gp_fatbin_arch){number, (char)tolower((unsigned char)*at)};
    return true;
}

static int specificity(gp_fatbin_arch arch)
{
    if (arch.suffix == 'a')
        return 2;
    return arch.suffix == 'f' ? 1 : 0;
}

int gp_fatbin_compare_archs(gp_fatbin_arch a, gp_fatbin_arch b)
{
    if (a.number != b.number)
        return a.number < b.number ? -1 : 1;
    return specificity(a) - specificity(b);
}

/* CUDA 13 renamed sm_101 to sm_110. */
static uint32_t current_number(uint32_t sm)
{
    return sm == 101 ? 110 : sm;
}

static bool is_tegra(uint32_t sm)
{
    return sm == 32 || sm == 53 || sm == 62 || sm == 72 || sm == 87;
}

/* The CUDA Programming Guide: "Binary Compatibility", "PTX Compatibility", "Feature Availability".
 */
bool gp_fatbin_runs_on(const gp_fatbin_entry *entry, uint32_t gpu)
{
    bool is_cubin = entry->kind == GP_FATBIN_KIND_CUBIN;
    if (!is_cubin && entry->kind != GP_FATBIN_KIND_PTX)
        return false;
    uint32_t target = current_number(entry->arch.number);
    uint32_t device = current_number(gpu);
    if (target == device)
        return true;
    if (entry->arch.suffix == 'a' || (is_cubin && (is_tegra(target) || is_tegra(device))))
        return false;
    if (is_cubin || entry->arch.suffix == 'f')
        return target / 10 == device / 10 && target < device;
    return entry->arch.number <= device;
}

const char *gp_fatbin_kind_name(uint16_t kind)
{
    switch (kind) {
    case GP_FATBIN_KIND_PTX:
        return "ptx";
    case GP_FATBIN_KIND_CUBIN:
        return "cubin";
    case GP_FATBIN_KIND_LTO_IR:
        return "lto-ir";
    default:
        return "other";
    }
}
