/* Filling a gp_error. Each gp_fail is false, so that `return gp_fail(...)` ends a function. */
#ifndef GP_BASE_ERROR_H
#define GP_BASE_ERROR_H

#include <gpuprobe/error.h>
#include <stdarg.h>
#include <stdbool.h>

#include "base/macros.h"

/* `error` may be NULL. Control characters become '?', so input may be quoted as it is. */
void gp_error_set(gp_error *error, gp_error_code code, const char *format, ...) GP_PRINTF(3, 4);
void gp_error_vset(gp_error *error, gp_error_code code, const char *format, va_list arguments)
    GP_PRINTF(3, 0);

/* A GP_ERROR_SYSTEM whose message ends in ": " and the text for errno. */
void gp_error_set_errno(gp_error *error, const char *format, ...) GP_PRINTF(2, 3);

/* Puts a place and ": " before the message that is already there. */
void gp_error_prefix(gp_error *error, const char *format, ...) GP_PRINTF(2, 3);

static inline bool gp_false(void)
{
    return false;
}

/* Macros, so that compilers and analysers see the false; gp_false lets callers discard it. */
#define gp_fail(error, code, ...) (gp_error_set(error, code, __VA_ARGS__), gp_false())
#define gp_fail_errno(error, ...) (gp_error_set_errno(error, __VA_ARGS__), gp_false())
#define gp_fail_memory(error) gp_fail(error, GP_ERROR_MEMORY, "out of memory")
#define gp_fail_interrupted(error) gp_fail(error, GP_ERROR_INTERRUPTED, "interrupted")
#define gp_fail_in(error, ...) (gp_error_prefix(error, __VA_ARGS__), gp_false())

#endif
