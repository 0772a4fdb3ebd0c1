/* A private temporary directory. Defer interrupts while one exists, so that it is removed. */
#ifndef GP_BASE_SCRATCH_H
#define GP_BASE_SCRATCH_H

#include <limits.h>

#include "base/error.h"

typedef struct {
    char path[PATH_MAX];
    int lock; /* tells other runs that it is in use */
} gp_scratch;

/* $TMPDIR, or /tmp. */
const char *gp_temporary_directory(void);

/* Makes it in that directory, after removing those that killed runs left there. */
bool gp_scratch_create(gp_scratch *scratch, gp_error *error);

/* Removes it with the files in it. */
void gp_scratch_remove(gp_scratch *scratch);

#endif
