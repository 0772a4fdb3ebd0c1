/*
 * Which lanes make up each subgroup. They are filled in order, in stretches of `stretch` lanes: the
 * whole workgroup, or each of its rows. The last subgroup of a stretch may be partly empty.
 */
#ifndef GP_REFERENCE_SUBGROUP_LAYOUT_H
#define GP_REFERENCE_SUBGROUP_LAYOUT_H

#include "reference/machine.h"

static inline uint32_t gp_id_in_subgroup(const gp_machine *machine, uint32_t lane)
{
    return lane % machine->stretch % machine->subgroup_size;
}

static inline uint32_t gp_subgroups_in_stretch(const gp_machine *machine)
{
    return (machine->stretch + machine->subgroup_size - 1) / machine->subgroup_size;
}

static inline uint32_t gp_subgroup_of(const gp_machine *machine, uint32_t lane)
{
    return lane / machine->stretch * gp_subgroups_in_stretch(machine) +
           lane % machine->stretch / machine->subgroup_size;
}

/* Where the subgroup that starts at the lane `first` ends, and so the next one starts. */
static inline uint32_t gp_subgroup_end(const gp_machine *machine, uint32_t first)
{
    return first + GP_MIN(machine->subgroup_size, machine->stretch - first % machine->stretch);
}

#endif
