/*
 * What the sanitizer notes in one run of a job. Noting a fault does not stop the machine, unless
 * memory runs out or it is a thread's.
 */
#ifndef GP_REFERENCE_CHECK_FAULTS_H
#define GP_REFERENCE_CHECK_FAULTS_H

#include "reference/run/machine.h"

/* ---- names.c ---- */

/* Instructions and memory in the words of a shader's source. */

/* NULL for an origin that is no instruction's, or if memory ran out. */
const gp_site *gp_site_of(const gp_machine *machine, uint32_t origin);

/* Some bytes of a view, or some cells. */
typedef struct {
    const gp_memory_view *view; /* NULL for cells */
    uint64_t offset;            /* in the view; or the first cell */
    uint32_t type;              /* of the element; 0 for a scalar */
} gp_element;

static inline gp_element gp_element_at(const gp_location *location)
{
    return (gp_element){location->view, location->offset - location->view->offset, 0};
}

/* What a logical pointer of the current kernel points at. */
gp_element gp_element_behind(const gp_machine *machine, uint64_t pointer, bool is_in_cells,
                             uint32_t type);

typedef struct {
    const char *text;  /* "tile[3][2].y"; NULL if no variable is known, or memory ran out */
    const char *array; /* the runtime array on the way there, or NULL */
    uint64_t length;   /* of that */
} gp_element_name;

/* The texts are in the report's arena. */
gp_element_name gp_name_element(const gp_machine *machine, const gp_kernel *kernel,
                                gp_element element);

/* The scalar that holds a byte of a view, or NULL. */
const gp_layout *gp_scalar_at(const gp_memory_view *view, uint64_t offset);

/* ---- faults.c ---- */

typedef struct {
    gp_fault fault;  /* its texts are in the report's arena */
    uint64_t key[3]; /* equal for the faults that count as one */
    gp_element read; /* where an uninitialised value came from */
} gp_logged_fault;

typedef struct gp_fault_log {
    gp_arena *arena;
    gp_logged_fault *faults;
    size_t fault_count;
    gp_printout *printouts;
    size_t printout_count;
    gp_traced_step *trace;
    size_t trace_count;
    bool dropped_printouts, dropped_trace;

    /* The rest is private. */
    gp_map index;
    struct gp_place *places;
    size_t place_count;
    struct gp_note *notes;
    size_t note_count;
} gp_fault_log;

gp_fault_log *gp_fault_log_create(void);
void gp_fault_log_destroy(gp_fault_log *log); /* accepts NULL */

/* A number for the instruction with the calls that are open; without a log, the origin itself. */
uint32_t gp_find_place(gp_machine *machine, uint32_t origin);

static inline uint32_t gp_current_place(gp_machine *machine, uint32_t origin)
{
    if (!machine->log)
        return origin;
    return machine->place.origin == origin ? machine->place.number : gp_find_place(machine, origin);
}

/* The current invocation at an instruction. */
gp_event gp_current_event(gp_machine *machine, const char *action, uint32_t origin);

/*
 * Counts a fault of the current invocation. `action` is as in gp_event, or NULL. Faults are one if
 * their kinds and source lines agree, except that a write is never one with a read. Returns the
 * fault if it is the first, for gp_describe_fault to complete.
 */
gp_fault *gp_note_fault(gp_machine *machine, gp_fault_kind kind, uint32_t origin,
                        const char *action);

/* These two are about the latest fault. The first returns false. */
bool gp_describe_fault(gp_machine *machine, const char *format, ...) GP_PRINTF(2, 3);
const char *gp_name_location(gp_machine *machine, const gp_location *location);

typedef struct {
    const char *action, *earlier_action;
    gp_actor earlier;        /* its origin is a number from gp_current_place */
    const char *explanation; /* see gp_fault */
} gp_race;

void gp_note_race(gp_machine *machine, const gp_location *location, const gp_race *race);

void gp_note_access_outside(gp_machine *machine, uint32_t origin, const char *action,
                            gp_element element);

/* False, having done nothing, if the array has no name. `length` is 0 for a runtime array. */
bool gp_note_index_outside(gp_machine *machine, uint32_t origin, gp_element array, int64_t index,
                           uint64_t length);

/* For an UNDEFINED tag that `use`s, as in "decides a branch". */
void gp_note_undefined_use(gp_machine *machine, uint32_t origin, gp_tag tag, const char *use);

/* The tag that a value has once it is read. That of an uninitialised one then names this read. */
gp_tag gp_note_read(gp_machine *machine, uint32_t origin, gp_tag tag, gp_element element);

/* The mark for a NaN or an infinity that an operation has just made of these operands. */
gp_tag gp_note_not_finite(gp_machine *machine, const gp_operation *operation,
                          const gp_value *const operands[]);

/* For a result with an UNDEFINED tag, in case the operation made that and it is used. */
void gp_note_undefined_result(gp_machine *machine, const gp_operation *operation,
                              const gp_value *const operands[], gp_tag tag);

/* For a value with a tag, in case it is still in the resource at the end. */
bool gp_note_store(gp_machine *machine, const gp_location *location, gp_tag tag);

/* Notes the undefined values, NaNs and infinities that the run has left in `objects`. */
bool gp_note_leftovers(gp_machine *machine);

/* Whether a value was uninitialised only because its read won a race with the first write. */
bool gp_is_echo(const gp_fault_log *log, const gp_logged_fault *logged);

/* The origin of the instruction that an UNKNOWN or UNDEFINED tag comes from. */
uint32_t gp_source_of(const gp_machine *machine, gp_tag tag);

/* Copies the values into `arena`; a count of 0 if memory ran out. */
gp_numbers gp_make_numbers(gp_arena *arena, gp_shape shape, const gp_value *values);

#endif
