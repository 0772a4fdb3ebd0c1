/* How ptx-extract shows a module: as a row of a table, as JSON, or as its contents. */
#ifndef CLI_PTX_LISTING_H
#define CLI_PTX_LISTING_H

#include "fatbin/extract.h"

/* An input's first row gets the column titles above it, and with `name_input` the input's name. */
bool cli_ptx_print_row(const gp_extract_module *module, bool name_input, gp_error *error);

bool cli_ptx_print_json(const gp_extract_module *module, bool with_kernels, gp_error *error);

/* Byte for byte, except that a terminal gets it made printable. */
bool cli_ptx_print_contents(const gp_extract_module *module, gp_error *error);

#endif
