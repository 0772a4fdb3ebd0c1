/* What an input was found to hold, and how to say it. */
#ifndef GP_FATBIN_TALLY_H
#define GP_FATBIN_TALLY_H

#include <gpuprobe/fatbin.h>

#include "base/buffer.h"

enum {
    GP_FATBIN_TALLY_ARCHS = 24,
};

typedef struct {
    uint64_t count;
    gp_fatbin_arch archs[GP_FATBIN_TALLY_ARCHS]; /* in rising order */
    size_t arch_count;
    bool has_more_archs;
} gp_fatbin_kind_tally;

/* Starts as {0}. Each entry is counted once. */
typedef struct {
    gp_fatbin_kind_tally ptx;
    gp_fatbin_kind_tally cubins;
    uint64_t protected_count;
    uint64_t old_compression_count;
    uint64_t lto_ir_count;
    uint64_t unknown_count;
    uint16_t first_unknown_kind;
} gp_fatbin_tally;

void gp_fatbin_tally_add(gp_fatbin_tally *tally, const gp_fatbin_entry *entry);

/* Adds "12 cubins for sm_80, no PTX" or the like. */
void gp_fatbin_describe_contents(const gp_fatbin_tally *tally, gp_buffer *out);

/* Adds "2 protected entries, 1 entry of unknown kind (0x10)", or nothing if all can be decoded. */
void gp_fatbin_describe_skipped(const gp_fatbin_tally *tally, gp_buffer *out);

#endif
