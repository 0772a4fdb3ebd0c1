#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/cursor.h"
#include "cli/console.h"
#include "cli/json_value.h"
#include "cli/ptx_listing.h"
#include "fatbin/arch.h"
#include "fatbin/kernels.h"

enum {
    KERNELS_SHOWN = 20, /* without -v */
};

/* Each table adds up to the same total. */
typedef enum {
    BY_MEMBER,
    BY_KIND,
    BY_ARCH,
    BY_KERNEL,
} table_type;

static const struct {
    const char *title;
    const char *list_key;
    const char *name_key;
} table_names[] = {
    [BY_MEMBER] = {"MEMBER", "members", "member"},
    [BY_KIND] = {"KIND", "kinds", "kind"},
    [BY_ARCH] = {"ARCH", "archs", "arch"},
    [BY_KERNEL] = {"KERNEL", "kernels", "kernel"},
};

typedef struct cli_size_row {
    const char *name;
    const char *kind; /* in BY_ARCH */
    uint64_t entries;
    uint64_t stored;
    uint64_t decoded;
} row;

static bool add_to_row(cli_sizes *report, table_type type, const char *key, row amount)
{
    cli_size_table *table = &report->tables[type];
    table->indices.arena = report->arena;
    uint64_t *index = gp_map_insert(&table->indices, key, strlen(key), NULL);
    if (!index)
        return false;
    if (*index == 0) {
        const char *name = gp_arena_strdup(report->arena, amount.name);
        if (!name ||
            !GP_APPEND(report->arena, table->rows, table->row_count, (row){name, amount.kind}))
            return false;
        *index = table->row_count;
    }
    row *sum = &table->rows[*index - 1];
    sum->entries++;
    sum->stored += amount.stored;
    sum->decoded += amount.decoded;
    return true;
}

/* An entry is compressed as a whole, so a kernel's stored bytes are its share of the entry's. */
static bool add_kernels(cli_sizes *report, const gp_extract_module *module)
{
    const gp_fatbin_entry *entry = module->entry;
    row rest = {"", .stored = entry->payload_size, .decoded = entry->decoded_size};
    gp_cursor sizes = {.bytes = module->kernel_sizes};
    for (const char *name = NULL; (name = gp_fatbin_next_kernel(module->kernels, name));) {
        uint64_t size = gp_cursor_u64(&sizes);
        row kernel = {name, .decoded = GP_MIN(size, rest.decoded)};
        kernel.stored = kernel.decoded * entry->payload_size / entry->decoded_size;
        rest.stored -= kernel.stored;
        rest.decoded -= kernel.decoded;
        if (!add_to_row(report, BY_KERNEL, name, kernel))
            return false;
    }
    return add_to_row(report, BY_KERNEL, "", rest);
}

bool cli_sizes_add(cli_sizes *report, const gp_extract_module *module, gp_error *error)
{
    const gp_fatbin_entry *entry = module->entry;
    const char *kind = gp_fatbin_kind_name(entry->kind);
    gp_fatbin_arch_name arch = gp_fatbin_name_arch(entry->arch);
    char arch_and_kind[2 * sizeof arch];
    snprintf(arch_and_kind, sizeof arch_and_kind, "%s %s", arch.text, kind);
    uint64_t stored = entry->payload_size;
    uint64_t decoded = entry->decoded_size;
    const char *member = module->member;
    bool ok =
        (!*member ||
         add_to_row(report, BY_MEMBER, member, (row){member, NULL, 1, stored, decoded})) &&
        add_to_row(report, BY_KIND, kind, (row){kind, NULL, 1, stored, decoded}) &&
        add_to_row(report, BY_ARCH, arch_and_kind, (row){arch.text, kind, 1, stored, decoded}) &&
        add_kernels(report, module);
    return ok || gp_fail_memory(error);
}

static int compare_largest_first(const void *first, const void *second)
{
    const row *a = first;
    const row *b = second;
    if (a->stored != b->stored)
        return a->stored > b->stored ? -1 : 1;
    if (a->decoded != b->decoded)
        return a->decoded > b->decoded ? -1 : 1;
    int order = strcmp(a->name, b->name);
    return order == 0 && a->kind ? strcmp(a->kind, b->kind) : order;
}

static row sum_from(const cli_size_table *table, size_t first)
{
    row sum = {""};
    for (size_t i = first; i < table->row_count; i++) {
        sum.entries += table->rows[i].entries;
        sum.stored += table->rows[i].stored;
        sum.decoded += table->rows[i].decoded;
    }
    return sum;
}

static void print_numbers(row shown, row total)
{
    printf("%12" PRIu64 " %5.1f%% %12" PRIu64 " %8" PRIu64 "  ", shown.stored,
           100.0 * (double)shown.stored / (double)GP_MAX(total.stored, 1), shown.decoded,
           shown.entries);
}

static void print_table(const cli_size_table *table, table_type type, row total)
{
    printf("\n%s%12s %6s %12s %8s  %s%s\n", cli_paint(CLI_BOLD), "STORED", "SHARE", "EXPANDED",
           "ENTRIES", table_names[type].title, cli_paint(CLI_PLAIN));
    bool is_cut = type == BY_KERNEL && table->row_count > KERNELS_SHOWN + 1 && !cli_is_verbose();
    gp_buffer scratch = {0};
    for (size_t i = 0; i < (is_cut ? KERNELS_SHOWN : table->row_count); i++) {
        const row *next = &table->rows[i];
        const char *name =
            type == BY_KERNEL ? gp_fatbin_demangle(next->name, &scratch) : next->name;
        print_numbers(*next, total);
        cli_print("%s%s%s\n", *name ? name : "(outside kernels)", next->kind ? " " : "",
                  next->kind ?: "");
    }
    gp_buffer_release(&scratch);
    if (is_cut) {
        print_numbers(sum_from(table, KERNELS_SHOWN), total);
        printf("(%zu more; -v shows each)\n", table->row_count - KERNELS_SHOWN);
    }
}

static void print_text(const cli_sizes *report, const gp_extract_input *input, row total)
{
    cli_ptx_print_file_name(input, "");
    printf(": %" PRIu64 " bytes stored and %" PRIu64 " expanded, in %" PRIu64 " %s\n", total.stored,
           total.decoded, total.entries, total.entries == 1 ? "entry" : "entries");
    for (table_type type = BY_MEMBER; type <= BY_KERNEL; type++) {
        if (report->tables[type].row_count > 0)
            print_table(&report->tables[type], type, total);
    }
    putchar('\n');
}

static json_t *json_numbers(row shown)
{
    return json_pack("{sIsIsI}", "entries", (json_int_t)shown.entries, "stored_size",
                     (json_int_t)shown.stored, "decoded_size", (json_int_t)shown.decoded);
}

static json_t *json_table(const cli_size_table *table, table_type type)
{
    json_t *rows = json_array();
    gp_buffer scratch = {0};
    for (size_t i = 0; i < table->row_count; i++) {
        const row *next = &table->rows[i];
        json_t *object = json_pack("{so}", table_names[type].name_key,
                                   cli_json_text(*next->name ? next->name : NULL));
        object = cli_json_with_text(object, "kind", next->kind);
        if (type == BY_KERNEL && *next->name)
            object =
                cli_json_with_text(object, "demangled", gp_fatbin_demangle(next->name, &scratch));
        rows = cli_json_append(rows, cli_json_join(object, json_numbers(*next)));
    }
    gp_buffer_release(&scratch);
    return rows;
}

static void print_json(const cli_sizes *report, const gp_extract_input *input, row total)
{
    json_t *object = cli_json_join(cli_ptx_json_file(input, ""), json_numbers(total));
    for (table_type type = BY_MEMBER; type <= BY_KERNEL; type++)
        object = cli_json_with(object, table_names[type].list_key,
                               json_table(&report->tables[type], type));
    cli_print_json(object);
}

void cli_sizes_print(cli_sizes *report, const gp_extract_input *input)
{
    for (table_type type = BY_MEMBER; type <= BY_KERNEL; type++) {
        cli_size_table *table = &report->tables[type];
        if (table->row_count > 0)
            qsort(table->rows, table->row_count, sizeof(row), compare_largest_first);
    }
    row total = sum_from(&report->tables[BY_KIND], 0);
    if (total.entries > 0)
        (report->json ? print_json : print_text)(report, input, total);
    gp_arena_reset(report->arena);
    memset(report->tables, 0, sizeof report->tables);
}
