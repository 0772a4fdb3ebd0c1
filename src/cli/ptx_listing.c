#include "cli/ptx_listing.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/json_value.h"
#include "fatbin/arch.h"
#include "fatbin/kernels.h"
#include "fatbin/names.h"

enum {
    SOURCE_WIDTH = sizeof "SOURCE" - 1,
};

static const char *const compression_names[] = {
    [GP_FATBIN_STORED] = "none",
    [GP_FATBIN_LZ4] = "lz4",
    [GP_FATBIN_ZSTD] = "zstd",
    [GP_FATBIN_OLD_COMPRESSION] = "old",
};

typedef struct {
    char text[48];
} cell;

static cell ptx_version_of(const gp_fatbin_entry *entry)
{
    cell version = {"-"};
    if (entry->kind == GP_FATBIN_KIND_PTX)
        snprintf(version.text, sizeof version.text, "%u.%u", entry->version_major,
                 entry->version_minor);
    return version;
}

static void add_titles(const gp_extract_input *input, bool name_input, gp_buffer *out)
{
    if (name_input) {
        gp_text_add_printable(out, gp_file_label(input->path));
        gp_buffer_add_text(out, ":\n");
    }
    gp_buffer_printf(out, "%s%-8s %10s  %-5s  %-7s  %-4s  %-11s %9s %9s  %s%s\n",
                     cli_paint(CLI_BOLD), "INDEX", "OFFSET", "KIND", "ARCH", "PTX", "COMPRESSION",
                     "STORED", "DECODED", "SOURCE  OPTIONS", cli_paint(CLI_PLAIN));
}

static void add_columns(const gp_fatbin_entry *entry, gp_buffer *out)
{
    cell index;
    snprintf(index.text, sizeof index.text, "%04" PRIu64 "-%02" PRIu64, entry->container,
             entry->index);
    gp_buffer_printf(out, "%-8s %10" PRIu64 "  %-5s  %-7s  %-4s  %-11s %9" PRIu64 " %9" PRIu64 "  ",
                     index.text, entry->offset, gp_fatbin_extension(entry),
                     gp_fatbin_name_arch(entry->arch).text, ptx_version_of(entry).text,
                     compression_names[entry->compression], entry->payload_size,
                     entry->decoded_size);
    /* Rows are printed as they come, so a long source name pushes the options aside. */
    const char *source = entry->source_name[0] ? entry->source_name : "-";
    gp_text_add_printable(out, source);
    gp_buffer_printf(out, "%*s  ", SOURCE_WIDTH - (int)strnlen(source, SOURCE_WIDTH), "");
    gp_text_add_printable(out, entry->ptxas_options[0] ? entry->ptxas_options : "-");
    gp_buffer_add_char(out, '\n');
}

bool cli_ptx_print_row(const gp_extract_module *module, bool name_input, gp_error *error)
{
    gp_buffer out = {0};
    if (module->input->module_count == 0)
        add_titles(module->input, name_input, &out);
    add_columns(module->entry, &out);
    for (const char *name = NULL; (name = gp_fatbin_next_kernel(module->kernels, name));) {
        gp_buffer_add_text(&out, "    ");
        gp_text_add_printable(&out, name);
        gp_buffer_add_char(&out, '\n');
    }
    bool ok = gp_buffer_check(&out, error);
    if (ok)
        fputs(gp_buffer_text(&out), stdout);
    gp_buffer_release(&out);
    return ok;
}

static json_t *json_kernels(gp_bytes kernels)
{
    json_t *names = json_array();
    for (const char *name = NULL; (name = gp_fatbin_next_kernel(kernels, name));)
        names = cli_json_append(names, cli_json_text(name));
    return names;
}

static json_t *json_module(const gp_extract_module *module, bool with_kernels)
{
    const gp_fatbin_entry *entry = module->entry;
    gp_fatbin_file_name name = gp_fatbin_name_file(module->input->prefix, entry);
    bool is_ptx = entry->kind == GP_FATBIN_KIND_PTX;
    const struct {
        const char *key;
        json_t *value;
    } fields[] = {
        {"file", cli_json_text(module->input->path)},
        {"name", cli_json_text(name.text)},
        {"container", json_integer((json_int_t)entry->container)},
        {"index", json_integer((json_int_t)entry->index)},
        {"offset", json_integer((json_int_t)entry->offset)},
        {"kind", json_string(gp_fatbin_extension(entry))},
        {"arch", json_string(gp_fatbin_name_arch(entry->arch).text)},
        {"ptx_version", is_ptx ? json_string(ptx_version_of(entry).text) : json_null()},
        {"compression", json_string(compression_names[entry->compression])},
        {"stored_size", json_integer((json_int_t)entry->payload_size)},
        {"decoded_size", json_integer((json_int_t)entry->decoded_size)},
        {"source", cli_json_text(entry->source_name)},
        {"options", cli_json_text(entry->ptxas_options)},
    };
    json_t *object = json_object();
    for (size_t i = 0; i < GP_COUNT(fields); i++)
        object = cli_json_with(object, fields[i].key, fields[i].value);
    return with_kernels ? cli_json_with(object, "kernels", json_kernels(module->kernels)) : object;
}

bool cli_ptx_print_json(const gp_extract_module *module, bool with_kernels, gp_error *error)
{
    return cli_print_json(json_module(module, with_kernels), error);
}

bool cli_ptx_print_contents(const gp_extract_module *module, gp_error *error)
{
    if (!isatty(STDOUT_FILENO))
        return gp_file_write("-", module->contents.bytes, module->contents.size, error);
    if (module->entry->kind != GP_FATBIN_KIND_PTX)
        return gp_fail(error, GP_ERROR_INPUT, "a cubin is binary; redirect standard output");
    cli_print_indented(stdout, 0, module->contents.bytes);
    return true;
}
