/* Stopping the machine, and the words that say why. Each gp_stop function returns false. */
#ifndef GP_REFERENCE_CHECK_DIAGNOSIS_H
#define GP_REFERENCE_CHECK_DIAGNOSIS_H

#include "reference/check/faults.h"

/* Gives the report its outcome and message. */
bool gp_stop(gp_machine *machine, gp_outcome outcome, const char *format, ...) GP_PRINTF(3, 4);

/* The same, with details that show the current invocation at the instruction `origin`. */
bool gp_stop_at(gp_machine *machine, gp_outcome outcome, uint32_t origin, const char *format, ...)
    GP_PRINTF(4, 5);

/*
 * For undefined behaviour of the current invocation. A run for bounds stops, and the sanitizer
 * notes it. The message's arguments are evaluated only if they are needed.
 */
#define gp_fault_at(machine, kind, origin, ...)                                                    \
    gp_fault_in(machine, kind, origin, NULL, __VA_ARGS__)

/* The same for an access: see gp_note_fault. */
#define gp_fault_in(machine, kind, origin, action, ...)                                            \
    ((void)(!(machine)->log ? gp_stop_at(machine, GP_OUTCOME_UNDEFINED, origin, __VA_ARGS__)       \
                            : gp_note_fault(machine, kind, origin, action) &&                      \
                                  gp_describe_fault(machine, __VA_ARGS__)),                        \
     gp_false())

/* For a loop that does not end. The sanitizer notes it, and abandons the run. */
bool gp_stop_at_loop(gp_machine *machine, uint32_t origin, const char *format, ...) GP_PRINTF(3, 4);

/* The machine has learned that it must take more care, so the job starts again. */
bool gp_stop_for_restart(gp_machine *machine);

/* For an allocation that failed: unsupported past a limit, else an error. */
bool gp_stop_for_memory(gp_machine *machine);

/* For a value that is not exact but `use`s, as in "decides a branch". The sanitizer goes on. */
bool gp_stop_for_doubt(gp_machine *machine, uint32_t origin, gp_tag tag, const char *use);

static inline bool gp_require_exact(gp_machine *machine, uint32_t origin, gp_value value,
                                    const char *use)
{
    return gp_tag_is_exact(value.tag) || gp_stop_for_doubt(machine, origin, value.tag, use);
}

/* Adds two lines to the details: `role`, the invocation, and its instruction. */
void gp_show_actor(gp_machine *machine, const char *role, gp_actor actor);

/* These texts live as long as the run, and are "?" if memory runs out. */

/* "invocation (1, 0, 0) of workgroup (0, 0, 0)" */
const char *gp_describe_invocation(const gp_machine *machine, gp_actor actor);

/* "kernel.comp:7: %12 = OpUDiv %uint %10 %11"; unless `in_full`, with the opcode alone. */
const char *gp_describe_origin(const gp_machine *machine, uint32_t origin, bool in_full);

/* "kernel.comp:7", or NULL where the module does not say. */
const char *gp_describe_line(const gp_machine *machine, uint32_t origin);

/* "the buffer at set 0, binding 1 (Out)" */
const char *gp_describe_view(const gp_machine *machine, const gp_memory_view *view);

#endif
