/* Which entries and modules the user wants. */
#ifndef GP_FATBIN_SELECTION_H
#define GP_FATBIN_SELECTION_H

#include <gpuprobe/fatbin.h>

#include "base/buffer.h"

/* {0} selects all PTX. The filters apply in the order of the fields. */
typedef struct {
    bool with_cubins;
    gp_fatbin_arch *archs; /* any of these; one without a suffix also takes 'a' and 'f' */
    size_t arch_count;
    uint32_t best_for; /* if not 0: of each container, only what a GPU of this number would load */
    const char *const *kernel_globs; /* modules that define a kernel matching any of these */
    size_t kernel_glob_count;
    bool unique; /* only the first of identical modules */
} gp_fatbin_selection;

/* Whether the header allows the entry. With `best_for`, it is then still one of several. */
bool gp_fatbin_selects_entry(const gp_fatbin_selection *selection, const gp_fatbin_entry *entry);

/* Whether a GPU that can load both would take `entry` rather than `other`. */
bool gp_fatbin_is_preferred(const gp_fatbin_entry *entry, const gp_fatbin_entry *other);

/* `kernels` is as gp_fatbin_find_kernels leaves it. */
bool gp_fatbin_selects_kernels(const gp_fatbin_selection *selection, gp_bytes kernels);

#endif
