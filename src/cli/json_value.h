/* Printing what jansson holds. */
#ifndef CLI_JSON_VALUE_H
#define CLI_JSON_VALUE_H

#include <jansson.h>

#include "base/error.h"

/* Prints one line and releases the value. A NULL value counts as a want of memory. */
bool cli_print_json(json_t *value, gp_error *error);

/* A measured number to nine digits, or null if it is not finite. */
json_t *cli_json_measure(double number);

#endif
