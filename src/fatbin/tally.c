#include "fatbin/tally.h"

#include <inttypes.h>
#include <string.h>

#include "fatbin/arch.h"

static void add_to_kind(gp_fatbin_kind_tally *kind, gp_fatbin_arch arch)
{
    kind->count++;
    size_t at = 0;
    while (at < kind->arch_count && gp_fatbin_compare_archs(kind->archs[at], arch) < 0)
        at++;
    if (at < kind->arch_count && gp_fatbin_compare_archs(kind->archs[at], arch) == 0)
        return;
    if (kind->arch_count == GP_COUNT(kind->archs)) {
        kind->has_more_archs = true;
        return;
    }
    memmove(&kind->archs[at + 1], &kind->archs[at], (kind->arch_count - at) * sizeof arch);
    kind->archs[at] = arch;
    kind->arch_count++;
}

void gp_fatbin_tally_add(gp_fatbin_tally *tally, const gp_fatbin_entry *entry)
{
    bool is_ptx = entry->kind == GP_FATBIN_KIND_PTX;
    if (gp_fatbin_can_decode(entry))
        add_to_kind(is_ptx ? &tally->ptx : &tally->cubins, entry->arch);
    else if (entry->is_protected)
        tally->protected_count++;
    else if (is_ptx || entry->kind == GP_FATBIN_KIND_CUBIN)
        tally->old_compression_count++;
    else if (entry->kind == GP_FATBIN_KIND_LTO_IR)
        tally->lto_ir_count++;
    else if (tally->unknown_count++ == 0)
        tally->first_unknown_kind = entry->kind;
}

static void describe_kind(const gp_fatbin_kind_tally *kind, const char *noun, gp_buffer *out)
{
    gp_buffer_printf(out, "%" PRIu64 " %s%s for", kind->count, noun, kind->count == 1 ? "" : "s");
    for (size_t i = 0; i < kind->arch_count; i++)
        gp_buffer_printf(out, " %s", gp_fatbin_name_arch(kind->archs[i]).text);
    if (kind->has_more_archs)
        gp_buffer_add_text(out, " and others");
}

static bool has_skipped(const gp_fatbin_tally *tally)
{
    return tally->protected_count || tally->old_compression_count || tally->lto_ir_count ||
           tally->unknown_count;
}

void gp_fatbin_describe_contents(const gp_fatbin_tally *tally, gp_buffer *out)
{
    if (tally->cubins.count > 0) {
        describe_kind(&tally->cubins, "cubin", out);
        gp_buffer_add_text(out, ", ");
    }
    if (tally->ptx.count > 0)
        describe_kind(&tally->ptx, "PTX module", out);
    else if (has_skipped(tally))
        gp_buffer_add_text(out, "no PTX that can be read");
    else
        gp_buffer_add_text(out, tally->cubins.count ? "no PTX" : "no CUDA fatbin entries, no PTX");
}

void gp_fatbin_describe_skipped(const gp_fatbin_tally *tally, gp_buffer *out)
{
    const struct {
        uint64_t count;
        const char *before;
        const char *after;
    } groups[] = {
        {tally->protected_count, "protected ", ""},
        {tally->lto_ir_count, "LTO-IR ", ""},
        {tally->old_compression_count, "", " in an old, undocumented compression"},
        {tally->unknown_count, "", " of unknown kind"},
    };
    const char *separator = "";
    for (size_t i = 0; i < GP_COUNT(groups); i++) {
        if (groups[i].count == 0)
            continue;
        gp_buffer_printf(out, "%s%" PRIu64 " %s%s%s", separator, groups[i].count, groups[i].before,
                         groups[i].count == 1 ? "entry" : "entries", groups[i].after);
        separator = ", ";
    }
    if (tally->unknown_count > 0)
        gp_buffer_printf(out, " (%s0x%x)", tally->unknown_count > 1 ? "the first is " : "",
                         tally->first_unknown_kind);
}
