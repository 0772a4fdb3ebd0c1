#include "fatbin/cut.h"

#include "fatbin/header.h"
#include "fatbin/signature.h"

enum {
    /* Linkers align containers with up to this many zeros. */
    MAX_PADDING = 256,
};

static bool starts_container(gp_bytes bytes)
{
    return gp_fatbin_matches_signature(bytes.data, GP_MIN(bytes.size, GP_FATBIN_SIGNATURE_SIZE));
}

static bool starts_entry(gp_bytes bytes)
{
    gp_cursor header = {.bytes = bytes};
    gp_cursor_u16(&header); /* its kind */
    return gp_cursor_u16(&header) == GP_FATBIN_ENTRY_VERSION;
}

static gp_bytes skip_padding(gp_bytes bytes)
{
    size_t count = 0;
    while (count < bytes.size && count < MAX_PADDING && bytes.data[count] == 0)
        count++;
    return (gp_bytes){bytes.data + count, bytes.size - count};
}

/* Cubins make up most of a library, so less is asked of what follows them. */
static bool ends_plausibly(gp_fatbin_span entry, gp_bytes after)
{
    if (entry.kind == GP_FATBIN_KIND_PTX)
        return starts_container(after);
    return entry.is_last ? starts_container(skip_padding(after)) : starts_entry(after);
}

/*
 * A cubin's data could hold a whole container, so only one that reaches out of the entry shows a
 * cut. The search starts with the container at `found`.
 */
static bool find_overhang(gp_fatbin_reader *reader, gp_fatbin_span entry, uint64_t found,
                          bool *overhangs, gp_error *error)
{
    while (found < entry.end) {
        gp_cursor header;
        if (!gp_fatbin_reader_view(reader, found, GP_FATBIN_CONTAINER_HEADER_SIZE, &header, error))
            return false;
        gp_cursor_take(&header, GP_FATBIN_SIGNATURE_SIZE);
        uint64_t size = gp_cursor_u64(&header);
        uint64_t first_entry = found + GP_FATBIN_CONTAINER_HEADER_SIZE;
        bool fits_file = !header.overrun && size <= entry.file_size - first_entry;
        uint64_t next = fits_file ? first_entry + size : found + GP_FATBIN_SIGNATURE_SIZE;
        if (next > entry.end) {
            *overhangs = fits_file;
            return true;
        }
        if (!gp_fatbin_reader_find(reader, next, entry.end, &found, error))
            return false;
    }
    *overhangs = false;
    return true;
}

bool gp_fatbin_find_cut(gp_fatbin_reader *reader, gp_fatbin_span entry, uint64_t *cut,
                        gp_error *error)
{
    *cut = entry.end;
    gp_cursor after;
    if (!gp_fatbin_reader_view(reader, entry.end, MAX_PADDING + GP_FATBIN_SIGNATURE_SIZE, &after,
                               error))
        return false;
    if (ends_plausibly(entry, after.bytes))
        return true;
    uint64_t first;
    if (!gp_fatbin_reader_find(reader, entry.start, entry.end, &first, error))
        return false;
    bool is_cut = true; /* PTX never holds a signature */
    if (entry.kind != GP_FATBIN_KIND_PTX && !find_overhang(reader, entry, first, &is_cut, error))
        return false;
    if (is_cut)
        *cut = first;
    return true;
}
