/*
 * The remainder of a buffer whose first values alone are expected. A configuration may be wrong
 * only there, so a reference that the job names decides it.
 */
#ifndef GP_TUNE_REMAINDER_H
#define GP_TUNE_REMAINDER_H

#include "job/report.h"

bool gp_has_remainder(const gp_job *job, size_t resource);

/*
 * Gives `first`, the reference's run with the first poison, spans over what it does not decide in
 * such buffers: the expected values, and those that neither run wrote.
 */
bool gp_mark_remainders(gp_arena *arena, const gp_job *job, gp_report *first,
                        const gp_report *second, gp_error *error);

#endif
