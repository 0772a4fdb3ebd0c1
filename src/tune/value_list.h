/* A parameter's values as they are typed on a command line. */
#ifndef GP_TUNE_VALUE_LIST_H
#define GP_TUNE_VALUE_LIST_H

#include "tune/space.h"

/*
 * Adds the items of a list such as "fast,1..4,8..32:8,64..512:x2": words, and ranges by one, by a
 * step or by a factor. A comma within brackets, or after a backslash, parts nothing.
 */
bool gp_axis_add_list(gp_axis *axis, const char *list, gp_error *error);

#endif
