#include "fatbin/selection.h"

#include <fnmatch.h>

#include "fatbin/arch.h"
#include "fatbin/kernels.h"

static bool selects_arch(const gp_fatbin_selection *selection, gp_fatbin_arch arch)
{
    for (size_t i = 0; i < selection->arch_count; i++) {
        gp_fatbin_arch wanted = selection->archs[i];
        if (wanted.number == arch.number && (!wanted.suffix || wanted.suffix == arch.suffix))
            return true;
    }
    return selection->arch_count == 0;
}

bool gp_fatbin_selects_entry(const gp_fatbin_selection *selection, const gp_fatbin_entry *entry)
{
    if (!gp_fatbin_can_decode(entry))
        return false;
    if (entry->kind == GP_FATBIN_KIND_CUBIN && !selection->with_cubins)
        return false;
    if (selection->best_for && !gp_fatbin_runs_on(entry, selection->best_for))
        return false;
    return selects_arch(selection, entry->arch);
}

bool gp_fatbin_is_preferred(const gp_fatbin_entry *entry, const gp_fatbin_entry *other)
{
    /* The driver compiles PTX only when no cubin fits. */
    if (entry->kind != other->kind)
        return entry->kind == GP_FATBIN_KIND_CUBIN;
    return gp_fatbin_compare_archs(entry->arch, other->arch) > 0;
}

bool gp_fatbin_selects_kernels(const gp_fatbin_selection *selection, gp_bytes kernels)
{
    for (size_t i = 0; i < selection->kernel_glob_count; i++) {
        for (const char *name = NULL; (name = gp_fatbin_next_kernel(kernels, name));) {
            if (fnmatch(selection->kernel_globs[i], name, 0) == 0)
                return true;
        }
    }
    return selection->kernel_glob_count == 0;
}
