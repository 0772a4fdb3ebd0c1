/* What ptx-extract prints: a module as a row, as JSON or as its contents, and its reports. */
#ifndef CLI_PTX_LISTING_H
#define CLI_PTX_LISTING_H

#include <jansson.h>

#include "base/map.h"
#include "fatbin/extract.h"

/* "INPUT" or "INPUT!MEMBER" */
void cli_ptx_print_file_name(const gp_extract_input *input, const char *member);

/* An object with the key "file", and "member" unless that is "". */
json_t *cli_ptx_json_file(const gp_extract_input *input, const char *member);

/* A file's first row gets the column titles, and above them its name if that is asked for. */
void cli_ptx_print_row(const gp_extract_module *module, bool is_first, bool name_file);

json_t *cli_ptx_json_module(const gp_extract_module *module, bool with_kernels);

/* Byte for byte, except that a terminal gets it made printable. */
bool cli_ptx_print_contents(const gp_extract_module *module, gp_error *error);

/*
 * ptx-extract's --runs-on and --sizes. Each gathers the entries of one input, prints when that
 * ends, and is then empty again. They start as {0}, but for their first members.
 */

typedef struct {
    gp_arena *arena; /* its own, which is reset */
    bool json;
    const gp_fatbin_arch *gpus;
    size_t gpu_count;
    uint64_t yes_count, no_count; /* the verdicts of all inputs */
    struct cli_fatbin *fatbins;
    size_t fatbin_count;
} cli_runs_on;

bool cli_runs_on_add(cli_runs_on *report, const gp_extract_module *module, gp_error *error);
void cli_runs_on_print(cli_runs_on *report, const gp_extract_input *input);

typedef struct {
    gp_map indices; /* by name, counting from 1 */
    struct cli_size_row *rows;
    size_t row_count;
} cli_size_table;

typedef struct {
    gp_arena *arena; /* its own, which is reset */
    bool json;
    cli_size_table tables[4];
} cli_sizes;

bool cli_sizes_add(cli_sizes *report, const gp_extract_module *module, gp_error *error);
void cli_sizes_print(cli_sizes *report, const gp_extract_input *input);

#endif
