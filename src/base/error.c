#include "base/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

void gp_error_vset(gp_error *error, gp_error_code code, const char *format, va_list arguments)
{
    if (!error)
        return;
    /* The arguments may point into the old message. */
    char message[sizeof error->message];
    vsnprintf(message, sizeof message, format, arguments);
    gp_text_make_printable(message);
    error->code = code;
    memcpy(error->message, message, strlen(message) + 1);
}

void gp_error_set(gp_error *error, gp_error_code code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    gp_error_vset(error, code, format, arguments);
    va_end(arguments);
}

void gp_error_set_errno(gp_error *error, const char *format, ...)
{
    int number = errno;
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    gp_error_vset(error, GP_ERROR_SYSTEM, format, arguments);
    va_end(arguments);
    gp_error_set(error, GP_ERROR_SYSTEM, "%s: %s", error->message, strerror(number));
    errno = number;
}

void gp_error_prefix(gp_error *error, const char *format, ...)
{
    if (!error)
        return;
    gp_error place;
    va_list arguments;
    va_start(arguments, format);
    gp_error_vset(&place, error->code, format, arguments);
    va_end(arguments);
    gp_error_set(error, error->code, "%s: %s", place.message, error->message);
}
