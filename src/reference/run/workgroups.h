/* Runs workgroups on one thread: one after another, or in turns if they may wait for each other. */
#ifndef GP_REFERENCE_RUN_WORKGROUPS_H
#define GP_REFERENCE_RUN_WORKGROUPS_H

#include "reference/run/machine.h"

/* The workgroups to run. */
typedef struct {
    uint32_t total, count;
    const uint32_t *sample; /* NULL for all */
} gp_group_list;

/* Call the second whatever the first returns. */
bool gp_workgroups_begin(gp_machine *machine, const gp_group_list *groups);
void gp_workgroups_end(gp_machine *machine);

/* Lanes and their registers serve one dispatch after another. Call this before the kernel changes.
 */
void gp_release_lanes(gp_machine *machine);

/* Runs the list's from `first` up to, but without, `end`, which may lie past its end. */
bool gp_workgroups_run(gp_machine *machine, const gp_group_list *groups, uint64_t first,
                       uint64_t end);

#endif
