/*
 * All that --json prints is a jansson value. NULL stands for a want of memory: these functions and
 * json_pack pass it on and release what they were given, until the printing notes the failure.
 */
#ifndef CLI_JSON_VALUE_H
#define CLI_JSON_VALUE_H

#include <jansson.h>

#include "base/buffer.h"

/* Prints one line and releases the value. */
void cli_print_json(json_t *value);

/* Foreign text, made printable if it is not UTF-8; null for NULL. */
json_t *cli_json_text(const char *text);

/* Gives `object` the members of `more`. */
json_t *cli_json_join(json_t *object, json_t *more);

/* Gives `object` one member. */
json_t *cli_json_with(json_t *object, const char *key, json_t *value);

/* The same, unless `text` is NULL. */
json_t *cli_json_with_text(json_t *object, const char *key, const char *text);

/* Adds `item` to `array`. */
json_t *cli_json_append(json_t *array, json_t *item);

/*
 * A value that is printed as the JSON in `text`, which is released. This is for a shader's numbers:
 * jansson has no unsigned 64-bit integers, and would print the float 0.1 as 0.10000000149011612.
 */
json_t *cli_json_verbatim(gp_buffer *text);

/* A measured number to nine digits, or null if it is not finite. */
json_t *cli_json_measure(double number);

#endif
