#include "fatbin/kernels.h"

#include <elf.h>
#include <string.h>

#include "base/cursor.h"

#define WHITE_SPACE " \t\r\n\f\v"
#define ENTRY_DIRECTIVE ".entry"

enum {
    STO_CUDA_ENTRY = 0x10, /* in a symbol's st_other: a __global__ function */
};

static void add_name(gp_buffer *names, const char *name, size_t length)
{
    if (length == 0)
        return;
    gp_buffer_add(names, name, length);
    gp_buffer_add_char(names, '\0');
}

static const char *skip_string(const char *quote)
{
    const char *at = quote + 1;
    while (*at && *at != '"' && *at != '\n')
        at += at[0] == '\\' && at[1] ? 2 : 1;
    return *at ? at + 1 : at;
}

static bool starts_comment(const char *at)
{
    return at[0] == '/' && (at[1] == '/' || at[1] == '*');
}

static const char *skip_comment(const char *slash)
{
    if (slash[1] == '/')
        return strchrnul(slash, '\n');
    const char *end = strstr(slash + 2, "*/");
    return end ? end + 2 : strchr(slash, '\0');
}

/* Passes each comment and string that starts before `target`, and stops at `target` or later. */
static const char *advance_to(const char *at, const char *target)
{
    while (at < target) {
        if (*at == '"')
            at = skip_string(at);
        else
            at = starts_comment(at) ? skip_comment(at) : at + 1;
    }
    return at;
}

static const char *skip_blanks(const char *at)
{
    at += strspn(at, WHITE_SPACE);
    while (starts_comment(at)) {
        at = skip_comment(at);
        at += strspn(at, WHITE_SPACE);
    }
    return at;
}

/* A kernel's head ends at its body, or at a semicolon other than that of `.pragma "...";`. */
static bool ends_declaration(const char *head_end)
{
    return head_end[0] == ';' && head_end[-1] != '"';
}

static void find_ptx_kernels(const char *text, gp_buffer *names)
{
    const char *at = text;
    const char *head_end = text; /* kept, so that heads without an end are not searched again */
    for (const char *directive; (directive = strstr(at, ENTRY_DIRECTIVE));) {
        at = advance_to(at, directive);
        if (at > directive)
            continue;
        const char *after = directive + strlen(ENTRY_DIRECTIVE);
        at = skip_blanks(after);
        if (at == after)
            continue;
        size_t length = strcspn(at, WHITE_SPACE "({;/.");
        if (head_end < at)
            head_end = at + strcspn(at, "{;");
        if (!ends_declaration(head_end))
            add_name(names, at, length);
        at += length;
    }
}

/* Copies a table's element out, since a cubin's tables need not be aligned. */
static bool read_element(gp_bytes table, uint64_t index, void *element, size_t size)
{
    if (index >= table.size / size)
        return false;
    memcpy(element, table.data + index * size, size);
    return true;
}

/* Empty if the range is out of bounds. */
static gp_bytes slice(gp_bytes whole, uint64_t offset, uint64_t size)
{
    gp_cursor cursor = {.bytes = whole};
    gp_cursor_take(&cursor, offset);
    const uint8_t *start = gp_cursor_take(&cursor, size);
    return (gp_bytes){start, start ? (size_t)size : 0};
}

static void add_entry_symbols(gp_bytes symbols, gp_bytes strings, gp_buffer *names)
{
    Elf64_Sym symbol;
    for (size_t i = 0; read_element(symbols, i, &symbol, sizeof symbol); i++) {
        bool is_kernel = ELF64_ST_TYPE(symbol.st_info) == STT_FUNC &&
                         (symbol.st_other & STO_CUDA_ENTRY) && symbol.st_shndx != SHN_UNDEF;
        if (!is_kernel || symbol.st_name >= strings.size)
            continue;
        /* Only a forged table, whose symbols all share one long name, goes so far past its size. */
        if (names->size > 2 * strings.size)
            return;
        const char *name = (const char *)strings.data + symbol.st_name;
        add_name(names, name, strnlen(name, strings.size - symbol.st_name));
    }
}

static void find_cubin_kernels(gp_bytes elf, gp_buffer *names)
{
    Elf64_Ehdr header;
    if (!read_element(elf, 0, &header, sizeof header) || header.e_ident[EI_CLASS] != ELFCLASS64)
        return;
    gp_bytes sections = slice(elf, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    Elf64_Shdr symbols;
    Elf64_Shdr strings;
    for (size_t i = 0; read_element(sections, i, &symbols, sizeof symbols); i++) {
        if (symbols.sh_type != SHT_SYMTAB)
            continue;
        if (read_element(sections, symbols.sh_link, &strings, sizeof strings))
            add_entry_symbols(slice(elf, symbols.sh_offset, symbols.sh_size),
                              slice(elf, strings.sh_offset, strings.sh_size), names);
        return;
    }
}

void gp_fatbin_find_kernels(uint16_t kind, gp_fatbin_module module, gp_buffer *names)
{
    gp_buffer_truncate(names, 0);
    if (kind == GP_FATBIN_KIND_PTX)
        find_ptx_kernels(module.bytes, names);
    else
        find_cubin_kernels((gp_bytes){(const uint8_t *)module.bytes, module.size}, names);
}

const char *gp_fatbin_next_kernel(gp_bytes names, const char *name)
{
    const char *first = (const char *)names.data;
    size_t offset = name ? (size_t)(name - first) + strlen(name) + 1 : 0;
    return offset < names.size ? first + offset : NULL;
}
