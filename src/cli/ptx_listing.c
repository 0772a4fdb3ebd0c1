#include "cli/ptx_listing.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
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

void cli_ptx_print_file_name(const gp_extract_input *input, const char *member)
{
    cli_print("%s%s%s", gp_file_label(input->path), *member ? "!" : "", member);
}

json_t *cli_ptx_json_file(const gp_extract_input *input, const char *member)
{
    json_t *object = cli_json_with(json_object(), "file", cli_json_text(input->path));
    return cli_json_with_text(object, "member", *member ? member : NULL);
}

static void print_titles(const gp_extract_module *module, bool name_file)
{
    if (name_file) {
        cli_ptx_print_file_name(module->input, module->member);
        printf(":\n");
    }
    printf("%s%-8s %10s  %-5s  %-7s  %-4s  %-11s %9s %9s  %s%s\n", cli_paint(CLI_BOLD), "INDEX",
           "OFFSET", "KIND", "ARCH", "PTX", "COMPRESSION", "STORED", "DECODED", "SOURCE  OPTIONS",
           cli_paint(CLI_PLAIN));
}

static void print_columns(const gp_fatbin_entry *entry)
{
    cell index;
    snprintf(index.text, sizeof index.text, "%04" PRIu64 "-%02" PRIu64, entry->container,
             entry->index);
    printf("%-8s %10" PRIu64 "  %-5s  %-7s  %-4s  %-11s %9" PRIu64 " %9" PRIu64 "  ", index.text,
           entry->offset, gp_fatbin_kind_name(entry->kind), gp_fatbin_name_arch(entry->arch).text,
           ptx_version_of(entry).text, compression_names[entry->compression], entry->payload_size,
           entry->decoded_size);
    /* Rows are printed as they come, so a long source name pushes the options aside. */
    cli_print("%-*s  %s\n", SOURCE_WIDTH, entry->source_name[0] ? entry->source_name : "-",
              entry->ptxas_options[0] ? entry->ptxas_options : "-");
}

static void print_kernels(gp_bytes kernels)
{
    gp_buffer scratch = {0};
    for (const char *name = NULL; (name = gp_fatbin_next_kernel(kernels, name));) {
        const char *demangled = gp_fatbin_demangle(name, &scratch);
        cli_print("    %s\n", name);
        if (demangled != name)
            cli_print("        %s\n", demangled);
    }
    gp_buffer_release(&scratch);
}

void cli_ptx_print_row(const gp_extract_module *module, bool is_first, bool name_file)
{
    if (is_first)
        print_titles(module, name_file);
    print_columns(module->entry);
    print_kernels(module->kernels);
}

static json_t *json_with_kernels(json_t *object, gp_bytes kernels)
{
    json_t *names = json_array();
    json_t *demangled_names = json_array();
    bool has_mangled = false;
    gp_buffer scratch = {0};
    for (const char *name = NULL; (name = gp_fatbin_next_kernel(kernels, name));) {
        const char *demangled = gp_fatbin_demangle(name, &scratch);
        has_mangled |= demangled != name;
        names = cli_json_append(names, cli_json_text(name));
        demangled_names = cli_json_append(demangled_names, cli_json_text(demangled));
    }
    gp_buffer_release(&scratch);
    object = cli_json_with(object, "kernels", names);
    if (has_mangled)
        return cli_json_with(object, "demangled", demangled_names);
    json_decref(demangled_names);
    return object;
}

json_t *cli_ptx_json_module(const gp_extract_module *module, bool with_kernels)
{
    const gp_fatbin_entry *entry = module->entry;
    gp_fatbin_file_name name = gp_fatbin_name_file(module->input->prefix, entry);
    bool is_ptx = entry->kind == GP_FATBIN_KIND_PTX;
    const struct {
        const char *key;
        json_t *value;
    } fields[] = {
        {"name", cli_json_text(name.text)},
        {"container", json_integer((json_int_t)entry->container)},
        {"index", json_integer((json_int_t)entry->index)},
        {"offset", json_integer((json_int_t)entry->offset)},
        {"kind", json_string(gp_fatbin_kind_name(entry->kind))},
        {"arch", json_string(gp_fatbin_name_arch(entry->arch).text)},
        {"ptx_version", is_ptx ? json_string(ptx_version_of(entry).text) : json_null()},
        {"compression", json_string(compression_names[entry->compression])},
        {"stored_size", json_integer((json_int_t)entry->payload_size)},
        {"decoded_size", json_integer((json_int_t)entry->decoded_size)},
        {"source", cli_json_text(entry->source_name)},
        {"options", cli_json_text(entry->ptxas_options)},
    };
    json_t *object = cli_ptx_json_file(module->input, module->member);
    for (size_t i = 0; i < GP_COUNT(fields); i++)
        object = cli_json_with(object, fields[i].key, fields[i].value);
    return with_kernels ? json_with_kernels(object, module->kernels) : object;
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
