/*
 * Walks the containers of a file. Damage goes to the visitor, so a false result here always means
 * that the scan cannot go on.
 */
#include <gpuprobe/fatbin.h>

#include <inttypes.h>
#include <string.h>

#include "fatbin/cut.h"
#include "fatbin/file.h"
#include "fatbin/header.h"
#include "fatbin/reader.h"
#include "fatbin/signature.h"

enum {
    OPTIONS_DESCRIPTOR_SIZE = 8,
};

/* A container that overruns the file by more was not cut short: its size is wrong. */
#define MAX_MISSING_BYTES (UINT64_C(1) << 31)

typedef struct {
    gp_fatbin_reader *reader;
    uint64_t file_size;
    const gp_fatbin_visitor *visitor;
    gp_error *error;
    uint64_t container_count;
    uint64_t position; /* where the search for the next container starts */
    char source_name[GP_FATBIN_MAX_STRING_LENGTH + 1];
    char ptxas_options[GP_FATBIN_MAX_STRING_LENGTH + 1];
} scanner;

typedef struct {
    uint64_t number;
    uint64_t end;
    bool is_cut; /* by the end of the file, which has been reported */
    uint64_t ptx_count;
    uint64_t cubin_count;
    uint64_t other_count;
} container;

static bool view(scanner *scan, uint64_t offset, size_t size, gp_cursor *cursor)
{
    return gp_fatbin_reader_view(scan->reader, offset, size, cursor, scan->error);
}

static bool report(scanner *scan, uint64_t offset, const char *format, ...) GP_PRINTF(3, 4);

static bool report(scanner *scan, uint64_t offset, const char *format, ...)
{
    gp_error fault;
    va_list arguments;
    va_start(arguments, format);
    gp_error_vset(&fault, GP_ERROR_INPUT, format, arguments);
    va_end(arguments);
    return scan->visitor->damage(scan->visitor->context, offset, fault.message, scan->error);
}

/* A string that is out of bounds stays empty: it is damage, but the payload is none the worse. */
static bool read_string(scanner *scan, const gp_fatbin_header *header, uint64_t entry_offset,
                        uint32_t offset, uint32_t length, const char *what, char *out)
{
    if (offset == 0 || length == 0)
        return true;
    if (!gp_fatbin_header_holds(header, offset, length))
        return report(scan, entry_offset, "the %s lies outside the entry's header", what);
    gp_cursor text;
    if (!view(scan, entry_offset + offset, GP_MIN(length, GP_FATBIN_MAX_STRING_LENGTH), &text))
        return false;
    memcpy(out, text.bytes.data, text.bytes.size);
    out[text.bytes.size] = '\0';
    return true;
}

static bool read_ptxas_options(scanner *scan, const gp_fatbin_header *header, uint64_t entry_offset)
{
    /* In other kinds the descriptor names another tool's options, or binary data. */
    uint32_t descriptor_offset = header->options_descriptor_offset;
    if (header->kind != GP_FATBIN_KIND_PTX || descriptor_offset == 0)
        return true;
    if (!gp_fatbin_header_holds(header, descriptor_offset, OPTIONS_DESCRIPTOR_SIZE))
        return report(scan, entry_offset, "the options descriptor lies outside the entry's header");
    gp_cursor descriptor;
    if (!view(scan, entry_offset + descriptor_offset, OPTIONS_DESCRIPTOR_SIZE, &descriptor))
        return false;
    uint32_t offset = gp_cursor_u32(&descriptor);
    uint32_t length = gp_cursor_u32(&descriptor);
    return read_string(scan, header, entry_offset, offset, length, "options string",
                       scan->ptxas_options);
}

static bool read_strings(scanner *scan, const gp_fatbin_header *header, gp_fatbin_entry *entry)
{
    scan->source_name[0] = '\0';
    scan->ptxas_options[0] = '\0';
    entry->source_name = scan->source_name;
    entry->ptxas_options = scan->ptxas_options;
    return read_string(scan, header, entry->offset, header->source_name_offset,
                       header->source_name_length, "source name", scan->source_name) &&
           read_ptxas_options(scan, header, entry->offset);
}

static uint64_t take_index(container *within, uint16_t kind)
{
    if (kind == GP_FATBIN_KIND_PTX)
        return within->ptx_count++;
    return kind == GP_FATBIN_KIND_CUBIN ? within->cubin_count++ : within->other_count++;
}

static bool visit_entry(scanner *scan, container *within, const gp_fatbin_header *header,
                        uint64_t offset)
{
    /* A damaged entry keeps its number, so that the names of the others do not shift. */
    uint64_t index = take_index(within, header->kind);
    gp_fatbin_entry entry;
    gp_error fault;
    if (!gp_fatbin_header_describe(header, offset, &entry, &fault))
        return report(scan, offset, "%s", fault.message);
    entry.container = within->number;
    entry.index = index;
    return read_strings(scan, header, &entry) &&
           scan->visitor->entry(scan->visitor->context, &entry, scan->error);
}

/*
 * Leaves scan->position at the container's end. After a break in the chain of entries it stays at
 * the last entry, since the container may have been cut there and others may follow.
 */
static bool walk_entries(scanner *scan, container *within, uint64_t offset)
{
    while (offset < within->end) {
        gp_cursor cursor;
        if (!view(scan, offset, GP_FATBIN_FIXED_HEADER_SIZE, &cursor))
            return false;
        gp_fatbin_header header;
        gp_error fault;
        if (!gp_fatbin_header_read(&cursor, within->end - offset, &header, &fault))
            return within->is_cut || report(scan, offset, "%s", fault.message);

        scan->position = offset;
        uint64_t end = offset + header.header_size + header.padded_size;
        gp_fatbin_span span = {header.kind, end == within->end, offset, end, scan->file_size};
        uint64_t cut;
        if (!gp_fatbin_find_cut(scan->reader, span, &cut, scan->error))
            return false;
        if (cut < end)
            return report(scan, offset, "the entry is cut short by a container at 0x%" PRIx64, cut);
        if (!visit_entry(scan, within, &header, offset))
            return false;
        offset = end;
    }
    scan->position = within->end;
    return true;
}

static bool report_cut_header(scanner *scan, uint64_t offset)
{
    return report(scan, offset, "the file ends %" PRIu64 " bytes into a container's header",
                  scan->file_size - offset);
}

static bool visit_container(scanner *scan, uint64_t offset)
{
    container found = {.number = scan->container_count++};
    scan->position = offset + GP_FATBIN_SIGNATURE_SIZE;
    gp_cursor header;
    if (!view(scan, offset, GP_FATBIN_CONTAINER_HEADER_SIZE, &header))
        return false;
    gp_cursor_take(&header, GP_FATBIN_SIGNATURE_SIZE);
    uint64_t size = gp_cursor_u64(&header);
    if (header.overrun)
        return report_cut_header(scan, offset);

    uint64_t first_entry = offset + GP_FATBIN_CONTAINER_HEADER_SIZE;
    uint64_t left = scan->file_size - first_entry;
    found.is_cut = size > left;
    found.end = first_entry + GP_MIN(size, left);
    if (found.is_cut &&
        !report(scan, offset,
                "the container declares %" PRIu64 " bytes, but only %" PRIu64 " follow", size,
                left))
        return false;
    if (found.is_cut && size - left > MAX_MISSING_BYTES)
        return true;
    return walk_entries(scan, &found, first_entry);
}

/* A file that ends in the magic, or a little more of the signature, has lost a container. */
static bool check_tail(scanner *scan)
{
    uint64_t searched = scan->file_size - scan->position;
    size_t longest = (size_t)GP_MIN(searched, GP_FATBIN_SIGNATURE_SIZE - 1);
    for (size_t size = longest; size >= GP_FATBIN_MAGIC_SIZE; size--) {
        gp_cursor tail;
        if (!view(scan, scan->file_size - size, size, &tail))
            return false;
        if (gp_fatbin_matches_signature(tail.bytes.data, size))
            return report_cut_header(scan, scan->file_size - size);
    }
    return true;
}

static bool visit_containers(scanner *scan)
{
    for (;;) {
        uint64_t found;
        if (!gp_fatbin_reader_find(scan->reader, scan->position, scan->file_size, &found,
                                   scan->error))
            return false;
        if (found == scan->file_size)
            return check_tail(scan);
        if (!visit_container(scan, found))
            return false;
    }
}

bool gp_fatbin_scan(const gp_fatbin_file *file, unsigned threads, const gp_fatbin_visitor *visitor,
                    gp_error *error)
{
    scanner scan = {
        .reader = gp_fatbin_reader_create(file, threads, error),
        .file_size = gp_fatbin_file_size(file),
        .visitor = visitor,
        .error = error,
    };
    if (!scan.reader)
        return false;
    bool ok = visit_containers(&scan) && gp_fatbin_check_not_shrunk(file, error);
    gp_fatbin_reader_destroy(scan.reader);
    return ok;
}
