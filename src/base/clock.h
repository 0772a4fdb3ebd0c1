/* Time. Durations and deadlines are seconds, as doubles; INFINITY means no limit. */
#ifndef GP_BASE_CLOCK_H
#define GP_BASE_CLOCK_H

/* A monotonic clock. A deadline is gp_now() plus a duration. */
double gp_now(void);

#endif
